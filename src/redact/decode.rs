//! Decoding of the escapes that can hide a secret, with a map back to source offsets.

use std::ops::Range;

use memchr::memchr3_iter;

const ESCAPE: u8 = 0x1b;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LineBreaks {
    Keep,
    /// Removes each line break with the padding around it, which reverses a line wrap,
    /// and each single NUL, which turns ASCII text in UTF-16 into UTF-8.
    Remove,
}

/// A source range and the bytes that it decodes to, which may be none.
struct Substitution {
    source: Range<usize>,
    decoded: Range<usize>,
}

/// A text without ANSI sequences, percent escapes and backslash escapes of any nesting depth.
pub(super) struct DecodedText {
    pub bytes: Vec<u8>,
    substitutions: Vec<Substitution>,
}

enum Unit {
    Byte(u8),
    Character(char),
}

fn parse_hex(text: &[u8], digit_count: usize) -> Option<u32> {
    text.get(..digit_count)?.iter().try_fold(0, |value, digit| {
        Some(value * 16 + char::from(*digit).to_digit(16)?)
    })
}

pub(super) fn count_leading(text: &[u8], predicate: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|byte| predicate(**byte)).count()
}

pub(super) fn count_trailing(text: &[u8], predicate: impl Fn(u8) -> bool) -> usize {
    text.iter()
        .rev()
        .take_while(|byte| predicate(**byte))
        .count()
}

/// Parses `uXXXX`, and the escaped low surrogate after it if there is one.
fn parse_unicode_escape(text: &[u8]) -> Option<(usize, Unit)> {
    let first = parse_hex(text.strip_prefix(b"u")?, 4)?;
    if let Some(character) = char::from_u32(first) {
        return Some((
            5,
            if character.is_ascii() {
                Unit::Byte(first as u8)
            } else {
                Unit::Character(character)
            },
        ));
    }
    let second_start = 5 + count_leading(&text[5..], |byte| byte == b'\\');
    let second = parse_hex(text[second_start..].strip_prefix(b"u")?, 4)?;
    let character = char::decode_utf16([first as u16, second as u16])
        .next()?
        .ok()?;
    Some((second_start + 5, Unit::Character(character)))
}

/// Returns the length and the value of the escape or the single byte at the start of `text`.
fn parse_unit(text: &[u8]) -> (usize, Unit) {
    if text[0] == b'%' {
        return match (
            parse_hex(&text[1..], 2),
            text.get(3..).and_then(|rest| parse_hex(rest, 2)),
        ) {
            (Some(0x25), Some(encoded_twice)) => (5, Unit::Byte(encoded_twice as u8)),
            (Some(byte), _) => (3, Unit::Byte(byte as u8)),
            (None, _) => (1, Unit::Byte(b'%')),
        };
    }
    let backslash_count = count_leading(text, |byte| byte == b'\\');
    if backslash_count == 0 {
        return (1, Unit::Byte(text[0]));
    }
    let (length, unit) = match &text[backslash_count..] {
        [b'n' | b'\n', ..] => (1, Unit::Byte(b'\n')),
        [b'r' | b'\r', ..] => (1, Unit::Byte(b'\r')),
        [b't', ..] => (1, Unit::Byte(b'\t')),
        // The escapes of JSON, of shells and of Markdown.
        [byte, ..] if b"\"'/$!`&#;()*?<>|_".contains(byte) => (1, Unit::Byte(*byte)),
        [b'0', b'3', b'3', ..] => (3, Unit::Byte(ESCAPE)),
        [b'x', digits @ ..] if let Some(byte) = parse_hex(digits, 2) => (3, Unit::Byte(byte as u8)),
        rest => parse_unicode_escape(rest).unwrap_or((0, Unit::Byte(b'\\'))),
    };
    (backslash_count + length, unit)
}

/// Returns the length of the ANSI sequence whose escape character precedes `text`.
fn measure_ansi_sequence(text: &[u8]) -> usize {
    match text {
        [b'[', rest @ ..] => {
            let parameter_length = count_leading(rest, |byte| matches!(byte, b'0'..=b'?'));
            if rest
                .get(parameter_length)
                .is_some_and(u8::is_ascii_alphabetic)
            {
                parameter_length + 2
            } else {
                0
            }
        }
        [b'(', b'B', ..] => 2,
        _ => 0,
    }
}

