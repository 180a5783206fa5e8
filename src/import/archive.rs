//! Reads the ZIP archive that DSH's `/export` and `forge export` write.
//!
//! An archive is untrusted. No path is derived from an entry's name except a canonical log name, all limits are checked
//! before the first entry is decompressed, and no entry yields more bytes than the central directory declares. The text
//! of a log that is itself compressed counts towards the same limits.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use zip::ZipArchive;
use zip::read::{ArchiveOffset, Config};

use super::layout::{ExportLayout, LayoutError, split_name};
use crate::error::{Error, ErrorCode};
use crate::home::compute_file_digest;
use crate::jsonl::{CachePolicy, ExtentEncoding, LogFile, ScanItem};
use crate::messages::{CommitMessage, HomeMessage, ImportMessage as Message};

const MAX_ENTRY_COUNT: usize = 20_000;
/// The maximum number of bytes that are read to list the entries, which is over 800 for each entry.
const MAX_DIRECTORY_BYTES: u64 = 16 << 20;
/// The maximum sum of the decompressed sizes.
const MAX_TOTAL_BYTES: u64 = 4 << 30;
/// The maximum ratio of that sum to the size of the archive. Logs compress by a factor of 3 to 20.
const MAX_COMPRESSION_RATIO: u64 = 200;
/// An archive that decompresses to at most this many bytes can have any ratio.
const MAX_BYTES_AT_ANY_RATIO: u64 = 256 << 20;
const BUFFER_SIZE: usize = 256 << 10;

/// The files of one session outside the home.
#[derive(Debug, Clone)]
pub struct SessionBundle {
    /// The log of the session.
    pub log: PathBuf,
    /// The logs of its subagents and forks, at any depth.
    pub descendant_logs: Vec<PathBuf>,
    /// The content of each attachment, by its SHA-256 digest in lower-case hex.
    pub attachments: BTreeMap<String, PathBuf>,
}

/// Whether `path` is a regular file that starts like a ZIP archive.
pub fn is_archive(path: &Path) -> bool {
    let mut signature = [0; 4];
    path.is_file()
        && File::open(path).is_ok_and(|mut file| file.read_exact(&mut signature).is_ok())
        && matches!(&signature, b"PK\x03\x04" | b"PK\x05\x06")
}

/// Extracts the logs of the archive at `path` into `output_directory`, which must be private and empty.
///
/// The logs have their canonical names and are laid out as in an export. The result has no attachments.
pub fn extract_logs(path: &Path, output_directory: &Path) -> Result<SessionBundle> {
    extract(path, output_directory, false)
}

/// Like [`extract_logs`], and also extracts the attachments. Fails if one does not have the digest in its name.
pub fn extract_archive(path: &Path, output_directory: &Path) -> Result<SessionBundle> {
    extract(path, output_directory, true)
}

fn extract(
    path: &Path,
    output_directory: &Path,
    includes_attachments: bool,
) -> Result<SessionBundle> {
    let remaining_bytes = Cell::new(MAX_DIRECTORY_BYTES);
    let mut archive = ExportArchive::open(path, &remaining_bytes)?;
    let layout = ExportLayout::from_names(&archive.names)
        .map_err(|error| build_layout_error(path, error))?;
    let mut bundle = SessionBundle {
        log: archive.extract_log(layout.log, output_directory)?,
        descendant_logs: Vec::new(),
        attachments: BTreeMap::new(),
    };
    for index in layout.descendant_logs {
        let directory = output_directory.join("subagents").join(index.to_string());
        let log = archive.extract_log(index, &directory)?;
        bundle.descendant_logs.push(log);
    }
    if includes_attachments {
        for (index, digest) in layout.attachments {
            let output_path = output_directory.join(format!("attachment-{index}"));
            archive.extract_entry(index, &output_path)?;
            if compute_file_digest(&output_path)? != digest {
                let name = archive.names[index].clone();
                return Err(build_damage_error(path, Message::DigestMismatch { name }).into());
            }
            bundle.attachments.insert(digest, output_path);
        }
    }
    Ok(bundle)
}

