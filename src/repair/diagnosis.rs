//! The result of diagnosing or repairing one session, as the user sees it.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::conflict_copies::list_conflict_copies;
use super::repair_plan::RepairPlan;
use super::session_groups::SessionFileGroup;
use crate::advice::{Advisory, FixCommand, ManualFix};
use crate::check::{CheckReport, Finding, Problem, Remedy};
use crate::commit::list_backups;
use crate::draft::Draft;
use crate::error::{Error, ErrorCode};
use crate::format::Format;
use crate::home::{LogLocation, find_live_log};
use crate::messages::{DisplayMessage, RepairMessage};
use crate::session::ParsedLog;
use crate::transcript::{PatchEvents, SessionLabel, Transcript, TranscriptDiff};

/// The number of differing messages that a diagnosis shows. The rest are only counted.
const MAX_SHOWN_CHANGES: usize = 40;
/// The placeholder for the argument of `--cwd` in a suggested command.
const CWD_PLACEHOLDER: &str = "DIR";

/// What `diagnose` or `repair` was asked to do.
#[derive(Debug, Clone, Default)]
pub struct RepairOptions {
    /// Compute how the repair would change the transcript.
    pub preview: bool,
    /// Write the repair.
    pub apply: bool,
    /// Also write a repair that accepts the loss of events.
    pub salvage: bool,
    /// The working directory for a log whose header has lost it.
    pub cwd: Option<String>,
    /// With `apply`, rename a file that has neither a header nor a row.
    pub set_aside: bool,
    /// Also rename a log of a newer format, although it is probably valid.
    pub set_aside_newer_formats: bool,
}

/// The state of a session after the command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::EnumIter)]
#[serde(rename_all = "kebab-case")]
pub enum RepairStatus {
    /// It has no problem.
    Healthy,
    /// Its file was beyond repair, and was renamed so that DSH ignores it.
    SetAside,
    /// The repair was written.
    Repaired,
    /// A lossless repair is available.
    Repairable,
    /// Events are lost, so the repair needs `--salvage`.
    NeedsSalvage,
    /// No repair is available.
    BeyondRepair,
    /// A host is using the session.
    InUse,
    /// The session is in DSH's SQLite store.
    NotExamined,
    /// The repair was attempted and failed.
    Failed,
}

impl RepairStatus {
    /// Returns the command that writes the repair of this status for `session`, or for all sessions.
    pub fn build_repair_command(
        self,
        session: Option<&LogLocation>,
        cwd: Option<&str>,
    ) -> FixCommand {
        let mut arguments = vec!["--apply"];
        if self == RepairStatus::NeedsSalvage {
            arguments.push("--salvage");
        }
        if let Some(cwd) = cwd {
            arguments.extend(["--cwd", cwd]);
        }
        FixCommand::new("repair", session, &arguments)
    }
}

/// The problems of one session or registry, and the effects of its repair.
#[derive(Debug)]
pub struct Diagnosis {
    /// The location of the live log after the command.
    pub location: LogLocation,
    /// The session id. `None` for a registry and for an unreadable log.
    pub id: Option<String>,
    /// What identifies the session to the user. Empty for a healthy session without advisories.
    pub label: SessionLabel,
    /// The format of the live log, if it was read.
    pub format: Option<Format>,
    /// The state of the session after the command.
    pub status: RepairStatus,
    /// The problems before the repair.
    pub problems: Vec<Finding>,
    /// What still keeps the session from being listed or continued. Empty while the log has a problem.
    pub advisories: Vec<Advisory>,
    /// The number of events that are known to be missing.
    pub lost_events: u64,
    /// How the repair changes the transcript.
    pub diff: TranscriptDiff,
    /// What the repair does besides changing rows, and which values it guesses.
    pub notes: Vec<DisplayMessage>,
    /// The logs of the sessions that are split off.
    pub siblings: Vec<PathBuf>,
    /// The backup of the replaced log.
    pub backup: Option<PathBuf>,
    /// The next step for a log that `repair --apply` alone does not fix.
    pub manual_fix: Option<ManualFix>,
    /// Why the repair failed.
    pub error: Option<Error>,
    /// `RepairOptions::cwd` was specified, but the session has a working directory from another source.
    pub is_cwd_unused: bool,
}

