//! The markup of an exported Markdown document.
//!
//! Prompts and replies are Markdown already and are copied. Only what a viewer would load or run is escaped, and
//! what would affect the text after the message.

use std::borrow::Cow;

use anyhow::Result;
use maud::html;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Parser, Tag};

use super::embedding::EmbeddedAttachment;
use super::model::{DocumentFormat, Overview, Section, SectionKind, TurnLink};
use super::prose::{is_web_url, join_lines, parse_markdown, remove_controls};

/// An escape can expose more markup, such as an image inside an HTML block. A text that needs more rounds is fenced.
const MAX_ESCAPE_ROUNDS: usize = 6;

/// Writes one document with `<details>` elements for the folded sections.
pub(in crate::export) struct MarkdownFormat;

/// Returns `text` on one line, with the characters of inline markup escaped.
fn escape_inline(text: &str) -> String {
    let mut escaped = String::new();
    for character in join_lines(text).chars() {
        if "\\`*_[]<>&~#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Inserts a space between a bare URL and a code span with markup in the same word.
///
/// GitHub's autolinks extend to the next space or `<`, so they would include the backtick and expose the code as markup.
fn separate_urls_from_code(text: Cow<'_, str>) -> Cow<'_, str> {
    let has_url = |text: &str| text.contains("://") || text.contains("www.");
    if !text.contains('`') || !has_url(&text) {
        return text;
    }
    let mut separated = String::new();
    let mut copied_until = 0;
    let mut previous_end = 0;
    for (event, range) in parse_markdown(&text).into_offset_iter() {
        if let Event::Code(code) = event {
            let mut words = text[previous_end..range.start].rsplit([' ', '\t', '\n']);
            if code.contains(['<', '[']) && words.next().is_some_and(has_url) {
                separated.push_str(&text[copied_until..range.start]);
                separated.push(' ');
                copied_until = range.start;
            }
            previous_end = range.end;
        }
    }
    Cow::Owned(separated + &text[copied_until..])
}

/// Lists the offsets in `text` at which raw HTML, an image, a link that can run code or a link definition starts.
/// A definition would apply to the whole document.
fn list_unsafe_offsets(text: &str) -> Vec<usize> {
    let mut offsets = Vec::new();
    if memchr::memchr2(b'<', b'[', text.as_bytes()).is_none() {
        return offsets;
    }
    add_unsafe_offsets(text, parse_markdown(text), &mut offsets);
    // A table discards its excess cells, which a viewer without tables renders.
    if text.contains('|') {
        add_unsafe_offsets(text, Parser::new(text), &mut offsets);
    }
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// Adds the offsets of the markup that is unsafe as `parser` reads `text`.
fn add_unsafe_offsets(text: &str, parser: Parser, offsets: &mut Vec<usize>) {
    let events = parser.into_offset_iter();
    let definitions = events.reference_definitions().iter();
    offsets.extend(definitions.map(|(_, definition)| definition.span.start));
    for (event, range) in events {
        match event {
            Event::Html(_) | Event::InlineHtml(_) => {
                let indexes = text[range.clone()].match_indices('<');
                offsets.extend(indexes.map(|(index, _)| range.start + index));
            }
            Event::Start(Tag::Image { .. }) => offsets.push(range.start),
            Event::Start(Tag::Link {
                link_type,
                dest_url,
                ..
            }) if link_type != LinkType::Email
                && dest_url.contains(':')
                && !is_web_url(&dest_url) =>
            {
                offsets.push(range.start);
            }
            _ => {}
        }
    }
}

/// Returns `text` with a backslash at each unsafe offset, or `None` after [`MAX_ESCAPE_ROUNDS`].
fn escape_unsafe_markup(mut text: Cow<'_, str>) -> Option<Cow<'_, str>> {
    for _ in 0..MAX_ESCAPE_ROUNDS {
        let offsets = list_unsafe_offsets(&text);
        if offsets.is_empty() {
            return Some(text);
        }
        let mut escaped = String::with_capacity(text.len() + offsets.len());
        let mut copied_until = 0;
        for offset in offsets {
            escaped.push_str(&text[copied_until..offset]);
            escaped.push('\\');
            copied_until = offset;
        }
        text = Cow::Owned(escaped + &text[copied_until..]);
    }
    None
}

/// Returns the fence of a code block that is still open at the end of `text`, as in an interrupted reply.
fn find_open_fence(text: &str) -> Option<&str> {
    if !text.contains("```") && !text.contains("~~~") {
        return None;
    }
    let continued = format!("{text}\n\nend");
    let mut events = parse_markdown(&continued).into_offset_iter();
    let (_, range) = events.find(|(event, range)| {
        matches!(
            event,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))
        ) && range.end == continued.len()
    })?;
    let block = text[range.start..].trim_start();
    let fence_character = block.chars().next()?;
    Some(&block[..block.len() - block.trim_start_matches(fence_character).len()])
}

/// Returns the detail and the marks of `section`, each after a separator.
fn format_annotations(section: &Section) -> String {
    let marks = section.marks.iter().map(|mark| mark.to_label().to_string());
    let detail = Some(section.detail.clone()).filter(|detail| !detail.is_empty());
    detail
        .into_iter()
        .chain(marks)
        .map(|text| format!(" · {text}"))
        .collect()
}

impl DocumentFormat for MarkdownFormat {
    fn open_document(&self, overview: &Overview) -> String {
        let mut markup = format!("# {}\n\n", escape_inline(&overview.title));
        for (label, value) in &overview.facts {
            markup += &format!("- **{label}** {}\n", escape_inline(value));
        }
        markup + "\n"
    }

    fn close_document(&self, _turns: &[TurnLink]) -> String {
        String::new()
    }

    fn open_section(&self, section: &Section) -> String {
        let annotations = format_annotations(section);
        let prefix = match section.kind {
            SectionKind::Turn {
                link_number: Some(_),
            } => "##",
            SectionKind::Turn { link_number: None } | SectionKind::Prompt | SectionKind::Reply => {
                "###"
            }
            _ => {
                let summary = html! {
                    summary { b { (join_lines(&section.label)) } " " (join_lines(&annotations)) }
                };
                return format!("<details>\n{}\n\n", summary.into_string());
            }
        };
        format!(
            "{prefix} {}\n\n",
            escape_inline(&format!("{}{annotations}", section.label))
        )
    }

    fn close_section(&self, kind: SectionKind) -> &'static str {
        if kind.is_folded() {
            "</details>\n\n"
        } else {
            ""
        }
    }

    fn format_prose(&self, text: &str) -> String {
        let prose = separate_urls_from_code(remove_controls(text.trim_end()));
        let Some(escaped) = escape_unsafe_markup(prose) else {
            return self.format_literal(text);
        };
        // The comment ends a list, whose item would otherwise contain an indented block that starts this text.
        let separator = if escaped.trim_start_matches('\n').starts_with([' ', '\t']) {
            "<!-- -->\n\n"
        } else {
            ""
        };
        match find_open_fence(&escaped) {
            Some(fence) => format!("{separator}{escaped}\n{fence}\n\n"),
            None => format!("{separator}{escaped}\n\n"),
        }
    }

    fn format_literal(&self, text: &str) -> String {
        let text = remove_controls(text);
        let mut longest_run = 2;
        let mut run_length = 0;
        let mut run_end = 0;
        for offset in memchr::memchr_iter(b'`', text.as_bytes()) {
            run_length = if offset == run_end { run_length + 1 } else { 1 };
            run_end = offset + 1;
            longest_run = longest_run.max(run_length);
        }
        let fence = "`".repeat(longest_run + 1);
        format!("{fence}\n{}\n{fence}\n\n", text.trim_end_matches('\n'))
    }

    fn format_caption(&self, text: &str) -> String {
        match escape_inline(text) {
            caption if caption.is_empty() => caption,
            caption => format!("*{caption}*\n\n"),
        }
    }

    fn format_notice(&self, text: &str) -> String {
        format!("> {}\n\n", escape_inline(text))
    }

    fn format_attachment(&self, attachment: &EmbeddedAttachment) -> Result<String> {
        let prefix = if attachment.is_image() { "!" } else { "" };
        let name = escape_inline(attachment.reference.get_label());
        Ok(format!(
            "{prefix}[{name}][attachment-{}]\n\n",
            attachment.number
        ))
    }

    /// The data URLs are at the end, where they do not interrupt a reader of the source.
    fn format_attachment_definition(&self, attachment: &EmbeddedAttachment) -> Result<String> {
        Ok(format!(
            "[attachment-{}]: {}\n",
            attachment.number,
            attachment.build_data_url()?
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_formatted(text: &str, expected: &str) {
        assert_eq!(MarkdownFormat.format_prose(text), format!("{expected}\n\n"));
    }

    #[test]
    fn ordinary_markdown_is_copied() {
        let text = "# A\n\n`Vec<u8>` [b](src/b.rs) <https://a.test>\n\n```html\n<script>\n```";
        assert_formatted(text, text);
    }

    #[test]
    fn markup_that_loads_or_runs_something_is_escaped() {
        assert_formatted(
            "<div>\n![a](https://a.test/a.png)",
            "\\<div>\n\\![a](https://a.test/a.png)",
        );
        assert_formatted("<p>\\<script>", "\\<p>\\\\\\<script>");
        assert_formatted("[a](javascript:x)", "\\[a](javascript:x)");
        assert_formatted(
            "[attachment-1]: https://a.test",
            "\\[attachment-1]: https://a.test",
        );
    }

    #[test]
    fn markup_that_only_another_dialect_renders_is_neutralized() {
        assert_formatted(
            "| a |\n|---|\n| b | <img src=x> |",
            "| a |\n|---|\n| b | \\<img src=x> |",
        );
        assert_formatted(
            "见https://a.test，用`<img src=x>`和`https://b.test`或`<c>`",
            "见https://a.test，用 `<img src=x>`和`https://b.test`或`<c>`",
        );
    }

    #[test]
    fn a_fence_never_extends_past_its_text() {
        assert_formatted("a\n\n~~~~rust\nlet", "a\n\n~~~~rust\nlet\n~~~~");
        assert_formatted("> ```\n> a", "> ```\n> a");
        assert_eq!(
            MarkdownFormat.format_literal("a\n````\n"),
            "`````\na\n````\n`````\n\n"
        );
    }
}
