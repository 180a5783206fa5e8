//! Previews a list of session moves, or runs it as one transaction: lock, stage, publish.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::instance::{LockRequest, Service};
use super::move_selection::SessionMove;
use crate::commit::{
    DirectoryLocks, LockOptions, MoveRecord, OperationKind, OperationMetadata, Timestamp,
    TitleRecord, Transaction, VerifiedLog, WritePlan,
};
use crate::draft::Draft;
use crate::error::ErrorCode;
use crate::home::{
    Home, LogFileName, LogLocation, Registry, RegistryChange, RegistryEdit, list_generations,
};
use crate::messages::{CommitMessage, DisplayMessage, MoveMessage, OperationsMessage};
use crate::operations::ensure_rewritable;
use crate::session::ParsedLog;
use crate::transcript::SessionLabel;

/// What [`Service::move_sessions`] does to one session.
#[derive(Debug, Clone)]
pub struct MoveReport {
    /// The session's id.
    pub session_id: String,
    /// The session's title, or else the start of its first prompt.
    pub title: Option<String>,
    /// The live log before the move.
    pub source: LogLocation,
    /// The live log after the move.
    pub target: LogLocation,
    /// The header's `cwd` before the move.
    pub from: Option<String>,
    /// The header's `cwd` after the move.
    pub to: Option<String>,
    /// The session belongs to a subagent.
    pub is_subagent: bool,
    /// The content or the location of the log changes.
    pub changes_log: bool,
    /// The session's entries in the workspace registry change.
    pub changes_registry: bool,
    /// One line that describes the change.
    pub summary: DisplayMessage,
    /// The backup of the replaced log.
    pub backup: Option<PathBuf>,
}

impl MoveReport {
    /// Whether the move changes any file of this session.
    pub fn is_changed(&self) -> bool {
        self.changes_log || self.changes_registry
    }
}

/// The state of one run over all moves.
struct MoveExecutor<'o> {
    /// `None` in a preview.
    lock_options: Option<&'o LockOptions<'o>>,
    transaction: Transaction,
    /// The registries that a preview edits instead of those of `transaction`, by home directory.
    preview_registries: BTreeMap<PathBuf, Registry>,
    move_id: Timestamp,
}

fn load_registry<'r>(
    registries: &'r mut BTreeMap<PathBuf, Registry>,
    home: &Home,
) -> Result<&'r mut Registry> {
    if !registries.contains_key(&home.0) {
        registries.insert(home.0.clone(), Registry::read(home)?);
    }
    Ok(registries.entry(home.0.clone()).or_default())
}

/// Reads the live log of `session_move`, and fails if the move was planned for another state or cannot run.
fn read_live_log(session_move: &SessionMove) -> Result<ParsedLog> {
    let source = &session_move.session.location;
    let log = ParsedLog::read(source)?;
    source.ensure_live(&log.header.id)?;
    if log.header != session_move.session.header {
        let path = source.path.clone();
        let error = ErrorCode::LogChanged.with_message(CommitMessage::LogChanged { path });
        return Err(error.with_hint(CommitMessage::LogChangedHint).into());
    }
    ensure_rewritable(&log)?;
    if session_move.target != *source
        && let Some(path) = list_generations(session_move.target.dir())?.pop()
    {
        let error = ErrorCode::NeedsRepair.with_message(MoveMessage::FileExists { path });
        return Err(error.with_hint(MoveMessage::DuplicateSessionHint).into());
    }
    Ok(log)
}

/// Reads the backup `name` in the directory of `log`, if it is readable.
fn read_backup(log: &ParsedLog, name: &Path) -> Option<ParsedLog> {
    let location = log.location.with_path(log.location.dir().join(name));
    ParsedLog::read_as(&location.path, &location, Some(log)).ok()
}

/// Reads the backup that an undo restores: only if neither it nor `log` has changed since the move.
fn read_restorable_backup(session_move: &SessionMove, log: &ParsedLog) -> Option<ParsedLog> {
    let record = session_move.reverted_record.as_ref()?;
    if log.file.compute_fingerprint().ok() != record.after {
        return None;
    }
    let backup = read_backup(log, record.backup.as_ref()?)?;
    (backup.file.compute_fingerprint().ok() == record.before).then_some(backup)
}

