//! Runs the repair of one session: read, plan, lock, stage and publish.

mod set_aside;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use anyhow::Result;

use self::set_aside::{set_aside_file, should_set_aside};
use super::conflict_copies::read_conflict_copies;
use super::diagnosis::{Diagnosis, RepairOptions, RepairStatus};
use super::repair_plan::RepairPlan;
use super::session_groups::SessionFileGroup;
use super::sibling_listing::SiblingListing;
use super::staging::stage_repair;
use crate::advice::Advisor;
use crate::commit::{LockOptions, WriteLock};
use crate::draft::Draft;
use crate::error::Error;
use crate::home::{LogLocation, SessionLock, list_generations};
use crate::messages::ReportMessage;
use crate::session::ParsedLog;
use crate::transcript::SessionLabel;

/// Diagnoses a session and, if `options` ask for it, repairs it. A failure is part of the diagnosis.
pub fn diagnose_and_repair(
    group: &SessionFileGroup,
    options: &RepairOptions,
    lock_options: &LockOptions,
    advisor: &Advisor,
) -> Diagnosis {
    let mut pending_diagnosis = None;
    let error = match lock_and_repair(
        group,
        options,
        lock_options,
        advisor,
        &mut pending_diagnosis,
    ) {
        Ok(diagnosis) if diagnosis.status == RepairStatus::SetAside => {
            // DSH now reads the session's other files, such as an older generation.
            let mut remaining_group = group.clone();
            remaining_group.files.retain(|file| file.path.exists());
            if remaining_group.files.is_empty() {
                return diagnosis;
            }
            let later = diagnose_and_repair(&remaining_group, options, lock_options, advisor);
            return merge_after_set_aside(diagnosis, later);
        }
        Ok(diagnosis) => return diagnosis,
        Err(error) => Error::from_anyhow(&error),
    };
    match pending_diagnosis {
        Some(diagnosis) => diagnosis.with_error(error),
        None => Diagnosis::create_unreadable(&group.files[group.files.len() - 1], error),
    }
}

/// Adds the findings of a file that was set aside to the `later` diagnosis of its session's other files.
fn merge_after_set_aside(set_aside: Diagnosis, mut later: Diagnosis) -> Diagnosis {
    later.status = later.status.max(RepairStatus::SetAside);
    later.backup = later.backup.or(set_aside.backup);
    later.problems.splice(..0, set_aside.problems);
    let path = later.location.path.clone();
    later
        .notes
        .insert(0, ReportMessage::OtherLogIsLive { path }.into());
    later.notes.splice(..0, set_aside.notes);
    later
}

/// Locks are acquired only when there is something to write, so a scan of all sessions does not touch healthy ones.
///
/// After an error, `pending_diagnosis` describes the repair that was attempted, if any.
fn lock_and_repair(
    group: &SessionFileGroup,
    options: &RepairOptions,
    lock_options: &LockOptions,
    advisor: &Advisor,
    pending_diagnosis: &mut Option<Diagnosis>,
) -> Result<Diagnosis> {
    let mut group = group.clone();
    let mut locks = LockSet::default();
    loop {
        let logs: Vec<ParsedLog> = group
            .files
            .iter()
            .map(ParsedLog::read)
            .collect::<Result<_>>()?;
        let mut conflict_copies = Vec::new();
        if group.is_in_root() {
            conflict_copies = read_conflict_copies(&group.files)?;
        }
        let plan = RepairPlan::build(
            &logs,
            &conflict_copies,
            group.encoding,
            options.cwd.as_deref(),
        )?;
        let mut diagnosis = Diagnosis::from_plan(&plan, &group, options)?;
        let sets_aside = group.is_in_root() && should_set_aside(&plan.report, options);
        if !diagnosis.should_apply(options) && !sets_aside {
            if diagnosis.status == RepairStatus::Healthy {
                add_advisories(&mut diagnosis, &group, advisor, Some(&plan.repaired));
            }
            return Ok(diagnose_imported_session(plan.live_log()).unwrap_or(diagnosis));
        }
        let diagnosis = pending_diagnosis.insert(diagnosis);

        let has_new_lock = locks.acquire_all(list_lock_targets(&plan, &group), lock_options)?;
        let current_group = group.refresh()?;
        if has_new_lock
            && !current_group.files.is_empty()
            && (current_group.files != group.files || logs.iter().any(|log| log.file.has_changed()))
        {
            // Another process wrote before the locks were acquired, so the plan is stale.
            group = current_group;
            continue;
        }

        let target = plan.relocation.target.clone();
        if sets_aside {
            drop(plan);
            drop(logs);
            let path = set_aside_file(&target, lock_options)?;
            diagnosis.status = RepairStatus::SetAside;
            diagnosis.manual_fix = None;
            diagnosis.backup = Some(path.clone());
            diagnosis
                .notes
                .push(ReportMessage::FileSetAside { path }.into());
            return Ok(pending_diagnosis.take().expect("it was inserted above"));
        }
        let mut listings = Vec::new();
        for sibling in plan.siblings.iter().filter(|_| group.is_in_root()) {
            listings.extend(SiblingListing::build(sibling)?);
        }
        let mut staged = stage_repair(plan, &logs)?;
        for listing in listings {
            let note = listing.add_to(&mut staged.transaction, lock_options)?;
            diagnosis.notes.extend(note.map(Into::into));
        }
        if let Some(diff) = staged.revised_diff {
            diagnosis.diff = diff;
        }
        drop(logs);
        staged.transaction.publish(lock_options)?;
        diagnosis.status = RepairStatus::Repaired;
        diagnosis.location = target;
        diagnosis.backup = staged.backup;
        add_advisories(diagnosis, &group, advisor, None);
        return Ok(pending_diagnosis.take().expect("it was inserted above"));
    }
}

