//! Stores the conversations of sessions in fewer bytes.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;

use super::instance::{LockRequest, Service};
use super::prune::sum_file_sizes;
use super::session_resolver::ResolvedSession;
use crate::commit::{LockOptions, Transaction, VerifiedLog};
use crate::draft::Draft;
use crate::error::Error;
use crate::home::LogLocation;
use crate::messages::{DisplayMessage, OperationsMessage};
use crate::operations::list_prunable_backups;
use crate::parallel::for_each_limiting_large;
use crate::session::ParsedLog;
use crate::slim::{SlimPlan, list_redundant_generations};
use crate::transcript::SessionLabel;

/// A smaller saving does not justify a backup of the whole log.
const MIN_SAVING_PERCENT: u64 = 2;
/// A log above this size can have several frames, and compressing each takes about 100 MB.
const LARGE_LOG_BYTES: u64 = 1 << 20;

/// The options of [`Service::slim`]. The default computes the result and writes nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct SlimRequest {
    /// Also remove the messages that compaction has replaced.
    pub discard_compacted: bool,
    /// Write the result, and handle a session that is in use in this way.
    pub lock_request: Option<LockRequest>,
}

/// The result of [`Service::slim`] for one session.
#[derive(Debug)]
pub struct SlimReport {
    /// The session's id.
    pub session_id: String,
    /// Its title, working directory and date.
    pub label: SessionLabel,
    /// The live log.
    pub location: LogLocation,
    /// The result differs from the log.
    pub changed: bool,
    /// The change was written.
    pub written: bool,
    /// The size of the log before, in bytes.
    pub old_size: u64,
    /// The size of the log afterwards, in bytes.
    pub new_size: u64,
    /// `new_size` is extrapolated from a sample, as in the preview of a large log.
    pub is_estimate: bool,
    /// The number of messages whose content is removed.
    pub discarded_count: usize,
    /// The addresses of blocks change.
    pub is_renumbered: bool,
    /// The backup of the replaced log.
    pub backup: Option<PathBuf>,
    /// The bytes of the backups and generations that [`Service::prune`] can delete afterwards by default.
    pub prunable_size: u64,
    /// The bytes of the other backups afterwards, which [`Service::prune`] deletes only on request.
    pub protected_size: u64,
    /// Risks of the change.
    pub warnings: Vec<DisplayMessage>,
}

impl SlimReport {
    /// Sets the sizes that a prune frees once the rows of `result` are the live log.
    fn add_prunable_sizes(&mut self, result: &Draft) -> Result<()> {
        let sum_backups = |includes_protected| {
            let backups = list_prunable_backups(&self.location, 0, includes_protected)?;
            sum_file_sizes(backups.into_iter().map(|backup| backup.path))
        };
        let total_size = sum_backups(true)?;
        let unprotected_size = sum_backups(false)?;
        self.prunable_size =
            unprotected_size + sum_file_sizes(list_redundant_generations(result)?)?;
        self.protected_size = total_size - unprotected_size;
        // The new backup is protected if it is the oldest, or the only copy of the discarded messages.
        if self.changed && (total_size == 0 || self.discarded_count > 0) {
            self.protected_size += self.old_size;
        } else if self.changed {
            self.prunable_size += self.old_size;
        }
        Ok(())
    }
}

