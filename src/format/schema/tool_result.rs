//! The payload of `tool/result`.

use super::blocks::validate_blocks;
use super::common::{STEP, TURN, has_only_keys};
use super::validator::Schema::*;
use super::validator::{Schema, Validation, Validator, optional, required};
use super::violation::{Violation, ViolationKind};
use crate::format::spec::Format;
use crate::json::{JsonEditor, Node, PathError};
use crate::messages::SchemaMessage;
use crate::path;

const ERROR: Schema = Object(&[
    required("name", NonEmptyStr).default_json("\"Error\""),
    required("code", NonEmptyStr).default_json("\"UNKNOWN\""),
]);
const DATA: Schema = Object(&[
    TURN,
    STEP,
    optional("message", Any),
    optional("error", ERROR),
    optional("meta", Any),
]);

/// Validates the `data` of a tool result, and converts a message in the layout of any format to the log's own.
pub fn validate_tool_result<'a>(validator: &mut Validator, data: Node<'a>) -> Validation<'a> {
    if !data.get("message").is_object() {
        return Validation::Invalid;
    }
    let format = validator.format;
    let validation = validator.validate(data, &DATA, ViolationKind::Member);
    let stored = StoredResult::from_data(data);
    let content = stored.container.get("content");
    let content_validation = validate_blocks(validator, content);
    if let Some(violation) = stored.find_violation(format) {
        validator.push_violation(violation);
    } else if matches!(content_validation, Validation::Valid) {
        return validation;
    }
    let content = content_validation
        .into_value(content)
        .unwrap_or(JsonEditor::raw("[]"));
    validation.then_edit(data, |editor| {
        editor.set(&path!(message), stored.rebuild_message(content, format)?)
    })
}

/// The parts of a tool result, in whichever layout it is stored.
struct StoredResult<'a> {
    message: Node<'a>,
    /// The object that has `toolCallId`, `isError` and the content: the wrapper block, or else the message.
    container: Node<'a>,
    is_wrapped: bool,
    has_error: bool,
}

impl<'a> StoredResult<'a> {
    fn from_data(data: Node<'a>) -> StoredResult<'a> {
        let message = data.get("message");
        let blocks = message.get("content");
        let first_block = blocks.item(0);
        let is_wrapped = blocks.array_len() == 1
            && (first_block.get("type").equals_str("tool-result")
                || first_block.get("toolCallId").exists());
        StoredResult {
            message,
            container: if is_wrapped { first_block } else { message },
            is_wrapped,
            has_error: data.get("error").exists(),
        }
    }

    /// Returns the first violation outside the content.
    fn find_violation(&self, format: Format) -> Option<Violation> {
        let spec = format.spec();
        let has_layout = self.is_wrapped == spec.wraps_tool_results
            && (!self.is_wrapped || self.container.get("type").equals_str("tool-result"))
            && self.message.get("role").equals_str(spec.tool_result.role);
        if !has_layout {
            return Some(Violation::new(
                ViolationKind::ToolResult,
                SchemaMessage::ToolResultLayout { version: format.0 },
            ));
        }
        let source = self.message.get("source");
        if !source.get("kind").equals_str("tool")
            || self.container.get("toolCallId").bytes() != source.get("callId").bytes()
        {
            return Some(Violation::new(
                ViolationKind::ToolResult,
                SchemaMessage::CallIdMismatch,
            ));
        }
        let error_flag = self.container.get("isError");
        if (error_flag.exists() && !error_flag.is_bool())
            || (self.has_error && !error_flag.is_true())
        {
            let kind = if spec.has_closed_schema {
                ViolationKind::Member
            } else {
                ViolationKind::ToolResult
            };
            return Some(Violation::new(kind, SchemaMessage::InvalidErrorFlag));
        }
        let has_unexpected_member = spec.has_closed_schema
            && !(has_only_keys(self.message, &["id", "role", "source", "content"])
                && has_only_keys(source, &["kind", "callId"])
                && has_only_keys(
                    self.container,
                    &["type", "toolCallId", "content", "isError"],
                ));
        has_unexpected_member.then(|| {
            Violation::new(
                ViolationKind::Member,
                SchemaMessage::UnexpectedMessageMember,
            )
        })
    }

    /// Builds the message in the layout of `format`, with `content` as its blocks.
    fn rebuild_message(
        &self,
        content: JsonEditor<'a>,
        format: Format,
    ) -> Result<JsonEditor<'a>, PathError> {
        let source = self.message.get("source");
        let call_id = [source.get("callId"), self.container.get("toolCallId")]
            .into_iter()
            .find(|call_id| call_id.is_nonempty_string())
            .map_or("".into(), JsonEditor::from);
        let is_error = self.has_error || self.container.get("isError").is_true();
        let mut message = format.build_result_message(call_id, content, is_error);
        if self.message.get("id").exists() {
            message.set(&path!(id), self.message.get("id"))?;
        }
        if format.spec().is_extensible {
            message.copy_members(
                self.message,
                &["id", "role", "toolCallId", "isError", "source", "content"],
            );
            message
                .get_mut(&path!(source))?
                .copy_members(source, &["kind", "callId"]);
        }
        Ok(message)
    }
}
