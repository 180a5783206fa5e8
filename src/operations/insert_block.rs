//! Inserting a text or reasoning block into a message.

use anyhow::Result;

use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use super::insert_turns::ensure_not_blank;
use crate::commit::OperationKind;
use crate::draft::BlockInsertion;
use crate::error::{Error, ErrorCode};
use crate::format::{BlockKind, EventType, Seq};
use crate::json::JsString;
use crate::messages::{Count, InsertMessage as Message, Noun, OperationsMessage};
use crate::session::{CloserKind, Event};
use crate::transcript::{BlockAddress, BlockSelector, KindFilter, Transcript, TranscriptEntry};
use crate::verify::{BlockId, ExpectedChange, NewBlock};

/// The request to insert a block into a prompt, a reply or a tool result.
#[derive(Debug, Clone)]
pub struct InsertBlock {
    /// The block that follows the new one. With an address, it can be of any type, or one past the message's last.
    pub before: BlockSelector,
    /// Text or reasoning.
    pub kind: BlockKind,
    /// The text of the new block.
    pub text: JsString,
    /// If set, the operation fails unless the block that follows the new one has exactly this text.
    pub expected: Option<JsString>,
}

/// Returns the first message at or after `seq`. New chunk events give a reply a higher seq than its old address has.
pub(super) fn find_message_from<'t>(
    transcript: &'t Transcript,
    seq: Seq,
) -> Option<&'t TranscriptEntry> {
    let entries = &transcript.entries;
    entries.get(entries.partition_point(|entry| entry.seq < seq))
}

/// Whether a new block in the message of `event` reaches both the model and the chat, and DSH accepts it.
fn accepts_new_block(event: &Event) -> bool {
    let is_fixed_closer = event
        .tool_result()
        .is_some_and(|result| matches!(result.closer, CloserKind::NotStarted { .. }));
    let has_supported_role = matches!(
        event.event_type,
        EventType::UserMessage | EventType::AssistantMessage | EventType::ToolResult
    );
    has_supported_role && event.is_appended() && !is_fixed_closer
}

fn build_unsupported_error(address: BlockAddress) -> Error {
    let address = address.to_string();
    let error = ErrorCode::NotEditableBlock.with_message(Message::UnsupportedMessage { address });
    error.with_hint(Message::UnsupportedMessageHint)
}

impl InsertBlock {
    /// Returns the message that contains `before`, if the new block can be inserted there.
    fn find_message<'e>(
        &self,
        editor: &'e SessionEditor,
        before: BlockId,
    ) -> Result<&'e TranscriptEntry> {
        let address = BlockAddress::Block(before.seq, before.block_index);
        let build_lookup_error = |message: Message| {
            let path = editor.quoted_path();
            let error = ErrorCode::NoMatch.with_message(message);
            error.with_hint(Message::ShowBlocksHint { path })
        };
        let transcript = &editor.blocks.transcript;
        let entry = transcript.find(before.seq).ok_or_else(|| {
            let address = address.to_string();
            build_lookup_error(Message::NoSuchMessage { address })
        })?;
        if entry.shadowed_by.is_some() {
            return Err(editor.blocks.shadowed_turn_error(entry.turn, entry).into());
        }
        let event = transcript.event(entry);
        if !accepts_new_block(event) {
            return Err(build_unsupported_error(address).into());
        }
        let address = address.to_string();
        if self.kind == BlockKind::Reasoning && event.reply().is_none() {
            let error = ErrorCode::NotAssistantMessage
                .with_message(Message::ReasoningOutsideReply { address });
            return Err(error.with_hint(Message::ReasoningOutsideReplyHint).into());
        }
        let block_count = event.message().map_or(0, |message| message.blocks.len());
        if before.block_index > block_count {
            let blocks = Count(block_count, Noun::Block);
            return Err(build_lookup_error(Message::NoSuchBlock { address, blocks }).into());
        }
        Ok(entry)
    }
}

impl Resolve for InsertBlock {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        ensure_not_blank(&self.text, "new block")?;
        let address = match &self.before {
            BlockSelector::Address(address) => *address,
            selector => editor.blocks.select(selector, KindFilter::Any)?[0].address,
        };
        let BlockAddress::Block(seq, block_index) = address else {
            return Err(build_unsupported_error(address).into());
        };
        if let Some(expected) = &self.expected {
            editor.ensure_has_text_at(address, expected)?;
        }
        let before = BlockId { seq, block_index };
        changes.insertions.blocks.push(BlockInsertion {
            row_index: self.find_message(editor, before)?.row_index,
            block_index,
            kind: self.kind,
            text: self.text.clone(),
        });
        let content = NewBlock {
            kind: self.kind,
            text: self.text.clone(),
        };
        let summary = Message::InsertedBlock {
            kind: self.kind.to_string(),
            address: address.to_string(),
        };
        changes.declare(ExpectedChange::InsertBlock { before, content }, summary);
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Insert
    }

    fn describe_unchanged(&self) -> OperationsMessage {
        OperationsMessage::UnchangedByOperations
    }
}
