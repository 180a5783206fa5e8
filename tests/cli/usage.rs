//! Behavior common to all commands: session arguments, and output for scripts.

mod compatibility;
mod roots;
pub mod snapshots;
mod suggestions;

use std::fs;
use std::process::Stdio;

use crate::fixtures::{Session, build_full_feature_session, build_simple_session};
use crate::sandbox::{Run, Sandbox, forge, write_file};

#[test]
fn empty_home_error_names_the_searched_path_and_other_homes() {
    let sandbox = Sandbox::new();
    for command in ["ls", "diagnose", "repair"] {
        sandbox.assert_fails_unchanged(&[command], 3, "NO_SESSION");
    }
    let other = build_simple_session(4, "alpha", 1);
    write_file(
        &other.path_in(&sandbox.path(".config/dsh-desktop/harness/sessions")),
        other.to_bytes(),
    );
    forge!(sandbox, "ls")
        .assert_exit_status(3)
        .assert_stderr_contains(sandbox.root().to_str().unwrap())
        .assert_stderr_contains("--home")
        .assert_stderr_contains("dsh-desktop");
}

#[test]
fn a_session_is_an_id_a_part_of_one_or_a_path() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha-one", 1));
    sandbox.add_session(&build_simple_session(4, "alpha-two", 1));
    let paths = [
        &log,
        log.parent().unwrap(),
        log.strip_prefix(sandbox.dir()).unwrap(),
    ];
    for name in ["session-alpha-one", "alpha-one", "one"]
        .into_iter()
        .chain(paths.map(|path| path.to_str().unwrap()))
    {
        assert_eq!(sandbox.show_session(name)["session"], "session-alpha-one");
    }
    let failure = sandbox.assert_fails_unchanged(&["show", "alpha"], 3, "AMBIGUOUS_SESSION");
    assert!(
        ["alpha-on", "alpha-tw"]
            .iter()
            .all(|name| failure["message"].as_str().unwrap().contains(name))
    );
    for name in ["gamma", "", "no/such/session.jsonl", "tmp"] {
        sandbox.assert_fails_unchanged(&["show", name], 3, "NO_SESSION");
    }
}

#[test]
fn home_option_overrides_the_variable_which_overrides_the_default() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "default", 1));
    for (root, name) in [
        ("other/sessions", "variable"),
        ("third/sessions", "option"),
        ("logs", "root"),
    ] {
        let session = build_simple_session(4, name, 1);
        write_file(&session.path_in(&sandbox.path(root)), session.to_bytes());
    }
    let listed = |home: &str, args: &[&str]| {
        Run::from_command(
            sandbox
                .build_command(["ls", "--json"])
                .args(args)
                .env("DSH_HOME", home),
        )
        .assert_success()
        .parse_json()["session"]
            .clone()
    };
    assert_eq!(listed(" ", &[]), "default");
    assert_eq!(listed("~/other", &[]), "variable");
    assert_eq!(listed("other", &["--home", "third"]), "option");
    assert_eq!(listed("other", &["--root", "logs"]), "root");
    forge!(
        sandbox, "patch", "last", "last", "--text", "new", "--home", "third"
    )
    .assert_success()
    .assert_stdout_contains("undo option --home third");
}

#[test]
fn log_outside_any_home_is_edited_in_place() {
    let (sandbox, mut session) = (Sandbox::new(), build_simple_session(4, "alpha", 2));
    session.is_plain = true;
    for name in [
        "fixtures/session.v4.jsonl",
        "fixtures/会话 one.jsonl",
        "fixtures/log",
    ] {
        let log = sandbox.write_file(name, session.to_bytes());
        sandbox.patch_block(name, "last", "new");
        assert_eq!(sandbox.read_block_text(&log, "last"), "new");
        assert_eq!(sandbox.read_versions(name, "last"), ["reply 2", "new"]);
        forge!(sandbox, "undo", name).assert_success();
        assert!(fs::read(&log).unwrap() == session.to_bytes());
    }
    assert!(!sandbox.home().exists());
}

#[test]
fn with_json_every_command_prints_only_json() {
    let (sandbox, _) = Sandbox::with_session(&build_full_feature_session(
        Session::new(4, "alpha"),
        " swordfish",
    ));
    sandbox.add_session(&build_simple_session(3, "beta", 2));
    sandbox.write_file(
        "plan",
        r#"{"op":"replace","session":"*","old":"thought","new":"idea"}"#,
    );
    sandbox.write_file("secrets", "swordfish");
    let commands = "ls; show alpha; show alpha last; grep reply; inspect alpha; \
        patch alpha last --text new --mode append; patch alpha last --text new --mode append; diff alpha; \
        patch alpha last --text other --dry-run; patch alpha last --text other -o out.jsonl; history alpha; \
        history alpha last; restore alpha last --to 0 --mode append; bake alpha; drop alpha inbox.1; \
        drop alpha --turn 7; rewind alpha --to-turn 3; undo alpha; batch plan --dry-run; batch plan; diagnose; \
        repair; repair --apply; prune --keep 1; prune --keep 1 --apply; redact --detect; \
        redact --secret-file secrets --apply; completions bash";
    for command in commands.split("; ") {
        let run = sandbox
            .run(command.split(' ').chain(["--json"]))
            .assert_success();
        let lines = run.parse_json_lines();
        assert!(
            !lines.is_empty() && lines.iter().all(|line| line["ok"] == true),
            "{run}"
        );
    }
}

#[test]
fn invalid_command_line_is_a_usage_error_and_never_waits_for_input() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let commands = "frobnicate; show; show alpha 1; patch; patch alpha; patch alpha last; patch alpha --text x; \
        patch alpha last --text x --text-file y; patch alpha last --match x --text y; patch alpha --seq 1 --text x; \
        patch alpha last --text x --mode fast; patch alpha last --text x --strategy merge; rewind alpha; drop alpha; \
        drop alpha 3; drop alpha --turn 2..1; restore alpha; restore alpha --to 0; \
        restore alpha last --backup x; prune; redact; undo alpha beta";
    for command in commands.split("; ") {
        sandbox.assert_fails_unchanged(&command.split(' ').collect::<Vec<_>>(), 2, "USAGE");
    }
}

#[test]
fn a_closed_pipe_stops_the_output_quietly_and_not_the_edit() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    for args in [
        &["show", "alpha"][..],
        &["patch", "alpha", "last", "--text", "new"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Run::from_command(sandbox.build_command(args).stdout(Stdio::from(writer)))
                .assert_success()
                .stderr,
            ""
        );
    }
    assert_eq!(sandbox.read_block_text("alpha", "last"), "new");
}
