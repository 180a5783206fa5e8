//! DSH's SQLite store, as far as its marker files describe it. forge never opens the database.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::{SessionsRoot, decode_id, list_directory, sha256_hex};

/// A session whose live events are in the database. A log file with the same id is stale.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SqliteSession {
    /// The session id, or its SHA-256 if neither the marker nor a session directory gives it.
    pub id: String,
    pub database_path: PathBuf,
    pub marker_path: PathBuf,
}

#[derive(Deserialize)]
struct Marker {
    id: String,
}

/// Returns the SHA-256 of the session id if `path` is named like a marker.
fn parse_marker_name(path: &Path) -> Option<&str> {
    let digest = path.file_name()?.to_str()?.strip_suffix(".json")?;
    (digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digest)
}

fn read_marker_id(path: &Path) -> Option<String> {
    let marker: Marker = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    Some(marker.id)
}

impl SessionsRoot {
    fn get_sqlite_directory(&self) -> PathBuf {
        self.dir.join(".segments")
    }

    /// Returns the path of the database, whether or not it exists.
    pub fn get_sqlite_path(&self) -> PathBuf {
        self.get_sqlite_directory().join("sessions.sqlite")
    }

    /// Whether the database exists. It can hold a session that has no marker yet.
    pub fn has_sqlite_store(&self) -> bool {
        self.get_sqlite_path().exists()
    }

    /// Whether the store has a marker for session `id`, so that DSH no longer reads its log.
    pub fn is_imported_by_sqlite(&self, id: &str) -> bool {
        self.get_sqlite_directory()
            .join(format!("{}.json", sha256_hex(id.as_bytes())))
            .exists()
    }

    /// Lists the sessions that have a marker, sorted by id.
    pub fn list_sqlite_sessions(&self) -> Result<Vec<SqliteSession>> {
        let mut sessions = Vec::new();
        for marker_path in list_directory(&self.get_sqlite_directory())? {
            let Some(digest) = parse_marker_name(&marker_path) else {
                continue;
            };
            let id = read_marker_id(&marker_path)
                .or_else(|| self.find_id(digest))
                .unwrap_or_else(|| digest.into());
            sessions.push(SqliteSession {
                id,
                database_path: self.get_sqlite_path(),
                marker_path,
            });
        }
        sessions.sort_by(|left, right| left.id.cmp(&right.id));
        Ok(sessions)
    }

    /// Finds the id whose SHA-256 is `digest` among the names of the session directories.
    fn find_id(&self, digest: &str) -> Option<String> {
        let entries = self.list_entries().ok()?;
        let mut ids = entries
            .iter()
            .filter_map(|entry| Some(decode_id(entry.file_name()?.to_str()?)));
        ids.find(|id| sha256_hex(id.as_bytes()) == digest)
    }
}
