//! Checks references to earlier rows. Afterwards each target exists, precedes its referrer and has the right type.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::gaps::SeqGaps;
use super::problem::{Effect, Problem};
use super::report::CheckReport;
use crate::draft::RowSlice;
use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::build_text_block;
use crate::format::{EventType, Format};
use crate::json::{JsonEditor, Node, PathError};
use crate::messages::CheckRowsMessage;
use crate::row_index::RowIndex;
use crate::session::{LogOnlyPayload, MessageDetail, Seq, SourceSeqs};
use crate::{object, path};

/// Removes invalid references, and the title requests that have no valid one.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    let format = draft.format();
    let gaps = SeqGaps::from_draft(draft);
    let mut target_indexes = BTreeMap::new();
    let mut changes = RowChanges::default();
    for row_index in draft.rows.keys() {
        let (earlier_rows, later_rows) = draft.rows.split_at_mut(row_index);
        let row = &mut later_rows[RowIndex::FIRST];
        let mut checker = ReferenceChecker {
            earlier_rows,
            target_indexes: &target_indexes,
            gaps: &gaps,
            format,
            report,
        };
        match row.event_type {
            event_type if event_type.is_chunk() => continue,
            // The stream pass checks the references from a reply to its chunks.
            EventType::AssistantMessage if format.spec().has_chunk_events => {}
            event_type if event_type.is_surface() => {
                checker.check_source_seqs(row);
                checker.check_header_seq(row);
            }
            EventType::Title | EventType::TitleRequest => {
                if checker.check_title(row) == TitleAction::Remove {
                    changes.remove(row_index);
                    continue;
                }
            }
            EventType::CommandDone => checker.check_command_output(row),
            _ => {}
        }
        target_indexes.insert(row.seq, row_index);
    }
    draft.apply_changes(changes);
    draft.reparse_modified_rows()
}

#[derive(PartialEq, Eq)]
enum TitleAction {
    Retain,
    Remove,
}

/// Checks the references of one row.
struct ReferenceChecker<'c, 'a> {
    earlier_rows: &'c RowSlice<'a>,
    /// The index in `earlier_rows` by row id. Chunks are omitted, since only their own reply may reference them.
    target_indexes: &'c BTreeMap<Seq, RowIndex>,
    gaps: &'c SeqGaps,
    format: Format,
    report: &'c mut CheckReport,
}

