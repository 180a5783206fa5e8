//! Scans and redacts a file that is not read as a log: JSON, JSON Lines, UTF-8, UTF-16 or binary data.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use regex::bytes::Regex;

use super::scan_result::{FileScanResult, MatchSource};
use super::secrets::{REPLACEMENT, SecretSet, encode_utf16};
use super::{SecretMatcher, row_redactor};
use crate::commit::replace_file;
use crate::error::ErrorCode;
use crate::format::{EventType, Format};
use crate::json::{Document, JsString};
use crate::messages::RedactMessage;

/// A window has this many bytes, and then the rest of its last line up to [`MAX_LINE_BYTES`].
const WINDOW_BYTES: u64 = 4 << 20;
const MAX_LINE_BYTES: u64 = 64 << 20;
/// The number of bytes that adjacent windows share. No secret is longer.
const OVERLAP_BYTES: usize = 64 << 10;
/// The maximum size of a file that [`redact_file`] rewrites in memory.
const MAX_REWRITE_BYTES: u64 = 512 << 20;

/// Matches ASCII text in UTF-16 without a byte order mark, as PowerShell's `>>` appends it to any file.
static UTF16_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:[ -~]\x00){4}").expect("the pattern is valid"));

fn detect_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(bytes)
        .map(|(encoding, _)| encoding)
        .filter(|encoding| *encoding != UTF_8)
}

struct ContentScanner<'a, F> {
    matcher: &'a F,
    scan_result: &'a mut FileScanResult,
    source: &'a MatchSource,
    /// The concatenated deltas of chunk rows, by block index.
    deltas: BTreeMap<u32, Vec<u8>>,
}

impl<F: SecretMatcher> ContentScanner<'_, F> {
    fn scan_json(&mut self, document: &Document) {
        let row = document.root();
        let event_type = EventType::parse(&row.get("type").bytes().unwrap_or_default(), Format(0));
        // Only a chunk row's type matters here: every string counts, whether or not it is structural.
        let row_result = row_redactor::scan_row(
            self.matcher,
            if event_type.is_chunk() {
                event_type
            } else {
                EventType::Unknown
            },
            row,
        );
        self.scan_result
            .add_matches(row_result.matches, self.source, None);
        if let Some(secret) = row_result.structural_secret {
            self.scan_result.add_matches(
                self.matcher.find(secret.as_bytes(), false),
                self.source,
                None,
            );
        }
        if let Some(deltas) = row_result.deltas {
            self.deltas
                .entry(deltas.block_index)
                .or_default()
                .extend(deltas.escaped_text);
        }
    }

    /// Searches the JSON values in `text` after unescaping, and the remaining lines as they are.
    fn scan_text(&mut self, text: &[u8]) {
        if let Ok(document) = Document::parse(text) {
            return self.scan_json(&document);
        }
        let mut plain_text = Vec::new();
        for line in text.split_inclusive(|byte| *byte == b'\n') {
            match line.starts_with(b"{").then(|| Document::parse(line)) {
                Some(Ok(document)) => self.scan_json(&document),
                _ => plain_text.extend_from_slice(line),
            }
        }
        self.scan_result
            .add_matches(self.matcher.find(&plain_text, false), self.source, None);
    }

    fn scan_window(&mut self, window: &[u8], utf16_encoding: Option<&'static Encoding>) {
        self.scan_text(window.trim_prefix("\u{feff}".as_bytes()));
        if utf16_encoding.is_some()
            || (memchr::memchr(0, window).is_some() && UTF16_TEXT.is_match(window))
        {
            let encoding = utf16_encoding.unwrap_or(UTF_16LE);
            // A window or an appended section can start at an odd offset.
            for offset in 0..window.len().min(2) {
                self.scan_text(
                    encoding
                        .decode_with_bom_removal(&window[offset..])
                        .0
                        .as_bytes(),
                );
            }
        }
    }
}

