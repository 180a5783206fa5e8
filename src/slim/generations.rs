//! Finds the older generations of a log that contain nothing that the live log lacks.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::check;
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::session::ParsedLog;

/// Whether `live` has every message of `older` with the same content, its pending prompts and its other events.
fn contains_all_rows(live: &Draft, older: &Draft) -> bool {
    // A migration renames event types and renumbers events, but keeps their times and the content of messages.
    let live_times: HashSet<i64> = live.rows.iter().map(|row| row.time).collect();
    let live_messages = live.rows.iter().filter(|row| row.message().is_some());
    let live_contents: HashSet<_> = live_messages.map(|row| row.digest).collect();
    let is_contained = |row: &DraftRow| match row.event_type {
        // The first marks only that the session was opened, and a migration moves the others into their replies.
        event_type if event_type == EventType::EndSeed || event_type.is_chunk() => true,
        event_type if event_type.is_surface() => live_contents.contains(&row.digest),
        _ => live_times.contains(&row.time),
    };
    older.rows.iter().all(is_contained) && older.count_missing_turns(live) == 0
}

/// Whether DSH loads all of `log`.
fn is_loadable(log: &ParsedLog) -> Result<bool> {
    Ok(log.format().is_known() && check::check_log(log)?.report.find_blocker().is_none())
}

/// Lists the older generations of the log of `live` whose content is all in `live`, oldest first.
///
/// A damaged generation can contain more than forge reads, and is never listed. If the live log is damaged, none is.
pub fn list_redundant_generations(live: &Draft) -> Result<Vec<PathBuf>> {
    let location = &live.log.location;
    let older_paths = location.list_older_generations()?;
    let mut redundant_paths = Vec::new();
    if older_paths.is_empty() || !is_loadable(live.log)? {
        return Ok(redundant_paths);
    }
    for path in older_paths {
        let older = ParsedLog::read(&location.with_path(path))?;
        if older.header.id == live.header.id
            && older.format() < live.format()
            && is_loadable(&older)?
            && contains_all_rows(live, &Draft::from_log(&older))
        {
            redundant_paths.push(older.location.path);
        }
    }
    Ok(redundant_paths)
}
