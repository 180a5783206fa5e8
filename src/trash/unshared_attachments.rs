//! Finds the attachments that only the purged sessions refer to.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::selection::Selection;
use crate::error::Error;
use crate::home::{AttachmentReference, Home, SessionsRoot};
use crate::jsonl::for_each_log;
use crate::messages::TrashMessage;
use crate::session::read_attachment_references;

/// The files of a purge outside the session directories.
#[derive(Debug, Default)]
pub(super) struct UnsharedAttachments {
    /// The number of distinct attachments.
    pub count: usize,
    pub files: Vec<PathBuf>,
    /// Why attachments are retained although they may be unshared.
    pub note: Option<TrashMessage>,
}

/// Lists the files below `directory` that satisfy `is_included`, as do all their ancestors.
fn list_files(directory: &Path, is_included: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if !directory.exists() {
        return Ok(files);
    }
    let entries = WalkDir::new(directory).follow_links(true).into_iter();
    for entry in entries.filter_entry(|entry| is_included(entry.path())) {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Returns the references of all logs below `directories`, of any generation, including backups and conflict copies.
fn read_references(
    directories: impl Iterator<Item = PathBuf>,
    excluded_directories: &HashSet<&Path>,
) -> Result<BTreeSet<AttachmentReference>> {
    let mut logs = Vec::new();
    for directory in directories {
        logs.extend(list_files(&directory, |path| {
            !excluded_directories.contains(path)
        })?);
    }
    logs.retain(|path| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().contains(".jsonl"))
    });
    let mut results = Vec::new();
    for_each_log(
        &logs,
        |path| Some(path),
        |path| read_attachment_references(path),
        |result| results.push(result),
    );
    let mut references = BTreeSet::new();
    for result in results {
        references.extend(result?);
    }
    Ok(references)
}

impl UnsharedAttachments {
    fn retain_all(note: TrashMessage) -> UnsharedAttachments {
        UnsharedAttachments {
            note: Some(note),
            ..UnsharedAttachments::default()
        }
    }

    /// Finds the attachments in `home` that `selection` refers to, and no other log in `roots` or the trash does.
    ///
    /// The other logs are read only if the selection has an attachment.
    pub fn find(
        selection: &Selection,
        home: &Home,
        roots: &[SessionsRoot],
    ) -> Result<UnsharedAttachments> {
        if !home.0.join("attachments").exists() {
            return Ok(UnsharedAttachments::default());
        }
        let directories = selection.iter_directories();
        let purged_directories: HashSet<&Path> = directories.map(|each| each.path()).collect();
        let purged_paths = purged_directories.iter().map(PathBuf::from);
        let mut files_by_digest = BTreeMap::new();
        let mut image_digests = HashSet::new();
        for reference in read_references(purged_paths, &HashSet::new())? {
            let files = reference.list_stored_copies(home)?;
            if reference.is_image() {
                image_digests.insert(reference.digest().to_owned());
            }
            if !files.is_empty() {
                files_by_digest.insert(reference.digest().to_owned(), files);
            }
        }
        if files_by_digest.is_empty() {
            return Ok(UnsharedAttachments::default());
        }
        if roots.iter().any(SessionsRoot::has_sqlite_store)
            || !home.list_unresolved_roots().is_empty()
        {
            return Ok(UnsharedAttachments::retain_all(
                TrashMessage::AttachmentsKeptForOtherStore,
            ));
        }
        let root_directories = roots.iter().map(|root| root.dir.clone());
        match read_references(
            root_directories.chain([home.trash().dir]),
            &purged_directories,
        ) {
            Ok(references) => {
                for reference in references {
                    files_by_digest.remove(reference.digest());
                }
            }
            Err(error) => {
                let cause = Error::from_anyhow(&error).message;
                return Ok(UnsharedAttachments::retain_all(
                    TrashMessage::AttachmentsKept { cause },
                ));
            }
        }
        let mut files = Vec::from_iter(files_by_digest.values().flatten().cloned());
        if files_by_digest
            .keys()
            .any(|digest| image_digests.contains(digest))
        {
            // DSH stores scaled copies under names that forge cannot derive, and creates them again on demand.
            let cache_directory = PathBuf::from_iter(["cache", "attachments", "request-images"]);
            files.extend(list_files(&home.0.join(cache_directory), |path| {
                !path.is_symlink()
            })?);
        }
        Ok(UnsharedAttachments {
            count: files_by_digest.len(),
            files,
            note: None,
        })
    }
}
