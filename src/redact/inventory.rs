//! Lists every file that can contain the text of a conversation.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;

use super::families::{Families, read_session_id};
use super::locations::{
    AuxiliaryFile, FileKind, format_spill_name, get_file_name, list_files, list_home_files,
    list_temporary_files,
};
use crate::commit::list_backups;
use crate::home::{
    Encoding, Home, LogFileName, LogLocation, SessionsRoot, find_live_log, list_directory,
};

/// The sessions and directories that a redaction covers.
pub struct RedactionScope {
    /// The live log of each session.
    pub sessions: Vec<LogLocation>,
    /// A root to scan completely, including the files that deleted sessions left.
    pub root: Option<SessionsRoot>,
    /// The directory in which the host stores tool output that is too large for a log.
    pub temp_directory: PathBuf,
    /// The user's home directory, which is not scanned even if a sessions root is directly in it.
    pub user_directory: Option<PathBuf>,
    /// The `root` settings of the home's profiles that forge cannot resolve, which are reported as not examined.
    pub unresolved_roots: Vec<String>,
}

/// One session's files, all under one lock.
pub(super) struct SessionFiles {
    pub location: LogLocation,
    pub id: String,
    pub files: Vec<PathBuf>,
}

pub(super) struct Inventory {
    pub sessions: Vec<SessionFiles>,
    pub auxiliary_files: Vec<AuxiliaryFile>,
    pub roots: Vec<SessionsRoot>,
    pub homes: Vec<Home>,
    pub unresolved_roots: Vec<String>,
    pub temp_directory: PathBuf,
    /// Whether the scope is a whole root rather than named sessions.
    pub is_whole_root: bool,
    families: OnceLock<Families>,
}

