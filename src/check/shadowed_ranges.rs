//! Resolves the messages that each replacement is meant to shadow, before any row is moved or added.
//!
//! Later passes recompute each range from the result, so that what a compaction or a rewind shadowed stays shadowed
//! whatever else changes. Afterwards every message is appended or shadows at least one other.

mod lost_checkpoint;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;

use super::fallback_message::convert_to_user_message;
use super::gaps::SeqGaps;
use super::problem::{Effect, Problem};
use super::range_evidence::{
    RangeEvidence, find_enclosing_span, get_preceding_range, get_standalone_range, lists_exactly,
};
use super::replacement_context::{Replacement, covers_system_prompt};
use super::report::CheckReport;
use super::seq_shift::{SeqShift, find_pruned_original, has_wrong_summary_seq};
use crate::draft::{Draft, RowChanges};
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::messages::CheckRowsMessage;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{Message, Seq, Surface, SurfaceOp};

/// What the replacements of a log shadow, by row id.
#[derive(Default)]
pub struct ShadowedRanges {
    /// The messages that each replacement shadows directly.
    pub seqs_by_replacement: HashMap<Seq, Vec<Seq>>,
    /// The results that replace exactly one result.
    pub prune_seqs: HashSet<Seq>,
    /// The messages that are on the surface at the end of the log.
    pub visible_seqs: HashSet<Seq>,
}

impl ShadowedRanges {
    /// Returns the span of `surface` that `replacement_seq` must shadow. A shadowed replacement that `is_removed`
    /// is represented by the messages that it shadowed.
    pub fn find_span(
        &self,
        surface: &Surface,
        replacement_seq: Seq,
        is_removed: impl Fn(Seq) -> bool,
    ) -> Option<Range<usize>> {
        let mut seqs = self.seqs_by_replacement.get(&replacement_seq)?.clone();
        let mut index = 0;
        while let Some(&seq) = seqs.get(index) {
            if let Some(nested_seqs) = self.seqs_by_replacement.get(&seq)
                && is_removed(seq)
            {
                seqs.extend(nested_seqs);
            }
            index += 1;
        }
        find_enclosing_span(surface, seqs)
    }
}

/// Resolves what each replacement shadows, and reports those whose references specify something else.
pub fn resolve_shadowed_ranges(
    draft: &mut Draft,
    report: &mut CheckReport,
) -> Result<ShadowedRanges> {
    let has_gaps = report.has(Problem::MissingEvents) || report.has(Problem::LostContent);
    let mut resolver = RangeResolver {
        gaps: has_gaps.then(|| SeqGaps::from_draft(draft)),
        draft,
        report,
        shadowed: ShadowedRanges::default(),
        surface: Surface::default(),
        changes: RowChanges::default(),
        seq_shift: None,
        stale_checkpoints: Vec::new(),
        is_in_turn: false,
    };
    for row_index in resolver.draft.rows.keys() {
        resolver.visit_row(row_index);
    }
    resolver.update_stale_checkpoints();
    let RangeResolver {
        mut shadowed,
        surface,
        changes,
        ..
    } = resolver;
    shadowed
        .visible_seqs
        .extend(surface.seqs(surface.full_span()));
    draft.apply_changes(changes);
    draft.reparse_modified_rows()?;
    Ok(shadowed)
}

struct RangeResolver<'a, 'r> {
    draft: &'r mut Draft<'a>,
    report: &'r mut CheckReport,
    shadowed: ShadowedRanges,
    surface: Surface,
    changes: RowChanges<'a>,
    /// Present if the log has lost rows or their content.
    gaps: Option<SeqGaps>,
    /// Collected on first use. Valid compactions and prunes do not need it.
    seq_shift: Option<SeqShift>,
    /// The row index and the shadowed seqs of each checkpoint whose sources have a wrong seq for its summary.
    stale_checkpoints: Vec<(RowIndex, Vec<Seq>)>,
    is_in_turn: bool,
}

impl RangeResolver<'_, '_> {
    fn visit_row(&mut self, row_index: RowIndex) {
        let row = &self.draft.rows[row_index];
        match row.event_type {
            EventType::TurnEnd => self.is_in_turn = false,
            EventType::TurnStart | EventType::StepStart => self.is_in_turn = true,
            event_type => self.is_in_turn |= event_type.is_in_step() && row.is_appended(),
        }
        if row.is_appended() {
            self.surface.append(row.seq, row_index);
        } else if let Some(message) = row.message().cloned() {
            self.visit_replacement(row_index, &message);
        } else if let Some(range) = get_standalone_range(self.draft, row_index) {
            let span = find_enclosing_span(&self.surface, range.seqs.iter().copied());
            self.check_listed_range(row_index, span);
        }
    }

