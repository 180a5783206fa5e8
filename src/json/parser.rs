//! Validates the syntax of one JSON text and records the offsets of each value.
//!
//! Half of a log is streamed deltas: arrays of short strings and small integers. Such a *flat array* gets one token and
//! is validated 64 bytes at a time, which makes parsing as fast as decompression.

use std::cell::RefCell;
use std::ops::Deref;

use wide::u8x16;

/// The maximum number of keys and values in one row. A flat array counts as one.
pub const MAX_VALUES: usize = 1 << 24;

/// The reason why a text is not a [`Document`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParseError {
    /// The text is not valid JSON, or is longer than 4 GiB.
    Syntax,
    /// The text exceeds [`MAX_VALUES`].
    TooManyValues,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenKind {
    Missing,
    Null,
    True,
    False,
    Number,
    String,
    Object,
    Array,
    /// A flat array of strings. Its items have no tokens.
    StringArray,
    /// A flat array of integers in `0..10^15`. Its items have no tokens.
    IntegerArray,
}

/// A flag: the string contains an escape.
pub(super) const ESCAPED: u8 = 1;
/// A flag: the string contains a `\u` or `\/` escape, so equal text can have a different literal.
pub(super) const NON_CANONICAL: u8 = 2;

/// A flag: the number has only digits.
pub(super) const DIGITS_ONLY: u8 = 4;

/// One key or value, at the bytes `start..end` of the text.
#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    pub start: u32,
    pub end: u32,
    /// For `Object` and `Array`, the number of tokens inside. For a flat array, the number of items.
    pub size: u32,
    pub kind: TokenKind,
    pub flags: u8,
}

/// The tokens of a document. Their memory is reused for the thread's next document, which saves several allocations
/// for each row.
#[derive(Debug)]
pub(super) struct TokenBuffer(Vec<Token>);

thread_local! {
    static UNUSED_VECTORS: RefCell<Vec<Vec<Token>>> = const { RefCell::new(Vec::new()) };
}

impl TokenBuffer {
    /// A row and the arguments of its tool call are parsed at the same time.
    const MAX_UNUSED_VECTORS: usize = 2;
    const MAX_UNUSED_CAPACITY: usize = 4096;

    /// Returns an empty vector.
    fn take_vector() -> Vec<Token> {
        let unused = UNUSED_VECTORS.with_borrow_mut(Vec::pop);
        unused.unwrap_or_else(|| Vec::with_capacity(48))
    }
}

impl Deref for TokenBuffer {
    type Target = [Token];

    #[inline]
    fn deref(&self) -> &[Token] {
        &self.0
    }
}

impl Drop for TokenBuffer {
    fn drop(&mut self) {
        UNUSED_VECTORS.with_borrow_mut(|vectors| {
            if vectors.len() < Self::MAX_UNUSED_VECTORS
                && self.0.capacity() <= Self::MAX_UNUSED_CAPACITY
            {
                self.0.clear();
                vectors.push(std::mem::take(&mut self.0));
            }
        });
    }
}

/// A syntactically valid JSON text of at most 4 GiB.
#[derive(Debug)]
pub struct Document<'a> {
    pub(super) text: &'a [u8],
    pub(super) tokens: TokenBuffer,
}

impl<'a> Document<'a> {
    /// Validates and indexes `text`.
    pub fn parse(text: &'a [u8]) -> Result<Self, ParseError> {
        Document::parse_with_limit(text, MAX_VALUES)
    }

    /// Parses JSON that forge has serialized. A repair can take a row past [`MAX_VALUES`], so that limit is not applied.
    ///
    /// # Panics
    ///
    /// If `text` is not valid JSON.
    pub fn parse_generated(text: &'a [u8]) -> Self {
        Document::parse_with_limit(text, usize::MAX).expect("forge serializes valid JSON")
    }

