//! Adding a planned edit to a transaction: its log, its history record and its entries in DSH's session list.

use std::path::PathBuf;

use anyhow::Result;

use crate::commit::{
    LockOptions, LogContent, OperationMetadata, TitleRecord, Transaction, VerifiedLog, WritePlan,
    WrittenLog,
};
use crate::home::{LogLocation, RegistryEdit, list_generations};
use crate::operations::LogAction;
use crate::session::ParsedLog;
use crate::transcript::Setting;

/// The parts of a planned edit that are written.
pub(super) struct EditWrite<'a> {
    pub plan: WritePlan<'a>,
    pub log_action: LogAction,
    pub registry_edits: Vec<RegistryEdit>,
}

/// A [`LogAction`] with its file, or with its history record if it writes no log.
enum StagedLogAction<File> {
    Replace(File),
    Create(File),
    Keep(OperationMetadata),
    Remove(OperationMetadata),
}

/// An edit whose file has been written, and by default verified. It no longer borrows its log.
pub(super) struct StagedEdit<File = VerifiedLog> {
    session_id: String,
    location: LogLocation,
    log_action: StagedLogAction<File>,
    registry_edits: Vec<RegistryEdit>,
    title_record: Option<TitleRecord>,
    /// Whether the write fails if `title_record` cannot be written because DSH is running.
    requires_title_record: bool,
}

impl EditWrite<'_> {
    /// Writes the new log, if there is one, to a temporary file and verifies it.
    pub fn stage(self) -> Result<StagedEdit> {
        let base = self.plan.base;
        self.write()?.verify(base)
    }

    /// Writes the new log, if there is one, to a temporary file.
    pub fn write(self) -> Result<StagedEdit<WrittenLog>> {
        let plan = self.plan;
        let location = plan.target.clone();
        let mut settings = plan.metadata.settings.iter();
        let requires_title_record = self.log_action == LogAction::Create
            || settings.any(|change| change.setting == Setting::Title);
        let restores_other_title = matches!(&plan.content, LogContent::Copy(backup) if !TitleRecord::has_same_title(plan.base, backup));
        let mut title_record = None;
        if requires_title_record || restores_other_title {
            title_record = Some(TitleRecord::from_draft(&plan.content.to_draft())?);
        }
        let mut session_id = plan.base.header.id.clone();
        let log_action = match self.log_action {
            LogAction::Replace => StagedLogAction::Replace(plan.write()?),
            LogAction::Create => {
                session_id = plan.content.to_draft().header.id.clone();
                StagedLogAction::Create(plan.write()?)
            }
            LogAction::Keep => StagedLogAction::Keep(plan.metadata),
            LogAction::Remove => StagedLogAction::Remove(plan.metadata),
        };
        Ok(StagedEdit {
            session_id,
            location,
            log_action,
            registry_edits: self.registry_edits,
            title_record,
            requires_title_record,
        })
    }
}

impl StagedEdit<WrittenLog> {
    /// Verifies the new log, if there is one, against `base`, the log that the edit was planned on.
    pub fn verify(self, base: &ParsedLog) -> Result<StagedEdit> {
        let log_action = match self.log_action {
            StagedLogAction::Replace(file) => StagedLogAction::Replace(file.verify(base)?),
            StagedLogAction::Create(file) => StagedLogAction::Create(file.verify(base)?),
            StagedLogAction::Keep(metadata) => StagedLogAction::Keep(metadata),
            StagedLogAction::Remove(metadata) => StagedLogAction::Remove(metadata),
        };
        Ok(StagedEdit {
            log_action,
            session_id: self.session_id,
            location: self.location,
            registry_edits: self.registry_edits,
            title_record: self.title_record,
            requires_title_record: self.requires_title_record,
        })
    }
}

impl StagedEdit {
    /// Adds the edit to `transaction`, and returns the backup of the live log.
    ///
    /// This can take the storage lock of the home, so the caller must hold all its session locks already.
    pub fn add_to(
        self,
        transaction: &mut Transaction,
        options: &LockOptions,
    ) -> Result<Option<PathBuf>> {
        let location = &self.location;
        let mut registry_changes = Vec::new();
        if let Some(home) = location.home() {
            if let Some(record) = self.title_record {
                if self.requires_title_record {
                    transaction.set_title_record(home, record, options)?;
                } else {
                    transaction.set_title_record_if_idle(home, record, options)?;
                }
            }
            for edit in &self.registry_edits {
                let change = transaction.edit_registry(home, &self.session_id, edit, options)?;
                registry_changes.extend(change);
            }
        }
        match self.log_action {
            StagedLogAction::Replace(mut verified) => {
                verified.metadata.registry = registry_changes;
                transaction.replace_live_log(verified, Vec::new())
            }
            StagedLogAction::Create(mut verified) => {
                verified.metadata.registry = registry_changes;
                transaction.create_session(verified)?;
                Ok(None)
            }
            StagedLogAction::Keep(mut metadata) => {
                metadata.registry = registry_changes;
                transaction.add_history_record(location, &location.path, metadata, &[])?;
                Ok(None)
            }
            StagedLogAction::Remove(mut metadata) => {
                metadata.registry = registry_changes;
                let mut backups = Vec::new();
                for path in list_generations(location.dir())? {
                    backups.push(transaction.move_to_backup(&location.with_path(path), location)?);
                }
                transaction.add_history_record(location, &location.path, metadata, &backups)?;
                Ok(backups.pop())
            }
        }
    }
}
