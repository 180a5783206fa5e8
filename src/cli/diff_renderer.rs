//! Prints a transcript diff: the changed lines, and within them the changed words.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use console::{Style, style};
use forge::messages::{CliViewMessage, Count, Noun, ReportMessage, SettingsMessage, get_term};
use forge::service::{
    BlockAddress, BlockDiff, BlockKind, ChangeKind, Setting, SettingChange, TextKind,
    TranscriptDiff,
};
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{ChangeTag, DiffOp, DiffTag, DiffableStr, diff_ratio, group_diff_ops};

use super::language::{get_output_language, localize};
use super::output::{Output, escape_controls, get_terminal_width, truncate_to_line};

const CONTEXT_LINES: usize = 2;
/// The characters retained at each end of a long unchanged text.
const CONTEXT_CHARS: usize = 100;
/// After this time the diff of a large text becomes coarser. It is only displayed, never applied.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
/// The number of added or removed messages that an abbreviated diff lists.
const MAX_LISTED_MESSAGES: usize = 12;
/// Below this similarity, highlighted words are mostly accidental matches.
const MIN_WORD_SIMILARITY: f32 = 0.4;
/// Texts whose lengths differ by more than this factor are not compared by words.
const MAX_LENGTH_RATIO: usize = 8;
/// The line width if stdout is not a terminal.
const DEFAULT_LINE_WIDTH: usize = 120;
const MIN_EXCERPT_WIDTH: usize = 20;
/// The number of lines at each end of a long run of lines that a shortened diff retains.
const SHORTENED_RUN_LINES: usize = 8;
/// The number of lines at each end of a block's diff that a shortened diff retains.
const SHORTENED_BLOCK_LINES: usize = 30;
/// The characters at each end of a long changed line that a shortened diff retains.
const SHORTENED_LINE_CHARS: usize = 300;
/// A shortened diff does not highlight the words of a hunk that exceeds both of these limits.
const MAX_COMPARED_LINE_BYTES: usize = 4000;
const MAX_SHORTENED_SEGMENTS: usize = 20;

/// Returns the display name of `kind`.
pub fn kind_name(kind: TextKind) -> String {
    get_term(&kind.to_string(), get_output_language())
}

/// Returns the display name of a block of `block_kind` whose text is of `text_kind`.
pub fn format_block_kind(text_kind: TextKind, block_kind: BlockKind) -> String {
    let kind = kind_name(text_kind);
    match block_kind {
        BlockKind::ToolCall => localize(CliViewMessage::ToolCallKind),
        BlockKind::Image | BlockKind::Other => localize(CliViewMessage::AttachmentKind { kind }),
        BlockKind::Text | BlockKind::Reasoning => kind,
    }
}

/// Replaces the middle of a long `text` by `[…]`, and retains `retained_count` characters at each end.
fn elide_middle(text: &str, retained_count: usize) -> Cow<'_, str> {
    let char_count = text.chars().count();
    if char_count <= 3 * retained_count {
        return text.into();
    }
    let prefix: String = text.chars().take(retained_count).collect();
    let suffix: String = text.chars().skip(char_count - retained_count).collect();
    format!("{prefix} […] {suffix}").into()
}

/// One printed line of a diff.
enum DiffLine {
    Text(String),
    /// Stands for this number of omitted lines.
    Omitted(usize),
}

impl DiffLine {
    fn count_lines(&self) -> usize {
        match self {
            DiffLine::Text(_) => 1,
            DiffLine::Omitted(count) => *count,
        }
    }
}

/// Replaces the middle of many `lines` by their number, and retains `retained_count` at each end.
fn elide_lines(lines: &mut Vec<DiffLine>, retained_count: usize) {
    if lines.len() > 3 * retained_count {
        let middle = lines.drain(retained_count..lines.len() - retained_count);
        let omitted_count = middle.map(|line| line.count_lines()).sum();
        lines.insert(retained_count, DiffLine::Omitted(omitted_count));
    }
}

#[derive(Clone, Copy)]
enum Side {
    Old,
    New,
}

impl Side {
    fn style(self) -> Style {
        match self {
            Side::Old => Style::new().red(),
            Side::New => Style::new().green(),
        }
    }