    fn parse_with_limit(text: &'a [u8], max_values: usize) -> Result<Self, ParseError> {
        let mut parser = Parser {
            text,
            tokens: TokenBuffer::take_vector(),
            max_values,
        };
        if u32::try_from(text.len()).is_ok() && parser.parse_document().is_some() {
            Ok(Document {
                text,
                tokens: TokenBuffer(parser.tokens),
            })
        } else if parser.tokens.len() >= max_values {
            Err(ParseError::TooManyValues)
        } else {
            Err(ParseError::Syntax)
        }
    }
}

struct Parser<'a> {
    text: &'a [u8],
    tokens: Vec<Token>,
    max_values: usize,
}

/// The container index of the top-level value.
const NO_CONTAINER: u32 = u32::MAX;

impl Parser<'_> {
    /// Does not recurse: while a container is open, the `size` of its token is the index of the enclosing container.
    ///
    /// The other `parse_` methods return the offset after what they parse, or `None` for a syntax error.
    fn parse_document(&mut self) -> Option<()> {
        let mut container_index = NO_CONTAINER;
        let mut offset = 0;
        'value: loop {
            if self.tokens.len() >= self.max_values {
                return None;
            }
            let start = self.skip_space(offset);
            offset = match self.byte_at(start) {
                b'"' => self.parse_string(start)?,
                b'[' if let Some((kind, end, item_count)) = parse_flat_array(self.text, start) => {
                    self.push_token(kind, start, end, item_count, 0)
                }
                first @ (b'{' | b'[') => {
                    let kind = if first == b'{' {
                        TokenKind::Object
                    } else {
                        TokenKind::Array
                    };
                    let content_start = self.skip_space(start + 1);
                    // In ASCII, each closing bracket is 2 after its opening bracket.
                    if self.byte_at(content_start) == first + 2 {
                        self.push_token(kind, start, content_start + 1, 0, 0)
                    } else {
                        self.push_token(kind, start, start, container_index, 0);
                        container_index = self.tokens.len() as u32 - 1;
                        offset = if kind == TokenKind::Object {
                            self.parse_key(content_start)?
                        } else {
                            content_start
                        };
                        continue;
                    }
                }
                b't' => self.parse_keyword(start, b"true", TokenKind::True)?,
                b'f' => self.parse_keyword(start, b"false", TokenKind::False)?,
                b'n' => self.parse_keyword(start, b"null", TokenKind::Null)?,
                _ => self.parse_number(start)?,
            };
            loop {
                offset = self.skip_space(offset);
                if container_index == NO_CONTAINER {
                    return (offset == self.text.len()).then_some(());
                }
                let index = container_index as usize;
                match (self.byte_at(offset), self.tokens[index].kind) {
                    (b',', kind) => {
                        offset = if kind == TokenKind::Object {
                            self.parse_key(self.skip_space(offset + 1))?
                        } else {
                            offset + 1
                        };
                        continue 'value;
                    }
                    (b'}', TokenKind::Object) | (b']', TokenKind::Array) => {
                        offset += 1;
                        let descendant_count = (self.tokens.len() - index - 1) as u32;
                        let token = &mut self.tokens[index];
                        container_index = std::mem::replace(&mut token.size, descendant_count);
                        token.end = offset as u32;
                    }
                    _ => return None,
                }
            }
        }
    }

    /// Returns NUL past the end of the text.
    fn byte_at(&self, offset: usize) -> u8 {
        self.text.get(offset).copied().unwrap_or(0)
    }

    fn skip_space(&self, mut offset: usize) -> usize {
        while matches!(self.byte_at(offset), b' ' | b'\t' | b'\r' | b'\n') {
            offset += 1;
        }
        offset
    }

    fn push_token(
        &mut self,
        kind: TokenKind,
        start: usize,
        end: usize,
        size: u32,
        flags: u8,
    ) -> usize {
        self.tokens.push(Token {
            start: start as u32,
            end: end as u32,
            size,
            kind,
            flags,
        });
        end
    }

    #[inline(always)]
    fn parse_string(&mut self, start: usize) -> Option<usize> {
        let (end, flags) = find_string_end(self.text, start)?;
        Some(self.push_token(TokenKind::String, start, end, 0, flags))
    }

    /// Parses a key and its colon.
    #[inline(always)]
    fn parse_key(&mut self, start: usize) -> Option<usize> {
        if self.byte_at(start) != b'"' {
            return None;
        }
        let end = self.parse_string(start)?;
        let colon = self.skip_space(end);
        (self.byte_at(colon) == b':').then_some(colon + 1)
    }

    fn parse_keyword(&mut self, start: usize, keyword: &[u8], kind: TokenKind) -> Option<usize> {
        self.text[start..]
            .starts_with(keyword)
            .then(|| self.push_token(kind, start, start + keyword.len(), 0, 0))
    }

    fn skip_digits(&self, start: usize) -> Option<usize> {
        let mut offset = start;
        while self.byte_at(offset).is_ascii_digit() {
            offset += 1;
        }
        (offset > start).then_some(offset)
    }

    fn parse_number(&mut self, start: usize) -> Option<usize> {
        let mut offset = start + usize::from(self.byte_at(start) == b'-');
        offset = if self.byte_at(offset) == b'0' {
            offset + 1
        } else {
            self.skip_digits(offset)?
        };
        let integer_end = offset;
        if self.byte_at(offset) == b'.' {
            offset = self.skip_digits(offset + 1)?;
        }
        if matches!(self.byte_at(offset), b'e' | b'E') {
            offset = self.skip_digits(
                offset + 1 + usize::from(matches!(self.byte_at(offset + 1), b'+' | b'-')),
            )?;
        }
        let has_only_digits = offset == integer_end && self.byte_at(start) != b'-';
        let flags = u8::from(has_only_digits) * DIGITS_ONLY;
        Some(self.push_token(TokenKind::Number, start, offset, 0, flags))
    }
}

