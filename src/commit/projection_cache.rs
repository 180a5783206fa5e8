//! The host's projection cache. It stores the title, previews and inbox of each session, and the
//! host trusts it without reading the log.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use super::fs_ops::{self, is_temp_file};
use super::title_record::TitleRecord;
use crate::home::{Home, LogLocation, Registry, list_directory};
use crate::json::{Document, JsonEditor, Node, PathError};
use crate::messages::HomeMessage;
use crate::path;
use crate::session::{Event, ParsedLog};

/// One session's records in the cache of a home.
#[derive(Debug, Clone)]
pub struct ProjectionCache {
    home: Home,
    id: String,
}

/// The part of a cache record that a rewrite makes stale.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum InvalidationScope {
    AllButTitle,
    All,
}

impl InvalidationScope {
    /// Returns `None` if `new` only appends to `old`, since the host folds later events itself.
    pub fn between(old: &ParsedLog, new: &ParsedLog) -> Option<InvalidationScope> {
        let get_identity = |event: &Event| (event.seq, event.event_type, event.digest);
        let mut new_rows = new.rows().map(get_identity);
        let is_prefix = old
            .rows()
            .all(|row| new_rows.next() == Some(get_identity(row)));
        if old.header == new.header && is_prefix {
            None
        } else if TitleRecord::has_same_title(old, new) {
            Some(InvalidationScope::AllButTitle)
        } else {
            Some(InvalidationScope::All)
        }
    }
}

/// A cache file that an invalidation has changed, with its previous content.
pub(super) struct InvalidatedFile {
    home: Home,
    path: PathBuf,
    metadata: fs::Metadata,
    old_bytes: Vec<u8>,
    /// `None` if the file was removed.
    new_bytes: Option<Vec<u8>>,
}

impl InvalidatedFile {
    /// Writes the previous content, unless another process has changed the file since the invalidation.
    pub fn restore(&self) -> Result<()> {
        with_cache_lock(&self.home, || {
            if read_if_exists(&self.path)? != self.new_bytes {
                return Ok(());
            }
            let path = fs_ops::resolve_path(&self.path);
            let temp = fs_ops::write_temp_file(&path, &self.metadata, &self.old_bytes)?;
            fs_ops::rename(&temp, &path)
        })
    }
}

/// Atomically replaces the content of the file at `path` with `bytes`. No backup is kept.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = fs_ops::resolve_path(path);
    let temp = fs_ops::write_temp_file(&path, &path.metadata()?, bytes)?;
    fs_ops::rename(&temp, &path)
}

/// Runs `action` while no other thread and, where directories can be locked, no other forge process
/// changes the cache of `home`. Session locks do not suffice, because sessions share a file.
fn with_cache_lock<T>(home: &Home, action: impl FnOnce() -> T) -> T {
    static THREAD_LOCK: Mutex<()> = Mutex::new(());
    let _thread_lock = THREAD_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let _process_lock = fs::File::open(home.storages()).and_then(|dir| dir.lock().map(|()| dir));
    action()
}

/// Whether `file` belongs to a journaled write of `storages`, which only its lock's holder may remove.
fn is_under_storage_lock(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(Registry::FILE_NAME)
}

fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    path.exists()
        .then(|| fs::read(path).with_context(|| HomeMessage::CannotRead { path: path.into() }))
        .transpose()
}

/// Returns what remains of `record` after an invalidation, or `None` if nothing does.
fn trim_record(record: Node, scope: InvalidationScope) -> Result<Option<Vec<u8>>, PathError> {
    if scope == InvalidationScope::All || !record.get_path(&path!(rows.title)).exists() {
        return Ok(None);
    }
    let mut editor = JsonEditor::from(record);
    editor
        .get_mut(&path!(rows))?
        .retain(|key| key.as_bytes() == b"title");
    Ok(Some(editor.to_bytes()))
}

impl ProjectionCache {
    /// Returns `None` if the log at `location` is in no home.
    pub fn for_session(location: &LogLocation, id: &str) -> Option<ProjectionCache> {
        Some(ProjectionCache {
            home: location.home()?.clone(),
            id: id.into(),
        })
    }

    fn dir(home: &Home) -> PathBuf {
        home.storages().join("session_projcache").join("sessions")
    }