    fn visit_replacement(&mut self, row_index: RowIndex, message: &Message) {
        let evidence = RangeEvidence::read(self.draft, &self.surface, row_index, message);
        let span = self.resolve_span(row_index, message, &evidence);
        self.report_references(row_index, message, &evidence, span.clone());
        match span {
            Some(span) => {
                let span = self.extend_across_gap(row_index, message, &evidence, span);
                if has_wrong_summary_seq(self.draft, row_index) {
                    let shadowed_seqs = self.surface.seqs(span.clone());
                    self.stale_checkpoints.push((row_index, shadowed_seqs));
                }
                self.record_replacement(row_index, span);
            }
            None => self.convert_to_append(row_index, &evidence),
        }
    }

    /// Step 1: uses the strongest evidence. In order: a pruned result's id, a summary that agrees with its checkpoint,
    /// the alignment of a renumbered log, and the replacement's own references.
    fn resolve_span(
        &mut self,
        row_index: RowIndex,
        message: &Message,
        evidence: &RangeEvidence,
    ) -> Option<Range<usize>> {
        if let Some(original) = find_pruned_original(self.draft, &self.surface, row_index, evidence)
        {
            return Some(original);
        }
        // A result or reply that neither has a range nor follows a prune was appended. Its sources are its call or
        // its chunks.
        if matches!(
            self.draft.rows[row_index].event_type,
            EventType::ToolResult | EventType::AssistantMessage
        ) && evidence.start_seq.or(evidence.end_seq).is_none()
            && get_preceding_range(self.draft, row_index).is_none()
        {
            return None;
        }
        let mut agreed_span = evidence.agreed_span.clone();
        if get_preceding_range(self.draft, row_index).is_some() {
            agreed_span = agreed_span.filter(|_| evidence.listed_span.is_some());
            let is_valid = |span| !covers_system_prompt(self.draft, &self.surface, row_index, span);
            if agreed_span.as_ref().is_some_and(is_valid)
                && !has_wrong_summary_seq(self.draft, row_index)
            {
                return agreed_span;
            }
        }
        let seq_shift = self.seq_shift.get_or_insert_with(|| {
            SeqShift::from_draft(self.draft, self.report, self.gaps.is_some())
        });
        let replacement = Replacement {
            draft: self.draft,
            report: self.report,
            surface: &self.surface,
            row_index,
        };
        let Some(resolution) = seq_shift.resolve_span(replacement, agreed_span) else {
            return evidence.choose_span(&self.surface, message);
        };
        if !resolution.is_decided {
            self.add_undecided_note(row_index);
        }
        if Some(&resolution.span) != evidence.stated_span.as_ref() {
            let span = Some(resolution.span.clone()).filter(|span| !span.is_empty());
            let shadowed_seqs = span.map_or_default(|span| self.surface.seqs(span));
            self.replace_sources(row_index, &shadowed_seqs);
        }
        Some(resolution.span).filter(|span| !span.is_empty())
    }

    fn add_undecided_note(&mut self, row_index: RowIndex) {
        let note = CheckRowsMessage::UndecidedRange {
            seq: self.draft.rows[row_index].seq,
        }
        .into();
        if !self.report.notes.contains(&note) {
            self.report.notes.push(note);
        }
    }

    /// If any range is repaired, also updates the checkpoints whose range was correct but whose summary has shifted.
    /// Their old seqs would make the next check read the repaired ranges as shifted too.
    fn update_stale_checkpoints(&mut self) {
        if !self.report.has(Problem::BadReferences) {
            return;
        }
        for (row_index, shadowed_seqs) in std::mem::take(&mut self.stale_checkpoints) {
            self.replace_sources(row_index, &shadowed_seqs);
        }
    }

    /// Replaces the old seqs in the sources of a shifted replacement, which a later check would read as a shift again.
    fn replace_sources(&mut self, row_index: RowIndex, shadowed_seqs: &[Seq]) {
        if shadowed_seqs.is_empty() {
            self.draft.rows[row_index].remove(path!(sourceEventSeqs));
            return;
        }
        let mut seqs = Vec::new();
        if let Some((previous, earlier_rows)) = self.draft.rows[..row_index].split_last()
            && previous.event_type == EventType::CompactionSummary
        {
            let start = earlier_rows
                .iter()
                .rfind(|row| row.event_type == EventType::CompactionStart);
            seqs.extend(start.map(|row| row.seq));
            seqs.push(previous.seq);
        }
        seqs.extend(shadowed_seqs);
        self.draft.rows[row_index].set(path!(sourceEventSeqs), JsonEditor::from_seqs(seqs));
    }

    /// Whether a row among `seqs` is lost. That is reported already, and accounts for a wrong reference to it.
    fn has_lost_row(&self, seqs: &Range<Seq>) -> bool {
        self.gaps
            .as_ref()
            .is_some_and(|gaps| gaps.overlaps(seqs) || self.report.has_lost_content_in(seqs))
    }

    fn is_lost(&self, seq: Seq) -> bool {
        self.has_lost_row(&(seq..seq.saturating_add(1)))
    }

