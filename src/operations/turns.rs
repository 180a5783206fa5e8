//! The rows that belong to each turn.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;

use crate::draft::{Draft, DraftRow};
use crate::error::{Error, ErrorCode, shell_quote};
use crate::format::EventType;
use crate::json::Digest;
use crate::messages::{Count, Noun, OperationsMessage as Message};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{LogOnlyPayload, MessageSource, Seq};
use crate::transcript::{BlockIndex, TranscriptEntry};

struct TurnRows {
    number: u32,
    /// A turn without an end event extends to the start of the next.
    rows: Range<RowIndex>,
}

fn list_turns(draft: &Draft) -> Vec<TurnRows> {
    let mut turns = Vec::new();
    let mut is_open = false;
    for (row_index, row) in draft.rows.iter_enumerated() {
        if row.event_type == EventType::TurnStart {
            turns.push(TurnRows {
                number: row.turn_step.turn,
                rows: row_index..row_index,
            });
            is_open = true;
        }
        if is_open && let Some(turn) = turns.last_mut() {
            turn.rows.end = row_index + 1;
        }
        is_open &= row.event_type != EventType::TurnEnd;
    }
    turns
}

/// Returns the number of the last turn with a message that dropping it would remove.
pub(super) fn find_last_turn(draft: &Draft) -> Option<u32> {
    let is_dropped_message = |row: &DraftRow| row.message().is_some() && is_turn_local(row);
    let has_messages =
        |turn: &TurnRows| draft.rows[turn.rows.clone()].iter().any(is_dropped_message);
    Some(list_turns(draft).into_iter().rfind(has_messages)?.number)
}

/// Maps the digest of each prompt block to the numbers of the turns that contain it.
pub(super) fn index_prompts(draft: &Draft) -> HashMap<Digest, BTreeSet<u32>> {
    let mut index: HashMap<Digest, BTreeSet<u32>> = HashMap::new();
    for turn in list_turns(draft) {
        let prompts = draft.rows[turn.rows].iter().filter(|row| row.is_prompt());
        for block in prompts
            .filter_map(|row| row.message())
            .flat_map(|prompt| &prompt.blocks)
        {
            index.entry(block.digest).or_default().insert(turn.number);
        }
    }
    index
}

/// Whether only its own turn needs `row`. The other rows of a turn are state that later turns depend on.
fn is_turn_local(row: &DraftRow) -> bool {
    use EventType::*;
    match row.event_type {
        UserMessage => {
            let source = row.message().map(|message| &message.source);
            row.is_appended() && !matches!(source, Some(MessageSource::GoalRound { .. }))
        }
        AssistantMessage | ToolResult => row.is_appended(),
        Attempt | ToolCall | Retry | RetryStarted | ApprovalAsked | ApprovalDecided | TodoWrite
        | HookInvoked | HookResult => true,
        event_type => event_type.is_chunk() || event_type.is_dispatch(),
    }
}

/// Whether `row` needs the boundary events of its turn after the rows with `removed_seqs` are removed.
fn needs_enclosing_turn(row: &DraftRow, removed_seqs: &HashSet<Seq>) -> bool {
    let is_removed = removed_seqs.contains(&row.seq)
        || (row.event_type == EventType::CompactionPrune && removed_seqs.contains(&row.end_seq()));
    let is_request = matches!(
        row.event_type,
        EventType::RequestHeader | EventType::RequestContext
    );
    !is_removed && (is_request || row.event_type.is_surface() || row.event_type.is_compaction())
}

/// The seqs of `job/*` events, by the index of the row that started the job.
pub(super) type JobIndex = BTreeMap<RowIndex, Vec<Seq>>;

/// A job belongs to the turn of its tool call or, without one, of its first event. It can finish in a later turn.
pub(super) fn index_jobs(draft: &Draft) -> Result<JobIndex> {
    let job_rows = draft.find_rows(|row| {
        matches!(
            row.event_type,
            EventType::JobRegistered | EventType::JobSettled
        )
    });
    let ids = draft.map_rows(&job_rows, |row_index, row| {
        let job_id = row.get_path(&path!(data.jobId)).to_string_lossy();
        let call_ids = [path!(data.toolCall.rootCallId), path!(data.toolCall.callId)]
            .map(|path| row.get_path(&path).to_string_lossy());
        (row_index, (job_id, call_ids))
    })?;
    let ids_by_row: HashMap<_, _> = ids.into_iter().collect();
    let mut call_rows: HashMap<&str, RowIndex> = HashMap::new();
    let mut start_rows: HashMap<&str, RowIndex> = HashMap::new();
    let mut jobs = JobIndex::new();
    let end = job_rows.last().map_or(RowIndex::FIRST, |&last| last + 1);
    for (row_index, row) in draft.rows[..end].iter_enumerated() {
        if row.event_type == EventType::ToolCall
            && let Some(LogOnlyPayload::ToolCall(call)) = row.log_only_payload()
        {
            call_rows.insert(&call.id, row_index);
        }
        let Some((job_id, call_ids)) = ids_by_row.get(&row_index) else {
            continue;
        };
        // Job ids and call ids can repeat, so each refers to its latest use.
        if row.event_type == EventType::JobRegistered || !start_rows.contains_key(job_id.as_str()) {
            let mut present_ids = call_ids.iter().filter(|id| !id.is_empty());
            let call_row = present_ids.find_map(|id| call_rows.get(id.as_str()));
            start_rows.insert(job_id, call_row.copied().unwrap_or(row_index));
        }
        jobs.entry(start_rows[job_id.as_str()])
            .or_default()
            .push(row.seq);
    }
    Ok(jobs)
}

