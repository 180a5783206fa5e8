//! The payload of `web/deepseek-search-llm-request`: one query and one search tool.

use super::common::{UNKNOWN, has_exact_keys};
use super::validator::Schema::*;
use super::validator::{Schema, Validation, Validator, required};
use super::violation::ViolationKind;
use crate::format::block::build_text_block;
use crate::json::{JsonEditor, Node};
use crate::messages::SchemaMessage;
use crate::object;

const TOOL: Schema = Object(&[
    required("type", OneOf(&["web_search_20250305"])).default_json("\"web_search_20250305\""),
    required("name", OneOf(&["web_search"])).default_json("\"web_search\""),
    required("max_uses", Positive).default_json("1"),
]);
const BODY: Schema = Object(&[
    required("model", NonEmptyStr).default_json(UNKNOWN),
    required("max_tokens", Positive).default_json("1"),
    required("messages", Custom(validate_messages)),
    required("tools", Custom(validate_tools))
        .default_json(r#"[{"type":"web_search_20250305","name":"web_search","max_uses":1}]"#),
]);
pub const REQUEST: Schema = Object(&[
    required("endpoint", NonEmptyStr).default_json(UNKNOWN),
    required("apiVersion", NonEmptyStr).default_json(UNKNOWN),
    required("body", BODY),
]);

/// Returns the only item of the array `node`, or a missing node.
fn get_single_item(node: Node) -> Node {
    if node.is_array() && node.array_len() == 1 {
        node.item(0)
    } else {
        node.to_missing()
    }
}

/// Requires one user message with one text block. Any other value becomes one that contains all its strings.
fn validate_messages<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let message = get_single_item(node);
    let block = get_single_item(message.get("content"));
    let is_user_message =
        has_exact_keys(message, &["role", "content"]) && message.get("role").equals_str("user");
    let is_text = has_exact_keys(block, &["type", "text"]) && block.get("type").equals_str("text");
    if is_user_message && is_text && block.get("text").is_string() {
        return Validation::Valid;
    }
    validator.add_violation(
        ViolationKind::Member,
        SchemaMessage::InvalidMember {
            key: "messages".into(),
        },
    );
    let strings = node.strings().filter(|string| {
        !string.is_key
            && !string.parent_key.equals_str("role")
            && !string.parent_key.equals_str("type")
    });
    let query = strings
        .map(|string| string.node.to_string_lossy())
        .collect::<Vec<_>>()
        .join("\n");
    let content = JsonEditor::Array(vec![build_text_block(query.as_str())]);
    Validation::Repaired(JsonEditor::Array(vec![
        object! {"role": "user", "content": content},
    ]))
}

fn validate_tools<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    if get_single_item(node).is_object() {
        validator.validate(node, &List(&TOOL), ViolationKind::Member)
    } else {
        Validation::Invalid
    }
}
