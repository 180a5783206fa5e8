//! Events that can occur only once, or only after their start event: commands, catalog records and dispatches.

use std::collections::{HashMap, HashSet};

use super::defect::{Defect, RowContext};
use crate::check::Problem;
use crate::draft::DraftRow;
use crate::format::EventType;
use crate::json::Digest;
use crate::messages::CheckStructureMessage as Detail;
use crate::row_index::RowIndex;
use crate::session::LogOnlyPayload;

/// The values that both rows of a dispatch must have.
#[derive(PartialEq, Eq)]
struct Dispatch {
    root_id: String,
    parent_id: String,
    /// Of the name and the arguments.
    digest: Digest,
}

struct DispatchState {
    dispatch: Dispatch,
    is_finished: bool,
}

/// Replays the start events.
#[derive(Default)]
pub struct PairedEventChecker {
    command_ids: HashSet<String>,
    child_ids: HashSet<String>,
    dispatches: HashMap<String, DispatchState>,
}

impl PairedEventChecker {
    /// Checks `row`, which can be of any type.
    pub fn check_row(&mut self, row: &DraftRow, context: RowContext) -> Result<(), Defect> {
        let defect = || {
            Defect::unrepairable(
                Problem::UnpairedEvent,
                Detail::UnpairedEvent {
                    event_type: row.event_type.name(),
                },
            )
        };
        match row.log_only_payload() {
            Some(LogOnlyPayload::Command { id, .. }) if row.event_type == EventType::CommandRun => {
                self.command_ids
                    .insert(id.clone())
                    .then_some(())
                    .ok_or_else(defect)
            }
            // A command can run for any number of turns.
            Some(LogOnlyPayload::Command { id, .. }) if !self.command_ids.contains(id) => {
                Err(defect().with_dependencies_from(RowIndex::FIRST))
            }
            Some(LogOnlyPayload::Catalog { child }) => self
                .child_ids
                .insert(child.clone())
                .then_some(())
                .ok_or_else(defect),
            Some(LogOnlyPayload::Dispatch {
                id,
                root,
                parent,
                digest,
            }) => {
                let dispatch = Dispatch {
                    root_id: root.clone(),
                    parent_id: parent.to_string(),
                    digest: *digest,
                };
                let is_start = matches!(
                    row.event_type,
                    EventType::DispatchStart | EventType::CodeDispatchStart
                );
                if self.record_dispatch(id, dispatch, is_start) {
                    return Ok(());
                }
                Err(defect().with_dependencies_from(context.turn_content_index))
            }
            _ => Ok(()),
        }
    }

    /// Records the start or the end of dispatch `id` if it is valid, and returns whether it is.
    fn record_dispatch(&mut self, id: &str, dispatch: Dispatch, is_start: bool) -> bool {
        let parent = self.dispatches.get(&dispatch.parent_id);
        let has_valid_parent = dispatch.parent_id == dispatch.root_id
            || parent.is_some_and(|parent| parent.dispatch.root_id == dispatch.root_id);
        let has_valid_state = match self.dispatches.get(id) {
            Some(state) => !is_start && !state.is_finished && state.dispatch == dispatch,
            None => is_start,
        };
        if !has_valid_parent || !has_valid_state {
            return false;
        }
        self.dispatches.insert(
            id.into(),
            DispatchState {
                dispatch,
                is_finished: !is_start,
            },
        );
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dispatch_starts_and_ends_once_under_a_known_parent() {
        let mut checker = PairedEventChecker::default();
        let mut record = |id: &str, parent_id: &str, is_start| {
            let dispatch = Dispatch {
                root_id: "root".into(),
                parent_id: parent_id.into(),
                digest: Digest::NONE,
            };
            checker.record_dispatch(id, dispatch, is_start)
        };
        assert!(!record("a", "root", false), "an end without a start");
        assert!(!record("b", "a", true), "an unknown parent");
        assert!(record("a", "root", true));
        assert!(!record("a", "root", true), "a repeated start");
        assert!(record("b", "a", true));
        assert!(!record("b", "root", false), "an end with another parent");
        assert!(record("b", "a", false));
        assert!(!record("b", "a", false), "a repeated end");
    }
}
