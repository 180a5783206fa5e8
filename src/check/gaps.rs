//! The seqs whose rows are missing from the log, or were removed by an earlier pass.
//!
//! A wrong reference to such a seq follows from the finding that reported the row. Any other is a finding of its own.

use std::ops::Range;

use crate::draft::Draft;
use crate::seq::Seq;
use crate::seq_set::SeqSet;

/// The missing seqs of a log.
pub struct SeqGaps(SeqSet);

impl SeqGaps {
    /// Finds the seqs below the highest that no stored row of `draft` has.
    pub fn from_draft(draft: &Draft) -> SeqGaps {
        let stored_rows = draft.rows.iter().filter(|row| !row.is_new());
        let stored_seqs: SeqSet = stored_rows.map(|row| row.seq..row.end_seq()).collect();
        SeqGaps(stored_seqs.find_gaps())
    }

    /// Whether any of `seqs` is missing.
    pub fn overlaps(&self, seqs: &Range<Seq>) -> bool {
        self.0.find_first_in(seqs).is_some()
    }

    /// Whether `seq` is missing.
    pub fn contains(&self, seq: Seq) -> bool {
        self.0.contains(seq)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::test_log::LogBuilder;

    #[test]
    fn removed_rows_are_gaps_in_any_row_order() {
        let mut builder = LogBuilder::default();
        builder.push_turn("question", "answer");
        builder.remove_rows(Seq(2)..Seq(4));
        builder.rows.reverse();
        let log = builder.build();
        let gaps = SeqGaps::from_draft(&Draft::from_log(&log.log));
        assert_eq!(
            Vec::from_iter((0..9).filter(|seq| gaps.contains(Seq(*seq)))),
            [2, 3]
        );
        assert!(gaps.overlaps(&(Seq(0)..Seq(3))));
        assert!(!gaps.overlaps(&(Seq(0)..Seq(2))));
    }
}
