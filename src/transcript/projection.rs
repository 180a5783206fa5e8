//! The messages that the model sees: the surface, with patch events and image offloads applied. No text is read here.

use std::collections::{BTreeMap, HashMap};

use crate::draft::Draft;
use crate::format::EventType;
use crate::json::Digest;
use crate::row_index::RowIndex;
use crate::session::{BlockKind, Event, LogOnlyPayload, Message, Seq, Surface, SurfaceOp};

/// Whether patch events take effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PatchEvents {
    /// As in a host that runs the plugin.
    Apply,
    /// As in a host without the plugin.
    Ignore,
}

/// One target of a patch event. References sort in log order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PatchTargetRef {
    /// The row index of the patch event.
    pub row_index: RowIndex,
    /// The index in the event's `targets`.
    pub target_index: usize,
}

/// A message that is on the surface, or was until it was shadowed.
#[derive(Debug, Clone)]
pub struct TranscriptEntry {
    /// The index of the message's row in the draft.
    pub row_index: RowIndex,
    /// The seq of that row.
    pub seq: Seq,
    /// The turn that contains the row, or 0 before the first turn. A pruned tool result has the turn of its call.
    pub turn: u32,
    /// The seq of the message that replaced it.
    pub shadowed_by: Option<Seq>,
    /// The patch target in effect for each patched block, by block index.
    pub patches: BTreeMap<usize, PatchTargetRef>,
    /// The block indexes of the offloaded images.
    pub offloaded: Vec<usize>,
}

/// All messages of a draft, and the order of the visible ones.
pub struct Transcript<'d> {
    /// The draft that contains the messages.
    pub draft: &'d Draft<'d>,
    /// The visible and the shadowed messages, in log order.
    pub entries: Vec<TranscriptEntry>,
    /// Its nodes contain indexes into `entries`, not row indexes.
    surface: Surface<usize>,
    entry_indexes_by_seq: HashMap<Seq, usize>,
}