/// Like [`read_restorable_backup`], for the older generation `log`, whose fingerprints the history does not have.
fn read_generation_backup(session_move: &SessionMove, log: &ParsedLog) -> Option<ParsedLog> {
    let file_name = LogFileName::parse(&log.location.path);
    let mut names = session_move.reverted_record.as_ref()?.set_aside.iter();
    let backup = read_backup(
        log,
        names.find(|name| LogFileName::parse_prefix(name) == file_name)?,
    )?;
    let [log_digests, backup_digests] = [log, &backup].map(|log| log.rows().map(|row| row.digest));
    log_digests.eq(backup_digests).then_some(backup)
}

/// Stages the other generations of the session with the new `cwd`, since an older DSH reads them.
fn stage_older_generations(
    session_move: &SessionMove,
    metadata: &OperationMetadata,
) -> Result<Vec<VerifiedLog>> {
    let source = &session_move.session.location;
    let mut generations = Vec::new();
    for path in list_generations(source.dir())? {
        if path == source.path {
            continue;
        }
        let log = ParsedLog::read(&source.with_path(path))?;
        let target = source.with_path(session_move.target.dir().join(log.location.file_name()));
        let metadata = metadata.clone();
        let plan = if let Some(backup) = read_generation_backup(session_move, &log) {
            WritePlan::from_copy(&log, backup, target, metadata)
        } else if ensure_rewritable(&log).is_ok() {
            session_move.change.plan_write(&log, target, metadata)?.0
        } else {
            WritePlan::from_copy(&log, ParsedLog::read(&log.location)?, target, metadata)
        };
        generations.push(plan.stage()?);
    }
    Ok(generations)
}

fn build_summary(session_move: &SessionMove, changes_log: bool) -> DisplayMessage {
    if let Some(record) = &session_move.reverted_record {
        let summary = DisplayMessage::from_stored_summary(&record.note.summary);
        return OperationsMessage::Undid { summary }.into();
    }
    let [from, to] = [&session_move.session.header.cwd, &session_move.change.cwd]
        .map(|cwd| cwd.clone().unwrap_or(MoveMessage::NoDirectory.to_string()));
    if from != to {
        MoveMessage::Moved { from, to }.into()
    } else if changes_log {
        MoveMessage::ResetDirectory { directory: to }.into()
    } else {
        MoveMessage::AddedToWorkspace { directory: to }.into()
    }
}