/// Adds the advisories of the valid log of `diagnosis`. Without `draft`, the log is read again, as a repair wrote it.
///
/// A failure becomes a note, because advisories never change the status.
fn add_advisories(
    diagnosis: &mut Diagnosis,
    group: &SessionFileGroup,
    advisor: &Advisor,
    draft: Option<&Draft>,
) {
    let home = diagnosis.location.home().filter(|_| group.is_in_root());
    let result = match draft {
        Some(draft) => advisor.list_advisories(draft, home),
        None => ParsedLog::read(&diagnosis.location)
            .and_then(|log| advisor.list_advisories(&Draft::from_log(&log), home)),
    };
    match result {
        Ok(advisories) => diagnosis.advisories = advisories,
        Err(error) => diagnosis.notes.push(Error::from_anyhow(&error).message),
    }
    if let Some(draft) = draft
        && !diagnosis.advisories.is_empty()
    {
        diagnosis.label = SessionLabel::read(draft);
    }
}

/// Returns the diagnosis of `log` if the SQLite store has imported its session, which makes the log stale.
fn diagnose_imported_session(log: &ParsedLog) -> Option<Diagnosis> {
    let root = log.location.root.as_ref()?;
    root.is_imported_by_sqlite(&log.header.id)
        .then(|| Diagnosis::create_unexamined(&log.location, &log.header.id))
}

/// Lists the logs that `plan` can write, move or create.
fn list_lock_targets<'p>(
    plan: &'p RepairPlan,
    group: &'p SessionFileGroup,
) -> Vec<&'p LogLocation> {
    let mut locations = vec![&plan.relocation.target];
    locations.extend(&group.files);
    // Without the lock of a new sibling, another forge would delete its staged files as orphans of a crash.
    for sibling in &plan.siblings {
        if list_generations(sibling.location.dir()).is_ok_and(|logs| logs.is_empty()) {
            locations.push(&sibling.location);
        }
    }
    locations
}

/// The locks that a repair holds, by the path of the lock file.
#[derive(Default)]
struct LockSet(BTreeMap<PathBuf, WriteLock>);

impl LockSet {
    /// Acquires the missing locks of `locations` in path order, and returns whether there was one.
    fn acquire_all(&mut self, locations: Vec<&LogLocation>, options: &LockOptions) -> Result<bool> {
        let previous_count = self.0.len();
        let locations_by_lock: BTreeMap<PathBuf, &LogLocation> = locations
            .into_iter()
            .map(|location| (SessionLock::path_for(&location.path), location))
            .collect();
        for (lock_path, location) in locations_by_lock {
            if let Entry::Vacant(entry) = self.0.entry(lock_path) {
                entry.insert(WriteLock::acquire(location, options)?);
            }
        }
        Ok(self.0.len() > previous_count)
    }
}
