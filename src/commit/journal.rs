//! The journal: the renames of one write, stored until all have run or all are rolled back.
//!
//! The first session of a write stores the journal, and each other session a pointer to it. The
//! write is open while the journal exists. It is written after the pointers and before the first
//! rename, and it is removed before the pointers.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::fs_ops::{self, FileState, FsOperation, is_temp_file};
use super::history::History;
use crate::error::{Error, ErrorCode};
use crate::home::{LogFileName, LogLocation, is_same_path, list_generations};
use crate::messages::{CommitMessage, DisplayMessage};

const VERSION: u32 = 1;

/// One rename. The source of a step is never the destination of an earlier step.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RenameStep {
    pub from: PathBuf,
    pub to: PathBuf,
    /// The state of `from` before the rename, and of `to` after it.
    #[serde(rename = "moved")]
    pub source_state: FileState,
    /// The backup path and the state of the file that the rename replaces.
    #[serde(rename = "kept")]
    pub backup: Option<(PathBuf, FileState)>,
}

impl RenameStep {
    fn backup_path(&self) -> Option<&PathBuf> {
        self.backup.as_ref().map(|(path, _)| path)
    }

    /// Returns the parent directories of `from` and `to`.
    fn get_directories(&self) -> (&Path, &Path) {
        (
            fs_ops::get_parent_dir(&self.from),
            fs_ops::get_parent_dir(&self.to),
        )
    }

    fn is_done(&self) -> bool {
        !self.from.exists()
            && self.to.exists()
            && self.backup_path().is_none_or(|path| path.exists())
    }

    /// Whether `from` and `to` are unchanged since the step was planned.
    fn can_run(&self) -> bool {
        let replaced_state = self.backup.as_ref().map(|(_, state)| *state);
        FileState::read(&self.from) == Some(self.source_state)
            && FileState::read(&self.to) == replaced_state
    }

    fn create_backup(&self) -> Result<()> {
        match self.backup_path() {
            Some(path) if !path.exists() => fs_ops::create_backup(&self.to, path),
            _ => Ok(()),
        }
    }

    /// Removes the backup of a step that never ran.
    fn remove_unused_backup(&self) -> Result<()> {
        match self.backup_path() {
            Some(path) if path.exists() && self.to.exists() => fs_ops::remove_file(path),
            _ => Ok(()),
        }
    }

    /// Renames the file, and fails if another process has changed either file.
    fn run_checked(&self) -> Result<()> {
        fs_ops::run_fs_operation(FsOperation::Check, &self.to, || Ok(()))?;
        if !self.can_run() {
            let changed_path = if is_temp_file(&self.from) {
                &self.to
            } else {
                &self.from
            };
            return Err(log_changed_error(changed_path).into());
        }
        fs_ops::rename(&self.from, &self.to)?;
        // A writer that takes no lock can append between the check and the rename.
        if let Some((backup_path, expected_state)) = &self.backup
            && !FileState::read(backup_path)
                .is_some_and(|state| state.has_same_size(*expected_state))
        {
            return Err(log_changed_error(&self.to).into());
        }
        Ok(())
    }

    fn roll_back(&self) -> Result<()> {
        match self.backup_path() {
            Some(path) => fs_ops::rename(path, &self.to),
            None => fs_ops::rename(&self.to, &self.from),
        }
    }
}

/// The outcome of recovering an interrupted write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// The write had not started or had ended. Only its temporary files were removed.
    CleanedUp,
    /// The remaining renames were run.
    Completed,
    /// The completed renames were reverted.
    RolledBack,
    /// DSH continued one of the new logs, and another log of the write has changed too.
    Partial,
    /// Another session of the write is locked.
    Blocked,
}

impl Recovery {
    /// Returns the note that tells the user about this outcome.
    pub fn to_message(self) -> CommitMessage {
        match self {
            Recovery::CleanedUp => CommitMessage::RecoveryCleanedUp,
            Recovery::Completed => CommitMessage::RecoveryCompleted,
            Recovery::RolledBack => CommitMessage::RecoveryRolledBack,
            Recovery::Partial => CommitMessage::RecoveryPartial,
            Recovery::Blocked => CommitMessage::RecoveryBlocked,
        }
    }
}

/// Returns the path of the journal, or of the pointer to it, for the session of `log_path`.
pub(super) fn get_journal_path(log_path: &Path) -> PathBuf {
    let stem = LogLocation::standalone(log_path).stem();
    log_path.with_file_name(format!("{stem}.forge-pending"))
}

