//! `forge ls`.

use std::collections::HashMap;
use std::iter;
use std::num::NonZeroUsize;

use anyhow::Result;
use console::{measure_text_width, style, truncate_str};
use forge::messages::{AdviceMessage, CliViewMessage, DisplayMessage};
use forge::service::{Format, ListRequest, SessionInfo, SessionMark, Timestamp};
use serde::Serialize;

use crate::cli::context::Context;
use crate::cli::language::{align_left, align_right, localize};
use crate::cli::output::{self, Output, TIME_UNITS, escape_controls, truncate_to_line};
use crate::cli::session_label::{COLUMN_GAP, truncate_path};

/// Limits the nesting of subagents, because headers can name each other as parents in a cycle.
const MAX_NESTING_DEPTH: usize = 16;
/// At a terminal, a longer name is on a line of its own.
const MAX_NAME_WIDTH: usize = 16;
const MAX_TITLE_WIDTH: usize = 80;
/// The minimum width of the age and size columns.
const MIN_NUMBER_WIDTH: usize = 8;
/// The gaps between the six columns, and the last column of the terminal, in which some consoles wrap.
const GAPS_WIDTH: usize = 5 * COLUMN_GAP.len() + 1;
const MIN_FLEXIBLE_WIDTH: usize = 16;
/// The table width without the names, if stdout is not a terminal.
const DEFAULT_TABLE_WIDTH: usize = 200;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  forge ls --since 2d\n  forge ls -n 20 invoice\n  forge ls --here --json"
)]
pub struct Args {
    /// Only sessions whose id, title or working directory contains each WORD, in any case
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Only the N most recently active sessions
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Only sessions whose working directory is the current one
    #[arg(long)]
    here: bool,
    /// Only sessions active within AGE: 30m, 12h, 2d or 1w
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    since: Option<i64>,
}

/// Parses an age such as `2d` to milliseconds.
fn parse_age(text: &str) -> Result<i64, DisplayMessage> {
    for (unit, milliseconds) in TIME_UNITS {
        if let Some(count) = text.strip_suffix(unit)
            && let Ok(count) = count.parse::<u32>()
        {
            return Ok(i64::from(count) * milliseconds);
        }
    }
    Err(CliViewMessage::InvalidAge.into())
}

#[derive(Serialize)]
struct SessionJson<'a> {
    session: &'a str,
    session_id: &'a str,
    id: Option<&'a str>,
    title: Option<&'a str>,
    first_prompt: Option<&'a str>,
    cwd: Option<&'a str>,
    active_at: i64,
    format: Option<Format>,
    bytes: u64,
    parent: Option<&'a str>,
    subagent: bool,
    path: String,
    error: Option<&'a DisplayMessage>,
    marks: &'a [SessionMark],
}

impl<'a> From<&'a SessionInfo> for SessionJson<'a> {
    fn from(session: &'a SessionInfo) -> Self {
        SessionJson {
            session: &session.name,
            session_id: &session.session_id,
            id: session.id.as_deref(),
            title: session.title.as_deref(),
            first_prompt: session.first_prompt.as_deref(),
            cwd: session.cwd.as_deref(),
            active_at: session.active_at,
            format: session.format,
            bytes: session.file_size,
            parent: session.parent_id.as_deref(),
            subagent: session.is_subagent,
            path: output::format_path(&session.path),
            error: session.error.as_ref(),
            marks: &session.marks,
        }
    }
}

struct NestedSession<'a> {
    session: &'a SessionInfo,
    /// The number of listed ancestors.
    depth: usize,
}

