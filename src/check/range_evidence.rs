//! Reads what a replacement specifies about the messages that it shadows, relative to the current surface.

use std::ops::Range;

use crate::draft::Draft;
use crate::row_index::RowIndex;
use crate::session::{Message, Seq, ShadowedRange, Surface, SurfaceOp};

/// The spans of the surface that a replacement's `surfaceOp`, its sources and the row before it specify.
pub struct RangeEvidence {
    /// The first shadowed seq according to the `surfaceOp`, if that is readable.
    pub start_seq: Option<Seq>,
    /// The last shadowed seq according to the `surfaceOp`, if that is readable.
    pub end_seq: Option<Seq>,
    /// The span from `start_seq` to `end_seq`.
    pub stated_span: Option<Range<usize>>,
    /// Whether the sources cover `stated_span`, as the host requires.
    pub is_stated_span_covered: bool,
    /// The span that the preceding summary or prune lists.
    pub listed_span: Option<Range<usize>>,
    /// The longer of `stated_span` and `listed_span` that the sources cover.
    pub agreed_span: Option<Range<usize>>,
}

impl RangeEvidence {
    /// Reads the three specifications of `message`, the replacement at `row_index`. Two that agree override the third.
    ///
    /// Example: the op has 5 to 14, the summary lists 5, 6, 13, and the sources are 5, 6, 13, 14. The sources cover
    /// both spans, so the shorter one has lost a seq.
    pub fn read(
        draft: &Draft,
        surface: &Surface,
        row_index: RowIndex,
        message: &Message,
    ) -> RangeEvidence {
        let (start_seq, end_seq) = match message.surface_op {
            SurfaceOp::Append => (None, None),
            SurfaceOp::Replace { start, end } => (Some(start), Some(end)),
            SurfaceOp::Malformed { start, end } => (start, end),
        };
        let is_source = message.source_seqs.to_membership_test();
        let is_covered =
            |span: &Range<usize>| surface.seqs(span.clone()).into_iter().all(&is_source);
        let stated_span = start_seq
            .zip(end_seq)
            .and_then(|(start, end)| surface.find_span(start, end));
        let listed_span = get_preceding_range(draft, row_index).and_then(|range| {
            let span = find_enclosing_span(surface, range.seqs.iter().copied())?;
            (surface.seqs(span.clone()) == range.seqs).then_some(span)
        });
        let covered_spans = listed_span
            .iter()
            .chain(&stated_span)
            .filter(|span| is_covered(span));
        RangeEvidence {
            start_seq,
            end_seq,
            agreed_span: covered_spans.max_by_key(|span| span.len()).cloned(),
            is_stated_span_covered: stated_span.as_ref().is_some_and(is_covered),
            stated_span,
            listed_span,
        }
    }

    /// Returns the best-supported span. The last resort encloses every message that `message` references.
    pub fn choose_span(&self, surface: &Surface, message: &Message) -> Option<Range<usize>> {
        let spans = [&self.agreed_span, &self.stated_span, &self.listed_span];
        if let Some(span) = spans.into_iter().flatten().next() {
            return Some(span.clone());
        }
        let is_source = message.source_seqs.to_membership_test();
        let mut seqs = surface.seqs(surface.full_span());
        seqs.retain(|seq| is_source(*seq));
        seqs.extend(self.start_seq);
        seqs.extend(self.end_seq);
        find_enclosing_span(surface, seqs)
    }
}

/// Returns the shortest span of `surface` that contains all of `seqs` that are on it.
pub fn find_enclosing_span(
    surface: &Surface,
    seqs: impl IntoIterator<Item = Seq>,
) -> Option<Range<usize>> {
    let spans = seqs
        .into_iter()
        .filter_map(|seq| surface.index_of(seq))
        .map(|index| index..index + 1);
    spans.reduce(|left, right| left.start.min(right.start)..left.end.max(right.end))
}

/// Returns the range of the summary or prune that directly precedes `row_index`.
pub fn get_preceding_range<'d>(draft: &'d Draft, row_index: RowIndex) -> Option<&'d ShadowedRange> {
    draft.rows[..row_index].last()?.shadowed_range()
}

/// Returns the range of the summary or prune at `row_index`, if no replacement follows it.
pub fn get_standalone_range<'d>(
    draft: &'d Draft,
    row_index: RowIndex,
) -> Option<&'d ShadowedRange> {
    let range = draft.rows[row_index].shadowed_range()?;
    let next_row = draft.rows.get(row_index + 1);
    next_row
        .is_none_or(|next| !next.is_replacement())
        .then_some(range)
}

/// Whether both the ends and the list of `range` are exactly those of the non-empty `seqs`.
pub fn lists_exactly(range: &ShadowedRange, seqs: &[Seq]) -> bool {
    let ends = seqs.first().copied().zip(seqs.last().copied());
    ends.is_some() && range.is_well_formed && range.range == ends && range.seqs == seqs
}
