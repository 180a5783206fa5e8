//! Messages of the workspace registry.

use std::path::PathBuf;

use super::{DisplayMessage, define_messages};

define_messages! {
    /// A message of the workspace registry.
    pub enum RegistryMessage {
        WrongEncoding => "the file has a byte order mark or is UTF-16",
        InvalidJson => "the file is not a complete JSON object",
        InvalidMember { member: String } => "{member} is missing or invalid",
        OrderMismatch => "global.workspaceIds does not list each workspace exactly once",
        DuplicatePath { path: String } => "several workspaces have the path {path}",
        DuplicateSession { id: String } => "session {id} is listed more than once",
        Damaged { path: PathBuf, reason: DisplayMessage } => "DSH cannot start with {path}: {reason}",
        DamagedHint => "run `forge repair --apply`, then try again",
        UnsupportedVersion { path: PathBuf, version: u64 } => "{path} has version {version}, which this forge does not support",
        UnsupportedVersionHint => "install a newer forge",
        HostRunning { program: String, pid: u32 } => "DSH is running with this home ({program}, process {pid}) and would overwrite a change to its session list",
        HostRunningHint => "quit DSH, or add --wait",
        Locked { path: PathBuf } => "another forge is changing {path}",
        LockedHint => "try again, or add --wait",
        HostRegroups => "at its next start, DSH groups the sessions that no workspace lists by their directories",
        BackupUsed { path: PathBuf } => "lost entries are taken from {path}",
        NoBackup => "no backup exists, so workspaces get their default titles and archived sessions may be listed again",
        SiblingUngrouped { id: String, reason: DisplayMessage } => "{id} is listed under Ungrouped: {reason}",
        ReadBackMismatch { path: PathBuf } => "{path} does not contain what forge wrote",
    }
}
