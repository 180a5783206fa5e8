//! The difference between two transcripts, message by message.

use anyhow::Result;
use serde::Serialize;
use similar::DiffOp;
use similar::algorithms::{Capture, Compact, Replace, patience};

use super::address::{BlockAddress, TextKind};
use super::projection::{Transcript, TranscriptEntry};
use super::render::{RenderedBlock, RenderedMessage};
use super::settings::SettingChange;
use crate::draft::SeqMap;
use crate::json::{Digest, JsString};
use crate::seq::RowId;
use crate::session::{BlockKind, Event, Seq};

/// How a message differs between two transcripts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    /// Both have the message, with different content.
    Changed,
    /// Only the new transcript has it.
    Added,
    /// Only the old transcript has it.
    Removed,
}

/// One message that differs.
#[derive(Debug, Clone, Serialize)]
pub struct MessageDiff {
    /// Which transcripts have the message.
    pub change: ChangeKind,
    /// The turn of the message, or 0 for a pending prompt.
    pub turn: u32,
    /// The blocks that differ. There is at least one.
    pub blocks: Vec<BlockDiff>,
}

/// One block that differs.
#[derive(Debug, Clone, Serialize)]
pub struct BlockDiff {
    /// The address in the new transcript, unless only the old one has the message.
    pub block: BlockAddress,
    /// The role of the text in the conversation.
    pub kind: TextKind,
    /// The type of the block.
    #[serde(rename = "type")]
    pub block_kind: BlockKind,
    /// The text in the old transcript, if that has the block.
    pub old: Option<JsString>,
    /// The text in the new transcript, if that has the block.
    pub new: Option<JsString>,
}

/// The messages that differ between two transcripts.
#[derive(Debug, Clone, Default, Serialize)]
pub struct TranscriptDiff {
    /// The first messages that differ, in order.
    pub changes: Vec<MessageDiff>,
    /// The number of differing messages that `changes` omits.
    pub more_changes: usize,
    /// The settings that an operation changes. Comparing two transcripts leaves this empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<SettingChange>,
}

/// A transcript and those of its entries that are compared.
type Selection<'a> = (&'a Transcript<'a>, &'a [&'a TranscriptEntry]);

impl TranscriptDiff {
    /// Compares the visible messages and the pending prompts. `limit` is the maximum number of messages in the result,
    /// not counting pending prompts.
    pub fn between(old: &Transcript, new: &Transcript, limit: usize) -> Result<TranscriptDiff> {
        let old_entries = old.visible_entries();
        let new_entries = new.visible_entries();
        let mut diff =
            TranscriptDiff::between_entries((old, &old_entries), (new, &new_entries), limit)?;
        let old_prompts = old.draft.render_pending_prompts()?;
        let new_prompts = new.draft.render_pending_prompts()?;
        diff.changes
            .extend(diff_pending_prompts(&old_prompts, &new_prompts));
        Ok(diff)
    }

    /// Compares the given entries of two transcripts, and reads the text of only the first `limit` that differ.
    pub fn between_entries(old: Selection, new: Selection, limit: usize) -> Result<TranscriptDiff> {
        let (old_transcript, old_entries) = old;
        let (new_transcript, new_entries) = new;
        let mut pairs = align(
            &list_digests(old),
            &list_digests(new),
            |old_index, new_index| {
                is_same_message(
                    old_transcript.event(old_entries[old_index]),
                    new_transcript.event(new_entries[new_index]),
                )
            },
        );
        let more_changes = pairs.len().saturating_sub(limit);
        pairs.truncate(limit);

        let mut old_messages = render_at(old, pairs.iter().filter_map(|pair| pair.old_index))?;
        let mut new_messages = render_at(new, pairs.iter().filter_map(|pair| pair.new_index))?;
        let mut changes = Vec::new();
        for pair in &pairs {
            let old_message = pair.old_index.and_then(|_| old_messages.next());
            let new_message = pair.new_index.and_then(|_| new_messages.next());
            changes.extend(diff_message(
                old_message.as_ref(),
                new_message.as_ref(),
                BlockAddress::Block,
            ));
        }
        Ok(TranscriptDiff {
            settings: Vec::new(),
            changes,
            more_changes,
        })
    }

    /// Converts the addresses in the new transcript from row ids to the seqs that will be written.
    pub(crate) fn renumber(&mut self, seq_map: &SeqMap) {
        let messages = self
            .changes
            .iter_mut()
            .filter(|message| message.change != ChangeKind::Removed);
        for block in messages.flat_map(|message| &mut message.blocks) {
            if let BlockAddress::Block(seq, _) = &mut block.block {
                *seq = seq_map.get(RowId::from_stored(*seq)).unwrap_or(*seq);
            }
        }
    }

    /// Whether the transcripts are equal.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.more_changes == 0 && self.settings.is_empty()
    }
}

