//! Digests that are equal for values that are deeply equal in JavaScript.

use twox_hash::XxHash3_64;

use super::Node;
use super::js_string::JsString;
use super::parser::{NON_CANONICAL, TokenKind};

/// Values nested deeper than this are hashed as JSON text, which bounds the stack.
const MAX_DEPTH: usize = 64;

/// A 64-bit hash of a value. It is not cryptographic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Digest(pub u64);

/// Returns the XXH3 hash of `bytes`.
#[inline]
pub fn hash_bytes(bytes: &[u8]) -> Digest {
    Digest(XxHash3_64::oneshot(bytes))
}

impl Digest {
    /// The digest of a missing value.
    pub const NONE: Digest = Digest(0);

    /// Returns the digest of the ordered pair of `self` and `next`.
    #[inline]
    pub fn combine(self, next: Digest) -> Digest {
        hash_bytes(&(u128::from(self.0) << 64 | u128::from(next.0)).to_le_bytes())
    }

    /// Returns the digest of an array from the digests of its items.
    pub fn from_items(items: impl IntoIterator<Item = Digest>) -> Digest {
        items.into_iter().fold(Digest(1), Digest::combine)
    }

    /// Returns the digest of an object from the digests of its keys and values, in any order.
    pub fn from_members(members: impl IntoIterator<Item = (Digest, Digest)>) -> Digest {
        Digest(members.into_iter().fold(2, |sum: u64, (key, value)| {
            sum.wrapping_add(key.combine(value).0)
        }))
    }
}

impl JsString {
    /// Returns the digest of any JSON string with this text.
    pub fn digest(&self) -> Digest {
        hash_bytes(self.to_json().as_bytes())
    }
}

impl Node<'_> {
    /// Returns a digest that ignores key order, whitespace, escapes and the notation of numbers.
    pub fn digest(self) -> Digest {
        self.digest_at_depth(0)
    }

    /// Returns the digest of an object without the members `excluded_keys`.
    pub fn digest_without(self, excluded_keys: &[&str]) -> Digest {
        let members = self.members().filter(|(key, _)| {
            !excluded_keys
                .iter()
                .any(|excluded| key.equals_str(excluded))
        });
        Digest::from_members(members.map(|(key, value)| (key.digest(), value.digest())))
    }

    fn digest_at_depth(self, depth: usize) -> Digest {
        let digest_child = |node: Node| node.digest_at_depth(depth + 1);
        match self.token.kind {
            TokenKind::Missing => Digest::NONE,
            TokenKind::String if self.token.flags & NON_CANONICAL != 0 => {
                self.text().unwrap_or_default().digest()
            }
            TokenKind::Number => {
                let value = self
                    .as_i64()
                    .map(|integer| integer as f64)
                    .or_else(|| self.as_f64());
                hash_bytes(&value.unwrap_or_default().to_le_bytes())
            }
            TokenKind::Object if depth < MAX_DEPTH => Digest::from_members(
                self.members()
                    .map(|(key, value)| (digest_child(key), digest_child(value))),
            ),
            _ if self.is_array() && depth < MAX_DEPTH => {
                Digest::from_items(self.items().map(digest_child))
            }
            _ => hash_bytes(self.raw()),
        }
    }
}
