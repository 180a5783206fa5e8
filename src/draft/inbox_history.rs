//! The copies of prompts in earlier splices: finding them and removing them.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::inbox::{Inbox, PendingPrompt};
use super::row::DraftRow;
use super::row_changes::RowChanges;
use super::rows::Draft;
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::InboxSplice;

/// One message that a splice inserts. Items sort in log order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpliceItem {
    /// The row index of the splice.
    pub row_index: RowIndex,
    /// The index in the splice's `inserted`.
    pub item_index: usize,
}

/// The copies of each user message, by its row index.
pub type InboxCopies = HashMap<RowIndex, Vec<SpliceItem>>;

impl PendingPrompt {
    fn splice_item(&self) -> SpliceItem {
        SpliceItem {
            row_index: self.row_index,
            item_index: self.item_index,
        }
    }
}

/// The splice items that no user message has been matched to yet, by message id.
#[derive(Default)]
struct UnmatchedItems {
    inbox: Inbox,
    pending: HashMap<String, BTreeSet<SpliceItem>>,
    dequeued: HashMap<String, BTreeSet<SpliceItem>>,
}

impl UnmatchedItems {
    fn apply_splice(&mut self, splice: &InboxSplice, row_index: RowIndex) {
        for prompt in self.inbox.apply(splice, row_index) {
            let item = prompt.splice_item();
            let id = prompt.message.id;
            if self
                .pending
                .get_mut(&id)
                .is_some_and(|items| items.remove(&item))
            {
                self.dequeued.entry(id).or_default().insert(item);
            }
        }
        for (item_index, message) in splice.inserted.iter().enumerate() {
            let items = self.pending.entry(message.id.clone()).or_default();
            items.insert(SpliceItem {
                row_index,
                item_index,
            });
        }
    }

    /// Takes the copies of the message `id` that is delivered now.
    ///
    /// The host dequeues a prompt before it delivers it, so a pending item with that id is another prompt. Only if
    /// none was dequeued is the dequeuing splice assumed to be lost.
    fn take_copies(&mut self, id: &str) -> Option<Vec<SpliceItem>> {
        let items = self
            .dequeued
            .remove(id)
            .or_else(|| self.pending.remove(id))?;
        (!items.is_empty()).then(|| Vec::from_iter(items))
    }
}

impl Draft<'_> {
    /// Matches splice items to user messages.
    ///
    /// Ids can repeat, so an item belongs to the next user message with its id, and to the replacements of that message.
    pub fn index_inbox_copies(&self) -> InboxCopies {
        let mut unmatched = UnmatchedItems::default();
        let mut last_row_by_id: HashMap<&str, RowIndex> = HashMap::new();
        let mut copies = InboxCopies::new();
        for (row_index, row) in self.rows.iter_enumerated() {
            if let Some(splice) = row.inbox_splice() {
                unmatched.apply_splice(splice, row_index);
            } else if row.event_type == EventType::UserMessage
                && let Some(message) = row.message()
            {
                let previous_index = last_row_by_id.insert(&message.id, row_index);
                let replaced_index = previous_index.filter(|_| row.is_replacement());
                let inherited_items = replaced_index.and_then(|index| copies.get(&index)).cloned();
                if let Some(items) = inherited_items.or_else(|| unmatched.take_copies(&message.id))
                {
                    copies.insert(row_index, items);
                }
            }
        }
        copies
    }

    /// Returns the index of the first row that every host folds into the inbox.
    ///
    /// DSH 0.1.1 skips the rows that a fork inherits, and refuses to resume if a later splice removes a prompt that
    /// one of them inserted.
    pub fn inbox_start(&self) -> RowIndex {
        if self.format().spec().host_folds_inherited_inbox {
            RowIndex::FIRST
        } else {
            self.first_own_index()
        }
    }

    /// If a new splice cancels a prompt from before [`Draft::inbox_start`], removes that prompt from the history instead.
    pub fn remove_canceled_inherited_prompts(&mut self) -> Result<()> {
        let inbox_start = self.inbox_start();
        if inbox_start == RowIndex::FIRST {
            return Ok(());
        }
        self.reparse_modified_rows()?;
        let mut inbox = Inbox::default();
        let mut canceled_items = HashSet::new();
        for (row_index, row) in self.rows.iter_enumerated() {
            let Some(splice) = row.inbox_splice() else {
                continue;
            };
            for prompt in inbox.apply(splice, row_index) {
                if row.is_new() && prompt.row_index < inbox_start {
                    canceled_items.insert(prompt.splice_item());
                }
            }
        }
        self.remove_from_inbox_history(&canceled_items);
        Ok(())
    }

    /// Rewrites the splices as if `removed_items` had never been queued, and removes those that then have no effect.
    pub fn remove_from_inbox_history(&mut self, removed_items: &HashSet<SpliceItem>) {
        let count_retained = |prompts: &[PendingPrompt]| {
            let items = prompts.iter().map(PendingPrompt::splice_item);
            items.filter(|item| !removed_items.contains(item)).count()
        };
        let mut inbox = Inbox::default();
        let mut changes = RowChanges::default();
        for (row_index, row) in self.rows.iter_mut_enumerated() {
            let Some(splice) = row.inbox_splice() else {
                continue;
            };
            let range = inbox.clamp_range(splice);
            let queue = inbox.queue(splice.queue);
            let start = count_retained(&queue[..range.start]);
            let removed_count = count_retained(&queue[range]);
            let retained_indexes: Vec<usize> = (0..splice.inserted.len())
                .filter(|&item_index| {
                    !removed_items.contains(&SpliceItem {
                        row_index,
                        item_index,
                    })
                })
                .collect();
            inbox.apply(splice, row_index);
            let is_unchanged = start == splice.start
                && removed_count == splice.removed_count
                && retained_indexes.len() == splice.inserted.len();
            if !is_unchanged && row.update_splice(start, removed_count, retained_indexes) {
                changes.remove(row_index);
            }
        }
        self.apply_changes(changes);
    }
}

