//! The recovery of turns that only a sync tool's conflict copy has.

use std::fs;

use serde_json::{Value, json};

use super::registry::{build_registry, read_registry, write_registry};
use crate::fixtures::build_simple_session;
use crate::sandbox::{Run, Sandbox, forge};

/// Creates a home whose session has two turns, and a copy of it for each name and turn count.
fn create_sandbox(copies: &[(&str, usize)]) -> Sandbox {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    for (name, turn_count) in copies {
        let copy = build_simple_session(4, "alpha", *turn_count);
        fs::write(log.with_file_name(name), copy.to_bytes()).unwrap();
    }
    write_registry(&sandbox, build_registry().to_string());
    sandbox
}

fn get_workspace_sessions(sandbox: &Sandbox) -> Value {
    read_registry(sandbox)["tables"]["workspaces"]["w2"]["sessionIds"].take()
}

#[test]
fn the_longest_copy_becomes_a_session_in_the_workspace() {
    let sandbox = create_sandbox(&[
        ("session.v4.jsonl 2.zstd", 3),
        ("session.v4.jsonl 3.zstd", 4),
    ]);
    let report = forge!(sandbox, "repair", "--apply", "--json")
        .assert_success()
        .parse_json();
    assert_eq!(report["siblings"].as_array().unwrap().len(), 1);
    let session_ids = get_workspace_sessions(&sandbox);
    let id = session_ids[0].as_str().unwrap();
    assert_eq!(session_ids, json!([id, "session-alpha"]));
    assert_eq!(sandbox.read_block_text(id, "last"), "reply 4");
    assert_eq!(sandbox.read_block_text("session-alpha", "last"), "reply 2");
    let cache_path = sandbox.path(&format!(
        ".dsh/storages/session_projcache/sessions/{id}.json"
    ));
    assert!(fs::read_to_string(cache_path).unwrap().contains("title 1"));
    sandbox.assert_healthy();
}

#[test]
fn a_backup_or_a_copy_without_own_turns_is_no_problem() {
    create_sandbox(&[
        ("session.v4.jsonl 2.zstd", 1),
        ("session.v4.jsonl.zstd.bak", 3),
    ])
    .assert_healthy();
}

#[test]
fn a_recovered_session_matches_its_registry_entry_after_a_kill() {
    for step in 1.. {
        let sandbox = create_sandbox(&[("session.v4.jsonl 2.zstd", 3)]);
        let mut command = sandbox.build_command(["repair", "--apply"]);
        let run = Run::from_command(command.env("FORGE_FAULT", format!("{step}:kill")));
        if !run.stderr.contains("fault: ") {
            assert!(step > 10, "{run}");
            break;
        }
        assert!(get_workspace_sessions(&sandbox).is_array(), "{run}");
        let session_count = forge!(sandbox, "diagnose", "--json")
            .parse_json_lines()
            .len();
        let listed_count = get_workspace_sessions(&sandbox).as_array().unwrap().len();
        assert_eq!(listed_count, session_count, "{run}");
        let paths: Vec<_> = sandbox.read_files().into_keys().collect();
        let has_temp_file = paths
            .iter()
            .any(|path| path.to_string_lossy().contains(".forge-tmp"));
        assert!(!has_temp_file, "{paths:?}\n{run}");
    }
}
