//! Checks for event types that the host does not know. Afterwards each such event is ignorable or removed.

use std::collections::BTreeMap;

use anyhow::Result;

use super::problem::{Effect, Problem};
use super::report::CheckReport;
use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::{EventType, Format};
use crate::messages::CheckRowsMessage;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::LogOnlyPayload;

/// Required types of format 4 that only development builds of DSH write.
const DEVELOPMENT_TYPES: [&str; 2] = ["agent/retry", "subagent-name/bound"];

/// Marks unknown events as ignorable, or removes them if the next migration would refuse them anyway.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    let format = draft.format();
    let mut rows_by_problem: BTreeMap<Problem, Vec<RowIndex>> = BTreeMap::new();
    for (row_index, row) in draft.rows.iter_enumerated() {
        if let Some(problem) = find_problem(row, format) {
            rows_by_problem.entry(problem).or_default().push(row_index);
        }
    }
    let mut changes = RowChanges::default();
    for (problem, row_indexes) in rows_by_problem {
        report_rows(draft, problem, &row_indexes, report);
        match problem {
            Problem::UnknownMessageType => {}
            Problem::UnknownEventInMigration => {
                for row_index in row_indexes {
                    changes.remove(row_index);
                }
                let text_changes = draft.convert_patches_to_changes()?;
                draft.change_texts(&text_changes)?;
            }
            _ => {
                for row_index in row_indexes {
                    draft.rows[row_index].set(path!(ignorable), true);
                }
            }
        }
    }
    draft.apply_changes(changes);
    draft.reparse_modified_rows()
}

fn find_problem(row: &DraftRow, format: Format) -> Option<Problem> {
    let spec = format.spec();
    let has_message = matches!(
        row.log_only_payload(),
        Some(LogOnlyPayload::Unknown {
            has_surface_op: true,
            ..
        })
    );
    if has_message && (!row.ignorable || spec.has_closed_schema) {
        return Some(Problem::UnknownMessageType);
    }
    if row.event_type.is_unknown_to_host() && spec.has_closed_schema {
        return Some(Problem::UnknownEventInMigration);
    }
    if row.ignorable || row.has_newer_type(format) {
        return None;
    }
    match row.event_type {
        EventType::Patch => Some(Problem::UnstampedPatch),
        EventType::Unknown => Some(Problem::UnknownEvent),
        event_type if event_type.is_unknown_to_legacy_hosts() && spec.has_legacy_hosts => {
            Some(Problem::NewerV0Writer)
        }
        _ => None,
    }
}

/// Reports `problem` for each of `row_indexes`, with the most severe effect that any of them has.
fn report_rows(
    draft: &Draft,
    problem: Problem,
    row_indexes: &[RowIndex],
    report: &mut CheckReport,
) {
    let rows = row_indexes.iter().map(|row_index| &draft.rows[*row_index]);
    let get_effect = |row: &DraftRow| match problem {
        Problem::UnknownEventInMigration if !row.ignorable => Effect::WillNotOpen,
        Problem::UnknownEvent
            if draft.format().spec().host_checks_structure
                && DEVELOPMENT_TYPES.contains(&row.type_name()) =>
        {
            Effect::FailsOnEarlierRelease
        }
        _ => report.default_effect(problem),
    };
    let effect = rows
        .clone()
        .map(get_effect)
        .min()
        .unwrap_or(Effect::WillNotOpen);
    let mut counts_by_type: BTreeMap<&str, usize> = BTreeMap::new();
    for row in rows.clone() {
        *counts_by_type.entry(row.type_name()).or_default() += 1;
    }
    let mut counts = Vec::new();
    for (event_type, count) in counts_by_type {
        counts.push(
            CheckRowsMessage::EventTypeCount {
                event_type: event_type.into(),
                count,
            }
            .into(),
        );
    }
    for row in rows {
        // The report keeps only the detail of the first occurrence.
        let counts = std::mem::take(&mut counts);
        report.add_with_effect(
            problem,
            effect,
            row,
            CheckRowsMessage::EventTypes { counts },
        );
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::LogBuilder;

    #[test]
    fn unknown_events_are_counted_by_type_and_marked_as_ignorable() {
        let mut builder = LogBuilder::default();
        for type_name in ["plugin/b", "plugin/a", "plugin/a"] {
            builder.push(type_name, json!({}));
        }
        let log = builder.build();
        let result = log.check();
        let finding = result.report.get(Problem::UnknownEvent).unwrap();
        assert_eq!(
            format!("{}.", finding.detail),
            "event types: plugin/a (2), plugin/b (1)."
        );
        assert!(result.repaired.rows.iter().all(|row| row.ignorable));
    }

    #[test]
    fn an_unknown_event_with_a_message_is_not_marked_as_ignorable() {
        let mut builder = LogBuilder::default();
        builder.push_message("plugin/message", json!({}));
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::UnknownMessageType]);
        assert!(!log.check().repaired.rows.raw[0].ignorable);
    }
}
