//! Finds the logs and attachments of an input: an archive, a directory, a log, a trash entry or a list of exchanges.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::archive::{SessionBundle, build_layout_error, extract_archive};
use super::layout::{ExportLayout, LayoutError};
use super::preparation::write_conversation;
use super::work_directory::WorkDirectory;
use crate::format::Format;
use crate::home::{Home, LogFileName, LogLocation, SessionsRoot};
use crate::json::Document;
use crate::jsonl::{ExtentEncoding, LogFile};
use crate::messages::HomeMessage;
use crate::operations::Exchange;
use crate::trash::{RemovalMode, RemovalScope, TrashEntry};

/// The depth of `files/XX/DIGEST/NAME` in an export that is in a subdirectory.
const MAX_EXPORT_DEPTH: usize = 5;

/// The files to import.
pub struct ImportSource {
    pub(super) bundle: SessionBundle,
    /// The home that the logs are in, whose store has their attachments.
    pub(super) home: Option<Home>,
}

/// Whether the file at `path` starts like JSON text, and has neither the header nor an event of a log.
pub fn is_messages_file(path: &Path) -> bool {
    let Ok(file) = LogFile::open(path) else {
        return false;
    };
    let head = file.read_range(0..4096).unwrap_or_default();
    let (text, _, _) = encoding_rs::UTF_8.decode(&head);
    if file.encoding == ExtentEncoding::Frame || !text.trim_start().starts_with(['[', '{']) {
        return false;
    }
    let find_log_line = |line: &[u8]| {
        let document = Document::parse(line).ok()?;
        let root = document.root();
        let is_event = root.get("seq").exists() && !root.get("role").exists();
        (is_event || root.get("type").equals_str("session")).then_some(())
    };
    file.find_leading_line(find_log_line).is_none()
}

impl ImportSource {
    fn from_logs(log: PathBuf, descendant_logs: Vec<PathBuf>, home: Option<Home>) -> ImportSource {
        let bundle = SessionBundle {
            log,
            descendant_logs,
            attachments: BTreeMap::new(),
        };
        ImportSource { bundle, home }
    }

    /// Extracts the archive at `path` into `work_directory`.
    pub fn from_archive(path: &Path, work_directory: &WorkDirectory) -> Result<ImportSource> {
        let bundle = extract_archive(path, &work_directory.create_subdirectory()?)?;
        Ok(ImportSource { bundle, home: None })
    }

    /// Selects the log at `location` and, if that is in a root, the subagents of its session.
    pub fn from_log(location: &LogLocation) -> Result<ImportSource> {
        let mut descendant_logs = Vec::new();
        if let Some(root) = &location.root
            && location.path.ancestors().nth(3) == Some(&root.dir)
            && LogFileName::parse(&location.path).is_some()
        {
            // These are the sessions that a removal would select.
            let scope = RemovalScope {
                mode: RemovalMode::Trash,
                home: None,
                roots: vec![root.clone()],
                named_directories: vec![location.dir().into()],
            };
            let selection = scope.select_directories()?;
            let subagents = selection.iter_directories().skip(1);
            descendant_logs.extend(subagents.map(|subagent| subagent.location.path.clone()));
        }
        let home = location.home().cloned();
        Ok(ImportSource::from_logs(
            location.path.clone(),
            descendant_logs,
            home,
        ))
    }

    /// Selects the files of the session directory or extracted archive `directory`.
    pub fn from_directory(directory: &Path) -> Result<ImportSource> {
        let mut paths = Vec::new();
        let mut names = Vec::new();
        for entry in WalkDir::new(directory).max_depth(MAX_EXPORT_DEPTH) {
            let entry = entry.with_context(|| HomeMessage::CannotList {
                path: directory.into(),
            })?;
            if entry.path().is_file() {
                let name = entry.path().strip_prefix(directory)?;
                names.push(name.to_string_lossy().into_owned());
                paths.push(entry.into_path());
            }
        }
        let build_error = |error: LayoutError| build_layout_error(directory, error);
        let layout = ExportLayout::from_names(&names).map_err(build_error)?;
        let mut source = ImportSource::from_log(&LogLocation::resolve(&paths[layout.log], None)?)?;
        for index in layout.descendant_logs {
            source.bundle.descendant_logs.push(paths[index].clone());
        }
        for (index, digest) in layout.attachments {
            source
                .bundle
                .attachments
                .insert(digest, paths[index].clone());
        }
        Ok(source)
    }

    /// Selects the logs of `entry`, without their backups and history.
    pub fn from_trash_entry(entry: &TrashEntry) -> ImportSource {
        let log = entry.get_main_session().location.path.clone();
        let subagents = entry.iter_sessions().skip(1);
        let descendant_logs = subagents.map(|subagent| subagent.location.path.clone());
        ImportSource::from_logs(log, descendant_logs.collect(), Some(entry.home.clone()))
    }

    /// Writes a new session with `exchanges`, in the newest format that `root` has, which its DSH therefore reads.
    pub fn from_exchanges(
        exchanges: &[Exchange],
        root: &SessionsRoot,
        work_directory: &WorkDirectory,
    ) -> Result<ImportSource> {
        let logs = root.list_live_logs()?;
        let names = logs.iter().filter_map(|log| LogFileName::parse(log));
        let formats = names.map(|name| Format(name.version));
        let format = formats.filter(|format| format.is_known()).max();
        let log = write_conversation(exchanges, format.unwrap_or(Format::NEWEST), work_directory)?;
        Ok(ImportSource::from_logs(log, Vec::new(), None))
    }
}
