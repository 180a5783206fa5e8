//! `batch`: atomicity and idempotence.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, get_items,
};
use crate::sandbox::{Sandbox, forge};

fn build_plan(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Runs a plan, and asserts that a second run changes nothing: with the history, and in a checkout that lacks it.
#[track_caller]
fn run_twice(sandbox: &Sandbox, lines: &[Value]) {
    sandbox.write_file("plan", build_plan(lines));
    let before = sandbox.read_files();
    forge!(sandbox, "batch", "plan", "--check").assert_exit_status(1);
    forge!(sandbox, "batch", "plan", "--dry-run").assert_success();
    assert!(sandbox.read_files() == before);
    forge!(sandbox, "batch", "plan").assert_success();
    for _ in 0..2 {
        let after = sandbox.read_files();
        forge!(sandbox, "batch", "plan", "--check").assert_success();
        forge!(sandbox, "batch", "plan")
            .assert_success()
            .assert_stdout_contains("Nothing to do");
        assert!(sandbox.read_files() == after);
        let ours = after.keys().filter(|path| {
            path.file_name()
                .unwrap()
                .to_string_lossy()
                .contains("forge-")
        });
        ours.for_each(|path| fs::remove_file(sandbox.dir().join(path)).unwrap());
    }
    sandbox.assert_healthy();
}

/// The number and code of each line that a refused plan reports.
#[track_caller]
fn list_line_errors(sandbox: &Sandbox, text: &str, code: &str) -> Value {
    sandbox.write_file("plan", text);
    let failure = sandbox.assert_fails_unchanged(&["batch", "plan"], 3, code);
    get_items(&failure["errors"])
        .iter()
        .map(|error| json!([error["line"], error["code"]]))
        .collect()
}

#[test]
fn one_plan_edits_sessions_of_every_format_with_one_write_each() {
    let sandbox = Sandbox::new();
    let logs = FORMATS
        .map(|format| sandbox.add_session(&build_simple_session(format, &format!("s{format}"), 3)));
    let before = logs.each_ref().map(|log| fs::read(log).unwrap());
    let lines = [
        json!({"op": "replace", "session": "*", "kind": "text", "old": "reply", "new": "long reply"}),
        json!({"op": "patch", "session": "s0", "match": "thought 1", "text": "idea"}),
        json!({"op": "patch", "session": "s3", "block": "last:prompt", "expect": "prompt 3", "text": "question"}),
        json!({"op": "rewind", "session": "s4", "to_turn": 1}),
    ];
    let reports = sandbox
        .run_with_stdin(build_plan(&lines), ["batch", "-", "--json"])
        .assert_success()
        .parse_json_lines();
    assert_eq!(
        reports
            .iter()
            .map(|report| &report["session"])
            .collect::<Vec<_>>(),
        ["session-s0", "session-s3", "session-s4"]
    );
    assert_eq!(
        sandbox.read_texts("s0")[..3],
        ["prompt 1", "idea", "long reply 1"]
    );
    assert_eq!(
        sandbox.read_texts("s3")[6..],
        ["question", "thought 3", "long reply 3"]
    );
    assert_eq!(
        sandbox.read_texts("s4"),
        ["prompt 1", "thought 1", "long reply 1"]
    );
    for (log, before) in logs.iter().zip(before) {
        forge!(sandbox, "undo", log).assert_success();
        assert!(fs::read(log).unwrap() == before);
    }
    run_twice(&sandbox, &lines);
}

#[test]
fn addresses_refer_to_the_original_log_and_a_rerun_removes_no_turn() {
    for format in FORMATS {
        let session = build_simple_session(format, "alpha", 6);
        let (sandbox, _) = Sandbox::with_session(&session);
        let patch = |old, new| json!({"op": "patch", "session": "alpha", "block": session.find_address(old), "expect": old, "text": new});
        let drop = |turn| json!({"op": "drop", "session": "alpha", "turn": turn, "expect": format!("prompt {turn}")});
        let rewind = json!({"op": "rewind", "session": "alpha", "to_turn": 5});
        run_twice(
            &sandbox,
            &[
                drop(2),
                patch("reply 3", "three"),
                drop(4),
                patch("reply 5", "five"),
                rewind,
            ],
        );
        let expected =
            "prompt 1, thought 1, reply 1, prompt 3, thought 3, three, prompt 5, thought 5, five";
        assert_eq!(sandbox.read_texts("alpha").join(", "), expected);
    }
}

#[test]
fn a_drop_that_a_second_run_would_repeat_is_refused() {
    let mut session = build_simple_session(4, "alpha", 1);
    session
        .start_turn("go on")
        .finish_turn("thought 2", "reply 2")
        .start_turn("go on")
        .finish_turn("thought 3", "reply 3");
    let (sandbox, _) = Sandbox::with_session(&session);
    let drop = |turn| json!({"op": "drop", "session": "alpha", "turn": turn, "expect": "go on"});
    assert_eq!(
        list_line_errors(&sandbox, &build_plan(&[drop(2)]), "BAD_PLAN"),
        json!([[1, "BAD_PLAN"]])
    );
    assert_eq!(
        list_line_errors(&sandbox, &build_plan(&[drop(1)]), "STALE_TARGET"),
        json!([[1, "STALE_TARGET"]])
    );
    run_twice(&sandbox, &[drop(2), drop(3)]);
    assert_eq!(sandbox.read_texts("alpha").len(), 3);
}

#[test]
fn replace_applies_to_all_visible_and_pending_text() {
    for format in FORMATS {
        let replace = |kind| json!({"op": "replace", "session": "alpha", "kind": kind, "old": "v1", "new": "v1 and v2"});
        let replaces = ["both", "prompt", "result", "summary", "context"]
            .map(replace)
            .to_vec();
        let rewind = json!({"op": "rewind", "session": "alpha", "to_turn": 4});
        for lines in [replaces.clone(), [replaces, vec![rewind]].concat()] {
            let (sandbox, _) = Sandbox::with_session(&build_full_feature_session(
                Session::new(format, "alpha"),
                " v1",
            ));
            run_twice(&sandbox, &lines);
            let texts = sandbox.read_texts("alpha");
            assert!(
                texts
                    .iter()
                    .all(|text| text.ends_with(" v1 and v2") && !text.contains("v2 and")),
                "{texts:?}"
            );
        }
    }
}

#[test]
fn appended_patches_are_preserved_by_removals_in_the_same_plan() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 4));
    sandbox.enable_plugin();
    let lines = [
        json!({"op": "replace", "session": "alpha", "old": "reply", "new": "answer"}),
        json!({"op": "drop", "session": "alpha", "turn": 2, "expect": "prompt 2"}),
        json!({"op": "rewind", "session": "alpha", "to_turn": 3}),
    ];
    run_twice(&sandbox, &lines);
    assert_eq!(
        sandbox.read_texts("alpha"),
        [
            "prompt 1",
            "thought 1",
            "answer 1",
            "prompt 3",
            "thought 3",
            "answer 3"
        ]
    );
    forge!(sandbox, "show", "alpha", "--no-plugin")
        .assert_success()
        .assert_output_excludes("answer");
}

