//! Makes the rows of one call agree with its block in the reply, and synthesizes those that are missing.

use anyhow::Result;

use super::matcher::ToolCallRows;
use crate::check::missing_rows::MissingRows;
use crate::check::shadowed_ranges::ShadowedRanges;
use crate::check::{CheckReport, Effect, Problem};
use crate::draft::{Draft, DraftRow, OpenCall, RowChanges};
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::messages::CheckStructureMessage as Detail;
use crate::row_index::RowIndex;
use crate::session::{CloserKind, LogOnlyPayload, ToolCall};
use crate::{object, path};

/// The name that a call without one gets.
const PLACEHOLDER_TOOL_NAME: &str = "unknown_tool";
/// The members of a `tool/call` that are derived from the reply.
const DERIVED_KEYS: [&str; 5] = ["turn", "step", "callId", "name", "arguments"];

/// Reports a defect that the provider rejects if the row `is_visible` to the model, even where the host accepts it.
pub fn report_call_defect(
    report: &mut CheckReport,
    problem: Problem,
    row: &DraftRow,
    is_visible: bool,
    detail: Detail,
) {
    let mut effect = report.default_effect(problem);
    if is_visible {
        effect = effect.min(Effect::RequestsFail);
    }
    report.add_with_effect(problem, effect, row, detail);
}

/// Repairs calls whose rows have been matched.
pub struct CallReconciler<'a, 'w> {
    pub draft: &'w mut Draft<'a>,
    pub shadowed: &'w ShadowedRanges,
    pub missing_rows: &'w MissingRows,
    pub report: &'w mut CheckReport,
    pub changes: &'w mut RowChanges<'a>,
}

impl CallReconciler<'_, '_> {
    /// Repairs the block, the `tool/call` and the result of one call.
    pub fn reconcile_call(&mut self, rows: &ToolCallRows) -> Result<()> {
        let reply = self.draft.rows[rows.reply_index].message();
        let Some(mut call) =
            reply.and_then(|reply| reply.blocks[rows.block_index].call.as_deref().cloned())
        else {
            return Ok(());
        };
        self.repair_id(rows, &mut call);
        self.repair_name(rows, &call);
        if let Some(start_index) = rows.start_index {
            self.reconcile_start(rows, &call, start_index)?;
        }
        if let Some(result_index) = rows.result_index {
            self.reconcile_result(rows, &call.id, result_index)?;
        } else if let Some(boundary_index) = rows.boundary_index {
            self.insert_closer(rows, call.id, boundary_index);
        }
        Ok(())
    }

    fn is_visible(&self, rows: &ToolCallRows) -> bool {
        self.shadowed
            .visible_seqs
            .contains(&self.draft.rows[rows.reply_index].seq)
    }

    /// Generates an id for a call whose id is empty or duplicate, in the reply and in `call`.
    fn repair_id(&mut self, rows: &ToolCallRows, call: &mut ToolCall) {
        let (problem, detail) = if call.id.is_empty() {
            (Problem::EmptyCallId, Detail::CallWithoutId)
        } else if rows.has_duplicate_id {
            (
                Problem::DuplicateCallId,
                Detail::DuplicateCallId {
                    call_id: call.id.clone(),
                },
            )
        } else {
            return;
        };
        let is_visible = self.is_visible(rows);
        let reply = &self.draft.rows[rows.reply_index];
        report_call_defect(self.report, problem, reply, is_visible, detail);
        call.id = self
            .draft
            .generate_prefixed_id("call_", reply.seq, rows.block_index);
        let id_path = path!(data.message.content[rows.block_index].id);
        self.draft.rows[rows.reply_index].set(id_path, call.id.as_str());
    }

    fn repair_name(&mut self, rows: &ToolCallRows, call: &ToolCall) {
        let effect = if call.has_name {
            return;
        } else if self.is_visible(rows) {
            Effect::RequestsFail
        } else if self.draft.format().spec().has_closed_schema {
            Effect::FailsAfterUpgrade
        } else {
            return;
        };
        let reply = &mut self.draft.rows[rows.reply_index];
        self.report.add_with_effect(
            Problem::EmptyCallId,
            effect,
            &*reply,
            Detail::CallWithoutName,
        );
        reply.set(
            path!(data.message.content[rows.block_index].name),
            PLACEHOLDER_TOOL_NAME,
        );
    }

