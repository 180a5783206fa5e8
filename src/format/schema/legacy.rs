//! Pre-release schemas, which hosts upgrade when they read format 0.

use super::common::{has_exact_keys, has_only_keys};
use crate::format::event_type::EventType;
use crate::format::spec::Format;
use crate::format::surface_op::{SurfaceOp, parse_surface_op};
use crate::json::{JsonEditor, Node, PathError};
use crate::{object, path};

/// Returns `row` in the released schema, or `None` if it has no pre-release schema.
pub fn upgrade_legacy_row<'a>(
    row: Node<'a>,
    event_type: EventType,
    format: Format,
    session_id: &str,
) -> Option<JsonEditor<'a>> {
    let data = row.get("data");
    let has_member = |key| data.get(key).exists();
    let has_flat_message = || has_member("content") && !has_member("message");
    let mut upgrade = LegacyUpgrade {
        row,
        data,
        editor: row.into(),
        format,
        session_id,
    };
    let result = match event_type {
        EventType::Unknown if row.get("type").equals_str("steering/message") => {
            upgrade.convert_steering_message()
        }
        EventType::Unknown => {
            let compaction_type = parse_compaction_type(row.get("type"), format)?;
            upgrade.editor.set(&path!(type), compaction_type.name())
        }
        EventType::UserMessage
            if !has_member("id")
                && !has_member("role")
                && has_member("source")
                && has_flat_message() =>
        {
            upgrade.complete_user_message()
        }
        EventType::AssistantMessage if has_flat_message() => upgrade.nest_assistant_message(),
        EventType::ToolResult if has_flat_message() => upgrade.nest_tool_result(),
        EventType::Retry if data.is_object() && !has_member("retryId") => upgrade.add_retry_id(),
        EventType::TurnStart if data.get_path(&path!(trigger.kind)).is_nonempty_string() => {
            upgrade.editor.remove(&path!(data.trigger))
        }
        EventType::RequestHeader if data.get_path(&path!(header.messagePrefix)).is_array() => {
            upgrade.editor.remove(&path!(data.header.messagePrefix))
        }
        EventType::TurnEnd => {
            let reason = upgrade_end_reason(data.get("reason"))?;
            upgrade.editor.set(&path!(data.reason), reason)
        }
        _ => return None,
    };
    result.ok().map(|()| upgrade.editor)
}

/// The upgrade of one row.
struct LegacyUpgrade<'a, 's> {
    row: Node<'a>,
    data: Node<'a>,
    editor: JsonEditor<'a>,
    format: Format,
    session_id: &'s str,
}

