//! `forge mv`, and its undo.

use std::fs;
use std::path::{Path, PathBuf};

use forge::internal::home::{
    LogFileName, encode_project_dir, list_generations, resolve_workspace_path,
};
use serde_json::{Value, json};

use crate::fixtures::{Session, build_simple_session, decode_log, read_rows, read_rows_of_type};
use crate::sandbox::{Files, Sandbox, forge, read_files_under, write_file};

const REGISTRY: &str = ".dsh/storages/workspace.json";
const DIRECTORY_EVENT: &str = "working-directory/change";
const OLD: &str = r"D:\code\app";

/// Creates the directory `path` in `sandbox`, and returns it as DSH would store it.
fn create_project(sandbox: &Sandbox, path: &str) -> String {
    fs::create_dir_all(sandbox.path(path)).unwrap();
    resolve_workspace_path(sandbox.path(path).to_str().unwrap())
}

fn add_session_at(sandbox: &Sandbox, session: &Session, cwd: &str) -> PathBuf {
    let mut session = session.clone();
    session.header["cwd"] = cwd.into();
    let project_directory = sandbox.root().join(encode_project_dir(Some(cwd)));
    let log = project_directory
        .join(session.id())
        .join(session.file_name());
    write_file(&log, session.to_bytes());
    log
}

fn write_registry(sandbox: &Sandbox, path: &str, session_ids: &[&str]) {
    let time = "2026-01-01T00:00:00.000Z";
    let workspace = json!({"path": path, "title": "app", "sessionIds": session_ids, "createdAt": time, "updatedAt": time});
    let registry = json!({
        "unit": {"name": "workspace", "version": 2},
        "global": {"initialized": true, "workspaceIds": ["w"], "archivedSessionIds": [], "pinnedSessionIds": []},
        "tables": {"workspaces": {"w": workspace}},
    });
    sandbox.write_file(REGISTRY, registry.to_string());
}

fn read_json(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path(path)).unwrap()).unwrap()
}

/// Returns the session ids of each workspace, by its path.
fn read_workspaces(sandbox: &Sandbox) -> Value {
    let registry = read_json(sandbox, REGISTRY);
    let workspaces = registry["tables"]["workspaces"]
        .as_object()
        .unwrap()
        .values();
    let get_entry = |workspace: &Value| {
        (
            workspace["path"].as_str().unwrap().to_owned(),
            workspace["sessionIds"].clone(),
        )
    };
    workspaces.map(get_entry).collect()
}

fn read_cached_cwd(sandbox: &Sandbox) -> Value {
    let file = read_json(
        sandbox,
        ".dsh/storages/session_projcache/sessions/session-alpha.json",
    );
    file["record"]["identity"]["cwd"].clone()
}

fn read_logs(sandbox: &Sandbox) -> Files {
    let mut files = read_files_under(&sandbox.root());
    files.retain(|path, _| LogFileName::parse(path).is_some());
    files
}

/// Asserts what DSH needs to start: each log is in the directory of its header, and each session in one directory.
#[track_caller]
fn assert_listable(sandbox: &Sandbox) {
    let logs = read_logs(sandbox);
    for (path, bytes) in &logs {
        let text = String::from_utf8(decode_log(bytes)).unwrap();
        let header: Value = serde_json::from_str(text.lines().next().unwrap()).unwrap();
        let id = header["id"].as_str().unwrap();
        let expected_directory = Path::new(&encode_project_dir(header["cwd"].as_str())).join(id);
        let mut directories = logs.keys().filter_map(|path| path.parent());
        assert!(
            directories
                .all(|directory| !directory.ends_with(id) || directory == expected_directory),
            "{path:?} is misplaced or has a duplicate in {:?}",
            logs.keys()
        );
    }
    read_workspaces(sandbox);
}

fn find_log(sandbox: &Sandbox, name: &str, cwd: &str) -> PathBuf {
    let project_directory = sandbox.root().join(encode_project_dir(Some(cwd)));
    let mut logs = list_generations(&project_directory.join(format!("session-{name}"))).unwrap();
    logs.pop()
        .unwrap_or_else(|| panic!("{name} is not in {cwd}"))
}

fn read_event_cwds(log: &Path, event_type: &str) -> Value {
    let rows = read_rows_of_type(log, event_type);
    rows.iter().map(|row| row["data"]["cwd"].clone()).collect()
}

