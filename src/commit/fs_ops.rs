//! The operations that change the file system. Each calls the fault hook first, so that a test can
//! make it fail, pause or abort.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::TempPath;

use crate::error::ErrorCode;
use crate::messages::{CommitMessage, HomeMessage};

pub(super) const TEMP_FILE_INFIX: &str = ".forge-tmp-";

/// The kind of a file system operation. The fault hook receives its name.
#[derive(Debug, Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum FsOperation {
    #[strum(serialize = "back up")]
    BackUp,
    Check,
    Confirm,
    Create,
    #[strum(serialize = "create a file beside")]
    CreateTempFile,
    #[strum(serialize = "read back")]
    ReadBack,
    Remove,
    Replace,
    Sync,
    Write,
}

impl FsOperation {
    fn to_failure_message(self, path: PathBuf) -> CommitMessage {
        match self {
            FsOperation::BackUp => CommitMessage::CannotBackUp { path },
            FsOperation::Check | FsOperation::Confirm | FsOperation::ReadBack => {
                CommitMessage::CannotCheck { path }
            }
            FsOperation::Create => CommitMessage::CannotCreateDirectory { path },
            FsOperation::CreateTempFile => CommitMessage::CannotCreateTempFile { path },
            FsOperation::Remove => CommitMessage::CannotRemove { path },
            FsOperation::Replace => CommitMessage::CannotReplace { path },
            FsOperation::Sync => CommitMessage::CannotSync { path },
            FsOperation::Write => CommitMessage::CannotWrite { path },
        }
    }
}

type FaultHook = fn(&str) -> io::Result<()>;

static FAULT_HOOK: OnceLock<FaultHook> = OnceLock::new();

/// Installs `hook`, which is called with the name of each operation before it runs.
pub fn set_fault_hook(hook: FaultHook) {
    FAULT_HOOK.get_or_init(|| hook);
}

fn call_fault_hook(name: &str) -> io::Result<()> {
    FAULT_HOOK.get().map_or(Ok(()), |hook| hook(name))
}

/// Runs `action`. On Windows it retries for about 2.5 seconds while another process, such as a
/// virus scanner, has the file open.
fn retry_while_busy<T>(mut action: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let retry_count = if cfg!(windows) { 8 } else { 0 };
    for attempt in 0..retry_count {
        match action() {
            Err(error)
                if matches!(
                    error.raw_os_error(),
                    Some(ACCESS_DENIED | SHARING_VIOLATION)
                ) =>
            {
                call_fault_hook("retry")?;
                std::thread::sleep(Duration::from_millis(10 << attempt));
            }
            result => return result,
        }
    }
    action()
}

/// Runs `action`, and names `operation` and `path` in its error.
pub(super) fn run_fs_operation<T>(
    operation: FsOperation,
    path: &Path,
    action: impl FnMut() -> io::Result<T>,
) -> Result<T> {
    call_fault_hook(operation.into())
        .and_then(|()| retry_while_busy(action))
        .with_context(|| operation.to_failure_message(path.into()))
}

/// Serializes `value` as JSON, which fails only if it contains a path that is not valid Unicode.
pub(super) fn serialize_with_paths(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|_| {
        ErrorCode::Io
            .with_message(CommitMessage::PathNotUnicode)
            .with_hint(CommitMessage::PathNotUnicodeHint)
            .into()
    })
}

/// Whether `path` is a file that exists only while forge writes.
pub fn is_temp_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().contains(TEMP_FILE_INFIX))
}

/// The size and modification time of a file. A write changes them and a rename does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FileState {
    bytes: u64,
    modified: Option<Duration>,
}

impl FileState {
    pub fn from_metadata(metadata: &Metadata) -> FileState {
        let modified = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        FileState {
            bytes: metadata.len(),
            modified,
        }
    }

    pub fn has_same_size(self, other: FileState) -> bool {
        self.bytes == other.bytes
    }

    /// Returns `None` if `path` does not exist.
    pub fn read(path: &Path) -> Option<FileState> {
        path.metadata().ok().as_ref().map(FileState::from_metadata)
    }
}

/// Returns the file that a write to `path` must replace, so that a symbolic link stays a link.
pub(super) fn resolve_path(path: &Path) -> PathBuf {
    if path.is_symlink()
        && let Ok(target) = path.canonicalize()
    {
        return target;
    }
    path.into()
}

/// Returns `path` and, if it is a symbolic link into another directory, its target.
pub(super) fn list_link_and_target(path: &Path) -> Vec<PathBuf> {
    let mut paths = vec![path.to_path_buf()];
    let target = resolve_path(path);
    if target.parent() != path.parent() {
        paths.push(target);
    }
    paths
}

