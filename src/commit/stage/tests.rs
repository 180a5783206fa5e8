//! Seeds planner bugs, and checks that staging refuses each and leaves the log unchanged.
//!
//! A planner is simulated by editing the text of a log. The result becomes the draft of a plan for the original log.

use std::fs;
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use std::sync::Arc;

use crate::commit::{OperationKind, OperationMetadata, WritePlan};
use crate::draft::Draft;
use crate::error::{Error, ErrorCode};
use crate::format::EventType;
use crate::home::LogLocation;
use crate::json::Document;
use crate::messages::VerifyMessage::{self, *};
use crate::seq::Seq;
use crate::session::{BlockKind, ParsedLog};
use crate::verify::{
    BlockId, BlockInventory, Expectation, ExpectedChange, NewBlock, NewMessage, RedactionMatcher,
    TextStorage,
};

/// Eight turns and two pending prompts. The summary at seq 77 shadows turns 1 and 2.
const RICH_LOG: &str = include_str!("../../../testdata/sessions/rich-v4.jsonl");
/// The rows from seq 109 on.
const APPENDED_ROWS: &str = r#"{"type":"sandbox/mode","seq":109,"time":1700000002000,"data":{"mode":"read-only"}}
{"type":"plugin:notes/saved","seq":110,"time":1700000002010,"data":{"note":"first"},"ignorable":true}
{"type":"reply-forge/patch","seq":111,"time":1700000002020,"data":{"version":1,"targets":[{"seq":96,"blockIndex":1,"kind":"text","text":"patched"}]},"ignorable":true}
{"type":"session/title","seq":112,"time":1700000002030,"data":{"messageSeqs":[],"source":{"kind":"user"},"title":"my title"}}
"#;

/// The text of a log, with edits that address rows by seq. Staging renumbers the rows.
#[derive(Clone)]
struct LogText(Vec<String>);

impl LogText {
    fn new() -> LogText {
        let rich_lines = RICH_LOG.lines().take(110);
        LogText(
            rich_lines
                .chain(APPENDED_ROWS.lines())
                .map(String::from)
                .collect(),
        )
    }

    fn replace(mut self, seq: usize, old: &str, new: &str) -> LogText {
        let line = &mut self.0[seq + 1];
        assert!(line.contains(old), "seq {seq} lacks {old}: {line}");
        *line = line.replace(old, new);
        self
    }

    fn replace_in_header(mut self, old: &str, new: &str) -> LogText {
        self.0[0] = self.0[0].replace(old, new);
        self
    }

    fn remove(mut self, seqs: RangeInclusive<usize>) -> LogText {
        self.0[seqs.start() + 1..=seqs.end() + 1].fill(String::new());
        self
    }

    fn append(mut self, line: &str) -> LogText {
        self.0.push(line.into());
        self
    }

    fn write(&self, path: &Path) -> ParsedLog {
        let lines = self.0.iter().filter(|line| !line.is_empty());
        fs::write(
            path,
            lines.map(|line| format!("{line}\n")).collect::<String>(),
        )
        .unwrap();
        ParsedLog::read(&LogLocation::resolve(path, None).unwrap()).unwrap()
    }
}

/// Stages `planned` as the new content of `old`. Returns the error message, if staging is refused.
fn stage_log(old: &LogText, planned: &LogText, expectation: Expectation) -> Option<String> {
    let log_directory = tempfile::tempdir().unwrap();
    let draft_directory = tempfile::tempdir().unwrap();
    let log_path = log_directory.path().join("session.v4.jsonl");
    let old_log = old.write(&log_path);
    let old_bytes = fs::read(&log_path).unwrap();
    let planned_log = planned.write(&draft_directory.path().join("session.v4.jsonl"));
    let metadata = OperationMetadata::new(OperationKind::Patch, FailedHint);
    let mut plan = WritePlan::new(
        Draft::from_log(&planned_log),
        expectation,
        Vec::new(),
        metadata,
    );
    plan.base = &old_log;
    plan.target = old_log.location.clone();
    let error = Error::from_anyhow(&plan.stage().err()?);
    assert_eq!(error.code, ErrorCode::VerifyFailed, "{}", error.message);
    assert_eq!(fs::read(&log_path).unwrap(), old_bytes);
    assert_eq!(fs::read_dir(log_directory.path()).unwrap().count(), 1);
    Some(error.message.to_string())
}

#[track_caller]
fn assert_accepted(planned: &LogText, expectation: Expectation) {
    assert_eq!(stage_log(&LogText::new(), planned, expectation), None);
}

#[track_caller]
fn assert_refused(planned: &LogText, expectation: Expectation, reason: VerifyMessage) {
    let message = stage_log(&LogText::new(), planned, expectation).expect("the bug was accepted");
    assert!(
        message.ends_with(&reason.to_string()),
        "expected \"{reason}\", got \"{message}\""
    );
}

