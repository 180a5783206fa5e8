//! The history's record of an applied `drop` line, by which a second run of the plan recognizes the line.

use serde::{Deserialize, Serialize};

use crate::json::JsString;
use crate::messages::DropMessage;
use crate::seq::Seq;

/// What a `drop` line selects, before the write renumbers it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DropSubject {
    /// A turn or a range, such as `2` or `3..last`.
    Turn(String),
    /// The seq of a message.
    Message(Seq),
    /// The address of a block.
    Block(String),
}

/// A `drop` line that a batch has applied.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DropRecord {
    #[serde(flatten)]
    subject: DropSubject,
    /// The upper 32 bits of the digest of the line's `expect`, in hexadecimal.
    digest: String,
}

impl DropRecord {
    /// Returns the record of the line that selects `subject` and expects `expected_text`.
    pub fn new(subject: DropSubject, expected_text: &JsString) -> DropRecord {
        let digest = format!("{:08x}", expected_text.digest().0 >> 32);
        DropRecord { subject, digest }
    }

    /// Returns the part of the write's summary that describes the line.
    pub fn to_summary(&self) -> DropMessage {
        let digest = self.digest.clone();
        match self.subject.clone() {
            DropSubject::Turn(turns) => DropMessage::RemovedTurnsWithPrompt { turns, digest },
            DropSubject::Message(seq) => DropMessage::RemovedMessageWithText { seq, digest },
            DropSubject::Block(address) => DropMessage::RemovedBlockWithText { address, digest },
        }
    }

    /// Parses one part of the summary of a history record that has no `drops` member.
    pub fn parse_legacy_summary(part: &str) -> Option<DropRecord> {
        let words = Vec::from_iter(part.strip_suffix(')')?.split(' '));
        let subject = match words[..] {
            ["removed", "turn", turns, "(prompt", _] => DropSubject::Turn(turns.into()),
            ["removed", "message", seq, "(text", _] => {
                DropSubject::Message(Seq(seq.parse().ok()?))
            }
            ["removed", address, "(text", _] => DropSubject::Block(address.into()),
            _ => return None,
        };
        let digest = words.last()?.to_string();
        Some(DropRecord { subject, digest })
    }
}
