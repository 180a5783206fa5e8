//! The key formats of issuers. A length is a range where the issuer states none.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use super::assignment::{is_placeholder, is_random};
use super::runs::{decode_base64, is_token_byte};
use crate::redact::decode::{count_leading, count_trailing};

/// The space-separated prefixes of a format, and the pattern that follows them. `@` stands for a letter or digit.
const RULES: &[(&str, &str)] = &[
    // Model APIs
    ("sk-ant-", r"[a-z]+[0-9]{2}-[\w-]{40,}"),
    (
        "sk-proj- sk-svcacct- sk-admin- sk-None- sk-api- sk-cp- sk-kimi- sk-ws-",
        r"[\w-]{32,}",
    ),
    ("sk-or-v1-", "[0-9a-f]{64}"),
    ("sk-sp- sk-lf-", "[0-9a-f-]{32,36}"),
    ("sk-", "@{40,64}|[0-9a-f]{32}"),
    ("bce-v3/ALTAK-", "@{16,32}/[0-9a-f]{32,64}"),
    ("ALTAK", "@{18,28}"),
    (
        "ark-",
        "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?:-[0-9a-f]{4,8})?",
    ),
    ("ms-", "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    ("AIza", r"[\w-]{35}"),
    ("gsk_ csk- pplx-", "@{40,64}"),
    ("xai-", "@{70,100}"),
    ("hf_ r8_", "@{34,40}"),
    ("nvapi-", r"[\w-]{60,}"),
    ("pcsk_", r"@{4,8}_@{50,}"),
    ("lsv2_pt_ lsv2_sk_", "[0-9a-f]{32}_[0-9a-f]{10}"),
    // Search APIs
    ("tvly- tvly-dev- tvly-prod-", "@{32,64}"),
    ("fc-", "[0-9a-f]{32}"),
    ("jina_", r"[0-9a-f]{32}[\w-]{20,}"),
    ("BSA", r"[\w-]{28}"),
    // Clouds
    ("AKIA ASIA", "[A-Z0-9]{16}"),
    ("ABSK", "[A-Za-z0-9+/]{100,}={0,2}"),
    ("LTAI", "@{12,24}"),
    ("AKID", "@{32}"),
    ("AKLT", r"[\w-]{32,60}"),
    ("GOCSPX-", r"[\w-]{28}"),
    ("ya29. hvs. hvb.", r"[\w-]{50,}"),
    ("dop_v1_ doo_v1_ dor_v1_", "[0-9a-f]{64}"),
    ("dapi", "[0-9a-f]{32}"),
    ("sbp_", "[0-9a-f]{40}"),
    ("sb_secret_", r"[\w-]{30,}"),
    ("nfp_ vcp_", "@{36,64}"),
    ("dp.pt.", "@{40,44}"),
    ("glsa_", "@{32}_[0-9a-f]{8}"),
    ("AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
    // Source hosts and registries
    ("ghp_ gho_ ghu_ ghs_ ghr_ npm_", "@{36}"),
    ("github_pat_", r"\w{82}"),
    (
        "glpat- glrt- gldt- glptt-",
        r"[\w-]{20,}(?:\.[0-9a-z]{2}\.[0-9a-z]{9})?",
    ),
    ("pypi-AgE", r"[\w-]{50,}"),
    ("dckr_pat_ dckr_oat_", r"[\w-]{27,}"),
    ("rubygems_", "[0-9a-f]{48}"),
    ("ATATT3", r"[\w=-]{100,}"),
    // Mail, chat and other services
    ("SG.", r"[\w-]{22}\.[\w-]{43}"),
    ("shpat_ shpca_ shpss_ shppa_", "[0-9a-f]{32}"),
    ("xkeysib-", "[0-9a-f]{64}-@{16}"),
    ("re_", "@{8}_@{24}"),
    (
        "xoxa- xoxb- xoxp- xoxr- xoxs-",
        "[0-9]{10,}-[A-Za-z0-9-]{20,}",
    ),
    ("xapp-", "[0-9]-[A-Z0-9]{9,}-[0-9]{10,}-@{32,}"),
    ("sk_live_ rk_live_ sk_test_ rk_test_ whsec_", "@{24,}"),
    ("lin_api_ ntn_", "@{40,50}"),
    ("PMAK-", "[0-9a-f]{24}-[0-9a-f]{34}"),
    ("sntryu_", "[0-9a-f]{64}"),
    ("eyJ", r"[\w-]{10,}\.eyJ[\w-]{6,}\.[\w-]{20,}"),
    // Webhooks of Slack, Discord, Lark and WeCom, from the last label of the host name
    ("com/services/", "T[A-Z0-9]{8,}/B[A-Z0-9]{8,}/(@{24})"),
    ("com/api/webhooks/", r"[0-9]{17,20}/([\w-]{60,})"),
    (
        "cn/open-apis/bot/v2/hook/ com/open-apis/bot/v2/hook/ com/cgi-bin/webhook/send?key=",
        "([0-9a-f-]{36})",
    ),
];

/// The most bytes of a prefix that can precede a token run, as in `ya29.`.
const MAX_DOTTED_LENGTH: usize = 6;

struct Prefix {
    text: &'static str,
    rule_index: usize,
}

/// The prefixes by their first byte, longest first.
static PREFIXES: LazyLock<[Vec<Prefix>; 128]> = LazyLock::new(|| {
    let mut buckets = [const { Vec::new() }; 128];
    for (rule_index, (prefixes, _)) in RULES.iter().enumerate() {
        for text in prefixes.split(' ') {
            buckets[usize::from(text.as_bytes()[0])].push(Prefix { text, rule_index });
        }
    }
    for bucket in &mut buckets {
        bucket.sort_by_key(|prefix| std::cmp::Reverse(prefix.text.len()));
    }
    buckets
});

fn find_prefix(text: &[u8]) -> Option<&'static Prefix> {
    let bucket = PREFIXES.get(usize::from(*text.first()?))?;
    let second = *text.get(1)?;
    bucket.iter().find(|prefix| {
        prefix.text.as_bytes()[1] == second && text.starts_with(prefix.text.as_bytes())
    })
}

fn get_pattern(rule_index: usize) -> &'static Regex {
    static PATTERNS: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    PATTERNS[rule_index].get_or_init(|| {
        let pattern = format!("^(?:{})", RULES[rule_index].1.replace('@', "[A-Za-z0-9]"));
        RegexBuilder::new(&pattern)
            .unicode(false)
            .build()
            .expect("the pattern of each rule is valid")
    })
}

