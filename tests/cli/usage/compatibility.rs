//! What release 0.1.0 documented for scripts, and what it stored. Entries are never removed from these lists.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use forge::error::ErrorCode;
use forge::internal::check::Problem;
use forge::internal::repair::RepairStatus;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::snapshots::{SCENARIOS, create_sandbox};
use crate::fixtures::build_simple_session;
use crate::sandbox::{Sandbox, forge, get_testdata_path};

const PROBLEM_CODES: &str = "misplaced-log duplicate-session mixed-encodings catalog-conflict lost-in-migration not-a-log newer-format \
    unreadable header-frame header-lost bad-header zero-fill bad-frame stray-text stale-closers end-seed-collision \
    late-stale-write forked-writers replayed-rows rows-out-of-order missing-events lost-content bad-envelope \
    unstamped-patch unknown-event unknown-event-in-migration unknown-message-type newer-v0-writer \
    foreign-source-kind unexpected-member descriptor-version retired-plugin-source bad-message bad-request-header \
    bad-payload tool-result-shape settlement-fields missing-message-id empty-call-id duplicate-call-id \
    dangling-tool-call unmatched-tool-row split-tool-pair lone-surrogate bad-tool-arguments empty-user-message \
    stale-stream surface-before-step system-head-missing message-outside-step turn-structure open-compaction \
    orphan-checkpoint prune-outside-turn retry-chain bad-references bad-image-offload unpaired-event inbox-splice \
    foreign-delivery-marker seed-mismatch goal-history";

const FAILURE_CODES_BY_STATUS: [(u8, &str); 4] = [
    (2, "USAGE"),
    (
        3,
        "NO_SESSION AMBIGUOUS_SESSION NOT_A_LOG UNSUPPORTED_FORMAT OLDER_GENERATION SQLITE_STORE NEEDS_REPAIR \
        LEGACY_SHAPE LIMIT_EXCEEDED SHADOWED NO_CONTENT NOT_ASSISTANT_MESSAGE NOT_EDITABLE_BLOCK KIND_MISMATCH \
        NO_MATCH AMBIGUOUS_MATCH STALE_TARGET EMPTY_TEXT BAD_INPUT APPEND_UNSAFE OUTPUT_REFUSED NO_SUCH_TURN \
        NO_SUCH_VERSION NOTHING_TO_UNDO CANNOT_UNDO LATER_TURNS BAD_PLAN UNSAFE_SECRET CANCELLED",
    ),
    (4, "SESSION_IN_USE LOG_CHANGED"),
    (5, "VERIFY_FAILED IO"),
];

const REPAIR_STATUSES: &str =
    "healthy repaired repairable needs-salvage beyond-repair in-use failed";

const EDIT_COMMANDS: &str = "patch restore undo bake rewind drop";

/// Commands, and the dotted paths of the JSON members that each of them prints.
const JSON_MEMBERS: [(&str, &str); 15] = [
    (
        "ls",
        "ok session id title cwd active_at format bytes parent subagent path error",
    ),
    (
        "show",
        "ok session path format messages pending.block pending.text system positions.seq positions.turn \
        positions.kind positions.compacted positions.patched_blocks block kind turn patched compacted text",
    ),
    (
        "grep",
        "ok session path block kind turn compacted before match after",
    ),
    ("diff", "ok session path other"),
    (
        "inspect",
        "ok session path format stored_bytes decoded_bytes frames largest_frame_bytes torn_tail events types turns",
    ),
    (
        EDIT_COMMANDS,
        "ok session path changed written summary mode reason backup output warnings changes more_changes",
    ),
    (
        "batch",
        "ok session path changed written summary backup lines.line lines.changed code message errors.line",
    ),
    (
        "history",
        "ok path operations.time operations.operation operations.summary operations.undone operations.backups \
        block versions.text versions.source versions.time",
    ),
    (
        "diagnose repair",
        "ok session path format status lost_events notes siblings backup fix problems.code problems.effect \
        problems.line problems.seq problems.detail problems.count problems.cause problems.remedy problems.fix",
    ),
    ("repair", "changes more_changes"),
    (
        "redact",
        "ok applied sessions running_host left found.path found.sightings found.obstacle found.next",
    ),
    ("prune", "ok path deleted backups bytes"),
    (
        "diff patch batch",
        "more_changes changes.change changes.turn changes.blocks.block changes.blocks.kind changes.blocks.type \
        changes.blocks.old changes.blocks.new",
    ),
    ("show patch restore undo drop", "code message next"),
    ("completions", "ok"),
];

/// Adds the dotted path of every member of `value` to `paths`. An array adds no path segment.
fn collect_member_paths(value: &Value, prefix: &str, paths: &mut BTreeSet<String>) {
    for item in value.as_array().into_iter().flatten() {
        collect_member_paths(item, prefix, paths);
    }
    for (key, member) in value.as_object().into_iter().flatten() {
        paths.insert(format!("{prefix}{key}"));
        collect_member_paths(member, &format!("{prefix}{key}."), paths);
    }
}

