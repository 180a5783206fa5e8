//! Selects the messages to remove below each checkpoint that the model sees.
//!
//! Replacements form a tree, whose leaves are appended messages. Below a checkpoint, earlier checkpoints and most
//! leaves are removed. The checkpoint then replaces what remains, and a placeholder that keeps its surface position.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::events::{find_range_event, is_checkpoint};
use super::scopes::{list_steps, list_turns};
use crate::draft::{Draft, DraftRow};
use crate::format::{EventType, build_text_block};
use crate::json::JsonEditor;
use crate::row_index::RowIndex;
use crate::seq::RowId;
use crate::session::{MessageSource, Seq};
use crate::transcript::{PatchEvents, Transcript, TranscriptEntry};
use crate::{object, path};

const PLACEHOLDER_ID_PREFIX: &str = "forge-discarded-";
const PLACEHOLDER_TEXT: &str = "[The compacted messages of this session were discarded.]";

fn is_placeholder(row: &DraftRow) -> bool {
    row.message()
        .is_some_and(|message| message.id.starts_with(PLACEHOLDER_ID_PREFIX))
}

fn get_source<'r>(row: &'r DraftRow) -> Option<&'r MessageSource> {
    Some(&row.message()?.source)
}

/// Returns the seq of the last message of each producer of context. A producer can read it to decide what to add next.
fn collect_last_context_seqs(draft: &Draft) -> Result<HashSet<Seq>> {
    let row_indexes = draft.find_rows(|row| {
        row.event_type == EventType::UserMessage
            && row.is_appended()
            && get_source(row) == Some(&MessageSource::Other)
            && !is_placeholder(row)
    });
    let producers = draft.map_rows(&row_indexes, |row_index, row| {
        let source = row.get_path(&path!(data.source));
        let producer = source
            .get("kind")
            .digest()
            .combine(source.get("plugin").digest());
        (producer, draft.rows[row_index].seq)
    })?;
    Ok(HashMap::<_, _>::from_iter(producers)
        .into_values()
        .collect())
}

/// The tree of replacements of one transcript.
struct ReplacementTree<'t> {
    transcript: &'t Transcript<'t>,
    /// The row index of the first leaf of each replacement, by its seq. It determines the surface order.
    first_leaves: HashMap<Seq, RowIndex>,
    /// The checkpoint that the model sees above each message that is below one, by the message's seq.
    checkpoints: HashMap<Seq, Seq>,
}

impl<'t> ReplacementTree<'t> {
    fn build(transcript: &'t Transcript<'t>) -> ReplacementTree<'t> {
        let mut tree = ReplacementTree {
            transcript,
            first_leaves: HashMap::new(),
            checkpoints: HashMap::new(),
        };
        // A replacement follows the messages that it shadows.
        for entry in &transcript.entries {
            if let Some(parent_seq) = entry.shadowed_by {
                let leaf_index = tree.get_first_leaf(entry);
                let first_index = tree.first_leaves.entry(parent_seq).or_insert(leaf_index);
                *first_index = leaf_index.min(*first_index);
            }
        }
        for entry in transcript.entries.iter().rev() {
            let Some(parent) = entry.shadowed_by.and_then(|seq| transcript.find(seq)) else {
                continue;
            };
            if let Some(&checkpoint_seq) = tree.checkpoints.get(&parent.seq) {
                tree.checkpoints.insert(entry.seq, checkpoint_seq);
            } else if parent.shadowed_by.is_none()
                && is_checkpoint(&transcript.draft.rows[parent.row_index])
            {
                tree.checkpoints.insert(entry.seq, parent.seq);
            }
        }
        tree
    }

    fn get_first_leaf(&self, entry: &TranscriptEntry) -> RowIndex {
        *self
            .first_leaves
            .get(&entry.seq)
            .unwrap_or(&entry.row_index)
    }

    /// Returns the row indexes of the replies and results of each ended step in which all of them are below a checkpoint.
    fn collect_compacted_step_messages(&self) -> HashSet<RowIndex> {
        let draft = self.transcript.draft;
        let mut compacted_indexes = HashSet::new();
        for step in list_turns(draft)
            .iter()
            .flat_map(|turn| list_steps(draft, turn))
        {
            let is_ended = draft.rows[step.clone()]
                .iter()
                .any(|row| row.event_type == EventType::StepEnd);
            let messages = RowIndex::iter_range(step).filter(|&row_index| {
                let row = &draft.rows[row_index];
                row.is_appended()
                    && matches!(
                        row.event_type,
                        EventType::AssistantMessage | EventType::ToolResult
                    )
            });
            let is_compacted =
                |row_index: RowIndex| self.checkpoints.contains_key(&draft.rows[row_index].seq);
            if is_ended && messages.clone().all(is_compacted) {
                compacted_indexes.extend(messages);
            }
        }
        compacted_indexes
    }
}

/// What becomes of the messages below one checkpoint.
#[derive(Default)]
struct Cut {
    removed_seqs: Vec<Seq>,
    /// The number of removed messages that are not placeholders.
    discarded_count: usize,
    /// The messages that the checkpoint replaces afterwards, by their first leaf.
    retained_seqs: BTreeMap<RowIndex, Seq>,
    /// The row index and the seq of the first removed leaf, which the placeholder replaces.
    placeholder: Option<(RowIndex, Seq)>,
}

/// The changes below all checkpoints of a draft.
#[derive(Default)]
pub(super) struct CheckpointCuts {
    /// The seqs of the removed messages, including those that a placeholder replaces.
    pub removed_seqs: HashSet<Seq>,
    /// The number of removed messages that are not placeholders.
    pub discarded_count: usize,
    /// The seqs that each changed checkpoint replaces afterwards, in surface order, by the checkpoint's seq.
    shadowed_seqs: HashMap<Seq, Vec<Seq>>,
    placeholder_seqs: HashSet<Seq>,
}

