//! The languages in which a message can be rendered.

use std::cell::Cell;
use std::fmt::Display;

thread_local! {
    /// The language of `Display` for messages on this thread. It is English except during [`Language::apply`].
    static ACTIVE_LANGUAGE: Cell<Language> = const { Cell::new(Language::English) };
}

/// A language of the text for people.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    /// English
    #[default]
    #[value(name = "en", aliases = ["en-US", "en_US"])]
    English,
    /// Simplified Chinese
    #[value(name = "zh-CN", aliases = ["zh", "zh_CN"])]
    Chinese,
}

/// Restores the active language when it is dropped.
struct LanguageGuard(Language);

impl Drop for LanguageGuard {
    fn drop(&mut self) {
        ACTIVE_LANGUAGE.set(self.0);
    }
}

impl Language {
    /// Returns the language of a `locale` such as `zh-CN` or `en_US.UTF-8`, if forge supports it.
    pub fn from_locale(locale: &str) -> Option<Language> {
        let subtag = locale.trim().split(['-', '_', '.', '@']).next()?;
        match subtag.to_ascii_lowercase().as_str() {
            "en" => Some(Language::English),
            "zh" => Some(Language::Chinese),
            _ => None,
        }
    }

    /// Returns the BCP 47 tag.
    pub fn tag(self) -> &'static str {
        match self {
            Language::English => "en",
            Language::Chinese => "zh-CN",
        }
    }

    /// Formats `text`, with every message in it in this language.
    ///
    /// `text` is a message, or a value that formats messages lazily, such as an error or `format_args!`.
    ///
    /// ```
    /// use forge::messages::{Count, DropMessage, Language, Noun};
    ///
    /// let message = DropMessage::RemovedTurns { turns: Count(2, Noun::Turn) };
    /// assert_eq!(Language::Chinese.render(&message), "删除 2 个轮次");
    /// assert_eq!(message.to_string(), "removed 2 turns");
    /// ```
    pub fn render(self, text: impl Display) -> String {
        self.apply(|| text.to_string())
    }

    /// Calls `build_text`, during which `Display` formats messages in this language on the current thread.
    ///
    /// `build_text` must produce only text for people, and store nothing.
    pub fn apply<T>(self, build_text: impl FnOnce() -> T) -> T {
        let _guard = LanguageGuard(ACTIVE_LANGUAGE.replace(self));
        build_text()
    }

    pub(super) fn get_active() -> Language {
        ACTIVE_LANGUAGE.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_language_subtag_of_a_locale_is_significant() {
        for locale in ["zh", "zh-CN", "zh_CN.UTF-8", "ZH-hans-cn", "zh_TW", "zh "] {
            assert_eq!(Language::from_locale(locale), Some(Language::Chinese));
        }
        assert_eq!(Language::from_locale("en_GB"), Some(Language::English));
        for locale in ["", "C.UTF-8", "zha", "fr-FR"] {
            assert_eq!(Language::from_locale(locale), None);
        }
    }

    #[test]
    fn apply_restores_the_previous_language() {
        Language::Chinese.apply(|| {
            assert_eq!(
                Language::English.apply(Language::get_active),
                Language::English
            );
            assert_eq!(Language::get_active(), Language::Chinese);
        });
        assert_eq!(Language::get_active(), Language::English);
    }
}
