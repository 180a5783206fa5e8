//! `forge import`.

mod archives;

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::{Value, json};

pub use self::archives::{ATTACHED_FILE, ATTACHED_IMAGE, SessionFamily, build_archive};
use crate::fixtures::{
    FORMATS, Session, build_simple_session, get_items, get_seeds, read_log_text, read_rows,
    read_rows_of_type,
};
use crate::model::generate_session;
use crate::sandbox::{Sandbox, forge, get_testdata_path, read_files_under, write_file};

impl Sandbox {
    /// Runs `forge import ARGS --json`, which must succeed, and returns its report.
    #[track_caller]
    pub fn import(&self, args: &[&str]) -> Value {
        let args = ["import"].iter().chain(args).chain(&["--json"]);
        self.run(args).assert_success().parse_json()
    }

    /// Returns the canonical path of the new directory `name`.
    fn create_project(&self, name: &str) -> String {
        fs::create_dir(self.path(name)).unwrap();
        forge::internal::home::resolve_workspace_path(self.path(name).to_str().unwrap())
    }
}

fn get_log_path(report: &Value) -> PathBuf {
    report["path"].as_str().unwrap().into()
}

/// Returns the log of `id`, which is in the project of the log in `report`.
fn get_related_log_path(report: &Value, id: &Value) -> PathBuf {
    let log = get_log_path(report);
    let project = log.ancestors().nth(2).unwrap();
    project
        .join(id.as_str().unwrap())
        .join(log.file_name().unwrap())
}

fn list_workspaces(sandbox: &Sandbox) -> Vec<Value> {
    let registry = sandbox.read_registry();
    let workspaces = registry["tables"]["workspaces"].as_object().unwrap();
    workspaces.values().cloned().collect()
}

fn create_family_archive() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("export.zip", SessionFamily::new().to_archive());
    sandbox
}

#[test]
fn an_archive_brings_its_subagents_forks_and_attachments_into_a_workspace() {
    let sandbox = create_family_archive();
    sandbox.add_registry(&[]);
    let cwd = sandbox.create_project("项目");
    let before = sandbox.read_files();
    let preview = sandbox.import(&["export.zip", "--cwd", &cwd, "--dry-run"]);
    assert!(preview["written"] == false && sandbox.read_files() == before);

    let report = sandbox.import(&["export.zip", "--cwd", &cwd]);
    for report in [&preview, &report] {
        assert_eq!(report["session"], "session-alpha");
        assert_eq!(report["subagents"], json!(["session-child"]));
        assert_eq!(report["forks"], json!(["session-branch"]));
        assert_eq!(report["attachments"], 2);
    }
    assert_eq!(report["advisories"], json!([]));
    for session in SessionFamily::new().list_sessions() {
        let mut rows = read_rows(&get_related_log_path(&report, &session.header["id"]));
        assert_eq!(rows.remove(0)["cwd"], cwd);
        assert_eq!(rows, session.rows);
    }
    let attachments = read_files_under(&sandbox.home());
    for (path, bytes) in SessionFamily::list_attachment_files() {
        assert_eq!(attachments[&path], bytes);
    }
    let workspaces = list_workspaces(&sandbox);
    let workspace = workspaces.iter().find(|each| each["path"] == cwd).unwrap();
    assert_eq!(
        workspace["sessionIds"],
        json!(["session-alpha", "session-branch"])
    );
    assert_eq!(sandbox.read_listed_title("session-alpha"), "title 1");
    assert_eq!(sandbox.show_session("last")["session"], "session-alpha");
    forge!(sandbox, "diagnose", "--strict").assert_success();
}

#[test]
fn an_existing_id_is_refused_and_new_ids_give_an_independent_copy() {
    let sandbox = create_family_archive();
    sandbox.import(&["export.zip"]);
    sandbox.assert_fails_unchanged(&["import", "export.zip"], 3, "SESSION_EXISTS");
    let originals = read_files_under(&sandbox.root());

    let report = sandbox.import(&["export.zip", "--new-id", "--title", "副本"]);
    let id = report["session"].as_str().unwrap();
    let subagent_id = &report["subagents"][0];
    assert!(id != "session-alpha" && subagent_id != "session-child");
    assert_eq!(report["forks"], json!([]));
    assert!(report["warnings"].to_string().contains("session-branch"));
    let log = get_log_path(&report);
    assert_eq!(
        &read_rows_of_type(&log, "subagent/catalog")[0]["data"]["childId"],
        subagent_id
    );
    assert_eq!(
        read_rows(&get_related_log_path(&report, subagent_id))[0]["parentSession"],
        id
    );
    assert!(!read_log_text(&log).contains("session-alpha"));
    assert_eq!(sandbox.read_texts(id), sandbox.read_texts("session-alpha"));
    assert_eq!(sandbox.read_listed_title(id), "副本");
    let files = read_files_under(&sandbox.root());
    assert!(originals.iter().all(|(path, bytes)| files[path] == *bytes));
    sandbox.assert_healthy();
}

