//! Removes sessions: to the trash of their home, from which they can be restored, or permanently.
//!
//! The trash has the shape of a sessions root, with one entry in the place of each project directory. Locks, journals,
//! recovery and redaction therefore work in it as they do in a root.

mod entry;
mod record;
mod removal;
mod selection;
mod session_directory;
mod storages;
mod unshared_attachments;

pub use entry::TrashEntry;
pub use selection::{RemovalMode, RemovalScope, Selection};
pub use session_directory::{DirectoryState, SessionDirectory};
