//! `forge import`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::ValueHint;
use console::style;
use forge::messages::{CliEditMessage, Count, DisplayMessage, ImportMessage as Message, Noun};
use forge::service::{
    ImportReport, ImportRequest, LockRequest, SessionRole, WorkDirectory, is_messages_file,
    parse_messages_file,
};
use serde::Serialize;

use crate::cli::advisory_renderer::{AdvisoryJson, build_advisories_json, print_advisory};
use crate::cli::context::{Context, expand_tilde};
use crate::cli::input::read_text;
use crate::cli::language::localize;
use crate::cli::output::{escape_controls, format_path};
use crate::cli::session_label::format_label;

const AFTER_HELP: &str = "\
The session is repaired and listed in its workspace, with its subagents and attachments. Quit DSH first.

Examples:
  forge import dsh-session-e2f87a60.zip --cwd ~/code/app
  forge import chat.jsonl --title 'Test fixture'
  forge import e2f87a60    # restore from the trash";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// A ZIP export, a log, a session directory, a messages file, a trash entry or its id; `-` reads stdin
    #[arg(value_name = "FILE", value_hint = ValueHint::AnyPath)]
    input: PathBuf,
    /// The working directory [default: that of the session if it exists here, else the current directory]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    cwd: Option<PathBuf>,
    /// Give the session and its subagents new ids, to import a session that the home already has
    #[arg(long)]
    new_id: bool,
    /// The title [default: that of the session]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// Check the request and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Wait until DSH has exited
    #[arg(long)]
    wait: bool,
}

#[derive(Serialize)]
struct ImportJson<'r> {
    session: &'r str,
    session_id: &'r str,
    path: String,
    cwd: Option<&'r str>,
    subagents: Vec<&'r str>,
    forks: Vec<&'r str>,
    attachments: usize,
    repaired: &'r [String],
    restored: bool,
    written: bool,
    warnings: &'r [DisplayMessage],
    advisories: Vec<AdvisoryJson<'r>>,
}

fn print_json(context: &Context, report: &ImportReport) {
    let list_ids = |role| {
        let sessions = report.sessions.iter().filter(|each| each.role == role);
        sessions.map(|session| &*session.id).collect()
    };
    let session = &report.sessions[0];
    let diagnosis = report.diagnosis.as_ref();
    let json = ImportJson {
        session: &session.id,
        session_id: &session.id,
        path: format_path(&session.location.path),
        cwd: session.cwd.as_deref(),
        subagents: list_ids(SessionRole::Subagent),
        forks: list_ids(SessionRole::Fork),
        attachments: report.attachment_count,
        repaired: &report.repaired_codes,
        restored: report.is_restored,
        written: diagnosis.is_some(),
        warnings: &report.warnings,
        advisories: diagnosis.map_or_default(|diagnosis| build_advisories_json(context, diagnosis)),
    };
    context.output.print_json(true, json);
}

fn print_text(context: &Context, report: &ImportReport) {
    let output = context.output;
    for session in &report.sessions {
        let id = session.id.clone();
        let directory = session.cwd.clone().unwrap_or_default();
        let line = match session.role {
            SessionRole::Subagent => Message::SubagentRow { id },
            SessionRole::Fork => Message::ForkRow { id },
            SessionRole::Main if report.diagnosis.is_none() => {
                Message::WouldImport { id, directory }
            }
            SessionRole::Main if report.is_restored => Message::Restored { id, directory },
            SessionRole::Main => Message::Imported { id, directory },
        };
        if session.role == SessionRole::Main {
            output.print_line(style(escape_controls(&localize(line))).bold());
            output.print_line(format!("  {}", format_label(&report.label)));
        } else {
            output.print_message(line);
        }
    }
    if report.attachment_count > 0 {
        let files = Count(report.attachment_count, Noun::File);
        output.print_message(Message::AttachmentsRow { files });
    }
    let Some(diagnosis) = &report.diagnosis else {
        return output.print_message(CliEditMessage::DryRun);
    };
    let location = &report.sessions[0].location;
    for advisory in &diagnosis.advisories {
        print_advisory(context, location, advisory);
    }
    if !report.is_restored {
        let command = context.service.format_command("undo", Some(location), "");
        output.print_message(CliEditMessage::UndoCommand { command });
    }
}

/// Copies stdin to a file in `directory`, because an archive and a log are read at arbitrary offsets.
fn save_stdin(directory: &Path) -> Result<PathBuf> {
    let path = directory.join("stdin");
    std::fs::File::create_new(&path)
        .and_then(|mut file| io::copy(&mut io::stdin(), &mut file))
        .with_context(|| CliEditMessage::CannotRead {
            input: CliEditMessage::StandardInput.into(),
        })?;
    Ok(path)
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let mut request = ImportRequest {
        input: args.input,
        exchanges: None,
        cwd: args.cwd,
        assigns_new_ids: args.new_id,
        title: args.title,
        temp_directory: std::env::temp_dir(),
        lock_request: (!args.dry_run).then_some(LockRequest {
            wait: args.wait,
            allow_running: false,
        }),
    };
    let stdin_directory;
    if request.input == Path::new("-") {
        stdin_directory = WorkDirectory::create(&request.temp_directory)?;
        request.input = save_stdin(&stdin_directory.create_subdirectory()?)?;
    }
    if is_messages_file(&expand_tilde(&request.input)) {
        request.exchanges = Some(parse_messages_file(&read_text(&request.input)?)?);
    }
    let report = output.track_progress(|| {
        context
            .service
            .import(&request, &|step| output.show_status(step))
    })?;
    for warning in &report.warnings {
        context.print_note(warning);
    }
    if output.json {
        print_json(context, &report);
    } else {
        print_text(context, &report);
    }
    Ok(0)
}
