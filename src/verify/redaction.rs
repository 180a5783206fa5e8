//! Checks that a redaction changes nothing outside the matched ranges.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::copy::compare_row_counts;
use super::expectation::RedactionMatcher;
use super::row_reader::parse_line;
use super::snapshot::digest_metadata;
use crate::format::EventType;
use crate::format::schema::{self, ViolationKind};
use crate::json::{JsString, Node};
use crate::jsonl::{DecodedLines, LineReader, ReadBatch};
use crate::messages::VerifyMessage;
use crate::parallel;
use crate::session::stream::{Chunk, StreamRecord};
use crate::session::{Event, EventPayload, ParsedLog};

/// The number of bytes of old rows that one job compares.
const BATCH_BYTES: usize = 1 << 20;
/// The members that sign reasoning. They are removed when its text changes.
const SIGNATURE_KEYS: [&str; 3] = ["signature", "thinkingSignature", "redacted"];

/// A row of the old log and the row at the same index of the staged file.
#[derive(Clone, Copy)]
struct RowPair<'a> {
    old: &'a Event,
    new: &'a Event,
}

impl RowPair<'_> {
    fn is_changed(self) -> bool {
        let digest_message = |event: &Event| {
            let metadata = event
                .message()
                .map(|message| digest_metadata(event, message));
            (
                metadata,
                event
                    .reply()
                    .map(|reply| (reply.replay_state_digest, reply.usage_digest)),
            )
        };
        self.old.span.len != self.new.span.len
            || self.old.digest != self.new.digest
            || self.old.time != self.new.time
            || self.old.seq != self.new.seq
            || self.old.event_type != self.new.event_type
            || digest_message(self.old) != digest_message(self.new)
    }

    /// A chunk row has an unknown type if the header names a format without chunk events.
    fn may_be_chunk(self) -> bool {
        let name = self.old.type_name();
        name == "assistant/chunk" || name.ends_with("-chunks")
    }

    fn ends_attempt(self) -> bool {
        use EventType::{AssistantMessage, Retry, StepStart};
        matches!(self.old.payload, EventPayload::Chunk(Chunk::Finish { .. }))
            || matches!(self.old.event_type, AssistantMessage | StepStart | Retry)
    }
}

/// Groups the changed rows by attempt. A match can span deltas, so one changed chunk adds all chunks of its attempt.
fn group_changed_rows<'a>(pairs: impl Iterator<Item = RowPair<'a>>) -> Vec<Vec<RowPair<'a>>> {
    let mut groups = Vec::new();
    let mut chunks = Vec::new();
    let mut has_changed_chunk = false;
    let mut pairs = pairs.peekable();
    while let Some(pair) = pairs.next() {
        if pair.may_be_chunk() {
            has_changed_chunk |= pair.is_changed();
            chunks.push(pair);
        } else if pair.is_changed() {
            groups.push(vec![pair]);
        }
        if pair.ends_attempt() || pairs.peek().is_none() {
            if std::mem::take(&mut has_changed_chunk) {
                groups.push(chunks.clone());
            }
            chunks.clear();
        }
    }
    groups
}

