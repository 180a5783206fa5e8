//! Streams the content of a file through ZIP, tar, gzip, zlib and zstd layers. Nothing is extracted to disk.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use anyhow::Result;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use flate2::{Decompress, FlushDecompress};

use crate::error::ErrorCode;
use crate::messages::RedactMessage;

/// The maximum number of nested containers.
const MAX_DEPTH: usize = 8;
/// The maximum number of bytes that the containers in one file may yield, summed over all layers.
const MAX_DECODED_BYTES: u64 = 4 << 30;
/// The maximum size of a ZIP archive inside another container. It is buffered, because its directory is at its end.
const MAX_NESTED_ZIP_BYTES: u64 = 256 << 20;
/// The number of bytes that identify a format: one tar header.
const HEAD_SIZE: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Container {
    Zip,
    Tar,
    Gzip,
    Zlib,
    Zstd,
    /// A compressed format for which forge has no decoder, by name.
    Unsupported(&'static str),
}

/// Whether `head` starts a zlib stream, such as a Git object. The two header bytes alone also start the text `x^2`.
fn is_zlib(head: &[u8]) -> bool {
    str::from_utf8(head).is_err()
        && Decompress::new(true)
            .decompress(head, &mut [0; 4096], FlushDecompress::None)
            .is_ok()
}

fn build_error(message: RedactMessage) -> anyhow::Error {
    ErrorCode::LimitExceeded.with_message(message).into()
}

/// Fails if `name` is that of a Brotli file, which has no signature.
fn ensure_not_brotli(name: &[u8]) -> Result<()> {
    if name.ends_with(b".br") {
        return Err(build_error(RedactMessage::NoDecoder { format: "Brotli" }));
    }
    Ok(())
}

fn detect_container(head: &[u8]) -> Option<Container> {
    Some(match head {
        _ if head
            .get(257..)
            .is_some_and(|rest| rest.starts_with(b"ustar\0") || rest.starts_with(b"ustar  \0")) =>
        {
            Container::Tar
        }
        [b'P', b'K', 3, 4, ..] => Container::Zip,
        [0x1f, 0x8b, ..] => Container::Gzip,
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] if is_zlib(head) => Container::Zlib,
        [b'P', b'A', b'C', b'K', 0, 0, 0, 2 | 3, ..] => Container::Unsupported("Git packs"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Container::Zstd,
        [b'7', b'z', 0xbc, 0xaf, ..] => Container::Unsupported("7z"),
        [b'R', b'a', b'r', b'!', 0x1a, ..] => Container::Unsupported("RAR"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Container::Unsupported("xz"),
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => Container::Unsupported("bzip2"),
        [0x04, 0x22, 0x4d, 0x18, ..] => Container::Unsupported("LZ4"),
        [b'M', b'S', b'C', b'F', 0, ..] => Container::Unsupported("CAB"),
        [b'%', b'P', b'D', b'F', b'-', ..] => Container::Unsupported("PDF"),
        _ => return None,
    })
}

/// Reads up to [`HEAD_SIZE`] bytes. After an error the result has the bytes that preceded it.
fn read_head(reader: impl Read) -> (Vec<u8>, io::Result<usize>) {
    let mut head = Vec::new();
    let result = reader.take(HEAD_SIZE).read_to_end(&mut head);
    (head, result)
}

/// Whether the file at `path` is a container other than the single zstd layer of a log.
pub(super) fn is_archive(path: &Path) -> Result<bool> {
    let mut head = read_head(File::open(path)?).0;
    if detect_container(&head) == Some(Container::Zstd) {
        head = read_head(zstd::Decoder::new(File::open(path)?)?.single_frame()).0;
    }
    Ok(detect_container(&head).is_some())
}

/// A reader that fails once `remaining_bytes` is used up.
struct LimitedReader<'a> {
    inner: &'a mut dyn Read,
    remaining_bytes: &'a Cell<u64>,
}

impl Read for LimitedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.inner.read(buffer)?;
        let remaining_bytes = self.remaining_bytes.get().checked_sub(byte_count as u64);
        self.remaining_bytes.set(remaining_bytes.unwrap_or(0));
        if remaining_bytes.is_none() {
            return Err(io::Error::other(build_error(
                RedactMessage::TooManyDecodedBytes {
                    max_gibibytes: MAX_DECODED_BYTES >> 30,
                },
            )));
        }
        Ok(byte_count)
    }
}

type Visitor<'a> = dyn FnMut(&mut dyn Read) -> Result<()> + 'a;

struct Extractor<'a> {
    visit: &'a mut Visitor<'a>,
    remaining_bytes: &'a Cell<u64>,
}

