//! The steps that move all files of a session to another session directory.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::Transaction;
use crate::commit::fs_ops::is_temp_file;
use crate::commit::stage::VerifiedLog;
use crate::error::ErrorCode;
use crate::home::{LogFileName, LogLocation, SessionLock, list_directory};
use crate::messages::MoveMessage;

impl Transaction {
    /// Replaces all generations of a session with `live` and `older_generations`, moves its other files to the
    /// directory of those, and records the operation. Returns the backup of the log that was live.
    ///
    /// DSH cannot list a root in which a session has logs in two directories, or whose newest generation is in the
    /// wrong one. So all old logs become backups, the newest last, before any new log is published, the newest first.
    pub fn move_session(
        &mut self,
        mut live: VerifiedLog,
        mut older_generations: Vec<VerifiedLog>,
    ) -> Result<Option<PathBuf>> {
        let target = live.target.clone();
        let source = target.with_path(live.base.path.clone());
        for generation in &mut older_generations {
            generation.cache_invalidation = None;
        }
        let move_record = live.metadata.moved.as_ref();
        if move_record.is_some_and(|record| record.from != record.to) {
            // The title record replaces a cache record of another `cwd`, and unlike an invalidation it is rolled back.
            live.cache_invalidation = None;
        }
        let mut older_backups = Vec::new();
        if source.dir() == target.dir() {
            for generation in older_generations {
                older_backups.extend(self.add_file(generation)?);
            }
            return self.replace_live_log(live, older_backups);
        }

        for generation in &older_generations {
            older_backups.push(self.move_base_to_backup(generation)?);
        }
        let backup_path = self.move_base_to_backup(&live)?;
        let template_metadata = live.base.metadata.clone();
        let mut record = Transaction::build_record(&target, live.metadata.clone());
        record.before = Some(live.base.fingerprint.clone());
        record.after = Some(live.after.clone());
        record.active_at = live.base.active_at;
        record.backup = backup_path.file_name().map(PathBuf::from);
        let older_backup_names = older_backups.iter().filter_map(|path| path.file_name());
        record.set_aside = older_backup_names.map(PathBuf::from).collect();

        self.add_file(live)?;
        for generation in older_generations {
            self.add_file(generation)?;
        }
        self.move_other_files(&source, &target)?;
        self.append_record(&target, template_metadata, record)?;
        Ok(Some(backup_path))
    }

    /// Renames the log that `verified` is derived from to a backup beside its target.
    fn move_base_to_backup(&mut self, verified: &VerifiedLog) -> Result<PathBuf> {
        let base = verified.target.with_path(verified.base.path.clone());
        let backup_path = self.move_to_backup(&base, &verified.target)?;
        // The rename must fail if the log has changed since it was read.
        if let Some(step) = self.steps.last_mut() {
            step.source_state = verified.base.state;
        }
        Ok(backup_path)
    }

    /// Moves the backups, the history and the files of other programs from beside `source` to beside `target`.
    fn move_other_files(&mut self, source: &LogLocation, target: &LogLocation) -> Result<()> {
        let lock_path = SessionLock::path_for(&source.path);
        for path in list_directory(source.dir())? {
            if path == lock_path || is_temp_file(&path) || LogFileName::parse(&path).is_some() {
                continue;
            }
            let file = source.with_path(path);
            let path = target.dir().join(file.path.file_name().unwrap_or_default());
            if !self.is_free(&path) {
                let error = ErrorCode::OutputRefused.with_message(MoveMessage::FileExists { path });
                return Err(error.with_hint(MoveMessage::FileExistsHint).into());
            }
            self.move_file(&file, &target.with_path(path))?;
        }
        Ok(())
    }
}

/// Removes the session directory of `location` if it contains only the lock file, and then its project directory if
/// that is empty. The caller holds the lock. Errors are ignored, because DSH ignores such directories.
pub fn remove_unused_directory(location: &LogLocation) {
    let lock_path = SessionLock::path_for(&location.path);
    if list_directory(location.dir()).is_ok_and(|paths| paths.iter().all(|path| *path == lock_path))
    {
        let _ = fs::remove_file(lock_path);
        for directory in location.dir().ancestors().take(2) {
            let _ = fs::remove_dir(directory);
        }
    }
}
