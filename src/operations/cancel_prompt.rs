//! Canceling a pending prompt.

use anyhow::Result;

use super::change_set::{ChangeSet, Resolve, list_pending_slots};
use super::editor::SessionEditor;
use crate::commit::OperationKind;
use crate::error::ErrorCode;
use crate::messages::{Count, Noun, OperationsMessage as Message};
use crate::verify::ExpectedChange;

/// The request to remove a pending prompt from the inbox.
#[derive(Debug, Clone)]
pub struct CancelPrompt {
    /// The N of the address `inbox.N`, starting at 1.
    pub number: usize,
}

impl Resolve for CancelPrompt {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        let number = self.number;
        let prompt_count = list_pending_slots(editor.stored()).len();
        if !(1..=prompt_count).contains(&number) {
            let prompts = Count(prompt_count, Noun::PendingPrompt);
            let error = ErrorCode::NoMatch.with_message(Message::NoSuchPrompt { number, prompts });
            let path = editor.quoted_path();
            return Err(error.with_hint(Message::ListPromptsHint { path }).into());
        }
        if changes.canceled_prompts.insert(number) {
            let expected = ExpectedChange::CancelPendingPrompt {
                prompt_index: number - 1,
            };
            changes.declare(expected, Message::CanceledPrompt { number });
        }
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Drop
    }

    fn describe_unchanged(&self) -> Message {
        Message::UnchangedByOperations
    }
}
