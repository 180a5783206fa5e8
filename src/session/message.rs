//! The metadata of a message on the surface.

use super::source_seqs::SourceSeqs;
use crate::format::{BlockKind, Seq, SurfaceOp};
use crate::json::Digest;
use crate::jsonl::Span;

/// The metadata of a surface row's message.
#[derive(Debug, Clone)]
pub struct Message {
    /// The message id, or the empty string.
    pub id: String,
    /// The byte range of the message relative to the row's start, or `None` if the row needed a repair.
    pub(crate) span_in_row: Option<Span>,
    /// The producer of a user message.
    pub source: MessageSource,
    /// The row's `surfaceOp`.
    pub surface_op: SurfaceOp,
    /// The row's `sourceEventSeqs`.
    pub source_seqs: SourceSeqs,
    /// The blocks that block addresses index: in a wrapped tool result, those inside the wrapper.
    pub blocks: Vec<BlockMetadata>,
    /// A string in the content has an unpaired UTF-16 surrogate.
    pub has_lone_surrogate: bool,
    /// The digest of the members other than the id, the content and those that edits or renumbering change.
    pub metadata_digest: Digest,
    /// The metadata that depends on the role.
    pub detail: MessageDetail,
}

impl Message {
    /// Returns the tool calls, each with its block index.
    pub fn calls(&self) -> impl Iterator<Item = (usize, &ToolCall)> {
        self.blocks
            .iter()
            .enumerate()
            .filter_map(|(index, block)| Some((index, block.call.as_deref()?)))
    }
}

/// The producer of a user message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MessageSource {
    /// The user.
    User,
    /// A compaction, whose summary the message contains.
    Checkpoint(Box<CompactionRef>),
    /// A goal, which starts a round with the message.
    GoalRound {
        /// The digest of the goal's id.
        goal: Digest,
        /// The goal's revision.
        revision: u64,
        /// The round's number.
        round: u64,
    },
    /// Any other producer, or a message of another role.
    Other,
}

/// The compaction that an event belongs to.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CompactionRef {
    /// The `compactionId`, or the empty string.
    pub id: String,
    /// The `sourceCommandId` of a compaction that a command started.
    pub command_id: Option<String>,
}

/// The metadata of one content block.
#[derive(Debug, Clone)]
pub struct BlockMetadata {
    /// The block's type.
    pub kind: BlockKind,
    /// The digest of `text` if the kind has one, or else of the whole block.
    pub digest: Digest,
    /// The block is a text block without text.
    pub is_empty: bool,
    /// The block is an offloaded image.
    pub is_offloaded: bool,
    /// DSH cannot send a block of this type in a message of this role.
    pub is_unsupported: bool,
    /// Present if the block is a tool call in a reply.
    pub call: Option<Box<ToolCall>>,
}

/// A tool call, in a reply's block or in a `tool/call` row.
#[derive(Debug, Clone)]
pub struct ToolCall {
    /// The call id, or the empty string.
    pub id: String,
    /// The tool name is a non-empty string.
    pub has_name: bool,
    /// The digest of the name and the arguments.
    pub digest: Digest,
    /// The digest of the arguments alone.
    pub arguments_digest: Digest,
    /// The arguments parse as JSON or are empty, which DSH reads as `{}`. Always true for a `tool/call` row.
    pub arguments_are_json: bool,
}

/// The metadata of a message that depends on its role.
#[derive(Debug, Clone)]
pub enum MessageDetail {
    /// A user or system message.
    None,
    /// An assistant message.
    Reply(Reply),
    /// A tool result.
    ToolResult(ToolResult),
    /// A developer message: its `headerSeq` and the names of the tools that it adds.
    ToolAdditions(Option<Seq>, Vec<String>),
}

/// The metadata of an assistant message.
#[derive(Debug, Clone)]
pub struct Reply {
    /// The stream was aborted.
    pub interrupted: bool,
    /// The digest of `usage`.
    pub usage_digest: Digest,
    /// The digest of the source's `replayState`.
    pub replay_state_digest: Digest,
    /// The embedded stream does not assemble to this message.
    pub has_stale_stream: bool,
    /// The number of input tokens, including cached ones.
    pub context_tokens: Option<u64>,
    /// The model's name.
    pub model: String,
}

/// The metadata of a tool result.
#[derive(Debug, Clone)]
pub struct ToolResult {
    /// The id of the call that it answers.
    pub call_id: String,
    /// The digest of `data` without the content, the turn and the step. A replacement must not change it.
    pub metadata_digest: Digest,
    /// Whether the result is a closer.
    pub closer: CloserKind,
}

/// Whether the host wrote a result for a call that had none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CloserKind {
    /// The tool produced the result.
    None,
    /// The call started, and no result was recorded.
    OutcomeUnknown,
    /// The call never started.
    NotStarted {
        /// The result has the only form that the host accepts.
        exact: bool,
    },
}
