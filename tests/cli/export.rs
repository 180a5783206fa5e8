//! `forge export`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use forge::internal::home::sha256_hex;
use serde_json::{Value, json};

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, contains_text,
    read_log_text, read_rows,
};
use crate::sandbox::{Run, Sandbox, forge, get_testdata_path, read_files_under};

const KEY_DIGITS: &str = "7c1e94b0a3f85d26e0b7a41c9d3f6e82";
/// A value that only its variable name identifies as a secret.
const UNCERTAIN_SECRET: &str = "q7Zp2Lx9Vt4Kd8Rb3Nw6Hs1Yc5m3Gf";

fn build_key() -> String {
    format!("sk-{KEY_DIGITS}")
}

impl Sandbox {
    /// Exports `session` to the file `name`, asserts that the home is unchanged, and returns the JSON report.
    #[track_caller]
    fn export_session(&self, session: &str, name: &str, flags: &[&str]) -> Value {
        let original_files = read_files_under(&self.home());
        let args = ["export", session, "-o", name, "--json"];
        let run = self.run(args.iter().chain(flags)).assert_success();
        assert!(
            read_files_under(&self.home()) == original_files,
            "export changed the home"
        );
        run.parse_json()
    }

    /// Extracts the archive `name` to the directory `extracted`, and returns its entries.
    fn extract_export(&self, name: &str) -> BTreeMap<String, Vec<u8>> {
        let mut archive = zip::ZipArchive::new(File::open(self.path(name)).unwrap()).unwrap();
        let mut entries = BTreeMap::new();
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).unwrap();
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).unwrap();
            let entry_name = entry.name().unwrap().into_owned();
            self.write_file(&format!("extracted/{entry_name}"), &bytes);
            entries.insert(entry_name, bytes);
        }
        entries
    }

    /// Exports `session` as an archive, and returns the report and the path of the extracted log.
    #[track_caller]
    fn export_log(&self, session: &str, flags: &[&str]) -> (Value, PathBuf) {
        let report = self.export_session(session, "out.zip", flags);
        let entries = self.extract_export("out.zip");
        let name = entries.keys().find(|name| name.starts_with("session"));
        (report, self.path(&format!("extracted/{}", name.unwrap())))
    }

    /// Stores `bytes` as an attachment, and returns a block that refers to it. A `.png` file is an image.
    fn store_attachment(&self, name: &str, bytes: &[u8]) -> Value {
        let digest = sha256_hex(bytes);
        let object = format!("{}/{digest}", &digest[..2]);
        let mut attachment =
            json!({"attachmentId": format!("sha256:{digest}"), "name": name, "bytes": bytes.len()});
        if !name.ends_with(".png") {
            self.write_file(&format!(".dsh/attachments/v1/files/{object}/{name}"), bytes);
            return json!({"type": "file", "attachment": attachment});
        }
        self.write_file(&format!(".dsh/attachments/v1/objects/{object}"), bytes);
        attachment["mediaType"] = "image/png".into();
        attachment["width"] = 1.into();
        attachment["height"] = 1.into();
        json!({"type": "image", "attachment": attachment})
    }
}

/// Adds a turn whose prompt has `blocks` after its text.
fn add_turn_with_blocks(session: &mut Session, blocks: &[Value]) {
    let first_index = session.rows.len();
    session
        .start_turn("see attached")
        .finish_turn("thought", "seen");
    for row in &mut session.rows[first_index..] {
        for pointer in ["/data/content", "/data/inserted/0/content"] {
            if let Some(Value::Array(content)) = row.pointer_mut(pointer) {
                content.extend_from_slice(blocks);
            }
        }
    }
}

#[test]
fn an_archive_with_kept_secrets_has_the_stored_rows() {
    for format in FORMATS {
        let suffix = format!(" {}", build_key());
        let mut session = build_full_feature_session(Session::new(format, "a"), &suffix);
        // The log has more than one batch of rows.
        session.add_event(
            "session/title",
            json!({"title": "x".repeat(600_000), "messageSeqs": [], "source": {"kind": "user"}}),
        );
        session.add_event("session/end-seed", json!({}));
        let (sandbox, log) = Sandbox::with_session(&session);
        let (report, exported_log) = sandbox.export_log("a", &["--keep-secrets"]);
        assert_eq!(report["masked"], 0);
        assert!(
            read_rows(&exported_log) == read_rows(&log),
            "format {format}"
        );
    }
}

