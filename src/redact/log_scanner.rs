//! Scans the rows of a log, and plans the log's rewrite without the secrets.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::SecretMatcher;
use super::byte_scanner::scan_outside_rows;
use super::row_redactor::{RowScanResult, redact_deltas, redact_row, scan_row};
use super::scan_result::{FileScanResult, MatchSource};
use super::secrets::{REPLACEMENT, SecretSet};
use crate::check;
use crate::commit::{OperationKind, OperationMetadata, WritePlan};
use crate::draft::{Draft, RowEdit, may_be_signed, text_blocks};
use crate::format::{EventType, Format};
use crate::home::LogLocation;
use crate::json::{JsonEditor, Node};
use crate::jsonl::{Corruption, Span};
use crate::messages::RedactMessage;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::stream::{Chunk, StreamRecord};
use crate::session::{BlockKind, Event, EventPayload, NO_SEQ, ParsedLog, Seq};
use crate::verify::{Expectation, RedactionMatcher};
use typed_index_collections::TiVec;

/// The parts of a log that contain a match.
#[derive(Default)]
struct MatchedSpans {
    rows: Vec<Span>,
    /// The chunk rows of each streamed block.
    streamed_blocks: Vec<Vec<Span>>,
    /// The row and block index of each reasoning block that may have a signature.
    signed_blocks: Vec<(Span, usize)>,
}

/// The chunk rows of one block of the current attempt.
struct OpenBlock {
    escaped_text: Vec<u8>,
    spans: Vec<Span>,
    first_seq: Seq,
}

/// Combines the results of the rows, in log order.
struct RowCollector<'m, M> {
    matcher: &'m M,
    scan_result: FileScanResult,
    matched_spans: MatchedSpans,
    /// By block index.
    open_blocks: BTreeMap<u32, OpenBlock>,
}

pub(super) fn ends_attempt(event: &Event) -> bool {
    matches!(event.payload, EventPayload::Chunk(Chunk::Finish { .. }))
        || matches!(
            event.event_type,
            EventType::AssistantMessage | EventType::StepStart | EventType::Retry
        )
}

/// Lists the indexes of the reasoning blocks of `row` that have a match and may have a signature.
pub(super) fn list_signed_blocks(
    matcher: &impl SecretMatcher,
    format: Format,
    event_type: EventType,
    row: Node,
) -> Vec<usize> {
    let mut block_indexes = Vec::new();
    if event_type == EventType::AssistantMessage && may_be_signed(row) {
        for (block_index, kind, text) in text_blocks(format, event_type, row) {
            if kind == BlockKind::Reasoning
                && !matcher
                    .find(&text.bytes().unwrap_or_default(), false)
                    .is_empty()
            {
                block_indexes.push(block_index);
            }
        }
    }
    block_indexes
}

impl<M: SecretMatcher> RowCollector<'_, M> {
    fn add_row(
        &mut self,
        event: &Event,
        row_result: RowScanResult,
        signed_block_indexes: Vec<usize>,
    ) {
        if let Some(deltas) = row_result.deltas {
            let block = self
                .open_blocks
                .entry(deltas.block_index)
                .or_insert(OpenBlock {
                    escaped_text: Vec::new(),
                    spans: Vec::new(),
                    first_seq: event.seq,
                });
            block.escaped_text.extend(deltas.escaped_text);
            block.spans.push(event.span);
        } else if ends_attempt(event) {
            self.close_blocks();
        }
        if !row_result.matches.is_empty() {
            self.matched_spans.rows.push(event.span);
            for block_index in signed_block_indexes {
                self.matched_spans
                    .signed_blocks
                    .push((event.span, block_index));
            }
            let source = MatchSource::Event(event.type_name().into());
            let seq = (event.seq != NO_SEQ).then_some(event.seq);
            self.scan_result
                .add_matches(row_result.matches, &source, seq);
        }
        if self.scan_result.structural_secret.is_none() {
            self.scan_result.structural_secret = row_result.structural_secret;
        }
    }

    /// Searches the joined deltas of each open block.
    fn close_blocks(&mut self) {
        for block in std::mem::take(&mut self.open_blocks).into_values() {
            let matches = self.matcher.find_in_escaped(&block.escaped_text);
            if !matches.is_empty() {
                self.matched_spans.streamed_blocks.push(block.spans);
                self.scan_result.add_matches(
                    matches,
                    &MatchSource::StreamDeltas,
                    Some(block.first_seq),
                );
            }
        }
    }
}

/// Redacts the joined deltas of each of `blocks`, which lists the row indexes of a block's chunk rows.
fn redact_streamed_blocks(
    draft: &mut Draft,
    secrets: &SecretSet,
    blocks: &[Vec<RowIndex>],
) -> Result<()> {
    let edits = draft.map_groups(blocks, |block_index, rows| {
        let records: Vec<StreamRecord> = rows
            .iter()
            .map(|row| StreamRecord::from_row(*row))
            .collect();
        let mut edits = Vec::new();
        for (record_index, deltas) in redact_deltas(secrets, &records) {
            let record = &records[record_index];
            let path = record.member_path(&path!(data), record.delta_key());
            edits.push((
                blocks[block_index][record_index],
                RowEdit::Set(path, deltas),
            ));
        }
        edits
    })?;
    for (row_index, edit) in edits.into_iter().flatten() {
        draft.rows[row_index].edit(edit);
    }
    Ok(())
}

/// The rows of a draft that contain a match.
#[derive(Default)]
pub(super) struct MatchedRows {
    pub rows: Vec<RowIndex>,
    /// The chunk rows of each streamed block.
    pub streamed_blocks: Vec<Vec<RowIndex>>,
    /// The row index and block index of each reasoning block that may have a signature.
    pub signed_blocks: Vec<(RowIndex, usize)>,
}

