//! The one list of the members that refer to seqs, and their renumbering.

use std::collections::BTreeSet;

use super::row::DraftRow;
use super::rows::Draft;
use super::seq_map::SeqMap;
use crate::format::EventType;
use crate::json::{JsonEditor, JsonPath, Node, PathError};
use crate::messages::{DisplayMessage, DraftMessage};
use crate::path;
use crate::row_index::RowIndex;
use crate::seq::RowId;
use crate::session::event_parser::{parse_closer_seq, parse_source_seqs, parse_surface_op};
use crate::session::{CloserKind, LogOnlyPayload, Seq, SurfaceOp};

/// Event types of plugins whose references forge renumbers.
const TRANSLATOR_RESULT: &str = "plugin:translator/result";
const TIMELINE_REQUEST: &str = "plugin:timeline/request";

impl Draft<'_> {
    /// Returns a warning if events of unknown types follow a changed seq, because references in them are not renumbered.
    pub fn build_renumbering_warning(&self) -> Option<DisplayMessage> {
        let shifted_rows = &self.rows[SeqMap::build(self).first_shifted_index..];
        let type_names: BTreeSet<&str> = shifted_rows
            .iter()
            .filter(|row| {
                row.event_type == EventType::Unknown && !row.has_newer_type(self.format())
            })
            .map(|row| row.type_name())
            .filter(|name| ![TRANSLATOR_RESULT, TIMELINE_REQUEST].contains(name))
            .collect();
        if type_names.is_empty() {
            return None;
        }
        let type_names = type_names.into_iter().map(String::from).collect();
        Some(DraftMessage::UnknownTypesNotRenumbered { type_names }.into())
    }
}

/// Writes the seq of `row` and renumbers its references. `root` is the parsed row, and `editor` an editor of it.
pub(super) fn renumber_row<'r>(
    seq_map: &SeqMap,
    row_index: RowIndex,
    row: &DraftRow,
    root: Node<'r>,
    editor: &mut JsonEditor<'r>,
) -> Result<(), PathError> {
    if let Some(seq) = seq_map.get(row.row_id())
        && root.is_object()
    {
        let path = if row.event_type.is_packed() {
            path!(seq0)
        } else {
            path!(seq)
        };
        editor.set(&path, seq)?;
    }
    if row_index < seq_map.first_shifted_index {
        return Ok(());
    }
    let mut renumberer = Renumberer {
        seq_map,
        row,
        root,
        editor,
    };
    renumberer.renumber_references()
}

/// Renumbers the references of one row. A member that is absent or has the wrong type stays unchanged.
struct Renumberer<'a, 'r> {
    seq_map: &'a SeqMap,
    row: &'a DraftRow<'a>,
    root: Node<'r>,
    editor: &'a mut JsonEditor<'r>,
}

