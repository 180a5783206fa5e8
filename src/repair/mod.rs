//! Diagnoses and repairs one session: the locations of its files, then their content.
//!
//! `session_groups` finds the files of a session, `repair_plan` decides what changes, `diagnosis` describes the plan,
//! `staging` turns it into a transaction, and `apply` runs these steps under the session's locks.
//! `registry` does the same for the workspace registry of a home.

mod apply;
mod conflict_copies;
mod cross_log;
mod diagnosis;
mod header_recovery;
mod in_memory;
mod registry;
mod relocation;
mod repair_plan;
mod session_groups;
mod sibling_listing;
mod staging;

pub use apply::diagnose_and_repair;
pub use diagnosis::{Diagnosis, RepairOptions, RepairStatus};
pub use in_memory::{RepairedCopy, repair_in_memory};
pub use registry::diagnose_and_repair_registry;
pub use session_groups::{RootIndex, SessionFileGroup};
