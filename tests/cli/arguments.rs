//! The arguments of tool calls, and `patch --replace --all`.

use std::fs;

use serde_json::json;

use crate::fixtures::{FORMATS, Session, contains_text, read_rows_of_type};
use crate::sandbox::{Sandbox, forge};

const ORIGINAL: &str = r#"{"command":"type C:\\old"}"#;

fn build_session(format: u32) -> Session {
    let mut session = Session::new(format, "alpha");
    session
        .start_turn(r"read C:\old")
        .add_call(r"type C:\old", "content")
        .finish_turn(r"C:\old is short", "reply");
    session
}

#[test]
fn arguments_are_patched_in_every_copy_and_restored() {
    for format in [0, 1, 2, 3, 4] {
        let (sandbox, log) = Sandbox::with_session(&build_session(format));
        let original_rows = read_rows_of_type(&log, "tool/call");
        let text = r#"{"command":"dir 目录"}"#;
        forge!(
            sandbox,
            "patch",
            "alpha",
            "--match",
            r"type C:\old",
            "--text",
            text
        )
        .assert_success();
        assert_eq!(
            read_rows_of_type(&log, "tool/call")[0]["data"]["arguments"],
            text
        );
        assert!(!contains_text(&log, "type C"));
        sandbox.assert_healthy();
        assert_eq!(
            sandbox.read_versions("alpha", "last:arguments"),
            [ORIGINAL, text]
        );
        let diff = forge!(sandbox, "diff", "alpha", "--json").parse_json();
        assert_eq!(diff["changes"][0]["blocks"][0]["kind"], "arguments");
        forge!(sandbox, "restore", "alpha", "last:arguments", "--to", "0").assert_success();
        assert_eq!(read_rows_of_type(&log, "tool/call"), original_rows);
    }
}

#[test]
fn arguments_must_stay_a_json_object() {
    let (sandbox, _) = Sandbox::with_session(&build_session(4));
    for text in ["", "not JSON", "[]", "{} {}"] {
        sandbox.assert_fails_unchanged(
            &["patch", "alpha", "last:arguments", "--text", text],
            3,
            "BAD_INPUT",
        );
    }
    sandbox.assert_fails_unchanged(
        &["patch", "alpha", "last:arguments", "--replace", "}", ""],
        3,
        "BAD_INPUT",
    );
    let line = json!({"op": "patch", "session": "alpha", "block": "last:arguments", "text": "[]"});
    sandbox.write_file("plan", line.to_string());
    sandbox.assert_fails_unchanged(&["batch", "plan"], 3, "BAD_INPUT");
    for (old, new) in [("command", "script"), (r"C:\old", r#""D:\new""#)] {
        forge!(
            sandbox,
            "patch",
            "alpha",
            "last:arguments",
            "--replace",
            old,
            new
        )
        .assert_success();
    }
    assert_eq!(
        sandbox.read_block_text("alpha", "last:arguments"),
        r#"{"script":"type \"D:\\new\""}"#
    );
}

#[test]
fn a_search_finds_a_string_that_is_stored_with_escapes() {
    let (sandbox, _) = Sandbox::with_session(&build_session(4));
    let matches = forge!(sandbox, "grep", "-F", r"type C:\old", "--json")
        .assert_success()
        .parse_json_lines();
    assert_eq!(matches.len(), 1);
    assert_eq!(matches[0]["kind"], "arguments");
}

#[test]
fn a_match_prefers_a_text_block_to_arguments_on_every_run() {
    let (sandbox, _) = Sandbox::with_session(&build_session(4));
    forge!(
        sandbox,
        "patch",
        "alpha",
        "last:reasoning",
        "--text",
        "thought"
    )
    .assert_success();
    let line = json!({"op": "patch", "session": "alpha", "match": r"C:\old", "text": "read it"});
    sandbox.write_file("plan", line.to_string());
    forge!(sandbox, "batch", "plan").assert_success();
    forge!(sandbox, "batch", "plan", "--check").assert_success();
    assert_eq!(sandbox.read_block_text("alpha", "last:prompt"), "read it");
}

#[test]
fn a_replacement_in_all_blocks_is_one_operation_and_includes_arguments() {
    for format in FORMATS {
        let (sandbox, log) = Sandbox::with_session(&build_session(format));
        let original = fs::read(&log).unwrap();
        let line = json!({"op": "replace", "session": "alpha", "old": r"C:\old", "new": r"C:\new"});
        sandbox.write_file("plan", line.to_string());
        for arguments in [
            &["patch", "alpha", "--replace", r"C:\old", r"C:\new", "--all"][..],
            &["batch", "plan"],
        ] {
            sandbox.run(arguments).assert_success();
            assert_eq!(
                sandbox.read_block_text("alpha", "last:arguments"),
                ORIGINAL.replace("old", "new")
            );
            assert!(!contains_text(&log, r"\old"));
            forge!(sandbox, "batch", "plan", "--check").assert_success();
            forge!(sandbox, "undo", "alpha").assert_success();
            assert!(fs::read(&log).unwrap() == original);
        }
        forge!(
            sandbox,
            "patch",
            "alpha",
            "--replace",
            "old",
            "new",
            "--all",
            "--kind",
            "prompt"
        )
        .assert_success();
        assert_eq!(sandbox.read_block_text("alpha", "last:arguments"), ORIGINAL);
        sandbox.assert_fails_unchanged(
            &["patch", "alpha", "--replace", "absent", "x", "--all"],
            3,
            "NO_MATCH",
        );
    }
}

#[test]
fn a_replacement_reports_the_keys_that_it_skips() {
    let mut session = Session::new(4, "alpha");
    session
        .start_turn("a command")
        .add_call("ls", "content")
        .finish_turn("thought", "reply");
    let (sandbox, _) = Sandbox::with_session(&session);
    let line = json!({"op": "replace", "session": "alpha", "old": "command", "new": "script"});
    sandbox.write_file("plan", line.to_string());
    forge!(sandbox, "batch", "plan", "--dry-run").assert_stderr_contains("argument keys");
    let args = ["patch", "alpha", "--replace", "command", "script", "--all"];
    sandbox
        .run(args)
        .assert_success()
        .assert_stderr_contains("argument keys");
    sandbox
        .run(args)
        .assert_success()
        .assert_stdout_contains("skips the keys");
}

#[test]
fn an_edit_of_arguments_reports_the_records_of_what_ran() {
    for (add_call, warning_count) in [
        (
            Session::add_call as for<'s> fn(&'s mut Session, &str, &str) -> &'s mut Session,
            0,
        ),
        (Session::add_approved_call, 1),
        (Session::add_dispatching_call, 1),
    ] {
        let mut session = Session::new(4, "alpha");
        add_call(session.start_turn("prompt"), "command", "output").finish_turn("thought", "reply");
        let (sandbox, _) = Sandbox::with_session(&session);
        let report = sandbox.patch_block("alpha", "last:arguments", "{}");
        assert_eq!(report["warnings"].as_array().unwrap().len(), warning_count);
    }
}
