//! Finds an interrupted write in a session and recovers it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::fs_ops::{self, is_temp_file};
use super::journal::{Journal, Recovery, get_journal_path};
use super::projection_cache::ProjectionCache;
use crate::home::{
    LogLocation, Registry, SessionLock, find_running_host, is_same_path, list_directory,
};

/// Recovers an interrupted write at `location`. Does nothing if the session is locked, because
/// the write can still be running.
pub fn recover(location: &LogLocation) -> Result<Option<Recovery>> {
    if list_orphaned_files(location)?.is_empty() {
        return Ok(None);
    }
    let Some(_lock) = SessionLock::try_acquire(&location.path)? else {
        return Ok(None);
    };
    recover_locked(location)
}

/// Recovers an interrupted write at `location`, whose lock the caller holds.
pub(super) fn recover_locked(location: &LogLocation) -> Result<Option<Recovery>> {
    if list_orphaned_files(location)?.is_empty() {
        return Ok(None);
    }
    let mut outcome = Recovery::CleanedUp;
    if let Some(journal) = Journal::read_open(&location.path)? {
        let Some(_locks) = try_lock_other_sessions(&journal, location)? else {
            return Ok(Some(Recovery::Blocked));
        };
        if is_registry_in_use(&journal, location) {
            return Ok(Some(Recovery::Blocked));
        }
        outcome = journal.recover()?;
    }
    if let Some(home) = location.home() {
        ProjectionCache::remove_temp_files(home)?;
    }
    for path in list_orphaned_files(location)? {
        fs_ops::remove_file(&path)?;
    }
    Ok(Some(outcome))
}

/// Whether `journal` changes the registry of a running host, which would overwrite the recovery.
fn is_registry_in_use(journal: &Journal, location: &LogLocation) -> bool {
    let mut logs = journal.logs.iter();
    logs.any(|log| log.ends_with(Registry::FILE_NAME))
        && location.home().and_then(find_running_host).is_some()
}

/// Locks every session of `journal` except that of `location`. Returns `None` if one is in use.
fn try_lock_other_sessions(
    journal: &Journal,
    location: &LogLocation,
) -> Result<Option<Vec<SessionLock>>> {
    let held_lock_path = SessionLock::path_for(&location.path);
    let is_held = |log: &Path| {
        SessionLock::path_for(log).file_name() == held_lock_path.file_name()
            && is_same_path(fs_ops::get_parent_dir(log), location.dir())
    };
    journal
        .logs
        .iter()
        .filter(|log| !is_held(log) && fs_ops::get_parent_dir(log).is_dir())
        .map(|log| SessionLock::try_acquire(log))
        .collect()
}

/// Whether [`recover`] can find anything in a session directory because it contains the file `path`.
pub fn may_indicate_interruption(path: &Path) -> bool {
    // A plain log of format 0 can be a link to a directory that has such files.
    is_temp_file(path) || path.ends_with("session.forge-pending") || path.ends_with("session.jsonl")
}

/// Lists the journal and the temporary files of the session at `location`.
fn list_orphaned_files(location: &LogLocation) -> Result<Vec<PathBuf>> {
    let mut orphaned_files = Vec::new();
    for log_path in fs_ops::list_link_and_target(&location.path) {
        let journal_path = get_journal_path(&log_path);
        let prefix = format!("{}.", LogLocation::standalone(&log_path).stem());
        for path in list_directory(fs_ops::get_parent_dir(&log_path))? {
            let has_prefix = path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with(&prefix));
            if path == journal_path || (has_prefix && is_temp_file(&path)) {
                orphaned_files.push(path);
            }
        }
    }
    Ok(orphaned_files)
}
