//! Tests whether the removal of whole turns explains the references of a replacement as well as an alignment does.
//!
//! A tool that also renumbers the turns leaves no trace of them, and later turns then take their seqs.

use std::collections::HashSet;
use std::ops::Range;

use super::alignment::{Alignment, SpanKind};
use super::anchors::Anchor;
use crate::draft::Draft;
use crate::format::EventType;
use crate::session::Seq;

/// The rows of the shortest turn: its start and end, those of one step, and a prompt.
const MIN_TURN_LENGTH: i128 = 5;

/// The positions at which a tool can have removed whole turns.
#[derive(Default)]
pub struct TurnBoundaries {
    /// The new seqs of each `turn/start` and of the row after each `turn/end`, after the system prompt. Sorted.
    seqs: Vec<i128>,
    /// The distances that occur between a boundary and the next message.
    message_offsets: HashSet<i128>,
}

fn to_signed(seq: Seq) -> i128 {
    seq.get().into()
}

impl TurnBoundaries {
    /// Collects the boundaries of `draft`.
    pub fn from_draft(draft: &Draft) -> TurnBoundaries {
        let mut boundaries = TurnBoundaries::default();
        let mut measured_count = 0;
        for row in draft.rows.iter().filter(|row| !row.is_new()) {
            match row.event_type {
                EventType::TurnStart => boundaries.seqs.push(to_signed(row.seq)),
                EventType::TurnEnd => boundaries.seqs.push(to_signed(row.end_seq())),
                EventType::SystemMessage if measured_count == 0 => boundaries.seqs.clear(),
                _ if row.is_appended() => {
                    for boundary in &boundaries.seqs[measured_count..] {
                        boundaries
                            .message_offsets
                            .insert(to_signed(row.seq) - boundary);
                    }
                    measured_count = boundaries.seqs.len();
                }
                _ => {}
            }
        }
        boundaries.seqs.sort_unstable();
        boundaries
    }

    /// Returns the part of `span`, which has one message for each referenced seq, that is shadowed even if the tool
    /// removed referenced turns.
    ///
    /// Example: a summary references 5, 6, 13, 14, the surface is 5, 6, 13, 14, and the summary has shifted by -8.
    /// If the second turn was removed, 13 and 14 belong to the third, so only 5 and 6 are certain.
    pub fn find_certain_span(&self, alignment: &Alignment, span: Range<usize>) -> Range<usize> {
        let pairs = alignment.pair_seqs(span.clone());
        let is_shorter_than_turn = |change: i128| (1..MIN_TURN_LENGTH).contains(&-change);
        if alignment
            .anchors
            .list_shift_changes()
            .any(is_shorter_than_turn)
            || has_periodic_shift(&pairs)
        {
            return span;
        }
        let surface_seqs: HashSet<i128> = alignment
            .nodes
            .iter()
            .map(|node| to_signed(node.seq))
            .collect();
        let mut doubtful_seqs = HashSet::new();
        for interval in alignment.anchors.split_into_intervals(&pairs) {
            let certain_seqs = self.find_certain_seqs(alignment, interval, &surface_seqs);
            let new_seqs = interval.iter().map(|pair| pair.new);
            doubtful_seqs.extend(new_seqs.filter(|seq| !certain_seqs.contains(&to_signed(*seq))));
        }
        let is_doubtful = |index: &usize| doubtful_seqs.contains(&alignment.nodes[*index].seq);
        let start = span
            .clone()
            .find(|index| !is_doubtful(index))
            .unwrap_or(span.end);
        start..(start..span.end).find(is_doubtful).unwrap_or(span.end)
    }

    /// Returns the new seqs that `interval`, the pairs between two anchors, covers for every removal of consecutive
    /// turns that maps all its remaining old seqs to `surface_seqs`.
    fn find_certain_seqs(
        &self,
        alignment: &Alignment,
        interval: &[Anchor],
        surface_seqs: &HashSet<i128>,
    ) -> Range<i128> {
        let mut certain_seqs = 0..i128::MAX;
        let previous = alignment.anchors.get_previous(interval[0].old);
        let next = alignment.anchors.get_next(interval[0].old);
        let shift_before = previous.map_or(0, Anchor::shift);
        let shift_after = next.unwrap_or(interval[interval.len() - 1]).shift();
        let removed_count = shift_before - shift_after;
        if removed_count < MIN_TURN_LENGTH {
            return certain_seqs;
        }
        let old_seqs: Vec<i128> = interval.iter().map(|pair| to_signed(pair.old)).collect();
        let is_unmatched = |old: &i128, shift: i128| !surface_seqs.contains(&(old + shift));
        let max_start_index = old_seqs
            .iter()
            .position(|old| is_unmatched(old, shift_before))
            .unwrap_or(old_seqs.len());
        let min_end_index = old_seqs
            .iter()
            .rposition(|old| is_unmatched(old, shift_after))
            .map_or(0, |index| index + 1);
        let first_boundary_index = self.seqs.partition_point(|boundary| {
            previous.is_some_and(|anchor| *boundary <= to_signed(anchor.new))
        });
        let precedes_next =
            |boundary: &i128| next.is_none_or(|anchor| *boundary <= to_signed(anchor.new));
        for boundary in self.seqs[first_boundary_index..]
            .iter()
            .copied()
            .take_while(precedes_next)
        {
            let removed_start = boundary - shift_before;
            let start_index = old_seqs.partition_point(|old| *old < removed_start);
            let end_index = old_seqs.partition_point(|old| *old < removed_start + removed_count);
            // A compaction starts at the first message, so no retained turn precedes its start.
            let precedes_prefix = alignment.span_kind == SpanKind::Prefix
                && old_seqs.get(start_index) == Some(&to_signed(alignment.references.start))
                && to_signed(interval[start_index].new) < boundary;
            let is_possible = start_index < end_index
                && !precedes_prefix
                && start_index <= max_start_index
                && end_index >= min_end_index
                && self
                    .message_offsets
                    .contains(&(old_seqs[start_index] - removed_start));
            if !is_possible {
                continue;
            }
            let lowest = if start_index == 0 {
                boundary
            } else {
                old_seqs[0] + shift_before
            };
            let highest = old_seqs[end_index..]
                .last()
                .map_or(boundary - 1, |old| old + shift_after);
            certain_seqs = certain_seqs.start.max(lowest)..certain_seqs.end.min(highest + 1);
        }
        certain_seqs
    }
}

/// Whether the shift changes repeatedly and always by the same amount, as it does if every turn lost the same rows.
fn has_periodic_shift(pairs: &[Anchor]) -> bool {
    let changes: Vec<i128> = pairs
        .array_windows()
        .map(|[left, right]| right.shift() - left.shift())
        .filter(|change| *change != 0)
        .collect();
    changes.len() > 1 && changes.iter().all(|change| *change == changes[0])
}
