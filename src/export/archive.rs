//! Writes a bundle as a ZIP archive in the layout of DSH's own export.
//!
//! A log is deflated in batches on all cores. Each batch ends at a byte boundary without a final block, so their
//! concatenation is one DEFLATE stream.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Seek, Write};
use std::ops::Range;

use anyhow::{Context, Result};
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::attachments::AttachmentRef;
use super::bundle::Bundle;
use super::request::{ExportStage, ProgressSink, WrittenContent};
use crate::draft::{Draft, SeqMap};
use crate::home::{Encoding, LogFileName, is_portable_name};
use crate::json::Document;
use crate::parallel;
use crate::row_index::RowIndex;
use crate::session::may_have_attachment;

/// The decoded size at which a batch of rows is complete.
const BATCH_BYTES: usize = 512 << 10;
/// An entry of this estimated size gets ZIP64 fields. The margin to 4 GiB covers what masking and repair add.
const ZIP64_THRESHOLD: u64 = 1 << 30;
const MISSING_LIST_NAME: &str = "attachments-missing.txt";
/// The limit of most file systems is 255 bytes.
const MAX_NAME_BYTES: usize = 200;

/// A part of a log, deflated.
struct DeflatedBatch {
    bytes: Vec<u8>,
    text_size: u64,
    checksum: Crc,
    row_count: usize,
    attachment_refs: Vec<AttachmentRef>,
}

impl DeflatedBatch {
    /// Deflates `text`, which has `row_count` rows.
    fn from_text(text: &[u8], row_count: usize) -> Result<DeflatedBatch> {
        let buffer = Vec::with_capacity(text.len() / 2);
        let mut encoder = DeflateEncoder::new(buffer, Compression::fast());
        encoder.write_all(text)?;
        encoder.flush()?;
        let mut checksum = Crc::new();
        checksum.update(text);
        let mut attachment_refs = Vec::new();
        if may_have_attachment(text) {
            for line in text.split(|byte| *byte == b'\n') {
                if may_have_attachment(line)
                    && let Ok(document) = Document::parse(line)
                {
                    attachment_refs.extend(AttachmentRef::list_in(document.root()));
                }
            }
        }
        Ok(DeflatedBatch {
            bytes: std::mem::take(encoder.get_mut()),
            text_size: text.len() as u64,
            checksum,
            row_count,
            attachment_refs,
        })
    }
}

/// Divides the rows of `draft` into ranges of about [`BATCH_BYTES`].
fn split_into_batches(draft: &Draft) -> Vec<Range<RowIndex>> {
    let mut batches: Vec<Range<RowIndex>> = Vec::new();
    let mut batch_size = 0;
    for (row_index, row) in draft.rows.iter_enumerated() {
        match batches.last_mut() {
            Some(batch) if batch_size < BATCH_BYTES => batch.end = row_index + 1,
            _ => {
                batches.push(row_index..row_index + 1);
                batch_size = 0;
            }
        }
        batch_size += row.estimated_size();
    }
    batches
}

/// Returns `name` as one path component that is legal on Windows.
fn sanitize_file_name(name: &str) -> String {
    let is_illegal = |character: char| character.is_control() || "<>:\"/\\|?*".contains(character);
    let name = name.replace(is_illegal, "_");
    let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim_end_matches(['.', ' ']);
    if !is_portable_name(name) {
        return format!("_{name}");
    }
    name.into()
}

/// Replaces each character of `id` outside `[A-Za-z0-9_-]`, as DSH does.
fn sanitize_id(id: &str) -> String {
    let is_replaced = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    sanitize_file_name(&id.replace(is_replaced, "_"))
}

fn build_attachment_name(reference: &AttachmentRef, digest: &str) -> String {
    if let Some(image_type) = reference.image_type {
        return format!(
            "media/{}.{}",
            sanitize_id(&reference.id),
            image_type.extension
        );
    }
    let name = sanitize_file_name(&reference.name);
    format!("files/{}/{digest}/{name}", &digest[..2])
}

/// Returns the time of the last activity in `draft` as the modification time of entries, in UTC.
fn get_entry_time(draft: &Draft) -> Option<DateTime> {
    let timestamp = jiff::Timestamp::from_millisecond(draft.log.active_at()).ok()?;
    let time = jiff::tz::TimeZone::UTC.to_datetime(timestamp);
    let [month, day, hour, minute, second] = [
        time.month(),
        time.day(),
        time.hour(),
        time.minute(),
        time.second(),
    ]
    .map(i8::cast_unsigned);
    let year = time.year().try_into().ok()?;
    DateTime::from_date_and_time(year, month, day, hour, minute, second).ok()
}

struct ArchiveWriter<'a, W: Write + Seek> {
    zip: ZipWriter<W>,
    options: SimpleFileOptions,
    /// In lower case, because Windows and macOS ignore the case of file names.
    entry_names: HashSet<String>,
    /// The references in the rows that have been written.
    attachment_refs: BTreeSet<AttachmentRef>,
    progress: ProgressSink<'a>,
    written_row_count: usize,
    total_row_count: usize,
}

