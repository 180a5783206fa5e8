//! Logs on stdin, in export archives and in git, and globs in plans.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::fixtures::{Session, build_simple_session};
use crate::sandbox::{Sandbox, forge};

/// Exports a session with a subagent. Returns a sandbox that has only the archive, and the session's messages.
fn create_archive() -> (Sandbox, PathBuf, Value) {
    let parent = build_simple_session(4, "alpha", 2);
    let (source, _) = Sandbox::with_session(&parent);
    source.add_session(parent.create_subagent("child").add_turn(7));
    forge!(source, "export", "alpha", "-o", "alpha.zip").assert_success();
    let sandbox = Sandbox::new();
    let archive = sandbox.write_file("alpha.zip", fs::read(source.path("alpha.zip")).unwrap());
    (
        sandbox,
        archive,
        source.show_session("alpha")["messages"].take(),
    )
}

#[test]
fn reading_commands_accept_a_log_on_stdin_and_leave_no_file() {
    for (format, is_plain) in [(0, false), (4, true)] {
        let mut session = build_simple_session(format, "alpha", 2);
        session.is_plain = is_plain;
        let (sandbox, _) = Sandbox::with_session(&session);
        let files = sandbox.read_files();
        let run = |input: &Session, args: &[&str]| {
            let run = sandbox.run_with_stdin(input.to_bytes(), args.iter().chain(&["--json"]));
            run.assert_success().parse_json()
        };
        let shown = run(&session, &["show", "-"]);
        assert_eq!(shown["messages"], sandbox.show_session("alpha")["messages"]);
        assert_eq!(shown["path"], "-");
        assert_eq!(run(&session, &["grep", "reply 2", "-"])["session"], "-");
        assert_eq!(run(&session, &["inspect", "-"])["format"], format);
        assert_eq!(run(&session, &["diagnose", "-"])["status"], "healthy");
        assert_eq!(run(&session, &["diff", "-"])["changes"], json!([]));
        let shorter = build_simple_session(format, "alpha", 1);
        assert_eq!(
            run(&shorter, &["diff", "alpha", "-"])["changes"][0]["change"],
            "added"
        );
        assert!(sandbox.read_files() == files);
        assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn results_for_invalid_stdin_name_no_temporary_file() {
    let sandbox = Sandbox::new();
    for input in ["", "not a log\n"] {
        let run = sandbox
            .run_with_stdin(input, ["show", "-"])
            .assert_exit_status(3);
        run.assert_stderr_contains("NOT_A_LOG")
            .assert_output_excludes("tmp");
    }
    let mut damaged = build_simple_session(4, "alpha", 2);
    damaged.rows.push(damaged.rows.last().unwrap().clone());
    let run = sandbox.run_with_stdin(damaged.to_bytes(), ["diagnose", "-"]);
    run.assert_exit_status(1)
        .assert_stdout_contains("forge import -");
}

#[test]
fn reading_commands_accept_an_archive_with_its_subagents() {
    let (sandbox, archive, messages) = create_archive();
    let files = sandbox.read_files();
    assert_eq!(sandbox.show_session("alpha.zip")["messages"], messages);
    let piped = sandbox.run_with_stdin(fs::read(&archive).unwrap(), ["show", "-", "--json"]);
    assert_eq!(piped.parse_json()["messages"], messages);
    forge!(sandbox, "inspect", archive)
        .assert_success()
        .assert_stdout_contains("alpha.zip");
    forge!(sandbox, "diff", archive, archive, "--exit-code").assert_success();
    let diagnoses = forge!(sandbox, "diagnose", "alpha.zip", "--json").assert_success();
    assert_eq!(diagnoses.parse_json_lines().len(), 2);

    let found = forge!(sandbox, "grep", "reply 7", "alpha.zip", "--json").parse_json();
    let [session, block] = ["session", "block"].map(|key| found[key].as_str().unwrap());
    assert_eq!(sandbox.read_block_text(session, block), "reply 7");
    sandbox.assert_fails_unchanged(&["show", "alpha.zip/missing"], 3, "NO_SESSION");
    assert!(sandbox.read_files() == files);
    sandbox.write_file("truncated.zip", &fs::read(&archive).unwrap()[..100]);
    sandbox.assert_fails_unchanged(&["show", "truncated.zip"], 3, "BAD_INPUT");
}

#[test]
fn writing_commands_refuse_stdin_and_archives() {
    let (sandbox, _, _) = create_archive();
    for input in ["-", "alpha.zip"] {
        for args in [
            &["patch", input, "last", "--text", "new"][..],
            &["repair", input, "--apply"],
            &["slim", input, "--apply"],
        ] {
            let failure = sandbox.assert_fails_unchanged(args, 3, "BAD_INPUT");
            assert!(
                failure["next"].as_str().unwrap().contains("forge import"),
                "{failure}"
            );
        }
    }
}

/// Runs the configuration of `docs/git.md`.
#[cfg(unix)]
#[test]
fn git_diff_shows_the_transcript_through_textconv() {
    use crate::sandbox::Run;

    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let forge_path = std::path::Path::new(env!("CARGO_BIN_EXE_forge"));
    let run_script = |script: &str| {
        let mut command = sandbox.build_program_command("/bin/sh");
        let search_path = format!(
            "{}:{}",
            forge_path.parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        // In a repository at the sessions root, every path starts with `--`.
        command
            .args(["-ec", script])
            .current_dir(sandbox.root())
            .env("PATH", search_path);
        Run::from_command(&mut command).assert_success()
    };
    let documentation = include_str!("../../docs/git.md");
    let (_, remainder) = documentation.split_once("```sh\n").unwrap();
    let (setup, _) = remainder.split_once("```").unwrap();
    run_script(&format!("git init -q\n{setup}git add ."));
    sandbox.patch_block("alpha", "last", "the new reply");
    run_script("git diff").assert_stdout_contains("-  reply 2\n+  the new reply\n");
    run_script("git ls-files --others --exclude-standard").assert_output_excludes("session");
    fs::remove_file(log).unwrap();
    run_script("git diff").assert_stdout_contains("-  prompt 1\n");
}

#[test]
fn a_glob_in_a_plan_selects_live_logs_and_a_second_run_changes_nothing() {
    for (pattern, expected_count) in [
        ("*", 0),
        ("fixtures/*", 3),
        ("**/*", 4),
        ("fixtures/[ab]/session*", 2),
        ("*.jsonl", 1),
    ] {
        let sandbox = Sandbox::new();
        let mut plain = build_simple_session(4, "plain", 2);
        plain.is_plain = true;
        sandbox.write_file("repo [1]/plain.jsonl", plain.to_bytes());
        sandbox.write_file("repo [1]/fixtures/notes.txt", "reply 2");
        for (name, format) in [("a", 3), ("a", 4), ("b", 0), ("c", 4)] {
            let session = build_simple_session(format, name, 2);
            sandbox.write_file(
                &format!("repo [1]/fixtures/{name}/{}", session.file_name()),
                session.to_bytes(),
            );
        }
        let lines = [
            json!({"op": "replace", "session": pattern, "old": "reply 2", "new": "edited"}),
            json!({"op": "rewind", "session": pattern, "to_turn": 5}),
        ];
        let plan = sandbox.write_file("repo [1]/plan.jsonl", format!("{}\n{}", lines[0], lines[1]));
        let run = forge!(sandbox, "batch", plan, "--json");
        if expected_count == 0 {
            // `*` alone is every session of the home, which has none.
            run.assert_exit_status(3);
            continue;
        }
        let reports = run.assert_success().parse_json_lines();
        assert_eq!(
            reports
                .iter()
                .filter(|report| report["written"] == true)
                .count(),
            expected_count,
            "{pattern}"
        );
        let second_run = forge!(sandbox, "batch", plan, "--check", "--json").assert_success();
        assert_eq!(
            second_run.parse_json_lines().len(),
            expected_count,
            "{pattern}"
        );
    }
}

#[test]
fn a_title_takes_precedence_over_a_glob_and_a_glob_must_match() {
    let mut session = build_simple_session(4, "alpha", 2);
    let (sandbox, _) = Sandbox::with_session(session.add_title("prompt 1", "why?"));
    let write_plan = |name: &str| {
        let line = json!({"op": "replace", "session": name, "old": "reply 2", "new": "edited"});
        sandbox.write_file("plan.jsonl", line.to_string());
    };
    write_plan("why?");
    forge!(sandbox, "batch", "plan.jsonl").assert_success();
    assert_eq!(sandbox.read_block_text("alpha", "last"), "edited");
    for (name, code) in [("missing/*", "NO_SESSION"), ("a/[", "BAD_INPUT")] {
        write_plan(name);
        sandbox.assert_fails_unchanged(&["batch", "plan.jsonl"], 3, code);
    }
}
