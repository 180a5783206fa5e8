//! Replaces a directory prefix in paths of any operating system.

/// Maps `from` to `to`, and each path below `from` to the same path below `to`.
#[derive(Debug, Clone)]
pub struct DirectoryMapping {
    /// The old prefix. It can be a path of another system, or a URL.
    pub from: String,
    /// The new prefix.
    pub to: String,
}

/// Whether `path` has a drive letter or is a UNC path.
fn is_windows_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', ..])
}

/// Splits `path` by the rules of its own system, and resolves `.` and `..`.
fn split_components(path: &str) -> Vec<&str> {
    let is_windows = is_windows_path(path);
    let path = path.trim_prefix(r"\\?\UNC").trim_prefix(r"\\?\");
    let mut components = Vec::new();
    for component in path.split(|character| character == '/' || (is_windows && character == '\\')) {
        match component {
            "" | "." => {}
            ".." => drop(components.pop()),
            _ => components.push(component),
        }
    }
    components
}

/// The form of a path in which it is compared. In the order of keys, a directory directly precedes its descendants.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DirectoryKey {
    is_windows: bool,
    starts_with_slash: bool,
    /// In lowercase for a Windows path.
    components: Vec<String>,
}

impl DirectoryKey {
    /// Creates the key of `path`, which can be a path of any system or a URL.
    pub fn new(path: &str) -> DirectoryKey {
        let is_windows = is_windows_path(path);
        let normalize = if is_windows {
            str::to_lowercase
        } else {
            str::to_owned
        };
        DirectoryKey {
            is_windows,
            starts_with_slash: path.starts_with('/'),
            components: split_components(path).into_iter().map(normalize).collect(),
        }
    }

    /// Whether `other` is at or below this directory.
    pub fn contains(&self, other: &DirectoryKey) -> bool {
        self.is_windows == other.is_windows
            && self.starts_with_slash == other.starts_with_slash
            && other.components.starts_with(&self.components)
    }
}

/// Returns the components of `path` after `prefix`, or `None` unless `path` is at or below `prefix`.
fn strip_directory_prefix<'p>(path: &'p str, prefix: &str) -> Option<Vec<&'p str>> {
    let prefix = DirectoryKey::new(prefix);
    let is_inside = prefix.contains(&DirectoryKey::new(path));
    is_inside.then(|| split_components(path).split_off(prefix.components.len()))
}

impl DirectoryMapping {
    /// Returns the new value of `path`, with the separators of `to`, or `None` if it is outside `from`.
    ///
    /// If `to` is below `from`, a path at or below `to` is not mapped, so that the mapping is idempotent.
    pub fn map_path(&self, path: &str) -> Option<String> {
        let components = strip_directory_prefix(path, &self.from)?;
        let is_nested =
            strip_directory_prefix(&self.to, &self.from).is_some_and(|suffix| !suffix.is_empty());
        if is_nested && strip_directory_prefix(path, &self.to).is_some() {
            return None;
        }
        let separator = if is_windows_path(&self.to) { '\\' } else { '/' };
        let mut mapped_path = self.to.clone();
        for component in components {
            if !mapped_path.ends_with(separator) {
                mapped_path.push(separator);
            }
            mapped_path.push_str(component);
        }
        Some(mapped_path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_mapped_by_the_rules_of_their_system() {
        for (from, to, path, expected) in [
            ("/old", "/new", "/old", Some("/new")),
            ("/old/", "/new", "/old/a/b/", Some("/new/a/b")),
            ("/x/../old", "/", "/old/a", Some("/a")),
            ("/old", "/new", "/old-sibling", None),
            ("/old", "/new", "/OLD", None),
            ("/old", "/new", r"/old/a\b", Some(r"/new/a\b")),
            (r"D:\Code", "/new", r"d:\code\库\Src", Some("/new/库/Src")),
            ("D:/code/", "/new", r"\\?\D:\code\a", Some("/new/a")),
            (r"D:\", r"E:\", r"D:\a", Some(r"E:\a")),
            (r"D:\code", "/new", r"C:\code", None),
            (
                r"\\nas\share",
                "/mnt",
                r"\\?\UNC\nas\share\a",
                Some("/mnt/a"),
            ),
            (
                "/home/a",
                r"C:\Users\a",
                "/home/a/p/q",
                Some(r"C:\Users\a\p\q"),
            ),
            ("/", "/new", r"C:\a", None),
            ("/", "/new", "ssh://host/a", None),
            ("ssh://host/a", "/new", "ssh://host/a/b", Some("/new/b")),
            ("/a", "/a/b", "/a/c", Some("/a/b/c")),
            ("/a", "/a/b", "/a/b/c", None),
            ("/a/b", "/a", "/a/b/c", Some("/a/c")),
        ] {
            let mapping = DirectoryMapping {
                from: from.into(),
                to: to.into(),
            };
            assert_eq!(
                mapping.map_path(path).as_deref(),
                expected,
                "{mapping:?} {path}"
            );
        }
    }
}
