//! The advisory about a history that the provider refuses.

use std::collections::HashSet;

use strum::IntoEnumIterator;

use super::advisory::{Advisory, AdvisoryCode, AdvisoryFix, format_addresses};
use super::attachments::list_sent_images;
use super::turn_failure::{TurnFailure, is_moderation, mentions_any};
use crate::check::{Effect, Problem};
use crate::commit::{HistoryRecord, OperationKind};
use crate::draft::REMOVED_TEXT;
use crate::format::EventType;
use crate::json::JsString;
use crate::messages::{AdviceMessage, Count, Noun};
use crate::session::{BlockKind, CloserKind, LogOnlyPayload};
use crate::transcript::{BlockAddress, PatchEvents, TextKind, Transcript, TranscriptEntry};

/// One failure can be transient.
const MIN_FAILURE_COUNT: usize = 2;
/// The error codes that depend on the content of a request, and not on the network, the account or the server.
pub const REFUSAL_CODES: [&str; 6] = [
    "INVALID_REQUEST",
    "UNSUPPORTED_CONTENT",
    "CONTENT_FILTER",
    "HTTP_413",
    "HTTP_422",
    "HTTP_451",
];

/// Whether the repair of `record` fixed a problem for which providers refuse requests. Its summary stores the codes.
fn is_request_repair(record: &HistoryRecord) -> bool {
    let fails_requests = |problem: &Problem| {
        problem.info().effect == Some(Effect::RequestsFail) || *problem == Problem::DanglingToolCall
    };
    let words: Vec<&str> = record.note.summary.split([' ', ',']).collect();
    let mut problems = Problem::iter().filter(fails_requests);
    problems.any(|problem| words.contains(&problem.to_string().as_str()))
}

/// Whether the operation of `record` can have changed the content that the provider refuses.
fn is_content_edit(record: &HistoryRecord) -> bool {
    let note = &record.note;
    match note.operation {
        OperationKind::Repair => is_request_repair(record),
        OperationKind::Redact => true,
        _ => note.cuts || !note.edits.is_empty(),
    }
}

/// The messages that the model sees, and which of them the provider can have refused.
struct RefusedHistory<'f> {
    failure: &'f TurnFailure<'f>,
    transcript: Transcript<'f>,
}