/// Returns the first row of `new` that is not the row of `old` with only matches of `matcher` replaced.
///
/// Only rows whose length or digests differ are decoded.
pub(super) fn find_redaction_mismatch(
    old: &ParsedLog,
    new: &ParsedLog,
    matcher: &dyn RedactionMatcher,
) -> Result<Option<VerifyMessage>> {
    if let Some(mismatch) = compare_row_counts(old, new) {
        return Ok(Some(mismatch));
    }
    if old.header != new.header {
        return Ok(Some(VerifyMessage::HeaderDiffers));
    }
    let pairs = old
        .rows()
        .zip(new.rows())
        .map(|(old, new)| RowPair { old, new });
    let mut groups = group_changed_rows(pairs).into_iter();
    let mut old_reader = LineReader::new(&old.file, &old.layout);
    let mut new_reader = LineReader::new(&new.file, &new.layout);
    let batches = std::iter::from_fn(|| {
        let mut batch = Vec::new();
        let mut byte_count = 0;
        while byte_count < BATCH_BYTES
            && let Some(group) = groups.next()
        {
            byte_count += group
                .iter()
                .map(|pair| pair.old.span.len as usize)
                .sum::<usize>();
            batch.push(group);
        }
        (!batch.is_empty()).then_some(batch)
    });
    let jobs = batches.map(|batch| {
        let pairs = batch.iter().flatten();
        let (old_spans, new_spans) = pairs.map(|pair| (pair.old.span, pair.new.span)).unzip();
        Ok((
            old_reader.prepare_batch(old_spans)?,
            new_reader.prepare_batch(new_spans)?,
            batch,
        ))
    });
    let comparer = RowComparer { log: old, matcher };
    let compare_batch =
        |(old_batch, new_batch, groups): (ReadBatch, ReadBatch, Vec<Vec<RowPair>>)| {
            let old_lines = old_batch.decode()?;
            let new_lines = new_batch.decode()?;
            for group in groups {
                if !comparer.is_group_redacted(&group, &old_lines, &new_lines)? {
                    return Ok(Some(VerifyMessage::ChangedOutsideMatch {
                        seq: group[0].old.seq,
                    }));
                }
            }
            Ok(None)
        };
    let mut first_mismatch = None;
    parallel::try_map_ordered(jobs, compare_batch, |mismatch| {
        first_mismatch = first_mismatch.take().or(mismatch);
        Ok(())
    })?;
    Ok(first_mismatch)
}

/// The joined deltas of each streamed block, as JSON spells them, by block index.
type JoinedDeltas = BTreeMap<u32, Vec<u8>>;

/// Appends the deltas in `row` to `joined`, and returns the offsets in `row` of the values that hold them.
fn join_deltas(row: Node, is_chunk: bool, joined: &mut JoinedDeltas) -> HashSet<usize> {
    let own_record = is_chunk.then(|| StreamRecord::from_row(row));
    let mut offsets = HashSet::new();
    for record in own_record
        .into_iter()
        .chain(StreamRecord::iter_embedded(row))
    {
        if let Some((block_index, _)) = record.delta_target()
            && record.deltas().exists()
        {
            record
                .deltas()
                .append_escaped(joined.entry(block_index).or_default());
            offsets.insert(record.deltas().range().start);
        }
    }
    offsets
}

/// Returns the strings in which DSH's `read` tool stores a file, one for each line.
fn list_file_lines(row: Node) -> Vec<Node> {
    let lines = row.get("data").get("meta").get("lines").items();
    lines
        .map(|line| line.get("text"))
        .filter(|text| text.is_string())
        .collect()
}

struct RowComparer<'a> {
    /// The old log.
    log: &'a ParsedLog,
    matcher: &'a dyn RedactionMatcher,
}

