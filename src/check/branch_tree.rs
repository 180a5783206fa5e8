//! Assigns the rows of one file to the processes that wrote them.
//!
//! The parent of a row is a row that ends at the seq where it begins, so the rows form a tree with one branch for
//! each writer. If several rows end at that seq, turns, steps, ids and times determine the parent.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::writer_state::{WriterState, is_time_ordered};
use crate::draft::DraftRow;
use crate::draft::RowSlice;
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::{CloserKind, Event, LogOnlyPayload, Seq};
use typed_index_collections::TiVec;

/// The maximum number of other branches that are recovered. Further ones stay in the backup only, which requires
/// `--salvage`. It also bounds the number of candidates that are compared for each row.
pub const MAX_BRANCHES: usize = 16;

/// Whether `row` is one that a host writes to close a session. Such a row has no conversation content.
pub fn is_closer(row: &Event) -> bool {
    match row.log_only_payload() {
        Some(LogOnlyPayload::TurnEnd { reason, .. }) => reason != "completed",
        Some(LogOnlyPayload::EndSeed { inherited }) => !inherited,
        Some(LogOnlyPayload::InboxSplice(splice)) => splice.inserted.is_empty(),
        _ => {
            row.event_type == EventType::StepEnd
                || row
                    .tool_result()
                    .is_some_and(|result| result.closer != CloserKind::None)
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct BranchNode {
    parent: Option<RowIndex>,
    child_count: u32,
    state: WriterState,
    /// The number of messages, other than closers, from the root to this row.
    message_count: usize,
    /// Whether all rows from the start of this branch to this row are closers.
    is_stale: bool,
}

/// The tree of a log's rows. Nodes are identified by row index.
pub struct BranchTree {
    /// `None` for a row that repeats another.
    nodes: TiVec<RowIndex, Option<BranchNode>>,
}

impl BranchTree {
    /// Builds the tree of `rows`, and calls `on_repeat` for each row that repeats another. A packed row that repeats
    /// only its first deltas loses those, and the rest of it becomes a node.
    pub fn build(rows: &mut RowSlice, mut on_repeat: impl FnMut(&DraftRow)) -> BranchTree {
        let mut builder = TreeBuilder {
            tree: BranchTree {
                nodes: vec![None; rows.len()].into(),
            },
            rows_by_end_seq: BTreeMap::new(),
            same_seq_rows: Vec::new(),
        };
        let mut queue: BinaryHeap<_> = rows
            .iter_enumerated()
            .map(|(row_index, row)| Reverse((row.seq, row_index)))
            .collect();
        while let Some(Reverse((seq, row_index))) = queue.pop() {
            if builder
                .same_seq_rows
                .first()
                .is_some_and(|other| rows[*other].seq != seq)
            {
                builder.finish_seq(rows);
            }
            let Some(repeated_end) = builder.find_repeated_end(rows, row_index) else {
                builder.add_node(rows, row_index);
                continue;
            };
            on_repeat(&rows[row_index]);
            if repeated_end < rows[row_index].end_seq() {
                rows[row_index].skip_deltas((repeated_end - seq) as u32);
                queue.push(Reverse((repeated_end, row_index)));
            }
        }
        builder.finish_seq(rows);
        builder.tree
    }

    /// Returns the last row of each branch, from the branch with the most messages to that with the fewest.
    pub fn list_leaves(&self) -> Vec<RowIndex> {
        let is_leaf =
            |row_index: &RowIndex| self.nodes[*row_index].is_some_and(|node| node.child_count == 0);
        let mut leaves: Vec<RowIndex> = self.nodes.keys().filter(is_leaf).collect();
        leaves.sort_by_key(|leaf| {
            let node = self.get_node(*leaf);
            Reverse((node.message_count, !node.is_stale, *leaf))
        });
        leaves
    }

    /// Returns the rows from the root to `leaf`.
    pub fn get_path(&self, leaf: RowIndex) -> Vec<RowIndex> {
        self.get_path_after(leaf, |_| false)
    }

    /// Returns the rows after the last ancestor that `is_excluded`, up to and including `leaf`.
    pub fn get_path_after(
        &self,
        leaf: RowIndex,
        is_excluded: impl Fn(RowIndex) -> bool,
    ) -> Vec<RowIndex> {
        let ancestors =
            std::iter::successors(Some(leaf), |row_index| self.get_node(*row_index).parent);
        let mut path: Vec<RowIndex> = ancestors
            .take_while(|row_index| !is_excluded(*row_index))
            .collect();
        path.reverse();
        path
    }

    fn get_node(&self, row_index: RowIndex) -> BranchNode {
        self.nodes[row_index].unwrap_or_default()
    }
}

/// Adds rows to a tree in the order of their seqs.
struct TreeBuilder {
    tree: BranchTree,
    rows_by_end_seq: BTreeMap<Seq, Vec<RowIndex>>,
    /// The nodes that begin at the current seq.
    same_seq_rows: Vec<RowIndex>,
}

/// How well a candidate qualifies as the parent of a row. The fields are compared in order, and the greatest wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ParentRank {
    /// False for a stale closer that has its own successor, if the row can continue its predecessor in the file.
    is_eligible: bool,
    accepted_row_count: usize,
    is_available: bool,
    /// A stale branch is continued only by closers.
    is_staleness_compatible: bool,
    /// The other successor of the candidate is a closer, which a second process writes after any row.
    precedes_closer: bool,
    is_earlier: bool,
    is_previous_in_file: bool,
    row_index: Reverse<RowIndex>,
}

impl TreeBuilder {
    /// Returns the candidates for the parent of a row: the nodes with the greatest end seq up to its `seq`.
    fn get_candidates(&self, seq: Seq) -> &[RowIndex] {
        match self.rows_by_end_seq.range(..=seq).next_back() {
            Some((_, row_indexes)) => get_most_recent(row_indexes),
            None => &[],
        }
    }

    /// Whether no row other than `row_index` continues `candidate`, in the tree or in the file.
    fn is_available(&self, rows: &RowSlice, candidate: RowIndex, row_index: RowIndex) -> bool {
        self.tree.get_node(candidate).child_count == 0
            && !has_other_successor(rows, candidate, row_index)
    }

    /// Step 1: if the row repeats existing nodes, returns the seq at which the repetition ends.
    ///
    /// Example: two `step/start` rows have seq 18 and the same time. If one branch ends at 18, the second row is a
    /// repeat. If two do, each writer wrote its own.
    fn find_repeated_end(&self, rows: &RowSlice, row_index: RowIndex) -> Option<Seq> {
        let row = &rows[row_index];
        let has_available_parent = self.get_candidates(row.seq).iter().any(|&candidate| {
            rows[candidate].end_seq() == row.seq
                && self.is_available(rows, candidate, row_index)
                && !self.tree.get_node(candidate).is_stale
        });
        if has_available_parent {
            return None;
        }
        let has_duplicate = get_most_recent(&self.same_seq_rows)
            .iter()
            .any(|other| is_duplicate(&rows[*other], row));
        self.find_overlap_end(rows, row)
            .or(has_duplicate.then(|| row.end_seq()))
    }

    /// Returns the end seq of a node that contains the first chunks of `row` in another packing.
    ///
    /// Example: one row packs the deltas 10 to 14, and a retried write packs 12 to 19. The overlap ends at 15.
    fn find_overlap_end(&self, rows: &RowSlice, row: &DraftRow) -> Option<Seq> {
        if !row.event_type.is_chunk() {
            return None;
        }
        let overlaps = |other: &DraftRow| {
            let is_repacked = other.time == row.time && other.seq_count != row.seq_count;
            other.event_type.is_chunk()
                && other.turn_step == row.turn_step
                && (other.seq < row.seq || is_repacked)
        };
        self.rows_by_end_seq
            .range(row.seq + 1..)
            .take(MAX_BRANCHES)
            .find(|(_, others)| {
                get_most_recent(others)
                    .iter()
                    .any(|other| overlaps(&rows[*other]))
            })
            .map(|(end_seq, _)| *end_seq)
    }

    /// Step 2: returns the parent of the row.
    ///
    /// Example: a `tool/call` and another process's `step/end` both end at seq 7, and a result begins there. Only the
    /// first writer has an open step, so the result continues the call.
    fn choose_parent(&self, rows: &RowSlice, row_index: RowIndex) -> Option<RowIndex> {
        let candidates = self.get_candidates(rows[row_index].seq);
        if self.follows_own_gap(rows, row_index, candidates) {
            return Some(row_index - 1);
        }
        if let [only_candidate] = candidates {
            return Some(*only_candidate);
        }
        let row = &rows[row_index];
        let can_continue_previous = candidates
            .iter()
            .any(|&candidate| candidate + 1 == row_index);
        candidates.iter().copied().max_by_key(|&candidate| {
            let node = self.tree.get_node(candidate);
            let is_staleness_compatible = !node.is_stale || is_closer(row);
            ParentRank {
                is_eligible: is_staleness_compatible
                    || !can_continue_previous
                    || !has_other_successor(rows, candidate, row_index),
                accepted_row_count: node.state.count_accepted_rows(rows, row_index),
                is_available: self.is_available(rows, candidate, row_index),
                is_staleness_compatible,
                precedes_closer: has_other_successor(rows, candidate, row_index)
                    && is_closer(&rows[candidate + 1]),
                is_earlier: is_time_ordered(&rows[candidate], row),
                is_previous_in_file: candidate + 1 == row_index,
                row_index: Reverse(candidate),
            }
        })
    }

    /// Whether the row follows a seq gap in its own branch, and so continues the previous row of the file.
    ///
    /// Example: the file has the seqs 5, 6, 7, 8 of one writer, then 6 and 8 of another. The first 7 has a successor
    /// already, so the second 8 continues the second 6.
    fn follows_own_gap(
        &self,
        rows: &RowSlice,
        row_index: RowIndex,
        candidates: &[RowIndex],
    ) -> bool {
        let Some(previous) = row_index.previous() else {
            return false;
        };
        let seq = rows[row_index].seq;
        rows[previous].end_seq() < seq
            && self.tree.nodes[previous].is_some_and(|node| node.child_count == 0 && !node.is_stale)
            && candidates.iter().all(|&candidate| {
                rows[candidate].end_seq() < seq || has_other_successor(rows, candidate, row_index)
            })
    }

    /// Step 3: links the row to its parent.
    fn add_node(&mut self, rows: &RowSlice, row_index: RowIndex) {
        let row = &rows[row_index];
        let parent = self.choose_parent(rows, row_index);
        let parent_node = parent.map_or_default(|parent| self.tree.get_node(parent));
        if let Some(node) = parent.and_then(|parent| self.tree.nodes[parent].as_mut()) {
            node.child_count += 1;
        }
        self.tree.nodes[row_index] = Some(BranchNode {
            parent,
            child_count: 0,
            state: parent_node.state.advance(rows, row_index),
            message_count: parent_node.message_count
                + usize::from(row.message().is_some() && !is_closer(row)),
            is_stale: parent_node.is_stale && is_closer(row),
        });
        self.rows_by_end_seq
            .entry(row.end_seq())
            .or_default()
            .push(row_index);
        self.same_seq_rows.push(row_index);
    }

    /// Step 4, after the last row of a seq: marks each closer that has a sibling as the start of a stale branch.
    fn finish_seq(&mut self, rows: &RowSlice) {
        for &row_index in &self.same_seq_rows {
            let has_sibling = match self.tree.get_node(row_index).parent {
                Some(parent) => self.tree.get_node(parent).child_count > 1,
                None => self.same_seq_rows.len() > 1,
            };
            if let Some(node) = &mut self.tree.nodes[row_index] {
                node.is_stale |= has_sibling && is_closer(&rows[row_index]);
            }
        }
        self.same_seq_rows.clear();
    }
}

/// Returns the last [`MAX_BRANCHES`] of `row_indexes`.
fn get_most_recent(row_indexes: &[RowIndex]) -> &[RowIndex] {
    &row_indexes[row_indexes.len().saturating_sub(MAX_BRANCHES)..]
}

fn is_duplicate(left: &Event, right: &Event) -> bool {
    left.event_type == right.event_type
        && left.time == right.time
        && left.seq_count == right.seq_count
        && left.digest == right.digest
}

/// Whether the next row in the file continues `candidate`, and is neither the row `row_index` nor a copy of it.
fn has_other_successor(rows: &RowSlice, candidate: RowIndex, row_index: RowIndex) -> bool {
    let Some(next) = rows.get(candidate + 1) else {
        return false;
    };
    candidate + 1 != row_index
        && next.seq == rows[candidate].end_seq()
        && is_time_ordered(&rows[candidate], next)
        && !is_duplicate(next, &rows[row_index])
}
