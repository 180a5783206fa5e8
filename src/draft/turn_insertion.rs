//! Inserting complete turns between the turns of a draft, and renumbering the later ones.

use std::ops::Range;

use super::row::DraftRow;
use super::row_changes::RowChanges;
use super::rows::Draft;
use crate::format::EventType;
use crate::json::{JsString, JsonEditor};
use crate::object;
use crate::row_index::RowIndex;
use crate::session::{BlockKind, Event, LogOnlyPayload, TurnStep};

/// The prefix of the ids of the messages that `insert` creates.
pub const INSERTED_ID_PREFIX: &str = "inserted-";

/// The provider and the model of an inserted reply in a log without a request header.
const FALLBACK_MODEL: &str = "forge";

/// The content of a turn with one step.
#[derive(Debug, Clone)]
pub struct NewTurn {
    /// The prefix of the ids of the turn's messages.
    pub id: String,
    /// The text of the prompt.
    pub prompt: JsString,
    /// The kind and the text of each block of the reply.
    pub reply: Vec<(BlockKind, JsString)>,
}

impl NewTurn {
    /// Returns the message id of the prompt.
    pub fn format_prompt_id(&self) -> String {
        format!("{}-prompt", self.id)
    }
}

/// The event that stores the system prompt in the first turn of a log.
#[derive(Debug, Clone)]
pub enum FirstRequest {
    /// A system message with this text.
    SystemMessage(JsString),
    /// A request header with this JSON text as its `data`, in a format without system messages.
    Header(Vec<u8>),
}

/// Consecutive new turns and their position.
#[derive(Debug, Clone)]
pub struct TurnInsertion {
    /// The number of the preceding turn, or 0.
    pub after_turn: u32,
    /// The index of the row that follows the new turns, or the row count.
    pub before_index: RowIndex,
    /// The new turns, in order.
    pub turns: Vec<NewTurn>,
    /// What the first of them needs in a log without messages.
    pub first_request: Option<FirstRequest>,
}

impl Event {
    /// Whether the event is a message that `insert` has created.
    pub fn is_inserted(&self) -> bool {
        self.message()
            .is_some_and(|message| message.id.starts_with(INSERTED_ID_PREFIX))
    }
}

/// Returns a content block of `kind`, which is text or reasoning.
pub(super) fn build_content_block(kind: BlockKind, text: &JsString) -> JsonEditor<'static> {
    object! {"type": kind.to_string().as_str(), "text": text}
}

fn build_append_envelope() -> [(&'static str, JsonEditor<'static>); 1] {
    [("surfaceOp", "append".into())]
}

impl<'a> Draft<'a> {
    /// Adds the rows of `insertions` to `changes`, and renumbers the later turns in the draft and in `changes`.
    pub fn insert_turns(&mut self, insertions: &[TurnInsertion], changes: &mut RowChanges<'a>) {
        let first_request = insertions
            .iter()
            .find_map(|each| each.first_request.as_ref());
        let mut insertions = Vec::from_iter(insertions);
        insertions.sort_by_key(|insertion| insertion.before_index);
        // For each new turn, the stored number of the turn that it follows.
        let mut preceding_turns = Vec::new();
        for insertion in &insertions {
            preceding_turns.extend(insertion.turns.iter().map(|_| insertion.after_turn));
        }
        for row in self.rows.iter_mut().chain(changes.iter_new_rows_mut()) {
            let turn = &mut row.turn_step.turn;
            *turn += preceding_turns.partition_point(|preceding| *preceding < *turn) as u32;
        }
        let mut inserted_count = 0;
        let mut previous_index = RowIndex::FIRST;
        for insertion in insertions {
            let row_index = insertion.before_index;
            let time = self.time_for_insertion(row_index);
            for (event_type, step) in self.list_missing_ends(previous_index..row_index) {
                let turn = insertion.after_turn + inserted_count;
                let end = self.build_boundary(event_type, TurnStep { turn, step }, time);
                changes.insert(row_index, end);
            }
            previous_index = row_index;
            let model = self.find_model(row_index);
            for content in &insertion.turns {
                inserted_count += 1;
                let turn_step = TurnStep {
                    turn: insertion.after_turn + inserted_count,
                    step: 1,
                };
                for event_type in [EventType::TurnStart, EventType::StepStart] {
                    changes.insert(row_index, self.build_boundary(event_type, turn_step, time));
                }
                if inserted_count == 1 {
                    // DSH refuses a log whose first message is not the system prompt.
                    if let Some(head_index) = self.find_system_head_from(row_index) {
                        changes.move_row(head_index, row_index);
                        self.rows[head_index].turn_step = turn_step;
                    } else if let Some(request) = &first_request {
                        let row = match request {
                            FirstRequest::SystemMessage(text) => {
                                let id = format!("{}-system", content.id);
                                let blocks = vec![build_content_block(BlockKind::Text, text)];
                                self.build_system_prompt(&id, blocks, turn_step, time)
                            }
                            FirstRequest::Header(data) => self.build_row(
                                EventType::RequestHeader,
                                time,
                                JsonEditor::raw(data.clone()),
                                [],
                            ),
                        };
                        changes.insert(row_index, row);
                    }
                }
                for row in self.build_exchange(content, &model, turn_step, time) {
                    changes.insert(row_index, row);
                }
            }
        }
    }

