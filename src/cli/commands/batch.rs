//! `forge batch`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use console::style;
use forge::error::ErrorCode;
use forge::messages::{CliEditMessage as Message, Count, DisplayMessage, Noun};
use forge::service::{
    BatchOutcome, BatchPlan, BatchSessionReport, LineError, LineResult, TranscriptDiff,
};
use serde::Serialize;

use crate::cli::args::LockArgs;
use crate::cli::context::Context;
use crate::cli::diff_renderer;
use crate::cli::edit_command::{build_summary, print_heading};
use crate::cli::input::read_text;
use crate::cli::language::localize;
use crate::cli::output::{self, ErrorReport};

const PLAN: &str = r#"A plan has one JSON object a line:
  {"op":"patch","session":"e2f87a60","block":"476.1","expect":"old text","text":"new text"}
  {"op":"replace","session":"*","kind":"text","old":"v1 API","new":"v2 API"}
  {"op":"rewind","session":"fixtures/a/session.v4.jsonl.zstd","to_turn":3}
  {"op":"insert","session":"7c01d9aa","after_turn":2,"prompt":"a question","reply":"its answer"}
  {"op":"drop","session":"last","turn":2,"expect":"the prompt of that turn"}
  {"op":"drop","session":"last","block":"42.0","expect":"the text of that block"}
  {"op":"set","session":"last","title":"Release notes","archived":false}
A patch line may have "match" in place of "block". Patch and replace lines may have "kind" and "mode".
Addresses mean the logs as they were before the plan, and paths start from the plan's directory.
All sessions change or none does, and a second run changes nothing.

Examples:
  forge batch edits.jsonl
  forge batch edits.jsonl --check"#;

#[derive(clap::Args)]
#[command(after_help = PLAN)]
pub struct Args {
    /// A JSON Lines file, or - for stdin
    #[arg(value_hint = clap::ValueHint::FilePath)]
    plan: PathBuf,
    /// Write nothing, and exit with 1 if the plan would change anything
    #[arg(long)]
    check: bool,
    /// Print the diffs and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    lock: LockArgs,
}

#[derive(Serialize)]
struct BatchSessionJson<'r> {
    session: &'r str,
    session_id: &'r str,
    path: String,
    changed: bool,
    written: bool,
    summary: Option<&'r DisplayMessage>,
    backup: Option<String>,
    lines: &'r [LineResult],
    #[serde(flatten)]
    diff: &'r TranscriptDiff,
}

impl<'r> From<&'r BatchSessionReport> for BatchSessionJson<'r> {
    fn from(BatchSessionReport { edit, lines }: &'r BatchSessionReport) -> Self {
        BatchSessionJson {
            session: &edit.session_id,
            session_id: &edit.session_id,
            path: output::format_path(&edit.location.path),
            changed: edit.changed,
            written: edit.written,
            summary: edit.changed.then_some(&edit.summary),
            backup: edit.backup.as_deref().map(output::format_path),
            lines,
            diff: &edit.diff,
        }
    }
}

#[derive(Serialize)]
struct LineErrorJson<'e> {
    line: usize,
    #[serde(flatten)]
    error: ErrorReport<'e>,
}

#[derive(Serialize)]
struct RejectedPlanJson<'e> {
    code: ErrorCode,
    message: DisplayMessage,
    errors: Vec<LineErrorJson<'e>>,
}

/// The most severe code of `errors` if all have it or if it is more severe than `BAD_PLAN`, and else `BAD_PLAN`.
fn choose_error_code(errors: &[LineError]) -> ErrorCode {
    let codes = || errors.iter().map(|line| line.error.code);
    let most_severe = codes().max_by_key(|code| code.exit_status());
    most_severe
        .filter(|most_severe| {
            most_severe.exit_status() > ErrorCode::BadPlan.exit_status()
                || codes().all(|code| code == *most_severe)
        })
        .unwrap_or(ErrorCode::BadPlan)
}

/// Prints `errors`, which are sorted by line, and returns the exit status.
fn print_errors(context: &Context, mut errors: Vec<LineError>) -> u8 {
    for LineError { error, .. } in &mut errors {
        context.complete_hint(error);
    }
    let code = choose_error_code(&errors);
    let line_count = errors
        .chunk_by(|left, right| left.line == right.line)
        .count();
    let message = Message::PlanRejected {
        lines: Count(line_count, Noun::Line),
    };
    if context.output.json {
        let errors = errors
            .iter()
            .map(|LineError { line, error }| LineErrorJson {
                line: *line,
                error: error.into(),
            });
        let json = RejectedPlanJson {
            code,
            message: message.into(),
            errors: errors.collect(),
        };
        context.output.print_json(false, json);
    } else {
        for LineError { line, mut error } in errors {
            error.message = Message::InLine {
                line,
                message: error.message,
            }
            .into();
            context.output.print_error(&error);
        }
        context.output.print_note(&message);
    }
    code.exit_status()
}

fn print_session(context: &Context, report: &BatchSessionReport) {
    let edit = &report.edit;
    for warning in &edit.warnings {
        context.print_note(warning);
    }
    if context.output.json {
        context
            .output
            .print_json(true, BatchSessionJson::from(report));
    } else if edit.changed {
        print_heading(context, edit);
        let heading = Message::SessionSummary {
            session: context.service.get_short_name(&edit.location),
            summary: build_summary(edit),
        };
        context
            .output
            .print_wrapped(style(output::escape_controls(&localize(heading))).bold());
        diff_renderer::print_diff(context.output, &edit.diff, false);
    }
}

/// Prints the lines that match nothing, and the number of changed sessions.
fn print_totals(context: &Context, plan: &BatchPlan, reports: &[BatchSessionReport]) {
    let results = reports.iter().flat_map(|report| &report.lines);
    let matched: HashSet<usize> = results
        .filter(|result| result.matched)
        .map(|result| result.line)
        .collect();
    for line in plan
        .lines
        .iter()
        .filter(|line| !matched.contains(&line.number))
    {
        context
            .output
            .print_message(Message::LineUnmatched { line: line.number });
    }
    let changed_count = reports.iter().filter(|report| report.edit.changed).count();
    let sessions = Count(changed_count, Noun::Session);
    let totals = if reports.iter().any(|report| report.edit.written) {
        let command = context.service.format_command("undo", None, "SESSION");
        Message::PlanApplied { sessions, command }
    } else if changed_count > 0 {
        Message::PlanWouldChange { sessions }
    } else if matched.len() < plan.lines.len() {
        Message::PlanChangesNothing
    } else {
        Message::PlanAlreadyApplied
    };
    context.output.print_message(totals);
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let plan = BatchPlan::parse(&read_text(&args.plan)?);
    let base_directory = args.plan.parent().unwrap_or(Path::new(""));
    let lock_request = (!args.check && !args.dry_run).then(|| args.lock.to_request());
    let outcome = output.track_progress(|| {
        let on_progress = |progress| output.update_progress(progress, || ());
        context
            .service
            .run_batch(&plan, base_directory, lock_request, on_progress)
    })?;
    let reports = match outcome {
        BatchOutcome::Accepted(reports) => reports,
        BatchOutcome::Rejected(errors) => return Ok(print_errors(context, errors)),
    };
    for report in &reports {
        print_session(context, report);
    }
    if !output.json {
        print_totals(context, &plan, &reports);
    }
    let has_changes = reports.iter().any(|report| report.edit.changed);
    Ok(u8::from(args.check && has_changes))
}
