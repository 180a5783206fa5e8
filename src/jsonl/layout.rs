//! The physical structure of a log file, as one scan finds it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use super::span::Span;
use super::text_cache::TextCache;
use crate::json::Digest;

/// How the bytes of an extent are decoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExtentEncoding {
    /// A zstd frame small enough to decode whole, or consecutive small frames that equal those of a known file.
    Frame,
    /// A zstd frame whose lines are read as a stream, such as the body of a migrated log.
    LongFrame,
    /// A valid frame whose window is larger than DSH decodes, as `zstd --long` writes.
    WideFrame,
    /// A truncated frame. The text that decodes is valid.
    TornFrame,
    /// A frame that fails to decode or to match its checksum. The text that decodes can be wrong.
    CorruptFrame,
    Plain,
    Utf16,
}

/// A frame, or a part of a plain file, with its ranges in the file and in the decoded text.
#[derive(Debug, Clone)]
pub struct Extent {
    pub bytes: Range<u64>,
    pub text: Range<u64>,
    pub encoding: ExtentEncoding,
    /// The digest of the stored bytes. For several frames, it is their digests combined in order.
    pub digest: Digest,
    /// Whether the text starts at the start of a line and ends at the end of one.
    pub has_whole_lines: bool,
}

/// Corruption below the level of lines. Ranges are offsets in the file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Corruption {
    /// NUL bytes or a skippable frame, which never contained data.
    Padding(Range<u64>),
    /// Bytes that do not decode. `text` is their offset in the decoded text.
    Unreadable { bytes: Range<u64>, text: u64 },
    /// Uncompressed lines between or after frames.
    Unpacked(Range<u64>),
}

/// The extents and corruptions of a file, in file order.
#[derive(Debug, Default)]
pub struct Layout {
    pub extents: Vec<Extent>,
    pub corruptions: Vec<Corruption>,
    /// The file ends inside a frame, as it does after a crash. The host recovers from that.
    pub has_torn_tail: bool,
    /// The last line, if no line feed ends it.
    pub unterminated: Option<Span>,
    pub(super) text_cache: TextCache,
    /// The first few ranges of streamed text that were read and were not in `text_cache`.
    pub(super) recent_reads: Mutex<HashMap<Range<u64>, Vec<u8>>>,
}

impl Layout {
    /// Returns the index of the extent that contains `text_offset`.
    pub fn find_extent(&self, text_offset: u64) -> usize {
        self.extents
            .partition_point(|extent| extent.text.end <= text_offset)
    }

    pub fn text_len(&self) -> u64 {
        self.extents.last().map_or(0, |extent| extent.text.end)
    }
}
