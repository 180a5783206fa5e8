//! The content of a registry, and its serialization.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::home::paths::{Home, LogLocation, normalize_path};
use crate::json::JsString;

pub(super) const UNIT_NAME: &str = "workspace";
pub(super) const UNIT_VERSION: u64 = 2;

/// The members of an object that forge does not interpret, with their JSON text.
pub(super) type OtherMembers = BTreeMap<String, Box<RawValue>>;

/// A directory in DSH's sidebar, with its sessions.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    /// The key in the table, a UUID.
    #[serde(skip)]
    pub id: String,
    /// The directory, with links resolved.
    pub path: String,
    /// The name in the sidebar.
    pub title: JsString,
    /// The sessions in display order.
    pub session_ids: Vec<String>,
    pub(super) created_at: String,
    pub(super) updated_at: String,
    #[serde(flatten)]
    pub(super) other_members: OtherMembers,
}

impl Workspace {
    /// Creates an empty workspace whose title is the last component of `path`.
    pub(super) fn new(path: String) -> Workspace {
        let now = format_current_time();
        Workspace {
            id: uuid::Uuid::new_v4().to_string(),
            title: get_default_title(&path).into(),
            path,
            session_ids: Vec::new(),
            created_at: now.clone(),
            updated_at: now,
            other_members: OtherMembers::new(),
        }
    }

    /// Whether the title is the one that a new workspace gets.
    pub fn has_default_title(&self) -> bool {
        self.title.as_bytes() == get_default_title(&self.path).as_bytes()
    }
}

fn get_default_title(path: &str) -> &str {
    let mut names = path.rsplit(['/', '\\']);
    names.find(|name| !name.is_empty()).unwrap_or(path)
}

/// A workspace registry. The default value is what DSH assumes if the file does not exist.
#[derive(Debug, Clone, Default)]
pub struct Registry {
    /// If false, DSH groups all sessions by their directories at its next start.
    pub is_initialized: bool,
    /// The workspaces in display order.
    pub workspaces: Vec<Workspace>,
    /// The archived sessions.
    pub archived_session_ids: Vec<String>,
    /// The pinned sessions in display order.
    pub pinned_session_ids: Vec<String>,
    pub(super) other_root_members: OtherMembers,
    pub(super) other_unit_members: OtherMembers,
    pub(super) other_global_members: OtherMembers,
    pub(super) other_tables: OtherMembers,
}

impl Registry {
    /// The name of the file in `storages`.
    pub const FILE_NAME: &str = "workspace.json";

    /// Returns the path of the registry of `home`.
    pub fn get_path(home: &Home) -> PathBuf {
        home.storages().join(Registry::FILE_NAME)
    }

    /// Returns the home whose registry is the file at `path`, if it is one.
    pub fn find_home(path: &Path) -> Option<Home> {
        let path = normalize_path(path).ok()?;
        let home = Home(path.ancestors().nth(2)?.into());
        (Registry::get_path(&home) == path && path.is_file()).then_some(home)
    }

    /// Returns the registry of `home` as a location, which has a lock, a journal and backups like a log.
    pub fn get_location(home: &Home) -> LogLocation {
        LogLocation {
            path: Registry::get_path(home),
            root: Some(home.root()),
        }
    }

    /// Finds the workspace in which DSH can show a session whose working directory is `cwd`.
    pub fn find_workspace(&self, cwd: &str) -> Option<&Workspace> {
        let index = self.find_workspace_index(&resolve_workspace_path(cwd))?;
        Some(&self.workspaces[index])
    }

    pub(super) fn find_workspace_index(&self, path: &str) -> Option<usize> {
        let mut workspaces = self.workspaces.iter();
        workspaces.position(|workspace| workspace.path == path)
    }

    /// Finds the workspace that lists `session_id`.
    pub fn find_session_workspace(&self, session_id: &str) -> Option<&Workspace> {
        let mut workspaces = self.workspaces.iter();
        workspaces.find(|workspace| workspace.session_ids.iter().any(|id| id == session_id))
    }

    /// Whether `session_id` is archived.
    pub fn is_archived(&self, session_id: &str) -> bool {
        self.archived_session_ids.iter().any(|id| id == session_id)
    }

    /// Returns the content of the file: UTF-8 JSON with DSH's indentation.
    pub fn to_bytes(&self) -> Vec<u8> {
        let file = StoredFile {
            unit: StoredUnit {
                name: UNIT_NAME,
                version: UNIT_VERSION,
                other_members: &self.other_unit_members,
            },
            global: StoredGlobal {
                initialized: self.is_initialized,
                workspace_ids: self.workspaces.iter().map(|entry| &*entry.id).collect(),
                archived_session_ids: &self.archived_session_ids,
                pinned_session_ids: &self.pinned_session_ids,
                other_members: &self.other_global_members,
            },
            tables: StoredTables {
                workspaces: &self.workspaces,
                other_members: &self.other_tables,
            },
            other_members: &self.other_root_members,
        };
        let mut bytes = serde_json::to_vec_pretty(&file).expect("all keys are strings");
        bytes.push(b'\n');
        bytes
    }
}

#[derive(Serialize)]
struct StoredFile<'a> {
    unit: StoredUnit<'a>,
    global: StoredGlobal<'a>,
    tables: StoredTables<'a>,
    #[serde(flatten)]
    other_members: &'a OtherMembers,
}

#[derive(Serialize)]
struct StoredUnit<'a> {
    name: &'a str,
    version: u64,
    #[serde(flatten)]
    other_members: &'a OtherMembers,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StoredGlobal<'a> {
    initialized: bool,
    workspace_ids: Vec<&'a str>,
    archived_session_ids: &'a [String],
    pinned_session_ids: &'a [String],
    #[serde(flatten)]
    other_members: &'a OtherMembers,
}

#[derive(Serialize)]
struct StoredTables<'a> {
    #[serde(serialize_with = "serialize_by_id")]
    workspaces: &'a [Workspace],
    #[serde(flatten)]
    other_members: &'a OtherMembers,
}

fn serialize_by_id<S: Serializer>(table: &[Workspace], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(table.iter().map(|workspace| (&workspace.id, workspace)))
}

/// Returns the current time in the format of JavaScript's `toISOString`.
pub(super) fn format_current_time() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// Returns `cwd` with links resolved, as Node.js's `realpath` spells it, or `cwd` itself if it is
/// not an existing absolute path.
pub fn resolve_workspace_path(cwd: &str) -> String {
    let path = Path::new(cwd);
    let resolved = path.is_absolute().then(|| path.canonicalize().ok());
    let Some(resolved) = resolved.flatten() else {
        return cwd.into();
    };
    let resolved = resolved.to_string_lossy();
    match resolved.strip_prefix(r"\\?\UNC") {
        Some(share) => format!(r"\{share}"),
        None => resolved.trim_prefix(r"\\?\").into(),
    }
}
