//! Folds a parsed log into the plain values that verification compares. No row is decoded.

use std::collections::{HashMap, HashSet};

use crate::format::EventType;
use crate::json::{Digest, hash_bytes};
use crate::session::{
    BlockKind, CloserKind, Event, Header, InboxQueue, InboxSplice, LogOnlyPayload, Message,
    ParsedLog, Seq, Surface, SurfaceOp,
};

/// One block of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct BlockSnapshot {
    pub kind: BlockKind,
    /// The digest of the stored text, of a tool call's name and arguments, or else of the whole block.
    pub stored: Digest,
    /// Like `stored`, with patch events applied.
    pub effective: Digest,
    pub is_offloaded: bool,
}

impl BlockSnapshot {
    pub fn new(kind: BlockKind, digest: Digest) -> BlockSnapshot {
        BlockSnapshot {
            kind,
            stored: digest,
            effective: digest,
            is_offloaded: false,
        }
    }
}

/// One message, visible or shadowed. In an expected snapshot, a digest of `None` accepts any value.
#[derive(Debug)]
pub(super) struct MessageSnapshot<'a> {
    /// `None` for a message that the operation inserts.
    pub event: Option<&'a Event>,
    pub seq: Seq,
    pub event_type: EventType,
    /// The seq of the message that replaces this one. With the log order, it determines the visible order.
    pub shadowed_by: Option<Seq>,
    pub blocks: Vec<BlockSnapshot>,
    /// Covers the members of blocks that `blocks` omits, such as signatures and call ids.
    pub content: Option<Digest>,
    pub metadata: Option<Digest>,
    pub replay_state: Option<Digest>,
    pub usage: Option<Digest>,
}

/// One prompt in the inbox.
#[derive(Debug)]
pub(super) struct PendingSnapshot<'a> {
    pub queue: InboxQueue,
    pub id: &'a str,
    pub content: Digest,
    /// The splice that inserted it, and its index in that splice.
    pub splice: &'a Event,
    pub item_index: usize,
    /// A later user message has its id, so it is a leftover that any edit may change or cancel.
    pub is_delivered: bool,
}

/// An event that is no message: a title, a request header, a setting, a plugin's event and so on.
#[derive(Debug)]
pub(super) struct EventSnapshot<'a> {
    pub event: &'a Event,
    /// In an expected snapshot: the staged file may lack it.
    pub is_optional: bool,
    /// In an expected snapshot: the new digest of the name and arguments of a `tool/call`.
    pub call_digest: Option<Digest>,
}

/// The meaning of a log.
///
/// Chunks are omitted, since the check for new problems compares them with their reply. Patch events, image
/// offloads and inbox splices are represented by their effects.
#[derive(Debug)]
pub(super) struct Snapshot<'a> {
    pub header: Header,
    /// In log order.
    pub messages: Vec<MessageSnapshot<'a>>,
    /// In the order that `inbox.N` counts.
    pub pending_prompts: Vec<PendingSnapshot<'a>>,
    /// In log order.
    pub events: Vec<EventSnapshot<'a>>,
    pub has_patch_events: bool,
}

