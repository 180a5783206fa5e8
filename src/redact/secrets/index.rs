//! A sorted set of byte strings with longest-prefix lookup in logarithmic time.

pub(super) struct PrefixIndex {
    /// Each key with the index of its form, sorted by key.
    entries: Vec<(Vec<u8>, usize)>,
}

impl PrefixIndex {
    pub fn new(mut entries: Vec<(Vec<u8>, usize)>) -> PrefixIndex {
        entries.sort_unstable();
        PrefixIndex { entries }
    }

    /// Calls `on_complete` with the form index and the length of each key that is a prefix of `input`.
    /// Returns the longest length that a key shares with `input`, and the entries of the longer keys that do.
    pub fn find_prefixes(
        &self,
        input: impl Iterator<Item = u8>,
        mut on_complete: impl FnMut(usize, usize),
    ) -> (usize, &[(Vec<u8>, usize)]) {
        let mut entries = &self.entries[..];
        let mut length = 0;
        for byte in input {
            let start = entries.partition_point(|(key, _)| key[length] < byte);
            let count = entries[start..].partition_point(|(key, _)| key[length] == byte);
            if count == 0 {
                break;
            }
            entries = &entries[start..start + count];
            length += 1;
            while let Some(((_, form_index), rest)) = entries
                .split_first()
                .filter(|(first, _)| first.0.len() == length)
            {
                on_complete(*form_index, length);
                entries = rest;
            }
        }
        (length, entries)
    }
}
