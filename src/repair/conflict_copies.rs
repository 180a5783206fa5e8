//! The copies of a log that a sync tool stores beside it after two devices have changed it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::commit::is_temp_file;
use crate::home::{LogFileName, LogLocation, list_directory};
use crate::session::ParsedLog;

/// Lowercase words that sync tools put into the name of a conflict copy.
const CONFLICT_MARKERS: [&str; 7] = [
    "conflict",
    "konflikt",
    "conflit",
    "冲突",
    "衝突",
    "競合",
    "remote-fork",
];
/// Lowercase words in the name of a backup, whose extra turns the user may have removed on purpose.
const BACKUP_MARKERS: [&str; 2] = [".bak", "backup"];

/// Whether `name` is the file name of a conflict copy of a log.
fn is_conflict_name(name: &str) -> bool {
    let lowercase_name = name.to_lowercase();
    let contains_any = |markers: &[&str]| markers.iter().any(|word| lowercase_name.contains(word));
    if !name.starts_with("session") || !name.contains(".jsonl") || contains_any(&BACKUP_MARKERS) {
        return false;
    }
    contains_any(&CONFLICT_MARKERS) || has_conflict_suffix(name)
}

/// Whether the stem of `name` ends in ` 2` (iCloud), ` (1)` (Google Drive) or `-HOSTNAME` (OneDrive).
fn has_conflict_suffix(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".zstd").or(name.strip_suffix(".jsonl")) else {
        return false;
    };
    let Some(suffix_start) = stem.find([' ', '-', '(']) else {
        return false;
    };
    let suffix = &stem[suffix_start..];
    match suffix.strip_prefix('-') {
        Some(host_name) => host_name.starts_with(|first: char| first.is_ascii_uppercase()),
        None => suffix.trim_matches([' ', '(', ')']).parse::<u8>().is_ok(),
    }
}

/// Lists the conflict copies in the session directory `directory`.
pub(super) fn list_conflict_copies(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = list_directory(directory)?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        is_conflict_name(&name) && !is_temp_file(path) && path.is_file()
    });
    Ok(paths)
}

/// Reads the conflict copies beside `logs`, longest first. A file without a header is skipped.
pub(super) fn read_conflict_copies(logs: &[LogLocation]) -> Result<Vec<ParsedLog>> {
    let mut copies = Vec::new();
    for same_directory in logs.chunk_by(|left, right| left.dir() == right.dir()) {
        let log = &same_directory[0];
        // A stray log in a project directory has no session directory.
        if LogFileName::parse(&log.path).is_none() {
            continue;
        }
        for path in list_conflict_copies(log.dir())? {
            // DSH ignores the copy, so one that cannot be read is no problem of the session.
            let copy = ParsedLog::read(&log.with_path(path)).ok();
            copies.extend(copy.filter(|copy| !copy.header.is_missing));
        }
    }
    copies.sort_by_key(|copy| std::cmp::Reverse(copy.events.len()));
    Ok(copies)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_of_sync_tools_are_conflict_copies() {
        for name in [
            "session.v4.jsonl.zstd.remote-fork-20261101120000-abcd1234",
            "session.v4.jsonl.sync-conflict-20261101-120000-ABCDEFG.zstd",
            "session.v4.sync-conflict-20261101-120000-ABCDEFG.jsonl",
            "session.jsonl (conflicted copy 2026-11-01).zstd",
            "session.v3.jsonl-冲突-电脑.zstd",
            "session.v4.jsonl-DESKTOP-1A2B3C.zstd",
            "session.v4.jsonl 2.zstd",
            "session.v4 (1).jsonl",
        ] {
            assert!(is_conflict_name(name), "{name}");
        }
        for name in [
            "session.v4.jsonl.zstd",
            "session.v4.jsonl.zstd.bak-forge-2027-01-08T10-53-48-742Z",
            "session.v4.jsonl.zstd.sync-conflict-1.bak-forge-2027-01-08T10-53-48-742Z",
            "session.v4.jsonl - Copy.zstd",
            "session.v4.jsonl-old.zstd",
            "session.v4.jsonl-BACKUP.zstd",
            "session.sync-conflict-20261101-120000-ABCDEFG.forge-history",
        ] {
            assert!(!is_conflict_name(name), "{name}");
        }
    }
}