    /// Copies `call` to its `tool/call` if they differ. Other members of that row are retained.
    fn reconcile_start(
        &mut self,
        rows: &ToolCallRows,
        call: &ToolCall,
        start_index: RowIndex,
    ) -> Result<()> {
        let Some(LogOnlyPayload::ToolCall(start)) = self.draft.rows[start_index].log_only_payload()
        else {
            return Ok(());
        };
        // `call.digest` predates a placeholder name.
        let may_lack_placeholder = !start.has_name && self.draft.rows[rows.reply_index].is_stale();
        if start.id == call.id && start.digest == call.digest && !may_lack_placeholder {
            return Ok(());
        }
        self.report_mismatch(rows, start_index, Detail::CallRowDiffers);
        let derived_data = self.build_start_data(rows, &call.id)?;
        self.draft.rows[start_index].transform(move |row, editor| {
            let mut data = JsonEditor::raw(derived_data.clone());
            data.copy_members(row.get("data"), &DERIVED_KEYS);
            editor.set(&path!(data), data)
        });
        Ok(())
    }

    fn reconcile_result(
        &mut self,
        rows: &ToolCallRows,
        call_id: &str,
        result_index: RowIndex,
    ) -> Result<()> {
        let Some(result) = self.draft.rows[result_index].tool_result() else {
            return Ok(());
        };
        let has_correct_id = result.call_id == call_id;
        let closer = result.closer;
        if has_correct_id && closer == (CloserKind::NotStarted { exact: true }) {
            return Ok(());
        }
        if !has_correct_id {
            self.report_mismatch(rows, result_index, Detail::WrongResultCallId);
            for id_path in self.draft.format().result_call_paths() {
                self.draft.rows[result_index].set(id_path, call_id);
            }
        }
        if matches!(closer, CloserKind::NotStarted { .. }) {
            // It becomes an ordinary error result, which preserves its text.
            self.report_mismatch(rows, result_index, Detail::MalformedNotStartedResult);
            self.draft.rows[result_index].remove(path!(data.error));
        }
        if rows.start_index.is_none() {
            self.report_mismatch(rows, result_index, Detail::ResultWithoutCallRow);
            let data = JsonEditor::raw(self.build_start_data(rows, call_id)?);
            let time = self.draft.rows[rows.reply_index].time;
            let start = self.draft.build_row(EventType::ToolCall, time, data, []);
            self.changes.insert(rows.reply_index + 1, start);
        }
        Ok(())
    }

    /// Inserts the error result that the host gives a call without a result.
    fn insert_closer(&mut self, rows: &ToolCallRows, call_id: String, boundary_index: RowIndex) {
        let reply = &self.draft.rows[rows.reply_index];
        if !self
            .missing_rows
            .precede_any(rows.reply_index + 1..=boundary_index)
        {
            let detail = Detail::CallWithoutResult {
                call_id: call_id.clone(),
            };
            let is_visible = self.is_visible(rows);
            report_call_defect(
                self.report,
                Problem::DanglingToolCall,
                reply,
                is_visible,
                detail,
            );
        }
        let open_call = OpenCall {
            id: call_id,
            turn_step: reply.turn_step,
            started: rows
                .start_index
                .map(|start_index| self.draft.rows[start_index].seq),
        };
        let time = self.draft.time_for_insertion(boundary_index);
        let closer = self.draft.build_closer(&open_call, time);
        self.changes.insert(boundary_index, closer);
    }

    /// Serializes the `data` of a `tool/call` from the call's block in the reply.
    fn build_start_data(&self, rows: &ToolCallRows, call_id: &str) -> Result<Vec<u8>> {
        let turn_step = self.draft.rows[rows.reply_index].turn_step;
        self.draft.map_row(rows.reply_index, |reply| {
            let block = reply.get_path(&path!(data.message.content[rows.block_index]));
            let data = object! {
                "turn": turn_step.turn,
                "step": turn_step.step,
                "callId": call_id,
                "name": block.get("name"),
                "arguments": block.get("arguments"),
            };
            data.to_bytes()
        })
    }

    /// Reports the row at `row_index`, unless a repair of the reply or rows missing after it explain the mismatch.
    fn report_mismatch(&mut self, rows: &ToolCallRows, row_index: RowIndex, detail: Detail) {
        let is_suppressed = !self.draft.rows[rows.reply_index].is_untouched()
            || self
                .missing_rows
                .precede_any(rows.reply_index + 1..=row_index);
        if !is_suppressed {
            self.report.add(
                Problem::UnmatchedToolRow,
                &self.draft.rows[row_index],
                detail,
            );
        }
    }
}
