//! Where `redact` searches: related sessions, temporary files, the rest of the home, and archives.

use std::fs;
use std::io::{Cursor, Write};

use forge::internal::home::{SessionLock, sha256_hex};
use serde_json::{Value, json};

use crate::fixtures::{Session, build_simple_session, contains_text, get_items};
use crate::sandbox::{Run, Sandbox, Start, wait_for_stderr, write_file};

const SECRET: &str = "q7Zp2Lx9Vt4Kd8Rb3Nw6Hs1Yc5";
const MARK: &str = "[REDACTED]";

fn run_redact(sandbox: &Sandbox, args: &[&str]) -> Run {
    sandbox
        .run_with_stdin(SECRET, ["redact", "--secret-file", "-"].iter().chain(args))
        .assert_output_excludes(SECRET)
}

fn add_prompt(mut session: Session, prompt: &str) -> Session {
    session.start_turn(prompt).finish_turn("thought", "reply");
    session
}

fn create_session(name: &str, prompt: &str) -> Session {
    add_prompt(build_simple_session(4, name, 1), prompt)
}

fn create_parentless_fork(source: &Session, name: &str) -> Session {
    let mut fork = source.create_fork(name);
    fork.header.as_object_mut().unwrap().remove("parentSession");
    fork
}

/// Returns `session` with the same message ids at other timestamps, as in an unrelated imported log.
fn shift_timestamps(mut session: Session) -> Session {
    for row in &mut session.rows {
        row["time"] = json!(row["time"].as_i64().unwrap() + 1);
    }
    session
}

fn format_fragment() -> String {
    format!("cut {}...", &SECRET[..16])
}

fn encode_utf16(text: &str, encode_unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(encode_unit).collect()
}

fn create_gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn create_zstd(content: &[u8]) -> Vec<u8> {
    zstd::encode_all(content, 3).unwrap()
}

fn create_zip(content: &[u8]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer
        .start_file("session.v4.jsonl", zip::write::SimpleFileOptions::default())
        .unwrap();
    writer.write_all(content).unwrap();
    writer.finish().unwrap().into_inner()
}

fn create_tar(content: &[u8]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    builder
        .append_data(&mut header, "session.v4.jsonl", content)
        .unwrap();
    builder.into_inner().unwrap()
}

#[track_caller]
fn find_left_file<'r>(report: &'r Value, name: &str) -> &'r Value {
    let file = get_items(&report["left"])
        .iter()
        .find(|file| file["path"].as_str().unwrap().ends_with(name));
    file.unwrap_or_else(|| panic!("{name} is not listed in {report}"))
}

#[test]
fn naming_any_member_cleans_the_whole_family_and_no_other_session() {
    let source = create_session("source", SECRET);
    let parentless = create_parentless_fork(&source, "parentless");
    let mut delivered = shift_timestamps(shift_timestamps(source.clone()));
    delivered.add_event(
        "session-log-deepseek/delivery-accepted",
        json!({"sessionId": source.id(), "throughSeq": 1}),
    );
    let family = [
        source.create_fork("child"),
        add_prompt(parentless.create_subagent("subagent"), SECRET),
        create_parentless_fork(&delivered, "delivered"),
        parentless,
        source,
    ];
    for member in &family {
        let sandbox = Sandbox::new();
        let logs = family
            .each_ref()
            .map(|session| sandbox.add_session(session));
        let unrelated_log =
            sandbox.add_session(&shift_timestamps(create_session("unrelated", SECRET)));
        run_redact(&sandbox, &[member.id(), "--apply"]).assert_success();
        assert!(
            !logs.iter().any(|log| contains_text(log, SECRET)),
            "{}",
            member.id()
        );
        assert!(contains_text(&unrelated_log, SECRET));
    }
}

#[test]
fn a_fragment_is_removed_only_from_the_family_of_a_whole_copy() {
    let parent = create_session("parent", SECRET);
    let (sandbox, _) = Sandbox::with_session(&parent);
    let related_log = sandbox.add_session(&add_prompt(
        parent.create_subagent("child"),
        &format_fragment(),
    ));
    let unrelated_log = sandbox.add_session(&create_session("unrelated", &format_fragment()));
    let [own_record, shared_record] =
        sandbox.add_cache_record("unrelated", &format_fragment(), "preview");
    let read_unrelated =
        || [&unrelated_log, &own_record, &shared_record].map(|path| fs::read(path).unwrap());
    let expected = read_unrelated();
    run_redact(&sandbox, &[])
        .assert_exit_status(1)
        .assert_stdout_contains("child")
        .assert_output_excludes("unrelated");
    run_redact(&sandbox, &["--apply"]).assert_success();
    assert!(!contains_text(&related_log, &SECRET[..16]));
    assert_eq!(read_unrelated(), expected);
}

