use std::path::Path;

use serde_json::{Value, json};

use super::*;

fn create_file() -> Value {
    let create_workspace = |path: &str, ids: &[&str]| json!({"path": path, "title": "工作", "sessionIds": ids, "createdAt": "t", "updatedAt": "t", "color": 1});
    json!({
        "unit": {"name": "workspace", "version": 2, "extra": 1},
        "global": {"initialized": true, "workspaceIds": ["w2", "w1"], "archivedSessionIds": [], "pinnedSessionIds": ["c", "b"], "defaultWorkspaceId": "w1"},
        "tables": {"workspaces": {"w1": create_workspace("/absent/one", &["a", "b"]), "w2": create_workspace("/absent/two", &["c"])}, "other": {"x": [1]}},
        "extra": null,
    })
}

fn parse_file(file: &Value) -> ParsedRegistry {
    ParsedRegistry::parse(file.to_string().as_bytes(), Path::new("workspace.json")).unwrap()
}

fn add_to_workspace(cwd: &str) -> RegistryEdit {
    RegistryEdit::AddToWorkspace {
        cwd: cwd.into(),
        create_workspace: true,
    }
}

fn list_sessions(registry: &Registry) -> Vec<String> {
    let workspaces = registry.workspaces.iter();
    workspaces
        .map(|workspace| workspace.session_ids.join(" "))
        .collect()
}

#[test]
fn unknown_members_survive_a_round_trip() {
    let parsed = parse_file(&create_file());
    assert_eq!(parsed.faults, []);
    let written: Value = serde_json::from_slice(&parsed.registry.to_bytes()).unwrap();
    assert_eq!(written, create_file());
}

#[test]
fn a_title_keeps_a_lone_surrogate() {
    let text = create_file().to_string().replace("工作", r"\ud83d");
    let parsed = ParsedRegistry::parse(text.as_bytes(), Path::new("")).unwrap();
    let written = String::from_utf8(parsed.registry.to_bytes()).unwrap();
    assert!(written.contains(r#""title": "\ud83d""#), "{written}");
}

#[test]
fn a_revert_keeps_later_changes_of_other_entries() {
    let directory = tempfile::tempdir().unwrap();
    let cwd = directory.path().to_str().unwrap();
    let mut registry = parse_file(&create_file()).registry;
    let moved = registry.apply_edit("b", &add_to_workspace(cwd)).unwrap();
    let archived = registry
        .apply_edit("b", &RegistryEdit::SetArchived(true))
        .unwrap();
    assert_eq!(list_sessions(&registry), ["b", "c", "a"]);
    assert_eq!(registry.find_workspace(cwd).unwrap().session_ids, ["b"]);
    assert_eq!(registry.pinned_session_ids, ["c"]);
    assert_eq!(registry.apply_edit("b", &add_to_workspace(cwd)), None);

    registry.apply_edit("d", &add_to_workspace("/absent/two"));
    registry.apply_edit("a", &RegistryEdit::SetArchived(true));
    for change in [archived, moved] {
        assert!(
            registry
                .apply_edit("b", &RegistryEdit::Revert(change))
                .is_some()
        );
    }
    assert_eq!(list_sessions(&registry), ["d c", "a b"]);
    assert_eq!(registry.archived_session_ids, ["a"]);
    assert_eq!(registry.pinned_session_ids, ["c", "b"]);
}

#[test]
fn remove_deletes_every_entry_of_the_session() {
    let mut registry = parse_file(&create_file()).registry;
    let change = registry.apply_edit("b", &RegistryEdit::Remove).unwrap();
    assert!(
        !String::from_utf8(registry.to_bytes())
            .unwrap()
            .contains("\"b\"")
    );
    registry.apply_edit("b", &RegistryEdit::Revert(change));
    assert_eq!(list_sessions(&registry), ["c", "a b"]);
}

#[test]
fn an_uninitialized_registry_gets_no_workspace() {
    let directory = tempfile::tempdir().unwrap();
    let edit = add_to_workspace(directory.path().to_str().unwrap());
    assert_eq!(Registry::default().apply_edit("a", &edit), None);
}

#[test]
fn faults_match_the_checks_of_the_host() {
    let invalid_member = |member: &str| vec![RegistryFault::InvalidMember(member.into())];
    let workspace = "/tables/workspaces/w1";
    for (pointer, value, expected) in [
        ("/global".into(), json!(null), vec![]),
        (
            "/global/initialized".into(),
            json!("true"),
            invalid_member("global.initialized"),
        ),
        (
            "/global/archivedSessionIds".into(),
            json!("a"),
            invalid_member("global.archivedSessionIds"),
        ),
        (
            "/global/workspaceIds".into(),
            json!(["w1"]),
            vec![RegistryFault::OrderMismatch],
        ),
        (
            "/global/workspaceIds".into(),
            json!(["w1", "w2", "w1"]),
            vec![RegistryFault::OrderMismatch],
        ),
        (
            format!("{workspace}/title"),
            json!(null),
            invalid_member("tables.workspaces.w1.title"),
        ),
        (
            format!("{workspace}/path"),
            json!("/absent/two"),
            vec![RegistryFault::DuplicatePath("/absent/two".into())],
        ),
        (
            format!("{workspace}/sessionIds"),
            json!(["a", "a"]),
            vec![RegistryFault::DuplicateSession("a".into())],
        ),
    ] {
        let mut file = create_file();
        *file.pointer_mut(&pointer).unwrap() = value;
        assert_eq!(parse_file(&file).faults, expected, "{pointer}");
    }
}
