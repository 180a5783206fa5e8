//! What an operation says that it will change.
//!
//! An expectation is built from the request and the old log, never from a draft. Every seq, turn number, block
//! index and prompt index in it refers to the old log.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::repair::BlockInventory;
use crate::format::EventType;
use crate::json::{Digest, JsString};
use crate::session::{BlockKind, Header, Seq};

/// The difference that must exist between the old log and the staged file. All else must be equal.
#[derive(Clone)]
pub enum Expectation {
    /// The staged file is the old log with exactly these changes. Their order affects only that of appended replacements.
    Edit(Vec<ExpectedChange>),
    /// The staged file has the rows of the log that it is a copy of.
    Copy,
    /// The staged file is the old log with another working directory.
    Move {
        /// The header's `cwd`.
        cwd: Option<String>,
        /// The `data.cwd` of each directory event that changes, by its index in the rows.
        event_cwds: BTreeMap<usize, String>,
    },
    /// The staged file is the old log with other session ids.
    IdChange {
        /// The header with its new ids.
        header: Box<Header>,
        /// The key and the value of the one member of `data` that changes in an event, by its index in the rows.
        members: BTreeMap<usize, (&'static str, String)>,
    },
    /// Every value equals the old one outside the ranges that the matcher finds. Signatures may be removed.
    Redaction(Arc<dyn RedactionMatcher>),
    /// Every text, image and tool call of a prompt, reply or tool result is retained, unless its frame is corrupt.
    Repair {
        /// The blocks that the repair retains in sibling sessions instead.
        sibling_blocks: BlockInventory,
    },
    /// The staged file differs from the old log only in its frames, and in where the deltas of a block are split.
    Slim,
    /// The staged file has the visible messages and the state of the old log. It may lack shadowed messages.
    DiscardCompacted,
    /// The staged file is a session that a repair splits off. Its blocks count toward [`Expectation::Repair`].
    Sibling {
        /// The id of the new session.
        session_id: String,
    },
}

/// Finds the ranges that a redaction may replace.
pub trait RedactionMatcher: Send + Sync {
    /// Returns the byte ranges of the matches in `text`, sorted and disjoint. A title may end inside a secret.
    fn find_ranges(&self, text: &[u8], is_title: bool) -> Vec<Range<usize>>;

    /// Returns the text that replaces a match.
    fn get_replacement(&self) -> &str;
}

/// A block of a message in the old log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct BlockId {
    /// The seq of the message.
    pub seq: Seq,
    /// The index in the message's content or, in a wrapped tool result, in the wrapper's content.
    pub block_index: usize,
}

/// Where a new text is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextStorage {
    /// In the message and its copies, including a patch event in effect and the originals of a pruned tool result.
    Message,
    /// In a new or an existing patch event. The stored message keeps its text.
    PatchEvent,
    /// In this one shadowed original of a pruned tool result. It takes precedence over [`TextStorage::Message`].
    PrunedOriginal,
}

/// The content of a block that an operation inserts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewBlock {
    /// [`BlockKind::Text`] or [`BlockKind::Reasoning`].
    pub kind: BlockKind,
    /// The text of the block.
    pub text: JsString,
}

/// The content of a message that an operation inserts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewMessage {
    /// The type of the message's event.
    pub event_type: EventType,
    /// The blocks of the message, in order.
    pub blocks: Vec<NewBlock>,
}

/// One change that an edit was asked to make. The verifier derives its consequences itself.
#[derive(Debug, Clone)]
#[allow(missing_docs, reason = "the comment of a variant describes its fields")]
pub enum ExpectedChange {
    /// `block` has `text`, stored in `storage`.
    SetText {
        block: BlockId,
        text: JsString,
        storage: TextStorage,
    },
    /// The tool call in `block` has `arguments`, in the reply and in its `tool/call` event.
    SetToolArguments { block: BlockId, arguments: JsString },
    /// The block at `block_index` of a pending prompt has `text`. `prompt_index` is N - 1 for `inbox.N`.
    SetPendingText {
        prompt_index: usize,
        block_index: usize,
        text: JsString,
    },
    /// A pending prompt lacks the blocks at `block_indexes`. `prompt_index` is N - 1 for `inbox.N`.
    RemovePendingBlocks {
        prompt_index: usize,
        block_indexes: Vec<usize>,
    },
    /// A prompt is no longer pending. `prompt_index` is N - 1 for `inbox.N`.
    CancelPendingPrompt { prompt_index: usize },
    /// Every text of a patch event in effect is stored in its message, and no patch event remains.
    BakePatchEvents,
    /// `last_turn` is the last turn (0 for none), what later summaries shadowed is visible, and nothing is pending.
    Rewind { last_turn: u32 },
    /// The prompts, replies and tool results of `turn` are removed. The state that later turns need remains.
    DropTurn { turn: u32 },
    /// A rewind revealed damaged messages and the repair passes ran, so messages are compared as for a repair.
    RepairRevealedMessages,
    /// `block` is removed. The result of a removed tool call needs its own [`ExpectedChange::RemoveMessage`].
    RemoveBlock { block: BlockId },
    /// `content` is inserted before `before`, or appended if that index is the message's block count.
    InsertBlock { before: BlockId, content: NewBlock },
    /// The message at `seq` is removed, and with a pruned tool result its originals.
    RemoveMessage { seq: Seq },
    /// `messages` are visible and follow the turn `after_turn`, or precede the first prompt if that is 0.
    InsertMessages {
        after_turn: u32,
        messages: Vec<NewMessage>,
    },
    /// A copy of the tool result at `seq`, with `texts` at their block indexes, is appended and shadows it.
    PruneResult {
        seq: Seq,
        texts: Vec<(usize, JsString)>,
    },
    /// A checkpoint with `text` is appended and shadows the messages at `seqs`.
    AppendCheckpoint { seqs: Vec<Seq>, text: JsString },
    /// An event that is no message, such as a title or a model selection, is appended.
    /// `data_digest` is `Node::digest` of its `data`.
    AppendEvent {
        event_type: EventType,
        data_digest: Digest,
    },
    /// The header equals `header`, apart from the seed length, which follows from the rows.
    SetHeader { header: Box<Header> },
    /// The staged file is a fork with `header`. It inherits every message, and nothing is pending.
    Fork { header: Box<Header> },
}
