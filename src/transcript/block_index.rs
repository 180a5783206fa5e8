//! An index of the text blocks that have an address, and reading their texts.

use std::collections::HashMap;

use anyhow::Result;

use super::address::{BlockAddress, TextKind};
use super::projection::{PatchEvents, PatchTargetRef, Transcript};
use crate::draft::{Draft, Inbox, MessageKey, MessageKeyAllocator};
use crate::json::{Digest, JsString, JsonPath};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{BlockKind, InboxQueue, Seq};

/// The approximate size of the rows whose texts [`BlockIndex::filter_map_texts`] has in memory at one time.
const BUFFERED_BYTES: usize = 32 << 20;

/// Where the message of a block is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockContainer {
    /// In a surface row.
    Message,
    /// In an inbox splice.
    Pending {
        /// The queue that contains the prompt.
        queue: InboxQueue,
        /// The prompt's current index in that queue.
        index: usize,
        /// Its index in `inserted` of the splice.
        item: usize,
    },
}

/// A block with an editable text: text, reasoning, or a tool call with its arguments.
#[derive(Debug, Clone)]
pub struct TextBlock {
    /// The address that users see.
    pub address: BlockAddress,
    /// The key of the block's message.
    pub key: MessageKey,
    /// The index of the block in its message.
    pub block_index: usize,
    /// The role of the text in the conversation.
    pub kind: TextKind,
    /// The turn of the message, or 0 for a pending prompt.
    pub turn: u32,
    /// The model sees the block, or will after its delivery.
    pub is_visible: bool,
    /// The index of the row that stores the block.
    pub row_index: RowIndex,
    /// Where that row stores the message.
    pub container: BlockContainer,
    /// The digest of the stored text.
    pub stored_digest: Digest,
    /// The digest of the text with patch events applied.
    pub digest: Digest,
    /// The patch target that is in effect for the block.
    pub patch: Option<PatchTargetRef>,
    /// In a pruned result, the index in [`BlockIndex::text_blocks`] of the block that this one replaced.
    pub(crate) replaced_index: Option<usize>,
}

impl TextBlock {
    /// Whether the block's text, with patch events applied, equals `text`.
    pub fn has_text(&self, text: &JsString) -> bool {
        self.digest == text.digest()
    }
}

/// The location of a string in a draft.
#[derive(Clone)]
pub struct TextLocation {
    /// The row that contains the string.
    pub row_index: RowIndex,
    /// The path of the string in that row.
    pub path: JsonPath,
}

/// The seq, block index and block kind that a patch target specifies.
type PatchedBlock = (Seq, usize, BlockKind);

/// The text blocks of a draft, by address and by message key.
pub struct BlockIndex<'d> {
    /// The messages that contain the blocks.
    pub transcript: Transcript<'d>,
    /// The blocks of messages in log order, followed by those of pending prompts.
    pub text_blocks: Vec<TextBlock>,
    /// The key of each of [`Transcript::entries`].
    pub(crate) message_keys: Vec<MessageKey>,
    /// The index in `text_blocks` of the last block with each message key and block index.
    latest_by_key: HashMap<(MessageKey, usize), usize>,
    patch_targets: HashMap<PatchedBlock, Vec<PatchTargetRef>>,
}

/// Returns the patch targets of `draft`, including those without effect, in log order for each block.
fn index_patch_targets(draft: &Draft) -> HashMap<PatchedBlock, Vec<PatchTargetRef>> {
    let mut targets_by_block: HashMap<_, Vec<_>> = HashMap::new();
    for (row_index, row) in draft.rows.iter_enumerated() {
        for (target_index, target) in row.patch_targets().iter().enumerate() {
            let block = (target.seq, target.block_index, target.kind);
            targets_by_block
                .entry(block)
                .or_default()
                .push(PatchTargetRef {
                    row_index,
                    target_index,
                });
        }
    }
    targets_by_block
}

