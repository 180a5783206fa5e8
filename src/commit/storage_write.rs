//! The pending changes to the `storages` directory of one home: its registry and title records.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::fs_ops::{FileState, FsOperation, run_fs_operation};
use super::projection_cache::ProjectionCache;
use super::title_record::TitleRecord;
use super::write_lock::{LockOptions, WriteLock};
use crate::error::ErrorCode;
use crate::home::{Home, ParsedRegistry, Registry};
use crate::messages::{RegistryMessage, VerifyMessage};

/// Holds the storage lock of a home until its changes are published.
pub(super) struct StorageWrite {
    pub home: Home,
    _lock: WriteLock,
    /// The state of the registry file when the lock was acquired.
    registry_state: Option<FileState>,
    /// The new registry, if it has changed.
    pub registry: Option<Registry>,
    pub title_records: Vec<TitleRecord>,
}

/// The new content of a file in `storages`.
pub(super) struct StorageFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// The state of the file from which `bytes` are derived, or `None` if it did not exist.
    pub base_state: Option<FileState>,
    pub is_registry: bool,
}

impl StorageWrite {
    pub fn acquire(home: &Home, options: &LockOptions) -> Result<StorageWrite> {
        let lock = WriteLock::acquire_storage(home, options)?;
        Ok(StorageWrite {
            home: home.clone(),
            _lock: lock,
            registry_state: FileState::read(&Registry::get_path(home)),
            registry: None,
            title_records: Vec::new(),
        })
    }

    /// Lists the files to write. Call it after the invalidation of cache records.
    pub fn build_files(&self) -> Result<Vec<StorageFile>> {
        let mut files = Vec::new();
        if let Some(registry) = &self.registry {
            let path = Registry::get_path(&self.home);
            let bytes = registry.to_bytes();
            if !ParsedRegistry::parse(&bytes, &path)?.faults.is_empty() {
                return Err(create_mismatch_error(&path));
            }
            files.push(StorageFile {
                path,
                bytes,
                base_state: self.registry_state,
                is_registry: true,
            });
        }
        let cache_files = ProjectionCache::merge_title_records(&self.home, &self.title_records)?;
        files.extend(cache_files.into_iter().map(|(path, bytes)| StorageFile {
            base_state: FileState::read(&path),
            path,
            bytes,
            is_registry: false,
        }));
        Ok(files)
    }
}

impl StorageFile {
    /// Fails unless the file at `path` contains the bytes of this file.
    pub fn verify(&self, path: &Path) -> Result<()> {
        if run_fs_operation(FsOperation::ReadBack, path, || std::fs::read(path))? != self.bytes {
            return Err(create_mismatch_error(&self.path));
        }
        Ok(())
    }
}

fn create_mismatch_error(path: &Path) -> anyhow::Error {
    ErrorCode::VerifyFailed
        .with_message(RegistryMessage::ReadBackMismatch { path: path.into() })
        .with_hint(VerifyMessage::FailedHint)
        .into()
}

#[cfg(test)]
mod tests;
