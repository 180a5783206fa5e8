//! The read-only model of one log: its header, and the metadata of each row as an [`Event`].

mod attachment_references;
mod event;
pub mod event_parser;
mod header;
mod message;
mod message_parser;
mod parsed_log;
mod payload;
mod payload_parser;
mod source_seqs;
mod statistics;
pub mod stream;
mod summary;
mod surface;

pub use attachment_references::{
    iter_attachment_blocks, may_have_attachment, read_attachment_references,
};
pub use event::{Event, EventPayload, TurnStep};
pub use header::Header;
pub use message::{
    BlockMetadata, CloserKind, CompactionRef, Message, MessageDetail, MessageSource, ToolCall,
    ToolResult,
};
pub use parsed_log::ParsedLog;
pub use payload::{
    GoalChange, InboxQueue, InboxSplice, LogOnlyPayload, QueuedMessage, ShadowedRange,
};
pub use source_seqs::SourceSeqs;
pub use statistics::{LogStatistics, TurnStatistics};
pub use summary::{ActivityBound, DIRECTORY_EVENT_TYPES, SessionSummary};
pub use surface::Surface;

pub use crate::format::{BlockKind, NO_SEQ, Seq, SurfaceOp};
