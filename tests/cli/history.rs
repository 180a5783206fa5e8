//! `history`, `restore`, `undo`, `bake` and `prune`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::fixtures::{
    FORMATS, Session, build_simple_session, contains_text, get_items, read_rows_of_type,
};
use crate::sandbox::{Sandbox, copy_tree, forge, get_testdata_path};

fn get_backup_path(report: &Value) -> &str {
    report["backup"].as_str().unwrap()
}

fn list_operations(sandbox: &Sandbox, member: &str) -> Vec<Value> {
    let history = forge!(sandbox, "history", "alpha", "--json")
        .assert_success()
        .parse_json();
    get_items(&history["operations"])
        .iter()
        .map(|operation| operation[member].clone())
        .collect()
}

/// The log as the plugin's scripts leave it: rewritten, with a backup beside it and no history.
fn simulate_plugin_rewrite(log: &Path, new: &Session) -> PathBuf {
    let backup = log.with_added_extension("bak-forge-2024-01-02T03-04-05-678Z");
    fs::rename(log, &backup).unwrap();
    fs::write(log, new.to_bytes()).unwrap();
    backup
}

/// `build_simple_session(format, "alpha", 2)` with a different last reply.
fn build_session_with_last_reply(format: u32, reply: &str) -> Session {
    let mut session = build_simple_session(format, "alpha", 1);
    session
        .start_turn("prompt 2")
        .finish_turn("thought 2", reply);
    session
}

#[test]
fn versions_include_events_and_rewrites_after_baking_and_renumbering() {
    let mut session = build_simple_session(4, "alpha", 3);
    let (sandbox, log) = Sandbox::with_session(session.add_patch_event(
        "plugin:reply-forge/patch",
        "reply 3",
        "by the plugin",
    ));
    forge!(
        sandbox, "patch", "alpha", "last", "--text", "appended", "--mode", "append"
    )
    .assert_success();
    sandbox.patch_block("alpha", "last", "rewritten");
    Session::resume(&log, |session| {
        _ = session.add_patch_event("reply-forge/patch", "rewritten", "by the plugin again")
    });
    let expected = [
        "reply 3",
        "by the plugin",
        "appended",
        "rewritten",
        "by the plugin again",
    ];
    assert_eq!(sandbox.read_versions("alpha", "last"), expected);
    forge!(sandbox, "bake", "alpha").assert_success();
    forge!(sandbox, "drop", "alpha", "--turn", "2").assert_success();
    forge!(sandbox, "prune", "--keep", "0", "--everything", "--apply").assert_success();
    assert_eq!(sandbox.read_versions("alpha", "last"), expected);
    forge!(sandbox, "history", "alpha", "last")
        .assert_success()
        .assert_stdout_contains("version 0: original")
        .assert_stdout_contains("(current)");
}

#[test]
fn restoring_a_version_is_a_new_edit() {
    for format in FORMATS {
        let (sandbox, _) = Sandbox::with_session(&build_simple_session(format, "alpha", 1));
        sandbox.patch_block("alpha", "last:prompt", "one");
        sandbox.patch_block("alpha", "last:prompt", "two");
        forge!(sandbox, "restore", "alpha", "last:prompt", "--to", "0").assert_success();
        assert_eq!(
            sandbox.read_versions("alpha", "last:prompt"),
            ["prompt 1", "one", "two", "prompt 1"]
        );
        sandbox.assert_fails_unchanged(
            &["restore", "alpha", "last:prompt", "--to", "4"],
            3,
            "NO_SUCH_VERSION",
        );
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_eq!(sandbox.read_block_text("alpha", "last:prompt"), "two");
        assert_eq!(
            list_operations(&sandbox, "operation"),
            ["patch", "patch", "restore", "undo"]
        );
        assert_eq!(
            list_operations(&sandbox, "undone"),
            [false, false, true, false]
        );
    }
}

#[test]
fn backup_is_restored_exactly_and_discards_later_turns_only_on_request() {
    for format in FORMATS {
        let session = build_simple_session(format, "alpha", 2);
        let (sandbox, log) = Sandbox::with_session(&session);
        let report = sandbox.patch_block("alpha", "last", "new");
        let name = Path::new(get_backup_path(&report))
            .file_name()
            .unwrap()
            .to_str()
            .unwrap();
        Session::resume(&log, |session| _ = session.add_turn(3).add_turn(4));
        let appended = fs::read(&log).unwrap();
        let failure = sandbox.assert_fails_unchanged(
            &["restore", "alpha", "--backup", name],
            3,
            "LATER_TURNS",
        );
        assert!(
            failure["message"]
                .as_str()
                .unwrap()
                .contains("2 later turns")
        );
        forge!(
            sandbox,
            "restore",
            "alpha",
            "--backup",
            name,
            "--discard-later-turns"
        )
        .assert_success();
        assert!(fs::read(&log).unwrap() == session.to_bytes());
        forge!(sandbox, "undo", "alpha").assert_success();
        assert!(fs::read(&log).unwrap() == appended);
    }
}

