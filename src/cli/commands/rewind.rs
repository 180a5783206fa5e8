//! `forge rewind`.

use anyhow::Result;
use forge::service::{Operation, Rewind};

use crate::cli::args::{SessionArg, WriteArgs};
use crate::cli::context::Context;
use crate::cli::edit_command::EditCommand;

const AFTER_HELP: &str = "\
Later compactions and settings are removed too. The current permissions and edits to the remaining turns are kept.

Example:
  forge rewind last --to-turn 3";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The last turn to keep; 0 keeps none
    #[arg(long, value_name = "N")]
    to_turn: u32,
    #[command(flatten)]
    session: SessionArg,
    #[command(flatten)]
    write: WriteArgs,
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let operation = Operation::Rewind(Rewind {
        to_turn: args.to_turn,
    });
    EditCommand::resolve(context, args.session.get_name()?, &args.write)?.run(operation)
}
