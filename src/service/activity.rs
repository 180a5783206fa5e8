//! Orders sessions by their last activity, which is read from the end of each log.
//!
//! File times are not used: copying a home, or unpacking it in another time zone, changes them arbitrarily.

use std::cmp::Reverse;

use super::session_listing::ListedLog;
use crate::commit::History;
use crate::home::LogLocation;
use crate::jsonl::LogFile;
use crate::parallel;
use crate::session::{ActivityBound, Header, SessionSummary};

/// Returns the time of the last activity that the history of `location` records. Its turn can have been removed since.
fn read_recorded_time(location: &LogLocation) -> i64 {
    let records = History::read(location).unwrap_or_default().records;
    let times = records.iter().map(|record| record.active_at);
    times.max().unwrap_or(i64::MIN)
}

/// Returns the time of the conversation's last activity in Unix milliseconds, including turns removed since.
pub(super) fn read_active_time(location: &LogLocation, summary: &SessionSummary) -> i64 {
    summary.active_at.max(read_recorded_time(location))
}

fn read_bound(log: &ListedLog) -> ActivityBound {
    let mut bound = ActivityBound::read(&log.location.path);
    if log.has_history {
        bound.time = bound.time.max(read_recorded_time(&log.location));
    }
    bound
}

/// Returns `logs` with the upper bounds of their activity times, latest first.
pub(super) fn sort_by_bound(logs: Vec<ListedLog>) -> Vec<(ActivityBound, LogLocation)> {
    let bounds = parallel::map_slice(&logs, read_bound);
    let locations = logs.into_iter().map(|log| log.location);
    let mut sorted: Vec<_> = bounds.into_iter().zip(locations).collect();
    sorted.sort_unstable_by_key(|(bound, _)| Reverse(bound.time));
    sorted
}

fn is_top_level_session(location: &LogLocation) -> bool {
    LogFile::open(&location.path)
        .is_ok_and(|file| !Header::read(&file, &location.path).is_subagent())
}

/// Returns the most recently active of `logs` that is not a subagent's session.
pub(super) fn find_last_active(logs: Vec<ListedLog>) -> Option<LogLocation> {
    let mut candidates = sort_by_bound(logs)
        .into_iter()
        .filter(|(_, location)| is_top_level_session(location))
        .peekable();
    let mut latest: Option<(i64, LogLocation)> = None;
    while let Some((bound, location)) = candidates.next() {
        match &latest {
            Some((latest_time, _)) if *latest_time > bound.time => break,
            None if candidates.peek().is_none() => return Some(location),
            _ => {}
        }
        let active_time = if bound.is_exact {
            bound.time
        } else {
            SessionSummary::read(&location)
                .map_or(0, |summary| read_active_time(&location, &summary))
        };
        let is_later = latest
            .as_ref()
            .is_none_or(|(time, other)| (active_time, &location.path) > (*time, &other.path));
        if is_later {
            latest = Some((active_time, location));
        }
    }
    latest.map(|(_, location)| location)
}
