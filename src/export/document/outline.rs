//! Selects the messages that a document shows, and their marks. No text of the log is read here.

use std::collections::{HashMap, HashSet};

use super::model::Mark;
use crate::commit::{EditRecord, History};
use crate::draft::{Draft, INSERTED_ID_PREFIX, MessageKey, MessageKeyAllocator};
use crate::format::EventType;
use crate::json::JsString;
use crate::row_index::RowIndex;
use crate::seq::Seq;
use crate::session::{BlockKind, LogOnlyPayload, SurfaceOp};
use crate::transcript::{TextKind, Transcript, TranscriptEntry};

/// A message of a document.
pub(super) struct OutlineItem<'t> {
    /// The version of the message that is shown.
    pub entry: &'t TranscriptEntry,
    /// The turn of the original message, or 0 for one that precedes all turns.
    pub turn: u32,
    pub marks: Vec<Mark>,
}

/// The start and the outcome of a turn.
#[derive(Default)]
pub(super) struct TurnRecord<'d> {
    pub start_time: i64,
    /// The reason of the `turn/end` event, unless the turn completed or is still open.
    pub failure: Option<&'d str>,
}

/// Returns the turns of `draft` by number.
pub(super) fn list_turns<'d>(draft: &'d Draft) -> HashMap<u32, TurnRecord<'d>> {
    let mut turns: HashMap<u32, TurnRecord> = HashMap::new();
    for row in &draft.rows {
        if row.event_type == EventType::TurnStart {
            turns.entry(row.turn_step.turn).or_default().start_time = row.time;
        } else if let Some(LogOnlyPayload::TurnEnd { reason, error }) = row.log_only_payload()
            && reason != "completed"
        {
            let failure = error.as_deref().unwrap_or(reason);
            turns.entry(row.turn_step.turn).or_default().failure = Some(failure);
        }
    }
    turns
}

/// Returns the rows of `draft` that have a text which an edit in forge's history wrote.
fn find_rewritten_rows(draft: &Draft) -> HashSet<RowIndex> {
    // An unreadable history only loses marks, so it does not fail the export.
    let history = History::read(&draft.log.location).unwrap_or_default();
    let mut versions: HashMap<(&MessageKey, usize), (&JsString, &EditRecord)> = HashMap::new();
    for edit in history
        .active_records()
        .into_iter()
        .flat_map(|record| &record.note.edits)
    {
        let original = edit.earlier.first().unwrap_or(&edit.old);
        versions
            .entry((&edit.message, edit.block))
            .or_insert((original, edit))
            .1 = edit;
    }
    let mut edits_by_key: HashMap<&MessageKey, Vec<&EditRecord>> = HashMap::new();
    for (original, last_edit) in versions.into_values() {
        if *original != last_edit.new {
            edits_by_key
                .entry(&last_edit.message)
                .or_default()
                .push(last_edit);
        }
    }
    let mut allocator = MessageKeyAllocator::default();
    let mut row_indexes = HashSet::new();
    for (row_index, row) in draft.rows.iter_enumerated() {
        let Some(message) = row.message() else {
            continue;
        };
        let key = allocator.allocate(&message.id, row.is_replacement());
        // A restored backup does not have the text of a later edit. Masking does not update the digests.
        let is_in_effect = |edit: &&EditRecord| {
            let digest = edit.new.digest();
            edit.kind == TextKind::Arguments
                || message.blocks.iter().any(|block| block.digest == digest)
        };
        if edits_by_key
            .get(&key)
            .is_some_and(|edits| edits.iter().any(is_in_effect))
        {
            row_indexes.insert(row_index);
        }
    }
    row_indexes
}

struct OutlineBuilder<'t> {
    transcript: &'t Transcript<'t>,
    rewritten_rows: HashSet<RowIndex>,
    /// The seqs of the tool results that a prune replaced.
    pruned_seqs: HashSet<Seq>,
    /// The seqs of the replacements that are versions of an earlier message.
    version_seqs: HashSet<Seq>,
}

impl<'t> OutlineBuilder<'t> {
    fn get_kind(&self, entry: &TranscriptEntry) -> TextKind {
        TextKind::from_event(self.transcript.event(entry), BlockKind::Text)
    }

    /// Returns the message that replaces only `entry` and has the same kind.
    fn find_next_version(&self, entry: &TranscriptEntry) -> Option<&'t TranscriptEntry> {
        let successor = self.transcript.find(entry.shadowed_by?)?;
        let surface_op = self.transcript.event(successor).message()?.surface_op;
        let is_version = matches!(surface_op, SurfaceOp::Replace { start, end } if start == end)
            && successor.row_index > entry.row_index
            && self.get_kind(successor) == self.get_kind(entry);
        is_version.then_some(successor)
    }

    /// Returns the item for `original`. It shows the last edited version, and the full text of a pruned result.
    fn build_item(&mut self, original: &'t TranscriptEntry) -> OutlineItem<'t> {
        let mut shown = original;
        let mut latest = original;
        let mut is_pruned = false;
        while let Some(version) = self.find_next_version(latest) {
            is_pruned = self.pruned_seqs.contains(&latest.seq);
            if !is_pruned {
                shown = version;
            }
            self.version_seqs.insert(version.seq);
            latest = version;
        }
        let event = self.transcript.event(shown);
        // The host itself replaces the system prompt and context messages.
        let is_replaced = shown.row_index != original.row_index
            && !matches!(self.get_kind(shown), TextKind::System | TextKind::Context);
        let is_edited = is_replaced
            || !shown.patches.is_empty()
            || self.rewritten_rows.contains(&shown.row_index);
        let is_inserted = event
            .message()
            .is_some_and(|message| message.id.starts_with(INSERTED_ID_PREFIX));
        let conditions = [
            (Mark::Edited, is_edited),
            (Mark::Inserted, is_inserted),
            (
                Mark::Interrupted,
                event.reply().is_some_and(|reply| reply.interrupted),
            ),
            (Mark::Pruned, is_pruned),
            (Mark::Compacted, latest.shadowed_by.is_some()),
        ];
        let marks = conditions.into_iter().filter(|(_, applies)| *applies);
        OutlineItem {
            entry: shown,
            turn: original.turn,
            marks: marks.map(|(mark, _)| mark).collect(),
        }
    }
}

/// Lists the messages of `transcript` from the row `first_index`, in log order and with the system prompt first.
pub(super) fn build_outline<'t>(
    transcript: &'t Transcript<'t>,
    first_index: RowIndex,
) -> Vec<OutlineItem<'t>> {
    let rows = transcript.draft.rows.iter();
    let prunes = rows.filter(|row| row.event_type == EventType::CompactionPrune);
    let mut builder = OutlineBuilder {
        transcript,
        rewritten_rows: find_rewritten_rows(transcript.draft),
        pruned_seqs: prunes
            .filter_map(|row| row.shadowed_range())
            .flat_map(|range| range.seqs.iter().copied())
            .collect(),
        version_seqs: HashSet::new(),
    };
    let mut items = Vec::new();
    for entry in &transcript.entries {
        if builder.version_seqs.contains(&entry.seq) {
            continue;
        }
        let item = builder.build_item(entry);
        if entry.row_index >= first_index && transcript.has_content(item.entry) {
            items.push(item);
        }
    }
    let is_system = |item: &OutlineItem| builder.get_kind(item.entry) == TextKind::System;
    if let Some(index) = items.iter().position(is_system) {
        items[index].turn = 0;
        items[..=index].rotate_right(1);
    }
    items
}
