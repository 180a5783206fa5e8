//! Detection of secrets by their form. Precision comes first, since a redaction cannot be undone.
//!
//! Nearly every secret contains a long run of token characters. One SIMD pass finds those runs, and one finds the
//! keywords of the other secrets. Rules are applied only there, and compiled on first use.

mod assignment;
mod names;
mod private_key;
mod rules;
mod runs;

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use super::matcher::create_match;
use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

pub(super) use self::assignment::{find_url_password, is_placeholder, is_random};
pub(super) use self::names::{is_password_name, is_secret_name};
pub(super) use self::private_key::list_private_key_lines;
pub(super) use self::rules::measure_issuer_prefix;
pub(super) use self::runs::is_token_byte;
use self::runs::{MIN_RUN_LENGTH, decode_base64, find_token_runs};
use super::decode::{DecodedText, LineBreaks, count_leading};
use super::preview::add_contexts;
use super::{SecretMatch, SecretMatcher};
use crate::json::Node;

/// The number of nested Base64 layers that are decoded.
const MAX_BASE64_DEPTH: usize = 2;
/// The shortest line after which Base64 is taken to continue on the next line.
const MIN_WRAPPED_LENGTH: usize = 60;

const URL_KEYWORD: &str = "://";
const ENCODED_URL_KEYWORD: &str = "%2F%2F";
const PRIVATE_KEY_KEYWORD: &str = "PRIVATE KEY";
const DATA_SOURCE_KEYWORD: &str = "@tcp(";
/// The remaining keywords are in names whose values can contain punctuation.
const KEYWORDS: [&str; 9] = [
    URL_KEYWORD,
    ENCODED_URL_KEYWORD,
    PRIVATE_KEY_KEYWORD,
    DATA_SOURCE_KEYWORD,
    "密码",
    "assw",
    "ASSW",
    "ecret",
    "ECRET",
];

static KEYWORD_MATCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(KEYWORDS)
        .expect("the keywords are few and short")
});

/// Finds secrets by their format or context.
#[derive(Default)]
pub struct PatternMatcher;

/// Whether the first characters of `run` are Base64 of UTF-8 text.
fn is_base64_text(run: &[u8]) -> bool {
    let mut sample = [0; MIN_RUN_LENGTH / 4 * 3];
    let Some(head) = run.get(..MIN_RUN_LENGTH) else {
        return false;
    };
    if !head.iter().any(u8::is_ascii_uppercase)
        || STANDARD_NO_PAD.decode_slice(head, &mut sample).is_err()
    {
        return false;
    }
    let is_utf8 = str::from_utf8(&sample)
        .err()
        .is_none_or(|error| error.error_len().is_none());
    is_utf8
        && sample
            .iter()
            .all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace())
}

/// Returns the end of the Base64 that begins with `run` and may be wrapped over lines.
fn find_base64_end(text: &[u8], mut line: Range<usize>) -> usize {
    while line.len() >= MIN_WRAPPED_LENGTH && matches!(text.get(line.end), Some(b'\r' | b'\n')) {
        let start = line.end + count_leading(&text[line.end..], |byte| byte.is_ascii_whitespace());
        let length = count_leading(&text[start..], is_token_byte);
        if length == 0 {
            break;
        }
        line = start..start + length;
    }
    line.end
}

/// Returns the matches that begin at the word starts of `run`, or whose value `run` is.
fn match_run(text: &[u8], run: &Range<usize>, matches: &mut Vec<SecretMatch>) {
    rules::match_rules(text, run, |range| {
        matches.push(create_match(text, range, true))
    });
    matches.extend(assignment::match_value(text, run.start));
}

fn match_keyword(text: &[u8], keyword: aho_corasick::Match) -> Option<SecretMatch> {
    match KEYWORDS[keyword.pattern().as_usize()] {
        URL_KEYWORD => assignment::match_url(text, keyword.end()),
        ENCODED_URL_KEYWORD => None,
        DATA_SOURCE_KEYWORD => assignment::match_user_info(text, keyword.start()),
        PRIVATE_KEY_KEYWORD => private_key::find_block(text, keyword.range())
            .map(|range| create_match(text, range, true)),
        _ => assignment::match_name(text, keyword.end()),
    }
}

