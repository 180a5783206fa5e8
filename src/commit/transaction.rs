//! Publishes verified files with their backups and history records, atomically.

mod file_steps;
pub(super) mod session_move;

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::backups::Timestamp;
use super::fs_ops::{self, FileState, TEMP_FILE_INFIX};
use super::history::{self, History, HistoryRecord, OperationKind, OperationMetadata};
use super::journal::{Journal, RenameStep, get_journal_path};
use super::projection_cache::{InvalidatedFile, InvalidationScope, ProjectionCache};
use super::stage::VerifiedLog;
use super::storage_write::{StorageFile, StorageWrite};
use super::title_record::TitleRecord;
use super::write_lock::LockOptions;
use crate::error::{ErrorCode, shell_quote};
use crate::home::{
    Home, LogFileName, LogLocation, Registry, RegistryChange, RegistryEdit, list_generations,
};
use crate::jsonl::Fingerprint;
use crate::messages::{CommitMessage, HomeMessage};

/// A list of file changes that are published together. The caller holds the lock of every session
/// in it and has closed their logs, because Windows cannot replace an open file.
#[derive(Default)]
#[must_use]
pub struct Transaction {
    steps: Vec<RenameStep>,
    sessions: Vec<PathBuf>,
    temp_paths: Vec<TempPath>,
    published_files: Vec<PublishedFile>,
    /// The changed history files, by path.
    histories: BTreeMap<PathBuf, NewHistory>,
    cache_invalidations: Vec<(ProjectionCache, InvalidationScope)>,
    storage_writes: Vec<StorageWrite>,
}

/// A log that is compared with its verified fingerprint after the rename.
struct PublishedFile {
    resolved_path: PathBuf,
    fingerprint: Fingerprint,
    location: LogLocation,
}

/// The new text of a history file, and the metadata of the log whose owner it gets.
struct NewHistory {
    text: String,
    template_metadata: Metadata,
}

fn read_file_state(path: &Path) -> Result<FileState> {
    let metadata = path
        .metadata()
        .with_context(|| HomeMessage::CannotRead { path: path.into() })?;
    Ok(FileState::from_metadata(&metadata))
}

/// Fails if the user may not write the file at `path`, although a rename could replace it.
fn ensure_writable(path: &Path) -> Result<()> {
    match File::options().append(true).open(path) {
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => Err(ErrorCode::Io
            .with_message(CommitMessage::ReadOnly { path: path.into() })
            .with_hint(CommitMessage::ReadOnlyHint {
                quoted_path: shell_quote(path),
            })
            .into()),
        _ => Ok(()),
    }
}

/// Returns the path of a backup that is removed when the transaction is committed.
fn get_temporary_backup_path(path: &Path) -> PathBuf {
    path.with_added_extension(format!("{}{}", &TEMP_FILE_INFIX[1..], Timestamp::now()))
}

impl Transaction {
    /// Whether `path` will be unused when the next step runs.
    fn is_free(&self, path: &Path) -> bool {
        path.symlink_metadata().is_err() || self.steps.iter().rev().any(|step| step.from == path)
    }

    /// Adds the step that renames `temp_path` to `to`.
    fn add_rename(
        &mut self,
        temp_path: TempPath,
        to: &Path,
        backup: Option<(PathBuf, FileState)>,
    ) -> Result<()> {
        if backup.is_some() {
            ensure_writable(to)?;
        }
        self.steps.push(RenameStep {
            from: temp_path.to_path_buf(),
            to: to.into(),
            source_state: read_file_state(&temp_path)?,
            backup,
        });
        self.temp_paths.push(temp_path);
        Ok(())
    }

    /// Moves the file `from` to `to`, which must be unused.
    pub fn move_file(&mut self, from: &LogLocation, to: &LogLocation) -> Result<()> {
        self.steps.push(RenameStep {
            from: from.path.clone(),
            to: to.path.clone(),
            source_state: read_file_state(&from.path)?,
            backup: None,
        });
        self.sessions.extend(
            [from, to]
                .into_iter()
                .filter(|location| LogFileName::parse(&location.path).is_some())
                .map(|location| location.path.clone()),
        );
        Ok(())
    }

    /// Renames `log` to a backup of the session at `to`, and returns the path of the backup.
    pub fn move_to_backup(&mut self, log: &LogLocation, to: &LogLocation) -> Result<PathBuf> {
        let name = match LogFileName::parse(&log.path) {
            Some(name) => to.dir().join(name.to_string()),
            None => to.path.clone(),
        };
        let backup = Timestamp::now().to_backup_path(&name);
        self.move_file(log, &to.with_path(backup.clone()))?;
        self.sessions.push(to.path.clone());
        Ok(backup)
    }

