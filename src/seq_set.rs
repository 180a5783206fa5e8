//! A set of seqs that is stored as ranges.

use std::ops::Range;

use crate::seq::Seq;

/// Sorted, disjoint, non-empty ranges of seqs. A lookup takes logarithmic time.
#[derive(Debug, Default)]
pub struct SeqSet(Vec<Range<Seq>>);

impl FromIterator<Range<Seq>> for SeqSet {
    /// The ranges can overlap and be in any order.
    fn from_iter<I: IntoIterator<Item = Range<Seq>>>(ranges: I) -> SeqSet {
        let mut runs: Vec<Range<Seq>> = Vec::new();
        for range in ranges {
            match runs.last_mut() {
                _ if range.is_empty() => {}
                Some(run) if run.end == range.start => run.end = range.end,
                _ => runs.push(range),
            }
        }
        SeqSet::from_runs(runs)
    }
}

impl SeqSet {
    fn from_runs(mut runs: Vec<Range<Seq>>) -> SeqSet {
        runs.sort_unstable_by_key(|run| run.start);
        runs.dedup_by(|later, earlier| {
            let is_connected = later.start <= earlier.end;
            if is_connected {
                earlier.end = earlier.end.max(later.end);
            }
            is_connected
        });
        SeqSet(runs)
    }

    /// Returns the least seq of the set that is in `seqs`.
    pub fn find_first_in(&self, seqs: &Range<Seq>) -> Option<Seq> {
        let index = self.0.partition_point(|run| run.end <= seqs.start);
        let first = self.0.get(index)?.start.max(seqs.start);
        (first < seqs.end).then_some(first)
    }

    pub fn contains(&self, seq: Seq) -> bool {
        self.find_first_in(&(seq..seq.saturating_add(1))).is_some()
    }

    /// Returns the seqs that are not in the set and are less than its greatest.
    pub fn find_gaps(&self) -> SeqSet {
        let previous_ends = std::iter::once(Seq(0)).chain(self.0.iter().map(|run| run.end));
        let pairs = previous_ends.zip(&self.0);
        pairs.map(|(end, run)| end..run.start).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookups_agree_with_the_ranges_in_any_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut create_range = || Seq(random.u64(..20))..Seq(random.u64(..20));
            let ranges = [create_range(), create_range(), create_range()];
            let query = create_range();
            let set = SeqSet::from_iter(ranges.clone());
            let is_member = |seq: &Seq| ranges.iter().any(|range| range.contains(seq));
            let expected = Seq::iter_range(query.clone()).find(is_member);
            assert_eq!(set.find_first_in(&query), expected);

            let seq = query.start;
            let is_gap =
                !is_member(&seq) && Seq::iter_range(seq..Seq(20)).any(|seq| is_member(&seq));
            assert_eq!(set.find_gaps().contains(seq), is_gap);
        }
    }
}
