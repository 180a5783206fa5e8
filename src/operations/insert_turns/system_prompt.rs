//! The system prompt for the first turn of a session without messages.
//!
//! For some models DSH never changes the first system message. It would send its prompt after the inserted turns.

use anyhow::Result;

use crate::draft::{Draft, FirstRequest};
use crate::error::{Error, ErrorCode};
use crate::format::EventType;
use crate::home::find_live_log;
use crate::json::{JsString, JsonEditor};
use crate::messages::InsertMessage as Message;
use crate::operations::editor::SessionEditor;
use crate::operations::versions::read_backup;
use crate::session::ParsedLog;
use crate::{object, path};

/// The first sentence of DSH's prompt, for a session that never had one. DSH sends the whole prompt as an update.
const FALLBACK_PROMPT: &str = "You are an AI agent powered by DeepSeek Harness.";

/// Returns the last system prompt of `log`, in the form in which its format stores that.
fn read_system_prompt(log: &ParsedLog) -> Result<Option<FirstRequest>> {
    let draft = Draft::from_log(log);
    if draft.format().spec().has_system_messages {
        let row_indexes = draft.find_rows(|row| {
            let mut blocks = row
                .message()
                .into_iter()
                .flat_map(|message| &message.blocks);
            row.event_type == EventType::SystemMessage && blocks.any(|block| !block.is_empty)
        });
        let Some(&row_index) = row_indexes.last() else {
            return Ok(None);
        };
        let text_path = path!(data.message.content[0].text);
        let text = draft.map_row(row_index, |row| row.get_path(&text_path).text())?;
        return Ok(text.map(FirstRequest::SystemMessage));
    }
    let row_indexes = draft.find_rows(|row| row.event_type == EventType::RequestHeader);
    let Some(&row_index) = row_indexes.last() else {
        return Ok(None);
    };
    draft.map_row(row_index, |row| {
        let header = JsonEditor::from(row.get_path(&path!(data.header)));
        let data = object! {"header": header, "reason": "initial"};
        Some(FirstRequest::Header(data.into_bytes()))
    })
}

impl SessionEditor<'_> {
    /// Lists the logs from which this one derives: its backups, the newest first, and then its parent.
    fn list_source_paths(&self) -> Vec<std::path::PathBuf> {
        let records = self.history.active_records().into_iter().rev();
        let mut paths =
            Vec::from_iter(records.filter_map(|record| self.history.backup_path(record)));
        let log = self.log();
        if let Some(root) = &log.location.root
            && let Some(parent_id) = log
                .header
                .parent
                .as_ref()
                .filter(|_| !log.header.is_subagent())
        {
            let directory = root.session_dir(parent_id, log.header.cwd.as_deref());
            paths.extend(find_live_log(&directory).ok().flatten());
        }
        paths
    }

    /// Returns the event that a first inserted turn needs for the system prompt, unless the log has a message or a request.
    ///
    /// Before format 3 only a source can supply it, since a new header would select a model. If none does, this fails if `is_required`.
    pub(super) fn find_first_request(
        &self,
        is_required: bool,
    ) -> Result<Option<FirstRequest>, Error> {
        let stored = self.stored();
        let has_system_messages = stored.format().spec().has_system_messages;
        let has_request = stored.rows.iter().any(|row| {
            row.message().is_some()
                || (!has_system_messages && row.event_type == EventType::RequestHeader)
        });
        if has_request {
            return Ok(None);
        }
        for path in self.list_source_paths() {
            // A source that is missing or damaged is skipped.
            if let Ok(source) = read_backup(self.log(), &path)
                && source.format().spec().has_system_messages == has_system_messages
                && let Ok(Some(request)) = read_system_prompt(&source)
            {
                return Ok(Some(request));
            }
        }
        if is_required && !has_system_messages {
            let error = ErrorCode::NoContent.with_message(Message::NoSystemPrompt);
            return Err(error.with_hint(Message::NoSystemPromptHint));
        }
        Ok(has_system_messages
            .then(|| FirstRequest::SystemMessage(JsString::from(FALLBACK_PROMPT))))
    }
}