    /// Returns the index of the first message, if that is a system prompt at or after `row_index`.
    fn find_system_head_from(&self, row_index: RowIndex) -> Option<RowIndex> {
        let head_index = self.rows.position(|row| row.message().is_some())?;
        let is_system = self.rows[head_index].event_type == EventType::SystemMessage;
        (is_system && head_index >= row_index).then_some(head_index)
    }

    /// Returns the end events, with their step numbers, that the last turn in `row_indexes` lacks.
    pub(super) fn list_missing_ends(&self, row_indexes: Range<RowIndex>) -> Vec<(EventType, u32)> {
        let rows = &self.rows[row_indexes];
        let Some(boundary) = rows.iter().rfind(|row| row.event_type.is_boundary()) else {
            return Vec::new();
        };
        let turn_end = (EventType::TurnEnd, 0);
        match boundary.event_type {
            EventType::TurnEnd => Vec::new(),
            EventType::StepStart => vec![(EventType::StepEnd, boundary.turn_step.step), turn_end],
            _ => vec![turn_end],
        }
    }

    /// Returns the provider and the model of the last request before `row_index`, or else of the first after it.
    fn find_model(&self, row_index: RowIndex) -> (String, String) {
        let (earlier, later) = self.rows.split_at(row_index);
        for row in earlier.iter().rev().chain(later) {
            if let Some(LogOnlyPayload::Request {
                provider, model, ..
            }) = row.log_only_payload()
            {
                return (provider.clone(), model.clone());
            }
        }
        (FALLBACK_MODEL.into(), FALLBACK_MODEL.into())
    }

    /// Returns a system prompt without content.
    pub fn build_empty_system_prompt(
        &mut self,
        id: &str,
        turn_step: TurnStep,
        time: i64,
    ) -> DraftRow<'a> {
        self.build_system_prompt(id, Vec::new(), turn_step, time)
    }

    fn build_system_prompt(
        &mut self,
        id: &str,
        blocks: Vec<JsonEditor<'static>>,
        turn_step: TurnStep,
        time: i64,
    ) -> DraftRow<'a> {
        let message = object! {
            "id": id,
            "role": "system",
            "source": self.format().build_system_source(),
            "content": JsonEditor::Array(blocks),
        };
        let data = object! {"turn": turn_step.turn, "step": turn_step.step, "message": message};
        self.build_row(
            EventType::SystemMessage,
            time,
            data,
            build_append_envelope(),
        )
    }

    /// Returns the prompt, the reply and the end events of a turn. The reply has no usage and no stream.
    fn build_exchange(
        &mut self,
        content: &NewTurn,
        (provider, model): &(String, String),
        turn_step: TurnStep,
        time: i64,
    ) -> [DraftRow<'a>; 4] {
        let TurnStep { turn, step } = turn_step;
        let prompt = object! {
            "id": content.format_prompt_id().as_str(),
            "role": "user",
            "source": object! {"kind": "user"},
            "content": JsonEditor::Array(vec![build_content_block(BlockKind::Text, &content.prompt)]),
        };
        let blocks = content.reply.iter();
        let blocks = blocks.map(|(kind, text)| build_content_block(*kind, text));
        let message = object! {
            "id": format!("{}-reply", content.id).as_str(),
            "role": "assistant",
            "source": object! {"kind": "model", "provider": provider.as_str(), "model": model.as_str()},
            "content": JsonEditor::Array(blocks.collect()),
        };
        let reply = if self.format().spec().has_chunk_events {
            object! {"turn": turn, "step": step, "message": message}
        } else {
            object! {"turn": turn, "step": step, "message": message, "stream": JsonEditor::raw("[]")}
        };
        let turn_end = object! {"turn": turn, "reason": object! {"kind": "completed"}};
        [
            self.build_row(
                EventType::UserMessage,
                time,
                prompt,
                build_append_envelope(),
            ),
            self.build_row(
                EventType::AssistantMessage,
                time,
                reply,
                build_append_envelope(),
            ),
            self.build_boundary(EventType::StepEnd, turn_step, time),
            self.build_row(EventType::TurnEnd, time, turn_end, []),
        ]
    }
}
