//! The turns and blocks that a write inserts.

use anyhow::Result;

use crate::draft::{BlockInsertion, Draft, TurnInsertion};
use crate::error::ErrorCode;
use crate::messages::{InsertMessage, OperationsMessage};

/// The insertions of one write, in terms of the unmodified log.
#[derive(Default)]
pub(super) struct Insertions {
    pub turns: Vec<TurnInsertion>,
    pub blocks: Vec<BlockInsertion>,
}

impl Insertions {
    pub fn is_empty(&self) -> bool {
        self.turns.is_empty() && self.blocks.is_empty()
    }

    /// Inserts everything into `draft`. Fails unless that still has the rows and blocks of `stored` at their indexes.
    pub fn apply(&self, stored: &Draft, draft: &mut Draft) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let [stored_layout, layout] = [stored.rows.as_slice(), draft.rows.as_slice()].map(|rows| {
            let rows = rows.iter().take(stored.rows.len());
            Vec::from_iter(
                rows.map(|row| (row.seq, row.message().map(|message| message.blocks.len()))),
            )
        });
        if stored_layout != layout {
            let error = ErrorCode::Usage.with_message(InsertMessage::CombinedWithRemoval);
            return Err(error.with_hint(OperationsMessage::RunSeparatelyHint).into());
        }
        let mut changes = draft.insert_blocks(&self.blocks)?;
        draft.insert_turns(&self.turns, &mut changes);
        draft.apply_changes(changes);
        draft.reparse_modified_rows()
    }
}
