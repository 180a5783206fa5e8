//! Which backups can be deleted.

use std::collections::HashSet;

use anyhow::Result;

use crate::commit::{Backup, History, list_backups};
use crate::home::{LogLocation, ParsedRegistry, Registry};

/// Whether `backup` is a registry that DSH accepts. Any other can have content that a repair could not recover.
fn is_valid_registry(backup: &Backup) -> bool {
    ParsedRegistry::read(&backup.path).is_ok_and(|parsed| parsed.faults.is_empty())
}

/// Lists the backups of text edits, or of a valid registry, except the newest `keep_count` backups and the oldest.
///
/// With `includes_protected`, also lists the oldest backup, the plugin's, and those that contain removed data.
pub fn list_prunable_backups(
    location: &LogLocation,
    keep_count: usize,
    includes_protected: bool,
) -> Result<Vec<Backup>> {
    let history = History::read(location)?;
    let text_edits = history.records.iter().filter(|record| !record.note.cuts);
    let text_edit_backups: HashSet<_> = text_edits
        .filter_map(|record| record.backup.as_ref()?.file_name())
        .collect();
    let mut backups = list_backups(location)?;
    backups.truncate(backups.len().saturating_sub(keep_count));
    if includes_protected {
        return Ok(backups);
    }
    let is_registry = location.path.ends_with(Registry::FILE_NAME);
    let is_prunable = |backup: &Backup| {
        if is_registry {
            return is_valid_registry(backup);
        }
        let name = backup.path.file_name();
        name.is_some_and(|name| text_edit_backups.contains(name))
    };
    Ok(backups.into_iter().skip(1).filter(is_prunable).collect())
}
