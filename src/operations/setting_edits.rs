//! The settings that one write changes: the events that it appends, and its effect on DSH's session list.

mod names;

use std::collections::BTreeMap;

use anyhow::Result;

use super::editor::{PlannedEdit, SessionEditor};
use crate::commit::{History, Timestamp};
use crate::draft::Draft;
use crate::error::ErrorCode;
use crate::format::EventType;
use crate::home::{Registry, RegistryEdit};
use crate::json::{Document, JsonEditor};
use crate::messages::{DisplayMessage, SettingsMessage as Message};
use crate::object;
use crate::row_index::RowIndex;
use crate::session::LogOnlyPayload;
use crate::transcript::{Setting, SettingChange, SettingValue};
use crate::verify::ExpectedChange;

/// An event outside any turn, to be appended to a log.
pub(super) struct NewEvent {
    pub event_type: EventType,
    pub data: JsonEditor<'static>,
}

impl NewEvent {
    /// Returns the event that gives `setting` the value `text`, or `None` if the log does not store `setting`.
    pub fn from_setting(setting: Setting, text: &str) -> Option<NewEvent> {
        let data = match setting {
            // The source `user` stops DSH from generating another title.
            Setting::Title => object! {
                "title": text,
                "messageSeqs": JsonEditor::Array(Vec::new()),
                "source": object! {"kind": "user"},
            },
            Setting::Model => {
                let (provider, model) = text.split_once('/')?;
                object! {"provider": provider, "model": model}
            }
            Setting::Preset => object! {"agentPreset": text},
            Setting::Archived => return None,
        };
        Some(NewEvent {
            event_type: setting.get_event_type()?,
            data: data.into_owned(),
        })
    }

    /// Whether the earliest hosts of the format of `draft` would refuse the event if it were not ignorable.
    fn must_be_ignorable(&self, draft: &Draft) -> bool {
        self.event_type.is_unknown_to_legacy_hosts() && draft.format().spec().has_legacy_hosts
    }

    pub fn append_to(&self, draft: &mut Draft) {
        let envelope = self
            .must_be_ignorable(draft)
            .then(|| ("ignorable", true.into()));
        let data = JsonEditor::raw(self.data.to_bytes());
        let row = draft.build_row(self.event_type, Timestamp::now().0, data, envelope);
        draft.rows.push(row);
    }

    pub fn to_expected_change(&self) -> ExpectedChange {
        let data = self.data.to_bytes();
        ExpectedChange::AppendEvent {
            event_type: self.event_type,
            data_digest: Document::parse_generated(&data).root().digest(),
        }
    }
}

/// Returns the value of `setting` in the session of `draft`, whose rows from `truncation_index` on are ignored.
pub(super) fn read_setting(
    draft: &Draft,
    setting: Setting,
    truncation_index: Option<RowIndex>,
) -> Result<Option<SettingValue>> {
    if setting != Setting::Archived {
        // A truncation retains the user's title.
        let end_index = truncation_index.filter(|_| setting != Setting::Title);
        let text = setting.read_from_rows(draft, end_index.unwrap_or(draft.rows.next_key()))?;
        return Ok(text.map(SettingValue::Text));
    }
    let location = &draft.log.location;
    let Some(home) = location.home() else {
        let path = location.path.clone();
        let error = ErrorCode::BadInput.with_message(Message::ArchiveNeedsHome { path });
        return Err(error.with_hint(Message::ArchiveNeedsHomeHint).into());
    };
    let is_archived = Registry::read(home)?.is_archived(&draft.header.id);
    Ok(Some(SettingValue::Flag(is_archived)))
}

/// Lists the net effect of the active operations in `history` on each setting that still has their last value.
pub(super) fn list_changed_settings(
    draft: &Draft,
    history: &History,
) -> Result<Vec<SettingChange>> {
    let mut net_changes = BTreeMap::new();
    for record in history.active_records() {
        for change in &record.note.settings {
            let net_change = net_changes.entry(change.setting).or_insert(change.clone());
            net_change.new = change.new.clone();
        }
    }
    let mut changes = Vec::new();
    for (setting, change) in net_changes {
        let is_readable = setting != Setting::Archived || draft.log.location.home().is_some();
        if is_readable
            && change.old != change.new
            && read_setting(draft, setting, None)? == change.new
        {
            changes.push(change);
        }
    }
    Ok(changes)
}

