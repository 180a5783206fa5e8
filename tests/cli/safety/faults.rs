//! Fault injection: an I/O error, and separately a kill, at every step of every write command.

mod session_list;
mod transfer;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use forge::internal::home::LogFileName;
use serde_json::{Value, json};

use crate::fixtures::{FORMATS, Session, build_simple_session, decode_log};
use crate::sandbox::{Run, Sandbox, copy_tree, forge, write_file};

const KILLED_STATUS: i32 = 137;

/// The contents of a home, without timestamps.
#[derive(Debug, PartialEq, Default)]
struct HomeState {
    /// The rows of each file that DSH reads.
    logs: BTreeMap<PathBuf, Vec<Value>>,
    /// The directory and the rows of each backup.
    backups: Vec<(PathBuf, Vec<Value>)>,
    history_record_counts: BTreeMap<PathBuf, usize>,
    temp_files: Vec<PathBuf>,
}

impl HomeState {
    fn read(sandbox: &Sandbox) -> HomeState {
        let row = |line: &str| {
            let mut row: Value = serde_json::from_str(line).unwrap();
            row["time"].take();
            row
        };
        let mut state = HomeState::default();
        for (path, bytes) in sandbox.read_files() {
            let (name, text) = (
                path.to_string_lossy(),
                String::from_utf8_lossy(&decode_log(&bytes)).into_owned(),
            );
            if name.contains(".forge-tmp") || name.ends_with(".forge-pending") {
                state.temp_files.push(path);
            } else if name.contains(".bak-") {
                state.backups.push((
                    path.parent().unwrap().into(),
                    text.lines().map(row).collect(),
                ));
            } else if name.ends_with(".forge-history") {
                state
                    .history_record_counts
                    .insert(path, text.lines().count());
            } else if LogFileName::parse(&path).is_some() {
                state.logs.insert(path, text.lines().map(row).collect());
            } else if name.ends_with(".json") {
                serde_json::from_str::<Value>(&text).unwrap();
            }
        }
        state
    }

    fn ids(&self) -> impl Iterator<Item = &Value> {
        self.logs.values().map(|rows| &rows[0]["id"])
    }
}

/// A command, and the home that it starts from.
struct FaultCase {
    initial_sandbox: Sandbox,
    args: Vec<String>,
}

impl FaultCase {
    fn new(initial_sandbox: Sandbox, command: &str) -> FaultCase {
        FaultCase {
            initial_sandbox,
            args: command.split(' ').map(String::from).collect(),
        }
    }

