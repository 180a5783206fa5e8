//! Removing blocks from messages, from their copies, and from the events that refer to a block by its index.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::reply_text::{IndexedRow, LocatedStream, RowEdits};
use super::row::DraftRow;
use super::rows::Draft;
use super::text_copies::CopyIndex;
use crate::format::{BlockKind, Chunk, EventType, Seq, build_text_block};
use crate::json::{JsonEditor, JsonPath, Node};
use crate::row_index::RowIndex;
use crate::session::LogOnlyPayload;

use crate::{object, path};

/// The text of the block that a message gets if it loses all blocks but cannot be removed.
pub const REMOVED_TEXT: &str = "[removed]";

/// The indexes of the blocks to remove, by the row index of their message.
pub type RemovedBlocks = BTreeMap<RowIndex, BTreeSet<usize>>;

/// Returns the index that the item at `index` has after the items at `removed_indexes` are removed.
fn shift_index(index: usize, removed_indexes: &BTreeSet<usize>) -> Option<usize> {
    (!removed_indexes.contains(&index)).then(|| index - removed_indexes.range(..index).count())
}

/// Returns the indexes in `copy` of the blocks at `block_indexes` of `content`. Equal blocks correspond by their order.
fn find_copied_blocks(
    content: Node,
    block_indexes: &BTreeSet<usize>,
    copy: Node,
) -> BTreeSet<usize> {
    let digest_block = |block: Node| block.digest_without(&["offloaded"]);
    let mut candidates: HashMap<_, BTreeSet<usize>> = HashMap::new();
    for (copy_index, block) in copy.items().enumerate() {
        candidates
            .entry(digest_block(block))
            .or_default()
            .insert(copy_index);
    }
    let mut copy_indexes = BTreeSet::new();
    for (block_index, block) in content.items().enumerate() {
        let copy_index = candidates
            .get_mut(&digest_block(block))
            .and_then(BTreeSet::pop_first);
        copy_indexes.extend(copy_index.filter(|_| block_indexes.contains(&block_index)));
    }
    copy_indexes
}

impl RowEdits {
    /// Removes the items at `indexes` from the array at `path`, if that exists.
    fn remove_items(&mut self, row: IndexedRow, path: JsonPath, indexes: &BTreeSet<usize>) {
        let array = row.root.get_path(&path);
        if array.is_array() && !indexes.is_empty() {
            let items = array.items().enumerate();
            let retained = items.filter(|(index, _)| !indexes.contains(index));
            let retained = retained.map(|(_, item)| item.into());
            self.set(row, path, JsonEditor::Array(retained.collect()));
        }
    }

    /// Like [`RowEdits::remove_items`], but leaves a block with [`REMOVED_TEXT`] instead of an empty array.
    fn remove_blocks(&mut self, row: IndexedRow, path: JsonPath, indexes: &BTreeSet<usize>) {
        if !indexes.is_empty() && indexes.len() == row.root.get_path(&path).array_len() {
            self.set(
                row,
                path,
                JsonEditor::Array(vec![build_text_block(REMOVED_TEXT)]),
            );
        } else {
            self.remove_items(row, path, indexes);
        }
    }

    /// Removes the blocks at `block_indexes` from the stream and the replay states of `reply`.
    /// Returns the indexes of those `chunk_rows` that belong to the blocks.
    fn remove_streamed_blocks<'r>(
        &mut self,
        reply: IndexedRow<'r>,
        chunk_rows: &[IndexedRow<'r>],
        block_indexes: &BTreeSet<usize>,
    ) -> Vec<RowIndex> {
        self.remove_items(
            reply,
            path!(data.message.source.replayState.blocks),
            block_indexes,
        );
        let stream = LocatedStream::assemble(reply, chunk_rows);
        let mut chunk_indexes = HashSet::new();
        let mut arrival_indexes = BTreeSet::new();
        for (block_index, block) in stream.list_blocks().enumerate() {
            if block_indexes.contains(&block_index) {
                chunk_indexes.insert(block.index);
                arrival_indexes.insert(block.arrival_index);
            }
        }
        let mut removed_records = Vec::new();
        for located in &stream.records {
            match located.record.parse_chunk().0 {
                Chunk::Start { index, .. }
                | Chunk::Delta { index, .. }
                | Chunk::End { index, .. }
                    if chunk_indexes.contains(&index) =>
                {
                    removed_records.push(located);
                }
                Chunk::Finish { .. } => {
                    let blocks_path = located.get_member_path("replayState").key("blocks");
                    self.remove_items(located.row, blocks_path, &arrival_indexes);
                }
                _ => {}
            }
        }
        // In descending order, a removal does not shift the indexes of the following ones.
        let mut row_indexes = Vec::new();
        for located in removed_records.into_iter().rev() {
            match located.stream_index {
                Some(index) => self.remove(reply, path!(data.stream[index])),
                None => row_indexes.push(located.row.row_index),
            }
        }
        row_indexes
    }
}

