//! Inserting blocks into messages, into their copies, and into the events that refer to a block by its index.

use std::collections::HashMap;

use anyhow::Result;

use super::inbox_history::SpliceItem;
use super::reply_text::{IndexedRow, LocatedStream};
use super::row::DraftRow;
use super::row_changes::RowChanges;
use super::rows::Draft;
use super::turn_insertion::build_content_block;
use crate::format::{BlockKind, Chunk, EventType, Seq};
use crate::json::{JsString, JsonEditor, JsonPath, Node};
use crate::row_index::RowIndex;

use crate::{object, path};

/// A new text or reasoning block and its position.
#[derive(Debug, Clone)]
pub struct BlockInsertion {
    /// The index of the message's row.
    pub row_index: RowIndex,
    /// The index of the block that follows the new one, or the message's block count.
    pub block_index: usize,
    /// Text or reasoning.
    pub kind: BlockKind,
    /// The text of the block.
    pub text: JsString,
}

/// Where the chunks of a new block go in a stream.
struct StreamPosition {
    /// The index of the record that follows them.
    record_index: usize,
    /// The block's index in the replay state of the stream.
    arrival_index: usize,
    /// The time of a neighboring record.
    time: i64,
}

/// The values of a reply's stream that inserting blocks needs.
struct StreamLayout {
    /// One for each insertion.
    positions: Vec<StreamPosition>,
    /// A chunk `index` above all stored ones.
    unused_index: u32,
    /// The indexes of the `finish` records.
    finish_indexes: Vec<usize>,
}

/// Inserts the JSON text `item` into the array at `path` of `row`, if that exists.
fn insert_item(row: &mut DraftRow, path: JsonPath, index: usize, item: Vec<u8>) {
    row.transform(move |root, editor| {
        let array = root.get_path(&path);
        if !array.is_array() {
            return Ok(());
        }
        let mut items: Vec<JsonEditor> = array.items().map(JsonEditor::from).collect();
        items.insert(index.min(items.len()), JsonEditor::raw(item.clone()));
        editor.set(&path, JsonEditor::Array(items))
    });
}

fn get_chunk_index(chunk: &Chunk) -> Option<u32> {
    match *chunk {
        Chunk::Start { index, .. } | Chunk::Delta { index, .. } | Chunk::End { index, .. } => {
            Some(index)
        }
        _ => None,
    }
}

/// Locates `insertions` in the stream of `reply`, which is embedded or in `chunk_rows`. Returns `None` if it is empty.
fn locate_in_stream<'r>(
    reply: IndexedRow<'r>,
    chunk_rows: &[IndexedRow<'r>],
    insertions: &[&BlockInsertion],
) -> Option<StreamLayout> {
    let embedded = reply.root.get_path(&path!(data.stream)).items();
    let containers: Vec<Node> = embedded
        .chain(chunk_rows.iter().map(|row| row.root))
        .collect();
    let stream = LocatedStream::assemble(reply, chunk_rows);
    let records = &stream.records;
    let last_index = records.len().checked_sub(1)?;
    let chunks: Vec<Chunk> = records
        .iter()
        .map(|located| located.record.parse_chunk().0)
        .collect();
    let chunk_indexes: Vec<Option<u32>> = chunks.iter().map(get_chunk_index).collect();
    let content_end = chunk_indexes.iter().rposition(Option::is_some);

    let mut positions = Vec::new();
    for insertion in insertions {
        let next_block = stream.list_blocks().nth(insertion.block_index);
        // Blocks are ordered by their first chunks.
        let record_index = next_block
            .and_then(|block| {
                chunk_indexes
                    .iter()
                    .position(|index| *index == Some(block.index))
            })
            .unwrap_or(content_end.map_or(0, |index| index + 1));
        let neighbor = containers[record_index.min(last_index)];
        let time = neighbor
            .get("time")
            .as_i64()
            .or(neighbor.get("time0").as_i64());
        positions.push(StreamPosition {
            record_index,
            arrival_index: next_block.map_or(usize::MAX, |block| block.arrival_index),
            time: time.unwrap_or_default(),
        });
    }
    let max_index = chunk_indexes.iter().flatten().max();
    Some(StreamLayout {
        positions,
        unused_index: max_index.map_or(0, |index| index.saturating_add(1)),
        finish_indexes: (0..chunks.len())
            .filter(|&index| matches!(chunks[index], Chunk::Finish { .. }))
            .collect(),
    })
}