/// A home from Windows: `alpha` has an older generation, a directory event, a backup, a subagent and a cache record.
fn create_windows_home() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut session = build_simple_session(4, "alpha", 2);
    session.add_event(DIRECTORY_EVENT, json!({"cwd": r"d:\Code\app\src"}));
    add_session_at(&sandbox, &build_simple_session(3, "alpha", 1), OLD);
    add_session_at(&sandbox, &session, OLD);
    add_session_at(&sandbox, session.create_subagent("child").add_turn(1), OLD);
    sandbox.patch_block("alpha", "last", "patched");
    write_registry(&sandbox, OLD, &["session-other", "session-alpha"]);
    let record = json!({"version": 7, "record": {"identity": {"cwd": OLD}, "rows": {}}});
    sandbox.write_file(
        ".dsh/storages/session_projcache/sessions/session-alpha.json",
        record.to_string(),
    );
    sandbox
}

#[test]
fn move_changes_every_copy_of_the_directory_and_undo_restores_the_bytes() {
    let sandbox = create_windows_home();
    let parent = build_simple_session(4, "alpha", 1);
    add_session_at(&sandbox, &parent.create_fork("fork"), OLD);
    add_session_at(
        &sandbox,
        &parent.create_subagent("child").create_subagent("nested"),
        r"D:\code\app\src",
    );
    fs::write(
        find_log(&sandbox, "alpha", OLD).with_file_name("plugin.json"),
        "{}",
    )
    .unwrap();
    let new_cwd = create_project(&sandbox, "新 app");
    let source_cwd = create_project(&sandbox, "新 app/src");
    let original_files = sandbox.read_files();
    let original_logs = read_logs(&sandbox);

    forge!(sandbox, "mv", "alpha", "--to", "新 app")
        .assert_success()
        .assert_stdout_contains("3 sessions would change");
    assert!(sandbox.read_files() == original_files);
    forge!(sandbox, "mv", "alpha", "--to", "新 app", "--apply").assert_success();
    assert_listable(&sandbox);
    let log = find_log(&sandbox, "alpha", &new_cwd);
    assert_eq!(read_event_cwds(&log, DIRECTORY_EVENT), json!([source_cwd]));
    assert!(
        log.with_file_name("plugin.json").exists()
            && log.with_file_name("session.v3.jsonl.zstd").exists()
    );
    find_log(&sandbox, "child", &new_cwd);
    find_log(&sandbox, "nested", &source_cwd);
    assert!(
        !find_log(&sandbox, "fork", OLD)
            .parent()
            .unwrap()
            .with_file_name("session-alpha")
            .exists()
    );
    assert_eq!(
        read_workspaces(&sandbox),
        json!({OLD: ["session-other"], &new_cwd: ["session-alpha"]})
    );
    assert_eq!(read_cached_cwd(&sandbox), new_cwd);
    forge!(sandbox, "mv", "alpha", "--to", "新 app", "--apply")
        .assert_stdout_contains("Nothing to change");

    forge!(sandbox, "undo", "alpha").assert_success();
    assert!(read_logs(&sandbox) == original_logs);
    assert_eq!(
        read_workspaces(&sandbox),
        json!({OLD: ["session-other", "session-alpha"]})
    );
    assert_eq!(read_cached_cwd(&sandbox), OLD);
    forge!(sandbox, "undo", "alpha").assert_success();
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 2");
}

