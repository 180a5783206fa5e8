//! Writing the plugin's patch events.

use super::rows::Draft;
use crate::format::EventType;
use crate::json::{JsString, JsonEditor};
use crate::row_index::RowIndex;
use crate::session::{BlockKind, Seq};
use crate::{object, path};

impl Draft<'_> {
    /// Sets the text of the target at `target_index` of the patch event at `row_index`.
    pub fn set_patch_text(&mut self, row_index: RowIndex, target_index: usize, text: &JsString) {
        self.rows[row_index].set(path!(data.targets[target_index].text), text);
    }

    /// Appends a patch event that sets the block at `block_index` of the reply `seq` to `text`.
    pub fn append_patch(
        &mut self,
        seq: Seq,
        block_index: usize,
        kind: BlockKind,
        text: &JsString,
        time: i64,
    ) {
        let target = object! {
            "seq": seq,
            "blockIndex": block_index,
            "kind": kind.to_string().as_str(),
            "text": text,
        };
        let data = object! {"version": 1u64, "targets": JsonEditor::Array(vec![target])};
        let row = self.build_row(EventType::Patch, time, data, [("ignorable", true.into())]);
        self.rows.push(row);
    }
}
