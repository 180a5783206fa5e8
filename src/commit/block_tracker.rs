//! Follows a block through the index shifts that a history records.

use std::collections::HashMap;

use super::block_shifts::{BlockShift, shift_index};
use super::history::History;
use crate::draft::MessageKey;

struct RecordedShift<'h> {
    record_index: usize,
    /// The index of the record that undid this one.
    undo_index: Option<usize>,
    shift: &'h BlockShift,
}

/// Maps block indexes of earlier states of a session to the current ones.
pub struct BlockTracker<'h> {
    shifts_by_message: HashMap<&'h MessageKey, Vec<RecordedShift<'h>>>,
}

impl<'h> BlockTracker<'h> {
    /// Indexes the shifts in `history`.
    pub fn new(history: &'h History) -> BlockTracker<'h> {
        let mut undo_indexes = HashMap::new();
        let mut shifts_by_message: HashMap<_, Vec<_>> = HashMap::new();
        for (record_index, record) in history.records.iter().enumerate() {
            undo_indexes.extend(record.note.undoes.map(|time| (time, record_index)));
        }
        for (record_index, record) in history.records.iter().enumerate() {
            for shift in &record.note.shifts {
                let shifts = shifts_by_message.entry(&shift.message).or_default();
                shifts.push(RecordedShift {
                    record_index,
                    undo_index: undo_indexes.get(&record.time).copied(),
                    shift,
                });
            }
        }
        BlockTracker { shifts_by_message }
    }

    /// Returns the current index of the block that had `block_index` after `record_count` records, unless it is removed.
    pub fn find_current_index(
        &self,
        mut record_count: usize,
        message: &MessageKey,
        mut block_index: usize,
    ) -> Option<usize> {
        for recorded in self.shifts_by_message.get(message).into_iter().flatten() {
            if recorded.record_index < record_count {
                continue;
            }
            let shift = recorded.shift;
            match recorded.undo_index {
                Some(undo_index) => record_count = undo_index + 1,
                None => block_index = shift_index(block_index, &shift.removed, &shift.inserted)?,
            }
        }
        Some(block_index)
    }
}
