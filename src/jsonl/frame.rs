//! Single zstd frames: finding their ends, decoding them and writing them.

use std::cell::{Cell, RefCell};
use std::io::{self, Cursor, Read};

use zstd::zstd_safe::{
    self, CCtx, CParameter, DCtx, DParameter, InBuffer, OutBuffer, compress_bound, get_error_name,
};

pub(super) const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// The largest decoded size of one block.
pub(super) const MAX_BLOCK_BYTES: usize = 128 << 10;
/// The base 2 logarithm of the largest window that DSH decodes.
const MAX_HOST_WINDOW_LOG: u8 = 27;
/// The base 2 logarithm of the largest window that zstd writes.
const MAX_WINDOW_LOG: u32 = 31;
/// An empty raw block is three NUL bytes. More consecutive ones than this are taken for zero fill.
const MAX_EMPTY_BLOCKS: usize = 64;
/// Level 1 compresses logs almost as well as the host's level 3 in half the time.
const COMPRESSION_LEVEL: i32 = 1;
/// Lower levels have no optimal parser, and leave about a quarter more bytes.
const DENSE_COMPRESSION_LEVEL: i32 = 19;
/// The base 2 logarithm of the largest decoded size of a single-segment frame that is decoded whole.
const MAX_SEGMENT_LOG: u32 = 24;

thread_local! {
    static DECODER: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
    static ENCODER: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static TEXT_BUFFER: Cell<Vec<u8>> = Cell::default();
}

