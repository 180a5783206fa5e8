//! Queries about one replacement and the surface that precedes it.

use std::ops::Range;

use super::alignment::{SpanKind, SurfaceNode};
use super::range_evidence::RangeEvidence;
use super::report::CheckReport;
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::{NO_SEQ, Seq, Surface};

/// Whether `span` starts at the system prompt, which the replacement at `row_index` may not shadow.
pub fn covers_system_prompt(
    draft: &Draft,
    surface: &Surface,
    row_index: RowIndex,
    span: &Range<usize>,
) -> bool {
    let is_system_prompt =
        |row_index: RowIndex| draft.rows[row_index].event_type == EventType::SystemMessage;
    span.start == 0
        && surface.get_value(0).is_some_and(is_system_prompt)
        && !is_system_prompt(row_index)
}

/// One replacement, and the surface before it.
#[derive(Clone, Copy)]
pub struct Replacement<'r, 'a> {
    pub draft: &'r Draft<'a>,
    pub report: &'r CheckReport,
    pub surface: &'r Surface,
    pub row_index: RowIndex,
}

impl Replacement<'_, '_> {
    /// Whether `seq`, read as a new seq, is a message that the replacement may shadow.
    pub fn can_shadow(self, seq: Seq) -> bool {
        self.surface
            .index_of(seq)
            .is_some_and(|index| !self.covers_system_prompt(&(index..index + 1)))
    }

    /// Whether `span` starts at the system prompt, which the replacement may not shadow.
    pub fn covers_system_prompt(self, span: &Range<usize>) -> bool {
        covers_system_prompt(self.draft, self.surface, self.row_index, span)
    }

    /// Returns the messages that the writer of the replacement saw. If the row was merged from another writer's branch,
    /// those end at its stored seq.
    pub fn list_nodes(self) -> Vec<SurfaceNode> {
        let row = &self.draft.rows[self.row_index];
        let log = self.draft.log;
        let is_merged = !row.is_new()
            && !row.is_untouched()
            && log
                .rows()
                .all(|event| event.seq < row.seq || event.seq == NO_SEQ);
        let mut end_seq = Seq::MAX;
        if is_merged
            && let Some(stored) = log.rows().find(|event| event.span.start == row.span.start)
        {
            end_seq = stored.seq;
        }
        self.surface
            .list_values(self.surface.full_span())
            .map(|row_index| create_node(&self.draft.rows[row_index]))
            .take_while(|node| !node.is_appended || node.seq < end_seq)
            .collect()
    }

    /// Whether a result directly follows `span`, and no later replacement can shadow it.
    pub fn separates_result(self, span: &Range<usize>) -> bool {
        let rows = &self.draft.rows;
        let is_result = |row_index: RowIndex| rows[row_index].event_type == EventType::ToolResult;
        self.surface.get_value(span.end).is_some_and(is_result)
            && !rows[self.row_index + 1..]
                .iter()
                .any(|row| row.is_replacement())
    }

    /// Counts the leading user messages that precede the first step or the system prompt. No host writes those.
    pub fn count_imported_messages(self) -> usize {
        let rows = &self.draft.rows;
        let first_step_index = rows.position(|row| row.event_type == EventType::StepStart);
        let mut imported_count = 0;
        for (index, row_index) in self
            .surface
            .list_values(self.surface.full_span())
            .enumerate()
        {
            let row = &rows[row_index];
            if row.event_type == EventType::SystemMessage {
                return index;
            }
            if row.event_type != EventType::UserMessage || !row.is_appended() {
                break;
            }
            imported_count += usize::from(Some(row_index) < first_step_index);
        }
        imported_count
    }

    /// Whether the op or the sources of the replacement, which contradict each other, are valid as current seqs.
    pub fn has_valid_part(self) -> bool {
        let Replacement {
            draft,
            surface,
            row_index,
            ..
        } = self;
        let Some(message) = draft.rows[row_index].message() else {
            return false;
        };
        let evidence = RangeEvidence::read(draft, surface, row_index, message);
        let runs = &message.source_seqs.runs;
        let mut sources = runs.iter().cloned().flat_map(Seq::iter_range);
        evidence
            .stated_span
            .or(evidence.listed_span)
            .is_some_and(|span| !self.covers_system_prompt(&span))
            || (!runs.is_empty() && sources.all(|seq| self.can_shadow(seq)))
    }

    /// Returns the kind of span that the writer of the replacement shadows.
    pub fn get_span_kind(self) -> SpanKind {
        let Replacement {
            draft, row_index, ..
        } = self;
        let row = &draft.rows[row_index];
        if draft.rows[row_index - 1].event_type == EventType::CompactionSummary {
            SpanKind::Prefix
        } else if row.event_type == EventType::SystemMessage {
            SpanKind::SystemPrompt
        } else if row.is_prompt() {
            SpanKind::Prompt
        } else {
            SpanKind::Suffix
        }
    }
}

fn create_node(row: &DraftRow) -> SurfaceNode {
    SurfaceNode {
        seq: row.seq,
        event_type: row.event_type,
        is_prompt: row.is_prompt(),
        is_appended: row.is_appended(),
    }
}
