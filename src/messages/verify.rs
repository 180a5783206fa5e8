//! Messages of verification.

use std::path::PathBuf;

use super::{DisplayMessage, define_messages};
use crate::seq::Seq;

define_messages! {
    /// A message of verification.
    pub enum VerifyMessage {
        Failed { path: PathBuf, reason: DisplayMessage } => "the new version of {path} failed its check: {reason}",
        FailedHint => "try again; if it fails again, report it as a bug in forge, with the output of `forge diagnose --json`",
        NewProblem { code: String, detail: DisplayMessage } => "{code} ({detail})",
        HeaderDiffers => "its header is not the expected one",
        RowCountDiffers { expected_count: usize, actual_count: usize } => "its row count is {actual_count}, expected {expected_count}",
        MessageCountDiffers { expected_count: usize, actual_count: usize } => "its message count is {actual_count}, expected {expected_count}",
        ContentDiffers { seq: Seq } => "the message at seq {seq} does not have the expected content",
        MetadataDiffers { seq: Seq } => "the message at seq {seq} does not have the expected metadata",
        VisibilityDiffers { seq: Seq } => "the message at seq {seq} is unexpectedly revealed or shadowed",
        PendingPromptsDiffer => "its pending prompts are not the expected ones",
        UnexpectedPatchEvent => "it has an unexpected patch event",
        EventLost { event_type: String, seq: Seq } => "the {event_type} event at seq {seq} of the old log is missing or changed",
        UnexpectedEvent { event_type: String, seq: Seq } => "it has an unexpected {event_type} event at seq {seq}",
        EventNotAppended { event_type: &'static str } => "it does not end with the expected {event_type} event",
        BlockLost { seq: Seq, block_index: usize } => "block {seq}.{block_index} of the old log is missing",
        ChangedOutsideMatch { seq: Seq } => "the row at seq {seq} is changed outside the matches of the secret",
        RowOrStreamDiffers { seq: Seq } => "the row at seq {seq} of the old log or its stream is changed",
        CopyDiffers => "it differs from the file that it is a copy of",
        PublishedFileDiffers => "the file on disk is not the one that was verified",
        UnknownTurn { turn: u32 } => "the expectation refers to turn {turn}, which the log does not have",
        UnknownBlock { seq: Seq, block_index: usize } => "the expectation refers to block {seq}.{block_index}, which the log does not have",
        RowUnreadable => "a row has changed since the log was read",
        OutputExists { path: PathBuf } => "{path} exists",
        OutputDirectoryMissing { path: PathBuf } => "{path} is in a directory that does not exist",
        OutputHint => "give -o another path",
    }
}
