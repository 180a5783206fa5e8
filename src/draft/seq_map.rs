//! The map from a draft's row ids to the seqs of its output.

use std::ops::Range;

use super::row::DraftRow;
use super::rows::Draft;
use crate::format::{EventType, Format};
use crate::row_index::RowIndex;
use crate::seq::RowId;
use crate::session::{Header, Seq};

/// The map from a draft's row ids to the seqs that will be written.
pub struct SeqMap {
    pub(super) format: Format,
    /// Sorted by row id.
    runs: Vec<Run>,
    /// The rows before this index have seqs that equal their row ids. The seqs that they refer to do not change either.
    pub(super) first_shifted_index: RowIndex,
}

/// Consecutive row ids that get consecutive seqs. The ids are in their stored form.
struct Run {
    row_ids: Range<Seq>,
    first_seq: Seq,
}

impl Run {
    /// Returns the seq of `row_id`, which is in `row_ids` or equals its end.
    fn get_seq(&self, row_id: Seq) -> Seq {
        self.first_seq + (row_id - self.row_ids.start)
    }
}

impl SeqMap {
    /// Numbers the rows of `draft` from 0, or returns the identity map if [`Draft::keep_seqs`] is set.
    pub fn build(draft: &Draft) -> SeqMap {
        let mut map = SeqMap {
            format: draft.format(),
            runs: Vec::new(),
            first_shifted_index: draft.rows.next_key(),
        };
        if draft.keep_seqs {
            map.runs.push(Run {
                row_ids: Seq(0)..Seq::MAX,
                first_seq: Seq(0),
            });
            return map;
        }
        let mut next_seq = Seq(0);
        for (row_index, row) in draft.rows.iter_enumerated() {
            match map.runs.last_mut() {
                Some(run) if run.row_ids.end == row.seq => run.row_ids.end = row.end_seq(),
                _ => map.runs.push(Run {
                    row_ids: row.seq..row.end_seq(),
                    first_seq: next_seq,
                }),
            }
            if row.seq != next_seq {
                map.first_shifted_index = map.first_shifted_index.min(row_index);
            }
            next_seq += u64::from(row.seq_count);
        }
        map.runs.sort_by_key(|run| run.row_ids.start);
        map
    }

    /// Returns the seq of `row_id`, or `None` if the draft has no such row.
    pub fn get(&self, row_id: RowId) -> Option<Seq> {
        let end = RowId::from_stored(row_id.to_stored().saturating_add(1));
        self.get_range(row_id..end).next()
    }

    /// Returns the seq of the greatest row id in the draft that is at most `row_id`.
    pub(super) fn get_at_or_before(&self, row_id: RowId) -> Option<Seq> {
        let row_id = row_id.to_stored();
        let run_count = self.runs.partition_point(|run| run.row_ids.start <= row_id);
        let run = self.runs[..run_count].last()?;
        Some(run.get_seq(row_id.min(run.row_ids.end - 1)))
    }

    /// Returns the seqs of those `row_ids` that the draft has.
    pub(super) fn get_range(&self, row_ids: Range<RowId>) -> impl Iterator<Item = Seq> {
        let start = row_ids.start.to_stored();
        let end = row_ids.end.to_stored();
        let first_run = self.runs.partition_point(|run| run.row_ids.end <= start);
        self.runs[first_run..]
            .iter()
            .take_while(move |run| run.row_ids.start < end)
            .map(move |run| {
                run.get_seq(start.max(run.row_ids.start))..run.get_seq(end.min(run.row_ids.end))
            })
            .flat_map(Seq::iter_range)
    }

    /// Whether `row`, which is at `row_index`, can be written with its stored bytes.
    pub fn is_row_unchanged(&self, row_index: RowIndex, row: &DraftRow) -> bool {
        if !row.is_untouched() {
            return false;
        }
        if row_index < self.first_shifted_index {
            return true;
        }
        let has_no_references = row.event_type.is_chunk()
            || row.event_type.is_boundary()
            || row.event_type == EventType::ToolCall;
        has_no_references && self.get(row.row_id()) == Some(row.seq)
    }

    /// Returns the header of `draft` with a `seed_length` that counts the inherited events that remain.
    pub fn remap_header(&self, draft: &Draft) -> Header {
        let mut header = draft.header.clone();
        if header.seed_length.is_some() && !draft.keep_seqs {
            let inherited_rows = &draft.rows[..draft.first_own_index()];
            let seq_counts = inherited_rows.iter().map(|row| u64::from(row.seq_count));
            header.seed_length = Some(seq_counts.sum());
        }
        header
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::test_log::{TestLog, prompt};

    #[test]
    fn removed_rows_have_no_seq_and_later_rows_shift() {
        let log = TestLog::new(["a", "b", "c", "d", "e"].map(|id| prompt(id, id)));
        let mut draft = log.draft();
        draft.rows.raw.drain(1..3);
        let map = SeqMap::build(&draft);
        let create_id = |number| RowId::from_stored(Seq(number));
        assert_eq!(
            [0, 1, 3, 5].map(|row_id| map.get(create_id(row_id))),
            [Some(Seq(0)), None, Some(Seq(1)), None]
        );
        assert_eq!(map.get_at_or_before(create_id(2)), Some(Seq(0)));
        assert_eq!(
            Vec::from_iter(map.get_range(create_id(0)..create_id(4))),
            [0, 1]
        );
        assert_eq!(map.first_shifted_index, 1);
        assert_eq!(
            SeqMap::build(&draft.keeping_seqs()).get(create_id(4)),
            Some(Seq(4))
        );
    }
}
