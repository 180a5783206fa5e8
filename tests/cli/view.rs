//! The read-only commands: `ls`, `show`, `grep`, `diff` and `inspect`.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, get_items,
};
use crate::sandbox::{Run, Sandbox, Start, forge, get_testdata_path};

fn get_column(run: &Run, member: &str) -> Vec<Value> {
    run.parse_json_lines()
        .iter()
        .map(|row| row[member].clone())
        .collect()
}

/// A session whose one turn ran at `time`.
fn build_session_active_at(name: &str, time: u64) -> Session {
    let mut session = Session::new(4, name);
    session.time = time;
    session.add_turn(1);
    session
}

#[test]
fn ls_lists_the_newest_first_with_subagents_under_their_parent() {
    let (sandbox, parent) = (Sandbox::new(), build_simple_session(3, "parent", 1));
    let mut child = parent.create_subagent("child");
    child.time = 1_700_000_900_000;
    child.add_turn(1);
    [
        &parent,
        &child,
        &build_session_active_at("newer", 1_700_000_500_000),
    ]
    .iter()
    .for_each(|session| drop(sandbox.add_session(session)));
    let listed = forge!(sandbox, "ls", "--json").assert_success();
    assert_eq!(get_column(&listed, "session"), ["newer", "parent", "child"]);
    assert_eq!(get_column(&listed, "format"), [4, 3, 3]);
    forge!(sandbox, "ls")
        .assert_success()
        .assert_stdout_contains("title 1")
        .assert_stdout_contains("└ ")
        .assert_stdout_contains("/tmp")
        .assert_stdout_contains("v3");
}

#[test]
fn ls_has_a_row_for_a_log_that_cannot_be_read() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.write_file(
        ".dsh/sessions/--tmp--/session-junk/session.v4.jsonl.zstd",
        [0; 64],
    );
    forge!(sandbox, "ls")
        .assert_success()
        .assert_stdout_contains("alpha")
        .assert_stdout_contains("unreadable")
        .assert_stderr_contains("forge diagnose");
}

#[test]
fn ls_filters_by_age_and_directory() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "old", 1));
    let mut recent = build_session_active_at(
        "recent",
        jiff::Timestamp::now().as_millisecond() as u64 - 60_000,
    );
    recent.header["cwd"] = sandbox.dir().to_str().unwrap().into();
    sandbox.add_session(&recent);
    assert_eq!(
        get_column(
            &forge!(sandbox, "ls", "--since", "2d", "--json").assert_success(),
            "session"
        ),
        ["recent"]
    );
    assert_eq!(
        get_column(
            &forge!(sandbox, "ls", "--here", "--json").assert_success(),
            "session"
        ),
        ["recent"]
    );
    sandbox.assert_fails_unchanged(&["ls", "--since", "soon"], 2, "USAGE");
}

#[test]
fn last_is_the_latest_conversation_whatever_forge_or_a_subagent_wrote_since() {
    let (sandbox, older) = (Sandbox::new(), build_simple_session(4, "older", 2));
    let mut newer = build_session_active_at("newer", 1_700_000_500_000);
    newer.time += 1_000_000;
    newer.add_turn(2);
    let mut child = older.create_subagent("child");
    child.time = 1_700_009_000_000;
    child.add_turn(1);
    let sessions = [
        &older,
        &newer,
        &child,
        &build_session_active_at("between", 1_700_000_900_000),
    ];
    sessions
        .iter()
        .for_each(|session| drop(sandbox.add_session(session)));
    forge!(
        sandbox, "patch", "older", "last", "--text", "new", "--mode", "append"
    )
    .assert_success();
    assert_eq!(sandbox.show_session("last")["session"], "session-newer");
    forge!(sandbox, "rewind", "last", "--to-turn", "1").assert_success();
    assert_eq!(sandbox.show_session("last")["session"], "session-newer");
}

