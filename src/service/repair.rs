//! Diagnoses and repairs many sessions.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::instance::{LockRequest, Service};
use super::progress::Progress;
use crate::advice::Advisor;
use crate::commit::LockOptions;
use crate::error::ErrorCode;
use crate::home::{Home, LogLocation, Registry, SessionsRoot, SqliteSession};
use crate::jsonl::for_each_log;
use crate::messages::{Count, Noun, ServiceMessage};
use crate::repair::{
    Diagnosis, RepairOptions, RepairStatus, RootIndex, SessionFileGroup, diagnose_and_repair,
    diagnose_and_repair_registry,
};
use crate::session::Header;

/// The options of [`Service::repair`]. The default computes the repairs and writes nothing.
#[derive(Debug, Clone, Default)]
pub struct RepairRequest {
    /// Write the repairs.
    pub apply: bool,
    /// Also repair logs that have lost data.
    pub salvage: bool,
    /// The absolute working directory for a session that has lost its header.
    pub cwd: Option<String>,
    /// Also rename the files that are beyond repair and can keep DSH from starting. A log of a newer format is renamed
    /// only if its session is named.
    pub set_aside: bool,
    /// How to handle a session that is in use.
    pub lock: LockRequest,
}

/// The totals of [`Service::diagnose`] or [`Service::repair`].
#[derive(Debug, Clone, Default)]
pub struct RepairSummary {
    /// The number of sessions with each status that occurred.
    pub count_by_status: BTreeMap<RepairStatus, usize>,
    /// The error code of each session whose status is [`RepairStatus::Failed`].
    pub failure_codes: Vec<ErrorCode>,
}

impl RepairSummary {
    /// Returns the number of sessions with `status`.
    pub fn count(&self, status: RepairStatus) -> usize {
        self.count_by_status.get(&status).copied().unwrap_or(0)
    }

    pub(super) fn add(&mut self, diagnosis: &Diagnosis) {
        *self.count_by_status.entry(diagnosis.status).or_default() += 1;
        if diagnosis.status == RepairStatus::Failed
            && let Some(error) = &diagnosis.error
        {
            self.failure_codes.push(error.code);
        }
    }
}

fn build_sqlite_diagnosis(session: SqliteSession) -> Diagnosis {
    let location = LogLocation {
        path: session.database_path,
        root: None,
    };
    Diagnosis::create_unexamined(&location, &session.id)
}

impl Service {
    /// Checks the sessions of `names`, or all if it is empty, and passes each diagnosis to `on_result`.
    pub fn diagnose(
        &self,
        names: &[&str],
        on_result: impl FnMut(Diagnosis, Progress),
    ) -> Result<RepairSummary> {
        let options = RepairOptions::default();
        self.process_sessions(names, &options, LockRequest::default(), on_result)
    }

    /// Like [`Service::diagnose`], and also computes each repair with its transcript diff and optionally writes it.
    pub fn repair(
        &self,
        names: &[&str],
        request: &RepairRequest,
        on_result: impl FnMut(Diagnosis, Progress),
    ) -> Result<RepairSummary> {
        if (request.cwd.as_ref()).is_some_and(|cwd| !Header::is_absolute(cwd)) {
            let error = ErrorCode::Usage.with_message(ServiceMessage::RelativeCwd);
            return Err(error.with_hint(ServiceMessage::RelativeCwdHint).into());
        }
        let options = RepairOptions {
            set_aside: request.set_aside,
            set_aside_newer_formats: !names.is_empty(),
            preview: true,
            apply: request.apply,
            salvage: request.salvage,
            cwd: request.cwd.clone(),
        };
        self.process_sessions(names, &options, request.lock, on_result)
    }

