//! Finds the forms of known secrets in a text, complete or truncated.

use std::cmp::Reverse;
use std::ops::Range;

use aho_corasick::Input;

use super::forms::FormKind;
use super::{ANCHOR_LENGTH, MIN_SECRET_CHARS, SecretSet, is_continuation};
use crate::json::JsString;
use crate::redact::decode::{DecodedText, LineBreaks, count_leading, count_trailing};
use crate::redact::detect::{is_random, is_token_byte};
use crate::redact::preview::add_contexts;
use crate::redact::{SecretMatch, SecretMatcher};

/// The minimum number of characters in a part that adjoins a truncation marker.
const MIN_LENGTH_AT_MARKER: usize = ANCHOR_LENGTH;
/// The minimum number of characters in a part at the start or the end of a text.
const MIN_LENGTH_AT_EDGE: usize = 12;
/// A part with this many random private bytes is not coincidental.
const MIN_CONCLUSIVE_LENGTH: usize = 16;
const MARKERS_AFTER_PART: [&str; 14] = [
    "…",
    "...",
    "[...",
    "[…",
    "[truncated",
    "(truncated",
    "<truncated",
    "[output truncated",
    "(line truncated",
    "（已截断",
    "(已截断",
    "[已截断",
    "【已截断",
    "\u{fffd}",
];
const MARKERS_BEFORE_PART: [&str; 5] = ["…", "...", "...]", "…]", "truncated]"];

/// What adjoins a part on the side where the rest of the secret is missing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Boundary {
    TruncationMarker,
    EdgeOfText,
    OtherText,
}

impl Boundary {
    fn find_after(text: &[u8], end: usize, is_title: bool) -> Boundary {
        let rest = text[end..].trim_ascii_start();
        if (is_title && rest.is_empty())
            || MARKERS_AFTER_PART
                .iter()
                .any(|marker| rest.starts_with(marker.as_bytes()))
        {
            return Boundary::TruncationMarker;
        }
        if rest.is_empty() {
            Boundary::EdgeOfText
        } else {
            Boundary::OtherText
        }
    }

    fn find_before(text: &[u8], start: usize) -> Boundary {
        let rest = text[..start].trim_ascii_end();
        if MARKERS_BEFORE_PART
            .iter()
            .any(|marker| rest.ends_with(marker.as_bytes()))
        {
            return Boundary::TruncationMarker;
        }
        if rest.is_empty() {
            Boundary::EdgeOfText
        } else {
            Boundary::OtherText
        }
    }

    /// Whether `part` is long enough to count at this boundary.
    fn accepts_part(self, part: &[u8]) -> bool {
        let character_count = part.iter().filter(|byte| !is_continuation(**byte)).count();
        match self {
            Boundary::TruncationMarker => character_count >= MIN_LENGTH_AT_MARKER,
            Boundary::EdgeOfText => character_count >= MIN_LENGTH_AT_EDGE,
            Boundary::OtherText => false,
        }
    }
}

/// Whether `offset` follows a backslash in a Windows path, where `\n` in `C:\nancy` is not an escape.
fn follows_path_separator(text: &[u8], offset: usize) -> bool {
    const MAX_PATH_LENGTH: usize = 260;
    let before = &text[offset.saturating_sub(MAX_PATH_LENGTH)..offset];
    let word = &before[before.len() - count_trailing(before, |byte| !b" \n\"".contains(&byte))..];
    let has_drive = word.windows(3).enumerate().any(|(index, window)| {
        matches!(window, [b'A'..=b'Z', b':', b'\\'])
            && !word[..index].last().is_some_and(u8::is_ascii_alphanumeric)
    });
    has_drive && follows_escape(text, offset)
}

fn follows_escape(text: &[u8], offset: usize) -> bool {
    matches!(text[..offset], [.., b'\\', b'n' | b'r' | b't'])
}

/// Whether `range` has a word boundary on each side. Chinese and Japanese have one between any two characters.
fn is_whole_word(text: &[u8], range: &Range<usize>) -> bool {
    let is_word_character = |character: char| {
        (character.is_alphanumeric() || character == '_') && character < '\u{2e80}'
    };
    let is_boundary = |offset: usize| {
        let before = String::from_utf8_lossy(&text[offset.saturating_sub(4)..offset]);
        let after = String::from_utf8_lossy(&text[offset..text.len().min(offset + 4)]);
        !(before.ends_with(is_word_character) && after.starts_with(is_word_character))
    };
    let starts_line =
        follows_escape(text, range.start) && !follows_path_separator(text, range.start);
    (starts_line || is_boundary(range.start)) && is_boundary(range.end)
}

