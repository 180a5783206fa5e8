//! Writes the content of a plan to a temporary file beside its log, reads that back and verifies it.

#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use tempfile::TempPath;

use super::fs_ops::{self, FileState, FsOperation};
use super::history::OperationMetadata;
use super::log_writer;
use super::log_writer::dense::{DenseEncoder, EncodedSize};
use super::projection_cache::{InvalidationScope, ProjectionCache};
use super::write_plan::{LogContent, WritePlan};
use crate::check::{self, CheckReport, Occurrence};
use crate::draft::Draft;
use crate::error::ErrorCode;
use crate::home::{Encoding, LogFileName, LogLocation};
use crate::jsonl::{ExtentEncoding, Fingerprint, LogFile};
use crate::messages::VerifyMessage;
use crate::parallel;
use crate::session::ParsedLog;
use crate::verify::Expectation;

/// A file that has been written and read back, but not verified.
pub struct StagedLog {
    /// The content that was read back.
    pub log: ParsedLog,
    file: TempLog,
}

/// A synced file that meets the expectation of its plan. Nothing else can be published.
#[must_use]
pub struct VerifiedLog {
    /// The location that the file is published to.
    pub target: LogLocation,
    /// The history record of the write.
    pub metadata: OperationMetadata,
    pub(super) temp: TempPath,
    pub(super) after: Fingerprint,
    pub(super) base: BaseLog,
    pub(super) cache_invalidation: Option<(ProjectionCache, InvalidationScope)>,
}

/// The log that a verified file is derived from.
pub(super) struct BaseLog {
    pub path: PathBuf,
    pub state: FileState,
    pub metadata: std::fs::Metadata,
    pub fingerprint: Fingerprint,
    pub active_at: i64,
}

/// The thread that syncs a file and then closes it. Dropping joins it, so that the file can be removed.
struct SyncThread(Option<JoinHandle<Result<()>>>);

impl SyncThread {
    fn join(&mut self) -> Result<()> {
        let Some(thread) = self.0.take() else {
            return Ok(());
        };
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for SyncThread {
    fn drop(&mut self) {
        let _ = self.join();
    }
}

/// A temporary file that is removed on drop. `sync_thread` is declared first, so the file is closed by then.
struct TempLog {
    sync_thread: SyncThread,
    path: TempPath,
}

fn create_verify_error(target: &LogLocation, reason: VerifyMessage) -> anyhow::Error {
    let message = VerifyMessage::Failed {
        path: target.path.clone(),
        reason: reason.into(),
    };
    let error = ErrorCode::VerifyFailed.with_message(message);
    error.with_hint(VerifyMessage::FailedHint).into()
}

fn create_output_error(message: VerifyMessage) -> anyhow::Error {
    let error = ErrorCode::OutputRefused.with_message(message);
    error.with_hint(VerifyMessage::OutputHint).into()
}

fn ensure_output_is_free(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(create_output_error(VerifyMessage::OutputExists {
            path: path.into(),
        }));
    }
    Ok(())
}

/// Returns the encoding that the name of `path` requires, or else the encoding of `log`.
fn select_encoding(path: &Path, log: &ParsedLog) -> Encoding {
    let stored_encoding = if log.file.encoding == ExtentEncoding::Frame {
        Encoding::Zstd
    } else {
        Encoding::Plain
    };
    Encoding::from_path(path)
        .or(LogFileName::parse_prefix(path).map(|name| name.encoding))
        .unwrap_or(stored_encoding)
}

impl TempLog {
    /// Creates a file beside `target` with the mode and owner of `template`, and fills it with `write`.
    fn create(
        target: &LogLocation,
        template: &LogFile,
        write: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<TempLog> {
        fs_ops::create_dir(target.dir())?;
        let (mut file, path) = fs_ops::create_temp_file(
            &fs_ops::resolve_path(&target.path),
            &template.metadata,
            0o777,
        )?;
        write(&mut file)?;
        fs_ops::run_fs_operation(FsOperation::ReadBack, &target.path, || Ok(()))?;
        // The file is synced while it is read back and verified.
        let target_path = target.path.clone();
        let sync_thread = SyncThread(Some(thread::spawn(move || {
            fs_ops::run_fs_operation(FsOperation::Sync, &target_path, || file.sync_all())
        })));
        Ok(TempLog { sync_thread, path })
    }

    fn from_draft(draft: &Draft, target: &LogLocation, template: &LogFile) -> Result<TempLog> {
        let encoding = select_encoding(&target.path, draft.log);
        TempLog::create(target, template, |file| {
            log_writer::write_draft(draft, encoding, file, &target.path)
        })
    }

    /// Waits for the sync, and records what publishing needs. `new` is the verified content of the file.
    fn into_verified(
        mut self,
        old: &ParsedLog,
        target: &LogLocation,
        metadata: &OperationMetadata,
        new: &ParsedLog,
    ) -> Result<VerifiedLog> {
        let (old_fingerprint, new_fingerprint) = parallel::join(
            || old.file.compute_fingerprint(),
            || new.file.compute_fingerprint(),
        );
        self.sync_thread.join()?;
        let cache = ProjectionCache::for_session(target, &new.header.id);
        let base = BaseLog {
            path: old.file.path.clone(),
            state: FileState::from_metadata(&old.file.metadata),
            metadata: old.file.metadata.clone(),
            fingerprint: old_fingerprint?,
            active_at: old.active_at(),
        };
        Ok(VerifiedLog {
            target: target.clone(),
            metadata: metadata.clone(),
            temp: self.path,
            after: new_fingerprint?,
            base,
            cache_invalidation: cache.zip(InvalidationScope::between(old, new)),
        })
    }
}

impl StagedLog {
    /// Writes `content` beside `target`, with the mode and owner of `template`, and reads it back.
    pub fn write(
        content: &LogContent,
        target: &LogLocation,
        template: &LogFile,
    ) -> Result<StagedLog> {
        let draft = content.to_draft();
        StagedLog::write_and_read(&draft, target, template, |path| {
            ParsedLog::read_as(path, target, Some(draft.log))
        })
    }

