//! Reads a log into the metadata of its rows.

use std::ops::{ControlFlow, Range};
use std::path::Path;

use anyhow::Result;

use super::event::Event;
use super::event_parser;
use super::header::Header;
use crate::error::ErrorCode;
use crate::format::schema::ViolationKind;
use crate::format::{EventType, Format, NO_SEQ};
use crate::home::{Encoding, LogLocation};
use crate::json::Node;
use crate::jsonl::{CachePolicy, ExtentEncoding, Layout, LogFile, ScanItem, Span};
use crate::messages::{DisplayMessage, SchemaMessage};
use crate::path;

/// The maximum number of consecutive blank lines. Each takes memory, and they compress to almost nothing.
const MAX_BLANK_LINES: usize = 500_000;

/// A log as it was when read: its header, and the metadata of every line.
#[derive(Debug)]
pub struct ParsedLog {
    /// The log's path and root.
    pub location: LogLocation,
    /// The open file, from which rows are read on demand.
    pub file: LogFile,
    /// The frames of the file.
    pub layout: Layout,
    /// The header, with defaults for missing and invalid members.
    pub header: Header,
    /// One event for each line in file order, including the header and unparsable lines.
    pub events: Vec<Event>,
}

/// The input of one pass over a log.
#[derive(Clone, Copy)]
struct ScanRequest<'a> {
    path: &'a Path,
    location: &'a LogLocation,
    /// Overrides the format that the header specifies.
    row_format: Option<Format>,
    /// An earlier version of the log, whose events are reused for identical frames.
    previous: Option<&'a ParsedLog>,
}

impl<'a> ScanRequest<'a> {
    fn new(path: &'a Path, location: &'a LogLocation) -> ScanRequest<'a> {
        ScanRequest {
            path,
            location,
            row_format: None,
            previous: None,
        }
    }
}

impl ParsedLog {
    /// Reads the log at `location`.
    pub fn read(location: &LogLocation) -> Result<ParsedLog> {
        ParsedLog::read_as(&location.path, location, None)
    }

    /// Reads the log at `location` and caches the text of all messages, including shadowed ones.
    pub fn read_caching_messages(location: &LogLocation) -> Result<ParsedLog> {
        let cache_policy = CachePolicy::Parts(|(event, _)| get_transcript_span(event));
        ParsedLog::scan_detecting_format(ScanRequest::new(&location.path, location), &cache_policy)
    }

    /// Reads the file `path` as the log of `location`. Frames that it shares with `previous` are not decoded again.
    pub fn read_as(
        path: &Path,
        location: &LogLocation,
        previous: Option<&ParsedLog>,
    ) -> Result<ParsedLog> {
        let request = ScanRequest {
            previous,
            ..ScanRequest::new(path, location)
        };
        ParsedLog::scan_detecting_format(request, &CachePolicy::End)
    }

    /// Reads the file `path` as the log of `location`, and passes each row to `visit` on a worker thread.
    ///
    /// `fold` receives the results of `visit` in file order, each with the row's index in `events`.
    pub fn read_with_visitor<T: Send>(
        path: &Path,
        location: &LogLocation,
        visit: impl Fn(Format, &Event, Node) -> Option<T> + Sync,
        fold: impl FnMut(usize, &Event, T),
    ) -> Result<ParsedLog> {
        ParsedLog::scan(
            ScanRequest::new(path, location),
            &CachePolicy::End,
            visit,
            fold,
        )
    }

    /// Scans the log, and scans it again if its rows are not in the format that its header specifies.
    fn scan_detecting_format(
        request: ScanRequest,
        cache_policy: &CachePolicy<(Event, Option<()>)>,
    ) -> Result<ParsedLog> {
        let find_producer_source = |_, event: &Event, row: Node| {
            let is_match = event.event_type == EventType::Unknown
                && row
                    .get_path(&path!(data.message.source.kind))
                    .equals_str("system-prompt");
            is_match.then_some(())
        };
        let mut has_producer_source = false;
        let log = ParsedLog::scan(request, cache_policy, find_producer_source, |_, _, ()| {
            has_producer_source = true
        })?;
        let Some(row_format) = log.detect_row_format(has_producer_source) else {
            return Ok(log);
        };
        let request = ScanRequest {
            row_format: Some(row_format),
            ..request
        };
        ParsedLog::scan(request, cache_policy, find_producer_source, |_, _, ()| ())
    }

