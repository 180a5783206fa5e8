//! The steps that add, move and delete whole files: those of `import` and `rm`.
//!
//! The `owner` of a step is the session, or the registry, whose lock the caller holds for it. Temporary files are named
//! after the owner, so that its recovery removes them.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use tempfile::TempPath;

use super::{Transaction, get_temporary_backup_path, read_file_state};
use crate::commit::backups::Timestamp;
use crate::commit::fs_ops::{self, FileState, FsOperation};
use crate::commit::journal::RenameStep;
use crate::commit::projection_cache::{InvalidationScope, ProjectionCache};
use crate::commit::stage::VerifiedLog;
use crate::commit::storage_write::StorageFile;
use crate::commit::write_lock::LockOptions;
use crate::error::ErrorCode;
use crate::home::{Home, LogLocation, compute_file_digest};
use crate::messages::{HomeMessage, MoveMessage, VerifyMessage};

/// Returns a value that is equal for two existing directories if a file can be renamed from one to the other.
#[cfg(unix)]
fn identify_volume(directory: &Path) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    Some(directory.metadata().ok()?.dev())
}

#[cfg(not(unix))]
fn identify_volume(directory: &Path) -> Option<PathBuf> {
    Some(directory.canonicalize().ok()?.iter().next()?.into())
}

fn are_on_one_volume(left_file: &Path, right_file: &Path) -> bool {
    identify_volume(fs_ops::get_parent_dir(left_file))
        == identify_volume(fs_ops::get_parent_dir(right_file))
}

/// Returns the path after which the temporary file for `path` is named.
fn select_temp_base(path: &Path, owner: &LogLocation) -> PathBuf {
    if are_on_one_volume(path, &owner.path) {
        owner.dir().join(owner.stem())
    } else {
        path.into()
    }
}

/// Copies `source` to a private temporary file for `path`, and fails unless the copy has `expected_digest`.
fn stage_copy(
    source: &Path,
    path: &Path,
    owner: &LogLocation,
    expected_digest: &str,
) -> Result<TempPath> {
    let mut original = File::open(source).with_context(|| HomeMessage::CannotRead {
        path: source.into(),
    })?;
    let directory_metadata = fs_ops::get_parent_dir(path).metadata()?;
    let temp_base = select_temp_base(path, owner);
    let (mut copy, temp_path) = fs_ops::create_temp_file(&temp_base, &directory_metadata, 0o600)?;
    fs_ops::run_fs_operation(FsOperation::Write, path, || {
        io::copy(&mut original, &mut copy)?;
        copy.sync_all()
    })?;
    if compute_file_digest(&temp_path)? != expected_digest {
        let error = ErrorCode::VerifyFailed.with_message(VerifyMessage::Failed {
            path: path.into(),
            reason: VerifyMessage::CopyDiffers.into(),
        });
        return Err(error.with_hint(VerifyMessage::FailedHint).into());
    }
    Ok(temp_path)
}

impl Transaction {
    /// Takes the storage lock of `home`, which must follow all session locks. Fails while DSH uses `home`.
    pub fn lock_home(&mut self, home: &Home, options: &LockOptions) -> Result<()> {
        self.lock_storage(home, options).map(drop)
    }

    /// Like [`Transaction::create_session`], for a log that is derived from a file outside the home. The log gets
    /// neither the owner nor the mode of that file, and any cache record of its id `session_id` is stale.
    ///
    /// If `is_active`, the session counts as active now, so that `last` selects it.
    pub fn adopt_session(
        &mut self,
        mut verified: VerifiedLog,
        session_id: &str,
        is_active: bool,
    ) -> Result<()> {
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            let _ = fs_ops::change_owner(&verified.temp, &verified.target.dir().metadata()?);
            // A file system without modes refuses this.
            let _ = std::fs::set_permissions(&verified.temp, PermissionsExt::from_mode(0o600));
        }
        verified.base.metadata = verified.temp.metadata()?;
        let cache = ProjectionCache::for_session(&verified.target, session_id);
        verified.cache_invalidation = cache.map(|cache| (cache, InvalidationScope::All));
        let active_at = if is_active {
            Timestamp::now().0
        } else {
            verified.base.active_at
        };
        self.add_new_session(verified, active_at)
    }

    /// Fails if `path` exists, and otherwise creates its directory.
    fn prepare_destination(&mut self, path: &Path, owner: &LogLocation) -> Result<()> {
        if !self.is_free(path) {
            let message = MoveMessage::FileExists { path: path.into() };
            let error = ErrorCode::OutputRefused.with_message(message);
            return Err(error.with_hint(MoveMessage::FileExistsHint).into());
        }
        self.sessions.push(owner.path.clone());
        fs_ops::create_dir(fs_ops::get_parent_dir(path))
    }

    /// Creates the file `path` with the JSON text of `value`.
    pub fn create_json_file(
        &mut self,
        path: &Path,
        value: &impl Serialize,
        owner: &LogLocation,
    ) -> Result<()> {
        let json = fs_ops::serialize_with_paths(value)?;
        self.prepare_destination(path, owner)?;
        let temp_base = select_temp_base(path, owner);
        let temp_path =
            fs_ops::write_temp_file(&temp_base, &owner.dir().metadata()?, json.as_bytes())?;
        self.add_rename(temp_path, path, None)
    }

    /// Creates the file `path` as a copy of `source`, whose SHA-256 is `digest`.
    pub fn copy_file(
        &mut self,
        source: &Path,
        digest: &str,
        path: &Path,
        owner: &LogLocation,
    ) -> Result<()> {
        self.prepare_destination(path, owner)?;
        self.add_rename(stage_copy(source, path, owner, digest)?, path, None)
    }

    /// Moves the file at `relative_path` from the directory of `source` to that of `target`, on any volume.
    pub fn transfer_file(
        &mut self,
        relative_path: &Path,
        source: &LogLocation,
        target: &LogLocation,
    ) -> Result<()> {
        let from = source.dir().join(relative_path);
        let to = target.dir().join(relative_path);
        if !are_on_one_volume(&source.path, &target.path) {
            self.copy_file(&from, &compute_file_digest(&from)?, &to, target)?;
            return self.delete_file(&from, source).map(drop);
        }
        self.prepare_destination(&to, target)?;
        self.sessions.push(source.path.clone());
        self.move_file(&source.with_path(from), &target.with_path(to))
    }

    /// Deletes the file `path`. Returns the temporary path that it has until the transaction is committed.
    pub fn delete_file(&mut self, path: &Path, owner: &LogLocation) -> Result<PathBuf> {
        let temp_path = get_temporary_backup_path(&select_temp_base(path, owner));
        self.steps.push(RenameStep {
            from: path.into(),
            to: temp_path.clone(),
            source_state: read_file_state(path)?,
            backup: None,
        });
        self.sessions.push(owner.path.clone());
        Ok(temp_path)
    }

    /// Replaces the file `path` in the `storages` of `home` with `bytes`, without a backup. Call
    /// [`Transaction::lock_home`] before reading the file.
    pub fn rewrite_storage_file(&mut self, home: &Home, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let file = StorageFile {
            path: path.into(),
            bytes,
            base_state: FileState::read(path),
            is_registry: false,
        };
        self.add_storage_file(home, &file)
    }
}
