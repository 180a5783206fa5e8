//! The locks of the session directories that one write creates or empties.

use std::collections::BTreeMap;

use anyhow::Result;

use super::transaction::session_move::remove_unused_directory;
use super::write_lock::{LockOptions, WriteLock};
use crate::home::LogLocation;

/// Dropping this removes each locked directory that has no file left, and releases the locks.
#[derive(Default)]
pub struct DirectoryLocks(Vec<(LogLocation, WriteLock)>);

impl DirectoryLocks {
    /// Creates and locks the directory of each of `locations`. All writers lock in path order, which prevents a deadlock.
    pub fn acquire<'l>(
        &mut self,
        locations: impl IntoIterator<Item = &'l LogLocation>,
        options: &LockOptions,
    ) -> Result<()> {
        // Each lock is an open file until the write ends.
        #[cfg(unix)]
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let locations = locations.into_iter();
        let by_directory =
            BTreeMap::from_iter(locations.map(|location| (location.dir(), location)));
        for location in by_directory.into_values() {
            let lock = WriteLock::acquire(location, options)?;
            self.0.push((location.clone(), lock));
        }
        Ok(())
    }
}

impl Drop for DirectoryLocks {
    fn drop(&mut self) {
        for (location, _lock) in &self.0 {
            remove_unused_directory(location);
        }
    }
}
