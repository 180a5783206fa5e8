//! Finds the tool call that started a subagent. No log records it, so it is inferred from positions and texts.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use memchr::memmem;

use crate::draft::Draft;
use crate::format::EventType;
use crate::json::Node;
use crate::path;
use crate::row_index::RowIndex;
use crate::session::LogOnlyPayload;
use crate::transcript::Setting;

/// A tool call block of a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CallLocation {
    pub row_index: RowIndex,
    pub block_index: usize,
}

/// A subagent of a session.
pub(super) struct Subagent {
    /// The index in the sessions of the bundle.
    pub session_index: usize,
    /// The description that the parent gave it, or else its title.
    pub label: String,
    pub call: Option<CallLocation>,
}

fn read_label(child: &Draft) -> Result<String> {
    let descriptor_index = child
        .rows
        .rposition(|row| row.event_type == EventType::Descriptor);
    let read_member = |row: Node| row.get_path(&path!(data.label)).to_string_lossy();
    let label = descriptor_index.map(|row_index| child.map_row(row_index, read_member));
    if let Some(label) = label.transpose()?.filter(|label| !label.is_empty()) {
        return Ok(label);
    }
    let title = Setting::Title.read_from_rows(child, child.rows.next_key())?;
    Ok(title.unwrap_or_default())
}

/// The replies of a parent session, indexed in one pass for the lookups of all its children.
#[derive(Default)]
struct ReplyIndex<'d> {
    /// The last reply before the first catalog row of each child.
    reply_by_child_id: HashMap<&'d str, Option<RowIndex>>,
    /// The replies that are older than every later reply, with their times, which therefore ascend.
    timed_replies: Vec<(i64, RowIndex)>,
}

impl<'d> ReplyIndex<'d> {
    fn build(parent: &'d Draft) -> ReplyIndex<'d> {
        let mut index = ReplyIndex::default();
        for (row_index, row) in parent.rows.iter_enumerated() {
            if row.reply().is_some() {
                let replies = &mut index.timed_replies;
                replies.truncate(replies.partition_point(|(time, _)| *time < row.time));
                replies.push((row.time, row_index));
            } else if let Some(LogOnlyPayload::Catalog { child }) = row.log_only_payload() {
                let last_reply = index.timed_replies.last().map(|(_, reply)| *reply);
                index
                    .reply_by_child_id
                    .entry(&**child)
                    .or_insert(last_reply);
            }
        }
        index
    }

    /// Returns the last reply before the catalog row of `child`, or else before its creation time.
    fn find_starting_reply(&self, child: &Draft) -> Option<RowIndex> {
        if let Some(reply) = self.reply_by_child_id.get(child.header.id.as_str()) {
            return *reply;
        }
        let created_at = child.header.created_at as i64;
        let reply_count = (self.timed_replies).partition_point(|(time, _)| *time <= created_at);
        self.timed_replies[..reply_count]
            .last()
            .map(|(_, reply)| *reply)
    }
}

/// Returns the call of the reply at `row_index` that has most likely started the subagent with `child_id` and `label`.
///
/// The evidence, strongest first: its result has the id, it is not in `assigned_calls`, its arguments
/// have the label, and the name of its tool contains `agent`.
fn select_call(
    parent: &Draft,
    row_index: RowIndex,
    child_id: &str,
    label: &str,
    assigned_calls: &HashSet<CallLocation>,
) -> Result<Option<CallLocation>> {
    let later_rows = parent
        .rows
        .iter_enumerated()
        .skip((row_index + 1).count_preceding());
    let result_indexes: Vec<RowIndex> = later_rows
        .take_while(|(_, row)| row.reply().is_none())
        .filter_map(|(result_index, row)| row.tool_result().map(|_| result_index))
        .collect();
    let naming_call_ids = parent.map_rows(&result_indexes, |result_index, row| {
        memmem::find(row.raw(), child_id.as_bytes())?;
        Some(parent.rows[result_index].tool_result()?.call_id.clone())
    })?;
    parent.map_row(row_index, |row| {
        let blocks = row
            .get_path(&path!(data.message.content))
            .items()
            .enumerate();
        let calls = blocks.filter(|(_, block)| block.get("type").equals_str("tool-call"));
        let ranked_calls = calls.map(|(block_index, block)| {
            let location = CallLocation {
                row_index,
                block_index,
            };
            let arguments = block.get("arguments").to_string_lossy();
            let evidence = [
                naming_call_ids.contains(&Some(block.get("id").to_string_lossy())),
                !assigned_calls.contains(&location),
                !label.is_empty() && arguments.contains(label),
                block.get("name").to_string_lossy().contains("agent"),
            ];
            (evidence, location)
        });
        let best_call = ranked_calls.min_by_key(|(evidence, _)| std::cmp::Reverse(*evidence));
        best_call.map(|(_, location)| location)
    })
}

/// Lists the direct subagents of the session at `parent_index` of `sessions`.
pub(super) fn list_subagents(sessions: &[Draft], parent_index: usize) -> Result<Vec<Subagent>> {
    let parent = &sessions[parent_index];
    let mut subagents = Vec::new();
    let reply_index = ReplyIndex::build(parent);
    let mut assigned_calls = HashSet::new();
    for (session_index, child) in sessions.iter().enumerate().skip(parent_index + 1) {
        if child.log.header.parent.as_ref() != Some(&parent.log.header.id) {
            continue;
        }
        let label = read_label(child)?;
        let call = match reply_index.find_starting_reply(child) {
            Some(row_index) => {
                select_call(parent, row_index, &child.header.id, &label, &assigned_calls)?
            }
            None => None,
        };
        assigned_calls.extend(call);
        subagents.push(Subagent {
            session_index,
            label,
            call,
        });
    }
    Ok(subagents)
}
