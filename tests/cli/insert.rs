//! `forge insert`, and `insert` lines of batch plans.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{
    Session, build_full_feature_session, build_simple_session, get_items, read_rows_of_type,
};
use crate::sandbox::{Sandbox, forge};

const FORMATS: [u32; 5] = [0, 1, 2, 3, 4];
const MESSAGES: &str = r#"{"role":"user","content":"问题"}
{"role":"assistant","content":"回答","reasoning_content":"思考"}
{"role":"user","content":"Q2"}
{"role":"assistant","content":"A\n2"}
"#;

fn build_exchange_args(after_turn: &str) -> [&str; 8] {
    [
        "insert",
        "alpha",
        "--after-turn",
        after_turn,
        "--prompt",
        "Q",
        "--reply",
        "A",
    ]
}

/// Inserts the exchange `Q`, `A`, and returns the report.
fn insert_exchange(sandbox: &Sandbox, after_turn: &str) -> Value {
    let args = build_exchange_args(after_turn)
        .into_iter()
        .chain(["--json"]);
    let report = sandbox.run(args).assert_success().parse_json();
    sandbox.assert_healthy();
    report
}

fn write_plan(sandbox: &Sandbox, lines: impl IntoIterator<Item = Value>) {
    let mut plan = String::new();
    for mut line in lines {
        line["session"] = "alpha".into();
        plan += &format!("{line}\n");
    }
    sandbox.write_file("plan", plan);
}

#[test]
fn an_exchange_becomes_a_turn_at_each_boundary_and_undo_removes_it() {
    for format in FORMATS {
        let session = build_simple_session(format, "alpha", 2);
        let (sandbox, log) = Sandbox::with_session(&session);
        let original_texts = sandbox.read_texts("alpha");
        for (after_turn, index) in [("0", 0), ("1", 3), ("last", 6)] {
            let report = insert_exchange(&sandbox, after_turn);
            let mut expected = original_texts.clone();
            expected.splice(index..index, ["Q".into(), "A".into()]);
            assert_eq!(sandbox.read_texts("alpha"), expected, "format {format}");
            let address = report["changes"][1]["blocks"][0]["block"].as_str().unwrap();
            assert_eq!(sandbox.read_block_text("alpha", address), "A");
            let turn_ends = read_rows_of_type(&log, "turn/end");
            let turns = Value::from_iter(turn_ends.iter().map(|row| row["data"]["turn"].clone()));
            assert_eq!(turns, json!([1, 2, 3]));
            let reply = &read_rows_of_type(&log, "assistant/message")[index / 3]["data"];
            assert!(reply["usage"].is_null(), "{reply}");
            forge!(sandbox, "undo", "alpha").assert_success();
            assert!(fs::read(&log).unwrap() == session.to_bytes());
        }
    }
}

#[test]
fn an_empty_session_gets_a_system_message_first() {
    let (sandbox, log) = Sandbox::with_session(&Session::new(4, "alpha"));
    insert_exchange(&sandbox, "last");
    insert_exchange(&sandbox, "0");
    assert_eq!(sandbox.read_texts("alpha"), ["Q", "A", "Q", "A"]);
    let head = &read_rows_of_type(&log, "system/message")[0];
    assert_eq!(head["seq"], 2);
    assert_eq!(get_items(&head["data"]["message"]["content"]).len(), 1);
}

#[test]
fn an_open_turn_is_closed_unless_it_has_an_open_call() {
    let mut session = build_simple_session(4, "alpha", 1);
    session.start_turn("prompt 2");
    let (sandbox, _) = Sandbox::with_session(&session);
    insert_exchange(&sandbox, "last");
    assert_eq!(sandbox.read_texts("alpha")[3..], ["prompt 2", "Q", "A"]);

    session.start_call("command");
    let (sandbox, _) = Sandbox::with_session(&session);
    sandbox.assert_fails_unchanged(&build_exchange_args("last"), 3, "NO_SUCH_TURN");
    insert_exchange(&sandbox, "1");
}

#[test]
fn only_a_boundary_inside_a_summary_is_refused() {
    let mut session = build_simple_session(4, "alpha", 3);
    session.add_compaction("reply 2", "summary");
    let (sandbox, _) = Sandbox::with_session(&session);
    let error = sandbox.assert_fails_unchanged(&build_exchange_args("1"), 3, "SHADOWED");
    assert!(error.to_string().contains("after turn 2"), "{error}");
    insert_exchange(&sandbox, "2");
    insert_exchange(&sandbox, "0");
    let texts = sandbox.read_texts("alpha");
    assert_eq!(texts[..2], ["Q", "A"]);
    assert_eq!(texts[texts.len() - 5..][..3], ["Q", "A", "prompt 3"]);
}

