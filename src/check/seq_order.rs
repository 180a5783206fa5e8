//! Checks seqs for repeats, conflicts between writers, disorder and gaps.
//!
//! Afterwards the draft contains the branch of one writer, and its row ids are unique.

use std::collections::{HashMap, HashSet};

use super::branch_tree::{BranchTree, MAX_BRANCHES, is_closer};
use super::container::get_invalid_row_effect;
use super::problem::{Effect, Problem};
use super::report::CheckReport;
use super::seq_inference::infer_missing_seqs;
use super::writer_state::{LOOKAHEAD_ROW_COUNT, is_setting};
use crate::draft::RowSlice;
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::json::Digest;
use crate::jsonl::ExtentEncoding;
use crate::messages::{CheckRowsMessage, Count, Noun};
use crate::row_index::RowIndex;
use crate::session::{Event, Seq};
use typed_index_collections::TiVec;

/// Reduces `draft` to the branch with the most messages. Returns the other branches that have turns of their own.
pub fn check_and_repair<'a>(draft: &mut Draft<'a>, report: &mut CheckReport) -> Vec<Draft<'a>> {
    filter_rows_from_corrupt_frames(draft, report);
    let Some(first_invalid_row) = find_first_discontinuity(&draft.rows) else {
        return Vec::new();
    };
    let effect = get_invalid_row_effect(draft.log, first_invalid_row.span.start);
    let mut reporter = SeqReporter { report, effect };

    let mut rows = std::mem::take(&mut draft.rows);
    infer_missing_seqs(&mut rows, |row, expected_seq| {
        reporter.add(
            Problem::RowsOutOfOrder,
            row,
            CheckRowsMessage::WrongSeq { expected_seq },
        );
    });
    let tree = BranchTree::build(&mut rows, |row| {
        reporter.add(
            Problem::ReplayedRows,
            row,
            CheckRowsMessage::SeqRepeated { seq: row.seq },
        );
    });
    let selection = select_branches(&rows, &tree, &mut reporter);
    reporter.check_main_branch(&rows, &selection.main_path);

    rebuild_draft(draft, &rows, &selection);
    let create_draft = |leaf: &RowIndex| {
        let path = tree.get_path(*leaf);
        draft.with_rows(
            path.iter()
                .map(|row_index| rows[*row_index].clone())
                .collect(),
        )
    };
    selection.other_leaves.iter().map(create_draft).collect()
}

/// Removes each row from a frame that fails its checksum if an intact row has the same seq, and reports the rest.
fn filter_rows_from_corrupt_frames(draft: &mut Draft, report: &mut CheckReport) {
    let layout = &draft.log.layout;
    if layout.corruptions.is_empty() {
        return;
    }
    let is_corrupt = |row: &DraftRow| {
        layout.extents[layout.find_extent(row.span.start)].encoding == ExtentEncoding::CorruptFrame
    };
    let intact_seqs: HashSet<Seq> = draft
        .rows
        .iter()
        .filter(|row| !is_corrupt(row))
        .map(|row| row.seq)
        .collect();
    draft
        .rows
        .retain(|row| !is_corrupt(row) || !intact_seqs.contains(&row.seq));
    for row in draft.rows.iter().filter(|row| is_corrupt(row)) {
        report.add(
            Problem::MissingEvents,
            row,
            CheckRowsMessage::RowFromCorruptFrame,
        );
    }
}

/// Returns the first row that does not begin at the seq where its predecessor ends.
fn find_first_discontinuity<'r, 'a>(rows: &'r RowSlice<'a>) -> Option<&'r DraftRow<'a>> {
    let mut expected_seq = Seq(0);
    for row in rows {
        if row.seq != expected_seq {
            return Some(row);
        }
        expected_seq = row.end_seq();
    }
    None
}

/// Reports every seq problem with the effect of the first, which is where the host stops reading.
struct SeqReporter<'r> {
    report: &'r mut CheckReport,
    effect: Effect,
}

