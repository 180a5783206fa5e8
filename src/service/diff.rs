//! Compares the transcript of a session with an earlier state or with another log.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::instance::Service;
use super::session_resolver::ResolvedSession;
use crate::draft::Draft;
use crate::home::LogLocation;
use crate::operations::diff_since_first_edit;
use crate::session::ParsedLog;
use crate::transcript::{BlockIndex, PatchEvents, Transcript, TranscriptDiff};

/// The number of differing messages that a diff contains. The others are counted.
const MAX_DIFF_MESSAGES: usize = 5000;

/// The result of [`Service::diff`].
#[derive(Debug)]
pub struct SessionDiff {
    /// The session id.
    pub id: String,
    /// The log on the old side, if one was named.
    pub old_path: Option<PathBuf>,
    /// The changes from the old transcript to the session's transcript.
    pub diff: TranscriptDiff,
}

impl Service {
    /// Compares `session` with `old_name`, or with its state before its first edit.
    ///
    /// `old_name` is a session name, or the name of a file in the session's directory, such as a backup.
    pub fn diff(&self, session: &ResolvedSession, old_name: Option<&str>) -> Result<SessionDiff> {
        let old_location = old_name
            .map(|name| self.resolve_old_side(&session.location, name))
            .transpose()?;
        let log = ParsedLog::read(&session.location)?;
        let draft = self.build_readable_draft(&log)?;
        let diff = if let Some(old_location) = &old_location {
            let old_log = ParsedLog::read_as(&old_location.path, old_location, Some(&log))?;
            old_log.ensure_supported()?;
            TranscriptDiff::between(
                &Transcript::build(&Draft::from_log(&old_log), PatchEvents::Apply),
                &Transcript::build(&draft, PatchEvents::Apply),
                MAX_DIFF_MESSAGES,
            )?
        } else {
            let index = BlockIndex::build(&draft, PatchEvents::Apply)?;
            diff_since_first_edit(&index, MAX_DIFF_MESSAGES)?
        };
        Ok(SessionDiff {
            id: log.header.id.clone(),
            old_path: old_location.map(|location| location.path),
            diff,
        })
    }

    fn resolve_old_side(&self, location: &LogLocation, name: &str) -> Result<LogLocation> {
        let sibling_path = location.dir().join(name);
        if sibling_path.is_file() && !Path::new(name).exists() {
            return Ok(location.with_path(sibling_path));
        }
        Ok(self.resolve(name)?.location)
    }
}
