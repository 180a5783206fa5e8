//! Running a plan over many sessions as one transaction.

mod titles;

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::Result;

use self::titles::BatchNameResolver;
use super::edit::EditReport;
use super::edit_write::{EditWrite, StagedEdit};
use super::instance::{LockRequest, Service};
use super::progress::Progress;
use super::session_resolver::ResolvedSession;
use crate::commit::{LockOptions, Transaction, WriteLock};
use crate::draft::Draft;
use crate::error::Error;
use crate::home::SessionLock;
use crate::jsonl::for_each_log;
use crate::messages::OperationsMessage as Message;
use crate::operations::{
    BatchLine, BatchPlan, BatchResult, EditOutcome, LineError, LineResult, SessionEditor,
};
use crate::session::ParsedLog;

/// A plan whose lines are grouped by session.
struct ResolvedBatch<'p> {
    /// Sorted by resolved path. Every process locks in this order, so two that wait cannot deadlock.
    sessions: Vec<SessionLines<'p>>,
    errors: Vec<LineError>,
}

struct SessionLines<'p> {
    session: ResolvedSession,
    lines: Vec<&'p BatchLine>,
}

/// The effect of a plan on one session.
#[derive(Debug)]
pub struct BatchSessionReport {
    /// The combined edit.
    pub edit: EditReport,
    /// The effect of each line that names the session.
    pub lines: Vec<LineResult>,
}

/// The result of [`Service::run_batch`].
#[derive(Debug)]
pub enum BatchOutcome {
    /// Every line is valid, and unless this was a dry run every changed session is written.
    Accepted(Vec<BatchSessionReport>),
    /// Nothing is written because of these errors, which are sorted by line number.
    Rejected(Vec<LineError>),
}

struct SessionResult {
    report: BatchSessionReport,
    errors: Vec<LineError>,
    staged: Option<StagedEdit>,
}

/// Plans the lines of one session and, if it `is_locked`, stages and verifies the result.
fn plan_session(job: &SessionLines, is_locked: bool) -> Result<SessionResult> {
    let log = if is_locked {
        ParsedLog::read(&job.session.resolve_live_log()?)?
    } else {
        ParsedLog::read(&job.session.location)?
    };
    let stored = Draft::from_log(&log);
    let BatchResult {
        edit,
        lines,
        errors,
        warnings,
    } = SessionEditor::open(&stored)?.plan_batch(&job.lines)?;
    let outcome = match edit {
        Some(edit) => EditOutcome::Changed(edit),
        None => EditOutcome::Unchanged(Message::UnchangedByOperations.into()),
    };
    let (mut edit, write) = EditReport::from_outcome(&stored, outcome);
    edit.warnings.extend(warnings);
    let written = write
        .filter(|_| is_locked)
        .map(EditWrite::write)
        .transpose()?;
    drop(stored);
    Ok(SessionResult {
        report: BatchSessionReport { edit, lines },
        errors,
        staged: written.map(|edit| edit.verify(&log)).transpose()?,
    })
}

/// The results of the sessions that are planned so far.
#[derive(Default)]
struct BatchState {
    reports: Vec<BatchSessionReport>,
    errors: Vec<LineError>,
    /// Each staged edit, with the index of its session in `reports`.
    staged_edits: Vec<(usize, StagedEdit)>,
    /// The locks of the staged sessions. They are declared, and so dropped, after `staged_edits`.
    locks: Vec<Arc<WriteLock>>,
}

impl BatchState {
    fn add_result(&mut self, result: SessionResult, lock: Option<Arc<WriteLock>>) {
        self.errors.extend(result.errors);
        if let Some(staged) = result.staged {
            self.locks.extend(lock);
            self.staged_edits.push((self.reports.len(), staged));
        }
        self.reports.push(result.report);
    }

    /// Publishes all staged edits. They can take a storage lock, which must follow the last session lock.
    fn publish(&mut self, options: &LockOptions) -> Result<()> {
        let mut transaction = Transaction::default();
        for (index, staged) in self.staged_edits.drain(..) {
            let report = &mut self.reports[index].edit;
            report.backup = staged.add_to(&mut transaction, options)?;
            report.written = true;
        }
        transaction.publish(options)
    }
}

/// The locks that are currently held, by the path of the lock file.
type LockTable = HashMap<PathBuf, Weak<WriteLock>>;

fn resolve_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or(path.into())
}

