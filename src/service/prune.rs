//! Deletes old backups and redundant generations.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::instance::{LockRequest, Service};
use super::session_resolver::ResolvedSession;
use crate::commit::{self, WriteLock};
use crate::draft::Draft;
use crate::home::{LogFileName, LogLocation, Registry};
use crate::operations::list_prunable_backups;
use crate::session::ParsedLog;
use crate::slim::list_redundant_generations;

/// Selects the backups of [`Service::prune`].
#[derive(Debug, Clone)]
pub struct PruneRequest {
    /// The number of newest backups to retain.
    pub keep_count: usize,
    /// Also select the oldest backup, external backups, and those with content that a cut or repair removed.
    pub include_protected: bool,
    /// Delete the files, instead of only listing them.
    pub apply: bool,
    /// Wait until the session is released.
    pub wait: bool,
}

/// The backups that [`Service::prune`] selected.
#[derive(Debug, Clone, Default)]
pub struct PruneResult {
    /// Their paths, oldest first.
    pub backups: Vec<PathBuf>,
    /// Their total size in bytes.
    pub total_size: u64,
}

/// The older generations of a session, as [`Service::prune_generations`] classified them.
#[derive(Debug, Clone, Default)]
pub struct GenerationPruneResult {
    /// Those that contain nothing that the live log lacks, oldest first.
    pub redundant: Vec<PathBuf>,
    /// The total size of `redundant` in bytes.
    pub total_size: u64,
    /// The others, which are never deleted.
    pub retained: Vec<PathBuf>,
}

/// Returns the total size of the files at `paths` in bytes.
pub(super) fn sum_file_sizes(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<u64> {
    paths
        .into_iter()
        .map(|path| Ok(path.as_ref().metadata()?.len()))
        .sum()
}

fn classify_generations(session: &ResolvedSession) -> Result<GenerationPruneResult> {
    let live_location = session.resolve_live_log()?;
    let mut retained = live_location.list_older_generations()?;
    let mut redundant = Vec::new();
    if !retained.is_empty() {
        let live_log = ParsedLog::read(&live_location)?;
        redundant = list_redundant_generations(&Draft::from_log(&live_log))?;
    }
    retained.retain(|path| !redundant.contains(path));
    Ok(GenerationPruneResult {
        total_size: sum_file_sizes(&redundant)?,
        redundant,
        retained,
    })
}

impl Service {
    /// Returns the live logs of `names`. Without a name, returns every live log, and each registry that has a backup.
    pub fn resolve_prune_targets(&self, names: &[&str]) -> Result<Vec<LogLocation>> {
        let mut locations = self.resolve_many(names)?;
        if !names.is_empty() {
            return Ok(locations);
        }
        for home in self.roots.iter().filter_map(|root| root.home.as_ref()) {
            let registry = Registry::get_location(home);
            if !locations.contains(&registry) && !commit::list_backups(&registry)?.is_empty() {
                locations.push(registry);
            }
        }
        Ok(locations)
    }

    /// Lists the redundant older generations of the session at `location` and, with a `lock_request`, deletes them.
    pub fn prune_generations(
        &self,
        location: &LogLocation,
        lock_request: Option<LockRequest>,
    ) -> Result<GenerationPruneResult> {
        if LogFileName::parse(&location.path).is_none() {
            return Ok(GenerationPruneResult::default());
        }
        let session = ResolvedSession::from_location(location.clone());
        let result = classify_generations(&session)?;
        let (Some(lock_request), Some(oldest_path)) = (lock_request, result.redundant.first())
        else {
            return Ok(result);
        };
        // The host of the oldest generation can be one that writes without the lock.
        let oldest_location = location.with_path(oldest_path.clone());
        let _lock = WriteLock::acquire(&oldest_location, &self.lock_options(lock_request))?;
        // Another writer may have changed a log before the lock was acquired.
        let result = classify_generations(&session)?;
        for path in &result.redundant {
            commit::remove_file(path)?;
        }
        Ok(result)
    }

    /// Lists or deletes the backups of the session at `location` that `request` selects.
    pub fn prune(&self, location: &LogLocation, request: &PruneRequest) -> Result<PruneResult> {
        let list_backups =
            || list_prunable_backups(location, request.keep_count, request.include_protected);
        let mut backups = list_backups()?;
        let mut lock = None;
        if request.apply && !backups.is_empty() {
            // DSH never reads a backup, so a running process is harmless.
            let options = self.lock_options(LockRequest {
                wait: request.wait,
                allow_running: true,
            });
            lock = Some(WriteLock::acquire(location, &options)?);
            // Another writer may have changed the backups before the lock was acquired.
            backups = list_backups()?;
        }
        let mut result = PruneResult::default();
        for backup in backups {
            result.total_size += backup.path.metadata()?.len();
            if lock.is_some() {
                commit::remove_file(&backup.path)?;
            }
            result.backups.push(backup.path);
        }
        Ok(result)
    }
}
