//! Setting the text of a block to one of its earlier versions.

use anyhow::Result;

use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use super::set_text::BlockTarget;
use super::text_edit::TextEdit;
use super::write_strategy::WriteMode;
use crate::commit::OperationKind;
use crate::error::ErrorCode;
use crate::messages::OperationsMessage as Message;

/// The request to make an earlier version of a block current, as a new edit.
#[derive(Debug, Clone)]
pub struct RestoreVersion {
    /// The block. Of several, the first is used.
    pub target: BlockTarget,
    /// The version number; 0 is the original.
    pub version: usize,
    /// How to write the edit.
    pub mode: WriteMode,
}

impl Resolve for RestoreVersion {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        let block = self.target.select(&editor.blocks)?[0];
        let strategy = editor.blocks.choose_write_strategy(block, self.mode)?;
        let mut versions = editor.blocks.list_versions(block, &editor.history)?;
        if self.version >= versions.len() {
            let address = block.address.to_string();
            let error = ErrorCode::NoSuchVersion.with_message(Message::NoSuchVersion {
                address: address.clone(),
                version: self.version,
                last_version: versions.len() - 1,
            });
            let path = editor.quoted_path();
            return Err(error
                .with_hint(Message::ListVersionsHint { path, address })
                .into());
        }
        Ok(changes.add_text_edit(TextEdit {
            block: block.clone(),
            text: versions.swap_remove(self.version).text,
            strategy,
        })?)
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Restore
    }

    fn describe_unchanged(&self) -> Message {
        Message::UnchangedVersion
    }
}
