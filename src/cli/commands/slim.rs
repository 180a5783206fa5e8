//! `forge slim`.

use anyhow::Result;
use forge::error::shell_quote;
use forge::messages::{Count, DisplayMessage, Noun, SlimMessage};
use forge::service::{SlimReport, SlimRequest};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::cli::args::{LockArgs, SessionListArg};
use crate::cli::context::Context;
use crate::cli::language::{align_left, align_right};
use crate::cli::output::{PROGRESS_DELAY, format_path, format_size};
use crate::cli::session_label::{SIZE_WIDTH, print_labeled_row};

const PROGRESS_STEP_COUNT: u64 = 1000;
/// The width of `999.9 MB → about 999.9 MB`.
const SIZE_CHANGE_WIDTH: usize = 25;

#[derive(clap::Args)]
#[command(
    after_help = "Without --apply, only prints the sizes. What the model sees stays equal, and without \
    --discard-compacted so do the chat and DSH's statistics. The original log is retained as a backup until you prune it.\n\n\
    Examples:\n  forge slim\n  forge slim --apply\n  forge slim e2f87a60 --discard-compacted --apply"
)]
pub struct Args {
    #[command(flatten)]
    sessions: SessionListArg,
    /// Write the smaller logs
    #[arg(long)]
    apply: bool,
    /// Also remove the messages that compaction has replaced, which then leave the chat
    #[arg(long)]
    discard_compacted: bool,
    #[command(flatten)]
    lock: LockArgs,
}

#[derive(Serialize)]
struct SlimJson<'r> {
    session: &'r str,
    session_id: &'r str,
    path: String,
    changed: bool,
    written: bool,
    bytes_before: u64,
    bytes_after: u64,
    estimated: bool,
    discarded_messages: usize,
    renumbered: bool,
    backup: Option<String>,
    prunable_bytes: u64,
    protected_bytes: u64,
    warnings: &'r [DisplayMessage],
}

impl<'r> From<&'r SlimReport> for SlimJson<'r> {
    fn from(report: &'r SlimReport) -> SlimJson<'r> {
        SlimJson {
            session: &report.session_id,
            session_id: &report.session_id,
            path: format_path(&report.location.path),
            changed: report.changed,
            written: report.written,
            bytes_before: report.old_size,
            bytes_after: report.new_size,
            estimated: report.is_estimate,
            discarded_messages: report.discarded_count,
            renumbered: report.is_renumbered,
            backup: report.backup.as_deref().map(format_path),
            prunable_bytes: report.prunable_size,
            protected_bytes: report.protected_size,
            warnings: &report.warnings,
        }
    }
}

/// Prints the result for one session. An unchanged session is printed only if it `is_named`.
fn print_report(context: &Context, report: &SlimReport, is_named: bool) {
    let output = context.output;
    if output.json {
        return output.print_json(true, SlimJson::from(report));
    }
    let name = context.service.get_short_name(&report.location);
    let old_size = align_right(format_size(report.old_size), SIZE_WIDTH);
    let new_size = format_size(report.new_size);
    let print_row = |sizes: SlimMessage| {
        print_labeled_row(
            output,
            &name,
            &align_left(sizes, SIZE_CHANGE_WIDTH),
            &report.label,
        );
    };
    if report.is_estimate {
        print_row(SlimMessage::EstimatedSizeRow { old_size, new_size });
    } else if report.changed {
        print_row(SlimMessage::SizeRow { old_size, new_size });
    } else if is_named {
        print_row(SlimMessage::UnchangedRow { size: old_size });
    }
    if report.discarded_count > 0 {
        let messages = Count(report.discarded_count, Noun::Message);
        output.print_line(format_args!("  {}", SlimMessage::DiscardedRow { messages }));
    }
    if report.is_renumbered {
        output.print_line(format_args!("  {}", SlimMessage::RenumberedRow));
    }
    for warning in &report.warnings {
        context.print_note(warning);
    }
}

fn print_totals(context: &Context, args: &Args, reports: &[SlimReport]) {
    let output = context.output;
    let changed = Vec::from_iter(reports.iter().filter(|report| report.changed));
    let sessions = Count(changed.len(), Noun::Session);
    let old_size = format_size(changed.iter().map(|report| report.old_size).sum());
    let new_size = format_size(changed.iter().map(|report| report.new_size).sum());
    output.print_message(if changed.is_empty() {
        SlimMessage::NothingToSlim
    } else if args.apply {
        SlimMessage::Applied {
            sessions,
            old_size,
            new_size,
        }
    } else {
        SlimMessage::Preview {
            sessions,
            old_size,
            new_size,
        }
    });

    let mut names = String::new();
    if !args.sessions.names().is_empty() {
        for report in reports {
            names += &shell_quote(context.service.get_short_name(&report.location));
            names += " ";
        }
    }
    let format_prune_command = |options: &str| {
        let arguments = format!("{names}--keep 0 --generations {options}");
        context.service.format_command("prune", None, &arguments)
    };
    let prunable_size: u64 = reports.iter().map(|report| report.prunable_size).sum();
    let protected_size: u64 = reports.iter().map(|report| report.protected_size).sum();
    if prunable_size > 0 {
        output.print_message(SlimMessage::PruneCommand {
            size: format_size(prunable_size),
            command: format_prune_command("--apply"),
        });
    }
    if protected_size > 0 {
        output.print_message(SlimMessage::PruneEverythingCommand {
            size: format_size(prunable_size + protected_size),
            command: format_prune_command("--everything --apply"),
        });
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let names = args.sessions.names();
    let request = SlimRequest {
        discard_compacted: args.discard_compacted,
        lock_request: args.apply.then(|| args.lock.to_request()),
    };
    let bar_style = ProgressStyle::with_template("{wide_bar} {percent}%")?;
    let bar = ProgressBar::new(PROGRESS_STEP_COUNT).with_style(bar_style);
    let on_progress = |fraction: f64| {
        if bar.elapsed() > PROGRESS_DELAY {
            bar.set_position((fraction * PROGRESS_STEP_COUNT as f64) as u64);
        }
    };
    let mut reports = Vec::new();
    let mut exit_status = 0;
    let result = context
        .service
        .slim(&names, &request, on_progress, |result| {
            bar.suspend(|| {
                match result {
                    Ok(report) => {
                        print_report(context, reports.push_mut(report), !names.is_empty())
                    }
                    Err(error) => {
                        exit_status = exit_status.max(context.report_failure(&error));
                    }
                }
                output.flush();
            });
        });
    bar.finish_and_clear();
    result?;
    if !output.json && !reports.is_empty() {
        print_totals(context, &args, &reports);
    }
    Ok(exit_status)
}
