//! `drop` of blocks, messages, images and ranges of turns.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, contains_text, get_blocks,
    get_items, read_rows_of_type,
};
use crate::sandbox::{Sandbox, forge};

/// The address and content of each block that the model sees, except the system prompt.
fn list_blocks(sandbox: &Sandbox) -> Vec<(String, Value)> {
    let output = sandbox.show_session("alpha");
    let mut blocks = Vec::new();
    for (message, position) in get_items(&output["messages"])
        .iter()
        .zip(get_items(&output["positions"]))
    {
        for (index, block) in get_blocks(message).iter().enumerate() {
            if position["kind"] != "system" {
                blocks.push((format!("{}.{index}", position["seq"]), block.clone()));
            }
        }
    }
    blocks
}

/// The address of the first block whose JSON text contains `text`.
pub fn find_address(sandbox: &Sandbox, text: &str) -> String {
    let mut blocks = list_blocks(sandbox).into_iter();
    blocks
        .find(|(_, block)| block.to_string().contains(text))
        .unwrap()
        .0
}

fn list_texts(sandbox: &Sandbox) -> Vec<String> {
    let blocks = list_blocks(sandbox).into_iter();
    blocks
        .filter_map(|(_, block)| block["text"].as_str().map(String::from))
        .collect()
}

#[test]
fn every_block_of_a_full_feature_session_can_be_dropped() {
    for format in FORMATS {
        let (sandbox, _) = Sandbox::with_session(&build_full_feature_session(
            Session::new(format, "alpha"),
            "",
        ));
        let addresses = list_blocks(&sandbox)
            .into_iter()
            .map(|(address, _)| address);
        let arguments = ["drop", "alpha"]
            .map(String::from)
            .into_iter()
            .chain(addresses);
        sandbox.run(arguments).assert_success();
        assert_eq!(list_texts(&sandbox), ["[removed]"]);
        sandbox.assert_healthy();
    }
}

#[test]
fn a_dropped_block_leaves_every_copy_and_undo_restores_it() {
    for format in [0, 1, 2, 3, 4] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(format, "alpha", 2));
        let original = fs::read(&log).unwrap();
        let addresses = ["thought 1", "prompt 2"].map(|text| find_address(&sandbox, text));
        forge!(sandbox, "drop", "alpha", &addresses[0], &addresses[1])
            .assert_stdout_contains("Removed 2 blocks");
        assert_eq!(
            list_texts(&sandbox),
            ["prompt 1", "reply 1", "thought 2", "reply 2"]
        );
        assert!(!contains_text(&log, "thought 1") && !contains_text(&log, "prompt 2"));
        sandbox.assert_healthy();
        forge!(sandbox, "diff", "alpha")
            .assert_stdout_contains("thought 1")
            .assert_stdout_contains("prompt 2")
            .assert_output_excludes("reply 1");
        forge!(sandbox, "undo", "alpha").assert_success();
        assert!(fs::read(&log).unwrap() == original);
    }
}

#[test]
fn a_call_takes_its_result_approval_and_nested_calls_along() {
    for format in FORMATS {
        let mut session = Session::new(format, "alpha");
        session
            .start_turn("prompt")
            .add_approved_call("first input", "first output")
            .add_dispatching_call("second input", "second output")
            .prune_result("second output", "second pruned")
            .add_approved_call("third input", "third output")
            .finish_turn("thought", "reply");
        let (sandbox, log) = Sandbox::with_session(&session);
        let addresses = ["first input", "second input", "third output"]
            .map(|text| find_address(&sandbox, text));
        forge!(
            sandbox,
            "drop",
            "alpha",
            &addresses[0],
            &addresses[1],
            &addresses[2]
        )
        .assert_success();
        assert_eq!(
            list_texts(&sandbox),
            ["prompt", "[removed]", "thought", "reply"]
        );
        assert!(!contains_text(&log, "first output") && !contains_text(&log, "second "));
        assert_eq!(read_rows_of_type(&log, "approval/decided").len(), 1);
        assert_eq!(read_rows_of_type(&log, "todo/write").len(), 1);
        assert!(!contains_text(&log, "first input"));
        sandbox.assert_healthy();
    }
}

#[test]
fn a_block_keeps_its_versions_and_patch_events_when_its_index_changes() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    for (block, text) in [("last:reasoning", "new thought"), ("last", "new reply")] {
        forge!(
            sandbox, "patch", "alpha", block, "--text", text, "--mode", "append"
        )
        .assert_success();
    }
    forge!(
        sandbox,
        "patch",
        "alpha",
        "last:reasoning",
        "--text",
        "newest thought"
    )
    .assert_success();
    forge!(sandbox, "drop", "alpha", "last:reasoning").assert_success();
    assert_eq!(list_texts(&sandbox), ["prompt 1", "new reply"]);
    assert_eq!(
        sandbox.read_versions("alpha", "last"),
        ["reply 1", "new reply"]
    );
    forge!(sandbox, "restore", "alpha", "last", "--to", "0").assert_success();
    for _ in 0..2 {
        forge!(sandbox, "undo", "alpha").assert_success();
    }
    assert_eq!(
        sandbox.read_versions("alpha", "last:reasoning"),
        ["thought 1", "new thought", "newest thought"]
    );
}

