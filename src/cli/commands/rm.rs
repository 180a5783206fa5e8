//! `forge rm`.

use anyhow::Result;
use clap::ValueHint;
use forge::error::{ErrorCode, shell_quote};
use forge::messages::{Count, DisplayMessage, Noun, TrashMessage as Message};
use forge::service::{LockRequest, RemovalMode, RemovalReport, RemovedSession};
use serde::Serialize;

use crate::cli::context::Context;
use crate::cli::language::align_right;
use crate::cli::output::{Output, format_local_time, format_path, format_size, is_interactive};
use crate::cli::picker;
use crate::cli::session_label::{COLUMN_GAP, SIZE_WIDTH, print_labeled_row};

const AFTER_HELP: &str = "\
Without --apply, only lists the sessions. Subagents go with their session, and forks stay. `forge import` restores a \
session from the trash. Quit DSH first.

Examples:
  forge rm e2f87a60 --apply
  forge rm --list
  forge rm e2f87a60 --purge --apply";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Ids, titles or unique parts of them, `last`, log files or session directories
    #[arg(value_name = "SESSION", value_hint = ValueHint::AnyPath, required_unless_present = "list")]
    sessions: Vec<String>,
    /// Delete permanently, with backups, history and unshared attachments; SESSION may be in the trash
    #[arg(long)]
    purge: bool,
    /// Write the changes
    #[arg(long)]
    apply: bool,
    /// Do not ask before a purge
    #[arg(long, short)]
    yes: bool,
    /// List the sessions in the trash
    #[arg(long, conflicts_with_all = ["sessions", "purge", "apply"])]
    list: bool,
    /// Wait until DSH has exited
    #[arg(long)]
    wait: bool,
}

/// The members of every line.
#[derive(Serialize)]
struct SessionJson<'r> {
    session: &'r str,
    session_id: &'r str,
    title: Option<&'r str>,
    path: String,
    subagents: &'r [String],
    bytes: u64,
    trash: Option<String>,
}

#[derive(Serialize)]
struct RemovalJson<'r> {
    #[serde(flatten)]
    session: SessionJson<'r>,
    purge: bool,
    written: bool,
    warnings: &'r [DisplayMessage],
}

#[derive(Serialize)]
struct TrashJson<'r> {
    #[serde(flatten)]
    session: SessionJson<'r>,
    time: i64,
}

impl<'r> From<&'r RemovedSession> for SessionJson<'r> {
    fn from(session: &'r RemovedSession) -> SessionJson<'r> {
        SessionJson {
            session: &session.id,
            session_id: &session.id,
            title: session.title.as_deref(),
            path: format_path(&session.directory),
            subagents: &session.subagent_ids,
            bytes: session.byte_count,
            trash: session.trash_entries.first().map(|path| format_path(path)),
        }
    }
}

fn format_size_cell(session: &RemovedSession) -> String {
    align_right(format_size(session.byte_count), SIZE_WIDTH)
}

fn print_session(output: &Output, session: &RemovedSession) {
    print_labeled_row(
        output,
        &session.name,
        &format_size_cell(session),
        &session.label,
    );
    for id in session.subagent_ids.iter().cloned() {
        output.print_message(Message::SubagentRow { id });
    }
}

/// Prints `sessions` before their removal, each with the trash entries that a purge deletes.
fn print_plan(output: &Output, sessions: &[RemovedSession]) {
    for session in sessions {
        print_session(output, session);
        for path in session.trash_entries.iter().cloned() {
            output.print_message(Message::TrashRow { path });
        }
    }
}

fn print_json(
    output: &Output,
    args: &Args,
    sessions: &[RemovedSession],
    warnings: &[DisplayMessage],
) {
    for session in sessions {
        let mut json = RemovalJson {
            session: session.into(),
            purge: args.purge,
            written: args.apply,
            warnings,
        };
        json.session.trash.take_if(|_| args.purge);
        output.print_json(true, json);
    }
}

fn list_trash(context: &Context) -> Result<u8> {
    let output = context.output;
    let sessions = context.service.list_trash()?;
    for (time, session) in &sessions {
        if output.json {
            let session = session.into();
            output.print_json(
                true,
                TrashJson {
                    session,
                    time: time.0,
                },
            );
        } else {
            let cells = [format_local_time(*time), format_size_cell(session)].join(COLUMN_GAP);
            print_labeled_row(output, &session.name, &cells, &session.label);
        }
    }
    if !output.json && sessions.is_empty() {
        output.print_message(Message::TrashEmpty);
    } else if !output.json {
        context.print_hint(Message::ListFooter);
    }
    Ok(0)
}

fn print_trash_report(context: &Context, report: &RemovalReport) {
    for session in &report.sessions {
        print_session(context.output, session);
        for path in &session.trash_entries {
            let argument =
                if session.is_restorable_by_name && session.trash_entries.last() == Some(path) {
                    shell_quote(&session.name)
                } else {
                    shell_quote(path)
                };
            let command = context.service.format_command("import", None, &argument);
            context
                .output
                .print_message(Message::RestoreCommand { command });
        }
    }
    let sessions = Count(report.sessions.len(), Noun::Session);
    context.output.print_message(Message::Trashed { sessions });
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    if args.list {
        return list_trash(context);
    }
    let output = context.output;
    let mode = if args.purge {
        RemovalMode::Purge
    } else {
        RemovalMode::Trash
    };
    let names = Vec::from_iter(args.sessions.iter().map(String::as_str));
    let plan = context.service.plan_removal(&names, mode)?;
    let sessions = Count(plan.sessions.len(), Noun::Session);
    if !output.json && (args.purge || !args.apply) {
        print_plan(output, &plan.sessions);
    }
    if !args.apply {
        if output.json {
            print_json(output, &args, &plan.sessions, &[]);
        } else if args.purge {
            output.print_message(Message::PurgePreview { sessions });
        } else {
            output.print_message(Message::TrashPreview { sessions });
        }
        return Ok(0);
    }
    output.flush();
    if args.purge
        && !args.yes
        && is_interactive()
        && !picker::ask_optional(Message::PurgePrompt { sessions })?
    {
        return Err(ErrorCode::Cancelled
            .with_message(Message::PurgeDeclined)
            .into());
    }
    let lock_request = LockRequest {
        wait: args.wait,
        allow_running: false,
    };
    let report = output.track_progress(|| {
        output.show_status(Message::Removing);
        context
            .service
            .remove_sessions(plan, lock_request, &std::env::temp_dir())
    })?;
    for warning in &report.warnings {
        context.print_note(warning);
    }
    if output.json {
        print_json(output, &args, &report.sessions, &report.warnings);
    } else if args.purge {
        let files = Count(report.attachment_count, Noun::File);
        output.print_message(Message::Purged { sessions, files });
    } else {
        print_trash_report(context, &report);
    }
    Ok(0)
}
