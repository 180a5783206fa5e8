//! Checks the header, frames and lines. Writing the draft repairs all of these, so this pass only reports.

use super::problem::{Effect, Problem};
use super::report::CheckReport;
use crate::format::EventType;
use crate::format::schema::ViolationKind;
use crate::home::Encoding;
use crate::jsonl::{Corruption, ExtentEncoding};
use crate::messages::{CheckRowsMessage, DisplayMessage};
use crate::session::{Event, NO_SEQ, ParsedLog};

/// Returns the effect of an invalid row at `text_offset`. A lenient host treats the row as a torn tail, and silently
/// drops it and all later rows, unless a `turn/end` follows.
pub(super) fn get_invalid_row_effect(log: &ParsedLog, text_offset: u64) -> Effect {
    let has_later_turn_end = log
        .rows()
        .rev()
        .take_while(|row| row.span.start >= text_offset)
        .any(|row| row.event_type == EventType::TurnEnd);
    let is_lenient =
        log.encoding() == Encoding::Plain || !log.format().spec().host_checks_structure;
    if is_lenient && !has_later_turn_end {
        Effect::DropsMessages
    } else {
        Effect::WillNotOpen
    }
}

/// Reports the problems of the container, and returns whether `log` has rows that the other passes can check.
pub fn check_container(log: &ParsedLog, report: &mut CheckReport) -> bool {
    if log.header.is_missing && log.rows().all(|row| row.seq == NO_SEQ) {
        let byte_count = log.file.size();
        report.add(
            Problem::NotALog,
            (),
            CheckRowsMessage::NoSessionData { byte_count },
        );
        return false;
    }
    if !log.format().is_known() {
        let version = log.format().0;
        report.add(
            Problem::NewerFormat,
            (),
            CheckRowsMessage::UnknownFormat { version },
        );
        return false;
    }
    check_header(log, report);
    check_frames(log, report);
    check_lines(log, report);
    true
}

fn check_header(log: &ParsedLog, report: &mut CheckReport) {
    if log.header.is_missing {
        report.add(
            Problem::HeaderLost,
            (),
            CheckRowsMessage::FirstLineNotHeader,
        );
        return;
    }
    for error in &log.header.errors {
        report.add(Problem::BadHeader, (), error.clone());
    }
    let detail = match (log.encoding(), log.file.encoding) {
        (Encoding::Zstd, ExtentEncoding::Frame) if has_header_frame(log) => return,
        (Encoding::Zstd, ExtentEncoding::Frame) => CheckRowsMessage::FirstFrameNotHeader,
        (Encoding::Zstd, _) => CheckRowsMessage::NotCompressed,
        (Encoding::Plain, ExtentEncoding::Frame) => CheckRowsMessage::UnexpectedlyCompressed,
        (Encoding::Plain, ExtentEncoding::Utf16) => {
            let detail = CheckRowsMessage::SavedAsUtf16;
            report.add_with_effect(Problem::StrayText, Effect::WillNotStart, (), detail);
            return;
        }
        (Encoding::Plain, _) => return,
    };
    report.add(Problem::HeaderFrame, (), detail);
}

/// Whether the first frame contains exactly the first line.
fn has_header_frame(log: &ParsedLog) -> bool {
    let (Some(extent), Some(header)) = (log.layout.extents.first(), log.events.first()) else {
        return false;
    };
    extent.encoding == ExtentEncoding::Frame && extent.text.end == header.span.end() + 1
}

fn check_frames(log: &ParsedLog, report: &mut CheckReport) {
    for extent in &log.layout.extents {
        if extent.encoding == ExtentEncoding::WideFrame {
            let detail = CheckRowsMessage::WindowTooLarge {
                offset: extent.bytes.start,
            };
            report.add_with_effect(Problem::HeaderFrame, Effect::WillNotOpen, (), detail);
        }
    }
    for corruption in &log.layout.corruptions {
        match corruption {
            Corruption::Padding(bytes) => {
                let detail = CheckRowsMessage::PaddingBytes {
                    start: bytes.start,
                    end: bytes.end,
                };
                report.add(Problem::ZeroFill, (), detail);
            }
            Corruption::Unpacked(bytes) => {
                let detail = CheckRowsMessage::UncompressedBytes {
                    start: bytes.start,
                    end: bytes.end,
                };
                report.add(Problem::BadFrame, (), detail);
            }
            Corruption::Unreadable { bytes, text } => {
                let detail = CheckRowsMessage::UndecodableBytes {
                    start: bytes.start,
                    end: bytes.end,
                };
                report.add(Problem::BadFrame, (), detail);
                // Without a later row, no seq gap shows whether events are missing.
                if log
                    .rows()
                    .next_back()
                    .is_none_or(|last| last.span.start < *text)
                {
                    let byte_count = bytes.end - bytes.start;
                    report.add(
                        Problem::MissingEvents,
                        (),
                        CheckRowsMessage::LastBytesLost { byte_count },
                    );
                }
            }
        }
    }
}

fn check_lines(log: &ParsedLog, report: &mut CheckReport) {
    let last_row_offset = log.rows().next_back().map_or(0, |row| row.span.start);
    // The host stops at the first invalid line, so that line determines the effect of all.
    let mut first_effect = None;
    let mut follows_header = false;
    let mut follows_row = false;
    for (line_index, event) in log.events.iter().enumerate() {
        let is_header = event.event_type == EventType::Header && !log.header.is_missing;
        let is_unparsable = event.event_type == EventType::Unparsable;
        let detail = if is_header && follows_header {
            Some(CheckRowsMessage::HeaderRepeated.into())
        } else if is_header && follows_row {
            let detail = CheckRowsMessage::RowsPrecedeHeader;
            report.add_with_effect(Problem::StrayText, Effect::WillNotStart, event, detail);
            None
        } else {
            describe_invalid_line(log, event)
        };
        follows_header |= is_header;
        follows_row |= !is_unparsable;
        let Some(detail) = detail else {
            continue;
        };
        if is_unparsable && event.seq_count > 0 && event.span.start > last_row_offset {
            report.add(
                Problem::MissingEvents,
                event,
                CheckRowsMessage::LastLineLost,
            );
        }
        let effect = *first_effect.get_or_insert_with(|| match line_index {
            0 => Effect::WillNotStart,
            _ => get_invalid_row_effect(log, event.span.start),
        });
        report.add_with_effect(Problem::StrayText, effect, event, detail);
    }
}

/// Returns why the line of `event` is not one JSON object and a line feed, or `None` if it is.
fn describe_invalid_line(log: &ParsedLog, event: &Event) -> Option<DisplayMessage> {
    if event.event_type == EventType::Unparsable {
        return Some(match event.seq_count {
            0 => CheckRowsMessage::BlankLine.into(),
            _ => CheckRowsMessage::UnparsableLine.into(),
        });
    }
    let violations = event.violations();
    if let Some(violation) = violations
        .iter()
        .find(|violation| violation.kind == ViolationKind::Line)
    {
        return Some(super::row_schema::describe_violation(event, violation.detail.clone()).into());
    }
    let is_unterminated = log
        .layout
        .unterminated
        .is_some_and(|span| span.end() == event.span.end());
    is_unterminated.then(|| CheckRowsMessage::MissingLineFeed.into())
}
