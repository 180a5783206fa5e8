//! Removes the records of sessions from the files in a home's `storages` directory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::commit::{ProjectionCache, Transaction, list_backups};
use crate::home::{Home, ParsedRegistry, Registry, RegistryEdit};
use crate::json::{Document, JsonEditor, JsonPath, Node};
use crate::messages::HomeMessage;
use crate::path;

/// The records of the sessions `ids` in `home`, whose storage lock the transaction holds.
pub(super) struct StoredRecords<'a> {
    pub home: &'a Home,
    pub ids: &'a BTreeSet<String>,
}

impl StoredRecords<'_> {
    /// Removes each member of the table at `table_path` in `file` for which `get_session_id` returns one of the ids.
    fn remove_from_table(
        &self,
        transaction: &mut Transaction,
        file: &Path,
        table_path: &JsonPath,
        get_session_id: impl Fn(Node, Node) -> String,
    ) -> Result<()> {
        if !file.exists() {
            return Ok(());
        }
        let bytes =
            std::fs::read(file).with_context(|| HomeMessage::CannotRead { path: file.into() })?;
        let Ok(document) = Document::parse(&bytes) else {
            return Ok(());
        };
        let table = document.root().get_path(table_path);
        let mut removed_keys = BTreeSet::new();
        for (key, record) in table.members() {
            if self.ids.contains(&get_session_id(key, record)) {
                removed_keys.insert(key.to_string_lossy());
            }
        }
        if removed_keys.is_empty() {
            return Ok(());
        }
        let mut editor = JsonEditor::from(table);
        editor.retain(|key| !removed_keys.contains(&key.to_string()));
        let bytes = document.root().splice([(table.range(), editor.to_bytes())]);
        transaction.rewrite_storage_file(self.home, file, bytes)
    }

    /// Removes the projection cache records, and returns the temporary paths of the deleted files.
    pub fn remove_cache_records(&self, transaction: &mut Transaction) -> Result<Vec<PathBuf>> {
        let mut files = BTreeSet::new();
        ProjectionCache::visit_records(
            self.home,
            |id| self.ids.contains(id),
            |_, file, _| files.extend([file.to_path_buf()]),
        )?;
        let mut temp_paths = Vec::new();
        for file in files {
            if file.parent() == Some(&self.home.storages()) {
                let table_path = path!(tables.sessions);
                self.remove_from_table(transaction, &file, &table_path, |id, _| {
                    id.to_string_lossy()
                })?;
            } else {
                let owner = Registry::get_location(self.home);
                temp_paths.push(transaction.delete_file(&file, &owner)?);
            }
        }
        Ok(temp_paths)
    }

    /// Removes the scheduled tasks, which contain prompts.
    pub fn remove_scheduled_tasks(&self, transaction: &mut Transaction) -> Result<()> {
        let file = self.home.storages().join("schedule.json");
        self.remove_from_table(transaction, &file, &path!(tables.tasks), |_, task| {
            task.get("sessionId").to_string_lossy()
        })
    }

    /// Removes the ids from the registry and from each valid backup of it, and makes no further backup.
    pub fn purge_registry_entries(&self, transaction: &mut Transaction) -> Result<()> {
        let location = Registry::get_location(self.home);
        let mut registries = vec![(location.path.clone(), Registry::read(self.home)?)];
        for backup in list_backups(&location)? {
            if let Ok(parsed) = ParsedRegistry::read(&backup.path)
                && parsed.faults.is_empty()
            {
                registries.push((backup.path, parsed.registry));
            }
        }
        for (path, mut registry) in registries {
            let mut is_changed = false;
            for id in self.ids {
                is_changed |= registry.apply_edit(id, &RegistryEdit::Remove).is_some();
            }
            if is_changed {
                transaction.rewrite_storage_file(self.home, &path, registry.to_bytes())?;
            }
        }
        Ok(())
    }
}
