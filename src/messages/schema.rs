//! Messages of schema validation and log parsing.

use std::path::PathBuf;

use super::{DisplayMessage, define_messages};

define_messages! {
    /// A message of schema validation and log parsing.
    ///
    /// The message of a violation follows the row's event type and a colon. The `Newer` messages are noun
    /// phrases that name a feature of a later DSH release.
    pub enum SchemaMessage {
        // Logs
        NotALog { path: PathBuf } => "{path} is not a DSH session log: it has neither a header nor a row",
        ListSessionsHint => "run `forge ls` to see your sessions",
        UnsupportedFormat { path: PathBuf, version: u64, newest_version: u64 } =>
            "{path} is in format {version}; this forge supports formats 0 to {newest_version}",
        UpgradeHint => "install a newer forge",
        LimitExceeded { path: PathBuf, cause: DisplayMessage } => "cannot read {path}: {cause}",
        RestoreBackupHint => "DSH writes no such row: restore the log from a backup",
        FormatMismatch { header_version: u64, row_version: u64 } =>
            "it specifies format {header_version}, but the rows are in format {row_version}",
        IndentedHeader => "it spans several lines",

        // Lines
        TooManyBlankLines { limit: usize } => "consecutive blank lines exceed forge's limit of {limit}",
        TooManyValues { limit: usize } => "a row exceeds forge's limit of {limit} values",
        LeadingByteOrderMark => "the line begins with a byte order mark",
        LeadingGarbage => "the line begins with bytes that are not JSON",

        // Any object
        MissingMember { key: &'static str } => "the member \"{key}\" is missing",
        InvalidMember { key: String } => "the member \"{key}\" is invalid",
        UnexpectedMember { key: String } => "the member \"{key}\" is unexpected",
        InvalidItem => "an array item is invalid",
        TextNotString => "a text value is not a string",
        MemberNotString { key: &'static str } => "the member \"{key}\" is not a string",
        UntrimmedMember { key: &'static str } => "the member \"{key}\" has leading or trailing whitespace",
        MissingDependency { key: &'static str, required_key: &'static str } =>
            "the member \"{key}\" requires the member \"{required_key}\"",
        UnpairedMembers { first_key: &'static str, second_key: &'static str } =>
            "the members \"{first_key}\" and \"{second_key}\" require each other",

        // Rows
        DataNotObject => "the member \"data\" is not an object",
        Unrepairable => "the row cannot be repaired",
        LegacySchema => "the row has a pre-release schema",
        InvalidLegacyMember => "the row has a pre-release schema with a missing, invalid or unexpected member",
        NewerVersion { version: u64 } => "version {version}",
        NewerMember { key: String } => "the member \"{key}\"",
        NewerAdapterDefault { key: String } => "the adapter default \"{key}\"",

        // Messages and blocks
        BareContent => "the content is not in the member \"content\" of a message object",
        MissingMessage => "the message is missing",
        MissingContent => "the content is missing",
        ContentNotArray => "the content is not an array of blocks",
        BlockNotAllowed { block_type: String } => "a block of type \"{block_type}\" is not allowed in this row",
        ToolResultLayout { version: u64 } => "the message does not have the tool result schema of format {version}",
        CallIdMismatch => "the source does not match \"toolCallId\"",
        InvalidErrorFlag => "\"isError\" is not a boolean, or contradicts \"error\"",
        UnexpectedMessageMember => "the message has an unexpected member",

        // Sources
        MissingSourceMember { key: &'static str } => "the source has no member \"{key}\"",
        UnknownSourceKind { kind: String } => "the source is of kind \"{kind}\"",
        PluginWrapperSource { plugin: String } => "the source is the wrapper of plugin \"{plugin}\"",
        SourceFormMismatch { key: &'static str, form: &'static str } =>
            "the source's member \"{key}\" and the form \"{form}\" require each other",
        InvalidSystemSource => "the source is not that of the system prompt",
        FlatReplayState => "\"replayState\" has no member \"response\"",
        InconsistentReferences => "\"references\" repeats a session, or has inconsistent indexes or counts",

        // Streams
        UnnamedCall => "a tool call has no id or no name",
        MalformedRun => "a run of deltas is malformed",
        InvalidRunMembers => "a run of deltas has invalid time gaps or an unexpected member",

        // Other payloads
        InvalidGoalChange => "the goal change is invalid",
        BlockedReasonMismatch => "the member \"blockedReason\" and the phase \"blocked\" require each other",
        GoalSourceMismatch => "the source's member \"change\" is invalid, or does not match the message",
        RetryLimitMismatch => "\"maxRetries\" contradicts \"mode\" or \"retry\"",
        NonCanonicalTime { actual: String, expected: String } => "the time \"{actual}\" is not in the form \"{expected}\"",
        DescriptorVersion { version: String } => "the descriptor's version is {version}",
        EmptyToolFilter => "\"toolFilter\" has neither \"allow\" nor \"deny\"",
        DuplicateRoute => "\"allowedModels\" repeats a route",
    }
}
