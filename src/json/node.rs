//! Reads values from a [`Document`].

use std::borrow::Cow;

use super::js_string::JsString;
use super::parser::{
    DIGITS_ONLY, Document, ESCAPED, NON_CANONICAL, Token, TokenKind, append_flat_strings,
    find_string_end,
};
use super::{JsonPath, PathSegment};

/// JavaScript's `Number.MAX_SAFE_INTEGER`.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// One value of a document, or a missing value, so that lookups can be chained without checks.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    pub(super) token: Token,
    index: u32,
}

/// A string at any depth of a value.
pub struct StringRef<'a> {
    /// The string.
    pub node: Node<'a>,
    /// The key of the string, or of the flat array that contains it. Missing if there is none.
    pub parent_key: Node<'a>,
    /// The string is the key of a member.
    pub is_key: bool,
}

/// Compares two slices of one length. For a key or a type name, that takes less time than a call of `memcmp`.
#[inline(always)]
fn are_short_slices_equal(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn have_equal_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk::<N>()
            && left.last_chunk::<N>() == right.last_chunk::<N>()
    }
    match right.len() {
        2..4 => have_equal_ends::<2>(left, right),
        4..8 => have_equal_ends::<4>(left, right),
        8..=16 => have_equal_ends::<8>(left, right),
        _ => left == right,
    }
}

impl Token {
    /// Returns the number of following tokens that are part of this value.
    #[inline(always)]
    fn descendant_count(&self) -> u32 {
        if matches!(self.kind, TokenKind::Object | TokenKind::Array) {
            self.size
        } else {
            0
        }
    }

    /// Whether this string token of `source` has the value `text`. Nearly always the lengths differ.
    #[inline(always)]
    fn equals_str(&self, source: &[u8], text: &str) -> bool {
        #[cold]
        fn unescapes_to(literal: &[u8], text: &str) -> bool {
            JsString::unescape(literal).as_bytes() == text.as_bytes()
        }
        let start = self.start as usize;
        let end = self.end as usize;
        match self.flags & ESCAPED {
            0 => {
                end - start == text.len() + 2
                    && are_short_slices_equal(&source[start + 1..][..text.len()], text.as_bytes())
            }
            _ => unescapes_to(&source[start..end], text),
        }
    }
}

impl<'a> Document<'a> {
    /// Returns the top-level value.
    pub fn root(&'a self) -> Node<'a> {
        Node {
            document: self,
            token: self.tokens[0],
            index: 0,
        }
    }
}

impl<'a> Node<'a> {
    #[inline]
    fn node_at(self, index: u32) -> Node<'a> {
        Node {
            document: self.document,
            token: self.document.tokens[index as usize],
            index,
        }
    }

