//! Scans each kind of file: a log, a history, the projection cache and auxiliary files.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::SecretMatcher;
use super::archive::{is_archive, visit_contents};
use super::content::scan_stream;
use super::inventory::{Inventory, SessionFiles};
use super::locations::{FileKind, get_file_name};
use super::log_scanner::ScannedLog;
use super::scan_result::{
    Blocker, FileScanResult, MatchSource, build_remove_hint, format_remove_command,
};
use super::secrets::SecretSet;
use crate::commit::{EditRecord, History, ProjectionCache, is_temp_file};
use crate::error::shell_quote;
use crate::home::{Home, LogFileName, SessionsRoot};
use crate::json::{Document, Node, StringRef};
use crate::jsonl::{ExtentEncoding, LogFile};
use crate::messages::{DisplayMessage, RedactMessage};
use crate::session::Header;

/// Iterates over the strings of a history record that contain conversation text, each with whether it can be a title.
fn iter_history_texts(record: Node<'_>) -> impl Iterator<Item = (StringRef<'_>, bool)> {
    let settings = record.get("note").get("settings");
    let texts = record.strings().filter(|string| {
        !string.is_key
            && EditRecord::TEXT_MEMBERS
                .iter()
                .any(|key| string.parent_key.equals_str(key))
    });
    texts.map(move |string| {
        let is_setting = settings.exists() && settings.range().contains(&string.node.range().start);
        (string, is_setting)
    })
}

fn scan_history(matcher: &impl SecretMatcher, file: &Path) -> Result<FileScanResult> {
    let mut scan_result = FileScanResult::new(file);
    for line in History::read_text(file)?.lines().map(str::as_bytes) {
        if let Ok(document) = Document::parse(line) {
            for (string, is_title) in iter_history_texts(document.root()) {
                scan_result.scan_strings(
                    matcher,
                    std::iter::once(string),
                    is_title,
                    &MatchSource::History,
                );
            }
        } else if !matcher.find(line, false).is_empty() {
            scan_result.blocker = Some(Blocker::new(
                RedactMessage::CorruptHistoryRecord,
                build_remove_hint(file),
            ));
        }
    }
    Ok(scan_result)
}

fn redact_history_record(secrets: &SecretSet, line: &str) -> String {
    let Ok(document) = Document::parse(line.as_bytes()) else {
        return line.into();
    };
    let replacements = iter_history_texts(document.root()).filter_map(|(string, is_title)| {
        let redacted = secrets.redact_text(&string.node.text()?, is_title)?;
        Some((string.node.range(), redacted.to_json().into_bytes()))
    });
    String::from_utf8_lossy(&document.root().splice(replacements)).into_owned()
}

/// Removes `secrets` from `text`, the content of a history file.
pub(super) fn redact_history(secrets: &SecretSet, text: &mut String) {
    *text = text
        .lines()
        .map(|line| redact_history_record(secrets, line) + "\n")
        .collect();
}

/// Returns how the user can remove a secret from `file`.
fn build_manual_hint(file: &Path, kind: FileKind) -> RedactMessage {
    match kind {
        FileKind::State => RedactMessage::QuitHostAndEdit,
        FileKind::Attachment => RedactMessage::RevokeOrRemoveAttachment {
            command: format_remove_command(file),
        },
        _ if is_temp_file(file) => RedactMessage::RunAgainToCleanUp,
        _ => build_remove_hint(file),
    }
}

/// Scans the name and the content of a file that is not read as a log, including the archives in it.
pub(super) fn scan_auxiliary_file(
    matcher: &impl SecretMatcher,
    file: &Path,
    kind: FileKind,
) -> FileScanResult {
    let mut scan_result = FileScanResult::new(file);
    let source = MatchSource::File(kind);
    let outcome = visit_contents(file, |reader| {
        scan_stream(matcher, reader, &source, &mut scan_result)
    });
    let hint = build_manual_hint(file, kind);
    if let Err(error) = outcome {
        let reason = RedactMessage::NotFullyExamined {
            cause: DisplayMessage::from_error_chain(error.as_ref()),
        };
        return scan_result.into_incomplete(Blocker::new(
            reason,
            RedactMessage::CheckManually { hint: hint.into() },
        ));
    }
    if scan_result.contains_secret() && !kind.is_rewritable() {
        let reason = RedactMessage::ReadOnlyFileKind {
            kind: source.to_message().into(),
        };
        scan_result.blocker = Some(Blocker::new(reason, hint));
    }
    let mut name_matches = matcher.find(get_file_name(file).as_bytes(), false);
    name_matches.retain(|secret_match| secret_match.is_conclusive);
    // The content is redacted first, and the next round reports the name.
    if !name_matches.is_empty() && !scan_result.contains_secret() {
        scan_result.add_matches(name_matches, &MatchSource::FileName, None);
        scan_result.blocker = Some(Blocker::new(
            RedactMessage::SecretInFileName,
            RedactMessage::RenameFile,
        ));
    }
    scan_result
}

fn scan_cache_record(matcher: &impl SecretMatcher, file: &Path, json: &[u8]) -> FileScanResult {
    let mut scan_result = FileScanResult::new(file);
    let source = MatchSource::ProjectionCache;
    match Document::parse(json) {
        Ok(document) => scan_result.scan_strings(matcher, document.root().strings(), true, &source),
        Err(_) => scan_result.add_matches(matcher.find(json, false), &source, None),
    }
    scan_result
}