#[test]
fn backup_of_another_session_is_rejected() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let other = sandbox.add_session(&build_simple_session(4, "beta", 1));
    sandbox.write_file("notes.txt", "no log\n");
    sandbox.assert_fails_unchanged(
        &["restore", "alpha", "--backup", other.to_str().unwrap()],
        3,
        "BAD_INPUT",
    );
    sandbox.assert_fails_unchanged(&["restore", "alpha", "--backup", "missing"], 3, "BAD_INPUT");
    sandbox.assert_fails_unchanged(
        &["restore", "alpha", "--backup", "notes.txt"],
        3,
        "NOT_A_LOG",
    );
}

#[test]
fn backup_replaces_an_unreadable_log() {
    let session = build_simple_session(4, "alpha", 2);
    let (sandbox, log) = Sandbox::with_session(&session);
    let report = sandbox.patch_block("alpha", "last", "new");
    fs::write(&log, [0; 100]).unwrap();
    forge!(
        sandbox,
        "restore",
        "alpha",
        "--backup",
        get_backup_path(&report)
    )
    .assert_success();
    assert!(fs::read(&log).unwrap() == session.to_bytes());
}

#[test]
fn the_plugins_backups_are_listed_and_give_versions() {
    let session = build_simple_session(4, "alpha", 2);
    let (sandbox, log) = Sandbox::with_session(&session);
    let backup = simulate_plugin_rewrite(&log, &build_session_with_last_reply(4, "by the plugin"));
    sandbox.patch_block("alpha", "last", "by forge");
    forge!(sandbox, "history", "alpha")
        .assert_success()
        .assert_stdout_contains("2024-01-02 03:04:05")
        .assert_stdout_contains("plugin");
    assert_eq!(
        sandbox.read_versions("alpha", "last"),
        ["reply 2", "by the plugin", "by forge"]
    );
    forge!(sandbox, "diff", "alpha")
        .assert_success()
        .assert_stdout_contains("reply 2")
        .assert_output_excludes("by the plugin");
    forge!(sandbox, "restore", "alpha", "--backup", backup).assert_success();
    assert!(fs::read(&log).unwrap() == session.to_bytes());
}

#[test]
fn a_backup_of_an_older_generation_becomes_the_live_log() {
    let (old, new) = (
        build_simple_session(3, "alpha", 2),
        build_session_with_last_reply(4, "new"),
    );
    let (sandbox, old_log) = Sandbox::with_session(&old);
    let report = sandbox.patch_block("alpha", "last", "new");
    let new_log = sandbox.add_session(&new);
    forge!(
        sandbox,
        "restore",
        "alpha",
        "--backup",
        get_backup_path(&report)
    )
    .assert_success();
    assert!(!new_log.exists() && fs::read(&old_log).unwrap() == old.to_bytes());
    forge!(sandbox, "undo", "alpha").assert_success();
    assert!(fs::read(&new_log).unwrap() == new.to_bytes());
    sandbox.assert_healthy();
}

#[test]
fn undo_reverts_text_edits_and_preserves_later_turns() {
    for (format, mode) in [
        (0, "rewrite"),
        (3, "rewrite"),
        (4, "rewrite"),
        (4, "append"),
    ] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(format, "alpha", 1));
        sandbox.patch_block("alpha", "last:prompt", "new prompt");
        forge!(
            sandbox,
            "patch",
            "alpha",
            "last",
            "--text",
            "new reply",
            "--mode",
            mode
        )
        .assert_success();
        Session::resume(&log, |session| _ = session.add_turn(2));
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_eq!(
            sandbox.read_texts("alpha")[..3],
            ["new prompt", "thought 1", "reply 1"]
        );
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_eq!(
            sandbox.read_texts("alpha"),
            [
                "prompt 1",
                "thought 1",
                "reply 1",
                "prompt 2",
                "thought 2",
                "reply 2"
            ]
        );
        assert!(!contains_text(&log, "new prompt") && !contains_text(&log, "new reply"));
        sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "NOTHING_TO_UNDO");
        sandbox.assert_healthy();
    }
}

