//! A reply's stream, and how the host assembles a message from it.
//!
//! Chunks are rows of their own in early formats and records inside the message row in later ones.
//! [`StreamRecord`] reads both.

use std::sync::Arc;

use foldhash::HashMap;

use super::message::Reply;
pub use crate::format::Chunk;
pub(crate) use crate::format::parse_block_kind;
use crate::format::{BlockKind, ReplayDigests};
use crate::json::{Digest, Document, JsString, JsonEditor, JsonPath, Node};
use crate::{object, path};

fn is_blank(text: Node) -> bool {
    // A first byte of printable ASCII or of a CJK ideograph decides most texts without decoding them.
    let starts_with_non_space = matches!(
        text.raw().get(1),
        Some(b'#'..=b'[' | b']'..=b'~' | 0xe4..=0xe9)
    );
    !starts_with_non_space && text.text().is_some_and(|text| text.is_blank())
}

/// One chunk, or one packed run of deltas.
#[derive(Clone, Copy)]
pub struct StreamRecord<'a> {
    /// The chunk, or the object that has the members of the run.
    pub node: Node<'a>,
    chunk_type: Node<'a>,
    is_packed: bool,
}

impl<'a> StreamRecord<'a> {
    /// `container` is a chunk row's `data` or an item of `stream`, and `container_type` is its `type`.
    fn new(container_type: Node<'a>, container: Node<'a>) -> StreamRecord<'a> {
        if container_type.raw().ends_with(b"-chunks\"") {
            return StreamRecord {
                node: container,
                chunk_type: container_type,
                is_packed: true,
            };
        }
        let chunk = container.get("chunk");
        StreamRecord {
            node: chunk,
            chunk_type: chunk.get("type"),
            is_packed: false,
        }
    }

    /// Returns the record of a chunk row.
    pub fn from_row(row: Node<'a>) -> StreamRecord<'a> {
        StreamRecord::new(row.get("type"), row.get("data"))
    }

    /// Returns the records of the stream that `row` embeds.
    pub fn iter_embedded(row: Node<'a>) -> impl Iterator<Item = StreamRecord<'a>> {
        row.get("data")
            .get("stream")
            .items()
            .map(|record| StreamRecord::new(record.get("type"), record))
    }

    /// Returns the path of the member `key` of this record, whose container is at `container_path`.
    ///
    /// The container is `data` in a chunk row and `data.stream[index]` in a row that embeds its stream.
    pub fn member_path(self, container_path: &JsonPath, key: &'static str) -> JsonPath {
        if self.is_packed {
            container_path.key(key)
        } else {
            container_path.key("chunk").key(key)
        }
    }

    /// Returns the block index and kind, if the record is a delta or a run of deltas.
    pub fn delta_target(self) -> Option<(u32, BlockKind)> {
        let kind = match self.chunk_type.bytes().as_deref()? {
            b"text-delta" | b"text-chunks" => BlockKind::Text,
            b"reasoning-delta" | b"reasoning-chunks" => BlockKind::Reasoning,
            b"tool-call-delta" | b"tool-call-chunks" => BlockKind::ToolCall,
            _ => return None,
        };
        Some((self.index(), kind))
    }

    fn index(self) -> u32 {
        self.node.get("index").as_u64().unwrap_or_default() as u32
    }

    /// Returns the key of the member that contains the deltas.
    pub fn delta_key(self) -> &'static str {
        match (
            self.is_packed,
            self.chunk_type.raw().starts_with(b"\"tool-call"),
        ) {
            (true, true) => "args",
            (true, false) => "texts",
            (false, true) => "argumentsDelta",
            (false, false) => "text",
        }
    }

    /// Returns the delta, or the array of deltas.
    pub fn deltas(self) -> Node<'a> {
        self.node.get(self.delta_key())
    }

    /// Returns the concatenation of the deltas.
    pub fn join_deltas(self) -> JsString {
        let mut escaped = Vec::new();
        self.deltas().append_escaped(&mut escaped);
        JsString::from_escaped(&escaped)
    }

    /// Builds a value for [`StreamRecord::delta_key`] with `text` as its first delta and the same delta count.
    pub fn build_deltas(self, text: &JsString) -> JsonEditor<'static> {
        if !self.is_packed {
            return text.into();
        }
        let empty_deltas = ",\"\"".repeat(self.deltas().array_len().saturating_sub(1));
        JsonEditor::raw(format!("[{}{empty_deltas}]", text.to_json()))
    }

    /// Returns the record's metadata, and the digest of the block, usage or replay state that it contains.
    pub fn parse_chunk(self) -> (Chunk, Digest) {
        if let Some((index, kind)) = self.delta_target() {
            return (Chunk::Delta { index, kind }, Digest::NONE);
        }
        let index = self.index();
        match self.chunk_type.bytes().as_deref() {
            Some(b"block-start") => {
                let kind = parse_block_kind(self.node.get("blockType"));
                (Chunk::Start { index, kind }, Digest::NONE)
            }
            Some(b"block-end") => {
                let block = self.node.get("block");
                let kind = parse_block_kind(block.get("type"));
                let blank = is_blank(block.get("text"));
                (Chunk::End { index, kind, blank }, block.digest())
            }
            Some(b"usage") => (Chunk::Usage, self.node.get("usage").digest()),
            Some(b"finish") => {
                let replay_state = self.node.get("replayState");
                let max_tokens = self
                    .node
                    .get_path(&path!(reason.kind))
                    .equals_str("max-tokens");
                let replay = digest_replay_state(replay_state).map(Arc::new);
                (Chunk::Finish { max_tokens, replay }, replay_state.digest())
            }
            _ => (Chunk::Other, Digest::NONE),
        }
    }
}

