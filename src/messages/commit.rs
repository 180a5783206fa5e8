//! Messages of locking and writing.

use std::path::PathBuf;

use super::{DisplayMessage, define_messages};

define_messages! {
    /// A message of locking and writing.
    pub enum CommitMessage {
        CannotBackUp { path: PathBuf } => "cannot back up {path}",
        CannotCheck { path: PathBuf } => "cannot check {path}",
        CannotCreateDirectory { path: PathBuf } => "cannot create {path}",
        CannotCreateTempFile { path: PathBuf } => "cannot create a temporary file beside {path}",
        CannotRemove { path: PathBuf } => "cannot remove {path}",
        CannotReplace { path: PathBuf } => "cannot replace {path}",
        CannotSync { path: PathBuf } => "cannot sync {path}",
        CannotWrite { path: PathBuf } => "cannot write {path}",
        PathNotUnicode => "a path is not valid Unicode",
        PathNotUnicodeHint => "rename the directory, then try again",
        ReadOnly { path: PathBuf } => "{path} is read-only",
        ReadOnlyHint { quoted_path: String } => "make {quoted_path} writable, or write the result elsewhere with -o",

        NewerHistory { path: PathBuf } => "a newer forge wrote {path}",
        NewerHistoryHint => "install a newer forge",
        CorruptHistory { record_number: usize, path: PathBuf, parse_error: String } => "record {record_number} of {path} is damaged: {parse_error}",
        CorruptHistoryHint { quoted_path: String } => "delete that line of {quoted_path}; the log and its backups do not depend on it",
        UnreadableJournal { path: PathBuf } => "this forge cannot read {path}",
        UnreadableJournalHint => "run the forge that wrote it once more",

        LogChanged { path: PathBuf } => "{path} was written to while forge worked on it",
        LogChangedHint => "quit the program that has the session open, and try again",
        RollbackFailed { rollback_error: DisplayMessage } => "{rollback_error}; the next forge run will recover this write. The first failure",
        RecoveryCleanedUp => "an earlier forge was interrupted; its temporary files have been removed",
        RecoveryCompleted => "an earlier forge was interrupted; its write has been completed",
        RecoveryRolledBack => "an earlier forge was interrupted; its write has been rolled back",
        RecoveryPartial => "an earlier forge was interrupted; its write has been completed, except for logs that have changed since",
        RecoveryBlocked => "an earlier forge was interrupted; its write cannot be recovered while one of its sessions is in use",

        HostRunning { program: String, pid: u32 } => "DSH is running with this home ({program}, process {pid}) and may have the session open",
        HostRunningHint => "quit DSH or add --wait; if it has not opened this session, add --allow-running",
        SessionLocked { directory: PathBuf } => "{directory} is in use by DSH or another forge",
        RelatedSessionLocked { directory: PathBuf } => "{directory} is part of an interrupted write to a session that is in use",
        SessionLockedHint => "quit DSH, which locks a session from the first click on it until it exits, or add --wait",
        Waiting { reason: DisplayMessage } => "{reason}; waiting",
        StalePreviews => "DSH is running and may list old previews of this session until it is restarted",
    }
}
