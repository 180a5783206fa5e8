//! Tool calls. After this pass each call in a reply has a unique id, a `tool/call` that repeats it, and one result,
//! with no other message between them. Only the calls of the last reply can be open.

pub(super) mod matcher;
mod reconciler;

use std::collections::HashSet;

use anyhow::Result;
use matcher::{ToolCallMatcher, ToolCallRows};
use reconciler::CallReconciler;

use super::fallback_message::convert_to_user_message;
use super::missing_rows::MissingRows;
use super::problem::Problem;
use super::report::CheckReport;
use super::shadowed_ranges::ShadowedRanges;
use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::EventType;
use crate::json::Digest;
use crate::messages::CheckStructureMessage as Detail;
use crate::row_index::RowIndex;
use crate::session::{CloserKind, LogOnlyPayload};

/// Reports and repairs the tool calls of `draft`.
pub fn check_and_repair(
    draft: &mut Draft,
    shadowed: &ShadowedRanges,
    report: &mut CheckReport,
) -> Result<()> {
    let missing_rows = MissingRows::locate(
        draft,
        report,
        &[Problem::MissingEvents, Problem::LostContent],
    );
    let mut changes = RowChanges::default();
    let mut checker = OrderChecker {
        draft,
        shadowed,
        missing_rows: &missing_rows,
        report,
        changes: &mut changes,
        matcher: ToolCallMatcher::default(),
        result_digests: HashSet::new(),
        orphaned_result_indexes: Vec::new(),
        step_content_index: RowIndex::FIRST,
    };
    for row_index in draft.rows.keys() {
        checker.check_row(row_index);
    }
    let calls = checker.matcher.into_rows();
    let format = draft.format();
    for row_index in checker.orphaned_result_indexes {
        convert_to_user_message(&mut draft.rows[row_index], format);
    }

    let mut reconciler = CallReconciler {
        draft,
        shadowed,
        missing_rows: &missing_rows,
        report,
        changes: &mut changes,
    };
    for call in &calls {
        reconciler.reconcile_call(call)?;
    }
    draft.apply_changes(changes);
    draft.reparse_modified_rows()
}

/// Matches `tool/call` rows and results with calls, and handles those that are late or have no call.
struct OrderChecker<'a, 'w> {
    draft: &'w Draft<'a>,
    shadowed: &'w ShadowedRanges,
    missing_rows: &'w MissingRows,
    report: &'w mut CheckReport,
    changes: &'w mut RowChanges<'a>,
    matcher: ToolCallMatcher<'w>,
    /// The digests of the results so far, by which a repeated result is detected.
    result_digests: HashSet<Digest>,
    /// The results without a call whose text must be preserved.
    orphaned_result_indexes: Vec<RowIndex>,
    /// The index after the latest turn or step boundary. The reply of a tool row cannot be missing before it.
    step_content_index: RowIndex,
}

impl OrderChecker<'_, '_> {
    fn check_row(&mut self, row_index: RowIndex) {
        let row = &self.draft.rows[row_index];
        let mut has_unique_text = false;
        let matched_call = if let Some(LogOnlyPayload::ToolCall(start)) = row.log_only_payload() {
            self.matcher.match_start(row_index, start)
        } else if let Some(result) = row.tool_result().filter(|_| row.is_appended()) {
            let is_first_copy = self
                .result_digests
                .insert(result.metadata_digest.combine(row.digest));
            has_unique_text = is_first_copy && result.closer == CloserKind::None;
            self.matcher.match_result(self.draft, row_index, result)
        } else {
            return self.track_other_row(row_index);
        };
        match matched_call.map(|call| call.rows) {
            Some(call) => self.check_order(row_index, &call),
            None => self.repair_unmatched_row(row_index, has_unique_text),
        }
    }

    /// Closes the open calls at a row that their results must precede, and opens those of a reply.
    fn track_other_row(&mut self, row_index: RowIndex) {
        let row = &self.draft.rows[row_index];
        if row.event_type.is_boundary() || row.event_type.is_chunk() || row.is_appended() {
            self.matcher.close_open_calls(row_index);
        } else if self.shadows_open_reply(row) {
            // A result after the replacement would have no call. It must also precede the compaction's other rows.
            let compaction_row_count = self.draft.rows[..row_index]
                .iter()
                .rev()
                .take_while(|row| {
                    matches!(
                        row.event_type,
                        EventType::CompactionStart | EventType::CompactionSummary
                    )
                })
                .count();
            self.matcher
                .close_open_calls(row_index - compaction_row_count);
        }
        if row.event_type.is_boundary() {
            self.step_content_index = row_index + 1;
        } else if row.event_type == EventType::AssistantMessage {
            self.matcher.add_reply(row_index, row);
        }
    }

