//! Tool calls whose copies differ. After this step the reply has the best-supported name and arguments.
//!
//! A call is stored up to four times: in the reply, in `tool/call`, in the stream's `block-end` and in its deltas.

use anyhow::Result;

use crate::check::tool_calls::matcher::ToolCallMatcher;
use crate::check::{CheckReport, Problem};
use crate::draft::Draft;
use crate::format::EventType;
use crate::json::{Document, JsString, Node};
use crate::messages::CheckStructureMessage as Detail;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::LogOnlyPayload;
use crate::session::stream::StreamRecord;

/// A block of a reply, and the `tool/call` that has its id but another name or other arguments.
struct Conflict {
    reply_index: RowIndex,
    block_index: usize,
    start_index: RowIndex,
}

/// A new value for the member `key` of a block.
struct Correction {
    key: &'static str,
    value: JsString,
}

/// Corrects replies only. The `tool_calls` pass then copies each call from its reply to its `tool/call`.
pub fn reconcile_calls(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    let conflicts = find_conflicts(draft);
    if conflicts.is_empty() {
        return Ok(());
    }
    let mut row_groups = Vec::new();
    for conflict in &conflicts {
        let mut row_indexes = vec![conflict.reply_index, conflict.start_index];
        row_indexes.extend(draft.find_referenced_chunks(conflict.reply_index));
        row_groups.push(row_indexes);
    }
    let corrections = draft.map_groups(&row_groups, |group_index, rows| {
        find_corrections(
            rows[0],
            conflicts[group_index].block_index,
            rows[1],
            &rows[2..],
        )
    })?;
    for (conflict, corrections) in conflicts.iter().zip(corrections) {
        let reply = &mut draft.rows[conflict.reply_index];
        let block_index = conflict.block_index;
        for Correction { key, value } in corrections {
            report.add(
                Problem::UnmatchedToolRow,
                &*reply,
                Detail::CallCopiesDiffer { key, block_index },
            );
            reply.set(path!(data.message.content[block_index]).key(key), &value);
        }
    }
    draft.reparse_modified_rows()
}

/// Only a `tool/call` that certainly is a copy can outvote the reply: it has the unique id of a call in the latest
/// reply, and is in the same step.
fn find_conflicts(draft: &Draft) -> Vec<Conflict> {
    let mut conflicts = Vec::new();
    let mut matcher = ToolCallMatcher::default();
    for (row_index, row) in draft.rows.iter_enumerated() {
        if row.event_type == EventType::AssistantMessage {
            matcher.add_reply(row_index, row);
        } else if let Some(LogOnlyPayload::ToolCall(start)) = row.log_only_payload()
            && !start.id.is_empty()
            && matcher.is_unique_id(&start.id)
            && let Some(reply_index) = matcher.open_reply_index()
            && let Some(matched) = matcher.match_start(row_index, start)
            && matched.call.digest != start.digest
            && matched.rows.reply_index == reply_index
            && row.turn_step == draft.rows[reply_index].turn_step
        {
            conflicts.push(Conflict {
                reply_index,
                block_index: matched.rows.block_index,
                start_index: row_index,
            });
        }
    }
    conflicts
}

/// Finds the members of block `block_index` of `reply` that the other copies outvote.
fn find_corrections(
    reply: Node,
    block_index: usize,
    start: Node,
    chunks: &[Node],
) -> Vec<Correction> {
    let block = reply.get_path(&path!(data.message.content[block_index]));
    let call_id = block.get("id");
    let chunk_records = chunks.iter().copied().map(StreamRecord::from_row);
    let records: Vec<StreamRecord> = StreamRecord::iter_embedded(reply)
        .chain(chunk_records)
        .collect();
    let mut corrections = Vec::new();
    for key in ["name", "arguments"] {
        let reply_copy = block.get(key).text();
        let start_copy = start.get("data").get(key).text();
        if reply_copy == start_copy {
            continue;
        }
        let block_end_copy = read_block_end_copy(&records, call_id, key);
        let delta_copy = read_delta_copy(&records, call_id, key);
        let copies = [reply_copy.clone(), start_copy, block_end_copy, delta_copy];
        let copies: Vec<JsString> = copies.into_iter().flatten().collect();
        if let Some(value) = select_copy(&copies)
            && Some(value) != reply_copy.as_ref()
        {
            corrections.push(Correction {
                key,
                value: value.clone(),
            });
        }
    }
    corrections
}

fn has_id(object: Node, call_id: Node) -> bool {
    object.get("id").digest() == call_id.digest()
}

/// Reads the member `key` from the `block-end` of the call `call_id`.
fn read_block_end_copy(records: &[StreamRecord], call_id: Node, key: &str) -> Option<JsString> {
    let mut blocks = records.iter().map(|record| record.node.get("block"));
    blocks
        .find(|block| has_id(*block, call_id))?
        .get(key)
        .text()
}

/// Reads the member `key` from the deltas of the call `call_id`. One delta has the name; the arguments are joined.
fn read_delta_copy(records: &[StreamRecord], call_id: Node, key: &str) -> Option<JsString> {
    let target = records
        .iter()
        .find(|record| has_id(record.node, call_id))?
        .delta_target()?;
    let mut deltas = records
        .iter()
        .filter(|record| record.delta_target() == Some(target));
    if key == "name" {
        return deltas.find_map(|record| record.node.get(key).text());
    }
    let mut escaped = Vec::new();
    for record in deltas {
        record.deltas().append_escaped(&mut escaped);
    }
    Some(JsString::from_escaped(&escaped))
}

/// The criteria for selecting a copy, most significant first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Support {
    vote_count: usize,
    has_content: bool,
    is_valid_unicode: bool,
    is_json: bool,
}

/// Selects the value that most `copies` have. A tie goes to the least corrupted value, and then to the first.
///
/// Example: `{"a":1}` wins a tie against `{}`, against `{"a":` and against a value that contains U+FFFD.
fn select_copy(copies: &[JsString]) -> Option<&JsString> {
    copies.iter().rev().max_by_key(|copy| Support {
        vote_count: copies.iter().filter(|other| other == copy).count(),
        has_content: !copy.is_blank() && copy.as_bytes() != b"{}",
        is_valid_unicode: str::from_utf8(copy.as_bytes())
            .is_ok_and(|text| !text.contains(char::REPLACEMENT_CHARACTER)),
        is_json: Document::parse(copy.as_bytes()).is_ok(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_majority_wins_and_then_the_least_corrupted_copy() {
        let intact = r#"{"a":"中"}"#;
        for (copies, expected) in [
            (&[intact, "{}", "{}"][..], "{}"),
            (&["{}", intact], intact),
            (&[r#"{"a":"#, intact], intact),
            (&["{\"a\":\"\u{fffd}\"}", intact], intact),
            (&["[1]", "[2]"], "[1]"),
        ] {
            let copies: Vec<JsString> = copies.iter().copied().map(JsString::from).collect();
            assert_eq!(select_copy(&copies), Some(&expected.into()));
        }
    }
}
