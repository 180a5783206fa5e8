//! Computing the new text of each block that a plan selects.

use std::collections::BTreeMap;

use anyhow::Result;
use memchr::memmem;

use super::line::BatchLine;
use super::planner::BatchPlanner;
use super::targets::BatchTarget;
use crate::error::{Error, ErrorCode};
use crate::json::JsString;
use crate::messages::{Count, Noun, OperationsMessage as Message};
use crate::operations::replace_all::build_skipped_keys_warning;
use crate::operations::text_edit::TextEdit;
use crate::operations::write_strategy::WriteStrategy;
use crate::transcript::{BlockAddress, TextKind};

/// The offsets of `old` in `text`, except those inside an occurrence of `new`. Replacing only these is idempotent:
/// with `old` "API" and `new` "new API", "API, new API" has the offset 0.
fn find_outside_new(text: &JsString, old: &str, new: &str) -> Vec<usize> {
    let bytes = text.as_bytes();
    let offsets_in_new: Vec<usize> = (0..new.len())
        .filter(|offset| new.as_bytes()[*offset..].starts_with(old.as_bytes()))
        .collect();
    let is_inside_new = |start: usize| {
        let mut new_starts = offsets_in_new
            .iter()
            .filter_map(|offset| start.checked_sub(*offset));
        new_starts.any(|new_start| bytes[new_start..].starts_with(new.as_bytes()))
    };
    memmem::find_iter(bytes, old)
        .filter(|start| !is_inside_new(*start))
        .collect()
}

fn replace_outside_new(text: &JsString, old: &str, new: &str) -> JsString {
    let starts = find_outside_new(text, old, new).into_iter();
    text.splice(starts.map(|start| start..start + old.len()), new)
}

fn apply_line(line: &BatchLine, kind: TextKind, text: &JsString) -> JsString {
    if let Some(replace) = line.as_replace() {
        return kind.map_content(text, |text| {
            replace_outside_new(text, &replace.old, &replace.new)
        });
    }
    line.as_patch().map_or(text, |patch| patch.text).clone()
}

/// The result of applying the plan to the text of one block.
struct AppliedLines<'e> {
    text: JsString,
    /// The lines that changed the text, in plan order.
    lines: Vec<&'e BatchLine>,
}

/// The occurrences that one line has in blocks, for a message that names the first block.
struct LineOccurrences<'e> {
    line: &'e BatchLine,
    first_address: BlockAddress,
    count: usize,
}

/// By line number.
type OccurrenceMap<'e> = BTreeMap<usize, LineOccurrences<'e>>;

fn add_occurrences<'e>(
    map: &mut OccurrenceMap<'e>,
    line: &'e BatchLine,
    address: BlockAddress,
    count: usize,
) {
    let occurrences = map.entry(line.number).or_insert(LineOccurrences {
        line,
        first_address: address,
        count: 0,
    });
    occurrences.count += count;
}

/// Counts the occurrences of `old` in `old_text` that each of the `replace` lines among `lines` skips.
fn count_skipped<'e>(
    skipped: &mut OccurrenceMap<'e>,
    lines: &[&'e BatchLine],
    address: BlockAddress,
    old_text: &JsString,
) {
    for &line in lines {
        let Some(replace) = line.as_replace() else {
            continue;
        };
        let total_count = memmem::find_iter(old_text.as_bytes(), &replace.old).count();
        let skipped_count =
            total_count - find_outside_new(old_text, &replace.old, &replace.new).len();
        if skipped_count > 0 {
            add_occurrences(skipped, line, address, skipped_count);
        }
    }
}

