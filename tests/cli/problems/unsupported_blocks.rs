//! The conversion of blocks that DSH cannot send.

use serde_json::{Value, json};

use crate::fixtures::{Session, build_simple_session, read_log_text};
use crate::sandbox::{Sandbox, forge};

/// Appends `block` to the array at `pointer` in the last row of `event_type`.
fn append_block(session: &mut Session, event_type: &str, pointer: &str, block: Value) {
    let row = session
        .rows
        .iter_mut()
        .rfind(|row| row["type"] == event_type);
    let content = row.unwrap().pointer_mut(pointer).unwrap();
    content.as_array_mut().unwrap().push(block);
}

#[test]
fn blocks_of_prompts_replies_and_pending_prompts_keep_their_text() {
    for (format, expected_effect) in [(3, "fails-after-upgrade"), (4, "requests-fail")] {
        let mut session = build_simple_session(format, "alpha", 1);
        session.queue_prompt("pending");
        for (event_type, pointer, block) in [
            (
                "user/message",
                "/data/content",
                json!({"type": "plugin:note", "text": "one"}),
            ),
            (
                "assistant/message",
                "/data/message/content",
                json!({"type": "thinking", "thinking": "two"}),
            ),
            (
                "agent/inbox/spliced",
                "/data/inserted/0/content",
                json!({"type": "json", "value": 3}),
            ),
        ] {
            append_block(&mut session, event_type, pointer, block);
        }
        let (sandbox, log) = Sandbox::with_session(&session);
        let report = forge!(sandbox, "repair", "--apply", "--json")
            .assert_success()
            .parse_json();
        let problem = &report["problems"][0];
        assert_eq!(
            json!([problem["code"], problem["effect"], problem["count"]]),
            json!(["unsupported-block", expected_effect, 3])
        );
        let text = read_log_text(&log);
        for expected in [
            r#"{"type":"text","text":"one"}"#,
            r#"{"type":"reasoning","text":"two"}"#,
            r#"\"value\":3"#,
        ] {
            assert!(text.contains(expected), "{expected}");
        }
        sandbox.assert_healthy();
    }
}
