//! An error message of DSH as a user pasted it, and the sessions and causes that it mentions.

use std::sync::LazyLock;

use regex::Regex;
use strum::IntoEnumIterator;

use crate::advice::{AdvisoryCode, REFUSAL_CODES};
use crate::check::{Finding, Problem};
use crate::home::encode_id;

/// A shorter id can be an ordinary word, so it counts only between quotes or path separators.
const MIN_DISTINCT_ID_LENGTH: usize = 16;

/// Substrings of the messages that DSH shows for each advisory, in addition to [`REFUSAL_CODES`].
const ADVISORY_FRAGMENTS: [(AdvisoryCode, &[&str]); 8] = [
    (
        AdvisoryCode::DirectoryMissing,
        &["directory does not exist"],
    ),
    (
        AdvisoryCode::DirectoryForeign,
        &[
            "first line is not a session header",
            "header cwd must be absolute",
        ],
    ),
    (
        AdvisoryCode::Archived,
        &["archived sessions", "session is archived", "已归档"],
    ),
    (AdvisoryCode::PresetUnknown, &["unknown agent preset"]),
    (
        AdvisoryCode::ProviderMissing,
        &["NO_ADAPTER", "no adapter registered"],
    ),
    (AdvisoryCode::AttachmentUnreadable, &["transport failed"]),
    (
        AdvisoryCode::ContextOverflow,
        &["CONTEXT_WINDOW_EXCEEDED", "maximum context length"],
    ),
    (
        AdvisoryCode::RequestRefused,
        &[
            "content exists risk",
            "data_inspection_failed",
            "inappropriate content",
            "reasoning_content",
        ],
    ),
];

/// What DSH shows, in English and Chinese, around or instead of the reason why a session does not open.
const LOAD_FAILURE_FRAGMENTS: [&str; 10] = [
    "failed to load history",
    "history unavailable",
    "session unavailable",
    "stored log is corrupt",
    "corrupt session log",
    "corrupt Zstandard session log",
    "artifact remains unchanged",
    "历史加载失败",
    "无法读取会话历史",
    "会话不可用",
];

/// The heading of a failed turn in DSH, in English and Chinese.
const TURN_FAILURE_FRAGMENTS: [&str; 2] = ["this turn failed", "本轮运行失败"];

/// Whether `character` can come from the line wrapping or the frame of a terminal.
fn is_layout(character: char) -> bool {
    character.is_whitespace() || matches!(character, '│' | '┃' | '|' | '\u{200b}' | '\u{feff}')
}

/// Whether `character` is a quote or a path separator. Shells remove, escape and replace these.
fn is_delimiter(character: char) -> bool {
    "\"'`“”‘’\\/".contains(character)
}

/// Returns `text` in lower case and without layout, with each delimiter as `/`.
fn compact_text(text: &str) -> String {
    let characters = text.chars().filter(|character| !is_layout(*character));
    let text: String = characters
        .map(|character| {
            if is_delimiter(character) {
                '/'
            } else {
                character
            }
        })
        .collect();
    text.to_lowercase()
}

fn normalize_text(text: &str) -> String {
    compact_text(text).replace('/', "")
}

/// An error message of DSH. Line breaks, quotes, case and the kind of path separator have no effect on a match.
pub struct ErrorText {
    compacted: String,
    normalized: String,
    /// The numbers that are not part of a word.
    numbers: Vec<String>,
    problems: Vec<Problem>,
    advisory_codes: Vec<AdvisoryCode>,
}

impl ErrorText {
    /// Parses `text`, which can contain any other text around the message.
    pub fn parse(text: &str) -> ErrorText {
        let words = text.split(|character: char| !character.is_ascii_alphanumeric());
        let numbers = words.filter(|word| word.parse::<u64>().is_ok());
        let mut error = ErrorText {
            compacted: compact_text(text),
            normalized: normalize_text(text),
            numbers: numbers.map(String::from).collect(),
            problems: Vec::new(),
            advisory_codes: Vec::new(),
        };
        for problem in Problem::iter() {
            if error.contains_any(problem.info().fragments) {
                error.problems.push(problem);
            }
        }
        for (code, fragments) in ADVISORY_FRAGMENTS {
            let has_refusal_code =
                code == AdvisoryCode::RequestRefused && error.contains_any(&REFUSAL_CODES);
            if has_refusal_code || error.contains_any(fragments) {
                error.advisory_codes.push(code);
            }
        }
        error
    }

    fn contains_any(&self, fragments: &[&str]) -> bool {
        let is_contained = |fragment: &&str| self.normalized.contains(&normalize_text(fragment));
        fragments.iter().any(is_contained)
    }

    /// Whether the text contains any message that DSH shows for a problem or an advisory.
    pub fn is_recognized(&self) -> bool {
        self.has_cause() || self.is_load_failure() || self.is_turn_failure()
    }

    pub(super) fn has_cause(&self) -> bool {
        !self.problems.is_empty() || !self.advisory_codes.is_empty()
    }

    pub(super) fn is_load_failure(&self) -> bool {
        self.contains_any(&LOAD_FAILURE_FRAGMENTS)
    }

    pub(super) fn is_turn_failure(&self) -> bool {
        self.contains_any(&TURN_FAILURE_FRAGMENTS)
    }

    pub(super) fn mentions_problem(&self, finding: &Finding) -> bool {
        self.problems.contains(&finding.code)
    }

    pub(super) fn mentions_seq(&self, finding: &Finding) -> bool {
        (finding.seq).is_some_and(|seq| self.numbers.contains(&seq.to_string()))
    }

    pub(super) fn mentions_advisory(&self, code: AdvisoryCode) -> bool {
        self.advisory_codes.contains(&code)
    }

    /// Whether the text has the session `id`, as it is or as the name of its directory.
    pub(super) fn mentions_session(&self, id: &str) -> bool {
        [id, &encode_id(id)].into_iter().any(|name| {
            if name.len() >= MIN_DISTINCT_ID_LENGTH {
                self.normalized.contains(&normalize_text(name))
            } else {
                !name.is_empty()
                    && self
                        .compacted
                        .contains(&format!("/{}/", compact_text(name)))
            }
        })
    }

    /// Returns the first id of the form that DSH generates.
    pub(super) fn find_generated_id(&self) -> Option<&str> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new("session-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
                .expect("the pattern is valid")
        });
        Some(PATTERN.find(&self.normalized)?.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "session-9dc50ee0-4c9e-41de-a06c-0f6df37680a6";

    #[test]
    fn line_break_at_any_offset_changes_no_match() {
        let message = format!(r#"session \"{ID}\": step/end leaves unresolved tool call"#);
        for offset in 0..message.len() {
            let (start, end) = message.split_at(offset);
            let error = ErrorText::parse(&format!("{start} │\r\n│ {end}"));
            assert_eq!(error.problems, [Problem::DanglingToolCall]);
            assert_eq!(error.find_generated_id(), Some(ID));
            assert!(error.mentions_session(ID));
        }
    }

    #[test]
    fn each_refusal_code_selects_the_refusal_advisory() {
        for code in REFUSAL_CODES {
            assert!(ErrorText::parse(code).mentions_advisory(AdvisoryCode::RequestRefused));
        }
    }

    #[test]
    fn short_id_counts_only_between_delimiters() {
        let error = ErrorText::parse(r"corrupt session log C:\dsh\main\session.jsonl");
        assert!(error.mentions_session("main"));
        assert!(!error.mentions_session("log"));
    }
}
