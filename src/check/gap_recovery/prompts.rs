//! Restores missing prompts from their copies in the inbox history.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;

use super::restored_rows::{RestoredRows, build_appended_row};
use crate::draft::{Draft, Inbox, PendingPrompt, RowSlice};
use crate::format::EventType;
use crate::json::{Digest, JsonEditor};
use crate::path;
use crate::row_index::RowIndex;
use crate::seq::Seq;
use crate::seq_set::SeqSet;
use crate::session::SurfaceOp;

/// A prompt of the inbox history that no remaining row delivers.
struct UndeliveredPrompt {
    prompt: PendingPrompt,
    /// The splice that removed it from its queue.
    removal_row_index: Option<RowIndex>,
}

/// A prompt whose `user/message` row was in a seq gap, unless its removal canceled it.
struct MissingPrompt {
    undelivered: UndeliveredPrompt,
    gap: Range<Seq>,
    /// False if it waited for a turn to end. The gap can then contain messages of that turn before it.
    is_first_in_gap: bool,
    time: i64,
}

/// The parts of an `agent/inbox/spliced` row that its event does not have.
struct SpliceContent {
    is_cancellation: bool,
    inserted_messages: Vec<Vec<u8>>,
}

pub fn recover_prompts(draft: &mut Draft) -> Result<()> {
    let undelivered_prompts = list_undelivered_prompts(draft);
    if undelivered_prompts.is_empty() {
        return Ok(());
    }
    let mut restored = RestoredRows::new(draft);
    let locator = DeliveryLocator::new(&draft.rows, &undelivered_prompts, &restored);
    let missing_prompts: Vec<MissingPrompt> = undelivered_prompts
        .into_iter()
        .filter_map(|undelivered| locator.locate_delivery(undelivered))
        .collect();
    let splices = read_splices(draft, &missing_prompts)?;
    let replaced = ReplacedSeqs::from_rows(&draft.rows);
    for missing in missing_prompts {
        let UndeliveredPrompt {
            prompt,
            removal_row_index,
        } = &missing.undelivered;
        if removal_row_index.is_some_and(|row_index| splices[&row_index].is_cancellation) {
            continue;
        }
        let messages = &splices[&prompt.row_index].inserted_messages;
        if let Some(message) = messages.get(prompt.item_index)
            && let Some(seq) = replaced.infer_prompt_seq(&missing, &restored)
        {
            let data = JsonEditor::Raw(message.clone());
            let row = build_appended_row(draft, EventType::UserMessage, missing.time, data);
            restored.add(seq, row);
        }
    }
    restored.apply(draft);
    Ok(())
}

fn list_undelivered_prompts(draft: &Draft) -> Vec<UndeliveredPrompt> {
    let mut inbox = Inbox::default();
    let mut prompts = Vec::new();
    for (row_index, row) in draft.rows.iter_enumerated() {
        if let Some(splice) = row.inbox_splice() {
            for prompt in inbox.apply(splice, row_index) {
                prompts.push(UndeliveredPrompt {
                    prompt,
                    removal_row_index: Some(row_index),
                });
            }
        }
    }
    for prompt in inbox.pending().cloned() {
        prompts.push(UndeliveredPrompt {
            prompt,
            removal_row_index: None,
        });
    }
    let delivered_ids: HashSet<&str> = draft
        .rows
        .iter()
        .filter_map(|row| Some(&*row.message()?.id))
        .collect();
    prompts.retain(|undelivered| {
        let id = &*undelivered.prompt.message.id;
        !id.is_empty() && !delivered_ids.contains(id)
    });
    prompts
}

