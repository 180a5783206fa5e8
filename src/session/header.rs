//! The header: a log's first line.

use std::path::Path;

use crate::format::Format;
use crate::home::{LogFileName, decode_id};
use crate::json::{Document, JsonEditor, Node};
use crate::jsonl::LogFile;
use crate::messages::{DisplayMessage, SchemaMessage};

/// The metadata of a session, from the header of its log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    /// The log format.
    pub format: Format,
    /// The session id.
    pub id: String,
    /// The creation time in milliseconds since 1970.
    pub created_at: u64,
    /// The working directory.
    pub cwd: Option<String>,
    /// The id of the parent session.
    pub parent: Option<String>,
    /// `subagent` or `side`, for a session that the user did not start.
    pub origin: Option<String>,
    /// The agent preset.
    pub preset: Option<String>,
    /// The delegation depth.
    pub depth: u64,
    /// The session is a fork.
    pub is_seeded: bool,
    /// The number of inherited events, in the formats whose header specifies it.
    pub seed_length: Option<u64>,
    /// The reasons why hosts refuse the header. Invalid members then have default values.
    pub errors: Vec<DisplayMessage>,
    /// The file has no header.
    pub is_missing: bool,
}

impl Header {
    /// Whether `path` is absolute on any system: a log written on Windows is also valid on Linux.
    pub fn is_absolute(path: &str) -> bool {
        matches!(path.as_bytes(), [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
    }

    /// Whether `cwd` is a URL such as `ssh://host/path`, which plugins for remote workspaces write.
    pub fn is_url(cwd: &str) -> bool {
        cwd.split_once("://").is_some_and(|(scheme, _)| {
            scheme.len() > 1
                && scheme
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        })
    }

    /// Reads the header of `file`. A missing format or id is taken from `path`, the log's path in its root.
    pub fn read(file: &LogFile, path: &Path) -> Header {
        let stored = file.find_leading_line(|line| {
            let document = Document::parse(line).ok()?;
            Header::is_header(document.root())
                .then(|| Header::from_path(path).merge_json(document.root()))
        });
        stored
            .or_else(|| Header::read_indented(file, path))
            .unwrap_or_else(|| Header::from_path(path))
    }

    /// Reads a header that spans several lines. A file whose rows are indented too is not a log.
    fn read_indented(file: &LogFile, path: &Path) -> Option<Header> {
        let (text, next_line) = file.read_indented_object()?;
        let document = Document::parse(&text).ok()?;
        let next_row = Document::parse(&next_line).ok()?;
        if !Header::is_header(document.root()) || !next_row.root().get("seq").exists() {
            return None;
        }
        let mut header = Header::from_path(path).merge_json(document.root());
        header.errors.push(SchemaMessage::IndentedHeader.into());
        Some(header)
    }

    /// Whether `line` is a header. One without its `type` needs `createdAt` and another header member.
    pub(crate) fn is_header(line: Node) -> bool {
        let has_member = |key| line.get(key).exists();
        if has_member("seq") {
            return false;
        }
        line.get("type").equals_str("session")
            || (has_member("createdAt")
                && ["id", "version", "cwd", "delegationDepth"]
                    .into_iter()
                    .any(has_member))
    }

    /// Returns the header of a log at `path` that has none.
    pub fn from_path(path: &Path) -> Header {
        let directory_name = path
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy();
        Header {
            format: Format(LogFileName::parse_prefix(path).map_or(0, |name| name.version)),
            id: decode_id(&directory_name),
            created_at: 0,
            cwd: None,
            parent: None,
            origin: None,
            preset: None,
            depth: 0,
            is_seeded: false,
            seed_length: None,
            errors: Vec::new(),
            is_missing: true,
        }
    }

    /// Returns this header with the valid members of the stored header `line`.
    fn merge_json(self, line: Node) -> Header {
        let format = line.get("version").as_u64().map_or(self.format, Format);
        let get_valid_string = |key| {
            let value = line.get(key);
            is_valid_member(key, value, format).then(|| value.to_string_lossy())
        };
        let has_seed_length = format.spec().has_chunk_events;
        let seed_length = line.get("seedLength").as_u64().filter(|_| has_seed_length);
        Header {
            format,
            id: get_valid_string("id").unwrap_or(self.id),
            created_at: line.get("createdAt").as_u64().unwrap_or_default(),
            cwd: get_valid_string("cwd"),
            parent: get_valid_string("parentSession"),
            origin: get_valid_string("origin"),
            preset: get_valid_string("agentPreset"),
            depth: line.get("delegationDepth").as_u64().unwrap_or_default(),
            is_seeded: if has_seed_length {
                seed_length.is_some()
            } else {
                line.get("isSeeded").is_true()
            },
            seed_length,
            errors: list_errors(line, format),
            is_missing: false,
        }
    }

    /// Whether the session belongs to a subagent.
    pub fn is_subagent(&self) -> bool {
        self.origin.as_deref() == Some("subagent")
    }

    /// Serializes the header, without a line feed.
    pub fn to_line(&self) -> Vec<u8> {
        let to_json = |value: &Option<String>| value.as_deref().map(JsonEditor::from);
        let members = [
            ("type", Some("session".into())),
            ("version", Some(self.format.0.into())),
            ("id", Some(self.id.as_str().into())),
            ("createdAt", Some(self.created_at.into())),
            ("cwd", to_json(&self.cwd)),
            ("parentSession", to_json(&self.parent)),
            ("seedLength", self.seed_length.map(JsonEditor::from)),
            (
                "isSeeded",
                (!self.format.spec().has_chunk_events).then(|| self.is_seeded.into()),
            ),
            ("origin", to_json(&self.origin)),
            ("delegationDepth", Some(self.depth.into())),
            ("agentPreset", to_json(&self.preset)),
        ];
        JsonEditor::object(
            members
                .into_iter()
                .filter_map(|(key, value)| Some((key, value?))),
        )
        .to_bytes()
    }
}

/// Whether a header of `format` can have the member `key` with `value`.
fn is_valid_member(key: &str, value: Node, format: Format) -> bool {
    let has_seed_length = format.spec().has_chunk_events;
    match key {
        "type" => value.equals_str("session"),
        "version" | "createdAt" | "delegationDepth" => value.as_u64().is_some(),
        "seedLength" => has_seed_length && value.as_u64().is_some(),
        "isSeeded" => !has_seed_length && value.is_bool(),
        "id" => value.is_nonempty_string(),
        "parentSession" | "agentPreset" => value.is_string(),
        "cwd" => {
            let cwd = value.to_string_lossy();
            Header::is_absolute(&cwd) || Header::is_url(&cwd)
        }
        "origin" => value.equals_str("subagent") || value.equals_str("side"),
        _ => false,
    }
}

/// Lists the missing and the invalid members of the header `line`.
fn list_errors(line: Node, format: Format) -> Vec<DisplayMessage> {
    let required_keys = ["type", "version", "id", "createdAt", "delegationDepth"]
        .into_iter()
        .chain((!format.spec().has_chunk_events).then_some("isSeeded"));
    let mut errors = Vec::new();
    for key in required_keys {
        if !line.get(key).exists() {
            errors.push(SchemaMessage::MissingMember { key }.into());
        }
    }
    for (key, _) in line.members() {
        let key = key.to_string_lossy();
        if !is_valid_member(&key, line.get(&key), format) {
            errors.push(SchemaMessage::InvalidMember { key }.into());
        }
    }
    errors
}
