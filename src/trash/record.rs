//! The file that records where a session in the trash came from. `docs/storage.md` defines it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::commit::Timestamp;
use crate::error::{ErrorCode, shell_quote};
use crate::home::RegistryChange;
use crate::messages::{HomeMessage, TrashMessage};

pub(super) const VERSION: u32 = 1;
pub(super) const FILE_NAME: &str = "session.forge-trash";

/// It contains no conversation text, so a redaction never has to change it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct TrashRecord {
    pub version: u32,
    pub time: Timestamp,
    /// The session directory before the removal.
    pub directory: PathBuf,
    /// The session was removed as a subagent of another session of the entry.
    pub dependent: bool,
    /// The removal of the session from the workspace registry.
    pub registry: Option<RegistryChange>,
}

impl TrashRecord {
    /// Reads the record in the session directory `directory`, if there is one.
    pub fn read(directory: &Path) -> Result<Option<TrashRecord>> {
        let path = directory.join(FILE_NAME);
        let bytes = match std::fs::read(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            result => result.with_context(|| HomeMessage::CannotRead { path: path.clone() })?,
        };
        match serde_json::from_slice::<TrashRecord>(&bytes) {
            Ok(record) if record.version <= VERSION => Ok(Some(record)),
            _ => {
                let quoted_path = shell_quote(&path);
                let message = TrashMessage::UnreadableRecord { path };
                let error = ErrorCode::UnsupportedFormat.with_message(message);
                let hint = TrashMessage::UnreadableRecordHint { quoted_path };
                Err(error.with_hint(hint).into())
            }
        }
    }
}
