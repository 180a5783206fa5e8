//! The payloads that describe subagents.

use std::collections::HashSet;

use super::common::{ROUTE, UNKNOWN, deferred_field, validate_then};
use super::validator::Schema::*;
use super::validator::{Field, Schema, Validation, Validator, is_one_of, optional, required};
use super::violation::ViolationKind;
use crate::json::{JsonEditor, Node};
use crate::messages::SchemaMessage;

/// The only version of a descriptor that the migration out of a closed schema accepts.
const DESCRIPTOR_VERSION: u64 = 3;

/// Validates the `data` of `subagent/descriptor`.
pub fn validate_descriptor<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    const COMMON: [Field; 3] = [
        deferred_field("mode"),
        deferred_field("version"),
        required("provider", NonEmptyStr).default_json(UNKNOWN),
    ];
    const SCHEMA: Schema = Tagged(
        "mode",
        &[
            (
                &["one-shot"],
                Object(&[COMMON[0], COMMON[1], COMMON[2], optional("label", Str)]),
            ),
            (
                &["continuable"],
                Object(&[
                    COMMON[0],
                    COMMON[1],
                    COMMON[2],
                    required("label", NonEmptyStr).default_json(UNKNOWN),
                    optional("agentProvider", NonEmptyStr),
                    optional("agentModel", NonEmptyStr),
                    optional("agentReasoningEffort", NonEmptyStr),
                    optional("persona", NonEmptyStr),
                    optional("toolFilter", Custom(validate_tool_filter))
                        .default_json(r#"{"allow":[]}"#),
                ]),
            ),
        ],
    );
    if !validator.format.spec().has_closed_schema {
        return Validation::Valid;
    }
    let version = data.get("version");
    let mode = data.get("mode");
    if version.as_u64() != Some(DESCRIPTOR_VERSION)
        || !is_one_of(mode, &["one-shot", "continuable"])
    {
        let version = String::from_utf8_lossy(version.raw()).into_owned();
        validator.add_violation(
            ViolationKind::Descriptor,
            SchemaMessage::DescriptorVersion { version },
        );
        // Version 1 had only continuable subagents.
        let mode = if mode.equals_str("one-shot") {
            "one-shot"
        } else {
            "continuable"
        };
        let validation = Validation::Valid
            .with_member(data, "version", DESCRIPTOR_VERSION)
            .with_member(data, "mode", mode);
        return validate_then(validator, data, validation, validate_descriptor);
    }
    let validation = validator.validate(data, &SCHEMA, ViolationKind::Member);
    if data.get("agentProvider").is_nonempty_string() == data.get("agentModel").is_nonempty_string()
    {
        return validation;
    }
    validator.add_violation(
        ViolationKind::Member,
        SchemaMessage::UnpairedMembers {
            first_key: "agentProvider",
            second_key: "agentModel",
        },
    );
    validation
        .without_member(data, "agentProvider")
        .without_member(data, "agentModel")
}

/// A filter has `allow`, `deny` or both. One that is unreadable allows no tool, and an empty one denies none.
fn validate_tool_filter<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    const FILTER: Schema = Object(&[
        optional("allow", List(&NonEmptyStr)),
        optional("deny", List(&NonEmptyStr)),
    ]);
    let lists = [node.get("allow"), node.get("deny")];
    if !node.is_null()
        && (!node.is_object() || lists.iter().any(|list| list.exists() && !list.is_array()))
    {
        return Validation::Invalid;
    }
    if lists.iter().any(|list| list.exists()) {
        return validator.validate(node, &FILTER, ViolationKind::Member);
    }
    validator.add_violation(ViolationKind::Member, SchemaMessage::EmptyToolFilter);
    Validation::Repaired(JsonEditor::raw(r#"{"deny":[]}"#))
}

/// The `allowedModels` of a model selection policy: at least one route, and none twice.
pub fn validate_allowed_models<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let validation = validator.validate(node, &List(&Object(&ROUTE)), ViolationKind::Member);
    validate_then(validator, node, validation, deduplicate_routes)
}

fn deduplicate_routes<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let mut seen = HashSet::new();
    let unique = node
        .items()
        .filter(|route| seen.insert((route.get("provider").bytes(), route.get("model").bytes())));
    let routes: Vec<JsonEditor> = unique.map(JsonEditor::from).collect();
    if routes.is_empty() {
        return Validation::Invalid;
    }
    if routes.len() == node.array_len() {
        return Validation::Valid;
    }
    validator.add_violation(ViolationKind::Member, SchemaMessage::DuplicateRoute);
    Validation::Repaired(JsonEditor::Array(routes))
}

/// Validates the `data` of `subagent/catalog`.
pub fn validate_catalog<'a>(_: &mut Validator, data: Node<'a>) -> Validation<'a> {
    let mode = data.get("mode");
    let label = data.get("label");
    let has_valid_mode = match data.get("version").as_u64() {
        Some(version @ (0 | 1)) => {
            mode.equals_str("one-shot")
                || (mode.equals_str("continuable") && label.is_string())
                || (version == 1 && mode.equals_str("unknown"))
        }
        version => version == Some(2) && mode.equals_str("external"),
    };
    let has_child =
        data.get("childId").is_string() && data.get("childCreatedAt").as_u64().is_some();
    Validation::valid_if(has_valid_mode && has_child && (!label.exists() || label.is_string()))
}
