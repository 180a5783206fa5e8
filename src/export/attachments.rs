//! The images and files that rows refer to: where they are stored, and their masked copies.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::masking::Masker;
use crate::draft::Draft;
use crate::home::{Home, compute_file_digest, list_directory, sha256_hex};
use crate::json::{JsString, JsonEditor, Node};
use crate::messages::{Count, DisplayMessage, ExportMessage, Noun};
use crate::redact::{FileCopy, detect_in_file};
use crate::session::{iter_attachment_blocks, may_have_attachment};

const ID_PREFIX: &str = "sha256:";
/// The media type and the file extension of each image format that DSH stores.
const IMAGE_TYPES: [ImageType; 4] = [
    ImageType::new("image/png", "png"),
    ImageType::new("image/jpeg", "jpg"),
    ImageType::new("image/webp", "webp"),
    ImageType::new("image/gif", "gif"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ImageType {
    pub media_type: &'static str,
    pub extension: &'static str,
}

impl ImageType {
    const fn new(media_type: &'static str, extension: &'static str) -> ImageType {
        ImageType {
            media_type,
            extension,
        }
    }
}

/// The `attachment` member of an image block or a file block.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AttachmentRef {
    pub id: String,
    /// `None` for a file.
    pub image_type: Option<ImageType>,
    /// The file name, or the empty string.
    pub name: String,
}

impl AttachmentRef {
    /// Lists the references at any depth of `value`, in document order.
    pub fn list_in(value: Node) -> Vec<AttachmentRef> {
        let parse_block = |block: Node| {
            let attachment = block.get("attachment");
            let image_type = IMAGE_TYPES.into_iter().find(|image_type| {
                block.get("type").equals_str("image")
                    && (attachment.get("mediaType")).equals_str(image_type.media_type)
            });
            AttachmentRef {
                id: attachment.get("attachmentId").to_string_lossy(),
                image_type,
                name: attachment.get("name").to_string_lossy(),
            }
        };
        iter_attachment_blocks(value).map(parse_block).collect()
    }

    /// Returns the SHA-256 digest in the id. An id of another form belongs to the attachment store of a plugin.
    pub fn get_digest(&self) -> Option<&str> {
        self.id.strip_prefix(ID_PREFIX).filter(|digest| {
            digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    }

    /// Returns the file name, or the id if there is none.
    pub fn get_label(&self) -> &str {
        if self.name.is_empty() {
            &self.id
        } else {
            &self.name
        }
    }
}

/// The bytes that an export includes for an attachment.
pub(super) enum AttachmentContent {
    Stored { path: PathBuf, size: u64 },
    Masked(Vec<u8>),
}

impl AttachmentContent {
    pub fn get_size(&self) -> u64 {
        match self {
            AttachmentContent::Stored { size, .. } => *size,
            AttachmentContent::Masked(bytes) => bytes.len() as u64,
        }
    }

    pub fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match self {
            AttachmentContent::Stored { path, .. } => Box::new(File::open(path)?),
            AttachmentContent::Masked(bytes) => Box::new(&bytes[..]),
        })
    }
}

/// Returns the size of the file at `path`, if its SHA-256 digest is `expected_digest`.
fn verify_file(path: &Path, expected_digest: &str) -> Option<u64> {
    let size = path.metadata().ok()?.len();
    (compute_file_digest(path).ok()? == expected_digest).then_some(size)
}

/// The directories that can contain the attachments of a session.
pub(super) struct AttachmentSources<'a> {
    pub home: Option<&'a Home>,
    /// The directory of the log, which has the attachments if it is an extracted archive.
    pub log_directory: &'a Path,
}

impl AttachmentSources<'_> {
    /// Lists the paths that can have the content with `digest`. None is built from a name in the log.
    fn list_candidates(&self, digest: &str, image_type: Option<ImageType>) -> Vec<PathBuf> {
        let object_path = Path::new(&digest[..2]).join(digest);
        let mut paths = Vec::new();
        let mut file_directories = vec![self.log_directory.join("files")];
        if let Some(home) = self.home {
            let store = home.0.join("attachments").join("v1");
            paths.extend(
                ["objects", "file-objects"].map(|name| store.join(name).join(&object_path)),
            );
            file_directories.push(store.join("files"));
        }
        for directory in file_directories {
            paths.extend(list_directory(&directory.join(&object_path)).unwrap_or_default());
        }
        if let Some(ImageType { extension, .. }) = image_type {
            let media_directory = self.log_directory.join("media");
            for separator in ['_', ':'] {
                paths.push(media_directory.join(format!("sha256{separator}{digest}.{extension}")));
            }
        }
        paths
    }

    fn find_content(&self, reference: &AttachmentRef) -> Option<AttachmentContent> {
        let digest = reference.get_digest()?;
        let mut paths = self
            .list_candidates(digest, reference.image_type)
            .into_iter();
        paths.find_map(|path| {
            let size = verify_file(&path, digest)?;
            Some(AttachmentContent::Stored { path, size })
        })
    }
}

/// The id and size of a masked copy.
struct MaskedReference {
    id: String,
    size: u64,
}

