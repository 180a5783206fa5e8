//! Permissions, ownership, symlinks and a full disk.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;

use crate::fixtures::{build_simple_session, contains_text};
use crate::sandbox::{Run, Sandbox, forge};

const PATCH_ARGS: [&str; 6] = ["patch", "alpha", "last", "--text", "new", "--json"];
const NOBODY: u32 = 65534;

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Changes the owner of the tree at `path` to `NOBODY`. Returns whether that succeeded, which requires root.
fn chown_tree_to_nobody(path: &Path) -> bool {
    let is_changed = chown(path, Some(NOBODY), Some(NOBODY)).is_ok();
    fs::read_dir(path)
        .into_iter()
        .flatten()
        .for_each(|entry| _ = chown_tree_to_nobody(&entry.unwrap().path()));
    is_changed
}

/// Runs forge as a non-root user, since root bypasses permission checks.
fn run_unprivileged(sandbox: &Sandbox, args: &[&str]) -> Run {
    if !chown_tree_to_nobody(sandbox.dir()) {
        return sandbox.run(args);
    }
    // `NOBODY` may have no access to the build directory.
    let dir = tempfile::tempdir().unwrap();
    let (forge, program) = (env!("CARGO_BIN_EXE_forge"), dir.path().join("forge"));
    chmod(dir.path(), 0o755);
    if fs::hard_link(forge, &program).is_err() {
        Run::from_command(std::process::Command::new("cp").arg(forge).arg(&program))
            .assert_success();
    }
    Run::from_command(
        sandbox
            .build_program_command(program)
            .args(args)
            .uid(NOBODY)
            .gid(NOBODY),
    )
}

#[test]
fn read_only_log_or_directory_is_not_modified() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let before = sandbox.read_files();
    for (path, mode, original_mode) in
        [(log.parent().unwrap(), 0o500, 0o700), (&log, 0o400, 0o600)].repeat(2)
    {
        chmod(path, mode);
        let failure = run_unprivileged(&sandbox, &PATCH_ARGS)
            .assert_exit_status(5)
            .parse_json();
        assert!(failure["code"] == "IO" && failure["next"].is_string());
        run_unprivileged(&sandbox, &["show", "alpha"]).assert_success();
        chmod(path, original_mode);
        assert!(sandbox.read_files() == before);
    }
}

#[test]
fn unreadable_path_is_never_reported_as_clean_or_healthy() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let unreadable_log = sandbox.add_session(&build_simple_session(4, "closed", 2));
    sandbox.write_file("secrets", "swordfish");
    for path in [&unreadable_log, unreadable_log.parent().unwrap()] {
        chmod(path, 0);
        run_unprivileged(&sandbox, &["redact", "--secret-file", "secrets", "--apply"])
            .assert_exit_status(1)
            .assert_stdout_contains("cannot be read");
        run_unprivileged(&sandbox, &["ls"])
            .assert_success()
            .assert_stdout_contains("alpha")
            .assert_stdout_contains("unreadable");
        run_unprivileged(&sandbox, &["grep", "reply 2"])
            .assert_success()
            .assert_stdout_contains("alpha")
            .assert_stderr_contains("cannot read");
        run_unprivileged(&sandbox, &["grep", "absent text"]).assert_exit_status(5);
        assert_ne!(
            run_unprivileged(&sandbox, &["diagnose"])
                .assert_stdout_contains("closed")
                .status,
            Some(0)
        );
        run_unprivileged(&sandbox, &["show", "last"]).assert_success();
        chmod(path, 0o700);
    }
}

#[test]
fn full_disk_leaves_the_log_unchanged() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 20));
    let before = sandbox.read_files();
    // With SIGXFSZ ignored, the file size limit causes a partial write, as a full disk does.
    let shell_args = [
        "-c",
        r#"trap '' XFSZ; ulimit -f 2; exec "$@""#,
        "sh",
        env!("CARGO_BIN_EXE_forge"),
    ];
    assert_eq!(
        Run::from_command(
            sandbox
                .build_program_command("/bin/sh")
                .args(shell_args)
                .args(PATCH_ARGS)
        )
        .assert_exit_status(5)
        .parse_json()["code"],
        "IO"
    );
    assert!(sandbox.read_files() == before);
}

