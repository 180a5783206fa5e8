//! The surface: the messages that the model sees, in order, as events append and replace them.

use std::ops::Range;

use foldhash::HashMap;

use crate::format::Seq;
use crate::row_index::RowIndex;

/// One message on the surface.
#[derive(Debug, Clone, Copy)]
struct SurfaceNode<T> {
    /// Increases along the surface. After a replacement, seqs do not.
    rank: usize,
    seq: Seq,
    value: T,
}

/// The messages that the model sees, each with a value that locates it. A lookup by seq takes logarithmic time.
#[derive(Debug, Default, Clone)]
pub struct Surface<T = RowIndex> {
    nodes: Vec<SurfaceNode<T>>,
    rank_by_seq: HashMap<Seq, usize>,
    last_rank: usize,
}

impl<T: Copy> Surface<T> {
    /// Adds a message at the end.
    pub fn append(&mut self, seq: Seq, value: T) {
        self.last_rank += 1;
        let rank = self.last_rank;
        self.nodes.push(SurfaceNode { rank, seq, value });
        self.rank_by_seq.insert(seq, rank);
    }

    /// Replaces the messages in the non-empty `span` with one message.
    pub fn replace(&mut self, span: Range<usize>, seq: Seq, value: T) {
        let rank = self.nodes[span.start].rank;
        for shadowed in self.nodes.splice(span, [SurfaceNode { rank, seq, value }]) {
            self.rank_by_seq.remove(&shadowed.seq);
        }
        self.rank_by_seq.insert(seq, rank);
    }

    /// Returns the surface index of the message `seq`.
    pub fn index_of(&self, seq: Seq) -> Option<usize> {
        let rank = self.rank_by_seq.get(&seq)?;
        self.nodes.binary_search_by_key(rank, |node| node.rank).ok()
    }

    /// Returns the span from `start` to `end`, inclusive, if both are on the surface in that order.
    pub fn find_span(&self, start: Seq, end: Seq) -> Option<Range<usize>> {
        let span = self.index_of(start)?..self.index_of(end)? + 1;
        (!span.is_empty()).then_some(span)
    }

    /// Returns the span of all messages.
    pub fn full_span(&self) -> Range<usize> {
        0..self.nodes.len()
    }

    /// Returns the seqs of the messages in `span`.
    pub fn seqs(&self, span: Range<usize>) -> Vec<Seq> {
        self.nodes[span].iter().map(|node| node.seq).collect()
    }

    /// Returns the value of the message at the surface index `index`.
    pub fn get_value(&self, index: usize) -> Option<T> {
        self.nodes.get(index).map(|node| node.value)
    }

    /// Returns the values of the messages in `span`.
    pub fn list_values(&self, span: Range<usize>) -> impl Iterator<Item = T> {
        self.nodes[span].iter().map(|node| node.value)
    }

    /// Returns the value of the message `seq`, if it is on the surface.
    pub fn find_value(&self, seq: Seq) -> Option<T> {
        self.get_value(self.index_of(seq)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_follow_the_surface_order_after_a_replacement() {
        let mut surface = Surface::default();
        for (row_index, seq) in [10, 11, 12].map(Seq).into_iter().enumerate() {
            surface.append(seq, row_index);
        }
        surface.replace(0..2, Seq(20), 3);
        assert_eq!(surface.seqs(surface.full_span()), [20, 12]);
        assert_eq!(surface.find_span(Seq(20), Seq(12)), Some(0..2));
        assert_eq!(surface.find_span(Seq(12), Seq(20)), None);
        assert_eq!(surface.find_value(Seq(20)), Some(3));
        assert_eq!(surface.find_value(Seq(11)), None);
    }
}
