//! Windows-specific behavior: the lock, open files, paths and the user's directory.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use forge::internal::home::SessionLock;

use crate::sandbox::{Run, Sandbox, Start, copy_tree, forge, get_testdata_path, read_files_under};

/// Copies the format 4 sample under `root`, and returns its log.
fn install_sample(root: &Path) -> PathBuf {
    copy_tree(&get_testdata_path("samples/v4"), root);
    root.join(read_files_under(root).into_keys().next().unwrap())
}

/// Opens a file as a virus scanner does, which keeps it from being replaced.
fn open_like_virus_scanner(log: &Path) -> File {
    const SHARE_READ_AND_WRITE: u32 = 3;
    File::options()
        .read(true)
        .share_mode(SHARE_READ_AND_WRITE)
        .open(log)
        .unwrap()
}

#[test]
fn the_home_is_under_userprofile() {
    let sandbox = Sandbox::new();
    install_sample(&sandbox.root());
    Run::from_command(sandbox.build_command(["ls"]).env("HOME", r"C:\nowhere"))
        .assert_success()
        .assert_stdout_contains("dfc0e121");
    forge!(sandbox, "ls", "--home", r"~\.dsh")
        .assert_success()
        .assert_stdout_contains("dfc0e121");
}

#[test]
fn semaphore_of_another_process_blocks_every_form_of_the_path() {
    let sandbox = Sandbox::new();
    let log = install_sample(&sandbox.root());
    let held = SessionLock::try_acquire(&log).unwrap().unwrap();
    let path_variants = [
        log.display().to_string().replace('\\', "/"),
        log.canonicalize().unwrap().display().to_string(),
    ];
    for session in path_variants.iter().map(String::as_str).chain(["last"]) {
        sandbox.assert_fails_unchanged(
            &["patch", session, "last", "--text", "x"],
            4,
            "SESSION_IN_USE",
        );
    }
    drop(held);
    forge!(sandbox, "patch", "last", "last", "--text", "x").assert_success();
    assert!(!log.with_file_name("session.lock").exists());
}

#[test]
fn log_that_stays_open_is_not_modified() {
    let sandbox = Sandbox::new();
    let scanner = open_like_virus_scanner(&install_sample(&sandbox.root()));
    let before = forge!(sandbox, "show", "last").assert_success().stdout;
    forge!(sandbox, "patch", "last", "last", "--text", "x").assert_exit_status(5);
    drop(scanner);
    assert_eq!(
        forge!(sandbox, "show", "last").assert_success().stdout,
        before
    );
    assert_eq!(read_files_under(&sandbox.root()).len(), 1);
}

#[cfg(debug_assertions)]
#[test]
fn scanner_that_closes_the_log_only_delays_the_write() {
    use std::io::{BufRead, BufReader};
    let sandbox = Sandbox::new();
    let scanner = open_like_virus_scanner(&install_sample(&sandbox.root()));
    let mut command = sandbox.build_command(["patch", "last", "last", "--text", "after the scan"]);
    let mut child = command
        .env("FORGE_FAULT", "retry:pause")
        .stdin(std::process::Stdio::piped())
        .start();
    let mut stderr_line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap())
        .read_line(&mut stderr_line)
        .unwrap();
    assert!(stderr_line.contains("(retry)"), "{stderr_line}");
    drop(scanner);
    Run::wait_for(&command, child).assert_success();
    assert_eq!(
        forge!(sandbox, "show", "last", "last")
            .assert_success()
            .stdout,
        "after the scan"
    );
}

#[test]
fn chinese_and_long_paths_work() {
    let sandbox = Sandbox::new();
    let home = (0..12).fold(sandbox.path("用户 目录"), |dir, _| {
        dir.join("很长的目录名-with-more-letters")
    });
    let log = install_sample(&home.join("sessions"));
    assert!(log.to_string_lossy().encode_utf16().count() > 300);
    let original = std::fs::read(&log).unwrap();
    forge!(
        sandbox,
        "--home",
        home,
        "patch",
        "last",
        "last",
        "--text",
        "答案是四"
    )
    .assert_success()
    .assert_stdout_contains("答案是四");
    forge!(
        sandbox,
        "patch",
        log,
        "last",
        "--text",
        "x",
        "-o",
        home.join("副本.jsonl.zstd")
    )
    .assert_success();
    forge!(sandbox, "undo", log).assert_success();
    assert_eq!(std::fs::read(&log).unwrap(), original);
}