#[test]
fn an_archive_masks_certain_and_uncertain_secrets_in_every_copy() {
    for format in FORMATS {
        let suffix = format!(" {} API_TOKEN={UNCERTAIN_SECRET} end", build_key());
        let mut session = build_full_feature_session(Session::new(format, "a"), &suffix);
        let title = format!("use {}", &build_key()[..14]);
        session.add_event(
            "session/title",
            json!({"title": title, "messageSeqs": [], "source": {"kind": "user"}}),
        );
        let (sandbox, _) = Sandbox::with_session(&session);
        let (report, exported_log) = sandbox.export_log("a", &[]);
        assert_eq!(report["masked"], 2);
        for secret in [&KEY_DIGITS[..10], UNCERTAIN_SECRET] {
            assert!(!contains_text(&exported_log, secret), "format {format}");
            assert!(!report.to_string().contains(secret));
        }
        assert!(contains_text(
            &exported_log,
            "reply 8 [REDACTED] API_TOKEN=[REDACTED] end"
        ));
        forge!(sandbox, "diagnose", exported_log).assert_success();
    }
}

#[test]
fn a_key_with_escaped_underscores_is_masked() {
    let mut session = Session::new(4, "a");
    let reply = format!(r"Use ghp\_{UNCERTAIN_SECRET}Tb4Xe8 here.");
    session.start_turn("which key?").finish_turn("why", &reply);
    let (sandbox, _) = Sandbox::with_session(&session);
    assert_eq!(sandbox.export_session("a", "out.html", &[])["masked"], 1);
    let page = fs::read_to_string(sandbox.path("out.html")).unwrap();
    assert!(page.contains("Use [REDACTED] here."));
    let (_, exported_log) = sandbox.export_log("a", &[]);
    assert!(!contains_text(&exported_log, UNCERTAIN_SECRET));
}

#[test]
fn an_archive_has_subagents_at_any_depth_and_no_fork() {
    let parent = build_simple_session(4, "a", 1);
    let child = parent.create_subagent("child");
    let mut grandchild = child.create_subagent("grand.child");
    grandchild
        .start_turn(&build_key())
        .finish_turn("thought", "reply");
    let (sandbox, _) = Sandbox::with_session(&parent);
    for session in [&child, &grandchild, &parent.create_fork("fork")] {
        sandbox.add_session(session);
    }
    let report = sandbox.export_session("session-a", "out.zip", &[]);
    assert_eq!(
        (&report["subagents"], &report["masked"]),
        (&json!(2), &json!(1))
    );
    let entries = sandbox.extract_export("out.zip");
    let expected_names = [
        "session.v4.jsonl",
        "subagents/session-child/session.v4.jsonl",
        "subagents/session-grand_child/session.v4.jsonl",
    ];
    assert_eq!(Vec::from_iter(entries.keys()), expected_names);
    let report = sandbox.export_session("extracted/session.v4.jsonl", "again.zip", &[]);
    assert_eq!(report["subagents"], 2);
}

