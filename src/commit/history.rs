//! The history of a session: a JSON Lines file beside the log, with one record for each operation.
//! `docs/storage.md` defines the format.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::backups::{Backup, Timestamp, list_backups};
use super::block_shifts::BlockShift;
use super::move_record::MoveRecord;
use crate::draft::MessageKey;
use crate::error::{Error, ErrorCode, shell_quote};
use crate::home::{LogLocation, RegistryChange};
use crate::json::JsString;
use crate::jsonl::Fingerprint;
use crate::messages::{CommitMessage, DisplayMessage, HomeMessage};
use crate::transcript::{DropRecord, SettingChange, TextKind};

pub(super) const VERSION: u32 = 1;
const EXTENSION: &str = "forge-history";

/// The name under which the history records an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum OperationKind {
    Patch,
    Edit,
    Restore,
    RestoreBackup,
    Undo,
    Bake,
    Rewind,
    Drop,
    Insert,
    Compact,
    Set,
    Fork,
    Import,
    Batch,
    #[serde(rename = "mv")]
    #[strum(serialize = "mv")]
    Move,
    Repair,
    Redact,
    Slim,
}

/// A block whose text an operation changed, or whose patch events it added or removed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EditRecord {
    pub message: MessageKey,
    pub block: usize,
    pub kind: TextKind,
    /// The versions before `old` that the log contained and no earlier record has, oldest first.
    pub earlier: Vec<JsString>,
    pub old: JsString,
    pub new: JsString,
    /// Whether the edit was a patch event, which leaves the stored message unchanged.
    pub appended: bool,
    /// The number of patch targets that name the block after the operation.
    pub patches: usize,
    /// For a pruned result, the texts of the results that it replaced, newest first. The edit
    /// overwrote them too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unpruned: Vec<JsString>,
}

impl EditRecord {
    /// The members that contain conversation text.
    pub const TEXT_MEMBERS: [&str; 4] = ["earlier", "old", "new", "unpruned"];
}

/// The description of an operation in its history record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OperationMetadata {
    pub operation: OperationKind,
    pub summary: String,
    /// Whether the backup contains rows that the operation removed.
    pub cuts: bool,
    /// For an undo, the `time` of the record that it reverted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<Timestamp>,
    /// The ids of the sessions that a repair split off, or of the forks that an import added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub siblings: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<EditRecord>,
    /// The settings that the operation changed. A redaction covers their `old` and `new` members.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<SettingChange>,
    /// The messages in which the operation inserted or removed blocks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shifts: Vec<BlockShift>,
    /// The `drop` lines that a batch applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drops: Vec<DropRecord>,
    /// The changes to the workspace registry, in the order in which they were applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub registry: Vec<RegistryChange>,
    /// The change of the working directory, for a move and for its undo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<MoveRecord>,
}

impl OperationMetadata {
    pub fn new(operation: OperationKind, summary: impl Into<DisplayMessage>) -> OperationMetadata {
        let cuts = matches!(
            operation,
            OperationKind::Rewind
                | OperationKind::Drop
                | OperationKind::Repair
                | OperationKind::RestoreBackup
        );
        OperationMetadata {
            operation,
            summary: summary.into().to_string(),
            cuts,
            undoes: None,
            siblings: Vec::new(),
            edits: Vec::new(),
            settings: Vec::new(),
            shifts: Vec::new(),
            drops: Vec::new(),
            registry: Vec::new(),
            moved: None,
        }
    }

    /// Fills `drops` from the summary of a batch that was recorded without that member.
    fn add_legacy_drops(&mut self) {
        if self.operation == OperationKind::Batch && self.drops.is_empty() {
            let parts = self.summary.split(", ");
            self.drops = parts.filter_map(DropRecord::parse_legacy_summary).collect();
        }
    }
}

/// One line of a history file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HistoryRecord {
    pub version: u32,
    pub time: Timestamp,
    /// The file name of the log after the operation.
    pub log: String,
    /// The backup of the live log, relative to the directory of the history.
    pub backup: Option<PathBuf>,
    /// Other logs that the operation renamed to backups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<PathBuf>,
    pub before: Option<Fingerprint>,
    pub after: Option<Fingerprint>,
    /// The time of the last conversation event before the operation.
    pub active_at: i64,
    pub note: OperationMetadata,
}

/// The records of one session.
#[derive(Debug, Default)]
pub struct History {
    pub dir: PathBuf,
    /// Oldest first.
    pub records: Vec<HistoryRecord>,
}

impl History {
    /// Returns the path of the history file of the session at `location`.
    pub fn path(location: &LogLocation) -> PathBuf {
        location
            .dir()
            .join(format!("{}.{EXTENSION}", location.stem()))
    }

    pub fn is_history_file(path: &Path) -> bool {
        path.extension()
            .is_some_and(|extension| extension == EXTENSION)
    }

    /// Reads the file at `path` as UTF-8, without blank lines and with a line feed after each
    /// record.
    pub fn read_text(path: &Path) -> Result<String> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.with_context(|| HomeMessage::CannotRead { path: path.into() })?,
        };
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        Ok(text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .flat_map(|line| [line, "\n"])
            .collect())
    }

    /// Reads the history of the session at `location`. A missing file is an empty history.
    pub fn read(location: &LogLocation) -> Result<History> {
        let path = History::path(location);
        let mut records = Vec::new();
        for (index, line) in History::read_text(&path)?.lines().enumerate() {
            let mut record = parse_record(line, index + 1, &path)?;
            record.note.add_legacy_drops();
            records.push(record);
        }
        Ok(History {
            dir: location.dir().into(),
            records,
        })
    }

    pub fn backup_path(&self, record: &HistoryRecord) -> Option<PathBuf> {
        record.backup.as_ref().map(|backup| self.dir.join(backup))
    }

    /// Returns the operations that are neither undone nor an undo, oldest first.
    pub fn active_records(&self) -> Vec<&HistoryRecord> {
        let undone_times: HashSet<Timestamp> = self
            .records
            .iter()
            .filter_map(|record| record.note.undoes)
            .collect();
        self.records
            .iter()
            .filter(|record| record.note.undoes.is_none() && !undone_times.contains(&record.time))
            .collect()
    }

    /// Lists the backups that no record names. The reply-forge plugin wrote those.
    pub fn list_external_backups(&self, location: &LogLocation) -> Result<Vec<Backup>> {
        let recorded_names = self
            .records
            .iter()
            .flat_map(|record| record.backup.iter().chain(&record.set_aside));
        let recorded_names: HashSet<_> =
            recorded_names.filter_map(|path| path.file_name()).collect();
        let mut backups = list_backups(location)?;
        backups.retain(|backup| {
            backup
                .path
                .file_name()
                .is_none_or(|name| !recorded_names.contains(name))
        });
        Ok(backups)
    }
}

/// Parses `line`, which is record `record_number` of the history at `path`.
fn parse_record(line: &str, record_number: usize, path: &Path) -> Result<HistoryRecord, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    if serde_json::from_str(line).is_ok_and(|Versioned { version }| version > VERSION) {
        return Err(ErrorCode::UnsupportedFormat
            .with_message(CommitMessage::NewerHistory { path: path.into() })
            .with_hint(CommitMessage::NewerHistoryHint));
    }
    serde_json::from_str(line).map_err(|error| {
        ErrorCode::BadInput
            .with_message(CommitMessage::CorruptHistory {
                record_number,
                path: path.into(),
                parse_error: error.to_string(),
            })
            .with_hint(CommitMessage::CorruptHistoryHint {
                quoted_path: shell_quote(path),
            })
    })
}
