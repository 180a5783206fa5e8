//! Gives sessions another working directory, and reverts that.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::instance::{LockRequest, Service};
use super::move_execution::MoveReport;
use super::move_selection::{SessionMove, SessionTreeCache, StoredSession};
use super::session_resolver::ResolvedSession;
use crate::commit::{History, HistoryRecord, MoveRecord};
use crate::error::{ErrorCode, shell_quote};
use crate::home::resolve_workspace_path;
use crate::messages::MoveMessage;
use crate::operations::{
    DirectoryChange, DirectoryEventPolicy, DirectoryMapping, is_existing_directory,
};
use crate::session::Header;

/// The sessions that a move applies to. Their subagents are always included.
#[derive(Debug, Clone)]
pub enum MoveSource {
    /// The sessions that these names select. Each gets the destination itself.
    Sessions(Vec<String>),
    /// Every session at or below this directory, which can be a path of another system.
    Directory(String),
}

/// The arguments of [`Service::move_sessions`].
#[derive(Debug, Clone)]
pub struct MoveRequest {
    /// The sessions to move.
    pub source: MoveSource,
    /// The new working directory, which must exist.
    pub destination: PathBuf,
    /// How to acquire the locks, or `None` for a preview.
    pub lock_request: Option<LockRequest>,
}

/// Whether `path` is absolute on some system, or is a URL.
fn is_absolute_or_url(path: &str) -> bool {
    Header::is_absolute(path) || Header::is_url(path)
}

/// Returns the move that reverts `record`, whose `note.moved` is `move_record`.
fn plan_revert(
    session: &StoredSession,
    record: &HistoryRecord,
    move_record: &MoveRecord,
) -> Result<SessionMove> {
    let mut session_move =
        SessionMove::new(session.clone(), DirectoryChange::from_reverted(move_record))?;
    session_move.reverted_record = Some(record.clone());
    Ok(session_move)
}

/// Returns what the undo of `reverted` does to `subagent`, a child of the session of `parent`.
fn plan_subagent_revert(
    parent: &SessionMove,
    subagent: &StoredSession,
    reverted: &MoveRecord,
) -> Result<Option<SessionMove>> {
    let history = History::read(&subagent.location)?;
    for (later_count, record) in history.active_records().into_iter().rev().enumerate() {
        let Some(move_record) = record
            .note
            .moved
            .as_ref()
            .filter(|moved| moved.id == reverted.id)
        else {
            continue;
        };
        if later_count == 0 {
            return plan_revert(subagent, record, move_record).map(Some);
        }
        let id = subagent.header.id.clone();
        let quoted_path = shell_quote(&subagent.location.path);
        let error = ErrorCode::CannotUndo.with_message(MoveMessage::SubagentChanged { id });
        return Err(error
            .with_hint(MoveMessage::SubagentChangedHint { quoted_path })
            .into());
    }
    let is_created_later = subagent.header.created_at as i64 > reverted.id.0;
    is_created_later
        .then(|| parent.derive_subagent_move(subagent))
        .transpose()
}

impl Service {
    /// Gives sessions and their subagents another working directory: in the header, the directory events, the
    /// location, the workspace registry and the cache. Either all sessions change or none does.
    pub fn move_sessions(&self, request: &MoveRequest) -> Result<Vec<MoveReport>> {
        let destination = self.resolve_destination(&request.destination)?;
        self.recover_all()?;
        let mut trees = SessionTreeCache::default();
        let mut moves = match &request.source {
            MoveSource::Sessions(names) => self.select_named_sessions(names, &destination)?,
            MoveSource::Directory(from) => {
                self.select_sessions_below(from, &destination, &mut trees)?
            }
        };
        trees.add_subagent_moves(&mut moves, |parent, subagent| {
            parent.derive_subagent_move(subagent).map(Some)
        })?;
        let reports = self.run_moves(&moves, request.lock_request)?;
        let directories: BTreeSet<_> = reports
            .iter()
            .filter_map(|report| report.to.clone())
            .collect();
        for directory in directories {
            if !is_existing_directory(&directory) {
                self.notify(MoveMessage::DirectoryMissing { directory });
            }
        }
        Ok(reports)
    }

