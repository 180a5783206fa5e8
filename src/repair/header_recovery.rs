//! Reconstructs a header that is lost, or that has lost its working directory.

use std::path::{Path, PathBuf};

use crate::commit::list_backups;
use crate::home::{LogLocation, decode_id, encode_project_dir, find_live_log, list_directory};
use crate::json::Document;
use crate::jsonl::LogFile;
use crate::messages::RepairMessage;
use crate::session::{Header, ParsedLog};

/// Completes `header`, the repaired header of `log`, and returns notes that name the source of the new values.
///
/// The sources are, in order: an earlier version of the log, `specified_cwd`, and the project directory. Without a
/// source, a stored `cwd` that is not absolute is retained, and [`find_invalid_cwd`] returns it.
pub(super) fn recover_header(
    log: &ParsedLog,
    header: &mut Header,
    specified_cwd: Option<&str>,
) -> Vec<RepairMessage> {
    match &header.cwd {
        Some(url) if Header::is_url(url) => {
            return vec![RepairMessage::CwdIsUrl { url: url.clone() }];
        }
        Some(_) => return Vec::new(),
        None if is_valid(header) => return Vec::new(),
        None => {}
    }
    let mut notes = Vec::new();
    let stored_cwd = read_stored_cwd(log);
    if let Some(cwd) = stored_cwd.clone() {
        notes.push(RepairMessage::CwdNotAbsolute { cwd });
    }
    if let Some((path, earlier)) = find_earlier_header(&log.location)
        && earlier.id == header.id
    {
        *header = merge_headers(header, earlier);
        let file_name = path.file_name().unwrap_or_default().display().to_string();
        notes.push(RepairMessage::HeaderCopied { file_name });
    } else if let Some(cwd) = specified_cwd {
        header.cwd = Some(cwd.into());
        notes.push(RepairMessage::CwdSpecified { cwd: cwd.into() });
    } else if let Some(cwd) = infer_cwd(&log.location)
        && !has_same_project(&cwd, stored_cwd.as_deref())
    {
        header.cwd = Some(cwd.clone());
        notes.push(RepairMessage::CwdGuessed { cwd });
    } else if stored_cwd.is_some() {
        header.cwd = stored_cwd;
    } else {
        notes.push(RepairMessage::CwdUnknown);
    }
    notes
}

/// Whether both values have the same project directory. Its name is then no evidence besides `stored_cwd`.
///
/// Example: the project directory of `user@host:/srv` decodes to `/user@host/srv`, which never existed.
fn has_same_project(inferred_cwd: &str, stored_cwd: Option<&str>) -> bool {
    encode_project_dir(Some(inferred_cwd)) == encode_project_dir(stored_cwd)
}

/// Returns the working directory of `header` if it is neither an absolute path nor a URL.
pub(super) fn find_invalid_cwd(header: &Header) -> Option<&str> {
    let cwd = header.cwd.as_deref()?;
    (!Header::is_absolute(cwd) && !Header::is_url(cwd)).then_some(cwd)
}

fn is_valid(header: &Header) -> bool {
    !header.is_missing && header.errors.is_empty()
}

fn read_valid_header(path: &Path) -> Option<Header> {
    let file = LogFile::open(path).ok()?;
    Some(Header::read(&file, path)).filter(is_valid)
}

/// Reads the `cwd` string of the stored header, which [`Header`] omits if it is invalid, such as `~/project`.
fn read_stored_cwd(log: &ParsedLog) -> Option<String> {
    log.file.find_leading_line(|line| {
        let document = Document::parse(line).ok()?;
        let cwd = document.root().get("cwd");
        (Header::is_header(document.root()) && cwd.is_nonempty_string())
            .then(|| cwd.to_string_lossy().to_string())
    })
}

/// Finds the latest backup, or else the latest older generation, that has a valid header.
fn find_earlier_header(location: &LogLocation) -> Option<(PathBuf, Header)> {
    let mut paths = location.list_older_generations().unwrap_or_default();
    let backups = list_backups(location).unwrap_or_default();
    paths.extend(backups.into_iter().map(|backup| backup.path));
    paths.into_iter().rev().find_map(|path| {
        let header = read_valid_header(&path)?;
        Some((path, header))
    })
}

