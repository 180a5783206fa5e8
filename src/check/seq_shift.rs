//! Resolves what a replacement shadows after another tool renumbered `seq` and did not update the references.

use std::ops::Range;

use super::alignment::{Alignment, SpanKind, SpanResolution};
use super::anchors::{Anchor, Anchors};
use super::evidence::{collect_anchors, find_incomplete_ranges};
use super::gaps::SeqGaps;
use super::range_evidence::RangeEvidence;
use super::referenced_seqs::ReferencedSeqs;
use super::removed_turns::TurnBoundaries;
use super::replacement_context::Replacement;
use super::report::CheckReport;
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::{Seq, Surface};

/// Returns the span of the result that the result at `row_index` prunes. Both have the same message id and call id.
pub fn find_pruned_original(
    draft: &Draft,
    surface: &Surface,
    row_index: RowIndex,
    evidence: &RangeEvidence,
) -> Option<Range<usize>> {
    let get_ids = |row_index: RowIndex| {
        let row = &draft.rows[row_index];
        Some((&row.message()?.id, &row.tool_result()?.call_id))
    };
    let ids = get_ids(row_index).filter(|(message_id, _)| !message_id.is_empty())?;
    let stated_indexes = evidence.stated_span.clone().unwrap_or_default();
    let mut candidates = stated_indexes.chain(surface.full_span().rev());
    let index =
        candidates.find(|index| surface.get_value(*index).and_then(get_ids) == Some(ids))?;
    Some(index..index + 1)
}

/// Whether the row at `row_index` is a checkpoint whose highest source is not the seq of its summary.
pub fn has_wrong_summary_seq(draft: &Draft, row_index: RowIndex) -> bool {
    let (Some(previous), Some(message)) = (
        draft.rows[..row_index].last(),
        draft.rows[row_index].message(),
    ) else {
        return false;
    };
    let sources_end = message.source_seqs.runs.iter().map(|run| run.end).max();
    previous.event_type == EventType::CompactionSummary
        && sources_end.is_some_and(|end| end != previous.end_seq())
}

/// The evidence of a seq shift in one log, including what the replacements resolved so far add to it.
pub struct SeqShift {
    anchors: Anchors,
    incomplete_ranges: Vec<Range<Seq>>,
    turn_boundaries: TurnBoundaries,
    gaps: SeqGaps,
    /// Whether the log has lost rows. Otherwise `gaps` has only the rows that earlier passes removed.
    has_lost_rows: bool,
    /// Whether a message references a later seq. No host can load such a log.
    has_forward_reference: bool,
    /// Whether some replacement has shifted references. No host can then have appended to the renumbered log, so the
    /// references of every other replacement are old seqs too.
    is_confirmed: bool,
    /// Whether an earlier replacement left messages visible that later ones do not reference.
    has_undecided: bool,
}

impl SeqShift {
    /// Collects the evidence of `draft`, whose findings so far are in `report`.
    pub fn from_draft(draft: &Draft, report: &CheckReport, has_lost_rows: bool) -> SeqShift {
        let mut seq_shift = SeqShift {
            anchors: collect_anchors(draft),
            incomplete_ranges: find_incomplete_ranges(draft),
            turn_boundaries: TurnBoundaries::from_draft(draft),
            gaps: SeqGaps::from_draft(draft),
            has_lost_rows,
            has_forward_reference: draft.rows.iter().any(references_later_seq),
            is_confirmed: false,
            has_undecided: false,
        };
        seq_shift.is_confirmed = seq_shift.is_first_invalid_replacement_shifted(draft, report);
        seq_shift
    }

    /// Replays the surface as the host does, up to the first replacement that is invalid.
    fn is_first_invalid_replacement_shifted(&self, draft: &Draft, report: &CheckReport) -> bool {
        let mut surface = Surface::default();
        for (row_index, row) in draft.rows.iter_enumerated() {
            let Some(message) = row.message() else {
                continue;
            };
            if row.is_appended() {
                surface.append(row.seq, row_index);
                continue;
            }
            let evidence = RangeEvidence::read(draft, &surface, row_index, message);
            let valid_span = find_pruned_original(draft, &surface, row_index, &evidence)
                .or(evidence.agreed_span);
            let Some(span) = valid_span.filter(|_| !has_wrong_summary_seq(draft, row_index)) else {
                let replacement = Replacement {
                    draft,
                    report,
                    surface: &surface,
                    row_index,
                };
                return ReferencedSeqs::read(draft, row_index).is_some_and(|references| {
                    self.explains_invalid_references(replacement, &references)
                });
            };
            surface.replace(span, row.seq, row_index);
        }
        false
    }