impl CheckpointCuts {
    pub fn find(draft: &Draft) -> Result<CheckpointCuts> {
        let transcript = Transcript::build(draft, PatchEvents::Ignore);
        let tree = ReplacementTree::build(&transcript);
        let step_messages = tree.collect_compacted_step_messages();
        let last_context_seqs = collect_last_context_seqs(draft)?;
        let mut cuts_by_checkpoint: HashMap<Seq, Cut> = HashMap::new();
        let mut removed_seqs = HashSet::new();
        for entry in transcript.entries.iter().rev() {
            let (Some(&checkpoint_seq), Some(parent_seq)) =
                (tree.checkpoints.get(&entry.seq), entry.shadowed_by)
            else {
                continue;
            };
            // A retained replacement keeps everything that it replaces.
            if parent_seq != checkpoint_seq && !removed_seqs.contains(&parent_seq) {
                continue;
            }
            let row = &draft.rows[entry.row_index];
            let leaf_index = tree.get_first_leaf(entry);
            let is_removed = match row.event_type {
                EventType::AssistantMessage | EventType::ToolResult => {
                    step_messages.contains(&leaf_index)
                }
                // DSH replays the rounds of a goal from its messages.
                EventType::UserMessage => {
                    !matches!(get_source(row), Some(MessageSource::GoalRound { .. }))
                        && !last_context_seqs.contains(&entry.seq)
                }
                _ => false,
            };
            let cut = cuts_by_checkpoint.entry(checkpoint_seq).or_default();
            if !is_removed {
                cut.retained_seqs.insert(leaf_index, entry.seq);
                continue;
            }
            removed_seqs.insert(entry.seq);
            cut.removed_seqs.push(entry.seq);
            cut.discarded_count += usize::from(!is_placeholder(row));
            if row.is_appended() {
                cut.placeholder = Some((entry.row_index, entry.seq));
            }
        }
        let mut cuts = CheckpointCuts::default();
        for (checkpoint_seq, mut cut) in cuts_by_checkpoint {
            if cut.discarded_count > 0 {
                cut.retained_seqs.extend(cut.placeholder);
                cuts.removed_seqs.extend(cut.removed_seqs);
                cuts.discarded_count += cut.discarded_count;
                cuts.shadowed_seqs
                    .insert(checkpoint_seq, cut.retained_seqs.into_values().collect());
                cuts.placeholder_seqs
                    .extend(cut.placeholder.map(|(_, seq)| seq));
            }
        }
        Ok(cuts)
    }

    /// Returns the seqs of the checkpoints that replace other messages afterwards.
    pub fn iter_checkpoint_seqs(&self) -> impl Iterator<Item = Seq> {
        self.shadowed_seqs.keys().copied()
    }

    /// The seqs of the removed messages whose rows become placeholders.
    pub fn placeholder_seqs(&self) -> &HashSet<Seq> {
        &self.placeholder_seqs
    }

    /// Writes the placeholders, and makes each checkpoint and its summary refer to the messages that remain below it.
    pub fn apply(&self, draft: &mut Draft) {
        for row_index in draft.find_rows(|row| self.placeholder_seqs.contains(&row.seq)) {
            replace_with_placeholder(draft, row_index);
        }
        for row_index in draft.find_rows(|row| self.shadowed_seqs.contains_key(&row.seq)) {
            set_shadowed_seqs(
                draft,
                row_index,
                &self.shadowed_seqs[&draft.rows[row_index].seq],
            );
        }
    }
}

fn replace_with_placeholder(draft: &mut Draft, row_index: RowIndex) {
    let seq = draft.rows[row_index].seq;
    let message = object! {
        "id": draft.generate_prefixed_id(PLACEHOLDER_ID_PREFIX, seq, 0).as_str(),
        "role": "user",
        "source": draft.format().build_plugin_source("forge"),
        "content": JsonEditor::Array(vec![build_text_block(PLACEHOLDER_TEXT)]),
    };
    let envelope = [("surfaceOp", "append".into())];
    let mut row = draft.build_row(
        EventType::UserMessage,
        draft.rows[row_index].time,
        message,
        envelope,
    );
    row.set_row_id(RowId::from_stored(seq));
    draft.rows[row_index] = row;
}

/// Makes the checkpoint at `row_index` replace `seqs`, which are in surface order.
fn set_shadowed_seqs(draft: &mut Draft, row_index: RowIndex, seqs: &[Seq]) {
    let (Some(&start), Some(&end)) = (seqs.first(), seqs.last()) else {
        return;
    };
    let mut source_seqs = Vec::new();
    if let Some(summary_index) = find_range_event(draft, row_index) {
        let start_index = draft.rows[..summary_index]
            .rposition(|row| row.event_type == EventType::CompactionStart);
        source_seqs.extend(start_index.map(|start_index| draft.rows[start_index].seq));
        let summary = &mut draft.rows[summary_index];
        source_seqs.push(summary.seq);
        summary.set(
            path!(data.shadowedRange),
            object! {"start": start, "end": end},
        );
        summary.set(
            path!(data.shadowedSeqs),
            JsonEditor::from_seqs(seqs.iter().copied()),
        );
    }
    source_seqs.extend(seqs);
    let surface_op = draft.format().build_replace_op(start, end);
    draft.rows[row_index].set(path!(surfaceOp), surface_op);
    draft.rows[row_index].set(path!(sourceEventSeqs), JsonEditor::from_seqs(source_seqs));
}
