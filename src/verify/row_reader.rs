//! Reads the JSON of single rows, where their digests do not suffice.

use anyhow::Result;

use crate::json::{Document, Node};
use crate::jsonl::LineReader;
use crate::messages::VerifyMessage;
use crate::session::{Event, ParsedLog};

/// Parses a `line` that was valid JSON when its log was read.
pub(super) fn parse_line(line: &[u8]) -> Result<Document<'_>> {
    Document::parse(line).map_err(|_| anyhow::anyhow!(VerifyMessage::RowUnreadable))
}

/// Returns the result of `map` for the row of each of `events`, which it receives with its index in `events`.
pub(super) fn map_rows<T>(
    log: &ParsedLog,
    events: &[&Event],
    mut map: impl FnMut(usize, Node) -> T,
) -> Result<Vec<T>> {
    let mut results = Vec::with_capacity(events.len());
    if events.is_empty() {
        return Ok(results);
    }
    let spans = events.iter().map(|event| event.span).collect();
    let mut reader = LineReader::new(&log.file, &log.layout);
    let lines = reader.prepare_batch(spans)?.decode()?;
    for (index, event) in events.iter().enumerate() {
        let document = parse_line(lines.get(event.span))?;
        results.push(map(index, document.root()));
    }
    Ok(results)
}