    fn copy_sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        copy_tree(self.initial_sandbox.dir(), sandbox.dir());
        sandbox
    }

    /// The sandbox and the result of one run for each step, with the fault `action` injected at that step.
    fn inject_at_each_step(&self, action: &str) -> impl Iterator<Item = (Sandbox, Run)> {
        let run = move |step| {
            let sandbox = self.copy_sandbox();
            let run = Run::from_command(
                sandbox
                    .build_command(&self.args)
                    .env("FORGE_FAULT", format!("{step}:{action}")),
            );
            (sandbox, run)
        };
        (1..)
            .map(run)
            .take_while(|(_, run)| run.stderr.contains("fault: "))
    }

    fn assert_atomic(&self) {
        let (old, completed) = (HomeState::read(&self.initial_sandbox), self.copy_sandbox());
        completed.run(&self.args).assert_success();
        let new = HomeState::read(&completed);
        assert!(new != old && new.temp_files.is_empty());
        // `redact` reports a file that it could not write, and continues.
        let failure_status = if self.args[0] == "redact" { 1 } else { 5 };
        let (mut failure_count, mut kill_count) = (0, 0);
        for (sandbox, run) in self
            .inject_at_each_step("fail")
            .chain(self.inject_at_each_step("kill"))
        {
            let state_after_fault = HomeState::read(&sandbox);
            let is_old_or_new = |(path, rows)| {
                [&old, &new]
                    .iter()
                    .any(|state| state.logs.get(path) == Some(rows))
            };
            assert!(
                state_after_fault.logs.iter().all(is_old_or_new),
                "a log is neither old nor new\n{run}"
            );
            assert!(
                old.ids()
                    .all(|id| state_after_fault.ids().any(|other_id| other_id == id)),
                "a session has no log\n{run}"
            );
            match run.status {
                Some(KILLED_STATUS) => {}
                Some(0) => assert!(
                    state_after_fault.logs == new.logs,
                    "success without the write\n{run}"
                ),
                // The write is committed, and the report names the originals that could not be removed.
                Some(1) if state_after_fault.logs == new.logs => {
                    assert!(run.stdout.contains(".forge-tmp"), "{run}")
                }
                status => assert!(
                    status == Some(failure_status) && state_after_fault == old,
                    "a failure left a change\n{run}"
                ),
            }
            *(if run.status == Some(KILLED_STATUS) {
                &mut kill_count
            } else {
                &mut failure_count
            }) += 1;

            let (next_run, recovered_state) = (
                forge!(sandbox, "ls").assert_success(),
                HomeState::read(&sandbox),
            );
            assert!(
                recovered_state.temp_files.is_empty(),
                "{:?} is left\n{run}\n{next_run}",
                recovered_state.temp_files
            );
            assert!(
                recovered_state == old || recovered_state == new,
                "the home is neither old nor new\n{run}\n{next_run}"
            );
            assert_eq!(
                next_run.stderr.contains("was interrupted"),
                !state_after_fault.temp_files.is_empty(),
                "{run}\n{next_run}"
            );
            assert!(
                !next_run.stderr.contains(if recovered_state == old {
                    "completed"
                } else {
                    "rolled back"
                }),
                "{run}\n{next_run}"
            );
            if recovered_state == old {
                sandbox.run(&self.args).assert_success();
                assert!(
                    HomeState::read(&sandbox) == new,
                    "a retry gives a different result\n{run}"
                );
            }
        }
        assert!(failure_count > 0 && kill_count == failure_count);
        println!(
            "forge {}: {failure_count} failures and {kill_count} kills",
            self.args.join(" ")
        );
    }

    /// After each kill, `continue_session` writes to the session `alpha` as DSH would, before forge runs again.
    fn assert_preserves_host_writes(
        &self,
        continue_session: impl Fn(&Sandbox, &Path),
        check: impl Fn(&Sandbox, &Run),
    ) {
        let mut kill_count = 0;
        for (sandbox, run) in self.inject_at_each_step("kill") {
            let logs = forge::internal::home::list_generations(
                &sandbox.path(".dsh/sessions/--tmp--/session-alpha"),
            )
            .unwrap();
            let live_log = logs.last().unwrap();
            continue_session(&sandbox, live_log);
            let before = HomeState::read(&sandbox).logs;
            let appended_log = before
                .iter()
                .rfind(|(path, _)| live_log.parent().unwrap().ends_with(path.parent().unwrap()))
                .unwrap();
            let (next_run, after) = (
                forge!(sandbox, "ls").assert_success(),
                HomeState::read(&sandbox),
            );
            assert!(
                after.logs.get(appended_log.0) == Some(appended_log.1),
                "DSH's log has changed\n{run}\n{next_run}"
            );
            assert!(after.temp_files.is_empty(), "{run}\n{next_run}");
            assert_eq!(
                sandbox.read_block_text("alpha", "last"),
                "reply 9",
                "{run}\n{next_run}"
            );
            sandbox.assert_healthy();
            check(&sandbox, &next_run);
            kill_count += 1;
        }
        assert!(kill_count > 0);
        println!(
            "forge {}: {kill_count} kills followed by a DSH write",
            self.args.join(" ")
        );
    }
}

/// A session with a cache record, a patch event, a pending prompt and two earlier edits.
fn create_edited_case(command: &str) -> FaultCase {
    let mut session = build_simple_session(4, "alpha", 3);
    let (sandbox, _) = Sandbox::with_session(
        session
            .add_patch_event("reply-forge/patch", "reply 1", "patched")
            .queue_prompt("pending"),
    );
    let backup = PathBuf::from(
        sandbox.patch_block("alpha", "last", "swordfish")["backup"]
            .as_str()
            .unwrap(),
    );
    sandbox.patch_block("alpha", "last", "swordfish again");
    sandbox.add_cache_record("alpha", "title 1", "preview");
    sandbox.write_file("secrets", "swordfish");
    FaultCase::new(
        sandbox,
        &command.replace("BACKUP", backup.file_name().unwrap().to_str().unwrap()),
    )
}

fn create_batch_case() -> FaultCase {
    let sandbox = Sandbox::new();
    for (format, name) in [(0, "abc"), (3, "alpha"), (4, "beta")] {
        sandbox.add_session(&build_simple_session(format, name, 2));
    }
    sandbox.write_file(
        "plan",
        json!({"op": "patch", "session": "*", "match": "reply 2", "text": "new"}).to_string(),
    );
    FaultCase::new(sandbox, "batch plan")
}

fn create_older_generation_case() -> FaultCase {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(3, "alpha", 1));
    sandbox.add_session(&build_simple_session(4, "alpha", 3));
    sandbox.write_file(
        "old.jsonl.zstd",
        build_simple_session(3, "alpha", 2).to_bytes(),
    );
    FaultCase::new(
        sandbox,
        "restore alpha --backup old.jsonl.zstd --discard-later-turns",
    )
}