    /// Returns a node that is not in the token list, such as an item of a flat array.
    #[inline]
    fn with_leaf_token(self, kind: TokenKind, start: usize, end: usize, flags: u8) -> Node<'a> {
        Node {
            token: Token {
                start: start as u32,
                end: end as u32,
                size: 0,
                kind,
                flags,
            },
            ..self
        }
    }

    /// Returns a missing value.
    #[inline]
    pub fn to_missing(self) -> Node<'a> {
        self.with_leaf_token(TokenKind::Missing, 0, 0, 0)
    }

    /// Returns the index of the first token after this value.
    #[inline]
    fn end_index(self) -> u32 {
        self.index + 1 + self.token.descendant_count()
    }

    /// Returns the JSON text of the value, as it is in the document.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        &self.document.text[self.token.start as usize..self.token.end as usize]
    }

    /// Whether the value is not missing.
    pub fn exists(self) -> bool {
        self.token.kind != TokenKind::Missing
    }

    /// Whether the value is `null`.
    pub fn is_null(self) -> bool {
        self.token.kind == TokenKind::Null
    }

    /// Whether the value is `true`.
    pub fn is_true(self) -> bool {
        self.token.kind == TokenKind::True
    }

    /// Whether the value is `true` or `false`.
    pub fn is_bool(self) -> bool {
        matches!(self.token.kind, TokenKind::True | TokenKind::False)
    }

    /// Whether the value is a string.
    pub fn is_string(self) -> bool {
        self.token.kind == TokenKind::String
    }

    /// Whether the value is a string other than `""`.
    pub fn is_nonempty_string(self) -> bool {
        self.is_string() && self.raw().len() > 2
    }

    /// Whether the value is an object.
    pub fn is_object(self) -> bool {
        self.token.kind == TokenKind::Object
    }

    /// Whether the value is an array.
    pub fn is_array(self) -> bool {
        matches!(
            self.token.kind,
            TokenKind::Array | TokenKind::StringArray | TokenKind::IntegerArray
        )
    }

    /// Whether the value is an array whose items are all strings.
    pub fn is_string_array(self) -> bool {
        self.token.kind == TokenKind::StringArray
            || (self.is_array() && self.items().all(Node::is_string))
    }

    /// Whether the value is an array whose items are all safe integers.
    pub fn is_integer_array(self) -> bool {
        self.token.kind == TokenKind::IntegerArray
            || (self.is_array() && self.items().all(|item| item.as_i64().is_some()))
    }

    /// Returns the keys and values of an object in order, and nothing for another value.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> {
        let end = if self.is_object() {
            self.end_index()
        } else {
            0
        };
        let mut key_index = self.index + 1;
        std::iter::from_fn(move || {
            (key_index < end).then(|| {
                let key = self.node_at(key_index);
                let value = self.node_at(key_index + 1);
                key_index = value.end_index();
                (key, value)
            })
        })
    }

    /// Returns the items of an array in order, and nothing for another value.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Node<'a>> {
        let text = self.document.text;
        // `cursor` is a token index in an `Array`, and a byte offset in a flat array.
        let (mut cursor, end) = match self.token.kind {
            TokenKind::Array => (self.index as usize + 1, self.end_index() as usize),
            TokenKind::StringArray | TokenKind::IntegerArray => {
                (self.token.start as usize + 1, self.token.end as usize)
            }
            _ => (0, 0),
        };
        std::iter::from_fn(move || {
            if cursor >= end {
                return None;
            }
            let item = match self.token.kind {
                TokenKind::StringArray => find_string_end(text, cursor).map(|(end, flags)| {
                    self.with_leaf_token(TokenKind::String, cursor, end, flags)
                })?,
                TokenKind::IntegerArray => self.with_leaf_token(
                    TokenKind::Number,
                    cursor,
                    cursor
                        + text[cursor..]
                            .iter()
                            .position(|byte| !byte.is_ascii_digit())?,
                    DIGITS_ONLY,
                ),
                _ => self.node_at(cursor as u32),
            };
            cursor = if self.token.kind == TokenKind::Array {
                item.end_index()
            } else {
                item.token.end + 1
            } as usize;
            Some(item)
        })
    }

    /// Calls `visit` with each item of an array: `Ok` for a non-negative safe integer, and `Err` for any other item.
    pub fn for_each_u64(self, mut visit: impl FnMut(Result<u64, Node<'a>>)) {
        if self.token.kind != TokenKind::IntegerArray {
            for item in self.items() {
                visit(item.as_u64().ok_or(item));
            }
            return;
        }
        let mut value = 0;
        for byte in &self.raw()[1..] {
            if byte.is_ascii_digit() {
                value = value * 10 + u64::from(byte - b'0');
            } else {
                visit(Ok(value));
                value = 0;
            }
        }
    }

    /// Returns the number of items of an array, and 0 for another value.
    pub fn array_len(self) -> usize {
        match self.token.kind {
            TokenKind::StringArray | TokenKind::IntegerArray => self.token.size as usize,
            _ => self.items().count(),
        }
    }

    /// Returns the member `key` of an object. If the key is repeated, the last one counts, as in JavaScript.
    #[inline(always)]
    pub fn get(self, key: &str) -> Node<'a> {
        let text = self.document.text;
        let tokens = &self.document.tokens[..];
        let end = if self.is_object() {
            self.end_index() as usize
        } else {
            0
        };
        let mut key_index = self.index as usize + 1;
        // Token 0 is the root, and so never a member's value.
        let mut value_index = 0;
        while key_index < end {
            if tokens[key_index].equals_str(text, key) {
                value_index = key_index + 1;
            }
            key_index += 2 + tokens[key_index + 1].descendant_count() as usize;
        }
        if value_index == 0 {
            self.to_missing()
        } else {
            self.node_at(value_index as u32)
        }
    }

    /// Returns the item at `index` of an array, in time linear in `index`.
    pub fn item(self, index: usize) -> Node<'a> {
        self.items().nth(index).unwrap_or(self.to_missing())
    }

    /// Returns the value at `path`, or a missing value.
    #[inline(always)]
    pub fn get_path(self, path: &JsonPath) -> Node<'a> {
        path.segments()
            .iter()
            .fold(self, |node, segment| match *segment {
                PathSegment::Key(key) => node.get(key),
                PathSegment::Index(index) => node.item(index),
            })
    }

    /// Returns this value and every key and value in it, in document order. The items of flat arrays are omitted.
    pub fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::once(self)
            .chain((self.index + 1..self.end_index()).map(move |index| self.node_at(index)))
    }

    /// Returns every string in this value, including keys, in document order.
    pub fn strings(self) -> impl Iterator<Item = StringRef<'a>> {
        self.strings_except(|_| false)
    }

    /// Like [`Node::strings`], without the strings and flat arrays that satisfy `skip`, which is called in document order.
    pub fn strings_except(
        self,
        mut skip: impl FnMut(Node) -> bool,
    ) -> impl Iterator<Item = StringRef<'a>> {
        let mut last = self.to_missing();
        let with_previous = self
            .descendants()
            .map(move |node| (std::mem::replace(&mut last, node), node));
        let selected = with_previous.filter(move |(_, node)| {
            matches!(node.token.kind, TokenKind::String | TokenKind::StringArray) && !skip(*node)
        });
        selected.flat_map(|(previous, node)| {
            let parent_key = if previous.is_key() {
                previous
            } else {
                previous.to_missing()
            };
            let is_key = node.is_key();
            let strings = node
                .is_string()
                .then_some(node)
                .into_iter()
                .chain(node.items());
            strings.map(move |node| StringRef {
                node,
                parent_key,
                is_key,
            })
        })
    }

    fn is_key(self) -> bool {
        self.is_string()
            && self.document.text[self.token.end as usize..]
                .trim_ascii_start()
                .starts_with(b":")
    }

    /// Returns the JSON text of this value with `changes` applied. Each is the [`Node::range`] of a descendant and its
    /// new JSON text, and they must be in document order.
    pub fn splice(
        self,
        changes: impl IntoIterator<Item = (std::ops::Range<usize>, Vec<u8>)>,
    ) -> Vec<u8> {
        let mut output = Vec::with_capacity(self.raw().len());
        let mut copied_until = self.range().start;
        for (range, json) in changes {
            output.extend_from_slice(&self.document.text[copied_until..range.start]);
            output.extend(json);
            copied_until = range.end;
        }
        output.extend_from_slice(&self.document.text[copied_until..self.range().end]);
        output
    }

    /// Returns the byte range of the value in the document's text.
    pub fn range(self) -> std::ops::Range<usize> {
        self.token.start as usize..self.token.end as usize
    }

    /// Whether this is the string `text`.
    #[inline(always)]
    pub fn equals_str(self, text: &str) -> bool {
        self.is_string() && self.token.equals_str(self.document.text, text)
    }

    fn unquoted(self) -> &'a [u8] {
        &self.document.text[self.token.start as usize + 1..self.token.end as usize - 1]
    }

    /// Returns the text of a string as WTF-8.
    #[inline]
    pub fn bytes(self) -> Option<Cow<'a, [u8]>> {
        self.is_string().then(|| match self.token.flags & ESCAPED {
            0 => Cow::Borrowed(self.unquoted()),
            _ => Cow::Owned(JsString::unescape(self.raw()).into_bytes()),
        })
    }

    /// Returns the text of a string.
    pub fn text(self) -> Option<JsString> {
        self.bytes().map(|bytes| JsString::from(bytes.into_owned()))
    }

    /// Appends the escaped text of a string, or of the strings of an array, without quotes. See [`JsString::from_escaped`].
    pub fn append_escaped(self, output: &mut Vec<u8>) {
        if self.token.kind == TokenKind::StringArray {
            return append_flat_strings(self.raw(), output);
        }
        let strings = self.items().chain([self]).filter(|item| item.is_string());
        for string in strings {
            output.extend_from_slice(string.unquoted());
        }
    }

    /// Returns the text of a string with U+FFFD for lone surrogates, and an empty string for another value.
    pub fn to_string_lossy(self) -> String {
        self.text().map(|text| text.to_string()).unwrap_or_default()
    }

    /// Whether a string in this value contains half of a surrogate pair.
    pub fn has_lone_surrogate(self) -> bool {
        self.descendants().any(|node| {
            node.token.flags & NON_CANONICAL != 0
                && node.text().is_some_and(|text| !text.is_well_formed())
        })
    }

    /// Returns the value of a number.
    pub fn as_f64(self) -> Option<f64> {
        (self.token.kind == TokenKind::Number)
            .then(|| str::from_utf8(self.raw()).ok()?.parse().ok())
            .flatten()
    }

    /// Returns the value of a safe integer other than `-0`, in any notation, such as `1.0` or `1e3`.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        let raw = self.raw();
        if self.token.flags & DIGITS_ONLY != 0 && raw.len() < 16 {
            return Some(
                raw.iter()
                    .fold(0, |value, digit| value * 10 + i64::from(digit - b'0')),
            );
        }
        let value = self.as_f64()?;
        let is_safe = value.fract() == 0.0
            && value.abs() <= MAX_SAFE_INTEGER as f64
            && (value != 0.0 || value.is_sign_positive());
        is_safe.then_some(value as i64)
    }

    /// Returns the value of a non-negative safe integer.
    #[inline]
    pub fn as_u64(self) -> Option<u64> {
        self.as_i64()?.try_into().ok()
    }
}
