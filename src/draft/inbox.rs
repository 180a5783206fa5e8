//! The two queues of prompts that wait for delivery.

use std::ops::Range;

use super::rows::Draft;
use crate::row_index::RowIndex;
use crate::session::{InboxQueue, InboxSplice, QueuedMessage};

/// A prompt in a queue.
#[derive(Debug, Clone)]
pub struct PendingPrompt {
    /// The queue that contains the prompt.
    pub queue: InboxQueue,
    /// The index of the splice that inserted it.
    pub row_index: RowIndex,
    /// Its index in `inserted` of that splice.
    pub item_index: usize,
    /// Its id and content digest.
    pub message: QueuedMessage,
}

/// The state of the inbox after a sequence of splices.
#[derive(Debug, Default)]
pub struct Inbox {
    queues: [Vec<PendingPrompt>; 2],
}

impl Inbox {
    /// Returns the inbox after the last row of `draft`.
    pub fn from_draft(draft: &Draft) -> Inbox {
        let mut inbox = Inbox::default();
        for (row_index, row) in draft.rows.iter_enumerated() {
            if let Some(splice) = row.inbox_splice() {
                inbox.apply(splice, row_index);
            }
        }
        inbox
    }

    /// Returns the prompts in `queue`.
    pub fn queue(&self, queue: InboxQueue) -> &[PendingPrompt] {
        &self.queues[queue as usize]
    }

    /// Returns all prompts in the order of the addresses `inbox.N`.
    pub fn pending(&self) -> impl Iterator<Item = &PendingPrompt> {
        self.queues.iter().flatten()
    }

    /// Returns the range of its queue that `splice` removes, clamped to the length of the queue.
    pub fn clamp_range(&self, splice: &InboxSplice) -> Range<usize> {
        let length = self.queue(splice.queue).len();
        let end = splice.start.saturating_add(splice.removed_count);
        splice.start.min(length)..end.min(length)
    }

    /// Applies `splice`, which is at `row_index`, to its clamped range, and returns the removed prompts.
    pub fn apply(&mut self, splice: &InboxSplice, row_index: RowIndex) -> Vec<PendingPrompt> {
        let inserted = splice
            .inserted
            .iter()
            .enumerate()
            .map(|(item_index, message)| PendingPrompt {
                queue: splice.queue,
                row_index,
                item_index,
                message: message.clone(),
            });
        let range = self.clamp_range(splice);
        self.queues[splice.queue as usize]
            .splice(range, inserted)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::test_log::{TestLog, splice, user_message};

    #[test]
    fn a_splice_past_the_end_of_its_queue_is_clamped() {
        let log = TestLog::new([
            splice(0, 0, &[user_message("a", "a"), user_message("b", "b")]),
            splice(1, 9, &[]),
            splice(7, 0, &[user_message("c", "c")]),
        ]);
        let inbox = Inbox::from_draft(&log.draft());
        let ids: Vec<&str> = inbox.pending().map(|prompt| &*prompt.message.id).collect();
        assert_eq!(ids, ["a", "c"]);
    }
}