#[test]
fn every_invalid_line_is_reported_and_nothing_is_written() {
    let session = build_simple_session(4, "alpha", 3);
    let (sandbox, _) = Sandbox::with_session(&session);
    sandbox.add_session(&build_simple_session(4, "beta", 3));
    let text = r#"{"op":"patch","session":"beta","block":"last","text":"good"}

        not JSON
        {"op":"frobnicate","session":"alpha"}
        {"op":"patch","session":"gamma","block":"last","text":"x"}
        {"op":"patch","session":"alpha","block":"last","expect":"stale","text":"x"}
        {"op":"patch","session":"alpha","block":"last:prompt","text":" "}
        {"op":"patch","session":"alpha","block":"999.0","text":"x"}
        {"op":"patch","session":"alpha","block":"last","txet":"x"}
        {"op":"drop","session":"alpha","turn":2}
        {"op":"replace","session":"alpha","old":"","new":"x"}
        {"op":"rewind","session":"alpha","to_turn":1,"text":"x"}"#;
    let expected = json!([
        [3, "BAD_PLAN"],
        [4, "BAD_PLAN"],
        [5, "NO_SESSION"],
        [6, "STALE_TARGET"],
        [7, "EMPTY_TEXT"],
        [8, "SHADOWED"],
        [9, "BAD_PLAN"],
        [10, "BAD_PLAN"],
        [11, "BAD_PLAN"],
        [12, "BAD_PLAN"]
    ]);
    assert_eq!(list_line_errors(&sandbox, text, "BAD_PLAN"), expected);
    forge!(sandbox, "batch", "plan")
        .assert_exit_status(3)
        .assert_stderr_contains("line 3:")
        .assert_stderr_contains("line 12:");
}

