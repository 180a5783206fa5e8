//! Writes a bundle as a document for people: a web page or Markdown.
//!
//! `outline` selects the messages, `fragment` formats each on a worker thread, and `writer` nests the results in
//! sections. `html` and `markdown` implement the [`DocumentFormat`] that supplies the markup.

mod embedding;
mod fragment;
mod html;
mod markdown;
mod model;
mod outline;
mod prose;
mod subagents;
mod writer;

pub(super) use html::HtmlFormat;
pub(super) use markdown::MarkdownFormat;
pub(super) use model::DocumentFormat;
pub(super) use writer::write_document;
