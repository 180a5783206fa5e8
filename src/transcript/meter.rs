//! DSH's token meter: an estimate of each message from its length, corrected by the usage of the last reply.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::address::{BlockAddress, TextKind};
use super::projection::PatchTargetRef;
use super::projection::{Transcript, TranscriptEntry};
use crate::draft::Draft;
use crate::format::EventType;
use crate::json::Node;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::BlockKind;

/// The number of UTF-16 code units that DSH counts as one token.
pub const UNITS_PER_TOKEN: usize = 4;
/// The tokens that DSH adds for each block and each message.
pub const OVERHEAD_TOKENS: usize = 4;

/// Returns the number of UTF-16 code units of the character that starts with `byte`, or 0 for a continuation byte.
pub fn count_units_of_byte(byte: u8) -> usize {
    usize::from(byte & 0xC0 != 0x80) + usize::from(byte >= 0xF0)
}

/// Returns the length of the UTF-8 `text` in UTF-16 code units.
pub fn count_units(text: &[u8]) -> usize {
    text.iter().map(|byte| count_units_of_byte(*byte)).sum()
}

/// Returns the tokens of a text of `unit_count` code units, without overhead.
pub fn estimate_tokens(unit_count: usize) -> usize {
    unit_count.div_ceil(UNITS_PER_TOKEN)
}

fn count_string_units(string: Node) -> usize {
    string.bytes().map_or(0, |bytes| count_units(&bytes))
}

/// The size of one block.
#[derive(Debug, Clone, Copy)]
pub struct BlockSize {
    /// The code units of the text, of a call's arguments, or else of the block's JSON.
    pub unit_count: usize,
    /// The tokens of the block, including its overhead and a call's name.
    pub tokens: usize,
}

impl BlockSize {
    fn new(unit_count: usize, name_unit_count: usize) -> BlockSize {
        let tokens = estimate_tokens(unit_count) + estimate_tokens(name_unit_count);
        BlockSize {
            unit_count,
            tokens: tokens + OVERHEAD_TOKENS,
        }
    }

    fn measure(block: Node, kind: BlockKind) -> BlockSize {
        let count_member = |key| count_string_units(block.get(key));
        match kind {
            BlockKind::Text | BlockKind::Reasoning => BlockSize::new(count_member("text"), 0),
            BlockKind::ToolCall => BlockSize::new(count_member("arguments"), count_member("name")),
            _ => BlockSize::new(count_units(block.raw()), 0),
        }
    }
}

/// The size of one message.
#[derive(Debug, Clone)]
pub struct MessageSize<'t> {
    /// The message.
    pub entry: &'t TranscriptEntry,
    /// The size of each of its blocks.
    pub blocks: Vec<BlockSize>,
    /// The tokens of the message, or 0 if the model does not receive it.
    pub tokens: usize,
}

/// A text block or a tool call that the model sees, and its size.
#[derive(Debug, Clone, Serialize)]
pub struct MeasuredBlock {
    /// The block's address.
    pub block: BlockAddress,
    /// The role of its text.
    pub kind: TextKind,
    /// The turn of its message.
    pub turn: u32,
    /// DSH's estimate for the block.
    pub tokens: usize,
}

/// The size of what the model sees.
pub struct ContextSize<'t> {
    /// The size of each node of the surface, in order.
    pub messages: Vec<MessageSize<'t>>,
    /// The estimate for the messages, and for the tools and the system prompt of the request header.
    pub estimated_tokens: usize,
    /// The number of tokens by which the last reply's usage exceeds the estimate at that reply.
    pub excess_tokens: usize,
    /// That usage divided by that estimate, from 1 to 4. A higher ratio is not caused by text.
    pub usage_ratio: f64,
}

impl ContextSize<'_> {
    /// Returns the total that DSH compares with the context window.
    pub fn get_total_tokens(&self) -> usize {
        self.estimated_tokens + self.excess_tokens
    }
}

/// Returns the estimate for the tools and the system prompt of the last request header.
fn measure_request_header(draft: &Draft) -> Result<usize> {
    let Some(row_index) = draft
        .rows
        .rposition(|row| row.event_type == EventType::RequestHeader)
    else {
        return Ok(0);
    };
    draft.map_row(row_index, |row| {
        let tools = row.get_path(&path!(data.header.tools));
        let mut unit_counts = vec![count_string_units(row.get_path(&path!(data.header.system)))];
        if tools.array_len() > 0 {
            unit_counts.push(count_units(tools.raw()));
        }
        let present = unit_counts.into_iter().filter(|count| *count > 0);
        present.map(|count| BlockSize::new(count, 0).tokens).sum()
    })
}

/// Returns the input, cached and output tokens of the reply at `row_index`.
fn read_usage(draft: &Draft, row_index: RowIndex) -> Result<usize> {
    let Some(input_tokens) = draft.rows[row_index]
        .reply()
        .and_then(|reply| reply.context_tokens)
    else {
        return Ok(0);
    };
    let output_tokens = draft.map_row(row_index, |row| {
        row.get_path(&path!(data.usage.outputTokens)).as_u64()
    })?;
    Ok(input_tokens.saturating_add(output_tokens.unwrap_or(0)) as usize)
}

