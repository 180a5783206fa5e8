//! Removing turns.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::Result;

use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use super::turns::{TurnIndex, find_last_turn, index_jobs, index_prompts};
use crate::commit::OperationKind;
use crate::draft::Draft;
use crate::error::{Error, ErrorCode};
use crate::json::JsString;
use crate::messages::{Count, DropMessage, Noun, OperationsMessage as Message};
use crate::verify::ExpectedChange;

/// Consecutive turns, such as `3`, `3..5`, `..5` or `last`. A bound of `None` is the last turn that has messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TurnSpan {
    first: Option<u32>,
    last: Option<u32>,
}

impl From<u32> for TurnSpan {
    fn from(turn: u32) -> TurnSpan {
        TurnSpan {
            first: Some(turn),
            last: Some(turn),
        }
    }
}

impl FromStr for TurnSpan {
    type Err = Error;

    fn from_str(text: &str) -> Result<TurnSpan, Error> {
        let parse_bound = |bound: &str, default| match bound {
            "" if !text.is_empty() => Ok(default),
            "last" => Ok(None),
            _ => bound.parse().map(Some),
        };
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        match (parse_bound(first, Some(1)), parse_bound(last, None)) {
            (Ok(first), Ok(last)) if first.unwrap_or(u32::MAX) <= last.unwrap_or(u32::MAX) => {
                Ok(TurnSpan { first, last })
            }
            _ => Err(ErrorCode::Usage.with_message(DropMessage::InvalidTurnRange)),
        }
    }
}

impl fmt::Display for TurnSpan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, last] = [self.first, self.last]
            .map(|bound| bound.map_or("last".into(), |turn| turn.to_string()));
        if first == last {
            return formatter.write_str(&first);
        }
        write!(formatter, "{first}..{last}")
    }
}

impl TurnSpan {
    /// Returns the turn numbers in `draft`. They include the first bound even if no turn has that number.
    pub(super) fn to_numbers(self, draft: &Draft) -> RangeInclusive<u32> {
        let [first, last] = [self.first, self.last]
            .map(|bound| bound.or_else(|| find_last_turn(draft)).unwrap_or(1));
        first..=last.max(first)
    }
}

/// The request to remove the messages, tool calls and jobs of turns.
#[derive(Debug, Clone)]
pub struct DropTurn {
    /// The turns.
    pub turns: TurnSpan,
    /// If set, the operation fails unless a prompt of the first turn has exactly this text.
    pub expected_prompt: Option<JsString>,
}

impl Resolve for DropTurn {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        let numbers = self.turns.to_numbers(editor.stored());
        let turn = *numbers.start();
        if let Some(prompt) = &self.expected_prompt {
            let prompts = index_prompts(editor.stored());
            if !prompts
                .get(&prompt.digest())
                .is_some_and(|turns| turns.contains(&turn))
            {
                let error = ErrorCode::StaleTarget.with_message(Message::UnexpectedPrompt { turn });
                let path = editor.quoted_path();
                return Err(error.with_hint(Message::ListTurnsHint { path }).into());
            }
        }
        let jobs = index_jobs(editor.stored())?;
        let turns = TurnIndex::new(&editor.blocks);
        let mut dropped_turns = BTreeSet::new();
        for turn in numbers {
            let seqs = turns.collect_dropped_seqs(turn, changes.removal.truncation_index, &jobs)?;
            if !seqs.is_subset(&changes.removal.seqs) {
                changes.removal.seqs.extend(seqs);
                changes.expect(ExpectedChange::DropTurn { turn });
                dropped_turns.insert(turn);
            }
        }
        match (dropped_turns.first(), dropped_turns.len()) {
            (None, _) => {}
            (Some(&turn), 1) => changes.add_summary(Message::RemovedTurn { turn }),
            (_, count) => changes.add_summary(DropMessage::RemovedTurns {
                turns: Count(count, Noun::Turn),
            }),
        }
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Drop
    }

    fn describe_unchanged(&self) -> Message {
        Message::UnchangedEmptyTurn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_has_ordered_bounds_that_are_numbers_or_last() {
        for (text, expected) in [
            ("3", "3"),
            ("3..", "3..last"),
            ("..5", "1..5"),
            ("last", "last"),
        ] {
            assert_eq!(text.parse::<TurnSpan>().unwrap().to_string(), expected);
        }
        for text in ["", "5..3", "last..3", "-1", "1..2..3"] {
            assert!(text.parse::<TurnSpan>().is_err(), "{text}");
        }
    }
}
