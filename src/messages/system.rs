//! Messages of error chains and of the operating system's errors.

use std::error::Error;
use std::io;

use super::language::Language;
use super::translation::Translation;
use super::{DisplayMessage, define_messages};

static OS_ERRORS: Translation = Translation::new(include_str!("zh-CN/os_errors.ftl"));

define_messages! {
    /// A part of the description of an error.
    pub enum SystemMessage {
        CausedBy { context: DisplayMessage, cause: DisplayMessage } => "{context}: {cause}",
        OsError { description: String, code: i32 } => "{description} (os error {code})",
    }
}

/// Returns the Chinese text of `error`, if it is of a common kind and has no message of its own.
fn translate_io_error(error: &io::Error) -> Option<String> {
    if error.get_ref().is_some() {
        return None;
    }
    let description = OS_ERRORS.format(&format!("{:?}", error.kind()), &[])?;
    Some(match error.raw_os_error() {
        Some(code) => Language::Chinese.render(SystemMessage::OsError { description, code }),
        None => description,
    })
}

impl DisplayMessage {
    /// Describes `error` without its sources.
    pub fn from_error(error: &(dyn Error + 'static)) -> DisplayMessage {
        DisplayMessage::render_in_each_language(|language| {
            if language == Language::Chinese
                && let Some(text) = error.downcast_ref().and_then(translate_io_error)
            {
                return text;
            }
            language.render(error)
        })
    }

    /// Describes `error`, followed by each of its sources.
    pub fn from_error_chain(error: &(dyn Error + 'static)) -> DisplayMessage {
        let context = DisplayMessage::from_error(error);
        match error.source().map(DisplayMessage::from_error_chain) {
            Some(cause) => SystemMessage::CausedBy { context, cause }.into(),
            None => context,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messages::HomeMessage;

    #[test]
    fn context_and_os_error_are_translated() {
        let os_error = std::fs::read("missing-file").unwrap_err();
        let error =
            anyhow::Error::from(os_error).context(HomeMessage::CannotRead { path: "a".into() });
        let message = DisplayMessage::from_error_chain(error.as_ref());
        assert_eq!(message.to_string(), format!("{error:#}"));
        assert_eq!(
            Language::Chinese.render(message),
            "无法读取 a：文件或目录不存在（系统错误 2）"
        );
    }
}
