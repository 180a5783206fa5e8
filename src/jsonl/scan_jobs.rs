//! Divides a file into jobs that can be decoded independently.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::file::LogFile;
use super::frame::{self, FrameInfo};
use super::layout::{Corruption, Extent, ExtentEncoding, Layout};
use super::resync;
use crate::json::{Digest, hash_bytes};

/// The stored bytes of one job. Their text still fits into a core's cache.
const JOB_STORED_BYTES: u64 = 192 << 10;
/// The text of one job whose decoding is sequential.
const JOB_TEXT_BYTES: usize = 512 << 10;
/// With the limit of [`count_text_blocks`], this bounds the text of a job at any compression ratio.
const MAX_JOB_BLOCKS: usize = 512;
/// The text at which a job ends, as far as the frame headers show it. Only very repetitive text reaches it.
const MAX_JOB_TEXT_BYTES: usize = 2 << 20;
/// The blocks of a frame that is decoded whole to read one of its lines.
const MAX_FRAME_BLOCKS: usize = 16;

/// Returns the number of full blocks that can hold the text of a frame with `block_count` blocks that begins with
/// `head`, or `None` if the frame is too long to decode in one job.
fn count_text_blocks(head: &[u8], block_count: usize) -> Option<usize> {
    if block_count <= MAX_FRAME_BLOCKS {
        return Some(block_count);
    }
    Some(frame::get_segment_size(head)?.div_ceil(frame::MAX_BLOCK_BYTES))
}

/// The text up to which consecutive known frames form one extent.
const MAX_RUN_TEXT_BYTES: u64 = 64 << 10;

/// An extent before its text is known.
#[derive(Debug, Clone)]
pub(super) struct RawExtent {
    pub bytes: Range<u64>,
    pub encoding: ExtentEncoding,
    pub digest: Digest,
}

/// One unit of work, or a marker for the line assembler, in file order.
pub(super) enum ScanJob {
    /// The `bytes` of the file from `start`, and the frames in them with their block counts.
    Frames {
        start: u64,
        bytes: Vec<u8>,
        frames: Vec<(RawExtent, usize)>,
    },
    /// Text of the extent that the next `End` closes and, if that is streamed, the estimated number
    /// of bytes after it.
    Text(Vec<u8>, Option<u64>),
    /// The byte range of that extent, if its digest is not yet known.
    Hash(Range<u64>),
    End(RawExtent),
    /// Extents whose bytes equal extents of the known layout, each with the range of its text there.
    Known(Vec<(RawExtent, Range<u64>)>),
    /// No valid frame starts at this offset.
    InvalidFrame(u64),
    Corruption(Corruption),
    Torn,
}

/// The extents of a file read earlier, by content.
pub(super) struct ExtentCache<'k> {
    extents: &'k [Extent],
    next_index: usize,
    /// The low half of each digest, with the index of its extent, in ascending order. A map would take three times
    /// the memory.
    sorted_digests: Option<Vec<(u32, u32)>>,
}

impl<'k> ExtentCache<'k> {
    pub fn new(layout: Option<&'k Layout>) -> Self {
        ExtentCache {
            extents: layout.map_or(&[], |layout| &layout.extents),
            next_index: 0,
            sorted_digests: None,
        }
    }

    /// Whether a known extent has the size of `bytes`, so that hashing could avoid decoding.
    fn contains_size(&self, bytes: &Range<u64>) -> bool {
        self.extents
            .iter()
            .any(|extent| extent.bytes.end - extent.bytes.start == bytes.end - bytes.start)
    }

    fn find_index(&mut self, digest: Digest) -> Option<usize> {
        let extents = self.extents;
        let sorted_digests = self.sorted_digests.get_or_insert_with(|| {
            let digests = extents.iter().map(|extent| extent.digest.0 as u32);
            let mut pairs = Vec::from_iter(digests.zip(0..));
            pairs.sort_unstable_by_key(|pair| pair.0);
            pairs
        });
        let key = digest.0 as u32;
        let start = sorted_digests.partition_point(|pair| pair.0 < key);
        let candidates = sorted_digests[start..]
            .iter()
            .take_while(|pair| pair.0 == key);
        candidates
            .map(|pair| pair.1 as usize)
            .find(|&index| extents[index].digest == digest)
    }

