//! The text of a draft's rows: read from the log, edited and, for writing, renumbered.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Context, Result};

use super::row::{DraftRow, RowEdit};
use super::rows::Draft;
use super::seq_map::SeqMap;
use super::seq_references::renumber_row;
use crate::error::{Error, ErrorCode};
use crate::format::schema::{self, ViolationKind};
use crate::json::{Document, JsonEditor, MAX_VALUES, Node, ParseError, PathError};
use crate::jsonl::{DecodedLines, LineReader, ReadBatch, Span};
use crate::messages::DraftMessage;
use crate::row_index::RowIndex;
use crate::session::{Event, event_parser};
use crate::{parallel, path};

/// The number of bytes of rows after which a job for one thread is complete.
const JOB_BYTES: usize = 512 << 10;

/// Row indexes that are processed together, with the index of the group among all groups.
struct RowGroup<'g> {
    group_index: usize,
    row_indexes: &'g [RowIndex],
}

/// Parses a row that was valid when the log was read, and may have been edited since.
fn parse_line(line: &[u8]) -> Result<Document<'_>, Error> {
    Document::parse(line).map_err(|error| match error {
        ParseError::TooManyValues => ErrorCode::LimitExceeded
            .with_message(DraftMessage::EditedRowTooLarge { limit: MAX_VALUES })
            .with_hint(DraftMessage::EditedRowTooLargeHint),
        ParseError::Syntax => ErrorCode::LogChanged
            .with_message(DraftMessage::RowChangedOnDisk)
            .with_hint(DraftMessage::RowChangedOnDiskHint),
    })
}

/// Writes the members of [`DraftRow::turn_step`] that differ from the stored ones. 0 is written as `null`.
fn write_turn_step(row: &DraftRow, root: Node, editor: &mut JsonEditor) -> Result<(), PathError> {
    let stored = row.stored_turn_step();
    // A damaged row can lack `data`. It is then written without a turn and step.
    if row.turn_step == stored || !root.get("data").is_object() {
        return Ok(());
    }
    for (path, new_value, stored_value) in [
        (path!(data.turn), row.turn_step.turn, stored.turn),
        (path!(data.step), row.turn_step.step, stored.step),
    ] {
        if new_value == stored_value {
            continue;
        }
        if new_value == 0 {
            editor.set(&path, JsonEditor::raw("null"))?;
        } else {
            editor.set(&path, new_value)?;
        }
    }
    Ok(())
}

impl DraftRow<'_> {
    /// Returns the span of the row in the log, unless the row is new.
    fn stored_span(&self) -> Option<Span> {
        (!self.is_new()).then_some(self.span)
    }

    /// Returns the span of the row's message, if that can be read without the rest of the row.
    fn unmodified_message_span(&self) -> Option<Span> {
        self.message_span().filter(|_| self.as_modified().is_none())
    }

    fn has_legacy_schema(&self) -> bool {
        self.violations()
            .iter()
            .any(|violation| violation.kind == ViolationKind::Legacy)
    }
}