    /// Adds `verified` at its target path, and returns the backup of the file that it replaces.
    ///
    /// A redaction keeps the original only until the transaction is committed, and returns `None`.
    pub fn add_file(&mut self, verified: VerifiedLog) -> Result<Option<PathBuf>> {
        let location = verified.target;
        let resolved_path = fs_ops::resolve_path(&location.path);
        let mut backup = None;
        let mut permanent_backup_path = None;
        if !self.is_free(&location.path) {
            let state = if verified.base.path == location.path {
                verified.base.state
            } else {
                read_file_state(&resolved_path)?
            };
            if verified.metadata.operation != OperationKind::Redact {
                permanent_backup_path = Some(Timestamp::now().to_backup_path(&resolved_path));
            }
            let backup_path = permanent_backup_path
                .clone()
                .unwrap_or_else(|| get_temporary_backup_path(&resolved_path));
            backup = Some((backup_path, state));
        }
        self.add_rename(verified.temp, &resolved_path, backup)?;
        self.sessions.push(Transaction::get_session_log(&location));
        if LogFileName::parse(&location.path).is_some() {
            self.cache_invalidations.extend(verified.cache_invalidation);
        }
        self.published_files.push(PublishedFile {
            resolved_path,
            fingerprint: verified.after,
            location,
        });
        Ok(permanent_backup_path)
    }

    /// Returns the log whose lock protects the file at `location`, which can be a backup.
    fn get_session_log(location: &LogLocation) -> PathBuf {
        LogFileName::parse_prefix(&location.path).map_or(location.path.clone(), |name| {
            location.dir().join(name.to_string())
        })
    }

    /// Makes `verified` the live log of its session and records the operation, with
    /// `displaced_backups` as further backups. Returns the backup of the log that was live.
    pub fn replace_live_log(
        &mut self,
        verified: VerifiedLog,
        mut displaced_backups: Vec<PathBuf>,
    ) -> Result<Option<PathBuf>> {
        let target = verified.target.clone();
        let base_path = verified.base.path.clone();
        let base_state = verified.base.state;
        let template_metadata = verified.base.metadata.clone();
        let mut record = Transaction::build_record(&target, verified.metadata.clone());
        record.before = Some(verified.base.fingerprint.clone());
        record.after = Some(verified.after.clone());
        record.active_at = verified.base.active_at;

        let mut backup_path = self.add_file(verified)?;
        if base_path != target.path {
            displaced_backups.extend(backup_path.take());
            displaced_backups.extend(self.move_newer_generations_to_backups(&target, &base_path)?);
            backup_path = Some(self.move_to_backup(&target.with_path(base_path), &target)?);
            // The rename must fail if the log has changed since it was read.
            if let Some(step) = self.steps.last_mut() {
                step.source_state = base_state;
            }
        }
        let to_relative = |path: &PathBuf| {
            path.strip_prefix(target.dir())
                .unwrap_or(path)
                .to_path_buf()
        };
        record.backup = backup_path.as_ref().map(to_relative);
        record.set_aside = displaced_backups.iter().map(to_relative).collect();
        self.append_record(&target, template_metadata, record)?;
        Ok(backup_path)
    }

    /// Makes `verified` the log of a new session, which counts as active now, and records the operation.
    pub fn create_session(&mut self, verified: VerifiedLog) -> Result<()> {
        self.add_new_session(verified, Timestamp::now().0)
    }

    /// Makes `verified` the log of a new session whose last activity is at `active_at`, and records the operation.
    fn add_new_session(&mut self, verified: VerifiedLog, active_at: i64) -> Result<()> {
        let target = verified.target.clone();
        let template_metadata = verified.base.metadata.clone();
        let mut record = Transaction::build_record(&target, verified.metadata.clone());
        record.after = Some(verified.after.clone());
        record.active_at = active_at;
        self.add_file(verified)?;
        self.append_record(&target, template_metadata, record)
    }

    /// Renames the generations above `target`, except `base_path`, since the host reads the highest.
    fn move_newer_generations_to_backups(
        &mut self,
        target: &LogLocation,
        base_path: &Path,
    ) -> Result<Vec<PathBuf>> {
        let mut backup_paths = Vec::new();
        let Some(target_name) = LogFileName::parse(&target.path) else {
            return Ok(backup_paths);
        };
        for path in list_generations(target.dir())? {
            if LogFileName::parse(&path) > Some(target_name)
                && path != base_path
                && !self.is_free(&path)
            {
                backup_paths.push(self.move_to_backup(&target.with_path(path), target)?);
            }
        }
        Ok(backup_paths)
    }

    fn build_record(location: &LogLocation, metadata: OperationMetadata) -> HistoryRecord {
        HistoryRecord {
            version: history::VERSION,
            time: Timestamp::now(),
            log: location.file_name(),
            backup: None,
            set_aside: Vec::new(),
            before: None,
            after: None,
            active_at: 0,
            note: metadata,
        }
    }

