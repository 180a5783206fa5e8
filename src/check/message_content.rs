//! Message content that the host loads but a provider rejects, and message ids.

mod call_copies;
mod missing_ids;
mod reserved_ids;
mod unsupported_blocks;

use anyhow::Result;

use super::fallback_message::WITHDRAWN_TEXT;
use super::problem::Problem;
use super::report::CheckReport;
use super::shadowed_ranges::ShadowedRanges;
use crate::draft::{Draft, DraftRow};
use crate::format::build_text_block;
use crate::format::{EventType, Format};
use crate::json::{Document, JsString, JsonEditor, Node};
use crate::messages::CheckStructureMessage as Detail;
use crate::object;

const EMPTY_MESSAGE_TEXT: &str = "[empty message]";

/// Reports and repairs the ids of all messages of `draft`, and the content of those that the model sees.
pub fn check_and_repair(
    draft: &mut Draft,
    shadowed: &ShadowedRanges,
    report: &mut CheckReport,
) -> Result<()> {
    call_copies::reconcile_calls(draft, report)?;
    missing_ids::assign_missing_ids(draft, shadowed, report);
    reserved_ids::rename_reserved_ids(draft, report);
    let format = draft.format();
    for row in &mut draft.rows {
        if row.message().is_some() && shadowed.visible_seqs.contains(&row.seq) {
            repair_lone_surrogates(row, format, report);
            unsupported_blocks::convert_message_blocks(row, format, report);
            repair_empty_user_message(row, format, report);
            repair_tool_arguments(row, format, report);
        }
    }
    unsupported_blocks::convert_pending_blocks(draft, report)?;
    draft.reparse_modified_rows()
}

fn repair_lone_surrogates(row: &mut DraftRow, format: Format, report: &mut CheckReport) {
    if !row
        .message()
        .is_some_and(|message| message.has_lone_surrogate)
    {
        return;
    }
    let event_type = row.event_type.name();
    report.add(
        Problem::LoneSurrogate,
        &*row,
        Detail::LoneSurrogate { event_type },
    );
    let content_path = format.content_path(row.event_type);
    row.transform(move |row, editor| {
        let content = replace_lone_surrogates(row.get_path(&content_path));
        editor.set(&content_path, JsonEditor::raw(content))
    });
}

/// Serializes `value` with U+FFFD for each unpaired surrogate. Other strings keep their bytes.
fn replace_lone_surrogates(value: Node) -> Vec<u8> {
    let invalid_strings = value
        .strings()
        .filter(|string| string.node.has_lone_surrogate());
    value.splice(invalid_strings.map(|string| {
        let replacement = JsString::from(string.node.to_string_lossy()).to_json();
        (string.node.range(), replacement.into_bytes())
    }))
}

fn repair_empty_user_message(row: &mut DraftRow, format: Format, report: &mut CheckReport) {
    let is_empty = row
        .message()
        .is_some_and(|message| message.blocks.iter().all(|block| block.is_empty));
    if row.event_type != EventType::UserMessage || !is_empty {
        return;
    }
    report.add(Problem::EmptyUserMessage, &*row, Detail::EmptyMessage);
    let text = if row.is_replacement() {
        WITHDRAWN_TEXT
    } else {
        EMPTY_MESSAGE_TEXT
    };
    let content = JsonEditor::Array(vec![build_text_block(text)]);
    row.set(format.content_path(EventType::UserMessage), content);
}

fn repair_tool_arguments(row: &mut DraftRow, format: Format, report: &mut CheckReport) {
    let calls = row
        .message()
        .into_iter()
        .flat_map(|message| message.calls());
    let invalid_indexes: Vec<usize> = calls
        .filter(|(_, call)| !call.arguments_are_json)
        .map(|(block_index, _)| block_index)
        .collect();
    for block_index in invalid_indexes {
        report.add(
            Problem::BadToolArguments,
            &*row,
            Detail::ArgumentsNotJson { block_index },
        );
        let arguments_path = format
            .content_path(row.event_type)
            .index(block_index)
            .key("arguments");
        row.transform(move |row, editor| {
            let arguments = row.get_path(&arguments_path).text().unwrap_or_default();
            match wrap_invalid_arguments(&arguments) {
                Some(wrapped) => editor.set(&arguments_path, &wrapped),
                None => Ok(()),
            }
        });
    }
}

/// Returns a JSON object that preserves `arguments`, or `None` if an earlier edit has already made them JSON.
fn wrap_invalid_arguments(arguments: &JsString) -> Option<JsString> {
    if Document::parse(arguments.as_bytes()).is_ok() {
        None
    } else if arguments.is_blank() {
        Some(JsString::from("{}"))
    } else {
        Some(JsString::from(
            object! {"unparsed_arguments": arguments}.to_bytes(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncated_arguments_are_preserved_in_an_object() {
        let wrap = |arguments: &str| wrap_invalid_arguments(&arguments.into());
        assert_eq!(
            wrap(r#"{"a":"#),
            Some(r#"{"unparsed_arguments":"{\"a\":"}"#.into())
        );
        assert_eq!(wrap("  "), Some("{}".into()));
        assert_eq!(wrap("[1]"), None);
    }

    #[test]
    fn only_strings_with_a_lone_surrogate_are_rewritten() {
        let document = Document::parse(br#"["a\ud83d","\ud83d\ude00"]"#).unwrap();
        let expected = "[\"a\u{fffd}\",\"\\ud83d\\ude00\"]";
        assert_eq!(
            replace_lone_surrogates(document.root()),
            expected.as_bytes()
        );
    }
}
