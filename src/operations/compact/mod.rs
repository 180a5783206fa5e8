//! Bringing what the model sees under a token limit, without calling a model.

mod excerpt;
mod planner;
mod report;
mod shortening;

use anyhow::Result;

use self::planner::{CompactionPlan, CompactionPlanner};
pub use self::report::{CompactionReport, ShortenedBlock};
use super::editor::{EditDescription, EditOutcome, SessionEditor};
use super::insert_turns::{ensure_not_blank, has_open_call, has_open_compaction};
use super::text_edit::{TextEdit, write_text_edits};
use super::write_strategy::WriteStrategy;
use crate::commit::{OperationKind, Timestamp};
use crate::draft::{Checkpoint, ResultPrune};
use crate::error::ErrorCode;
use crate::json::JsString;
use crate::messages::{CompactMessage as Message, Count, DisplayMessage, Noun, OperationsMessage};
use crate::seq::Seq;
use crate::transcript::meter::ContextSize;
use crate::transcript::{BlockIndex, TextKind};
use crate::verify::ExpectedChange;

/// The request to bring what the model sees under a token limit.
#[derive(Debug, Clone)]
pub struct Compact {
    /// The limit, by DSH's token meter.
    pub max_tokens: usize,
    /// The summary of the oldest turns. Without one, they are replaced only if shortening is not enough.
    pub summary: Option<JsString>,
}

/// Splits the shortened blocks of `plan` into pruned results, in log order, and rewritten arguments.
fn list_edits(plan: &CompactionPlan, size: &ContextSize) -> (Vec<ResultPrune>, Vec<TextEdit>) {
    let mut prunes: Vec<ResultPrune> = Vec::new();
    let mut rewrites = Vec::new();
    for candidate in &plan.shortened {
        let block = candidate.block;
        let text = candidate.shorten(plan.max_units);
        if block.kind == TextKind::Arguments {
            let strategy = WriteStrategy::requested_rewrite();
            rewrites.push(TextEdit {
                block: block.clone(),
                text,
                strategy,
            });
        } else if let Some(prune) = prunes
            .last_mut()
            .filter(|last| last.row_index == block.row_index)
        {
            prune.texts.push((block.block_index, text));
        } else {
            prunes.push(ResultPrune {
                row_index: block.row_index,
                shadowed_tokens: size.messages[candidate.node_index].tokens,
                texts: vec![(block.block_index, text)],
            });
        }
    }
    prunes.sort_by_key(|prune| prune.row_index);
    (prunes, rewrites)
}

fn describe_changes(plan: &CompactionPlan, rewrite_count: usize) -> Vec<DisplayMessage> {
    let mut parts = Vec::new();
    let max_length = plan.max_units;
    let result_count = plan.shortened.len() - rewrite_count;
    if result_count > 0 {
        let blocks = Count(result_count, Noun::Block);
        parts.push(Message::ShortenedResults { blocks, max_length }.into());
    }
    if rewrite_count > 0 {
        let calls = Count(rewrite_count, Noun::ToolCall);
        parts.push(Message::ShortenedArguments { calls, max_length }.into());
    }
    if let Some((checkpoint, turn)) = &plan.checkpoint {
        let messages = Count(checkpoint.shadowed_seqs.len(), Noun::Message);
        parts.push(
            Message::Summarized {
                messages,
                turn: *turn,
            }
            .into(),
        );
    }
    parts
}

/// Returns the lowest `max_tokens` with which a [`Compact`] without a summary succeeds. `size` measures `blocks`.
pub fn find_min_token_limit(blocks: &BlockIndex, size: &ContextSize) -> Result<usize> {
    Ok(CompactionPlanner::new(blocks, size, 0)?.find_min_limit(None))
}

impl Compact {
    /// Plans the compaction, and returns its effect too.
    pub(crate) fn plan<'a>(
        &self,
        editor: &SessionEditor<'a>,
    ) -> Result<(EditOutcome<'a>, CompactionReport)> {
        let size = editor.blocks.transcript.measure_context()?;
        let old_tokens = size.get_total_tokens();
        if let Some(summary) = &self.summary {
            ensure_not_blank(summary, "summary")?;
        } else if old_tokens <= self.max_tokens {
            let message = Message::WithinLimit {
                tokens: old_tokens,
                max_tokens: self.max_tokens,
            };
            let report = CompactionReport::from_unchanged(old_tokens);
            return Ok((EditOutcome::Unchanged(message.into()), report));
        }
        let stored = editor.stored();
        if has_open_call(&stored.rows) || has_open_compaction(&stored.rows) {
            let error = ErrorCode::NoSuchTurn.with_message(Message::LastTurnUnfinished);
            return Err(error.with_hint(Message::OpenInHostHint).into());
        }
        let plan = CompactionPlanner::new(&editor.blocks, &size, self.max_tokens)?
            .plan(self.summary.as_ref())?;
        let (prunes, rewrites) = list_edits(&plan, &size);

        let mut draft = stored.clone();
        write_text_edits(&mut draft, &Vec::from_iter(&rewrites))?;
        draft.reparse_modified_rows()?;
        // DSH subtracts only appended changes from the usage, and only by their estimate.
        let mut new_tokens = plan.estimated_tokens + size.excess_tokens;
        if !rewrites.is_empty() || new_tokens > self.max_tokens {
            draft.invalidate_usage(Seq(0))?;
            new_tokens = plan.estimated_tokens;
        }
        let time = Timestamp::now().0;
        draft.append_prunes(&prunes, time)?;
        let mut expected = Vec::from_iter(rewrites.iter().map(TextEdit::to_expected_change));
        for ResultPrune {
            row_index, texts, ..
        } in prunes
        {
            let seq = stored.rows[row_index].seq;
            expected.push(ExpectedChange::PruneResult { seq, texts });
        }
        if let Some((checkpoint, _)) = &plan.checkpoint {
            draft.append_checkpoint(checkpoint, time)?;
            expected.push(ExpectedChange::AppendCheckpoint {
                seqs: checkpoint.shadowed_seqs.clone(),
                text: Checkpoint::format_message(&checkpoint.summary),
            });
        }

        let mut parts = vec![
            Message::Compacted {
                old_tokens,
                new_tokens,
            }
            .into(),
        ];
        parts.extend(describe_changes(&plan, rewrites.len()));
        let mut description = EditDescription::new(
            OperationKind::Compact,
            OperationsMessage::SummaryList { parts },
        );
        description.metadata.cuts = true;
        let edit = editor.plan_rows(draft, expected, description)?;
        let report = CompactionReport::from_plan(&plan, old_tokens, new_tokens);
        Ok((EditOutcome::Changed(edit), report))
    }
}
