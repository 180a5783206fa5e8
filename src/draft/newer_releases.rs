//! What DSH releases after 0.2.1 add to the newest format.

use anyhow::Result;

use super::rows::Draft;
use super::signatures::list_signing_keys;
use crate::format::schema::ViolationKind;
use crate::format::{EventType, Format};
use crate::json::{Document, JsonEditor, Node};
use crate::messages::{DisplayMessage, DraftMessage};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::stream::StreamRecord;
use crate::session::{Event, LogOnlyPayload, event_parser};

/// Required event types of DSH 0.2.2 and 0.2.3. Their payloads refer to no seq and have no rule that forge checks.
const NEWER_TYPES: [&str; 3] = [
    "team/mode",
    "action-cards/decision",
    "workspace-root/change",
];

/// The known members of a block, besides its signatures.
const BLOCK_KEYS: &[&str] = &["type", "text", "id", "name", "arguments", "attachment"];
const USAGE_KEYS: &[&str] = &[
    "inputTokens",
    "outputTokens",
    "totalTokens",
    "cacheReadTokens",
    "cacheWriteTokens",
    "reasoningTokens",
];
const REPLAY_STATE_KEYS: &[&str] = &["response", "blocks"];
const RESPONSE_KEYS: &[&str] = &[
    "kind",
    "version",
    "api",
    "provider",
    "model",
    "responseModel",
    "responseId",
    "stopReason",
];
/// The known members of an item of a replay state's `blocks`, besides the signatures of reasoning.
const REPLAY_BLOCK_KEYS: &[&str] = &["type", "textSignature", "thoughtSignature"];

/// Returns `node` with only the members in `known_keys`. A value that is not an object is unchanged.
fn retain_members<'a>(node: Node<'a>, known_keys: &[&str]) -> JsonEditor<'a> {
    let mut editor = JsonEditor::from(node);
    if node.is_object() {
        editor.retain(|key| {
            known_keys
                .iter()
                .any(|known| known.as_bytes() == key.as_bytes())
        });
    }
    editor
}

fn add_signing_keys(keys: &[&'static str]) -> Vec<&'static str> {
    keys.iter().copied().chain(list_signing_keys()).collect()
}

/// Returns the replay state `state` with only its known members, at every depth.
fn strip_replay_state(state: Node) -> JsonEditor {
    let mut editor = retain_members(state, REPLAY_STATE_KEYS);
    if let Some(response) = editor.get_child_mut("response") {
        *response = retain_members(state.get("response"), RESPONSE_KEYS);
    }
    if state.get("blocks").is_array()
        && let Some(blocks) = editor.get_child_mut("blocks")
    {
        let known_keys = add_signing_keys(REPLAY_BLOCK_KEYS);
        let items = state.get("blocks").items();
        *blocks = JsonEditor::Array(
            items
                .map(|item| retain_members(item, &known_keys))
                .collect(),
        );
    }
    editor
}

/// Returns the reply `row` with only the known members in the objects that both its message and its stream contain.
fn strip_unknown_members(row: Node) -> Vec<u8> {
    let block_keys = add_signing_keys(BLOCK_KEYS);
    let mut flat_objects = vec![(row.get_path(&path!(data.usage)), USAGE_KEYS)];
    let mut replay_states = vec![row.get_path(&path!(data.message.source.replayState))];
    for block in row.get_path(&path!(data.message.content)).items() {
        flat_objects.push((block, &block_keys));
    }
    for record in StreamRecord::iter_embedded(row) {
        flat_objects.push((record.node.get("block"), &block_keys));
        flat_objects.push((record.node.get("usage"), USAGE_KEYS));
        replay_states.push(record.node.get("replayState"));
    }
    let mut replacements = Vec::new();
    for (object, known_keys) in flat_objects {
        if object.is_object() {
            replacements.push((
                object.range(),
                retain_members(object, known_keys).into_bytes(),
            ));
        }
    }
    for state in replay_states {
        if state.is_object() {
            replacements.push((state.range(), strip_replay_state(state).into_bytes()));
        }
    }
    replacements.sort_by_key(|(range, _)| range.start);
    row.splice(replacements)
}

impl Event {
    /// Whether DSH 0.2.2 or 0.2.3 added the event's type to `format`.
    pub fn has_newer_type(&self, format: Format) -> bool {
        format.spec().is_extensible
            && matches!(self.log_only_payload(), Some(LogOnlyPayload::Unknown { name, has_surface_op: false })
                if NEWER_TYPES.contains(&name.as_str()))
    }
}

impl Draft<'_> {
    /// Returns the indexes of the replies that differ from their embedded streams.
    ///
    /// In an extensible format only known members count, because a later release can add a member to only one copy.
    pub fn find_stale_replies(&self) -> Result<Vec<RowIndex>> {
        let is_stale = |event: &Event| event.reply().is_some_and(|reply| reply.has_stale_stream);
        let row_indexes = self.find_rows(|row| is_stale(row));
        if row_indexes.is_empty() || !self.format().spec().is_extensible {
            return Ok(row_indexes);
        }
        let confirmed_indexes = self.map_rows(&row_indexes, |row_index, row| {
            let line = strip_unknown_members(row);
            let document = Document::parse_generated(&line);
            is_stale(&event_parser::parse_row(document.root(), &self.header)).then_some(row_index)
        })?;
        Ok(confirmed_indexes.into_iter().flatten().collect())
    }

    /// Returns a note that lists the features of these rows that DSH 0.2.1 rejects and later releases accept.
    pub fn build_newer_release_note(&self) -> Option<DisplayMessage> {
        if !self.format().spec().is_extensible {
            return None;
        }
        let first_own_index = self.first_own_index();
        // The formatted text is the key only to sort the features and to remove duplicates.
        let mut features = std::collections::BTreeMap::new();
        for (row_index, row) in self.rows.iter_enumerated() {
            if row.event_type == EventType::Catalog && row_index < first_own_index {
                continue;
            }
            for feature in self.list_newer_features(row) {
                features.insert(feature.to_string(), feature.into());
            }
        }
        if features.is_empty() {
            return None;
        }
        let features = features.into_values().collect();
        Some(DraftMessage::NeedsNewerRelease { features }.into())
    }

    fn list_newer_features(&self, event: &Event) -> Vec<DraftMessage> {
        let mut features = Vec::new();
        if !event.ignorable && event.has_newer_type(self.format()) {
            let type_name = event.type_name().to_owned();
            features.push(DraftMessage::NewerEventType { type_name });
        }
        for violation in event.violations() {
            if violation.kind == ViolationKind::NewerRelease {
                features.push(DraftMessage::NewerPayload {
                    type_name: event.type_name().to_owned(),
                    detail: violation.detail.clone(),
                });
            }
        }
        if let Some(LogOnlyPayload::Delivery {
            session, format, ..
        }) = event.log_only_payload()
            && *format == self.format().0
            && *session != self.header.id
            && self.header.parent.is_none()
        {
            features.push(DraftMessage::ForkWithoutParent);
        }
        features
    }
}
