//! Features that require a terminal: the pickers, the editor, the confirmation, the secret prompt and color.

use std::path::PathBuf;
use std::process::Stdio;

use rexpect::process::WaitStatus;
use rexpect::session::{PtySession, spawn_command};

use crate::sandbox::{Sandbox, copy_tree, forge, get_testdata_path, read_files_under};

/// A sandbox with the format 4 sample, whose last reply is "The answer is 5.".
fn create_sample_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    copy_tree(&get_testdata_path("samples/v4"), &sandbox.root());
    sandbox
}

/// Starts forge at a terminal of 80 columns, with a shell script for an editor.
pub fn spawn_in_terminal(sandbox: &Sandbox, editor: &str, args: &[&str]) -> PtySession {
    let mut shell = sandbox.build_program_command("sh");
    shell
        .args([
            "-c",
            "stty cols 80 rows 24; exec \"$@\"",
            "sh",
            env!("CARGO_BIN_EXE_forge"),
        ])
        .args(args);
    shell
        .env("PATH", "/usr/bin:/bin")
        .env("TERM", "xterm")
        .env("PAGER", "sed s/^/paged:/")
        .env("FORGE", env!("CARGO_BIN_EXE_forge"));
    shell.env(
        "EDITOR",
        format!("sh {}", sandbox.write_file("editor", editor).display()),
    );
    shell
        .stdin(Stdio::inherit())
        .stdout(Stdio::inherit())
        .stderr(Stdio::inherit());
    spawn_command(shell, Some(60_000)).unwrap()
}

fn answer_prompt(terminal: &mut PtySession, question: &str, keys: &str) {
    terminal.exp_string(question).unwrap();
    terminal.send(keys).unwrap();
    terminal.flush().unwrap();
}

/// The rest of the output, and the exit status.
pub fn wait_for_exit(mut terminal: PtySession) -> (String, i32) {
    let rest = terminal.exp_eof().unwrap();
    let WaitStatus::Exited(_, status) = terminal.process().wait().unwrap() else {
        panic!("a signal ended it: {rest}")
    };
    (rest, status)
}

