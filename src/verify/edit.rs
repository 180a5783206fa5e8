//! Compares the expected snapshot of an edit with the snapshot of the staged file.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::compaction::{append_replacements, take_compaction_events};
use super::expectation::ExpectedChange;
use super::expected::build_expected_snapshot;
use super::row_reader::map_rows;
use super::snapshot::{EventSnapshot, MessageSnapshot, Snapshot, is_irreplaceable};
use crate::format::EventType;
use crate::json::{Digest, JsString};
use crate::messages::VerifyMessage;
use crate::session::{Event, Header, LogOnlyPayload, ParsedLog, Seq};

/// The plugin events whose seq references are renumbered.
const PLUGIN_TYPES_WITH_SEQS: [&str; 2] = ["plugin:translator/result", "plugin:timeline/request"];

/// Returns the first difference between `new` and `old` with `changes` applied.
///
/// `has_fewer_problems` says that `new` lacks a problem of `old`. Dropping a turn rebuilds the log's structure, and
/// thereby repairs structural problems in other turns too.
pub(super) fn find_edit_mismatch(
    old: &ParsedLog,
    new: &ParsedLog,
    changes: &[ExpectedChange],
    has_fewer_problems: bool,
) -> Result<Option<VerifyMessage>> {
    let mut expected = build_expected_snapshot(old, changes)?;
    append_replacements(&mut expected, changes)?;
    let mut actual = Snapshot::from_log(new);
    let mut changes_turns = false;
    let mut includes_repair = false;
    let mut appended_events = Vec::new();
    for change in changes {
        match change {
            ExpectedChange::DropTurn { .. } => {
                changes_turns = true;
                includes_repair |= has_fewer_problems;
            }
            ExpectedChange::InsertMessages { .. }
            | ExpectedChange::PruneResult { .. }
            | ExpectedChange::AppendCheckpoint { .. } => changes_turns = true,
            ExpectedChange::RepairRevealedMessages => includes_repair = true,
            ExpectedChange::RemoveBlock { .. } => includes_repair |= has_fewer_problems,
            ExpectedChange::AppendEvent {
                event_type,
                data_digest,
            } => {
                appended_events.push((*event_type, *data_digest));
            }
            _ => {}
        }
    }
    if changes_turns {
        // The check for new problems validates the rebuilt turns and steps.
        expected
            .events
            .retain(|entry| !entry.event.event_type.is_boundary());
        actual
            .events
            .retain(|entry| !entry.event.event_type.is_boundary());
    }
    if !are_headers_equal(&expected.header, &actual.header) {
        return Ok(Some(VerifyMessage::HeaderDiffers));
    }
    if let Some(mismatch) = take_compaction_events(&mut actual, changes) {
        return Ok(Some(mismatch));
    }
    let appended_mismatch = take_appended_events(new, &mut actual, appended_events)?;
    if let Some(mismatch) =
        appended_mismatch.or_else(|| compare_pending_prompts(&expected, &actual))
    {
        return Ok(Some(mismatch));
    }
    let mismatch =
        compare_messages(&expected, &actual).or_else(|| compare_events(&expected, &actual));
    if mismatch.is_some() && includes_repair {
        return Ok(compare_repaired_messages(&expected, &actual));
    }
    Ok(mismatch)
}

/// The seed length is omitted, since each message's metadata says whether it is inherited.
pub(super) fn are_headers_equal(expected: &Header, actual: &Header) -> bool {
    let normalize = |header: &Header| Header {
        seed_length: None,
        ..header.clone()
    };
    normalize(expected) == normalize(actual)
}

/// Removes the last events of `actual`, which must have the types and data digests in `expected_events`.
fn take_appended_events(
    new: &ParsedLog,
    actual: &mut Snapshot,
    expected_events: Vec<(EventType, Digest)>,
) -> Result<Option<VerifyMessage>> {
    let start = actual.events.len().saturating_sub(expected_events.len());
    let events: Vec<&Event> = actual
        .events
        .drain(start..)
        .map(|entry| entry.event)
        .collect();
    let mut appended = map_rows(new, &events, |index, row| {
        (events[index].event_type, row.get("data").digest())
    })?;
    for expected in expected_events {
        let Some(index) = appended.iter().position(|actual| *actual == expected) else {
            let event_type = expected.0.name();
            return Ok(Some(VerifyMessage::EventNotAppended { event_type }));
        };
        appended.swap_remove(index);
    }
    Ok(None)
}

pub(super) fn compare_pending_prompts(
    expected: &Snapshot,
    actual: &Snapshot,
) -> Option<VerifyMessage> {
    let [expected_prompts, actual_prompts] = [expected, actual].map(|snapshot| {
        let prompts = snapshot.pending_prompts.iter();
        prompts
            .filter(|prompt| !prompt.is_delivered)
            .map(|prompt| (prompt.queue, prompt.id, prompt.content))
    });
    expected_prompts
        .ne(actual_prompts)
        .then_some(VerifyMessage::PendingPromptsDiffer)
}

fn accepts(expected: Option<Digest>, actual: Option<Digest>) -> bool {
    expected.is_none() || expected == actual
}

