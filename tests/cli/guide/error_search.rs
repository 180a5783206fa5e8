//! `diagnose --error`, with messages that DSH prints for the cases of `testdata/problems`.

use serde_json::json;

use super::{add_problem_case, create_damaged_home};
use crate::fixtures::build_simple_session;
use crate::sandbox::{Run, Sandbox, forge};

const DANGLING_CALL_ERROR: &str = "session \"session-9dc50ee0-4c9e-41de-a06c-0f6df37680a6\": stored log is corrupt: \
    SessionFormatError: step/end leaves unresolved tool call call_00_8d45ffaaca7ad0391947";

/// Returns the code of the first problem or advisory of each report.
fn list_codes(run: &Run) -> Vec<String> {
    let reports = run.parse_json_lines();
    let codes = reports.iter().map(|report| {
        let code = report["problems"][0]["code"].as_str();
        code.or(report["advisories"][0]["code"].as_str())
            .unwrap_or("none")
    });
    codes.map(String::from).collect()
}

#[test]
fn message_selects_its_session_among_ten() {
    let sandbox = create_damaged_home();
    let wrapped_error =
        format!("历史加载失败：{DANGLING_CALL_ERROR}（internal）").replace("-41de", "-41\r\n  de");
    let windows_error = r"corrupt session log C:\Users\李\.dsh\sessions\--srv-nursery--\session-d879fa47-9eb6-4d87-a8a7-da6d24dbcf9d\session.v4.jsonl.zstd";
    for (text, expected) in [
        (DANGLING_CALL_ERROR, "dangling-tool-call"),
        (&wrapped_error, "dangling-tool-call"),
        (windows_error, "zero-fill"),
        (
            "corrupt session log: seq gap in committed region at line 56 (expected 82, got 81)",
            "end-seed-collision",
        ),
        (
            "corrupt session log: seq gap in commit\nted region at line 41 (expected 62, got 37)",
            "replayed-rows",
        ),
        (
            "Error: corrupt Zstandard session log: first frame is not exactly one header line\n    at list",
            "header-frame",
        ),
        (
            "本轮运行失败 400 messages[3].content: lone leading surrogate in hex escape",
            "lone-surrogate",
        ),
        ("本轮运行失败", "lone-surrogate"),
    ] {
        let run = forge!(sandbox, "diagnose", "--error", text, "--json").assert_exit_status(1);
        assert_eq!(list_codes(&run), [expected], "{run}");
    }
}

#[test]
fn message_is_accepted_from_stdin_in_parts_and_without_the_option() {
    let sandbox = create_damaged_home();
    let unquoted_words = DANGLING_CALL_ERROR.replace('"', "");
    for run in [
        sandbox.run_with_stdin(DANGLING_CALL_ERROR, ["diagnose", "--error", "-"]),
        sandbox.run(
            ["diagnose", "--error"]
                .into_iter()
                .chain(unquoted_words.split(' ')),
        ),
        forge!(sandbox, "diagnose", DANGLING_CALL_ERROR),
    ] {
        run.assert_exit_status(1)
            .assert_stdout_contains("To fix it: forge repair 9dc50ee0 --apply")
            .assert_stdout_contains("1  can be repaired");
    }
}

#[test]
fn advisories_and_the_registry_are_found() {
    let sandbox = Sandbox::new();
    let mut session = build_simple_session(4, "alpha", 1);
    session.add_event("agent-preset/selected", json!({"agentPreset": "review"}));
    sandbox.add_session(&session);
    sandbox.add_session(&build_simple_session(4, "beta", 1));
    let run = forge!(
        sandbox,
        "diagnose",
        "--error",
        "Unknown agent preset: review"
    )
    .assert_success();
    run.assert_stdout_contains("forge set alpha --preset standard")
        .assert_output_excludes("beta");

    sandbox.write_file(".dsh/storages/workspace.json", "{\"unit\":");
    let run = forge!(
        sandbox,
        "diagnose",
        "--error",
        "unit 'workspace': file is not valid JSON",
        "--json"
    );
    assert_eq!(list_codes(&run.assert_exit_status(1)), ["corrupt-registry"]);
}

#[test]
fn message_without_a_damaged_session_has_a_next_step() {
    let sandbox = Sandbox::new();
    add_problem_case(&sandbox, "zero-fill-v4-tail");
    for (text, code) in [
        (DANGLING_CALL_ERROR, "NO_SESSION"),
        ("llm/retry skips its policy attempt sequence", "NO_MATCH"),
        ("API 密钥无效", "NO_MATCH"),
        ("", "NO_MATCH"),
    ] {
        sandbox.assert_fails_unchanged(&["diagnose", "--error", text], 3, code);
    }
    add_problem_case(&sandbox, "dangling-tool-call-v4-closed-turn");
    forge!(sandbox, "repair", "9dc50ee0", "--apply").assert_success();
    forge!(sandbox, "diagnose", "--error", DANGLING_CALL_ERROR)
        .assert_success()
        .assert_stderr_contains("restart DSH");
}
