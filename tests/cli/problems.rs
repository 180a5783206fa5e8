//! Every problem code has a case in `testdata/problems`, and each case is repaired twice.

mod conflict_copies;
mod registry;
mod unsupported_blocks;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use forge::internal::check::Problem;
use serde::Deserialize;
use serde_json::Value;
use strum::IntoEnumIterator;

use crate::fixtures::build_simple_session;
use crate::sandbox::{Files, Run, Sandbox, forge, get_testdata_path, read_files_under};

#[derive(Deserialize, PartialEq, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Repaired,
    Salvaged,
    Refused,
}

/// A `case.json`, as `testdata/problems/README.md` describes it.
#[derive(Deserialize)]
pub struct Case {
    #[serde(skip)]
    name: String,
    place: BTreeMap<String, String>,
    pub codes: BTreeSet<String>,
    outcome: Outcome,
    #[serde(default)]
    sessions: usize,
    #[serde(default)]
    keep: Vec<String>,
    #[serde(default)]
    keep_somewhere: Vec<String>,
    #[serde(default)]
    hidden: Vec<String>,
}

impl Case {
    fn load(name: &str) -> Case {
        let json = fs::read(get_testdata_path(&format!("problems/{name}/case.json"))).unwrap();
        Case {
            name: name.into(),
            ..serde_json::from_slice(&json).unwrap()
        }
    }

    pub fn load_all() -> Vec<Case> {
        let dirs = fs::read_dir(get_testdata_path("problems"))
            .unwrap()
            .map(Result::unwrap)
            .filter(|dir| dir.path().is_dir());
        dirs.map(|dir| Case::load(dir.file_name().to_str().unwrap()))
            .collect()
    }

    pub fn create_sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        for (file, place) in &self.place {
            let bytes =
                fs::read(get_testdata_path(&format!("problems/{}/{file}", self.name))).unwrap();
            sandbox.write_file(&format!(".dsh/sessions/{place}"), bytes);
        }
        sandbox
    }
}

/// Runs a command on all sessions, and asserts that it changes no file.
fn run_read_only(sandbox: &Sandbox, name: &str, args: &[&str], status: i32) -> Run {
    let before = read_files_under(&sandbox.home());
    let run = sandbox.run(args.iter().chain(&["--json"]));
    assert_eq!(run.status, Some(status), "{name}\n{run}");
    assert!(
        read_files_under(&sandbox.home()) == before,
        "{name}: a file changed\n{run}"
    );
    run
}

fn check_case(case: &Case) {
    let (sandbox, name) = (case.create_sandbox(), case.name.as_str());
    let originals: Files = read_files_under(&sandbox.home());
    let found = run_read_only(&sandbox, name, &["diagnose"], 1).parse_json_lines();
    let problems = found
        .iter()
        .flat_map(|report| report["problems"].as_array().unwrap());
    let codes: BTreeSet<String> = problems
        .map(|problem| problem["code"].as_str().unwrap().into())
        .collect();
    assert_eq!(codes, case.codes, "{name}");
    run_read_only(&sandbox, name, &["repair"], 1);
    if case.outcome != Outcome::Repaired {
        run_read_only(&sandbox, name, &["repair", "--apply"], 1);
    }
    if case.outcome == Outcome::Refused {
        run_read_only(&sandbox, name, &["repair", "--apply", "--salvage"], 1);
        return;
    }

    let salvage = (case.outcome == Outcome::Salvaged).then_some("--salvage");
    let run = sandbox.run(["repair", "--apply"].into_iter().chain(salvage));
    assert_eq!(run.status, Some(0), "{name}\n{run}");
    let files = read_files_under(&sandbox.home());
    for (path, bytes) in &originals {
        assert!(
            files.values().any(|kept| kept == bytes),
            "{name}: the bytes of {} are gone",
            path.display()
        );
    }
    let sessions =
        run_read_only(&sandbox, name, &["repair", "--apply", "--salvage"], 0).parse_json_lines();
    assert!(
        sessions
            .iter()
            .all(|session| session["status"] == "healthy"),
        "{name}: {sessions:?}"
    );
    assert_eq!(sessions.len(), case.sessions, "{name}");

    let shown = |report: &Value| {
        forge!(
            sandbox,
            "show",
            report["session"].as_str().unwrap(),
            "--json"
        )
        .assert_exit_status(0)
        .parse_json()["messages"]
            .to_string()
    };
    let repaired_transcript = shown(
        found
            .iter()
            .filter(|report| report["session"].is_string())
            .min_by_key(|report| report["status"] == "healthy")
            .unwrap(),
    );
    for text in &case.keep {
        assert!(repaired_transcript.contains(text), "{name}: lost {text}");
    }
    for text in &case.keep_somewhere {
        assert!(
            sessions.iter().any(|session| shown(session).contains(text)),
            "{name}: lost {text}"
        );
    }
    for text in &case.hidden {
        assert!(
            !repaired_transcript.contains(text),
            "{name}: unshadowed {text}"
        );
    }
}

