//! Derives valid logs in the work directory. Each step is a verified write, and none changes the input.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::members::generate_id;
use super::work_directory::WorkDirectory;
use crate::advice::Advisor;
use crate::commit::{LockOptions, Timestamp, WritePlan};
use crate::draft::Draft;
use crate::format::Format;
use crate::home::{Encoding, LogFileName, LogLocation};
use crate::jsonl::ExtentEncoding;
use crate::messages::CommitMessage;
use crate::operations::{
    EditOutcome, Exchange, InsertTurns, Operation, SessionEditor, TurnBoundary,
};
use crate::repair::{Diagnosis, RepairOptions, SessionFileGroup, diagnose_and_repair};
use crate::session::{Header, ParsedLog};

fn locate_log(directory: &Path, format: Format, encoding: Encoding) -> LogLocation {
    let file_name = LogFileName {
        version: format.0,
        encoding,
    };
    LogLocation::standalone(&directory.join(file_name.to_string()))
}

/// Reads the log at `path`, and gives it a location in `work_directory` with the name that its content requires.
///
/// Planners therefore see neither the history nor the other generations beside `path`.
pub(super) fn read_detached(path: &Path, work_directory: &WorkDirectory) -> Result<ParsedLog> {
    let mut log = ParsedLog::read(&LogLocation::standalone(path))?;
    log.ensure_supported()?;
    let encoding = if log.file.encoding == ExtentEncoding::Frame {
        Encoding::Zstd
    } else {
        Encoding::Plain
    };
    // The name of the directory is the id of a log that has lost its header.
    let directory_name = log.location.dir().file_name().unwrap_or_default();
    let directory = work_directory.create_subdirectory()?.join(directory_name);
    log.location = locate_log(&directory, log.format(), encoding);
    Ok(log)
}

/// Copies the file of the detached `log` to its location, and repairs the copy. `cwd` replaces a lost directory.
pub(super) fn repair_copy(log: ParsedLog, cwd: &str) -> Result<Diagnosis> {
    let location = log.location.clone();
    fs::create_dir_all(location.dir())
        .and_then(|()| File::create_new(&location.path))
        .and_then(|mut copy| log.file.copy_to(0..log.file.size(), &mut copy))
        .with_context(|| CommitMessage::CannotWrite {
            path: location.path.clone(),
        })?;
    drop(log);
    let options = RepairOptions {
        apply: true,
        // The input remains, so a salvage discards nothing.
        salvage: true,
        cwd: Some(cwd.into()),
        ..RepairOptions::default()
    };
    let mut diagnosis = diagnose_and_repair(
        &SessionFileGroup::standalone(&location),
        &options,
        &LockOptions::new(false, true, &|_| {}),
        &Advisor::new([]),
    );
    match diagnosis.error.take() {
        Some(error) => Err(error.into()),
        None => Ok(diagnosis),
    }
}

/// Writes and verifies `plan` as a new file in `work_directory`, and returns its path.
pub(super) fn write_plan(plan: WritePlan, work_directory: &WorkDirectory) -> Result<PathBuf> {
    let directory = work_directory.create_subdirectory()?;
    let output = locate_log(&directory, plan.base.format(), Encoding::Zstd);
    plan.export(&output)?;
    Ok(output.path)
}

/// Returns the path of a file that has the rows of the detached `log` after `operation`.
pub(super) fn apply_operation(
    log: ParsedLog,
    operation: Operation,
    work_directory: &WorkDirectory,
) -> Result<PathBuf> {
    let stored = Draft::from_log(&log);
    let outcome = SessionEditor::open(&stored)?.plan(&[operation])?;
    match outcome {
        EditOutcome::Changed(edit) => write_plan(edit.plan, work_directory),
        EditOutcome::Unchanged(_) => Ok(log.file.path.clone()),
    }
}

/// Writes the log of a new session without a working directory, whose turns are `exchanges`. Returns its path.
pub(super) fn write_conversation(
    exchanges: &[Exchange],
    format: Format,
    work_directory: &WorkDirectory,
) -> Result<PathBuf> {
    let path = locate_log(
        &work_directory.create_subdirectory()?,
        format,
        Encoding::Plain,
    )
    .path;
    let header = Header {
        id: generate_id(false),
        created_at: Timestamp::now().0.cast_unsigned(),
        ..Header::from_path(&path)
    };
    fs::write(&path, [header.to_line(), vec![b'\n']].concat())
        .with_context(|| CommitMessage::CannotWrite { path: path.clone() })?;
    let insertion = Operation::InsertTurns(InsertTurns {
        boundary: TurnBoundary::End,
        exchanges: exchanges.to_vec(),
        is_idempotent: false,
        requires_system_prompt: false,
    });
    apply_operation(
        read_detached(&path, work_directory)?,
        insertion,
        work_directory,
    )
}
