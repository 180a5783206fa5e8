//! Resolving the `patch` and `replace` lines of a plan to blocks.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::line::{BatchLine, PatchLine};
use super::planner::BatchPlanner;
use crate::error::ErrorCode;
use crate::json::{Digest, JsString};
use crate::messages::OperationsMessage as Message;
use crate::operations::change_set::TextBlockId;
use crate::operations::text_edit::ensure_valid_arguments;
use crate::operations::write_strategy::WriteMode;
use crate::session::Seq;
use crate::transcript::{
    BlockAddress, BlockIndex, BlockSelector, KindFilter, TextBlock, TextKind, is_json_object,
};

/// A block that at least one line selects.
pub(super) struct BatchTarget<'e> {
    pub block: TextBlock,
    /// In plan order.
    pub patch_lines: Vec<&'e BatchLine>,
    /// The `replace` lines whose `old` is in the block's current text.
    replace_lines: Vec<&'e BatchLine>,
}

impl<'e> BatchTarget<'e> {
    pub fn lines(&self) -> impl Iterator<Item = &'e BatchLine> {
        self.patch_lines.iter().chain(&self.replace_lines).copied()
    }

    /// The mode of the last line that specifies one.
    pub fn mode(&self) -> WriteMode {
        let explicit = self.lines().filter(|line| line.mode() != WriteMode::Auto);
        explicit
            .max_by_key(|line| line.number)
            .map_or_default(BatchLine::mode)
    }
}

type TargetMap<'e> = BTreeMap<TextBlockId, BatchTarget<'e>>;

fn get_or_insert_target<'m, 'e>(
    targets: &'m mut TargetMap<'e>,
    block: &TextBlock,
) -> &'m mut BatchTarget<'e> {
    targets.entry(block.into()).or_insert_with(|| BatchTarget {
        block: block.clone(),
        patch_lines: Vec::new(),
        replace_lines: Vec::new(),
    })
}

/// The visible blocks by their text: the evidence that an earlier run applied a `patch` line.
#[derive(Default)]
struct AppliedTexts {
    kinds: HashMap<Digest, Vec<TextKind>>,
    /// By digest and block index: the blocks that no address has been attributed to.
    unattributed: HashMap<(Digest, usize), BTreeMap<Seq, TextKind>>,
    attributed: HashSet<(Digest, BlockAddress)>,
    max_block_index: usize,
}

impl AppliedTexts {
    fn build(blocks: &BlockIndex) -> AppliedTexts {
        let mut texts = AppliedTexts::default();
        for block in blocks.visible_blocks() {
            let kinds = texts.kinds.entry(block.digest).or_default();
            if !kinds.contains(&block.kind) {
                kinds.push(block.kind);
            }
            if let BlockAddress::Block(seq, block_index) = block.address {
                let seqs = texts
                    .unattributed
                    .entry((block.digest, block_index))
                    .or_default();
                seqs.insert(seq, block.kind);
                texts.max_block_index = texts.max_block_index.max(block_index);
            }
        }
        texts
    }

    fn contains(&self, text: &JsString, filter: KindFilter) -> bool {
        let kinds = self.kinds.get(&text.digest());
        kinds.is_some_and(|kinds| kinds.iter().any(|kind| filter.matches(*kind)))
    }

    /// Whether a block with the text of `patch` can have been at `seq`.`block_index` before a removal.
    ///
    /// A removal only lowers seqs and indexes, and one block is evidence for one address only. So if lines set 30.0 and 40.0 to
    /// "x" and only 25.0 has that text, the first line counts as applied and the second does not.
    fn attribute(&mut self, seq: Seq, block_index: usize, patch: PatchLine) -> bool {
        let digest = patch.text.digest();
        let key = (digest, BlockAddress::Block(seq, block_index));
        for current_index in (0..=block_index.min(self.max_block_index)).rev() {
            if !self.attributed.contains(&key)
                && let Some(seqs) = self.unattributed.get_mut(&(digest, current_index))
                && let Some((&current_seq, _)) = seqs
                    .range(..=seq)
                    .rfind(|(_, kind)| patch.kinds.matches(**kind))
            {
                seqs.remove(&current_seq);
                self.attributed.insert(key);
            }
        }
        self.attributed.contains(&key)
    }
}

