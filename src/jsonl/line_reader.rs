//! Reads lines again after the scan.
//!
//! A [`LineReader`] does the sequential part, which is streaming through long frames. The
//! [`ReadBatch`] that it returns decodes the other frames on any thread.

use std::io::{self, Read};
use std::ops::Range;

use super::file::LogFile;
use super::frame::{self, FrameInfo};
use super::layout::{Extent, ExtentEncoding, Layout};
use super::span::Span;
use super::text_cache::TextCache;
use crate::json::{Digest, hash_bytes};
use crate::messages::{DisplayMessage, JsonlMessage};

/// How far back a long frame can be read without decoding it again from its start.
const LOOK_BACK_BYTES: usize = 1 << 20;
/// An edit reads its few lines several times: to plan, to verify and to print the diff.
const MAX_RECENT_READS: usize = 32;

/// Prepares batches of lines, and keeps its position in a long frame between them.
pub struct LineReader<'a> {
    file: &'a LogFile,
    layout: &'a Layout,
    stream: Option<OpenStream<'a>>,
}

/// A partly read streamed extent. `text` is its most recent text, from the offset `start`.
struct OpenStream<'a> {
    extent: usize,
    reader: Box<dyn Read + Send + 'a>,
    start: u64,
    text: Vec<u8>,
}

enum BatchPart {
    Text(u64, Vec<u8>),
    /// Adjacent frames, by extent index.
    Frames(Range<usize>),
}

/// The parts of the file that contain some spans, with their frames not yet decoded.
pub struct ReadBatch<'a> {
    file: &'a LogFile,
    layout: &'a Layout,
    parts: Vec<BatchPart>,
}

/// The decoded text of a [`ReadBatch`].
pub struct DecodedLines<'a> {
    text_cache: &'a TextCache,
    /// For each part in ascending order, its offset in the log and its range in `text`.
    parts_by_offset: Vec<(u64, Range<usize>)>,
    text: Vec<u8>,
}

fn file_changed_error() -> io::Error {
    io::Error::other(DisplayMessage::from(JsonlMessage::FileChanged))
}

impl<'a> LineReader<'a> {
    pub fn new(file: &'a LogFile, layout: &'a Layout) -> Self {
        LineReader {
            file,
            layout,
            stream: None,
        }
    }

    /// Prepares `spans`, in any order. A batch that precedes an earlier one in a long frame decodes
    /// that frame again.
    pub fn prepare_batch(&mut self, mut spans: Vec<Span>) -> io::Result<ReadBatch<'a>> {
        spans.retain(|span| self.layout.text_cache.get(*span).is_none());
        spans.sort_unstable();
        spans.dedup();
        let extents = &self.layout.extents;
        let mut parts = Vec::new();
        let mut index = 0;
        for span in spans {
            let mut offset = span.start;
            while offset < span.end() {
                if !extents[index].text.contains(&offset) {
                    index = self.layout.find_extent(offset);
                }
                let extent = &extents[index];
                let requested = offset..span.end().min(extent.text.end);
                offset = requested.end;
                match (extent.encoding, parts.last_mut()) {
                    (ExtentEncoding::Frame, Some(BatchPart::Frames(extent_indexes)))
                        if extent_indexes.end > index => {}
                    (ExtentEncoding::Frame, Some(BatchPart::Frames(extent_indexes)))
                        if extent_indexes.end == index
                            && extents[index - 1].bytes.end == extent.bytes.start =>
                    {
                        extent_indexes.end += 1
                    }
                    (ExtentEncoding::Frame, _) => parts.push(BatchPart::Frames(index..index + 1)),
                    (ExtentEncoding::Plain, _) => {
                        let start = extent.bytes.start + (requested.start - extent.text.start);
                        parts.push(BatchPart::Text(
                            requested.start,
                            self.file
                                .read_range(start..start + (requested.end - requested.start))?,
                        ));
                    }
                    _ => parts.push(BatchPart::Text(
                        requested.start,
                        self.read_streamed(index, requested)?,
                    )),
                }
            }
        }
        Ok(ReadBatch {
            file: self.file,
            layout: self.layout,
            parts,
        })
    }

    fn read_streamed(&mut self, index: usize, requested: Range<u64>) -> io::Result<Vec<u8>> {
        let recent_reads = &self.layout.recent_reads;
        if let Some(text) = recent_reads
            .lock()
            .ok()
            .and_then(|recent_reads| recent_reads.get(&requested).cloned())
        {
            return Ok(text);
        }
        let Extent {
            bytes,
            text,
            encoding,
            ..
        } = &self.layout.extents[index];
        self.stream
            .take_if(|stream| stream.extent != index || stream.start > requested.start);
        let stream = self.stream.get_or_insert_with(|| OpenStream {
            extent: index,
            reader: self.file.open_text(bytes.clone(), *encoding),
            start: text.start,
            text: Vec::new(),
        });
        while let missing_bytes @ 1.. = requested
            .end
            .saturating_sub(stream.start + stream.text.len() as u64)
        {
            let skipped_bytes = stream
                .text
                .len()
                .min((requested.start - stream.start) as usize);
            if skipped_bytes > 4 * LOOK_BACK_BYTES {
                stream.text.drain(..skipped_bytes - LOOK_BACK_BYTES);
                stream.start += (skipped_bytes - LOOK_BACK_BYTES) as u64;
            }
            if stream
                .reader
                .by_ref()
                .take(missing_bytes.min(LOOK_BACK_BYTES as u64))
                .read_to_end(&mut stream.text)?
                == 0
            {
                return Err(file_changed_error());
            }
        }
        let text = stream.text
            [(requested.start - stream.start) as usize..(requested.end - stream.start) as usize]
            .to_vec();
        if let Ok(mut recent_reads) = recent_reads.lock()
            && recent_reads.len() < MAX_RECENT_READS
        {
            recent_reads.insert(requested, text.clone());
        }
        Ok(text)
    }
}

