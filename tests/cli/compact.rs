//! `forge compact`, and the largest blocks in `forge inspect`.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{
    Session, build_full_feature_session, contains_text, read_rows, read_rows_of_type,
};
use crate::sandbox::{Sandbox, forge};

const FORMATS: [u32; 5] = [0, 1, 2, 3, 4];

fn build_long_text(label: &str, repeat_count: usize) -> String {
    let half = "a中😀".repeat(repeat_count / 2);
    format!("{label} start {half}{label} middle{half} {label} end")
}

/// Turn 1 has a result of 10,000 tokens, turn 2 one of 500, and turn 3 a call with `command`.
fn build_tool_session(format: u32, command: &str) -> Session {
    let mut session = Session::new(format, "alpha");
    let calls = [
        ("ls", build_long_text("large", 10_000)),
        ("pwd", build_long_text("small", 500)),
        (command, "ok".into()),
    ];
    for (command, output) in calls {
        session
            .start_turn("prompt")
            .add_call(command, &output)
            .finish_turn("thought", "reply");
    }
    session
}

/// Returns the JSON text of the messages that the model sees.
fn read_visible_json(sandbox: &Sandbox) -> String {
    sandbox.show_session("alpha")["messages"].to_string()
}

fn run_compact(sandbox: &Sandbox, args: &[&str]) -> Value {
    let args = ["compact", "alpha", "--json", "--max-tokens"]
        .iter()
        .chain(args);
    let report = sandbox.run(args).assert_success().parse_json();
    sandbox.assert_healthy();
    report
}

#[test]
fn the_largest_result_is_pruned_first_and_undo_restores_the_log() {
    for format in FORMATS {
        let session = build_tool_session(format, "date");
        let (sandbox, log) = Sandbox::with_session(&session);
        let report = forge!(sandbox, "inspect", "alpha", "--json").parse_json();
        let address = session.find_address(&build_long_text("large", 10_000));
        let expected = json!({"block": address, "kind": "result", "turn": 1, "tokens": 10_013});
        assert_eq!(report["largest_blocks"][0], expected);

        let preview = forge!(
            sandbox,
            "compact",
            "alpha",
            "--max-tokens",
            "3000",
            "--dry-run"
        )
        .assert_stdout_contains(&format!("{address} result (turn 1): from 10009 to "));
        assert!(preview.stdout.len() < 500, "{preview}");
        let report = run_compact(&sandbox, &["3000"]);
        let shortened = &report["shortened"][0];
        let count_saved_tokens = |item: &Value| {
            item["tokens_before"].as_i64().unwrap() - item["tokens_after"].as_i64().unwrap()
        };
        assert_eq!(shortened["block"], address);
        assert!(
            report["tokens_after"].as_i64() <= Some(3000) && count_saved_tokens(shortened) > 7000
        );
        assert!(count_saved_tokens(&report) >= count_saved_tokens(shortened));
        let visible = read_visible_json(&sandbox);
        for text in ["large start", "large end", "small middle"] {
            assert!(visible.contains(text), "format {format}: {text}");
        }
        assert!(!visible.contains("large middle") && contains_text(&log, "large middle"));
        assert_eq!(read_rows_of_type(&log, "compaction/prune").len(), 1);
        assert!(read_rows_of_type(&log, "compaction/summary").is_empty());
        let repeated = run_compact(&sandbox, &["3000"]);
        assert_eq!(repeated["changed"], false);
        assert_eq!(repeated["tokens_before"], report["tokens_after"]);

        forge!(sandbox, "undo", "alpha").assert_success();
        assert!(fs::read(&log).unwrap() == session.to_bytes());
    }
}

#[test]
fn shortened_arguments_stay_a_json_object() {
    for format in FORMATS {
        let session = build_tool_session(format, &build_long_text("command", 8000));
        let (sandbox, log) = Sandbox::with_session(&session);
        run_compact(&sandbox, &["3000"]);
        let call = read_rows_of_type(&log, "tool/call").pop().unwrap();
        let arguments: Value =
            serde_json::from_str(call["data"]["arguments"].as_str().unwrap()).unwrap();
        let command = arguments["command"].as_str().unwrap();
        assert!(command.starts_with("command start") && command.ends_with("command end"));
        assert!(!command.contains("command middle"));
    }
}

