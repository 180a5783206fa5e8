//! The requests that commands and batch lines build, and planning a list of them as one write.

use anyhow::Result;

use super::cancel_prompt::CancelPrompt;
use super::change_set::{ChangeSet, Resolve};
use super::compact::Compact;
use super::document::ApplyDocument;
use super::drop_blocks::DropBlocks;
use super::drop_turn::DropTurn;
use super::editor::{EditOutcome, SessionEditor};
use super::insert_block::InsertBlock;
use super::insert_turns::InsertTurns;
use super::replace_all::ReplaceAll;
use super::restore_backup::RestoreBackup;
use super::restore_version::RestoreVersion;
use super::rewind::Rewind;
use super::set_settings::SetSettings;
use super::set_text::SetText;
use super::{bake, undo};
use crate::commit::OperationKind;
use crate::error::ErrorCode;
use crate::messages::OperationsMessage as Message;

/// One change to a session. In a list, every address and turn number refers to the log before the first change.
///
/// `Bake`, `Compact`, `Undo` and `RestoreBackup` act on the whole log and cannot be combined with another operation.
#[derive(Debug, Clone)]
pub enum Operation {
    /// Sets the text of a block.
    SetText(SetText),
    /// Replaces a string in every block that the model sees.
    ReplaceAll(ReplaceAll),
    /// Patches and drops the blocks that are modified and deleted in a document.
    ApplyDocument(ApplyDocument),
    /// Sets the text of a block to an earlier version.
    RestoreVersion(RestoreVersion),
    /// Removes all turns after one.
    Rewind(Rewind),
    /// Removes turns.
    DropTurn(DropTurn),
    /// Removes a block, the blocks of a message, or all images.
    DropBlocks(DropBlocks),
    /// Inserts exchanges as turns.
    InsertTurns(InsertTurns),
    /// Inserts a block into a message.
    InsertBlock(InsertBlock),
    /// Cancels a pending prompt.
    CancelPrompt(CancelPrompt),
    /// Sets the title, model, preset or archive state.
    SetSettings(SetSettings),
    /// Writes the texts of all patch events into their messages, and removes the events.
    Bake,
    /// Brings what the model sees under a token limit.
    Compact(Compact),
    /// Reverts the last operation that is not undone yet.
    Undo,
    /// Replaces the log with a backup.
    RestoreBackup(RestoreBackup),
}

impl Operation {
    /// Returns the operation's resolver, or an error if it acts on the whole log.
    pub(super) fn as_resolver(&self) -> Result<&dyn Resolve> {
        Ok(match self {
            Operation::SetText(request) => request,
            Operation::ReplaceAll(request) => request,
            Operation::ApplyDocument(request) => request,
            Operation::RestoreVersion(request) => request,
            Operation::Rewind(request) => request,
            Operation::SetSettings(request) => request,
            Operation::DropTurn(request) => request,
            Operation::DropBlocks(request) => request,
            Operation::InsertTurns(request) => request,
            Operation::InsertBlock(request) => request,
            Operation::CancelPrompt(request) => request,
            Operation::Bake
            | Operation::Compact(_)
            | Operation::Undo
            | Operation::RestoreBackup(_) => {
                let error = ErrorCode::Usage.with_message(Message::NotCombinable);
                return Err(error.with_hint(Message::RunSeparatelyHint).into());
            }
        })
    }

    /// Removals are resolved first, the widest before the others, because they decide what later operations can select.
    fn resolution_rank(&self) -> u8 {
        match self {
            Operation::Rewind(_) => 0,
            Operation::DropTurn(_) | Operation::CancelPrompt(_) => 1,
            Operation::DropBlocks(_) => 2,
            _ => 3,
        }
    }

    fn is_drop(&self) -> bool {
        matches!(
            self,
            Operation::DropTurn(_) | Operation::DropBlocks(_) | Operation::CancelPrompt(_)
        )
    }

    /// Whether the operation can run on a log that DSH cannot load.
    pub fn accepts_damaged_log(&self) -> bool {
        matches!(self, Operation::Undo | Operation::RestoreBackup(_))
    }
}

impl<'a> SessionEditor<'a> {
    /// Plans `operations` as one write with one history record.
    pub fn plan(&self, operations: &[Operation]) -> Result<EditOutcome<'a>> {
        match operations {
            [Operation::Bake] => bake::plan_bake(self),
            [Operation::Compact(request)] => request.plan(self).map(|(outcome, _)| outcome),
            [Operation::Undo] => undo::plan_undo(self).map(EditOutcome::Changed),
            [Operation::RestoreBackup(request)] => request.plan(self),
            _ => self.plan_combinable(operations),
        }
    }

    fn plan_combinable(&self, operations: &[Operation]) -> Result<EditOutcome<'a>> {
        let mut changes = ChangeSet::default();
        let mut ordered = Vec::from_iter(operations);
        ordered.sort_by_key(|operation| operation.resolution_rank());
        for operation in ordered {
            operation.as_resolver()?.resolve(self, &mut changes)?;
        }
        let (kind, unchanged_summary) = match operations {
            [operation] => {
                let resolver = operation.as_resolver()?;
                (resolver.history_kind(), resolver.describe_unchanged())
            }
            _ if operations.iter().all(Operation::is_drop) => {
                (OperationKind::Drop, Message::UnchangedByOperations)
            }
            _ if operations
                .iter()
                .all(|operation| matches!(operation, Operation::InsertBlock(_))) =>
            {
                (OperationKind::Insert, Message::UnchangedByOperations)
            }
            _ => (OperationKind::Batch, Message::UnchangedByOperations),
        };
        if changes.is_empty() {
            return Ok(EditOutcome::Unchanged(unchanged_summary.into()));
        }
        let draft = changes.apply(self)?;
        changes
            .into_plan(self, draft, kind)
            .map(EditOutcome::Changed)
    }
}
