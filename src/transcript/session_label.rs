//! The values by which a user recognizes a session.

use super::settings::Setting;
use crate::draft::Draft;
use crate::home::LogLocation;
use crate::session::SessionSummary;

/// The title, working directory and date of a session, as far as its log is readable.
#[derive(Debug, Clone, Default)]
pub struct SessionLabel {
    /// The title, or else the start of the first prompt.
    pub title: Option<String>,
    /// The working directory in the header.
    pub cwd: Option<String>,
    /// The time of the last activity in Unix milliseconds.
    pub active_at: Option<i64>,
}

fn read_title(draft: &Draft) -> Option<String> {
    let title = Setting::Title.read_from_rows(draft, draft.rows.next_key());
    if let Ok(Some(title)) = title
        && !title.trim().is_empty()
    {
        return Some(title);
    }
    let row_index = draft.rows.position(|row| row.is_prompt())?;
    draft
        .map_row(row_index, SessionSummary::parse_prompt_excerpt)
        .ok()?
}

impl SessionLabel {
    /// Builds the label from the `summary` of the log at `location`. Without a title, it reads up to the first prompt.
    pub(crate) fn from_summary(location: &LogLocation, summary: SessionSummary) -> SessionLabel {
        SessionLabel {
            title: (summary.title).or_else(|| SessionSummary::read_first_prompt(&location.path)),
            cwd: summary.cwd,
            active_at: Some(summary.active_at).filter(|time| *time > 0),
        }
    }

    /// Scans the log at `location` for its label, which is empty if the log is unreadable.
    pub(crate) fn scan(location: &LogLocation) -> SessionLabel {
        SessionSummary::read(location)
            .map_or_default(|summary| SessionLabel::from_summary(location, summary))
    }

    /// Reads the label of `draft`, which takes at most two of its rows.
    pub(crate) fn read(draft: &Draft) -> SessionLabel {
        SessionLabel {
            title: read_title(draft),
            cwd: draft.header.cwd.clone(),
            active_at: Some(draft.log.active_at()).filter(|time| *time > 0),
        }
    }
}