impl BlockInsertion {
    fn build_block(&self) -> Vec<u8> {
        build_content_block(self.kind, &self.text).into_bytes()
    }

    /// Returns the block's entry in a replay state. It has no signature.
    fn build_replay_entry(&self) -> Vec<u8> {
        object! {"type": self.kind.to_string().as_str()}.into_bytes()
    }

    /// Returns the chunks that stream the block under `index`.
    fn build_chunks(&self, index: u32) -> [JsonEditor<'static>; 3] {
        let kind = self.kind.to_string();
        [
            object! {"type": "block-start", "index": index, "blockType": kind.as_str()},
            object! {"type": format!("{kind}-delta").as_str(), "index": index, "text": &self.text},
            object! {"type": "block-end", "index": index, "block": JsonEditor::Raw(self.build_block())},
        ]
    }
}

impl<'a> Draft<'a> {
    /// Applies `insertions`, whose indexes refer to the draft before the call. Those at one position keep their order.
    ///
    /// No row index changes: the result has the new chunk rows, which the caller must apply.
    pub fn insert_blocks(&mut self, insertions: &[BlockInsertion]) -> Result<RowChanges<'a>> {
        let mut changes = RowChanges::default();
        if insertions.is_empty() {
            return Ok(changes);
        }
        let mut insertions = Vec::from_iter(insertions);
        insertions.sort_by_key(|insertion| (insertion.row_index, insertion.block_index));
        let messages: Vec<&[&BlockInsertion]> = insertions
            .chunk_by(|left, right| left.row_index == right.row_index)
            .collect();
        // Each group has the row indexes of a reply's chunks, followed by that of the message.
        let mut groups = Vec::new();
        for message in &messages {
            let mut group = self.find_referenced_chunks(message[0].row_index);
            group.push(message[0].row_index);
            groups.push(group);
        }
        let layouts = self.map_groups(&groups, |group_index, rows| {
            let rows = IndexedRow::zip(&groups[group_index], rows);
            let (message, chunk_rows) = rows.split_last()?;
            locate_in_stream(*message, chunk_rows, messages[group_index])
        })?;
        self.insert_into_contents(&messages);
        for ((message, group), layout) in messages.iter().zip(&groups).zip(layouts) {
            match (layout, &group[..group.len() - 1]) {
                (Some(layout), []) => self.insert_embedded_chunks(message, &layout),
                (Some(layout), chunk_indexes) => {
                    self.insert_chunk_rows(message, &layout, chunk_indexes, &mut changes)
                }
                (None, _) => {}
            }
        }
        self.shift_patch_targets(&messages);
        Ok(changes)
    }

    /// Inserts the blocks into each of `messages`, into its replay state and into its copies in the inbox history.
    fn insert_into_contents(&mut self, messages: &[&[&BlockInsertion]]) {
        let inbox_copies = self.index_inbox_copies();
        // In descending order, an insertion does not shift the indexes of the following ones.
        for insertion in messages.iter().flat_map(|message| message.iter().rev()) {
            let BlockInsertion {
                row_index,
                block_index,
                ..
            } = **insertion;
            let content_path = self.format().content_path(self.rows[row_index].event_type);
            let row = &mut self.rows[row_index];
            insert_item(row, content_path, block_index, insertion.build_block());
            if row.reply().is_some() {
                let replay_path = path!(data.message.source.replayState.blocks);
                insert_item(
                    row,
                    replay_path,
                    block_index,
                    insertion.build_replay_entry(),
                );
            }
            for &SpliceItem {
                row_index: splice_index,
                item_index,
            } in inbox_copies.get(&row_index).into_iter().flatten()
            {
                let copy_path = path!(data.inserted[item_index].content);
                let splice = &mut self.rows[splice_index];
                insert_item(splice, copy_path, block_index, insertion.build_block());
            }
        }
    }

    fn insert_embedded_chunks(&mut self, insertions: &[&BlockInsertion], layout: &StreamLayout) {
        let reply = &mut self.rows[insertions[0].row_index];
        let located = || insertions.iter().zip(&layout.positions).enumerate().rev();
        for (_, (insertion, position)) in located() {
            for &finish_index in &layout.finish_indexes {
                let path = path!(data.stream[finish_index].chunk.replayState.blocks);
                insert_item(
                    reply,
                    path,
                    position.arrival_index,
                    insertion.build_replay_entry(),
                );
            }
        }
        for (offset, (insertion, position)) in located() {
            let chunks = insertion.build_chunks(layout.unused_index + offset as u32);
            for chunk in chunks.into_iter().rev() {
                let record = object! {"type": "chunk", "time": position.time, "chunk": chunk};
                insert_item(
                    reply,
                    path!(data.stream),
                    position.record_index,
                    record.into_bytes(),
                );
            }
        }
    }

    /// Adds new chunk rows among those at `chunk_indexes` to `changes`, and makes the reply refer to all of them.
    fn insert_chunk_rows(
        &mut self,
        insertions: &[&BlockInsertion],
        layout: &StreamLayout,
        chunk_indexes: &[RowIndex],
        changes: &mut RowChanges<'a>,
    ) {
        let reply_index = insertions[0].row_index;
        let turn_step = self.rows[reply_index].turn_step;
        let located = || insertions.iter().zip(&layout.positions);
        for (insertion, position) in located().rev() {
            for &finish_index in &layout.finish_indexes {
                let finish = &mut self.rows[chunk_indexes[finish_index]];
                let path = path!(data.chunk.replayState.blocks);
                insert_item(
                    finish,
                    path,
                    position.arrival_index,
                    insertion.build_replay_entry(),
                );
            }
        }
        let mut source_ids: Vec<Seq> = Vec::new();
        let mut pending = (layout.unused_index..).zip(located()).peekable();
        for (record_index, &row_index) in chunk_indexes.iter().chain([&reply_index]).enumerate() {
            while let Some((chunk_index, (insertion, position))) =
                pending.next_if(|(_, (_, position))| position.record_index == record_index)
            {
                for chunk in insertion.build_chunks(chunk_index) {
                    let data =
                        object! {"turn": turn_step.turn, "step": turn_step.step, "chunk": chunk};
                    let row = self.build_row(EventType::Chunk, position.time, data, []);
                    source_ids.push(row.seq);
                    changes.insert(row_index, row);
                }
            }
            if row_index != reply_index {
                source_ids.extend(Seq::iter_range(
                    self.rows[row_index].seq..self.rows[row_index].end_seq(),
                ));
            }
        }
        self.rows[reply_index].set(path!(sourceEventSeqs), JsonEditor::from_seqs(source_ids));
    }

    /// Keeps each patch target at its block.
    fn shift_patch_targets(&mut self, messages: &[&[&BlockInsertion]]) {
        let insertions_by_id: HashMap<Seq, &[&BlockInsertion]> = messages
            .iter()
            .map(|message| (self.rows[message[0].row_index].seq, *message))
            .collect();
        for row in &mut self.rows {
            for (target_index, target) in row.patch_targets().to_vec().into_iter().enumerate() {
                let Some(insertions) = insertions_by_id.get(&target.seq) else {
                    continue;
                };
                let shift =
                    insertions.partition_point(|each| each.block_index <= target.block_index);
                row.set(
                    path!(data.targets[target_index].blockIndex),
                    target.block_index + shift,
                );
            }
        }
    }
}
