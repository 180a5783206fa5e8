//! `forge fork`.

use anyhow::Result;
use console::style;
use forge::messages::{CliEditMessage, DisplayMessage, SettingsMessage};
use forge::service::Fork;
use serde::Serialize;

use crate::cli::args::{LockArgs, SessionArg};
use crate::cli::context::Context;
use crate::cli::edit_command::format_summary;
use crate::cli::output::{escape_controls, format_path};
use crate::cli::picker;
use crate::cli::session_label::print_session_heading;

const AFTER_HELP: &str = "\
The fork is listed in the same workspace, and the original is not changed. Quit DSH first.

Examples:
  forge fork last
  forge fork e2f87a60 --to-turn 3 --title 'Second attempt'";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The last turn to copy [default: all turns]
    #[arg(long, value_name = "N")]
    to_turn: Option<u32>,
    /// The title of the fork [default: that of the original]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    session: SessionArg,
    /// Check the request and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    lock: LockArgs,
}

/// A dry run creates no session, so it has no `session` and no `path`.
#[derive(Serialize)]
struct ForkJson<'r> {
    session: Option<&'r str>,
    session_id: Option<&'r str>,
    path: Option<String>,
    title: Option<&'r str>,
    source: String,
    written: bool,
    summary: &'r DisplayMessage,
    warnings: &'r [DisplayMessage],
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let request = Fork {
        to_turn: args.to_turn,
        title: args.title.as_deref().map(str::parse).transpose()?,
    };
    let source = picker::select_session(context, args.session.get_name()?)?;
    let lock_request = (!args.dry_run).then(|| args.lock.to_request());
    let fork = context.service.fork(&source, &request, lock_request)?;
    let (report, title) = (fork.edit, fork.title);
    for warning in &report.warnings {
        context.print_note(warning);
    }
    if output.json {
        let json = ForkJson {
            session: report.written.then_some(&report.session_id),
            session_id: report.written.then_some(&report.session_id),
            path: report.written.then(|| format_path(&report.location.path)),
            title: title.as_deref(),
            source: format_path(&source.location.path),
            written: report.written,
            summary: &report.summary,
            warnings: &report.warnings,
        };
        output.print_json(true, json);
        return Ok(0);
    }
    print_session_heading(context, &source.location, &fork.source_label);
    output.print_wrapped(style(escape_controls(&format_summary(&report))).bold());
    if report.written {
        let session_id = report.session_id;
        output.print_message(SettingsMessage::ForkCreated { session_id });
        if let Some(title) = title {
            output.print_message(SettingsMessage::ForkTitle { title });
        }
        let command = context
            .service
            .format_command("undo", Some(&report.location), "");
        output.print_message(CliEditMessage::UndoCommand { command });
    } else {
        output.print_message(CliEditMessage::DryRun);
    }
    Ok(0)
}
