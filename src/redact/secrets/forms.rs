//! The byte strings that count as a copy of a secret.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use crate::json::JsString;
use crate::redact::decode::{DecodedText, LineBreaks, count_leading, count_trailing};
use crate::redact::detect::{is_random, list_private_key_lines, measure_issuer_prefix};
use crate::redact::matcher::MIN_SECRET_CHARS;

/// The length in bytes of the prefix and the suffix of a form that the prefilter searches for.
pub(super) const ANCHOR_LENGTH: usize = 6;

/// A secret of at least this many characters is matched anywhere, even if whole words were requested.
const MAX_WORD_LENGTH: usize = 16;
/// The number of spaces in a secret at which a line wrap is recognised.
const MAX_WRAP_COUNT: usize = 16;
/// The distance between [`FormKind::Interior`] forms, and the offset at which they end.
const INTERIOR_STEP: usize = 12;
const MAX_INTERIOR_OFFSET: usize = 64;

/// The number of bytes at each end of a form that unrelated text can share. A truncated part must be longer.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PublicLengths {
    pub prefix: usize,
    pub suffix: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FormKind {
    /// Matches completely, or truncated at one end.
    Text(PublicLengths),
    /// Matches only completely.
    Exact,
    /// Matches only completely, and between word boundaries.
    Word,
    /// Counts as a part of the secret even if it matches completely.
    Fragment,
    /// The bytes of the secret at `offset`, which locate a part that is truncated at both ends.
    Interior { offset: usize },
    /// Matches completely, or as a prefix longer than `public_length`.
    /// The flags specify whether the adjacent Base64 character also has bits of the secret.
    Base64 {
        shares_previous: bool,
        shares_next: bool,
        public_length: usize,
    },
}

/// Forms, each with its kind.
type Forms = BTreeSet<(Vec<u8>, FormKind)>;

fn escape_json(text: &str) -> String {
    let literal = JsString::from(text).to_json();
    literal[1..literal.len() - 1].into()
}

/// Escapes as Python and PHP do in JSON.
fn escape_non_ascii(text: &str) -> String {
    let escape = |unit: u16| {
        if unit < 0x80 {
            char::from(unit as u8).into()
        } else {
            format!("\\u{unit:04x}")
        }
    };
    text.encode_utf16().map(escape).collect()
}

/// Escapes as JavaScript's `encodeURIComponent` does.
fn escape_percent(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_.!~*'()".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(escape).collect()
}

pub(in crate::redact) fn encode_utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Returns `text` as it is, and as a JSON string nested up to three levels deep.
fn list_json_forms(text: &str) -> Vec<String> {
    let ascii = escape_non_ascii(&escape_json(text));
    let mut forms = vec![text.into()];
    for once in BTreeSet::from([escape_json(text), ascii.replace('/', "\\/"), ascii]) {
        let twice = escape_json(&once);
        forms.extend([escape_json(&twice), twice, once]);
    }
    forms
}

/// Returns `text` as the common HTML and XML serializers escape it.
fn list_markup_forms(text: &str) -> BTreeSet<String> {
    let base = text.replace('&', "&amp;").replace('<', "&lt;");
    let mut forms = BTreeSet::new();
    for escaped in [base.replace('>', "&gt;"), base] {
        for quote in ["\"", "&quot;", "&#34;"] {
            for apostrophe in ["'", "&apos;", "&#39;", "&#039;", "&#x27;"] {
                forms.insert(escaped.replace('"', quote).replace('\'', apostrophe));
            }
        }
    }
    forms.remove(text);
    forms
}

