//! The index of a row in a draft.

use std::ops::{Add, AddAssign, Range, Sub};

/// The position of a row among the rows of a draft. It changes when earlier rows are inserted or removed.
///
/// Adding or subtracting a row count gives a row index, and the difference of two row indexes is a row count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct RowIndex(usize);

impl RowIndex {
    /// The index of the first row.
    pub const FIRST: RowIndex = RowIndex(0);

    /// Returns the indexes in `range`. `Range<RowIndex>` is no iterator, because `std::iter::Step` is unstable.
    pub fn iter_range(
        range: Range<RowIndex>,
    ) -> impl DoubleEndedIterator<Item = RowIndex> + ExactSizeIterator + Clone {
        (range.start.0..range.end.0).map(RowIndex)
    }

    /// Returns the number of rows before this index.
    pub fn count_preceding(self) -> usize {
        self.0
    }

    /// Returns the index of the preceding row, if there is one.
    pub fn previous(self) -> Option<RowIndex> {
        self.0.checked_sub(1).map(RowIndex)
    }

    /// Returns the index `row_count` rows earlier, or the first.
    pub fn saturating_sub(self, row_count: usize) -> RowIndex {
        RowIndex(self.0.saturating_sub(row_count))
    }
}

impl From<usize> for RowIndex {
    fn from(index: usize) -> RowIndex {
        RowIndex(index)
    }
}

impl From<RowIndex> for usize {
    fn from(row_index: RowIndex) -> usize {
        row_index.0
    }
}

impl Add<usize> for RowIndex {
    type Output = RowIndex;

    fn add(self, row_count: usize) -> RowIndex {
        RowIndex(self.0 + row_count)
    }
}

impl AddAssign<usize> for RowIndex {
    fn add_assign(&mut self, row_count: usize) {
        self.0 += row_count;
    }
}

impl Sub<usize> for RowIndex {
    type Output = RowIndex;

    fn sub(self, row_count: usize) -> RowIndex {
        RowIndex(self.0 - row_count)
    }
}

impl Sub for RowIndex {
    type Output = usize;

    fn sub(self, earlier: RowIndex) -> usize {
        self.0 - earlier.0
    }
}

/// Lets tests write expected row indexes as integer literals.
#[cfg(test)]
impl PartialEq<usize> for RowIndex {
    fn eq(&self, index: &usize) -> bool {
        self.0 == *index
    }
}
