//! Finding a line near the start of a log, without reading the rest.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::ops::ControlFlow;

use super::file::LogFile;
use super::frame::{self, FrameInfo};
use super::scanner::ScanItem;
use super::text_cache::CachePolicy;

/// How many lines are searched for a header that is not on line 1.
const MAX_SEARCHED_LINES: usize = 10_000;

/// The stored size up to which the first frame is decoded whole.
const SMALL_FRAME_BYTES: u64 = 1000;

/// How many bytes of one line are read without a scan.
const MAX_LEADING_LINE_BYTES: u64 = 1 << 20;

/// How many bytes are searched for an object that spans several lines.
const MAX_INDENTED_BYTES: u64 = 1 << 14;

/// `line` from its first `{` on, which skips a byte order mark, NULs and other stray bytes.
fn find_object(line: &[u8]) -> Option<&[u8]> {
    memchr::memchr(b'{', line).map(|start| &line[start..])
}

impl LogFile {
    /// Decodes the first frame if it is as small as a header's. Unlike a stream, that needs no new decoder.
    fn decode_small_first_frame(&self) -> Option<Vec<u8>> {
        let bytes = self.read_range(0..SMALL_FRAME_BYTES).ok()?;
        let FrameInfo::Complete {
            size,
            block_count: 1,
        } = frame::parse_frame_info_from_slice(&bytes)
        else {
            return None;
        };
        frame::with_text_buffer(|text| {
            frame::decode_frame(&bytes[..size as usize], 1, text).then(|| text.clone())
        })
    }

    fn read_first_line(&self) -> Option<Vec<u8>> {
        let text: Box<dyn Read> = match self.decode_small_first_frame() {
            Some(text) => Box::new(Cursor::new(text)),
            None => self.open_text(0..self.size(), self.encoding),
        };
        let reader = BufReader::with_capacity(1 << 10, text.take(MAX_LEADING_LINE_BYTES));
        reader.split(b'\n').next()?.ok()
    }

    /// The first result of `parse` on the lines at the start of the file.
    ///
    /// Line 1 of the first frame is tried alone, because that is the header of an intact log. The full scan also
    /// finds a line that follows padding or other text, or that spans frames.
    pub fn find_leading_line<T: Send>(
        &self,
        parse: impl Fn(&[u8]) -> Option<T> + Sync,
    ) -> Option<T> {
        let parse_line = |line: &[u8]| parse(find_object(line)?);
        let mut result = self.read_first_line().and_then(|line| parse_line(&line));
        if result.is_some() {
            return result;
        }
        let mut line_count = 0;
        // The pass over the whole file reports any error that occurs here.
        let _ = self.scan(None, &CachePolicy::Nothing, parse_line, |item| {
            line_count += 1;
            if let ScanItem::Line(_, parsed) = item {
                result = parsed;
            }
            if result.is_some() || line_count == MAX_SEARCHED_LINES {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        result
    }

    /// Returns the text of the first object, if it ends with a `}` on a line of its own, and the next non-blank line.
    pub fn read_indented_object(&self) -> Option<(Vec<u8>, Vec<u8>)> {
        let mut reader = BufReader::new(self.open_text(0..self.size(), self.encoding));
        let mut text = Vec::new();
        for line in reader.by_ref().take(MAX_INDENTED_BYTES).split(b'\n') {
            let line = line.ok()?;
            text.extend(&line);
            if line.trim_ascii() == b"}" {
                let next_line = reader
                    .take(MAX_LEADING_LINE_BYTES)
                    .split(b'\n')
                    .map_while(Result::ok)
                    .find(|line| !line.trim_ascii().is_empty())?;
                return Some((find_object(&text)?.to_vec(), next_line));
            }
        }
        None
    }
}
