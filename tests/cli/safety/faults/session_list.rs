//! Fault injection for the writes that change DSH's session list together with a log.

use regex::Regex;

use super::{FaultCase, KILLED_STATUS};
use crate::fixtures::{build_simple_session, decode_log, read_rows_of_type};
use crate::sandbox::{Sandbox, forge};

/// Lists the path and text of each file but the empty lock files, without the values that differ between runs.
fn read_normalized_files(sandbox: &Sandbox) -> Vec<[String; 2]> {
    let variable_pattern = Regex::new(
        r#"[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:.-]+Z|\d{13}|"bytes":\d+,"xxh3":"\w+"|"directory":"[^"]+""#,
    )
    .unwrap();
    let mut files = Vec::new();
    for (path, bytes) in sandbox.read_files() {
        if path.to_string_lossy().ends_with("lock") {
            continue;
        }
        let text = String::from_utf8_lossy(&decode_log(&bytes)).into_owned();
        let parts = [path.to_string_lossy().into_owned(), text];
        files.push(parts.map(|part| variable_pattern.replace_all(&part, "*").into_owned()));
    }
    files.sort();
    files
}

/// Runs the earlier `commands` on one session of `format`, and asserts that the last is atomic.
fn assert_last_command_is_atomic(format: u32, commands: &[&str]) {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(format, "alpha", 2));
    sandbox.add_registry(&["session-alpha"]);
    let (command, earlier_commands) = commands.split_last().unwrap();
    for earlier_command in earlier_commands {
        sandbox.run(earlier_command.split(' ')).assert_success();
    }
    assert_all_files_are_atomic(&FaultCase::new(sandbox, command));
}

/// Asserts that after any fault in `case`, and a recovery, all files are old or all are new.
pub(super) fn assert_all_files_are_atomic(case: &FaultCase) {
    let completed = case.copy_sandbox();
    completed.run(&case.args).assert_success();
    let [old, new] = [&case.initial_sandbox, &completed].map(read_normalized_files);
    assert!(old != new);
    let mut fault_count = 0;
    for (sandbox, run) in case
        .inject_at_each_step("fail")
        .chain(case.inject_at_each_step("kill"))
    {
        if run.status == Some(5) {
            assert!(
                read_normalized_files(&sandbox) == old,
                "a failure left a change\n{run}"
            );
        }
        forge!(sandbox, "ls").assert_success();
        let files = read_normalized_files(&sandbox);
        let is_expected = match run.status {
            Some(0) => files == new,
            Some(5) => files == old,
            Some(KILLED_STATUS) => files == old || files == new,
            _ => false,
        };
        let paths = Vec::from_iter(files.iter().map(|[path, _]| path));
        assert!(
            is_expected,
            "the home is neither old nor new: {paths:#?}\n{run}"
        );
        fault_count += 1;
    }
    assert!(fault_count > 0);
}

#[test]
fn set_is_atomic() {
    assert_last_command_is_atomic(4, &["set alpha --title new --archived true"]);
    assert_last_command_is_atomic(0, &["set alpha --title new --preset minimal"]);
    assert_last_command_is_atomic(3, &["set alpha --archived true"]);
}

#[test]
fn fork_and_its_undo_are_atomic() {
    assert_last_command_is_atomic(4, &["fork alpha --to-turn 1 --title new"]);
    assert_last_command_is_atomic(0, &["fork alpha", "undo last"]);
}

#[test]
fn the_listed_title_is_that_of_the_log_after_a_fault_in_undo() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let relative_log = log.strip_prefix(sandbox.dir()).unwrap().to_owned();
    for title in ["old", "new"] {
        forge!(sandbox, "set", "alpha", "--title", title).assert_success();
    }
    let case = FaultCase::new(sandbox, "undo alpha");
    let old_files = read_normalized_files(&case.initial_sandbox);
    let mut titles = Vec::new();
    for (sandbox, run) in case
        .inject_at_each_step("fail")
        .chain(case.inject_at_each_step("kill"))
    {
        if run.status == Some(5) {
            assert!(read_normalized_files(&sandbox) == old_files, "{run}");
        }
        forge!(sandbox, "ls").assert_success();
        let title_rows = read_rows_of_type(&sandbox.dir().join(&relative_log), "session/title");
        let title = title_rows.last().unwrap()["data"]["title"].clone();
        assert_eq!(sandbox.read_listed_title("session-alpha"), title, "{run}");
        titles.push(title);
    }
    assert!(titles.contains(&"old".into()) && titles.contains(&"new".into()));
}

#[test]
fn a_failed_write_restores_the_cache_files() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.write_file("untitled", std::fs::read(log).unwrap());
    forge!(sandbox, "set", "alpha", "--title", "new").assert_success();
    sandbox.add_cache_record("alpha", "new", "preview");
    let old_files = read_normalized_files(&sandbox);
    let case = FaultCase::new(sandbox, "restore alpha --backup untitled");
    let mut failure_count = 0;
    for (sandbox, run) in case.inject_at_each_step("fail") {
        if run.status == Some(5) {
            assert!(read_normalized_files(&sandbox) == old_files, "{run}");
            failure_count += 1;
        }
    }
    assert!(failure_count > 0);
}
