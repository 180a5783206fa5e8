//! `forge slim` and `forge prune --generations`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, contains_text, decode_log,
    get_blocks, get_message, join_deltas, read_log_text, read_rows, read_rows_of_type,
};
use crate::sandbox::{Sandbox, forge};

fn get_size(path: &Path) -> u64 {
    path.metadata().unwrap().len()
}

#[track_caller]
fn run_slim(sandbox: &Sandbox, options: &[&str]) -> Value {
    let args = ["slim", "alpha", "--json"].iter().chain(options);
    sandbox.run(args).assert_success().parse_json()
}

/// Asserts that `slim` with `options` finds nothing to change.
#[track_caller]
pub fn assert_slim(sandbox: &Sandbox, options: &[&str]) {
    let files = sandbox.read_files();
    let report = run_slim(sandbox, &[options, &["--apply"]].concat());
    assert_eq!(report["changed"], false, "{report}");
    assert!(sandbox.read_files() == files, "a second run changed a file");
}

fn create_full_feature_home(format: u32) -> (Sandbox, std::path::PathBuf) {
    Sandbox::with_session(&build_full_feature_session(
        Session::new(format, "alpha"),
        " has many deltas",
    ))
}

#[test]
fn slim_writes_the_previewed_size_with_the_same_text_and_can_be_undone() {
    for format in FORMATS {
        let (sandbox, log) = create_full_feature_home(format);
        let original_bytes = fs::read(&log).unwrap();
        let original_deltas = join_deltas(&read_log_text(&log));
        let read_all_messages =
            || forge!(sandbox, "show", "alpha", "--all", "--json").parse_json()["messages"].take();
        let original_messages = read_all_messages();

        let files = sandbox.read_files();
        let preview = run_slim(&sandbox, &[]);
        assert!(sandbox.read_files() == files);
        let report = run_slim(&sandbox, &["--apply"]);
        for each in [&preview, &report] {
            assert_eq!(each["bytes_before"], original_bytes.len());
            assert_eq!(each["bytes_after"], get_size(&log));
            assert_eq!(each["protected_bytes"], original_bytes.len());
            assert_eq!(each["renumbered"], format == 0);
        }
        assert!(get_size(&log) * 2 < original_bytes.len() as u64, "{report}");
        assert_eq!(read_all_messages(), original_messages);
        assert_eq!(join_deltas(&read_log_text(&log)), original_deltas);
        sandbox.assert_healthy();
        assert_slim(&sandbox, &[]);

        forge!(sandbox, "history", "alpha").assert_stdout_contains("slim");
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_eq!(fs::read(&log).unwrap(), original_bytes);
    }
}

#[test]
fn the_suggested_prune_frees_the_reported_size() {
    for (options, is_protected) in [
        (&["--apply"][..], false),
        (&["--apply", "--discard-compacted"], true),
    ] {
        let (sandbox, log) = create_full_feature_home(4);
        sandbox.patch_block("alpha", "last", "the oldest backup precedes this edit");
        let old_size = get_size(&log);
        let report = run_slim(&sandbox, options);
        let prune = |options: &[&str]| {
            let args = ["prune", "--keep", "0", "--generations", "--apply", "--json"]
                .iter()
                .chain(options);
            sandbox.run(args).assert_success().parse_json()["bytes"].take()
        };
        assert_eq!(
            report["prunable_bytes"],
            if is_protected { 0 } else { old_size }
        );
        assert_eq!(prune(&[]), report["prunable_bytes"]);
        assert_eq!(prune(&["--everything"]), report["protected_bytes"]);
    }
}

#[test]
fn a_discard_removes_compacted_text_and_keeps_the_title_and_the_visible_messages() {
    for format in FORMATS {
        let (sandbox, log) = create_full_feature_home(format);
        let original_bytes = fs::read(&log).unwrap();
        let original = sandbox.show_session("alpha");
        let report = run_slim(&sandbox, &["--discard-compacted", "--apply"]);
        // Turns 1 and 2 have six messages, and two results are pruned.
        assert!(report["discarded_messages"].as_u64() >= Some(6), "{report}");
        for text in [
            "prompt 1",
            "thought 1",
            "reply 1",
            "prompt 2",
            "result 2",
            "reply 2",
        ] {
            assert!(!contains_text(&log, text), "format {format} retains {text}");
        }
        let slimmed = sandbox.show_session("alpha");
        assert_eq!(slimmed["messages"], original["messages"]);
        assert_eq!(slimmed["pending"], original["pending"]);
        // The first turn remains for the system prompt and the placeholder.
        assert_eq!(read_rows_of_type(&log, "turn/start").len(), 7);
        forge!(sandbox, "ls").assert_stdout_contains("title 1");
        sandbox.assert_healthy();
        assert_slim(&sandbox, &["--discard-compacted"]);

        // DSH appends this event when it opens the session.
        Session::resume(&log, |session| {
            _ = session.add_event("session/end-seed", json!({}))
        });
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_eq!(fs::read(&log).unwrap(), original_bytes);
    }
}

