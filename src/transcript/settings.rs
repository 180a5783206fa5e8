//! The settings with which DSH lists and resumes a session.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::draft::Draft;
use crate::format::EventType;
use crate::json::{JsonPath, Node};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::LogOnlyPayload;

/// One setting of a session.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Setting {
    /// The title in DSH's list.
    Title,
    /// The model of the next request, as `PROVIDER/MODEL`.
    Model,
    /// The agent preset.
    Preset,
    /// Whether the session is archived. The workspace registry stores this, not the log.
    Archived,
}

/// The value of a [`Setting`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SettingValue {
    /// The value of a setting that the log stores.
    Text(String),
    /// The value of [`Setting::Archived`].
    Flag(bool),
}

impl fmt::Display for SettingValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SettingValue::Text(text) => text.fmt(formatter),
            SettingValue::Flag(flag) => flag.fmt(formatter),
        }
    }
}

/// Two values of one setting. `None` means that the session has no value, and DSH uses its default.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SettingChange {
    /// The setting that changes.
    pub setting: Setting,
    /// The value before the change.
    pub old: Option<SettingValue>,
    /// The value after the change.
    pub new: Option<SettingValue>,
}

impl SettingChange {
    /// Returns the change that reverts this one.
    pub fn to_inverse(&self) -> SettingChange {
        SettingChange {
            setting: self.setting,
            old: self.new.clone(),
            new: self.old.clone(),
        }
    }
}

impl Setting {
    /// Returns the type of the event that stores this setting, if the log stores it.
    pub fn get_event_type(self) -> Option<EventType> {
        match self {
            Setting::Title => Some(EventType::Title),
            Setting::Model => Some(EventType::ModelSelection),
            Setting::Preset => Some(EventType::PresetSelected),
            Setting::Archived => None,
        }
    }

    /// Returns the value that the rows of `draft` before `end_index` give this setting.
    pub fn read_from_rows(self, draft: &Draft, end_index: RowIndex) -> Result<Option<String>> {
        let is_setter = |event_type| Some(event_type) == self.get_event_type();
        let rows = &draft.rows[..end_index];
        let row_index = rows.rposition(|row| is_setter(row.event_type));
        let read_member = |path: JsonPath| {
            let read = |row: Node| row.get_path(&path).to_string_lossy();
            row_index
                .map(|index| draft.map_row(index, read))
                .transpose()
        };
        Ok(match self {
            Setting::Title => read_member(path!(data.title))?,
            Setting::Preset => {
                read_member(path!(data.agentPreset))?.or(draft.header.preset.clone())
            }
            Setting::Archived => None,
            Setting::Model => {
                let provider = read_member(path!(data.provider))?;
                let selection = provider.zip(read_member(path!(data.model))?);
                let later_rows = rows[row_index.unwrap_or_default()..].iter();
                let requests = later_rows.filter_map(|row| match row.log_only_payload()? {
                    LogOnlyPayload::Request {
                        provider, model, ..
                    } => Some((provider.clone(), model.clone())),
                    _ => None,
                });
                find_next_model(selection, requests.collect())
                    .map(|(provider, model)| format!("{provider}/{model}"))
            }
        })
    }
}

/// A `selection` applies until one of the `later_requests` has used it. From then on the last request applies.
fn find_next_model<M: PartialEq>(selection: Option<M>, mut later_requests: Vec<M>) -> Option<M> {
    selection
        .filter(|selection| !later_requests.contains(selection))
        .or_else(|| later_requests.pop())
}

#[cfg(test)]
mod tests {
    use super::find_next_model;

    #[test]
    fn a_selection_applies_until_a_request_has_used_it() {
        assert_eq!(find_next_model(None, vec!["a", "b"]), Some("b"));
        assert_eq!(find_next_model(Some("c"), vec!["a"]), Some("c"));
        assert_eq!(find_next_model(Some("c"), vec!["c", "a"]), Some("a"));
    }
}
