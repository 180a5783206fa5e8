//! Sessions that DSH has locked, or may have open.

use std::fs;
use std::path::Path;
use std::process::{Child, Stdio};

use forge::internal::home::SessionLock;
use tempfile::TempDir;

use crate::fixtures::{Session, build_simple_session};
use crate::sandbox::{Run, Sandbox, Start, forge, wait_for_stderr};

const PATCH_ARGS: [&str; 5] = ["patch", "alpha", "last", "--text", "new"];

/// A process with a given name and DSH home. It is `forge batch -`, blocked on reading stdin.
pub struct MockHost {
    child: Child,
    _dir: TempDir,
}

impl MockHost {
    pub fn start(sandbox: &Sandbox, name: &str, home: &Path) -> MockHost {
        let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (forge, program) = (
            env!("CARGO_BIN_EXE_forge"),
            dir.path()
                .join(format!("{name}{}", std::env::consts::EXE_SUFFIX)),
        );
        fs::hard_link(forge, &program)
            .or_else(|_| fs::copy(forge, &program).map(drop))
            .unwrap();
        let mut command = sandbox.build_program_command(program);
        let mut child = command
            .args(["batch", "-"])
            .env("DSH_HOME", home)
            .stdin(Stdio::piped())
            .start();
        // This exceeds the pipe capacity, so the write returns only after the process has started reading.
        std::io::Write::write_all(child.stdin.as_mut().unwrap(), &[b'\n'; 1 << 18]).unwrap();
        MockHost { child, _dir: dir }
    }
}

impl Drop for MockHost {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

#[test]
fn locked_session_is_readable_but_not_writable() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    sandbox.add_session(&build_simple_session(4, "abc", 2));
    sandbox.patch_block("alpha", "last:prompt", "edited");
    sandbox.write_file("plan", r#"{"op":"rewind","session":"*","to_turn":1}"#);
    let _lock = SessionLock::try_acquire(&log).unwrap().unwrap();
    let commands = "patch alpha last --text new; patch alpha last --text new --allow-running; undo alpha; bake alpha; \
        rewind alpha --to-turn 1; drop alpha --turn 1; restore alpha last:prompt --to 0; batch plan; \
        prune alpha --keep 0 --everything --apply";
    for command in commands.split("; ") {
        sandbox.assert_fails_unchanged(
            &command.split(' ').collect::<Vec<_>>(),
            4,
            "SESSION_IN_USE",
        );
    }
    sandbox
        .run(PATCH_ARGS.iter().chain(&["--dry-run"]))
        .assert_success();
    sandbox
        .run(PATCH_ARGS.iter().chain(&["-o", "out.jsonl"]))
        .assert_success();
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 2");
}

#[test]
fn wait_edits_the_log_that_is_live_once_the_session_is_released() {
    let (sandbox, old) = Sandbox::with_session(&build_simple_session(3, "alpha", 1));
    let lock = SessionLock::try_acquire(&old).unwrap().unwrap();
    let mut command = sandbox.build_command(PATCH_ARGS.iter().chain(&["--wait"]));
    let mut child = command.start();
    wait_for_stderr(&mut child, "waiting");
    sandbox.add_session(&build_simple_session(4, "alpha", 2));
    drop(lock);
    Run::wait_for(&command, child).assert_success();
    assert_eq!(
        sandbox.read_texts("alpha")[2..],
        ["reply 1", "prompt 2", "thought 2", "new"]
    );
}

#[test]
fn concurrent_edits_are_all_applied() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 6));
    let start = |turn| {
        let mut command = sandbox.build_command([
            "patch",
            "alpha",
            "--match",
            &format!("reply {turn}"),
            "--text=new",
            "--wait",
        ]);
        (command.start(), command)
    };
    (1..=6)
        .map(start)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|(child, command)| drop(Run::wait_for(&command, child).assert_success()));
    assert_eq!(
        sandbox
            .read_texts("alpha")
            .iter()
            .filter(|text| *text == "new")
            .count(),
        6
    );
    (0..6).for_each(|_| drop(forge!(sandbox, "undo", "alpha").assert_success()));
    assert_eq!(
        sandbox.read_files().into_values().nth(1),
        Some(build_simple_session(4, "alpha", 6).to_bytes())
    );
}

#[test]
fn running_host_blocks_edits_where_the_lock_is_unreliable() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(0, "alpha", 1));
    sandbox.add_session(&build_simple_session(4, "beta", 1));
    let dsh = MockHost::start(&sandbox, "dsh", &sandbox.home());
    let failure = sandbox.assert_fails_unchanged(&PATCH_ARGS, 4, "SESSION_IN_USE");
    assert!(
        failure["next"]
            .as_str()
            .unwrap()
            .contains("--allow-running")
    );
    forge!(sandbox, "patch", "beta", "last", "--text", "new")
        .assert_exit_status(if cfg!(windows) { 4 } else { 0 });
    forge!(
        sandbox,
        "patch",
        "alpha",
        "last",
        "--text",
        "allowed",
        "--allow-running"
    )
    .assert_success();

    let mut command = sandbox.build_command(PATCH_ARGS.iter().chain(&["--wait"]));
    let mut child = command.start();
    wait_for_stderr(&mut child, "waiting");
    Session::resume(&log, |session| _ = session.add_turn(2));
    drop(dsh);
    Run::wait_for(&command, child).assert_success();
    assert_eq!(
        sandbox.read_texts("alpha")[2..],
        ["allowed", "prompt 2", "thought 2", "new"]
    );
}

#[test]
fn unrelated_processes_do_not_block_edits() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(0, "alpha", 1));
    let _others = [("dsh", sandbox.path("tmp")), ("dshell", sandbox.home())]
        .map(|(name, home)| MockHost::start(&sandbox, name, &home));
    sandbox.run(PATCH_ARGS).assert_success();
}

#[test]
fn redaction_is_incomplete_while_the_host_can_rewrite_its_cache() {
    let mut session = build_simple_session(4, "alpha", 1);
    let (sandbox, log) = Sandbox::with_session(
        session
            .start_turn("swordfish")
            .finish_turn("thought", "reply"),
    );
    let args = ["redact", "--secret-file", "-", "--apply", "--allow-running"];
    let dsh = MockHost::start(&sandbox, "dsh", &sandbox.home());
    sandbox
        .run_with_stdin("swordfish", args)
        .assert_exit_status(1)
        .assert_stdout_contains("Not done");
    assert!(!crate::fixtures::contains_text(&log, "swordfish"));
    drop(dsh);
    sandbox.run_with_stdin("swordfish", args).assert_success();
}
