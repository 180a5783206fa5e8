//! Goals. Each change must be a valid transition with the next revision, and rounds count from 1.

use std::collections::HashSet;

use super::defect::{Defect, RowContext};
use crate::check::Problem;
use crate::draft::DraftRow;
use crate::format::Format;
use crate::json::Digest;
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{GoalChange, LogOnlyPayload, MessageSource};

/// Replays goal changes and rounds.
#[derive(Default)]
pub struct GoalChecker {
    /// The latest change of the goal, with repaired counters. `None` if there is no goal.
    current: Option<GoalChange>,
    created_ids: HashSet<Digest>,
    /// A change of a newer payload version has occurred, so the goal's state is unknown from there on.
    is_opaque: bool,
    /// The index after the latest valid change or round. That row confirms the state, so rows that are missing
    /// before it cannot explain a later defect.
    index_after_valid_row: RowIndex,
}

impl GoalChecker {
    /// Checks a `goal/change`.
    pub fn check_change(&mut self, row: &mut DraftRow, context: RowContext) -> Result<(), Defect> {
        self.is_opaque |= matches!(row.log_only_payload(), Some(LogOnlyPayload::Opaque));
        let Some(LogOnlyPayload::Goal(stored)) = row.log_only_payload().filter(|_| !self.is_opaque)
        else {
            return Ok(());
        };
        let is_creation = stored.operation == "create";
        if !is_valid_transition(self.current.as_ref(), stored)
            || (is_creation && !self.created_ids.insert(stored.id_digest))
        {
            let defect = Defect::unrepairable(Problem::GoalHistory, Detail::InvalidGoalTransition);
            return Err(defect.with_dependencies_from(self.index_after_valid_row));
        }
        let previous = self.current.take().filter(|_| !is_creation);
        let revision = previous.as_ref().map_or(1, |goal| goal.revision + 1);
        let rounds = previous.map_or(0, |goal| goal.rounds_started);
        let is_clear = stored.operation == "clear";
        if !is_clear {
            self.current = Some(GoalChange {
                revision,
                rounds_started: rounds,
                ..GoalChange::clone(stored)
            });
        }
        if revision == stored.revision && (is_clear || rounds == stored.rounds_started) {
            self.index_after_valid_row = context.row_index + 1;
            return Ok(());
        }
        if is_clear {
            row.set(path!(data.cleared.revision), revision);
        } else {
            row.set(path!(data.goal.revision), revision);
            row.set(path!(data.roundsStarted), rounds);
        }
        Err(self.build_repaired_defect(Detail::WrongGoalCounters))
    }

    /// Checks a user message, which can be a round of the goal.
    pub fn check_round(
        &mut self,
        row: &mut DraftRow,
        context: RowContext,
        format: Format,
    ) -> Result<(), Defect> {
        let source = row
            .message()
            .filter(|_| !self.is_opaque)
            .map(|message| &message.source);
        let Some(&MessageSource::GoalRound {
            goal: goal_id,
            revision,
            round,
        }) = source
        else {
            return Ok(());
        };
        let Some(goal) = self
            .current
            .as_mut()
            .filter(|goal| goal.id_digest == goal_id && goal.phase == "active")
        else {
            row.set(path!(data.source), format.build_plugin_source("goal-round"));
            return Err(self.build_repaired_defect(Detail::RoundOfInactiveGoal));
        };
        goal.rounds_started += 1;
        if revision == goal.revision && round == goal.rounds_started {
            self.index_after_valid_row = context.row_index + 1;
            return Ok(());
        }
        row.set(path!(data.source.revision), goal.revision);
        row.set(path!(data.source.round), goal.rounds_started);
        Err(self.build_repaired_defect(Detail::WrongGoalRound))
    }

    fn build_repaired_defect(&self, detail: Detail) -> Defect {
        Defect::repaired(Problem::GoalHistory, detail)
            .with_dependencies_from(self.index_after_valid_row)
    }
}

/// Returns whether the operation and the phase of `change` can follow `current`.
fn is_valid_transition(current: Option<&GoalChange>, change: &GoalChange) -> bool {
    if change.operation == "create" {
        return change.phase == "active" && current.is_none_or(|goal| goal.phase == "complete");
    }
    let Some(goal) = current.filter(|goal| goal.id_digest == change.id_digest) else {
        return false;
    };
    match (
        goal.phase.as_str(),
        change.operation.as_str(),
        change.phase.as_str(),
    ) {
        (_, "clear", _) => true,
        (before, "edit", after) => before == after,
        // Only an edit can change the objective or the round limit.
        _ if goal.definition_digest != change.definition_digest => false,
        ("active", "pause", "paused") | ("active", "block", "blocked") => true,
        (before, "resume", "active") | (before, "complete", "complete") => before != "complete",
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_change(operation: &str, phase: &str) -> GoalChange {
        GoalChange {
            operation: operation.into(),
            id_digest: Digest(1),
            revision: 1,
            rounds_started: 0,
            phase: phase.into(),
            definition_digest: Digest(2),
        }
    }

    #[test]
    fn the_current_phase_limits_the_operations() {
        for (before, operation, after, expected) in [
            ("active", "pause", "paused", true),
            ("paused", "pause", "paused", false),
            ("paused", "edit", "active", false),
            ("blocked", "resume", "active", true),
            ("complete", "resume", "active", false),
            ("active", "create", "active", false),
            ("complete", "create", "active", true),
        ] {
            let current = build_change("edit", before);
            let is_valid = is_valid_transition(Some(&current), &build_change(operation, after));
            assert_eq!(is_valid, expected, "{operation} in phase {before}");
        }
    }

    #[test]
    fn only_an_edit_changes_the_definition() {
        let current = GoalChange {
            definition_digest: Digest(3),
            ..build_change("create", "active")
        };
        assert!(is_valid_transition(
            Some(&current),
            &build_change("edit", "active")
        ));
        assert!(!is_valid_transition(
            Some(&current),
            &build_change("pause", "paused")
        ));
    }
}
