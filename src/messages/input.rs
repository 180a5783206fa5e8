//! Messages about logs on stdin and in archives, and about globs.

use std::path::PathBuf;

use super::define_messages;

define_messages! {
    /// A message about a session name that is not an id, a title or the path of a log.
    pub enum InputMessage {
        CannotCopyStdin => "cannot copy stdin to a temporary file",
        StdinIsReadOnly => "only show, grep, diff, inspect and diagnose read a log from stdin",
        ArchiveIsReadOnly { path: PathBuf } => "{path} is an export archive, which only show, grep, diff, inspect and diagnose read",
        ImportFirstHint { quoted_path: String } => "make it a session with `forge import {quoted_path}`, and specify that session",

        InvalidGlob { pattern: String, cause: &'static str } => "\"{pattern}\" is not a valid glob: {cause}",
        NoGlobMatch { pattern: String } => "\"{pattern}\" matches no title, session directory or log",
        GlobHint => "write a path from the plan's directory, such as \"fixtures/*\" or \"**/*.jsonl\"",
    }
}