    fn process_sessions(
        &self,
        names: &[&str],
        options: &RepairOptions,
        lock: LockRequest,
        mut on_result: impl FnMut(Diagnosis, Progress),
    ) -> Result<RepairSummary> {
        let (groups, homes) = self.resolve_repair_targets(names)?;
        let lock_options = self.lock_options(lock);
        // Registries come first, so that the sessions that a repair splits off can join their workspace.
        let registry_diagnoses: Vec<Diagnosis> = homes
            .iter()
            .filter_map(|home| self.process_registry(home, options, &lock_options))
            .collect();
        if names.is_empty()
            && groups.is_empty()
            && registry_diagnoses.is_empty()
            && self.list_sqlite_sessions()?.is_empty()
        {
            return Err(self.build_no_session_error().into());
        }
        let mut progress = Progress::new(groups.len() + registry_diagnoses.len());
        let mut summary = RepairSummary::default();
        for diagnosis in registry_diagnoses {
            summary.add(&diagnosis);
            on_result(diagnosis, progress.advance());
        }
        let advisor = Advisor::new(&homes);
        let mut reported_ids = HashSet::new();
        let mut unused_cwd_count = 0;
        for_each_log(
            &groups,
            |group| Some(&group.files.last()?.path),
            |group| diagnose_and_repair(group, options, &lock_options, &advisor),
            |diagnosis| {
                reported_ids.extend(diagnosis.id.clone());
                unused_cwd_count += usize::from(diagnosis.is_cwd_unused);
                summary.add(&diagnosis);
                on_result(diagnosis, progress.advance());
            },
        );
        if names.is_empty() {
            let mut sqlite_sessions = self.list_sqlite_sessions()?;
            sqlite_sessions.retain(|session| !reported_ids.contains(&session.id));
            progress.total += sqlite_sessions.len();
            for diagnosis in sqlite_sessions.into_iter().map(build_sqlite_diagnosis) {
                summary.add(&diagnosis);
                on_result(diagnosis, progress.advance());
            }
        }
        if unused_cwd_count > 0 {
            self.notify(ServiceMessage::CwdUnused {
                sessions: Count(unused_cwd_count, Noun::Session),
            });
        }
        Ok(summary)
    }

    /// Returns the sessions of `names`, or all if it is empty, and the homes whose registries they
    /// depend on. A name can also be the path of a registry.
    fn resolve_repair_targets(&self, names: &[&str]) -> Result<(Vec<SessionFileGroup>, Vec<Home>)> {
        let mut homes = Vec::new();
        let mut session_names = Vec::new();
        for name in names {
            match Registry::find_home(&self.config.expand_tilde(Path::new(name))) {
                Some(home) => homes.push(home),
                None => session_names.push(*name),
            }
        }
        let mut groups = Vec::new();
        if names.is_empty() {
            groups = self.list_all_groups()?;
            homes.extend(self.roots.iter().filter_map(|root| root.home.clone()));
        } else if !session_names.is_empty() {
            groups = self.resolve_groups(&session_names)?;
            let logs = groups.iter().filter_map(|group| group.files.last());
            homes.extend(logs.filter_map(|log| log.home().cloned()));
        }
        homes.sort_by(|left, right| left.0.cmp(&right.0));
        homes.dedup();
        Ok((groups, homes))
    }

    fn process_registry(
        &self,
        home: &Home,
        options: &RepairOptions,
        lock_options: &LockOptions,
    ) -> Option<Diagnosis> {
        self.recover(&Registry::get_location(home));
        let mut roots: Vec<SessionsRoot> = self.roots.clone();
        roots.retain(|root| root.home.as_ref() == Some(home));
        if roots.is_empty() {
            roots.push(home.root());
        }
        diagnose_and_repair_registry(home, &roots, options, lock_options)
    }

    fn list_all_groups(&self) -> Result<Vec<SessionFileGroup>> {
        self.recover_all()?;
        let mut groups = Vec::new();
        for root in &self.roots {
            groups.extend(RootIndex::build(root)?.list_groups());
        }
        Ok(groups)
    }

    /// Returns the files of each session of `names`, once for each session.
    fn resolve_groups(&self, names: &[&str]) -> Result<Vec<SessionFileGroup>> {
        let mut index_by_root = BTreeMap::new();
        let mut seen_file_lists = HashSet::new();
        let mut groups = Vec::new();
        for location in self.resolve_many(names)? {
            let group = if let Some(root) = &location.root {
                let index = match index_by_root.entry(root.dir.clone()) {
                    Entry::Occupied(entry) => entry.into_mut(),
                    Entry::Vacant(entry) => entry.insert(RootIndex::build(root)?),
                };
                index.find_group(&location)
            } else {
                SessionFileGroup::standalone(&location)
            };
            let paths: Vec<_> = group.files.iter().map(|file| file.path.clone()).collect();
            if seen_file_lists.insert(paths) {
                groups.push(group);
            }
        }
        Ok(groups)
    }
}
