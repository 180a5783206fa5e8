//! Where a draft lacks rows, by row index.
//!
//! A defect that the missing rows can have caused is repaired but not reported, because the finding that reported
//! those rows covers it. Each pass specifies which rows a defect depends on; a defect anywhere else is reported.

use std::ops::RangeInclusive;

use super::gaps::SeqGaps;
use super::problem::Problem;
use super::report::CheckReport;
use crate::draft::Draft;
use crate::row_index::RowIndex;

/// The row indexes that missing rows directly precede.
///
/// A gap can precede several indexes, because earlier passes insert new rows into it.
pub struct MissingRows {
    /// Sorted by both ends.
    ranges: Vec<RangeInclusive<RowIndex>>,
}

impl MissingRows {
    /// Locates the seq gaps of `draft` if `report` has one of `causes`.
    ///
    /// If `causes` contains [`Problem::LostContent`], a row that has lost its content also counts as missing.
    pub fn locate(draft: &Draft, report: &CheckReport, causes: &[Problem]) -> MissingRows {
        let mut ranges = Vec::new();
        if !causes.iter().any(|problem| report.has(*problem)) {
            return MissingRows { ranges };
        }
        let gaps = SeqGaps::from_draft(draft);
        let includes_lost_content = causes.contains(&Problem::LostContent);
        let mut index_after_stored_row = RowIndex::FIRST;
        for (row_index, row) in draft
            .rows
            .iter_enumerated()
            .filter(|(_, row)| !row.is_new())
        {
            if row.seq.checked_sub(1).is_some_and(|seq| gaps.contains(seq)) {
                ranges.push(index_after_stored_row..=row_index);
            }
            if includes_lost_content && report.has_lost_content_in(&(row.seq..row.end_seq())) {
                ranges.push(row_index..=row_index + 1);
            }
            index_after_stored_row = row_index + 1;
        }
        MissingRows { ranges }
    }

    /// Returns whether rows are missing directly before one of `row_indexes`.
    pub fn precede_any(&self, row_indexes: RangeInclusive<RowIndex>) -> bool {
        let index = self
            .ranges
            .partition_point(|range| range.end() < row_indexes.start());
        self.ranges
            .get(index)
            .is_some_and(|range| range.start() <= row_indexes.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::test_log::LogBuilder;
    use crate::seq::Seq;

    #[test]
    fn a_gap_precedes_only_the_row_after_it() {
        let mut builder = LogBuilder::default();
        builder.push_turn("question", "answer");
        builder.remove_rows(Seq(3)..Seq(5));
        let log = builder.build();
        let draft = Draft::from_log(&log.log);
        let report = log.check().report;

        let missing_rows = MissingRows::locate(&draft, &report, &[Problem::MissingEvents]);
        assert!(missing_rows.precede_any(3.into()..=3.into()));
        assert!(missing_rows.precede_any(0.into()..=4.into()));
        assert!(!missing_rows.precede_any(0.into()..=2.into()));
        assert!(!missing_rows.precede_any(4.into()..=4.into()));
        assert!(
            !MissingRows::locate(&draft, &report, &[Problem::EmptyCallId])
                .precede_any(0.into()..=4.into())
        );
    }
}
