//! An identifier of a message that is stable across renumbering and migration.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::event_builder::GENERATED_ID_PREFIX;
use super::inbox::Inbox;
use super::rows::Draft;
use crate::format::EventType;
use crate::json::Digest;
use crate::session::{CloserKind, Event};

/// The prefix of the ids that a migration gives to messages without one.
const MIGRATED_ID_PREFIX: &str = "legacy-";

/// Identifies a message in a log.
///
/// A pruned result has the key of its original, and a pending prompt the key that it will have after its delivery.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MessageKey {
    /// The message's id.
    pub id: String,
    /// The number of earlier messages with the same id. Imported logs repeat ids.
    pub nth: u32,
}

/// Allocates keys to messages in log order.
#[derive(Default)]
pub struct MessageKeyAllocator<'a> {
    counts_by_id: HashMap<&'a str, u32>,
}

impl<'a> MessageKeyAllocator<'a> {
    /// Returns the key of the next message with `id`. A replacement reuses the last key with that id, if there is one.
    pub fn allocate(&mut self, id: &'a str, is_replacement: bool) -> MessageKey {
        let count = self.counts_by_id.entry(id).or_default();
        if !is_replacement || *count == 0 {
            *count += 1;
        }
        MessageKey {
            id: id.into(),
            nth: *count - 1,
        }
    }
}

impl Event {
    /// Whether the event appends a prompt, a reply, or a tool result that is not a closer.
    pub fn is_conversation(&self) -> bool {
        let is_real_result = self
            .tool_result()
            .is_some_and(|result| result.closer == CloserKind::None);
        self.is_appended()
            && (self.is_prompt()
                || self.event_type == EventType::AssistantMessage
                || is_real_result)
    }
}

/// The messages of a draft, for recognizing them in another copy of the session.
#[derive(Default)]
struct KnownMessages<'a> {
    keys: HashSet<MessageKey>,
    /// The content digests of messages whose id is missing or generated, and so differs in each copy.
    anonymous_digests: HashSet<Digest>,
    queued_ids: HashSet<&'a str>,
}

impl<'a> KnownMessages<'a> {
    fn from_draft(draft: &'a Draft) -> KnownMessages<'a> {
        let mut known = KnownMessages::default();
        let mut allocator = MessageKeyAllocator::default();
        for row in &draft.rows {
            if let Some(message) = row.message() {
                let id = &message.id;
                known
                    .keys
                    .insert(allocator.allocate(id, row.is_replacement()));
                if id.is_empty()
                    || id.starts_with(MIGRATED_ID_PREFIX)
                    || id.starts_with(GENERATED_ID_PREFIX)
                {
                    known.anonymous_digests.insert(row.digest);
                }
            } else if let Some(splice) = row.inbox_splice() {
                known
                    .queued_ids
                    .extend(splice.inserted.iter().map(|message| message.id.as_str()));
            }
        }
        known
    }

    fn has_message(&self, key: &MessageKey, digest: Digest) -> bool {
        self.keys.contains(key) || self.anonymous_digests.contains(&digest)
    }

    /// A queued prompt without an id matches any `id`.
    fn has_queued_prompt(&self, id: &str) -> bool {
        self.queued_ids.contains(id) || self.queued_ids.contains("")
    }
}

impl Draft<'_> {
    /// Counts the turns that have a conversation message that `other` lacks. A pending prompt counts as one turn.
    ///
    /// Messages are compared by key, so an edited message is not missing. One without an id is compared by content.
    pub fn count_missing_turns(&self, other: &Draft) -> usize {
        self.count_missing_turns_except(other, |_| false)
    }

    /// Like [`Draft::count_missing_turns`], but ignores the messages that satisfy `is_ignored`.
    pub fn count_missing_turns_except(
        &self,
        other: &Draft,
        is_ignored: fn(&Event) -> bool,
    ) -> usize {
        let known = KnownMessages::from_draft(other);
        let mut allocator = MessageKeyAllocator::default();
        let mut turn = 0u32;
        let mut missing_turns = HashSet::new();
        for row in &self.rows {
            if row.event_type == EventType::TurnStart {
                turn += 1;
            } else if let Some(message) = row.message() {
                let key = allocator.allocate(&message.id, row.is_replacement());
                if row.is_conversation() && !is_ignored(row) && !known.has_message(&key, row.digest)
                {
                    missing_turns.insert(turn);
                }
            }
        }
        let missing_prompt_count = Inbox::from_draft(self)
            .pending()
            .filter(|prompt| !known.has_queued_prompt(&prompt.message.id))
            .count();
        missing_turns.len() + missing_prompt_count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::test_log::{TestLog, prompt, splice, user_message};

    #[test]
    fn repeated_ids_are_numbered_and_replacements_reuse_a_key() {
        let mut allocator = MessageKeyAllocator::default();
        let calls = [("a", false), ("a", false), ("a", true), ("b", true)];
        let numbers = calls.map(|(id, is_replacement)| allocator.allocate(id, is_replacement).nth);
        assert_eq!(numbers, [0, 1, 1, 0]);
    }

    #[test]
    fn edited_and_migrated_messages_are_not_missing() {
        let other = TestLog::new([prompt("a", "edited"), prompt("legacy-1", "b")]);
        let count = |rows: Vec<_>| {
            TestLog::new(rows)
                .draft()
                .count_missing_turns(&other.draft())
        };
        assert_eq!(count(vec![prompt("a", "a"), prompt("forge-2", "b")]), 0);
        assert_eq!(
            count(vec![
                prompt("c", "c"),
                splice(0, 0, &[user_message("d", "d")])
            ]),
            2
        );
    }
}
