//! The streaming pass over a log: frames are decoded and lines parsed in parallel, and the results
//! are returned in order.

use std::io;
use std::ops::{ControlFlow, Range};

use anyhow::{Context, Result};

use super::file::LogFile;
use super::frame;
use super::layout::{Corruption, Extent, ExtentEncoding, Layout};
use super::scan_jobs::{ExtentCache, RawExtent, ScanJob, ScanJobs};
use super::span::Span;
use super::text_cache::{CachePolicy, CachedText};
use crate::error::ErrorCode;
use crate::json::Digest;
use crate::messages::{HomeMessage, JsonlMessage};
use crate::parallel;

/// The longest line that forge reads.
pub const MAX_LINE_BYTES: usize = 256 << 20;
/// The maximum number of lines in a log. Each takes about 100 bytes of memory.
const MAX_LINES: usize = 16_000_000;
/// The maximum number of lines that one job parses. Only extremely compressible text has more, and
/// its parsed lines would be far larger than the text.
const MAX_BATCH_LINES: usize = 1 << 16;

/// One result of a scan, in the order of the text.
pub enum ScanItem<T> {
    Line(Span, T),
    /// The lines from the offset `at` equal those in the range `text` of the known file.
    Known {
        text: Range<u64>,
        at: u64,
    },
}

/// The result of a worker for one job.
enum JobResult<T> {
    Lines(LineBatch<T>),
    Digest(Digest),
    Other(ScanJob),
}

/// Text whose complete lines are parsed. `head` ends a line of an earlier batch, and `tail` starts
/// one of a later batch.
struct LineBatch<T> {
    head: Vec<u8>,
    lines: Vec<(Range<usize>, T)>,
    tail: Vec<u8>,
    /// The length of the text without `unparsed_text`, which follows line `MAX_BATCH_LINES`.
    len: usize,
    unparsed_text: Vec<u8>,
    /// Each frame, the end offset of its text, and whether that ends a line.
    frames: Vec<(RawExtent, usize, bool)>,
    invalid_frame_offset: Option<u64>,
    /// The parts of `lines` to cache, by offset in this text; `None` if this text is not cached.
    cached_text: Option<Vec<CachedText>>,
}

impl<T> LineBatch<T> {
    fn parse(text: &[u8], parse_line: &impl Fn(&[u8]) -> T) -> LineBatch<T> {
        let mut ends = memchr::memchr_iter(b'\n', text);
        let head = text[..ends.next().map_or(text.len(), |end| end + 1)].to_vec();
        let mut start = head.len();
        let lines = ends
            .take(MAX_BATCH_LINES)
            .map(|end| std::mem::replace(&mut start, end + 1)..end);
        let lines: Vec<_> = lines
            .map(|line| (line.clone(), parse_line(&text[line])))
            .collect();
        let mut tail = text[start..].to_vec();
        let mut unparsed_text = Vec::new();
        if lines.len() == MAX_BATCH_LINES {
            unparsed_text = std::mem::take(&mut tail);
        }
        LineBatch {
            head,
            lines,
            tail,
            len: text.len() - unparsed_text.len(),
            unparsed_text,
            frames: Vec::new(),
            invalid_frame_offset: None,
            cached_text: None,
        }
    }
}

fn limit_exceeded(message: JsonlMessage) -> ControlFlow<ScanInterrupt> {
    let error = ErrorCode::LimitExceeded
        .with_message(message)
        .with_hint(JsonlMessage::LimitExceededHint);
    ControlFlow::Break(ScanInterrupt::Failed(error.into()))
}

fn run_job<T>(
    file: &LogFile,
    job: ScanJob,
    cache_policy: &CachePolicy<T>,
    parse_line: &impl Fn(&[u8]) -> T,
) -> io::Result<JobResult<T>> {
    Ok(match job {
        ScanJob::Frames {
            start,
            bytes,
            frames: raw_frames,
        } => frame::with_text_buffer(|text| {
            let mut frames = Vec::with_capacity(raw_frames.len());
            let mut invalid_frame_offset = None;
            for (raw_extent, block_count) in raw_frames {
                let frame = &bytes[(raw_extent.bytes.start - start) as usize
                    ..(raw_extent.bytes.end - start) as usize];
                if !frame::decode_frame(frame, block_count, text) {
                    invalid_frame_offset = Some(raw_extent.bytes.start);
                    break;
                }
                frames.push((raw_extent, text.len(), text.ends_with(b"\n")));
            }
            JobResult::Lines(LineBatch {
                frames,
                invalid_frame_offset,
                ..LineBatch::parse(text, parse_line)
            })
        }),
        ScanJob::Text(text, remaining_bytes) => {
            let batch = LineBatch::parse(&text, parse_line);
            let cached_part = |(line, value): &(Range<usize>, T)| {
                cache_policy.cached_part(line.start as u64, &text[line.clone()], value)
            };
            let is_cached = remaining_bytes
                .is_some_and(|remaining_bytes| cache_policy.is_in_range(remaining_bytes));
            JobResult::Lines(LineBatch {
                cached_text: is_cached
                    .then(|| batch.lines.iter().filter_map(cached_part).collect()),
                ..batch
            })
        }
        ScanJob::Hash(bytes) => JobResult::Digest(file.hash_range(bytes)?),
        other => JobResult::Other(other),
    })
}

