//! Shortening tool results and arguments to a common maximum length.

use anyhow::Result;

use crate::json::JsString;
use crate::transcript::meter::{MessageSize, count_units, count_units_of_byte, estimate_tokens};
use crate::transcript::{BlockAddress, BlockIndex, TextBlock, TextKind, is_json_object};

/// No result and no string in arguments is shortened to fewer UTF-16 code units.
pub(super) const MIN_UNIT_COUNT: usize = 200;
const OMISSION_MARKER: &str = "\n[... shortened to fit the context ...]\n";

/// Returns the number of leading `bytes` that have at most `max_units` code units.
fn count_fitting_bytes<'b>(bytes: impl Iterator<Item = &'b u8>, max_units: usize) -> usize {
    let mut unit_count = 0;
    let fitting = bytes.take_while(|byte| {
        unit_count += count_units_of_byte(**byte);
        unit_count <= max_units
    });
    fitting.count()
}

/// Returns `text` with at most `max_units` code units, by replacing its middle with a marker.
pub(super) fn shorten_text(text: &JsString, max_units: usize) -> JsString {
    let bytes = text.as_bytes();
    if count_units(bytes) <= max_units {
        return text.clone();
    }
    let retained_units = max_units.saturating_sub(OMISSION_MARKER.len());
    let tail_units = retained_units / 3;
    let head_end = count_fitting_bytes(bytes.iter(), retained_units - tail_units);
    let mut tail_start = bytes.len() - count_fitting_bytes(bytes.iter().rev(), tail_units);
    while bytes
        .get(tail_start)
        .is_some_and(|byte| count_units_of_byte(*byte) == 0)
    {
        tail_start += 1;
    }
    text.splice(std::iter::once(head_end..tail_start), OMISSION_MARKER)
}

/// Returns the largest length from `min_units` to `max_units` that `fits`, or `min_units` if none does.
pub(super) fn find_max_length(
    mut min_units: usize,
    mut max_units: usize,
    fits: impl Fn(usize) -> bool,
) -> usize {
    while min_units < max_units {
        let middle = min_units + (max_units - min_units).div_ceil(2);
        if fits(middle) {
            min_units = middle;
        } else {
            max_units = middle - 1;
        }
    }
    min_units
}

/// A block that can be shortened.
pub(super) struct Candidate<'b> {
    pub block: &'b TextBlock,
    /// The surface index of the block's message.
    pub node_index: usize,
    pub unit_count: usize,
    text: JsString,
}

impl Candidate<'_> {
    /// Returns the text for `max_units`. In arguments, that limit applies to each string value.
    pub fn shorten(&self, max_units: usize) -> JsString {
        self.block
            .kind
            .map_content(&self.text, |text| shorten_text(text, max_units))
    }

    /// Returns the tokens by which shortening to `max_units` lowers the estimate.
    pub fn count_saved_tokens(&self, max_units: usize) -> usize {
        if self.unit_count <= max_units {
            return 0;
        }
        let new_unit_count = count_units(self.shorten(max_units).as_bytes());
        estimate_tokens(self.unit_count).saturating_sub(estimate_tokens(new_unit_count))
    }
}

/// Lists the results and arguments in `messages` that exceed [`MIN_UNIT_COUNT`], in surface order.
pub(super) fn list_candidates<'b>(
    blocks: &'b BlockIndex,
    messages: &[MessageSize],
) -> Result<Vec<Candidate<'b>>> {
    let mut selected = Vec::new();
    for (
        node_index,
        MessageSize {
            entry,
            blocks: sizes,
            ..
        },
    ) in messages.iter().enumerate()
    {
        // An `image/offload` event names a seq, so a replacement would send the image again.
        if !entry.offloaded.is_empty() {
            continue;
        }
        let start = blocks.text_blocks.partition_point(|block| {
            matches!(block.address, BlockAddress::Block(..)) && block.row_index < entry.row_index
        });
        let later_blocks = blocks.text_blocks[start..].iter();
        for block in later_blocks.take_while(|block| block.row_index == entry.row_index) {
            if matches!(block.kind, TextKind::Result | TextKind::Arguments)
                && let Some(size) = sizes.get(block.block_index)
                && size.unit_count > MIN_UNIT_COUNT
                && (block.kind == TextKind::Result || blocks.ensure_editable(block).is_ok())
            {
                selected.push((block, node_index, size.unit_count));
            }
        }
    }
    let texts = blocks.fetch_texts(selected.iter().map(|(block, ..)| *block))?;
    let mut candidates = Vec::new();
    for ((block, node_index, unit_count), text) in selected.into_iter().zip(texts) {
        if block.kind == TextKind::Result || is_json_object(&text) {
            candidates.push(Candidate {
                block,
                node_index,
                unit_count,
                text,
            });
        }
    }
    Ok(candidates)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortened_text_has_both_ends_and_whole_characters() {
        let text = JsString::from(format!("start{}end", "a中😀".repeat(100)));
        for max_units in 100..110 {
            let shortened = String::from_utf8(shorten_text(&text, max_units).into_bytes()).unwrap();
            assert!(shortened.starts_with("start") && shortened.ends_with("end"));
            assert!((max_units - 2..=max_units).contains(&shortened.encode_utf16().count()));
        }
        assert_eq!(shorten_text(&text, 408), text);
    }
}
