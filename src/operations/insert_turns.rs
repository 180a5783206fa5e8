//! Inserting exchanges, each as a turn of its own.

mod system_prompt;

use std::collections::HashSet;
use std::str::FromStr;

use anyhow::Result;

use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use super::messages_file::Exchange;
use super::turns::TurnIndex;
use crate::commit::OperationKind;
use crate::draft::RowSlice;
use crate::draft::{FirstRequest, INSERTED_ID_PREFIX, NewTurn, TurnInsertion};
use crate::error::{Error, ErrorCode};
use crate::format::EventType;
use crate::json::{Digest, Document, JsString};
use crate::messages::{Count, InsertMessage as Message, Noun, OperationsMessage};
use crate::row_index::RowIndex;
use crate::session::BlockKind;
use crate::transcript::{Transcript, TranscriptEntry};
use crate::verify::{ExpectedChange, NewBlock, NewMessage};

/// The turn after which exchanges are inserted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TurnBoundary {
    /// After the turn with this number, or before the first turn if it is 0.
    After(u32),
    /// After the last turn.
    End,
}

impl FromStr for TurnBoundary {
    type Err = Error;

    fn from_str(text: &str) -> Result<TurnBoundary, Error> {
        if text == "last" {
            return Ok(TurnBoundary::End);
        }
        text.parse()
            .map(TurnBoundary::After)
            .map_err(|_| ErrorCode::Usage.with_message(Message::InvalidTurn { value: text.into() }))
    }
}

/// The request to insert exchanges at a turn boundary that the model sees.
#[derive(Debug, Clone)]
pub struct InsertTurns {
    /// Where to insert.
    pub boundary: TurnBoundary,
    /// The exchanges, in order. There is at least one.
    pub exchanges: Vec<Exchange>,
    /// Nothing is inserted if the log has the messages of an equal request, even if they were edited or renumbered.
    pub is_idempotent: bool,
    /// Fail if the log has no system prompt and its format cannot get one without a request.
    pub requires_system_prompt: bool,
}

/// Fails if `text`, the value of `member`, has no visible character.
pub(super) fn ensure_not_blank(text: &JsString, member: &'static str) -> Result<(), Error> {
    if !text.is_blank() {
        return Ok(());
    }
    let error = ErrorCode::EmptyText.with_message(Message::BlankText { member });
    Err(error.with_hint(Message::BlankTextHint))
}

/// Fails if one summary shadows the messages on both sides of `row_index`, which follows `turn`.
fn ensure_boundary_is_visible(
    transcript: &Transcript,
    row_index: RowIndex,
    turn: u32,
) -> Result<(), Error> {
    let entries = &transcript.entries;
    let (earlier, later) =
        entries.split_at(entries.partition_point(|entry| entry.row_index < row_index));
    let is_appended = |entry: &&TranscriptEntry| transcript.event(entry).is_appended();
    let (Some(previous), Some(next)) = (
        earlier.iter().rfind(is_appended),
        later.iter().find(is_appended),
    ) else {
        return Ok(());
    };
    let seq = transcript.find_successor(previous).seq;
    if transcript.find_successor(next).seq != seq {
        return Ok(());
    }
    let shadowed = later.iter().filter(is_appended);
    let last_shadowed = shadowed
        .take_while(|entry| transcript.find_successor(entry).seq == seq)
        .last();
    let hint = Message::BoundaryShadowedHint {
        turn: last_shadowed.unwrap_or(next).turn,
    };
    let error = ErrorCode::Shadowed.with_message(Message::BoundaryShadowed { turn, seq });
    Err(error.with_hint(hint))
}

/// Whether the last step of `rows` has a tool call without a result.
pub(super) fn has_open_call(rows: &RowSlice) -> bool {
    let mut answered_ids = HashSet::new();
    let step_rows = rows.iter().rev();
    for row in step_rows.take_while(|row| !row.event_type.is_boundary()) {
        answered_ids.extend(row.tool_result().map(|result| &result.call_id));
        let mut calls = row.message().into_iter().flat_map(|reply| reply.calls());
        if calls.any(|(_, call)| !answered_ids.contains(&call.id)) {
            return true;
        }
    }
    false
}

/// Whether a compaction is still running after the last of `rows`.
pub(super) fn has_open_compaction(rows: &RowSlice) -> bool {
    use EventType::{CompactionEnd, CompactionStart, EndSeed};
    let mut event_types = rows.iter().map(|row| row.event_type);
    event_types.rfind(|event_type| matches!(event_type, CompactionStart | CompactionEnd | EndSeed))
        == Some(CompactionStart)
}

impl Exchange {
    /// The kind and the text of each block of the reply.
    fn list_reply_blocks(&self) -> Vec<(BlockKind, JsString)> {
        let reasoning = self.reasoning.clone();
        let mut blocks = Vec::from_iter(reasoning.map(|text| (BlockKind::Reasoning, text)));
        blocks.push((BlockKind::Text, self.reply.clone()));
        blocks
    }

    /// Each text with the name of its member.
    pub(super) fn list_texts(&self) -> impl Iterator<Item = (&JsString, &'static str)> {
        let reasoning = self.reasoning.as_ref().map(|text| (text, "reasoning"));
        [(&self.prompt, "prompt"), (&self.reply, "reply")]
            .into_iter()
            .chain(reasoning)
    }