impl Renumberer<'_, '_> {
    fn renumber_references(&mut self) -> Result<(), PathError> {
        match self.row.event_type {
            event_type if event_type.is_surface() => self.renumber_surface_row(),
            EventType::InboxSpliced => {
                let messages = self.root.get_path(&path!(data.inserted)).items();
                for (index, message) in messages.enumerate() {
                    if is_card_notice(message) {
                        self.renumber_upper_bound(&path!(data.inserted[index].source.through))?;
                    }
                }
                Ok(())
            }
            EventType::CompactionSummary | EventType::CompactionPrune => {
                self.renumber_seq(&path!(data.shadowedRange.start))?;
                self.renumber_seq(&path!(data.shadowedRange.end))?;
                self.renumber_list(&path!(data.shadowedSeqs))
            }
            EventType::Title | EventType::TitleRequest => {
                self.renumber_list(&path!(data.messageSeqs))
            }
            EventType::CommandDone => self.renumber_seq(&path!(data.sourceEventSeq)),
            EventType::ImageOffload | EventType::Patch => self.renumber_targets(),
            EventType::Delivery => self.renumber_delivery_marker(),
            EventType::Unknown => match self.row.type_name() {
                TRANSLATOR_RESULT => self.renumber_seq(&path!(data.requestSeq)),
                TIMELINE_REQUEST => self.renumber_upper_bound(&path!(data.contextSeq)),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    /// Renumbers the seq at `path`, unless its row was removed.
    fn renumber_seq(&mut self, path: &JsonPath) -> Result<(), PathError> {
        if let Some(row_id) = parse_row_id(self.root.get_path(path))
            && let Some(seq) = self.seq_map.get(row_id)
        {
            self.editor.set(path, seq)?;
        }
        Ok(())
    }

    /// Renumbers the array of seqs at `path`, and omits the seqs of removed rows.
    fn renumber_list(&mut self, path: &JsonPath) -> Result<(), PathError> {
        let list = self.root.get_path(path);
        if !list.is_array() {
            return Ok(());
        }
        let runs = parse_source_seqs(list).runs.into_iter();
        let seqs = runs.flat_map(|run| {
            self.seq_map
                .get_range(RowId::from_stored(run.start)..RowId::from_stored(run.end))
        });
        self.editor.set(path, JsonEditor::from_seqs(seqs))
    }

    /// Renumbers the inclusive upper bound at `path`. If its row was removed, it moves to the nearest earlier row.
    fn renumber_upper_bound(&mut self, path: &JsonPath) -> Result<(), PathError> {
        if let Some(row_id) = parse_row_id(self.root.get_path(path)) {
            let seq = self.seq_map.get_at_or_before(row_id).unwrap_or_default();
            self.editor.set(path, seq)?;
        }
        Ok(())
    }

    fn renumber_surface_row(&mut self) -> Result<(), PathError> {
        let format = self.seq_map.format;
        let message_path = self.row.event_type.message_path();
        if is_card_notice(self.root.get_path(&message_path)) {
            self.renumber_upper_bound(&message_path.join(&path!(source.through)))?;
        }
        self.renumber_list(&path!(sourceEventSeqs))?;
        if let SurfaceOp::Replace { .. } = parse_surface_op(self.root, format) {
            for key in format.replace_keys() {
                self.renumber_seq(&path!(surfaceOp).key(key))?;
            }
        }
        if self.row.event_type == EventType::DeveloperMessage {
            self.renumber_seq(&path!(data.headerSeq))?;
        }
        self.renumber_closer_id()
    }

    /// Renumbers the seq at the end of a closer's message id, as in `forked-tool-result-CALL-17`.
    fn renumber_closer_id(&mut self) -> Result<(), PathError> {
        let Some(result) = self.row.tool_result() else {
            return Ok(());
        };
        if result.closer == CloserKind::None {
            return Ok(());
        }
        let prefixes: &[&str] = if self.seq_map.format.spec().has_closed_schema {
            &["forked", "interrupted"]
        } else {
            &["forked"]
        };
        let id_path = path!(data.message.id);
        let id = self.root.get_path(&id_path).to_string_lossy();
        for prefix in prefixes {
            if let Some(row_id) =
                parse_closer_seq(&id, prefix, &result.call_id).map(RowId::from_stored)
                && let Some(seq) = self.seq_map.get(row_id)
            {
                let new_id = format!("{prefix}-tool-result-{}-{seq}", result.call_id);
                self.editor.set(&id_path, new_id.as_str())?;
            }
        }
        Ok(())
    }

    fn renumber_targets(&mut self) -> Result<(), PathError> {
        let targets = self.root.get_path(&path!(data.targets)).items();
        for (index, target) in targets.enumerate() {
            let Some(row_id) = parse_row_id(target.get("seq")) else {
                continue;
            };
            // The old seq of a removed target could refer to another message. The event's own seq refers to none.
            if let Some(seq) = self
                .seq_map
                .get(row_id)
                .or(self.seq_map.get(self.row.row_id()))
            {
                self.editor.set(&path!(data.targets[index].seq), seq)?;
            }
        }
        Ok(())
    }

    /// Renumbers `throughSeq`, which must stay below the marker's own seq. A marker of another format refers to another file.
    fn renumber_delivery_marker(&mut self) -> Result<(), PathError> {
        if let Some(&LogOnlyPayload::Delivery {
            format,
            through: Some(stored_seq),
            ..
        }) = self.row.log_only_payload()
            && format == self.seq_map.format.0
        {
            let own_seq = self.seq_map.get(self.row.row_id()).unwrap_or_default();
            let row_id = RowId::from_stored(stored_seq);
            let through_seq = self.seq_map.get_at_or_before(row_id).unwrap_or_default();
            self.editor.set(
                &path!(data.throughSeq),
                through_seq.min(own_seq.saturating_sub(1)),
            )?;
        }
        Ok(())
    }
}

/// Returns the row id that the reference in `node` stands for.
fn parse_row_id(node: Node) -> Option<RowId> {
    Seq::from_node(node).map(RowId::from_stored)
}

/// Whether `message` is a notice of the action cards plugin, whose source has the seq `through`.
fn is_card_notice(message: Node) -> bool {
    message
        .get_path(&path!(source.kind))
        .equals_str("action-cards")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::draft::test_log::{TestLog, prompt, render_rows};

    #[test]
    fn references_follow_their_rows_and_never_move_to_another_message() {
        let log = TestLog::new([
            prompt("a", "a"),
            prompt("b", "b"),
            prompt("c", "c"),
            json!({"type": EventType::Title.name(), "data": {"messageSeqs": [0, 1, 2]}}),
            json!({"type": EventType::ImageOffload.name(), "data": {"targets": [{"seq": 1}, {"seq": 2}]}}),
            json!({"type": TIMELINE_REQUEST, "data": {"contextSeq": 1}}),
        ]);
        let mut draft = log.draft();
        draft.rows.remove(1.into());
        let rows = render_rows(&draft).unwrap();
        assert_eq!(rows[2]["data"]["messageSeqs"], json!([0, 1]));
        assert_eq!(rows[3]["data"]["targets"], json!([{"seq": 3}, {"seq": 1}]));
        assert_eq!(rows[4]["data"]["contextSeq"], 0);
    }

    #[test]
    fn the_warning_lists_only_types_whose_references_are_unknown() {
        let log = TestLog::new([
            json!({"type": "plugin:early/event", "data": {}}),
            prompt("a", "a"),
            json!({"type": TIMELINE_REQUEST, "data": {"contextSeq": 1}}),
            json!({"type": "plugin:late/event", "data": {}}),
        ]);
        let mut draft = log.draft();
        assert_eq!(draft.build_renumbering_warning(), None);
        draft.rows.remove(1.into());
        let type_names = vec!["plugin:late/event".to_owned()];
        let expected = DraftMessage::UnknownTypesNotRenumbered { type_names };
        assert_eq!(draft.build_renumbering_warning(), Some(expected.into()));
    }
}