#[test]
fn a_session_with_one_secret_keeps_the_fragment_of_another() {
    const OTHER_SECRET: &str = "m3Gf8Tj1Ua6Xe0Pq9Dz4";
    let (sandbox, _) = Sandbox::with_session(&create_session("holder", SECRET));
    sandbox.add_session(&create_session(
        "other",
        &format!("{OTHER_SECRET} {}", format_fragment()),
    ));
    sandbox
        .run_with_stdin(
            format!("{SECRET}\n{OTHER_SECRET}"),
            ["redact", "--secret-file", "-", "--apply"],
        )
        .assert_success();
    assert_eq!(
        sandbox.read_block_text("other", "last:prompt"),
        format!("{MARK} {}", format_fragment())
    );
}

#[test]
fn a_whole_copy_in_command_output_confirms_the_fragment_in_the_log_that_names_it() {
    let prompt = format!(
        "{} full output: dsh-subprocess-1-stdout.log",
        format_fragment()
    );
    let (sandbox, log) = Sandbox::with_session(&create_session("alpha", &prompt));
    let unrelated_log = sandbox.add_session(&create_session("unrelated", &format_fragment()));
    sandbox.write_file("tmp/dsh-subprocess-a/dsh-subprocess-1-stdout.log", SECRET);
    run_redact(&sandbox, &["--apply"]).assert_success();
    assert!(!contains_text(&log, &SECRET[..16]) && contains_text(&unrelated_log, &SECRET[..16]));
}

#[test]
fn sessions_created_or_extended_during_the_wait_are_cleaned() {
    let parent = create_session("parent", SECRET);
    let (sandbox, log) = Sandbox::with_session(&parent);
    sandbox.add_session(&build_simple_session(4, "extended", 1));
    sandbox.write_file("secrets", SECRET);
    let lock = SessionLock::try_acquire(&log).unwrap().unwrap();
    let mut command =
        sandbox.build_command(["redact", "--secret-file", "secrets", "--apply", "--wait"]);
    let mut child = command.start();
    wait_for_stderr(&mut child, "waiting");
    let logs = [
        log,
        sandbox.add_session(&parent.create_fork("created")),
        sandbox.add_session(&create_session("extended", SECRET)),
    ];
    drop(lock);
    Run::wait_for(&command, child)
        .assert_success()
        .assert_stdout_contains("created")
        .assert_stdout_contains("extended");
    assert!(!logs.iter().any(|log| contains_text(log, SECRET)));
}

#[test]
fn temporary_files_of_dsh_and_forge_are_cleaned_in_their_encoding() {
    let encoders: [fn(&str) -> Vec<u8>; 3] = [
        |text| [b"\xff\r\n", text.as_bytes()].concat(),
        |text| encode_utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        |text| encode_utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ];
    let spill = format!(
        "tmp/dsh-spill-a/session-{}/1.txt",
        &sha256_hex(b"session-alpha")[..12]
    );
    for (encode, args) in
        encoders
            .into_iter()
            .zip([&["--apply"][..], &["alpha", "--apply"], &["--apply"]])
    {
        let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
        let content = encode(&format!("密钥 {SECRET}\r\n"));
        let paths = [
            &*spill,
            "tmp/dsh-subprocess-a/1-stdout.log",
            "tmp/forge-a1B2c3.md",
        ];
        let paths = paths.map(|path| sandbox.write_file(path, &content));
        let foreign_path = sandbox.write_file("tmp/forge-notes.md", &content);
        run_redact(&sandbox, &[])
            .assert_exit_status(1)
            .assert_stdout_contains("editor draft")
            .assert_stdout_contains("command output")
            .assert_stdout_contains("spilled tool output");
        run_redact(&sandbox, args).assert_success();
        for path in paths {
            assert_eq!(fs::read(path).unwrap(), encode(&format!("密钥 {MARK}\r\n")));
        }
        assert_eq!(fs::read(foreign_path).unwrap(), content);
    }
}

#[cfg(unix)]
#[test]
fn symbolic_links_in_the_temporary_directory_are_not_followed() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let target = sandbox.write_file("project/notes.txt", SECRET);
    std::os::unix::fs::symlink(&target, sandbox.path("tmp/forge-a1B2c3.md")).unwrap();
    std::os::unix::fs::symlink(
        sandbox.path("project"),
        sandbox.path("tmp/dsh-subprocess-a"),
    )
    .unwrap();
    run_redact(&sandbox, &["--apply"]).assert_success();
    assert_eq!(fs::read_to_string(target).unwrap(), SECRET);
}

#[test]
fn configuration_is_neither_searched_nor_changed() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    for name in [
        ".credentials.yaml",
        ".env",
        "settings.yaml",
        "cordis.patch.yml",
        "profiles/a/b",
        "dsh-runtimes/a",
    ] {
        sandbox.write_file(&format!(".dsh/{name}"), SECRET);
    }
    let expected = sandbox.read_files();
    run_redact(&sandbox, &["--apply"]).assert_success();
    assert!(sandbox.read_files() == expected);
}

