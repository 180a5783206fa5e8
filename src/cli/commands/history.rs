//! `forge history`.

use anyhow::Result;
use console::style;
use forge::messages::{CliViewMessage, DisplayMessage};
use forge::service::{
    BlockAddress, BlockHistory, BlockVersion, HistoryEntry, LogLocation, OperationKind, Timestamp,
};
use serde::Serialize;

use crate::cli::args::{BlockSelectorArgs, SessionArg};
use crate::cli::context::Context;
use crate::cli::language::{align_left, localize};
use crate::cli::output::{Output, escape_controls, format_local_time, format_path};
use crate::cli::picker::select_session;
use crate::cli::session_label::print_session_heading;

/// The number of lines of each version that are printed as text.
const EXCERPT_LINES: usize = 12;
/// The number of unchanged lines that precede the first changed line of an excerpt.
const CONTEXT_LINES: usize = 2;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  forge history last\n  forge history last 42.1")]
pub struct Args {
    #[command(flatten)]
    session: SessionArg,
    /// List this block's versions: an address such as 42.1, or last, last:reasoning, last:prompt or inbox.1
    block: Option<String>,
    #[command(flatten)]
    selector: BlockSelectorArgs,
}

#[derive(Serialize)]
struct OperationJson {
    time: Timestamp,
    operation: Option<OperationKind>,
    summary: DisplayMessage,
    undone: bool,
    backups: Vec<String>,
}

#[derive(Serialize)]
struct OperationsJson {
    session_id: String,
    path: String,
    operations: Vec<OperationJson>,
}

#[derive(Serialize)]
struct VersionsJson<'a> {
    session_id: String,
    path: String,
    block: BlockAddress,
    versions: &'a [BlockVersion],
}

fn get_summary(entry: &HistoryEntry) -> DisplayMessage {
    let summary = entry.summary.clone();
    summary.unwrap_or_else(|| CliViewMessage::ExternalBackupSummary.into())
}

impl From<&HistoryEntry> for OperationJson {
    fn from(entry: &HistoryEntry) -> Self {
        OperationJson {
            time: entry.time,
            operation: entry.operation,
            summary: get_summary(entry),
            undone: entry.is_undone,
            backups: entry.backups.iter().map(|path| format_path(path)).collect(),
        }
    }
}

fn print_operation(output: &Output, location: &LogLocation, entry: &HistoryEntry) {
    let operation = match entry.operation {
        Some(operation) => operation.to_string(),
        None => localize(CliViewMessage::ExternalBackupLabel),
    };
    let mut summary = get_summary(entry);
    if entry.is_undone {
        summary = CliViewMessage::UndoneOperation { summary }.into();
    }
    output.print_line(format!(
        "{}  {} {}",
        format_local_time(entry.time),
        style(align_left(operation, 7)).cyan(),
        escape_controls(&localize(summary)),
    ));
    for backup in &entry.backups {
        let path = backup.strip_prefix(location.dir()).unwrap_or(backup);
        let line = format!("    {}", path.display());
        output.print_line(style(escape_controls(&line)).dim());
    }
}

fn print_operations(context: &Context, location: &LogLocation, entries: &[HistoryEntry]) {
    let output = context.output;
    if output.json {
        let json = OperationsJson {
            session_id: context.service.read_session_id(location),
            path: format_path(&location.path),
            operations: entries.iter().map(OperationJson::from).collect(),
        };
        return output.print_json(true, json);
    }
    print_session_heading(
        context,
        location,
        &context.service.read_session_label(location),
    );
    if entries.is_empty() {
        return output.print_message(CliViewMessage::NoOperations);
    }
    for entry in entries {
        print_operation(output, location, entry);
    }
    let directory = location.dir().into();
    output.print_message(CliViewMessage::BackupDirectory { directory });
    let command = (context.service).format_command("restore", Some(location), "--backup NAME");
    output.print_message(CliViewMessage::RestoreBackupHint { command });
}

fn build_version_heading(number: usize, version: &BlockVersion) -> CliViewMessage {
    let source = version.source.clone();
    match version.time.map(format_local_time) {
        Some(time) => CliViewMessage::DatedVersionHeading {
            number,
            source,
            time,
        },
        None => CliViewMessage::VersionHeading { number, source },
    }
}

/// Prints `text`, or if it is long, the lines from where it first differs from `previous_text`.
fn print_excerpt(output: &Output, text: &str, previous_text: &str) {
    let line_count = text.lines().count();
    let line_pairs = text.lines().zip(previous_text.lines());
    let common_count = line_pairs.take_while(|(new, old)| new == old).count();
    let skipped_count = common_count
        .saturating_sub(CONTEXT_LINES)
        .min(line_count.saturating_sub(EXCERPT_LINES));
    for line in text.lines().skip(skipped_count).take(EXCERPT_LINES) {
        output.print_escaped(format!("  {line}"));
    }
    if line_count > EXCERPT_LINES {
        let range = CliViewMessage::VersionExcerpt {
            first: skipped_count + 1,
            last: skipped_count + EXCERPT_LINES,
            total: line_count,
        };
        output.print_line(style(format_args!("  {range}")).dim());
    }
}

fn print_versions(context: &Context, location: &LogLocation, history: &BlockHistory) {
    let output = context.output;
    if output.json {
        let json = VersionsJson {
            session_id: context.service.read_session_id(location),
            path: format_path(&location.path),
            block: history.block,
            versions: &history.versions,
        };
        return output.print_json(true, json);
    }
    let mut previous_text = String::new();
    for (number, version) in history.versions.iter().enumerate() {
        let mut heading = build_version_heading(number, version);
        if number + 1 == history.versions.len() {
            heading = CliViewMessage::CurrentVersion {
                heading: heading.into(),
            };
        }
        output.print_line(style(escape_controls(&localize(heading))).cyan().bold());
        let text = version.text.to_string();
        print_excerpt(output, &text, &previous_text);
        previous_text = text;
    }
    if history.versions.len() > 1 {
        let arguments = format!("{} --to N", history.block);
        let command = (context.service).format_command("restore", Some(location), &arguments);
        output.print_message(CliViewMessage::RestoreVersionHint { command });
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let service = &context.service;
    let (name, block) = args.session.split_positionals(args.block)?;
    let selector = args.selector.to_selector(block)?;
    let session = select_session(context, name)?;
    if let Some(selector) = selector {
        let kinds = args.selector.kind.unwrap_or_default();
        let history = service.list_block_versions(&session, &selector, kinds)?;
        print_versions(context, &session.location, &history);
    } else {
        print_operations(context, &session.location, &service.list_history(&session)?);
    }
    Ok(0)
}
