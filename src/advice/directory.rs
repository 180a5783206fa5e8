//! Advisories about the working directory.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;

use super::advisory::{Advisory, AdvisoryCode, AdvisoryFix};
use super::fix_command::FixCommand;
use crate::draft::Draft;
use crate::messages::AdviceMessage;
use crate::operations::DirectoryKey;
use crate::path;
use crate::session::{DIRECTORY_EVENT_TYPES, Header};

/// Returns why DSH cannot use `cwd` as a working directory on this machine, if it cannot.
pub(super) fn find_directory_fault(cwd: &str) -> Option<AdvisoryCode> {
    let path = Path::new(cwd);
    let is_missing = || match path.metadata() {
        Ok(metadata) => !metadata.is_dir(),
        Err(error) => error.kind() != ErrorKind::PermissionDenied,
    };
    // On Windows, DSH resolves a path with a root and no drive against the current drive.
    if path.has_root() && !is_missing() {
        None
    } else if path.is_absolute() {
        Some(AdvisoryCode::DirectoryMissing)
    } else {
        Some(AdvisoryCode::DirectoryForeign)
    }
}

/// Returns the directory of the last event that overrides the one in the header.
fn read_event_directory(draft: &Draft) -> Result<Option<String>> {
    let rows = &draft.rows;
    let Some(row_index) = rows.rposition(|row| DIRECTORY_EVENT_TYPES.contains(&row.type_name()))
    else {
        return Ok(None);
    };
    let cwd = draft.map_row(row_index, |row| {
        row.get_path(&path!(data.cwd)).to_string_lossy()
    })?;
    Ok(Some(cwd).filter(|cwd| !cwd.is_empty()))
}

fn build_advisory(code: AdvisoryCode, cwd: &str, fix: AdvisoryFix) -> Advisory {
    let cwd = cwd.to_string();
    let detail = if code == AdvisoryCode::DirectoryMissing {
        AdviceMessage::DirectoryMissing { cwd }
    } else if Header::is_url(&cwd) {
        AdviceMessage::DirectoryIsUrl { cwd }
    } else {
        AdviceMessage::DirectoryForeign { cwd }
    };
    Advisory::new(code, detail, fix)
}

/// Reports a working directory that DSH cannot use. A foreign one in the header counts even if an event overrides it.
pub(super) fn check_directory(draft: &Draft) -> Result<Option<Advisory>> {
    let Some(header_cwd) = &draft.header.cwd else {
        let detail = AdviceMessage::DirectoryUnset;
        return Ok(Some(Advisory::new(
            AdvisoryCode::DirectoryMissing,
            detail,
            AdvisoryFix::SetDirectory,
        )));
    };
    let header_fault = find_directory_fault(header_cwd);
    let event_cwd = read_event_directory(draft)?;
    let event_fault = event_cwd.as_deref().and_then(find_directory_fault);
    let is_overridden = event_cwd.is_some() && event_fault.is_none();
    if let Some(code) = header_fault
        && (code == AdvisoryCode::DirectoryForeign || !is_overridden)
    {
        return Ok(Some(build_advisory(
            code,
            header_cwd,
            AdvisoryFix::MoveFrom(header_cwd.clone()),
        )));
    }
    let fix = AdvisoryFix::MoveTo(header_cwd.clone());
    Ok(event_fault
        .zip(event_cwd)
        .map(|(code, cwd)| build_advisory(code, &cwd, fix)))
}

/// The sessions that one `forge mv --from` moves.
#[derive(Debug)]
pub struct DirectoryGroup<T> {
    /// The working directory of at least one session. The others are at or below it.
    pub directory: String,
    /// The sessions, starting with those at `directory`.
    pub sessions: Vec<T>,
}

impl<T> DirectoryGroup<T> {
    /// Returns the command that moves the sessions to `new_directory`.
    pub fn build_move_command(&self, new_directory: &str) -> FixCommand {
        FixCommand::new(
            "mv",
            None,
            &["--from", &self.directory, "--to", new_directory, "--apply"],
        )
    }
}

/// Groups `sessions`, each with its working directory, by the topmost of those directories that contains it.
pub fn group_by_directory<T>(mut sessions: Vec<(String, T)>) -> Vec<DirectoryGroup<T>> {
    sessions.sort_by_cached_key(|(directory, _)| DirectoryKey::new(directory));
    let mut groups: Vec<(DirectoryKey, DirectoryGroup<T>)> = Vec::new();
    for (directory, session) in sessions {
        let key = DirectoryKey::new(&directory);
        if let Some((_, group)) = groups
            .last_mut()
            .filter(|(ancestor, _)| ancestor.contains(&key))
        {
            group.sessions.push(session);
        } else {
            let sessions = vec![session];
            groups.push((
                key,
                DirectoryGroup {
                    directory,
                    sessions,
                },
            ));
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_are_grouped_as_mv_selects_them() {
        let directories = [
            "/a/b",
            "/a-b",
            "/a/",
            "/A",
            r"d:\code\x",
            r"D:\Code",
            r"C:\a",
            r"C:\",
        ];
        let groups = group_by_directory(directories.map(|directory| (directory.into(), ())).into());
        let counts = Vec::from_iter(
            groups
                .iter()
                .map(|group| (&*group.directory, group.sessions.len())),
        );
        assert_eq!(
            counts,
            [
                ("/A", 1),
                ("/a/", 2),
                ("/a-b", 1),
                (r"C:\", 2),
                (r"D:\Code", 2)
            ]
        );
    }
}