/// Plans to slim the log at `location`. If it `is_locked` and changes, also returns its verified new version.
fn plan_session(
    location: &LogLocation,
    discards_compacted: bool,
    is_locked: bool,
    on_progress: &dyn Fn(f64),
) -> Result<(SlimReport, Option<VerifiedLog>)> {
    let log = ParsedLog::read(location)?;
    let stored = Draft::from_log(&log);
    let plan = SlimPlan::build(&stored, discards_compacted)?;
    let mut verified = None;
    let (new_size, is_estimate) = if is_locked {
        (
            verified.insert(plan.write.stage_dense(on_progress)?).size(),
            false,
        )
    } else {
        let size = plan.write.measure_dense(on_progress)?;
        (size.bytes, size.is_estimate)
    };
    let old_size = log.file.size();
    let changed =
        plan.discarded_count > 0 || new_size * 100 <= old_size * (100 - MIN_SAVING_PERCENT);
    let mut report = SlimReport {
        session_id: log.header.id.clone(),
        label: SessionLabel::read(&stored),
        location: location.clone(),
        changed,
        written: false,
        old_size,
        new_size: if changed { new_size } else { old_size },
        is_estimate: changed && is_estimate,
        discarded_count: plan.discarded_count,
        is_renumbered: changed && plan.is_renumbered,
        backup: None,
        prunable_size: 0,
        protected_size: 0,
        warnings: plan.warnings.clone(),
    };
    report.add_prunable_sizes(&plan.write.content.to_draft())?;
    Ok((report, verified.filter(|_| changed)))
}

impl Service {
    /// Slims the sessions of `names`, or all if it is empty, and passes the result for each to `on_result`.
    ///
    /// Each session is one verified write with a backup. `on_progress` receives the completed fraction of the whole
    /// call, from 0 to 1, on any thread.
    pub fn slim(
        &self,
        names: &[&str],
        request: &SlimRequest,
        on_progress: impl Fn(f64) + Sync,
        on_result: impl FnMut(Result<SlimReport, Error>),
    ) -> Result<()> {
        let locations = self.resolve_many(names)?;
        let lock_options = request
            .lock_request
            .map(|request| self.lock_options(request));
        let get_size = |location: &LogLocation| {
            location
                .path
                .metadata()
                .map_or(0, |metadata| metadata.len())
        };
        let jobs = Vec::from_iter(
            locations
                .iter()
                .map(|location| (location, get_size(location))),
        );
        let total_size: u64 = jobs.iter().map(|(_, size)| size).sum();
        let completed_size = AtomicU64::new(0);
        for_each_limiting_large(
            jobs,
            |(_, size)| *size > LARGE_LOG_BYTES,
            |(location, size)| {
                let reported_size = Cell::new(0);
                let report_progress = |fraction: f64| {
                    let session_size = (size as f64 * fraction) as u64;
                    let increment =
                        session_size.saturating_sub(reported_size.replace(session_size));
                    let new_total =
                        completed_size.fetch_add(increment, Ordering::Relaxed) + increment;
                    on_progress(new_total as f64 / total_size.max(1) as f64);
                };
                let result =
                    self.slim_session(location, request, lock_options.as_ref(), &report_progress);
                report_progress(1.0);
                result.map_err(|error| self.build_named_error(location, &error))
            },
            on_result,
        );
        if names.is_empty() {
            self.note_sqlite_sessions()?;
        }
        Ok(())
    }

    /// Returns `error` with the name of the session at `location` in its message.
    pub(super) fn build_named_error(&self, location: &LogLocation, error: &anyhow::Error) -> Error {
        let mut error = Error::from_anyhow(error);
        let message = OperationsMessage::InSession {
            session: self.get_short_name(location),
            message: error.message,
        };
        error.message = message.into();
        error
    }

    fn slim_session(
        &self,
        location: &LogLocation,
        request: &SlimRequest,
        lock_options: Option<&LockOptions>,
        on_progress: &dyn Fn(f64),
    ) -> Result<SlimReport> {
        let Some(lock_options) = lock_options else {
            return Ok(plan_session(location, request.discard_compacted, false, on_progress)?.0);
        };
        let _lock = self.lock_session(
            &ResolvedSession::from_location(location.clone()),
            lock_options,
        )?;
        // The log is closed when this returns, because Windows cannot replace an open file.
        let (mut report, verified) =
            plan_session(location, request.discard_compacted, true, on_progress)?;
        if let Some(verified) = verified {
            let mut transaction = Transaction::default();
            report.backup = transaction.replace_live_log(verified, Vec::new())?;
            transaction.publish(lock_options)?;
            report.written = true;
        }
        Ok(report)
    }
}
