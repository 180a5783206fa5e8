//! The rows that belong to one tool call of a reply.

use super::rows::Draft;
use crate::format::EventType;
use crate::row_index::RowIndex;
use crate::session::LogOnlyPayload;

/// The indexes of the rows that follow a call. An unfinished call lacks one or both.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallRows {
    /// The `tool/call` event.
    pub start_index: Option<RowIndex>,
    /// The appended `tool/result`.
    pub result_index: Option<RowIndex>,
}

impl Draft<'_> {
    /// Finds the rows of the block at `block_index` of the row at `reply_index`, if that block is a tool call.
    pub fn find_call_rows(&self, reply_index: RowIndex, block_index: usize) -> CallRows {
        let mut rows = CallRows::default();
        let message = self.rows[reply_index].message();
        let block = message.and_then(|message| message.blocks.get(block_index));
        let Some(call) = block.and_then(|block| block.call.as_deref()) else {
            return rows;
        };
        for (row_index, row) in self.iter_rows_from(reply_index + 1) {
            if row.event_type == EventType::AssistantMessage {
                break;
            }
            if let Some(LogOnlyPayload::ToolCall(start)) = row.log_only_payload()
                && start.id == call.id
            {
                rows.start_index.get_or_insert(row_index);
            } else if row
                .tool_result()
                .is_some_and(|result| result.call_id == call.id)
                && row.is_appended()
            {
                rows.result_index = Some(row_index);
                break;
            }
        }
        rows
    }
}
