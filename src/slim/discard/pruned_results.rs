//! Shortens the originals of the pruned tool results that the model sees.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::draft::Draft;
use crate::format::EventType;
use crate::json::JsonEditor;
use crate::row_index::RowIndex;
use crate::session::{BlockKind, Event, Seq};
use crate::transcript::{PatchEvents, Transcript};

/// The effect of [`shorten_originals`].
#[derive(Default)]
pub(super) struct ShortenedResults {
    pub original_count: usize,
    /// The seqs of the results that replace a shortened one.
    pub replacement_seqs: HashSet<Seq>,
}

/// An image offload refers to the images of a result by their indexes, so those cannot change.
fn has_only_text(event: &Event) -> bool {
    let mut blocks = event
        .message()
        .into_iter()
        .flat_map(|message| &message.blocks);
    blocks.all(|block| block.kind == BlockKind::Text)
}

/// Gives each original the content of its pruned result. The chat shows the original, so it cannot be removed.
pub(super) fn shorten_originals(draft: &mut Draft) -> Result<ShortenedResults> {
    let transcript = Transcript::build(draft, PatchEvents::Ignore);
    let mut shortened = ShortenedResults::default();
    // The row index of the visible result at the end of each result's chain of replacements, by seq.
    let mut visible_indexes: HashMap<Seq, RowIndex> = HashMap::new();
    let mut pairs = Vec::new();
    for entry in transcript.entries.iter().rev() {
        let event = transcript.event(entry);
        if event.event_type != EventType::ToolResult || !has_only_text(event) {
            continue;
        }
        let Some(replacement_seq) = entry.shadowed_by else {
            visible_indexes.insert(entry.seq, entry.row_index);
            continue;
        };
        let Some(&visible_index) = visible_indexes.get(&replacement_seq) else {
            continue;
        };
        visible_indexes.insert(entry.seq, visible_index);
        let visible = &draft.rows[visible_index];
        if event.digest != visible.digest && event.span.len > visible.span.len {
            pairs.push((visible_index, entry.row_index));
            shortened.replacement_seqs.insert(replacement_seq);
        }
    }
    pairs.sort_unstable();
    shortened.original_count = pairs.len();
    let (visible_indexes, original_indexes): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let content_path = draft.format().content_path(EventType::ToolResult);
    let contents = draft.map_rows(&visible_indexes, |_, row| {
        row.get_path(&content_path).raw().to_vec()
    })?;
    for (row_index, content) in original_indexes.into_iter().zip(contents) {
        draft.rows[row_index].set(content_path.clone(), JsonEditor::Raw(content));
    }
    Ok(shortened)
}
