//! How reports, lists and hints refer to sessions and commands.

use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use super::{add_problem_case, create_damaged_home};
use crate::fixtures::{Session, build_simple_session, compress_frame, read_log_text};
use crate::sandbox::{Run, Sandbox, forge};

fn build_untitled_session(name: &str, prompt: &str) -> Session {
    let mut session = Session::new(4, name);
    session.start_turn(prompt).finish_turn("thought", "reply");
    session
}

fn list_names(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let run = sandbox
        .run(["ls", "--json"].iter().chain(arguments))
        .assert_success();
    let sessions = run.parse_json_lines();
    sessions
        .iter()
        .map(|session| session["session"].as_str().unwrap().into())
        .collect()
}

#[test]
fn scan_has_one_line_for_each_session_unless_it_is_verbose() {
    let sandbox = create_damaged_home();
    let run = forge!(sandbox, "diagnose")
        .assert_exit_status(1)
        .assert_output_excludes("cause:");
    assert_eq!(
        run.stdout
            .lines()
            .filter(|line| line.contains("/srv/nursery"))
            .count(),
        10,
        "{run}"
    );
    assert!(run.stdout.lines().count() <= 15, "{run}");
    let run = forge!(sandbox, "diagnose", "--verbose").assert_exit_status(1);
    assert!(run.stdout.matches("cause:").count() >= 10, "{run}");
}

#[test]
fn reports_have_the_title_or_first_prompt_the_directory_and_the_date() {
    for (mut session, title) in [
        (build_simple_session(4, "alpha", 1), "title 1"),
        (
            build_untitled_session("alpha", "  修复\n登录页\x1b[2J"),
            r"修复 登录页\u{1b}[2J",
        ),
    ] {
        session.rows.push(session.rows.last().unwrap().clone());
        let (sandbox, _) = Sandbox::with_session(&session);
        for arguments in [
            &["diagnose"][..],
            &["diagnose", "alpha"],
            &["repair", "--apply"],
        ] {
            let run = sandbox.run(arguments);
            let has_label = |line: &str| {
                [title, "/tmp", "2023-1"]
                    .iter()
                    .all(|part| line.contains(part))
            };
            assert!(run.stdout.lines().any(has_label), "{run}");
        }
        forge!(sandbox, "ls").assert_stdout_contains(title);
    }
}

#[test]
fn ls_limits_and_filters_by_activity_whatever_the_modification_times() {
    let sandbox = Sandbox::new();
    // More turns make the last activity later, and here the modification time earlier than all activity.
    for (turn_count, name) in (1..).zip(["a", "b", "c", "d", "e"]) {
        let log = sandbox.add_session(&build_simple_session(4, name, turn_count));
        let time = UNIX_EPOCH + Duration::from_secs(1_000_000_000 - 10 * turn_count as u64);
        File::options()
            .append(true)
            .open(log)
            .unwrap()
            .set_modified(time)
            .unwrap();
    }
    sandbox.add_session(&build_untitled_session("f", "Fix the LOGIN page"));
    assert_eq!(list_names(&sandbox, &["-n", "2"]), ["e", "d"]);
    assert_eq!(
        list_names(&sandbox, &["--limit", "1", "login", "/TMP"]),
        ["f"]
    );
    assert_eq!(list_names(&sandbox, &["title"]), ["e", "d", "c", "b", "a"]);
    assert!(list_names(&sandbox, &["login", "absent"]).is_empty());
    assert!(list_names(&sandbox, &["--since", "1m"]).is_empty());
    let session = forge!(sandbox, "ls", "login", "--json").parse_json();
    assert!(session["title"].is_null() && session["first_prompt"] == "Fix the LOGIN page");
}

#[test]
fn last_is_found_in_any_file_layout_whatever_the_modification_times() {
    type Encode = fn(&[u8]) -> Vec<u8>;
    let layouts: [(&str, Encode); 5] = [
        ("small frames", |text| {
            text.split_inclusive(|byte| *byte == b'\n')
                .flat_map(compress_frame)
                .collect()
        }),
        ("split lines", |text| {
            text.chunks(50).flat_map(compress_frame).collect()
        }),
        ("torn frame", |text| {
            [
                compress_frame(text),
                compress_frame(&[b'x'; 99])[..9].to_vec(),
            ]
            .concat()
        }),
        ("long frame before a later row", |text| {
            let row = br#"{"type":"session/end-seed","seq":99,"time":1900000000000,"data":{}}"#;
            let long_text = [text, &vec![b' '; 3 << 20], b"\n"].concat();
            [
                compress_frame(&long_text),
                compress_frame(&[row, &b"\n"[..]].concat()),
            ]
            .concat()
        }),
        ("plain", <[u8]>::to_vec),
    ];
    for (layout_name, encode) in layouts {
        let sandbox = Sandbox::new();
        for (turn_count, name) in [(1, "a"), (3, "b"), (2, "c")] {
            let log = sandbox.add_session(&build_simple_session(4, name, turn_count));
            fs::write(&log, encode(read_log_text(&log).as_bytes())).unwrap();
            let time = UNIX_EPOCH + Duration::from_secs(1_000_000_000 - turn_count as u64);
            File::options()
                .append(true)
                .open(log)
                .unwrap()
                .set_modified(time)
                .unwrap();
        }
        assert_eq!(
            list_names(&sandbox, &["-n", "2"]),
            ["b", "c"],
            "{layout_name}"
        );
        let preview = forge!(sandbox, "rm", "last", "--json");
        assert!(
            preview.stdout.contains("session-b"),
            "{layout_name}: {preview}"
        );
    }
}