impl MatchedRows {
    /// Removes `secrets` from these rows of `draft`.
    pub fn redact(self, draft: &mut Draft, secrets: &Arc<SecretSet>) -> Result<()> {
        draft.remove_signatures(self.signed_blocks.into_iter())?;
        redact_streamed_blocks(draft, secrets, &self.streamed_blocks)?;
        for row_index in self.rows {
            let secrets = Arc::clone(secrets);
            let event_type = draft.rows[row_index].event_type;
            draft.rows[row_index].transform(move |row, editor| {
                *editor = JsonEditor::Raw(redact_row(&secrets, event_type, row));
                Ok(())
            });
        }
        Ok(())
    }
}

/// A parsed log with the spans of its matches.
pub(super) struct ScannedLog {
    pub log: ParsedLog,
    matched_spans: MatchedSpans,
    has_undecodable_frame: bool,
}

impl ScannedLog {
    /// Reads and scans `file` as the log at `location`.
    pub fn read(
        matcher: &impl SecretMatcher,
        file: &Path,
        location: &LogLocation,
    ) -> Result<(ScannedLog, FileScanResult)> {
        ScannedLog::read_with_visitor(matcher, file, location, |_, _| ())
    }

    /// Like [`ScannedLog::read`], and passes each row to `visit` on a worker thread.
    pub fn read_with_visitor(
        matcher: &impl SecretMatcher,
        file: &Path,
        location: &LogLocation,
        visit: impl Fn(&Event, Node) + Sync,
    ) -> Result<(ScannedLog, FileScanResult)> {
        let scan_event = |format, event: &Event, row: Node| {
            visit(event, row);
            let row_result = scan_row(matcher, event.event_type, row);
            if row_result.matches.is_empty() {
                return Some((row_result, Vec::new()));
            }
            Some((
                row_result,
                list_signed_blocks(matcher, format, event.event_type, row),
            ))
        };
        let mut collector = RowCollector {
            matcher,
            scan_result: FileScanResult::new(&location.path),
            matched_spans: MatchedSpans::default(),
            open_blocks: BTreeMap::new(),
        };
        let log = ParsedLog::read_with_visitor(
            file,
            location,
            scan_event,
            |_, event, (row_result, block_indexes)| {
                collector.add_row(event, row_result, block_indexes);
            },
        )?;
        collector.close_blocks();
        let RowCollector {
            mut scan_result,
            matched_spans,
            ..
        } = collector;
        let has_undecodable_frame = scan_outside_rows(matcher, &log, &mut scan_result)?;
        Ok((
            ScannedLog {
                log,
                matched_spans,
                has_undecodable_frame,
            },
            scan_result,
        ))
    }

    /// Returns why part of the log was not examined. A torn frame does not count if the log `will_be_rewritten`,
    /// because the rewrite drops it.
    pub fn find_unexamined_part(&self, will_be_rewritten: bool) -> Option<RedactMessage> {
        let corruptions = &self.log.layout.corruptions;
        if corruptions
            .iter()
            .any(|corruption| matches!(corruption, Corruption::Unreadable { .. }))
        {
            return Some(RedactMessage::UndecodableBytes);
        }
        (self.has_undecodable_frame && !will_be_rewritten)
            .then_some(RedactMessage::UndecodableTornFrame)
    }

    /// Returns why a rewrite would lose more than the secrets.
    pub fn find_rewrite_error(&self) -> Option<RedactMessage> {
        if self.log.header.is_missing || !self.log.header.errors.is_empty() {
            return Some(RedactMessage::InvalidHeader);
        }
        let is_lost_row =
            |event: &Event| event.event_type == EventType::Unparsable && event.seq_count > 0;
        self.log
            .events
            .iter()
            .any(is_lost_row)
            .then_some(RedactMessage::UnparsableLines)
    }

    /// Plans the log without `secrets`. Every row keeps its seq.
    pub fn plan_redaction(&self, secrets: &Arc<SecretSet>) -> Result<WritePlan<'_>> {
        let MatchedSpans {
            rows,
            streamed_blocks,
            signed_blocks,
        } = &self.matched_spans;
        let allowed_problems = check::check_log(&self.log)?.report.occurrences;
        let mut draft = Draft::from_log(&self.log).keeping_seqs();
        let row_offsets: TiVec<RowIndex, u64> =
            draft.rows.iter().map(|row| row.span.start).collect();
        let find_row_index = |span: &Span| row_offsets.binary_search(&span.start).ok();

        let matched_rows = MatchedRows {
            rows: rows.iter().filter_map(find_row_index).collect(),
            streamed_blocks: streamed_blocks
                .iter()
                .map(|spans| spans.iter().filter_map(find_row_index).collect())
                .collect(),
            signed_blocks: signed_blocks
                .iter()
                .filter_map(|(span, block_index)| Some((find_row_index(span)?, *block_index)))
                .collect(),
        };
        matched_rows.redact(&mut draft, secrets)?;

        let metadata = OperationMetadata::new(OperationKind::Redact, RedactMessage::RemovedSecret);
        let expectation = Expectation::Redaction(Arc::<SecretSet>::clone(secrets));
        Ok(WritePlan::new(
            draft,
            expectation,
            allowed_problems,
            metadata,
        ))
    }
}

impl RedactionMatcher for SecretSet {
    fn find_ranges(&self, text: &[u8], is_title: bool) -> Vec<Range<usize>> {
        let matches = self.find(text, is_title).into_iter();
        matches.map(|secret_match| secret_match.range).collect()
    }

    fn get_replacement(&self) -> &str {
        REPLACEMENT
    }
}
