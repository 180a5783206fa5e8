//! The ways in which a row can violate its schema.

use crate::messages::{DisplayMessage, SchemaMessage};

/// The group of rules that a row violates. It determines the problem code and the effect on the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ViolationKind {
    /// A pre-release schema that hosts still read. It is not a problem.
    Legacy,
    /// A payload version or member that only a later release of the newest format accepts. It is not a problem.
    NewerRelease,
    /// The line contains bytes before the row.
    Line,
    /// A top-level member of the row, such as `time`.
    Envelope,
    /// A member of the request header that the format no longer has.
    RetiredMember,
    /// A member of a message.
    Message,
    /// A member of a content block.
    Block,
    /// The layout of a tool result.
    ToolResult,
    /// A member of a request header.
    Request,
    /// The `stream` member of a reply or an attempt is missing or not an array.
    Settlement,
    /// A chunk.
    Stream,
    /// A `plugin` source in a format that has producer source kinds.
    PluginSource,
    /// A source kind that the migration out of a closed schema refuses.
    UnknownSource,
    /// The version or mode of a subagent descriptor.
    Descriptor,
    /// A goal change.
    Goal,
    /// A member that the migration out of a closed schema refuses.
    Member,
    /// A member that the host's structure checks read.
    Payload,
    /// A member that hosts load without validation, and fail on only when they display or use it.
    Tolerated,
    /// The text of a title. The web host validates only the last one, when it resumes the session.
    Title,
    /// A streamed tool call has no id or no name.
    UnnamedCall,
    /// The content of a message is missing.
    LostContent,
    /// The content of a message in an inbox splice is missing. It is lost only if the message is still pending.
    LostQueuedContent,
    /// The row cannot be repaired and must be removed.
    Unrepairable,
    /// The row exceeds a limit of forge's parser.
    Limit,
}

/// One violation of a row's schema.
#[derive(Debug, Clone)]
pub struct Violation {
    /// The group of the violated rule.
    pub kind: ViolationKind,
    /// A description of the violation.
    pub detail: DisplayMessage,
}

impl Violation {
    pub(crate) fn new(kind: ViolationKind, detail: SchemaMessage) -> Violation {
        Violation {
            kind,
            detail: detail.into(),
        }
    }
}
