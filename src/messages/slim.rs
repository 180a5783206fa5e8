//! Messages of `slim`, and of the generations in `prune`.

use std::path::PathBuf;

use super::{Count, define_messages};

define_messages! {
    /// A message about the size of logs on disk.
    pub enum SlimMessage {
        // Summaries.
        Slimmed => "joined the deltas and recompressed the log",
        SlimmedAndDiscarded { messages: Count } => "discarded {messages} that the model no longer sees",

        // One session.
        SizeRow { old_size: String, new_size: String } => "{old_size} → {new_size}",
        EstimatedSizeRow { old_size: String, new_size: String } => "{old_size} → about {new_size}",
        UnchangedRow { size: String } => "{size}, unchanged",
        DiscardedRow { messages: Count } => "without {messages} that the model no longer sees",
        RenumberedRow => "with new block addresses",

        // Totals.
        NothingToSlim => "No log can be made smaller.",
        Preview { sessions: Count, old_size: String, new_size: String } =>
            "Add --apply to reduce {sessions} from {old_size} to {new_size}. Each log is retained as a backup.",
        Applied { sessions: Count, old_size: String, new_size: String } =>
            "Reduced {sessions} from {old_size} to {new_size}. Each log is retained as a backup.",
        PruneCommand { size: String, command: String } => "To free {size} afterwards: {command}",
        PruneEverythingCommand { size: String, command: String } =>
            "To free {size} afterwards, by deleting every backup, which `undo` needs: {command}",

        // prune --generations
        GenerationRetained { path: PathBuf } =>
            "{path} is retained, because it has content that the live log lacks or one of them is damaged",
        NoPrunableFiles => "No backup or generation can be deleted.",
        FilesDeleted { files: Count, size: String } => "Deleted {files} ({size}).",
        FilesPrunable { files: Count, size: String } => "Add --apply to delete {files} ({size}).",
    }
}
