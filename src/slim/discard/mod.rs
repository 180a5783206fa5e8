//! Removes the messages that compaction has replaced, with the events that only they need.
//!
//! The model receives the same messages afterwards. Every event that carries state into later turns remains.

mod checkpoints;
mod events;
mod pruned_results;
mod scopes;

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use self::checkpoints::CheckpointCuts;
use crate::check;
use crate::draft::Draft;
use crate::path;
use crate::session::Seq;
use crate::transcript::{PatchEvents, Transcript};

/// Removes what the model no longer sees from `draft`, and returns the number of messages that lose their content.
pub(super) fn discard_compacted(draft: &mut Draft) -> Result<usize> {
    let cuts = CheckpointCuts::find(draft)?;
    let pruned_results = pruned_results::shorten_originals(draft)?;
    let discarded_count = cuts.discarded_count + pruned_results.original_count;
    if discarded_count == 0 {
        return Ok(0);
    }
    let mut replacement_seqs = pruned_results.replacement_seqs;
    replacement_seqs.extend(cuts.iter_checkpoint_seqs());

    let removed_seqs =
        events::collect_removed_seqs(draft, &cuts.removed_seqs, cuts.placeholder_seqs());
    let copies = draft.index_inbox_copies().into_iter();
    let removed_copies =
        copies.filter(|(row_index, _)| cuts.removed_seqs.contains(&draft.rows[*row_index].seq));
    let queued_items = removed_copies.flat_map(|(_, items)| items).collect();
    draft.remove_from_inbox_history(&queued_items);
    cuts.apply(draft);
    draft.rows.retain(|row| !removed_seqs.contains(&row.seq));
    draft.reparse_modified_rows()?;
    // The replacements are already consistent. This renumbers the turns, and updates titles and image offloads.
    check::remove_rows_and_fix_up(draft, |_| Ok(()))?;
    update_token_counts(draft, &replacement_seqs)?;
    Ok(discarded_count)
}

/// Keeps DSH's count of the context correct, now that the replacements at `replacement_seqs` shadow fewer tokens.
fn update_token_counts(draft: &mut Draft, replacement_seqs: &HashSet<Seq>) -> Result<()> {
    let transcript = Transcript::build(draft, PatchEvents::Ignore);
    let mut shadowed = Vec::from_iter(&transcript.entries);
    shadowed.retain(|entry| {
        entry
            .shadowed_by
            .is_some_and(|seq| replacement_seqs.contains(&seq))
    });
    let mut tokens_by_seq: HashMap<Option<Seq>, usize> = HashMap::new();
    for size in transcript.measure_messages(&shadowed)? {
        *tokens_by_seq.entry(size.entry.shadowed_by).or_default() += size.tokens;
    }
    let replacement_indexes = draft.find_rows(|row| replacement_seqs.contains(&row.seq));
    for &row_index in &replacement_indexes {
        let tokens = tokens_by_seq.get(&Some(draft.rows[row_index].seq));
        if let Some(range_index) = events::find_range_event(draft, row_index) {
            draft.rows[range_index].set(
                path!(data.shadowedTokenCount),
                tokens.copied().unwrap_or_default(),
            );
        }
    }
    // DSH subtracts what was replaced since the last reply from that reply's usage, which includes the removed messages.
    if replacement_indexes.last().copied() > draft.rows.rposition(|row| row.reply().is_some()) {
        draft.invalidate_usage(Seq(0))?;
    }
    draft.reparse_modified_rows()
}