impl RowComparer<'_> {
    fn is_group_redacted(
        &self,
        group: &[RowPair],
        old_lines: &DecodedLines,
        new_lines: &DecodedLines,
    ) -> Result<bool> {
        let mut old_deltas = JoinedDeltas::new();
        let mut new_deltas = JoinedDeltas::new();
        for pair in group {
            let old_line = old_lines.get(pair.old.span);
            let new_line = new_lines.get(pair.new.span);
            let upgraded_line = self.upgrade_legacy_row(pair.old, old_line, new_line)?;
            let old_document = parse_line(upgraded_line.as_deref().unwrap_or(old_line))?;
            let new_document = parse_line(new_line)?;
            let old_row = old_document.root();
            let new_row = new_document.root();
            let mut joined_offsets = join_deltas(old_row, pair.may_be_chunk(), &mut old_deltas);
            join_deltas(new_row, pair.may_be_chunk(), &mut new_deltas);
            let old_file_lines = list_file_lines(old_row);
            joined_offsets.extend(old_file_lines.iter().map(|line| line.range().start));
            let may_be_signed =
                pair.may_be_chunk() || pair.old.event_type == EventType::AssistantMessage;
            if !self.are_file_lines_redacted(&old_file_lines, &list_file_lines(new_row))
                || !self.is_row_redacted(old_row, new_row, &joined_offsets, may_be_signed)
            {
                return Ok(false);
            }
        }
        let is_block_redacted = |(old, new): (&Vec<u8>, &Vec<u8>)| {
            self.is_text_redacted(
                &JsString::from_escaped(old),
                &JsString::from_escaped(new),
                false,
            )
        };
        Ok(old_deltas.keys().eq(new_deltas.keys())
            && old_deltas
                .values()
                .zip(new_deltas.values())
                .all(is_block_redacted))
    }

    /// A changed row with a pre-release shape is written in the released shape. Returns `old_line` in that shape.
    fn upgrade_legacy_row(
        &self,
        event: &Event,
        old_line: &[u8],
        new_line: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        let mut violations = event.violations().iter();
        if old_line == new_line
            || !violations.any(|violation| violation.kind == ViolationKind::Legacy)
        {
            return Ok(None);
        }
        let document = parse_line(old_line)?;
        Ok(schema::validate_row(document.root(), self.log.format(), &self.log.header.id).repaired)
    }

    /// Compares two rows value by value, except for the values of `old_row` at `joined_offsets`.
    fn is_row_redacted(
        &self,
        old_row: Node,
        new_row: Node,
        joined_offsets: &HashSet<usize>,
        may_be_signed: bool,
    ) -> bool {
        // The stack is explicit, since a row can be nested to any depth.
        let mut stack = vec![(old_row, new_row, false)];
        while let Some((old, new, is_title)) = stack.pop() {
            if old.raw() == new.raw() {
                continue;
            }
            if old.is_array() && new.is_array() && old.array_len() == new.array_len() {
                if !joined_offsets.contains(&old.range().start) {
                    stack.extend(
                        old.items()
                            .zip(new.items())
                            .map(|(old, new)| (old, new, is_title)),
                    );
                }
            } else if let (Some(old_text), Some(new_text)) = (old.text(), new.text()) {
                if !joined_offsets.contains(&old.range().start)
                    && !self.is_text_redacted(&old_text, &new_text, is_title)
                {
                    return false;
                }
            } else if old.is_object() && new.is_object() {
                let mut new_members = new.members().peekable();
                for (key, value) in old.members() {
                    let is_signature =
                        may_be_signed && SIGNATURE_KEYS.iter().any(|name| key.equals_str(name));
                    let next = new_members
                        .next_if(|(new_key, _)| !is_signature || new_key.raw() == key.raw());
                    if let Some((new_key, new_value)) = next {
                        stack.push((key, new_key, false));
                        stack.push((value, new_value, key.equals_str("title")));
                    } else if !is_signature {
                        return false;
                    }
                }
                if new_members.next().is_some() {
                    return false;
                }
            } else {
                return false;
            }
        }
        true
    }

    /// In JSON text such as tool arguments, a match that was a number is replaced by a string.
    fn is_text_redacted(&self, old: &JsString, new: &JsString, is_title: bool) -> bool {
        if old == new {
            return true;
        }
        let ranges = self.matcher.find_ranges(old.as_bytes(), is_title);
        let replacement = self.matcher.get_replacement();
        *new == old.splice(ranges.clone(), replacement)
            || *new == old.splice(ranges, &format!("\"{replacement}\""))
    }

    /// A match can span lines. Its part in each line is replaced separately.
    fn are_file_lines_redacted(&self, old_lines: &[Node], new_lines: &[Node]) -> bool {
        let old_texts: Vec<JsString> = old_lines.iter().filter_map(|line| line.text()).collect();
        let joined = Vec::from_iter(old_texts.iter().map(JsString::as_bytes)).join(&b'\n');
        let ranges = self.matcher.find_ranges(&joined, false);
        let mut start = 0;
        for (old, new) in old_texts.iter().zip(new_lines) {
            let end = start + old.as_bytes().len();
            let first_index = ranges.partition_point(|range| range.end <= start);
            let overlapping = ranges[first_index..]
                .iter()
                .take_while(|range| range.start < end);
            let clipped =
                overlapping.map(|range| range.start.max(start) - start..range.end.min(end) - start);
            let new = new.text().unwrap_or_default();
            if new != *old && new != old.splice(clipped, self.matcher.get_replacement()) {
                return false;
            }
            start = end + 1;
        }
        old_lines.len() == new_lines.len()
    }
}
