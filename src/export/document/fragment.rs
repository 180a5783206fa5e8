//! Formats the content of one message.

use super::model::{DocumentFormat, Section, SectionKind};
use super::prose::build_preview;
use crate::export::attachments::AttachmentRef;
use crate::json::{Document, Node};
use crate::messages::PageMessage;
use crate::path;
use crate::session::BlockKind;
use crate::transcript::{RenderedMessage, TextKind};

/// The arguments that describe a call, most descriptive first.
const DESCRIPTIVE_ARGUMENTS: [&str; 7] = [
    "description",
    "command",
    "pattern",
    "query",
    "url",
    "file_path",
    "path",
];
/// The tags that enclose the text of a summary in a checkpoint.
const SUMMARY_TAGS: [&str; 2] = ["<compacted-summary>", "</compacted-summary>"];

/// A tool call, formatted.
pub(super) struct CallFragment {
    pub id: String,
    pub block_index: usize,
    pub section: Section,
    /// The markup of the arguments.
    pub markup: String,
}

/// A message, formatted.
pub(super) struct Fragment {
    pub kind: TextKind,
    /// The markup of the blocks other than tool calls and attachments.
    pub markup: String,
    /// The start of the first text block.
    pub preview: String,
    /// The producer of a context message.
    pub producer: String,
    pub is_error: bool,
    pub calls: Vec<CallFragment>,
    pub attachments: Vec<AttachmentRef>,
}

fn format_call(format: &dyn DocumentFormat, block_index: usize, block: Node) -> CallFragment {
    let arguments = block.get("arguments").to_string_lossy();
    let mut markup = String::new();
    let mut detail = String::new();
    match Document::parse(arguments.as_bytes()) {
        Ok(document) if document.root().is_object() => {
            let object = document.root();
            for (key, value) in object.members() {
                markup += &format.format_caption(&key.to_string_lossy());
                markup += &match value.text() {
                    Some(text) => format.format_literal(&text.to_str()),
                    None => format.format_literal(&String::from_utf8_lossy(value.raw())),
                };
            }
            let preferred_values = DESCRIPTIVE_ARGUMENTS.into_iter().map(|key| object.get(key));
            let mut values = preferred_values.chain(object.members().map(|(_, value)| value));
            if let Some(value) = values.find(|value| value.is_nonempty_string()) {
                detail = build_preview(&value.to_string_lossy());
            }
        }
        _ => markup = format.format_literal(&arguments),
    }
    CallFragment {
        id: block.get("id").to_string_lossy(),
        block_index,
        section: Section::new(
            SectionKind::Call,
            block.get("name").to_string_lossy(),
            detail,
        ),
        markup,
    }
}

/// Returns a block of a checkpoint without the preamble and the tags that DSH puts around the summary.
fn strip_summary_tags(text: &str) -> &str {
    let [start_tag, end_tag] = SUMMARY_TAGS;
    let text = text
        .split_once(start_tag)
        .map_or(text, |(_, summary)| summary);
    text.trim_end().trim_suffix(end_tag)
}

impl Fragment {
    /// Formats `message`. `json` is its stored form, and `content` the array of its blocks.
    pub fn build(
        format: &dyn DocumentFormat,
        message: &RenderedMessage,
        json: Node,
        content: Node,
    ) -> Fragment {
        let source = json.get("source");
        let producer = [source.get("plugin"), source.get("kind")]
            .into_iter()
            .find_map(Node::text);
        let mut fragment = Fragment {
            kind: message.kind,
            markup: String::new(),
            preview: String::new(),
            producer: producer.unwrap_or_default().to_string(),
            is_error: json.get("isError").is_true()
                || json.get_path(&path!(content[0].isError)).is_true(),
            calls: Vec::new(),
            attachments: Vec::new(),
        };
        for (block_index, (block, node)) in message.blocks.iter().zip(content.items()).enumerate() {
            let text = block.text.to_str();
            match block.kind {
                BlockKind::Text => fragment.add_text(format, &text),
                BlockKind::Reasoning => fragment.add_reasoning(format, &text),
                BlockKind::ToolCall => fragment.calls.push(format_call(format, block_index, node)),
                BlockKind::Image | BlockKind::Other => {
                    let references = AttachmentRef::list_in(node);
                    if references.is_empty() {
                        fragment.markup += &format.format_caption(&text);
                    }
                    fragment.attachments.extend(references);
                }
            }
        }
        fragment
    }

    fn add_text(&mut self, format: &dyn DocumentFormat, mut text: &str) {
        if self.kind == TextKind::Summary {
            text = strip_summary_tags(text);
        }
        if text.trim().is_empty() {
            return;
        }
        if self.preview.is_empty() {
            self.preview = build_preview(text);
        }
        self.markup += &match self.kind {
            TextKind::Prompt | TextKind::Text | TextKind::Summary => format.format_prose(text),
            _ => format.format_literal(text),
        };
    }

    fn add_reasoning(&mut self, format: &dyn DocumentFormat, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        let section = Section::new(
            SectionKind::Reasoning,
            PageMessage::Reasoning,
            build_preview(text),
        );
        self.markup += &format.open_section(&section);
        self.markup += &format.format_prose(text);
        self.markup += format.close_section(section.kind);
    }
}
