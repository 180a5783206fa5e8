//! Parsing a batch plan: one JSON object per line.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::insertions::InsertMembers;
use super::line::{BatchLine, LineError, build_plan_error};
use crate::error::{Error, ErrorCode};
use crate::format::Seq;
use crate::json::JsString;
use crate::messages::{DropMessage, OperationsMessage as Message};
use crate::operations::drop_blocks::{DropBlocks, DropTarget};
use crate::operations::drop_turn::DropTurn;
use crate::operations::operation::Operation;
use crate::operations::replace_all::ReplaceAll;
use crate::operations::rewind::Rewind;
use crate::operations::set_settings::{SetSettings, SettingsInput};
use crate::operations::set_text::{BlockTarget, NewText, SetText};
use crate::operations::write_strategy::WriteMode;
use crate::transcript::{BlockSelector, KindFilter};

/// The lines of a plan. A plan with errors is checked but never written.
#[derive(Debug, Default)]
pub struct BatchPlan {
    /// The valid lines.
    pub lines: Vec<BatchLine>,
    /// One error for each invalid line.
    pub errors: Vec<LineError>,
}

#[derive(Debug, Clone, Copy, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum BatchOpName {
    Patch,
    Replace,
    Rewind,
    Set,
    Drop,
    Insert,
}

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a turn number or a string such as \"2..4\""
)]
enum RawTurns {
    Number(u32),
    Span(String),
}

/// Every member that a line can have. Each operation takes its own, and none may remain.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct RawBatchLine {
    op: BatchOpName,
    session: String,
    block: Option<String>,
    #[serde(rename = "match")]
    pattern: Option<String>,
    kind: Option<String>,
    mode: Option<WriteMode>,
    expect: Option<JsString>,
    text: Option<String>,
    old: Option<String>,
    new: Option<String>,
    title: Option<String>,
    model: Option<String>,
    preset: Option<String>,
    archived: Option<bool>,
    to_turn: Option<u32>,
    turn: Option<RawTurns>,
    message: Option<Seq>,
    images: Option<bool>,
    after_turn: Option<Box<RawValue>>,
    prompt: Option<String>,
    reply: Option<String>,
    reasoning: Option<String>,
    messages: Option<Box<RawValue>>,
    before: Option<String>,
}

/// Takes the `value` of the `member` that a line with `op` must have.
fn take_required<T>(
    value: &mut Option<T>,
    op: BatchOpName,
    member: &'static str,
) -> Result<T, Error> {
    let op = op.into();
    value
        .take()
        .ok_or_else(|| build_plan_error(Message::MissingMember { op, member }))
}

impl RawBatchLine {
    fn take_kinds(&mut self) -> Result<KindFilter, Error> {
        match self.kind.take() {
            Some(kind) => kind
                .parse()
                .map_err(|error: Error| build_plan_error(error.message)),
            None => Ok(KindFilter::Any),
        }
    }

    fn take_selector(&mut self) -> Result<BlockSelector, Error> {
        match (self.block.take(), self.pattern.take()) {
            (Some(block), None) => block.parse().map_err(|error| Error {
                code: ErrorCode::BadPlan,
                ..error
            }),
            (None, Some(pattern)) if !pattern.is_empty() => Ok(BlockSelector::Match(pattern)),
            _ => Err(build_plan_error(Message::MissingSelector)),
        }
    }

    fn take_drop(&mut self) -> Result<Operation, Error> {
        let target = match (
            self.turn.take(),
            &self.block,
            self.message.take(),
            self.images.take(),
        ) {
            (Some(turns), None, None, None) => return self.take_turn_drop(turns),
            (None, Some(_), None, None) => DropTarget::Block(BlockTarget::Selector(
                self.take_selector()?,
                KindFilter::Any,
            )),
            (None, None, Some(seq), None) => DropTarget::Message(seq),
            (None, None, None, Some(true)) => {
                return Ok(Operation::DropBlocks(DropBlocks {
                    target: DropTarget::Images,
                    expected: None,
                }));
            }
            _ => return Err(build_plan_error(DropMessage::AmbiguousTarget)),
        };
        if target.get_address().is_none() {
            return Err(build_plan_error(DropMessage::AddressRequired));
        }
        if self.expect.is_none() {
            return Err(build_plan_error(DropMessage::MissingExpectedText));
        }
        Ok(Operation::DropBlocks(DropBlocks {
            target,
            expected: self.expect.take(),
        }))
    }

    fn take_turn_drop(&mut self, turns: RawTurns) -> Result<Operation, Error> {
        let turns = match turns {
            RawTurns::Number(turn) => turn.into(),
            RawTurns::Span(text) => text
                .parse()
                .map_err(|_| build_plan_error(DropMessage::InvalidTurnRange))?,
        };
        if self.expect.is_none() {
            return Err(build_plan_error(Message::MissingExpectedPrompt));
        }
        Ok(Operation::DropTurn(DropTurn {
            turns,
            expected_prompt: self.expect.take(),
        }))
    }

    fn take_settings(&mut self) -> Result<SetSettings, Error> {
        let input = SettingsInput {
            title: self.title.take(),
            model: self.model.take(),
            preset: self.preset.take(),
            archived: self.archived.take(),
        };
        SetSettings::try_from(input).map_err(|error| Error {
            code: ErrorCode::BadPlan,
            ..error
        })
    }

