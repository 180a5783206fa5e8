//! The size of a log by event type and by turn, and the outcome of each turn.

use std::collections::HashMap;

use serde::Serialize;

use super::event::Event;
use super::parsed_log::ParsedLog;
use super::payload::LogOnlyPayload;
use crate::format::{EventType, Format};
use crate::jsonl::ExtentEncoding;
use crate::seq::Seq;

/// The statistics of one log.
#[derive(Debug, Serialize)]
pub struct LogStatistics {
    /// The log format.
    pub format: Format,
    /// The size of the file.
    pub stored_bytes: u64,
    /// The size after decompression.
    pub decoded_bytes: u64,
    /// The number of compressed frames.
    pub frames: usize,
    /// The stored size of the largest frame.
    pub largest_frame_bytes: u64,
    /// The last frame is truncated.
    pub torn_tail: bool,
    /// The number of events, counting each one in a packed row.
    pub events: u64,
    /// One item for each event type, in descending order of size.
    pub types: Vec<EventTypeStatistics>,
    /// One item for each turn.
    pub turns: Vec<TurnStatistics>,
}

/// The rows of one event type.
#[derive(Debug, Default, Serialize)]
pub struct EventTypeStatistics {
    /// The event type.
    #[serde(rename = "type")]
    pub name: String,
    /// The number of rows.
    pub rows: usize,
    /// Their decoded size.
    pub bytes: u64,
    /// The size of the largest row.
    pub largest_row_bytes: u32,
    /// The seq of the largest row.
    pub largest_row_seq: Seq,
}

/// The rows from one `turn/start` to the next.
#[derive(Debug, Default, Serialize)]
pub struct TurnStatistics {
    /// The turn number.
    pub turn: u32,
    /// The model of the latest request or reply.
    pub model: Option<String>,
    /// The reason in its `turn/end`, or `open`.
    pub outcome: String,
    /// The error that ended the turn.
    pub error: Option<String>,
    /// The input tokens of the last request, including cached ones.
    pub context_tokens: Option<u64>,
    /// The number of steps.
    pub steps: u32,
    /// The number of retries.
    pub retries: u32,
    /// The rows include a compaction summary.
    pub compacted: bool,
    /// The decoded size of the rows.
    pub bytes: u64,
}

impl LogStatistics {
    /// Computes the statistics of `log`.
    pub fn compute(log: &ParsedLog) -> LogStatistics {
        let frames = log.layout.extents.iter().filter(|extent| {
            !matches!(
                extent.encoding,
                ExtentEncoding::Plain | ExtentEncoding::Utf16
            )
        });
        LogStatistics {
            format: log.format(),
            stored_bytes: log.file.size(),
            decoded_bytes: log.layout.text_len(),
            frames: frames.clone().count(),
            largest_frame_bytes: frames
                .map(|frame| frame.bytes.end - frame.bytes.start)
                .max()
                .unwrap_or_default(),
            torn_tail: log.layout.has_torn_tail,
            events: log.rows().map(|row| u64::from(row.seq_count)).sum(),
            types: compute_type_statistics(log),
            turns: compute_turn_statistics(log),
        }
    }
}

/// Returns the decoded size of `row`, including its line feed.
fn get_line_size(row: &Event) -> u64 {
    u64::from(row.span.len) + 1
}

fn compute_type_statistics(log: &ParsedLog) -> Vec<EventTypeStatistics> {
    let mut totals: HashMap<&str, EventTypeStatistics> = HashMap::new();
    for row in log.rows() {
        let total = totals
            .entry(row.type_name())
            .or_insert_with(|| EventTypeStatistics {
                name: row.type_name().into(),
                ..EventTypeStatistics::default()
            });
        total.rows += 1;
        total.bytes += get_line_size(row);
        if row.span.len > total.largest_row_bytes {
            total.largest_row_bytes = row.span.len;
            total.largest_row_seq = row.seq;
        }
    }
    let mut totals: Vec<_> = totals.into_values().collect();
    totals.sort_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| a.name.cmp(&b.name)));
    totals
}

fn compute_turn_statistics(log: &ParsedLog) -> Vec<TurnStatistics> {
    let mut turns = Vec::new();
    let mut latest_model = None;
    for row in log.rows() {
        if row.event_type == EventType::TurnStart {
            turns.push(TurnStatistics {
                turn: row.turn_step.turn,
                outcome: "open".into(),
                ..TurnStatistics::default()
            });
        }
        let Some(turn) = turns.last_mut() else {
            continue;
        };
        turn.bytes += get_line_size(row);
        turn.steps += u32::from(row.event_type == EventType::StepStart);
        turn.retries += u32::from(row.event_type == EventType::Retry);
        turn.compacted |= row.event_type == EventType::CompactionSummary;
        if let Some(reply) = row.reply() {
            latest_model = Some(&reply.model);
            turn.context_tokens = reply.context_tokens.or(turn.context_tokens);
        } else if let Some(LogOnlyPayload::Request { model, .. }) = row.log_only_payload() {
            latest_model = Some(model);
        } else if let Some(LogOnlyPayload::TurnEnd { reason, error }) = row.log_only_payload() {
            turn.outcome = reason.clone();
            turn.error = error.clone();
        } else {
            continue;
        }
        turn.model = latest_model.cloned();
    }
    turns
}
