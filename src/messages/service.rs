//! Messages of session resolution and of the other service methods.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// A message of the service.
    pub enum ServiceMessage {
        UnknownHome => "your home directory is unknown",
        UnknownHomeHint => "give --home, or set DSH_HOME",

        Recovered { directory: PathBuf, outcome: DisplayMessage } => "{directory}: {outcome}",
        RecoveryFailed { cause: DisplayMessage } => "an interrupted write cannot be recovered: {cause}",
        UnresolvedRoot { setting: String } =>
            "a profile sets the sessions root to `{setting}`, which only DSH can resolve; \
             to include its sessions, give that directory with --root",

        NoSessions { roots: Vec<PathBuf> } => "there is no session in {roots}",
        OnlySubagentSessions { roots: Vec<PathBuf> } => "there is no session but those of subagents in {roots}",
        NoMatchingSession { name: String, roots: Vec<PathBuf> } => "no session matches \"{name}\" in {roots}",
        NoSessionMatchesFilters { roots: Vec<PathBuf> } => "no session passes those filters in {roots}",
        ListSessionsHint { command: String } => "list the sessions with `{command}`",
        SpecifyHomeHint => "name DSH's home with --home, or give the path of a log",
        OtherHomesHint { options: Vec<String> } => "DSH has sessions elsewhere too: try {options}",
        DirectoryWithoutLog { path: PathBuf } => "{path} is a directory with no session log in it",
        DirectoryWithoutLogHint =>
            "give one session's directory; a whole home goes after --home, and a sessions directory after --root",
        PathNotFound { path: PathBuf } => "{path} does not exist",
        PathNotFoundHint => "check the path, or give an id from `forge ls`",
        AmbiguousSession { name: String, sessions: Count, short_names: Vec<String> } =>
            "\"{name}\" matches {sessions}: {short_names}",
        AmbiguousTitle { name: String, sessions: Count, candidates: Vec<DisplayMessage> } =>
            "\"{name}\" matches the titles of {sessions}: {candidates}",
        SessionWithTitle { short_name: String, title: String } => "{short_name} \"{title}\"",
        MoreCandidates => "…",
        AmbiguousTitleHint => "give one of those ids, or a longer part of the title",
        AmbiguousSessionHint => "give one of those",

        SessionInSqliteStore { name: String } =>
            "session \"{name}\" is in DSH's SQLite store, which forge does not read",
        ExportSessionHint => "export the session in DSH, and give the path of its log",
        SqliteStoreHint =>
            "forge does not read DSH's SQLite store: export the session in DSH, and give the path of its log",
        SqliteSessionsSkipped { sessions: Count } =>
            "not examined: {sessions} in DSH's SQLite store, which forge does not read",

        ListedUnreadable { cause: DisplayMessage } => "unreadable: {cause}",
        ListedWithoutHeader => "unreadable: it has no header",
        ListedNewerFormat => "unreadable: its format is newer than this forge",
        ListedDamaged => "damaged",
        ListedInSqliteStore => "not examined: it is in DSH's SQLite store",

        LogImportedBySqlite => "DSH's SQLite store has imported this session, so this log may lack later turns",
        ShownAsRepaired { code: String, effect: DisplayMessage, command: String } =>
            "the log is damaged ({code}), so {effect}. It is shown as it would be after `{command}`",
        ShownPartially { code: String, effect: DisplayMessage } =>
            "the log is damaged ({code}), so {effect}. Only the rows that can be read are shown",
        PatchEventsMayBeIgnored { reason: DisplayMessage, command: String } =>
            "the model may not see the blocks that patch events change: {reason}. \
             `{command}` writes the changes into the messages",

        InvalidPattern { cause: String } => "{cause}",
        InvalidPatternHint => "add -F to search for the literal text",

        RelativeCwd => "--cwd is not an absolute path",
        RelativeCwdHint => "give a path that starts at the root directory or a drive letter",
        CwdUnused { sessions: Count } =>
            "--cwd is not used for {sessions}: it replaces only a working directory that was lost with the header",
    }
}
