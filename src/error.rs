//! The typed error, which has a stable code and a hint. anyhow carries all other context.

use std::fmt;

use serde::Serialize;

use crate::messages::{DisplayMessage, DraftMessage};

/// The reason for a failure. Scripts rely on the serialized names, which `docs/scripting.md` lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, strum::EnumIter)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    /// The arguments are invalid or incomplete.
    Usage,
    /// No session matches the given name.
    NoSession,
    /// Several sessions match the given name.
    AmbiguousSession,
    /// The home already has a session with the id of an imported one.
    SessionExists,
    /// The file is not a session log.
    NotALog,
    /// The log or its history has a newer format than forge supports.
    UnsupportedFormat,
    /// DSH reads a newer generation of this log instead.
    OlderGeneration,
    /// DSH reads this session from its SQLite store instead.
    SqliteStore,
    /// The native host of the log's format cannot open it.
    NeedsRepair,
    /// The messages have a schema from before DSH's first release.
    LegacyShape,
    /// The input exceeds a documented limit.
    LimitExceeded,
    /// The model does not see the message or turn.
    Shadowed,
    /// The message has no blocks.
    NoContent,
    /// A patch event was requested for a message that is not a reply.
    NotAssistantMessage,
    /// The block has no editable text.
    NotEditableBlock,
    /// The block is not of the requested kind.
    KindMismatch,
    /// A selector or search text matches nothing.
    NoMatch,
    /// A selector or search text has several matches.
    AmbiguousMatch,
    /// The block or turn does not have the expected text.
    StaleTarget,
    /// The new text is blank.
    EmptyText,
    /// An input file is invalid.
    BadInput,
    /// A patch event cannot be appended to this log.
    AppendUnsafe,
    /// The output file exists or is inside a sessions root.
    OutputRefused,
    /// The turn number is out of range.
    NoSuchTurn,
    /// The version number is out of range.
    NoSuchVersion,
    /// The history has no active operation.
    NothingToUndo,
    /// The last operation cannot be undone.
    CannotUndo,
    /// The operation would remove later turns.
    LaterTurns,
    /// A batch plan has invalid lines.
    BadPlan,
    /// The secret is too short, or is part of a log's structure.
    UnsafeSecret,
    /// The user declined, or the external editor failed.
    Cancelled,
    /// Another process is using the session.
    SessionInUse,
    /// Another process wrote to the log during the operation.
    LogChanged,
    /// The new file failed verification.
    VerifyFailed,
    /// A system call failed.
    Io,
    /// A bug in forge stopped the operation.
    Internal,
}

impl ErrorCode {
    /// Returns the exit status of the command line for this code.
    pub fn exit_status(self) -> u8 {
        match self {
            ErrorCode::Usage => 2,
            ErrorCode::SessionInUse | ErrorCode::LogChanged => 4,
            ErrorCode::VerifyFailed | ErrorCode::Io | ErrorCode::Internal => 5,
            _ => 3,
        }
    }

    /// Creates an error with this code and no hint.
    pub fn with_message(self, message: impl Into<DisplayMessage>) -> Error {
        Error {
            code: self,
            message: message.into(),
            hint: None,
        }
    }
}

/// A failure that forge reports to the user.
#[derive(Debug, Clone)]
pub struct Error {
    /// The stable code.
    pub code: ErrorCode,
    /// What failed, and why.
    pub message: DisplayMessage,
    /// What the user can do next, as a command where there is one.
    pub hint: Option<DisplayMessage>,
}

impl Error {
    /// Sets the hint.
    pub fn with_hint(mut self, hint: impl Into<DisplayMessage>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Returns the typed error in `error`, with all context in its message.
    ///
    /// An untyped error is [`ErrorCode::Io`] if an [`std::io::Error`] caused it, and otherwise a bug.
    pub fn from_anyhow(error: &anyhow::Error) -> Error {
        let cause = DisplayMessage::from_error_chain(error.as_ref());
        if let Some(typed_error) = error.downcast_ref::<Error>() {
            let mut result = typed_error.clone();
            if error.chain().nth(1).is_some() {
                result.message = cause;
            }
            return result;
        }
        if error.chain().any(|source| source.is::<std::io::Error>()) {
            return ErrorCode::Io
                .with_message(cause)
                .with_hint(DraftMessage::IoErrorHint);
        }
        ErrorCode::Internal
            .with_message(DraftMessage::InternalError { cause })
            .with_hint(DraftMessage::InternalErrorHint)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(formatter)
    }
}

impl std::error::Error for Error {}

/// Returns `word`, such as a path or id, quoted as one argument for the user's shell: PowerShell on Windows, and a
/// POSIX shell elsewhere.
pub fn shell_quote(word: impl AsRef<std::ffi::OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_literal = |character: char| {
        character.is_alphanumeric()
            || "/._-:+=~".contains(character)
            || (cfg!(windows) && character == '\\')
    };
    // A shell expands `~` only at the start of a word.
    if !word.is_empty() && word.chars().all(is_literal) && !word.starts_with('~') {
        word.into_owned()
    } else if cfg!(windows) {
        format!("'{}'", word.replace('\'', "''"))
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::seq::Seq;

    #[test]
    fn only_an_error_caused_by_a_system_call_is_io() {
        let io_error =
            anyhow::Error::from(std::io::Error::other("disk full")).context("cannot write");
        let error = Error::from_anyhow(&io_error);
        assert_eq!(error.code, ErrorCode::Io);
        assert_eq!(error.to_string(), "cannot write: disk full");

        let error = Error::from_anyhow(&anyhow::anyhow!("unexpected state"));
        assert_eq!(error.code, ErrorCode::Internal);
        assert_eq!(error.code.exit_status(), 5);
    }

    #[test]
    fn context_keeps_the_code_of_a_typed_error() {
        let typed_error =
            ErrorCode::NoContent.with_message(DraftMessage::EmptyMessage { seq: Seq(3) });
        let error = Error::from_anyhow(&anyhow::Error::from(typed_error).context("line 1"));
        assert_eq!(error.code, ErrorCode::NoContent);
        assert_eq!(error.to_string(), "line 1: message 3 has no content");
    }

    #[test]
    fn words_are_quoted_only_if_a_shell_would_change_them() {
        assert_eq!(shell_quote("会话/PROGRA~1.jsonl"), "会话/PROGRA~1.jsonl");
        for word in ["", "a b", "~a", "$a"] {
            assert_eq!(shell_quote(word), format!("'{word}'"));
        }
    }
}
