//! Removing blocks: one, those of a message, or all images.

mod pending_images;

use anyhow::Result;

use self::pending_images::resolve_pending_images;
use super::block_removal::get_blocks;
use super::cancel_prompt::CancelPrompt;
use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use super::set_text::BlockTarget;
use crate::commit::OperationKind;
use crate::draft::REMOVED_TEXT;
use crate::error::ErrorCode;
use crate::format::{BlockKind, EventType, Seq};
use crate::json::JsString;
use crate::messages::{Count, DropMessage, Noun, OperationsMessage as Message};
use crate::transcript::{BlockAddress, BlockIndex, BlockSelector, TranscriptEntry};

/// The request to remove blocks. A tool call takes its result along.
///
/// A prompt or reply without another block is removed. Any other message gets a placeholder.
#[derive(Debug, Clone)]
pub struct DropBlocks {
    /// The blocks to remove.
    pub target: DropTarget,
    /// If set, the operation fails unless the block, or the first block of the message, has exactly this text.
    pub expected: Option<JsString>,
}

/// The blocks that a [`DropBlocks`] removes.
#[derive(Debug, Clone)]
pub enum DropTarget {
    /// One block. With an address, it can be of any type. A pending prompt is canceled as a whole.
    Block(BlockTarget),
    /// All blocks of the message with this seq.
    Message(Seq),
    /// Every image that the model sees, or will see in a pending prompt.
    Images,
}

impl DropTarget {
    /// The address of the first block, if the target specifies one.
    pub(super) fn get_address(&self) -> Option<BlockAddress> {
        match self {
            DropTarget::Block(BlockTarget::Selector(BlockSelector::Address(address), _)) => {
                Some(*address)
            }
            DropTarget::Message(seq) => Some(BlockAddress::Block(*seq, 0)),
            _ => None,
        }
    }
}

impl BlockIndex<'_> {
    /// Whether the block at `address` is visible and has `text`. A block without text has the description that `show` prints.
    pub(super) fn has_text_at(&self, address: BlockAddress, text: &JsString) -> Result<bool> {
        if let Ok(blocks) = self.select(&BlockSelector::Address(address), Default::default()) {
            return Ok(blocks[0].is_visible && blocks[0].has_text(text));
        }
        let BlockAddress::Block(seq, block_index) = address else {
            return Ok(false);
        };
        let Some(entry) = self
            .transcript
            .find(seq)
            .filter(|entry| entry.shadowed_by.is_none())
        else {
            return Ok(false);
        };
        // Only a block without text has a description, for which its row must be read.
        if block_index >= get_blocks(self.transcript.event(entry)).len() {
            return Ok(false);
        }
        let message = self.transcript.render_messages(&[entry])?.remove(0);
        Ok(message
            .blocks
            .get(block_index)
            .is_some_and(|block| block.text == *text))
    }
}

impl SessionEditor<'_> {
    /// Fails unless the block at `address` is visible and has the text `expected`.
    pub(super) fn ensure_has_text_at(
        &self,
        address: BlockAddress,
        expected: &JsString,
    ) -> Result<()> {
        if self.blocks.has_text_at(address, expected)? {
            return Ok(());
        }
        let address = address.to_string();
        let error = ErrorCode::StaleTarget.with_message(Message::UnexpectedText { address });
        let path = self.quoted_path();
        Err(error.with_hint(DropMessage::ListBlocksHint { path }).into())
    }
}

/// Adds the removal of one block to `changes`, unless its turn is removed.
fn remove_block(
    editor: &SessionEditor,
    changes: &mut ChangeSet,
    entry: &TranscriptEntry,
    block_index: usize,
) -> Result<()> {
    let transcript = &editor.blocks.transcript;
    let event = transcript.event(entry);
    let address = BlockAddress::Block(entry.seq, block_index);
    editor.blocks.ensure_message_editable(address, entry)?;
    let blocks = get_blocks(event);
    let Some(block) = blocks.get(block_index) else {
        let error = ErrorCode::NoMatch.with_message(DropMessage::NoSuchBlock {
            address: address.to_string(),
            blocks: Count(blocks.len(), Noun::Block),
        });
        return Err(error
            .with_hint(DropMessage::ListBlocksHint {
                path: editor.quoted_path(),
            })
            .into());
    };
    if event.event_type == EventType::DeveloperMessage && block.kind == BlockKind::Other {
        let address = address.to_string();
        let error =
            ErrorCode::NotEditableBlock.with_message(DropMessage::ToolAnnouncement { address });
        return Err(error.with_hint(Message::SelectAnotherBlockHint).into());
    }
    if changes.removal.is_visible_afterwards(transcript, entry) {
        changes.block_removal.add(transcript, entry, block_index);
    }
    Ok(())
}

fn remove_images(editor: &SessionEditor, changes: &mut ChangeSet) {
    let transcript = &editor.blocks.transcript;
    for entry in &transcript.entries {
        for (block_index, block) in get_blocks(transcript.event(entry)).iter().enumerate() {
            if block.kind == BlockKind::Image
                && changes.removal.is_visible_afterwards(transcript, entry)
            {
                changes.block_removal.add(transcript, entry, block_index);
            }
        }
    }
}

/// Whether `address` is the placeholder of a visible message. Removing it would only write it again.
pub(super) fn is_placeholder(blocks: &BlockIndex, address: BlockAddress) -> bool {
    let BlockAddress::Block(seq, 0) = address else {
        return false;
    };
    let Some(entry) = blocks.transcript.find(seq) else {
        return false;
    };
    let event = blocks.transcript.event(entry);
    let placeholder_digest = JsString::from(REMOVED_TEXT).digest();
    !event.is_prompt()
        && event.reply().is_none()
        && entry.shadowed_by.is_none()
        && matches!(get_blocks(event), [block] if block.digest == placeholder_digest)
}

impl Resolve for DropBlocks {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        let address = match (self.target.get_address(), &self.target) {
            (Some(address), _) => address,
            (None, DropTarget::Block(target)) => target.select(&editor.blocks)?[0].address,
            (None, _) => {
                remove_images(editor, changes);
                return resolve_pending_images(editor, changes);
            }
        };
        if let Some(expected) = &self.expected {
            editor.ensure_has_text_at(address, expected)?;
        }
        let (seq, first_index) = match address {
            BlockAddress::Block(seq, block_index) => (seq, block_index),
            BlockAddress::Inbox(number) => return CancelPrompt { number }.resolve(editor, changes),
        };
        let entry = editor.blocks.find_message(seq)?;
        if is_placeholder(&editor.blocks, address) {
            return Ok(());
        }
        remove_block(editor, changes, entry, first_index)?;
        if let DropTarget::Message(_) = self.target {
            for block_index in 1..get_blocks(editor.blocks.transcript.event(entry)).len() {
                remove_block(editor, changes, entry, block_index)?;
            }
        }
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Drop
    }

    fn describe_unchanged(&self) -> Message {
        match self.target {
            DropTarget::Images => Message::UnchangedNoImage,
            _ => Message::UnchangedByOperations,
        }
    }
}
