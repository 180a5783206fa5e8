//! The interface that the matchers of known and of detected secrets share.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::json::{JsString, Node};
use crate::messages::DisplayMessage;

/// The minimum length of a secret, in characters.
pub(super) const MIN_SECRET_CHARS: usize = 8;

/// A secret, or a part of one, in a text.
#[derive(Debug, Clone)]
pub struct SecretMatch {
    /// The byte range in the searched text.
    pub range: Range<usize>,
    /// The whole secret, in decoded form.
    pub secret: JsString,
    /// True for a complete copy, and for a part that is too long to be coincidental.
    pub is_conclusive: bool,
    /// False if only a variable name or a similar context suggests that this is a secret.
    pub is_certain: bool,
    /// The masked match with the text around it.
    pub context: Option<DisplayMessage>,
}

impl SecretMatch {
    pub(super) fn new(range: Range<usize>, secret: JsString) -> SecretMatch {
        SecretMatch {
            range,
            secret,
            is_conclusive: true,
            is_certain: true,
            context: None,
        }
    }
}

/// Finds secrets in text.
pub trait SecretMatcher: Sync {
    /// The prefilter: false if no string in `json` has a match, provided that `json` has only canonical escapes.
    fn may_match(&self, json: &[u8]) -> bool;

    /// Whether the strings in `json` must be decoded and searched.
    fn is_candidate(&self, json: &[u8]) -> bool {
        has_noncanonical_escape(json) || self.may_match(json)
    }

    /// Returns the ordered, disjoint matches in `text`. `is_title` specifies that it can be truncated without a marker.
    fn find(&self, text: &[u8], is_title: bool) -> Vec<SecretMatch>;

    /// Returns the string values in `object` that only their member's key identifies as secrets.
    fn find_in_members(&self, _object: Node) -> Vec<SecretMatch> {
        Vec::new()
    }

    /// Returns the matches in the content of a JSON string, after unescaping it.
    fn find_in_escaped(&self, escaped_text: &[u8]) -> Vec<SecretMatch> {
        if self.is_candidate(escaped_text) {
            self.find(JsString::from_escaped(escaped_text).as_bytes(), false)
        } else {
            Vec::new()
        }
    }
}

/// Whether JSON text has an escape that `JSON.stringify` might not write.
pub(super) fn has_noncanonical_escape(json: &[u8]) -> bool {
    static ESCAPES: LazyLock<[Finder; 2]> = LazyLock::new(|| ["\\u", "\\/"].map(Finder::new));
    ESCAPES.iter().any(|escape| escape.find(json).is_some())
}

/// Returns the match of a detected secret at `range` of `text`.
pub(super) fn create_match(text: &[u8], range: Range<usize>, is_certain: bool) -> SecretMatch {
    SecretMatch {
        is_certain,
        ..SecretMatch::new(range.clone(), text[range].to_vec().into())
    }
}
