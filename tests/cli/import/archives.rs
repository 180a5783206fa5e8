//! Export archives for tests, and the handling of hostile and damaged ones.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use forge::error::Error;
use forge::internal::home::sha256_hex;
use forge::internal::import::extract_archive;
use serde_json::json;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::fixtures::{Session, build_simple_session, compress_frame, decode_log, get_seeds};
use crate::sandbox::{Sandbox, read_files_under, write_file};

/// The header of a GIF image of 1 by 1 pixels.
pub const ATTACHED_IMAGE: &[u8] = b"GIF89a\x01\x00\x01\x00\x00\x00\x00;";
pub const ATTACHED_FILE: &[u8] = b"the text of the attached file";
const CENTRAL_HEADER_SIGNATURE: &[u8] = b"PK\x01\x02";
/// The offset of the decompressed size in a central directory header.
const SIZE_OFFSET: usize = 24;

type Entries = Vec<(String, Vec<u8>)>;

/// `session-alpha` with an image and a file, its subagent `session-child` and its fork `session-branch`.
pub struct SessionFamily {
    pub main: Session,
    pub subagent: Session,
    /// It has the image, but not the file.
    pub fork: Session,
}

impl SessionFamily {
    pub fn new() -> SessionFamily {
        SessionFamily::with_file_name("笔记.txt")
    }

    fn with_file_name(file_name: &str) -> SessionFamily {
        let format_id = |bytes| format!("sha256:{}", sha256_hex(bytes));
        let add_turn = |session: &mut Session, block| {
            let blocks = vec![json!({"type": "text", "text": "look at this"}), block];
            session
                .queue_blocks(blocks)
                .open_turn()
                .deliver_prompt()
                .finish_turn("why", "seen");
        };
        let mut main = build_simple_session(4, "alpha", 1);
        let image = json!({"attachmentId": format_id(ATTACHED_IMAGE), "mediaType": "image/gif",
            "bytes": ATTACHED_IMAGE.len(), "width": 1, "height": 1});
        add_turn(&mut main, json!({"type": "image", "attachment": image}));
        let fork = main.create_fork("branch");
        let file = json!({"attachmentId": format_id(ATTACHED_FILE), "name": file_name, "bytes": ATTACHED_FILE.len()});
        add_turn(&mut main, json!({"type": "file", "attachment": file}));
        let mut subagent = main.create_subagent("child");
        subagent.add_turn(7);
        let catalog = json!({"version": 0, "childId": subagent.id(), "childCreatedAt": subagent.header["createdAt"],
            "mode": "one-shot"});
        main.add_event("subagent/catalog", catalog);
        let marker = json!({"sessionId": main.id(), "sessionFormatVersion": 4, "throughSeq": 1});
        main.add_event("session-log-deepseek/delivery-accepted", marker);
        SessionFamily {
            main,
            subagent,
            fork,
        }
    }

    pub fn list_sessions(&self) -> [&Session; 3] {
        [&self.main, &self.subagent, &self.fork]
    }