fn digest_replay_state(replay_state: Node) -> Option<ReplayDigests> {
    let blocks = replay_state.get("blocks");
    blocks.is_array().then(|| ReplayDigests {
        response: replay_state.get("response").digest(),
        blocks: blocks.items().map(Node::digest).collect(),
    })
}

/// One block of a stream.
#[derive(Debug)]
pub struct StreamedBlock {
    /// The `index` of the block's chunks.
    pub index: u32,
    /// The block's index in order of first appearance, which is its index in the stream's replay state.
    pub arrival_index: usize,
    kind: BlockKind,
    /// `None` until the block's `block-end` is pushed or its deltas are joined.
    digest: Option<Digest>,
    is_blank: bool,
}

/// The values that the deltas of one block add up to.
#[derive(Default)]
struct JoinedDeltas {
    text: JsString,
    call_id: Option<JsString>,
    tool_name: JsString,
}

impl JoinedDeltas {
    fn push(&mut self, record: StreamRecord) {
        self.text.push(record.join_deltas().as_bytes());
        if let Some(call_id) = record.node.get("id").text() {
            self.call_id = Some(call_id);
        }
        if let Some(tool_name) = record.node.get("name").text()
            && !tool_name.is_empty()
        {
            self.tool_name = tool_name;
        }
    }

    /// Gives `block` the digest of the block that the host builds from these deltas.
    fn complete_block(self, block: &mut StreamedBlock) {
        let json = if block.kind == BlockKind::ToolCall {
            let call_id = self
                .call_id
                .unwrap_or_else(|| format!("call-{}", block.index).into());
            object! {"type": "tool-call", "id": &call_id, "name": &self.tool_name, "arguments": &self.text}
        } else {
            object! {"type": block.kind.to_string().as_str(), "text": &self.text}
        };
        if let Ok(document) = Document::parse(&json.to_bytes()) {
            block.digest = Some(document.root().digest());
            block.is_blank = self.text.is_blank();
        }
    }
}

/// Assembles the digests of a reply from its chunks, as the host assembles the reply.
#[derive(Debug, Default)]
pub struct StreamAssembler {
    blocks: Vec<StreamedBlock>,
    /// Maps [`StreamedBlock::index`] to [`StreamedBlock::arrival_index`].
    arrival_indexes: HashMap<u32, usize>,
    usage_digest: Digest,
    reached_max_tokens: bool,
    replay_state_digest: Digest,
    replay_digests: Option<Arc<ReplayDigests>>,
}

impl StreamAssembler {
    /// Assembles `records`, and joins the deltas of blocks that have no `block-end`.
    pub fn from_records(records: &[StreamRecord]) -> StreamAssembler {
        let mut assembler = StreamAssembler::default();
        for record in records {
            let (chunk, digest) = record.parse_chunk();
            assembler.push(&chunk, digest);
        }
        if assembler.needs_text() {
            assembler.complete_open_blocks(records);
        }
        assembler
    }

    /// Adds a `chunk` and its `digest`, as [`StreamRecord::parse_chunk`] returns them.
    pub fn push(&mut self, chunk: &Chunk, digest: Digest) {
        match *chunk {
            Chunk::Start { index, kind } | Chunk::Delta { index, kind } => {
                self.get_or_insert_block(index, kind);
            }
            Chunk::End { index, kind, blank } => {
                let block = self.get_or_insert_block(index, kind);
                if block.digest.is_none() {
                    block.kind = kind;
                    block.digest = Some(digest);
                    block.is_blank = blank;
                }
            }
            Chunk::Usage => self.usage_digest = digest,
            Chunk::Finish {
                max_tokens,
                ref replay,
            } => {
                self.reached_max_tokens = max_tokens;
                self.replay_state_digest = digest;
                self.replay_digests = replay.clone();
            }
            Chunk::Other => {}
        }
    }