#[test]
fn copies_in_other_files_and_archives_are_listed_and_unchanged() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let log = create_session("copy", SECRET).to_bytes();
    let delta_rows = [&SECRET[..5], &SECRET[5..]].map(|text| {
        let chunk = json!({"type": "text-delta", "index": 0, "text": text});
        format!(
            "{}\n",
            json!({"type": "assistant/chunk", "data": {"chunk": chunk}})
        )
    });
    let copies = [
        ("notes.txt", SECRET.into()),
        (
            "appended.txt",
            [b"odd".to_vec(), encode_utf16(SECRET, u16::to_le_bytes)].concat(),
        ),
        (
            "large.txt",
            ["x\n".repeat(3 << 20), SECRET.into()].concat().into_bytes(),
        ),
        ("deltas.gz", create_gzip(delta_rows.concat().as_bytes())),
        ("sessions-backup/a/b/session.v4.jsonl.zstd", log.clone()),
        ("attachments/v1/files/export.zip", create_zip(&log)),
        ("nested.tgz", create_gzip(&create_tar(&create_zip(&log)))),
        (
            "sessions/--tmp--/session-alpha/session.v4.jsonl.gz",
            create_gzip(&log),
        ),
        (
            "sessions/--tmp--/session-alpha/session.v4.jsonl.zstd.zst",
            create_zstd(&log),
        ),
    ];
    for (path, content) in &copies {
        sandbox.write_file(&format!(".dsh/{path}"), content);
    }
    sandbox.write_file(
        ".dsh/clean.tgz",
        create_gzip(&create_tar(&create_zip(
            &build_simple_session(4, "clean", 1).to_bytes(),
        ))),
    );
    let expected = sandbox.read_files();
    let report = run_redact(&sandbox, &["--apply", "--json"])
        .assert_exit_status(1)
        .parse_json();
    for (path, _) in &copies {
        assert!(
            !get_items(&find_left_file(&report, path.rsplit('/').next().unwrap())["sightings"])
                .is_empty(),
            "{path}"
        );
    }
    assert_eq!(get_items(&report["left"]).len(), copies.len());
    assert!(sandbox.read_files() == expected);
}

#[test]
fn a_file_that_cannot_be_decoded_is_never_clean() {
    let text = b"no secret in this text";
    let too_deep = (0..9).fold(text.to_vec(), |content, _| create_gzip(&content));
    let cases = [
        (create_gzip(text)[..20].to_vec(), "not examined"),
        (create_zip(text)[..60].to_vec(), "not examined"),
        (create_zip(b"7z\xbc\xaf\x27\x1c"), "no decoder for 7z"),
        (too_deep, "more than 8 nested"),
    ];
    for (content, reason) in cases {
        let sandbox = Sandbox::new();
        sandbox.write_file("input.bin", content);
        run_redact(&sandbox, &["input.bin", "--apply"])
            .assert_exit_status(1)
            .assert_stdout_contains(reason);
    }
}

#[test]
fn the_subagent_logs_of_an_extracted_export_are_cleaned() {
    let sandbox = Sandbox::new();
    let mut parent = create_session("parent", SECRET);
    let mut child = add_prompt(parent.create_subagent("child"), SECRET);
    parent.is_plain = true;
    child.is_plain = true;
    let parent_log = sandbox.write_file("export/session.v4.jsonl", parent.to_bytes());
    let child_log = sandbox.write_file(
        "export/subagents/session-child/session.v4.jsonl",
        child.to_bytes(),
    );
    run_redact(&sandbox, &["export", "--apply"]).assert_success();
    assert!(!contains_text(&parent_log, SECRET) && !contains_text(&child_log, SECRET));
}

#[test]
fn a_root_that_a_profile_sets_is_cleaned() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let root = sandbox.path("elsewhere");
    let patch = json!([{"id": "session-persistence-jsonl", "config": {"root": root}}]);
    sandbox.add_profile("web", &[]);
    sandbox.write_file(".dsh/profiles/web/cordis.patch.yml", patch.to_string());
    let session = create_session("beta", SECRET);
    let log = session.path_in(&root);
    write_file(&log, session.to_bytes());
    run_redact(&sandbox, &["--apply"]).assert_success();
    assert!(!contains_text(&log, SECRET));
}

#[test]
fn sessions_of_the_sqlite_store_are_listed_as_not_examined() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.add_sqlite_marker("alpha");
    let report = run_redact(&sandbox, &["--apply", "--json"])
        .assert_exit_status(1)
        .parse_json();
    let obstacle = find_left_file(&report, "sessions.sqlite")["obstacle"]
        .as_str()
        .unwrap();
    assert!(
        obstacle.contains("not examined") && obstacle.contains("session-alpha"),
        "{obstacle}"
    );
}