impl<'e> BatchPlanner<'e, '_> {
    pub fn find_targets(&mut self) -> Result<Vec<BatchTarget<'e>>> {
        let mut targets = TargetMap::new();
        let mut matches_by_line = self.search_blocks(&mut targets)?;
        let has_removal_lines = self.lines.iter().any(|line| line.is_removal());
        let mut applied = None;
        for &line in self.lines {
            let Some(patch) = line.as_patch() else {
                continue;
            };
            let applied = applied.get_or_insert_with(|| AppliedTexts::build(&self.editor.blocks));
            let matches = matches_by_line.remove(&line.number).unwrap_or_default();
            match self.resolve_patch_line(patch, &matches, has_removal_lines, applied) {
                Ok(Some(block)) => {
                    self.matched_lines.insert(line.number);
                    get_or_insert_target(&mut targets, block)
                        .patch_lines
                        .push(line);
                }
                Ok(None) => {}
                Err(error) => self.add_error(line, error.downcast()?),
            }
        }
        Ok(targets.into_values().collect())
    }

    /// Whether the model sees `block` after the plan's removals.
    fn is_visible_afterwards(&self, block: &TextBlock) -> bool {
        let transcript = &self.editor.blocks.transcript;
        let removal = &self.changes.removal;
        match block.address {
            BlockAddress::Block(seq, _) => transcript
                .find(seq)
                .is_some_and(|entry| removal.is_visible_afterwards(transcript, entry)),
            BlockAddress::Inbox(_) => !removal.contains(block),
        }
    }

    /// Searches every block once. Adds the targets of `replace` lines, and returns the blocks of each `match` line.
    fn search_blocks(
        &mut self,
        targets: &mut TargetMap<'e>,
    ) -> Result<HashMap<usize, Vec<&'e TextBlock>>> {
        let blocks = &self.editor.blocks;
        let is_searched = |block: &&TextBlock| {
            block.kind != TextKind::System
                && self.patterns.is_searched(block.kind)
                && (block.is_visible || self.is_visible_afterwards(block))
        };
        let searched: Vec<&TextBlock> = blocks.text_blocks.iter().filter(is_searched).collect();
        let matches = blocks.filter_map_texts(&searched, |block, text| {
            let lines = self.patterns.find_lines(&text, block.kind);
            (!lines.is_empty()).then_some((block, lines))
        })?;
        let mut matches_by_line: HashMap<usize, Vec<&TextBlock>> = HashMap::new();
        for (block, lines) in matches {
            let exposed = TextBlock {
                is_visible: true,
                ..block.clone()
            };
            let is_replaceable = self.is_visible_afterwards(block)
                && self.changes.ensure_retained(block).is_ok()
                && blocks.ensure_editable(&exposed).is_ok();
            for line in lines {
                if line.as_patch().is_some() && block.is_visible {
                    matches_by_line.entry(line.number).or_default().push(block);
                } else if line.as_replace().is_some() && is_replaceable {
                    self.matched_lines.insert(line.number);
                    get_or_insert_target(targets, &exposed)
                        .replace_lines
                        .push(line);
                }
            }
        }
        Ok(matches_by_line)
    }

    /// The block that `patch` selects, or `None` if an earlier run applied the line and it no longer selects one.
    fn resolve_patch_line(
        &self,
        patch: PatchLine,
        matches: &[&'e TextBlock],
        has_removal_lines: bool,
        applied: &mut AppliedTexts,
    ) -> Result<Option<&'e TextBlock>> {
        let blocks = &self.editor.blocks;
        let select = || {
            blocks
                .select(patch.selector, patch.kinds)
                .map(|selected| selected[0])
        };
        // After a first run has changed a text block, arguments can be the only remaining match.
        let is_candidate =
            |block: &&TextBlock| block.kind != TextKind::Arguments || is_json_object(patch.text);
        let block = match *patch.selector {
            BlockSelector::Match(_)
                if !matches.iter().any(is_candidate)
                    && applied.contains(patch.text, patch.kinds) =>
            {
                return Ok(None);
            }
            BlockSelector::Match(_) => blocks.require_single_match(matches)?,
            BlockSelector::Address(BlockAddress::Block(seq, block_index)) if has_removal_lines => {
                let Some(expected) = patch.expected else {
                    let error = ErrorCode::BadPlan.with_message(Message::RemovalChangesAddresses);
                    return Err(error.with_hint(Message::AddExpectHint).into());
                };
                let selected = select();
                let has_text = |text| {
                    selected
                        .as_ref()
                        .is_ok_and(|block| block.is_visible && block.has_text(text))
                };
                let is_second_run = !self.changes.removes_content();
                let is_applied = is_second_run
                    && !has_text(expected)
                    && applied.attribute(seq, block_index, patch);
                if is_applied && !has_text(patch.text) {
                    return Ok(None);
                }
                selected?
            }
            _ => select()?,
        };
        self.changes.ensure_retained(block)?;
        ensure_valid_arguments(block, patch.text)?;
        Ok(Some(block))
    }
}
