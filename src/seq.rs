//! Sequence numbers, and the row ids that stand for them in a draft.

use std::fmt;
use std::ops::{Add, AddAssign, Range, Sub};

use serde::{Deserialize, Serialize};

/// The sequence number of an event. The events of a valid log count from 0 without gaps.
///
/// Adding or subtracting an event count gives a seq, and the difference of two seqs is an event count.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(transparent)]
#[serde(transparent)]
pub struct Seq(pub u64);

impl Seq {
    /// The greatest seq.
    pub const MAX: Seq = Seq(u64::MAX);

    /// Returns the seqs in `range`. `Range<Seq>` is no iterator, because `std::iter::Step` is unstable.
    pub(crate) fn iter_range(range: Range<Seq>) -> impl DoubleEndedIterator<Item = Seq> + Clone {
        (range.start.0..range.end.0).map(Seq)
    }

    /// Returns the number, for arithmetic and comparisons with event counts.
    pub fn get(self) -> u64 {
        self.0
    }

    pub(crate) fn saturating_add(self, count: u64) -> Seq {
        Seq(self.0.saturating_add(count))
    }

    /// Returns the number of events from `earlier` to `self`, or `None` if `earlier` is greater.
    pub(crate) fn count_since(self, earlier: Seq) -> Option<u64> {
        self.0.checked_sub(earlier.0)
    }

    pub(crate) fn checked_sub(self, count: u64) -> Option<Seq> {
        self.0.checked_sub(count).map(Seq)
    }

    pub(crate) fn saturating_sub(self, count: u64) -> Seq {
        Seq(self.0.saturating_sub(count))
    }
}

impl Add<u64> for Seq {
    type Output = Seq;

    fn add(self, count: u64) -> Seq {
        Seq(self.0 + count)
    }
}

impl AddAssign<u64> for Seq {
    fn add_assign(&mut self, count: u64) {
        self.0 += count;
    }
}

impl Sub<u64> for Seq {
    type Output = Seq;

    fn sub(self, count: u64) -> Seq {
        Seq(self.0 - count)
    }
}

impl Sub for Seq {
    type Output = u64;

    fn sub(self, earlier: Seq) -> u64 {
        self.0 - earlier.0
    }
}

impl fmt::Display for Seq {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Debug for Seq {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Identifies a row of a draft. It stays the same when other rows are inserted or removed.
///
/// The id of a stored row is its stored seq. Only a `SeqMap` gives the seq that the row will be written with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct RowId(Seq);

impl RowId {
    /// Returns the id that `stored_seq` stands for in the event or the text of a draft's row.
    pub fn from_stored(stored_seq: Seq) -> RowId {
        RowId(stored_seq)
    }

    /// Returns the value that stands for this id in the event or the text of a draft's row, until it is renumbered.
    pub fn to_stored(self) -> Seq {
        self.0
    }
}

/// Lets tests write expected seqs as integer literals.
#[cfg(test)]
impl PartialEq<u64> for Seq {
    fn eq(&self, number: &u64) -> bool {
        self.0 == *number
    }
}