/// Returns the matches in the Base64 at `range` of `text`, which is inside `base64_depth` other layers.
fn find_in_base64(text: &[u8], range: Range<usize>, base64_depth: usize) -> Vec<SecretMatch> {
    let decoded = decode_base64(&text[range.clone()]);
    let mut matches = find_literal(&decoded, base64_depth + 1);
    if matches.is_empty() && assignment::is_basic_credential(&text[..range.start]) {
        matches.extend(assignment::match_user_info(
            &decoded,
            decoded.trim_ascii_end().len(),
        ));
    }
    let offsets: Vec<usize> = range
        .filter(|offset| is_token_byte(text[*offset]))
        .collect();
    for secret_match in &mut matches {
        let Range { start, end } = secret_match.range;
        secret_match.range = offsets[start * 4 / 3]..offsets[(end * 4).div_ceil(3) - 1] + 1;
        // A known secret is matched at any alignment only under one layer, so a deeper secret stays encoded.
        if base64_depth > 0 {
            secret_match.secret = text[secret_match.range.clone()].to_vec().into();
        }
    }
    matches
}

/// Returns the matches in `text` and in its Base64 runs, unordered and possibly overlapping.
fn find_literal(text: &[u8], base64_depth: usize) -> Vec<SecretMatch> {
    let keywords = KEYWORD_MATCHER.find_iter(text);
    let mut matches: Vec<SecretMatch> = keywords
        .filter_map(|keyword| match_keyword(text, keyword))
        .collect();
    let mut base64_end = 0;
    for run in find_token_runs(text) {
        match_run(text, &run, &mut matches);
        // The run includes the marker of a diff line.
        let start = run.start + usize::from(matches!(text[run.start], b'+' | b'-'));
        if base64_depth < MAX_BASE64_DEPTH
            && start >= base64_end
            && is_base64_text(&text[start..run.end])
        {
            base64_end = find_base64_end(text, run);
            matches.extend(find_in_base64(text, start..base64_end, base64_depth));
        }
    }
    matches
}

impl SecretMatcher for PatternMatcher {
    fn may_match(&self, json: &[u8]) -> bool {
        let is_candidate = |keyword: aho_corasick::Match| {
            [ENCODED_URL_KEYWORD, PRIVATE_KEY_KEYWORD]
                .contains(&KEYWORDS[keyword.pattern().as_usize()])
                || match_keyword(json, keyword).is_some()
        };
        let mut matches = Vec::new();
        for run in find_token_runs(json) {
            match_run(json, &run, &mut matches);
            let is_percent_encoded =
                json[..run.start].ends_with(b"%") || json[run.end..].starts_with(b"%");
            let is_base64 = is_base64_text(
                &json[run.start + usize::from(matches!(json[run.start], b'+' | b'-'))..run.end],
            );
            // Markdown escapes an underscore with a backslash, which JSON doubles.
            let has_escaped_underscore = (json[run.start] == b'_'
                && json[..run.start].ends_with(b"\\"))
                || json[run.end..].starts_with(br"\\_");
            if !matches.is_empty() || is_percent_encoded || is_base64 || has_escaped_underscore {
                return true;
            }
        }
        KEYWORD_MATCHER.find_iter(json).any(is_candidate)
    }

    fn find_in_members(&self, object: Node) -> Vec<SecretMatch> {
        let json = object.raw();
        let mut matches = Vec::new();
        for string in object
            .strings()
            .filter(|string| !string.is_key && string.parent_key.exists())
        {
            let start = string.node.range().start - object.range().start + 1;
            let end = string.node.range().end - object.range().start - 1;
            matches.extend(
                assignment::match_value(json, start)
                    .filter(|secret_match| secret_match.range.end == end),
            );
        }
        add_contexts(json, &mut matches);
        matches
    }