#[test]
fn a_messages_file_reads_the_same_in_utf_16_with_crlf() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let saved = format!("\u{feff}{}\r\n", MESSAGES.replace('\n', "\r\n"));
    let bytes = saved.encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.write_file("messages", Vec::from_iter(bytes));
    let args = [
        "insert",
        "alpha",
        "--after-turn",
        "last",
        "--messages",
        "messages",
    ];
    sandbox.run(args).assert_success();
    assert_eq!(
        sandbox.read_texts("alpha")[3..],
        ["问题", "思考", "回答", "Q2", "A\n2"]
    );

    sandbox.write_file("messages", format!("{MESSAGES}{}", json!({"role": "tool"})));
    let error = sandbox.assert_fails_unchanged(&args, 3, "BAD_INPUT");
    assert!(error.to_string().contains("line 5"), "{error}");
}

#[test]
fn a_block_enters_a_reply_a_prompt_or_a_result_at_any_index() {
    for format in FORMATS {
        let mut session = Session::new(format, "alpha");
        session.start_turn("prompt").add_call("command", "output");
        session.finish_turn("thought", "reply");
        let (sandbox, log) = Sandbox::with_session(&session);
        // From the end, because new chunk events shift the later addresses.
        for (anchor, block_index, flag, text) in [
            ("output", 1, "--text", "after output"),
            ("prompt", 0, "--text", "before prompt"),
            ("reply", 2, "--text", "after reply"),
        ] {
            let address = format!("{}.{block_index}", session.find_seq(anchor));
            forge!(sandbox, "insert", "alpha", "--before", &address, flag, text).assert_success();
        }
        forge!(
            sandbox,
            "insert",
            "alpha",
            "--before",
            "last:reasoning",
            "--reasoning",
            "first"
        )
        .assert_success();
        sandbox.assert_healthy();
        let expected = "before prompt|prompt|output|after output|first|thought|reply|after reply";
        assert_eq!(sandbox.read_texts("alpha").join("|"), expected);
        let splice = &read_rows_of_type(&log, "agent/inbox/spliced")[0];
        assert_eq!(
            splice["data"]["inserted"][0]["content"][0]["text"],
            "before prompt"
        );
    }
}

#[test]
fn patch_events_and_versions_follow_a_shifted_block() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    forge!(
        sandbox, "patch", "alpha", "last", "--text", "new", "--mode", "append"
    )
    .assert_success();
    forge!(
        sandbox, "insert", "alpha", "--before", "last", "--text", "intro"
    )
    .assert_success();
    assert_eq!(sandbox.read_texts("alpha")[2..], ["intro", "new"]);
    assert_eq!(sandbox.read_versions("alpha", "last"), ["reply 1", "new"]);
    let diff = forge!(sandbox, "diff", "alpha", "--json").parse_json();
    let blocks = get_items(&diff["changes"])
        .iter()
        .flat_map(|change| get_items(&change["blocks"]));
    let texts = Value::from_iter(blocks.map(|block| json!([block["old"], block["new"]])));
    assert_eq!(texts, json!([[null, "intro"], ["reply 1", "new"]]));
}

#[test]
fn invalid_requests_change_nothing() {
    let session = build_full_feature_session(Session::new(4, "alpha"), "");
    let (sandbox, _) = Sandbox::with_session(&session);
    for (arguments, status, code) in [
        ("--after-turn 99 --prompt Q --reply A", 3, "NO_SUCH_TURN"),
        ("--after-turn last --prompt Q --reply=", 3, "EMPTY_TEXT"),
        ("--before 99999.0 --text T", 3, "NO_MATCH"),
        ("--before inbox.1 --text T", 3, "NOT_EDITABLE_BLOCK"),
        ("--before last:summary --text T", 3, "NOT_EDITABLE_BLOCK"),
        (
            "--before last:prompt --reasoning T",
            3,
            "NOT_ASSISTANT_MESSAGE",
        ),
        ("--after-turn last --prompt Q", 2, "USAGE"),
        ("--after-turn last --text T", 2, "USAGE"),
        ("--after-turn last --messages m --reasoning T", 2, "USAGE"),
        ("--before last", 2, "USAGE"),
        ("--before last --text T --reasoning T", 2, "USAGE"),
        ("--before last --text T --reply A", 2, "USAGE"),
    ] {
        let args = Vec::from_iter(["insert", "alpha"].into_iter().chain(arguments.split(' ')));
        sandbox.assert_fails_unchanged(&args, status, code);
    }
}

#[test]
fn history_and_diff_show_an_exchange_and_undo_works_after_dsh_opened_the_session() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    insert_exchange(&sandbox, "1");
    forge!(sandbox, "history", "alpha").assert_stdout_contains("inserted 1 turn after turn 1");
    let diff = forge!(sandbox, "diff", "alpha", "--json").parse_json();
    let changes = get_items(&diff["changes"]).iter();
    let changes = changes.map(|change| json!([change["change"], change["blocks"][0]["new"]]));
    assert_eq!(
        Value::from_iter(changes),
        json!([["added", "Q"], ["added", "A"]])
    );

    Session::resume(&log, |_| ());
    forge!(sandbox, "undo", "alpha").assert_success();
    assert_eq!(sandbox.read_texts("alpha").len(), 6);

    insert_exchange(&sandbox, "1");
    Session::resume(&log, |session| _ = session.add_turn(9));
    let error = sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "CANNOT_UNDO");
    assert!(error.to_string().contains("forge drop"), "{error}");
    forge!(sandbox, "drop", "alpha", "--turn", "2").assert_success();
    assert!(!sandbox.read_texts("alpha").contains(&"Q".into()));
}

