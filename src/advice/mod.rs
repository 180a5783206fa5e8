//! Finds what keeps a session with a valid log from being listed or continued.
//!
//! `home_state` reads a home once for all its sessions. `session_state`, `attachments` and `failed_turns` each find
//! some kinds of [`Advisory`] in the metadata that the diagnosis has parsed, and `advisor` combines them.

mod advisor;
mod advisory;
mod attachments;
mod directory;
mod fix_command;
mod home_state;
mod manual_fix;
mod overflow;
mod provider;
mod refusal;
mod session_state;
mod turn_failure;

pub use advisor::Advisor;
pub use advisory::{Advisory, AdvisoryCode, AdvisoryFix};
pub use directory::{DirectoryGroup, group_by_directory};
pub use fix_command::{FixCommand, NEW_DIRECTORY};
pub use manual_fix::ManualFix;
pub use refusal::REFUSAL_CODES;
