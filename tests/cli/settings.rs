//! `set` and `fork`: invalid input, batch plans, `diff`, `undo` after DSH has written, and redaction.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::fixtures::{Session, build_simple_session, contains_text, read_rows_of_type};
use crate::sandbox::{Sandbox, forge};

const ID: &str = "session-alpha";

/// A listed session of three turns with a generated title.
fn create_sandbox() -> (Sandbox, PathBuf) {
    let mut session = build_simple_session(4, "alpha", 3);
    let (sandbox, log) = Sandbox::with_session(session.add_title("prompt 1", "old title"));
    sandbox.add_registry(&[ID]);
    (sandbox, log)
}

fn run_json(sandbox: &Sandbox, command: &str) -> Value {
    let run = sandbox.run(command.split(' ').chain(["--json"]));
    run.assert_success().parse_json()
}

fn write_plan(sandbox: &Sandbox, lines: &[Value]) {
    let plan: String = lines.iter().map(|line| format!("{line}\n")).collect();
    sandbox.write_file("plan", plan);
}

#[test]
fn invalid_requests_change_nothing() {
    let (sandbox, _) = create_sandbox();
    let session = build_simple_session(4, "beta", 1);
    sandbox.add_session(session.create_subagent("child").add_turn(1));
    sandbox.write_file("copy.jsonl.zstd", session.to_bytes());
    let long_title = "新".repeat(27);
    for (args, status, code) in [
        (&["set", "alpha"][..], 2, "USAGE"),
        (&["set", "alpha", "--title", " \t"], 2, "USAGE"),
        (&["set", "alpha", "--title", &long_title], 2, "USAGE"),
        (&["set", "alpha", "--model", "deepseek-v4-pro"], 2, "USAGE"),
        (&["set", "alpha", "--preset", ""], 2, "USAGE"),
        (
            &["set", "copy.jsonl.zstd", "--archived", "true"],
            3,
            "BAD_INPUT",
        ),
        (&["fork", "alpha", "--to-turn", "4"], 3, "NO_SUCH_TURN"),
        (&["fork", "alpha", "--title", ""], 2, "USAGE"),
        (&["fork", "child"], 3, "BAD_INPUT"),
        (&["fork", "copy.jsonl.zstd"], 3, "BAD_INPUT"),
    ] {
        sandbox.assert_fails_unchanged(args, status, code);
    }
}

#[test]
fn a_dry_run_writes_nothing() {
    let (sandbox, _) = create_sandbox();
    let files = sandbox.read_files();
    let report = run_json(&sandbox, "set alpha --title new --archived true --dry-run");
    let expected = json!([
        {"setting": "title", "old": "old title", "new": "new"},
        {"setting": "archived", "old": false, "new": true},
    ]);
    assert_eq!(report["settings"], expected);
    assert_eq!(
        run_json(&sandbox, "fork alpha --dry-run")["session"],
        Value::Null
    );
    assert!(sandbox.read_files() == files);
}

#[test]
fn a_fork_that_fails_leaves_no_directory() {
    let (sandbox, log) = create_sandbox();
    sandbox.write_file(".dsh/storages/workspace.json", "{");
    forge!(sandbox, "fork", "alpha").assert_exit_status(3);
    let project_directory = log.ancestors().nth(2).unwrap();
    assert_eq!(fs::read_dir(project_directory).unwrap().count(), 1);
}

#[test]
fn diff_shows_the_net_change_of_each_setting() {
    let (sandbox, _) = create_sandbox();
    for options in [
        "--title first --archived true",
        "--title second",
        "--archived false",
    ] {
        run_json(&sandbox, &format!("set alpha {options}"));
    }
    let expected = json!([{"setting": "title", "old": "old title", "new": "second"}]);
    assert_eq!(run_json(&sandbox, "diff alpha")["settings"], expected);
}

