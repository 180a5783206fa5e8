//! The inbox. After this pass every splice is within the bounds of its queue, and no delivered prompt is pending.

use foldhash::{HashMap, HashSet};

use super::missing_rows::MissingRows;
use super::problem::{Effect, Problem};
use super::report::CheckReport;
use super::row_schema::describe_violation;
use crate::draft::{Draft, DraftRow, Inbox, PendingPrompt, RowChanges};
use crate::format::EventType;
use crate::format::schema::{ViolationKind, compute_lost_content_digest};
use crate::messages::CheckStructureMessage as Detail;
use crate::row_index::RowIndex;
use crate::session::{InboxQueue, InboxSplice};

/// Reports and repairs the inbox splices of `draft`.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) {
    let mut checker = InboxChecker {
        missing_rows: MissingRows::locate(draft, report, &[Problem::MissingEvents]),
        report,
        changes: RowChanges::default(),
        inbox: Inbox::default(),
        pending_ids: HashSet::default(),
        delivery_indexes: HashMap::default(),
        index_after_append: [RowIndex::FIRST; 2],
    };
    for (row_index, row) in draft.rows.iter_mut_enumerated() {
        if row.event_type == EventType::UserMessage
            && let Some(message) = row.message()
        {
            checker
                .delivery_indexes
                .insert(message.id.clone(), row_index);
        }
        checker.check_splice(row_index, row);
    }
    for queue in [InboxQueue::NextTurn, InboxQueue::NextStep] {
        checker.report_lost_prompts(draft, queue);
        checker.cancel_delivered_prompts(draft, queue);
    }
    draft.apply_changes(checker.changes);
}

struct InboxChecker<'a, 'w> {
    report: &'w mut CheckReport,
    changes: RowChanges<'a>,
    missing_rows: MissingRows,
    /// The result of the repaired splices so far.
    inbox: Inbox,
    pending_ids: HashSet<String>,
    /// For each message id, the index of the latest user message that has it.
    delivery_indexes: HashMap<String, RowIndex>,
    /// For each queue, the index after the latest valid append. Its `start` confirms the length of the queue, so rows
    /// that are missing before it cannot explain a later splice.
    index_after_append: [RowIndex; 2],
}

impl<'a> InboxChecker<'a, '_> {
    /// Clamps the splice in `row` to its queue, and omits the prompts that are pending already.
    fn check_splice(&mut self, row_index: RowIndex, row: &mut DraftRow) {
        let Some(stored) = row.inbox_splice() else {
            return;
        };
        let queue = self.inbox.queue(stored.queue);
        let is_append = stored.start == queue.len() && !stored.inserted.is_empty();
        let removed_range = self.inbox.clamp_range(stored);
        for prompt in &queue[removed_range.clone()] {
            self.pending_ids.remove(&prompt.message.id);
        }
        let retained_indexes: Vec<usize> = (0..stored.inserted.len())
            .filter(|index| self.pending_ids.insert(stored.inserted[*index].id.clone()))
            .collect();
        let repaired = InboxSplice {
            queue: stored.queue,
            start: removed_range.start,
            removed_count: removed_range.len(),
            inserted: retained_indexes
                .iter()
                .map(|index| stored.inserted[*index].clone())
                .collect(),
        };
        self.inbox.apply(&repaired, row_index);

        let index_after_append = &mut self.index_after_append[stored.queue as usize];
        let is_valid = repaired.start == stored.start
            && repaired.removed_count == stored.removed_count
            && repaired.inserted.len() == stored.inserted.len();
        if is_valid {
            if is_append {
                *index_after_append = row_index + 1;
            }
            return;
        }
        if !self
            .missing_rows
            .precede_any(*index_after_append..=row_index)
        {
            self.report
                .add(Problem::InboxSplice, &*row, Detail::InvalidSplice);
        }
        let has_no_effect =
            row.update_splice(repaired.start, repaired.removed_count, retained_indexes);
        if has_no_effect {
            self.changes.remove(row_index);
        }
    }

    /// Returns the index of the user message that delivered `prompt` after it was queued.
    fn find_delivery(&self, prompt: &PendingPrompt) -> Option<RowIndex> {
        let delivery_index = *self.delivery_indexes.get(&prompt.message.id)?;
        (delivery_index > prompt.row_index).then_some(delivery_index)
    }

    /// Reports each undelivered prompt in `queue` whose content is missing. No other row has a copy of it.
    fn report_lost_prompts(&mut self, draft: &Draft, queue: InboxQueue) {
        for prompt in self.inbox.queue(queue) {
            let splice = &draft.rows[prompt.row_index];
            let mut violations = splice.violations().iter();
            if let Some(violation) =
                violations.find(|violation| violation.kind == ViolationKind::LostQueuedContent)
                && prompt.message.digest == compute_lost_content_digest()
                && self.find_delivery(prompt).is_none()
            {
                let detail = describe_violation(splice, violation.detail.clone());
                self.report.add(Problem::LostContent, splice, detail);
            }
        }
    }

    /// Appends a cancellation for each prompt in `queue` that was delivered after it was queued.
    fn cancel_delivered_prompts(&mut self, draft: &mut Draft<'a>, queue: InboxQueue) {
        let end_index = draft.rows.next_key();
        // In reverse, so that a cancellation does not shift the prompts of the following ones.
        for (queue_index, prompt) in self.inbox.queue(queue).iter().enumerate().rev() {
            let Some(delivery_index) = self.find_delivery(prompt) else {
                continue;
            };
            if !self
                .missing_rows
                .precede_any(prompt.row_index + 1..=delivery_index)
            {
                let splice = &draft.rows[prompt.row_index];
                self.report.add_with_effect(
                    Problem::InboxSplice,
                    Effect::Misbehaves,
                    splice,
                    Detail::DeliveredPromptPending,
                );
            }
            let time = draft.time_for_insertion(end_index);
            self.changes.insert(
                end_index,
                draft.build_inbox_cancel(queue, queue_index, 1, time),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::{LogBuilder, build_text_content};
    use crate::session::Seq;

    fn push_insertion(builder: &mut LogBuilder, id: &str) -> Seq {
        let message = json!({"id": id, "role": "user", "source": {"kind": "user"}, "content": build_text_content(id)});
        let data = json!({"target": "next-turn", "start": 0, "inserted": [message]});
        builder.push(EventType::InboxSpliced.name(), data)
    }

    fn push_removal(builder: &mut LogBuilder) {
        let data = json!({"target": "next-turn", "start": 0, "removedCount": 1, "inserted": [], "outcome": "canceled"});
        builder.push(EventType::InboxSpliced.name(), data);
    }

    #[test]
    fn a_gap_suppresses_defects_only_until_the_next_valid_append() {
        let mut builder = LogBuilder::default();
        builder.push_turn("question", "answer");
        let lost_seq = push_insertion(&mut builder, "lost");
        push_removal(&mut builder);
        push_insertion(&mut builder, "intact");
        push_removal(&mut builder);
        builder.remove_rows(lost_seq..=lost_seq);
        assert_eq!(builder.build().list_problems(), [Problem::MissingEvents]);

        push_removal(&mut builder);
        assert_eq!(
            builder.build().list_problems(),
            [Problem::MissingEvents, Problem::InboxSplice]
        );
    }
}
