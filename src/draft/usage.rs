//! The token usage of the last reply, from which DSH computes the size of the context.

use anyhow::Result;

use super::rows::Draft;
use crate::json::{Digest, JsonEditor, Node, PathError};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::stream::{Chunk, StreamRecord};
use crate::session::{EventPayload, Seq};

/// DSH ignores a usage that is below its own estimate.
const ZERO_USAGE: &str = r#"{"inputTokens":0,"outputTokens":0}"#;

impl Draft<'_> {
    /// Makes DSH estimate the context size again, if the last reply's usage includes the message at `changed_seq`.
    pub fn invalidate_usage(&mut self, changed_seq: Seq) -> Result<()> {
        let Some(reply_index) = self.rows.rposition(|row| row.reply().is_some()) else {
            return Ok(());
        };
        let row = &self.rows[reply_index];
        let has_usage = row
            .reply()
            .is_some_and(|reply| reply.usage_digest != Digest::NONE);
        if row.seq < changed_seq || !has_usage {
            return Ok(());
        }
        if self.format().spec().has_chunk_events {
            // Removing the row of the usage chunk would change the address of the reply.
            self.set_usage_to_zero(reply_index);
        } else {
            self.rows[reply_index].transform(remove_embedded_usage);
        }
        self.reparse_modified_rows()
    }

    fn set_usage_to_zero(&mut self, reply_index: RowIndex) {
        for chunk_index in self.find_referenced_chunks(reply_index) {
            let chunk_row = &mut self.rows[chunk_index];
            if let EventPayload::Chunk(Chunk::Usage) = chunk_row.payload {
                chunk_row.set(path!(data.chunk.usage), JsonEditor::raw(ZERO_USAGE));
            }
        }
        self.rows[reply_index].set(path!(data.usage), JsonEditor::raw(ZERO_USAGE));
    }
}

/// Removes the usage from the reply `row` and from its embedded stream.
fn remove_embedded_usage<'r>(row: Node<'r>, editor: &mut JsonEditor<'r>) -> Result<(), PathError> {
    let stream = row.get_path(&path!(data.stream));
    if stream.is_array() {
        let retained = std::iter::zip(stream.items(), StreamRecord::iter_embedded(row))
            .filter(|(_, record)| !matches!(record.parse_chunk(), (Chunk::Usage, _)))
            .map(|(item, _)| item.into());
        editor.set(&path!(data.stream), JsonEditor::Array(retained.collect()))?;
    }
    editor.remove_if_present(&path!(data.usage));
    Ok(())
}