/// Appends the text of `frames` to `text`, and returns their [`Extent::digest`], or `None` if one is corrupt.
fn decode_frames(mut frames: &[u8], text: &mut Vec<u8>) -> Option<Digest> {
    let mut digest: Option<Digest> = None;
    while !frames.is_empty() {
        let FrameInfo::Complete { size, block_count } = frame::parse_frame_info_from_slice(frames)
        else {
            return None;
        };
        let frame = frames.split_off(..size as usize)?;
        if !frame::decode_frame(frame, block_count, text) {
            return None;
        }
        let frame_digest = hash_bytes(frame);
        digest = Some(digest.map_or(frame_digest, |digest| digest.combine(frame_digest)));
    }
    digest
}

impl<'a> ReadBatch<'a> {
    pub fn decode(self) -> io::Result<DecodedLines<'a>> {
        let get_decoded_size = |part: &BatchPart| match part {
            BatchPart::Text(_, text) => text.len(),
            BatchPart::Frames(extent_indexes) => {
                (self.layout.extents[extent_indexes.end - 1].text.end
                    - self.layout.extents[extent_indexes.start].text.start) as usize
            }
        };
        let capacity = self.parts.iter().map(get_decoded_size).sum::<usize>() + (128 << 10);
        let mut parts_by_offset = Vec::new();
        let mut text = Vec::with_capacity(capacity);
        for part in self.parts {
            let from = text.len();
            let text_offset = match part {
                BatchPart::Text(text_offset, part_text) => {
                    text.extend_from_slice(&part_text);
                    text_offset
                }
                BatchPart::Frames(extent_indexes) => {
                    let extents = &self.layout.extents[extent_indexes];
                    let start = extents[0].bytes.start;
                    let bytes = self
                        .file
                        .read_range(start..extents[extents.len() - 1].bytes.end)?;
                    for extent in extents {
                        let frames = &bytes[(extent.bytes.start - start) as usize
                            ..(extent.bytes.end - start) as usize];
                        if decode_frames(frames, &mut text) != Some(extent.digest) {
                            return Err(file_changed_error());
                        }
                    }
                    extents[0].text.start
                }
            };
            parts_by_offset.push((text_offset, from..text.len()));
        }
        Ok(DecodedLines {
            text_cache: &self.layout.text_cache,
            parts_by_offset,
            text,
        })
    }
}

impl DecodedLines<'_> {
    /// Returns the text of `span`, which must be one that the batch was prepared for.
    pub fn get(&self, span: Span) -> &[u8] {
        if let Some(text) = self.text_cache.get(span) {
            return text;
        }
        let index = self
            .parts_by_offset
            .partition_point(|(start, _)| *start <= span.start)
            .checked_sub(1);
        let Some(index) = index.filter(|_| span.len > 0) else {
            return &[];
        };
        // The parts of a line that spans extents are adjacent in `text`.
        let (start, range) = &self.parts_by_offset[index];
        &self.text[range.start + (span.start - start) as usize..][..span.len as usize]
    }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use super::*;
    use crate::jsonl::{CachePolicy, ScanItem};

    #[test]
    fn empty_lines_can_be_fetched() {
        let temp_file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&temp_file, "one\n\n\n\ntwo\n\n\n").unwrap();
        let file = LogFile::open(temp_file.path()).unwrap();
        let mut spans = Vec::new();
        let collect_span = |item| {
            if let ScanItem::Line(span, ()) = item {
                spans.push(span);
            }
            ControlFlow::Continue(())
        };
        let layout = file
            .scan(None, &CachePolicy::Nothing, |_| (), collect_span)
            .unwrap();
        let decoded = LineReader::new(&file, &layout)
            .prepare_batch(spans.clone())
            .unwrap()
            .decode()
            .unwrap();
        let lines: Vec<&[u8]> = spans.into_iter().map(|span| decoded.get(span)).collect();
        assert_eq!(lines.join(&b'|'), b"one||||two||");
    }
}
