//! Diagnoses and repairs the workspace registry of a home.

mod json_recovery;
mod rebuild;

use anyhow::Result;

use self::rebuild::RegistryRepair;
use super::diagnosis::{Diagnosis, RepairOptions, RepairStatus};
use crate::check::{CheckReport, Problem};
use crate::commit::{LockOptions, Transaction, list_backups};
use crate::error::{Error, ErrorCode};
use crate::home::{Home, Registry, RegistryFault, SessionsRoot};

/// Diagnoses the registry of `home` and, if `options` ask for it, repairs it. `roots` contain the
/// sessions of `home`.
///
/// Returns `None` if DSH accepts the registry, or if it has a version that forge does not support.
pub fn diagnose_and_repair_registry(
    home: &Home,
    roots: &[SessionsRoot],
    options: &RepairOptions,
    lock_options: &LockOptions,
) -> Option<Diagnosis> {
    let location = Registry::get_location(home);
    let repair = match RegistryRepair::plan(home, roots) {
        Ok(repair) => repair?,
        Err(error) => {
            let error = Error::from_anyhow(&error);
            let is_supported = error.code != ErrorCode::UnsupportedFormat;
            return is_supported.then(|| Diagnosis::create_unreadable(&location, error));
        }
    };
    let mut report = CheckReport::default();
    for fault in &repair.faults {
        let problem = match fault {
            RegistryFault::Syntax => Problem::CorruptRegistry,
            _ => Problem::BadRegistry,
        };
        report.add(problem, (), fault.to_message());
    }
    let mut diagnosis = Diagnosis::from_report(&location, &report);
    diagnosis.notes = repair.notes;
    if !diagnosis.should_apply(options) {
        return Some(diagnosis);
    }
    if let Err(error) = write_repair(home, roots, lock_options) {
        return Some(diagnosis.with_error(Error::from_anyhow(&error)));
    }
    diagnosis.status = RepairStatus::Repaired;
    let newest_backup = list_backups(&location).unwrap_or_default().pop();
    diagnosis.backup = newest_backup.map(|backup| backup.path);
    Some(diagnosis)
}

/// Plans the repair again under the storage lock, and publishes it.
fn write_repair(home: &Home, roots: &[SessionsRoot], lock_options: &LockOptions) -> Result<()> {
    let mut transaction = Transaction::default();
    transaction.replace_registry(home, lock_options, || {
        Ok(RegistryRepair::plan(home, roots)?.map(|repair| repair.registry))
    })?;
    transaction.publish(lock_options)
}