fn expect_change(change: ExpectedChange) -> Expectation {
    Expectation::Edit(vec![change])
}

fn create_event_lost(event_type: &str, seq: Seq) -> VerifyMessage {
    EventLost {
        event_type: event_type.into(),
        seq,
    }
}

/// The request of the edit tests: block 103.0, the last prompt, gets the text "new".
fn expect_edit() -> Expectation {
    expect_change(ExpectedChange::SetText {
        block: BlockId {
            seq: Seq(103),
            block_index: 0,
        },
        text: "new".into(),
        storage: TextStorage::Message,
    })
}

fn plan_edit() -> LogText {
    LogText::new().replace(103, "prompt 8 swordfish-42", "new")
}

#[test]
fn accepts_correct_edit() {
    assert_accepted(&plan_edit(), expect_edit());
}

#[test]
fn refuses_edit_of_wrong_block() {
    let planned = LogText::new().replace(88, "prompt 7 swordfish-42", "new");
    assert_refused(&planned, expect_edit(), ContentDiffers { seq: Seq(103) });
}

#[test]
fn refuses_edit_of_additional_block() {
    let planned = plan_edit().replace(88, "prompt 7 swordfish-42", "new");
    assert_refused(&planned, expect_edit(), ContentDiffers { seq: Seq(88) });
}

#[test]
fn refuses_changed_shadowed_message() {
    let planned = plan_edit().replace(15, "prompt 2", "prompt X");
    assert_refused(&planned, expect_edit(), ContentDiffers { seq: Seq(15) });
}

#[test]
fn refuses_revealed_message() {
    let planned = plan_edit()
        .replace(
            76,
            r#""start":5},"shadowedSeqs":[5,8,"#,
            r#""start":15},"shadowedSeqs":["#,
        )
        .replace(77, "76,5,8,", "76,")
        .replace(77, r#""startSeq":5"#, r#""startSeq":15"#);
    assert_refused(&planned, expect_edit(), VisibilityDiffers { seq: Seq(8) });
}

#[test]
fn refuses_lost_title() {
    assert_refused(
        &plan_edit().remove(112..=112),
        expect_edit(),
        create_event_lost("session/title", Seq(112)),
    );
}

#[test]
fn refuses_changed_title() {
    let planned = plan_edit().replace(7, "title 1", "title X");
    assert_refused(
        &planned,
        expect_edit(),
        create_event_lost("session/title", Seq(7)),
    );
}

#[test]
fn refuses_changed_model() {
    let planned = plan_edit().replace(6, "deepseek-v4-flash", "deepseek-v4-other");
    assert_refused(
        &planned,
        expect_edit(),
        create_event_lost("request/header", Seq(6)),
    );
}

#[test]
fn refuses_changed_setting() {
    let planned = plan_edit().replace(109, "read-only", "danger-full-access");
    assert_refused(
        &planned,
        expect_edit(),
        create_event_lost("sandbox/mode", Seq(109)),
    );
}

#[test]
fn refuses_lost_plugin_event() {
    let planned = plan_edit().remove(110..=110);
    assert_refused(
        &planned,
        expect_edit(),
        create_event_lost("plugin:notes/saved", Seq(110)),
    );
}

#[test]
fn refuses_lost_patch_event() {
    assert_refused(
        &plan_edit().remove(111..=111),
        expect_edit(),
        ContentDiffers { seq: Seq(96) },
    );
}

#[test]
fn refuses_dropped_pending_prompt() {
    assert_refused(
        &plan_edit().remove(108..=108),
        expect_edit(),
        PendingPromptsDiffer,
    );
}

#[test]
fn refuses_changed_signature_of_other_message() {
    let planned = plan_edit().replace(104, "signature-reply-34", "signature-reply-XX");
    assert_refused(&planned, expect_edit(), MetadataDiffers { seq: Seq(104) });
}

#[test]
fn refuses_changed_tool_result_metadata() {
    let planned = plan_edit().replace(63, "meta of", "data of");
    assert_refused(&planned, expect_edit(), MetadataDiffers { seq: Seq(63) });
}

#[test]
fn refuses_changed_provider_of_reply() {
    let planned = plan_edit().replace(104, "deepseek-official", "deepseek-mirrored");
    assert_refused(&planned, expect_edit(), MetadataDiffers { seq: Seq(104) });
}

#[test]
fn exports_copy_with_existing_problem_in_other_encoding() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("session.v4.jsonl");
    let text = LogText::new().replace(103, "prompt 8 swordfish-42", "");
    let original = text.write(&path);
    assert!(
        !crate::check::check_log(&original)
            .unwrap()
            .report
            .is_empty()
    );
    let base = ParsedLog::read(&original.location).unwrap();
    let output = base
        .location
        .with_path(directory.path().join("copy.jsonl.zstd"));
    let metadata = OperationMetadata::new(OperationKind::Patch, FailedHint);
    WritePlan::from_copy(&base, original, base.location.clone(), metadata)
        .export(&output)
        .unwrap();
    assert_eq!(ParsedLog::read(&output).unwrap().rows().count(), 113);
}

