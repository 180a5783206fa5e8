//! Concurrent access to the files while forge is paused during a write.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use forge::internal::home::SessionLock;

use crate::fixtures::{Session, build_simple_session};
use crate::sandbox::{Run, Sandbox, Start, forge, wait_for_stderr};

const PATCH_ARGS: [&str; 6] = ["patch", "alpha", "last", "--text", "new", "--json"];

struct PausedRun {
    command: Command,
    child: Child,
}

impl PausedRun {
    fn start_at(step: &str, sandbox: &Sandbox, args: &[&str]) -> PausedRun {
        let mut command = sandbox.build_command(args);
        let mut child = command
            .env("FORGE_FAULT", format!("{step}:pause"))
            .stdin(Stdio::piped())
            .start();
        wait_for_stderr(&mut child, "fault: pause");
        PausedRun { command, child }
    }

    fn resume(mut self) -> Run {
        let _ = self.child.stdin.take().unwrap().write_all(b"\n");
        Run::wait_for(&self.command, self.child)
    }
}

fn find_staged_file(log: &Path) -> PathBuf {
    forge::internal::home::list_directory(log.parent().unwrap())
        .unwrap()
        .into_iter()
        .find(|file| forge::internal::commit::is_temp_file(file))
        .unwrap()
}

#[test]
fn corrupt_staged_file_is_never_published() {
    let mut other = build_simple_session(4, "alpha", 1);
    let other = other
        .start_turn("prompt 2")
        .finish_turn("thought 2", "not what was planned")
        .to_bytes();
    for corrupt_bytes in [
        &other[..],
        &other[..other.len() / 2],
        b"\x28\xb5\x2f\xfd garbage",
        b"",
    ] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
        let before = sandbox.read_files();
        let paused = PausedRun::start_at("read back", &sandbox, &PATCH_ARGS);
        fs::write(find_staged_file(&log), corrupt_bytes).unwrap();
        assert_eq!(
            paused.resume().assert_exit_status(5).parse_json()["code"],
            "VERIFY_FAILED"
        );
        assert!(sandbox.read_files() == before);
    }
}

#[test]
fn corrupt_published_file_rolls_back_the_whole_batch() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let log = sandbox.add_session(&build_simple_session(3, "beta", 2));
    sandbox.patch_block("alpha", "last:prompt", "an earlier edit");
    sandbox.write_file(
        "plan",
        r#"{"op":"patch","session":"*","block":"last","text":"new"}"#,
    );
    let before = sandbox.read_files();
    let paused = PausedRun::start_at("confirm", &sandbox, &["batch", "plan", "--json"]);
    let mut published = fs::read(&log).unwrap();
    *published.last_mut().unwrap() ^= 1;
    fs::write(&log, published).unwrap();
    assert_eq!(
        paused.resume().assert_exit_status(5).parse_json()["code"],
        "VERIFY_FAILED"
    );
    assert!(sandbox.read_files() == before);
}

#[test]
fn turn_appended_during_a_write_is_preserved() {
    for step in ["read back", "back up", "check"] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(0, "alpha", 2));
        let paused = PausedRun::start_at(step, &sandbox, &PATCH_ARGS);
        Session::resume(&log, |session| _ = session.add_turn(3));
        assert_eq!(
            paused.resume().assert_exit_status(4).parse_json()["code"],
            "LOG_CHANGED"
        );
        assert_eq!(
            sandbox.read_texts("alpha")[5..],
            ["reply 2", "prompt 3", "thought 3", "reply 3"]
        );
        assert_eq!(sandbox.read_files().len(), 1);
    }
}

#[test]
fn lock_covers_every_step_and_a_reader_does_not_start_recovery() {
    for step in ["read back", "check", "confirm"] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
        let paused = PausedRun::start_at(step, &sandbox, &PATCH_ARGS);
        assert!(SessionLock::try_acquire(&log).unwrap().is_none());
        sandbox.assert_fails_unchanged(&["rewind", "alpha", "--to-turn", "1"], 4, "SESSION_IN_USE");
        forge!(sandbox, "show", "alpha")
            .assert_success()
            .assert_output_excludes("interrupted");
        paused.resume().assert_success();
        assert_eq!(sandbox.read_block_text("alpha", "last"), "new");
    }
}

