//! Small format 4 logs for the unit tests of drafts and transcripts.

use serde_json::{Value, json};

use super::{Draft, SeqMap};
use crate::home::LogLocation;
use crate::row_index::RowIndex;
use crate::session::ParsedLog;

/// A parsed log in a temporary directory.
pub(crate) struct TestLog {
    log: ParsedLog,
    _directory: tempfile::TempDir,
}

impl TestLog {
    /// Writes `rows`, each with its index as its seq, and parses the file.
    pub fn new(rows: impl IntoIterator<Item = Value>) -> TestLog {
        let header = json!({"type": "session", "version": 4, "id": "test", "createdAt": 1});
        let mut text = format!("{header}\n");
        for (seq, mut row) in rows.into_iter().enumerate() {
            row["seq"] = seq.into();
            row["time"] = 1.into();
            text += &format!("{row}\n");
        }
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("session.v4.jsonl");
        std::fs::write(&path, text).unwrap();
        TestLog {
            log: ParsedLog::read(&LogLocation::standalone(&path)).unwrap(),
            _directory: directory,
        }
    }

    pub fn draft(&self) -> Draft<'_> {
        Draft::from_log(&self.log)
    }
}

/// Returns the rows of `draft` as they would be written.
pub(crate) fn render_rows(draft: &Draft) -> anyhow::Result<Vec<Value>> {
    let row_indexes = RowIndex::FIRST..draft.rows.next_key();
    let batch = draft.prepare_batch(&mut draft.line_reader(), draft.rows.keys())?;
    let mut output = Vec::new();
    draft.write_rows(row_indexes, batch, &SeqMap::build(draft), &mut output)?;
    let rows = serde_json::Deserializer::from_slice(&output).into_iter();
    Ok(rows.collect::<Result<_, _>>()?)
}

pub(crate) fn user_message(id: &str, text: &str) -> Value {
    json!({"id": id, "role": "user", "source": {"kind": "user"}, "content": [{"type": "text", "text": text}]})
}

pub(crate) fn prompt(id: &str, text: &str) -> Value {
    json!({"type": "user/message", "surfaceOp": "append", "data": user_message(id, text)})
}

pub(crate) fn reply(id: &str, content: Value) -> Value {
    let source = json!({"kind": "model", "provider": "p", "model": "m"});
    let message = json!({"id": id, "role": "assistant", "source": source, "content": content});
    let data = json!({"turn": 1, "step": 1, "message": message, "stream": []});
    json!({"type": "assistant/message", "surfaceOp": "append", "data": data})
}

/// Returns a splice of the `next-turn` queue.
pub(crate) fn splice(start: usize, removed_count: usize, inserted: &[Value]) -> Value {
    let data = json!({"target": "next-turn", "start": start, "removedCount": removed_count, "inserted": inserted});
    json!({"type": crate::format::EventType::InboxSpliced.name(), "data": data})
}
