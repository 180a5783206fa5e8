//! `repair --set-aside`.

use std::fs;

use forge::internal::home::SessionLock;

use super::add_problem_case;
use crate::fixtures::build_simple_session;
use crate::sandbox::{Sandbox, forge};

const ZEROS: [u8; 2000] = [0; 2000];

#[test]
fn file_is_renamed_only_with_both_options_and_replaces_no_other() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.add_session(&build_simple_session(4, "beta", 1));
    fs::write(&log, ZEROS).unwrap();
    let earlier_file = log.with_added_extension("set-aside");
    fs::write(&earlier_file, "earlier").unwrap();
    let files = sandbox.read_files();
    for option in ["--apply", "--set-aside"] {
        let report = forge!(sandbox, "repair", "alpha", option, "--json")
            .assert_exit_status(1)
            .parse_json();
        assert_eq!(report["fix"], "forge repair alpha --apply --set-aside");
    }
    let lock = SessionLock::try_acquire(&log).unwrap().unwrap();
    forge!(sandbox, "repair", "--apply", "--set-aside").assert_exit_status(4);
    drop(lock);
    assert!(sandbox.read_files() == files);

    let run = forge!(sandbox, "repair", "--apply", "--set-aside", "--json").assert_success();
    let report = &run.parse_json_lines()[0];
    assert!(
        report["status"] == "set-aside" && report["ok"] == true && report["fix"].is_null(),
        "{run}"
    );
    assert_eq!(fs::read(report["backup"].as_str().unwrap()).unwrap(), ZEROS);
    assert_eq!(fs::read(earlier_file).unwrap(), b"earlier");
    assert!(!log.exists());
    sandbox.assert_healthy();
}

#[test]
fn newer_format_is_renamed_only_if_its_session_is_named() {
    let sandbox = Sandbox::new();
    add_problem_case(&sandbox, "beyond-repair-v9-from-the-future");
    let files = sandbox.read_files();
    forge!(sandbox, "repair", "--apply", "--set-aside").assert_exit_status(1);
    assert!(sandbox.read_files() == files);
    forge!(sandbox, "repair", "80c30f75", "--apply", "--set-aside")
        .assert_success()
        .assert_stdout_contains("session.v9.jsonl.zstd.set-aside");
}

#[test]
fn older_generation_that_becomes_live_is_repaired_too() {
    let mut older_session = build_simple_session(3, "alpha", 2);
    older_session
        .rows
        .push(older_session.rows.last().unwrap().clone());
    let (sandbox, _) = Sandbox::with_session(&older_session);
    fs::write(
        sandbox.add_session(&build_simple_session(4, "alpha", 2)),
        ZEROS,
    )
    .unwrap();
    forge!(sandbox, "repair", "--apply", "--set-aside")
        .assert_success()
        .assert_stdout_contains("DSH now reads");
    sandbox.assert_healthy();
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 2");
}

#[test]
fn file_outside_a_root_is_not_renamed() {
    let sandbox = Sandbox::new();
    let path = sandbox.write_file("notes.jsonl", ZEROS);
    forge!(sandbox, "repair", path, "--apply", "--set-aside").assert_exit_status(1);
    assert!(path.exists());
}