#[test]
fn patch_is_atomic() {
    create_edited_case("patch alpha last --text new").assert_atomic();
    create_edited_case("patch alpha last --text new --mode append").assert_atomic();
    FaultCase::new(
        Sandbox::with_session(&build_simple_session(0, "alpha", 2)).0,
        "patch alpha last --text first",
    )
    .assert_atomic();
}

#[test]
fn compact_is_atomic() {
    let case = create_edited_case("compact alpha --max-tokens 9000 --summary-file summary");
    case.initial_sandbox.write_file("summary", "summary");
    case.assert_atomic();
}

#[test]
fn slim_and_pruning_a_generation_are_atomic() {
    let mut session = build_simple_session(0, "alpha", 3);
    session.add_compaction("reply 2", "summary");
    let (sandbox, _) = Sandbox::with_session(&session);
    FaultCase::new(sandbox, "slim alpha --discard-compacted --apply").assert_atomic();
    create_edited_case("slim alpha --apply").assert_atomic();
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(3, "alpha", 1));
    sandbox.add_session(&build_simple_session(4, "alpha", 2));
    FaultCase::new(sandbox, "prune --generations --apply").assert_atomic();
}

#[test]
fn insert_is_atomic() {
    create_edited_case("insert alpha --after-turn 1 --prompt Q --reply A").assert_atomic();
}

#[test]
fn edit_is_atomic() {
    for format in FORMATS {
        let (sandbox, _) = Sandbox::with_session(&build_simple_session(format, "alpha", 1));
        let document = forge!(sandbox, "edit", "alpha", "--print")
            .assert_success()
            .stdout;
        let (start, last_section) = document.rsplit_once("thought 1\n\n@@@ ").unwrap();
        sandbox.write_file("document", format!("{start}new\n\n@@@ drop {last_section}"));
        FaultCase::new(sandbox, "edit alpha --file document").assert_atomic();
    }
}

#[test]
fn edits_of_blocks_are_atomic() {
    // All of them write alike, so each runs on one format.
    let commands = [
        "insert alpha --before last --text new",
        "insert alpha --after-turn 0 --prompt Q --reply A",
        "patch alpha last:arguments --text {}",
        "patch alpha --replace old new --all",
        "drop alpha --images last:arguments",
    ];
    for (format, command) in (0..).zip(commands) {
        let mut session = Session::new(format, "alpha");
        session
            .queue_prompt_with_image("old prompt")
            .open_turn()
            .deliver_prompt()
            .add_call("old command", "output")
            .finish_turn("thought", "reply");
        FaultCase::new(Sandbox::with_session(&session).0, command).assert_atomic();
    }
}

#[test]
fn rewind_drop_and_bake_are_atomic() {
    for command in [
        "rewind alpha --to-turn 1",
        "drop alpha --turn 1",
        "drop alpha inbox.1",
        "drop alpha last:reasoning",
        "bake alpha",
    ] {
        create_edited_case(command).assert_atomic();
    }
}

#[test]
fn undo_restore_and_prune_are_atomic() {
    let prune = "prune --keep 1 --everything --apply";
    for command in [
        "undo alpha",
        "restore alpha last --to 0",
        "restore alpha --backup BACKUP",
        prune,
    ] {
        create_edited_case(command).assert_atomic();
    }
    create_older_generation_case().assert_atomic();
}

#[test]
fn batch_is_atomic() {
    create_batch_case().assert_atomic();
}

#[test]
fn redact_is_atomic() {
    create_edited_case("redact --secret-file secrets --apply").assert_atomic();
}

#[test]
fn repair_that_moves_a_session_is_atomic() {
    let sandbox = create_edited_case("").initial_sandbox;
    fs::rename(
        sandbox.path(".dsh/sessions/--tmp--"),
        sandbox.path(".dsh/sessions/--elsewhere--"),
    )
    .unwrap();
    FaultCase::new(sandbox, "repair --apply").assert_atomic();
}

#[test]
fn setting_a_file_aside_is_atomic() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.add_session(&build_simple_session(4, "beta", 1));
    fs::write(log, "not a log").unwrap();
    let case = FaultCase::new(sandbox, "repair --apply --set-aside");
    let completed = case.copy_sandbox();
    completed.run(&case.args).assert_success();
    for (sandbox, run) in case
        .inject_at_each_step("fail")
        .chain(case.inject_at_each_step("kill"))
    {
        sandbox.run(&case.args).assert_success();
        assert!(sandbox.read_files() == completed.read_files(), "{run}");
    }
}

#[test]
fn repair_that_backs_up_a_duplicate_is_atomic() {
    let mut session = build_simple_session(4, "alpha", 2);
    let (sandbox, _) = Sandbox::with_session(&session);
    session.is_plain = true;
    sandbox.add_session(&session);
    FaultCase::new(sandbox, "repair --apply").assert_atomic();
}

