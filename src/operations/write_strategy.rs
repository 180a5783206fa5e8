//! The choice between rewriting a message and appending a patch event.

use anyhow::Result;
use serde::Deserialize;

use crate::draft::{Draft, is_signed};
use crate::error::{Error, ErrorCode};
use crate::format::{EventType, Format};
use crate::home::{LogLocation, PluginState};
use crate::messages::{DisplayMessage, OperationsMessage as Message};
use crate::row_index::RowIndex;
use crate::transcript::{BlockIndex, TextBlock, TextKind};

/// The requested way to write a text edit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum WriteMode {
    /// Append where that is sure to reach the model, and else rewrite
    #[default]
    Auto,
    /// Add a patch event, which only the reply-forge plugin applies
    Append,
    /// Change the stored message and all its copies
    Rewrite,
}

/// How a text edit is written, and why.
#[derive(Debug, Clone)]
pub struct WriteStrategy {
    /// A patch event is appended and the stored message is not modified.
    pub appends: bool,
    /// The mode was explicit, not [`WriteMode::Auto`].
    pub is_requested: bool,
    /// The cause of an automatic choice, or the caveat of a requested one.
    pub reason: DisplayMessage,
}

impl WriteStrategy {
    pub(super) fn requested_rewrite() -> WriteStrategy {
        WriteStrategy {
            appends: false,
            is_requested: true,
            reason: Message::AsRequested.into(),
        }
    }
}

/// Returns why a patch event in this log might not reach the model, or `None` if it is certain to.
pub fn plugin_unavailable_reason(location: &LogLocation, format: Format) -> Option<DisplayMessage> {
    let Some(home) = location.home() else {
        return Some(Message::LogOutsideHome.into());
    };
    let profiles = home.read_profiles();
    if profiles
        .iter()
        .all(|profile| profile.plugin == PluginState::NotInstalled)
    {
        return Some(Message::PluginInNoProfile.into());
    }
    for profile in profiles {
        let name = profile.name;
        let reason = match profile.plugin {
            PluginState::Runs => continue,
            PluginState::NotInstalled => Message::PluginNotInstalled { name },
            PluginState::Disabled => Message::PluginDisabled { name },
            PluginState::Headless => Message::PluginWithoutServer { name },
            PluginState::Unknown => Message::PluginStateUnknown { name },
        };
        return Some(reason.into());
    }
    let is_ignored = !format.spec().host_applies_patch_events;
    is_ignored.then(|| Message::HostIgnoresPatchEvents { version: format.0 }.into())
}

/// Returns why a patch event would break the log, or miss its target, after DSH has migrated it.
fn append_unsafe_reason(draft: &Draft) -> Option<DisplayMessage> {
    let format = draft.format();
    if !format.spec().keeps_patch_events {
        return Some(Message::MigrationRejectsPatchEvents { version: format.0 }.into());
    }
    let mut is_turn_open = false;
    for row in &draft.rows {
        match row.event_type {
            EventType::TurnStart if is_turn_open => {
                return Some(Message::MigrationShiftsSeqs.into());
            }
            EventType::TurnStart => is_turn_open = true,
            EventType::TurnEnd => is_turn_open = false,
            _ => {}
        }
    }
    None
}

/// The properties of a log that decide whether a patch event works.
struct AppendSupport {
    unsafe_reason: Option<DisplayMessage>,
    unavailable_reason: Option<DisplayMessage>,
}

impl AppendSupport {
    fn choose_automatically(&self, kind: TextKind, has_signature: bool) -> WriteStrategy {
        let obstacle = self
            .unsafe_reason
            .as_ref()
            .or(self.unavailable_reason.as_ref());
        let rewrite_reason = if is_reply(kind) {
            obstacle
                .cloned()
                .or(has_signature.then(|| Message::SignatureNeedsRewrite.into()))
        } else {
            Some(Message::PatchEventsOnlyForReplies.into())
        };
        WriteStrategy {
            appends: rewrite_reason.is_none(),
            is_requested: false,
            reason: rewrite_reason.unwrap_or(Message::PluginInEveryProfile.into()),
        }
    }

