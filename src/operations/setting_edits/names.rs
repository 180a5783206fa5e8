//! Checking that the home of a session has a preset or a provider. Without it, DSH cannot continue the session.

use crate::error::{Error, ErrorCode};
use crate::home::Declarations;
use crate::messages::SettingsMessage as Message;
use crate::operations::editor::SessionEditor;
use crate::session::LogOnlyPayload;
use crate::transcript::{Setting, SettingChange};

impl SessionEditor<'_> {
    fn has_request_to(&self, name: &str) -> bool {
        self.stored().rows.iter().any(|row| {
            matches!(row.log_only_payload(), Some(LogOnlyPayload::Request { provider, .. }) if provider == name)
        })
    }

    /// Fails if the home lacks the preset or provider that `change` sets. Returns a warning if it only may lack it.
    pub(super) fn check_setting_name(
        &self,
        change: &SettingChange,
    ) -> Result<Option<Message>, Error> {
        let (Some(home), Setting::Preset | Setting::Model, Some(value)) =
            (self.log().location.home(), change.setting, &change.new)
        else {
            return Ok(None);
        };
        let declarations = Declarations::read(home);
        let mut is_uncertain = declarations.may_be_incomplete;
        let mut name = value.to_string();
        let (known_names, cause) = if change.setting == Setting::Preset {
            let cause = Message::UnknownPreset { name: name.clone() };
            (declarations.list_presets(self.stored().format()), cause)
        } else {
            name.truncate(name.find('/').unwrap_or(name.len()));
            // DSH can be started with a configuration file outside the home.
            is_uncertain |= self.has_request_to(&name);
            let cause = Message::UnknownProvider { name: name.clone() };
            (declarations.list_providers(), cause)
        };
        if known_names.contains(name.as_str()) {
            return Ok(None);
        }
        if is_uncertain {
            return Ok(Some(Message::UnverifiedName {
                cause: cause.into(),
            }));
        }
        let names = known_names.into_iter().map(String::from).collect();
        Err(ErrorCode::BadInput
            .with_message(cause)
            .with_hint(Message::KnownNamesHint { names }))
    }
}