    /// Step 2: reports each part of `evidence` that differs from `span`.
    fn report_references(
        &mut self,
        row_index: RowIndex,
        message: &Message,
        evidence: &RangeEvidence,
        span: Option<Range<usize>>,
    ) {
        let row = &self.draft.rows[row_index];
        if matches!(message.surface_op, SurfaceOp::Malformed { .. }) {
            let event_type = row.event_type.name();
            self.report.add(
                Problem::BadEnvelope,
                row,
                CheckRowsMessage::MalformedSurfaceOp { event_type },
            );
            return;
        }
        if row.is_new()
            || message
                .source_seqs
                .runs
                .iter()
                .any(|run| self.has_lost_row(run))
        {
            return;
        }
        if span != evidence.stated_span || !evidence.is_stated_span_covered {
            let effect = self.get_mismatch_effect(row_index, evidence);
            self.report.add_with_effect(
                Problem::BadReferences,
                effect,
                row,
                CheckRowsMessage::RangeMismatch,
            );
        } else if row.event_type == EventType::ToolResult
            && !span.as_ref().is_some_and(|span| self.is_one_result(span))
        {
            self.report.add(
                Problem::BadReferences,
                row,
                CheckRowsMessage::PruneTargetNotResult,
            );
        }
        if get_preceding_range(self.draft, row_index).is_some() {
            self.check_listed_range(row_index - 1, span);
        }
    }

    /// Returns the effect of a replacement at `row_index` that does not shadow the span that it states.
    fn get_mismatch_effect(&self, row_index: RowIndex, evidence: &RangeEvidence) -> Effect {
        let is_result = self.draft.rows[row_index].event_type == EventType::ToolResult;
        let is_invalid = |span| covers_system_prompt(self.draft, &self.surface, row_index, span);
        if !evidence.is_stated_span_covered {
            Effect::WillNotOpen
        } else if !is_result && !evidence.stated_span.as_ref().is_some_and(is_invalid) {
            Effect::Misbehaves
        } else if self.draft.format().spec().has_closed_schema {
            Effect::FailsAfterUpgrade
        } else {
            Effect::WillNotOpen
        }
    }

    /// Reports the summary or prune at `row_index` unless it lists exactly `span`.
    fn check_listed_range(&mut self, row_index: RowIndex, span: Option<Range<usize>>) {
        let row = &self.draft.rows[row_index];
        let seqs = span.map_or_default(|span| self.surface.seqs(span));
        if let Some(range) = row.shadowed_range()
            && !lists_exactly(range, &seqs)
            && !range.seqs.iter().any(|seq| self.is_lost(*seq))
        {
            let event_type = row.event_type.name();
            self.report.add(
                Problem::BadReferences,
                row,
                CheckRowsMessage::ShadowedRangeMismatch { event_type },
            );
        }
    }

    fn is_one_result(&self, span: &Range<usize>) -> bool {
        let is_result =
            |row_index: RowIndex| self.draft.rows[row_index].event_type == EventType::ToolResult;
        span.len() == 1 && self.surface.get_value(span.start).is_some_and(is_result)
    }

    /// Keeps a replacement that shadows nothing visible, as an appended message.
    fn convert_to_append(&mut self, row_index: RowIndex, evidence: &RangeEvidence) {
        let format = self.draft.format();
        let row = &mut self.draft.rows[row_index];
        row.set(path!(surfaceOp), "append");
        let was_replacement = evidence.start_seq.is_some() || evidence.end_seq.is_some();
        if was_replacement
            && matches!(
                row.event_type,
                EventType::ToolResult | EventType::AssistantMessage
            )
        {
            convert_to_user_message(row, format);
        }
        self.surface.append(row.seq, row_index);
    }

    /// Step 4: records `span`, and repairs the kinds of replacement that no host accepts.
    fn record_replacement(&mut self, row_index: RowIndex, span: Range<usize>) {
        let format = self.draft.format();
        let row = &mut self.draft.rows[row_index];
        let seq = row.seq;
        if row.event_type == EventType::AssistantMessage {
            self.report.add(
                Problem::MessageOutsideStep,
                &*row,
                CheckRowsMessage::ReplyAsRewindMarker,
            );
            convert_to_user_message(row, format);
        } else if row.event_type == EventType::ToolResult {
            self.remove_prune_if_between_turns(row_index);
            if self.is_one_result(&span) {
                self.shadowed.prune_seqs.insert(seq);
            }
        }
        self.shadowed
            .seqs_by_replacement
            .insert(seq, self.surface.seqs(span.clone()));
        self.surface.replace(span, seq, row_index);
    }

    fn remove_prune_if_between_turns(&mut self, row_index: RowIndex) {
        if self.is_in_turn {
            return;
        }
        // If the next boundary does not start a turn, the prune is in a turn whose `turn/start` is missing.
        let next_boundary = self.draft.rows[row_index..]
            .iter()
            .find(|row| row.event_type.is_boundary());
        if next_boundary.is_some_and(|row| row.event_type != EventType::TurnStart) {
            return;
        }
        self.report.add(
            Problem::PruneOutsideTurn,
            &self.draft.rows[row_index],
            CheckRowsMessage::PruneBetweenTurns,
        );
        self.changes.remove(row_index);
        if get_preceding_range(self.draft, row_index).is_some() {
            self.changes.remove(row_index - 1);
        }
    }
}

#[cfg(test)]
mod tests;