    /// Calls `visit` with the session, file and JSON text of each record in `home` whose id passes `is_selected`.
    /// The directory is listed and the shared file is parsed once.
    pub fn visit_records(
        home: &Home,
        is_selected: impl Fn(&str) -> bool,
        mut visit: impl FnMut(ProjectionCache, &Path, Result<&[u8]>),
    ) -> Result<()> {
        for file in list_directory(&ProjectionCache::dir(home))? {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let Some((id, _)) = name.split_once(".json").filter(|(id, _)| is_selected(id)) else {
                continue;
            };
            let cache = ProjectionCache {
                home: home.clone(),
                id: id.into(),
            };
            match read_if_exists(&file) {
                Ok(json) => visit(cache, &file, Ok(&json.unwrap_or_default())),
                Err(error) => visit(cache, &file, Err(error)),
            }
        }
        let shared_file = ProjectionCache::shared_file(home);
        let shared_json = read_if_exists(&shared_file)?.unwrap_or_default();
        let Ok(document) = Document::parse(&shared_json) else {
            return Ok(());
        };
        for (id, record) in document.root().get_path(&path!(tables.sessions)).members() {
            let id = id.to_string_lossy();
            if is_selected(&id) {
                visit(
                    ProjectionCache {
                        home: home.clone(),
                        id,
                    },
                    &shared_file,
                    Ok(record.raw()),
                );
            }
        }
        Ok(())
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether [`ProjectionCache::visit_records`] covers a file of a home.
    pub fn covers_file(home: &Home, file: &Path) -> bool {
        let is_record = file.parent() == Some(&ProjectionCache::dir(home))
            && file.to_string_lossy().contains(".json");
        is_record
            || (file == ProjectionCache::shared_file(home)
                && fs::read(file).is_ok_and(|bytes| Document::parse(&bytes).is_ok()))
    }

    /// Returns the file in which DSH 0.1.5 and later store the record. An id with other characters
    /// than these has none.
    fn session_file(&self) -> Option<PathBuf> {
        let has_file = self
            .id
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        has_file.then(|| ProjectionCache::dir(&self.home).join(format!("{}.json", self.id)))
    }

    /// Returns the file in which DSH 0.1.1 stores all records. Later hosts import it if they find
    /// no session file.
    fn shared_file(home: &Home) -> PathBuf {
        home.storages().join("session_projcache.json")
    }

    /// Lists the files in the cache directories of `homes`, sorted for [`ProjectionCache::delete_listed`].
    pub fn list_files(homes: &[Home]) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for home in homes {
            files.extend(list_directory(&ProjectionCache::dir(home))?);
        }
        files.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        Ok(files)
    }

    /// Removes every record of the session. The host creates a new one when the chat is opened.
    pub fn delete(&self) -> Result<()> {
        self.delete_listed(&ProjectionCache::list_files(std::slice::from_ref(
            &self.home,
        ))?)
    }

    /// Like [`ProjectionCache::delete`], but looks up the host's copies of the session's file in `sorted_files`.
    pub fn delete_listed(&self, sorted_files: &[PathBuf]) -> Result<()> {
        if let Some(session_file) = self.session_file() {
            let prefix = session_file.as_os_str();
            let start = sorted_files.partition_point(|file| file.as_os_str() < prefix);
            let has_prefix = |file: &&PathBuf| {
                file.as_os_str()
                    .as_encoded_bytes()
                    .starts_with(prefix.as_encoded_bytes())
            };
            for file in sorted_files[start..]
                .iter()
                .take_while(has_prefix)
                .filter(|file| file.exists())
            {
                fs_ops::remove_file(file)?;
            }
        }
        self.invalidate(InvalidationScope::All, &mut Vec::new())
    }

    /// Removes the temporary files that an interrupted write left in the cache of `home`.
    pub(super) fn remove_temp_files(home: &Home) -> Result<()> {
        with_cache_lock(home, || {
            let files = [
                list_directory(&home.storages())?,
                list_directory(&ProjectionCache::dir(home))?,
            ]
            .concat();
            files
                .iter()
                .filter(|file| is_temp_file(file) && !is_under_storage_lock(file))
                .try_for_each(|file| fs_ops::remove_file(file))
        })
    }

    /// Removes the stale part of each record of the session, and adds each file with a record to `files`.
    pub(super) fn invalidate(
        &self,
        scope: InvalidationScope,
        files: &mut Vec<InvalidatedFile>,
    ) -> Result<()> {
        with_cache_lock(&self.home, || {
            files.extend(self.invalidate_session_file(scope)?);
            files.extend(self.invalidate_shared_file(scope)?);
            Ok(())
        })
    }

