//! Removing all turns after one.

use anyhow::Result;

use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use super::turns::TurnIndex;
use crate::commit::OperationKind;
use crate::messages::{Count, Noun, OperationsMessage as Message};
use crate::verify::ExpectedChange;

/// The request to remove all turns after one, and to cancel the pending prompts.
#[derive(Debug, Clone)]
pub struct Rewind {
    /// The last turn to retain; 0 retains none.
    pub to_turn: u32,
}

impl Resolve for Rewind {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        let turns = TurnIndex::new(&editor.blocks);
        if let Some(row_index) = turns.find_truncation_index(self.to_turn)? {
            changes.removal.truncate_at(row_index);
            let summary = Message::RemovedTurnsAfter {
                turns: Count(turns.count_from(row_index), Noun::Turn),
                turn: self.to_turn,
            };
            changes.declare(
                ExpectedChange::Rewind {
                    last_turn: self.to_turn,
                },
                summary,
            );
        }
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Rewind
    }

    fn describe_unchanged(&self) -> Message {
        Message::UnchangedLastTurn
    }
}