    fn find(&self, text: &[u8], _is_title: bool) -> Vec<SecretMatch> {
        let mut candidates = Vec::new();
        if let Some(decoded) = DecodedText::new(text, LineBreaks::Keep) {
            let matches = find_literal(&decoded.bytes, 0).into_iter();
            candidates.extend(matches.map(|secret_match| SecretMatch {
                range: decoded.to_source_range(&secret_match.range),
                ..secret_match
            }));
        }
        candidates.extend(find_literal(text, 0));
        candidates.retain(|secret_match| str::from_utf8(secret_match.secret.as_bytes()).is_ok());
        candidates.sort_by_key(|secret_match| {
            (secret_match.range.start, Reverse(secret_match.range.end))
        });
        let mut matches: Vec<SecretMatch> = Vec::new();
        for secret_match in candidates {
            match matches
                .last_mut()
                .filter(|last| secret_match.range.start < last.range.end)
            {
                Some(last) if secret_match.is_certain && !last.is_certain => *last = secret_match,
                Some(_) => {}
                None => matches.push(secret_match),
            }
        }
        add_contexts(text, &mut matches);
        matches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_certain_secrets(text: &str) -> Vec<String> {
        PatternMatcher
            .find(text.as_bytes(), false)
            .into_iter()
            .filter(|secret_match| secret_match.is_certain)
            .map(|secret_match| secret_match.secret.to_string())
            .collect()
    }

    const VALUE: &str = "q7Zp2Lx9Vt4Kd8Rb3Nw6Hs1Yc5m3Gf";

    #[test]
    fn finds_a_value_in_each_assignment_syntax() {
        let templates = [
            "api_key：@",
            "数据库密码：@",
            "高德的密钥是 @",
            "tool --api-key @",
            "setx MY_API_KEY \"@\"",
            "ENV APP_SECRET @",
            "- name: API_TOKEN\n  value: @",
            "const API_KEY: &str = \"@\";",
            "os.getenv(\"API_KEY\", \"@\")",
            "AccessKey Secret：@",
        ];
        for template in templates {
            let text = template.replace('@', VALUE);
            let matches = PatternMatcher.find(text.as_bytes(), false);
            assert_eq!(
                Vec::from_iter(matches.iter().map(|each| each.secret.to_string())),
                [VALUE],
                "{template}"
            );
            assert!(
                PatternMatcher.is_candidate(&serde_json::to_vec(&text).unwrap()),
                "{template}"
            );
        }
    }

    #[test]
    fn finds_credentials_by_their_context() {
        let basic = STANDARD_NO_PAD.encode(format!("deploy:{VALUE}"));
        for text in [
            format!("Authorization: Basic {basic}"),
            format!(r#"{{"auth":"{basic}"}}"#),
            format!("root:{VALUE}@tcp(db:3306)/a"),
            format!("AccessKey Secret：{VALUE}"),
        ] {
            assert_eq!(list_certain_secrets(&text), [VALUE], "{text}");
        }
        let token = format!(
            "{}.Gq7Zp2.{VALUE}",
            STANDARD_NO_PAD.encode("1098765432109876543")
        );
        assert_eq!(list_certain_secrets(&format!("login('{token}')")), [token]);
        let key = "7c1e94b0-a3f8-5d26-e0b7-a41c9d3f6e82";
        assert_eq!(
            list_certain_secrets(&format!(
                "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={key}"
            )),
            [key]
        );
    }

    #[test]
    fn ignores_ports_document_ids_and_counting_placeholders() {
        for text in [
            "http://host:3000?email=a1@b.test".into(),
            format!("feishu_doc_token = {VALUE}"),
            format!("sk-{}", "1234567890abcdef".repeat(2)),
        ] {
            assert!(
                PatternMatcher.find(text.as_bytes(), false).is_empty(),
                "{text}"
            );
        }
    }

    #[test]
    fn finds_keys_and_not_their_lookalikes() {
        let hex = "0f1e2d3c".repeat(4);
        assert_eq!(
            list_certain_secrets(&format!(
                r"KEY=1\nsk-{hex}; task-{hex} sk-{hex}0 sk-{}",
                "0".repeat(32)
            )),
            [format!("sk-{hex}")]
        );
        assert_eq!(
            list_certain_secrets(&format!("aws_secret_access_key = {hex}abcd/+ef")),
            [format!("{hex}abcd/+ef")]
        );
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
        let key = format!("{begin}\n{hex}{hex}\n{end}");
        assert_eq!(
            list_certain_secrets(&format!("cat id_rsa\n{key}\n$")),
            [key]
        );
        assert_eq!(
            list_certain_secrets(&format!("starts with {begin} and ends with {end}")),
            [""; 0]
        );
    }
}
