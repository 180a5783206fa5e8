//! `forge undo`.

use anyhow::Result;
use forge::service::Operation;

use crate::cli::args::{SessionArg, WriteArgs};
use crate::cli::context::Context;
use crate::cli::edit_command::EditCommand;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: SessionArg,
    #[command(flatten)]
    write: WriteArgs,
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    EditCommand::resolve(context, args.session.get_name()?, &args.write)?.run(Operation::Undo)
}
