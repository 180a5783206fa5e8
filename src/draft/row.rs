//! One row of a draft and its pending edits.

use std::ops::Deref;
use std::sync::Arc;

use crate::json::{JsonEditor, JsonPath, Node, PathError};
use crate::path;
use crate::seq::RowId;
use crate::session::{Event, TurnStep};

/// A change to one row. Seqs in it are row ids, and are renumbered when the draft is written.
#[derive(Clone)]
pub enum RowEdit {
    /// Repairs the row's violations of the schema of its format.
    Normalize,
    /// Replaces or adds the value at the path with the given JSON text.
    Set(JsonPath, Vec<u8>),
    /// Removes the value at the path, if there is one.
    Remove(JsonPath),
    /// A change that depends on the row's text. It runs when the row is rendered, so the text is not kept in memory.
    Transform(Arc<RowTransform>),
}

/// Takes a row and an editor of that row.
type RowTransform =
    dyn for<'r> Fn(Node<'r>, &mut JsonEditor<'r>) -> Result<(), PathError> + Send + Sync;

impl RowEdit {
    /// Whether the edit reads the row, which must then be parsed again after the preceding edits.
    pub(super) fn reads_row(&self) -> bool {
        matches!(self, RowEdit::Normalize | RowEdit::Transform(_))
    }
}

/// One row of a draft. It dereferences to its [`Event`].
#[derive(Clone)]
pub struct DraftRow<'a> {
    state: RowState<'a>,
    /// The turn and step that the row will be written with.
    pub turn_step: TurnStep,
}

#[derive(Clone)]
enum RowState<'a> {
    Stored(&'a Event),
    Modified(Box<ModifiedRow>),
}

/// A new row, or a stored row with edits.
#[derive(Clone)]
pub(crate) struct ModifiedRow {
    pub event: Event,
    /// The JSON text of a new row.
    pub line: Option<Vec<u8>>,
    pub edits: Vec<RowEdit>,
    /// `event` was parsed before the last of `edits`.
    pub is_stale: bool,
}

impl Deref for DraftRow<'_> {
    type Target = Event;

    fn deref(&self) -> &Event {
        match &self.state {
            RowState::Stored(event) => event,
            RowState::Modified(modified) => &modified.event,
        }
    }
}

impl<'a> RowState<'a> {
    fn modified(event: Event, line: Option<Vec<u8>>) -> RowState<'a> {
        RowState::Modified(Box::new(ModifiedRow {
            event,
            line,
            edits: Vec::new(),
            is_stale: false,
        }))
    }
}

impl<'a> DraftRow<'a> {
    /// Creates an unmodified row from an event of the log.
    pub fn from_stored(event: &'a Event) -> Self {
        DraftRow {
            state: RowState::Stored(event),
            turn_step: event.turn_step,
        }
    }

    /// Creates a new row. `event` is the result of parsing `line`.
    pub(crate) fn from_new_line(event: Event, line: Vec<u8>) -> Self {
        DraftRow {
            turn_step: event.turn_step,
            state: RowState::modified(event, Some(line)),
        }
    }

    pub(crate) fn as_modified(&self) -> Option<&ModifiedRow> {
        match &self.state {
            RowState::Stored(_) => None,
            RowState::Modified(modified) => Some(modified),
        }
    }

    /// Returns the mutable state of the row, after cloning its event if that is still borrowed from the log.
    pub(crate) fn to_modified_mut(&mut self) -> &mut ModifiedRow {
        if let RowState::Stored(event) = self.state {
            self.state = RowState::modified(event.clone(), None);
        }
        let RowState::Modified(modified) = &mut self.state else {
            unreachable!("a stored row was converted above")
        };
        modified
    }

    /// Returns the turn and step that the row was read with.
    pub fn stored_turn_step(&self) -> TurnStep {
        self.deref().turn_step
    }

    /// Returns the JSON text of a new row, without its edits.
    pub(super) fn new_line(&self) -> Option<&[u8]> {
        self.as_modified()?.line.as_deref()
    }

