//! Plans the replacement of session ids in a log's header and in the events that identify a session.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use crate::commit::{OperationMetadata, WritePlan};
use crate::draft::Draft;
use crate::format::EventType;
use crate::path;
use crate::session::ParsedLog;
use crate::verify::Expectation;

/// Returns the member of `data` in which an event of `event_type` identifies its own session or a subagent.
fn get_id_key(event_type: EventType) -> Option<&'static str> {
    match event_type {
        EventType::Delivery | EventType::FeedbackPut | EventType::FeedbackDelete => {
            Some("sessionId")
        }
        EventType::Catalog | EventType::WorkflowAgentStart => Some("childId"),
        _ => None,
    }
}

/// Plans to write the valid `log` with each id in `new_ids` replaced. The text of messages is not changed.
pub(super) fn plan_id_change<'a>(
    log: &'a ParsedLog,
    new_ids: &HashMap<String, String>,
    metadata: OperationMetadata,
) -> Result<WritePlan<'a>> {
    let mut draft = Draft::from_log(log).keeping_seqs();
    let header = &mut draft.header;
    for id in [&mut header.id].into_iter().chain(&mut header.parent) {
        if let Some(new_id) = new_ids.get(id) {
            id.clone_from(new_id);
        }
    }
    let row_indexes = draft.find_rows(|row| get_id_key(row.event_type).is_some());
    let replacements = draft.map_rows(&row_indexes, |row_index, row| {
        let key = get_id_key(draft.rows[row_index].event_type)?;
        let new_id = new_ids.get(&row.get("data").get(key).to_string_lossy())?;
        Some((row_index, key, new_id))
    })?;
    let mut members = BTreeMap::new();
    for (row_index, key, new_id) in replacements.into_iter().flatten() {
        draft.rows[row_index].set(path!(data).key(key), new_id.as_str());
        members.insert(row_index.count_preceding(), (key, new_id.clone()));
    }
    draft.reparse_modified_rows()?;
    let header = Box::new(draft.header.clone());
    let expectation = Expectation::IdChange { header, members };
    Ok(WritePlan::new(draft, expectation, Vec::new(), metadata))
}
