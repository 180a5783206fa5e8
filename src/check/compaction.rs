//! Compactions. After this pass each has a start, at most one summary and an end, all inside one turn or between two.

use super::missing_rows::MissingRows;
use super::problem::Problem;
use super::report::CheckReport;
use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{CompactionRef, LogOnlyPayload, MessageSource};

/// The `error` of a compaction that ends without a summary.
const UNFINISHED_ERROR: &str = "the compaction did not finish";

/// Reports and repairs the compactions of `draft`.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) {
    let mut checker = CompactionChecker {
        missing_rows: MissingRows::locate(draft, report, &[Problem::MissingEvents]),
        draft,
        report,
        changes: RowChanges::default(),
        row_index: RowIndex::FIRST,
        open: None,
        turn: 0,
        index_after_boundary: RowIndex::FIRST,
    };
    while checker.row_index < checker.draft.rows.next_key() {
        checker.check_row();
        checker.row_index += 1;
    }
    let changes = checker.changes;
    draft.apply_changes(changes);
}

/// Returns the compaction that `row` is the start, summary, checkpoint or end of.
fn get_compaction_ref<'r>(row: &'r DraftRow) -> Option<&'r CompactionRef> {
    if let Some(MessageSource::Checkpoint(reference)) = row.message().map(|message| &message.source)
    {
        return Some(reference);
    }
    match row.log_only_payload()? {
        LogOnlyPayload::Compaction { owner, .. } => Some(owner),
        LogOnlyPayload::ShadowedRange(range) if row.event_type == EventType::CompactionSummary => {
            Some(&range.compaction)
        }
        _ => None,
    }
}

fn set_compaction_ref(row: &mut DraftRow, reference: &CompactionRef) {
    let container_path = if row.event_type == EventType::UserMessage {
        path!(data.source)
    } else {
        path!(data)
    };
    row.set(container_path.key("compactionId"), reference.id.as_str());
    let command_path = container_path.key("sourceCommandId");
    match &reference.command_id {
        Some(command) => row.set(command_path, command.as_str()),
        None => row.remove(command_path),
    }
}

struct OpenCompaction {
    reference: CompactionRef,
    has_summary: bool,
    /// A `session/end-seed` abandons it before its next row, so it may stay open across turns.
    is_abandoned: bool,
}

struct CompactionChecker<'a, 'w> {
    draft: &'w mut Draft<'a>,
    report: &'w mut CheckReport,
    changes: RowChanges<'a>,
    /// The index of the row that is being checked.
    row_index: RowIndex,
    open: Option<OpenCompaction>,
    /// The number of the open turn, or 0.
    turn: u32,
    missing_rows: MissingRows,
    /// The index after the latest stored turn boundary or `compaction/end`. Rows that are missing before it cannot
    /// belong to the current compaction.
    index_after_boundary: RowIndex,
}

