//! A directory with the files of one session, in a root or in the trash.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::commit::list_backups;
use crate::home::{LogFileName, LogLocation, SessionLock, SessionsRoot, decode_id, find_live_log};
use crate::jsonl::LogFile;
use crate::messages::HomeMessage;
use crate::parallel;
use crate::session::Header;

/// Where a session is, and whether DSH finds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DirectoryState {
    /// It is in a root and has a log.
    Live,
    /// It is in a root and has only backups, as an undone fork does.
    WithoutLog,
    Trashed,
}

#[derive(Debug, Clone)]
pub struct SessionDirectory {
    /// The newest generation or, without one, a log name that does not exist.
    pub location: LogLocation,
    pub state: DirectoryState,
    /// The id in the header, or in the directory's name if the log is unreadable.
    pub id: String,
    /// For a subagent, the id of the session that started it.
    pub parent_id: Option<String>,
    /// For a fork, the id of the session that it is a copy of.
    pub source_id: Option<String>,
}

impl SessionDirectory {
    /// Reads the directory `path` of `root`. Returns `None` if it has neither a log nor a backup.
    pub fn read(path: &Path, root: &SessionsRoot) -> Option<SessionDirectory> {
        let live_log = find_live_log(path).ok()?;
        let location = LogLocation {
            path: live_log.clone().unwrap_or(path.join("session.jsonl")),
            root: Some(root.clone()),
        };
        let state = if root.is_trash() {
            DirectoryState::Trashed
        } else if live_log.is_some() {
            DirectoryState::Live
        } else {
            DirectoryState::WithoutLog
        };
        let log = live_log.or_else(|| Some(list_backups(&location).ok()?.pop()?.path))?;
        let mut directory = SessionDirectory {
            location,
            state,
            id: decode_id(&path.file_name()?.to_string_lossy()),
            parent_id: None,
            source_id: None,
        };
        if let Ok(file) = LogFile::open(&log) {
            let header = Header::read(&file, &log);
            directory.id = header.id;
            if header.origin.is_some() {
                directory.parent_id = header.parent;
            } else {
                directory.source_id = header.parent;
            }
        }
        Some(directory)
    }

    /// Reads every session directory of `root`.
    pub fn read_all(root: &SessionsRoot) -> Result<Vec<SessionDirectory>> {
        let mut directories = Vec::new();
        parallel::for_each_ordered(
            &root.list_entries()?,
            |path| SessionDirectory::read(path, root),
            |directory| directories.extend(directory),
        );
        Ok(directories)
    }

    pub fn path(&self) -> &Path {
        self.location.dir()
    }

    /// Lists the relative paths of all files except the lock. The generations come last, oldest first.
    pub fn list_files(&self) -> Result<Vec<PathBuf>> {
        let lock_path = SessionLock::path_for(&self.location.path);
        let mut files = Vec::new();
        for entry in WalkDir::new(self.path()).min_depth(1).sort_by_file_name() {
            let entry = entry.with_context(|| HomeMessage::CannotList {
                path: self.path().into(),
            })?;
            if !entry.file_type().is_dir() && entry.path() != lock_path {
                files.push(entry.path().strip_prefix(self.path())?.to_path_buf());
            }
        }
        files.sort_by_key(|file| LogFileName::parse(file));
        Ok(files)
    }

    /// Returns the sum of the sizes of all files.
    pub fn measure_size(&self) -> Result<u64> {
        let mut byte_count = 0;
        for file in self.list_files()? {
            let metadata = self.path().join(file).symlink_metadata();
            byte_count += metadata.map_or(0, |metadata| metadata.len());
        }
        Ok(byte_count)
    }
}

/// Removes the empty directories below `directory`. Errors are ignored, because such directories hold no data.
pub(super) fn remove_empty_subdirectories(directory: &Path) {
    let entries = WalkDir::new(directory).min_depth(1).contents_first(true);
    for entry in entries.into_iter().flatten() {
        if entry.file_type().is_dir() {
            let _ = fs::remove_dir(entry.path());
        }
    }
}
