//! The content of a log is independent of its framing and compression.

use std::fs;
use std::io::Write;

use crate::fixtures::{
    FORMATS, Session, build_full_feature_session, build_simple_session, compress_frame, decode_log,
    read_log_text,
};
use crate::sandbox::{Sandbox, forge};

/// The header's frame, and those after it.
fn split_header_frame(stored: &[u8]) -> (&[u8], &[u8]) {
    stored.split_at(zstd::zstd_safe::find_frame_compressed_size(stored).unwrap())
}

/// All rows in one frame, as a migration writes them.
fn compress_as_one_frame(stored: &[u8]) -> Vec<u8> {
    let (header, rows) = split_header_frame(stored);
    [header, &compress_frame(&decode_log(rows))].concat()
}

/// One frame with a window size of 2^`window_log`, as `zstd --long` writes it.
fn compress_with_window(stored: &[u8], window_log: u32) -> Vec<u8> {
    let (header, rows) = split_header_frame(stored);
    let mut encoder = zstd::Encoder::new(header.to_vec(), 1).unwrap();
    encoder.window_log(window_log).unwrap();
    encoder.write_all(&decode_log(rows)).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn streamed_large_frame_reads_and_edits_like_small_frames() {
    for format in FORMATS {
        let long = " 很长的一行 of text\r\n".repeat(1500);
        let mut session = build_full_feature_session(Session::new(format, "alpha"), &long);
        let block = session.find_address(&format!("reply 3{long}"));
        if format > 0 {
            session.add_patch_event("reply-forge/patch", &format!("reply 7{long}"), "patched 7");
        }
        let (sandbox, log) = Sandbox::with_session(&session);
        assert!(read_log_text(&log).len() > 3 << 20);
        let outcome = |stored: Vec<u8>| {
            fs::write(&log, stored).unwrap();
            let show = |options: &[&str]| {
                sandbox
                    .run(["show", "alpha"].iter().chain(options))
                    .assert_success()
                    .stdout
            };
            let shown = [show(&[]), show(&["--all"]), show(&["--all", "--json"])];
            forge!(
                sandbox, "patch", "alpha", block, "--text", "new", "--mode", "rewrite"
            )
            .assert_success();
            (shown, read_log_text(&log))
        };
        assert!(
            outcome(compress_as_one_frame(&session.to_bytes())) == outcome(session.to_bytes()),
            "format {format}"
        );
    }
}

#[test]
fn log_recompressed_by_another_tool_is_repaired_without_loss() {
    let mut session = build_simple_session(4, "parent", 1).create_fork("fork");
    let (compressed, text) = (session.to_bytes(), decode_log(&session.to_bytes()));
    let (header, rows) = split_header_frame(&compressed);
    for (description, plain, stored) in [
        (
            "a skippable frame first",
            false,
            [b"\x50\x2a\x4d\x18\x04\0\0\0size", &compressed[..]].concat(),
        ),
        ("NULs first", false, [&[0; 4096], &compressed[..]].concat()),
        ("NULs before text", true, [&[0; 100], &text[..]].concat()),
        (
            "a header that was edited as text",
            false,
            [&decode_log(header), rows].concat(),
        ),
        (
            "the same from Notepad",
            false,
            [b"\xef\xbb\xbf", decode_log(header).trim_ascii_end(), rows].concat(),
        ),
        (
            "a wide window",
            false,
            compress_with_window(&compressed, 28),
        ),
    ] {
        session.is_plain = plain;
        let (sandbox, log) = Sandbox::with_session(&session);
        fs::write(&log, stored).unwrap();
        assert_eq!(
            forge!(sandbox, "diagnose", "--json").parse_json()["status"],
            "repairable",
            "{description}"
        );
        forge!(sandbox, "repair", "--apply").assert_success();
        assert!(read_log_text(&log).as_bytes() == text, "{description}");
    }
}

#[test]
fn largest_window_that_dsh_decodes_is_healthy() {
    let session = build_simple_session(4, "alpha", 1);
    let (sandbox, log) = Sandbox::with_session(&session);
    fs::write(&log, compress_with_window(&session.to_bytes(), 27)).unwrap();
    sandbox.assert_healthy();
}
