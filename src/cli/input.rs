//! Reading text files in any of the encodings that editors and shells write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use forge::error::ErrorCode;
use forge::messages::{CliEditMessage as Message, DisplayMessage};
use forge::service::normalize_line_endings;

use super::context::expand_tilde;

/// The maximum size of a plan, a text or a list of secrets.
const MAX_INPUT_MIB: u64 = 256;

/// Returns the reader for `path`, and its name in messages.
fn open_input(path: &Path) -> Result<(Box<dyn Read>, Message)> {
    if path == Path::new("-") {
        return Ok((Box::new(std::io::stdin()), Message::StandardInput));
    }
    let file = File::open(expand_tilde(path)).map_err(|error| {
        let message = Message::CannotOpen {
            path: path.into(),
            cause: DisplayMessage::from_error(&error),
        };
        ErrorCode::BadInput
            .with_message(message)
            .with_hint(Message::CheckPathHint)
    })?;
    Ok((Box::new(file), Message::InputFile { path: path.into() }))
}

/// Reads the file at `path`, or stdin for `-`, and converts its line endings to LF.
pub fn read_text(path: &Path) -> Result<String> {
    let (reader, name) = open_input(path)?;
    let max_bytes = MAX_INPUT_MIB << 20;
    let mut bytes = Vec::new();
    reader
        .take(max_bytes + 1)
        .read_to_end(&mut bytes)
        .with_context(|| Message::CannotRead {
            input: name.clone().into(),
        })?;
    let input = name.into();
    if bytes.len() as u64 > max_bytes {
        let error = ErrorCode::LimitExceeded.with_message(Message::InputTooLarge {
            input,
            limit_mib: MAX_INPUT_MIB,
        });
        return Err(error.with_hint(Message::SplitInputHint).into());
    }
    // `decode` switches to UTF-16 if the bytes start with its byte order mark.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        let error = ErrorCode::BadInput.with_message(Message::UnknownEncoding { input });
        return Err(error.with_hint(Message::SaveAsUtf8Hint).into());
    }
    Ok(normalize_line_endings(&text))
}
