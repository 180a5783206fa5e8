//! The schemas of user, developer, system and assistant messages.

use super::blocks::{validate_blocks, validate_system_blocks};
use super::sources::{MODEL_SOURCE, validate_system_source, validate_user_source};
use super::validator::Schema::*;
use super::validator::{Field, Schema, optional, required};
use super::violation::ViolationKind;

/// The fields of a message with the given role, `source` field and validation of its content.
macro_rules! message_fields {
    ($role:literal, $source:expr) => {
        message_fields!($role, $source, validate_blocks)
    };
    ($role:literal, $source:expr, $blocks:expr) => {
        &[
            optional("id", Any),
            required("role", OneOf(&[$role]))
                .default_json(concat!("\"", $role, "\""))
                .violation_kind(ViolationKind::Message),
            $source.violation_kind(ViolationKind::Message),
            required("content", Custom($blocks)).violation_kind(ViolationKind::Message),
        ]
    };
}

pub const USER: Schema = Object(message_fields!(
    "user",
    required("source", Custom(validate_user_source))
));
pub const DEVELOPER: Schema = Object(message_fields!(
    "developer",
    required("source", Custom(validate_user_source))
));
pub const SYSTEM_FIELDS: &[Field] = message_fields!(
    "system",
    required("source", Custom(validate_system_source)),
    validate_system_blocks
);
pub const ASSISTANT: Schema = Object(message_fields!(
    "assistant",
    required("source", MODEL_SOURCE)
        .default_json(r#"{"kind":"model","provider":"unknown","model":"unknown"}"#)
));
