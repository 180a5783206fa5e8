//! An entry of the trash, which holds one removed session with its subagents, and its restoration.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::record::{self, TrashRecord};
use super::session_directory::{SessionDirectory, remove_empty_subdirectories};
use crate::commit::{DirectoryLocks, LockOptions, Timestamp, TitleRecord, Transaction};
use crate::draft::Draft;
use crate::home::{
    Encoding, Home, LogLocation, RegistryEdit, SessionsRoot, UsedIds, is_same_path, list_directory,
    list_generations,
};
use crate::operations::is_existing_directory;
use crate::session::ParsedLog;

struct TrashedSession {
    directory: SessionDirectory,
    record: TrashRecord,
}

/// One removed session with its subagents.
pub struct TrashEntry {
    pub path: PathBuf,
    /// The home whose trash contains `path`.
    pub home: Home,
    /// Never empty. The named session is first.
    sessions: Vec<TrashedSession>,
}

impl TrashedSession {
    /// Returns the location of the log after a restoration into one of `roots`: the original root, or else the first.
    fn locate_target(&self, roots: &[SessionsRoot]) -> LogLocation {
        let original = &self.record.directory;
        let project = original.parent().unwrap_or(original);
        let is_original_root = |root: &&SessionsRoot| {
            project
                .parent()
                .is_some_and(|directory| is_same_path(directory, &root.dir))
        };
        let root = roots.iter().find(is_original_root).unwrap_or(&roots[0]);
        let mut path = root.dir.clone();
        for component in [project, original, &self.directory.location.path] {
            path.push(component.file_name().unwrap_or("_".as_ref()));
        }
        LogLocation {
            path,
            root: Some(root.clone()),
        }
    }

    /// Restores the entries in the registry and, from a readable log, the title in DSH's list.
    fn restore_listing(
        &self,
        transaction: &mut Transaction,
        home: &Home,
        options: &LockOptions,
    ) -> Result<()> {
        let registry_changes = self.record.registry.as_slice();
        transaction.revert_registry(home, registry_changes, options)?;
        let Ok(log) = ParsedLog::read(&self.directory.location) else {
            return Ok(());
        };
        if log.ensure_supported().is_err() {
            return Ok(());
        }
        if let Ok(record) = TitleRecord::from_draft(&Draft::from_log(&log)) {
            transaction.set_title_record(home, record, options)?;
        }
        // The workspace can have been deleted or created since the removal.
        if let Some(cwd) = &log.header.cwd
            && is_existing_directory(cwd)
            && !log.header.is_subagent()
        {
            let edit = RegistryEdit::AddToWorkspace {
                cwd: cwd.clone(),
                create_workspace: !registry_changes.is_empty(),
            };
            transaction.edit_registry(home, &log.header.id, &edit, options)?;
        }
        Ok(())
    }
}

impl TrashEntry {
    /// Reads the entry at the absolute `path`, which can be a copy outside any trash. Returns `None` if it is no entry.
    pub fn read(path: &Path) -> Result<Option<TrashEntry>> {
        let home = Home(path.ancestors().nth(2).unwrap_or(path).into());
        let mut sessions = Vec::new();
        for child in list_directory(path)? {
            if let Some(record) = TrashRecord::read(&child)?
                && let Some(directory) = SessionDirectory::read(&child, &home.trash())
            {
                sessions.push(TrashedSession { directory, record });
            }
        }
        sessions.sort_by_key(|session| (session.record.dependent, session.record.time));
        Ok((!sessions.is_empty()).then(|| TrashEntry {
            path: path.into(),
            home,
            sessions,
        }))
    }

    /// Whether `directory` is a session directory of an entry.
    pub fn is_trashed_session(directory: &Path) -> bool {
        directory.join(record::FILE_NAME).exists()
    }

    /// Reads the entries in the trash of `home`, oldest first.
    pub fn read_all(home: &Home) -> Result<Vec<TrashEntry>> {
        let mut entries = Vec::new();
        for path in list_directory(&home.trash().dir)? {
            entries.extend(TrashEntry::read(&path)?);
        }
        Ok(entries)
    }

    /// Returns the session that was named in the removal.
    pub fn get_main_session(&self) -> &SessionDirectory {
        &self.sessions[0].directory
    }

    /// Iterates over the main session and then its subagents.
    pub fn iter_sessions(&self) -> impl Iterator<Item = &SessionDirectory> {
        self.sessions.iter().map(|session| &session.directory)
    }

    pub fn get_removal_time(&self) -> Timestamp {
        self.sessions[0].record.time
    }

    /// Lists the location that the log of each session gets in `roots`, in the order of [`TrashEntry::iter_sessions`].
    pub fn list_targets(&self, roots: &[SessionsRoot]) -> Vec<LogLocation> {
        let sessions = self.sessions.iter();
        sessions
            .map(|session| session.locate_target(roots))
            .collect()
    }

    /// Whether the files can move to `roots` unchanged. One log in another encoding keeps DSH from listing any session.
    pub fn is_restorable(&self, roots: &[SessionsRoot]) -> Result<bool> {
        let is_in_trash = |home: &Home| {
            self.path
                .parent()
                .is_some_and(|parent| is_same_path(parent, &home.trash().dir))
        };
        let target = self.sessions[0].locate_target(roots);
        let Some(root) = target
            .root
            .as_ref()
            .filter(|root| root.home.as_ref().is_some_and(is_in_trash))
        else {
            return Ok(false);
        };
        let mut logs = root.list_live_logs()?;
        let main_log = &self.get_main_session().location.path;
        if logs.is_empty() {
            logs.push(main_log.clone());
        }
        let encoding = Some(root.detect_encoding(&logs));
        for session in self.iter_sessions() {
            let generations = list_generations(session.path())?;
            if generations
                .iter()
                .any(|log| Encoding::from_path(log) != encoding)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Fails if `roots` have a session with one of the ids of this entry.
    pub fn ensure_ids_unused(&self, roots: &[SessionsRoot]) -> Result<()> {
        let used_ids = UsedIds::read(roots)?;
        for session in self.iter_sessions() {
            used_ids.ensure_unused(&session.id)?;
        }
        Ok(())
    }

    /// Moves all files of the entry back to `roots`, or none.
    pub fn restore(&self, roots: &[SessionsRoot], options: &LockOptions) -> Result<()> {
        let targets = self.list_targets(roots);
        let mut locks = DirectoryLocks::default();
        let sources = self.iter_sessions().map(|session| &session.location);
        locks.acquire(sources.chain(&targets), options)?;
        let mut transaction = Transaction::default();
        let home = targets[0].home().unwrap_or(&self.home);
        transaction.lock_home(home, options)?;
        self.ensure_ids_unused(roots)?;
        for (session, target) in self.sessions.iter().zip(&targets) {
            let source = &session.directory;
            // The newest generation moves first, so that DSH never takes an older one as the live log.
            for file in source.list_files()?.into_iter().rev() {
                if file != Path::new(record::FILE_NAME) {
                    transaction.transfer_file(&file, &source.location, target)?;
                }
            }
            transaction.delete_file(&source.path().join(record::FILE_NAME), &source.location)?;
            session.restore_listing(&mut transaction, home, options)?;
        }
        transaction.publish(options)?;
        for session in self.iter_sessions() {
            remove_empty_subdirectories(session.path());
        }
        Ok(())
    }
}
