//! Runs a redaction: scans every file in scope, redacts those that forge can change, and scans again.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::Result;

use super::content::redact_file;
use super::detection::Detection;
use super::file_scanner::{
    redact_history, report_unexamined_stores, scan_auxiliary_file, scan_cache,
};
use super::fragments::{ConfirmedCopies, find_deferred_files, split_into_phases};
use super::inventory::{Inventory, RedactionScope, SessionFiles};
use super::locations::AuxiliaryFile;
use super::log_scanner::ScannedLog;
use super::scan_result::{Blocker, FileScanResult, build_remove_hint};
use super::secrets::SecretSet;
use super::{PatternMatcher, SecretMatcher};
use crate::commit::{
    History, LockOptions, OperationKind, OperationMetadata, ProjectionCache, Transaction, WriteLock,
};
use crate::error::{Error, ErrorCode};
use crate::home::Home;
use crate::jsonl::for_each_log;
use crate::messages::RedactMessage;
use crate::parallel;
use crate::redact::preview::mask_secret;

/// The maximum number of rounds that redact the copies which DSH writes in the meantime.
const MAX_ROUND_COUNT: usize = 4;

/// A file's size and modification time.
type FileVersion = (u64, SystemTime);
/// The reason for each file that was not redacted.
type Failures = HashMap<PathBuf, Blocker>;

/// Finds and removes secrets in the files of a [`RedactionScope`].
pub struct Redactor {
    scope: RedactionScope,
    inventory: Inventory,
    /// One log from the scan, so that the redaction of a single large log does not read it again.
    cached_log: Mutex<Option<ScannedLog>>,
    /// The files that had no secret at this version, which a later round does not read again.
    clean_versions: Mutex<HashMap<PathBuf, FileVersion>>,
    confirmed_copies: Mutex<ConfirmedCopies>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read_version(path: &Path) -> Option<FileVersion> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn convert_to_blocker(error: &anyhow::Error, default_hint: RedactMessage) -> Blocker {
    let error = Error::from_anyhow(error);
    match error.hint {
        Some(hint) => Blocker::new(error.message, hint),
        None => Blocker::new(error.message, default_hint),
    }
}

/// Returns the secrets to remove from the file of `scan_result`.
fn select_secrets(secrets: &Arc<SecretSet>, scan_result: &FileScanResult) -> Arc<SecretSet> {
    if scan_result.ignored_secrets.is_empty() {
        return Arc::clone(secrets);
    }
    Arc::new(secrets.restrict_parts(scan_result.iter_secrets().cloned().collect()))
}

impl Redactor {
    /// Lists the files of `scope`.
    pub fn new(scope: RedactionScope) -> Result<Redactor> {
        Ok(Redactor {
            inventory: Inventory::build(&scope)?,
            scope,
            cached_log: Mutex::default(),
            clean_versions: Mutex::default(),
            confirmed_copies: Mutex::default(),
        })
    }

    /// The number of sessions in scope.
    pub fn session_count(&self) -> usize {
        self.inventory.sessions.len()
    }

    /// The homes in scope.
    pub fn homes(&self) -> &[Home] {
        &self.inventory.homes
    }

    /// Calls `scan_file` unless the file at `path` is known to be clean. Returns `None` for a clean file.
    fn scan_if_changed(
        &self,
        path: &Path,
        scan_file: impl FnOnce() -> FileScanResult,
    ) -> Option<FileScanResult> {
        let version = read_version(path);
        if version.is_some() && lock(&self.clean_versions).get(path) == version.as_ref() {
            return None;
        }
        let scan_result = scan_file();
        if !scan_result.is_clean() {
            return Some(scan_result);
        }
        if let Some(version) = version {
            lock(&self.clean_versions).insert(path.into(), version);
        }
        None
    }

    fn scan_session(
        &self,
        matcher: &impl SecretMatcher,
        session: &SessionFiles,
        caches_log: bool,
    ) -> Vec<FileScanResult> {
        let scan_file = |file: &Path| match session.scan_file(matcher, file) {
            Ok((scan_result, scanned_log)) => {
                if caches_log
                    && !scan_result.confirmed_secrets.is_empty()
                    && let Some(scanned_log) = scanned_log
                {
                    lock(&self.cached_log).get_or_insert(scanned_log);
                }
                scan_result.with_session_id(Some(session.id.clone()))
            }
            Err(error) => FileScanResult::from_read_error(file, &error),
        };
        session
            .files
            .iter()
            .filter_map(|file| self.scan_if_changed(file, || scan_file(file)))
            .collect()
    }

