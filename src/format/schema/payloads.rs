//! The schema of `data` for each type of row.

use super::blocks::validate_blocks;
use super::common::{
    KIND, ROUTE, STEP, TURN, UNKNOWN, deferred_field, revalidate, structural_field,
};
use super::messages::{ASSISTANT, DEVELOPER, SYSTEM_FIELDS, USER};
use super::request::{FAILURE, request_field, validate_request_header, validate_retry};
use super::streams::{self, CHUNK, STREAM, USAGE};
use super::subagent::{validate_allowed_models, validate_catalog, validate_descriptor};
use super::validator::Schema::*;
use super::validator::{Field, Schema, Validation, Validator, optional, required};
use super::violation::ViolationKind;
use super::{goal, schedule, search, tool_result};
use crate::format::event_type::EventType;
use crate::format::spec::Format;
use crate::json::{JsonEditor, Node};
use crate::messages::SchemaMessage;
use crate::path;

/// A required member that hosts load without validation.
const fn tolerated_field(key: &'static str, schema: Schema) -> Field {
    required(key, schema).violation_kind(ViolationKind::Tolerated)
}

const BLOCKS: Schema = Custom(validate_blocks);
const COMPACTION_REF: [Field; 2] = [
    optional("compactionId", NonEmptyStr),
    optional("sourceCommandId", NonEmptyStr).violation_kind(ViolationKind::Payload),
];
const SHADOWED_RANGE: [Field; 3] = [
    deferred_field("shadowedRange"),
    deferred_field("shadowedSeqs"),
    tolerated_field("shadowedTokenCount", Count).default_json("0"),
];
const DELEGATED: Field = optional("source", OneOf(&["delegation"]));
const TEAM: [Field; 2] = [
    required("version", Exactly(1)).default_json("1"),
    required("teamId", NonEmptyStr).default_json(UNKNOWN),
];
const WORKFLOW: [Field; 2] = [required("runId", NonEmptyStr), required("seq", Positive)];
const DISPATCH: [Field; 5] = [
    structural_field("rootCallId", NonEmptyStr),
    structural_field("parentCallId", NonEmptyStr),
    structural_field("subCallId", NonEmptyStr),
    required("name", NonEmptyStr),
    required("arguments", Any),
];
const REPLY: [Field; 5] = [
    TURN,
    STEP,
    required("message", ASSISTANT).violation_kind(ViolationKind::Message),
    optional("usage", USAGE),
    optional("interrupted", True),
];

const ABORT_CAUSE: Schema = Tagged(
    "kind",
    &[
        (&["hook"], Object(&[KIND, required("reason", Str)])),
        (&["user", "parent", "disposed", "legacy"], Object(&[KIND])),
    ],
);
const END_REASON: Schema = Tagged(
    "kind",
    &[
        (
            &["completed", "blocked", "max-tokens", "interrupted"],
            Object(&[KIND]),
        ),
        (
            &["aborted"],
            Object(&[
                KIND,
                required("reason", ABORT_CAUSE).default_json(r#"{"kind":"legacy"}"#),
            ]),
        ),
        (&["error"], Object(&[KIND, required("error", FAILURE)])),
        (&["*"], Any),
    ],
);

const TITLE_SOURCE: Schema = Tagged(
    "kind",
    &[
        (
            &["provider"],
            Object(&[
                KIND,
                required("provider", NonEmptyStr),
                optional("model", Object(&ROUTE)),
            ]),
        ),
        (&["fallback", "user"], Object(&[KIND])),
    ],
);

fn validate_title_source<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    let schema = if validator.format.spec().has_closed_schema {
        TITLE_SOURCE
    } else {
        Open(&[])
    };
    validator.validate(node, &schema, ViolationKind::Payload)
}

fn validate_title_request<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    const SCHEMA: Schema = Object(&[
        required("titleProvider", NonEmptyStr),
        deferred_field("messageSeqs"),
        required("route", Object(&ROUTE)),
        required("system", Str),
        structural_field("messages", List(&USER)),
        required("maxTokens", Positive),
    ]);
    let message = data.get_path(&path!(messages[0]));
    let source = message.get("source");
    let has_title_source = (source.get("kind").equals_str("plugin")
        && source.get("plugin").equals_str("dsh-session-title-llm"))
        || (!validator.format.spec().has_closed_schema
            && source.get("kind").equals_str("dsh-session-title-llm"));
    let has_one_text_block = data.get("messages").array_len() == 1
        && message.get("content").array_len() == 1
        && message.get_path(&path!(content[0].type)).equals_str("text");
    let has_id =
        message.get("id").is_nonempty_string() || !validator.format.spec().has_closed_schema;
    if has_title_source && has_one_text_block && has_id {
        validator.validate(data, &SCHEMA, ViolationKind::Member)
    } else {
        Validation::Invalid
    }
}

