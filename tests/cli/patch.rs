//! `patch`: write modes, block selectors, text sources and errors.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{
    FORMATS, PLUGIN, Session, build_full_feature_session, build_simple_session, contains_text,
    read_log_text, read_rows, read_rows_of_type,
};
use crate::sandbox::{Sandbox, forge};

fn read_json_file(path: &std::path::Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn a_rewrite_changes_every_copy_and_keeps_an_exact_backup() {
    let names = [
        "reply 8",
        "thought 3",
        "prompt 3",
        "prompt 6",
        "steering 5",
        "summary 6",
    ];
    for (format, packs) in [(0, true), (0, false), (3, true), (4, true), (4, false)] {
        let mut session = Session::new(format, "alpha");
        session.packs_deltas = packs;
        let session = build_full_feature_session(session, "");
        let (sandbox, log) = Sandbox::with_session(&session);
        let mut expected = sandbox.read_texts("alpha");
        for (index, old) in names.into_iter().enumerate() {
            let (before, new) = (fs::read(&log).unwrap(), format!("新 \"text\" \\ {index}"));
            let report = sandbox.patch_block("alpha", &session.find_address(old), &new);
            assert_eq!(report["mode"], "rewrite");
            assert_eq!(report["changes"][0]["blocks"][0]["old"], old);
            assert!(fs::read(report["backup"].as_str().unwrap()).unwrap() == before);
            assert!(
                !contains_text(&log, old),
                "{old} is still in format {format}"
            );
            *expected.iter_mut().find(|text| *text == old).unwrap() = new;
        }
        assert_eq!(sandbox.read_texts("alpha"), expected);
        assert_eq!(read_rows(&log).len(), session.rows.len() + 1);
        sandbox.assert_healthy();
    }
}

#[test]
fn a_rewrite_leaves_every_other_line_as_it_was() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 3));
    let before = read_log_text(&log);
    forge!(
        sandbox, "patch", "alpha", "--match", "reply 2", "--text", "new"
    )
    .assert_success()
    .assert_stdout_contains("forge undo alpha");
    assert_eq!(
        before
            .lines()
            .zip(read_log_text(&log).lines())
            .filter(|(old, new)| old != new)
            .count(),
        1
    );
}

#[test]
fn new_reasoning_loses_its_signature_and_new_text_keeps_it() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.patch_block("alpha", "last", "new");
    assert_eq!(read_log_text(&log).matches("signature-").count(), 2);
    sandbox.patch_block("alpha", "last:reasoning", "new");
    assert!(!contains_text(&log, "signature"));
    sandbox.assert_healthy();
}

#[test]
fn a_tool_result_is_edited_where_the_model_sees_it() {
    for format in FORMATS {
        let session = build_full_feature_session(Session::new(format, "alpha"), "");
        let (sandbox, _) = Sandbox::with_session(&session);
        let failure = sandbox.assert_fails_unchanged(
            &[
                "patch",
                "alpha",
                &session.find_address("result 4"),
                "--text",
                "x",
            ],
            3,
            "SHADOWED",
        );
        assert!(
            failure["next"]
                .as_str()
                .unwrap()
                .ends_with(&session.find_address("pruned 4"))
        );
        for old in ["pruned 4", "result 5"] {
            sandbox.patch_block("alpha", &session.find_address(old), "new");
            assert_eq!(
                sandbox.read_block_text("alpha", &session.find_address(old)),
                "new"
            );
        }
        sandbox.assert_healthy();
    }
}

#[test]
fn a_summarised_block_is_refused_with_the_address_of_its_summary() {
    for format in FORMATS {
        let session = build_full_feature_session(Session::new(format, "alpha"), "");
        let (sandbox, _) = Sandbox::with_session(&session);
        let failure = sandbox.assert_fails_unchanged(
            &[
                "patch",
                "alpha",
                &session.find_address("reply 1"),
                "--text",
                "x",
            ],
            3,
            "SHADOWED",
        );
        assert!(
            failure["next"]
                .as_str()
                .unwrap()
                .ends_with(&session.find_address("summary 6"))
        );
    }
}