    fn find(&mut self, raw_extent: &RawExtent) -> Option<&'k Extent> {
        let extents = self.extents;
        let index = match extents.get(self.next_index) {
            Some(extent) if extent.digest == raw_extent.digest => self.next_index,
            _ => self.find_index(raw_extent.digest)?,
        };
        self.next_index = index + 1;
        let size = |bytes: &Range<u64>| bytes.end - bytes.start;
        Some(&extents[index]).filter(|extent| {
            extent.has_whole_lines
                && extent.encoding == raw_extent.encoding
                && size(&extent.bytes) == size(&raw_extent.bytes)
        })
    }
}

/// Adds `frame`, whose bytes equal those of `known`, to `extents`.
///
/// Small frames after the header's become one extent. Format 0 has a frame for nearly every token, and an extent for
/// each would take a sixth of the memory of a write.
fn push_known_frame(extents: &mut Vec<(RawExtent, Range<u64>)>, frame: RawExtent, known: &Extent) {
    if let Some((run, text)) = extents.last_mut()
        && run.bytes.start > 0
        && [run.encoding, frame.encoding] == [ExtentEncoding::Frame; 2]
        && text.end == known.text.start
        && known.text.end - text.start <= MAX_RUN_TEXT_BYTES
    {
        run.bytes.end = frame.bytes.end;
        run.digest = run.digest.combine(frame.digest);
        text.end = known.text.end;
    } else {
        extents.push((frame, known.text.clone()));
    }
}

/// A reader that publishes its offset.
struct CountingReader<R> {
    inner: R,
    offset: Arc<AtomicU64>,
}

impl<R: Read> Read for CountingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.offset.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

/// An extent that is decoded incrementally.
struct StreamedExtent<'a> {
    reader: Box<dyn Read + Send + 'a>,
    raw_extent: RawExtent,
    /// The offset in the file up to which the extent has been read.
    read_offset: Arc<AtomicU64>,
    decoded_bytes: u64,
}

impl StreamedExtent<'_> {
    /// Estimates the size of the remaining text from the compression ratio so far.
    fn estimate_remaining_bytes(&self) -> u64 {
        let bytes = &self.raw_extent.bytes;
        let offset = self.read_offset.load(Ordering::Relaxed);
        ((bytes.end - offset) as f64 * self.decoded_bytes as f64 / (offset - bytes.start) as f64)
            as u64
    }
}

/// The iterator over the jobs of one file.
pub(super) struct ScanJobs<'a, 'k> {
    file: &'a LogFile,
    known_extents: ExtentCache<'k>,
    offset: u64,
    ready_jobs: VecDeque<ScanJob>,
    stream: Option<StreamedExtent<'a>>,
    /// The jobs that follow the end of `stream`.
    deferred_jobs: Vec<ScanJob>,
}

impl<'a, 'k> ScanJobs<'a, 'k> {
    pub fn new(file: &'a LogFile, known_extents: ExtentCache<'k>) -> Self {
        ScanJobs {
            file,
            known_extents,
            offset: 0,
            ready_jobs: VecDeque::new(),
            stream: None,
            deferred_jobs: Vec::new(),
        }
    }

    fn start_stream(&mut self, bytes: Range<u64>, encoding: ExtentEncoding) -> io::Result<()> {
        let mut raw_extent = RawExtent {
            bytes: bytes.clone(),
            encoding,
            digest: Digest::NONE,
        };
        if encoding == ExtentEncoding::LongFrame && self.known_extents.contains_size(&bytes) {
            raw_extent.digest = self.file.hash_range(bytes.clone())?;
            if let Some(extent) = self.known_extents.find(&raw_extent) {
                self.ready_jobs
                    .push_back(ScanJob::Known(vec![(raw_extent, extent.text.clone())]));
                return Ok(());
            }
        } else {
            self.ready_jobs.push_back(ScanJob::Hash(bytes.clone()));
        }
        let read_offset = Arc::new(AtomicU64::new(bytes.start));
        let reader = LogFile::open_decoder(
            CountingReader {
                inner: self.file.open_section(bytes),
                offset: Arc::clone(&read_offset),
            },
            encoding,
        );
        self.stream = Some(StreamedExtent {
            reader,
            raw_extent,
            read_offset,
            decoded_bytes: 0,
        });
        Ok(())
    }

