//! Validation of one row: its type, its envelope and then its payload.

use super::validator::Schema::{Any, Closed, Count, Custom, Integer, True};
use super::validator::{Field, Schema, Validation, Validator, optional, required};
use super::violation::{Violation, ViolationKind};
use super::{bare_content, legacy, newer_releases, payloads};
use crate::format::event_type::EventType;
use crate::format::spec::Format;
use crate::json::{Document, JsonEditor, Node};
use crate::messages::SchemaMessage;
use crate::path;

/// The result of [`validate_row`].
pub struct RowValidation {
    /// The row's type after the repair.
    pub event_type: EventType,
    /// The row's violations.
    pub violations: Vec<Violation>,
    /// The repaired row, if it differs from the stored one.
    pub repaired: Option<Vec<u8>>,
}

const fn envelope_field(key: &'static str, schema: Schema) -> Field {
    optional(key, schema).violation_kind(ViolationKind::Envelope)
}

const fn time_field(key: &'static str) -> Field {
    required(key, Integer)
        .default_json("0")
        .violation_kind(ViolationKind::Envelope)
}

const TYPE: Field = envelope_field("type", Any);
const SEQ: Field = envelope_field("seq", Any);
const TIME: Field = time_field("time");
const DATA: Field = required("data", Custom(validate_payload))
    .default_json("{}")
    .violation_kind(ViolationKind::Envelope);
const IGNORABLE: Field = envelope_field("ignorable", True);
const LOG_ONLY_ENVELOPE: &[Field] = &[TYPE, SEQ, TIME, DATA, IGNORABLE];
const SURFACE_ENVELOPE: &[Field] = &[
    TYPE,
    SEQ,
    TIME,
    DATA,
    IGNORABLE,
    envelope_field("surfaceOp", Any),
    envelope_field("sourceEventSeqs", Any),
];
const PACKED_ENVELOPE: &[Field] = &[
    TYPE,
    envelope_field("seq0", Count),
    time_field("time0"),
    DATA,
];

/// Validates and repairs one `row` of the session `session_id`.
pub fn validate_row(row: Node, format: Format, session_id: &str) -> RowValidation {
    let Some(type_name) = row.get("type").bytes() else {
        return validate_untyped_row(row, format, session_id);
    };
    let event_type = match EventType::parse(&type_name, format) {
        EventType::Header => EventType::Unknown,
        event_type => event_type,
    };
    if let Some(wrapped) = bare_content::wrap_messages(row, event_type, format) {
        let violation = Violation::new(ViolationKind::Message, SchemaMessage::BareContent);
        return validate_edited_row(&wrapped, violation, format, session_id);
    }
    if format.spec().has_legacy_rows
        && !event_type.is_chunk()
        && let Some(upgraded) = legacy::upgrade_legacy_row(row, event_type, format, session_id)
    {
        let violation = Violation::new(ViolationKind::Legacy, SchemaMessage::LegacySchema);
        let mut validation = validate_edited_row(&upgraded, violation, format, session_id);
        if !legacy::has_valid_members(row, event_type) {
            let violation =
                Violation::new(ViolationKind::Member, SchemaMessage::InvalidLegacyMember);
            validation.violations.push(violation);
        }
        return validation;
    }
    validate_envelope(row, event_type, format)
}

fn validate_envelope(row: Node, event_type: EventType, format: Format) -> RowValidation {
    let fields = if event_type.is_packed() {
        PACKED_ENVELOPE
    } else if event_type.is_surface() || event_type.is_unknown_to_host() {
        SURFACE_ENVELOPE
    } else {
        LOG_ONLY_ENVELOPE
    };
    let mut validator = Validator::new(format, event_type);
    let repaired = match validator.validate(row, &Closed(fields), ViolationKind::Envelope) {
        Validation::Repaired(editor) => Some(editor.to_bytes()),
        Validation::Valid | Validation::Invalid => None,
    };
    RowValidation {
        event_type,
        violations: validator.violations,
        repaired,
    }
}

/// Validates a row's `data`, unless its version is newer than the schema that forge has for it.
fn validate_payload<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    if let Some(version) =
        newer_releases::get_newer_version(data, validator.event_type, validator.format)
    {
        validator.add_violation(
            ViolationKind::NewerRelease,
            SchemaMessage::NewerVersion { version },
        );
        return Validation::Valid;
    }
    let validation = payloads::validate_data(validator, data);
    newer_releases::report_unknown_members(validator, data);
    validation
}

/// Validates `edited_row`, which is the stored row after the repair of `violation`.
fn validate_edited_row(
    edited_row: &JsonEditor,
    violation: Violation,
    format: Format,
    session_id: &str,
) -> RowValidation {
    let line = edited_row.to_bytes();
    let mut validation = validate_row(Document::parse_generated(&line).root(), format, session_id);
    validation.violations.insert(0, violation);
    validation.repaired.get_or_insert(line);
    validation
}

/// Restores the `type` of a message row. Any other value without a type is not a row.
fn validate_untyped_row(row: Node, format: Format, session_id: &str) -> RowValidation {
    let mut editor = JsonEditor::from(row);
    if let Some(event_type) = infer_event_type(row.get("data"))
        && editor.set(&path!(type), event_type.name()).is_ok()
    {
        let violation = Violation::new(
            ViolationKind::Envelope,
            SchemaMessage::MissingMember { key: "type" },
        );
        return validate_edited_row(&editor, violation, format, session_id);
    }
    RowValidation {
        event_type: EventType::Unparsable,
        violations: Vec::new(),
        repaired: None,
    }
}

/// Infers a row's type from the role or source of the message in its `data`.
fn infer_event_type(data: Node) -> Option<EventType> {
    let message = data.get("message");
    if data.get("role").equals_str("user") {
        Some(EventType::UserMessage)
    } else if message.get_path(&path!(source.kind)).equals_str("tool") {
        Some(EventType::ToolResult)
    } else if message.get("role").equals_str("assistant") {
        Some(EventType::AssistantMessage)
    } else if message.get("role").equals_str("system") {
        Some(EventType::SystemMessage)
    } else {
        None
    }
}