/// Returns the JSON of `row` with the id and size of each attachment in `masked_references` replaced.
fn replace_references(row: Node, masked_references: &BTreeMap<String, MaskedReference>) -> Vec<u8> {
    let mut changes = Vec::new();
    for block in iter_attachment_blocks(row) {
        let id = block.get("attachment").get("attachmentId");
        let size = block.get("attachment").get("bytes");
        if let Some(masked) = masked_references.get(&id.to_string_lossy()) {
            changes.push((id.range(), JsonEditor::from(&*masked.id).to_bytes()));
            if size.as_u64().is_some() {
                changes.push((size.range(), masked.size.to_string().into_bytes()));
            }
        }
    }
    changes.sort_by_key(|(range, _)| range.start);
    row.splice(changes)
}

/// The attachments of an export.
#[derive(Default)]
pub(super) struct AttachmentStore {
    /// The first reference to each attachment, by its stored id.
    references: BTreeMap<String, AttachmentRef>,
    /// By the id that the exported rows have.
    contents: BTreeMap<String, AttachmentContent>,
    /// By stored id.
    masked_references: Arc<BTreeMap<String, MaskedReference>>,
    withheld_ids: BTreeSet<String>,
    unexamined_ids: BTreeSet<String>,
}

impl AttachmentStore {
    /// Finds the content of each of `references` in `sources`.
    pub fn locate(references: BTreeSet<AttachmentRef>, sources: &AttachmentSources) -> Self {
        let mut store = AttachmentStore::default();
        for reference in references {
            if !store.contents.contains_key(&reference.id)
                && let Some(content) = sources.find_content(&reference)
            {
                store.contents.insert(reference.id.clone(), content);
            }
            store
                .references
                .entry(reference.id.clone())
                .or_insert(reference);
        }
        store
    }

    /// Adds the secrets in the attachments to `detected`.
    pub fn detect_secrets(&mut self, detected: &mut BTreeSet<JsString>) {
        for (id, content) in &self.contents {
            if let AttachmentContent::Stored { path, .. } = content
                && (!detect_in_file(path, detected) || self.references[id].image_type.is_some())
            {
                self.unexamined_ids.insert(id.clone());
            }
        }
    }

    /// Replaces each text file that has a secret by its masked copy, and withholds any other attachment that has one.
    pub fn mask_contents(&mut self, masker: &mut Masker) -> Result<()> {
        let mut masked_references = BTreeMap::new();
        for (id, content) in std::mem::take(&mut self.contents) {
            let copy = match &content {
                AttachmentContent::Stored { path, .. } => masker.mask_file(path)?,
                AttachmentContent::Masked(_) => FileCopy::Unchanged,
            };
            match copy {
                FileCopy::Unchanged => {
                    self.contents.insert(id, content);
                }
                FileCopy::Redacted(bytes) => {
                    let reference = MaskedReference {
                        id: format!("{ID_PREFIX}{}", sha256_hex(&bytes)),
                        size: bytes.len() as u64,
                    };
                    let content = AttachmentContent::Masked(bytes);
                    self.contents.insert(reference.id.clone(), content);
                    masked_references.insert(id, reference);
                }
                FileCopy::Unredactable => {
                    self.unexamined_ids.remove(&id);
                    self.withheld_ids.insert(id);
                }
            }
        }
        self.masked_references = Arc::new(masked_references);
        Ok(())
    }

    /// Makes the rows of `draft` refer to the masked copies, since an id is the digest of the content.
    pub fn update_references(&self, draft: &mut Draft) -> Result<()> {
        if self.masked_references.is_empty() {
            return Ok(());
        }
        let referring_indexes = draft.map_rows(&draft.find_rows(|_| true), |row_index, row| {
            may_have_attachment(row.raw()).then_some(row_index)
        })?;
        for row_index in referring_indexes.into_iter().flatten() {
            let masked_references = Arc::clone(&self.masked_references);
            draft.rows[row_index].transform(move |row, editor| {
                *editor = JsonEditor::Raw(replace_references(row, &masked_references));
                Ok(())
            });
        }
        Ok(())
    }

    /// Returns the content for `reference`, which is in an exported row, unless it is missing or withheld.
    pub fn get_content(&self, reference: &AttachmentRef) -> Option<&AttachmentContent> {
        self.contents.get(&reference.id)
    }

    /// Whether `reference` has no content because that has a secret.
    pub fn is_withheld(&self, reference: &AttachmentRef) -> bool {
        self.withheld_ids.contains(&reference.id)
    }

    /// Returns the warnings about attachments that are omitted or were not searched.
    pub fn list_warnings(&self, masker: &Masker) -> Vec<DisplayMessage> {
        let mut warnings = Vec::new();
        let mut image_count = 0;
        for (id, reference) in &self.references {
            let name = masker.mask_text(reference.get_label());
            if self.is_withheld(reference) {
                warnings.push(ExportMessage::AttachmentWithheld { name });
            } else if !self.contents.contains_key(id) && !self.masked_references.contains_key(id) {
                warnings.push(ExportMessage::AttachmentMissing { name });
            } else if self.unexamined_ids.contains(id) && reference.image_type.is_some() {
                image_count += 1;
            } else if self.unexamined_ids.contains(id) {
                warnings.push(ExportMessage::AttachmentNotSearched { name });
            }
        }
        if image_count > 0 {
            let files = Count(image_count, Noun::File);
            warnings.push(ExportMessage::ImagesNotSearched { files });
        }
        warnings.into_iter().map(Into::into).collect()
    }
}
