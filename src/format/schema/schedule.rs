//! The payload of `schedule/change`. Only the migration out of a closed schema validates it.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::common::{KIND, UNKNOWN, validate_then, validate_trimmed};
use super::validator::Schema::*;
use super::validator::{
    Field, Schema, ValidateFunction, Validation, Validator, convert_to_text, optional, required,
};
use super::violation::ViolationKind;
use crate::json::Node;
use crate::messages::SchemaMessage;

const INSTANT_FORMAT: &str = "%Y-%m-%dT%H:%M:%S%.3fZ";
const ID: Schema =
    Custom(|validator, node| validate_trimmed(validator, node, ViolationKind::Member, "id"));
const VERSION: Field = required("version", Exactly(1)).default_json("1");
const OPERATION: Field = required("operation", Any);

const CHANGE: Schema = Tagged(
    "operation",
    &[
        (
            &["create"],
            Object(&[
                VERSION,
                OPERATION,
                required("schedule", Custom(validate_record)),
            ]),
        ),
        (
            &["delete"],
            Object(&[VERSION, OPERATION, required("id", ID).default_json(UNKNOWN)]),
        ),
        (
            &["dispatch"],
            Object(&[
                VERSION,
                OPERATION,
                required("id", ID).default_json(UNKNOWN),
                optional("acceptedAt", Custom(validate_instant)),
            ]),
        ),
    ],
);

const RECORD_ID: Field = required("id", ID).default_json(UNKNOWN);
const PROMPT: Field =
    required("prompt", Custom(validate_prompt)).default_json("\"[empty reminder]\"");
/// A reminder whose time is unreadable keeps its prompt and never becomes due.
const SCHEDULED_AT: Field =
    required("scheduledAt", Custom(validate_instant)).default_json("\"9999-12-31T23:59:59.999Z\"");
const INTERVAL: Field =
    required("everySeconds", Satisfies(|node| node.as_u64() >= Some(300))).default_json("300");
const RECORD: Schema = Tagged(
    "kind",
    &[
        (&["at"], Object(&[KIND, RECORD_ID, PROMPT, SCHEDULED_AT])),
        (
            &["after"],
            Object(&[
                KIND,
                RECORD_ID,
                PROMPT,
                SCHEDULED_AT,
                required("afterSeconds", Positive).default_json("1"),
            ]),
        ),
        (
            &["every"],
            Object(&[KIND, RECORD_ID, PROMPT, SCHEDULED_AT, INTERVAL]),
        ),
    ],
);

pub fn validate_change<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    if !validator.format.spec().has_closed_schema {
        return Validation::Valid;
    }
    match validator.validate(data, &CHANGE, ViolationKind::Member) {
        Validation::Invalid
            if data.get("schedule").is_object() && !data.get("operation").equals_str("create") =>
        {
            revalidate_with_tag(validator, data, "operation", "create", validate_change)
        }
        validation => validation,
    }
}

fn validate_record<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    match validator.validate(node, &RECORD, ViolationKind::Member) {
        // Every member but the kind has a default.
        Validation::Invalid if node.is_object() => {
            let kind = if node.get("everySeconds").exists() {
                "every"
            } else {
                "at"
            };
            revalidate_with_tag(validator, node, "kind", kind, validate_record)
        }
        validation => validation,
    }
}

/// Replaces the invalid discriminant `key` of `node` with `tag`, and applies `validate` to the result.
fn revalidate_with_tag<'a>(
    validator: &mut Validator,
    node: Node<'a>,
    key: &'static str,
    tag: &str,
    validate: ValidateFunction,
) -> Validation<'a> {
    validator.add_violation(
        ViolationKind::Member,
        SchemaMessage::InvalidMember { key: key.into() },
    );
    let validation = Validation::Valid.with_member(node, key, tag);
    validate_then(validator, node, validation, validate)
}

fn validate_prompt<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    if node.is_nonempty_string() {
        return Validation::Valid;
    }
    if node.is_string() || node.is_null() || !node.exists() {
        return Validation::Invalid;
    }
    validator.add_violation(
        ViolationKind::Member,
        SchemaMessage::MemberNotString { key: "prompt" },
    );
    Validation::Repaired(convert_to_text(node))
}

/// Requires a UTC time in the years 1 to 9999, as JavaScript's `toISOString` writes it.
///
/// Other ISO 8601 forms are converted.
fn validate_instant<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let text = node.to_string_lossy();
    let trimmed = text.trim();
    // `Timestamp` ends before the last day of 9999, and `DateTime` does not.
    let time = match trimmed.strip_suffix('Z') {
        Some(utc) => utc.parse::<DateTime>().ok(),
        None => trimmed
            .parse::<Timestamp>()
            .ok()
            .map(|timestamp| Offset::UTC.to_datetime(timestamp)),
    };
    let Some(time) = time.filter(|time| time.year() > 0) else {
        return Validation::Invalid;
    };
    let canonical = time.strftime(INSTANT_FORMAT).to_string();
    if canonical == text {
        return Validation::Valid;
    }
    let repaired = canonical.as_str().into();
    validator.add_violation(
        ViolationKind::Member,
        SchemaMessage::NonCanonicalTime {
            actual: text,
            expected: canonical,
        },
    );
    Validation::Repaired(repaired)
}
