//! The `rewind` and `drop` lines of a plan.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::line::BatchLine;
use super::planner::BatchPlanner;
use crate::draft::{Draft, SeqMap};
use crate::error::ErrorCode;
use crate::json::{Digest, JsString};
use crate::messages::{DropMessage, OperationsMessage as Message};
use crate::operations::drop_turn::{DropTurn, TurnSpan};
use crate::operations::operation::Operation;
use crate::operations::rewind::Rewind;
use crate::operations::turns::{TurnIndex, index_jobs, index_prompts};
use crate::seq::RowId;
use crate::transcript::{
    BlockAddress, BlockIndex, BlockSelector, DropRecord, DropSubject, PatchEvents,
};
use crate::verify::ExpectedChange;

/// The turns and the expected prompt of a `drop` line.
fn as_drop(line: &BatchLine) -> Option<(TurnSpan, &JsString)> {
    match &line.operation {
        Operation::DropTurn(DropTurn {
            turns,
            expected_prompt,
        }) => Some((*turns, expected_prompt.as_ref()?)),
        _ => None,
    }
}

/// Maps the address that each visible block will have in the written log to the digest of its text.
fn index_renumbered_blocks(draft: &Draft) -> Result<HashMap<BlockAddress, Digest>> {
    let seq_map = SeqMap::build(draft);
    let mut digests = HashMap::new();
    for block in BlockIndex::build(draft, PatchEvents::Apply)?.visible_blocks() {
        if let BlockAddress::Block(stored_seq, block_index) = block.address
            && let Some(seq) = seq_map.get(RowId::from_stored(stored_seq))
        {
            digests.insert(BlockAddress::Block(seq, block_index), block.digest);
        }
    }
    Ok(digests)
}

impl BatchPlanner<'_, '_> {
    pub fn resolve_removals(&mut self) -> Result<()> {
        let removal_count = self
            .lines
            .iter()
            .filter(|line| line.removes_turns())
            .count();
        let records = self.editor.history.active_records();
        let recorded_drops: HashSet<&DropRecord> = records
            .iter()
            .flat_map(|record| &record.note.drops)
            .collect();
        if removal_count > 0 {
            let turns = TurnIndex::new(&self.editor.blocks);
            self.resolve_rewinds(&turns, removal_count == 1);
            self.resolve_drops(&turns, &recorded_drops)?;
        }
        self.resolve_block_drops(&recorded_drops)
    }

    fn resolve_rewinds(&mut self, turns: &TurnIndex, is_only_removal: bool) {
        let mut rewinds = Vec::new();
        for &line in self.lines {
            let Operation::Rewind(Rewind { to_turn }) = line.operation else {
                continue;
            };
            match turns.find_truncation_index(to_turn) {
                Ok(Some(row_index)) => {
                    rewinds.push((row_index, to_turn));
                    self.changed_lines.insert(line.number);
                }
                Ok(None) => _ = self.matched_lines.insert(line.number),
                Err(error) if is_only_removal && !line.session.contains('*') => {
                    self.add_error(line, error)
                }
                // Another line of an earlier run can have left the session with fewer turns.
                Err(_) => {}
            }
        }
        if let Some((row_index, last_turn)) = rewinds.into_iter().min() {
            self.changes.removal.truncate_at(row_index);
            self.changes.declare(
                ExpectedChange::Rewind { last_turn },
                Message::RemovedLaterTurns,
            );
        }
    }

    fn resolve_drops(
        &mut self,
        turns: &TurnIndex,
        recorded_drops: &HashSet<&DropRecord>,
    ) -> Result<()> {
        let prompts = index_prompts(self.editor.stored());
        let jobs = index_jobs(self.editor.stored())?;
        for &line in self.lines {
            let Some((span, prompt)) = as_drop(line) else {
                continue;
            };
            let Some(turns_with_prompt) = prompts.get(&prompt.digest()) else {
                continue;
            };
            let record = DropRecord::new(DropSubject::Turn(span.to_string()), prompt);
            let numbers = span.to_numbers(self.editor.stored());
            let turn = *numbers.start();
            if turns_with_prompt.contains(&turn) {
                for turn in numbers {
                    match turns.collect_dropped_seqs(
                        turn,
                        self.changes.removal.truncation_index,
                        &jobs,
                    ) {
                        Ok(seqs) => self.changes.removal.seqs.extend(seqs),
                        Err(error) => {
                            self.add_error(line, error);
                            break;
                        }
                    }
                    self.changes.expect(ExpectedChange::DropTurn { turn });
                }
                self.changed_lines.insert(line.number);
                self.changes.record_drop(record);
            } else if !recorded_drops.contains(&record)
                && let Some(&actual_turn) = turns_with_prompt.first()
            {
                let error = ErrorCode::StaleTarget
                    .with_message(Message::PromptOfOtherTurn { actual_turn, turn });
                self.add_error(line, error.with_hint(Message::CorrectTurnHint));
            }
        }
        Ok(())
    }

    /// Rejects each line whose turn number or address would select its `expect` again in the renumbered `draft`.
    pub fn check_removals_are_idempotent(&mut self, draft: &Draft) -> Result<()> {
        if !self.changes.removes_content() {
            return Ok(());
        }
        let prompts = index_prompts(draft);
        let digests = index_renumbered_blocks(draft)?;
        for &line in self.lines {
            if let Some((span, prompt)) = as_drop(line)
                && let turn = *span.to_numbers(draft).start()
                && prompts
                    .get(&prompt.digest())
                    .is_some_and(|turns| turns.contains(&turn))
            {
                let error = ErrorCode::BadPlan.with_message(Message::DropNotIdempotent { turn });
                let arguments = format!("--turn {span}");
                self.add_error(
                    line,
                    error.with_hint(DropMessage::DropManuallyHint { arguments }),
                );
            } else if let Some(patch) = line.as_patch()
                && let BlockSelector::Address(address) = patch.selector
                && let Some(expected) = patch.expected.filter(|expected| *expected != patch.text)
                && digests.get(address) == Some(&expected.digest())
            {
                let address = address.to_string();
                let error = ErrorCode::BadPlan.with_message(Message::AddressNotIdempotent {
                    address: address.clone(),
                });
                self.add_error(
                    line,
                    error.with_hint(Message::PatchManuallyHint { address }),
                );
            }
        }
        Ok(())
    }
}
