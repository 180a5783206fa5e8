//! The `sourceEventSeqs` of a message row.

use std::ops::Range;

use crate::format::Seq;
use crate::json::Node;
use crate::seq_set::SeqSet;

/// The seqs that a message references, as runs of consecutive values.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SourceSeqs {
    /// The row has the member.
    pub is_present: bool,
    /// The runs, in stored order.
    pub runs: Vec<Range<Seq>>,
    /// The array contains `[first, last]` pairs.
    pub has_pairs: bool,
    /// An item is neither a seq nor a pair, or the array contains pairs and does not increase.
    pub is_malformed: bool,
}

impl SourceSeqs {
    /// Appends `run`, and merges it with the last run if they are adjacent.
    pub fn push(&mut self, run: Range<Seq>) {
        match self.runs.last_mut() {
            Some(last) if last.end == run.start => last.end = run.end,
            _ => self.runs.push(run),
        }
    }

    /// Returns a membership test that takes logarithmic time.
    pub fn to_membership_test(&self) -> impl Fn(Seq) -> bool + use<> {
        let seqs: SeqSet = self.runs.iter().cloned().collect();
        move |seq| seqs.contains(seq)
    }

    /// Whether a seq occurs more than once.
    pub fn has_repeats(&self) -> bool {
        let mut runs = self.runs.clone();
        runs.sort_unstable_by_key(|run| run.start);
        !is_increasing(&runs)
    }
}

fn is_increasing(runs: &[Range<Seq>]) -> bool {
    runs.is_sorted_by(|earlier, later| earlier.end <= later.start)
}

/// Parses an `array` of seqs and inclusive `[first, last]` pairs, such as `[3, [5, 9]]`.
pub(crate) fn parse_source_seqs(array: Node) -> SourceSeqs {
    let mut source_seqs = SourceSeqs {
        is_present: array.exists(),
        is_malformed: array.exists() && !array.is_array(),
        ..SourceSeqs::default()
    };
    array.for_each_u64(|item| match item {
        Ok(seq) => source_seqs.push(Seq(seq)..Seq(seq + 1)),
        Err(pair) => match (pair.item(0).as_u64(), pair.item(1).as_u64()) {
            (Some(first), Some(last)) if pair.array_len() == 2 && first <= last => {
                source_seqs.has_pairs = true;
                source_seqs.push(Seq(first)..Seq(last + 1));
            }
            _ => source_seqs.is_malformed = true,
        },
    });
    source_seqs.is_malformed |= source_seqs.has_pairs && !is_increasing(&source_seqs.runs);
    source_seqs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    fn parse(json: &str) -> SourceSeqs {
        parse_source_seqs(Document::parse(json.as_bytes()).unwrap().root())
    }

    #[test]
    fn adjacent_seqs_and_pairs_merge_into_runs() {
        assert_eq!(
            parse("[1,2,[3,5],9]").runs,
            [Seq(1)..Seq(6), Seq(9)..Seq(10)]
        );
    }

    #[test]
    fn only_an_array_with_pairs_must_increase() {
        assert!(!parse("[9,1]").is_malformed);
        assert!(parse("[9,[1,2]]").is_malformed);
        assert!(parse("[[2,1]]").is_malformed);
    }

    #[test]
    fn a_run_inside_another_does_not_hide_it() {
        let source_seqs = parse("[[1,10],[3,4]]");
        let contains = source_seqs.to_membership_test();
        assert_eq!(
            [0, 1, 7, 10, 11].map(Seq).map(contains),
            [false, true, true, true, false]
        );
        assert!(source_seqs.has_repeats());
    }
}
