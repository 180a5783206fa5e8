//! `redact`: a secret leaves every copy, and whatever could not be cleaned is said.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use fastrand::Rng;
use forge::internal::home::SessionLock;
use serde_json::{Value, json};

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, contains_text, decode_log,
    get_items, get_seeds, join_deltas, read_rows, read_rows_of_type,
};
use crate::sandbox::{Run, Sandbox, copy_tree, forge, get_testdata_path};

const SECRET: &str = "correct-horse-battery-staple";
const MARK: &str = "[REDACTED]";

fn redact(sandbox: &Sandbox, secret: &str, args: &[&str]) -> Run {
    sandbox
        .run_with_stdin(secret, ["redact", "--secret-file", "-"].iter().chain(args))
        .assert_output_excludes(secret)
}

/// The files that hold `word`, found with none of forge's code.
fn holders(sandbox: &Sandbox, word: &str) -> Vec<PathBuf> {
    let holds = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(&decode_log(bytes)).into_owned();
        text.contains(word) || join_deltas(&text).contains(word)
    };
    sandbox
        .read_files()
        .into_iter()
        .filter(|(_, bytes)| holds(bytes))
        .map(|(path, _)| sandbox.dir().join(path))
        .collect()
}

#[track_caller]
fn assert_gone(sandbox: &Sandbox, word: &str) {
    assert_eq!(holders(sandbox, word), [] as [PathBuf; 0], "{word}");
}

/// The next step that a report gives for a file that it could not clean.
#[track_caller]
fn next_step<'r>(report: &'r Value, file: &Path) -> &'r str {
    let left = get_items(&report["left"])
        .iter()
        .find(|left| left["path"].as_str().map(Path::new) == Some(file));
    left.and_then(|left| left["next"].as_str())
        .unwrap_or_else(|| panic!("{} is not in {report}", file.display()))
}

/// Two turns, the second of which tells the secret in its prompt, reasoning and reply.
fn leaky(format: u32, name: &str) -> Session {
    let mut session = build_simple_session(format, name, 1);
    session
        .start_turn(&format!("use {SECRET}"))
        .finish_turn(&format!("think of {SECRET}"), &format!("using {SECRET}"));
    session
}

/// A secret, and the words in it that no escaping changes.
fn random_secret(rng: &mut Rng) -> (String, [String; 3]) {
    let words = [(); 3].map(|()| (0..7).map(|_| rng.alphanumeric()).collect::<String>());
    let odd = [
        "\"", "\\", "\\\"", "密码", "🔑", "/", "\\n", "é", "\\u0041", "'", "<&>", "\u{7f}", "",
    ];
    let mut odd = || odd[rng.usize(..odd.len())];
    let secret = format!(
        "{}{}{}{}{}{}{}",
        odd(),
        words[0],
        odd(),
        words[1],
        odd(),
        words[2],
        odd()
    );
    // In a secrets file, quotes around a whole line are not part of the secret.
    let is_quoted = ['"', '\'']
        .iter()
        .any(|quote| secret.starts_with(*quote) && secret.ends_with(*quote));
    (
        if is_quoted {
            format!("{secret}!")
        } else {
            secret
        },
        words,
    )
}

/// The rich story with `secret` in every text, and then a turn for each of `offsets` at which deltas split it.
fn planted(mut session: Session, secret: &str, offsets: usize) -> Session {
    for offset in 0..offsets {
        session.deltas = (offset, if offset % 2 == 0 { 1000 } else { 5 });
        session
            .start_turn(&format!("split {offset}"))
            .add_failed_attempt(secret)
            .add_call(secret, secret)
            .finish_turn(secret, secret);
    }
    session.deltas = (3, 4);
    let mut session = build_full_feature_session(session, &format!(" {secret} and {secret};"));
    if session.format >= 3 {
        session.add_patch_event(
            "reply-forge/patch",
            &format!("reply 8 {secret} and {secret};"),
            &format!("{secret}!"),
        );
        let note = json!({"nested": json!({"deeper": json!([secret]).to_string()}).to_string(), secret: 1});
        session.add_event_with_envelope("some-plugin/note", note, json!({"ignorable": true}));
    }
    session
}

