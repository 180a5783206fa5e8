//! The schemas of message sources.

use super::common::{KIND, UNKNOWN, validate_then};
use super::references::validate_references;
use super::validator::Schema::*;
use super::validator::{Field, Schema, Validation, Validator, optional, required};
use super::violation::ViolationKind;
use crate::format::event_type::EventType;
use crate::format::source::SYSTEM_PROMPT_PLUGIN;
use crate::format::spec::Format;
use crate::json::{JsonEditor, Node};
use crate::messages::SchemaMessage;
use crate::{object, path};

const fn form_field(name: &'static [&'static str]) -> Field {
    required("form", OneOf(name))
}

const SENDER: Field = required("senderSessionId", NonEmptyStr);
const SUMMARY: Field = required("summary", Str);
const CHANGE: Schema = Object(&[
    required("action", OneOf(&["set", "replace", "remove"])),
    required("scope", Str),
    required("path", Str),
    optional("digest", Str),
]);
const SECTIONS: Schema = List(&Object(&[
    required("name", NonEmptyStr),
    required("text", Str),
]));
/// The fields of a plugin source. Only a checkpoint can have the last two.
const PLUGIN: [Field; 7] = [
    KIND,
    required("plugin", NonEmptyStr).default_json(UNKNOWN),
    optional(
        "form",
        OneOf(&[
            "instructions",
            "catalog",
            "snapshot",
            "notice",
            "relay",
            "recall",
        ]),
    ),
    optional("sections", Any),
    optional("summary", Any),
    optional("compactionId", NonEmptyStr),
    optional("sourceCommandId", NonEmptyStr),
];
/// The sources that a closed schema admits on a user message.
const CLOSED_SCHEMA_SOURCES: &[(&[&str], Schema)] = &[
    (
        &["user"],
        Object(&[
            KIND,
            optional("rpcId", NonEmptyStr),
            optional("clientTimeZone", NonEmptyStr),
        ]),
    ),
    (&["plugin"], Custom(validate_plugin_source)),
    (&["goal"], Custom(validate_goal_source)),
    (
        &["agent-instructions"],
        Object(&[
            KIND,
            form_field(&["instructions"]),
            required("changes", List(&CHANGE)),
            optional("baseline", True),
            optional("baselineIdentity", NonEmptyStr),
        ]),
    ),
    (
        &["session-reference"],
        Object(&[
            KIND,
            form_field(&["recall"]),
            required("version", Exactly(1)),
            required("references", Custom(validate_references)),
        ]),
    ),
    (
        &["team-message"],
        Object(&[
            KIND,
            required("teamId", NonEmptyStr),
            required("messageId", NonEmptyStr),
            required("senderId", NonEmptyStr),
            required("senderName", Str),
        ]),
    ),
    (
        &["skill-invocation"],
        Object(&[
            KIND,
            required("name", NonEmptyStr),
            form_field(&["instructions"]),
        ]),
    ),
    (
        &["skill-catalog"],
        Object(&[
            KIND,
            form_field(&["catalog"]),
            required(
                "entries",
                List(&Object(&[
                    required("name", NonEmptyStr),
                    required("description", Str),
                ])),
            ),
            optional("update", True),
        ]),
    ),
    (
        &["coordinator", "subagent-report", "agent-message"],
        Object(&[KIND, form_field(&["relay"]), SENDER]),
    ),
    (
        &["subagent-settled"],
        Object(&[KIND, form_field(&["notice"]), SUMMARY, SENDER]),
    ),
    (
        &["webhook"],
        Object(&[
            KIND,
            required("provider", NonEmptyStr),
            required("source", NonEmptyStr),
            required("deliveryId", NonEmptyStr),
            required("ruleId", NonEmptyStr),
            form_field(&["notice"]),
            SUMMARY,
        ]),
    ),
    (&["tool"], Object(&[KIND, required("callId", NonEmptyStr)])),
    (&["model"], MODEL_SOURCE),
];

fn validate_goal_source<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    const ROUND: Schema = Object(&[
        KIND,
        required("goalId", NonEmptyStr),
        required("revision", Positive),
        required("round", Positive),
    ]);
    // `goal::validate_legacy_message` validates this source together with its message. The inbox must not contain one.
    if node.get("change").exists()
        && validator.format.spec().has_chunk_events
        && validator.event_type == EventType::UserMessage
    {
        return Validation::Valid;
    }
    validator.validate(node, &ROUND, ViolationKind::Member)
}

fn validate_plugin_source<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let is_checkpoint = node.get("plugin").equals_str("compact");
    let schema = if is_checkpoint {
        Object(&PLUGIN)
    } else {
        Object(const { PLUGIN.split_at(5).0 })
    };
    // `check` gives a delivered checkpoint the id of its compaction.
    if is_checkpoint
        && validator.event_type != EventType::UserMessage
        && !node.get("compactionId").is_nonempty_string()
    {
        validator.add_violation(
            ViolationKind::Member,
            SchemaMessage::MissingSourceMember {
                key: "compactionId",
            },
        );
        return Validation::Repaired(validator.format.build_plugin_source("summary"));
    }
    let validation = validator.validate(node, &schema, ViolationKind::Member);
    validate_then(validator, node, validation, validate_plugin_form)
}

/// `sections` belongs to the form `snapshot` and `summary` to `notice`. Without a form, neither is validated.
fn validate_plugin_form<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let form = node.get("form");
    let mut validation = Validation::Valid;
    for (name, key, schema) in [
        ("snapshot", "sections", SECTIONS),
        ("notice", "summary", Str),
    ] {
        let member = node.get(key);
        let invalid_key = if form.equals_str(name) {
            matches!(
                validator.validate(member, &schema, ViolationKind::Member),
                Validation::Repaired(_) | Validation::Invalid
            )
            .then_some("form")
        } else {
            (form.exists() && member.exists()).then_some(key)
        };
        if let Some(invalid_key) = invalid_key {
            validator.add_violation(
                ViolationKind::Member,
                SchemaMessage::SourceFormMismatch { key, form: name },
            );
            validation = validation.without_member(node, invalid_key);
        }
    }
    validation
}