impl SeqReporter<'_> {
    fn add(&mut self, problem: Problem, row: &DraftRow, detail: CheckRowsMessage) {
        self.report
            .add_with_effect(problem, self.effect, row, detail);
    }

    /// Reports the seqs from `expected_seq` up to `row` as missing, if there are any.
    fn check_gap(&mut self, expected_seq: Seq, row: &DraftRow) {
        if expected_seq < row.seq {
            self.report.lost_event_count += row.seq - expected_seq;
            let detail = CheckRowsMessage::SeqsMissing {
                first_seq: expected_seq,
                last_seq: row.seq - 1,
            };
            self.add(Problem::MissingEvents, row, detail);
        }
    }

    /// Reports the gaps in `path`, and the rows that the file has before their parent.
    fn check_main_branch(&mut self, rows: &RowSlice, path: &[RowIndex]) {
        if let Some(&first) = path.first() {
            self.check_gap(Seq(0), &rows[first]);
        }
        for &[parent_index, row_index] in path.array_windows() {
            let parent = &rows[parent_index];
            let row = &rows[row_index];
            self.check_gap(parent.end_seq(), row);
            if row.seq <= parent.end_seq() && row_index < parent_index {
                let detail = CheckRowsMessage::SeqOutOfOrder {
                    seq: row.seq,
                    previous_seq: parent.seq,
                };
                self.add(Problem::RowsOutOfOrder, row, detail);
            }
        }
    }
}

/// The rows that are retained, by row index.
#[derive(Default)]
struct BranchSelection {
    /// The branch that stays in the log.
    main_path: Vec<RowIndex>,
    /// Single rows of other branches that are merged into the main branch. Sorted.
    merged_rows: Vec<RowIndex>,
    /// The last row of each branch that becomes a session of its own.
    other_leaves: Vec<RowIndex>,
}

/// Chooses the main branch, and decides for each other branch whether it is split off, merged or dropped.
///
/// Example: a second process adds a title and a `turn/end` during a turn. The title is merged and the `turn/end` is
/// dropped. Had it added a turn with a new prompt, its branch would become a session of its own.
fn select_branches(
    rows: &RowSlice,
    tree: &BranchTree,
    reporter: &mut SeqReporter,
) -> BranchSelection {
    let leaves = tree.list_leaves();
    let mut selection = BranchSelection::default();
    let Some((&main_leaf, other_leaves)) = leaves.split_first() else {
        return selection;
    };
    selection.main_path = tree.get_path(main_leaf);
    let mut is_assigned: TiVec<RowIndex, bool> = vec![false; rows.len()].into();
    let mut seen_messages = SeenMessages::default();
    for &row_index in &selection.main_path {
        is_assigned[row_index] = true;
        seen_messages.insert(&rows[row_index]);
    }
    for &leaf in other_leaves {
        let branch = Branch {
            rows,
            path: tree.get_path_after(leaf, |row_index| is_assigned[row_index]),
        };
        for &row_index in &branch.path {
            is_assigned[row_index] = true;
        }
        if branch.is_conversation() && branch.has_row(|row| seen_messages.has_unseen_message(row)) {
            let is_recovered = selection.other_leaves.len() < MAX_BRANCHES;
            branch.report_conversation(is_recovered, reporter);
            if is_recovered {
                selection.other_leaves.push(leaf);
            }
            for &row_index in &branch.path {
                seen_messages.insert(&rows[row_index]);
            }
            continue;
        }
        let is_merged = |row: &Event| seen_messages.has_unseen_message(row) || is_setting(row);
        let problem = if branch.has_row(is_merged) {
            Problem::ForkedWriters
        } else {
            branch.classify_dropped(&selection.main_path)
        };
        branch.report_conflict(problem, reporter);
        selection.merged_rows.extend(
            branch
                .path
                .iter()
                .filter(|row_index| is_merged(&rows[**row_index])),
        );
    }
    selection.merged_rows.sort_unstable();
    selection
}

/// The rows that a branch does not share with a branch that has more messages.
struct Branch<'r, 'a> {
    rows: &'r RowSlice<'a>,
    /// Not empty.
    path: Vec<RowIndex>,
}