impl LegacyUpgrade<'_, '_> {
    /// Builds the id that hosts give the message. A replacement of a tool result keeps the id of the original.
    fn build_message_id(&self, replaced_seq: Option<u64>) -> JsonEditor<'static> {
        let seq = replaced_seq
            .or(self.row.get("seq").as_u64())
            .unwrap_or_default();
        format!("legacy-message:{}:{seq}", self.session_id)
            .as_str()
            .into()
    }

    fn convert_steering_message(&mut self) -> Result<(), PathError> {
        self.editor.set(&path!(type), "user/message")?;
        self.editor.remove_if_present(&path!(data.turn));
        if self.data.get("message").exists() {
            self.editor.set(&path!(data), self.data.get("message"))?;
        }
        Ok(())
    }

    fn complete_user_message(&mut self) -> Result<(), PathError> {
        self.editor
            .set(&path!(data.id), self.build_message_id(None))?;
        self.editor.set(&path!(data.role), "user")
    }

    fn nest_assistant_message(&mut self) -> Result<(), PathError> {
        let provenance = self.data.get("provenance");
        let mut source = JsonEditor::from(provenance);
        if provenance.is_object() {
            source.set(&path!(kind), "model")?;
        }
        let message = object! {
            "id": self.build_message_id(None), "role": "assistant", "content": self.data.get("content"), "source": source
        };
        self.editor.set(&path!(data.message), message)?;
        self.remove_data_members(&[b"content", b"provenance"])
    }

    fn nest_tool_result(&mut self) -> Result<(), PathError> {
        let mut message = self.format.build_result_message(
            self.data.get("callId").into(),
            self.data.get("content").into(),
            self.data.get("isError").is_true(),
        );
        let replaced_seq = match parse_surface_op(self.row, self.format) {
            SurfaceOp::Replace { start, .. } => Some(start.get()),
            SurfaceOp::Append | SurfaceOp::Malformed { .. } => None,
        };
        message.set(&path!(id), self.build_message_id(replaced_seq))?;
        self.editor.set(&path!(data.message), message)?;
        self.remove_data_members(&[b"callId", b"content", b"isError"])
    }

    /// The retries of one request share an id.
    fn add_retry_id(&mut self) -> Result<(), PathError> {
        let request_key = ["turn", "step", "provider", "policyKey"]
            .map(|key| String::from_utf8_lossy(self.data.get(key).raw()))
            .join(":")
            .replace('"', "");
        let retry_id = format!("legacy-retry:{}:{request_key}", self.session_id);
        self.editor.set(&path!(data.retryId), retry_id.as_str())
    }

    fn remove_data_members(&mut self, keys: &[&[u8]]) -> Result<(), PathError> {
        let data = self.editor.get_mut(&path!(data))?;
        data.retain(|key| !keys.contains(&key.as_bytes()));
        Ok(())
    }
}

/// Maps a pre-release `type_name` such as `compact/start` to its type, `compaction/start`.
fn parse_compaction_type(type_name: Node, format: Format) -> Option<EventType> {
    let name = [
        b"compaction/",
        type_name.bytes()?.strip_prefix(b"compact/")?,
    ]
    .concat();
    Some(EventType::parse(&name, format)).filter(|event_type| event_type.is_compaction())
}

/// Returns the `reason` of a `turn/end` in the released schema, or `None` if it has no pre-release schema.
fn upgrade_end_reason(reason: Node) -> Option<JsonEditor> {
    let kind = reason.get("kind");
    if kind.equals_str("disposed") {
        return Some(object! {"kind": "aborted", "reason": object! {"kind": "disposed"}});
    }
    if kind.equals_str("aborted") && reason.members().count() == 1 {
        return Some(object! {"kind": "aborted", "reason": object! {"kind": "legacy"}});
    }
    if !kind.equals_str("error") || !reason.get("step").exists() || reason.get("error").exists() {
        return None;
    }
    let error = if reason.get("failure").exists() {
        reason.get("failure").into()
    } else if reason.get("code").is_string() {
        object! {"message": reason.get("message"), "code": reason.get("code")}
    } else {
        object! {"message": reason.get("message"), "code": "UNKNOWN"}
    };
    Some(object! {"kind": "error", "error": error})
}

/// Whether hosts accept the members of `row` that [`upgrade_legacy_row`] discards.
pub fn has_valid_members(row: Node, event_type: EventType) -> bool {
    let data = row.get("data");
    let reason = data.get("reason");
    match event_type {
        EventType::Unknown if row.get("type").equals_str("steering/message") => {
            data.get("turn").as_u64().is_some()
                && (has_exact_keys(data, &["turn", "message"])
                    || has_exact_keys(data, &["turn", "content", "source"]))
        }
        EventType::ToolResult => data.get("callId").is_string() && data.get("isError").is_bool(),
        EventType::TurnEnd if reason.get("kind").equals_str("error") => {
            let code = reason.get("code");
            let is_flat = has_only_keys(reason, &["kind", "step", "message", "code"])
                && (code.is_string() || !code.exists());
            reason.get("step").as_u64().is_some()
                && (is_flat || has_exact_keys(reason, &["kind", "step", "failure"]))
        }
        EventType::TurnEnd => has_exact_keys(reason, &["kind"]),
        _ => true,
    }
}
