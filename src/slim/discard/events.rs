//! Selects the events that are removed with a set of messages.

use std::collections::HashSet;
use std::ops::Range;

use super::scopes::{list_steps, list_turns};
use crate::draft::{Draft, DraftRow};
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::{LogOnlyPayload, MessageDetail, MessageSource, Seq};

/// Returns the index of the summary or the prune event that announces the replacement at `row_index`.
pub(super) fn find_range_event(draft: &Draft, row_index: RowIndex) -> Option<RowIndex> {
    let previous_index = draft.rows[..row_index]
        .rposition(|row| row.event_type.is_compaction() || row.message().is_some())?;
    draft.rows[previous_index]
        .shadowed_range()
        .map(|_| previous_index)
}

pub(super) fn is_checkpoint(row: &DraftRow) -> bool {
    let source = row.message().map(|message| &message.source);
    row.is_replacement() && matches!(source, Some(MessageSource::Checkpoint(_)))
}

/// Whether `row` only records how the messages of its step were produced.
fn is_step_detail(row: &DraftRow) -> bool {
    use EventType::*;
    match row.event_type {
        Attempt | ToolCall | Retry | RetryStarted | ApprovalAsked | ApprovalDecided
        | HookInvoked | HookResult | SearchRequest | Deliverables | WorkspaceChanges => true,
        event_type => event_type.is_chunk() || event_type.is_dispatch(),
    }
}

fn needs_step(row: &DraftRow) -> bool {
    let event_type = row.event_type;
    let is_in_step = row.turn_step.step != 0 && !event_type.is_boundary() && !row.is_replacement();
    // A migration turns the system prompt of a request header into a message, which needs a step.
    is_in_step || row.is_appended() || event_type == EventType::RequestHeader
}

fn needs_turn(row: &DraftRow) -> bool {
    let event_type = row.event_type;
    !matches!(event_type, EventType::TurnStart | EventType::TurnEnd)
        && (row.turn_step.turn != 0
            || event_type.is_surface()
            || event_type.is_dispatch()
            || matches!(
                event_type,
                EventType::RequestHeader | EventType::RequestContext
            ))
}

struct EventSelector<'d> {
    draft: &'d Draft<'d>,
    /// The seqs of the removed messages, including those that a placeholder replaces.
    message_seqs: &'d HashSet<Seq>,
    /// The seqs of the rows that are selected so far.
    removed_seqs: HashSet<Seq>,
}

