//! Closers: the tool results that the host writes for calls that have none.

use super::seq::Seq;

/// The text of a closer for a call that never started. The host accepts no other.
pub const NOT_STARTED_TEXT: &str = "The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed.";

/// The text of a closer for a call that started.
pub const OUTCOME_UNKNOWN_TEXT: &str = "The tool call was interrupted after it was recorded, but no result was durably recorded. \
    Its outcome is unknown. Decide whether to retry from the tool semantics: retry only if the operation is read-only or \
    idempotent; if it may have side effects, first verify external state or ask the user. Do not retry blindly.";

/// Returns the seq in a `message_id` of the form `{prefix}-tool-result-{call_id}-{seq}`.
pub fn parse_closer_seq(message_id: &str, prefix: &str, call_id: &str) -> Option<Seq> {
    let digits = message_id
        .strip_prefix(prefix)?
        .strip_prefix("-tool-result-")?
        .strip_prefix(call_id)?
        .strip_prefix('-')?;
    let seq = Seq(digits.parse().ok()?);
    (seq.to_string() == digits).then_some(seq)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closer_id_needs_its_prefix_its_call_id_and_a_canonical_seq() {
        let parse = |message_id| parse_closer_seq(message_id, "forked", "c-1");
        assert_eq!(parse("forked-tool-result-c-1-17"), Some(Seq(17)));
        assert_eq!(parse("forked-tool-result-c-1-017"), None);
        assert_eq!(parse("forked-tool-result-c-2-17"), None);
        assert_eq!(parse("interrupted-tool-result-c-1-17"), None);
    }
}
