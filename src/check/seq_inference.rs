//! Infers the seq of a row that has none, or an evidently wrong one, from its neighbours.

use std::collections::HashSet;

use crate::draft::DraftRow;
use crate::draft::RowSlice;
use crate::row_index::RowIndex;
use crate::seq::RowId;
use crate::session::{NO_SEQ, Seq};

/// Corrects the seqs of `rows`. Calls `on_correction` with each such row and its new seq before changing it.
///
/// Example: in 4, 5, 60, 7 the third row gets seq 6. In 4, 5, 60, 7, 6 it does not, since the last row can be the
/// displaced one.
pub fn infer_missing_seqs(rows: &mut RowSlice, mut on_correction: impl FnMut(&DraftRow, Seq)) {
    // Only the first row of a run can be displaced. One that continues its predecessor belongs to another writer.
    let run_start_seqs: HashSet<Seq> = rows
        .chunk_by(|row, next| row.end_seq() == next.seq)
        .map(|run| run[RowIndex::FIRST].seq)
        .collect();
    let mut end_seqs = HashSet::new();
    if rows.iter().any(|row| row.seq == NO_SEQ) {
        end_seqs.extend(rows.iter().map(|row| row.end_seq()));
    }
    for row_index in rows.keys() {
        let row = &rows[row_index];
        let next_seq = rows.get(row_index + 1).map(|next| next.seq);
        let seq_count = u64::from(row.seq_count);
        let mut expected_seq = rows[..row_index]
            .last()
            .map_or(Seq(0), |previous| previous.end_seq());
        // A row without a seq can be the first of a displaced run. It then directly precedes the next row.
        if row.seq == NO_SEQ
            && let Some(next_seq) = next_seq
            && !end_seqs.contains(&next_seq)
            && (next_seq < expected_seq || run_start_seqs.contains(&expected_seq))
        {
            expected_seq = next_seq.checked_sub(seq_count).unwrap_or(expected_seq);
        }
        let fills_gap =
            !run_start_seqs.contains(&expected_seq) && next_seq == Some(expected_seq + seq_count);
        if row.seq != expected_seq && (row.seq == NO_SEQ || fills_gap) {
            on_correction(row, expected_seq);
            rows[row_index].set_row_id(RowId::from_stored(expected_seq));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::{LogBuilder, list_row_ids};
    use crate::draft::Draft;

    fn infer_seqs(stored_seqs: &[Option<u64>]) -> Vec<Seq> {
        let mut builder = LogBuilder::default();
        for (row_index, seq) in stored_seqs.iter().enumerate() {
            builder.push("plan/mode", json!({"active": false}));
            builder.rows[row_index]["seq"] = json!(seq);
        }
        let log = builder.build();
        let mut draft = Draft::from_log(&log.log);
        infer_missing_seqs(&mut draft.rows, |_, _| ());
        list_row_ids(&draft)
    }

    #[test]
    fn a_wrong_seq_is_corrected_only_if_no_other_row_has_the_expected_one() {
        assert_eq!(infer_seqs(&[0, 60, 2].map(Some)), [0, 1, 2]);
        assert_eq!(infer_seqs(&[0, 60, 2, 1].map(Some)), [0, 60, 2, 1]);
    }

    #[test]
    fn a_row_without_a_seq_can_start_a_displaced_run() {
        assert_eq!(infer_seqs(&[Some(0), None, Some(2)]), [0, 1, 2]);
        assert_eq!(infer_seqs(&[Some(0), Some(3), None, Some(2)]), [0, 3, 1, 2]);
    }
}
