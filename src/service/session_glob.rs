//! Selects the sessions whose paths match a glob.

use std::path::{Path, PathBuf};

use anyhow::Result;
use glob::Pattern;

use super::instance::Service;
use super::session_resolver::ResolvedSession;
use crate::error::{Error, ErrorCode};
use crate::home::{Encoding, Home, LogFileName, find_live_log};
use crate::jsonl::LogFile;
use crate::messages::InputMessage;
use crate::session::Header;

fn escape_path(path: &Path) -> PathBuf {
    Pattern::escape(&path.to_string_lossy()).into()
}

/// Whether the file at `path` is a log that DSH would read. A backup, an older generation and a plan are not.
fn is_live_log(path: &Path) -> Result<bool> {
    if LogFileName::parse(path).is_some() {
        let live_log = find_live_log(path.parent().unwrap_or(path))?;
        return Ok(live_log.is_some_and(|live_log| live_log == path));
    }
    Ok(
        Encoding::from_path(path).is_some()
            && !Header::read(&LogFile::open(path)?, path).is_missing,
    )
}

impl Service {
    /// Returns `result`, the session of `name`. If there is none and `name` is a glob, returns the sessions that it matches.
    ///
    /// A title can contain the special characters of a glob, so it takes precedence.
    pub(super) fn fall_back_to_glob(
        &self,
        result: Result<ResolvedSession>,
        name: &str,
        base_directory: &Path,
    ) -> Result<Vec<ResolvedSession>> {
        let error = match result {
            Ok(session) => return Ok(vec![session]),
            Err(error) => error,
        };
        if !name.contains(['*', '?', '['])
            || Error::from_anyhow(&error).code != ErrorCode::NoSession
        {
            return Err(error);
        }
        let user_directory = self.config.user_directory.as_deref().map(escape_path);
        let pattern = escape_path(base_directory)
            .join(Home::expand_tilde(name.as_ref(), user_directory.as_deref()));
        let paths = glob::glob(&pattern.to_string_lossy()).map_err(|error| {
            let message = InputMessage::InvalidGlob {
                pattern: name.into(),
                cause: error.msg,
            };
            ErrorCode::BadInput
                .with_message(message)
                .with_hint(InputMessage::GlobHint)
        })?;
        let mut sessions: Vec<ResolvedSession> = Vec::new();
        for path in paths {
            let path = std::path::absolute(path?)?;
            if path.is_dir() {
                sessions.extend(self.resolve_directory(&path)?);
            } else if path.is_file() && is_live_log(&path)? {
                sessions.extend(self.resolve_file(&path)?);
            }
        }
        if sessions.is_empty() {
            let error = ErrorCode::NoSession.with_message(InputMessage::NoGlobMatch {
                pattern: name.into(),
            });
            return Err(error.with_hint(InputMessage::GlobHint).into());
        }
        // A glob can match a log through its directory, through its own name and through links.
        sessions.sort_by_cached_key(|session| session.location.path.canonicalize().ok());
        sessions.dedup_by_key(|session| session.location.path.canonicalize().ok());
        Ok(sessions)
    }
}
