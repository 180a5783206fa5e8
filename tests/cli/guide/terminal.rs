//! The guided mode, folding and paging, at a terminal of 80 columns.

use std::fs;

use forge::internal::home::encode_project_dir;
use rexpect::session::PtySession;
use serde_json::json;

use super::{add_problem_case, create_damaged_home};
use crate::fixtures::{Session, build_simple_session};
use crate::safety::MockHost;
use crate::sandbox::{Sandbox, forge};
use crate::terminal::{spawn_in_terminal, wait_for_exit};

const ESCAPE: &str = "\x1b";
const DOWN: &str = "\x1b[B";

/// Waits for `text`, and returns the output before it. rexpect decodes each byte as one character.
#[track_caller]
fn read_until(terminal: &mut PtySession, text: &str) -> String {
    let pattern: String = text.bytes().map(char::from).collect();
    match terminal.exp_string(&pattern) {
        Ok(output) => decode_output(&output),
        Err(error) => panic!("expected {text:?}: {}", decode_output(&error.to_string())),
    }
}

fn decode_output(output: &str) -> String {
    let bytes: Vec<u8> = output.chars().map(|character| character as u8).collect();
    console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).into_owned()
}

#[track_caller]
fn answer(terminal: &mut PtySession, question: &str, keys: &str) -> String {
    let output = read_until(terminal, question);
    terminal.send(keys).unwrap();
    terminal.flush().unwrap();
    output
}

/// Adds a session with a directory of another system, one with an unknown preset, and one that the provider refuses.
fn add_stuck_sessions(sandbox: &Sandbox) {
    let mut moved = Session::new(4, "moved");
    moved.header["cwd"] = json!(r"D:\代码\商城");
    moved
        .start_turn("修复登录页的样式")
        .finish_turn("thought", "reply");
    let project = encode_project_dir(moved.header["cwd"].as_str());
    sandbox.write_file(
        &format!(
            ".dsh/sessions/{project}/session-moved/{}",
            moved.file_name()
        ),
        moved.to_bytes(),
    );

    let mut preset = build_simple_session(4, "preset", 1);
    preset.add_event("agent-preset/selected", json!({"agentPreset": "review"}));
    sandbox.add_session(&preset);

    let mut refused = build_simple_session(4, "refused", 1);
    let failure = json!({"kind": "error", "error": {"code": "INVALID_REQUEST", "message": "Content Exists Risk"}});
    refused
        .start_turn("prompt 2")
        .add_call("cat", "refused output")
        .end_turn(failure.clone());
    refused.start_turn("prompt 3").end_turn(failure);
    sandbox.add_session(&refused);
}

#[test]
fn one_command_in_chinese_fixes_ten_damaged_and_three_stuck_sessions() {
    let sandbox = create_damaged_home();
    add_stuck_sessions(&sandbox);
    let project = sandbox.path("我的 项目");
    fs::create_dir(&project).unwrap();
    let host = MockHost::start(&sandbox, "dsh", &sandbox.home());
    let terminal = &mut spawn_in_terminal(&sandbox, "", &["--lang", "zh-CN"]);

    read_until(terminal, "中的会话…");
    let overview = read_until(terminal, "有 13 项需要处理");
    let has_label = |line: &str| {
        ["moved", "修复登录页的样式", r"D:\代码\商城", "2023-"]
            .iter()
            .all(|part| line.contains(part))
    };
    assert!(
        overview.lines().any(has_label) && overview.contains("这些会话无法打开"),
        "{overview}"
    );
    assert!(
        overview
            .lines()
            .all(|line| console::measure_text_width(line) < 80),
        "{overview}"
    );
    answer(terminal, "Esc 返回或退出", "\r");
    let files = sandbox.read_files();
    answer(terminal, "现在修复其中的 9 项吗", "\r");
    read_until(terminal, "DSH 正在运行");
    assert!(sandbox.read_files() == files);
    drop(host);

    read_until(terminal, "命令：forge repair --apply");
    answer(terminal, "要抢救剩余的全部内容吗", "y\r");
    read_until(terminal, "命令：forge repair 79e81a22 --apply --salvage");
    answer(terminal, "直接按回车跳过", "/no/such/directory\r");
    read_until(terminal, "目录 /no/such/directory 不存在");
    answer(
        terminal,
        "直接按回车跳过",
        &format!("\"{}\"\r", project.display()),
    );
    read_until(terminal, "命令：forge mv --from /srv/nursery --to");
    answer(terminal, "直接按回车跳过", "~/我的 项目\r");
    read_until(terminal, "命令：forge mv moved --to");
    let preview = answer(terminal, "从对话中删除这些块吗", "y\r");
    assert!(preview.contains("refused output"), "{preview}");
    answer(terminal, "改用内置预设 standard 吗", "\r");
    read_until(terminal, "已检查 13 个会话，没有发现问题");
    answer(terminal, "Esc 返回或退出", ESCAPE);
    terminal.exp_eof().unwrap();
    forge!(sandbox, "diagnose", "--strict")
        .assert_success()
        .assert_stdout_contains("13  healthy");
}

