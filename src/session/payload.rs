//! The metadata of the rows that the model does not see.

use serde::Serialize;

use super::message::{CompactionRef, ToolCall};
use crate::format::{BlockKind, Seq};
use crate::json::Digest;

/// The members of a log-only row's `data` that checks and edits need.
#[derive(Debug, Clone)]
pub enum LogOnlyPayload {
    /// `tool/call`.
    ToolCall(ToolCall),
    /// `agent/inbox/spliced`.
    InboxSplice(InboxSplice),
    /// `turn/end`.
    TurnEnd {
        /// The kind of the reason.
        reason: String,
        /// The code and message of an error, as `code: message`.
        error: Option<String>,
    },
    /// `request/header`.
    Request {
        /// The provider's name.
        provider: String,
        /// The model's name.
        model: String,
        /// The digest of a non-empty system prompt.
        system: Digest,
        /// Each tool's name, and whether it has a description and parameters.
        tools: Vec<(String, bool)>,
    },
    /// `compaction/start` or `compaction/end`.
    Compaction {
        /// The compaction that the row starts or ends.
        owner: CompactionRef,
        /// The row has an `error`.
        failed: bool,
        /// `turn` is `null`, as it must be outside a turn.
        null_turn: bool,
    },
    /// `compaction/summary` or `compaction/prune`.
    ShadowedRange(Box<ShadowedRange>),
    /// `session/title` or `session/title-llm-request`.
    Title {
        /// `messageSeqs`, if it is an array of seqs.
        referenced_seqs: Option<Vec<Seq>>,
        /// The user set the title.
        by_user: bool,
        /// The digest of the title.
        digest: Digest,
    },
    /// `llm/retry` or `llm/retry-started`.
    Retry {
        /// The id that the retries of one request share.
        id: String,
        /// The retry's number, from 1.
        number: u64,
        /// The provider's name.
        provider: String,
        /// The digest of `policyKey`.
        policy: Digest,
    },
    /// The start or end of a nested tool call.
    Dispatch {
        /// `subCallId`.
        id: String,
        /// `rootCallId`.
        root: String,
        /// `parentCallId`.
        parent: Box<str>,
        /// The digest of the name and the arguments.
        digest: Digest,
    },
    /// `command/run` or `command/done`.
    Command {
        /// `commandId`.
        id: String,
        /// The row reports success.
        succeeded: bool,
        /// `sourceEventSeq`.
        referenced_seqs: Option<Seq>,
    },
    /// A delivery marker.
    Delivery {
        /// `sessionId`.
        session: String,
        /// `sessionFormatVersion`, or 0.
        format: u64,
        /// `throughSeq`.
        through: Option<Seq>,
    },
    /// `subagent/catalog`.
    Catalog {
        /// The subagent's session id.
        child: String,
    },
    /// `goal/change`.
    Goal(Box<GoalChange>),
    /// A payload whose version is newer than forge can interpret.
    Opaque,
    /// `image/offload`: each target's seq and image indexes, or `None` if the payload is malformed.
    Offload(Option<Vec<(Seq, Vec<u64>)>>),
    /// The targets of a patch event. Empty if the plugin would ignore the event.
    Patch(Vec<PatchTarget>),
    /// `session/end-seed`.
    EndSeed {
        /// The preceding rows are inherited from the parent of a fork.
        inherited: bool,
    },
    /// A row of a type that the format does not define.
    Unknown {
        /// The value of `type`.
        name: String,
        /// The row has a `surfaceOp`.
        has_surface_op: bool,
    },
}

/// One of the two queues of the inbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum InboxQueue {
    /// Messages that start a turn each.
    NextTurn,
    /// Messages that the next step delivers.
    NextStep,
}

/// A change of one inbox queue, with the semantics of JavaScript's `splice`.
#[derive(Debug, Clone)]
pub struct InboxSplice {
    /// The queue that changes.
    pub queue: InboxQueue,
    /// The index of the change.
    pub start: usize,
    /// The number of messages removed at `start`.
    pub removed_count: usize,
    /// The messages inserted at `start`.
    pub inserted: Vec<QueuedMessage>,
}

/// A message in the inbox.
#[derive(Debug, Clone)]
pub struct QueuedMessage {
    /// The message id, or the empty string.
    pub id: String,
    /// The digest of the content, as in [`Event::digest`](super::Event::digest).
    pub digest: Digest,
}

/// The messages that a compaction summary or a prune specifies as replaced.
#[derive(Debug, Clone)]
pub struct ShadowedRange {
    /// The compaction that the row belongs to.
    pub compaction: CompactionRef,
    /// The start and end of `shadowedRange`.
    pub range: Option<(Seq, Seq)>,
    /// The seqs in `shadowedSeqs`.
    pub seqs: Vec<Seq>,
    /// `shadowedSeqs` contains only seqs, and `shadowedRange` has no member that the format refuses.
    pub is_well_formed: bool,
}

/// One change of a session's goal.
#[derive(Debug, Clone)]
pub struct GoalChange {
    /// The `operation`, such as `create`.
    pub operation: String,
    /// The digest of the goal's id.
    pub id_digest: Digest,
    /// The goal's revision after the change.
    pub revision: u64,
    /// `roundsStarted`.
    pub rounds_started: u64,
    /// The goal's phase after the change.
    pub phase: String,
    /// The digest of the objective and the round limit.
    pub definition_digest: Digest,
}

/// One block whose text a patch event replaces.
#[derive(Debug, Clone, Copy)]
pub struct PatchTarget {
    /// The seq of the message.
    pub seq: Seq,
    /// The index of the block.
    pub block_index: usize,
    /// The kind that the block must have.
    pub kind: BlockKind,
    /// The digest of the new text.
    pub digest: Digest,
}