impl MoveExecutor<'_> {
    fn edit_registry(&mut self, session_move: &SessionMove) -> Result<Vec<RegistryChange>> {
        let header = &session_move.session.header;
        let Some(home) = session_move.target.home() else {
            return Ok(Vec::new());
        };
        let edits = match (&session_move.reverted_record, &session_move.change.cwd) {
            (Some(record), _) => {
                let changes = record.note.registry.iter().rev().cloned();
                changes.map(RegistryEdit::Revert).collect()
            }
            (None, Some(cwd)) if !header.is_subagent() => vec![RegistryEdit::AddToWorkspace {
                cwd: cwd.clone(),
                create_workspace: true,
            }],
            (None, _) => Vec::new(),
        };
        let mut changes = Vec::new();
        for edit in &edits {
            changes.extend(match self.lock_options {
                Some(options) => self
                    .transaction
                    .edit_registry(home, &header.id, edit, options)?,
                None => {
                    load_registry(&mut self.preview_registries, home)?.apply_edit(&header.id, edit)
                }
            });
        }
        Ok(changes)
    }

    /// Plans `session_move` and, unless this is a preview, adds its staged files to the transaction.
    fn add_move(&mut self, session_move: &SessionMove) -> Result<MoveReport> {
        let SessionMove { target, change, .. } = session_move;
        let log = read_live_log(session_move)?;
        let reverted_time = session_move
            .reverted_record
            .as_ref()
            .map(|record| record.time);
        let operation = reverted_time.map_or(OperationKind::Move, |_| OperationKind::Undo);
        let metadata = OperationMetadata::new(operation, build_summary(session_move, true));
        let (mut plan, events) = change.plan_write(&log, target.clone(), metadata.clone())?;
        let changes_log =
            log.header.cwd != change.cwd || !events.is_empty() || *target != log.location;
        if let Some(backup) = read_restorable_backup(session_move, &log) {
            plan = WritePlan::from_copy(&log, backup, target.clone(), metadata);
        }
        let summary = build_summary(session_move, changes_log);
        plan.metadata.summary = summary.to_string();
        plan.metadata.undoes = reverted_time;
        plan.metadata.registry = self.edit_registry(session_move)?;
        plan.metadata.moved = Some(MoveRecord {
            id: self.move_id,
            from: log.header.cwd.clone(),
            to: change.cwd.clone(),
            events,
        });
        let mut report = MoveReport {
            session_id: log.header.id.clone(),
            title: SessionLabel::read(&Draft::from_log(&log)).title,
            source: log.location.clone(),
            target: target.clone(),
            from: log.header.cwd.clone(),
            to: change.cwd.clone(),
            is_subagent: log.header.is_subagent(),
            changes_log,
            changes_registry: !plan.metadata.registry.is_empty(),
            summary,
            backup: None,
        };
        let Some(lock_options) = self.lock_options else {
            return Ok(report);
        };
        if changes_log {
            if let Some(home) = target.home() {
                let record = TitleRecord::from_draft(&plan.content.to_draft())?;
                self.transaction
                    .set_title_record(home, record, lock_options)?;
            }
            let older_generations = stage_older_generations(session_move, &plan.metadata)?;
            report.backup = self
                .transaction
                .move_session(plan.stage()?, older_generations)?;
        } else if report.changes_registry || reverted_time.is_some() {
            self.transaction
                .add_history_record(target, &target.path, plan.metadata, &[])?;
        }
        Ok(report)
    }
}

/// Previews `moves` or, with `lock_options`, publishes them. The reports have the order of `moves`.
fn execute_moves(
    moves: &[SessionMove],
    lock_options: Option<&LockOptions>,
) -> Result<Vec<MoveReport>> {
    let mut executor = MoveExecutor {
        lock_options,
        transaction: Transaction::default(),
        preview_registries: BTreeMap::new(),
        move_id: Timestamp::now(),
    };
    // Each session is inserted at index 0 of its new workspace, so the last of the old workspace is moved first.
    let mut ordered_moves = Vec::new();
    for (move_index, session_move) in moves.iter().enumerate() {
        let header = &session_move.session.header;
        let mut workspace_index = None;
        if let Some(home) = session_move.target.home() {
            let registry = load_registry(&mut executor.preview_registries, home)?;
            let workspace = registry.find_session_workspace(&header.id);
            workspace_index = workspace
                .and_then(|workspace| workspace.session_ids.iter().position(|id| *id == header.id));
        }
        ordered_moves.push((
            Reverse(workspace_index.unwrap_or(usize::MAX)),
            header.created_at,
            move_index,
        ));
    }
    ordered_moves.sort();
    let mut reports = BTreeMap::new();
    for (_, _, move_index) in ordered_moves {
        reports.insert(move_index, executor.add_move(&moves[move_index])?);
    }
    if let Some(lock_options) = lock_options {
        executor.transaction.publish(lock_options)?;
    }
    Ok(reports.into_values().collect())
}

impl Service {
    /// Previews `moves` or, with `lock_request`, writes all of them or none.
    pub(super) fn run_moves(
        &self,
        moves: &[SessionMove],
        lock_request: Option<LockRequest>,
    ) -> Result<Vec<MoveReport>> {
        let Some(lock_request) = lock_request else {
            return execute_moves(moves, None);
        };
        let lock_options = self.lock_options(lock_request);
        let mut locks = DirectoryLocks::default();
        let locations = moves
            .iter()
            .flat_map(|each| [&each.session.location, &each.target]);
        locks.acquire(locations, &lock_options)?;
        execute_moves(moves, Some(&lock_options))
    }
}
