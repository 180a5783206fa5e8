//! The first message must be the system prompt, even an empty one, in the formats that store it as a message.

use crate::check::{CheckReport, Problem};
use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::EventType;
use crate::messages::CheckStructureMessage as Detail;
use crate::row_index::RowIndex;
use crate::session::TurnStep;

/// Moves or inserts a system prompt before the first message if necessary, and then returns its row index.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) -> Option<RowIndex> {
    let first_index = draft.rows.position(|row| row.message().is_some())?;
    let first_message = &draft.rows[first_index];
    if !draft.format().spec().has_system_messages
        || first_message.event_type == EventType::SystemMessage
    {
        return None;
    }
    let event_type = first_message.event_type.name();
    report.add(
        Problem::SystemHeadMissing,
        first_message,
        Detail::SystemPromptNotFirst { event_type },
    );
    let mut changes = RowChanges::default();
    match find_movable_system_prompt(draft) {
        Some(row_index) => changes.move_row(row_index, first_index),
        None => changes.insert(first_index, build_empty_system_prompt(draft, first_index)),
    }
    draft.apply_changes(changes);
    Some(first_index)
}

/// Finds an appended system prompt that precedes every reply and replacement, so that moving it affects neither.
fn find_movable_system_prompt(draft: &Draft) -> Option<RowIndex> {
    let row_index = draft.rows.position(|row| {
        matches!(
            row.event_type,
            EventType::SystemMessage | EventType::AssistantMessage
        ) || row.is_replacement()
    })?;
    let row = &draft.rows[row_index];
    (row.event_type == EventType::SystemMessage && row.is_appended()).then_some(row_index)
}

fn build_empty_system_prompt<'a>(draft: &mut Draft<'a>, row_index: RowIndex) -> DraftRow<'a> {
    let id = draft.generate_id(draft.rows[row_index].seq, 1);
    let time = draft.time_for_insertion(row_index);
    draft.build_empty_system_prompt(&id, TurnStep { turn: 1, step: 1 }, time)
}
