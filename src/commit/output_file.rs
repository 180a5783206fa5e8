//! Creates the file of an export under a temporary name, so that a failure leaves no partial file.

use std::fs::{File, Metadata};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::fs_ops::{self, FsOperation};
use crate::error::ErrorCode;
use crate::messages::{CommitMessage, ExportMessage};

const BUFFER_BYTES: usize = 256 << 10;

/// A file outside the sessions roots that is to be created.
pub struct OutputFile<'a> {
    /// The absolute path.
    pub path: &'a Path,
    /// Replace an existing file at `path`.
    pub overwrite: bool,
}

impl OutputFile<'_> {
    /// Fails unless the file can be created.
    pub fn check_path(&self) -> Result<()> {
        let path = self.path.to_path_buf();
        let error = if path.is_dir() || !fs_ops::get_parent_dir(&path).is_dir() {
            ErrorCode::OutputRefused
                .with_message(ExportMessage::OutputNotCreatable { path })
                .with_hint(ExportMessage::OtherOutputHint)
        } else if !self.overwrite && path.symlink_metadata().is_ok() {
            ErrorCode::OutputRefused
                .with_message(ExportMessage::OutputExists { path })
                .with_hint(ExportMessage::OutputExistsHint)
        } else {
            return Ok(());
        };
        Err(error.into())
    }

    /// Creates the file with the content that `write` produces, and with the owner and mode of `template_metadata`.
    pub fn create<T>(
        &self,
        template_metadata: &Metadata,
        write: impl FnOnce(&mut BufWriter<File>) -> Result<T>,
    ) -> Result<T> {
        let path = self.path;
        let (file, temp_path) = fs_ops::create_temp_file(path, template_metadata, 0o666)?;
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, file);
        let result =
            write(&mut writer).with_context(|| CommitMessage::CannotWrite { path: path.into() })?;
        fs_ops::run_fs_operation(FsOperation::Write, path, || writer.flush())?;
        fs_ops::run_fs_operation(FsOperation::Sync, path, || writer.get_ref().sync_all())?;
        drop(writer);
        self.check_path()?;
        fs_ops::rename(&temp_path, path)?;
        Ok(result)
    }
}