impl RefusedHistory<'_> {
    /// Lists the visible messages that no accepted request contained. The first is the reply to the last one.
    fn list_new_entries(&self) -> Vec<&TranscriptEntry> {
        let mut entries = self.transcript.visible_entries();
        entries.retain(|entry| Some(entry.row_index) >= self.failure.reply_index);
        entries
    }

    /// Lists the visible messages that the current model has not accepted: all of them after a change of model.
    fn list_unaccepted_entries(&self) -> Vec<&TranscriptEntry> {
        let rows = &self.failure.draft.rows;
        let mut models = rows
            .iter_enumerated()
            .rev()
            .filter_map(|(index, row)| match row.log_only_payload()? {
                LogOnlyPayload::Request {
                    provider, model, ..
                } => Some((index, (provider, model))),
                _ => None,
            })
            .peekable();
        let current_model = models.peek().map(|(_, model)| *model);
        let accepted_model = models.find(|(index, _)| Some(*index) < self.failure.reply_index);
        if accepted_model.map(|(_, model)| model) == current_model {
            return self.list_new_entries();
        }
        self.transcript.visible_entries()
    }

    /// Returns the first block of `entry` if it is a reply that has a tool call and no reasoning.
    fn find_call_without_reasoning(&self, entry: &TranscriptEntry) -> Option<BlockAddress> {
        let message = self.transcript.event(entry).message()?;
        let has_reasoning = message
            .blocks
            .iter()
            .any(|block| block.kind == BlockKind::Reasoning);
        (message.calls().next().is_some() && !has_reasoning)
            .then_some(BlockAddress::Block(entry.seq, 0))
    }

    fn list_images(&self, entry: &TranscriptEntry) -> Vec<BlockAddress> {
        let images = list_sent_images(&self.transcript, entry).into_iter();
        images
            .map(|index| BlockAddress::Block(entry.seq, index))
            .collect()
    }

    /// Lists the blocks that `select` returns for the unaccepted messages or, if there is none, for all: a provider can
    /// refuse what it has accepted, as when thinking is turned on. `None` means that an edit has removed the cause.
    fn select_blocks<I: IntoIterator<Item = BlockAddress>>(
        &self,
        select: impl Fn(&TranscriptEntry) -> I,
    ) -> Option<Vec<BlockAddress>> {
        let blocks = Vec::from_iter(self.list_unaccepted_entries().into_iter().flat_map(&select));
        if !blocks.is_empty() {
            return Some(blocks);
        }
        self.failure
            .find_end_after(self.failure.find_edit_time(is_content_edit))?;
        Some(
            self.transcript
                .visible_entries()
                .into_iter()
                .flat_map(select)
                .collect(),
        )
    }

    /// Returns the time of the last edit that can have changed `entries`.
    fn find_edit_time(&self, entries: &[&TranscriptEntry]) -> Option<i64> {
        let messages = entries
            .iter()
            .filter_map(|entry| self.transcript.event(entry).message());
        let message_ids: HashSet<&String> = messages.map(|message| &message.id).collect();
        self.failure.find_edit_time(|record| {
            let note = &record.note;
            let edited_ids = note.edits.iter().map(|edit| &edit.message.id);
            let mut ids = edited_ids
                .chain(note.shifts.iter().map(|shift| &shift.message.id))
                .peekable();
            // A record does not name the messages that it removed.
            is_content_edit(record)
                && (ids.peek().is_none() || ids.any(|id| message_ids.contains(id)))
        })
    }

    /// Whether the fix removes the new message `entry`. `is_retry` says that an earlier edit was not enough.
    fn is_suspected(&self, entry: &TranscriptEntry, is_retry: bool) -> bool {
        let event = self.transcript.event(entry);
        if let Some(result) = event.tool_result() {
            return !matches!(result.closer, CloserKind::NotStarted { .. });
        }
        match TextKind::from_event(event, BlockKind::Text) {
            TextKind::Prompt => true,
            // The context of the first request has the project's instructions.
            TextKind::Context if event.event_type == EventType::UserMessage => {
                is_retry || self.failure.reply_index.is_some()
            }
            TextKind::Text | TextKind::Summary => is_retry,
            _ => false,
        }
    }

    /// Lists the suspected blocks that the first failed request contained, and later copies of them.
    /// A request that failed before an edit of the new messages does not count.
    fn list_new_blocks(&self) -> Option<Vec<BlockAddress>> {
        let mut entries = self.list_new_entries();
        let edit_time = self.find_edit_time(&entries);
        let end_index = self.failure.find_end_after(edit_time)?;
        let is_retry = end_index != self.failure.end_indexes[0];
        entries.retain(|entry| self.is_suspected(entry, is_retry));
        let placeholder_digest = JsString::from(REMOVED_TEXT).digest();
        let mut refused_digests = HashSet::new();
        let mut blocks = Vec::new();
        for entry in entries {
            for (index, digest) in self.transcript.block_digests(entry).enumerate() {
                if digest != placeholder_digest
                    && (entry.row_index < end_index || refused_digests.contains(&digest))
                {
                    refused_digests.insert(digest);
                    blocks.push(BlockAddress::Block(entry.seq, index));
                }
            }
        }
        Some(blocks)
    }
}

/// Reports the blocks that can have caused repeated refusals, unless they have been edited since.
pub(super) fn check_refusal(failure: &TurnFailure) -> Option<Advisory> {
    let is_moderation = is_moderation(failure.message);
    let is_refusal = is_moderation || REFUSAL_CODES.contains(&failure.code);
    if !is_refusal
        || failure.end_indexes.len() < MIN_FAILURE_COUNT
        || failure.has_later_replacement()
    {
        return None;
    }
    let history = RefusedHistory {
        failure,
        transcript: Transcript::build(failure.draft, PatchEvents::Ignore),
    };
    let lacks_reasoning = mentions_any(failure.message, &["reasoning_content", "thinking"]);
    let mut blocks = Vec::new();
    if lacks_reasoning {
        blocks = history.select_blocks(|entry| history.find_call_without_reasoning(entry))?;
    } else if !is_moderation && mentions_any(failure.message, &["image"]) {
        blocks = history.select_blocks(|entry| history.list_images(entry))?;
    }
    if blocks.is_empty() && !lacks_reasoning {
        blocks = history.list_new_blocks()?;
    }
    if blocks.is_empty() {
        return None;
    }
    let detail = AdviceMessage::RequestRefused {
        turns: Count(failure.end_indexes.len(), Noun::Turn),
        blocks: format_addresses(&blocks),
        error: failure.message.into(),
    };
    let fix = if lacks_reasoning {
        AdvisoryFix::InsertReasoning(blocks)
    } else {
        AdvisoryFix::DropBlocks(blocks)
    };
    Some(Advisory::new(AdvisoryCode::RequestRefused, detail, fix))
}
