//! Selecting blocks, and the errors for a selector that matches no editable block.

use std::str::FromStr;

use anyhow::Result;

use super::address::{BlockAddress, TextKind};
use super::block_index::{BlockIndex, TextBlock};
use super::projection::TranscriptEntry;
use crate::draft::Inbox;
use crate::error::{Error, ErrorCode, shell_quote};
use crate::format::EventType;
use crate::home::sha256_hex;
use crate::json::JsString;
use crate::messages::{Count, DisplayMessage, DraftMessage, Noun};
use crate::session::{CloserKind, Event, Seq};

/// The maximum number of addresses in the error for an ambiguous match.
const MAX_LISTED_MATCHES: usize = 12;
/// The number of hexadecimal digits of a fingerprint.
const FINGERPRINT_LENGTH: usize = 16;

/// A specification of the blocks that an operation applies to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BlockSelector {
    /// The block with this address, even if it is shadowed.
    Address(BlockAddress),
    /// The last visible, delivered block of this kind.
    Last(TextKind),
    /// The only visible block that contains this text.
    Match(String),
    /// Every visible block whose stored text has this fingerprint, as the plugin computes it.
    Fingerprint(String),
}

fn parse_selector(text: &str) -> Option<BlockSelector> {
    if text == "last" {
        return Some(BlockSelector::Last(TextKind::Text));
    }
    if let Some(kind) = text.strip_prefix("last:") {
        return Some(BlockSelector::Last(kind.parse().ok()?));
    }
    let address = match text.split_once('.')? {
        ("inbox", number) => BlockAddress::Inbox(number.parse().ok()?),
        (seq, block_index) => {
            BlockAddress::Block(Seq(seq.parse().ok()?), block_index.parse().ok()?)
        }
    };
    Some(BlockSelector::Address(address))
}

impl FromStr for BlockSelector {
    type Err = Error;

    fn from_str(text: &str) -> Result<BlockSelector, Error> {
        parse_selector(text).ok_or_else(|| {
            ErrorCode::Usage
                .with_message(DraftMessage::InvalidSelector {
                    selector: text.into(),
                })
                .with_hint(DraftMessage::InvalidSelectorHint)
        })
    }
}

/// The kinds of text that a selector can match.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum KindFilter {
    /// Every kind.
    #[default]
    Any,
    /// The text and the reasoning of replies.
    Both,
    /// One kind.
    Only(TextKind),
}

impl FromStr for KindFilter {
    type Err = Error;

    fn from_str(text: &str) -> Result<KindFilter, Error> {
        if text == "both" {
            return Ok(KindFilter::Both);
        }
        let kind = text
            .parse()
            .map_err(|_| ErrorCode::Usage.with_message(DraftMessage::InvalidKind))?;
        Ok(KindFilter::Only(kind))
    }
}

impl KindFilter {
    /// Whether the filter accepts `kind`.
    pub fn matches(self, kind: TextKind) -> bool {
        match self {
            KindFilter::Any => true,
            KindFilter::Both => matches!(kind, TextKind::Text | TextKind::Reasoning),
            KindFilter::Only(accepted_kind) => kind == accepted_kind,
        }
    }
}

/// Returns the plugin's fingerprint: a prefix of the SHA-256 of `text`, trimmed and with whitespace collapsed.
fn compute_fingerprint(text: &JsString) -> String {
    let text = text.to_str();
    let words: Vec<&str> = text
        .split(JsString::is_space)
        .filter(|word| !word.is_empty())
        .collect();
    sha256_hex(words.join(" ").as_bytes())[..FINGERPRINT_LENGTH].into()
}

