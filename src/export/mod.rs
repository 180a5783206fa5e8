//! Writes a session as a page, a Markdown document or an archive.
//!
//! `bundle` reads the session, its subagents and their attachments, repairs them in memory and masks their secrets.
//! `archive` and `document` read only from the bundle, so no output format has masking logic of its own.

mod archive;
mod attachments;
mod bundle;
mod document;
mod identity;
mod masking;
mod request;
mod writer;

pub use identity::UserIdentity;
pub use request::{ExportFormat, ExportProgress, ExportReport, ExportRequest, ExportStage};
pub use writer::export_sessions;