    fn write_and_read(
        draft: &Draft,
        target: &LogLocation,
        template: &LogFile,
        read: impl FnOnce(&Path) -> Result<ParsedLog>,
    ) -> Result<StagedLog> {
        let file = TempLog::from_draft(draft, target, template)?;
        let log = read(&file.path)?;
        Ok(StagedLog { log, file })
    }

    fn check_and_verify(self, plan: &WritePlan) -> Result<VerifiedLog> {
        let report = check::check_log(&self.log)?.report;
        self.verify(plan, &report)
    }

    /// Accepts the file if it meets the expectation of `plan`, and its `report` has no new problem.
    pub fn verify(self, plan: &WritePlan, report: &CheckReport) -> Result<VerifiedLog> {
        if let Some(mismatch) = self.find_mismatch(plan, report)? {
            return Err(create_verify_error(&plan.target, mismatch));
        }
        self.file
            .into_verified(plan.base, &plan.target, &plan.metadata, &self.log)
    }

    fn find_mismatch(
        &self,
        plan: &WritePlan,
        report: &CheckReport,
    ) -> Result<Option<VerifyMessage>> {
        let original_report;
        let (old, expectation, allowed_problems) = match &plan.content {
            LogContent::Rows {
                expectation,
                allowed_problems,
                ..
            } => (plan.base, expectation, allowed_problems),
            LogContent::Copy(original) => {
                original_report = check::check_log(original)?.report;
                (
                    &**original,
                    &Expectation::Copy,
                    &original_report.occurrences,
                )
            }
        };
        self.compare(old, expectation, allowed_problems, report)
    }

    fn compare(
        &self,
        old: &ParsedLog,
        expectation: &Expectation,
        allowed_problems: &[Occurrence],
        report: &CheckReport,
    ) -> Result<Option<VerifyMessage>> {
        if let Some(finding) = report.find_new_problem(allowed_problems) {
            return Ok(Some(VerifyMessage::NewProblem {
                code: finding.code.to_string(),
                detail: finding.detail.clone(),
            }));
        }
        let has_fewer_problems = report.occurrences.len() < allowed_problems.len();
        expectation.find_mismatch(old, &self.log, has_fewer_problems)
    }
}

impl WritePlan<'_> {
    /// Writes the content to a temporary file beside the target, and verifies it.
    pub fn stage(&self) -> Result<VerifiedLog> {
        if let LogContent::Copy(original) = &self.content
            && select_encoding(&original.file.path, original)
                == select_encoding(&self.target.path, original)
        {
            return self.stage_byte_copy(original);
        }
        StagedLog::write(&self.content, &self.target, &self.base.file)?.check_and_verify(self)
    }

    /// A copy in the encoding of `original` must have its bytes, whether or not those are a valid log.
    fn stage_byte_copy(&self, original: &ParsedLog) -> Result<VerifiedLog> {
        let file = TempLog::create(&self.target, &self.base.file, |file| {
            fs_ops::run_fs_operation(FsOperation::Write, &self.target.path, || {
                original.file.copy_to(0..original.file.size(), file)
            })
        })?;
        let fingerprint = LogFile::open(&file.path)?.compute_fingerprint()?;
        let verified = file.into_verified(self.base, &self.target, &self.metadata, original)?;
        if fingerprint != verified.after {
            return Err(create_verify_error(
                &self.target,
                VerifyMessage::CopyDiffers,
            ));
        }
        Ok(verified)
    }