#[test]
fn undo_reverts_settings_and_keeps_what_dsh_has_written_since() {
    let (sandbox, log) = create_sandbox();
    run_json(
        &sandbox,
        "set alpha --title new --model deepseek-official/b --archived true",
    );
    Session::resume(&log, |session| _ = session.add_turn(4));
    let mut registry = sandbox.read_registry();
    registry["global"]["archivedSessionIds"] = json!([ID, "session-other"]);
    sandbox.write_registry(&registry);

    run_json(&sandbox, "undo alpha");
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 4");
    assert_eq!(sandbox.read_listed_title(ID), "old title");
    assert!(!sandbox.is_archived(ID) && sandbox.is_archived("session-other"));
    let selection = read_rows_of_type(&log, "model/selection").pop().unwrap();
    assert_eq!(selection["data"]["model"], "deepseek-v4-flash");
}

#[test]
fn undo_reverts_a_rewind_and_a_title_after_dsh_has_opened_the_session() {
    let (sandbox, log) = create_sandbox();
    let original_bytes = fs::read(&log).unwrap();
    run_json(&sandbox, "rewind alpha --to-turn 1");
    run_json(&sandbox, "set alpha --title new");
    Session::resume(&log, |session| {
        _ = session.add_event("session/end-seed", json!({}))
    });
    run_json(&sandbox, "undo alpha");
    run_json(&sandbox, "undo alpha");
    assert!(fs::read(&log).unwrap() == original_bytes);
}

#[test]
fn undo_refuses_to_overwrite_a_later_title() {
    let (sandbox, log) = create_sandbox();
    run_json(&sandbox, "set alpha --title new");
    Session::resume(&log, |session| {
        session.time += 60_000;
        session.add_title("prompt 1", "later");
    });
    sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "CANNOT_UNDO");
}

#[test]
fn a_fork_is_the_last_session_and_is_not_undone_once_it_has_continued() {
    let (sandbox, _) = create_sandbox();
    let fork = run_json(&sandbox, "fork alpha --title copy");
    assert_eq!(run_json(&sandbox, "show last")["session"], fork["session"]);
    Session::resume(fork["path"].as_str().unwrap().as_ref(), |session| {
        session.time += 60_000;
        session.add_turn(4);
    });
    sandbox.assert_fails_unchanged(&["undo", "last"], 3, "CANNOT_UNDO");
}

#[test]
fn a_batch_sets_a_model_whose_earlier_selection_it_removes() {
    let (sandbox, log) = create_sandbox();
    run_json(&sandbox, "set alpha --model deepseek-official/b");
    let lines = [
        json!({"op": "set", "session": "alpha", "model": "deepseek-official/b"}),
        json!({"op": "set", "session": "*", "archived": false}),
        json!({"op": "rewind", "session": "alpha", "to_turn": 1}),
    ];
    write_plan(&sandbox, &lines);
    let report = run_json(&sandbox, "batch plan");
    let expected = json!([
        {"line": 1, "changed": true, "matched": true},
        {"line": 2, "changed": false, "matched": true},
        {"line": 3, "changed": true, "matched": true},
    ]);
    assert_eq!(report["lines"], expected);
    assert_eq!(read_rows_of_type(&log, "model/selection").len(), 1);
    let files = sandbox.read_files();
    run_json(&sandbox, "batch plan");
    assert!(sandbox.read_files() == files);
}

#[test]
fn a_batch_with_conflicting_or_empty_set_lines_is_rejected() {
    let (sandbox, _) = create_sandbox();
    for second_line in [
        json!({"op": "set", "session": "*", "title": "second"}),
        json!({"op": "set", "session": "alpha"}),
        json!({"op": "rewind", "session": "alpha", "to_turn": 1, "title": "first"}),
    ] {
        let first_line = json!({"op": "set", "session": "alpha", "title": "first"});
        write_plan(&sandbox, &[first_line, second_line]);
        let failure = sandbox.assert_fails_unchanged(&["batch", "plan"], 3, "BAD_PLAN");
        assert_eq!(failure["errors"][0]["line"], 2);
    }
}