impl<'a> CompactionChecker<'a, '_> {
    fn row(&self) -> &DraftRow<'a> {
        &self.draft.rows[self.row_index]
    }

    fn check_row(&mut self) {
        let event_type = self.row().event_type;
        match event_type {
            EventType::TurnStart | EventType::TurnEnd => self.check_turn_boundary(),
            EventType::EndSeed => self.open = None,
            _ => {
                let Some(reference) = get_compaction_ref(self.row()).cloned() else {
                    return;
                };
                match event_type {
                    EventType::CompactionStart => self.check_start(&reference),
                    EventType::CompactionSummary => self.check_summary(&reference),
                    EventType::CompactionEnd => self.check_end(&reference),
                    _ => self.check_checkpoint(&reference),
                }
            }
        }
        let is_boundary = matches!(
            event_type,
            EventType::TurnStart | EventType::TurnEnd | EventType::CompactionEnd
        );
        if is_boundary && !self.row().is_new() {
            self.index_after_boundary = self.row_index + 1;
        }
    }

    fn check_turn_boundary(&mut self) {
        self.close_interrupted_if(|open| !open.is_abandoned);
        let row = self.row();
        self.turn = if row.event_type == EventType::TurnStart {
            row.turn_step.turn
        } else {
            0
        };
    }

    fn check_start(&mut self, reference: &CompactionRef) {
        self.close_interrupted_if(|_| true);
        self.open = Some(self.build_open_compaction(reference));
        self.add_row_to_open(reference);
    }

    fn check_summary(&mut self, reference: &CompactionRef) {
        self.close_interrupted_if(|open| open.has_summary);
        if self.open.is_none() {
            let open = self.build_open_compaction(reference);
            let event_type = EventType::CompactionSummary.name();
            self.report_defect(Detail::NoCompactionStart { event_type });
            self.insert_boundary(EventType::CompactionStart, &open);
            self.open = Some(open);
        }
        self.add_row_to_open(reference);
    }

    fn check_checkpoint(&mut self, reference: &CompactionRef) {
        if self.open.is_some() {
            return self.add_row_to_open(reference);
        }
        let format = self.draft.format();
        let row = &mut self.draft.rows[self.row_index];
        if row.is_replacement() || (format.spec().has_closed_schema && reference.id.is_empty()) {
            self.report.add(
                Problem::OrphanCheckpoint,
                &*row,
                Detail::CheckpointOutsideCompaction,
            );
            row.set(path!(data.source), format.build_plugin_source("summary"));
        }
    }

    fn check_end(&mut self, reference: &CompactionRef) {
        self.add_row_to_open(reference);
        let Some(open) = self.open.take() else {
            let event_type = EventType::CompactionEnd.name();
            self.report_defect(Detail::NoCompactionStart { event_type });
            return self.changes.remove(self.row_index);
        };
        let reports_success = matches!(
            self.row().log_only_payload(),
            Some(LogOnlyPayload::Compaction { failed: false, .. })
        );
        if reports_success && !open.has_summary {
            self.report_defect(Detail::CompactionWithoutSummary);
            self.draft.rows[self.row_index].set(path!(data.error), UNFINISHED_ERROR);
        }
    }

    /// Finds the next row of any compaction, or the `session/end-seed` before it.
    fn find_next_related_row(&self) -> Option<&DraftRow<'a>> {
        self.draft.rows[self.row_index + 1..]
            .iter()
            .find(|row| row.event_type == EventType::EndSeed || get_compaction_ref(row).is_some())
    }

    /// Returns the reference of the next related row, if that has an id.
    fn find_next_reference(&self) -> Option<&CompactionRef> {
        get_compaction_ref(self.find_next_related_row()?)
            .filter(|reference| !reference.id.is_empty())
    }

    /// Builds the compaction that the current row opens. A row without an id takes that of the next row, or a new one.
    fn build_open_compaction(&self, stored: &CompactionRef) -> OpenCompaction {
        let reference = if !stored.id.is_empty() {
            stored.clone()
        } else if let Some(next) = self.find_next_reference() {
            next.clone()
        } else {
            CompactionRef {
                id: self.draft.generate_id(self.row().seq, 0),
                command_id: stored.command_id.clone(),
            }
        };
        OpenCompaction {
            reference,
            has_summary: false,
            is_abandoned: false,
        }
    }

    /// Makes the current row, which refers to `stored`, a row of the open compaction, if there is one.
    fn add_row_to_open(&mut self, stored: &CompactionRef) {
        let Some(mut open) = self.open.take() else {
            return;
        };
        let event_type = self.row().event_type;
        open.has_summary |= event_type == EventType::CompactionSummary;
        open.is_abandoned = self
            .find_next_related_row()
            .is_some_and(|row| row.event_type == EventType::EndSeed);
        if *stored != open.reference {
            if !self.is_legacy_row_without_id(stored, &open) {
                self.report_defect(Detail::WrongCompactionId {
                    event_type: event_type.name(),
                });
            }
            set_compaction_ref(&mut self.draft.rows[self.row_index], &open.reference);
        }
        self.open = Some(open);
    }

    /// The earliest compactions had no ids, and the migration generates them, unless only the start lacks one.
    fn is_legacy_row_without_id(&self, stored: &CompactionRef, open: &OpenCompaction) -> bool {
        let only_start_lacks_id = self.row().event_type == EventType::CompactionStart
            && self.find_next_reference().is_some();
        self.draft.format().spec().has_legacy_rows
            && stored.id.is_empty()
            && stored.command_id == open.reference.command_id
            && !only_start_lacks_id
    }

    /// Ends the open compaction before the current row if `is_interrupted` returns true for it.
    fn close_interrupted_if(&mut self, is_interrupted: impl FnOnce(&OpenCompaction) -> bool) {
        if let Some(open) = self.open.take_if(|open| is_interrupted(open)) {
            let event_type = self.row().event_type.name();
            self.report_defect(Detail::CompactionStillOpen { event_type });
            self.insert_boundary(EventType::CompactionEnd, &open);
        }
    }

    /// Inserts the start or the end of `compaction` before the current row.
    fn insert_boundary(&mut self, event_type: EventType, compaction: &OpenCompaction) {
        let turn = if self.turn == 0 {
            JsonEditor::raw("null")
        } else {
            self.turn.into()
        };
        let mut members = vec![
            ("compactionId", compaction.reference.id.as_str().into()),
            ("turn", turn),
        ];
        if let Some(command) = &compaction.reference.command_id {
            members.push(("sourceCommandId", command.as_str().into()));
        }
        if event_type == EventType::CompactionEnd && !compaction.has_summary {
            members.push(("error", UNFINISHED_ERROR.into()));
        }
        let time = self.draft.time_for_insertion(self.row_index);
        let boundary = self
            .draft
            .build_row(event_type, time, JsonEditor::object(members), []);
        self.changes.insert(self.row_index, boundary);
    }

    fn report_defect(&mut self, detail: Detail) {
        if !self
            .missing_rows
            .precede_any(self.index_after_boundary..=self.row_index)
        {
            self.report.add(
                Problem::OpenCompaction,
                &self.draft.rows[self.row_index],
                detail,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::LogBuilder;

    #[test]
    fn a_turn_ends_an_open_compaction_as_failed() {
        let mut builder = LogBuilder::default();
        builder.push_turn("one", "1");
        let start_seq = builder.push(
            "compaction/start",
            json!({"compactionId": "c", "turn": null}),
        );
        builder.push_turn("two", "2");
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::OpenCompaction]);
        let repaired = log.check().repaired;
        assert!(matches!(
            repaired.rows.raw[start_seq.get() as usize + 1].log_only_payload(),
            Some(LogOnlyPayload::Compaction { owner, failed: true, null_turn: true }) if owner.id == "c"
        ));
    }

    #[test]
    fn a_gap_suppresses_defects_only_in_its_own_compaction() {
        let mut builder = LogBuilder::default();
        let first_turn = builder.push_turn("one", "1");
        let checkpoint_seq = builder.push_compaction(&first_turn, "summary");
        builder.push_turn("two", "2");
        builder.remove_rows(checkpoint_seq + 1..=checkpoint_seq + 1);
        assert_eq!(builder.build().list_problems(), [Problem::MissingEvents]);

        builder.push(
            "compaction/end",
            json!({"compactionId": "other", "turn": null}),
        );
        assert_eq!(
            builder.build().list_problems(),
            [Problem::MissingEvents, Problem::OpenCompaction]
        );
    }
}
