//! `forge drop`.

use anyhow::Result;
use forge::messages::DropMessage;
use forge::service::{
    BlockTarget, DropBlocks, DropTarget, DropTurn, KindFilter, Operation, Seq, TurnSpan,
};

use crate::cli::args::{SessionArg, WriteArgs, usage_error};
use crate::cli::context::Context;
use crate::cli::edit_command::EditCommand;

const AFTER_HELP: &str = "\
A tool call takes its result along. A prompt or reply with no block left is
removed, and a tool result or summary gets the text [removed]. All addresses and
turn numbers refer to the session before the command, which can change them.

Examples:
  forge drop last last:reasoning
  forge drop last 42.0 57.1
  forge drop last --images
  forge drop last --turn 2..4 --turn last
  forge drop last inbox.1";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// A turn or range to remove, such as 4, 2..4 or last; can be repeated
    #[arg(long = "turn", value_name = "TURNS")]
    turns: Vec<TurnSpan>,
    /// A whole message to remove: 42 for the blocks 42.0, 42.1 and so on; can be repeated
    #[arg(long = "message", value_name = "SEQ")]
    messages: Vec<u64>,
    /// Remove every image that the model sees
    #[arg(long)]
    images: bool,
    #[command(flatten)]
    session: SessionArg,
    #[command(flatten)]
    write: WriteArgs,
    /// Blocks to remove: addresses from `forge show` such as 42.0, or last, last:reasoning or inbox.1
    #[arg(value_name = "BLOCK")]
    blocks: Vec<String>,
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    // With --session, the first block is in the position of SESSION.
    let (name, first_block) = args.session.split_positionals(None)?;
    let mut targets = Vec::new();
    for block in first_block.iter().chain(&args.blocks) {
        targets.push(DropTarget::Block(BlockTarget::Selector(
            block.parse()?,
            KindFilter::Any,
        )));
    }
    targets.extend(args.messages.into_iter().map(Seq).map(DropTarget::Message));
    targets.extend(args.images.then_some(DropTarget::Images));
    let mut operations = Vec::new();
    for turns in args.turns {
        operations.push(Operation::DropTurn(DropTurn {
            turns,
            expected_prompt: None,
        }));
    }
    for target in targets {
        operations.push(Operation::DropBlocks(DropBlocks {
            target,
            expected: None,
        }));
    }
    if operations.is_empty() {
        return Err(
            usage_error(DropMessage::TargetRequired, DropMessage::TargetRequiredHint).into(),
        );
    }
    EditCommand::resolve(context, name, &args.write)?.run_all(&operations)
}