impl Draft<'_> {
    /// Removes `blocks` from their messages and every copy, except the originals of a pruned result.
    ///
    /// No row index changes: the result has the ids of the chunks, patch events and offloads that the caller must remove.
    pub fn remove_blocks(&mut self, blocks: &RemovedBlocks) -> Result<HashSet<Seq>> {
        let mut obsolete_ids = self.update_block_references(blocks);
        let copy_index = self.build_copy_index();
        let block_indexes = Vec::from_iter(blocks.values());
        let mut groups = Vec::new();
        for &row_index in blocks.keys() {
            let mut group = self.find_copies(row_index, &copy_index);
            group.push(row_index);
            groups.push(group);
        }
        let results = self.map_groups(&groups, |group_index, roots| {
            let rows = IndexedRow::zip(&groups[group_index], roots);
            let (&message, copies) = rows.split_last().expect("a group ends with its message");
            self.build_removal_edits(message, copies, block_indexes[group_index], &copy_index)
        })?;
        for (RowEdits(edits), chunk_indexes) in results {
            for (row_index, edit) in edits {
                self.rows[row_index].edit(edit);
            }
            obsolete_ids.extend(chunk_indexes.into_iter().map(|index| self.rows[index].seq));
        }
        self.reparse_modified_rows()?;
        Ok(obsolete_ids)
    }

    /// Returns the edits that remove `block_indexes` from `message` and its `copies`, and the chunk rows to remove.
    fn build_removal_edits<'r>(
        &self,
        message: IndexedRow<'r>,
        copies: &[IndexedRow<'r>],
        block_indexes: &BTreeSet<usize>,
        copy_index: &CopyIndex,
    ) -> (RowEdits, Vec<RowIndex>) {
        let event_type = self.rows[message.row_index].event_type;
        let content_path = self.format().content_path(event_type);
        let content = message.root.get_path(&content_path);
        let mut edits = RowEdits::default();
        edits.remove_blocks(message, content_path, block_indexes);
        if event_type == EventType::AssistantMessage {
            let chunk_indexes = edits.remove_streamed_blocks(message, copies, block_indexes);
            return (edits, chunk_indexes);
        }
        for &copy in copies {
            for path in self.list_copy_paths(message.row_index, copy.row_index, copy_index) {
                let indexes = find_copied_blocks(content, block_indexes, copy.root.get_path(&path));
                edits.remove_blocks(copy, path, &indexes);
            }
        }
        (edits, Vec::new())
    }

    /// Updates the patch events and image offloads that refer to `blocks`. Returns the ids of those left without a target.
    fn update_block_references(&mut self, blocks: &RemovedBlocks) -> HashSet<Seq> {
        let mut removed_blocks = HashMap::new();
        let mut removed_images = HashMap::new();
        for (&row_index, block_indexes) in blocks {
            let row = &self.rows[row_index];
            let content = row
                .message()
                .into_iter()
                .flat_map(|message| &message.blocks);
            let images = content
                .enumerate()
                .filter(|(_, block)| block.kind == BlockKind::Image);
            let image_indexes = images
                .enumerate()
                .filter(|(_, (block_index, _))| block_indexes.contains(block_index))
                .map(|(image_index, _)| image_index);
            removed_images.insert(row.seq, image_indexes.collect());
            removed_blocks.insert(row.seq, block_indexes);
        }
        let mut obsolete_ids = HashSet::new();
        for row in &mut self.rows {
            let is_obsolete = match row.event_type {
                EventType::Patch => update_patch_targets(row, &removed_blocks),
                EventType::ImageOffload => update_offload_targets(row, &removed_images),
                _ => false,
            };
            if is_obsolete {
                obsolete_ids.insert(row.seq);
            }
        }
        obsolete_ids
    }
}

