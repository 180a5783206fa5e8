//! The files of a home that the advisories of all its sessions share.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use crate::home::{Declarations, Home, Registry};

/// An index of a home's registry, and the declarations of its configuration.
pub(super) struct HomeState {
    pub home: Home,
    pub archived_ids: HashSet<String>,
    /// The sessions of each workspace, by its path. Empty if DSH regroups all sessions at its next start.
    pub session_ids_by_path: HashMap<String, HashSet<String>>,
    declarations: OnceLock<Declarations>,
}

impl HomeState {
    /// Reads the registry of `home`. A damaged one counts as empty, because it has its own diagnosis.
    pub fn read(home: &Home) -> HomeState {
        let registry = Registry::read(home).unwrap_or_default();
        let mut session_ids_by_path = HashMap::new();
        if registry.is_initialized {
            for workspace in registry.workspaces {
                session_ids_by_path
                    .insert(workspace.path, HashSet::from_iter(workspace.session_ids));
            }
        }
        HomeState {
            home: home.clone(),
            archived_ids: HashSet::from_iter(registry.archived_session_ids),
            session_ids_by_path,
            declarations: OnceLock::new(),
        }
    }

    /// Returns the declarations, and reads them at the first call.
    pub fn load_declarations(&self) -> &Declarations {
        self.declarations
            .get_or_init(|| Declarations::read(&self.home))
    }
}
