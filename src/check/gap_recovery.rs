//! Restores missing messages from the copies in other rows. Afterwards every replacement has a message to replace,
//! which determines its index on the surface.

mod prompts;
mod restored_rows;

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::problem::Problem;
use super::report::CheckReport;
use crate::draft::{Draft, DraftRow};
use crate::format::{EventType, build_text_block};
use crate::json::JsonEditor;
use crate::row_index::RowIndex;
use crate::session::{Seq, SurfaceOp};
use crate::{object, path};
use prompts::recover_prompts;
use restored_rows::{RestoredRows, build_appended_row};

const PLACEHOLDER_TEXT: &str = "[forge: messages were lost here]";

/// Restores checkpoints, prompts and shadowed messages, if `report` has found that events are missing.
pub fn recover_missing_messages(draft: &mut Draft, report: &CheckReport) -> Result<()> {
    if report.has(Problem::MissingEvents) || report.has(Problem::LostContent) {
        recover_checkpoints(draft)?;
        recover_prompts(draft)?;
        insert_shadowed_placeholders(draft)?;
    }
    Ok(())
}

/// Rebuilds each missing checkpoint from its `compaction/summary`, which has the same text and range.
fn recover_checkpoints(draft: &mut Draft) -> Result<()> {
    let format = draft.format();
    let mut restored = RestoredRows::new(draft);
    let summary_indexes = draft.find_rows(|row| {
        row.event_type == EventType::CompactionSummary && restored.is_missing(row.end_seq())
    });
    let contents = draft.map_rows(&summary_indexes, |_, row| {
        row.get_path(&path!(data.summary)).raw().to_vec()
    })?;
    for (row_index, content) in summary_indexes.into_iter().zip(contents) {
        let summary = draft.rows[row_index].clone();
        let Some(shadowed) = summary.shadowed_range() else {
            continue;
        };
        let Some((start, end)) = shadowed.range else {
            continue;
        };
        let id = draft.generate_id(summary.seq, 0);
        let mut source = format.build_plugin_source("compact");
        source.set(&path!(compactionId), shadowed.compaction.id.as_str())?;
        let data = object! {"id": id.as_str(), "role": "user", "source": source, "content": JsonEditor::Raw(content)};
        let envelope = [
            ("surfaceOp", format.build_replace_op(start, end)),
            (
                "sourceEventSeqs",
                JsonEditor::from_seqs(shadowed.seqs.iter().copied()),
            ),
        ];
        let checkpoint = draft.build_row(EventType::UserMessage, summary.time, data, envelope);
        restored.add(summary.end_seq(), checkpoint);
    }
    restored.apply(draft);
    Ok(())
}

/// A replacement whose shadowed messages are all missing.
struct OrphanedReplacement {
    row_index: RowIndex,
    /// The first seq of its range.
    start: Seq,
}

fn find_orphaned_replacements(draft: &Draft, restored: &RestoredRows) -> Vec<OrphanedReplacement> {
    let mut orphans = Vec::new();
    let mut placeholder_seqs = HashSet::new();
    // The messages before the current row, including the placeholders that will be inserted.
    let mut message_seqs = BTreeSet::new();
    for (row_index, row) in draft.rows.iter_enumerated() {
        let Some(message) = row.message() else {
            continue;
        };
        if let SurfaceOp::Replace { start, .. } = message.surface_op
            && start < row.seq
            && restored.is_missing(start)
        {
            let mut runs = message
                .source_seqs
                .runs
                .iter()
                .filter(|run| !run.is_empty());
            let shadows_message = runs.any(|run| message_seqs.range(run.clone()).next().is_some());
            if !shadows_message && placeholder_seqs.insert(start) {
                orphans.push(OrphanedReplacement { row_index, start });
                message_seqs.insert(start);
            }
        }
        message_seqs.insert(row.seq);
    }
    orphans
}

/// Inserts a placeholder for each replacement whose shadowed messages are all missing. The placeholder for a pruned
/// result is a copy of that result.
fn insert_shadowed_placeholders(draft: &mut Draft) -> Result<()> {
    let mut restored = RestoredRows::new(draft);
    let orphans = find_orphaned_replacements(draft, &restored);
    let row_indexes: Vec<RowIndex> = orphans.iter().map(|orphan| orphan.row_index).collect();
    let payloads = draft.map_rows(&row_indexes, |_, row| row.get("data").raw().to_vec())?;
    for (orphan, data) in orphans.into_iter().zip(payloads) {
        let replacement = &draft.rows[orphan.row_index];
        let time = replacement.time;
        let row = if replacement.event_type == EventType::ToolResult {
            build_appended_row(draft, EventType::ToolResult, time, JsonEditor::Raw(data))
        } else {
            build_placeholder(draft, orphan.start, time)
        };
        restored.add(orphan.start, row);
    }
    restored.apply(draft);
    Ok(())
}

fn build_placeholder<'a>(draft: &mut Draft<'a>, seq: Seq, time: i64) -> DraftRow<'a> {
    let id = draft.generate_id(seq, 0);
    let source = draft.format().build_plugin_source("forge");
    let content = JsonEditor::Array(vec![build_text_block(PLACEHOLDER_TEXT)]);
    let data = object! {"id": id.as_str(), "role": "user", "source": source, "content": content};
    build_appended_row(draft, EventType::UserMessage, time, data)
}

#[cfg(test)]
mod tests {
    use crate::check::test_log::{LogBuilder, list_visible_seqs};

    #[test]
    fn a_missing_checkpoint_is_rebuilt_from_its_summary() {
        let mut builder = LogBuilder::default();
        let first_turn = builder.push_turn("question", "answer");
        let checkpoint = builder.push_compaction(&first_turn, "summary");
        builder.remove_rows(checkpoint..=checkpoint);
        assert_eq!(
            list_visible_seqs(&builder.build().check().repaired),
            [checkpoint]
        );
    }

    #[test]
    fn a_summary_of_missing_messages_keeps_its_surface_index() {
        let mut builder = LogBuilder::default();
        let first_turn = builder.push_turn("question", "answer");
        let [prompt, reply] = builder.push_turn("second question", "second answer");
        let checkpoint = builder.push_compaction(&first_turn, "summary");
        builder.remove_rows(first_turn[0]..=first_turn[1]);
        assert_eq!(
            list_visible_seqs(&builder.build().check().repaired),
            [checkpoint, prompt, reply]
        );
    }
}
