//! Computes a valid registry from a faulty one, its backups and the headers of the logs.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::json_recovery::recover_json;
use crate::commit::is_temp_file;
use crate::home::{
    Home, ParsedRegistry, Registry, RegistryFault, SessionsRoot, Workspace, decode_id,
    find_live_log, list_directory, resolve_workspace_path,
};
use crate::jsonl::LogFile;
use crate::messages::{DisplayMessage, HomeMessage, RegistryMessage};
use crate::session::Header;

/// The repair of a registry. Planning it writes nothing.
pub(super) struct RegistryRepair {
    pub faults: Vec<RegistryFault>,
    /// The repaired content.
    pub registry: Registry,
    pub notes: Vec<DisplayMessage>,
}

impl RegistryRepair {
    /// Plans the repair of the registry of `home`. Returns `None` if it has no fault.
    pub fn plan(home: &Home, roots: &[SessionsRoot]) -> Result<Option<RegistryRepair>> {
        let path = Registry::get_path(home);
        let ParsedRegistry { registry, faults } = ParsedRegistry::read(&path)?;
        if faults.is_empty() {
            return Ok(None);
        }
        let mut repair = RegistryRepair {
            faults,
            registry,
            notes: Vec::new(),
        };
        let mut is_archive_lost = false;
        if repair.faults.contains(&RegistryFault::Syntax) {
            is_archive_lost = repair.recover_readable_values(&path)?;
        }
        if !repair.registry.is_initialized {
            repair.merge_newest_backup(home, is_archive_lost)?;
            repair.notes.push(RegistryMessage::HostRegroups.into());
        }
        merge_duplicate_paths(&mut repair.registry);
        remove_wrong_memberships(&mut repair.registry, &SessionDirectories::list(roots)?);
        Ok(Some(repair))
    }

    /// Takes what can be read from the invalid JSON at `path`. Returns whether the list of archived
    /// sessions may be incomplete.
    fn recover_readable_values(&mut self, path: &Path) -> Result<bool> {
        let bytes =
            fs::read(path).with_context(|| HomeMessage::CannotRead { path: path.into() })?;
        let recovered = recover_json(&ParsedRegistry::decode(&bytes));
        self.registry = ParsedRegistry::parse(recovered.text.as_bytes(), path)?.registry;
        self.registry.is_initialized &= !recovered.is_truncated;
        // DSH writes `global`, which has that list, before `tables`.
        Ok(recovered.is_truncated && !recovered.text.contains(r#""tables":"#))
    }

    /// Adds the workspaces that only the newest backup has and, if `is_archive_lost`, its archived
    /// and pinned sessions.
    fn merge_newest_backup(&mut self, home: &Home, is_archive_lost: bool) -> Result<()> {
        let Some((path, backup)) = find_newest_backup(home)? else {
            if is_archive_lost {
                self.notes.push(RegistryMessage::NoBackup.into());
            }
            return Ok(());
        };
        let registry = &mut self.registry;
        for workspace in backup.workspaces {
            let mut known = registry.workspaces.iter();
            if !known.any(|known| known.id == workspace.id || known.path == workspace.path) {
                registry.workspaces.push(workspace);
            }
        }
        if is_archive_lost {
            append_missing_ids(
                &mut registry.archived_session_ids,
                backup.archived_session_ids,
            );
            append_missing_ids(&mut registry.pinned_session_ids, backup.pinned_session_ids);
        }
        self.notes.push(RegistryMessage::BackupUsed { path }.into());
        Ok(())
    }
}

fn append_missing_ids(ids: &mut Vec<String>, new_ids: Vec<String>) {
    let mut known_ids: HashSet<String> = ids.iter().cloned().collect();
    ids.extend(
        new_ids
            .into_iter()
            .filter(|id| known_ids.insert(id.clone())),
    );
}

/// Finds the most recently modified copy of the registry in `storages` that has a workspace,
/// whichever program wrote it.
fn find_newest_backup(home: &Home) -> Result<Option<(PathBuf, Registry)>> {
    let mut paths = list_directory(&home.storages())?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("workspace")
            && name.contains(".json")
            && name != Registry::FILE_NAME
            && !is_temp_file(path)
    });
    paths.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
    Ok(paths.into_iter().rev().find_map(|path| {
        let registry = ParsedRegistry::read(&path).ok()?.registry;
        (!registry.workspaces.is_empty()).then_some((path, registry))
    }))
}

/// Merges each workspace into the first with the same path. A title that the user chose is retained.
fn merge_duplicate_paths(registry: &mut Registry) {
    let mut merged: Vec<Workspace> = Vec::new();
    for workspace in std::mem::take(&mut registry.workspaces) {
        let Some(first) = merged.iter_mut().find(|first| first.path == workspace.path) else {
            merged.push(workspace);
            continue;
        };
        if first.has_default_title() {
            first.title = workspace.title;
        }
        append_missing_ids(&mut first.session_ids, workspace.session_ids);
    }
    registry.workspaces = merged;
}

/// Lists each session at most once, in the workspace of its working directory if that lists it.
///
/// If DSH will regroup, it also removes each session from the workspace of another directory, where
/// a backup can have it, because DSH regroups only sessions that no workspace lists.
fn remove_wrong_memberships(registry: &mut Registry, directories: &SessionDirectories) {
    let mut paths_by_session: HashMap<String, Vec<String>> = HashMap::new();
    for workspace in &registry.workspaces {
        for id in &workspace.session_ids {
            let paths = paths_by_session.entry(id.clone()).or_default();
            paths.push(workspace.path.clone());
        }
    }
    let mut selected_paths = HashMap::new();
    for (id, mut paths) in paths_by_session {
        let mut selected_path = paths.swap_remove(0);
        if (!paths.is_empty() || !registry.is_initialized)
            && let Some(own_path) = directories.read_workspace_path(&id)
            && (paths.contains(&own_path)
                || (!registry.is_initialized && Path::new(&own_path).is_dir()))
        {
            selected_path = own_path;
        }
        selected_paths.insert(id, selected_path);
    }
    for workspace in &mut registry.workspaces {
        workspace.session_ids.retain(|id| {
            selected_paths.get(id) == Some(&workspace.path) && selected_paths.remove(id).is_some()
        });
    }
}

/// The directory of each session, by its id.
struct SessionDirectories(HashMap<String, PathBuf>);

impl SessionDirectories {
    fn list(roots: &[SessionsRoot]) -> Result<SessionDirectories> {
        let mut directories = HashMap::new();
        for root in roots {
            for directory in root.list_entries()? {
                // A session that has moved leaves a directory with only its lock file.
                if find_live_log(&directory).is_ok_and(|log| log.is_some()) {
                    let name = directory.file_name().unwrap_or_default();
                    directories.insert(decode_id(&name.to_string_lossy()), directory);
                }
            }
        }
        Ok(SessionDirectories(directories))
    }

    /// Returns the path of the workspace in which DSH can show `session_id`.
    fn read_workspace_path(&self, session_id: &str) -> Option<String> {
        let log_path = find_live_log(self.0.get(session_id)?).ok()??;
        let header = Header::read(&LogFile::open(&log_path).ok()?, &log_path);
        Some(resolve_workspace_path(&header.cwd?))
    }
}
