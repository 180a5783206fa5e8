//! Reads the text of a transcript's messages.

use std::collections::HashMap;

use anyhow::Result;

use super::address::TextKind;
use super::projection::{PatchEvents, PatchTargetRef, Transcript, TranscriptEntry};
use crate::draft::{Draft, Inbox, SIGNATURE_KEYS, TextChange};
use crate::format::EventType;
use crate::json::{JsString, JsonEditor, JsonPath, Node, PathError};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::stream::parse_block_kind;
use crate::session::{BlockKind, Seq};

/// A message with its text, for display.
#[derive(Debug, Clone)]
pub struct RenderedMessage {
    /// The seq of the message, or the number of a pending prompt.
    pub seq: Seq,
    /// See [`TranscriptEntry::turn`].
    pub turn: u32,
    /// The kind of the message's text blocks.
    pub kind: TextKind,
    /// The seq of the message that replaced it.
    pub shadowed_by: Option<Seq>,
    /// The content, with patches applied.
    pub blocks: Vec<RenderedBlock>,
}

impl RenderedMessage {
    /// Returns the kind of `block`, which is one of this message's blocks.
    pub fn text_kind(&self, block: &RenderedBlock) -> TextKind {
        match (self.kind, block.kind) {
            (TextKind::Text, BlockKind::Reasoning) => TextKind::Reasoning,
            (TextKind::Text, BlockKind::ToolCall) => TextKind::Arguments,
            (kind, _) => kind,
        }
    }
}

/// A content block with its text, for display.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RenderedBlock {
    /// The type of the block.
    pub kind: BlockKind,
    /// The block's text, or a description of a block without text.
    pub text: JsString,
    /// The text comes from a patch event.
    pub patched: bool,
}

impl RenderedBlock {
    /// Renders the stored content block `block`.
    pub fn from_node(block: Node) -> RenderedBlock {
        let kind = parse_block_kind(block.get("type"));
        let text = if kind.has_text() {
            block.get("text").text().unwrap_or_default()
        } else if kind == BlockKind::ToolCall {
            let name = block.get("name").to_string_lossy();
            let arguments = block.get("arguments").to_string_lossy();
            format!("{name} {arguments}").into()
        } else {
            describe_block(block).into()
        };
        RenderedBlock {
            kind,
            text,
            patched: false,
        }
    }
}

/// Returns a description such as `[image photo.png image/png]`.
fn describe_block(block: Node) -> String {
    let attributes: Vec<String> = [
        path!(type),
        path!(toolName),
        path!(attachment.name),
        path!(attachment.mediaType),
    ]
    .iter()
    .map(|path| block.get_path(path))
    .filter(|attribute| attribute.is_nonempty_string())
    .map(Node::to_string_lossy)
    .collect();
    format!("[{}]", attributes.join(" "))
}

fn render_blocks(content: Node) -> Vec<RenderedBlock> {
    content.items().map(RenderedBlock::from_node).collect()
}

/// A stored message and the changes that later events make to it.
struct LoadedMessage<'a> {
    entry: &'a TranscriptEntry,
    message: Node<'a>,
    /// The path from `message` to its blocks.
    content_path: JsonPath,
    /// The new text of each patched block, with its block index.
    patches: Vec<(usize, &'a JsString)>,
}

impl LoadedMessage<'_> {
    /// Returns the JSON text of the message as the host derives it.
    fn derive_json(self) -> Result<Vec<u8>, PathError> {
        let mut editor = JsonEditor::from(self.message);
        for (block_index, text) in self.patches {
            let block_path = self.content_path.index(block_index);
            editor.set(&block_path.key("text"), text)?;
            if !self
                .message
                .get_path(&block_path)
                .get("type")
                .equals_str("text")
            {
                for key in SIGNATURE_KEYS {
                    editor.remove_if_present(&block_path.key(key));
                }
            }
        }
        for &block_index in &self.entry.offloaded {
            editor.set(&self.content_path.index(block_index).key("offloaded"), true)?;
        }
        Ok(editor.into_bytes())
    }

    fn render(self, kind: TextKind) -> RenderedMessage {
        let mut blocks = render_blocks(self.message.get_path(&self.content_path));
        for (block_index, text) in self.patches {
            if let Some(block) = blocks.get_mut(block_index) {
                block.text = text.clone();
                block.patched = true;
            }
        }
        RenderedMessage {
            seq: self.entry.seq,
            turn: self.entry.turn,
            kind,
            shadowed_by: self.entry.shadowed_by,
            blocks,
        }
    }
}

