//! Runs a removal as one transaction: lock, select again, move or delete, publish.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::record::{self, TrashRecord};
use super::selection::{RemovalMode, RemovalScope, Selection};
use super::session_directory::{SessionDirectory, remove_empty_subdirectories};
use super::storages::StoredRecords;
use super::unshared_attachments::UnsharedAttachments;
use crate::commit::{DirectoryLocks, LockOptions, Timestamp, Transaction};
use crate::error::ErrorCode;
use crate::home::{Home, LogLocation, Registry, RegistryChange, RegistryEdit};
use crate::messages::TrashMessage;

/// The number of characters of the session id in the name of a trash entry.
const ENTRY_ID_LENGTH: usize = 8;

/// What a removal has done.
#[derive(Debug, Default)]
pub struct RemovalOutcome {
    pub selection: Selection,
    /// The trash entry of each group of `selection`. Empty for a purge.
    pub entries: Vec<PathBuf>,
    /// The number of attachments that were deleted.
    pub attachment_count: usize,
    /// The paths that deleted files have had since the rename. One that still exists awaits a recovery.
    pub temp_paths: Vec<PathBuf>,
    pub notes: Vec<TrashMessage>,
}

/// A removal that holds its locks. `transaction` is declared first, so its temporary files are gone when they end.
struct Removal<'a> {
    transaction: Transaction,
    locks: DirectoryLocks,
    options: &'a LockOptions<'a>,
    outcome: RemovalOutcome,
}

fn create_entry_path(home: &Home, id: &str) -> PathBuf {
    let characters = id.trim_prefix("session-").chars();
    let short_id: String = characters
        .filter(char::is_ascii_alphanumeric)
        .take(ENTRY_ID_LENGTH)
        .collect();
    home.trash()
        .dir
        .join(format!("{}-{short_id}", Timestamp::now()))
}

impl RemovalScope {
    /// Returns the home that has the trash, or fails if the sessions are in none.
    pub fn get_trash_home(&self) -> Result<&Home> {
        let error = || {
            let error = ErrorCode::Usage.with_message(TrashMessage::TrashNeedsHome);
            error.with_hint(TrashMessage::TrashNeedsHomeHint).into()
        };
        self.home.as_ref().ok_or_else(error)
    }

    /// Locks the selected directories and then the home. Until then DSH can start a subagent, so this selects again.
    fn lock<'a>(&self, options: &'a LockOptions<'a>) -> Result<(Removal<'a>, Selection)> {
        let mut selection = self.select_directories()?;
        loop {
            let mut removal = Removal {
                transaction: Transaction::default(),
                locks: DirectoryLocks::default(),
                options,
                outcome: RemovalOutcome::default(),
            };
            let locations = selection.iter_directories().map(|each| &each.location);
            removal.locks.acquire(locations, options)?;
            if let Some(home) = &self.home {
                removal.transaction.lock_home(home, options)?;
            }
            let locked_selection = std::mem::replace(&mut selection, self.select_directories()?);
            let locked_paths = locked_selection
                .iter_directories()
                .map(SessionDirectory::path);
            if locked_paths.eq(selection.iter_directories().map(SessionDirectory::path)) {
                return Ok((removal, selection));
            }
        }
    }

    /// Removes all sessions of this scope or none, and also reverts `registry_changes`.
    pub fn remove_sessions(
        &self,
        registry_changes: &[RegistryChange],
        options: &LockOptions,
    ) -> Result<RemovalOutcome> {
        let (mut removal, selection) = self.lock(options)?;
        let mut attachments = UnsharedAttachments::default();
        if self.mode == RemovalMode::Trash {
            let home = self.get_trash_home()?;
            for group in &selection.groups {
                removal.move_to_trash(group, &selection, home)?;
            }
            removal
                .transaction
                .revert_registry(home, registry_changes, options)?;
        } else {
            for directory in selection.iter_directories() {
                let files = directory.list_files()?.into_iter();
                let paths = Vec::from_iter(files.map(|file| directory.path().join(file)));
                removal.delete_files(&paths, &directory.location)?;
            }
        }
        if let Some(home) = &self.home {
            let ids = &selection.vacated_ids;
            let records = StoredRecords { home, ids };
            let temp_paths = records.remove_cache_records(&mut removal.transaction)?;
            removal.outcome.temp_paths.extend(temp_paths);
            if self.mode == RemovalMode::Purge {
                attachments = UnsharedAttachments::find(&selection, home, &self.roots)?;
                removal.delete_files(&attachments.files, &Registry::get_location(home))?;
                records.remove_scheduled_tasks(&mut removal.transaction)?;
                records.purge_registry_entries(&mut removal.transaction)?;
            }
        }
        removal.transaction.publish(options)?;
        for directory in selection.iter_directories() {
            remove_empty_subdirectories(directory.path());
        }
        // The directory of a file attachment is named by its digest.
        for directory in attachments.files.iter().filter_map(|file| file.parent()) {
            let _ = fs::remove_dir(directory);
        }
        Ok(RemovalOutcome {
            selection,
            attachment_count: attachments.count,
            notes: Vec::from_iter(attachments.note),
            ..removal.outcome
        })
    }
}

impl Removal<'_> {
    fn delete_files(&mut self, paths: &[PathBuf], owner: &LogLocation) -> Result<()> {
        for path in paths {
            let temp_path = self.transaction.delete_file(path, owner)?;
            self.outcome.temp_paths.push(temp_path);
        }
        Ok(())
    }

    /// Moves the directories of `group` to a new entry in the trash of `home`.
    fn move_to_trash(
        &mut self,
        group: &[SessionDirectory],
        selection: &Selection,
        home: &Home,
    ) -> Result<()> {
        let entry = create_entry_path(home, &group[0].id);
        let mut used_paths: HashSet<PathBuf> = HashSet::new();
        for (index, source) in group.iter().enumerate() {
            let mut directory = entry.join(source.path().file_name().unwrap_or_default());
            // A damaged root has one subagent in several projects.
            if !used_paths.insert(directory.clone()) {
                directory.add_extension(index.to_string());
            }
            let target = LogLocation {
                path: directory.join(source.location.file_name()),
                root: Some(home.trash()),
            };
            self.locks.acquire([&target], self.options)?;
            let mut registry = None;
            if selection.vacated_ids.contains(&source.id) {
                let edit = RegistryEdit::Remove;
                registry = self
                    .transaction
                    .edit_registry(home, &source.id, &edit, self.options)?;
            }
            let record = TrashRecord {
                version: record::VERSION,
                time: Timestamp::now(),
                directory: source.path().into(),
                dependent: index > 0,
                registry,
            };
            let record_path = directory.join(record::FILE_NAME);
            self.transaction
                .create_json_file(&record_path, &record, &target)?;
            for file in source.list_files()? {
                if file == Path::new(record::FILE_NAME) {
                    // The user has moved this directory out of the trash by hand.
                    self.delete_files(&[source.path().join(file)], &source.location)?;
                } else {
                    self.transaction
                        .transfer_file(&file, &source.location, &target)?;
                }
            }
        }
        self.outcome.entries.push(entry);
        Ok(())
    }
}
