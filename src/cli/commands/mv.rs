//! `forge mv`.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueHint;
use clap::builder::NonEmptyStringValueParser;
use forge::messages::{Count, MoveMessage, Noun};
use forge::service::{LockRequest, MoveReport, MoveRequest, MoveSource};
use serde::Serialize;

use crate::cli::context::Context;
use crate::cli::language::localize;
use crate::cli::output::{format_path, truncate_to_line};

const MAX_TITLE_WIDTH: usize = 24;

#[derive(clap::Args)]
#[command(
    after_help = "Without --apply, only lists the changes. Subagents move with their session. Project files are not \
    moved. Quit DSH first.\n\n\
    Examples:\n  forge mv e2f87a60 --to ~/code/app --apply\n  forge mv --from 'D:\\code' --to ~/code --apply"
)]
pub struct Args {
    /// Ids, titles or unique parts of them, `last`, log files or session directories
    #[arg(value_name = "SESSION", value_hint = ValueHint::AnyPath)]
    #[arg(required_unless_present = "from", conflicts_with = "from")]
    sessions: Vec<String>,
    /// Move every session at or below OLD, so that OLD/x becomes DIR/x; OLD may be a path of another system
    #[arg(long, value_name = "OLD", value_hint = ValueHint::DirPath, value_parser = NonEmptyStringValueParser::new())]
    from: Option<String>,
    /// The new working directory, which must exist
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    to: PathBuf,
    /// Write the changes
    #[arg(long)]
    apply: bool,
    /// Wait until DSH has exited
    #[arg(long)]
    wait: bool,
}

#[derive(Serialize)]
struct MoveJson<'r> {
    session: &'r str,
    session_id: &'r str,
    path: String,
    new_path: String,
    from: Option<&'r str>,
    to: Option<&'r str>,
    subagent: bool,
    changed: bool,
    workspace_changed: bool,
    written: bool,
    backup: Option<String>,
}

impl<'r> MoveJson<'r> {
    fn new(report: &'r MoveReport, is_applied: bool) -> MoveJson<'r> {
        let location = if is_applied {
            &report.target
        } else {
            &report.source
        };
        MoveJson {
            session: &report.session_id,
            session_id: &report.session_id,
            path: format_path(&location.path),
            new_path: format_path(&report.target.path),
            from: report.from.as_deref(),
            to: report.to.as_deref(),
            subagent: report.is_subagent,
            changed: report.is_changed(),
            workspace_changed: report.changes_registry,
            written: is_applied && report.is_changed(),
            backup: report.backup.as_deref().map(format_path),
        }
    }
}

fn build_row(report: &MoveReport, name: String) -> MoveMessage {
    let [from, to] = [&report.from, &report.to]
        .map(|cwd| cwd.clone().unwrap_or(localize(MoveMessage::NoDirectory)));
    if from != to && report.is_subagent {
        MoveMessage::SubagentRow { name, from, to }
    } else if from != to {
        MoveMessage::SessionRow { name, from, to }
    } else if report.changes_registry {
        MoveMessage::WorkspaceRow {
            name,
            directory: to,
        }
    } else if report.changes_log {
        MoveMessage::EventsRow {
            name,
            directory: to,
        }
    } else {
        MoveMessage::UnchangedRow {
            name,
            directory: to,
        }
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let request = MoveRequest {
        source: args
            .from
            .map_or(MoveSource::Sessions(args.sessions), MoveSource::Directory),
        destination: args.to,
        lock_request: args.apply.then_some(LockRequest {
            wait: args.wait,
            allow_running: false,
        }),
    };
    let mut reports = context.service.move_sessions(&request)?;
    if output.json {
        for report in &reports {
            output.print_json(true, MoveJson::new(report, args.apply));
        }
        return Ok(0);
    }
    for report in &reports {
        let location = if args.apply {
            &report.target
        } else {
            &report.source
        };
        let mut name = context.service.get_short_name(location);
        if let Some(title) = &report.title {
            name += &format!("  {}", truncate_to_line(title, MAX_TITLE_WIDTH));
        }
        output.print_escaped(build_row(report, name));
    }
    reports.retain(MoveReport::is_changed);
    let sessions = Count(reports.len(), Noun::Session);
    match reports.iter().min_by_key(|report| report.is_subagent) {
        None => output.print_message(MoveMessage::NothingToMove),
        Some(report) if args.apply => {
            output.print_message(MoveMessage::Applied { sessions });
            let command = context
                .service
                .format_command("undo", Some(&report.target), "");
            output.print_message(MoveMessage::UndoCommand { command });
        }
        Some(_) => output.print_message(MoveMessage::Preview { sessions }),
    }
    Ok(0)
}
