//! The sessions that need attention, grouped by what the user sees in DSH.

use std::cmp::Reverse;

use anyhow::Result;
use console::style;
use forge::messages::{Count, GuideMessage, Noun};
use forge::service::{AdvisoryCode, Diagnosis, Effect, RepairStatus};

use super::runner::Runner;
use crate::cli::context::Context;
use crate::cli::diagnosis_renderer::format_session_row;
use crate::cli::output::get_terminal_width;

/// The number of sessions that are listed under one heading.
const MAX_GROUP_ROWS: usize = 15;
const INDENT: &str = "  ";

/// The state of all sessions.
pub struct Overview {
    session_count: usize,
    /// The sessions, and the registry, with a problem or an advisory. The most severe and most recent come first.
    pub affected: Vec<Diagnosis>,
}

fn get_worst_effect(diagnosis: &Diagnosis) -> Option<Effect> {
    diagnosis
        .problems
        .iter()
        .map(|finding| finding.effect)
        .min()
}

fn describe_symptom(diagnosis: &Diagnosis) -> GuideMessage {
    if let Some(effect) = get_worst_effect(diagnosis) {
        return match effect {
            Effect::WillNotStart => GuideMessage::WillNotStart,
            Effect::DropsMessages => GuideMessage::DropsMessages,
            Effect::WillNotOpen => GuideMessage::WillNotOpen,
            Effect::RequestsFail => GuideMessage::RequestsFail,
            Effect::FailsAfterUpgrade => GuideMessage::FailsAfterUpgrade,
            Effect::FailsOnEarlierRelease => GuideMessage::FailsOnEarlierRelease,
            Effect::Misbehaves => GuideMessage::Misbehaves,
        };
    }
    let Some(advisory) = diagnosis.advisories.first() else {
        return GuideMessage::NotExamined;
    };
    match advisory.code {
        AdvisoryCode::DirectoryMissing | AdvisoryCode::DirectoryForeign => {
            GuideMessage::DirectoryUnusable
        }
        AdvisoryCode::NotInWorkspace => GuideMessage::NotInWorkspace,
        AdvisoryCode::Archived => GuideMessage::Archived,
        AdvisoryCode::PresetUnknown => GuideMessage::PresetUnknown,
        AdvisoryCode::ProviderMissing => GuideMessage::ProviderMissing,
        AdvisoryCode::AttachmentUnreadable => GuideMessage::AttachmentUnreadable,
        AdvisoryCode::ContextOverflow => GuideMessage::ContextOverflow,
        AdvisoryCode::RequestRefused => GuideMessage::RequestRefused,
    }
}

/// Prints one line for each of the first sessions of `diagnoses`, and the number of the others.
pub fn print_sessions(context: &Context, diagnoses: &[&Diagnosis]) {
    let output = context.output;
    let width = get_terminal_width()
        .unwrap_or(usize::MAX)
        .saturating_sub(INDENT.len() + 1);
    for diagnosis in diagnoses.iter().take(MAX_GROUP_ROWS) {
        for line in format_session_row(context, diagnosis, "", width).lines() {
            output.print_line(format!("{INDENT}{}", line.trim_end()));
        }
    }
    if diagnoses.len() > MAX_GROUP_ROWS {
        let message = GuideMessage::MoreSessions {
            sessions: Count(diagnoses.len() - MAX_GROUP_ROWS, Noun::Session),
            command: context.service.format_command("diagnose", None, ""),
        };
        output.print_message(format_args!("{INDENT}{message}"));
    }
}

impl Overview {
    /// Diagnoses all sessions.
    pub fn read(runner: &Runner) -> Result<Overview> {
        let Context {
            output, service, ..
        } = runner.create_context()?;
        let path = service.primary_root().dir.clone();
        output.print_message(format_args!("\n{}", GuideMessage::Checking { path }));
        output.flush();
        let mut session_count = 0;
        let mut affected = Vec::new();
        output.track_progress(|| {
            service.diagnose(&[], |diagnosis, progress| {
                output.update_progress(progress, || {});
                session_count += usize::from(!diagnosis.is_registry());
                if diagnosis.needs_attention() {
                    affected.push(diagnosis);
                }
            })
        })?;
        affected.sort_by_key(|diagnosis| {
            let effect = get_worst_effect(diagnosis);
            (effect.is_none(), effect, Reverse(diagnosis.label.active_at))
        });
        Ok(Overview {
            session_count,
            affected,
        })
    }

    /// Whether `forge diagnose` would exit with 1.
    pub fn has_problem(&self) -> bool {
        (self.affected.iter()).any(|diagnosis| diagnosis.status != RepairStatus::Healthy)
    }

    pub fn print(&self, runner: &Runner) -> Result<()> {
        let context = runner.create_context()?;
        let output = context.output;
        let sessions = Count(self.session_count, Noun::Session);
        if self.affected.is_empty() {
            output.print_wrapped(style(GuideMessage::AllHealthy { sessions }).green().bold());
            return Ok(());
        }
        let mut groups: Vec<(GuideMessage, Vec<&Diagnosis>)> = Vec::new();
        for diagnosis in &self.affected {
            let symptom = describe_symptom(diagnosis);
            match groups.iter_mut().find(|(other, _)| *other == symptom) {
                Some((_, diagnoses)) => diagnoses.push(diagnosis),
                None => groups.push((symptom, vec![diagnosis])),
            }
        }
        for (symptom, diagnoses) in groups {
            let symptom = symptom.into();
            output.print_wrapped(style(GuideMessage::GroupHeading { symptom }).yellow());
            print_sessions(&context, &diagnoses);
        }
        let count = self.affected.len();
        output.print_wrapped(style(GuideMessage::SomeAffected { sessions, count }).bold());
        Ok(())
    }
}
