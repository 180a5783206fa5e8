//! Paths that stand for a temporary copy of a log.
//!
//! A log on stdin or in an archive is read from such a copy, while results and errors name what the user specified.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The alias and the target of each [`PathAlias`] that exists, oldest first.
static ALIASES: Mutex<Vec<(PathBuf, PathBuf)>> = Mutex::new(Vec::new());

fn lock_aliases() -> MutexGuard<'static, Vec<(PathBuf, PathBuf)>> {
    ALIASES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While it exists, [`LogFile::open`](super::LogFile::open) reads another file for one path.
#[derive(Debug)]
pub struct PathAlias {
    /// The path that stands for `target`.
    pub path: PathBuf,
    target: PathBuf,
}

impl PathAlias {
    /// Makes `path` stand for the file at `target`.
    pub fn create(path: PathBuf, target: PathBuf) -> PathAlias {
        lock_aliases().push((path.clone(), target.clone()));
        PathAlias { path, target }
    }
}

impl Drop for PathAlias {
    fn drop(&mut self) {
        lock_aliases().retain(|(_, target)| *target != self.target);
    }
}

/// Returns the file that `path` stands for, which is usually `path` itself.
pub(super) fn resolve_alias(path: &Path) -> PathBuf {
    let aliases = lock_aliases();
    let alias = aliases.iter().rfind(|(alias, _)| alias == path);
    alias.map_or(path, |(_, target)| target).into()
}
