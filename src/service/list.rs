//! Lists sessions with their titles and activity times.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::activity::{read_active_time, sort_by_bound};
use super::instance::Service;
use super::progress::Progress;
use super::session_index::decode_directory_id;
use super::session_resolver::read_modified_time;
use crate::advice::{Advisor, AdvisoryCode};
use crate::format::Format;
use crate::home::{LogLocation, SqliteSession};
use crate::jsonl::LogFile;
use crate::messages::{DisplayMessage, ServiceMessage};
use crate::parallel;
use crate::session::{ActivityBound, Header, SessionSummary};
use crate::transcript::SessionLabel;

/// The filters of [`Service::list_sessions`]. The default selects every session.
#[derive(Debug, Clone, Default)]
pub struct ListRequest {
    /// Only sessions whose working directory resolves to this directory.
    pub working_directory: Option<PathBuf>,
    /// Only sessions active at or after this time, in Unix milliseconds.
    pub active_since: Option<i64>,
    /// Only sessions whose id, title or working directory contains each of these words, in any case.
    pub words: Vec<String>,
    /// Only this number of the most recently active sessions.
    pub limit: Option<NonZeroUsize>,
}

/// A state of a session that a listing can determine without a diagnosis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SessionMark {
    /// The working directory does not exist.
    DirectoryMissing,
    /// The working directory is not an absolute path of this system.
    DirectoryForeign,
    /// The session is archived.
    Archived,
    /// The last turn ended with an error.
    LastTurnFailed,
}

fn list_marks(
    location: &LogLocation,
    summary: &SessionSummary,
    advisor: &Advisor,
) -> Vec<SessionMark> {
    let codes = advisor.list_header_codes(&summary.header, summary.cwd.as_deref(), location.home());
    let marks = [
        (
            codes.contains(&AdvisoryCode::DirectoryMissing),
            SessionMark::DirectoryMissing,
        ),
        (
            codes.contains(&AdvisoryCode::DirectoryForeign),
            SessionMark::DirectoryForeign,
        ),
        (
            codes.contains(&AdvisoryCode::Archived),
            SessionMark::Archived,
        ),
        (summary.is_last_turn_failed, SessionMark::LastTurnFailed),
    ];
    marks
        .into_iter()
        .filter_map(|(applies, mark)| applies.then_some(mark))
        .collect()
}

/// One session of a listing.
#[derive(Debug, Clone, Default)]
pub struct SessionInfo {
    /// The shortest name that [`Service::resolve`] accepts for it.
    pub name: String,
    /// The id in its header, or else the id that the name of its directory encodes.
    pub session_id: String,
    /// The id in its header.
    pub id: Option<String>,
    /// The title that DSH shows.
    pub title: Option<String>,
    /// The start of its first prompt, if it has no title.
    pub first_prompt: Option<String>,
    /// The working directory in its header.
    pub cwd: Option<String>,
    /// The time of its last activity, else the file's modification time, in Unix milliseconds.
    pub active_at: i64,
    /// The format of its log.
    pub format: Option<Format>,
    /// The size of its log in bytes.
    pub file_size: u64,
    /// The id of the session that it was forked from or started by.
    pub parent_id: Option<String>,
    /// Whether it is the session of a subagent.
    pub is_subagent: bool,
    /// Its live log, or the SQLite database that contains it.
    pub path: PathBuf,
    /// Why the other fields may be incomplete.
    pub error: Option<DisplayMessage>,
    /// The states that can keep it from being continued.
    pub marks: Vec<SessionMark>,
    /// Whether DSH reads it from the SQLite store.
    pub is_in_sqlite_store: bool,
}

impl SessionInfo {
    /// Returns the title, or else the start of the first prompt.
    pub fn get_display_title(&self) -> Option<&str> {
        let title = self
            .title
            .as_deref()
            .filter(|title| !title.trim().is_empty());
        title.or(self.first_prompt.as_deref())
    }

