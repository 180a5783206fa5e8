//! Messages without an id. A prompt has the same id in the inbox and on the surface, and a pruned result has the id
//! of its original, so an id is generated only if no copy has one.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::check::shadowed_ranges::ShadowedRanges;
use crate::check::{CheckReport, Effect, Problem};
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::json::Digest;
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{QueuedMessage, Seq};

/// Gives every delivered or queued message of `draft` an id.
pub fn assign_missing_ids(draft: &mut Draft, shadowed: &ShadowedRanges, report: &mut CheckReport) {
    if !draft.rows.iter().any(lacks_id) {
        return;
    }
    let mut assigner = IdAssigner::new(draft, shadowed);
    for row_index in draft.rows.keys() {
        if lacks_id(&draft.rows[row_index]) {
            report_missing_id(draft, row_index, report);
        }
        assigner.assign_queued_ids(draft, row_index);
        assigner.assign_message_id(draft, row_index);
    }
}

/// Returns the messages that `row` inserts into the inbox.
pub fn get_queued_messages<'r>(row: &'r DraftRow) -> &'r [QueuedMessage] {
    row.inbox_splice().map_or(&[], |splice| &splice.inserted)
}

fn lacks_id(row: &DraftRow) -> bool {
    row.message().is_some_and(|message| message.id.is_empty())
        || get_queued_messages(row)
            .iter()
            .any(|message| message.id.is_empty())
}

fn report_missing_id(draft: &Draft, row_index: RowIndex, report: &mut CheckReport) {
    let row = &draft.rows[row_index];
    let effect = match row.event_type {
        EventType::InboxSpliced if draft.format().spec().has_closed_schema => {
            Effect::FailsAfterUpgrade
        }
        EventType::InboxSpliced => Effect::Misbehaves,
        _ => report.default_effect(Problem::MissingMessageId),
    };
    let detail = Detail::MissingMessageId {
        event_type: row.event_type.name(),
    };
    report.add_with_effect(Problem::MissingMessageId, effect, row, detail);
}

/// Ids by the digest of their message's content, first in, first out.
#[derive(Default)]
struct IdsByContent(HashMap<Digest, VecDeque<String>>);

impl IdsByContent {
    fn push(&mut self, content: Digest, id: String) {
        self.0.entry(content).or_default().push_back(id);
    }

    fn pop(&mut self, content: Digest) -> Option<String> {
        self.0.get_mut(&content)?.pop_front()
    }
}

/// Matches the copies of a prompt by content, in order.
///
/// Example: "continue" is queued with the ids `a` and `b` and delivered twice without one. The first delivery gets
/// `a`, and the second `b`.
struct IdAssigner<'s> {
    shadowed: &'s ShadowedRanges,
    /// The stored ids of all surface messages.
    surface_ids: HashSet<String>,
    /// The ids of the user messages that no queued message has.
    unmatched_delivered_ids: IdsByContent,
    /// The ids of the queued messages so far that no surface message has.
    unmatched_queued_ids: IdsByContent,
    /// The ids of the surface messages so far.
    ids_by_seq: HashMap<Seq, String>,
}

impl<'s> IdAssigner<'s> {
    fn new(draft: &Draft, shadowed: &'s ShadowedRanges) -> IdAssigner<'s> {
        let queued_messages = draft.rows.iter().flat_map(get_queued_messages);
        let queued_ids: HashSet<&String> = queued_messages.map(|message| &message.id).collect();
        let mut surface_ids = HashSet::new();
        let mut unmatched_delivered_ids = IdsByContent::default();
        for row in &draft.rows {
            let Some(message) = row.message() else {
                continue;
            };
            surface_ids.insert(message.id.clone());
            if row.event_type == EventType::UserMessage
                && !message.id.is_empty()
                && !queued_ids.contains(&message.id)
            {
                unmatched_delivered_ids.push(row.digest, message.id.clone());
            }
        }
        IdAssigner {
            shadowed,
            surface_ids,
            unmatched_delivered_ids,
            unmatched_queued_ids: IdsByContent::default(),
            ids_by_seq: HashMap::new(),
        }
    }

    fn assign_queued_ids(&mut self, draft: &mut Draft, row_index: RowIndex) {
        let seq = draft.rows[row_index].seq;
        let messages = get_queued_messages(&draft.rows[row_index]).to_vec();
        for (item_index, QueuedMessage { mut id, digest }) in messages.into_iter().enumerate() {
            if id.is_empty() {
                let delivered_id = self.unmatched_delivered_ids.pop(digest);
                id = delivered_id.unwrap_or_else(|| draft.generate_id(seq, item_index));
                draft.rows[row_index].set(path!(data.inserted[item_index].id), id.as_str());
            }
            if !self.surface_ids.contains(&id) {
                self.unmatched_queued_ids.push(digest, id);
            }
        }
    }

    fn assign_message_id(&mut self, draft: &mut Draft, row_index: RowIndex) {
        let row = &draft.rows[row_index];
        let Some(message) = row.message() else {
            return;
        };
        let seq = row.seq;
        let mut id = message.id.clone();
        if id.is_empty() {
            id = self
                .take_id_of_copy(row)
                .unwrap_or_else(|| draft.generate_id(seq, 0));
            let id_path = row.event_type.message_path().key("id");
            draft.rows[row_index].set(id_path, id.as_str());
        }
        self.ids_by_seq.insert(seq, id);
    }

    fn take_id_of_copy(&mut self, row: &DraftRow) -> Option<String> {
        match row.event_type {
            EventType::UserMessage => self.unmatched_queued_ids.pop(row.digest),
            EventType::ToolResult => {
                let original_seq = self.shadowed.seqs_by_replacement.get(&row.seq)?.first()?;
                self.ids_by_seq.get(original_seq).cloned()
            }
            _ => None,
        }
    }
}
