//! `forge rm`, and the restoration from the trash by `forge import`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::fixtures::{build_simple_session, decode_log};
use crate::import::{ATTACHED_FILE, ATTACHED_IMAGE, SessionFamily};
use crate::sandbox::{Sandbox, forge, read_files_under, write_file};

const PATCHED_TEXT: &str = "swordfish-reply";

/// A home with a session family. The main session has an older generation, an edit, a nested file and a cache record.
fn create_home() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    let log = SessionFamily::new().install(&sandbox);
    sandbox.add_session(&build_simple_session(3, "alpha", 1));
    sandbox.add_registry(&["session-branch", "session-alpha", "session-other"]);
    sandbox.patch_block("alpha", "last", PATCHED_TEXT);
    write_file(&log.with_file_name("notes").join("note.txt"), PATCHED_TEXT);
    sandbox.add_cache_record("branch", "title 1", "preview");
    sandbox.add_cache_record("alpha", "title 1", PATCHED_TEXT);
    (sandbox, log)
}

#[track_caller]
fn remove(sandbox: &Sandbox, args: &[&str]) -> Vec<Value> {
    let args = ["rm"].iter().chain(args).chain(&["--apply", "--json"]);
    sandbox.run(args).assert_success().parse_json_lines()
}

#[track_caller]
fn move_to_trash(sandbox: &Sandbox, name: &str) -> String {
    remove(sandbox, &[name])[0]["trash"]
        .as_str()
        .unwrap()
        .into()
}

/// Lists the files of `sandbox` whose path or decoded content contains `text`.
fn find_text(sandbox: &Sandbox, text: impl AsRef<[u8]>) -> Vec<PathBuf> {
    let contains = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_ref()).is_some();
    let mut files = sandbox.read_files();
    files.retain(|path, bytes| {
        contains(path.as_os_str().as_encoded_bytes()) || contains(&decode_log(bytes))
    });
    files.into_keys().collect()
}

