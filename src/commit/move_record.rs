//! The part of a history record from which a change of the working directory is reverted.

use serde::{Deserialize, Serialize};

use super::backups::Timestamp;

/// The change of one session's working directory.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MoveRecord {
    /// Equal in the records of all sessions that one command moved.
    pub id: Timestamp,
    /// The header's `cwd` before the operation.
    pub from: Option<String>,
    /// The header's `cwd` after the operation.
    pub to: Option<String>,
    /// The directory events that the operation changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<DirectoryEventEdit>,
}

/// The change of one directory event's `cwd`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DirectoryEventEdit {
    /// The event's `time`, which renumbering preserves.
    pub time: i64,
    /// The `cwd` before the operation.
    pub from: String,
    /// The `cwd` after the operation.
    pub to: String,
}
