//! Joins the deltas in which a model streamed each block.
//!
//! DSH derives its latency statistics from the first delta, the first non-empty delta and the first delta that is not
//! whitespace. Each of those starts a delta of the result and keeps its time.

use anyhow::Result;

use crate::draft::{Draft, DraftRow, RowChanges};
use crate::format::{Chunk, EventType};
use crate::json::{JsonEditor, Node, PathError};
use crate::row_index::RowIndex;
use crate::seq::RowId;
use crate::session::stream::StreamRecord;
use crate::session::{BlockKind, EventPayload, Seq};
use crate::{object, path};

/// The members of a delta or a run of deltas. A record with another member is not joined, since that can refer to one delta.
const KNOWN_KEYS: [&str; 12] = [
    "type",
    "turn",
    "step",
    "time0",
    "index",
    "id",
    "name",
    "dt",
    "text",
    "texts",
    "args",
    "argumentsDelta",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TextClass {
    Empty,
    Whitespace,
    Visible,
}

impl TextClass {
    fn from_delta(delta: Node) -> TextClass {
        let text = delta.text().unwrap_or_default();
        if text.is_empty() {
            TextClass::Empty
        } else if text.is_blank() {
            TextClass::Whitespace
        } else {
            TextClass::Visible
        }
    }
}

/// Consecutive deltas as one.
struct JoinedDelta {
    /// The number of original deltas before its first.
    offset: usize,
    time: i64,
    class: TextClass,
    /// The text as it is written between the quotes of a JSON string.
    escaped_text: Vec<u8>,
}

impl JoinedDelta {
    fn to_json(&self) -> JsonEditor<'static> {
        JsonEditor::raw([b"\"", &self.escaped_text[..], b"\""].concat())
    }
}

/// Joins consecutive deltas of one block into at most three.
#[derive(Default)]
struct DeltaJoiner {
    deltas: Vec<JoinedDelta>,
    original_count: usize,
}

impl DeltaJoiner {
    /// Adds the deltas of `record`, of which the first has `start_time`.
    fn push_record(&mut self, record: StreamRecord, start_time: i64) {
        let deltas = record.deltas();
        if !deltas.is_array() {
            return self.push_delta(deltas, start_time);
        }
        let mut time = start_time;
        let mut time_gaps = record.node.get("dt").items();
        for delta in deltas.items() {
            self.push_delta(delta, time);
            let time_gap = time_gaps.next().and_then(Node::as_i64);
            time = time.saturating_add(time_gap.unwrap_or_default());
        }
    }

    fn push_delta(&mut self, delta: Node, time: i64) {
        let last_class = self.deltas.last().map(|last| last.class);
        if last_class != Some(TextClass::Visible)
            && let class = TextClass::from_delta(delta)
            && last_class < Some(class)
        {
            self.deltas.push(JoinedDelta {
                offset: self.original_count,
                time,
                class,
                escaped_text: Vec::new(),
            });
        }
        if let Some(last) = self.deltas.last_mut() {
            delta.append_escaped(&mut last.escaped_text);
        }
        self.original_count += 1;
    }
}

fn is_joinable(record: StreamRecord) -> bool {
    let is_known = |key: Node| KNOWN_KEYS.iter().any(|known| key.equals_str(known));
    record.delta_target().is_some() && record.node.members().all(|(key, _)| is_known(key))
}

/// Joins the deltas of each block in `draft`.
pub(super) fn join_deltas(draft: &mut Draft) -> Result<()> {
    if draft.format().spec().has_chunk_events {
        join_chunk_events(draft)
    } else {
        join_embedded_streams(draft)
    }
}

/// Returns the joined deltas of `record`, an item of an embedded stream, if they are fewer than it has.
fn join_packed_run(record: StreamRecord) -> Option<Vec<JoinedDelta>> {
    if !record.deltas().is_array() || !is_joinable(record) {
        return None;
    }
    let mut joiner = DeltaJoiner::default();
    joiner.push_record(record, record.node.get("time0").as_i64()?);
    (joiner.deltas.len() < joiner.original_count).then_some(joiner.deltas)
}

