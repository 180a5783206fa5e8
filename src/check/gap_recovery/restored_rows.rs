//! Collects rebuilt rows, and inserts them where their seqs are missing.

use std::collections::BTreeMap;

use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::row_index::RowIndex;
use crate::seq::{RowId, Seq};
use crate::seq_set::SeqSet;

/// The rows that one step of the recovery adds to a draft. The draft's rows must not change before they are applied.
pub struct RestoredRows<'a> {
    present_seqs: SeqSet,
    rows_by_seq: BTreeMap<Seq, DraftRow<'a>>,
}

impl<'a> RestoredRows<'a> {
    pub fn new(draft: &Draft) -> RestoredRows<'a> {
        RestoredRows {
            present_seqs: draft
                .rows
                .iter()
                .map(|row| row.seq..row.end_seq())
                .collect(),
            rows_by_seq: BTreeMap::new(),
        }
    }

    /// Whether neither the draft nor a restored row has `seq`.
    pub fn is_missing(&self, seq: Seq) -> bool {
        !self.present_seqs.contains(seq) && !self.rows_by_seq.contains_key(&seq)
    }

    /// Adds `row` as the missing row `seq`, so that references to `seq` resolve to it.
    pub fn add(&mut self, seq: Seq, mut row: DraftRow<'a>) {
        row.set_row_id(RowId::from_stored(seq));
        self.rows_by_seq.insert(seq, row);
    }

    /// Inserts each row after the last row of `draft` that has a lower seq.
    pub fn apply(self, draft: &mut Draft<'a>) {
        let mut insertions = Vec::new();
        let mut before_index = draft.rows.next_key();
        for (seq, row) in self.rows_by_seq.into_iter().rev() {
            let previous_index = draft.rows[..before_index].rposition(|other| other.seq < seq);
            before_index = previous_index.map_or(RowIndex::FIRST, |row_index| row_index + 1);
            insertions.push((before_index, row));
        }
        let mut changes = RowChanges::default();
        for (before_index, row) in insertions.into_iter().rev() {
            changes.insert(before_index, row);
        }
        draft.apply_changes(changes);
    }
}

/// Builds a message row that is appended to the surface.
pub fn build_appended_row<'a>(
    draft: &mut Draft<'a>,
    event_type: EventType,
    time: i64,
    data: JsonEditor,
) -> DraftRow<'a> {
    draft.build_row(event_type, time, data, [("surfaceOp", "append".into())])
}