/// Joins the lines that span batches, and builds the layout.
struct LineAssembler<'a, T, R, S> {
    cache_policy: &'a CachePolicy<T>,
    parse_line: &'a R,
    sink: S,
    layout: Layout,
    /// The length of the text so far.
    offset: u64,
    /// The start of a line whose end has not been read.
    open_line: Vec<u8>,
    /// Whether the next extent starts a line.
    is_at_line_start: bool,
    line_count: usize,
    /// Whether `open_line` is in the cached part of the text.
    is_cached: bool,
    /// The digest of the streamed extent that is being read.
    digest: Option<Digest>,
}

enum ScanInterrupt {
    InvalidFrame(u64),
    Failed(anyhow::Error),
    Stopped,
}

impl<T, R: Fn(&[u8]) -> T, S: FnMut(ScanItem<T>) -> ControlFlow<()>> LineAssembler<'_, T, R, S> {
    fn emit(&mut self, item: ScanItem<T>) -> ControlFlow<ScanInterrupt> {
        (self.sink)(item).map_break(|()| ScanInterrupt::Stopped)
    }

    /// Parses and emits `open_line`, which ends at the offset `end`.
    fn close_line(&mut self, end: u64) -> ControlFlow<ScanInterrupt> {
        let line = std::mem::take(&mut self.open_line);
        let span = Span {
            start: end - line.len() as u64,
            len: line.len() as u32,
        };
        let value = (self.parse_line)(&line);
        if self.is_cached
            && let Some(cached_part) = self.cache_policy.cached_part(span.start, &line, &value)
        {
            self.layout.text_cache.push(cached_part, self.cache_policy);
        }
        self.emit(ScanItem::Line(span, value))
    }

    fn push_extent(&mut self, raw_extent: RawExtent, end: u64, ends_line: bool) {
        let text = self.layout.text_len()..end;
        let has_whole_lines = std::mem::replace(&mut self.is_at_line_start, ends_line) && ends_line;
        self.layout.extents.push(Extent {
            bytes: raw_extent.bytes,
            text,
            encoding: raw_extent.encoding,
            digest: raw_extent.digest,
            has_whole_lines,
        });
    }

    fn consume_batch(&mut self, batch: LineBatch<T>) -> ControlFlow<ScanInterrupt> {
        let start = self.offset;
        let head = batch.head.strip_suffix(b"\n");
        if self.open_line.len() + head.unwrap_or(&batch.head).len() > MAX_LINE_BYTES {
            return limit_exceeded(JsonlMessage::LineTooLong {
                limit_mib: MAX_LINE_BYTES >> 20,
            });
        }
        self.line_count += batch.lines.len() + usize::from(head.is_some());
        if self.line_count > MAX_LINES {
            return limit_exceeded(JsonlMessage::TooManyLines { limit: MAX_LINES });
        }
        self.open_line
            .extend_from_slice(head.unwrap_or(&batch.head));
        self.is_cached = batch.cached_text.is_some();
        if let Some(head) = head {
            self.close_line(start + head.len() as u64)?;
            self.open_line = batch.tail;
        }
        for (text_offset, text) in batch.cached_text.into_iter().flatten() {
            self.layout
                .text_cache
                .push((start + text_offset, text), self.cache_policy);
        }
        for (line, value) in batch.lines {
            self.emit(ScanItem::Line(
                Span {
                    start: start + line.start as u64,
                    len: line.len() as u32,
                },
                value,
            ))?;
        }
        self.offset += batch.len as u64;
        for text in batch.unparsed_text.chunks(MAX_BATCH_LINES) {
            self.consume_batch(LineBatch::parse(text, self.parse_line))?;
        }
        for (raw_extent, end, ends_line) in batch.frames {
            let ends_line = if end == 0 {
                self.is_at_line_start
            } else {
                ends_line
            };
            self.push_extent(raw_extent, start + end as u64, ends_line);
        }
        batch
            .invalid_frame_offset
            .map_or(ControlFlow::Continue(()), |offset| {
                ControlFlow::Break(ScanInterrupt::InvalidFrame(offset))
            })
    }

    /// Ends `open_line`, because no line continues across corrupt bytes.
    fn break_line(&mut self) -> ControlFlow<ScanInterrupt> {
        self.is_at_line_start = true;
        if self.open_line.is_empty() {
            ControlFlow::Continue(())
        } else {
            self.close_line(self.offset)
        }
    }

    fn consume_result(&mut self, result: io::Result<JobResult<T>>) -> ControlFlow<ScanInterrupt> {
        match result {
            Err(error) => return ControlFlow::Break(ScanInterrupt::Failed(error.into())),
            Ok(JobResult::Lines(batch)) => self.consume_batch(batch)?,
            Ok(JobResult::Digest(digest)) => self.digest = Some(digest),
            Ok(JobResult::Other(ScanJob::End(raw_extent))) => {
                let digest = self.digest.take().unwrap_or(raw_extent.digest);
                self.push_extent(
                    RawExtent {
                        digest,
                        ..raw_extent
                    },
                    self.offset,
                    self.open_line.is_empty(),
                );
            }
            Ok(JobResult::Other(ScanJob::Known(extents))) => {
                self.break_line()?;
                for (raw_extent, text) in extents {
                    let at = self.offset;
                    self.offset += text.end - text.start;
                    self.emit(ScanItem::Known { text, at })?;
                    self.push_extent(raw_extent, self.offset, true);
                }
            }
            Ok(JobResult::Other(ScanJob::InvalidFrame(offset))) => {
                return ControlFlow::Break(ScanInterrupt::InvalidFrame(offset));
            }
            Ok(JobResult::Other(ScanJob::Corruption(mut corruption))) => {
                let is_after_torn_frame = self
                    .layout
                    .extents
                    .last()
                    .is_some_and(|last| matches!(last.encoding, ExtentEncoding::TornFrame));
                if let Corruption::Unreadable { text, .. } = &mut corruption {
                    *text = self.offset;
                    self.break_line()?;
                } else if matches!(&corruption, Corruption::Unpacked(bytes) if bytes.start == 0) {
                    // An editor may leave out the header's line feed.
                    self.break_line()?;
                } else if is_after_torn_frame {
                    self.open_line.clear();
                    self.is_at_line_start = true;
                }
                self.layout.corruptions.push(corruption);
            }
            Ok(JobResult::Other(ScanJob::Torn)) => self.layout.has_torn_tail = true,
            Ok(JobResult::Other(ScanJob::Frames { .. } | ScanJob::Text(..) | ScanJob::Hash(_))) => {
                unreachable!("workers decode these")
            }
        }
        ControlFlow::Continue(())
    }
}

