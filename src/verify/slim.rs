//! Verifies that a slimmed log has the same events and streams or, after a discard, the same visible messages.

use std::collections::HashMap;

use anyhow::Result;

use super::edit::{
    are_headers_equal, compare_events, compare_message, compare_pending_prompts, find_edit_mismatch,
};
use super::snapshot::{MessageSnapshot, Snapshot};
use crate::format::{EventType, Format};
use crate::json::{Digest, JsString, Node, hash_bytes};
use crate::messages::VerifyMessage;
use crate::path;
use crate::session::stream::StreamRecord;
use crate::session::{Event, ParsedLog, Seq};

/// The values of consecutive deltas that do not depend on where their text is split.
struct DeltaRun {
    /// The digest of the block's index and kind, and of a call's id and name.
    target: Digest,
    text: JsString,
    /// The times of the first delta, of the first that is not empty, and of the first that is not whitespace.
    times: [Option<i64>; 3],
}

/// One record of a stream.
enum StreamPart {
    Deltas(DeltaRun),
    Other(Digest),
}

fn digest_time(time: Option<i64>) -> Digest {
    time.map_or(Digest::NONE, |time| hash_bytes(&time.to_le_bytes()))
}

impl StreamPart {
    /// `container` is the row or the item of an embedded stream that has `record` and its time.
    fn parse(record: StreamRecord, container: Node) -> StreamPart {
        let mut time = container
            .get("time")
            .as_i64()
            .or(container.get("time0").as_i64());
        let Some((index, kind)) = record.delta_target() else {
            return StreamPart::Other(container.digest_without(&["seq"]));
        };
        let deltas = record.deltas();
        let mut times = [time, None, None];
        let mut time_gaps = record.node.get("dt").items();
        for delta in deltas.items().chain(deltas.is_string().then_some(deltas)) {
            let text = delta.text().unwrap_or_default();
            times[1] = times[1].or(time.filter(|_| !text.is_empty()));
            if !text.is_blank() {
                times[2] = time;
                break;
            }
            let time_gap = time_gaps.next().and_then(Node::as_i64).unwrap_or_default();
            time = time.map(|time| time.saturating_add(time_gap));
        }
        let members = [
            record.node.get("id"),
            record.node.get("name"),
            container.get_path(&path!(data.turn)),
            container.get_path(&path!(data.step)),
        ];
        let block = Digest(index.into()).combine(Digest(kind as u64));
        StreamPart::Deltas(DeltaRun {
            target: block.combine(Digest::from_items(members.map(Node::digest))),
            text: record.join_deltas(),
            times,
        })
    }
}

/// Computes the digest of a sequence of [`StreamPart`]s.
#[derive(Default)]
struct StreamHasher {
    digest: Digest,
    open_run: Option<DeltaRun>,
}

impl StreamHasher {
    fn push(&mut self, part: StreamPart) {
        match (part, &mut self.open_run) {
            (StreamPart::Deltas(run), Some(open_run)) if run.target == open_run.target => {
                open_run.text.push(run.text.as_bytes());
                for (open_time, time) in open_run.times.iter_mut().zip(run.times) {
                    *open_time = open_time.or(time);
                }
            }
            (StreamPart::Deltas(run), _) => {
                self.close_run();
                self.open_run = Some(run);
            }
            (StreamPart::Other(digest), _) => {
                self.close_run();
                self.digest = self.digest.combine(digest);
            }
        }
    }

    fn close_run(&mut self) {
        if let Some(run) = self.open_run.take() {
            let times = Digest::from_items(run.times.map(digest_time));
            self.digest = Digest::from_items([
                self.digest,
                run.target,
                hash_bytes(run.text.as_bytes()),
                times,
            ]);
        }
    }

    fn finish(mut self) -> Digest {
        self.close_run();
        self.digest
    }
}

/// Returns the part of `row` that slimming must not change. Where it renumbers rows, that is only the chunks.
fn parse_row_part(format: Format, event: &Event, row: Node) -> StreamPart {
    if event.event_type.is_chunk() {
        return StreamPart::parse(StreamRecord::from_row(row), row);
    }
    let stream = row.get_path(&path!(data.stream));
    if format.spec().has_chunk_events {
        return StreamPart::Other(Digest::NONE);
    }
    if !stream.is_array()
        || !matches!(
            event.event_type,
            EventType::AssistantMessage | EventType::Attempt
        )
    {
        return StreamPart::Other(row.digest());
    }
    let mut hasher = StreamHasher::default();
    for (item, record) in stream.items().zip(StreamRecord::iter_embedded(row)) {
        hasher.push(StreamPart::parse(record, item));
    }
    let data = row.get("data").digest_without(&["stream"]);
    StreamPart::Other(Digest::from_items([
        row.digest_without(&["data"]),
        data,
        hasher.finish(),
    ]))
}

