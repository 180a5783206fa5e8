//! Insertions, moves and removals of rows, applied in one pass.

use super::row::DraftRow;
use super::rows::Draft;
use crate::row_index::RowIndex;
use typed_index_collections::TiVec;

/// A set of insertions, moves and removals. Every row index refers to the draft before any of them is applied.
#[derive(Default)]
pub struct RowChanges<'a> {
    removed_indexes: Vec<RowIndex>,
    insertions: Vec<Insertion<'a>>,
}

struct Insertion<'a> {
    before_index: RowIndex,
    row: InsertedRow<'a>,
}

enum InsertedRow<'a> {
    New(DraftRow<'a>),
    Moved { row_index: RowIndex },
}

impl<'a> RowChanges<'a> {
    /// Removes the row at `row_index`, even if it is also moved.
    pub fn remove(&mut self, row_index: RowIndex) {
        self.removed_indexes.push(row_index);
    }

    /// Inserts `row` before the row at `before_index`. Rows with equal `before_index` keep the order of the calls.
    pub fn insert(&mut self, before_index: RowIndex, row: DraftRow<'a>) {
        let row = InsertedRow::New(row);
        self.insertions.push(Insertion { before_index, row });
    }

    /// Returns the rows that [`RowChanges::insert`] has added.
    pub(super) fn iter_new_rows_mut(&mut self) -> impl Iterator<Item = &mut DraftRow<'a>> {
        self.insertions
            .iter_mut()
            .filter_map(|insertion| match &mut insertion.row {
                InsertedRow::New(row) => Some(row),
                InsertedRow::Moved { .. } => None,
            })
    }

    /// Moves the row at `row_index` before the row at `before_index`.
    pub fn move_row(&mut self, row_index: RowIndex, before_index: RowIndex) {
        let row = InsertedRow::Moved { row_index };
        self.insertions.push(Insertion { before_index, row });
    }
}

impl<'a> Draft<'a> {
    /// Applies `changes` to [`Draft::rows`].
    pub fn apply_changes(&mut self, mut changes: RowChanges<'a>) {
        if changes.removed_indexes.is_empty() && changes.insertions.is_empty() {
            return;
        }
        let old_rows = std::mem::take(&mut self.rows);
        let mut old_rows: TiVec<RowIndex, Option<DraftRow>> =
            old_rows.into_iter().map(Some).collect();
        for row_index in changes.removed_indexes {
            old_rows[row_index] = None;
        }

        changes
            .insertions
            .sort_by_key(|insertion| insertion.before_index);
        let mut insertions = Vec::with_capacity(changes.insertions.len());
        for Insertion { before_index, row } in changes.insertions {
            let row = match row {
                InsertedRow::New(row) => Some(row),
                InsertedRow::Moved { row_index } => {
                    old_rows.get_mut(row_index).and_then(Option::take)
                }
            };
            insertions.extend(row.map(|row| (before_index, row)));
        }

        self.rows.reserve(old_rows.len() + insertions.len());
        let mut insertions = insertions.into_iter().peekable();
        for (row_index, old_row) in old_rows.into_iter_enumerated() {
            while let Some((_, row)) =
                insertions.next_if(|(before_index, _)| *before_index <= row_index)
            {
                self.rows.push(row);
            }
            self.rows.extend(old_row);
        }
        self.rows.extend(insertions.map(|(_, row)| row));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::test_log::{TestLog, prompt};

    #[test]
    fn indexes_refer_to_the_rows_before_all_changes() {
        let log = TestLog::new(["a", "b", "c", "d"].map(|id| prompt(id, id)));
        let mut draft = log.draft();
        let mut changes = RowChanges::default();
        changes.remove(1.into());
        changes.move_row(3.into(), RowIndex::FIRST);
        changes.move_row(1.into(), RowIndex::FIRST);
        changes.insert(4.into(), draft.rows.raw[0].clone());
        draft.apply_changes(changes);
        let row_ids: Vec<_> = draft.rows.iter().map(|row| row.seq).collect();
        assert_eq!(row_ids, [3, 0, 2, 0]);
    }
}