/// Extends `range` over the adjacent Base64 characters that have bits of the secret, and over the padding.
fn extend_base64(
    text: &[u8],
    mut range: Range<usize>,
    shares_previous: bool,
    shares_next: bool,
) -> Range<usize> {
    if shares_previous && range.start > 0 && is_token_byte(text[range.start - 1]) {
        range.start -= 1;
    }
    if shares_next && text.get(range.end).is_some_and(|byte| is_token_byte(*byte)) {
        range.end += 1 + count_leading(&text[range.end + 1..], |byte| byte == b'=').min(2);
    }
    range
}

fn count_equal<'b>(
    left: impl Iterator<Item = &'b u8>,
    right: impl Iterator<Item = &'b u8>,
) -> usize {
    left.zip(right)
        .take_while(|(left, right)| left == right)
        .count()
}

/// Sorts `matches` and joins those that overlap.
fn merge_overlapping(matches: &mut Vec<SecretMatch>) {
    matches.sort_by_key(|each| {
        (
            each.range.start,
            !each.is_conclusive,
            Reverse(each.range.end),
        )
    });
    matches.dedup_by(|later, earlier| {
        if later.range.start >= earlier.range.end {
            return false;
        }
        earlier.range.end = earlier.range.end.max(later.range.end);
        if later.is_conclusive && !earlier.is_conclusive {
            earlier.is_conclusive = true;
            earlier.secret = later.secret.clone();
        }
        true
    });
}

impl SecretSet {
    fn get_secret(&self, form_index: usize) -> &JsString {
        &self.tables.secrets[self.tables.forms[form_index].secret_index]
    }

    /// Returns the match for a part at `range`, unless it is inconclusive and excluded by `part_filter`.
    /// `private_bytes` is the part without what unrelated text can share.
    fn match_part(
        &self,
        form_index: usize,
        range: Range<usize>,
        private_bytes: &[u8],
    ) -> Option<SecretMatch> {
        let secret = self.get_secret(form_index);
        let is_conclusive = private_bytes.len() >= MIN_CONCLUSIVE_LENGTH
            && 2 * range.len() >= self.tables.forms[form_index].length
            && is_random(private_bytes);
        let is_allowed = is_conclusive
            || self
                .part_filter
                .as_ref()
                .is_none_or(|secrets| secrets.contains(secret));
        is_allowed.then(|| SecretMatch {
            is_conclusive,
            ..SecretMatch::new(range, secret.clone())
        })
    }

    /// Matches a part that is truncated at both ends, and has the byte at `secret_offset` at `text_offset`.
    fn match_interior(
        &self,
        text: &[u8],
        form_index: usize,
        text_offset: usize,
        secret_offset: usize,
    ) -> Option<SecretMatch> {
        let (secret_head, secret_tail) = self
            .get_secret(form_index)
            .as_bytes()
            .split_at(secret_offset);
        let start =
            text_offset - count_equal(text[..text_offset].iter().rev(), secret_head.iter().rev());
        let end = text_offset + count_equal(text[text_offset..].iter(), secret_tail.iter());
        let is_part = end - start >= MIN_CONCLUSIVE_LENGTH
            && Boundary::find_before(text, start) != Boundary::OtherText
            && Boundary::find_after(text, end, false) != Boundary::OtherText;
        if !is_part {
            return None;
        }
        self.match_part(form_index, start..end, &text[start..end])
    }

    /// Returns the match for a form that `text` contains completely at `range`.
    fn match_complete(
        &self,
        text: &[u8],
        form_index: usize,
        range: Range<usize>,
    ) -> Option<SecretMatch> {
        let range = match self.tables.forms[form_index].kind {
            FormKind::Word if !is_whole_word(text, &range) => return None,
            FormKind::Fragment => return self.match_part(form_index, range, &[]),
            FormKind::Interior { offset } => {
                return self.match_interior(text, form_index, range.start, offset);
            }
            FormKind::Base64 {
                shares_previous,
                shares_next,
                ..
            } => extend_base64(text, range, shares_previous, shares_next),
            FormKind::Word | FormKind::Exact | FormKind::Text(_) => range,
        };
        Some(SecretMatch::new(range, self.get_secret(form_index).clone()))
    }

    /// Adds the complete forms and the truncated prefix that begin at `start`.
    fn match_forward(
        &self,
        text: &[u8],
        start: usize,
        is_title: bool,
        matches: &mut Vec<SecretMatch>,
    ) {
        let on_complete = |form_index, length| {
            matches.extend(self.match_complete(text, form_index, start..start + length))
        };
        let (length, entries) = self
            .tables
            .prefixes
            .find_prefixes(text[start..].iter().copied(), on_complete);
        let mut end = start + length;
        while end > start && text.get(end).is_some_and(|byte| is_continuation(*byte)) {
            end -= 1;
        }
        if !Boundary::find_after(text, end, is_title).accepts_part(&text[start..end]) {
            return;
        }
        matches.extend(entries.iter().find_map(|&(_, form_index)| {
            let public_length = match self.tables.forms[form_index].kind {
                FormKind::Text(public_lengths) => public_lengths.prefix,
                FormKind::Base64 { public_length, .. } => public_length,
                _ => return None,
            };
            let private_bytes = text[start..end]
                .get(public_length..)
                .filter(|bytes| !bytes.is_empty())?;
            self.match_part(form_index, start..end, private_bytes)
        }));
    }