#[test]
fn a_discard_gives_the_original_of_a_pruned_result_the_pruned_text() {
    for format in FORMATS {
        let output = "a long output ".repeat(50);
        let mut session = Session::new(format, "alpha");
        session
            .start_turn("prompt")
            .add_call("command", &output)
            .prune_result(&output, "short");
        let (sandbox, log) = Sandbox::with_session(session.finish_turn("thought", "reply"));
        let messages = sandbox.show_session("alpha")["messages"].take();
        assert_eq!(
            run_slim(&sandbox, &["--discard-compacted", "--apply"])["discarded_messages"],
            1
        );
        let original = &read_rows_of_type(&log, "tool/result")[0];
        assert_eq!(get_blocks(get_message(original))[0]["text"], "short");
        assert_eq!(sandbox.show_session("alpha")["messages"], messages);
        // A text of 2 tokens, its block and its message, and before format 4 the wrapper.
        let expected_tokens = if format == 4 { 10 } else { 14 };
        assert_eq!(
            read_rows_of_type(&log, "compaction/prune")[0]["data"]["shadowedTokenCount"],
            expected_tokens
        );
        assert_slim(&sandbox, &["--discard-compacted"]);
    }
}

#[test]
fn a_discard_removes_the_usage_that_counts_discarded_messages() {
    for has_later_reply in [false, true] {
        let mut session = build_simple_session(4, "alpha", 3);
        session.add_compaction("reply 2", "summary");
        if has_later_reply {
            session.add_turn(4);
        }
        let (sandbox, log) = Sandbox::with_session(&session);
        run_slim(&sandbox, &["--discard-compacted", "--apply"]);
        let last_reply = read_rows_of_type(&log, "assistant/message").pop().unwrap();
        assert_eq!(last_reply["data"]["usage"].is_object(), has_later_reply);
    }
}

#[test]
fn a_discard_retains_settings_and_the_last_context_of_each_producer() {
    let mut session = Session::new(4, "alpha");
    for turn in 1..=4 {
        session.start_turn(&format!("prompt {turn}"));
        let context = json!({"id": format!("context-{turn}"), "role": "user", "source": {"kind": "plugin:clock"},
            "content": [{"type": "text", "text": format!("context {turn}")}]});
        if turn < 4 {
            session.add_event_with_envelope(
                "user/message",
                context,
                json!({"surfaceOp": "append"}),
            );
            session.add_event(
                "todo/write",
                json!({"todos": [{"content": format!("todo {turn}"), "status": "pending"}]}),
            );
        }
        if turn == 2 {
            session.add_event("sandbox/mode", json!({"mode": "read-only"}));
        }
        session.finish_turn("thought", &format!("reply {turn}"));
    }
    let (sandbox, log) = Sandbox::with_session(session.add_compaction("reply 3", "summary"));
    run_slim(&sandbox, &["--discard-compacted", "--apply"]);
    for (text, is_retained) in [
        ("context 2", false),
        ("context 3", true),
        ("todo 2", false),
        ("todo 3", true),
        ("read-only", true),
    ] {
        assert_eq!(contains_text(&log, text), is_retained, "{text}");
    }
    sandbox.assert_healthy();
    assert_slim(&sandbox, &["--discard-compacted"]);
}

#[test]
fn rows_before_an_event_of_unknown_type_are_not_renumbered() {
    let mut session = build_simple_session(0, "alpha", 2);
    let target_seq = session.find_seq("reply 2");
    session.add_event_with_envelope(
        "acme/bookmark",
        json!({"seq": target_seq}),
        json!({"ignorable": true}),
    );
    let (sandbox, log) = Sandbox::with_session(session.add_turn(3));
    assert_eq!(run_slim(&sandbox, &["--apply"])["renumbered"], true);
    assert_eq!(
        sandbox.read_block_text(&log, &format!("{target_seq}.1")),
        "reply 2"
    );
}