    fn format_sign(self) -> String {
        let sign = match self {
            Side::Old => '-',
            Side::New => '+',
        };
        self.style().apply_to(sign).to_string()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum SegmentKind {
    /// Both sides contain it, so it may be elided.
    Unchanged,
    /// Only this side contains it, so it is highlighted.
    Changed,
    /// The whole text of a side that was not compared by words.
    Uncompared,
}

/// Consecutive text of one side of a hunk that is printed in one style.
struct Segment {
    kind: SegmentKind,
    text: String,
}

fn format_segments(side: Side, segments: &[Segment], is_shortened: bool) -> Vec<DiffLine> {
    let mut lines = Vec::new();
    let mut push_line =
        |line: String| lines.push(DiffLine::Text(format!("{} {line}", side.format_sign())));
    let mut open_line: Option<String> = None;
    for segment in segments {
        for fragment in segment.text.split_inclusive('\n') {
            let text = fragment.trim_suffix('\n');
            let text = match segment.kind {
                SegmentKind::Unchanged => elide_middle(text, CONTEXT_CHARS),
                _ if is_shortened => elide_middle(text, SHORTENED_LINE_CHARS),
                _ => text.into(),
            };
            let style = match segment.kind {
                SegmentKind::Changed => side.style().reverse(),
                SegmentKind::Unchanged | SegmentKind::Uncompared => side.style(),
            };
            let mut line = open_line.take().unwrap_or_default();
            line += &style.apply_to(escape_controls(&text)).to_string();
            if fragment.ends_with('\n') {
                push_line(line);
            } else {
                open_line = Some(line);
            }
        }
    }
    if let Some(line) = open_line {
        push_line(line);
    }
    if is_shortened {
        elide_lines(&mut lines, SHORTENED_RUN_LINES);
    }
    lines
}

/// Diffs words or lines. `TextDiff` selects the algorithm at run time, which would compile all of them.
fn diff_tokens(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut hook = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let Ok(()) = myers::diff_deadline(&mut hook, old, 0..old.len(), new, 0..new.len(), deadline);
    hook.into_inner().into_inner().into_ops()
}

/// Returns the segments of `old` and of `new`, or `None` if the texts have too little in common.
fn compare_words(old: &str, new: &str) -> Option<[Vec<Segment>; 2]> {
    if old.len().min(new.len()) * MAX_LENGTH_RATIO < old.len().max(new.len()) {
        return None;
    }
    let old_words = old.tokenize_unicode_words();
    let new_words = new.tokenize_unicode_words();
    let operations = diff_tokens(&old_words, &new_words);
    if diff_ratio(&operations, old_words.len(), new_words.len()) < MIN_WORD_SIMILARITY {
        return None;
    }
    let collect_segments = |side_tag: ChangeTag| {
        let mut segments: Vec<Segment> = Vec::new();
        for change in operations
            .iter()
            .flat_map(|operation| operation.iter_changes(&old_words, &new_words))
        {
            let kind = match change.tag() {
                ChangeTag::Equal => SegmentKind::Unchanged,
                tag if tag == side_tag => SegmentKind::Changed,
                _ => continue,
            };
            let text = change.value();
            match segments.last_mut() {
                Some(last) if last.kind == kind => last.text.push_str(text),
                _ => segments.push(Segment {
                    kind,
                    text: text.into(),
                }),
            }
        }
        segments
    };
    Some([ChangeTag::Delete, ChangeTag::Insert].map(collect_segments))
}

fn format_hunk(old: String, new: String, is_shortened: bool) -> Vec<DiffLine> {
    let kind = SegmentKind::Uncompared;
    // A long line with many changed words has many short segments, so only the line as a whole can be shortened.
    let has_long_line = |text: &str| {
        text.lines()
            .any(|line| line.len() > MAX_COMPARED_LINE_BYTES)
    };
    let [old_segments, new_segments] = compare_words(&old, &new)
        .filter(|[segments, _]| {
            !is_shortened || segments.len() <= MAX_SHORTENED_SEGMENTS || !has_long_line(&old)
        })
        .unwrap_or_else(|| [old, new].map(|text| vec![Segment { kind, text }]));
    let mut lines = format_segments(Side::Old, &old_segments, is_shortened);
    lines.extend(format_segments(Side::New, &new_segments, is_shortened));
    lines
}

fn print_text_diff(output: &Output, old: &str, new: &str, is_shortened: bool) {
    let mut lines = Vec::new();
    let old_lines = old.tokenize_lines();
    let new_lines = new.tokenize_lines();
    let groups = group_diff_ops(diff_tokens(&old_lines, &new_lines), CONTEXT_LINES);
    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            lines.push(DiffLine::Text(style("  …").dim().to_string()));
        }
        for operation in group {
            let old_lines = &old_lines[operation.old_range()];
            let new_lines = &new_lines[operation.new_range()];
            if operation.tag() != DiffTag::Equal {
                lines.extend(format_hunk(
                    old_lines.concat(),
                    new_lines.concat(),
                    is_shortened,
                ));
                continue;
            }
            for line in old_lines {
                let line = elide_middle(line.trim_end_matches(['\r', '\n']), CONTEXT_CHARS);
                lines.push(DiffLine::Text(format!("  {}", escape_controls(&line))));
            }
        }
    }
    if is_shortened {
        elide_lines(&mut lines, SHORTENED_BLOCK_LINES);
    }
    for line in lines {
        match line {
            DiffLine::Text(text) => output.print_line(text),
            DiffLine::Omitted(count) => {
                let lines = Count(count, Noun::Line);
                output.print_line(
                    style(format_args!("  {}", ReportMessage::FoldedDiff { lines })).dim(),
                );
            }
        }
    }
}

