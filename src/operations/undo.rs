//! Reverting the last operation: by restoring its backup if that loses nothing, and else by reverting its text edits.

use std::collections::HashSet;

use anyhow::Result;

use super::editor::{EditDescription, LogAction, PlannedEdit, SessionEditor};
use super::later_events::list_later_event_types;
use super::setting_edits::{NewEvent, read_setting};
use super::text_edit::{TextEdit, expect_text, write_text_edits};
use super::versions::read_backup;
use super::write_strategy::WriteStrategy;
use crate::commit::{EditRecord, HistoryRecord, OperationKind};
use crate::draft::{Draft, DraftRow};
use crate::error::{ErrorCode, shell_quote};
use crate::format::EventType;
use crate::home::RegistryEdit;
use crate::messages::{
    Count, DisplayMessage, InsertMessage, Noun, OperationsMessage as Message, SettingsMessage,
};
use crate::session::{Event, ParsedLog};
use crate::transcript::{SettingChange, TextBlock};
use crate::verify::TextStorage;

pub(super) fn plan_undo<'a>(editor: &SessionEditor<'a>) -> Result<PlannedEdit<'a>> {
    let Some(record) = editor.history.active_records().pop() else {
        let path = editor.quoted_path();
        let error = ErrorCode::NothingToUndo.with_message(Message::NothingToUndo);
        return Err(error.with_hint(Message::ListHistoryHint { path }).into());
    };
    let mut edit = UndoPlanner { editor, record }.plan()?;
    let registry_changes = record.note.registry.iter().rev();
    let own_changes = registry_changes.filter(|change| change.session == editor.log().header.id);
    edit.registry_edits = own_changes.cloned().map(RegistryEdit::Revert).collect();
    edit.diff.settings = record
        .note
        .settings
        .iter()
        .map(SettingChange::to_inverse)
        .collect();
    edit.plan.metadata.settings = edit.diff.settings.clone();
    Ok(edit)
}

struct UndoPlanner<'e, 'a> {
    editor: &'e SessionEditor<'a>,
    /// The record of the operation to revert.
    record: &'e HistoryRecord,
}

