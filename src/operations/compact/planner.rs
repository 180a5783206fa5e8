//! Choosing the turns that a checkpoint replaces, and the length to which the remaining blocks are shortened.

use std::ops::Range;

use anyhow::Result;

use super::excerpt::build_excerpt;
use super::shortening::{Candidate, MIN_UNIT_COUNT, find_max_length, list_candidates};
use crate::draft::Checkpoint;
use crate::error::ErrorCode;
use crate::format::EventType;
use crate::json::JsString;
use crate::messages::CompactMessage as Message;
use crate::transcript::BlockIndex;
use crate::transcript::meter::{
    ContextSize, OVERHEAD_TOKENS, UNITS_PER_TOKEN, count_units, estimate_tokens,
};

/// The default summary gets the token limit divided by this.
const EXCERPT_DIVISOR: usize = 10;
const MIN_EXCERPT_TOKENS: usize = 100;

/// What a compaction changes.
pub(super) struct CompactionPlan<'b> {
    /// The checkpoint, and the number of the first turn after it.
    pub checkpoint: Option<(Checkpoint, u32)>,
    /// The blocks to shorten, in surface order.
    pub shortened: Vec<Candidate<'b>>,
    /// The length to which they are shortened.
    pub max_units: usize,
    /// The estimate afterwards.
    pub estimated_tokens: usize,
}

fn measure_checkpoint(summary: &JsString) -> usize {
    let text = Checkpoint::format_message(summary);
    estimate_tokens(count_units(text.as_bytes())) + 2 * OVERHEAD_TOKENS
}

pub(super) struct CompactionPlanner<'b> {
    blocks: &'b BlockIndex<'b>,
    size: &'b ContextSize<'b>,
    candidates: Vec<Candidate<'b>>,
    /// The limit for the estimate. It is lower than the requested one if the provider counts more, as in Chinese text.
    budget: usize,
}

impl<'b> CompactionPlanner<'b> {
    pub fn new(
        blocks: &'b BlockIndex<'b>,
        size: &'b ContextSize<'b>,
        max_tokens: usize,
    ) -> Result<Self> {
        Ok(CompactionPlanner {
            blocks,
            size,
            candidates: list_candidates(blocks, &size.messages)?,
            budget: (max_tokens as f64 / size.usage_ratio) as usize,
        })
    }

    /// Lists the node ranges that a checkpoint can replace, shortest first. Each ends where a turn starts.
    fn list_spans(&self) -> Vec<Range<usize>> {
        let entries = self.size.messages.iter().map(|message| message.entry);
        let nodes =
            Vec::from_iter(entries.map(|entry| (self.blocks.transcript.event(entry), entry.turn)));
        let has_system_head = nodes
            .first()
            .is_some_and(|(event, _)| event.event_type == EventType::SystemMessage);
        let start = usize::from(has_system_head);
        let mut spans = Vec::new();
        let mut previous_turn = None;
        for (node_index, (event, turn)) in nodes.iter().enumerate().skip(start) {
            if !event.is_appended() || previous_turn.replace(*turn) == Some(*turn) {
                continue;
            }
            // An edited prompt is a replacement, whose row can be in a later turn.
            let earlier = nodes[start..node_index].iter().rev();
            let edited_count = earlier
                .take_while(|(event, _)| event.is_prompt() && event.is_replacement())
                .count();
            if node_index - edited_count > start && event.event_type != EventType::ToolResult {
                spans.push(start..node_index - edited_count);
            }
        }
        spans
    }

    /// Returns the tokens of each node, and the estimate, if every candidate is shortened as far as possible.
    fn list_min_sizes(&self) -> (Vec<usize>, usize) {
        let mut min_sizes = Vec::from_iter(self.size.messages.iter().map(|message| message.tokens));
        let mut tokens = self.size.estimated_tokens;
        for candidate in &self.candidates {
            let saved_tokens = candidate.count_saved_tokens(MIN_UNIT_COUNT);
            min_sizes[candidate.node_index] -= saved_tokens;
            tokens -= saved_tokens;
        }
        (min_sizes, tokens)
    }