impl Diagnosis {
    pub(super) fn from_report(location: &LogLocation, report: &CheckReport) -> Diagnosis {
        let status = match report.required_remedy() {
            None => RepairStatus::Healthy,
            Some(Remedy::Repair) => RepairStatus::Repairable,
            Some(Remedy::Salvage) => RepairStatus::NeedsSalvage,
            Some(Remedy::None) => RepairStatus::BeyondRepair,
        };
        Diagnosis {
            location: location.clone(),
            id: None,
            label: SessionLabel::default(),
            format: None,
            status,
            problems: report.findings.clone(),
            advisories: Vec::new(),
            lost_events: report.lost_event_count,
            diff: TranscriptDiff::default(),
            notes: Vec::new(),
            siblings: Vec::new(),
            backup: None,
            manual_fix: None,
            error: None,
            is_cwd_unused: false,
        }
    }

    /// Creates the diagnosis of session `id` in the SQLite store. `location` is its stale log, or else the database.
    pub fn create_unexamined(location: &LogLocation, id: &str) -> Diagnosis {
        Diagnosis {
            id: Some(id.into()),
            status: RepairStatus::NotExamined,
            notes: vec![RepairMessage::InSqliteStore.into()],
            ..Diagnosis::from_report(location, &CheckReport::default())
        }
    }

    /// Creates the diagnosis of a log whose reading failed with `error`.
    pub(super) fn create_unreadable(location: &LogLocation, error: Error) -> Diagnosis {
        let mut report = CheckReport::default();
        report.add(Problem::Unreadable, (), error.message);
        Diagnosis {
            manual_fix: error.hint.map(ManualFix::Hint),
            ..Diagnosis::from_report(location, &report)
        }
    }

    /// Describes `plan`, which has not been applied.
    pub(super) fn from_plan(
        plan: &RepairPlan,
        group: &SessionFileGroup,
        options: &RepairOptions,
    ) -> Result<Diagnosis> {
        let live = plan.live_log();
        let sibling_paths = plan
            .siblings
            .iter()
            .map(|sibling| sibling.location.path.clone());
        let mut diagnosis = Diagnosis {
            id: Some(live.header.id.clone()),
            format: Some(live.format()),
            siblings: sibling_paths.collect(),
            ..Diagnosis::from_report(&live.location, &plan.report)
        };
        if diagnosis.status != RepairStatus::Healthy {
            diagnosis.label = SessionLabel::read(&plan.repaired);
        }
        diagnosis.add_plan_notes(plan);
        diagnosis.check_cwd_option(plan, options);
        diagnosis.set_manual_fix(plan, group);
        if plan.needs_rewrite && options.preview {
            diagnosis.diff = diff_transcripts(live, &plan.repaired)?;
        }
        Ok(diagnosis)
    }

    /// Whether the log has `problem`, or had it before the repair.
    pub fn has_problem(&self, problem: Problem) -> bool {
        self.problems.iter().any(|finding| finding.code == problem)
    }

    /// Whether this describes the workspace registry, and not a session.
    pub fn is_registry(&self) -> bool {
        self.has_problem(Problem::BadRegistry) || self.has_problem(Problem::CorruptRegistry)
    }

    /// Whether the session has a problem or an advisory, or was not examined.
    pub fn needs_attention(&self) -> bool {
        self.status > RepairStatus::Repaired || !self.advisories.is_empty()
    }

    /// Whether the log has lost data. After a refused write, `status` no longer shows this.
    pub fn needs_salvage(&self) -> bool {
        (self.problems.iter()).any(|finding| finding.remedy == Remedy::Salvage)
    }

    /// Returns the command that resolves the remaining problems, if there is one. `cwd` is the user's `--cwd`.
    pub fn build_fix_command(&self, cwd: Option<&str>) -> Option<FixCommand> {
        let session = Some(&self.location);
        match &self.manual_fix {
            Some(ManualFix::RestoreBackup(path)) => Some(FixCommand::new(
                "restore",
                session,
                &["--backup", &path.to_string_lossy()],
            )),
            Some(ManualFix::SetAside) => Some(FixCommand::new(
                "repair",
                session,
                &["--apply", "--set-aside"],
            )),
            Some(ManualFix::SpecifyCwd) => {
                let status = if self.needs_salvage() {
                    RepairStatus::NeedsSalvage
                } else {
                    RepairStatus::Repairable
                };
                Some(status.build_repair_command(session, cwd.or(Some(CWD_PLACEHOLDER))))
            }
            Some(ManualFix::DiagnoseLiveLog(live_log)) => {
                Some(FixCommand::new("diagnose", Some(live_log), &[]))
            }
            Some(ManualFix::Hint(_)) => None,
            None => matches!(
                self.status,
                RepairStatus::Repairable | RepairStatus::NeedsSalvage
            )
            .then(|| self.status.build_repair_command(session, cwd)),
        }
    }