    /// Like [`WritePlan::stage`], but reads the file back with `read`, which can search it in the same pass.
    pub fn stage_with(&self, read: impl FnOnce(&Path) -> Result<ParsedLog>) -> Result<VerifiedLog> {
        let draft = self.content.to_draft();
        StagedLog::write_and_read(&draft, &self.target, &self.base.file, read)?
            .check_and_verify(self)
    }

    /// Like [`WritePlan::stage`], but in dense frames. `on_progress` receives the completed fraction, from 0 to 1.
    pub fn stage_dense(&self, on_progress: &dyn Fn(f64)) -> Result<VerifiedLog> {
        let draft = self.content.to_draft();
        let path = &self.target.path;
        let encoder = DenseEncoder::new(&draft, select_encoding(path, draft.log), on_progress);
        let file = TempLog::create(&self.target, &self.base.file, |file| {
            encoder.encode(|part| {
                fs_ops::run_fs_operation(FsOperation::Write, path, || file.write_all(&part))
            })
        })?;
        let log = ParsedLog::read_as(&file.path, &self.target, Some(draft.log))?;
        StagedLog { log, file }.check_and_verify(self)
    }

    /// Returns the size of the file that [`WritePlan::stage_dense`] would write.
    pub fn measure_dense(&self, on_progress: &dyn Fn(f64)) -> Result<EncodedSize> {
        let draft = self.content.to_draft();
        let encoding = select_encoding(&self.target.path, draft.log);
        DenseEncoder::new(&draft, encoding, on_progress).measure()
    }

    /// Writes the content to `output`, a new file that no host reads. The log is not changed.
    pub fn export(mut self, output: &LogLocation) -> Result<()> {
        ensure_output_is_free(&output.path)?;
        if !output.dir().is_dir() {
            let path = output.path.clone();
            return Err(create_output_error(VerifyMessage::OutputDirectoryMissing {
                path,
            }));
        }
        self.target = output.clone();
        let verified = self.stage()?;
        ensure_output_is_free(&output.path)?;
        fs_ops::rename(&verified.temp, &output.path)?;
        fs_ops::sync_dir(output.dir())
    }
}

/// The written file of a plan. It borrows no draft, so the caller can free those before the verification, which holds
/// the events of both files and therefore needs the most memory.
pub struct WrittenLog(WrittenState);

enum WrittenState {
    Unverified {
        file: TempLog,
        target: LogLocation,
        metadata: OperationMetadata,
        expectation: Expectation,
        allowed_problems: Vec<Occurrence>,
    },
    /// A copy of another file has no draft to free.
    Verified(VerifiedLog),
}

impl WritePlan<'_> {
    /// The first half of [`WritePlan::stage`]: writes the content to a temporary file beside the target.
    pub fn write(self) -> Result<WrittenLog> {
        let LogContent::Rows {
            draft,
            expectation,
            allowed_problems,
        } = self.content
        else {
            return Ok(WrittenLog(WrittenState::Verified(self.stage()?)));
        };
        Ok(WrittenLog(WrittenState::Unverified {
            file: TempLog::from_draft(&draft, &self.target, &self.base.file)?,
            target: self.target,
            metadata: self.metadata,
            expectation,
            allowed_problems,
        }))
    }
}

impl WrittenLog {
    /// Reads the file back and verifies it. `base` is the base of its plan.
    pub fn verify(self, base: &ParsedLog) -> Result<VerifiedLog> {
        match self.0 {
            WrittenState::Verified(verified) => Ok(verified),
            WrittenState::Unverified {
                file,
                target,
                metadata,
                expectation,
                allowed_problems,
            } => {
                let log = ParsedLog::read_as(&file.path, &target, Some(base))?;
                let staged = StagedLog { log, file };
                let report = check::check_log(&staged.log)?.report;
                if let Some(mismatch) =
                    staged.compare(base, &expectation, &allowed_problems, &report)?
                {
                    return Err(create_verify_error(&target, mismatch));
                }
                staged
                    .file
                    .into_verified(base, &target, &metadata, &staged.log)
            }
        }
    }
}

impl VerifiedLog {
    /// Returns the size of the file in bytes.
    pub fn size(&self) -> u64 {
        self.after.bytes
    }

    /// Checks that the published file at `path` starts with the bytes of `fingerprint`. DSH may have appended to it.
    pub(super) fn verify_published(
        path: &Path,
        fingerprint: &Fingerprint,
        target: &LogLocation,
    ) -> Result<()> {
        fs_ops::run_fs_operation(FsOperation::Confirm, path, || Ok(()))?;
        if LogFile::open(path)?.compute_prefix_fingerprint(fingerprint.bytes)? != *fingerprint {
            return Err(create_verify_error(
                target,
                VerifyMessage::PublishedFileDiffers,
            ));
        }
        Ok(())
    }
}
