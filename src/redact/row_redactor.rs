//! Scans and redacts the texts of one row: its strings, the lines of a `read` result, and joined stream deltas.

use std::collections::BTreeMap;
use std::ops::Range;

use super::secrets::{REPLACEMENT, SecretSet, is_continuation};
use super::{SecretMatch, SecretMatcher};
use crate::format::EventType;
use crate::format::NOT_STARTED_TEXT;
use crate::json::{JsString, Node, StringRef};
use crate::path;
use crate::session::stream::StreamRecord;

/// The keys of the members whose values the host compares, looks up or checks against a list.
const STRUCTURAL_KEYS: &str = "type kind role id callId toolCallId subCallId rootCallId parentCallId compactionId \
    commandId sourceCommandId retryId goalId childId sessionId attachmentId provider model plugin blockType target \
    surfaceOp op outcome operation phase mode code form toolName mediaType reasoningEffort";

/// A range of a row's JSON text, and the JSON that replaces it.
type Replacement = (Range<usize>, Vec<u8>);

/// The deltas of a chunk row, which can be searched only together with those of the block's other rows.
pub(super) struct ChunkDeltas {
    pub block_index: u32,
    /// The concatenated deltas with their JSON escapes.
    pub escaped_text: Vec<u8>,
}

#[derive(Default)]
pub(super) struct RowScanResult {
    pub matches: Vec<SecretMatch>,
    /// A secret that is part of the row's structure.
    pub structural_secret: Option<JsString>,
    pub deltas: Option<ChunkDeltas>,
}

/// A row, with the groups of strings that form one text.
struct RowTexts<'r> {
    row: Node<'r>,
    event_type: EventType,
    is_chunk_row: bool,
    /// The stream records with deltas, by block index.
    streamed_blocks: BTreeMap<u32, Vec<StreamRecord<'r>>>,
    /// The strings in which DSH's `read` tool stores a file, one line each.
    file_lines: Vec<Node<'r>>,
}

/// Whether `row` is a chunk row. Its type decides, since the header may name a format that has none.
fn is_chunk_row(event_type: EventType, row: Node) -> bool {
    let is_chunk_type =
        |name: Node| name.equals_str("assistant/chunk") || name.raw().ends_with(b"-chunks\"");
    event_type.is_chunk() || (event_type == EventType::Unknown && is_chunk_type(row.get("type")))
}

fn is_title(string: &StringRef) -> bool {
    string.parent_key.equals_str("title")
}

impl<'r> RowTexts<'r> {
    fn new(event_type: EventType, row: Node<'r>) -> RowTexts<'r> {
        let is_chunk_row = is_chunk_row(event_type, row);
        let own_record = is_chunk_row.then(|| StreamRecord::from_row(row));
        let mut streamed_blocks: BTreeMap<u32, Vec<StreamRecord>> = BTreeMap::new();
        for record in own_record
            .into_iter()
            .chain(StreamRecord::iter_embedded(row))
        {
            if let Some((block_index, _)) = record.delta_target() {
                streamed_blocks.entry(block_index).or_default().push(record);
            }
        }
        let lines = row.get_path(&path!(data.meta.lines)).items();
        let file_lines = lines
            .map(|line| line.get("text"))
            .filter(|text| text.is_string())
            .collect();
        RowTexts {
            row,
            event_type,
            is_chunk_row,
            streamed_blocks,
            file_lines,
        }
    }

    /// Iterates over the strings that may have a match, without the deltas and the file lines.
    fn iter_candidates(&self, matcher: &impl SecretMatcher) -> impl Iterator<Item = StringRef<'r>> {
        let deltas = self
            .streamed_blocks
            .values()
            .flatten()
            .map(|record| record.deltas());
        let joined_nodes = deltas.chain(self.file_lines.iter().copied());
        let mut joined_offsets: Vec<usize> = joined_nodes.map(|node| node.range().start).collect();
        joined_offsets.sort_unstable();
        self.row.strings_except(move |value| {
            joined_offsets.binary_search(&value.range().start).is_ok()
                || !matcher.is_candidate(value.raw())
        })
    }