fn log_changed_error(path: &Path) -> Error {
    ErrorCode::LogChanged
        .with_message(CommitMessage::LogChanged { path: path.into() })
        .with_hint(CommitMessage::LogChangedHint)
}

/// The stored form of a write. `docs/storage.md` defines it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Journal {
    version: u32,
    /// One log for each session of the write.
    pub logs: Vec<PathBuf>,
    steps: Vec<RenameStep>,
    /// The generations that those sessions had or get. Any other was written by a DSH migration.
    generations: BTreeSet<PathBuf>,
}

impl Journal {
    pub fn new(mut logs: Vec<PathBuf>, steps: Vec<RenameStep>) -> Result<Journal> {
        logs.sort();
        logs.dedup_by_key(|log| get_journal_path(log));
        let mut generations = BTreeSet::new();
        let is_generation = |path: &&PathBuf| LogFileName::parse(path).is_some();
        let destinations = steps.iter().map(|step| &step.to).filter(is_generation);
        generations.extend(destinations.clone().cloned());
        for log in logs.iter().filter(is_generation).chain(destinations) {
            generations.extend(list_generations(fs_ops::get_parent_dir(log))?);
        }
        Ok(Journal {
            version: VERSION,
            logs,
            steps,
            generations,
        })
    }

    /// Reads the journal of the write that is open in the session of `log_path`.
    pub fn read_open(log_path: &Path) -> Result<Option<Journal>> {
        let Some(pointer) = Journal::read_file(log_path, log_path)? else {
            return Ok(None);
        };
        Journal::read_file(&pointer.logs[0], log_path)
    }

    /// Reads the journal file of `owner_log` if it names `member_log`. A journal that was copied
    /// with its directory names other files, and is ignored.
    fn read_file(owner_log: &Path, member_log: &Path) -> Result<Option<Journal>> {
        let path = get_journal_path(owner_log);
        let Ok(bytes) = std::fs::read(&path) else {
            return Ok(None);
        };
        let journal = match serde_json::from_slice::<Journal>(&bytes) {
            Ok(journal) if journal.version <= VERSION => journal,
            _ => {
                let error = ErrorCode::UnsupportedFormat
                    .with_message(CommitMessage::UnreadableJournal { path })
                    .with_hint(CommitMessage::UnreadableJournalHint);
                return Err(error.into());
            }
        };
        let member_path = get_journal_path(member_log);
        let is_member = journal
            .logs
            .iter()
            .any(|log| is_same_path(&get_journal_path(log), &member_path));
        Ok(is_member.then_some(journal))
    }

    /// Runs every step and then `verify`, and rolls all steps back if anything fails.
    ///
    /// The journal files get the owner of `template_metadata`.
    pub fn run(
        &self,
        template_metadata: &Metadata,
        verify: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Err(error) = self.run_steps(template_metadata).and_then(|()| verify()) else {
            // The write is committed. The next run removes any file that cannot be removed now.
            let _ = self.remove_files();
            return Ok(());
        };
        match self.roll_back() {
            Ok(()) => Err(error),
            Err(rollback_error) => Err(error.context(CommitMessage::RollbackFailed {
                rollback_error: DisplayMessage::from_error_chain(rollback_error.as_ref()),
            })),
        }
    }

    /// Rolls an interrupted write back, or completes it if DSH has continued one of its new logs.
    pub fn recover(&self) -> Result<Recovery> {
        let (completed_steps, pending_steps) = self.split_steps();
        // After DSH has continued a new log, a rollback would lose turns or have no effect.
        let is_unchanged = |step: &RenameStep| {
            FileState::read(&step.to) == Some(step.source_state) && !self.is_superseded(&step.to)
        };
        if !pending_steps.is_empty() && completed_steps.iter().all(is_unchanged) {
            self.roll_back()?;
            return Ok(Recovery::RolledBack);
        }
        let canceled_directories = self.cancel_stale_moves()?;
        // History steps come last. The history of a skipped log must not record the write.
        let mut skipped_histories = BTreeSet::new();
        for step in pending_steps {
            if step.can_run()
                && !self.is_superseded(&step.to)
                && !skipped_histories.contains(&step.to)
                && !canceled_directories.contains(fs_ops::get_parent_dir(&step.to))
            {
                step.create_backup()?;
                fs_ops::rename(&step.from, &step.to)?;
            } else {
                skipped_histories.insert(History::path(&LogLocation::standalone(&step.to)));
                step.remove_unused_backup()?;
            }
        }
        self.sync_directories()?;
        self.remove_files()?;
        Ok(if skipped_histories.is_empty() {
            Recovery::Completed
        } else {
            Recovery::Partial
        })
    }

