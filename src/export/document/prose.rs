//! The treatment of a log's text that all document formats share.

use std::borrow::Cow;

use pulldown_cmark::{Options, Parser};

/// The maximum number of characters in a preview.
const PREVIEW_LENGTH: usize = 100;

/// Returns a parser of `text` with the extensions of GitHub that models use.
pub(super) fn parse_markdown(text: &str) -> Parser<'_> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(text, options)
}

/// Whether following a link to `url` opens a web page or a mail program, and so runs no code.
pub(super) fn is_web_url(url: &str) -> bool {
    url.split_once(':').is_some_and(|(scheme, _)| {
        let allowed_schemes = ["http", "https", "mailto"];
        allowed_schemes
            .iter()
            .any(|allowed| scheme.eq_ignore_ascii_case(allowed))
    })
}

/// Returns `text` without ANSI sequences, with line feeds as line endings, and with other control characters visible.
pub(super) fn remove_controls(text: &str) -> Cow<'_, str> {
    let is_control = |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t');
    // A fold has no early exit, so it is vectorized.
    if !text
        .bytes()
        .fold(false, |has_control, byte| has_control | is_control(byte))
    {
        return text.into();
    }
    let to_visible = |character: char| match u8::try_from(character) {
        Ok(b'\r') => '\n',
        Ok(byte) if is_control(byte) => char::from_u32(0x2400 + u32::from(byte)).unwrap_or(' '),
        _ => character,
    };
    let text = console::strip_ansi_codes(text).replace("\r\n", "\n");
    Cow::Owned(text.chars().map(to_visible).collect())
}

/// Returns `text` on one line.
pub(super) fn join_lines(text: &str) -> String {
    Vec::from_iter(remove_controls(text).split_whitespace()).join(" ")
}

/// Returns the start of `text` on one line.
pub(super) fn build_preview(text: &str) -> String {
    let text = text.trim();
    match text.char_indices().nth(PREVIEW_LENGTH) {
        Some((end, _)) => join_lines(&text[..end]) + "…",
        None => join_lines(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_removed_or_made_visible() {
        assert_eq!(remove_controls("\x1b[31mred\x1b[0m\r\n\ta\0"), "red\n\ta␀");
    }
}
