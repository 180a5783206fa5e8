//! Serializes a draft into large frames at a high compression level.

use std::ops::{ControlFlow, Range};

use anyhow::Result;

use super::LogWriter;
use crate::draft::Draft;
use crate::home::Encoding;
use crate::jsonl::{LineReader, compress_dense_frame, compress_frame};
use crate::parallel;
use crate::row_index::RowIndex;

/// The decoded size at which a frame ends. Half of it would add 3% to the file, and more would slow down every read.
const FRAME_TEXT_BYTES: usize = 8 << 20;
/// A single segment of this decoded size is larger than the window of DSH's and forge's other writes, so it is dense.
const MIN_DENSE_TEXT_BYTES: usize = FRAME_TEXT_BYTES / 2;
/// The stored size of the rows that are rendered together.
const BATCH_BYTES: usize = 512 << 10;
/// Each job has a frame's text, and takes so long that one queued job for each thread suffices.
const JOBS_PER_THREAD: usize = 2;
/// An estimate compresses the first [`SAMPLE_FRAME_COUNT`] frames of each this many.
const SAMPLE_PERIOD: usize = 16;
const SAMPLE_FRAME_COUNT: usize = 2;

/// A part of the output file.
enum Segment {
    /// A dense frame of the old file whose rows are unchanged.
    Copy(Range<u64>),
    /// The text of a new frame, and the number of new frames before it.
    Text(Vec<u8>, usize),
}

/// The iterator over the segments of a draft, each with the fraction of the rows that it completes.
struct Segments<'e, 'a> {
    encoder: &'e DenseEncoder<'a>,
    line_reader: LineReader<'a>,
    next_index: RowIndex,
    extent_hint: usize,
    new_frame_count: usize,
}

impl Segments<'_, '_> {
    /// Returns the byte range of the dense frame that starts with the row at `row_index`, and the index after its rows.
    fn find_dense_frame(&mut self, row_index: RowIndex) -> Result<Option<(Range<u64>, RowIndex)>> {
        let DenseEncoder { draft, writer, .. } = self.encoder;
        let Some(run) = writer.find_unchanged_run(row_index, &mut self.extent_hint) else {
            return Ok(None);
        };
        let text_size =
            draft.rows[run.next_row_index - 1].span.end() - draft.rows[row_index].span.start;
        // The first test avoids a read for each small frame.
        let is_dense = text_size >= MIN_DENSE_TEXT_BYTES as u64
            && draft.log.file.read_segment_size(run.bytes.start)? >= Some(MIN_DENSE_TEXT_BYTES);
        Ok(is_dense.then_some((run.bytes, run.next_row_index)))
    }

    /// Returns the index after the next batch of rows. A batch ends before a dense frame, so it can be empty.
    fn find_batch_end(&mut self) -> Result<RowIndex> {
        let mut end = self.next_index;
        let mut batch_size = 0;
        while batch_size < BATCH_BYTES
            && let Some(row) = self.encoder.draft.rows.get(end)
            && self.find_dense_frame(end)?.is_none()
        {
            batch_size += row.estimated_size();
            end += 1;
        }
        Ok(end)
    }

    fn read_segment(&mut self) -> Result<Segment> {
        if let Some((bytes, next_index)) = self.find_dense_frame(self.next_index)? {
            self.next_index = next_index;
            return Ok(Segment::Copy(bytes));
        }
        let DenseEncoder { draft, writer, .. } = self.encoder;
        let mut text = Vec::new();
        while text.len() < FRAME_TEXT_BYTES {
            let row_indexes = self.next_index..self.find_batch_end()?;
            if row_indexes.is_empty() {
                break;
            }
            self.next_index = row_indexes.end;
            let batch = draft.prepare_batch(
                &mut self.line_reader,
                RowIndex::iter_range(row_indexes.clone()),
            )?;
            draft.write_rows(row_indexes, batch, &writer.seq_map, &mut text)?;
        }
        self.new_frame_count += 1;
        Ok(Segment::Text(text, self.new_frame_count - 1))
    }
}

impl Iterator for Segments<'_, '_> {
    type Item = Result<(Segment, f64)>;

    fn next(&mut self) -> Option<Self::Item> {
        let rows = &self.encoder.draft.rows;
        rows.get(self.next_index)?;
        let segment = self.read_segment();
        let completed_fraction = self.next_index.count_preceding() as f64 / rows.len() as f64;
        Some(segment.map(|segment| (segment, completed_fraction)))
    }
}