#[test]
fn pending_prompt_keeps_its_index_and_attachment_and_can_be_dropped() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        let (sandbox, log) = Sandbox::with_session(
            session
                .queue_prompt_with_image("first")
                .queue_prompt("second")
                .queue_prompt("third"),
        );
        sandbox.patch_block("alpha", "inbox.1", "edited");
        assert_eq!(
            read_rows(&log).last().unwrap()["data"]["inserted"][0]["content"][1]["type"],
            "image"
        );
        forge!(sandbox, "drop", "alpha", "inbox.2")
            .assert_success()
            .assert_stdout_contains("second");
        assert_eq!(sandbox.read_texts("alpha")[3..], ["edited", "third"]);
        assert_eq!(
            sandbox.read_versions("alpha", "inbox.1"),
            ["first", "edited"]
        );
        sandbox.assert_fails_unchanged(&["drop", "alpha", "inbox.3"], 3, "NO_MATCH");
        sandbox.assert_fails_unchanged(
            &["patch", "alpha", "inbox.0", "--text", "x"],
            3,
            "NO_MATCH",
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn append_adds_one_ignorable_event_and_preserves_every_byte() {
    for (format, plain) in [(3, false), (4, false), (4, true)] {
        let mut session = build_simple_session(format, "alpha", 2);
        session.is_plain = plain;
        let (sandbox, log) = Sandbox::with_session(&session);
        forge!(
            sandbox, "patch", "alpha", "last", "--text", "new", "--mode", "append"
        )
        .assert_success()
        .assert_stdout_contains("may not see it");
        assert!(fs::read(&log).unwrap().starts_with(&session.to_bytes()));
        let event = read_rows(&log).pop().unwrap();
        let target = json!({"seq": session.find_seq("reply 2"), "blockIndex": 1, "kind": "text", "text": "new"});
        assert_eq!(
            (&event["type"], &event["ignorable"]),
            (&json!("reply-forge/patch"), &json!(true))
        );
        assert_eq!(event["data"], json!({"version": 1, "targets": [target]}));
        assert_eq!(read_rows(&log).len(), session.rows.len() + 2);
    }
}

#[test]
fn torn_tail_is_repaired_before_a_write_and_restored_by_undo() {
    for (plain, mode, missing) in [
        (false, "append", 2),
        (false, "rewrite", 9),
        (true, "append", 2),
        (true, "rewrite", 9),
    ] {
        let mut session = build_simple_session(4, "alpha", 2);
        session.is_plain = plain;
        let (sandbox, log) = Sandbox::with_session(&session);
        let torn = &session.to_bytes()[..session.to_bytes().len() - missing];
        fs::write(&log, torn).unwrap();
        forge!(
            sandbox, "patch", "alpha", "last", "--text", "new", "--mode", mode
        )
        .assert_success();
        assert_eq!(sandbox.read_block_text("alpha", "last"), "new");
        assert!(
            read_rows(&log)[1..]
                .iter()
                .zip(0..)
                .all(|(row, seq)| row["seq"] == seq)
        );
        assert_eq!(
            forge!(sandbox, "inspect", "alpha", "--json")
                .assert_success()
                .parse_json()["torn_tail"],
            false
        );
        forge!(sandbox, "undo", "alpha").assert_success();
        assert!(fs::read(&log).unwrap() == torn);
    }
}

#[test]
fn append_is_rejected_where_a_migration_would_fail_or_ignore_it() {
    let mut restarted = build_simple_session(3, "alpha", 1);
    restarted
        .start_turn("prompt 2")
        .add_text_reply("thought 2", "reply 2")
        .abandon_turn()
        .add_turn(3);
    for session in [build_simple_session(0, "alpha", 1), restarted] {
        let (sandbox, _) = Sandbox::with_session(&session);
        sandbox.enable_plugin();
        sandbox.assert_fails_unchanged(
            &["patch", "alpha", "last", "--text", "x", "--mode", "append"],
            3,
            "APPEND_UNSAFE",
        );
        assert_eq!(
            sandbox.patch_block("alpha", "last", "new")["mode"],
            "rewrite"
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn auto_appends_only_where_that_has_the_full_effect() {
    let mode = |format, block: &str, settings: &dyn Fn(&Sandbox)| {
        let (sandbox, _) = Sandbox::with_session(&build_simple_session(format, "alpha", 1));
        settings(&sandbox);
        let report = sandbox.patch_block("alpha", block, "new");
        assert!(report["reason"].is_string());
        report["mode"].clone()
    };
    assert_eq!(mode(4, "last", &Sandbox::enable_plugin), "append");
    assert_eq!(mode(4, "last", &|_| ()), "rewrite");
    for (format, block) in [(3, "last"), (4, "last:reasoning"), (4, "last:prompt")] {
        assert_eq!(mode(format, block, &Sandbox::enable_plugin), "rewrite");
    }
    for bundles in [
        &["@deepseek-ai/dsh-web-app"][..],
        &["@deepseek-ai/dsh-headless", PLUGIN],
    ] {
        let second_profile = |sandbox: &Sandbox| {
            sandbox.enable_plugin();
            sandbox.add_profile("other", bundles);
        };
        assert_eq!(mode(4, "last", &second_profile), "rewrite");
    }
    for (disabled, expected) in [
        ("true", "rewrite"),
        ("!!js process.env.OFF", "rewrite"),
        ("false", "append"),
    ] {
        let layer = |sandbox: &Sandbox| {
            sandbox.enable_plugin();
            sandbox.write_file(
                ".dsh/cordis.patch.yml",
                format!("- id: {PLUGIN}\n  disabled: {disabled}\n"),
            );
        };
        assert_eq!(mode(4, "last", &layer), expected);
    }
}

#[test]
fn a_rewrite_over_patch_events_shows_with_and_without_the_plugin() {
    let mut session = build_simple_session(4, "alpha", 1);
    session
        .add_patch_event("reply-forge/patch", "reply 1", "one")
        .add_patch_event("plugin:reply-forge/patch", "reply 1", "two");
    for text in ["new", "two"] {
        let (sandbox, _) = Sandbox::with_session(&session);
        forge!(
            sandbox, "patch", "alpha", "last", "--text", text, "--expect", "two", "--mode",
            "rewrite"
        )
        .assert_success();
        assert_eq!(sandbox.read_block_text("alpha", "last"), text);
        assert_eq!(
            forge!(sandbox, "show", "alpha", "last", "--no-plugin")
                .assert_success()
                .stdout,
            text
        );
    }
}

#[test]
fn every_selector_and_script_alias_selects_its_block() {
    let session = build_simple_session(4, "alpha", 2);
    let (address, seq) = (
        session.find_address("reply 1"),
        session.find_seq("reply 1").to_string(),
    );
    let fingerprint = &forge::internal::home::sha256_hex(b"reply 1")[..16];
    let (sandbox, log) = Sandbox::with_session(&session);
    let cases: [(&[&str], &str); 10] = [
        (&["alpha", &address], "reply 1"),
        (&["alpha", "last"], "reply 2"),
        (&["alpha", "last:reasoning"], "thought 2"),
        (&["alpha", "last:prompt"], "prompt 2"),
        (&["alpha", "--match", "ought 1"], "thought 1"),
        (
            &["alpha", "--match", "2", "--kind", "reasoning"],
            "thought 2",
        ),
        (
            &["--session", "session-alpha", "last", "--allow-running"],
            "reply 2",
        ),
        (
            &[
                "--session",
                "alpha",
                "--seq",
                &seq,
                "--block-index",
                "0",
                "--kind",
                "both",
            ],
            "thought 1",
        ),
        (
            &[
                "--file",
                log.to_str().unwrap(),
                "--seq",
                &seq,
                "--block-index",
                "1",
            ],
            "reply 1",
        ),
        (
            &["--session", "alpha", "--fingerprint", fingerprint],
            "reply 1",
        ),
    ];
    for (args, old) in cases {
        let report = sandbox
            .run(
                ["patch", "--text", "new", "--dry-run", "--json"]
                    .iter()
                    .chain(args),
            )
            .assert_success()
            .parse_json();
        assert_eq!(report["changes"][0]["blocks"][0]["old"], old, "{args:?}");
    }
    assert_eq!(
        sandbox.read_files().into_values().collect::<Vec<_>>(),
        [session.to_bytes()]
    );
    forge!(sandbox, "repair", "--all", "--yes", "--apply").assert_success();
}

#[test]
fn a_fingerprint_changes_every_block_that_has_it() {
    let mut session = build_simple_session(4, "alpha", 1);
    let (sandbox, _) = Sandbox::with_session(
        session
            .start_turn("reply 1")
            .finish_turn("reply 1", " reply\n1 "),
    );
    forge!(
        sandbox,
        "patch",
        "alpha",
        "--fingerprint",
        forge::internal::home::sha256_hex(b"reply 1")[..16],
        "--text",
        "new"
    )
    .assert_success();
    assert_eq!(
        sandbox.read_texts("alpha"),
        ["prompt 1", "thought 1", "new", "reply 1", "reply 1", "new"]
    );
}

#[test]
fn text_file_is_decoded_from_every_supported_encoding() {
    let utf16 = "\u{feff}第一\r\nline\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<u8>>();
    for saved in [
        "第一\nline".as_bytes(),
        "第一\nline\n".as_bytes(),
        "\u{feff}第一\r\nline\r\n".as_bytes(),
        &utf16,
    ] {
        let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
        forge!(
            sandbox,
            "patch",
            "alpha",
            "last",
            "--text-file",
            sandbox.write_file("new.txt", saved)
        )
        .assert_success();
        sandbox
            .run_with_stdin(saved, ["patch", "alpha", "last:prompt", "--text-file", "-"])
            .assert_success();
        assert_eq!(
            sandbox.read_texts("alpha"),
            ["第一\nline", "thought 1", "第一\nline"]
        );
    }
}

#[test]
fn replace_changes_every_match_and_the_same_text_writes_nothing() {
    let mut session = Session::new(3, "alpha");
    let (sandbox, _) = Sandbox::with_session(
        session
            .start_turn("prompt")
            .finish_turn("thought", "-a is 5, b is 5"),
    );
    forge!(
        sandbox,
        "patch",
        "alpha",
        "last",
        "--replace",
        "is 5",
        "is 4"
    )
    .assert_success();
    let before = sandbox.read_files();
    assert_eq!(
        sandbox.patch_block("alpha", "last", "-a is 4, b is 4")["changed"],
        false
    );
    assert!(sandbox.read_files() == before);
}

#[test]
fn a_wrong_block_or_text_is_refused_with_its_code() {
    let session = build_full_feature_session(Session::new(4, "alpha"), "");
    let (sandbox, _) = Sandbox::with_session(&session);
    sandbox.write_file("gbk.txt", [0xc4, 0xe3, 0xba, 0xc3]);
    sandbox.write_file("blank.txt", "\r\n");
    let (reply, image) = (session.find_seq("reply 8"), session.find_seq("prompt 3"));
    let cases: [(String, &str); _] = [
        ("9999.0 --text x".into(), "SHADOWED"),
        ("0.0 --text x".into(), "SHADOWED"),
        (format!("{reply}.2 --text x"), "NOT_EDITABLE_BLOCK"),
        (format!("{image}.1 --text x"), "NOT_EDITABLE_BLOCK"),
        (
            format!(
                "{} --text x",
                session.find_address("You are a careful assistant.")
            ),
            "NOT_EDITABLE_BLOCK",
        ),
        (format!("{reply}.0 --kind text --text x"), "KIND_MISMATCH"),
        (
            "last:prompt --mode append --text x".into(),
            "NOT_ASSISTANT_MESSAGE",
        ),
        ("last --expect reply --text x".into(), "STALE_TARGET"),
        ("--match nowhere --text x".into(), "NO_MATCH"),
        ("last --replace nowhere x".into(), "NO_MATCH"),
        ("--match reply --text x".into(), "AMBIGUOUS_MATCH"),
        ("last --text=".into(), "EMPTY_TEXT"),
        ("last --text=\u{3000}".into(), "EMPTY_TEXT"),
        ("last --text-file blank.txt".into(), "EMPTY_TEXT"),
        ("last --text-file missing.txt".into(), "BAD_INPUT"),
        ("last --text-file gbk.txt".into(), "BAD_INPUT"),
    ];
    for (args, code) in cases {
        sandbox.assert_fails_unchanged(
            &["patch", "alpha"]
                .into_iter()
                .chain(args.split(' '))
                .collect::<Vec<_>>(),
            3,
            code,
        );
    }
}

/// Asserts that no command changes `session`.
#[track_caller]
fn assert_no_command_writes(sandbox: &Sandbox, session: &str, code: &str) {
    sandbox.write_file(
        "plan",
        json!({"op": "rewind", "session": session, "to_turn": 1}).to_string(),
    );
    sandbox.assert_fails_unchanged(&["batch", "plan"], 3, code);
    sandbox.assert_fails_unchanged(&["patch", session, "last", "--text", "x"], 3, code);
    sandbox.assert_fails_unchanged(&["restore", session, "last", "--to", "0"], 3, code);
    sandbox.assert_fails_unchanged(&["rewind", session, "--to-turn", "1"], 3, code);
    sandbox.assert_fails_unchanged(&["drop", session, "--turn", "1"], 3, code);
    sandbox.assert_fails_unchanged(&["bake", session], 3, code);
}

#[test]
fn an_older_generation_is_read_but_not_changed() {
    let (sandbox, old) = Sandbox::with_session(&build_simple_session(3, "alpha", 2));
    sandbox.add_session(&build_simple_session(4, "alpha", 3));
    assert_eq!(sandbox.read_block_text(&old, "last"), "reply 2");
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 3");
    assert_no_command_writes(&sandbox, old.to_str().unwrap(), "OLDER_GENERATION");
    forge!(sandbox, "bake", old)
        .assert_exit_status(3)
        .assert_stderr_contains("session.v4.jsonl.zstd");
}

#[test]
fn log_imported_by_sqlite_is_read_only() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    sandbox.add_session(&build_simple_session(4, "beta", 2));
    sandbox.add_sqlite_marker("alpha");
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 2");
    assert_no_command_writes(&sandbox, "alpha", "SQLITE_STORE");
    forge!(sandbox, "patch", "beta", "last", "--text", "new")
        .assert_success()
        .assert_stderr_contains("SQLite");
}

#[test]
fn a_newer_format_a_damaged_log_and_another_kind_of_file_are_not_changed() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(5, "future", 2));
    assert_no_command_writes(&sandbox, "future", "UNSUPPORTED_FORMAT");
    sandbox.write_file("notes.txt", "no log\n");
    assert_no_command_writes(&sandbox, "notes.txt", "NOT_A_LOG");
    assert!(!sandbox.path("notes.txt.forge-lock").exists());
    let mut damaged = build_simple_session(4, "damaged", 2);
    damaged.add_event("some-plugin/note", json!({}));
    sandbox.add_session(&damaged);
    assert_no_command_writes(&sandbox, "damaged", "NEEDS_REPAIR");
    forge!(sandbox, "bake", "damaged")
        .assert_exit_status(3)
        .assert_stderr_contains("forge repair");
}

#[test]
fn messages_that_dsh_validates_exactly_are_not_editable() {
    let mut session = build_simple_session(4, "alpha", 1);
    session
        .start_turn("prompt 2")
        .add_text_reply("thought 2", "reply 2");
    let reply = &mut session.rows.last_mut().unwrap()["data"];
    (reply["message"]["content"], reply["stream"]) = (json!([]), json!([]));
    reply["message"]["source"]
        .as_object_mut()
        .unwrap()
        .remove("replayState");
    let (sandbox, _) = Sandbox::with_session(&session);
    sandbox.assert_fails_unchanged(
        &[
            "patch",
            "alpha",
            &format!("{}.0", session.rows.len() - 1),
            "--text",
            "x",
        ],
        3,
        "NO_CONTENT",
    );

    let mut early = build_simple_session(0, "early", 1);
    let prompt = early
        .rows
        .iter_mut()
        .find(|row| row["type"] == "user/message")
        .unwrap();
    prompt["data"]
        .as_object_mut()
        .unwrap()
        .retain(|key, _| key == "content" || key == "source");
    sandbox.add_session(&early);
    assert_eq!(sandbox.read_block_text("early", "last:prompt"), "prompt 1");
    sandbox.assert_fails_unchanged(
        &["patch", "early", "last", "--text", "x"],
        3,
        "LEGACY_SHAPE",
    );
}

#[test]
fn output_goes_to_a_new_file_in_the_encoding_of_its_name() {
    let session = build_simple_session(4, "alpha", 2);
    let (sandbox, log) = Sandbox::with_session(&session);
    for (name, is_plain) in [
        ("out.jsonl", true),
        ("out.jsonl.zstd", false),
        ("out", false),
    ] {
        forge!(
            sandbox, "patch", "alpha", "last", "--text", "new", "-o", name
        )
        .assert_success();
        assert_eq!(sandbox.read_block_text(name, "last"), "new");
        assert_eq!(
            fs::read(sandbox.path(name)).unwrap().starts_with(b"{"),
            is_plain
        );
    }
    assert!(fs::read(&log).unwrap() == session.to_bytes());
    assert_eq!(sandbox.read_files().len(), 4);
    let sibling = log.with_file_name("copy.jsonl");
    for output in [
        "out.jsonl",
        "missing/out.jsonl",
        ".dsh/sessions/out.jsonl",
        sibling.to_str().unwrap(),
    ] {
        sandbox.assert_fails_unchanged(
            &["patch", "alpha", "last", "--text", "x", "-o", output],
            3,
            "OUTPUT_REFUSED",
        );
    }
}

#[test]
fn stale_records_are_invalidated_in_both_cache_files() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let [session_cache, shared] = sandbox.add_cache_record("alpha", "title 1", "reply 2");
    let before = [&session_cache, &shared].map(|file| fs::read(file).unwrap());
    forge!(
        sandbox, "patch", "alpha", "last", "--text", "appended", "--mode", "append"
    )
    .assert_success();
    assert!([&session_cache, &shared].map(|file| fs::read(file).unwrap()) == before);

    sandbox.patch_block("alpha", "last", "rewritten");
    let title_only = json!({"title": {"ver": 1, "seq": 3, "val": "title 1"}});
    assert_eq!(read_json_file(&session_cache)["record"]["rows"], title_only);
    assert_eq!(
        read_json_file(&shared)["tables"]["sessions"]["session-alpha"]["rows"],
        title_only
    );

    forge!(sandbox, "drop", "alpha", "--turn", "1").assert_success();
    assert!(read_rows_of_type(&log, "session/title").is_empty() && !session_cache.exists());
    let sessions = read_json_file(&shared)["tables"]["sessions"].clone();
    assert_eq!(
        sessions.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["session-other"]
    );
}

