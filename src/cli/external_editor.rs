//! Editing a block's text or a document in the user's editor.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use forge::error::{Error, ErrorCode, shell_quote};
use forge::messages::{CliEditMessage as Message, DisplayMessage};
use forge::service::{DRAFT_PREFIX, DRAFT_RANDOM_LENGTH, DRAFT_SUFFIX};
use forge::service::{JsString, normalize_saved_text};
use tempfile::TempPath;

use super::context::get_env_path;
use super::input::read_text;

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

/// `editor` is a program's path or a command line. The shell never parses the name of `file`.
#[cfg(not(windows))]
fn build_command(editor: &OsStr, file: &Path) -> Command {
    let editor = if Path::new(editor).is_file() {
        shell_quote(editor)
    } else {
        editor.display().to_string()
    };
    let mut shell = Command::new("sh");
    shell
        .arg("-c")
        .arg(format!("{editor} \"$1\""))
        .arg("sh")
        .arg(file);
    shell
}

/// `editor` is a program's path or a command line, in which a backslash is no escape and `code` means `code.cmd`.
#[cfg(windows)]
fn build_command(editor: &OsStr, file: &Path) -> Command {
    use std::os::windows::process::CommandExt;
    let line = editor.to_string_lossy();
    let split = line
        .strip_prefix('"')
        .map_or_else(|| line.split_once(' '), |quoted| quoted.split_once('"'));
    let (program, arguments) = split
        .filter(|_| !Path::new(editor).is_file())
        .unwrap_or((&line, ""));
    let mut command = Command::new(which::which(program).unwrap_or(program.into()));
    command.raw_arg(arguments).arg(file);
    command
}

/// Runs the user's editor on `file` and waits until it exits.
fn run_editor(file: &Path) -> Result<(), Error> {
    let configured = get_env_path("VISUAL").or_else(|| get_env_path("EDITOR"));
    let editor = configured.unwrap_or(DEFAULT_EDITOR.into());
    let cause = match build_command(editor.as_os_str(), file).status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => match status.code() {
            Some(code) => Message::EditorExitCode { code }.into(),
            None => Message::EditorKilled.into(),
        },
        Err(error) => DisplayMessage::from_error(&error),
    };
    let error = ErrorCode::Cancelled.with_message(Message::EditorFailed { editor, cause });
    Err(error.with_hint(Message::EditorFailedHint))
}

/// Gives `saved` the trailing line breaks of `original`, and CRLF line endings if `original` has no others.
fn restore_line_endings(saved: &str, original: &str) -> String {
    let crlf_count = original.matches("\r\n").count();
    let uses_crlf = crlf_count > 0 && crlf_count == original.matches('\n').count();
    let trailing_breaks = &original[original.trim_end_matches(['\r', '\n']).len()..];
    saved.replace('\n', if uses_crlf { "\r\n" } else { "\n" }) + trailing_breaks
}

/// A private temporary file with the text to edit. It is removed when dropped.
pub struct EditorFile {
    path: TempPath,
    original: JsString,
}

impl EditorFile {
    pub fn create(original: JsString) -> Result<EditorFile> {
        let mut file = tempfile::Builder::new()
            .prefix(DRAFT_PREFIX)
            .rand_bytes(DRAFT_RANDOM_LENGTH)
            .suffix(DRAFT_SUFFIX)
            .tempfile()
            .context(Message::CannotCreateEditorFile)?;
        let mut text = normalize_saved_text(&original.to_string()) + "\n";
        if cfg!(windows) {
            // Without a byte order mark, an older Notepad decodes Chinese text in the local code page.
            text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        }
        file.write_all(text.as_bytes())?;
        Ok(EditorFile {
            path: file.into_temp_path(),
            original,
        })
    }

    /// Returns the file's text, or `None` if it differs from the original only in line endings.
    fn read_modified_text(&self) -> Result<Option<String>> {
        let saved = normalize_saved_text(&read_text(&self.path)?);
        let is_modified = saved != normalize_saved_text(&self.original.to_string());
        Ok(is_modified.then_some(saved))
    }

    /// Runs the editor, and returns the saved text with the line endings of the original.
    pub fn edit(&self) -> Result<JsString> {
        run_editor(&self.path)?;
        Ok(match self.read_modified_text()? {
            Some(saved) => restore_line_endings(&saved, &self.original.to_string()).into(),
            None => self.original.clone(),
        })
    }

    /// Keeps the file if it might contain new text, and adds the result of `describe_path` to the hint of `error`.
    pub fn keep_after_error(
        self,
        error: anyhow::Error,
        describe_path: impl FnOnce(String) -> DisplayMessage,
    ) -> anyhow::Error {
        let is_disposable = self
            .read_modified_text()
            .is_ok_and(|text| text.is_none_or(|text| text.trim().is_empty()));
        if is_disposable {
            return error;
        }
        let Ok(path) = self.path.keep().map(shell_quote) else {
            return error;
        };
        let mut error = Error::from_anyhow(&error);
        let remark = describe_path(path);
        let hint = match error.hint.take() {
            Some(hint) => Message::HintWithRemark { hint, remark }.into(),
            None => remark,
        };
        error.with_hint(hint).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_text_gets_the_line_endings_of_the_original() {
        assert_eq!(restore_line_endings("a\nb", "x\r\ny\r\n"), "a\r\nb\r\n");
        assert_eq!(restore_line_endings("a\nb", "x\r\ny\nz"), "a\nb");
    }

    #[test]
    fn the_editor_gets_its_arguments_and_the_file_whatever_their_names() {
        let dir = tempfile::Builder::new()
            .prefix("a b & 中文")
            .tempdir()
            .unwrap();
        let file = dir.path().join("100% $x.md");
        let program = dir.path().join("my editor.exe");
        std::fs::write(&file, "").unwrap();
        // This editor makes the file read-only.
        let line = if cfg!(windows) {
            std::fs::copy(
                get_env_path("SystemRoot")
                    .unwrap()
                    .join("System32/attrib.exe"),
                &program,
            )
            .unwrap();
            format!("\"{}\" +R", program.display())
        } else {
            std::fs::write(&program, "chmod \"$@\"").unwrap();
            format!("sh {} a-w", shell_quote(&program))
        };
        assert!(
            build_command(line.as_ref(), &file)
                .status()
                .unwrap()
                .success()
        );
        assert!(file.metadata().unwrap().permissions().readonly());
    }
}
