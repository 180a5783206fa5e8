//! The top-level command line. Help, the man pages and the completions are generated from it.

use clap::{Parser, Subcommand};

use super::args::GlobalArgs;
use super::commands::*;

const OVERVIEW: &str = "\
At a terminal, `forge` without a command checks all sessions and offers each fix.

SESSION is an id, a title or a unique part of either, `last`, a log file or a session directory.
At a terminal, omit it to select from a list.
BLOCK is an address from `forge show` such as 42.1, or last, last:reasoning, last:prompt or inbox.1.

Examples:
  forge ls --since 2d                          find a session
  forge show last                              read what the model sees
  forge patch last last --replace 'is 5' 'is 4'
  forge undo last                              undo that edit
  forge repair --apply                         fix every session that DSH cannot open

Exit status: 0 done or healthy, 1 problems or no match, 2 usage, 3 refused,
4 session in use, 5 I/O or verification failure. After 2 to 5 the log is unchanged.";

#[derive(Parser)]
#[command(name = "forge", version, about, after_help = OVERVIEW)]
#[command(max_term_width = 110, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: GlobalArgs,
}

/// The command line of the guided mode, which has no command.
#[derive(Parser)]
pub struct GuideCli {
    #[command(flatten)]
    pub global: GlobalArgs,
}

// The order is that of the help page, which `help/groups.rs` divides into groups.
#[derive(Subcommand)]
pub enum Command {
    /// List sessions, newest first
    Ls(ls::Args),
    /// Print the transcript that the model sees, or one block of it
    Show(show::Args),
    /// Search the text of messages
    Grep(grep::Args),
    /// Show what edits have changed, or compare two logs
    Diff(diff::Args),
    /// Show a session's size by event type, and the outcome of each turn
    Inspect(inspect::Args),
    /// Find problems that prevent sessions from opening, now or after an upgrade
    Diagnose(repair::DiagnoseArgs),
    /// Repair the problems that diagnose finds
    Repair(repair::Args),
    /// Give sessions another working directory
    Mv(mv::Args),
    /// Shorten what the model sees to fit its context window
    Compact(compact::Args),
    /// Edit the conversation as one document in your editor
    Edit(edit::Args),
    /// Change a reply, its reasoning, a prompt, a tool result or a summary
    Patch(patch::Args),
    /// Add an exchange between turns, or a block to a message
    Insert(insert::Args),
    /// Remove blocks, messages, images, turns or pending prompts
    Drop(drop::Args),
    /// Remove all turns after a given turn
    Rewind(rewind::Args),
    /// Set the title, model, preset or archive state of a session
    Set(set::Args),
    /// Copy a session, whole or up to a turn, to a new session
    Fork(fork::Args),
    /// Apply a plan of edits to many sessions atomically
    Batch(batch::Args),
    /// Write the text of patch events into their messages, so that no plugin is needed
    #[command(after_help = "Example:\n  forge bake e2f87a60")]
    Bake(bake::Args),
    /// Undo the last operation; repeat to undo earlier ones
    #[command(
        after_help = "Turns that DSH has added since are never discarded.\n\nExample:\n  forge undo last"
    )]
    Undo(undo::Args),
    /// List the operations on a session, or the versions of a block
    History(history::Args),
    /// Restore a version of a block, or a whole backup
    Restore(restore::Args),
    /// Write a session as a web page, Markdown or a ZIP archive
    Export(export::Args),
    /// Add a session from an archive, a log or a messages file
    Import(import::Args),
    /// Remove a secret from every copy
    Redact(redact::Args),
    /// Store the same conversation in fewer bytes
    Slim(slim::Args),
    /// Move sessions to the trash, or delete them
    Rm(rm::Args),
    /// Delete older backups
    Prune(prune::Args),
    /// Print a completion script
    Completions(completions::Args),
}
