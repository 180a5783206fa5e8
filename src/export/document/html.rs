//! The markup of an exported web page. It has no script, and its content security policy allows no request.

use std::borrow::Cow;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Html, html};
use pulldown_cmark::{CodeBlockKind, CowStr, Event, HeadingLevel, LinkType, Tag, TagEnd};
use sha2::{Digest, Sha256};

use super::embedding::EmbeddedAttachment;
use super::model::{DocumentFormat, Overview, Section, SectionKind, TurnLink};
use super::prose::{is_web_url, join_lines, parse_markdown, remove_controls};
use crate::messages::PageMessage;

const STYLE_SHEET: &str = include_str!("page.css");
/// The `style` attributes that pulldown-cmark gives to table cells.
const CELL_STYLES: [&str; 3] = [
    "text-align: left",
    "text-align: center",
    "text-align: right",
];
/// A noncharacter, which Markdown treats as neither punctuation nor white space.
const EMPHASIS_PADDING: char = '\u{fdd0}';

/// Writes one self-contained page.
pub(in crate::export) struct HtmlFormat;

/// Returns a policy that allows only `style_sheet`, [`CELL_STYLES`] and embedded images.
fn build_content_security_policy(style_sheet: &str) -> String {
    let hashes: String = CELL_STYLES
        .into_iter()
        .chain([style_sheet])
        .map(|style| format!(" 'sha256-{}'", STANDARD.encode(Sha256::digest(style))))
        .collect();
    format!(
        "default-src 'none'; img-src data:; style-src 'unsafe-hashes'{hashes}; base-uri 'none'; form-action 'none'"
    )
}

/// Inserts [`EMPHASIS_PADDING`] where `**` is between punctuation and a Chinese, Japanese or Korean letter.
///
/// CommonMark expects a space there, so it does not recognise the emphasis in `**注意：**请先备份`.
fn pad_cjk_emphasis(text: &str) -> Cow<'_, str> {
    let is_cjk_letter = |character: char| character >= '\u{2e80}' && character.is_alphanumeric();
    let is_punctuation = |character: char| {
        character != '*' && !character.is_alphanumeric() && !character.is_whitespace()
    };
    let mut padded = String::new();
    let mut copied_until = 0;
    for start in memchr::memmem::find_iter(text.as_bytes(), "**") {
        let before = &text[..start];
        let after = &text[start + 2..];
        let offset = if before.ends_with(is_punctuation) && after.starts_with(is_cjk_letter) {
            start
        } else if before.ends_with(is_cjk_letter) && after.starts_with(is_punctuation) {
            start + 2
        } else {
            continue;
        };
        padded.push_str(&text[copied_until..offset]);
        padded.push(EMPHASIS_PADDING);
        copied_until = offset;
    }
    if padded.is_empty() {
        return text.into();
    }
    Cow::Owned(padded + &text[copied_until..])
}

/// Returns the level for a heading in a message. The title and the turns have the first two.
fn demote_heading(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

/// Converts the events of a message so that they contain no raw HTML, no image and only links to the web.
#[derive(Default)]
struct EventSanitizer<'a> {
    /// The event that ends each open link or image.
    end_events: Vec<Event<'a>>,
}

impl<'a> EventSanitizer<'a> {
    /// Starts a link to `url`. If it is not a web URL, the link becomes its text, followed by `url` as text.
    fn start_link(&mut self, link_type: LinkType, url: CowStr<'a>, title: CowStr<'a>) -> Event<'a> {
        if link_type == LinkType::Email || is_web_url(&url) {
            self.end_events.push(Event::End(TagEnd::Link));
            return Event::Start(Tag::Link {
                link_type,
                dest_url: url,
                title,
                id: "".into(),
            });
        }
        let is_shown = link_type == LinkType::Autolink || url.is_empty();
        let suffix = if is_shown {
            String::new()
        } else {
            format!(" ({url})")
        };
        self.end_events.push(Event::Text(suffix.into()));
        Event::Text("".into())
    }

    fn convert_event(&mut self, event: Event<'a>) -> Event<'a> {
        match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            // In a chat, a line break is intended.
            Event::SoftBreak => Event::HardBreak,
            Event::Start(Tag::Link {
                link_type,
                dest_url,
                title,
                ..
            })
            | Event::Start(Tag::Image {
                link_type,
                dest_url,
                title,
                ..
            }) => self.start_link(link_type, dest_url, title),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                self.end_events.pop().unwrap_or(Event::Text("".into()))
            }
            Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
                level: demote_heading(level),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(level)) => {
                Event::End(TagEnd::Heading(demote_heading(level)))
            }
            event => event,
        }
    }
}

fn render_heading(section: &Section) -> Html {
    html! {
        span.label { (join_lines(&section.label)) }
        @if !section.detail.is_empty() { " " span.detail { (join_lines(&section.detail)) } }
        @for mark in &section.marks {
            " " span class={ "mark " (<&str>::from(mark)) } { (mark.to_label().to_string()) }
        }
    }
}

