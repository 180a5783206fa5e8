//! `edit --print` and `edit --file`.

use std::fs;

use serde_json::Value;

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, get_items, read_log_text,
};
use crate::sandbox::{Sandbox, forge};

const APPLY: [&str; 4] = ["edit", "alpha", "--file", "document.md"];

fn print_document(sandbox: &Sandbox) -> String {
    forge!(sandbox, "edit", "alpha", "--print")
        .assert_success()
        .stdout
}

#[track_caller]
fn apply_document(sandbox: &Sandbox, document: impl AsRef<[u8]>) -> Value {
    sandbox.write_file("document.md", document);
    sandbox
        .run(APPLY.iter().chain(&["--json"]))
        .assert_success()
        .parse_json()
}

/// Returns the marker line above the first line that contains `text`.
fn find_marker<'d>(document: &'d str, text: &str) -> &'d str {
    let before = &document[..document.find(text).unwrap()];
    before
        .lines()
        .rfind(|line| line.starts_with("@@@"))
        .unwrap()
}

/// Deletes the one-line block that contains `text`, with its marker.
fn delete_block(document: &str, text: &str) -> String {
    let marker = find_marker(document, text);
    let lines = document
        .lines()
        .filter(|line| *line != marker && !line.contains(text));
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn modified_and_deleted_blocks_are_one_write_that_one_undo_reverts() {
    for format in FORMATS {
        let session = build_full_feature_session(Session::new(format, "alpha"), "");
        let (sandbox, log) = Sandbox::with_session(&session);
        let original = fs::read(&log).unwrap();
        let mut expected = sandbox.read_texts("alpha");
        let mut document = print_document(&sandbox);
        assert!(document.find("summary 6").unwrap() < document.find("prompt 3").unwrap());
        assert_eq!(apply_document(&sandbox, &document)["changed"], false);
        for old in ["summary 6", "prompt 3", "pruned 4", "thought 5", "reply 8"] {
            let new = format!("新 {old}\n\n@@@ 1.0 prompt turn=1 forge:00000000");
            document = document.replace(old, &new);
            *expected.iter_mut().find(|text| *text == old).unwrap() = new;
        }
        let marker = find_marker(&document, "reply 5");
        document = document.replace(marker, &marker.replace("@@@", "@@@ drop"));
        for text in ["thought 8", "command 5"] {
            document = delete_block(&document, text);
        }
        expected.retain(|text| !["thought 8", "reply 5", "result 5"].contains(&text.as_str()));
        apply_document(&sandbox, &document);
        assert_eq!(sandbox.read_texts("alpha"), expected, "format {format}");
        sandbox.assert_healthy();
        forge!(sandbox, "undo", "alpha").assert_success();
        assert!(fs::read(&log).unwrap() == original);
    }
}

#[test]
fn a_block_can_be_modified_beside_a_deleted_one_with_the_plugin() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.enable_plugin();
    let document = delete_block(&print_document(&sandbox), "thought 1");
    apply_document(&sandbox, document.replace("reply 1", "new"));
    assert_eq!(sandbox.read_texts("alpha"), ["prompt 1", "new"]);
}

#[test]
fn encodings_and_line_endings_of_the_file_do_not_matter() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    sandbox.patch_block("alpha", "last", "one\r\ntwo \x1b\r\n\r\n");
    sandbox.patch_block("alpha", "last:prompt", "\n mixed \r\nline\nendings\r");
    let original = read_log_text(&log);
    let document = print_document(&sandbox);
    assert_eq!(
        apply_document(&sandbox, document.replace('\n', "  \n"))["changed"],
        false
    );
    let document = document.replace("two", "二");
    let windows_text = format!("\u{feff}{}\r\n\r\n", document.replace('\n', "\r\n"));
    let utf16 = windows_text
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [document.trim_end().into(), windows_text.into_bytes(), utf16] {
        let report = apply_document(&sandbox, bytes);
        assert_eq!(get_items(&report["changes"]).len(), 1);
        assert_eq!(
            sandbox.read_block_text("alpha", "last"),
            "one\r\n二 \x1b\r\n\r\n"
        );
        forge!(sandbox, "undo", "alpha").assert_success();
        assert_eq!(read_log_text(&log), original);
    }
}

