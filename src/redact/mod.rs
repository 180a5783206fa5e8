//! Removes secrets from every copy of a conversation.
//!
//! [`SecretSet`] and [`PatternMatcher`] find secrets in decoded text. `row_redactor` applies them to one row,
//! `log_scanner` to a log, and `file_scanner` to any file that `inventory` lists. [`Redactor`] runs the whole operation.
//! `copy_redactor` applies them to the copy that an export writes.

mod archive;
mod byte_scanner;
mod content;
mod copy_redactor;
mod decode;
mod detect;
mod detection;
mod families;
mod file_scanner;
mod fragments;
mod inventory;
mod locations;
mod log_scanner;
mod matcher;
mod preview;
mod redactor;
mod row_redactor;
mod scan_result;
mod secret_list;
mod secrets;

pub use copy_redactor::{
    FileCopy, MatchedSecrets, detect_in_file, detect_in_log, redact_draft, redact_file_copy,
};
pub use detect::PatternMatcher;
pub use detection::Detection;
pub use inventory::RedactionScope;
pub use locations::{DRAFT_PREFIX, DRAFT_RANDOM_LENGTH, DRAFT_SUFFIX, list_spill_files};
pub use redactor::Redactor;
pub use scan_result::{Blocker, FileScanResult, Occurrence};
pub use secret_list::SecretList;
pub use secrets::{REPLACEMENT, SecretSet};

pub use matcher::{SecretMatch, SecretMatcher};
