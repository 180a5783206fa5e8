//! A builder of small logs for the unit tests of the passes.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::problem::Problem;
use super::{CheckResult, check_log};
use crate::draft::Draft;
use crate::format::EventType;
use crate::home::LogLocation;
use crate::session::{ParsedLog, Seq, Surface, SurfaceOp};

/// A format 4 log under construction. Methods that append one row return its seq.
#[derive(Default, Clone)]
pub struct LogBuilder {
    /// The rows after the header. Tests corrupt a log by editing them.
    pub rows: Vec<Value>,
    next_seq: Seq,
    turn: u64,
    step: u64,
}

/// A parsed log and the temporary directory that contains its file.
pub struct TestLog {
    pub log: ParsedLog,
    _directory: TempDir,
}

impl LogBuilder {
    /// Appends a row with the next seq.
    pub fn push(&mut self, type_name: &str, data: Value) -> Seq {
        let seq = self.next_seq;
        self.next_seq += 1;
        self.rows
            .push(json!({"type": type_name, "seq": seq, "time": 1000 + seq.get(), "data": data}));
        seq
    }

    /// Appends a row that appends a message to the surface.
    pub fn push_message(&mut self, type_name: &str, data: Value) -> Seq {
        let seq = self.push(type_name, data);
        self.get_row_mut(seq)["surfaceOp"] = json!("append");
        seq
    }

    /// Returns the last row that has `seq`.
    pub fn get_row_mut(&mut self, seq: Seq) -> &mut Value {
        self.rows
            .iter_mut()
            .rfind(|row| row["seq"] == seq.get())
            .unwrap()
    }

    /// Removes the rows whose seq is in `seqs`, which leaves a seq gap.
    pub fn remove_rows(&mut self, seqs: impl std::ops::RangeBounds<Seq>) {
        self.rows
            .retain(|row| !seqs.contains(&Seq(row["seq"].as_u64().unwrap())));
    }

    /// Opens a turn and its first step. The first turn also gets the system prompt.
    pub fn start_turn(&mut self) {
        self.turn += 1;
        self.step = 0;
        self.push("turn/start", json!({"turn": self.turn}));
        self.start_step();
        if self.turn == 1 {
            let source = json!({"kind": "system-prompt"});
            let message = self.build_message("system", source, build_text_content("system"));
            self.push_step_message("system/message", json!({"message": message}));
        }
    }

    pub fn start_step(&mut self) -> Seq {
        self.step += 1;
        self.push("step/start", json!({"turn": self.turn, "step": self.step}))
    }

    pub fn end_step(&mut self) -> Seq {
        self.push("step/end", json!({"turn": self.turn, "step": self.step}))
    }

    /// Closes the open step and its turn.
    pub fn end_turn(&mut self) {
        self.end_step();
        let data = json!({"turn": self.turn, "reason": {"kind": "completed"}});
        self.push("turn/end", data);
    }

    pub fn push_prompt(&mut self, text: &str) -> Seq {
        let message = self.build_message("user", json!({"kind": "user"}), build_text_content(text));
        self.push_message("user/message", message)
    }

    /// Appends a reply whose blocks are `content`.
    pub fn push_reply(&mut self, content: Value) -> Seq {
        let source = json!({"kind": "model", "provider": "p", "model": "m"});
        let message = self.build_message("assistant", source, content);
        self.push_step_message(
            "assistant/message",
            json!({"message": message, "stream": []}),
        )
    }

    /// Appends a reply that calls a tool, the `tool/call` and the result. Returns the seqs of the reply and the result.
    pub fn push_tool_exchange(&mut self, call_id: &str, output: &str) -> [Seq; 2] {
        let block = json!({"type": "tool-call", "id": call_id, "name": "read", "arguments": "{}"});
        let reply_seq = self.push_reply(json!([block]));
        let call = json!({"turn": self.turn, "step": self.step, "callId": call_id, "name": "read", "arguments": "{}"});
        let call_seq = self.push("tool/call", call);
        let source = json!({"kind": "tool", "callId": call_id});
        let mut message = self.build_message("tool", source, build_text_content(output));
        message["toolCallId"] = json!(call_id);
        message["isError"] = json!(false);
        let result_seq = self.push_step_message("tool/result", json!({"message": message}));
        self.get_row_mut(result_seq)["sourceEventSeqs"] = json!([call_seq]);
        [reply_seq, result_seq]
    }

    /// Appends a complete turn. Returns the seqs of its prompt and its reply.
    pub fn push_turn(&mut self, prompt: &str, reply: &str) -> [Seq; 2] {
        self.start_turn();
        let prompt_seq = self.push_prompt(prompt);
        let reply_seq = self.push_reply(build_text_content(reply));
        self.end_turn();
        [prompt_seq, reply_seq]
    }

