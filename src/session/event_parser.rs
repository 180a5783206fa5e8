//! Parses one line into an [`Event`]. This runs on every core, once for each row.

use std::sync::Arc;

use memchr::memmem;

use super::event::{Event, EventPayload, TurnStep};
use super::header::Header;
use super::message_parser::parse_message;
use super::payload_parser::parse_log_only_payload;
pub(crate) use super::source_seqs::parse_source_seqs;
use super::stream::StreamRecord;
use crate::format::schema::{self, RowValidation, Violation, ViolationKind};
use crate::format::{Chunk, EventType, Format, NO_SEQ, Seq};
pub(crate) use crate::format::{parse_closer_seq, parse_surface_op};
use crate::json::{Digest, Document, MAX_VALUES, Node, ParseError, hash_bytes};
use crate::jsonl::Span;
use crate::messages::SchemaMessage;

/// The number of offsets at which a row is searched for in a line that is not JSON as a whole.
const MAX_ROW_START_CANDIDATES: usize = 64;
/// A seq from this value on is treated as missing, which leaves the higher values free for row ids.
const MAX_SEQ: Seq = Seq(1 << 48);
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Parses `line` and passes the stored row to `visit`. The event's span is relative to the line's start.
pub fn parse_line<T>(
    line: &[u8],
    header: &Header,
    visit: impl Fn(&Event, Node) -> Option<T>,
) -> (Event, Option<T>) {
    let (event, document) = match Document::parse(line) {
        Ok(document) => {
            let mut event = parse_row(document.root(), header);
            event.span = get_suffix_span(line, 0);
            (event, document)
        }
        Err(ParseError::TooManyValues) => {
            let violation = Violation::new(
                ViolationKind::Limit,
                SchemaMessage::TooManyValues { limit: MAX_VALUES },
            );
            let mut event = build_unparsable_event(line);
            event.violations = Some(Arc::new(vec![violation]));
            return (event, None);
        }
        Err(_) => match recover_row(line, header) {
            Some(recovered) => recovered,
            None => return (build_unparsable_event(line), None),
        },
    };
    let visit_result = visit(&event, document.root());
    (event, visit_result)
}

fn get_suffix_span(line: &[u8], offset: usize) -> Span {
    Span {
        start: offset as u64,
        len: (line.len() - offset) as u32,
    }
}

/// Finds a row that follows a byte order mark, NUL bytes or a truncated row in `line`.
///
/// For example, `{"type":"turn/st{"type":"turn/end","seq":7,…}` contains the row with seq 7.
fn recover_row<'a>(line: &'a [u8], header: &Header) -> Option<(Event, Document<'a>)> {
    let offsets = memchr::memchr(b'{', line)
        .into_iter()
        .chain(memmem::find_iter(line, b"{\"type\":\""))
        .take(MAX_ROW_START_CANDIDATES);
    for offset in offsets {
        let Ok(document) = Document::parse(&line[offset..]) else {
            continue;
        };
        let mut event = parse_row(document.root(), header);
        if event.event_type != EventType::Header && event.seq == NO_SEQ {
            continue;
        }
        let detail = if line[..offset] == *BYTE_ORDER_MARK {
            SchemaMessage::LeadingByteOrderMark
        } else {
            SchemaMessage::LeadingGarbage
        };
        event.span = get_suffix_span(line, offset);
        Arc::make_mut(event.violations.get_or_insert_default())
            .push(Violation::new(ViolationKind::Line, detail));
        return Some((event, document));
    }
    None
}

/// Builds the event of a `line` without a row.
///
/// Padding and a Markdown fence occupy no seq, which distinguishes them from a destroyed row.
fn build_unparsable_event(line: &[u8]) -> Event {
    let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    let is_padding = text
        .iter()
        .all(|byte| *byte == 0 || byte.is_ascii_whitespace());
    let is_markdown_fence = line.trim_ascii() == b"```";
    Event {
        span: get_suffix_span(line, 0),
        seq_count: u32::from(!is_padding && !is_markdown_fence),
        digest: hash_bytes(line),
        ..Event::empty(EventType::Unparsable)
    }
}

/// Validates `row` and returns its event, without a span.
pub(crate) fn parse_row(row: Node, header: &Header) -> Event {
    if !row.get("data").exists() && Header::is_header(row) {
        return Event::empty(EventType::Header);
    }
    let validation = schema::validate_row(row, header.format, &header.id);
    let mut event = match validation.repaired.as_deref().map(Document::parse) {
        Some(Ok(repaired)) => parse_validated_row(repaired.root(), &validation, header.format),
        _ => parse_validated_row(row, &validation, header.format),
    };
    if !validation.violations.is_empty() {
        event.violations = Some(Arc::new(validation.violations));
    }
    event
}

