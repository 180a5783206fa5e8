//! `forge prune`.

use anyhow::Result;
use forge::error::Error;
use forge::messages::{CliViewMessage, Count, DisplayMessage, Noun, SlimMessage};
use forge::service::{GenerationPruneResult, LogLocation, PruneRequest};
use serde::Serialize;

use crate::cli::args::{LockArgs, SessionListArg};
use crate::cli::context::Context;
use crate::cli::output::{format_path, format_size};

#[derive(clap::Args)]
#[command(
    after_help = "Without --apply, only lists the backups. Unless --everything is given, prune retains the oldest \
    backup, the plugin's backups, and those with content that was removed or repaired. \
    Versions of blocks are stored in the history and do not need backups.\n\n\
    Examples:\n  forge prune --keep 3 --apply\n  forge prune --generations --apply"
)]
pub struct Args {
    #[command(flatten)]
    sessions: SessionListArg,
    /// The number of newest backups to retain for each session
    #[arg(long, value_name = "N", required_unless_present = "generations")]
    keep: Option<usize>,
    /// Also delete the logs in older formats that contain nothing that the live log lacks
    #[arg(long)]
    generations: bool,
    /// Delete the files
    #[arg(long)]
    apply: bool,
    /// Retain only the newest N backups, without exceptions
    #[arg(long, requires = "keep")]
    everything: bool,
    #[command(flatten)]
    lock: LockArgs,
}

#[derive(Serialize)]
struct PruneJson {
    /// `None` for the backups of the registry.
    session_id: Option<String>,
    path: String,
    deleted: bool,
    backups: Vec<String>,
    generations: Vec<String>,
    bytes: u64,
}

fn build_summary(args: &Args, file_count: usize, total_size: u64) -> DisplayMessage {
    let backups = Count(file_count, Noun::Backup);
    let files = Count(file_count, Noun::File);
    let size = format_size(total_size);
    match (args.generations, file_count, args.apply) {
        (false, 0, _) => CliViewMessage::NoPrunableBackups.into(),
        (false, _, true) => CliViewMessage::BackupsDeleted { backups, size }.into(),
        (false, _, false) => CliViewMessage::BackupsPrunable { backups, size }.into(),
        (true, 0, _) => SlimMessage::NoPrunableFiles.into(),
        (true, _, true) => SlimMessage::FilesDeleted { files, size }.into(),
        (true, _, false) => SlimMessage::FilesPrunable { files, size }.into(),
    }
}

fn prune_session(context: &Context, args: &Args, location: &LogLocation) -> Result<PruneJson> {
    // Generations come first, because only their deletion is refused while DSH is running.
    let mut generations = GenerationPruneResult::default();
    if args.generations {
        let lock_request = args.apply.then(|| args.lock.to_request());
        generations = context.service.prune_generations(location, lock_request)?;
    }
    for path in generations.retained {
        context
            .output
            .print_note(&SlimMessage::GenerationRetained { path });
    }
    let request = PruneRequest {
        keep_count: args.keep.unwrap_or(usize::MAX),
        include_protected: args.everything,
        apply: args.apply,
        wait: args.lock.wait,
    };
    let result = context.service.prune(location, &request)?;
    Ok(PruneJson {
        session_id: (!location.path.ends_with("workspace.json"))
            .then(|| context.service.read_session_id(location)),
        path: format_path(&location.path),
        deleted: args.apply,
        backups: result
            .backups
            .iter()
            .map(|path| format_path(path))
            .collect(),
        generations: generations
            .redundant
            .iter()
            .map(|path| format_path(path))
            .collect(),
        bytes: result.total_size + generations.total_size,
    })
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let mut file_count = 0;
    let mut total_size = 0;
    let mut exit_status = 0;
    for location in context
        .service
        .resolve_prune_targets(&args.sessions.names())?
    {
        let result = match prune_session(context, &args, &location) {
            Ok(result) => result,
            Err(error) => {
                exit_status = exit_status.max(context.report_failure(&Error::from_anyhow(&error)));
                continue;
            }
        };
        file_count += result.backups.len() + result.generations.len();
        total_size += result.bytes;
        if output.json {
            output.print_json(true, result);
        } else {
            for path in result.backups.iter().chain(&result.generations) {
                output.print_escaped(path);
            }
        }
    }
    if !output.json {
        output.print_message(build_summary(&args, file_count, total_size));
    }
    Ok(exit_status)
}