    /// Appends a compaction between turns that shadows `shadowed_seqs`. Returns the seq of its checkpoint.
    pub fn push_compaction(&mut self, shadowed_seqs: &[Seq], summary: &str) -> Seq {
        let id = format!("compaction-{}", self.next_seq);
        let first = shadowed_seqs[0];
        let last = shadowed_seqs[shadowed_seqs.len() - 1];
        let boundary = json!({"compactionId": id, "turn": null});
        let start_seq = self.push("compaction/start", boundary.clone());
        let summary_seq = self.push(
            "compaction/summary",
            json!({
                "compactionId": id, "summary": build_text_content(summary), "provider": "p", "model": "m",
                "shadowedRange": {"start": first, "end": last}, "shadowedSeqs": shadowed_seqs, "shadowedTokenCount": 1,
            }),
        );
        let source = json!({"kind": "compact-checkpoint", "compactionId": id});
        let message = self.build_message("user", source, build_text_content(summary));
        let checkpoint_seq = self.push("user/message", message);
        let checkpoint = self.get_row_mut(checkpoint_seq);
        checkpoint["surfaceOp"] = json!({"op": "replace", "startSeq": first, "endSeq": last});
        checkpoint["sourceEventSeqs"] = json!([&[start_seq, summary_seq], shadowed_seqs].concat());
        self.push("compaction/end", boundary);
        checkpoint_seq
    }

    /// Writes the log to a temporary directory and parses it.
    pub fn build(&self) -> TestLog {
        let header = json!({
            "type": "session", "version": 4, "id": "test", "createdAt": 1000,
            "cwd": "/project", "isSeeded": false, "delegationDepth": 0,
        });
        let lines = [&header].into_iter().chain(&self.rows);
        let text: String = lines.map(|row| format!("{row}\n")).collect();
        let directory = TempDir::new().unwrap();
        let path = directory.path().join("session.v4.jsonl");
        std::fs::write(&path, text).unwrap();
        TestLog {
            log: ParsedLog::read(&LogLocation::resolve(&path, None).unwrap()).unwrap(),
            _directory: directory,
        }
    }

    fn build_message(&self, role: &str, source: Value, content: Value) -> Value {
        json!({"id": format!("message-{}", self.next_seq), "role": role, "source": source, "content": content})
    }

    fn push_step_message(&mut self, type_name: &str, mut data: Value) -> Seq {
        data["turn"] = json!(self.turn);
        data["step"] = json!(self.step);
        self.push_message(type_name, data)
    }
}

impl TestLog {
    /// Runs every pass.
    pub fn check(&self) -> CheckResult<'_> {
        check_log(&self.log).unwrap()
    }

    /// Returns the code of each finding, in the order of the report.
    pub fn list_problems(&self) -> Vec<Problem> {
        let findings = self.check().report.findings;
        findings.iter().map(|finding| finding.code).collect()
    }
}

/// Returns message content that consists of one text block.
pub fn build_text_content(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// Returns the row id of each row of `draft`. The id of a stored row is its seq.
pub fn list_row_ids(draft: &Draft) -> Vec<Seq> {
    draft.rows.iter().map(|row| row.seq).collect()
}

/// Returns the row ids of the messages that the model sees in `draft`, except the system prompt.
pub fn list_visible_seqs(draft: &Draft) -> Vec<Seq> {
    let mut surface = Surface::default();
    for (row_index, row) in draft.rows.iter_enumerated() {
        match row.message().map(|message| &message.surface_op) {
            Some(&SurfaceOp::Replace { start, end }) => {
                surface.replace(surface.find_span(start, end).unwrap(), row.seq, row_index);
            }
            Some(_) if row.event_type != EventType::SystemMessage => {
                surface.append(row.seq, row_index)
            }
            _ => {}
        }
    }
    surface.seqs(surface.full_span())
}

#[test]
fn the_builder_writes_a_valid_log() {
    let mut builder = LogBuilder::default();
    let first_turn = builder.push_turn("question", "answer");
    builder.start_turn();
    builder.push_prompt("read it");
    builder.push_tool_exchange("call-1", "output");
    builder.end_turn();
    builder.push_compaction(&first_turn, "summary");
    let log = builder.build();
    assert_eq!(log.list_problems(), []);
    assert_eq!(list_row_ids(&log.check().repaired), Vec::from_iter(0..19));

    builder.remove_rows(Seq(4)..Seq(5));
    assert_eq!(builder.build().list_problems(), [Problem::MissingEvents]);
}
