//! Searching the text of messages, in the same pass that parses the log.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use regex::bytes::Regex;
use serde::Serialize;

use crate::draft::{Draft, text_blocks};
use crate::home::LogLocation;
use crate::json::{JsString, Node};
use crate::path;
use crate::session::{Event, ParsedLog};
use crate::transcript::{
    BlockAddress, BlockContainer, BlockIndex, PatchEvents, TextBlock, TextKind,
};

/// The maximum length of the context on each side of a match.
const CONTEXT_BYTES: usize = 90;
/// The length at which a match is truncated.
const MAX_MATCH_BYTES: usize = 4 * CONTEXT_BYTES;

/// A block that matches.
#[derive(Debug, Serialize)]
pub struct GrepMatch {
    /// The block's address.
    pub block: BlockAddress,
    /// The kind of its text.
    pub kind: TextKind,
    /// Its turn number; 0 for a pending prompt.
    pub turn: u32,
    /// The model no longer sees it.
    pub compacted: bool,
    /// Its first match.
    #[serde(flatten)]
    pub excerpt: Excerpt,
}

/// The first match in a text, with its context on the same line.
#[derive(Debug, Serialize)]
pub struct Excerpt {
    pub before: String,
    #[serde(rename = "match")]
    pub matched: String,
    pub after: String,
}

/// The greatest UTF-8 character boundary of `text` that is not after `offset`.
fn floor_char_boundary(text: &[u8], offset: usize) -> usize {
    let is_boundary = |offset: &usize| text.get(*offset).is_none_or(|byte| byte & 0xc0 != 0x80);
    (0..=offset.min(text.len())).rfind(is_boundary).unwrap_or(0)
}

fn find_excerpt(pattern: &Regex, text: &[u8]) -> Option<Excerpt> {
    let Range { start, end } = pattern.find(text)?.range();
    let end = end
        .min(floor_char_boundary(text, start + MAX_MATCH_BYTES))
        .max(start);
    let context_start = floor_char_boundary(text, start.saturating_sub(CONTEXT_BYTES));
    let context_end = floor_char_boundary(text, end + CONTEXT_BYTES).max(end);
    let decode = |range: Range<usize>| JsString::from(text[range].to_vec()).to_string();
    Some(Excerpt {
        before: decode(context_start..start).rsplit('\n').next()?.into(),
        matched: decode(start..end),
        after: decode(end..context_end)
            .lines()
            .next()
            .unwrap_or_default()
            .into(),
    })
}

/// Searches the JSON text `arguments`, and then their strings without escapes.
fn find_arguments_excerpt(pattern: &Regex, arguments: &[u8]) -> Option<Excerpt> {
    find_excerpt(pattern, arguments).or_else(|| {
        let strings = TextKind::Arguments.decode_escaped_strings(arguments);
        strings
            .iter()
            .find_map(|string| find_excerpt(pattern, string.as_bytes()))
    })
}

/// Returns the blocks of the log at `location` that match `pattern`, including shadowed ones and pending prompts.
pub fn grep_log(location: &LogLocation, pattern: &Regex) -> Result<Vec<GrepMatch>> {
    let search_row = |format, event: &Event, row: Node| {
        let message = event.message()?;
        let mut excerpts: Vec<_> = text_blocks(format, event.event_type, row)
            .filter_map(|(block_index, _, text)| {
                Some((block_index, find_excerpt(pattern, &text.bytes()?)?))
            })
            .collect();
        for (block_index, _) in message.calls() {
            let arguments = row.get_path(&path!(data.message.content[block_index].arguments));
            let excerpt = arguments
                .bytes()
                .and_then(|arguments| find_arguments_excerpt(pattern, &arguments));
            excerpts.extend(excerpt.map(|excerpt| (block_index, excerpt)));
        }
        (!excerpts.is_empty()).then_some(excerpts)
    };
    let mut stored_excerpts = BTreeMap::new();
    let log = ParsedLog::read_with_visitor(
        &location.path,
        location,
        search_row,
        |_, event, excerpts| {
            for (block_index, excerpt) in excerpts {
                stored_excerpts.insert((event.span, block_index), excerpt);
            }
        },
    )?;
    log.ensure_supported()?;
    let draft = Draft::from_log(&log);
    let blocks = BlockIndex::build(&draft, PatchEvents::Apply)?;
    // The first pass searched only message rows, not patch events and inbox splices.
    let needs_fetch =
        |block: &&TextBlock| block.patch.is_some() || block.container != BlockContainer::Message;
    let mut fetched_texts = blocks
        .fetch_texts(blocks.text_blocks.iter().filter(needs_fetch))?
        .into_iter();
    let mut matches = Vec::new();
    for block in &blocks.text_blocks {
        let excerpt = if needs_fetch(&block) {
            fetched_texts
                .next()
                .and_then(|text| find_excerpt(pattern, text.as_bytes()))
        } else {
            stored_excerpts.remove(&(draft.rows[block.row_index].span, block.block_index))
        };
        matches.extend(excerpt.map(|excerpt| GrepMatch {
            block: block.address,
            kind: block.kind,
            turn: block.turn,
            compacted: !block.is_visible,
            excerpt,
        }));
    }
    Ok(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_ends_at_line_and_character_boundaries() {
        let text = format!("first\nab KEY x{}\nlast", "字".repeat(40));
        let excerpt = find_excerpt(&Regex::new("KEY").unwrap(), text.as_bytes()).unwrap();
        assert_eq!(excerpt.before, "ab ");
        assert_eq!(excerpt.matched, "KEY");
        assert_eq!(excerpt.after, format!(" x{}", "字".repeat(29)));
    }
}
