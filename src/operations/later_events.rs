//! The events that DSH recorded after an operation, and that restoring its backup would discard.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use crate::commit::{HistoryRecord, OperationKind};
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::row_index::RowIndex;

/// The events that set what the agent may do, in the order in which DSH records their defaults.
pub(super) const PERMISSION_TYPES: [EventType; 3] = [
    EventType::PermissionPreset,
    EventType::SandboxMode,
    EventType::ApprovalPolicy,
];

/// DSH writes these on opening a session, or the caller compares their content instead.
fn is_exempt(row: &DraftRow) -> bool {
    matches!(
        row.event_type,
        EventType::EndSeed | EventType::Delivery | EventType::Patch
    ) || row
        .inbox_splice()
        .is_some_and(|splice| !splice.inserted.is_empty())
}

/// An edit, a repair or a migration can add such a row, with the time of a neighbouring row.
fn is_synthesizable(event_type: EventType) -> bool {
    use EventType::*;
    event_type.is_surface()
        || event_type.is_boundary()
        || event_type.is_in_step()
        || event_type.is_dispatch()
        || matches!(
            event_type,
            InboxSpliced | CompactionStart | CompactionEnd | RequestHeader | Catalog
        )
}

/// The event's payload replaces that of the previous event of its type.
fn is_setting(event_type: EventType) -> bool {
    use EventType::*;
    matches!(
        event_type,
        SandboxMode
            | ApprovalPolicy
            | PermissionPreset
            | PlanMode
            | PresetSelected
            | DirectoryChange
    )
}

/// The row indexes of the default permissions that DSH records when it resumes a session that has none.
/// It records them again on the next resume.
pub(super) fn find_default_permissions(draft: &Draft) -> Range<RowIndex> {
    let start = draft
        .rows
        .position(|row| PERMISSION_TYPES.contains(&row.event_type));
    let Some(start) = start.filter(|&start| start > RowIndex::FIRST) else {
        return Range::default();
    };
    let follows_resume = draft.rows[start - 1].event_type == EventType::EndSeed;
    let is_complete = draft.rows[start..]
        .iter()
        .map(|row| row.event_type)
        .take(PERMISSION_TYPES.len())
        .eq(PERMISSION_TYPES);
    if follows_resume && is_complete {
        start..start + PERMISSION_TYPES.len()
    } else {
        Range::default()
    }
}

/// The types of the events in `live` that were recorded after the operation of `record`, whose backup is `backup`.
///
/// Rows are compared by type and time, which renumbering and migration preserve.
pub(super) fn list_later_event_types<'d>(
    live: &'d Draft,
    backup: &Draft,
    record: &HistoryRecord,
) -> BTreeSet<&'d str> {
    let backup_rows: HashSet<_> = backup
        .rows
        .iter()
        .map(|row| (row.event_type, row.time))
        .collect();
    let backup_settings: HashMap<_, _> = backup
        .rows
        .iter()
        .filter(|row| is_setting(row.event_type))
        .map(|row| (row.event_type, row.digest))
        .collect();
    let adds_old_rows = matches!(
        record.note.operation,
        OperationKind::RestoreBackup | OperationKind::Compact
    );
    let mut types = BTreeSet::new();
    let defaults = find_default_permissions(live);
    for (row_index, row) in live.rows.iter_enumerated() {
        if is_exempt(row)
            || (defaults.contains(&row_index) && !backup_settings.contains_key(&row.event_type))
        {
            continue;
        }
        let is_redundant = backup_settings.get(&row.event_type) == Some(&row.digest);
        let mut settings = record.note.settings.iter();
        let may_be_own = adds_old_rows
            || is_synthesizable(row.event_type)
            || settings.any(|change| change.setting.get_event_type() == Some(row.event_type));
        let is_later = row.time > record.time.0 || !may_be_own;
        if is_later && !is_redundant && !backup_rows.contains(&(row.event_type, row.time)) {
            types.insert(row.type_name());
        }
    }
    types
}
