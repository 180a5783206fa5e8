//! Typed paths to values inside a JSON document.

use std::borrow::Cow;
use std::fmt;

/// One segment of a [`JsonPath`]. Keys are static, so a key read from a log cannot become part of a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PathSegment {
    /// A member of an object.
    Key(&'static str),
    /// An item of an array.
    Index(usize),
}

/// A path from a JSON value to one of its descendants. Build one with [`path!`](crate::path).
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct JsonPath(Cow<'static, [PathSegment]>);

impl JsonPath {
    /// The path of the value itself.
    pub const ROOT: JsonPath = JsonPath::from_static(&[]);

    /// Creates a path without allocating.
    pub const fn from_static(segments: &'static [PathSegment]) -> JsonPath {
        JsonPath(Cow::Borrowed(segments))
    }

    /// Returns the segments, outermost first.
    pub fn segments(&self) -> &[PathSegment] {
        &self.0
    }

    /// Returns this path followed by `suffix`.
    pub fn join(&self, suffix: &JsonPath) -> JsonPath {
        [self.segments(), suffix.segments()].concat().into()
    }

    /// Returns the path of the member `key` of the object at this path.
    pub fn key(&self, key: &'static str) -> JsonPath {
        [self.segments(), &[PathSegment::Key(key)]].concat().into()
    }

    /// Returns the path of the item `index` of the array at this path.
    pub fn index(&self, index: usize) -> JsonPath {
        [self.segments(), &[PathSegment::Index(index)]]
            .concat()
            .into()
    }
}

impl From<Vec<PathSegment>> for JsonPath {
    fn from(segments: Vec<PathSegment>) -> JsonPath {
        JsonPath(Cow::Owned(segments))
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("$")?;
        for segment in self.segments() {
            match segment {
                PathSegment::Key(key) => write!(formatter, ".{key}")?,
                PathSegment::Index(index) => write!(formatter, "[{index}]")?,
            }
        }
        Ok(())
    }
}

/// An edit specified a path that the document does not have. This is a bug in the caller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathError(pub JsonPath);

impl fmt::Display for PathError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the JSON path {} does not exist", self.0)
    }
}

impl std::error::Error for PathError {}

/// Builds a [`JsonPath`] from JavaScript syntax, such as `path!(data.content[index].text)`.
///
/// A path whose indexes are all literals is a constant and does not allocate.
#[doc(hidden)]
#[macro_export]
macro_rules! path {
    ($($key:ident $([$index:literal])*).+) => {
        $crate::json::JsonPath::from_static(&[$(
            $crate::json::PathSegment::Key(stringify!($key)),
            $($crate::json::PathSegment::Index($index),)*
        )+])
    };
    ($($key:ident $([$index:expr])*).+) => {
        $crate::json::JsonPath::from(vec![$(
            $crate::json::PathSegment::Key(stringify!($key)),
            $($crate::json::PathSegment::Index($index),)*
        )+])
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{Document, JsonEditor};

    const ROW: &[u8] = br#"{"data":{"content":[{"type":"text"}],"0":1}}"#;

    #[test]
    fn keys_select_members_and_indexes_select_items() {
        let document = Document::parse(ROW).unwrap();
        let index = 0;
        assert!(
            document
                .root()
                .get_path(&path!(data.content[index].type))
                .equals_str("text")
        );
        assert!(!document.root().get_path(&path!(data[0])).exists());
    }

    #[test]
    fn edits_fail_on_a_missing_path_and_change_nothing() {
        let document = Document::parse(ROW).unwrap();
        let mut editor = JsonEditor::from(document.root());
        for path in [
            path!(data.message.id),
            path!(data.content[1]),
            path!(data.content.text),
        ] {
            assert_eq!(editor.set(&path, true), Err(PathError(path.clone())));
            assert_eq!(editor.remove(&path), Err(PathError(path.clone())));
        }
        assert_eq!(editor.to_bytes(), ROW);
    }

    #[test]
    fn edits_add_replace_and_remove_values() {
        let document = Document::parse(ROW).unwrap();
        let mut editor = JsonEditor::from(document.root());
        editor.set(&path!(data.id), "a").unwrap();
        editor.set(&path!(data.id), "b").unwrap();
        editor.remove(&path!(data.content[0])).unwrap();
        assert_eq!(
            editor.to_bytes(),
            br#"{"data":{"content":[],"0":1,"id":"b"}}"#
        );
    }
}
