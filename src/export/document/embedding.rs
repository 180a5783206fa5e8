//! An attachment that a document contains as a data URL.

use std::io::Read;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::export::attachments::{AttachmentContent, AttachmentRef};

/// The maximum size of an attachment in a document, which a browser must parse before it shows anything after it.
pub(super) const MAX_EMBEDDED_MIB: u64 = 20;
/// The maximum size of a file whose text a document shows.
const MAX_PREVIEW_BYTES: u64 = 256 << 10;

/// An attachment with its content.
pub(in crate::export) struct EmbeddedAttachment<'a> {
    pub reference: AttachmentRef,
    pub content: &'a AttachmentContent,
    /// Counts the distinct attachments of the document from 1.
    pub number: usize,
}

impl EmbeddedAttachment<'_> {
    fn read_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.content.open()?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn is_image(&self) -> bool {
        self.reference.image_type.is_some()
    }

    /// Returns the content as a data URL. A file has a media type that browsers only download.
    pub fn build_data_url(&self) -> Result<String> {
        let image_type = self.reference.image_type;
        let media_type = image_type.map_or("application/octet-stream", |image| image.media_type);
        let mut url = format!("data:{media_type};base64,");
        STANDARD.encode_string(self.read_bytes()?, &mut url);
        Ok(url)
    }

    /// Returns the content of a small text file.
    pub fn read_text(&self) -> Result<Option<String>> {
        if self.is_image() || self.content.get_size() > MAX_PREVIEW_BYTES {
            return Ok(None);
        }
        let bytes = self.read_bytes()?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        Ok((!is_malformed && !text.contains('\0')).then(|| text.into_owned()))
    }
}
