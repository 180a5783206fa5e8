//! An open log file, which any thread can read at any offset.

use std::fs::{File, Metadata};
use std::hash::Hasher;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::frame::{self, FrameInfo, FrameReader, MAGIC};
use super::layout::ExtentEncoding;
use super::path_alias::resolve_alias;
use crate::error::ErrorCode;
use crate::json::Digest;
use crate::messages::{HomeMessage, JsonlMessage};

const MAX_FRAME_HEADER_BYTES: u64 = 18;

/// The size and XXH3-64 of a whole file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub bytes: u64,
    pub xxh3: String,
}

/// A file with the size that it had when opened. Bytes that a host appends later are not read.
#[derive(Debug)]
pub struct LogFile {
    pub path: PathBuf,
    pub metadata: Metadata,
    /// [`ExtentEncoding::Frame`], [`ExtentEncoding::Plain`] or [`ExtentEncoding::Utf16`], as
    /// detected from the content.
    pub encoding: ExtentEncoding,
    file: File,
}

impl LogFile {
    pub fn open(path: &Path) -> Result<LogFile> {
        let read_failure = || HomeMessage::CannotRead { path: path.into() };
        let target = resolve_alias(path);
        if !target.metadata().with_context(read_failure)?.is_file() {
            return Err(ErrorCode::NotALog
                .with_message(JsonlMessage::NotRegularFile { path: path.into() })
                .into());
        }
        let file = File::open(target).with_context(read_failure)?;
        let mut log_file = LogFile {
            path: path.into(),
            metadata: file.metadata()?,
            encoding: ExtentEncoding::Plain,
            file,
        };
        let head = log_file.read_range(0..512).with_context(read_failure)?;
        let has_zstd_name = path
            .file_name()
            .is_some_and(|name| name.to_string_lossy().contains(".zst"));
        let text = head.trim_prefix("\u{feff}".as_bytes()).trim_ascii_start();
        log_file.encoding = match encoding_rs::Encoding::for_bom(&head) {
            Some((encoding, _)) if encoding != encoding_rs::UTF_8 => ExtentEncoding::Utf16,
            _ if head.starts_with(&MAGIC) || (has_zstd_name && !text.starts_with(b"{")) => {
                ExtentEncoding::Frame
            }
            _ if has_zstd_name && log_file.contains_frame().with_context(read_failure)? => {
                ExtentEncoding::Frame
            }
            _ => ExtentEncoding::Plain,
        };
        Ok(log_file)
    }

    /// Whether a frame follows plain text, as it does after a user replaced the header frame by an
    /// edited line. Valid UTF-8 cannot contain the magic number.
    fn contains_frame(&self) -> io::Result<bool> {
        const WINDOW_BYTES: u64 = 1 << 20;
        for offset in (0..self.size()).step_by(WINDOW_BYTES as usize) {
            if memchr::memmem::find(&self.read_range(offset..offset + WINDOW_BYTES + 3)?, &MAGIC)
                .is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn size(&self) -> u64 {
        self.metadata.len()
    }

    /// Whether the file at `path` now has another size or modification time.
    pub fn has_changed(&self) -> bool {
        !self.path.metadata().is_ok_and(|metadata| {
            metadata.len() == self.size()
                && metadata.modified().ok() == self.metadata.modified().ok()
        })
    }

    /// Reads the bytes in `range`, clamped to the size of the file.
    pub fn read_range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; range.end.min(self.size()).saturating_sub(range.start) as usize];
        self.open_section(range).read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Returns a reader of the stored bytes in `range`.
    pub fn open_section(&self, range: Range<u64>) -> impl Read + Send + '_ {
        SectionReader {
            file: &self.file,
            offset: range.start,
            end: range.end.min(self.size()),
        }
    }

    /// Returns a reader of the decoded text of `range`. It ends early at a corrupt block.
    pub(super) fn open_text(
        &self,
        range: Range<u64>,
        encoding: ExtentEncoding,
    ) -> Box<dyn Read + Send + '_> {
        LogFile::open_decoder(self.open_section(range), encoding)
    }

    pub(super) fn open_decoder<'r>(
        stored_bytes: impl Read + Send + 'r,
        encoding: ExtentEncoding,
    ) -> Box<dyn Read + Send + 'r> {
        match encoding {
            ExtentEncoding::Plain => Box::new(stored_bytes),
            ExtentEncoding::Utf16 => Box::new(DecodeReaderBytes::new(stored_bytes)),
            _ => Box::new(FrameReader::new(BufReader::new(stored_bytes))),
        }
    }

    /// Returns the 8 bytes at `offset`, padded with zeros at the end of the file.
    pub(super) fn peek(&self, offset: u64) -> io::Result<[u8; 8]> {
        Ok(frame::pad_to_eight_bytes(
            &self.read_range(offset..offset + 8)?,
        ))
    }

    /// Returns the decoded size of the frame at `start`, if it is a single segment that a scan decodes whole.
    pub fn read_segment_size(&self, start: u64) -> io::Result<Option<usize>> {
        let head = self.read_range(start..start + MAX_FRAME_HEADER_BYTES)?;
        Ok(frame::get_segment_size(&head))
    }

    pub(super) fn parse_frame_at(&self, start: u64) -> io::Result<FrameInfo> {
        frame::parse_frame_info(self.size() - start, |offset| self.peek(start + offset))
    }

    pub(super) fn hash_range(&self, range: Range<u64>) -> io::Result<Digest> {
        let mut hasher = XxHash3_64::new();
        let mut section = self.open_section(range.clone());
        let mut buffer = vec![0; (range.end - range.start).min(1 << 17) as usize];
        loop {
            match section.read(&mut buffer)? {
                0 => return Ok(Digest(hasher.finish())),
                count => hasher.write(&buffer[..count]),
            }
        }
    }

    /// Computes the fingerprint of the first `bytes` bytes.
    pub fn compute_prefix_fingerprint(&self, bytes: u64) -> Result<Fingerprint> {
        let bytes = bytes.min(self.size());
        let digest = self
            .hash_range(0..bytes)
            .with_context(|| HomeMessage::CannotRead {
                path: self.path.clone(),
            })?;
        Ok(Fingerprint {
            bytes,
            xxh3: format!("{:016x}", digest.0),
        })
    }

    pub fn compute_fingerprint(&self) -> Result<Fingerprint> {
        self.compute_prefix_fingerprint(self.size())
    }

    /// Appends the stored bytes in `range` to `output`, inside the kernel where possible.
    pub fn copy_to(&self, range: Range<u64>, output: &mut File) -> io::Result<()> {
        use io::Seek;
        let mut file = &self.file;
        let requested_bytes = range.end - range.start;
        // On Windows a positioned read of another thread moves the file cursor.
        let copied = if cfg!(unix) {
            file.seek(io::SeekFrom::Start(range.start))?;
            io::copy(&mut file.take(requested_bytes), output)?
        } else {
            io::copy(
                &mut BufReader::with_capacity(1 << 20, self.open_section(range)),
                output,
            )?
        };
        (copied == requested_bytes).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

struct SectionReader<'a> {
    file: &'a File,
    offset: u64,
    end: u64,
}

impl Read for SectionReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let requested_bytes = self
            .end
            .saturating_sub(self.offset)
            .min(buffer.len() as u64) as usize;
        if requested_bytes == 0 {
            return Ok(0);
        }
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(
            self.file,
            &mut buffer[..requested_bytes],
            self.offset,
        )?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(
            self.file,
            &mut buffer[..requested_bytes],
            self.offset,
        )?;
        self.offset += count as u64;
        Ok(count)
    }
}