/// Returns the length of the prefix of `secret` that all keys of its issuer share.
pub(in crate::redact) fn measure_issuer_prefix(secret: &[u8]) -> Option<usize> {
    let prefix = find_prefix(secret)?.text;
    let rest = &secret[prefix.len()..];
    Some(match prefix {
        "eyJ" => prefix.len() + count_leading(rest, |byte| byte != b'.') + ".eyJ".len(),
        "sk-ant-" => prefix.len() + count_leading(rest, |byte| byte != b'-').min(8) + 1,
        _ => prefix.len(),
    })
}

fn ends_word(text: &[u8], end: usize) -> bool {
    !text.get(end).is_some_and(u8::is_ascii_alphanumeric)
}

/// Whether `body` is lower-case words joined by hyphens or underscores, as in a CSS class or a file name.
fn is_identifier(body: &[u8]) -> bool {
    body.iter().any(|byte| b"-_".contains(byte))
        && body
            .iter()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'-' | b'_'))
}

fn match_prefixed(text: &[u8], start: usize) -> Option<Range<usize>> {
    let prefix = find_prefix(&text[start..])?;
    // A short prefix is also a segment of generated names, as in `layer-fc-` before a hash.
    let is_segment =
        matches!(text[..start], [.., previous, b'-' | b'_'] if previous.is_ascii_alphanumeric());
    if is_segment
        && ["ms-", "fc-", "re_", "ark-"].contains(&prefix.text)
        && !text[..start].ends_with(b"\\n-")
    {
        return None;
    }
    let body_start = start + prefix.text.len();
    let captures = get_pattern(prefix.rule_index).captures(&text[body_start..])?;
    let body = captures.iter().flatten().last()?;
    let range = if captures.len() > 1 {
        body_start + body.start()
    } else {
        start
    }..body_start + body.end();
    // Three capital letters also begin ordinary constant names.
    let is_constant = prefix.text == "BSA" && !is_random(body.as_bytes());
    let is_fake = is_constant || is_placeholder(body.as_bytes()) || is_identifier(body.as_bytes());
    (ends_word(text, range.end) && !is_fake).then_some(range)
}

