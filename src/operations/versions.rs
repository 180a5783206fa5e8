//! The versions of a block, which are stored in patch events, in forge's history and in the plugin's backups.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::commit::{BlockShift, BlockTracker, EditRecord, History, Timestamp};
use crate::draft::Draft;
use crate::json::JsString;
use crate::messages::{DisplayMessage, OperationsMessage as Message};
use crate::session::ParsedLog;
use crate::transcript::{
    BlockIndex, PatchEvents, TextBlock, TextLocation, TranscriptEntry, align_blocks,
};

/// One text that a block has had.
#[derive(Debug, Clone, Serialize)]
pub struct BlockVersion {
    /// The text.
    pub text: JsString,
    /// What gave the block this text.
    pub source: DisplayMessage,
    /// When forge wrote it.
    pub time: Option<Timestamp>,
}

impl BlockVersion {
    /// A version that forge did not write.
    fn from_external(text: JsString) -> BlockVersion {
        BlockVersion {
            text,
            source: Message::VersionFromPlugin.into(),
            time: None,
        }
    }
}

/// Reads the backup of `log` at `path`, reusing the parsed rows of the frames that they share.
pub(super) fn read_backup(log: &ParsedLog, path: &Path) -> Result<ParsedLog> {
    ParsedLog::read_as(path, &log.location.with_path(path.into()), Some(log))
}

/// The locations of the versions of `block` that are newer than `last_record`. The last is that of its current text.
fn locate_unrecorded_versions(
    blocks: &BlockIndex,
    block: &TextBlock,
    last_record: Option<&EditRecord>,
) -> Vec<TextLocation> {
    let mut locations = Vec::new();
    if last_record.is_none() {
        locations.push(blocks.stored_location(block));
    }
    let recorded_count = last_record.map_or(0, |record| record.patches);
    for &target in blocks.patch_targets(block).iter().skip(recorded_count) {
        locations.push(BlockIndex::patch_location(target));
    }
    locations.push(match block.patch {
        Some(target) => BlockIndex::patch_location(target),
        None => blocks.stored_location(block),
    });
    locations
}

impl BlockIndex<'_> {
    /// Lists the versions of `block`, from the original to the current one.
    pub fn list_versions(&self, block: &TextBlock, history: &History) -> Result<Vec<BlockVersion>> {
        let mut versions = Vec::new();
        let mut last_record = None;
        let tracker = BlockTracker::new(history);
        for (record_count, record) in (1..).zip(&history.records) {
            let is_of_block = |edit: &&EditRecord| {
                edit.message == block.key
                    && tracker.find_current_index(record_count, &edit.message, edit.block)
                        == Some(block.block_index)
            };
            for edit in record.note.edits.iter().filter(is_of_block) {
                let previous_texts = edit.earlier.iter().chain([&edit.old]).cloned();
                versions.extend(previous_texts.map(BlockVersion::from_external));
                let operation = record.note.operation.to_string();
                versions.push(BlockVersion {
                    text: edit.new.clone(),
                    source: Message::VersionFromOperation { operation }.into(),
                    time: Some(record.time),
                });
                last_record = Some(edit);
            }
        }
        let unrecorded =
            self.fetch_locations(locate_unrecorded_versions(self, block, last_record))?;
        versions.extend(unrecorded.into_iter().map(BlockVersion::from_external));
        insert_backup_versions(&mut versions, self.draft().log, block, history)?;
        versions.dedup_by(|later, earlier| later.text == earlier.text);
        versions[0].source = Message::VersionOriginal.into();
        Ok(versions)
    }
}

/// Inserts each text that only a backup of the plugin has after the last version that is older than the backup.
fn insert_backup_versions(
    versions: &mut Vec<BlockVersion>,
    log: &ParsedLog,
    block: &TextBlock,
    history: &History,
) -> Result<()> {
    let tracker = BlockTracker::new(history);
    let mut insertion_index = 0;
    for backup in history.list_external_backups(&log.location)? {
        let Ok(old_log) = read_backup(log, &backup.path) else {
            continue;
        };
        let old_rows = Draft::from_log(&old_log);
        let old_blocks = BlockIndex::build(&old_rows, PatchEvents::Ignore)?;
        let record_count = history
            .records
            .partition_point(|record| record.time < backup.timestamp);
        let Some(old_block) = old_blocks.latest_blocks().find(|old| {
            old.key == block.key
                && tracker.find_current_index(record_count, &old.key, old.block_index)
                    == Some(block.block_index)
        }) else {
            continue;
        };
        let text = old_blocks.fetch_text(old_block)?;
        if versions.iter().any(|version| version.text == text) {
            continue;
        }
        let is_older =
            |version: &BlockVersion| version.time.is_some_and(|time| time < backup.timestamp);
        if let Some(older_index) = versions.iter().rposition(is_older) {
            insertion_index = insertion_index.max(older_index + 1);
        }
        versions.insert(insertion_index, BlockVersion::from_external(text));
        insertion_index += 1;
    }
    Ok(())
}

/// A block whose text or patch events a write changes, with the locations of the texts that its record must store.
struct ChangedBlock<'b> {
    old: &'b TextBlock,
    new: &'b TextBlock,
    versions: Vec<TextLocation>,
    unpruned: Vec<TextLocation>,
}

