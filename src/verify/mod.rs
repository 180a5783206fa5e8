//! The independent check of a write: the staged file must be the old log plus an [`Expectation`].
//!
//! This module reads both files through `session` only. It shares no code with drafts, transcripts or the repair
//! passes, so a bug in a planner cannot appear on both sides of the comparison. It works on the digests that
//! parsing has computed, and decodes only single rows again.

mod compaction;
mod copy;
mod directory_move;
mod edit;
mod expectation;
mod expected;
mod redaction;
mod repair;
mod row_reader;
mod slim;
mod snapshot;
mod turns;

use anyhow::Result;
pub use expectation::{
    BlockId, Expectation, ExpectedChange, NewBlock, NewMessage, RedactionMatcher, TextStorage,
};
pub use repair::BlockInventory;

use crate::messages::VerifyMessage;
use crate::session::ParsedLog;

impl Expectation {
    /// Returns the first difference between `new` and what this expectation makes of `old`.
    ///
    /// `has_fewer_problems` says that `new` lacks a problem that `old` has.
    pub fn find_mismatch(
        &self,
        old: &ParsedLog,
        new: &ParsedLog,
        has_fewer_problems: bool,
    ) -> Result<Option<VerifyMessage>> {
        match self {
            Expectation::Edit(changes) => {
                edit::find_edit_mismatch(old, new, changes, has_fewer_problems)
            }
            Expectation::Copy => Ok(copy::find_copy_mismatch(old, new)),
            Expectation::Move { cwd, event_cwds } => {
                directory_move::find_move_mismatch(old, new, cwd.as_deref(), event_cwds)
            }
            Expectation::IdChange { header, members } => {
                directory_move::find_member_mismatch(old, new, header, members)
            }
            Expectation::Redaction(matcher) => {
                redaction::find_redaction_mismatch(old, new, &**matcher)
            }
            Expectation::Repair { sibling_blocks } => {
                repair::find_repair_mismatch(old, new, sibling_blocks)
            }
            Expectation::Slim => slim::find_slim_mismatch(old, new),
            Expectation::DiscardCompacted => Ok(slim::find_discard_mismatch(old, new)),
            Expectation::Sibling { session_id } => {
                Ok((new.header.id != *session_id).then_some(VerifyMessage::HeaderDiffers))
            }
        }
    }
}
