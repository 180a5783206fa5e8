//! `forge patch`.

use std::path::PathBuf;

use anyhow::Result;
use forge::error::{Error, ErrorCode};
use forge::messages::CliEditMessage as Message;
use forge::service::{
    BlockAddress, BlockSelector, BlockTarget, JsString, NewText, Operation, ReplaceAll,
    ResolvedSession, SessionEditor, SetText, WriteMode,
};

use crate::cli::args::{BlockSelectorArgs, SessionArg, WriteArgs, usage_error};
use crate::cli::context::Context;
use crate::cli::edit_command::EditCommand;
use crate::cli::external_editor::EditorFile;
use crate::cli::input::read_text;
use crate::cli::{output, picker};

const EXAMPLES: &str = "\
At a terminal, a picker opens for a SESSION or BLOCK that is omitted, and $VISUAL or $EDITOR for the text.

Examples:
  forge patch last last --replace 'is 5' 'is 4'
  forge patch last --replace Alice Bob --all
  forge patch e2f87a60 42.1 --text-file reply.md --expect 'the old text'
  forge patch last --match 'wrong path' --text 'The file is in src/.'
  forge patch last last:reasoning";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    session: SessionArg,
    /// An address from `forge show` such as 42.1, or last, last:reasoning, last:prompt or inbox.1
    block: Option<String>,
    /// The new text
    #[arg(long, group = "source", allow_hyphen_values = true)]
    text: Option<String>,
    /// Read the new text from FILE, or from stdin for -
    #[arg(long, value_name = "FILE", group = "source", value_hint = clap::ValueHint::FilePath)]
    text_file: Option<PathBuf>,
    /// Replace every OLD in the block with NEW
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], group = "source", allow_hyphen_values = true, action = clap::ArgAction::Set)]
    replace: Option<Vec<String>>,
    /// With --replace: in every block that the model sees, or in those of --kind
    #[arg(long, requires = "replace", conflicts_with_all = ["block", "addressing", "expect", "text", "text_file"])]
    all: bool,
    /// Fail unless the block has exactly TEXT
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    expect: Option<String>,
    /// How to write the edit
    #[arg(long, value_enum, default_value_t)]
    mode: WriteMode,
    #[command(flatten)]
    selector: BlockSelectorArgs,
    #[command(flatten)]
    write: WriteArgs,
}

fn read_new_text(args: &Args) -> Result<Option<NewText>> {
    if let Some(text) = &args.text {
        return Ok(Some(NewText::Exact(text.as_str().into())));
    }
    if let Some(path) = &args.text_file {
        return Ok(Some(NewText::FileContent(read_text(path)?)));
    }
    let Some([old, new]) = args.replace.as_deref() else {
        return Ok(None);
    };
    if old.is_empty() {
        return Err(usage_error(Message::EmptyOld, Message::EmptyOldHint).into());
    }
    Ok(Some(NewText::Replace {
        old: old.clone(),
        new: new.clone(),
    }))
}

/// The parts of the request that the command line can omit.
struct PartialRequest<'a> {
    session_name: Option<&'a str>,
    selector: Option<BlockSelector>,
    text: Option<NewText>,
}

impl PartialRequest<'_> {
    fn ensure_complete(&self) -> Result<(), Error> {
        if self.session_name.is_none() {
            return Err(usage_error(
                Message::SessionRequired,
                Message::SessionRequiredHint,
            ));
        }
        if self.selector.is_none() {
            return Err(usage_error(
                Message::BlockRequired,
                Message::BlockRequiredHint,
            ));
        }
        if self.text.is_none() {
            return Err(usage_error(
                Message::TextRequired,
                Message::TextRequiredHint,
            ));
        }
        Ok(())
    }
}

/// What the prompts have produced so far.
#[derive(Default)]
struct PromptState {
    /// The block of the previous edit.
    previous_address: Option<BlockAddress>,
    /// The block of the current edit.
    address: Option<BlockAddress>,
    editor_file: Option<EditorFile>,
}

