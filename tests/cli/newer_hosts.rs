//! Logs that DSH 0.2.2 and later write in format 4.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{Session, build_simple_session, read_rows, read_rows_of_type};
use crate::sandbox::{Sandbox, forge};

/// Asserts that repair changes nothing and names `feature`, and that an edit changes only the last reply.
fn assert_preserved(mut session: Session, feature: &str) {
    session.add_turn(9);
    let (sandbox, log) = Sandbox::with_session(&session);
    forge!(sandbox, "repair", "--apply")
        .assert_exit_status(0)
        .assert_stdout_contains("later than 0.2.1")
        .assert_stdout_contains(feature);
    assert_eq!(fs::read(&log).unwrap(), session.to_bytes(), "{feature}");

    let original_rows = read_rows(&log);
    forge!(sandbox, "patch", &log, "last", "--text", "new").assert_exit_status(0);
    let changed_rows: Vec<Value> = read_rows(&log)
        .into_iter()
        .filter(|row| !original_rows.contains(row))
        .collect();
    assert_eq!(
        (read_rows(&log).len(), changed_rows.len()),
        (original_rows.len(), 1),
        "{feature}"
    );
    assert_eq!(
        changed_rows[0]["data"]["message"]["content"][1]["text"],
        "new"
    );
}

#[test]
fn newer_types_and_payload_versions_are_preserved() {
    let catalog = json!({"version": 3, "childId": "c", "childCreatedAt": 1, "mode": "external", "name": "scout"});
    for (event_type, data) in [
        ("subagent/catalog", catalog),
        ("subagent/catalog", json!({"version": 7, "children": []})),
        ("goal/change", json!({"version": 2, "operation": "split"})),
        ("team/mode", json!({"enabled": true})),
        ("workspace-root/change", json!({"cwd": "/srv"})),
        (
            "action-cards/decision",
            json!({"cardId": "c", "action": "a", "phase": "dismissed"}),
        ),
    ] {
        let mut session = build_simple_session(4, "alpha", 1);
        session.add_event(event_type, data);
        assert_preserved(session, event_type);
    }
}

#[test]
fn fork_without_parent_session_is_preserved() {
    let mut parent = build_simple_session(4, "alpha", 1);
    let marker = json!({"sessionId": parent.id(), "throughSeq": 1, "sessionFormatVersion": 4});
    parent.add_event("session-log-deepseek/delivery-accepted", marker);
    let mut fork = parent.create_fork("beta");
    fork.header.as_object_mut().unwrap().remove("parentSession");
    assert_preserved(fork, "parentSession");
}

#[test]
fn unknown_payload_members_are_preserved() {
    let mut session = build_simple_session(4, "alpha", 2);
    session.add_compaction("reply 1", "summary");
    session
        .queue_prompt_with_image("picture")
        .open_turn()
        .deliver_prompt()
        .offload_image("picture")
        .finish_turn("thought", "seen");
    for row in &mut session.rows {
        row["data"]["future"] = 1.into();
        if row["type"] == "request/header" {
            row["data"]["header"]["adapterDefaults"] = json!({"future": true});
        }
        for pointer in [
            "/data/shadowedRange",
            "/data/usage",
            "/data/message/content/0",
            "/data/message/source/replayState/response",
            "/data/message/source/replayState/blocks/0",
        ] {
            if let Some(object) = row.pointer_mut(pointer) {
                object["future"] = 1.into();
            }
        }
        for record in row["data"]
            .get_mut("stream")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            record["future"] = 1.into();
        }
    }
    assert_preserved(session, "image/offload with the member");
}

#[test]
fn drop_renumbers_through_and_context_seq() {
    let mut session = build_simple_session(4, "alpha", 3);
    let decision_seq = session.add_event(
        "action-cards/decision",
        json!({"cardId": "c", "action": "a", "phase": "done"}),
    );
    let create_notice = |id: &str, through: u64| {
        json!({"id": id, "role": "user", "source": {"kind": "action-cards", "through": through},
            "content": [{"type": "text", "text": "notice"}]})
    };
    session.add_event_with_envelope(
        "user/message",
        create_notice("delivered", decision_seq),
        json!({"surfaceOp": "append"}),
    );
    session.add_event_with_envelope(
        "plugin:timeline/request",
        json!({"contextSeq": decision_seq}),
        json!({"ignorable": true}),
    );
    let inserted = [
        create_notice("pending", decision_seq),
        create_notice("stale", session.find_seq("reply 2")),
    ];
    session.add_event(
        "agent/inbox/spliced",
        json!({"target": "next-step", "start": 0, "inserted": inserted}),
    );
    let (sandbox, log) = Sandbox::with_session(&session);
    forge!(sandbox, "drop", &log, "--turn", "2").assert_exit_status(0);

    let get_last_row = |event_type| read_rows_of_type(&log, event_type).pop().unwrap();
    let expected_seq = &get_last_row("action-cards/decision")["seq"];
    assert_ne!(*expected_seq, decision_seq);
    assert_eq!(
        get_last_row("user/message")["data"]["source"]["through"],
        *expected_seq
    );
    assert_eq!(
        get_last_row("plugin:timeline/request")["data"]["contextSeq"],
        *expected_seq
    );
    let inserted = &get_last_row("agent/inbox/spliced")["data"]["inserted"];
    assert_eq!(inserted[0]["source"]["through"], *expected_seq);
    assert_eq!(
        inserted[1]["source"]["through"],
        read_rows_of_type(&log, "turn/end")[0]["seq"]
    );
}
