//! Checks that a repair retains every prompt, reply and tool result.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::row_reader::map_rows;
use super::snapshot::is_irreplaceable;
use crate::json::{Digest, JsString, hash_bytes};
use crate::jsonl::ExtentEncoding;
use crate::messages::VerifyMessage;
use crate::session::{BlockKind, Event, ParsedLog};

/// The digests of the blocks in some logs.
#[derive(Debug, Clone, Default)]
pub struct BlockInventory {
    /// Of each text and image, and of each tool call's id and of its name and arguments.
    digests: HashSet<Digest>,
    /// The message time and block index of each block that has the text of a patch event of the old log.
    baked_blocks: HashSet<(i64, usize)>,
}

impl BlockInventory {
    /// Adds the blocks of `staged`, which a repair of `old` has written.
    pub fn add_log(&mut self, old: &ParsedLog, staged: &ParsedLog) {
        let targets = old.rows().flat_map(Event::patch_targets);
        let patch_texts: HashSet<Digest> = targets.map(|target| target.digest).collect();
        for event in staged.rows() {
            let blocks = event
                .message()
                .into_iter()
                .flat_map(|message| &message.blocks);
            for (block_index, block) in blocks.enumerate() {
                if let Some(call) = &block.call {
                    self.digests
                        .extend([call.digest, hash_bytes(call.id.as_bytes())]);
                } else {
                    self.digests.insert(block.digest);
                }
                if patch_texts.contains(&block.digest) {
                    self.baked_blocks.insert((event.time, block_index));
                }
            }
        }
    }

    /// Returns the index and digest of each block of `event` that the inventory lacks.
    fn list_missing_blocks(&self, event: &Event) -> Vec<(usize, Digest)> {
        let mut missing = Vec::new();
        let blocks = event
            .message()
            .into_iter()
            .flat_map(|message| &message.blocks);
        for (block_index, block) in blocks.enumerate() {
            let is_retained = match &block.call {
                // A repair can replace the id of a call, or correct its name and arguments.
                Some(call) => {
                    call.id.is_empty()
                        || self.digests.contains(&call.digest)
                        || self.digests.contains(&hash_bytes(call.id.as_bytes()))
                }
                // A repair converts such a block to one of another type.
                None if block.is_unsupported => true,
                None if block.kind.has_text() || block.kind == BlockKind::Image => {
                    block.is_empty
                        || self.digests.contains(&block.digest)
                        || self.baked_blocks.contains(&(event.time, block_index))
                }
                None => true,
            };
            if !is_retained {
                missing.push((block_index, block.digest));
            }
        }
        missing
    }
}

/// The rows of a frame that fails its checksum may be garbage. The repair reports their loss.
fn is_in_corrupt_frame(log: &ParsedLog, event: &Event) -> bool {
    let extent_index = log.layout.find_extent(event.span.start);
    log.layout.extents[extent_index].encoding == ExtentEncoding::CorruptFrame
}

/// Maps the digest of each string of `event` that has a lone surrogate to its digest with U+FFFD instead.
fn map_ill_formed_texts(log: &ParsedLog, event: &Event) -> Result<HashMap<Digest, Digest>> {
    let mut maps = map_rows(log, &[event], |_, row| {
        let strings = row.strings().map(|string| string.node);
        strings
            .filter(|string| string.has_lone_surrogate())
            .map(|string| {
                (
                    string.digest(),
                    JsString::from(string.to_string_lossy()).digest(),
                )
            })
            .collect()
    })?;
    Ok(maps.pop().unwrap_or_default())
}

/// Returns the first block of `old` that is neither in `new` nor in `sibling_blocks`. A duplicate is needed once.
pub(super) fn find_repair_mismatch(
    old: &ParsedLog,
    new: &ParsedLog,
    sibling_blocks: &BlockInventory,
) -> Result<Option<VerifyMessage>> {
    let mut inventory = sibling_blocks.clone();
    inventory.digests.insert(JsString::default().digest());
    inventory.add_log(old, new);
    for event in old.rows().filter(|event| is_irreplaceable(event)) {
        let mut missing = inventory.list_missing_blocks(event);
        if missing.is_empty() || is_in_corrupt_frame(old, event) {
            continue;
        }
        if let Some(message) = event.message().filter(|message| message.has_lone_surrogate) {
            let well_formed = map_ill_formed_texts(old, event)?;
            missing.retain(|(block_index, digest)| {
                let repaired = well_formed.get(digest);
                message.blocks[*block_index].kind.has_text()
                    && !repaired.is_some_and(|repaired| inventory.digests.contains(repaired))
            });
        }
        if let Some(&(block_index, _)) = missing.first() {
            return Ok(Some(VerifyMessage::BlockLost {
                seq: event.seq,
                block_index,
            }));
        }
    }
    Ok(None)
}