/// The size of the output file.
#[derive(Debug, Clone, Copy)]
pub struct EncodedSize {
    /// The size in bytes.
    pub bytes: u64,
    /// `bytes` is extrapolated from a sample of the frames.
    pub is_estimate: bool,
}

/// The sizes of one segment, or the sums for several.
#[derive(Default)]
struct SampledSizes {
    /// The output size of the segments that were encoded.
    exact: u64,
    /// The output size of the sampled frames.
    sample_dense: u64,
    /// The size of the sampled frames at the fast compression level.
    sample_fast: u64,
    /// The size of the other new frames at the fast compression level.
    remaining_fast: u64,
}

/// Produces the bytes of a log in dense frames.
pub struct DenseEncoder<'a> {
    draft: &'a Draft<'a>,
    writer: LogWriter<'a>,
    on_progress: &'a dyn Fn(f64),
}

impl<'a> DenseEncoder<'a> {
    /// `on_progress` receives the completed fraction of each run, from 0 to 1.
    pub fn new(
        draft: &'a Draft<'a>,
        encoding: Encoding,
        on_progress: &'a dyn Fn(f64),
    ) -> DenseEncoder<'a> {
        DenseEncoder {
            draft,
            writer: LogWriter::new(draft, encoding),
            on_progress,
        }
    }

    /// Calls `map` with each segment, on any thread, and `sink` with the results in order.
    fn for_each_segment<T: Send>(
        &self,
        map: impl Fn(Segment) -> Result<T> + Sync,
        mut sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        (self.on_progress)(0.0);
        let segments = Segments {
            encoder: self,
            line_reader: self.draft.line_reader(),
            next_index: RowIndex::FIRST,
            extent_hint: 0,
            new_frame_count: 0,
        };
        let run_job = |job: Result<(Segment, f64)>| -> Result<(T, f64)> {
            let (segment, completed_fraction) = job?;
            Ok((map(segment)?, completed_fraction))
        };
        let mut deliver = |result: Result<(T, f64)>| {
            let (value, completed_fraction) = result?;
            (self.on_progress)(completed_fraction);
            sink(value)
        };
        let flow = parallel::map_ordered(segments, JOBS_PER_THREAD, run_job, |result| {
            deliver(result).map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        flow.continue_ok()
    }

    /// Passes the consecutive parts of the output file to `write`.
    pub fn encode(&self, mut write: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
        let log = self.draft.log;
        let encoding = self.writer.encoding;
        write(self.writer.encode_header()?)?;
        let encode_segment = |segment| match segment {
            Segment::Copy(bytes) => Ok(log.file.read_range(bytes)?),
            Segment::Text(text, _) if encoding == Encoding::Plain => Ok(text),
            Segment::Text(text, _) => Ok(compress_dense_frame(&text)?),
        };
        self.for_each_segment(encode_segment, write)
    }

    /// Returns the size of the output of [`DenseEncoder::encode`]. For a large log it is an estimate, which is much faster.
    pub fn measure(&self) -> Result<EncodedSize> {
        let encoding = self.writer.encoding;
        let measure_segment = |segment| {
            let mut sizes = SampledSizes::default();
            match segment {
                Segment::Copy(bytes) => sizes.exact = bytes.end - bytes.start,
                Segment::Text(text, _) if encoding == Encoding::Plain => {
                    sizes.exact = text.len() as u64
                }
                Segment::Text(text, index) if index % SAMPLE_PERIOD < SAMPLE_FRAME_COUNT => {
                    sizes.sample_dense = compress_dense_frame(&text)?.len() as u64;
                    sizes.sample_fast = compress_frame(&text)?.len() as u64;
                }
                Segment::Text(text, _) => {
                    sizes.remaining_fast = compress_frame(&text)?.len() as u64
                }
            }
            Ok(sizes)
        };
        let mut total = SampledSizes {
            exact: self.writer.encode_header()?.len() as u64,
            ..SampledSizes::default()
        };
        self.for_each_segment(measure_segment, |sizes| {
            total.exact += sizes.exact;
            total.sample_dense += sizes.sample_dense;
            total.sample_fast += sizes.sample_fast;
            total.remaining_fast += sizes.remaining_fast;
            Ok(())
        })?;
        let sample_ratio = total.sample_dense as f64 / total.sample_fast.max(1) as f64;
        let remaining_size = (total.remaining_fast as f64 * sample_ratio) as u64;
        Ok(EncodedSize {
            bytes: total.exact + total.sample_dense + remaining_size,
            is_estimate: total.remaining_fast > 0,
        })
    }
}