fn validate_summary<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    const SCHEMA: Schema = Object(&[
        COMPACTION_REF[0],
        COMPACTION_REF[1],
        structural_field("summary", BLOCKS),
        SHADOWED_RANGE[0],
        SHADOWED_RANGE[1],
        SHADOWED_RANGE[2],
        ROUTE[0],
        ROUTE[1],
        optional("maxTokens", Count),
        optional("usage", USAGE),
        optional("rawOutput", BLOCKS).violation_kind(ViolationKind::Payload),
        optional("llmStreamCall", True),
    ]);
    let validation = validator.validate(data, &SCHEMA, ViolationKind::Member);
    let lacks_raw_output = data.get("llmStreamCall").is_true() && !data.get("rawOutput").exists();
    if !validator.format.spec().has_closed_schema || !lacks_raw_output {
        return validation;
    }
    validator.add_violation(
        ViolationKind::Member,
        SchemaMessage::MissingDependency {
            key: "llmStreamCall",
            required_key: "rawOutput",
        },
    );
    validation.without_member(data, "llmStreamCall")
}

const TODO: Schema = Object(&[
    required("content", CoercedStr),
    required("status", OneOf(&["pending", "in_progress", "completed"])).default_json("\"pending\""),
]);

/// A [`Schema::Object`] with the given fields, as a constant.
macro_rules! object_of {
    ($($field:expr),* $(,)?) => { const { Object(&[$($field),*]) } };
}

