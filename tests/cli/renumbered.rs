//! Logs in which another tool removed or inserted rows and renumbered `seq` without updating the references.

use serde_json::{Value, json};

use crate::fixtures::{Session, read_rows_of_type};
use crate::sandbox::{Sandbox, forge};

const NOTE_TYPE: &str = "plugin:acme/note";

/// Each turn is followed by `note_count` plugin events. The last two turns are not compacted.
fn create_compacted_session(compacted_turn_count: usize, note_count: usize) -> Session {
    let mut session = Session::new(4, "renumbered");
    for turn in 1..=compacted_turn_count + 2 {
        session.add_turn(turn);
        add_notes(&mut session, note_count);
    }
    session.add_compaction(&format!("reply {compacted_turn_count}"), "summary");
    session
}

fn add_notes(session: &mut Session, note_count: usize) {
    for _ in 0..note_count {
        session.add_event_with_envelope(NOTE_TYPE, json!({}), json!({"ignorable": true}));
    }
}

fn build_plugin_message(text: &str) -> Value {
    json!({"id": text, "role": "user", "source": {"kind": "plugin:acme"}, "content": [{"type": "text", "text": text}]})
}

/// Adds a marker with the text `rewound` that shadows the messages from `first_text` to `last_text`.
fn add_rewind_marker(session: &mut Session, first_text: &str, last_text: &str) {
    let start = session.find_seq(first_text);
    let end = session.find_seq(last_text);
    let sources: Vec<u64> = (start..=end)
        .filter(|seq| session.rows[*seq as usize]["surfaceOp"] == "append")
        .collect();
    let envelope = json!({"surfaceOp": {"op": "replace", "startSeq": start, "endSeq": end}, "sourceEventSeqs": sources});
    session.add_event_with_envelope("user/message", build_plugin_message("rewound"), envelope);
}

fn find_row_index(session: &Session, event_type: &str) -> usize {
    session
        .rows
        .iter()
        .rposition(|row| row["type"] == event_type)
        .unwrap()
}

/// Inserts rows with a time after that of every other row, as a tool does that runs later.
fn insert_rows(session: &mut Session, row_index: usize, row_count: usize) {
    let row =
        json!({"type": "plan/mode", "time": session.time + 1_000_000, "data": {"active": false}});
    session
        .rows
        .splice(row_index..row_index, vec![row; row_count]);
}

fn renumber_seqs(session: &mut Session) {
    for (seq, row) in session.rows.iter_mut().enumerate() {
        row["seq"] = seq.into();
    }
}

fn remove_and_renumber(session: &mut Session, is_removed: impl Fn(&Value) -> bool) {
    session.rows.retain(|row| !is_removed(row));
    renumber_seqs(session);
}

fn remove_notes(session: &mut Session) {
    remove_and_renumber(session, |row| row["type"] == NOTE_TYPE);
}

/// Removes the rows after the end of the previous turn up to the end of `turn`.
fn remove_turn(session: &mut Session, turn: u64) {
    let find_turn_end = |turn: u64| {
        let is_end = |row: &Value| row["type"] == "turn/end" && row["data"]["turn"] == turn;
        session.rows.iter().position(is_end).unwrap()
    };
    let row_indexes = find_turn_end(turn - 1) + 1..=find_turn_end(turn);
    session.rows.drain(row_indexes);
    renumber_seqs(session);
}

fn renumber_turns_after(session: &mut Session, removed_turn: u64) {
    for row in &mut session.rows {
        if let Some(turn) = row["data"]["turn"]
            .as_u64()
            .filter(|turn| *turn > removed_turn)
        {
            row["data"]["turn"] = (turn - 1).into();
        }
    }
}

fn read_visible_texts(session: &Session) -> Vec<String> {
    let (sandbox, path) = Sandbox::with_session(session);
    sandbox.read_texts(&path)
}

#[track_caller]
fn assert_repair_restores(session: &Session, expected_texts: &[String]) {
    let (sandbox, path) = Sandbox::with_session(session);
    forge!(sandbox, "repair", "--apply")
        .assert_success()
        .assert_output_excludes("stay visible");
    assert_eq!(sandbox.read_texts(&path), expected_texts);
}

/// Asserts that the repair prints the note on an undecided range, and shows and hides the given texts.
#[track_caller]
fn assert_repair_is_undecided(session: &Session, visible_texts: &[&str], hidden_texts: &[&str]) {
    let (sandbox, path) = Sandbox::with_session(session);
    forge!(sandbox, "repair", "--apply")
        .assert_success()
        .assert_stdout_contains("those in doubt stay visible");
    let texts = sandbox.read_texts(&path);
    let is_visible = |text: &&str| texts.iter().any(|visible| visible == text);
    assert!(visible_texts.iter().all(is_visible), "{texts:?}");
    assert!(!hidden_texts.iter().any(is_visible), "{texts:?}");
}

