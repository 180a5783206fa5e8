//! The names of backups. The host reads none of them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, Ordering};

use anyhow::Result;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use super::fs_ops;
use crate::home::{LogFileName, LogLocation, list_directory};

/// What separates a log name from the timestamp. forge writes the first; the plugin writes both.
const BACKUP_INFIXES: [&str; 2] = [".bak-forge-", ".bak-repair-"];
const TIMESTAMP_FORMAT: &str = "%Y-%m-%dT%H-%M-%S-%3fZ";

/// Milliseconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// Returns the current time. The values that one process gets increase strictly.
    pub fn now() -> Timestamp {
        static LAST: AtomicI64 = AtomicI64::new(0);
        let now = jiff::Timestamp::now().as_millisecond();
        let next = |last: i64| now.max(last + 1);
        Timestamp(next(LAST.update(
            Ordering::Relaxed,
            Ordering::Relaxed,
            next,
        )))
    }

    fn parse(text: &str) -> Option<Timestamp> {
        let time = Offset::UTC
            .to_timestamp(DateTime::strptime(TIMESTAMP_FORMAT, text).ok()?)
            .ok()?;
        Some(Timestamp(time.as_millisecond()))
    }

    /// Returns an unused backup path for `log_path`, with this timestamp or the next free one.
    pub(super) fn to_backup_path(mut self, log_path: &Path) -> PathBuf {
        loop {
            let path = log_path.with_added_extension(format!("{}{self}", &BACKUP_INFIXES[0][1..]));
            if path.symlink_metadata().is_err() {
                return path;
            }
            self.0 += 1;
        }
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from_millisecond(self.0)
            .unwrap_or_default()
            .strftime(TIMESTAMP_FORMAT)
            .fmt(formatter)
    }
}

/// A backup file and the time in its name.
#[derive(Debug, Clone)]
pub struct Backup {
    pub path: PathBuf,
    pub timestamp: Timestamp,
}

/// Returns the timestamp of `path` if it is a backup of `log_path` or of another generation of it.
fn parse_backup_name(path: &Path, log_path: &Path) -> Option<Timestamp> {
    let file_name = path.file_name()?.to_str()?;
    let (log_name, timestamp) = BACKUP_INFIXES
        .iter()
        .find_map(|infix| file_name.rsplit_once(infix))?;
    let are_generations =
        LogFileName::parse(log_path).is_some() && LogFileName::parse(log_name.as_ref()).is_some();
    Timestamp::parse(timestamp).filter(|_| are_generations || log_path.ends_with(log_name))
}

/// Lists the backups of a session, oldest first, including those of the reply-forge plugin.
pub fn list_backups(location: &LogLocation) -> Result<Vec<Backup>> {
    let mut backups = Vec::new();
    for log_path in fs_ops::list_link_and_target(&location.path) {
        for path in list_directory(fs_ops::get_parent_dir(&log_path))? {
            if let Some(timestamp) = parse_backup_name(&path, &log_path) {
                backups.push(Backup { path, timestamp });
            }
        }
    }
    backups.sort_by_key(|backup| backup.timestamp);
    Ok(backups)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_use_the_format_of_the_plugin() {
        let timestamp = Timestamp::parse("2026-10-17T08-30-05-123Z").unwrap();
        assert_eq!(timestamp, Timestamp(1_792_225_805_123));
        assert_eq!(timestamp.to_string(), "2026-10-17T08-30-05-123Z");
    }
}
