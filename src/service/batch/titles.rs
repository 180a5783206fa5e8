//! Resolving the names in a plan that changes titles, so that a second run selects the sessions of the first.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::commit::History;
use crate::draft::Draft;
use crate::format::EventType;
use crate::home::LogLocation;
use crate::row_index::RowIndex;
use crate::service::instance::Service;
use crate::service::session_index::TitleMatch;
use crate::service::session_resolver::{LAST, ResolvedSession};
use crate::session::ParsedLog;
use crate::transcript::Setting;

/// A session that already has a title that the plan sets.
struct RetitledSession {
    directory: PathBuf,
    session: ResolvedSession,
    previous_title: String,
}

/// Returns the title that the session at `location` had before its current one.
///
/// The history takes precedence, because a plan can also remove the turn with the previous title event.
fn read_previous_title(location: &LogLocation) -> Result<Option<String>> {
    let history = History::read(location)?;
    let log = ParsedLog::read(location)?;
    let draft = Draft::from_log(&log);
    let current_title = Setting::Title.read_from_rows(&draft, draft.rows.next_key())?;
    let records = history.active_records();
    let mut changes = records.iter().flat_map(|record| &record.note.settings);
    if let Some(change) = changes.rfind(|change| change.setting == Setting::Title)
        && change.new.as_ref().map(ToString::to_string) == current_title
    {
        return Ok(change.old.as_ref().map(ToString::to_string));
    }
    let title_index = draft
        .rows
        .rposition(|row| row.event_type == EventType::Title);
    Setting::Title.read_from_rows(&draft, title_index.unwrap_or(RowIndex::FIRST))
}

/// Resolves the session names of one plan.
pub(super) struct BatchNameResolver<'s> {
    service: &'s Service,
    pub base_directory: &'s Path,
    new_titles: Vec<&'s str>,
    /// Loaded for the first name that is a title, because every log is read for it.
    retitled_sessions: Option<Vec<RetitledSession>>,
}

impl<'s> BatchNameResolver<'s> {
    /// Creates the resolver for a plan in `base_directory` that sets `new_titles`.
    pub fn new(service: &'s Service, base_directory: &'s Path, new_titles: Vec<&'s str>) -> Self {
        BatchNameResolver {
            service,
            base_directory,
            new_titles,
            retitled_sessions: None,
        }
    }

    fn list_retitled_sessions(&self) -> Result<Vec<RetitledSession>> {
        let index = self.service.load_session_index()?;
        let mut sessions = Vec::new();
        for title in &self.new_titles {
            for (directory, _) in index.find_by_title(title, &[TitleMatch::Exact]) {
                // A session that cannot be read is reported only if a line selects it.
                if let Some(session) = self.service.resolve_directory(&directory.path)?
                    && let Ok(Some(previous_title)) = read_previous_title(&session.location)
                {
                    let directory = directory.path.clone();
                    sessions.push(RetitledSession {
                        directory,
                        session,
                        previous_title,
                    });
                }
            }
        }
        Ok(sessions)
    }

    /// Returns the session that the title `name` selected before an earlier run changed that title, if there is one.
    fn find_by_previous_title(&mut self, name: &str) -> Result<Option<ResolvedSession>> {
        if self.new_titles.is_empty() || name == LAST || self.base_directory.join(name).exists() {
            return Ok(None);
        }
        let index = self.service.load_session_index()?;
        if !index.find_directories(name).is_empty() {
            return Ok(None);
        }
        if self.retitled_sessions.is_none() {
            self.retitled_sessions = Some(self.list_retitled_sessions()?);
        }
        let retitled = self.retitled_sessions.as_deref().unwrap_or_default();
        for rule in TitleMatch::BY_PRECEDENCE {
            let current_matches = index.find_by_title(name, &[rule]);
            let has_other_match = current_matches
                .iter()
                .any(|(directory, _)| retitled.iter().all(|each| each.directory != directory.path));
            let previous_matches = retitled
                .iter()
                .filter(|each| rule.matches(name, &each.previous_title));
            match Vec::from_iter(previous_matches)[..] {
                [only] if !has_other_match => return Ok(Some(only.session.clone())),
                [] if current_matches.is_empty() => {}
                _ => break,
            }
        }
        Ok(None)
    }

    /// Resolves `name` like [`Service::resolve`]. It can also be a title that the plan has replaced.
    pub fn resolve(&mut self, name: &str) -> Result<ResolvedSession> {
        match self.find_by_previous_title(name)? {
            Some(session) => Ok(session),
            None => self.service.resolve_from(name, self.base_directory),
        }
    }
}
