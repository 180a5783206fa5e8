//! Exclusive write access to one session: the host's lock and, where that is unreliable, a check
//! for a running host.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::journal::Recovery;
use super::{fs_ops, recovery};
use crate::error::{Error, ErrorCode};
use crate::home::{Home, HostProcess, LogLocation, Registry, SessionLock, find_running_host};
use crate::jsonl::LogFile;
use crate::messages::{CommitMessage, DisplayMessage, RegistryMessage};
use crate::session::Header;

const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Listing processes costs more than trying a lock.
const PROCESS_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long a write waits for another forge to release the storage lock, without `wait`.
const STORAGE_LOCK_TIMEOUT: Duration = Duration::from_secs(30);

/// How to handle a session that is in use.
pub struct LockOptions<'a> {
    pub wait: bool,
    pub allow_running: bool,
    /// Receives notes for the user while an operation runs.
    pub notify: &'a (dyn Fn(DisplayMessage) + Sync),
    hosts_by_home: std::sync::Mutex<Vec<(Home, Option<HostProcess>)>>,
}

impl<'a> LockOptions<'a> {
    pub fn new(
        wait: bool,
        allow_running: bool,
        notify: &'a (dyn Fn(DisplayMessage) + Sync),
    ) -> Self {
        LockOptions {
            wait,
            allow_running,
            notify,
            hosts_by_home: Default::default(),
        }
    }

    pub(super) fn notify_user(&self, message: impl Into<DisplayMessage>) {
        (self.notify)(message.into());
    }

    /// Finds the DSH process that uses `home`. The result is cached, unless forge is waiting for
    /// that process to exit.
    pub(super) fn find_running_host(&self, home: &Home) -> Option<HostProcess> {
        let mut hosts_by_home = self
            .hosts_by_home
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        hosts_by_home.retain(|(_, host)| host.is_none() || !self.wait);
        if let Some((_, host)) = hosts_by_home
            .iter()
            .find(|(cached_home, _)| cached_home == home)
        {
            return host.clone();
        }
        let host = find_running_host(home);
        hosts_by_home.push((home.clone(), host.clone()));
        host
    }

    /// Calls `attempt` once or, with `wait`, until it succeeds. Its inner error means "in use".
    fn retry_until_available<T>(
        &self,
        poll_interval: Duration,
        attempt: impl Fn() -> Result<Result<T, Error>>,
    ) -> Result<T> {
        let mut has_notified = false;
        loop {
            match attempt()? {
                Ok(value) => return Ok(value),
                Err(error) if !self.wait => return Err(error.into()),
                Err(_) if has_notified => std::thread::sleep(poll_interval),
                Err(error) => {
                    self.notify_user(CommitMessage::Waiting {
                        reason: error.message,
                    });
                    has_notified = true;
                }
            }
        }
    }
}

/// Write access to one session, released when dropped.
#[derive(Debug)]
pub struct WriteLock {
    _lock: SessionLock,
}

impl WriteLock {
    /// Takes the lock of the session at `location`, and recovers any interrupted write in it.
    pub fn acquire(location: &LogLocation, options: &LockOptions) -> Result<WriteLock> {
        if let Some(home) = location.home()
            && !options.allow_running
            && !is_lock_reliable(&location.path)
        {
            options.retry_until_available(PROCESS_POLL_INTERVAL, || {
                Ok(ensure_host_stopped(home, options))
            })?;
        }
        fs_ops::create_dir(location.dir())?;
        options.retry_until_available(LOCK_POLL_INTERVAL, || {
            WriteLock::try_acquire(location, options)
        })
    }

    /// Takes the lock of the registry and the title records of `home`, and recovers any interrupted
    /// write of them. Fails while DSH uses `home`, even with `allow_running`.
    ///
    /// To prevent a deadlock, the caller must not wait for a session's lock afterwards.
    pub(super) fn acquire_storage(home: &Home, options: &LockOptions) -> Result<WriteLock> {
        options.retry_until_available(PROCESS_POLL_INTERVAL, || {
            let Some(HostProcess { pid, program }) = options.find_running_host(home) else {
                return Ok(Ok(()));
            };
            Ok(Err(ErrorCode::SessionInUse
                .with_message(RegistryMessage::HostRunning { program, pid })
                .with_hint(RegistryMessage::HostRunningHint)))
        })?;
        let location = Registry::get_location(home);
        fs_ops::create_dir(location.dir())?;
        let deadline = Instant::now() + STORAGE_LOCK_TIMEOUT;
        loop {
            if let Ok(lock) = WriteLock::try_acquire(&location, options)? {
                return Ok(lock);
            }
            if !options.wait && Instant::now() >= deadline {
                let message = RegistryMessage::Locked {
                    path: location.path,
                };
                let error = ErrorCode::SessionInUse.with_message(message);
                return Err(error.with_hint(RegistryMessage::LockedHint).into());
            }
            std::thread::sleep(LOCK_POLL_INTERVAL);
        }
    }

    fn try_acquire(
        location: &LogLocation,
        options: &LockOptions,
    ) -> Result<Result<WriteLock, Error>> {
        let directory = location.dir().to_path_buf();
        let in_use_error = |message: CommitMessage| {
            ErrorCode::SessionInUse
                .with_message(message)
                .with_hint(CommitMessage::SessionLockedHint)
        };
        let Some(lock) = SessionLock::try_acquire(&location.path)? else {
            return Ok(Err(in_use_error(CommitMessage::SessionLocked {
                directory,
            })));
        };
        match recovery::recover_locked(location)? {
            Some(Recovery::Blocked) => {
                return Ok(Err(in_use_error(CommitMessage::RelatedSessionLocked {
                    directory,
                })));
            }
            Some(outcome) => options.notify_user(outcome.to_message()),
            None => {}
        }
        Ok(Ok(WriteLock { _lock: lock }))
    }
}

/// Whether a free lock proves that no host writes the log at `path`. Early hosts take no lock, and
/// on Windows the name of the lock depends on how the host spelled the path.
fn is_lock_reliable(path: &Path) -> bool {
    if cfg!(windows) {
        return false;
    }
    LogFile::open(path).map_or(true, |file| {
        Header::read(&file, path).format.spec().host_takes_lock
    })
}

fn ensure_host_stopped(home: &Home, options: &LockOptions) -> Result<(), Error> {
    let Some(HostProcess { pid, program }) = options.find_running_host(home) else {
        return Ok(());
    };
    Err(ErrorCode::SessionInUse
        .with_message(CommitMessage::HostRunning { program, pid })
        .with_hint(CommitMessage::HostRunningHint))
}
