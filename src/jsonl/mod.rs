//! Bytes to lines and back: zstd frames, plain text, and the offset of each line.
//!
//! [`LogFile::scan`] makes one streaming pass and returns a [`Layout`], which lists the [`Extent`]s
//! of the file with their ranges in the decoded text. With it, a [`LineReader`] can read any line
//! again by its [`Span`], and a writer can copy the extents that it does not change.

mod file;
mod first_line;
mod frame;
mod last_lines;
mod layout;
mod line_reader;
mod multi_log;
mod path_alias;
mod resync;
mod scan_jobs;
mod scanner;
mod span;
mod text_cache;

pub use file::{Fingerprint, LogFile};
pub use frame::{compress_dense_frame, compress_frame};
pub use layout::{Corruption, Extent, ExtentEncoding, Layout};
pub use line_reader::{DecodedLines, LineReader, ReadBatch};
pub use multi_log::for_each_log;
pub use path_alias::PathAlias;
pub use scanner::{MAX_LINE_BYTES, ScanItem};
pub use span::Span;
pub use text_cache::CachePolicy;
