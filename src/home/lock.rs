//! The host's own write lock: `flock` on `session.lock`, and on Windows a named semaphore.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{LogFileName, sha256_hex};
use crate::messages::HomeMessage;

/// The lock of one session, held from before its log is read until after it is replaced. The system
/// releases it if forge is killed.
#[derive(Debug)]
pub struct SessionLock {
    _file: Option<std::fs::File>,
    #[cfg(windows)]
    _semaphore: windows::Semaphore,
}

/// Returns the name of the Windows semaphore that replaces `lock_file`.
pub fn semaphore_name(lock_file: &str) -> String {
    let path = lock_file
        .strip_prefix(r"\\?\UNC")
        .map(|rest| format!(r"\{rest}"));
    let path = path
        .as_deref()
        .or(lock_file.strip_prefix(r"\\?\"))
        .unwrap_or(lock_file);
    format!(
        r"Local\dsh-session-lock-{}",
        sha256_hex(path.replace('/', r"\").to_lowercase().as_bytes())
    )
}

impl SessionLock {
    /// Returns the lock file of `log`. A log with a non-canonical name has its own.
    pub fn path_for(log: &Path) -> PathBuf {
        match LogFileName::parse_prefix(log) {
            Some(_) => log.with_file_name("session.lock"),
            None => log.with_added_extension("forge-lock"),
        }
    }

    /// Takes the lock of `log`, or returns `None` if it is held.
    pub fn try_acquire(log: &Path) -> Result<Option<SessionLock>> {
        let path = SessionLock::path_for(log);
        SessionLock::try_lock_path(&path)
            .with_context(|| HomeMessage::CannotLock { path: path.clone() })
    }

    #[cfg(unix)]
    fn try_lock_path(path: &Path) -> std::io::Result<Option<SessionLock>> {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        loop {
            let is_new = !path.exists();
            let file = std::fs::File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .mode(0o600)
                .open(path)?;
            if is_new && let Some(Ok(dir)) = path.parent().map(Path::metadata) {
                // Under sudo, a lock file of root would block the user's DSH. Only root can do this.
                let _ = std::os::unix::fs::fchown(&file, Some(dir.uid()), Some(dir.gid()));
            }
            match fs2::FileExt::try_lock_exclusive(&file) {
                Err(error)
                    if error.raw_os_error() == fs2::lock_contended_error().raw_os_error() =>
                {
                    return Ok(None);
                }
                locked => locked?,
            }
            let held = file.metadata()?;
            if path
                .metadata()
                .is_ok_and(|named| (named.dev(), named.ino()) == (held.dev(), held.ino()))
            {
                return Ok(Some(SessionLock { _file: Some(file) }));
            }
        }
    }

    #[cfg(windows)]
    fn try_lock_path(path: &Path) -> std::io::Result<Option<SessionLock>> {
        let semaphore = windows::Semaphore::try_acquire(&semaphore_name(&path.to_string_lossy()))?;
        Ok(semaphore.map(|semaphore| SessionLock {
            _file: None,
            _semaphore: semaphore,
        }))
    }
}

#[cfg(windows)]
#[allow(unsafe_code)]
mod windows {
    use std::io;
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

    use windows_sys::Win32::Foundation::{WAIT_OBJECT_0, WAIT_TIMEOUT};
    use windows_sys::Win32::System::Threading::{
        CreateSemaphoreW, ReleaseSemaphore, WaitForSingleObject,
    };

    #[derive(Debug)]
    pub struct Semaphore(OwnedHandle);

    impl Semaphore {
        pub fn try_acquire(name: &str) -> io::Result<Option<Semaphore>> {
            let name: Vec<u16> = name.encode_utf16().chain([0]).collect();
            // SAFETY: `name` ends in NUL and outlives the call.
            let raw = unsafe { CreateSemaphoreW(std::ptr::null(), 1, 1, name.as_ptr()) };
            if raw.is_null() {
                return Err(io::Error::last_os_error());
            }
            // SAFETY: the handle is valid, and nothing else owns it.
            let handle = unsafe { OwnedHandle::from_raw_handle(raw) };
            // SAFETY: the handle stays open during the call.
            match unsafe { WaitForSingleObject(handle.as_raw_handle(), 0) } {
                WAIT_OBJECT_0 => Ok(Some(Semaphore(handle))),
                WAIT_TIMEOUT => Ok(None),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    impl Drop for Semaphore {
        fn drop(&mut self) {
            // SAFETY: the handle is closed only after this, and the count taken in `try_acquire` is ours.
            unsafe { ReleaseSemaphore(self.0.as_raw_handle(), 1, std::ptr::null_mut()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_semaphore_has_the_hosts_name() {
        let expected = r"Local\dsh-session-lock-8afb90f71f255672ab28f38d8d14c08197fd34f3040a539400e0725f9c2c6b97";
        assert_eq!(
            semaphore_name(r"C:\Users\A\.dsh\sessions\--C-p--\s1\session.lock"),
            expected
        );
        assert_eq!(
            semaphore_name(r"\\?\C:\Users\A\.dsh\sessions\--C-p--\s1\session.lock"),
            expected
        );
    }

    #[test]
    fn a_lock_excludes_a_second_until_dropped() {
        let dir = tempfile::tempdir().unwrap();
        let log = dir.path().join("session.v4.jsonl.zstd");
        let first = SessionLock::try_acquire(&log).unwrap();
        assert!(first.is_some());
        assert!(
            SessionLock::try_acquire(&dir.path().join("session.jsonl"))
                .unwrap()
                .is_none()
        );
        drop(first);
        assert!(SessionLock::try_acquire(&log).unwrap().is_some());
    }
}
