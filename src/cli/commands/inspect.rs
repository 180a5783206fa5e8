//! `forge inspect`.

use anyhow::Result;
use console::style;
use forge::messages::{AdviceMessage, CliViewMessage, CompactMessage, Count, Noun, get_term};
use forge::service::{Inspection, LogLocation, LogStatistics, MeasuredBlock, TurnStatistics};
use serde::Serialize;

use crate::cli::advisory_renderer::print_advisory;
use crate::cli::args::SessionArg;
use crate::cli::context::Context;
use crate::cli::language::{align_left, align_right, get_output_language, localize};
use crate::cli::output::{Output, escape_controls, format_path, format_size, truncate_to_line};
use crate::cli::picker::select_session;
use crate::cli::session_label::format_label;

/// The number of event types that get a table row. The others are summed.
const MAX_LISTED_TYPES: usize = 8;
const BAR_WIDTH: usize = 16;
const TYPE_WIDTH: usize = 22;
const MODEL_WIDTH: usize = 17;
const MAX_OUTCOME_WIDTH: usize = 20;
const MAX_ERROR_WIDTH: usize = 600;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  forge inspect last --turns 50")]
pub struct Args {
    #[command(flatten)]
    session: SessionArg,
    /// The number of most recent turns to list; JSON includes all turns
    #[arg(long, value_name = "N", default_value_t = 20)]
    turns: usize,
}

#[derive(Serialize)]
struct InspectionJson<'a> {
    session: &'a str,
    session_id: &'a str,
    path: String,
    #[serde(flatten)]
    statistics: &'a LogStatistics,
    largest_blocks: &'a [MeasuredBlock],
}

/// Returns a bar of `BAR_WIDTH` columns, filled in the ratio of `value` to `max_value`.
fn format_bar(value: u64, max_value: u64) -> String {
    let scaled_value = value.saturating_mul(BAR_WIDTH as u64);
    let bar = "█".repeat(scaled_value.div_ceil(max_value.max(1)) as usize);
    style(format!("{bar:<BAR_WIDTH$}")).cyan().to_string()
}

fn print_totals(output: &Output, statistics: &LogStatistics) {
    output.print_message(CliViewMessage::LogTotals {
        version: statistics.format.0,
        turns: Count(statistics.turns.len(), Noun::Turn),
        events: Count(statistics.events as usize, Noun::Event),
        size: format_size(statistics.decoded_bytes),
    });
    if statistics.frames == 0 {
        return;
    }
    let size = format_size(statistics.stored_bytes);
    let frames = Count(statistics.frames, Noun::Frame);
    let largest_size = format_size(statistics.largest_frame_bytes);
    output.print_line(if statistics.torn_tail {
        CliViewMessage::FrameTotalsWithTornTail {
            size,
            frames,
            largest_size,
        }
    } else {
        CliViewMessage::FrameTotals {
            size,
            frames,
            largest_size,
        }
    });
}

fn print_type_table(output: &Output, statistics: &LogStatistics) {
    let header = format!(
        "\n{} {} {} {}  {}",
        align_left(CliViewMessage::EventTypeColumn, TYPE_WIDTH),
        align_left(CliViewMessage::ShareColumn, BAR_WIDTH),
        align_right(CliViewMessage::TextColumn, 8),
        align_right(CliViewMessage::RowsColumn, 7),
        localize(CliViewMessage::LargestRowColumn),
    );
    output.print_line(style(header).dim());
    let listed_count = statistics.types.len().min(MAX_LISTED_TYPES);
    let (listed_types, other_types) = statistics.types.split_at(listed_count);
    for event_type in listed_types {
        let largest_row = CliViewMessage::LargestRow {
            size: format_size(event_type.largest_row_bytes.into()),
            seq: event_type.largest_row_seq,
        };
        output.print_line(format_args!(
            "{} {} {:>8} {:>7}  {largest_row}",
            align_left(truncate_to_line(&event_type.name, TYPE_WIDTH), TYPE_WIDTH),
            format_bar(event_type.bytes, statistics.decoded_bytes),
            format_size(event_type.bytes),
            event_type.rows,
        ));
    }
    let label = match other_types.len() {
        0 => return,
        1 => CliViewMessage::OneOtherType,
        count => CliViewMessage::OtherTypes { count },
    };
    let size = format_size(other_types.iter().map(|event_type| event_type.bytes).sum());
    let label = align_left(label, TYPE_WIDTH + 1 + BAR_WIDTH);
    output.print_line(format!("{label} {size:>8}"));
}