fn list_ids(sandbox: &Sandbox) -> Vec<String> {
    let directories = fs::read_dir(sandbox.root().join("--tmp--"))
        .into_iter()
        .flatten();
    let mut ids =
        Vec::from_iter(directories.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    ids.sort();
    ids
}

#[test]
fn a_session_returns_from_the_trash_with_its_files_and_its_position() {
    let (sandbox, _) = create_home();
    forge!(sandbox, "set", "alpha", "--archived", "true").assert_success();
    let before = sandbox.read_files();
    let root_files = read_files_under(&sandbox.root());
    let workspace_sessions = sandbox.list_workspace_sessions();
    forge!(sandbox, "rm", "alpha")
        .assert_success()
        .assert_stdout_contains("session-child");
    forge!(sandbox, "rm", "alpha", "--purge").assert_success();
    assert!(sandbox.read_files() == before);

    let trash = move_to_trash(&sandbox, "alpha");
    assert!(Path::new(&trash).starts_with(sandbox.path(".dsh/forge-trash")));
    assert_eq!(list_ids(&sandbox), ["session-branch"]);
    assert_eq!(
        sandbox.list_workspace_sessions(),
        ["session-branch", "session-other"]
    );
    assert!(!sandbox.is_archived("session-alpha"));
    assert!(
        find_text(&sandbox, PATCHED_TEXT)
            .iter()
            .all(|path| path.starts_with(".dsh/forge-trash"))
    );
    let listed = forge!(sandbox, "rm", "--list", "--json")
        .assert_success()
        .parse_json();
    assert!(listed["trash"] == trash && listed["title"] == "title 1");
    assert_eq!(listed["subagents"], json!(["session-child"]));

    assert_eq!(sandbox.import(&[&trash])["restored"], true);
    assert!(read_files_under(&sandbox.root()) == root_files);
    assert_eq!(sandbox.list_workspace_sessions(), workspace_sessions);
    assert!(sandbox.is_archived("session-alpha"));
    assert_eq!(sandbox.read_listed_title("session-alpha"), "title 1");
    assert!(!Path::new(&trash).exists());
    for _ in ["set", "patch"] {
        forge!(sandbox, "undo", "alpha").assert_success();
    }
    assert_eq!(sandbox.read_block_text("alpha", "last"), "seen");
}

#[test]
fn the_id_of_a_removed_session_restores_it_with_a_new_title_and_directory() {
    let (sandbox, _) = create_home();
    assert_eq!(remove(&sandbox, &["child", "alpha"]).len(), 1);
    let failure = sandbox.assert_fails_unchanged(&["undo", "session-alpha"], 3, "NO_SESSION");
    assert!(
        failure["next"]
            .as_str()
            .unwrap()
            .contains("forge import session-alpha")
    );
    let report = sandbox.import(&["alpha", "--cwd", "tmp", "--title", "restored"]);
    assert!(Path::new(report["cwd"].as_str().unwrap()).ends_with("tmp"));
    assert!(Path::new(report["path"].as_str().unwrap()).exists());
    assert_eq!(list_ids(&sandbox), ["session-branch"]);
    assert_eq!(sandbox.read_listed_title("session-alpha"), "restored");
    assert_eq!(
        sandbox.read_versions("alpha", "last"),
        ["seen", PATCHED_TEXT]
    );
    sandbox.assert_healthy();
}

#[test]
fn an_entry_that_cannot_move_back_is_copied() {
    let (sandbox, _) = create_home();
    let trash = move_to_trash(&sandbox, "alpha");
    let entry_files = read_files_under(Path::new(&trash));
    let other_home = Sandbox::new();
    let report = other_home.import(&[&trash]);
    assert!(report["restored"] == false && report["attachments"] == 2);

    sandbox.add_session(&build_simple_session(4, "alpha", 1));
    sandbox.assert_fails_unchanged(&["import", &trash], 3, "SESSION_EXISTS");
    assert_ne!(
        sandbox.import(&[&trash, "--new-id"])["session"],
        "session-alpha"
    );

    fs::remove_dir_all(sandbox.root()).unwrap();
    let mut plain_session = build_simple_session(4, "plain", 1);
    plain_session.is_plain = true;
    sandbox.add_session(&plain_session);
    assert!(
        sandbox.import(&[&trash])["path"]
            .as_str()
            .unwrap()
            .ends_with(".jsonl")
    );
    sandbox.assert_healthy();
    assert!(read_files_under(Path::new(&trash)) == entry_files);
}

#[test]
fn redact_covers_the_trash() {
    for scope in [None, Some("branch")] {
        let (sandbox, log) = create_home();
        fs::remove_dir_all(log.with_file_name("notes")).unwrap();
        let trash = move_to_trash(&sandbox, "alpha");
        let args = ["redact", "--secret-file", "-", "--apply"]
            .into_iter()
            .chain(scope);
        sandbox.run_with_stdin(PATCHED_TEXT, args).assert_success();
        assert_eq!(find_text(&sandbox, PATCHED_TEXT), [] as [PathBuf; 0]);
        sandbox.import(&[&trash]);
        sandbox.assert_healthy();
    }
}

#[test]
fn a_purge_leaves_nothing_of_the_session_and_keeps_what_others_use() {
    for is_trashed_first in [false, true] {
        let (sandbox, _) = create_home();
        let tasks = json!({"1": {"sessionId": "session-alpha", "record": PATCHED_TEXT}, "2": {"sessionId": "session-other"}});
        sandbox.write_file(
            ".dsh/storages/schedule.json",
            json!({"tables": {"tasks": tasks}}).to_string(),
        );
        sandbox.write_file(
            ".dsh/storages/session_projcache/sessions/session-alpha.json.bak.1",
            PATCHED_TEXT,
        );
        let scaled_image = sandbox.write_file(
            ".dsh/cache/attachments/request-images/ab/abc",
            ATTACHED_IMAGE,
        );
        let spill_name = &forge::internal::home::sha256_hex(b"session-alpha")[..12];
        sandbox.write_file(
            &format!("tmp/dsh-spill-a/session-{spill_name}/output.txt"),
            PATCHED_TEXT,
        );
        if is_trashed_first {
            move_to_trash(&sandbox, "child");
            move_to_trash(&sandbox, "alpha");
        }
        let report = remove(&sandbox, &["alpha", "--purge"]).remove(0);
        assert_eq!(report["subagents"], json!(["session-child"]));
        assert!(report["warnings"].to_string().contains("session-branch"));
        for text in [
            PATCHED_TEXT.as_bytes(),
            b"session-child",
            b"reply 7",
            ATTACHED_FILE,
        ] {
            assert_eq!(find_text(&sandbox, text), [] as [PathBuf; 0]);
        }
        assert!(scaled_image.exists());
        assert_eq!(find_text(&sandbox, ATTACHED_IMAGE).len(), 2);
        assert!(
            fs::read_to_string(sandbox.path(".dsh/storages/schedule.json"))
                .unwrap()
                .contains("other")
        );
        sandbox.assert_healthy();

        let trash = move_to_trash(&sandbox, "branch");
        remove(&sandbox, &[&trash, "--purge"]);
        for text in [
            &b"session-alpha"[..],
            b"session-branch",
            b"title 1",
            ATTACHED_IMAGE,
        ] {
            assert_eq!(find_text(&sandbox, text), [] as [PathBuf; 0]);
        }
        assert!(list_ids(&sandbox).is_empty() && !Path::new(&trash).exists());
        assert_eq!(sandbox.list_workspace_sessions(), ["session-other"]);
    }
}

#[test]
fn a_purge_keeps_attachments_that_the_trash_a_backup_or_the_sqlite_store_can_use() {
    for command in ["rm branch --apply", "rewind branch --to-turn 1", "ls"] {
        let (sandbox, _) = create_home();
        if command == "ls" {
            remove(&sandbox, &["branch", "--purge"]);
            sandbox.add_sqlite_marker("other");
        }
        sandbox.run(command.split(' ')).assert_success();
        remove(&sandbox, &["alpha", "--purge"]);
        assert_eq!(find_text(&sandbox, ATTACHED_IMAGE).len(), 1, "{command}");
    }
}

#[test]
fn a_purge_keeps_an_attachment_that_only_a_damaged_line_refers_to() {
    let sandbox = Sandbox::new();
    let family = SessionFamily::new();
    family.install(&sandbox);
    let mut damaged_text = Vec::new();
    for line in decode_log(&family.fork.to_bytes()).split_inclusive(|byte| *byte == b'\n') {
        if memchr::memmem::find(line, b"attachmentId").is_some() {
            damaged_text.extend([0; 4]);
        }
        damaged_text.extend(line);
    }
    fs::write(sandbox.add_session(&family.fork), damaged_text).unwrap();
    remove(&sandbox, &["alpha", "--purge"]);
    assert_eq!(find_text(&sandbox, ATTACHED_IMAGE).len(), 1);
}

#[test]
fn a_purge_deletes_only_the_session_that_its_name_selects() {
    let sandbox = Sandbox::new();
    let sessions = ["abc", "abc-copy", "kept"].map(|name| build_simple_session(4, name, 1));
    for session in &sessions {
        sandbox.add_session(session);
    }
    move_to_trash(&sandbox, "abc");
    sandbox.assert_fails_unchanged(&["rm", "ab", "--purge", "--apply"], 3, "AMBIGUOUS_SESSION");
    remove(&sandbox, &["abc", "--purge"]);
    assert_eq!(list_ids(&sandbox), ["session-abc-copy", "session-kept"]);

    let trash = move_to_trash(&sandbox, "kept");
    sandbox.add_session(&sessions[2]);
    sandbox.add_session(&sessions[2].create_subagent("child"));
    sandbox.add_registry(&["session-kept"]);
    let duplicate = sandbox.write_file(
        ".dsh/sessions/--other--/session-kept/session.v4.jsonl.zstd",
        sessions[2].to_bytes(),
    );
    remove(&sandbox, &[duplicate.to_str().unwrap(), "--purge"]);
    remove(&sandbox, &[&trash, "--purge"]);
    assert_eq!(
        list_ids(&sandbox),
        ["session-abc-copy", "session-child", "session-kept"]
    );
    assert_eq!(sandbox.list_workspace_sessions(), ["session-kept"]);
    assert!(!duplicate.exists() && !Path::new(&trash).exists());
}

#[test]
fn an_unreadable_log_and_an_undone_fork_can_be_removed() {
    let (sandbox, log) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let fork = forge!(sandbox, "fork", "alpha", "--json")
        .assert_success()
        .parse_json();
    let fork_id = fork["session"].as_str().unwrap();
    forge!(sandbox, "undo", fork_id).assert_success();
    remove(&sandbox, &[fork_id, "--purge"]);
    assert_eq!(list_ids(&sandbox), ["session-alpha"]);

    fs::write(&log, "not a log").unwrap();
    let trash = move_to_trash(&sandbox, "alpha");
    assert!(
        sandbox.import(&[&trash])["warnings"]
            .to_string()
            .contains("forge repair")
    );
    assert_eq!(fs::read(&log).unwrap(), b"not a log");
}

#[test]
fn a_removal_is_refused_as_a_whole() {
    let (sandbox, log) = create_home();
    sandbox.write_file("copy.jsonl.zstd", fs::read(&log).unwrap());
    let older_log = log.with_file_name("session.v3.jsonl.zstd");
    for (name, code) in [
        ("missing", "NO_SESSION"),
        ("copy.jsonl.zstd", "BAD_INPUT"),
        (older_log.to_str().unwrap(), "OLDER_GENERATION"),
    ] {
        sandbox.assert_fails_unchanged(&["rm", "branch", name, "--apply"], 3, code);
        sandbox.assert_fails_unchanged(&["rm", "branch", name, "--apply", "--purge"], 3, code);
    }
    let subagent_log = SessionFamily::new().subagent.path_in(&sandbox.root());
    let _lock = forge::internal::home::SessionLock::try_acquire(&subagent_log).unwrap();
    sandbox.assert_fails_unchanged(&["rm", "alpha", "--apply"], 4, "SESSION_IN_USE");
}

#[cfg(target_os = "linux")]
#[test]
fn the_trash_can_be_on_another_volume() {
    use std::os::unix::fs::{MetadataExt, symlink};
    let (sandbox, _) = create_home();
    let device = sandbox.dir().metadata().unwrap().dev();
    let mut parents = ["/dev/shm", env!("CARGO_TARGET_TMPDIR")].into_iter();
    let other_volume =
        parents.find(|path| fs::metadata(path).is_ok_and(|metadata| metadata.dev() != device));
    let trash_directory =
        tempfile::tempdir_in(other_volume.unwrap_or(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    symlink(&trash_directory, sandbox.path(".dsh/forge-trash")).unwrap();
    let root_files = read_files_under(&sandbox.root());
    let trash = move_to_trash(&sandbox, "alpha");
    assert_eq!(list_ids(&sandbox), ["session-branch"]);
    sandbox.import(&[&trash]);
    assert!(read_files_under(&sandbox.root()) == root_files);
    assert!(read_files_under(trash_directory.path()).is_empty());
}

#[test]
fn the_restore_hint_has_the_short_id_unless_that_is_a_file_name() {
    let (sandbox, _) = create_home();
    forge!(sandbox, "rm", "alpha", "--apply").assert_stdout_contains("forge import alpha\n");
    forge!(sandbox, "import", "alpha").assert_success();
    sandbox.write_file("alpha", "");
    forge!(sandbox, "rm", "session-alpha", "--apply")
        .assert_stdout_contains("forge import session-alpha\n");
}
