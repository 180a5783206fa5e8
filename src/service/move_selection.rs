//! Selects the sessions of a move, with their subagents, from the headers of a root.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::commit::HistoryRecord;
use crate::error::ErrorCode;
use crate::home::{LogFileName, LogLocation, SessionsRoot, find_live_log, is_same_path};
use crate::jsonl::LogFile;
use crate::messages::MoveMessage;
use crate::operations::DirectoryChange;
use crate::parallel;
use crate::session::Header;

/// The live log of a session, and its header.
#[derive(Clone)]
pub(super) struct StoredSession {
    pub location: LogLocation,
    pub header: Header,
}

impl StoredSession {
    pub fn read(location: &LogLocation) -> Result<StoredSession> {
        Ok(StoredSession {
            header: Header::read(&LogFile::open(&location.path)?, &location.path),
            location: location.clone(),
        })
    }

    /// Returns the root, or fails unless the log has a canonical name in a session directory of one.
    pub fn get_root(&self) -> Result<&SessionsRoot> {
        let path = &self.location.path;
        if let Some(root) = &self.location.root
            && LogFileName::parse(path).is_some()
            && path
                .ancestors()
                .nth(3)
                .is_some_and(|directory| is_same_path(directory, &root.dir))
        {
            return Ok(root);
        }
        let error =
            ErrorCode::BadInput.with_message(MoveMessage::OutsideRoot { path: path.clone() });
        Err(error.with_hint(MoveMessage::OutsideRootHint).into())
    }
}

/// The sessions of one root.
pub(super) struct SessionTree {
    pub sessions: Vec<StoredSession>,
    count_by_id: HashMap<String, usize>,
    child_indexes_by_parent: HashMap<String, Vec<usize>>,
}

impl SessionTree {
    /// Reads the header of every session in `root`. Fails if one is unreadable, since it could be part of the move.
    pub fn read(root: &SessionsRoot) -> Result<SessionTree> {
        let read_session = |directory: &PathBuf| {
            let root = Some(root.clone());
            let location = find_live_log(directory)?.map(|path| LogLocation { path, root });
            location.as_ref().map(StoredSession::read).transpose()
        };
        let mut results = Vec::new();
        parallel::for_each_ordered(&root.list_entries()?, read_session, |result| {
            results.push(result)
        });
        let sessions: Vec<StoredSession> = results
            .into_iter()
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        let mut count_by_id = HashMap::new();
        let mut child_indexes_by_parent: HashMap<_, Vec<_>> = HashMap::new();
        for (index, StoredSession { header, .. }) in sessions.iter().enumerate() {
            *count_by_id.entry(header.id.clone()).or_default() += 1;
            // A fork has a parent too, but no origin.
            if let Some(parent) = header.parent.clone().filter(|_| header.origin.is_some()) {
                child_indexes_by_parent
                    .entry(parent)
                    .or_default()
                    .push(index);
            }
        }
        Ok(SessionTree {
            sessions,
            count_by_id,
            child_indexes_by_parent,
        })
    }
}

/// The move of one session.
pub(super) struct SessionMove {
    pub session: StoredSession,
    /// The live log after the move.
    pub target: LogLocation,
    pub change: DirectoryChange,
    /// For an undo, the record that it reverts.
    pub reverted_record: Option<HistoryRecord>,
}

impl SessionMove {
    pub fn new(session: StoredSession, change: DirectoryChange) -> Result<SessionMove> {
        let source = &session.location;
        let directory = session
            .get_root()?
            .session_dir(&session.header.id, change.cwd.as_deref());
        let mut target = source.with_path(directory.join(source.file_name()));
        // Different working directories can have one project directory, also by case or by a symbolic link.
        if is_same_path(&directory, source.dir()) {
            target = source.clone();
        }
        Ok(SessionMove {
            session,
            target,
            change,
            reverted_record: None,
        })
    }

    /// Returns the move of `subagent`, whose parent this moves.
    pub fn derive_subagent_move(&self, subagent: &StoredSession) -> Result<SessionMove> {
        let change = self
            .change
            .derive_for_subagent(subagent.header.cwd.as_deref());
        SessionMove::new(subagent.clone(), change)
    }
}

/// The session trees that have been read, by the directory of their root.
#[derive(Default)]
pub(super) struct SessionTreeCache(BTreeMap<PathBuf, SessionTree>);

impl SessionTreeCache {
    pub fn load_tree(&mut self, root: &SessionsRoot) -> Result<&SessionTree> {
        if !self.0.contains_key(&root.dir) {
            self.0.insert(root.dir.clone(), SessionTree::read(root)?);
        }
        Ok(&self.0[&root.dir])
    }

    /// Appends to `moves` what `plan_subagent` returns for each subagent of a moved session, recursively.
    /// Fails if a moved session has a duplicate.
    pub fn add_subagent_moves(
        &mut self,
        moves: &mut Vec<SessionMove>,
        plan_subagent: impl Fn(&SessionMove, &StoredSession) -> Result<Option<SessionMove>>,
    ) -> Result<()> {
        let get_key =
            |root: &Path, session: &StoredSession| (root.to_path_buf(), session.header.id.clone());
        let mut visited_keys = HashSet::new();
        for SessionMove { session, .. } in moves.iter() {
            visited_keys.insert(get_key(&session.get_root()?.dir, session));
        }
        let mut move_index = 0;
        while let Some(parent) = moves.get(move_index) {
            let root = parent.session.get_root()?;
            let tree = self.load_tree(root)?;
            let id = &parent.session.header.id;
            if tree.count_by_id.get(id) > Some(&1) {
                let error = ErrorCode::NeedsRepair
                    .with_message(MoveMessage::DuplicateSession { id: id.clone() });
                return Err(error.with_hint(MoveMessage::DuplicateSessionHint).into());
            }
            let mut subagent_moves = Vec::new();
            for &child_index in tree.child_indexes_by_parent.get(id).into_iter().flatten() {
                let subagent = &tree.sessions[child_index];
                if visited_keys.insert(get_key(&root.dir, subagent)) {
                    subagent_moves.extend(plan_subagent(parent, subagent)?);
                }
            }
            moves.extend(subagent_moves);
            move_index += 1;
        }
        Ok(())
    }
}
