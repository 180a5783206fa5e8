//! The `drop` lines of a plan that remove a block, a message or all images.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::line::BatchLine;
use super::planner::BatchPlanner;
use crate::draft::{Draft, SeqMap};
use crate::error::ErrorCode;
use crate::json::JsString;
use crate::messages::{DropMessage, OperationsMessage as Message};
use crate::operations::change_set::Resolve;
use crate::operations::drop_blocks::is_placeholder;
use crate::operations::drop_blocks::{DropBlocks, DropTarget};
use crate::operations::operation::Operation;
use crate::seq::RowId;
use crate::transcript::{BlockAddress, BlockIndex, DropRecord, DropSubject, PatchEvents};

fn as_block_drop(line: &BatchLine) -> Option<&DropBlocks> {
    match &line.operation {
        Operation::DropBlocks(request) => Some(request),
        _ => None,
    }
}

/// The address and the expected text of `request`. Only the removal of all images has neither.
fn get_expectation(request: &DropBlocks) -> Option<(BlockAddress, &JsString)> {
    request.target.get_address().zip(request.expected.as_ref())
}

impl BatchPlanner<'_, '_> {
    /// `recorded_drops` are the lines that earlier runs have applied.
    pub fn resolve_block_drops(&mut self, recorded_drops: &HashSet<&DropRecord>) -> Result<()> {
        let blocks = &self.editor.blocks;
        let mut addresses_by_digest = None;
        for &line in self.lines {
            let Some(request) = as_block_drop(line) else {
                continue;
            };
            let Some((address, text)) = get_expectation(request) else {
                self.apply_block_drop(line, request, None)?;
                continue;
            };
            let subject = match request.target {
                DropTarget::Message(seq) => DropSubject::Message(seq),
                _ => DropSubject::Block(address.to_string()),
            };
            let record = DropRecord::new(subject, text);
            if blocks.has_text_at(address, text)? {
                self.apply_block_drop(line, request, Some(record))?;
                continue;
            }
            let addresses: &HashMap<_, _> = addresses_by_digest.get_or_insert_with(|| {
                blocks
                    .visible_blocks()
                    .map(|block| (block.digest, block.address))
                    .collect()
            });
            if !recorded_drops.contains(&record)
                && let Some(actual_address) = addresses.get(&text.digest())
            {
                let error = ErrorCode::StaleTarget.with_message(DropMessage::TextOfOtherBlock {
                    actual_address: actual_address.to_string(),
                    address: address.to_string(),
                });
                self.add_error(line, error.with_hint(DropMessage::CorrectAddressHint));
            }
        }
        Ok(())
    }

    fn apply_block_drop(
        &mut self,
        line: &BatchLine,
        request: &DropBlocks,
        record: Option<DropRecord>,
    ) -> Result<()> {
        let previous_len = self.changes.len();
        let previous_block_count = self.changes.block_removal.selected_count;
        if let Err(error) = request.resolve(self.editor, &mut self.changes) {
            self.add_error(line, error.downcast()?);
            return Ok(());
        }
        self.matched_lines.insert(line.number);
        if self.changes.len() == previous_len {
            return Ok(());
        }
        self.changed_lines.insert(line.number);
        if let Some(record) = record {
            let removal = &mut self.changes.block_removal;
            removal.summarized_count += removal.selected_count - previous_block_count;
            self.changes.record_drop(record);
        }
        Ok(())
    }

    /// Rejects each line whose address would select its `expect` again in the renumbered `draft`.
    pub fn check_block_drops_are_idempotent(&mut self, draft: &Draft) -> Result<()> {
        if !self.lines.iter().any(|line| as_block_drop(line).is_some()) {
            return Ok(());
        }
        let blocks = BlockIndex::build(draft, PatchEvents::Apply)?;
        let seq_map = SeqMap::build(draft);
        let row_ids = blocks.transcript.entries.iter().map(|entry| entry.seq);
        let row_ids_by_seq: HashMap<_, _> = row_ids
            .filter_map(|row_id| Some((seq_map.get(RowId::from_stored(row_id))?, row_id)))
            .collect();
        for &line in self.lines {
            let Some(request) = as_block_drop(line) else {
                continue;
            };
            let Some((address, text)) = get_expectation(request) else {
                continue;
            };
            let draft_address = match address {
                BlockAddress::Block(seq, block_index) => row_ids_by_seq
                    .get(&seq)
                    .map(|&row_id| BlockAddress::Block(row_id, block_index)),
                BlockAddress::Inbox(_) => Some(address),
            };
            if let Some(draft_address) = draft_address
                && blocks.has_text_at(draft_address, text)?
                && !is_placeholder(&blocks, draft_address)
            {
                let address = address.to_string();
                let arguments = match request.target {
                    DropTarget::Message(seq) => format!("--message {seq}"),
                    _ => address.clone(),
                };
                let error =
                    ErrorCode::BadPlan.with_message(Message::AddressNotIdempotent { address });
                self.add_error(
                    line,
                    error.with_hint(DropMessage::DropManuallyHint { arguments }),
                );
            }
        }
        Ok(())
    }
}
