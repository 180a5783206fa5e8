//! Setting the text of a block.

use anyhow::Result;

use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use super::replace_all::{ensure_not_empty, replace_occurrences};
use super::text_edit::{TextEdit, ensure_valid_arguments};
use super::write_strategy::WriteMode;
use crate::commit::OperationKind;
use crate::draft::MessageKey;
use crate::error::ErrorCode;
use crate::json::JsString;
use crate::messages::OperationsMessage as Message;
use crate::transcript::{BlockIndex, BlockSelector, KindFilter, TextBlock};

/// The request to set the text of a block.
#[derive(Debug, Clone)]
pub struct SetText {
    /// The block to change. A fingerprint can select several.
    pub target: BlockTarget,
    /// The new text.
    pub text: NewText,
    /// If set, the operation fails unless the block has exactly this text.
    pub expected: Option<JsString>,
    /// How to write the edit.
    pub mode: WriteMode,
}

/// A reference to a block.
#[derive(Debug, Clone)]
pub enum BlockTarget {
    /// The blocks that the selector matches, among those that pass the filter.
    Selector(BlockSelector, KindFilter),
    /// A block index in the message with this key. Unlike an address, it stays valid when seqs change.
    Key(MessageKey, usize),
}

impl BlockTarget {
    /// Returns the blocks that the target refers to: at least one.
    pub(super) fn select<'b>(&self, blocks: &'b BlockIndex) -> Result<Vec<&'b TextBlock>> {
        match self {
            BlockTarget::Selector(selector, kinds) => blocks.select(selector, *kinds),
            BlockTarget::Key(key, block_index) => {
                let block = blocks.find_by_key(key, *block_index).ok_or_else(|| {
                    ErrorCode::StaleTarget
                        .with_message(Message::BlockNoLongerExists)
                        .with_hint(Message::SelectAnotherBlockHint)
                })?;
                Ok(vec![block])
            }
        }
    }
}

/// The source of a block's new text.
#[derive(Debug, Clone)]
pub enum NewText {
    /// Exactly this text.
    Exact(JsString),
    /// The content of a text file. A block that differs from it only in line endings is not changed.
    FileContent(String),
    /// The block's text with every occurrence of a string replaced. There must be at least one.
    Replace {
        /// The string to find.
        old: String,
        /// Its replacement.
        new: String,
    },
}

/// Converts CRLF and CR line endings to LF.
pub fn normalize_line_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Normalizes line endings and removes the trailing blank lines that editors add.
pub fn normalize_saved_text(text: &str) -> String {
    let mut text = normalize_line_endings(text);
    let content_end = text.trim_end().len();
    if let Some(offset) = text[content_end..].find('\n') {
        text.truncate(content_end + offset);
    }
    text
}

impl SetText {
    fn compute_text(
        &self,
        editor: &SessionEditor,
        changes: &ChangeSet,
        block: &TextBlock,
    ) -> Result<JsString> {
        let fetch_current = || match changes.get_new_text(block) {
            Some(text) => Ok(text.clone()),
            None => editor.blocks.fetch_text(block),
        };
        match &self.text {
            NewText::Exact(text) => Ok(text.clone()),
            NewText::FileContent(content) => {
                let current = fetch_current()?;
                let text = normalize_saved_text(content);
                if normalize_saved_text(&current.to_string()) == text {
                    return Ok(current);
                }
                Ok(text.into())
            }
            NewText::Replace { old, new } => {
                let current = fetch_current()?;
                if !block.kind.contains_substring(&current, old) {
                    let address = block.address.to_string();
                    let error =
                        ErrorCode::NoMatch.with_message(Message::OldTextNotFound { address });
                    return Err(error.with_hint(editor.build_show_hint(block)).into());
                }
                ensure_not_empty(old)?;
                let replace = |text: &JsString| replace_occurrences(text, old, new);
                let text = block.kind.map_content(&current, replace);
                // An `old` that is in no value of the arguments refers to their JSON text, such as a key.
                Ok(if text == current {
                    replace(&current)
                } else {
                    text
                })
            }
        }
    }
}

impl Resolve for SetText {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        for block in self.target.select(&editor.blocks)? {
            let strategy = editor.blocks.choose_write_strategy(block, self.mode)?;
            if let Some(expected) = &self.expected {
                editor.ensure_has_text(block, expected)?;
            }
            let text = self.compute_text(editor, changes, block)?;
            ensure_valid_arguments(block, &text)?;
            changes.add_text_edit(TextEdit {
                block: block.clone(),
                text,
                strategy,
            })?;
        }
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Patch
    }

    fn describe_unchanged(&self) -> Message {
        Message::UnchangedText
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_text_loses_trailing_blank_lines_but_not_trailing_spaces() {
        assert_eq!(normalize_saved_text("a\r\nb  \r\n \r\n"), "a\nb  ");
        assert_eq!(normalize_saved_text("a "), "a ");
        assert_eq!(normalize_saved_text("\n"), "");
    }
}
