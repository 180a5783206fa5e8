//! The payload of `goal/change`, and the user messages that carried it before that event existed.

use super::common::{UNKNOWN, deferred_field, has_exact_keys, validate_then, validate_trimmed};
use super::messages::USER;
use super::sources::create_fallback_source;
use super::validator::Schema::*;
use super::validator::{Field, Schema, Validation, Validator, optional, required};
use super::violation::ViolationKind;
use crate::json::{JsonEditor, Node};
use crate::messages::SchemaMessage;
use crate::object;
use crate::path;

const KIND: Field = required("kind", OneOf(&["goal/change"])).default_json("\"goal/change\"");
const VERSION: Field = required("version", Exactly(1)).default_json("1");
const OPERATION: Field = deferred_field("operation");
const ID: Field = required("id", NonEmptyStr);
const REVISION: Field = required("revision", Positive).default_json("1");
const GOAL: Schema = Object(&[
    ID,
    REVISION,
    required(
        "objective",
        Custom(|validator, node| {
            validate_trimmed(validator, node, ViolationKind::Goal, "objective")
        }),
    )
    .violation_kind(ViolationKind::Goal),
    required("phase", OneOf(&["active", "paused", "blocked", "complete"])),
    required("maxGoalRounds", Positive),
    optional(
        "blockedReason",
        Object(&[
            required("code", NonEmptyStr).default_json(UNKNOWN),
            required("message", NonEmptyStr).default_json(UNKNOWN),
        ]),
    ),
]);
const CHANGE: Schema = Tagged(
    "operation",
    &[
        (
            &["clear"],
            Object(&[
                KIND,
                VERSION,
                OPERATION,
                required("cleared", Object(&[ID, REVISION])),
                required("clearedAt", Count),
            ]),
        ),
        (
            &["create", "edit", "pause", "resume", "complete", "block"],
            Object(&[
                KIND,
                VERSION,
                OPERATION,
                required("goal", GOAL).violation_kind(ViolationKind::Goal),
                required("roundsStarted", Count).default_json("0"),
                required("createdAt", Count),
                required("updatedAt", Count),
            ]),
        ),
    ],
);

pub fn validate_change<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    let validation = validator.validate(data, &CHANGE, ViolationKind::Goal);
    if matches!(validation, Validation::Invalid) {
        let violation_kind = if validator.format.spec().has_closed_schema {
            ViolationKind::Member
        } else {
            ViolationKind::Goal
        };
        validator.add_violation(violation_kind, SchemaMessage::InvalidGoalChange);
    }
    if validator.format.spec().has_closed_schema {
        validate_then(validator, data, validation, validate_blocked_reason)
    } else {
        validation
    }
}

fn validate_blocked_reason<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    let is_blocked = data.get_path(&path!(goal.phase)).equals_str("blocked");
    if is_blocked == data.get_path(&path!(goal.blockedReason)).exists() {
        return Validation::Valid;
    }
    validator.add_violation(ViolationKind::Member, SchemaMessage::BlockedReasonMismatch);
    Validation::Valid.then_edit(data, |change| {
        let path = path!(goal.blockedReason);
        if is_blocked {
            change.set(&path, object! {"code": "unknown", "message": "unknown"})
        } else {
            change.remove(&path)
        }
    })
}

/// Validates a `user/message` of format 0 or 1.
///
/// The migration turns a goal source's `change` into an event of its own.
pub fn validate_legacy_message<'a>(validator: &mut Validator, message: Node<'a>) -> Validation<'a> {
    let source = message.get("source");
    let change = source.get("change");
    if !source.get("kind").equals_str("goal") || !change.exists() {
        return validator.validate(message, &USER, ViolationKind::Message);
    }
    let goal = get_changed_goal(change);
    let expected_source = if is_valid_change(validator, change)
        && is_state_text(message.get("content"), change)
    {
        let names_goal = source.get("goalId").bytes() == goal.get("id").bytes()
            && source.get("revision").as_u64() == goal.get("revision").as_u64();
        let has_keys = has_exact_keys(source, &["kind", "goalId", "revision", "round", "change"]);
        if names_goal && has_keys && source.get("round").as_u64() == Some(0) {
            return validator.validate(message, &USER, ViolationKind::Message);
        }
        object! {"kind": "goal", "goalId": goal.get("id"), "revision": goal.get("revision"), "round": 0u64, "change": change}
    } else {
        create_fallback_source(validator.format, source)
    };
    validator.add_violation(ViolationKind::Member, SchemaMessage::GoalSourceMismatch);
    let validation = Validation::Valid.with_member(message, "source", expected_source);
    validate_then(validator, message, validation, validate_legacy_message)
}

/// Returns the goal that the payload `change` of a goal change sets or clears.
pub(crate) fn get_changed_goal(change: Node) -> Node {
    if change.get("operation").equals_str("clear") {
        change.get("cleared")
    } else {
        change.get("goal")
    }
}

/// Whether the migration accepts `change`. It does not check `ViolationKind::Goal`.
fn is_valid_change(validator: &Validator, change: Node) -> bool {
    let mut probe = Validator::new(validator.format, validator.event_type);
    validate_change(&mut probe, change);
    probe
        .violations
        .iter()
        .all(|violation| violation.kind == ViolationKind::Goal)
}

/// Whether `content` is the one text block that the host derives from `change`.
fn is_state_text(content: Node, change: Node) -> bool {
    let keys: &[&str] = if change.get("operation").equals_str("clear") {
        &["cleared", "clearedAt"]
    } else {
        &["goal", "roundsStarted", "createdAt", "updatedAt"]
    };
    let state = JsonEditor::object(
        keys.iter()
            .map(|key| (*key, canonicalize_value(change.get(key)))),
    )
    .to_bytes();
    let expected = [b"<goal_state>", &state[..], b"</goal_state>"].concat();
    let block = content.item(0);
    content.array_len() == 1
        && block.get("type").equals_str("text")
        && block.get("text").bytes().as_deref() == Some(&expected)
}

/// Serializes an object, string or count of a valid change as `JSON.stringify` writes it.
fn canonicalize_value(node: Node) -> JsonEditor<'static> {
    if let Some(text) = node.text() {
        return JsonEditor::from(&text);
    }
    if let Some(count) = node.as_u64() {
        return count.into();
    }
    // A repeated key keeps its first index and its last value.
    let mut keys: Vec<String> = Vec::new();
    for (key, _) in node.members() {
        let key = key.to_string_lossy();
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    JsonEditor::object(
        keys.iter()
            .map(|key| (key.as_str(), canonicalize_value(node.get(key)))),
    )
}
