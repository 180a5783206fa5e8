//! Recovers the values of a JSON object that was truncated or edited by hand.

use std::sync::LazyLock;

use regex::Regex;

use crate::json::Document;

/// Matches a comment, a string, a bracket or a scalar. A lone quote or
/// a NUL is the end of the intact text. Commas and colons are not tokens.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"//[^\n]*|/\*(?s:.*?)\*/|"(?:[^"\\\x00-\x1f]|\\[^\x00-\x1f])*"|[{}\[\]"\x00]|[-+.0-9A-Za-z]+"#)
        .expect("the pattern is valid")
});

/// A valid JSON object with the values that could be read.
pub(super) struct RecoveredJson {
    pub text: String,
    /// Whether the input ended before the object did, so that values may be lost.
    pub is_truncated: bool,
}

/// An object or array whose closing bracket has not been read.
struct OpenContainer {
    closing_bracket: char,
    is_empty: bool,
}

/// Returns the object in `text` up to its first unreadable token. Commas and colons are inferred
/// from the structure, and comments are removed.
pub(super) fn recover_json(text: &str) -> RecoveredJson {
    let mut output = String::from("{");
    let mut containers = vec![OpenContainer {
        closing_bracket: '}',
        is_empty: true,
    }];
    let mut pending_key = None;
    let tokens = TOKEN.find_iter(text).map(|token| token.as_str());
    let mut tokens = tokens.filter(|token| !token.starts_with('/'));
    let is_object = tokens.next() == Some("{");
    for token in tokens.take_while(|_| is_object) {
        let Some(container) = containers.last_mut() else {
            break;
        };
        if token.starts_with(container.closing_bracket) {
            output.push(container.closing_bracket);
            containers.pop();
            pending_key = None;
            continue;
        }
        let Some(token) = normalize_token(token) else {
            break;
        };
        if container.closing_bracket == '}' && pending_key.is_none() {
            if !token.starts_with('"') {
                break;
            }
            pending_key = Some(token);
            continue;
        }
        if !std::mem::take(&mut container.is_empty) {
            output.push(',');
        }
        if let Some(key) = pending_key.take() {
            output.extend([&key, ":"]);
        }
        output.push_str(&token);
        let closing_bracket = match &*token {
            "{" => '}',
            "[" => ']',
            _ => continue,
        };
        containers.push(OpenContainer {
            closing_bracket,
            is_empty: true,
        });
    }
    output.extend(containers.iter().rev().map(|open| open.closing_bracket));
    RecoveredJson {
        text: output,
        is_truncated: !containers.is_empty(),
    }
}

/// Returns `token` if it starts a value. In a string with an invalid escape, such as a pasted
/// Windows path, every backslash is taken literally.
fn normalize_token(token: &str) -> Option<String> {
    let is_valid = |token: &str| Document::parse(token.as_bytes()).is_ok();
    if matches!(token, "{" | "[") || is_valid(token) {
        return Some(token.into());
    }
    Some(token.replace('\\', r"\\")).filter(|escaped| is_valid(escaped))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complete_values_are_recovered() {
        for (input, expected, is_truncated) in [
            (r#"{"a": [1, "x", "y"#, r#"{"a":[1,"x"]}"#, true),
            (r#"{"a": {"b": true, "c":"#, r#"{"a":{"b":true}}"#, true),
            ("{\"a\": \"x\", \0\0\0 \"b\": 1}", r#"{"a":"x"}"#, true),
            ("\0\0\0", "{}", true),
            (
                "{\"a\": [1,], // \"x\"\n \"b\": \"//\" \"c\": null,}",
                r#"{"a":[1],"b":"//","c":null}"#,
                false,
            ),
            (r#"{"a": "D:\work\new"}"#, r#"{"a":"D:\\work\\new"}"#, false),
            ("{\"a\": 1}\0\0}", r#"{"a":1}"#, false),
        ] {
            let recovered = recover_json(input);
            assert_eq!(
                (&*recovered.text, recovered.is_truncated),
                (expected, is_truncated)
            );
        }
    }

    #[test]
    fn every_prefix_yields_valid_json() {
        let text = r#"{"a": {"b": [true, -1.5e3, "x\"\u00e9"], "c": {}}, "d": null}"#;
        for length in 0..text.len() {
            let recovered = recover_json(&text[..length]);
            assert!(recovered.is_truncated && Document::parse(recovered.text.as_bytes()).is_ok());
        }
    }
}