#[test]
fn enter_alone_accepts_no_loss() {
    let sandbox = Sandbox::new();
    add_problem_case(&sandbox, "beyond-repair-v0-all-zeros");
    add_problem_case(&sandbox, "missing-events-v4-result-lost");
    let mut terminal = spawn_in_terminal(&sandbox, "", &[]);
    let files = sandbox.read_files();
    answer(&mut terminal, "go back or quit", "\r");
    answer(&mut terminal, "Rename the file", "\r");
    answer(&mut terminal, "Keep all that remains?", "\r");
    answer(&mut terminal, "go back or quit", ESCAPE);
    assert_eq!(wait_for_exit(terminal).1, 1);
    assert!(sandbox.read_files() == files);
}

#[test]
fn another_home_is_found_and_its_session_is_edited_and_redacted() {
    let key = format!("sk-{}", "9f86d081884c7d659a2feaa0c55ad015");
    let mut session = build_simple_session(4, "alpha", 1);
    session
        .start_turn(&format!("use {key}"))
        .finish_turn("thought", "reply 2");
    let sandbox = Sandbox::new();
    let log = session.path_in(&sandbox.path(".config/dsh-desktop/harness/sessions"));
    crate::sandbox::write_file(&log, session.to_bytes());
    let mut terminal = spawn_in_terminal(&sandbox, r#"echo edited > "$1""#, &[]);
    answer(&mut terminal, "go back or quit", "\r");
    answer(
        &mut terminal,
        "on an empty line:",
        "step/end leaves unre\rsolved tool call\r\r\r",
    );
    read_until(&mut terminal, "has a problem that causes this error");

    answer(&mut terminal, "go back or quit", &format!("{DOWN}\r"));
    answer(&mut terminal, "Esc to cancel", "\r");
    answer(&mut terminal, "go back or quit", "\r");
    read_until(&mut terminal, "Command: forge patch alpha --home");
    answer(&mut terminal, "Esc to cancel", "\r");
    answer(&mut terminal, "Write this?", "y\r");
    answer(&mut terminal, "Edit another block?", "n\r");

    answer(&mut terminal, "go back or quit", &format!("{DOWN}{DOWN}\r"));
    answer(&mut terminal, "Remove these keys", "y\r");
    answer(&mut terminal, "go back or quit", ESCAPE);
    assert_eq!(wait_for_exit(terminal).1, 0);
    assert_eq!(
        sandbox.read_texts(&log)[3..],
        ["use [REDACTED]", "thought", "edited"]
    );
}

#[test]
fn long_texts_are_folded_and_paged_only_at_a_terminal() {
    let long_text: String = (0..500).map(|number| format!("line {number}\n")).collect();
    let mut session = build_simple_session(4, "alpha", 1);
    session
        .start_turn("prompt 2")
        .add_call("cat", &long_text)
        .finish_turn("thought 2", "reply 2");
    let (sandbox, _) = Sandbox::with_session(&session);
    let run_in_terminal =
        |arguments: &[&str]| wait_for_exit(spawn_in_terminal(&sandbox, "", arguments)).0;
    let output = run_in_terminal(&["show", "alpha"]);
    assert!(
        output.contains("more characters") && !output.contains("line 250"),
        "{output}"
    );
    assert!(
        output.contains("paged:") && output.contains("reply 2"),
        "{output}"
    );
    let output = run_in_terminal(&["show", "alpha", "--full", "--no-pager"]);
    assert!(
        output.contains("line 250") && !output.contains("paged:"),
        "{output}"
    );
    forge!(sandbox, "show", "alpha").assert_stdout_contains("line 250");

    let patch = [
        "patch",
        "alpha",
        "last:result",
        "--text",
        "short",
        "--dry-run",
    ];
    let output = run_in_terminal(&patch);
    assert!(
        output.contains("484 lines of the diff") && output.contains("line 499"),
        "{output}"
    );
    sandbox.run(patch).assert_stdout_contains("line 250");
}

#[test]
fn restart_is_not_suggested_while_no_session_can_continue() {
    let sandbox = Sandbox::new();
    add_problem_case(&sandbox, "stale-closers-v0-tool-running");
    let mut terminal = spawn_in_terminal(&sandbox, "", &[]);
    answer(&mut terminal, "go back or quit", "\r");
    answer(&mut terminal, "of them now? Nothing", "\r");
    answer(&mut terminal, "paste the path, or d", "\r");
    let output = answer(&mut terminal, "go back or quit", ESCAPE);
    assert!(!output.contains("Start DSH again"), "{output}");
    wait_for_exit(terminal);
}

#[test]
fn errors_are_wrapped_only_at_a_terminal() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
    let arguments = ["compact", "alpha", "--max-tokens", "1", "--lang", "zh-CN"];
    assert_eq!(sandbox.run(arguments).stderr.lines().count(), 2);
    let (output, _) = wait_for_exit(spawn_in_terminal(&sandbox, "", &arguments));
    let output = decode_output(&output);
    let is_narrow = |line| console::measure_text_width(line) < 80;
    assert!(output.lines().count() > 2, "{output}");
    assert!(output.lines().all(is_narrow), "{output}");
    assert!(output.contains("`forge patch`"), "{output}");
}
