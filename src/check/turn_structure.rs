//! Turns and steps. After this pass they nest, count from 1, and enclose every row that requires it.
//!
//! A missing boundary is synthesized. If the stored one then occurs before any reply, it counts as late and is
//! removed, so that no empty turn remains.

mod system_prompt;

use super::missing_rows::MissingRows;
use super::problem::Problem;
use super::report::CheckReport;
use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::EventType;
use crate::json::{Digest, JsonEditor};
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{InboxQueue, LogOnlyPayload, Seq, TurnStep};

/// Reports and repairs the turn and step structure of `draft`.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) {
    let system_prompt_index = system_prompt::check_and_repair(draft, report);
    let mut checker = TurnChecker::new(draft, report, system_prompt_index);
    while checker.row_index < checker.draft.rows.next_key() {
        checker.close_scopes_lost_in_gap();
        checker.check_row();
        checker.row_index += 1;
    }
    // A stored turn may stay open, as it does after a crash.
    if checker.turn.is_some_and(OpenScope::is_synthesized) && ends_with_final_reply(checker.draft) {
        checker.close_turn();
    }
    let changes = checker.changes;
    draft.apply_changes(changes);
}

/// Returns whether the last message is a reply without tool calls.
fn ends_with_final_reply(draft: &Draft) -> bool {
    let Some(row) = draft.rows.iter().rfind(|row| row.message().is_some()) else {
        return false;
    };
    row.reply().is_some()
        && row
            .message()
            .is_some_and(|reply| reply.calls().next().is_none())
}

/// Where the start row of a turn or step comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum StartRow {
    Stored,
    Synthesized,
}

/// An open turn or step.
#[derive(Debug, Clone, Copy)]
struct OpenScope {
    /// The number that its rows were stored with.
    stored_number: u32,
    start_row: StartRow,
    /// It contains a reply or part of one.
    has_reply: bool,
}

impl OpenScope {
    fn new(stored_number: u32, start_row: StartRow) -> OpenScope {
        OpenScope {
            stored_number,
            start_row,
            has_reply: false,
        }
    }

    fn is_synthesized(self) -> bool {
        self.start_row == StartRow::Synthesized
    }
}

struct TurnChecker<'a, 'w> {
    draft: &'w mut Draft<'a>,
    report: &'w mut CheckReport,
    changes: RowChanges<'a>,
    /// The index of the row that is being checked.
    row_index: RowIndex,
    turn: Option<OpenScope>,
    step: Option<OpenScope>,
    /// The numbers of the latest turn and step, as they will be written.
    assigned: TurnStep,
    /// The numbers of the latest `turn/start` and `step/start`, as they were stored.
    stored: TurnStep,
    has_seen_step: bool,
    /// The digest of the system prompt in the latest request header.
    system_prompt_digest: Digest,

    missing_rows: MissingRows,
    /// The index of the system prompt, if this pass has moved or inserted it.
    system_prompt_index: Option<RowIndex>,
    /// The index after the latest stored `turn/start`. Rows that are missing before it cannot affect this turn.
    turn_content_index: RowIndex,
    /// An earlier finding shows that skipped seqs can have been boundaries.
    can_lack_boundaries: bool,
    /// The seq after the latest stored row.
    next_seq: Seq,
    /// Seqs were skipped since the latest `step/start`, reply or chunk.
    is_after_gap: bool,
}

impl<'a, 'w> TurnChecker<'a, 'w> {
    fn new(
        draft: &'w mut Draft<'a>,
        report: &'w mut CheckReport,
        system_prompt_index: Option<RowIndex>,
    ) -> Self {
        TurnChecker {
            missing_rows: MissingRows::locate(draft, report, &[Problem::MissingEvents]),
            can_lack_boundaries: report.has(Problem::MissingEvents)
                || report.has(Problem::SystemHeadMissing),
            draft,
            report,
            changes: RowChanges::default(),
            row_index: RowIndex::FIRST,
            turn: None,
            step: None,
            assigned: TurnStep::default(),
            stored: TurnStep::default(),
            has_seen_step: false,
            system_prompt_digest: Digest::NONE,
            system_prompt_index,
            turn_content_index: RowIndex::FIRST,
            next_seq: Seq(0),
            is_after_gap: false,
        }
    }

