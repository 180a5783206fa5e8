//! The advisories of `diagnose` and `repair`, and their traces in `ls` and `inspect`.

use std::fs;
use std::path::PathBuf;

use forge::internal::home::{encode_project_dir, resolve_workspace_path};
use serde_json::{Value, json};

use crate::fixtures::{FORMATS, Session, build_simple_session, get_items};
use crate::sandbox::{Sandbox, forge};

/// Builds a session of one turn whose working directory is `cwd` in `sandbox`.
fn build_session(sandbox: &Sandbox, format: u32, name: &str, cwd: &str) -> Session {
    fs::create_dir_all(sandbox.path("project")).unwrap();
    let mut session = build_simple_session(format, name, 1);
    session.header["cwd"] = json!(sandbox.path(cwd));
    session
}

/// Writes `session` to the project directory that its header implies, and returns the path of its log.
fn write_session(sandbox: &Sandbox, session: &Session) -> PathBuf {
    let project_name = encode_project_dir(session.header["cwd"].as_str());
    let path = format!(
        ".dsh/sessions/{project_name}/{}/{}",
        session.id(),
        session.file_name()
    );
    sandbox.write_file(&path, session.to_bytes())
}

fn fail_turn(session: &mut Session, code: &str, message: &str) {
    session.end_turn(json!({"kind": "error", "error": {"code": code, "message": message}}));
}

/// Adds a turn with the tool result `refused output`, and another turn. Both fail with `code` and `message`.
fn add_failed_turns(session: &mut Session, code: &str, message: &str) {
    fail_turn(
        session
            .start_turn("prompt 2")
            .add_call("cat", "refused output"),
        code,
        message,
    );
    fail_turn(session.start_turn("prompt 3"), code, message);
}

#[track_caller]
fn list_advisories(sandbox: &Sandbox, session: &str) -> Vec<Value> {
    let report = forge!(sandbox, "diagnose", session, "--json")
        .assert_success()
        .parse_json();
    assert_eq!(report["status"], "healthy");
    get_items(&report["advisories"]).to_vec()
}

/// Asserts that the only advisory of the session `alpha` has `code`, and returns its fix.
#[track_caller]
fn assert_advisory(sandbox: &Sandbox, code: &str) -> String {
    let advisories = list_advisories(sandbox, "alpha");
    let codes: Vec<&Value> = advisories
        .iter()
        .map(|advisory| &advisory["code"])
        .collect();
    assert_eq!(codes, [code]);
    advisories[0]["fix"].as_str().unwrap().into()
}

#[track_caller]
fn assert_no_advisory(sandbox: &Sandbox) {
    assert_eq!(list_advisories(sandbox, "alpha"), [] as [Value; 0]);
}

#[test]
fn a_missing_directory_changes_the_exit_status_only_with_strict() {
    let sandbox = Sandbox::new();
    let log = write_session(&sandbox, &build_session(&sandbox, 4, "alpha", "missing"));
    assert_eq!(
        assert_advisory(&sandbox, "directory-missing"),
        "forge mv alpha --to NEW_DIRECTORY --apply"
    );
    for command in ["diagnose", "repair"] {
        forge!(sandbox, command)
            .assert_success()
            .assert_stdout_contains("1  needs attention")
            .assert_output_excludes("healthy");
        forge!(sandbox, command, "--strict").assert_exit_status(1);
    }
    forge!(sandbox, "ls").assert_stdout_contains("[directory missing]");
    let copy = sandbox.write_file("fixture/session.v4.jsonl.zstd", fs::read(log).unwrap());
    forge!(sandbox, "diagnose", &copy, "--strict").assert_success();
    fs::create_dir(sandbox.path("missing")).unwrap();
    forge!(sandbox, "diagnose", "--strict").assert_success();
}

#[test]
fn sessions_at_or_below_a_missing_directory_share_one_command() {
    let sandbox = Sandbox::new();
    for (name, cwd) in [
        ("alpha", "old"),
        ("beta", "old"),
        ("gamma", "old/app"),
        ("delta", "older"),
    ] {
        write_session(&sandbox, &build_session(&sandbox, 4, name, cwd));
    }
    let run = forge!(sandbox, "diagnose")
        .assert_stdout_contains("directory-missing: 3 sessions")
        .assert_stdout_contains("forge mv delta");
    assert_eq!(run.stdout.matches("forge mv --from").count(), 1);
    assert_eq!(run.stdout.matches("forge mv").count(), 2);
}

