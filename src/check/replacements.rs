//! Rewrites replacements to match their resolved ranges. Afterwards each references exactly what it shadows, as does
//! the summary or prune before it, and none separates a call from its result or covers the system prompt.

use std::ops::Range;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::fallback_message::{convert_to_user_message, get_user_compatible_blocks};
use super::image_offload::OffloadChecker;
use super::problem::{Effect, Problem};
use super::range_evidence::{find_enclosing_span, get_standalone_range, lists_exactly};
use super::report::CheckReport;
use super::shadowed_ranges::ShadowedRanges;
use crate::draft::{Draft, RowChanges};
use crate::format::EventType;
use crate::format::build_text_block;
use crate::json::{JsonEditor, JsonPath};
use crate::messages::CheckRowsMessage;
use crate::row_index::RowIndex;
use crate::session::{Seq, Surface, SurfaceOp};
use crate::{object, path};

/// Precedes the blocks that a replacement takes over from the visible part of a tool call.
const RETAINED_BLOCKS_LABEL: &str =
    "[Kept from a tool call of which this message replaced a part:]";

/// Replays the surface of `draft`, and makes each replacement cover the messages that `shadowed` has for it.
pub fn check_and_repair(
    draft: &mut Draft,
    shadowed: &ShadowedRanges,
    report: &mut CheckReport,
) -> Result<()> {
    let mut checker = ReplacementChecker {
        draft,
        shadowed,
        report,
        surface: Surface::default(),
        changes: RowChanges::default(),
        offloads: OffloadChecker::default(),
        message_seqs: HashSet::default(),
        original_indexes: HashMap::default(),
        converted_indexes: HashSet::default(),
    };
    for row_index in checker.draft.rows.keys() {
        checker.visit_row(row_index)?;
    }
    checker.align_pruned_results()?;
    let changes = checker.changes;
    draft.apply_changes(changes);
    draft.reparse_modified_rows()
}

struct ReplacementChecker<'a, 'c> {
    draft: &'c mut Draft<'a>,
    shadowed: &'c ShadowedRanges,
    report: &'c mut CheckReport,
    surface: Surface,
    changes: RowChanges<'a>,
    offloads: OffloadChecker,
    /// The row id of every message so far.
    message_seqs: HashSet<Seq>,
    /// Maps the row index of each pruned result to that of the first result in its chain.
    original_indexes: HashMap<RowIndex, RowIndex>,
    /// The results that were converted to user messages. Their rows keep the old type until they are reparsed.
    converted_indexes: HashSet<RowIndex>,
}

impl ReplacementChecker<'_, '_> {
    fn visit_row(&mut self, row_index: RowIndex) -> Result<()> {
        let row = &self.draft.rows[row_index];
        let seq = row.seq;
        if row.is_replacement() {
            self.repair_replacement(row_index)?;
            self.message_seqs.insert(seq);
        } else if row.message().is_some() {
            self.surface.append(seq, row_index);
            self.message_seqs.insert(seq);
        } else if let Some(range) = get_standalone_range(self.draft, row_index) {
            let span = find_enclosing_span(&self.surface, range.seqs.iter().copied());
            let span = span.and_then(|span| self.exclude_system_prompt(span, row_index));
            self.update_shadowed_range(row_index, span);
        } else if row.event_type == EventType::ImageOffload {
            self.offloads.check_and_repair(
                self.draft,
                row_index,
                &self.surface,
                &mut self.changes,
                self.report,
            );
        }
        Ok(())
    }

    fn has_type(&self, surface_index: usize, event_type: EventType) -> bool {
        self.surface
            .get_value(surface_index)
            .is_some_and(|row_index| {
                self.draft.rows[row_index].event_type == event_type
                    && !self.converted_indexes.contains(&row_index)
            })
    }