fn parse_validated_row(row: Node, validation: &RowValidation, format: Format) -> Event {
    let event_type = validation.event_type;
    let data = row.get("data");
    let mut event = Event::empty(event_type);
    let [seq_key, time_key] = if event_type.is_packed() {
        ["seq0", "time0"]
    } else {
        ["seq", "time"]
    };
    event.seq = Seq::from_node(row.get(seq_key))
        .filter(|seq| *seq < MAX_SEQ)
        .unwrap_or(NO_SEQ);
    event.time = row.get(time_key).as_i64().unwrap_or_default();
    if event_type.is_packed() {
        event.seq_count = count_packed_events(data, event_type) as u32;
    } else {
        event.ignorable = row.get("ignorable").is_true();
    }
    if !event_type.is_unknown_to_host() && event_type != EventType::UserMessage {
        event.turn_step = parse_turn_step(data);
    }
    (event.payload, event.digest) = parse_payload(row, data, validation, format);
    event
}

/// Counts the deltas of a packed row, or infers their number from its time gaps if it has none.
fn count_packed_events(data: Node, event_type: EventType) -> usize {
    let key = if event_type == EventType::ToolCallChunks {
        "args"
    } else {
        "texts"
    };
    match data.get(key).array_len() {
        0 => data.get("dt").array_len() + 1,
        delta_count => delta_count,
    }
}

fn parse_turn_step(data: Node) -> TurnStep {
    let get_number = |key| {
        data.get(key)
            .as_u64()
            .and_then(|number| number.try_into().ok())
    };
    TurnStep {
        turn: get_number("turn").unwrap_or_default(),
        step: get_number("step").unwrap_or_default(),
    }
}

/// Returns the values of [`Event::payload`] and [`Event::digest`].
fn parse_payload(
    row: Node,
    data: Node,
    validation: &RowValidation,
    format: Format,
) -> (EventPayload, Digest) {
    let event_type = validation.event_type;
    if validation
        .violations
        .iter()
        .any(|violation| violation.kind == ViolationKind::Unrepairable)
    {
        return (EventPayload::None, hash_bytes(data.raw()));
    }
    if event_type.is_chunk() {
        let (chunk, value_digest) = StreamRecord::from_row(row).parse_chunk();
        let digest = match chunk {
            Chunk::Start { .. } | Chunk::Delta { .. } => hash_bytes(data.raw()),
            _ => value_digest,
        };
        return (EventPayload::Chunk(chunk), digest);
    }
    if event_type.is_surface() {
        let (mut message, digest) = parse_message(row, event_type, format);
        if validation.repaired.is_some() {
            message.span_in_row = None;
        }
        return (EventPayload::Message(Arc::new(message)), digest);
    }
    let payload = match parse_log_only_payload(row, event_type, format) {
        Some(payload) => EventPayload::LogOnly(Arc::new(payload)),
        None => EventPayload::None,
    };
    (payload, hash_bytes(data.raw()))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn parse(line: &str) -> Event {
        let header = Header::from_path(Path::new("s/session.jsonl"));
        parse_line(line.as_bytes(), &header, |_, _| None::<()>).0
    }

    #[test]
    fn a_row_after_a_truncated_row_is_recovered() {
        let event =
            parse(r#"{"type":"turn/st{"type":"turn/start","seq":7,"time":1,"data":{"turn":2}}"#);
        assert_eq!(
            (event.seq, event.span.start, event.turn_step.turn),
            (Seq(7), 16, 2)
        );
        assert_eq!(event.violations()[0].kind, ViolationKind::Line);
    }

    #[test]
    fn only_a_destroyed_row_occupies_a_seq() {
        let seq_counts =
            ["\u{feff} \0", "```", r#"{"type":"turn/st"#].map(|line| parse(line).seq_count);
        assert_eq!(seq_counts, [0, 0, 1]);
    }

    #[test]
    fn a_packed_row_occupies_one_seq_for_each_delta() {
        let data = r#"{"turn":1,"step":1,"index":0,"dt":[0,0],"texts":["a","b","c"]}"#;
        let event = parse(&format!(
            r#"{{"type":"text-chunks","seq0":4,"time0":1,"data":{data}}}"#
        ));
        assert_eq!(event.seq..event.end_seq(), Seq(4)..Seq(7));
    }

    #[test]
    fn a_creation_time_alone_is_not_a_header() {
        assert_eq!(
            parse(r#"{"exportedBy":"x","createdAt":5}"#).event_type,
            EventType::Unparsable
        );
        assert_eq!(
            parse(r#"{"id":"s","createdAt":5}"#).event_type,
            EventType::Header
        );
    }
}
