//! The messages and events that pruning a tool result and appending a checkpoint add to a log.

use anyhow::{Result, anyhow};

use super::expectation::ExpectedChange;
use super::snapshot::{BlockSnapshot, MessageSnapshot, Snapshot};
use crate::format::EventType;
use crate::messages::VerifyMessage;
use crate::session::{BlockKind, NO_SEQ, Seq};

/// Marks the visible message `seq` as shadowed by `replacement_seq`, and returns its blocks.
fn shadow_message(
    snapshot: &mut Snapshot,
    seq: Seq,
    replacement_seq: Seq,
) -> Result<Vec<BlockSnapshot>> {
    let index = snapshot
        .messages
        .binary_search_by_key(&seq, |message| message.seq);
    let message = index.ok().map(|index| &mut snapshot.messages[index]);
    let message = message
        .filter(|message| message.shadowed_by.is_none())
        .ok_or_else(|| anyhow!(VerifyMessage::VisibilityDiffers { seq }))?;
    message.shadowed_by = Some(replacement_seq);
    Ok(message.blocks.clone())
}

/// Appends the replacement of each prune and checkpoint in `changes` to `expected`.
pub(super) fn append_replacements(
    expected: &mut Snapshot,
    changes: &[ExpectedChange],
) -> Result<()> {
    // These ascending seqs only link each replacement to the messages that it shadows.
    let replacement_seqs = Seq::iter_range(NO_SEQ - changes.len() as u64..NO_SEQ);
    for (change, replacement_seq) in changes.iter().zip(replacement_seqs) {
        let (event_type, blocks) = match change {
            ExpectedChange::PruneResult { seq, texts } => {
                let mut blocks = shadow_message(expected, *seq, replacement_seq)?;
                for (block_index, text) in texts {
                    blocks[*block_index] = BlockSnapshot::new(BlockKind::Text, text.digest());
                }
                (EventType::ToolResult, blocks)
            }
            ExpectedChange::AppendCheckpoint { seqs, text } => {
                for seq in seqs {
                    shadow_message(expected, *seq, replacement_seq)?;
                }
                (
                    EventType::UserMessage,
                    vec![BlockSnapshot::new(BlockKind::Text, text.digest())],
                )
            }
            _ => continue,
        };
        expected.messages.push(MessageSnapshot {
            event: None,
            seq: replacement_seq,
            event_type,
            shadowed_by: None,
            blocks,
            content: None,
            metadata: None,
            replay_state: None,
            usage: None,
        });
    }
    Ok(())
}

/// Removes the last events of `actual`, which must be the compaction events of `changes`.
///
/// The check for new problems compares their payloads with the replacements.
pub(super) fn take_compaction_events(
    actual: &mut Snapshot,
    changes: &[ExpectedChange],
) -> Option<VerifyMessage> {
    use EventType::{CompactionEnd, CompactionPrune, CompactionStart, CompactionSummary};
    for change in changes.iter().rev() {
        let event_types: &[EventType] = match change {
            ExpectedChange::PruneResult { .. } => &[CompactionPrune],
            ExpectedChange::AppendCheckpoint { .. } => {
                &[CompactionStart, CompactionSummary, CompactionEnd]
            }
            _ => &[],
        };
        for event_type in event_types.iter().rev() {
            if actual
                .events
                .pop_if(|last| last.event.event_type == *event_type)
                .is_none()
            {
                return Some(VerifyMessage::EventNotAppended {
                    event_type: event_type.name(),
                });
            }
        }
    }
    None
}