    /// Returns the truncated suffix that ends at `end`.
    fn match_backward(&self, text: &[u8], end: usize) -> Option<SecretMatch> {
        let (length, entries) = self
            .tables
            .suffixes
            .find_prefixes(text[..end].iter().rev().copied(), |_, _| ());
        let start = end - length + count_leading(&text[end - length..end], is_continuation);
        let part = &text[start..end];
        if !Boundary::find_before(text, start).accepts_part(part) {
            return None;
        }
        entries.iter().find_map(|&(_, form_index)| {
            let FormKind::Text(public_lengths) = self.tables.forms[form_index].kind else {
                return None;
            };
            let private_length = part
                .len()
                .checked_sub(public_lengths.suffix)
                .filter(|length| *length > 0)?;
            self.match_part(form_index, start..end, &part[..private_length])
        })
    }

    /// Returns the ordered, disjoint matches in `text` without decoding it.
    fn find_literal(&self, text: &[u8], is_title: bool) -> Vec<SecretMatch> {
        let mut matches = Vec::new();
        let mut offset = 0;
        while let Some(anchor) = self.tables.anchors.find(Input::new(text).range(offset..)) {
            self.match_forward(text, anchor.start(), is_title, &mut matches);
            matches
                .extend(self.match_backward(text, text.len().min(anchor.start() + ANCHOR_LENGTH)));
            offset = anchor.start() + 1;
        }
        merge_overlapping(&mut matches);
        matches
    }

    /// Returns the matches in the decoded form of `text` that `literal_matches` lacks.
    fn find_decoded(
        &self,
        text: &[u8],
        is_title: bool,
        literal_matches: &[SecretMatch],
    ) -> Vec<SecretMatch> {
        let Some(decoded) = DecodedText::new(text, LineBreaks::Remove) else {
            return Vec::new();
        };
        let mut matches = Vec::new();
        for secret_match in self.find_literal(&decoded.bytes, is_title) {
            let range = decoded.to_source_range(&secret_match.range);
            // A literal match has the exact bounds, which decoding can extend over adjacent backslashes.
            let index = literal_matches.partition_point(|literal| literal.range.end <= range.start);
            let is_duplicate = literal_matches.get(index).is_some_and(|literal| {
                literal.range.start < range.end
                    && literal.secret == secret_match.secret
                    && literal.is_conclusive
                    && literal.range.len() >= secret_match.range.len()
            });
            let is_coincidental_word = secret_match.range.len() < MIN_SECRET_CHARS
                && (text[range.clone()].contains(&b'\n')
                    || follows_path_separator(text, range.start));
            if !is_duplicate && !is_coincidental_word {
                matches.push(SecretMatch {
                    range,
                    ..secret_match
                });
            }
        }
        matches
    }
}

impl SecretMatcher for SecretSet {
    fn may_match(&self, json: &[u8]) -> bool {
        let anchors = &self.tables.anchors;
        anchors.is_match(json)
            || DecodedText::new(json, LineBreaks::Remove)
                .is_some_and(|decoded| anchors.is_match(&decoded.bytes))
    }

