//! `rewind` and `drop`.

use std::fs;

use serde_json::json;

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, contains_text, get_items,
    read_rows, read_rows_of_type,
};
use crate::sandbox::{Sandbox, forge};

/// The numbers of the turns that have messages, in order.
fn list_turn_numbers(sandbox: &Sandbox, session: &str) -> Vec<u64> {
    let shown = sandbox.show_session(session);
    let prompts = get_items(&shown["positions"])
        .iter()
        .filter(|position| position["kind"] == "prompt");
    let mut turns: Vec<u64> = prompts
        .map(|position| position["turn"].as_u64().unwrap())
        .collect();
    turns.dedup();
    turns
}

#[test]
fn rewind_restores_the_conversation_at_the_end_of_the_turn() {
    for format in FORMATS {
        let session = build_full_feature_session(Session::new(format, "alpha"), "");
        for turn in 1..8 {
            let (sandbox, log) = Sandbox::with_session(&session);
            let mut earlier = session.clone();
            let end = earlier
                .rows
                .iter()
                .position(|row| row["type"] == "turn/end" && row["data"]["turn"] == turn);
            earlier.rows.truncate(end.unwrap() + 1);
            let earlier =
                sandbox.show_session(sandbox.write_file("then.jsonl.zstd", earlier.to_bytes()));
            forge!(sandbox, "rewind", "alpha", "--to-turn", turn.to_string()).assert_success();
            let current = sandbox.show_session("alpha");
            assert_eq!(
                current["messages"], earlier["messages"],
                "format {format}, turn {turn}"
            );
            assert!(
                get_items(&current["pending"]).is_empty(),
                "format {format}, turn {turn}"
            );
            sandbox.assert_healthy();
            forge!(sandbox, "undo", "alpha").assert_success();
            assert!(fs::read(&log).unwrap() == session.to_bytes());
        }
    }
}

