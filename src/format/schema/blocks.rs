//! The schemas of content blocks.

use super::validator::Schema::*;
use super::validator::{
    Field, Schema, Validation, Validator, convert_to_text, is_one_of, optional, required,
};
use super::violation::{Violation, ViolationKind};
use crate::format::block::build_text_block;
use crate::format::event_type::EventType;
use crate::format::spec::Format;
use crate::json::{Digest, Document, JsonEditor, Node};
use crate::messages::SchemaMessage;
use crate::object;

/// The text that replaces the missing content of a message.
const LOST_CONTENT_TEXT: &str = "[forge: this content was lost]";

/// Returns the digest of the content that replaces the missing content of a message.
pub fn compute_lost_content_digest() -> Digest {
    let content = JsonEditor::Array(vec![build_text_block(LOST_CONTENT_TEXT)]).into_bytes();
    Document::parse_generated(&content).root().digest()
}

pub const TYPE: Field = required("type", Any);

const SIZE: [Field; 2] = [
    required("width", Positive).default_json("1"),
    required("height", Positive).default_json("1"),
];
const IMAGE: Schema = Object(&[
    required("attachmentId", NonEmptyStr),
    required(
        "mediaType",
        OneOf(&["image/png", "image/jpeg", "image/webp", "image/gif"]),
    ),
    required("bytes", Count).default_json("0"),
    SIZE[0],
    SIZE[1],
    optional("name", Str),
    optional("originalDimensions", Object(&SIZE)),
]);
const FILE: Schema = Object(&[
    required("attachmentId", NonEmptyStr),
    required("name", Str).default_json("\"\""),
    required("bytes", Count).default_json("0"),
]);
const BLOCK: Schema = Tagged(
    "type",
    &[
        (
            &["text", "reasoning"],
            Object(&[
                TYPE,
                required("text", CoercedStr)
                    .default_json("\"\"")
                    .violation_kind(ViolationKind::Block),
            ]),
        ),
        (
            &["tool-call"],
            Object(&[
                TYPE,
                optional("id", Any),
                optional("name", Any),
                required("arguments", CoercedStr)
                    .default_json("\"{}\"")
                    .violation_kind(ViolationKind::Block),
            ]),
        ),
        (&["image"], Object(&[TYPE, required("attachment", IMAGE)])),
        (&["file"], Object(&[TYPE, required("attachment", FILE)])),
    ],
);

/// Whether the tool call `node` may be a block of the row. `check` repairs the id and name of a reply's calls.
fn is_call_allowed(validator: &Validator, node: Node) -> bool {
    let is_named = node.get("id").is_nonempty_string() && node.get("name").is_nonempty_string();
    validator.event_type == EventType::AssistantMessage
        || (!validator.event_type.is_surface() && is_named)
}

/// Validates one block. A block that the row must not contain is converted to one that it may.
pub fn validate_block<'a>(validator: &mut Validator, block: Node<'a>) -> Validation<'a> {
    let block_type = block.get("type");
    let validation = validator.validate(block, &BLOCK, ViolationKind::Block);
    if !matches!(validation, Validation::Invalid)
        && (!block_type.equals_str("tool-call") || is_call_allowed(validator, block))
    {
        return validation;
    }
    let violation_kind = if validator.format.spec().has_closed_schema {
        ViolationKind::Member
    } else if is_refused_by_open_schema(block, validator.event_type) {
        ViolationKind::Payload
    } else {
        return Validation::Valid;
    };
    validator.add_violation(
        violation_kind,
        SchemaMessage::BlockNotAllowed {
            block_type: block_type.to_string_lossy(),
        },
    );
    Validation::Repaired(convert_refused_block(block, validator.event_type))
}

/// Whether hosts refuse `block` in a row of `event_type` even where the format allows unknown block types.
fn is_refused_by_open_schema(block: Node, event_type: EventType) -> bool {
    let block_type = block.get("type");
    if is_one_of(block_type, &["tool-addition", "tool-removal"]) {
        let is_valid_tool_change = event_type == EventType::DeveloperMessage
            && block.get("toolName").is_nonempty_string()
            && !block.get("tool").exists();
        return !is_valid_tool_change;
    }
    block_type.equals_str("tool-result") || !block_type.is_nonempty_string()
}

/// Converts `block` to a text block with all of its text. A reply's tool call without a `type` stays a call.
pub fn convert_refused_block(block: Node, event_type: EventType) -> JsonEditor {
    let arguments = block.get("arguments");
    if !block.get("type").is_nonempty_string()
        && event_type == EventType::AssistantMessage
        && arguments.is_string()
    {
        return object! {
            "type": "tool-call", "id": block.get("id"), "name": block.get("name"), "arguments": arguments
        };
    }
    let texts: Vec<String> = block
        .get("content")
        .items()
        .chain([block])
        .map(|block| block.get("text"))
        .filter(|text| text.is_string())
        .map(Node::to_string_lossy)
        .collect();
    if texts.is_empty() {
        build_text_block(convert_to_text(block))
    } else {
        build_text_block(texts.join("\n").as_str())
    }
}

/// Validates an array of blocks. Any other `content` becomes an array of one block.
pub fn validate_blocks<'a>(validator: &mut Validator, content: Node<'a>) -> Validation<'a> {
    if content.is_array() {
        return validator.validate_list(content, ViolationKind::Block, validate_block);
    }
    let violation_kind = if validator.event_type == EventType::ToolResult {
        ViolationKind::ToolResult
    } else {
        ViolationKind::Message
    };
    validator.add_violation(violation_kind, SchemaMessage::ContentNotArray);
    let block = if !content.exists() || content.is_null() {
        if validator.event_type.is_surface() {
            validator.add_violation(ViolationKind::LostContent, SchemaMessage::MissingContent);
        } else if validator.event_type == EventType::InboxSpliced {
            validator.add_violation(
                ViolationKind::LostQueuedContent,
                SchemaMessage::MissingContent,
            );
        }
        build_text_block(LOST_CONTENT_TEXT)
    } else if content.get("type").is_nonempty_string()
        && let Some(block) = validate_block(validator, content).into_value(content)
    {
        block
    } else {
        build_text_block(convert_to_text(content))
    };
    Validation::Repaired(JsonEditor::Array(vec![block]))
}

/// Validates the `content` of a system message.
pub fn validate_system_blocks<'a>(validator: &mut Validator, content: Node<'a>) -> Validation<'a> {
    if content.is_array() {
        validator.validate_list(content, ViolationKind::Message, validate_system_block)
    } else {
        validate_blocks(validator, content)
    }
}

/// Hosts validate the known blocks of a system prompt as in a closed schema. Format 4 allows other members.
fn validate_system_block<'a>(validator: &mut Validator, block: Node<'a>) -> Validation<'a> {
    const CLOSED_SCHEMA_FORMAT: Format = Format(2);
    if !is_one_of(
        block.get("type"),
        &["text", "reasoning", "image", "tool-call"],
    ) {
        return validate_block(validator, block);
    }
    let mut strict_validator = Validator {
        allows_extra_members: validator.format.spec().is_extensible,
        ..Validator::new(CLOSED_SCHEMA_FORMAT, EventType::InboxSpliced)
    };
    let validation = validate_block(&mut strict_validator, block);
    if let Some(violation) = strict_validator.violations.pop() {
        validator.push_violation(Violation {
            kind: ViolationKind::Message,
            ..violation
        });
    }
    validation
}