    fn repair_replacement(&mut self, row_index: RowIndex) -> Result<()> {
        let seq = self.draft.rows[row_index].seq;
        let is_result = self.draft.rows[row_index].event_type == EventType::ToolResult;
        let is_removed = |seq| !self.message_seqs.contains(&seq);
        let mut span = self.shadowed.find_span(&self.surface, seq, is_removed);
        span = span.and_then(|span| self.exclude_system_prompt(span, row_index));

        let is_one_result = |span: &Range<usize>| {
            span.len() == 1 && self.has_type(span.start, EventType::ToolResult)
        };
        if is_result && let Some(span) = span.clone().filter(is_one_result) {
            self.record_original(row_index, span.start);
            self.apply_span(row_index, Some(span));
            return Ok(());
        }
        if is_result {
            let format = self.draft.format();
            convert_to_user_message(&mut self.draft.rows[row_index], format);
            self.converted_indexes.insert(row_index);
            // A result never shadows more than its original, which may have become a user message too.
            span = span.filter(|span| span.len() == 1 && self.shadowed.prune_seqs.contains(&seq));
        }
        let span = span
            .map(|span| self.expand_to_complete_calls(span, row_index))
            .transpose()?;
        self.apply_span(row_index, span);
        Ok(())
    }

    /// Removes the first system prompt from `span`, unless another system prompt replaces it and nothing else.
    fn exclude_system_prompt(
        &mut self,
        span: Range<usize>,
        row_index: RowIndex,
    ) -> Option<Range<usize>> {
        let row = &self.draft.rows[row_index];
        let covers_system_prompt = span.start == 0 && self.has_type(0, EventType::SystemMessage);
        if !covers_system_prompt || (row.event_type == EventType::SystemMessage && span.len() == 1)
        {
            return Some(span);
        }
        if !self.report.has(Problem::SystemHeadMissing) {
            let detail = CheckRowsMessage::SystemPromptShadowed;
            self.report
                .add_with_effect(Problem::BadReferences, Effect::WillNotOpen, row, detail);
        }
        Some(1..span.end).filter(|span| !span.is_empty())
    }

    /// Expands `span` to whole replies with all their results, if the model would otherwise see only part of one.
    /// The replacement at `row_index` takes over the blocks of the visible messages that it then shadows.
    ///
    /// Example: a summary shadows a reply with a call, but not the result. The span is expanded to the result, and the
    /// result's text is appended to the summary.
    fn expand_to_complete_calls(
        &mut self,
        span: Range<usize>,
        row_index: RowIndex,
    ) -> Result<Range<usize>> {
        let is_not_result =
            |surface_index: &usize| !self.has_type(*surface_index, EventType::ToolResult);
        let start = (0..=span.start).rfind(is_not_result).unwrap_or(span.start);
        let end = (span.end..).find(is_not_result).unwrap_or(span.end);

        let rows = &self.draft.rows;
        let is_visible =
            |row_index: &RowIndex| self.shadowed.visible_seqs.contains(&rows[*row_index].seq);
        // A result that was moved up to its call can now be between two shadowed messages.
        let mut added_indexes: Vec<RowIndex> = self
            .surface
            .list_values(span.clone())
            .filter(is_visible)
            .collect();
        added_indexes.extend(self.surface.list_values(start..span.start));
        added_indexes.extend(self.surface.list_values(span.end..end));
        added_indexes.retain(|row_index| !rows[*row_index].is_new());
        added_indexes.sort_unstable();
        if added_indexes.is_empty() {
            return Ok(start..end);
        }
        // A later replacement shadows the rest of the call.
        if !added_indexes.iter().any(is_visible) {
            return Ok(span);
        }
        self.report.add(
            Problem::SplitToolPair,
            &rows[row_index],
            CheckRowsMessage::ToolCallPartlyShadowed,
        );
        self.append_blocks(&added_indexes, row_index)?;
        Ok(start..end)
    }