/// Returns the schema of `data` in a row of `event_type`.
fn get_data_schema(event_type: EventType, format: Format) -> Schema {
    use EventType::*;
    match event_type {
        Unparsable | Header | Unknown | Patch => Any,
        ImageOffload | Deliverables | WorkspaceChanges | JobRegistered | JobSettled
        | DirectoryChange => Any,
        Chunk => const { Open(&[required("chunk", CHUNK).violation_kind(ViolationKind::Stream)]) },
        TextChunks | ReasoningChunks | ToolCallChunks => Custom(streams::validate_packed_row),

        TurnStart => object_of!(TURN),
        TurnEnd => object_of!(
            TURN,
            required("reason", END_REASON)
                .default_json(r#"{"kind":"interrupted"}"#)
                .violation_kind(ViolationKind::Tolerated)
        ),
        StepStart | StepEnd => object_of!(TURN, STEP),
        UserMessage if format.spec().has_chunk_events => Custom(goal::validate_legacy_message),
        UserMessage => USER,
        AssistantMessage if format.spec().has_chunk_events => Object(&REPLY),
        AssistantMessage => object_of!(REPLY[0], REPLY[1], REPLY[2], REPLY[3], REPLY[4], STREAM),
        Attempt => object_of!(TURN, STEP, STREAM),
        SystemMessage if format.spec().is_extensible => object_of!(
            required("message", Object(SYSTEM_FIELDS)).violation_kind(ViolationKind::Message)
        ),
        SystemMessage => {
            const {
                Closed(&[
                    TURN,
                    STEP,
                    required("message", Closed(SYSTEM_FIELDS))
                        .violation_kind(ViolationKind::Message),
                ])
            }
        }
        DeveloperMessage => {
            object_of!(required("message", DEVELOPER).violation_kind(ViolationKind::Message))
        }
        ToolCall => object_of!(
            TURN,
            STEP,
            deferred_field("callId"),
            deferred_field("name"),
            deferred_field("arguments")
        ),
        ToolResult => Custom(tool_result::validate_tool_result),
        InboxSpliced => object_of!(
            required("target", OneOf(&["next-turn", "next-step"]))
                .default_json("\"next-turn\"")
                .violation_kind(ViolationKind::Message),
            required("start", Count)
                .default_json("0")
                .violation_kind(ViolationKind::Message),
            optional("removedCount", Count).violation_kind(ViolationKind::Message),
            required("inserted", List(&USER))
                .default_json("[]")
                .violation_kind(ViolationKind::Message),
            optional("outcome", OneOf(&["canceled"]))
        ),
        RequestHeader => object_of!(
            request_field(required("header", Custom(validate_request_header))),
            request_field(
                required("reason", OneOf(&["initial", "resume", "change", "series"]))
                    .default_json("\"change\"")
            ),
            request_field(optional("startsSeries", True))
        ),
        RequestContext => object_of!(
            tolerated_field("provider", NonEmptyStr),
            tolerated_field("model", NonEmptyStr),
            optional("contextWindow", Positive).violation_kind(ViolationKind::Tolerated)
        ),
        CompactionStart => object_of!(COMPACTION_REF[0], COMPACTION_REF[1], TURN),
        CompactionEnd => object_of!(
            COMPACTION_REF[0],
            COMPACTION_REF[1],
            TURN,
            optional("error", CoercedStr)
        ),
        CompactionSummary => Custom(validate_summary),
        CompactionPrune => Object(&SHADOWED_RANGE),
        Retry => Custom(validate_retry),
        RetryStarted => object_of!(
            deferred_field("retryId"),
            TURN,
            STEP,
            deferred_field("retry")
        ),
        Title => object_of!(
            required("title", NonEmptyStr).violation_kind(ViolationKind::Title),
            deferred_field("messageSeqs"),
            structural_field("source", Custom(validate_title_source))
                .default_json(r#"{"kind":"fallback"}"#)
        ),
        TitleRequest => Custom(validate_title_request),
        EndSeed if format.spec().has_chunk_events => object_of!(),
        EndSeed => object_of!(optional("inherited", True)),
        CommandRun => object_of!(
            structural_field("commandId", NonEmptyStr),
            required("name", NonEmptyStr),
            optional("args", Str),
            required("source", object_of!(required("kind", OneOf(&["user"]))))
                .default_json(r#"{"kind":"user"}"#)
        ),
        CommandDone => object_of!(
            structural_field("commandId", NonEmptyStr),
            required("kind", OneOf(&["success", "error"])),
            optional("text", Str),
            optional("sourceEventSeq", Count).violation_kind(ViolationKind::Payload)
        ),
        Delivery if !format.spec().has_delivery_format_version => object_of!(
            required("sessionId", NonEmptyStr),
            required("throughSeq", Count)
        ),
        Delivery => object_of!(
            required("sessionId", NonEmptyStr),
            required("throughSeq", Count),
            optional("sessionFormatVersion", Count).violation_kind(ViolationKind::Payload)
        ),
        GoalChange => Custom(goal::validate_change),
        Catalog => Custom(validate_catalog),
        Descriptor => Custom(validate_descriptor),
        DispatchStart | CodeDispatchStart => Object(&DISPATCH),
        Dispatch | CodeDispatch => object_of!(
            DISPATCH[0],
            DISPATCH[1],
            DISPATCH[2],
            DISPATCH[3],
            DISPATCH[4],
            required("isError", Bool).default_json("true"),
            structural_field("content", BLOCKS)
        ),
        ApprovalAsked => object_of!(
            required("id", NonEmptyStr),
            required("toolName", NonEmptyStr),
            optional("callId", NonEmptyStr),
            optional("reason", Str)
        ),
        ApprovalDecided => object_of!(
            required("id", NonEmptyStr),
            required(
                "outcome",
                OneOf(&["allowed-once", "rejected", "cancelled", "unavailable"])
            )
        ),
        // An invalid setting defaults to its most restrictive value.
        ApprovalPolicy => object_of!(
            required("policy", OneOf(&["ask", "never"])).default_json("\"ask\""),
            DELEGATED
        ),
        SandboxMode => object_of!(
            required(
                "mode",
                OneOf(&["read-only", "workspace-write", "danger-full-access"])
            )
            .default_json("\"read-only\""),
            DELEGATED
        ),
        PresetSelected => object_of!(required("agentPreset", Str)),
        PermissionPreset => object_of!(required("preset", NonEmptyStr)),
        PlanMode => object_of!(required("active", Bool)),
        ModelSelection => object_of!(
            required("provider", NonEmptyStr),
            required("model", NonEmptyStr),
            optional("reasoningEffort", NonEmptyStr)
        ),
        SubagentModels => object_of!(required("allowedModels", Custom(validate_allowed_models))),
        FeedbackRecord => object_of!(required("text", NonEmptyStr)),
        FeedbackDelete => object_of!(required("sessionId", Str), required("messageId", Str)),
        FeedbackPut => object_of!(
            required("sessionId", Str),
            required(
                "item",
                object_of!(
                    required("messageId", Str),
                    required("rating", OneOf(&["positive", "negative"])),
                    required("version", Str),
                    required("createdAt", Count),
                    required("updatedAt", Count),
                    optional("note", Str)
                )
            )
        ),
        HookInvoked => object_of!(
            required("turn", Count),
            required("point", NonEmptyStr),
            required("dialect", OneOf(&["claude-code", "codex"])),
            required("handlerId", NonEmptyStr),
            optional("matcher", Str)
        ),
        HookResult => object_of!(
            required("turn", Count),
            required("point", NonEmptyStr),
            required("handlerId", NonEmptyStr),
            required("decision", NonEmptyStr),
            required("durationMs", NonNegativeNumber),
            optional("exitCode", Integer),
            optional("stderrSummary", Str)
        ),
        TodoWrite => object_of!(required("todos", List(&TODO))),
        ScheduleChange => Custom(schedule::validate_change),
        TeamMember => object_of!(
            TEAM[0],
            TEAM[1],
            required(
                "member",
                object_of!(
                    required("id", NonEmptyStr),
                    required("name", Str),
                    required("description", Str),
                    required("provider", Str),
                    required("context", OneOf(&["fresh", "fork"])),
                    required("phase", OneOf(&["provisioning", "active", "failed"])),
                    optional("error", Str)
                )
            )
        ),
        TeamTask => object_of!(
            TEAM[0],
            TEAM[1],
            required(
                "task",
                object_of!(
                    required("id", NonEmptyStr).default_json(UNKNOWN),
                    required("revision", Positive).default_json("1"),
                    required("subject", CoercedStr).default_json("\"\""),
                    required("description", CoercedStr).default_json("\"\""),
                    required(
                        "status",
                        OneOf(&["pending", "in_progress", "completed", "deleted"])
                    )
                    .default_json("\"pending\""),
                    optional("ownerId", NonEmptyStr),
                    required("blockedBy", List(&NonEmptyStr)).default_json("[]"),
                    required("writeScopes", List(&Str)).default_json("[]")
                )
            )
        ),
        TeamQueued => object_of!(
            TEAM[0],
            TEAM[1],
            structural_field(
                "message",
                object_of!(
                    required("id", NonEmptyStr).default_json(UNKNOWN),
                    required("senderId", NonEmptyStr).default_json(UNKNOWN),
                    required("senderName", Str).default_json("\"\""),
                    required("targetId", NonEmptyStr).default_json(UNKNOWN),
                    required("delivery", OneOf(&["quiet", "wakeup"])).default_json("\"quiet\""),
                    structural_field("content", BLOCKS)
                )
            )
        ),
        TeamDelivered => object_of!(
            TEAM[0],
            TEAM[1],
            required("messageId", NonEmptyStr),
            required("targetId", NonEmptyStr)
        ),
        WorkflowStart => object_of!(WORKFLOW[0], required("name", NonEmptyStr)),
        WorkflowEnd => object_of!(
            WORKFLOW[0],
            required("stopReason", OneOf(&["completed", "cancelled", "error"]))
        ),
        WorkflowAgentStart => object_of!(
            WORKFLOW[0],
            WORKFLOW[1],
            required("label", Str),
            required("childId", NonEmptyStr),
            optional("phase", Str)
        ),
        WorkflowAgentEnd => object_of!(
            WORKFLOW[0],
            WORKFLOW[1],
            required("outcome", OneOf(&["completed", "failed", "cancelled"]))
        ),
        SearchRequest => search::REQUEST,
    }
}

/// Validates a row's `data`. A value that cannot be repaired is reported and left unchanged.
pub fn validate_data<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    let schema = get_data_schema(validator.event_type, validator.format);
    let is_surface = validator.event_type.is_surface();
    let violation_kind = if is_surface {
        ViolationKind::Message
    } else {
        ViolationKind::Payload
    };
    let validation = match schema {
        Any if !data.exists() => Validation::Repaired(JsonEditor::raw("{}")),
        Any => Validation::Valid,
        _ if data.is_object() => validator.validate(data, &schema, violation_kind),
        _ if is_surface => Validation::Invalid,
        _ => replace_non_object_data(validator),
    };
    if !matches!(validation, Validation::Invalid) {
        return validation;
    }
    if validator.violations.is_empty() {
        validator.add_violation(
            violation_kind,
            SchemaMessage::InvalidMember { key: "data".into() },
        );
    }
    if is_surface {
        validator.add_violation(ViolationKind::LostContent, SchemaMessage::MissingMessage);
    }
    validator.add_violation(ViolationKind::Unrepairable, SchemaMessage::Unrepairable);
    Validation::Valid
}

/// Replaces a `data` that is not an object with an object of default values.
fn replace_non_object_data<'a>(validator: &mut Validator) -> Validation<'a> {
    let violation_kind = match validator.event_type {
        // Hosts read these payloads when they load the log.
        EventType::EndSeed
        | EventType::Catalog
        | EventType::CompactionPrune
        | EventType::TitleRequest
        | EventType::Delivery
        | EventType::RequestContext => ViolationKind::Payload,
        _ => ViolationKind::Tolerated,
    };
    validator.add_violation(violation_kind, SchemaMessage::DataNotObject);
    revalidate(validator, JsonEditor::raw("{}"), validate_data)
}
