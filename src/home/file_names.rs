//! The names that the host gives to logs and their directories.

use std::fmt;
use std::path::Path;

use serde::Serialize;

/// How a log is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Encoding {
    Plain,
    Zstd,
}

impl Encoding {
    /// Returns the encoding that the extension of `path` specifies.
    pub fn from_path(path: &Path) -> Option<Encoding> {
        let name = path.file_name()?.to_str()?;
        [Encoding::Plain, Encoding::Zstd]
            .into_iter()
            .find(|encoding| name.ends_with(encoding.extension()))
    }

    fn extension(self) -> &'static str {
        match self {
            Encoding::Plain => ".jsonl",
            Encoding::Zstd => ".jsonl.zstd",
        }
    }
}

/// A canonical name, `session[.vN].jsonl[.zstd]`: the only kind that the host reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogFileName {
    pub version: u64,
    pub encoding: Encoding,
}

impl LogFileName {
    /// Returns `None` unless the file name of `path` is exactly a canonical name.
    pub fn parse(path: &Path) -> Option<LogFileName> {
        LogFileName::parse_prefix(path).filter(|name| {
            path.file_name()
                .is_some_and(|file| *file == *name.to_string())
        })
    }

    /// Parses the canonical name at the start of the file name of `path`, which can be a backup.
    pub fn parse_prefix(path: &Path) -> Option<LogFileName> {
        let (version, rest) = path
            .file_name()?
            .to_str()?
            .strip_prefix("session")?
            .split_once(".jsonl")?;
        let version = if version.is_empty() {
            0
        } else {
            version.strip_prefix(".v")?.parse().ok()?
        };
        Some(LogFileName {
            version,
            encoding: if rest.starts_with(".zstd") {
                Encoding::Zstd
            } else {
                Encoding::Plain
            },
        })
    }
}

impl fmt::Display for LogFileName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extension = self.encoding.extension();
        match self.version {
            0 => write!(formatter, "session{extension}"),
            version => write!(formatter, "session.v{version}{extension}"),
        }
    }
}

fn escape_name(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() || b"._-".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("~{unit:04X}"),
    };
    text.encode_utf16().map(unit).collect()
}

/// Returns the name of the session directory for `id`.
pub fn encode_id(id: &str) -> String {
    if matches!(id, "." | "..") {
        id.replace('.', "~002E")
    } else {
        escape_name(id)
    }
}

/// Whether `name` is the name of one ordinary file or directory on every system, including Windows.
pub fn is_portable_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    let is_device = matches!(
        stem.trim_end().to_ascii_uppercase().as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | [b'C', b'O', b'M', b'1'..=b'9']
            | [b'L', b'P', b'T', b'1'..=b'9']
    );
    let is_reserved =
        |character: char| character.is_ascii_control() || r#"<>:"/\|?*"#.contains(character);
    (1..=255).contains(&name.len())
        && !name.contains(is_reserved)
        && !name.ends_with(['.', ' '])
        && !is_device
}

/// Reverses the escaping of a directory name.
pub fn decode_id(name: &str) -> String {
    let mut parts = name.split('~');
    let mut units: Vec<u16> = parts.next().unwrap_or_default().encode_utf16().collect();
    for part in parts {
        match part
            .get(..4)
            .and_then(|hex| u16::from_str_radix(hex, 16).ok())
        {
            Some(unit) => units.extend([unit].into_iter().chain(part[4..].encode_utf16())),
            None => units.extend("~".encode_utf16().chain(part.encode_utf16())),
        }
    }
    String::from_utf16_lossy(&units)
}

/// Returns the name of the project directory for the working directory `cwd`.
pub fn encode_project_dir(cwd: Option<&str>) -> String {
    let Some(cwd) = cwd else {
        return "_no-cwd".into();
    };
    let is_separator = |character: char| matches!(character, '/' | '\\' | ':');
    let parts: Vec<&str> = cwd
        .split(is_separator)
        .filter(|part| !part.is_empty())
        .collect();
    let joined = escape_name(&parts.join("-")) + if cwd.ends_with(is_separator) { "-" } else { "" };
    let name = joined.trim_start_matches('-');
    format!(
        "--{}--",
        if name.is_empty() {
            "root"
        } else {
            &name[..name.len().min(251)]
        }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_are_named_as_the_host_names_them() {
        for (cwd, directory_name) in [
            ("/home/a/my app", "--home-a-my~0020app--"),
            (r"C:\Users\李\x", "--C-Users-~674E-x--"),
            ("/x/😀/", "--x-~D83D~DE00---"),
            ("/", "--root--"),
        ] {
            assert_eq!(encode_project_dir(Some(cwd)), directory_name);
        }
        for (id, directory_name) in [
            ("session-1", "session-1"),
            ("a~b", "a~007Eb"),
            ("a/😀", "a~002F~D83D~DE00"),
            ("..", "~002E~002E"),
        ] {
            assert_eq!(encode_id(id), directory_name);
            assert_eq!(decode_id(directory_name), id);
        }
    }

    #[test]
    fn only_exact_names_are_canonical() {
        assert_eq!(
            LogFileName::parse(Path::new("a/session.v4.jsonl.zstd")),
            Some(LogFileName {
                version: 4,
                encoding: Encoding::Zstd
            })
        );
        for name in [
            "session.v0.jsonl",
            "session.v04.jsonl",
            "Session.jsonl",
            "session.jsonl.zstd.bak-forge-1",
        ] {
            assert_eq!(LogFileName::parse(Path::new(name)), None, "{name}");
        }
    }
}
