//! Reads the seqs that a replacement references, independently of the current surface.

use std::collections::HashSet;

use crate::draft::Draft;
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::{Seq, SurfaceOp};

/// The old seqs with which a replacement references what it shadows.
pub struct ReferencedSeqs {
    /// The first message in surface order.
    pub start: Seq,
    /// The last message in surface order.
    pub end: Seq,
    /// Sorted and unique. Contains `start` and `end`.
    pub seqs: Vec<Seq>,
    /// A checkpoint also references its `compaction/start` and `compaction/summary`.
    pub compaction_seqs: Option<[Seq; 2]>,
    /// False if the op contradicts the sources. `start` and `end` then delimit the part that both specify.
    pub is_consistent: bool,
}

impl ReferencedSeqs {
    /// Reads the op and the sources of the replacement at `row_index`, and the list of its summary. Two that agree
    /// override the third. `None` if they specify no seq.
    pub fn read(draft: &Draft, row_index: RowIndex) -> Option<ReferencedSeqs> {
        let previous = draft.rows[..row_index].last()?;
        let message = draft.rows[row_index].message()?;
        let stated_ends = match message.surface_op {
            SurfaceOp::Append => return None,
            SurfaceOp::Replace { start, end } => Some((start, end)),
            SurfaceOp::Malformed { start, end } => start.zip(end),
        };
        // A corrupt range can be arbitrarily long.
        let limit = 2 * draft.rows.len();
        let runs = message.source_seqs.runs.iter().cloned();
        let sources: Vec<Seq> = runs.flat_map(Seq::iter_range).take(limit).collect();
        if previous.event_type == EventType::CompactionSummary {
            let listed = previous
                .shadowed_range()
                .map_or(&[][..], |range| &range.seqs);
            return ReferencedSeqs::from_checkpoint(stated_ends, &sources, listed);
        }
        let ends = stated_ends.or_else(|| get_ends(&sources))?;
        Some(ReferencedSeqs::new(ends, sort_unique(&sources), None))
    }

    fn from_checkpoint(
        stated_ends: Option<(Seq, Seq)>,
        sources: &[Seq],
        listed: &[Seq],
    ) -> Option<ReferencedSeqs> {
        let mut seqs = sort_unique(sources);
        let is_source = |seq: &Seq| seqs.binary_search(seq).is_ok();
        let default_count = seqs.len().saturating_sub(2);
        let is_list_confirmed = listed.len() == default_count && listed.iter().all(is_source);
        let listed_ends = get_ends(listed);
        let ends = listed_ends
            .filter(|_| is_list_confirmed)
            .or(stated_ends)
            .or(listed_ends)?;
        let Some(last) = listed.iter().max().filter(|_| listed_ends == Some(ends)) else {
            let compaction_seqs = seqs.split_off(default_count).try_into().ok();
            return Some(ReferencedSeqs::new(ends, seqs, compaction_seqs));
        };
        let has_both_ends = is_source(&ends.0) && is_source(&ends.1);
        // A corrupt seq in the list can exceed the seqs of the compaction, which are not shadowed.
        let shadowed_count = seqs
            .partition_point(|seq| seq <= last)
            .min(default_count.max(listed.len()));
        let compaction_seqs = seqs.split_off(shadowed_count).try_into().ok();
        let listed_seqs: HashSet<&Seq> = listed.iter().collect();
        // The sources may have lost a seq that the summary still lists.
        if seqs.iter().all(|seq| listed_seqs.contains(seq)) {
            return Some(ReferencedSeqs::new(
                ends,
                sort_unique(listed),
                compaction_seqs,
            ));
        }
        if has_both_ends {
            return Some(ReferencedSeqs::new(ends, seqs, compaction_seqs));
        }
        Some(ReferencedSeqs::new(ends, sort_unique(listed), None))
    }

    /// `seqs` is sorted and unique.
    fn new(
        (mut start, mut end): (Seq, Seq),
        mut seqs: Vec<Seq>,
        compaction_seqs: Option<[Seq; 2]>,
    ) -> ReferencedSeqs {
        let is_consistent = seqs.contains(&start) && seqs.contains(&end);
        if !is_consistent {
            if let Some((lowest, highest)) = get_ends(&seqs)
                && start.max(lowest) <= end.min(highest)
            {
                start = start.max(lowest);
                end = end.min(highest);
            }
            seqs.extend([start, end]);
            seqs = sort_unique(&seqs);
        }
        ReferencedSeqs {
            start,
            end,
            seqs,
            compaction_seqs: compaction_seqs.filter(|_| is_consistent),
            is_consistent,
        }
    }

    /// Returns the highest of the seqs.
    pub fn get_highest(&self) -> Seq {
        self.seqs[self.seqs.len() - 1]
    }
}

fn get_ends(seqs: &[Seq]) -> Option<(Seq, Seq)> {
    seqs.first().copied().zip(seqs.last().copied())
}

fn sort_unique(seqs: &[Seq]) -> Vec<Seq> {
    let mut seqs = seqs.to_vec();
    seqs.sort_unstable();
    seqs.dedup();
    seqs
}
