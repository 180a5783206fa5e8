//! Serializes a value with parts of it changed.

use std::borrow::Cow;

use super::{Document, JsString, JsonPath, Node, PathError, PathSegment};

/// A value that is expanded only along the paths that are edited. Everything else keeps its bytes.
#[derive(Clone)]
pub enum JsonEditor<'a> {
    /// A value of a parsed document.
    Unchanged(Node<'a>),
    /// Valid JSON text.
    Raw(Vec<u8>),
    /// An expanded array.
    Array(Vec<JsonEditor<'a>>),
    /// An expanded object.
    Object(Vec<Member<'a>>),
}

/// A key as a string literal, including its quotes, and its value.
type Member<'a> = (Cow<'a, [u8]>, JsonEditor<'a>);

fn quote_key(key: &str) -> Cow<'static, [u8]> {
    Cow::Owned(JsString::from(key).to_json().into_bytes())
}

/// Whether the JSON string `literal` has the value `key`.
fn is_key_literal(literal: &[u8], key: &str) -> bool {
    if literal.contains(&b'\\') {
        JsString::unescape(literal).as_bytes() == key.as_bytes()
    } else {
        literal[1..literal.len() - 1] == *key.as_bytes()
    }
}

/// Returns the value of the member `key`. If the key is repeated, the last one counts, as in JavaScript.
fn find_member<'m, 'a>(members: &'m mut [Member<'a>], key: &str) -> Option<&'m mut JsonEditor<'a>> {
    let (_, value) = members
        .iter_mut()
        .rfind(|(literal, _)| is_key_literal(literal, key))?;
    Some(value)
}

