//! Running operations on one session as one write: lock, read, plan, verify, publish.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::edit_write::EditWrite;
use super::instance::{LockRequest, Service};
use super::session_resolver::ResolvedSession;
use crate::commit::{
    LockOptions, OperationKind, OperationMetadata, Transaction, WriteLock, WritePlan,
};
use crate::draft::Draft;
use crate::error::ErrorCode;
use crate::home::{LogFileName, LogLocation};
use crate::jsonl::LogFile;
use crate::messages::{DisplayMessage, OperationsMessage as Message};
use crate::operations::{
    CompactionReport, EditOutcome, LogAction, Operation, PlannedEdit, SessionEditor, WriteStrategy,
};
use crate::session::{Header, ParsedLog};
use crate::transcript::{SessionLabel, TranscriptDiff};

/// Where the result of an edit is written.
#[derive(Debug, Clone)]
pub enum EditDestination {
    /// Over the live log, with a backup and a history record.
    InPlace(LockRequest),
    /// Nowhere.
    DryRun,
    /// To a new file outside every sessions root, even if nothing changes. The log is not modified.
    File(PathBuf),
}

/// The result of [`Service::edit`].
#[derive(Debug)]
pub struct EditReport {
    /// The session's id.
    pub session_id: String,
    /// The session's label before the change, if the operation read its log.
    pub label: Option<SessionLabel>,
    /// The live log afterwards.
    pub location: LogLocation,
    /// The result differs from the log.
    pub changed: bool,
    /// The change was written.
    pub written: bool,
    /// What the change does with the log.
    pub log_action: LogAction,
    /// One line that describes the change, or why there is none.
    pub summary: DisplayMessage,
    /// How the first text edit is written, if there is one.
    pub strategy: Option<WriteStrategy>,
    /// The backup of the replaced log.
    pub backup: Option<PathBuf>,
    /// The absolute path of [`EditDestination::File`].
    pub output: Option<PathBuf>,
    /// Side effects and risks that the diff does not show.
    pub warnings: Vec<DisplayMessage>,
    /// The change to the transcript.
    pub diff: TranscriptDiff,
    /// The effect of an [`Operation::Compact`].
    pub compaction: Option<CompactionReport>,
}

impl EditReport {
    pub(super) fn from_unchanged(log: &ParsedLog, summary: DisplayMessage) -> EditReport {
        EditReport::new(log.header.id.clone(), log.location.clone(), summary)
    }

    /// Creates the report of no change.
    fn new(session_id: String, location: LogLocation, summary: DisplayMessage) -> EditReport {
        EditReport {
            session_id,
            label: None,
            location,
            changed: false,
            written: false,
            log_action: LogAction::Keep,
            summary,
            strategy: None,
            backup: None,
            output: None,
            warnings: Vec::new(),
            diff: TranscriptDiff::default(),
            compaction: None,
        }
    }

    /// Splits `outcome` into its report and its plan.
    pub(super) fn from_outcome<'a>(
        stored: &Draft,
        outcome: EditOutcome<'a>,
    ) -> (EditReport, Option<EditWrite<'a>>) {
        let log = stored.log;
        let (mut report, write) = match outcome {
            EditOutcome::Unchanged(summary) => (EditReport::from_unchanged(log, summary), None),
            EditOutcome::Changed(edit) => {
                let (report, write) = EditReport::from_edit(log, edit);
                (report, Some(write))
            }
        };
        report.label = Some(SessionLabel::read(stored));
        (report, write)
    }

    /// Splits `edit` into its report and the parts that are written.
    pub(super) fn from_edit<'a>(
        log: &ParsedLog,
        edit: PlannedEdit<'a>,
    ) -> (EditReport, EditWrite<'a>) {
        let report = EditReport {
            changed: true,
            log_action: edit.log_action,
            strategy: edit.strategy,
            warnings: edit.warnings,
            diff: edit.diff,
            ..EditReport::from_unchanged(log, edit.summary)
        };
        let write = EditWrite {
            plan: edit.plan,
            log_action: edit.log_action,
            registry_edits: edit.registry_edits,
        };
        (report, write)
    }
}

/// Plans `operations` on the rows of `stored`. The editor's indexes are freed before the caller writes.
fn plan_operations<'a>(
    stored: &'a Draft<'a>,
    operations: &[Operation],
) -> Result<(EditReport, Option<EditWrite<'a>>)> {
    let editor = if operations.iter().any(Operation::accepts_damaged_log) {
        SessionEditor::open_unchecked(stored)?
    } else {
        SessionEditor::open(stored)?
    };
    if let [Operation::Compact(request)] = operations {
        let (outcome, compaction) = request.plan(&editor)?;
        let (mut report, write) = EditReport::from_outcome(stored, outcome);
        report.compaction = Some(compaction);
        return Ok((report, write));
    }
    Ok(EditReport::from_outcome(stored, editor.plan(operations)?))
}

impl Service {
    /// Applies `operations` to `session` as one write, with one backup and one history record.
    ///
    /// The result is verified before it is published. On an error the log is unchanged.
    pub fn edit(
        &self,
        session: &ResolvedSession,
        operations: &[Operation],
        destination: &EditDestination,
    ) -> Result<EditReport> {
        if let [Operation::Undo] = operations
            && let Some(report) = self.try_undo_for_several_sessions(session, destination)?
        {
            return Ok(report);
        }
        match destination {
            EditDestination::InPlace(request) => self.edit_in_place(session, operations, *request),
            EditDestination::File(path) => self.edit_to_file(session, operations, path),
            EditDestination::DryRun => {
                let log = ParsedLog::read(&session.location)?;
                let (report, _) = plan_operations(&Draft::from_log(&log), operations)?;
                Ok(report)
            }
        }
    }

