//! Collects the evidence that a renumbered log still contains about its old seqs.

use std::collections::HashMap;
use std::ops::Range;

use super::anchors::{Anchor, Anchors};
use super::referenced_seqs::ReferencedSeqs;
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::session::{LogOnlyPayload, Seq, TurnStep};

/// Finds the references whose target can be identified without its seq.
///
/// Example: a result references seq 41, and the `tool/call` with its call id is at seq 38. So 41 → 38 is an anchor.
/// Likewise a reply references its last chunk, a checkpoint its compaction, and a pruned result its original.
pub fn collect_anchors(draft: &Draft) -> Anchors {
    let mut candidates = Vec::new();
    let mut pruned_originals = Vec::new();
    let mut call_seqs: HashMap<&str, Seq> = HashMap::new();
    let mut result_seqs: HashMap<(&str, &str), Seq> = HashMap::new();
    let mut last_chunk_seq = None;
    let mut compaction_start_seq = None;
    for (row_index, row) in draft
        .rows
        .iter_enumerated()
        .filter(|(_, row)| !row.is_new())
    {
        if let Some(LogOnlyPayload::ToolCall(call)) = row.log_only_payload() {
            call_seqs.insert(&call.id, row.seq);
        } else if row.event_type.is_chunk() {
            last_chunk_seq = Some(row.end_seq() - 1);
        } else if row.event_type == EventType::CompactionStart {
            compaction_start_seq = Some(row.seq);
        }
        let Some(message) = row.message() else {
            continue;
        };
        let last_source_seq = message.source_seqs.runs.last().map(|run| run.end - 1);
        let create_anchor = |new: Option<Seq>| {
            last_source_seq
                .zip(new)
                .map(|(old, new)| Anchor { old, new })
        };
        if let Some(result) = row.tool_result() {
            let original_seq = result_seqs.insert((&message.id, &result.call_id), row.seq);
            if row.is_appended() {
                candidates.extend(create_anchor(call_seqs.remove(&*result.call_id)));
            } else {
                pruned_originals.extend(create_anchor(original_seq));
            }
        } else if row.event_type == EventType::AssistantMessage && row.is_appended() {
            candidates.extend(create_anchor(last_chunk_seq.take()));
        } else if row.is_replacement()
            && let Some([start, summary]) = ReferencedSeqs::read(draft, row_index)
                .and_then(|references| references.compaction_seqs)
        {
            candidates.extend(
                compaction_start_seq
                    .take()
                    .map(|new| Anchor { old: start, new }),
            );
            candidates.push(Anchor {
                old: summary,
                new: draft.rows[row_index - 1].seq,
            });
            candidates.push(Anchor {
                old: summary + 1,
                new: row.seq,
            });
        }
    }
    candidates.sort_by_key(|anchor| anchor.new);
    let mut anchors = Anchors::from_candidates(&candidates);
    for anchor in pruned_originals {
        anchors.insert(anchor);
    }
    anchors
}

/// Returns the ranges of new seqs in which the structure of the conversation shows that a message may have been removed.
///
/// Examples: turn 4 follows turn 2, a step has more calls than results, or a completed turn has no prompt or reply.
pub fn find_incomplete_ranges(draft: &Draft) -> Vec<Range<Seq>> {
    let mut ranges = Vec::new();
    let mut open = TurnStep::default();
    let mut turn_start = Seq(0);
    let mut step_start = Seq(0);
    let mut previous_seq = Seq(0);
    let mut open_call_count: isize = 0;
    let mut has_prompt = false;
    let mut has_reply = false;
    for row in draft.rows.iter().filter(|row| !row.is_new()) {
        let incomplete_from = match row.event_type {
            EventType::TurnStart => {
                let is_consecutive = row.turn_step.turn == open.turn.wrapping_add(1);
                open = TurnStep {
                    turn: row.turn_step.turn,
                    step: 0,
                };
                turn_start = row.seq;
                has_prompt = false;
                (!is_consecutive).then_some(previous_seq)
            }
            EventType::StepStart => {
                let is_consecutive = row.turn_step.step == open.step.wrapping_add(1);
                open.step = row.turn_step.step;
                step_start = row.seq;
                has_reply = false;
                (!is_consecutive).then_some(previous_seq)
            }
            EventType::StepEnd => (std::mem::take(&mut open_call_count) != 0).then_some(step_start),
            EventType::TurnEnd => {
                (is_completed(row) && !(has_prompt && has_reply)).then_some(turn_start)
            }
            _ => None,
        };
        ranges.extend(incomplete_from.map(|start| start..row.end_seq()));
        if let Some(message) = row.message().filter(|_| row.is_appended()) {
            has_prompt |= row.event_type == EventType::UserMessage;
            has_reply |= row.event_type == EventType::AssistantMessage;
            open_call_count += message.calls().count() as isize
                - isize::from(row.event_type == EventType::ToolResult);
        }
        previous_seq = row.seq;
    }
    ranges
}

fn is_completed(turn_end: &DraftRow) -> bool {
    matches!(turn_end.log_only_payload(), Some(LogOnlyPayload::TurnEnd { reason, .. }) if reason == "completed")
}