fn format_block_label(block: &BlockDiff, turn: u32) -> String {
    let address = block.block.to_string();
    let kind = format_block_kind(block.kind, block.block_kind);
    let label = match block.block {
        BlockAddress::Inbox(_) => CliViewMessage::PendingBlockLabel { address, kind },
        _ => CliViewMessage::TurnBlockLabel {
            address,
            kind,
            turn,
        },
    };
    localize(label)
}

/// Prints an added or removed block on one line.
fn print_block_excerpt(output: &Output, side: Side, label: &str, text: &str) {
    let excerpt_width = get_terminal_width()
        .unwrap_or(DEFAULT_LINE_WIDTH)
        .saturating_sub(console::measure_text_width(label) + "+ :  ".len())
        .max(MIN_EXCERPT_WIDTH);
    let excerpt = side.style().apply_to(truncate_to_line(text, excerpt_width));
    let label = style(label).cyan();
    output.print_line(format!("{} {label}: {excerpt}", side.format_sign()));
}

fn print_block_diff(output: &Output, block: &BlockDiff, turn: u32, in_full: bool) {
    let label = format_block_label(block, turn);
    let old = block.old.as_ref().map(ToString::to_string);
    let new = block.new.as_ref().map(ToString::to_string);
    match (old, new) {
        (Some(old), None) if !in_full => print_block_excerpt(output, Side::Old, &label, &old),
        (None, Some(new)) if !in_full => print_block_excerpt(output, Side::New, &label, &new),
        (old, new) => {
            output.print_line(style(label).cyan().bold());
            let is_shortened = !in_full && get_terminal_width().is_some();
            print_text_diff(
                output,
                &old.unwrap_or_default(),
                &new.unwrap_or_default(),
                is_shortened,
            );
        }
    }
}

fn print_setting_change(output: &Output, change: &SettingChange) {
    let label = match change.setting {
        Setting::Title => SettingsMessage::TitleLabel,
        Setting::Model => SettingsMessage::ModelLabel,
        Setting::Preset => SettingsMessage::PresetLabel,
        Setting::Archived => SettingsMessage::ArchivedLabel,
    };
    output.print_line(style(label).cyan().bold());
    let [old, new] =
        [&change.old, &change.new].map(|value| value.as_ref().map(ToString::to_string));
    print_text_diff(
        output,
        &old.unwrap_or_default(),
        &new.unwrap_or_default(),
        false,
    );
}

/// Prints `diff`. Without `in_full`, added and removed blocks take one line each, and their number is limited.
/// At a terminal, long changes are then shortened too.
pub fn print_diff(output: &Output, diff: &TranscriptDiff, in_full: bool) {
    for change in &diff.settings {
        print_setting_change(output, change);
    }
    let mut listed_count = 0;
    let mut omitted_count = diff.more_changes;
    for message in &diff.changes {
        if !in_full && message.change != ChangeKind::Changed {
            if listed_count == MAX_LISTED_MESSAGES {
                omitted_count += 1;
                continue;
            }
            listed_count += 1;
        }
        for block in &message.blocks {
            print_block_diff(output, block, message.turn, in_full);
        }
    }
    let omitted = match omitted_count {
        0 => return,
        1 => CliViewMessage::OneMoreMessage,
        count => CliViewMessage::MoreMessages { count },
    };
    output.print_line(style(omitted).dim());
}
