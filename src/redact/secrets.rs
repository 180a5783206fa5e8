//! A set of known secrets, and their replacement in a text.

mod forms;
mod index;
mod matching;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;

pub(super) use self::forms::encode_utf16;
use self::forms::{ANCHOR_LENGTH, FormKind, list_forms};
use self::index::PrefixIndex;
use super::SecretMatcher;
use super::matcher::MIN_SECRET_CHARS;
use crate::error::ErrorCode;
use crate::json::{Document, JsString};
use crate::messages::{DisplayMessage, RedactMessage};
use crate::redact::preview::mask_secret;

/// The text that replaces a secret.
pub const REPLACEMENT: &str = "[REDACTED]";

struct Form {
    secret_index: usize,
    kind: FormKind,
    /// The length in bytes of a complete copy.
    length: usize,
}

struct Tables {
    secrets: Vec<JsString>,
    forms: Vec<Form>,
    prefixes: PrefixIndex,
    /// The reversed forms that can match without their start.
    suffixes: PrefixIndex,
    anchors: AhoCorasick,
}

/// A set of secrets to find and replace. Cloning is cheap.
#[derive(Clone)]
pub struct SecretSet {
    tables: Arc<Tables>,
    /// The secrets whose inconclusive parts match too; `None` for all.
    part_filter: Option<BTreeSet<JsString>>,
}

/// Whether `byte` continues a UTF-8 sequence.
pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

pub(super) fn build_short_secret_error(message: RedactMessage) -> anyhow::Error {
    let hint = RedactMessage::UseLongerSecretOrWholeWord {
        min_length: MIN_SECRET_CHARS,
    };
    ErrorCode::UnsafeSecret
        .with_message(message)
        .with_hint(hint)
        .into()
}

fn is_json_object(text: &JsString) -> bool {
    text.as_bytes().starts_with(b"{") && Document::parse(text.as_bytes()).is_ok()
}

/// Each occurrence of an interior anchor is compared with all secrets that have it. Bytes that more secrets share are a
/// common prefix, and the anchors in each secret's own bytes still find its parts.
const MAX_FORMS_PER_INTERIOR_ANCHOR: usize = 16;

impl Tables {
    /// Each of `entries` is a secret, and whether it is a word.
    fn build(entries: BTreeSet<(String, bool)>) -> Result<Tables> {
        let mut forms = Vec::new();
        let mut prefixes = Vec::new();
        let mut suffixes = Vec::new();
        let mut anchors = BTreeSet::new();
        let mut interior_counts: HashMap<Vec<u8>, usize> = HashMap::new();
        for (secret_index, (secret, is_word)) in entries.iter().enumerate() {
            for (bytes, kind) in list_forms(secret, *is_word) {
                if matches!(kind, FormKind::Interior { .. }) {
                    let count = interior_counts.entry(bytes.clone()).or_default();
                    *count += 1;
                    if *count > MAX_FORMS_PER_INTERIOR_ANCHOR {
                        continue;
                    }
                }
                let form_index = forms.len();
                anchors.insert(bytes[..bytes.len().min(ANCHOR_LENGTH)].to_vec());
                if matches!(kind, FormKind::Text(_)) {
                    anchors.insert(bytes[bytes.len() - ANCHOR_LENGTH..].to_vec());
                    suffixes.push((bytes.iter().rev().copied().collect(), form_index));
                }
                let length = if matches!(kind, FormKind::Interior { .. }) {
                    secret.len()
                } else {
                    bytes.len()
                };
                forms.push(Form {
                    secret_index,
                    kind,
                    length,
                });
                prefixes.push((bytes, form_index));
            }
        }
        Ok(Tables {
            secrets: entries
                .into_iter()
                .map(|(secret, _)| secret.into())
                .collect(),
            forms,
            prefixes: PrefixIndex::new(prefixes),
            suffixes: PrefixIndex::new(suffixes),
            anchors: AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostFirst)
                .build(anchors)?,
        })
    }
}

impl SecretSet {
    /// Fails if ordinary text would match `secret`.
    pub fn validate_secret(secret: &str) -> Result<()> {
        if secret.chars().count() >= MIN_SECRET_CHARS && !REPLACEMENT.contains(secret) {
            return Ok(());
        }
        Err(build_short_secret_error(RedactMessage::SecretTooShort {
            secret: mask_secret(&secret.into()),
        }))
    }

    /// Creates a set of `secrets`, each of which must pass [`SecretSet::validate_secret`].
    pub fn new(secrets: Vec<String>) -> Result<SecretSet> {
        SecretSet::with_words(secrets, Vec::new())
    }

    /// Like [`SecretSet::new`], with `words` that may be short and match only as whole words.
    pub fn with_words(secrets: Vec<String>, words: Vec<String>) -> Result<SecretSet> {
        let mut entries = BTreeSet::new();
        for secret in secrets {
            SecretSet::validate_secret(&secret)?;
            entries.insert((secret, false));
        }
        for word in words {
            if word.chars().count() < 2 || word == "REDACTED" || word == REPLACEMENT {
                let error = ErrorCode::UnsafeSecret.with_message(RedactMessage::InvalidWord);
                return Err(error.with_hint(RedactMessage::UseLongerWord).into());
            }
            entries.insert((word, true));
        }
        Ok(SecretSet {
            tables: Arc::new(Tables::build(entries)?),
            part_filter: None,
        })
    }

    /// Returns a set that has the conclusive matches of every secret, but the other parts only of `secrets`.
    pub fn restrict_parts(&self, secrets: BTreeSet<JsString>) -> SecretSet {
        SecretSet {
            tables: Arc::clone(&self.tables),
            part_filter: Some(secrets),
        }
    }

    /// Whether the set has no secret.
    pub fn is_empty(&self) -> bool {
        self.tables.secrets.is_empty()
    }

    /// Returns `secret` in the masked form that reports use.
    pub fn mask(secret: &JsString) -> DisplayMessage {
        mask_secret(secret)
    }

    /// Returns a path or a message without secrets, since a file can be named after one.
    pub fn redact_for_display(&self, text: &str) -> String {
        let matches = self.find(text.as_bytes(), false).into_iter();
        let ranges = matches
            .filter(|each| each.is_conclusive)
            .map(|each| each.range);
        JsString::from(text).splice(ranges, REPLACEMENT).to_string()
    }

    /// Returns the ordered ranges of `text` to remove and their replacement, or `None` if it has no secret.
    pub(super) fn find_redaction_ranges(
        &self,
        text: &JsString,
        is_title: bool,
    ) -> Option<(Vec<Range<usize>>, String)> {
        let ranges: Vec<_> = self
            .find(text.as_bytes(), is_title)
            .into_iter()
            .map(|each| each.range)
            .collect();
        if ranges.is_empty() {
            return None;
        }
        // In a tool's arguments the secret may have been a number, which only a string can replace.
        let remains_json =
            |replacement: &str| is_json_object(&text.splice(ranges.clone(), replacement));
        let quoted = format!("\"{REPLACEMENT}\"");
        let needs_quotes =
            is_json_object(text) && !remains_json(REPLACEMENT) && remains_json(&quoted);
        Some((
            ranges,
            if needs_quotes {
                quoted
            } else {
                REPLACEMENT.into()
            },
        ))
    }

    /// Returns `text` without secrets, or `None` if it has none.
    pub fn redact_text(&self, text: &JsString, is_title: bool) -> Option<JsString> {
        let (ranges, replacement) = self.find_redaction_ranges(text, is_title)?;
        Some(text.splice(ranges, &replacement))
    }
}