    /// Returns the format of the rows, if it is not that of the header. Editing `version` does not convert a log.
    ///
    /// Chunk rows imply format 0. System messages imply format 3, or format 4 if `has_producer_source`.
    fn detect_row_format(&self, has_producer_source: bool) -> Option<Format> {
        let has_unknown_type = |name: &str| {
            self.rows().any(|row| {
                row.event_type == EventType::Unknown && !row.ignorable && row.type_name() == name
            })
        };
        if !self.format().spec().has_chunk_events {
            return (self.format().is_known() && has_unknown_type("assistant/chunk"))
                .then_some(Format(0));
        }
        if !has_unknown_type("system/message") || self.rows().any(|row| row.event_type.is_chunk()) {
            return None;
        }
        Some(if has_producer_source {
            Format(4)
        } else {
            Format(3)
        })
    }

    fn scan<T: Send>(
        request: ScanRequest,
        cache_policy: &CachePolicy<(Event, Option<T>)>,
        visit: impl Fn(Format, &Event, Node) -> Option<T> + Sync,
        mut fold: impl FnMut(usize, &Event, T),
    ) -> Result<ParsedLog> {
        let file = LogFile::open(request.path)?;
        let mut header = Header::read(&file, &request.location.path);
        if let Some(row_format) = request.row_format {
            let error = SchemaMessage::FormatMismatch {
                header_version: header.format.0,
                row_version: row_format.0,
            };
            header.errors.push(error.into());
            header.format = row_format;
            header.seed_length = None;
        }
        let previous = request
            .previous
            .filter(|previous| previous.format() == header.format);
        let mut reusable = ReusableEvents {
            events: previous.map_or(&[], |previous| &previous.events),
            next_index: 0,
        };
        // An edit appends a few rows.
        let mut events =
            Vec::with_capacity(previous.map_or(0, |previous| previous.events.len() + 8));
        let parse_line = |line: &[u8]| {
            event_parser::parse_line(line, &header, |event, row| visit(header.format, event, row))
        };
        let previous_layout = previous.map(|previous| &previous.layout);
        let mut blank_line_count = 0;
        let layout = file.scan(previous_layout, cache_policy, parse_line, |item| {
            match item {
                ScanItem::Line(span, (mut event, visit_result)) => {
                    blank_line_count = if event.seq_count == 0 {
                        blank_line_count + 1
                    } else {
                        0
                    };
                    if blank_line_count > MAX_BLANK_LINES {
                        return ControlFlow::Break(());
                    }
                    event.span.start += span.start;
                    if let Some(visit_result) = visit_result {
                        fold(events.len(), &event, visit_result);
                    }
                    events.push(event);
                }
                ScanItem::Known { text, at } => reusable.copy_range(text, at, &mut events),
            }
            ControlFlow::Continue(())
        })?;
        if blank_line_count > MAX_BLANK_LINES {
            let cause = SchemaMessage::TooManyBlankLines {
                limit: MAX_BLANK_LINES,
            };
            return Err(build_limit_error(request.path, cause.into()));
        }
        ensure_within_limits(&events, request.path)?;
        let mut log = ParsedLog {
            location: request.location.clone(),
            file,
            layout,
            header,
            events,
        };
        log.drop_truncated_line();
        log.infer_creation_time();
        Ok(log)
    }

    /// Drops a last line that a crash truncated, which is not part of the log.
    fn drop_truncated_line(&mut self) {
        if self.layout.unterminated.is_none() {
            return;
        }
        let is_plain = self.file.encoding != ExtentEncoding::Frame;
        self.events.pop_if(|last| {
            self.layout.has_torn_tail || (is_plain && last.event_type == EventType::Unparsable)
        });
    }

