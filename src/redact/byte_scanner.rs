//! Scans the bytes of a log that belong to no row: unparsable text, torn frames and skippable frames.

use std::io::{self, Read};
use std::ops::Range;

use anyhow::Result;

use super::scan_result::{FileScanResult, MatchSource};
use super::{SecretMatch, SecretMatcher};
use crate::format::EventType;
use crate::jsonl::{Corruption, ExtentEncoding, LineReader, LogFile, ReadBatch, Span};
use crate::parallel;
use crate::session::ParsedLog;

/// The number of bytes that are searched at once.
const WINDOW_BYTES: u64 = 4 << 20;
/// The number of bytes that adjacent windows share. No secret is longer.
const OVERLAP_BYTES: usize = 64 << 10;

/// Lists the ranges of the decoded text that are in no row, except single line feeds.
fn list_gaps(log: &ParsedLog) -> Vec<Range<u64>> {
    let rows = log
        .events
        .iter()
        .filter(|event| event.event_type != EventType::Unparsable);
    let end_of_text = Span {
        start: log.layout.text_len(),
        len: 0,
    };
    let mut gaps = Vec::new();
    let mut previous_end = 0;
    for span in rows.map(|event| event.span).chain([end_of_text]) {
        if span.start > previous_end + 1 {
            gaps.push(previous_end..span.start);
        }
        previous_end = span.end();
    }
    gaps
}

/// Splits `gaps` into overlapping spans, in batches that each cover at most about two windows of the text.
fn batch_gaps(gaps: Vec<Range<u64>>) -> Vec<Vec<Span>> {
    let mut spans = Vec::new();
    for gap in gaps {
        for start in gap.clone().step_by(WINDOW_BYTES as usize) {
            let len = (gap.end - start).min(WINDOW_BYTES + OVERLAP_BYTES as u64) as u32;
            spans.push(Span { start, len });
        }
    }
    let is_same_window =
        |left: &Span, right: &Span| left.start / WINDOW_BYTES == right.start / WINDOW_BYTES;
    spans.chunk_by(is_same_window).map(Vec::from).collect()
}

fn scan_gaps(
    matcher: &impl SecretMatcher,
    log: &ParsedLog,
    scan_result: &mut FileScanResult,
) -> Result<()> {
    let mut reader = LineReader::new(&log.file, &log.layout);
    let batches = batch_gaps(list_gaps(log))
        .into_iter()
        .map(|spans| Ok((reader.prepare_batch(spans.clone())?, spans)));
    let scan_batch = |(batch, spans): (ReadBatch, Vec<Span>)| {
        let texts = batch.decode()?;
        let matches = spans
            .into_iter()
            .flat_map(|span| matcher.find(texts.get(span), false));
        // A match that begins in the overlap belongs to the next span.
        Ok(matches
            .filter(|secret_match| secret_match.range.start < WINDOW_BYTES as usize)
            .collect())
    };
    parallel::try_map_ordered(batches, scan_batch, |matches| {
        scan_result.add_matches(matches, &MatchSource::OutsideRows, None);
        Ok(())
    })
}

fn find_in_bytes(matcher: &impl SecretMatcher, mut reader: impl Read) -> Result<Vec<SecretMatch>> {
    let mut matches = Vec::new();
    let mut window = Vec::new();
    loop {
        let overlap_length = window.len();
        if reader
            .by_ref()
            .take(WINDOW_BYTES)
            .read_to_end(&mut window)?
            == 0
        {
            return Ok(matches);
        }
        let window_matches = matcher.find(&window, false).into_iter();
        matches
            .extend(window_matches.filter(|secret_match| secret_match.range.end > overlap_length));
        window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
    }
}

/// Whether the truncated zstd `frame` ends inside a compressed block (RFC 8878, section 3.1.1).
///
/// A decoder yields nothing for such a block, although its text can be recovered by guessing the missing bytes.
fn ends_in_compressed_block(mut frame: impl Read) -> io::Result<bool> {
    const RUN_LENGTH_BLOCK: u32 = 1;
    const COMPRESSED_BLOCK: u32 = 2;
    let mut prefix = [0; 5];
    frame.read_exact(&mut prefix)?;
    let descriptor = usize::from(prefix[4]);
    let is_single_segment = descriptor & 0x20 != 0;
    let content_size_length = [u64::from(is_single_segment), 2, 4, 8][descriptor >> 6];
    let header_length =
        u64::from(!is_single_segment) + [0, 1, 2, 4][descriptor & 3] + content_size_length;
    io::copy(&mut frame.by_ref().take(header_length), &mut io::sink())?;
    loop {
        let mut header = [0; 4];
        frame.read_exact(&mut header[..3])?;
        let header = u32::from_le_bytes(header);
        let block_type = (header >> 1) & 3;
        let block_length = if block_type == RUN_LENGTH_BLOCK {
            1
        } else {
            u64::from(header >> 3)
        };
        let stored_length = io::copy(&mut frame.by_ref().take(block_length), &mut io::sink())?;
        let is_last_block = header & 1 != 0;
        if stored_length < block_length || is_last_block {
            return Ok(block_type == COMPRESSED_BLOCK && (1..block_length).contains(&stored_length));
        }
    }
}

/// Adds the matches outside the rows of `log` to `scan_result`. Returns whether a torn frame has undecodable content.
pub(super) fn scan_outside_rows(
    matcher: &impl SecretMatcher,
    log: &ParsedLog,
    scan_result: &mut FileScanResult,
) -> Result<bool> {
    scan_gaps(matcher, log, scan_result)?;
    let open_section = |bytes: &Range<u64>| LogFile::open_section(&log.file, bytes.clone());
    for corruption in &log.layout.corruptions {
        if let Corruption::Padding(bytes) = corruption {
            scan_result.add_matches(
                find_in_bytes(matcher, open_section(bytes))?,
                &MatchSource::OutsideRows,
                None,
            );
        }
    }
    let mut has_undecodable_frame = false;
    for extent in &log.layout.extents {
        if extent.encoding != ExtentEncoding::TornFrame {
            continue;
        }
        scan_result.add_matches(
            find_in_bytes(matcher, open_section(&extent.bytes))?,
            &MatchSource::TornFrame,
            None,
        );
        match ends_in_compressed_block(open_section(&extent.bytes)) {
            // The frame ends inside a header, which has no content.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {}
            result => has_undecodable_frame |= result?,
        }
    }
    Ok(has_undecodable_frame)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_truncated_compressed_block_is_undecodable() {
        let frame = zstd::encode_all("a compressible line\n".repeat(20).as_bytes(), 3).unwrap();
        assert!(!ends_in_compressed_block(&frame[..]).unwrap());
        assert!(ends_in_compressed_block(&frame[..frame.len() - 2]).unwrap());
        let raw_frame = zstd::encode_all(&b"short"[..], 3).unwrap();
        assert!(!ends_in_compressed_block(&raw_frame[..raw_frame.len() - 2]).unwrap());
    }
}
