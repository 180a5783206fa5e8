//! Writing new texts into a draft: in messages, in patch events, and in pending prompts.

use std::collections::BTreeMap;

use anyhow::Result;

use super::write_strategy::WriteStrategy;
use crate::commit::Timestamp;
use crate::draft::{Draft, TextChange};
use crate::error::{Error, ErrorCode};
use crate::format::EventType;
use crate::json::{JsString, JsonEditor, PathError};
use crate::messages::OperationsMessage as Message;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{BlockKind, MessageSource};
use crate::transcript::{
    BlockAddress, BlockContainer, PatchTargetRef, TextBlock, TextKind, is_json_object,
};
use crate::verify::{BlockId, ExpectedChange, TextStorage};

/// The new text of one block.
pub(super) struct TextEdit {
    pub block: TextBlock,
    pub text: JsString,
    pub strategy: WriteStrategy,
}

impl TextEdit {
    /// Whether the edit changes the effective text or, if it is a rewrite, the stored text.
    pub fn has_effect(&self) -> bool {
        let digest = self.text.digest();
        self.block.digest != digest
            || (!self.strategy.appends && self.block.stored_digest != digest)
    }

    pub fn ensure_not_blank(&self) -> Result<(), Error> {
        // DSH reads empty arguments as `{}`, and restoring them must be possible.
        if !self.text.is_blank() || self.block.kind == TextKind::Arguments {
            return Ok(());
        }
        let address = self.block.address.to_string();
        let error = ErrorCode::EmptyText.with_message(Message::EmptyText { address });
        Err(error.with_hint(Message::EmptyTextHint))
    }

    pub fn to_expected_change(&self) -> ExpectedChange {
        let storage = if self.strategy.appends {
            TextStorage::PatchEvent
        } else {
            TextStorage::Message
        };
        expect_text(&self.block, &self.text, storage)
    }

    /// Whether the edit changes a tool call with an approval or nested calls. Those record what ran, and are not changed.
    pub fn has_call_records(&self, stored: &Draft) -> bool {
        if self.block.kind != TextKind::Arguments {
            return false;
        }
        let call_rows = stored.find_call_rows(self.block.row_index, self.block.block_index);
        let Some((start_index, result_index)) = call_rows.start_index.zip(call_rows.result_index)
        else {
            return false;
        };
        let mut rows = stored.rows[start_index..result_index].iter();
        rows.any(|row| row.event_type == EventType::ApprovalAsked || row.event_type.is_dispatch())
    }

    pub fn summarize(&self) -> Message {
        let address = self.block.address.to_string();
        let kind = self.block.kind.to_string();
        if self.strategy.appends {
            Message::AppendedPatchEvent { address, kind }
        } else {
            Message::RewroteBlock { address, kind }
        }
    }
}

/// Fails if `block` is a tool call and `text` would change its arguments to anything but a JSON object.
pub(super) fn ensure_valid_arguments(block: &TextBlock, text: &JsString) -> Result<(), Error> {
    if block.kind != TextKind::Arguments || block.has_text(text) || is_json_object(text) {
        return Ok(());
    }
    let address = block.address.to_string();
    let error = ErrorCode::BadInput.with_message(Message::ArgumentsNotAnObject { address });
    Err(error.with_hint(Message::ArgumentsHint))
}

/// Declares that `block` will have `text`. `storage` does not apply to a pending prompt.
pub(super) fn expect_text(
    block: &TextBlock,
    text: &JsString,
    storage: TextStorage,
) -> ExpectedChange {
    let text = text.clone();
    match block.address {
        BlockAddress::Block(seq, block_index) if block.kind == TextKind::Arguments => {
            ExpectedChange::SetToolArguments {
                block: BlockId { seq, block_index },
                arguments: text,
            }
        }
        BlockAddress::Block(seq, block_index) => ExpectedChange::SetText {
            block: BlockId { seq, block_index },
            text,
            storage,
        },
        BlockAddress::Inbox(number) => ExpectedChange::SetPendingText {
            prompt_index: number - 1,
            block_index: block.block_index,
            text,
        },
    }
}