fn read_saved_drafts(sandbox: &Sandbox) -> Vec<PathBuf> {
    std::fs::read_dir(sandbox.path("tmp"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn pickers_and_editor_apply_an_edit() {
    let sandbox = create_sample_sandbox();
    let mut terminal = spawn_in_terminal(
        &sandbox,
        r#"printf '\357\273\277改过的\r\n想法\r\n' > "$1""#,
        &["patch"],
    );
    answer_prompt(&mut terminal, "Esc to cancel", "你好\r");
    terminal.exp_string("Block").unwrap();
    answer_prompt(&mut terminal, "Esc to cancel", "很简单\r");
    terminal.exp_string("Two plus two").unwrap();
    answer_prompt(&mut terminal, "Write this?", "y\r");
    answer_prompt(&mut terminal, "Edit another block?", "n\r");
    assert_eq!(wait_for_exit(terminal).1, 0);
    assert_eq!(
        forge!(sandbox, "show", "last", "last:reasoning")
            .assert_success()
            .stdout,
        "改过的\n想法"
    );
    assert_eq!(read_saved_drafts(&sandbox), [""; 0].map(PathBuf::from));
}

#[test]
fn patch_offers_the_next_block_after_a_write() {
    let sandbox = create_sample_sandbox();
    let mut terminal = spawn_in_terminal(&sandbox, r#"echo added >> "$1""#, &["patch", "last"]);
    answer_prompt(&mut terminal, "Esc to cancel", "很简单\r");
    answer_prompt(&mut terminal, "Write this?", "y\r");
    answer_prompt(&mut terminal, "Edit another block?", "\r");
    answer_prompt(&mut terminal, "Esc to cancel", "\r");
    answer_prompt(&mut terminal, "Write this?", "y\r");
    answer_prompt(&mut terminal, "Edit another block?", "\r");
    answer_prompt(&mut terminal, "Esc to cancel", "\x1b");
    let (output, status) = wait_for_exit(terminal);
    assert!(
        status == 0 && !output.contains("nothing was written"),
        "{output}"
    );
    assert_eq!(
        sandbox.read_block_text("last", "last:reasoning"),
        "Two plus two. 很简单。\nadded"
    );
    assert_eq!(
        sandbox.read_block_text("last", "last"),
        "The answer is 5.\nadded"
    );
}

#[test]
fn the_rows_of_rm_and_slim_fit_the_terminal() {
    let sandbox = create_sample_sandbox();
    let title = "很长的标题".repeat(5);
    forge!(sandbox, "set", "last", "--title", &title).assert_success();
    let commands: [&[&str]; 3] = [
        &["slim", "last"],
        &["rm", "last", "--apply"],
        &["rm", "--list"],
    ];
    for args in commands {
        let (output, status) = wait_for_exit(spawn_in_terminal(&sandbox, "", args));
        // rexpect decodes each byte as one character.
        let bytes = Vec::from_iter(output.chars().map(|character| character as u8));
        let output = String::from_utf8_lossy(&bytes);
        let mut lines = output.split(['\r', '\n']);
        let row = lines.find(|line| line.contains("很长")).expect(&output);
        assert_eq!(status, 0, "{output}");
        assert!(console::measure_text_width(row.trim_end()) < 80, "{row}");
    }
}

#[test]
fn a_command_without_a_session_opens_the_picker() {
    let sandbox = create_sample_sandbox();
    let cases: [(&[&str], &str); 7] = [
        (&["show"], "The answer is 5."),
        (&["inspect"], "assistant/message"),
        (&["bake"], "patch event"),
        (&["rewind", "--to-turn", "2"], "To undo"),
        (&["diff"], "The answer is 5."),
        (&["history"], "rewind"),
        (&["undo"], "kept as a backup"),
    ];
    for (args, expected) in cases {
        let mut terminal = spawn_in_terminal(&sandbox, "", args);
        answer_prompt(&mut terminal, "Esc to cancel", "你好\r");
        let (output, status) = wait_for_exit(terminal);
        assert!(
            status == 0 && output.contains(expected),
            "{args:?}: {output}"
        );
    }
}

#[test]
fn editor_text_is_saved_when_the_block_changes_concurrently() {
    let sandbox = create_sample_sandbox();
    let editor = r#""$FORGE" patch last last --text theirs > /dev/null && echo mine > "$1""#;
    let mut terminal = spawn_in_terminal(&sandbox, editor, &["patch", "last", "last"]);
    answer_prompt(&mut terminal, "Write this?", "y\r");
    let ((output, status), kept) = (wait_for_exit(terminal), read_saved_drafts(&sandbox));
    assert_eq!(status, 3, "{output}");
    assert!(
        output.contains("STALE_TARGET") && output.contains(kept[0].to_str().unwrap()),
        "{output}"
    );
    assert_eq!(std::fs::read_to_string(&kept[0]).unwrap(), "mine\n");
    assert_eq!(
        forge!(sandbox, "show", "last", "last")
            .assert_success()
            .stdout,
        "theirs"
    );
}

#[test]
fn declining_the_confirmation_writes_nothing() {
    let sandbox = create_sample_sandbox();
    let mut terminal =
        spawn_in_terminal(&sandbox, r#"echo other > "$1""#, &["patch", "last", "last"]);
    answer_prompt(&mut terminal, "Write this?", "n\r");
    assert_eq!(wait_for_exit(terminal).1, 3);
    assert_eq!(
        forge!(sandbox, "show", "last", "last")
            .assert_success()
            .stdout,
        "The answer is 5."
    );
    assert_eq!(read_saved_drafts(&sandbox).len(), 1);
}

#[test]
fn edit_returns_to_the_editor_after_an_error_and_writes_once() {
    let sandbox = create_sample_sandbox();
    let editor = r#"if grep -q typo "$1"; then script='s/ typo//'
        else script='s/is 5/is 4/; /^@@@ 40.0/d; /Two plus two/d; s/^@@@ end/& typo/'; fi
        sed "$script" "$1" > saved && cat saved > "$1""#;
    let mut terminal = spawn_in_terminal(&sandbox, editor, &["edit", "last"]);
    terminal.exp_string("the marker was changed").unwrap();
    answer_prompt(&mut terminal, "Return to the editor?", "\r");
    answer_prompt(&mut terminal, "Write this?", "y\r");
    assert_eq!(wait_for_exit(terminal).1, 0);
    assert!(
        sandbox
            .read_texts("last")
            .ends_with(&["What is 2 + 2?".into(), "The answer is 4.".into()])
    );
    assert!(read_saved_drafts(&sandbox).is_empty());
}

#[test]
fn a_declined_document_is_kept_for_edit_and_found_by_redact() {
    let sandbox = create_sample_sandbox();
    let editor = r#"sed 's/is 5/is swordfish-42/' "$1" > saved && cat saved > "$1""#;
    let mut terminal = spawn_in_terminal(&sandbox, editor, &["edit", "last"]);
    answer_prompt(&mut terminal, "Write this?", "n\r");
    let (output, status) = wait_for_exit(terminal);
    let draft = read_saved_drafts(&sandbox).remove(0);
    assert!(
        status == 3 && output.contains(&format!("--file {}", draft.display())),
        "{output}"
    );
    let secrets = sandbox.write_file("secrets", "swordfish-42");
    forge!(sandbox, "redact", "--secret-file", secrets)
        .assert_exit_status(1)
        .assert_stdout_contains(draft.file_name().unwrap().to_str().unwrap());
    forge!(sandbox, "edit", "last", "--file", draft).assert_success();
    assert_eq!(
        sandbox.read_block_text("last", "last"),
        "The answer is swordfish-42."
    );
}

#[test]
fn secret_prompt_does_not_echo() {
    let sandbox = create_sample_sandbox();
    let mut terminal = spawn_in_terminal(&sandbox, "", &["redact"]);
    answer_prompt(&mut terminal, "not shown", "Two plus two\r");
    let (output, status) = wait_for_exit(terminal);
    assert!(
        status == 1 && output.contains("assistant/message") && !output.contains("plus two"),
        "{output}"
    );
}

#[test]
fn only_changed_words_are_highlighted() {
    let sandbox = create_sample_sandbox();
    let (output, _) = wait_for_exit(spawn_in_terminal(
        &sandbox,
        "",
        &["patch", "last", "last", "--replace", "5", "4"],
    ));
    let marked: Vec<&str> = output
        .split("\x1b[7m")
        .skip(1)
        .filter_map(|rest| rest.split('\x1b').next())
        .collect();
    assert_eq!(marked, ["5", "4"], "{output}");
}

#[test]
fn a_purge_asks_first_and_the_default_is_no() {
    let sandbox = create_sample_sandbox();
    for (keys, expected_status) in [("\r", 3), ("y\r", 0)] {
        let args = ["rm", "last", "--purge", "--apply"];
        let mut terminal = spawn_in_terminal(&sandbox, "", &args);
        answer_prompt(&mut terminal, "permanently", keys);
        assert_eq!(wait_for_exit(terminal).1, expected_status);
        let is_deleted = read_files_under(&sandbox.root()).is_empty();
        assert_eq!(is_deleted, expected_status == 0);
    }
}
