//! The advisory about images that DSH cannot read. DSH sends only the path of any other attachment.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;
use imagesize::ImageType;

use super::advisory::{Advisory, AdvisoryCode, AdvisoryFix, format_addresses};
use super::turn_failure::TurnFailure;
use crate::draft::{Draft, Inbox};
use crate::format::parse_block_kind;
use crate::home::{Home, sha256_hex};
use crate::json::Node;
use crate::messages::AdviceMessage;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{BlockKind, Event};
use crate::transcript::{BlockAddress, PatchEvents, Transcript, TranscriptEntry};

/// The number of leading bytes that identify the media type of an image.
const SIGNATURE_LENGTH: u64 = 32;

/// Lists the indexes of the image blocks of `event` that are not stored as offloaded.
fn list_stored_images(event: &Event) -> impl Iterator<Item = usize> {
    let blocks = event
        .message()
        .into_iter()
        .flat_map(|message| &message.blocks);
    blocks.enumerate().filter_map(|(index, block)| {
        (block.kind == BlockKind::Image && !block.is_offloaded).then_some(index)
    })
}

/// Lists the indexes of the image blocks of `entry` whose bytes DSH sends.
pub(super) fn list_sent_images(transcript: &Transcript, entry: &TranscriptEntry) -> Vec<usize> {
    let images = list_stored_images(transcript.event(entry));
    images
        .filter(|index| !entry.offloaded.contains(index))
        .collect()
}

/// Returns the media type of the image that starts with `bytes`.
fn detect_media_type(bytes: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(bytes).ok()? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

/// Whether the image `bytes` has the dimensions that `reference` specifies.
fn has_dimensions(bytes: &[u8], reference: Node) -> bool {
    let expected = ["width", "height"].map(|key| reference.get(key).as_u64().unwrap_or(0) as usize);
    // An EXIF orientation can swap the dimensions.
    imagesize::blob_size(bytes).is_ok_and(|size| {
        [[size.width, size.height], [size.height, size.width]].contains(&expected)
    })
}

/// Compares image references with the files of a home.
struct ImageChecker<'h> {
    home: &'h Home,
    /// Whether each file is read completely. Otherwise only its size and its signature are compared.
    verifies_content: bool,
}

impl ImageChecker<'_> {
    /// Whether the file at `path`, whose name is `digest`, matches `reference`.
    fn matches_file(&self, reference: Node, path: &Path, digest: &str) -> io::Result<bool> {
        let file = File::open(path)?;
        if Some(file.metadata()?.len()) != reference.get("bytes").as_u64() {
            return Ok(false);
        }
        let max_length = if self.verifies_content {
            u64::MAX
        } else {
            SIGNATURE_LENGTH
        };
        let mut bytes = Vec::new();
        file.take(max_length).read_to_end(&mut bytes)?;
        let has_media_type = detect_media_type(&bytes)
            .is_some_and(|name| reference.get("mediaType").equals_str(name));
        Ok(has_media_type
            && (!self.verifies_content
                || (sha256_hex(&bytes) == digest && has_dimensions(&bytes, reference))))
    }

    /// Whether DSH can read the file of the image `block`.
    fn is_readable(&self, block: Node) -> bool {
        let reference = block.get("attachment");
        let id = reference.get("attachmentId").to_string_lossy();
        let is_digest = |digest: &&str| {
            digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let Some(digest) = id.strip_prefix("sha256:").filter(is_digest) else {
            // Another kind of id belongs to the attachment store of a plugin.
            return true;
        };
        let directory = self
            .home
            .0
            .join("attachments/v1/objects")
            .join(&digest[..2]);
        self.matches_file(reference, &directory.join(digest), digest)
            .unwrap_or(false)
    }

    /// Lists the unreadable images of the messages that the model sees.
    fn list_unreadable_blocks(&self, draft: &Draft) -> Result<Vec<BlockAddress>> {
        if draft
            .rows
            .iter()
            .all(|row| list_stored_images(row).next().is_none())
        {
            return Ok(Vec::new());
        }
        let transcript = Transcript::build(draft, PatchEvents::Ignore);
        let mut entries = transcript.visible_entries();
        entries.retain(|entry| !list_sent_images(&transcript, entry).is_empty());
        entries.sort_by_key(|entry| entry.row_index);
        let row_indexes: Vec<RowIndex> = entries.iter().map(|entry| entry.row_index).collect();
        let find_unreadable = |index: usize, rows: &[Node]| {
            let entry = entries[index];
            let content_path = draft
                .format()
                .content_path(transcript.event(entry).event_type);
            let content = rows[0].get_path(&content_path);
            let mut images = list_sent_images(&transcript, entry);
            images.retain(|index| !self.is_readable(content.item(*index)));
            Vec::from_iter(
                images
                    .into_iter()
                    .map(|index| BlockAddress::Block(entry.seq, index)),
            )
        };
        Ok(draft
            .map_groups(row_indexes.as_chunks::<1>().0, find_unreadable)?
            .concat())
    }

    /// Lists the pending prompts that have an unreadable image.
    fn list_unreadable_prompts(&self, draft: &Draft) -> Result<Vec<BlockAddress>> {
        let mut addresses = Vec::new();
        for (index, prompt) in Inbox::from_draft(draft).pending().enumerate() {
            let item_index = prompt.item_index;
            let has_unreadable_image = draft.map_row(prompt.row_index, |row| {
                let mut blocks = row
                    .get_path(&path!(data.inserted[item_index].content))
                    .items();
                blocks.any(|block| {
                    parse_block_kind(block.get("type")) == BlockKind::Image
                        && !self.is_readable(block)
                })
            })?;
            if has_unreadable_image {
                addresses.push(BlockAddress::Inbox(index + 1));
            }
        }
        Ok(addresses)
    }
}

/// Reports the images of the next request that DSH cannot read from `home`.
///
/// Their files are read completely only after a `failure` with the error that DSH gives for an unreadable image.
pub(super) fn check_images(
    draft: &Draft,
    home: &Home,
    failure: Option<&TurnFailure>,
) -> Result<Option<Advisory>> {
    let verifies_content = failure.is_some_and(|failure| {
        failure.code == "TRANSPORT" || failure.code.starts_with("ATTACHMENT")
    });
    let checker = ImageChecker {
        home,
        verifies_content,
    };
    let mut blocks = checker.list_unreadable_blocks(draft)?;
    blocks.extend(checker.list_unreadable_prompts(draft)?);
    if blocks.is_empty() {
        return Ok(None);
    }
    let detail = AdviceMessage::AttachmentUnreadable {
        blocks: format_addresses(&blocks),
    };
    Ok(Some(Advisory::new(
        AdvisoryCode::AttachmentUnreadable,
        detail,
        AdvisoryFix::DropBlocks(blocks),
    )))
}
