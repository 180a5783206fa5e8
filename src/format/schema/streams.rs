//! The schemas of stream chunks, in their own rows and inside replies.

use super::blocks::{TYPE, validate_block};
use super::sources::REPLAY;
use super::validator::Schema::*;
use super::validator::{Field, Schema, Validation, Validator, is_one_of, optional, required};
use super::violation::ViolationKind;
use crate::format::event_type::EventType;
use crate::json::{JsonEditor, Node};
use crate::messages::SchemaMessage;

const fn token_count_field(key: &'static str) -> Field {
    optional(key, Count)
}

pub const USAGE: Schema = Object(&[
    required("inputTokens", Count).default_json("0"),
    required("outputTokens", Count).default_json("0"),
    token_count_field("totalTokens"),
    token_count_field("cacheReadTokens"),
    token_count_field("cacheWriteTokens"),
    token_count_field("reasoningTokens"),
]);

const fn chunk_field(key: &'static str, schema: Schema) -> Field {
    required(key, schema).violation_kind(ViolationKind::Stream)
}

const INDEX: Field = chunk_field("index", Count);

fn validate_block_type<'a>(validator: &mut Validator, block_type: Node<'a>) -> Validation<'a> {
    let is_standard = is_one_of(
        block_type,
        &["text", "reasoning", "tool-call", "image", "file"],
    );
    let is_extension = !validator.format.spec().has_closed_schema
        && block_type.is_nonempty_string()
        && !is_one_of(
            block_type,
            &["tool-result", "tool-addition", "tool-removal"],
        );
    Validation::valid_if(is_standard || is_extension)
}

/// A call without an id or a name is repaired in its message, and `check` then removes the stream.
fn validate_ended_block<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let is_unnamed_call = node.get("type").equals_str("tool-call")
        && !(node.get("id").is_nonempty_string() && node.get("name").is_nonempty_string());
    if is_unnamed_call && validator.format.spec().has_closed_schema {
        validator.add_violation(ViolationKind::UnnamedCall, SchemaMessage::UnnamedCall);
        return Validation::Invalid;
    }
    if node.is_object() {
        validate_block(validator, node)
    } else {
        Validation::Invalid
    }
}

pub const CHUNK: Schema = Tagged(
    "type",
    &[
        (
            &["block-start"],
            Open(&[INDEX, chunk_field("blockType", Custom(validate_block_type))]),
        ),
        (
            &["block-end"],
            Open(&[INDEX, chunk_field("block", Custom(validate_ended_block))]),
        ),
        (
            &["text-delta", "reasoning-delta"],
            Open(&[INDEX, chunk_field("text", Str)]),
        ),
        (
            &["tool-call-delta"],
            Open(&[
                INDEX,
                chunk_field("id", Str),
                optional("name", Str).violation_kind(ViolationKind::Stream),
                chunk_field("argumentsDelta", Str),
            ]),
        ),
        (&["usage"], Open(&[required("usage", USAGE)])),
        (
            &["finish"],
            Open(&[chunk_field("reason", Open(&[])), REPLAY]),
        ),
    ],
);

/// The object that contains a packed run of deltas.
struct RunContainer {
    /// The members that it has besides those of the run.
    keys: [&'static str; 2],
    violation_kind: ViolationKind,
}

const PACKED_ROW: RunContainer = RunContainer {
    keys: ["turn", "step"],
    violation_kind: ViolationKind::Envelope,
};
const PACKED_RECORD: RunContainer = RunContainer {
    keys: ["type", "time0"],
    violation_kind: ViolationKind::Stream,
};

/// Validates the `data` of a row that encodes a run of chunk events.
pub fn validate_packed_row<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    let is_tool_call = validator.event_type == EventType::ToolCallChunks;
    validate_run(validator, data, is_tool_call, &PACKED_ROW)
}

/// Validates a packed `run`: its deltas, and in `dt` the time gap between each two of them.
fn validate_run<'a>(
    validator: &mut Validator,
    run: Node<'a>,
    is_tool_call: bool,
    container: &RunContainer,
) -> Validation<'a> {
    if is_tool_call {
        let name = run.get("name");
        if !run.get("id").is_nonempty_string() || (name.exists() && !name.is_nonempty_string()) {
            validator.add_violation(ViolationKind::UnnamedCall, SchemaMessage::UnnamedCall);
            return Validation::Invalid;
        }
    }
    let deltas = run.get(if is_tool_call { "args" } else { "texts" });
    let delta_count = deltas.array_len();
    if !deltas.is_string_array() || delta_count == 0 || run.get("index").as_u64().is_none() {
        validator.add_violation(container.violation_kind, SchemaMessage::MalformedRun);
        return Validation::Invalid;
    }
    let run_keys: &[&str] = if is_tool_call {
        &["index", "dt", "args", "id", "name"]
    } else {
        &["index", "dt", "texts"]
    };
    let is_extensible = validator.format.spec().is_extensible;
    let is_allowed_key = |key: &[u8]| {
        is_extensible
            || run_keys
                .iter()
                .chain(&container.keys)
                .any(|name| name.as_bytes() == key)
    };
    let time_gaps = run.get("dt");
    if time_gaps.is_integer_array()
        && time_gaps.array_len() + 1 == delta_count
        && run
            .members()
            .all(|(key, _)| key.bytes().is_some_and(|key| is_allowed_key(&key)))
    {
        return Validation::Valid;
    }
    validator.add_violation(container.violation_kind, SchemaMessage::InvalidRunMembers);
    let zero_gaps = JsonEditor::from_u64s(std::iter::repeat_n(0, delta_count - 1));
    Validation::Valid
        .retain_members(run, is_allowed_key)
        .with_member(run, "dt", zero_gaps)
}

/// Validates one item of an embedded stream: a single chunk or a packed run.
fn validate_record<'a>(validator: &mut Validator, record: Node<'a>) -> Validation<'a> {
    const SINGLE_CHUNK: &[Field] = &[
        TYPE,
        chunk_field("time", Integer),
        chunk_field("chunk", CHUNK),
    ];
    let record_type = record.get("type");
    if record_type.equals_str("chunk") {
        let schema = if validator.format.spec().is_extensible {
            Open(SINGLE_CHUNK)
        } else {
            Closed(SINGLE_CHUNK)
        };
        return validator.validate(record, &schema, ViolationKind::Stream);
    }
    let is_tool_call = record_type.equals_str("tool-call-chunks");
    let is_run = is_tool_call || is_one_of(record_type, &["text-chunks", "reasoning-chunks"]);
    if !is_run || record.get("time0").as_i64().is_none() {
        return Validation::Invalid;
    }
    validate_run(validator, record, is_tool_call, &PACKED_RECORD)
}

pub const STREAM: Field = required(
    "stream",
    Custom(|validator, node| validator.validate_list(node, ViolationKind::Stream, validate_record)),
)
.default_json("[]")
.violation_kind(ViolationKind::Settlement);
