//! Undoes an import by moving its sessions to the trash.

use anyhow::Result;

use crate::commit::{History, HistoryRecord, OperationKind};
use crate::error::{ErrorCode, shell_quote};
use crate::home::LogLocation;
use crate::jsonl::LogFile;
use crate::messages::{ImportMessage as Message, OperationsMessage};
use crate::service::instance::{LockRequest, Service};
use crate::service::move_selection::StoredSession;
use crate::service::session_resolver::ResolvedSession;
use crate::session::SessionSummary;
use crate::trash::{RemovalMode, SessionDirectory};

/// Returns the last active record of the session at `location`, if that is its import.
fn find_import_record(location: &LogLocation) -> Result<Option<HistoryRecord>> {
    let history = History::read(location)?;
    let record = history.active_records().pop();
    Ok(record
        .filter(|record| record.note.operation == OperationKind::Import)
        .cloned())
}

/// Whether the live log at `location` has a turn or step that is later than the import of `record`.
fn is_continued(location: &LogLocation, record: &HistoryRecord) -> Result<bool> {
    // The clock of the exporting machine can be ahead.
    let fingerprint = LogFile::open(&location.path)?.compute_fingerprint()?;
    Ok(record.after != Some(fingerprint)
        && SessionSummary::read(location)?.active_at > record.time.0)
}

impl Service {
    /// Moves `session` to the trash if its last operation is its import, and returns its id and a summary. The forks of
    /// the same import move too, unless they have changed. Without `lock_request`, this is a preview.
    pub(in crate::service) fn undo_import(
        &self,
        session: &ResolvedSession,
        lock_request: Option<LockRequest>,
    ) -> Result<Option<(String, Message)>> {
        let location = session.resolve_live_log()?;
        let (Some(record), Some(root)) = (find_import_record(&location)?, &location.root) else {
            return Ok(None);
        };
        if is_continued(&location, &record)? {
            let error = ErrorCode::CannotUndo.with_message(OperationsMessage::CannotUndo {
                operation: record.note.operation.to_string(),
                time: record.time.to_string(),
                reason: Message::ContinuedSince.into(),
            });
            let quoted_path = shell_quote(&location.path);
            return Err(error
                .with_hint(Message::ContinuedSinceHint { quoted_path })
                .into());
        }
        let mut registry_changes = record.note.registry.clone();
        let mut locations = vec![location.clone()];
        for fork in SessionDirectory::read_all(root)? {
            if record.note.siblings.contains(&fork.id)
                && fork.location.path.exists()
                && let Some(fork_record) = find_import_record(&fork.location)?
                && !is_continued(&fork.location, &fork_record)?
            {
                registry_changes.extend(fork_record.note.registry);
                locations.push(fork.location);
            }
        }
        let id = StoredSession::read(&location)?.header.id;
        let scope = self.build_removal_scope(&locations, RemovalMode::Trash)?;
        let Some(lock_request) = lock_request else {
            return Ok(Some((id, Message::WouldMoveToTrash)));
        };
        let mut outcome =
            scope.remove_sessions(&registry_changes, &self.lock_options(lock_request))?;
        let path = outcome.entries.swap_remove(0);
        Ok(Some((id, Message::MovedToTrash { path })))
    }
}