#[test]
fn move_by_prefix_maps_paths_of_both_systems_and_retains_the_order() {
    for (from, app, sibling) in [
        (r"d:\CODE\", OLD, r"D:\code2"),
        ("/old/code", "/old/code/app", "/old/code2"),
    ] {
        let sandbox = Sandbox::new();
        for (format, name) in [(0, "a"), (3, "b"), (4, "c")] {
            add_session_at(&sandbox, &build_simple_session(format, name, 1), app);
        }
        add_session_at(&sandbox, &build_simple_session(4, "sibling", 1), sibling);
        let session_ids = ["session-b", "session-c", "session-a"];
        write_registry(&sandbox, app, &session_ids);
        let new_cwd = create_project(&sandbox, "new/app");
        let run = forge!(
            sandbox, "mv", "--from", from, "--to", "new", "--apply", "--json"
        )
        .assert_success();
        let reports = run.parse_json_lines();
        assert_eq!(reports.len(), 3);
        for report in reports {
            assert_eq!(
                read_rows(report["path"].as_str().unwrap().as_ref())[0]["cwd"],
                new_cwd
            );
        }
        assert_listable(&sandbox);
        find_log(&sandbox, "sibling", sibling);
        assert_eq!(
            read_workspaces(&sandbox),
            json!({app: [], &new_cwd: session_ids})
        );
    }
}

#[test]
fn move_to_the_present_directory_joins_the_workspace_and_resets_only_missing_directories() {
    let sandbox = Sandbox::new();
    let cwd = create_project(&sandbox, "app");
    let worktree = create_project(&sandbox, "worktree");
    let mut session = build_simple_session(4, "alpha", 1);
    session.add_event(DIRECTORY_EVENT, json!({"cwd": "/missing"}));
    session.add_event("workspace-root/change", json!({"cwd": worktree}));
    session.add_event(DIRECTORY_EVENT, json!({"cwd": worktree}));
    let log = add_session_at(&sandbox, &session, &cwd);
    write_registry(&sandbox, &cwd, &[]);
    let original_logs = read_logs(&sandbox);
    forge!(sandbox, "mv", "alpha", "--to", "app", "--apply")
        .assert_stdout_contains("joins the workspace");
    assert!(read_logs(&sandbox) == original_logs);
    assert_eq!(read_workspaces(&sandbox), json!({&cwd: ["session-alpha"]}));
    forge!(sandbox, "undo", "alpha").assert_success();
    assert_eq!(read_workspaces(&sandbox), json!({&cwd: []}));

    fs::remove_dir(&worktree).unwrap();
    forge!(sandbox, "mv", "alpha", "--to", "app", "--apply").assert_success();
    assert_eq!(
        read_event_cwds(&log, DIRECTORY_EVENT),
        json!(["/missing", cwd])
    );
    assert_eq!(read_event_cwds(&log, "workspace-root/change"), json!([cwd]));
}

#[test]
fn directories_with_one_encoded_name_are_moved_in_place() {
    let sandbox = Sandbox::new();
    let [old_cwd, new_cwd] = ["a-b", "a/b"].map(|path| create_project(&sandbox, path));
    let older_log = add_session_at(&sandbox, &build_simple_session(3, "alpha", 1), &old_cwd);
    let log = add_session_at(&sandbox, &build_simple_session(4, "alpha", 1), &old_cwd);
    let original_logs = read_logs(&sandbox);
    forge!(sandbox, "mv", "alpha", "--to", "a/b", "--apply").assert_success();
    for path in [older_log, log] {
        assert_eq!(read_rows(&path)[0]["cwd"], new_cwd);
    }
    forge!(sandbox, "undo", "alpha").assert_success();
    assert!(read_logs(&sandbox) == original_logs);
}

#[test]
fn undo_retains_turns_and_subagents_that_dsh_added_after_the_move() {
    let sandbox = create_windows_home();
    let new_cwd = create_project(&sandbox, "app");
    forge!(sandbox, "mv", "alpha", "--to", "app", "--apply").assert_success();
    Session::resume(&find_log(&sandbox, "alpha", &new_cwd), |session| {
        session.add_turn(9);
    });
    let mut subagent = build_simple_session(4, "alpha", 1).create_subagent("later");
    subagent.header["createdAt"] = (1_u64 << 42).into();
    add_session_at(&sandbox, &subagent, &new_cwd);
    sandbox.patch_block("child", "last", "patched");
    sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "CANNOT_UNDO");
    forge!(sandbox, "undo", "child").assert_success();

    forge!(sandbox, "undo", "alpha").assert_success();
    assert_listable(&sandbox);
    assert_eq!(sandbox.read_block_text("alpha", "last"), "reply 9");
    let log = find_log(&sandbox, "alpha", OLD);
    assert_eq!(
        read_event_cwds(&log, DIRECTORY_EVENT),
        json!([r"d:\Code\app\src"])
    );
    find_log(&sandbox, "child", OLD);
    find_log(&sandbox, "later", OLD);
}

