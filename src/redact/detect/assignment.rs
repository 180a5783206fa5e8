//! Secrets without a format, which are identified by their context: a variable name, a header or a URL.

use std::ops::Range;

use super::names::{
    MAX_NAME_LENGTH, contains_word, find_assigned_name, is_password_name, is_secret_name,
    measure_name_and_operator,
};
use crate::redact::SecretMatch;
use crate::redact::decode::{count_leading, count_trailing};
use crate::redact::matcher::MIN_SECRET_CHARS;
use crate::redact::matcher::create_match;

const MAX_VALUE_LENGTH: usize = 512;

/// Words that make a name specific to an issuer, so that its value is certainly a secret.
const ISSUER_NAME_WORDS: &str = "secretaccesskey accesskeysecret accountkey aliyun alibaba dashscope tencent volc \
    baidu qianfan zhipu minimax moonshot deepseek lark feishu dingtalk wechat openai azure mistral cohere together \
    serper serpapi bocha brave cloudflare twilio mailgun discord heroku datadog";
const PLACEHOLDER_WORDS: [&str; 10] = [
    "example",
    "xxxxxx",
    "your_",
    "your-",
    "changeme",
    "placeholder",
    "redacted",
    "abcdefgh",
    "0123456789abcdef",
    "1234567890abcdef",
];

/// Whether `value` is a template, a documentation sample, or ends in a run of one character.
pub(in crate::redact) fn is_placeholder(value: &[u8]) -> bool {
    let text = String::from_utf8_lossy(value).to_ascii_lowercase();
    let repeat_count = count_trailing(value, |byte| Some(&byte) == value.last());
    repeat_count >= value.len().min(12)
        || text.starts_with(['$', '<', '{', '%', '['])
        || ["${", "{{", "...", "***"]
            .iter()
            .chain(&PLACEHOLDER_WORDS)
            .any(|word| text.contains(word))
}

/// Whether `value` changes between lower case, upper case, digits and punctuation as often as random text does.
pub(in crate::redact) fn is_random(value: &[u8]) -> bool {
    let classify = |byte: u8| {
        (
            byte.is_ascii_lowercase(),
            byte.is_ascii_uppercase(),
            byte.is_ascii_digit(),
        )
    };
    let is_separator = |byte: u8| b"-_./".contains(&byte);
    // The start of a capitalised word and a separator are as common in identifiers.
    let is_change = |pair: &&[u8]| {
        classify(pair[0]) != classify(pair[1])
            && !(pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase())
            && !pair.iter().any(|byte| is_separator(*byte))
    };
    let change_count = value.windows(2).filter(is_change).count();
    let has_digit = value.iter().any(u8::is_ascii_digit);
    change_count >= 3 && change_count * if has_digit { 5 } else { 4 } >= value.len()
}

fn match_assignment(text: &[u8], name: &[u8], value_start: usize) -> Option<SecretMatch> {
    // `key` alone names the key of any map entry.
    if !is_secret_name(name) || name == b"key" || name == b"Key" {
        return None;
    }
    let is_password = is_password_name(name);
    let is_quoted = matches!(text[..value_start], [.., b'"' | b'\'']);
    let delimiters: &[u8] = if is_quoted {
        b"\"'`\\"
    } else if is_password {
        b"\"'`\\,;()[]{}<>"
    } else {
        b"\"'`\\,;()[]{}<>&"
    };
    let window = &text[value_start..text.len().min(value_start + MAX_VALUE_LENGTH)];
    let length = count_leading(window, |byte| {
        byte.is_ascii_graphic() && !delimiters.contains(&byte)
    });
    let is_call = window.get(length) == Some(&b'(');
    let length = length - count_trailing(&window[..length], |byte| byte == b'.').min(1);
    let value = &window[..length];
    let min_length = if is_password { 10 } else { 16 };
    if length < min_length
        || length == MAX_VALUE_LENGTH
        || is_call
        || !is_random(value)
        || is_placeholder(value)
    {
        return None;
    }
    Some(create_match(
        text,
        value_start..value_start + length,
        length >= 24 && contains_word(name, ISSUER_NAME_WORDS),
    ))
}

