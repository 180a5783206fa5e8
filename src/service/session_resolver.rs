//! Resolves a session name (an id, a title, `last` or a path) to a log, and a log to its shortest name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::activity::find_last_active;
use super::instance::Service;
use super::read_only_input::find_refused_input;
use super::recovery::ANY_GENERATION;
use super::session_index::{IdMatch, SessionIndex, TitleMatch, decode_directory_id, shorten_id};

use crate::error::{Error, ErrorCode, shell_quote};
use crate::home::{
    Encoding, Home, LogFileName, LogLocation, SessionsRoot, SqliteSession, find_live_log,
};

use crate::messages::{Count, Noun, ServiceMessage, TrashMessage};

use crate::trash::TrashEntry;

/// The name of the most recently active session.
pub(super) const LAST: &str = "last";
/// The number of sessions that an ambiguity error lists.
const MAX_LISTED_CANDIDATES: usize = 10;

/// The session that a name selects.
#[derive(Debug, Clone)]
pub struct ResolvedSession {
    /// The log at the time of resolution.
    pub location: LogLocation,
    /// The name selected the session and not one file, so it includes a generation that DSH adds later.
    follows_live_log: bool,
}

impl ResolvedSession {
    /// Returns the session whose live log is `location`.
    pub(super) fn from_location(location: LogLocation) -> ResolvedSession {
        ResolvedSession {
            location,
            follows_live_log: true,
        }
    }

    /// Returns the log that the name selects now.
    pub(super) fn resolve_live_log(&self) -> Result<LogLocation> {
        if self.follows_live_log
            && let Some(path) = find_live_log(self.location.dir())?
        {
            return Ok(self.location.with_path(path));
        }
        Ok(self.location.clone())
    }
}

/// Returns the modification time of `path` in Unix milliseconds.
pub(super) fn read_modified_time(path: &Path) -> Option<i64> {
    let time = path.metadata().ok()?.modified().ok()?;
    Some(jiff::Timestamp::try_from(time).ok()?.as_millisecond())
}

/// Whether a command line would take `name` as a session id, and not as an option, a path or `last`.
pub(super) fn is_usable_as_id(name: &str) -> bool {
    !matches!(name, "" | LAST)
        && !name.starts_with('-')
        && !name.contains(['/', '\\'])
        && !Path::new(name).exists()
}

impl Service {
    /// Resolves `name`: an id, a title or a unique part of either, `last`, a log file or a session directory.
    pub fn resolve(&self, name: &str) -> Result<ResolvedSession> {
        self.resolve_from(name, Path::new(""))
    }

    /// Resolves `name` like [`Service::resolve`], with a relative path starting at `base_directory`.
    pub(super) fn resolve_from(
        &self,
        name: &str,
        base_directory: &Path,
    ) -> Result<ResolvedSession> {
        let mut candidates = self.find_candidates(name, base_directory)?;
        if candidates.len() > 1 {
            return Err(self.build_ambiguity_error(name, &candidates).into());
        }
        Ok(candidates.remove(0))
    }

    /// Resolves each of `names`, or lists every session if there is none. An id selects all copies of its session.
    pub fn resolve_many(&self, names: &[&str]) -> Result<Vec<LogLocation>> {
        if names.is_empty() {
            return self.list_live_logs();
        }
        let mut locations = Vec::new();
        let mut seen_paths = HashSet::new();
        for name in names {
            let mut input_logs = self
                .read_only_inputs
                .resolve(name, &self.config.expand_tilde(name.as_ref()))?;
            if !input_logs.is_empty() {
                input_logs.retain(|location| seen_paths.insert(location.path.clone()));
                locations.extend(input_logs);
                continue;
            }
            let candidates = self.find_candidates(name, Path::new(""))?;
            let directory_name = candidates[0].location.dir().file_name();
            let are_copies = candidates
                .iter()
                .all(|candidate| candidate.location.dir().file_name() == directory_name);
            if !are_copies {
                return Err(self.build_ambiguity_error(name, &candidates).into());
            }
            for candidate in candidates {
                if seen_paths.insert(candidate.location.path.clone()) {
                    locations.push(candidate.location);
                }
            }
        }
        Ok(locations)
    }