#[track_caller]
fn assert_contains_all(actual: &BTreeSet<String>, expected: &str, subject: &str) {
    let missing: Vec<&str> = expected
        .split_whitespace()
        .filter(|name| !actual.contains(*name))
        .collect();
    assert!(missing.is_empty(), "{subject}: missing {missing:?}");
}

fn serialize_names(values: impl Iterator<Item = impl serde::Serialize>) -> BTreeSet<String> {
    values
        .map(|value| json!(value).as_str().unwrap().into())
        .collect()
}

#[test]
fn released_codes_remain() {
    assert_contains_all(
        &serialize_names(Problem::iter()),
        PROBLEM_CODES,
        "problem codes",
    );
    assert_contains_all(
        &serialize_names(RepairStatus::iter()),
        REPAIR_STATUSES,
        "repair statuses",
    );
    for (status, expected) in FAILURE_CODES_BY_STATUS {
        let codes = serialize_names(ErrorCode::iter().filter(|code| code.exit_status() == status));
        assert_contains_all(
            &codes,
            expected,
            &format!("failure codes with exit status {status}"),
        );
    }
}

#[test]
fn released_json_members_remain() {
    let mut paths_by_command: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let other_commands: &[&str] = &["show alpha", "completions bash"];
    for commands in SCENARIOS
        .iter()
        .map(|scenario| scenario.commands)
        .chain([other_commands])
    {
        let sandbox = create_sandbox();
        for command in commands {
            let arguments = shlex::split(&format!("{command} --json")).unwrap();
            let paths = paths_by_command.entry(arguments[0].clone()).or_default();
            collect_member_paths(
                &sandbox.run(&arguments).parse_json_lines().into(),
                "",
                paths,
            );
        }
    }
    for (commands, expected) in JSON_MEMBERS {
        for command in commands.split(' ') {
            assert_contains_all(&paths_by_command[command], expected, command);
        }
    }
}

fn read_first_record(history_path: &Path) -> Value {
    serde_json::from_str(
        fs::read_to_string(history_path)
            .unwrap()
            .lines()
            .next()
            .unwrap(),
    )
    .unwrap()
}

/// `history::a_history_of_the_first_version_still_opens_and_undoes` covers reading.
#[test]
fn new_history_and_backup_have_the_released_format() {
    let session = build_simple_session(4, "alpha", 2);
    let (sandbox, log_path) = Sandbox::with_session(&session);
    sandbox.patch_block("alpha", "last", "new");
    let record = read_first_record(&log_path.with_file_name("session.forge-history"));
    let released_record = read_first_record(&get_testdata_path("history/v1/session.forge-history"));
    let [paths, released_paths] = [&record, &released_record].map(|record| {
        let mut paths = BTreeSet::new();
        collect_member_paths(record, "", &mut paths);
        paths
    });
    assert!(paths.is_superset(&released_paths), "{record}");
    assert_eq!(record["version"], 1);
    let backup_name = record["backup"].as_str().unwrap();
    let name_pattern = regex::Regex::new(
        r"^session\.v4\.jsonl\.zstd\.bak-forge-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-\d{3}Z$",
    );
    assert!(name_pattern.unwrap().is_match(backup_name), "{backup_name}");
    assert!(fs::read(log_path.with_file_name(backup_name)).unwrap() == session.to_bytes());
}

/// Returns the size and modification time of `path` as a version 1 journal stores them.
fn describe_file(path: &Path) -> Value {
    let metadata = path.metadata().unwrap();
    let modified = metadata
        .modified()
        .unwrap()
        .duration_since(UNIX_EPOCH)
        .unwrap();
    json!({"bytes": metadata.len(), "modified": {"secs": modified.as_secs(), "nanos": modified.subsec_nanos()}})
}

#[test]
fn version_1_journal_is_rolled_back() {
    let (sandbox, log_path) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    let original_files = sandbox.read_files();
    let backup_path = log_path.with_added_extension("bak-forge-2027-01-05T18-26-54-432Z");
    let history_path = log_path.with_file_name("session.forge-history");
    let [staged_log_path, staged_history_path] =
        [&log_path, &history_path].map(|path| path.with_added_extension("forge-tmp-abcdef"));
    // The write was interrupted after it replaced the log and before it replaced the history.
    fs::rename(&log_path, &backup_path).unwrap();
    fs::write(&log_path, build_simple_session(4, "alpha", 1).to_bytes()).unwrap();
    fs::write(&staged_history_path, "{}\n").unwrap();
    let journal = json!({"version": 1, "logs": [log_path], "generations": [log_path], "steps": [
        {"from": staged_log_path, "to": log_path, "moved": describe_file(&log_path),
            "kept": [backup_path, describe_file(&backup_path)]},
        {"from": staged_history_path, "to": history_path, "moved": describe_file(&staged_history_path), "kept": null},
    ]});
    fs::write(
        log_path.with_file_name("session.forge-pending"),
        journal.to_string(),
    )
    .unwrap();
    forge!(sandbox, "ls")
        .assert_success()
        .assert_stderr_contains("interrupted");
    assert!(sandbox.read_files() == original_files);
}