fn list_digests((transcript, entries): Selection) -> Vec<Digest> {
    entries
        .iter()
        .map(|entry| transcript.digest(entry))
        .collect()
}

fn render_at(
    (transcript, entries): Selection,
    indexes: impl Iterator<Item = usize>,
) -> Result<std::vec::IntoIter<RenderedMessage>> {
    let selected: Vec<&TranscriptEntry> = indexes.map(|index| entries[index]).collect();
    Ok(transcript.render_messages(&selected)?.into_iter())
}

/// Whether `new` is a version of `old`. If `old` has no id, which a repair would add, the event type decides.
fn is_same_message(old: &Event, new: &Event) -> bool {
    let old_id = old.message().map_or("", |message| &message.id);
    let new_id = new.message().map_or("", |message| &message.id);
    old_id == new_id || (old_id.is_empty() && old.event_type == new.event_type)
}

/// The indexes of an item that differs, in the lists that have it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct IndexPair {
    pub old_index: Option<usize>,
    pub new_index: Option<usize>,
}

/// Returns the blocks that can differ between two versions of a message, each given by its kind and digest.
///
/// Blocks correspond by index unless their number has changed.
pub(crate) fn align_blocks(
    old: &[(BlockKind, Digest)],
    new: &[(BlockKind, Digest)],
) -> Vec<IndexPair> {
    if old.len() == new.len() {
        let build_pair = |index| IndexPair {
            old_index: Some(index),
            new_index: Some(index),
        };
        return (0..old.len()).map(build_pair).collect();
    }
    let [old_digests, new_digests] =
        [old, new].map(|blocks| Vec::from_iter(blocks.iter().map(|(_, digest)| *digest)));
    align(&old_digests, &new_digests, |old_index, new_index| {
        old[old_index].0 == new[new_index].0
    })
}

/// Diffs two sequences. Selecting the algorithm at run time would compile every algorithm of `similar`.
fn diff_digests(old: &[Digest], new: &[Digest]) -> Vec<DiffOp> {
    let mut hook = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = patience::diff(&mut hook, old, 0..old.len(), new, 0..new.len());
    hook.into_inner().into_inner().into_ops()
}

/// Returns the items that differ between `old` and `new`.
///
/// In each differing range, the first items are paired if `is_same_item` accepts their indexes. Otherwise the first
/// item of the longer side stays unpaired. So `[a, b, c]` and `[b', c]` give `a` removed and `b` changed.
fn align(
    old: &[Digest],
    new: &[Digest],
    is_same_item: impl Fn(usize, usize) -> bool,
) -> Vec<IndexPair> {
    let mut pairs = Vec::new();
    for operation in diff_digests(old, new) {
        if let DiffOp::Equal { .. } = operation {
            continue;
        }
        let mut old_range = operation.old_range();
        let mut new_range = operation.new_range();
        while !old_range.is_empty() || !new_range.is_empty() {
            let has_both = !old_range.is_empty() && !new_range.is_empty();
            let (old_index, new_index) =
                if has_both && is_same_item(old_range.start, new_range.start) {
                    (old_range.next(), new_range.next())
                } else if old_range.len() >= new_range.len() {
                    (old_range.next(), None)
                } else {
                    (None, new_range.next())
                };
            pairs.push(IndexPair {
                old_index,
                new_index,
            });
        }
    }
    pairs
}