#[test]
fn refusals_change_nothing() {
    let sandbox = create_windows_home();
    create_project(&sandbox, "app");
    let foreign_path = if cfg!(windows) { "/missing/app" } else { OLD };
    sandbox.assert_fails_unchanged(
        &["mv", "alpha", "--to", foreign_path, "--apply"],
        3,
        "BAD_INPUT",
    );
    sandbox.assert_fails_unchanged(
        &["mv", "alpha", "--to", "missing", "--apply"],
        3,
        "BAD_INPUT",
    );
    sandbox.assert_fails_unchanged(
        &["mv", "--from", "/other", "--to", "app", "--apply"],
        3,
        "NO_SESSION",
    );
    let args = ["mv", "alpha", "--to", "app", "--apply"];

    let duplicate = add_session_at(&sandbox, &build_simple_session(4, "child", 1), "/other");
    sandbox.assert_fails_unchanged(&args, 3, "NEEDS_REPAIR");
    fs::remove_file(duplicate).unwrap();

    let subagent_log = find_log(&sandbox, "child", OLD);
    let bytes = fs::read(&subagent_log).unwrap();
    let mut damaged_bytes = bytes.clone();
    damaged_bytes[bytes.len() / 2..][..16].fill(0xff);
    fs::write(&subagent_log, damaged_bytes).unwrap();
    sandbox.assert_fails_unchanged(&args, 3, "NEEDS_REPAIR");
    fs::write(&subagent_log, bytes).unwrap();

    // A backup from before the move would be a misplaced log.
    let reports =
        forge!(sandbox, "mv", "alpha", "--to", "app", "--apply", "--json").parse_json_lines();
    let backup = reports[0]["backup"].as_str().unwrap();
    sandbox.assert_fails_unchanged(&["restore", "alpha", "--backup", backup], 3, "BAD_INPUT");
}

#[cfg(debug_assertions)]
mod faults {
    use super::*;
    use crate::sandbox::{Run, copy_tree};

    /// Calls `check` with a copy of `template` and the run of `args` on it, for `action` injected at each step.
    fn inject_at_each_step(
        template: &Sandbox,
        args: &[&str],
        action: &str,
        check: impl Fn(&Sandbox, &Run),
    ) {
        for step in 1.. {
            let sandbox = Sandbox::new();
            copy_tree(template.dir(), sandbox.dir());
            let run = Run::from_command(
                sandbox
                    .build_command(args)
                    .env("FORGE_FAULT", format!("{step}:{action}")),
            );
            if !run.stderr.contains("fault: ") {
                assert!(step > 1);
                return;
            }
            assert_listable(&sandbox);
            check(&sandbox, &run);
        }
    }

    /// Asserts that `args` moves everything from `from` to `to` or nothing, after a failure or a kill at any step.
    fn assert_atomic(template: &Sandbox, args: &[&str], from: &str, to: &str) {
        let original_files = template.read_files();
        for action in ["fail", "kill"] {
            inject_at_each_step(template, args, action, |sandbox, run| {
                if run.status == Some(5) {
                    assert!(
                        sandbox.read_files() == original_files,
                        "a failure left a change\n{run}"
                    );
                    return;
                }
                // A session must be found by its id even if the kill left it without a live log.
                forge!(sandbox, "history", "alpha").assert_success();
                if read_cached_cwd(sandbox) == from {
                    assert!(
                        run.status != Some(0) && read_logs(sandbox) == read_logs(template),
                        "{run}"
                    );
                    assert_eq!(read_workspaces(sandbox), read_workspaces(template), "{run}");
                    return;
                }
                assert_listable(sandbox);
                assert_eq!(read_logs(sandbox).len(), 3, "{run}");
                find_log(sandbox, "child", to);
                assert!(
                    find_log(sandbox, "alpha", to)
                        .with_file_name("session.forge-history")
                        .exists()
                );
                assert!(
                    read_workspaces(sandbox)[to]
                        .to_string()
                        .contains("session-alpha"),
                    "{run}"
                );
            });
        }
    }

    #[test]
    fn move_and_its_undo_are_atomic() {
        let template = create_windows_home();
        let new_cwd = create_project(&template, "app");
        let args = ["mv", "alpha", "--to", &new_cwd, "--apply"];
        assert_atomic(&template, &args, OLD, &new_cwd);
        template.run(args).assert_success();
        assert_atomic(&template, &["undo", "alpha"], &new_cwd, OLD);
    }

    #[test]
    fn recovery_retains_turns_that_dsh_added_after_a_kill() {
        let template = create_windows_home();
        let new_cwd = create_project(&template, "app");
        inject_at_each_step(
            &template,
            &["mv", "alpha", "--to", &new_cwd, "--apply"],
            "kill",
            |sandbox, run| {
                let mut live_logs = read_logs(sandbox);
                live_logs.retain(|path, _| path.ends_with("session.v4.jsonl.zstd"));
                for path in live_logs.keys() {
                    Session::resume(&sandbox.root().join(path), |session| {
                        session.add_turn(9);
                    });
                }
                forge!(sandbox, "ls").assert_success();
                assert_listable(sandbox);
                let recovered_logs = read_logs(sandbox);
                assert_eq!(recovered_logs.len(), 3, "{run}");
                for path in live_logs.keys() {
                    let text = String::from_utf8(decode_log(&recovered_logs[path])).unwrap();
                    assert!(text.contains("reply 9"), "{run}");
                }
            },
        );
    }
}