/// Measures an issuer prefix, a URL's scheme and user, or a leading word: `password` in `password2024`.
fn measure_public_prefix(secret: &str) -> usize {
    /// A placeholder such as `sk-proj-ab...` can share this many more characters by chance.
    const ISSUER_MARGIN: usize = 2;
    let bytes = secret.as_bytes();
    if let Some(length) = measure_issuer_prefix(bytes) {
        return length + ISSUER_MARGIN;
    }
    if let Some((scheme, rest)) = secret.split_once("://") {
        return scheme.len() + 3 + rest.find([':', '/']).map_or(0, |index| index + 1);
    }
    let word_length = if bytes[0].is_ascii_alphabetic() {
        1 + count_leading(&bytes[1..], |byte| byte.is_ascii_lowercase())
    } else {
        count_leading(bytes, |byte| !byte.is_ascii())
    };
    if word_length < bytes.len() {
        word_length
    } else {
        0
    }
}

/// Measures a URL's host and path, or a trailing word with its separator: `-production` in `Xk9m-production`.
fn measure_public_suffix(secret: &str) -> usize {
    let bytes = secret.as_bytes();
    if secret.contains("://")
        && let Some(index) = secret.rfind('@')
    {
        return secret.len() - index;
    }
    let letter_count = count_trailing(bytes, |byte| byte.is_ascii_lowercase());
    let word_length = match bytes[..bytes.len() - letter_count].last() {
        Some(b'-' | b'_' | b'.' | b' ' | b'/') => letter_count + 1,
        _ => count_trailing(bytes, |byte| !byte.is_ascii()),
    };
    if word_length < bytes.len() {
        word_length
    } else {
        0
    }
}

/// Classifies a Base64 line of a private key.
fn classify_key_line(line: &[u8], is_first: bool) -> FormKind {
    // OpenSSH keys of one algorithm have the same first line, and a short last line is not distinctive.
    if line.starts_with(b"b3BlbnNzaC1rZXk") || line.len() < 2 * MIN_SECRET_CHARS {
        return FormKind::Fragment;
    }
    // The first line begins with the DER header: 16 bytes for Ed25519, and at most 38 for other algorithms.
    let header_length = if line.starts_with(b"MC4CAQAw") {
        24
    } else {
        52
    };
    FormKind::Text(PublicLengths {
        prefix: if is_first { header_length } else { 0 },
        suffix: 0,
    })
}

/// Adds the Base64 characters that depend only on `bytes`, for each offset modulo 3 and both alphabets.
/// The first `public_length` of `bytes` are not secret.
fn add_base64_forms(forms: &mut Forms, bytes: &[u8], public_length: usize) {
    /// The number of Base64 characters after the public ones that a truncated prefix must have.
    const MIN_PRIVATE_LENGTH: usize = 16;
    for alignment in 0..3_usize {
        let padded = [&[0; 2][..alignment], bytes].concat();
        let kind = FormKind::Base64 {
            shares_previous: alignment > 0,
            shares_next: !padded.len().is_multiple_of(3),
            public_length: public_length * 4 / 3 + MIN_PRIVATE_LENGTH,
        };
        for encoded in [
            STANDARD_NO_PAD.encode(&padded),
            URL_SAFE_NO_PAD.encode(&padded),
        ] {
            forms.insert((
                encoded[(alignment * 8).div_ceil(6)..padded.len() * 8 / 6].into(),
                kind,
            ));
        }
    }
}

/// Adds `secret` in the character encodings of Windows consoles, and in Base64.
fn add_encoded_forms(forms: &mut Forms, secret: &str, public_length: usize) {
    add_base64_forms(forms, secret.as_bytes(), public_length);
    // PowerShell's -EncodedCommand is Base64 of UTF-16.
    add_base64_forms(forms, &encode_utf16(secret), 2 * public_length);
    let base64 = STANDARD_NO_PAD.encode(secret);
    let inner_forms = [
        base64[..secret.len() * 8 / 6].to_owned(),
        escape_json(secret),
        escape_percent(secret),
        secret.replace('\n', "\r\n"),
    ];
    for inner_form in inner_forms.iter().filter(|form| *form != secret) {
        add_base64_forms(forms, inner_form.as_bytes(), inner_form.len());
    }
    if !secret.is_ascii() {
        forms.insert((
            encoding_rs::GB18030.encode(secret).0.into(),
            FormKind::Exact,
        ));
        forms.insert((encode_utf16(secret), FormKind::Exact));
    }
}

