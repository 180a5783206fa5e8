//! Help for people who arrive with a broken session: the guided mode, `diagnose --error`, `repair --set-aside`, and
//! the wording of reports.

mod error_search;
mod reports;
mod set_aside;
#[cfg(unix)]
mod terminal;

use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, get_testdata_path};

/// Adds the files of the case `name` of `testdata/problems` to the home of `sandbox`.
fn add_problem_case(sandbox: &Sandbox, name: &str) {
    let read_file =
        |file: &str| fs::read(get_testdata_path(&format!("problems/{name}/{file}"))).unwrap();
    let case: Value = serde_json::from_slice(&read_file("case.json")).unwrap();
    for (file, path) in case["place"].as_object().unwrap() {
        sandbox.write_file(
            &format!(".dsh/sessions/{}", path.as_str().unwrap()),
            read_file(file),
        );
    }
}

/// Creates a home with ten damaged sessions, whose working directory `/srv/nursery` does not exist. One has lost data.
fn create_damaged_home() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in [
        "dangling-tool-call-v4-closed-turn",
        "end-seed-collision-v0-once",
        "header-frame-v0-single-frame",
        "inbox-splice-v0-remove-from-empty",
        "lone-surrogate-v0-cut-tool-output",
        "missing-events-v4-result-lost",
        "replayed-rows-v0-batch-twice",
        "retry-chain-v4-always-first",
        "stale-stream-v3-edited-answer",
        "zero-fill-v4-tail",
    ] {
        add_problem_case(&sandbox, name);
    }
    sandbox
}

#[test]
fn no_arguments_without_a_terminal_print_the_help() {
    let run = Sandbox::new().run([""; 0]).assert_exit_status(2);
    run.assert_stderr_contains("Usage:");
}