    fn continue_stream(&mut self, mut stream: StreamedExtent<'a>) -> io::Result<()> {
        let mut text = Vec::with_capacity(JOB_TEXT_BYTES);
        let result = stream
            .reader
            .by_ref()
            .take(JOB_TEXT_BYTES as u64)
            .read_to_end(&mut text);
        stream.decoded_bytes += text.len() as u64;
        self.ready_jobs
            .push_back(ScanJob::Text(text, Some(stream.estimate_remaining_bytes())));
        let mut raw_extent = stream.raw_extent.clone();
        match result {
            Ok(JOB_TEXT_BYTES) => self.stream = Some(stream),
            Err(error) if error.kind() != io::ErrorKind::InvalidData => return Err(error),
            Err(_)
                if matches!(
                    raw_extent.encoding,
                    ExtentEncoding::LongFrame | ExtentEncoding::WideFrame
                ) =>
            {
                // Its text has already been returned, so the frame is not decoded again.
                self.offset = resync::find_next_frame(self.file, raw_extent.bytes.start + 1)?;
                raw_extent = RawExtent {
                    bytes: raw_extent.bytes.start..self.offset,
                    encoding: ExtentEncoding::CorruptFrame,
                    ..raw_extent
                };
                let corruption = Corruption::Unreadable {
                    bytes: raw_extent.bytes.clone(),
                    text: 0,
                };
                self.ready_jobs
                    .extend([ScanJob::End(raw_extent), ScanJob::Corruption(corruption)]);
            }
            _ => self.ready_jobs.push_back(ScanJob::End(raw_extent)),
        }
        Ok(())
    }

    fn queue_plain_text(&mut self) -> io::Result<()> {
        let mut text = self
            .file
            .read_range(self.offset..self.offset + JOB_TEXT_BYTES as u64)?;
        if text.len() == JOB_TEXT_BYTES
            && let Some(last) = memchr::memrchr(b'\n', &text)
        {
            text.truncate(last + 1);
        }
        let raw_extent = RawExtent {
            bytes: self.offset..self.offset + text.len() as u64,
            encoding: ExtentEncoding::Plain,
            digest: hash_bytes(&text),
        };
        self.offset = raw_extent.bytes.end;
        match self.known_extents.find(&raw_extent) {
            Some(extent) => self
                .ready_jobs
                .push_back(ScanJob::Known(vec![(raw_extent, extent.text.clone())])),
            None => self
                .ready_jobs
                .extend([ScanJob::Text(text, None), ScanJob::End(raw_extent)]),
        }
        Ok(())
    }

    /// Queues the complete frames in the next `window` bytes, or starts to stream a long frame.
    fn queue_frames(&mut self, window: u64) -> io::Result<()> {
        let start = self.offset;
        let bytes = self.file.read_range(start..start + window)?;
        let mut new_frames = Vec::new();
        let mut known_extents = Vec::new();
        let mut total_block_count = 0;
        let mut text_bytes = 0;
        while total_block_count < MAX_JOB_BLOCKS && text_bytes < MAX_JOB_TEXT_BYTES {
            let rest = &bytes[(self.offset - start) as usize..];
            let FrameInfo::Complete { size, block_count } =
                frame::parse_frame_info_from_slice(rest)
            else {
                break;
            };
            let Some(block_count) = count_text_blocks(rest, block_count) else {
                break;
            };
            if frame::has_oversized_window(rest) {
                break;
            }
            let raw_extent = RawExtent {
                bytes: self.offset..self.offset + size,
                encoding: if block_count <= MAX_FRAME_BLOCKS {
                    ExtentEncoding::Frame
                } else {
                    ExtentEncoding::LongFrame
                },
                digest: hash_bytes(&rest[..size as usize]),
            };
            match self.known_extents.find(&raw_extent) {
                Some(extent) if new_frames.is_empty() => {
                    push_known_frame(&mut known_extents, raw_extent, extent)
                }
                Some(_) => break,
                None => {
                    new_frames.push((raw_extent, block_count));
                    total_block_count += block_count;
                    text_bytes += frame::get_segment_size(rest)
                        .unwrap_or(block_count.saturating_sub(1) * frame::MAX_BLOCK_BYTES);
                }
            }
            self.offset += size;
        }
        if self.offset == start {
            let is_wide = frame::has_oversized_window(&bytes);
            match self.file.parse_frame_at(start)? {
                FrameInfo::Complete { size, block_count }
                    if size > window
                        && !is_wide
                        && count_text_blocks(&bytes, block_count).is_some() =>
                {
                    self.queue_frames(size)?
                }
                FrameInfo::Complete { size, .. } => {
                    self.offset += size;
                    self.start_stream(
                        start..self.offset,
                        if is_wide {
                            ExtentEncoding::WideFrame
                        } else {
                            ExtentEncoding::LongFrame
                        },
                    )?;
                }
                FrameInfo::Truncated | FrameInfo::Invalid => {
                    self.offset = self.file.size();
                    self.ready_jobs.push_back(ScanJob::InvalidFrame(start));
                }
            }
        }
        if !known_extents.is_empty() {
            self.ready_jobs.push_back(ScanJob::Known(known_extents));
        }
        if !new_frames.is_empty() {
            self.ready_jobs.push_back(ScanJob::Frames {
                start,
                bytes,
                frames: new_frames,
            });
        }
        Ok(())
    }

