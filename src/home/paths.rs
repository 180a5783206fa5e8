//! Homes, sessions roots, and the location of one log.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::file_names::{Encoding, LogFileName, encode_id, encode_project_dir};
use crate::error::{ErrorCode, shell_quote};
use crate::messages::HomeMessage;

/// The directory that contains `sessions`, `storages` and `profiles`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home(pub PathBuf);

/// The directory that contains the project directories, and its home if that is known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SessionsRoot {
    pub dir: PathBuf,
    pub home: Option<Home>,
}

/// The absolute path of a log file, with links unresolved, and the root that contains it, if any.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogLocation {
    pub path: PathBuf,
    pub root: Option<SessionsRoot>,
}

/// Lists the entries of `dir` in sorted order. A missing directory has none.
pub fn list_directory(dir: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(dir).and_then(|entries| {
        entries
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()
    });
    let mut paths = match listed {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Vec::new()
        }
        listed => listed.with_context(|| HomeMessage::CannotList { path: dir.into() })?,
    };
    paths.sort();
    Ok(paths)
}

/// Lists the logs with canonical names in `dir`, oldest generation first.
pub fn list_generations(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut logs = list_directory(dir)?;
    logs.retain(|path| LogFileName::parse(path).is_some());
    logs.sort_by_key(|path| LogFileName::parse(path));
    Ok(logs)
}

/// Returns the newest generation in `directory`, which is the log that DSH reads.
pub fn find_live_log(directory: &Path) -> Result<Option<PathBuf>> {
    Ok(list_generations(directory)?.pop())
}

impl Home {
    pub fn root(&self) -> SessionsRoot {
        SessionsRoot {
            dir: self.0.join("sessions"),
            home: Some(self.clone()),
        }
    }

    pub fn storages(&self) -> PathBuf {
        self.0.join("storages")
    }

    /// Returns the trash of `forge rm`. DSH never reads it, and its entries take the place of project directories.
    pub fn trash(&self) -> SessionsRoot {
        SessionsRoot {
            dir: self.0.join("forge-trash"),
            home: Some(self.clone()),
        }
    }
}

impl SessionsRoot {
    /// Returns the root at `dir`. If it is named `sessions`, its parent is taken as the home.
    pub fn from_dir(dir: PathBuf) -> SessionsRoot {
        let home = dir
            .parent()
            .filter(|_| dir.ends_with("sessions"))
            .map(|home| Home(home.into()));
        SessionsRoot { dir, home }
    }

    /// Lists the session directories and stray files of all project directories.
    pub fn list_entries(&self) -> Result<Vec<PathBuf>> {
        let mut entries = Vec::new();
        for project in list_directory(&self.dir)? {
            if !project.ends_with(".segments") && !project.ends_with(".creation-locks") {
                entries.extend(list_directory(&project)?);
            }
        }
        Ok(entries)
    }

    /// Lists the newest generation of each session directory that can be listed.
    pub fn list_live_logs(&self) -> Result<Vec<PathBuf>> {
        let entries = self.list_entries()?;
        let logs = entries
            .iter()
            .filter_map(|entry| find_live_log(entry).ok()?);
        Ok(logs.collect())
    }

    /// Whether this is the trash of its home.
    pub fn is_trash(&self) -> bool {
        self.home.as_ref().is_some_and(|home| home.trash() == *self)
    }

    /// Returns the directory in which the host expects the session with `id` and `cwd`.
    pub fn session_dir(&self, id: &str, cwd: Option<&str>) -> PathBuf {
        self.dir.join(encode_project_dir(cwd)).join(encode_id(id))
    }

    /// Returns the configured encoding, or else the one that most of `logs` have.
    pub fn detect_encoding(&self, logs: &[PathBuf]) -> Encoding {
        let plain_count = logs
            .iter()
            .filter(|log| Encoding::from_path(log) == Some(Encoding::Plain))
            .count();
        let majority_encoding = if 2 * plain_count > logs.len() {
            Encoding::Plain
        } else {
            Encoding::Zstd
        };
        self.home
            .as_ref()
            .and_then(|home| home.get_configured_encoding(&self.dir))
            .unwrap_or(majority_encoding)
    }
}

