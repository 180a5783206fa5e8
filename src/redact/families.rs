//! Groups sessions that share history: parents, forks, subagents and sessions that a repair split off.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::commit::{History, list_backups};
use crate::home::LogLocation;
use crate::jsonl::LogFile;
use crate::jsonl::for_each_log;
use crate::session::{Header, LogOnlyPayload, ParsedLog};

/// A message's id and timestamp. Imported logs reuse ids, so an id alone does not prove shared history.
type MessageIdentity = (String, i64);

/// The evidence in a log's events that links a fork without `parentSession` to its source.
#[derive(Default)]
struct Lineage {
    messages: Vec<MessageIdentity>,
    /// The `sessionId` of each delivery marker.
    delivered_ids: HashSet<String>,
}

/// An undirected graph of session ids. A family is one connected component.
#[derive(Default)]
pub(super) struct Families {
    neighbors: HashMap<String, Vec<String>>,
}

/// Reads the header of the log at `location` or, without a log, of its newest backup. An undone fork has only backups.
fn read_header(location: &LogLocation) -> Option<Header> {
    let open_backup = || LogFile::open(&list_backups(location).ok()?.pop()?.path).ok();
    let file = LogFile::open(&location.path).ok().or_else(open_backup)?;
    Some(Header::read(&file, &location.path))
}

/// Returns the id in the header of the log at `location`, or the path if the log cannot be opened.
pub(super) fn read_session_id(location: &LogLocation) -> String {
    read_header(location).map_or_else(
        || location.path.to_string_lossy().into_owned(),
        |header| header.id,
    )
}

fn read_lineage(location: &LogLocation) -> Result<Lineage> {
    let mut lineage = Lineage::default();
    for event in ParsedLog::read(location)?.rows() {
        if let Some(LogOnlyPayload::Delivery { session, .. }) = event.log_only_payload() {
            lineage.delivered_ids.insert(session.clone());
        }
        if let Some(message) = event
            .message()
            .filter(|message| event.is_conversation() && !message.id.is_empty())
        {
            lineage.messages.push((message.id.clone(), event.time));
        }
    }
    Ok(lineage)
}

/// Calls `visit` with the id and lineage of each readable log in `sessions`.
fn visit_lineages<'s>(
    sessions: &'s [(String, &LogLocation)],
    mut visit: impl FnMut(&'s str, Lineage),
) {
    for_each_log(
        sessions,
        |(_, location)| Some(&location.path),
        |(id, location)| (id, read_lineage(location).unwrap_or_default()),
        |(id, lineage)| visit(id, lineage),
    );
}

impl Families {
    /// Reads the header and history of each of `locations`, and the events only if a fork has no `parentSession`.
    pub fn read<'p>(locations: impl IntoIterator<Item = &'p LogLocation>) -> Families {
        let mut families = Families::default();
        let mut parentless_forks = Vec::new();
        let mut other_sessions = Vec::new();
        for location in locations {
            let Some(header) = read_header(location) else {
                continue;
            };
            let records = History::read(location).unwrap_or_default().records;
            for related_id in records
                .iter()
                .flat_map(|record| &record.note.siblings)
                .chain(&header.parent)
            {
                families.link_sessions(&header.id, related_id);
            }
            if header.is_seeded && header.parent.is_none() {
                parentless_forks.push((header.id, location));
            } else {
                other_sessions.push((header.id, location));
            }
        }
        if !parentless_forks.is_empty() {
            families.link_parentless_forks(&parentless_forks, &other_sessions);
        }
        families
    }

    fn link_parentless_forks(
        &mut self,
        forks: &[(String, &LogLocation)],
        other_sessions: &[(String, &LogLocation)],
    ) {
        let mut fork_by_message: HashMap<MessageIdentity, &str> = HashMap::new();
        visit_lineages(
            forks,
            |id,
             Lineage {
                 messages,
                 delivered_ids,
             }| {
                let mut related_ids: HashSet<&str> =
                    delivered_ids.iter().map(String::as_str).collect();
                for message in messages {
                    related_ids.insert(*fork_by_message.entry(message).or_insert(id));
                }
                for related_id in related_ids {
                    self.link_sessions(id, related_id);
                }
            },
        );
        visit_lineages(other_sessions, |id, lineage| {
            let fork_ids: HashSet<_> = lineage
                .messages
                .iter()
                .filter_map(|key| fork_by_message.get(key))
                .collect();
            for fork_id in fork_ids {
                self.link_sessions(id, fork_id);
            }
        });
    }

    fn link_sessions(&mut self, first_id: &str, second_id: &str) {
        self.neighbors
            .entry(first_id.into())
            .or_default()
            .push(second_id.into());
        self.neighbors
            .entry(second_id.into())
            .or_default()
            .push(first_id.into());
    }

    /// Returns `session_ids` and the ids of all sessions that are related to one of them, directly or transitively.
    pub fn collect_relatives(
        &self,
        session_ids: impl IntoIterator<Item = String>,
    ) -> HashSet<String> {
        let mut pending_ids: Vec<String> = session_ids.into_iter().collect();
        let mut relatives = HashSet::new();
        while let Some(id) = pending_ids.pop() {
            if !relatives.contains(&id) {
                pending_ids.extend(self.neighbors.get(&id).into_iter().flatten().cloned());
                relatives.insert(id);
            }
        }
        relatives
    }
}