#[test]
fn every_problem_has_a_case() {
    let covered: BTreeSet<String> = Case::load_all()
        .into_iter()
        .flat_map(|case| case.codes)
        .collect();
    assert_eq!(
        covered,
        Problem::iter().map(|problem| problem.to_string()).collect()
    );
}

/// Defines a test for each `function: "case directory"` pair, and `TESTED_CASES`.
macro_rules! define_case_tests {
    ($($function:ident: $name:literal,)*) => {
        pub const TESTED_CASES: &[&str] = &[$($name),*];
        $(#[test]
        fn $function() {
            super::check_case(&super::Case::load($name));
        })*
    };
}

// Declared after the macro that it uses.
mod cases;

#[test]
fn every_case_has_a_test() {
    let mut names: Vec<String> = Case::load_all().into_iter().map(|case| case.name).collect();
    names.sort();
    if std::env::var_os("FORGE_BLESS").is_none() {
        return assert_eq!(
            names,
            cases::TESTED_CASES,
            "run `FORGE_BLESS=1 cargo test every_case_has_a_test`"
        );
    }
    let entries: String = names
        .iter()
        .map(|name| format!("    {}: {name:?},\n", name.replace('-', "_")))
        .collect();
    let source = format!(
        "//! Generated by `every_case_has_a_test`.\n\ndefine_case_tests! {{\n{entries}}}\n"
    );
    fs::write(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/problems/cases.rs"),
        source,
    )
    .unwrap();
}

