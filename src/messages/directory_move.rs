//! Messages of `forge mv`.

use std::path::PathBuf;

use super::{Count, define_messages};

define_messages! {
    /// A message of `forge mv`.
    pub enum MoveMessage {
        DestinationMissing { path: PathBuf } => "--to {path} is not an existing directory",
        DestinationMissingHint => "create the directory, or move the project there first",
        DestinationForeign { path: PathBuf } => "--to {path} is not a path of this system",
        DestinationForeignHint => "copy the home to that system, and run this command there",
        NoSessionBelow { directory: String } => "no session has a working directory at or below {directory}",
        NoSessionBelowHint => "run `forge ls` to see the working directories",
        OutsideRoot { path: PathBuf } => "{path} is not a log in a sessions root",
        OutsideRootHint => "name a session that `forge ls` lists",
        DuplicateSession { id: String } => "session {id} has logs in several directories",
        DuplicateSessionHint => "run `forge repair --apply`, then try again",
        LogDamaged { path: PathBuf } => "{path} is damaged, and a move would discard its unreadable content",
        DiagnoseHint { quoted_path: String } => "run `forge diagnose {quoted_path}`, repair the log, then try again",
        FileExists { path: PathBuf } => "{path} already exists",
        FileExistsHint => "move that file out of the sessions root, then try again",
        SubagentChanged { id: String } => "the move cannot be undone, because the subagent {id} has a later operation",
        SubagentChangedHint { quoted_path: String } => "run `forge undo {quoted_path}` first, or move the session back with mv",
        BackupOfOtherDirectory { path: PathBuf } => "{path} has another working directory than the session, so DSH would refuse it in this location",
        BackupOfOtherDirectoryHint { quoted_path: String } => "run `forge undo {quoted_path}` until the mv is undone, or move the session back with mv; then restore the backup",
        DirectoryMissing { directory: String } => "{directory} does not exist; its sessions get no workspace, and cannot run until it exists",
        NoDirectory => "(no directory)",
        Moved { from: String, to: String } => "moved from {from} to {to}",
        AddedToWorkspace { directory: String } => "added to the workspace {directory}",
        ResetDirectory { directory: String } => "updated the directory events for {directory}",
        SessionRow { name: String, from: String, to: String } => "{name}  {from} -> {to}",
        SubagentRow { name: String, from: String, to: String } => "{name}  {from} -> {to}  (subagent)",
        WorkspaceRow { name: String, directory: String } => "{name}  joins the workspace {directory}",
        EventsRow { name: String, directory: String } => "{name}  stays in {directory}; only its directory events change",
        UnchangedRow { name: String, directory: String } => "{name}  is already in {directory}",
        NothingToMove => "Nothing to change.",
        Preview { sessions: Count } => "{sessions} would change. Add --apply to write.",
        Applied { sessions: Count } => "Changed {sessions}.",
        UndoCommand { command: String } => "To revert one session with its subagents: {command}",
    }
}
