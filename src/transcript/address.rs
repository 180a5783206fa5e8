//! The addresses and kinds by which users refer to text blocks.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::format::EventType;
use crate::session::{BlockKind, Event, MessageSource, Seq};

/// The address of a block, such as `12.0` or `inbox.1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BlockAddress {
    /// The seq of a message and the index of a block in it.
    Block(Seq, usize),
    /// The number of a pending prompt, counted from 1.
    Inbox(usize),
}

impl fmt::Display for BlockAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            BlockAddress::Block(seq, block_index) => write!(formatter, "{seq}.{block_index}"),
            BlockAddress::Inbox(number) => write!(formatter, "inbox.{number}"),
        }
    }
}

impl Serialize for BlockAddress {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The role of a text in the conversation.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TextKind {
    /// The text of a reply. It is `reply` for people and `text` in JSON, and both names are accepted as input.
    #[strum(to_string = "reply", serialize = "text")]
    #[serde(alias = "reply")]
    Text,
    /// The reasoning of a reply.
    Reasoning,
    /// The arguments of a tool call, as JSON text.
    Arguments,
    /// A message from the user.
    Prompt,
    /// A tool result.
    Result,
    /// The checkpoint of a compaction.
    Summary,
    /// A message that a plugin or the host inserted.
    Context,
    /// The system prompt.
    System,
}

impl TextKind {
    /// Returns the kind of a block of `block_kind` in the message of `event`.
    pub fn from_event(event: &Event, block_kind: BlockKind) -> TextKind {
        let source = event.message().map(|message| &message.source);
        match (event.event_type, source) {
            (EventType::AssistantMessage, _) if block_kind == BlockKind::Reasoning => {
                TextKind::Reasoning
            }
            (EventType::AssistantMessage, _) if block_kind == BlockKind::ToolCall => {
                TextKind::Arguments
            }
            (EventType::AssistantMessage, _) => TextKind::Text,
            (EventType::ToolResult, _) => TextKind::Result,
            (EventType::SystemMessage, _) => TextKind::System,
            (EventType::InboxSpliced, _) | (_, Some(MessageSource::User)) => TextKind::Prompt,
            (_, Some(MessageSource::Checkpoint(_))) => TextKind::Summary,
            _ => TextKind::Context,
        }
    }
}
