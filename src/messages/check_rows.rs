//! The details of findings about a log's container, seqs, row schemas and references.

use super::{Count, DisplayMessage, define_messages};
use crate::seq::Seq;

define_messages! {
    /// The detail of a finding about a log's container, seqs, row schemas or references.
    pub enum CheckRowsMessage {
        // Container
        NoSessionData { byte_count: u64 } => "none of its {byte_count} bytes is part of a session",
        UnknownFormat { version: u64 } => "it is in format {version}",
        FirstLineNotHeader => "the first line is not a header",
        FirstFrameNotHeader => "the first frame does not contain exactly the header",
        NotCompressed => "it is named .zstd but is not compressed",
        UnexpectedlyCompressed => "it is compressed but is not named .zstd",
        SavedAsUtf16 => "it is saved as UTF-16",
        WindowTooLarge { offset: u64 } => "the frame at byte {offset} has a window of more than 128 MiB",
        PaddingBytes { start: u64, end: u64 } => "bytes {start} to {end} are padding",
        UncompressedBytes { start: u64, end: u64 } => "bytes {start} to {end} are not compressed",
        UndecodableBytes { start: u64, end: u64 } => "bytes {start} to {end} do not decode",
        LastBytesLost { byte_count: u64 } => "the content of the last {byte_count} bytes is unknown",
        RowsPrecedeHeader => "rows precede the header",
        HeaderRepeated => "the header is repeated",
        BlankLine => "the line is blank or a Markdown fence",
        UnparsableLine => "the line is not a row",
        LastLineLost => "the last line is corrupt, and its content is unknown",
        MissingLineFeed => "the last line has no line feed",

        // Seq order
        RowFromCorruptFrame => "the row comes from a frame that fails its checksum, and may be wrong",
        WrongSeq { expected_seq: Seq } => "the row that should have seq {expected_seq} has another seq or none",
        SeqRepeated { seq: Seq } => "seq {seq} is written again",
        SeqsMissing { first_seq: Seq, last_seq: Seq } => "seqs {first_seq} to {last_seq} are missing",
        SeqOutOfOrder { seq: Seq, previous_seq: Seq } => "seq {seq} comes before seq {previous_seq}",
        SecondBranch { rows: Count, first_seq: Seq } => "a second branch with {rows} starts at seq {first_seq}",
        ConflictingRows { rows: Count, first_seq: Seq } => "the seqs of {rows}, from seq {first_seq} on, are also used by other rows",

        // Row schemas and event types
        SchemaViolation { event_type: String, violation: DisplayMessage } => "{event_type}: {violation}",
        SeedLengthTooLarge { seed_length: u64, event_count: u64 } =>
            "the header specifies {seed_length} inherited events, and the log has {event_count}",
        InheritedMarkerMissing => "it is a fork without an inherited marker",
        InheritedMarkerUnexpected => "it has an inherited marker but is not a fork",
        EventTypes { counts: Vec<DisplayMessage> } => "event types: {counts}",
        EventTypeCount { event_type: String, count: usize } => "{event_type} ({count})",

        // Replacements
        MalformedSurfaceOp { event_type: &'static str } => "{event_type}: its surfaceOp is missing or malformed",
        RangeMismatch => "a replacement's range and sources do not match the surface",
        PruneTargetNotResult => "a result replaces something other than one result",
        ShadowedRangeMismatch { event_type: &'static str } => "{event_type} does not list the messages that are replaced",
        PruneBetweenTurns => "a result is replaced between turns",
        ReplyAsRewindMarker => "a reply is used as a rewind marker",
        SystemPromptShadowed => "a replacement covers the system prompt",
        ToolCallPartlyShadowed => "a replacement covers only part of a tool call",
        PrunedMetadataDiffers => "a pruned result differs from its original in more than content",
        InvalidOffloadTarget => "a target is malformed, or its image is missing or already offloaded",
        UndecidedRange { seq: Seq } =>
            "the log does not determine which messages the summary or marker at seq {seq} replaced; those in doubt stay visible",

        // References
        InvalidCommandOutput => "command/done references a row that cannot be its output",
        InvalidSourceSeqs { event_type: &'static str } =>
            "the sourceEventSeqs of {event_type} are empty, repeated, misplaced or not earlier",
        SourceIsChunk { event_type: &'static str } => "{event_type} references a chunk",
        SourceSeqsAsRanges => "sourceEventSeqs is written as ranges",
        InvalidHeaderSeq => "developer/message does not reference the request header that defines its tools",
        InvalidTitleSeqs { event_type: &'static str } => "{event_type} does not reference earlier prompts",
    }
}
