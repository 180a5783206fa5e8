//! Content that is not in the `content` member of a message object, such as a string instead of a message.

use crate::format::block::build_text_block;
use crate::format::event_type::EventType;
use crate::format::spec::Format;
use crate::json::{JsonEditor, JsonPath, Node};
use crate::{object, path};

/// Whether `node` is message content without a message object around it.
fn is_bare_content(node: Node) -> bool {
    node.is_nonempty_string() || node.item(0).exists()
}

/// Builds a message of `event_type` that contains `content`. `check` assigns its id, and the call id of a tool result.
fn wrap_content(content: Node, event_type: EventType, format: Format) -> JsonEditor {
    let blocks = if content.is_string() {
        JsonEditor::Array(vec![build_text_block(content)])
    } else {
        content.into()
    };
    let (role, source) = match event_type {
        EventType::ToolResult => return format.build_result_message("".into(), blocks, false),
        EventType::AssistantMessage => (
            "assistant",
            object! {"kind": "model", "provider": "unknown", "model": "unknown"},
        ),
        EventType::SystemMessage => ("system", format.build_system_source()),
        EventType::DeveloperMessage => ("developer", format.build_plugin_source("unknown")),
        _ => ("user", format.build_plugin_source("unknown")),
    };
    object! {"role": role, "source": source, "content": blocks}
}

/// Returns the message that `node` stands for, if `node` has content outside a `content` member.
///
/// The accepted forms are `"hi"`, `[block]`, `{"type":"text","text":"hi"}`, `{"id":"m","text":"hi"}`,
/// `{"id":"m","message":"hi"}` and `{"message":{"content":[block]}}`.
fn recover_message(node: Node, event_type: EventType, format: Format) -> Option<JsonEditor> {
    if is_bare_content(node) {
        return Some(wrap_content(node, event_type, format));
    }
    let content = node.get("content");
    if content.exists() && !content.is_null() {
        return None;
    }
    if node.get("type").equals_str("text") && node.get("text").is_nonempty_string() {
        return Some(wrap_content(node.get("text"), event_type, format));
    }
    if node.get_path(&path!(message.content)).exists() {
        return Some(node.get("message").into());
    }
    let key = ["text", "message"]
        .into_iter()
        .find(|key| is_bare_content(node.get(key)))?;
    // The validation of `content` converts a string to a text block.
    let mut message = JsonEditor::from(node);
    message.remove(&JsonPath::ROOT.key(key)).ok()?;
    message.set(&path!(content), node.get(key)).ok()?;
    Some(message)
}

/// Returns the `inserted` member of an inbox splice as an array of messages, or `None` if it needs no change.
fn wrap_inserted(inserted: Node, format: Format) -> Option<JsonEditor> {
    let recover_item = |item| recover_message(item, EventType::UserMessage, format);
    if !inserted.is_array() {
        let message =
            recover_item(inserted).or(inserted.get("content").exists().then(|| inserted.into()))?;
        return Some(JsonEditor::Array(vec![message]));
    }
    inserted.items().find_map(recover_item)?;
    let messages = inserted
        .items()
        .map(|item| recover_item(item).unwrap_or(item.into()));
    Some(JsonEditor::Array(messages.collect()))
}

/// Returns `row` with a message object around each piece of bare content, or `None` if it has none.
pub fn wrap_messages(row: Node, event_type: EventType, format: Format) -> Option<JsonEditor> {
    if !event_type.is_surface() && event_type != EventType::InboxSpliced {
        return None;
    }
    let data = row.get("data");
    let (path, value) = match event_type {
        EventType::InboxSpliced => (
            path!(data.inserted),
            wrap_inserted(data.get("inserted"), format)?,
        ),
        EventType::UserMessage => (path!(data), recover_message(data, event_type, format)?),
        _ if is_bare_content(data) => (
            path!(data),
            object! {"message": wrap_content(data, event_type, format)},
        ),
        _ => (
            path!(data.message),
            recover_message(data.get("message"), event_type, format)?,
        ),
    };
    let mut editor = JsonEditor::from(row);
    editor.set(&path, value).ok()?;
    Some(editor)
}
