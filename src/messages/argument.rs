//! The types that a message can take as arguments, and how each is formatted.

use std::fmt;
use std::path::PathBuf;

use strum::IntoEnumIterator;

use super::language::Language;
use super::translation::Translation;
use crate::seq::Seq;

static NOUNS: Translation = Translation::new(include_str!("zh-CN/Noun.ftl"));

/// A value that can stand in a message template.
pub(super) trait Argument {
    fn format(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result;

    /// Returns the separator between such values in a Chinese list.
    fn get_chinese_separator(&self) -> &'static str {
        "、"
    }
}

/// Adapts an [`Argument`] to `Display`.
pub(super) struct Formatted<'a, T: ?Sized>(pub &'a T);

impl<T: Argument + ?Sized> fmt::Display for Formatted<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.format(formatter)
    }
}

/// Formats the entry `id` of `translation`, with `arguments` as its variables.
pub(super) fn format_entry(
    translation: &Translation,
    id: &str,
    arguments: &[(&str, &dyn Argument)],
) -> Option<String> {
    let variables = arguments
        .iter()
        .map(|(name, value)| (*name, Formatted(*value).to_string()));
    translation.format(id, &Vec::from_iter(variables))
}

macro_rules! format_with_display {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn format(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, formatter)
            }
        }
    )*};
}
format_with_display!(
    u8,
    u32,
    u64,
    usize,
    i32,
    i64,
    char,
    String,
    &'static str,
    Count,
    Seq
);

impl Argument for PathBuf {
    fn format(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.display(), formatter)
    }
}

/// An absent argument formats as nothing.
impl<T: Argument> Argument for Option<T> {
    fn format(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref()
            .map_or(Ok(()), |value| value.format(formatter))
    }
}

/// A list formats with a comma between its items.
impl<T: Argument> Argument for Vec<T> {
    fn format(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, item) in self.iter().enumerate() {
            if index > 0 {
                formatter.write_str(match Language::get_active() {
                    Language::English => ", ",
                    Language::Chinese => item.get_chinese_separator(),
                })?;
            }
            item.format(formatter)?;
        }
        Ok(())
    }
}

/// The things that messages count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "title_case")]
#[allow(missing_docs, reason = "each variant is the noun that it names")]
pub enum Noun {
    Backup,
    Block,
    Byte,
    Change,
    Event,
    File,
    Frame,
    LaterTurn,
    Line,
    Message,
    PatchEvent,
    PendingPrompt,
    Problem,
    Row,
    Secret,
    Session,
    Step,
    Time,
    ToolCall,
    Turn,
    Value,
}

/// A number with its noun: "1 turn", "2 turns".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count(pub usize, pub Noun);

impl Count {
    /// Parses the English form.
    pub(super) fn parse(text: &str) -> Option<Count> {
        let number = text.split(' ').next()?.parse().ok()?;
        let mut counts = Noun::iter().map(|noun| Count(number, noun));
        counts.find(|count| Language::English.render(count) == text)
    }
}

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Count(count, noun) = *self;
        if Language::get_active() == Language::Chinese
            && let Some(text) = format_entry(&NOUNS, &format!("{noun:?}"), &[("count", &count)])
        {
            return formatter.write_str(&text);
        }
        let noun = <&str>::from(noun).to_lowercase();
        let suffix = if count == 1 { "" } else { "s" };
        write!(formatter, "{count} {noun}{suffix}")
    }
}