impl BlockIndex<'_> {
    /// Returns the blocks that `selector` matches: at least one, and more only for a fingerprint.
    pub fn select(&self, selector: &BlockSelector, kinds: KindFilter) -> Result<Vec<&TextBlock>> {
        let blocks = match selector {
            BlockSelector::Address(BlockAddress::Block(seq, block_index)) => {
                vec![self.find_message_block(*seq, *block_index)?]
            }
            BlockSelector::Address(BlockAddress::Inbox(number)) => {
                vec![self.find_pending_block(*number)?]
            }
            BlockSelector::Last(kind) => vec![self.find_last_block(*kind, kinds)?],
            BlockSelector::Match(substring) => vec![self.find_by_substring(substring, kinds)?],
            BlockSelector::Fingerprint(fingerprint) => {
                self.find_by_fingerprint(fingerprint, kinds)?
            }
        };
        if let Some(block) = blocks.iter().find(|block| !kinds.matches(block.kind)) {
            let message = DraftMessage::KindMismatch {
                address: block.address.to_string(),
                kind: block.kind.to_string(),
            };
            return Err(self
                .build_lookup_error(ErrorCode::KindMismatch, message)
                .into());
        }
        Ok(blocks)
    }

    /// Returns the visible or shadowed message with `seq`.
    pub fn find_message(&self, seq: Seq) -> Result<&TranscriptEntry, Error> {
        self.transcript.find(seq).ok_or_else(|| {
            self.build_lookup_error(ErrorCode::Shadowed, DraftMessage::NoSuchMessage { seq })
        })
    }

    fn find_message_block(&self, seq: Seq, block_index: usize) -> Result<&TextBlock, Error> {
        let entry = self.find_message(seq)?;
        let address = BlockAddress::Block(seq, block_index);
        let index = self.text_blocks.partition_point(|block| {
            matches!(block.address, BlockAddress::Block(..))
                && (block.row_index, block.block_index) < (entry.row_index, block_index)
        });
        if let Some(block) = self.text_blocks.get(index)
            && block.address == address
        {
            return Ok(block);
        }
        if entry.shadowed_by.is_some() {
            return Err(self.shadowed_block_error(address, entry));
        }
        if !self.transcript.has_content(entry) {
            return Err(
                self.build_lookup_error(ErrorCode::NoContent, DraftMessage::EmptyMessage { seq })
            );
        }
        let address = address.to_string();
        Err(self.build_lookup_error(
            ErrorCode::NotEditableBlock,
            DraftMessage::NotATextBlock { address },
        ))
    }

    /// Returns the first text block of the pending prompt `number`.
    fn find_pending_block(&self, number: usize) -> Result<&TextBlock, Error> {
        let address = BlockAddress::Inbox(number);
        let first_pending = self
            .text_blocks
            .partition_point(|block| matches!(block.address, BlockAddress::Block(..)));
        let pending_blocks = &self.text_blocks[first_pending..];
        if let Some(block) = pending_blocks.iter().find(|block| block.address == address) {
            return Ok(block);
        }
        let address = address.to_string();
        let prompt_count = Inbox::from_draft(self.draft()).pending().count();
        if (1..=prompt_count).contains(&number) {
            return Err(self.build_lookup_error(
                ErrorCode::NotEditableBlock,
                DraftMessage::NotATextBlock { address },
            ));
        }
        let count = Count(prompt_count, Noun::PendingPrompt);
        Err(self.build_lookup_error(
            ErrorCode::NoMatch,
            DraftMessage::NoSuchPendingPrompt { address, count },
        ))
    }

    /// A filter for one kind overrides the default `kind` of `last`, which is [`TextKind::Text`].
    fn find_last_block(&self, kind: TextKind, kinds: KindFilter) -> Result<&TextBlock, Error> {
        let kind = match (kind, kinds) {
            (TextKind::Text, KindFilter::Only(filter_kind)) => filter_kind,
            _ => kind,
        };
        self.visible_blocks()
            .rfind(|block| block.kind == kind && matches!(block.address, BlockAddress::Block(..)))
            .ok_or_else(|| {
                let kind = kind.to_string();
                self.build_lookup_error(ErrorCode::NoMatch, DraftMessage::NoBlockOfKind { kind })
            })
    }

    fn list_searchable_blocks(&self, kinds: KindFilter) -> Vec<&TextBlock> {
        self.visible_blocks()
            .filter(|block| kinds.matches(block.kind) && block.kind != TextKind::System)
            .collect()
    }

    fn find_by_substring(&self, substring: &str, kinds: KindFilter) -> Result<&TextBlock> {
        let candidates = self.list_searchable_blocks(kinds);
        let matches = self.filter_map_texts(&candidates, |block, text| {
            block
                .kind
                .contains_substring(&text, substring)
                .then_some(block)
        })?;
        Ok(self.require_single_match(&matches)?)
    }

    /// Without a filter, a fingerprint matches only the text of replies, as in the plugin.
    fn find_by_fingerprint(&self, fingerprint: &str, kinds: KindFilter) -> Result<Vec<&TextBlock>> {
        let candidates = self.list_searchable_blocks(match kinds {
            KindFilter::Any => KindFilter::Only(TextKind::Text),
            _ => kinds,
        });
        let stored_texts =
            self.fetch_locations(candidates.iter().map(|block| self.stored_location(block)))?;
        let mut matches = Vec::new();
        for (block, text) in candidates.into_iter().zip(stored_texts) {
            if compute_fingerprint(&text).eq_ignore_ascii_case(fingerprint) {
                matches.push(block);
            }
        }
        if matches.is_empty() {
            let message = DraftMessage::NoBlockWithFingerprint {
                fingerprint: fingerprint.into(),
            };
            return Err(self.build_lookup_error(ErrorCode::NoMatch, message).into());
        }
        Ok(matches)
    }

    /// Returns the only block in `matches`, which is the result of a text search.
    ///
    /// Arguments often repeat words of the conversation, so they count only if no other block matches.
    pub(crate) fn require_single_match<'b>(
        &self,
        matches: &[&'b TextBlock],
    ) -> Result<&'b TextBlock, Error> {
        let mut matches = matches.to_vec();
        if matches
            .iter()
            .any(|block| block.kind != TextKind::Arguments)
        {
            matches.retain(|block| block.kind != TextKind::Arguments);
        }
        match matches[..] {
            [] => Err(self.build_lookup_error(ErrorCode::NoMatch, DraftMessage::NoBlockWithText)),
            [block] => Ok(block),
            _ => {
                let blocks = matches.iter().take(MAX_LISTED_MATCHES).map(|block| {
                    DisplayMessage::from(DraftMessage::BlockWithKind {
                        address: block.address.to_string(),
                        kind: block.kind.to_string(),
                    })
                });
                let message = DraftMessage::SeveralBlocksWithText {
                    count: matches.len(),
                    blocks: blocks.collect(),
                };
                Err(ErrorCode::AmbiguousMatch
                    .with_message(message)
                    .with_hint(DraftMessage::SeveralBlocksWithTextHint))
            }
        }
    }

    /// Fails if the model would not receive new text in `block`.
    pub fn ensure_editable(&self, block: &TextBlock) -> Result<(), Error> {
        let row = &self.draft().rows[block.row_index];
        if !block.is_visible
            && let Some(entry) = self.transcript.find(row.seq)
        {
            return Err(self.shadowed_block_error(block.address, entry));
        }
        BlockIndex::ensure_event_editable(block.address, row)
    }

    /// Fails if the model would not receive a change of the block at `address`, which is in `entry`.
    pub fn ensure_message_editable(
        &self,
        address: BlockAddress,
        entry: &TranscriptEntry,
    ) -> Result<(), Error> {
        if entry.shadowed_by.is_some() {
            return Err(self.shadowed_block_error(address, entry));
        }
        BlockIndex::ensure_event_editable(address, self.transcript.event(entry))
    }

    fn ensure_event_editable(address: BlockAddress, row: &Event) -> Result<(), Error> {
        if row.event_type == EventType::SystemMessage {
            let address = address.to_string();
            return Err(ErrorCode::NotEditableBlock
                .with_message(DraftMessage::SystemPromptNotEditable { address })
                .with_hint(DraftMessage::SystemPromptNotEditableHint));
        }
        if let Some(result) = row.tool_result()
            && let CloserKind::NotStarted { .. } = result.closer
        {
            let address = address.to_string();
            return Err(ErrorCode::NotEditableBlock
                .with_message(DraftMessage::CloserNotEditable { address })
                .with_hint(DraftMessage::CloserNotEditableHint));
        }
        Ok(())
    }

    fn quote_log_path(&self) -> String {
        shell_quote(&self.draft().log.location.path)
    }

    /// Returns an error whose hint is the command that lists the blocks.
    fn build_lookup_error(&self, code: ErrorCode, message: DraftMessage) -> Error {
        let quoted_path = self.quote_log_path();
        code.with_message(message)
            .with_hint(DraftMessage::ShowBlocksHint { quoted_path })
    }

    fn shadowed_block_error(&self, address: BlockAddress, entry: &TranscriptEntry) -> Error {
        let address = address.to_string();
        self.build_shadowed_error(DraftMessage::ShadowedBlock { address }.into(), entry)
    }

    /// Returns the error for an operation on `turn`, whose message `entry` is shadowed.
    pub fn shadowed_turn_error(&self, turn: u32, entry: &TranscriptEntry) -> Error {
        self.build_shadowed_error(DraftMessage::ShadowedTurn { turn }.into(), entry)
    }

    /// Builds the error for `entry`, which a replacement shadows. `subject` names what was
    /// requested.
    pub fn build_shadowed_error(&self, subject: DisplayMessage, entry: &TranscriptEntry) -> Error {
        let successor = self.transcript.find_successor(entry);
        let blocks: Vec<&TextBlock> = self
            .text_blocks
            .iter()
            .filter(|block| block.row_index == successor.row_index)
            .collect();
        // The host wraps a summary in a first and a last block of fixed text.
        let content_index = if blocks.len() > 2 { 1 } else { 0 };
        let Some(block) = blocks.get(content_index) else {
            let seq = successor.seq;
            return self.build_lookup_error(
                ErrorCode::Shadowed,
                DraftMessage::ReplacedByMessage { subject, seq },
            );
        };
        let address = block.address.to_string();
        let hint = DraftMessage::EditReplacementHint {
            quoted_path: self.quote_log_path(),
            address: address.clone(),
        };
        let message = if block.kind == TextKind::Result {
            DraftMessage::ReplacedByPrunedResult { subject, address }
        } else {
            let kind = block.kind.to_string();
            DraftMessage::ReplacedByBlock {
                subject,
                kind,
                address,
            }
        };
        ErrorCode::Shadowed.with_message(message).with_hint(hint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fingerprints_equal_those_of_the_plugin() {
        assert_eq!(
            compute_fingerprint(&"Hello  world\n".into()),
            "64ec88ca00b268e5"
        );
        assert_eq!(
            compute_fingerprint(&"\u{feff}你好\u{3000}世界\u{85}".into()),
            "4c2982ea6c751e8d"
        );
    }

    #[test]
    fn selectors_are_addresses_or_last_with_an_optional_kind() {
        for (text, expected) in [
            (
                "12.3",
                BlockSelector::Address(BlockAddress::Block(Seq(12), 3)),
            ),
            ("inbox.1", BlockSelector::Address(BlockAddress::Inbox(1))),
            ("last", BlockSelector::Last(TextKind::Text)),
            ("last:prompt", BlockSelector::Last(TextKind::Prompt)),
        ] {
            assert_eq!(parse_selector(text), Some(expected));
        }
        for text in [
            "",
            "12",
            "12.",
            "1.2.3",
            "-1.0",
            "inbox.x",
            "last:",
            "last:both",
        ] {
            assert_eq!(parse_selector(text), None, "{text}");
        }
    }
}