    /// Appends the blocks of the messages at `source_indexes` to the message at `target_index`.
    fn append_blocks(&mut self, source_indexes: &[RowIndex], target_index: RowIndex) -> Result<()> {
        let format = self.draft.format();
        let rows = &self.draft.rows;
        let blocks_by_row = self.draft.map_rows(source_indexes, |row_index, row| {
            let blocks = get_user_compatible_blocks(format, rows[row_index].event_type, row);
            blocks.map(|block| block.to_bytes()).collect::<Vec<_>>()
        })?;
        let target_type = if self.converted_indexes.contains(&target_index) {
            EventType::UserMessage
        } else {
            rows[target_index].event_type
        };
        let content_path = format.content_path(target_type);
        self.draft.rows[target_index].transform(move |row, editor| {
            let mut blocks: Vec<_> = row
                .get_path(&content_path)
                .items()
                .map(JsonEditor::from)
                .collect();
            blocks.push(build_text_block(RETAINED_BLOCKS_LABEL));
            blocks.extend(blocks_by_row.iter().flatten().cloned().map(JsonEditor::Raw));
            editor.set(&content_path, JsonEditor::Array(blocks))
        });
        Ok(())
    }

    /// Makes the replacement at `row_index` shadow the non-empty `span`, or append its message if there is none.
    fn apply_span(&mut self, row_index: RowIndex, span: Option<Range<usize>>) {
        if row_index > RowIndex::FIRST && self.draft.rows[row_index - 1].shadowed_range().is_some()
        {
            self.update_shadowed_range(row_index - 1, span.clone());
        }
        let format = self.draft.format();
        let row = &mut self.draft.rows[row_index];
        let (Some(span), Some(message)) = (span, row.message().cloned()) else {
            row.set(path!(surfaceOp), "append");
            self.surface.append(row.seq, row_index);
            return;
        };
        let mut seqs = self.surface.seqs(span.clone());
        let start = seqs[0];
        let end = seqs[seqs.len() - 1];
        if message.surface_op != (SurfaceOp::Replace { start, end }) {
            row.set(path!(surfaceOp), format.build_replace_op(start, end));
        }
        let is_source = message.source_seqs.to_membership_test();
        seqs.retain(|seq| !is_source(*seq));
        if !seqs.is_empty() {
            let listed_seqs = message
                .source_seqs
                .runs
                .iter()
                .cloned()
                .flat_map(Seq::iter_range);
            row.set(
                path!(sourceEventSeqs),
                JsonEditor::from_seqs(listed_seqs.chain(seqs)),
            );
        }
        self.surface.replace(span, row.seq, row_index);
    }

    /// Makes the summary or prune at `row_index` list `span`, or removes it if there is none. `resolve_shadowed_ranges`
    /// has reported what was wrong in the stored row, and any other difference is the consequence of a repair.
    fn update_shadowed_range(&mut self, row_index: RowIndex, span: Option<Range<usize>>) {
        let row = &mut self.draft.rows[row_index];
        let seqs = span.map_or_default(|span| self.surface.seqs(span));
        if row
            .shadowed_range()
            .is_some_and(|range| lists_exactly(range, &seqs))
        {
            return;
        }
        let (Some(&start), Some(&end)) = (seqs.first(), seqs.last()) else {
            self.changes.remove(row_index);
            return;
        };
        row.set(
            path!(data.shadowedRange),
            object! {"start": start, "end": end},
        );
        row.set(path!(data.shadowedSeqs), JsonEditor::from_seqs(seqs));
    }

    /// Records that the result at `row_index` prunes the one at `surface_index`.
    fn record_original(&mut self, row_index: RowIndex, surface_index: usize) {
        if let Some(replaced_index) = self.surface.get_value(surface_index) {
            let original_index = self
                .original_indexes
                .get(&replaced_index)
                .copied()
                .unwrap_or(replaced_index);
            self.original_indexes.insert(row_index, original_index);
        }
    }