/// Whether DSH generated the last title of `draft`, and can therefore replace it.
fn has_generated_title(draft: &Draft) -> bool {
    let last_title = draft
        .rows
        .iter()
        .rfind(|row| row.event_type == EventType::Title);
    let payload = last_title.and_then(|row| row.log_only_payload());
    matches!(payload, Some(LogOnlyPayload::Title { by_user: false, .. }))
}

fn describe_change(change: &SettingChange) -> Message {
    match (change.setting, &change.new) {
        (Setting::Title, _) => Message::SetTitle,
        (Setting::Model, _) => Message::SetModel,
        (Setting::Preset, _) => Message::SetPreset,
        (Setting::Archived, Some(SettingValue::Flag(true))) => Message::Archived,
        (Setting::Archived, _) => Message::Unarchived,
    }
}

/// The settings that the operations of one write request.
#[derive(Default)]
pub(super) struct SettingEdits {
    /// Includes the values that the session already has.
    requested_values: BTreeMap<Setting, SettingValue>,
    pub changes: Vec<SettingChange>,
    warnings: Vec<DisplayMessage>,
}

impl SettingEdits {
    /// Adds a change unless `setting` has `value` once the log is truncated at `truncation_index`.
    pub fn add_request(
        &mut self,
        editor: &SessionEditor,
        setting: Setting,
        value: &SettingValue,
        truncation_index: Option<RowIndex>,
    ) -> Result<()> {
        if let Some(earlier_value) = self.requested_values.get(&setting) {
            if earlier_value == value {
                return Ok(());
            }
            let setting = setting.to_string();
            let error = ErrorCode::BadPlan.with_message(Message::ConflictingSetting { setting });
            return Err(error.with_hint(Message::ConflictingSettingHint).into());
        }
        self.requested_values.insert(setting, value.clone());
        let old = read_setting(editor.stored(), setting, truncation_index)?;
        let new = Some(value.clone());
        if old != new || (setting == Setting::Title && has_generated_title(editor.stored())) {
            let change = SettingChange { setting, old, new };
            self.warnings.extend(
                editor
                    .check_setting_name(&change)?
                    .map(DisplayMessage::from),
            );
            self.changes.push(change);
        }
        Ok(())
    }

    /// Lists the events that store the changes.
    pub fn list_events(&self) -> impl Iterator<Item = NewEvent> {
        self.changes.iter().filter_map(|change| {
            NewEvent::from_setting(change.setting, &change.new.as_ref()?.to_string())
        })
    }

    pub fn list_summaries(&self) -> impl Iterator<Item = DisplayMessage> {
        let changes = self.changes.iter();
        changes.map(|change| describe_change(change).into())
    }

    /// Adds the changes to the history record, the diff, the warnings and the registry edits of `edit`.
    pub fn add_to_edit(self, editor: &SessionEditor, edit: &mut PlannedEdit) {
        let draft = editor.stored();
        for event in self.list_events() {
            if event.must_be_ignorable(draft) {
                edit.warnings.push(Message::LegacyHostIgnoresModel.into());
            }
        }
        let is_agent_setting =
            |change: &SettingChange| matches!(change.setting, Setting::Model | Setting::Preset);
        if draft.header.is_subagent() && self.changes.iter().any(is_agent_setting) {
            edit.warnings.push(Message::SubagentSetting.into());
        }
        for change in &self.changes {
            if let Some(SettingValue::Flag(is_archived)) = change.new {
                edit.registry_edits
                    .push(RegistryEdit::SetArchived(is_archived));
            }
        }
        edit.warnings.extend(self.warnings);
        edit.plan.metadata.settings = self.changes.clone();
        edit.diff.settings = self.changes;
    }
}
