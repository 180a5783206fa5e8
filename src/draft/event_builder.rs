//! The rows that forge creates, with the members and texts that the host would write.

use super::row::DraftRow;
use super::rows::Draft;
use super::rows::RowSlice;
use crate::format::EventType;
use crate::format::{NOT_STARTED_TEXT, OUTCOME_UNKNOWN_TEXT, build_text_block};
use crate::json::{Document, JsonEditor, hash_bytes};
use crate::row_index::RowIndex;
use crate::session::{InboxQueue, LogOnlyPayload, Seq, TurnStep, event_parser};
use crate::{object, path};

/// The prefix of the ids that a repair generates.
pub(crate) const GENERATED_ID_PREFIX: &str = "forge-";

/// A tool call that has no result.
#[derive(Debug, Clone)]
pub struct OpenCall {
    /// The call id.
    pub id: String,
    /// The turn and step of the reply that contains the call.
    pub turn_step: TurnStep,
    /// The row id of the `tool/call` that started it.
    pub started: Option<Seq>,
}

impl<'a> Draft<'a> {
    /// Returns a row with a new row id. `envelope` contains its members after `data`.
    pub fn build_row<'t>(
        &mut self,
        event_type: EventType,
        time: i64,
        data: JsonEditor<'t>,
        envelope: impl IntoIterator<Item = (&'t str, JsonEditor<'t>)>,
    ) -> DraftRow<'a> {
        let row_id = self.allocate_row_id(1);
        let required_members = [
            ("type", event_type.name().into()),
            ("seq", row_id.to_stored().into()),
            ("time", time.into()),
            ("data", data),
        ];
        let line = JsonEditor::object(required_members.into_iter().chain(envelope)).into_bytes();
        let event = event_parser::parse_row(Document::parse_generated(&line).root(), &self.header);
        DraftRow::from_new_line(event, line)
    }

    /// Returns a unique id for the item `index` of the row `seq`. Every repair of the same file generates the same id.
    pub fn generate_id(&self, seq: Seq, index: usize) -> String {
        self.generate_prefixed_id(GENERATED_ID_PREFIX, seq, index)
    }

    /// Like [`Draft::generate_id`], for ids that must start with `prefix`.
    pub fn generate_prefixed_id(&self, prefix: &str, seq: Seq, index: usize) -> String {
        let seed = format!("{} {} {seq} {index}", self.header.id, self.log.file.size());
        format!("{prefix}{:016x}", hash_bytes(seed.as_bytes()).0)
    }

    /// Returns the start or end of a turn or step. The reason of a `turn/end` is `interrupted`.
    pub fn build_boundary(
        &mut self,
        event_type: EventType,
        turn_step: TurnStep,
        time: i64,
    ) -> DraftRow<'a> {
        let TurnStep { turn, step } = turn_step;
        let data = match event_type {
            EventType::TurnStart => object! {"turn": turn},
            EventType::TurnEnd => object! {"turn": turn, "reason": object! {"kind": "interrupted"}},
            _ => object! {"turn": turn, "step": step},
        };
        self.build_row(event_type, time, data, [])
    }

    /// Returns the error result that the host writes for a call without a result.
    pub fn build_closer(&mut self, call: &OpenCall, time: i64) -> DraftRow<'a> {
        let (error_name, error_code, text) = match call.started {
            Some(_) => (
                "ToolOutcomeUnknownError",
                "TOOL_OUTCOME_UNKNOWN",
                OUTCOME_UNKNOWN_TEXT,
            ),
            None => ("ToolNotStartedError", "TOOL_NOT_STARTED", NOT_STARTED_TEXT),
        };
        let content = JsonEditor::Array(vec![build_text_block(text)]);
        let mut message =
            self.format()
                .build_result_message(call.id.as_str().into(), content, true);
        let message_id = format!(
            "interrupted-tool-result-{}-{}",
            call.id,
            self.next_row_id().to_stored()
        );
        message
            .set(&path!(id), message_id.as_str())
            .expect("a message is an object");
        let data = object! {
            "turn": call.turn_step.turn,
            "step": call.turn_step.step,
            "message": message,
            "error": object! {"name": error_name, "code": error_code},
        };
        let mut envelope = vec![("surfaceOp", "append".into())];
        if let Some(call_seq) = call.started {
            envelope.push(("sourceEventSeqs", JsonEditor::from_seqs([call_seq])));
        }
        self.build_row(EventType::ToolResult, time, data, envelope)
    }

    /// Returns a splice that cancels `count` pending prompts of `queue`, from the index `start`.
    pub fn build_inbox_cancel(
        &mut self,
        queue: InboxQueue,
        start: usize,
        count: usize,
        time: i64,
    ) -> DraftRow<'a> {
        let data = build_canceling_splice(queue, start, count, Vec::new());
        self.build_row(EventType::InboxSpliced, time, data, [])
    }

    /// Returns a splice that replaces the pending prompt at the index `start` of `queue` with the JSON text `message`.
    pub fn build_inbox_replace(
        &mut self,
        queue: InboxQueue,
        start: usize,
        message: Vec<u8>,
        time: i64,
    ) -> DraftRow<'a> {
        let data = build_canceling_splice(queue, start, 1, vec![JsonEditor::Raw(message)]);
        self.build_row(EventType::InboxSpliced, time, data, [])
    }

    /// Appends a closer for each open call of an open last turn, as the host does when it resumes the session.
    pub fn close_open_calls(&mut self) {
        for call in self.find_open_calls() {
            let closer = self.build_closer(&call, self.time_for_insertion(self.rows.next_key()));
            self.rows.push(closer);
        }
    }

    /// Returns the rows from the last `turn/start` or `step/end`, or none if the last turn has ended.
    fn get_unfinished_rows(&self) -> &RowSlice<'a> {
        let is_turn_boundary =
            |row: &DraftRow| matches!(row.event_type, EventType::TurnStart | EventType::TurnEnd);
        let Some(boundary_index) = self.rows.rposition(is_turn_boundary) else {
            return Default::default();
        };
        let turn_rows = &self.rows[boundary_index..];
        if turn_rows[RowIndex::FIRST].event_type == EventType::TurnEnd {
            return Default::default();
        }
        let step_end_index = turn_rows.rposition(|row| row.event_type == EventType::StepEnd);
        &turn_rows[step_end_index.unwrap_or_default()..]
    }

    fn find_open_calls(&self) -> Vec<OpenCall> {
        let mut open_calls: Vec<OpenCall> = Vec::new();
        for row in self.get_unfinished_rows() {
            if let Some(result) = row.tool_result() {
                // A host that validates the structure does not accept a replacement as the result of a call.
                if row.is_appended() || !self.format().spec().host_checks_structure {
                    open_calls.retain(|call| call.id != result.call_id);
                }
            } else if let Some(LogOnlyPayload::ToolCall(started_call)) = row.log_only_payload() {
                for call in &mut open_calls {
                    if call.id == started_call.id {
                        call.started = Some(row.seq);
                    }
                }
            } else if let Some(message) = row.message() {
                open_calls.extend(message.calls().map(|(_, call)| OpenCall {
                    id: call.id.clone(),
                    turn_step: row.turn_step,
                    started: None,
                }));
            }
        }
        open_calls
    }
}

/// Returns the `data` of a splice that cancels `removed_count` prompts.
fn build_canceling_splice(
    queue: InboxQueue,
    start: usize,
    removed_count: usize,
    inserted: Vec<JsonEditor>,
) -> JsonEditor {
    object! {
        "target": queue.to_string().as_str(),
        "start": start,
        "removedCount": removed_count,
        "inserted": JsonEditor::Array(inserted),
        "outcome": "canceled",
    }
}
