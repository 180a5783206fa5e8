//! The metadata that is kept of each row. It contains no message text, which is read on demand by `span`.

use std::sync::Arc;

use super::message::{Message, MessageDetail, MessageSource, Reply, ToolResult};
use super::payload::{InboxSplice, LogOnlyPayload, PatchTarget, ShadowedRange};
use crate::format::schema::Violation;
use crate::format::{Chunk, EventType, NO_SEQ, Seq, SurfaceOp};
use crate::json::Digest;
use crate::jsonl::Span;

/// A turn number and a step number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TurnStep {
    /// Counts from 1, and is 0 if the row has none.
    pub turn: u32,
    /// Counts from 1 in each turn, and is 0 if the row has none.
    pub step: u32,
}

/// The metadata of one line of a log.
#[derive(Debug, Clone)]
pub struct Event {
    /// The row's byte range in the decoded log.
    pub span: Span,
    /// The row's first seq, or [`NO_SEQ`].
    pub seq: Seq,
    /// The number of seqs that the row occupies: more than one if it is packed.
    pub seq_count: u32,
    /// The row's time in milliseconds since 1970.
    pub time: i64,
    /// The row's type.
    pub event_type: EventType,
    /// A host that does not define the row's type can skip it.
    pub ignorable: bool,
    /// The turn and step that the row specifies.
    pub turn_step: TurnStep,
    /// The digest of a message's content, of the value that a chunk contributes, or else of `data`.
    pub digest: Digest,
    /// The metadata that depends on the type.
    pub payload: EventPayload,
    /// The row's schema violations. The other fields describe the row after its repair.
    pub violations: Option<Arc<Vec<Violation>>>,
}

/// The metadata of a row's `data`.
#[derive(Debug, Clone)]
pub enum EventPayload {
    /// The row is unrepairable, or forge needs nothing from its `data`.
    None,
    /// A chunk row.
    Chunk(Chunk),
    /// A surface row.
    Message(Arc<Message>),
    /// A row that the model does not see.
    LogOnly(Arc<LogOnlyPayload>),
}

impl Event {
    /// Returns an event of `event_type` without a span, a seq or a payload.
    pub(super) fn empty(event_type: EventType) -> Event {
        Event {
            span: Span::default(),
            seq: NO_SEQ,
            seq_count: 1,
            time: 0,
            event_type,
            ignorable: false,
            turn_step: TurnStep::default(),
            digest: Digest::NONE,
            payload: EventPayload::None,
            violations: None,
        }
    }

    /// Returns the seq after the row's last.
    pub fn end_seq(&self) -> Seq {
        self.seq.saturating_add(self.seq_count.into())
    }

    /// Returns the message of a surface row.
    pub fn message(&self) -> Option<&Message> {
        match &self.payload {
            EventPayload::Message(message) => Some(message),
            _ => None,
        }
    }

    /// Returns the byte range of the message. It excludes the embedded stream, which is often longer.
    pub(crate) fn message_span(&self) -> Option<Span> {
        let Span { start, len } = self.message()?.span_in_row?;
        Some(Span {
            start: self.span.start + start,
            len,
        })
    }

    /// Returns the payload of a row that the model does not see.
    pub fn log_only_payload(&self) -> Option<&LogOnlyPayload> {
        match &self.payload {
            EventPayload::LogOnly(payload) => Some(payload),
            _ => None,
        }
    }

    /// Returns the row's schema violations.
    pub fn violations(&self) -> &[Violation] {
        self.violations.as_deref().map_or(&[], Vec::as_slice)
    }

    /// Whether the row adds a message at the end of the surface.
    pub fn is_appended(&self) -> bool {
        self.message()
            .is_some_and(|message| message.surface_op == SurfaceOp::Append)
    }

    /// Whether the row is a message whose `surfaceOp` is a replacement or is malformed.
    pub fn is_replacement(&self) -> bool {
        self.message()
            .is_some_and(|message| message.surface_op != SurfaceOp::Append)
    }

    /// Whether the row is a message that the user typed.
    pub fn is_prompt(&self) -> bool {
        self.event_type == EventType::UserMessage
            && self
                .message()
                .is_some_and(|message| message.source == MessageSource::User)
    }

    /// Returns the metadata of a `tool/result` row.
    pub fn tool_result(&self) -> Option<&ToolResult> {
        match &self.message()?.detail {
            MessageDetail::ToolResult(result) => Some(result),
            _ => None,
        }
    }

    /// Returns the metadata of an `assistant/message` row.
    pub fn reply(&self) -> Option<&Reply> {
        match &self.message()?.detail {
            MessageDetail::Reply(reply) => Some(reply),
            _ => None,
        }
    }

    /// Returns the payload of an `agent/inbox/spliced` row.
    pub fn inbox_splice(&self) -> Option<&InboxSplice> {
        match self.log_only_payload()? {
            LogOnlyPayload::InboxSplice(splice) => Some(splice),
            _ => None,
        }
    }

    /// Returns the payload of a compaction summary or a prune.
    pub fn shadowed_range(&self) -> Option<&ShadowedRange> {
        match self.log_only_payload()? {
            LogOnlyPayload::ShadowedRange(range) => Some(range),
            _ => None,
        }
    }

    /// Returns the targets of a patch event, and none for any other row.
    pub fn patch_targets(&self) -> &[PatchTarget] {
        match self.log_only_payload() {
            Some(LogOnlyPayload::Patch(targets)) => targets,
            _ => &[],
        }
    }

    /// Whether the row is the marker that ends the inherited rows of a fork.
    pub fn is_inherited_marker(&self) -> bool {
        matches!(
            self.log_only_payload(),
            Some(LogOnlyPayload::EndSeed { inherited: true })
        )
    }

    /// Returns the value of the row's `type` member.
    pub fn type_name(&self) -> &str {
        match self.log_only_payload() {
            Some(LogOnlyPayload::Unknown { name, .. }) => name,
            _ => self.event_type.name(),
        }
    }
}
