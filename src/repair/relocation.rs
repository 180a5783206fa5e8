//! The correct location of a session's log, and the handling of every other file of that session.

use std::path::Path;

use anyhow::Result;

use crate::check::{CheckReport, Problem};
use crate::commit::{History, list_backups};
use crate::error::ErrorCode;
use crate::format::Format;
use crate::home::{Encoding, LogFileName, LogLocation, is_same_path, list_generations};
use crate::messages::RepairMessage;
use crate::session::{Header, ParsedLog};

/// The renames of one repair.
pub(super) struct RelocationPlan {
    /// The location of the live log after the repair.
    pub target: LogLocation,
    /// Logs that become backups.
    pub displaced_logs: Vec<LogLocation>,
    /// Older generations, backups and history that move to the directory of `target`.
    pub moved_files: Vec<FileMove>,
}

/// A file that moves without a change of content.
pub(super) struct FileMove {
    pub source: LogLocation,
    pub target: LogLocation,
}

/// Returns the location in `directory`, under the root of `template`, of a log with `format` and `encoding`.
pub(super) fn locate_log(
    template: &LogLocation,
    directory: &Path,
    format: Format,
    encoding: Encoding,
) -> LogLocation {
    let file_name = LogFileName {
        version: format.0,
        encoding,
    };
    template.with_path(directory.join(file_name.to_string()))
}

/// Returns the format version in the file name of `path`, if that is the name of a log.
pub(super) fn parse_name_version(path: &Path) -> Option<u64> {
    LogFileName::parse(path).map(|name| name.version)
}

/// Returns whether `log` is an older generation of `other`, which the host correctly ignores.
pub(super) fn is_older_generation(log: &ParsedLog, other: &ParsedLog) -> bool {
    let version = parse_name_version(&log.location.path);
    log.location.dir() == other.location.dir()
        && version.is_some()
        && version < parse_name_version(&other.location.path)
        && log.format() < other.format()
}

/// Returns whether `log` is an older generation of one of `logs`.
pub(super) fn is_superseded(log: &ParsedLog, logs: &[ParsedLog]) -> bool {
    logs.iter().any(|other| is_older_generation(log, other))
}

fn has_correct_name(log: &ParsedLog) -> bool {
    parse_name_version(&log.location.path) == Some(log.format().0)
}

fn has_encoding(log: &ParsedLog, encoding: Encoding) -> bool {
    Encoding::from_path(&log.location.path) == Some(encoding)
}

impl RelocationPlan {
    /// Creates the plan that leaves the live log at `location`.
    pub fn unchanged(location: &LogLocation) -> RelocationPlan {
        RelocationPlan {
            target: location.clone(),
            displaced_logs: Vec::new(),
            moved_files: Vec::new(),
        }
    }

    /// Plans the renames of `logs` in a root of `encoding`, and reports those that are stored incorrectly.
    ///
    /// `live` is the copy that is retained, and `header` is its repaired header.
    pub fn build(
        live: &ParsedLog,
        header: &Header,
        logs: &[ParsedLog],
        encoding: Encoding,
        report: &mut CheckReport,
    ) -> Result<RelocationPlan> {
        let mut plan = RelocationPlan::unchanged(&live.location);
        let Some(root) = &live.location.root else {
            return Ok(plan);
        };
        let expected_directory = root.session_dir(&header.id, header.cwd.as_deref());
        // An existing path can differ from the expected one in case or by a symbolic link.
        let directory = logs
            .iter()
            .map(|log| log.location.dir())
            .find(|directory| is_same_path(directory, &expected_directory))
            .unwrap_or(&expected_directory);
        plan.target = locate_log(&live.location, directory, header.format, encoding);

        let changes_directory = live.location.dir() != directory;
        for log in logs {
            if !is_superseded(log, logs) {
                check_path(log, logs, directory, report);
            }
            check_encoding(log, encoding, report);
            if log.location.path == live.location.path {
                continue;
            }
            let is_retained = is_older_generation(log, live)
                && has_encoding(log, encoding)
                && (has_correct_name(log) || !changes_directory);
            if !is_retained {
                plan.displaced_logs.push(log.location.clone());
            } else if changes_directory {
                plan.moved_files.push(plan.build_move(log.location.clone()));
            }
        }
        if changes_directory && LogFileName::parse(&live.location.path).is_some() {
            plan.move_backups_and_history(&live.location)?;
        }
        Ok(plan)
    }

    /// Builds the move of `source` to the target directory.
    fn build_move(&self, source: LogLocation) -> FileMove {
        let target = self
            .target
            .with_path(self.target.dir().join(source.file_name()));
        FileMove { source, target }
    }

    /// Moves the backups and the history of the log at `live`, except those whose new name exists.
    fn move_backups_and_history(&mut self, live: &LogLocation) -> Result<()> {
        let backup_paths = list_backups(live)?.into_iter().map(|backup| backup.path);
        for path in backup_paths.chain([History::path(live)]) {
            let file = self.build_move(live.with_path(path));
            if file.source.path.exists() && !file.target.path.exists() {
                self.moved_files.push(file);
            }
        }
        Ok(())
    }

    /// Fails if `live` would move into a directory that contains a log other than `logs`.
    pub fn ensure_target_is_free(&self, live: &ParsedLog, logs: &[ParsedLog]) -> Result<()> {
        let existing_paths = list_generations(self.target.dir())?;
        if self.target == live.location {
            return Ok(());
        }
        for path in existing_paths {
            if logs.iter().all(|log| log.location.path != path) {
                let error =
                    ErrorCode::NeedsRepair.with_message(RepairMessage::TargetOccupied { path });
                return Err(error.with_hint(RepairMessage::TargetOccupiedHint).into());
            }
        }
        Ok(())
    }
}

/// Reports `log` if it is outside `directory`, or if its file name specifies another format than its header.
fn check_path(log: &ParsedLog, logs: &[ParsedLog], directory: &Path, report: &mut CheckReport) {
    let location = &log.location;
    if location.dir() != directory {
        let is_duplicate = location.dir().file_name() == directory.file_name()
            && logs
                .iter()
                .any(|other| other.location.dir() != location.dir());
        let problem = if is_duplicate {
            Problem::DuplicateSession
        } else {
            Problem::MisplacedLog
        };
        let detail = RepairMessage::MisplacedLog {
            path: location.path.clone(),
            directory: directory.into(),
        };
        report.add(problem, (), detail);
    } else if !has_correct_name(log) {
        let detail = RepairMessage::MisnamedLog {
            file_name: location.file_name().to_string(),
            version: log.format().0,
        };
        report.add(Problem::MisplacedLog, (), detail);
    }
}

fn check_encoding(log: &ParsedLog, root_encoding: Encoding, report: &mut CheckReport) {
    if !has_encoding(log, root_encoding) {
        let detail = RepairMessage::MixedEncodings {
            file_name: log.location.file_name().to_string(),
            encoding: root_encoding.to_string(),
        };
        report.add(Problem::MixedEncodings, (), detail);
    }
}