    /// Lists the files of the attachment store, relative to the home.
    pub fn list_attachment_files() -> [(PathBuf, &'static [u8]); 3] {
        let locate = |directory: &str, bytes| {
            let digest = sha256_hex(bytes);
            PathBuf::from_iter(["attachments", "v1", directory, &digest[..2], &digest])
        };
        [
            (locate("objects", ATTACHED_IMAGE), ATTACHED_IMAGE),
            (locate("file-objects", ATTACHED_FILE), ATTACHED_FILE),
            (
                locate("files", ATTACHED_FILE).join("笔记.txt"),
                ATTACHED_FILE,
            ),
        ]
    }

    /// Adds the sessions and attachments to the home of `sandbox`, and returns the log of the main session.
    pub fn install(&self, sandbox: &Sandbox) -> PathBuf {
        for (path, bytes) in SessionFamily::list_attachment_files() {
            write_file(&sandbox.home().join(path), bytes);
        }
        let [log, ..] = self
            .list_sessions()
            .map(|session| sandbox.add_session(session));
        log
    }

    /// Lists the entries of the archive that DSH exports.
    pub fn list_entries(&self) -> Entries {
        let file_digest = sha256_hex(ATTACHED_FILE);
        let names = [
            "session.v4.jsonl".into(),
            "subagents/session-child/session.v4.jsonl".into(),
            "subagents/session-branch/session.v4.jsonl".into(),
            format!("media/sha256:{}.gif", sha256_hex(ATTACHED_IMAGE)),
            format!("files/{}/{file_digest}/笔记.txt", &file_digest[..2]),
        ];
        let logs = self
            .list_sessions()
            .map(|session| decode_log(&session.to_bytes()));
        let contents = logs
            .into_iter()
            .chain([ATTACHED_IMAGE.into(), ATTACHED_FILE.into()]);
        names.into_iter().zip(contents).collect()
    }

    pub fn to_archive(&self) -> Vec<u8> {
        build_archive(&self.list_entries())
    }
}

pub fn build_archive(entries: &Entries) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        let mut options = SimpleFileOptions::default();
        if bytes.is_empty() {
            options = options.compression_method(zip::CompressionMethod::Stored);
        }
        writer.start_file(name, options).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// Returns the archive of the family with `size` as the declared size of the first `entry_count` entries.
fn build_archive_with_declared_size(entry_count: usize, size: u32) -> Vec<u8> {
    let mut bytes = SessionFamily::new().to_archive();
    let offsets = Vec::from_iter(memchr::memmem::find_iter(&bytes, CENTRAL_HEADER_SIGNATURE));
    for offset in offsets.into_iter().take(entry_count) {
        bytes[offset + SIZE_OFFSET..][..4].copy_from_slice(&size.to_le_bytes());
    }
    bytes
}

#[track_caller]
fn assert_refused(archive: Vec<u8>, code: &str, cause: &str) {
    let sandbox = Sandbox::new();
    sandbox.write_file("export.zip", archive);
    let failure = sandbox.assert_fails_unchanged(&["import", "export.zip"], 3, code);
    assert!(
        failure["message"].as_str().unwrap().contains(cause),
        "{failure}"
    );
}

#[test]
fn an_entry_outside_the_archive_is_refused() {
    for name in [
        "../x",
        "/x",
        r"media\..\..\x",
        r"C:\x",
        "subagents/../session.v4.jsonl",
    ] {
        let mut entries = SessionFamily::new().list_entries();
        entries.push((name.into(), b"text".into()));
        assert_refused(build_archive(&entries), "BAD_INPUT", "outside the archive");
    }
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    writer
        .add_symlink("session.v4.jsonl", "other", SimpleFileOptions::default())
        .unwrap();
    assert_refused(
        writer.finish().unwrap().into_inner(),
        "BAD_INPUT",
        "is a link",
    );
}

#[test]
fn ids_and_attachment_names_cannot_leave_the_home() {
    let mut family = SessionFamily::with_file_name("../../../../../../escaped");
    family.subagent.header["id"] = "../../../escaped".into();
    let sandbox = Sandbox::new();
    sandbox.write_file("export.zip", family.to_archive());
    assert_eq!(sandbox.import(&["export.zip"])["attachments"], 1);
    for path in sandbox.read_files().keys() {
        assert!(
            path.starts_with(".dsh") || path == Path::new("export.zip"),
            "{path:?}"
        );
        assert!(path.iter().all(|name| name != "escaped"), "{path:?}");
    }

    for id in ["...", "NUL", "a.jsonl", &"x".repeat(300)] {
        family.subagent.header["id"] = id.into();
        assert_refused(
            family.to_archive(),
            "BAD_INPUT",
            "not usable as a directory name",
        );
    }
    sandbox.write_file("export.zip", family.to_archive());
    sandbox.import(&["export.zip", "--new-id"]);
    family.subagent.header["id"] = "session-alpha".into();
    assert_refused(family.to_archive(), "BAD_INPUT", "several logs");
}

#[test]
fn a_damaged_archive_is_refused() {
    let mut entries = SessionFamily::new().list_entries();
    entries[3].1.push(0);
    assert_refused(build_archive(&entries), "BAD_INPUT", "SHA-256");
    let archive = SessionFamily::new().to_archive();
    assert_refused(
        archive[..archive.len() / 2].into(),
        "BAD_INPUT",
        "cannot decode",
    );
    for size in [10, 1 << 20] {
        assert_refused(
            build_archive_with_declared_size(1, size),
            "BAD_INPUT",
            "not a valid",
        );
    }
    assert_refused(
        build_archive(&entries.split_off(3)),
        "NOT_A_LOG",
        "no session log",
    );
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    assert_refused(
        build_archive_with_declared_size(2, 3 << 30),
        "LIMIT_EXCEEDED",
        "4 GiB",
    );
    assert_refused(
        build_archive_with_declared_size(1, 1 << 30),
        "LIMIT_EXCEEDED",
        "200 times",
    );
    let entries = (0..=20_000).map(|index| (index.to_string(), Vec::new()));
    assert_refused(
        build_archive(&entries.collect()),
        "LIMIT_EXCEEDED",
        "20000 entries",
    );
}

#[test]
fn a_compressed_log_counts_towards_the_limits_with_its_decoded_size() {
    let mut log = build_simple_session(4, "alpha", 1).to_bytes();
    let build_log_archive =
        |log: &[u8]| build_archive(&vec![("session.v4.jsonl.zstd".into(), log.into())]);
    let sandbox = Sandbox::new();
    sandbox.write_file("export.zip", build_log_archive(&log));
    assert_eq!(sandbox.import(&["export.zip"])["session"], "session-alpha");

    let line = [vec![b' '; 1 << 20], vec![b'\n']].concat();
    log.extend(compress_frame(&line).repeat(300));
    assert_refused(build_log_archive(&log), "LIMIT_EXCEEDED", "200 times");
}

#[test]
fn a_missing_attachment_is_reported_with_its_fix() {
    let sandbox = Sandbox::new();
    let mut entries = SessionFamily::new().list_entries();
    entries.remove(3);
    sandbox.write_file("export.zip", build_archive(&entries));
    let report = sandbox.import(&["export.zip"]);
    assert!(report["warnings"].to_string().contains("1 file"));
    assert_eq!(report["advisories"][0]["code"], "attachment-unreadable");
}

#[test]
fn a_mutated_archive_is_refused_or_yields_only_original_content() {
    let entries = SessionFamily::new().list_entries();
    let original = build_archive(&entries);
    let directory_offset = memchr::memmem::find(&original, CENTRAL_HEADER_SIGNATURE).unwrap();
    let mut accepted_count = 0;
    // Fewer seeds may not give both results.
    let seeds = 0..get_seeds(500).end.max(100);
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = original.clone();
        for _ in 0..rng.usize(1..4) {
            let start = if rng.bool() { directory_offset } else { 0 };
            let offset = rng.usize(start..original.len()).min(bytes.len() - 1);
            match rng.u8(..10) {
                0 => bytes.truncate(offset + 1),
                1 => bytes.insert(offset, rng.u8(..)),
                2..5 => bytes[offset] = rng.choice(*b"\0\xff/\\.:").unwrap(),
                _ => bytes[offset] ^= 1 << rng.u8(..8),
            }
        }
        let sandbox = Sandbox::new();
        let archive = sandbox.write_file("export.zip", bytes);
        let output_directory = sandbox.path("tmp");
        match extract_archive(&archive, &output_directory) {
            Ok(_) => {
                accepted_count += 1;
                for content in read_files_under(&output_directory).values() {
                    assert!(
                        entries.iter().any(|(_, bytes)| bytes == content),
                        "seed {seed}"
                    );
                }
            }
            Err(error) => {
                assert_eq!(
                    Error::from_anyhow(&error).code.exit_status(),
                    3,
                    "seed {seed}: {error:#}"
                )
            }
        }
        assert_eq!(
            std::fs::read_dir(sandbox.dir()).unwrap().count(),
            2,
            "seed {seed}"
        );
    }
    assert!(accepted_count > 0 && accepted_count < seeds.count());
}