    fn scan_inventory(
        &self,
        inventory: &Inventory,
        matcher: &impl SecretMatcher,
        caches_log: bool,
        on_session: impl Fn(),
    ) -> Vec<FileScanResult> {
        let mut scan_results = Vec::new();
        for_each_log(
            &inventory.sessions,
            |session| Some(&session.location.path),
            |session| self.scan_session(matcher, session, caches_log),
            |session_results| {
                scan_results.extend(session_results);
                on_session();
            },
        );
        scan_results.extend(scan_cache(matcher, inventory));
        let scan_file = |file: &AuxiliaryFile| {
            let scan_result = self.scan_if_changed(&file.path, || {
                scan_auxiliary_file(matcher, &file.path, file.kind)
            })?;
            Some(scan_result.with_session_id(file.session_id.clone()))
        };
        parallel::for_each_ordered(&inventory.auxiliary_files, scan_file, |scan_result| {
            scan_results.extend(scan_result)
        });
        scan_results.extend(report_unexamined_stores(inventory));
        lock(&self.confirmed_copies).discard_unconfirmed(inventory, &mut scan_results);
        scan_results
    }

    /// Returns the files that have a match or could not be examined. `will_redact` specifies that
    /// [`Redactor::redact_files`] follows, and `on_session` is called after each session.
    pub fn scan_files(
        &self,
        matcher: &impl SecretMatcher,
        will_redact: bool,
        on_session: impl Fn(),
    ) -> Vec<FileScanResult> {
        // The recorded versions apply only to the previous matcher.
        lock(&self.clean_versions).clear();
        self.scan_inventory(&self.inventory, matcher, will_redact, on_session)
    }

    /// Finds secrets by their format or context.
    pub fn detect_secrets(&self, on_session: impl Fn()) -> Detection {
        Detection::new(self.scan_files(&PatternMatcher, false, on_session))
    }

    /// Fails if one of `secrets` is part of a log's structure.
    pub fn ensure_not_structural(
        secrets: &SecretSet,
        scan_results: &[FileScanResult],
    ) -> Result<()> {
        for scan_result in scan_results {
            if let Some(secret) = &scan_result.structural_secret {
                let message = RedactMessage::StructuralSecret {
                    secret: mask_secret(secret),
                    path: secrets.redact_for_display(&scan_result.path.to_string_lossy()),
                };
                let error = ErrorCode::UnsafeSecret.with_message(message);
                return Err(error.with_hint(RedactMessage::AddSurroundingText).into());
            }
        }
        Ok(())
    }

    /// Returns the scanned log of `scan_result`, from the cache if that is still valid for `secrets`.
    fn load_log(
        &self,
        secrets: &SecretSet,
        session: &SessionFiles,
        scan_result: &FileScanResult,
    ) -> Result<ScannedLog> {
        let file = &scan_result.path;
        let cached_log = lock(&self.cached_log).take_if(|cached| cached.log.location.path == *file);
        if let Some(cached) = cached_log
            && !cached.log.file.has_changed()
            && scan_result.ignored_secrets.is_empty()
        {
            return Ok(cached);
        }
        Ok(session.scan_log(secrets, file, file)?.1)
    }

    /// Rewrites the files of `scan_results`, which belong to `session`, in one transaction.
    /// Each new log is scanned before it is published, and publishing confirms that those are the bytes on disk.
    fn redact_session(
        &self,
        secrets: &Arc<SecretSet>,
        session: &SessionFiles,
        scan_results: &[&FileScanResult],
        cache_files: &[PathBuf],
        lock_options: &LockOptions,
    ) -> Result<()> {
        let _write_lock = WriteLock::acquire(&session.location, lock_options)?;
        let mut transaction = Transaction::default();
        let mut clean_logs = Vec::new();
        for scan_result in scan_results {
            let file = &*scan_result.path;
            let secrets = select_secrets(secrets, scan_result);
            if History::is_history_file(file) {
                transaction.edit_history(file, file.metadata()?, |text| {
                    redact_history(&secrets, text)
                })?;
                continue;
            }
            let scanned_log = self.load_log(&secrets, session, scan_result)?;
            let read_staged_log = |staged_file: &Path| {
                let (remaining, staged_log) = session.scan_log(&*secrets, staged_file, file)?;
                if remaining.is_clean() && scan_result.ignored_secrets.is_empty() {
                    clean_logs.push(file);
                }
                Ok(staged_log.log)
            };
            transaction.add_file(
                scanned_log
                    .plan_redaction(&secrets)?
                    .stage_with(read_staged_log)?,
            )?;
        }
        let metadata =
            OperationMetadata::new(OperationKind::Redact, RedactMessage::RemovedEveryCopy);
        transaction.add_history_record(&session.location, &scan_results[0].path, metadata, &[])?;
        // A cached preview can be truncated to a part that is too short to match, so the record is deleted in any case.
        if let Some(cache) = ProjectionCache::for_session(&session.location, &session.id) {
            cache.delete_listed(cache_files)?;
        }
        transaction.publish(lock_options)?;
        let versions = clean_logs
            .into_iter()
            .filter_map(|file| Some((file.into(), read_version(file)?)));
        lock(&self.clean_versions).extend(versions);
        Ok(())
    }

