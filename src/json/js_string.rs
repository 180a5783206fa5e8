//! A JavaScript string: any UTF-16 code units, lone surrogates included.

use std::borrow::Cow;
use std::fmt;

use memchr::memmem;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser::Error as _};
use serde_json::value::RawValue;
use simdutf8::basic::from_utf8;

/// Text in WTF-8: UTF-8 in which a lone surrogate is encoded in three bytes, like any other code point of its range.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct JsString(Vec<u8>);

/// Returns the surrogate that the first three of `bytes` encode, if they encode one.
fn decode_surrogate(bytes: &[u8]) -> Option<u16> {
    match *bytes {
        [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, ..] => {
            Some(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f))
        }
        _ => None,
    }
}

/// Validation is several times faster than the lossy conversion, which is rarely needed.
fn decode_lossy(run: &[u8]) -> Cow<'_, str> {
    from_utf8(run).map_or_else(|_| String::from_utf8_lossy(run), Cow::Borrowed)
}

impl JsString {
    /// Returns the text of `literal`, a JSON string whose syntax has been validated.
    pub(super) fn unescape(literal: &[u8]) -> JsString {
        serde_json::from_slice(literal).unwrap_or_default()
    }

    /// Returns the text of a JSON string without its quotes. Concatenating such strings first needs only one call.
    pub fn from_escaped(escaped: &[u8]) -> JsString {
        JsString::unescape(&[b"\"", escaped, b"\""].concat())
    }

    /// Returns the WTF-8 bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Converts the text to its WTF-8 bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    /// Whether the text has no code units.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether JavaScript's `trim` would return an empty string.
    pub fn is_blank(&self) -> bool {
        self.to_str().chars().all(JsString::is_space)
    }

    /// Whether `character` matches JavaScript's `\s`.
    pub fn is_space(character: char) -> bool {
        character == '\u{feff}' || (character.is_whitespace() && character != '\u{85}')
    }

    /// Returns the runs of UTF-8, each with the lone surrogate that follows it, if any.
    pub(crate) fn split_at_surrogates(&self) -> impl Iterator<Item = (&[u8], Option<u16>)> {
        let mut rest = Some(&self.0[..]);
        std::iter::from_fn(move || {
            let bytes = rest?;
            for offset in memchr::memchr_iter(0xed, bytes) {
                if let Some(unit) = decode_surrogate(&bytes[offset..]) {
                    rest = Some(&bytes[offset + 3..]);
                    return Some((&bytes[..offset], Some(unit)));
                }
            }
            rest = None;
            Some((bytes, None))
        })
    }

    /// Returns the text with U+FFFD for each lone surrogate.
    pub fn to_str(&self) -> Cow<'_, str> {
        from_utf8(&self.0).map_or_else(|_| self.to_string().into(), Cow::Borrowed)
    }

    /// Whether the text has no lone surrogate.
    pub fn is_well_formed(&self) -> bool {
        self.split_at_surrogates()
            .all(|(_, lone_surrogate)| lone_surrogate.is_none())
    }

    /// If this text ends with a high surrogate and `next` starts with a low one, appends that and returns the rest of
    /// `next`. Otherwise returns `next`.
    pub fn complete_pair<'n>(&mut self, next: &'n [u8]) -> &'n [u8] {
        if let Some(low) = decode_surrogate(next)
            && let Some(start) = self.0.len().checked_sub(3)
            && let Some(high) = decode_surrogate(&self.0[start..])
            && let Some(Ok(joined)) = char::decode_utf16([high, low]).next()
        {
            self.0.truncate(start);
            self.0
                .extend_from_slice(joined.encode_utf8(&mut [0; 4]).as_bytes());
            return &next[3..];
        }
        next
    }

    /// Appends the WTF-8 text `next` as JavaScript's `+` does.
    pub fn push(&mut self, next: &[u8]) {
        let rest = self.complete_pair(next);
        self.0.extend_from_slice(rest);
    }

    /// Whether `needle` is a substring.
    pub fn contains(&self, needle: &str) -> bool {
        memmem::find(&self.0, needle.as_bytes()).is_some()
    }

    /// Returns the text with each of the ordered, disjoint byte `ranges` replaced by `replacement`.
    pub fn splice(
        &self,
        ranges: impl IntoIterator<Item = std::ops::Range<usize>>,
        replacement: &str,
    ) -> JsString {
        let mut output = Vec::with_capacity(self.0.len());
        let mut copied_until = 0;
        for range in ranges {
            output.extend_from_slice(&self.0[copied_until..range.start]);
            output.extend_from_slice(replacement.as_bytes());
            copied_until = range.end;
        }
        output.extend_from_slice(&self.0[copied_until..]);
        JsString(output)
    }

    /// Returns the string literal that `JSON.stringify` would write.
    pub fn to_json(&self) -> String {
        let mut output = String::from('"');
        for (run, lone_surrogate) in self.split_at_surrogates() {
            let quoted = serde_json::to_string(&decode_lossy(run)).expect("a string serializes");
            output.push_str(&quoted[1..quoted.len() - 1]);
            output.extend(lone_surrogate.map(|unit| format!("\\u{unit:04x}")));
        }
        output + "\""
    }
}

/// Formats a lone surrogate as U+FFFD.
impl fmt::Display for JsString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (run, lone_surrogate) in self.split_at_surrogates() {
            formatter.write_str(&decode_lossy(run))?;
            if lone_surrogate.is_some() {
                formatter.write_str("\u{fffd}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for JsString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.to_json())
    }
}

impl From<Vec<u8>> for JsString {
    fn from(bytes: Vec<u8>) -> JsString {
        JsString(bytes)
    }
}

impl From<String> for JsString {
    fn from(text: String) -> JsString {
        JsString(text.into_bytes())
    }
}

impl From<&str> for JsString {
    fn from(text: &str) -> JsString {
        JsString(text.as_bytes().to_vec())
    }
}

impl Serialize for JsString {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match from_utf8(&self.0) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => RawValue::from_string(self.to_json())
                .map_err(S::Error::custom)?
                .serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for JsString {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<JsString, D::Error> {
        struct BytesVisitor;
        impl de::Visitor<'_> for BytesVisitor {
            type Value = JsString;
            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<JsString, E> {
                Ok(JsString(bytes.to_vec()))
            }
        }
        deserializer.deserialize_bytes(BytesVisitor)
    }
}