#[test]
fn rewind_to_the_last_turn_is_a_no_op_and_to_turn_0_removes_all() {
    for format in FORMATS {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(format, "alpha", 2));
        assert_eq!(
            forge!(sandbox, "rewind", "alpha", "--to-turn", "2", "--json")
                .assert_success()
                .parse_json()["changed"],
            false
        );
        sandbox.assert_fails_unchanged(&["rewind", "alpha", "--to-turn", "3"], 3, "NO_SUCH_TURN");
        sandbox.assert_fails_unchanged(&["drop", "alpha", "--turn", "0"], 3, "NO_SUCH_TURN");
        forge!(sandbox, "rewind", "alpha", "--to-turn", "0").assert_success();
        assert_eq!(sandbox.read_texts("alpha"), [""; 0]);
        Session::resume(&log, |session| _ = session.add_turn(5));
        assert_eq!(
            sandbox.read_texts("alpha"),
            ["prompt 5", "thought 5", "reply 5"]
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn rewind_keeps_patch_events_for_the_turns_that_stay() {
    let mut session = build_simple_session(4, "alpha", 2);
    session
        .add_patch_event("reply-forge/patch", "reply 1", "one")
        .add_patch_event("reply-forge/patch", "reply 2", "two");
    let (sandbox, log) = Sandbox::with_session(&session);
    forge!(sandbox, "rewind", "alpha", "--to-turn", "1").assert_success();
    assert_eq!(
        sandbox.read_texts("alpha"),
        ["prompt 1", "thought 1", "one"]
    );
    assert_eq!(read_rows_of_type(&log, "reply-forge/patch").len(), 1);
}

#[test]
fn drop_removes_one_complete_turn() {
    for format in FORMATS {
        let session = build_full_feature_session(Session::new(format, "alpha"), "");
        for turn in 3..=8 {
            let (sandbox, log) = Sandbox::with_session(&session);
            let mut expected = sandbox.read_texts("alpha");
            expected.retain(|text| !text.ends_with(&turn.to_string()) || text == "summary 6");
            forge!(sandbox, "drop", "alpha", "--turn", turn.to_string())
                .assert_success()
                .assert_stdout_contains(&format!("prompt {turn}"));
            assert_eq!(
                sandbox.read_texts("alpha"),
                expected,
                "format {format}, turn {turn}"
            );
            for name in [
                "prompt", "thought", "reply", "command", "result", "pruned", "attempt", "steering",
            ] {
                assert!(
                    !contains_text(&log, &format!("{name} {turn}")),
                    "{name} {turn} is still in format {format}"
                );
            }
            sandbox.assert_healthy();
            forge!(sandbox, "undo", "alpha").assert_success();
            assert!(fs::read(&log).unwrap() == session.to_bytes());
        }
    }
}

#[test]
fn a_summarised_turn_can_be_dropped_only_after_a_rewind_to_before_the_summary() {
    for format in FORMATS {
        let session = build_full_feature_session(Session::new(format, "alpha"), "");
        let (sandbox, log) = Sandbox::with_session(&session);
        let failure =
            sandbox.assert_fails_unchanged(&["drop", "alpha", "--turn", "2"], 3, "SHADOWED");
        assert!(
            failure["next"]
                .as_str()
                .unwrap()
                .ends_with(&session.find_address("summary 6"))
        );
        forge!(sandbox, "rewind", "alpha", "--to-turn", "3").assert_success();
        forge!(sandbox, "drop", "alpha", "--turn", "2").assert_success();
        assert_eq!(
            sandbox.read_texts("alpha"),
            [
                "prompt 1",
                "thought 1",
                "reply 1",
                "prompt 3",
                "thought 3",
                "reply 3"
            ]
        );
        assert_eq!(list_turn_numbers(&sandbox, "alpha"), [1, 2]);
        assert!(!contains_text(&log, "approval/") && !contains_text(&log, "command 2"));
        sandbox.assert_healthy();
    }
}

#[test]
fn dropping_the_first_turn_keeps_what_later_turns_need() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        let (sandbox, log) = Sandbox::with_session(
            session
                .start_turn("prompt 2")
                .add_failed_attempt("attempt")
                .finish_turn("thought 2", "reply 2"),
        );
        forge!(sandbox, "drop", "alpha", "--turn", "1").assert_success();
        assert_eq!(
            sandbox.read_texts("alpha"),
            ["prompt 2", "thought 2", "reply 2"]
        );
        assert_eq!(read_rows_of_type(&log, "request/header").len(), 1);
        assert!(contains_text(&log, "careful assistant") && !contains_text(&log, "title 1"));
        assert_eq!(
            forge!(sandbox, "drop", "alpha", "--turn", "1", "--json")
                .assert_success()
                .parse_json()["changed"],
            false
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn drop_renumbers_the_targets_of_patch_events() {
    let mut session = build_simple_session(4, "alpha", 3);
    session
        .add_patch_event("reply-forge/patch", "reply 2", "two")
        .add_patch_event("plugin:reply-forge/patch", "reply 3", "three");
    let (sandbox, log) = Sandbox::with_session(&session);
    forge!(sandbox, "drop", "alpha", "--turn", "2").assert_success();
    assert_eq!(
        sandbox.read_texts("alpha"),
        [
            "prompt 1",
            "thought 1",
            "reply 1",
            "prompt 3",
            "thought 3",
            "three"
        ]
    );
    assert!(!contains_text(&log, "two"));
}

#[test]
fn unclosed_turn_can_be_removed() {
    for format in FORMATS {
        let mut crashed = build_simple_session(format, "alpha", 1);
        crashed.start_turn("prompt 2").start_call("command 2");
        for args in [
            ["drop", "alpha", "--turn", "2"],
            ["rewind", "alpha", "--to-turn", "1"],
        ] {
            let (sandbox, _) = Sandbox::with_session(&crashed);
            sandbox.run(args).assert_success();
            assert_eq!(
                sandbox.read_texts("alpha"),
                ["prompt 1", "thought 1", "reply 1"]
            );
            sandbox.assert_healthy();
        }
    }
    let mut restarted = build_simple_session(3, "alpha", 1);
    restarted
        .start_turn("prompt 2")
        .add_text_reply("thought 2", "reply 2")
        .abandon_turn()
        .add_turn(3)
        .add_turn(4);
    for (command, option, turn, replies) in [
        ("drop", "--turn", "2", "134"),
        ("drop", "--turn", "3", "124"),
        ("rewind", "--to-turn", "2", "12"),
    ] {
        let (sandbox, _) = Sandbox::with_session(&restarted);
        forge!(sandbox, command, "alpha", option, turn).assert_success();
        let texts = sandbox.read_texts("alpha");
        assert_eq!(
            texts
                .iter()
                .filter_map(|text| text.strip_prefix("reply "))
                .collect::<String>(),
            replies
        );
        assert_eq!(texts.len(), 3 * replies.len());
        sandbox.assert_healthy();
    }
}

#[test]
fn fork_remains_a_fork_when_inherited_turns_are_removed() {
    for format in FORMATS {
        let parent = build_simple_session(format, "parent", 3);
        let mut fork = parent.create_fork("fork");
        fork.add_turn(4);
        for (command, option, expected) in [
            ("rewind", "--to-turn", &[1, 2][..]),
            ("drop", "--turn", &[1, 2, 3]),
        ] {
            let (sandbox, parent_log) = Sandbox::with_session(&parent);
            let log = sandbox.add_session(&fork);
            forge!(sandbox, command, "fork", option, "2").assert_success();
            assert_eq!(list_turn_numbers(&sandbox, "fork"), expected);
            assert!(fs::read(parent_log).unwrap() == parent.to_bytes());
            let last_inherited = read_rows_of_type(&log, "turn/end")[1]["seq"]
                .as_u64()
                .unwrap();
            let inherited = match format {
                0 => read_rows(&log)[0]["seedLength"].as_u64(),
                _ => read_rows_of_type(&log, "session/end-seed")[0]["seq"].as_u64(),
            };
            assert_eq!(inherited, Some(last_inherited + 1));
            sandbox.assert_healthy();
        }
    }
}

#[test]
fn no_splice_of_a_format_0_fork_takes_an_inherited_prompt() {
    let mut parent = build_simple_session(0, "parent", 1);
    parent
        .start_turn("prompt 2")
        .queue_prompt("first waiting")
        .queue_prompt("second waiting")
        .finish_turn("thought 2", "reply 2");
    let (fork, mut continued) = (parent.create_fork("fork"), parent.create_fork("fork"));
    continued
        .open_turn()
        .deliver_prompt()
        .finish_turn("thought 3", "reply 3");
    for (fork, args, remaining) in [
        (
            &fork,
            &["drop", "fork", "inbox.1"][..],
            &["second waiting"][..],
        ),
        (
            &fork,
            &["patch", "fork", "inbox.2", "--text", "edited"],
            &["first waiting", "edited"],
        ),
        (&continued, &["rewind", "fork", "--to-turn", "2"], &[]),
    ] {
        let (sandbox, log) = Sandbox::with_session(fork);
        assert_eq!(sandbox.run(args).status, Some(0));
        let shown = forge!(sandbox, "show", "fork", "--json")
            .assert_success()
            .parse_json();
        assert_eq!(
            Vec::from_iter(
                shown["pending"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|prompt| &prompt["text"])
            ),
            remaining
        );
        let inherited = read_rows(&log)[0]["seedLength"].as_u64();
        assert!(
            read_rows_of_type(&log, "agent/inbox/spliced")
                .iter()
                .all(|splice| splice["seq"].as_u64() < inherited)
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn rewind_keeps_the_title_that_the_user_set() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 2);
        session.add_event(
            "session/title",
            json!({"title": "mine", "messageSeqs": [], "source": {"kind": "user"}}),
        );
        let (sandbox, log) = Sandbox::with_session(session.add_turn(3));
        forge!(sandbox, "rewind", "alpha", "--to-turn", "1").assert_success();
        assert_eq!(
            read_rows_of_type(&log, "session/title").last().unwrap()["data"]["title"],
            "mine"
        );
        assert_eq!(list_turn_numbers(&sandbox, "alpha"), [1]);
        sandbox.assert_healthy();
    }
}

#[test]
fn rewind_repairs_a_problem_that_a_summary_shadowed() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        session
            .start_turn("")
            .finish_turn("thought 2", "reply 2")
            .add_turn(3)
            .add_compaction("reply 2", "summary")
            .add_turn(4);
        let (sandbox, log) = Sandbox::with_session(&session);
        sandbox.assert_healthy();
        forge!(sandbox, "rewind", "alpha", "--to-turn", "2")
            .assert_success()
            .assert_stderr_contains("empty-user-message");
        assert_eq!(
            sandbox.read_texts("alpha")[3..],
            ["[empty message]", "thought 2", "reply 2"]
        );
        sandbox.assert_healthy();
        forge!(sandbox, "undo", "alpha").assert_success();
        assert!(fs::read(&log).unwrap() == session.to_bytes());
    }
}

#[test]
fn drop_and_patch_keep_a_pending_prompt_with_the_id_of_their_message() {
    for args in [
        &["drop", "alpha", "--turn", "2"][..],
        &["patch", "alpha", "last:prompt", "--text", "edited"],
    ] {
        let mut session = build_simple_session(4, "alpha", 2);
        let prompt = session
            .rows
            .iter()
            .rfind(|row| row["type"] == "user/message")
            .unwrap()["data"]
            .clone();
        session.add_event(
            "agent/inbox/spliced",
            json!({"target": "next-turn", "start": 0, "inserted": [prompt]}),
        );
        let (sandbox, _) = Sandbox::with_session(&session);
        sandbox.run(args).assert_success();
        assert_eq!(
            sandbox.show_session("alpha")["pending"][0]["text"],
            "prompt 2"
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn drop_removes_the_jobs_that_the_turn_started_wherever_they_settle() {
    let mut session = build_simple_session(4, "alpha", 1);
    let job = |number: usize| json!({"jobId": format!("bash-{number}"), "label": format!("job {number}")});
    for number in 2..=4 {
        session
            .start_turn(&format!("prompt {number}"))
            .add_event("job/registered", job(number));
        session.add_event("job/settled", job(number - 1));
        session.finish_turn("thought", "reply");
    }
    let (sandbox, log) = Sandbox::with_session(&session);
    forge!(sandbox, "drop", "alpha", "--turn", "3").assert_success();
    let list_labels = |kind| {
        Vec::from_iter(
            read_rows_of_type(&log, kind)
                .iter()
                .map(|row| row["data"]["label"].clone()),
        )
    };
    assert_eq!(list_labels("job/registered"), ["job 2", "job 4"]);
    assert_eq!(list_labels("job/settled"), ["job 1", "job 2"]);
    sandbox.assert_healthy();
}

#[test]
fn the_last_usage_is_invalidated_only_if_it_counts_much_removed_text() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        session
            .start_turn(&"large ".repeat(10_000))
            .finish_turn("thought 2", "reply 2")
            .add_turn(3);
        for (args, expected) in [
            (&["drop", "alpha", "--turn", "2"][..], [100, 0].as_slice()),
            (&["drop", "alpha", "--turn", "3"], &[100, 200]),
            (
                &["patch", "alpha", "--match", "large", "--text", "small"],
                &[100, 200, 0],
            ),
            (
                &["patch", "alpha", "--match", "prompt 1", "--text", "short"],
                &[100, 200, 300],
            ),
        ] {
            let (sandbox, log) = Sandbox::with_session(&session);
            sandbox.run(args).assert_success();
            let replies = read_rows_of_type(&log, "assistant/message");
            let counts = replies
                .iter()
                .map(|reply| reply["data"]["usage"]["inputTokens"].as_u64().unwrap_or(0));
            assert_eq!(
                counts.collect::<Vec<_>>(),
                expected,
                "format {format}, {args:?}"
            );
            assert_eq!(
                contains_text(&log, r#""inputTokens":300"#),
                expected.contains(&300)
            );
            sandbox.assert_healthy();
        }
    }
}

#[test]
fn second_removal_does_not_restore_the_usage_that_counts_a_dropped_turn() {
    for format in FORMATS {
        for second in [
            ["rewind", "alpha", "--to-turn", "2"],
            ["drop", "alpha", "--turn", "3"],
        ] {
            let (sandbox, log) = Sandbox::with_session(&build_simple_session(format, "alpha", 4));
            forge!(sandbox, "drop", "alpha", "--turn", "2").assert_success();
            sandbox.run(second).assert_success();
            let replies = read_rows_of_type(&log, "assistant/message");
            let input_tokens: Vec<u64> = replies
                .iter()
                .map(|reply| reply["data"]["usage"]["inputTokens"].as_u64().unwrap_or(0))
                .collect();
            assert_eq!(input_tokens, [100, 0], "format {format}, {second:?}");
            sandbox.assert_healthy();
        }
    }
}

#[test]
fn rewind_keeps_the_current_permissions() {
    for format in FORMATS {
        let mut session = build_simple_session(format, "alpha", 1);
        session.add_event("sandbox/mode", json!({"mode": "danger-full-access"}));
        session.add_turn(2);
        session.add_event("sandbox/mode", json!({"mode": "read-only"}));
        session.add_turn(3);
        let (sandbox, log) = Sandbox::with_session(&session);
        forge!(sandbox, "rewind", "alpha", "--to-turn", "2").assert_success();
        let modes = read_rows_of_type(&log, "sandbox/mode");
        assert_eq!(modes.last().unwrap()["data"]["mode"], "read-only");
        assert!(!contains_text(&log, "prompt 3"));
        sandbox.assert_healthy();
    }
}
