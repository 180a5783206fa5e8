//! The cumulative effect of all edits of a session. Messages that DSH has added or compacted since are not differences.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::setting_edits::list_changed_settings;
use super::text_edit::to_block_kind;
use super::versions::read_backup;
use crate::commit::{BlockShift, BlockTracker, History, HistoryRecord, OperationKind};
use crate::draft::{Draft, MessageKey};
use crate::home::LogLocation;
use crate::json::JsString;
use crate::row_index::RowIndex;
use crate::transcript::{
    BlockAddress, BlockDiff, BlockIndex, ChangeKind, MessageDiff, PatchEvents, TextBlock,
    TranscriptDiff,
};

/// A source of information about an earlier state of the session.
enum HistorySource<'h> {
    Edits(&'h HistoryRecord),
    /// A backup from before a removal, or one that the plugin made.
    Backup(PathBuf),
}

/// Lists the sources, oldest first, each with the number of records before the state that its block indexes refer to.
fn list_sources<'h>(
    history: &'h History,
    location: &LogLocation,
) -> Result<Vec<(usize, HistorySource<'h>)>> {
    let mut sources = Vec::new();
    for record in &history.records {
        sources.push((record.time, HistorySource::Edits(record)));
    }
    for record in history.active_records() {
        if record.note.cuts
            && record.note.operation != OperationKind::Insert
            && let Some(path) = history.backup_path(record)
            && path.exists()
        {
            sources.push((record.time, HistorySource::Backup(path)));
        }
    }
    for backup in history.list_external_backups(location)? {
        sources.push((backup.timestamp, HistorySource::Backup(backup.path)));
    }
    sources.sort_by_key(|(time, _)| *time);
    let counted = sources.into_iter().map(|(time, source)| {
        let earlier_count = history.records.partition_point(|record| record.time < time);
        let is_after_record = matches!(source, HistorySource::Edits(_));
        (earlier_count + usize::from(is_after_record), source)
    });
    Ok(counted.collect())
}

struct DiffBuilder<'b> {
    current: &'b BlockIndex<'b>,
    tracker: BlockTracker<'b>,
    /// The blocks that operations have inserted into messages.
    inserted_blocks: HashSet<(MessageKey, usize)>,
    /// The oldest known text of each edited block.
    originals: HashMap<(MessageKey, usize), JsString>,
    /// The messages that exist now or are already in `removed`.
    seen_keys: HashSet<MessageKey>,
    removed: TranscriptDiff,
    limit: usize,
}

