//! `forge restore`.

use std::path::PathBuf;

use anyhow::Result;
use forge::messages::CliEditMessage as Message;
use forge::service::{BlockTarget, Operation, RestoreBackup, RestoreVersion, WriteMode};

use crate::cli::args::{BlockSelectorArgs, SessionArg, WriteArgs, usage_error};
use crate::cli::context::{Context, expand_tilde};
use crate::cli::edit_command::EditCommand;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
#[command(
    after_help = "Examples:\n  forge restore last 42.1 --to 0\n  forge restore last --backup session.v4.jsonl.zstd.bak-forge-2026-10-17T08-30-05-123Z"
)]
pub struct Args {
    #[command(flatten)]
    session: SessionArg,
    /// An address from `forge show` such as 42.1, or last, last:reasoning, last:prompt or inbox.1
    block: Option<String>,
    /// Make this version of BLOCK current, as a new edit; 0 is the original
    #[arg(long, value_name = "N", group = "what")]
    to: Option<usize>,
    /// Restore this whole backup: a path, or a name from `forge history`
    #[arg(long, value_name = "FILE", group = "what", value_hint = clap::ValueHint::FilePath)]
    backup: Option<PathBuf>,
    /// Restore the backup even if it lacks later turns
    #[arg(long, conflicts_with = "to")]
    discard_later_turns: bool,
    /// How to write the edit
    #[arg(long, value_enum, default_value_t, conflicts_with = "backup")]
    mode: WriteMode,
    #[command(flatten)]
    selector: BlockSelectorArgs,
    #[command(flatten)]
    write: WriteArgs,
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let (name, block) = args.session.split_positionals(args.block)?;
    let operation = match (args.selector.to_selector(block)?, args.to, args.backup) {
        (Some(selector), Some(version), _) => Operation::RestoreVersion(RestoreVersion {
            target: BlockTarget::Selector(selector, args.selector.kind.unwrap_or_default()),
            version,
            mode: args.mode,
        }),
        (None, _, Some(path)) => Operation::RestoreBackup(RestoreBackup {
            path: expand_tilde(&path),
            discard_later_turns: args.discard_later_turns,
        }),
        (None, ..) => {
            return Err(usage_error(Message::VersionNeedsBlock, Message::BlockRequiredHint).into());
        }
        (Some(_), ..) => {
            return Err(
                usage_error(Message::BackupTakesNoBlock, Message::BackupTakesNoBlockHint).into(),
            );
        }
    };
    EditCommand::resolve(context, name, &args.write)?.run(operation)
}
