//! `forge show`.

mod pager;

use std::io::{self, IsTerminal};
use std::ops::RangeInclusive;

use anyhow::Result;
use console::style;
use forge::messages::{CliViewMessage, DisplayMessage, ReportMessage};
use forge::service::{
    BlockAddress, BlockKind, BlockRequest, BlockText, Format, JsString, MessagePosition,
    RenderedMessage, ResolvedSession, TextKind, TranscriptReader, TranscriptRequest,
};
use serde::Serialize;

use self::pager::Pager;
use crate::cli::args::{BlockSelectorArgs, SessionArg};
use crate::cli::context::Context;
use crate::cli::diff_renderer::format_block_kind;
use crate::cli::escape::push_lines;
use crate::cli::language::localize;
use crate::cli::output::{self, Output};
use crate::cli::picker::select_session;

/// The number of lines of a system prompt that remain after folding.
const FOLDED_PROMPT_LINES: usize = 2;
/// The number of lines of a tool call, a result or an inserted context that remain after folding.
const FOLDED_RESULT_LINES: usize = 8;
/// A longer line counts as several lines.
const FOLDED_LINE_CHARS: usize = 80;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  forge show last\n  \
    forge show e2f87a60 --turns 3..5 --markdown > turns.md\n  forge show last last > reply.txt")]
pub struct Args {
    #[command(flatten)]
    session: SessionArg,
    /// Print only this block's exact text: an address such as 42.1, last, last:reasoning, last:prompt or inbox.1
    block: Option<String>,
    #[command(flatten)]
    selector: BlockSelectorArgs,
    /// Ignore patch events, as a DSH without the reply-forge plugin does
    #[arg(long)]
    no_plugin: bool,
    /// Include the messages that compaction has replaced
    #[arg(long)]
    all: bool,
    /// Only these turns: 3, 3..5, 3.. or ..5
    #[arg(long, value_name = "A..B", value_parser = parse_turn_range)]
    turns: Option<RangeInclusive<u32>>,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    /// At a terminal, do not fold the system prompt and long tool calls and results
    #[arg(long)]
    full: bool,
    /// At a terminal, do not use a pager
    #[arg(long)]
    no_pager: bool,
}

/// Parses `3`, `3..5`, `3..`, `..5` or `..`.
pub(super) fn parse_turn_range(text: &str) -> Result<RangeInclusive<u32>, DisplayMessage> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let parse_bound = |bound: &str, default: u32| match bound {
        "" => Some(default),
        _ => bound.parse().ok(),
    };
    match (parse_bound(first, 0), parse_bound(last, u32::MAX)) {
        (Some(first), Some(last)) if first <= last => Ok(first..=last),
        _ => Err(CliViewMessage::InvalidTurnRange.into()),
    }
}

#[derive(Serialize)]
struct PendingPromptJson {
    block: BlockAddress,
    text: String,
}

/// The members of a transcript's JSON object that precede `messages`.
#[derive(Serialize)]
struct TranscriptJson<'a> {
    session: &'a str,
    session_id: &'a str,
    path: String,
    format: Format,
    system: Option<&'a JsString>,
    pending: Vec<PendingPromptJson>,
    /// One for each item of `messages`.
    positions: Vec<MessagePosition>,
}

fn get_inbox_address(prompt: &RenderedMessage) -> BlockAddress {
    BlockAddress::Inbox(prompt.seq.get() as usize)
}

#[derive(Serialize)]
struct BlockJson<'a> {
    session_id: String,
    #[serde(flatten)]
    block: &'a BlockText,
}

fn print_block_text(context: &Context, session: &ResolvedSession, block: &BlockText) {
    let output = context.output;
    if output.json {
        let session_id = context.service.read_session_id(&session.location);
        output.print_json(true, BlockJson { session_id, block });
    } else if io::stdout().is_terminal() {
        output.print_escaped(block.text.to_string().replace("\r\n", "\n"));
    } else {
        output.write_bytes(block.text.to_string().as_bytes());
    }
}

fn print_json(output: &Output, session: &ResolvedSession, reader: &TranscriptReader) -> Result<()> {
    let mut pending = Vec::new();
    for prompt in &reader.pending_prompts {
        let blocks = prompt.blocks.iter();
        let texts: Vec<String> = blocks.map(|block| block.text.to_string()).collect();
        pending.push(PendingPromptJson {
            block: get_inbox_address(prompt),
            text: texts.join("\n"),
        });
    }
    let members = TranscriptJson {
        session: reader.id,
        session_id: reader.id,
        path: output::format_path(&session.location.path),
        format: reader.format,
        system: reader.system_prompt.as_ref(),
        pending,
        positions: reader.list_positions(),
    };
    // The messages are streamed into the object, in place of its closing brace.
    let object = Output::serialize_envelope(true, members);
    output.write_json_text(&object[..object.len() - 1]);
    output.write_bytes(b",\"messages\":[");
    let mut separator = "";
    reader.for_each_json_message(|message| {
        output.write_bytes(separator.as_bytes());
        output.write_json_text(&message);
        separator = ",";
        Ok(())
    })?;
    output.print_line("]}");
    Ok(())
}