#[test]
fn no_secret_survives_in_any_kind_of_place() {
    let mut count = 0;
    for (format, seed) in FORMATS
        .into_iter()
        .flat_map(|format| get_seeds(3).map(move |seed| (format, seed)))
    {
        let (secret, words) = random_secret(&mut Rng::with_seed(seed * 8 + u64::from(format)));
        println!("format {format}, seed {seed}: {secret}");
        let mut empty = Session::new(format, "alpha");
        (empty.packs_deltas, empty.is_plain) = (seed % 2 == 0, seed % 3 == 0);
        let offsets = secret.chars().count() + r#"{"command":""#.len();
        let (sandbox, log) = Sandbox::with_session(&planted(empty.clone(), &secret, offsets));
        let expected = Sandbox::with_session(&planted(empty, MARK, offsets)).0;
        for (sandbox, secret) in [(&sandbox, &*secret), (&expected, MARK)] {
            sandbox.patch_block("alpha", "last:prompt", &format!("edited {secret}"));
            forge!(
                sandbox, "patch", "alpha", "--match", "pruned 7", "--text", "edited"
            )
            .assert_success();
        }
        sandbox.add_cache_record("alpha", &secret, &secret);
        count += crate::fixtures::read_log_text(&log)
            .matches(&words[1])
            .count();

        let before = sandbox.read_files();
        redact(&sandbox, &secret, &[])
            .assert_exit_status(1)
            .assert_output_excludes(&words[1]);
        assert!(sandbox.read_files() == before);
        redact(&sandbox, &secret, &["--apply"])
            .assert_success()
            .assert_stdout_contains("revoke")
            .assert_output_excludes(&words[1]);
        words.iter().for_each(|word| assert_gone(&sandbox, word));
        assert_eq!(sandbox.read_texts("alpha"), expected.read_texts("alpha"));
        for call in read_rows_of_type(&log, "tool/call") {
            let arguments: Value =
                serde_json::from_str(call["data"]["arguments"].as_str().unwrap()).unwrap();
            assert!(arguments["command"].as_str().unwrap().contains(MARK));
        }
        sandbox.assert_healthy();
        redact(&sandbox, &secret, &[]).assert_success();
    }
    println!("{count} copies of secrets in live logs");
}

#[test]
fn naming_a_session_includes_its_descendants_and_older_files_and_nothing_else() {
    let (sandbox, parent) = (Sandbox::new(), leaky(4, "parent"));
    let mut child = parent.create_subagent("child");
    child.start_turn(SECRET).finish_turn("thought", "reply");
    let mut grandchild = child.create_subagent("grandchild");
    grandchild
        .start_turn(SECRET)
        .finish_turn("thought", "reply");
    let log = sandbox.add_session(&parent);
    for session in [
        parent.create_fork("fork"),
        child,
        grandchild,
        leaky(3, "parent"),
        leaky(0, "parent"),
    ] {
        sandbox.add_session(&session);
    }
    for ending in [
        "bak-forge-2024-01-02T03-04-05-678Z",
        "0123456789ab.tmp",
        "forge-tmp.failed-2024-01-02T03-04-05-678Z",
    ] {
        fs::copy(&log, log.with_added_extension(ending)).unwrap();
    }
    let stranger = sandbox.add_session(&leaky(4, "stranger"));
    redact(&sandbox, SECRET, &["parent", "--apply"]).assert_success();
    assert_eq!(holders(&sandbox, SECRET), [stranger]);
    sandbox.assert_healthy();
}

