//! The masked context that the preview prints for a match.

use super::SecretMatch;
use crate::json::JsString;
use crate::messages::{DisplayMessage, RedactMessage};

/// The number of bytes of context on each side of a match.
const CONTEXT_LENGTH: usize = 32;

/// Masks each word of `bytes` that could be another secret, or a part of one.
fn mask_tokens(bytes: &[u8]) -> String {
    let text =
        String::from_utf8_lossy(bytes).replace(|c: char| c == '\u{fffd}' || c.is_control(), "");
    let mut masked = String::new();
    for piece in text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_mixed_case = word.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
            && word.bytes().any(|byte| byte.is_ascii_lowercase());
        let is_irregular = is_mixed_case || word.bytes().any(|byte| byte.is_ascii_digit());
        masked.push_str(if word.len() > 14 || (word.len() > 4 && is_irregular) {
            "…"
        } else {
            word
        });
        masked.push_str(&piece[word.len()..]);
    }
    masked
}

/// Sets the `context` of `matches`, which are ordered and disjoint. A context ends at a line break or another match.
pub(super) fn add_contexts(text: &[u8], matches: &mut [SecretMatch]) {
    for index in 0..matches.len() {
        let range = matches[index].range.clone();
        let previous_end = matches[..index]
            .last()
            .map_or(0, |secret_match| secret_match.range.end);
        let next_start = matches
            .get(index + 1)
            .map_or(text.len(), |secret_match| secret_match.range.start);
        let before =
            &text[previous_end.max(range.start.saturating_sub(CONTEXT_LENGTH))..range.start];
        let after = &text[range.end..next_start.min(range.end + CONTEXT_LENGTH)];
        let before = mask_tokens(
            before
                .rsplit(|byte| *byte == b'\n')
                .next()
                .unwrap_or_default(),
        );
        let after = mask_tokens(
            after
                .split(|byte| *byte == b'\n')
                .next()
                .unwrap_or_default(),
        );
        let secret = mask_secret(&JsString::from(text[range].to_vec()));
        matches[index].context = Some(
            RedactMessage::MatchContext {
                before,
                secret,
                after,
            }
            .into(),
        );
    }
}

/// Returns the length of `secret` and at most 6 of its characters, such as `sk-3…64 (35 characters)`.
pub(super) fn mask_secret(secret: &JsString) -> DisplayMessage {
    let characters: Vec<char> = secret.to_string().chars().collect();
    let length = characters.len();
    let head = String::from_iter(&characters[..(length / 8).min(4)]);
    let tail = String::from_iter(&characters[length - (length / 16).min(2)..]);
    RedactMessage::MaskedSecret { head, tail, length }.into()
}
