//! Tests of row validation.

use super::row::validate_row;
use super::violation::ViolationKind;
use crate::format::spec::Format;
use crate::json::Document;

/// Returns the violation kinds of a row with `data`, and its repaired form, which must be valid.
fn repair_row(version: u64, type_name: &str, data: &str) -> (Vec<ViolationKind>, String) {
    let line = format!(r#"{{"type":"{type_name}","seq":7,"time":1,"data":{data}}}"#);
    let validation = validate_row(
        Document::parse(line.as_bytes()).unwrap().root(),
        Format(version),
        "s",
    );
    let kinds = validation
        .violations
        .iter()
        .map(|violation| violation.kind)
        .collect();
    let Some(repaired) = validation.repaired else {
        return (kinds, line);
    };
    let second = validate_row(
        Document::parse(&repaired).unwrap().root(),
        Format(version),
        "s",
    );
    assert!(second.violations.is_empty(), "{:?}", second.violations);
    (kinds, String::from_utf8(repaired).unwrap())
}

#[test]
fn an_unexpected_member_violates_only_a_closed_schema() {
    let data = r#"{"turn":1,"a.b":2}"#;
    let (kinds, repaired) = repair_row(2, "turn/start", data);
    assert_eq!(kinds, [ViolationKind::Member]);
    assert!(repaired.ends_with(r#""data":{"turn":1}}"#), "{repaired}");
    assert_eq!(repair_row(3, "turn/start", data).0, []);
}

#[test]
fn only_the_last_value_of_a_repeated_key_is_validated() {
    assert_eq!(
        repair_row(2, "plan/mode", r#"{"active":1,"active":true}"#).0,
        []
    );
    assert_eq!(
        repair_row(2, "plan/mode", r#"{"active":true,"active":1}"#).0,
        [ViolationKind::Member, ViolationKind::Unrepairable]
    );
}

#[test]
fn text_outside_the_content_member_becomes_the_content() {
    const CONTENT: &str = r#""content":[{"type":"text","text":"重要"}]"#;
    let nested =
        format!(r#"{{"message":{{"id":"m","role":"user","source":{{"kind":"user"}},{CONTENT}}}}}"#);
    let messages = [
        r#""重要""#,
        r#"{"type":"text","text":"重要"}"#,
        r#"{"id":"m","role":"user","source":{"kind":"user"},"text":"重要"}"#,
        r#"{"message":"重要"}"#,
        &nested,
    ];
    for version in [0, 3, 4] {
        for message in messages {
            let splice = format!(r#"{{"target":"next-turn","start":0,"inserted":[{message}]}}"#);
            for (type_name, data) in [("user/message", message), ("agent/inbox/spliced", &splice)] {
                let (kinds, repaired) = repair_row(version, type_name, data);
                assert!(
                    kinds.iter().all(|kind| *kind == ViolationKind::Message),
                    "{data}: {kinds:?}"
                );
                assert!(repaired.contains(CONTENT), "{repaired}");
            }
        }
    }
}

#[test]
fn a_wrapped_tool_result_is_flattened_in_format_4() {
    let wrapper = r#"{"type":"tool-result","toolCallId":"c","content":[]}"#;
    let data = format!(
        r#"{{"message":{{"role":"user","source":{{"kind":"tool","callId":"c"}},"content":[{wrapper}]}}}}"#
    );
    assert_eq!(repair_row(3, "tool/result", &data).0, []);
    let (kinds, repaired) = repair_row(4, "tool/result", &data);
    assert_eq!(kinds, [ViolationKind::ToolResult]);
    assert!(
        repaired.contains(r#"{"role":"tool","toolCallId":"c""#),
        "{repaired}"
    );
}

#[test]
fn a_pre_release_reply_without_provenance_keeps_its_content() {
    let (kinds, repaired) = repair_row(
        0,
        "assistant/message",
        r#"{"content":[{"type":"text","text":"hi"}]}"#,
    );
    assert_eq!(kinds, [ViolationKind::Legacy, ViolationKind::Message]);
    let message =
        r#"{"id":"legacy-message:s:7","role":"assistant","content":[{"type":"text","text":"hi"}]"#;
    assert!(repaired.contains(message), "{repaired}");
}

#[test]
fn a_newer_payload_version_is_reported_and_unchanged() {
    let data = r#"{"version":2,"targets":[]}"#;
    let (kinds, row) = repair_row(4, "image/offload", data);
    assert_eq!(kinds, [ViolationKind::NewerRelease]);
    assert!(row.contains(data));
}
