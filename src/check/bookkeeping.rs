//! The state that the host replays besides the conversation: retries, paired events, delivery markers and goals.

mod defect;
mod delivery_markers;
mod goals;
mod paired_events;
mod retries;

use defect::{RowAction, RowContext};
use goals::GoalChecker;
use paired_events::PairedEventChecker;
use retries::RetryChecker;

use super::missing_rows::MissingRows;
use super::problem::Problem;
use super::report::CheckReport;
use crate::draft::{Draft, RowChanges};
use crate::format::EventType;

/// Reports and repairs the bookkeeping rows of `draft`.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) {
    let missing_rows = MissingRows::locate(draft, report, &[Problem::MissingEvents]);
    let first_own_index = draft.first_own_index();
    let is_fork = is_fork(draft);
    let mut retries = RetryChecker::default();
    let mut paired_events = PairedEventChecker::default();
    let mut goals = GoalChecker::default();
    let mut changes = RowChanges::default();
    let mut context = RowContext::default();
    for (row_index, row) in draft.rows.iter_mut_enumerated() {
        context.row_index = row_index;
        let is_inherited = row_index < first_own_index;
        let validation = match row.event_type {
            EventType::TurnStart if !row.is_new() => {
                context.turn_content_index = row_index + 1;
                continue;
            }
            EventType::RequestHeader | EventType::Retry | EventType::RetryStarted => {
                retries.check_row(row, context)
            }
            EventType::Delivery => {
                delivery_markers::check_marker(row, &draft.header, is_fork && is_inherited)
            }
            EventType::GoalChange => goals.check_change(row, context),
            EventType::UserMessage => goals.check_round(row, context, draft.header.format),
            EventType::Catalog if is_inherited => continue,
            _ => paired_events.check_row(row, context),
        };
        let Err(defect) = validation else {
            continue;
        };
        let is_suppressed = defect
            .first_dependency_index
            .is_some_and(|index| missing_rows.precede_any(index..=row_index));
        if !is_suppressed {
            report.add(defect.problem, &*row, defect.detail);
        }
        if defect.action == RowAction::Remove {
            changes.remove(row_index);
        }
    }
    draft.apply_changes(changes);
}

/// After DSH 0.2.1 a fork has no `parentSession`. A reconstructed header is no evidence of such a fork.
fn is_fork(draft: &Draft) -> bool {
    let stored_header = &draft.log.header;
    draft.header.parent.is_some()
        || (draft.format().spec().is_extensible
            && stored_header.is_seeded
            && stored_header.errors.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::LogBuilder;

    #[test]
    fn a_gap_explains_a_missing_start_but_not_a_repeated_one() {
        let run =
            |id: &str| json!({"commandId": id, "name": "compact", "source": {"kind": "user"}});
        let mut builder = LogBuilder::default();
        builder.push_turn("question", "answer");
        let lost_seq = builder.push("command/run", run("a"));
        builder.push("command/done", json!({"commandId": "a", "kind": "success"}));
        builder.push("command/run", run("b"));
        builder.remove_rows(lost_seq..=lost_seq);
        assert_eq!(builder.build().list_problems(), [Problem::MissingEvents]);

        builder.push("command/run", run("b"));
        assert_eq!(
            builder.build().list_problems(),
            [Problem::MissingEvents, Problem::UnpairedEvent]
        );
    }
}