impl<'a> JsonEditor<'a> {
    /// Creates a value from `json`, which must be valid JSON text.
    pub fn raw(json: impl Into<Vec<u8>>) -> JsonEditor<'a> {
        JsonEditor::Raw(json.into())
    }

    /// Creates an object with `members` in their order.
    pub fn object<'k>(
        members: impl IntoIterator<Item = (&'k str, JsonEditor<'a>)>,
    ) -> JsonEditor<'a> {
        JsonEditor::Object(
            members
                .into_iter()
                .map(|(key, value)| (quote_key(key), value))
                .collect(),
        )
    }

    /// Creates an array of integers.
    pub fn from_u64s(values: impl IntoIterator<Item = u64>) -> JsonEditor<'a> {
        let mut output = vec![b'['];
        let mut digits = core::fmt::NumBuffer::new();
        for value in values {
            output.extend_from_slice(value.format_into(&mut digits).as_bytes());
            output.push(b',');
        }
        close_container(&mut output, b']');
        JsonEditor::Raw(output)
    }

    /// Returns the object or array `node` expanded by one level, and `None` for another value.
    fn from_container(node: Node<'a>) -> Option<JsonEditor<'a>> {
        if node.is_object() {
            return Some(JsonEditor::Object(
                node.members()
                    .map(|(key, value)| (key.raw().into(), value.into()))
                    .collect(),
            ));
        }
        node.is_array()
            .then(|| JsonEditor::Array(node.items().map(JsonEditor::Unchanged).collect()))
    }

    /// Returns an equal value that does not borrow from a document.
    pub fn into_owned(self) -> JsonEditor<'static> {
        match self {
            JsonEditor::Unchanged(node) => JsonEditor::raw(node.raw()),
            JsonEditor::Raw(json) => JsonEditor::Raw(json),
            JsonEditor::Array(items) => {
                JsonEditor::Array(items.into_iter().map(JsonEditor::into_owned).collect())
            }
            JsonEditor::Object(members) => JsonEditor::Object(
                members
                    .into_iter()
                    .map(|(key, value)| (key.into_owned().into(), value.into_owned()))
                    .collect(),
            ),
        }
    }

    /// Expands an object or array by one level.
    fn expand(&mut self) {
        let expanded = match self {
            JsonEditor::Unchanged(node) => JsonEditor::from_container(*node),
            JsonEditor::Raw(json) => Document::parse(json).ok().and_then(|document| {
                JsonEditor::from_container(document.root()).map(JsonEditor::into_owned)
            }),
            JsonEditor::Array(_) | JsonEditor::Object(_) => None,
        };
        if let Some(expanded) = expanded {
            *self = expanded;
        }
    }

    /// Returns the member `step` of an object, or the item of an array whose index is `step` in decimal.
    pub fn get_child_mut(&mut self, step: &str) -> Option<&mut JsonEditor<'a>> {
        self.expand();
        match self {
            JsonEditor::Object(members) => find_member(members, step),
            JsonEditor::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            JsonEditor::Unchanged(_) | JsonEditor::Raw(_) => None,
        }
    }

    /// Appends the members of `source` to this object, except `excluded_keys`. Keys keep their bytes.
    pub fn copy_members(&mut self, source: Node<'a>, excluded_keys: &[&str]) {
        self.expand();
        if let JsonEditor::Object(members) = self {
            let copied = source
                .members()
                .filter(|(key, _)| !excluded_keys.iter().any(|name| key.equals_str(name)));
            members.extend(copied.map(|(key, value)| (key.raw().into(), value.into())));
        }
    }

    /// Returns the value at `segments`, expanded.
    fn descend(&mut self, segments: &[PathSegment]) -> Option<&mut JsonEditor<'a>> {
        self.expand();
        let Some((first, rest)) = segments.split_first() else {
            return Some(self);
        };
        let child = match (self, first) {
            (JsonEditor::Object(members), PathSegment::Key(key)) => find_member(members, key)?,
            (JsonEditor::Array(items), PathSegment::Index(index)) => items.get_mut(*index)?,
            _ => return None,
        };
        child.descend(rest)
    }

    /// Returns the value at `path` for editing.
    pub fn get_mut(&mut self, path: &JsonPath) -> Result<&mut JsonEditor<'a>, PathError> {
        self.descend(path.segments())
            .ok_or_else(|| PathError(path.clone()))
    }

    /// Replaces the value at `path`, or adds it as a member. Fails if its container does not exist.
    pub fn set(
        &mut self,
        path: &JsonPath,
        value: impl Into<JsonEditor<'a>>,
    ) -> Result<(), PathError> {
        let Some((last, parent)) = path.segments().split_last() else {
            *self = value.into();
            return Ok(());
        };
        match (self.descend(parent), *last) {
            (Some(JsonEditor::Object(members)), PathSegment::Key(key)) => {
                match find_member(members, key) {
                    Some(member) => *member = value.into(),
                    None => members.push((quote_key(key), value.into())),
                }
            }
            (Some(JsonEditor::Array(items)), PathSegment::Index(index)) if index < items.len() => {
                items[index] = value.into();
            }
            _ => return Err(PathError(path.clone())),
        }
        Ok(())
    }

    /// Removes the member or item at `path`. Fails if it does not exist.
    pub fn remove(&mut self, path: &JsonPath) -> Result<(), PathError> {
        if self.remove_if_present(path) {
            Ok(())
        } else {
            Err(PathError(path.clone()))
        }
    }

    /// Removes the member or item at `path`, and returns whether it existed.
    pub fn remove_if_present(&mut self, path: &JsonPath) -> bool {
        let Some((last, parent)) = path.segments().split_last() else {
            return false;
        };
        match (self.descend(parent), *last) {
            (Some(JsonEditor::Object(members)), PathSegment::Key(key)) => {
                let member_count = members.len();
                members.retain(|(literal, _)| !is_key_literal(literal, key));
                members.len() < member_count
            }
            (Some(JsonEditor::Array(items)), PathSegment::Index(index)) if index < items.len() => {
                items.remove(index);
                true
            }
            _ => false,
        }
    }

    /// Keeps only the members of an object whose keys satisfy `predicate`.
    pub fn retain(&mut self, predicate: impl Fn(&JsString) -> bool) {
        self.expand();
        if let JsonEditor::Object(members) = self {
            members.retain(|(key, _)| predicate(&JsString::unescape(key)));
        }
    }

    /// Appends the JSON text of the value to `output`.
    pub fn write(&self, output: &mut Vec<u8>) {
        match self {
            JsonEditor::Unchanged(node) => output.extend_from_slice(node.raw()),
            JsonEditor::Raw(json) => output.extend_from_slice(json),
            JsonEditor::Array(items) => {
                output.push(b'[');
                for item in items {
                    item.write(output);
                    output.push(b',');
                }
                close_container(output, b']');
            }
            JsonEditor::Object(members) => {
                output.push(b'{');
                for (key, value) in members {
                    output.extend_from_slice(key);
                    output.push(b':');
                    value.write(output);
                    output.push(b',');
                }
                close_container(output, b'}');
            }
        }
    }

    /// Returns the JSON text of the value, without a copy if it is [`JsonEditor::Raw`].
    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            JsonEditor::Raw(json) => json,
            _ => self.to_bytes(),
        }
    }

    /// Returns the JSON text of the value.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut output = Vec::new();
        self.write(&mut output);
        output
    }
}

/// Ends a container whose items were each written with a trailing comma.
fn close_container(output: &mut Vec<u8>, bracket: u8) {
    output.pop_if(|last| *last == b',');
    output.push(bracket);
}

impl<'a> From<Node<'a>> for JsonEditor<'a> {
    /// A missing value becomes `null`.
    fn from(node: Node<'a>) -> Self {
        if node.exists() {
            JsonEditor::Unchanged(node)
        } else {
            JsonEditor::raw("null")
        }
    }
}

impl From<&JsString> for JsonEditor<'_> {
    fn from(text: &JsString) -> Self {
        JsonEditor::raw(text.to_json())
    }
}

impl From<&str> for JsonEditor<'_> {
    fn from(text: &str) -> Self {
        JsonEditor::from(&JsString::from(text))
    }
}

macro_rules! from_display {
    ($($scalar:ty),*) => {$(
        impl From<$scalar> for JsonEditor<'_> {
            fn from(value: $scalar) -> Self {
                JsonEditor::raw(value.to_string())
            }
        }
    )*};
}
from_display!(bool, u32, u64, i64, usize);

/// Builds an object from literal keys and values that convert to a [`JsonEditor`].
#[macro_export]
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::json::JsonEditor::object([$(($key, $crate::json::JsonEditor::from($value))),*])
    };
}