/// Adds the matches in `reader` to `scan_result` under `source`. The bytes before a read error are searched too.
pub(super) fn scan_stream(
    matcher: &impl SecretMatcher,
    reader: &mut dyn Read,
    source: &MatchSource,
    scan_result: &mut FileScanResult,
) -> Result<()> {
    let mut scanner = ContentScanner {
        matcher,
        scan_result,
        source,
        deltas: BTreeMap::new(),
    };
    let mut reader = BufReader::new(reader);
    let mut window = Vec::new();
    let mut utf16_encoding = None;
    let result = loop {
        let overlap_size = window.len();
        let result = (&mut reader).take(WINDOW_BYTES).read_to_end(&mut window);
        let result = result.and_then(|_| {
            (&mut reader)
                .take(MAX_LINE_BYTES)
                .read_until(b'\n', &mut window)
        });
        if overlap_size == 0 {
            utf16_encoding = detect_utf16(&window);
        }
        if window.len() > overlap_size {
            scanner.scan_window(&window, utf16_encoding);
        }
        if !result.as_ref().is_ok_and(|byte_count| *byte_count > 0) {
            break result;
        }
        window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
    };
    for escaped_text in scanner.deltas.into_values() {
        scan_result.add_matches(matcher.find_in_escaped(&escaped_text), source, None);
    }
    Ok(result.map(drop)?)
}

/// Redacts `bytes` without a known encoding. A match in UTF-16 gets its replacement in UTF-16.
fn redact_mixed_encodings(secrets: &SecretSet, bytes: &[u8]) -> Option<Vec<u8>> {
    let utf16_replacement = encode_utf16(REPLACEMENT);
    let mut redacted = Vec::new();
    let mut offset = 0;
    for secret_match in secrets.find(bytes, false) {
        let matched_bytes = &bytes[secret_match.range.clone()];
        redacted.extend_from_slice(&bytes[offset..secret_match.range.start]);
        if matched_bytes == encode_utf16(&secret_match.secret.to_str()) {
            redacted.extend_from_slice(&utf16_replacement);
        } else if matched_bytes.contains(&0) {
            // The match ends before the NUL of its last character.
            redacted.extend_from_slice(&utf16_replacement[..utf16_replacement.len() - 1]);
        } else {
            redacted.extend_from_slice(REPLACEMENT.as_bytes());
        }
        offset = secret_match.range.end;
    }
    redacted.extend_from_slice(&bytes[offset..]);
    (offset > 0).then_some(redacted)
}

/// Whether `bytes` are text in any encoding. In other data, a replacement of another length corrupts the file.
pub(super) fn is_text(bytes: &[u8]) -> bool {
    detect_utf16(bytes).is_some() || !bytes.contains(&0)
}

/// Returns `bytes` without `secrets` and in the same encoding, or `None` if no match can be replaced.
pub(super) fn redact_bytes(secrets: &SecretSet, bytes: Vec<u8>) -> Option<Vec<u8>> {
    let Some(encoding) = detect_utf16(&bytes) else {
        if bytes.contains(&0) || str::from_utf8(&bytes).is_err() {
            return redact_mixed_encodings(secrets, &bytes);
        }
        return secrets
            .redact_text(&JsString::from(bytes), false)
            .map(JsString::into_bytes);
    };
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes)?;
    let redacted = secrets.redact_text(&JsString::from(&*text), false)?;
    let encode_unit = if encoding == UTF_16BE {
        u16::to_be_bytes
    } else {
        u16::to_le_bytes
    };
    Some(
        redacted
            .to_str()
            .encode_utf16()
            .flat_map(encode_unit)
            .collect(),
    )
}

/// Replaces `secrets` in the text file at `path`, and keeps its encoding and all other bytes.
pub(super) fn redact_file(secrets: &SecretSet, path: &Path) -> Result<()> {
    if path.metadata()?.len() > MAX_REWRITE_BYTES {
        let message = RedactMessage::TooLargeToRewrite {
            max_mebibytes: MAX_REWRITE_BYTES >> 20,
        };
        return Err(ErrorCode::LimitExceeded.with_message(message).into());
    }
    match redact_bytes(secrets, std::fs::read(path)?) {
        Some(redacted) => replace_file(path, &redacted),
        None => Err(ErrorCode::BadInput
            .with_message(RedactMessage::UnrewritableEncoding)
            .into()),
    }
}