#[test]
fn repair_restores_what_a_compaction_shadowed() {
    for (compacted_turn_count, note_count) in [(1, 1), (4, 1), (12, 3), (9, 20)] {
        let mut session = create_compacted_session(compacted_turn_count, note_count);
        let (sandbox, path) = Sandbox::with_session(&session);
        let expected = sandbox.read_texts(&path);
        remove_and_renumber(&mut session, |row| row["type"] == NOTE_TYPE);
        let (sandbox, path) = Sandbox::with_session(&session);
        forge!(sandbox, "repair", "--apply")
            .assert_success()
            .assert_output_excludes("stay visible")
            .assert_output_excludes("stays the same");
        assert_eq!(
            sandbox.read_texts(&path),
            expected,
            "{compacted_turn_count} turns, {note_count} notes each"
        );
    }
}

#[test]
fn a_removed_turn_does_not_move_the_compaction_onto_the_next() {
    let mut session = create_compacted_session(3, 0);
    remove_turn(&mut session, 2);
    assert_repair_is_undecided(&session, &["prompt 4", "reply 4"], &["reply 1"]);
}

#[test]
fn a_removed_turn_without_a_gap_in_the_turn_numbers_hides_no_later_turn() {
    for extra_row_count in [0, 2] {
        let mut session = Session::new(4, "renumbered");
        session
            .add_turn(1)
            .start_turn("prompt 2")
            .add_text_reply("thought 2", "reply 2");
        add_notes(&mut session, extra_row_count);
        session
            .end_turn(json!({"kind": "completed"}))
            .add_turn(3)
            .add_turn(4);
        session.add_compaction("reply 3", "summary");
        remove_turn(&mut session, 2);
        renumber_turns_after(&mut session, 2);
        assert_repair_is_undecided(&session, &["prompt 4", "reply 4"], &["reply 1"]);
    }
}

#[test]
fn a_removed_turn_does_not_move_a_rewind_onto_the_previous() {
    let mut session = Session::new(4, "renumbered");
    session.add_turn(1).add_turn(2).add_turn(3).add_turn(4);
    add_rewind_marker(&mut session, "prompt 3", "reply 4");
    remove_turn(&mut session, 4);
    assert_repair_is_undecided(&session, &["prompt 2", "reply 2"], &["prompt 3", "reply 3"]);
}

#[test]
fn a_shift_that_ends_before_the_compaction_is_detected() {
    for last_text in ["prompt 1", "reply 2"] {
        for is_shift_positive in [false, true] {
            let mut session = Session::new(4, "renumbered");
            add_notes(&mut session, usize::from(!is_shift_positive));
            session.add_turn(1).add_turn(2).add_turn(3);
            add_notes(&mut session, usize::from(is_shift_positive));
            session.add_compaction(last_text, "summary");
            let expected_texts = read_visible_texts(&session);
            let compaction_index = find_row_index(&session, "compaction/start");
            insert_rows(
                &mut session,
                if is_shift_positive {
                    0
                } else {
                    compaction_index
                },
                1,
            );
            remove_notes(&mut session);
            assert_repair_restores(&session, &expected_texts);
        }
    }
}

#[test]
fn a_shift_is_detected_if_both_ends_of_the_range_are_still_messages() {
    let mut session = Session::new(4, "renumbered");
    session
        .add_turn(1)
        .start_turn("prompt 2")
        .add_call("ls", "output");
    session.finish_turn("thought 2", "reply 2");
    add_rewind_marker(&mut session, "prompt 1", "reply 2");
    add_notes(&mut session, 3);
    session.start_turn("prompt 3").add_call("pwd", "directory");
    session.finish_turn("thought 3", "reply 3");
    let expected_texts = read_visible_texts(&session);
    let reply_index = session.find_seq("reply 1") as usize;
    insert_rows(&mut session, reply_index, 3);
    remove_notes(&mut session);
    assert_repair_restores(&session, &expected_texts);
}

#[test]
fn a_message_that_was_imported_after_a_compaction_stays_visible() {
    let mut session = Session::new(4, "renumbered");
    add_notes(&mut session, 10);
    session
        .add_turn(1)
        .add_turn(2)
        .add_compaction("reply 1", "summary");
    let imported = &mut session.rows[0];
    *imported = json!({"type": "user/message", "time": imported["time"], "surfaceOp": "append",
        "data": build_plugin_message("imported")});
    remove_notes(&mut session);
    let expected_texts = ["imported", "summary", "prompt 2", "thought 2", "reply 2"];
    assert_repair_restores(&session, &expected_texts.map(String::from));
}

