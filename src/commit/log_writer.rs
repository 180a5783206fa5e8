//! Serializes a draft to a file. Frames whose rows are all unchanged are copied, and the other rows
//! are compressed in parallel.

pub(super) mod dense;

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::fs_ops::{self, FsOperation};
use crate::draft::{Draft, SeqMap};
use crate::format::EventType;
use crate::home::Encoding;
use crate::jsonl::{Extent, ExtentEncoding, compress_frame};
use crate::parallel;
use crate::row_index::RowIndex;

/// The decoded size at which a new frame ends. A later edit compresses only that much again.
const FRAME_TEXT_BYTES: usize = 512 << 10;

/// A part of the output file.
enum OutputSegment<R> {
    /// A byte range of the old file.
    Copy(Range<u64>),
    /// Rows to serialize, in the form that the current stage needs.
    Rows(R),
}

/// Consecutive rows that become one frame.
struct RowRange {
    row_indexes: Range<RowIndex>,
    estimated_size: usize,
}

/// Unchanged rows that fill whole extents of the old file.
struct UnchangedRun {
    bytes: Range<u64>,
    next_row_index: RowIndex,
}

fn can_copy(extent: &Extent, encoding: Encoding) -> bool {
    match encoding {
        Encoding::Zstd => matches!(
            extent.encoding,
            ExtentEncoding::Frame | ExtentEncoding::LongFrame
        ),
        Encoding::Plain => extent.encoding == ExtentEncoding::Plain,
    }
}

struct LogWriter<'a> {
    draft: &'a Draft<'a>,
    seq_map: SeqMap,
    encoding: Encoding,
}

impl<'a> LogWriter<'a> {
    fn new(draft: &'a Draft<'a>, encoding: Encoding) -> LogWriter<'a> {
        LogWriter {
            draft,
            seq_map: SeqMap::build(draft),
            encoding,
        }
    }

    /// Finds the shortest run of rows from `first_row_index` that are unchanged and start and end
    /// at extent boundaries. Empty extents after it are included.
    ///
    /// Example: frame A contains row 0 and half of row 1, and frame B the other half. The run is
    /// rows 0 and 1 with the bytes of both frames. If row 1 has changed, there is no run.
    ///
    /// `extent_hint` is the index at which the search for the first extent starts.
    fn find_unchanged_run(
        &self,
        first_row_index: RowIndex,
        extent_hint: &mut usize,
    ) -> Option<UnchangedRun> {
        let layout = &self.draft.log.layout;
        let first_row = &self.draft.rows[first_row_index];
        if !self.seq_map.is_row_unchanged(first_row_index, first_row) {
            return None;
        }
        let text_start = first_row.span.start;
        if !layout
            .extents
            .get(*extent_hint)
            .is_some_and(|extent| extent.text.contains(&text_start))
        {
            *extent_hint = layout.find_extent(text_start);
        }
        let mut extents = layout.extents[*extent_hint..].iter().peekable();
        let first_extent = *extents
            .peek()
            .filter(|extent| extent.text.start == text_start)?;

        let mut bytes = first_extent.bytes.start..first_extent.bytes.start;
        let mut extents_text_end = text_start;
        let mut rows_text_end = text_start;
        let mut row_index = first_row_index;
        loop {
            if rows_text_end < extents_text_end {
                let row = self.draft.rows.get(row_index)?;
                if row.span.start != rows_text_end || !self.seq_map.is_row_unchanged(row_index, row)
                {
                    return None;
                }
                rows_text_end = row.span.end() + 1;
                row_index += 1;
                continue;
            }
            let is_complete = row_index > first_row_index && rows_text_end == extents_text_end;
            let next_extent = extents.next_if(|extent| {
                extent.bytes.start == bytes.end
                    && can_copy(extent, self.encoding)
                    && (!is_complete || extent.text.is_empty())
            });
            match next_extent {
                Some(extent) => {
                    bytes.end = extent.bytes.end;
                    extents_text_end = extent.text.end;
                }
                None if is_complete => break,
                None => return None,
            }
        }
        *extent_hint = layout.extents.len() - extents.len();
        Some(UnchangedRun {
            bytes,
            next_row_index: row_index,
        })
    }

    /// Divides the rows into byte ranges to copy and row ranges to serialize.
    fn plan_segments(&self) -> Vec<OutputSegment<RowRange>> {
        let mut segments = Vec::new();
        let mut row_index = RowIndex::FIRST;
        let mut extent_hint = 0;
        while let Some(row) = self.draft.rows.get(row_index) {
            if let Some(run) = self.find_unchanged_run(row_index, &mut extent_hint) {
                match segments.last_mut() {
                    Some(OutputSegment::Copy(bytes)) if bytes.end == run.bytes.start => {
                        bytes.end = run.bytes.end
                    }
                    _ => segments.push(OutputSegment::Copy(run.bytes)),
                }
                row_index = run.next_row_index;
                continue;
            }
            match segments.last_mut() {
                Some(OutputSegment::Rows(RowRange {
                    row_indexes,
                    estimated_size,
                })) if *estimated_size < FRAME_TEXT_BYTES => {
                    row_indexes.end += 1;
                    *estimated_size += row.estimated_size();
                }
                _ => segments.push(OutputSegment::Rows(RowRange {
                    row_indexes: row_index..row_index + 1,
                    estimated_size: row.estimated_size(),
                })),
            }
            row_index += 1;
        }
        segments
    }

    fn encode_text(&self, text: Vec<u8>) -> Result<Vec<u8>> {
        match self.encoding {
            Encoding::Zstd => Ok(compress_frame(&text)?),
            Encoding::Plain => Ok(text),
        }
    }

    /// Encodes the header line. In a compressed log it must be alone in the first frame.
    fn encode_header(&self) -> Result<Vec<u8>> {
        let log = self.draft.log;
        let header = self.seq_map.remap_header(self.draft);
        let is_unchanged = header == log.header && header.errors.is_empty() && !header.is_missing;
        let stored_header = log
            .events
            .iter()
            .find(|event| event.event_type == EventType::Header);
        let mut line = match stored_header {
            Some(event) if is_unchanged => {
                let span = event.span;
                if let Some(extent) = log.layout.extents.first()
                    && extent.text == (span.start..span.end() + 1)
                    && can_copy(extent, self.encoding)
                {
                    return Ok(log.file.read_range(extent.bytes.clone())?);
                }
                let batch = self.draft.line_reader().prepare_batch(vec![span])?;
                batch.decode()?.get(span).to_vec()
            }
            _ => header.to_line(),
        };
        line.push(b'\n');
        self.encode_text(line)
    }
}

