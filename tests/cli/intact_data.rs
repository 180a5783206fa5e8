//! Repair keeps data that is intact, and reports nothing that DSH accepts.

use std::fs;

use serde_json::{Value, json};

use crate::fixtures::{
    FORMATS, Session, build_simple_session, compress_frame, read_log_text, read_rows,
    read_rows_of_type,
};
use crate::sandbox::{Sandbox, forge};

fn find_row<'s>(session: &'s mut Session, event_type: &str, text: &str) -> &'s mut Value {
    session
        .rows
        .iter_mut()
        .find(|row| row["type"] == event_type && row.to_string().contains(text))
        .unwrap()
}

fn repair_without_salvage(sandbox: &Sandbox) {
    forge!(sandbox, "diagnose").assert_exit_status(1);
    forge!(sandbox, "repair", "--apply").assert_exit_status(0);
    sandbox.assert_healthy();
}

fn create_call_session(format: u32, command: &str) -> Session {
    let mut session = Session::new(format, "alpha");
    session
        .start_turn("run it")
        .add_call(command, "output")
        .finish_turn("thought", "done");
    session
}

#[test]
fn bare_strings_become_messages_with_one_id_for_both_copies() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 2);
        let mut expected_texts = Sandbox::with_session(&session).0.read_texts("alpha");
        expected_texts.push("pending".into());
        find_row(&mut session, "agent/inbox/spliced", "prompt 2")["data"]["inserted"][0] =
            "prompt 2".into();
        find_row(&mut session, "user/message", "prompt 2")["data"] = "prompt 2".into();
        find_row(&mut session, "assistant/message", "reply 2")["data"]["message"] =
            json!([{"type": "reasoning", "text": "thought 2"}, "reply 2"]);
        session.add_event(
            "agent/inbox/spliced",
            json!({"target": "next-step", "start": 0, "inserted": "pending"}),
        );
        let (sandbox, log) = Sandbox::with_session(&session);
        repair_without_salvage(&sandbox);

        assert_eq!(sandbox.read_texts("alpha"), expected_texts);
        let delivered = read_rows_of_type(&log, "user/message").pop().unwrap();
        let splices = read_rows_of_type(&log, "agent/inbox/spliced");
        assert!(
            splices
                .iter()
                .any(|row| row["data"]["inserted"][0] == delivered["data"]),
            "format {format}"
        );
        assert_eq!(
            splices.last().unwrap()["data"]["inserted"][0]["content"][0]["text"],
            "pending"
        );
    }
}

#[test]
fn queued_prompt_without_content_needs_salvage_only_while_it_is_pending() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        find_row(&mut session, "agent/inbox/spliced", "prompt 1")["data"]["inserted"][0]["content"] =
            Value::Null;
        repair_without_salvage(&Sandbox::with_session(&session).0);

        let prompt = json!({"id": "pending", "role": "user", "source": {"kind": "user"}});
        session.add_event(
            "agent/inbox/spliced",
            json!({"target": "next-turn", "start": 0, "inserted": [prompt]}),
        );
        let (sandbox, log) = Sandbox::with_session(&session);
        let report = forge!(sandbox, "repair", "--apply", "--json").parse_json();
        assert_eq!(report["status"], "needs-salvage", "format {format}");
        assert_eq!(fs::read(log).unwrap(), session.to_bytes());
        forge!(sandbox, "repair", "--apply", "--salvage").assert_exit_status(0);
        sandbox.assert_healthy();
    }
}

#[test]
fn bare_string_as_tool_result_answers_its_call() {
    for format in FORMATS {
        let mut session = create_call_session(format, "ls");
        let expected_texts = Sandbox::with_session(&session).0.read_texts("alpha");
        find_row(&mut session, "tool/result", "output")["data"]["message"] = "output".into();
        let (sandbox, _) = Sandbox::with_session(&session);
        repair_without_salvage(&sandbox);
        assert_eq!(sandbox.read_texts("alpha"), expected_texts);
    }
}

