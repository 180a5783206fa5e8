//! Removing rows: a suffix of the log, or a set of seqs. A removed prompt never becomes pending again.

use std::collections::HashSet;

use anyhow::Result;

use super::later_events::{PERMISSION_TYPES, find_default_permissions};
use crate::check;
use crate::draft::{Draft, DraftRow, Inbox};
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::{InboxQueue, LogOnlyPayload, Seq};
use crate::transcript::{BlockAddress, PatchEvents, TextBlock, Transcript, TranscriptEntry};

/// The rows that a write removes, in terms of the unmodified log.
#[derive(Clone, Default)]
pub(super) struct RowRemoval {
    /// The index of the first row of the removed suffix.
    pub truncation_index: Option<RowIndex>,
    /// The seqs of the rows that are removed individually.
    pub seqs: HashSet<Seq>,
}

impl RowRemoval {
    pub fn is_empty(&self) -> bool {
        self.truncation_index.is_none() && self.seqs.is_empty()
    }

    /// Extends the removed suffix to include `row_index`.
    pub fn truncate_at(&mut self, row_index: RowIndex) {
        let index = self.truncation_index.get_or_insert(row_index);
        *index = row_index.min(*index);
    }

    pub fn is_truncated(&self, row_index: RowIndex) -> bool {
        self.truncation_index
            .is_some_and(|start| row_index >= start)
    }

    /// Whether the message of `block` is removed or, if it is pending, canceled.
    pub fn contains(&self, block: &TextBlock) -> bool {
        match block.address {
            BlockAddress::Block(seq, _) => {
                self.is_truncated(block.row_index) || self.seqs.contains(&seq)
            }
            BlockAddress::Inbox(_) => self.truncation_index.is_some(),
        }
    }

    /// Whether the model sees `entry` afterwards. A truncation can remove the summary that shadows it.
    pub fn is_visible_afterwards(&self, transcript: &Transcript, entry: &TranscriptEntry) -> bool {
        let shadowing = entry.shadowed_by.and_then(|seq| transcript.find(seq));
        !self.is_truncated(entry.row_index)
            && !self.seqs.contains(&entry.seq)
            && shadowing.is_none_or(|shadowing| self.is_truncated(shadowing.row_index))
    }

    /// Removes the rows from `draft`. Rows from `stored_end_index` on were appended by this write and are retained.
    pub fn apply(&self, draft: &mut Draft, stored_end_index: RowIndex) -> Result<()> {
        if let Some(start) = self.truncation_index {
            let appended = draft.rows.split_off(stored_end_index);
            truncate_rows(draft, start);
            draft.rows.extend(appended);
        }
        if !self.seqs.is_empty() {
            remove_rows(draft, &self.seqs)?;
        }
        Ok(())
    }
}

fn truncate_rows(draft: &mut Draft, start: RowIndex) {
    let retained = find_retained_rows(draft, start);
    let suffix =
        RowIndex::iter_range(start..draft.rows.next_key()).zip(draft.rows.split_off(start));
    for (row_index, row) in suffix {
        if retained.contains(&row_index) {
            draft.rows.push(row);
        }
    }
    let inbox = Inbox::from_draft(draft);
    for queue in [InboxQueue::NextTurn, InboxQueue::NextStep] {
        let pending_count = inbox.queue(queue).len();
        if pending_count > 0 {
            let time = draft.time_for_insertion(start);
            let splice = draft.build_inbox_cancel(queue, 0, pending_count, time);
            draft.rows.push(splice);
        }
    }
}

/// The indexes of the rows that survive a truncation at `start` although they are not part of an earlier turn:
/// the session's identity, the user's title and permissions, and the patch events of retained replies.
fn find_retained_rows(draft: &Draft, start: RowIndex) -> HashSet<RowIndex> {
    let mut retained = HashSet::new();
    retained.extend(draft.rows.rposition(|row| row.is_inherited_marker()));
    retained.extend(draft.rows.rposition(is_user_title));
    retained.extend(find_changed_permissions(draft, start));
    let transcript = Transcript::build(draft, PatchEvents::Apply);
    for (row_index, row) in draft.iter_rows_from(start) {
        let patches_retained_reply = row.patch_targets().iter().any(|target| {
            let reply = transcript
                .find(target.seq)
                .filter(|reply| reply.row_index < start);
            let effective_patch = reply.and_then(|reply| reply.patches.get(&target.block_index));
            effective_patch.is_some_and(|patch| row_index <= patch.row_index)
        });
        if patches_retained_reply || row.event_type == EventType::Descriptor {
            retained.insert(row_index);
        }
    }
    retained
}

/// The latest event of each permission setting that has changed since `start`.
/// Removing it could give the agent access that the user has revoked.
fn find_changed_permissions(draft: &Draft, start: RowIndex) -> Vec<RowIndex> {
    let defaults = find_default_permissions(draft);
    let mut row_indexes = Vec::new();
    for event_type in PERMISSION_TYPES {
        let previous = draft.rows[..start]
            .iter()
            .rfind(|row| row.event_type == event_type);
        if let Some(latest) = draft.rows.rposition(|row| row.event_type == event_type)
            && !defaults.contains(&latest)
            && previous.is_none_or(|previous| previous.digest != draft.rows[latest].digest)
        {
            row_indexes.push(latest);
        }
    }
    row_indexes
}

fn is_user_title(row: &DraftRow) -> bool {
    row.event_type == EventType::Title
        && matches!(
            row.log_only_payload(),
            Some(LogOnlyPayload::Title { by_user: true, .. })
        )
}

/// Removes the rows with `seqs`, their copies in the inbox history, and the events that depend on them.
fn remove_rows(draft: &mut Draft, seqs: &HashSet<Seq>) -> Result<()> {
    let removed_messages = draft
        .rows
        .iter()
        .filter(|row| row.message().is_some() && seqs.contains(&row.seq));
    let first_removed_seq = removed_messages.map(|row| row.seq).min();
    check::remove_rows_and_fix_up(draft, |draft| {
        let copies = draft.index_inbox_copies().into_iter();
        let removed_copies =
            copies.filter(|(row_index, _)| seqs.contains(&draft.rows[*row_index].seq));
        let queued = removed_copies.flat_map(|(_, copies)| copies).collect();
        draft.remove_from_inbox_history(&queued);
        draft.rows.retain(|row| !is_removed_with(row, seqs));
        Ok(())
    })?;
    if let Some(seq) = first_removed_seq {
        draft.invalidate_usage(seq)?;
    }
    Ok(())
}

/// Whether `row` is one of `seqs`, a title derived from one, or a patch or prune event for no other row.
fn is_removed_with(row: &DraftRow, seqs: &HashSet<Seq>) -> bool {
    match row.log_only_payload() {
        Some(LogOnlyPayload::Title {
            referenced_seqs, ..
        }) => referenced_seqs
            .iter()
            .flatten()
            .any(|seq| seqs.contains(seq)),
        Some(LogOnlyPayload::Patch(targets)) => {
            !targets.is_empty() && targets.iter().all(|target| seqs.contains(&target.seq))
        }
        Some(LogOnlyPayload::ShadowedRange(range))
            if row.event_type == EventType::CompactionPrune =>
        {
            range.seqs.iter().all(|seq| seqs.contains(seq))
        }
        _ => seqs.contains(&row.seq),
    }
}