#[test]
fn undo_after_later_turns_restores_the_full_original_of_a_pruned_result() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        session
            .start_turn("prompt 2")
            .add_call("command", "full")
            .prune_result("full", "shorter")
            .prune_result("shorter", "shortest");
        let (sandbox, log) = Sandbox::with_session(session.finish_turn("thought 2", "reply 2"));
        let before = read_rows_of_type(&log, "tool/result");
        sandbox.patch_block("alpha", &session.find_address("shortest"), "new");
        Session::resume(&log, |session| _ = session.add_turn(3));
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_eq!(read_rows_of_type(&log, "tool/result"), before);
    }
}

#[test]
fn undo_reverts_a_text_edit_after_a_migration() {
    for format in [0, 3] {
        let (sandbox, old) = Sandbox::with_session(&build_simple_session(format, "alpha", 2));
        sandbox.patch_block("alpha", "last", "new");
        let before = fs::read(&old).unwrap();
        sandbox.add_session(build_session_with_last_reply(4, "new").add_turn(3));
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_eq!(
            sandbox.read_texts("alpha")[5..],
            ["reply 2", "prompt 3", "thought 3", "reply 3"]
        );
        assert!(fs::read(&old).unwrap() == before);
        sandbox.assert_healthy();
    }
}

#[test]
fn undo_of_a_removal_refuses_to_discard_later_turns_and_names_the_backup() {
    for args in [
        ["rewind", "alpha", "--to-turn", "1"],
        ["drop", "alpha", "--turn", "2"],
    ] {
        let later: [fn(&mut Session); 2] = [
            |session| _ = session.add_turn(9),
            |session| _ = session.queue_prompt("unsent"),
        ];
        for later in later {
            let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
            let report = sandbox
                .run(args.iter().chain(&["--json"]))
                .assert_success()
                .parse_json();
            Session::resume(&log, later);
            let failure = sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "CANNOT_UNDO");
            assert!(
                failure["next"]
                    .as_str()
                    .unwrap()
                    .contains(get_backup_path(&report))
            );
        }
    }
}

#[test]
fn undo_of_a_removal_refuses_to_discard_later_settings() {
    for (kind, data) in [
        ("sandbox/mode", serde_json::json!({"mode": "read-only"})),
        (
            "session/title",
            serde_json::json!({"title": "mine", "messageSeqs": [], "source": {"kind": "user"}}),
        ),
    ] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
        forge!(sandbox, "drop", "alpha", "--turn", "3").assert_success();
        Session::resume(&log, |session| _ = session.add_event(kind, data));
        let failure = sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "CANNOT_UNDO");
        assert!(failure["message"].as_str().unwrap().contains(kind));
    }
}

#[test]
fn undo_of_a_removal_works_after_dsh_has_only_opened_the_session() {
    let session = build_simple_session(4, "alpha", 3);
    let (sandbox, log) = Sandbox::with_session(&session);
    forge!(sandbox, "rewind", "alpha", "--to-turn", "1").assert_success();
    Session::resume(&log, |session| {
        session.add_event("session/end-seed", serde_json::json!({}));
        session.add_event(
            "permission/preset",
            serde_json::json!({"preset": "workspace-write"}),
        );
        session.add_event(
            "sandbox/mode",
            serde_json::json!({"mode": "workspace-write"}),
        );
        session.add_event("approval/policy", serde_json::json!({"policy": "ask"}));
    });
    forge!(sandbox, "undo", "alpha").assert_success();
    assert!(fs::read(&log).unwrap() == session.to_bytes());
}

#[test]
fn undo_preserves_a_later_external_edit() {
    for args in [
        ["patch", "alpha", "last", "--text=new"],
        ["drop", "alpha", "--turn", "2"],
    ] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
        sandbox.run(args).assert_success();
        let current = sandbox.read_block_text("alpha", "last");
        Session::resume(&log, |session| {
            _ = session.add_patch_event("reply-forge/patch", &current, "by the plugin")
        });
        sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "CANNOT_UNDO");
    }
}

#[test]
fn undo_without_a_backup_reverts_a_text_edit_but_not_a_removal() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let cut = forge!(sandbox, "rewind", "alpha", "--to-turn", "1", "--json")
        .assert_success()
        .parse_json();
    fs::write(
        get_backup_path(&cut),
        build_simple_session(4, "alpha", 3).to_bytes(),
    )
    .unwrap();
    fs::remove_file(get_backup_path(
        &sandbox.patch_block("alpha", "last", "new"),
    ))
    .unwrap();
    forge!(sandbox, "undo", "alpha").assert_success();
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 1");
    sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "CANNOT_UNDO");
}

