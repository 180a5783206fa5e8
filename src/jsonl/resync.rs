//! Finds the next valid frame after corrupt bytes.

use std::io::{self, Read};
use std::ops::Range;

use memchr::memmem;

use super::file::LogFile;
use super::frame::{FrameInfo, MAGIC};
use super::layout::ExtentEncoding;

const MIN_WINDOW_BYTES: u64 = 4 << 10;
const MAX_WINDOW_BYTES: u64 = 192 << 10;
/// The text that a candidate frame must decode without an error, unless it is shorter.
const TRIAL_TEXT_BYTES: u64 = 1 << 20;

/// Returns the first offset from `start` at which a frame decodes, or the size of `file`.
///
/// The magic number also occurs inside compressed data, so each candidate is decoded.
pub(super) fn find_next_frame(file: &LogFile, mut start: u64) -> io::Result<u64> {
    let mut window_bytes = MIN_WINDOW_BYTES;
    while start < file.size() {
        let window = file.read_range(start..start + window_bytes + 3)?;
        for index in memmem::find_iter(&window, &MAGIC) {
            let offset = start + index as u64;
            if is_valid_frame(file, offset)? {
                return Ok(offset);
            }
        }
        start += window_bytes;
        window_bytes = MAX_WINDOW_BYTES.min(window_bytes * 2);
    }
    Ok(file.size())
}

fn is_valid_frame(file: &LogFile, offset: u64) -> io::Result<bool> {
    let FrameInfo::Complete { size, .. } = file.parse_frame_at(offset)? else {
        return Ok(false);
    };
    let text = file.open_text(offset..offset + size, ExtentEncoding::Frame);
    Ok(io::copy(&mut text.take(TRIAL_TEXT_BYTES), &mut io::sink()).is_ok())
}

/// Returns `range` without its leading and trailing NUL bytes.
pub(super) fn trim_nuls(file: &LogFile, mut range: Range<u64>) -> io::Result<Range<u64>> {
    loop {
        let head = file.read_range(range.start..range.end.min(range.start + MIN_WINDOW_BYTES))?;
        let tail_start = range.start.max(range.end.saturating_sub(MIN_WINDOW_BYTES));
        let tail = file.read_range(tail_start..range.end)?;
        let leading_count = head.iter().take_while(|&&byte| byte == 0).count() as u64;
        let trailing_count = tail.iter().rev().take_while(|&&byte| byte == 0).count() as u64;
        if leading_count + trailing_count == 0 {
            return Ok(range);
        }
        range.start += leading_count;
        range.end = (range.end - trailing_count).max(range.start);
    }
}
