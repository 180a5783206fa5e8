//! What a compaction changes, in tokens.

use std::cmp::Reverse;

use serde::Serialize;

use super::planner::CompactionPlan;
use crate::transcript::meter::estimate_tokens;
use crate::transcript::{BlockAddress, TextKind};

/// A block that a compaction shortens.
#[derive(Debug, Clone, Serialize)]
pub struct ShortenedBlock {
    /// The block's address before the compaction.
    pub block: BlockAddress,
    /// The role of its text.
    pub kind: TextKind,
    /// The turn of its message.
    pub turn: u32,
    /// DSH's estimate for the original text.
    pub tokens_before: usize,
    /// DSH's estimate for the shortened text.
    pub tokens_after: usize,
}

/// The effect of a [`Compact`](super::Compact).
#[derive(Debug, Clone, Serialize)]
pub struct CompactionReport {
    /// DSH's count of the context before the compaction.
    pub tokens_before: usize,
    /// DSH's count afterwards.
    pub tokens_after: usize,
    /// The shortened blocks, largest first.
    pub shortened: Vec<ShortenedBlock>,
    /// The number of messages that a summary replaces.
    pub summarized_messages: usize,
}

impl CompactionReport {
    pub(super) fn from_unchanged(tokens: usize) -> CompactionReport {
        CompactionReport {
            tokens_before: tokens,
            tokens_after: tokens,
            shortened: Vec::new(),
            summarized_messages: 0,
        }
    }

    pub(super) fn from_plan(
        plan: &CompactionPlan,
        tokens_before: usize,
        tokens_after: usize,
    ) -> CompactionReport {
        let mut shortened = Vec::new();
        for candidate in &plan.shortened {
            let tokens = estimate_tokens(candidate.unit_count);
            shortened.push(ShortenedBlock {
                block: candidate.block.address,
                kind: candidate.block.kind,
                turn: candidate.block.turn,
                tokens_before: tokens,
                tokens_after: tokens - candidate.count_saved_tokens(plan.max_units),
            });
        }
        shortened.sort_by_key(|block| Reverse(block.tokens_before));
        let checkpoint = plan.checkpoint.as_ref();
        CompactionReport {
            tokens_before,
            tokens_after,
            shortened,
            summarized_messages: checkpoint
                .map_or(0, |(checkpoint, _)| checkpoint.shadowed_seqs.len()),
        }
    }
}