    /// Returns what `replacement` shadows, or `None` if its references are not shifted.
    /// `agreed_span` is the span that they specify when read as current seqs, if they agree on one.
    pub fn resolve_span(
        &mut self,
        replacement: Replacement,
        agreed_span: Option<Range<usize>>,
    ) -> Option<SpanResolution> {
        let Replacement {
            draft, row_index, ..
        } = replacement;
        let references = ReferencedSeqs::read(draft, row_index)?;
        // A span of only the system prompt was never valid.
        let agreed_span =
            agreed_span.filter(|span| span.len() > 1 || !replacement.covers_system_prompt(span));
        let is_shifted = match &agreed_span {
            Some(span) => self.may_be_coincidence(replacement, &references, span),
            None => self.explains_invalid_references(replacement, &references),
        };
        if !is_shifted
            && let Some(span) = &agreed_span
            && let Some(resolution) = self.resolve_displaced_rewind(replacement, &references, span)
        {
            self.is_confirmed |= resolution.is_decided;
            self.has_undecided |= !resolution.is_decided;
            return Some(resolution);
        }
        let has_excess = agreed_span
            .as_ref()
            .is_some_and(|span| span.len() != references.seqs.len());
        // Sources outside the range are no messages of it, and no evidence.
        let is_excess_outside = references.seqs[0] < references.start.min(references.end)
            || references.get_highest() > references.start.max(references.end);
        if (has_excess && is_excess_outside) || (!has_excess && !is_shifted) {
            return None;
        }
        let nodes = replacement.list_nodes();
        let alignment = Alignment {
            nodes: &nodes,
            references: &references,
            anchors: &self.anchors,
            span_kind: replacement.get_span_kind(),
            is_length_reliable: references.is_consistent
                && !self.has_undecided
                && !self.may_have_lost_messages(&references),
        };
        let resolution = self.align(replacement, &alignment, agreed_span.clone());
        if let Some(span) = agreed_span {
            let is_unchanged = resolution.is_decided && resolution.span == span;
            let completes_rewind = resolution.is_decided
                && resolution.span == (span.start..nodes.len())
                && alignment.starts_at_prompt(&span)
                && alignment.fits(resolution.span.clone());
            if (is_unchanged && alignment.confirms(span)) || !(is_shifted || completes_rewind) {
                return None;
            }
        }
        if resolution.is_decided && alignment.fits(resolution.span.clone()) {
            for anchor in alignment.pair_seqs(resolution.span.clone()) {
                self.anchors.insert(anchor);
            }
        }
        self.is_confirmed = true;
        self.has_undecided |= !resolution.is_decided;
        Some(resolution)
    }

