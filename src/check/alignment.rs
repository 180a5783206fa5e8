//! Matches the old seqs that a replacement references to a span of the renumbered surface.

mod bounds;

use std::ops::{Range, RangeInclusive};

use super::anchors::{Anchor, Anchors};
use super::referenced_seqs::ReferencedSeqs;
use crate::format::EventType;
use crate::session::Seq;

/// A message on the surface.
#[derive(Debug, Clone, Copy)]
pub struct SurfaceNode {
    pub seq: Seq,
    pub event_type: EventType,
    pub is_prompt: bool,
    pub is_appended: bool,
}

/// What kind of span the writer of a replacement shadows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpanKind {
    /// A compaction starts at the first message after the system prompt.
    Prefix,
    /// A rewind marker usually starts at a prompt and ends at the last message.
    Suffix,
    /// An edited prompt starts at a prompt.
    Prompt,
    /// A system prompt replaces a system prompt.
    SystemPrompt,
}

/// The result of an alignment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpanResolution {
    /// The messages that are certainly shadowed. Can be empty.
    pub span: Range<usize>,
    /// Whether all other messages are certainly not shadowed.
    pub is_decided: bool,
}

impl SpanResolution {
    /// Restricts the span to `alternative`, another interpretation of the evidence.
    pub fn restrict_to(self, alternative: Range<usize>) -> SpanResolution {
        SpanResolution {
            is_decided: self.is_decided && self.span == alternative,
            span: intersect(self.span, alternative),
        }
    }
}

/// The inputs for resolving one replacement.
#[derive(Clone, Copy)]
pub struct Alignment<'a> {
    pub nodes: &'a [SurfaceNode],
    pub references: &'a ReferencedSeqs,
    pub anchors: &'a Anchors,
    pub span_kind: SpanKind,
    /// False if messages may have been removed from the span, so that it can be shorter than `references.seqs`.
    pub is_length_reliable: bool,
}

/// A span with as many messages as the replacement references.
struct SpanCandidate {
    span: Range<usize>,
    /// At how many points the shift changes within the span.
    shift_count: usize,
}

fn intersect(left: Range<usize>, right: Range<usize>) -> Range<usize> {
    let start = left.start.max(right.start);
    start..left.end.min(right.end).max(start)
}