#[test]
fn intact_copies_of_arguments_replace_the_damaged_copy() {
    let expected = r#"{"command":"echo 记录"}"#;
    let copies = [
        ("assistant/message", "/data/message/content/0/arguments"),
        ("tool/call", "/data/arguments"),
    ];
    for (format, has_stream) in [(0, true), (3, true), (4, true), (4, false)] {
        for damaged in [
            "{\"command\":\"echo \u{fffd}\u{fffd}录\"}",
            r#"{"command":"ec"#,
            "",
        ] {
            for (event_type, pointer) in copies {
                let mut session = create_call_session(format, "echo 记录");
                if !has_stream {
                    find_row(&mut session, "assistant/message", "echo")["data"]["stream"] =
                        json!([]);
                }
                *find_row(&mut session, event_type, "echo")
                    .pointer_mut(pointer)
                    .unwrap() = damaged.into();
                let (sandbox, log) = Sandbox::with_session(&session);
                repair_without_salvage(&sandbox);
                for (event_type, pointer) in copies {
                    assert_eq!(
                        read_rows_of_type(&log, event_type)[0]
                            .pointer(pointer)
                            .unwrap(),
                        expected,
                        "format {format}"
                    );
                }
            }
        }
    }
}

#[test]
fn source_members_are_kept_whatever_their_keys() {
    let mut session = build_simple_session(4, "alpha", 1);
    find_row(&mut session, "user/message", "prompt 1")["data"]["source"] =
        json!({"kind": "plugin", "plugin": "acme", "a.b": 1, "a": {"b": 2}, "kind.0": 3, "": 4});
    let (sandbox, log) = Sandbox::with_session(&session);
    repair_without_salvage(&sandbox);
    let expected = json!({"kind": "plugin:acme", "a.b": 1, "a": {"b": 2}, "kind.0": 3, "": 4});
    assert_eq!(
        read_rows_of_type(&log, "user/message")[0]["data"]["source"],
        expected
    );
}

#[test]
fn header_after_line_1_is_kept() {
    for format in FORMATS {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(format, "alpha", 2));
        let (expected_rows, text) = (read_rows(&log), read_log_text(&log));
        let [header, first_row, rest] = text.splitn(3, '\n').collect::<Vec<_>>()[..] else {
            unreachable!()
        };
        let indented_header = format!("{:#}", header.parse::<Value>().unwrap());
        for damaged in [
            format!("{indented_header}\n{first_row}\n{rest}"),
            format!("\u{feff}{indented_header}\r\n\r\n{first_row}\n{rest}"),
            format!("{{\"exportedBy\":\"x\",\"createdAt\":5}}\n{text}"),
            format!("```json\n# log\n{text}```\n"),
            format!("log: {text}"),
            format!("{first_row}\n{header}\n{rest}"),
        ] {
            fs::write(&log, compress_frame(damaged.as_bytes())).unwrap();
            repair_without_salvage(&sandbox);
            assert_eq!(read_rows(&log), expected_rows);

            let plain_log = sandbox.write_file("export/log.jsonl", &damaged);
            forge!(sandbox, "repair", &plain_log, "--apply").assert_exit_status(0);
            assert_eq!(read_rows(&plain_log), expected_rows);
        }
    }
}

#[test]
fn log_with_only_indented_rows_is_unchanged() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let text: String = read_log_text(&log)
        .lines()
        .map(|line| format!("{:#}\n", line.parse::<Value>().unwrap()))
        .collect();
    let plain_log = sandbox.write_file("export/log.jsonl", &text);
    forge!(sandbox, "repair", &plain_log, "--apply", "--salvage")
        .assert_stdout_contains("not-a-log");
    assert_eq!(fs::read_to_string(plain_log).unwrap(), text);
}

#[test]
fn format_4_is_detected_without_a_header_or_a_versioned_file_name() {
    let (sandbox, log) = Sandbox::with_session(&create_call_session(4, "ls"));
    let text = read_log_text(&log);
    let (_, expected_body) = text.split_once('\n').unwrap();
    let plain_log = sandbox.write_file("export/log.jsonl", expected_body);
    forge!(sandbox, "repair", &plain_log, "--apply", "--salvage").assert_exit_status(0);
    let repaired = fs::read_to_string(plain_log).unwrap();
    let (header, body) = repaired.split_once('\n').unwrap();
    assert_eq!(header.parse::<Value>().unwrap()["version"], 4);
    assert_eq!(body, expected_body);
}

