//! The state of planning the lines of one session.

use std::collections::HashSet;

use anyhow::Result;

use super::line::{BatchLine, LineError, LineResult};
use super::patterns::Patterns;
use crate::error::Error;
use crate::operations::change_set::ChangeSet;
use crate::operations::editor::SessionEditor;

pub(super) struct BatchPlanner<'e, 'a> {
    pub editor: &'e SessionEditor<'a>,
    pub lines: &'e [&'e BatchLine],
    pub patterns: &'e Patterns<'e>,
    pub changes: ChangeSet,
    pub changed_lines: HashSet<usize>,
    pub matched_lines: HashSet<usize>,
    pub errors: Vec<LineError>,
}

impl<'e, 'a> BatchPlanner<'e, 'a> {
    pub fn new(
        editor: &'e SessionEditor<'a>,
        lines: &'e [&'e BatchLine],
        patterns: &'e Patterns<'e>,
    ) -> Self {
        BatchPlanner {
            editor,
            lines,
            patterns,
            changes: ChangeSet::default(),
            changed_lines: HashSet::new(),
            matched_lines: HashSet::new(),
            errors: Vec::new(),
        }
    }

    pub fn add_error(&mut self, line: &BatchLine, error: Error) {
        self.errors.push(LineError {
            line: line.number,
            error,
        });
    }

    /// Resolves the `set` lines and the unapplied `insert` lines, as a command would.
    pub fn resolve_other_lines(&mut self) -> Result<()> {
        let applied_lines = self.find_applied_block_insertions();
        for &line in self.lines {
            if applied_lines.contains(&line.number) {
                self.matched_lines.insert(line.number);
                continue;
            }
            if line.is_removal() || line.as_patch().is_some() || line.as_replace().is_some() {
                continue;
            }
            let previous_count = self.changes.len();
            match line
                .operation
                .as_resolver()?
                .resolve(self.editor, &mut self.changes)
            {
                Ok(()) if self.changes.len() > previous_count => {
                    _ = self.changed_lines.insert(line.number)
                }
                Ok(()) => _ = self.matched_lines.insert(line.number),
                Err(error) => self.add_error(line, error.downcast()?),
            }
        }
        Ok(())
    }

    pub fn list_line_results(&self) -> Vec<LineResult> {
        let to_result = |line: &&BatchLine| {
            let changed = self.changed_lines.contains(&line.number);
            LineResult {
                line: line.number,
                changed,
                matched: changed || self.matched_lines.contains(&line.number),
            }
        };
        self.lines.iter().map(to_result).collect()
    }
}