impl Branch<'_, '_> {
    fn has_row(&self, predicate: impl Fn(&Event) -> bool) -> bool {
        self.path
            .iter()
            .any(|row_index| predicate(&self.rows[*row_index]))
    }

    /// Whether the rows depend on their order and context, so that they cannot be merged into another branch.
    fn is_conversation(&self) -> bool {
        self.path.len() > 1
            && self.has_row(|row| {
                row.event_type.is_boundary() || row.event_type.is_in_step() || row.is_replacement()
            })
    }

    /// Returns the likely cause of a branch that has no row to retain.
    fn classify_dropped(&self, main_path: &[RowIndex]) -> Problem {
        if !self.has_row(|row| row.event_type != EventType::EndSeed) {
            return Problem::EndSeedCollision;
        }
        if self.has_row(|row| !is_closer(row)) {
            return Problem::ReplayedRows;
        }
        // Closers are late if the file has them well after the rows of the main branch with the same seqs.
        let end_seq = self.rows[self.path[self.path.len() - 1]].end_seq();
        let concurrent_count =
            main_path.partition_point(|row_index| self.rows[*row_index].seq <= end_seq);
        let last_concurrent = main_path[..concurrent_count].last();
        if self.path[0]
            > last_concurrent.map_or(RowIndex::FIRST, |&row_index| {
                row_index + LOOKAHEAD_ROW_COUNT
            })
        {
            Problem::LateStaleWrite
        } else {
            Problem::StaleClosers
        }
    }

    fn report_conversation(&self, is_recovered: bool, reporter: &mut SeqReporter) {
        let problem = if is_recovered {
            Problem::ForkedWriters
        } else {
            Problem::MissingEvents
        };
        let first = &self.rows[self.path[0]];
        let rows = Count(self.path.len(), Noun::Row);
        reporter.add(
            problem,
            first,
            CheckRowsMessage::SecondBranch {
                rows,
                first_seq: first.seq,
            },
        );
        for &[parent_index, row_index] in self.path.array_windows() {
            reporter.check_gap(self.rows[parent_index].end_seq(), &self.rows[row_index]);
        }
    }

    fn report_conflict(&self, problem: Problem, reporter: &mut SeqReporter) {
        let first = &self.rows[self.path[0]];
        let rows = Count(self.path.len(), Noun::Row);
        reporter.add(
            problem,
            first,
            CheckRowsMessage::ConflictingRows {
                rows,
                first_seq: first.seq,
            },
        );
    }
}

/// Fills `draft` with the main branch. Each merged row keeps its order in the file and gets a new row id.
fn rebuild_draft<'a>(draft: &mut Draft<'a>, rows: &RowSlice<'a>, selection: &BranchSelection) {
    let push_merged = |draft: &mut Draft<'a>, row_index: RowIndex| {
        let mut row = rows[row_index].clone();
        row.set_row_id(draft.allocate_row_id(row.seq_count));
        draft.rows.push(row);
    };
    let mut merged_rows = selection.merged_rows.iter().copied().peekable();
    for &row_index in &selection.main_path {
        while let Some(merged_index) = merged_rows.next_if(|merged_index| *merged_index < row_index)
        {
            push_merged(draft, merged_index);
        }
        draft.rows.push(rows[row_index].clone());
    }
    for merged_index in merged_rows {
        push_merged(draft, merged_index);
    }
}

/// A message's id and the digest of its content.
type MessageIdentity = (String, Digest);

/// How far a message has progressed. A delivered copy supersedes a queued one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DeliveryState {
    Queued,
    Delivered,
}

/// The messages of the branches that are retained so far.
#[derive(Default)]
struct SeenMessages {
    states: HashMap<MessageIdentity, DeliveryState>,
}

impl SeenMessages {
    fn insert(&mut self, row: &Event) {
        for (identity, state) in list_messages(row) {
            let seen_state = self.states.entry(identity).or_insert(state);
            *seen_state = state.max(*seen_state);
        }
    }