    /// Resolves a rewind marker whose old seqs specify the earlier turns `span`, and match the last turns exactly at the
    /// shift of an adjacent anchor. `None` for any other replacement.
    ///
    /// Example: it references 5 and 6, the surface is 5, 6, 12, 13, and the anchors have shifted by 7. It shadows 12 and
    /// 13 if anchors before its range and after the marker have both shifted. Otherwise no message is certain.
    fn resolve_displaced_rewind(
        &self,
        replacement: Replacement,
        references: &ReferencedSeqs,
        span: &Range<usize>,
    ) -> Option<SpanResolution> {
        let Replacement {
            draft,
            surface,
            row_index,
            ..
        } = replacement;
        let surface_end = surface.full_span().end;
        let suffix = surface_end - span.len()..surface_end;
        let is_prompt = |index: usize| {
            surface
                .get_value(index)
                .is_some_and(|row_index| draft.rows[row_index].is_prompt())
        };
        if replacement.get_span_kind() != SpanKind::Suffix
            || span.len() != references.seqs.len()
            || ![span.start, span.end, suffix.start]
                .into_iter()
                .all(is_prompt)
        {
            return None;
        }
        let seqs = references.seqs.iter().zip(surface.seqs(suffix.clone()));
        let pairs: Vec<Anchor> = seqs.map(|(&old, new)| Anchor { old, new }).collect();
        let shift = pairs[0].shift();
        let adjacent_anchors = [
            self.anchors.get_previous(references.start),
            self.anchors.get_next(references.start),
        ];
        let is_match = pairs.iter().all(|pair| pair.shift() == shift)
            && adjacent_anchors
                .iter()
                .flatten()
                .any(|anchor| anchor.shift() == shift)
            && self.anchors.count_extra_edits(&pairs) == Some(0);
        let marker_seq = draft.rows[row_index].seq;
        let next_anchor = self.anchors.get_next(marker_seq);
        // A host that appended to the renumbered log wrote anchors without a shift.
        if !is_match || next_anchor.is_some_and(|anchor| anchor.shift() == 0) {
            return None;
        }
        let is_decided = self
            .anchors
            .get_next(references.get_highest().saturating_add(1))
            .is_some_and(|anchor| anchor.new > marker_seq && anchor.shift() != 0)
            && adjacent_anchors[0].is_some_and(|anchor| anchor.shift() == shift);
        Some(SpanResolution {
            span: if is_decided { suffix } else { 0..0 },
            is_decided,
        })
    }

    /// Resolves `alignment`, and excludes the messages that may only have taken the seqs of removed turns.
    fn align(
        &self,
        replacement: Replacement,
        alignment: &Alignment,
        agreed_span: Option<Range<usize>>,
    ) -> SpanResolution {
        let imported_count = replacement.count_imported_messages();
        let resolution =
            if let Some(span) = agreed_span.filter(|span| alignment.confirms(span.clone())) {
                SpanResolution {
                    span,
                    is_decided: true,
                }
            } else if alignment.span_kind == SpanKind::Prefix && imported_count > 0 {
                alignment.resolve_with_imported_messages(imported_count)
            } else {
                alignment.resolve()
            };
        if resolution.span.len() != alignment.references.seqs.len() {
            return resolution;
        }
        let certain_span = self
            .turn_boundaries
            .find_certain_span(alignment, resolution.span.clone());
        resolution.restrict_to(certain_span)
    }

    /// Whether references that agree on `span` can be old seqs that specify it only by coincidence.
    ///
    /// Example: a marker references 12 and 13, a prompt and its reply. It is trusted, since a host accepts it, unless
    /// another replacement is shifted. If 12 is a reply, a later anchor that prevents loading suffices.
    fn may_be_coincidence(
        &self,
        replacement: Replacement,
        references: &ReferencedSeqs,
        span: &Range<usize>,
    ) -> bool {
        let Replacement {
            draft,
            surface,
            row_index,
            ..
        } = replacement;
        if references.compaction_seqs.is_some() && has_wrong_summary_seq(draft, row_index) {
            return true;
        }
        // A host that appended to the renumbered log wrote anchors without a shift.
        let next_anchor = self.anchors.get_next(draft.rows[row_index].seq);
        if next_anchor.is_some_and(|anchor| anchor.shift() == 0) {
            return false;
        }
        let starts_at_prompt = surface
            .get_value(span.start)
            .is_some_and(|first| draft.rows[first].is_prompt());
        let is_range_shifted = self
            .anchors
            .get_next(references.start)
            .is_some_and(|anchor| anchor.shift() != 0 && anchor.old <= references.get_highest());
        // A repair leaves stale anchors in the log, so a shift counts only with references that no repair leaves.
        let is_suspicious = span.len() != references.seqs.len()
            || replacement.covers_system_prompt(span)
            || (!starts_at_prompt && self.has_forward_reference);
        let contradicts_anchor = self
            .anchors
            .get_previous(references.start)
            .is_some_and(|anchor| anchor.new > references.start);
        self.is_confirmed
            || (contradicts_anchor && replacement.separates_result(span))
            || (is_suspicious && (next_anchor.is_some() || is_range_shifted))
    }