impl Extractor<'_> {
    /// Visits `reader`, which is the content of `depth` nested containers.
    fn extract_stream(&mut self, reader: &mut dyn Read, depth: usize) -> Result<()> {
        let (head, head_result) = read_head(&mut *reader);
        if let Err(error) = head_result {
            (self.visit)(&mut head.as_slice())?;
            return Err(error.into());
        }
        let mut stream = head.as_slice().chain(reader);
        let Some(container) = detect_container(&head) else {
            return (self.visit)(&mut stream);
        };
        if depth >= MAX_DEPTH {
            return Err(build_error(RedactMessage::TooManyContainers {
                max_depth: MAX_DEPTH,
            }));
        }
        match container {
            Container::Gzip => self.extract_member(&mut MultiGzDecoder::new(stream), depth),
            Container::Zlib => self.extract_member(&mut ZlibDecoder::new(stream), depth),
            Container::Zstd => self.extract_member(&mut zstd::Decoder::new(stream)?, depth),
            Container::Tar => self.extract_tar(&mut stream, depth),
            Container::Zip => {
                let mut bytes = Vec::new();
                let size = stream
                    .take(MAX_NESTED_ZIP_BYTES + 1)
                    .read_to_end(&mut bytes)? as u64;
                if size > MAX_NESTED_ZIP_BYTES {
                    return Err(build_error(RedactMessage::NestedZipTooLarge {
                        max_mebibytes: MAX_NESTED_ZIP_BYTES >> 20,
                    }));
                }
                self.extract_zip(Cursor::new(bytes), depth)
            }
            Container::Unsupported(format) => {
                (self.visit)(&mut stream)?;
                Err(build_error(RedactMessage::NoDecoder { format }))
            }
        }
    }

    fn extract_member(&mut self, inner: &mut dyn Read, container_depth: usize) -> Result<()> {
        self.extract_stream(
            &mut LimitedReader {
                inner,
                remaining_bytes: self.remaining_bytes,
            },
            container_depth + 1,
        )
    }

    fn extract_tar(&mut self, reader: &mut dyn Read, depth: usize) -> Result<()> {
        let mut archive = tar::Archive::new(reader);
        // Concatenated archives have entries after the first end marker.
        archive.set_ignore_zeros(true);
        let mut result = Ok(());
        for entry in archive.entries()? {
            let mut entry = entry?;
            (self.visit)(&mut &*entry.path_bytes())?;
            result = result
                .and(self.extract_member(&mut entry, depth))
                .and(ensure_not_brotli(&entry.path_bytes()));
        }
        result
    }

    fn extract_zip(&mut self, reader: impl Read + Seek, depth: usize) -> Result<()> {
        let mut archive = zip::ZipArchive::new(reader)?;
        (self.visit)(&mut archive.comment())?;
        let mut result = Ok(());
        for index in 0..archive.len() {
            let entry_result = archive
                .by_index(index)
                .map_err(anyhow::Error::from)
                .and_then(|mut entry| {
                    (self.visit)(&mut entry.name_raw())?;
                    self.extract_member(&mut entry, depth)?;
                    ensure_not_brotli(entry.name_raw())
                });
            result = result.and(entry_result);
        }
        result
    }
}

/// Calls `visit` with each entry name and innermost stream of the file at `path`, or with the file if it is no
/// container. An error means that some content was not visited; an undecodable entry does not stop the others.
pub(super) fn visit_contents(
    path: &Path,
    mut visit: impl FnMut(&mut dyn Read) -> Result<()>,
) -> Result<()> {
    let mut file = File::open(path)?;
    let container = detect_container(&read_head(&file).0);
    file.rewind()?;
    let mut extractor = Extractor {
        visit: &mut visit,
        remaining_bytes: &Cell::new(MAX_DECODED_BYTES),
    };
    if container == Some(Container::Zip) {
        return extractor.extract_zip(io::BufReader::new(file), 0);
    }
    extractor.extract_stream(&mut file, 0)?;
    ensure_not_brotli(path.as_os_str().as_encoded_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extraction_fails_when_the_size_limit_is_exceeded() {
        let compressed = zstd::encode_all(&[b'a'; 5000][..], 1).unwrap();
        for (limit, is_ok) in [(5000, true), (4999, false)] {
            let mut visit =
                |reader: &mut dyn Read| Ok(io::copy(reader, &mut io::sink()).map(drop)?);
            let mut extractor = Extractor {
                visit: &mut visit,
                remaining_bytes: &Cell::new(limit),
            };
            assert_eq!(
                extractor
                    .extract_stream(&mut compressed.as_slice(), 0)
                    .is_ok(),
                is_ok
            );
        }
    }
}
