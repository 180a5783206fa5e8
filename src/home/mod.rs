//! A DSH home: the locations and names of logs, the host's lock and processes, and its profiles.

mod attachments;
mod declarations;
mod file_names;
mod host_process;
mod lock;
mod paths;
mod profile_config;
mod registry;
mod roots;
mod sqlite;
mod used_ids;

pub use attachments::{AttachmentReference, compute_file_digest};
pub use declarations::{BUILT_IN_PRESETS, Declarations};
pub use file_names::{
    Encoding, LogFileName, decode_id, encode_id, encode_project_dir, is_portable_name,
};
pub use host_process::{HostProcess, find_running_host};
pub use lock::{SessionLock, semaphore_name};
pub use paths::{
    Home, LogLocation, SessionsRoot, find_live_log, is_same_path, list_directory, list_generations,
};
pub use profile_config::{PluginState, Profile};
pub use registry::{
    ParsedRegistry, Registry, RegistryChange, RegistryEdit, RegistryFault, Workspace,
    resolve_workspace_path,
};
pub use sqlite::SqliteSession;
pub use used_ids::UsedIds;

use sha2::{Digest, Sha256};

/// Lower-case hex SHA-256, which the host uses to name things.
pub fn sha256_hex(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