fn join_embedded_stream<'r>(row: Node<'r>, editor: &mut JsonEditor<'r>) -> Result<(), PathError> {
    for (index, record) in StreamRecord::iter_embedded(row).enumerate() {
        let Some(deltas) = join_packed_run(record) else {
            continue;
        };
        let time_gaps = deltas
            .array_windows()
            .map(|[a, b]| (b.time - a.time).into());
        let texts = deltas.iter().map(JoinedDelta::to_json);
        let record_path = path!(data.stream[index]);
        editor.set(
            &record_path.key("dt"),
            JsonEditor::Array(time_gaps.collect()),
        )?;
        editor.set(
            &record_path.key(record.delta_key()),
            JsonEditor::Array(texts.collect()),
        )?;
    }
    Ok(())
}

fn join_embedded_streams(draft: &mut Draft) -> Result<()> {
    let row_indexes = draft.find_rows(|row| {
        matches!(
            row.event_type,
            EventType::AssistantMessage | EventType::Attempt
        ) && row.violations().is_empty()
    });
    let changed_indexes = draft.map_rows(&row_indexes, |row_index, row| {
        let mut records = StreamRecord::iter_embedded(row);
        records
            .any(|record| join_packed_run(record).is_some())
            .then_some(row_index)
    })?;
    for row_index in changed_indexes.into_iter().flatten() {
        draft.rows[row_index].transform(join_embedded_stream);
    }
    Ok(())
}

/// An `assistant/chunk` event that replaces several.
struct JoinedChunk {
    /// The seq of its first original delta.
    seq: Seq,
    time: i64,
    data: Vec<u8>,
}

/// Returns the block index and kind of `row`, if it is a valid delta or run of deltas.
fn get_delta_target(row: &DraftRow) -> Option<(u32, BlockKind)> {
    match row.payload {
        EventPayload::Chunk(Chunk::Delta { index, kind })
            if row.violations().is_empty() && !row.ignorable =>
        {
            Some((index, kind))
        }
        _ => None,
    }
}

/// Lists the runs of adjacent rows that have several deltas of one block.
fn list_delta_runs(draft: &Draft) -> Vec<Vec<RowIndex>> {
    // Joining renumbers the later rows, and forge cannot renumber the references in an event of unknown type.
    let last_unknown_index = draft
        .rows
        .rposition(|row| row.event_type == EventType::Unknown);
    let seed_end = Seq(draft.header.seed_length.unwrap_or_default());
    let mut delta_indexes = draft.find_rows(|row| {
        let spans_seed_end = row.seq < seed_end && seed_end < row.end_seq();
        get_delta_target(row).is_some() && !spans_seed_end
    });
    delta_indexes.retain(|&row_index| Some(row_index) > last_unknown_index);
    let is_same_run = |&earlier_index: &RowIndex, &later_index: &RowIndex| {
        let earlier = &draft.rows[earlier_index];
        let later = &draft.rows[later_index];
        earlier_index + 1 == later_index
            && later.seq != seed_end
            && earlier.turn_step == later.turn_step
            && get_delta_target(earlier) == get_delta_target(later)
    };
    delta_indexes
        .chunk_by(is_same_run)
        .filter(|run| run.len() > 1 || draft.rows[run[0]].seq_count > 1)
        .map(Vec::from)
        .collect()
}

/// Builds the `data` of the chunk event for `delta`, with the block and the call of `first_row`.
fn build_chunk_data(first_row: Node, delta: &JoinedDelta) -> Option<Vec<u8>> {
    let record = StreamRecord::from_row(first_row);
    let (index, kind) = record.delta_target()?;
    let mut members = vec![
        ("type", format!("{kind}-delta").as_str().into()),
        ("index", index.into()),
    ];
    for key in ["id", "name"] {
        if record.node.get(key).exists() {
            members.push((key, record.node.get(key).into()));
        }
    }
    let text_key = if kind == BlockKind::ToolCall {
        "argumentsDelta"
    } else {
        "text"
    };
    members.push((text_key, delta.to_json()));
    let data = object! {
        "turn": first_row.get_path(&path!(data.turn)),
        "step": first_row.get_path(&path!(data.step)),
        "chunk": JsonEditor::object(members),
    };
    Some(data.into_bytes())
}