/// Compares two versions of a message block by block. `to_address` takes the message's seq and a block index.
fn diff_message(
    old: Option<&RenderedMessage>,
    new: Option<&RenderedMessage>,
    to_address: fn(Seq, usize) -> BlockAddress,
) -> Option<MessageDiff> {
    let message = new.or(old)?;
    let old_blocks: &[RenderedBlock] = old.map_or(&[], |old| &old.blocks);
    let new_blocks: &[RenderedBlock] = new.map_or(&[], |new| &new.blocks);
    let mut blocks = Vec::new();
    let [old_keys, new_keys] = [old_blocks, new_blocks]
        .map(|blocks| Vec::from_iter(blocks.iter().map(|block| (block.kind, block.text.digest()))));
    for pair in align_blocks(&old_keys, &new_keys) {
        let block_index = pair.new_index.or(pair.old_index).unwrap_or_default();
        let old_block = pair.old_index.map(|index| &old_blocks[index]);
        let new_block = pair.new_index.map(|index| &new_blocks[index]);
        let old_text = old_block.map(|block| &block.text);
        let new_text = new_block.map(|block| &block.text);
        if old_text != new_text
            && let Some(block) = new_block.or(old_block)
        {
            blocks.push(BlockDiff {
                block: to_address(message.seq, block_index),
                kind: message.text_kind(block),
                block_kind: block.kind,
                old: old_text.cloned(),
                new: new_text.cloned(),
            });
        }
    }
    let change = match (old, new) {
        (None, _) => ChangeKind::Added,
        (_, None) => ChangeKind::Removed,
        _ => ChangeKind::Changed,
    };
    (!blocks.is_empty()).then_some(MessageDiff {
        change,
        turn: message.turn,
        blocks,
    })
}

fn diff_pending_prompts(old: &[RenderedMessage], new: &[RenderedMessage]) -> Vec<MessageDiff> {
    fn digest_texts(prompt: &RenderedMessage) -> Digest {
        Digest::from_items(prompt.blocks.iter().map(|block| block.text.digest()))
    }
    let old_digests: Vec<_> = old.iter().map(digest_texts).collect();
    let new_digests: Vec<_> = new.iter().map(digest_texts).collect();
    let mut changes = Vec::new();
    for pair in align(&old_digests, &new_digests, |_, _| true) {
        let old_prompt = pair.old_index.map(|index| &old[index]);
        let new_prompt = pair.new_index.map(|index| &new[index]);
        changes.extend(diff_message(old_prompt, new_prompt, |number, _| {
            BlockAddress::Inbox(number.get() as usize)
        }));
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::test_log::{TestLog, prompt};
    use crate::transcript::PatchEvents;

    #[test]
    fn messages_are_paired_by_id_and_the_limit_counts_the_rest() {
        let old_log = TestLog::new([prompt("a", "a"), prompt("b", "b"), prompt("c", "c")]);
        let new_log = TestLog::new([prompt("b", "edited"), prompt("c", "c"), prompt("d", "d")]);
        let old_draft = old_log.draft();
        let new_draft = new_log.draft();
        let old = Transcript::build(&old_draft, PatchEvents::Apply);
        let new = Transcript::build(&new_draft, PatchEvents::Apply);
        let diff = TranscriptDiff::between(&old, &new, 2).unwrap();
        let kinds: Vec<ChangeKind> = diff.changes.iter().map(|message| message.change).collect();
        assert_eq!(kinds, [ChangeKind::Removed, ChangeKind::Changed]);
        assert_eq!(
            diff.changes[1].blocks[0].block,
            BlockAddress::Block(Seq(0), 0)
        );
        assert_eq!(diff.more_changes, 1);
    }
}
