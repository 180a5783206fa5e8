//! Applies the changes of an edit to the snapshot of the old log.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, anyhow};

use super::expectation::{BlockId, ExpectedChange, NewBlock, NewMessage, TextStorage};
use super::row_reader::map_rows;
use super::snapshot::{BlockSnapshot, MessageSnapshot, Snapshot, digest_metadata};
use super::turns::{TurnRanges, build_rewound_snapshot, is_dropped_with_turn, is_local_to_turn};
use crate::format::EventType;
use crate::json::{Digest, JsString, Node};
use crate::messages::VerifyMessage;
use crate::session::{BlockKind, Event, Header, LogOnlyPayload, NO_SEQ, ParsedLog, Seq, SurfaceOp};

/// Returns the snapshot that the staged file must have if `changes` are applied to `log`.
pub(super) fn build_expected_snapshot<'a>(
    log: &'a ParsedLog,
    changes: &[ExpectedChange],
) -> Result<Snapshot<'a>> {
    let turns = TurnRanges::from_log(log);
    let mut rewind_end = None;
    for change in changes {
        if let ExpectedChange::Rewind { last_turn } = change {
            let end = turns.find_rewind_end(*last_turn)?;
            rewind_end = rewind_end.into_iter().chain(end).min();
        }
    }
    let mut builder = ExpectedBuilder {
        log,
        snapshot: rewind_end.map_or_else(
            || Snapshot::from_log(log),
            |end| build_rewound_snapshot(log, end),
        ),
        turns,
        removed_seqs: HashSet::new(),
    };
    // Addresses refer to the old log, so values are set before anything is removed or inserted.
    builder.set_values(changes)?;
    builder.change_pending_prompts(changes)?;
    builder.splice_blocks(changes)?;
    builder.remove_messages(changes)?;
    builder.allow_usage_reset();
    builder.insert_messages(changes)?;
    Ok(builder.snapshot)
}

/// Returns the digest that `content` has once the blocks in `texts` have those texts, and `removed_blocks` are removed.
fn digest_edited_content(
    content: Node,
    texts: &HashMap<usize, &JsString>,
    removed_blocks: &[usize],
) -> Digest {
    let digest_block = |(block_index, block): (usize, Node)| {
        let Some(text) = texts.get(&block_index) else {
            return block.digest();
        };
        Digest::from_members(block.members().map(|(key, value)| {
            let is_text = key.equals_str("text");
            (
                key.digest(),
                if is_text {
                    text.digest()
                } else {
                    value.digest()
                },
            )
        }))
    };
    let blocks = content
        .items()
        .enumerate()
        .filter(|(block_index, _)| !removed_blocks.contains(block_index));
    Digest::from_items(blocks.map(digest_block))
}

fn build_block(block: &NewBlock) -> BlockSnapshot {
    BlockSnapshot::new(block.kind, block.text.digest())
}

fn build_message<'a>(message: &NewMessage) -> MessageSnapshot<'a> {
    MessageSnapshot {
        event: None,
        seq: NO_SEQ,
        event_type: message.event_type,
        shadowed_by: None,
        blocks: message.blocks.iter().map(build_block).collect(),
        content: None,
        metadata: None,
        replay_state: None,
        usage: None,
    }
}

fn create_unknown_block_error(BlockId { seq, block_index }: BlockId) -> anyhow::Error {
    anyhow!(VerifyMessage::UnknownBlock { seq, block_index })
}

impl MessageSnapshot<'_> {
    /// Stores the text with `digest` in the block at `block_index`. That invalidates the signature of reasoning.
    fn store_text(&mut self, block_index: usize, digest: Digest) {
        let Some(block) = self.blocks.get_mut(block_index) else {
            return;
        };
        if !block.kind.has_text() {
            return;
        }
        block.effective = digest;
        if block.stored != digest {
            block.stored = digest;
            self.content = None;
            if block.kind == BlockKind::Reasoning {
                self.replay_state = None;
            }
        }
    }
}

impl Snapshot<'_> {
    /// Makes this the snapshot of a fork with `header`, which inherits all messages and no pending prompt.
    fn convert_to_fork(&mut self, header: &Header) {
        self.header = header.clone();
        self.pending_prompts.clear();
        let has_seed_length = Digest(header.seed_length.is_some().into());
        for snapshot in &mut self.messages {
            if let Some(event) = snapshot.event
                && let Some(message) = event.message()
            {
                snapshot.metadata = Some(digest_metadata(event, message).combine(has_seed_length));
            }
        }
    }
}