/// Shifts or removes the targets of the patch event `row`. Returns whether it lost all of them.
fn update_patch_targets(
    row: &mut DraftRow,
    removed_blocks: &HashMap<Seq, &BTreeSet<usize>>,
) -> bool {
    let targets = row.patch_targets().to_vec();
    let mut seen_seqs = HashSet::new();
    let mut removed_count = 0;
    for (target_index, target) in targets.iter().enumerate().rev() {
        let Some(removed_indexes) = removed_blocks.get(&target.seq) else {
            continue;
        };
        // Only the last target for a seq counts, so removing that one must not activate an earlier one.
        let is_last = seen_seqs.insert(target.seq);
        if let Some(block_index) = shift_index(target.block_index, removed_indexes)
            && is_last
        {
            row.set(path!(data.targets[target_index].blockIndex), block_index);
        } else {
            row.remove(path!(data.targets[target_index]));
            removed_count += 1;
        }
    }
    removed_count > 0 && removed_count == targets.len()
}

/// Shifts or removes the image indexes of the offload `row`. Returns whether it lost all of them.
fn update_offload_targets(
    row: &mut DraftRow,
    removed_images: &HashMap<Seq, BTreeSet<usize>>,
) -> bool {
    let Some(LogOnlyPayload::Offload(Some(targets))) = row.log_only_payload() else {
        return false;
    };
    if !targets
        .iter()
        .any(|(seq, _)| removed_images.contains_key(seq))
    {
        return false;
    }
    let mut retained = Vec::new();
    for (seq, image_indexes) in targets {
        let shift = |&index: &u64| match removed_images.get(seq) {
            Some(removed) => shift_index(index as usize, removed).map(|index| index as u64),
            None => Some(index),
        };
        let shifted: Vec<u64> = image_indexes.iter().filter_map(shift).collect();
        if !shifted.is_empty() {
            retained.push(object! {"seq": *seq, "imageIndexes": JsonEditor::from_u64s(shifted)});
        }
    }
    if retained.is_empty() {
        return true;
    }
    row.set(path!(data.targets), JsonEditor::Array(retained));
    false
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::draft::test_log::{TestLog, prompt, render_rows, reply};

    #[test]
    fn a_block_leaves_the_stream_and_both_replay_states() {
        let reasoning = json!({"type": "reasoning", "text": "why"});
        let text = json!({"type": "text", "text": "answer"});
        let replay = json!({"response": {}, "blocks": [{"signature": "c2ln"}, {"type": "text"}]});
        let mut row = reply("r", json!([reasoning, text]));
        row["data"]["message"]["source"]["replayState"] = replay.clone();
        row["data"]["stream"] = json!([
            {"type": "reasoning-chunks", "index": 0, "dt": [], "texts": ["why"]},
            {"type": "text-chunks", "index": 1, "dt": [], "texts": ["answer"]},
            {"type": "chunk", "chunk": {"type": "block-end", "index": 0, "block": reasoning}},
            {"type": "chunk", "chunk": {"type": "finish", "replayState": replay}},
        ]);
        let log = TestLog::new([row]);
        let mut draft = log.draft();
        draft
            .remove_blocks(&[(RowIndex::FIRST, [0].into())].into())
            .unwrap();
        let written = render_rows(&draft).unwrap()[0].to_string();
        assert!(
            !written.contains("why") && !written.contains("c2ln"),
            "{written}"
        );
        assert!(!draft.rows.raw[0].reply().unwrap().has_stale_stream);
    }

    #[test]
    fn an_offload_follows_its_image() {
        let create_image = |id| json!({"type": "image", "attachment": {"attachmentId": id}});
        let mut row = prompt("a", "a");
        row["data"]["content"] = json!(["x", "y", "z"].map(create_image));
        let targets = json!([{"seq": 0, "imageIndexes": [0, 2]}]);
        let offload = json!({"type": EventType::ImageOffload.name(), "data": {"targets": targets}});
        let log = TestLog::new([row, offload]);
        let mut draft = log.draft();
        assert!(
            draft
                .remove_blocks(&[(RowIndex::FIRST, [0].into())].into())
                .unwrap()
                .is_empty()
        );
        let rows = render_rows(&draft).unwrap();
        assert_eq!(rows[1]["data"]["targets"][0]["imageIndexes"], json!([1]));
    }
}
