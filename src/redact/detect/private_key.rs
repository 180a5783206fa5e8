//! PEM and PGP private keys, whose lines may have line numbers, diff markers or file names before them.

use std::ops::Range;

use memchr::memmem;

use super::runs::find_token_runs;
use crate::redact::decode::{DecodedText, LineBreaks, count_leading, count_trailing};
use crate::redact::matcher::MIN_SECRET_CHARS;

/// A key's body has lines of at least this much Base64. Code that only mentions the markers has none.
const MIN_LINE_LENGTH: usize = 40;
/// The most bytes between two full lines, or between one and a marker.
const MAX_GAP_LENGTH: usize = 200;
const BEGIN_MARKER: &[u8] = b"-----BEGIN ";
const END_MARKER: &[u8] = b"-----END ";

fn is_base64_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' '
}

/// Returns the Base64 at the end of each token run of `text`, if it has at least `min_length` characters.
fn find_lines(text: &[u8], min_length: usize) -> impl Iterator<Item = Range<usize>> {
    find_token_runs(text).filter_map(move |run| {
        let end = run.end - count_trailing(&text[run.clone()], |byte| byte == b'-');
        let start = end - count_trailing(&text[run.start..end], is_base64_byte);
        let padding_length = count_leading(&text[end..], |byte| byte == b'=');
        // A file name before a line is followed by its extension or a colon.
        let is_path = matches!(
            text.get(end..end + 2),
            Some([b':', _] | [b'.', b'a'..=b'z'])
        );
        (end - start >= min_length && !is_path).then_some(start..end + padding_length)
    })
}

/// Returns the range of the key whose BEGIN marker contains `keyword`, through its END marker or its last line.
pub(super) fn find_block(text: &[u8], keyword: Range<usize>) -> Option<Range<usize>> {
    let label_start = keyword.start - count_trailing(&text[..keyword.start], is_label_byte);
    let start = label_start
        .checked_sub(5)
        .filter(|start| text[*start..].starts_with(BEGIN_MARKER))?;
    let body_start = keyword.end + count_leading(&text[keyword.end..], is_label_byte) + 5;
    let mut end = body_start;
    loop {
        let rest = text.get(end..)?;
        let window = &rest[..rest.len().min(2 * MAX_GAP_LENGTH)];
        let is_first = end == body_start;
        let line = find_lines(window, if is_first { MIN_LINE_LENGTH } else { 0 })
            .find(|line| line.len() >= 16);
        let marker = memmem::find(window, END_MARKER).filter(|offset| *offset < MAX_GAP_LENGTH);
        let count_breaks = |length: usize| memchr::memchr_iter(b'\n', &window[..length]).count();
        if let Some(marker) =
            marker.filter(|marker| line.as_ref().is_none_or(|line| *marker < line.start))
        {
            let label_start = end + marker + END_MARKER.len();
            let label_end = label_start + count_leading(&text[label_start..], is_label_byte);
            let marker_end =
                label_end + count_leading(&text[label_end..], |byte| byte == b'-').min(5);
            return (!is_first).then_some(
                start..if count_breaks(marker) <= 3 {
                    marker_end
                } else {
                    end
                },
            );
        }
        match line.filter(|line| {
            line.start < MAX_GAP_LENGTH && (is_first || count_breaks(line.start) <= 1)
        }) {
            Some(line) => end += line.end + count_leading(&rest[line.end..], is_base64_byte),
            None => return (!is_first).then_some(start..end),
        }
    }
}

/// Returns the Base64 lines of `secret` if it is a private key, and otherwise nothing.
pub(in crate::redact) fn list_private_key_lines(secret: &[u8]) -> Vec<Vec<u8>> {
    if !secret.starts_with(BEGIN_MARKER) {
        return Vec::new();
    }
    let decoded = DecodedText::new(secret, LineBreaks::Keep)
        .map_or_else(|| secret.to_vec(), |decoded| decoded.bytes);
    let body = decoded[..memmem::find(&decoded, END_MARKER).unwrap_or(decoded.len())].to_vec();
    let mut lines: Vec<Range<usize>> = find_lines(&body, MIN_LINE_LENGTH).collect();
    if let Some(full_end) = lines.last().map(|line| line.end) {
        let line_end = memchr::memrchr(b'\n', &body)
            .filter(|_| body.len() < decoded.len())
            .unwrap_or(body.len());
        let end = body[..line_end].trim_ascii_end().len().max(full_end);
        let length = count_trailing(&body[full_end..end], is_base64_byte);
        lines.extend((length > MIN_SECRET_CHARS).then_some(end - length..end));
    }
    // A leading plus sign may be the marker of a diff line.
    lines
        .into_iter()
        .map(|line| body[line.start + usize::from(body[line.start] == b'+')..line.end].to_vec())
        .collect()
}