    /// Calls `inspect` with the current state of `session`, to select blocks and preview operations.
    ///
    /// No lock is held, so a later [`Service::edit`] should refer to blocks by key and specify their expected text.
    pub fn with_editor<T>(
        &self,
        session: &ResolvedSession,
        inspect: impl FnOnce(&SessionEditor) -> Result<T>,
    ) -> Result<T> {
        let log = ParsedLog::read(&session.location)?;
        let stored = Draft::from_log(&log);
        inspect(&SessionEditor::open(&stored)?)
    }

    /// Undoes the last operation if it is a move or an import, which involve several sessions. An output file gets
    /// only one log.
    fn try_undo_for_several_sessions(
        &self,
        session: &ResolvedSession,
        destination: &EditDestination,
    ) -> Result<Option<EditReport>> {
        let lock_request = match destination {
            EditDestination::InPlace(request) => Some(*request),
            EditDestination::DryRun => None,
            EditDestination::File(_) => return Ok(None),
        };
        let written = lock_request.is_some();
        if let Some(report) = self.undo_move(session, lock_request)? {
            let location = if written {
                report.target
            } else {
                report.source
            };
            return Ok(Some(EditReport {
                changed: true,
                written,
                log_action: LogAction::Replace,
                backup: report.backup,
                ..EditReport::new(report.session_id, location, report.summary)
            }));
        }
        let Some((session_id, summary)) = self.undo_import(session, lock_request)? else {
            return Ok(None);
        };
        Ok(Some(EditReport {
            changed: true,
            written,
            log_action: LogAction::Remove,
            ..EditReport::new(session_id, session.location.clone(), summary.into())
        }))
    }

    fn edit_in_place(
        &self,
        session: &ResolvedSession,
        operations: &[Operation],
        request: LockRequest,
    ) -> Result<EditReport> {
        let lock_options = self.lock_options(request);
        let _lock = self.lock_session(session, &lock_options)?;
        let mut transaction = Transaction::default();
        // The log is closed at the end of this block, because Windows cannot replace an open file.
        let report = {
            let log = ParsedLog::read(&session.resolve_live_log()?)?;
            let stored = Draft::from_log(&log);
            let (mut report, write) = plan_operations(&stored, operations)?;
            if let Some(write) = write {
                report.location = write.plan.target.clone();
                let written = write.write()?;
                drop(stored);
                report.backup = written
                    .verify(&log)?
                    .add_to(&mut transaction, &lock_options)?;
                report.written = true;
            }
            report
        };
        transaction.publish(&lock_options)?;
        Ok(report)
    }

    fn edit_to_file(
        &self,
        session: &ResolvedSession,
        operations: &[Operation],
        path: &Path,
    ) -> Result<EditReport> {
        let output = self.locate_output(&session.location, path)?;
        let log = ParsedLog::read(&session.location)?;
        let stored = Draft::from_log(&log);
        let (mut report, write) = plan_operations(&stored, operations)?;
        let plan = match write {
            Some(write) => write.plan,
            None => {
                let original = ParsedLog::read(&log.location)?;
                let metadata = OperationMetadata::new(OperationKind::Patch, report.summary.clone());
                WritePlan::from_copy(&log, original, log.location.clone(), metadata)
            }
        };
        plan.export(&output)?;
        report.output = Some(output.path);
        Ok(report)
    }

    /// Returns the location of the output file `path`. Under a sessions root, a second log can prevent DSH from starting.
    fn locate_output(&self, log: &LogLocation, path: &Path) -> Result<LogLocation> {
        let output = self.locate_log(&self.config.expand_tilde(path))?;
        let directory = output.dir().canonicalize().unwrap_or(output.dir().into());
        let roots = self.roots().iter().chain(&log.root);
        let mut root_directories = roots.filter_map(|root| root.dir.canonicalize().ok());
        if output.root.is_some() || root_directories.any(|root| directory.starts_with(root)) {
            let error = ErrorCode::OutputRefused
                .with_message(Message::OutputUnderRoot { path: path.into() });
            return Err(error.with_hint(Message::OutputElsewhereHint).into());
        }
        self.recover(&output);
        Ok(output)
    }

    /// Acquires the lock of `session`. DSH can add a generation until then, so resolve the live log afterwards.
    pub(super) fn lock_session(
        &self,
        session: &ResolvedSession,
        options: &LockOptions,
    ) -> Result<WriteLock> {
        let location = &session.location;
        // Fail before a lock file is created beside a file that is not a log.
        if LogFileName::parse(&location.path).is_none()
            && Header::read(&LogFile::open(&location.path)?, &location.path).is_missing
        {
            ParsedLog::read(location)?.ensure_supported()?;
        }
        if location
            .root
            .as_ref()
            .is_some_and(|root| root.has_sqlite_store())
        {
            self.notify(Message::SqliteStoreIgnoresLog);
        }
        WriteLock::acquire(location, options)
    }
}