/// Matches a Zhipu key: 32 hex digits that end `run`, a dot, and 16 letters or digits.
fn match_zhipu(text: &[u8], run: &Range<usize>) -> Option<Range<usize>> {
    let rest = text[run.end..].strip_prefix(b".")?;
    let id = &text[run.end - count_trailing(&text[run.clone()], |byte| byte.is_ascii_alphanumeric())
        ..run.end];
    let secret = &rest[..count_leading(rest, |byte| byte.is_ascii_alphanumeric())];
    let is_key = id.len() == 32 && secret.len() == 16 && id.iter().all(u8::is_ascii_hexdigit);
    (is_key && secret.iter().any(u8::is_ascii_uppercase) && !is_placeholder(secret))
        .then(|| run.end - 32..run.end + 17)
}

/// Matches a Telegram bot token: a bot id, a colon, and `run`.
fn match_telegram(text: &[u8], run: &Range<usize>) -> Option<Range<usize>> {
    let id_length = count_trailing(text[..run.start].strip_suffix(b":")?, |byte| {
        byte.is_ascii_digit()
    });
    let secret = text[run.clone()].split(|byte| *byte == b'/').next()?;
    let is_token = (8..=10).contains(&id_length) && secret.len() == 35 && secret.starts_with(b"AA");
    (is_token && !is_placeholder(secret))
        .then(|| run.start - 1 - id_length..run.start + secret.len())
}

/// Matches a Discord bot token: `run` is the bot's id in Base64, and a timestamp and a signature follow after dots.
fn match_discord(text: &[u8], run: &Range<usize>) -> Option<Range<usize>> {
    let rest = text[run.end..].strip_prefix(b".")?;
    if !(23..=28).contains(&run.len()) || count_leading(rest, is_token_byte) != 6 {
        return None;
    }
    let signature_length = count_leading(rest[6..].strip_prefix(b".")?, is_token_byte);
    let is_token = (27..=40).contains(&signature_length)
        && decode_base64(&text[run.clone()])
            .iter()
            .all(u8::is_ascii_digit);
    is_token.then(|| run.start..run.end + 8 + signature_length)
}

/// Calls `on_match` for each key that begins at a word start in or just before `run`.
pub(super) fn match_rules(text: &[u8], run: &Range<usize>, mut on_match: impl FnMut(Range<usize>)) {
    for match_format in [match_zhipu, match_telegram, match_discord] {
        if let Some(range) = match_format(text, run) {
            on_match(range);
        }
    }
    if text[..run.start].ends_with(b".") {
        for start in run.start.saturating_sub(MAX_DOTTED_LENGTH)..run.start - 1 {
            let is_inside_word = matches!(text[..start], [.., previous, last] if last.is_ascii_alphanumeric() && previous != b'\\');
            if !is_inside_word && let Some(range) = match_prefixed(text, start) {
                on_match(range);
            }
        }
    }
    // In a long Base64 blob, a prefix follows a plus sign or a slash by chance.
    let is_blob = run.len() > 512;
    let mut start = run.start;
    while start + 16 <= run.end && !(is_blob && start > run.start + 1) {
        if let Some(range) = match_prefixed(text, start) {
            start = range.end;
            on_match(range);
            continue;
        }
        start += count_leading(&text[start..run.end], |byte| byte.is_ascii_alphanumeric()) + 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_requires_a_body() {
        for rule_index in 0..RULES.len() {
            assert!(!get_pattern(rule_index).is_match(b"..."));
        }
    }
}
