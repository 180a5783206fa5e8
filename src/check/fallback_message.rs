//! The user message that preserves the text of a reply or a result which cannot keep its type.

use crate::draft::DraftRow;
use crate::format::build_text_block;
use crate::format::{EventType, Format};
use crate::json::{JsonEditor, Node};
use crate::session::TurnStep;
use crate::{object, path};

/// The text of a replacement that has no content of its own.
pub const WITHDRAWN_TEXT: &str = "[Earlier messages were withdrawn.]";
const ORPHANED_RESULT_TEXT: &str = "[The result of a tool call that is no longer in the log:]";

/// Returns the blocks of the message in `row` that a user message can contain: images, files and non-empty text.
pub fn get_user_compatible_blocks<'r>(
    format: Format,
    event_type: EventType,
    row: Node<'r>,
) -> impl Iterator<Item = JsonEditor<'r>> {
    let content = row.get_path(&format.content_path(event_type));
    content.items().filter_map(|block| {
        let block_type = block.get("type");
        if block_type.equals_str("image") || block_type.equals_str("file") {
            return Some(block.into());
        }
        let text = block.get("text");
        text.is_nonempty_string().then(|| build_text_block(text))
    })
}

/// Converts a reply or a result into a user message with the same text and surface op.
pub fn convert_to_user_message(row: &mut DraftRow, format: Format) {
    let event_type = row.event_type;
    let is_appended = row.is_appended();
    row.turn_step = TurnStep::default();
    row.transform(move |row, editor| {
        editor.set(&path!(type), EventType::UserMessage.name())?;
        editor.set(&path!(data), build_user_message(format, event_type, row))?;
        if is_appended {
            editor.remove_if_present(&path!(sourceEventSeqs));
        }
        Ok(())
    });
}

fn build_user_message(format: Format, event_type: EventType, row: Node<'_>) -> JsonEditor<'_> {
    let mut blocks = Vec::new();
    if event_type == EventType::ToolResult {
        blocks.push(build_text_block(ORPHANED_RESULT_TEXT));
    }
    blocks.extend(get_user_compatible_blocks(format, event_type, row));
    if blocks.is_empty() {
        blocks.push(build_text_block(WITHDRAWN_TEXT));
    }
    let original_id = row.get_path(&path!(data.message.id)).to_string_lossy();
    let seq = row.get("seq").as_u64().unwrap_or_default();
    object! {
        "id": format!("{original_id}-note-{seq}").as_str(),
        "role": "user",
        "source": format.build_plugin_source("forge"),
        "content": JsonEditor::Array(blocks),
    }
}