impl<'d> BlockIndex<'d> {
    /// Indexes the messages and pending prompts of `draft`.
    pub fn build(draft: &'d Draft<'d>, patch_events: PatchEvents) -> Result<BlockIndex<'d>> {
        let mut index = BlockIndex {
            transcript: Transcript::build(draft, patch_events),
            text_blocks: Vec::new(),
            message_keys: Vec::new(),
            latest_by_key: HashMap::new(),
            patch_targets: index_patch_targets(draft),
        };
        let inbox = Inbox::from_draft(draft);
        let mut allocator = MessageKeyAllocator::default();
        index.add_message_blocks(&mut allocator);
        index.add_pending_blocks(&inbox, &mut allocator)?;
        index.link_replaced_blocks();
        Ok(index)
    }

    fn add_message_blocks<'k>(&mut self, allocator: &mut MessageKeyAllocator<'k>)
    where
        'd: 'k,
    {
        for entry in &self.transcript.entries {
            let event = self.transcript.event(entry);
            let message = self.transcript.stored_message(entry);
            let key = allocator.allocate(&message.id, event.is_replacement());
            let blocks = message
                .blocks
                .iter()
                .zip(self.transcript.block_digests(entry));
            for (block_index, (block, digest)) in blocks.enumerate() {
                let (stored_digest, digest) = match &block.call {
                    Some(call) => (call.arguments_digest, call.arguments_digest),
                    None if block.kind.has_text() => (block.digest, digest),
                    None => continue,
                };
                self.text_blocks.push(TextBlock {
                    address: BlockAddress::Block(entry.seq, block_index),
                    key: key.clone(),
                    block_index,
                    kind: TextKind::from_event(event, block.kind),
                    turn: entry.turn,
                    is_visible: entry.shadowed_by.is_none(),
                    row_index: entry.row_index,
                    container: BlockContainer::Message,
                    stored_digest,
                    digest,
                    patch: entry.patches.get(&block_index).copied(),
                    replaced_index: None,
                });
            }
            self.message_keys.push(key);
        }
    }

    fn add_pending_blocks<'k>(
        &mut self,
        inbox: &'k Inbox,
        allocator: &mut MessageKeyAllocator<'k>,
    ) -> Result<()> {
        let prompts = [InboxQueue::NextTurn, InboxQueue::NextStep]
            .into_iter()
            .flat_map(|queue| inbox.queue(queue).iter().enumerate());
        for ((queue_index, prompt), message) in prompts.zip(self.draft().render_pending_prompts()?)
        {
            let key = allocator.allocate(&prompt.message.id, false);
            for (block_index, block) in message.blocks.iter().enumerate() {
                if !block.kind.has_text() {
                    continue;
                }
                let digest = block.text.digest();
                self.text_blocks.push(TextBlock {
                    address: BlockAddress::Inbox(message.seq.get() as usize),
                    key: key.clone(),
                    block_index,
                    kind: TextKind::Prompt,
                    turn: 0,
                    is_visible: true,
                    row_index: prompt.row_index,
                    container: BlockContainer::Pending {
                        queue: prompt.queue,
                        index: queue_index,
                        item: prompt.item_index,
                    },
                    stored_digest: digest,
                    digest,
                    patch: None,
                    replaced_index: None,
                });
            }
        }
        Ok(())
    }

    fn link_replaced_blocks(&mut self) {
        self.latest_by_key.reserve(self.text_blocks.len());
        for (index, block) in self.text_blocks.iter_mut().enumerate() {
            let key = (block.key.clone(), block.block_index);
            block.replaced_index = self.latest_by_key.insert(key, index);
        }
    }

    /// Returns the indexed draft.
    pub fn draft(&self) -> &'d Draft<'d> {
        self.transcript.draft
    }

    /// Returns the blocks that the model sees, or will see after their delivery.
    pub fn visible_blocks(&self) -> impl DoubleEndedIterator<Item = &TextBlock> {
        self.text_blocks.iter().filter(|block| block.is_visible)
    }

    /// Returns the latest block at `block_index` of the message `key`. After a prune, that is in the pruned result.
    pub fn find_by_key(&self, key: &MessageKey, block_index: usize) -> Option<&TextBlock> {
        let index = *self.latest_by_key.get(&(key.clone(), block_index))?;
        Some(&self.text_blocks[index])
    }

    /// Returns the blocks that `block` of a pruned result has replaced, newest first.
    pub(crate) fn unpruned_blocks(&self, block: &TextBlock) -> impl Iterator<Item = &TextBlock> {
        let get_replaced = |block: &TextBlock| Some(&self.text_blocks[block.replaced_index?]);
        std::iter::successors(get_replaced(block), move |block| get_replaced(block))
    }

    /// Returns the blocks that [`BlockIndex::find_by_key`] can return.
    pub(crate) fn latest_blocks(&self) -> impl Iterator<Item = &TextBlock> {
        self.text_blocks.iter().filter(|block| {
            self.find_by_key(&block.key, block.block_index)
                .is_some_and(|latest| std::ptr::eq(latest, *block))
        })
    }

    /// Returns every patch target that refers to `block`, in log order.
    pub(crate) fn patch_targets(&self, block: &TextBlock) -> &[PatchTargetRef] {
        let BlockAddress::Block(seq, block_index) = block.address else {
            return &[];
        };
        let block_kind = match block.kind {
            TextKind::Text => BlockKind::Text,
            TextKind::Reasoning => BlockKind::Reasoning,
            _ => return &[],
        };
        self.patch_targets
            .get(&(seq, block_index, block_kind))
            .map_or(&[], Vec::as_slice)
    }

    /// Returns the location of the stored text of `block`.
    pub(crate) fn stored_location(&self, block: &TextBlock) -> TextLocation {
        let draft = self.draft();
        let content_path = match block.container {
            BlockContainer::Message => draft
                .format()
                .content_path(draft.rows[block.row_index].event_type),
            BlockContainer::Pending { item, .. } => path!(data.inserted[item].content),
        };
        let key = if block.kind == TextKind::Arguments {
            "arguments"
        } else {
            "text"
        };
        TextLocation {
            row_index: block.row_index,
            path: content_path.index(block.block_index).key(key),
        }
    }

    /// Returns the location of the text of a patch target.
    pub(crate) fn patch_location(target: PatchTargetRef) -> TextLocation {
        TextLocation {
            row_index: target.row_index,
            path: path!(data.targets[target.target_index].text),
        }
    }

    /// Returns the text at each of `locations`. The log is read in one pass, whatever their order.
    pub(crate) fn fetch_locations(
        &self,
        locations: impl IntoIterator<Item = TextLocation>,
    ) -> Result<Vec<JsString>> {
        let locations = Vec::from_iter(locations);
        let mut read_order: Vec<usize> = (0..locations.len()).collect();
        read_order.sort_by_key(|&index| locations[index].row_index);
        let groups: Vec<[RowIndex; 1]> = read_order
            .iter()
            .map(|&index| [locations[index].row_index])
            .collect();
        let texts_in_read_order = self.draft().map_groups(&groups, |group_index, rows| {
            let path = &locations[read_order[group_index]].path;
            rows[0].get_path(path).text().unwrap_or_default()
        })?;
        let mut texts = vec![JsString::default(); locations.len()];
        for (index, text) in read_order.into_iter().zip(texts_in_read_order) {
            texts[index] = text;
        }
        Ok(texts)
    }

    /// Returns the text of each of `blocks`, with patch events applied.
    pub fn fetch_texts<'b>(
        &self,
        blocks: impl IntoIterator<Item = &'b TextBlock>,
    ) -> Result<Vec<JsString>> {
        self.fetch_locations(blocks.into_iter().map(|block| match block.patch {
            Some(target) => BlockIndex::patch_location(target),
            None => self.stored_location(block),
        }))
    }

    /// Returns the text of `block`, with patch events applied.
    pub fn fetch_text(&self, block: &TextBlock) -> Result<JsString> {
        Ok(self.fetch_texts([block])?.remove(0))
    }

    /// Calls `map` with each of `blocks` and its text, and returns the results that are `Some`. Memory use is bounded.
    pub fn filter_map_texts<'b, T>(
        &self,
        blocks: &[&'b TextBlock],
        mut map: impl FnMut(&'b TextBlock, JsString) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut results = Vec::new();
        let mut remaining = blocks;
        while !remaining.is_empty() {
            let (batch, rest) = remaining.split_at(self.count_buffered_blocks(remaining));
            for (block, text) in batch.iter().zip(self.fetch_texts(batch.iter().copied())?) {
                results.extend(map(block, text));
            }
            remaining = rest;
        }
        Ok(results)
    }

    /// Returns the length of the shortest prefix of `blocks` whose rows have [`BUFFERED_BYTES`], or of all `blocks`.
    fn count_buffered_blocks(&self, blocks: &[&TextBlock]) -> usize {
        let mut byte_count = 0;
        for (index, block) in blocks.iter().enumerate() {
            byte_count += self.draft().rows[block.row_index].estimated_size();
            if byte_count >= BUFFERED_BYTES {
                return index + 1;
            }
        }
        blocks.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::test_log::{TestLog, prompt, splice, user_message};

    #[test]
    fn texts_are_returned_in_the_requested_order() {
        let log = TestLog::new([
            splice(0, 0, &[user_message("p", "pending")]),
            prompt("a", "first"),
            prompt("b", "second"),
        ]);
        let draft = log.draft();
        let index = BlockIndex::build(&draft, PatchEvents::Apply).unwrap();
        assert_eq!(index.text_blocks[2].address, BlockAddress::Inbox(1));
        let texts = index.fetch_texts(&index.text_blocks).unwrap();
        assert_eq!(texts, ["first", "second", "pending"].map(JsString::from));
    }
}