/// Orders `sessions` so that each subagent follows its parent. Siblings keep their order.
fn nest_subagents(sessions: &[SessionInfo]) -> Vec<NestedSession<'_>> {
    let mut index_by_id = HashMap::new();
    for (index, session) in sessions.iter().enumerate() {
        if let Some(id) = &session.id {
            index_by_id.insert(id, index);
        }
    }
    let find_parent = |index: &usize| {
        let session = &sessions[*index];
        let parent_id = session.parent_id.as_ref().filter(|_| session.is_subagent)?;
        index_by_id.get(parent_id).copied()
    };
    // The path of a session is the indexes from its top-level ancestor down to itself.
    let mut paths = Vec::new();
    for index in 0..sessions.len() {
        let ancestors = iter::successors(Some(index), find_parent);
        let mut path: Vec<usize> = ancestors.take(MAX_NESTING_DEPTH).collect();
        path.reverse();
        paths.push(path);
    }
    paths.sort();
    let to_nested = |path: Vec<usize>| {
        let depth = path.len() - 1;
        let session = &sessions[path[depth]];
        NestedSession { session, depth }
    };
    paths.into_iter().map(to_nested).collect()
}

fn get_mark_label(mark: SessionMark) -> AdviceMessage {
    match mark {
        SessionMark::DirectoryMissing => AdviceMessage::MarkDirectoryMissing,
        SessionMark::DirectoryForeign => AdviceMessage::MarkDirectoryForeign,
        SessionMark::Archived => AdviceMessage::MarkArchived,
        SessionMark::LastTurnFailed => AdviceMessage::MarkLastTurnFailed,
    }
}

fn format_title(&NestedSession { session, depth }: &NestedSession) -> String {
    let text = match (&session.error, session.get_display_title()) {
        (Some(error), Some(title)) => localize(format_args!("[{error}] {title}")),
        (Some(error), None) => localize(format_args!("[{error}]")),
        (None, Some(title)) => title.into(),
        (None, None) => localize(CliViewMessage::Untitled),
    };
    let marks = session
        .marks
        .iter()
        .map(|mark| localize(format_args!("[{}] ", get_mark_label(*mark))));
    let text = marks.collect::<String>() + &text;
    let text = truncate_to_line(&text, MAX_TITLE_WIDTH);
    if depth == 0 {
        return text;
    }
    format!("{}└ {text}", "  ".repeat(depth - 1))
}

struct TableRow {
    name: String,
    age: String,
    title: String,
    directory: String,
    format: String,
    size: String,
}

impl TableRow {
    fn build_header() -> TableRow {
        TableRow {
            name: localize(CliViewMessage::SessionColumn),
            age: localize(CliViewMessage::ActiveColumn),
            title: localize(CliViewMessage::TitleColumn),
            directory: localize(CliViewMessage::DirectoryColumn),
            format: localize(CliViewMessage::FormatColumn),
            size: localize(CliViewMessage::SizeColumn),
        }
    }

    fn from_session(nested: &NestedSession) -> TableRow {
        let session = nested.session;
        TableRow {
            name: escape_controls(&session.name).into_owned(),
            age: output::format_age(session.active_at),
            title: format_title(nested),
            directory: session.cwd.clone().unwrap_or("-".into()),
            format: (session.format).map_or("?".into(), |format| format!("v{}", format.0)),
            size: output::format_size(session.file_size),
        }
    }
}

struct ColumnWidths {
    name: usize,
    age: usize,
    title: usize,
    directory: usize,
    format: usize,
    size: usize,
}

