//! Moves sessions to the trash, deletes them, and lists the trash.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::instance::{LockRequest, Service};
use super::move_selection::StoredSession;
use super::session_index::{IdMatch, shorten_id};
use super::session_resolver::is_usable_as_id;
use crate::commit::{Timestamp, remove_file};
use crate::error::{Error, ErrorCode};
use crate::home::{LogLocation, SessionsRoot, is_same_path};
use crate::messages::{DisplayMessage, TrashMessage as Message};
use crate::redact::list_spill_files;
use crate::session::SessionSummary;
use crate::transcript::SessionLabel;
pub use crate::trash::RemovalMode;
use crate::trash::{DirectoryState, RemovalScope, Selection, SessionDirectory, TrashEntry};

/// One session that is or will be removed, with its subagents.
#[derive(Debug, Clone)]
pub struct RemovedSession {
    /// The session's id.
    pub id: String,
    /// Its short id, or its id if another listed or trashed session has the same short id.
    pub name: String,
    /// Whether [`Service::import`] resolves `name` to the last of `trash_entries`.
    pub is_restorable_by_name: bool,
    /// Its title, if its log is readable and has one.
    pub title: Option<String>,
    /// Its title or first prompt, working directory and date.
    pub label: SessionLabel,
    /// Its directory at the time of the request.
    pub directory: PathBuf,
    /// The ids of its subagents.
    pub subagent_ids: Vec<String>,
    /// The size of all files of the session and its subagents, including backups.
    pub byte_count: u64,
    /// The trash entries that contain the session or one of its subagents: the new one, or those that a purge deletes.
    pub trash_entries: Vec<PathBuf>,
}

/// The sessions that [`Service::remove_sessions`] removes.
#[derive(Debug)]
pub struct RemovalPlan {
    /// The named sessions. A subagent of another named session is a part of that.
    pub sessions: Vec<RemovedSession>,
    scope: RemovalScope,
}

/// The result of [`Service::remove_sessions`].
#[derive(Debug)]
pub struct RemovalReport {
    /// The sessions that were removed.
    pub sessions: Vec<RemovedSession>,
    /// The number of attachments that a purge deleted.
    pub attachment_count: usize,
    /// What a purge has left.
    pub warnings: Vec<DisplayMessage>,
}

fn describe_group<'a>(
    first: &'a SessionDirectory,
    group: impl IntoIterator<Item = &'a SessionDirectory>,
) -> Result<RemovedSession> {
    let summary = SessionSummary::read(&first.location).ok();
    let title = summary.as_ref().and_then(|summary| summary.title.clone());
    let label =
        summary.map_or_default(|summary| SessionLabel::from_summary(&first.location, summary));
    let mut subagent_ids = BTreeSet::new();
    let mut trash_entries = BTreeSet::new();
    let mut byte_count = 0;
    for directory in group {
        byte_count += directory.measure_size()?;
        if directory.id != first.id {
            subagent_ids.insert(directory.id.clone());
        }
        if directory.state == DirectoryState::Trashed {
            trash_entries.extend(directory.path().parent().map(PathBuf::from));
        }
    }
    Ok(RemovedSession {
        id: first.id.clone(),
        name: first.id.clone(),
        is_restorable_by_name: false,
        title,
        label,
        directory: first.path().into(),
        subagent_ids: subagent_ids.into_iter().collect(),
        byte_count,
        trash_entries: trash_entries.into_iter().collect(),
    })
}

/// Sets `name` and `is_restorable_by_name` of `sessions`. `entries` is the content of the trash, oldest first.
fn assign_names(sessions: &mut [RemovedSession], entries: &[TrashEntry]) {
    let newest_path_by_id: HashMap<&String, &PathBuf> = entries
        .iter()
        .map(|entry| (&entry.get_main_session().id, &entry.path))
        .collect();
    let listed_ids = sessions.iter().map(|session| &session.id);
    let mut count_by_short_id: HashMap<String, usize> = HashMap::new();
    for id in BTreeSet::from_iter(listed_ids.chain(newest_path_by_id.keys().copied())) {
        *count_by_short_id.entry(shorten_id(id)).or_default() += 1;
    }
    for session in sessions {
        let short_id = shorten_id(&session.id);
        if count_by_short_id[&short_id] == 1 && is_usable_as_id(&short_id) {
            session.name = short_id;
        }
        let newest_path = newest_path_by_id.get(&session.id).copied();
        session.is_restorable_by_name = is_usable_as_id(&session.name)
            && newest_path.is_some_and(|path| session.trash_entries.last() == Some(path));
    }
}