#[test]
fn a_directory_of_another_system_is_foreign() {
    let foreign_path = if cfg!(windows) {
        "/home/user/missing"
    } else {
        r"D:\code"
    };
    for cwd in [foreign_path, "ssh://host/path"] {
        let mut session = build_simple_session(4, "alpha", 1);
        session.header["cwd"] = cwd.into();
        let sandbox = Sandbox::new();
        write_session(&sandbox, &session);
        assert_advisory(&sandbox, "directory-foreign");
    }
}

#[test]
fn the_last_directory_event_overrides_the_header() {
    let sandbox = Sandbox::new();
    let mut session = build_session(&sandbox, 4, "alpha", "project");
    session.add_event(
        "working-directory/change",
        json!({"cwd": sandbox.path("missing")}),
    );
    write_session(&sandbox, &session);
    assert!(!assert_advisory(&sandbox, "directory-missing").contains("NEW_DIRECTORY"));
    assert_eq!(
        forge!(sandbox, "ls", "--json").parse_json()["marks"],
        json!(["directory-missing"])
    );
}

#[test]
fn the_registry_gives_archived_and_not_in_workspace() {
    let sandbox = Sandbox::new();
    write_session(&sandbox, &build_session(&sandbox, 4, "alpha", "project"));
    let path = resolve_workspace_path(sandbox.path("project").to_str().unwrap());
    let write_registry = |listed_ids: &[&str], archived_ids: &[&str]| {
        let time = "2026-01-01T00:00:00.000Z";
        let workspace = json!({"path": path, "title": "T", "sessionIds": listed_ids, "createdAt": time, "updatedAt": time});
        let global = json!({"initialized": true, "workspaceIds": ["w"], "archivedSessionIds": archived_ids, "pinnedSessionIds": []});
        let registry = json!({"unit": {"name": "workspace", "version": 2}, "global": global, "tables": {"workspaces": {"w": workspace}}});
        sandbox.write_file(".dsh/storages/workspace.json", registry.to_string());
    };
    write_registry(&[], &[]);
    assert_advisory(&sandbox, "not-in-workspace");
    write_registry(&["session-alpha"], &["session-alpha"]);
    assert_eq!(
        assert_advisory(&sandbox, "archived"),
        "forge set alpha --archived false"
    );
    forge!(sandbox, "ls").assert_stdout_contains("[archived]");
    write_registry(&["session-alpha"], &[]);
    assert_no_advisory(&sandbox);
}

#[test]
fn a_preset_is_known_once_the_home_declares_it() {
    let sandbox = Sandbox::new();
    let mut session = build_session(&sandbox, 4, "alpha", "project");
    session.add_event("agent-preset/selected", json!({"agentPreset": "review"}));
    write_session(&sandbox, &session);
    assert_eq!(
        assert_advisory(&sandbox, "preset-unknown"),
        "forge set alpha --preset standard"
    );
    sandbox.add_profile("web", &["reviewer"]);
    let patch = "- insert:\n  - name: '@deepseek-ai/dsh-agent-preset'\n    config: {id: review}\n";
    sandbox.write_file(
        ".dsh/profiles/web/node_modules/reviewer/cordis.patch.yml",
        patch,
    );
    assert_no_advisory(&sandbox);
}

#[test]
fn selecting_a_model_resolves_a_missing_provider() {
    let sandbox = Sandbox::new();
    let mut session = build_session(&sandbox, 4, "alpha", "project");
    add_failed_turns(
        &mut session,
        "NO_ADAPTER",
        "no adapter registered for provider \"gateway\"",
    );
    write_session(&sandbox, &session);
    assert_advisory(&sandbox, "provider-missing");
    session.add_event(
        "model/selection",
        json!({"provider": "deepseek-official", "model": "deepseek-v4-pro"}),
    );
    write_session(&sandbox, &session);
    assert_no_advisory(&sandbox);
}

