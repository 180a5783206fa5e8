//! The parameters, the progress and the result of an export.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::identity::UserIdentity;
use crate::error::ErrorCode;
use crate::messages::{DisplayMessage, ExportMessage, Language};
use crate::transcript::SessionLabel;

/// The format of an exported file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ExportFormat {
    /// One self-contained web page.
    Html,
    /// One Markdown document.
    Markdown,
    /// The logs and attachments, in the layout of DSH's own export.
    Zip,
}

impl ExportFormat {
    /// Returns the format that the extension of `path` specifies, in any case.
    pub fn from_path(path: &Path) -> Result<ExportFormat> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("html" | "htm") => Ok(ExportFormat::Html),
            Some("md" | "markdown") => Ok(ExportFormat::Markdown),
            Some("zip") => Ok(ExportFormat::Zip),
            _ => Err(ErrorCode::Usage
                .with_message(ExportMessage::UnknownExtension { path: path.into() })
                .with_hint(ExportMessage::UnknownExtensionHint)
                .into()),
        }
    }
}

/// What an export writes, and what it masks.
#[derive(Debug, Clone)]
pub struct ExportRequest {
    /// The file to create.
    pub output: PathBuf,
    /// The format of `output`.
    pub format: ExportFormat,
    /// Replace `output` if it exists.
    pub overwrite: bool,
    /// Do not detect secrets. `secrets` and `identity` are still masked.
    pub keep_secrets: bool,
    /// The secrets to mask besides the detected ones.
    pub secrets: Vec<String>,
    /// The user whose name and home directory are masked.
    pub identity: Option<UserIdentity>,
    /// The language of the labels in a page or a Markdown document.
    pub language: Language,
    /// The time zone of the times in a page or a Markdown document.
    pub time_zone: jiff::tz::TimeZone,
}

/// A stage of an export.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportStage {
    /// Reading the logs and detecting secrets.
    Reading,
    /// Locating every copy of the secrets.
    Masking,
    /// Writing the output file.
    Writing,
}

/// The progress of one stage, in units that depend on the stage.
#[derive(Debug, Clone, Copy)]
pub struct ExportProgress {
    /// The current stage.
    pub stage: ExportStage,
    /// The number of units processed.
    pub completed: usize,
    /// The number of units in the stage.
    pub total: usize,
}

/// The callback that receives the progress of an export, on any thread.
#[derive(Clone, Copy)]
pub(super) struct ProgressSink<'a>(pub &'a (dyn Fn(ExportProgress) + Sync));

impl ProgressSink<'_> {
    pub fn report(self, stage: ExportStage, completed: usize, total: usize) {
        (self.0)(ExportProgress {
            stage,
            completed,
            total,
        });
    }
}

/// What the writer of an output format has included.
#[derive(Default)]
pub(super) struct WrittenContent {
    /// The number of distinct attachments.
    pub attachment_count: usize,
    pub warnings: Vec<DisplayMessage>,
}

/// The result of an export. It contains no secret.
#[derive(Debug, Clone, Serialize)]
pub struct ExportReport {
    /// The id of the exported session.
    #[serde(rename = "session")]
    pub session_id: String,
    /// Its title, working directory and date, masked as in the file.
    #[serde(skip)]
    pub label: SessionLabel,
    /// The format of the file.
    pub format: ExportFormat,
    /// The size of the file.
    // The labels of a page make its size depend on the language, and JSON must not.
    #[serde(skip)]
    pub bytes: u64,
    /// The number of subagents, at any depth.
    #[serde(rename = "subagents")]
    pub subagent_count: usize,
    /// The number of distinct images and files that are included.
    #[serde(rename = "attachments")]
    pub attachment_count: usize,
    /// The number of distinct secrets that were masked.
    #[serde(rename = "masked")]
    pub masked_count: usize,
    /// A preview of each masked secret, such as `sk-3…64 (35 characters)`.
    #[serde(rename = "secrets")]
    pub secret_previews: Vec<DisplayMessage>,
    /// What was repaired, omitted or not searched.
    pub warnings: Vec<DisplayMessage>,
}
