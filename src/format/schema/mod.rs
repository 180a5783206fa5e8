//! The schema of each row, and the smallest change that makes a row valid.
//!
//! Validation sees one row at a time. Repairing an id, a turn or step number or a seq reference needs the
//! rest of the log, so the schemas accept any value there and `check` validates it.
//!
//! `validator` defines the schema language, `payloads` maps each event type to its schema, and `row` is
//! the entry point.

mod bare_content;
mod blocks;
mod common;
mod goal;
mod legacy;
mod messages;
mod newer_releases;
mod payloads;
mod references;
mod request;
mod row;
mod schedule;
mod search;
mod sources;
mod streams;
mod subagent;
#[cfg(test)]
mod tests;
mod tool_result;
mod validator;
mod violation;

pub(crate) use blocks::compute_lost_content_digest;
pub(crate) use blocks::convert_refused_block;
pub(crate) use goal::get_changed_goal;
pub(crate) use newer_releases::get_newer_version;
pub use row::{RowValidation, validate_row};
pub use violation::{Violation, ViolationKind};