/// Adds what [`DecodedText`] makes of `secret`, since the text around it is decoded too.
fn add_decoded_forms(forms: &mut Forms, secret: &str, kind: FormKind) {
    // After a percent sign, a secret that starts with two hex digits loses them to an escape.
    let starts_with_hex = secret.bytes().take(2).all(|byte| byte.is_ascii_hexdigit());
    let after_percent = (starts_with_hex && kind != FormKind::Word).then(|| format!("%{secret}"));
    for text in [secret].into_iter().chain(after_percent.as_deref()) {
        if let Some(decoded) = DecodedText::new(text.as_bytes(), LineBreaks::Remove)
            && decoded.bytes.len() >= MIN_SECRET_CHARS
            && (text == secret || decoded.bytes.len() == secret.len() - 1)
        {
            forms.insert((decoded.bytes, kind));
        }
    }
}

/// Adds `secret` without each one of its spaces, which a line wrap replaces.
fn add_wrapped_forms(forms: &mut Forms, secret: &str) {
    for (index, _) in secret.match_indices(' ').take(MAX_WRAP_COUNT) {
        forms.insert((
            [&secret[..index], &secret[index + 1..]].concat().into(),
            FormKind::Exact,
        ));
    }
}

fn add_interior_forms(forms: &mut Forms, secret: &str) {
    if !secret.is_ascii()
        || secret.contains("://")
        || secret.starts_with("eyJ")
        || !is_random(secret.as_bytes())
    {
        return;
    }
    let end = secret
        .len()
        .saturating_sub(ANCHOR_LENGTH)
        .min(MAX_INTERIOR_OFFSET);
    for offset in (INTERIOR_STEP..end).step_by(INTERIOR_STEP) {
        forms.insert((
            secret[offset..offset + ANCHOR_LENGTH].into(),
            FormKind::Interior { offset },
        ));
    }
}

/// Lists the forms of `secret`. If it `is_word` and short, they match only between word boundaries.
pub(super) fn list_forms(secret: &str, is_word: bool) -> Forms {
    /// The length of a BEGIN marker and the public start of a key's body.
    const PRIVATE_KEY_HEADER_LENGTH: usize = 160;
    let character_count = secret.chars().count();
    let key_lines = list_private_key_lines(secret.as_bytes());
    let is_private_key = !key_lines.is_empty();
    let public_lengths = PublicLengths {
        prefix: if is_private_key {
            PRIVATE_KEY_HEADER_LENGTH
        } else {
            measure_public_prefix(secret)
        },
        suffix: measure_public_suffix(secret),
    };
    let is_word = is_word && character_count < MAX_WORD_LENGTH;
    let complete_kind = if is_word {
        FormKind::Word
    } else {
        FormKind::Exact
    };
    let text_kind = if is_word || is_private_key {
        complete_kind
    } else {
        FormKind::Text(public_lengths)
    };

    let mut forms: Forms = list_json_forms(secret)
        .into_iter()
        .map(|form| (form.into(), text_kind))
        .collect();
    for form in list_markup_forms(secret) {
        forms.insert((form.into(), complete_kind));
    }
    add_decoded_forms(&mut forms, secret, complete_kind);
    if !is_private_key && secret.contains(' ') {
        forms.insert((secret.replace(' ', "+").into(), complete_kind));
    }
    if !is_private_key && !is_word {
        add_wrapped_forms(&mut forms, secret);
        add_interior_forms(&mut forms, secret);
    }
    for (index, line) in key_lines.into_iter().enumerate() {
        let kind = classify_key_line(&line, index == 0);
        forms.insert((line, kind));
    }
    if character_count >= MIN_SECRET_CHARS {
        add_encoded_forms(&mut forms, secret, public_lengths.prefix);
    }
    forms
}