    /// Whether the host interprets `string`, so that it must not change.
    fn is_structural(&self, string: &StringRef) -> bool {
        if self.event_type == EventType::Header {
            return true;
        }
        let data = self.row.get("data");
        let contains_string = |node: Node| node.range().contains(&string.node.range().start);
        let is_opaque = if self.event_type == EventType::Unknown {
            contains_string(data)
        } else {
            contains_string(data.get("meta")) || contains_string(data.get("arguments"))
        };
        !is_opaque
            && (string.is_key
                || string.node.equals_str(NOT_STARTED_TEXT)
                || STRUCTURAL_KEYS
                    .split(' ')
                    .any(|key| string.parent_key.equals_str(key)))
    }

    fn scan_joined_texts(&self, matcher: &impl SecretMatcher, row_result: &mut RowScanResult) {
        for (&block_index, records) in &self.streamed_blocks {
            let mut escaped_text = Vec::new();
            for record in records {
                record.deltas().append_escaped(&mut escaped_text);
            }
            if self.is_chunk_row {
                row_result.deltas = Some(ChunkDeltas {
                    block_index,
                    escaped_text,
                });
            } else {
                row_result
                    .matches
                    .extend(matcher.find_in_escaped(&escaped_text));
            }
        }
        if !self.file_lines.is_empty() {
            let mut escaped_text = Vec::new();
            for line in &self.file_lines {
                line.append_escaped(&mut escaped_text);
                escaped_text.extend(b"\\n");
            }
            row_result
                .matches
                .extend(matcher.find_in_escaped(&escaped_text));
        }
    }

    fn scan_strings(&self, matcher: &impl SecretMatcher, row_result: &mut RowScanResult) {
        for string in self.iter_candidates(matcher) {
            let matches = matcher.find(&string.node.bytes().unwrap_or_default(), is_title(&string));
            if matches.is_empty() || !self.is_structural(&string) {
                row_result.matches.extend(matches);
            } else if let Some(secret_match) = matches.into_iter().find(|each| each.is_conclusive) {
                row_result
                    .structural_secret
                    .get_or_insert(secret_match.secret);
            }
        }
    }

    /// Returns a secret that occurs outside all strings, such as `1700000000` in a timestamp.
    fn find_secret_outside_strings(&self, matcher: &impl SecretMatcher) -> Option<JsString> {
        let json = self.row.raw();
        let is_in_string = |range: &Range<usize>| {
            json[range.clone()].contains(&b'"')
                || self.row.strings().any(|string| {
                    string.node.range().contains(&range.start)
                        && string.node.range().end > range.end
                })
        };
        let mut matches = matcher.find(json, false).into_iter();
        matches
            .find(|each| each.is_conclusive && !is_in_string(&each.range))
            .map(|each| each.secret)
    }
}

pub(super) fn scan_row(
    matcher: &impl SecretMatcher,
    event_type: EventType,
    row: Node,
) -> RowScanResult {
    let texts = RowTexts::new(event_type, row);
    let mut row_result = RowScanResult::default();
    texts.scan_joined_texts(matcher, &mut row_result);
    if !matcher.is_candidate(row.raw()) {
        return row_result;
    }
    texts.scan_strings(matcher, &mut row_result);
    if !texts.is_chunk_row {
        for secret_match in matcher.find_in_members(row) {
            if !row_result
                .matches
                .iter()
                .any(|each| each.secret == secret_match.secret)
            {
                row_result.matches.push(secret_match);
            }
        }
    }
    if row_result.matches.is_empty()
        && texts.streamed_blocks.is_empty()
        && row_result.structural_secret.is_none()
    {
        row_result.structural_secret = texts.find_secret_outside_strings(matcher);
    }
    row_result
}

