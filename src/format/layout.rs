//! Where a row stores its message, its content and its call id.

use super::event_type::EventType;
use super::spec::Format;
use crate::json::{JsonEditor, JsonPath};
use crate::{object, path};

impl Format {
    /// Returns the path from a surface row of `event_type` to the blocks that block addresses index.
    pub fn content_path(self, event_type: EventType) -> JsonPath {
        match event_type {
            EventType::UserMessage => path!(data.content),
            EventType::ToolResult => self.spec().tool_result.content_path.clone(),
            _ => path!(data.message.content),
        }
    }

    /// Returns the path from the message of a row of `event_type` to the same blocks.
    pub fn content_path_in_message(self, event_type: EventType) -> JsonPath {
        match event_type {
            EventType::ToolResult => self.spec().tool_result.content_path_in_message.clone(),
            _ => path!(content),
        }
    }

    /// Returns the two paths at which a `tool/result` row stores its call id.
    pub fn result_call_paths(self) -> [JsonPath; 2] {
        [
            path!(data.message.source.callId),
            self.spec().tool_result.call_id_path.clone(),
        ]
    }

    /// Builds the message of a tool result, without its `id`.
    pub fn build_result_message<'a>(
        self,
        call_id: JsonEditor<'a>,
        content: JsonEditor<'a>,
        is_error: bool,
    ) -> JsonEditor<'a> {
        let role = self.spec().tool_result.role;
        let source = object! {"kind": "tool", "callId": call_id.clone()};
        if !self.spec().wraps_tool_results {
            return object! {
                "role": role, "toolCallId": call_id, "isError": is_error, "source": source, "content": content
            };
        }
        let wrapper = object! {
            "type": "tool-result", "toolCallId": call_id, "isError": is_error, "content": content
        };
        object! {"role": role, "source": source, "content": JsonEditor::Array(vec![wrapper])}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    #[test]
    fn the_paths_of_each_format_select_the_parts_of_its_tool_result() {
        for format in (0..=Format::NEWEST.0).map(Format) {
            let message = format.build_result_message("call-1".into(), "output".into(), false);
            let line = object! {"data": object! {"message": message}}.to_bytes();
            let document = Document::parse(&line).unwrap();
            let row = document.root();
            let event_type = EventType::ToolResult;
            let message = row.get_path(&event_type.message_path());
            assert!(
                row.get_path(&format.content_path(event_type))
                    .equals_str("output")
            );
            assert!(
                message
                    .get_path(&format.content_path_in_message(event_type))
                    .equals_str("output")
            );
            for path in format.result_call_paths() {
                assert!(row.get_path(&path).equals_str("call-1"), "{format}: {path}");
            }
        }
    }
}
