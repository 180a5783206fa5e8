//! The content blocks of a message.

use serde::Serialize;

use super::event_type::EventType;
use crate::json::{JsonEditor, Node};
use crate::object;

/// The `type` of a content block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum BlockKind {
    /// Text that the user and the model see.
    Text,
    /// The model's reasoning. Some adapters write its type as `thinking`.
    Reasoning,
    /// A call of a tool.
    ToolCall,
    /// An image attachment.
    Image,
    /// Any other type.
    Other,
}

impl BlockKind {
    /// Whether a block of this kind has a `text` member.
    pub fn has_text(self) -> bool {
        matches!(self, BlockKind::Text | BlockKind::Reasoning)
    }
}

/// Returns the kind that the value `block_type` of a block's `type` member names.
pub fn parse_block_kind(block_type: Node) -> BlockKind {
    match block_type.bytes().as_deref() {
        Some(b"text") => BlockKind::Text,
        Some(b"reasoning" | b"thinking") => BlockKind::Reasoning,
        Some(b"tool-call") => BlockKind::ToolCall,
        Some(b"image") => BlockKind::Image,
        _ => BlockKind::Other,
    }
}

/// Builds a text block that contains `text`.
pub fn build_text_block<'a>(text: impl Into<JsonEditor<'a>>) -> JsonEditor<'a> {
    object! {"type": "text", "text": text.into()}
}

/// Whether DSH fails every request whose history has `block` in a message of `event_type`.
pub fn is_unsupported_block(block: Node, event_type: EventType) -> bool {
    // The host replaces the system prompt when it resumes a session.
    if event_type == EventType::SystemMessage {
        return false;
    }
    let is_developer_message = event_type == EventType::DeveloperMessage;
    match block.get("type").bytes().as_deref() {
        Some(b"text" | b"file" | b"image") => false,
        Some(b"reasoning" | b"tool-call") => is_developer_message,
        Some(b"tool-addition" | b"tool-removal") => !is_developer_message,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    #[test]
    fn only_blocks_that_fail_a_request_are_unsupported() {
        for (block_type, event_type, expected) in [
            ("json", EventType::ToolResult, true),
            ("thinking", EventType::AssistantMessage, true),
            ("file", EventType::UserMessage, false),
            ("image", EventType::AssistantMessage, false),
            ("reasoning", EventType::SystemMessage, false),
            ("tool-addition", EventType::DeveloperMessage, false),
        ] {
            let json = object! {"type": block_type}.to_bytes();
            let document = Document::parse(&json).unwrap();
            assert_eq!(
                is_unsupported_block(document.root(), event_type),
                expected,
                "{block_type}"
            );
        }
    }
}