impl DiffBuilder<'_> {
    fn add_record(&mut self, record: &HistoryRecord, record_count: usize) {
        let find_current_index = |message, index| {
            self.tracker
                .find_current_index(record_count, message, index)
        };
        // An undo only brings back blocks that were removed.
        for shift in record
            .note
            .shifts
            .iter()
            .filter(|_| record.note.undoes.is_none())
        {
            let indexes = shift
                .inserted
                .iter()
                .filter_map(|&index| find_current_index(&shift.message, index));
            self.inserted_blocks
                .extend(indexes.map(|index| (shift.message.clone(), index)));
        }
        for edit in &record.note.edits {
            let Some(block_index) = find_current_index(&edit.message, edit.block) else {
                continue;
            };
            let original = edit.earlier.first().unwrap_or(&edit.old);
            self.originals
                .entry((edit.message.clone(), block_index))
                .or_insert_with(|| original.clone());
        }
    }

    fn add_backup(
        &mut self,
        path: &Path,
        record_count: usize,
        shifts: &[BlockShift],
    ) -> Result<()> {
        let backup = read_backup(self.current.draft().log, path)?;
        let rows = Draft::from_log(&backup);
        let old = BlockIndex::build(&rows, PatchEvents::Ignore)?;
        self.add_original_texts(&old, record_count)?;
        self.add_removed_blocks(&old, shifts)?;
        self.add_removed_messages(&old)
    }

    fn add_original_texts(&mut self, old: &BlockIndex, record_count: usize) -> Result<()> {
        let is_replacement = |blocks: &BlockIndex, block: &TextBlock| {
            blocks.draft().rows[block.row_index].is_replacement()
        };
        let mut changed = Vec::new();
        for old_block in old.latest_blocks() {
            // A result that DSH has pruned since has another text without having been edited.
            if let Some(index) =
                self.tracker
                    .find_current_index(record_count, &old_block.key, old_block.block_index)
                && let Some(block) = self.current.find_by_key(&old_block.key, index)
                && block.stored_digest != old_block.stored_digest
                && is_replacement(old, old_block) == is_replacement(self.current, block)
            {
                changed.push((old_block, index));
            }
        }
        let texts = old.fetch_texts(changed.iter().map(|(block, _)| *block))?;
        for ((block, index), text) in changed.into_iter().zip(texts) {
            self.originals
                .entry((block.key.clone(), index))
                .or_insert(text);
        }
        Ok(())
    }

    /// Adds the blocks that `shifts` remove from those messages of `old` that still exist.
    fn add_removed_blocks(&mut self, old: &BlockIndex, shifts: &[BlockShift]) -> Result<()> {
        let current_keys: HashSet<_> = self.current.message_keys.iter().collect();
        let removed_indexes: HashMap<_, _> = shifts
            .iter()
            .filter(|shift| !shift.removed.is_empty() && current_keys.contains(&shift.message))
            .map(|shift| (&shift.message, &shift.removed))
            .collect();
        let (entries, keys): (Vec<_>, Vec<_>) =
            std::iter::zip(&old.transcript.entries, &old.message_keys)
                .filter(|(entry, key)| {
                    entry.shadowed_by.is_none() && removed_indexes.contains_key(key)
                })
                .unzip();
        for (message, key) in old
            .transcript
            .render_messages(&entries)?
            .into_iter()
            .zip(keys)
        {
            let build_diff = |&block_index: &usize| {
                let block = message.blocks.get(block_index)?;
                Some(BlockDiff {
                    block: BlockAddress::Block(message.seq, block_index),
                    kind: message.text_kind(block),
                    block_kind: block.kind,
                    old: Some(block.text.clone()),
                    new: None,
                })
            };
            self.removed.changes.push(MessageDiff {
                change: ChangeKind::Changed,
                turn: message.turn,
                blocks: removed_indexes[key].iter().filter_map(build_diff).collect(),
            });
        }
        Ok(())
    }

    fn add_removed_messages(&mut self, old: &BlockIndex) -> Result<()> {
        let mut entries = Vec::new();
        for (entry, key) in old.transcript.entries.iter().zip(&old.message_keys) {
            if entry.shadowed_by.is_none()
                && !key.id.is_empty()
                && self.seen_keys.insert(key.clone())
            {
                entries.push(entry);
            }
        }
        let diff = TranscriptDiff::between_entries(
            (&old.transcript, &entries),
            (&self.current.transcript, &[]),
            self.limit.saturating_sub(self.removed.changes.len()),
        )?;
        self.removed.changes.extend(diff.changes);
        self.removed.more_changes += diff.more_changes;
        Ok(())
    }

    /// Lists the edited messages, except those at `added_rows`.
    fn list_changed_messages(&self, added_rows: &HashSet<RowIndex>) -> Result<Vec<MessageDiff>> {
        let current = self.current;
        let get_original =
            |block: &TextBlock| self.originals.get(&(block.key.clone(), block.block_index));
        let is_inserted = |block: &TextBlock| {
            self.inserted_blocks
                .contains(&(block.key.clone(), block.block_index))
        };
        let is_edited = |block: &&TextBlock| {
            let original = get_original(block).map_or(block.stored_digest, JsString::digest);
            (original != block.digest || is_inserted(block))
                && !added_rows.contains(&block.row_index)
        };
        let edited: Vec<&TextBlock> = current.latest_blocks().filter(is_edited).collect();
        let stored_texts =
            current.fetch_locations(edited.iter().map(|block| current.stored_location(block)))?;
        let current_texts = current.fetch_texts(edited.iter().copied())?;
        let mut texts = stored_texts.into_iter().zip(current_texts);
        let mut messages = Vec::new();
        for message_blocks in edited.chunk_by(|left, right| left.key == right.key) {
            let mut blocks = Vec::new();
            for (block, (stored_text, current_text)) in message_blocks.iter().zip(&mut texts) {
                blocks.push(BlockDiff {
                    block: block.address,
                    kind: block.kind,
                    block_kind: to_block_kind(block.kind),
                    old: (!is_inserted(block))
                        .then(|| get_original(block).cloned().unwrap_or(stored_text)),
                    new: Some(current_text),
                });
            }
            messages.push(MessageDiff {
                change: ChangeKind::Changed,
                turn: message_blocks[0].turn,
                blocks,
            });
        }
        Ok(messages)
    }
}

/// Returns the edited blocks of `current` and up to `limit` each of the messages that were inserted and removed.
pub fn diff_since_first_edit(current: &BlockIndex, limit: usize) -> Result<TranscriptDiff> {
    let location = &current.draft().log.location;
    let history = History::read(location)?;
    let block_keys = current.text_blocks.iter().map(|block| &block.key);
    let mut builder = DiffBuilder {
        current,
        tracker: BlockTracker::new(&history),
        inserted_blocks: HashSet::new(),
        originals: HashMap::new(),
        seen_keys: current
            .message_keys
            .iter()
            .chain(block_keys)
            .cloned()
            .collect(),
        removed: TranscriptDiff::default(),
        limit,
    };
    for (record_count, source) in list_sources(&history, location)? {
        match source {
            HistorySource::Edits(record) => builder.add_record(record, record_count),
            HistorySource::Backup(path) => {
                let record = history
                    .records
                    .get(record_count)
                    .filter(|record| history.backup_path(record).as_ref() == Some(&path));
                let shifts = record.map_or(&[][..], |record| &record.note.shifts);
                builder.add_backup(&path, record_count, shifts)?;
            }
        }
    }
    let transcript = &current.transcript;
    let mut added_entries = transcript.visible_entries();
    added_entries
        .retain(|entry| !history.records.is_empty() && transcript.event(entry).is_inserted());
    let added =
        TranscriptDiff::between_entries((transcript, &[]), (transcript, &added_entries), limit)?;
    let added_rows = added_entries.iter().map(|entry| entry.row_index).collect();
    let mut changes = builder.list_changed_messages(&added_rows)?;
    changes.extend(added.changes);
    changes.extend(builder.removed.changes);
    Ok(TranscriptDiff {
        settings: list_changed_settings(current.draft(), &history)?,
        changes,
        more_changes: added.more_changes + builder.removed.more_changes,
    })
}