/// Returns a code fence of at least three backticks that is longer than any run of backticks in `text`.
fn build_code_fence(text: &[u8]) -> String {
    let offsets: Vec<usize> = memchr::memchr_iter(b'`', text).collect();
    let runs = offsets.chunk_by(|left, right| left + 1 == *right);
    let longest_run = runs.map(<[_]>::len).max().unwrap_or(0);
    "`".repeat((longest_run + 1).max(3))
}

/// Returns the offset after `line_count` lines of `text`, if it has more.
fn find_line_end(text: &str, line_count: usize) -> Option<usize> {
    let mut remaining_count = line_count;
    let mut column = 0;
    for (offset, character) in text.char_indices() {
        column += 1;
        if character == '\n' || column > FOLDED_LINE_CHARS {
            column = 0;
            remaining_count -= 1;
            if remaining_count == 0 {
                return Some(offset);
            }
        }
    }
    None
}

/// Splits `text` into the part that is shown and the part that is folded. What people and the model wrote to each
/// other is never folded, and neither is a text that would lose less than half of its lines.
fn split_folded_text(text: &str, kind: TextKind, block_kind: BlockKind) -> Option<(&str, &str)> {
    let line_count = match (kind, block_kind) {
        (TextKind::System, _) => FOLDED_PROMPT_LINES,
        (TextKind::Result | TextKind::Context, _) | (_, BlockKind::ToolCall) => FOLDED_RESULT_LINES,
        _ => return None,
    };
    find_line_end(text, 2 * line_count)?;
    Some(text.split_at(find_line_end(text, line_count)?))
}

#[derive(Clone, Copy)]
enum Markup {
    Terminal {
        is_folded: bool,
    },
    /// Every text is in a code fence, so that nothing in it becomes a link, an image or HTML.
    Markdown,
}

impl Markup {
    fn format_heading(self, title: CliViewMessage) -> String {
        let title = localize(title);
        match self {
            Markup::Terminal { .. } => format!("{}\n", style(format!("── {title} ──")).bold()),
            Markup::Markdown => format!("## {title}\n\n"),
        }
    }

    fn push_block(
        self,
        buffer: &mut String,
        label: &str,
        text: &JsString,
        (kind, block_kind): (TextKind, BlockKind),
    ) {
        match self {
            Markup::Terminal { is_folded } => {
                *buffer += &format!("{}\n  ", style(label).cyan());
                let text = text.to_str();
                if is_folded
                    && let Some((shown, folded)) = split_folded_text(&text, kind, block_kind)
                {
                    push_lines(buffer, shown.trim_end(), "\n  ");
                    let count = folded.chars().count();
                    *buffer += &format!(
                        "\n  {}",
                        style(localize(ReportMessage::FoldedText { count })).dim()
                    );
                } else {
                    push_lines(buffer, &text, "\n  ");
                }
                buffer.push('\n');
            }
            Markup::Markdown => {
                let fence = build_code_fence(text.as_bytes());
                *buffer += &format!("**{label}**\n\n{fence}text\n");
                push_lines(buffer, &text.to_str(), "\n");
                *buffer += &format!("\n{fence}\n\n");
            }
        }
    }

    /// `get_address` returns the address of the block at an index.
    fn format_message(
        self,
        message: &RenderedMessage,
        get_address: impl Fn(usize) -> BlockAddress,
    ) -> String {
        let mut buffer = String::new();
        for (index, block) in message.blocks.iter().enumerate() {
            let kind = format_block_kind(message.text_kind(block), block.kind);
            let mut label = format!("{} {kind}", get_address(index));
            if block.patched {
                label += &format!(" {}", localize(CliViewMessage::PatchedAnnotation));
            }
            if let Some(seq) = message.shadowed_by {
                label += &format!(" {}", localize(CliViewMessage::ShadowedAnnotation { seq }));
            }
            self.push_block(&mut buffer, &label, &block.text, (message.kind, block.kind));
        }
        buffer
    }
}

struct FormattedMessage {
    /// The turn whose heading must precede the message, if any.
    turn: Option<u32>,
    text: String,
}

