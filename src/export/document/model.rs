//! The parts of a document, and the interface of its formats.

use anyhow::Result;

use super::embedding::EmbeddedAttachment;
use crate::messages::{Language, PageMessage};

/// The heading of a document.
pub(in crate::export) struct Overview {
    pub language: Language,
    pub title: String,
    /// The date, the models and other facts, each with its label.
    pub facts: Vec<(PageMessage, String)>,
}

/// An entry in the list of turns.
pub(in crate::export) struct TurnLink {
    pub number: u32,
    /// The start of the turn's first prompt.
    pub preview: String,
}

/// A state of a message or a tool call that the document shows beside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(in crate::export) enum Mark {
    Edited,
    Inserted,
    Compacted,
    Pruned,
    Interrupted,
    Failed,
    Unanswered,
    Pending,
}

impl Mark {
    pub fn to_label(self) -> PageMessage {
        match self {
            Mark::Edited => PageMessage::MarkEdited,
            Mark::Inserted => PageMessage::MarkInserted,
            Mark::Compacted => PageMessage::MarkCompacted,
            Mark::Pruned => PageMessage::MarkPruned,
            Mark::Interrupted => PageMessage::MarkInterrupted,
            Mark::Failed => PageMessage::MarkFailed,
            Mark::Unanswered => PageMessage::MarkUnanswered,
            Mark::Pending => PageMessage::MarkPending,
        }
    }
}

/// What a section contains.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(in crate::export) enum SectionKind {
    /// A turn. Only a turn of the exported session has a `link_number`, by which the list of turns refers to it.
    Turn {
        link_number: Option<u32>,
    },
    Prompt,
    /// Consecutive replies, with their tool calls.
    Reply,
    Reasoning,
    Call,
    Context,
    System,
    Summary,
    Subagent,
    File,
}

impl SectionKind {
    /// Whether the content is hidden until the reader expands it.
    pub fn is_folded(self) -> bool {
        !matches!(
            self,
            SectionKind::Turn { .. } | SectionKind::Prompt | SectionKind::Reply
        )
    }
}

/// A part of a document with a heading. Its texts are not escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::export) struct Section {
    pub kind: SectionKind,
    pub label: String,
    /// One line that follows the label, or the empty string.
    pub detail: String,
    pub marks: Vec<Mark>,
}

impl Section {
    pub fn new(kind: SectionKind, label: impl ToString, detail: impl Into<String>) -> Section {
        Section {
            kind,
            label: label.to_string(),
            detail: detail.into(),
            marks: Vec::new(),
        }
    }

    pub fn with_marks(self, marks: Vec<Mark>) -> Section {
        Section { marks, ..self }
    }
}

/// The markup of one output format. Every text argument is untrusted, and must stay text in the result.
pub(in crate::export) trait DocumentFormat: Sync {
    fn open_document(&self, overview: &Overview) -> String;

    fn close_document(&self, turns: &[TurnLink]) -> String;

    fn open_section(&self, section: &Section) -> String;

    fn close_section(&self, kind: SectionKind) -> &'static str;

    /// Formats `text`, which is Markdown.
    fn format_prose(&self, text: &str) -> String;

    /// Formats `text` with its white space and without interpreting it.
    fn format_literal(&self, text: &str) -> String;

    /// Formats the label of the literal text that follows.
    fn format_caption(&self, text: &str) -> String;

    /// Formats a line about the session, such as the error that ended a turn.
    fn format_notice(&self, text: &str) -> String;

    /// Formats an image, or the link to a file.
    fn format_attachment(&self, attachment: &EmbeddedAttachment) -> Result<String>;

    /// Formats what the end of the document must have for `attachment`.
    fn format_attachment_definition(&self, _attachment: &EmbeddedAttachment) -> Result<String> {
        Ok(String::new())
    }
}