#[test]
fn refuses_changed_header() {
    let planned = plan_edit().replace_in_header("/tmp", "/srv");
    assert_refused(&planned, expect_edit(), HeaderDiffers);
}

#[test]
fn refuses_bake_that_discards_patch() {
    let planned = LogText::new().remove(111..=111);
    assert_refused(
        &planned,
        expect_change(ExpectedChange::BakePatchEvents),
        ContentDiffers { seq: Seq(96) },
    );
}

#[test]
fn verifies_dropped_turn() {
    let expect_drop = |turn| expect_change(ExpectedChange::DropTurn { turn });
    let planned = LogText::new().remove(99..=106);
    assert_accepted(&planned, expect_drop(8));
    assert!(stage_log(&LogText::new(), &planned, expect_drop(7)).is_some());
    // The prompt of the turn is queued and never taken.
    let requeued = LogText::new().remove(100..=106);
    assert_refused(&requeued, expect_drop(8), PendingPromptsDiffer);
}

#[test]
fn verifies_rewind() {
    let expect_rewind = || expect_change(ExpectedChange::Rewind { last_turn: 7 });
    let planned = LogText::new().remove(99..=110);
    assert_accepted(&planned, expect_rewind());
    assert_refused(
        &planned.remove(112..=112),
        expect_rewind(),
        create_event_lost("session/title", Seq(112)),
    );
}

#[test]
fn verifies_pending_prompt_changes() {
    let expect_text = |prompt_index| {
        expect_change(ExpectedChange::SetPendingText {
            prompt_index,
            block_index: 0,
            text: "new".into(),
        })
    };
    let edited = LogText::new().replace(108, "pending 2 swordfish-42", "new");
    assert_accepted(&edited, expect_text(1));
    assert_refused(&edited, expect_text(0), PendingPromptsDiffer);
    let expect_cancel =
        |prompt_index| expect_change(ExpectedChange::CancelPendingPrompt { prompt_index });
    let canceled = LogText::new().remove(108..=108);
    assert_accepted(&canceled, expect_cancel(1));
    assert_refused(&canceled, expect_cancel(0), PendingPromptsDiffer);
}

#[test]
fn verifies_removed_and_inserted_blocks() {
    let block = BlockId {
        seq: Seq(103),
        block_index: 0,
    };
    let insertion = ExpectedChange::InsertBlock {
        before: block,
        content: NewBlock {
            kind: BlockKind::Text,
            text: "new".into(),
        },
    };
    let prepended = LogText::new().replace(
        103,
        r#""content":["#,
        r#""content":[{"type":"text","text":"new"},"#,
    );
    assert_accepted(&prepended, expect_change(insertion.clone()));
    assert_refused(
        &plan_edit(),
        expect_change(insertion.clone()),
        ContentDiffers { seq: Seq(103) },
    );
    assert_accepted(
        &plan_edit(),
        Expectation::Edit(vec![insertion, ExpectedChange::RemoveBlock { block }]),
    );
}

#[test]
fn verifies_removed_and_inserted_messages() {
    let without_prompt = LogText::new().remove(103..=103);
    let expect_removal = |seq| expect_change(ExpectedChange::RemoveMessage { seq });
    assert_accepted(&without_prompt, expect_removal(Seq(103)));
    assert_refused(
        &without_prompt,
        expect_removal(Seq(88)),
        ContentDiffers { seq: Seq(96) },
    );
    let create_message = |event_type, blocks: &[(BlockKind, &str)]| NewMessage {
        event_type,
        blocks: blocks
            .iter()
            .map(|&(kind, text)| NewBlock {
                kind,
                text: text.into(),
            })
            .collect(),
    };
    let reply = [
        (BlockKind::Reasoning, "thought 8 swordfish-42"),
        (BlockKind::Text, "reply 8 swordfish-42"),
    ];
    let messages = vec![
        create_message(
            EventType::UserMessage,
            &[(BlockKind::Text, "prompt 8 swordfish-42")],
        ),
        create_message(EventType::AssistantMessage, &reply),
    ];
    let old = LogText::new().remove(99..=112);
    let planned = LogText::new().remove(107..=112);
    for (after_turn, is_accepted) in [(7, true), (6, false)] {
        let messages = messages.clone();
        let expectation = expect_change(ExpectedChange::InsertMessages {
            after_turn,
            messages,
        });
        assert_eq!(
            stage_log(&old, &planned, expectation).is_none(),
            is_accepted
        );
    }
}

