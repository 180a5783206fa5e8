use std::fs;

use serde_json::{Value, json};

use crate::commit::{LockOptions, TitleRecord, Transaction};
use crate::draft::Draft;
use crate::home::{Home, LogLocation, Registry, RegistryEdit, list_directory};
use crate::session::ParsedLog;

const LOG: &str = r#"{"type":"session","version":4,"id":"s1","createdAt":7,"cwd":"/new","isSeeded":true,"delegationDepth":0}
{"type":"session/title","seq":0,"time":8,"data":{"title":"标题","messageSeqs":[],"source":{"kind":"user"}}}
{"type":"session/end-seed","seq":1,"time":9,"data":{"inherited":true}}
"#;

fn archive_session(home: &Home, session_id: &str) {
    let options = LockOptions::new(false, false, &|_| ());
    let mut transaction = Transaction::default();
    let edit = RegistryEdit::SetArchived(true);
    transaction
        .edit_registry(home, session_id, &edit, &options)
        .unwrap();
    transaction.publish(&options).unwrap();
}

fn write_title_record(home: &Home) {
    let log_path = home.0.join("session.v4.jsonl");
    fs::write(&log_path, LOG).unwrap();
    let log = ParsedLog::read(&LogLocation::standalone(&log_path)).unwrap();
    let record = TitleRecord::from_draft(&Draft::from_log(&log)).unwrap();
    let options = LockOptions::new(false, false, &|_| ());
    let mut transaction = Transaction::default();
    transaction
        .set_title_record(home, record, &options)
        .unwrap();
    transaction.publish(&options).unwrap();
}

fn read_json(home: &Home, relative_path: &str) -> Value {
    serde_json::from_slice(&fs::read(home.storages().join(relative_path)).unwrap()).unwrap()
}

#[test]
fn concurrent_registry_edits_are_serialized_and_backed_up() {
    let directory = tempfile::tempdir().unwrap();
    let home = Home(directory.path().into());
    std::thread::scope(|scope| {
        for session_id in ["a", "b", "c"] {
            scope.spawn(|| archive_session(&home, session_id));
        }
    });
    let mut archived_ids = Registry::read(&home).unwrap().archived_session_ids;
    archived_ids.sort();
    assert_eq!(archived_ids, ["a", "b", "c"]);
    let files = list_directory(&home.storages()).unwrap();
    let backups = files
        .iter()
        .filter(|path| path.to_string_lossy().contains(".bak-forge-"));
    assert_eq!(backups.count(), 2);
}

#[test]
fn a_title_record_has_the_identity_of_the_log() {
    let directory = tempfile::tempdir().unwrap();
    let home = Home(directory.path().into());
    let expected = json!({"version": 7, "record": {
        "identity": {"formatVersion": 4, "createdAt": 7, "cwd": "/new", "isSeeded": true, "inheritedEventCount": 1},
        "rows": {"title": {"ver": 1, "seq": 1, "val": "标题"}},
    }});
    for _ in 0..2 {
        write_title_record(&home);
        assert_eq!(
            read_json(&home, "session_projcache/sessions/s1.json"),
            expected
        );
    }
}

#[test]
fn a_title_record_does_not_prevent_the_import_of_the_shared_file() {
    let directory = tempfile::tempdir().unwrap();
    let home = Home(directory.path().into());
    let record = json!({"identity": {"createdAt": 7, "cwd": "/old"}, "rows": {"todos": {}}});
    let shared_json = json!({"tables": {"sessions": {"s1": record}}});
    fs::create_dir(home.storages()).unwrap();
    fs::write(
        home.storages().join("session_projcache.json"),
        shared_json.to_string(),
    )
    .unwrap();
    write_title_record(&home);
    assert!(!home.storages().join("session_projcache").exists());
    assert_eq!(
        read_json(&home, "session_projcache.json")["tables"]["sessions"]["s1"],
        json!({"identity": {"createdAt": 7, "cwd": "/new"}, "rows": {"title": {"ver": 1, "seq": 1, "val": "标题"}}})
    );
}