impl Transcript<'_> {
    /// Returns the size of each of `entries`, with patch events applied. Their rows are read in log order.
    pub fn measure_messages<'t>(
        &self,
        entries: &[&'t TranscriptEntry],
    ) -> Result<Vec<MessageSize<'t>>> {
        let format = self.draft.format();
        let mut read_order = Vec::from_iter(0..entries.len());
        read_order.sort_by_key(|index| entries[*index].row_index);
        let groups = read_order.iter().map(|index| {
            let entry = entries[*index];
            let patch_rows = entry.patches.values().map(|target| target.row_index);
            Vec::from_iter([entry.row_index].into_iter().chain(patch_rows))
        });
        let sizes = self
            .draft
            .map_groups(&Vec::from_iter(groups), |group_index, rows| {
                let entry = entries[read_order[group_index]];
                let event_type = self.event(entry).event_type;
                let content = rows[0].get_path(&format.content_path(event_type));
                let stored = content.items().zip(&self.stored_message(entry).blocks);
                let mut blocks = Vec::from_iter(
                    stored.map(|(block, metadata)| BlockSize::measure(block, metadata.kind)),
                );
                for ((block_index, &PatchTargetRef { target_index, .. }), patch) in
                    entry.patches.iter().zip(&rows[1..])
                {
                    if let Some(block) = blocks.get_mut(*block_index) {
                        let target = patch.get_path(&path!(data.targets[target_index]));
                        *block = BlockSize::measure(target, BlockKind::Text);
                    }
                }
                let block_tokens: usize = blocks.iter().map(|block| block.tokens).sum();
                let tokens = match event_type {
                    _ if !self.has_content(entry) => 0,
                    EventType::SystemMessage => {
                        BlockSize::new(blocks.iter().map(|block| block.unit_count).sum(), 0).tokens
                    }
                    EventType::ToolResult if format.spec().wraps_tool_results => {
                        block_tokens + 2 * OVERHEAD_TOKENS
                    }
                    _ => block_tokens + OVERHEAD_TOKENS,
                };
                MessageSize {
                    entry,
                    blocks,
                    tokens,
                }
            })?;
        let mut indexed = Vec::from_iter(read_order.into_iter().zip(sizes));
        indexed.sort_by_key(|(index, _)| *index);
        Ok(indexed.into_iter().map(|(_, size)| size).collect())
    }

    /// Returns the messages that were on the surface at `row_index` and are shadowed now.
    fn list_shadowed_since(&self, row_index: RowIndex) -> Vec<&TranscriptEntry> {
        let is_shadowed_later = |entry: &&TranscriptEntry| {
            let successor = entry.shadowed_by.and_then(|seq| self.find(seq));
            entry.row_index <= row_index
                && successor.is_some_and(|later| later.row_index > row_index)
        };
        self.entries.iter().filter(is_shadowed_later).collect()
    }

    /// Measures what the model sees.
    pub fn measure_context(&self) -> Result<ContextSize<'_>> {
        let header_tokens = measure_request_header(self.draft)?;
        let messages = self.measure_messages(&self.list_surface_entries())?;
        let mut size = ContextSize {
            estimated_tokens: header_tokens
                + messages.iter().map(|each| each.tokens).sum::<usize>(),
            messages,
            excess_tokens: 0,
            usage_ratio: 1.0,
        };
        let Some(reply_index) = self.draft.rows.rposition(|row| row.reply().is_some()) else {
            return Ok(size);
        };
        let shadowed = self.measure_messages(&self.list_shadowed_since(reply_index))?;
        let mut tokens_at_reply = header_tokens;
        for message in size.messages.iter().chain(&shadowed) {
            if message.entry.row_index <= reply_index {
                tokens_at_reply += message.tokens;
            }
        }
        size.excess_tokens = read_usage(self.draft, reply_index)?.saturating_sub(tokens_at_reply);
        let excess_ratio = size.excess_tokens as f64 / tokens_at_reply.max(1) as f64;
        size.usage_ratio = (1.0 + excess_ratio).min(UNITS_PER_TOKEN as f64);
        Ok(size)
    }

    /// Returns the `max_count` largest text blocks and tool calls that the model sees, in descending order.
    pub fn list_largest_blocks(&self, max_count: usize) -> Result<Vec<MeasuredBlock>> {
        let mut measured = Vec::new();
        for MessageSize { entry, blocks, .. } in self.measure_messages(&self.visible_entries())? {
            let stored = &self.stored_message(entry).blocks;
            for (block_index, (size, block)) in blocks.iter().zip(stored).enumerate() {
                if block.kind.has_text() || block.call.is_some() {
                    measured.push(MeasuredBlock {
                        block: BlockAddress::Block(entry.seq, block_index),
                        kind: TextKind::from_event(self.event(entry), block.kind),
                        turn: entry.turn,
                        tokens: size.tokens,
                    });
                }
            }
        }
        measured.sort_by_key(|block| Reverse(block.tokens));
        measured.truncate(max_count);
        Ok(measured)
    }
}
