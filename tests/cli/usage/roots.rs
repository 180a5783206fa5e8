//! Sessions outside `<home>/sessions`: in a root that a profile sets, or in DSH's SQLite store.

use serde_json::json;

use crate::fixtures::build_simple_session;
use crate::sandbox::{Sandbox, forge, write_file};

fn configure_backend(sandbox: &Sandbox, profile: &str, settings: &str) {
    let patch =
        format!("\u{feff}- id: session-persistence-jsonl\r\n  config:\r\n    {settings}\r\n");
    sandbox.write_file(&format!(".dsh/profiles/{profile}/cordis.patch.yml"), patch);
}

fn add_sqlite_marker(sandbox: &Sandbox, id: &str) {
    let database_path =
        sandbox.write_file(".dsh/sessions/.segments/sessions.sqlite", "SQLite format 3");
    let marker_path = format!(
        ".dsh/sessions/.segments/{}.json",
        forge::internal::home::sha256_hex(id.as_bytes())
    );
    sandbox.write_file(
        &marker_path,
        json!({"id": id, "database": database_path}).to_string(),
    );
}

#[test]
fn commands_cover_the_roots_of_all_profiles() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    configure_backend(
        &sandbox,
        "web",
        &format!("root: {}", json!(sandbox.path("日志"))),
    );
    configure_backend(&sandbox, "tui", "root: !!js dshHomePath('tui', \"logs\")");
    for (name, root) in [("beta", "日志"), ("gamma", ".dsh/tui/logs")] {
        let session = build_simple_session(4, name, 1);
        write_file(&session.path_in(&sandbox.path(root)), session.to_bytes());
    }
    for arguments in [&["ls"][..], &["diagnose"], &["grep", "reply"]] {
        assert_eq!(
            sandbox
                .run(arguments.iter().chain(&["--json"]))
                .assert_success()
                .parse_json_lines()
                .len(),
            3
        );
    }
    let [cache_path, _] = sandbox.add_cache_record("beta", "title 1", "reply 1");
    forge!(sandbox, "patch", "beta", "last", "--text", "new")
        .assert_success()
        .assert_stdout_contains("forge undo beta");
    assert!(
        !std::fs::read_to_string(cache_path)
            .unwrap_or_default()
            .contains("reply 1")
    );
    sandbox.assert_fails_unchanged(
        &[
            "patch",
            "alpha",
            "last",
            "--text",
            "new",
            "-o",
            "日志/copy.jsonl",
        ],
        3,
        "OUTPUT_REFUSED",
    );
    assert_eq!(
        forge!(sandbox, "ls", "--root", "日志", "--json")
            .assert_success()
            .parse_json()["session"],
        "beta"
    );
}

#[test]
fn compression_setting_applies_only_to_its_root() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    configure_backend(
        &sandbox,
        "web",
        "root: !!js dshHomePath('plain')\r\n    compression: none",
    );
    sandbox.assert_healthy();
    let session = build_simple_session(4, "beta", 1);
    write_file(
        &session.path_in(&sandbox.path(".dsh/plain")),
        session.to_bytes(),
    );
    forge!(sandbox, "diagnose", "beta")
        .assert_exit_status(1)
        .assert_stdout_contains("mixed-encodings");
}

#[test]
fn unresolved_root_is_reported() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    configure_backend(&sandbox, "web", "root: !!js process.env.LOGS");
    forge!(sandbox, "ls")
        .assert_success()
        .assert_stderr_contains("process.env.LOGS")
        .assert_stderr_contains("--root");
}

#[test]
fn sqlite_sessions_are_listed_as_not_examined() {
    let sandbox = Sandbox::new();
    add_sqlite_marker(&sandbox, "session-native");
    forge!(sandbox, "ls")
        .assert_success()
        .assert_stdout_contains("session-native")
        .assert_stdout_contains("not examined");
    forge!(sandbox, "diagnose")
        .assert_exit_status(1)
        .assert_stdout_contains("session-native  not examined");
    sandbox.assert_fails_unchanged(&["show", "native"], 3, "SQLITE_STORE");

    sandbox.add_session(&build_simple_session(4, "imported", 1));
    sandbox.add_session(&build_simple_session(4, "ordinary", 1));
    sandbox.add_sqlite_marker("imported");
    let rows = forge!(sandbox, "ls", "--json")
        .assert_success()
        .parse_json_lines();
    assert_eq!(rows.len(), 3);
    for row in rows {
        assert_eq!(
            row["error"].is_null(),
            row["id"] == "session-ordinary",
            "{row}"
        );
    }
    let reports = forge!(sandbox, "diagnose", "--json")
        .assert_exit_status(1)
        .parse_json_lines();
    let statuses: Vec<_> = reports
        .iter()
        .map(|report| json!([report["session"], report["status"]]))
        .collect();
    let expected = json!([
        ["session-imported", "not-examined"],
        ["session-ordinary", "healthy"],
        ["session-native", "not-examined"]
    ]);
    assert_eq!(json!(statuses), expected);
    forge!(sandbox, "diagnose", "ordinary").assert_success();
    forge!(sandbox, "grep", "reply")
        .assert_success()
        .assert_stderr_contains("2 sessions in DSH's SQLite store");
}
