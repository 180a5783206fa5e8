//! The transcript as one text document, and applying the changes that the user has made to it.

mod block_text;
mod remains;
mod syntax;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use syntax::{DocumentHeader, SavedDocument, Section, SectionChange, render_document};

use super::change_set::{ChangeSet, Resolve};
use super::drop_blocks::{DropBlocks, DropTarget};
use super::editor::SessionEditor;
use super::set_text::BlockTarget;
use super::text_edit::{TextEdit, ensure_valid_arguments};
use super::write_strategy::WriteMode;
use crate::commit::OperationKind;
use crate::error::{Error, ErrorCode};
use crate::json::{Digest, hash_bytes};
use crate::messages::{DisplayMessage, DocumentMessage as Message, OperationsMessage};
use crate::transcript::{BlockAddress, BlockSelector, KindFilter, TextBlock, TextKind};

/// The maximum number of turns in a document if none are requested.
const DEFAULT_TURN_COUNT: u32 = 50;
/// Such a document starts with the turn in which the size of its blocks' rows reaches this.
const DEFAULT_ROW_BYTES: usize = 4 << 20;
/// The maximum size of a document's texts. In UTF-16 with CRLF, the document is still within the limit of input files.
const MAX_TEXT_MIB: usize = 60;

/// The editable blocks of some turns, as text.
#[derive(Debug, Clone)]
pub struct TranscriptDocument {
    /// The session's id.
    pub session_id: String,
    /// The document, with LF line endings.
    pub text: String,
    /// The turns that it contains.
    pub turns: RangeInclusive<u32>,
    /// How to get the earlier turns, if they were omitted because the session is long.
    pub note: Option<DisplayMessage>,
}

/// The request to apply an edited [`TranscriptDocument`]: modified blocks are patched, and deleted ones dropped.
#[derive(Debug, Clone)]
pub struct ApplyDocument {
    /// The document, with LF line endings.
    pub text: String,
    /// How to write the modified texts.
    pub mode: WriteMode,
}

/// Returns the kind of `block` as JSON names it. Markers and their digest are a stored format.
fn get_kind_name(block: &TextBlock) -> String {
    match block.kind {
        TextKind::Text => "text".into(),
        kind => kind.to_string(),
    }
}