/// Returns the error for the archive or directory at `path`, which does not contain exactly one session.
pub(super) fn build_layout_error(path: &Path, error: LayoutError) -> Error {
    let path = path.into();
    match error {
        LayoutError::NoLog => ErrorCode::NotALog
            .with_message(Message::NoLog { path })
            .with_hint(Message::SupportedInputsHint),
        LayoutError::SeveralSessions => ErrorCode::BadInput
            .with_message(Message::SeveralSessions { path })
            .with_hint(Message::SeveralSessionsHint),
    }
}

fn build_damage_error(path: &Path, cause: Message) -> Error {
    let message = Message::InvalidArchive {
        path: path.into(),
        cause: cause.into(),
    };
    let error = ErrorCode::BadInput.with_message(message);
    error.with_hint(Message::InvalidArchiveHint)
}

fn build_zip_error(path: &Path, cause: impl ToString) -> Error {
    let cause = cause.to_string();
    build_damage_error(path, Message::ZipError { cause })
}

fn build_limit_error(path: &Path, cause: Message) -> Error {
    let message = Message::ArchiveTooLarge {
        path: path.into(),
        cause: cause.into(),
    };
    let error = ErrorCode::LimitExceeded.with_message(message);
    error.with_hint(Message::ArchiveTooLargeHint)
}

/// Returns the limit that an archive of `archive_size` bytes exceeds if it decompresses to `total_bytes`.
fn find_exceeded_limit(total_bytes: u64, archive_size: u64) -> Option<Message> {
    if total_bytes > MAX_TOTAL_BYTES {
        let max_gibibytes = MAX_TOTAL_BYTES >> 30;
        return Some(Message::TooManyBytes { max_gibibytes });
    }
    if total_bytes > MAX_BYTES_AT_ANY_RATIO && total_bytes / MAX_COMPRESSION_RATIO > archive_size {
        let max_ratio = MAX_COMPRESSION_RATIO;
        return Some(Message::RatioTooHigh { max_ratio });
    }
    None
}

/// Whether a program that extracts the entry `name` could write outside its output directory.
fn escapes_directory(name: &str) -> bool {
    matches!(name.as_bytes(), [b'/' | b'\\', ..] | [_, b':', ..])
        || split_name(name).contains(&"..")
}

/// A file whose reads fail once `remaining_bytes` is 0.
struct LimitedFile<'a> {
    file: BufReader<File>,
    remaining_bytes: &'a Cell<u64>,
}

impl Read for LimitedFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.remaining_bytes.get() == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let byte_count = self.file.read(buffer)?;
        self.remaining_bytes
            .update(|bytes| bytes.saturating_sub(byte_count as u64));
        Ok(byte_count)
    }
}

impl Seek for LimitedFile<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.file.stream_position()
    }
}

/// An archive that is within the limits, and whose entries are regular files or directories with relative names.
struct ExportArchive<'a> {
    path: &'a Path,
    zip: ZipArchive<LimitedFile<'a>>,
    /// The name of each entry. That of a directory is empty.
    names: Vec<String>,
    archive_size: u64,
    /// The sum of the decompressed sizes. For an extracted log with zstd frames, it has the size of their text.
    total_bytes: u64,
}

