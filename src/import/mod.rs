//! Brings sessions from outside into a home.
//!
//! `source` finds the logs and attachments of the input, and `members` decides which sessions are imported under which
//! ids. `preparation` derives a valid log from each in a `WorkDirectory`, with the same planners and the same
//! verification as `repair`, `insert` and `set`. `importer` moves those logs into the root as `mv` does, in one transaction.

mod archive;
mod attachments;
mod id_change;
mod importer;
mod layout;
mod members;
mod preparation;
mod source;
mod work_directory;

pub use archive::{SessionBundle, extract_archive, extract_logs, is_archive};
pub use importer::{ImportOutcome, ImportSettings, ImportedSession, import_sessions};
pub use members::SessionRole;
pub use source::{ImportSource, is_messages_file};
pub use work_directory::WorkDirectory;