    fn get_or_insert_block(&mut self, index: u32, kind: BlockKind) -> &mut StreamedBlock {
        let block_count = self.blocks.len();
        let arrival_index = match self.blocks.last() {
            Some(last) if last.index == index => last.arrival_index,
            _ => *self.arrival_indexes.entry(index).or_insert(block_count),
        };
        if arrival_index == block_count {
            self.blocks.push(StreamedBlock {
                index,
                arrival_index,
                kind,
                digest: None,
                is_blank: false,
            });
        }
        &mut self.blocks[arrival_index]
    }

    /// Whether a block has no `block-end`, so that only the text of its deltas determines it.
    pub fn needs_text(&self) -> bool {
        self.blocks.iter().any(|block| block.digest.is_none())
    }

    fn complete_open_blocks(&mut self, records: &[StreamRecord]) {
        let mut deltas_by_index: HashMap<u32, JoinedDeltas> = HashMap::default();
        for record in records {
            if let Some((index, _)) = record.delta_target() {
                deltas_by_index.entry(index).or_default().push(*record);
            }
        }
        for block in &mut self.blocks {
            if block.digest.is_none() {
                deltas_by_index
                    .remove(&block.index)
                    .unwrap_or_default()
                    .complete_block(block);
            }
        }
    }

    /// The host drops the tool calls of a reply that reached the token limit.
    fn is_retained(&self, block: &StreamedBlock) -> bool {
        !(self.reached_max_tokens && block.kind == BlockKind::ToolCall)
    }

    /// Returns the blocks of the message. An `interrupted` reply has only its non-blank text and reasoning.
    pub fn content(&self, interrupted: bool) -> impl Iterator<Item = &StreamedBlock> {
        self.blocks.iter().filter(move |block| {
            if interrupted {
                block.kind.has_text() && !block.is_blank
            } else {
                self.is_retained(block)
            }
        })
    }

    /// Returns the digest of the message's replay state, which omits the items of dropped blocks.
    fn digest_retained_replay_state(&self) -> Digest {
        let Some(replay) = self.replay_digests.as_deref() else {
            return self.replay_state_digest;
        };
        if replay.blocks.len() != self.blocks.len() {
            return Digest::NONE;
        }
        if self.blocks.iter().all(|block| self.is_retained(block)) {
            return self.replay_state_digest;
        }
        let retained_blocks = self
            .content(false)
            .map(|block| replay.blocks[block.arrival_index]);
        Digest::from_members([
            (JsString::from("response").digest(), replay.response),
            (
                JsString::from("blocks").digest(),
                Digest::from_items(retained_blocks),
            ),
        ])
    }

    /// Whether the stream assembles to exactly `reply`, whose content has `content_digest`.
    pub fn matches_reply(&self, reply: &Reply, content_digest: Digest) -> bool {
        let block_digests = self
            .content(reply.interrupted)
            .map(|block| block.digest.unwrap_or(Digest::NONE));
        Digest::from_items(block_digests) == content_digest
            && self.usage_digest == reply.usage_digest
            && self.digest_retained_replay_state() == reply.replay_state_digest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the stream indexes of the blocks that a reply with the given `records` has.
    fn assemble(records: &[&str], interrupted: bool) -> Vec<u32> {
        let line = format!(r#"{{"data":{{"stream":[{}]}}}}"#, records.join(","));
        let document = Document::parse(line.as_bytes()).unwrap();
        let records: Vec<_> = StreamRecord::iter_embedded(document.root()).collect();
        StreamAssembler::from_records(&records)
            .content(interrupted)
            .map(|block| block.index)
            .collect()
    }

    const TEXT: &str = r#"{"type":"text-chunks","index":5,"texts":["","a"]}"#;
    const BLANK: &str = r#"{"type":"reasoning-chunks","index":2,"texts":[" ","\n"]}"#;
    const CALL: &str = r#"{"type":"tool-call-chunks","index":3,"id":"c","args":["{}"]}"#;
    const MAX_TOKENS: &str =
        r#"{"type":"chunk","chunk":{"type":"finish","reason":{"kind":"max-tokens"}}}"#;

    #[test]
    fn blocks_are_in_order_of_first_appearance() {
        assert_eq!(assemble(&[TEXT, BLANK, TEXT, CALL], false), [5, 2, 3]);
    }

    #[test]
    fn an_interrupted_reply_has_no_calls_and_no_blank_blocks() {
        assert_eq!(assemble(&[TEXT, BLANK, CALL], true), [5]);
    }

    #[test]
    fn a_reply_at_the_token_limit_has_no_calls() {
        assert_eq!(assemble(&[TEXT, BLANK, CALL, MAX_TOKENS], false), [5, 2]);
    }
}