    fn find(&self, text: &[u8], is_title: bool) -> Vec<SecretMatch> {
        let mut matches = self.find_literal(text, is_title);
        matches.extend(self.find_decoded(text, is_title, &matches));
        merge_overlapping(&mut matches);
        add_contexts(text, &mut matches);
        matches
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    const KEY: &str = "sk-7c1e94b0a3f85d26e0b7a41c9d3f6e82";

    fn create_set(secret: &str) -> SecretSet {
        SecretSet::new(vec![secret.into()]).unwrap()
    }

    fn redact_text(secrets: &SecretSet, text: &str) -> String {
        secrets
            .redact_text(&text.into(), false)
            .unwrap_or(text.into())
            .to_string()
    }

    #[track_caller]
    fn assert_removed(secret: &str, before: &str, form: &str, after: &str) {
        let actual = redact_text(&create_set(secret), &format!("{before}{form}{after}"));
        assert_eq!(actual, format!("{before}[REDACTED]{after}"));
    }

    #[test]
    fn a_part_is_removed_only_at_a_truncation() {
        let secrets = create_set(KEY);
        assert_eq!(
            secrets.redact_text(&"use sk-7c1e".into(), true),
            Some("use [REDACTED]".into())
        );
        for text in ["use sk-7c1e", "sk-7c1e94b0a3f85d26eXYZ is another key"] {
            assert_eq!(redact_text(&secrets, text), text);
        }
        assert_removed(
            KEY,
            "",
            &KEY[..8],
            "\n\n[... tool result middle pruned ...]",
        );
        assert_removed(KEY, "pruned ...]\n\n", &KEY[28..], "!");
        assert_removed(KEY, "a ", &KEY[..30], "（已截断）");
        assert_removed(KEY, "a ...", &KEY[2..33], "... b");
        assert_removed(
            KEY,
            "a ",
            &STANDARD.encode(KEY)[..44],
            "... (line truncated)",
        );
    }

    #[test]
    fn only_a_long_random_part_is_conclusive() {
        for (length, expected) in [(12, false), (33, true)] {
            let matches =
                create_set(KEY).find(format!("key {}...", &KEY[..length]).as_bytes(), false);
            assert_eq!(matches[0].is_conclusive, expected);
        }
    }

    #[test]
    fn a_word_at_either_end_of_a_secret_is_not_a_part() {
        for (secret, text) in [
            ("Xk9mQ2vL7-production", "deploy to ...production"),
            ("数据库连接密码很重要2024", "数据库连接密码..."),
            (
                "mysql://me:pw@rm2ze8k4x9q1w7.db.test/a",
                "rm2ze8k4x9q1w7.db.test/a is slow",
            ),
        ] {
            assert_eq!(redact_text(&create_set(secret), text), text);
        }
    }

    #[test]
    fn a_wrapped_secret_is_removed_with_the_padding_of_its_lines() {
        for separator in [" \r\n", "\n\t", "\n13: ", "\n    13\t"] {
            assert_removed(KEY, "key ", &[&KEY[..20], &KEY[20..]].join(separator), " x");
        }
    }

    #[test]
    fn escaped_and_encoded_forms_are_removed() {
        let password = "Xk9&mQ2<vL7$pZ\"w!a";
        assert_removed(password, "<a>", "Xk9&amp;mQ2&lt;vL7$pZ&quot;w!a", "</a>");
        assert_removed(password, "-p", r#"Xk9\&mQ2\<vL7\$pZ\"w\!a"#, " db");
        assert_removed(password, "", &STANDARD.encode(r#"Xk9&mQ2<vL7$pZ\"w!a"#), "");
        assert_removed(
            password,
            "",
            &STANDARD.encode("Xk9%26mQ2%3CvL7%24pZ%22w!a"),
            "",
        );
        assert_removed(
            &KEY[..33],
            "",
            &STANDARD.encode(STANDARD.encode(&KEY[..33])),
            "",
        );
        assert_removed(
            KEY,
            "a ",
            &Vec::from_iter(KEY.chars().map(String::from)).join("\0"),
            "\0 b",
        );
        let chinese = "我的数据库口令是春眠";
        assert_removed(
            chinese,
            "b'",
            &chinese.as_bytes().escape_ascii().to_string(),
            "'",
        );
    }

    #[test]
    fn the_only_body_line_of_a_private_key_is_conclusive() {
        let body = "MC4CAQAwBQYDK2VwBCIEIq7Zp2Lx9Vt4Kd8Rb3Nw6Hs1Yc5m3Gf8Tj1Ua6Xe0Pq9";
        let [begin, end] =
            ["BEGIN", "END"].map(|word| format!("-----{word} {} KEY-----", "PRIVATE"));
        let key = [&begin, body, &end].join("\n");
        assert!(create_set(&key).find(format!("2: {body}\n").as_bytes(), false)[0].is_conclusive);
        assert!(
            create_set(&key)
                .find(format!("{}...", &body[..21]).as_bytes(), false)
                .is_empty()
        );
        assert_removed(
            &key,
            "tls.key: ",
            &STANDARD.encode(key.replace('\n', "\r\n")),
            "",
        );
    }

    #[test]
    fn a_word_does_not_match_in_an_identifier_or_a_path() {
        let words = SecretSet::with_words(Vec::new(), vec!["bob".into(), "ancy".into()]).unwrap();
        assert_eq!(
            redact_text(&words, r"bob_count C:\nancy a\nbob"),
            r"bob_count C:\nancy a\n[REDACTED]"
        );
    }

    #[test]
    fn tool_arguments_remain_valid_json() {
        assert_removed(
            "密码\"abc\\def\\",
            r#"{"a":""#,
            r#"\u5bc6\u7801\"abc\\def\\"#,
            r#""}"#,
        );
        assert_eq!(
            redact_text(&create_set("12345678"), r#"{"pin":12345678}"#),
            r#"{"pin":"[REDACTED]"}"#
        );
    }
}