    /// Lists the live log of every session. Fails with [`ErrorCode::NoSession`] if there is none.
    pub(super) fn list_live_logs(&self) -> Result<Vec<LogLocation>> {
        let locations = self.list_logs()?;
        if locations.is_empty() {
            return Err(self.build_no_session_error().into());
        }
        Ok(locations)
    }

    /// Lists the live log of every session directory.
    pub(super) fn list_logs(&self) -> Result<Vec<LogLocation>> {
        let logs = self.list_session_logs()?.into_iter();
        Ok(logs.map(|log| log.location).collect())
    }

    /// Returns the number of sessions in all roots, without reading a log.
    pub fn count_sessions(&self) -> Result<usize> {
        let directory_count = self.load_session_index()?.directories.len();
        Ok(directory_count.max(self.list_sqlite_sessions()?.len()))
    }

    /// Lists the sessions in the SQLite stores of all roots.
    pub(super) fn list_sqlite_sessions(&self) -> Result<Vec<SqliteSession>> {
        let mut sessions = Vec::new();
        for root in &self.roots {
            sessions.extend(root.list_sqlite_sessions()?);
        }
        Ok(sessions)
    }

    /// Sends a note if the SQLite store has sessions, which a scan of the whole home omits.
    pub(super) fn note_sqlite_sessions(&self) -> Result<()> {
        let session_count = self.list_sqlite_sessions()?.len();
        if session_count > 0 {
            self.notify(ServiceMessage::SqliteSessionsSkipped {
                sessions: Count(session_count, Noun::Session),
            });
        }
        Ok(())
    }

    /// Returns the shortest name that resolves to `location`: a short id, an id or a path.
    pub fn get_short_name(&self, location: &LogLocation) -> String {
        if self.is_indexed_live_log(location)
            && let Ok(index) = self.load_session_index()
        {
            let id = decode_directory_id(location.dir());
            let short_id = shorten_id(&id);
            if index.is_unique_short_id(&short_id) && is_usable_as_id(&short_id) {
                return short_id;
            }
            if index.is_unique_id(&id) && is_usable_as_id(&id) {
                return id;
            }
        }
        self.shorten_path(&location.path).display().to_string()
    }

    /// Formats `forge SUBCOMMAND [SESSION] [ARGUMENTS]` with the options that select the same sessions.
    pub fn format_command(
        &self,
        subcommand: &str,
        location: Option<&LogLocation>,
        arguments: &str,
    ) -> String {
        // An import also repairs the log, and any other change can follow it.
        if let Some(path) = location.and_then(|location| find_refused_input(subcommand, location)) {
            return self.format_command("import", None, &shell_quote(path));
        }
        let program = self.config.program_name.as_deref().unwrap_or("forge");
        let mut command = format!("{program} {subcommand}");
        if let Some(location) = location {
            command += &format!(" {}", shell_quote(self.get_short_name(location)));
        }
        if !arguments.is_empty() {
            command += &format!(" {arguments}");
        }
        command + &self.format_global_options()
    }

    pub(super) fn load_session_index(&self) -> Result<&SessionIndex> {
        if let Some(index) = self.session_index.get() {
            return Ok(index);
        }
        let index = SessionIndex::build(&self.roots)?;
        Ok(self.session_index.get_or_init(|| index))
    }

    fn is_indexed_live_log(&self, location: &LogLocation) -> bool {
        let root_directory = location.dir().parent().and_then(Path::parent);
        let mut roots = self.roots.iter();
        roots.any(|root| root_directory == Some(&root.dir))
            && LogFileName::parse(&location.path).is_some()
            && find_live_log(location.dir())
                .is_ok_and(|live_log| live_log.is_none_or(|path| path == location.path))
    }

