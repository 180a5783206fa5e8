//! Messages of the guided mode.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// A message of the guided mode.
    pub enum GuideMessage {
        Welcome { version: &'static str } => "forge {version} repairs and edits the sessions of DeepSeek Harness (DSH).",
        CommandLineHint { program: String } => "For the command line, see `{program} --help`.",
        ClosePrompt => "Press Enter to close.",

        // Homes.
        HomePrompt => "Which DSH data directory?",
        HomeOption { path: PathBuf, sessions: Count } => "{path} ({sessions})",
        OtherHomeOption => "Another directory…",
        NoHomeFound => "No DSH sessions were found in the usual locations.",
        HomePathPrompt => "DSH's data directory, usually .dsh:",
        HomePathHelp => "paste the path, or drag the directory into this window; Esc to cancel",
        HomeWithoutSessions { path: PathBuf } => "{path} contains no DSH sessions.",
        DirectoryMissing { path: PathBuf } => "{path} is not an existing directory.",

        // The overview.
        Checking { path: PathBuf } => "Checking the sessions in {path}…",
        AllHealthy { sessions: Count } => "Checked {sessions}: no problem found.",
        SomeAffected { sessions: Count, count: usize } => "Checked {sessions}. Needing attention: {count}.",
        GroupHeading { symptom: DisplayMessage } => "{symptom}:",
        MoreSessions { sessions: Count, command: String } => "… and {sessions} more: {command}",
        WillNotStart => "DSH will not start, or will not list these",
        DropsMessages => "Messages are missing, or will be dropped without a warning",
        WillNotOpen => "These will not open",
        RequestsFail => "Every new message will fail",
        FailsAfterUpgrade => "These will stop working when DSH is upgraded",
        FailsOnEarlierRelease => "An earlier DSH will not open these",
        Misbehaves => "These open, but part of them misbehaves",
        NotExamined => "These are in DSH's SQLite store, which forge does not read",
        DirectoryUnusable => "The project directory has moved or is on another computer",
        NotInWorkspace => "These are missing from their workspace",
        Archived => "These are archived, so DSH hides them",
        PresetUnknown => "The agent preset is not installed",
        ProviderMissing => "The model's provider is not installed",
        AttachmentUnreadable => "An image file is missing, so every new message fails",
        ContextOverflow => "These are too long for the model",
        RequestRefused => "The model's provider refuses these",

        // The menu.
        MenuPrompt => "What next?",
        MenuHelp => "↑↓ to move, Enter to choose, Esc to go back or quit",
        FixAction => "Fix the sessions above",
        ExplainAction => "Paste an error from DSH to find its session",
        EditAction => "Edit a conversation",
        SecretsAction => "Search for API keys in the sessions",
        UndoAction => "Undo the last change to a session",
        CheckAction => "Check again",
        HomeAction => "Use another data directory",
        QuitAction => "Quit",

        // Fixes.
        WaitingForHost { program: String, pid: u32 } =>
            "DSH is running ({program}, process {pid}). Quit it, also from the system tray, and forge will continue. Ctrl-C quits forge.",
        RunningCommand { command: String } => "Command: {command}",
        RepairQuestion { count: usize } => "Repair {count} of them now? Nothing is lost, and backups are kept.",
        SalvageQuestion => "Part of this log is already lost. Keep all that remains?",
        RestoreQuestion => "Replace the unreadable file with its newest copy?",
        SetAsideQuestion => "Rename the file so that DSH ignores it? Nothing is deleted.",
        NewerFormatNotice => "A newer DSH can probably open this session. Rename it only if DSH does not start.",
        DirectoryPrompt => "Where is the project now?",
        DirectoryHelp => "paste the path, or drag the directory into this window; Enter alone skips",
        WorkspaceQuestion { directory: String } => "Put the session in the workspace {directory}?",
        ArchivedQuestion { sessions: Count } => "Go through the archived ones ({sessions})?",
        UnarchiveQuestion => "Take the session out of the archive?",
        PresetQuestion { preset: &'static str } => "Use the built-in preset {preset} instead?",
        ModelQuestion { model: &'static str } => "Use {model} instead?",
        DropQuestion => "Remove these blocks from the conversation? A backup is kept.",
        ReasoningQuestion => "Insert a sentence of reasoning before each of these tool calls?",
        CompactQuestion => "Shorten what the model sees in this way? A backup is kept.",
        StartHostHint => "Start DSH again to continue the sessions that were fixed.",

        // Other actions.
        ErrorPrompt => "Paste DSH's error message, then press Enter on an empty line:",
        EditPrompt => "How?",
        EditBlockOption => "Select one reply or prompt",
        EditDocumentOption => "Open the conversation as one document",
        UndoQuestion => "Undo this?",
        RedactQuestion => "Remove these keys from every copy? This cannot be undone.",
    }
}