/// Reads `log` again, and returns the seq and a digest of each row that is no chunk. It covers the chunks before it.
fn digest_rows(log: &ParsedLog) -> Result<Vec<(Seq, Digest)>> {
    let mut parts = Vec::new();
    let mut hasher = StreamHasher::default();
    // A line that a crash truncated is not an event of the log.
    let event_count = log.events.len();
    let mut last_seq = Seq(0);
    ParsedLog::read_with_visitor(
        &log.file.path,
        &log.location,
        |format, event, row| {
            (event.event_type != EventType::Header).then(|| parse_row_part(format, event, row))
        },
        |event_index, event, part| {
            if event_index >= event_count {
                return;
            }
            last_seq = event.seq;
            hasher.push(part);
            if !event.event_type.is_chunk() {
                parts.push((event.seq, std::mem::take(&mut hasher).finish()));
            }
        },
    )?;
    parts.push((last_seq, hasher.finish()));
    Ok(parts)
}

/// Returns the first difference between `old` and `new` other than the boundaries between deltas.
pub(super) fn find_slim_mismatch(
    old: &ParsedLog,
    new: &ParsedLog,
) -> Result<Option<VerifyMessage>> {
    if !are_headers_equal(&old.header, &new.header) {
        return Ok(Some(VerifyMessage::HeaderDiffers));
    }
    if old.format().spec().has_chunk_events
        && let Some(mismatch) = find_edit_mismatch(old, new, &[], false)?
    {
        return Ok(Some(mismatch));
    }
    let old_rows = digest_rows(old)?;
    let new_rows = digest_rows(new)?;
    if old_rows.len() != new_rows.len() {
        return Ok(Some(VerifyMessage::RowCountDiffers {
            expected_count: old_rows.len() - 1,
            actual_count: new_rows.len() - 1,
        }));
    }
    let mut pairs = old_rows.into_iter().zip(new_rows);
    let differing = pairs.find(|((_, old_digest), (_, new_digest))| old_digest != new_digest);
    Ok(differing.map(|((seq, _), _)| VerifyMessage::RowOrStreamDiffers { seq }))
}

/// Lists the messages of `snapshot` that the model sees, in surface order.
fn list_visible_messages<'s, 'a>(snapshot: &'s Snapshot<'a>) -> Vec<&'s MessageSnapshot<'a>> {
    // A replacement has the position of the first message that it shadows.
    let mut positions_by_seq: HashMap<Seq, usize> = HashMap::new();
    let mut visible = Vec::new();
    for (index, message) in snapshot.messages.iter().enumerate() {
        let position = positions_by_seq.remove(&message.seq).unwrap_or(index);
        if let Some(replacement_seq) = message.shadowed_by {
            let first_position = positions_by_seq.entry(replacement_seq).or_insert(position);
            *first_position = position.min(*first_position);
        } else {
            visible.push((position, message));
        }
    }
    visible.sort_by_key(|(position, _)| *position);
    visible.into_iter().map(|(_, message)| message).collect()
}

/// Marks the events that a discard may remove. None of them has an effect on a later turn.
fn mark_optional_events(snapshot: &mut Snapshot) {
    use EventType::*;
    let mut later_types = Vec::new();
    for entry in snapshot.events.iter_mut().rev() {
        entry.is_optional = match entry.event.event_type {
            event_type @ (RequestHeader | TodoWrite | Delivery)
                if !later_types.contains(&event_type) =>
            {
                later_types.push(event_type);
                false
            }
            RequestHeader | TodoWrite | Delivery | ToolCall | Retry | RetryStarted
            | ApprovalAsked | ApprovalDecided | HookInvoked | HookResult | SearchRequest
            | Deliverables | WorkspaceChanges | TitleRequest => true,
            event_type => event_type.is_dispatch() || event_type.is_compaction(),
        };
    }
}

/// Returns the first difference between `old` and `new` in what the model sees and in the state of the session.
pub(super) fn find_discard_mismatch(old: &ParsedLog, new: &ParsedLog) -> Option<VerifyMessage> {
    if !are_headers_equal(&old.header, &new.header) {
        return Some(VerifyMessage::HeaderDiffers);
    }
    let mut expected = Snapshot::from_log(old);
    let mut actual = Snapshot::from_log(new);
    for snapshot in [&mut expected, &mut actual] {
        // The check for new problems validates the rebuilt turns and steps.
        snapshot
            .events
            .retain(|entry| !entry.event.event_type.is_boundary());
        // An attempt's digest covers its deltas.
        snapshot
            .events
            .retain(|entry| entry.event.event_type != EventType::Attempt);
    }
    mark_optional_events(&mut expected);
    // The usage of the last reply is removed if it counts discarded messages.
    let is_visible_reply =
        |message: &&mut MessageSnapshot| message.usage.is_some() && message.shadowed_by.is_none();
    if let Some(last_reply) = expected.messages.iter_mut().rfind(is_visible_reply) {
        last_reply.usage = None;
    }
    let expected_messages = list_visible_messages(&expected);
    let actual_messages = list_visible_messages(&actual);
    if expected_messages.len() != actual_messages.len() {
        return Some(VerifyMessage::MessageCountDiffers {
            expected_count: expected_messages.len(),
            actual_count: actual_messages.len(),
        });
    }
    std::iter::zip(expected_messages, actual_messages)
        .find_map(|(expected, actual)| compare_message(expected, actual))
        .or_else(|| compare_pending_prompts(&expected, &actual))
        .or_else(|| compare_events(&expected, &actual))
}