impl LogFile {
    /// Calls `parse_line` on every line, on any thread, and passes the results to `sink` in order
    /// until it breaks. Extents whose bytes equal an extent of `known` are not decoded again.
    pub fn scan<T: Send>(
        &self,
        known: Option<&Layout>,
        cache_policy: &CachePolicy<T>,
        parse_line: impl Fn(&[u8]) -> T + Sync,
        sink: impl FnMut(ScanItem<T>) -> ControlFlow<()>,
    ) -> Result<Layout> {
        let read_failure = || HomeMessage::CannotRead {
            path: self.path.clone(),
        };
        let mut jobs = ScanJobs::new(self, ExtentCache::new(known));
        let mut assembler = LineAssembler {
            cache_policy,
            parse_line: &parse_line,
            sink,
            layout: Layout::default(),
            offset: 0,
            open_line: Vec::new(),
            is_at_line_start: true,
            line_count: 0,
            is_cached: false,
            digest: None,
        };
        loop {
            match parallel::map_ordered(
                &mut jobs,
                3,
                |job| run_job(self, job?, cache_policy, &parse_line),
                |result| assembler.consume_result(result),
            ) {
                ControlFlow::Continue(()) => break,
                ControlFlow::Break(ScanInterrupt::Stopped) => return Ok(assembler.layout),
                ControlFlow::Break(ScanInterrupt::InvalidFrame(offset)) => {
                    jobs.recover(offset).with_context(read_failure)?
                }
                ControlFlow::Break(ScanInterrupt::Failed(error)) => {
                    return Err(error).with_context(read_failure);
                }
            }
        }
        if !assembler.open_line.is_empty() {
            assembler.layout.unterminated = Some(Span {
                start: assembler.offset - assembler.open_line.len() as u64,
                len: assembler.open_line.len() as u32,
            });
            let _ = assembler.break_line();
        }
        Ok(assembler.layout)
    }
}
