//! The members with which a provider authenticates the text of a reasoning block.

use crate::json::Node;
use crate::path;

const THINKING_SIGNATURE_KEY: &str = "thinkingSignature";

/// The keys that contain the signature of a reasoning block.
pub const SIGNATURE_KEYS: [&str; 2] = ["signature", THINKING_SIGNATURE_KEY];

/// On OpenAI-compatible routes, these values of `thinkingSignature` name a field of the request. They sign nothing, and
/// without one the reasoning is not sent.
const REQUEST_FIELD_NAMES: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

/// Returns [`SIGNATURE_KEYS`] and `redacted`, which says that the signature contains the encrypted reasoning.
pub(super) fn list_signing_keys() -> impl Iterator<Item = &'static str> {
    SIGNATURE_KEYS.into_iter().chain(["redacted"])
}

/// Returns the keys of `object`, a block or an entry of a replay state, that are invalid once the block's text changes.
pub(super) fn find_signing_keys(object: Node) -> impl Iterator<Item = &'static str> {
    list_signing_keys().filter(move |&key| {
        let value = object.get(key);
        let is_field_name = || {
            REQUEST_FIELD_NAMES
                .iter()
                .any(|name| value.equals_str(name))
        };
        value.exists() && !(key == THINKING_SIGNATURE_KEY && is_field_name())
    })
}

fn has_signature(object: Node) -> bool {
    find_signing_keys(object).next().is_some()
}

/// Whether the block at `block_index` of the reply `row` has a signature that new text would not match.
pub fn is_signed(row: Node, block_index: usize) -> bool {
    let message = row.get_path(&path!(data.message));
    let block_type = message.get_path(&path!(content[block_index].type));
    block_type.equals_str("reasoning")
        && has_signature(message.get_path(&path!(source.replayState.blocks[block_index])))
}

/// Whether any object in `row`, including its embedded stream, has a signature.
pub fn may_be_signed(row: Node) -> bool {
    row.descendants().any(has_signature)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    fn find_keys(json: &str) -> Vec<&'static str> {
        let document = Document::parse(json.as_bytes()).unwrap();
        find_signing_keys(document.root()).collect()
    }

    #[test]
    fn a_request_field_name_is_not_a_signature() {
        assert!(find_keys(r#"{"thinkingSignature":"reasoning_content"}"#).is_empty());
        assert_eq!(find_keys(r#"{"signature":"reasoning"}"#), ["signature"]);
        assert_eq!(
            find_keys(r#"{"thinkingSignature":"c2ln","redacted":true}"#),
            ["thinkingSignature", "redacted"]
        );
    }
}