#[test]
fn the_content_of_an_image_is_verified_only_after_a_transport_error() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        let mut session = build_session(&sandbox, format, "alpha", "project");
        session
            .queue_prompt_with_image("look")
            .open_turn()
            .deliver_prompt()
            .finish_turn("", "seen");
        write_session(&sandbox, &session);
        let expected_fix = format!("forge drop alpha {}.1", session.find_seq("look"));
        assert_eq!(
            assert_advisory(&sandbox, "attachment-unreadable"),
            expected_fix
        );
        let path = format!(".dsh/attachments/v1/objects/ab/{}", "ab".repeat(32));
        let mut bytes = [0; 68];
        sandbox.write_file(&path, bytes);
        assert_advisory(&sandbox, "attachment-unreadable");
        bytes[..4].copy_from_slice(b"\x89PNG");
        sandbox.write_file(&path, bytes);
        assert_no_advisory(&sandbox);
        fail_turn(session.start_turn("again"), "TRANSPORT", "transport failed");
        write_session(&sandbox, &session);
        assert_eq!(
            assert_advisory(&sandbox, "attachment-unreadable"),
            expected_fix
        );
    }
}

#[test]
fn a_refusal_names_the_new_blocks_until_one_is_edited() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        let mut session = build_session(&sandbox, format, "alpha", "project");
        add_failed_turns(&mut session, "INVALID_REQUEST", "Content Exists Risk");
        write_session(&sandbox, &session);
        let address = session.find_address("refused output");
        sandbox.patch_block("alpha", &session.find_address("prompt 1"), "unrelated");
        assert_eq!(
            assert_advisory(&sandbox, "request-refused"),
            format!("forge drop alpha {address}")
        );
        sandbox.patch_block("alpha", &address, "other output");
        assert_no_advisory(&sandbox);
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_advisory(&sandbox, "request-refused");
    }
}

/// Runs the fix of the only advisory, which has `code`, and asserts that the advice stops. Returns the fix.
#[track_caller]
fn run_fix(sandbox: &Sandbox, code: &str) -> String {
    let fix = assert_advisory(sandbox, code);
    let (arguments, quoted_argument) = fix
        .trim_end_matches('\'')
        .split_once(" '")
        .unwrap_or((&fix, ""));
    let arguments = arguments.split(' ').skip(1).chain([quoted_argument]);
    sandbox
        .run(arguments.filter(|argument| !argument.is_empty()))
        .assert_success();
    assert_no_advisory(sandbox);
    fix
}

#[test]
fn a_session_without_a_directory_is_not_healthy() {
    let sandbox = Sandbox::new();
    let mut session = build_session(&sandbox, 4, "alpha", "project");
    session.header.as_object_mut().unwrap().remove("cwd");
    write_session(&sandbox, &session);
    assert_eq!(
        assert_advisory(&sandbox, "directory-missing"),
        "forge mv alpha --to NEW_DIRECTORY --apply"
    );
}

#[test]
fn the_preset_code_is_known_only_before_format_3() {
    for (format, expected_count) in [(0, 0), (2, 0), (3, 1), (4, 1)] {
        let sandbox = Sandbox::new();
        let mut session = build_session(&sandbox, format, "alpha", "project");
        session.header["agentPreset"] = json!("code");
        write_session(&sandbox, &session);
        assert_eq!(list_advisories(&sandbox, "alpha").len(), expected_count);
    }
}

#[test]
fn a_pending_prompt_with_a_missing_image_is_canceled() {
    let sandbox = Sandbox::new();
    let mut session = build_session(&sandbox, 4, "alpha", "project");
    write_session(
        &sandbox,
        session.queue_prompt("text").queue_prompt_with_image("look"),
    );
    assert_eq!(
        run_fix(&sandbox, "attachment-unreadable"),
        "forge drop alpha inbox.2"
    );
}

#[test]
fn a_refusal_outlasts_inconclusive_turns_and_a_repair() {
    let sandbox = Sandbox::new();
    let mut session = build_session(&sandbox, 4, "alpha", "project");
    session.is_plain = true;
    add_failed_turns(&mut session, "INVALID_REQUEST", "Content Exists Risk");
    session
        .start_turn("blocked")
        .end_turn(json!({"kind": "blocked"}));
    fail_turn(session.start_turn("offline"), "TRANSPORT", "failed");
    session.add_event("unknown/event", json!({}));
    write_session(&sandbox, &session);
    forge!(sandbox, "diagnose").assert_exit_status(1);
    forge!(sandbox, "repair", "--apply").assert_success();
    let address = session.find_address("refused output");
    assert_eq!(
        run_fix(&sandbox, "request-refused"),
        format!("forge drop alpha {address}")
    );
}