struct ExpectedBuilder<'a> {
    log: &'a ParsedLog,
    snapshot: Snapshot<'a>,
    turns: TurnRanges,
    removed_seqs: HashSet<Seq>,
}

impl<'a> ExpectedBuilder<'a> {
    fn find_message(&mut self, seq: Seq) -> Option<&mut MessageSnapshot<'a>> {
        let messages = &mut self.snapshot.messages;
        let index = messages.binary_search_by_key(&seq, |message| message.seq);
        Some(&mut messages[index.ok()?])
    }

    /// Returns the message that contains `block`.
    fn get_container(&mut self, block: BlockId) -> Result<&mut MessageSnapshot<'a>> {
        self.find_message(block.seq)
            .filter(|message| block.block_index < message.blocks.len())
            .ok_or_else(|| create_unknown_block_error(block))
    }

    /// Returns the seqs of the results that the pruned tool result at `seq` replaces, directly or not.
    fn list_pruned_originals(&mut self, mut seq: Seq) -> Vec<Seq> {
        let mut originals = Vec::new();
        while let Some(event) = self.find_message(seq).and_then(|message| message.event)
            && event.event_type == EventType::ToolResult
            && let Some(message) = event.message()
            && let SurfaceOp::Replace { start, .. } = message.surface_op
            && start < seq
        {
            originals.push(start);
            seq = start;
        }
        originals
    }

    /// Returns the index in `events` of the `tool/call` that starts the call in `block`.
    fn find_call_event(&mut self, block: BlockId) -> Option<usize> {
        let message = self.find_message(block.seq)?.event?.message()?;
        let call = message.blocks.get(block.block_index)?.call.as_ref()?;
        let events = &self.snapshot.events;
        let start = events.partition_point(|entry| entry.event.seq < block.seq);
        let mut step_events = events[start..]
            .iter()
            .take_while(|entry| !entry.event.event_type.is_boundary());
        let offset = step_events.position(|entry| {
            let payload = entry.event.log_only_payload();
            matches!(payload, Some(LogOnlyPayload::ToolCall(started)) if started.id == call.id)
        })?;
        Some(start + offset)
    }

    fn set_values(&mut self, changes: &[ExpectedChange]) -> Result<()> {
        let mut original_texts = Vec::new();
        let mut new_arguments = Vec::new();
        for change in changes {
            match change {
                ExpectedChange::SetText {
                    block,
                    text,
                    storage,
                } => match storage {
                    TextStorage::Message => self.rewrite_text(*block, text.digest())?,
                    TextStorage::PatchEvent => {
                        let message = self.get_container(*block)?;
                        message.blocks[block.block_index].effective = text.digest();
                        self.snapshot.has_patch_events = true;
                    }
                    TextStorage::PrunedOriginal => original_texts.push((*block, text.digest())),
                },
                ExpectedChange::SetToolArguments { block, arguments } => {
                    new_arguments.push((*block, arguments.digest()));
                }
                ExpectedChange::Fork { header } => self.snapshot.convert_to_fork(header),
                ExpectedChange::BakePatchEvents => self.bake_patch_events(),
                ExpectedChange::SetHeader { header } => self.snapshot.header = *header.clone(),
                _ => {}
            }
        }
        for (block, digest) in original_texts {
            self.get_container(block)?
                .store_text(block.block_index, digest);
        }
        self.set_tool_arguments(&new_arguments)
    }

    fn rewrite_text(&mut self, block: BlockId, digest: Digest) -> Result<()> {
        let message = self.get_container(block)?;
        let is_changed = message.blocks[block.block_index].stored != digest;
        message.store_text(block.block_index, digest);
        if is_changed {
            for seq in self.list_pruned_originals(block.seq) {
                if let Some(original) = self.find_message(seq) {
                    original.store_text(block.block_index, digest);
                }
            }
        }
        Ok(())
    }

    fn bake_patch_events(&mut self) {
        self.snapshot.has_patch_events = false;
        for message in &mut self.snapshot.messages {
            for block_index in 0..message.blocks.len() {
                message.store_text(block_index, message.blocks[block_index].effective);
            }
        }
    }

    /// `new_arguments` has the digest of the new arguments of each block.
    fn set_tool_arguments(&mut self, new_arguments: &[(BlockId, Digest)]) -> Result<()> {
        let mut replies = Vec::new();
        for (block, _) in new_arguments {
            replies.extend(self.get_container(*block)?.event);
        }
        let call_digests = map_rows(self.log, &replies, |index, row| {
            let (block, arguments) = new_arguments[index];
            let content = row.get("data").get("message").get("content");
            content
                .item(block.block_index)
                .get("name")
                .digest()
                .combine(arguments)
        })?;
        for ((block, _), digest) in new_arguments.iter().zip(call_digests) {
            let message = self.get_container(*block)?;
            message.blocks[block.block_index] = BlockSnapshot::new(BlockKind::ToolCall, digest);
            message.content = None;
            message.replay_state = None;
            if let Some(index) = self.find_call_event(*block) {
                self.snapshot.events[index].call_digest = Some(digest);
            }
        }
        Ok(())
    }

    fn change_pending_prompts(&mut self, changes: &[ExpectedChange]) -> Result<()> {
        let mut texts: HashMap<usize, HashMap<usize, &JsString>> = HashMap::new();
        let mut canceled_indexes = HashSet::new();
        let mut removed_blocks: HashMap<usize, &[usize]> = HashMap::new();
        for change in changes {
            match change {
                ExpectedChange::SetPendingText {
                    prompt_index,
                    block_index,
                    text,
                } => {
                    texts
                        .entry(*prompt_index)
                        .or_default()
                        .insert(*block_index, text);
                }
                ExpectedChange::RemovePendingBlocks {
                    prompt_index,
                    block_indexes,
                } => {
                    texts.entry(*prompt_index).or_default();
                    removed_blocks.insert(*prompt_index, block_indexes);
                }
                ExpectedChange::CancelPendingPrompt { prompt_index } => {
                    canceled_indexes.insert(*prompt_index);
                }
                _ => {}
            }
        }
        let mut remaining = Vec::new();
        let prompts = std::mem::take(&mut self.snapshot.pending_prompts);
        for (prompt_index, mut prompt) in prompts.into_iter().enumerate() {
            if let Some(texts) = texts.get(&prompt_index) {
                let digests = map_rows(self.log, &[prompt.splice], |_, row| {
                    let queued = row.get("data").get("inserted").item(prompt.item_index);
                    let removed = removed_blocks.get(&prompt_index).copied();
                    digest_edited_content(queued.get("content"), texts, removed.unwrap_or_default())
                })?;
                prompt.content = digests[0];
            }
            if !canceled_indexes.contains(&prompt_index) {
                remaining.push(prompt);
            }
        }
        self.snapshot.pending_prompts = remaining;
        Ok(())
    }

    /// Removes and inserts blocks, from the highest index down so that the other indexes stay valid.
    fn splice_blocks(&mut self, changes: &[ExpectedChange]) -> Result<()> {
        let mut splices = Vec::new();
        for change in changes {
            match change {
                ExpectedChange::RemoveBlock { block } => splices.push((*block, None)),
                ExpectedChange::InsertBlock { before, content } => {
                    splices.push((*before, Some(build_block(content))));
                }
                _ => {}
            }
        }
        splices.sort_by_key(|(block, inserted)| (block.block_index, inserted.is_none()));
        for (block, inserted) in splices.into_iter().rev() {
            if inserted.is_none()
                && let Some(index) = self.find_call_event(block)
            {
                self.removed_seqs
                    .insert(self.snapshot.events[index].event.seq);
                let step_events = self.snapshot.events[index..].iter_mut();
                for entry in step_events.take_while(|entry| !entry.event.event_type.is_boundary()) {
                    entry.is_optional |= matches!(
                        entry.event.event_type,
                        EventType::ApprovalAsked
                            | EventType::ApprovalDecided
                            | EventType::TodoWrite
                    );
                }
            }
            let range = block.block_index..block.block_index + usize::from(inserted.is_none());
            let message = self
                .find_message(block.seq)
                .filter(|message| range.end <= message.blocks.len())
                .ok_or_else(|| create_unknown_block_error(block))?;
            message.blocks.splice(range, inserted);
            message.content = None;
            message.replay_state = None;
        }
        Ok(())
    }

    fn remove_messages(&mut self, changes: &[ExpectedChange]) -> Result<()> {
        for change in changes {
            match change {
                ExpectedChange::DropTurn { turn } => self.mark_dropped_turn(*turn)?,
                ExpectedChange::RemoveMessage { seq } => {
                    let originals = self.list_pruned_originals(*seq);
                    self.removed_seqs.extend(originals);
                    self.removed_seqs.insert(*seq);
                }
                _ => {}
            }
        }
        if self.removed_seqs.is_empty() {
            return Ok(());
        }
        let removed_seqs = &self.removed_seqs;
        let is_removed = |seq: &Seq| removed_seqs.contains(seq);
        self.snapshot
            .messages
            .retain(|message| !is_removed(&message.seq));
        self.snapshot
            .events
            .retain(|entry| !is_removed(&entry.event.seq));
        let first_removed_seq = removed_seqs.iter().copied().min().unwrap_or_default();
        for entry in &mut self.snapshot.events {
            let event_type = entry.event.event_type;
            entry.is_optional |= match entry.event.log_only_payload() {
                // A generated title would disclose the prompt that it summarizes.
                Some(LogOnlyPayload::Title {
                    referenced_seqs, ..
                }) => referenced_seqs.iter().flatten().any(is_removed),
                Some(LogOnlyPayload::ShadowedRange(range)) => range.seqs.iter().all(is_removed),
                // The work that a removed call started can end in a later turn.
                _ => {
                    let is_job =
                        matches!(event_type, EventType::JobRegistered | EventType::JobSettled);
                    (is_job || event_type.is_dispatch()) && entry.event.seq > first_removed_seq
                }
            };
        }
        Ok(())
    }

    /// Adds the rows that dropping `turn` removes to `removed_seqs`.
    fn mark_dropped_turn(&mut self, turn: u32) -> Result<()> {
        let range = self.turns.get_range(turn)?;
        let events = &self.snapshot.events;
        let first_index = events.partition_point(|entry| entry.event.seq < range.start);
        for event in events[first_index..].iter().map(|entry| entry.event) {
            if event.seq >= range.end {
                break;
            }
            if event.event_type.is_boundary() || is_local_to_turn(event.event_type) {
                self.removed_seqs.insert(event.seq);
            }
        }
        let messages = &self.snapshot.messages;
        let start = messages.partition_point(|message| message.seq < range.start);
        let end = messages.partition_point(|message| message.seq < range.end);
        for index in start..end {
            let message = &self.snapshot.messages[index];
            let Some(event) = message.event.filter(|event| is_dropped_with_turn(event)) else {
                continue;
            };
            self.removed_seqs.insert(event.seq);
            // A pruned result and an edited prompt are later versions of the same message.
            let mut next_seq = message.shadowed_by;
            while let Some(successor) = next_seq.and_then(|seq| self.find_message(seq)) {
                next_seq = successor.shadowed_by;
                let successor_seq = successor.seq;
                let is_prompt = successor.event.is_some_and(Event::is_prompt);
                if successor.event_type == EventType::ToolResult || (is_prompt && event.is_prompt())
                {
                    self.removed_seqs.insert(successor_seq);
                }
            }
        }
        Ok(())
    }

    /// DSH computes the context size from the usage of the last reply, so an edit may reset that usage.
    fn allow_usage_reset(&mut self) {
        let mut messages = self.snapshot.messages.iter_mut();
        if let Some(reply) = messages.rfind(|message| message.usage.is_some()) {
            reply.usage = None;
        }
    }

    fn insert_messages(&mut self, changes: &[ExpectedChange]) -> Result<()> {
        let mut insertions = Vec::new();
        for change in changes {
            if let ExpectedChange::InsertMessages {
                after_turn,
                messages,
            } = change
            {
                insertions.push((after_turn, messages));
            }
        }
        insertions.sort_by_key(|(after_turn, _)| **after_turn);
        for (after_turn, messages) in insertions {
            let end = self.turns.find_rewind_end(*after_turn)?.unwrap_or(NO_SEQ);
            let existing = &mut self.snapshot.messages;
            let has_system_head = existing
                .first()
                .is_some_and(|first| first.event_type == EventType::SystemMessage);
            let index = (usize::from(has_system_head)..existing.len())
                .find(|index| existing[*index].event.is_some_and(|event| event.seq >= end))
                .unwrap_or(existing.len());
            existing.splice(index..index, messages.iter().map(build_message));
        }
        Ok(())
    }
}