/// Builds the plugin source that replaces `source`, which a closed schema refuses.
///
/// The migration to format 4 would turn a plugin named as a known kind back into that kind, without its members.
pub fn create_fallback_source(format: Format, source: Node) -> JsonEditor<'static> {
    let kind = source.get("kind").to_string_lossy();
    let is_known = CLOSED_SCHEMA_SOURCES
        .iter()
        .any(|(kinds, _)| kinds.contains(&kind.as_str()));
    format.build_plugin_source(&if is_known {
        format!("{kind}-context")
    } else {
        kind
    })
}

/// Validates the `source` of a user or developer message.
pub fn validate_user_source<'a>(validator: &mut Validator, source: Node<'a>) -> Validation<'a> {
    let format = validator.format;
    let kind = source.get("kind");
    if !kind.is_nonempty_string() {
        validator.add_violation(
            ViolationKind::Message,
            SchemaMessage::MissingSourceMember { key: "kind" },
        );
        return Validation::Repaired(add_source_kind(source, format));
    }
    if format.spec().has_closed_schema {
        return validate_closed_schema_source(validator, source);
    }
    if kind.equals_str("plugin") {
        return validate_plugin_wrapper(validator, source);
    }
    Validation::Valid
}

/// Completes a `source` without a kind: it is the source of its plugin if it names one, or else the user's.
fn add_source_kind(source: Node, format: Format) -> JsonEditor {
    let plugin = source.get("plugin");
    let mut repaired = if plugin.is_nonempty_string() {
        format.build_plugin_source(&plugin.to_string_lossy())
    } else {
        object! {"kind": "user"}
    };
    if !format.spec().has_closed_schema {
        repaired.copy_members(source, &["kind", "plugin"]);
    }
    repaired
}

fn validate_closed_schema_source<'a>(
    validator: &mut Validator,
    source: Node<'a>,
) -> Validation<'a> {
    let validation = validator.validate(
        source,
        &Tagged("kind", CLOSED_SCHEMA_SOURCES),
        ViolationKind::Member,
    );
    if !matches!(validation, Validation::Invalid) {
        return validation;
    }
    let kind = source.get("kind").to_string_lossy();
    validator.add_violation(
        ViolationKind::UnknownSource,
        SchemaMessage::UnknownSourceKind { kind },
    );
    Validation::Repaired(create_fallback_source(validator.format, source))
}

/// Validates a `source` of kind `plugin` in a format without a closed schema.
fn validate_plugin_wrapper<'a>(validator: &mut Validator, source: Node<'a>) -> Validation<'a> {
    let plugin = source.get("plugin");
    let violation_kind = if validator.format.spec().has_producer_source_kinds {
        ViolationKind::PluginSource
    } else if plugin.is_string() {
        return Validation::Valid;
    } else {
        ViolationKind::Payload
    };
    let plugin = if plugin.is_nonempty_string() {
        plugin.to_string_lossy()
    } else {
        "unknown".into()
    };
    let mut repaired = validator.format.build_plugin_source(&plugin);
    repaired.copy_members(source, &["kind", "plugin"]);
    validator.add_violation(
        violation_kind,
        SchemaMessage::PluginWrapperSource { plugin },
    );
    Validation::Repaired(repaired)
}

/// Validates the `source` of a system message.
pub fn validate_system_source<'a>(validator: &mut Validator, source: Node<'a>) -> Validation<'a> {
    let format = validator.format;
    let has_producer_kinds = format.spec().has_producer_source_kinds;
    if format.is_source(source, SYSTEM_PROMPT_PLUGIN, "system-prompt")
        && (has_producer_kinds || source.members().count() == 2)
    {
        return Validation::Valid;
    }
    let violation_kind = if has_producer_kinds && source.get("kind").equals_str("plugin") {
        ViolationKind::PluginSource
    } else {
        ViolationKind::Message
    };
    validator.add_violation(violation_kind, SchemaMessage::InvalidSystemSource);
    let mut repaired = format.build_system_source();
    if has_producer_kinds {
        repaired.copy_members(source, &["kind", "plugin"]);
    }
    Validation::Repaired(repaired)
}

/// Early adapters stored their replay state flat, without the `response` around it.
fn validate_replay_state<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    if !node.is_object() || node.get("response").exists() {
        return validator.validate(
            node,
            &const { Object(&[required("response", Any), optional("blocks", List(&Any))]) },
            ViolationKind::Member,
        );
    }
    validator.add_violation(ViolationKind::Member, SchemaMessage::FlatReplayState);
    let mut response = JsonEditor::from(node);
    response.remove_if_present(&path!(blocks));
    let blocks = Some(node.get("blocks"))
        .filter(|blocks| blocks.is_array())
        .map(|blocks| ("blocks", blocks.into()));
    Validation::Repaired(JsonEditor::object(
        [("response", response)].into_iter().chain(blocks),
    ))
}

pub const REPLAY: Field = optional("replayState", Custom(validate_replay_state));
pub const MODEL_SOURCE: Schema = Object(&[
    required("kind", OneOf(&["model"]))
        .default_json("\"model\"")
        .violation_kind(ViolationKind::Message),
    required("provider", NonEmptyStr)
        .default_json(UNKNOWN)
        .violation_kind(ViolationKind::Message),
    required("model", NonEmptyStr)
        .default_json(UNKNOWN)
        .violation_kind(ViolationKind::Message),
    REPLAY,
]);
