//! The attachment store of a home. Its files are named by the SHA-256 digest of their content, and shared by all sessions.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::file_names::is_portable_name;
use super::paths::{Home, list_directory};
use crate::messages::HomeMessage;

/// A reference from a log to the attachment store.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct AttachmentReference {
    /// 64 lower-case hex digits.
    digest: String,
    /// The name under which a file is stored. An image has none.
    file_name: Option<String>,
}

impl AttachmentReference {
    /// Returns `None` for an id of another store, and for a `file_name` that DSH refuses.
    pub fn parse(attachment_id: &str, file_name: Option<String>) -> Option<AttachmentReference> {
        let digest = attachment_id.strip_prefix("sha256:")?;
        let is_valid = digest.len() == 64
            && digest
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
            && file_name.as_deref().is_none_or(is_portable_name);
        is_valid.then(|| AttachmentReference {
            digest: digest.into(),
            file_name,
        })
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn is_image(&self) -> bool {
        self.file_name.is_none()
    }

    fn get_object_path(&self, home: &Home, directory_name: &str) -> PathBuf {
        let components = [
            "attachments",
            "v1",
            directory_name,
            &self.digest[..2],
            &self.digest,
        ];
        home.0.join(PathBuf::from_iter(components))
    }

    /// Lists the paths at which `home` stores the attachment. DSH reads the first.
    pub fn list_paths(&self, home: &Home) -> Vec<PathBuf> {
        match &self.file_name {
            None => vec![self.get_object_path(home, "objects")],
            Some(file_name) => vec![
                self.get_object_path(home, "files").join(file_name),
                self.get_object_path(home, "file-objects"),
            ],
        }
    }

    /// Lists the existing files of `home` that have this digest, as an image or as a file of any name.
    pub fn list_stored_copies(&self, home: &Home) -> Result<Vec<PathBuf>> {
        let mut paths = list_directory(&self.get_object_path(home, "files"))?;
        paths.extend(["objects", "file-objects"].map(|name| self.get_object_path(home, name)));
        paths.retain(|path| path.is_file());
        Ok(paths)
    }
}

/// Returns the SHA-256 digest of the file at `path` in lower-case hex.
pub fn compute_file_digest(path: &Path) -> Result<String> {
    let read_failure = || HomeMessage::CannotRead { path: path.into() };
    let mut file = File::open(path).with_context(read_failure)?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer).with_context(read_failure)? {
            0 => break,
            byte_count => hasher.update(&buffer[..byte_count]),
        }
    }
    let digest = hasher.finalize();
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}