impl<W: Write + Seek> ArchiveWriter<'_, W> {
    /// Returns an unused entry name for the log of `draft`. Different ids can have the same sanitized form.
    fn allocate_log_name(&mut self, draft: &Draft, is_subagent: bool) -> String {
        let file_name = LogFileName {
            version: draft.format().0,
            encoding: Encoding::Plain,
        };
        if !is_subagent {
            return file_name.to_string();
        }
        let mut directory = format!("subagents/{}", sanitize_id(&draft.header.id));
        while !self.entry_names.insert(directory.to_lowercase()) {
            directory.push('_');
        }
        format!("{directory}/{file_name}")
    }

    #[expect(
        unsafe_code,
        reason = "zip has no safe API for a stream that is already deflated"
    )]
    fn write_log(&mut self, draft: &Draft, is_subagent: bool) -> Result<()> {
        let name = self.allocate_log_name(draft, is_subagent);
        let is_large = draft.log.layout.text_len() >= ZIP64_THRESHOLD;
        self.zip
            .start_file(name, self.options.large_file(is_large))?;
        // SAFETY: Only whole, non-final DEFLATE blocks are written. The entry's own encoder receives no input, and
        // adds the final block.
        let stream = unsafe { self.zip.get_mut() }.context("the ZIP writer is closed")?;
        let mut checksum = Crc::new();
        let mut text_size = 0;
        let mut append_batch = |batch: DeflatedBatch| {
            stream.write_all(&batch.bytes)?;
            checksum.combine(&batch.checksum);
            text_size += batch.text_size;
            self.attachment_refs.extend(batch.attachment_refs);
            self.written_row_count += batch.row_count;
            (self.progress).report(
                ExportStage::Writing,
                self.written_row_count,
                self.total_row_count,
            );
            Ok(())
        };

        let seq_map = SeqMap::build(draft);
        let mut header_line = seq_map.remap_header(draft).to_line();
        header_line.push(b'\n');
        append_batch(DeflatedBatch::from_text(&header_line, 0)?)?;
        let mut reader = draft.line_reader();
        let jobs = split_into_batches(draft).into_iter().map(|row_indexes| {
            let batch =
                draft.prepare_batch(&mut reader, RowIndex::iter_range(row_indexes.clone()))?;
            Ok((row_indexes, batch))
        });
        let deflate_rows = |(row_indexes, batch): (Range<RowIndex>, _)| {
            let row_count = row_indexes.end - row_indexes.start;
            let mut text = Vec::with_capacity(2 * BATCH_BYTES);
            draft.write_rows(row_indexes, batch, &seq_map, &mut text)?;
            DeflatedBatch::from_text(&text, row_count)
        };
        parallel::try_map_ordered(jobs, deflate_rows, append_batch)?;
        // SAFETY: An entry is open, and `text_size` and `checksum` describe the text of all batches.
        unsafe { self.zip.set_file_metadata(text_size, checksum.sum()) }?;
        Ok(())
    }

    /// Writes the attachments that the logs refer to, and returns the number of distinct ones.
    fn write_attachments(&mut self, bundle: &Bundle) -> Result<usize> {
        let mut written_ids = HashSet::new();
        let mut missing_ids = BTreeSet::new();
        for reference in &self.attachment_refs {
            let content = bundle.attachments.get_content(reference);
            let Some((content, digest)) = content.zip(reference.get_digest()) else {
                missing_ids.insert(&reference.id);
                continue;
            };
            let name = build_attachment_name(reference, digest);
            if !self.entry_names.insert(name.to_lowercase()) {
                continue;
            }
            let mut options = self
                .options
                .large_file(content.get_size() >= ZIP64_THRESHOLD);
            if reference.image_type.is_some() {
                options = options
                    .compression_method(CompressionMethod::Stored)
                    .compression_level(None);
            }
            self.zip.start_file(name, options)?;
            io::copy(&mut content.open()?, &mut self.zip)?;
            written_ids.insert(&reference.id);
        }
        if !missing_ids.is_empty() {
            self.zip.start_file(MISSING_LIST_NAME, self.options)?;
            for id in missing_ids {
                writeln!(self.zip, "{id}")?;
            }
        }
        Ok(written_ids.len())
    }
}

/// Writes `bundle` to `output`.
pub(super) fn write_archive(
    bundle: &Bundle,
    output: impl Write + Seek,
    progress: ProgressSink,
) -> Result<WrittenContent> {
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(1))
        .last_modified_time(get_entry_time(&bundle.sessions[0]).unwrap_or_default());
    let mut writer = ArchiveWriter {
        zip: ZipWriter::new(output),
        options,
        entry_names: HashSet::new(),
        attachment_refs: BTreeSet::new(),
        progress,
        written_row_count: 0,
        total_row_count: bundle.sessions.iter().map(|draft| draft.rows.len()).sum(),
    };
    for (index, draft) in bundle.sessions.iter().enumerate() {
        writer.write_log(draft, index > 0)?;
    }
    let attachment_count = writer.write_attachments(bundle)?;
    writer.zip.finish()?;
    Ok(WrittenContent {
        attachment_count,
        warnings: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_is_one_component_that_is_legal_on_windows() {
        for (name, expected) in [
            ("报告 1.txt", "报告 1.txt"),
            ("../a\\b:c?.txt", ".._a_b_c_.txt"),
            ("..", "_"),
            ("nul.txt", "_nul.txt"),
            ("COM1", "_COM1"),
            ("a. ", "a"),
        ] {
            assert_eq!(sanitize_file_name(name), expected);
        }
    }
}
