//! The `references` of a `session-reference` source in a closed schema.

use std::collections::HashSet;

use super::common::validate_then;
use super::validator::Schema::*;
use super::validator::{Field, Schema, Validation, Validator, optional, required};
use super::violation::ViolationKind;
use crate::json::{JsonEditor, Node};
use crate::messages::SchemaMessage;

const fn count_field(key: &'static str) -> Field {
    required(key, Count).default_json("0")
}

const REFERENCE: Schema = Object(&[
    required("sessionId", NonEmptyStr),
    required("label", CoercedStr).default_json("\"\""),
    required(
        "capturedThroughSeq",
        Satisfies(|node| node.is_null() || node.as_u64().is_some()),
    )
    .default_json("null"),
    optional("capturedFormatVersion", Custom(validate_captured_format)),
    required("compacted", Bool).default_json("false"),
    required("truncated", Bool).default_json("false"),
    count_field("originalMessages"),
    count_field("retainedMessages"),
    count_field("omittedMessages"),
    count_field("omittedBytes"),
    count_field("inputIndex"),
]);

fn validate_captured_format<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let versions = 1..=validator.format.0;
    Validation::valid_if(
        node.as_u64()
            .is_some_and(|version| versions.contains(&version)),
    )
}

pub fn validate_references<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let validation = validator.validate(node, &List(&REFERENCE), ViolationKind::Member);
    validate_then(validator, node, validation, validate_derived_members)
}

/// Requires at least one reference, at most one for each session, and consistent indexes and counts.
fn validate_derived_members<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let mut session_ids = HashSet::new();
    let mut references = Vec::new();
    let mut is_consistent = true;
    for reference in node
        .items()
        .filter(|reference| session_ids.insert(reference.get("sessionId").bytes()))
    {
        let get_count = |key| reference.get(key).as_u64().unwrap_or_default();
        let retained = get_count("retainedMessages");
        let original = get_count("originalMessages").max(retained);
        let is_truncated = original > retained || get_count("omittedBytes") > 0;
        let mut expected = Validation::Valid;
        for (key, count) in [
            ("originalMessages", original),
            ("omittedMessages", original - retained),
            ("inputIndex", references.len() as u64),
        ] {
            is_consistent &= get_count(key) == count;
            expected = expected.with_member(reference, key, count);
        }
        is_consistent &= reference.get("truncated").is_true() == is_truncated;
        expected = expected.with_member(reference, "truncated", is_truncated);
        references.extend(expected.into_value(reference));
    }
    if references.is_empty() {
        return Validation::Invalid;
    }
    if is_consistent && references.len() == node.array_len() {
        return Validation::Valid;
    }
    validator.add_violation(ViolationKind::Member, SchemaMessage::InconsistentReferences);
    Validation::Repaired(JsonEditor::Array(references))
}
