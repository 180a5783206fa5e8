//! Recognizing the `insert` lines for a block that an earlier run has applied.

use std::collections::{HashMap, HashSet};

use super::planner::BatchPlanner;
use crate::messages::InsertMessage;
use crate::operations::insert_block::{InsertBlock, find_message_from};
use crate::operations::operation::Operation;
use crate::transcript::{BlockAddress, BlockSelector, Transcript, TranscriptEntry};

/// Whether the message of `entry` has the new block of `request` at `block_index`, and its expected text after that.
fn has_inserted_block(
    transcript: &Transcript,
    entry: &TranscriptEntry,
    block_index: usize,
    request: &InsertBlock,
) -> bool {
    let message = transcript.event(entry).message();
    let block = message.and_then(|message| message.blocks.get(block_index));
    let mut later_digests = transcript.block_digests(entry).skip(block_index).skip(1);
    block.is_some_and(|block| block.kind == request.kind && block.digest == request.text.digest())
        && request
            .expected
            .as_ref()
            .is_none_or(|text| later_digests.any(|digest| digest == text.digest()))
}

impl BatchPlanner<'_, '_> {
    /// Whether the history records that a block was inserted into the message of `entry`.
    fn has_recorded_insertion(&self, entry: &TranscriptEntry) -> bool {
        let blocks = &self.editor.blocks;
        let entry_index = blocks
            .transcript
            .entries
            .partition_point(|each| each.seq < entry.seq);
        let records = self.editor.history.active_records();
        let mut shifts = records.iter().flat_map(|record| &record.note.shifts);
        shifts.any(|shift| {
            shift.message == blocks.message_keys[entry_index] && !shift.inserted.is_empty()
        })
    }

    /// Returns the numbers of the lines whose block is at the index that a run of the plan gives it.
    pub fn find_applied_block_insertions(&mut self) -> HashSet<usize> {
        let transcript = &self.editor.blocks.transcript;
        let mut insertions = Vec::new();
        for line in self.lines {
            if let Operation::InsertBlock(request) = &line.operation
                && let BlockSelector::Address(BlockAddress::Block(seq, block_index)) =
                    request.before
                && let Some(entry) = find_message_from(transcript, seq)
            {
                insertions.push((block_index, line.number, entry, request));
            }
        }
        insertions.sort_by_key(|&(block_index, line, ..)| (block_index, line));
        let mut applied_counts: HashMap<_, usize> = HashMap::new();
        let mut applied_lines = HashSet::new();
        for (old_index, line, entry, request) in insertions {
            let applied_count = applied_counts.entry(entry.seq).or_default();
            let block_index = old_index.saturating_add(*applied_count);
            if !has_inserted_block(transcript, entry, block_index, request) {
                continue;
            }
            *applied_count += 1;
            applied_lines.insert(line);
            if request.expected.is_none() && !self.has_recorded_insertion(entry) {
                let address = BlockAddress::Block(entry.seq, block_index).to_string();
                self.changes
                    .warnings
                    .push(InsertMessage::BlockAlreadyPresent { line, address }.into());
            }
        }
        applied_lines
    }
}
