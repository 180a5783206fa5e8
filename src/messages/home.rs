//! Messages of homes, profiles and locations.

use std::path::PathBuf;

use super::define_messages;

define_messages! {
    /// A message of homes, profiles and locations.
    pub enum HomeMessage {
        CannotList { path: PathBuf } => "cannot list {path}",
        CannotLock { path: PathBuf } => "cannot lock {path}",
        CannotRead { path: PathBuf } => "cannot read {path}",
        OlderGeneration { file_name: String } => "{file_name} is an older generation, which DSH no longer reads",
        OlderGenerationHint { quoted_path: String } => "use the live file, {quoted_path}",
        ImportedBySqlite => "DSH's SQLite store has imported this session, so its log is no longer read",
        ImportedBySqliteHint => "forge can show the old log but cannot change the database",
    }
}