    fn shadows_open_reply(&self, row: &DraftRow) -> bool {
        let Some(reply_index) = self.matcher.open_reply_index() else {
            return false;
        };
        let shadowed_seqs = self.shadowed.seqs_by_replacement.get(&row.seq);
        shadowed_seqs.is_some_and(|seqs| seqs.contains(&self.draft.rows[reply_index].seq))
    }

    /// Removes a tool row that has no call, unless it is a result whose text exists nowhere else.
    fn repair_unmatched_row(&mut self, row_index: RowIndex, has_unique_text: bool) {
        let row = &self.draft.rows[row_index];
        if !self
            .missing_rows
            .precede_any(self.step_content_index..=row_index)
        {
            let is_visible =
                row.tool_result().is_some() && self.shadowed.visible_seqs.contains(&row.seq);
            let detail = Detail::UnmatchedToolRow {
                event_type: row.event_type.name(),
            };
            reconciler::report_call_defect(
                self.report,
                Problem::UnmatchedToolRow,
                row,
                is_visible,
                detail,
            );
        }
        if has_unique_text {
            self.orphaned_result_indexes.push(row_index);
            self.matcher.close_open_calls(row_index);
        } else {
            self.changes.remove(row_index);
        }
    }

    /// Moves a row of `call` before the call's boundary if it occurs after it.
    fn check_order(&mut self, row_index: RowIndex, call: &ToolCallRows) {
        let Some(boundary_index) = call.boundary_index else {
            return;
        };
        let row = &self.draft.rows[row_index];
        let boundary = &self.draft.rows[boundary_index];
        // A user message between a call and its result is harmless once a summary shadows all three.
        let is_harmless = boundary.event_type == EventType::UserMessage
            && boundary.message().is_some()
            && !self.shadowed.visible_seqs.contains(&boundary.seq)
            && !self.draft.rows[boundary_index..row_index]
                .iter()
                .any(|row| row.event_type.is_boundary());
        if is_harmless {
            return;
        }
        let problem = if boundary.message().is_some() {
            Problem::SplitToolPair
        } else {
            Problem::TurnStructure
        };
        let detail = Detail::LateToolRow {
            event_type: row.event_type.name(),
            boundary_type: boundary.event_type.name(),
        };
        self.report.add(problem, row, detail);
        self.changes.move_row(row_index, boundary_index);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::LogBuilder;
    use crate::session::Seq;

    /// Appends a turn with one tool call. Returns the seqs of its reply and its result.
    fn push_tool_turn(builder: &mut LogBuilder, call_id: &str) -> [Seq; 2] {
        builder.start_turn();
        builder.push_prompt("read it");
        let seqs = builder.push_tool_exchange(call_id, call_id);
        builder.end_turn();
        seqs
    }

    #[test]
    fn a_gap_suppresses_defects_only_in_its_own_call() {
        let mut builder = LogBuilder::default();
        let [_, first_result] = push_tool_turn(&mut builder, "a");
        let [second_reply, _] = push_tool_turn(&mut builder, "b");
        builder.remove_rows(first_result..=first_result);
        assert_eq!(builder.build().list_problems(), [Problem::MissingEvents]);

        builder.get_row_mut(second_reply + 1)["data"]["callId"] = json!("other");
        assert_eq!(
            builder.build().list_problems(),
            [Problem::MissingEvents, Problem::UnmatchedToolRow]
        );
    }

    #[test]
    fn a_result_whose_reply_is_missing_becomes_a_user_message() {
        let mut builder = LogBuilder::default();
        let [reply, result] = push_tool_turn(&mut builder, "a");
        builder.remove_rows(reply..=reply);
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::MissingEvents]);
        let repaired = log.check().repaired;
        let converted = repaired.rows.iter().find(|row| row.seq == result).unwrap();
        assert_eq!(converted.event_type, EventType::UserMessage);
    }

    #[test]
    fn a_result_with_an_unknown_id_is_matched_by_its_reference() {
        let mut builder = LogBuilder::default();
        let [_, result] = push_tool_turn(&mut builder, "a");
        let message = &mut builder.get_row_mut(result)["data"]["message"];
        message["toolCallId"] = json!("other");
        message["source"]["callId"] = json!("other");
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::UnmatchedToolRow]);
        let repaired = log.check().repaired;
        assert_eq!(
            repaired.rows.raw[result.get() as usize]
                .tool_result()
                .unwrap()
                .call_id,
            "a"
        );
    }
}