/// Prompts for the missing block and text, and records them in `state`.
///
/// No lock is held meanwhile, so the result refers to the block by its key and expects its current text.
fn complete_request(
    editor: &SessionEditor,
    args: &Args,
    request: &PartialRequest,
    state: &mut PromptState,
) -> Result<SetText> {
    let kinds = args.selector.kind.unwrap_or_default();
    let block = match &request.selector {
        Some(selector) => editor.blocks.select(selector, kinds)?[0],
        None => picker::pick_block(&editor.blocks, kinds, state.previous_address)?,
    };
    state.address = Some(block.address);
    // Fail before the user types a text that cannot be written.
    editor.blocks.choose_write_strategy(block, args.mode)?;
    if let Some(expected) = args.expect.as_deref() {
        editor.ensure_has_text(block, &expected.into())?;
    }
    let current_text = editor.blocks.fetch_text(block)?;
    let text = match request.text.clone() {
        Some(text) => text,
        None => NewText::Exact(
            state
                .editor_file
                .insert(EditorFile::create(current_text.clone())?)
                .edit()?,
        ),
    };
    Ok(SetText {
        target: BlockTarget::Key(block.key.clone(), block.block_index),
        text,
        expected: Some(current_text),
        mode: args.mode,
    })
}

/// Prompts for the missing parts of `request`, asks for confirmation and writes one edit.
fn patch_interactively(
    context: &Context,
    args: &Args,
    session: &ResolvedSession,
    request: &PartialRequest,
    state: &mut PromptState,
) -> Result<u8> {
    let mut command = EditCommand::new(context, session.clone(), &args.write);
    let confirmed = context.service.with_editor(session, |editor| {
        let operation = Operation::SetText(complete_request(editor, args, request, state)?);
        command.confirm(editor, &operation)?;
        Ok(operation)
    });
    match (
        confirmed.and_then(|operation| command.run(operation)),
        state.editor_file.take(),
    ) {
        (Err(error), Some(file)) => {
            Err(file.keep_after_error(error, |path| Message::TextKept { path }.into()))
        }
        (result, _) => result,
    }
}

/// Edits one block, and offers further ones if both the block and its text come from prompts.
fn run_interactively(context: &Context, args: &Args, request: PartialRequest) -> Result<u8> {
    let session = picker::select_session(context, request.session_name)?;
    let mut state = PromptState::default();
    let mut exit_status = patch_interactively(context, args, &session, &request, &mut state)?;
    let is_in_place = !args.write.dry_run && args.write.output.is_none();
    let is_prompted = request.selector.is_none() && request.text.is_none() && args.expect.is_none();
    if !is_in_place || !is_prompted || context.output.json {
        return Ok(exit_status);
    }
    loop {
        context.output.flush();
        state.previous_address = state.address.take();
        let result = picker::confirm(Message::NextBlockPrompt)
            .and_then(|()| patch_interactively(context, args, &session, &request, &mut state));
        match result {
            // The earlier edits are written, so leaving before the next block is selected is a success.
            Err(error)
                if state.address.is_none()
                    && Error::from_anyhow(&error).code == ErrorCode::Cancelled =>
            {
                break;
            }
            result => exit_status = result?,
        }
    }
    Ok(exit_status)
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let (session_name, block) = args.session.split_positionals(args.block.clone())?;
    let request = PartialRequest {
        session_name,
        selector: args.selector.to_selector(block)?,
        text: read_new_text(&args)?,
    };
    if args.all
        && let Some(NewText::Replace { old, new }) = request.text
    {
        if request.selector.is_some() {
            return Err(usage_error(Message::AllWithBlock, Message::AllWithBlockHint).into());
        }
        let operation = Operation::ReplaceAll(ReplaceAll {
            kinds: args.selector.kind.unwrap_or_default(),
            old,
            new,
            mode: args.mode,
        });
        return EditCommand::resolve(context, session_name, &args.write)?.run(operation);
    }
    if !output::is_interactive() {
        request.ensure_complete()?;
    }
    let PartialRequest {
        session_name: Some(name),
        selector: Some(selector),
        text: Some(text),
    } = request
    else {
        return run_interactively(context, &args, request);
    };
    let operation = Operation::SetText(SetText {
        target: BlockTarget::Selector(selector, args.selector.kind.unwrap_or_default()),
        text,
        expected: args.expect.as_deref().map(JsString::from),
        mode: args.mode,
    });
    EditCommand::resolve(context, Some(name), &args.write)?.run(operation)
}
