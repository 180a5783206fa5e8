//! Message ids that collide with those which the migration to format 3 generates for system messages.

use std::collections::HashSet;

use super::missing_ids::get_queued_messages;
use crate::check::{CheckReport, Problem};
use crate::draft::Draft;
use crate::format::EventType;
use crate::home::sha256_hex;
use crate::json::{JsString, JsonPath};
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::row_index::RowIndex;

const RESERVED_ID_PREFIX: &str = "v2-to-v3-system-";

/// An id that starts with [`RESERVED_ID_PREFIX`].
struct Candidate {
    row_index: RowIndex,
    path: JsonPath,
    id: String,
}

/// Renames the delivered and queued messages of `draft` whose ids the migration can generate.
pub fn rename_reserved_ids(draft: &mut Draft, report: &mut CheckReport) {
    if !draft.format().spec().has_closed_schema {
        return;
    }
    let candidates = find_candidates(draft);
    if candidates.is_empty() {
        return;
    }
    let reserved_ids = list_reserved_ids(draft);
    for Candidate {
        row_index,
        path,
        id,
    } in candidates
    {
        if reserved_ids.contains(&id) {
            let row = &mut draft.rows[row_index];
            let event_type = row.event_type.name();
            report.add(
                Problem::UnexpectedMember,
                &*row,
                Detail::ReservedMessageId { event_type },
            );
            row.set(path, format!("renamed-{id}").as_str());
        }
    }
}

fn find_candidates(draft: &Draft) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (row_index, row) in draft.rows.iter_enumerated() {
        if let Some(message) = row.message()
            && message.id.starts_with(RESERVED_ID_PREFIX)
        {
            let path = row.event_type.message_path().key("id");
            candidates.push(Candidate {
                row_index,
                path,
                id: message.id.clone(),
            });
        }
        for (item_index, message) in get_queued_messages(row).iter().enumerate() {
            if message.id.starts_with(RESERVED_ID_PREFIX) {
                let path = path!(data.inserted[item_index].id);
                candidates.push(Candidate {
                    row_index,
                    path,
                    id: message.id.clone(),
                });
            }
        }
    }
    candidates
}

/// Lists every id that the migration can generate in this session.
///
/// An id is a digest of the format 2 seq and the type of the event that sets the system prompt.
fn list_reserved_ids(draft: &Draft) -> HashSet<String> {
    let session_id = JsString::from(draft.header.id.as_str()).to_json();
    let event_count: u64 = draft.rows.iter().map(|row| u64::from(row.seq_count)).sum();
    let mut ids = HashSet::new();
    // The migration to format 2 turns one event into at most two, and can add a seed marker.
    for seq in 0..=2 * event_count {
        for event_type in [EventType::StepStart, EventType::RequestHeader] {
            let input = format!(
                r#"["session-format-v2-to-v3",{session_id},{seq},"{}"]"#,
                event_type.name()
            );
            ids.insert(format!(
                "{RESERVED_ID_PREFIX}{}",
                sha256_hex(input.as_bytes())
            ));
        }
    }
    ids
}
