//! Messages of removing blocks and ranges of turns. In a hint, `path` is quoted for the shell.

use super::{Count, define_messages};
use crate::seq::Seq;

define_messages! {
    /// A message of removing blocks or ranges of turns.
    pub enum DropMessage {
        RemovedBlocks { blocks: Count } => "removed {blocks}",
        RemovedTurns { turns: Count } => "removed {turns}",
        RemovedPendingImages { number: usize } => "removed the images of inbox.{number}",
        InvalidTurnRange => "expected a turn or a range of turns, such as 3, last, 3..5, 3.. or ..5",
        NoSuchBlock { address: String, blocks: Count } => "there is no block {address}: that message has {blocks}",
        ListBlocksHint { path: String } => "see the blocks and their addresses with `forge show {path}`",
        ToolAnnouncement { address: String } => "{address} announces a change of tools, which later requests depend on",
        TargetRequired => "drop needs a block, a message, a turn or --images",
        TargetRequiredHint => "specify an address from `forge show` such as 42.0, --message 42, --turn 4 or --images",

        // The summaries of a plan's lines.
        RemovedTurnsWithPrompt { turns: String, digest: String } => "removed turn {turns} (prompt {digest})",
        RemovedMessageWithText { seq: Seq, digest: String } => "removed message {seq} (text {digest})",
        RemovedBlockWithText { address: String, digest: String } => "removed {address} (text {digest})",

        // Batch plans.
        AmbiguousTarget => "a drop line needs exactly one of \"turn\", \"block\", \"message\" and \"images\":true",
        MissingExpectedText => "a drop line needs the block's text as \"expect\", so that a second run removes no other block",
        AddressRequired => "the \"block\" of a drop line must be an address, such as 42.0 or inbox.1",
        TextOfOtherBlock { actual_address: String, address: String } => "the expected text is that of {actual_address}, not of {address}",
        CorrectAddressHint => "correct the address, or remove the line if it has been applied",
        DropManuallyHint { arguments: String } => "remove the line, and run `forge drop SESSION {arguments}` once",
    }
}