#[test]
fn an_excerpt_replaces_the_oldest_turns_if_shortening_is_not_enough() {
    let pattern = regex::Regex::new(r"need (\d+) tokens").unwrap();
    for format in FORMATS {
        let mut session = Session::new(format, "alpha");
        for turn in 1..=4 {
            let reply = build_long_text(&format!("reply {turn}"), 1000);
            session
                .start_turn(&format!("prompt {turn}"))
                .finish_turn("thought", &reply);
        }
        let (sandbox, _) = Sandbox::with_session(&session);
        let error = sandbox.assert_fails_unchanged(
            &["compact", "alpha", "--max-tokens", "10"],
            3,
            "LIMIT_EXCEEDED",
        );
        run_compact(&sandbox, &["2800"]);
        let visible = read_visible_json(&sandbox);
        for text in [
            "User: prompt 1",
            "Assistant: reply 2 start",
            "reply 3 middle",
            "reply 4 middle",
        ] {
            assert!(visible.contains(text), "format {format}: {text}");
        }
        assert!(!visible.contains("reply 2 middle"));

        run_compact(
            &sandbox,
            &[&pattern.captures(&error.to_string()).unwrap()[1]],
        );
        let visible = read_visible_json(&sandbox);
        assert!(visible.contains("reply 4 middle") && !visible.contains("reply 3 middle"));
    }
}

#[test]
fn a_summary_file_replaces_turns_of_a_session_with_every_feature() {
    for format in FORMATS {
        let session = build_full_feature_session(Session::new(format, "alpha"), &"x".repeat(1000));
        let (sandbox, _) = Sandbox::with_session(&session);
        let path = sandbox.write_file("summary", "\u{feff}摘要\r\n");
        run_compact(
            &sandbox,
            &["2500", "--summary-file", path.to_str().unwrap()],
        );
        let visible = read_visible_json(&sandbox);
        assert!(visible.contains(r"<compacted-summary>\n摘要\n</compacted-summary>"));
        assert!(visible.contains("reply 8") && !visible.contains("reply 3"));
    }
}

#[test]
fn an_open_turn_is_ended_unless_a_call_is_running() {
    for format in FORMATS {
        let mut session = build_tool_session(format, "date");
        session.start_turn("open");
        run_compact(&Sandbox::with_session(&session).0, &["3000"]);
        session.start_call("sleep");
        let (sandbox, _) = Sandbox::with_session(&session);
        sandbox.assert_fails_unchanged(
            &["compact", "alpha", "--max-tokens", "3000"],
            3,
            "NO_SUCH_TURN",
        );
    }
}

#[test]
fn undo_works_after_the_host_has_opened_the_session() {
    let session = build_tool_session(4, "date");
    let (sandbox, log) = Sandbox::with_session(&session);
    run_compact(&sandbox, &["3000"]);
    Session::resume(&log, |_| {});
    forge!(sandbox, "undo", "alpha").assert_success();
    assert!(fs::read(&log).unwrap() == session.to_bytes());
}

#[test]
fn a_usage_above_the_estimate_lowers_the_limit_and_is_reset() {
    let (sandbox, log) = Sandbox::with_session(&build_tool_session(4, "date"));
    let mut rows = read_rows(&log);
    let reply = rows
        .iter_mut()
        .rfind(|row| row["type"] == "assistant/message")
        .unwrap();
    reply["data"]["usage"] = json!({"inputTokens": 21_000, "outputTokens": 400});
    let plain_log = sandbox.write_file(
        "session.v4.jsonl",
        rows.iter()
            .map(|row| format!("{row}\n"))
            .collect::<String>(),
    );
    let args = [
        "compact",
        plain_log.to_str().unwrap(),
        "--max-tokens",
        "12000",
        "--json",
    ];
    let report = sandbox.run(args).assert_success().parse_json();
    let pattern = regex::Regex::new(r"from 21400 to (\d+) tokens").unwrap();
    let captures = pattern
        .captures(report["summary"].as_str().unwrap())
        .unwrap();
    assert!(
        (5900..6100).contains(&captures[1].parse::<u32>().unwrap()),
        "{}",
        &captures[0]
    );
    let last_reply = read_rows_of_type(&plain_log, "assistant/message")
        .pop()
        .unwrap();
    assert!(last_reply["data"]["usage"].is_null());
}
