//! Shadowed messages that become visible again when their summary is removed.

use anyhow::Result;

use super::editor::SessionEditor;
use crate::check::{self, CheckReport, Finding, Remedy};
use crate::draft::Draft;
use crate::error::ErrorCode;
use crate::messages::{DisplayMessage, OperationsMessage as Message};
use crate::transcript::{PatchEvents, Transcript};

fn has_exposed_messages(old: &Transcript, draft: &Draft) -> bool {
    let new = Transcript::build(draft, PatchEvents::Apply);
    let mut old_entries = new
        .visible_entries()
        .into_iter()
        .filter_map(|entry| old.find(entry.seq));
    old_entries.any(|entry| entry.shadowed_by.is_some())
}

/// Repairs `draft` if it exposes messages with problems, which no check reports while they are shadowed.
/// Returns a warning for each repair.
pub(super) fn repair_exposed_messages<'a>(
    editor: &SessionEditor<'a>,
    draft: &mut Draft<'a>,
) -> Result<Vec<DisplayMessage>> {
    draft.remove_canceled_inherited_prompts()?;
    draft.reparse_modified_rows()?;
    if !has_exposed_messages(&editor.blocks.transcript, draft) {
        return Ok(Vec::new());
    }
    let mut repaired = draft.clone();
    let mut report = CheckReport::new(draft.log);
    check::run_repair_passes(&mut repaired, &mut report)?;
    if report
        .find_new_problem(&editor.report.occurrences)
        .is_none()
    {
        return Ok(Vec::new());
    }
    if let Some(finding) = report
        .findings
        .iter()
        .find(|finding| finding.remedy != Remedy::Repair)
    {
        let error = ErrorCode::NeedsRepair.with_message(Message::RemovalLeavesProblem {
            code: finding.code.to_string(),
            detail: finding.detail.clone(),
        });
        let path = editor.quoted_path();
        return Err(error.with_hint(Message::DiagnoseHint { path }).into());
    }
    repaired.reparse_modified_rows()?;
    *draft = repaired;
    let to_warning = |finding: &Finding| {
        DisplayMessage::from(Message::RepairedExposedMessages {
            code: finding.code.to_string(),
            detail: finding.detail.clone(),
        })
    };
    Ok(report.findings.iter().map(to_warning).collect())
}