#[test]
fn redacting_a_session_covers_its_forks_and_the_titles_in_its_history() {
    let secret = "swordfish-0123456789-abcdefghij";
    let mut session = build_simple_session(4, "alpha", 1);
    session.start_turn(secret).finish_turn("thought", "reply");
    // DSH truncates a generated title, so it can end inside the secret.
    let (sandbox, log) = Sandbox::with_session(session.add_title(secret, &secret[..24]));
    run_json(&sandbox, "fork alpha");
    run_json(&sandbox, "fork alpha --title undone");
    run_json(&sandbox, "undo last");
    run_json(&sandbox, &format!("set alpha --title {secret}"));
    assert!(contains_text(&log, secret));
    sandbox.write_file("secrets", secret);
    forge!(
        sandbox,
        "redact",
        "alpha",
        "--secret-file",
        "secrets",
        "--apply"
    )
    .assert_success();
    for (path, bytes) in sandbox.read_files() {
        let text = String::from_utf8_lossy(&crate::fixtures::decode_log(&bytes)).into_owned();
        assert!(
            path.ends_with("secrets") || !text.contains("swordfish"),
            "{path:?}"
        );
    }
}

#[test]
fn a_preset_or_provider_that_the_home_lacks_is_refused() {
    let (sandbox, _) = create_sandbox();
    sandbox.enable_plugin();
    sandbox.write_file(
        ".dsh/settings.yaml",
        "llm-pi-ai:\n  providers:\n    local: {}\n",
    );
    let preset =
        "- insert:\n    - name: '@deepseek-ai/dsh-agent-preset'\n      config: {id: writer}\n";
    sandbox.write_file(".dsh/cordis.patch.yml", preset);
    for (option, unknown, known) in [
        ("--preset", "writter", "writer"),
        ("--model", "locl/m", "local/m"),
    ] {
        let failure =
            sandbox.assert_fails_unchanged(&["set", "alpha", option, unknown], 3, "BAD_INPUT");
        let hint = failure["next"].as_str().unwrap();
        assert!(hint.contains(known.trim_end_matches("/m")), "{hint}");
        assert_eq!(
            run_json(&sandbox, &format!("set alpha {option} {known}"))["warnings"],
            json!([])
        );
    }
    write_plan(
        &sandbox,
        &[json!({"op": "set", "session": "alpha", "preset": "code"})],
    );
    sandbox.assert_fails_unchanged(&["batch", "plan"], 3, "BAD_INPUT");

    sandbox.add_profile("other", &["dsh-third-party-provider"]);
    forge!(sandbox, "set", "alpha", "--model", "plugin/m")
        .assert_success()
        .assert_stderr_contains("plugin provides");
}

#[test]
fn a_plan_that_changes_the_title_by_which_it_names_a_session_is_idempotent() {
    let (sandbox, log) = create_sandbox();
    // After the first run, the name is a part of this title.
    sandbox.add_session(build_simple_session(4, "beta", 1).add_title("prompt 1", "old title 2"));
    let lines = [
        json!({"op": "set", "session": "old title", "title": "新"}),
        json!({"op": "replace", "session": "old title", "old": "reply", "new": "answer"}),
    ];
    write_plan(&sandbox, &lines);
    run_json(&sandbox, "batch plan");
    assert_eq!(sandbox.read_listed_title(ID), "新");
    run_json(&sandbox, "batch plan --check");
    fs::remove_file(log.with_file_name("session.forge-history")).unwrap();
    run_json(&sandbox, "batch plan --check");

    write_plan(
        &sandbox,
        &[json!({"op": "set", "session": "unknown", "title": "新"})],
    );
    sandbox.assert_fails_unchanged(&["batch", "plan"], 3, "NO_SESSION");
}

#[test]
fn a_fork_reports_its_inherited_title() {
    let (sandbox, _) = create_sandbox();
    forge!(sandbox, "fork", "alpha")
        .assert_stdout_contains("old title")
        .assert_stdout_contains("forge undo");
}

#[test]
fn restoring_a_backup_and_its_undo_update_the_listed_title() {
    let (sandbox, log) = create_sandbox();
    forge!(sandbox, "set", "alpha", "--title", "old").assert_success();
    sandbox.write_file("backup", fs::read(log).unwrap());
    forge!(sandbox, "set", "alpha", "--title", "new").assert_success();
    forge!(sandbox, "restore", "alpha", "--backup", "backup").assert_success();
    assert_eq!(sandbox.read_listed_title(ID), "old");
    forge!(sandbox, "undo", "alpha").assert_success();
    assert_eq!(sandbox.read_listed_title(ID), "new");
}