impl<'e> BatchPlanner<'e, '_> {
    /// Applies the plan to `text` in line order.
    fn apply_lines(&self, target: &BatchTarget<'e>, text: JsString) -> AppliedLines<'e> {
        let mut applied = AppliedLines {
            text,
            lines: Vec::new(),
        };
        // A change can add or remove an occurrence of a later line's `old`, so each one is followed by a new search.
        loop {
            let mut candidates = self.patterns.find_lines(&applied.text, target.block.kind);
            candidates.retain(|line| line.as_replace().is_some());
            candidates.extend(&target.patch_lines);
            candidates.retain(|line| {
                applied
                    .lines
                    .last()
                    .is_none_or(|last| line.number > last.number)
            });
            candidates.sort_by_key(|line| line.number);
            let mut results = candidates
                .into_iter()
                .map(|line| (line, apply_line(line, target.block.kind, &applied.text)));
            let Some((line, text)) = results.find(|(_, text)| *text != applied.text) else {
                return applied;
            };
            applied.lines.push(line);
            applied.text = text;
        }
    }

    /// Rejects a new `text` that a second run would change, or that the `match` of another block would then select.
    fn ensure_idempotent(&self, target: &BatchTarget<'e>, text: &JsString) -> Result<(), Error> {
        let address = target.block.address.to_string();
        if self.apply_lines(target, text.clone()).text != *text {
            let error = ErrorCode::BadPlan.with_message(Message::TextNotIdempotent { address });
            return Err(error.with_hint(Message::NewContainsOldHint));
        }
        let is_own = |line: &BatchLine| {
            target
                .patch_lines
                .iter()
                .any(|own| own.number == line.number)
        };
        let lines = self.patterns.find_lines(text, target.block.kind);
        if let Some(other) = lines
            .iter()
            .find(|line| line.as_patch().is_some() && !is_own(line))
        {
            let line = other.number;
            let error =
                ErrorCode::BadPlan.with_message(Message::TextContainsMatch { address, line });
            return Err(error.with_hint(Message::LongerMatchHint { line }));
        }
        Ok(())
    }

    /// Rejects each `patch` line of `target` whose `expect` fails, or whose text differs from that of the first line.
    /// Of two such lines, a second run might select only the earlier one.
    fn check_patch_lines(&mut self, target: &BatchTarget<'e>, changes_text: bool) {
        let mut first = None;
        for &line in &target.patch_lines {
            let Some(patch) = line.as_patch() else {
                continue;
            };
            let (first_line, first_text) = *first.get_or_insert((line.number, patch.text));
            if changes_text
                && let Some(expected) = patch.expected
                && let Err(error) = self.editor.ensure_has_text(&target.block, expected)
            {
                self.add_error(line, error);
            } else if patch.text != first_text {
                let address = target.block.address.to_string();
                let error = ErrorCode::BadPlan.with_message(Message::ConflictingTexts {
                    address,
                    first_line,
                });
                self.add_error(line, error.with_hint(Message::RemoveOneLineHint));
            }
        }
    }

    fn add_text_edit(
        &mut self,
        target: &BatchTarget<'e>,
        text: JsString,
        strategy: Result<WriteStrategy, Error>,
    ) -> Result<(), Error> {
        self.ensure_idempotent(target, &text)?;
        self.changes.add_text_edit(TextEdit {
            block: target.block.clone(),
            text,
            strategy: strategy?,
        })
    }

    pub fn resolve_text_edits(&mut self, targets: &[BatchTarget<'e>]) -> Result<()> {
        let blocks = &self.editor.blocks;
        let requests: Vec<_> = targets
            .iter()
            .map(|target| (&target.block, target.mode()))
            .collect();
        let strategies = blocks.choose_write_strategies(&requests)?;
        let old_texts = blocks.fetch_texts(targets.iter().map(|target| &target.block))?;
        let mut skipped = OccurrenceMap::new();
        let mut skipped_key_addresses = Vec::new();
        for ((target, strategy), old_text) in targets.iter().zip(strategies).zip(old_texts) {
            let AppliedLines { text, lines } = self.apply_lines(target, old_text.clone());
            self.check_patch_lines(target, text != old_text);
            let mut replacements = target.lines().filter_map(BatchLine::as_replace);
            if replacements.any(|replace| target.block.kind.has_key_containing(&text, &replace.old))
            {
                skipped_key_addresses.push(target.block.address);
            }
            // A text that only a patch event provides still has to be stored if the plugin might not run.
            let needs_baking = target.block.stored_digest != target.block.digest
                && strategy.as_ref().is_ok_and(|strategy| !strategy.appends)
                && !target.patch_lines.is_empty();
            if text == old_text && !needs_baking {
                continue;
            }
            let Some(last_line) = lines.last().copied().or(target.lines().next()) else {
                continue;
            };
            count_skipped(&mut skipped, &lines, target.block.address, &old_text);
            match self.add_text_edit(target, text, strategy) {
                Ok(()) => self
                    .changed_lines
                    .extend(lines.iter().chain([&last_line]).map(|line| line.number)),
                Err(error) => self.add_error(last_line, error),
            }
        }
        self.changes
            .warnings
            .extend(build_skipped_keys_warning(&skipped_key_addresses));
        for occurrences in skipped.into_values() {
            let warning = Message::SkippedInsideNew {
                line: occurrences.line.number,
                times: Count(occurrences.count, Noun::Time),
                address: occurrences.first_address.to_string(),
            };
            self.changes.warnings.push(warning.into());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_skips_occurrences_inside_the_new_text() {
        let once = replace_outside_new(&"API, new API and API".into(), "API", "new API");
        assert_eq!(once, "new API, new API and new API".into());
        assert_eq!(replace_outside_new(&once, "API", "new API"), once);
    }
}