    fn take_operation(&mut self) -> Result<Operation, Error> {
        let op = self.op;
        Ok(match op {
            BatchOpName::Patch => Operation::SetText(SetText {
                target: BlockTarget::Selector(self.take_selector()?, self.take_kinds()?),
                text: NewText::Exact(take_required(&mut self.text, op, "text")?.into()),
                expected: self.expect.take(),
                mode: self.mode.take().unwrap_or_default(),
            }),
            BatchOpName::Replace => Operation::ReplaceAll(ReplaceAll {
                kinds: self.take_kinds()?,
                old: self
                    .old
                    .take_if(|old| !old.is_empty())
                    .ok_or_else(|| build_plan_error(Message::MissingOld))?,
                new: take_required(&mut self.new, op, "new")?,
                mode: self.mode.take().unwrap_or_default(),
            }),
            BatchOpName::Set => Operation::SetSettings(self.take_settings()?),
            BatchOpName::Rewind => Operation::Rewind(Rewind {
                to_turn: take_required(&mut self.to_turn, op, "to_turn")?,
            }),
            BatchOpName::Insert => InsertMembers {
                after_turn: self.after_turn.take(),
                prompt: self.prompt.take(),
                reply: self.reply.take(),
                reasoning: self.reasoning.take(),
                messages: self.messages.take(),
                expect: self.expect.take_if(|_| self.before.is_some()),
                before: self.before.take(),
                text: self.text.take(),
            }
            .into_operation()?,
            BatchOpName::Drop => self.take_drop()?,
        })
    }

    fn ensure_no_member_remains(&self) -> Result<(), Error> {
        let members = [
            ("block", self.block.is_some()),
            ("match", self.pattern.is_some()),
            ("kind", self.kind.is_some()),
            ("mode", self.mode.is_some()),
            ("expect", self.expect.is_some()),
            ("text", self.text.is_some()),
            ("old", self.old.is_some()),
            ("new", self.new.is_some()),
            ("title", self.title.is_some()),
            ("model", self.model.is_some()),
            ("preset", self.preset.is_some()),
            ("archived", self.archived.is_some()),
            ("to_turn", self.to_turn.is_some()),
            ("turn", self.turn.is_some()),
            ("message", self.message.is_some()),
            ("images", self.images.is_some()),
            ("after_turn", self.after_turn.is_some()),
            ("prompt", self.prompt.is_some()),
            ("reply", self.reply.is_some()),
            ("reasoning", self.reasoning.is_some()),
            ("messages", self.messages.is_some()),
            ("before", self.before.is_some()),
        ];
        match members.into_iter().find(|(_, is_present)| *is_present) {
            Some((member, _)) => Err(build_plan_error(Message::UnexpectedMember {
                op: self.op.into(),
                member,
            })),
            None => Ok(()),
        }
    }
}

fn parse_line(text: &str, number: usize) -> Result<BatchLine, Error> {
    let mut members: RawBatchLine = serde_json::from_str(text).map_err(|error| {
        let cause = error
            .to_string()
            .replace(" at line 1 column ", " at column ");
        if error.is_data() && text.starts_with('{') {
            build_plan_error(Message::InvalidMember { cause })
        } else {
            build_plan_error(Message::NotAJsonObject { cause })
        }
    })?;
    let operation = members.take_operation()?;
    members.ensure_no_member_remains()?;
    Ok(BatchLine {
        number,
        session: members.session,
        operation,
    })
}

impl BatchPlan {
    /// Lists the distinct titles that the `set` lines give to sessions.
    pub fn list_new_titles(&self) -> Vec<&str> {
        let mut titles = std::collections::BTreeSet::new();
        for line in &self.lines {
            if let Operation::SetSettings(request) = &line.operation {
                titles.extend(request.get_title());
            }
        }
        Vec::from_iter(titles)
    }

    /// Parses JSON Lines. Blank lines are ignored.
    pub fn parse(text: &str) -> BatchPlan {
        let mut plan = BatchPlan::default();
        for (number, line) in (1..).zip(text.lines()) {
            // This also trims the byte order mark that concatenating files leaves at the start of a line.
            let line = line.trim_matches(JsString::is_space);
            if line.is_empty() {
                continue;
            }
            match parse_line(line, number) {
                Ok(line) => plan.lines.push(line),
                Err(error) => plan.errors.push(LineError {
                    line: number,
                    error,
                }),
            }
        }
        plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_a_missing_or_foreign_member_is_an_error_with_its_number() {
        let plan = BatchPlan::parse(
            r#"{"op":"rewind","session":"a","to_turn":2}

            {"op":"rewind","session":"a"}
            {"op":"rewind","session":"a","to_turn":2,"text":"x"}"#,
        );
        assert!(matches!(
            plan.lines[..],
            [BatchLine {
                operation: Operation::Rewind(Rewind { to_turn: 2 }),
                ..
            }]
        ));
        let numbers: Vec<usize> = plan.errors.iter().map(|error| error.line).collect();
        assert_eq!(numbers, [3, 4]);
    }
}