/// Returns the `directories` whose id `name` selects by the first rule that selects any, and whether that is exact.
fn match_ids<'d>(
    name: &str,
    directories: impl Iterator<Item = &'d SessionDirectory> + Clone,
) -> (Vec<&'d SessionDirectory>, bool) {
    for rule in IdMatch::BY_PRECEDENCE {
        let matches = Vec::from_iter(
            directories
                .clone()
                .filter(|each| rule.matches(name, &each.id)),
        );
        if !matches.is_empty() {
            return (matches, matches!(rule, IdMatch::Exact));
        }
    }
    (Vec::new(), false)
}

fn ensure_one_id<'d>(name: &str, ids: impl Iterator<Item = &'d String>) -> Result<(), Error> {
    let ids = BTreeSet::from_iter(ids.cloned());
    if ids.len() <= 1 {
        return Ok(());
    }
    let error = ErrorCode::AmbiguousSession.with_message(Message::AmbiguousName {
        name: name.into(),
        ids: ids.into_iter().collect(),
    });
    Err(error.with_hint(Message::AmbiguousNameHint))
}

/// Lists the ids of the sessions in `roots` that are forks of a purged session.
fn list_remaining_forks(roots: &[SessionsRoot], selection: &Selection) -> Vec<String> {
    let mut ids = Vec::new();
    for root in roots {
        for directory in SessionDirectory::read_all(root).unwrap_or_default() {
            if directory
                .source_id
                .is_some_and(|id| selection.vacated_ids.contains(&id))
            {
                ids.push(directory.id);
            }
        }
    }
    ids
}

impl Service {
    /// Lists the sessions in the trash with the times of their removal, oldest first.
    pub fn list_trash(&self) -> Result<Vec<(Timestamp, RemovedSession)>> {
        self.recover_all()?;
        let entries = self.read_trash_entries()?;
        let mut sessions = Vec::new();
        for entry in &entries {
            sessions.push(describe_group(
                entry.get_main_session(),
                entry.iter_sessions(),
            )?);
        }
        assign_names(&mut sessions, &entries);
        let removal_times = entries.iter().map(|entry| entry.get_removal_time());
        Ok(removal_times.zip(sessions).collect())
    }

    fn read_trash_entries(&self) -> Result<Vec<TrashEntry>> {
        let home = self.primary_root().home.as_ref();
        home.map_or(Ok(Vec::new()), TrashEntry::read_all)
    }

    /// Finds the newest trash entry of the session whose id `name` selects.
    pub(super) fn find_trash_entry_by_id(&self, name: &str) -> Result<Option<TrashEntry>> {
        let entries = self.read_trash_entries()?;
        let (matches, _) = match_ids(name, entries.iter().map(TrashEntry::get_main_session));
        ensure_one_id(name, matches.iter().map(|session| &session.id))?;
        let Some(path) = matches.last().map(|session| session.path().to_path_buf()) else {
            return Ok(None);
        };
        let mut entries = entries.into_iter();
        Ok(entries.find(|entry| entry.get_main_session().path() == path))
    }

    /// Resolves `name` to the live logs of all copies of one session, each in a session directory of a root.
    fn resolve_live_sessions(&self, name: &str) -> Result<Vec<StoredSession>> {
        let mut sessions = Vec::new();
        for location in self.resolve_many(&[name])? {
            let session = StoredSession::read(&location)?;
            session.get_root()?;
            location.ensure_live(&session.header.id)?;
            sessions.push(session);
        }
        Ok(sessions)
    }

    /// Resolves `name` among the live sessions and `inactive_directories`, which DSH does not list.
    fn resolve_purged_sessions(
        &self,
        name: &str,
        inactive_directories: &[SessionDirectory],
    ) -> Result<Vec<LogLocation>> {
        let path = self.config.expand_tilde(name.as_ref());
        let mut locations = Vec::new();
        for directory in inactive_directories.iter().filter(|_| path.is_dir()) {
            let entry = directory
                .path()
                .parent()
                .filter(|_| directory.state == DirectoryState::Trashed);
            if entry
                .into_iter()
                .chain([directory.path()])
                .any(|each| is_same_path(each, &path))
            {
                locations.push(directory.location.clone());
            }
        }
        if !locations.is_empty() {
            return Ok(locations);
        }
        let (matches, is_exact) = match_ids(name, inactive_directories.iter());
        let mut sessions = match self.resolve_live_sessions(name) {
            Err(error)
                if is_exact
                    || (!matches.is_empty()
                        && Error::from_anyhow(&error).code == ErrorCode::NoSession) =>
            {
                Vec::new()
            }
            result => result?,
        };
        let is_named_exactly =
            |session: &StoredSession| IdMatch::Exact.matches(name, &session.header.id);
        if is_exact {
            sessions.retain(is_named_exactly);
        }
        if is_exact || !sessions.iter().any(is_named_exactly) {
            let live_ids = sessions.iter().map(|session| &session.header.id);
            ensure_one_id(name, live_ids.chain(matches.iter().map(|each| &each.id)))?;
            // The copies of a live session are selected with it.
            if sessions.is_empty() {
                locations.extend(matches.iter().map(|each| each.location.clone()));
            }
        }
        locations.extend(sessions.into_iter().map(|session| session.location));
        Ok(locations)
    }