// maud only builds whole elements, so the tags of a section whose content is streamed are literal strings.
impl DocumentFormat for HtmlFormat {
    fn open_document(&self, overview: &Overview) -> String {
        // A browser computes the hash after normalizing line endings, which a checkout on Windows can change.
        let style_sheet = STYLE_SHEET.replace("\r\n", "\n");
        let title = join_lines(&overview.title);
        let page_start = html! {
            (DOCTYPE)
            (Html::from_already_escaped(format!("<html lang=\"{}\">", overview.language.tag())))
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(build_content_security_policy(&style_sheet));
                meta http-equiv="X-DNS-Prefetch-Control" content="off";
                meta name="referrer" content="no-referrer";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                link rel="icon" href="data:,";
                title { (title) }
                style { (Html::from_already_escaped(style_sheet.clone())) }
            }
            (Html::from_already_escaped_const("<body><main>"))
            header #top {
                h1 { (title) }
                dl {
                    @for (label, value) in &overview.facts {
                        div { dt { (label.to_string()) } dd { (join_lines(value)) } }
                    }
                }
            }
        };
        page_start.into_string()
    }

    fn close_document(&self, turns: &[TurnLink]) -> String {
        let turn_list_label = PageMessage::TurnList.to_string();
        let page_end = html! {
            footer { (PageMessage::Footer.to_string()) }
            (Html::from_already_escaped_const("</main>"))
            nav #turns aria-label=(turn_list_label) {
                h2 { (turn_list_label) }
                @for turn in turns {
                    a href={ "#turn-" (turn.number) } { b { (turn.number) } span { (turn.preview) } }
                }
            }
            a #jump href="#turns" { (turn_list_label) }
            (Html::from_already_escaped_const("</body></html>\n"))
        };
        page_end.into_string()
    }

    fn open_section(&self, section: &Section) -> String {
        let class: &str = section.kind.into();
        let heading = render_heading(section).into_string();
        match section.kind {
            SectionKind::Turn {
                link_number: Some(number),
            } => {
                format!("\n<section class=\"{class}\" id=\"turn-{number}\"><h2>{heading}</h2>")
            }
            kind if kind.is_folded() => {
                format!("\n<details class=\"{class}\"><summary>{heading}</summary><div>")
            }
            _ => format!("\n<section class=\"{class}\"><header>{heading}</header>"),
        }
    }

    fn close_section(&self, kind: SectionKind) -> &'static str {
        if kind.is_folded() {
            "</div></details>"
        } else {
            "</section>"
        }
    }

    fn format_prose(&self, text: &str) -> String {
        let text = remove_controls(text);
        let padded = pad_cjk_emphasis(&text);
        let mut sanitizer = EventSanitizer::default();
        let events = parse_markdown(&padded).map(|event| sanitizer.convert_event(event));
        let mut markup = String::with_capacity(text.len() + text.len() / 4);
        markup.push_str("<div class=\"prose\">");
        pulldown_cmark::html::push_html(&mut markup, events);
        markup.push_str("</div>");
        if padded.len() > text.len() {
            return markup.replace(EMPHASIS_PADDING, "");
        }
        markup
    }

    fn format_literal(&self, text: &str) -> String {
        // A browser drops a line feed that directly follows the start tag.
        html! { pre { "\n" (remove_controls(text)) } }.into_string()
    }

    fn format_caption(&self, text: &str) -> String {
        html! { p.caption { (join_lines(text)) } }.into_string()
    }

    fn format_notice(&self, text: &str) -> String {
        html! { p.notice { (join_lines(text)) } }.into_string()
    }

    fn format_attachment(&self, attachment: &EmbeddedAttachment) -> Result<String> {
        let name = join_lines(&attachment.reference.name);
        let url = Html::from_already_escaped(attachment.build_data_url()?);
        let markup = html! {
            @if attachment.is_image() {
                img alt=(name) title=(name) src=(url);
            } @else {
                a.download download=(name) href=(url) { (PageMessage::Download { name: name.clone() }.to_string()) }
            }
        };
        Ok(markup.into_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_rendered(text: &str, expected: &str) {
        let expected = format!("<div class=\"prose\">{expected}\n</div>");
        assert_eq!(HtmlFormat.format_prose(text), expected);
    }

    #[test]
    fn raw_html_images_and_script_links_become_text_or_web_links() {
        assert_rendered("a <b onclick=x>", "<p>a &lt;b onclick=x&gt;</p>");
        assert_rendered("[a](JavaScript&colon;x)", "<p>a (JavaScript:x)</p>");
        assert_rendered(
            "![a](https://a.test/a.png)",
            "<p><a href=\"https://a.test/a.png\">a</a></p>",
        );
        assert_rendered("[![a](data:x)](//a.test)", "<p>a (data:x) (//a.test)</p>");
    }

    #[test]
    fn emphasis_is_recognised_next_to_chinese_punctuation() {
        assert_rendered(
            "**注意：**先运行**“测试”**和`a：**中`",
            "<p><strong>注意：</strong>先运行<strong>“测试”</strong>和<code>a：**中</code></p>",
        );
    }
}
