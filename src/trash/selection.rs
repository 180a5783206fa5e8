//! Selects the directories that a removal covers: the named sessions and their subagents, but not their forks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::session_directory::{DirectoryState, SessionDirectory};
use crate::error::ErrorCode;
use crate::home::{Home, SessionsRoot, is_same_path};
use crate::messages::TrashMessage;

/// What happens to the removed sessions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RemovalMode {
    /// They move to the trash of their home.
    Trash,
    /// They are deleted, with their copies in the trash and the data that only they use.
    Purge,
}

/// The request to remove some sessions of one home.
#[derive(Debug, Clone)]
pub struct RemovalScope {
    pub mode: RemovalMode,
    pub home: Option<Home>,
    /// Every root that can contain a subagent or another copy of a named session, except the trash.
    pub roots: Vec<SessionsRoot>,
    pub named_directories: Vec<PathBuf>,
}

/// The directories of a removal.
#[derive(Debug, Default)]
pub struct Selection {
    /// Each named directory, followed by those that go with it.
    pub groups: Vec<Vec<SessionDirectory>>,
    /// The ids of which no copy remains. Only their entries in `storages` are removed.
    pub vacated_ids: BTreeSet<String>,
}

impl Selection {
    pub fn iter_directories(&self) -> impl Iterator<Item = &SessionDirectory> {
        self.groups.iter().flatten()
    }
}

impl RemovalScope {
    fn read_candidates(&self) -> Result<Vec<SessionDirectory>> {
        let mut candidates = Vec::new();
        for root in self
            .roots
            .iter()
            .cloned()
            .chain(self.home.iter().map(Home::trash))
        {
            candidates.extend(SessionDirectory::read_all(&root)?);
        }
        if self.mode == RemovalMode::Trash {
            candidates.retain(|candidate| candidate.state == DirectoryState::Live);
        }
        Ok(candidates)
    }

    fn find_named_indexes(&self, candidates: &[SessionDirectory]) -> Result<Vec<usize>> {
        let paths = candidates.iter().map(SessionDirectory::path);
        let index_by_path: HashMap<_, usize> = paths.clone().zip(0..).collect();
        let mut indexes = Vec::new();
        for directory in &self.named_directories {
            let index = index_by_path.get(&**directory).copied();
            let index =
                index.or_else(|| paths.clone().position(|path| is_same_path(path, directory)));
            let Some(index) = index else {
                let path = directory.clone();
                let error = ErrorCode::NoSession.with_message(TrashMessage::NotInRoot { path });
                return Err(error.with_hint(TrashMessage::NotInRootHint).into());
            };
            indexes.push(index);
        }
        Ok(indexes)
    }

    /// Reads the roots and selects the directories.
    pub fn select_directories(&self) -> Result<Selection> {
        let candidates = self.read_candidates()?;
        let mut named_indexes = self.find_named_indexes(&candidates)?;
        // A named subagent joins the group of its parent, so that they are restored together.
        named_indexes.sort_by_key(|index| candidates[*index].parent_id.is_some());
        let mut copies_by_id: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut children_by_id: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, candidate) in candidates.iter().enumerate() {
            copies_by_id.entry(&candidate.id).or_default().push(index);
            if let Some(parent_id) = &candidate.parent_id {
                children_by_id.entry(parent_id).or_default().push(index);
            }
        }

        let mut selection = Selection::default();
        let mut selected_indexes: HashSet<usize> = named_indexes.iter().copied().collect();
        let mut grouped_indexes = HashSet::new();
        for named_index in named_indexes {
            let mut group = Vec::new();
            let mut pending_indexes = vec![named_index];
            while let Some(index) = pending_indexes.pop() {
                if !grouped_indexes.insert(index) {
                    continue;
                }
                let directory = &candidates[index];
                let is_live = |index: usize| candidates[index].state == DirectoryState::Live;
                let mut other_copies = copies_by_id[&*directory.id].clone();
                other_copies.retain(|copy| !selected_indexes.contains(copy));
                let mut dependents = children_by_id
                    .get(&*directory.id)
                    .cloned()
                    .unwrap_or_default();
                if other_copies
                    .iter()
                    .all(|copy| is_live(index) && !is_live(*copy))
                {
                    selection.vacated_ids.insert(directory.id.clone());
                    dependents.extend(other_copies);
                } else {
                    // Another copy remains, and keeps the subagents that are not in the trash entry of this one.
                    dependents.retain(|child| {
                        directory.state == DirectoryState::Trashed
                            && candidates[*child].path().parent() == directory.path().parent()
                    });
                }
                selected_indexes.extend(&dependents);
                pending_indexes.extend(dependents.into_iter().rev());
                group.push(directory.clone());
            }
            if !group.is_empty() {
                selection.groups.push(group);
            }
        }
        Ok(selection)
    }
}
