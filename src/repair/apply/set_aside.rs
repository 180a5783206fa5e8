//! Renames a file that is beyond repair, so that DSH ignores it.

use std::path::PathBuf;

use anyhow::Result;

use crate::check::{CheckReport, Problem};
use crate::commit::{LockOptions, Timestamp, Transaction};
use crate::home::LogLocation;
use crate::repair::diagnosis::RepairOptions;

const EXTENSION: &str = "set-aside";

/// Whether `options` ask to rename a file of a sessions root that has the problems of `report`.
pub(super) fn should_set_aside(report: &CheckReport, options: &RepairOptions) -> bool {
    let is_included = report.has(Problem::NotALog)
        || (options.set_aside_newer_formats && report.has(Problem::NewerFormat));
    options.apply && options.set_aside && is_included
}

/// Renames the file at `location` to an unused name in its directory, and returns the new path.
///
/// The caller holds the session's lock and has closed the file.
pub(super) fn set_aside_file(
    location: &LogLocation,
    lock_options: &LockOptions,
) -> Result<PathBuf> {
    let mut path = location.path.with_added_extension(EXTENSION);
    while path.symlink_metadata().is_ok() {
        path = (location.path).with_added_extension(format!("{EXTENSION}-{}", Timestamp::now()));
    }
    let mut transaction = Transaction::default();
    transaction.move_file(location, &location.with_path(path.clone()))?;
    transaction.publish(lock_options)?;
    Ok(path)
}
