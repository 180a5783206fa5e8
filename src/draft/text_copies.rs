//! The one list of the rows that contain a copy of a message's text, and edits that change all copies together.

use std::collections::HashMap;

use anyhow::Result;

use super::inbox_history::InboxCopies;
use super::reply_text::{IndexedRow, RowEdits, add_stream_edits, get_text_key};
use super::row::RowEdit;
use super::rows::Draft;
use crate::format::{EventType, Format};
use crate::json::{Digest, JsString, JsonPath, Node};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::stream::parse_block_kind;
use crate::session::{BlockKind, MessageSource, Seq, SurfaceOp};

/// New text for one block of a surface row, or new arguments for a tool call.
#[derive(Debug, Clone)]
pub struct TextChange {
    /// The index of the surface row.
    pub row_index: RowIndex,
    /// The index of the block in the row's content.
    pub block_index: usize,
    /// The new text.
    pub text: JsString,
}

/// Returns the text and reasoning blocks of the surface row `row`, each as its index, its kind and its `text`.
pub fn text_blocks<'r>(
    format: Format,
    event_type: EventType,
    row: Node<'r>,
) -> impl Iterator<Item = (usize, BlockKind, Node<'r>)> {
    let content = row.get_path(&format.content_path(event_type));
    content
        .items()
        .enumerate()
        .filter_map(|(block_index, block)| {
            let kind = parse_block_kind(block.get("type"));
            let text = block.get("text");
            (kind.has_text() && text.is_string()).then_some((block_index, kind, text))
        })
}

/// Returns the indexes of the text blocks in `content` whose text has `digest`.
fn find_equal_blocks(content: Node, digest: Digest) -> impl Iterator<Item = usize> {
    content
        .items()
        .enumerate()
        .filter(move |(_, block)| {
            block.get("type").equals_str("text") && block.get("text").digest() == digest
        })
        .map(|(block_index, _)| block_index)
}

/// The lookup tables for finding the copies of any message of a draft.
pub(super) struct CopyIndex {
    inbox_copies: InboxCopies,
    /// The row index of each tool result, by row id.
    tool_results: HashMap<Seq, RowIndex>,
}

