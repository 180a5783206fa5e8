//! The failure of a session's last turns, and what has changed since.

use std::collections::HashSet;

use crate::commit::{History, HistoryRecord};
use crate::draft::Draft;
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::{Event, LogOnlyPayload};

/// The code of a failure before the request, such as a missing directory.
const GENERIC_CODE: &str = "UNKNOWN";
/// The error codes that depend on the network, the account or the server, and not on the content of a request.
const ENVIRONMENT_CODES: [&str; 8] = [
    GENERIC_CODE,
    "TRANSPORT",
    "TIMEOUT",
    "SERVER",
    "RATE_LIMIT",
    "QUOTA",
    "AUTH",
    "MISSING_CREDENTIAL",
];
/// Parts of the messages of moderation errors, which adapters report under generic codes.
const MODERATION_TERMS: [&str; 4] = [
    "content exists risk",
    "content_filter",
    "data_inspection_failed",
    "inappropriate content",
];

/// Whether `message` contains one of the lowercase `terms`, in any case.
pub(super) fn mentions_any(message: &str, terms: &[&str]) -> bool {
    let lowercase_message = message.to_lowercase();
    terms.iter().any(|term| lowercase_message.contains(term))
}

/// Whether `message` is that of a moderation error.
pub(super) fn is_moderation(message: &str) -> bool {
    mentions_any(message, &MODERATION_TERMS)
}

/// The last turns of a session, which failed with one error code and after which no request was accepted.
pub(super) struct TurnFailure<'d> {
    pub draft: &'d Draft<'d>,
    /// DSH's error code.
    pub code: &'d str,
    /// The error message of the last turn.
    pub message: &'d str,
    /// The indexes of the `turn/end` rows in log order. There is at least one.
    pub end_indexes: Vec<RowIndex>,
    /// The index of the row with the reply to the last accepted request.
    pub reply_index: Option<RowIndex>,
}

/// Returns the error code and message of a `turn/end`.
fn get_error(row: &Event) -> Option<(&str, &str)> {
    match row.log_only_payload()? {
        LogOnlyPayload::TurnEnd { error, .. } => error.as_ref()?.split_once(": "),
        _ => None,
    }
}

impl<'d> TurnFailure<'d> {
    /// Finds the last failure that occurred while DSH built or sent a request.
    pub fn find_request_failure(draft: &'d Draft<'d>) -> Option<TurnFailure<'d>> {
        TurnFailure::find(draft, &[GENERIC_CODE])
    }

    /// Finds the last failure that can depend on the content of a request.
    pub fn find_content_failure(draft: &'d Draft<'d>) -> Option<TurnFailure<'d>> {
        TurnFailure::find(draft, &ENVIRONMENT_CODES)
    }

    /// Finds the last failure, unless another model was selected after it.
    ///
    /// A turn that ended without a reply does not prove that the cause is gone, so it is skipped if it has no error,
    /// as when it was canceled, or one of `skipped_codes`.
    fn find(draft: &'d Draft<'d>, skipped_codes: &[&str]) -> Option<TurnFailure<'d>> {
        let rows = &draft.rows;
        let reply_index = rows.rposition(|row| row.reply().is_some() && row.is_appended());
        let later_indexes = RowIndex::iter_range(reply_index.unwrap_or_default()..rows.next_key());
        let mut errors = later_indexes
            .rev()
            .filter_map(|index| Some((index, get_error(&rows[index])?)))
            .filter(|(_, (code, message))| !skipped_codes.contains(code) || is_moderation(message))
            .peekable();
        let (last_index, (code, message)) = *errors.peek()?;
        if rows[last_index..]
            .iter()
            .any(|row| row.event_type == EventType::ModelSelection)
        {
            return None;
        }
        let same_errors = errors.take_while(|(_, (other_code, _))| *other_code == code);
        let mut end_indexes: Vec<RowIndex> = same_errors.map(|(index, _)| index).collect();
        end_indexes.reverse();
        Some(TurnFailure {
            draft,
            code,
            message,
            end_indexes,
            reply_index,
        })
    }

    /// Returns the index of the last `turn/end`.
    pub fn get_last_index(&self) -> RowIndex {
        self.end_indexes[self.end_indexes.len() - 1]
    }

    /// Whether a compaction or a prune has replaced messages since the last failure.
    pub fn has_later_replacement(&self) -> bool {
        self.draft.rows[self.get_last_index()..]
            .iter()
            .any(|row| row.is_replacement())
    }

    /// Returns the time of the last event before the last edit that satisfies `is_relevant` and was not undone.
    pub fn find_edit_time(&self, is_relevant: impl Fn(&HistoryRecord) -> bool) -> Option<i64> {
        let history = History::read(&self.draft.log.location).unwrap_or_default();
        let undone_times: HashSet<i64> = history
            .records
            .iter()
            .filter_map(|record| Some(record.note.undoes?.0))
            .collect();
        let last_edit = history.records.iter().rfind(|record| {
            record.note.undoes.is_none()
                && !undone_times.contains(&record.time.0)
                && is_relevant(record)
        });
        last_edit.map(|edit| edit.active_at)
    }

    /// Returns the index of the first failed `turn/end` after `edit_time`. `None` means that no request has failed since.
    pub fn find_end_after(&self, edit_time: Option<i64>) -> Option<RowIndex> {
        let mut end_indexes = self.end_indexes.iter().copied();
        end_indexes.find(|index| Some(self.draft.rows[*index].time) > edit_time)
    }
}
