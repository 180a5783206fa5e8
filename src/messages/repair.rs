//! Messages of repair planning.

use std::path::PathBuf;

use super::{Count, define_messages};

define_messages! {
    /// A message of repair planning.
    pub enum RepairMessage {
        // Details of findings.
        MisplacedLog { path: PathBuf, directory: PathBuf } => "{path} belongs in {directory}",
        MisnamedLog { file_name: String, version: u64 } => "{file_name} is in format {version}",
        MixedEncodings { file_name: String, encoding: String } => "{file_name} is stored in a root of {encoding} logs",
        TurnsMissingFromLiveLog { file_name: String, turns: Count } => "{file_name} has {turns} that the live log lacks",
        HeaderWithoutCwd => "the header has no working directory",
        CatalogConflict { key: &'static str, child_id: String } => "\"{key}\" of the subagent {child_id} differs from its log",

        // Notes of a diagnosis.
        InSqliteStore => "the session is in DSH's SQLite store, which forge does not read",
        LogMoves { target: PathBuf } => "the log moves to {target}",
        LogBecomesBackup { path: PathBuf } => "{path} becomes a backup",
        HeaderCopied { file_name: String } => "the header is copied from {file_name}",
        CwdIgnored { cwd: String } => "--cwd is not used: it replaces only a lost working directory, and this one is {cwd}",
        CwdIgnoredWhileUnset => "--cwd is not used: it replaces only a lost working directory, and this one is unset",
        CwdIsUrl { url: String } => "the working directory is the URL {url}; DSH needs a remote workspace plugin to open it",
        CwdNotAbsolute { cwd: String } => "the stored working directory {cwd} is not an absolute path, so DSH rejects it",
        CwdSpecified { cwd: String } => "the working directory is {cwd}, as specified with --cwd",
        CwdGuessed { cwd: String } => "the working directory is guessed to be {cwd}; if that is wrong, specify it with --cwd",
        CwdUnset => "DSH does not list this session, because it has no working directory; set one with `forge repair SESSION --cwd DIR --apply`",
        CwdUnknown => "the working directory is unknown, and DSH does not list a session without one; specify it with --cwd",

        // The description of a history record.
        FixedProblems { codes: Vec<String> } => "fixed {codes}",

        // Errors and their hints.
        CwdRequired => "the repair needs --cwd, because the stored working directory is not an absolute path",
        CwdRequiredHint { command: String } => "run `{command}`, where DIR is the absolute path of the session's working directory",
        TargetOccupied { path: PathBuf } => "the target directory contains {path}, a log of another session",
        TargetOccupiedHint => "repair that session first, or rename its directory, and run repair again",
    }
}