#[test]
fn a_fragment_in_a_locked_session_is_removed_by_the_next_run() {
    let parent = create_session("parent", SECRET);
    let (sandbox, parent_log) = Sandbox::with_session(&parent);
    let child_log = sandbox.add_session(&add_prompt(
        parent.create_subagent("child"),
        &format_fragment(),
    ));
    let lock = SessionLock::try_acquire(&child_log).unwrap().unwrap();
    run_redact(&sandbox, &["--apply"])
        .assert_exit_status(1)
        .assert_stdout_contains("the next run needs this copy");
    drop(lock);
    run_redact(&sandbox, &["--apply"]).assert_success();
    assert!(!contains_text(&parent_log, SECRET) && !contains_text(&child_log, &SECRET[..16]));
}

#[test]
fn a_long_truncated_part_is_removed_without_a_complete_copy() {
    let prompt = format!("key {}... (line truncated)", &SECRET[..24]);
    let (sandbox, _) = Sandbox::with_session(&create_session("alpha", &prompt));
    run_redact(&sandbox, &["--apply"]).assert_success();
    assert_eq!(
        sandbox.read_block_text("alpha", "last:prompt"),
        format!("key {MARK}... (line truncated)")
    );
}

#[test]
fn a_torn_frame_that_does_not_decode_is_not_examined() {
    let session = build_simple_session(4, "alpha", 1);
    let (sandbox, log) = Sandbox::with_session(&session);
    let frame = create_zstd(format!("{}\n", "a compressible row ".repeat(40)).as_bytes());
    fs::write(
        log,
        [&session.to_bytes(), &frame[..frame.len() - 2]].concat(),
    )
    .unwrap();
    run_redact(&sandbox, &["--apply"])
        .assert_exit_status(1)
        .assert_stdout_contains("continue the session in DSH");
}

#[test]
fn file_names_and_files_in_other_encodings_are_listed() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(SECRET.repeat(3).as_bytes()).unwrap();
    sandbox.write_file(".dsh/project/object", encoder.finish().unwrap());
    sandbox.write_file(".dsh/export.jsonl.br", "undecodable");
    sandbox.write_file(".dsh/settings.backup/notes", SECRET);
    sandbox.write_file(&format!(".dsh/{SECRET}.txt"), "no secret");
    let report = run_redact(&sandbox, &["--apply", "--json"])
        .assert_exit_status(1)
        .parse_json();
    for name in ["object", ".br", "notes", "[REDACTED].txt"] {
        assert!(find_left_file(&report, name)["next"].is_string());
    }
}

#[test]
fn command_output_without_a_byte_order_mark_is_cleaned_in_a_home_without_sessions() {
    let encoders: [fn(&str) -> Vec<u8>; 2] = [
        |text| encoding_rs::GBK.encode(text).0.into(),
        |text| encode_utf16(text, u16::to_le_bytes),
    ];
    for (encode, secret) in encoders
        .into_iter()
        .flat_map(|encode| [(encode, SECRET), (encode, "我的数据库口令是春眠")])
    {
        let sandbox = Sandbox::new();
        fs::create_dir_all(sandbox.root()).unwrap();
        let path = sandbox.write_file(
            "tmp/dsh-subprocess-a/1-stdout.log",
            encode(&format!("密钥 {secret} end")),
        );
        sandbox
            .run_with_stdin(secret, ["redact", "--secret-file", "-", "--apply"])
            .assert_success();
        assert_eq!(fs::read(path).unwrap(), encode(&format!("密钥 {MARK} end")));
    }
}

#[test]
fn a_root_that_cannot_be_resolved_is_not_examined() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.add_profile("web", &[]);
    let patch = "- id: session-persistence-jsonl\n  config:\n    root: !!js computeRoot()\n";
    sandbox.write_file(".dsh/profiles/web/cordis.patch.yml", patch);
    run_redact(&sandbox, &["--apply"])
        .assert_exit_status(1)
        .assert_stdout_contains("computeRoot");
}

#[test]
fn a_name_and_a_value_in_separate_members_are_detected() {
    for data in [
        json!({"apiKey": SECRET}),
        json!({"name": "API_TOKEN", "value": SECRET}),
    ] {
        let mut session = build_simple_session(4, "alpha", 1);
        session.add_event_with_envelope("some-plugin/note", data, json!({"ignorable": true}));
        let (sandbox, log) = Sandbox::with_session(&session);
        let args = ["redact", "--detect", "--include-uncertain", "--apply"];
        sandbox
            .run_with_stdin("", args)
            .assert_success()
            .assert_output_excludes(SECRET);
        assert!(!contains_text(&log, SECRET));
    }
}
