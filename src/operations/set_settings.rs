//! The request to set the title, model, preset or archive state of a session.

use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::change_set::{ChangeSet, Resolve};
use super::editor::SessionEditor;
use crate::commit::OperationKind;
use crate::error::{Error, ErrorCode};
use crate::messages::{OperationsMessage, SettingsMessage as Message};
use crate::transcript::{Setting, SettingValue};

/// The length at which DSH truncates a title.
const MAX_TITLE_BYTES: usize = 80;

fn build_usage_error(message: Message, hint: Message) -> Error {
    ErrorCode::Usage.with_message(message).with_hint(hint)
}

/// A title that DSH's own rename could produce: one line of at most 80 bytes, without control characters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SessionTitle(pub(super) String);

impl FromStr for SessionTitle {
    type Err = Error;

    /// Removes escape sequences, control and direction characters from `text`, and normalizes its white space.
    fn from_str(text: &str) -> Result<SessionTitle, Error> {
        static NONPRINTING: LazyLock<Regex> = LazyLock::new(|| {
            let alternatives = [
                r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)",
                r"\x1b\[[0-?]*[ -/]*[@-~]",
                r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u{61c}\u{200b}\u{200e}\u{200f}\u{202a}-\u{202e}\u{2066}-\u{2069}\u{feff}]",
            ];
            Regex::new(&alternatives.join("|")).expect("the pattern is valid")
        });
        let printable = NONPRINTING.replace_all(text, "");
        let title = Vec::from_iter(printable.split_whitespace()).join(" ");
        if title.is_empty() {
            return Err(build_usage_error(Message::EmptyTitle, Message::TitleHint));
        }
        if title.len() > MAX_TITLE_BYTES {
            let message = Message::TitleTooLong {
                byte_count: title.len(),
                max_byte_count: MAX_TITLE_BYTES,
            };
            return Err(build_usage_error(message, Message::TitleHint));
        }
        Ok(SessionTitle(title))
    }
}

/// Returns `text` as `PROVIDER/MODEL`. The model's name can contain further slashes.
fn normalize_model(text: &str) -> Result<String, Error> {
    let (provider, model) = text.split_once('/').unwrap_or_default();
    if provider.trim().is_empty() || model.trim().is_empty() {
        let message = Message::InvalidModel { model: text.into() };
        return Err(build_usage_error(message, Message::ModelHint));
    }
    Ok(format!("{}/{}", provider.trim(), model.trim()))
}

/// The settings as the user specified them. `None` leaves a setting unchanged.
#[derive(Debug, Clone, Default)]
pub struct SettingsInput {
    /// See [`SessionTitle`].
    pub title: Option<String>,
    /// `PROVIDER/MODEL`.
    pub model: Option<String>,
    /// The name of an agent preset.
    pub preset: Option<String>,
    /// Whether the session is archived.
    pub archived: Option<bool>,
}

/// The request to give at least one setting a validated value.
#[derive(Debug, Clone)]
pub struct SetSettings {
    values: Vec<(Setting, SettingValue)>,
}

impl TryFrom<SettingsInput> for SetSettings {
    type Error = Error;

    fn try_from(input: SettingsInput) -> Result<SetSettings, Error> {
        let mut values = Vec::new();
        if let Some(title) = input.title {
            let SessionTitle(title) = title.parse()?;
            values.push((Setting::Title, SettingValue::Text(title)));
        }
        if let Some(model) = input.model {
            values.push((Setting::Model, SettingValue::Text(normalize_model(&model)?)));
        }
        if let Some(preset) = input.preset {
            if preset.trim().is_empty() {
                return Err(build_usage_error(Message::EmptyPreset, Message::PresetHint));
            }
            values.push((Setting::Preset, SettingValue::Text(preset.trim().into())));
        }
        if let Some(is_archived) = input.archived {
            values.push((Setting::Archived, SettingValue::Flag(is_archived)));
        }
        if values.is_empty() {
            return Err(build_usage_error(
                Message::NoSetting,
                Message::NoSettingHint,
            ));
        }
        Ok(SetSettings { values })
    }
}

impl SetSettings {
    /// Returns the requested title, if there is one.
    pub(super) fn get_title(&self) -> Option<&str> {
        self.values.iter().find_map(|value| match value {
            (Setting::Title, SettingValue::Text(title)) => Some(title.as_str()),
            _ => None,
        })
    }
}

impl Resolve for SetSettings {
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()> {
        let truncation_index = changes.removal.truncation_index;
        for (setting, value) in &self.values {
            let settings = &mut changes.settings;
            settings.add_request(editor, *setting, value, truncation_index)?;
        }
        Ok(())
    }

    fn history_kind(&self) -> OperationKind {
        OperationKind::Set
    }

    fn describe_unchanged(&self) -> OperationsMessage {
        OperationsMessage::UnchangedSettings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_is_one_line_without_control_characters() {
        let title: SessionTitle = " \x1b[31ma\x1b[0m\r\n\t新\u{202e}\x07b\u{3000}"
            .parse()
            .unwrap();
        assert_eq!(title.0, "a 新b");
    }

    #[test]
    fn the_limit_of_a_title_counts_bytes() {
        assert!("a".repeat(80).parse::<SessionTitle>().is_ok());
        assert!("新".repeat(27).parse::<SessionTitle>().is_err());
    }

    #[test]
    fn a_model_needs_a_provider_and_can_contain_slashes() {
        assert_eq!(normalize_model(" a / b/c ").unwrap(), "a/b/c");
        for text in ["b", "/b", "a/", ""] {
            assert!(normalize_model(text).is_err(), "{text}");
        }
    }
}
