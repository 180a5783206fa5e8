//! Appending the events with which DSH prunes tool results and replaces messages with a checkpoint.

use anyhow::Result;

use super::rows::Draft;
use super::turn_insertion::build_content_block;
use crate::format::EventType;
use crate::json::{JsString, JsonEditor, PathError};
use crate::row_index::RowIndex;
use crate::session::{BlockKind, Seq, TurnStep};
use crate::{object, path};

/// The provider and the model of a summary that no model wrote.
const SUMMARY_AUTHOR: &str = "forge";

/// A tool result to replace with a shorter copy.
pub struct ResultPrune {
    /// The index of the result's row.
    pub row_index: RowIndex,
    /// DSH's estimate for the result.
    pub shadowed_tokens: usize,
    /// The index and the new text of each shortened block.
    pub texts: Vec<(usize, JsString)>,
}

/// A summary that replaces consecutive nodes of the surface.
pub struct Checkpoint {
    /// The seqs of the nodes in surface order. There is at least one.
    pub shadowed_seqs: Vec<Seq>,
    /// DSH's estimate for the nodes.
    pub shadowed_tokens: usize,
    /// The text of the summary.
    pub summary: JsString,
}

impl Checkpoint {
    /// Returns the text of the message that the model sees for `summary`.
    pub fn format_message(summary: &JsString) -> JsString {
        let mut text =
            JsString::from("This summary replaces earlier turns.\n<compacted-summary>\n");
        text.push(summary.as_bytes());
        text.push(b"\n</compacted-summary>");
        text
    }
}

/// Returns the members that a prune event and a summary event share.
fn build_shadow_members(seqs: &[Seq], tokens: usize) -> [(&'static str, JsonEditor<'static>); 3] {
    [
        (
            "shadowedRange",
            object! {"start": seqs[0], "end": seqs[seqs.len() - 1]},
        ),
        ("shadowedSeqs", JsonEditor::from_seqs(seqs.iter().copied())),
        ("shadowedTokenCount", tokens.into()),
    ]
}

impl Draft<'_> {
    /// Appends an event that is no message, and returns its row id.
    fn append_log_only_row(&mut self, event_type: EventType, time: i64, data: JsonEditor) -> Seq {
        let row = self.build_row(event_type, time, data, []);
        let row_id = row.seq;
        self.rows.push(row);
        row_id
    }

    /// Ends the last step and the last turn if they are open, and returns the number of that turn.
    fn end_last_turn(&mut self, time: i64) -> u32 {
        let start = self
            .rows
            .iter()
            .rfind(|row| row.event_type == EventType::TurnStart);
        let turn = start.map_or(0, |row| row.turn_step.turn);
        for (event_type, step) in self.list_missing_ends(RowIndex::FIRST..self.rows.next_key()) {
            let end = self.build_boundary(event_type, TurnStep { turn, step }, time);
            self.rows.push(end);
        }
        turn
    }

    /// Appends a prune event and a replacement for each of `prunes`, in a turn without steps: DSH refuses them outside a turn.
    pub fn append_prunes(&mut self, prunes: &[ResultPrune], time: i64) -> Result<()> {
        if prunes.is_empty() {
            return Ok(());
        }
        let format = self.format();
        let content_path = format.content_path(EventType::ToolResult);
        let groups = Vec::from_iter(prunes.iter().map(|prune| [prune.row_index]));
        let payloads = self.map_groups(&groups, |index, rows| {
            let mut row = JsonEditor::from(rows[0]);
            for (block_index, text) in &prunes[index].texts {
                row.set(&content_path.index(*block_index).key("text"), text)?;
            }
            Ok::<_, PathError>(row.get_mut(&path!(data))?.to_bytes())
        })?;
        let turn = self.end_last_turn(time) + 1;
        self.append_log_only_row(EventType::TurnStart, time, object! {"turn": turn});
        for (prune, payload) in prunes.iter().zip(payloads) {
            let seq = self.rows[prune.row_index].seq;
            let data = JsonEditor::object(build_shadow_members(&[seq], prune.shadowed_tokens));
            self.append_log_only_row(EventType::CompactionPrune, time, data);
            let envelope = [
                ("surfaceOp", format.build_replace_op(seq, seq)),
                ("sourceEventSeqs", JsonEditor::from_seqs([seq])),
            ];
            let row = self.build_row(
                EventType::ToolResult,
                time,
                JsonEditor::Raw(payload?),
                envelope,
            );
            self.rows.push(row);
        }
        let data = object! {"turn": turn, "reason": object! {"kind": "completed"}};
        self.append_log_only_row(EventType::TurnEnd, time, data);
        Ok(())
    }

    /// Appends the four events of a compaction outside a turn.
    pub fn append_checkpoint(&mut self, checkpoint: &Checkpoint, time: i64) -> Result<()> {
        self.end_last_turn(time);
        let seqs = &checkpoint.shadowed_seqs;
        let id = self.generate_prefixed_id("compaction-", self.next_row_id().to_stored(), 0);
        let boundary = object! {"compactionId": id.as_str(), "turn": JsonEditor::raw("null")};
        let build_content =
            |text: &JsString| JsonEditor::Array(vec![build_content_block(BlockKind::Text, text)]);
        let start_seq =
            self.append_log_only_row(EventType::CompactionStart, time, boundary.clone());

        let members = [
            ("compactionId", id.as_str().into()),
            ("summary", build_content(&checkpoint.summary)),
            ("provider", SUMMARY_AUTHOR.into()),
            ("model", SUMMARY_AUTHOR.into()),
        ];
        let shadow_members = build_shadow_members(seqs, checkpoint.shadowed_tokens);
        let data = JsonEditor::object(members.into_iter().chain(shadow_members));
        let summary_seq = self.append_log_only_row(EventType::CompactionSummary, time, data);

        let mut source = self.format().build_plugin_source("compact");
        source.set(&path!(compactionId), id.as_str())?;
        let message = object! {
            "id": format!("{id}-checkpoint").as_str(),
            "role": "user",
            "source": source,
            "content": build_content(&Checkpoint::format_message(&checkpoint.summary)),
        };
        let source_seqs = [start_seq, summary_seq]
            .into_iter()
            .chain(seqs.iter().copied());
        let envelope = [
            (
                "surfaceOp",
                self.format()
                    .build_replace_op(seqs[0], seqs[seqs.len() - 1]),
            ),
            ("sourceEventSeqs", JsonEditor::from_seqs(source_seqs)),
        ];
        let row = self.build_row(EventType::UserMessage, time, message, envelope);
        self.rows.push(row);
        self.append_log_only_row(EventType::CompactionEnd, time, boundary);
        Ok(())
    }
}