impl LogLocation {
    /// Returns the absolute location of `path`. Its root is `default_root` if the file is in that,
    /// and otherwise any `sessions` directory above its project directory.
    pub fn resolve(path: &Path, default_root: Option<&SessionsRoot>) -> Result<LogLocation> {
        let path = normalize_path(path)?;
        let root = find_root(&path, default_root);
        // The host knows the target of a link from outside a root by its own path.
        if root.is_none()
            && path.is_symlink()
            && let Ok(target) = path.canonicalize()
            && LogFileName::parse(&target).is_some()
        {
            return Ok(LogLocation {
                root: find_root(&target, default_root),
                path: target,
            });
        }
        Ok(LogLocation { path, root })
    }

    /// Returns the location of `path` without a root.
    pub fn standalone(path: &Path) -> LogLocation {
        LogLocation {
            path: path.into(),
            root: None,
        }
    }

    /// Returns the location of `path` in the same root.
    pub fn with_path(&self, path: PathBuf) -> LogLocation {
        LogLocation {
            path,
            root: self.root.clone(),
        }
    }

    pub fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn file_name(&self) -> String {
        self.path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn home(&self) -> Option<&Home> {
        self.root.as_ref()?.home.as_ref()
    }

    /// Returns the prefix of the names of the session's history and journal. All generations share
    /// one; a log with a non-canonical name has its own.
    pub fn stem(&self) -> String {
        if LogFileName::parse(&self.path).is_some() {
            "session".into()
        } else {
            self.file_name()
        }
    }

    /// Lists the generations with a lower version than this log.
    pub fn list_older_generations(&self) -> Result<Vec<PathBuf>> {
        let Some(name) = LogFileName::parse(&self.path) else {
            return Ok(Vec::new());
        };
        let mut logs = list_generations(self.dir())?;
        logs.retain(|log| {
            LogFileName::parse(log).is_some_and(|other| other.version < name.version)
        });
        Ok(logs)
    }

    /// Fails if the host no longer reads this log of session `id`, so that a change has no effect.
    pub fn ensure_live(&self, id: &str) -> Result<()> {
        if let Some(name) = LogFileName::parse(&self.path)
            && let Some(live_path) = find_live_log(self.dir())?
            && LogFileName::parse(&live_path)
                .is_some_and(|live_name| live_name.version > name.version)
        {
            let error = ErrorCode::OlderGeneration
                .with_message(HomeMessage::OlderGeneration {
                    file_name: self.file_name(),
                })
                .with_hint(HomeMessage::OlderGenerationHint {
                    quoted_path: shell_quote(live_path),
                });
            return Err(error.into());
        }
        if self
            .root
            .as_ref()
            .is_some_and(|root| root.is_imported_by_sqlite(id))
        {
            let error = ErrorCode::SqliteStore
                .with_message(HomeMessage::ImportedBySqlite)
                .with_hint(HomeMessage::ImportedBySqliteHint);
            return Err(error.into());
        }
        Ok(())
    }
}

/// Finds the root of a file that is in a session directory or directly in a project directory.
fn find_root(path: &Path, default_root: Option<&SessionsRoot>) -> Option<SessionsRoot> {
    if let Some(root) = default_root
        && path
            .ancestors()
            .skip(2)
            .take(2)
            .any(|directory| is_same_path(directory, &root.dir))
    {
        return Some(root.clone());
    }
    let project_directory = path.ancestors().skip(1).take(2).find(|directory| {
        let name = directory.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("--") || name == "_no-cwd"
    })?;
    let root_directory = project_directory.parent()?;
    root_directory
        .ends_with("sessions")
        .then(|| SessionsRoot::from_dir(root_directory.into()))
}

/// Whether `left` and `right` are equal, or resolve to the same existing file or directory.
pub fn is_same_path(left: &Path, right: &Path) -> bool {
    left == right
        || left
            .canonicalize()
            .is_ok_and(|left| right.canonicalize().is_ok_and(|right| left == right))
}

/// Returns `path` as an absolute path without `.` and `..`. Like the host, it keeps links.
pub(super) fn normalize_path(path: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    if !absolute
        .components()
        .any(|component| component == std::path::Component::ParentDir)
    {
        return Ok(absolute);
    }
    // Only the file system can resolve `..` after a link.
    if let Some(file_name) = absolute.file_name()
        && let Some(Ok(directory)) = absolute.parent().map(Path::canonicalize)
    {
        return Ok(directory.join(file_name));
    }
    Ok(absolute.canonicalize().unwrap_or(absolute))
}