impl<'a> Draft<'a> {
    /// Returns a reader of the stored rows.
    pub fn line_reader(&self) -> LineReader<'a> {
        LineReader::new(&self.log.file, &self.log.layout)
    }

    /// Reads the input that [`Draft::write_rows`] needs for the rows at `row_indexes`.
    pub fn prepare_batch(
        &self,
        reader: &mut LineReader<'a>,
        row_indexes: impl Iterator<Item = RowIndex>,
    ) -> Result<ReadBatch<'a>> {
        let spans = row_indexes.filter_map(|row_index| self.rows[row_index].stored_span());
        self.read_spans(reader, spans.collect())
    }

    fn read_spans(&self, reader: &mut LineReader<'a>, spans: Vec<Span>) -> Result<ReadBatch<'a>> {
        reader
            .prepare_batch(spans)
            .with_context(|| DraftMessage::CannotRead {
                path: self.log.file.path.clone(),
            })
    }

    /// Returns the text of `row` with its edits applied. Its seqs are still row ids.
    fn render_row<'t>(&self, row: &'t DraftRow, lines: &'t DecodedLines) -> Result<Cow<'t, [u8]>> {
        let mut line = Cow::Borrowed(row.new_line().unwrap_or_else(|| lines.get(row.span)));
        if row.has_legacy_schema() {
            line = self.apply_edits(&line, &[RowEdit::Normalize])?.into();
        }
        if let Some(modified) = row.as_modified() {
            // Consecutive edits that do not read the row share one parse.
            for edits in modified
                .edits
                .chunk_by(|left, right| !left.reads_row() && !right.reads_row())
            {
                line = self.apply_edits(&line, edits)?.into();
            }
        }
        Ok(line)
    }

    fn apply_edits(&self, line: &[u8], edits: &[RowEdit]) -> Result<Vec<u8>> {
        let document = parse_line(line)?;
        let root = document.root();
        let mut editor = JsonEditor::from(root);
        for edit in edits {
            match edit {
                RowEdit::Set(path, json) => editor.set(path, JsonEditor::raw(json.clone()))?,
                RowEdit::Remove(path) => {
                    editor.remove_if_present(path);
                }
                RowEdit::Transform(transform) => transform(root, &mut editor)?,
                RowEdit::Normalize => {
                    let validation = schema::validate_row(root, self.format(), &self.log.header.id);
                    if let Some(repaired) = validation.repaired {
                        editor = JsonEditor::Raw(repaired);
                    }
                }
            }
        }
        Ok(editor.into_bytes())
    }

    /// Appends the rows at `row_indexes` to `output` as they will be stored, each followed by a line feed.
    pub fn write_rows(
        &self,
        row_indexes: Range<RowIndex>,
        batch: ReadBatch,
        seq_map: &SeqMap,
        output: &mut Vec<u8>,
    ) -> Result<()> {
        let lines = batch.decode()?;
        for row_index in RowIndex::iter_range(row_indexes) {
            let row = &self.rows[row_index];
            if seq_map.is_row_unchanged(row_index, row) {
                output.extend_from_slice(lines.get(row.span));
            } else if self.keep_seqs && row.turn_step == row.stored_turn_step() {
                output.extend_from_slice(&self.render_row(row, &lines)?);
            } else {
                let line = self.render_row(row, &lines)?;
                let document = parse_line(&line)?;
                let root = document.root();
                let mut editor = JsonEditor::from(root);
                if !self.keep_seqs {
                    renumber_row(seq_map, row_index, row, root, &mut editor)?;
                }
                write_turn_step(row, root, &mut editor)?;
                editor.write(output);
            }
            output.push(b'\n');
        }
        Ok(())
    }

    /// Takes groups from `groups` until their rows have [`JOB_BYTES`].
    fn take_job<'g>(&self, groups: &mut impl Iterator<Item = RowGroup<'g>>) -> Vec<RowGroup<'g>> {
        let mut job = Vec::new();
        let mut byte_count = 0;
        while byte_count < JOB_BYTES
            && let Some(group) = groups.next()
        {
            for &row_index in group.row_indexes {
                byte_count += self.rows[row_index].estimated_size();
            }
            job.push(group);
        }
        job
    }

    /// Calls `map` with the index and the parsed rows of each group, on any thread, and `sink` with the results in order.
    ///
    /// If `get_value_span` returns a span for a row, `map` gets the value in that span instead of the row.
    fn for_each_group<'g, T: Send>(
        &self,
        groups: impl Iterator<Item = &'g [RowIndex]>,
        get_value_span: fn(&DraftRow<'a>) -> Option<Span>,
        map: impl Fn(usize, &[Node]) -> T + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let mut reader = self.line_reader();
        let mut groups = groups
            .enumerate()
            .map(|(group_index, row_indexes)| RowGroup {
                group_index,
                row_indexes,
            });
        let jobs = std::iter::from_fn(|| {
            let job = self.take_job(&mut groups);
            if job.is_empty() {
                return None;
            }
            let spans = job
                .iter()
                .flat_map(|group| group.row_indexes)
                .map(|&row_index| &self.rows[row_index])
                .filter_map(|row| get_value_span(row).or(row.stored_span()));
            let batch = self.read_spans(&mut reader, spans.collect());
            Some(batch.map(|batch| (batch, job)))
        });
        let map_group = |group: &RowGroup, lines: &DecodedLines| -> Result<T> {
            let mut texts = Vec::with_capacity(group.row_indexes.len());
            for &row_index in group.row_indexes {
                let row = &self.rows[row_index];
                texts.push(match get_value_span(row) {
                    Some(span) => Cow::Borrowed(lines.get(span)),
                    None => self.render_row(row, lines)?,
                });
            }
            let documents = texts.iter().map(|text| parse_line(text));
            let documents = documents.collect::<Result<Vec<_>, _>>()?;
            let roots: Vec<Node> = documents.iter().map(Document::root).collect();
            Ok(map(group.group_index, &roots))
        };
        let run_job = |(batch, job): (ReadBatch, Vec<RowGroup>)| -> Result<Vec<T>> {
            let lines = batch.decode()?;
            job.iter().map(|group| map_group(group, &lines)).collect()
        };
        parallel::try_map_ordered(jobs, run_job, |results| {
            results.into_iter().try_for_each(&mut sink)
        })
    }

    /// Returns the result of `map` for each group of row indexes. `map` gets the group's index and its parsed rows.
    pub fn map_groups<T: Send>(
        &self,
        groups: &[impl AsRef<[RowIndex]>],
        map: impl Fn(usize, &[Node]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let mut results = Vec::with_capacity(groups.len());
        let collect = |result| {
            results.push(result);
            Ok(())
        };
        self.for_each_group(groups.iter().map(AsRef::as_ref), |_| None, map, collect)?;
        Ok(results)
    }

    /// Calls `map` with each index into `row_indexes` and the message of that row, on any thread, and `sink` with the
    /// results in order.
    pub(crate) fn for_each_message<T: Send>(
        &self,
        row_indexes: &[RowIndex],
        map: impl Fn(usize, Node) -> T + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let map_message = |index: usize, values: &[Node]| {
            let row = &self.rows[row_indexes[index]];
            let message = match row.unmodified_message_span() {
                Some(_) => values[0],
                None => values[0].get_path(&row.event_type.message_path()),
            };
            map(index, message)
        };
        self.for_each_group(
            row_indexes.chunks(1),
            DraftRow::unmodified_message_span,
            map_message,
            sink,
        )
    }

    /// Returns the result of `map` for each of `row_indexes`. `map` gets the row index and the parsed row.
    pub fn map_rows<T: Send>(
        &self,
        row_indexes: &[RowIndex],
        map: impl Fn(RowIndex, Node) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (groups, _) = row_indexes.as_chunks::<1>();
        self.map_groups(groups, |index, rows| map(row_indexes[index], rows[0]))
    }

    /// Returns the result of `map` for the parsed row at `row_index`.
    pub fn map_row<T: Send>(
        &self,
        row_index: RowIndex,
        map: impl Fn(Node) -> T + Sync,
    ) -> Result<T> {
        Ok(self.map_rows(&[row_index], |_, row| map(row))?.remove(0))
    }

    /// Updates the [`Event`] of each edited row. Its span, row id and schema violations stay.
    pub fn reparse_modified_rows(&mut self) -> Result<()> {
        let stale_indexes = self.find_rows(|row| row.is_stale());
        let events = self.map_rows(&stale_indexes, |_, row| {
            event_parser::parse_row(row, &self.log.header)
        })?;
        for (row_index, event) in stale_indexes.into_iter().zip(events) {
            let modified = self.rows[row_index].to_modified_mut();
            modified.event = Event {
                span: modified.event.span,
                seq: modified.event.seq,
                violations: modified.event.violations.clone(),
                ..event
            };
            modified.is_stale = false;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::test_log::{TestLog, prompt, render_rows};

    #[test]
    fn a_transform_reads_the_result_of_earlier_edits() {
        let log = TestLog::new([prompt("a", "old")]);
        let mut draft = log.draft();
        draft.rows.raw[0].set(path!(data.id), "b");
        draft.rows.raw[0].remove(path!(data.absent.member));
        draft.rows.raw[0].transform(|row, editor| {
            editor.set(&path!(data.content[0].text), row.get_path(&path!(data.id)))
        });
        let rows = render_rows(&draft).unwrap();
        assert_eq!(rows[0]["data"]["content"][0]["text"], "b");
    }

    #[test]
    fn an_edit_of_a_missing_container_is_an_internal_error() {
        let log = TestLog::new([prompt("a", "old")]);
        let mut draft = log.draft();
        draft.rows.raw[0].set(path!(data.message.id), "b");
        let error = Error::from_anyhow(&render_rows(&draft).unwrap_err());
        assert_eq!(error.code, ErrorCode::Internal);
        assert!(error.to_string().contains("$.data.message.id"), "{error}");
    }
}
