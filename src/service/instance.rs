//! The [`Service`] type and its configuration.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use crate::commit::LockOptions;
use crate::error::{ErrorCode, shell_quote};
use crate::home::{Home, HostProcess, LogLocation, SessionsRoot, find_running_host};
use crate::messages::{DisplayMessage, ServiceMessage};

use super::read_only_input::ReadOnlyInputs;
use super::session_index::SessionIndex;

/// The directories that a [`Service`] uses. One of `home`, `root` and `default_home` is required.
#[derive(Debug, Clone, Default)]
pub struct ServiceConfig {
    /// DSH's home directory. Suggested commands repeat it as `--home`.
    pub home: Option<PathBuf>,
    /// A sessions root to use instead of the roots of the home. Suggested commands repeat it as `--root`.
    pub root: Option<PathBuf>,
    /// The home to use if neither `home` nor `root` is set.
    pub default_home: Option<PathBuf>,
    /// Other possible homes. If no session is found, the hint names those that have a sessions root.
    pub alternative_homes: Vec<PathBuf>,
    /// The directory that a leading `~` in a path expands to.
    pub user_directory: Option<PathBuf>,
    /// The directory that paths in suggested commands are relative to. Without it they are absolute.
    pub working_directory: Option<PathBuf>,
    /// The first word of suggested commands, quoted for the shell. Without it, that is `forge`.
    pub program_name: Option<String>,
}

/// How a write handles a session that is in use.
#[derive(Debug, Clone, Copy, Default)]
pub struct LockRequest {
    /// Wait until the session is released, instead of failing with [`ErrorCode::SessionInUse`].
    pub wait: bool,
    /// Write although a DSH process uses the home. The session's lock is still required.
    pub allow_running: bool,
}

/// Reads and changes the sessions of one DSH home.
///
/// The session directories are listed once, on first use. Create a new `Service` to see sessions created since.
pub struct Service {
    pub(super) config: ServiceConfig,
    /// The primary root, followed by the other roots that the home's profiles configure. Never empty.
    pub(super) roots: Vec<SessionsRoot>,
    /// The `root` settings of profiles that forge cannot resolve to a directory.
    pub(super) unresolved_roots: Vec<String>,
    pub(super) session_index: OnceLock<SessionIndex>,
    pub(super) read_only_inputs: ReadOnlyInputs,
    notifier: Box<dyn Fn(DisplayMessage) + Send + Sync>,
}

impl ServiceConfig {
    /// Expands a leading `~` in `path`, which cmd.exe and Windows PowerShell leave to the program.
    pub(super) fn expand_tilde(&self, path: &Path) -> PathBuf {
        Home::expand_tilde(path, self.user_directory.as_deref())
    }

    fn resolve_path(&self, path: &Path) -> Result<PathBuf> {
        Ok(LogLocation::resolve(&self.expand_tilde(path), None)?.path)
    }

    fn resolve_primary_root(&self) -> Result<SessionsRoot> {
        if let Some(root) = &self.root {
            let mut root = SessionsRoot::from_dir(self.resolve_path(root)?);
            if let Some(home) = &self.home {
                root.home = Some(Home(self.resolve_path(home)?));
            }
            return Ok(root);
        }
        let Some(home) = self.home.as_ref().or(self.default_home.as_ref()) else {
            let error = ErrorCode::Usage.with_message(ServiceMessage::UnknownHome);
            return Err(error.with_hint(ServiceMessage::UnknownHomeHint).into());
        };
        Ok(Home(self.resolve_path(home)?).root())
    }
}

impl Service {
    /// Creates a service that discards its notes.
    pub fn new(config: ServiceConfig) -> Result<Service> {
        let primary_root = config.resolve_primary_root()?;
        let (roots, unresolved_roots) = match &primary_root.home {
            Some(home) if config.root.is_none() => {
                (home.list_roots(), home.list_unresolved_roots())
            }
            _ => (vec![primary_root], Vec::new()),
        };
        Ok(Service {
            config,
            roots,
            unresolved_roots,
            session_index: OnceLock::new(),
            read_only_inputs: ReadOnlyInputs::default(),
            notifier: Box::new(|_| {}),
        })
    }

    /// Sets the callback for notes that arise during a call, such as the recovery of an interrupted write.
    pub fn with_notifier(
        mut self,
        notifier: impl Fn(DisplayMessage) + Send + Sync + 'static,
    ) -> Service {
        self.notifier = Box::new(notifier);
        self
    }

    /// Accepts `-` for the log in `stdin`, and the path of an export archive, as session names.
    ///
    /// Their logs are copied to `temp_directory` until the service is dropped. Call only methods that write nothing.
    pub fn accept_read_only_inputs(
        &mut self,
        stdin: impl Read + Send + 'static,
        temp_directory: PathBuf,
    ) {
        self.read_only_inputs = ReadOnlyInputs::enable(Box::new(stdin), temp_directory);
    }

    pub(super) fn notify(&self, note: impl Into<DisplayMessage>) {
        (self.notifier)(note.into());
    }

    /// Returns the root of [`ServiceConfig::root`], else `<home>/sessions`.
    pub fn primary_root(&self) -> &SessionsRoot {
        &self.roots[0]
    }

    /// Returns the primary root and, without [`ServiceConfig::root`], the other roots of the home's profiles.
    pub fn roots(&self) -> &[SessionsRoot] {
        &self.roots
    }

    /// Finds a DSH process that uses the home of the primary root.
    pub fn find_running_host(&self) -> Option<HostProcess> {
        find_running_host(self.primary_root().home.as_ref()?)
    }

    /// Returns the options for acquiring write locks as `request` specifies.
    pub fn lock_options(&self, request: LockRequest) -> LockOptions<'_> {
        LockOptions::new(request.wait, request.allow_running, &*self.notifier)
    }

    /// Returns the location of `path`, with the root that contains it, if any.
    pub(super) fn locate_log(&self, path: &Path) -> Result<LogLocation> {
        for root in &self.roots[1..] {
            let location = LogLocation::resolve(path, Some(root))?;
            if location.root.as_ref() == Some(root) {
                return Ok(location);
            }
        }
        LogLocation::resolve(path, Some(self.primary_root()))
    }

    /// Returns the `--home` and `--root` options that select the same sessions, each after a space.
    pub fn format_global_options(&self) -> String {
        let mut options = String::new();
        for (flag, directory) in [("home", &self.config.home), ("root", &self.config.root)] {
            if let Some(directory) = directory {
                options += &format!(" --{flag} {}", shell_quote(directory));
            }
        }
        options
    }
}
