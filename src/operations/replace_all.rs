//! Replacing a string in every block that the model sees.

use anyhow::Result;
use memchr::memmem;

use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use super::text_edit::TextEdit;
use super::write_strategy::WriteMode;
use crate::commit::OperationKind;
use crate::error::{Error, ErrorCode};
use crate::json::JsString;
use crate::messages::{Count, DisplayMessage, Noun, OperationsMessage as Message};
use crate::transcript::{BlockAddress, KindFilter, TextBlock};

/// The request to replace a string in every editable text block.
#[derive(Debug, Clone)]
pub struct ReplaceAll {
    /// The kinds of block to search.
    pub kinds: KindFilter,
    /// The string to find. It must not be empty.
    pub old: String,
    /// Its replacement.
    pub new: String,
    /// How to write the edits.
    pub mode: WriteMode,
}

/// Fails if the search string `old` is empty.
pub(super) fn ensure_not_empty(old: &str) -> Result<(), Error> {
    if old.is_empty() {
        return Err(ErrorCode::Usage.with_message(Message::EmptySearchString));
    }
    Ok(())
}

/// Returns `text` with every non-overlapping occurrence of `old` replaced by `new`.
pub(super) fn replace_occurrences(text: &JsString, old: &str, new: &str) -> JsString {
    let starts = memmem::find_iter(text.as_bytes(), old);
    text.splice(starts.map(|start| start..start + old.len()), new)
}

/// Returns the warning that a replacement has skipped keys in the tool calls at `addresses`, if there are any.
pub(super) fn build_skipped_keys_warning(addresses: &[BlockAddress]) -> Option<DisplayMessage> {
    let warning = Message::SkippedArgumentKeys {
        address: addresses.first()?.to_string(),
        calls: Count(addresses.len(), Noun::ToolCall),
    };
    Some(warning.into())
}

impl Resolve for ReplaceAll {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        ensure_not_empty(&self.old)?;
        let blocks = &editor.blocks;
        let is_candidate = |block: &&TextBlock| {
            self.kinds.matches(block.kind)
                && blocks.ensure_editable(block).is_ok()
                && changes.ensure_retained(block).is_ok()
        };
        let candidates: Vec<&TextBlock> = blocks.visible_blocks().filter(is_candidate).collect();
        let matches = blocks.filter_map_texts(&candidates, |block, text| {
            let text = changes.get_new_text(block).cloned().unwrap_or(text);
            block
                .kind
                .contains_substring(&text, &self.old)
                .then_some((block, text))
        })?;
        if matches.is_empty() {
            let error = ErrorCode::NoMatch.with_message(Message::OldTextInNoBlock);
            return Err(error
                .with_hint(Message::SearchHint {
                    path: editor.quoted_path(),
                })
                .into());
        }
        let requests: Vec<_> = matches
            .iter()
            .map(|(block, _)| (*block, self.mode))
            .collect();
        let strategies = blocks.choose_write_strategies(&requests)?;
        let mut skipped_addresses = Vec::new();
        for ((block, text), strategy) in matches.into_iter().zip(strategies) {
            if block.kind.has_key_containing(&text, &self.old) {
                skipped_addresses.push(block.address);
            }
            changes.add_text_edit(TextEdit {
                block: block.clone(),
                text: block.kind.map_content(&text, |text| {
                    replace_occurrences(text, &self.old, &self.new)
                }),
                strategy: strategy?,
            })?;
        }
        changes
            .warnings
            .extend(build_skipped_keys_warning(&skipped_addresses));
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Patch
    }

    fn describe_unchanged(&self) -> Message {
        Message::UnchangedByReplacement
    }
}