#[test]
fn verifies_tool_arguments() {
    // Without its stream, the reply at seq 61 and the event at seq 62 have the only copies of the arguments.
    let mut old = LogText::new();
    let stream = {
        let document = Document::parse(old.0[62].as_bytes()).unwrap();
        String::from_utf8(document.root().get("data").get("stream").raw().to_vec()).unwrap()
    };
    old = old.replace(61, &stream, "[]");
    let planned = old
        .clone()
        .replace(61, "command 5 swordfish-42", "ls")
        .replace(62, "command 5 swordfish-42", "ls");
    for (arguments, is_accepted) in [
        (r#"{"command":"ls"}"#, true),
        (r#"{"command":"rm"}"#, false),
    ] {
        let block = BlockId {
            seq: Seq(61),
            block_index: 0,
        };
        let expectation = expect_change(ExpectedChange::SetToolArguments {
            block,
            arguments: arguments.into(),
        });
        assert_eq!(
            stage_log(&old, &planned, expectation).is_none(),
            is_accepted
        );
    }
}

#[test]
fn verifies_appended_setting() {
    let expect_mode = |data: &str| {
        let data_digest = Document::parse(data.as_bytes()).unwrap().root().digest();
        expect_change(ExpectedChange::AppendEvent {
            event_type: EventType::SandboxMode,
            data_digest,
        })
    };
    let row = r#"{"type":"sandbox/mode","seq":113,"time":1700000003000,"data":{"mode":"workspace-write"}}"#;
    let planned = LogText::new().append(row);
    assert_accepted(&planned, expect_mode(r#"{"mode":"workspace-write"}"#));
    assert_refused(
        &planned,
        expect_mode(r#"{"mode":"read-only"}"#),
        EventNotAppended {
            event_type: "sandbox/mode",
        },
    );
    let unexpected = UnexpectedEvent {
        event_type: "sandbox/mode".into(),
        seq: Seq(113),
    };
    assert_refused(&planned, Expectation::Edit(Vec::new()), unexpected);
}

struct LiteralMatcher;

impl RedactionMatcher for LiteralMatcher {
    fn find_ranges(&self, text: &[u8], _is_title: bool) -> Vec<Range<usize>> {
        memchr::memmem::find_iter(text, "swordfish-42")
            .map(|start| start..start + 12)
            .collect()
    }

    fn get_replacement(&self) -> &str {
        "[X]"
    }
}

fn expect_redaction() -> Expectation {
    Expectation::Redaction(Arc::new(LiteralMatcher))
}

/// Redacts a prompt, and a reply whose deltas split the secret.
fn plan_redaction() -> LogText {
    LogText::new()
        .replace(103, "swordfish-42", "[X]")
        .replace(104, "reply 8 swordfish-42", "reply 8 [X]")
        .replace(104, r#"" swo","rdfi","sh-4","2""#, r#"" [X]","","","""#)
}

#[test]
fn accepts_correct_redaction() {
    assert_accepted(&plan_redaction(), expect_redaction());
}

#[test]
fn refuses_overwide_redaction() {
    let planned = plan_redaction().replace(103, "8 [X]", "[X]");
    assert_refused(
        &planned,
        expect_redaction(),
        ChangedOutsideMatch { seq: Seq(103) },
    );
}

#[test]
fn refuses_overwide_redaction_of_deltas() {
    let planned = plan_redaction().replace(104, r#""ly 8"," [X]""#, r#""ly","[X]""#);
    assert_refused(
        &planned,
        expect_redaction(),
        ChangedOutsideMatch { seq: Seq(104) },
    );
}

#[test]
fn refuses_redaction_of_row_without_match() {
    let planned = plan_redaction().replace(110, "first", "[X]");
    assert_refused(
        &planned,
        expect_redaction(),
        ChangedOutsideMatch { seq: Seq(110) },
    );
}

#[test]
fn refuses_redaction_that_removes_row() {
    let reason = RowCountDiffers {
        expected_count: 113,
        actual_count: 112,
    };
    assert_refused(
        &plan_redaction().remove(112..=112),
        expect_redaction(),
        reason,
    );
}

#[test]
fn refuses_repair_that_loses_text_unless_sibling_has_it() {
    let planned = LogText::new().remove(99..=106);
    let mut sibling_blocks = BlockInventory::default();
    let expectation = Expectation::Repair {
        sibling_blocks: sibling_blocks.clone(),
    };
    assert_refused(
        &planned,
        expectation,
        BlockLost {
            seq: Seq(103),
            block_index: 0,
        },
    );
    let directory = tempfile::tempdir().unwrap();
    let sibling = LogText::new().write(&directory.path().join("session.v4.jsonl"));
    sibling_blocks.add_log(&sibling, &sibling);
    assert_accepted(&planned, Expectation::Repair { sibling_blocks });
}
