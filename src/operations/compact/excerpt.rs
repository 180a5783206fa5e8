//! The default summary of a checkpoint: an excerpt of the prompts and final replies that it replaces.

use std::collections::HashMap;

use anyhow::Result;

use super::shortening::{MIN_UNIT_COUNT, find_max_length, shorten_text};
use crate::json::JsString;
use crate::row_index::RowIndex;
use crate::transcript::meter::{MessageSize, count_units};
use crate::transcript::{BlockIndex, TextBlock, TextKind};

const HEADING: &str = "Excerpts of the prompts and final replies:";

fn get_label(kind: TextKind) -> &'static str {
    match kind {
        TextKind::Prompt => "\n\nUser: ",
        TextKind::Summary => "\n\nEarlier summary: ",
        _ => "\n\nAssistant: ",
    }
}

/// Lists the blocks of the summaries, the prompts and each turn's last reply with text in `messages`.
fn select_blocks<'b>(blocks: &'b BlockIndex, messages: &[MessageSize]) -> Vec<&'b TextBlock> {
    let node_indexes: HashMap<RowIndex, usize> = messages
        .iter()
        .map(|message| message.entry.row_index)
        .zip(0..)
        .collect();
    let mut selected = Vec::new();
    let mut final_reply_rows = HashMap::new();
    for block in blocks
        .visible_blocks()
        .filter(|block| node_indexes.contains_key(&block.row_index))
    {
        if block.kind == TextKind::Text {
            final_reply_rows.insert(block.turn, block.row_index);
        }
        selected.push(block);
    }
    selected.retain(|block| match block.kind {
        TextKind::Text => final_reply_rows[&block.turn] == block.row_index,
        kind => matches!(kind, TextKind::Prompt | TextKind::Summary),
    });
    selected.sort_by_key(|block| node_indexes[&block.row_index]);
    selected
}

/// Returns an excerpt of `messages` with at most `max_units` UTF-16 code units.
pub(super) fn build_excerpt(
    blocks: &BlockIndex,
    messages: &[MessageSize],
    max_units: usize,
) -> Result<JsString> {
    let selected = select_blocks(blocks, messages);
    let texts = blocks.fetch_texts(selected.iter().copied())?;
    let unit_counts = Vec::from_iter(texts.iter().map(|text| count_units(text.as_bytes())));
    let label_units: usize = selected
        .iter()
        .map(|block| get_label(block.kind).len())
        .sum();
    let max_block_units = find_max_length(MIN_UNIT_COUNT, max_units, |limit| {
        let text_units: usize = unit_counts.iter().map(|count| limit.min(*count)).sum();
        HEADING.len() + label_units + text_units <= max_units
    });
    let mut excerpt = JsString::from(HEADING);
    for (block, text) in selected.iter().zip(&texts) {
        excerpt.push(get_label(block.kind).as_bytes());
        excerpt.push(shorten_text(text, max_block_units).as_bytes());
    }
    Ok(shorten_text(&excerpt, max_units))
}
