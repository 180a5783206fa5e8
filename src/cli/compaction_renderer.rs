//! Prints what `compact` changes.

use console::style;
use forge::messages::{CompactMessage, Count, Noun};
use forge::service::{ChangeKind, CompactionReport, TranscriptDiff};

use super::diff_renderer::print_diff;
use super::output::Output;

const MAX_LISTED_BLOCKS: usize = 20;

/// Prints the messages of `diff` that a summary replaces, and the size of each shortened block instead of its diff.
pub fn print_compaction(output: &Output, report: &CompactionReport, diff: &TranscriptDiff) {
    if report.summarized_messages > 0 {
        let changes = diff
            .changes
            .iter()
            .filter(|message| message.change != ChangeKind::Changed);
        let checkpoint_diff = TranscriptDiff {
            changes: changes.cloned().collect(),
            ..TranscriptDiff::default()
        };
        print_diff(output, &checkpoint_diff, false);
    }
    for block in report.shortened.iter().take(MAX_LISTED_BLOCKS) {
        output.print_line(CompactMessage::ShortenedBlock {
            block: block.block.to_string(),
            kind: block.kind.to_string(),
            turn: block.turn,
            old_tokens: block.tokens_before,
            new_tokens: block.tokens_after,
        });
    }
    if report.shortened.len() > MAX_LISTED_BLOCKS {
        let blocks = Count(report.shortened.len() - MAX_LISTED_BLOCKS, Noun::Block);
        output.print_line(style(CompactMessage::OmittedBlocks { blocks }).dim());
    }
}
