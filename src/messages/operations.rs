//! Messages of the editing operations. In a hint, `path` and `backup` are quoted for the shell.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// A message of the editing operations.
    pub enum OperationsMessage {
        // Summaries of a change.
        SummaryList { parts: Vec<DisplayMessage> } => "{parts}",
        RewroteBlock { address: String, kind: String } => "rewrote {address} ({kind})",
        AppendedPatchEvent { address: String, kind: String } => "appended a patch event for {address} ({kind})",
        ChangedBlocks { blocks: Count } => "changed {blocks}",
        Baked { events: Count, blocks: Count } => "baked {events} into {blocks}",
        RemovedTurnsAfter { turns: Count, turn: u32 } => "removed {turns} after turn {turn}",
        RemovedLaterTurns => "removed later turns",
        RemovedTurn { turn: u32 } => "removed turn {turn}",
        CanceledPrompt { number: usize } => "cancelled the pending prompt inbox.{number}",
        RestoredBackup { file_name: PathBuf } => "restored {file_name}",
        // Only the history records of earlier releases have this form.
        UndidOperation { operation: String, summary: DisplayMessage } => "undid the {operation} that {summary}",
        Undid { summary: DisplayMessage } => "undid the last change, which {summary}",

        // Summaries of no change.
        UnchangedDocument => "no block of the document is changed",
        UnchangedText => "nothing to do: the block already has that text",
        UnchangedByReplacement => "nothing to do: the replacement changes no block; it skips the keys of tool call arguments",
        UnchangedVersion => "nothing to do: that version is current",
        UnchangedSettings => "nothing to do: the session already has those settings",
        UnchangedLastTurn => "nothing to do: that turn is the last",
        UnchangedEmptyTurn => "nothing to do: that turn has no messages",
        UnchangedNoImage => "nothing to do: the model sees no image",
        UnchangedNoPatchEvent => "nothing to do: the log has no patch event",
        UnchangedBackup => "nothing to do: the log equals that backup",
        UnchangedByOperations => "nothing to do: no operation changes the log",

        // Reasons for a write strategy.
        AsRequested => "as requested",
        AsRequestedWithoutPlugin { reason: DisplayMessage } => "as requested, but the model may not see it: {reason}",
        AsRequestedWithSignature => "as requested; the reasoning keeps its old signature, which a provider may reject",
        PatchEventsOnlyForReplies => "patch events change only replies",
        SignatureNeedsRewrite => "the reasoning has a signature, which only a rewrite can remove",
        PluginInEveryProfile => "every profile runs the reply-forge plugin",
        PluginInNoProfile => "no profile has the reply-forge plugin enabled",
        PluginNotInstalled { name: String } => "the profile \"{name}\" does not have the plugin installed",
        PluginDisabled { name: String } => "the profile \"{name}\" has the plugin disabled",
        PluginWithoutServer { name: String } => "the profile \"{name}\" has no web server for the plugin",
        PluginStateUnknown { name: String } => "the profile \"{name}\" has settings that forge cannot evaluate",
        LogOutsideHome => "the log is in no DSH home, so forge cannot determine whether the plugin runs",
        HostIgnoresPatchEvents { version: u64 } => "the DSH of format {version} ignores patch events",
        MigrationRejectsPatchEvents { version: u64 } => "no newer DSH opens a log of format {version} that has a patch event",
        MigrationShiftsSeqs => "a turn of this log was restarted, so an upgrade will shift its seqs and a patch event would miss its target",

        // Sources of a block's version.
        VersionOriginal => "original",
        VersionFromPlugin => "patch event or plugin",
        VersionFromOperation { operation: String } => "{operation}",

        // Opening a log.
        LogDamaged { code: String, detail: DisplayMessage, effect: DisplayMessage } => "the log is damaged ({code}: {detail}), so {effect}",
        DiagnoseHint { path: String } => "forge diagnose {path}",
        RepairHint { path: String } => "forge repair {path} --apply",
        SalvageHint { path: String } => "forge repair {path} --apply --salvage",
        GoalStateBlock { address: String } =>
            "block {address} is a goal state that DSH generated; DSH does not migrate the log if its text differs",
        GoalStateBlockHint => "select other blocks, or use a search text that does not occur in this one",
        LegacyMessages => "the log has messages in a pre-release schema, which forge does not edit",
        MigrateFirstHint => "open the session once in a current DSH, which migrates it, and then edit it",
        NotCombinable => "bake, undo and restoring a backup cannot be combined with another operation",
        RunSeparatelyHint => "run that operation separately",

        // Text edits.
        NotAReply { address: String, kind: String } => "{address} is of kind {kind}, and patch events change only replies",
        UseRewriteHint => "use --mode rewrite, or omit --mode",
        UnexpectedText { address: String } => "{address} does not have the expected text",
        OldTextNotFound { address: String } => "{address} does not contain the text to replace",
        ShowBlockHint { path: String, address: String } => "see its text with `forge show {path} {address}`",
        EmptySearchString => "the text to replace is empty",
        EmptyText { address: String } => "the new text of {address} is empty",
        EmptyTextHint => "specify a text; to remove the block, use `forge drop`",
        ArgumentsNotAnObject { address: String } => "{address} is a tool call, and its new arguments are not a JSON object",
        ArgumentsHint => "specify one object, such as {{\"path\":\"a.txt\"}}, with \\\\ for each backslash; if the shell removes the quotes, use --text-file",
        OldTextInNoBlock => "no block that the model sees contains the text to replace",
        SearchHint { path: String } => "search for it with `forge grep TEXT {path}`",
        BlockNoLongerExists => "the block was removed after it was selected",
        SelectAnotherBlockHint => "select another block",
        NoSuchVersion { address: String, version: usize, last_version: usize } => "{address} has no version {version}: its last is {last_version}",
        ListVersionsHint { path: String, address: String } => "list its versions with `forge history {path} {address}`",

        // Removals.
        NoSuchTurn { turn: u32, turns: Count } => "there is no turn {turn}: the session has {turns}",
        UnexpectedPrompt { turn: u32 } => "turn {turn} does not have the expected prompt",
        ListTurnsHint { path: String } => "see its turns with `forge show {path} --all`",
        OriginalTurn { turn: u32 } => "the original messages of turn {turn}",
        NoSuchPrompt { number: usize, prompts: Count } => "there is no inbox.{number}: the inbox has {prompts}",
        ListPromptsHint { path: String } => "see them at the end of `forge show {path}`",
        RemovalLeavesProblem { code: String, detail: DisplayMessage } => "removing those turns would leave a problem ({code}: {detail})",
        RepairedExposedMessages { code: String, detail: DisplayMessage } => "removing those turns exposes summarised messages, so forge also repairs {code}: {detail}",

        // Restoring a backup.
        NoSuchBackup { path: PathBuf } => "there is no backup {path}",
        BackupOfOtherSession { path: PathBuf, id: String } => "{path} is a log of another session, {id}",
        ListBackupsHint { path: String } => "list the session's backups with `forge history {path}`",
        BackupLacksTurns { turns: Count } => "the session has {turns} that the backup lacks",
        DiscardLaterTurnsHint => "add --discard-later-turns; the current log then becomes a backup",

        // Undo.
        NothingToUndo => "the session's history has no operation left to undo",
        ListHistoryHint { path: String } => "see its history with `forge history {path}`",
        CannotUndo { operation: String, time: String, reason: DisplayMessage } => "cannot undo the {operation} of {time}: {reason}",
        RedactionHasNoBackup => "a redaction keeps no copy of the secret",
        BackupMissingOrModified => "its backup is missing or has been modified",
        OnlyMovedFiles => "it only moved or added files",
        BlockChangedSince => "a block that it changed has been changed or removed since",
        BlockEditedExternally => "another program has edited a block since",
        HostAddedTurns { turns: Count } => "DSH has added {turns} since",
        HostAddedEvents { types: Vec<String> } => "that would discard events that DSH has recorded since ({types})",
        RestoreBackupHint { path: String, backup: String } => "to restore the log from before it: forge restore {path} --backup {backup}",
        RestoreAndDiscardHint { path: String, backup: String } => "to restore it anyway, and keep the later turns only in a backup: forge restore {path} --backup {backup} --discard-later-turns",
        RestoreBlocksHint { path: String } => "earlier versions of single blocks can still be restored; see `forge history {path} BLOCK`",

        // The syntax of a batch plan.
        NotAJsonObject { cause: String } => "it is not one JSON object on one line: {cause}",
        InvalidMember { cause: String } => "{cause}",
        MissingMember { op: &'static str, member: &'static str } => "a {op} line needs \"{member}\"",
        UnexpectedMember { op: &'static str, member: &'static str } => "a {op} line takes no \"{member}\"",
        MissingSelector => "a patch line needs either \"block\" or \"match\"",
        MissingOld => "a replace line needs an \"old\" that is not empty",
        MissingExpectedPrompt => "a drop line needs the turn's prompt as \"expect\", so that a second run removes no other turn",
        PlanSyntaxHint => "see the syntax of a plan with `forge batch --help`",

        // The consistency of a batch plan.
        BlockIsRemoved { address: String } => "{address} is both changed and removed",
        ConflictingTexts { address: String, first_line: usize } => "line {first_line} sets {address} to a different text",
        RemoveOneLineHint => "remove one of the two lines",
        RemovalChangesAddresses => "the plan removes turns or blocks of this session, which changes its addresses",
        AddExpectHint => "specify the block's current text as \"expect\"",
        PromptOfOtherTurn { actual_turn: u32, turn: u32 } => "the expected prompt is that of turn {actual_turn}, not of turn {turn}",
        CorrectTurnHint => "correct \"turn\", or remove the line if it has been applied",
        DropNotIdempotent { turn: u32 } => "turn {turn} would then have the same prompt again, so a second run would remove it too",

        AddressNotIdempotent { address: String } => "{address} would then be another block with the text of \"expect\", so a second run would change it too",
        PatchManuallyHint { address: String } => "remove the line, and first run `forge patch SESSION {address}`",
        TextNotIdempotent { address: String } => "a second run would change {address} again",
        NewContainsOldHint => "make sure that no \"new\" produces an \"old\"",
        TextContainsMatch { address: String, line: usize } => "the new text of {address} contains the \"match\" of line {line}, so a second run would select it",
        LongerMatchHint { line: usize } => "give line {line} a longer \"match\", or a \"block\"",
        SkippedArgumentKeys { calls: Count, address: String } => "argument keys belong to the tool and were not replaced in {calls}, first in {address}; to change one, patch that block",
        CallRecordsKept { address: String } => "the approvals and nested calls of {address} still record what ran; the model does not see them, and dropping the call removes them",
        SkippedInsideNew { line: usize, times: Count, address: String } => "line {line} skips \"old\" {times}, first in {address}, because it is inside an occurrence of \"new\"; `forge patch --replace` skips none",


        // Running a write.
        OutputUnderRoot { path: PathBuf } => "{path} is under a sessions root, where a second log can prevent DSH from starting",
        OutputElsewhereHint => "give -o a path outside the sessions root",
        SqliteStoreIgnoresLog => "this home has DSH's SQLite store, which stops reading a log once it has opened the session",
        InSession { session: String, message: DisplayMessage } => "{session}: {message}",
    }
}