impl<'a> ReferenceChecker<'_, 'a> {
    fn get_target(&self, seq: Seq) -> Option<&DraftRow<'a>> {
        Some(&self.earlier_rows[*self.target_indexes.get(&seq)?])
    }

    fn check_source_seqs(&mut self, row: &mut DraftRow) {
        let Some(sources) = row.message().map(|message| &message.source_seqs) else {
            return;
        };
        if !sources.is_present {
            return;
        }
        let event_type = row.event_type.name();
        let may_have_sources = row.event_type != EventType::AssistantMessage;
        let valid_seqs = if may_have_sources {
            self.list_valid_sources(sources)
        } else {
            Vec::new()
        };
        let listed_count = sources
            .runs
            .iter()
            .map(|run| run.end - run.start)
            .fold(0, u64::saturating_add);
        let has_forward_reference =
            !row.is_new() && sources.runs.iter().any(|run| run.end > row.seq);
        if !may_have_sources
            || sources.is_malformed
            || listed_count == 0
            || sources.has_repeats()
            || has_forward_reference
        {
            let detail = CheckRowsMessage::InvalidSourceSeqs { event_type };
            self.report
                .add_with_effect(Problem::BadReferences, Effect::WillNotOpen, &*row, detail);
        } else if valid_seqs.len() as u64 != listed_count {
            if !row.is_new() && self.has_unreported_invalid_source(sources) {
                self.report.add(
                    Problem::BadReferences,
                    &*row,
                    CheckRowsMessage::SourceIsChunk { event_type },
                );
            }
        } else if sources.has_pairs && self.format.spec().has_legacy_hosts {
            self.report.add(
                Problem::NewerV0Writer,
                &*row,
                CheckRowsMessage::SourceSeqsAsRanges,
            );
        } else {
            return;
        }
        if valid_seqs.is_empty() {
            row.remove(path!(sourceEventSeqs));
        } else {
            row.set(path!(sourceEventSeqs), JsonEditor::from_seqs(valid_seqs));
        }
    }

    /// Returns the seqs in `sources` that are valid targets, in order and without repeats.
    fn list_valid_sources(&self, sources: &SourceSeqs) -> Vec<Seq> {
        let mut seen_seqs = HashSet::new();
        let targets = sources
            .runs
            .iter()
            .flat_map(|run| self.target_indexes.range(run.clone()));
        targets
            .map(|(seq, _)| *seq)
            .filter(|seq| seen_seqs.insert(*seq))
            .collect()
    }

    /// Whether `sources` has an invalid target that is neither missing nor the subject of another finding.
    fn has_unreported_invalid_source(&self, sources: &SourceSeqs) -> bool {
        let is_unreported =
            |seq: Seq| !self.target_indexes.contains_key(&seq) && !self.report.has_finding_at(seq);
        sources
            .runs
            .iter()
            .any(|run| !self.gaps.overlaps(run) && Seq::iter_range(run.clone()).any(is_unreported))
    }

    /// A developer message has a `headerSeq` exactly if it adds tools. That request header must define them.
    fn check_header_seq(&mut self, row: &mut DraftRow) {
        let Some(MessageDetail::ToolAdditions(header_seq, tool_names)) =
            row.message().map(|message| &message.detail)
        else {
            return;
        };
        let is_valid_header =
            |header: &DraftRow| !tool_names.is_empty() && defines_tools(header, tool_names);
        let is_valid = match header_seq {
            Some(seq) => self.get_target(*seq).is_some_and(is_valid_header),
            None => tool_names.is_empty(),
        };
        if is_valid {
            return;
        }
        self.report.add(
            Problem::BadReferences,
            &*row,
            CheckRowsMessage::InvalidHeaderSeq,
        );
        match self
            .earlier_rows
            .iter()
            .rfind(|header| is_valid_header(header))
        {
            Some(header) => row.set(path!(data.headerSeq), header.seq),
            None => row.transform(convert_tool_additions_to_text),
        }
    }

    /// A generated title references earlier prompts. One whose prompts are all missing becomes a title set by the user.
    fn check_title(&mut self, row: &mut DraftRow) -> TitleAction {
        let Some(LogOnlyPayload::Title {
            referenced_seqs: message_seqs,
            by_user,
            ..
        }) = row.log_only_payload()
        else {
            return TitleAction::Retain;
        };
        let mut valid_seqs = message_seqs
            .clone()
            .filter(|_| !by_user)
            .unwrap_or_default();
        let mut seen_seqs = HashSet::new();
        valid_seqs.retain(|seq| {
            seen_seqs.insert(*seq)
                && self
                    .get_target(*seq)
                    .is_some_and(|target| target.is_prompt())
        });
        if Some(&valid_seqs) == message_seqs.as_ref() && valid_seqs.is_empty() == *by_user {
            return TitleAction::Retain;
        }
        if !message_seqs
            .iter()
            .flatten()
            .any(|seq| self.gaps.contains(*seq))
        {
            let event_type = row.event_type.name();
            self.report.add(
                Problem::BadReferences,
                &*row,
                CheckRowsMessage::InvalidTitleSeqs { event_type },
            );
        }
        if valid_seqs.is_empty() {
            if row.event_type == EventType::TitleRequest {
                return TitleAction::Remove;
            }
            row.set(path!(data.source), object! {"kind": "user"});
        }
        row.set(path!(data.messageSeqs), JsonEditor::from_seqs(valid_seqs));
        TitleAction::Retain
    }

    /// Only a successful command references its output, which is not itself a command row.
    fn check_command_output(&mut self, row: &mut DraftRow) {
        let Some(&LogOnlyPayload::Command {
            succeeded,
            referenced_seqs: Some(output_seq),
            ..
        }) = row.log_only_payload()
        else {
            return;
        };
        let is_output = |target: &DraftRow| {
            !matches!(
                target.event_type,
                EventType::CommandRun | EventType::CommandDone
            )
        };
        if succeeded && self.get_target(output_seq).is_some_and(is_output) {
            return;
        }
        if !succeeded || !self.gaps.contains(output_seq) {
            self.report.add(
                Problem::BadReferences,
                &*row,
                CheckRowsMessage::InvalidCommandOutput,
            );
        }
        row.remove(path!(data.sourceEventSeq));
    }
}

/// Whether `row` is a request header with exactly one complete definition of each of `tool_names`.
fn defines_tools(row: &DraftRow, tool_names: &[String]) -> bool {
    let Some(LogOnlyPayload::Request { tools, .. }) = row.log_only_payload() else {
        return false;
    };
    tool_names.iter().all(|tool_name| {
        let definitions = tools.iter().filter(|(name, _)| name == tool_name);
        definitions.map(|(_, is_complete)| *is_complete).eq([true])
    })
}

fn convert_tool_additions_to_text<'r>(
    row: Node<'r>,
    editor: &mut JsonEditor<'r>,
) -> Result<(), PathError> {
    editor.remove_if_present(&path!(data.headerSeq));
    let content_path = path!(data.message.content);
    for (block_index, block) in row.get_path(&content_path).items().enumerate() {
        if block.get("type").equals_str("tool-addition") {
            let text = format!("[tool added: {}]", block.get("toolName").to_string_lossy());
            editor.set(
                &content_path.index(block_index),
                build_text_block(text.as_str()),
            )?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::check::test_log::LogBuilder;

    #[test]
    fn a_title_keeps_only_its_references_to_prompts() {
        let mut builder = LogBuilder::default();
        let [prompt, reply] = builder.push_turn("question", "answer");
        let data =
            json!({"title": "t", "source": {"kind": "fallback"}, "messageSeqs": [prompt, reply]});
        builder.push("session/title", data);
        let log = builder.build();
        assert_eq!(log.list_problems(), [Problem::BadReferences]);
        let repaired = log.check().repaired;
        let read_seqs = |row: Node| row.get_path(&path!(data.messageSeqs)).raw().to_vec();
        assert_eq!(
            repaired.map_row(7.into(), read_seqs).unwrap(),
            format!("[{prompt}]").as_bytes()
        );
    }
}
