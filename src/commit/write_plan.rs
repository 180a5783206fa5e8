//! The new content of a log, and the conditions that it must meet before it is published.

use std::borrow::Cow;

use super::history::OperationMetadata;
use crate::check::Occurrence;
use crate::draft::Draft;
use crate::home::LogLocation;
use crate::session::ParsedLog;
use crate::verify::{Expectation, ExpectedChange};

/// The content that a plan writes.
#[expect(clippy::large_enum_variant, reason = "a plan has only one")]
pub enum LogContent<'a> {
    /// The rows of a draft.
    Rows {
        /// The rows to write.
        draft: Draft<'a>,
        /// The difference that must exist between the plan's base log and the written file.
        expectation: Expectation,
        /// The problems of the base log, which the written file may still have.
        allowed_problems: Vec<Occurrence>,
    },
    /// The bytes of another log, such as a backup. Only a change of encoding rewrites them.
    Copy(Box<ParsedLog>),
}

impl LogContent<'_> {
    /// Returns the rows that the log will have.
    pub fn to_draft(&self) -> Cow<'_, Draft<'_>> {
        match self {
            LogContent::Rows { draft, .. } => Cow::Borrowed(draft),
            LogContent::Copy(log) => Cow::Owned(Draft::from_log(log).keeping_seqs()),
        }
    }
}

/// One write of one log.
pub struct WritePlan<'a> {
    /// The live log, as it was read.
    pub base: &'a ParsedLog,
    /// The location of the result. If that is not the location of `base`, `base` becomes a backup.
    pub target: LogLocation,
    /// The content of the result.
    pub content: LogContent<'a>,
    /// The history record of the write.
    pub metadata: OperationMetadata,
}

impl<'a> WritePlan<'a> {
    /// Creates a plan that replaces the log of `draft` with its rows, which must meet `expectation`.
    pub fn new(
        draft: Draft<'a>,
        expectation: Expectation,
        allowed_problems: Vec<Occurrence>,
        metadata: OperationMetadata,
    ) -> WritePlan<'a> {
        WritePlan {
            base: draft.log,
            target: draft.log.location.clone(),
            content: LogContent::Rows {
                draft,
                expectation,
                allowed_problems,
            },
            metadata,
        }
    }

    /// Creates a plan that replaces the log of `draft` with its rows, which must differ from it by exactly `changes`.
    pub fn from_edit(
        draft: Draft<'a>,
        changes: Vec<ExpectedChange>,
        allowed_problems: Vec<Occurrence>,
        metadata: OperationMetadata,
    ) -> WritePlan<'a> {
        WritePlan::new(
            draft,
            Expectation::Edit(changes),
            allowed_problems,
            metadata,
        )
    }

    /// Creates a plan that replaces `base` with a copy of `original` at `target`.
    pub fn from_copy(
        base: &'a ParsedLog,
        original: ParsedLog,
        target: LogLocation,
        metadata: OperationMetadata,
    ) -> WritePlan<'a> {
        WritePlan {
            base,
            target,
            content: LogContent::Copy(Box::new(original)),
            metadata,
        }
    }
}
