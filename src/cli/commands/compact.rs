//! `forge compact`.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueHint;
use forge::service::{Compact, Operation};

use crate::cli::args::{SessionArg, WriteArgs};
use crate::cli::context::Context;
use crate::cli::edit_command::EditCommand;
use crate::cli::input::read_text;

const AFTER_HELP: &str = "\
The largest tool results and arguments are shortened first, and keep both ends. If that is not
enough, a summary replaces the oldest turns, but never the last one. No model is called.

Examples:
  forge compact last --max-tokens 500000 --dry-run
  forge compact last --max-tokens 60000 --summary-file summary.md";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The limit for what the model sees, by DSH's token meter
    #[arg(long, value_name = "N")]
    max_tokens: usize,
    /// Replace the oldest turns with the text of FILE, or of stdin for -
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    summary_file: Option<PathBuf>,
    #[command(flatten)]
    session: SessionArg,
    #[command(flatten)]
    write: WriteArgs,
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let summary = args.summary_file.as_deref().map(read_text).transpose()?;
    let operation = Operation::Compact(Compact {
        max_tokens: args.max_tokens,
        summary: summary.map(|text| text.trim().into()),
    });
    EditCommand::resolve(context, args.session.get_name()?, &args.write)?.run(operation)
}