    /// Whether forge created the row instead of reading it from the log.
    pub fn is_new(&self) -> bool {
        self.new_line().is_some()
    }

    /// Whether the row is stored, has no edits, and has its stored turn and step.
    pub fn is_untouched(&self) -> bool {
        self.as_modified().is_none() && self.turn_step == self.stored_turn_step()
    }

    /// Whether the row's [`Event`] predates an edit. [`super::Draft::reparse_modified_rows`] updates it.
    pub fn is_stale(&self) -> bool {
        self.as_modified().is_some_and(|modified| modified.is_stale)
    }

    /// Returns the length of the row in bytes, without its edits.
    pub fn estimated_size(&self) -> usize {
        self.new_line().map_or(self.span.len as usize, <[u8]>::len)
    }

    /// Adds `edit` after the row's earlier edits.
    pub fn edit(&mut self, edit: RowEdit) {
        let modified = self.to_modified_mut();
        modified.is_stale |= !matches!(edit, RowEdit::Normalize);
        if modified.edits.is_empty() {
            // Most rows get one edit. With 100,000 edited rows, the default capacity of 4 wastes memory.
            modified.edits.reserve_exact(1);
        }
        modified.edits.push(edit);
    }

    /// Replaces or adds the value at `path`. Rendering the row fails with a [`PathError`] if its container is missing.
    pub fn set<'t>(&mut self, path: JsonPath, value: impl Into<JsonEditor<'t>>) {
        self.edit(RowEdit::Set(path, value.into().to_bytes()));
    }

    /// Removes the value at `path`, if there is one.
    pub fn remove(&mut self, path: JsonPath) {
        self.edit(RowEdit::Remove(path));
    }

    /// Calls `transform` with the row and an editor of it each time the row is rendered. Its error fails the rendering.
    pub fn transform(
        &mut self,
        transform: impl for<'r> Fn(Node<'r>, &mut JsonEditor<'r>) -> Result<(), PathError>
        + Send
        + Sync
        + 'static,
    ) {
        self.edit(RowEdit::Transform(Arc::new(transform)));
    }

    /// Returns the row's id. A packed row also has the ids that follow, one for each further delta.
    pub fn row_id(&self) -> RowId {
        RowId::from_stored(self.seq)
    }

    /// Changes the row's id. References to the old id no longer resolve to this row.
    pub fn set_row_id(&mut self, row_id: RowId) {
        self.to_modified_mut().event.seq = row_id.to_stored();
    }

    /// Removes the first `count` deltas of a packed row, and advances its row id and `time0` past them.
    pub fn skip_deltas(&mut self, count: u32) {
        self.transform(move |row, editor| remove_leading_deltas(row, editor, count as usize));
        let event = &mut self.to_modified_mut().event;
        event.seq += u64::from(count);
        event.seq_count -= count;
    }
}

fn remove_leading_deltas<'r>(
    row: Node<'r>,
    editor: &mut JsonEditor<'r>,
    count: usize,
) -> Result<(), PathError> {
    let intervals = row.get_path(&path!(data.dt)).items();
    let skipped_time: i64 = intervals.take(count).filter_map(Node::as_i64).sum();
    let start_time = row.get("time0").as_i64().unwrap_or_default();
    editor.set(&path!(time0), start_time + skipped_time)?;
    for path in [path!(data.dt), path!(data.texts), path!(data.args)] {
        let array = row.get_path(&path);
        if array.exists() {
            let remaining = array.items().skip(count).map(JsonEditor::from);
            editor.set(&path, JsonEditor::Array(remaining.collect()))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    #[test]
    fn removing_leading_deltas_advances_the_start_time() {
        let line = br#"{"time0":100,"data":{"dt":[5,7],"texts":["a","b","c"]}}"#;
        let document = Document::parse(line).unwrap();
        let mut editor = JsonEditor::from(document.root());
        remove_leading_deltas(document.root(), &mut editor, 1).unwrap();
        assert_eq!(
            editor.to_bytes(),
            br#"{"time0":105,"data":{"dt":[7],"texts":["b","c"]}}"#
        );
    }
}
