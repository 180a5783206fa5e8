//! Reading the lines at the end of a log, without reading the rest.

use std::ops::ControlFlow;

use memchr::memmem;

use super::file::LogFile;
use super::frame::{self, FrameInfo, MAGIC};
use super::layout::ExtentEncoding;

/// The stored bytes that are searched, in successive attempts. The first covers the last frames of most logs.
const WINDOW_BYTES: [u64; 3] = [8 << 10, 64 << 10, 1 << 20];
/// A frame with more blocks is left to the scan, which does not hold its whole text.
const MAX_FRAME_BLOCKS: usize = 16;

/// Passes the lines of `text` to `visit`, last first, and breaks with its first result.
///
/// Breaks with `None` if `text` ends inside a line. The caller has then seen only the rest of that line.
fn visit_lines<T>(
    text: &[u8],
    visit: &mut impl FnMut(&[u8]) -> Option<T>,
) -> ControlFlow<Option<T>> {
    let Some(text) = text.strip_suffix(b"\n") else {
        return ControlFlow::Break(None);
    };
    let mut end = text.len();
    let starts = memchr::memrchr_iter(b'\n', text).map(|offset| offset + 1);
    for start in starts.chain([0]) {
        if let Some(value) = visit(&text[start..end]) {
            return ControlFlow::Break(Some(value));
        }
        end = start.saturating_sub(1);
    }
    ControlFlow::Continue(())
}

/// Splits off the frame that ends `bytes`, and returns the bytes before it, the frame and its block count.
fn split_last_frame(bytes: &[u8]) -> Option<(&[u8], &[u8], usize)> {
    // The magic number also occurs inside compressed data, but no frame that starts there ends with `bytes`.
    memmem::rfind_iter(bytes, &MAGIC).find_map(|start| {
        let (earlier_bytes, frame) = bytes.split_at(start);
        match frame::parse_frame_info_from_slice(frame) {
            FrameInfo::Complete { size, block_count } if size == frame.len() as u64 => {
                Some((earlier_bytes, frame, block_count))
            }
            _ => None,
        }
    })
}

impl LogFile {
    /// Passes lines to `visit` from the last one backwards, and returns its first result.
    ///
    /// Returns `None` if there is no result in the last mebibyte, or if that part is damaged, has a long frame or has
    /// a line that spans frames. Only a scan can then tell whether the log has such a line.
    pub fn find_trailing_line<T>(&self, mut visit: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
        let mut end = self.size();
        for window_bytes in WINDOW_BYTES {
            let start = end.saturating_sub(window_bytes);
            let bytes = self.read_range(start..end).ok()?;
            let mut unread = &bytes[..];
            match self.encoding {
                ExtentEncoding::Frame => {
                    while let Some((earlier_bytes, frame, block_count)) = split_last_frame(unread) {
                        let flow = frame::with_text_buffer(|text| {
                            if block_count > MAX_FRAME_BLOCKS
                                || !frame::decode_frame(frame, block_count, text)
                            {
                                return ControlFlow::Break(None);
                            }
                            visit_lines(text, &mut visit)
                        });
                        if let ControlFlow::Break(result) = flow {
                            return result;
                        }
                        unread = earlier_bytes;
                    }
                }
                ExtentEncoding::Plain => {
                    let first_line_end = memchr::memchr(b'\n', &bytes).map(|offset| offset + 1);
                    if let Some(offset) = first_line_end.filter(|&offset| offset < bytes.len()) {
                        if let ControlFlow::Break(result) =
                            visit_lines(&bytes[offset..], &mut visit)
                        {
                            return result;
                        }
                        unread = &bytes[..offset];
                    }
                }
                _ => return None,
            }
            end = start + unread.len() as u64;
        }
        None
    }
}