    /// Redacts the files of `scan_results`, and returns those that failed.
    fn redact_batch(
        &self,
        inventory: &Inventory,
        secrets: &Arc<SecretSet>,
        scan_results: &[&FileScanResult],
        lock_options: &LockOptions,
        on_session: impl Fn(),
    ) -> Failures {
        let result_by_path: HashMap<&Path, &FileScanResult> = scan_results
            .iter()
            .map(|each| (&*each.path, *each))
            .collect();
        let mut jobs: Vec<(&SessionFiles, Vec<&FileScanResult>)> = Vec::new();
        for session in &inventory.sessions {
            let session_results: Vec<_> = session
                .files
                .iter()
                .filter_map(|file| result_by_path.get(&**file).copied())
                .collect();
            if !session_results.is_empty() {
                jobs.push((session, session_results));
            }
        }
        // The scan reports a cache directory that cannot be listed.
        let cache_files = ProjectionCache::list_files(&inventory.homes).unwrap_or_default();
        let mut failures = Failures::new();
        for_each_log(
            &jobs,
            |(session, _)| Some(&session.location.path),
            |(session, results)| {
                (
                    results,
                    self.redact_session(secrets, session, results, &cache_files, lock_options),
                )
            },
            |(results, outcome)| {
                if let Err(error) = outcome {
                    let blocker = convert_to_blocker(&error, RedactMessage::RunAgain);
                    failures.extend(
                        results
                            .iter()
                            .map(|each| (each.path.clone(), blocker.clone())),
                    );
                }
                on_session();
            },
        );
        let mut record_outcome = |path: &Path, outcome: Result<()>| {
            if let Err(error) = outcome {
                failures.insert(
                    path.into(),
                    convert_to_blocker(&error, build_remove_hint(path)),
                );
            }
        };
        for scan_result in scan_results {
            // The redaction of a session has already deleted its own record.
            if let Some(cache) = &scan_result.cache
                && scan_result.path.exists()
            {
                record_outcome(&scan_result.path, cache.delete_listed(&cache_files));
            }
        }
        for AuxiliaryFile { path, .. } in &inventory.auxiliary_files {
            if let Some(scan_result) = result_by_path.get(&**path) {
                record_outcome(
                    path,
                    redact_file(&select_secrets(secrets, scan_result), path),
                );
            }
        }
        failures
    }

    /// Redacts the files in `matched_files`, the result of [`Redactor::scan_files`], and returns those that are not
    /// clean afterwards. `on_session` is called after each session with a match.
    ///
    /// DSH can create, extend or migrate sessions while forge waits for a lock. So after each round the scope is
    /// listed again, new and changed files are scanned, and their results are added to `matched_files`.
    pub fn redact_files(
        &self,
        secrets: &Arc<SecretSet>,
        matched_files: &mut Vec<FileScanResult>,
        lock_options: &LockOptions,
        on_session: impl Fn(),
    ) -> Result<Vec<FileScanResult>> {
        let mut remaining_files = matched_files.clone();
        let mut failures = Failures::new();
        let mut latest_inventory = None;
        for _ in 0..MAX_ROUND_COUNT {
            let inventory = latest_inventory.as_ref().unwrap_or(&self.inventory);
            let mut has_attempted = false;
            for mut batch in split_into_phases(&remaining_files) {
                let is_pending = |each: &FileScanResult| {
                    each.is_redactable() && !failures.contains_key(&each.path)
                };
                let deferred_files =
                    find_deferred_files(inventory, &remaining_files, &batch, is_pending);
                batch.retain(|each| is_pending(each) && !deferred_files.contains_key(&each.path));
                failures.extend(deferred_files);
                has_attempted |= !batch.is_empty();
                failures.extend(self.redact_batch(
                    inventory,
                    secrets,
                    &batch,
                    lock_options,
                    &on_session,
                ));
            }
            if !has_attempted {
                break;
            }
            let inventory = latest_inventory.insert(Inventory::build(&self.scope)?);
            remaining_files = self.scan_inventory(inventory, &**secrets, false, || ());
            let known_paths: HashSet<PathBuf> =
                matched_files.iter().map(|each| each.path.clone()).collect();
            matched_files.extend(
                remaining_files
                    .iter()
                    .filter(|each| !known_paths.contains(&each.path))
                    .cloned(),
            );
        }
        let default_blocker = Blocker::new(RedactMessage::SecretRemains, RedactMessage::RunAgain);
        for scan_result in &mut remaining_files {
            let blocker = failures.get(&scan_result.path).unwrap_or(&default_blocker);
            scan_result.blocker.get_or_insert_with(|| blocker.clone());
        }
        Ok(remaining_files)
    }
}