#[test]
fn show_gives_the_same_conversation_in_every_format_and_encoding() {
    let expected = "summary 6, prompt 3, thought 3, reply 3, prompt 4, pruned 4, thought 4, reply 4, prompt 5, \
        result 5, steering 5, thought 5, reply 5, prompt 6, thought 6, reply 6, prompt 7, pruned 7, thought 7, reply 7, \
        prompt 8, thought 8, reply 8, pending 1, pending 2";
    for (format, plain) in FORMATS
        .into_iter()
        .flat_map(|format| [(format, false), (format, true)])
    {
        let mut session = build_full_feature_session(Session::new(format, "alpha"), "");
        session.is_plain = plain;
        let (sandbox, _) = Sandbox::with_session(&session);
        assert_eq!(sandbox.read_texts("alpha").join(", "), expected);
        forge!(sandbox, "show", "alpha")
            .assert_success()
            .assert_stdout_contains(&session.find_address("reply 3"))
            .assert_stdout_contains("inbox.2")
            .assert_output_excludes("reply 2");
    }
}

#[test]
fn show_filters_expands_and_prints_markdown() {
    let (sandbox, _) = Sandbox::with_session(&build_full_feature_session(
        Session::new(4, "alpha"),
        " ```",
    ));
    forge!(sandbox, "show", "alpha", "--all")
        .assert_success()
        .assert_stdout_contains("reply 2")
        .assert_stdout_contains("result 4")
        .assert_stdout_contains("compacted");
    forge!(sandbox, "show", "alpha", "--turns", "3..4")
        .assert_success()
        .assert_stdout_contains("reply 3")
        .assert_stdout_contains("reply 4")
        .assert_output_excludes("reply 5");
    forge!(sandbox, "show", "alpha", "--markdown")
        .assert_success()
        .assert_stdout_contains("## Turn 8")
        .assert_stdout_contains("````text\nreply 8 ```\n````");
    sandbox.assert_fails_unchanged(&["show", "alpha", "--turns", "4..3"], 2, "USAGE");
}

#[test]
fn a_block_is_printed_exactly_and_a_transcript_without_control_characters() {
    let (mut session, reply) = (Session::new(4, "alpha"), "你好\r\n\u{1b}[2J\u{9b}1m end\n");
    session.start_turn("prompt").finish_turn("thought", reply);
    let (sandbox, _) = Sandbox::with_session(&session);
    assert_eq!(sandbox.read_block_text("alpha", "last"), reply);
    for args in [
        &["show", "alpha"][..],
        &["show", "alpha", "--json"],
        &["grep", "end"],
        &["history", "alpha", "last"],
    ] {
        sandbox
            .run(args)
            .assert_success()
            .assert_stdout_contains("end")
            .assert_output_excludes("\u{1b}")
            .assert_output_excludes("\u{9b}");
    }
    forge!(sandbox, "patch", "alpha", "last", "--text", "new")
        .assert_success()
        .assert_output_excludes("\u{1b}")
        .assert_output_excludes("\u{9b}");
}

#[test]
fn show_applies_patch_events_under_both_names_and_warns_where_no_plugin_would() {
    let mut session = build_simple_session(4, "alpha", 2);
    session
        .add_patch_event("reply-forge/patch", "reply 1", "one")
        .add_patch_event("plugin:reply-forge/patch", "reply 2", "two");
    let (sandbox, _) = Sandbox::with_session(&session);
    assert_eq!(
        sandbox.read_texts("alpha"),
        [
            "prompt 1",
            "thought 1",
            "one",
            "prompt 2",
            "thought 2",
            "two"
        ]
    );
    forge!(sandbox, "show", "alpha")
        .assert_success()
        .assert_stdout_contains("changed by a patch event")
        .assert_stderr_contains("forge bake");
    forge!(sandbox, "show", "alpha", "--no-plugin")
        .assert_success()
        .assert_stdout_contains("reply 1")
        .assert_stdout_contains("reply 2")
        .assert_output_excludes("patch event");
    sandbox.enable_plugin();
    forge!(sandbox, "show", "alpha")
        .assert_success()
        .assert_output_excludes("forge bake");
}

