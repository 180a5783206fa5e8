//! The values that a list of sessions needs, read without parsing every row.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use memchr::memmem::Finder;

use super::header::Header;
use crate::home::LogLocation;
use crate::json::{Document, Node};
use crate::jsonl::{CachePolicy, LogFile, ScanItem};
use crate::path;

/// A longer line is neither a title nor a boundary.
const MAX_SUMMARY_ROW_BYTES: usize = 16 << 10;
/// The number of characters of a prompt that stand in for a missing title.
const MAX_EXCERPT_CHARS: usize = 200;

/// The types of the events whose `cwd` overrides the working directory in the header.
pub const DIRECTORY_EVENT_TYPES: [&str; 2] = ["working-directory/change", "workspace-root/change"];

/// The header, title and activity time of a session.
pub struct SessionSummary {
    /// The log's header.
    pub header: Header,
    /// The last title.
    pub title: Option<String>,
    /// The time of the last activity, as in [`super::ParsedLog::active_at`].
    pub active_at: i64,
    /// The size of the file.
    pub bytes: u64,
    /// Some bytes of the file do not decode.
    pub is_damaged: bool,
    /// The working directory of the last directory event, or else of the header.
    pub cwd: Option<String>,
    /// The last turn or step boundary is the end of a turn with an error.
    pub is_last_turn_failed: bool,
}

enum SummaryRow {
    Title(String),
    Directory(String),
    /// The start or end of a turn or step.
    Boundary {
        time: i64,
        has_error: bool,
    },
}

fn parse_summary_row(line: &[u8]) -> Option<SummaryRow> {
    static TYPE_FINDERS: LazyLock<[Finder; 4]> =
        LazyLock::new(|| ["\"turn/", "\"step/", "\"session/title\"", "\"work"].map(Finder::new));
    if line.len() > MAX_SUMMARY_ROW_BYTES
        || !TYPE_FINDERS
            .iter()
            .any(|finder| finder.find(line).is_some())
    {
        return None;
    }
    let document = Document::parse(line).ok()?;
    match document.root().get("type").bytes().as_deref()? {
        b"session/title" => Some(SummaryRow::Title(
            document
                .root()
                .get_path(&path!(data.title))
                .to_string_lossy(),
        )),
        b"turn/start" | b"turn/end" | b"step/start" | b"step/end" => document
            .root()
            .get("time")
            .as_i64()
            .map(|time| SummaryRow::Boundary {
                time,
                has_error: document.root().get_path(&path!(data.reason.error)).exists(),
            }),
        name if DIRECTORY_EVENT_TYPES.map(str::as_bytes).contains(&name) => Some(
            SummaryRow::Directory(document.root().get_path(&path!(data.cwd)).to_string_lossy()),
        ),
        _ => None,
    }
}

/// The latest time at which a session can have been active, according to the end of its log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ActivityBound {
    /// In Unix milliseconds.
    pub time: i64,
    /// Whether `time` equals [`SessionSummary::active_at`].
    pub is_exact: bool,
}

impl ActivityBound {
    /// The bound of a log that has not been read.
    pub const UNKNOWN: ActivityBound = ActivityBound {
        time: i64::MAX,
        is_exact: false,
    };

    /// Reads the last rows of the log at `path`.
    ///
    /// If they have no turn or step boundary, as after a migration, the time of the last row is the bound.
    pub fn read(path: &Path) -> ActivityBound {
        let mut last_row_time = None;
        let find_boundary_time = |line: &[u8]| {
            if let Some(SummaryRow::Boundary { time, .. }) = parse_summary_row(line) {
                return Some(time);
            }
            if last_row_time.is_none() {
                last_row_time = Document::parse(line).ok()?.root().get("time").as_i64();
            }
            None
        };
        let file = LogFile::open(path).ok();
        let boundary_time = file.and_then(|file| file.find_trailing_line(find_boundary_time));
        ActivityBound {
            // A repair gives a row without a time the time 0.
            time: boundary_time
                .or(last_row_time.filter(|time| *time > 0))
                .unwrap_or(ActivityBound::UNKNOWN.time),
            is_exact: boundary_time.is_some(),
        }
    }
}

impl SessionSummary {
    /// Returns the start of the first text of `row`, if it is a prompt of the user.
    pub fn parse_prompt_excerpt(row: Node) -> Option<String> {
        if !row.get("type").equals_str("user/message")
            || !row.get_path(&path!(data.source.kind)).equals_str("user")
        {
            return None;
        }
        let blocks = row.get_path(&path!(data.content)).items();
        let mut texts = blocks.map(|block| block.get("text").to_string_lossy());
        let text = texts.find(|text| !text.trim().is_empty())?;
        Some(text.trim().chars().take(MAX_EXCERPT_CHARS).collect())
    }

    /// Returns the start of the first prompt of the log at `path`. The rest of the log is not read.
    pub fn read_first_prompt(path: &Path) -> Option<String> {
        let parse_line = |line: &[u8]| {
            memchr::memmem::find(line, b"\"user/message\"")?;
            SessionSummary::parse_prompt_excerpt(Document::parse(line).ok()?.root())
        };
        let mut first_prompt = None;
        let file = LogFile::open(path).ok()?;
        file.scan(None, &CachePolicy::Nothing, parse_line, |item| {
            if let ScanItem::Line(_, Some(prompt)) = item {
                first_prompt = Some(prompt);
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })
        .ok()?;
        first_prompt
    }

    /// Reads the log at `location`.
    pub fn read(location: &LogLocation) -> Result<SessionSummary> {
        let file = LogFile::open(&location.path)?;
        let header = Header::read(&file, &location.path);
        let mut title = None;
        let mut cwd = header.cwd.clone();
        let mut is_last_turn_failed = false;
        let mut active_at = header.created_at as i64;
        let layout = file.scan(None, &CachePolicy::Nothing, parse_summary_row, |item| {
            match item {
                ScanItem::Line(_, Some(SummaryRow::Title(text))) => title = Some(text),
                ScanItem::Line(_, Some(SummaryRow::Boundary { time, has_error })) => {
                    active_at = time;
                    is_last_turn_failed = has_error;
                }
                ScanItem::Line(_, Some(SummaryRow::Directory(directory))) => cwd = Some(directory),
                _ => {}
            }
            ControlFlow::Continue(())
        })?;
        Ok(SessionSummary {
            header,
            title,
            active_at,
            cwd,
            is_last_turn_failed,
            bytes: file.size(),
            is_damaged: !layout.corruptions.is_empty(),
        })
    }
}