    /// Records that applying the repair failed with `error`.
    pub(super) fn with_error(self, error: Error) -> Diagnosis {
        let status = if error.code.exit_status() == ErrorCode::SessionInUse.exit_status() {
            RepairStatus::InUse
        } else {
            RepairStatus::Failed
        };
        Diagnosis {
            status,
            backup: None,
            error: Some(error),
            ..self
        }
    }

    /// Returns whether `options` ask to write a repair of this status.
    pub(super) fn should_apply(&self, options: &RepairOptions) -> bool {
        match self.status {
            RepairStatus::Repairable => options.apply,
            RepairStatus::NeedsSalvage => options.apply && options.salvage,
            _ => false,
        }
    }

    fn add_note(&mut self, note: impl Into<DisplayMessage>) {
        self.notes.push(note.into());
    }

    fn add_plan_notes(&mut self, plan: &RepairPlan) {
        for note in &plan.notes {
            self.add_note(note.clone());
        }
        for note in &plan.report.notes {
            self.add_note(note.clone());
        }
        if plan.moves_live_log() {
            let target = plan.relocation.target.path.clone();
            self.add_note(RepairMessage::LogMoves { target });
        }
        for log in &plan.relocation.displaced_logs {
            let path = log.path.clone();
            self.add_note(RepairMessage::LogBecomesBackup { path });
        }
    }

    /// Notes a `--cwd` that has no effect.
    fn check_cwd_option(&mut self, plan: &RepairPlan, options: &RepairOptions) {
        let repaired_cwd = &plan.repaired.header.cwd;
        let is_used = options.cwd == *repaired_cwd && options.cwd != plan.live_log().header.cwd;
        if options.cwd.is_none() || is_used {
            return;
        }
        self.is_cwd_unused = true;
        self.add_note(match repaired_cwd.clone() {
            Some(cwd) => RepairMessage::CwdIgnored { cwd },
            None => RepairMessage::CwdIgnoredWhileUnset,
        });
    }

    fn set_manual_fix(&mut self, plan: &RepairPlan, group: &SessionFileGroup) {
        let location = &plan.live_log().location;
        self.manual_fix = find_unrepairable_log_fix(location, &plan.report, group.is_in_root())
            .or_else(|| plan.format_cwd_command().map(|_| ManualFix::SpecifyCwd));
        if self.manual_fix.is_some() || plan.report.is_empty() {
            return;
        }
        let Err(error) = plan.ensure_takes_effect() else {
            return;
        };
        let error = Error::from_anyhow(&error);
        if error.code == ErrorCode::OlderGeneration {
            self.add_note(error.message);
            let live_path = find_live_log(location.dir()).ok().flatten();
            self.manual_fix =
                live_path.map(|path| ManualFix::DiagnoseLiveLog(location.with_path(path)));
        }
    }
}

/// Compares the transcript of `original` with that of `repaired`.
pub(super) fn diff_transcripts(original: &ParsedLog, repaired: &Draft) -> Result<TranscriptDiff> {
    let original = Draft::from_log(original);
    TranscriptDiff::between(
        &Transcript::build(&original, PatchEvents::Apply),
        &Transcript::build(repaired, PatchEvents::Apply),
        MAX_SHOWN_CHANGES,
    )
}

/// Returns the path of the newest backup of the log at `location`, or else of a conflict copy.
fn find_replacement_log(location: &LogLocation) -> Option<PathBuf> {
    let backup = list_backups(location).unwrap_or_default().pop();
    backup
        .map(|backup| backup.path)
        .or_else(|| list_conflict_copies(location.dir()).ok()?.pop())
}

/// Returns the step for the log at `location`, if `report` shows that none of its content can be repaired.
fn find_unrepairable_log_fix(
    location: &LogLocation,
    report: &CheckReport,
    is_in_root: bool,
) -> Option<ManualFix> {
    if report.has(Problem::NotALog)
        && let Some(path) = find_replacement_log(location)
    {
        return Some(ManualFix::RestoreBackup(path));
    }
    let is_unrepairable = report.has(Problem::NotALog) || report.has(Problem::NewerFormat);
    (is_in_root && is_unrepairable).then_some(ManualFix::SetAside)
}
