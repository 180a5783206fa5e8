//! The part of a projection cache record from which DSH lists a session without reading its log.

use anyhow::Result;

use crate::draft::Draft;
use crate::format::EventType;
use crate::json::{Digest, JsString, JsonEditor, Node, PathError};
use crate::row_index::RowIndex;
use crate::session::{Header, LogOnlyPayload, MessageSource, ParsedLog};
use crate::{object, path};

const RECORD_FILE_VERSION: u64 = 7;
const ROW_VERSION: u64 = 1;

/// The identity, title and sort key of a session in DSH's list.
#[derive(Debug, Clone)]
pub struct TitleRecord {
    header: Header,
    inherited_event_count: u64,
    last_seq: u64,
    title: Option<JsString>,
    last_prompt_time: Option<u64>,
}

fn find_title_digest(log: &ParsedLog) -> Option<Digest> {
    log.rows()
        .rev()
        .find_map(|row| match row.log_only_payload() {
            Some(LogOnlyPayload::Title { digest, .. }) if row.event_type == EventType::Title => {
                Some(*digest)
            }
            _ => None,
        })
}

impl TitleRecord {
    /// Whether the last title events of `old` and `new` have the same title.
    pub fn has_same_title(old: &ParsedLog, new: &ParsedLog) -> bool {
        find_title_digest(old) == find_title_digest(new)
    }

    /// Returns the record of the log that has the rows of `draft`.
    pub fn from_draft(draft: &Draft) -> Result<TitleRecord> {
        let count_events = |end_index: RowIndex| -> u64 {
            let rows = draft.rows[..end_index].iter();
            rows.map(|row| u64::from(row.seq_count)).sum()
        };
        let mut inherited_event_count = count_events(draft.first_own_index());
        if draft.header.seed_length.is_none() {
            // The marker that ends the inherited rows is not inherited.
            inherited_event_count = inherited_event_count.saturating_sub(1);
        }
        let mut title = None;
        if let Some(index) = draft
            .rows
            .rposition(|row| row.event_type == EventType::Title)
        {
            title = draft.map_row(index, |row| row.get_path(&path!(data.title)).text())?;
        }
        let last_prompt = draft.rows.iter().rfind(|row| {
            row.message()
                .is_some_and(|message| message.source == MessageSource::User)
        });
        Ok(TitleRecord {
            header: draft.header.clone(),
            inherited_event_count,
            last_seq: count_events(draft.rows.next_key()).saturating_sub(1),
            title,
            last_prompt_time: last_prompt.and_then(|row| row.time.try_into().ok()),
        })
    }

    pub(super) fn session_id(&self) -> &str {
        &self.header.id
    }

    /// Returns the content of a cache file that has only this record.
    pub(super) fn to_file_bytes(&self) -> Result<Vec<u8>, PathError> {
        let mut record = object! {
            "identity": object! {
                "formatVersion": self.header.format.0,
                "createdAt": self.header.created_at,
                "isSeeded": self.header.is_seeded,
                "inheritedEventCount": self.inherited_event_count,
            },
            "rows": JsonEditor::raw("{}"),
        };
        self.write_members(&mut record)?;
        Ok(object! { "version": RECORD_FILE_VERSION, "record": record }.to_bytes())
    }

    /// Returns `stored_record` with the values of this record, or `None` if it describes another log.
    pub(super) fn merge_into(&self, stored_record: Node) -> Result<Option<Vec<u8>>, PathError> {
        let identity = stored_record.get("identity");
        let get_integer = |key, default| identity.get(key).as_u64().unwrap_or(default);
        let is_same_log = identity.get("createdAt").as_u64() == Some(self.header.created_at)
            && get_integer("formatVersion", self.header.format.0) == self.header.format.0
            && get_integer("inheritedEventCount", self.inherited_event_count)
                == self.inherited_event_count;
        if !is_same_log || !stored_record.get("rows").is_object() {
            return Ok(None);
        }
        let mut record = JsonEditor::from(stored_record);
        let cwd = self.header.cwd.as_deref().unwrap_or_default();
        if !identity.get("cwd").equals_str(cwd) {
            record.set(&path!(rows), JsonEditor::raw("{}"))?;
        }
        self.write_members(&mut record)?;
        Ok(Some(record.to_bytes()))
    }

    fn write_members(&self, record: &mut JsonEditor) -> Result<(), PathError> {
        if let Some(cwd) = &self.header.cwd {
            record.set(&path!(identity.cwd), cwd.as_str())?;
        }
        let metadata = self
            .last_prompt_time
            .map(|time| object! { "blank": false, "lastPromptAt": time });
        for (path, value) in [
            (path!(rows.title), self.title.as_ref().map(JsonEditor::from)),
            (path!(rows.sessionListMetadata), metadata),
        ] {
            record.remove_if_present(&path);
            if let Some(value) = value {
                let row = object! { "ver": ROW_VERSION, "seq": self.last_seq, "val": value };
                record.set(&path, row)?;
            }
        }
        Ok(())
    }
}