#[test]
fn batch_recovery_requires_the_locks_of_all_its_sessions() {
    let (sandbox, locked_log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    sandbox.add_session(&build_simple_session(4, "beta", 2));
    sandbox.write_file(
        "plan",
        r#"{"op":"patch","session":"*","block":"last","text":"new"}"#,
    );
    Run::from_command(
        sandbox
            .build_command(["batch", "plan"])
            .env("FORGE_FAULT", "check:kill"),
    )
    .assert_exit_status(137);
    let lock = SessionLock::try_acquire(&locked_log).unwrap().unwrap();
    sandbox.assert_fails_unchanged(&["rewind", "beta", "--to-turn", "1"], 4, "SESSION_IN_USE");
    drop(lock);
    forge!(sandbox, "rewind", "beta", "--to-turn", "1", "--wait")
        .assert_success()
        .assert_stderr_contains("rolled back");
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 2");
}

#[test]
fn recovery_in_a_copied_home_does_not_modify_the_original() {
    let (original, copy) = (
        Sandbox::with_session(&build_simple_session(4, "alpha", 2)).0,
        Sandbox::new(),
    );
    Run::from_command(
        original
            .build_command(PATCH_ARGS)
            .env("FORGE_FAULT", "check:kill"),
    )
    .assert_exit_status(137);
    let before = original.read_files();
    crate::sandbox::copy_tree(original.dir(), copy.dir());
    forge!(copy, "patch", "alpha", "last", "--text", "in the copy")
        .assert_success()
        .assert_stderr_contains("interrupted");
    assert!(original.read_files() == before);
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_a_valid_log_and_the_next_run_recovers() {
    for (step, text) in [
        ("read back", "reply 2"),
        ("check", "reply 2"),
        ("confirm", "new"),
    ] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
        let paused = PausedRun::start_at(step, &sandbox, &PATCH_ARGS);
        Run::from_command(
            sandbox
                .build_program_command("/bin/sh")
                .args(["-c", &format!("kill -INT {}", paused.child.id())]),
        )
        .assert_success();
        // A shell starts a background job with SIGINT ignored, in which case the write completes.
        let was_ignored = paused.resume().status == Some(0);
        let text = if was_ignored { "new" } else { text };
        assert!(crate::fixtures::contains_text(&log, text));
        let next_run = forge!(sandbox, "show", "alpha", "last").assert_success();
        assert_eq!(
            (&*next_run.stdout, next_run.stderr.contains("interrupted")),
            (text, !was_ignored)
        );
        assert_eq!(
            sandbox.read_files().len(),
            if text == "new" { 3 } else { 1 }
        );
    }
}

#[cfg(unix)]
#[test]
fn no_file_is_ever_more_readable_than_the_log() {
    use std::os::unix::fs::PermissionsExt;
    for step in ["write", "read back", "check", "confirm"] {
        let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
        fs::set_permissions(&log, fs::Permissions::from_mode(0o600)).unwrap();
        let paused = PausedRun::start_at(step, &sandbox, &PATCH_ARGS);
        let files = forge::internal::home::list_directory(log.parent().unwrap()).unwrap();
        assert!(
            files.len() > 2
                && files
                    .iter()
                    .all(|file| file.metadata().unwrap().permissions().mode() & 0o077 == 0)
        );
        paused.resume().assert_success();
    }
}

#[test]
fn ls_keeps_the_staged_files_of_a_repair_that_splits_a_log() {
    for step in ["read back", "back up", "check", "confirm"] {
        let sandbox = Sandbox::new();
        let log = fs::read(crate::sandbox::get_testdata_path(
            "problems/forked-writers-v3-two-windows/session.v3.jsonl.zstd",
        ));
        let directory =
            ".dsh/sessions/--srv-nursery--/session-af6e9156-46d1-40d5-a481-4afba6c9cdb1";
        sandbox.write_file(&format!("{directory}/session.v3.jsonl.zstd"), log.unwrap());
        let paused = PausedRun::start_at(step, &sandbox, &["repair", "--apply"]);
        forge!(sandbox, "ls")
            .assert_success()
            .assert_output_excludes("interrupted");
        paused.resume().assert_success();
        assert_eq!(
            forge!(sandbox, "diagnose", "--json")
                .assert_success()
                .parse_json_lines()
                .len(),
            2
        );
    }
}