#[test]
fn the_cache_is_cleaned_for_every_session_and_for_deleted_ones() {
    let (sandbox, names) = (Sandbox::new(), ["a", "b", "c", "d", "e", "f"]);
    let record = json!({"rows": {"title": {"val": format!("use {}…", &SECRET[..10])}}});
    let mut records = json!({"session-deleted": record, "session-clean": {"rows": {}}});
    for name in names {
        sandbox.add_session(&leaky(4, name));
        // A preview can be cut so short that only the log tells what it was.
        records[format!("session-{name}")] = json!({"rows": {"title": {"val": &SECRET[..5]}}});
    }
    let shared = sandbox.write_file(
        ".dsh/storages/session_projcache.json",
        json!({"tables": {"sessions": records}}).to_string(),
    );
    sandbox.write_file(
        ".dsh/storages/session_projcache/sessions/session-a.json.bak.1700000000000",
        record.to_string(),
    );
    redact(&sandbox, SECRET, &["--apply"]).assert_success();
    assert_gone(&sandbox, &SECRET[..5]);
    assert_eq!(
        fs::read_to_string(shared).unwrap(),
        r#"{"tables":{"sessions":{"session-clean":{"rows":{}}}}}"#
    );
}

#[test]
fn parts_go_from_titles_and_pruned_results_and_changed_reasoning_loses_its_signature() {
    for format in FORMATS {
        let (mut session, (head, tail)) = (leaky(format, "alpha"), (&SECRET[..9], &SECRET[19..]));
        session
            .add_title("prompt 1", &format!("use {head}"))
            .start_turn("prompt 3")
            .add_call("cat", SECRET);
        session.prune_result(
            SECRET,
            &format!("{head}\n\n[... tool result middle pruned ...]\n\n{tail}"),
        );
        let (sandbox, log) = Sandbox::with_session(
            session.finish_turn("thought 3", &format!("{head} is a word, and so is {tail}.")),
        );
        redact(&sandbox, SECRET, &["--apply"]).assert_success();
        assert_eq!(
            read_rows_of_type(&log, "session/title")[1]["data"]["title"],
            format!("use {MARK}")
        );
        let texts = sandbox.read_texts("alpha");
        assert_eq!(
            texts[7],
            format!("{MARK}\n\n[... tool result middle pruned ...]\n\n{MARK}")
        );
        assert_eq!(texts[9], format!("{head} is a word, and so is {tail}."));
        let signatures = read_rows_of_type(&log, "assistant/message")
            .into_iter()
            .map(|row| row.to_string().matches("signature-").count());
        assert_eq!(
            signatures.collect::<Vec<_>>(),
            if format == 4 { [2, 0, 0, 2] } else { [0; 4] }
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn neither_undo_nor_restore_brings_a_secret_back() {
    let (sandbox, _) = Sandbox::with_session(&leaky(4, "alpha"));
    let report = sandbox.patch_block("alpha", "last", "no secret");
    forge!(sandbox, "drop", "alpha", "--turn", "1").assert_success();
    redact(&sandbox, SECRET, &["--apply"])
        .assert_success()
        .assert_stdout_contains("cannot be undone");
    let failure = sandbox.assert_fails_unchanged(&["undo", "alpha"], 3, "CANNOT_UNDO");
    assert!(failure["message"].as_str().unwrap().contains("redact"));
    forge!(sandbox, "restore", "alpha", "last", "--to", "0").assert_success();
    assert_eq!(
        sandbox.read_block_text("alpha", "last"),
        format!("using {MARK}")
    );
    forge!(sandbox, "undo", "alpha").assert_success();
    forge!(
        sandbox,
        "restore",
        "alpha",
        "--backup",
        report["backup"].as_str().unwrap()
    )
    .assert_success();
    assert_eq!(sandbox.read_texts("alpha").len(), 6);
    forge!(sandbox, "diff", "alpha", "--exit-code").assert_success();
    assert_gone(&sandbox, SECRET);
}

#[test]
fn a_secret_that_only_the_history_still_has_is_found() {
    let (sandbox, _) = Sandbox::with_session(&build_simple_session(4, "alpha", 1));
    sandbox.patch_block("alpha", "last", SECRET);
    sandbox.patch_block("alpha", "last", "no secret");
    forge!(sandbox, "prune", "--keep", "0", "--everything", "--apply").assert_success();
    redact(&sandbox, SECRET, &[])
        .assert_exit_status(1)
        .assert_stdout_contains("history");
    redact(&sandbox, SECRET, &["--apply"]).assert_success();
    assert_eq!(
        sandbox.read_versions("alpha", "last"),
        ["reply 1", MARK, "no secret"]
    );
}

#[test]
fn a_torn_tail_and_a_log_outside_any_home_are_cleaned() {
    for plain in [false, true] {
        let (sandbox, mut session) = (Sandbox::new(), leaky(4, "alpha"));
        session.queue_prompt(SECRET).is_plain = plain;
        let (bytes, name) = (
            session.to_bytes(),
            if plain { "a.jsonl" } else { "a.jsonl.zstd" },
        );
        let log = sandbox.write_file(name, &bytes[..bytes.len() - 3]);
        redact(&sandbox, SECRET, &[name, "--apply"]).assert_success();
        assert_gone(&sandbox, SECRET);
        assert_eq!(
            sandbox.read_block_text(log, "last"),
            format!("using {MARK}")
        );
    }
}

#[test]
fn a_secret_that_would_wreck_a_log_is_refused() {
    let (sandbox, _) = Sandbox::with_session(&leaky(4, "alpha"));
    let secrets = [
        "reply",
        "REDACTED",
        "assistant",
        "session-alpha",
        "deepseek-official",
        "1700000000",
        "inputTokens",
    ];
    for (secret, code) in secrets
        .map(|secret| (secret, "UNSAFE_SECRET"))
        .into_iter()
        .chain([("\n \n", "BAD_INPUT")])
    {
        sandbox.write_file(
            "secrets",
            if code == "BAD_INPUT" {
                secret.into()
            } else {
                format!("{SECRET}\n{secret}")
            },
        );
        let failure = sandbox.assert_fails_unchanged(
            &["redact", "--secret-file", "secrets", "--apply"],
            3,
            code,
        );
        assert!(!failure.to_string().contains(SECRET));
    }
}

#[test]
fn several_secrets_come_from_a_file_that_any_editor_may_have_saved() {
    let mut session = leaky(3, "alpha");
    let (sandbox, _) = Sandbox::with_session(
        session
            .start_turn("密码是一二三四五六七八")
            .finish_turn("thought", "reply"),
    );
    let list = format!("\u{feff}{SECRET}\r\n\r\n  一二三四五六七八 \r\n");
    let utf16: Vec<u8> = list.encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox
        .run_with_stdin(utf16, ["redact", "--secret-file", "-", "--apply"])
        .assert_success();
    assert_gone(&sandbox, SECRET);
    assert_eq!(
        sandbox.read_block_text("alpha", "last:prompt"),
        format!("密码是{MARK}")
    );
}

#[test]
fn what_cannot_be_cleaned_is_listed_with_a_next_step_and_stops_nothing_else() {
    let (sandbox, log) = Sandbox::with_session(&leaky(4, "alpha"));
    let mut garbled = build_simple_session(4, "alpha", 3).to_bytes();
    let middle = garbled.len() / 2;
    garbled[middle..middle + 40].fill(0xff);
    let backup = log.with_added_extension("bak-forge-2024-01-02T03-04-05-678Z");
    fs::write(&backup, garbled).unwrap();
    let others = [
        ".dsh/attachments/v1/objects/ab/abcd",
        ".dsh/storages/schedule.json",
    ];
    let others = others.map(|path| sandbox.write_file(path, SECRET));
    let (held, future) = (
        sandbox.add_session(&leaky(4, "held")),
        sandbox.add_session(&leaky(5, "future")),
    );
    let _lock = SessionLock::try_acquire(&held).unwrap().unwrap();

    let report = redact(&sandbox, SECRET, &["--apply", "--json"])
        .assert_exit_status(1)
        .parse_json();
    assert!(!contains_text(&log, SECRET) && report["ok"] == false);
    assert!(next_step(&report, &backup).contains(backup.to_str().unwrap()));
    assert!(next_step(&report, &held).contains("--wait"));
    assert!(next_step(&report, &future).contains("newer forge"));
    others
        .iter()
        .for_each(|file| assert!(!next_step(&report, file).is_empty()));
    assert_eq!(get_items(&report["left"]).len(), 5);
    assert_eq!(holders(&sandbox, SECRET).len(), 4);
    redact(&sandbox, "another secret", &[])
        .assert_exit_status(1)
        .assert_stdout_contains("could not be searched");
}

#[test]
fn a_secret_in_a_path_or_a_damaged_line_is_not_printed() {
    let (sandbox, mut session) = (Sandbox::new(), leaky(4, "alpha"));
    session.is_plain = true;
    session.add_event(&format!("note/{SECRET}"), json!({}));
    let log = sandbox.add_session(&session);
    redact(&sandbox, SECRET, &["--apply"]).assert_exit_status(3);
    session.rows.pop();
    let text = String::from_utf8(session.to_bytes()).unwrap();
    fs::write(
        &log,
        text.replacen(
            "\n{\"type\":\"turn/end\"",
            &format!("\n{SECRET}\n{{\"type\":\"turn/end\""),
            1,
        ),
    )
    .unwrap();
    sandbox.write_file(&format!(".dsh/attachments/v1/files/{SECRET}.txt"), SECRET);
    for args in [&["--apply"][..], &["--json"]] {
        redact(&sandbox, SECRET, args)
            .assert_exit_status(1)
            .assert_stdout_contains("attachment");
    }
}

#[test]
fn detect_finds_keys_by_their_form_and_nothing_in_ordinary_logs() {
    let mut rng = Rng::with_seed(1);
    let mut random = |length, base| (0..length).map(|_| rng.digit(base)).collect::<String>();
    let armour = |word| format!("-----{word} OPENSSH {} KEY-----", "PRIVATE");
    let bodies = [
        random(32, 16),
        random(36, 36),
        random(16, 36).to_uppercase(),
        random(35, 36),
        random(64, 36),
    ];
    let mut keys: Vec<String> = ["sk-", "ghp_", "AKIA", "AIza"]
        .iter()
        .zip(&bodies)
        .map(|(a, b)| format!("{a}{b}"))
        .collect();
    keys.push(format!(
        "{}\n{}\n{}",
        armour("BEGIN"),
        bodies[4],
        armour("END")
    ));
    for format in FORMATS {
        let sandbox = Sandbox::new();
        copy_tree(
            &get_testdata_path(&format!("samples/v{format}")),
            &sandbox.root(),
        );
        forge!(sandbox, "redact", "--detect")
            .assert_success()
            .assert_stdout_contains("No secret");
        sandbox.add_session(&build_full_feature_session(
            Session::new(format, "alpha"),
            &format!("\n{}", keys.join("\n")),
        ));
        forge!(sandbox, "redact", "--detect")
            .assert_exit_status(1)
            .assert_stdout_contains("alpha")
            .assert_output_excludes(&bodies[0]);
        forge!(sandbox, "redact", "--detect", "--apply")
            .assert_success()
            .assert_output_excludes(&bodies[0]);
        bodies.iter().for_each(|body| assert_gone(&sandbox, body));
        assert_eq!(
            sandbox.read_block_text("alpha", "last"),
            format!("reply 8{}", format!("\n{MARK}").repeat(keys.len()))
        );
        forge!(sandbox, "redact", "--detect").assert_success();
        sandbox.assert_healthy();
    }
}

fn create_token(rng: &mut Rng, length: usize) -> String {
    (0..length).map(|_| rng.alphanumeric()).collect()
}

/// Returns texts that each contain one form of `secret`, which is ASCII, with the expected text after redaction.
fn create_forms(rng: &mut Rng, secret: &str) -> Vec<(String, String)> {
    let (head, tail) = secret.split_at(rng.usize(1..secret.len()));
    let prefix = &secret[..rng.usize(14..secret.len())];
    let escape_bytes = |escape: fn(u8) -> String| secret.bytes().map(escape).collect::<String>();
    let escape_symbol = |byte: u8| {
        if byte.is_ascii_alphanumeric() {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    let mut forms = vec![
        ("plain ", secret.to_owned(), " end"),
        ("\x1b[31m", format!("{head}\x1b[m\x1b[K{tail}"), "\x1b[0m"),
        ("wrapped ", format!("{head}\r\n  {tail}"), "\nend"),
        ("nested \\\"", format!("{head}\\u001b[0m\\n{tail}"), "\\\""),
        ("match: ", prefix.to_owned(), " (line truncated)\nend"),
        ("?token=", escape_bytes(escape_symbol), "&page=1"),
        (
            "?all=",
            escape_bytes(|byte| format!("%{byte:02x}")),
            "&page=1",
        ),
        (
            "escaped ",
            escape_bytes(|byte| format!("\\u{byte:04x}")),
            " end",
        ),
        ("data: ", STANDARD.encode(secret), "\nend"),
        ("url-safe ", URL_SAFE_NO_PAD.encode(secret), " end"),
    ];
    // Only the characters that have no bit of the secret remain.
    for (user, kept) in [("use:", "Basic dXNlO"), ("user:", "Basic dXNlcj")] {
        forms.push((
            kept,
            STANDARD.encode(format!("{user}{secret}"))[kept.len() - 6..].into(),
            " end",
        ));
    }
    forms
        .into_iter()
        .map(|(before, form, after)| {
            (
                format!("{before}{form}{after}"),
                format!("{before}{MARK}{after}"),
            )
        })
        .collect()
}

/// Returns a session with each of `texts` as a prompt, a command, a tool result and a reply.
fn create_session(format: u32, name: &str, texts: &[&str]) -> Session {
    let mut session = build_simple_session(format, name, 1);
    for text in texts {
        session
            .start_turn(text)
            .add_call(text, text)
            .finish_turn("thought", text);
    }
    session
}

/// Returns the strings of `value` in order, without stream deltas, whose boundaries redaction may move.
fn collect_strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(collect_strings).collect(),
        Value::Object(members)
            if !members
                .get("type")
                .and_then(Value::as_str)
                .is_some_and(|name| name.ends_with("-delta")) =>
        {
            let members = members
                .iter()
                .filter(|(key, _)| !["texts", "args"].contains(&key.as_str()));
            members
                .flat_map(|(_, value)| collect_strings(value))
                .collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_form_is_removed_and_every_other_string_is_unchanged() {
    for (format, seed) in FORMATS
        .into_iter()
        .flat_map(|format| get_seeds(3).map(move |seed| (format, seed)))
    {
        let mut rng = Rng::with_seed(seed * 8 + u64::from(format));
        let secret = format!(
            "sk-proj-{}@/+{}",
            create_token(&mut rng, 12),
            create_token(&mut rng, 10 + seed as usize % 3)
        );
        println!("format {format}, seed {seed}: {secret}");
        let mut forms = create_forms(&mut rng, &secret);
        let near_miss = format!("{}~ is another key", &secret[..secret.len() - 1]);
        for text in [
            "Set KEY=sk-proj-... in .env",
            "100%25 \\u0041 \x1b[1mbold\x1b[0m\r\n",
            &near_miss,
        ] {
            forms.push((text.into(), text.into()));
        }
        let (texts, expected_texts): (Vec<&str>, Vec<&str>) = forms
            .iter()
            .map(|(text, expected)| (&**text, &**expected))
            .unzip();
        let (sandbox, log) = Sandbox::with_session(&create_session(format, "alpha", &texts));
        let mut unrelated = Session::new(format, "unrelated");
        unrelated
            .start_turn(&format!("{}... is unrelated", &secret[..14]))
            .finish_turn("other thought", "other reply");
        let unrelated_log = sandbox.add_session(&unrelated);
        let (_expected_sandbox, expected_log) =
            Sandbox::with_session(&create_session(format, "alpha", &expected_texts));

        redact(&sandbox, &secret, &[])
            .assert_exit_status(1)
            .assert_stdout_contains("characters)» (line truncated)")
            .assert_output_excludes(&secret[8..16]);
        redact(&sandbox, &secret, &["--apply"]).assert_success();
        let (actual_rows, expected_rows) = (
            Value::from(read_rows(&log)),
            Value::from(read_rows(&expected_log)),
        );
        let is_content = |text: &&str| text.contains([' ', '=', '\x1b']);
        let list_contents = |rows| -> BTreeSet<&str> {
            collect_strings(rows)
                .into_iter()
                .filter(is_content)
                .collect()
        };
        assert_eq!(list_contents(&actual_rows), list_contents(&expected_rows));
        let read_deltas = |log| join_deltas(&crate::fixtures::read_log_text(log));
        assert_eq!(read_deltas(&log), read_deltas(&expected_log));
        assert_eq!(fs::read(unrelated_log).unwrap(), unrelated.to_bytes());
        sandbox.assert_healthy();
    }
}

#[test]
fn every_row_without_the_secret_keeps_its_bytes() {
    let mut session = build_full_feature_session(Session::new(4, "alpha"), " %41 \\u0041 \x1b[1m");
    let (sandbox, log) =
        Sandbox::with_session(session.start_turn(SECRET).finish_turn("thought", "reply"));
    let original = crate::fixtures::read_log_text(&log);
    redact(&sandbox, SECRET, &["--apply"]).assert_success();
    assert_eq!(
        crate::fixtures::read_log_text(&log),
        original.replace(SECRET, MARK)
    );
}

#[test]
fn a_private_key_is_removed_from_numbered_lines_diffs_and_read_metadata() {
    let mut rng = Rng::with_seed(2);
    let body = [64, 64, 64, 12].map(|length| create_token(&mut rng, length));
    let [begin, end] =
        ["BEGIN", "END"].map(|word| format!("-----{word} RSA {} KEY-----", "PRIVATE"));
    let lines: Vec<&str> = [&begin]
        .into_iter()
        .chain(&body)
        .chain([&end])
        .map(String::as_str)
        .collect();
    let numbered: Vec<String> = lines
        .iter()
        .enumerate()
        .map(|(index, line)| format!("{index}: {line}"))
        .collect();
    let texts = [
        numbered.join("\n"),
        numbered[..4].join("\n"),
        format!("-{}", lines.join("\n-")),
        body[1..].join(" "),
    ];
    for secret_file in [None, Some(lines.join("\n"))] {
        let mut session = create_session(4, "alpha", &texts.each_ref().map(String::as_str));
        let metadata: Vec<Value> = lines
            .iter()
            .chain(&["kept"])
            .map(|line| json!({"text": line}))
            .collect();
        let result = session
            .rows
            .iter_mut()
            .find(|row| row["type"] == "tool/result")
            .unwrap();
        result["data"]["meta"] = json!({"lines": metadata});
        let (sandbox, log) = Sandbox::with_session(&session);
        match secret_file {
            Some(text) => redact(&sandbox, &text, &["--apply"]).assert_success(),
            None => forge!(sandbox, "redact", "--detect", "--apply").assert_success(),
        };
        body.iter().for_each(|line| assert_gone(&sandbox, line));
        assert_eq!(
            read_rows_of_type(&log, "tool/result")[0]["data"]["meta"]["lines"][6]["text"],
            "kept"
        );
        sandbox.assert_healthy();
    }
}

#[test]
fn deltas_are_redacted_under_a_header_of_the_wrong_format() {
    let (sandbox, mut session) = (Sandbox::new(), leaky(0, "alpha"));
    session.is_plain = true;
    let text = String::from_utf8(session.to_bytes()).unwrap().replacen(
        "\"version\":0",
        "\"version\":3,\"isSeeded\":false",
        1,
    );
    sandbox.write_file("a.jsonl", text);
    redact(&sandbox, SECRET, &["a.jsonl", "--apply"]).assert_success();
    assert_gone(&sandbox, SECRET);
}

#[test]
fn an_env_file_gives_its_values_and_short_ones_need_whole_word() {
    let text = format!("true 8080 \"{SECRET}\" bob bobcat 我是张三。");
    let (sandbox, _) = Sandbox::with_session(&create_session(4, "alpha", &[&text]));
    let env_file = format!("# settings\nDEBUG=true\nPORT=8080\nexport API_TOKEN=\"{SECRET}\"\n");
    redact(&sandbox, &env_file, &["--apply"])
        .assert_success()
        .assert_stderr_contains("2 values");
    redact(&sandbox, "DB_PASSWORD=bob", &["--apply"])
        .assert_exit_status(3)
        .assert_stderr_contains("--whole-word");
    redact(
        &sandbox,
        "DB_PASSWORD=bob\n张三",
        &["--whole-word", "--apply"],
    )
    .assert_success();
    assert_eq!(
        sandbox.read_block_text("alpha", "last"),
        format!("true 8080 \"{MARK}\" {MARK} bobcat 我是{MARK}。")
    );
}

#[test]
fn a_secret_given_as_an_argument_is_not_printed() {
    let (sandbox, _) = Sandbox::with_session(&leaky(4, "alpha"));
    for args in [
        &[SECRET, "--detect"][..],
        &[SECRET, "--detect", "--json"],
        &["--secret-file", SECRET],
    ] {
        let output = sandbox
            .build_command(["redact"].iter().chain(args))
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            !output.status.success()
                && printed.contains("characters)")
                && !printed.contains(SECRET),
            "{printed}"
        );
    }
}

#[test]
fn an_uncertain_match_is_listed_and_removed_only_on_request() {
    let mut rng = Rng::with_seed(3);
    let (value, key) = (
        create_token(&mut rng, 32),
        format!("sk-kimi-{}", create_token(&mut rng, 64)),
    );
    let text = format!(
        "SERVICE_TOKEN={value}\nBasic {}",
        STANDARD.encode(format!("me:{key}"))
    );
    let (sandbox, _) = Sandbox::with_session(&create_session(4, "alpha", &[&text]));
    forge!(sandbox, "redact", "--detect", "--apply")
        .assert_exit_status(1)
        .assert_stdout_contains("--include-uncertain")
        .assert_output_excludes(&value);
    assert_eq!(
        sandbox.read_block_text("alpha", "last"),
        format!("SERVICE_TOKEN={value}\nBasic bWU6{MARK}")
    );
    let report = forge!(sandbox, "redact", "--detect", "--json")
        .assert_exit_status(1)
        .parse_json();
    assert_eq!(
        (
            get_items(&report["found"]).len(),
            get_items(&report["uncertain"]).len()
        ),
        (0, 1)
    );
    forge!(
        sandbox,
        "redact",
        "--detect",
        "--include-uncertain",
        "--apply"
    )
    .assert_success();
    assert_gone(&sandbox, &value);
}