/// The locations of the originals of the pruned result `old`, if the write overwrites them.
fn locate_overwritten_originals(
    before: &BlockIndex,
    old: &TextBlock,
    after: &BlockIndex,
    new: &TextBlock,
) -> Vec<TextLocation> {
    let old_originals: Vec<_> = before.unpruned_blocks(old).collect();
    let new_originals: Vec<_> = after.unpruned_blocks(new).collect();
    let mut pairs = old_originals.iter().zip(&new_originals);
    if old_originals.len() != new_originals.len()
        || pairs.all(|(old, new)| old.stored_digest == new.stored_digest)
    {
        return Vec::new();
    }
    old_originals
        .into_iter()
        .map(|block| before.stored_location(block))
        .collect()
}

/// Lists the messages that have another number of blocks in `after` than in `before`.
pub(super) fn list_block_shifts(before: &BlockIndex, after: &BlockIndex) -> Vec<BlockShift> {
    let list_blocks = |blocks: &BlockIndex, entry: &TranscriptEntry| {
        let message = blocks.transcript.event(entry).message();
        let kinds = message
            .into_iter()
            .flat_map(|message| &message.blocks)
            .map(|block| block.kind);
        Vec::from_iter(kinds.zip(blocks.transcript.block_digests(entry)))
    };
    let old_entries: HashMap<_, _> = before
        .message_keys
        .iter()
        .zip(&before.transcript.entries)
        .collect();
    let mut shifts = Vec::new();
    for (key, new) in after.message_keys.iter().zip(&after.transcript.entries) {
        let Some(old) = old_entries.get(key).filter(|_| new.shadowed_by.is_none()) else {
            continue;
        };
        let old_blocks = list_blocks(before, old);
        let new_blocks = list_blocks(after, new);
        // A pruned result has the key of its original, but is another message.
        if old_blocks.len() == new_blocks.len()
            || before.transcript.event(old).is_replacement()
                != after.transcript.event(new).is_replacement()
        {
            continue;
        }
        let mut pairs = align_blocks(&old_blocks, &new_blocks);
        pairs.retain(|pair| pair.old_index.is_none() || pair.new_index.is_none());
        shifts.push(BlockShift {
            message: key.clone(),
            removed: pairs.iter().filter_map(|pair| pair.old_index).collect(),
            inserted: pairs.iter().filter_map(|pair| pair.new_index).collect(),
        });
    }
    shifts
}

fn list_changed_blocks<'b>(
    before: &'b BlockIndex,
    after: &'b BlockIndex,
    shifts: &[BlockShift],
    history: &History,
) -> Vec<ChangedBlock<'b>> {
    let tracker = BlockTracker::new(history);
    let mut last_records = HashMap::new();
    for (record_count, record) in (1..).zip(&history.records) {
        for edit in &record.note.edits {
            let block_index = tracker.find_current_index(record_count, &edit.message, edit.block);
            last_records.extend(block_index.map(|index| ((&edit.message, index), edit)));
        }
    }
    let shifts: HashMap<_, _> = shifts.iter().map(|shift| (&shift.message, shift)).collect();
    let mut changed = Vec::new();
    for new in after.latest_blocks() {
        let old_index = match shifts.get(&new.key) {
            Some(shift) => shift.find_old_index(new.block_index),
            None => Some(new.block_index),
        };
        let Some(old) = old_index.and_then(|index| before.find_by_key(&new.key, index)) else {
            continue;
        };
        let is_unchanged = old.digest == new.digest
            && old.stored_digest == new.stored_digest
            && before.patch_targets(old).len() == after.patch_targets(new).len();
        if is_unchanged || old.kind != new.kind {
            continue;
        }
        let last_record = last_records.get(&(&old.key, old.block_index)).copied();
        changed.push(ChangedBlock {
            old,
            new,
            versions: locate_unrecorded_versions(before, old, last_record),
            unpruned: locate_overwritten_originals(before, old, after, new),
        });
    }
    changed
}

/// Builds the records that `history` needs so that no version is lost when the log changes from `before` to `after`.
pub(super) fn build_edit_records(
    before: &BlockIndex,
    after: &BlockIndex,
    shifts: &[BlockShift],
    history: &History,
) -> Result<Vec<EditRecord>> {
    let changed = list_changed_blocks(before, after, shifts, history);
    let locations = changed
        .iter()
        .flat_map(|block| block.versions.iter().chain(&block.unpruned));
    let mut old_texts = before.fetch_locations(locations.cloned())?.into_iter();
    let new_texts = after.fetch_texts(changed.iter().map(|block| block.new))?;
    let mut records = Vec::new();
    for (block, new_text) in changed.iter().zip(new_texts) {
        let mut earlier: Vec<JsString> = old_texts.by_ref().take(block.versions.len()).collect();
        earlier.dedup();
        records.push(EditRecord {
            message: block.new.key.clone(),
            block: block.new.block_index,
            kind: block.new.kind,
            old: earlier.pop().unwrap_or_default(),
            earlier,
            new: new_text,
            appended: block.old.stored_digest == block.new.stored_digest,
            patches: after.patch_targets(block.new).len(),
            unpruned: old_texts.by_ref().take(block.unpruned.len()).collect(),
        });
    }
    Ok(records)
}
