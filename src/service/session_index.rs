//! The session directories of a set of roots, indexed by session id and by title.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use crate::home::{LogLocation, SessionsRoot, decode_id, find_live_log};
use crate::parallel;
use crate::session::SessionSummary;

const SHORT_ID_CHARS: usize = 8;

/// A directory that contains a session log.
pub(super) struct IndexedDirectory {
    /// The session id that the directory's name encodes.
    pub id: String,
    pub path: PathBuf,
}

#[derive(Default)]
pub(super) struct SessionIndex {
    pub directories: Vec<IndexedDirectory>,
    count_by_id: HashMap<String, usize>,
    count_by_short_id: HashMap<String, usize>,
    /// The title of each of `directories`. Every log is read for it, so it is loaded on first use.
    titles: OnceLock<Vec<Option<String>>>,
}

/// A rule by which a name selects a session id.
#[derive(Clone, Copy)]
pub(super) enum IdMatch {
    /// The whole id, with or without `session-`.
    Exact,
    ShortId,
    Substring,
}

impl IdMatch {
    pub const BY_PRECEDENCE: [IdMatch; 3] = [IdMatch::Exact, IdMatch::ShortId, IdMatch::Substring];

    pub fn matches(self, name: &str, id: &str) -> bool {
        match self {
            IdMatch::Exact => strip_id_prefix(id) == strip_id_prefix(name),
            IdMatch::ShortId => shorten_id(id) == name,
            IdMatch::Substring => !name.is_empty() && id.contains(name),
        }
    }
}

/// A rule by which a name selects a title. Whitespace around either is ignored.
#[derive(Clone, Copy)]
pub(super) enum TitleMatch {
    Exact,
    IgnoreCase,
    /// A part of the title, in any case.
    Substring,
}

impl TitleMatch {
    pub const BY_PRECEDENCE: [TitleMatch; 3] = [
        TitleMatch::Exact,
        TitleMatch::IgnoreCase,
        TitleMatch::Substring,
    ];

    pub fn matches(self, name: &str, title: &str) -> bool {
        let name = name.trim();
        let title = title.trim();
        !name.is_empty()
            && match self {
                TitleMatch::Exact => title == name,
                TitleMatch::IgnoreCase => title.to_lowercase() == name.to_lowercase(),
                TitleMatch::Substring => title.to_lowercase().contains(&name.to_lowercase()),
            }
    }
}

/// Returns the title of the live log in `directory`, or `None` if it has none or cannot be read.
fn read_title(directory: &IndexedDirectory) -> Option<String> {
    let path = find_live_log(&directory.path).ok()??;
    SessionSummary::read(&LogLocation { path, root: None })
        .ok()?
        .title
}

fn strip_id_prefix(id: &str) -> &str {
    id.trim_prefix("session-")
}

/// Returns the start of `id` that listings show: `e2f87a60` for `session-e2f87a60-1c2d-…`.
pub(super) fn shorten_id(id: &str) -> String {
    strip_id_prefix(id).chars().take(SHORT_ID_CHARS).collect()
}

/// Returns the session id that the name of `directory` encodes.
pub(super) fn decode_directory_id(directory: &Path) -> String {
    decode_id(&directory.file_name().unwrap_or_default().to_string_lossy())
}

/// Whether `directory` contains a log or cannot be listed. A directory that a repair has moved the log out of
/// still contains the lock file.
fn may_contain_log(directory: &Path) -> bool {
    // Testing for the most common name is cheaper than listing the directory.
    directory.join("session.v4.jsonl.zstd").exists()
        || !matches!(find_live_log(directory), Ok(None))
        // The recovery of an interrupted move restores the log.
        || directory.join("session.forge-pending").exists()
}

impl SessionIndex {
    pub fn build(roots: &[SessionsRoot]) -> Result<SessionIndex> {
        let mut paths = Vec::new();
        for root in roots {
            paths.extend(root.list_entries()?);
        }
        paths.retain(|path| may_contain_log(path));
        Ok(SessionIndex::from_directories(paths))
    }

    pub fn from_directories(paths: impl IntoIterator<Item = PathBuf>) -> SessionIndex {
        let mut index = SessionIndex::default();
        for path in paths {
            index.insert(path);
        }
        index
    }

    fn insert(&mut self, path: PathBuf) {
        let id = decode_directory_id(&path);
        *self.count_by_short_id.entry(shorten_id(&id)).or_default() += 1;
        *self.count_by_id.entry(id.clone()).or_default() += 1;
        self.directories.push(IndexedDirectory { id, path });
    }

    /// Returns the directories that `name` selects by the first rule that selects any.
    pub fn find_directories(&self, name: &str) -> Vec<&IndexedDirectory> {
        for rule in IdMatch::BY_PRECEDENCE {
            let mut directories: Vec<_> = self.directories.iter().collect();
            directories.retain(|directory| rule.matches(name, &directory.id));
            if !directories.is_empty() {
                return directories;
            }
        }
        Vec::new()
    }

    /// Returns the directories whose title `name` selects, with that title, by the first of `rules` that selects any.
    pub fn find_by_title(
        &self,
        name: &str,
        rules: &[TitleMatch],
    ) -> Vec<(&IndexedDirectory, &str)> {
        let titles = self.titles.get_or_init(|| {
            let mut titles = Vec::new();
            parallel::for_each_ordered(&self.directories, read_title, |title| titles.push(title));
            titles
        });
        let mut matches = Vec::new();
        for rule in rules {
            for (directory, title) in self.directories.iter().zip(titles) {
                if let Some(title) = title
                    && rule.matches(name, title)
                {
                    matches.push((directory, title.as_str()));
                }
            }
            if !matches.is_empty() {
                break;
            }
        }
        matches
    }

    pub fn is_unique_id(&self, id: &str) -> bool {
        self.count_by_id.get(id).is_none_or(|count| *count == 1)
    }

    pub fn is_unique_short_id(&self, short_id: &str) -> bool {
        let count = self.count_by_short_id.get(short_id);
        count.is_none_or(|count| *count == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_index(ids: &[&str]) -> SessionIndex {
        SessionIndex::from_directories(ids.iter().map(PathBuf::from))
    }

    fn find_ids<'a>(index: &'a SessionIndex, name: &str) -> Vec<&'a str> {
        let directories = index.find_directories(name).into_iter();
        directories.map(|directory| &*directory.id).collect()
    }

    #[test]
    fn exact_id_precedes_short_id_which_precedes_substring() {
        let index = build_index(&["session-abc", "abcdefgh-1", "x-abcdefgh"]);
        assert_eq!(find_ids(&index, "abc"), ["session-abc"]);
        assert_eq!(find_ids(&index, "abcdefgh"), ["abcdefgh-1"]);
        assert_eq!(find_ids(&index, "defg"), ["abcdefgh-1", "x-abcdefgh"]);
        assert!(find_ids(&index, "").is_empty());
    }

    #[test]
    fn ids_with_a_common_start_have_no_unique_short_id() {
        let index = build_index(&["session-abcdefgh-1", "abcdefgh-2"]);
        assert!(!index.is_unique_short_id("abcdefgh"));
        assert!(index.is_unique_id("abcdefgh-2"));
    }
}