    /// Discards the queued jobs, and resumes after the invalid frame at `start`.
    pub fn recover(&mut self, start: u64) -> io::Result<()> {
        self.ready_jobs.clear();
        self.deferred_jobs.clear();
        self.stream = None;
        if let Some(size) = frame::get_skippable_size(self.file.peek(start)?)
            .filter(|size| start + size <= self.file.size())
        {
            self.offset = start + size;
            self.deferred_jobs
                .push(ScanJob::Corruption(Corruption::Padding(start..self.offset)));
            return Ok(());
        }
        self.offset = resync::find_next_frame(self.file, start + 1)?;
        if self.offset == self.file.size()
            && self.file.parse_frame_at(start)? == FrameInfo::Truncated
        {
            self.deferred_jobs.push(ScanJob::Torn);
            return self.start_stream(start..self.offset, ExtentEncoding::TornFrame);
        }
        let damaged = start..self.offset;
        let data = resync::trim_nuls(self.file, damaged.clone())?;
        let frame_info = frame::parse_frame_info(data.end - data.start, |offset| {
            self.file.peek(data.start + offset)
        })?;
        let (encoding, corruption) = match frame_info {
            _ if data.is_empty() => (ExtentEncoding::TornFrame, Corruption::Padding(damaged)),
            FrameInfo::Truncated if data != damaged => {
                (ExtentEncoding::TornFrame, Corruption::Padding(damaged))
            }
            _ if self
                .file
                .peek(data.start)?
                .trim_prefix("\u{feff}".as_bytes())
                .starts_with(b"{\"") =>
            {
                (ExtentEncoding::Plain, Corruption::Unpacked(damaged))
            }
            _ => (
                ExtentEncoding::CorruptFrame,
                Corruption::Unreadable {
                    bytes: damaged,
                    text: 0,
                },
            ),
        };
        self.deferred_jobs.push(ScanJob::Corruption(corruption));
        if data.is_empty() {
            Ok(())
        } else {
            self.start_stream(data, encoding)
        }
    }

    fn queue_next_jobs(&mut self) -> io::Result<()> {
        if let Some(stream) = self.stream.take() {
            return self.continue_stream(stream);
        }
        if !self.deferred_jobs.is_empty() {
            self.ready_jobs.extend(self.deferred_jobs.drain(..));
            return Ok(());
        }
        match self.file.encoding {
            ExtentEncoding::Plain => self.queue_plain_text(),
            ExtentEncoding::Utf16 => {
                self.offset = self.file.size();
                self.start_stream(0..self.offset, ExtentEncoding::Utf16)
            }
            _ => self.queue_frames(JOB_STORED_BYTES),
        }
    }
}

impl Iterator for ScanJobs<'_, '_> {
    type Item = io::Result<ScanJob>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready_jobs.is_empty()
            && (self.stream.is_some()
                || !self.deferred_jobs.is_empty()
                || self.offset < self.file.size())
        {
            if let Err(error) = self.queue_next_jobs() {
                return Some(Err(error));
            }
        }
        self.ready_jobs.pop_front().map(Ok)
    }
}