#[test]
fn show_adds_a_result_for_a_call_that_a_crash_left_open() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        session.start_turn("prompt 2").start_call("command 2");
        let (sandbox, _) = Sandbox::with_session(&session);
        assert!(
            sandbox
                .read_texts("alpha")
                .last()
                .unwrap()
                .starts_with("The tool call was interrupted after")
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn grep_prints_addresses_that_other_commands_accept() {
    let (sandbox, _) =
        Sandbox::with_session(&build_full_feature_session(Session::new(0, "alpha"), ""));
    let mut other = build_simple_session(4, "beta", 1);
    sandbox.add_session(other.add_patch_event("reply-forge/patch", "reply 1", "REPLY 2 + 2"));
    let found = forge!(sandbox, "grep", "-i", "reply [12]|pending 2", "--json").assert_success();
    assert_eq!(
        get_column(&found, "match"),
        ["reply 1", "reply 2", "pending 2", "REPLY 2"]
    );
    assert_eq!(get_column(&found, "compacted"), [true, true, false, false]);
    for row in found.parse_json_lines() {
        let text = sandbox.read_block_text(
            row["session"].as_str().unwrap(),
            row["block"].as_str().unwrap(),
        );
        assert!(text.starts_with(row["match"].as_str().unwrap()));
    }
    forge!(sandbox, "grep", "-F", "2 + 2")
        .assert_success()
        .assert_stdout_contains("beta");
    forge!(sandbox, "grep", "2 + 2")
        .assert_exit_status(1)
        .assert_stderr_contains("-F");
    forge!(sandbox, "grep", "reply", "alpha", "--kind", "prompt").assert_exit_status(1);
    sandbox.assert_fails_unchanged(&["grep", "("], 2, "USAGE");
}

#[test]
fn diff_shows_edits_and_removals_but_not_later_turns() {
    for format in FORMATS {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(format, "alpha", 3));
        forge!(sandbox, "diff", "alpha", "--exit-code").assert_success();
        sandbox.patch_block("alpha", "last", "first try");
        sandbox.patch_block("alpha", "last", "second try");
        forge!(sandbox, "drop", "alpha", "--turn", "2").assert_success();
        Session::resume(&log, |session| _ = session.add_turn(9));
        let diff = forge!(sandbox, "diff", "alpha", "--exit-code", "--json")
            .assert_exit_status(1)
            .parse_json();
        let blocks = get_items(&diff["changes"])
            .iter()
            .flat_map(|change| get_items(&change["blocks"]));
        let pairs: Value = blocks
            .map(|block| json!([block["old"], block["new"]]))
            .collect();
        assert_eq!(
            pairs,
            json!([
                ["reply 3", "second try"],
                ["prompt 2", null],
                ["thought 2", null],
                ["reply 2", null]
            ])
        );
        forge!(sandbox, "diff", "alpha")
            .assert_success()
            .assert_stdout_contains("second try")
            .assert_output_excludes("first try")
            .assert_output_excludes("reply 9");
    }
}

#[test]
fn diff_is_empty_after_undo_and_compares_with_a_backup() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let report = sandbox.patch_block("alpha", "last", "changed");
    let backup = report["backup"].as_str().unwrap();
    forge!(sandbox, "diff", "alpha", backup, "--exit-code")
        .assert_exit_status(1)
        .assert_stdout_contains("reply 2")
        .assert_stdout_contains("changed");
    forge!(sandbox, "undo", "alpha").assert_success();
    forge!(sandbox, "diff", "alpha", "--exit-code").assert_success();
    forge!(sandbox, "diff", "alpha", backup, "--exit-code").assert_success();
}

