//! The repair of a workspace registry that keeps DSH from starting.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::fixtures::build_simple_session;
use crate::sandbox::{Run, Sandbox, forge};

const REGISTRY_PATH: &str = ".dsh/storages/workspace.json";

/// Returns a valid registry in which `session-alpha` is in the workspace of its directory.
pub fn build_registry() -> Value {
    let mut session_directory = PathBuf::from("/tmp");
    if cfg!(unix) {
        session_directory = session_directory.canonicalize().unwrap();
    }
    let build_workspace = |path: &str, title: &str, id: &str| json!({"path": path, "title": title, "sessionIds": [id], "createdAt": "t", "updatedAt": "t"});
    json!({
        "unit": {"name": "workspace", "version": 2},
        "global": {"initialized": true, "workspaceIds": ["w1", "w2"], "archivedSessionIds": ["session-beta"], "pinnedSessionIds": [], "theme": "dark"},
        "tables": {"workspaces": {
            "w1": build_workspace("/absent", "其他", "session-beta"),
            "w2": build_workspace(session_directory.to_str().unwrap(), "工作", "session-alpha"),
        }},
    })
}

pub fn write_registry(sandbox: &Sandbox, bytes: impl AsRef<[u8]>) -> PathBuf {
    sandbox.write_file(REGISTRY_PATH, bytes)
}

pub fn read_registry(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path(REGISTRY_PATH)).unwrap()).unwrap()
}

fn create_sandbox(registry_bytes: impl AsRef<[u8]>) -> Sandbox {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    write_registry(&sandbox, registry_bytes);
    sandbox
}

/// Runs the fix that `diagnose` prints for the registry, and returns the repaired content.
#[track_caller]
fn repair_registry(sandbox: &Sandbox, expected_code: &str) -> Value {
    let original = fs::read(sandbox.path(REGISTRY_PATH)).unwrap();
    let run = forge!(sandbox, "diagnose", "alpha", "--json").assert_exit_status(1);
    let report = run.parse_json_lines().remove(0);
    assert_eq!(report["problems"][0]["code"], expected_code, "{run}");
    assert!(
        report["fix"].as_str().unwrap().contains("workspace.json"),
        "{run}"
    );
    let path = report["path"].as_str().unwrap();
    let report = forge!(sandbox, "repair", path, "--apply", "--json")
        .assert_success()
        .parse_json();
    assert_eq!(
        fs::read(report["backup"].as_str().unwrap()).unwrap(),
        original
    );
    sandbox.assert_healthy();
    read_registry(sandbox)
}

fn edit_registry(edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut registry = build_registry();
    edit(&mut registry);
    registry.to_string().into_bytes()
}

#[test]
fn a_lossless_repair_restores_the_original_content() {
    let text = build_registry().to_string();
    let utf16_text = format!("\u{feff}{text}");
    for bytes in [
        utf16_text
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        edit_registry(|file| file["unit"] = json!(null)),
        edit_registry(|file| {
            file["global"] = json!({"archivedSessionIds": "session-beta", "theme": "dark"})
        }),
        edit_registry(|file| file["global"]["workspaceIds"] = json!(["w1", "w1"])),
        edit_registry(|file| {
            file["tables"]["workspaces"]["w1"]["sessionIds"] =
                json!(["session-alpha", "session-beta"])
        }),
        edit_registry(|file| {
            file["global"]["pendingMutation"] = json!({"operation": "delete", "workspaceId": "w1"})
        }),
    ] {
        assert_eq!(
            repair_registry(&create_sandbox(bytes), "bad-registry"),
            build_registry()
        );
    }
    let sandbox = create_sandbox(text.replace("\"]", "\",]") + "\0\0");
    assert_eq!(
        repair_registry(&sandbox, "corrupt-registry"),
        build_registry()
    );
}

#[test]
fn merged_workspaces_keep_the_custom_title_and_all_sessions() {
    let sandbox = create_sandbox(edit_registry(|file| {
        let table = &mut file["tables"]["workspaces"];
        table["w1"]["title"] = json!("absent");
        table["w2"]["path"] = json!("/absent");
    }));
    let registry = repair_registry(&sandbox, "bad-registry");
    assert_eq!(registry["global"]["workspaceIds"], json!(["w1"]));
    let workspace = &registry["tables"]["workspaces"]["w1"];
    assert_eq!(workspace["title"], "工作");
    assert_eq!(
        workspace["sessionIds"],
        json!(["session-beta", "session-alpha"])
    );
}