fn compare_messages(expected: &Snapshot, actual: &Snapshot) -> Option<VerifyMessage> {
    if expected.messages.len() != actual.messages.len() {
        return Some(VerifyMessage::MessageCountDiffers {
            expected_count: expected.messages.len(),
            actual_count: actual.messages.len(),
        });
    }
    // A replacement follows the messages that it shadows, so in reverse order its new seq is known first.
    let mut new_seqs: HashMap<Seq, Seq> = HashMap::new();
    for (message, staged) in expected.messages.iter().zip(&actual.messages).rev() {
        if let Some(mismatch) = compare_message(message, staged) {
            return Some(mismatch);
        }
        let expected_shadow = message.shadowed_by.map(|seq| new_seqs.get(&seq).copied());
        if expected_shadow != staged.shadowed_by.map(Some) {
            return Some(VerifyMessage::VisibilityDiffers { seq: staged.seq });
        }
        if staged.event.is_some_and(Event::is_replacement) {
            new_seqs.insert(message.seq, staged.seq);
        }
    }
    (actual.has_patch_events && !expected.has_patch_events)
        .then_some(VerifyMessage::UnexpectedPatchEvent)
}

pub(super) fn compare_message(
    expected: &MessageSnapshot,
    actual: &MessageSnapshot,
) -> Option<VerifyMessage> {
    let seq = actual.seq;
    if expected.event_type != actual.event_type
        || expected.blocks != actual.blocks
        || !accepts(expected.content, actual.content)
    {
        return Some(VerifyMessage::ContentDiffers { seq });
    }
    let is_metadata_equal = accepts(expected.metadata, actual.metadata)
        && accepts(expected.replay_state, actual.replay_state)
        && accepts(expected.usage, actual.usage);
    (!is_metadata_equal).then_some(VerifyMessage::MetadataDiffers { seq })
}

/// Requires every text of an expected prompt, reply or result, and no further message of those kinds.
fn compare_repaired_messages(expected: &Snapshot, actual: &Snapshot) -> Option<VerifyMessage> {
    let blocks = actual.messages.iter().flat_map(|message| &message.blocks);
    let actual_texts: HashSet<Digest> = blocks.map(|block| block.effective).collect();
    let empty_text = JsString::default().digest();
    let is_counted = |message: &&MessageSnapshot| message.event.is_none_or(is_irreplaceable);
    for message in expected.messages.iter().filter(is_counted) {
        let stored = message.event.and_then(Event::message);
        if stored.is_some_and(|stored| stored.has_lone_surrogate) {
            continue;
        }
        for (block_index, block) in message.blocks.iter().enumerate() {
            if block.kind.has_text()
                && block.effective != empty_text
                && !actual_texts.contains(&block.effective)
            {
                return Some(VerifyMessage::BlockLost {
                    seq: message.seq,
                    block_index,
                });
            }
        }
    }
    let expected_count = expected.messages.iter().filter(is_counted).count();
    let actual_count = actual.messages.iter().filter(is_counted).count();
    (actual_count > expected_count).then_some(VerifyMessage::MessageCountDiffers {
        expected_count,
        actual_count,
    })
}

/// Requires the required events to be a subsequence of the actual ones, and those a subsequence of all expected.
pub(super) fn compare_events(expected: &Snapshot, actual: &Snapshot) -> Option<VerifyMessage> {
    let mut actual_events = actual.events.iter();
    for required in expected.events.iter().filter(|entry| !entry.is_optional) {
        if !actual_events.any(|staged| is_same_event(required, staged.event)) {
            return Some(VerifyMessage::EventLost {
                event_type: required.event.type_name().to_owned(),
                seq: required.event.seq,
            });
        }
    }
    let mut expected_events = expected.events.iter();
    for staged in &actual.events {
        if !expected_events.any(|allowed| is_same_event(allowed, staged.event)) {
            return Some(VerifyMessage::UnexpectedEvent {
                event_type: staged.event.type_name().to_owned(),
                seq: staged.event.seq,
            });
        }
    }
    None
}

fn is_same_event(expected: &EventSnapshot, actual: &Event) -> bool {
    let event = expected.event;
    if event.time != actual.time
        || event.ignorable != actual.ignorable
        || event.type_name() != actual.type_name()
    {
        return false;
    }
    if let Some(digest) = expected.call_digest {
        let payload = actual.log_only_payload();
        return matches!(payload, Some(LogOnlyPayload::ToolCall(call)) if call.digest == digest);
    }
    // The digest covers the bytes of `data`, including turn numbers and seq references.
    let may_be_rewritten = event.turn_step != actual.turn_step || has_seq_references(event);
    event.digest == actual.digest || (may_be_rewritten && are_payloads_equal(event, actual))
}

fn has_seq_references(event: &Event) -> bool {
    use EventType::*;
    event.event_type.is_compaction()
        || matches!(
            event.event_type,
            Title | TitleRequest | CommandDone | Delivery
        )
        || PLUGIN_TYPES_WITH_SEQS.contains(&event.type_name())
}

/// Compares the parsed members of two events of one type, apart from seqs and turn numbers.
fn are_payloads_equal(expected: &Event, actual: &Event) -> bool {
    use LogOnlyPayload::*;
    let (Some(expected), Some(actual)) = (expected.log_only_payload(), actual.log_only_payload())
    else {
        return true;
    };
    match (expected, actual) {
        (ToolCall(old), ToolCall(new)) => old.id == new.id && old.digest == new.digest,
        (TurnEnd { reason: old, .. }, TurnEnd { reason: new, .. })
        | (Command { id: old, .. }, Command { id: new, .. })
        | (Retry { id: old, .. }, Retry { id: new, .. })
        | (Delivery { session: old, .. }, Delivery { session: new, .. }) => old == new,
        (Title { digest: old, .. }, Title { digest: new, .. })
        | (Dispatch { digest: old, .. }, Dispatch { digest: new, .. }) => old == new,
        (
            Request {
                provider,
                model,
                system,
                tools,
            },
            Request {
                provider: new_provider,
                model: new_model,
                system: new_system,
                tools: new_tools,
            },
        ) => (provider, model, system, tools) == (new_provider, new_model, new_system, new_tools),
        _ => true,
    }
}
