//! Translates the summary of a history record, which is stored in English.

use std::fmt;

use super::argument::Count;
use super::language::Language;
use super::macros::{MessageEnum, Template};
use super::translation::Translation;
use super::{
    CompactMessage, DisplayMessage, DropMessage, ImportMessage, InsertMessage, MoveMessage,
    OperationsMessage, RedactMessage, RepairMessage, SettingsMessage, SlimMessage,
};

/// The separator between the summaries of the operations of one write.
const SEPARATOR: &str = ", ";
/// The start of the summary of an undo, which ends with all summaries of the write that it reverted.
const UNDO_PREFIX: &str = "undid ";

type Catalog = (&'static [Template], &'static Translation);

fn get_catalog<T: MessageEnum>() -> Catalog {
    (T::TEMPLATES, T::get_translation())
}

/// Lists the enums that declare the summaries of operations.
fn list_catalogs() -> Vec<Catalog> {
    vec![
        get_catalog::<OperationsMessage>(),
        get_catalog::<CompactMessage>(),
        get_catalog::<DropMessage>(),
        get_catalog::<ImportMessage>(),
        get_catalog::<InsertMessage>(),
        get_catalog::<MoveMessage>(),
        get_catalog::<RedactMessage>(),
        get_catalog::<RepairMessage>(),
        get_catalog::<SettingsMessage>(),
        get_catalog::<SlimMessage>(),
    ]
}

/// Returns the Chinese text of an argument, or `None` if `text` is not a value of the type `type_name`.
fn translate_argument(text: &str, type_name: &str) -> Option<String> {
    match type_name {
        "Count" => Count::parse(text).map(|count| Language::Chinese.render(count)),
        "u32" | "u64" | "usize" | "Seq" => text.parse::<u64>().ok().map(|_| text.into()),
        "DisplayMessage" => Some(translate_summary(text)),
        _ => Some(text.into()),
    }
}

/// Returns the translated arguments with which `template` formats as `text`.
fn parse_arguments(template: &Template, text: &str) -> Option<Vec<(&'static str, String)>> {
    let mut segments = template.text.split('{').peekable();
    let prefix = segments.next().filter(|prefix| !prefix.is_empty())?;
    let mut remaining = text.strip_prefix(prefix)?;
    let mut arguments = Vec::new();
    while let Some(segment) = segments.next() {
        let (name, literal) = segment.split_once('}')?;
        let value;
        (value, remaining) = match segments.peek() {
            Some(_) => remaining.split_once(literal)?,
            None => (remaining.strip_suffix(literal)?, ""),
        };
        let (_, type_name) = template.fields.iter().find(|field| field.0 == name)?;
        arguments.push((name, translate_argument(value, type_name)?));
    }
    remaining.is_empty().then_some(arguments)
}

/// Translates `text` with the longest template that matches it.
fn translate_message(text: &str) -> Option<String> {
    let mut matches = Vec::new();
    for (templates, translation) in list_catalogs() {
        for template in templates {
            if let Some(arguments) = parse_arguments(template, text) {
                matches.push((
                    template.text.len(),
                    translation.format(template.id, &arguments),
                ));
            }
        }
    }
    matches.into_iter().max()?.1
}

/// Returns `summary` in Chinese, or unchanged if no template matches it.
fn translate_summary(summary: &str) -> String {
    if !summary.starts_with(UNDO_PREFIX)
        && let Some(parts) = summary
            .split(SEPARATOR)
            .map(translate_message)
            .collect::<Option<Vec<_>>>()
    {
        return parts.join("，");
    }
    translate_message(summary).unwrap_or_else(|| summary.into())
}

#[derive(Debug, PartialEq)]
struct StoredSummary(String);

impl fmt::Display for StoredSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Language::get_active() {
            Language::English => formatter.write_str(&self.0),
            Language::Chinese => formatter.write_str(&translate_summary(&self.0)),
        }
    }
}

impl DisplayMessage {
    /// Returns the message whose English text is the `summary` of a history record.
    pub fn from_stored_summary(summary: &str) -> DisplayMessage {
        DisplayMessage::new(StoredSummary(summary.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_summaries_are_translated() {
        let cases = [
            ("rewrote 4.0 (reasoning)", "改写 4.0（推理）"),
            ("removed 2 turns after turn 1", "删除第 1 轮之后的 2 个轮次"),
            (
                "removed turn 3, changed 1 block",
                "删除第 3 轮，修改 1 个块",
            ),
            (
                "baked 2 patch events into 1 block",
                "把 2 个补丁事件写入 1 个块",
            ),
            ("copied ab12 up to turn 2", "复制 ab12 的前 2 轮"),
            ("fixed zero-fill, bad-frame", "修复 zero-fill, bad-frame"),
            ("moved from /a, b to /c", "从 /a, b 移到 /c"),
            ("text of a newer forge", "text of a newer forge"),
        ];
        for (summary, expected) in cases {
            let message = DisplayMessage::from_stored_summary(summary);
            assert_eq!(message.to_string(), summary);
            assert_eq!(Language::Chinese.render(message), expected);
        }
    }
}