    /// Copies everything but the content from each original result to the results that prune it, as hosts require.
    fn align_pruned_results(&mut self) -> Result<()> {
        let mut differing_pairs = Vec::new();
        for (&pruned_index, &original_index) in &self.original_indexes {
            let pruned = &self.draft.rows[pruned_index];
            let original = &self.draft.rows[original_index];
            let [pruned_digest, original_digest] = [pruned, original]
                .map(|row| row.tool_result().map(|result| result.metadata_digest));
            let differs = pruned_digest != original_digest
                || pruned.stored_turn_step() != original.stored_turn_step();
            if differs && original.is_untouched() {
                let detail = CheckRowsMessage::PrunedMetadataDiffers;
                self.report.add_with_effect(
                    Problem::BadReferences,
                    Effect::WillNotOpen,
                    pruned,
                    detail,
                );
            }
            if pruned_digest != original_digest {
                differing_pairs.push([pruned_index, original_index]);
            }
            self.draft.rows[pruned_index].turn_step = original.turn_step;
        }
        differing_pairs.sort_unstable();

        let content_path = self.draft.format().content_path(EventType::ToolResult);
        let path_in_data = JsonPath::from(content_path.segments()[1..].to_vec());
        let original_data = self.draft.map_groups(&differing_pairs, |_, rows| {
            let mut data = JsonEditor::from(rows[1].get("data"));
            data.set(&path_in_data, JsonEditor::raw("[]"))
                .map(|()| data.to_bytes())
        })?;
        for ([pruned_index, _], data) in differing_pairs.into_iter().zip(original_data) {
            let data = data?;
            let content_path = content_path.clone();
            self.draft.rows[pruned_index].transform(move |row, editor| {
                editor.set(&path!(data), JsonEditor::Raw(data.clone()))?;
                editor.set(&content_path, row.get_path(&content_path))
            });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::{LogBuilder, list_visible_seqs};

    /// Returns the JSON text of the messages that the model sees after the repair.
    fn read_visible_rows(builder: &LogBuilder) -> String {
        let log = builder.build();
        let repaired = log.check().repaired;
        let visible_seqs = list_visible_seqs(&repaired);
        let row_indexes = repaired.find_rows(|row| visible_seqs.contains(&row.seq));
        let rows = repaired
            .map_rows(&row_indexes, |_, row| row.raw().to_vec())
            .unwrap();
        String::from_utf8(rows.concat()).unwrap()
    }

    #[test]
    fn a_summary_takes_over_the_result_of_a_call_that_it_shadows() {
        let mut builder = LogBuilder::default();
        builder.start_turn();
        let prompt = builder.push_prompt("question");
        let [reply, _] = builder.push_tool_exchange("call-1", "tool output");
        builder.end_turn();
        let checkpoint = builder.push_compaction(&[prompt, reply], "summary");
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::SplitToolPair]);
        assert_eq!(list_visible_seqs(&log.check().repaired), [checkpoint]);
        assert!(read_visible_rows(&builder).contains("tool output"));
    }

    #[test]
    fn a_result_stays_visible_if_its_reply_precedes_the_prompt_in_a_shadowed_range() {
        let mut builder = LogBuilder::default();
        builder.start_turn();
        let first_seq = builder.push_prompt("question");
        let [second_seq, _] = builder.push_tool_exchange("call-1", "tool output");
        builder.end_turn();
        builder.push_compaction(&[first_seq, second_seq], "summary");
        // The surface is now reply, prompt, result. The repair moves the result up, between the two shadowed messages.
        builder
            .rows
            .swap(first_seq.get() as usize, second_seq.get() as usize);
        for seq in [first_seq, second_seq] {
            builder.rows[seq.get() as usize]["seq"] = json!(seq);
        }
        let visible_rows = read_visible_rows(&builder);
        assert!(visible_rows.contains("tool output"), "{visible_rows}");
        assert!(!visible_rows.contains("question"), "{visible_rows}");
    }

    #[test]
    fn a_summary_does_not_shadow_the_system_prompt() {
        let mut builder = LogBuilder::default();
        let [prompt, reply] = builder.push_turn("question", "answer");
        let checkpoint = builder.push_compaction(&[prompt - 1, prompt, reply], "summary");
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::BadReferences]);
        let repaired = log.check().repaired;
        let surface_op = &repaired.rows.raw[checkpoint.get() as usize]
            .message()
            .unwrap()
            .surface_op;
        assert_eq!(
            *surface_op,
            SurfaceOp::Replace {
                start: prompt,
                end: reply
            }
        );
    }
}
