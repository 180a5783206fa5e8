//! Messages of `forge edit` and of its document.

use super::{DisplayMessage, define_messages};

define_messages! {
    /// A message about an edit document.
    pub enum DocumentMessage {
        // The comment at the top.
        Instructions =>
            "Change the text under any marker line, then save and close this file.\n\
             To drop a block, delete its marker line and its text. A tool call takes its\n\
             result along. Do not change or move the lines that start with @@@.\n\
             <U+001B> stands for a control character. To cancel, close without saving.",
        EarlierTurnsOmitted { first_turn: u32 } =>
            "The document starts at turn {first_turn}. For more, add --turns A..B, or --turns .. for all.",

        // Building.
        NoEditableBlocks => "the selected turns have no block that the model sees and that can be edited",
        NoEditableBlocksHint { path: String } => "list the turns with `forge show {path}`",
        TooLarge { limit_mib: usize } => "the text of those turns exceeds a document's limit of {limit_mib} MiB",
        TooLargeHint => "select fewer turns with --turns A..B",

        // Parsing.
        AtLine { line: usize, message: DisplayMessage } => "line {line} of the document: {message}",
        BeginMarkerExpected => "expected the marker `@@@ begin …`, which is missing or was changed",
        BeginMarkerHint => "restore that line from the output of `forge edit --print`; only lines that start with # may precede it",
        WrongEncoding => "the characters after `encoding=` were changed, so other non-ASCII text is probably corrupt too",
        WrongEncodingHint =>
            "print the document again and save it as UTF-8; in PowerShell, first run \
             `[Console]::OutputEncoding = [Text.Encoding]::UTF8`",
        EndMarkerMissing => "the end marker is missing, so the document may be truncated",
        EndMarkerHint { marker: String } => "to drop all blocks that it lacks, add this last line: {marker}",
        InvalidMarker => "the marker was changed",
        RestoreMarkerHint { marker: String } => "restore this line: {marker}",
        RestoreAnyMarkerHint => "restore it from the output of `forge edit --print`",
        MarkerOutOfOrder => "the marker is repeated or out of order",
        MarkerOutOfOrderHint => "keep each marker once, in its original order; add blocks with `forge insert`",
        TextOutsideBlock => "the text is under no block's marker",
        TextOutsideBlockHint => "move it under a block's marker, or delete it",

        AmbiguousText { address: String } => "the marker of block {address} is missing, so this text would become part of the previous block",
        AmbiguousTextHint { marker: String, drop_marker: String } =>
            "if the text belongs to the block, restore this line above it: {marker}\n\
             if it belongs to the previous block, add this line below it: {drop_marker}",
        BlankText { address: String } => "block {address} has no text",
        BlankTextHint => "enter a text, or delete the marker too to drop the block",

        // Applying.
        Stale => "the document is from another session, or its blocks have changed since it was made",
        StaleHint { path: String, turns: String } =>
            "copy your changes into a new document from `forge edit {path} --turns {turns}`",

        // The command.
        TerminalRequired => "there is no terminal for an editor",
        TerminalRequiredHint => "write the document with --print, edit it, and apply it with --file",
        EditAgainPrompt => "Return to the editor?",
        DocumentKept { path: String } => "your document is kept, for `--file {path}`",
    }
}