    /// Returns `path` as an absolute path with links unresolved, or fails unless it is a directory.
    pub(super) fn resolve_destination(&self, path: &Path) -> Result<String> {
        let path = self.config.expand_tilde(path);
        if path.is_dir()
            && let Some(directory) = std::path::absolute(&path)?.to_str()
        {
            return Ok(directory.into());
        }
        let (message, hint) = if !path.is_absolute() && is_absolute_or_url(&path.to_string_lossy())
        {
            (
                MoveMessage::DestinationForeign { path },
                MoveMessage::DestinationForeignHint,
            )
        } else {
            (
                MoveMessage::DestinationMissing { path },
                MoveMessage::DestinationMissingHint,
            )
        };
        Err(ErrorCode::BadInput
            .with_message(message)
            .with_hint(hint)
            .into())
    }

    fn select_named_sessions(
        &self,
        names: &[String],
        destination: &str,
    ) -> Result<Vec<SessionMove>> {
        let mut moves = Vec::new();
        if names.is_empty() {
            return Ok(moves);
        }
        for location in self.resolve_many(&Vec::from_iter(names.iter().map(String::as_str)))? {
            let session = StoredSession::read(&location)?;
            let change =
                DirectoryChange::to_destination(session.header.cwd.as_deref(), destination);
            moves.push(SessionMove::new(session, change)?);
        }
        Ok(moves)
    }

    fn select_sessions_below(
        &self,
        from: &str,
        destination: &str,
        trees: &mut SessionTreeCache,
    ) -> Result<Vec<SessionMove>> {
        let mut from = self.config.expand_tilde(from.as_ref());
        if !is_absolute_or_url(&from.to_string_lossy()) {
            from = std::path::absolute(from)?;
        }
        let mapping = DirectoryMapping {
            from: from.to_string_lossy().into(),
            to: resolve_workspace_path(destination),
        };
        self.note_sqlite_sessions()?;
        let mut moves = Vec::new();
        for root in &self.roots {
            for session in &trees.load_tree(root)?.sessions {
                let cwd = session
                    .header
                    .cwd
                    .as_ref()
                    .and_then(|cwd| mapping.map_path(cwd));
                if cwd.is_some() && !root.is_imported_by_sqlite(&session.header.id) {
                    let change = DirectoryChange {
                        cwd,
                        mapping: Some(mapping.clone()),
                        event_policy: DirectoryEventPolicy::ResetMissing,
                    };
                    moves.push(SessionMove::new(session.clone(), change)?);
                }
            }
        }
        if moves.is_empty() {
            let error = ErrorCode::NoSession.with_message(MoveMessage::NoSessionBelow {
                directory: mapping.from,
            });
            return Err(error.with_hint(MoveMessage::NoSessionBelowHint).into());
        }
        Ok(moves)
    }

    /// Reverts the last operation of `session` if that is a move, also in its subagents. Later turns are retained.
    ///
    /// Returns `None` for any other operation. Without `lock_request`, this is a preview.
    pub(super) fn undo_move(
        &self,
        session: &ResolvedSession,
        lock_request: Option<LockRequest>,
    ) -> Result<Option<MoveReport>> {
        let history = History::read(&session.location)?;
        let Some(record) = history.active_records().pop() else {
            return Ok(None);
        };
        let Some(move_record) = &record.note.moved else {
            return Ok(None);
        };
        let stored_session = StoredSession::read(&session.resolve_live_log()?)?;
        let mut moves = vec![plan_revert(&stored_session, record, move_record)?];
        SessionTreeCache::default().add_subagent_moves(&mut moves, |parent, subagent| {
            plan_subagent_revert(parent, subagent, move_record)
        })?;
        Ok(self.run_moves(&moves, lock_request)?.into_iter().next())
    }
}