/// Redacts the joined deltas of one block. Returns the index and the new deltas of each of `records` that changes.
///
/// The replacement goes to the record in which the match begins: the deltas `a sk-1` and `23 b` become
/// `a [REDACTED]` and ` b`.
pub(super) fn redact_deltas(
    secrets: &SecretSet,
    records: &[StreamRecord],
) -> Vec<(usize, Vec<u8>)> {
    let old_texts: Vec<JsString> = records.iter().map(|record| record.join_deltas()).collect();
    let mut joined_text = JsString::default();
    let mut end_offsets = Vec::new();
    for text in &old_texts {
        joined_text.push(text.as_bytes());
        end_offsets.push(joined_text.as_bytes().len());
    }
    let Some((ranges, replacement)) = secrets.find_redaction_ranges(&joined_text, false) else {
        return Vec::new();
    };
    let bytes = joined_text.as_bytes();
    let mut ranges = ranges.into_iter().peekable();
    let mut offset = 0;
    let mut changes = Vec::new();
    for (record_index, end) in end_offsets.into_iter().enumerate() {
        // A character whose surrogates were in two records goes to the first.
        let end = (end..bytes.len())
            .find(|index| !is_continuation(bytes[*index]))
            .unwrap_or(bytes.len());
        let mut new_text = Vec::new();
        while let Some(range) = ranges.next_if(|range| range.start < end) {
            new_text.extend_from_slice(&bytes[offset..range.start]);
            new_text.extend_from_slice(replacement.as_bytes());
            offset = range.end;
        }
        new_text.extend_from_slice(&bytes[offset.min(end)..end]);
        offset = offset.max(end);
        let record = &records[record_index];
        if new_text != old_texts[record_index].as_bytes() && record.deltas().exists() {
            changes.push((
                record_index,
                record.build_deltas(&new_text.into()).to_bytes(),
            ));
        }
    }
    changes
}

/// Searches `lines` as one text, and returns a replacement for each line that a match overlaps.
fn redact_file_lines(secrets: &SecretSet, lines: &[Node]) -> Vec<Replacement> {
    let line_bytes: Vec<_> = lines
        .iter()
        .map(|line| line.bytes().unwrap_or_default())
        .collect();
    let matches = secrets.find(&line_bytes.join(&b'\n'), false);
    let mut replacements = Vec::new();
    let mut start = 0;
    for line in lines {
        let text = line.text().unwrap_or_default();
        let end = start + text.as_bytes().len();
        let remaining = &matches[matches.partition_point(|each| each.range.end <= start)..];
        let overlapping = remaining
            .iter()
            .take_while(|each| each.range.start < end && start < end);
        let ranges = overlapping
            .map(|each| each.range.start.max(start) - start..each.range.end.min(end) - start);
        let redacted = text.splice(ranges, REPLACEMENT);
        if redacted != text {
            replacements.push((line.range(), redacted.to_json().into_bytes()));
        }
        start = end + 1;
    }
    replacements
}

/// Returns the JSON of `row` without `secrets`. The deltas of a chunk row are left to [`redact_deltas`].
pub(super) fn redact_row(secrets: &SecretSet, event_type: EventType, row: Node) -> Vec<u8> {
    let texts = RowTexts::new(event_type, row);
    let mut replacements = redact_file_lines(secrets, &texts.file_lines);
    if !texts.is_chunk_row {
        for records in texts.streamed_blocks.values() {
            for (record_index, deltas) in redact_deltas(secrets, records) {
                replacements.push((records[record_index].deltas().range(), deltas));
            }
        }
    }
    for string in texts.iter_candidates(secrets) {
        if let Some(redacted) =
            secrets.redact_text(&string.node.text().unwrap_or_default(), is_title(&string))
            && !texts.is_structural(&string)
        {
            replacements.push((string.node.range(), redacted.to_json().into_bytes()));
        }
    }
    replacements.sort_by_key(|(range, _)| range.start);
    row.splice(replacements)
}
