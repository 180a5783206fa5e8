//! Detects and removes secrets in a copy that is built in memory. No file is changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::archive::{is_archive, visit_contents};
use super::content::{is_text, redact_bytes, scan_stream};
use super::locations::FileKind;
use super::log_scanner::{MatchedRows, ScannedLog, ends_attempt, list_signed_blocks};
use super::matcher::MIN_SECRET_CHARS;
use super::row_redactor::scan_row;
use super::scan_result::{FileScanResult, MatchSource};
use super::{PatternMatcher, SecretMatch, SecretMatcher, SecretSet};
use crate::draft::Draft;
use crate::home::LogLocation;
use crate::json::{JsString, Node};
use crate::row_index::RowIndex;
use crate::session::{Event, ParsedLog};

/// The maximum size of a file whose redacted copy is kept in memory.
const MAX_COPY_BYTES: u64 = 64 << 20;
const FILE_SOURCE: MatchSource = MatchSource::File(FileKind::Attachment);

/// The secrets that have a match in a copy.
#[derive(Debug, Default)]
pub struct MatchedSecrets {
    /// The secrets that were removed.
    pub removed: BTreeSet<JsString>,
    /// The secrets that remain in an id, a type or another member that the host interprets.
    pub structural: BTreeSet<JsString>,
}

/// The result of [`redact_file_copy`].
pub enum FileCopy {
    /// The file has no match.
    Unchanged,
    /// The content of a text file without its secrets.
    Redacted(Vec<u8>),
    /// The file has a match that cannot be replaced, because it is binary, compressed or too large.
    Unredactable,
}

impl MatchedSecrets {
    /// Records the secrets of `matches`, and returns whether there is any.
    fn add_matches(&mut self, matches: Vec<SecretMatch>) -> bool {
        let has_match = !matches.is_empty();
        self.removed
            .extend(matches.into_iter().map(|each| each.secret));
        has_match
    }
}

/// Reads the log at `location`, passes each row to `visit`, and adds the certain and uncertain secrets to `detected`.
pub fn detect_in_log(
    location: &LogLocation,
    detected: &mut BTreeSet<JsString>,
    visit: impl Fn(&Event, Node) + Sync,
) -> Result<ParsedLog> {
    let (scanned_log, scan_result) =
        ScannedLog::read_with_visitor(&PatternMatcher, &location.path, location, visit)?;
    detected.extend(scan_result.iter_secrets().cloned());
    detected.extend(scan_result.structural_secret);
    Ok(scanned_log.log)
}

/// Scans the content of the file at `path`, including the archives in it.
fn scan_file(matcher: &impl SecretMatcher, path: &Path) -> FileScanResult {
    let mut scan_result = FileScanResult::new(path);
    let outcome = visit_contents(path, |reader| {
        scan_stream(matcher, reader, &FILE_SOURCE, &mut scan_result)
    });
    scan_result.is_incomplete = outcome.is_err();
    scan_result
}

/// Adds the secrets in the file at `path` to `detected`. Returns whether all of its content was searched.
pub fn detect_in_file(path: &Path, detected: &mut BTreeSet<JsString>) -> bool {
    let scan_result = scan_file(&PatternMatcher, path);
    detected.extend(scan_result.iter_secrets().cloned());
    !scan_result.is_incomplete
}

/// Returns the content of the file at `path` without `secrets`, and adds those that it has to `matched`.
pub fn redact_file_copy(
    secrets: &SecretSet,
    path: &Path,
    matched: &mut MatchedSecrets,
) -> Result<FileCopy> {
    let scan_result = scan_file(secrets, path);
    if !scan_result.contains_secret() {
        return Ok(FileCopy::Unchanged);
    }
    let is_editable = path.metadata()?.len() <= MAX_COPY_BYTES && !is_archive(path)?;
    let bytes = is_editable.then(|| std::fs::read(path)).transpose()?;
    let Some(text) = bytes.filter(|bytes| is_text(bytes)) else {
        // A short word or a truncated part occurs in binary data by chance.
        let mut confirmed = scan_result.confirmed_secrets;
        confirmed.retain(|secret| secret.as_bytes().len() >= MIN_SECRET_CHARS);
        if confirmed.is_empty() {
            return Ok(FileCopy::Unchanged);
        }
        matched.removed.extend(confirmed);
        return Ok(FileCopy::Unredactable);
    };
    matched.removed.extend(scan_result.iter_secrets().cloned());
    let Some(redacted) = redact_bytes(secrets, text) else {
        return Ok(FileCopy::Unredactable);
    };
    let mut remaining = FileScanResult::new(path);
    scan_stream(secrets, &mut &redacted[..], &FILE_SOURCE, &mut remaining)?;
    if remaining.contains_secret() {
        return Ok(FileCopy::Unredactable);
    }
    Ok(FileCopy::Redacted(redacted))
}

/// Scans `rows`, which are at `row_indexes` of `draft` and contain the deltas of at most one attempt.
fn scan_attempt(
    secrets: &SecretSet,
    draft: &Draft,
    row_indexes: &[RowIndex],
    rows: &[Node],
) -> (MatchedRows, MatchedSecrets) {
    let mut matched = MatchedRows::default();
    let mut matched_secrets = MatchedSecrets::default();
    let mut deltas_by_block: BTreeMap<u32, (Vec<u8>, Vec<RowIndex>)> = BTreeMap::new();
    for (&row_index, &row) in row_indexes.iter().zip(rows) {
        let event_type = draft.rows[row_index].event_type;
        let row_result = scan_row(secrets, event_type, row);
        if let Some(deltas) = row_result.deltas {
            let (text, chunk_indexes) = deltas_by_block.entry(deltas.block_index).or_default();
            text.extend(deltas.escaped_text);
            chunk_indexes.push(row_index);
        }
        let structural_secret = row_result.structural_secret;
        matched_secrets.structural.extend(structural_secret);
        if matched_secrets.add_matches(row_result.matches) {
            matched.rows.push(row_index);
            for block_index in list_signed_blocks(secrets, draft.format(), event_type, row) {
                matched.signed_blocks.push((row_index, block_index));
            }
        }
    }
    for (text, chunk_indexes) in deltas_by_block.into_values() {
        if matched_secrets.add_matches(secrets.find_in_escaped(&text)) {
            matched.streamed_blocks.push(chunk_indexes);
        }
    }
    (matched, matched_secrets)
}

/// Removes `secrets` from the rows of `draft`, including repaired and new rows, and adds those that it has to `matched`.
pub fn redact_draft(
    draft: &mut Draft,
    secrets: &Arc<SecretSet>,
    matched: &mut MatchedSecrets,
) -> Result<()> {
    let row_indexes = draft.find_rows(|_| true);
    let attempts: Vec<&[RowIndex]> = row_indexes
        .split_inclusive(|row_index| ends_attempt(&draft.rows[*row_index]))
        .collect();
    let results = draft.map_groups(&attempts, |attempt_index, rows| {
        scan_attempt(secrets, draft, attempts[attempt_index], rows)
    })?;
    let mut total = MatchedRows::default();
    for (rows, attempt_secrets) in results {
        total.rows.extend(rows.rows);
        total.streamed_blocks.extend(rows.streamed_blocks);
        total.signed_blocks.extend(rows.signed_blocks);
        matched.removed.extend(attempt_secrets.removed);
        matched.structural.extend(attempt_secrets.structural);
    }
    total.redact(draft, secrets)
}
