//! The blocks that a write removes, and the messages and events that depend on them.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::row_removal::RowRemoval;
use super::turns::index_jobs;
use crate::draft::{Draft, REMOVED_TEXT, RemovedBlocks};
use crate::format::{BlockKind, EventType, Seq, SurfaceOp};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{BlockMetadata, Event, LogOnlyPayload, MessageSource};
use crate::transcript::{Transcript, TranscriptEntry};
use crate::verify::{BlockId, ExpectedChange, NewBlock};

/// The blocks that a write removes, in terms of the unmodified log.
#[derive(Default)]
pub(super) struct BlockRemoval {
    blocks: RemovedBlocks,
    /// The row indexes of the results of removed calls, and of their pruned versions.
    result_indexes: BTreeSet<RowIndex>,
    /// The row indexes of the `tool/call` events of removed calls.
    start_indexes: BTreeSet<RowIndex>,
    /// The number of blocks that operations have selected.
    pub selected_count: usize,
    /// The number of those blocks that a summary of the change set already describes.
    pub summarized_count: usize,
}

/// Returns the blocks of the message in `event`.
pub(super) fn get_blocks(event: &Event) -> &[BlockMetadata] {
    event.message().map_or(&[], |message| &message.blocks)
}

/// Whether the message in `event` can be removed. A call needs its result, a goal needs its round, and removing a
/// replacement would expose what it shadows.
fn is_removable(event: &Event) -> bool {
    let source = event.message().map(|message| &message.source);
    event.is_appended()
        && matches!(
            event.event_type,
            EventType::UserMessage | EventType::AssistantMessage
        )
        && !matches!(source, Some(MessageSource::GoalRound { .. }))
}

/// Returns the result that the pruned result `entry` replaces.
fn find_original<'t>(
    transcript: &'t Transcript,
    entry: &TranscriptEntry,
) -> Option<&'t TranscriptEntry> {
    let event = transcript.event(entry);
    event.tool_result()?;
    let SurfaceOp::Replace { start, .. } = event.message()?.surface_op else {
        return None;
    };
    transcript
        .find(start)
        .filter(|original| original.row_index < entry.row_index)
}

/// Returns the index in `original` of the block at `block_index` of `pruned`. A prune can omit whole text blocks.
fn find_original_block(
    pruned: &[BlockMetadata],
    block_index: usize,
    original: &[BlockMetadata],
) -> Option<usize> {
    if pruned.len() == original.len() {
        return Some(block_index);
    }
    let is_equal = |block: &BlockMetadata| block.digest == pruned[block_index].digest;
    let ordinal = pruned[..block_index]
        .iter()
        .filter(|block| is_equal(block))
        .count();
    (0..original.len())
        .filter(|&index| is_equal(&original[index]))
        .nth(ordinal)
}

impl BlockRemoval {
    pub fn is_empty(&self) -> bool {
        self.selected_count == 0
    }

    /// Whether the block at `block_index` of the row at `row_index` is removed.
    pub fn contains(&self, row_index: RowIndex, block_index: usize) -> bool {
        let block_indexes = self.blocks.get(&row_index);
        self.result_indexes.contains(&row_index)
            || block_indexes.is_some_and(|indexes| indexes.contains(&block_index))
    }

    /// Removes the block at `block_index` of `entry`. A tool call takes its result along.
    pub fn add(&mut self, transcript: &Transcript, entry: &TranscriptEntry, block_index: usize) {
        if self.contains(entry.row_index, block_index) {
            return;
        }
        self.selected_count += 1;
        self.add_to_message(transcript, entry, block_index);
        let call_rows = transcript
            .draft
            .find_call_rows(entry.row_index, block_index);
        self.start_indexes.extend(call_rows.start_index);
        let result_seq = call_rows
            .result_index
            .map(|index| transcript.draft.rows[index].seq);
        let find_result = |seq: Option<Seq>| {
            let result = transcript.find(seq?)?;
            transcript.event(result).tool_result().and(Some(result))
        };
        let mut next_result = find_result(result_seq);
        while let Some(result) = next_result
            && self.result_indexes.insert(result.row_index)
        {
            next_result = find_result(result.shadowed_by);
        }
    }

    /// Removes the block from `entry` and, because the chat shows them, from the originals of a pruned result.
    fn add_to_message(
        &mut self,
        transcript: &Transcript,
        entry: &TranscriptEntry,
        block_index: usize,
    ) {
        let blocks = get_blocks(transcript.event(entry));
        let block_indexes = self.blocks.entry(entry.row_index).or_default();
        block_indexes.insert(block_index);
        // A provider rejects a message that has only empty text blocks.
        let is_emptied =
            (0..blocks.len()).all(|index| blocks[index].is_empty || block_indexes.contains(&index));
        if is_emptied {
            let find_next = |entry: &&TranscriptEntry| find_original(transcript, entry);
            for version in std::iter::successors(Some(entry), find_next) {
                let block_count = get_blocks(transcript.event(version)).len();
                self.blocks
                    .entry(version.row_index)
                    .or_default()
                    .extend(0..block_count);
            }
        } else if let Some(original) = find_original(transcript, entry)
            && let original_blocks = get_blocks(transcript.event(original))
            && let Some(index) = find_original_block(blocks, block_index, original_blocks)
        {
            self.add_to_message(transcript, original, index);
        }
    }

    /// Lists the row index of each message that loses blocks, with their indexes and whether no other block remains.
    fn list_messages(
        &self,
        stored: &Draft,
    ) -> impl Iterator<Item = (RowIndex, &BTreeSet<usize>, bool)> {
        self.blocks.iter().map(|(&row_index, block_indexes)| {
            let is_emptied = block_indexes.len() == get_blocks(&stored.rows[row_index]).len();
            (
                row_index,
                block_indexes,
                is_emptied && !block_indexes.is_empty(),
            )
        })
    }

