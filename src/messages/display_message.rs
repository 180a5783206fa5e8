//! The type that can hold a message of any part of forge.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::argument::Argument;
use super::language::Language;

trait MessageValue: Any + fmt::Display + fmt::Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + fmt::Display + fmt::Debug + Send + Sync + PartialEq> MessageValue for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// A text that is already rendered in every language.
#[derive(Debug, PartialEq)]
struct RenderedMessage {
    english: String,
    chinese: String,
}

impl fmt::Display for RenderedMessage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match Language::get_active() {
            Language::English => &self.english,
            Language::Chinese => &self.chinese,
        })
    }
}

/// Any message for people. Each enum that `define_messages!` declares converts to it.
#[derive(Debug, Clone)]
pub struct DisplayMessage(Arc<dyn MessageValue>);

impl DisplayMessage {
    /// Returns the message whose text in each language is the result of `render`.
    pub(super) fn render_in_each_language(render: impl Fn(Language) -> String) -> DisplayMessage {
        DisplayMessage::new(RenderedMessage {
            english: render(Language::English),
            chinese: render(Language::Chinese),
        })
    }

    /// Returns this message with `transform` applied to its text in each language, for example to mask a secret.
    pub fn map_text(&self, transform: impl Fn(&str) -> String) -> DisplayMessage {
        DisplayMessage::render_in_each_language(|language| {
            language.apply(|| transform(&self.to_string()))
        })
    }

    /// Returns the message, if it belongs to the enum `T`.
    pub(super) fn downcast_ref<T: Any>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    pub(super) fn new(
        message: impl Any + fmt::Display + fmt::Debug + Send + Sync + PartialEq,
    ) -> DisplayMessage {
        DisplayMessage(Arc::new(message))
    }
}

impl PartialEq for DisplayMessage {
    fn eq(&self, other: &DisplayMessage) -> bool {
        self.0.equals(&*other.0 as &dyn Any)
    }
}

impl Eq for DisplayMessage {}

impl fmt::Display for DisplayMessage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, formatter)
    }
}

impl std::error::Error for DisplayMessage {}

impl Serialize for DisplayMessage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Language::English.apply(|| serializer.collect_str(self))
    }
}

impl Argument for DisplayMessage {
    fn format(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }

    fn get_chinese_separator(&self) -> &'static str {
        "，"
    }
}