/// Returns `earlier` with the values of `damaged` that describe the current file.
fn merge_headers(damaged: &Header, earlier: Header) -> Header {
    // A seed length counts events, and a migration changes their number.
    let seed_length = if earlier.format == damaged.format {
        earlier.seed_length
    } else {
        damaged.seed_length
    };
    Header {
        format: damaged.format,
        is_seeded: damaged.is_seeded || seed_length.is_some(),
        seed_length,
        is_missing: damaged.is_missing,
        errors: damaged.errors.clone(),
        ..earlier
    }
}

/// Infers the working directory from another session of the project, or else from the project directory's name.
pub(super) fn infer_cwd(location: &LogLocation) -> Option<String> {
    let project_directory = location.dir().parent()?;
    let project_name = project_directory.file_name()?.to_str()?;
    list_directory(project_directory)
        .unwrap_or_default()
        .iter()
        .filter_map(|session_directory| read_session_cwd(session_directory))
        .find(|cwd| encode_project_dir(Some(cwd)) == project_name)
        .or_else(|| guess_cwd(project_name, |path| Path::new(path).is_dir()))
}

fn read_session_cwd(session_directory: &Path) -> Option<String> {
    let live_path = find_live_log(session_directory).ok()??;
    read_valid_header(&live_path)?.cwd
}

/// Returns a path that encodes to `project_name`. A dash is a separator unless a directory with that dash exists.
///
/// Example: `--srv-my-app--` is `/srv/my-app` if `is_directory` accepts that path, and otherwise `/srv/my/app`.
fn guess_cwd(project_name: &str, is_directory: impl Fn(&str) -> bool) -> Option<String> {
    let name = decode_id(project_name.strip_prefix("--")?.strip_suffix("--")?);
    let parts: Vec<&str> = name.split('-').collect();
    let mut remaining = &parts[..];
    let mut path = String::new();
    let mut separator = '/';
    if let [drive, _, ..] = remaining
        && matches!(drive.as_bytes(), [b'A'..=b'Z'])
    {
        path = format!("{drive}:");
        separator = '\\';
        remaining = &remaining[1..];
    }
    while !remaining.is_empty() {
        let join_parts =
            |count: usize| format!("{path}{separator}{}", remaining[..count].join("-"));
        let part_count = (1..=remaining.len())
            .rfind(|count| is_directory(&join_parts(*count)))
            .unwrap_or(1);
        path = join_parts(part_count);
        remaining = &remaining[part_count..];
    }
    (encode_project_dir(Some(&path)) == project_name).then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dash_is_a_separator_unless_the_directory_exists() {
        let guess = |existing: &str| guess_cwd("--srv-my-app--", |path| path == existing);
        assert_eq!(guess("/srv").as_deref(), Some("/srv/my/app"));
        assert_eq!(guess("/srv/my-app").as_deref(), Some("/srv/my-app"));
    }

    #[test]
    fn a_leading_capital_letter_is_a_drive() {
        let cwd = r"D:\工作\app";
        let guessed = guess_cwd(&encode_project_dir(Some(cwd)), |_| false);
        assert_eq!(guessed.as_deref(), Some(cwd));
    }

    #[test]
    fn other_directory_names_give_no_guess() {
        assert_eq!(guess_cwd("Downloads", |_| true), None);
    }

    #[test]
    fn a_replaced_relative_cwd_is_named_in_the_notes() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("session.jsonl");
        let line = r#"{"type":"session","version":0,"id":"a","createdAt":1,"delegationDepth":0,"cwd":"~/项目"}"#;
        std::fs::write(&path, format!("{line}\n")).unwrap();
        let log = ParsedLog::read(&LogLocation { path, root: None }).unwrap();
        let mut header = log.header.clone();
        let expected = [
            RepairMessage::CwdNotAbsolute {
                cwd: "~/项目".into(),
            },
            RepairMessage::CwdSpecified { cwd: "/srv".into() },
        ];
        assert_eq!(recover_header(&log, &mut header, Some("/srv")), expected);
        assert_eq!(header.cwd.as_deref(), Some("/srv"));
    }
}