    /// The indexes of the messages that are removed as a whole.
    fn list_removed_messages(&self, stored: &Draft) -> BTreeSet<RowIndex> {
        let mut row_indexes = self.result_indexes.clone();
        for (row_index, _, is_emptied) in self.list_messages(stored) {
            if is_emptied && is_removable(&stored.rows[row_index]) {
                row_indexes.insert(row_index);
            }
        }
        row_indexes
    }

    /// The seq of the first message that loses a block.
    pub fn find_first_seq(&self, stored: &Draft) -> Option<Seq> {
        Some(stored.rows[*self.blocks.keys().next()?].seq)
    }

    /// Removes the blocks from `draft`, which must have the row indexes of `stored`, and adds rows to `removal`.
    pub fn apply(&self, stored: &Draft, draft: &mut Draft, removal: &mut RowRemoval) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        removal.seqs.extend(draft.remove_blocks(&self.blocks)?);
        for row_index in self.list_removed_messages(stored) {
            removal.seqs.insert(stored.rows[row_index].seq);
            let chunk_indexes = stored.find_referenced_chunks(row_index);
            removal.seqs.extend(
                chunk_indexes
                    .into_iter()
                    .map(|index| stored.rows[index].seq),
            );
        }
        if !self.start_indexes.is_empty() {
            removal.seqs.extend(self.list_call_events(stored)?);
            removal.seqs.extend(self.list_todo_writes(stored));
        }
        Ok(())
    }

    /// The seqs of the `todo/write` events of the removed calls. They have no call id, so all running calls must be removed.
    fn list_todo_writes(&self, stored: &Draft) -> Vec<Seq> {
        let mut seqs = Vec::new();
        let mut is_removed_by_id = HashMap::new();
        for (row_index, row) in stored.rows.iter_enumerated() {
            if let Some(LogOnlyPayload::ToolCall(call)) = row.log_only_payload() {
                is_removed_by_id.insert(call.id.as_str(), self.start_indexes.contains(&row_index));
            } else if let Some(result) = row.tool_result() {
                is_removed_by_id.remove(result.call_id.as_str());
            } else if row.event_type.is_boundary() {
                is_removed_by_id.clear();
            } else if row.event_type == EventType::TodoWrite
                && !is_removed_by_id.is_empty()
                && is_removed_by_id.values().all(|is_removed| *is_removed)
            {
                seqs.push(row.seq);
            }
        }
        seqs
    }

    /// The seqs of the `tool/call` events of the removed calls, and of their nested calls, approvals and jobs.
    fn list_call_events(&self, stored: &Draft) -> Result<Vec<Seq>> {
        let jobs = index_jobs(stored)?;
        let mut seqs = Vec::new();
        // Approval events have no turn and step, and ids can repeat, so each is listed with those of its call.
        let mut approval_indexes = Vec::new();
        let mut call_ids = HashSet::new();
        for &start_index in &self.start_indexes {
            let start = &stored.rows[start_index];
            let Some(LogOnlyPayload::ToolCall(call)) = start.log_only_payload() else {
                continue;
            };
            seqs.push(start.seq);
            seqs.extend(jobs.get(&start_index).into_iter().flatten());
            call_ids.insert((start.turn_step, call.id.as_str()));
            let later_rows = stored.iter_rows_from(start_index);
            for (row_index, row) in later_rows.take_while(|(_, row)| !row.event_type.is_boundary())
            {
                if let Some(LogOnlyPayload::Dispatch { id, root, .. }) = row.log_only_payload()
                    && *root == call.id
                {
                    seqs.push(row.seq);
                    call_ids.insert((start.turn_step, id));
                } else if matches!(
                    row.event_type,
                    EventType::ApprovalAsked | EventType::ApprovalDecided
                ) {
                    approval_indexes.push((row_index, start.turn_step));
                }
            }
        }
        approval_indexes.sort_by_key(|(row_index, _)| *row_index);
        let row_indexes: Vec<RowIndex> = approval_indexes.iter().map(|(index, _)| *index).collect();
        let approvals = stored.map_rows(&row_indexes, |_, row| {
            [path!(data.id), path!(data.callId)].map(|path| row.get_path(&path).to_string_lossy())
        })?;
        let mut approval_ids = HashSet::new();
        for ((row_index, turn_step), [id, call_id]) in approval_indexes.into_iter().zip(&approvals)
        {
            if call_ids.contains(&(turn_step, call_id)) {
                approval_ids.insert((turn_step, id));
            }
            if approval_ids.contains(&(turn_step, id)) {
                seqs.push(stored.rows[row_index].seq);
            }
        }
        Ok(seqs)
    }

    /// What verification expects of the removal.
    pub fn list_expected_changes(&self, stored: &Draft) -> Vec<ExpectedChange> {
        let mut expected = Vec::new();
        for (row_index, block_indexes, is_emptied) in self.list_messages(stored) {
            let seq = stored.rows[row_index].seq;
            for &block_index in block_indexes {
                expected.push(ExpectedChange::RemoveBlock {
                    block: BlockId { seq, block_index },
                });
            }
            if is_emptied {
                expected.push(ExpectedChange::InsertBlock {
                    before: BlockId {
                        seq,
                        block_index: 0,
                    },
                    content: NewBlock {
                        kind: BlockKind::Text,
                        text: REMOVED_TEXT.into(),
                    },
                });
            }
        }
        for row_index in self.list_removed_messages(stored) {
            expected.push(ExpectedChange::RemoveMessage {
                seq: stored.rows[row_index].seq,
            });
        }
        expected
    }
}
