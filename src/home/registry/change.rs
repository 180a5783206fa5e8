//! Edits of one session's entries in a registry, and the records from which they are reverted.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::model::{Registry, Workspace, format_current_time, resolve_workspace_path};

/// A requested change to the entries of one session.
#[derive(Debug, Clone)]
pub enum RegistryEdit {
    /// Removes the session from any other workspace, and lists it first in that of `cwd`. A session
    /// that is already there keeps its index.
    AddToWorkspace {
        /// The working directory of the session.
        cwd: String,
        /// Create the workspace if there is none and `cwd` is an existing directory. An
        /// uninitialized registry gets none, because DSH creates it at its next start.
        create_workspace: bool,
    },
    /// Removes the session from its workspace, the archive and the pinned sessions.
    Remove,
    /// Archives the session, which also unpins it, or unarchives it.
    SetArchived(bool),
    /// Restores the entries that an earlier edit changed, and leaves all others as they are now.
    Revert(RegistryChange),
}

/// The position of a session in a workspace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Membership {
    path: String,
    index: usize,
}

/// Everything that a registry stores about one session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct SessionEntries {
    workspace: Option<Membership>,
    archived: bool,
    pinned_index: Option<usize>,
}

impl SessionEntries {
    fn get_workspace_path(&self) -> Option<&str> {
        self.workspace.as_ref().map(|membership| &*membership.path)
    }
}

/// The effect of a [`RegistryEdit`], as the history stores it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegistryChange {
    /// The id of the session.
    pub session: String,
    before: SessionEntries,
    after: SessionEntries,
    /// Whether the edit created the workspace of `after`.
    created_workspace: bool,
}

impl Registry {
    /// Applies `edit` to the entries of `session_id`. Returns `None` if that changes nothing.
    pub fn apply_edit(&mut self, session_id: &str, edit: &RegistryEdit) -> Option<RegistryChange> {
        let before = self.get_entries(session_id);
        let workspace_count = self.workspaces.len();
        match edit {
            RegistryEdit::AddToWorkspace {
                cwd,
                create_workspace,
            } => {
                let path = resolve_workspace_path(cwd);
                if *create_workspace && self.can_create_workspace(&path) {
                    self.workspaces.insert(0, Workspace::new(path.clone()));
                }
                if before.get_workspace_path() != Some(&path) {
                    self.set_membership(session_id, Some(&Membership { path, index: 0 }));
                }
            }
            RegistryEdit::Remove => {
                self.set_membership(session_id, None);
                self.set_archived(session_id, false);
                self.set_pinned_index(session_id, None);
            }
            RegistryEdit::SetArchived(is_archived) => self.set_archived(session_id, *is_archived),
            RegistryEdit::Revert(change) => self.revert_change(session_id, change),
        }
        let after = self.get_entries(session_id);
        (after != before || self.workspaces.len() != workspace_count).then(|| RegistryChange {
            session: session_id.into(),
            before,
            after,
            created_workspace: self.workspaces.len() > workspace_count,
        })
    }

    fn can_create_workspace(&self, path: &str) -> bool {
        self.is_initialized
            && self.find_workspace_index(path).is_none()
            && Path::new(path).is_absolute()
            && Path::new(path).is_dir()
    }

    fn get_entries(&self, session_id: &str) -> SessionEntries {
        let find_index = |ids: &[String]| ids.iter().position(|id| id == session_id);
        let workspace = self.workspaces.iter().find_map(|workspace| {
            Some(Membership {
                index: find_index(&workspace.session_ids)?,
                path: workspace.path.clone(),
            })
        });
        SessionEntries {
            workspace,
            archived: self.is_archived(session_id),
            pinned_index: find_index(&self.pinned_session_ids),
        }
    }

    fn revert_change(&mut self, session_id: &str, change: &RegistryChange) {
        let RegistryChange { before, after, .. } = change;
        if before.get_workspace_path() != after.get_workspace_path() {
            self.set_membership(session_id, before.workspace.as_ref());
        }
        if change.created_workspace {
            self.workspaces.retain(|workspace| {
                after.get_workspace_path() != Some(&workspace.path)
                    || !workspace.session_ids.is_empty()
            });
        }
        if before.archived != after.archived {
            self.set_archived(session_id, before.archived);
        }
        if before.pinned_index != after.pinned_index && !self.is_archived(session_id) {
            self.set_pinned_index(session_id, before.pinned_index);
        }
    }

    /// Lists `session_id` only at `membership`, or nowhere if that workspace does not exist.
    fn set_membership(&mut self, session_id: &str, membership: Option<&Membership>) {
        for workspace in &mut self.workspaces {
            let index = membership
                .filter(|membership| membership.path == workspace.path)
                .map(|membership| membership.index);
            if index.is_some() || workspace.session_ids.iter().any(|id| id == session_id) {
                set_index(&mut workspace.session_ids, session_id, index);
                workspace.updated_at = format_current_time();
            }
        }
    }

    fn set_archived(&mut self, session_id: &str, is_archived: bool) {
        if is_archived == self.is_archived(session_id) {
            return;
        }
        let index = is_archived.then_some(self.archived_session_ids.len());
        set_index(&mut self.archived_session_ids, session_id, index);
        if is_archived {
            self.set_pinned_index(session_id, None);
        }
    }

    fn set_pinned_index(&mut self, session_id: &str, index: Option<usize>) {
        set_index(&mut self.pinned_session_ids, session_id, index);
    }
}

/// Removes `session_id` from `ids`, and inserts it at `index` or, if that is out of range, at the end.
fn set_index(ids: &mut Vec<String>, session_id: &str, index: Option<usize>) {
    ids.retain(|id| id != session_id);
    if let Some(index) = index {
        ids.insert(index.min(ids.len()), session_id.into());
    }
}
