//! Repairs one log in memory, for a copy. No file is changed.

use anyhow::Result;

use super::repair_plan::RepairPlan;
use crate::check::CheckReport;
use crate::draft::{Draft, RowEdit};
use crate::session::ParsedLog;

/// A log as a repair would leave it.
pub struct RepairedCopy<'a> {
    /// The problems of the stored log.
    pub report: CheckReport,
    /// The repaired header and rows.
    pub draft: Draft<'a>,
    /// The number of other conversations in the log, which a repair would save as sessions of their own.
    pub sibling_count: usize,
}

/// Returns the repaired form of `log`, without regard to its location or to other copies of the session.
pub fn repair_in_memory(log: &ParsedLog) -> Result<RepairedCopy<'_>> {
    let mut plan = RepairPlan::build(std::slice::from_ref(log), &[], None, None)?;
    // A row's repair can expose another violation, such as an empty list of tools. `staging` repairs the file again.
    for row_index in plan.repaired.find_rows(|row| !row.violations().is_empty()) {
        plan.repaired.rows[row_index].edit(RowEdit::Normalize);
    }
    Ok(RepairedCopy {
        sibling_count: plan.siblings.len(),
        report: plan.report,
        draft: plan.repaired,
    })
}
