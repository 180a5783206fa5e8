//! `forge edit`.

use std::io::{self, IsTerminal};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use forge::error::{Error, ErrorCode};
use forge::messages::{CliEditMessage, DocumentMessage as Message};
use forge::service::{ApplyDocument, Operation, ResolvedSession, TranscriptDocument, WriteMode};
use serde::Serialize;

use super::show::parse_turn_range;
use crate::cli::args::{WriteArgs, usage_error};
use crate::cli::context::Context;
use crate::cli::edit_command::EditCommand;
use crate::cli::external_editor::EditorFile;
use crate::cli::input::read_text;
use crate::cli::language::get_output_language;
use crate::cli::{output, picker};

const AFTER_HELP: &str = "\
The transcript opens in $VISUAL or $EDITOR, with each block's text under a marker line. Change any texts,
and delete a marker with its text to drop that block. All changes are one write, which one `undo` reverts.

Examples:
  forge edit last
  forge edit e2f87a60 --turns 3..5
  forge edit last --print > chat.md
  forge edit last --file chat.md";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    // `SessionArg` cannot be used, because it has `--file` as an alias of `--session`.
    /// An id, a title or a unique part of either, `last`, a log file or a session directory
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    session: Option<String>,
    /// Only these turns: 3, 3..5, 3.., ..5, or .. for all [default: the last 50, or fewer if they are large]
    #[arg(long, value_name = "A..B", value_parser = parse_turn_range, conflicts_with = "file")]
    turns: Option<RangeInclusive<u32>>,
    /// Print the document instead of opening an editor
    #[arg(long, conflicts_with_all = ["file", "output", "dry_run"])]
    print: bool,
    /// Apply the edited document in FILE, or in stdin for -, without an editor
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    file: Option<PathBuf>,
    /// How to write the changed texts
    #[arg(long, value_enum, default_value_t)]
    mode: WriteMode,
    #[command(flatten)]
    write: WriteArgs,
}

impl Args {
    fn build_operation(&self, text: String) -> Operation {
        Operation::ApplyDocument(ApplyDocument {
            text,
            mode: self.mode,
        })
    }
}

#[derive(Serialize)]
struct DocumentJson<'a> {
    session: &'a str,
    session_id: &'a str,
    path: String,
    turns: [u32; 2],
    document: &'a str,
}

fn print_document(context: &Context, session: &ResolvedSession, document: &TranscriptDocument) {
    let output = context.output;
    if output.json {
        let json = DocumentJson {
            session: &document.session_id,
            session_id: &document.session_id,
            path: output::format_path(&session.location.path),
            turns: [*document.turns.start(), *document.turns.end()],
            document: &document.text,
        };
        output.print_json(true, json);
    } else if io::stdout().is_terminal() {
        output.print_escaped(document.text.trim_end());
    } else {
        output.write_bytes(document.text.as_bytes());
    }
}

/// Runs the editor on `file` until the document is valid, asks for confirmation and writes.
fn edit_interactively(
    context: &Context,
    args: &Args,
    session: &ResolvedSession,
    file: &EditorFile,
) -> Result<u8> {
    let mut command = EditCommand::new(context, session.clone(), &args.write);
    loop {
        let text = file.edit()?;
        if text.is_blank() {
            return Err(ErrorCode::Cancelled
                .with_message(CliEditMessage::Cancelled)
                .into());
        }
        let operation = args.build_operation(text.to_string());
        let confirmed =
            (context.service).with_editor(session, |editor| command.confirm(editor, &operation));
        let Err(error) = confirmed else {
            return command.run(operation);
        };
        let mut error = Error::from_anyhow(&error);
        if !matches!(
            error.code,
            ErrorCode::BadInput | ErrorCode::EmptyText | ErrorCode::BadPlan
        ) {
            return Err(error.into());
        }
        context.complete_hint(&mut error);
        context.output.print_error(&error);
        picker::confirm(Message::EditAgainPrompt)?;
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let session = picker::select_session(context, args.session.as_deref())?;
    if let Some(path) = &args.file {
        let operation = args.build_operation(read_text(path)?);
        return EditCommand::new(context, session, &args.write).run(operation);
    }
    if !args.print && !output::is_interactive() {
        return Err(usage_error(Message::TerminalRequired, Message::TerminalRequiredHint).into());
    }
    let document = (context.service).with_editor(&session, |editor| {
        get_output_language().apply(|| editor.build_document(args.turns.clone()))
    })?;
    if let Some(note) = &document.note {
        context.print_note(note);
    }
    if args.print {
        print_document(context, &session, &document);
        return Ok(0);
    }
    let file = EditorFile::create(document.text.into())?;
    edit_interactively(context, &args, &session, &file)
        .map_err(|error| file.keep_after_error(error, |path| Message::DocumentKept { path }.into()))
}