impl SessionEditor<'_> {
    /// Lists the editable blocks of the delivered messages in `turns`, in the order in which the model sees them.
    fn list_document_blocks(&self, turns: &RangeInclusive<u32>) -> Vec<&TextBlock> {
        let entries = self.blocks.transcript.visible_entries();
        let positions_by_row: HashMap<_, usize> = entries
            .iter()
            .map(|entry| entry.row_index)
            .zip(0..)
            .collect();
        let mut blocks: Vec<&TextBlock> = self.blocks.visible_blocks().collect();
        blocks.retain(|block| {
            matches!(block.address, BlockAddress::Block(..))
                && turns.contains(&block.turn)
                && self.blocks.ensure_editable(block).is_ok()
        });
        blocks.sort_by_key(|block| positions_by_row.get(&block.row_index));
        blocks
    }

    /// Returns the first turn of a default document, which has the last turns of `blocks`.
    fn choose_first_turn(&self, blocks: &[&TextBlock]) -> u32 {
        let last_turn = blocks.iter().map(|block| block.turn).max().unwrap_or(0);
        // The blocks before the first turn are included with turn 1.
        let mut first_turn = if last_turn > DEFAULT_TURN_COUNT {
            last_turn - DEFAULT_TURN_COUNT + 1
        } else {
            0
        };
        let mut byte_count = 0;
        for row_blocks in blocks
            .chunk_by(|left, right| left.row_index == right.row_index)
            .rev()
        {
            byte_count += self.stored().rows[row_blocks[0].row_index].estimated_size();
            if byte_count >= DEFAULT_ROW_BYTES {
                first_turn = first_turn.max(row_blocks[0].turn);
                break;
            }
        }
        first_turn
    }

    /// Returns a digest of the session's id and of the addresses, kinds and texts of `blocks`.
    fn digest_blocks(&self, blocks: &[&TextBlock]) -> u32 {
        let digests = blocks.iter().map(|block| {
            let label = format!("{} {} {}", block.address, get_kind_name(block), block.turn);
            hash_bytes(label.as_bytes()).combine(block.digest)
        });
        let digest =
            hash_bytes(self.log().header.id.as_bytes()).combine(Digest::from_items(digests));
        digest.0 as u32
    }

    fn fetch_sections(&self, blocks: &[&TextBlock]) -> Result<Vec<Section>> {
        let mut sections = Vec::new();
        let mut byte_count = 0;
        // The limit is checked after each chunk, so that the rest of an oversized range is not read.
        for chunk in blocks.chunks(4096) {
            sections.extend(self.blocks.filter_map_texts(chunk, |block, text| {
                byte_count += text.as_bytes().len();
                (byte_count <= MAX_TEXT_MIB << 20).then(|| Section {
                    address: block.address.to_string(),
                    description: format!("{} turn={}", get_kind_name(block), block.turn),
                    text,
                })
            })?);
            if byte_count > MAX_TEXT_MIB << 20 {
                let error = ErrorCode::LimitExceeded.with_message(Message::TooLarge {
                    limit_mib: MAX_TEXT_MIB,
                });
                return Err(error.with_hint(Message::TooLargeHint).into());
            }
        }
        Ok(sections)
    }

    /// Builds the document of `turns`, or by default of the last turns.
    pub fn build_document(&self, turns: Option<RangeInclusive<u32>>) -> Result<TranscriptDocument> {
        let mut blocks = self.list_document_blocks(turns.as_ref().unwrap_or(&(0..=u32::MAX)));
        let mut note: Option<DisplayMessage> = None;
        if turns.is_none() {
            let first_turn = self.choose_first_turn(&blocks);
            if blocks.iter().any(|block| block.turn < first_turn) {
                note = Some(Message::EarlierTurnsOmitted { first_turn }.into());
                blocks.retain(|block| block.turn >= first_turn);
            }
        }
        let block_turns = blocks.iter().map(|block| block.turn);
        let Some((first_turn, last_turn)) = block_turns.clone().min().zip(block_turns.max()) else {
            let path = self.quoted_path();
            let error = ErrorCode::NoMatch.with_message(Message::NoEditableBlocks);
            return Err(error
                .with_hint(Message::NoEditableBlocksHint { path })
                .into());
        };
        let header = DocumentHeader {
            turns: first_turn..=last_turn,
            block_count: blocks.len(),
            digest: self.digest_blocks(&blocks),
        };
        let mut comments = vec![Message::Instructions.into()];
        comments.extend(note.clone());
        Ok(TranscriptDocument {
            session_id: self.log().header.id.clone(),
            text: render_document(&header, &comments, &self.fetch_sections(&blocks)?),
            turns: header.turns,
            note,
        })
    }

    /// Returns the blocks from which the document with `header` was made. Fails if any of them has changed since.
    fn find_document_blocks(&self, header: &DocumentHeader) -> Result<Vec<&TextBlock>, Error> {
        let mut blocks = self.list_document_blocks(&header.turns);
        blocks.truncate(header.block_count);
        if self.digest_blocks(&blocks) == header.digest {
            return Ok(blocks);
        }
        let hint = Message::StaleHint {
            path: self.quoted_path(),
            turns: header.format_turns(),
        };
        Err(ErrorCode::StaleTarget
            .with_message(Message::Stale)
            .with_hint(hint))
    }
}

/// Prefixes the message of `error` with the number of the document's `line` that caused it.
fn add_line_number(error: Error, line: usize) -> Error {
    let message = Message::AtLine {
        line,
        message: error.message,
    }
    .into();
    Error { message, ..error }
}

impl Resolve for ApplyDocument {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        let document = SavedDocument::parse(&self.text)?;
        document.ensure_tag_is_used()?;
        let blocks = editor.find_document_blocks(&document.header)?;
        let section_changes = document.list_changes(&editor.fetch_sections(&blocks)?)?;
        let mut deleted_blocks = Vec::new();
        let mut requests = Vec::new();
        let mut new_texts = Vec::new();
        for (block, change) in blocks.into_iter().zip(section_changes) {
            match change {
                SectionChange::Unchanged => {}
                SectionChange::Deleted => deleted_blocks.push(block),
                SectionChange::Modified { text, line } => {
                    requests.push((block, self.mode));
                    new_texts.push((block, text, line));
                }
            }
        }
        for block in deleted_blocks {
            let selector = BlockSelector::Address(block.address);
            let target = DropTarget::Block(BlockTarget::Selector(selector, KindFilter::Any));
            DropBlocks {
                target,
                expected: None,
            }
            .resolve(editor, changes)?;
        }
        let strategies = editor.blocks.choose_write_strategies(&requests)?;
        for ((block, text, line), strategy) in new_texts.into_iter().zip(strategies) {
            let add_edit = || {
                changes.ensure_retained(block)?;
                ensure_valid_arguments(block, &text)?;
                changes.add_text_edit(TextEdit {
                    block: block.clone(),
                    text,
                    strategy: strategy?,
                })
            };
            add_edit().map_err(|error| add_line_number(error, line))?;
        }
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Edit
    }

    fn describe_unchanged(&self) -> OperationsMessage {
        OperationsMessage::UnchangedDocument
    }
}
