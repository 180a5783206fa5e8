//! Lists the files outside session directories that can hold conversation text.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::commit::ProjectionCache;
use crate::home::{Home, list_directory, sha256_hex};

/// An editor draft is named `DRAFT_PREFIX`, [`DRAFT_RANDOM_LENGTH`] alphanumeric characters and [`DRAFT_SUFFIX`].
pub const DRAFT_PREFIX: &str = "forge-";
/// The number of random characters in the name of an editor draft.
pub const DRAFT_RANDOM_LENGTH: usize = 6;
/// The extension of an editor draft.
pub const DRAFT_SUFFIX: &str = ".md";

/// The entries of a home that hold DSH's credentials, settings, profiles and runtimes. Files named `NAME.*` are excluded too.
const EXCLUDED_NAMES: [&str; 11] = [
    ".credentials",
    ".env",
    "settings",
    "cordis",
    ".agent-presets",
    "profiles",
    "runtime",
    "runtimes",
    "dsh-runtimes",
    "speech-to-text",
    "node_modules",
];

/// The kinds of file that are neither a log, a history nor a cache record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FileKind {
    State,

    Attachment,

    Spill,

    CommandOutput,

    Draft,

    Other,
}

impl FileKind {
    pub fn is_rewritable(self) -> bool {
        matches!(
            self,
            FileKind::Spill | FileKind::CommandOutput | FileKind::Draft
        )
    }
}

pub(super) struct AuxiliaryFile {
    pub path: PathBuf,
    pub kind: FileKind,
    /// The session that the file belongs to, if its path identifies one.
    pub session_id: Option<String>,
}

impl AuxiliaryFile {
    pub fn new(path: PathBuf, kind: FileKind) -> AuxiliaryFile {
        AuxiliaryFile {
            path,
            kind,
            session_id: None,
        }
    }
}

pub(super) fn get_file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Lists the regular files that `walker` yields outside excluded directories.
/// A directory that cannot be listed is returned itself, so that the search reports it as unreadable.
fn collect_files(walker: WalkDir, is_excluded: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in walker
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !is_excluded(entry.path()))
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() => paths.push(entry.into_path()),
            Err(error)
                if error
                    .io_error()
                    .is_some_and(|error| error.kind() != ErrorKind::NotFound) =>
            {
                paths.extend(
                    error
                        .path()
                        .filter(|path| !is_excluded(path))
                        .map(PathBuf::from),
                );
            }
            _ => {}
        }
    }
    paths
}

/// Lists the files under `directory`, following symbolic links.
pub(super) fn list_files(
    directory: &Path,
    kind: FileKind,
) -> impl Iterator<Item = AuxiliaryFile> + use<> {
    let paths = collect_files(WalkDir::new(directory).follow_links(true), |_| false);
    paths
        .into_iter()
        .map(move |path| AuxiliaryFile::new(path, kind))
}

/// Lists the files of `home`, except its configuration, its projection cache and `excluded_directories`.
pub(super) fn list_home_files(
    home: &Home,
    excluded_directories: &[PathBuf],
    user_directory: Option<&Path>,
) -> Vec<AuxiliaryFile> {
    // A root at `~/sessions` implies the home `~`, most of which does not belong to DSH.
    let is_user_directory = user_directory.is_some_and(|directory| directory.starts_with(&home.0));
    let storages = home.storages();
    let attachments = home.0.join("attachments");
    let is_excluded = |path: &Path| {
        if excluded_directories
            .iter()
            .any(|directory| directory == path)
        {
            return true;
        }
        if path.parent() != Some(&home.0) || path == storages || path == attachments {
            return false;
        }
        let name = get_file_name(path);
        // `settings.yaml` is configuration, but a directory `settings.backup` can contain anything.
        let is_match = |excluded| {
            name.strip_prefix(excluded)
                .is_some_and(|rest| rest.is_empty() || (rest.starts_with('.') && !path.is_dir()))
        };
        is_user_directory || EXCLUDED_NAMES.into_iter().any(is_match)
    };
    let mut files = Vec::new();
    for path in collect_files(WalkDir::new(&home.0).follow_links(true), is_excluded) {
        if path.starts_with(&attachments) {
            files.push(AuxiliaryFile::new(path, FileKind::Attachment));
        } else if !path.starts_with(&storages) {
            files.push(AuxiliaryFile::new(path, FileKind::Other));
        } else if !ProjectionCache::covers_file(home, &path) {
            files.push(AuxiliaryFile::new(path, FileKind::State));
        }
    }
    files
}

fn is_draft_name(name: &str) -> bool {
    let random_part = name
        .strip_prefix(DRAFT_PREFIX)
        .and_then(|rest| rest.strip_suffix(DRAFT_SUFFIX));
    random_part.is_some_and(|part| {
        part.len() == DRAFT_RANDOM_LENGTH && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

/// Returns the name of the directory in which DSH spills the tool output of session `id`.
pub(super) fn format_spill_name(id: &str) -> String {
    format!("session-{}", &sha256_hex(id.as_bytes())[..12])
}

/// Lists DSH's spill files and command output, and forge's drafts, in `temp_directory`.
///
/// Other users can write there and these files get rewritten, so no symbolic link is followed.
/// An entry that denies access belongs to another user and is omitted.
pub(super) fn list_temporary_files(temp_directory: &Path) -> Vec<AuxiliaryFile> {
    let mut files = Vec::new();
    for entry in list_directory(temp_directory).unwrap_or_default() {
        let kind = match &*get_file_name(&entry) {
            name if name.starts_with("dsh-spill-") => FileKind::Spill,
            name if name.starts_with("dsh-subprocess-") => FileKind::CommandOutput,
            name if is_draft_name(name) => FileKind::Draft,
            _ => continue,
        };
        let access = if entry.is_file() {
            std::fs::File::open(&entry).map(drop)
        } else {
            entry.read_dir().map(drop)
        };
        if !access.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
            let paths = collect_files(WalkDir::new(entry).follow_root_links(false), |_| false);
            files.extend(paths.into_iter().map(|path| AuxiliaryFile::new(path, kind)));
        }
    }
    files
}

/// Lists the files in `temp_directory` to which DSH has spilled the tool output of the sessions `ids`.
pub fn list_spill_files(temp_directory: &Path, ids: &BTreeSet<String>) -> Vec<PathBuf> {
    let names: BTreeSet<String> = ids.iter().map(|id| format_spill_name(id)).collect();
    let mut files = list_temporary_files(temp_directory);
    files.retain(|file| {
        let directory = file.path.parent().unwrap_or(temp_directory);
        file.kind == FileKind::Spill && names.contains(&*get_file_name(directory))
    });
    files.into_iter().map(|file| file.path).collect()
}
