//! Tests of the ranges that replacements with corrupt references resolve to.

use serde_json::json;

use super::*;
use crate::check::test_log::{LogBuilder, list_visible_seqs};

/// Returns the visible seqs after the repair, and the number of notes.
fn repair_log(builder: &LogBuilder) -> (Vec<Seq>, usize) {
    let log = builder.build();
    let result = log.check();
    (
        list_visible_seqs(&result.repaired),
        result.report.notes.len(),
    )
}

#[test]
fn the_summary_and_the_sources_override_a_wrong_op() {
    let mut builder = LogBuilder::default();
    let first_turn = builder.push_turn("question", "answer");
    let [prompt, reply] = builder.push_turn("second question", "second answer");
    let checkpoint = builder.push_compaction(&first_turn, "summary");
    builder.get_row_mut(checkpoint)["surfaceOp"]["endSeq"] = json!(reply);
    assert_eq!(builder.build().list_problems(), [Problem::BadReferences]);
    assert_eq!(repair_log(&builder), (vec![checkpoint, prompt, reply], 0));
}

#[test]
fn the_op_and_the_sources_override_a_wrong_seq_in_the_summary() {
    for wrong_seq in [0, 1000] {
        let mut builder = LogBuilder::default();
        let turns = [
            builder.push_turn("question", "answer"),
            builder.push_turn("second question", "second answer"),
        ];
        let [prompt, reply] = builder.push_turn("third question", "third answer");
        let checkpoint = builder.push_compaction(turns.as_flattened(), "summary");
        builder.get_row_mut(checkpoint - 1)["data"]["shadowedSeqs"][2] = json!(wrong_seq);
        assert_eq!(builder.build().list_problems(), [Problem::BadReferences]);
        assert_eq!(repair_log(&builder), (vec![checkpoint, prompt, reply], 0));
    }
}

#[test]
fn repairing_a_shifted_marker_updates_the_sources_of_an_earlier_checkpoint() {
    let mut builder = LogBuilder::default();
    let first_turn = builder.push_turn("question", "answer");
    let insertion_index = builder.rows.len();
    let checkpoint = builder.push_compaction(&first_turn, "summary");
    let [prompt, reply] = builder.push_turn("second question", "second answer");
    let marker = builder.push_prompt("rewound");
    let marker_row = builder.get_row_mut(marker);
    marker_row["data"]["source"] = json!({"kind": "plugin:rewind"});
    marker_row["surfaceOp"] = json!({"op": "replace", "startSeq": prompt, "endSeq": reply});
    marker_row["sourceEventSeqs"] = json!([prompt, reply]);
    // The insertion shifts the summary, but not the messages that it shadows.
    let inserted_row = json!({"type": "plan/mode", "time": 1000, "data": {"active": false}});
    builder.rows.insert(insertion_index, inserted_row);
    for (seq, row) in builder.rows.iter_mut().enumerate() {
        row["seq"] = json!(seq);
    }
    assert_eq!(builder.build().list_problems(), [Problem::BadReferences]);

    let log = builder.build();
    let repaired = log.check().repaired;
    for (row_index, row) in builder.rows.iter_mut().enumerate() {
        let bytes = repaired.map_row(row_index.into(), |row| row.raw().to_vec());
        *row = serde_json::from_slice(&bytes.unwrap()).unwrap();
    }
    assert_eq!(
        builder.get_row_mut(checkpoint + 1)["sourceEventSeqs"],
        json!([checkpoint - 1, checkpoint, first_turn[0], first_turn[1]])
    );
    assert_eq!(builder.build().list_problems(), []);
    assert_eq!(repair_log(&builder), (vec![checkpoint + 1, marker + 1], 0));
}

#[test]
fn a_summary_shadows_what_its_lost_checkpoint_shadowed() {
    let mut builder = LogBuilder::default();
    let first_turn = builder.push_turn("question", "answer");
    let [prompt, reply] = builder.push_turn("second question", "second answer");
    let lost_checkpoint = builder.push_compaction(&first_turn, "summary");
    let checkpoint = builder.push_compaction(&[lost_checkpoint, prompt, reply], "second summary");
    builder.remove_rows(lost_checkpoint - 2..=lost_checkpoint + 1);
    assert_eq!(repair_log(&builder), (vec![checkpoint], 0));
}

#[test]
fn a_compaction_end_identifies_a_lost_checkpoint() {
    let mut builder = LogBuilder::default();
    let first_turn = builder.push_turn("question", "answer");
    let lost_checkpoint = builder.push_compaction(&first_turn, "summary");
    let [prompt, reply] = builder.push_turn("second question", "second answer");
    let checkpoint = builder.push_compaction(&[lost_checkpoint, prompt, reply], "second summary");
    builder.remove_rows(lost_checkpoint - 2..=lost_checkpoint);
    assert_eq!(repair_log(&builder), (vec![checkpoint], 0));
}

#[test]
fn messages_before_a_lost_start_of_unknown_type_stay_visible() {
    let mut builder = LogBuilder::default();
    let [prompt, reply] = builder.push_turn("question", "answer");
    let second_turn = builder.push_turn("second question", "second answer");
    let checkpoint = builder.push_compaction(&second_turn, "summary of the second turn");
    builder.remove_rows(second_turn[0]..=second_turn[0]);
    assert_eq!(repair_log(&builder), (vec![prompt, reply, checkpoint], 1));
}