#[test]
fn contradictory_or_non_idempotent_plan_is_rejected() {
    let session = build_simple_session(4, "alpha", 3);
    let (sandbox, _) = Sandbox::with_session(&session);
    let rewind = json!({"op": "rewind", "session": "alpha", "to_turn": 2});
    let replace = |old, new| json!({"op": "replace", "session": "alpha", "old": old, "new": new});
    let plans = [
        [
            rewind.clone(),
            json!({"op": "patch", "session": "alpha", "block": "last", "text": "x"}),
        ],
        [
            rewind,
            json!({"op": "patch", "session": "alpha", "block": session.find_address("reply 1"), "text": "x"}),
        ],
        [
            replace("answer 1", "response 1"),
            replace("reply 1", "answer 1"),
        ],
    ];
    for lines in plans {
        assert_eq!(
            list_line_errors(&sandbox, &build_plan(&lines), "BAD_PLAN"),
            json!([[2, "BAD_PLAN"]])
        );
    }
}

#[test]
fn a_rewind_to_a_turn_that_the_session_never_had_is_refused() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
    let rewind =
        |session| build_plan(&[json!({"op": "rewind", "session": session, "to_turn": 30})]);
    assert_eq!(
        list_line_errors(&sandbox, &rewind("alpha"), "NO_SUCH_TURN"),
        json!([[1, "NO_SUCH_TURN"]])
    );
    sandbox
        .run_with_stdin(rewind("*"), ["batch", "-"])
        .assert_success()
        .assert_stdout_contains("Nothing to do");
}

#[test]
fn paths_are_relative_to_the_plan_and_its_encoding_is_detected() {
    let text = build_plan(&[
        json!({"op": "patch", "session": "logs/a.jsonl.zstd", "block": "last", "text": "你好"}),
    ]);
    let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.trim_end().as_bytes(), windows.as_bytes(), &utf16] {
        let sandbox = Sandbox::new();
        let log = sandbox.write_file(
            "ci/logs/a.jsonl.zstd",
            build_simple_session(4, "alpha", 1).to_bytes(),
        );
        forge!(sandbox, "batch", sandbox.write_file("ci/plan.jsonl", saved)).assert_success();
        assert_eq!(sandbox.read_block_text(log, "last"), "你好");
    }
}

#[test]
fn two_files_of_one_session_share_its_lock() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let copy = log.with_added_extension("copy");
    fs::copy(&log, &copy).unwrap();
    let lines = [&log, &copy]
        .map(|log| json!({"op": "patch", "session": log, "block": "last", "text": "edited"}));
    run_twice(&sandbox, &lines);
    assert_eq!(
        [&log, &copy].map(|log| sandbox.read_block_text(log, "last")),
        ["edited"; 2]
    );
}

