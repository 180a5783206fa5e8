//! Finds the name that a value is assigned to, and decides whether it is the name of a secret.

use crate::redact::decode::{count_leading, count_trailing};

/// The maximum number of bytes from the start of a name to its value.
pub(super) const MAX_NAME_LENGTH: usize = 80;
const PASSWORD_SUFFIXES: [&str; 7] = [
    "password",
    "passwd",
    "passphrase",
    "_pwd",
    "_pass",
    "密码",
    "口令",
];
const KEY_SUFFIXES: [&str; 7] = ["key", "secret", "token", "_sk", "密钥", "秘钥", "令牌"];
/// The operators of Chinese text: a full-width colon or equals sign, and the words for "is".
const CHINESE_OPERATORS: [&str; 4] = ["：", "＝", "是", "为"];
/// Words in the names of keys and tokens that are public, such as the ids of Lark documents.
const PUBLIC_NAME_WORDS: &str = "public pubkey publishable cache idempoten primary foreign sort partition dedup page \
    next continuation cursor sitekey objectkey rowkey doctoken docxtoken documenttoken filetoken foldertoken sheettoken \
    nodetoken objtoken wikitoken imagekey filekey";
/// Words between a name and its value: `name: A_KEY, value: …` and `A_KEY: &str = …`.
const LINK_WORDS: [&str; 3] = ["value", "str", "string"];

/// Whether `name`, in lower case and without separators, contains one of the space-separated `words`.
pub(super) fn contains_word(name: &[u8], words: &str) -> bool {
    let name = String::from_utf8_lossy(name)
        .to_ascii_lowercase()
        .replace(['_', '-', '.', ' '], "");
    words.split(' ').any(|word| name.contains(word))
}

fn has_suffix(name: &[u8], suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| {
        name[name.len().saturating_sub(suffix.len())..].eq_ignore_ascii_case(suffix.as_bytes())
    })
}

pub(in crate::redact) fn is_password_name(name: &[u8]) -> bool {
    has_suffix(name, &PASSWORD_SUFFIXES)
}

pub(in crate::redact) fn is_secret_name(name: &[u8]) -> bool {
    (is_password_name(name) || has_suffix(name, &KEY_SUFFIXES))
        && !contains_word(name, PUBLIC_NAME_WORDS)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

fn is_padding(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'"' | b'\'' | b'`' | b'\\')
}

fn trim_end(text: &[u8], predicate: impl Fn(u8) -> bool) -> &[u8] {
    &text[..text.len() - count_trailing(text, predicate)]
}

/// Splits `text` into the bytes before its trailing name, and that name.
fn split_name(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.len() - count_trailing(text, is_name_byte))
}

/// Whether `name` can take its value without an operator: `--api-key V`, `ENV APP_SECRET V`, `getenv("A_KEY", "V")`.
fn is_option_or_variable(name: &[u8]) -> bool {
    name.starts_with(b"--") || (name.contains(&b'_') && !name.iter().any(u8::is_ascii_lowercase))
}

/// Returns the name before a link word, which `text` precedes.
fn find_linked_name(text: &[u8]) -> &[u8] {
    let is_filler =
        |byte: u8| is_padding(byte) || matches!(byte, b':' | b',' | b'&' | b'\n' | b'\r');
    let mut text = trim_end(text, is_filler);
    // The prefilter reads JSON, in which the line break is an escape.
    while let [rest @ .., b'\\', b'n' | b'r'] = text {
        text = trim_end(rest, is_filler);
    }
    split_name(text).1
}

/// Returns the name that the value after `before` is assigned to.
pub(super) fn find_assigned_name(before: &[u8]) -> Option<&[u8]> {
    let unpadded = trim_end(before, is_padding);
    let mut text = trim_end(unpadded, |byte| matches!(byte, b'=' | b':' | b'>'));
    if text.last().is_some_and(|byte| !byte.is_ascii()) {
        for operator in CHINESE_OPERATORS {
            text = text.trim_suffix(operator.as_bytes());
        }
    }
    let has_operator = text.len() < unpadded.len();
    if let [rest @ .., b'"' | b'\'', b','] = text {
        text = rest;
    }
    let text = trim_end(text, |byte| is_padding(byte) || byte == b']');
    if !text.last()?.is_ascii() {
        // A Chinese label has no word boundary, and its last two characters decide.
        return Some(&text[text.len().saturating_sub(6)..]);
    }
    // The names of secrets, the link words and `auth` end in one of these letters.
    if !b"ytndeskrgh".contains(&text.last()?.to_ascii_lowercase()) {
        return None;
    }
    let (preceding, name) = split_name(text);
    if !has_operator {
        return is_option_or_variable(name).then_some(name);
    }
    if LINK_WORDS
        .iter()
        .any(|word| name.eq_ignore_ascii_case(word.as_bytes()))
    {
        return Some(find_linked_name(preceding));
    }
    // The labels of cloud consoles contain spaces.
    for label in ["AccessKey Secret", "Secret access key", "API key"] {
        if has_suffix(text, &[label]) {
            return Some(&text[text.len() - label.len()..]);
        }
    }
    Some(name)
}

/// Returns the number of bytes at the start of `text` that are the rest of a name and its operator.
pub(super) fn measure_name_and_operator(text: &[u8]) -> usize {
    let mut rest = &text[count_leading(text, is_name_byte)..];
    loop {
        rest = &rest[count_leading(rest, |byte| is_padding(byte) || b"=:>]".contains(&byte))..];
        match CHINESE_OPERATORS
            .iter()
            .find_map(|operator| rest.strip_prefix(operator.as_bytes()))
        {
            Some(remainder) => rest = remainder,
            None => return text.len() - rest.len(),
        }
    }
}