#[test]
fn a_text_attachment_is_masked_and_a_binary_one_with_a_secret_is_withheld() {
    let sandbox = Sandbox::new();
    let image = b"\x89PNG\0 pixels";
    let blocks = [
        sandbox.store_attachment("photo.png", image),
        sandbox.store_attachment("env.txt", format!("key {}\r\n", build_key()).as_bytes()),
        sandbox.store_attachment("dump.bin", format!("\0\0 {} \0", build_key()).as_bytes()),
    ];
    let mut session = Session::new(4, "a");
    add_turn_with_blocks(&mut session, &blocks);
    sandbox.add_session(&session);
    let (report, exported_log) = sandbox.export_log("a", &[]);
    assert_eq!(
        (&report["attachments"], &report["masked"]),
        (&json!(2), &json!(1))
    );
    assert!(
        report["warnings"]
            .to_string()
            .contains("dump.bin is not exported")
    );

    let entries = sandbox.extract_export("out.zip");
    let masked_text = b"key [REDACTED]\r\n";
    let digest = sha256_hex(masked_text);
    assert_eq!(
        entries[&format!("files/{}/{digest}/env.txt", &digest[..2])],
        masked_text
    );
    assert_eq!(
        entries[&format!("media/sha256_{}.png", sha256_hex(image))],
        image
    );
    let withheld_id = blocks[2]["attachment"]["attachmentId"].as_str().unwrap();
    assert_eq!(
        entries["attachments-missing.txt"],
        format!("{withheld_id}\n").as_bytes()
    );
    assert_eq!(entries.len(), 4);
    let masked_reference = format!(r#""attachmentId":"sha256:{digest}","bytes":16"#);
    assert_eq!(
        read_log_text(&exported_log)
            .matches(&masked_reference)
            .count(),
        2
    );
}

#[test]
fn a_damaged_log_is_exported_as_if_repaired() {
    for case in [
        "bad-frame-v0-overwritten-bytes/session.jsonl.zstd",
        "bad-payload-v4-nameless-tool/session.v4.jsonl.zstd",
        "stale-closers-v3-no-later-turn-end/session.v3.jsonl.zstd",
        "turn-structure-v4-step-number-skipped/session.v4.jsonl.zstd",
    ] {
        let sandbox = Sandbox::new();
        let log = get_testdata_path(&format!("problems/{case}"));
        let (report, exported_log) = sandbox.export_log(log.to_str().unwrap(), &[]);
        assert!(
            report["warnings"][0]
                .as_str()
                .unwrap()
                .contains("has problems"),
            "{case}"
        );
        forge!(sandbox, "diagnose", exported_log).assert_success();
    }
}

#[test]
fn anonymize_masks_the_name_and_home_directory_and_keeps_the_log_valid() {
    let sandbox = Sandbox::new();
    let own_directory = sandbox.dir().to_str().unwrap();
    let mut session = Session::new(4, "a");
    session.header["cwd"] = "/home/zhangwei/app".into();
    session
        .start_turn(&format!("I am Lena, see {own_directory}"))
        .add_call(r"type C:\Users\zhangwei\a.txt", "owner lena, not helena")
        .finish_turn("thought", "read /home/zhangwei/app/a.txt");
    sandbox.add_session(&session);
    let mut command = sandbox.build_command(["export", "a", "-o", "out.zip", "--anonymize"]);
    Run::from_command(command.env("USERNAME", "lena")).assert_success();
    sandbox.extract_export("out.zip");
    let log = sandbox.path("extracted/session.v4.jsonl");
    assert_eq!(read_rows(&log)[0]["cwd"], "/[REDACTED]/app");
    assert!(!contains_text(&log, "zhangwei"));
    let expected_texts = [
        "I am [REDACTED], see [REDACTED]",
        "owner [REDACTED], not helena",
        "thought",
        "read [REDACTED]/app/a.txt",
    ];
    assert_eq!(sandbox.read_texts(&log), expected_texts);
    forge!(sandbox, "diagnose", log).assert_success();
}

#[test]
fn a_named_secret_is_masked_also_with_keep_secrets_and_refused_in_an_id() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 2));
    sandbox.write_file("secrets.txt", "\u{feff}thought 2\r\n");
    let flags = ["--keep-secrets", "--secret-file", "secrets.txt"];
    let (report, exported_log) = sandbox.export_log("alpha", &flags);
    assert_eq!(report["masked"], 1);
    assert!(!contains_text(&exported_log, "thought 2"));

    sandbox.write_file("secrets.txt", "session-alpha");
    let args = [
        "export",
        "alpha",
        "-o",
        "id.zip",
        "--secret-file",
        "secrets.txt",
    ];
    sandbox.assert_fails_unchanged(&args, 3, "UNSAFE_SECRET");
}

#[test]
fn an_existing_file_is_replaced_only_with_force() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "a", 1));
    let output = sandbox.write_file("out.ZIP", "old");
    for path in ["out.ZIP", "absent/out.zip", ".dsh/sessions/out.zip"] {
        sandbox.assert_fails_unchanged(&["export", "a", "-o", path], 3, "OUTPUT_REFUSED");
    }
    sandbox.assert_fails_unchanged(&["export", "a", "-o", "out.pdf"], 2, "USAGE");
    sandbox.export_session("a", "out.ZIP", &["--force"]);
    assert!(fs::read(output).unwrap().starts_with(b"PK"));
}

#[test]
#[cfg(debug_assertions)]
fn a_failed_write_keeps_the_existing_file_and_leaves_no_other() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "a", 1));
    sandbox.write_file("out.zip", "old");
    let original_files = sandbox.read_files();
    for step in ["create a file beside", "write", "sync", "replace"] {
        let mut command = sandbox.build_command(["export", "a", "-o", "out.zip", "--force"]);
        Run::from_command(command.env("FORGE_FAULT", format!("{step}:fail"))).assert_exit_status(5);
        assert!(sandbox.read_files() == original_files, "{step}");
    }
}

impl Sandbox {
    /// Exports `session` to a file with `extension`, and returns its text.
    #[track_caller]
    fn export_document(&self, session: &str, extension: &str) -> String {
        let name = format!("out.{extension}");
        self.export_session(session, &name, &["--force"]);
        fs::read_to_string(self.path(&name)).unwrap()
    }
}

