//! Runs the stages of an export.

use anyhow::Result;

use super::archive::write_archive;
use super::bundle::{Bundle, SourceLogs};
use super::document::{DocumentFormat, HtmlFormat, MarkdownFormat, write_document};
use super::request::{ExportFormat, ExportProgress, ExportReport, ExportRequest, ProgressSink};
use crate::commit::OutputFile;
use crate::home::{Home, LogLocation};
use crate::transcript::SessionLabel;

/// Exports the session at the first of `locations`, with the others as its subagents. No log is changed.
///
/// `home` has the attachments of a log that is in no home. `request.output` must be absolute.
pub fn export_sessions(
    locations: &[LogLocation],
    request: &ExportRequest,
    home: Option<&Home>,
    on_progress: &(dyn Fn(ExportProgress) + Sync),
) -> Result<ExportReport> {
    let progress = ProgressSink(on_progress);
    let output_file = OutputFile {
        path: &request.output,
        overwrite: request.overwrite,
    };
    output_file.check_path()?;
    // Every log stays open until the end, and the default limit of macOS is 256 files.
    #[cfg(unix)]
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let sources = SourceLogs::read(locations, request, progress)?;
    let mut bundle = Bundle::build(&sources, request, home, progress)?;
    if request.format == ExportFormat::Zip {
        bundle.warnings.extend(bundle.masker.check_structure()?);
    }
    let written = output_file.create(&bundle.sessions[0].log.file.metadata, |output| {
        let format: &dyn DocumentFormat = match request.format {
            ExportFormat::Zip => return write_archive(&bundle, output, progress),
            ExportFormat::Html => &HtmlFormat,
            ExportFormat::Markdown => &MarkdownFormat,
        };
        write_document(&bundle, format, request, output, progress)
    })?;
    bundle.warnings.extend(written.warnings);
    let secret_previews = bundle.masker.list_previews();
    let mut label = SessionLabel::read(&bundle.sessions[0]);
    label.cwd = label.cwd.map(|cwd| bundle.masker.mask_text(&cwd));
    Ok(ExportReport {
        session_id: bundle.sessions[0].header.id.clone(),
        label,
        format: request.format,
        bytes: request.output.metadata()?.len(),
        subagent_count: bundle.sessions.len() - 1,
        attachment_count: written.attachment_count,
        masked_count: secret_previews.len(),
        secret_previews,
        warnings: bundle.warnings,
    })
}
