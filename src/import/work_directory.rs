//! The private directory for the extracted and intermediate logs of one import.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::home::{SessionLock, list_directory};
use crate::messages::CommitMessage;

const NAME_PREFIX: &str = "forge-import-";

/// It is removed on drop. Its lock distinguishes it from the directory of a killed process.
pub struct WorkDirectory {
    directory: TempDir,
    subdirectory_count: Cell<usize>,
    _lock: Option<SessionLock>,
}

fn try_lock(directory: &Path) -> Result<Option<SessionLock>> {
    SessionLock::try_acquire(&directory.join("session.jsonl"))
}

impl WorkDirectory {
    /// Creates a work directory in `parent`.
    pub fn create(parent: &Path) -> Result<WorkDirectory> {
        WorkDirectory::remove_abandoned(parent);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix(NAME_PREFIX).tempdir_in(parent);
        let directory = directory.with_context(|| CommitMessage::CannotCreateDirectory {
            path: parent.join(NAME_PREFIX),
        })?;
        Ok(WorkDirectory {
            _lock: try_lock(directory.path())?,
            directory,
            subdirectory_count: Cell::new(0),
        })
    }

    /// Removes the work directories in `parent` that killed processes have left. A later call retries after an error.
    pub fn remove_abandoned(parent: &Path) {
        for path in list_directory(parent).unwrap_or_default() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            // The first subdirectory is created under the lock.
            if name.starts_with(NAME_PREFIX)
                && !path.is_symlink()
                && path.join("forge-0").is_dir()
                && let Ok(Some(_lock)) = try_lock(&path)
            {
                let _ = fs::remove_dir_all(&path);
            }
        }
    }

    /// Creates an empty directory inside this one.
    pub fn create_subdirectory(&self) -> Result<PathBuf> {
        let index = self.subdirectory_count.get();
        self.subdirectory_count.set(index + 1);
        let path = self.directory.path().join(format!("forge-{index}"));
        fs::create_dir(&path)
            .with_context(|| CommitMessage::CannotCreateDirectory { path: path.clone() })?;
        Ok(path)
    }
}