impl<'a> Snapshot<'a> {
    /// Folds all rows of `log`.
    pub fn from_log(log: &'a ParsedLog) -> Snapshot<'a> {
        Snapshot::from_rows(&log.header, log.rows())
    }

    /// Folds `rows`, which belong to a log with `header`.
    pub fn from_rows(header: &Header, rows: impl Iterator<Item = &'a Event>) -> Snapshot<'a> {
        let mut builder = SnapshotBuilder::default();
        let mut events = Vec::new();
        let mut has_patch_events = false;
        for event in rows {
            has_patch_events |= event.event_type == EventType::Patch;
            if let Some(message) = event.message() {
                let is_inherited = header
                    .seed_length
                    .is_some_and(|length| event.seq < Seq(length));
                builder.add_message(event, message, is_inherited);
            } else if let Some(splice) = event.inbox_splice() {
                builder.apply_splice(event, splice);
            } else if event.event_type == EventType::Patch {
                builder.apply_patch(event);
            } else if let Some(LogOnlyPayload::Offload(Some(targets))) = event.log_only_payload() {
                for (seq, image_indexes) in targets {
                    builder.apply_offload(*seq, image_indexes);
                }
            } else if !event.event_type.is_chunk() {
                events.push(EventSnapshot {
                    event,
                    is_optional: false,
                    call_digest: None,
                });
            }
        }
        Snapshot {
            header: header.clone(),
            messages: builder.messages,
            pending_prompts: builder.queues.into_iter().flatten().collect(),
            events,
            has_patch_events,
        }
    }
}

/// Returns whether `event` is a prompt, a reply or a real tool result: a message that nothing can recreate.
pub(super) fn is_irreplaceable(event: &Event) -> bool {
    let is_real_result = event
        .tool_result()
        .is_some_and(|result| result.closer == CloserKind::None);
    event.is_appended() && (event.is_prompt() || event.reply().is_some() || is_real_result)
}

/// Digests the parts of a message that neither a text edit nor renumbering changes.
pub(super) fn digest_metadata(event: &Event, message: &Message) -> Digest {
    let id = hash_bytes(message.id.as_bytes());
    let detail = match (event.reply(), event.tool_result()) {
        (Some(reply), _) => id.combine(Digest(reply.interrupted.into())),
        // The id of a closer contains its seq.
        (_, Some(result)) if result.closer != CloserKind::None => {
            hash_bytes(result.call_id.as_bytes())
        }
        (_, Some(result)) => result.metadata_digest,
        _ => id,
    };
    Digest::from_items([
        message.metadata_digest,
        Digest(event.time.cast_unsigned()),
        detail,
    ])
}

#[derive(Default)]
struct SnapshotBuilder<'a> {
    messages: Vec<MessageSnapshot<'a>>,
    /// Its row indexes are indexes in `messages`.
    surface: Surface<usize>,
    queues: [Vec<PendingSnapshot<'a>>; 2],
    /// The ids that have been queued and not delivered since.
    undelivered_ids: HashSet<&'a str>,
}

impl<'a> SnapshotBuilder<'a> {
    fn add_message(&mut self, event: &'a Event, message: &'a Message, is_inherited: bool) {
        let replaced_span = match message.surface_op {
            SurfaceOp::Replace { start, end } => self.surface.find_span(start, end),
            _ => None,
        };
        if let Some(span) = replaced_span {
            for index in self.surface.list_values(span.clone()) {
                self.messages[index].shadowed_by = Some(event.seq);
            }
            self.surface.replace(span, event.seq, self.messages.len());
        } else {
            self.surface.append(event.seq, self.messages.len());
        }
        if event.event_type == EventType::UserMessage
            && self.undelivered_ids.remove(message.id.as_str())
        {
            for prompt in self.queues.iter_mut().flatten() {
                prompt.is_delivered |= prompt.id == message.id;
            }
        }
        let blocks = message.blocks.iter().map(|block| {
            let digest = block.call.as_ref().map_or(block.digest, |call| call.digest);
            BlockSnapshot::new(block.kind, digest)
        });
        self.messages.push(MessageSnapshot {
            event: Some(event),
            seq: event.seq,
            event_type: event.event_type,
            shadowed_by: None,
            blocks: blocks.collect(),
            content: Some(event.digest),
            metadata: Some(digest_metadata(event, message).combine(Digest(is_inherited.into()))),
            replay_state: event.reply().map(|reply| reply.replay_state_digest),
            usage: event.reply().map(|reply| reply.usage_digest),
        });
    }

    fn apply_splice(&mut self, event: &'a Event, splice: &'a InboxSplice) {
        let queue = &mut self.queues[usize::from(splice.queue == InboxQueue::NextStep)];
        let start = splice.start.min(queue.len());
        let end = start.saturating_add(splice.removed_count).min(queue.len());
        let inserted = splice.inserted.iter().enumerate();
        let inserted = inserted.map(|(item_index, prompt)| PendingSnapshot {
            queue: splice.queue,
            id: &prompt.id,
            content: prompt.digest,
            splice: event,
            item_index,
            is_delivered: false,
        });
        for removed in queue.splice(start..end, inserted) {
            self.undelivered_ids.remove(removed.id);
        }
        let ids = splice.inserted.iter().map(|prompt| prompt.id.as_str());
        self.undelivered_ids.extend(ids);
    }

    fn find_visible_message(&mut self, seq: Seq) -> Option<&mut MessageSnapshot<'a>> {
        let index = self.surface.find_value(seq)?;
        Some(&mut self.messages[index])
    }

    /// Of several targets of `event` with one seq, the plugin applies only the last.
    fn apply_patch(&mut self, event: &Event) {
        let targets = event.patch_targets();
        let last_targets: HashMap<Seq, _> =
            targets.iter().map(|target| (target.seq, target)).collect();
        for (seq, target) in last_targets {
            if let Some(message) = self.find_visible_message(seq)
                && message.event_type == EventType::AssistantMessage
                && let Some(block) = message.blocks.get_mut(target.block_index)
                && block.kind == target.kind
            {
                block.effective = target.digest;
            }
        }
    }

    fn apply_offload(&mut self, seq: Seq, image_indexes: &[u64]) {
        let Some(message) = self.find_visible_message(seq) else {
            return;
        };
        let blocks = message.blocks.iter_mut();
        let images = blocks.filter(|block| block.kind == BlockKind::Image);
        for (image_index, image) in (0..).zip(images) {
            image.is_offloaded |= image_indexes.contains(&image_index);
        }
    }
}