#[test]
fn a_second_run_of_a_plan_changes_nothing_even_without_the_history() {
    for format in FORMATS {
        let session = build_simple_session(format, "alpha", 2);
        let (sandbox, log) = Sandbox::with_session(&session);
        let messages =
            json!([{"role": "user", "content": "Q2"}, {"role": "assistant", "content": "A2"}]);
        write_plan(
            &sandbox,
            [
                json!({"op": "insert", "after_turn": "last", "messages": messages}),
                json!({"op": "insert", "after_turn": 1, "prompt": "Q1", "reply": "A1"}),
                json!({"op": "insert", "before": session.find_address("reply 1"), "text": "one"}),
                json!({"op": "insert", "before": session.find_address("reply 1"), "text": "two"}),
                json!({"op": "replace", "old": "thought", "new": "idea"}),
            ],
        );
        forge!(sandbox, "batch", "plan").assert_success();
        let expected = "prompt 1|idea 1|one|two|reply 1|Q1|A1|prompt 2|idea 2|reply 2|Q2|A2";
        assert_eq!(sandbox.read_texts("alpha").join("|"), expected);
        sandbox.assert_healthy();
        fs::remove_file(log.with_file_name("session.forge-history")).unwrap();
        forge!(sandbox, "batch", "plan", "--check").assert_success();
    }
}

#[test]
fn a_plan_whose_second_run_could_differ_is_refused() {
    let session = build_simple_session(4, "alpha", 3);
    let (sandbox, _) = Sandbox::with_session(&session);
    for other_line in [
        json!({"op": "rewind", "to_turn": 1}),
        json!({"op": "patch", "block": "last", "text": "new"}),
        json!({"op": "replace", "old": "Q", "new": "other"}),
        json!({"op": "insert", "before": session.find_address("reply 3"), "text": "T"}),
        json!({"op": "insert", "after_turn": 1, "text": "T"}),
    ] {
        let insert_line = json!({"op": "insert", "after_turn": 1, "prompt": "Q", "reply": "A"});
        write_plan(&sandbox, [insert_line, other_line]);
        sandbox.assert_fails_unchanged(&["batch", "plan"], 3, "BAD_PLAN");
    }
}

#[test]
fn an_emptied_session_gets_the_system_prompt_that_it_had() {
    for format in FORMATS {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(format, "alpha", 1));
        let fork = forge!(sandbox, "fork", "alpha", "--to-turn", "0", "--json").parse_json();
        let fork_log = fork["path"].as_str().unwrap();
        let mut args = build_exchange_args("0");
        args[1] = fork_log;
        sandbox.run(args).assert_success();
        forge!(sandbox, "rewind", "alpha", "--to-turn", "0").assert_success();
        insert_exchange(&sandbox, "last");
        for path in [fork_log.as_ref(), log.as_path()] {
            let (event_type, pointer) = match format {
                3.. => ("system/message", "/data/message/content/0/text"),
                _ => ("request/header", "/data/header/system"),
            };
            let rows = read_rows_of_type(path, event_type);
            assert_eq!(
                rows[0].pointer(pointer).unwrap(),
                "You are a careful assistant."
            );
        }
        forge!(sandbox, "undo", "alpha").assert_success();
    }
}

#[test]
fn an_old_format_without_a_system_prompt_is_refused() {
    for format in [0, 1, 2] {
        let (sandbox, _) = Sandbox::with_session(&Session::new(format, "alpha"));
        sandbox.assert_fails_unchanged(&build_exchange_args("0"), 3, "NO_CONTENT");
    }
}

#[test]
fn a_block_line_inserts_a_text_that_its_message_already_has() {
    for format in FORMATS {
        let session = build_simple_session(format, "alpha", 1);
        let (sandbox, log) = Sandbox::with_session(&session);
        let address = session.find_address("reply 1");
        let mut line = json!({"op": "insert", "before": address, "text": "reply 1"});
        write_plan(&sandbox, [line.clone()]);
        forge!(sandbox, "batch", "plan")
            .assert_success()
            .assert_stderr_contains("\"expect\"");
        line["expect"] = "other".into();
        write_plan(&sandbox, [line.clone()]);
        sandbox.assert_fails_unchanged(&["batch", "plan"], 3, "STALE_TARGET");

        line["expect"] = "reply 1".into();
        let first_line =
            json!({"op": "insert", "before": session.find_address("thought 1"), "text": "reply 1"});
        write_plan(&sandbox, [line, first_line]);
        forge!(sandbox, "batch", "plan").assert_success();
        assert_eq!(
            sandbox.read_texts("alpha")[1..],
            ["reply 1", "thought 1", "reply 1", "reply 1"]
        );
        forge!(sandbox, "batch", "plan", "--check")
            .assert_success()
            .assert_output_excludes("expect");
        fs::remove_file(log.with_file_name("session.forge-history")).unwrap();
        forge!(sandbox, "batch", "plan", "--check").assert_success();
    }
}
