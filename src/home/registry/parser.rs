//! Parses a registry, and lists the faults for which DSH refuses it.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::value::RawValue;

use super::model::{OtherMembers, Registry, UNIT_NAME, UNIT_VERSION, Workspace};
use crate::error::ErrorCode;
use crate::home::paths::Home;
use crate::json::{Document, Node};
use crate::messages::{HomeMessage, RegistryMessage};

/// A reason why DSH does not start with a registry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RegistryFault {
    /// The file has a byte order mark or is UTF-16.
    Encoding,
    /// The file is not a JSON object.
    Syntax,
    /// The member with this path is missing or has another type than DSH requires.
    InvalidMember(String),
    /// `workspaceIds` does not list each workspace of the table exactly once.
    OrderMismatch,
    /// Several workspaces have this path.
    DuplicatePath(String),
    /// The session with this id is listed more than once.
    DuplicateSession(String),
}

impl RegistryFault {
    /// Returns the description of this fault.
    pub fn to_message(&self) -> RegistryMessage {
        match self.clone() {
            RegistryFault::Encoding => RegistryMessage::WrongEncoding,
            RegistryFault::Syntax => RegistryMessage::InvalidJson,
            RegistryFault::InvalidMember(member) => RegistryMessage::InvalidMember { member },
            RegistryFault::OrderMismatch => RegistryMessage::OrderMismatch,
            RegistryFault::DuplicatePath(path) => RegistryMessage::DuplicatePath { path },
            RegistryFault::DuplicateSession(id) => RegistryMessage::DuplicateSession { id },
        }
    }
}

/// The readable content of a registry file, and its faults.
#[derive(Debug, Clone, Default)]
pub struct ParsedRegistry {
    /// Invalid members have default values. Duplicate paths and sessions are retained. If a
    /// workspace or its session list is lost, `is_initialized` is false, so that DSH regroups.
    pub registry: Registry,
    /// Empty if DSH accepts the file.
    pub faults: Vec<RegistryFault>,
}

impl Registry {
    /// Reads the registry of `home`, and fails if DSH would refuse it. A missing file is the default value.
    pub fn read(home: &Home) -> Result<Registry> {
        let path = Registry::get_path(home);
        let parsed = ParsedRegistry::read(&path)?;
        let Some(fault) = parsed.faults.first() else {
            return Ok(parsed.registry);
        };
        let reason = fault.to_message().into();
        let error = ErrorCode::NeedsRepair.with_message(RegistryMessage::Damaged { path, reason });
        Err(error.with_hint(RegistryMessage::DamagedHint).into())
    }
}

