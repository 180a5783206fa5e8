//! Each kind of command that forge suggests runs as printed.

use std::fs;
use std::path::PathBuf;

use regex::Regex;

use crate::fixtures::{Session, build_full_feature_session, build_simple_session};
use crate::sandbox::{Run, Sandbox, forge, write_file};

/// A root that forge finds only with `--root`, and whose name needs quoting.
const ROOT: &str = "my 日志's";

fn add_session(sandbox: &Sandbox, session: &Session) -> PathBuf {
    let path = session.path_in(&sandbox.path(ROOT));
    write_file(&path, session.to_bytes());
    path
}

fn run_in_root(sandbox: &Sandbox, arguments: &[&str]) -> Run {
    sandbox.run(arguments.iter().chain(&["--root", ROOT]))
}

/// Splits `command` as `sh` does, or on Windows as PowerShell does.
fn split_command(command: &str) -> Vec<String> {
    if cfg!(windows) {
        return shlex::split(&command.replace("''", r#"'"'"'"#).replace('\\', "/")).unwrap();
    }
    shlex::split(command).unwrap()
}

/// Runs the first `forge … VERB` command in the output of `run`. It is in backticks, or extends to the end of a line.
#[track_caller]
fn run_suggestion(sandbox: &Sandbox, run: &Run, verb: &str) -> Run {
    let pattern = Regex::new(r"(?:`|: )(forge [^`\n]+)").unwrap();
    let output = format!("{}{}", run.stdout, run.stderr);
    let mut commands = pattern
        .captures_iter(&output)
        .map(|captures| split_command(&captures[1]));
    let Some(command) = commands.find(|words| words.iter().any(|word| word == verb)) else {
        panic!("expected a suggestion of `forge {verb}`\n{run}");
    };
    sandbox.run(&command[1..])
}

/// Returns a session with a repeated row, or with missing rows if `needs_salvage`.
fn create_damaged_session(name: &str, needs_salvage: bool) -> Session {
    let mut session = build_simple_session(4, name, 5);
    let find_index = |text: &str| {
        session
            .rows
            .iter()
            .position(|row| row["seq"] == session.find_seq(text))
            .unwrap()
    };
    let (start, end) = (find_index("prompt 2"), find_index("reply 3"));
    if needs_salvage {
        session.rows.drain(start..=end);
    } else {
        session.rows.insert(end, session.rows[end].clone());
    }
    session
}

#[test]
fn suggested_repair_makes_the_log_healthy() {
    let commands: [&[&str]; 4] = [
        &["diagnose"],
        &["repair"],
        &["show", "alpha"],
        &["patch", "alpha", "last", "--text", "new"],
    ];
    for needs_salvage in [false, true] {
        for arguments in commands {
            let sandbox = Sandbox::new();
            add_session(&sandbox, &create_damaged_session("alpha", needs_salvage));
            run_suggestion(&sandbox, &run_in_root(&sandbox, arguments), "repair").assert_success();
            run_in_root(&sandbox, &["diagnose"]).assert_success();
        }
    }
}

#[test]
fn suggested_repair_keeps_the_cwd_option() {
    let sandbox = Sandbox::new();
    let mut session = build_simple_session(4, "alpha", 2);
    session.is_plain = true;
    let path = add_session(&sandbox, &session);
    fs::write(
        &path,
        fs::read_to_string(&path)
            .unwrap()
            .split_once('\n')
            .unwrap()
            .1,
    )
    .unwrap();
    let preview = run_in_root(&sandbox, &["repair", "--cwd", "/srv/my app"])
        .assert_exit_status(1)
        .assert_output_excludes("--cwd is not used");
    run_suggestion(&sandbox, &preview, "repair").assert_success();
    assert_eq!(
        run_in_root(&sandbox, &["ls", "--json"]).parse_json()["cwd"],
        "/srv/my app"
    );
}

#[test]
fn suggested_path_is_not_parsed_as_an_option() {
    let sandbox = Sandbox::new();
    let session = create_damaged_session("alpha", false);
    let path = sandbox.write_file(
        &format!("--tmp--/alpha/{}", session.file_name()),
        session.to_bytes(),
    );
    run_suggestion(
        &sandbox,
        &forge!(sandbox, "diagnose", path).assert_exit_status(1),
        "repair",
    )
    .assert_success();
}

#[test]
fn damaged_older_generation_suggests_the_live_log() {
    let sandbox = Sandbox::new();
    let mut older_session = build_simple_session(3, "alpha", 2);
    older_session
        .rows
        .push(older_session.rows.last().unwrap().clone());
    let older_path = add_session(&sandbox, &older_session);
    add_session(&sandbox, &build_simple_session(4, "alpha", 2));
    let diagnosis = run_in_root(&sandbox, &["diagnose", older_path.to_str().unwrap()])
        .assert_exit_status(1)
        .assert_output_excludes("--apply");
    run_suggestion(&sandbox, &diagnosis, "diagnose").assert_success();
}

#[test]
fn suggested_restore_replaces_a_destroyed_log() {
    let sandbox = Sandbox::new();
    let path = add_session(&sandbox, &build_simple_session(4, "alpha", 2));
    run_in_root(&sandbox, &["patch", "alpha", "last", "--text", "new"]).assert_success();
    fs::write(&path, [0; 2000]).unwrap();
    let refusal = run_in_root(&sandbox, &["show", "alpha"]).assert_exit_status(3);
    run_suggestion(&sandbox, &refusal, "ls").assert_success();
    run_suggestion(&sandbox, &run_in_root(&sandbox, &["ls"]), "diagnose").assert_exit_status(1);
    run_suggestion(&sandbox, &run_in_root(&sandbox, &["diagnose"]), "restore").assert_success();
    assert_eq!(sandbox.read_block_text(path, "last"), "reply 2");
}

#[test]
fn suggestions_of_refused_commands_succeed() {
    let sandbox = Sandbox::new();
    add_session(
        &sandbox,
        &build_full_feature_session(Session::new(4, "alpha"), ""),
    );
    for (arguments, verb) in [
        ("show missing", "ls"),
        ("show missing/session.jsonl", "ls"),
        ("show", "ls"),
        ("show alpha 9999.0", "show"),
        ("patch alpha last --replace absent new", "show"),
        ("patch alpha last --text new --expect absent", "show"),
        ("drop alpha --turn 99", "show"),
        ("drop alpha inbox.9", "show"),
        ("undo alpha", "history"),
        ("restore alpha last --to 9", "history"),
        ("restore alpha --backup missing", "history"),
    ] {
        let refusal = run_in_root(&sandbox, &arguments.split(' ').collect::<Vec<_>>());
        assert_ne!(refusal.status, Some(0), "{refusal}");
        run_suggestion(&sandbox, &refusal, verb).assert_success();
    }
}

#[test]
fn suggestions_after_an_edit_succeed() {
    let sandbox = Sandbox::new();
    let mut session = build_simple_session(4, "alpha", 2);
    add_session(
        &sandbox,
        session.add_patch_event("reply-forge/patch", "reply 1", "patched"),
    );
    run_in_root(&sandbox, &["repair", "--apply"]).assert_success();
    let bake = run_suggestion(&sandbox, &run_in_root(&sandbox, &["show", "alpha"]), "bake")
        .assert_success();
    let undo = run_suggestion(&sandbox, &bake, "undo").assert_success();
    run_suggestion(&sandbox, &undo, "history").assert_success();
}

#[test]
fn restore_suggested_by_a_refused_undo_succeeds() {
    let sandbox = Sandbox::new();
    let session = build_simple_session(4, "alpha", 3);
    let path = add_session(&sandbox, &session);
    run_in_root(&sandbox, &["drop", "alpha", "--turn", "2"]).assert_success();
    Session::resume(&path, |session| _ = session.add_turn(9));
    run_suggestion(
        &sandbox,
        &run_in_root(&sandbox, &["undo", "alpha"]).assert_exit_status(3),
        "restore",
    )
    .assert_success();
    assert!(fs::read(path).unwrap() == session.to_bytes());
}
