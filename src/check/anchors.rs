//! Rows whose seq is known both before and after another tool renumbered the log.
//!
//! The *shift* of a row is its new seq minus its old one. It starts at 0, falls by 1 for each row that the tool
//! removed, and rises by 1 for each that it inserted.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::session::Seq;

/// The seq of one row before and after renumbering.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub old: Seq,
    pub new: Seq,
}

impl Anchor {
    /// Returns the new seq minus the old one.
    pub fn shift(self) -> i128 {
        i128::from(self.new.get()) - i128::from(self.old.get())
    }
}

/// New seqs by old seq. Both increase strictly.
#[derive(Debug, Default)]
pub struct Anchors(BTreeMap<Seq, Seq>);

impl Anchors {
    /// Keeps those of `candidates`, which are in log order, that are not themselves corrupt.
    ///
    /// Example: of the shifts -1, 7, -1 the second is an outlier. Of two anchors whose old seqs are in reverse
    /// order, either can be wrong, so both are discarded.
    pub fn from_candidates(candidates: &[Anchor]) -> Anchors {
        let mut retained: Vec<Anchor> = Vec::new();
        for (index, &anchor) in candidates.iter().enumerate() {
            let previous_shift = index
                .checked_sub(1)
                .map_or(0, |previous| candidates[previous].shift());
            let is_outlier = anchor.shift() != previous_shift
                && candidates
                    .get(index + 1)
                    .is_some_and(|next| next.shift() == previous_shift);
            if is_outlier || retained.last() == Some(&anchor) {
                continue;
            }
            if retained
                .pop_if(|last| last.old >= anchor.old || last.new >= anchor.new)
                .is_none()
            {
                retained.push(anchor);
            }
        }
        Anchors(
            retained
                .into_iter()
                .map(|anchor| (anchor.old, anchor.new))
                .collect(),
        )
    }

    /// Adds `anchor` unless it contradicts the others.
    pub fn insert(&mut self, anchor: Anchor) {
        if self.is_consistent(anchor) {
            self.0.insert(anchor.old, anchor.new);
        }
    }

    /// Returns the last anchor at or before the old seq `old`.
    pub fn get_previous(&self, old: Seq) -> Option<Anchor> {
        self.0
            .range(..=old)
            .next_back()
            .map(|(&old, &new)| Anchor { old, new })
    }

    /// Returns the first anchor at or after the old seq `old`.
    pub fn get_next(&self, old: Seq) -> Option<Anchor> {
        self.0
            .range(old..)
            .next()
            .map(|(&old, &new)| Anchor { old, new })
    }

    /// Returns the change of the shift at each anchor, relative to the previous one.
    pub fn list_shift_changes(&self) -> impl Iterator<Item = i128> {
        let shifts = self
            .0
            .iter()
            .map(|(&old, &new)| Anchor { old, new }.shift());
        shifts.scan(0, |previous, shift| {
            Some(shift - std::mem::replace(previous, shift))
        })
    }

    /// Splits `pairs`, sorted by old seq, into the groups that lie between the same two anchors.
    pub fn split_into_intervals<'p>(
        &self,
        pairs: &'p [Anchor],
    ) -> impl Iterator<Item = &'p [Anchor]> {
        pairs.chunk_by(|left, right| self.get_next(left.old) == self.get_next(right.old))
    }

    /// Whether `pair` keeps the order of rows, which renumbering never changes.
    fn is_consistent(&self, pair: Anchor) -> bool {
        let is_ordered = |anchor: Anchor| anchor.old.cmp(&pair.old) == anchor.new.cmp(&pair.new);
        self.get_previous(pair.old).is_none_or(is_ordered)
            && self.get_next(pair.old).is_none_or(is_ordered)
    }

    /// Returns the new seqs that `old` can have, if the tool did not both insert and remove rows between two anchors.
    ///
    /// Example: between the anchors 10 → 9 and 30 → 26, the old seq 20 is now one of 16 to 19.
    pub fn get_bounds(&self, old: Seq) -> RangeInclusive<Seq> {
        let previous = self.get_previous(old);
        let lowest = previous.map_or(Seq(0), |previous| previous.new);
        let Some(next) = self.get_next(old) else {
            return lowest..=Seq::MAX;
        };
        let apply_shift = |shift: i128| {
            let shifted = i128::from(old.get()) + shift;
            Seq(shifted.max(lowest.get().into()).min(next.new.get().into()) as u64)
        };
        let first = apply_shift(previous.map_or(0, Anchor::shift));
        let second = apply_shift(next.shift());
        first.min(second)..=first.max(second)
    }

    /// Counts the insertions and removals that `pairs`, sorted by old seq, imply beyond those that the anchors prove.
    /// `None` if a pair contradicts an anchor.
    ///
    /// Example: between anchors with the shifts 0 and -3, the shifts -1, -2 cost nothing. The shifts 5, 4 imply
    /// 5 insertions and 5 more removals, and cost 10.
    pub fn count_extra_edits(&self, pairs: &[Anchor]) -> Option<u128> {
        if !pairs.iter().all(|pair| self.is_consistent(*pair)) {
            return None;
        }
        let mut edit_count = 0;
        for interval in self.split_into_intervals(pairs) {
            let old = interval[0].old;
            let first_shift = self.get_previous(old).map_or(0, Anchor::shift);
            let mut shift = first_shift;
            for anchor in interval.iter().copied().chain(self.get_next(old)) {
                edit_count += anchor.shift().abs_diff(shift);
                shift = anchor.shift();
            }
            edit_count -= shift.abs_diff(first_shift);
        }
        Some(edit_count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_pairs(pairs: &[(u64, u64)]) -> Vec<Anchor> {
        pairs
            .iter()
            .map(|&(old, new)| Anchor {
                old: Seq(old),
                new: Seq(new),
            })
            .collect()
    }

    #[test]
    fn corrupt_candidates_are_discarded() {
        let anchors = Anchors::from_candidates(&create_pairs(&[
            (10, 9),
            (13, 20),
            (30, 29),
            (900, 40),
            (52, 50),
        ]));
        assert_eq!(
            Vec::from_iter(anchors.0),
            [(Seq(10), Seq(9)), (Seq(30), Seq(29))]
        );
    }

    #[test]
    fn bounds_follow_from_the_adjacent_anchors() {
        let anchors = Anchors::from_candidates(&create_pairs(&[(10, 9), (30, 26)]));
        assert_eq!(
            [5, 10, 20, 31].map(|old| anchors.get_bounds(Seq(old))),
            [
                Seq(4)..=Seq(5),
                Seq(9)..=Seq(9),
                Seq(16)..=Seq(19),
                Seq(26)..=Seq::MAX
            ]
        );
    }

    #[test]
    fn only_a_reversal_of_the_shift_costs_edits() {
        let anchors = Anchors::from_candidates(&create_pairs(&[(50, 47)]));
        let count = |pairs: &[(u64, u64)]| anchors.count_extra_edits(&create_pairs(pairs));
        assert_eq!(count(&[(10, 9), (20, 18)]), Some(0));
        assert_eq!(count(&[(10, 15), (20, 24)]), Some(10));
        assert_eq!(count(&[(10, 48)]), None);
    }
}