    /// Rolls back the move of each session that DSH has continued in its old directory, and returns the target
    /// directories of those moves. Completing one would give the session logs in two directories.
    fn cancel_stale_moves(&self) -> Result<BTreeSet<&Path>> {
        let (completed_steps, pending_steps) = self.split_steps();
        let mut target_directories = BTreeSet::new();
        for step in pending_steps {
            let directories @ (_, target_directory) = step.get_directories();
            let is_stale = LogFileName::parse(&step.from).is_some()
                && (!step.can_run() || self.is_superseded(&step.from));
            if !is_stale || !list_generations(target_directory)?.is_empty() {
                continue;
            }
            target_directories.insert(target_directory);
            for completed_step in completed_steps.iter().rev() {
                if completed_step.get_directories() == directories && completed_step.is_done() {
                    completed_step.roll_back()?;
                }
            }
        }
        Ok(target_directories)
    }

    fn run_steps(&self, template_metadata: &Metadata) -> Result<()> {
        self.write_files(template_metadata)?;
        for step in &self.steps {
            step.create_backup()?;
        }
        self.sync_directories()?;
        for step in &self.steps {
            step.run_checked()?;
        }
        self.sync_directories()
    }

    fn roll_back(&self) -> Result<()> {
        let (completed_steps, pending_steps) = self.split_steps();
        for step in pending_steps {
            step.remove_unused_backup()?;
        }
        for step in completed_steps.iter().rev() {
            step.roll_back()?;
        }
        self.sync_directories()?;
        self.remove_files()
    }

    /// Returns the steps that have run, and those that have not.
    fn split_steps(&self) -> (&[RenameStep], &[RenameStep]) {
        let last_completed = self.steps.iter().rposition(RenameStep::is_done);
        self.steps
            .split_at(last_completed.map_or(0, |index| index + 1))
    }

    /// Writes the pointers and then the journal.
    fn write_files(&self, template_metadata: &Metadata) -> Result<()> {
        for (index, log) in self.logs.iter().enumerate().rev() {
            let pointer = Journal {
                version: VERSION,
                logs: vec![self.logs[0].clone(), log.clone()],
                steps: Vec::new(),
                generations: BTreeSet::new(),
            };
            let json = fs_ops::serialize_with_paths(if index == 0 { self } else { &pointer })?;
            let path = get_journal_path(log);
            let temp_path = fs_ops::write_temp_file(&path, template_metadata, json.as_bytes())?;
            fs_ops::rename(&temp_path, &path)?;
        }
        Ok(())
    }

    /// Removes the journal, which ends the write, and then the pointers and temporary files.
    fn remove_files(&self) -> Result<()> {
        for log in &self.logs {
            fs_ops::remove_file(&get_journal_path(log))?;
        }
        for step in &self.steps {
            for path in [&step.from, &step.to].into_iter().chain(step.backup_path()) {
                if is_temp_file(path) && path.exists() {
                    fs_ops::remove_file(path)?;
                }
            }
        }
        Ok(())
    }

    fn sync_directories(&self) -> Result<()> {
        let paths = self
            .steps
            .iter()
            .flat_map(|step| [&step.from, &step.to])
            .chain(&self.logs);
        let directories: BTreeSet<&Path> = paths.map(|path| fs_ops::get_parent_dir(path)).collect();
        // A committed removal deletes the directories that it has emptied, even if its journal is left.
        for directory in directories.into_iter().filter(|path| path.exists()) {
            fs_ops::sync_dir(directory)?;
        }
        Ok(())
    }

    /// Whether DSH has migrated the log at `path` since the write started, and no longer reads it.
    fn is_superseded(&self, path: &Path) -> bool {
        if LogFileName::parse(path).is_none() {
            return false;
        }
        let generations = list_generations(fs_ops::get_parent_dir(path)).unwrap_or_default();
        generations
            .iter()
            .any(|log| !self.generations.contains(log))
    }
}
