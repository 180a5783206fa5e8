//! Lists the operations on a session and the versions of a block.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::instance::Service;
use super::session_resolver::ResolvedSession;
use crate::commit::{History, OperationKind, Timestamp};
use crate::messages::DisplayMessage;
use crate::operations::BlockVersion;
use crate::session::ParsedLog;
use crate::transcript::{BlockAddress, BlockIndex, BlockSelector, KindFilter, PatchEvents};

/// An operation in the history of a session, or a backup that another tool made.
#[derive(Debug, Clone)]
pub struct HistoryEntry {
    /// When the operation ran.
    pub time: Timestamp,
    /// `None` for the backup of another tool.
    pub operation: Option<OperationKind>,
    /// The summary stored with the operation.
    pub summary: Option<DisplayMessage>,
    /// Whether a later operation has undone it.
    pub is_undone: bool,
    /// Its backups that still exist, starting with that of the live log.
    pub backups: Vec<PathBuf>,
}

/// The result of [`Service::list_block_versions`].
#[derive(Debug)]
pub struct BlockHistory {
    /// The current address of the block.
    pub block: BlockAddress,
    /// Its versions, oldest first. The last is the current text.
    pub versions: Vec<BlockVersion>,
}

impl Service {
    /// Lists the operations on `session` and its external backups, oldest first.
    pub fn list_history(&self, session: &ResolvedSession) -> Result<Vec<HistoryEntry>> {
        let history = History::read(&session.location)?;
        let active_records = history.active_records();
        let active_times: HashSet<_> = active_records.iter().map(|record| record.time).collect();
        let mut entries = Vec::new();
        for record in &history.records {
            let backup_names = record.backup.iter().chain(&record.set_aside);
            entries.push(HistoryEntry {
                time: record.time,
                operation: Some(record.note.operation),
                summary: Some(DisplayMessage::from_stored_summary(&record.note.summary)),
                is_undone: record.note.undoes.is_none() && !active_times.contains(&record.time),
                backups: backup_names
                    .map(|name| history.dir.join(name))
                    .filter(|path| path.exists())
                    .collect(),
            });
        }
        for backup in history.list_external_backups(&session.location)? {
            entries.push(HistoryEntry {
                time: backup.timestamp,
                operation: None,
                summary: None,
                is_undone: false,
                backups: vec![backup.path],
            });
        }
        entries.sort_by_key(|entry| entry.time);
        Ok(entries)
    }

    /// Lists the versions of the first block that `selector` selects among `kinds`.
    pub fn list_block_versions(
        &self,
        session: &ResolvedSession,
        selector: &BlockSelector,
        kinds: KindFilter,
    ) -> Result<BlockHistory> {
        let history = History::read(&session.location)?;
        let log = ParsedLog::read(&session.location)?;
        let draft = self.build_readable_draft(&log)?;
        let index = BlockIndex::build(&draft, PatchEvents::Apply)?;
        let block = index.select(selector, kinds)?[0];
        Ok(BlockHistory {
            block: block.address,
            versions: index.list_versions(block, &history)?,
        })
    }
}
