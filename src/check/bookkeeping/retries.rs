//! Retries. The retries of one step, provider and policy form a chain: they share an id and count from 1.

use std::collections::{HashMap, HashSet};

use super::defect::{Defect, RowContext};
use crate::check::Problem;
use crate::draft::DraftRow;
use crate::format::EventType;
use crate::json::Digest;
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{LogOnlyPayload, Seq, TurnStep};

#[derive(PartialEq, Eq, Hash)]
struct ChainKey {
    turn_step: TurnStep,
    provider: String,
    policy: Digest,
}

/// Identifies one retry.
#[derive(Clone, PartialEq, Eq)]
struct RetryId {
    chain_id: String,
    number: u64,
}

/// An `llm/retry` that has not started, with its values as stored and as they will be written.
struct ScheduledRetry {
    stored_id: RetryId,
    stored_turn_step: TurnStep,
    assigned_id: RetryId,
    assigned_turn_step: TurnStep,
}

/// Replays request headers and retries.
#[derive(Default)]
pub struct RetryChecker {
    /// The provider of the latest request header.
    provider: Option<String>,
    index_after_request: RowIndex,
    latest_retries: HashMap<ChainKey, RetryId>,
    chain_ids: HashSet<String>,
    scheduled: Vec<ScheduledRetry>,
}

impl RetryChecker {
    /// Checks a request header, an `llm/retry`, or the start of a retry.
    pub fn check_row(&mut self, row: &mut DraftRow, context: RowContext) -> Result<(), Defect> {
        match row.log_only_payload() {
            Some(LogOnlyPayload::Request { provider, .. }) => {
                self.provider = Some(provider.clone());
                self.index_after_request = context.row_index + 1;
                Ok(())
            }
            Some(LogOnlyPayload::Retry {
                id,
                number,
                provider,
                policy,
            }) => {
                let stored_id = RetryId {
                    chain_id: id.clone(),
                    number: *number,
                };
                if row.event_type != EventType::Retry {
                    return self.check_start(row, &stored_id, context);
                }
                let stored_key = ChainKey {
                    turn_step: row.turn_step,
                    provider: provider.clone(),
                    policy: *policy,
                };
                self.check_retry(row, stored_id, stored_key, context)
            }
            _ => Ok(()),
        }
    }

    fn check_retry(
        &mut self,
        row: &mut DraftRow,
        stored_id: RetryId,
        stored_key: ChainKey,
        context: RowContext,
    ) -> Result<(), Defect> {
        let Some(provider) = self.provider.clone() else {
            return Err(
                Defect::unrepairable(Problem::RetryChain, Detail::RetryWithoutRequest)
                    .with_dependencies_from(RowIndex::FIRST),
            );
        };
        let mut validation = Ok(());
        if stored_key.provider != provider {
            row.set(path!(data.provider), provider.as_str());
            validation = Err(build_chain_defect(row, self.index_after_request));
        }
        let assigned_id = self.advance_chain(
            ChainKey {
                provider,
                ..stored_key
            },
            &stored_id.chain_id,
            row.seq,
        );
        if assigned_id != stored_id {
            set_retry_id(row, &assigned_id);
            validation = validation.and(Err(build_chain_defect(row, context.turn_content_index)));
        }
        self.scheduled
            .retain(|retry| retry.assigned_turn_step.turn == row.turn_step.turn);
        self.scheduled.push(ScheduledRetry {
            stored_id,
            stored_turn_step: row.stored_turn_step(),
            assigned_id,
            assigned_turn_step: row.turn_step,
        });
        validation
    }

    /// Returns the next retry of the chain `key`. A new chain keeps `stored_chain_id` unless that is empty or used.
    fn advance_chain(&mut self, key: ChainKey, stored_chain_id: &str, seq: Seq) -> RetryId {
        let latest = self.latest_retries.entry(key).or_insert_with(|| {
            let is_unused =
                !stored_chain_id.is_empty() && self.chain_ids.insert(stored_chain_id.into());
            let chain_id = if is_unused {
                stored_chain_id.into()
            } else {
                format!("{stored_chain_id}-retry-{seq}")
            };
            RetryId {
                chain_id,
                number: 0,
            }
        });
        latest.number += 1;
        latest.clone()
    }

    /// A start belongs to the scheduled retry that was stored with its id, or else to the latest one.
    fn check_start(
        &mut self,
        row: &mut DraftRow,
        stored_id: &RetryId,
        context: RowContext,
    ) -> Result<(), Defect> {
        let matching_index = self
            .scheduled
            .iter()
            .rposition(|retry| retry.stored_id == *stored_id);
        let Some(index) = matching_index.or(self.scheduled.len().checked_sub(1)) else {
            let detail = Detail::RetryNotScheduled {
                event_type: row.event_type.name(),
            };
            return Err(Defect::unrepairable(Problem::RetryChain, detail)
                .with_dependencies_from(self.get_dependency_index(context)));
        };
        let retry = self.scheduled.remove(index);
        row.turn_step = retry.assigned_turn_step;
        if retry.assigned_id != *stored_id {
            set_retry_id(row, &retry.assigned_id);
        }
        if matching_index.is_some() && row.stored_turn_step() == retry.stored_turn_step {
            return Ok(());
        }
        Err(build_chain_defect(row, context.turn_content_index))
    }

    /// Without any request header, the `llm/retry` of a start was removed for the lack of one.
    fn get_dependency_index(&self, context: RowContext) -> RowIndex {
        if self.provider.is_some() {
            context.turn_content_index
        } else {
            RowIndex::FIRST
        }
    }
}

fn set_retry_id(row: &mut DraftRow, id: &RetryId) {
    row.set(path!(data.retryId), id.chain_id.as_str());
    row.set(path!(data.retry), id.number);
}

fn build_chain_defect(row: &DraftRow, first_dependency_index: RowIndex) -> Defect {
    let detail = Detail::BrokenRetryChain {
        event_type: row.event_type.name(),
    };
    Defect::repaired(Problem::RetryChain, detail).with_dependencies_from(first_dependency_index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_counts_from_one_and_never_shares_its_id() {
        let mut checker = RetryChecker::default();
        let mut advance = |step, seq| {
            let key = ChainKey {
                turn_step: TurnStep { turn: 1, step },
                provider: "p".into(),
                policy: Digest::NONE,
            };
            let retry = checker.advance_chain(key, "r", seq);
            format!("{} {}", retry.chain_id, retry.number)
        };
        assert_eq!(advance(1, Seq(10)), "r 1");
        assert_eq!(advance(1, Seq(12)), "r 2");
        assert_eq!(advance(2, Seq(20)), "r-retry-20 1");
    }
}