#[cfg(unix)]
#[test]
fn sessions_whose_logs_link_into_one_directory_keep_their_own_locks() {
    let sandbox = Sandbox::new();
    let logs = [3, 4].map(|format| {
        let session = build_simple_session(format, &format!("s{format}"), 1);
        let log = sandbox.add_session(&session);
        let target = sandbox.write_file(
            &format!("store/{}", session.file_name()),
            session.to_bytes(),
        );
        fs::remove_file(&log).unwrap();
        std::os::unix::fs::symlink(target, &log).unwrap();
        log
    });
    let _lock = forge::internal::home::SessionLock::try_acquire(&logs[1])
        .unwrap()
        .unwrap();
    sandbox.write_file(
        "plan",
        build_plan(&[json!({"op": "replace", "session": "*", "old": "reply", "new": "answer"})]),
    );
    sandbox.assert_fails_unchanged(&["batch", "plan"], 4, "SESSION_IN_USE");
}

#[test]
fn line_added_after_a_removal_is_applied_although_another_block_has_its_text() {
    let session = build_simple_session(4, "alpha", 5);
    let (sandbox, _) = Sandbox::with_session(&session);
    let patch = |old, expect| json!({"op": "patch", "session": "alpha", "block": session.find_address(old), "expect": expect, "text": "[removed]"});
    let mut lines =
        vec![json!({"op": "drop", "session": "alpha", "turn": 5, "expect": "prompt 5"})];
    for reply in ["reply 1", "reply 3"] {
        lines.push(patch(reply, reply));
        run_twice(&sandbox, &lines);
        assert_eq!(
            sandbox.read_block_text("alpha", &session.find_address(reply)),
            "[removed]"
        );
    }
    lines.push(patch("reply 4", "mistyped"));
    assert_eq!(
        list_line_errors(&sandbox, &build_plan(&lines), "STALE_TARGET"),
        json!([[4, "STALE_TARGET"]])
    );
}

#[test]
fn an_ambiguous_match_is_refused_although_another_block_has_its_text() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
    let line = json!({"op": "patch", "session": "alpha", "match": "reply", "text": "thought 1"});
    assert_eq!(
        list_line_errors(&sandbox, &build_plan(&[line]), "AMBIGUOUS_MATCH"),
        json!([[1, "AMBIGUOUS_MATCH"]])
    );
}

#[test]
fn a_patch_that_would_select_another_block_on_a_second_run_is_refused() {
    let mut session = build_simple_session(4, "alpha", 2);
    session
        .start_turn("prompt 3")
        .finish_turn("thought 3", "same")
        .start_turn("prompt 4")
        .finish_turn("thought 4", "same");
    let (sandbox, _) = Sandbox::with_session(&session);
    let seq = &sandbox.show_session("alpha")["positions"][6]["seq"];
    let shifted = [
        json!({"op": "drop", "session": "alpha", "turn": 2, "expect": "prompt 2"}),
        json!({"op": "patch", "session": "alpha", "block": format!("{seq}.1"), "expect": "same", "text": "edited"}),
    ];
    let patch =
        |pattern, text| json!({"op": "patch", "session": "alpha", "match": pattern, "text": text});
    for lines in [
        shifted,
        [patch("reply 1", "one"), patch("reply 2", "see reply 1")],
    ] {
        assert_eq!(
            list_line_errors(&sandbox, &build_plan(&lines), "BAD_PLAN"),
            json!([[2, "BAD_PLAN"]])
        );
    }
}

#[test]
fn replace_lines_apply_in_order_and_overlapping_patterns_are_all_found() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let replace = |old, new| json!({"op": "replace", "session": "alpha", "old": old, "new": new});
    run_twice(
        &sandbox,
        &[
            replace("reply 1", "draft"),
            replace("draft", "final"),
            replace("ply", "sult"),
        ],
    );
    assert_eq!(
        sandbox.read_texts("alpha"),
        [
            "prompt 1",
            "thought 1",
            "final",
            "prompt 2",
            "thought 2",
            "result 2"
        ]
    );
}

