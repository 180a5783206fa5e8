//! Plans the change of one log's working directory, in its header and its directory events.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::directory_mapping::DirectoryMapping;
use crate::check;
use crate::commit::{DirectoryEventEdit, MoveRecord, OperationMetadata, WritePlan};
use crate::draft::Draft;
use crate::error::{ErrorCode, shell_quote};
use crate::format::EventType;
use crate::home::{LogLocation, resolve_workspace_path};
use crate::messages::MoveMessage;
use crate::path;
use crate::session::ParsedLog;
use crate::verify::Expectation;

/// The new working directory of a session, and the rules for its directory events.
#[derive(Debug, Clone)]
pub struct DirectoryChange {
    /// The header's new `cwd`.
    pub cwd: Option<String>,
    /// Applies to the `cwd` of each directory event.
    pub mapping: Option<DirectoryMapping>,
    /// Applies where `mapping` does not suffice.
    pub event_policy: DirectoryEventPolicy,
}

/// How a move treats directory events. The last event of each type overrides the header.
#[derive(Debug, Clone)]
pub enum DirectoryEventPolicy {
    /// A last event gets the header's `cwd` if its directory does not exist.
    ResetMissing,
    /// Like `ResetMissing`, and also if the mapping does not apply to its directory.
    ResetUnmapped,
    /// The events that these edits changed get their previous `cwd`.
    Revert(Vec<DirectoryEventEdit>),
}

/// Whether `cwd` is an absolute path of this system, and a directory.
pub fn is_existing_directory(cwd: &str) -> bool {
    let path = Path::new(cwd);
    path.is_absolute() && path.is_dir()
}

/// Fails if `log` has content that a rewrite would discard. A move retains all other problems.
pub fn ensure_rewritable(log: &ParsedLog) -> Result<()> {
    log.ensure_supported()?;
    let has_valid_header = !log.header.is_missing && log.header.errors.is_empty();
    let has_only_rows =
        log.layout.corruptions.is_empty() && log.rows().count() + 1 == log.events.len();
    // The host itself discards a torn tail, which is therefore no blocker.
    if has_valid_header && (has_only_rows || check::check_log(log)?.report.find_blocker().is_none())
    {
        return Ok(());
    }
    let path = log.location.path.clone();
    let quoted_path = shell_quote(&path);
    let error = ErrorCode::NeedsRepair.with_message(MoveMessage::LogDamaged { path });
    Err(error
        .with_hint(MoveMessage::DiagnoseHint { quoted_path })
        .into())
}

impl DirectoryChange {
    /// Returns the change that gives a session whose header has `stored_cwd` the existing directory `destination`.
    pub fn to_destination(stored_cwd: Option<&str>, destination: &str) -> DirectoryChange {
        let to = resolve_workspace_path(destination);
        if let Some(cwd) = stored_cwd.filter(|cwd| *cwd == destination || *cwd == to) {
            return DirectoryChange {
                cwd: Some(cwd.into()),
                mapping: None,
                event_policy: DirectoryEventPolicy::ResetMissing,
            };
        }
        DirectoryChange {
            cwd: Some(to.clone()),
            mapping: stored_cwd.map(|from| DirectoryMapping {
                from: from.into(),
                to,
            }),
            event_policy: DirectoryEventPolicy::ResetUnmapped,
        }
    }

    /// Returns the change of a subagent whose header has `stored_cwd`, and whose parent gets this change. It retains
    /// an existing directory outside the mapping.
    pub fn derive_for_subagent(&self, stored_cwd: Option<&str>) -> DirectoryChange {
        let mapped_cwd = stored_cwd.and_then(|cwd| self.map_path(cwd));
        let is_undo = matches!(self.event_policy, DirectoryEventPolicy::Revert(_));
        let cwd = mapped_cwd.or(stored_cwd.map(String::from));
        DirectoryChange {
            cwd: cwd
                .filter(|cwd| is_undo || is_existing_directory(cwd))
                .or(self.cwd.clone()),
            mapping: self.mapping.clone(),
            event_policy: if is_undo {
                DirectoryEventPolicy::Revert(Vec::new())
            } else {
                DirectoryEventPolicy::ResetMissing
            },
        }
    }