    /// Whether renumbering, and not other corruption, is why `references` specify no valid span.
    fn explains_invalid_references(
        &self,
        replacement: Replacement,
        references: &ReferencedSeqs,
    ) -> bool {
        let Replacement {
            draft,
            report,
            row_index,
            ..
        } = replacement;
        if references.compaction_seqs.is_some() && has_wrong_summary_seq(draft, row_index) {
            return true;
        }
        let seqs = &references.seqs;
        if self.has_lost_rows && seqs.iter().any(|seq| self.gaps.contains(*seq)) {
            return false;
        }
        let is_explained = |seq: Seq| {
            replacement.can_shadow(seq) || self.gaps.contains(seq) || report.has_finding_at(seq)
        };
        let next_anchor = self.anchors.get_next(references.get_highest());
        let is_next_shifted = next_anchor.is_some_and(|anchor| anchor.shift() != 0);
        if !references.is_consistent {
            return is_next_shifted || !replacement.has_valid_part();
        }
        // If a few referenced rows are no longer messages, the other references are still valid.
        let found_count = seqs
            .iter()
            .filter(|seq| replacement.can_shadow(**seq))
            .count();
        if next_anchor.map_or(self.has_lost_rows, |anchor| anchor.shift() == 0) {
            let unexplained_count = seqs.iter().filter(|seq| !is_explained(**seq)).count();
            // Corruption changes one seq, and a shift several.
            return 2 * found_count < seqs.len()
                || unexplained_count > 1
                || !is_explained(references.start)
                || !is_explained(references.end);
        }
        found_count < seqs.len() || self.is_confirmed || is_next_shifted
    }

    /// Whether a referenced row can be in a seq gap, or where the conversation is incomplete and the tool removed rows.
    fn may_have_lost_messages(&self, references: &ReferencedSeqs) -> bool {
        let seqs = &references.seqs;
        let last_seq = references.get_highest();
        let mut interval_start = seqs[0];
        // Each iteration checks the interval between two anchors.
        while interval_start <= last_seq {
            let previous_shift = self
                .anchors
                .get_previous(interval_start)
                .map_or(0, |anchor| anchor.shift());
            let next_anchor = self.anchors.get_next(interval_start.saturating_add(1));
            let interval_end = next_anchor.map_or(Seq::MAX, |anchor| anchor.old);
            let has_removals = next_anchor.is_none_or(|anchor| anchor.shift() < previous_shift);
            let lowest_seq = *self.anchors.get_bounds(interval_start).start();
            let highest_seq = *self.anchors.get_bounds(last_seq.min(interval_end)).end();
            let overlaps =
                |range: &Range<Seq>| range.end > lowest_seq && range.start <= highest_seq;
            if has_removals && self.incomplete_ranges.iter().any(overlaps) {
                return true;
            }
            interval_start = interval_end;
        }
        self.has_lost_rows
            && seqs.iter().any(|seq| {
                let bounds = self.anchors.get_bounds(*seq);
                self.gaps
                    .overlaps(&(*bounds.start()..bounds.end().saturating_add(1)))
            })
    }
}

fn references_later_seq(row: &DraftRow) -> bool {
    let mut runs = row
        .message()
        .into_iter()
        .flat_map(|message| &message.source_seqs.runs);
    runs.any(|run| run.end > row.seq)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::check::test_log::{LogBuilder, list_visible_seqs};

    #[test]
    fn a_later_shifted_replacement_invalidates_an_earlier_coincidence() {
        let mut builder = LogBuilder::default();
        let first_turn = builder.push_turn("question", "answer");
        let removed_seq = builder.push("plan/mode", json!({"active": false}));
        let [prompt, reply] = builder.push_turn("second question", "second answer");
        let edit = builder.push_prompt("edited question");
        builder.get_row_mut(edit)["surfaceOp"] =
            json!({"op": "replace", "startSeq": prompt, "endSeq": prompt});
        builder.get_row_mut(edit)["sourceEventSeqs"] = json!([prompt]);
        let checkpoint = builder.push_compaction(&first_turn, "summary");
        // After renumbering, the seq that the edit references is that of the reply.
        builder.remove_rows(removed_seq..=removed_seq);
        for (seq, row) in builder.rows.iter_mut().enumerate() {
            row["seq"] = json!(seq);
        }
        let expected_seqs = [checkpoint, edit, reply].map(|seq| seq - 1);
        assert_eq!(
            list_visible_seqs(&builder.build().check().repaired),
            expected_seqs
        );
    }
}
