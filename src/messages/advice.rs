//! Messages of advisories, and of the marks in a list of sessions.

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// A message about what keeps a session with a valid log from being listed or continued.
    pub enum AdviceMessage {
        DirectoryMissing { cwd: String } => "the working directory {cwd} does not exist, so every turn fails",
        DirectoryUnset => "the session has no working directory, so DSH does not list it",
        DirectoryForeign { cwd: String } =>
            "the working directory {cwd} is not an absolute path of this system, so DSH cannot open the session",
        DirectoryIsUrl { cwd: String } =>
            "the working directory {cwd} is a URL, so DSH lists the session only with a plugin for remote workspaces",
        NotInWorkspace { path: String } => "the workspace of {path} does not list the session, so DSH shows it under Ungrouped",
        Archived => "the session is archived, so DSH hides it and blocks every turn",
        PresetUnknown { preset: String } =>
            "the agent preset {preset} is neither built in nor declared in this home, so DSH cannot resume the session",
        ProviderMissing { error: String } => "DSH does not have the session's provider: {error}",
        AttachmentUnreadable { blocks: Vec<String> } =>
            "DSH fails every turn with a transport error, because the image file of each of these blocks is missing or \
             differs from its reference: {blocks}",
        ContextOverflow { error: String } => "the conversation exceeds the model's context window: {error}",
        PromptOverflow { blocks: Vec<String>, error: String } =>
            "the conversation exceeds the model's context window, and most of it is the new input {blocks}: {error}",
        RequestRefused { turns: Count, blocks: Vec<String>, error: String } =>
            "the provider refused the last {turns}, probably because of {blocks}: {error}",
        SharedDirectory { sessions: Count, detail: DisplayMessage, command: String } => "{sessions}: {detail}. To fix: {command}",
        FixCommand { command: String } => "To fix: {command}",
        StatusNeedsAttention => "needs attention",
        DamagedLogHint { command: String } => "The log has problems, which can be the cause. To see the repair: {command}",
        NoCauseFound => "forge finds no remaining cause in the log or the home. Send another prompt in DSH.",
        MarkArchived => "archived",
        MarkDirectoryMissing => "directory missing",
        MarkDirectoryForeign => "foreign directory",
        MarkLastTurnFailed => "last turn failed",
    }
}