#[test]
fn an_id_is_in_use_in_any_case_and_in_the_sqlite_store() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.add_sqlite_marker("beta");
    for name in ["ALPHA", "beta"] {
        sandbox.write_file("log", build_simple_session(4, name, 1).to_bytes());
        sandbox.assert_fails_unchanged(&["import", "log"], 3, "SESSION_EXISTS");
    }
}

#[test]
fn a_log_gets_the_encoding_of_the_root_and_an_existing_directory() {
    for (format, is_plain) in [(0, true), (3, false), (4, true)] {
        let mut resident = build_simple_session(4, "resident", 1);
        resident.is_plain = is_plain;
        let (sandbox, _) = Sandbox::with_session(&resident);
        let mut session = build_simple_session(format, "alpha", 2);
        session.is_plain = !is_plain;
        session.header["cwd"] = r"Q:\gone".into();
        if format == 4 {
            session.add_event("working-directory/change", json!({"cwd": r"Q:\other"}));
        }
        sandbox.write_file("下载 (1).txt", session.to_bytes());
        let report = sandbox.import(&["下载 (1).txt"]);

        let cwd = forge::internal::home::resolve_workspace_path(sandbox.dir().to_str().unwrap());
        assert_eq!(report["cwd"], cwd);
        assert!(report["warnings"][0].as_str().unwrap().contains(&cwd));
        let log = get_log_path(&report);
        session.is_plain = is_plain;
        assert!(log.ends_with(session.file_name()));
        assert_eq!(fs::read(&log).unwrap()[0] == b'{', is_plain);
        assert!(!read_log_text(&log).contains("Q:"));
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&log.metadata().unwrap()) & 0o777,
            0o600
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn directories_and_stdin_give_the_same_files_as_the_archive() {
    let family = SessionFamily::new();
    let other_machine = Sandbox::new();
    let log = family.install(&other_machine);
    let extracted = other_machine.path("extracted");
    for (name, bytes) in family.list_entries() {
        write_file(
            &extracted.join("export").join(name.replace(':', "_")),
            bytes,
        );
    }
    let before = other_machine.read_files();
    let archive = build_archive(&family.list_entries());
    for input in [&log, log.parent().unwrap(), &extracted, Path::new("-")] {
        let sandbox = Sandbox::new();
        let args = [Path::new("import"), input, Path::new("--json")];
        let report = sandbox
            .run_with_stdin(&archive, args)
            .assert_success()
            .parse_json();
        assert_eq!(report["subagents"], json!(["session-child"]), "{input:?}");
        assert_eq!(report["attachments"], 2);
        assert_eq!(read_rows(&get_log_path(&report))[1..], family.main.rows);
        assert!(read_files_under(&sandbox.path("tmp")).is_empty());
    }
    assert!(other_machine.read_files() == before);
}

#[test]
fn a_messages_file_becomes_a_session_in_the_format_of_the_root() {
    let messages = json!([
        {"role": "user", "content": "问题", "id": "1", "createdAt": 1},
        {"role": "assistant", "content": "a\nb", "reasoning_content": "why"},
    ]);
    let lines = format!("{}\r\n\r\n{}\r\n", messages[0], messages[1]);
    let utf16 = format!("\u{feff}{lines}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let files: [Vec<u8>; 3] = [format!("\u{feff}{messages:#}").into(), lines.into(), utf16];
    for (format, bytes) in FORMATS.into_iter().zip(files) {
        let sandbox = Sandbox::new();
        if format < 4 {
            sandbox.add_session(&build_simple_session(format, "resident", 1));
        }
        sandbox.write_file("chat.jsonl", bytes);
        let report = sandbox.import(&["chat.jsonl", "--title", "Fixture"]);
        let id = report["session"].as_str().unwrap();
        assert_eq!(read_rows(&get_log_path(&report))[0]["version"], format);
        assert_eq!(sandbox.read_texts(id), ["问题", "why", "a\nb"]);
        assert_eq!(sandbox.read_listed_title(id), "Fixture");
        assert_eq!(report["warnings"], json!([]));
        sandbox.assert_healthy();
    }
}

#[test]
fn a_damaged_log_is_imported_as_repair_would_write_it() {
    let mut rng = Rng::with_seed(1);
    let files = read_files_under(&get_testdata_path("problems"));
    let mut logs = Vec::from_iter(
        files
            .iter()
            .filter(|(path, _)| forge::internal::home::LogFileName::parse(path).is_some()),
    );
    rng.shuffle(&mut logs);
    let mut repaired_count = 0;
    for (path, bytes) in logs.into_iter().take(get_seeds(24).count()) {
        let sandbox = Sandbox::new();
        let name = format!("session-input/{}", path.file_name().unwrap().display());
        let input = sandbox.write_file(&name, bytes);
        let run = forge!(sandbox, "import", input, "--json");
        assert_eq!(fs::read(&input).unwrap(), *bytes);
        let repair = forge!(
            sandbox,
            "repair",
            input,
            "--apply",
            "--salvage",
            "--cwd",
            sandbox.dir(),
            "--json"
        );
        if run.status != Some(0) {
            assert!(
                run.status == Some(3) && repair.status != Some(0),
                "{path:?}\n{run}\n{repair}"
            );
            assert!(read_files_under(&sandbox.home()).is_empty());
            continue;
        }
        let report = run.parse_json();
        repaired_count += usize::from(report["repaired"] != json!([]));
        assert_eq!(
            sandbox.read_texts(get_log_path(&report)),
            sandbox.read_texts(&input),
            "{path:?}"
        );
        sandbox.assert_healthy();
    }
    assert!(repaired_count > 0);
}

#[test]
fn a_log_without_a_header_is_not_named_after_its_directory() {
    let sandbox = Sandbox::new();
    let mut session = build_simple_session(4, "alpha", 1);
    session.is_plain = true;
    let text = String::from_utf8(session.to_bytes()).unwrap();
    sandbox.write_file(
        "Downloads/session.v4.jsonl",
        text.split_once('\n').unwrap().1,
    );
    let report = sandbox.import(&["Downloads"]);
    assert!(report["session"].as_str().unwrap().starts_with("session-"));
    assert_eq!(report["repaired"], json!(["header-lost"]));
    sandbox.assert_healthy();
}

#[test]
fn invalid_input_is_refused() {
    let sandbox = create_family_archive();
    let mut newer = Session::new(4, "newer");
    newer.header["version"] = 99.into();
    sandbox.write_file("newer", newer.to_bytes());
    sandbox.write_file("notes.txt", "some text\n");
    sandbox.write_file("chat.json", r#"[{"role":"user","content":"no reply"}]"#);
    for name in ["a", "b"] {
        let session = build_simple_session(4, name, 1);
        write_file(&session.path_in(&sandbox.path("root")), session.to_bytes());
    }
    for (args, status, code) in [
        (&["missing.zip"][..], 3, "BAD_INPUT"),
        (&["notes.txt"], 3, "NOT_A_LOG"),
        (&["tmp"], 3, "NOT_A_LOG"),
        (&["root"], 3, "BAD_INPUT"),
        (&["newer"], 3, "UNSUPPORTED_FORMAT"),
        (&["chat.json"], 3, "BAD_INPUT"),
        (&["export.zip", "--cwd", "missing"], 3, "BAD_INPUT"),
        (&["export.zip", "--title", " "], 2, "USAGE"),
    ] {
        sandbox.assert_fails_unchanged(&[&["import"], args].concat(), status, code);
    }
}

#[test]
fn undo_moves_the_imported_sessions_to_the_trash_unless_they_have_continued() {
    let sandbox = create_family_archive();
    sandbox.add_registry(&[]);
    let workspaces = list_workspaces(&sandbox);
    let cwd = sandbox.create_project("project");
    sandbox.import(&["export.zip", "--cwd", &cwd]);
    forge!(sandbox, "history", "alpha").assert_stdout_contains("imported from export.zip");
    let imported = sandbox.read_files();
    forge!(sandbox, "undo", "alpha", "--dry-run").assert_success();
    assert!(sandbox.read_files() == imported);
    forge!(sandbox, "undo", "alpha")
        .assert_success()
        .assert_stdout_contains("trash");
    assert!(read_files_under(&sandbox.root()).is_empty());
    assert_eq!(list_workspaces(&sandbox), workspaces);

    let report = sandbox.import(&["export.zip", "--cwd", &cwd]);
    let continue_session = |log: &Path| {
        Session::resume(log, |session| {
            session.time = 4_000_000_000_000;
            session.add_turn(9);
        })
    };
    continue_session(&get_related_log_path(&report, &report["forks"][0]));
    forge!(sandbox, "undo", "alpha").assert_success();
    assert_eq!(sandbox.read_block_text("branch", "last"), "reply 9");
    sandbox.assert_fails_unchanged(&["undo", "branch"], 3, "CANNOT_UNDO");
}

#[test]
fn export_with_secrets_and_import_give_the_same_transcript() {
    for seed in get_seeds(6) {
        let mut rng = Rng::with_seed(seed);
        let mut session = generate_session(FORMATS[seed as usize % FORMATS.len()], &mut rng);
        session.is_plain = rng.bool();
        session.queue_prompt(&format!("use the key sk-{:032x}", rng.u128(..)));
        let (source, log) = Sandbox::with_session(&session);
        let archive = source.path("session.zip");
        forge!(source, "export", log, "-o", archive, "--keep-secrets").assert_success();

        let target = Sandbox::new();
        let mut args = vec![archive.to_str().unwrap()];
        args.extend(rng.bool().then_some("--new-id"));
        let imported_log = get_log_path(&target.import(&args));
        let expected = source.show_session(&log);
        let actual = target.show_session(&imported_log);
        assert!(!get_items(&expected["messages"]).is_empty());
        for member in ["messages", "pending"] {
            assert_eq!(actual[member], expected[member], "seed {seed}");
        }
        target.assert_healthy();
    }
}