#[test]
fn a_damaged_session_is_refused_and_the_others_are_slimmed() {
    let (sandbox, healthy_log) = create_full_feature_home(4);
    let mut damaged = build_simple_session(4, "damaged", 3);
    damaged.rows.remove(9);
    let damaged_log = sandbox.add_session(&damaged);
    sandbox.assert_fails_unchanged(&["slim", "damaged", "--apply"], 3, "NEEDS_REPAIR");
    let old_size = get_size(&healthy_log);
    forge!(sandbox, "slim", "--apply")
        .assert_exit_status(3)
        .assert_stderr_contains("forge repair");
    assert!(get_size(&healthy_log) < old_size);
    assert_eq!(fs::read(damaged_log).unwrap(), damaged.to_bytes());
}

/// Returns the compressed frames of `log`.
fn read_frames(log: &Path) -> Vec<Vec<u8>> {
    let mut bytes = &fs::read(log).unwrap()[..];
    let mut frames = Vec::new();
    while let Ok(size) = zstd::zstd_safe::find_frame_compressed_size(bytes) {
        frames.push(bytes.split_off(..size).unwrap().to_vec());
    }
    frames
}

#[test]
fn large_frames_can_be_read_and_edited_and_are_not_compressed_again() {
    let mut session = Session::new(4, "alpha");
    for turn in 1..=5 {
        let output = format!("output {turn} {}", "x".repeat(1 << 20));
        session
            .start_turn(&format!("prompt {turn}"))
            .add_call("command", &output)
            .finish_turn("thought", "reply");
    }
    let (sandbox, log) = Sandbox::with_session(&session);
    run_slim(&sandbox, &["--apply"]);
    let frames = read_frames(&log);
    assert_eq!(frames.len(), 3);
    assert!(decode_log(&frames[1]).len() >= 8 << 20);

    Session::resume(&log, |session| {
        (6..9).for_each(|turn| _ = session.add_turn(turn))
    });
    let row_count = read_rows(&log).len();
    assert_eq!(run_slim(&sandbox, &["--apply"])["changed"], true);
    assert_eq!(read_frames(&log)[..2], frames[..2]);
    assert_eq!(read_rows(&log).len(), row_count);
    let address = session.find_address("prompt 2");
    sandbox.patch_block("alpha", &address, "edited");
    assert_eq!(sandbox.read_block_text("alpha", &address), "edited");
}

/// Returns the generations that `prune --generations` deletes from a session with the logs `older` and `live`.
fn prune_generations(older: &[u8], live: &Session) -> usize {
    let (sandbox, live_log) = Sandbox::with_session(live);
    let older_log = live_log.with_file_name("session.v3.jsonl.zstd");
    fs::write(&older_log, older).unwrap();
    let files = sandbox.read_files();
    forge!(sandbox, "prune", "--keep", "0", "--everything", "--apply").assert_success();
    let preview = forge!(sandbox, "prune", "--generations", "--json")
        .assert_success()
        .parse_json();
    assert!(sandbox.read_files() == files);
    let report = forge!(sandbox, "prune", "--generations", "--apply", "--json")
        .assert_success()
        .parse_json();
    assert_eq!(report["generations"], preview["generations"]);
    let deleted_count = report["generations"].as_array().unwrap().len();
    assert_eq!(older_log.exists(), deleted_count == 0);
    assert_eq!(fs::read(live_log).unwrap(), live.to_bytes());
    deleted_count
}

#[test]
fn prune_deletes_only_a_generation_whose_content_the_live_log_has() {
    let build = |format, turn_count| build_simple_session(format, "alpha", turn_count);
    let older = build(3, 2).to_bytes();
    assert_eq!(prune_generations(&older, &build(4, 2)), 1);
    assert_eq!(prune_generations(&older, &build(4, 3)), 1);
    assert_eq!(prune_generations(&older, &build(4, 1)), 0, "a later turn");

    let mut edited = build(4, 1);
    edited
        .start_turn("prompt 2")
        .finish_turn("thought 2", "edited");
    assert_eq!(
        prune_generations(&older, &edited),
        0,
        "the original of an edited reply"
    );
    let renamed = build(3, 2)
        .add_title("prompt 1", "a later title")
        .to_bytes();
    assert_eq!(
        prune_generations(&renamed, &build(4, 2)),
        0,
        "a later title"
    );
    let queued = build(3, 2).queue_prompt("pending").to_bytes();
    assert_eq!(
        prune_generations(&queued, &build(4, 2)),
        0,
        "a pending prompt"
    );
    let corrupt = [&older[..], b"not a frame", &older[..]].concat();
    assert_eq!(
        prune_generations(&corrupt, &build(4, 3)),
        0,
        "a damaged generation"
    );
    let mut damaged = build(4, 4);
    damaged.rows.remove(damaged.rows.len() - 3);
    assert_eq!(prune_generations(&older, &damaged), 0, "a damaged live log");
}