    /// Records an operation that did not replace the live log. A new history file gets the owner
    /// of `template_path`.
    pub fn add_history_record(
        &mut self,
        location: &LogLocation,
        template_path: &Path,
        metadata: OperationMetadata,
        displaced_backups: &[PathBuf],
    ) -> Result<()> {
        let mut record = Transaction::build_record(location, metadata);
        record.set_aside = displaced_backups
            .iter()
            .filter_map(|path| path.file_name())
            .map(PathBuf::from)
            .collect();
        self.append_record(location, template_path.metadata()?, record)
    }

    fn append_record(
        &mut self,
        location: &LogLocation,
        template_metadata: Metadata,
        record: HistoryRecord,
    ) -> Result<()> {
        let line = fs_ops::serialize_with_paths(&record)? + "\n";
        self.sessions.push(location.path.clone());
        self.edit_history(&History::path(location), template_metadata, |text| {
            text.push_str(&line)
        })
    }

    /// Applies `edit` to the text of the history at `path`, or to that of the history that an
    /// earlier step moves there.
    pub fn edit_history(
        &mut self,
        path: &Path,
        template_metadata: Metadata,
        edit: impl FnOnce(&mut String),
    ) -> Result<()> {
        if !self.histories.contains_key(path) {
            let incoming_step = self
                .steps
                .iter()
                .position(|step| step.to == path)
                .map(|index| self.steps.remove(index));
            let text = History::read_text(incoming_step.as_ref().map_or(path, |step| &step.from))?;
            self.steps.extend(incoming_step.map(|step| RenameStep {
                to: get_temporary_backup_path(path),
                ..step
            }));
            self.histories.insert(
                path.into(),
                NewHistory {
                    text,
                    template_metadata,
                },
            );
        }
        self.histories
            .entry(path.into())
            .and_modify(|history| edit(&mut history.text));
        Ok(())
    }

    /// Takes the storage lock of `home`, unless this transaction holds it.
    fn lock_storage(&mut self, home: &Home, options: &LockOptions) -> Result<&mut StorageWrite> {
        let mut writes = self.storage_writes.iter();
        if let Some(index) = writes.position(|write| write.home == *home) {
            return Ok(&mut self.storage_writes[index]);
        }
        let write = StorageWrite::acquire(home, options)?;
        Ok(self.storage_writes.push_mut(write))
    }

    /// Applies `edit` to the entries of `session_id` in the registry of `home`, and returns the change.
    ///
    /// Unless nothing changes, this takes the storage lock, which must follow all session locks.
    pub fn edit_registry(
        &mut self,
        home: &Home,
        session_id: &str,
        edit: &RegistryEdit,
        options: &LockOptions,
    ) -> Result<Option<RegistryChange>> {
        let is_locked = self.storage_writes.iter().any(|write| write.home == *home);
        if !is_locked && Registry::read(home)?.apply_edit(session_id, edit).is_none() {
            return Ok(None);
        }
        let write = self.lock_storage(home, options)?;
        if let Some(registry) = &mut write.registry {
            return Ok(registry.apply_edit(session_id, edit));
        }
        let mut registry = Registry::read(home)?;
        let change = registry.apply_edit(session_id, edit);
        write.registry = change.is_some().then_some(registry);
        Ok(change)
    }

    /// Reverts `changes`, last first, and returns the changes that this makes.
    pub fn revert_registry(
        &mut self,
        home: &Home,
        changes: &[RegistryChange],
        options: &LockOptions,
    ) -> Result<Vec<RegistryChange>> {
        let mut reverts = Vec::new();
        for change in changes.iter().rev() {
            let edit = RegistryEdit::Revert(change.clone());
            reverts.extend(self.edit_registry(home, &change.session, &edit, options)?);
        }
        Ok(reverts)
    }

    /// Takes the storage lock of `home`, and then replaces its registry with the result of `build`,
    /// unless that is `None`.
    pub fn replace_registry(
        &mut self,
        home: &Home,
        options: &LockOptions,
        build: impl FnOnce() -> Result<Option<Registry>>,
    ) -> Result<()> {
        let write = self.lock_storage(home, options)?;
        write.registry = build()?;
        Ok(())
    }

    /// Makes DSH list a session of `home` as `record` specifies. This takes the storage lock.
    pub fn set_title_record(
        &mut self,
        home: &Home,
        record: TitleRecord,
        options: &LockOptions,
    ) -> Result<()> {
        self.lock_storage(home, options)?.title_records.push(record);
        Ok(())
    }

    /// Like [`Transaction::set_title_record`], but does nothing while DSH uses `home`.
    pub fn set_title_record_if_idle(
        &mut self,
        home: &Home,
        record: TitleRecord,
        options: &LockOptions,
    ) -> Result<()> {
        if options.find_running_host(home).is_some() {
            return Ok(());
        }
        self.set_title_record(home, record, options)
    }

