//! Messages of `forge rm` and of the trash.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// A message of `forge rm`.
    pub enum TrashMessage {
        NotInRoot { path: PathBuf } => "{path} is not a session directory in a sessions root",
        NotInRootHint => "name a session that `forge ls` lists; to delete one from the trash, add --purge",
        SeveralHomes => "the sessions are in different homes",
        SeveralHomesHint => "run `forge rm` once for each home",
        TrashNeedsHome => "the sessions root is in no home, so there is no trash",
        TrashNeedsHomeHint => "specify the home with --home, or delete permanently with `forge rm --purge`",
        AmbiguousName { name: String, ids: Vec<String> } => "{name} matches several sessions, including those in the trash: {ids}",
        AmbiguousNameHint => "specify the whole id",
        InTrash { id: String } => "the session {id} is in the trash",
        InTrashHint { command: String } => "to restore it: {command}",
        UnreadableRecord { path: PathBuf } => "{path} is damaged, or a later version of forge wrote it",
        UnreadableRecordHint { quoted_path: String } => "upgrade forge, or delete {quoted_path} and import its directory",
        AttachmentsKeptForOtherStore => "the attachments are kept, because sessions that forge cannot read (a SQLite store or an unresolved root) may use them",
        AttachmentsKept { cause: DisplayMessage } => "the attachments are kept, because another log that may use them is unreadable: {cause}",
        FileRemains { path: PathBuf } => "the sessions are removed, but {path} could not be deleted",
        FileRemainsHint => "close the programs that use the file, then run `forge ls`, which deletes it",
        ForksRemain { ids: Vec<String> } => "forks keep their own copy of the conversation, and are not deleted: {ids}",
        SubagentRow { id: String } => "  with the subagent {id}",
        TrashRow { path: PathBuf } => "  in the trash at {path}",
        RestoreCommand { command: String } => "  to restore: {command}",
        TrashPreview { sessions: Count } => "{sessions} would move to the trash. Add --apply to write.",
        PurgePreview { sessions: Count } => "{sessions} would be deleted permanently, with backups, history and unshared attachments. Add --apply to delete.",
        PurgePrompt { sessions: Count } => "Delete {sessions} permanently, with backups, history and unshared attachments?",
        PurgeDeclined => "nothing was deleted",
        Trashed { sessions: Count } => "Moved {sessions} to the trash.",
        Purged { sessions: Count, files: Count } => "Deleted {sessions}, and {files} from the attachment store.",
        TrashEmpty => "The trash is empty.",
        ListFooter => "To restore a session: `forge import ID`. To delete it: `forge rm ID --purge --apply`",
        Removing => "Removing the sessions",
    }
}
