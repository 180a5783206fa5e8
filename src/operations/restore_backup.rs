//! Replacing a log with one of its backups.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::editor::{EditDescription, EditOutcome, SessionEditor};
use super::versions::read_backup;
use crate::commit::OperationKind;
use crate::draft::Draft;
use crate::error::ErrorCode;
use crate::messages::{Count, MoveMessage, Noun, OperationsMessage as Message};

/// The request to replace the log with a backup. The replaced log becomes a backup itself.
#[derive(Debug, Clone)]
pub struct RestoreBackup {
    /// The backup's path, or its name in the session's directory.
    pub path: PathBuf,
    /// Restore the backup even if it lacks turns that the log has.
    pub discard_later_turns: bool,
}

impl RestoreBackup {
    pub(super) fn plan<'a>(&self, editor: &SessionEditor<'a>) -> Result<EditOutcome<'a>> {
        let log = editor.log();
        let list_hint = || Message::ListBackupsHint {
            path: editor.quoted_path(),
        };
        let Some(path) = self.find_file(log.location.dir()) else {
            let path = self.path.clone();
            let error = ErrorCode::BadInput.with_message(Message::NoSuchBackup { path });
            return Err(error.with_hint(list_hint()).into());
        };
        let backup = read_backup(log, &path)?;
        backup.ensure_supported()?;
        let has_both_headers = !backup.header.is_missing && !log.header.is_missing;
        if has_both_headers && backup.header.id != log.header.id {
            let id = backup.header.id.clone();
            let error =
                ErrorCode::BadInput.with_message(Message::BackupOfOtherSession { path, id });
            return Err(error.with_hint(list_hint()).into());
        }
        let mut records = editor.history.records.iter();
        if has_both_headers
            && backup.header.cwd != log.header.cwd
            && records.any(|record| record.note.moved.is_some())
        {
            let quoted_path = editor.quoted_path();
            let error =
                ErrorCode::BadInput.with_message(MoveMessage::BackupOfOtherDirectory { path });
            return Err(error
                .with_hint(MoveMessage::BackupOfOtherDirectoryHint { quoted_path })
                .into());
        }
        if backup.file.compute_fingerprint()? == log.file.compute_fingerprint()? {
            return Ok(EditOutcome::Unchanged(Message::UnchangedBackup.into()));
        }
        let later_turn_count = editor
            .stored()
            .count_missing_turns(&Draft::from_log(&backup));
        if later_turn_count > 0 && !self.discard_later_turns {
            let turns = Count(later_turn_count, Noun::LaterTurn);
            let error = ErrorCode::LaterTurns.with_message(Message::BackupLacksTurns { turns });
            return Err(error.with_hint(Message::DiscardLaterTurnsHint).into());
        }
        let file_name = path.file_name().unwrap_or_default().into();
        let summary = Message::RestoredBackup { file_name };
        let description = EditDescription::new(OperationKind::RestoreBackup, summary);
        editor
            .plan_copy(backup, description)
            .map(EditOutcome::Changed)
    }

    fn find_file(&self, session_directory: &Path) -> Option<PathBuf> {
        let candidates = [self.path.clone(), session_directory.join(&self.path)];
        candidates.into_iter().find(|path| path.exists())
    }
}
