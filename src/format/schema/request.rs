//! The payloads of requests to the model: their headers, failures and retries.

use super::common::{ROUTE, STEP, TURN, UNKNOWN, deferred_field, structural_field, validate_then};
use super::validator::Schema::*;
use super::validator::{Field, Schema, Validation, Validator, is_one_of, optional, required};
use super::violation::ViolationKind;
use crate::messages::SchemaMessage;

use crate::json::Node;

/// The longest delay of a JavaScript timer, in milliseconds.
const MAX_DELAY_MS: f64 = i32::MAX as f64;

/// Makes `field` a member that hosts validate in the request header of every format.
pub const fn request_field(field: Field) -> Field {
    field.violation_kind(ViolationKind::Request)
}

/// Whether `node` is a finite number other than `-0`.
fn is_finite_number(node: Node) -> bool {
    node.as_f64()
        .is_some_and(|number| number.is_finite() && (number != 0.0 || number.is_sign_positive()))
}

pub const FAILURE: Schema = Object(&[
    required("message", NonEmptyStr).default_json(UNKNOWN),
    required("code", NonEmptyStr).default_json("\"UNKNOWN\""),
    optional(
        "status",
        Satisfies(|node| matches!(node.as_u64(), Some(100..600))),
    ),
    optional(
        "providerRetryAfterMs",
        Satisfies(|node| {
            node.as_f64()
                .is_some_and(|delay| delay.is_finite() && delay > 0.0)
        }),
    ),
    optional("requestId", NonEmptyStr),
]);

const CONFIG: Schema = Object(&[
    request_field(ROUTE[0]),
    request_field(ROUTE[1]),
    request_field(optional("reasoningEffort", NonEmptyStr)),
    optional("temperature", Satisfies(is_finite_number)),
    optional("maxTokens", Positive),
    optional("stop", List(&Str)),
]);
const TOOL: Schema = Object(&[
    structural_field("name", NonEmptyStr),
    required("description", Str).default_json("\"\""),
    required("parameters", Open(&[])).default_json(r#"{"type":"object"}"#),
]);

fn validate_tool<'a>(validator: &mut Validator, tool: Node<'a>) -> Validation<'a> {
    let validation = validator.validate(tool, &TOOL, ViolationKind::Member);
    let defer_loading = tool.get("deferLoading");
    if !defer_loading.exists()
        || (defer_loading.is_true() && validator.format.spec().has_deferred_tools)
    {
        return validation;
    }
    validator.add_violation(
        ViolationKind::Payload,
        SchemaMessage::InvalidMember {
            key: "deferLoading".into(),
        },
    );
    validation.without_member(tool, "deferLoading")
}

pub fn validate_request_header<'a>(validator: &mut Validator, node: Node<'a>) -> Validation<'a> {
    const HEADER: Schema = Object(&[
        request_field(
            required("config", CONFIG).default_json(r#"{"provider":"unknown","model":"unknown"}"#),
        ),
        optional("adapterDefaults", Any),
        optional("system", CoercedStr),
        optional("tools", List(&Custom(validate_tool))).violation_kind(ViolationKind::Payload),
    ]);
    let mut validation = validator.validate(node, &HEADER, ViolationKind::Request);
    let has_system_messages = validator.format.spec().has_system_messages;
    let tools = node.get("tools");
    let has_invalid_defaults = !check_adapter_defaults(validator, node);
    let has_empty_tools = has_system_messages && tools.is_array() && tools.array_len() == 0;
    let has_retired_system = has_system_messages && node.get("system").exists();
    for (key, violation_kind, is_invalid) in [
        (
            "adapterDefaults",
            ViolationKind::Request,
            has_invalid_defaults,
        ),
        ("tools", ViolationKind::Request, has_empty_tools),
        ("system", ViolationKind::RetiredMember, has_retired_system),
    ] {
        if is_invalid {
            validator.add_violation(
                violation_kind,
                SchemaMessage::InvalidMember { key: key.into() },
            );
            validation = validation.without_member(node, key);
        }
    }
    validation
}

/// Returns whether the `adapterDefaults` of `header` is absent or valid, and reports the keys of later releases.
///
/// Each of its members is `true` and names a member that `config` has, as in
/// `{"config":{"maxTokens":8000},"adapterDefaults":{"maxTokens":true}}`.
fn check_adapter_defaults(validator: &mut Validator, header: Node) -> bool {
    let defaults = header.get("adapterDefaults");
    if !defaults.is_object() {
        return !defaults.exists();
    }
    let spec = validator.format.spec();
    let config = header.get("config");
    // The repair removes an invalid `maxTokens` only in a closed schema.
    let has_max_tokens = if spec.has_closed_schema {
        config.get("maxTokens").as_u64() > Some(0)
    } else {
        config.get("maxTokens").exists()
    };
    let mut is_valid = spec.has_closed_schema || defaults.members().next().is_some();
    for (key, flag) in defaults.members() {
        if spec.is_extensible && !is_one_of(key, &["reasoningEffort", "maxTokens"]) {
            validator.add_violation(
                ViolationKind::NewerRelease,
                SchemaMessage::NewerAdapterDefault {
                    key: key.to_string_lossy(),
                },
            );
            continue;
        }
        let is_configured = (key.equals_str("maxTokens") && has_max_tokens)
            || (key.equals_str("reasoningEffort")
                && config.get("reasoningEffort").is_nonempty_string());
        is_valid &= flag.is_true() && is_configured;
    }
    is_valid
}

fn is_timer_delay(node: Node) -> bool {
    node.as_f64()
        .is_some_and(|delay| delay.is_sign_positive() && delay <= MAX_DELAY_MS)
}

pub fn validate_retry<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    const SCHEMA: Schema = Object(&[
        deferred_field("retryId"),
        TURN,
        STEP,
        deferred_field("provider"),
        deferred_field("retry"),
        required("mode", OneOf(&["normal", "always"])).default_json("\"always\""),
        required("policyKey", NonEmptyStr).default_json(UNKNOWN),
        required("delayMs", Satisfies(is_timer_delay)).default_json("0"),
        required("failure", FAILURE).default_json(r#"{"message":"unknown","code":"UNKNOWN"}"#),
        optional("maxRetries", Positive),
    ]);
    let validation = validator.validate(data, &SCHEMA, ViolationKind::Member);
    if validator.format.spec().has_closed_schema {
        validate_then(validator, data, validation, validate_retry_limit)
    } else {
        validation
    }
}

/// The mode `normal` requires a `maxRetries` of at least `retry`, and the mode `always` forbids one.
fn validate_retry_limit<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    let limit = data.get("maxRetries").as_u64();
    let is_valid = if data.get("mode").equals_str("normal") {
        limit >= data.get("retry").as_u64().max(Some(1))
    } else {
        limit.is_none()
    };
    if is_valid {
        return Validation::Valid;
    }
    validator.add_violation(ViolationKind::Member, SchemaMessage::RetryLimitMismatch);
    // This mode stays valid if `check` renumbers the retry.
    Validation::Valid
        .with_member(data, "mode", "always")
        .without_member(data, "maxRetries")
}