    /// Replaces the content `old_bytes` of `path` with `new_bytes`, or removes the file if that is `None`.
    fn write_invalidated_file(
        &self,
        path: PathBuf,
        old_bytes: Vec<u8>,
        new_bytes: Option<Vec<u8>>,
    ) -> Result<InvalidatedFile> {
        let metadata = path.metadata()?;
        match &new_bytes {
            Some(bytes) => replace_file(&path, bytes)?,
            None => fs_ops::remove_file(&path)?,
        }
        Ok(InvalidatedFile {
            home: self.home.clone(),
            path,
            metadata,
            old_bytes,
            new_bytes,
        })
    }

    fn invalidate_session_file(&self, scope: InvalidationScope) -> Result<Option<InvalidatedFile>> {
        let Some(path) = self.session_file() else {
            return Ok(None);
        };
        let Some(bytes) = read_if_exists(&path)? else {
            return Ok(None);
        };
        let mut new_bytes = None;
        if let Ok(document) = Document::parse(&bytes)
            && let record = document.root().get("record")
            && let Some(trimmed) = trim_record(record, scope)?
        {
            new_bytes = Some(document.root().splice([(record.range(), trimmed)]));
        }
        self.write_invalidated_file(path, bytes, new_bytes)
            .map(Some)
    }

    fn invalidate_shared_file(&self, scope: InvalidationScope) -> Result<Option<InvalidatedFile>> {
        let path = ProjectionCache::shared_file(&self.home);
        let bytes = read_if_exists(&path)?.unwrap_or_default();
        let Ok(document) = Document::parse(&bytes) else {
            return Ok(None);
        };
        let sessions = document.root().get_path(&path!(tables.sessions));
        let record = sessions.get(&self.id);
        if !record.exists() {
            return Ok(None);
        }
        let replacement = match trim_record(record, scope)? {
            Some(trimmed) => (record.range(), trimmed),
            None => {
                let mut editor = JsonEditor::from(sessions);
                editor.retain(|key| key.as_bytes() != self.id.as_bytes());
                (sessions.range(), editor.to_bytes())
            }
        };
        let new_bytes = document.root().splice([replacement]);
        self.write_invalidated_file(path, bytes.clone(), Some(new_bytes))
            .map(Some)
    }

    /// Returns the new content of each cache file of `home` that `records` change.
    pub(super) fn merge_title_records(
        home: &Home,
        records: &[TitleRecord],
    ) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let mut files = BTreeMap::new();
        if records.is_empty() {
            return Ok(files);
        }
        let shared_file = ProjectionCache::shared_file(home);
        let shared_json = read_if_exists(&shared_file)?.unwrap_or_default();
        let mut awaits_import = false;
        if let Ok(document) = Document::parse(&shared_json) {
            let sessions = document.root().get_path(&path!(tables.sessions));
            // The host imports the shared file only while no session file exists.
            awaits_import = sessions.members().next().is_some()
                && list_directory(&ProjectionCache::dir(home))?.is_empty();
            let mut replacements = BTreeMap::new();
            for record in records {
                let stored_record = sessions.get(record.session_id());
                if let Some(json) = record.merge_into(stored_record)? {
                    let range = stored_record.range();
                    replacements.insert(range.start, (range, json));
                }
            }
            if !replacements.is_empty() {
                files.insert(
                    shared_file,
                    document.root().splice(replacements.into_values()),
                );
            }
        }
        for record in records.iter().filter(|_| !awaits_import) {
            let cache = ProjectionCache {
                home: home.clone(),
                id: record.session_id().into(),
            };
            let Some(path) = cache.session_file() else {
                continue;
            };
            let stored_json = read_if_exists(&path)?.unwrap_or_default();
            if let Ok(document) = Document::parse(&stored_json)
                && let stored_record = document.root().get("record")
                && let Some(json) = record.merge_into(stored_record)?
            {
                files.insert(
                    path,
                    document.root().splice([(stored_record.range(), json)]),
                );
            } else {
                files.insert(path, record.to_file_bytes()?);
            }
        }
        Ok(files)
    }

    pub(super) fn home(&self) -> &Home {
        &self.home
    }
}