#[test]
fn inspect_reports_the_size_breakdown_and_the_last_turn_error() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        session
            .start_turn("prompt 2")
            .add_call("cat", &"x".repeat(50_000))
            .add_failed_attempt("attempt");
        session.end_turn(json!({"kind": "error", "error": {"code": "CONTEXT_WINDOW_EXCEEDED", "message": "too long"}}));
        let (sandbox, log) = Sandbox::with_session(&session);
        let anatomy = forge!(sandbox, "inspect", "alpha", "--json")
            .assert_success()
            .parse_json();
        assert_eq!(anatomy["stored_bytes"], fs::metadata(log).unwrap().len());
        assert_eq!(anatomy["types"][0]["type"], "tool/result");
        let turns = get_items(&anatomy["turns"]).iter();
        let turns: Value = turns
            .map(|turn| json!([turn["outcome"], turn["context_tokens"], turn["retries"]]))
            .collect();
        assert_eq!(turns, json!([["completed", 100, 0], ["error", 200, 1]]));
        forge!(sandbox, "inspect", "alpha")
            .assert_success()
            .assert_stdout_contains("█")
            .assert_stdout_contains("exceeds the model's context window");
    }
}

#[test]
fn reading_host_written_logs_changes_no_file() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        crate::sandbox::copy_tree(
            &get_testdata_path(&format!("samples/v{format}")),
            &sandbox.root(),
        );
        let before = sandbox.read_files();
        for command in ["show", "diff", "inspect", "history", "diagnose", "repair"] {
            forge!(sandbox, command, "last").assert_success();
        }
        forge!(sandbox, "grep", ".").assert_success();
        assert!(sandbox.read_files() == before);
    }
}

#[test]
fn pruned_result_is_shown_in_the_turn_of_its_call() {
    let (sandbox, _) =
        Sandbox::with_session(&build_full_feature_session(Session::new(4, "alpha"), ""));
    forge!(sandbox, "show", "alpha", "--turns", "4")
        .assert_success()
        .assert_stdout_contains("pruned 4");
    forge!(sandbox, "show", "alpha", "--turns", "5")
        .assert_success()
        .assert_output_excludes("pruned 4");
    assert_eq!(
        forge!(sandbox, "grep", "pruned 4", "--json")
            .assert_success()
            .parse_json()["turn"],
        4
    );
    for arguments in [&["show", "alpha"][..], &["show", "alpha", "--all"]] {
        let output = sandbox.run(arguments).assert_success().stdout;
        let (before_turn_5, _) = output.split_once("Turn 5").unwrap();
        assert!(
            before_turn_5.contains("pruned 4") && before_turn_5.contains("reply 4"),
            "{output}"
        );
    }
}

#[test]
fn unreadable_log_fails_grep_only_without_a_match() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    fs::write(
        sandbox.add_session(&build_simple_session(4, "beta", 1)),
        [0; 2000],
    )
    .unwrap();
    forge!(sandbox, "grep", "reply")
        .assert_success()
        .assert_stdout_contains("reply 1")
        .assert_stderr_contains("NOT_A_LOG");
    forge!(sandbox, "grep", "absent").assert_exit_status(3);
}

#[test]
fn json_output_replaces_invalid_utf8() {
    let mut session = build_simple_session(4, "alpha", 1);
    session.is_plain = true;
    let (sandbox, path) = Sandbox::with_session(&session);
    let bytes = session.to_bytes();
    let pattern = regex::bytes::Regex::new("reply 1").unwrap();
    fs::write(path, pattern.replace_all(&bytes, &b"reply \xff"[..])).unwrap();
    for arguments in [
        &["show", "alpha"][..],
        &["show", "alpha", "last"],
        &["grep", "reply"],
    ] {
        let output = sandbox
            .build_command(arguments)
            .arg("--json")
            .start()
            .wait_with_output()
            .unwrap();
        assert!(
            String::from_utf8(output.stdout)
                .unwrap()
                .contains('\u{fffd}'),
            "{arguments:?}"
        );
    }
}

#[test]
fn a_repair_preview_states_a_move_in_the_conditional() {
    let (sandbox, path) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let project_directory = path.ancestors().nth(2).unwrap();
    std::fs::rename(project_directory, sandbox.root().join("--other--")).unwrap();
    forge!(sandbox, "repair", "alpha").assert_stdout_contains("the log would move to");
    forge!(sandbox, "repair", "alpha", "--json").assert_stdout_contains("the log moves to");
    forge!(sandbox, "repair", "alpha", "--apply").assert_stdout_contains("the log moves to");
}
