//! Advisories about a session's entries in the registry, and about its agent preset.

use anyhow::Result;

use super::advisory::{Advisory, AdvisoryCode, AdvisoryFix};
use super::directory::find_directory_fault;
use super::home_state::HomeState;
use crate::draft::Draft;
use crate::format::EventType;
use crate::home::{BUILT_IN_PRESETS, resolve_workspace_path};
use crate::messages::AdviceMessage;
use crate::path;
use crate::session::Header;

/// Reports a session that the workspace of its directory does not list.
pub(super) fn check_workspace(header: &Header, state: &HomeState) -> Option<Advisory> {
    let cwd = header.cwd.as_ref()?;
    let workspaces = &state.session_ids_by_path;
    let is_listed = |path: &str| workspaces.get(path).map(|ids| ids.contains(&header.id));
    if workspaces.is_empty() || header.origin.is_some() || is_listed(cwd) == Some(true) {
        return None;
    }
    let path = resolve_workspace_path(cwd);
    if is_listed(&path)? || find_directory_fault(cwd).is_some() {
        return None;
    }
    let detail = AdviceMessage::NotInWorkspace { path };
    Some(Advisory::new(
        AdvisoryCode::NotInWorkspace,
        detail,
        AdvisoryFix::MoveTo(cwd.clone()),
    ))
}

/// Reports an archived session.
pub(super) fn check_archive(header: &Header, state: &HomeState) -> Option<Advisory> {
    let is_archived = state.archived_ids.contains(&header.id);
    is_archived.then(|| {
        Advisory::new(
            AdvisoryCode::Archived,
            AdviceMessage::Archived,
            AdvisoryFix::Unarchive,
        )
    })
}

fn read_preset(draft: &Draft) -> Result<Option<String>> {
    let rows = &draft.rows;
    let Some(row_index) = rows.rposition(|row| row.event_type == EventType::PresetSelected) else {
        return Ok(draft.header.preset.clone());
    };
    draft.map_row(row_index, |row| {
        Some(row.get_path(&path!(data.agentPreset)).to_string_lossy())
    })
}

/// Reports an agent preset that is neither built in nor declared in the home.
pub(super) fn check_preset(draft: &Draft, state: &HomeState) -> Result<Option<Advisory>> {
    let Some(preset) = read_preset(draft)? else {
        return Ok(None);
    };
    // The configuration is read only for a preset that is not built in.
    if BUILT_IN_PRESETS.contains(&preset.as_str())
        || state
            .load_declarations()
            .list_presets(draft.format())
            .contains(preset.as_str())
    {
        return Ok(None);
    }
    let detail = AdviceMessage::PresetUnknown { preset };
    Ok(Some(Advisory::new(
        AdvisoryCode::PresetUnknown,
        detail,
        AdvisoryFix::SetPreset(BUILT_IN_PRESETS[0]),
    )))
}
