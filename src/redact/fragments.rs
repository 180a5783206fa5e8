//! Decides where a truncated part counts as a copy: only in the family of a session with a conclusive match.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;

use super::archive::visit_contents;
use super::inventory::Inventory;
use super::locations::get_file_name;
use super::scan_result::{Blocker, FileScanResult};
use crate::json::JsString;
use crate::messages::RedactMessage;

/// The files with a conclusive match of one secret.
#[derive(Default)]
struct CopyLocations {
    session_ids: BTreeSet<String>,
    /// Files such as a command's output, whose session is known only from a log that names them.
    unowned_paths: BTreeSet<PathBuf>,
}

/// The conclusive matches of all scans so far, including those that have since been redacted.
#[derive(Default)]
pub(super) struct ConfirmedCopies(BTreeMap<JsString, CopyLocations>);

/// Whether the log at `log_path` contains the file name of one of `paths`.
fn mentions_file(log_path: &Path, paths: &BTreeSet<PathBuf>) -> bool {
    let Ok(names) = AhoCorasick::new(paths.iter().map(|path| get_file_name(path).into_owned()))
    else {
        return false;
    };
    let mut is_mentioned = false;
    let visit = |reader: &mut dyn Read| {
        is_mentioned |= names.stream_find_iter(reader).next().transpose()?.is_some();
        Ok(())
    };
    // The search for secrets reports a log that does not decode.
    let _ = visit_contents(log_path, visit);
    is_mentioned
}

impl ConfirmedCopies {
    fn record_copies(&mut self, inventory: &Inventory, scan_results: &[FileScanResult]) {
        for scan_result in scan_results {
            for secret in &scan_result.confirmed_secrets {
                let locations = self.0.entry(secret.clone()).or_default();
                if let Some(id) = &scan_result.session_id {
                    locations.session_ids.insert(id.clone());
                } else if scan_result.path.starts_with(&inventory.temp_directory) {
                    locations.unowned_paths.insert(scan_result.path.clone());
                }
            }
        }
    }

    /// Returns the ids of the sessions in which a part of `secret` counts.
    fn collect_sessions(
        &self,
        secret: &JsString,
        inventory: &Inventory,
        scan_results: &[FileScanResult],
    ) -> HashSet<String> {
        let Some(CopyLocations {
            session_ids,
            unowned_paths,
        }) = self.0.get(secret)
        else {
            return HashSet::new();
        };
        let mut session_ids = session_ids.clone();
        for scan_result in scan_results
            .iter()
            .filter(|scan_result| scan_result.list_partial_secrets().contains(secret))
        {
            if !unowned_paths.is_empty() && mentions_file(&scan_result.path, unowned_paths) {
                session_ids.extend(scan_result.session_id.clone());
            }
        }
        inventory.get_families().collect_relatives(session_ids)
    }

    /// Removes from `scan_results` the parts that no conclusive match confirms, and the scan_results that are clean without them.
    pub fn discard_unconfirmed(
        &mut self,
        inventory: &Inventory,
        scan_results: &mut Vec<FileScanResult>,
    ) {
        self.record_copies(inventory, scan_results);
        let mut sessions_by_secret = BTreeMap::new();
        for secret in scan_results
            .iter()
            .flat_map(FileScanResult::list_partial_secrets)
        {
            sessions_by_secret
                .entry(secret)
                .or_insert_with_key(|key| self.collect_sessions(key, inventory, scan_results));
        }
        for scan_result in scan_results
            .iter_mut()
            .filter(|scan_result| !scan_result.is_orphan_record)
        {
            for secret in scan_result.list_partial_secrets() {
                if !scan_result
                    .session_id
                    .as_ref()
                    .is_some_and(|id| sessions_by_secret[&secret].contains(id))
                {
                    scan_result.ignore_secret(secret);
                }
            }
        }
        scan_results.retain(|scan_result| !scan_result.is_clean());
    }
}

/// Maps each session id in `scan_results` to the secrets that one of the session's files confirms.
fn group_confirmed_secrets(scan_results: &[FileScanResult]) -> HashMap<&str, BTreeSet<&JsString>> {
    let mut secrets_by_session: HashMap<&str, BTreeSet<&JsString>> = HashMap::new();
    for scan_result in scan_results {
        if let Some(session_id) = &scan_result.session_id {
            secrets_by_session
                .entry(session_id)
                .or_default()
                .extend(&scan_result.confirmed_secrets);
        }
    }
    secrets_by_session
}

/// Orders `scan_results` so that a part is redacted before the copy that confirms it. The phases are: sessions with
/// only parts, sessions with parts of one secret and copies of another, and all other files.
pub(super) fn split_into_phases(scan_results: &[FileScanResult]) -> [Vec<&FileScanResult>; 3] {
    let secrets_by_session = group_confirmed_secrets(scan_results);
    let mut phase_by_session = HashMap::new();
    for scan_result in scan_results {
        if let Some(session_id) = scan_result.session_id.as_deref() {
            let confirmed_secrets = &secrets_by_session[session_id];
            if scan_result
                .iter_secrets()
                .any(|secret| !confirmed_secrets.contains(secret))
            {
                phase_by_session.insert(session_id, usize::from(!confirmed_secrets.is_empty()));
            }
        }
    }
    let mut phases = [const { Vec::new() }; 3];
    for scan_result in scan_results {
        let phase = scan_result
            .session_id
            .as_deref()
            .and_then(|id| phase_by_session.get(id));
        phases[*phase.unwrap_or(&2)].push(scan_result);
    }
    phases
}

/// Returns the files of `batch` that must keep their secret for now, each with the reason.
///
/// If a part cannot be redacted, as in a locked session, the next run recognises it only by a copy in its family.
/// So one related session keeps its copy, unless another copy remains anyway.
pub(super) fn find_deferred_files(
    inventory: &Inventory,
    scan_results: &[FileScanResult],
    batch: &[&FileScanResult],
    is_pending: impl Fn(&FileScanResult) -> bool,
) -> HashMap<PathBuf, Blocker> {
    let mut deferred_files = HashMap::new();
    let blocked_files: Vec<&FileScanResult> = scan_results
        .iter()
        .filter(|each| !is_pending(each))
        .collect();
    for blocked_file in blocked_files.iter().filter(|each| !each.is_orphan_record) {
        for secret in blocked_file.list_partial_secrets() {
            let relatives = inventory
                .get_families()
                .collect_relatives(blocked_file.session_id.clone());
            let is_confirming = |each: &&FileScanResult| {
                each.confirmed_secrets.contains(&secret)
                    && match &each.session_id {
                        Some(session_id) => relatives.contains(session_id),
                        None => each.path.starts_with(&inventory.temp_directory),
                    }
            };
            if blocked_files.iter().any(is_confirming) {
                continue;
            }
            let Some(copy) = batch.iter().copied().find(is_confirming) else {
                continue;
            };
            for each in batch {
                if each.path == copy.path
                    || (copy.session_id.is_some() && each.session_id == copy.session_id)
                {
                    let reason = RedactMessage::Deferred {
                        path: blocked_file.path.clone(),
                    };
                    deferred_files.insert(
                        each.path.clone(),
                        Blocker::new(reason, RedactMessage::ResolveOtherFile),
                    );
                }
            }
        }
    }
    deferred_files
}
