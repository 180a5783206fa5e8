//! Lists the session directories of roots, reading each directory once.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::instance::Service;
use super::recovery::ANY_GENERATION;
use super::session_index::SessionIndex;
use crate::commit::{self, History};
use crate::home::{LogFileName, LogLocation, SessionsRoot, list_directory};
use crate::parallel;

/// The live log of a session directory.
pub(super) struct ListedLog {
    pub location: LogLocation,
    pub has_history: bool,
}

/// What the file names of a session directory show.
struct DirectoryListing {
    live_log: Option<PathBuf>,
    has_history: bool,
    may_need_recovery: bool,
}

impl DirectoryListing {
    fn read(directory: &Path) -> DirectoryListing {
        // A directory that cannot be listed is reported when its default log fails to open.
        let files = list_directory(directory);
        let is_unlisted = files.is_err();
        let files = files.unwrap_or_else(|_| vec![directory.join("session.jsonl.zstd")]);
        DirectoryListing {
            has_history: files.iter().any(|path| History::is_history_file(path)),
            may_need_recovery: is_unlisted
                || files
                    .iter()
                    .any(|path| commit::may_indicate_interruption(path)),
            live_log: files
                .into_iter()
                .filter_map(|path| Some((LogFileName::parse(&path)?, path)))
                .max()
                .map(|(_, path)| path),
        }
    }
}

fn read_listings(root: &SessionsRoot) -> Result<Vec<(PathBuf, DirectoryListing)>> {
    let directories = root.list_entries()?;
    let listings = parallel::map_slice(&directories, |path| DirectoryListing::read(path));
    Ok(directories.into_iter().zip(listings).collect())
}

impl Service {
    /// Recovers the interrupted writes of the sessions of `root`, and then lists their live logs.
    pub(super) fn recover_and_list(&self, root: &SessionsRoot) -> Result<Vec<ListedLog>> {
        let mut listings = read_listings(root)?;
        let mut is_stale = false;
        for (directory, listing) in &listings {
            if listing.may_need_recovery {
                self.recover(&LogLocation {
                    path: directory.join(ANY_GENERATION),
                    root: Some(root.clone()),
                });
                is_stale = true;
            }
        }
        if is_stale {
            // A recovery can move a log to another directory.
            listings = read_listings(root)?;
        }
        let mut logs = Vec::with_capacity(listings.len());
        for (_, listing) in listings {
            if let Some(path) = listing.live_log {
                let root = Some(root.clone());
                logs.push(ListedLog {
                    location: LogLocation { path, root },
                    has_history: listing.has_history,
                });
            }
        }
        Ok(logs)
    }

    /// Lists the live log of every session directory.
    pub(super) fn list_session_logs(&self) -> Result<Vec<ListedLog>> {
        self.recover_home();
        if let Some(home) = &self.primary_root().home {
            self.recover_and_list(&home.trash())?;
        }
        let mut logs = Vec::new();
        for root in &self.roots {
            logs.extend(self.recover_and_list(root)?);
        }
        let directories = logs.iter().map(|log| log.location.dir().to_path_buf());
        self.session_index
            .get_or_init(|| SessionIndex::from_directories(directories));
        Ok(logs)
    }

    /// Recovers the registry, and every session of all roots and of the trash.
    pub(super) fn recover_all(&self) -> Result<()> {
        self.list_session_logs().map(drop)
    }
}
