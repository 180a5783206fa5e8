//! Messages of the editing commands.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};

define_messages! {
    /// A message of the editing commands.
    pub enum CliEditMessage {
        // Reports.
        Summary { summary: DisplayMessage } => "{summary}.",
        SummaryWithRemark { summary: DisplayMessage, remark: DisplayMessage } => "{summary}, {remark}.",
        SummaryWithCause { summary: DisplayMessage, cause: DisplayMessage } => "{summary}, since {cause}.",
        Exported { path: String } => "The result is in {path}; the log is unchanged.",
        DryRun => "That was a dry run; nothing was written.",
        ReplacedLogKept { command: String } => "The replaced log is kept as a backup: {command}",
        UndoCommand { command: String } => "To undo: {command}",

        // Batch reports.
        SessionSummary { session: String, summary: DisplayMessage } => "{session}: {summary}",
        // A Chinese summary has no tense, because the history and dry runs share it.
        Completed { summary: DisplayMessage } => "{summary}",
        InLine { line: usize, message: DisplayMessage } => "line {line}: {message}",
        PlanRejected { lines: Count } => "{lines} of the plan cannot be applied, so nothing was written",
        LineUnmatched { line: usize } => "line {line}: matches nothing; either it was applied earlier, or it is wrong",
        PlanChangesNothing => "Nothing to do: no line changes anything.",
        PlanAlreadyApplied => "Nothing to do: every line of the plan is already applied.",
        PlanWouldChange { sessions: Count } => "The plan would change {sessions}; nothing was written.",
        PlanApplied { sessions: Count, command: String } => "Changed {sessions}. To undo one: {command}",

        // Usage errors.
        SessionRequired => "no session is named, and there is no terminal for a prompt",
        SessionRequiredHint => "specify an id from `forge ls`, a path, or `last`",
        BlockRequired => "no block is named, and there is no terminal for a prompt",
        BlockRequiredHint => "specify an address from `forge show`, `last`, or --match TEXT",
        TextRequired => "no new text is specified, and there is no terminal for a prompt",
        TextRequiredHint => "add --text, --text-file or --replace",
        AllWithBlock => "--all changes every block, so it takes no BLOCK",
        AllWithBlockHint => "omit either --all or the block",
        EmptyOld => "the OLD of --replace is empty",
        EmptyOldHint => "specify the text to replace, or use --text",
        VersionNeedsBlock => "--to needs a block",
        BackupTakesNoBlock => "--backup restores the whole log, not one block",
        BackupTakesNoBlockHint => "omit the block, or use --to N",


        // Input files.
        StandardInput => "the standard input",
        InputFile { path: PathBuf } => "{path}",
        CannotRead { input: DisplayMessage } => "cannot read {input}",
        CannotOpen { path: PathBuf, cause: DisplayMessage } => "cannot read {path}: {cause}",
        CheckPathHint => "check the path",
        InputTooLarge { input: DisplayMessage, limit_mib: u64 } => "{input} is larger than forge's limit of {limit_mib} MiB",
        SplitInputHint => "split it",
        UnknownEncoding { input: DisplayMessage } => "{input} is neither UTF-8 nor UTF-16 with a byte order mark; it may be in a code page such as GBK",
        SaveAsUtf8Hint => "save it as UTF-8; in PowerShell, use `Set-Content -Encoding utf8`",

        // The external editor.
        CannotCreateEditorFile => "cannot create a file for the editor",
        EditorFailed { editor: PathBuf, cause: DisplayMessage } => "the editor {editor} failed ({cause})",
        EditorExitCode { code: i32 } => "exit status: {code}",
        EditorKilled => "a signal terminated it",
        EditorFailedHint => "set VISUAL or EDITOR to an editor that waits until the file is closed, such as `code --wait`",
        TextKept { path: String } => "your text is kept, for --text-file {path}",
        HintWithRemark { hint: DisplayMessage, remark: DisplayMessage } => "{hint}; {remark}",

        // Prompts.
        Cancelled => "cancelled; nothing was written",
        PickerHelp => "type to filter, ↑↓ to move, Enter to choose, Esc to cancel",
        SessionPrompt => "Session",
        BlockPrompt => "Block",
        WritePrompt => "Write this?",
        NextBlockPrompt => "Edit another block?",
        SecretPrompt => "Secret (not shown):",
        Untitled => "(untitled)",
        PendingLabel => "pending",
        TurnLabel { turn: u32 } => "turn {turn}",
        NoEditableBlock => "the session has no block that can be edited",
        NoEditableBlockHint => "select another session from `forge ls`",
    }
}