/// Returns the length of the indentation at the start of `line`, and of a line number as in `13: ` or `cat -n`.
fn measure_line_prefix(line: &[u8]) -> usize {
    let is_indentation = |byte: u8| byte == b' ' || byte == b'\t';
    let indentation_length = count_leading(line, is_indentation);
    let digit_count = count_leading(&line[indentation_length..], |byte| byte.is_ascii_digit());
    match &line[indentation_length + digit_count..] {
        [b':', rest @ ..] if digit_count > 0 && rest.starts_with(b" ") => {
            indentation_length + digit_count + 1 + count_leading(rest, is_indentation)
        }
        [b'\t', ..] if digit_count > 0 => indentation_length + digit_count + 1,
        _ => indentation_length,
    }
}

/// Whether the NUL at `offset` is between two other bytes that are not NUL.
fn is_single_nul(text: &[u8], offset: usize) -> bool {
    offset > 0 && text[offset - 1] != 0 && text.get(offset + 1).is_some_and(|byte| *byte != 0)
}

impl DecodedText {
    /// Returns `None` if decoding would not change `text`.
    pub fn new(text: &[u8], line_breaks: LineBreaks) -> Option<DecodedText> {
        let removes_breaks = line_breaks == LineBreaks::Remove;
        let mut escapes = memchr3_iter(b'\\', b'%', ESCAPE, text).peekable();
        let breaks = memchr3_iter(b'\n', b'\r', 0, if removes_breaks { text } else { &[] });
        let mut breaks = breaks
            .filter(|offset| text[*offset] != 0 || is_single_nul(text, *offset))
            .peekable();
        let mut bytes = Vec::new();
        let mut substitutions = Vec::new();
        let mut copied_end = 0;
        let mut parsed_end = 0;
        loop {
            let next_break = breaks.peek().copied().unwrap_or(usize::MAX);
            let Some(mut start) = escapes
                .next_if(|offset| *offset < next_break)
                .or_else(|| breaks.next())
            else {
                break;
            };
            if start < parsed_end {
                continue;
            }
            let (length, unit) = parse_unit(&text[start..]);
            parsed_end = start + length;
            if length == 1 && matches!(unit, Unit::Byte(b'%' | b'\\')) {
                continue;
            }
            let is_removed_break = removes_breaks && matches!(unit, Unit::Byte(b'\n' | b'\r'));
            if is_removed_break {
                start -= count_trailing(&text[copied_end..start], |byte| byte == b' ');
            }
            bytes.reserve(text.len() - copied_end);
            bytes.extend_from_slice(&text[copied_end..start]);
            let decoded_start = bytes.len();
            match unit {
                Unit::Byte(ESCAPE) => parsed_end += measure_ansi_sequence(&text[parsed_end..]),
                _ if is_removed_break => parsed_end += measure_line_prefix(&text[parsed_end..]),
                Unit::Byte(0) if removes_breaks => {}
                Unit::Byte(byte) => bytes.push(byte),
                Unit::Character(character) => {
                    bytes.extend(character.encode_utf8(&mut [0; 4]).bytes())
                }
            }
            substitutions.push(Substitution {
                source: start..parsed_end,
                decoded: decoded_start..bytes.len(),
            });
            copied_end = parsed_end;
        }
        if substitutions.is_empty() {
            return None;
        }
        bytes.extend_from_slice(&text[copied_end..]);
        Some(DecodedText {
            bytes,
            substitutions,
        })
    }

    fn locate_byte(&self, offset: usize) -> Range<usize> {
        let index = self
            .substitutions
            .partition_point(|substitution| substitution.decoded.end <= offset);
        if let Some(substitution) = self
            .substitutions
            .get(index)
            .filter(|next| next.decoded.start <= offset)
        {
            return substitution.source.clone();
        }
        let previous = self.substitutions[..index].last();
        let start = previous.map_or(offset, |previous| {
            previous.source.end + offset - previous.decoded.end
        });
        start..start + 1
    }

    /// Returns the source range of a non-empty `range` of `bytes`.
    pub fn to_source_range(&self, range: &Range<usize>) -> Range<usize> {
        self.locate_byte(range.start).start..self.locate_byte(range.end - 1).end
    }
}