    fn choose_append(
        &self,
        block: &TextBlock,
        has_signature: bool,
    ) -> Result<WriteStrategy, Error> {
        if !is_reply(block.kind) {
            let error = ErrorCode::NotAssistantMessage.with_message(Message::NotAReply {
                address: block.address.to_string(),
                kind: block.kind.to_string(),
            });
            return Err(error.with_hint(Message::UseRewriteHint));
        }
        if let Some(reason) = self.unsafe_reason.clone() {
            let error = ErrorCode::AppendUnsafe.with_message(reason);
            return Err(error.with_hint(Message::UseRewriteHint));
        }
        let reason = match self.unavailable_reason.clone() {
            Some(reason) => Message::AsRequestedWithoutPlugin { reason },
            None if has_signature => Message::AsRequestedWithSignature,
            None => Message::AsRequested,
        };
        Ok(WriteStrategy {
            appends: true,
            is_requested: true,
            reason: reason.into(),
        })
    }
}

fn is_reply(kind: TextKind) -> bool {
    matches!(kind, TextKind::Text | TextKind::Reasoning)
}

/// Returns the sorted row and block indexes of those `blocks` that have a provider's signature.
fn find_signed_blocks(
    draft: &Draft,
    mut blocks: Vec<(RowIndex, usize)>,
) -> Result<Vec<(RowIndex, usize)>> {
    blocks.sort_unstable();
    let groups: Vec<[RowIndex; 1]> = blocks.iter().map(|(row_index, _)| [*row_index]).collect();
    let signed = draft.map_groups(&groups, |index, rows| {
        let (_, block_index) = blocks[index];
        is_signed(rows[0], block_index).then_some(blocks[index])
    })?;
    Ok(signed.into_iter().flatten().collect())
}

impl BlockIndex<'_> {
    /// Returns the strategy for each of `requests`, or the reason why its block cannot be edited in its mode.
    pub(super) fn choose_write_strategies(
        &self,
        requests: &[(&TextBlock, WriteMode)],
    ) -> Result<Vec<Result<WriteStrategy, Error>>> {
        let draft = self.draft();
        let support = AppendSupport {
            unsafe_reason: append_unsafe_reason(draft),
            unavailable_reason: plugin_unavailable_reason(&draft.log.location, draft.format()),
        };
        // A signature matters only for reasoning that might be appended, so no other row is read.
        let mut candidates = Vec::new();
        for &(block, mode) in requests {
            let may_append = mode == WriteMode::Append
                || (mode == WriteMode::Auto && support.unavailable_reason.is_none());
            if may_append && block.kind == TextKind::Reasoning {
                candidates.push((block.row_index, block.block_index));
            }
        }
        let signed = find_signed_blocks(draft, candidates)?;
        let choose = |&(block, mode): &(&TextBlock, WriteMode)| {
            self.ensure_editable(block)?;
            let has_signature = signed
                .binary_search(&(block.row_index, block.block_index))
                .is_ok();
            match mode {
                WriteMode::Auto => Ok(support.choose_automatically(block.kind, has_signature)),
                WriteMode::Append => support.choose_append(block, has_signature),
                WriteMode::Rewrite => Ok(WriteStrategy::requested_rewrite()),
            }
        };
        Ok(requests.iter().map(choose).collect())
    }

    /// Returns the strategy for `block`. Fails if it cannot be edited in `mode`.
    pub fn choose_write_strategy(
        &self,
        block: &TextBlock,
        mode: WriteMode,
    ) -> Result<WriteStrategy> {
        Ok(self.choose_write_strategies(&[(block, mode)])?.remove(0)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn auto_mode_appends_only_to_unsigned_replies_with_the_plugin_available() {
        let mut support = AppendSupport {
            unsafe_reason: None,
            unavailable_reason: None,
        };
        assert!(support.choose_automatically(TextKind::Text, false).appends);
        assert!(
            !support
                .choose_automatically(TextKind::Prompt, false)
                .appends
        );
        assert!(
            !support
                .choose_automatically(TextKind::Reasoning, true)
                .appends
        );
        support.unavailable_reason = Some(Message::PluginInNoProfile.into());
        let strategy = support.choose_automatically(TextKind::Text, false);
        assert!(!strategy.appends);
        assert_eq!(strategy.reason, Message::PluginInNoProfile.into());
    }
}