    /// Gives an invalid header without a creation time the time of the first row.
    fn infer_creation_time(&mut self) {
        let is_invalid = self.header.is_missing || !self.header.errors.is_empty();
        if is_invalid
            && self.header.created_at == 0
            && let Some(first) = self.events.iter().find(|event| event.time > 0)
        {
            self.header.created_at = first.time as u64;
        }
    }

    /// Returns the format of the rows.
    pub fn format(&self) -> Format {
        self.header.format
    }

    /// Returns the encoding that the file name specifies, or else that of the content.
    pub fn encoding(&self) -> Encoding {
        let content_encoding = if self.file.encoding == ExtentEncoding::Frame {
            Encoding::Zstd
        } else {
            Encoding::Plain
        };
        Encoding::from_path(&self.location.path).unwrap_or(content_encoding)
    }

    /// Returns the events, except headers and unparsable lines.
    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.events
            .iter()
            .filter(|event| !matches!(event.event_type, EventType::Header | EventType::Unparsable))
    }

    /// Fails unless the file is a log in a format that forge supports.
    pub fn ensure_supported(&self) -> Result<()> {
        let path = self.location.path.clone();
        if self.header.is_missing && self.rows().all(|row| row.seq == NO_SEQ) {
            let error = ErrorCode::NotALog.with_message(SchemaMessage::NotALog { path });
            return Err(error.with_hint(SchemaMessage::ListSessionsHint).into());
        }
        if !self.format().is_known() {
            let message = SchemaMessage::UnsupportedFormat {
                path,
                version: self.format().0,
                newest_version: Format::NEWEST.0,
            };
            let error = ErrorCode::UnsupportedFormat.with_message(message);
            return Err(error.with_hint(SchemaMessage::UpgradeHint).into());
        }
        Ok(())
    }

    /// Returns the time of the last turn or step boundary, or else of creation, in milliseconds since 1970.
    pub fn active_at(&self) -> i64 {
        self.rows()
            .rfind(|row| row.event_type.is_boundary())
            .map_or(self.header.created_at as i64, |row| row.time)
    }
}

/// The events of an earlier version of a log.
struct ReusableEvents<'a> {
    events: &'a [Event],
    /// The index after the last copied event. Identical frames are usually consecutive, which saves a search.
    next_index: usize,
}

impl ReusableEvents<'_> {
    /// Appends the events in the earlier text range `old_range`, which now starts at `new_offset`, to `output`.
    fn copy_range(&mut self, old_range: Range<u64>, new_offset: u64, output: &mut Vec<Event>) {
        if self
            .events
            .get(self.next_index)
            .is_none_or(|event| event.span.start != old_range.start)
        {
            self.next_index = self
                .events
                .partition_point(|event| event.span.start < old_range.start);
        }
        while let Some(event) = self.events.get(self.next_index)
            && event.span.start < old_range.end
        {
            let mut event = event.clone();
            event.span.start = event.span.start - old_range.start + new_offset;
            output.push(event);
            self.next_index += 1;
        }
    }
}

/// Returns the part of a row that a transcript can read.
fn get_transcript_span(event: &Event) -> Option<Span> {
    let is_read = event.event_type.is_surface()
        || matches!(
            event.event_type,
            EventType::Patch | EventType::InboxSpliced | EventType::RequestHeader
        );
    event.message_span().or(is_read.then_some(event.span))
}

/// Fails if a row of the file `path` exceeds a limit of the parser.
fn ensure_within_limits(events: &[Event], path: &Path) -> Result<()> {
    let mut violations = events.iter().flat_map(Event::violations);
    let Some(violation) = violations.find(|violation| violation.kind == ViolationKind::Limit)
    else {
        return Ok(());
    };
    Err(build_limit_error(path, violation.detail.clone()))
}

fn build_limit_error(path: &Path, cause: DisplayMessage) -> anyhow::Error {
    let message = SchemaMessage::LimitExceeded {
        path: path.into(),
        cause,
    };
    let error = ErrorCode::LimitExceeded.with_message(message);
    error.with_hint(SchemaMessage::RestoreBackupHint).into()
}