/// Looks up the rows of a turn by its number.
pub(super) struct TurnIndex<'b> {
    blocks: &'b BlockIndex<'b>,
    /// In log order.
    turns: Vec<TurnRows>,
    /// The rows of the last turn with each number.
    rows_by_number: HashMap<u32, Range<RowIndex>>,
}

impl<'b> TurnIndex<'b> {
    pub fn new(blocks: &'b BlockIndex<'b>) -> TurnIndex<'b> {
        let turns = list_turns(blocks.draft());
        TurnIndex {
            blocks,
            rows_by_number: turns
                .iter()
                .map(|turn| (turn.number, turn.rows.clone()))
                .collect(),
            turns,
        }
    }

    fn find_rows(&self, turn: u32) -> Result<Range<RowIndex>, Error> {
        self.rows_by_number.get(&turn).cloned().ok_or_else(|| {
            let turns = Count(self.turns.len(), Noun::Turn);
            let path = shell_quote(&self.blocks.draft().log.location.path);
            ErrorCode::NoSuchTurn
                .with_message(Message::NoSuchTurn { turn, turns })
                .with_hint(Message::ListTurnsHint { path })
        })
    }

    /// The number of turns that start at or after `row_index`.
    pub fn count_from(&self, row_index: RowIndex) -> usize {
        self.turns.len()
            - self
                .turns
                .partition_point(|turn| turn.rows.start < row_index)
    }

    /// The row index at which to truncate so that `turn` is the last, or `None` if it already is.
    pub fn find_truncation_index(&self, turn: u32) -> Result<Option<RowIndex>, Error> {
        let row_index = match turn {
            0 => self.turns.first().map(|first| first.rows.start),
            _ => Some(self.find_rows(turn)?.end),
        };
        Ok(row_index.filter(|row_index| self.count_from(*row_index) > 0))
    }

    /// The seqs of the rows to remove when `turn` is dropped from the rows before `truncation_index`.
    pub fn collect_dropped_seqs(
        &self,
        turn: u32,
        truncation_index: Option<RowIndex>,
        jobs: &JobIndex,
    ) -> Result<HashSet<Seq>, Error> {
        let row_range = self.find_rows(turn)?;
        let rows = &self.blocks.draft().rows[row_range.clone()];
        let mut seqs = HashSet::new();
        for row in rows.iter().filter(|row| is_turn_local(row)) {
            seqs.insert(row.seq);
            if let Some(entry) = self.blocks.transcript.find(row.seq) {
                seqs.extend(self.list_replacements(turn, entry, truncation_index)?);
            }
        }
        if !rows.iter().any(|row| needs_enclosing_turn(row, &seqs)) {
            let boundaries = rows.iter().filter(|row| row.event_type.is_boundary());
            seqs.extend(boundaries.map(|row| row.seq));
        }
        seqs.extend(jobs.range(row_range).flat_map(|(_, job_seqs)| job_seqs));
        Ok(seqs)
    }

    /// The seqs of the pruned results or edited prompts that replace `entry`, and are removed with it.
    /// Fails if a summary shadows it, because the summary would still describe the turn.
    fn list_replacements(
        &self,
        turn: u32,
        entry: &TranscriptEntry,
        truncation_index: Option<RowIndex>,
    ) -> Result<Vec<Seq>, Error> {
        let transcript = &self.blocks.transcript;
        let find_shadowing = |shadowed: &TranscriptEntry| {
            transcript.find(shadowed.shadowed_by?).filter(|shadowing| {
                shadowing.row_index > shadowed.row_index
                    && truncation_index.is_none_or(|start| shadowing.row_index < start)
            })
        };
        let original = transcript.event(entry);
        let mut seqs = Vec::new();
        for shadowing in std::iter::successors(find_shadowing(entry), |next| find_shadowing(next)) {
            let replacement = transcript.event(shadowing);
            let is_edited_prompt = replacement.is_prompt() && original.is_prompt();
            if is_edited_prompt || replacement.event_type == EventType::ToolResult {
                seqs.push(shadowing.seq);
            } else if original.is_conversation() {
                return Err(self
                    .blocks
                    .build_shadowed_error(Message::OriginalTurn { turn }.into(), entry));
            }
        }
        Ok(seqs)
    }
}