    fn to_expected_messages(&self) -> [NewMessage; 2] {
        let build_message = |event_type, blocks: Vec<(BlockKind, JsString)>| NewMessage {
            event_type,
            blocks: Vec::from_iter(
                blocks
                    .into_iter()
                    .map(|(kind, text)| NewBlock { kind, text }),
            ),
        };
        let prompt = vec![(BlockKind::Text, self.prompt.clone())];
        [
            build_message(EventType::UserMessage, prompt),
            build_message(EventType::AssistantMessage, self.list_reply_blocks()),
        ]
    }
}

impl InsertTurns {
    /// Returns the start of the message ids of this request. It is stored in logs, so its computation must not change.
    fn format_id_prefix(&self, copy_number: usize) -> String {
        let boundary = match self.boundary {
            TurnBoundary::After(turn) => u64::from(turn),
            TurnBoundary::End => u64::MAX,
        };
        let exchanges = self.exchanges.iter().map(|exchange| {
            Digest::from_items(exchange.list_texts().map(|(text, _)| text.digest()))
        });
        let digest = Digest::from_items(exchanges).combine(Digest(boundary));
        format!("{INSERTED_ID_PREFIX}{:016x}-{copy_number}-", digest.0)
    }

    /// Returns an id prefix that no message has, or `None` if the request is idempotent and has been applied.
    fn find_unused_id_prefix(&self, editor: &SessionEditor, changes: &ChangeSet) -> Option<String> {
        let stored_ids = editor.blocks.message_keys.iter().map(|key| &key.id);
        let new_turns = changes.insertions.turns.iter().flat_map(|each| &each.turns);
        let ids: Vec<&String> = stored_ids
            .chain(new_turns.map(|turn| &turn.id))
            .filter(|id| id.starts_with(INSERTED_ID_PREFIX))
            .collect();
        let last_copy_number = if self.is_idempotent { 1 } else { usize::MAX };
        (1..=last_copy_number)
            .map(|copy_number| self.format_id_prefix(copy_number))
            .find(|prefix| !ids.iter().any(|id| id.starts_with(prefix)))
    }

    /// Returns the number of the preceding turn and the index of the row that will follow the exchanges.
    fn locate_boundary(&self, editor: &SessionEditor) -> Result<(u32, RowIndex), Error> {
        let rows = &editor.stored().rows;
        let turn = match self.boundary {
            TurnBoundary::After(turn) => turn,
            TurnBoundary::End => rows
                .iter()
                .rfind(|row| row.event_type == EventType::TurnStart)
                .map_or(0, |row| row.turn_step.turn),
        };
        let row_index = TurnIndex::new(&editor.blocks).find_truncation_index(turn)?;
        let row_index = row_index.unwrap_or(rows.next_key());
        if has_open_call(&rows[..row_index])
            || (row_index == rows.next_key() && has_open_compaction(rows))
        {
            let error = ErrorCode::NoSuchTurn.with_message(Message::TurnUnfinished { turn });
            return Err(error.with_hint(Message::TurnUnfinishedHint));
        }
        ensure_boundary_is_visible(&editor.blocks.transcript, row_index, turn)?;
        Ok((turn, row_index))
    }
}

impl Resolve for InsertTurns {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        for (text, member) in self.exchanges.iter().flat_map(Exchange::list_texts) {
            ensure_not_blank(text, member)?;
        }
        let Some(id_prefix) = self.find_unused_id_prefix(editor, changes) else {
            return Ok(());
        };
        let (after_turn, before_index) = self.locate_boundary(editor)?;
        let mut messages = Vec::new();
        let mut first_request = None;
        if changes.insertions.turns.is_empty() {
            first_request = editor.find_first_request(self.requires_system_prompt)?;
        }
        match &first_request {
            Some(FirstRequest::SystemMessage(text)) => messages.push(NewMessage {
                event_type: EventType::SystemMessage,
                blocks: vec![NewBlock {
                    kind: BlockKind::Text,
                    text: text.clone(),
                }],
            }),
            Some(FirstRequest::Header(data)) => changes.expect(ExpectedChange::AppendEvent {
                event_type: EventType::RequestHeader,
                data_digest: Document::parse_generated(data).root().digest(),
            }),
            None => {}
        }
        let mut turns = Vec::new();
        for (index, exchange) in self.exchanges.iter().enumerate() {
            messages.extend(exchange.to_expected_messages());
            turns.push(NewTurn {
                id: format!("{id_prefix}{index}"),
                prompt: exchange.prompt.clone(),
                reply: exchange.list_reply_blocks(),
            });
        }
        let count = Count(turns.len(), Noun::Turn);
        let summary = match after_turn {
            0 => Message::InsertedFirstTurns { turns: count },
            turn => Message::InsertedTurns { turns: count, turn },
        };
        let expected = ExpectedChange::InsertMessages {
            after_turn,
            messages,
        };
        changes.declare(expected, summary);
        changes.insertions.turns.push(TurnInsertion {
            after_turn,
            before_index,
            turns,
            first_request,
        });
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Insert
    }

    fn describe_unchanged(&self) -> OperationsMessage {
        OperationsMessage::UnchangedByOperations
    }
}