#[test]
fn images_leave_the_inbox_history_and_their_offloads() {
    for format in FORMATS {
        let mut session = Session::new(format, "alpha");
        session
            .queue_prompt_with_image("prompt")
            .open_turn()
            .deliver_prompt()
            .finish_turn("thought", "reply");
        if format == 4 {
            session.offload_image("prompt");
        }
        let (sandbox, log) = Sandbox::with_session(&session);
        forge!(sandbox, "drop", "alpha", "--images").assert_success();
        assert!(!contains_text(&log, "attachmentId") && !contains_text(&log, "image/offload"));
        sandbox.assert_healthy();
        forge!(sandbox, "drop", "alpha", "--images").assert_stdout_contains("no image");
    }
}

#[test]
fn ranges_refer_to_the_numbers_before_the_command() {
    for format in FORMATS {
        let (sandbox, _) = Sandbox::with_session(&build_simple_session(format, "alpha", 6));
        forge!(
            sandbox, "drop", "alpha", "--turn", "..3", "--turn", "3", "--turn", "last"
        )
        .assert_success();
        forge!(sandbox, "drop", "alpha", "--turn", "last").assert_success();
        assert_eq!(list_texts(&sandbox), ["prompt 4", "thought 4", "reply 4"]);
        sandbox.assert_fails_unchanged(
            &["drop", "alpha", "--turn", "2..4000000000"],
            3,
            "NO_SUCH_TURN",
        );
    }
}

#[test]
fn a_wrong_address_changes_nothing() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let address = find_address(&sandbox, "reply 1");
    sandbox.assert_fails_unchanged(
        &["drop", "alpha", &address, &format!("{address}9")],
        3,
        "NO_MATCH",
    );
    sandbox.assert_fails_unchanged(&["drop", "alpha", "last:system"], 3, "NOT_EDITABLE_BLOCK");
    sandbox.assert_fails_unchanged(&["drop", "alpha", "4"], 2, "USAGE");
}

#[test]
fn drop_lines_change_nothing_on_a_second_run_without_a_history() {
    for format in FORMATS {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(format, "alpha", 5));
        let seq: u64 = find_address(&sandbox, "thought 2")
            .trim_end_matches(".0")
            .parse()
            .unwrap();
        let lines = [
            json!({"op": "drop", "block": find_address(&sandbox, "thought 1"), "expect": "thought 1"}),
            json!({"op": "patch", "block": find_address(&sandbox, "reply 1"), "expect": "reply 1", "text": "edited"}),
            json!({"op": "drop", "message": seq, "expect": "thought 2"}),
            json!({"op": "drop", "turn": "3..last", "expect": "prompt 3"}),
            json!({"op": "drop", "images": true}),
        ];
        let mut plan = String::new();
        for mut line in lines {
            line["session"] = "alpha".into();
            plan += &format!("{line}\n");
        }
        sandbox.write_file("plan", plan);
        forge!(sandbox, "batch", "plan").assert_success();
        assert_eq!(list_texts(&sandbox), ["prompt 1", "edited", "prompt 2"]);
        fs::remove_file(log.with_file_name("session.forge-history")).unwrap();
        forge!(sandbox, "batch", "plan", "--check").assert_success();
    }
}

#[test]
fn a_drop_line_that_is_stale_or_not_idempotent_is_refused() {
    let mut session = Session::new(4, "alpha");
    session.start_turn("prompt").finish_turn("same", "same");
    let (sandbox, _) = Sandbox::with_session(&session);
    for (expected, code) in [("same", "BAD_PLAN"), ("prompt", "STALE_TARGET")] {
        let line = json!({"op": "drop", "session": "alpha", "block": find_address(&sandbox, "same"), "expect": expected});
        sandbox.write_file("plan", line.to_string());
        sandbox.assert_fails_unchanged(&["batch", "plan"], 3, code);
    }
}

#[test]
fn images_leave_pending_prompts() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        session
            .queue_prompt_with_image("")
            .queue_prompt_with_image("old")
            .queue_prompt("last");
        let (sandbox, log) = Sandbox::with_session(&session);
        let lines = [
            json!({"op": "drop", "session": "alpha", "images": true}),
            json!({"op": "replace", "session": "alpha", "old": "old", "new": "new"}),
        ];
        sandbox.write_file("plan", format!("{}\n{}", lines[0], lines[1]));
        for (args, text) in [
            (&["drop", "alpha", "--images"][..], "old"),
            (&["batch", "plan"], "new"),
        ] {
            sandbox.run(args).assert_success();
            let shown = sandbox.show_session("alpha");
            let texts = get_items(&shown["pending"])
                .iter()
                .map(|prompt| prompt["text"].clone());
            assert_eq!(Value::from_iter(texts), json!([text, "last"]));
            forge!(sandbox, "drop", "alpha", "--images").assert_stdout_contains("no image");
            sandbox.assert_healthy();
            forge!(sandbox, "undo", "alpha").assert_success();
            assert!(fs::read(&log).unwrap() == session.to_bytes());
        }
    }
}