/// Passes the text of the transcript to `write`, in whole lines.
fn write_transcript(
    request: &TranscriptRequest,
    reader: &TranscriptReader,
    markup: Markup,
    mut write: impl FnMut(&str) -> io::Result<()>,
) -> Result<()> {
    if let Some(prompt) = &reader.system_prompt {
        let mut buffer = String::new();
        let label = localize(CliViewMessage::SystemPromptLabel);
        markup.push_block(
            &mut buffer,
            &label,
            prompt,
            (TextKind::System, BlockKind::Text),
        );
        write(&buffer)?;
    }
    let format_message = |message: RenderedMessage| {
        // On the surface, a summary or system prompt precedes turns that are earlier than its own.
        let is_out_of_order = !request.include_shadowed
            && matches!(message.kind, TextKind::Summary | TextKind::System);
        FormattedMessage {
            turn: (!is_out_of_order).then_some(message.turn),
            text: markup.format_message(&message, |index| BlockAddress::Block(message.seq, index)),
        }
    };
    let mut current_turn = 0;
    reader.for_each_message(format_message, |message| {
        if let Some(turn) = message.turn
            && turn > current_turn
        {
            current_turn = turn;
            write(&markup.format_heading(CliViewMessage::TurnHeading { turn }))?;
        }
        Ok(write(&message.text)?)
    })?;
    if !reader.pending_prompts.is_empty() {
        write(&markup.format_heading(CliViewMessage::PendingPromptsHeading))?;
    }
    for prompt in &reader.pending_prompts {
        write(&markup.format_message(prompt, |_| get_inbox_address(prompt)))?;
    }
    Ok(())
}

fn print_text(
    output: &Output,
    args: &Args,
    request: &TranscriptRequest,
    reader: &TranscriptReader,
) -> Result<()> {
    if reader.message_count() == 0 && reader.pending_prompts.is_empty() {
        output.print_note(&match request.turns {
            Some(_) => CliViewMessage::NoVisibleMessagesInTurns,
            None => CliViewMessage::NoMessages,
        });
    }
    let is_terminal = io::stdout().is_terminal();
    let markup = if args.markdown {
        Markup::Markdown
    } else {
        Markup::Terminal {
            is_folded: is_terminal && !args.full,
        }
    };
    if !is_terminal || args.no_pager || !output::is_interactive() {
        return write_transcript(request, reader, markup, |text| {
            output.write_bytes(text.as_bytes());
            Ok(())
        });
    }
    let mut pager = Pager::start();
    let result = write_transcript(request, reader, markup, |text| pager.write_text(text));
    pager.finish()?;
    let has_quit = |error: &anyhow::Error| {
        let error = error.downcast_ref::<io::Error>();
        error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    match result {
        Err(error) if has_quit(&error) => Ok(()),
        result => result,
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let service = &context.service;
    let (name, block) = args.session.split_positionals(args.block.clone())?;
    let selector = args.selector.to_selector(block)?;
    let session = select_session(context, name)?;
    if let Some(selector) = selector {
        let request = BlockRequest {
            selector,
            kinds: args.selector.kind.unwrap_or_default(),
            ignore_patch_events: args.no_plugin,
        };
        for block in service.read_blocks(&session, &request)? {
            print_block_text(context, &session, &block);
        }
        return Ok(0);
    }
    let request = TranscriptRequest {
        ignore_patch_events: args.no_plugin,
        include_shadowed: args.all,
        turns: args.turns.clone(),
    };
    service.read_transcript(&session, &request, |reader| {
        if output.json {
            print_json(output, &session, reader)
        } else {
            print_text(output, &args, &request, reader)
        }
    })?;
    Ok(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turn_range_accepts_open_bounds_and_rejects_reversed_bounds() {
        assert_eq!(parse_turn_range("3"), Ok(3..=3));
        assert_eq!(parse_turn_range("..5"), Ok(0..=5));
        assert_eq!(parse_turn_range("3.."), Ok(3..=u32::MAX));
        assert!(parse_turn_range("5..3").is_err());
    }

    #[test]
    fn long_results_are_folded_and_replies_are_not() {
        let split = |text, kind| split_folded_text(text, kind, BlockKind::Text);
        let lines = "行\n".repeat(100);
        let long_line = "行".repeat(10_000);
        assert_eq!(
            split(&lines, TextKind::Result).unwrap().0.lines().count(),
            FOLDED_RESULT_LINES
        );
        assert!(
            split(&long_line, TextKind::System)
                .unwrap()
                .0
                .chars()
                .count()
                < 200
        );
        assert_eq!(split(&lines[..40], TextKind::Result), None);
        assert_eq!(split(&lines, TextKind::Text), None);
    }

    #[test]
    fn code_fence_is_longer_than_every_backtick_run() {
        assert_eq!(build_code_fence(b"`a` ``b``"), "```");
        assert_eq!(build_code_fence(b"````"), "`````");
    }
}
