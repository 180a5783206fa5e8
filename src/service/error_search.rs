//! Finds the sessions that an error message of DSH is about.

mod error_text;

use anyhow::Result;

pub use self::error_text::ErrorText;
use super::instance::Service;
use super::progress::Progress;
use super::repair::RepairSummary;
use super::session_index::decode_directory_id;
use crate::advice::AdvisoryCode;
use crate::check::{Effect, Finding};
use crate::error::{Error, ErrorCode};
use crate::messages::ReportMessage;
use crate::repair::{Diagnosis, RepairStatus};

/// The result of [`Service::diagnose_error`].
#[derive(Debug)]
pub struct ErrorSearchResult {
    /// The sessions or the registry that can have caused the error. There is at least one.
    pub diagnoses: Vec<Diagnosis>,
    /// The totals of `diagnoses`.
    pub summary: RepairSummary,
}

fn has_finding(diagnosis: &Diagnosis, predicate: impl Fn(&Finding) -> bool) -> bool {
    diagnosis.problems.iter().any(predicate)
}

/// A reason to attribute an error to a session. The variants are ordered from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// The error names the session, which has no fault.
    HealthySession,
    /// The session fails in the same phase: on opening, or in a turn.
    Symptom,
    /// The error also has the seq of one of its problems.
    SymptomPosition,
    /// The session has a problem or an advisory for which DSH prints the error.
    Cause,
    /// The error also has the seq of that problem.
    Position,
    /// The error names the session, which has a fault.
    Session,
}

fn has_symptom(error: &ErrorText, diagnosis: &Diagnosis) -> bool {
    let mut codes = diagnosis.advisories.iter().map(|advisory| advisory.code);
    let fails_turns = has_finding(diagnosis, |finding| finding.effect == Effect::RequestsFail)
        || codes.any(|code| !matches!(code, AdvisoryCode::Archived | AdvisoryCode::NotInWorkspace));
    let fails_to_load = has_finding(diagnosis, |finding| {
        finding.effect.blocks_opening() || finding.effect == Effect::FailsAfterUpgrade
    });
    (error.is_load_failure() && fails_to_load) || (error.is_turn_failure() && fails_turns)
}

fn find_evidence(error: &ErrorText, diagnosis: &Diagnosis) -> Option<Evidence> {
    let directory_name = diagnosis.location.dir().file_name().unwrap_or_default();
    let is_named = diagnosis.id.as_ref().is_some_and(|id| {
        error.mentions_session(id) || error.mentions_session(&directory_name.to_string_lossy())
    });
    let mut advisories = diagnosis.advisories.iter();
    let has_advisory_cause = advisories.any(|advisory| error.mentions_advisory(advisory.code));
    // An advisory does not explain an error about a problem that has been repaired since.
    let has_fault = diagnosis.status != RepairStatus::Healthy
        || has_advisory_cause
        || (diagnosis.needs_attention() && !error.has_cause());
    if is_named && has_fault {
        Some(Evidence::Session)
    } else if is_named {
        Some(Evidence::HealthySession)
    } else if has_finding(diagnosis, |finding| {
        error.mentions_problem(finding) && error.mentions_seq(finding)
    }) {
        Some(Evidence::Position)
    } else if has_finding(diagnosis, |finding| error.mentions_problem(finding))
        || has_advisory_cause
    {
        Some(Evidence::Cause)
    } else if error.has_cause() || !has_symptom(error, diagnosis) {
        None
    } else if has_finding(diagnosis, |finding| error.mentions_seq(finding)) {
        Some(Evidence::SymptomPosition)
    } else {
        Some(Evidence::Symptom)
    }
}

/// Whether `diagnosis` can explain an error that names another session.
fn affects_all_sessions(diagnosis: &Diagnosis) -> bool {
    has_finding(diagnosis, |finding| finding.effect == Effect::WillNotStart)
}

impl Service {
    /// Diagnoses the sessions with the strongest evidence of having caused `error`. Fails if there is none.
    pub fn diagnose_error(
        &self,
        error: &ErrorText,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<ErrorSearchResult> {
        let mut collect_matches = |names: &[&str]| -> Result<Vec<(Evidence, Diagnosis)>> {
            let mut matches = Vec::new();
            self.diagnose(names, |diagnosis, progress| {
                on_progress(progress);
                if let Some(evidence) = find_evidence(error, &diagnosis) {
                    matches.push((evidence, diagnosis));
                }
            })?;
            Ok(matches)
        };
        let logs = self.list_logs()?;
        let mut named_ids = Vec::from_iter(logs.iter().map(|log| decode_directory_id(log.dir())));
        named_ids.retain(|id| error.mentions_session(id));
        let mut matches = Vec::new();
        if !named_ids.is_empty() {
            matches = collect_matches(&Vec::from_iter(named_ids.iter().map(String::as_str)))?;
        }
        // The whole home is read only if the named sessions do not explain the error.
        if !matches
            .iter()
            .any(|(evidence, _)| *evidence == Evidence::Session)
        {
            matches = collect_matches(&[])?;
        }
        let is_named = |evidence| matches!(evidence, Evidence::Session | Evidence::HealthySession);
        if matches.iter().any(|(evidence, _)| is_named(*evidence)) {
            matches.retain(|(evidence, diagnosis)| {
                is_named(*evidence)
                    || (*evidence >= Evidence::Cause && affects_all_sessions(diagnosis))
            });
        } else if let Some(id) = error.find_generated_id() {
            // The error for an unknown id names the other homes.
            self.resolve(id)?;
        }
        let Some(best_evidence) = matches.iter().map(|(evidence, _)| *evidence).max() else {
            return Err(self.build_unexplained_error(error).into());
        };
        let mut result = ErrorSearchResult {
            diagnoses: Vec::new(),
            summary: RepairSummary::default(),
        };
        for (evidence, diagnosis) in matches {
            if evidence == best_evidence {
                result.summary.add(&diagnosis);
                result.diagnoses.push(diagnosis);
            }
        }
        match best_evidence {
            Evidence::HealthySession => self.notify(ReportMessage::NamedSessionHealthy),
            Evidence::Symptom | Evidence::SymptomPosition => {
                self.notify(ReportMessage::ErrorWithoutCause)
            }
            Evidence::Cause | Evidence::Position if result.diagnoses.len() > 1 => {
                self.notify(ReportMessage::ErrorWithoutSession);
            }
            _ => {}
        }
        Ok(result)
    }

    fn build_unexplained_error(&self, error: &ErrorText) -> Error {
        let command = self.format_command("diagnose", None, "");
        let (message, hint) = if error.is_recognized() {
            let roots = self.list_root_directories();
            (
                ReportMessage::ErrorNotExplained { roots },
                ReportMessage::ErrorNotExplainedHint { command },
            )
        } else {
            (
                ReportMessage::ErrorNotRecognized,
                ReportMessage::ErrorNotRecognizedHint { command },
            )
        };
        ErrorCode::NoMatch.with_message(message).with_hint(hint)
    }
}
