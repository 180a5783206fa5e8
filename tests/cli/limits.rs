//! Input that exceeds a limit gets an error that names the limit. Unusual input within the limits is read.

use crate::sandbox::{Sandbox, forge};

const HEADER: &str =
    r#"{"type":"session","version":4,"id":"s","createdAt":1,"isSeeded":false,"delegationDepth":0}"#;

fn build_log(sandbox: &Sandbox, frames: &[(&[u8], usize)]) -> std::path::PathBuf {
    let pack = |(text, times): &(&[u8], usize)| zstd::encode_all(*text, 1).unwrap().repeat(*times);
    let header = pack(&(format!("{HEADER}\n").as_bytes(), 1));
    sandbox.write_file(
        ".dsh/sessions/_no-cwd/s/session.v4.jsonl.zstd",
        [header, frames.iter().flat_map(pack).collect()].concat(),
    )
}

#[test]
fn oversized_line_is_rejected() {
    let sandbox = Sandbox::new();
    let log = build_log(&sandbox, &[(&[b'a'; 1 << 20], 4096)]);
    forge!(sandbox, "show", log)
        .assert_exit_status(3)
        .assert_stderr_contains("LIMIT_EXCEEDED")
        .assert_stderr_contains("256 MiB");
}

#[test]
fn too_many_lines_are_rejected() {
    let sandbox = Sandbox::new();
    build_log(&sandbox, &[(&[b'\n'; 1 << 20], 4096)]);
    forge!(sandbox, "ls")
        .assert_success()
        .assert_stdout_contains("limit of 16000000");
    let failure = forge!(sandbox, "redact", "--detect", "--json");
    failure.assert_stdout_contains("limit of 500000");
}

#[test]
fn a_row_after_very_many_blank_lines_is_found() {
    let sandbox = Sandbox::new();
    let row = r#"{"type":"turn/start","seq":0,"time":1,"data":{"turn":1}}"#;
    let log = build_log(
        &sandbox,
        &[(format!("{}{row}\n", "\n".repeat(200_000)).as_bytes(), 1)],
    );
    forge!(sandbox, "repair", log, "--apply")
        .assert_success()
        .assert_stdout_contains("and 199999 more");
    assert_eq!(
        zstd::decode_all(&std::fs::read(log).unwrap()[..]).unwrap(),
        format!("{HEADER}\n{row}\n").as_bytes()
    );
}

#[test]
fn row_that_repair_takes_past_the_value_limit_is_diagnosed() {
    let sandbox = Sandbox::new();
    // The row has 11 keys and values besides the items, and adding its `type` makes two more.
    let items = "[],".repeat(forge::internal::json::MAX_VALUES - 13);
    let row =
        format!("{{\"seq\":0,\"time\":1,\"data\":{{\"role\":\"user\",\"list\":[{items}[]]}}}}\n");
    let log = build_log(&sandbox, &[(row.as_bytes(), 1)]);
    forge!(sandbox, "diagnose", log)
        .assert_exit_status(1)
        .assert_output_excludes("panicked")
        .assert_stdout_contains("unreadable");
}