impl ParsedRegistry {
    /// Reads the registry at `path`. A missing file is the default value.
    pub fn read(path: &Path) -> Result<ParsedRegistry> {
        let bytes = match std::fs::read(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(ParsedRegistry::default());
            }
            result => result.with_context(|| HomeMessage::CannotRead { path: path.into() })?,
        };
        ParsedRegistry::parse(&bytes, path)
    }

    /// Parses `bytes`, the content of `path`. Fails only for another version of the format.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<ParsedRegistry> {
        let mut parsed = ParsedRegistry::default();
        let (text, has_wrong_encoding) = decode_text(bytes);
        if has_wrong_encoding {
            parsed.faults.push(RegistryFault::Encoding);
        }
        let document = Document::parse(text.as_bytes()).ok();
        let root = document.as_ref().map(Document::root);
        let Some(root) = root.filter(|root| root.is_object()) else {
            parsed.faults.push(RegistryFault::Syntax);
            return Ok(parsed);
        };
        let version = root.get("unit").get("version").as_u64();
        if let Some(version) = version.filter(|version| *version != UNIT_VERSION) {
            let path = path.into();
            let message = RegistryMessage::UnsupportedVersion { path, version };
            let error = ErrorCode::UnsupportedFormat.with_message(message);
            return Err(error
                .with_hint(RegistryMessage::UnsupportedVersionHint)
                .into());
        }
        parsed.parse_root(root);
        Ok(parsed)
    }

    /// Returns the text of the file `bytes`, without its byte order mark.
    pub fn decode(bytes: &[u8]) -> String {
        decode_text(bytes).0
    }

    /// Records a fault for `member` unless `is_valid`, which it returns.
    fn check_member(&mut self, is_valid: bool, member: &str) -> bool {
        if !is_valid {
            self.faults
                .push(RegistryFault::InvalidMember(member.into()));
        }
        is_valid
    }

    fn parse_root(&mut self, root: Node) {
        let unit = root.get("unit");
        let is_valid_unit =
            unit.get("name").equals_str(UNIT_NAME) && unit.get("version").as_u64().is_some();
        self.check_member(is_valid_unit, "unit");
        self.registry.other_root_members = list_other_members(root, &["unit", "global", "tables"]);
        self.registry.other_unit_members = list_other_members(unit, &["name", "version"]);

        let global = root.get("global");
        let tables = root.get("tables");
        let table = tables.get("workspaces");
        // DSH uses its initial state in place of a missing `global`.
        if global.exists() && !global.is_null() {
            self.parse_global(global, table);
        }
        let is_valid_table = tables.is_object() && (table.is_object() || !table.exists());
        if !self.check_member(is_valid_table, "tables.workspaces") {
            self.registry.is_initialized = false;
        }
        self.registry.other_tables = list_other_members(tables, &["workspaces"]);
        self.parse_table(table, global);
        self.find_duplicates();
    }

    fn parse_global(&mut self, global: Node, table: Node) {
        let initialized = global.get("initialized");
        self.registry.is_initialized =
            if self.check_member(initialized.is_bool(), "global.initialized") {
                initialized.is_true()
            } else {
                table.members().next().is_some()
            };
        let has_order = global.get("workspaceIds").is_string_array();
        self.check_member(has_order, "global.workspaceIds");
        self.registry.archived_session_ids = self.parse_optional_ids(global, "archivedSessionIds");
        self.registry.pinned_session_ids = self.parse_optional_ids(global, "pinnedSessionIds");

        let mut known_keys = vec![
            "initialized",
            "workspaceIds",
            "archivedSessionIds",
            "pinnedSessionIds",
            "pendingMutation",
        ];
        let default_id = global.get("defaultWorkspaceId");
        let is_valid_default = default_id.is_string() || !default_id.exists();
        if !self.check_member(is_valid_default, "global.defaultWorkspaceId") {
            known_keys.push("defaultWorkspaceId");
        }
        self.registry.other_global_members = list_other_members(global, &known_keys);
    }

    fn parse_optional_ids(&mut self, global: Node, key: &str) -> Vec<String> {
        let ids = global.get(key);
        let is_valid = ids.is_string_array() || !ids.exists();
        self.check_member(is_valid, &format!("global.{key}"));
        list_strings(ids)
    }

    /// Returns the id of the workspace whose creation or deletion was interrupted. DSH deletes it.
    fn parse_pending_mutation(&mut self, global: Node, order: &[String]) -> Option<String> {
        let mutation = Some(global.get("pendingMutation")).filter(|node| node.exists())?;
        let operation = mutation.get("operation");
        let id = mutation.get("workspaceId");
        let is_valid = (operation.equals_str("create") || operation.equals_str("delete"))
            && id.is_string()
            && !order.contains(&id.to_string_lossy());
        self.check_member(is_valid, "global.pendingMutation")
            .then(|| id.to_string_lossy())
    }

    fn parse_table(&mut self, table: Node, global: Node) {
        let order = list_strings(global.get("workspaceIds"));
        let pending_id = self.parse_pending_mutation(global, &order);
        // As in JavaScript, the last value of a repeated key counts.
        let mut records: HashMap<String, Node> = HashMap::new();
        let mut table_ids = Vec::new();
        for (key, record) in table.members() {
            let id = key.to_string_lossy();
            if Some(&id) != pending_id.as_ref() && records.insert(id.clone(), record).is_none() {
                table_ids.push(id);
            }
        }
        let ordered_ids: HashSet<&String> = order.iter().collect();
        let has_lost_record = order.iter().any(|id| !records.contains_key(id));
        let has_unordered_record = global.get("initialized").is_true()
            && global.get("workspaceIds").is_string_array()
            && table_ids.iter().any(|id| !ordered_ids.contains(id));
        if has_lost_record || has_unordered_record || ordered_ids.len() != order.len() {
            self.faults.push(RegistryFault::OrderMismatch);
        }
        if has_lost_record {
            self.registry.is_initialized = false;
        }
        for id in order.iter().chain(&table_ids) {
            if let Some(record) = records.remove(id) {
                self.parse_workspace(id, record);
            }
        }
    }

    fn parse_workspace(&mut self, id: &str, record: Node) {
        const KEYS: [&str; 5] = ["path", "title", "sessionIds", "createdAt", "updatedAt"];
        let [path, title, session_ids, created_at, updated_at] = KEYS.map(|key| {
            let value = record.get(key);
            let is_valid = match key {
                "sessionIds" => value.is_string_array(),
                _ => value.is_string(),
            };
            self.check_member(is_valid, &format!("tables.workspaces.{id}.{key}"));
            value
        });
        if !path.is_string() || !session_ids.is_string_array() {
            self.registry.is_initialized = false;
        }
        if !path.is_string() {
            return;
        }
        let defaults = Workspace::new(path.to_string_lossy());
        let get_string = |node: Node| node.is_string().then(|| node.to_string_lossy());
        self.registry.workspaces.push(Workspace {
            id: id.into(),
            path: defaults.path,
            title: title.text().unwrap_or(defaults.title),
            session_ids: list_strings(session_ids),
            created_at: get_string(created_at).unwrap_or(defaults.created_at),
            updated_at: get_string(updated_at).unwrap_or(defaults.updated_at),
            other_members: list_other_members(record, &KEYS),
        });
    }

    fn find_duplicates(&mut self) {
        let mut paths = HashSet::new();
        let mut session_ids = HashSet::new();
        for workspace in &self.registry.workspaces {
            if !paths.insert(&workspace.path) {
                let path = workspace.path.clone();
                self.faults.push(RegistryFault::DuplicatePath(path));
            }
            for id in &workspace.session_ids {
                if !session_ids.insert(id) {
                    self.faults
                        .push(RegistryFault::DuplicateSession(id.clone()));
                }
            }
        }
    }
}

