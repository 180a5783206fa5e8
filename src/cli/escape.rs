//! Escapes control characters, so that text from a log cannot send commands to the terminal.

use std::borrow::Cow;
use std::iter;

const CHUNK_SIZE: usize = 16;

/// Whether a terminal interprets `character`, or reorders the text around it.
fn is_control(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether the UTF-8 encoding of a control character can start with `byte`.
fn may_start_control(byte: &u8) -> bool {
    matches!(byte, ..0x20 | 0x7f | 0xc2 | 0xe2)
}

/// Returns the offset of the first byte for which [`may_start_control`] is true.
fn find_candidate(bytes: &[u8]) -> Option<usize> {
    // Unlike `any`, this has no early exit, so the compiler can test a whole chunk at once.
    let is_plain = |chunk: &&[u8; CHUNK_SIZE]| {
        (chunk.iter()).fold(true, |is_plain, byte| is_plain & !may_start_control(byte))
    };
    let (chunks, _) = bytes.as_chunks();
    let start = CHUNK_SIZE * chunks.iter().take_while(is_plain).count();
    Some(start + bytes[start..].iter().position(may_start_control)?)
}

/// Returns each control character of `text` with its offset, including line feeds.
fn find_controls(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut start = 0;
    iter::from_fn(move || {
        loop {
            let offset = start + find_candidate(&text.as_bytes()[start..])?;
            let character = text[offset..].chars().next()?;
            start = offset + character.len_utf8();
            if is_control(character) {
                return Some((offset, character));
            }
        }
    })
}

#[derive(Clone, Copy, PartialEq)]
enum LineBreaks {
    /// A carriage return is always escaped.
    Lf,
    LfOrCrLf,
}

/// Appends `text` with its control characters escaped, and with `separator` for each of its `line_breaks`.
fn push_escaped(buffer: &mut String, text: &str, line_breaks: LineBreaks, separator: &str) {
    buffer.reserve(text.len() + text.len() / 8);
    let mut start = 0;
    for (offset, control) in find_controls(text) {
        buffer.push_str(&text[start..offset]);
        start = offset + control.len_utf8();
        match control {
            '\n' => buffer.push_str(separator),
            '\r' if line_breaks == LineBreaks::LfOrCrLf && text[start..].starts_with('\n') => {}
            _ => buffer.extend(control.escape_default()),
        }
    }
    buffer.push_str(&text[start..]);
}

/// Appends the escaped lines of `text`, with `separator` between them and without trailing empty lines.
pub fn push_lines(buffer: &mut String, mut text: &str, separator: &str) {
    while let Some(line) = text.strip_suffix('\n') {
        text = line.trim_suffix('\r');
    }
    push_escaped(buffer, text, LineBreaks::LfOrCrLf, separator);
}

/// Returns `text` with every control character escaped, except tabs and line feeds.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if find_controls(text).all(|(_, control)| control == '\n') {
        return text.into();
    }
    let mut buffer = String::new();
    push_escaped(&mut buffer, text, LineBreaks::Lf, "\n");
    buffer.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_at_any_offset() {
        for (character, offset) in ('\0'..'\u{2100}').zip((0..35).cycle()) {
            let expected = if is_control(character) && character != '\n' {
                character.escape_default().to_string()
            } else {
                character.into()
            };
            let padding = "x".repeat(offset);
            assert_eq!(
                escape_controls(&format!("{padding}{character}中{character}")),
                format!("{padding}{expected}中{expected}")
            );
        }
    }

    #[test]
    fn push_lines_accepts_lf_and_crlf() {
        let mut buffer = String::new();
        push_lines(&mut buffer, "a\r\nb\rc\n\nd\r\r\n\n\r\n", "|");
        assert_eq!(buffer, "a|b\\rc||d\\r");
    }
}
