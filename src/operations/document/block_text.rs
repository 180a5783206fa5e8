//! The form of a block's text in a document: valid Unicode with LF line endings and no other control character.

use std::fmt::Write;

use crate::json::JsString;
use crate::operations::set_text::normalize_saved_text;

/// An escape is this prefix, four uppercase hexadecimal digits and `>`.
const ESCAPE_PREFIX: &str = "<U+";
const ESCAPE_LENGTH: usize = "<U+0000>".len();

pub(super) fn is_blank(line: &str) -> bool {
    line.chars().all(JsString::is_space)
}

/// Whether an editor or a terminal might not preserve `character`.
fn needs_escape(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
}

/// Returns the code unit of the escape at the start of `text`. Only what [`encode_text`] writes is an escape.
fn parse_escape(text: &str) -> Option<u16> {
    let digits = text
        .get(..ESCAPE_LENGTH)?
        .strip_prefix(ESCAPE_PREFIX)?
        .strip_suffix('>')?;
    let unit = u16::from_str_radix(digits, 16).ok()?;
    let is_escaped = char::from_u32(unit.into())
        .is_none_or(|character| character == '<' || needs_escape(character));
    (is_escaped && digits == format!("{unit:04X}")).then_some(unit)
}

fn push_escape(output: &mut String, unit: u16) {
    write!(output, "{ESCAPE_PREFIX}{unit:04X}>").expect("a string accepts any text");
}

/// Whether `text` has line breaks, and all of them are CRLF.
fn uses_crlf(text: &JsString) -> bool {
    let bytes = text.as_bytes();
    let mut offsets = memchr::memchr_iter(b'\n', bytes).peekable();
    offsets.peek().is_some() && offsets.all(|offset| bytes[..offset].ends_with(b"\r"))
}

/// Returns `text` with its trailing blank lines, and with escapes for control characters and lone surrogates.
fn escape_text(text: &JsString) -> String {
    let is_crlf = uses_crlf(text);
    let mut output = String::with_capacity(text.as_bytes().len());
    for (run, lone_surrogate) in text.split_at_surrogates() {
        let run = String::from_utf8_lossy(run);
        for (offset, character) in run.char_indices() {
            if character == '\r' && is_crlf && run[offset..].starts_with("\r\n") {
                continue;
            }
            if needs_escape(character)
                || (character == '<' && parse_escape(&run[offset..]).is_some())
            {
                push_escape(&mut output, character as u16);
            } else {
                output.push(character);
            }
        }
        if let Some(unit) = lone_surrogate {
            push_escape(&mut output, unit);
        }
    }
    output
}

fn unescape_text(mut text: &str) -> JsString {
    let mut output = JsString::default();
    while let Some(offset) = text.find(ESCAPE_PREFIX) {
        let Some(unit) = parse_escape(&text[offset..]) else {
            let (literal, rest) = text.split_at(offset + ESCAPE_PREFIX.len());
            output.push(literal.as_bytes());
            text = rest;
            continue;
        };
        output.push(&text.as_bytes()[..offset]);
        output.push(JsString::from_escaped(format!("\\u{unit:04x}").as_bytes()).as_bytes());
        text = &text[offset + ESCAPE_LENGTH..];
    }
    output.push(text.as_bytes());
    output
}

/// Returns `text` as a document shows it, without trailing blank lines.
pub(super) fn encode_text(text: &JsString) -> String {
    normalize_saved_text(&escape_text(text))
}

/// Returns the text that `saved` stands for, with the line endings and the trailing blank lines of `original`.
///
/// Returns `None` if `saved` is the encoding of `original`, even after an editor has trimmed the end of every line.
pub(super) fn decode_modified_text(saved: &str, original: &JsString) -> Option<JsString> {
    let escaped = escape_text(original);
    let encoded = normalize_saved_text(&escaped);
    let mut saved = normalize_saved_text(saved);
    let trimmed_lines = encoded
        .split('\n')
        .map(|line| line.trim_end_matches([' ', '\t']));
    if saved == encoded || saved.split('\n').eq(trimmed_lines) {
        return None;
    }
    saved += &escaped[encoded.len()..];
    if uses_crlf(original) {
        saved = saved.replace('\n', "\r\n");
    }
    Some(unescape_text(&saved))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mixed_line_endings_show_their_carriage_returns() {
        assert_eq!(encode_text(&"a\r\nb\r\n\r\n".into()), "a\nb");
        assert_eq!(
            encode_text(&"a\r\nb\nc\r".into()),
            "a<U+000D>\nb\nc<U+000D>"
        );
    }

    #[test]
    fn new_lines_get_the_line_endings_of_the_original() {
        let decoded = decode_modified_text("a\nb\nc\n\n", &"a\r\nb\r\n".into());
        assert_eq!(decoded, Some("a\r\nb\r\nc\r\n".into()));
    }

    #[test]
    fn other_code_point_notation_stays_text() {
        let text = "<U+4E2D> <U+001b> <U++01B> <U+中";
        assert_eq!(decode_modified_text(text, &"x".into()), Some(text.into()));
    }

    #[test]
    fn trimming_every_line_is_no_modification() {
        let original = "a  \nb\t\nc".into();
        assert_eq!(decode_modified_text("a\nb\nc\n", &original), None);
        assert_eq!(
            decode_modified_text("a\nb\t\nc\n", &original),
            Some("a\nb\t\nc".into())
        );
    }
}