/// Returns the text of `bytes`, and whether they have a byte order mark or are UTF-16.
fn decode_text(bytes: &[u8]) -> (String, bool) {
    let encoding = match bytes {
        [b'{', 0, ..] => encoding_rs::UTF_16LE,
        [0, b'{', ..] => encoding_rs::UTF_16BE,
        _ => encoding_rs::UTF_8,
    };
    let has_bom = encoding_rs::Encoding::for_bom(bytes).is_some();
    let text = encoding.decode(bytes).0;
    let text = if has_bom {
        text.trim_start_matches('\u{feff}')
    } else {
        &text
    };
    (text.into(), has_bom || encoding != encoding_rs::UTF_8)
}

/// Lists the strings of `array`. PowerShell writes an array of one string as that string.
fn list_strings(array: Node) -> Vec<String> {
    let items = array.items().chain([array]);
    let strings = items.filter(|item| item.is_string());
    strings.map(Node::to_string_lossy).collect()
}

fn list_other_members(object: Node, known_keys: &[&str]) -> OtherMembers {
    let mut members = OtherMembers::new();
    for (key, value) in object.members() {
        let key = key.to_string_lossy();
        let json = String::from_utf8_lossy(value.raw());
        if !known_keys.contains(&&*key)
            && let Ok(value) = RawValue::from_string(json.into_owned())
        {
            members.insert(key, value);
        }
    }
    members
}