#[test]
fn url_as_cwd_is_reported_and_kept() {
    let mut session = build_simple_session(4, "alpha", 1);
    session.header["cwd"] = "ssh://host/srv".into();
    let sandbox = Sandbox::new();
    let log = sandbox.write_file(
        ".dsh/sessions/--ssh-host-srv--/session-alpha/session.v4.jsonl.zstd",
        session.to_bytes(),
    );
    forge!(sandbox, "repair", "--apply")
        .assert_exit_status(0)
        .assert_stdout_contains("ssh://host/srv");
    assert_eq!(fs::read(log).unwrap(), session.to_bytes());
}

#[test]
fn relative_cwd_is_replaced_only_by_the_cwd_option() {
    for (cwd, project) in [
        ("user@host:/srv", "--user~0040host-srv--"),
        ("~/app", "--~007E-app--"),
    ] {
        let mut session = build_simple_session(4, "alpha", 1);
        session.header["cwd"] = cwd.into();
        let sandbox = Sandbox::new();
        let get_log_path =
            |project| format!(".dsh/sessions/{project}/session-alpha/session.v4.jsonl.zstd");
        let log = sandbox.write_file(&get_log_path(project), session.to_bytes());
        forge!(sandbox, "diagnose")
            .assert_stdout_contains(cwd)
            .assert_stdout_contains("--cwd DIR");
        let report = forge!(sandbox, "repair", "--apply", "--json").parse_json();
        assert_eq!(report["status"], "failed", "{report}");
        assert_eq!(fs::read(log).unwrap(), session.to_bytes());

        forge!(sandbox, "repair", "--apply", "--cwd", "/srv").assert_exit_status(0);
        assert!(sandbox.path(&get_log_path("--srv--")).exists());
        sandbox.assert_healthy();
    }
}

#[test]
fn missing_cwd_is_restored_from_the_project_directory() {
    let mut session = build_simple_session(4, "alpha", 1);
    let (sandbox, log) = Sandbox::with_session(&session);
    session.header.as_object_mut().unwrap().remove("cwd");
    fs::write(&log, session.to_bytes()).unwrap();
    repair_without_salvage(&sandbox);
    assert_eq!(forge!(sandbox, "ls", "--json").parse_json()["cwd"], "/tmp");
    assert!(log.exists());
}

#[test]
fn empty_arguments_are_healthy() {
    for format in [3, 4] {
        let mut session = create_call_session(format, "ls");
        find_row(&mut session, "tool/call", "bash")["data"]["arguments"] = "".into();
        let reply = &mut find_row(&mut session, "assistant/message", "bash")["data"];
        reply["message"]["content"][0]["arguments"] = "".into();
        reply["stream"] = json!([]);
        Sandbox::with_session(&session).0.assert_healthy();
    }
}

#[test]
fn empty_raw_blocks_are_healthy() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let (expected_texts, text) = (sandbox.read_texts("alpha"), read_log_text(&log));
    let (header, body) = text.as_bytes().split_at(text.find('\n').unwrap() + 1);
    let mut bytes = compress_frame(header);
    // The magic number, a descriptor with no optional fields, and a window size of 2 MiB.
    bytes.extend([0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x58]);
    for (content, is_last) in [
        (&[][..], false),
        (&body[..9], false),
        (&[], false),
        (&[], false),
        (&body[9..], true),
    ] {
        bytes.extend(&(content.len() << 3 | usize::from(is_last)).to_le_bytes()[..3]);
        bytes.extend(content);
    }
    fs::write(&log, bytes).unwrap();
    sandbox.assert_healthy();
    assert_eq!(sandbox.read_texts("alpha"), expected_texts);
}

#[test]
fn catalog_payload_is_validated_only_outside_the_inherited_part() {
    for format in [3, 4] {
        let mut parent = build_simple_session(format, "alpha", 1);
        parent.add_event("subagent/catalog", json!({"opaque": true}));
        Sandbox::with_session(&parent.create_fork("beta"))
            .0
            .assert_healthy();
        forge!(Sandbox::with_session(&parent).0, "diagnose")
            .assert_exit_status(1)
            .assert_stdout_contains("bad-payload");
    }
}