#[test]
fn replace_also_changes_a_match_inside_the_new_text() {
    let mut session = Session::new(4, "alpha");
    let (sandbox, _) = Sandbox::with_session(
        session
            .start_turn("prompt")
            .finish_turn("thought", "0 and 100"),
    );
    forge!(sandbox, "patch", "alpha", "last", "--replace", "0", "00").assert_success();
    assert_eq!(sandbox.read_block_text("alpha", "last"), "00 and 10000");
}

#[test]
fn one_of_several_equal_blocks_changes_alone_in_the_inbox_copy() {
    let mut session = Session::new(4, "alpha");
    session.start_turn("same").finish_turn("thought", "reply");
    let address = format!("{}.1", session.find_seq("same"));
    let create_content = |texts: [&str; 3]| {
        texts
            .map(|text| serde_json::json!({"type": "text", "text": text}))
            .to_vec()
    };
    for row in &mut session.rows {
        let path = if row["type"] == "user/message" {
            "/data/content"
        } else {
            "/data/inserted/0/content"
        };
        if let Some(content) = row.pointer_mut(path) {
            *content = create_content(["same"; 3]).into();
        }
    }
    let (sandbox, log) = Sandbox::with_session(&session);
    sandbox.patch_block("alpha", &address, "new");
    let splices = crate::fixtures::read_rows_of_type(&log, "agent/inbox/spliced");
    assert_eq!(
        splices[0]["data"]["inserted"][0]["content"],
        serde_json::json!(create_content(["same", "new", "same"]))
    );
    assert_eq!(sandbox.read_texts("alpha")[..3], ["same", "new", "same"]);
}

