//! Turns a repair plan into a transaction of staged and verified files.

use std::path::PathBuf;

use anyhow::Result;

use super::diagnosis::diff_transcripts;
use super::repair_plan::{RepairPlan, Sibling};
use crate::check::{self, CheckResult, Remedy};
use crate::commit::{
    OperationKind, OperationMetadata, StagedLog, Transaction, VerifiedLog, WritePlan,
};
use crate::home::list_generations;
use crate::messages::RepairMessage;
use crate::session::ParsedLog;
use crate::transcript::TranscriptDiff;
use crate::verify::{BlockInventory, Expectation};

/// Repairing one problem can expose another, so a staged file is repaired again up to this many times.
const MAX_EXTRA_ROUNDS: usize = 3;

/// A repair that is ready to be published.
pub(super) struct StagedRepair {
    pub transaction: Transaction,
    /// The path that the backup of the live log will have, if the log is rewritten.
    pub backup: Option<PathBuf>,
    /// The transcript diff, if extra rounds have invalidated that of the plan.
    pub revised_diff: Option<TranscriptDiff>,
}

/// Stages every change of `plan`. `logs` are all logs of the session.
pub(super) fn stage_repair(plan: RepairPlan, logs: &[ParsedLog]) -> Result<StagedRepair> {
    let live = plan.live_log();
    plan.ensure_takes_effect()?;
    plan.relocation.ensure_target_is_free(live, logs)?;

    let metadata = build_metadata(&plan);
    let target = &plan.relocation.target;
    let mut transaction = Transaction::default();
    let mut sibling_blocks = BlockInventory::default();
    for Sibling { location, draft } in plan.siblings {
        let session_id = draft.header.id.clone();
        let expectation = Expectation::Sibling { session_id };
        let mut write_plan =
            WritePlan::new(draft, expectation.clone(), Vec::new(), metadata.clone());
        if list_generations(location.dir())?.is_empty() {
            write_plan.target = location;
            let mut add_blocks = |staged: &ParsedLog| sibling_blocks.add_log(live, staged);
            let stable = stage_until_stable(&write_plan, &expectation, &mut add_blocks, 0)?;
            transaction.add_file(stable.log)?;
        } else {
            // An earlier repair has written this sibling, and the user may have edited it since.
            let unpublished = StagedLog::write(&write_plan.content, target, &live.file)?;
            sibling_blocks.add_log(live, &unpublished.log);
        }
    }
    let mut displaced_backups = Vec::new();
    for log in &plan.relocation.displaced_logs {
        displaced_backups.push(transaction.move_to_backup(log, target)?);
    }
    for file in &plan.relocation.moved_files {
        transaction.move_file(&file.source, &file.target)?;
    }

    let mut backup = None;
    let mut revised_diff = None;
    if plan.needs_rewrite {
        let expectation = Expectation::Repair { sibling_blocks };
        let mut write_plan =
            WritePlan::new(plan.repaired, expectation.clone(), Vec::new(), metadata);
        write_plan.target = target.clone();
        let stable = stage_until_stable(&write_plan, &expectation, &mut |_| (), 0)?;
        revised_diff = stable.revised_diff;
        backup = transaction.replace_live_log(stable.log, displaced_backups)?;
    } else {
        if live.location != *target {
            transaction.move_file(&live.location, target)?;
        }
        transaction.add_history_record(
            target,
            &live.location.path,
            metadata,
            &displaced_backups,
        )?;
    }
    Ok(StagedRepair {
        transaction,
        backup,
        revised_diff,
    })
}

fn build_metadata(plan: &RepairPlan) -> OperationMetadata {
    let codes = plan
        .report
        .findings
        .iter()
        .map(|finding| finding.code.to_string());
    let description = RepairMessage::FixedProblems {
        codes: codes.collect(),
    };
    let sibling_ids = plan
        .siblings
        .iter()
        .map(|sibling| sibling.draft.header.id.clone());
    OperationMetadata {
        siblings: sibling_ids.collect(),
        ..OperationMetadata::new(OperationKind::Repair, description)
    }
}

/// A staged log that needs no further repair.
struct StableLog {
    log: VerifiedLog,
    /// See [`StagedRepair::revised_diff`].
    revised_diff: Option<TranscriptDiff>,
}

/// Stages `plan`, and repairs the staged file again while it has repairable problems. `round` counts from 0.
/// `visit_result` receives the log of the last round.
///
/// This recurses because the draft of each round borrows the staged log of the previous one.
fn stage_until_stable(
    plan: &WritePlan,
    expectation: &Expectation,
    visit_result: &mut dyn FnMut(&ParsedLog),
    round: usize,
) -> Result<StableLog> {
    let staged = StagedLog::write(&plan.content, &plan.target, &plan.base.file)?;
    let CheckResult {
        report,
        repaired,
        other_branches,
    } = check::check_log(&staged.log)?;
    let is_repairable =
        report.required_remedy() == Some(Remedy::Repair) && other_branches.is_empty();
    if is_repairable && round < MAX_EXTRA_ROUNDS {
        let next_plan = WritePlan {
            base: plan.base,
            target: plan.target.clone(),
            ..WritePlan::new(
                repaired,
                expectation.clone(),
                Vec::new(),
                plan.metadata.clone(),
            )
        };
        return stage_until_stable(&next_plan, expectation, visit_result, round + 1);
    }
    drop(repaired);
    drop(other_branches);
    let mut revised_diff = None;
    if round > 0 {
        revised_diff = Some(diff_transcripts(plan.base, &plan.content.to_draft())?);
    }
    visit_result(&staged.log);
    let log = staged.verify(plan, &report)?;
    Ok(StableLog { log, revised_diff })
}