/// Returns the records of the projection cache that are not clean.
pub(super) fn scan_cache(
    matcher: &impl SecretMatcher,
    inventory: &Inventory,
) -> Vec<FileScanResult> {
    let session_ids: HashSet<&str> = inventory
        .sessions
        .iter()
        .map(|session| &*session.id)
        .collect();
    let mut scan_results = Vec::new();
    for home in &inventory.homes {
        let scan_record = |cache: ProjectionCache, file: &Path, json: Result<&[u8]>| {
            let mut scan_result = match json {
                Ok(json) => scan_cache_record(matcher, file, json),
                Err(error) => FileScanResult::from_read_error(file, &error),
            };
            if !scan_result.is_clean() {
                scan_result.is_orphan_record = !session_ids.contains(cache.id());
                scan_result.session_id = Some(cache.id().into());
                scan_result.cache = Some(cache);
                scan_results.push(scan_result);
            }
        };
        let is_selected = |id: &str| inventory.is_whole_root || session_ids.contains(id);
        if let Err(error) = ProjectionCache::visit_records(home, is_selected, scan_record) {
            scan_results.push(FileScanResult::from_read_error(&home.storages(), &error));
        }
    }
    scan_results
}

fn report_sqlite_store(root: &SessionsRoot) -> Option<FileScanResult> {
    let path = root.get_sqlite_path();
    let session_ids: Vec<String> = match root.list_sqlite_sessions() {
        Ok(sessions) => sessions.into_iter().map(|session| session.id).collect(),
        Err(error) => return Some(FileScanResult::from_read_error(&path, &error)),
    };
    let reason = if !session_ids.is_empty() {
        RedactMessage::SqliteSessionsNotExamined { session_ids }
    } else if root.has_sqlite_store() {
        RedactMessage::SqliteStoreNotExamined
    } else {
        return None;
    };
    Some(
        FileScanResult::new(&path)
            .into_incomplete(Blocker::new(reason, RedactMessage::RevokeSqliteKey)),
    )
}

fn report_unresolved_roots(home: &Home, settings: &[String]) -> FileScanResult {
    let reason = RedactMessage::UnresolvedRoots {
        settings: settings.to_vec(),
    };
    FileScanResult::new(&home.0.join("profiles"))
        .into_incomplete(Blocker::new(reason, RedactMessage::NameEachRoot))
}

/// Reports the SQLite stores and the unresolved sessions roots of `inventory` as not examined.
pub(super) fn report_unexamined_stores(inventory: &Inventory) -> Vec<FileScanResult> {
    let mut scan_results: Vec<_> = inventory
        .roots
        .iter()
        .filter_map(report_sqlite_store)
        .collect();
    if let Some(home) = inventory.homes.first()
        && !inventory.unresolved_roots.is_empty()
    {
        scan_results.push(report_unresolved_roots(home, &inventory.unresolved_roots));
    }
    scan_results
}

fn is_log(file: &Path) -> Result<bool> {
    let log_file = LogFile::open(file)?;
    if is_archive(file)? {
        return Ok(false);
    }
    Ok(LogFileName::parse_prefix(file).is_some()
        || log_file.encoding == ExtentEncoding::Frame
        || !Header::read(&log_file, file).is_missing)
}

impl SessionFiles {
    fn build_repair_hint(&self, file: &Path) -> RedactMessage {
        if file == self.location.path {
            RedactMessage::RepairFirst {
                path: shell_quote(file),
            }
        } else {
            build_remove_hint(file)
        }
    }

    /// Returns why forge cannot rewrite `scanned_log`.
    fn find_rewrite_blocker(&self, scanned_log: &ScannedLog) -> Option<Blocker> {
        let file = &scanned_log.log.location.path;
        let command = format_remove_command(file);
        if self
            .location
            .root
            .as_ref()
            .is_some_and(|root| root.is_imported_by_sqlite(&self.id))
        {
            return Some(Blocker::new(
                RedactMessage::ImportedBySqlite,
                RedactMessage::RemoveImportedLog { command },
            ));
        }
        if !scanned_log.log.format().is_known() {
            return Some(Blocker::new(
                RedactMessage::NewerFormat,
                RedactMessage::UpgradeOrRemove { command },
            ));
        }
        Some(Blocker::new(
            scanned_log.find_rewrite_error()?,
            self.build_repair_hint(file),
        ))
    }

    /// Scans one of the session's files. For a log, the parsed log is returned too.
    pub(super) fn scan_file(
        &self,
        matcher: &impl SecretMatcher,
        file: &Path,
    ) -> Result<(FileScanResult, Option<ScannedLog>)> {
        if History::is_history_file(file) {
            return Ok((scan_history(matcher, file)?, None));
        }
        if !is_log(file)? {
            return Ok((scan_auxiliary_file(matcher, file, FileKind::Other), None));
        }
        let (scan_result, scanned_log) = self.scan_log(matcher, file, file)?;
        Ok((scan_result, Some(scanned_log)))
    }

    /// Scans the log in `file`, which is or will be the session's file at `final_path`.
    pub(super) fn scan_log(
        &self,
        matcher: &impl SecretMatcher,
        file: &Path,
        final_path: &Path,
    ) -> Result<(FileScanResult, ScannedLog)> {
        let (scanned_log, mut scan_result) =
            ScannedLog::read(matcher, file, &self.location.with_path(final_path.into()))?;
        if scan_result.contains_secret() {
            scan_result.blocker = self.find_rewrite_blocker(&scanned_log);
        }
        if let Some(reason) =
            scanned_log.find_unexamined_part(!scan_result.confirmed_secrets.is_empty())
        {
            scan_result.is_incomplete = true;
            // `repair` leaves a torn tail to the host.
            let hint = if reason == RedactMessage::UndecodableTornFrame
                && final_path == self.location.path
            {
                RedactMessage::ContinueInHost
            } else {
                self.build_repair_hint(final_path)
            };
            scan_result
                .blocker
                .get_or_insert(Blocker::new(reason, hint));
        }
        Ok((scan_result, scanned_log))
    }
}
