//! What the editing commands share: running an operation and printing its report.

use anyhow::Result;
use console::style;

use forge::messages::{CliEditMessage as Message, DisplayMessage, DryRunMessage, SettingsMessage};
use forge::service::{
    CompactionReport, EditDestination, EditOutcome, EditReport, Home, LogAction, Operation,
    ResolvedSession, SessionEditor, TranscriptDiff,
};
use serde::Serialize;

use super::args::WriteArgs;
use super::context::Context;
use super::language::localize;
use super::session_label::print_session_heading;
use super::{compaction_renderer, diff_renderer, output, picker};

#[derive(Serialize)]
struct EditJson<'r> {
    session: &'r str,
    session_id: &'r str,
    path: String,
    changed: bool,
    written: bool,
    summary: &'r DisplayMessage,
    mode: Option<&'static str>,
    reason: Option<&'r DisplayMessage>,
    backup: Option<String>,
    output: Option<String>,
    warnings: &'r [DisplayMessage],
    #[serde(flatten)]
    diff: &'r TranscriptDiff,
    #[serde(flatten)]
    compaction: Option<&'r CompactionReport>,
}

impl<'r> From<&'r EditReport> for EditJson<'r> {
    fn from(report: &'r EditReport) -> EditJson<'r> {
        let strategy = report.strategy.as_ref();
        EditJson {
            session: &report.session_id,
            session_id: &report.session_id,
            path: output::format_path(&report.location.path),
            changed: report.changed,
            written: report.written,
            summary: &report.summary,
            mode: strategy.map(|strategy| {
                if strategy.appends {
                    "append"
                } else {
                    "rewrite"
                }
            }),
            reason: strategy.map(|strategy| &strategy.reason),
            backup: report.backup.as_deref().map(output::format_path),
            output: report.output.as_deref().map(output::format_path),
            warnings: &report.warnings,
            diff: &report.diff,
            compaction: report.compaction.as_ref(),
        }
    }
}

/// One invocation of an editing command.
pub struct EditCommand<'c> {
    context: &'c Context<'c>,
    session: ResolvedSession,
    destination: EditDestination,
    /// The diff was printed for a confirmation, so the report omits it.
    is_diff_printed: bool,
}

impl<'c> EditCommand<'c> {
    pub fn new(context: &'c Context<'c>, session: ResolvedSession, args: &WriteArgs) -> Self {
        let destination = match &args.output {
            Some(path) => EditDestination::File(path.clone()),
            None if args.dry_run => EditDestination::DryRun,
            None => EditDestination::InPlace(args.waiting.to_request()),
        };
        EditCommand {
            context,
            session,
            destination,
            is_diff_printed: false,
        }
    }

    /// Creates the command for the session that `name` selects. Without a name, the user selects it.
    pub fn resolve(context: &'c Context<'c>, name: Option<&str>, args: &WriteArgs) -> Result<Self> {
        Ok(EditCommand::new(
            context,
            picker::select_session(context, name)?,
            args,
        ))
    }

    /// Prints the diff of `operation` and asks for confirmation, unless nothing would be written.
    pub fn confirm(&mut self, editor: &SessionEditor, operation: &Operation) -> Result<()> {
        if matches!(self.destination, EditDestination::DryRun) {
            return Ok(());
        }
        let EditOutcome::Changed(edit) = editor.plan(std::slice::from_ref(operation))? else {
            return Ok(());
        };
        let output = self.context.output;
        if !output.json {
            diff_renderer::print_diff(output, &edit.diff, false);
            output.flush();
        }
        picker::confirm(Message::WritePrompt)?;
        self.is_diff_printed = true;
        Ok(())
    }

    /// Runs `operation`, prints its report and returns the exit status.
    pub fn run(&self, operation: Operation) -> Result<u8> {
        self.run_all(&[operation])
    }

    /// Runs `operations` as one write, prints its report and returns the exit status.
    pub fn run_all(&self, operations: &[Operation]) -> Result<u8> {
        let output = self.context.output;
        let is_undo = matches!(operations, [Operation::Undo]);
        let report = self
            .context
            .service
            .edit(&self.session, operations, &self.destination)?;
        for warning in &report.warnings {
            self.context.print_note(warning);
        }
        if output.json {
            output.print_json(true, EditJson::from(&report));
            return Ok(0);
        }
        print_heading(self.context, &report);
        if let Some(compaction) = &report.compaction {
            compaction_renderer::print_compaction(output, compaction, &report.diff);
        } else if !self.is_diff_printed {
            diff_renderer::print_diff(output, &report.diff, false);
        }
        output.print_wrapped(style(output::escape_controls(&format_summary(&report))).bold());
        if let Some(footer) = self.build_footer(&report, is_undo) {
            output.print_message(footer);
        }
        Ok(0)
    }

    /// The last line of the report: where the result is, or how to revert it.
    fn build_footer(&self, report: &EditReport, is_undo: bool) -> Option<DisplayMessage> {
        let format_command = |name| {
            self.context
                .service
                .format_command(name, Some(&report.location), "")
        };
        let footer = match (&report.output, &self.destination) {
            (Some(path), _) => Message::Exported {
                path: output::format_path(path),
            },
            (_, EditDestination::DryRun) => Message::DryRun,
            _ if !report.changed => return None,
            _ if report.log_action == LogAction::Remove => {
                let path = report.backup.clone()?;
                return Some(SettingsMessage::ForkLogKept { path }.into());
            }
            _ if is_undo && report.log_action == LogAction::Keep => return None,
            _ if is_undo => Message::ReplacedLogKept {
                command: format_command("history"),
            },
            _ => Message::UndoCommand {
                command: format_command("undo"),
            },
        };
        Some(footer.into())
    }
}

/// Prints the short id, title, directory and date of the session of `report`.
pub fn print_heading(context: &Context, report: &EditReport) {
    if let Some(label) = &report.label {
        print_session_heading(context, &report.location, label);
    }
}

/// Returns the summary of `report`, in the conditional if its change was written nowhere.
pub fn build_summary(report: &EditReport) -> DisplayMessage {
    let summary = report.summary.clone();
    if !report.changed {
        summary
    } else if report.written || report.output.is_some() {
        Message::Completed { summary }.into()
    } else {
        DryRunMessage::to_conditional(&summary)
    }
}

pub fn format_summary(report: &EditReport) -> String {
    let summary = build_summary(report);
    let sentence = match report.strategy.clone() {
        Some(strategy) if strategy.is_requested => Message::SummaryWithRemark {
            summary,
            remark: strategy.reason,
        },
        // An automatic choice depends on the plugin, so its cause means nothing to a user who does not have it.
        Some(strategy) if report.location.home().is_some_and(Home::has_plugin) => {
            Message::SummaryWithCause {
                summary,
                cause: strategy.reason,
            }
        }
        _ => Message::Summary { summary },
    };
    capitalize(&localize(sentence))
}

fn capitalize(sentence: &str) -> String {
    let mut characters = sentence.chars();
    let initial = characters.next().into_iter().flat_map(char::to_uppercase);
    initial.chain(characters).collect()
}