/// Calls `action` with this thread's empty buffer, whose pages are already mapped.
pub(super) fn with_text_buffer<T>(action: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    let mut text = TEXT_BUFFER.take();
    text.clear();
    let result = action(&mut text);
    TEXT_BUFFER.set(text);
    result
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FrameInfo {
    Complete {
        size: u64,
        block_count: usize,
    },
    /// The bytes end inside the frame.
    Truncated,
    Invalid,
}

/// Parses the block headers of the frame at the start of `len` bytes. `peek` returns the 8 bytes at
/// an offset.
pub(super) fn parse_frame_info(
    len: u64,
    mut peek: impl FnMut(u64) -> io::Result<[u8; 8]>,
) -> io::Result<FrameInfo> {
    let head = peek(0)?;
    let descriptor = head[4];
    if len >= 4 && (head[..4] != MAGIC || descriptor & 0b1_1000 != 0) {
        return Ok(FrameInfo::Invalid);
    }
    let single_segment = u64::from(descriptor >> 5 & 1);
    let content_size = [single_segment, 2, 4, 8][usize::from(descriptor >> 6)];
    let mut offset = 6 - single_segment + [0, 1, 2, 4][usize::from(descriptor & 3)] + content_size;
    let mut empty_block_count = 0;
    for block_count in 1.. {
        if offset + 3 > len {
            break;
        }
        let header = u64::from_le_bytes(peek(offset)?) & 0xff_ffff;
        empty_block_count = if header == 0 {
            empty_block_count + 1
        } else {
            0
        };
        offset += 3 + match header >> 1 & 3 {
            1 => 1,
            3 => return Ok(FrameInfo::Invalid),
            _ if empty_block_count > MAX_EMPTY_BLOCKS => return Ok(FrameInfo::Invalid),
            _ => header >> 3,
        };
        if header & 1 == 1 {
            let size = offset + if descriptor & 4 != 0 { 4 } else { 0 };
            return Ok(if size <= len {
                FrameInfo::Complete { size, block_count }
            } else {
                FrameInfo::Truncated
            });
        }
    }
    Ok(if empty_block_count > 0 {
        FrameInfo::Invalid
    } else {
        FrameInfo::Truncated
    })
}

pub(super) fn parse_frame_info_from_slice(bytes: &[u8]) -> FrameInfo {
    parse_frame_info(bytes.len() as u64, |offset| {
        Ok(pad_to_eight_bytes(&bytes[offset as usize..]))
    })
    .unwrap_or(FrameInfo::Invalid)
}

/// Whether the frame that begins with `head` has a window that DSH refuses.
pub(super) fn has_oversized_window(head: &[u8]) -> bool {
    match *head {
        // A single segment is its own window.
        [_, _, _, _, descriptor, ..] if descriptor & 0x20 != 0 => {
            zstd_safe::get_frame_content_size(head)
                .is_ok_and(|size| size > Some(1 << MAX_HOST_WINDOW_LOG))
        }
        [_, _, _, _, _, window, ..] => window > (MAX_HOST_WINDOW_LOG - 10) << 3,
        _ => false,
    }
}

/// Returns the decoded size of the frame that begins with `head`, if it is a single segment that is decoded whole.
pub(super) fn get_segment_size(head: &[u8]) -> Option<usize> {
    let is_single_segment = head.get(4)? & 0x20 != 0;
    let size = zstd_safe::get_frame_content_size(head).ok()??;
    (is_single_segment && size <= 1 << MAX_SEGMENT_LOG).then_some(size as usize)
}

/// Up to 8 bytes, padded with zeros.
pub(super) fn pad_to_eight_bytes(bytes: &[u8]) -> [u8; 8] {
    bytes
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
}

/// Returns the size of the skippable frame that starts with `head`, if it is one.
pub(super) fn get_skippable_size(head: [u8; 8]) -> Option<u64> {
    let word = u64::from_le_bytes(head);
    (word & 0xffff_fff0 == 0x184d_2a50).then_some(8 + (word >> 32))
}

/// Appends the text of `frame` to `text`. Returns false and appends nothing if it is corrupt.
pub(super) fn decode_frame(frame: &[u8], block_count: usize, text: &mut Vec<u8>) -> bool {
    text.reserve(block_count * MAX_BLOCK_BYTES);
    let end = text.len() as u64;
    let mut output = Cursor::new(text);
    output.set_position(end);
    DECODER
        .with_borrow_mut(|decoder| decoder.decompress(&mut output, frame))
        .is_ok()
}

/// Compresses `text` with `encoder` and its `parameters` into one frame with a checksum, as the host does.
fn encode_frame(encoder: &mut CCtx, parameters: &[CParameter], text: &[u8]) -> io::Result<Vec<u8>> {
    let to_error = |code| io::Error::other(get_error_name(code));
    for &parameter in parameters.iter().chain(&[CParameter::ChecksumFlag(true)]) {
        encoder.set_parameter(parameter).map_err(to_error)?;
    }
    let mut frame = Vec::with_capacity(compress_bound(text.len()));
    encoder.compress2(&mut frame, text).map_err(to_error)?;
    Ok(frame)
}

/// Compresses `text` into one frame, quickly.
pub fn compress_frame(text: &[u8]) -> io::Result<Vec<u8>> {
    let parameters = [CParameter::CompressionLevel(COMPRESSION_LEVEL)];
    ENCODER.with_borrow_mut(|encoder| encode_frame(encoder, &parameters, text))
}

/// Compresses `text` into one frame that is as small as practical. This takes 100 times as long as [`compress_frame`].
pub fn compress_dense_frame(text: &[u8]) -> io::Result<Vec<u8>> {
    let parameters = [
        CParameter::CompressionLevel(DENSE_COMPRESSION_LEVEL),
        // A text that fits the window becomes a single segment.
        CParameter::WindowLog(MAX_SEGMENT_LOG),
    ];
    encode_frame(&mut CCtx::create(), &parameters, text)
}

/// Decodes one frame block by block, so that every block before a corrupt one is returned. A
/// truncated or corrupt frame ends with [`io::ErrorKind::InvalidData`].
pub(super) struct FrameReader<R> {
    compressed: R,
    decoder: DCtx<'static>,
    input: Vec<u8>,
    consumed_bytes: usize,
    /// The number of bytes that the decoder needs next; 0 once the frame is complete.
    requested_bytes: usize,
    /// Whether the last call filled its buffer, so that the decoder can have more text.
    is_flushing: bool,
}

impl<R: Read> FrameReader<R> {
    pub fn new(compressed: R) -> Self {
        let mut decoder = DCtx::create();
        // A 32-bit build keeps its narrower limit.
        let _ = decoder.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG));
        FrameReader {
            compressed,
            decoder,
            input: Vec::new(),
            consumed_bytes: 0,
            requested_bytes: 5,
            is_flushing: false,
        }
    }
}

impl<R: Read> Read for FrameReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.requested_bytes != 0 && !buffer.is_empty() {
            if self.consumed_bytes == self.input.len() && !self.is_flushing {
                self.input.clear();
                self.consumed_bytes = 0;
                if self
                    .compressed
                    .by_ref()
                    .take(self.requested_bytes as u64)
                    .read_to_end(&mut self.input)?
                    == 0
                {
                    return Err(io::ErrorKind::InvalidData.into());
                }
            }
            let capacity = buffer.len();
            let pending = if self.is_flushing {
                &[]
            } else {
                &self.input[self.consumed_bytes..]
            };
            let mut input = InBuffer::around(pending);
            let mut output = OutBuffer::around(buffer);
            self.requested_bytes = self
                .decoder
                .decompress_stream(&mut output, &mut input)
                .map_err(|_| io::ErrorKind::InvalidData)?;
            self.consumed_bytes += input.pos();
            self.is_flushing = output.pos() == capacity;
            if output.pos() > 0 {
                return Ok(output.pos());
            }
        }
        Ok(0)
    }
}
