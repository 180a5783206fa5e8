//! Resolves a summary whose range starts at a row that the log has lost.

use std::ops::Range;

use super::RangeResolver;
use crate::check::range_evidence::{RangeEvidence, get_preceding_range};
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::{Message, MessageSource, Seq};

impl RangeResolver<'_, '_> {
    /// Step 3: if the range of a summary starts at a lost checkpoint, extends `span` to the messages that this checkpoint
    /// shadowed. If the lost row can have been an ordinary message, they stay visible, with a note.
    ///
    /// Example: a summary lists 40, 31, 32, and 40 is lost. Only a replacement precedes lower seqs on the surface, so 40
    /// was one, and the messages before 31 join the span. If it lists 40, 51, 52, nothing shows what 40 was.
    pub(super) fn extend_across_gap(
        &mut self,
        row_index: RowIndex,
        message: &Message,
        evidence: &RangeEvidence,
        span: Range<usize>,
    ) -> Range<usize> {
        let rows = &self.draft.rows;
        let listed_range = get_preceding_range(self.draft, row_index);
        // Plugins use a checkpoint without a summary to mark a rewind, which can begin anywhere.
        let follows_gap = rows[..row_index]
            .last()
            .is_some_and(|previous| previous.end_seq() != rows[row_index].seq);
        let is_summary = matches!(message.source, MessageSource::Checkpoint(_))
            && (listed_range.is_some() || follows_gap);
        let has_system_prompt = self
            .surface
            .get_value(0)
            .is_some_and(|first| rows[first].event_type == EventType::SystemMessage);
        let prefix_start = usize::from(has_system_prompt);
        let start_seq = evidence
            .start_seq
            .or_else(|| listed_range?.seqs.first().copied());
        let Some(start_seq) =
            start_seq.filter(|seq| is_summary && span.start > prefix_start && self.is_lost(*seq))
        else {
            return span;
        };
        // A row that has lost only its content, or a restored checkpoint, still has its correct surface index.
        let start_row = self
            .surface
            .find_value(start_seq)
            .map(|start_index| &rows[start_index]);
        if start_row.is_some_and(|row| !row.is_new() || row.is_replacement()) {
            return span;
        }
        if self.was_replacement(start_seq, message) {
            return prefix_start..span.end;
        }
        self.add_undecided_note(row_index);
        span
    }

    /// Whether the log shows that the lost row `start_seq`, at which the range of `summary` starts, was a replacement.
    fn was_replacement(&self, start_seq: Seq, summary: &Message) -> bool {
        let precedes_lower_seq = summary
            .source_seqs
            .runs
            .iter()
            .any(|run| run.start < start_seq);
        // A compaction is the consecutive rows start, summary, checkpoint and end.
        let is_in_compaction = self.draft.rows.iter().any(|row| match row.event_type {
            EventType::CompactionStart => start_seq.count_since(row.seq) == Some(2),
            EventType::CompactionEnd => row.seq.count_since(start_seq) == Some(1),
            _ => false,
        });
        precedes_lower_seq || is_in_compaction
    }
}
