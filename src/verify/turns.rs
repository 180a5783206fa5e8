//! The verifier's own definition of a turn, and of what a rewind or a drop removes.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, anyhow};

use super::snapshot::Snapshot;
use crate::format::EventType;
use crate::messages::VerifyMessage;
use crate::session::{Event, LogOnlyPayload, MessageSource, NO_SEQ, ParsedLog, Seq};

/// The number and the seqs of each turn. A turn without `turn/end` extends to the next turn.
pub(super) struct TurnRanges {
    ranges: Vec<Range<Seq>>,
    /// The index in `ranges` of the last turn with each number.
    indexes: HashMap<u32, usize>,
}

impl TurnRanges {
    pub fn from_log(log: &ParsedLog) -> TurnRanges {
        let mut ranges: Vec<Range<Seq>> = Vec::new();
        let mut indexes = HashMap::new();
        for event in log.rows() {
            let end = match event.event_type {
                EventType::TurnStart => event.seq,
                EventType::TurnEnd => event.end_seq(),
                _ => continue,
            };
            if let Some(open) = ranges.last_mut().filter(|last| last.end == NO_SEQ) {
                open.end = end;
            }
            if event.event_type == EventType::TurnStart {
                indexes.insert(event.turn_step.turn, ranges.len());
                ranges.push(event.seq..NO_SEQ);
            }
        }
        TurnRanges { ranges, indexes }
    }

    pub fn get_range(&self, turn: u32) -> Result<Range<Seq>> {
        let index = self.indexes.get(&turn);
        let index = index.ok_or_else(|| anyhow!(VerifyMessage::UnknownTurn { turn }))?;
        Ok(self.ranges[*index].clone())
    }

    /// Returns the first seq that a rewind to `last_turn` removes, or `None` if no turn follows that one.
    pub fn find_rewind_end(&self, last_turn: u32) -> Result<Option<Seq>> {
        if last_turn == 0 {
            return Ok(self.ranges.first().map(|first| first.start));
        }
        let end = self.get_range(last_turn)?.end;
        let has_later_turn = self.ranges.last().is_some_and(|last| last.start >= end);
        Ok(has_later_turn.then_some(end))
    }
}

/// Folds the rows of `log` before `end`, and adds what a rewind retains of the later rows.
pub(super) fn build_rewound_snapshot(log: &ParsedLog, end: Seq) -> Snapshot<'_> {
    let whole = Snapshot::from_log(log);
    let earlier_rows = log.rows().take_while(|event| event.seq < end);
    let mut snapshot = Snapshot::from_rows(&log.header, earlier_rows);
    snapshot.pending_prompts.clear();
    snapshot.has_patch_events = whole.has_patch_events;
    for (message, patched) in snapshot.messages.iter_mut().zip(&whole.messages) {
        for (block, patched_block) in message.blocks.iter_mut().zip(&patched.blocks) {
            block.effective = patched_block.effective;
        }
    }
    let is_user_title = |event: &&Event| {
        let payload = event.log_only_payload();
        event.event_type == EventType::Title
            && matches!(payload, Some(LogOnlyPayload::Title { by_user: true, .. }))
    };
    let user_title = log.rows().rfind(is_user_title);
    let fork_marker = log.rows().rfind(|event| event.is_inherited_marker());
    let retained_seqs = [user_title, fork_marker].map(|event| event.map(|event| event.seq));
    let permissions = list_later_permissions(log, end);
    for mut later in whole.events {
        if let Some(&is_required) = permissions.get(&later.event.seq) {
            later.is_optional = !is_required;
            snapshot.events.push(later);
            continue;
        }
        let is_retained = later.event.event_type == EventType::Descriptor
            || retained_seqs.contains(&Some(later.event.seq));
        if later.event.seq >= end && is_retained {
            snapshot.events.push(later);
        }
    }
    snapshot
}

/// Maps the seq of each current permission setting from `end` on to whether it overrides a different, earlier value.
fn list_later_permissions(log: &ParsedLog, end: Seq) -> HashMap<Seq, bool> {
    use EventType::{ApprovalPolicy, PermissionPreset, SandboxMode};
    let mut permissions = HashMap::new();
    for event_type in [PermissionPreset, SandboxMode, ApprovalPolicy] {
        let mut settings = log.rows().filter(|event| event.event_type == event_type);
        if let Some(current) = settings.next_back().filter(|event| event.seq >= end) {
            let earlier = settings.rfind(|event| event.seq < end);
            permissions.insert(
                current.seq,
                earlier.is_some_and(|earlier| earlier.digest != current.digest),
            );
        }
    }
    permissions
}

/// Returns whether an event of `event_type` has no meaning outside its turn.
pub(super) fn is_local_to_turn(event_type: EventType) -> bool {
    use EventType::*;
    event_type.is_dispatch()
        || matches!(
            event_type,
            Attempt
                | ToolCall
                | Retry
                | RetryStarted
                | ApprovalAsked
                | ApprovalDecided
                | TodoWrite
                | HookInvoked
                | HookResult
        )
}

/// Returns whether dropping its turn removes the message in `event`. System prompts and goal rounds are state.
pub(super) fn is_dropped_with_turn(event: &Event) -> bool {
    use EventType::*;
    let source = event.message().map(|message| &message.source);
    event.is_appended()
        && matches!(
            event.event_type,
            UserMessage | AssistantMessage | ToolResult
        )
        && !matches!(source, Some(MessageSource::GoalRound { .. }))
}