/// Writes `draft` to `output`. Errors name `target_path`, which `output` will be renamed to.
pub(super) fn write_draft(
    draft: &Draft,
    encoding: Encoding,
    output: &mut File,
    target_path: &Path,
) -> Result<()> {
    let writer = LogWriter::new(draft, encoding);
    let header = writer.encode_header()?;
    fs_ops::run_fs_operation(FsOperation::Write, target_path, || {
        output.write_all(&header)
    })?;

    let mut line_reader = draft.line_reader();
    let jobs = writer
        .plan_segments()
        .into_iter()
        .map(|segment| match segment {
            OutputSegment::Copy(bytes) => Ok(OutputSegment::Copy(bytes)),
            OutputSegment::Rows(rows) => {
                let batch = draft.prepare_batch(
                    &mut line_reader,
                    RowIndex::iter_range(rows.row_indexes.clone()),
                )?;
                Ok(OutputSegment::Rows((rows, batch)))
            }
        });
    let encode_segment = |segment| match segment {
        OutputSegment::Copy(bytes) => Ok(OutputSegment::Copy(bytes)),
        OutputSegment::Rows((
            RowRange {
                row_indexes,
                estimated_size,
            },
            batch,
        )) => {
            let mut text = Vec::with_capacity(estimated_size + estimated_size / 16);
            draft.write_rows(row_indexes, batch, &writer.seq_map, &mut text)?;
            Ok(OutputSegment::Rows(writer.encode_text(text)?))
        }
    };
    parallel::try_map_ordered(jobs, encode_segment, |segment| {
        fs_ops::run_fs_operation(FsOperation::Write, target_path, || match &segment {
            OutputSegment::Copy(bytes) => draft.log.file.copy_to(bytes.clone(), output),
            OutputSegment::Rows(encoded) => output.write_all(encoded),
        })
    })
}