impl<'d> Transcript<'d> {
    /// Folds the rows of `draft` as the host does.
    pub fn build(draft: &'d Draft<'d>, patch_events: PatchEvents) -> Transcript<'d> {
        let mut transcript = Transcript {
            draft,
            entries: Vec::new(),
            surface: Surface::default(),
            entry_indexes_by_seq: HashMap::new(),
        };
        let mut turn = 0;
        for (row_index, row) in draft.rows.iter_enumerated() {
            if let Some(message) = row.message() {
                transcript.add_message(row_index, turn, message.surface_op);
                continue;
            }
            match row.log_only_payload() {
                Some(LogOnlyPayload::Patch(_)) if patch_events == PatchEvents::Apply => {
                    transcript.apply_patch_event(row_index);
                }
                Some(LogOnlyPayload::Offload(Some(targets))) => {
                    for (seq, image_indexes) in targets {
                        transcript.offload_images(*seq, image_indexes);
                    }
                }
                _ if row.event_type == EventType::TurnStart => turn = row.turn_step.turn,
                _ => {}
            }
        }
        transcript
    }

    /// Adds the message at `row_index`. A replacement whose range is not on the surface is appended.
    fn add_message(&mut self, row_index: RowIndex, mut turn: u32, surface_op: SurfaceOp) {
        let row = &self.draft.rows[row_index];
        let entry_index = self.entries.len();
        if let SurfaceOp::Replace { start, end } = surface_op
            && let Some(span) = self.surface.find_span(start, end)
        {
            if row.event_type == EventType::ToolResult
                && let Some(original_index) = self.surface.get_value(span.start)
            {
                turn = self.entries[original_index].turn;
            }
            for shadowed_index in self.surface.list_values(span.clone()) {
                self.entries[shadowed_index].shadowed_by = Some(row.seq);
            }
            self.surface.replace(span, row.seq, entry_index);
        } else {
            self.surface.append(row.seq, entry_index);
        }
        self.entry_indexes_by_seq.insert(row.seq, entry_index);
        self.entries.push(TranscriptEntry {
            row_index,
            seq: row.seq,
            turn,
            shadowed_by: None,
            patches: BTreeMap::new(),
            offloaded: Vec::new(),
        });
    }

    /// As in the plugin, only the event's last target for each seq counts, even if that target matches no block.
    fn apply_patch_event(&mut self, row_index: RowIndex) {
        let targets = self.draft.rows[row_index].patch_targets();
        let mut last_target_by_seq = BTreeMap::new();
        for (target_index, target) in targets.iter().enumerate() {
            last_target_by_seq.insert(target.seq, target_index);
        }
        for (seq, target_index) in last_target_by_seq {
            let Some(entry_index) = self.surface.find_value(seq) else {
                continue;
            };
            let target = targets[target_index];
            let entry = &self.entries[entry_index];
            let block = self.stored_message(entry).blocks.get(target.block_index);
            if self.event(entry).event_type == EventType::AssistantMessage
                && block.is_some_and(|block| block.kind == target.kind)
            {
                let patches = &mut self.entries[entry_index].patches;
                patches.insert(
                    target.block_index,
                    PatchTargetRef {
                        row_index,
                        target_index,
                    },
                );
            }
        }
    }

    /// Marks images of the message `seq` as offloaded. `image_indexes` count only its image blocks.
    fn offload_images(&mut self, seq: Seq, image_indexes: &[u64]) {
        let Some(entry_index) = self.surface.find_value(seq) else {
            return;
        };
        let blocks = &self.stored_message(&self.entries[entry_index]).blocks;
        let block_indexes: Vec<usize> = (0..blocks.len())
            .filter(|&block_index| blocks[block_index].kind == BlockKind::Image)
            .collect();
        for &image_index in image_indexes {
            if let Some(&block_index) = block_indexes.get(image_index as usize) {
                self.entries[entry_index].offloaded.push(block_index);
            }
        }
    }

    /// Returns the event of `entry`.
    pub fn event(&self, entry: &TranscriptEntry) -> &'d Event {
        &self.draft.rows[entry.row_index]
    }

    /// Returns the message of `entry` without its patches.
    pub(super) fn stored_message(&self, entry: &TranscriptEntry) -> &'d Message {
        self.event(entry)
            .message()
            .expect("only messages have entries")
    }

    /// Whether the model receives a message for `entry`. An empty reply or system prompt only occupies a surface node.
    pub fn has_content(&self, entry: &TranscriptEntry) -> bool {
        let event_type = self.event(entry).event_type;
        matches!(event_type, EventType::UserMessage | EventType::ToolResult)
            || !self.stored_message(entry).blocks.is_empty()
    }

    /// Returns the messages that the model sees, in order.
    pub fn visible_entries(&self) -> Vec<&TranscriptEntry> {
        let mut entries = self.list_surface_entries();
        entries.retain(|entry| self.has_content(entry));
        entries
    }

    /// Returns the nodes of the surface in order, including those without content.
    pub fn list_surface_entries(&self) -> Vec<&TranscriptEntry> {
        self.surface
            .list_values(self.surface.full_span())
            .map(|entry_index| &self.entries[entry_index])
            .collect()
    }

    /// Returns the visible or shadowed message with `seq`.
    pub fn find(&self, seq: Seq) -> Option<&TranscriptEntry> {
        Some(&self.entries[*self.entry_indexes_by_seq.get(&seq)?])
    }

    /// Returns `entry` if it is visible, and otherwise the last message in its chain of replacements.
    pub fn find_successor<'t>(&'t self, mut entry: &'t TranscriptEntry) -> &'t TranscriptEntry {
        while let Some(seq) = entry.shadowed_by
            && let Some(successor) = self.find(seq)
            && successor.row_index > entry.row_index
        {
            entry = successor;
        }
        entry
    }

    /// Returns the digest of each block of `entry`, with its patches applied.
    pub fn block_digests(&self, entry: &TranscriptEntry) -> impl Iterator<Item = Digest> {
        let blocks = self.stored_message(entry).blocks.iter().enumerate();
        blocks.map(
            |(block_index, block)| match entry.patches.get(&block_index) {
                Some(&PatchTargetRef {
                    row_index,
                    target_index,
                }) => self.draft.rows[row_index].patch_targets()[target_index].digest,
                None => block.digest,
            },
        )
    }

    /// Returns a digest that is equal for messages with the same event type and content.
    pub fn digest(&self, entry: &TranscriptEntry) -> Digest {
        let type_digest = Digest(self.event(entry).event_type as u64);
        Digest::from_items(self.block_digests(entry)).combine(type_digest)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::draft::test_log::{TestLog, prompt, reply};

    fn patch_event(block_indexes: &[usize]) -> Value {
        let targets: Vec<Value> = block_indexes
            .iter()
            .map(|index| json!({"seq": 0, "blockIndex": index, "kind": "text", "text": "new"}))
            .collect();
        json!({"type": EventType::Patch.name(), "ignorable": true, "data": {"version": 1, "targets": targets}})
    }

    #[test]
    fn only_the_last_target_for_a_seq_counts_even_if_it_matches_no_block() {
        let reply = reply("r", json!([{"type": "text", "text": "old"}]));
        let log = TestLog::new([reply, patch_event(&[5, 0]), patch_event(&[0, 5])]);
        let draft = log.draft();
        let applied = Transcript::build(&draft, PatchEvents::Apply);
        assert_eq!(
            applied.entries[0].patches,
            BTreeMap::from([(
                0,
                PatchTargetRef {
                    row_index: 1.into(),
                    target_index: 1
                }
            )])
        );
        let ignored = Transcript::build(&draft, PatchEvents::Ignore);
        assert!(ignored.entries[0].patches.is_empty());
    }

    #[test]
    fn a_replacement_has_the_surface_index_of_the_message_that_it_shadows() {
        let mut replacement = prompt("a", "edited");
        replacement["surfaceOp"] = json!({"op": "replace", "startSeq": 0, "endSeq": 0});
        let log = TestLog::new([prompt("a", "a"), prompt("b", "b"), replacement]);
        let draft = log.draft();
        let transcript = Transcript::build(&draft, PatchEvents::Apply);
        let seqs: Vec<Seq> = transcript
            .visible_entries()
            .iter()
            .map(|entry| entry.seq)
            .collect();
        assert_eq!(seqs, [2, 1]);
        assert_eq!(transcript.find_successor(&transcript.entries[0]).seq, 2);
    }
}