/// `LANES` × 16 bytes of text, queried as bit masks. Bytes past the end of the text are NUL, which is invalid in JSON.
struct SimdBlock<const LANES: usize>([u8x16; LANES]);

impl<const LANES: usize> SimdBlock<LANES> {
    #[inline(always)]
    fn load(text: &[u8], offset: usize) -> Self {
        let from_bytes = |bytes: &[u8]| {
            SimdBlock(std::array::from_fn(|lane| {
                u8x16::from_array(bytes.as_chunks().0[lane])
            }))
        };
        if let Some(bytes) = text.get(offset..offset + 16 * LANES) {
            return from_bytes(bytes);
        }
        let rest = text.get(offset..).unwrap_or_default();
        let mut padded = [0; 64];
        padded[..rest.len()].copy_from_slice(rest);
        from_bytes(&padded)
    }

    #[inline(always)]
    fn mask_where(&self, predicate: impl Fn(u8x16) -> u8x16) -> u64 {
        (0..LANES).fold(0, |mask, lane| {
            mask | u64::from(predicate(self.0[lane]).to_bitmask()) << (16 * lane)
        })
    }

    #[inline(always)]
    fn mask_of_byte(&self, byte: u8) -> u64 {
        self.mask_where(|lane| mask_equal(lane, byte))
    }
}

