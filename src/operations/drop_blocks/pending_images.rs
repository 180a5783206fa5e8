//! Removing the images of pending prompts, which DSH would send when it resumes the session.

use anyhow::Result;

use crate::draft::{Draft, Inbox};
use crate::format::{BlockKind, parse_block_kind};
use crate::json::Node;
use crate::messages::DropMessage;
use crate::operations::cancel_prompt::CancelPrompt;
use crate::operations::change_set::{ChangeSet, Resolve};
use crate::operations::editor::SessionEditor;
use crate::path;
use crate::verify::ExpectedChange;

/// The images of one pending prompt.
struct PendingImages {
    block_indexes: Vec<usize>,
    /// The prompt has a block that is neither an image nor a blank text.
    has_other_content: bool,
}

/// Lists the images of each pending prompt of `draft`, in the order of their addresses.
fn list_pending_images(draft: &Draft) -> Result<Vec<PendingImages>> {
    let prompts = Vec::from_iter(Inbox::from_draft(draft).pending().cloned());
    let groups = Vec::from_iter(prompts.iter().map(|prompt| [prompt.row_index]));
    draft.map_groups(&groups, |index, rows| {
        let prompt = &prompts[index];
        let content = rows[0].get_path(&path!(data.inserted[prompt.item_index].content));
        let is_blank = |block: Node| block.get("text").text().is_some_and(|text| text.is_blank());
        let mut images = PendingImages {
            block_indexes: Vec::new(),
            has_other_content: false,
        };
        for (block_index, block) in content.items().enumerate() {
            if parse_block_kind(block.get("type")) == BlockKind::Image {
                images.block_indexes.push(block_index);
            } else {
                images.has_other_content |= !is_blank(block);
            }
        }
        images
    })
}

/// Adds the removal of all pending images to `changes`. A prompt with no other content is canceled.
pub(super) fn resolve_pending_images(
    editor: &SessionEditor,
    changes: &mut ChangeSet,
) -> Result<()> {
    // A truncation cancels every pending prompt itself.
    if !changes.pending_blocks.is_empty() || changes.removal.truncation_index.is_some() {
        return Ok(());
    }
    for (prompt_index, images) in list_pending_images(editor.stored())?
        .into_iter()
        .enumerate()
    {
        let number = prompt_index + 1;
        if images.block_indexes.is_empty() || changes.canceled_prompts.contains(&number) {
            continue;
        }
        if images.has_other_content {
            changes
                .pending_blocks
                .insert(prompt_index, images.block_indexes.clone());
            let expected = ExpectedChange::RemovePendingBlocks {
                prompt_index,
                block_indexes: images.block_indexes,
            };
            changes.declare(expected, DropMessage::RemovedPendingImages { number });
        } else {
            CancelPrompt { number }.resolve(editor, changes)?;
        }
    }
    Ok(())
}