impl<'e, 'a> UndoPlanner<'e, 'a> {
    fn plan(&self) -> Result<PlannedEdit<'a>> {
        use OperationKind::{Batch, Fork, Patch, Redact, Restore, Set};
        let metadata = &self.record.note;
        if metadata.operation == Redact {
            return Err(self.build_error(Message::RedactionHasNoBackup));
        }
        if metadata.operation == Fork {
            return self.remove_fork();
        }
        if self.record.backup.is_none() && !metadata.settings.is_empty() {
            return self
                .editor
                .plan_without_rows(LogAction::Keep, self.describe());
        }
        let log = self.editor.log();
        // No event can unset a setting.
        let has_old_settings = metadata.settings.iter().all(|change| change.old.is_some());
        let is_text_only = matches!(metadata.operation, Patch | Restore | Batch | Set)
            && !metadata.cuts
            && has_old_settings;
        let is_log_unchanged = self.record.log == log.location.file_name()
            && self.record.after == Some(log.file.compute_fingerprint()?);
        if is_text_only && !is_log_unchanged {
            // Unlike the backup, further setting events would prevent the undo of earlier removals.
            if !metadata.settings.is_empty()
                && let Some(backup) = self.read_intact_backup()?
                && let Ok(edit) = self.restore_over_changed_log(backup)
            {
                return Ok(edit);
            }
            return self.revert_text_edits();
        }
        match self.read_intact_backup()? {
            Some(backup) if is_log_unchanged => self.editor.plan_copy(backup, self.describe()),
            Some(backup) => self.restore_over_changed_log(backup),
            None if is_text_only => self.revert_text_edits(),
            None if self.record.backup.is_some() => {
                Err(self.build_error(Message::BackupMissingOrModified))
            }
            None => Err(self.build_error(Message::OnlyMovedFiles)),
        }
    }

    /// Removes the session that a fork created, unless it has received a prompt since.
    fn remove_fork(&self) -> Result<PlannedEdit<'a>> {
        let is_later_prompt = |row: &DraftRow| {
            let is_queued = row
                .inbox_splice()
                .is_some_and(|splice| !splice.inserted.is_empty());
            row.time > self.record.time.0 && (is_queued || row.event_type == EventType::TurnStart)
        };
        if self.editor.stored().rows.iter().any(is_later_prompt) {
            return Err(self.build_error(SettingsMessage::ForkContinued));
        }
        let mut edit = self
            .editor
            .plan_without_rows(LogAction::Remove, self.describe())?;
        edit.plan.metadata.cuts = true;
        Ok(edit)
    }

    /// Lists the events that give each setting of the operation its previous value.
    fn list_reverting_events(&self) -> Result<Vec<NewEvent>> {
        let mut events = Vec::new();
        for SettingChange { setting, old, new } in &self.record.note.settings {
            let current = read_setting(self.editor.stored(), *setting, None)?;
            if current == *old {
                continue;
            }
            if current != *new {
                let setting = setting.to_string();
                return Err(self.build_error(SettingsMessage::SettingChangedSince { setting }));
            }
            events.extend(
                old.as_ref()
                    .and_then(|old| NewEvent::from_setting(*setting, &old.to_string())),
            );
        }
        Ok(events)
    }

    fn describe(&self) -> EditDescription {
        let summary = Message::Undid {
            summary: DisplayMessage::from_stored_summary(&self.record.note.summary),
        };
        let mut description = EditDescription::new(OperationKind::Undo, summary);
        description.metadata.undoes = Some(self.record.time);
        description
    }

    /// Reads the record's backup, if it exists and has the recorded fingerprint.
    fn read_intact_backup(&self) -> Result<Option<ParsedLog>> {
        let path = self.editor.history.backup_path(self.record);
        let Some(path) = path.filter(|path| path.exists()) else {
            return Ok(None);
        };
        let backup = read_backup(self.editor.log(), &path)?;
        let is_intact = backup.file.compute_fingerprint().ok() == self.record.before;
        Ok(is_intact.then_some(backup))
    }

    /// Restores `backup` although the log has changed since the operation, unless that would discard the change.
    fn restore_over_changed_log(&self, backup: ParsedLog) -> Result<PlannedEdit<'a>> {
        self.ensure_no_later_events(&Draft::from_log(&backup))?;
        let mut description = self.describe();
        description.metadata.cuts = true;
        let edit = self.editor.plan_copy(backup, description)?;
        let recorded_edits = self.record.note.edits.iter();
        let recorded_blocks: HashSet<_> = recorded_edits
            .map(|edit| (&edit.message, edit.block))
            .collect();
        let is_external = |edit: &EditRecord| {
            edit.old != edit.new && !recorded_blocks.contains(&(&edit.message, edit.block))
        };
        if edit.plan.metadata.edits.iter().any(is_external) {
            return Err(self.build_error(Message::BlockEditedExternally));
        }
        Ok(edit)
    }

    fn ensure_no_later_events(&self, backup: &Draft) -> Result<()> {
        let live = self.editor.stored();
        let later_turn_count = live.count_missing_turns_except(backup, Event::is_inserted);
        if later_turn_count > 0 {
            let turns = Count(later_turn_count, Noun::Turn);
            return Err(self.build_error(Message::HostAddedTurns { turns }));
        }
        let later_types = list_later_event_types(live, backup, self.record);
        if !later_types.is_empty() {
            let types = later_types.into_iter().map(String::from).collect();
            return Err(self.build_error(Message::HostAddedEvents { types }));
        }
        Ok(())
    }

    /// Finds the block of `edit`, which must have the text from either before or after it.
    fn find_edited_block(&self, edit: &EditRecord) -> Result<&'e TextBlock> {
        let block = self.editor.blocks.find_by_key(&edit.message, edit.block);
        block
            .filter(|block| block.has_text(&edit.new) || block.has_text(&edit.old))
            .ok_or_else(|| self.build_error(Message::BlockChangedSince))
    }

    /// Gives each block and setting that the operation changed its previous value, in the current log.
    fn revert_text_edits(&self) -> Result<PlannedEdit<'a>> {
        self.editor.ensure_loadable()?;
        let blocks = &self.editor.blocks;
        let mut reverted = Vec::new();
        for edit in &self.record.note.edits {
            reverted.push((self.find_edited_block(edit)?, edit));
        }
        let mut draft = self.editor.stored().clone();
        let mut rewrites = Vec::new();
        let mut expected = Vec::new();
        for &(block, edit) in &reverted {
            match block.patch {
                Some(target) if edit.appended => {
                    draft.set_patch_text(target.row_index, target.target_index, &edit.old);
                    expected.push(expect_text(block, &edit.old, TextStorage::PatchEvent));
                }
                _ => rewrites.push(TextEdit {
                    block: block.clone(),
                    text: edit.old.clone(),
                    strategy: WriteStrategy::requested_rewrite(),
                }),
            }
        }
        expected.extend(rewrites.iter().map(TextEdit::to_expected_change));
        write_text_edits(&mut draft, &Vec::from_iter(&rewrites))?;
        // Rewriting a pruned result also overwrites the results that it replaced, which had texts of their own.
        for &(block, edit) in &reverted {
            for (unpruned, text) in blocks.unpruned_blocks(block).zip(&edit.unpruned) {
                let location = blocks.stored_location(unpruned);
                draft.rows[location.row_index].set(location.path, text);
                expected.push(expect_text(unpruned, text, TextStorage::PrunedOriginal));
            }
        }
        for event in self.list_reverting_events()? {
            event.append_to(&mut draft);
            expected.push(event.to_expected_change());
        }
        self.editor.plan_rows(draft, expected, self.describe())
    }

    fn build_error(&self, reason: impl Into<DisplayMessage>) -> anyhow::Error {
        let message = Message::CannotUndo {
            operation: self.record.note.operation.to_string(),
            time: self.record.time.to_string(),
            reason: reason.into(),
        };
        let error = ErrorCode::CannotUndo.with_message(message);
        if self.record.note.operation == OperationKind::Insert {
            let path = self.editor.quoted_path();
            return error
                .with_hint(InsertMessage::DropInsertedHint { path })
                .into();
        }
        error.with_hint(self.build_hint()).into()
    }

    fn build_hint(&self) -> DisplayMessage {
        let path = self.editor.quoted_path();
        match self.record.note.operation {
            OperationKind::Fork => SettingsMessage::ArchiveForkHint { path }.into(),
            OperationKind::Set => SettingsMessage::SetAgainHint { path }.into(),
            _ => self.build_restore_hint(path).into(),
        }
    }

    fn build_restore_hint(&self, path: String) -> Message {
        if let Some(backup_path) = self.editor.history.backup_path(self.record)
            && let Ok(backup_log) = read_backup(self.editor.log(), &backup_path)
        {
            let backup = shell_quote(backup_path);
            if self
                .editor
                .stored()
                .count_missing_turns(&Draft::from_log(&backup_log))
                > 0
            {
                return Message::RestoreAndDiscardHint { path, backup };
            }
            return Message::RestoreBackupHint { path, backup };
        }
        Message::RestoreBlocksHint { path }
    }
}
