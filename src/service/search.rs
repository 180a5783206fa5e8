//! Searches the message text of many sessions.

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};

use super::instance::Service;
use super::progress::Progress;
use crate::error::{Error, ErrorCode};
use crate::home::LogLocation;
use crate::jsonl::for_each_log;
use crate::messages::ServiceMessage;
use crate::operations::{GrepMatch, grep_log};
use crate::transcript::KindFilter;

/// What [`Service::search`] looks for.
#[derive(Debug, Clone, Default)]
pub struct SearchRequest {
    /// A regular expression, in which `^` and `$` match at line boundaries.
    pub pattern: String,
    /// Treat `pattern` as literal text.
    pub is_literal: bool,
    /// Match regardless of case.
    pub ignore_case: bool,
    /// The kinds of text to search.
    pub kinds: KindFilter,
}

/// The result of searching one log.
#[derive(Debug)]
pub struct SearchResult<'a> {
    /// The log that was searched.
    pub location: &'a LogLocation,
    /// The first match in each block, or the error that prevented reading the log.
    pub matches: Result<Vec<GrepMatch>, Error>,
}

impl SearchRequest {
    fn compile_pattern(&self) -> Result<Regex, Error> {
        let pattern = if self.is_literal {
            &regex::escape(&self.pattern)
        } else {
            &self.pattern
        };
        RegexBuilder::new(pattern)
            .case_insensitive(self.ignore_case)
            .multi_line(true)
            .crlf(true)
            .build()
            .map_err(|error| {
                let cause = error.to_string();
                ErrorCode::Usage
                    .with_message(ServiceMessage::InvalidPattern { cause })
                    .with_hint(ServiceMessage::InvalidPatternHint)
            })
    }
}

impl Service {
    /// Searches the sessions of `names`, or all if it is empty, and passes one result for each to `on_result`.
    pub fn search(
        &self,
        names: &[&str],
        request: &SearchRequest,
        mut on_result: impl FnMut(SearchResult, Progress),
    ) -> Result<()> {
        let pattern = request.compile_pattern()?;
        let locations = self.resolve_many(names)?;
        let mut progress = Progress::new(locations.len());
        for_each_log(
            &locations,
            |location| Some(&location.path),
            |location| {
                let mut matches =
                    grep_log(location, &pattern).map_err(|error| Error::from_anyhow(&error));
                if let Ok(matches) = &mut matches {
                    matches.retain(|block| request.kinds.matches(block.kind));
                }
                SearchResult { location, matches }
            },
            |result| on_result(result, progress.advance()),
        );
        if names.is_empty() {
            self.note_sqlite_sessions()?;
        }
        Ok(())
    }
}
