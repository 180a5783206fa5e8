//! Writing the texts of patch events into their messages, so that no plugin is needed.

use anyhow::Result;

use super::editor::{EditDescription, EditOutcome, SessionEditor};
use crate::commit::OperationKind;
use crate::draft::DraftRow;
use crate::format::EventType;
use crate::messages::{Count, Noun, OperationsMessage as Message};
use crate::verify::ExpectedChange;

pub(super) fn plan_bake<'a>(editor: &SessionEditor<'a>) -> Result<EditOutcome<'a>> {
    let is_patch = |row: &DraftRow| row.event_type == EventType::Patch;
    let event_count = editor.stored().find_rows(is_patch).len();
    if event_count == 0 {
        return Ok(EditOutcome::Unchanged(
            Message::UnchangedNoPatchEvent.into(),
        ));
    }
    let mut draft = editor.stored().clone();
    let changes = draft.convert_patches_to_changes()?;
    draft.change_texts(&changes)?;
    draft.rows.retain(|row| !is_patch(row));
    let summary = Message::Baked {
        events: Count(event_count, Noun::PatchEvent),
        blocks: Count(changes.len(), Noun::Block),
    };
    let description = EditDescription::new(OperationKind::Bake, summary);
    let edit = editor.plan_rows(draft, vec![ExpectedChange::BakePatchEvents], description)?;
    Ok(EditOutcome::Changed(edit))
}
