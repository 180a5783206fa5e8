//! The copies of a reply's text in its stream, and of its signatures in its replay state.

use super::row::RowEdit;
use super::signatures::find_signing_keys;
use crate::format::{BlockKind, parse_block_kind};
use crate::json::{JsString, JsonEditor, JsonPath, Node};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::stream::{Chunk, StreamAssembler, StreamRecord, StreamedBlock};

/// A parsed row with its index in the draft.
#[derive(Clone, Copy)]
pub(super) struct IndexedRow<'r> {
    pub row_index: RowIndex,
    pub root: Node<'r>,
}

impl<'r> IndexedRow<'r> {
    /// Pairs each of `row_indexes` with its parsed row in `roots`.
    pub fn zip(row_indexes: &[RowIndex], roots: &[Node<'r>]) -> Vec<IndexedRow<'r>> {
        std::iter::zip(row_indexes, roots)
            .map(|(&row_index, &root)| IndexedRow { row_index, root })
            .collect()
    }
}

/// Edits of several rows, each with its row index.
#[derive(Default)]
pub(super) struct RowEdits(pub Vec<(RowIndex, RowEdit)>);

impl RowEdits {
    pub fn set<'t>(&mut self, row: IndexedRow, path: JsonPath, value: impl Into<JsonEditor<'t>>) {
        let edit = RowEdit::Set(path, value.into().into_bytes());
        self.0.push((row.row_index, edit));
    }

    pub fn remove(&mut self, row: IndexedRow, path: JsonPath) {
        self.0.push((row.row_index, RowEdit::Remove(path)));
    }

    /// Removes the signatures of the object at `path`, if that exists.
    fn remove_signatures(&mut self, row: IndexedRow, path: &JsonPath) {
        for key in find_signing_keys(row.root.get_path(path)) {
            self.remove(row, path.key(key));
        }
    }
}

/// A record of a stream with its location.
pub(super) struct LocatedRecord<'r> {
    pub row: IndexedRow<'r>,
    /// The index in `data.stream`, or `None` if the row is a chunk row.
    pub stream_index: Option<usize>,
    pub record: StreamRecord<'r>,
}

impl LocatedRecord<'_> {
    pub fn get_member_path(&self, key: &'static str) -> JsonPath {
        let container_path = match self.stream_index {
            Some(index) => path!(data.stream[index]),
            None => path!(data),
        };
        self.record.member_path(&container_path, key)
    }
}

/// Returns the records that `reply` embeds, followed by those of `chunk_rows`.
fn locate_records<'r>(
    reply: IndexedRow<'r>,
    chunk_rows: &[IndexedRow<'r>],
) -> Vec<LocatedRecord<'r>> {
    let mut records = Vec::new();
    for (index, record) in StreamRecord::iter_embedded(reply.root).enumerate() {
        records.push(LocatedRecord {
            row: reply,
            stream_index: Some(index),
            record,
        });
    }
    for &row in chunk_rows {
        records.push(LocatedRecord {
            row,
            stream_index: None,
            record: StreamRecord::from_row(row.root),
        });
    }
    records
}

/// The stream of a reply.
pub(super) struct LocatedStream<'r> {
    pub records: Vec<LocatedRecord<'r>>,
    assembler: StreamAssembler,
    is_interrupted: bool,
}

impl<'r> LocatedStream<'r> {
    /// Locates and assembles the records that `reply` embeds, and those of `chunk_rows`.
    pub fn assemble(reply: IndexedRow<'r>, chunk_rows: &[IndexedRow<'r>]) -> LocatedStream<'r> {
        let records = locate_records(reply, chunk_rows);
        let plain_records = Vec::from_iter(records.iter().map(|located| located.record));
        LocatedStream {
            assembler: StreamAssembler::from_records(&plain_records),
            records,
            is_interrupted: reply.root.get_path(&path!(data.interrupted)).is_true(),
        }
    }

    /// Returns the streamed blocks that are in the reply's content, in its order.
    pub fn list_blocks(&self) -> impl Iterator<Item = &StreamedBlock> {
        self.assembler.content(self.is_interrupted)
    }
}

/// Returns the key of the editable text of `block`.
pub(super) fn get_text_key(block: Node) -> &'static str {
    match parse_block_kind(block.get("type")) {
        BlockKind::ToolCall => "arguments",
        _ => "text",
    }
}

/// Adds the edits that write `text` to the stream of the block at `block_index` of `reply`, and that remove the
/// signatures of that block.
pub(super) fn add_stream_edits<'r>(
    edits: &mut RowEdits,
    reply: IndexedRow<'r>,
    chunk_rows: &[IndexedRow<'r>],
    block_index: usize,
    text: &JsString,
) {
    let block_path = path!(data.message.content[block_index]);
    let block = reply.root.get_path(&block_path);
    let is_reasoning = parse_block_kind(block.get("type")) == BlockKind::Reasoning;
    if is_reasoning {
        edits.remove_signatures(
            reply,
            &path!(data.message.source.replayState.blocks[block_index]),
        );
        edits.remove_signatures(reply, &block_path);
    }

    let stream = LocatedStream::assemble(reply, chunk_rows);
    let Some(streamed_block) = stream.list_blocks().nth(block_index) else {
        return;
    };

    // The first delta gets all text and the others become empty, so delta counts, time intervals and seqs stay.
    let mut unwritten_text = text.clone();
    for located in &stream.records {
        let LocatedRecord { row, record, .. } = *located;
        let (chunk, _) = record.parse_chunk();
        // A damaged record can lack the object that would contain the text.
        match chunk {
            Chunk::Delta { index, .. }
                if index == streamed_block.index && record.node.is_object() =>
            {
                let deltas = record.build_deltas(&std::mem::take(&mut unwritten_text));
                edits.set(row, located.get_member_path(record.delta_key()), deltas);
            }
            Chunk::End { index, .. }
                if index == streamed_block.index && record.node.get("block").is_object() =>
            {
                let block_path = located.get_member_path("block");
                if is_reasoning {
                    edits.remove_signatures(row, &block_path);
                }
                edits.set(row, block_path.key(get_text_key(block)), text);
            }
            Chunk::Finish { .. } if is_reasoning => {
                let blocks_path = located.get_member_path("replayState").key("blocks");
                edits.remove_signatures(row, &blocks_path.index(streamed_block.arrival_index));
            }
            _ => {}
        }
    }
}