    fn from_sqlite_session(session: SqliteSession) -> SessionInfo {
        let mut info = SessionInfo {
            name: session.id.clone(),
            session_id: session.id.clone(),
            id: Some(session.id),
            active_at: read_modified_time(&session.marker_path).unwrap_or(0),
            path: session.database_path,
            ..SessionInfo::default()
        };
        info.mark_in_sqlite_store();
        info
    }

    fn mark_in_sqlite_store(&mut self) {
        self.error = Some(ServiceMessage::ListedInSqliteStore.into());
        self.is_in_sqlite_store = true;
    }

    fn apply_summary(&mut self, location: &LogLocation, summary: SessionSummary) {
        self.active_at = read_active_time(location, &summary);
        let header = summary.header;
        if (location.root.as_ref()).is_some_and(|root| root.is_imported_by_sqlite(&header.id)) {
            self.mark_in_sqlite_store();
        } else if !header.format.is_known() {
            self.error = Some(ServiceMessage::ListedNewerFormat.into());
        } else if summary.is_damaged {
            self.error = Some(ServiceMessage::ListedDamaged.into());
        }
        self.is_subagent = header.is_subagent();
        self.session_id = header.id.clone();
        self.id = Some(header.id);
        self.title = summary.title;
        if self.get_display_title().is_none() {
            self.first_prompt = SessionSummary::read_first_prompt(&location.path);
        }
        self.cwd = header.cwd;
        self.format = Some(header.format);
        self.parent_id = header.parent;
    }

    fn has_working_directory(&self, canonical_directory: &Path) -> bool {
        let cwd = self.cwd.as_ref().map(Path::new);
        cwd.and_then(|cwd| cwd.canonicalize().ok())
            .is_some_and(|cwd| cwd == canonical_directory)
    }
}

/// The filters of a [`ListRequest`], prepared for comparison.
struct SessionFilter {
    canonical_directory: Option<PathBuf>,
    active_since: i64,
    lowercase_words: Vec<String>,
}

impl SessionFilter {
    fn from_request(request: &ListRequest) -> Result<SessionFilter> {
        let directory = request.working_directory.as_deref();
        Ok(SessionFilter {
            canonical_directory: directory.map(Path::canonicalize).transpose()?,
            active_since: request.active_since.unwrap_or(i64::MIN),
            lowercase_words: request
                .words
                .iter()
                .map(|word| word.to_lowercase())
                .collect(),
        })
    }

    fn matches(&self, session: &SessionInfo) -> bool {
        let contains_word = |word: &String| {
            let texts = [
                Some(&*session.session_id),
                session.get_display_title(),
                session.cwd.as_deref(),
            ];
            texts
                .iter()
                .flatten()
                .any(|text| text.to_lowercase().contains(word))
        };
        // The last activity of a session in the SQLite store is unknown, so a time cannot exclude it.
        (session.is_in_sqlite_store || session.active_at >= self.active_since)
            && (self.canonical_directory.as_ref())
                .is_none_or(|directory| session.has_working_directory(directory))
            && self.lowercase_words.iter().all(contains_word)
    }
}

/// Sorts `sessions` from the most to the least recently active, and retains the first `limit`.
fn retain_newest(sessions: &mut Vec<SessionInfo>, limit: usize) {
    sessions.sort_by(|left, right| {
        let by_time = right.active_at.cmp(&left.active_at);
        by_time.then_with(|| left.path.as_os_str().cmp(right.path.as_os_str()))
    });
    sessions.truncate(limit);
}