#[test]
fn the_list_of_a_summary_replaces_corrupt_sources() {
    let mut session = create_compacted_session(4, 1);
    let expected_texts = read_visible_texts(&session);
    let checkpoint_index = find_row_index(&session, "user/message");
    for source in session.rows[checkpoint_index]["sourceEventSeqs"]
        .as_array_mut()
        .unwrap()
    {
        *source = (source.as_u64().unwrap() + 1).into();
    }
    remove_notes(&mut session);
    assert_repair_restores(&session, &expected_texts);
}

#[test]
fn a_shifted_marker_without_sources_is_undecided() {
    let mut session = Session::new(4, "renumbered");
    session.add_turn(1);
    add_notes(&mut session, 3);
    session.add_turn(2).add_turn(3);
    add_rewind_marker(&mut session, "prompt 2", "reply 3");
    session.rows.last_mut().unwrap()["sourceEventSeqs"] = json!([]);
    remove_notes(&mut session);
    assert_repair_is_undecided(&session, &["prompt 1", "reply 1"], &[]);
}

#[test]
fn a_rewind_does_not_move_onto_a_notice_after_its_range() {
    let mut session = Session::new(4, "renumbered");
    add_notes(&mut session, 4);
    session.start_turn("prompt 1");
    add_notes(&mut session, 4);
    session.finish_turn("thought 1", "reply 1");
    session.add_event_with_envelope(
        "user/message",
        build_plugin_message("notice"),
        json!({"surfaceOp": "append"}),
    );
    add_rewind_marker(&mut session, "prompt 1", "reply 1");
    remove_notes(&mut session);
    assert_repair_is_undecided(&session, &["notice"], &["reply 1"]);
}

#[test]
fn a_rewind_is_completed_if_its_old_end_is_the_seq_of_an_earlier_message() {
    let mut session = Session::new(4, "renumbered");
    session
        .add_turn(1)
        .start_turn("prompt 2")
        .add_call("ls", "output");
    session.finish_turn("thought 2", "reply 2");
    add_rewind_marker(&mut session, "prompt 2", "reply 2");
    let expected_texts = read_visible_texts(&session);
    let result_index = find_row_index(&session, "tool/result");
    let distance = find_row_index(&session, "assistant/message") - result_index;
    insert_rows(&mut session, result_index, distance);
    renumber_seqs(&mut session);
    assert_repair_restores(&session, &expected_texts);
}

#[test]
fn a_rewind_does_not_stay_on_a_part_of_an_earlier_tool_call() {
    let mut session = Session::new(4, "renumbered");
    session
        .add_turn(1)
        .start_turn("prompt 2")
        .add_call("ls", "output");
    session.finish_turn("thought 2", "reply 2").add_turn(3);
    add_rewind_marker(&mut session, "prompt 3", "reply 3");
    let expected_texts = read_visible_texts(&session);
    let distance = session.find_seq("prompt 3") - session.find_seq("prompt 2");
    insert_rows(&mut session, 0, distance as usize);
    renumber_seqs(&mut session);
    assert_repair_restores(&session, &expected_texts);
}

#[test]
fn a_rewind_does_not_stay_on_an_earlier_complete_turn() {
    for has_later_anchor in [false, true] {
        let mut session = Session::new(4, "renumbered");
        session.start_turn("prompt 1").add_call("ls", "output");
        session.finish_turn("thought 1", "reply 1");
        session.add_turn(2).add_turn(3);
        add_rewind_marker(&mut session, "prompt 3", "reply 3");
        if has_later_anchor {
            session.start_turn("prompt 4").add_call("pwd", "directory");
            session.finish_turn("thought 4", "reply 4");
        }
        let expected_texts = read_visible_texts(&session);
        let distance = session.find_seq("prompt 3") - session.find_seq("prompt 2");
        insert_rows(&mut session, 0, distance as usize);
        renumber_seqs(&mut session);
        if has_later_anchor {
            assert_repair_restores(&session, &expected_texts);
        } else {
            assert_repair_is_undecided(&session, &["prompt 2", "reply 2", "reply 3"], &[]);
        }
    }
}

#[test]
fn the_sources_of_a_message_without_a_surface_op_are_not_a_shifted_range() {
    for (format, event_type) in [
        (0, "tool/result"),
        (4, "tool/result"),
        (0, "assistant/message"),
    ] {
        let mut session = Session::new(format, "renumbered");
        session.start_turn("prompt").add_call("ls", "output");
        session.finish_turn("thought", "reply");
        let expected_texts = read_visible_texts(&session);
        let row_index = find_row_index(&session, event_type);
        session.rows[row_index]["surfaceOp"] = json!({});
        assert_repair_restores(&session, &expected_texts);
    }
}