/// Reads the splices that inserted and removed `prompts`, in one pass.
fn read_splices(
    draft: &Draft,
    prompts: &[MissingPrompt],
) -> Result<HashMap<RowIndex, SpliceContent>> {
    let mut row_indexes = Vec::new();
    for missing in prompts {
        row_indexes.push(missing.undelivered.prompt.row_index);
        row_indexes.extend(missing.undelivered.removal_row_index);
    }
    row_indexes.sort_unstable();
    row_indexes.dedup();
    let splices = draft.map_rows(&row_indexes, |_, row| {
        let messages = row.get_path(&path!(data.inserted)).items();
        SpliceContent {
            is_cancellation: row.get_path(&path!(data.outcome)).exists(),
            inserted_messages: messages.map(|message| message.raw().to_vec()).collect(),
        }
    })?;
    Ok(row_indexes.into_iter().zip(splices).collect())
}

/// Returns the first of the ascending `row_indexes` that is at least `start_index`.
fn find_first_from(row_indexes: &[RowIndex], start_index: RowIndex) -> Option<RowIndex> {
    let count = row_indexes.partition_point(|&row_index| row_index < start_index);
    row_indexes.get(count).copied()
}

/// Returns the last of the ascending `row_indexes` that is less than `end_index`.
fn find_last_before(row_indexes: &[RowIndex], end_index: RowIndex) -> Option<RowIndex> {
    let count = row_indexes.partition_point(|&row_index| row_index < end_index);
    row_indexes[..count].last().copied()
}

/// Ascending indexes of the rows that show where a prompt was delivered.
struct DeliveryLocator<'r, 'a> {
    rows: &'r RowSlice<'a>,
    /// Replies and their chunks.
    reply_indexes: Vec<RowIndex>,
    indexes_after_gap: Vec<RowIndex>,
    splice_indexes: Vec<RowIndex>,
    turn_boundary_indexes: Vec<RowIndex>,
    first_index_by_turn: HashMap<u32, RowIndex>,
    /// The rows that have the content of an undelivered prompt.
    copy_indexes_by_digest: HashMap<Digest, Vec<RowIndex>>,
}

impl<'r, 'a> DeliveryLocator<'r, 'a> {
    fn new(rows: &'r RowSlice<'a>, prompts: &[UndeliveredPrompt], restored: &RestoredRows) -> Self {
        let digests = prompts.iter().map(|each| each.prompt.message.digest);
        let mut locator = DeliveryLocator {
            rows,
            reply_indexes: Vec::new(),
            indexes_after_gap: Vec::new(),
            splice_indexes: Vec::new(),
            turn_boundary_indexes: Vec::new(),
            first_index_by_turn: HashMap::new(),
            copy_indexes_by_digest: digests.map(|digest| (digest, Vec::new())).collect(),
        };
        for (row_index, row) in rows.iter_enumerated() {
            if row.event_type == EventType::AssistantMessage || row.event_type.is_chunk() {
                locator.reply_indexes.push(row_index);
            }
            if matches!(row.event_type, EventType::TurnStart | EventType::TurnEnd) {
                locator.turn_boundary_indexes.push(row_index);
            }
            if row.inbox_splice().is_some() {
                locator.splice_indexes.push(row_index);
            }
            if let Some(previous_index) = row_index.previous() {
                let gap_start = rows[previous_index].end_seq();
                // A row that was merged from another branch has an id above all seqs, with no gap before it.
                if gap_start < row.seq && restored.is_missing(gap_start) {
                    locator.indexes_after_gap.push(row_index);
                }
            }
            locator
                .first_index_by_turn
                .entry(row.turn_step.turn)
                .or_insert(row_index);
            if let Some(copy_indexes) = locator.copy_indexes_by_digest.get_mut(&row.digest) {
                copy_indexes.push(row_index);
            }
        }
        locator
    }

