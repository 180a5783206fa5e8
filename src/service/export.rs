//! Writes a session as a page, a Markdown document or an archive.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::instance::Service;
use super::move_selection::StoredSession;
use super::session_resolver::ResolvedSession;
use crate::error::ErrorCode;
use crate::export::export_sessions;
pub use crate::export::{
    ExportFormat, ExportProgress, ExportReport, ExportRequest, ExportStage, UserIdentity,
};
use crate::home::{LogLocation, find_live_log, is_same_path, list_directory};
use crate::messages::{ExportMessage, ServiceMessage};
use crate::parallel;

/// Returns `location`, followed by the live logs of its subagents at any depth. A parent precedes its children.
///
/// They are in the same root, or in the `subagents` directory of an extracted archive. An unreadable session does not
/// fail the export, which warns about each subagent that the parent's catalog has and this list lacks.
fn list_with_subagents(location: &LogLocation) -> Result<Vec<LogLocation>> {
    let directories = match &location.root {
        Some(root) => root.list_entries()?,
        None => list_directory(&location.dir().join("subagents"))?,
    };
    let read_session = |directory: &PathBuf| {
        let path = find_live_log(directory).ok()??;
        StoredSession::read(&location.with_path(path)).ok()
    };
    let mut children_by_parent: HashMap<String, Vec<StoredSession>> = HashMap::new();
    parallel::for_each_ordered(&directories, read_session, |session| {
        // A fork has a parent too, but no origin.
        if let Some(session) = session.filter(|session| session.header.origin.is_some())
            && let Some(parent) = session.header.parent.clone()
        {
            children_by_parent.entry(parent).or_default().push(session);
        }
    });
    let mut sessions = vec![StoredSession::read(location)?];
    let mut session_ids = HashSet::from([sessions[0].header.id.clone()]);
    let mut parent_index = 0;
    while let Some(parent) = sessions.get(parent_index) {
        let mut children = children_by_parent
            .remove(&parent.header.id)
            .unwrap_or_default();
        children.retain(|child| session_ids.insert(child.header.id.clone()));
        children.sort_by_key(|child| child.header.created_at);
        sessions.extend(children);
        parent_index += 1;
    }
    Ok(sessions
        .into_iter()
        .map(|session| session.location)
        .collect())
}

impl Service {
    /// Fails if `output` is inside a sessions root, where DSH expects only its own files.
    fn ensure_outside_roots(&self, output: &Path, location: &LogLocation) -> Result<()> {
        let mut roots = self.roots.iter().chain(&location.root);
        if roots.any(|root| output.ancestors().any(|path| is_same_path(path, &root.dir))) {
            let message = ExportMessage::OutputInsideRoot {
                path: output.into(),
            };
            let error = ErrorCode::OutputRefused.with_message(message);
            return Err(error.with_hint(ExportMessage::OtherOutputHint).into());
        }
        Ok(())
    }

    /// Writes `session` with its subagents and attachments to a new file. The session is neither locked nor changed.
    ///
    /// `on_progress` is called often, on any thread.
    pub fn export(
        &self,
        session: &ResolvedSession,
        request: &ExportRequest,
        on_progress: impl Fn(ExportProgress) + Sync,
    ) -> Result<ExportReport> {
        let request = ExportRequest {
            output: std::path::absolute(self.config.expand_tilde(&request.output))?,
            ..request.clone()
        };
        self.ensure_outside_roots(&request.output, &session.location)?;
        let locations = list_with_subagents(&session.location)?;
        let home = self.primary_root().home.as_ref();
        let mut report = export_sessions(&locations, &request, home, &on_progress)?;
        let root = session.location.root.as_ref();
        if root.is_some_and(|root| root.is_imported_by_sqlite(&report.session_id)) {
            report
                .warnings
                .push(ServiceMessage::LogImportedBySqlite.into());
        }
        Ok(report)
    }
}