#[test]
fn a_damaged_document_is_refused_with_its_line() {
    let mut session = build_simple_session(4, "alpha", 2);
    session
        .start_turn("prompt 3")
        .add_call("command 3", "result 3")
        .finish_turn("thought 3", "reply 3");
    let (sandbox, _) = Sandbox::with_session(&session);
    let document = print_document(&sandbox);
    let marker = find_marker(&document, "reply 1");
    let call_marker = find_marker(&document, "command 3");
    let begin_marker = document
        .lines()
        .find(|line| line.starts_with("@@@"))
        .unwrap();
    let end_marker = document.lines().next_back().unwrap();
    let remove_end = |line: &str| line[..line.len() - 1].to_owned();
    // Each case has the text to replace, its replacement, the error code and the text in whose line the error is.
    for (old, new, code, location) in [
        (marker, marker[1..].into(), "BAD_INPUT", marker),
        (marker, remove_end(marker), "BAD_INPUT", marker),
        (
            marker,
            marker.replace("text", "prompt"),
            "BAD_INPUT",
            marker,
        ),
        (marker, format!("{marker} typed"), "BAD_INPUT", marker),
        (
            marker,
            find_marker(&document, "prompt 1").into(),
            "BAD_INPUT",
            marker,
        ),
        (marker, String::new(), "BAD_INPUT", "reply 1"),
        (
            begin_marker,
            remove_end(begin_marker) + "g",
            "BAD_INPUT",
            begin_marker,
        ),
        ("é文", "??".into(), "BAD_INPUT", begin_marker),
        (end_marker, "cut".into(), "BAD_INPUT", end_marker),
        ("# To drop", "typed".into(), "BAD_INPUT", "# To drop"),
        ("reply 1", " ".into(), "EMPTY_TEXT", marker),
        ("command 3", "\"".into(), "BAD_INPUT", call_marker),
    ] {
        sandbox.write_file("document.md", document.replacen(old, &new, 1));
        let failure = sandbox.assert_fails_unchanged(&APPLY, 3, code).to_string();
        let line = 1 + document
            .lines()
            .position(|line| line.contains(location))
            .unwrap();
        assert!(
            failure.contains(&format!("line {line} of")),
            "{new}: {failure}"
        );
    }
    for text in [format!("{document}typed"), String::new()] {
        sandbox.write_file("document.md", text);
        sandbox.assert_fails_unchanged(&APPLY, 3, "BAD_INPUT");
    }
}

#[test]
fn a_document_is_stale_only_if_its_own_blocks_have_changed() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    sandbox.add_session(&build_simple_session(4, "beta", 2));
    let document = forge!(sandbox, "edit", "alpha", "--print", "--turns", "2..")
        .assert_success()
        .stdout;
    sandbox.write_file("document.md", document.replace("reply 2", "new"));
    sandbox.assert_fails_unchanged(
        &["edit", "beta", "--file", "document.md"],
        3,
        "STALE_TARGET",
    );
    forge!(sandbox, "patch", "alpha", "last:prompt", "--text", "other").assert_success();
    sandbox.assert_fails_unchanged(&APPLY, 3, "STALE_TARGET");
    forge!(sandbox, "undo", "alpha").assert_success();
    forge!(
        sandbox, "patch", "alpha", "--match", "reply 1", "--text", "other"
    )
    .assert_success();
    Session::resume(&log, |session| _ = session.add_turn(3));
    sandbox.run(APPLY).assert_success();
    assert_eq!(
        sandbox.read_texts("alpha")[2..],
        [
            "other",
            "prompt 2",
            "thought 2",
            "new",
            "prompt 3",
            "thought 3",
            "reply 3"
        ]
    );
}

#[test]
fn a_long_session_opens_at_its_last_turns() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 52));
    let run = forge!(sandbox, "edit", "alpha", "--print").assert_stderr_contains("--turns");
    assert!(run.stdout.contains("\nprompt 3\n") && !run.stdout.contains("\nreply 2\n"));
    assert_eq!(apply_document(&sandbox, run.stdout)["changed"], false);
    forge!(sandbox, "edit", "alpha", "--print", "--turns", "..")
        .assert_stdout_contains("\nprompt 1\n");
    sandbox.assert_fails_unchanged(
        &["edit", "alpha", "--print", "--turns", "53"],
        3,
        "NO_MATCH",
    );
    sandbox.assert_fails_unchanged(&["edit", "alpha"], 2, "USAGE");
}

#[test]
fn changed_text_without_its_marker_does_not_join_the_previous_block() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let document = print_document(&sandbox);
    let marker = find_marker(&document, "reply 1");
    let drop_marker = marker.replace("@@@", "@@@ drop");
    let old_text = format!("thought 1\n\n{marker}\nreply 1");
    for new_text in [
        "thought 1\n\n新",
        "thought 1\n新",
        "changed\n\n新",
        "reply 1",
    ] {
        sandbox.write_file("document.md", document.replace(&old_text, new_text));
        let failure = sandbox
            .assert_fails_unchanged(&APPLY, 3, "BAD_INPUT")
            .to_string();
        assert!(
            failure.contains(marker) && failure.contains(&drop_marker),
            "{failure}"
        );
    }
    for (new_text, expected) in [
        (format!("thought 1\n\n新\n{drop_marker}"), "thought 1\n\n新"),
        ("first\nthought 1".into(), "first\nthought 1"),
        ("changed".into(), "changed"),
    ] {
        apply_document(&sandbox, document.replace(&old_text, &new_text));
        assert_eq!(sandbox.read_texts("alpha"), ["prompt 1", expected]);
        forge!(sandbox, "undo", "alpha").assert_success();
    }
    let typed_text = format!("thought 1\n\n{drop_marker}\ntyped");
    sandbox.write_file("document.md", document.replace(&old_text, &typed_text));
    sandbox.assert_fails_unchanged(&APPLY, 3, "BAD_INPUT");
}
