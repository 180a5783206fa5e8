//! Messages of untyped errors, drafts, selectors and block lookup.

use std::path::PathBuf;

use super::{Count, DisplayMessage, define_messages};
use crate::seq::Seq;

define_messages! {
    /// A message of untyped errors, drafts, selectors and block lookup.
    ///
    /// `address` is a block address such as `12.0`, `kind` a value of `--kind`, and `quoted_path` a shell word.
    pub enum DraftMessage {
        // Untyped errors
        IoErrorHint => "check the path, its permissions and the free space, then try again",
        InternalError { cause: DisplayMessage } => "internal error: {cause}",
        InternalErrorHint => "this is a bug in forge; report it with the command and this message",

        // Rendering rows
        CannotRead { path: PathBuf } => "cannot read {path}",
        EditedRowTooLarge { limit: usize } => "after the change, a row would exceed forge's limit of {limit} JSON values",
        EditedRowTooLargeHint => "remove values from the longest row in a decompressed copy of the log, then run forge on that copy",
        RowChangedOnDisk => "a row that was valid JSON when the log was read is no longer valid",
        RowChangedOnDiskHint => "close the program that writes to the log, then try again",

        // Notes
        UnknownTypesNotRenumbered { type_names: Vec<String> } => "seqs change, and references to seqs are not updated in events of these unknown types: {type_names}",
        NeedsNewerRelease { features: Vec<DisplayMessage> } => "this log needs a DSH later than 0.2.1, because it has: {features}",
        NewerEventType { type_name: String } => "{type_name}",
        NewerPayload { type_name: String, detail: DisplayMessage } => "{type_name} with {detail}",
        ForkWithoutParent => "a fork without parentSession",

        // Selectors
        InvalidSelector { selector: String } => "\"{selector}\" is not a block selector",
        InvalidSelectorHint => "use an address from `forge show`, such as 12.0, or last, last:reasoning, last:prompt or inbox.1",
        InvalidKind => "the kinds are reply, reasoning, both, arguments, prompt, result, summary and context",
        ShowBlocksHint { quoted_path: String } => "see the blocks and their addresses with `forge show {quoted_path}`",
        NotATextBlock { address: String } => "{address} is not a text block",
        NoSuchPendingPrompt { address: String, count: Count } => "there is no {address}: the inbox has {count}",
        NoSuchMessage { seq: Seq } => "no message that the model sees has seq {seq}",
        EmptyMessage { seq: Seq } => "message {seq} has no content",
        NoBlockOfKind { kind: String } => "the model sees no {kind} block",
        NoBlockWithText => "no block that the model sees contains that text",
        NoBlockWithFingerprint { fingerprint: String } => "no block that the model sees has the fingerprint {fingerprint}",
        SeveralBlocksWithText { count: usize, blocks: Vec<DisplayMessage> } => "{count} blocks contain that text: {blocks}",
        SeveralBlocksWithTextHint => "specify one of those addresses, a longer text, or --kind",
        BlockWithKind { address: String, kind: String } => "{address} ({kind})",
        KindMismatch { address: String, kind: String } => "{address} is a {kind} block, not of the requested kind",

        // Blocks that cannot be edited. `subject` is `ShadowedBlock` or `ShadowedTurn`.
        ShadowedBlock { address: String } => "{address}",
        ShadowedTurn { turn: u32 } => "the original turn {turn}",
        ReplacedByMessage { subject: DisplayMessage, seq: Seq } => "{subject} has been replaced by message {seq}",
        ReplacedByBlock { subject: DisplayMessage, kind: String, address: String } => "the model no longer sees {subject}: the {kind} at {address} has replaced it",
        ReplacedByPrunedResult { subject: DisplayMessage, address: String } => "the model no longer sees {subject}: the pruned result at {address} has replaced it",
        EditReplacementHint { quoted_path: String, address: String } => "edit that instead: forge patch {quoted_path} {address}",
        SystemPromptNotEditable { address: String } => "{address} is the system prompt, which DSH regenerates for each request",
        SystemPromptNotEditableHint => "change it in DSH's settings",
        CloserNotEditable { address: String } => "{address} reports that a tool call never started, and DSH accepts only its exact text for that",
        CloserNotEditableHint => "edit the reply after it, or drop the turn",
    }
}
