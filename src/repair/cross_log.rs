//! Problems that are detected only by comparison with another log: an older generation, a conflict copy, or a subagent's.

use std::path::PathBuf;

use anyhow::Result;

use crate::check::{self, CheckReport, CheckResult, Problem, Remedy};
use crate::draft::Draft;
use crate::format::EventType;
use crate::home::{LogLocation, SessionsRoot, encode_id, find_live_log, list_directory};
use crate::json::{JsonEditor, Node};
use crate::messages::{Count, Noun, RepairMessage};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::{LogOnlyPayload, ParsedLog};

/// The newest version of `subagent/descriptor` that the migration compares with the catalog.
const MAX_DESCRIPTOR_VERSION: u64 = 3;

/// A repaired conversation of another file that has turns which the live log lacks.
pub(super) struct MissingBranch<'a> {
    pub draft: Draft<'a>,
    pub detail: RepairMessage,
}

/// Gives `draft` a session id of its own, and repairs the rows that contain the previous id.
pub(super) fn detach_as_new_session(mut draft: Draft<'_>) -> Result<Draft<'_>> {
    draft.header.id = draft.generate_recovered_id();
    let mut discarded_report = CheckReport::new(draft.log);
    check::run_repair_passes(&mut draft, &mut discarded_report)?;
    Ok(draft)
}

/// Finds the conversations of `older` that a problem in it made the migration omit from `live`.
pub(super) fn find_unmigrated_branches<'a>(
    older: &'a ParsedLog,
    live: &Draft,
) -> Result<Vec<MissingBranch<'a>>> {
    let result = check::check_log(older)?;
    if result.report.find_blocker().is_none() {
        return Ok(Vec::new());
    }
    find_missing_branches(result, live)
}

/// Finds the conversations of the checked log `result` that have turns which `live` lacks.
pub(super) fn find_missing_branches<'a>(
    result: CheckResult<'a>,
    live: &Draft,
) -> Result<Vec<MissingBranch<'a>>> {
    if result.report.required_remedy() == Some(Remedy::None) {
        return Ok(Vec::new());
    }
    let file_name = result.repaired.log.location.file_name();
    let main_branch = detach_as_new_session(result.repaired)?;
    let mut branches = Vec::new();
    for draft in [main_branch].into_iter().chain(result.other_branches) {
        let turn_count = draft.count_missing_turns(live);
        if turn_count > 0 {
            let detail = RepairMessage::TurnsMissingFromLiveLog {
                file_name: file_name.clone(),
                turns: Count(turn_count, Noun::Turn),
            };
            branches.push(MissingBranch { draft, detail });
        }
    }
    Ok(branches)
}

/// Makes each `subagent/catalog` row agree with the subagent's log. The migration out of format 3 compares them.
pub(super) fn check_subagent_catalog(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    if draft.format().spec().host_checks_structure {
        return Ok(());
    }
    for row_index in find_own_rows(draft, EventType::Catalog) {
        if let Some(LogOnlyPayload::Catalog { child }) = draft.rows[row_index].log_only_payload()
            && let Some(child_log) = read_child_log(draft.log, child)
        {
            reconcile_catalog_row(draft, row_index, &child_log, report)?;
        }
    }
    draft.reparse_modified_rows()
}

/// Returns the indexes of the rows of `event_type` that were not inherited.
fn find_own_rows(draft: &Draft, event_type: EventType) -> Vec<RowIndex> {
    let mut row_indexes = draft.find_rows(|row| row.event_type == event_type);
    if !row_indexes.is_empty() {
        let first_own_index = draft.first_own_index();
        row_indexes.retain(|row_index| *row_index >= first_own_index);
    }
    row_indexes
}

/// Finds the directory of session `id`: in the project of `cwd`, or else in any project.
fn find_session_directory(root: &SessionsRoot, id: &str, cwd: Option<&str>) -> Option<PathBuf> {
    let expected_directory = root.session_dir(id, cwd);
    if expected_directory.is_dir() {
        return Some(expected_directory);
    }
    list_directory(&root.dir)
        .ok()?
        .into_iter()
        .map(|project| project.join(encode_id(id)))
        .find(|directory| directory.is_dir())
}

/// Reads the log of session `child_id`, if it has a valid header that makes it a subagent of `parent`.
fn read_child_log(parent: &ParsedLog, child_id: &str) -> Option<ParsedLog> {
    let root = parent.location.root.as_ref()?;
    let directory = find_session_directory(root, child_id, parent.header.cwd.as_deref())?;
    let location = LogLocation {
        path: find_live_log(&directory).ok()??,
        root: Some(root.clone()),
    };
    let child = ParsedLog::read(&location).ok()?;
    let is_child = child.header.is_subagent()
        && child.header.parent.as_ref() == Some(&parent.header.id)
        && child.header.errors.is_empty();
    is_child.then_some(child)
}

/// A member that the data of a catalog row must have.
struct ExpectedMember {
    key: &'static str,
    /// Empty if the member must be absent.
    json: Vec<u8>,
}

fn list_expected_members(child_log: &ParsedLog) -> Result<Vec<ExpectedMember>> {
    let mut members = vec![ExpectedMember {
        key: "childCreatedAt",
        json: child_log.header.created_at.to_string().into_bytes(),
    }];
    let child = Draft::from_log(child_log);
    if let [row_index] = find_own_rows(&child, EventType::Descriptor)[..] {
        members.extend(child.map_row(row_index, read_descriptor_members)?);
    }
    Ok(members)
}

fn read_descriptor_members(descriptor: Node) -> Vec<ExpectedMember> {
    let data = descriptor.get("data");
    let has_known_version = data
        .get("version")
        .as_u64()
        .is_some_and(|version| version <= MAX_DESCRIPTOR_VERSION);
    if !has_known_version || !data.get("mode").is_nonempty_string() {
        return Vec::new();
    }
    let read_member = |key| ExpectedMember {
        key,
        json: data.get(key).raw().to_vec(),
    };
    vec![read_member("mode"), read_member("label")]
}

fn reconcile_catalog_row(
    draft: &mut Draft,
    row_index: RowIndex,
    child_log: &ParsedLog,
    report: &mut CheckReport,
) -> Result<()> {
    let members = list_expected_members(child_log)?;
    let conflicts: Vec<&ExpectedMember> = draft.map_row(row_index, |row| {
        let data = row.get("data");
        members
            .iter()
            .filter(|member| data.get(member.key).raw() != member.json)
            .collect()
    })?;
    let row = &mut draft.rows[row_index];
    for ExpectedMember { key, json } in conflicts {
        let child_id = child_log.header.id.clone();
        report.add(
            Problem::CatalogConflict,
            &*row,
            RepairMessage::CatalogConflict { key, child_id },
        );
        if json.is_empty() {
            row.remove(path!(data).key(key));
        } else {
            row.set(path!(data).key(key), JsonEditor::raw(json.clone()));
        }
    }
    Ok(())
}