    fn row(&self) -> &DraftRow<'a> {
        &self.draft.rows[self.row_index]
    }

    fn row_mut(&mut self) -> &mut DraftRow<'a> {
        &mut self.draft.rows[self.row_index]
    }

    fn type_name(&self) -> &'static str {
        self.row().event_type.name()
    }

    fn check_row(&mut self) {
        let event_type = self.row().event_type;
        match event_type {
            EventType::TurnStart => self.check_turn_start(),
            EventType::StepStart => self.check_step_start(),
            EventType::StepEnd => self.check_step_end(),
            EventType::TurnEnd => self.check_turn_end(),
            EventType::Retry => self.check_retry(),
            // The bookkeeping pass gives it the numbers of its `llm/retry`.
            EventType::RetryStarted => {}
            EventType::CompactionStart | EventType::CompactionEnd => {
                self.check_compaction_boundary()
            }
            EventType::ToolResult if self.row().is_replacement() => self.require_turn(),
            _ if event_type.is_in_step() => self.check_step_content(),
            EventType::UserMessage if self.has_closed_schema() && !self.has_seen_step => {
                self.report_defect(Problem::SurfaceBeforeStep, Detail::MessageBeforeFirstStep);
                self.open_step(StartRow::Synthesized);
            }
            EventType::RequestHeader => self.check_request_header(),
            _ if event_type == EventType::RequestContext || event_type.is_dispatch() => {
                self.require_turn()
            }
            _ => self.renumber_turn_reference(),
        }
    }

    fn has_closed_schema(&self) -> bool {
        self.draft.format().spec().has_closed_schema
    }

    fn check_turn_start(&mut self) {
        let turn = self.row().stored_turn_step().turn;
        if self.merge_duplicate_start(self.turn, turn) {
            self.turn = Some(OpenScope::new(turn, StartRow::Stored));
        } else {
            if self.turn.is_some() && !self.is_turn_restart() {
                self.report_defect(Problem::TurnStructure, Detail::TurnStillOpen);
                self.close_turn();
            }
            self.open_turn(StartRow::Stored);
            let previous = self.stored.turn;
            if turn != previous.wrapping_add(1) && turn != self.assigned.turn {
                self.report_defect(
                    Problem::TurnStructure,
                    Detail::NonConsecutiveTurn { turn, previous },
                );
            }
            self.row_mut().turn_step.turn = self.assigned.turn;
            self.turn_content_index = self.row_index + 1;
        }
        self.stored.turn = turn;
    }

    /// Returns whether a queued prompt interrupted the open turn, which the migration will then close.
    fn is_turn_restart(&self) -> bool {
        let previous_row = self.draft.rows[..self.row_index].last();
        let follows_queued_prompt =
            previous_row
                .and_then(|row| row.inbox_splice())
                .is_some_and(|splice| {
                    splice.queue == InboxQueue::NextTurn && !splice.inserted.is_empty()
                });
        let is_next_turn = self.turn.is_some_and(|turn| {
            !turn.is_synthesized()
                && turn.stored_number.wrapping_add(1) == self.row().stored_turn_step().turn
        });
        self.draft.format().spec().migration_closes_restarted_turns
            && self.step.is_none()
            && is_next_turn
            && follows_queued_prompt
    }

    fn check_step_start(&mut self) {
        let step = self.row().stored_turn_step().step;
        if self.merge_duplicate_start(self.step, step) {
            self.step = Some(OpenScope::new(step, StartRow::Stored));
        } else {
            self.require_closed_step();
            self.require_turn();
            self.open_step(StartRow::Stored);
            let previous = self.stored.step;
            if step != previous.wrapping_add(1) && step != self.assigned.step {
                self.report_defect(
                    Problem::TurnStructure,
                    Detail::NonConsecutiveStep { step, previous },
                );
            }
            self.assign_turn_step();
        }
        self.stored.step = step;
    }

    /// Removes the current start row if it repeats the start of `scope` or arrives late, and returns whether it did.
    ///
    /// Example: in `system/message, step/start, assistant/message`, the first row has already opened a step.
    fn merge_duplicate_start(&mut self, scope: Option<OpenScope>, stored_number: u32) -> bool {
        let Some(scope) = scope.filter(|scope| !scope.has_reply) else {
            return false;
        };
        if !scope.is_synthesized() {
            if scope.stored_number != stored_number {
                return false;
            }
            let event_type = self.type_name();
            self.report_defect(Problem::TurnStructure, Detail::RepeatedEvent { event_type });
        }
        self.changes.remove(self.row_index);
        true
    }

    fn check_step_end(&mut self) {
        if self.step.is_none() {
            return self.remove_stray_row(Problem::TurnStructure);
        }
        self.assign_turn_step();
        self.step = None;
    }

    fn check_turn_end(&mut self) {
        let Some(turn) = self.turn else {
            return self.remove_stray_row(Problem::TurnStructure);
        };
        self.require_closed_step();
        let stored_turn = self.row().stored_turn_step().turn;
        if stored_turn != turn.stored_number && stored_turn != self.assigned.turn {
            let event_type = self.type_name();
            self.report_defect(Problem::TurnStructure, Detail::WrongTurnStep { event_type });
        }
        self.row_mut().turn_step.turn = self.assigned.turn;
        self.turn = None;
    }

    /// A retry can follow the end of its step.
    fn check_retry(&mut self) {
        if self.turn.is_some() && self.assigned.step > 0 {
            self.assign_turn_step();
        } else {
            self.remove_stray_row(Problem::RetryChain);
        }
    }

    fn remove_stray_row(&mut self, problem: Problem) {
        let event_type = self.type_name();
        self.report_defect(problem, Detail::NoOpenScope { event_type });
        self.changes.remove(self.row_index);
    }

    /// Checks a row that must be inside a step.
    fn check_step_content(&mut self) {
        let event_type = self.row().event_type;
        if self.step.is_none() {
            let is_message = event_type.is_surface() || event_type.is_chunk();
            let problem = if is_message {
                Problem::MessageOutsideStep
            } else {
                Problem::TurnStructure
            };
            self.report_defect(
                problem,
                Detail::OutsideStep {
                    event_type: event_type.name(),
                },
            );
            self.open_step(StartRow::Synthesized);
        }
        self.assign_turn_step();
        if !matches!(
            event_type,
            EventType::SystemMessage | EventType::DeveloperMessage
        ) {
            for scope in self.turn.iter_mut().chain(&mut self.step) {
                scope.has_reply = true;
            }
        }
    }

    /// The migration turns a changed system prompt into a message, which needs a step.
    fn check_request_header(&mut self) {
        let Some(&LogOnlyPayload::Request { system, .. }) = self.row().log_only_payload() else {
            return;
        };
        if system != self.system_prompt_digest && self.has_closed_schema() && self.step.is_none() {
            self.report_defect(Problem::SurfaceBeforeStep, Detail::SystemPromptOutsideStep);
            self.open_step(StartRow::Synthesized);
        }
        self.system_prompt_digest = system;
        self.require_turn();
    }

    /// A compaction specifies the turn that it runs in, or `null` between turns.
    fn check_compaction_boundary(&mut self) {
        let row = self.row();
        let has_null_turn = matches!(
            row.log_only_payload(),
            Some(LogOnlyPayload::Compaction {
                null_turn: true,
                ..
            })
        );
        let stored_turn = row.stored_turn_step().turn;
        let is_valid = match self.turn {
            Some(turn) => stored_turn == self.assigned.turn || stored_turn == turn.stored_number,
            None => has_null_turn,
        };
        if !is_valid {
            let event_type = self.type_name();
            self.report_defect(
                Problem::OpenCompaction,
                Detail::WrongCompactionTurn { event_type },
            );
        }
        self.row_mut().turn_step.turn = self.turn.map_or(0, |_| self.assigned.turn);
        if self.turn.is_none() && !has_null_turn {
            self.row_mut()
                .set(path!(data.turn), JsonEditor::raw("null"));
        }
    }

    /// Keeps an unconstrained row that refers to the latest turn pointing at it.
    fn renumber_turn_reference(&mut self) {
        let stored_turn = self.row().stored_turn_step().turn;
        if stored_turn != 0 && stored_turn == self.stored.turn {
            self.row_mut().turn_step.turn = self.assigned.turn.max(1);
        }
    }

    /// Gives the row the numbers of the latest step. Reports it unless it has those, or the step's stored ones.
    fn assign_turn_step(&mut self) {
        let stored = self.row().stored_turn_step();
        let expected = TurnStep {
            turn: self.turn.map_or(0, |turn| turn.stored_number),
            step: self
                .step
                .map_or(self.stored.step, |step| step.stored_number),
        };
        if stored != expected && stored != self.assigned {
            let event_type = self.row().event_type;
            let lacks_settlement_fields = (stored.turn == 0 || stored.step == 0)
                && event_type.is_surface()
                && !self.draft.format().spec().has_chunk_events;
            let problem = if lacks_settlement_fields {
                Problem::SettlementFields
            } else {
                Problem::TurnStructure
            };
            self.report_defect(
                problem,
                Detail::WrongTurnStep {
                    event_type: event_type.name(),
                },
            );
        }
        self.row_mut().turn_step = self.assigned;
    }

    /// Closes the scopes whose end was in a gap, as the numbers of the first row after it show.
    ///
    /// Example: a reply of turn 2 is followed by a gap and then by a reply of turn 3, so turn 2 ended in the gap.
    fn close_scopes_lost_in_gap(&mut self) {
        if !self.can_lack_boundaries {
            return;
        }
        let row = &self.draft.rows[self.row_index];
        if !row.is_new() {
            self.is_after_gap |= self.next_seq < row.seq;
            self.next_seq = row.end_seq();
        }
        let identifies_step = matches!(
            row.event_type,
            EventType::StepStart | EventType::AssistantMessage
        ) || row.event_type.is_chunk();
        if !identifies_step {
            return;
        }
        let stored = row.stored_turn_step();
        if !std::mem::take(&mut self.is_after_gap) || stored.turn == 0 {
            return;
        }
        if self
            .turn
            .is_some_and(|turn| turn.has_reply && turn.stored_number != stored.turn)
        {
            self.close_turn();
        } else if self
            .step
            .is_some_and(|step| step.has_reply && step.stored_number != stored.step)
        {
            self.close_step();
        }
    }

    fn require_turn(&mut self) {
        if self.turn.is_none() {
            let event_type = self.type_name();
            self.report_defect(Problem::TurnStructure, Detail::OutsideTurn { event_type });
            self.open_turn(StartRow::Synthesized);
        }
    }

    fn require_closed_step(&mut self) {
        if self.step.is_some() {
            let event_type = self.type_name();
            self.report_defect(Problem::TurnStructure, Detail::StepStillOpen { event_type });
            self.close_step();
        }
    }

    fn open_turn(&mut self, start_row: StartRow) {
        self.assigned = TurnStep {
            turn: self.assigned.turn + 1,
            step: 0,
        };
        self.stored.step = 0;
        self.turn = Some(OpenScope::new(
            self.row().stored_turn_step().turn,
            start_row,
        ));
        if start_row == StartRow::Synthesized {
            self.insert_boundary(EventType::TurnStart);
        }
    }

    fn open_step(&mut self, start_row: StartRow) {
        if self.turn.is_none() {
            self.open_turn(StartRow::Synthesized);
        }
        self.assigned.step += 1;
        self.has_seen_step = true;
        self.step = Some(OpenScope::new(
            self.row().stored_turn_step().step,
            start_row,
        ));
        if start_row == StartRow::Synthesized {
            self.insert_boundary(EventType::StepStart);
        }
    }

    fn close_step(&mut self) {
        if self.step.take().is_some() {
            self.insert_boundary(EventType::StepEnd);
        }
    }

    /// A stored turn ends as interrupted, and a synthesized one as completed.
    fn close_turn(&mut self) {
        self.close_step();
        if let Some(turn) = self.turn.take() {
            let mut end = self.build_boundary(EventType::TurnEnd);
            if turn.is_synthesized() {
                end.set(path!(data.reason.kind), "completed");
            }
            self.changes.insert(self.row_index, end);
        }
    }

    fn build_boundary(&mut self, event_type: EventType) -> DraftRow<'a> {
        let time = self.draft.time_for_insertion(self.row_index);
        self.draft.build_boundary(event_type, self.assigned, time)
    }

    fn insert_boundary(&mut self, event_type: EventType) {
        let boundary = self.build_boundary(event_type);
        self.changes.insert(self.row_index, boundary);
    }

    /// Reports the current row, unless its defect follows from an earlier finding in the same turn.
    fn report_defect(&mut self, problem: Problem, detail: Detail) {
        let row = &self.draft.rows[self.row_index];
        let turn_indexes = self.turn_content_index..=self.row_index;
        let is_suppressed = row.is_new()
            || self
                .step
                .or(self.turn)
                .is_some_and(OpenScope::is_synthesized)
            || self
                .system_prompt_index
                .is_some_and(|index| turn_indexes.contains(&index))
            || self.missing_rows.precede_any(turn_indexes);
        if !is_suppressed {
            self.report.add(problem, row, detail);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::{LogBuilder, build_text_content};

    #[test]
    fn a_gap_suppresses_defects_only_in_its_own_turn() {
        let mut builder = LogBuilder::default();
        let [_, first_reply] = builder.push_turn("one", "1");
        builder.push_turn("two", "2");
        let [_, last_reply] = builder.push_turn("three", "3");
        // The step/end and turn/end of turn 1, and the turn/start of turn 2.
        builder.remove_rows(first_reply + 1..first_reply + 4);
        assert_eq!(builder.build().list_problems(), [Problem::MissingEvents]);

        builder.get_row_mut(last_reply)["data"]["step"] = json!(7);
        assert_eq!(
            builder.build().list_problems(),
            [Problem::MissingEvents, Problem::TurnStructure]
        );
    }

    #[test]
    fn a_late_step_start_is_merged_with_the_synthesized_one() {
        let mut builder = LogBuilder::default();
        builder.start_turn();
        builder.push_prompt("question");
        builder.push_reply(build_text_content("answer"));
        builder.end_turn();
        // The step/start and the system prompt.
        builder.rows.swap(1, 2);
        builder.rows[1]["seq"] = json!(1);
        builder.rows[2]["seq"] = json!(2);
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::MessageOutsideStep]);
        let repaired = log.check().repaired;
        assert_eq!(
            repaired.find_rows(|row| row.event_type == EventType::StepStart),
            [1]
        );
    }
}