    /// Returns the change that reverts `record`.
    pub fn from_reverted(record: &MoveRecord) -> DirectoryChange {
        let prefixes = record.to.clone().zip(record.from.clone());
        DirectoryChange {
            cwd: record.from.clone(),
            mapping: prefixes.map(|(from, to)| DirectoryMapping { from, to }),
            event_policy: DirectoryEventPolicy::Revert(record.events.clone()),
        }
    }

    /// Returns `path` after the mapping, or `None` if the mapping does not apply to it.
    pub fn map_path(&self, path: &str) -> Option<String> {
        self.mapping.as_ref()?.map_path(path)
    }

    /// Returns the new `cwd` of the event at `time`. `is_last` says that no later event has its type.
    fn map_event_cwd(&self, cwd: &str, time: i64, is_last: bool) -> String {
        let mapped_cwd = self.map_path(cwd);
        let resets_unmapped = match &self.event_policy {
            DirectoryEventPolicy::ResetMissing => false,
            DirectoryEventPolicy::ResetUnmapped => true,
            DirectoryEventPolicy::Revert(edits) => {
                let edit = edits
                    .iter()
                    .find(|edit| edit.time == time && edit.to == cwd);
                let previous_cwd = edit.map(|edit| edit.from.clone());
                return previous_cwd.or(mapped_cwd).unwrap_or(cwd.into());
            }
        };
        let is_reset = resets_unmapped && mapped_cwd.is_none();
        let new_cwd = mapped_cwd.unwrap_or(cwd.into());
        match &self.cwd {
            Some(header_cwd) if is_last && (is_reset || !is_existing_directory(&new_cwd)) => {
                header_cwd.clone()
            }
            _ => new_cwd,
        }
    }

    /// Plans to write `log` with this change to `target`, and returns the edits of its directory events.
    pub fn plan_write<'a>(
        &self,
        log: &'a ParsedLog,
        target: LogLocation,
        metadata: OperationMetadata,
    ) -> Result<(WritePlan<'a>, Vec<DirectoryEventEdit>)> {
        let mut draft = Draft::from_log(log).keeping_seqs();
        draft.header.cwd = self.cwd.clone();
        let row_indexes = draft.find_rows(|row| EventType::sets_directory(row.type_name()));
        let stored_cwds = draft.map_rows(&row_indexes, |_, row| {
            let cwd = row.get_path(&path!(data.cwd));
            cwd.is_string().then(|| cwd.to_string_lossy())
        })?;
        let mut later_types = HashSet::new();
        let mut edits = Vec::new();
        let mut event_cwds = Vec::new();
        for (row_index, stored_cwd) in row_indexes.into_iter().zip(stored_cwds).rev() {
            let row = &mut draft.rows[row_index];
            let is_last = later_types.insert(row.type_name().to_owned());
            let Some(from) = stored_cwd else { continue };
            let time = row.time;
            let to = self.map_event_cwd(&from, time, is_last);
            if to != from {
                row.set(path!(data.cwd), to.as_str());
                event_cwds.push((row_index.count_preceding(), to.clone()));
                edits.push(DirectoryEventEdit { time, from, to });
            }
        }
        draft.reparse_modified_rows()?;
        let expectation = Expectation::Move {
            cwd: self.cwd.clone(),
            event_cwds: event_cwds.into_iter().collect(),
        };
        let allowed_problems = check::check_log(log)?.report.occurrences;
        let mut plan = WritePlan::new(draft, expectation, allowed_problems, metadata);
        plan.target = target;
        Ok((plan, edits))
    }
}