/// Lists the files under `directory`. One that cannot be listed is returned itself, so that the scan reports it.
fn list_files_recursively(directory: &Path) -> Vec<PathBuf> {
    let Ok(entries) = list_directory(directory) else {
        return vec![directory.into()];
    };
    entries
        .into_iter()
        .flat_map(|path| {
            if path.is_dir() && !path.is_symlink() {
                list_files_recursively(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// Lists the roots of `scope`. The default root of a home implies the roots that its profiles set.
fn list_roots(scope: &RedactionScope) -> Vec<SessionsRoot> {
    let mut roots: Vec<SessionsRoot> = Vec::new();
    for root in scope.root.iter().chain(
        scope
            .sessions
            .iter()
            .filter_map(|location| location.root.as_ref()),
    ) {
        if roots.iter().any(|known| known.dir == root.dir) {
            continue;
        }
        let home_roots = root.home.as_ref().map_or_default(Home::list_roots);
        if home_roots.contains(root) {
            roots.extend(home_roots);
        } else {
            roots.push(root.clone());
        }
    }
    roots
}

/// Lists the location of each session directory and misplaced log in `root`, and the other files outside sessions.
fn list_root_contents(root: &SessionsRoot) -> Result<(Vec<LogLocation>, Vec<PathBuf>)> {
    let (entries, mut other_paths): (Vec<_>, Vec<_>) = root
        .list_entries()?
        .into_iter()
        .partition(|entry| entry.is_dir() || Encoding::from_path(entry).is_some());
    other_paths.extend(
        list_directory(&root.dir)?
            .into_iter()
            .filter(|path| path.is_file()),
    );
    let locate_log = |entry: PathBuf| {
        let path = if entry.is_dir() {
            let live_log = find_live_log(&entry).ok().flatten();
            live_log.unwrap_or(entry.join("session.jsonl.zstd"))
        } else {
            entry
        };
        LogLocation {
            path,
            root: Some(root.clone()),
        }
    };
    let (logs, other_paths): (Vec<_>, _) = other_paths
        .into_iter()
        .partition(|path| Encoding::from_path(path).is_some());
    Ok((
        entries.into_iter().chain(logs).map(locate_log).collect(),
        other_paths,
    ))
}

/// Adds the subagent logs and attachments of the extracted export whose main log is at `location`.
fn add_export(
    location: &LogLocation,
    locations: &mut Vec<LogLocation>,
    auxiliary_files: &mut Vec<AuxiliaryFile>,
) -> Result<()> {
    for directory in list_directory(&location.dir().join("subagents"))? {
        locations.extend(find_live_log(&directory)?.map(|path| location.with_path(path)));
    }
    for name in ["subagents", "files", "media"] {
        auxiliary_files.extend(list_files(&location.dir().join(name), FileKind::Other));
    }
    Ok(())
}

impl SessionFiles {
    /// Lists the files of the session at `location`: its whole directory in a root, and otherwise those named after the log.
    pub fn collect(location: LogLocation) -> Result<SessionFiles> {
        let is_project = |root: &SessionsRoot| {
            location.dir() == root.dir || location.dir().parent() == Some(&root.dir)
        };
        let owns_directory = location.root.as_ref().is_some_and(|root| !is_project(root))
            && LogFileName::parse_prefix(&location.path).is_some();
        let mut files = if owns_directory {
            list_files_recursively(location.dir())
        } else {
            list_directory(location.dir())?
        };
        let prefix = format!("{}.", location.stem());
        files.retain(|file| {
            owns_directory || *file == location.path || get_file_name(file).starts_with(&prefix)
        });
        files.retain(|file| {
            !file
                .metadata()
                .is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0)
        });
        let backups = list_backups(&location)
            .unwrap_or_default()
            .into_iter()
            .map(|backup| backup.path);
        files.extend(backups.filter(|backup| backup.parent() != Some(location.dir())));
        Ok(SessionFiles {
            id: read_session_id(&location),
            location,
            files,
        })
    }
}

impl Inventory {
    pub fn build(scope: &RedactionScope) -> Result<Inventory> {
        let roots = list_roots(scope);
        let mut homes: Vec<Home> = roots.iter().filter_map(|root| root.home.clone()).collect();
        homes.dedup();
        let mut locations = Vec::new();
        let mut auxiliary_files = Vec::new();
        let trashes = Vec::from_iter(homes.iter().map(Home::trash));
        for root in roots.iter().chain(&trashes) {
            let (root_locations, other_paths) = list_root_contents(root)?;
            locations.extend(root_locations);
            auxiliary_files.extend(
                other_paths
                    .into_iter()
                    .map(|path| AuxiliaryFile::new(path, FileKind::Other)),
            );
            auxiliary_files.extend(list_files(&root.dir.join(".segments"), FileKind::State));
        }
        let mut families = OnceLock::new();
        if scope.root.is_none() {
            let all_families = Families::read(
                locations.iter().chain(
                    scope
                        .sessions
                        .iter()
                        .filter(|location| location.root.is_none()),
                ),
            );
            let related_ids =
                all_families.collect_relatives(scope.sessions.iter().map(read_session_id));
            locations.retain(|location| related_ids.contains(&read_session_id(location)));
            for location in &scope.sessions {
                locations.push(location.clone());
                if location.root.is_none() && LogFileName::parse(&location.path).is_some() {
                    add_export(location, &mut locations, &mut auxiliary_files)?;
                }
            }
            if !roots.is_empty() {
                families = all_families.into();
            }
        }
        let locations: BTreeMap<(PathBuf, String), LogLocation> = locations
            .into_iter()
            .map(|location| ((location.dir().into(), location.stem()), location))
            .collect();
        let sessions: Vec<SessionFiles> = locations
            .into_values()
            .map(SessionFiles::collect)
            .collect::<Result<_>>()?;
        let temp_directory = scope.temp_directory.clone();
        let is_whole_root = scope.root.is_some();
        let mut inventory = Inventory {
            sessions,
            auxiliary_files,
            roots,
            homes,
            unresolved_roots: scope.unresolved_roots.clone(),
            temp_directory,
            is_whole_root,
            families,
        };
        inventory.add_temporary_files();
        inventory.add_home_files(scope.user_directory.as_deref());
        inventory.remove_duplicates();
        Ok(inventory)
    }

    /// A spill file's path identifies its session. The other kinds can belong to any session of a home.
    fn add_temporary_files(&mut self) {
        let id_by_spill_name: HashMap<String, &String> = self
            .sessions
            .iter()
            .map(|session| (format_spill_name(&session.id), &session.id))
            .collect();
        for mut file in list_temporary_files(&self.temp_directory) {
            let session_id = file
                .path
                .ancestors()
                .find_map(|path| id_by_spill_name.get(&*get_file_name(path)));
            file.session_id = session_id.map(|id| id.to_string());
            if self.is_whole_root || file.kind != FileKind::Spill || file.session_id.is_some() {
                self.auxiliary_files.push(file);
            }
        }
    }

    fn add_home_files(&mut self, user_directory: Option<&Path>) {
        for home in &self.homes {
            let root_directories: Vec<PathBuf> = self
                .roots
                .iter()
                .cloned()
                .chain(home.list_roots())
                .chain([home.trash()])
                .map(|root| root.dir)
                .collect();
            self.auxiliary_files
                .extend(list_home_files(home, &root_directories, user_directory));
        }
    }

    /// Keeps the first entry for each path. A SQLite database is reported as a whole instead of being searched.
    fn remove_duplicates(&mut self) {
        let mut known_paths: HashSet<PathBuf> = self
            .roots
            .iter()
            .map(SessionsRoot::get_sqlite_path)
            .collect();
        known_paths.extend(
            self.sessions
                .iter()
                .flat_map(|session| session.files.iter().cloned()),
        );
        self.auxiliary_files
            .retain(|file| known_paths.insert(file.path.clone()));
    }

    /// Reads the relations between the sessions on first use.
    pub fn get_families(&self) -> &Families {
        self.families
            .get_or_init(|| Families::read(self.sessions.iter().map(|session| &session.location)))
    }
}