    /// Returns the scope of the removal of the sessions at `locations`, which must be in one home.
    pub(super) fn build_removal_scope(
        &self,
        locations: &[LogLocation],
        mode: RemovalMode,
    ) -> Result<RemovalScope> {
        let home = locations.first().and_then(LogLocation::home).cloned();
        let mut roots = Vec::new();
        for location in locations {
            if location.home() != home.as_ref() {
                let error = ErrorCode::Usage.with_message(Message::SeveralHomes);
                return Err(error.with_hint(Message::SeveralHomesHint).into());
            }
            roots.extend(location.root.clone().filter(|root| !root.is_trash()));
        }
        roots.extend(
            self.roots
                .iter()
                .filter(|root| home.is_some() && root.home == home)
                .cloned(),
        );
        roots.extend(home.iter().flat_map(|home| home.list_roots()));
        let mut scope = RemovalScope {
            mode,
            home,
            roots: Vec::new(),
            named_directories: locations
                .iter()
                .map(|location| location.dir().into())
                .collect(),
        };
        for root in roots {
            if !scope
                .roots
                .iter()
                .any(|other| is_same_path(&other.dir, &root.dir))
            {
                scope.roots.push(root);
            }
        }
        if mode == RemovalMode::Trash {
            scope.get_trash_home()?;
        }
        Ok(scope)
    }

    /// Selects the sessions of `names` with their subagents, and writes nothing. Forks are not selected.
    ///
    /// For a purge, a name can also be the id or the path of a session in the trash.
    pub fn plan_removal(&self, names: &[&str], mode: RemovalMode) -> Result<RemovalPlan> {
        self.recover_all()?;
        let mut locations = Vec::new();
        if mode == RemovalMode::Purge {
            let trash = self.primary_root().home.as_ref().map(|home| home.trash());
            let mut directories = Vec::new();
            for root in self.roots.iter().chain(&trash) {
                directories.extend(SessionDirectory::read_all(root)?);
            }
            directories.retain(|directory| directory.state != DirectoryState::Live);
            for name in names {
                locations.extend(self.resolve_purged_sessions(name, &directories)?);
            }
        } else {
            for name in names {
                let sessions = self.resolve_live_sessions(name)?;
                locations.extend(sessions.into_iter().map(|session| session.location));
            }
        }
        let scope = self.build_removal_scope(&locations, mode)?;
        let mut sessions = Vec::new();
        for group in &scope.select_directories()?.groups {
            sessions.push(describe_group(&group[0], group)?);
        }
        assign_names(
            &mut sessions,
            &self.read_trash_entries().unwrap_or_default(),
        );
        Ok(RemovalPlan { sessions, scope })
    }

    /// Removes all sessions of `plan` or none. A purge also deletes their spilled tool output in `temp_directory`.
    pub fn remove_sessions(
        &self,
        plan: RemovalPlan,
        lock_request: LockRequest,
        temp_directory: &Path,
    ) -> Result<RemovalReport> {
        let RemovalPlan {
            mut sessions,
            scope,
        } = plan;
        let outcome = scope.remove_sessions(&[], &self.lock_options(lock_request))?;
        let mut warnings = outcome.notes;
        for (group, entry) in outcome.selection.groups.iter().zip(outcome.entries) {
            let mut sessions = sessions.iter_mut();
            if let Some(session) = sessions.find(|session| session.directory == group[0].path()) {
                session.trash_entries.push(entry);
            }
        }
        // The removal is complete, so an unreadable trash only makes the report fall back on paths.
        assign_names(
            &mut sessions,
            &self.read_trash_entries().unwrap_or_default(),
        );
        if scope.mode == RemovalMode::Purge {
            let ids = &outcome.selection.vacated_ids;
            let mut remaining_paths = list_spill_files(temp_directory, ids);
            remaining_paths.retain(|path| remove_file(path).is_err());
            if outcome.temp_paths.iter().any(|path| path.exists()) {
                self.recover_all()?;
            }
            if let Some(path) = outcome.temp_paths.into_iter().find(|path| path.exists()) {
                let error = ErrorCode::Io.with_message(Message::FileRemains { path });
                return Err(error.with_hint(Message::FileRemainsHint).into());
            }
            warnings.extend(
                remaining_paths
                    .into_iter()
                    .map(|path| Message::FileRemains { path }),
            );
            let ids = list_remaining_forks(&scope.roots, &outcome.selection);
            if !ids.is_empty() {
                warnings.push(Message::ForksRemain { ids });
            }
        }
        Ok(RemovalReport {
            sessions,
            attachment_count: outcome.attachment_count,
            warnings: warnings.into_iter().map(Into::into).collect(),
        })
    }
}