#[test]
fn a_truncated_registry_keeps_its_readable_part() {
    let text = build_registry().to_string();
    let sandbox = create_sandbox(&text[..text.rfind("\"w2\"").unwrap()]);
    let registry = repair_registry(&sandbox, "corrupt-registry");
    assert_eq!(registry["global"]["initialized"], false);
    assert_eq!(
        registry["global"]["archivedSessionIds"],
        json!(["session-beta"])
    );
    assert_eq!(registry["tables"]["workspaces"]["w1"]["title"], "其他");
}

#[test]
fn a_zero_filled_registry_is_rebuilt_from_a_backup() {
    let sandbox = create_sandbox([0; 500]);
    sandbox.write_file(
        &format!("{REGISTRY_PATH}.bak"),
        build_registry().to_string(),
    );
    let registry = repair_registry(&sandbox, "corrupt-registry");
    assert_eq!(registry["global"]["initialized"], false);
    assert_eq!(
        registry["global"]["archivedSessionIds"],
        json!(["session-beta"])
    );
    assert_eq!(registry["tables"], build_registry()["tables"]);
}

#[test]
fn prune_retains_the_oldest_the_newest_and_the_damaged_backups_of_the_registry() {
    let sandbox = create_sandbox(build_registry().to_string());
    let set_archived =
        |value: &str| forge!(sandbox, "set", "alpha", "--archived", value).assert_success();
    set_archived("true");
    write_registry(&sandbox, format!("\u{feff}{}", build_registry()));
    repair_registry(&sandbox, "bad-registry");
    set_archived("true");
    set_archived("false");
    let list_backups = || {
        let files = crate::sandbox::read_files_under(&sandbox.path(".dsh/storages"));
        Vec::from_iter(
            files
                .into_keys()
                .filter(|path| path.to_string_lossy().contains(".bak-")),
        )
    };
    let mut backups = list_backups();
    assert_eq!(backups.len(), 4);
    forge!(sandbox, "prune", "alpha", "--keep", "0", "--apply").assert_success();
    forge!(sandbox, "prune", "--keep", "1").assert_success();
    assert_eq!(list_backups(), backups);

    forge!(sandbox, "prune", "--keep", "1", "--apply").assert_success();
    backups.remove(2);
    assert_eq!(list_backups(), backups);
    forge!(sandbox, "prune", "--keep", "1", "--everything", "--apply").assert_success();
    assert_eq!(list_backups(), backups[2..]);
}

#[test]
fn a_registry_of_another_version_is_not_changed() {
    let sandbox = create_sandbox(edit_registry(|file| {
        *file = json!({"unit": {"version": 3}})
    }));
    let before = sandbox.read_files();
    forge!(sandbox, "repair", "--apply").assert_success();
    assert!(sandbox.read_files() == before);
}

#[test]
fn a_fault_at_any_step_leaves_the_old_or_the_repaired_registry() {
    let original = format!("\u{feff}{}", build_registry());
    for action in ["fail", "kill"] {
        for step in 1.. {
            let sandbox = create_sandbox(&original);
            let mut command = sandbox.build_command(["repair", "--apply"]);
            let run = Run::from_command(command.env("FORGE_FAULT", format!("{step}:{action}")));
            if !run.stderr.contains("fault: ") {
                assert!(step > 10, "{run}");
                break;
            }
            let is_original = fs::read(sandbox.path(REGISTRY_PATH)).unwrap() == original.as_bytes();
            assert!(
                is_original || read_registry(&sandbox) == build_registry(),
                "{run}"
            );
            assert!(!is_original || run.status != Some(0), "{run}");

            forge!(sandbox, "repair", "--apply").assert_success();
            assert_eq!(read_registry(&sandbox), build_registry(), "{run}");
            let files = crate::sandbox::read_files_under(&sandbox.path(".dsh/storages"));
            let contents: Vec<&Vec<u8>> = files.values().collect();
            assert!(
                contents.len() == 2 && *contents[1] == original.as_bytes(),
                "{:?}\n{run}",
                files.keys()
            );
        }
    }
}