#[test]
fn titles_and_image_offloads_follow_their_messages() {
    let mut session = Session::new(4, "renumbered");
    add_notes(&mut session, 3);
    session.add_turn(1).add_title("prompt 1", "title");
    session
        .queue_prompt_with_image("prompt 2")
        .open_turn()
        .deliver_prompt();
    session
        .finish_turn("thought 2", "reply 2")
        .offload_image("prompt 2");
    remove_notes(&mut session);
    let (sandbox, path) = Sandbox::with_session(&session);
    forge!(sandbox, "repair", "--apply").assert_success();
    let title = &read_rows_of_type(&path, "session/title")[0]["data"];
    assert_eq!(title["messageSeqs"], json!([session.find_seq("prompt 1")]));
    assert_eq!(title["source"]["kind"], "fallback");
    let offload = &read_rows_of_type(&path, "image/offload")[0]["data"];
    assert_eq!(offload["targets"][0]["seq"], session.find_seq("prompt 2"));
}

#[test]
fn an_offload_with_two_possible_targets_is_removed() {
    let mut session = Session::new(4, "renumbered");
    add_notes(&mut session, 3);
    for prompt in ["prompt 1", "prompt 2"] {
        session
            .queue_prompt_with_image(prompt)
            .open_turn()
            .deliver_prompt();
        session.finish_turn("thought", "reply");
    }
    session.offload_image("prompt 1");
    remove_notes(&mut session);
    let (sandbox, path) = Sandbox::with_session(&session);
    forge!(sandbox, "repair", "--apply").assert_success();
    assert!(read_rows_of_type(&path, "image/offload").is_empty());
}

#[test]
fn the_time_of_an_inserted_row_does_not_assign_it_to_another_writer() {
    let mut session = Session::new(4, "renumbered");
    session.add_turn(1);
    let shared_row_count = session.rows.len();
    session.add_turn(2).add_turn(3);
    let expected_texts = read_visible_texts(&session);
    let mut other_writer = Session::new(4, "renumbered");
    other_writer.add_turn(1).time += 5000;
    other_writer.add_turn(7);
    // The other writer ends at the seq of the second inserted row, and its times precede only the inserted ones.
    insert_rows(&mut session, other_writer.rows.len() - 1, 2);
    renumber_seqs(&mut session);
    session.rows[other_writer.rows.len() - 1]["time"] = (session.time + 2_000_000).into();
    session
        .rows
        .extend_from_slice(&other_writer.rows[shared_row_count..]);
    assert_repair_restores(&session, &expected_texts);
}

#[test]
fn a_chunk_before_its_step_start_is_not_also_a_bad_reference() {
    let mut session = Session::new(0, "renumbered");
    session.packs_deltas = false;
    session.start_turn("prompt").add_call("ls", "output");
    session.finish_turn("thought", "reply");
    let start_index = find_row_index(&session, "step/start");
    session.rows.swap(start_index, start_index + 1);
    renumber_seqs(&mut session);
    let reply_index = find_row_index(&session, "assistant/message");
    session.rows[reply_index]["sourceEventSeqs"][0] = start_index.into();
    let (sandbox, _) = Sandbox::with_session(&session);
    forge!(sandbox, "diagnose")
        .assert_stdout_contains("message-outside-step")
        .assert_output_excludes("bad-references");
}

#[test]
fn a_prompt_is_restored_in_the_gap_of_its_own_turn() {
    let mut session = Session::new(4, "renumbered");
    session.add_turn(1).add_turn(2).add_turn(3);
    add_rewind_marker(&mut session, "prompt 2", "reply 3");
    let expected_texts = read_visible_texts(&session);
    let prompt_index = session.find_seq("prompt 2") as usize;
    let reply_index = session.find_seq("reply 2") as usize;
    let turn_start_index = find_row_index(&session, "turn/start");
    session.rows.remove(turn_start_index);
    session.rows.drain(prompt_index..=reply_index);
    let (sandbox, path) = Sandbox::with_session(&session);
    forge!(sandbox, "repair", "--apply", "--salvage").assert_success();
    assert_eq!(sandbox.read_texts(&path), expected_texts);
}

#[test]
fn an_unrelated_finding_does_not_suppress_bad_references() {
    let mut session = create_compacted_session(3, 1);
    for row in &mut session.rows {
        if row["type"] == "compaction/summary" {
            row["data"]["shadowedSeqs"]
                .as_array_mut()
                .unwrap()
                .remove(1);
        } else if row["type"] == NOTE_TYPE {
            row.as_object_mut().unwrap().remove("ignorable");
        }
    }
    let (sandbox, _) = Sandbox::with_session(&session);
    forge!(sandbox, "diagnose")
        .assert_exit_status(1)
        .assert_stdout_contains("unknown-event")
        .assert_stdout_contains("bad-references");
}