#[test]
fn a_refusal_after_the_fix_also_removes_the_last_reply() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        let mut session = build_session(&sandbox, format, "alpha", "project");
        let fail =
            |session: &mut Session| fail_turn(session, "INVALID_REQUEST", "Content Exists Risk");
        fail(
            session
                .start_turn("prompt 2")
                .add_call("refused command", "output"),
        );
        fail(session.start_turn("prompt 3"));
        let log = write_session(&sandbox, &session);
        let has_refused_command = || {
            sandbox
                .show_session("alpha")
                .to_string()
                .contains("refused command")
        };
        run_fix(&sandbox, "request-refused");
        assert!(has_refused_command());
        Session::resume(&log, |session| fail(session.start_turn("prompt 4")));
        run_fix(&sandbox, "request-refused");
        assert!(!has_refused_command());
        assert_eq!(
            sandbox.read_texts("alpha"),
            ["prompt 1", "thought 1", "reply 1", "prompt 2"]
        );
    }
}

#[test]
fn accepted_calls_get_reasoning_in_one_write_once_the_provider_requires_it() {
    for format in FORMATS {
        let sandbox = Sandbox::new();
        let mut session = build_session(&sandbox, format, "alpha", "project");
        session
            .start_turn("prompt 2")
            .add_call("ls", "a")
            .add_call("pwd", "b")
            .finish_turn("thought", "reply");
        for prompt in ["prompt 3", "prompt 4"] {
            fail_turn(
                session.start_turn(prompt),
                "INVALID_REQUEST",
                "reasoning_content must be passed back",
            );
        }
        let log = write_session(&sandbox, &session);
        run_fix(&sandbox, "request-refused");
        let texts = sandbox.read_texts("alpha");
        assert_eq!(
            texts
                .iter()
                .filter(|text| *text == "A tool call is needed.")
                .count(),
            2
        );
        forge!(sandbox, "undo", "alpha").assert_success();
        assert!(fs::read(log).unwrap() == session.to_bytes());
    }
}

#[test]
fn the_fix_of_an_overflow_in_the_last_turn_shortens_the_context() {
    let large_text = "word ".repeat(80_000);
    let message = "maximum context length is 30000 tokens. However, you requested 100000 tokens";
    for (prompt, output, expected_fix) in [
        (
            "prompt 2",
            &*large_text,
            "forge compact alpha --max-tokens 200",
        ),
        (&*large_text, "", "forge drop alpha"),
    ] {
        let sandbox = Sandbox::new();
        let mut session = build_session(&sandbox, 4, "alpha", "project");
        session.start_turn(prompt);
        if !output.is_empty() {
            session.add_call("cat", output);
        }
        fail_turn(&mut session, "CONTEXT_WINDOW_EXCEEDED", message);
        write_session(&sandbox, &session);
        let fix = run_fix(&sandbox, "context-overflow");
        assert!(fix.starts_with(expected_fix), "{fix}");
        let texts = sandbox.read_texts("alpha");
        assert!(texts.contains(&"reply 1".into()) && texts.concat().len() < 81_000);
    }
}

#[test]
fn inspect_prints_the_fix_of_a_failed_turn_and_does_not_refer_to_diagnose() {
    for (code, expected) in [
        (
            "CONTEXT_WINDOW_EXCEEDED",
            "forge compact alpha --max-tokens",
        ),
        ("RATE_LIMIT", "no remaining cause"),
    ] {
        let sandbox = Sandbox::new();
        let mut session = build_session(&sandbox, 4, "alpha", "project");
        add_failed_turns(&mut session, code, "failed");
        write_session(&sandbox, &session);
        forge!(sandbox, "inspect", "alpha")
            .assert_success()
            .assert_stdout_contains(expected)
            .assert_output_excludes("forge diagnose");
        forge!(sandbox, "ls").assert_stdout_contains("[last turn failed]");
    }
}