impl ColumnWidths {
    /// Divides the width of the terminal, if there is one. If titles and directories do not both fit, directories get
    /// at most a third.
    fn compute(rows: &[TableRow], terminal_width: Option<usize>) -> ColumnWidths {
        let measure_column = |get_cell: fn(&TableRow) -> &String, max_width: usize| {
            let widths = rows.iter().map(|row| measure_text_width(get_cell(row)));
            widths
                .filter(|width| *width <= max_width)
                .max()
                .unwrap_or(0)
        };
        let max_name_width = terminal_width.map_or(usize::MAX, |_| MAX_NAME_WIDTH);
        let name = measure_column(|row| &row.name, max_name_width);
        let age = measure_column(|row| &row.age, usize::MAX).max(MIN_NUMBER_WIDTH);
        let format = measure_column(|row| &row.format, usize::MAX);
        let size = measure_column(|row| &row.size, usize::MAX).max(MIN_NUMBER_WIDTH);
        let flexible_width = terminal_width
            .unwrap_or(DEFAULT_TABLE_WIDTH + name)
            .saturating_sub(name + age + format + size + GAPS_WIDTH)
            .max(MIN_FLEXIBLE_WIDTH);
        let title = measure_column(|row| &row.title, usize::MAX);
        let max_directory_width = (flexible_width / 3).max(flexible_width.saturating_sub(title));
        let directory = measure_column(|row| &row.directory, usize::MAX).min(max_directory_width);
        ColumnWidths {
            name,
            age,
            title: title.min(flexible_width - directory),
            directory,
            format,
            size,
        }
    }

    fn format_row(&self, row: &TableRow) -> String {
        let mut name = align_left(&row.name, self.name);
        if measure_text_width(&name) > self.name {
            name += &format!("\n{}", align_left("", self.name));
        }
        [
            name,
            align_right(&row.age, self.age),
            align_left(truncate_str(&row.title, self.title, "…"), self.title),
            align_left(
                truncate_path(&row.directory, self.directory),
                self.directory,
            ),
            align_right(&row.format, self.format),
            align_right(&row.size, self.size),
        ]
        .join(COLUMN_GAP)
    }
}

fn print_table(output: &Output, sessions: &[NestedSession]) {
    let mut rows = vec![TableRow::build_header()];
    rows.extend(sessions.iter().map(TableRow::from_session));
    let widths = ColumnWidths::compute(&rows, output::get_terminal_width());
    output.print_line(style(widths.format_row(&rows[0])).dim());
    for row in &rows[1..] {
        output.print_line(widths.format_row(row));
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let request = ListRequest {
        working_directory: args.here.then(std::env::current_dir).transpose()?,
        active_since: args.since.map(|age| Timestamp::now().0 - age),
        words: args.words,
        limit: args.limit,
    };
    let sessions = context.list_sessions(&request)?;
    if sessions.is_empty() {
        return Ok(0);
    }
    let nested_sessions = nest_subagents(&sessions);
    if output.json {
        for NestedSession { session, .. } in nested_sessions {
            output.print_json(session.error.is_none(), SessionJson::from(session));
        }
        return Ok(0);
    }
    print_table(output, &nested_sessions);
    let is_damaged = |session: &SessionInfo| session.error.is_some() && !session.is_in_sqlite_store;
    let is_stuck = |session: &SessionInfo| {
        session
            .marks
            .iter()
            .any(|mark| *mark != SessionMark::Archived)
    };
    if sessions
        .iter()
        .any(|session| is_damaged(session) || is_stuck(session))
    {
        let command = context.service.format_command("diagnose", None, "");
        output.print_note(&CliViewMessage::DiagnoseListedLogsNote { command });
    }
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_session(id: &str, parent_id: Option<&str>) -> SessionInfo {
        SessionInfo {
            name: id.into(),
            id: Some(id.into()),
            parent_id: parent_id.map(String::from),
            is_subagent: parent_id.is_some(),
            ..SessionInfo::default()
        }
    }

    #[test]
    fn subagents_follow_their_parent() {
        let sessions = [
            build_session("child", Some("parent")),
            build_session("orphan", Some("missing")),
            build_session("parent", None),
        ];
        let order: Vec<_> = nest_subagents(&sessions)
            .iter()
            .map(|nested| (nested.session.name.as_str(), nested.depth))
            .collect();
        assert_eq!(order, [("orphan", 0), ("parent", 0), ("child", 1)]);
    }

    #[test]
    fn sessions_in_a_parent_cycle_are_listed_once() {
        let sessions = [build_session("a", Some("b")), build_session("b", Some("a"))];
        assert_eq!(nest_subagents(&sessions).len(), 2);
    }
}