impl Service {
    /// Lists the sessions that match `request`, most recently active first. Fails if the roots contain no session.
    ///
    /// The end of each log bounds its activity time. The logs are read whole in that order, and only while they can
    /// still be listed.
    pub fn list_sessions(
        &self,
        request: &ListRequest,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<Vec<SessionInfo>> {
        let listed_logs = self.list_session_logs()?;
        let sqlite_sessions = self.list_sqlite_sessions()?;
        if listed_logs.is_empty() && sqlite_sessions.is_empty() {
            return Err(self.build_no_session_error().into());
        }
        let filter = SessionFilter::from_request(request)?;
        let limit = request.limit.map_or(usize::MAX, NonZeroUsize::get);
        let can_skip_logs = request.limit.is_some() || request.active_since.is_some();
        let logs = if can_skip_logs {
            sort_by_bound(listed_logs)
        } else {
            let locations = listed_logs.into_iter().map(|log| log.location);
            locations
                .map(|location| (ActivityBound::UNKNOWN, location))
                .collect()
        };

        let mut progress = Progress::new(logs.len());
        let advisor = Advisor::new(self.roots.iter().filter_map(|root| root.home.as_ref()));
        let mut sessions: Vec<SessionInfo> = Vec::new();
        let mut imported_ids = HashSet::new();
        let mut unread_logs = logs.as_slice();
        let mut batch_size = limit;
        loop {
            let min_time = sessions
                .get(limit - 1)
                .map_or(filter.active_since, |session| session.active_at);
            let candidate_count = unread_logs.partition_point(|(bound, _)| bound.time >= min_time);
            if candidate_count == 0 {
                break;
            }
            let batch;
            (batch, unread_logs) = unread_logs.split_at(candidate_count.min(batch_size));
            parallel::for_each_ordered(
                batch,
                |(_, location)| self.read_session_info(location, &advisor),
                |session| {
                    if session.is_in_sqlite_store {
                        imported_ids.insert(session.session_id.clone());
                    }
                    sessions.extend(filter.matches(&session).then_some(session));
                    on_progress(progress.advance());
                },
            );
            retain_newest(&mut sessions, limit);
            batch_size = batch_size.saturating_mul(2);
        }
        for session in sqlite_sessions
            .into_iter()
            .map(SessionInfo::from_sqlite_session)
        {
            if !imported_ids.contains(&session.session_id) && filter.matches(&session) {
                sessions.push(session);
            }
        }
        retain_newest(&mut sessions, limit);
        if sessions.is_empty() {
            let roots = self.list_root_directories();
            self.notify(ServiceMessage::NoSessionMatchesFilters { roots });
        }
        Ok(sessions)
    }

    /// Returns the id in the header of the log at `location`, or else the id that its directory's name encodes.
    pub fn read_session_id(&self, location: &LogLocation) -> String {
        match LogFile::open(&location.path) {
            Ok(file) => Header::read(&file, &location.path).id,
            Err(_) => decode_directory_id(location.dir()),
        }
    }

    /// Scans the log at `location` for its title, directory and date. The label of an unreadable log is empty.
    pub fn read_session_label(&self, location: &LogLocation) -> SessionLabel {
        SessionLabel::scan(location)
    }

    fn read_session_info(&self, location: &LogLocation, advisor: &Advisor) -> SessionInfo {
        let mut info = SessionInfo {
            name: self.get_short_name(location),
            path: location.path.clone(),
            file_size: location.path.metadata().map_or(0, |file| file.len()),
            ..SessionInfo::default()
        };
        let error = match SessionSummary::read(location) {
            Ok(summary) if !summary.header.is_missing => {
                info.marks = list_marks(location, &summary, advisor);
                info.apply_summary(location, summary);
                return info;
            }
            Ok(_) => ServiceMessage::ListedWithoutHeader,
            Err(error) => ServiceMessage::ListedUnreadable {
                cause: DisplayMessage::from_error(error.root_cause()),
            },
        };
        info.error = Some(error.into());
        info.session_id = self.read_session_id(location);
        info.first_prompt = SessionSummary::read_first_prompt(&location.path);
        info.active_at = read_modified_time(&location.path).unwrap_or(0);
        info
    }
}