    /// Returns `path` relative to the working directory, if a command line would take that as a path.
    fn shorten_path<'a>(&self, path: &'a Path) -> &'a Path {
        if let Some(working_directory) = &self.config.working_directory
            && let Ok(relative_path) = path.strip_prefix(working_directory)
            && relative_path.components().count() > 1
            // A project directory begins with `--`, which would be parsed as an option.
            && !relative_path.to_string_lossy().starts_with(['-', '~'])
        {
            return relative_path;
        }
        path
    }

    /// Returns the sessions that `name` selects: at least one, or an error.
    fn find_candidates(&self, name: &str, base_directory: &Path) -> Result<Vec<ResolvedSession>> {
        if name == LAST {
            return Ok(vec![self.resolve_last()?]);
        }
        let path = base_directory.join(self.config.expand_tilde(name.as_ref()));
        if let Some(location) = self
            .read_only_inputs
            .resolve(name, &path)?
            .into_iter()
            .next()
        {
            return Ok(vec![ResolvedSession {
                location,
                follows_live_log: false,
            }]);
        }
        let is_directory = !name.is_empty() && path.is_dir();
        if is_directory && let Some(session) = self.resolve_directory(&path)? {
            return Ok(vec![session]);
        }
        let has_path_syntax = name.contains(['/', '\\']) || Encoding::from_path(&path).is_some();
        if !path.is_dir()
            && (has_path_syntax || path.exists())
            && let Some(session) = self.resolve_file(&path)?
        {
            return Ok(vec![session]);
        }
        let mut candidates = Vec::new();
        for directory in self.load_session_index()?.find_directories(name) {
            candidates.extend(self.resolve_directory(&directory.path)?);
        }
        if candidates.is_empty() && !self.is_in_sqlite_store(name)? {
            candidates = self.find_title_candidates(name, is_directory || has_path_syntax)?;
        }
        if !candidates.is_empty() {
            return Ok(candidates);
        }
        let error = if is_directory {
            ErrorCode::NoSession
                .with_message(ServiceMessage::DirectoryWithoutLog { path })
                .with_hint(ServiceMessage::DirectoryWithoutLogHint)
        } else if has_path_syntax {
            ErrorCode::NoSession
                .with_message(ServiceMessage::PathNotFound { path })
                .with_hint(ServiceMessage::PathNotFoundHint)
        } else {
            self.build_unknown_id_error(name)?
        };
        Err(error.into())
    }

    /// Returns the copies of the session whose title `name` selects, if any. Fails if it selects several sessions.
    fn find_title_candidates(&self, name: &str, may_be_path: bool) -> Result<Vec<ResolvedSession>> {
        // A wrong path must not select a session whose title only mentions it.
        let rules: &[TitleMatch] = if may_be_path {
            &[TitleMatch::Exact]
        } else {
            &TitleMatch::BY_PRECEDENCE
        };
        let matches = self.load_session_index()?.find_by_title(name, rules);
        let is_ambiguous = matches
            .iter()
            .any(|(directory, _)| directory.id != matches[0].0.id);
        let mut sessions = Vec::new();
        let mut candidates = Vec::new();
        for (directory, title) in &matches {
            if is_ambiguous && candidates.len() == MAX_LISTED_CANDIDATES {
                candidates.push(ServiceMessage::MoreCandidates.into());
                break;
            }
            if let Some(session) = self.resolve_directory(&directory.path)? {
                let short_name = self.get_short_name(&session.location);
                let title = title.to_string();
                candidates.push(ServiceMessage::SessionWithTitle { short_name, title }.into());
                sessions.push(session);
            }
        }
        if !is_ambiguous {
            return Ok(sessions);
        }
        let error = ErrorCode::AmbiguousSession.with_message(ServiceMessage::AmbiguousTitle {
            name: name.into(),
            sessions: Count(matches.len(), Noun::Session),
            candidates,
        });
        Err(error.with_hint(ServiceMessage::AmbiguousTitleHint).into())
    }

    fn resolve_last(&self) -> Result<ResolvedSession> {
        let logs = self.list_session_logs()?;
        if logs.is_empty() {
            return Err(self.build_no_session_error().into());
        }
        let Some(location) = find_last_active(logs) else {
            let roots = self.list_root_directories();
            let message = ServiceMessage::OnlySubagentSessions { roots };
            return Err(self.build_not_found_error(message).into());
        };
        Ok(ResolvedSession::from_location(location))
    }

    pub(super) fn resolve_directory(&self, directory: &Path) -> Result<Option<ResolvedSession>> {
        self.recover(&self.locate_log(&directory.join(ANY_GENERATION))?);
        let Some(live_log) = find_live_log(directory)? else {
            return Ok(None);
        };
        let location = self.locate_log(&live_log)?;
        Ok(Some(ResolvedSession::from_location(location)))
    }

    pub(super) fn resolve_file(&self, path: &Path) -> Result<Option<ResolvedSession>> {
        let location = self.locate_log(path)?;
        // Recovery can create or remove the file.
        self.recover(&location);
        Ok(path.exists().then_some(ResolvedSession {
            location,
            follows_live_log: false,
        }))
    }

    /// Returns the error for roots that contain no session.
    pub(super) fn build_no_session_error(&self) -> Error {
        let roots = self.list_root_directories();
        self.build_not_found_error(ServiceMessage::NoSessions { roots })
    }

    /// Whether `name` selects the id of a session in a SQLite store.
    fn is_in_sqlite_store(&self, name: &str) -> Result<bool> {
        Ok(self.list_sqlite_sessions()?.iter().any(|session| {
            let mut rules = IdMatch::BY_PRECEDENCE.into_iter();
            rules.any(|rule| rule.matches(name, &session.id))
        }))
    }

    fn build_unknown_id_error(&self, name: &str) -> Result<Error> {
        let name = name.to_owned();
        if self.is_in_sqlite_store(&name)? {
            return Ok(ErrorCode::SqliteStore
                .with_message(ServiceMessage::SessionInSqliteStore { name })
                .with_hint(ServiceMessage::ExportSessionHint));
        }
        if let Some(home) = &self.primary_root().home
            && let Ok(entries) = TrashEntry::read_all(home)
            && let Some(entry) = entries.iter().find(|entry| {
                let mut rules = IdMatch::BY_PRECEDENCE.into_iter();
                rules.any(|rule| rule.matches(&name, &entry.get_main_session().id))
            })
        {
            let id = entry.get_main_session().id.clone();
            let command = self.format_command("import", None, &shell_quote(&id));
            return Ok(ErrorCode::NoSession
                .with_message(TrashMessage::InTrash { id })
                .with_hint(TrashMessage::InTrashHint { command }));
        }
        let roots = self.list_root_directories();
        Ok(self.build_not_found_error(ServiceMessage::NoMatchingSession { name, roots }))
    }

    fn build_not_found_error(&self, message: ServiceMessage) -> Error {
        let other_homes = self.find_other_homes();
        let index = self.load_session_index();
        let hint = if !other_homes.is_empty() {
            let options = other_homes
                .iter()
                .map(|home| format!("--home {}", shell_quote(home)))
                .collect();
            ServiceMessage::OtherHomesHint { options }
        } else if index.is_ok_and(|index| !index.directories.is_empty()) {
            let command = self.format_command("ls", None, "");
            ServiceMessage::ListSessionsHint { command }
        } else if self.roots.iter().any(SessionsRoot::has_sqlite_store) {
            ServiceMessage::SqliteStoreHint
        } else {
            ServiceMessage::SpecifyHomeHint
        };
        ErrorCode::NoSession.with_message(message).with_hint(hint)
    }

    fn build_ambiguity_error(&self, name: &str, candidates: &[ResolvedSession]) -> Error {
        let mut short_names: Vec<String> = candidates
            .iter()
            .take(MAX_LISTED_CANDIDATES)
            .map(|candidate| self.get_short_name(&candidate.location))
            .collect();
        if candidates.len() > MAX_LISTED_CANDIDATES {
            short_names.push("…".into());
        }
        ErrorCode::AmbiguousSession
            .with_message(ServiceMessage::AmbiguousSession {
                name: name.into(),
                sessions: Count(candidates.len(), Noun::Session),
                short_names,
            })
            .with_hint(ServiceMessage::AmbiguousSessionHint)
    }

    pub(super) fn list_root_directories(&self) -> Vec<PathBuf> {
        self.roots.iter().map(|root| root.dir.clone()).collect()
    }

    /// Returns the alternative homes that have an existing sessions root other than the roots in use.
    fn find_other_homes(&self) -> Vec<PathBuf> {
        let is_other_root = |root: &SessionsRoot| {
            root.dir.is_dir() && self.roots.iter().all(|used| used.dir != root.dir)
        };
        let mut homes: Vec<PathBuf> = (self.config.alternative_homes.iter())
            .map(|home| self.config.expand_tilde(home))
            .filter(|home| Home(home.clone()).list_roots().iter().any(is_other_root))
            .collect();
        homes.dedup();
        homes
    }
}
