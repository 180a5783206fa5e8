//! The `insert` lines of a plan.

use serde_json::value::RawValue;

use super::line::{BatchLine, build_plan_error};
use super::planner::BatchPlanner;
use crate::draft::{Draft, SeqMap};
use crate::error::{Error, ErrorCode};
use crate::format::{BlockKind, Seq};
use crate::json::JsString;
use crate::messages::InsertMessage as Message;
use crate::operations::insert_block::{InsertBlock, find_message_from};
use crate::operations::insert_turns::InsertTurns;
use crate::operations::messages_file::{Exchange, parse_messages_file};
use crate::operations::operation::Operation;
use crate::seq::RowId;
use crate::transcript::{BlockAddress, BlockSelector};

/// The members of an `insert` line.
pub(super) struct InsertMembers {
    pub after_turn: Option<Box<RawValue>>,
    pub prompt: Option<String>,
    pub reply: Option<String>,
    pub reasoning: Option<String>,
    pub messages: Option<Box<RawValue>>,
    pub before: Option<String>,
    pub expect: Option<JsString>,
    pub text: Option<String>,
}

impl InsertMembers {
    /// Converts the members to an idempotent operation. Fails unless they are exactly those of one form.
    pub fn into_operation(self) -> Result<Operation, Error> {
        let has_exchange_member =
            self.prompt.is_some() || self.reply.is_some() || self.messages.is_some();
        match (&self.after_turn, &self.before) {
            (Some(after_turn), None) if self.text.is_none() => {
                let boundary = after_turn.get().trim_matches('"').parse();
                Ok(Operation::InsertTurns(InsertTurns {
                    boundary: boundary.map_err(|error: Error| build_plan_error(error.message))?,
                    exchanges: self.into_exchanges()?,
                    is_idempotent: true,
                    requires_system_prompt: true,
                }))
            }
            (None, Some(before)) if !has_exchange_member => {
                let Ok(before @ BlockSelector::Address(_)) = before.parse() else {
                    return Err(build_plan_error(Message::BeforeNeedsAddress));
                };
                let (kind, text) = match (self.text, self.reasoning) {
                    (Some(text), None) => (BlockKind::Text, text),
                    (None, Some(text)) => (BlockKind::Reasoning, text),
                    _ => return Err(build_plan_error(Message::InvalidLine)),
                };
                Ok(Operation::InsertBlock(InsertBlock {
                    before,
                    kind,
                    text: text.into(),
                    expected: self.expect,
                }))
            }
            _ => Err(build_plan_error(Message::InvalidLine)),
        }
    }

    fn into_exchanges(self) -> Result<Vec<Exchange>, Error> {
        match (self.prompt, self.reply, self.messages) {
            (Some(prompt), Some(reply), None) => Ok(vec![Exchange {
                prompt: prompt.into(),
                reasoning: self.reasoning.map(JsString::from),
                reply: reply.into(),
            }]),
            (None, None, Some(messages)) if self.reasoning.is_none() => {
                if !messages.get().starts_with('[') {
                    return Err(build_plan_error(Message::MessagesNotInline));
                }
                parse_messages_file(messages.get()).map_err(|error| Error {
                    code: ErrorCode::BadPlan,
                    ..error
                })
            }
            _ => Err(build_plan_error(Message::InvalidLine)),
        }
    }
}

/// The texts that `line` inserts. It is an `insert` line exactly if there are any.
fn list_inserted_texts(line: &BatchLine) -> Vec<&JsString> {
    match &line.operation {
        Operation::InsertBlock(request) => vec![&request.text],
        Operation::InsertTurns(request) => {
            let texts = request.exchanges.iter().flat_map(Exchange::list_texts);
            texts.map(|(text, _)| text).collect()
        }
        _ => Vec::new(),
    }
}

impl BatchPlanner<'_, '_> {
    fn add_conflict(&mut self, line: &BatchLine, insert_line: &BatchLine) {
        let error = ErrorCode::BadPlan.with_message(Message::ConflictsWithInsertion {
            line: insert_line.number,
        });
        self.add_error(line, error.with_hint(Message::SeparatePlanHint));
    }

    /// Rejects each line that selects blocks or turns, which an `insert` line renumbers, or that replaces inserted text.
    pub fn check_lines_beside_insertions(&mut self) {
        let mut insertions = Vec::new();
        for &line in self.lines {
            insertions.extend(
                list_inserted_texts(line)
                    .into_iter()
                    .map(|text| (line, text)),
            );
        }
        for &line in self.lines {
            let conflict = match &line.operation {
                Operation::ReplaceAll(request) => insertions
                    .iter()
                    .find(|(_, text)| text.contains(&request.old)),
                Operation::InsertTurns(_) | Operation::InsertBlock(_) => None,
                _ if line.as_patch().is_some() || line.removes_turns() => insertions.first(),
                _ => None,
            };
            if let Some((insert_line, _)) = conflict {
                self.add_conflict(line, insert_line);
            }
        }
    }

    /// Rejects each `before` address that would select an earlier message in the renumbered `draft`.
    pub fn check_insertions_are_idempotent(&mut self, draft: &Draft) {
        let lines = self.lines;
        let Some(first_line) = lines
            .iter()
            .find(|line| !list_inserted_texts(line).is_empty())
        else {
            return;
        };
        let seq_map = SeqMap::build(draft);
        let messages = draft.rows.iter().filter(|row| row.message().is_some());
        let new_seqs: Vec<Seq> = messages
            .filter_map(|row| seq_map.get(row.row_id()))
            .collect();
        for &line in lines {
            if let Operation::InsertBlock(request) = &line.operation
                && let BlockSelector::Address(BlockAddress::Block(seq, _)) = request.before
                && let Some(entry) = find_message_from(&self.editor.blocks.transcript, seq)
            {
                let selected = new_seqs.get(new_seqs.partition_point(|new_seq| *new_seq < seq));
                if selected.copied() != seq_map.get(RowId::from_stored(entry.seq)) {
                    let is_other = |other: &&&BatchLine| {
                        other.number != line.number && !list_inserted_texts(other).is_empty()
                    };
                    self.add_conflict(line, lines.iter().find(is_other).unwrap_or(first_line));
                }
            }
        }
    }
}