fn print_block_table(output: &Output, blocks: &[MeasuredBlock]) {
    if blocks.is_empty() {
        return;
    }
    output.print_line(format_args!("\n{}", CompactMessage::LargestBlocksHeading));
    let header = format!(
        "{} {} {} {}",
        align_left(CompactMessage::BlockColumn, 12),
        align_left(CompactMessage::KindColumn, 9),
        align_right(CliViewMessage::TurnColumn, 5),
        align_right(CliViewMessage::TokensColumn, 8),
    );
    output.print_line(style(header).dim());
    for block in blocks {
        output.print_line(format!(
            "{:<12} {} {:>5} {:>8}",
            block.block.to_string(),
            align_left(get_term(&block.kind.to_string(), get_output_language()), 9),
            block.turn,
            block.tokens,
        ));
    }
}

fn format_outcome(turn: &TurnStatistics) -> String {
    let mut outcome = truncate_to_line(
        &get_term(&turn.outcome, get_output_language()),
        MAX_OUTCOME_WIDTH,
    );
    if turn.compacted {
        outcome += &localize(format_args!(", {}", CliViewMessage::TurnCompacted));
    }
    if turn.retries > 0 {
        let count = turn.retries;
        outcome += &localize(format_args!(", {}", CliViewMessage::TurnRetried { count }));
    }
    if turn.error.is_some() {
        return style(outcome).red().to_string();
    }
    outcome
}

fn print_turn_table(output: &Output, turns: &[TurnStatistics]) {
    let header = format!(
        "\n{}  {} {} {}  {} {}",
        align_right(CliViewMessage::TurnColumn, 4),
        align_left(CliViewMessage::ContextColumn, BAR_WIDTH),
        align_right(CliViewMessage::TokensColumn, 8),
        align_right(CliViewMessage::StoredColumn, 8),
        align_left(CliViewMessage::ModelColumn, MODEL_WIDTH),
        localize(CliViewMessage::OutcomeColumn),
    );
    output.print_line(style(header).dim());
    let token_counts = turns.iter().filter_map(|turn| turn.context_tokens);
    let max_tokens = token_counts.max().unwrap_or(0);
    for turn in turns {
        let tokens = turn.context_tokens;
        output.print_line(format!(
            "{:>4}  {} {:>8} {:>8}  {:<MODEL_WIDTH$} {}",
            turn.turn,
            format_bar(tokens.unwrap_or(0), max_tokens),
            tokens.map_or("-".into(), |count| count.to_string()),
            format_size(turn.bytes),
            truncate_to_line(turn.model.as_deref().unwrap_or("-"), MODEL_WIDTH),
            format_outcome(turn),
        ));
    }
}

/// Prints what a diagnosis of the session at `location` finds as the cause of its failed last turn.
fn print_failure_cause(context: &Context, location: &LogLocation) -> Result<()> {
    let path = location.path.to_string_lossy();
    context.service.diagnose(&[&path], |diagnosis, _| {
        // The name of an archive also selects its subagents, whose paths are below it.
        if diagnosis.location.dir() == location.path {
            return;
        }
        for advisory in &diagnosis.advisories {
            print_advisory(context, location, advisory);
        }
        if !diagnosis.problems.is_empty() {
            let command = context
                .service
                .format_command("repair", Some(&diagnosis.location), "");
            context
                .output
                .print_message(AdviceMessage::DamagedLogHint { command });
        } else if diagnosis.advisories.is_empty() {
            context.output.print_message(AdviceMessage::NoCauseFound);
        }
    })?;
    Ok(())
}

fn print_last_turn_status(context: &Context, turn: &TurnStatistics) {
    let status = match (&turn.error, turn.outcome.as_str()) {
        (Some(error), _) => CliViewMessage::LastTurnFailed {
            error: truncate_to_line(error, MAX_ERROR_WIDTH),
        },
        (None, "completed") => return,
        (None, "open") => CliViewMessage::LastTurnOpen,
        (None, outcome) => CliViewMessage::LastTurnEnded {
            outcome: outcome.into(),
        },
    };
    context.output.print_message(format_args!("\n{status}"));
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let session = select_session(context, args.session.get_name()?)?;
    let Inspection {
        id,
        label,
        statistics,
        largest_blocks,
    } = context.service.inspect(&session)?;
    let path = format_path(&session.location.path);
    if output.json {
        let json = InspectionJson {
            session: &id,
            session_id: &id,
            path,
            statistics: &statistics,
            largest_blocks: &largest_blocks,
        };
        output.print_json(true, json);
        return Ok(0);
    }
    output.print_line(style(escape_controls(&path)).bold());
    output.print_line(format_label(&label));
    print_totals(output, &statistics);
    print_type_table(output, &statistics);
    print_block_table(output, &largest_blocks);
    if let Some(last_turn) = statistics.turns.last() {
        let first_index = statistics.turns.len().saturating_sub(args.turns);
        print_turn_table(output, &statistics.turns[first_index..]);
        print_last_turn_status(context, last_turn);
        if last_turn.error.is_some() {
            print_failure_cause(context, &session.location)?;
        }
    }
    Ok(0)
}
