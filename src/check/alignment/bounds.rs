//! Locates the two ends of a span separately, from the bounds that the anchors give for their seqs.

use std::ops::RangeInclusive;

use super::{Alignment, SpanKind, SpanResolution};
use crate::session::Seq;

/// One end of a span, as a surface index.
struct SpanBoundary {
    index: usize,
    /// False if the true span can extend beyond `index`.
    is_exact: bool,
}

impl Alignment<'_> {
    /// Step 3, if no span fits: locates the two ends separately, and shadows what lies between them in every case.
    ///
    /// Example: the end was seq 22, and is now one of 14 to 22. Messages up to seq 14 are shadowed. Those from 15
    /// to 22 stay visible.
    pub(super) fn resolve_by_bounds(&self) -> SpanResolution {
        let start = self.locate_start();
        let longest_end = start.index + self.references.seqs.len();
        let end = self.locate_end(&start, longest_end);
        let mut span = start.index..end.index.min(longest_end);
        let start_bounds = self.get_start_bounds();
        if start.is_exact && start_bounds.start() == start_bounds.end() {
            span.end = span.end.max(start.index + 1);
        }
        // If the structure shows no removed message, a shorter span can also mean both inserted and removed rows.
        let is_length_explained = !self.is_length_reliable || end.index == longest_end;
        SpanResolution {
            span,
            is_decided: start.is_exact
                && end.is_exact
                && end.index <= longest_end
                && is_length_explained
                && self.references.is_consistent,
        }
    }

    /// Returns the surface indexes of the messages whose seq is within `bounds`.
    pub(super) fn list_indexes_within(&self, bounds: &RangeInclusive<Seq>) -> Vec<usize> {
        let indexes = self.get_prefix_start()..self.nodes.len();
        indexes
            .filter(|index| bounds.contains(&self.nodes[*index].seq))
            .collect()
    }

    /// Returns the first index that is certainly not before the span.
    fn locate_start(&self) -> SpanBoundary {
        let prefix_start = self.get_prefix_start();
        let bounds = self.get_start_bounds();
        let indexes = self.list_indexes_within(&bounds);
        if self.span_kind == SpanKind::Prefix && indexes.first() == Some(&prefix_start) {
            return SpanBoundary {
                index: prefix_start,
                is_exact: true,
            };
        }
        // The first message may itself have been removed. One that is below the upper bound can then be its predecessor.
        if let Some(&index) = indexes.last()
            && self.nodes[index].seq == *bounds.end()
        {
            return SpanBoundary {
                index,
                is_exact: indexes.len() == 1,
            };
        }
        let next_appended = self
            .nodes
            .iter()
            .position(|node| node.is_appended && node.seq > *bounds.end());
        SpanBoundary {
            index: next_appended.unwrap_or(self.nodes.len()).max(prefix_start),
            is_exact: false,
        }
    }

    /// Returns the index after the last message that is certainly not after the span. `longest_end` is that index if
    /// no message of the span was removed.
    fn locate_end(&self, start: &SpanBoundary, longest_end: usize) -> SpanBoundary {
        let bounds = self.anchors.get_bounds(self.references.end);
        let mut indexes = self.list_indexes_within(&bounds);
        // A checkpoint near the start of the surface can have a seq within the bounds.
        indexes.retain(|index| !start.is_exact || *index >= start.index);
        // The last message may itself have been removed, unless it is at its lower bound or the length confirms it.
        if let Some(&index) = indexes.first() {
            let node = self.nodes[index];
            let is_confirmed_by_length = self.is_length_reliable && index + 1 == longest_end;
            if node.seq == *bounds.start() || !node.is_appended || is_confirmed_by_length {
                return SpanBoundary {
                    index: index + 1,
                    is_exact: indexes.len() == 1,
                };
            }
        }
        let previous_appended = self
            .nodes
            .iter()
            .rposition(|node| node.is_appended && node.seq < *bounds.start());
        SpanBoundary {
            index: previous_appended.map_or(0, |index| index + 1),
            is_exact: false,
        }
    }
}