    /// Returns the lowest token limit for which a plan with `summary` exists.
    pub fn find_min_limit(&self, summary: Option<&JsString>) -> usize {
        let (min_sizes, shortened_tokens) = self.list_min_sizes();
        let replaced_tokens: usize = self
            .list_spans()
            .pop()
            .map_or(0, |span| min_sizes[span].iter().sum());
        let retained_tokens = shortened_tokens - replaced_tokens;
        let ratio = self.size.usage_ratio;
        let scale_tokens =
            |estimate: usize| (estimate as f64 * ratio) as usize + usize::from(ratio > 1.0);
        if let Some(summary) = summary {
            return scale_tokens(retained_tokens + measure_checkpoint(summary));
        }
        let excerpt_tokens = measure_checkpoint(&JsString::default()) + MIN_EXCERPT_TOKENS;
        scale_tokens(shortened_tokens.min(retained_tokens + excerpt_tokens))
            .min(self.size.get_total_tokens())
    }

    /// Returns the shortest span, and its summary, with which the rest fits. `None` if no checkpoint is needed.
    fn choose_checkpoint(
        &self,
        summary: Option<&JsString>,
    ) -> Result<Option<(Range<usize>, JsString)>> {
        let (min_sizes, mut remaining_tokens) = self.list_min_sizes();
        if summary.is_none() && remaining_tokens <= self.budget {
            return Ok(None);
        }
        let spans = self.list_spans();
        if summary.is_some() && spans.is_empty() {
            let error = ErrorCode::NoSuchTurn.with_message(Message::NoEarlierTurn);
            return Err(error.with_hint(Message::OmitSummaryHint).into());
        }
        let checkpoint_tokens = measure_checkpoint(summary.unwrap_or(&JsString::default()));
        let mut previous_end = 0;
        for span in &spans {
            remaining_tokens -= min_sizes[span.start.max(previous_end)..span.end]
                .iter()
                .sum::<usize>();
            previous_end = span.end;
            let available_tokens = self
                .budget
                .saturating_sub(remaining_tokens + checkpoint_tokens);
            let mut excerpt_tokens = self.budget / EXCERPT_DIVISOR;
            if spans.last() == Some(span) {
                excerpt_tokens = excerpt_tokens.min(available_tokens);
            }
            excerpt_tokens = summary.map_or(excerpt_tokens.max(MIN_EXCERPT_TOKENS), |_| 0);
            let required_tokens = remaining_tokens + checkpoint_tokens + excerpt_tokens;
            if required_tokens <= self.budget {
                let messages = &self.size.messages[span.clone()];
                let text = match summary {
                    Some(text) => text.clone(),
                    None => build_excerpt(self.blocks, messages, excerpt_tokens * UNITS_PER_TOKEN)?,
                };
                return Ok(Some((span.clone(), text)));
            }
        }
        let min_tokens = self.find_min_limit(summary);
        let error = ErrorCode::LimitExceeded.with_message(Message::LimitTooLow { min_tokens });
        Err(error
            .with_hint(Message::RaiseLimitHint { min_tokens })
            .into())
    }

    /// Plans the smallest change that meets the limit. With `summary`, it includes a checkpoint.
    pub fn plan(mut self, summary: Option<&JsString>) -> Result<CompactionPlan<'b>> {
        let mut tokens = self.size.estimated_tokens;
        let mut checkpoint = None;
        if let Some((span, summary)) = self.choose_checkpoint(summary)? {
            self.candidates
                .retain(|candidate| candidate.node_index >= span.end);
            let next_turn = self.size.messages[span.end].entry.turn;
            let messages = &self.size.messages[span];
            let shadowed_tokens = messages.iter().map(|message| message.tokens).sum();
            tokens = tokens - shadowed_tokens + measure_checkpoint(&summary);
            let shadowed_seqs = messages.iter().map(|message| message.entry.seq).collect();
            checkpoint = Some((
                Checkpoint {
                    shadowed_seqs,
                    shadowed_tokens,
                    summary,
                },
                next_turn,
            ));
        }
        let estimate = |max_units| {
            let savings = self
                .candidates
                .iter()
                .map(|candidate| candidate.count_saved_tokens(max_units));
            tokens - savings.sum::<usize>()
        };
        let longest = self
            .candidates
            .iter()
            .map(|candidate| candidate.unit_count)
            .max();
        let max_units = find_max_length(MIN_UNIT_COUNT, longest.unwrap_or(0), |limit| {
            estimate(limit) <= self.budget
        });
        let estimated_tokens = estimate(max_units);
        self.candidates
            .retain(|candidate| candidate.count_saved_tokens(max_units) > 0);
        Ok(CompactionPlan {
            checkpoint,
            shortened: self.candidates,
            max_units,
            estimated_tokens,
        })
    }
}
