//! The host's rules, as passes over a draft.
//!
//! Each pass reports problems and repairs them in the draft, so the next pass sees a log that is valid in that
//! respect. One run therefore finds every problem, and none that is only the consequence of another.
//! `diagnose` uses the report and `repair` the draft. Every write is checked to add no problem to the report.

mod alignment;
mod anchors;
mod bookkeeping;
mod branch_tree;
mod compaction;
mod container;
mod drifted_references;
mod evidence;
mod fallback_message;
mod gap_recovery;
mod gaps;
mod image_offload;
mod inbox;
mod message_content;
mod missing_rows;
mod problem;
mod range_evidence;
mod referenced_seqs;
mod references;
mod removed_turns;
mod replacement_context;
mod replacements;
mod report;
mod row_schema;
mod seq_inference;
mod seq_order;
mod seq_shift;
mod shadowed_ranges;
mod streams;
#[cfg(test)]
mod test_log;
mod tool_calls;
mod turn_structure;
mod unknown_types;
mod writer_state;

use anyhow::Result;
pub use problem::{Effect, Problem, ProblemInfo, Remedy};
pub use report::{CheckReport, Finding, Occurrence};

use self::shadowed_ranges::ShadowedRanges;
use crate::draft::Draft;
use crate::session::ParsedLog;

/// The problems of a log, and its repaired form.
pub struct CheckResult<'a> {
    /// The problems.
    pub report: CheckReport,
    /// The log with every repairable problem repaired.
    pub repaired: Draft<'a>,
    /// The branches that other writers left in the same file, each repaired as a session of its own.
    pub other_branches: Vec<Draft<'a>>,
}

/// Runs every pass over `log`.
pub fn check_log(log: &ParsedLog) -> Result<CheckResult<'_>> {
    let mut report = CheckReport::new(log);
    let mut repaired = Draft::from_log(log);
    let mut other_branches = Vec::new();
    if container::check_container(log, &mut report) {
        other_branches = seq_order::check_and_repair(&mut repaired, &mut report);
        run_repair_passes(&mut repaired, &mut report)?;
    }
    for branch in &mut other_branches {
        branch.header.id = branch.generate_recovered_id();
        // The findings about missing events apply to every branch.
        let mut branch_report = report.clone();
        run_repair_passes(branch, &mut branch_report)?;
        report.merge_branch_report(branch_report);
    }
    Ok(CheckResult {
        report: report.with_line_numbers(log),
        repaired,
        other_branches,
    })
}

/// Runs the passes that require `draft` to be a single branch whose row ids are unique.
pub fn run_repair_passes(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    row_schema::check_and_repair(draft, report);
    gap_recovery::recover_missing_messages(draft, report)?;
    unknown_types::check_and_repair(draft, report)?;
    drifted_references::check_and_repair(draft, report)?;
    let shadowed = shadowed_ranges::resolve_shadowed_ranges(draft, report)?;
    message_content::check_and_repair(draft, &shadowed, report)?;
    tool_calls::check_and_repair(draft, &shadowed, report)?;
    run_structure_passes(draft, &shadowed, report)?;
    streams::check_and_repair(draft, report)
}

fn run_structure_passes(
    draft: &mut Draft,
    shadowed: &ShadowedRanges,
    report: &mut CheckReport,
) -> Result<()> {
    turn_structure::check_and_repair(draft, report);
    references::check_and_repair(draft, report)?;
    replacements::check_and_repair(draft, shadowed, report)?;
    compaction::check_and_repair(draft, report);
    bookkeeping::check_and_repair(draft, report);
    inbox::check_and_repair(draft, report);
    draft.remove_canceled_inherited_prompts()?;
    draft.reparse_modified_rows()
}

/// Calls `remove_rows` on `draft`, then updates turn numbers, references and replacements to match.
pub fn remove_rows_and_fix_up<'a>(
    draft: &mut Draft<'a>,
    remove_rows: impl FnOnce(&mut Draft<'a>) -> Result<()>,
) -> Result<()> {
    let mut discarded_report = CheckReport::new(draft.log);
    let shadowed = shadowed_ranges::resolve_shadowed_ranges(draft, &mut discarded_report)?;
    remove_rows(draft)?;
    draft.reparse_modified_rows()?;
    run_structure_passes(draft, &shadowed, &mut discarded_report)
}