#[test]
fn only_the_last_duplicate_key_is_validated() {
    let (sandbox, mut session) = (Sandbox::new(), build_simple_session(4, "alpha", 1));
    session.is_plain = true;
    let log = sandbox.add_session(&session);
    let text = fs::read_to_string(&log).unwrap();
    fs::write(&log, text.replace(r#""data":"#, r#""data":7,"data":"#)).unwrap();
    sandbox.assert_healthy();
}

/// The frames of a valid log, each with its decompressed text.
fn read_frames(mut bytes: &[u8]) -> Vec<(&[u8], String)> {
    let mut frames = Vec::new();
    while !bytes.is_empty() {
        let (frame, rest) =
            bytes.split_at(zstd::zstd_safe::find_frame_compressed_size(bytes).unwrap());
        frames.push((
            frame,
            String::from_utf8(zstd::decode_all(frame).unwrap()).unwrap(),
        ));
        bytes = rest;
    }
    frames
}

#[test]
fn marking_a_patch_event_ignorable_preserves_every_other_frame() {
    for name in ["unstamped-patch-v3", "unstamped-patch-v4"] {
        let case = Case::load(name);
        let sandbox = case.create_sandbox();
        let log = sandbox.path(&format!(
            ".dsh/sessions/{}",
            case.place.values().next().unwrap()
        ));
        let before = fs::read(&log).unwrap();
        forge!(sandbox, "repair", "--apply").assert_exit_status(0);
        let after = fs::read(&log).unwrap();

        let (before, after) = (read_frames(&before), read_frames(&after));
        assert_eq!(before.len(), after.len(), "{name}");
        let changed: Vec<_> = before
            .iter()
            .zip(&after)
            .filter(|(old, new)| old.0 != new.0)
            .collect();
        let [((_, old), (_, new))] = changed[..] else {
            panic!("{name}: {} frames changed", changed.len())
        };
        let line = old
            .lines()
            .find(|line| line.contains("reply-forge/patch"))
            .unwrap();
        let ignorable_line = format!("{},\"ignorable\":true}}", line.strip_suffix('}').unwrap());
        assert_eq!(*new, old.replace(line, &ignorable_line), "{name}");
    }
}

#[test]
fn relocation_also_moves_older_generations_and_backups() {
    let case = Case::load("misplaced-log-v4-with-older-files");
    let sandbox = case.create_sandbox();
    let before = read_files_under(&sandbox.path(".dsh/sessions/--old--/s1"));
    forge!(sandbox, "repair", "--apply").assert_exit_status(0);
    let after = read_files_under(&sandbox.path(".dsh/sessions/--w--/s1"));
    assert_eq!(before.len(), case.place.len());
    assert!(
        before
            .iter()
            .all(|(path, bytes)| after.get(path) == Some(bytes)),
        "{:?}",
        after.keys()
    );
}

/// A copy in another directory causes DSH to fail for every session.
#[test]
fn naming_a_session_finds_its_copies_too() {
    for case in Case::load_all()
        .iter()
        .filter(|case| case.place.len() > 1 && case.outcome == Outcome::Repaired)
    {
        let sandbox = case.create_sandbox();
        let reports = run_read_only(&sandbox, &case.name, &["diagnose"], 1).parse_json_lines();
        let id = reports
            .iter()
            .find_map(|report| report["session"].as_str())
            .unwrap();
        let run = forge!(sandbox, "repair", id, "--apply");
        assert_eq!(run.status, Some(0), "{}\n{run}", case.name);
        run_read_only(&sandbox, &case.name, &["diagnose"], 0);
    }
}

#[test]
fn repair_reports_an_unused_cwd_option() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let before = sandbox.read_files();
    forge!(sandbox, "repair", "alpha", "--apply", "--cwd", "/srv/other")
        .assert_success()
        .assert_stderr_contains("--cwd is not used");
    let report = forge!(sandbox, "repair", "--cwd", "/srv/other", "--json")
        .assert_success()
        .parse_json();
    assert!(
        report["notes"][0]
            .as_str()
            .unwrap()
            .contains("--cwd is not used")
    );
    assert!(sandbox.read_files() == before);
}

#[test]
fn the_cwd_option_sets_an_unset_working_directory() {
    let sandbox = Sandbox::new();
    let header = r#"{"type":"session","version":4,"id":"alpha","createdAt":1,"isSeeded":false,"delegationDepth":0}"#;
    let old_path = sandbox.root().join("_no-cwd/alpha/session.v4.jsonl");
    crate::sandbox::write_file(&old_path, format!("{header}\n"));
    forge!(sandbox, "diagnose", "alpha")
        .assert_success()
        .assert_stdout_contains("DSH does not list this session");

    forge!(sandbox, "repair", "alpha", "--apply", "--cwd", "/srv").assert_success();
    let new_path = sandbox.root().join("--srv--/alpha/session.v4.jsonl");
    let repaired: Value = serde_json::from_slice(&fs::read(new_path).unwrap()).unwrap();
    assert_eq!(repaired["cwd"], "/srv");
    assert!(!old_path.exists());
    forge!(sandbox, "diagnose", "alpha")
        .assert_success()
        .assert_output_excludes("does not list");
}