impl DraftRow<'_> {
    /// Sets the range of a splice, and keeps only the items of `inserted` at `retained_indexes`.
    ///
    /// Returns whether the splice then has no effect.
    pub fn update_splice(
        &mut self,
        start: usize,
        removed_count: usize,
        retained_indexes: Vec<usize>,
    ) -> bool {
        let has_no_effect = removed_count == 0 && retained_indexes.is_empty();
        self.transform(move |row, editor| {
            let inserted = row.get_path(&path!(data.inserted));
            let retained = retained_indexes
                .iter()
                .map(|&index| inserted.item(index).into());
            editor.set(&path!(data.start), start)?;
            editor.set(&path!(data.inserted), JsonEditor::Array(retained.collect()))?;
            if removed_count > 0 {
                editor.set(&path!(data.removedCount), removed_count)?;
            } else {
                editor.remove_if_present(&path!(data.removedCount));
                editor.remove_if_present(&path!(data.outcome));
            }
            Ok(())
        });
        has_no_effect
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::draft::test_log::{TestLog, prompt, render_rows, splice, user_message};

    fn create_first_item(row_index: usize) -> SpliceItem {
        SpliceItem {
            row_index: row_index.into(),
            item_index: 0,
        }
    }

    #[test]
    fn a_prompt_that_is_still_pending_belongs_to_a_later_delivery() {
        let log = TestLog::new([
            splice(0, 0, &[user_message("a", "first")]),
            splice(0, 1, &[]),
            splice(0, 0, &[user_message("a", "second")]),
            prompt("a", "first"),
            splice(0, 1, &[]),
            prompt("a", "second"),
        ]);
        let expected = InboxCopies::from([
            (3.into(), vec![create_first_item(0)]),
            (5.into(), vec![create_first_item(2)]),
        ]);
        assert_eq!(log.draft().index_inbox_copies(), expected);
    }

    #[test]
    fn a_delivery_without_a_dequeuing_splice_matches_the_pending_prompt() {
        let log = TestLog::new([splice(0, 0, &[user_message("a", "a")]), prompt("a", "a")]);
        let expected = InboxCopies::from([(1.into(), vec![create_first_item(0)])]);
        assert_eq!(log.draft().index_inbox_copies(), expected);
    }

    #[test]
    fn removing_an_item_shifts_later_splices_and_drops_empty_ones() {
        let log = TestLog::new([
            splice(0, 0, &[user_message("a", "a")]),
            splice(1, 0, &[user_message("b", "b")]),
            splice(0, 1, &[]),
        ]);
        let mut draft = log.draft();
        draft.remove_from_inbox_history(&HashSet::from([create_first_item(0)]));
        let rows = render_rows(&draft).unwrap();
        assert_eq!(rows.len(), 1);
        let expected =
            json!({"target": "next-turn", "start": 0, "inserted": [user_message("b", "b")]});
        assert_eq!(rows[0]["data"], expected);
    }
}