#[test]
fn hints_have_the_short_id_and_the_name_of_the_program() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = directory
        .path()
        .join(format!("dsh-forge{}", std::env::consts::EXE_SUFFIX));
    let forge_path = env!("CARGO_BIN_EXE_forge");
    fs::hard_link(forge_path, &program)
        .or_else(|_| fs::copy(forge_path, &program).map(drop))
        .unwrap();
    let run_program = |arguments: &[&str]| {
        Run::from_command(sandbox.build_program_command(&program).args(arguments))
    };
    run_program(&["undo", log.to_str().unwrap()])
        .assert_stderr_contains("`dsh-forge history alpha`");
    run_program(&["show", "missing"]).assert_stderr_contains("`dsh-forge ls`");
    run_program(&["drop", "alpha", "last"]).assert_stdout_contains(": dsh-forge undo alpha");
}

#[test]
fn synonyms_suggest_their_command_and_no_typo_suggests_a_deletion() {
    let sandbox = Sandbox::new();
    for (word, command) in [
        ("fix", "'repair'"),
        ("doctor", "'diagnose'"),
        ("delete", "'rm'"),
        ("rename", "'set --title'"),
    ] {
        forge!(sandbox, word)
            .assert_exit_status(2)
            .assert_stderr_contains(command);
    }
    for word in ["reda", "redo", "react", "purne", "run"] {
        let run = forge!(sandbox, word).assert_exit_status(2);
        run.assert_output_excludes("redact")
            .assert_output_excludes("prune");
    }
}

#[test]
fn reply_and_text_select_the_same_kind() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    for kind in ["reply", "text"] {
        assert_eq!(
            sandbox.read_block_text("alpha", &format!("last:{kind}")),
            "reply 1"
        );
        let block = forge!(sandbox, "grep", "1", "--kind", kind, "--json").parse_json();
        assert_eq!(block["kind"], "text");
        let line =
            format!(r#"{{"op":"replace","session":"alpha","kind":"{kind}","old":"1","new":"2"}}"#);
        sandbox
            .run_with_stdin(line, ["batch", "-", "--check"])
            .assert_stdout_contains("changed 1 block");
    }
}

#[test]
fn plugin_is_mentioned_only_if_it_is_installed_or_append_is_requested() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let patch = |block: &str, mode: &str| {
        forge!(
            sandbox,
            "patch",
            "alpha",
            block,
            "--text=new",
            "--dry-run",
            "--mode",
            mode
        )
    };
    patch("last", "auto").assert_output_excludes("plugin");
    patch("last:prompt", "auto").assert_output_excludes("patch event");
    patch("last", "append").assert_stdout_contains("plugin");
    sandbox.enable_plugin();
    patch("last", "auto").assert_stdout_contains("plugin");
}

#[test]
fn session_id_is_the_same_in_every_command() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let commands = "ls; show alpha; show alpha last; grep reply; inspect alpha; diagnose; repair; edit alpha --print; \
        patch alpha last --text new; diff alpha; history alpha; history alpha last; prune --keep 1; rm alpha; mv alpha --to .";
    for command in commands.split("; ") {
        let run = sandbox.run(command.split(' ').chain(["--json"]));
        assert_eq!(run.parse_json()["session_id"], "session-alpha", "{run}");
    }
}

#[test]
fn dry_run_is_in_the_conditional() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    sandbox.patch_block("alpha", "last", "new");
    for (command, expected) in [
        ("patch alpha last --text other", "Would have rewritten"),
        (
            "undo alpha",
            "Would have undone the last change, which rewrote",
        ),
        ("rewind alpha --to-turn 1", "Would have removed 1 turn"),
        ("patch alpha last --text new", "Nothing to do"),
    ] {
        sandbox
            .run(command.split(' ').chain(["--dry-run"]))
            .assert_stdout_contains(expected);
    }
}

#[test]
fn chinese_edit_report_names_the_session_and_states_completion() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    forge!(
        sandbox, "patch", "last", "last", "--text", "new", "--lang", "zh-CN"
    )
    .assert_stdout_contains("alpha  title 1  /tmp  2023-1")
    .assert_stdout_contains("\n已改写 ");
}

#[test]
fn notes_and_footers_use_the_program_name() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    add_problem_case(&sandbox, "bad-frame-v0-overwritten-bytes");
    add_problem_case(&sandbox, "beyond-repair-v0-all-zeros");
    forge!(sandbox, "rm", "alpha", "--apply").assert_success();
    for language in ["en", "zh-CN"] {
        let run = |arguments: &[&str]| {
            let mut command = sandbox.build_command(arguments);
            command.env("FORGE_PROGRAM_NAME", "npx dsh-forge");
            Run::from_command(command.env("FORGE_LANG", language))
        };
        run(&["grep", "text"]).assert_output_excludes("`forge ");
        run(&["rm", "--list"]).assert_stdout_contains("`npx dsh-forge import ID`");
        run(&["redact", "--detect"]).assert_stdout_contains("`npx dsh-forge repair ");
        run(&["export", "0f2e1c17", "-o", "copy.md", "--force"])
            .assert_stderr_contains("`npx dsh-forge repair --salvage`");
    }
}
