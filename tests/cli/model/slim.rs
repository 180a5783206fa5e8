//! Slimming random sessions leaves what the model sees equal, and a second run changes nothing.

use std::fs;

use fastrand::Rng;
use serde_json::Value;

use super::generator::generate_session;
use crate::fixtures::{FORMATS, get_seeds, join_deltas, read_log_text, read_rows};
use crate::sandbox::{Sandbox, forge};
use crate::slim::assert_slim;

/// Lists the type, time and usage of the events from which DSH computes its statistics.
fn list_statistics_inputs(rows: &[Value]) -> Vec<[&Value; 3]> {
    let is_chunk = |row: &&Value| {
        row["type"]
            .as_str()
            .is_some_and(|name| name.contains("chunk"))
    };
    let events = rows.iter().filter(|row| !is_chunk(row));
    events
        .map(|row| [&row["type"], &row["time"], &row["data"]["usage"]])
        .collect()
}

#[test]
fn slim_preserves_the_transcript_of_random_sessions() {
    for format in FORMATS {
        for seed in get_seeds(5) {
            println!("format {format}, seed {seed}");
            let session = generate_session(format, &mut Rng::with_seed(seed));
            let (sandbox, log) = Sandbox::with_session(&session);
            let original = sandbox.show_session("alpha");
            let original_rows = read_rows(&log);
            let original_deltas = join_deltas(&read_log_text(&log));
            let mut write_count = 0;
            for options in [&[][..], &["--discard-compacted"]] {
                let args = ["slim", "--apply", "--json"].iter().chain(options);
                let report = sandbox.run(args).assert_success().parse_json();
                write_count += usize::from(report["written"] == true);
                let slimmed = sandbox.show_session("alpha");
                assert_eq!(slimmed["messages"], original["messages"]);
                assert_eq!(slimmed["pending"], original["pending"]);
                if options.is_empty() {
                    assert_eq!(
                        list_statistics_inputs(&read_rows(&log)),
                        list_statistics_inputs(&original_rows)
                    );
                    assert_eq!(join_deltas(&read_log_text(&log)), original_deltas);
                } else {
                    // Only the placeholder and the originals of pruned results remain shadowed.
                    let all = forge!(sandbox, "show", "alpha", "--all", "--json").parse_json();
                    for position in all["positions"].as_array().unwrap() {
                        let is_conversation =
                            position["kind"] == "prompt" || position["kind"] == "text";
                        assert!(
                            !is_conversation || position["compacted"] == false,
                            "{position}"
                        );
                    }
                }
                assert_slim(&sandbox, options);
            }
            for _ in 0..write_count {
                forge!(sandbox, "undo", "alpha").assert_success();
            }
            assert_eq!(fs::read(&log).unwrap(), session.to_bytes());
        }
    }
}