pub(super) fn get_parent_dir(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

/// Gives `path` the owner of `template_metadata`, so that a run under sudo leaves no files of root.
#[cfg(unix)]
pub(super) fn change_owner(path: &Path, template_metadata: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, chown};
    chown(
        path,
        Some(template_metadata.uid()),
        Some(template_metadata.gid()),
    )
    .or_else(|_| chown(path, None, Some(template_metadata.gid())))
}

/// Creates a temporary file in the directory of `path`, which is removed when dropped. It gets the
/// owner of `template_metadata`, and those bits of its mode that are in `mode_mask`.
pub(super) fn create_temp_file(
    path: &Path,
    template_metadata: &Metadata,
    mode_mask: u32,
) -> Result<(File, TempPath)> {
    let prefix = format!(
        "{}{TEMP_FILE_INFIX}",
        path.file_name().unwrap_or_default().to_string_lossy()
    );
    run_fs_operation(FsOperation::CreateTempFile, path, || {
        // Unlike tempfile's, the standard library's `open` accepts long paths on Windows.
        let create = |path: &Path| get_private_open_options().create_new(true).open(path);
        let (file, temp_path) = tempfile::Builder::new()
            .prefix(&prefix)
            .make_in(get_parent_dir(path), create)?
            .into_parts();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, PermissionsExt};
            // If the group differs from the log's, its permissions would apply to other users.
            let mode_mask = if change_owner(&temp_path, template_metadata).is_ok() {
                mode_mask
            } else {
                mode_mask & !0o070
            };
            let expected_mode = template_metadata.mode() & mode_mask;
            if file.metadata()?.mode() & 0o7777 != expected_mode {
                file.set_permissions(fs::Permissions::from_mode(expected_mode))?;
            }
        }
        #[cfg(not(unix))]
        let _ = (template_metadata, mode_mask);
        Ok((file, temp_path))
    })
}

fn get_private_open_options() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

/// Writes `bytes` to a private temporary file in the directory of `path`, and syncs it.
pub(super) fn write_temp_file(
    path: &Path,
    template_metadata: &Metadata,
    bytes: &[u8],
) -> Result<TempPath> {
    let (mut file, temp_path) = create_temp_file(path, template_metadata, 0o600)?;
    run_fs_operation(FsOperation::Write, path, || file.write_all(bytes))?;
    run_fs_operation(FsOperation::Sync, path, || file.sync_all())?;
    Ok(temp_path)
}

/// Creates `directory` and its ancestors with mode 0700, as the host does.
pub(super) fn create_dir(directory: &Path) -> Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    create_dir(get_parent_dir(directory))?;
    run_fs_operation(FsOperation::Create, directory, || {
        let builder = &mut fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
        builder.recursive(true).create(directory)?;
        #[cfg(unix)]
        let _ = change_owner(directory, &get_parent_dir(directory).metadata()?);
        Ok(())
    })?;
    sync_dir(get_parent_dir(directory))
}

/// Creates `backup_path` as a hard link to `path`, or as a copy where hard links are unsupported.
pub(super) fn create_backup(path: &Path, backup_path: &Path) -> Result<()> {
    if run_fs_operation(FsOperation::BackUp, path, || {
        Ok(fs::hard_link(path, backup_path).is_ok())
    })? {
        return Ok(());
    }
    let mut original =
        File::open(path).with_context(|| HomeMessage::CannotRead { path: path.into() })?;
    let metadata = original.metadata()?;
    let (mut copy, temp_path) = create_temp_file(path, &metadata, 0o777)?;
    run_fs_operation(FsOperation::BackUp, path, || {
        io::copy(&mut original, &mut copy)?;
        copy.set_modified(metadata.modified()?)?;
        copy.sync_all()
    })?;
    drop(copy);
    rename(&temp_path, backup_path)
}

pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    run_fs_operation(FsOperation::Replace, to, || fs::rename(from, to))
}

/// Removes the file at `path` if it exists.
pub fn remove_file(path: &Path) -> Result<()> {
    run_fs_operation(FsOperation::Remove, path, || match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    })
}

/// Syncs `directory` where that is supported, which excludes Windows and some file systems.
pub(super) fn sync_dir(directory: &Path) -> Result<()> {
    run_fs_operation(FsOperation::Sync, directory, || {
        if !cfg!(unix) {
            return Ok(());
        }
        match File::open(directory).and_then(|file| file.sync_all()) {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported
                ) =>
            {
                Ok(())
            }
            result => result,
        }
    })
}
