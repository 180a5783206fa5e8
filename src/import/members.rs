//! Decides from the headers of a bundle which sessions are imported, and under which ids.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use uuid::Uuid;

use super::archive::SessionBundle;
use crate::error::ErrorCode;
use crate::home::{Encoding, UsedIds, encode_id, is_portable_name};
use crate::jsonl::LogFile;
use crate::messages::ImportMessage as Message;
use crate::session::Header;

/// The maximum length of a session directory's name. The names of cache records are longer than that of the directory.
const MAX_DIRECTORY_NAME_BYTES: usize = 200;

/// The relation of an imported session to the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SessionRole {
    /// The session that the input is an export of.
    Main,
    /// A subagent of another imported session.
    Subagent,
    /// A fork, or a branch that a repair has split off. DSH lists it as a session of its own.
    Fork,
}

/// One log to import.
pub(super) struct Member {
    pub path: PathBuf,
    pub header: Header,
    pub role: SessionRole,
    /// The session is the main one or a subagent of it, so [`Members::new_ids`] apply to it.
    pub is_in_main_family: bool,
}

pub(super) struct Members {
    /// The main session is first.
    pub list: Vec<Member>,
    /// The replacement of each id that changes.
    pub new_ids: HashMap<String, String>,
    pub notes: Vec<Message>,
}

/// Whether the directory for `id` is an ordinary one on all systems, which DSH does not take for a misplaced log.
fn is_usable_id(id: &str) -> bool {
    let name = encode_id(id);
    name.len() <= MAX_DIRECTORY_NAME_BYTES
        && is_portable_name(&name)
        && Encoding::from_path(Path::new(&name)).is_none()
}

/// Returns a new id in the form that DSH gives to a subagent or to any other session.
pub(super) fn generate_id(is_subagent: bool) -> String {
    let prefix = if is_subagent { "" } else { "session-" };
    format!("{prefix}{}", Uuid::new_v4())
}

impl Member {
    /// Reads the header of a log that is not the main one.
    pub fn read(path: &Path) -> Result<Member> {
        let header = Header::read(&LogFile::open(path)?, path);
        let role = if header.origin.is_some() {
            SessionRole::Subagent
        } else {
            SessionRole::Fork
        };
        Ok(Member {
            path: path.into(),
            header,
            role,
            is_in_main_family: true,
        })
    }

    /// Whether the log has no id, and the name of its directory, which replaces that, is not a session id either.
    fn has_lost_id(&self) -> Result<bool> {
        let id = &self.header.id;
        if id.starts_with("session-") || Uuid::try_parse(id).is_ok() {
            return Ok(false);
        }
        Ok(Header::read(&LogFile::open(&self.path)?, Path::new(""))
            .id
            .is_empty())
    }
}

/// Returns the indexes of each fork in `list`, each followed by those of its subagents at any depth.
fn list_fork_families(list: &[Member]) -> Vec<Vec<usize>> {
    let mut families = Vec::new();
    let mut children_by_id: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, member) in list.iter().enumerate() {
        match (member.role, &member.header.parent) {
            (SessionRole::Fork, _) => families.push(vec![index]),
            (SessionRole::Subagent, Some(parent)) => {
                children_by_id.entry(parent).or_default().push(index)
            }
            _ => {}
        }
    }
    for family in &mut families {
        let mut visited_count = 0;
        while let Some(&index) = family.get(visited_count) {
            let children = children_by_id.remove(&*list[index].header.id);
            family.extend(children.unwrap_or_default());
            visited_count += 1;
        }
    }
    families
}

impl Members {
    /// Selects the sessions of `bundle`. With `assigns_new_ids`, the main session and its subagents get new ids.
    ///
    /// A fork is independent of its source: it keeps its id, and is omitted if that is in `used_ids`.
    pub fn select(
        bundle: &SessionBundle,
        assigns_new_ids: bool,
        used_ids: &UsedIds,
    ) -> Result<Members> {
        let mut list = vec![Member {
            role: SessionRole::Main,
            ..Member::read(&bundle.log)?
        }];
        for path in &bundle.descendant_logs {
            list.push(Member::read(path)?);
        }
        let mut notes = Vec::new();
        let mut omitted_indexes = HashSet::new();
        for family in list_fork_families(&list) {
            if list[family[0]].has_lost_id()? {
                continue;
            }
            let mut ids = family.iter().map(|index| &list[*index].header.id);
            if ids.any(|id| used_ids.contains(id) || !is_usable_id(id)) {
                let id = list[family[0]].header.id.clone();
                notes.push(Message::ForkSkipped { id });
                omitted_indexes.extend(family.iter().copied());
            }
            for index in family {
                list[index].is_in_main_family = false;
            }
        }
        let mut members = Members {
            list: Vec::new(),
            new_ids: HashMap::new(),
            notes,
        };
        let mut seen_ids = HashSet::new();
        for (index, member) in list.into_iter().enumerate() {
            let id = member.header.id.clone();
            if !seen_ids.insert(id.to_lowercase()) {
                let error = ErrorCode::BadInput.with_message(Message::DuplicateId { id });
                return Err(error.with_hint(Message::DuplicateIdHint).into());
            }
            if omitted_indexes.contains(&index) {
                continue;
            }
            if member.is_in_main_family && (assigns_new_ids || member.has_lost_id()?) {
                let new_id = generate_id(member.header.is_subagent());
                members.new_ids.insert(id, new_id);
            } else if is_usable_id(&id) {
                used_ids.ensure_unused(&id)?;
            } else {
                let error = ErrorCode::BadInput.with_message(Message::UnsafeId { id });
                return Err(error.with_hint(Message::UnsafeIdHint).into());
            }
            members.list.push(member);
        }
        Ok(members)
    }
}