impl Service {
    /// Groups the lines of `plan` by session.
    fn resolve_batch<'p>(&self, plan: &'p BatchPlan, base_directory: &Path) -> ResolvedBatch<'p> {
        let mut errors = plan.errors.clone();
        let mut resolver = BatchNameResolver::new(self, base_directory, plan.list_new_titles());
        let mut resolved_names = HashMap::new();
        let mut sessions_by_path = BTreeMap::new();
        for line in &plan.lines {
            let resolved = resolved_names.entry(&line.session).or_insert_with(|| {
                self.resolve_batch_name(&line.session, &mut resolver)
                    .map_err(|error| Error::from_anyhow(&error))
            });
            match resolved {
                Ok(sessions) => {
                    for (path, session) in sessions {
                        let group =
                            sessions_by_path
                                .entry(path.clone())
                                .or_insert_with(|| SessionLines {
                                    session: session.clone(),
                                    lines: Vec::new(),
                                });
                        group.lines.push(line);
                    }
                }
                Err(error) => errors.push(LineError {
                    line: line.number,
                    error: error.clone(),
                }),
            }
        }
        ResolvedBatch {
            sessions: sessions_by_path.into_values().collect(),
            errors,
        }
    }

    /// Returns the sessions that `name` selects, each with its resolved path.
    fn resolve_batch_name(
        &self,
        name: &str,
        resolver: &mut BatchNameResolver,
    ) -> Result<Vec<(PathBuf, ResolvedSession)>> {
        let sessions = if name == BatchLine::EVERY_SESSION {
            self.list_live_logs()?
                .into_iter()
                .map(ResolvedSession::from_location)
                .collect()
        } else {
            self.fall_back_to_glob(resolver.resolve(name), name, resolver.base_directory)?
        };
        Ok(sessions
            .into_iter()
            .map(|session| (resolve_links(&session.location.path), session))
            .collect())
    }

    /// Applies `plan` to all its sessions or to none. Without a `lock_request` it is a dry run.
    ///
    /// A relative path in `plan` starts at `base_directory`. Calls `on_progress` after each session is planned.
    pub fn run_batch(
        &self,
        plan: &BatchPlan,
        base_directory: &Path,
        lock_request: Option<LockRequest>,
        mut on_progress: impl FnMut(Progress),
    ) -> Result<BatchOutcome> {
        // The lock of each changed session stays open until the end, and the default limit of macOS is 256 files.
        #[cfg(unix)]
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let lock_options = self.lock_options(lock_request.unwrap_or_default());
        let batch = self.resolve_batch(plan, base_directory);
        let mut progress = Progress::new(batch.sessions.len());
        let has_failed = Cell::new(!batch.errors.is_empty());
        let mut state = BatchState {
            errors: batch.errors,
            ..BatchState::default()
        };
        let mut lock_table = LockTable::new();
        // Locks are acquired and released on this thread, in order. After an error the other sessions are only checked.
        let jobs = batch.sessions.iter().map(|job| {
            let needs_lock = lock_request.is_some() && !has_failed.get();
            let lock =
                needs_lock.then(|| self.share_lock(&mut lock_table, &job.session, &lock_options));
            (job, lock.transpose())
        });
        for_each_log(
            jobs,
            |(job, _)| Some(&job.session.location.path),
            |(job, lock)| {
                (
                    job,
                    lock.map(|lock| (plan_session(job, lock.is_some()), lock)),
                )
            },
            |(job, planned)| {
                match planned {
                    Ok((Ok(result), lock)) => state.add_result(result, lock),
                    Ok((Err(error), _)) | Err(error) => {
                        state.errors.push(self.build_session_error(job, &error))
                    }
                }
                has_failed.set(!state.errors.is_empty());
                on_progress(progress.advance());
            },
        );
        if !state.errors.is_empty() {
            state.errors.sort_by_key(|error| error.line);
            return Ok(BatchOutcome::Rejected(state.errors));
        }
        state.publish(&lock_options)?;
        Ok(BatchOutcome::Accepted(state.reports))
    }

    /// Acquires the lock of `session`, or reuses it if another file of the same session has it.
    fn share_lock(
        &self,
        table: &mut LockTable,
        session: &ResolvedSession,
        options: &LockOptions,
    ) -> Result<Arc<WriteLock>> {
        // The lock file is beside the log's own name, even if that is a link.
        let log_path = resolve_links(session.location.dir()).join(session.location.file_name());
        let held = table.entry(SessionLock::path_for(&log_path)).or_default();
        if let Some(lock) = held.upgrade() {
            return Ok(lock);
        }
        let lock = Arc::new(self.lock_session(session, options)?);
        *held = Arc::downgrade(&lock);
        Ok(lock)
    }

    /// Attributes an `error` of a whole session to the first line that names it.
    fn build_session_error(&self, job: &SessionLines, error: &anyhow::Error) -> LineError {
        let mut error = Error::from_anyhow(error);
        let message = Message::InSession {
            session: self.get_short_name(&job.session.location),
            message: error.message,
        };
        error.message = message.into();
        LineError {
            line: job.lines[0].number,
            error,
        }
    }
}