impl Transcript<'_> {
    /// Calls `sink` with the JSON text that the host derives for each of `entries`, in order.
    pub fn for_each_message(
        &self,
        entries: &[&TranscriptEntry],
        mut sink: impl FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        self.for_each_loaded(entries, |loaded| loaded.derive_json(), |json| sink(json?))
    }

    /// Calls `map` with each of `entries` rendered, on any thread, and `sink` with the results in order.
    pub fn for_each_rendered<T: Send>(
        &self,
        entries: &[&TranscriptEntry],
        map: impl Fn(RenderedMessage) -> T + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        self.for_each_with_json(entries, |message, _, _| map(message), sink)
    }

    /// Like [`Transcript::for_each_rendered`]. `map` also gets the stored message and the array of its blocks.
    pub fn for_each_with_json<T: Send>(
        &self,
        entries: &[&TranscriptEntry],
        map: impl Fn(RenderedMessage, Node, Node) -> T + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let render = |loaded: LoadedMessage| {
            let kind = TextKind::from_event(self.event(loaded.entry), BlockKind::Text);
            let message = loaded.message;
            let content = message.get_path(&loaded.content_path);
            map(loaded.render(kind), message, content)
        };
        self.for_each_loaded(entries, render, sink)
    }

    /// Returns each of `entries` rendered.
    pub fn render_messages(&self, entries: &[&TranscriptEntry]) -> Result<Vec<RenderedMessage>> {
        let mut messages = Vec::with_capacity(entries.len());
        let collect = |message| {
            messages.push(message);
            Ok(())
        };
        self.for_each_rendered(entries, std::convert::identity, collect)?;
        Ok(messages)
    }

    /// Calls `map` with the message of each of `entries`, on any thread, and `sink` with the results in order.
    fn for_each_loaded<T: Send>(
        &self,
        entries: &[&TranscriptEntry],
        map: impl Fn(LoadedMessage) -> T + Sync,
        sink: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let patch_texts = self.read_patch_texts(entries)?;
        let row_indexes: Vec<RowIndex> = entries.iter().map(|entry| entry.row_index).collect();
        let map_message = |index: usize, message: Node| {
            let entry = entries[index];
            let event_type = self.event(entry).event_type;
            let patches = entry
                .patches
                .iter()
                .map(|(&block_index, target)| (block_index, &patch_texts[target]));
            map(LoadedMessage {
                entry,
                message,
                content_path: self.draft.format().content_path_in_message(event_type),
                patches: patches.collect(),
            })
        };
        self.draft.for_each_message(&row_indexes, map_message, sink)
    }

    /// Reads the texts of the patch targets that are in effect for `entries`.
    fn read_patch_texts(
        &self,
        entries: &[&TranscriptEntry],
    ) -> Result<HashMap<PatchTargetRef, JsString>> {
        let mut requested: Vec<PatchTargetRef> = entries
            .iter()
            .flat_map(|entry| entry.patches.values().copied())
            .collect();
        requested.sort_unstable();
        let mut row_indexes: Vec<RowIndex> =
            requested.iter().map(|target| target.row_index).collect();
        row_indexes.dedup();
        let texts_by_row = self.draft.map_rows(&row_indexes, |row_index, row| {
            let mut texts = Vec::new();
            for (target_index, target) in row.get_path(&path!(data.targets)).items().enumerate() {
                let target_ref = PatchTargetRef {
                    row_index,
                    target_index,
                };
                if requested.binary_search(&target_ref).is_ok() {
                    texts.push((target_ref, target.get("text").text().unwrap_or_default()));
                }
            }
            texts
        })?;
        Ok(texts_by_row.into_iter().flatten().collect())
    }
}

impl Draft<'_> {
    /// Returns the pending prompts with their text. The `seq` of each is its number in `inbox.N`.
    pub fn render_pending_prompts(&self) -> Result<Vec<RenderedMessage>> {
        let mut messages = Vec::new();
        for (number, prompt) in (1..).zip(Inbox::from_draft(self).pending()) {
            let content_path = path!(data.inserted[prompt.item_index].content);
            let blocks = self.map_row(prompt.row_index, |row| {
                render_blocks(row.get_path(&content_path))
            })?;
            messages.push(RenderedMessage {
                seq: Seq(number),
                turn: 0,
                kind: TextKind::Prompt,
                shadowed_by: None,
                blocks,
            });
        }
        Ok(messages)
    }

    /// Reads the system prompt from the last request header, in the formats that store it there.
    pub fn read_header_system_prompt(&self) -> Result<Option<JsString>> {
        if self.format().spec().has_system_messages {
            return Ok(None);
        }
        let Some(row_index) = self
            .rows
            .rposition(|row| row.event_type == EventType::RequestHeader)
        else {
            return Ok(None);
        };
        self.map_row(row_index, |row| {
            row.get_path(&path!(data.header.system)).text()
        })
    }

    /// Returns the changes that write the text of each patch target in effect to the block that it patches.
    pub fn convert_patches_to_changes(&self) -> Result<Vec<TextChange>> {
        let transcript = Transcript::build(self, PatchEvents::Apply);
        let entries: Vec<&TranscriptEntry> = transcript
            .entries
            .iter()
            .filter(|entry| !entry.patches.is_empty())
            .collect();
        let mut changes = Vec::new();
        for (entry, message) in entries.iter().zip(transcript.render_messages(&entries)?) {
            let blocks = message
                .blocks
                .into_iter()
                .zip(&transcript.stored_message(entry).blocks);
            for (block_index, (block, stored_block)) in blocks.enumerate() {
                if block.patched && block.text.digest() != stored_block.digest {
                    changes.push(TextChange {
                        row_index: entry.row_index,
                        block_index,
                        text: block.text,
                    });
                }
            }
        }
        Ok(changes)
    }
}
