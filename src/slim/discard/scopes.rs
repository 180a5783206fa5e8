//! The row ranges of turns and steps.

use std::ops::Range;

use crate::draft::Draft;
use crate::format::EventType;
use crate::row_index::RowIndex;

/// Splits `range` before each row of `start_type`. Rows before the first of those are omitted.
fn split_rows(
    draft: &Draft,
    range: Range<RowIndex>,
    start_type: EventType,
) -> Vec<Range<RowIndex>> {
    let mut parts: Vec<Range<RowIndex>> = Vec::new();
    for row_index in RowIndex::iter_range(range) {
        if draft.rows[row_index].event_type == start_type {
            parts.push(row_index..row_index);
        }
        if let Some(last) = parts.last_mut() {
            last.end = row_index + 1;
        }
    }
    parts
}

/// Lists the rows of each turn. A turn without an end event extends to the start of the next.
pub(super) fn list_turns(draft: &Draft) -> Vec<Range<RowIndex>> {
    let mut turns = split_rows(
        draft,
        RowIndex::FIRST..draft.rows.next_key(),
        EventType::TurnStart,
    );
    for turn in &mut turns {
        let is_end = |&row_index: &RowIndex| draft.rows[row_index].event_type == EventType::TurnEnd;
        if let Some(end_index) = RowIndex::iter_range(turn.clone()).find(is_end) {
            turn.end = end_index + 1;
        }
    }
    turns
}

/// Lists the rows of each step of `turn`. A step extends to the start of the next, since a retry can follow its end.
pub(super) fn list_steps(draft: &Draft, turn: &Range<RowIndex>) -> Vec<Range<RowIndex>> {
    split_rows(draft, turn.clone(), EventType::StepStart)
}