impl<'a> ExportArchive<'a> {
    /// `remaining_bytes` limits the size of the central directory, which the `zip` crate keeps in memory.
    fn open(path: &'a Path, remaining_bytes: &'a Cell<u64>) -> Result<ExportArchive<'a>> {
        let file =
            File::open(path).with_context(|| HomeMessage::CannotRead { path: path.into() })?;
        let archive_size = file.metadata()?.len();
        let file = LimitedFile {
            file: BufReader::new(file),
            remaining_bytes,
        };
        let config = Config {
            archive_offset: ArchiveOffset::Known(0),
        };
        let zip = ZipArchive::with_config(config, file);
        if remaining_bytes.replace(u64::MAX) == 0
            || zip.as_ref().is_ok_and(|zip| zip.len() > MAX_ENTRY_COUNT)
        {
            let max_count = MAX_ENTRY_COUNT;
            return Err(build_limit_error(path, Message::TooManyEntries { max_count }).into());
        }
        let zip = zip.map_err(|error| build_zip_error(path, error))?;
        if zip.has_duplicate_names() {
            return Err(build_damage_error(path, Message::DuplicateEntry).into());
        }
        let mut names = Vec::new();
        let mut total_bytes: u64 = 0;
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index);
            let entry = entry.map_err(|error| build_zip_error(path, error))?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            if escapes_directory(&name) || entry.is_symlink() {
                return Err(build_damage_error(path, Message::UnsafeEntry { name }).into());
            }
            total_bytes = total_bytes.saturating_add(entry.size());
            names.push(if entry.is_dir() { String::new() } else { name });
        }
        if let Some(cause) = find_exceeded_limit(total_bytes, archive_size) {
            return Err(build_limit_error(path, cause).into());
        }
        Ok(ExportArchive {
            path,
            zip,
            names,
            archive_size,
            total_bytes,
        })
    }

    /// Adds the decoded size of the log at `log_path` to `total_bytes` if it has zstd frames, and fails past a limit.
    fn count_compressed_text(&mut self, log_path: &Path) -> Result<()> {
        let log = LogFile::open(log_path)?;
        if log.encoding != ExtentEncoding::Frame {
            return Ok(());
        }
        let other_bytes = self.total_bytes.saturating_sub(log.size());
        let mut text_size = 0;
        let count_line = |item: ScanItem<()>| {
            if let ScanItem::Line(span, ()) = item {
                text_size = span.end();
            }
            match find_exceeded_limit(other_bytes + text_size, self.archive_size) {
                Some(_) => ControlFlow::Break(()),
                None => ControlFlow::Continue(()),
            }
        };
        let layout = log.scan(None, &CachePolicy::Nothing, |_| (), count_line)?;
        self.total_bytes = other_bytes + text_size.max(layout.text_len());
        match find_exceeded_limit(self.total_bytes, self.archive_size) {
            Some(cause) => Err(build_limit_error(self.path, cause).into()),
            None => Ok(()),
        }
    }

    /// Extracts the entry `index`, whose file name is a canonical log name, into `directory`.
    fn extract_log(&mut self, index: usize, directory: &Path) -> Result<PathBuf> {
        fs::create_dir_all(directory).with_context(|| CommitMessage::CannotCreateDirectory {
            path: directory.into(),
        })?;
        let file_name = split_name(&self.names[index]).pop().unwrap_or_default();
        let output_path = directory.join(Path::new(file_name).file_name().unwrap_or_default());
        self.extract_entry(index, &output_path)?;
        self.count_compressed_text(&output_path)?;
        Ok(output_path)
    }

    /// Writes the entry `index` to the new file `output_path`. Fails unless it has its declared size and CRC-32.
    fn extract_entry(&mut self, index: usize, output_path: &Path) -> Result<()> {
        let path = self.path;
        let write_failure = || CommitMessage::CannotWrite {
            path: output_path.into(),
        };
        let entry = self.zip.by_index(index);
        let mut entry = entry.map_err(|error| build_zip_error(path, error))?;
        let mut output = File::create_new(output_path).with_context(write_failure)?;
        let mut remaining_bytes = entry.size();
        let mut buffer = vec![0; BUFFER_SIZE.min(remaining_bytes as usize).max(1)];
        loop {
            let byte_count = entry.read(&mut buffer);
            let byte_count = byte_count.map_err(|error| build_zip_error(path, error))?;
            if byte_count == 0 && remaining_bytes == 0 {
                return Ok(());
            }
            if byte_count == 0 || byte_count as u64 > remaining_bytes {
                let name = self.names[index].clone();
                return Err(build_damage_error(path, Message::SizeMismatch { name }).into());
            }
            remaining_bytes -= byte_count as u64;
            output
                .write_all(&buffer[..byte_count])
                .with_context(write_failure)?;
        }
    }
}
