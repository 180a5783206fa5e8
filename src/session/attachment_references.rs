//! Finds the attachments that a log refers to, without parsing the other rows.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use memchr::memmem::Finder;

use crate::home::AttachmentReference;
use crate::json::{Document, Node};
use crate::jsonl::{CachePolicy, LogFile, ScanItem};

/// Whether the JSON text `json` can contain a reference to an attachment.
pub fn may_have_attachment(json: &[u8]) -> bool {
    static ID_KEY: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"attachmentId\""));
    ID_KEY.find(json).is_some()
}

/// Iterates over the blocks at any depth of `value` that have an attachment.
pub fn iter_attachment_blocks(value: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    value
        .descendants()
        .filter(|block| block.get("attachment").get("attachmentId").is_string())
}

fn parse_block(block: Node) -> Option<AttachmentReference> {
    let attachment = block.get("attachment");
    let id = attachment.get("attachmentId");
    let is_file = block.get("type").equals_str("file");
    let file_name = is_file.then(|| attachment.get("name").to_string_lossy());
    AttachmentReference::parse(&id.to_string_lossy(), file_name)
}

/// Lists the ids in a `line` that is not valid JSON, from which a repair can recover a row. Their file names are unknown.
fn list_references_in_damaged_line(line: &[u8]) -> Vec<AttachmentReference> {
    let text = String::from_utf8_lossy(line);
    let values = text.split("\"attachmentId\"").skip(1);
    let ids = values.filter_map(|value| value.split('"').nth(1));
    ids.filter_map(|id| AttachmentReference::parse(id, None))
        .collect()
}

/// Returns the reference of every image and file block in the file at `path`, in events of any type and in damaged lines.
pub fn read_attachment_references(path: &Path) -> Result<BTreeSet<AttachmentReference>> {
    let parse_line = |line: &[u8]| {
        if !may_have_attachment(line) {
            return None;
        }
        let Ok(document) = Document::parse(line) else {
            return Some(list_references_in_damaged_line(line));
        };
        let blocks = iter_attachment_blocks(document.root());
        Some(Vec::from_iter(blocks.filter_map(parse_block)))
    };
    let mut references = BTreeSet::new();
    LogFile::open(path)?.scan(None, &CachePolicy::Nothing, parse_line, |item| {
        if let ScanItem::Line(_, Some(line_references)) = item {
            references.extend(line_references);
        }
        ControlFlow::Continue(())
    })?;
    Ok(references)
}