#[inline(always)]
fn mask_equal(lane: u8x16, byte: u8) -> u8x16 {
    lane.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn mask_at_most(lane: u8x16, byte: u8) -> u8x16 {
    lane.min(u8x16::splat(byte)).simd_eq(lane)
}

/// Returns the flags of the escape whose backslash is at `offset`, or `None` if it is invalid.
#[inline(always)]
fn parse_escape(text: &[u8], offset: usize) -> Option<u8> {
    const FLAGS: [u8; 256] = {
        let mut flags = [0; 256];
        let mut index = 0;
        while index < 7 {
            flags[b"\"\\bfnrt"[index] as usize] = ESCAPED;
            index += 1;
        }
        flags[b'/' as usize] = ESCAPED | NON_CANONICAL;
        flags
    };
    let letter = *text.get(offset + 1)?;
    match FLAGS[usize::from(letter)] {
        0 if letter == b'u'
            && text
                .get(offset + 2..offset + 6)?
                .iter()
                .all(u8::is_ascii_hexdigit) =>
        {
            Some(ESCAPED | NON_CANONICAL)
        }
        0 => None,
        flags => Some(flags),
    }
}

/// Returns the offset after the string whose opening quote is at `start`, and its flags.
#[inline(always)]
pub(super) fn find_string_end(text: &[u8], start: usize) -> Option<(usize, u8)> {
    let first = SimdBlock::<1>::load(text, start + 1).mask_where(|lane| {
        mask_equal(lane, b'"') | mask_equal(lane, b'\\') | mask_at_most(lane, 0x1f)
    });
    let stop = start + 1 + first.trailing_zeros() as usize;
    if first != 0 && text.get(stop) == Some(&b'"') {
        Some((stop + 1, 0))
    } else {
        find_long_string_end(text, start + 1)
    }
}

/// Returns the mask of the bytes that `backslashes` escape. The block's first byte must not be escaped.
#[inline(always)]
fn find_escaped_bytes(backslashes: u64) -> u64 {
    // Subtracting propagates a borrow to the end of each run of backslashes, which flips the parity bits.
    const ODD: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    ((backslashes << 1) | ODD).wrapping_sub(backslashes) ^ ODD ^ backslashes
}

/// A block's unescaped quotes, control bytes, and backslashes that start an escape.
struct StringMasks {
    quotes: u64,
    controls: u64,
    escapes: u64,
    /// The escapes other than `\n`, `\t`, `\"` and `\\`, which are validated one at a time.
    rare_escapes: u64,
}

impl StringMasks {
    #[inline(always)]
    fn from_block(block: &SimdBlock<4>) -> StringMasks {
        let quotes = block.mask_of_byte(b'"');
        let backslashes = block.mask_of_byte(b'\\');
        let escaped = find_escaped_bytes(backslashes);
        let escapes = backslashes & !escaped;
        let common = quotes
            | backslashes
            | block.mask_where(|lane| mask_equal(lane, b'n') | mask_equal(lane, b't'));
        let controls = block.mask_where(|lane| mask_at_most(lane, 0x1f));
        StringMasks {
            quotes: quotes & !escaped,
            controls,
            escapes,
            rare_escapes: escapes & !(common >> 1),
        }
    }

    /// Returns the flags of `used_bytes`, or `None` if they are invalid in a string. The block is at `offset` of `text`.
    #[inline(always)]
    fn validate(&self, text: &[u8], offset: usize, used_bytes: u64) -> Option<u8> {
        let mut flags = u8::from(self.escapes & used_bytes != 0) * ESCAPED;
        let mut rare_escapes = self.rare_escapes & used_bytes;
        while rare_escapes != 0 {
            flags |= parse_escape(text, offset + rare_escapes.trailing_zeros() as usize)?;
            rare_escapes &= rare_escapes - 1;
        }
        (self.controls & used_bytes == 0).then_some(flags)
    }
}

/// Returns the bits below the lowest set bit of `mask`, or all bits if `mask` is 0.
fn mask_below_first(mask: u64) -> u64 {
    !mask & mask.wrapping_sub(1)
}

fn find_long_string_end(text: &[u8], mut offset: usize) -> Option<(usize, u8)> {
    let mut flags = 0;
    loop {
        let masks = StringMasks::from_block(&SimdBlock::load(text, offset));
        flags |= masks.validate(text, offset, mask_below_first(masks.quotes))?;
        if masks.quotes != 0 {
            return Some((offset + masks.quotes.trailing_zeros() as usize + 1, flags));
        }
        offset += 64;
        if masks.escapes >> 63 != 0 {
            std::hint::cold_path();
            offset += 1;
        }
    }
}

/// Returns the kind, end offset and item count of the array at `start`, if it has only strings or only non-negative
/// integers, and no whitespace.
fn parse_flat_array(text: &[u8], start: usize) -> Option<(TokenKind, usize, u32)> {
    match text.get(start + 1)? {
        b'"' => parse_string_array(text, start + 1)
            .map(|(end, item_count)| (TokenKind::StringArray, end, item_count)),
        b'0'..=b'9' => parse_integer_array(text, start + 1)
            .map(|(end, item_count)| (TokenKind::IntegerArray, end, item_count)),
        _ => None,
    }
}

/// Each iteration starts at an opening quote, and consumes the items that end in its block, including their commas.
fn parse_string_array(text: &[u8], mut offset: usize) -> Option<(usize, u32)> {
    let mut item_count = 0;
    loop {
        let block = SimdBlock::load(text, offset);
        let masks = StringMasks::from_block(&block);
        // A prefix XOR of the quotes sets the bits from each opening quote up to its closing quote.
        let inside = [1, 2, 4, 8, 16, 32]
            .iter()
            .fold(masks.quotes, |parity, shift| parity ^ (parity << shift));
        let opening = masks.quotes & inside;
        let closing = masks.quotes & !inside;
        // The closing quotes that are followed by a comma and an opening quote.
        let followed = closing & (block.mask_of_byte(b',') >> 1) & (opening >> 2);
        let complete_items = followed & mask_below_first(closing & !followed);
        if complete_items != 0 {
            let last = 63 - complete_items.leading_zeros();
            masks.validate(text, offset, (1 << last) - 1)?;
            item_count += complete_items.count_ones();
            offset += last as usize + 2;
            continue;
        }
        let (end, _) = find_string_end(text, offset)?;
        item_count += 1;
        match text.get(end..)? {
            [b']', ..] => return Some((end + 1, item_count)),
            [b',', b'"', ..] => offset = end + 1,
            _ => return None,
        }
    }
}

/// Appends the bytes between the quotes of each item of `array`, which [`parse_string_array`] has accepted.
pub(super) fn append_flat_strings(array: &[u8], output: &mut Vec<u8>) {
    const SHORT_STRING_BYTES: usize = 16;
    output.reserve(array.len() + SHORT_STRING_BYTES);
    let mut offset = 0;
    let mut string_start = None;
    while offset < array.len() {
        let StringMasks {
            mut quotes,
            escapes,
            ..
        } = StringMasks::from_block(&SimdBlock::load(array, offset));
        while quotes != 0 {
            let quote = offset + quotes.trailing_zeros() as usize;
            quotes &= quotes - 1;
            let Some(start) = string_start.take() else {
                string_start = Some(quote + 1);
                continue;
            };
            // A copy of a constant size compiles to one move instead of a call of `memcpy`.
            let end = output.len() + (quote - start);
            match array[start..].first_chunk::<SHORT_STRING_BYTES>() {
                Some(chunk) if quote - start <= SHORT_STRING_BYTES => {
                    output.extend_from_slice(chunk)
                }
                _ => output.extend_from_slice(&array[start..quote]),
            }
            output.truncate(end);
        }
        offset += 64 + (escapes >> 63) as usize;
    }
}

/// Each iteration starts at a number, and consumes the numbers that end in its block.
fn parse_integer_array(text: &[u8], mut offset: usize) -> Option<(usize, u32)> {
    let mut item_count = 0;
    loop {
        let block = SimdBlock::<4>::load(text, offset);
        let digits = block.mask_where(|lane| mask_at_most(lane - u8x16::splat(b'0'), 9));
        let commas = block.mask_of_byte(b',');
        let other = !(digits | commas);
        let ends = (commas & mask_below_first(other)) | other.isolate_lowest_one();
        let last = ends.highest_one()?;
        let used_bytes = u64::MAX >> (63 - last);
        let starts = ((ends << 1) | 1) & used_bytes;
        // Nonzero if there are 16 consecutive digits.
        let too_long = [1, 2, 4, 8]
            .iter()
            .fold(digits & used_bytes, |run, shift| run & (run >> shift));
        // Each item starts with a digit, and has no leading zero.
        if starts & !digits != 0
            || starts & block.mask_of_byte(b'0') & (digits >> 1) != 0
            || too_long != 0
        {
            return None;
        }
        item_count += ends.count_ones();
        offset += last as usize + 1;
        if other != 0 {
            return (text.get(offset - 1) == Some(&b']')).then_some((offset, item_count));
        }
    }
}
