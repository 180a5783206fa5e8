//! When an edit invalidates the token usage from which DSH computes the context size.

use anyhow::Result;

use super::text_edit::TextEdit;
use crate::commit::{History, HistoryRecord, OperationKind};
use crate::draft::Draft;
use crate::transcript::{BlockAddress, BlockIndex};

/// Removing this many bytes, about 8,000 tokens, makes DSH's context size significantly too high.
const LARGE_REMOVAL_BYTES: usize = 32 << 10;

/// Invalidates the last reply's usage if `edits` remove at least [`LARGE_REMOVAL_BYTES`] of the text that it counts.
pub(super) fn invalidate_if_shortened(
    draft: &mut Draft,
    old_blocks: &BlockIndex,
    edits: &[&TextEdit],
) -> Result<()> {
    let Some(last_reply) = draft.rows.iter().rfind(|row| row.reply().is_some()) else {
        return Ok(());
    };
    let last_seq = last_reply.seq;
    let mut counted_blocks = Vec::new();
    let mut new_bytes = 0;
    for edit in edits.iter().filter(|edit| !edit.strategy.appends) {
        if matches!(edit.block.address, BlockAddress::Block(seq, _) if seq <= last_seq) {
            counted_blocks.push(&edit.block);
            new_bytes += edit.text.as_bytes().len();
        }
    }
    let old_sizes =
        old_blocks.filter_map_texts(&counted_blocks, |_, text| Some(text.as_bytes().len()))?;
    if old_sizes.into_iter().sum::<usize>() >= new_bytes + LARGE_REMOVAL_BYTES {
        draft.invalidate_usage(last_seq)?;
    }
    Ok(())
}

/// Invalidates the last reply's usage if an operation after that reply removed part of the context.
///
/// That operation invalidated only the reply that was last at the time, and removing rows can make an earlier one last.
pub(super) fn invalidate_if_outdated_by_history(
    draft: &mut Draft,
    history: &History,
) -> Result<()> {
    let Some(last_reply) = draft.rows.iter().rfind(|row| row.reply().is_some()) else {
        return Ok(());
    };
    let is_outdating = |record| has_removed_context(record) && record.time.0 >= last_reply.time;
    if history.active_records().into_iter().any(is_outdating) {
        draft.invalidate_usage(last_reply.seq)?;
    }
    Ok(())
}

fn has_removed_context(record: &HistoryRecord) -> bool {
    let metadata = &record.note;
    if metadata.cuts
        && matches!(
            metadata.operation,
            OperationKind::Drop | OperationKind::Batch
        )
    {
        return true;
    }
    let rewrites = || metadata.edits.iter().filter(|edit| !edit.appended);
    let old_bytes: usize = rewrites().map(|edit| edit.old.as_bytes().len()).sum();
    let new_bytes: usize = rewrites().map(|edit| edit.new.as_bytes().len()).sum();
    old_bytes >= new_bytes + LARGE_REMOVAL_BYTES
}
