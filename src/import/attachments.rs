//! Copies the attachments that the imported logs refer to into the store of the home.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::source::ImportSource;
use crate::commit::Transaction;
use crate::error::ErrorCode;
use crate::home::{AttachmentReference, Home, Registry, compute_file_digest};
use crate::messages::ImportMessage as Message;

/// The copies that give a home the attachments of an import.
#[derive(Default)]
pub(super) struct AttachmentCopies {
    /// The source and the digest for each path in the store.
    sources_by_path: BTreeMap<PathBuf, (PathBuf, String)>,
    /// The number of references that get a file.
    pub added_count: usize,
    /// The number of references for which neither the input nor the home has a file.
    pub missing_count: usize,
}

/// Finds the file of `reference` in `source`, and fails if its content has another digest.
fn find_source_file(
    reference: &AttachmentReference,
    source: &ImportSource,
) -> Result<Option<PathBuf>> {
    let mut path = source.bundle.attachments.get(reference.digest()).cloned();
    if let Some(home) = &source.home
        && path.is_none()
    {
        path = reference.list_stored_copies(home)?.pop();
    }
    if let Some(path) = &path
        && compute_file_digest(path)? != reference.digest()
    {
        let name = path.display().to_string();
        let error = ErrorCode::BadInput.with_message(Message::DigestMismatch { name });
        return Err(error.with_hint(Message::DigestMismatchHint).into());
    }
    Ok(path)
}

impl AttachmentCopies {
    /// Plans to copy each of `references` that `home` lacks from `source`. Its path derives from the reference alone.
    pub fn plan(
        references: &BTreeSet<AttachmentReference>,
        source: &ImportSource,
        home: &Home,
    ) -> Result<AttachmentCopies> {
        let mut copies = AttachmentCopies::default();
        for reference in references {
            let paths = reference.list_paths(home);
            if paths[0].exists() {
                continue;
            }
            let Some(source_file) = find_source_file(reference, source)? else {
                copies.missing_count += 1;
                continue;
            };
            copies.added_count += 1;
            for path in paths.into_iter().filter(|path| !path.exists()) {
                let source = (source_file.clone(), reference.digest().to_owned());
                copies.sources_by_path.insert(path, source);
            }
        }
        Ok(copies)
    }

    /// Stages the copies in `transaction`, which holds the storage lock of `home`.
    pub fn add_to(&self, transaction: &mut Transaction, home: &Home) -> Result<()> {
        let owner = Registry::get_location(home);
        for (path, (source_file, digest)) in &self.sources_by_path {
            transaction.copy_file(source_file, digest, path, &owner)?;
        }
        Ok(())
    }
}
