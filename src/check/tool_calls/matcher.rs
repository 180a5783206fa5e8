//! Pairs each call in a reply with its `tool/call` row and its result.

use std::ops::Range;

use foldhash::HashMap;

use crate::draft::{Draft, DraftRow};
use crate::row_index::RowIndex;
use crate::session::{ToolCall, ToolResult};

/// The indexes of the rows that belong to one call.
#[derive(Debug, Clone, Copy)]
pub struct ToolCallRows {
    pub reply_index: RowIndex,
    /// The index of the call in the reply's content.
    pub block_index: usize,
    /// An earlier call of the same reply has the same id.
    pub has_duplicate_id: bool,
    /// The index of its `tool/call`.
    pub start_index: Option<RowIndex>,
    pub result_index: Option<RowIndex>,
    /// The first row after the reply that its result must precede. `None` while the call may stay open.
    pub boundary_index: Option<RowIndex>,
}

/// A call in a reply, and the rows that were matched with it so far.
pub struct MatchedCall<'d> {
    pub call: &'d ToolCall,
    pub rows: ToolCallRows,
}

/// The state of the pairing. Its methods must be called in row order.
#[derive(Default)]
pub struct ToolCallMatcher<'d> {
    calls: Vec<MatchedCall<'d>>,
    /// The indexes in `calls` of the latest reply, until a boundary closes them.
    open_calls: Range<usize>,
    /// For each id, the indexes in `calls` of the latest reply that used it.
    calls_by_id: HashMap<&'d str, Vec<usize>>,
}

impl<'d> ToolCallMatcher<'d> {
    /// Adds the calls of `reply`, which become the open calls.
    pub fn add_reply(&mut self, reply_index: RowIndex, reply: &'d DraftRow) {
        let first_index = self.calls.len();
        for (block_index, call) in reply
            .message()
            .into_iter()
            .flat_map(|message| message.calls())
        {
            let same_id_indexes = self.calls_by_id.entry(&call.id).or_default();
            same_id_indexes.retain(|index| *index >= first_index);
            let rows = ToolCallRows {
                reply_index,
                block_index,
                has_duplicate_id: !same_id_indexes.is_empty(),
                start_index: None,
                result_index: None,
                boundary_index: None,
            };
            same_id_indexes.push(self.calls.len());
            self.calls.push(MatchedCall { call, rows });
        }
        self.open_calls = first_index..self.calls.len();
    }

    /// Records that the rows of the open calls must precede `boundary_index`.
    pub fn close_open_calls(&mut self, boundary_index: RowIndex) {
        for call in &mut self.calls[std::mem::take(&mut self.open_calls)] {
            call.rows.boundary_index = Some(boundary_index);
        }
    }

    /// Returns the index of the reply whose calls are open.
    pub fn open_reply_index(&self) -> Option<RowIndex> {
        Some(
            self.calls[self.open_calls.clone()]
                .first()?
                .rows
                .reply_index,
        )
    }

    /// Returns whether exactly one call has `id`, in the latest reply that used it.
    pub fn is_unique_id(&self, id: &str) -> bool {
        self.find_by_id(id).count() == 1
    }

    fn find_by_id(&self, id: &str) -> impl Iterator<Item = usize> {
        self.calls_by_id.get(id).into_iter().flatten().copied()
    }

    /// Matches the `tool/call` at `row_index` by its id, or by its name and arguments if no open call has that id.
    ///
    /// Example: a reply has two calls with the id `a`. A `tool/call` with that id starts the one with equal
    /// arguments, and otherwise the first.
    pub fn match_start(
        &mut self,
        row_index: RowIndex,
        start: &ToolCall,
    ) -> Option<&MatchedCall<'d>> {
        let is_waiting = |index: &usize| {
            let rows = &self.calls[*index].rows;
            rows.start_index.is_none() && rows.result_index.is_none()
        };
        let is_equal = |index: &usize| self.calls[*index].call.digest == start.digest;
        let same_id = || self.find_by_id(&start.id).filter(is_waiting);
        let mut found = same_id().find(is_equal).or_else(|| same_id().next());
        if found.is_none()
            && !self
                .find_by_id(&start.id)
                .any(|index| self.open_calls.contains(&index))
        {
            found = self.open_calls.clone().filter(is_waiting).find(is_equal);
        }
        let call = &mut self.calls[found?];
        call.rows.start_index = Some(row_index);
        Some(call)
    }

    /// Matches the result at `row_index` by its id, and by the `tool/call` that it references if ids are ambiguous.
    ///
    /// Example: a result has an id that no call has, and references seq 12. It answers the open call whose
    /// `tool/call` has seq 12. Without such a reference, it answers the first open call if either id is empty.
    pub fn match_result(
        &mut self,
        draft: &Draft,
        row_index: RowIndex,
        result: &ToolResult,
    ) -> Option<&MatchedCall<'d>> {
        let source_runs = &draft.rows[row_index].message()?.source_seqs.runs;
        let is_waiting = |index: &usize| self.calls[*index].rows.result_index.is_none();
        let is_referenced = |index: &usize| {
            let start = self.calls[*index]
                .rows
                .start_index
                .map(|start_index| &draft.rows[start_index]);
            start.is_some_and(|start| source_runs.iter().any(|run| run.contains(&start.seq)))
        };
        let lacks_id =
            |index: &usize| self.calls[*index].call.id.is_empty() || result.call_id.is_empty();
        let same_id = || self.find_by_id(&result.call_id).filter(is_waiting);
        let open = || self.open_calls.clone().filter(is_waiting);
        let index = same_id()
            .find(is_referenced)
            .or_else(|| same_id().next())
            .or_else(|| open().find(is_referenced))
            .or_else(|| open().find(lacks_id))?;
        let call = &mut self.calls[index];
        call.rows.result_index = Some(row_index);
        Some(call)
    }

    /// Returns the rows of every call, in the order of the calls.
    pub fn into_rows(self) -> Vec<ToolCallRows> {
        self.calls.into_iter().map(|call| call.rows).collect()
    }
}
