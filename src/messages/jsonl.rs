//! Messages of reading frames and lines.

use std::path::PathBuf;

use super::define_messages;

define_messages! {
    /// A message of reading frames and lines.
    pub enum JsonlMessage {
        NotRegularFile { path: PathBuf } => "{path} is not a regular file",
        FileChanged => "the file changed while it was being read",
        LineTooLong { limit_mib: usize } => "a line is longer than forge's limit of {limit_mib} MiB",
        TooManyLines { limit: usize } => "it has more lines than forge's limit of {limit}",
        LimitExceededHint => "DSH writes no such log: restore it from a backup",
    }
}
