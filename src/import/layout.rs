//! The roles of the files in DSH's export layout, determined from their names alone.

use std::collections::BTreeMap;
use std::path::Path;

use crate::home::LogFileName;

/// The number of hex digits of a SHA-256 digest.
const DIGEST_LENGTH: usize = 64;

/// The files of one export, as indexes into a list of names. Files with any other name have no role.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct ExportLayout {
    /// The newest generation of the exported session.
    pub log: usize,
    /// The newest generation of each subagent and fork.
    pub descendant_logs: Vec<usize>,
    /// Each attachment, with the lower-case digest that its name specifies.
    pub attachments: Vec<(usize, String)>,
}

/// Why a list of names is not one export.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum LayoutError {
    NoLog,
    SeveralSessions,
}

/// Splits a relative `name` at slashes and, since some Windows programs write them, at backslashes.
pub(super) fn split_name(name: &str) -> Vec<&str> {
    let components = name.split(['/', '\\']);
    components
        .filter(|component| !matches!(*component, "" | "."))
        .collect()
}

/// Returns the digest in `component`, such as `sha256:DIGEST.png`, whichever character replaces the colon.
fn find_digest(component: &str) -> Option<String> {
    component
        .split(|character: char| !character.is_ascii_hexdigit())
        .find(|digits| digits.len() == DIGEST_LENGTH)
        .map(str::to_ascii_lowercase)
}

impl ExportLayout {
    /// Finds the export in `names`. It can be in a subdirectory, as it is after a user has extracted and archived it.
    pub fn from_names(names: &[String]) -> Result<ExportLayout, LayoutError> {
        let paths: Vec<Vec<&str>> = names.iter().map(|name| split_name(name)).collect();
        let mut log_by_directory: BTreeMap<&[&str], (LogFileName, usize)> = BTreeMap::new();
        for (index, path) in paths.iter().enumerate() {
            if let Some((file_name, directory)) = path.split_last()
                && let Some(log_name) = LogFileName::parse(Path::new(file_name))
            {
                let log = (log_name, index);
                let newest_log = log_by_directory.entry(directory).or_insert(log);
                *newest_log = log.max(*newest_log);
            }
        }
        let directories = log_by_directory.iter();
        let (&base, &(_, log)) = directories
            .min_by_key(|(directory, _)| directory.len())
            .ok_or(LayoutError::NoLog)?;
        let mut descendant_logs = Vec::new();
        for (directory, (_, index)) in &log_by_directory {
            match directory.strip_prefix(base) {
                Some(["subagents", _]) => descendant_logs.push(*index),
                Some(_) => {}
                None => return Err(LayoutError::SeveralSessions),
            }
        }
        let mut attachments = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            if let Some(["media", name] | ["files", _, name, _]) = path.strip_prefix(base) {
                attachments.extend(find_digest(name).map(|digest| (index, digest)));
            }
        }
        Ok(ExportLayout {
            log,
            descendant_logs,
            attachments,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_layout(names: &[&str]) -> Result<ExportLayout, LayoutError> {
        ExportLayout::from_names(&Vec::from_iter(names.iter().map(|name| name.to_string())))
    }

    #[test]
    fn an_export_is_found_in_a_subdirectory_with_either_separator() {
        let digest = "Ab".repeat(32);
        let layout = find_layout(&[
            "export/session.v4.jsonl",
            "export/session.v3.jsonl.zstd",
            r"export\subagents\a\session.v4.jsonl",
            &format!("export/media/sha256_{digest}.png"),
            &format!("./export/files/ab/{digest}/notes.txt"),
            "export/media/other.png",
            "__MACOSX/export/._session.v4.jsonl",
        ]);
        let expected = ExportLayout {
            log: 0,
            descendant_logs: vec![2],
            attachments: vec![(3, "ab".repeat(32)), (4, "ab".repeat(32))],
        };
        assert_eq!(layout, Ok(expected));
    }

    #[test]
    fn an_export_has_exactly_one_top_level_session() {
        assert_eq!(find_layout(&["notes.txt"]), Err(LayoutError::NoLog));
        let layout = find_layout(&["a/session.jsonl", "b/session.jsonl"]);
        assert_eq!(layout, Err(LayoutError::SeveralSessions));
    }
}