/// Joins the deltas of the parsed `rows`, which start at `first_seq`. Returns `None` if that removes no event.
fn join_chunk_rows(rows: &[Node], first_seq: Seq) -> Option<Vec<JoinedChunk>> {
    let is_same_call = |earlier: &Node, later: &Node| {
        let [earlier, later] = [earlier, later].map(|row| StreamRecord::from_row(*row).node);
        ["id", "name"]
            .iter()
            .all(|key| earlier.get(key).raw() == later.get(key).raw())
    };
    let mut chunks = Vec::new();
    let mut seq = first_seq;
    for call_rows in rows.chunk_by(is_same_call) {
        let mut joiner = DeltaJoiner::default();
        for row in call_rows {
            let record = StreamRecord::from_row(*row);
            let is_packed = record.deltas().is_array();
            // The `data` of a single delta has `turn`, `step` and `chunk`.
            if !is_joinable(record) || (!is_packed && row.get("data").members().count() != 3) {
                return None;
            }
            joiner.push_record(
                record,
                row.get(if is_packed { "time0" } else { "time" }).as_i64()?,
            );
        }
        for delta in &joiner.deltas {
            chunks.push(JoinedChunk {
                seq: seq + delta.offset as u64,
                time: delta.time,
                data: build_chunk_data(call_rows[0], delta)?,
            });
        }
        seq += joiner.original_count as u64;
    }
    ((chunks.len() as u64) < seq - first_seq).then_some(chunks)
}

fn join_chunk_events(draft: &mut Draft) -> Result<()> {
    let runs = list_delta_runs(draft);
    let joined_runs = draft.map_groups(&runs, |run_index, rows| {
        join_chunk_rows(rows, draft.rows[runs[run_index][0]].seq)
    })?;
    let mut changes = RowChanges::default();
    for (run, chunks) in runs.iter().zip(joined_runs) {
        let Some(chunks) = chunks else {
            continue;
        };
        for chunk in chunks {
            let data = JsonEditor::Raw(chunk.data);
            let mut row = draft.build_row(EventType::Chunk, chunk.time, data, []);
            // The reply refers to this id, and its references to the other deltas are omitted when it is written.
            row.set_row_id(RowId::from_stored(chunk.seq));
            row.turn_step = draft.rows[run[0]].turn_step;
            changes.insert(run[0], row);
        }
        for &row_index in run {
            changes.remove(row_index);
        }
    }
    draft.apply_changes(changes);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    fn join(record: &str) -> String {
        let line = format!(r#"{{"data":{{"stream":[{record}]}}}}"#);
        let document = Document::parse(line.as_bytes()).unwrap();
        let mut editor = JsonEditor::from(document.root());
        join_embedded_stream(document.root(), &mut editor).unwrap();
        let record = editor.get_mut(&path!(data.stream[0])).unwrap();
        String::from_utf8(record.to_bytes()).unwrap()
    }

    #[test]
    fn the_first_token_and_the_first_visible_token_keep_their_times() {
        let joined = join(
            r#"{"type":"text-chunks","time0":9,"dt":[1,2,4,8,16,32],"texts":["","","\n"," ","\ud83d","","\ude00"]}"#,
        );
        let expected =
            r#"{"type":"text-chunks","time0":9,"dt":[3,12],"texts":["","\n ","\ud83d\ude00"]}"#;
        assert_eq!(joined, expected);
        assert_eq!(join(expected), expected);
    }

    #[test]
    fn a_run_with_an_unknown_member_is_not_joined() {
        let record =
            r#"{"type":"text-chunks","time0":9,"dt":[1],"texts":["a","b"],"logprobs":[-1,-2]}"#;
        assert_eq!(join(record), record);
    }
}
