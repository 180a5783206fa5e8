//! A bounded cache of streamed text, since reading that again means decoding all text before it.

use std::collections::VecDeque;

use super::span::Span;

/// Large enough for a model's whole context.
const MAX_END_BYTES: usize = 24 << 20;
const MAX_PARTS_BYTES: usize = 64 << 20;

/// The text that a caller will read after a scan that parses each line to a `T`. This affects only
/// speed: text that is not cached is decoded again.
pub enum CachePolicy<T> {
    Nothing,
    /// The last lines.
    End,
    /// A part of any line, counted from the line's start.
    Parts(fn(&T) -> Option<Span>),
}

/// An offset in the decoded text, and the text at it.
pub(super) type CachedText = (u64, Box<[u8]>);

impl<T> CachePolicy<T> {
    fn limit(&self) -> usize {
        if matches!(self, CachePolicy::Parts(_)) {
            MAX_PARTS_BYTES
        } else {
            MAX_END_BYTES
        }
    }

    /// Whether to cache lines that about `remaining_bytes` follow. Lines that would be evicted are
    /// not copied.
    pub(super) fn is_in_range(&self, remaining_bytes: u64) -> bool {
        match self {
            CachePolicy::Nothing => false,
            CachePolicy::End => remaining_bytes <= MAX_END_BYTES as u64,
            CachePolicy::Parts(_) => true,
        }
    }

    /// Returns the part to cache of `line`, which starts at `text_offset`.
    pub(super) fn cached_part(
        &self,
        text_offset: u64,
        line: &[u8],
        value: &T,
    ) -> Option<CachedText> {
        let part = if let CachePolicy::Parts(part) = self {
            part(value)?
        } else {
            Span {
                start: 0,
                len: line.len() as u32,
            }
        };
        let text = &line[part.start as usize..part.end() as usize];
        (text.len() <= self.limit()).then(|| (text_offset + part.start, text.into()))
    }
}

/// The most recent entries that fit the limit, in the order of the text.
#[derive(Debug, Default)]
pub(super) struct TextCache {
    entries: VecDeque<CachedText>,
    bytes: usize,
}

impl TextCache {
    pub fn push<T>(&mut self, entry: CachedText, cache_policy: &CachePolicy<T>) {
        let get_size = |(_, text): &CachedText| size_of::<CachedText>() + text.len();
        self.bytes += get_size(&entry);
        self.entries.push_back(entry);
        while self.bytes > cache_policy.limit() {
            self.bytes -= self.entries.pop_front().as_ref().map_or(0, get_size);
        }
    }

    pub fn get(&self, requested: Span) -> Option<&[u8]> {
        let index = self
            .entries
            .partition_point(|(start, _)| *start <= requested.start)
            .checked_sub(1)?;
        let (start, text) = &self.entries[index];
        text.get(usize::try_from(requested.start - start).ok()?..)?
            .get(..requested.len as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_entries_are_evicted() {
        let mut cache = TextCache::default();
        let line = vec![b'x'; MAX_END_BYTES / 3];
        let starts = [0, 1, 2].map(|index| index * (line.len() as u64 + 1));
        for start in starts {
            cache.push(
                CachePolicy::End.cached_part(start, &line, &()).unwrap(),
                &CachePolicy::<()>::End,
            );
        }
        assert_eq!(
            starts.map(|start| cache.get(Span {
                start: start + 1,
                len: 2
            })),
            [None, Some(&b"xx"[..]), Some(b"xx")]
        );
        assert_eq!(
            cache.get(Span {
                start: starts[1],
                len: line.len() as u32 + 1
            }),
            None,
            "a line feed is not cached"
        );
    }
}