impl Draft<'_> {
    /// Writes the text of each of `changes` to its message and to every copy.
    pub fn change_texts(&mut self, changes: &[TextChange]) -> Result<()> {
        self.edit_copies(changes, |_| true)
    }

    /// Removes the signatures of reasoning blocks, each given as the row index of a reply and a block index.
    pub fn remove_signatures(
        &mut self,
        blocks: impl Iterator<Item = (RowIndex, usize)>,
    ) -> Result<()> {
        let changes: Vec<TextChange> = blocks
            .map(|(row_index, block_index)| TextChange {
                row_index,
                block_index,
                text: JsString::default(),
            })
            .collect();
        self.edit_copies(&changes, |edit| matches!(edit, RowEdit::Remove(_)))
    }

    /// Returns the indexes of the chunk rows that the reply at `reply_index` refers to, in ascending order.
    pub fn find_referenced_chunks(&self, reply_index: RowIndex) -> Vec<RowIndex> {
        let Some(message) = self.rows[reply_index].message() else {
            return Vec::new();
        };
        let Some(first_seq) = message.source_seqs.runs.iter().map(|run| run.start).min() else {
            return Vec::new();
        };
        let is_referenced = message.source_seqs.to_membership_test();
        let mut chunk_indexes = Vec::new();
        for (row_index, row) in self.rows[..reply_index].iter_enumerated().rev() {
            if row.seq < first_seq {
                break;
            }
            if row.event_type.is_chunk() && is_referenced(row.seq) {
                chunk_indexes.push(row_index);
            }
        }
        chunk_indexes.reverse();
        chunk_indexes
    }

    /// Applies those edits for `changes` that satisfy `should_apply`.
    fn edit_copies(
        &mut self,
        changes: &[TextChange],
        should_apply: fn(&RowEdit) -> bool,
    ) -> Result<()> {
        let copy_index = self.build_copy_index();
        let mut changes: Vec<&TextChange> = changes.iter().collect();
        changes.sort_by_key(|change| change.row_index);
        // Each group has the row indexes of the copies, followed by that of the message.
        let mut groups = Vec::with_capacity(changes.len());
        for change in &changes {
            let mut group = self.find_copies(change.row_index, &copy_index);
            group.extend(
                self.find_call_rows(change.row_index, change.block_index)
                    .start_index,
            );
            group.push(change.row_index);
            groups.push(group);
        }
        let edits = self.map_groups(&groups, |group_index, roots| {
            let rows = IndexedRow::zip(&groups[group_index], roots);
            let (&message, copies) = rows.split_last().expect("a group ends with its message");
            let RowEdits(mut edits) =
                self.build_text_edits(changes[group_index], message, copies, &copy_index);
            edits.retain(|(_, edit)| should_apply(edit));
            edits.shrink_to_fit();
            edits
        })?;
        for (row_index, edit) in edits.into_iter().flatten() {
            self.rows[row_index].edit(edit);
        }
        Ok(())
    }

    pub(super) fn build_copy_index(&self) -> CopyIndex {
        let mut tool_results = HashMap::new();
        for (row_index, row) in self.rows.iter_enumerated() {
            if row.tool_result().is_some() {
                tool_results.insert(row.seq, row_index);
            }
        }
        CopyIndex {
            inbox_copies: self.index_inbox_copies(),
            tool_results,
        }
    }

    /// Returns the indexes of the other rows that contain the text of the surface row at `row_index`.
    pub(super) fn find_copies(&self, row_index: RowIndex, copy_index: &CopyIndex) -> Vec<RowIndex> {
        let row = &self.rows[row_index];
        let Some(message) = row.message() else {
            return Vec::new();
        };
        match (row.event_type, &message.source) {
            (EventType::AssistantMessage, _) => self.find_referenced_chunks(row_index),
            (_, MessageSource::Checkpoint(compaction)) => {
                let summary_index = self.rows[..row_index].rposition(|earlier| {
                    earlier
                        .shadowed_range()
                        .is_some_and(|range| range.compaction == **compaction)
                });
                Vec::from_iter(summary_index)
            }
            (EventType::UserMessage, _) => {
                let items = copy_index
                    .inbox_copies
                    .get(&row_index)
                    .into_iter()
                    .flatten();
                let mut splice_indexes: Vec<RowIndex> = items.map(|item| item.row_index).collect();
                splice_indexes.dedup();
                splice_indexes
            }
            // The chat view shows the result that a prune replaced, which can itself be a pruned result.
            (EventType::ToolResult, _) => {
                let find_original =
                    |&index: &RowIndex| self.find_original_result(index, copy_index);
                std::iter::successors(find_original(&row_index), find_original).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Returns the index of the tool result that the pruned result at `row_index` replaces.
    fn find_original_result(
        &self,
        row_index: RowIndex,
        copy_index: &CopyIndex,
    ) -> Option<RowIndex> {
        let SurfaceOp::Replace { start, .. } = self.rows[row_index].message()?.surface_op else {
            return None;
        };
        let original_index = *copy_index.tool_results.get(&start)?;
        (original_index < row_index).then_some(original_index)
    }

    /// Returns the edits that apply `change` to `message` and to its `copies`.
    fn build_text_edits<'r>(
        &self,
        change: &TextChange,
        message: IndexedRow<'r>,
        copies: &[IndexedRow<'r>],
        copy_index: &CopyIndex,
    ) -> RowEdits {
        let TextChange {
            row_index,
            block_index,
            ref text,
        } = *change;
        let event_type = self.rows[row_index].event_type;
        let content_path = self.format().content_path(event_type);
        let block_path = content_path.index(block_index);
        let text_path = block_path.key(get_text_key(message.root.get_path(&block_path)));
        let mut edits = RowEdits::default();
        edits.set(message, text_path.clone(), text);
        if event_type == EventType::AssistantMessage {
            let (starts, chunks): (Vec<_>, Vec<_>) = copies
                .iter()
                .partition(|copy| self.rows[copy.row_index].event_type == EventType::ToolCall);
            for start in starts {
                edits.set(start, path!(data.arguments), text);
            }
            add_stream_edits(&mut edits, message, &chunks, block_index, text);
            return edits;
        }

        // A copy can have more blocks than the message, so blocks with equal text correspond by their order.
        // For example, block 2 of ["x", "y", "x"] is the second "x", and so block 3 of ["intro", "x", "y", "x"].
        let old_digest = message.root.get_path(&text_path).digest();
        let ordinal = find_equal_blocks(message.root.get_path(&content_path), old_digest)
            .take_while(|&index| index < block_index)
            .count();
        for &copy in copies {
            if self.rows[copy.row_index].event_type == EventType::ToolResult
                && copy.root.get_path(&text_path).is_string()
            {
                edits.set(copy, text_path.clone(), text);
            }
            for path in self.list_copy_paths(row_index, copy.row_index, copy_index) {
                if let Some(index) =
                    find_equal_blocks(copy.root.get_path(&path), old_digest).nth(ordinal)
                {
                    edits.set(copy, path.index(index).key("text"), text);
                }
            }
        }
        edits
    }

    /// Returns the paths of the arrays in the splice or summary at `copy_row_index` that copy the message at `row_index`.
    pub(super) fn list_copy_paths(
        &self,
        row_index: RowIndex,
        copy_row_index: RowIndex,
        copy_index: &CopyIndex,
    ) -> Vec<JsonPath> {
        match self.rows[copy_row_index].event_type {
            EventType::InboxSpliced => copy_index.inbox_copies[&row_index]
                .iter()
                .filter(|item| item.row_index == copy_row_index)
                .map(|item| path!(data.inserted[item.item_index].content))
                .collect(),
            EventType::CompactionSummary => vec![path!(data.summary), path!(data.rawOutput)],
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::draft::test_log::{TestLog, prompt, render_rows, reply, splice, user_message};

    /// Sets the first block of the last row to "new", and returns the written rows.
    fn change_last_row(rows: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let log = TestLog::new(rows);
        let mut draft = log.draft();
        let change = TextChange {
            row_index: draft.rows.next_key() - 1,
            block_index: 0,
            text: "new".into(),
        };
        draft.change_texts(&[change]).unwrap();
        render_rows(&draft).unwrap()
    }

    #[test]
    fn a_pending_prompt_with_the_same_id_and_text_is_not_edited() {
        let message = user_message("a", "old");
        let rows = change_last_row([
            splice(0, 0, &[message.clone(), message]),
            splice(0, 1, &[]),
            prompt("a", "old"),
        ]);
        assert_eq!(
            rows[0]["data"]["inserted"],
            json!([user_message("a", "new"), user_message("a", "old")])
        );
        assert_eq!(rows[2]["data"], user_message("a", "new"));
    }

    #[test]
    fn reasoning_changes_in_the_stream_and_loses_its_signatures() {
        let block = json!({"type": "reasoning", "text": "old", "signature": "c2ln"});
        let mut row = reply("r", json!([block]));
        row["data"]["stream"] = json!([
            {"type": "reasoning-chunks", "index": 0, "dt": [1], "texts": ["o", "ld"]},
            {"type": "chunk", "chunk": {"type": "block-end", "index": 0, "block": block}},
        ]);
        let rows = change_last_row([row]);
        let data = &rows[0]["data"];
        let expected_block = json!({"type": "reasoning", "text": "new"});
        assert_eq!(data["message"]["content"][0], expected_block);
        assert_eq!(data["stream"][0]["texts"], json!(["new", ""]));
        assert_eq!(data["stream"][1]["chunk"]["block"], expected_block);
    }

    #[test]
    fn a_block_end_without_a_block_is_skipped() {
        let mut row = reply("r", json!([{"type": "text", "text": "old"}]));
        row["data"]["stream"] =
            json!([{"type": "chunk", "chunk": {"type": "block-end", "index": 0}}]);
        let rows = change_last_row([row.clone()]);
        assert_eq!(rows[0]["data"]["message"]["content"][0]["text"], "new");
        assert_eq!(rows[0]["data"]["stream"], row["data"]["stream"]);
    }
}
