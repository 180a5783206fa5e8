//! The state of one writer of a log, which determines the rows that it can write next.

use crate::draft::RowSlice;
use crate::row_index::RowIndex;

use crate::format::EventType;
use crate::session::{Event, LogOnlyPayload, TurnStep};

/// The maximum number of rows that are examined to assign a run of rows to a writer.
pub const LOOKAHEAD_ROW_COUNT: usize = 12;

/// Whether the meaning of `row` is independent of the rows around it.
pub fn is_setting(row: &Event) -> bool {
    use EventType::*;
    let has_setting_type = matches!(
        row.event_type,
        Title
            | ApprovalPolicy
            | SandboxMode
            | PermissionPreset
            | PresetSelected
            | PlanMode
            | ModelSelection
            | Unknown
            | Patch
            | FeedbackRecord
            | FeedbackPut
            | FeedbackDelete
            | ScheduleChange
            | Catalog
            | Descriptor
    );
    has_setting_type || row.is_inherited_marker()
}

/// Returns the time of `row`, unless it is a setting. A tool can insert one later, with any time.
fn get_writer_time(row: &Event) -> Option<i64> {
    (!is_setting(row)).then_some(row.time)
}

/// Whether the times allow that one writer wrote `earlier` and then `later`.
pub fn is_time_ordered(earlier: &Event, later: &Event) -> bool {
    let times = get_writer_time(earlier).zip(get_writer_time(later));
    times.is_none_or(|(earlier_time, later_time)| earlier_time <= later_time)
}

/// The state of a writer after a row.
#[derive(Debug, Clone, Copy, Default)]
pub struct WriterState {
    /// The open turn and step. Each is 0 if none is open.
    open: TurnStep,
    last_reply_row_index: Option<RowIndex>,
    /// The last inbox splice that queued a prompt.
    last_queuing_row_index: Option<RowIndex>,
}

impl WriterState {
    /// Returns the state after `rows[row_index]`.
    pub fn advance(mut self, rows: &RowSlice, row_index: RowIndex) -> WriterState {
        let row = &rows[row_index];
        let has_turn = row.turn_step.turn != 0;
        match row.event_type {
            EventType::StepEnd if !has_turn => self.open.step = 0,
            EventType::TurnStart | EventType::StepEnd => {
                self.open = TurnStep {
                    step: 0,
                    ..row.turn_step
                }
            }
            EventType::StepStart if !has_turn => self.open.step = row.turn_step.step,
            EventType::StepStart => self.open = row.turn_step,
            EventType::TurnEnd => self.open = TurnStep::default(),
            EventType::AssistantMessage => self.last_reply_row_index = Some(row_index),
            _ => {
                if row
                    .inbox_splice()
                    .is_some_and(|splice| !splice.inserted.is_empty())
                {
                    self.last_queuing_row_index = Some(row_index);
                }
            }
        }
        self
    }

    /// Counts the rows with consecutive seqs from `start_index` on that this writer can have written.
    pub fn count_accepted_rows(mut self, rows: &RowSlice, start_index: RowIndex) -> usize {
        let mut accepted_count = 0;
        let mut latest_time = None;
        for row_index in
            RowIndex::iter_range(start_index..rows.next_key()).take(LOOKAHEAD_ROW_COUNT)
        {
            let time = get_writer_time(&rows[row_index]).or(latest_time);
            // An earlier time marks a row of another writer whose seq is consecutive by coincidence.
            let is_consecutive = row_index == start_index
                || (rows[row_index - 1].end_seq() == rows[row_index].seq && latest_time <= time);
            if !is_consecutive || !self.accepts(rows, &rows[row_index]) {
                break;
            }
            self = self.advance(rows, row_index);
            latest_time = time;
            accepted_count += 1;
        }
        accepted_count
    }

    fn accepts(self, rows: &RowSlice, row: &Event) -> bool {
        // A row that has lost its turn or step is compatible with every writer. The rows after it decide.
        let TurnStep { turn, step } = row.turn_step;
        let is_in_turn = turn == 0 || turn == self.open.turn;
        let is_in_step = is_in_turn && (step == 0 || step == self.open.step);
        if let Some(LogOnlyPayload::ToolCall(call)) = row.log_only_payload() {
            return is_in_step && self.has_advertised(rows, &call.id);
        }
        if let Some(result) = row.tool_result() {
            return row.is_replacement()
                || (is_in_step && self.has_advertised(rows, &result.call_id));
        }
        match row.event_type {
            EventType::TurnStart => self.open.turn == 0,
            EventType::StepStart | EventType::TurnEnd => is_in_turn && self.open.step == 0,
            EventType::StepEnd => is_in_step,
            event_type if event_type.is_in_step() => is_in_step,
            _ => {
                !row.is_prompt()
                    || row
                        .message()
                        .is_some_and(|message| self.may_deliver(rows, &message.id))
            }
        }
    }

    /// Whether the last reply contains the call `call_id`.
    fn has_advertised(self, rows: &RowSlice, call_id: &str) -> bool {
        let reply = self
            .last_reply_row_index
            .and_then(|row_index| rows[row_index].message());
        reply.is_some_and(|reply| reply.calls().any(|(_, call)| call.id == call_id))
    }

    /// Whether the writer last queued the prompt `message_id`, or has never used the inbox.
    fn may_deliver(self, rows: &RowSlice, message_id: &str) -> bool {
        let splice = self
            .last_queuing_row_index
            .and_then(|row_index| rows[row_index].inbox_splice());
        splice.is_none_or(|splice| splice.inserted.iter().any(|queued| queued.id == message_id))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::LogBuilder;
    use crate::draft::Draft;

    #[test]
    fn a_run_ends_before_a_row_with_an_earlier_time() {
        let mut builder = LogBuilder::default();
        for time in [20, 20, 10] {
            let seq = builder.push_prompt("question");
            builder.get_row_mut(seq)["time"] = json!(time);
        }
        let log = builder.build();
        let rows = Draft::from_log(&log.log).rows;
        assert_eq!(
            WriterState::default().count_accepted_rows(&rows, RowIndex::FIRST),
            2
        );
    }
}