#[test]
fn batch_edits_more_sessions_than_the_soft_open_file_limit() {
    let sandbox = Sandbox::new();
    let logs = Vec::from_iter(
        (0..40)
            .map(|number| sandbox.add_session(&build_simple_session(4, &format!("s{number}"), 1))),
    );
    sandbox.write_file(
        "plan",
        r#"{"op":"replace","session":"*","old":"reply 1","new":"answer"}"#,
    );
    let shell_args = [
        "-c",
        r#"ulimit -Sn 20; exec "$@""#,
        "sh",
        env!("CARGO_BIN_EXE_forge"),
        "batch",
        "plan",
    ];
    Run::from_command(sandbox.build_program_command("/bin/sh").args(shell_args)).assert_success();
    assert!(logs.iter().all(|log| contains_text(log, "answer")));
}

#[test]
fn mode_and_owner_are_kept_and_new_files_belong_to_the_logs_owner() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    chmod(&log, 0o640);
    chown_tree_to_nobody(sandbox.dir());
    let get_owner = |file: &Path| {
        file.metadata()
            .map(|metadata| (metadata.uid(), metadata.gid()))
            .unwrap()
    };
    let expected = get_owner(&log);
    sandbox.run(PATCH_ARGS).assert_success();
    forge!(sandbox, "undo", "alpha").assert_success();
    sandbox
        .run_with_stdin("thought 2", ["redact", "--secret-file", "-", "--apply"])
        .assert_success();
    assert_eq!(log.metadata().unwrap().mode() & 0o7777, 0o640);
    for file in forge::internal::home::list_directory(log.parent().unwrap()).unwrap() {
        assert_eq!(
            (get_owner(&file), file.metadata().unwrap().mode() & 0o7137),
            (expected, 0),
            "{}",
            file.display()
        );
    }
}

#[test]
fn a_linked_log_stays_a_link_and_its_target_is_edited() {
    let session = build_simple_session(4, "alpha", 2);
    let (sandbox, link) = Sandbox::with_session(&session);
    let target = sandbox.write_file("vault/alpha.jsonl.zstd", session.to_bytes());
    fs::remove_file(&link).unwrap();
    symlink(&target, &link).unwrap();
    sandbox.run(PATCH_ARGS).assert_success();
    assert!(link.is_symlink() && !contains_text(&target, "reply 2"));
    forge!(sandbox, "undo", "alpha").assert_success();
    assert!(link.is_symlink() && fs::read(&target).unwrap() == session.to_bytes());
    sandbox
        .run_with_stdin("thought 2", ["redact", "--secret-file", "-", "--apply"])
        .assert_success();
    assert!(
        link.is_symlink()
            && sandbox
                .read_files()
                .keys()
                .all(|file| !contains_text(&sandbox.dir().join(file), "thought 2"))
    );
}

#[test]
fn symlink_to_a_log_or_home_resolves_to_the_same_session_and_lock() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    symlink(&log, sandbox.path("link.jsonl.zstd")).unwrap();
    symlink(sandbox.home(), sandbox.path("linked-home")).unwrap();
    let [cache_file, _] = sandbox.add_cache_record("alpha", "title 1", "preview");
    sandbox.patch_block("link.jsonl.zstd", "last", "one");
    assert!(!contains_text(&cache_file, "preview"));
    forge!(
        sandbox,
        "patch",
        "alpha",
        "last",
        "--text",
        "two",
        "--home",
        "linked-home"
    )
    .assert_success();
    assert_eq!(
        sandbox.read_versions("alpha", "last"),
        ["reply 2", "one", "two"]
    );
    let _lock = forge::internal::home::SessionLock::try_acquire(&log)
        .unwrap()
        .unwrap();
    sandbox.assert_fails_unchanged(&["undo", "link.jsonl.zstd"], 4, "SESSION_IN_USE");
    sandbox.assert_fails_unchanged(
        &["undo", "alpha", "--home", "linked-home"],
        4,
        "SESSION_IN_USE",
    );
}
