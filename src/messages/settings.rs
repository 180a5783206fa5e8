//! Messages about a session's settings and about forks. In a hint, `path` is quoted for the shell.

use std::path::PathBuf;

use super::{DisplayMessage, define_messages};

define_messages! {
    /// A message of `set` or `fork`.
    pub enum SettingsMessage {
        // Summaries. They omit the values, since the history stores those in members that a redaction covers.
        SetTitle => "set the title",
        SetModel => "set the model",
        SetPreset => "set the preset",
        Archived => "archived the session",
        Unarchived => "unarchived the session",
        ForkedSession { source_id: String } => "copied {source_id}",
        ForkedToTurn { source_id: String, turn: u32 } => "copied {source_id} up to turn {turn}",

        // The report.
        TitleLabel => "title",
        ModelLabel => "model",
        PresetLabel => "preset",
        ArchivedLabel => "archived",
        ForkCreated { session_id: String } => "The new session is {session_id}",
        ForkTitle { title: String } => "Its title is: {title}",
        ForkLogKept { path: PathBuf } => "DSH no longer lists the fork. Its log is kept as {path}",

        // Warnings.
        LegacyHostIgnoresModel => "DSH 0.1.1 and earlier ignore the model selection; it takes effect in a later release",
        SubagentSetting => "this session is a subagent, so DSH can take its model and preset from its parent instead",
        UnverifiedName { cause: DisplayMessage } => "{cause}; unless a plugin provides it, DSH cannot continue the session",
        PendingPromptsNotCopied => "the pending prompts remain in the original and are not pending in the fork",

        // Errors and their hints.
        NoSetting => "no setting was given",
        NoSettingHint => "specify at least one of title, model, preset and archived",
        EmptyTitle => "the title is empty",
        TitleTooLong { byte_count: usize, max_byte_count: usize } =>
            "the title has {byte_count} bytes in UTF-8, and DSH's limit is {max_byte_count}",
        TitleHint => "use a title of 1 to 80 ASCII characters, or up to 26 Chinese characters",
        InvalidModel { model: String } => "the model \"{model}\" does not have the form PROVIDER/MODEL",
        ModelHint => "include the provider, as in deepseek-official/deepseek-v4-pro",
        EmptyPreset => "the preset is empty",
        PresetHint => "use the name of one of DSH's agent presets, such as standard",
        UnknownPreset { name: String } => "the preset \"{name}\" is neither built into DSH nor declared in this home",
        UnknownProvider { name: String } => "the provider \"{name}\" is neither built into DSH nor declared in this home",
        KnownNamesHint { names: Vec<String> } => "configure it in DSH first, or use one of: {names}",
        ConflictingSetting { setting: String } => "another line gives \"{setting}\" of this session a different value",
        ConflictingSettingHint => "remove one of the two lines",
        ArchiveNeedsHome { path: PathBuf } => "{path} is not in a DSH home, which stores the list of archived sessions",
        ArchiveNeedsHomeHint => "name a session of a home, or specify the home with --home",
        ForkNeedsRoot { path: PathBuf } => "{path} is not in a sessions root, so DSH would not list a fork beside it",
        ForkNeedsRootHint { path: String } => "to write a shortened copy: forge rewind {path} --to-turn N -o FILE",
        ForkOfSubagent => "this session is a subagent, which DSH resumes only through its parent",
        ForkOfSubagentHint => "fork the parent session instead",
        SettingChangedSince { setting: String } => "the {setting} has been changed since",
        SetAgainHint { path: String } => "to give a setting another value, see `forge set {path} --help`",
        ForkContinued => "the conversation has continued in the fork since",
        ArchiveForkHint { path: String } => "to hide the fork in DSH's list: forge set {path} --archived true",
    }
}
