//! Creating a fork of a session.

use std::fs;

use anyhow::Result;

use super::edit::EditReport;
use super::instance::{LockRequest, Service};
use super::session_resolver::ResolvedSession;
use crate::commit::{Transaction, WriteLock};
use crate::draft::Draft;
use crate::home::{LogLocation, SessionLock, list_directory};
use crate::operations::{Fork, SessionEditor};
use crate::session::ParsedLog;
use crate::transcript::{SessionLabel, Setting};

/// The result of [`Service::fork`].
#[derive(Debug)]
pub struct ForkReport {
    /// The write, with the id and location of the fork.
    pub edit: EditReport,
    /// The title under which DSH lists the fork, if it has one.
    pub title: Option<String>,
    /// The label of the session that is copied.
    pub source_label: SessionLabel,
}

/// Removes the directory of a fork that was not created, unless it contains files that a recovery needs.
fn remove_unused_directory(location: &LogLocation) {
    let lock_path = SessionLock::path_for(&location.path);
    let paths = list_directory(location.dir()).unwrap_or_default();
    if paths.iter().all(|path| *path == lock_path) {
        // DSH ignores a directory without a log, so a failure is harmless.
        let _ = fs::remove_dir_all(location.dir());
    }
}

impl Service {
    /// Copies `source` to a new session in the same workspace. Without a `lock_request` it is a dry run.
    ///
    /// The log of `source` is not modified.
    pub fn fork(
        &self,
        source: &ResolvedSession,
        request: &Fork,
        lock_request: Option<LockRequest>,
    ) -> Result<ForkReport> {
        let options = self.lock_options(lock_request.unwrap_or_default());
        // The lock excludes a turn in progress, and a redaction that would miss the new copy.
        let source_lock = lock_request.map(|_| self.lock_session(source, &options));
        let _source_lock = source_lock.transpose()?;
        let log = ParsedLog::read(&source.resolve_live_log()?)?;
        let stored = Draft::from_log(&log);
        let source_label = SessionLabel::read(&stored);
        let edit = request.plan(&SessionEditor::open(&stored)?)?;
        let (mut report, write) = EditReport::from_edit(&log, edit);
        let title = {
            let draft = write.plan.content.to_draft();
            report.session_id = draft.header.id.clone();
            Setting::Title.read_from_rows(&draft, draft.rows.next_key())?
        };
        report.location = write.plan.target.clone();
        if lock_request.is_none() {
            return Ok(ForkReport {
                edit: report,
                title,
                source_label,
            });
        }
        let result = WriteLock::acquire(&report.location, &options).and_then(|_fork_lock| {
            let mut transaction = Transaction::default();
            write.stage()?.add_to(&mut transaction, &options)?;
            transaction.publish(&options)
        });
        result.inspect_err(|_| remove_unused_directory(&report.location))?;
        report.written = true;
        Ok(ForkReport {
            edit: report,
            title,
            source_label,
        })
    }
}