/// The type of the content block that stores a text of `kind`.
pub(super) fn to_block_kind(kind: TextKind) -> BlockKind {
    match kind {
        TextKind::Reasoning => BlockKind::Reasoning,
        TextKind::Arguments => BlockKind::ToolCall,
        _ => BlockKind::Text,
    }
}

/// Applies `edits` to `draft`, whose rows must still have the indexes of the unmodified log.
pub(super) fn write_text_edits(draft: &mut Draft, edits: &[&TextEdit]) -> Result<()> {
    let now = Timestamp::now().0;
    let mut rewrites = Vec::new();
    let mut edits_by_prompt: BTreeMap<(RowIndex, usize), Vec<&TextEdit>> = BTreeMap::new();
    for &edit in edits {
        let TextEdit { block, text, .. } = edit;
        if let BlockContainer::Pending { item, .. } = block.container {
            edits_by_prompt
                .entry((block.row_index, item))
                .or_default()
                .push(edit);
        } else if edit.strategy.appends
            && let BlockAddress::Block(seq, block_index) = block.address
        {
            draft.append_patch(seq, block_index, to_block_kind(block.kind), text, now);
        } else {
            if block.stored_digest != text.digest() {
                ensure_not_goal_state(draft, block)?;
                rewrites.push(TextChange {
                    row_index: block.row_index,
                    block_index: block.block_index,
                    text: text.clone(),
                });
            }
            if let Some(PatchTargetRef {
                row_index,
                target_index,
            }) = block.patch
            {
                draft.set_patch_text(row_index, target_index, text);
            }
        }
    }
    for prompt_edits in edits_by_prompt.values() {
        write_pending_prompt(draft, prompt_edits, now)?;
    }
    draft.change_texts(&rewrites)
}

/// Fails if `block` is the text of a pre-release goal change. The migration requires it to match `source.change`.
fn ensure_not_goal_state(draft: &Draft, block: &TextBlock) -> Result<()> {
    let row = &draft.rows[block.row_index];
    let is_injected = row.event_type == EventType::UserMessage
        && row
            .message()
            .is_some_and(|message| message.source != MessageSource::User);
    if !is_injected || !draft.format().spec().has_chunk_events {
        return Ok(());
    }
    let is_goal_state = draft.map_row(block.row_index, |row| {
        let source = row.get_path(&path!(data.source));
        source.get("kind").equals_str("goal") && source.get("change").exists()
    })?;
    if !is_goal_state {
        return Ok(());
    }
    let address = block.address.to_string();
    let error = ErrorCode::NotEditableBlock.with_message(Message::GoalStateBlock { address });
    Err(error.with_hint(Message::GoalStateBlockHint).into())
}

/// Applies the `edits` of one pending prompt as the host does: with a splice that replaces it in its queue.
fn write_pending_prompt(draft: &mut Draft, edits: &[&TextEdit], time: i64) -> Result<()> {
    let row_index = edits[0].block.row_index;
    let BlockContainer::Pending { queue, index, item } = edits[0].block.container else {
        return Ok(());
    };
    let item_path = path!(data.inserted[item]);
    let message = draft.map_row(row_index, |row| {
        let mut message = JsonEditor::from(row.get_path(&item_path));
        for edit in edits {
            message.set(&path!(content[edit.block.block_index].text), &edit.text)?;
        }
        Ok::<_, PathError>(message.to_bytes())
    })??;
    if row_index < draft.inbox_start() {
        // Not every host folds an inherited splice into the inbox, so a later splice could not address its item.
        draft.rows[row_index].set(item_path, JsonEditor::Raw(message));
    } else {
        let splice = draft.build_inbox_replace(queue, index, message, time);
        draft.rows.push(splice);
    }
    Ok(())
}