/// Matches the value at `value_start` if it is assigned to the name of a secret, or follows `Bearer`.
pub(super) fn match_value(text: &[u8], value_start: usize) -> Option<SecretMatch> {
    let before = &text[value_start.saturating_sub(MAX_NAME_LENGTH)..value_start];
    if before.ends_with(b"Bearer ") {
        return match_assignment(text, b"token", value_start);
    }
    match_assignment(text, find_assigned_name(before)?, value_start)
}

/// Matches the value that is assigned to the name that contains `offset`.
pub(super) fn match_name(text: &[u8], offset: usize) -> Option<SecretMatch> {
    let window = &text[offset..text.len().min(offset + MAX_NAME_LENGTH)];
    match_value(text, offset + measure_name_and_operator(window))
}

/// Returns the range of the password in the URL whose authority begins at `start`.
pub(in crate::redact) fn find_url_password(text: &[u8], start: usize) -> Option<Range<usize>> {
    let window = &text[start..text.len().min(start + MAX_VALUE_LENGTH)];
    let authority = &window[..count_leading(window, |byte| {
        byte.is_ascii_graphic() && !b"/\"'`\\<>".contains(&byte)
    })];
    let user_info = &authority[..memchr::memrchr(b'@', authority)?];
    let password_offset = memchr::memchr(b':', user_info)? + 1;
    // In `host:3000?email=a@b.test`, the colon precedes a port and the at sign is in the query.
    let password = &user_info[password_offset..];
    let digit_count = count_leading(password, |byte| byte.is_ascii_digit());
    let is_port = (2..=5).contains(&digit_count)
        && matches!(password.get(digit_count), Some(b'?' | b'#'))
        && password.contains(&b'=');
    (!is_port).then_some(start + password_offset..start + user_info.len())
}

/// Matches the password of the URL whose authority begins at `authority_start`.
pub(super) fn match_url(text: &[u8], authority_start: usize) -> Option<SecretMatch> {
    match_password(text, find_url_password(text, authority_start)?)
}

/// Matches the password in `user:password`, which ends at `end`, as in Go's `user:password@tcp(host)/database`.
pub(super) fn match_user_info(text: &[u8], end: usize) -> Option<SecretMatch> {
    let before = &text[end.saturating_sub(MAX_VALUE_LENGTH)..end];
    let length = count_trailing(before, |byte| {
        byte.is_ascii_graphic() && !b":\"'`\\".contains(&byte)
    });
    before[..before.len() - length].strip_suffix(b":")?;
    match_password(text, end - length..end)
}

/// Whether the Base64 after `before` is `user:password`, as in HTTP Basic authentication and Docker's `auth`.
pub(super) fn is_basic_credential(before: &[u8]) -> bool {
    let before = &before[before.len().saturating_sub(MAX_NAME_LENGTH)..];
    before.ends_with(b"Basic ")
        || find_assigned_name(before).is_some_and(|name| matches!(name, b"auth" | b"_auth"))
}

/// Matches the password at `range`. One that is a word with a suffix could be ordinary text, so it is uncertain.
fn match_password(text: &[u8], range: Range<usize>) -> Option<SecretMatch> {
    if range.len() < MIN_SECRET_CHARS {
        return None;
    }
    let password = &text[range.clone()];
    let stem = &password
        [1..password.len() - count_trailing(&password[1..], |byte| !byte.is_ascii_alphabetic())];
    let is_word = stem
        .iter()
        .all(|byte| matches!(byte, b'a'..=b'z' | b'-' | b'_'));
    let is_sample = password
        .iter()
        .all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(byte))
        && (is_word
            || !password.iter().any(u8::is_ascii_lowercase)
            || contains_word(password, "password secret"));
    (!is_sample && !is_placeholder(password)).then(|| create_match(text, range, !is_word))
}