#[test]
fn repair_that_writes_a_sibling_is_atomic() {
    let (mut first, mut second) = (
        build_simple_session(4, "alpha", 1),
        build_simple_session(4, "alpha", 1),
    );
    let shared_row_count = first.rows.len();
    first.add_turn(2).add_turn(3);
    second.time += 5000;
    second
        .queue_prompt("other window")
        .open_turn()
        .deliver_prompt()
        .add_call("command", "output")
        .finish_turn("other thought", "other reply");
    first.rows.extend(second.rows.drain(shared_row_count..));
    let sandbox = Sandbox::new();
    write_file(&first.path_in(&sandbox.root()), first.to_bytes());
    let case = FaultCase::new(sandbox, "repair --apply");
    let completed = case.copy_sandbox();
    completed.run(&case.args).assert_success();
    assert_eq!(HomeState::read(&completed).logs.len(), 2);
    case.assert_atomic();
}

fn append_turn(_: &Sandbox, log: &Path) {
    Session::resume(log, |session| _ = session.add_turn(9));
}

/// Asserts that the history records the edit if and only if it is applied, and that `next_run` reported that outcome.
fn assert_history_matches_log(sandbox: &Sandbox, next_run: &Run) {
    let is_edited = sandbox.read_texts("alpha").contains(&"new".into());
    assert!(
        !next_run.stderr.contains(if is_edited {
            "rolled back"
        } else {
            "has been completed\n"
        }),
        "{next_run}"
    );
    forge!(sandbox, "undo", "alpha").assert_exit_status(if is_edited { 0 } else { 3 });
    assert_eq!(
        sandbox.read_texts("alpha")[5..],
        ["reply 2", "prompt 9", "thought 9", "reply 9"]
    );
}

#[test]
fn turns_appended_after_a_kill_are_preserved() {
    let patch = FaultCase::new(
        Sandbox::with_session(&build_simple_session(4, "alpha", 2)).0,
        "patch alpha last --text new",
    );
    patch.assert_preserves_host_writes(append_turn, assert_history_matches_log);
    create_batch_case().assert_preserves_host_writes(append_turn, assert_history_matches_log);
    create_older_generation_case().assert_preserves_host_writes(append_turn, |_, _| ());
}

#[test]
fn migration_after_a_kill_is_preserved() {
    let migrate = |sandbox: &Sandbox, log: &Path| {
        let mut session = build_simple_session(4, "alpha", 1);
        let reply = if crate::fixtures::contains_text(log, "reply 2") {
            "reply 2"
        } else {
            "new"
        };
        sandbox.add_session(
            session
                .start_turn("prompt 2")
                .finish_turn("thought 2", reply)
                .add_turn(9),
        );
    };
    let patch = FaultCase::new(
        Sandbox::with_session(&build_simple_session(3, "alpha", 2)).0,
        "patch alpha last --text new",
    );
    patch.assert_preserves_host_writes(migrate, assert_history_matches_log);
    create_batch_case().assert_preserves_host_writes(migrate, assert_history_matches_log);
}

#[test]
fn redaction_can_be_rerun_after_a_kill_and_a_host_write() {
    let mut session = build_simple_session(4, "alpha", 1);
    let (sandbox, _) = Sandbox::with_session(
        session
            .start_turn("swordfish")
            .finish_turn("thought", "swordfish"),
    );
    sandbox.patch_block("alpha", "last", "new");
    sandbox.write_file("secrets", "swordfish");
    let case = FaultCase::new(sandbox, "redact --secret-file secrets --apply");
    case.assert_preserves_host_writes(append_turn, |sandbox, _| {
        sandbox.run(&case.args).assert_success();
        assert!(
            sandbox
                .read_files()
                .into_keys()
                .all(|file| !crate::fixtures::contains_text(
                    &sandbox.dir().join(&file),
                    "swordfish"
                ) || file.ends_with("secrets"))
        );
    });
}

#[test]
fn output_file_is_atomic_and_a_retry_removes_temp_files() {
    let case = create_edited_case("patch alpha last --text new -o out.jsonl");
    let before = case.initial_sandbox.read_files();
    for (sandbox, run) in case
        .inject_at_each_step("fail")
        .chain(case.inject_at_each_step("kill"))
    {
        if !sandbox.path("out.jsonl").exists() {
            sandbox.run(&case.args).assert_success();
        }
        assert_eq!(sandbox.read_block_text("out.jsonl", "last"), "new");
        fs::remove_file(sandbox.path("out.jsonl")).unwrap();
        assert!(sandbox.read_files() == before, "{run}");
    }
}
