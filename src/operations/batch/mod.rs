//! Planning all lines of a batch plan that name one session as one edit.
//!
//! A second run must change nothing, even without a history file. So each line first tests whether the log already
//! has its result, and a plan whose result cannot be distinguished from its input is rejected.

mod block_drops;
mod block_insertions;
mod insertions;
mod line;
mod parser;
mod patterns;
mod planner;
mod removals;
mod targets;
mod texts;

use anyhow::Result;

pub use self::line::{BatchLine, LineError, LineResult};
pub use self::parser::BatchPlan;
use self::patterns::Patterns;
use self::planner::BatchPlanner;
use super::editor::{PlannedEdit, SessionEditor};
use crate::commit::OperationKind;
use crate::messages::DisplayMessage;

/// The result of planning the lines of one session.
pub struct BatchResult<'a> {
    /// `None` if nothing changes, or if there are errors.
    pub edit: Option<PlannedEdit<'a>>,
    pub lines: Vec<LineResult>,
    pub errors: Vec<LineError>,
    /// The warnings, unless `edit` has them.
    pub warnings: Vec<DisplayMessage>,
}

impl<'a> SessionEditor<'a> {
    /// Plans `lines` as one idempotent write, and collects the errors of all of them.
    pub fn plan_batch(&self, lines: &[&BatchLine]) -> Result<BatchResult<'a>> {
        let patterns = Patterns::build(lines)?;
        let mut planner = BatchPlanner::new(self, lines, &patterns);
        planner.check_lines_beside_insertions();
        planner.resolve_removals()?;
        let targets = planner.find_targets()?;
        planner.resolve_text_edits(&targets)?;
        planner.resolve_other_lines()?;

        let mut edit = None;
        if planner.errors.is_empty() && !planner.changes.is_empty() {
            let draft = planner.changes.apply(self)?;
            planner.check_removals_are_idempotent(&draft)?;
            planner.check_block_drops_are_idempotent(&draft)?;
            planner.check_insertions_are_idempotent(&draft);
            if planner.errors.is_empty() {
                let changes = std::mem::take(&mut planner.changes);
                edit = Some(changes.into_plan(self, draft, OperationKind::Batch)?);
            }
        }
        Ok(BatchResult {
            edit,
            lines: planner.list_line_results(),
            errors: planner.errors,
            warnings: planner.changes.warnings,
        })
    }
}
