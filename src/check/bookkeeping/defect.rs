//! The input and the result of checking one bookkeeping row.

use crate::check::Problem;
use crate::messages::CheckStructureMessage;
use crate::row_index::RowIndex;

/// The location of the row that is being checked.
#[derive(Debug, Clone, Copy, Default)]
pub struct RowContext {
    pub row_index: RowIndex,
    /// The index after the latest stored `turn/start`.
    pub turn_content_index: RowIndex,
}

/// What happens to an invalid row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowAction {
    /// The checker has edited it.
    Retain,
    Remove,
}

/// Why a row is invalid.
pub struct Defect {
    pub problem: Problem,
    pub detail: CheckStructureMessage,
    pub action: RowAction,
    /// The first row index at which missing rows can have caused the defect. `None` if they cannot.
    pub first_dependency_index: Option<RowIndex>,
}

impl Defect {
    /// Creates the defect of a row that the checker has edited.
    pub fn repaired(problem: Problem, detail: CheckStructureMessage) -> Defect {
        Defect {
            problem,
            detail,
            action: RowAction::Retain,
            first_dependency_index: None,
        }
    }

    /// Creates the defect of a row that must be removed.
    pub fn unrepairable(problem: Problem, detail: CheckStructureMessage) -> Defect {
        Defect {
            action: RowAction::Remove,
            ..Defect::repaired(problem, detail)
        }
    }

    /// Specifies that rows which are missing from `row_index` on can have caused the defect.
    pub fn with_dependencies_from(self, row_index: RowIndex) -> Defect {
        Defect {
            first_dependency_index: Some(row_index),
            ..self
        }
    }
}
