//! Rules and combinators that several payloads share.

use super::validator::Schema::{self, Any, NonEmptyStr};
use super::validator::{
    Field, ValidateFunction, Validation, Validator, is_one_of, optional, required,
};
use super::violation::ViolationKind;
use crate::json::{Document, JsString, JsonEditor, Node};
use crate::messages::SchemaMessage;

/// The JSON default of a required name or id.
pub const UNKNOWN: &str = "\"unknown\"";
pub const KIND: Field = required("kind", Any);
pub const ROUTE: [Field; 2] = [
    required("provider", NonEmptyStr).default_json(UNKNOWN),
    required("model", NonEmptyStr).default_json(UNKNOWN),
];
pub const TURN: Field = deferred_field("turn");
pub const STEP: Field = deferred_field("step");

/// A member that `check` validates and repairs, because that needs other rows.
pub const fn deferred_field(key: &'static str) -> Field {
    optional(key, Any)
}

/// Applies `validate` to `edited`, a value that is already repaired in part.
pub fn revalidate<'a>(
    validator: &mut Validator,
    edited: JsonEditor,
    validate: ValidateFunction,
) -> Validation<'a> {
    let json = edited.to_bytes();
    let document = Document::parse_generated(&json);
    match validate(validator, document.root()).into_value(document.root()) {
        Some(editor) => Validation::Repaired(editor.into_owned()),
        None => Validation::Invalid,
    }
}

/// Applies `next` to the value that `validation` made of `node`.
///
/// A rule that relates several members then sees only valid members.
pub fn validate_then<'a>(
    validator: &mut Validator,
    node: Node<'a>,
    validation: Validation<'a>,
    next: ValidateFunction,
) -> Validation<'a> {
    match validation {
        Validation::Valid => next(validator, node),
        Validation::Repaired(editor) => revalidate(validator, editor, next),
        Validation::Invalid => Validation::Invalid,
    }
}

/// Validates the member `key`: a non-empty string without leading or trailing whitespace.
pub fn validate_trimmed<'a>(
    validator: &mut Validator,
    node: Node<'a>,
    violation_kind: ViolationKind,
    key: &'static str,
) -> Validation<'a> {
    let text = node.to_string_lossy();
    match text.trim_matches(JsString::is_space) {
        "" => Validation::Invalid,
        trimmed if trimmed == text => Validation::Valid,
        trimmed => {
            validator.add_violation(violation_kind, SchemaMessage::UntrimmedMember { key });
            Validation::Repaired(trimmed.into())
        }
    }
}

/// Whether `node` is an object with exactly the members `keys`.
pub fn has_exact_keys(node: Node, keys: &[&str]) -> bool {
    keys.iter().all(|key| node.get(key).exists()) && has_only_keys(node, keys)
}

/// Whether every member of `node` is among `keys`.
pub fn has_only_keys(node: Node, keys: &[&str]) -> bool {
    node.members().all(|(key, _)| is_one_of(key, keys))
}

/// A member that the host's structure checks read in every format.
pub const fn structural_field(key: &'static str, schema: Schema) -> Field {
    required(key, schema).violation_kind(ViolationKind::Payload)
}