    /// Returns the gap in which `undelivered` was delivered, if the remaining rows show that it was.
    ///
    /// Example: seq 9 removes a prompt from the inbox, seqs 10 to 12 are missing, and seq 13 is a reply. The prompt
    /// was one of 10 to 12.
    fn locate_delivery(&self, undelivered: UndeliveredPrompt) -> Option<MissingPrompt> {
        let rows = self.rows;
        let prompt = &undelivered.prompt;
        let was_removed = undelivered.removal_row_index.is_some();
        let splice_index = undelivered.removal_row_index.unwrap_or(prompt.row_index);
        let reply_index = find_first_from(&self.reply_indexes, splice_index)?;
        let find_last_gap = |last_index: RowIndex| {
            find_last_before(&self.indexes_after_gap, last_index + 1)
                .filter(|&row_index| row_index > splice_index)
        };
        // If the reply was lost too, the next one belongs to a later prompt, and so do the gaps after that prompt's splice.
        let index_after_gap = find_first_from(&self.splice_indexes, splice_index + 1)
            .filter(|&row_index| was_removed && row_index < reply_index)
            .and_then(find_last_gap)
            .or_else(|| find_last_gap(reply_index))?;
        // A prompt that was queued during the reply's own turn can still be pending.
        let reply_turn = rows[reply_index].turn_step.turn;
        let may_be_pending = !was_removed && self.first_index_by_turn[&reply_turn] < splice_index;
        let copy_indexes = &self.copy_indexes_by_digest[&prompt.message.digest];
        let has_copy = find_first_from(copy_indexes, splice_index)
            .is_some_and(|row_index| row_index < reply_index);
        if may_be_pending || has_copy {
            return None;
        }
        Some(MissingPrompt {
            undelivered,
            gap: rows[index_after_gap - 1].end_seq()..rows[index_after_gap].seq,
            is_first_in_gap: was_removed || !self.is_in_one_turn(splice_index..index_after_gap),
            time: rows[splice_index].time,
        })
    }

    /// Whether a turn is open before `row_indexes` and is still open after them.
    fn is_in_one_turn(&self, row_indexes: Range<RowIndex>) -> bool {
        let last_boundary = find_last_before(&self.turn_boundary_indexes, row_indexes.end);
        last_boundary.is_some_and(|row_index| {
            row_index < row_indexes.start && self.rows[row_index].event_type == EventType::TurnStart
        })
    }
}

/// The seqs that the replacements of a log refer to.
struct ReplacedSeqs {
    /// The first seq of each summary's and rewind marker's range.
    range_starts: SeqSet,
    /// `range_starts`, and the shadowed messages that those replacements list as sources.
    shadowed: SeqSet,
    /// The seqs of replaced tool results and system messages.
    non_prompts: HashSet<Seq>,
}

impl ReplacedSeqs {
    fn from_rows(rows: &RowSlice) -> ReplacedSeqs {
        let mut range_starts = Vec::new();
        let mut sources = Vec::new();
        let mut non_prompts = HashSet::new();
        for row in rows {
            let Some(message) = row.message() else {
                continue;
            };
            let SurfaceOp::Replace { start, end } = message.surface_op else {
                continue;
            };
            if matches!(
                row.event_type,
                EventType::ToolResult | EventType::SystemMessage
            ) {
                non_prompts.insert(start);
                continue;
            }
            range_starts.push(start..start.saturating_add(1));
            for run in &message.source_seqs.runs {
                // The sources after `end` are the compaction's own rows.
                sources.push(run.start..run.end.min(end.saturating_add(1)));
            }
        }
        ReplacedSeqs {
            shadowed: range_starts.iter().cloned().chain(sources).collect(),
            range_starts: range_starts.into_iter().collect(),
            non_prompts,
        }
    }

    /// Returns the most likely seq of `prompt`, which determines whether a replacement shadows it.
    ///
    /// Example: the gap is 10 to 14, and a rewind marker starts at 12. A rewind starts at a prompt, so the prompt was
    /// 12. If a summary starts earlier and references 11, that was the first message of the gap.
    fn infer_prompt_seq(&self, prompt: &MissingPrompt, restored: &RestoredRows) -> Option<Seq> {
        let referenced = if prompt.is_first_in_gap {
            &self.shadowed
        } else {
            &self.range_starts
        };
        let first_referenced = referenced.find_first_in(&prompt.gap);
        let mut candidates = first_referenced
            .into_iter()
            .chain(Seq::iter_range(prompt.gap.clone()));
        candidates.find(|seq| restored.is_missing(*seq) && !self.non_prompts.contains(seq))
    }
}
