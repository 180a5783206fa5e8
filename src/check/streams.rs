//! Streams. After this pass each reply has a stream that assembles to it, or none.
//!
//! This pass is the last, because repairing a reply can make it differ from its stream.

mod chunk_events;

use anyhow::Result;

use super::report::CheckReport;
use crate::draft::Draft;
use crate::json::JsonEditor;
use crate::path;

/// Reports and removes the streams of `draft` that differ from their replies.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    if draft.format().spec().has_chunk_events {
        return chunk_events::check_and_repair(draft, report);
    }
    for row_index in draft.find_stale_replies()? {
        let reply = &mut draft.rows[row_index];
        chunk_events::report_stale_stream(reply, report);
        reply.set(path!(data.stream), JsonEditor::raw("[]"));
    }
    Ok(())
}