#[track_caller]
fn assert_in_order(document: &str, texts: &[&str]) {
    let mut rest = document;
    for text in texts {
        let Some((_, after)) = rest.split_once(text) else {
            panic!("expected {text:?} in:\n{rest}");
        };
        rest = after;
    }
}

#[test]
fn a_document_has_the_whole_conversation_in_order_and_no_secret() {
    for format in FORMATS {
        let suffix = format!(" {}", build_key());
        let session = build_full_feature_session(Session::new(format, "a"), &suffix);
        let (sandbox, _) = Sandbox::with_session(&session);
        for extension in ["html", "md"] {
            let document = sandbox.export_document("a", extension);
            assert!(!document.contains(KEY_DIGITS) && !document.contains("pruned 4"));
            #[rustfmt::skip]
            assert_in_order(&document, &[
                "title 1", "2023-11-14 22:13", "System prompt", "You are a careful assistant.",
                "Turn 1", "compacted", "prompt 1 [REDACTED]", "thought 1", "reply 1",
                "Turn 3", "prompt 3", "Missing attachment", "reply 3",
                "Turn 4", "pruned", "command 4", "result 4", "reply 4",
                "Turn 5", "result 5", "steering 5", "reply 5",
                "Turn 6", "summary 6", "prompt 6", "reply 8", "not sent", "pending 1",
            ]);
            assert_eq!(
                document.matches("<details").count(),
                document.matches("</details>").count()
            );
        }
    }
}

#[test]
fn an_edited_message_is_marked_until_the_edit_is_undone() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "a", 2));
    for mode in ["append", "rewrite"] {
        forge!(
            sandbox, "patch", "a", "last", "--text", "new text", "--mode", mode
        )
        .assert_success();
        let document = sandbox.export_document("a", "md");
        assert_in_order(
            &document,
            &["Turn 2", "### Assistant", "edited", "new text"],
        );
        assert!(!document.contains("reply 2") && document.matches("edited").count() == 1);
        forge!(sandbox, "undo", "a").assert_success();
        assert!(!sandbox.export_document("a", "md").contains("edited"));
    }
}

#[test]
fn a_subagent_follows_the_call_that_started_it() {
    for format in FORMATS {
        let mut parent = Session::new(format, "a");
        parent
            .start_turn("prompt")
            .add_call("first", "first result");
        let call_index = parent.rows.len();
        parent
            .add_call("second", "second result")
            .add_call("third", "third result");
        parent.finish_turn("thought", "final reply");
        let mut later_rows = parent.rows[call_index..].iter();
        let call_row = later_rows.find(|row| row["type"] == "tool/call").unwrap();
        let mut child = parent.create_subagent("child");
        child.header["createdAt"] = call_row["time"].clone();
        child
            .start_turn("task")
            .finish_turn("child thought", "child reply");
        let (sandbox, _) = Sandbox::with_session(&parent);
        sandbox.add_session(&child);
        let document = sandbox.export_document("session-a", "md");
        assert_in_order(
            &document,
            &["second result", "Subagent", "child reply", "third result"],
        );
    }
}

#[test]
fn a_document_embeds_images_and_masked_text_files() {
    let sandbox = Sandbox::new();
    let blocks = [
        sandbox.store_attachment("photo.png", b"\x89PNG\0\0"),
        sandbox.store_attachment("env.txt", format!("k {}", build_key()).as_bytes()),
    ];
    let mut session = Session::new(4, "a");
    add_turn_with_blocks(&mut session, &blocks);
    sandbox.add_session(&session);
    for extension in ["html", "md"] {
        let document = sandbox.export_document("a", extension);
        assert_in_order(&document, &["photo.png", "data:image/png;base64,iVBORwAA"]);
        assert_in_order(
            &document,
            &["env.txt", "k [REDACTED]", ";base64,ayBbUkVEQUNURURd"],
        );
    }
}

#[test]
fn the_labels_of_a_page_are_in_the_selected_language_also_with_json() {
    let mut session = Session::new(4, "a");
    // Long messages are formatted on worker threads.
    for _ in 0..4 {
        session
            .start_turn(&"长".repeat(200_000))
            .finish_turn("想法", "回复");
    }
    let (sandbox, _) = Sandbox::with_session(&session);
    sandbox.export_session("a", "out.html", &["--lang", "zh-CN"]);
    let page = fs::read_to_string(sandbox.path("out.html")).unwrap();
    assert_in_order(
        &page,
        &[
            r#"<html lang="zh-CN">"#,
            "未命名会话",
            "第 4 轮",
            "用户",
            "助手",
            "轮次列表",
        ],
    );
    assert_eq!(page.matches("推理").count(), 4);
}
