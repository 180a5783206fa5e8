//! Searching and replacing in the arguments of a tool call, which are JSON text inside a string.

use super::address::TextKind;
use crate::json::{Document, JsString, JsonEditor, Node};

/// Whether `text` is one JSON object.
pub fn is_json_object(text: &JsString) -> bool {
    Document::parse(text.as_bytes()).is_ok_and(|document| document.root().is_object())
}

/// Returns the strings and numbers in `root`, without keys, in document order.
fn list_values(root: Node) -> Vec<Node> {
    let mut values = Vec::new();
    let mut stack = vec![root];
    while let Some(node) = stack.pop() {
        if node.is_string() || node.as_f64().is_some() {
            values.push(node);
        }
        stack.extend(node.members().map(|(_, value)| value).chain(node.items()));
    }
    values.sort_by_key(|value| value.range().start);
    values
}

/// Returns the JSON text of the string or number `value` after `map`, or `None` if it is unchanged.
fn map_value(value: Node, map: impl Fn(&JsString) -> JsString) -> Option<Vec<u8>> {
    let old = value.text().unwrap_or_else(|| value.raw().to_vec().into());
    let new = map(&old);
    if new == old {
        return None;
    }
    if value.is_string() {
        return Some(JsonEditor::from(&new).into_bytes());
    }
    let is_number =
        Document::parse(new.as_bytes()).is_ok_and(|number| number.root().as_f64().is_some());
    is_number.then(|| new.into_bytes())
}

impl TextKind {
    /// Returns the decoded strings of the arguments `text` that are stored with escapes, which a search of `text` would
    /// miss. Other kinds have none.
    pub fn decode_escaped_strings(self, text: &[u8]) -> Vec<JsString> {
        if self != TextKind::Arguments || !text.contains(&b'\\') {
            return Vec::new();
        }
        let Ok(document) = Document::parse(text) else {
            return Vec::new();
        };
        let strings = document.root().strings().map(|string| string.node);
        strings
            .filter(|node| node.raw().contains(&b'\\'))
            .filter_map(Node::text)
            .collect()
    }

    /// Whether `text`, which is of this kind, contains `substring` as it is stored or in a decoded string.
    pub fn contains_substring(self, text: &JsString, substring: &str) -> bool {
        text.contains(substring)
            || self
                .decode_escaped_strings(text.as_bytes())
                .iter()
                .any(|string| string.contains(substring))
    }

    /// Whether `text` is arguments with a key that contains `substring`.
    pub fn has_key_containing(self, text: &JsString, substring: &str) -> bool {
        self == TextKind::Arguments
            && Document::parse(text.as_bytes()).is_ok_and(|document| {
                let mut stack = vec![document.root()];
                while let Some(node) = stack.pop() {
                    for (key, value) in node.members() {
                        if key.text().is_some_and(|key| key.contains(substring)) {
                            return true;
                        }
                        stack.push(value);
                    }
                    stack.extend(node.items());
                }
                false
            })
    }

    /// Applies `map` to `text` or, in arguments, to each decoded string value and each number that stays a number.
    /// Keys belong to the tool's schema and are not changed, so an object stays an object.
    pub fn map_content(self, text: &JsString, map: impl Fn(&JsString) -> JsString) -> JsString {
        if self == TextKind::Arguments
            && let Ok(document) = Document::parse(text.as_bytes())
        {
            let values = list_values(document.root()).into_iter();
            let changes: Vec<_> = values
                .filter_map(|value| Some((value.range(), map_value(value, &map)?)))
                .collect();
            if changes.is_empty() {
                return text.clone();
            }
            return document.root().splice(changes).into();
        }
        map(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replace(arguments: &str, old: &str, new: &str) -> String {
        let map = |text: &JsString| text.to_string().replace(old, new).into();
        TextKind::Arguments
            .map_content(&arguments.into(), map)
            .to_string()
    }

    #[test]
    fn a_replacement_changes_values_and_keeps_the_syntax() {
        assert_eq!(
            replace(r#"{"n": "a\nn", "l": ["n"]}"#, "n", "\""),
            r#"{"n": "a\n\"", "l": ["\""]}"#
        );
        assert_eq!(replace(r#"{"a":"\u4e2d"}"#, "中", "文"), r#"{"a":"文"}"#);
        assert_eq!(
            replace(r#"{"a":80,"b":[80,1]}"#, "80", "90"),
            r#"{"a":90,"b":[90,1]}"#
        );
        assert_eq!(
            replace(r#"{"a":80,"b":true}"#, "80", "x"),
            r#"{"a":80,"b":true}"#
        );
    }
}