#[test]
fn undo_finds_a_prompt_that_was_edited_in_the_inbox_and_delivered_since() {
    let scenario = |prompt: &str| {
        build_simple_session(4, "alpha", 1)
            .queue_prompt(prompt)
            .clone()
    };
    let (sandbox, _) = Sandbox::with_session(&scenario("typed"));
    sandbox.patch_block("alpha", "inbox.1", "edited");
    sandbox.add_session(
        scenario("edited")
            .open_turn()
            .deliver_prompt()
            .finish_turn("thought 2", "reply 2"),
    );
    forge!(sandbox, "undo", "alpha").assert_success();
    assert_eq!(
        sandbox.read_texts("alpha")[3..],
        ["typed", "thought 2", "reply 2"]
    );
}

#[test]
fn baked_log_does_not_require_the_plugin() {
    for format in [3, 4] {
        let mut session = build_simple_session(format, "alpha", 1);
        session
            .add_patch_event("reply-forge/patch", "reply 1", "one")
            .add_turn(2);
        let (sandbox, log) = Sandbox::with_session(session.add_patch_event(
            "plugin:reply-forge/patch",
            "reply 2",
            "two",
        ));
        forge!(
            sandbox,
            "patch",
            "alpha",
            "last:reasoning",
            "--text",
            "idea",
            "--mode",
            "append"
        )
        .assert_success();
        forge!(sandbox, "bake", "alpha").assert_success();
        assert_eq!(
            sandbox.read_texts("alpha"),
            ["prompt 1", "thought 1", "one", "prompt 2", "idea", "two"]
        );
        assert!(!contains_text(&log, "reply-forge/patch") && !contains_text(&log, "reply 1"));
        assert!(
            !read_rows_of_type(&log, "assistant/message")[1]
                .to_string()
                .contains("signature")
        );
        assert_eq!(
            forge!(sandbox, "bake", "alpha", "--json")
                .assert_success()
                .parse_json()["changed"],
            false
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn prune_retains_the_newest_oldest_plugin_and_removal_backups() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
    let patch = |text| PathBuf::from(get_backup_path(&sandbox.patch_block("alpha", "last", text)));
    let (oldest, second) = (patch("one"), patch("two"));
    let cut = PathBuf::from(get_backup_path(
        &forge!(sandbox, "rewind", "alpha", "--to-turn", "2", "--json")
            .assert_success()
            .parse_json(),
    ));
    let (third, newest) = (patch("three"), patch("four"));
    let foreign = log.with_file_name(
        third
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .replace("-forge-", "-repair-"),
    );
    fs::copy(&log, &foreign).unwrap();
    let exist =
        || [&foreign, &oldest, &second, &cut, &third, &newest].map(|backup| backup.exists());
    forge!(sandbox, "prune", "--keep", "1")
        .assert_success()
        .assert_stdout_contains("--apply");
    assert_eq!(exist(), [true; 6]);
    forge!(sandbox, "prune", "--keep", "1", "--apply").assert_success();
    assert_eq!(exist(), [true, true, false, true, false, true]);
    forge!(
        sandbox,
        "prune",
        "alpha",
        "--keep",
        "1",
        "--apply",
        "--everything"
    )
    .assert_success();
    assert_eq!(exist(), [false, false, false, false, false, true]);
}

#[test]
fn unparsable_history_is_never_overwritten() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    for (record, code) in [
        (r#"{"version":2}"#, "UNSUPPORTED_FORMAT"),
        (r#"{"version":1,"ti"#, "BAD_INPUT"),
    ] {
        fs::write(log.with_file_name("session.forge-history"), record).unwrap();
        sandbox.assert_fails_unchanged(&["patch", "alpha", "last", "--text", "new"], 3, code);
        assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 1");
    }
}

/// The files in `testdata/history/v1` are never regenerated: they represent files that users already have.
#[test]
fn a_history_of_the_first_version_still_opens_and_undoes() {
    let sandbox = Sandbox::new();
    copy_tree(&get_testdata_path("history/v1"), &sandbox.path("alpha"));
    let log = sandbox.path("alpha/session.v4.jsonl");
    assert_eq!(
        list_operations(&sandbox, "operation"),
        ["patch", "patch", "undo", "drop", "patch"]
    );
    assert_eq!(
        sandbox.read_versions("alpha", "last"),
        ["reply 3", "appended", "undone", "appended", "改写"]
    );
    let backups = list_operations(&sandbox, "backups");
    for undone in [4, 3, 0] {
        forge!(sandbox, "undo", "alpha").assert_success();
        assert!(fs::read(&log).unwrap() == fs::read(backups[undone][0].as_str().unwrap()).unwrap());
    }
    assert_eq!(sandbox.read_texts("alpha").len(), 9);
    sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "NOTHING_TO_UNDO");
}