impl EventSelector<'_> {
    fn remove_where(&mut self, range: Range<RowIndex>, predicate: impl Fn(&DraftRow) -> bool) {
        let rows = self.draft.rows[range].iter().filter(|row| predicate(row));
        self.removed_seqs.extend(rows.map(|row| row.seq));
    }

    fn retains_any(&self, range: Range<RowIndex>, predicate: fn(&DraftRow) -> bool) -> bool {
        let mut rows = self.draft.rows[range].iter();
        rows.any(|row| predicate(row) && !self.removed_seqs.contains(&row.seq))
    }

    /// Whether `range` has a removed message, and no retained message that satisfies `is_relevant`.
    fn is_discarded(&self, range: Range<RowIndex>, is_relevant: fn(&DraftRow) -> bool) -> bool {
        let rows = &self.draft.rows[range];
        let is_removed = |row: &DraftRow| self.message_seqs.contains(&row.seq);
        rows.iter().any(is_removed) && rows.iter().filter(|row| is_relevant(row)).all(is_removed)
    }

    /// Selects the compactions whose checkpoint is removed, and the events that refer only to removed messages.
    fn select_dependent_events(&mut self) {
        let mut compaction_seqs = Vec::new();
        let mut is_compaction_removed = false;
        for row in &self.draft.rows {
            let is_removed = |seq: &Seq| self.message_seqs.contains(seq);
            let is_dependent = match (row.event_type, row.log_only_payload()) {
                (EventType::CompactionPrune, Some(LogOnlyPayload::ShadowedRange(range))) => {
                    range.seqs.iter().all(is_removed)
                }
                (
                    EventType::TitleRequest,
                    Some(LogOnlyPayload::Title {
                        referenced_seqs, ..
                    }),
                ) => referenced_seqs.iter().flatten().any(is_removed),
                (_, Some(LogOnlyPayload::Patch(targets))) => {
                    !targets.is_empty() && targets.iter().all(|target| is_removed(&target.seq))
                }
                (EventType::CompactionStart, _) => {
                    compaction_seqs = vec![row.seq];
                    is_compaction_removed = false;
                    false
                }
                (EventType::CompactionSummary, _) => {
                    compaction_seqs.push(row.seq);
                    false
                }
                (EventType::CompactionEnd, _) => std::mem::take(&mut is_compaction_removed),
                _ => false,
            };
            if is_dependent {
                self.removed_seqs.insert(row.seq);
            } else if is_checkpoint(row) && is_removed(&row.seq) {
                self.removed_seqs.extend(compaction_seqs.drain(..));
                is_compaction_removed = true;
            }
        }
    }

    /// Selects the events of `discarded_steps` that a later event of their type makes redundant.
    fn select_superseded_events(&mut self, discarded_steps: &[Range<RowIndex>]) {
        let discarded_indexes: HashSet<RowIndex> = discarded_steps
            .iter()
            .cloned()
            .flat_map(RowIndex::iter_range)
            .collect();
        let mut referenced_header_seqs = HashSet::new();
        let mut later_deliveries = HashSet::new();
        let mut has_later_todos = false;
        // The digest of the next request header, if it is in a discarded step and no retained retry precedes it.
        let mut next_header_digest = None;
        for (row_index, row) in self.draft.rows.iter_enumerated().rev() {
            let is_discarded = discarded_indexes.contains(&row_index);
            if let Some(MessageDetail::ToolAdditions(header_seq, _)) =
                row.message().map(|message| &message.detail)
            {
                referenced_header_seqs.extend(*header_seq);
            }
            let is_superseded = match (row.event_type, row.log_only_payload()) {
                (EventType::TodoWrite, _) => std::mem::replace(&mut has_later_todos, true),
                (
                    _,
                    Some(LogOnlyPayload::Delivery {
                        session, format, ..
                    }),
                ) => !later_deliveries.insert((session, format)),
                (EventType::RequestHeader, _) => {
                    let is_repeated = next_header_digest == Some(row.digest);
                    next_header_digest = is_discarded.then_some(row.digest);
                    is_repeated && !referenced_header_seqs.contains(&row.seq)
                }
                (EventType::Retry, _) if !is_discarded => {
                    next_header_digest = None;
                    false
                }
                _ => false,
            };
            if is_discarded && is_superseded {
                self.removed_seqs.insert(row.seq);
            }
        }
    }
}

/// Returns the seqs of the rows to remove with the messages at `message_seqs`. The rows at `placeholder_seqs` remain.
pub(super) fn collect_removed_seqs(
    draft: &Draft,
    message_seqs: &HashSet<Seq>,
    placeholder_seqs: &HashSet<Seq>,
) -> HashSet<Seq> {
    let mut selector = EventSelector {
        draft,
        message_seqs,
        removed_seqs: message_seqs - placeholder_seqs,
    };
    let turns = list_turns(draft);
    let mut discarded_turns = Vec::new();
    let mut discarded_steps = Vec::new();
    for turn in &turns {
        let is_turn_discarded = selector.is_discarded(turn.clone(), |row| {
            row.is_appended() && (row.is_prompt() || row.reply().is_some())
        });
        if is_turn_discarded {
            selector.remove_where(turn.clone(), is_step_detail);
            discarded_turns.push(turn.clone());
        }
        for step in list_steps(draft, turn) {
            let has_reply = draft.rows[step.clone()]
                .iter()
                .any(|row| row.reply().is_some());
            if is_turn_discarded
                || (has_reply && selector.is_discarded(step.clone(), |row| row.reply().is_some()))
            {
                selector.remove_where(step.clone(), is_step_detail);
                discarded_steps.push(step);
            }
        }
    }
    selector.select_dependent_events();
    selector.select_superseded_events(&discarded_steps);
    // The last turn and step remain, because their ends tell DSH whether the session was interrupted.
    let is_last = |range: &Range<RowIndex>| turns.last().is_some_and(|last| range.end == last.end);
    for step in discarded_steps {
        if !is_last(&step) && !selector.retains_any(step.clone(), needs_step) {
            selector.remove_where(step, |row| {
                matches!(row.event_type, EventType::StepStart | EventType::StepEnd)
            });
        }
    }
    for turn in discarded_turns {
        if !is_last(&turn) && !selector.retains_any(turn.clone(), needs_turn) {
            selector.remove_where(turn, |row| row.event_type.is_boundary());
        }
    }
    selector.removed_seqs
}