    fn has_unseen_message(&self, row: &Event) -> bool {
        list_messages(row)
            .any(|(identity, state)| self.states.get(&identity).is_none_or(|seen| *seen < state))
    }
}

/// Lists the messages that `row` queues or delivers, except closers.
fn list_messages(row: &Event) -> impl Iterator<Item = (MessageIdentity, DeliveryState)> {
    let queued = row
        .inbox_splice()
        .into_iter()
        .flat_map(|splice| &splice.inserted);
    let delivered = row.message().filter(|_| !is_closer(row));
    queued
        .map(|message| ((message.id.clone(), message.digest), DeliveryState::Queued))
        .chain(
            delivered.map(|message| ((message.id.clone(), row.digest), DeliveryState::Delivered)),
        )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::{LogBuilder, build_text_content, list_row_ids};

    fn create_one_turn_log() -> LogBuilder {
        let mut builder = LogBuilder::default();
        builder.push_turn("question", "answer");
        builder
    }

    /// Appends the rows that a second writer produces from the current state. The first writer does not see them.
    fn add_second_writer(builder: &mut LogBuilder, write: impl FnOnce(&mut LogBuilder)) {
        let mut second_writer = builder.clone();
        write(&mut second_writer);
        for row in &mut second_writer.rows[builder.rows.len()..] {
            row["time"] = json!(row["time"].as_u64().unwrap() + 500);
        }
        builder.rows = second_writer.rows;
    }

    #[test]
    fn repeated_rows_are_dropped_and_displaced_rows_are_sorted() {
        let mut builder = create_one_turn_log();
        builder.rows.extend_from_within(3..5);
        builder.rows.swap(1, 2);
        let log = builder.build();
        assert_eq!(
            log.list_problems(),
            [Problem::ReplayedRows, Problem::RowsOutOfOrder]
        );
        assert_eq!(list_row_ids(&log.check().repaired), Vec::from_iter(0..7));
    }

    #[test]
    fn the_closers_of_a_second_writer_are_dropped() {
        let mut builder = create_one_turn_log();
        builder.start_turn();
        builder.push_prompt("second question");
        add_second_writer(&mut builder, |writer| {
            writer.end_step();
            writer.push(
                "turn/end",
                json!({"turn": 2, "reason": {"kind": "interrupted"}}),
            );
        });
        builder.push_reply(build_text_content("second answer"));
        builder.end_turn();
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::StaleClosers]);
        assert_eq!(
            log.check().repaired.rows.raw[10].event_type,
            EventType::AssistantMessage
        );
    }

    #[test]
    fn a_shorter_conversation_becomes_another_branch() {
        let mut builder = create_one_turn_log();
        add_second_writer(&mut builder, |writer| {
            writer.push_turn("other question", "other answer");
        });
        builder.push_turn("second question", "second answer");
        builder.push_turn("third question", "third answer");
        let log = builder.build();
        let result = log.check();
        assert_eq!(log.list_problems(), [Problem::ForkedWriters]);
        assert_eq!(result.repaired.rows.len(), 19);
        assert_eq!(result.other_branches.len(), 1);
        assert_eq!(result.other_branches[0].rows.len(), 13);
    }

    #[test]
    fn the_setting_of_a_second_writer_is_merged() {
        let mut builder = create_one_turn_log();
        add_second_writer(&mut builder, |writer| {
            writer.push("plan/mode", json!({"active": true}));
        });
        builder.push_turn("second question", "second answer");
        let log = builder.build();
        let result = log.check();
        assert!(result.other_branches.is_empty());
        assert_eq!(result.repaired.rows.len(), 14);
        assert_eq!(result.repaired.rows.raw[7].event_type, EventType::PlanMode);
    }

    #[test]
    fn missing_events_are_counted() {
        let mut builder = create_one_turn_log();
        builder.remove_rows(..Seq(1));
        builder.remove_rows(Seq(4)..Seq(6));
        assert_eq!(builder.build().check().report.lost_event_count, 3);
    }
}
