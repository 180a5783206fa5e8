//! A range of the decoded text of a log.

/// A byte range of the decoded text. For a line, it excludes the line feed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u64,
    pub len: u32,
}

impl Span {
    pub fn end(self) -> u64 {
        self.start + u64::from(self.len)
    }
}
