//! One line of a batch plan, and its result.

use serde::Serialize;

use crate::error::{Error, ErrorCode};
use crate::json::JsString;
use crate::messages::{DisplayMessage, OperationsMessage as Message};
use crate::operations::operation::Operation;
use crate::operations::replace_all::ReplaceAll;
use crate::operations::set_text::{BlockTarget, NewText, SetText};
use crate::operations::write_strategy::WriteMode;
use crate::transcript::{BlockSelector, KindFilter};

/// An operation and the session that it applies to.
#[derive(Debug, Clone)]
pub struct BatchLine {
    /// The line number, starting at 1 and counting blank lines.
    pub number: usize,
    /// A session name, a glob, or [`BatchLine::EVERY_SESSION`].
    pub session: String,
    /// What to do.
    pub operation: Operation,
}

/// The members of a `patch` line.
#[derive(Clone, Copy)]
pub(super) struct PatchLine<'l> {
    pub selector: &'l BlockSelector,
    pub kinds: KindFilter,
    pub expected: Option<&'l JsString>,
    pub text: &'l JsString,
}

impl BatchLine {
    /// The session name that selects all sessions.
    pub const EVERY_SESSION: &str = "*";

    pub(super) fn as_patch(&self) -> Option<PatchLine<'_>> {
        let Operation::SetText(SetText {
            target: BlockTarget::Selector(selector, kinds),
            text: NewText::Exact(text),
            expected,
            ..
        }) = &self.operation
        else {
            return None;
        };
        Some(PatchLine {
            selector,
            kinds: *kinds,
            expected: expected.as_ref(),
            text,
        })
    }

    pub(super) fn as_replace(&self) -> Option<&ReplaceAll> {
        match &self.operation {
            Operation::ReplaceAll(request) => Some(request),
            _ => None,
        }
    }

    pub(super) fn removes_turns(&self) -> bool {
        matches!(
            self.operation,
            Operation::Rewind(_) | Operation::DropTurn(_)
        )
    }

    /// Whether the line removes turns, messages or blocks, which changes addresses.
    pub(super) fn is_removal(&self) -> bool {
        self.removes_turns() || matches!(self.operation, Operation::DropBlocks(_))
    }

    pub(super) fn mode(&self) -> WriteMode {
        match &self.operation {
            Operation::SetText(request) => request.mode,
            Operation::ReplaceAll(request) => request.mode,
            _ => WriteMode::Auto,
        }
    }
}

/// Why a line cannot be applied.
#[derive(Debug, Clone)]
pub struct LineError {
    /// The line number.
    pub line: usize,
    /// The cause.
    pub error: Error,
}

/// The effect of a line on one session.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct LineResult {
    /// The line number.
    pub line: usize,
    /// The line changes the session.
    pub changed: bool,
    /// The session has the block, text or turn that the line selects.
    pub matched: bool,
}

pub(super) fn build_plan_error(message: impl Into<DisplayMessage>) -> Error {
    ErrorCode::BadPlan
        .with_message(message)
        .with_hint(Message::PlanSyntaxHint)
}
