//! The prefilter: finds long runs of token characters, 64 bytes at a time.

use std::ops::Range;

use wide::u8x16;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::redact::decode::count_leading;

pub(super) const MIN_RUN_LENGTH: usize = 16;
const WINDOW_LENGTH: usize = 64;

/// Whether `byte` is in one of the two Base64 alphabets.
pub(in crate::redact) fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'/')
}

/// Returns a mask in which bit `n` is [`is_token_byte`] of `window[n]`.
#[inline]
fn classify_window(window: &[u8; WINDOW_LENGTH]) -> u64 {
    let mut mask = 0;
    for (index, chunk) in window.as_chunks::<16>().0.iter().enumerate() {
        let bytes = u8x16::from_array(*chunk);
        let letters = (bytes | u8x16::splat(0x20)) - u8x16::splat(b'a');
        // The slash directly precedes the digits.
        let digits = bytes - u8x16::splat(b'/');
        let matches = letters.min(u8x16::splat(25)).simd_eq(letters)
            | digits.min(u8x16::splat(10)).simd_eq(digits)
            | bytes.simd_eq(u8x16::splat(b'_'))
            | bytes.simd_eq(u8x16::splat(b'-'))
            | bytes.simd_eq(u8x16::splat(b'+'));
        mask |= u64::from(matches.to_bitmask()) << (16 * index);
    }
    mask
}

#[inline]
fn classify_prefix(text: &[u8]) -> u64 {
    if let Some(window) = text.first_chunk() {
        return classify_window(window);
    }
    let mut window = [0; WINDOW_LENGTH];
    window[..text.len()].copy_from_slice(text);
    classify_window(&window)
}

/// Returns the maximal runs of at least [`MIN_RUN_LENGTH`] token bytes, each without the letter of a leading `\n`.
pub(super) fn find_token_runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        while offset + MIN_RUN_LENGTH <= text.len() {
            let mut starts = classify_prefix(&text[offset..]);
            for shift in [1, 2, 4, 8] {
                starts &= starts >> shift;
            }
            if starts == 0 {
                offset += WINDOW_LENGTH - MIN_RUN_LENGTH + 1;
                continue;
            }
            let start = offset + starts.trailing_zeros() as usize;
            offset = start;
            while classify_prefix(&text[offset..]) == u64::MAX {
                offset += WINDOW_LENGTH;
            }
            offset += classify_prefix(&text[offset..]).trailing_ones() as usize;
            debug_assert_eq!(count_leading(&text[offset - 1..], is_token_byte), 1);
            let is_escape =
                text[..start].ends_with(b"\\") && matches!(text[start], b'n' | b'r' | b't');
            return Some(start + usize::from(is_escape)..offset);
        }
        None
    })
}

/// Decodes Base64 of either alphabet, ignoring the bytes of `encoded` that are in neither.
pub(super) fn decode_base64(encoded: &[u8]) -> Vec<u8> {
    let to_standard = |byte: &u8| match *byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        byte => is_token_byte(byte).then_some(byte),
    };
    let mut digits: Vec<u8> = encoded.iter().filter_map(to_standard).collect();
    let length = digits.len() * 3 / 4;
    digits.resize(digits.len().next_multiple_of(4), b'A');
    let mut decoded = STANDARD_NO_PAD.decode(digits).unwrap_or_default();
    decoded.truncate(length);
    decoded
}
