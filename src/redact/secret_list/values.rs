//! Decides which values in a secrets file are secrets.

use crate::redact::detect::{
    find_url_password, is_password_name, is_placeholder, is_random, is_secret_name,
};
use crate::redact::matcher::MIN_SECRET_CHARS;
use crate::redact::{PatternMatcher, SecretMatcher};

const KEYWORD_VALUES: &str = "true false yes no on off null none";
/// Passwords that are also ordinary text in sessions.
const DEFAULT_PASSWORDS: &str = "password passw0rd postgres postgresql mysql mariadb mongodb redis root admin \
    administrator secret test guest user default development production minioadmin rabbitmq keycloak 123456 12345678 \
    123456789 1234567890";
/// The minimum length of a random word that counts as a secret inside a longer text.
const MIN_TOKEN_LENGTH: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueKind {
    Secret,
    /// A secret only together with its name, as in `POSTGRES_PASSWORD=postgres`.
    DefaultPassword,
    Plain,
}

fn is_listed(value: &str, words: &str) -> bool {
    words
        .split(' ')
        .any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether `name` is certainly a variable name, and not the start of a secret that contains `=`.
pub(super) fn is_variable_name(name: &str) -> bool {
    let is_single_case = name == name.to_ascii_uppercase() || name == name.to_ascii_lowercase();
    let has_digit = name.contains(|character: char| character.is_ascii_digit());
    is_secret_name(name.as_bytes())
        || ((is_single_case || !has_digit) && !is_random(name.as_bytes()))
}

/// Whether `value` is one generated word. `Qwen3-235B-A22B` is not, because each of its segments is short.
fn is_generated(value: &str) -> bool {
    let mut segments = value.split(['-', '_', '.', '/', ':']);
    value.bytes().all(|byte| byte.is_ascii_graphic())
        && (segments
            .any(|segment| segment.len() >= MIN_SECRET_CHARS && is_random(segment.as_bytes()))
            || (value.len() >= 32 && is_random(value.as_bytes())))
}

fn is_file_path(value: &str) -> bool {
    let has_path_prefix = ["/", "./", "../", "~/", ".\\"]
        .iter()
        .any(|prefix| value.starts_with(prefix));
    (has_path_prefix || matches!(value.get(1..3), Some(":\\" | ":/")))
        && !is_random(value.as_bytes())
}

fn get_url_password(url: &str) -> Option<&str> {
    Some(&url[find_url_password(url.as_bytes(), url.find("://")? + 3)?])
}

/// Whether `password` is unlike ordinary text, so that it can be removed without its URL.
fn is_distinctive(password: &str) -> bool {
    password.len() >= MIN_SECRET_CHARS
        && !password.bytes().all(|byte| byte.is_ascii_lowercase())
        && !is_placeholder(password.as_bytes())
        && !is_listed(password, DEFAULT_PASSWORDS)
}

fn classify_url(url: &str) -> ValueKind {
    // The path or the query of a webhook is its secret.
    let mut words = url
        .splitn(4, '/')
        .nth(3)
        .unwrap_or_default()
        .split(['/', '?', '=', '&']);
    let is_secret = match get_url_password(url) {
        Some(password) => !is_distinctive(password),
        None => words.any(|word| word.len() >= MIN_TOKEN_LENGTH && is_generated(word)),
    };
    if is_secret {
        ValueKind::Secret
    } else {
        ValueKind::Plain
    }
}

/// Classifies the whole `value` of the variable `name`. It can contain a secret even if it is [`ValueKind::Plain`].
pub(super) fn classify_value(name: &str, value: &str) -> ValueKind {
    if value.is_empty()
        || is_listed(value, KEYWORD_VALUES)
        || value.starts_with("${")
        || is_file_path(value)
    {
        return ValueKind::Plain;
    }
    if value.contains("://") {
        return classify_url(value);
    }
    if is_generated(value) {
        return ValueKind::Secret;
    }
    let is_setting = value.len() < MIN_SECRET_CHARS
        && value.bytes().all(|byte| byte.is_ascii_digit())
        && !is_password_name(name.as_bytes());
    // `$` and a bracket also begin real passwords.
    let is_sample = is_placeholder(value.trim_start_matches(['$', '%', '[']).as_bytes());
    if !is_secret_name(name.as_bytes()) || is_setting || is_sample {
        ValueKind::Plain
    } else if is_listed(value, DEFAULT_PASSWORDS) {
        ValueKind::DefaultPassword
    } else {
        ValueKind::Secret
    }
}

/// Lists the secrets inside `text`: detected keys, long generated words, and the credentials of URLs.
pub(super) fn list_embedded_secrets(text: &str) -> Vec<String> {
    let matches = PatternMatcher.find(text.as_bytes(), false).into_iter();
    let mut secrets: Vec<String> = matches
        .filter(|each| each.is_certain)
        .map(|each| each.secret.to_string())
        .collect();
    for word in
        text.split(|character: char| !character.is_ascii_graphic() || ",;\"'`".contains(character))
    {
        if word.contains("://") {
            secrets.extend(
                get_url_password(word)
                    .filter(|password| is_distinctive(password))
                    .map(String::from),
            );
            let parameters = word
                .split(['?', '&', '#'])
                .skip(1)
                .filter_map(|parameter| parameter.split_once('='));
            for (name, value) in parameters {
                if is_secret_name(name.as_bytes()) && is_generated(value) {
                    secrets.push(value.into());
                }
            }
        } else if word.len() >= MIN_TOKEN_LENGTH && is_generated(word) && !is_file_path(word) {
            secrets.push(word.into());
        }
    }
    secrets.sort();
    secrets.dedup();
    secrets
}
