//! Messages of the command line's shared parts, and of the commands that read, repair and prune.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};
use crate::seq::Seq;

define_messages! {
    /// A message of the command line's shared parts, or of a command that reads, repairs or prunes.
    pub enum CliViewMessage {
        // Arguments
        ArgumentError { cause: String } => "{cause}",
        SeeHelpHint => "see `forge --help`",
        UnexpectedArgument { argument: String } => "unexpected argument \"{argument}\"",
        NameSessionOnceHint => "name the session once",
        SessionMissing => "no session is named",
        SessionMissingHint => "give an id from `forge ls`, a path, or `last`",
        BlockNamedTwice => "the block is named twice",
        BlockNamedTwiceHint => "give either BLOCK or an option that names one",
        InvalidAge => "give a number and one of m, h, d and w, such as 2d",
        InvalidTurnRange => "give turns as 3, 3..5, 3.. or ..5",

        // Output
        NoteLabel => "note:",
        ErrorLabel => "error:",
        HintLabel => " next:",
        ProgressUnit => "sessions",
        OutputFailed { cause: DisplayMessage } => "cannot write the output: {cause}; the command itself has run",
        AgeNow => "now",
        Age { count: i64, unit: char } => "{count}{unit} ago",

        // Blocks and diffs
        ToolCallKind => "tool call",
        AttachmentKind { kind: String } => "{kind} attachment",
        PendingBlockLabel { address: String, kind: String } => "{address} {kind}, pending",
        TurnBlockLabel { address: String, kind: String, turn: u32 } => "{address} {kind}, turn {turn}",
        OneMoreMessage => "… and 1 more message",
        MoreMessages { count: usize } => "… and {count} more messages",
        TranscriptsEqual => "the two transcripts are the same",
        NoActiveEdit => "no edit is in effect in this session",

        // ls
        SessionColumn => "SESSION",
        ActiveColumn => "ACTIVE",
        TitleColumn => "TITLE",
        DirectoryColumn => "DIRECTORY",
        FormatColumn => "FMT",
        SizeColumn => "SIZE",
        Untitled => "(untitled)",
        DiagnoseListedLogsNote { command: String } => "to see what is wrong with a marked session: {command}",

        // show
        SystemPromptLabel => "system",
        TurnHeading { turn: u32 } => "Turn {turn}",
        PendingPromptsHeading => "Pending prompts",
        PatchedAnnotation => "(changed by a patch event)",
        ShadowedAnnotation { seq: Seq } => "(compacted: replaced by {seq})",
        NoVisibleMessagesInTurns => "the model sees nothing of those turns; --all adds compacted ones",
        NoMessages => "the session has no messages",

        // grep
        MatchKind { kind: String } => "({kind})",
        CompactedMatchKind { kind: String } => "({kind}, compacted)",
        PatternIsRegexNote => "no match; PATTERN is a regular expression, and -F takes it literally",

        // inspect
        LogTotals { version: u64, turns: Count, events: Count, size: String } =>
            "format {version}, {turns}, {events}, {size} of text",
        FrameTotals { size: String, frames: Count, largest_size: String } =>
            "{size} on disk in {frames}, the largest {largest_size}",
        FrameTotalsWithTornTail { size: String, frames: Count, largest_size: String } =>
            "{size} on disk in {frames}, the largest {largest_size}; the last is torn, which DSH repairs by itself",
        EventTypeColumn => "EVENT TYPE",
        ShareColumn => "SHARE",
        TextColumn => "TEXT",
        RowsColumn => "ROWS",
        LargestRowColumn => "LARGEST ROW",
        LargestRow { size: String, seq: Seq } => "{size} at seq {seq}",
        OneOtherType => "1 other type",
        OtherTypes { count: usize } => "{count} other types",
        TurnColumn => "TURN",
        ContextColumn => "CONTEXT",
        TokensColumn => "TOKENS",
        StoredColumn => "STORED",
        ModelColumn => "MODEL",
        OutcomeColumn => "OUTCOME",
        TurnCompacted => "compacted",
        TurnRetried { count: u32 } => "retried {count}x",
        LastTurnOpen =>
            "The last turn has not ended: DSH is still running it, or was stopped. DSH closes it on opening.",
        LastTurnEnded { outcome: String } => "The last turn ended as {outcome}.",
        LastTurnFailed { error: String } => "The last turn failed with {error}",

        // history
        ExternalBackupLabel => "backup",
        ExternalBackupSummary => "a backup that the reply-forge plugin or another tool made",
        UndoneOperation { summary: DisplayMessage } => "{summary} (undone)",
        NoOperations => "forge has not changed this session.",
        BackupDirectory { directory: PathBuf } => "The backups are in {directory}",
        RestoreBackupHint { command: String } => "To restore one: {command}",
        VersionHeading { number: usize, source: DisplayMessage } => "version {number}: {source}",
        DatedVersionHeading { number: usize, source: DisplayMessage, time: String } =>
            "version {number}: {source}, {time}",
        CurrentVersion { heading: DisplayMessage } => "{heading} (current)",
        VersionExcerpt { first: usize, last: usize, total: usize } =>
            "(lines {first} to {last} of {total}; --json has all)",
        RestoreVersionHint { command: String } => "To restore one: {command}",

        // diagnose and repair
        StatusHealthy => "healthy",
        StatusRepaired => "repaired",
        StatusRepairable => "can be repaired",
        StatusNeedsSalvage => "needs --salvage",
        StatusBeyondRepair => "beyond repair",
        StatusInUse => "in use",
        StatusNotExamined => "not examined",
        StatusFailed => "failed",
        FindingLine { line: usize } => "line {line}",
        FindingSeq { seq: Seq } => "seq {seq}",
        FindingRepeats { count: usize } => "and {count} more",
        FindingCause { cause: DisplayMessage } => "cause:  {cause}",
        FindingEffect { effect: DisplayMessage } => "effect: {effect}",
        FindingRepair { fix: DisplayMessage } => "repair: {fix}",
        FindingManualFix { fix: DisplayMessage } => "to do:  {fix}",
        LostEvents { events: Count } => "Permanently lost: {events}.",
        DiagnosisNote { note: DisplayMessage } => "Note: {note}",
        SiblingSession { path: PathBuf } => "A separate session, which DSH lists under \"Ungrouped\": {path}",
        PlannedSiblingSession { path: PathBuf } => "A separate session would be created, which DSH would list under \"Ungrouped\": {path}",
        TranscriptWouldNotChange => "The transcript would stay the same.",
        TranscriptUnchanged => "The transcript stays the same.",
        TranscriptChanges => "In the transcript:",
        StoredMessagesUnchanged =>
            "No stored message changes. DSH cannot load the damaged log, so no transcript was compared.",
        StoredMessageChanges => "In the transcript, compared with the damaged rows as they read:",
        BackupPath { path: PathBuf } => "Backup: {path}",
        ManualFixCommand { command: String } => "Next: {command}",
        RepairCommand { command: String } => "To fix it: {command}",
        RepairAllCommand { command: String } => "To repair them all: {command}",
        RestartHostHint => "If DSH is running, restart it: it remembers which sessions it could not open.",

        // prune
        NoPrunableBackups => "No backup can be deleted.",
        BackupsDeleted { backups: Count, size: String } => "Deleted {backups} ({size}).",
        BackupsPrunable { backups: Count, size: String } => "Add --apply to delete {backups} ({size}).",
    }
}