impl Alignment<'_> {
    /// Returns the messages that the replacement shadows in every interpretation of the evidence.
    pub fn resolve(&self) -> SpanResolution {
        if !self.is_length_reliable {
            return self.resolve_by_bounds();
        }
        let candidates = self.find_candidates();
        let prefix_start = self.get_prefix_start();
        let can_be_prefix = self.span_kind == SpanKind::Prefix
            && self
                .nodes
                .get(prefix_start)
                .is_some_and(|node| self.get_start_bounds().contains(&node.seq));
        if self.span_kind == SpanKind::Prefix
            && !can_be_prefix
            && let Some(resolution) = self.resolve_displaced_prefix(&candidates)
        {
            return resolution;
        }
        // If the prefix starts correctly and then does not fit, it has lost a message. A later span fits by chance.
        if candidates
            .first()
            .is_none_or(|first| can_be_prefix && first.span.start != prefix_start)
        {
            return match self.find_possible_suffix() {
                // The length, the last message and the prompt agree, so the tool both inserted and removed rows.
                Some(span) if self.starts_at_prompt(&span) => SpanResolution {
                    span,
                    is_decided: true,
                },
                Some(span) => self.resolve_by_bounds().restrict_to(span),
                None => self.resolve_by_bounds(),
            };
        }
        self.choose_candidate(&candidates)
    }

    /// Resolves a compaction of a surface whose first `imported_count` messages precede the first step or the system
    /// prompt. A tool can have added them before the compaction or after it.
    pub fn resolve_with_imported_messages(&self, imported_count: usize) -> SpanResolution {
        let mut inclusive = self.resolve();
        let without_imported = Alignment {
            nodes: &self.nodes[imported_count..],
            ..*self
        };
        let mut exclusive = without_imported.resolve();
        exclusive.span = exclusive.span.start + imported_count..exclusive.span.end + imported_count;
        let is_exact = |resolution: &SpanResolution| {
            resolution.is_decided && self.fits(resolution.span.clone())
        };
        match (is_exact(&inclusive), is_exact(&exclusive)) {
            (true, false) => inclusive,
            (false, true) => exclusive,
            _ => {
                inclusive.is_decided &= exclusive.is_decided;
                inclusive.restrict_to(exclusive.span)
            }
        }
    }

    /// Returns the last messages, as many as a rewind marker references, unless they contradict an anchor.
    fn find_possible_suffix(&self) -> Option<Range<usize>> {
        let start = self.nodes.len().checked_sub(self.references.seqs.len())?;
        let suffix = start..self.nodes.len();
        let is_possible = self.span_kind == SpanKind::Suffix
            && start >= self.get_prefix_start()
            && self
                .anchors
                .count_extra_edits(&self.pair_seqs(suffix.clone()))
                .is_some();
        is_possible.then_some(suffix)
    }

    /// A compaction whose first message is outside its bounds still shadows the prefix if the tool both inserted and
    /// removed rows. `None` if the anchors rule that out.
    ///
    /// Example: it references 14 and 18, and the surface is 7, 14, 17. If 14 and 17 fit too, only 14 is certain.
    fn resolve_displaced_prefix(&self, candidates: &[SpanCandidate]) -> Option<SpanResolution> {
        let start = self.get_prefix_start();
        let prefix = Some(start..start + self.references.seqs.len())
            .filter(|span| span.end <= self.nodes.len())?;
        self.anchors
            .count_extra_edits(&self.pair_seqs(prefix.clone()))?;
        let span = candidates
            .iter()
            .map(|candidate| candidate.span.clone())
            .fold(prefix, intersect);
        Some(SpanResolution {
            span,
            is_decided: candidates.is_empty(),
        })
    }

    /// Whether `span`, which the old seqs specify when read as new ones, is certainly correct. Only a compaction of the
    /// prefix can be: any other span may have shifted onto neighbouring messages.
    pub fn confirms(&self, span: Range<usize>) -> bool {
        self.span_kind == SpanKind::Prefix
            && span.start == self.get_prefix_start()
            && self.is_length_reliable
            && self.fits(span)
    }

    /// Whether `span` fits the anchors with no more edits than they prove.
    pub fn fits(&self, span: Range<usize>) -> bool {
        span.len() == self.references.seqs.len()
            && self.anchors.count_extra_edits(&self.pair_seqs(span)) == Some(0)
    }

    /// Pairs the referenced seqs with those of `span`, in ascending order.
    pub fn pair_seqs(&self, span: Range<usize>) -> Vec<Anchor> {
        let mut seqs: Vec<Seq> = self.nodes[span].iter().map(|node| node.seq).collect();
        seqs.sort_unstable();
        self.references
            .seqs
            .iter()
            .zip(seqs)
            .map(|(&old, new)| Anchor { old, new })
            .collect()
    }

    fn get_prefix_start(&self) -> usize {
        let has_system_prompt = self
            .nodes
            .first()
            .is_some_and(|node| node.event_type == EventType::SystemMessage);
        usize::from(has_system_prompt && self.span_kind != SpanKind::SystemPrompt)
    }

    fn get_start_bounds(&self) -> RangeInclusive<Seq> {
        self.anchors.get_bounds(self.references.start)
    }

    /// Step 1: finds the spans that fit the anchors.
    ///
    /// Example: the replacement references 5, 6, 13, 14, the surface is 5, 6, 12, 13, 19, 20, and the summary has shifted
    /// by -3. The span from 5 has the shifts 0, 0, -1, -1 and fits. The span from 12 has 7, 7, 6, 6 and does not.
    fn find_candidates(&self) -> Vec<SpanCandidate> {
        let ReferencedSeqs {
            start, end, seqs, ..
        } = self.references;
        let start_bounds = self.get_start_bounds();
        let end_bounds = self.anchors.get_bounds(*end);
        let mut candidates = Vec::new();
        for first_index in
            self.get_prefix_start()..(self.nodes.len() + 1).saturating_sub(seqs.len())
        {
            let span = first_index..first_index + seqs.len();
            let first = self.nodes[first_index];
            let last = self.nodes[span.end - 1];
            let has_valid_start = match self.span_kind {
                SpanKind::Prompt => first.is_prompt,
                SpanKind::SystemPrompt => first.event_type == EventType::SystemMessage,
                SpanKind::Prefix | SpanKind::Suffix => first.event_type != EventType::SystemMessage,
            };
            if !has_valid_start
                || !start_bounds.contains(&first.seq)
                || !end_bounds.contains(&last.seq)
            {
                continue;
            }
            let pairs = self.pair_seqs(span.clone());
            let ends = [
                Anchor {
                    old: *start,
                    new: first.seq,
                },
                Anchor {
                    old: *end,
                    new: last.seq,
                },
            ];
            if ends.iter().all(|end| pairs.contains(end))
                && self.anchors.count_extra_edits(&pairs) == Some(0)
            {
                let shift_count = pairs
                    .array_windows()
                    .filter(|[left, right]| left.shift() != right.shift())
                    .count();
                candidates.push(SpanCandidate { span, shift_count });
            }
        }
        candidates
    }

    /// Step 2: chooses among spans that all fit, by what their writers do.
    ///
    /// Example: every turn has 7 rows, and 8 rows were inserted somewhere. The first two turns fit, and so do the
    /// second and third. A compaction shadows the former. For an edited prompt nothing decides.
    fn choose_candidate(&self, candidates: &[SpanCandidate]) -> SpanResolution {
        // A start that directly followed an anchor and still does, such as the result of a call, is no coincidence.
        if let Some(anchor) = self.anchors.get_previous(self.references.start)
            && anchor.old + 1 == self.references.start
            && let Some(adjacent) = candidates
                .iter()
                .find(|candidate| self.nodes[candidate.span.start].seq == anchor.new + 1)
        {
            return SpanResolution {
                span: adjacent.span.clone(),
                is_decided: true,
            };
        }
        let usual_span = match self.span_kind {
            SpanKind::Prefix => candidates
                .first()
                .map(|first| first.span.clone())
                .filter(|span| span.start == self.get_prefix_start()),
            SpanKind::Suffix => self.choose_suffix(candidates),
            SpanKind::Prompt | SpanKind::SystemPrompt => None,
        };
        let mut spans: Vec<Range<usize>> = Vec::from_iter(usual_span);
        if spans.is_empty() {
            spans.extend(candidates.iter().map(|candidate| candidate.span.clone()));
            // An earlier span can fit by chance where the suffix has both an insertion and a removal.
            let suffix = self.find_possible_suffix();
            spans.extend(suffix.filter(|suffix| self.starts_at_prompt(suffix)));
            spans.dedup();
        }
        let is_decided = matches!(&spans[..], [span] if !self.may_omit_prompt(span));
        SpanResolution {
            span: spans.into_iter().reduce(intersect).unwrap_or_default(),
            is_decided,
        }
    }

    /// Returns the candidate that ends at the last message, unless another resembles a rewind more closely.
    fn choose_suffix(&self, candidates: &[SpanCandidate]) -> Option<Range<usize>> {
        let (suffix, others) = candidates
            .split_last()
            .filter(|(last, _)| last.span.end == self.nodes.len())?;
        let mut rewinds = others
            .iter()
            .filter(|other| self.starts_at_prompt(&other.span));
        let is_best = if self.starts_at_prompt(&suffix.span) {
            rewinds.all(|other| other.shift_count >= suffix.shift_count)
        } else {
            // A single seq has no distances, so it fits any message.
            suffix.span.len() > 1 && rewinds.next().is_none()
        };
        is_best.then(|| suffix.span.clone())
    }

    /// Whether the first message of the non-empty `span` is a prompt.
    pub fn starts_at_prompt(&self, span: &Range<usize>) -> bool {
        self.nodes[span.start].is_prompt
    }

    /// Whether a rewind marker can have started at a prompt before `span`, with one of its sources lost.
    fn may_omit_prompt(&self, span: &Range<usize>) -> bool {
        self.span_kind == SpanKind::Suffix
            && !self.starts_at_prompt(span)
            && self
                .list_indexes_within(&self.get_start_bounds())
                .into_iter()
                .any(|index| index < span.start && self.nodes[index].is_prompt)
    }
}

#[cfg(test)]
mod tests;