    /// Adds the step that writes `file` in `home`. Only the registry gets a permanent backup.
    fn add_storage_file(&mut self, home: &Home, file: &StorageFile) -> Result<()> {
        let registry_path = Registry::get_path(home);
        let path = fs_ops::resolve_path(&file.path);
        fs_ops::create_dir(fs_ops::get_parent_dir(&path))?;
        // Temporary files are named after the registry, so that its lock protects them.
        let temp_base = if file.is_registry {
            &path
        } else {
            &registry_path
        };
        let template_metadata = path.metadata().or_else(|_| home.storages().metadata())?;
        let temp_path = fs_ops::write_temp_file(temp_base, &template_metadata, &file.bytes)?;
        file.verify(&temp_path)?;
        let backup_path = if file.is_registry {
            Timestamp::now().to_backup_path(&path)
        } else {
            get_temporary_backup_path(temp_base)
        };
        self.add_rename(
            temp_path,
            &path,
            file.base_state.map(|state| (backup_path, state)),
        )?;
        self.sessions.push(registry_path);
        Ok(())
    }

    /// Writes the changed histories to temporary files, and returns the steps that publish them.
    fn stage_histories(&mut self) -> Result<Vec<RenameStep>> {
        let step_count = self.steps.len();
        for (path, history) in std::mem::take(&mut self.histories) {
            let bytes = history.text.as_bytes();
            let temp_path = fs_ops::write_temp_file(&path, &history.template_metadata, bytes)?;
            let backup =
                FileState::read(&path).map(|state| (get_temporary_backup_path(&path), state));
            self.add_rename(temp_path, &path, backup)?;
        }
        Ok(self.steps.split_off(step_count))
    }

    /// Whether a step of this transaction will write the title in the records of `cache`.
    fn has_title_record(&self, cache: &ProjectionCache) -> bool {
        let writes = self.storage_writes.iter();
        writes
            .filter(|write| write.home == *cache.home())
            .flat_map(|write| &write.title_records)
            .any(|record| record.session_id() == cache.id())
    }

    /// Removes the cache rows that the new logs make stale, and adds the changed files to `files`.
    ///
    /// This precedes the journal, because DSH can start between a crash and the recovery.
    fn invalidate_caches(
        &self,
        files: &mut Vec<InvalidatedFile>,
        options: &LockOptions,
    ) -> Result<()> {
        for (cache, scope) in &self.cache_invalidations {
            let scope = if self.has_title_record(cache) {
                InvalidationScope::AllButTitle
            } else {
                *scope
            };
            let previous_count = files.len();
            cache.invalidate(scope, files)?;
            if files.len() > previous_count && options.find_running_host(cache.home()).is_some() {
                options.notify_user(CommitMessage::StalePreviews);
            }
        }
        Ok(())
    }

    /// Runs all renames under a journal. On failure every file is restored.
    pub fn publish(mut self, lock_options: &LockOptions) -> Result<()> {
        let history_steps = self.stage_histories()?;
        let mut invalidated_files = Vec::new();
        let result = self
            .invalidate_caches(&mut invalidated_files, lock_options)
            .and_then(|()| self.run_journal(history_steps));
        // After a failed rollback a new log can be live, for which the old cache rows are stale.
        if result.is_err()
            && self
                .sessions
                .iter()
                .all(|log| !get_journal_path(log).exists())
        {
            for file in invalidated_files.iter().rev() {
                // The host rebuilds a record that is not restored when the chat is opened.
                let _ = file.restore();
            }
        }
        result
    }

    /// Stages the storage files, and runs all steps and then `history_steps`.
    fn run_journal(&mut self, history_steps: Vec<RenameStep>) -> Result<()> {
        let storage_writes = std::mem::take(&mut self.storage_writes);
        let mut storage_files = Vec::new();
        for write in &storage_writes {
            for file in write.build_files()? {
                self.add_storage_file(&write.home, &file)?;
                storage_files.push(file);
            }
        }
        // Recovery requires the history steps to be last.
        self.steps.extend(history_steps);
        let Some(first_step) = self.steps.first() else {
            return Ok(());
        };
        let template_metadata = first_step.from.metadata()?;
        // From here on the journal removes the temporary files.
        for temp_path in &mut self.temp_paths {
            temp_path.disable_cleanup(true);
        }
        Journal::new(self.sessions.clone(), std::mem::take(&mut self.steps))?.run(
            &template_metadata,
            || {
                for file in &self.published_files {
                    VerifiedLog::verify_published(
                        &file.resolved_path,
                        &file.fingerprint,
                        &file.location,
                    )?;
                }
                storage_files
                    .iter()
                    .try_for_each(|file| file.verify(&file.path))
            },
        )
    }
}
