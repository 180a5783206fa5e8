//! Groups the files of a root by the session that they belong to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::relocation::parse_name_version;
use crate::home::{
    Encoding, LogFileName, LogLocation, SessionsRoot, decode_id, encode_id, is_same_path,
    list_generations,
};
use crate::jsonl::LogFile;
use crate::parallel;
use crate::session::Header;

/// Every file that the host would read as a log of one session.
#[derive(Debug, Clone)]
pub struct SessionFileGroup {
    /// The logs of each directory, oldest generation first.
    pub files: Vec<LogLocation>,
    /// The encoding of their root. `None` for a standalone file, which is never moved.
    pub encoding: Option<Encoding>,
}

impl SessionFileGroup {
    /// Creates the group of the file at `location` and, if it is a session's log, its older generations.
    pub fn standalone(location: &LogLocation) -> SessionFileGroup {
        let older_paths = location.list_older_generations().unwrap_or_default();
        let older_logs = older_paths.into_iter().map(|path| location.with_path(path));
        SessionFileGroup {
            files: older_logs.chain([location.clone()]).collect(),
            encoding: None,
        }
    }

    pub(super) fn is_in_root(&self) -> bool {
        self.encoding.is_some()
    }

    /// Lists the directories of this group again.
    pub(super) fn refresh(&self) -> Result<SessionFileGroup> {
        let mut files = Vec::new();
        for logs in self.files.chunk_by(|left, right| left.dir() == right.dir()) {
            let first = &logs[0];
            if self.is_in_root() && LogFileName::parse(&first.path).is_some() {
                let paths = list_generations(first.dir())?;
                files.extend(paths.into_iter().map(|path| first.with_path(path)));
            } else {
                files.extend_from_slice(logs);
            }
        }
        Ok(SessionFileGroup {
            files,
            encoding: self.encoding,
        })
    }
}

/// A session directory, or a log that is stored outside one.
struct RootEntry {
    path: PathBuf,
    /// Oldest generation first. Never empty.
    logs: Vec<PathBuf>,
}

impl RootEntry {
    /// Lists the logs at `path`. Returns `None` if there is none.
    fn read(path: PathBuf) -> Option<RootEntry> {
        let logs = if Encoding::from_path(&path).is_some() && path.is_file() {
            vec![path.clone()]
        } else {
            // A directory that cannot be listed is reported through the log that it should contain.
            list_generations(&path).unwrap_or_else(|_| vec![path.join("session.jsonl.zstd")])
        };
        (!logs.is_empty()).then_some(RootEntry { path, logs })
    }

    fn live_path(&self) -> &Path {
        &self.logs[self.logs.len() - 1]
    }

    /// Returns whether `location` is a log of this entry's newest generation.
    fn has_live_log(&self, location: &LogLocation) -> bool {
        // Comparing the names first avoids a system call for each log of the root.
        let is_same_log = |path: &PathBuf| {
            path.ends_with(location.file_name())
                && get_directory_name(path) == get_directory_name(&location.path)
                && is_same_path(path, &location.path)
        };
        self.logs.iter().any(is_same_log)
            && parse_name_version(self.live_path()) == parse_name_version(&location.path)
    }

    /// Returns whether this is a copy of session `id`. Only stray files and directories named after `id` are read.
    fn is_copy_of(&self, id: &str) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let is_candidate = self.path == self.live_path() || name.starts_with(&encode_id(id));
        is_candidate && read_session_id(self.live_path()) == id
    }
}

fn get_directory_name(log_path: &Path) -> &std::ffi::OsStr {
    log_path
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default()
}

/// Reads the id in the header of a log. An unreadable log has the id that its directory's name encodes.
fn read_session_id(log_path: &Path) -> String {
    match LogFile::open(log_path) {
        Ok(file) => Header::read(&file, log_path).id,
        Err(_) => decode_id(&get_directory_name(log_path).to_string_lossy()),
    }
}

/// The logs of a root.
pub struct RootIndex {
    root: SessionsRoot,
    entries: Vec<RootEntry>,
    encoding: Encoding,
}

impl RootIndex {
    /// Lists the logs of `root` without reading them.
    pub fn build(root: &SessionsRoot) -> Result<RootIndex> {
        let listed =
            parallel::map_slice(&root.list_entries()?, |path| RootEntry::read(path.clone()));
        let entries: Vec<RootEntry> = listed.into_iter().flatten().collect();
        let live_paths: Vec<PathBuf> = entries
            .iter()
            .map(|entry| entry.live_path().into())
            .collect();
        Ok(RootIndex {
            root: root.clone(),
            encoding: root.detect_encoding(&live_paths),
            entries,
        })
    }

    /// Reads every header and returns one group for each session, ordered by id.
    pub fn list_groups(&self) -> Vec<SessionFileGroup> {
        let ids = parallel::map_slice(&self.entries, |entry| read_session_id(entry.live_path()));
        let mut entries_by_id: BTreeMap<String, Vec<&RootEntry>> = BTreeMap::new();
        for (id, entry) in ids.into_iter().zip(&self.entries) {
            entries_by_id.entry(id).or_default().push(entry);
        }
        entries_by_id
            .into_values()
            .map(|entries| self.build_group(entries))
            .collect()
    }

    /// Returns the group of the file at `location`, which is standalone unless it is a live log of this root.
    pub fn find_group(&self, location: &LogLocation) -> SessionFileGroup {
        let Some(own_entry) = self
            .entries
            .iter()
            .find(|entry| entry.has_live_log(location))
        else {
            return SessionFileGroup::standalone(location);
        };
        let id = read_session_id(&location.path);
        let entries = self.entries.iter();
        self.build_group(
            entries.filter(|entry| entry.path == own_entry.path || entry.is_copy_of(&id)),
        )
    }

    fn build_group<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e RootEntry>,
    ) -> SessionFileGroup {
        let files = entries
            .into_iter()
            .flat_map(|entry| &entry.logs)
            .map(|path| LogLocation {
                path: path.clone(),
                root: Some(self.root.clone()),
            });
        SessionFileGroup {
            files: files.collect(),
            encoding: Some(self.encoding),
        }
    }
}