#[test]
fn a_line_that_matches_nothing_in_any_session_is_reported() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.add_session(&build_simple_session(4, "beta", 2));
    let text = build_plan(&[
        json!({"op": "replace", "session": "*", "old": "reply 2", "new": "answer"}),
        json!({"op": "replace", "session": "*", "old": "mistyped", "new": "answer"}),
        json!({"op": "drop", "session": "beta", "turn": 1, "expect": "mistyped"}),
    ]);
    let reports = sandbox
        .run_with_stdin(&text, ["batch", "-", "--dry-run", "--json"])
        .assert_success()
        .parse_json_lines();
    assert_eq!(
        get_items(&reports[1]["lines"])
            .iter()
            .map(|line| &line["matched"])
            .collect::<Vec<_>>(),
        [true, false, false]
    );
    let run = sandbox
        .run_with_stdin(&text, ["batch", "-"])
        .assert_success();
    run.assert_output_excludes("line 1:")
        .assert_stdout_contains("line 2: matches nothing")
        .assert_stdout_contains("line 3: matches nothing");
    sandbox
        .run_with_stdin(&text, ["batch", "-"])
        .assert_success()
        .assert_output_excludes("already applied");
}

#[test]
fn two_patch_lines_with_different_texts_for_one_block_are_rejected() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let lines = [
        json!({"op": "patch", "session": "alpha", "block": "last", "text": "甲"}),
        json!({"op": "patch", "session": "alpha", "match": "reply 2", "text": "乙"}),
    ];
    assert_eq!(
        list_line_errors(&sandbox, &build_plan(&lines), "BAD_PLAN"),
        json!([[2, "BAD_PLAN"]])
    );
}

#[test]
fn a_replacement_reports_the_occurrences_that_it_skips() {
    let mut session = build_simple_session(4, "alpha", 1);
    session
        .start_turn("prompt 2")
        .finish_turn("thought 2", "100 和 0");
    let (sandbox, _) = Sandbox::with_session(&session);
    let line =
        json!({"op": "replace", "session": "alpha", "kind": "text", "old": "0", "new": "00"});
    sandbox.write_file("plan", build_plan(&[line]));
    forge!(sandbox, "batch", "plan")
        .assert_success()
        .assert_stderr_contains("line 1 skips \"old\" 2 times");
    assert_eq!(sandbox.read_block_text("alpha", "last"), "100 和 00");
}

#[test]
fn a_second_run_recognizes_its_drops_in_either_form_of_the_history() {
    let mut session = build_simple_session(4, "alpha", 3);
    for turn in 1..=3 {
        session
            .start_turn(&format!("prompt {turn}"))
            .finish_turn(&format!("thought {turn}"), "again");
    }
    let (sandbox, log) = Sandbox::with_session(&session);
    let positions = &sandbox.show_session("alpha")["positions"];
    let [first_seq, second_seq] = [2, 4].map(|index| &positions[index]["seq"]);
    let lines = [
        json!({"op": "drop", "session": "alpha", "block": format!("{first_seq}.0"), "expect": "thought 1"}),
        json!({"op": "drop", "session": "alpha", "message": second_seq, "expect": "thought 2"}),
        json!({"op": "drop", "session": "alpha", "turn": 3, "expect": "prompt 3"}),
    ];
    sandbox.write_file("plan", build_plan(&lines));
    forge!(sandbox, "batch", "plan").assert_success();
    let history_path = log.with_file_name("session.forge-history");
    let record: Value = serde_json::from_slice(&fs::read(&history_path).unwrap()).unwrap();
    assert_eq!(record["note"]["drops"][0]["turn"], "3");
    let check_without = |members: &[&str]| {
        let mut record = record.clone();
        for &member in members {
            record["note"][member] = "other".into();
            if member == "drops" {
                record["note"].as_object_mut().unwrap().remove(member);
            }
        }
        fs::write(&history_path, record.to_string()).unwrap();
        forge!(sandbox, "batch", "plan", "--check")
    };
    check_without(&["summary"]).assert_success();
    check_without(&["drops"]).assert_success();
    check_without(&["summary", "drops"]).assert_exit_status(3);
}