#[test]
fn a_pre_release_goal_state_is_refused() {
    let cleared = json!({"id": "goal", "revision": 2});
    let text = format!(r#"<goal_state>{{"cleared":{cleared},"clearedAt":3}}</goal_state>"#);
    let change = json!({"kind": "goal/change", "version": 1, "operation": "clear", "cleared": cleared, "clearedAt": 3});
    // Round 0 is valid, and any other round is a problem that does not block an edit.
    for round in [0, 1] {
        let source = json!({"kind": "goal", "goalId": "goal", "revision": 2, "round": round, "change": change});
        let mut session = build_simple_session(0, "alpha", 1);
        let seq = session.add_event_with_envelope(
            "user/message",
            json!({"id": "state", "role": "user", "source": source, "content": [{"type": "text", "text": text}]}),
            json!({"surfaceOp": "append"}),
        );
        let (sandbox, _) = Sandbox::with_session(&session);
        let address = format!("{seq}.0");
        let plan = sandbox.write_file(
            "plan.jsonl",
            r#"{"op":"replace","session":"alpha","old":"e","new":"E"}"#,
        );
        forge!(sandbox, "batch", &plan).assert_stderr_contains("is a goal state");
        let args = ["patch", "alpha", &address, "--text", "new"];
        sandbox.assert_fails_unchanged(&args, 3, "NOT_EDITABLE_BLOCK");
    }
}
