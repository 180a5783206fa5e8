//! The changes that operations request, in terms of the unmodified log, and their application to a draft.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::block_removal::BlockRemoval;
use super::editor::{EditDescription, LogAction, PlannedEdit, SessionEditor};
use super::insertions::Insertions;
use super::row_removal::RowRemoval;
use super::setting_edits::SettingEdits;
use super::text_edit::{TextEdit, write_text_edits};
use super::{exposed, usage};
use crate::commit::{OperationKind, Timestamp};
use crate::draft::{Draft, Inbox, SeqMap};
use crate::error::{Error, ErrorCode};
use crate::json::JsString;
use crate::messages::{Count, DisplayMessage, DropMessage, Noun, OperationsMessage as Message};
use crate::path;
use crate::row_index::RowIndex;
use crate::session::InboxQueue;
use crate::transcript::{BlockAddress, BlockContainer, DropRecord, TextBlock};
use crate::verify::ExpectedChange;

/// An operation that can be combined with others in one write.
pub(super) trait Resolve {
    /// Adds the operation's changes to `changes`, or none if the log is already in the requested state.
    fn resolve(&self, editor: &SessionEditor, changes: &mut ChangeSet) -> Result<()>;

    /// The kind of the history record if the operation runs alone.
    fn history_kind(&self) -> OperationKind;

    /// The summary if the operation runs alone and changes nothing.
    fn describe_unchanged(&self) -> Message;
}

/// Identifies a text block within one log, and sorts in row order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TextBlockId {
    row_index: RowIndex,
    /// The index of a pending prompt among the items that its splice inserts.
    item_index: usize,
    block_index: usize,
}

impl From<&TextBlock> for TextBlockId {
    fn from(block: &TextBlock) -> TextBlockId {
        let item_index = match block.container {
            BlockContainer::Message => 0,
            BlockContainer::Pending { item, .. } => item,
        };
        TextBlockId {
            row_index: block.row_index,
            item_index,
            block_index: block.block_index,
        }
    }
}

/// Everything that one write changes.
#[derive(Default)]
pub(super) struct ChangeSet {
    text_edits: BTreeMap<TextBlockId, TextEdit>,
    pub removal: RowRemoval,
    pub block_removal: BlockRemoval,
    pub insertions: Insertions,
    /// The numbers of the pending prompts to cancel, as in `inbox.N`.
    pub canceled_prompts: BTreeSet<usize>,
    /// The ascending indexes of the blocks to remove from pending prompts, by N - 1 for `inbox.N`.
    pub pending_blocks: BTreeMap<usize, Vec<usize>>,
    pub settings: SettingEdits,
    /// One description for each change other than a text edit or a setting.
    summaries: Vec<DisplayMessage>,
    /// The `drop` lines of a plan among those changes.
    drops: Vec<DropRecord>,
    /// What verification expects of those changes.
    expected: Vec<ExpectedChange>,
    pub warnings: Vec<DisplayMessage>,
}

/// Lists the queue and the index in it of each pending prompt, in the order of their addresses.
pub(super) fn list_pending_slots(draft: &Draft) -> Vec<(InboxQueue, usize)> {
    let inbox = Inbox::from_draft(draft);
    let mut slots = Vec::new();
    for queue in [InboxQueue::NextTurn, InboxQueue::NextStep] {
        slots.extend((0..inbox.queue(queue).len()).map(|index| (queue, index)));
    }
    slots
}

impl ChangeSet {
    /// The number of changes. Resolving an operation that has no effect leaves it the same.
    pub fn len(&self) -> usize {
        self.text_edits.len()
            + self.summaries.len()
            + self.settings.changes.len()
            + self.block_removal.selected_count
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Declares a change other than a text edit: what verification must find, and how the history describes it.
    pub fn declare(&mut self, expected: ExpectedChange, summary: impl Into<DisplayMessage>) {
        self.expect(expected);
        self.add_summary(summary);
    }

    /// Adds to what verification must find.
    pub fn expect(&mut self, expected: ExpectedChange) {
        self.expected.push(expected);
    }

    /// Adds to how the history describes the write.
    pub fn add_summary(&mut self, summary: impl Into<DisplayMessage>) {
        self.summaries.push(summary.into());
    }

    /// Adds an applied `drop` line to the history record and its summary.
    pub fn record_drop(&mut self, record: DropRecord) {
        self.add_summary(record.to_summary());
        self.drops.push(record);
    }

    /// Whether the write removes rows or blocks, or cancels a prompt. Each can change addresses.
    pub fn removes_content(&self) -> bool {
        !self.removal.is_empty()
            || !self.block_removal.is_empty()
            || !self.canceled_prompts.is_empty()
            || !self.pending_blocks.is_empty()
    }

    /// Adds `edit`, replacing an earlier edit of the same block.
    pub fn add_text_edit(&mut self, edit: TextEdit) -> Result<(), Error> {
        edit.ensure_not_blank()?;
        let id = TextBlockId::from(&edit.block);
        if edit.has_effect() {
            self.text_edits.insert(id, edit);
        } else {
            self.text_edits.remove(&id);
        }
        Ok(())
    }

    /// The text that an earlier operation has given to `block`, if any.
    pub fn get_new_text(&self, block: &TextBlock) -> Option<&JsString> {
        self.text_edits.get(&block.into()).map(|edit| &edit.text)
    }

    /// Fails if `block` is removed by this change set, alone or with its message.
    pub fn ensure_retained(&self, block: &TextBlock) -> Result<(), Error> {
        let is_canceled = matches!(
            block.address,
            BlockAddress::Inbox(number) if self.canceled_prompts.contains(&number)
        );
        let is_dropped = self
            .block_removal
            .contains(block.row_index, block.block_index);
        if !is_canceled && !is_dropped && !self.removal.contains(block) {
            return Ok(());
        }
        let address = block.address.to_string();
        let error = ErrorCode::BadPlan.with_message(Message::BlockIsRemoved { address });
        Err(error.with_hint(Message::RemoveOneLineHint))
    }

    /// Returns a copy of the log's rows with all changes applied.
    pub fn apply<'a>(&self, editor: &SessionEditor<'a>) -> Result<Draft<'a>> {
        let edits: Vec<&TextEdit> = self.text_edits.values().collect();
        let mut draft = editor.stored().clone();
        write_text_edits(&mut draft, &edits)?;
        self.remove_pending_blocks(&mut draft);
        self.cancel_prompts(editor, &mut draft);
        draft.reparse_modified_rows()?;

        let mut removal = self.removal.clone();
        self.block_removal
            .apply(editor.stored(), &mut draft, &mut removal)?;
        if !removal.is_empty() {
            removal.apply(&mut draft, editor.stored().rows.next_key())?;
            usage::invalidate_if_outdated_by_history(&mut draft, &editor.history)?;
        }
        if let Some(seq) = self.block_removal.find_first_seq(editor.stored()) {
            draft.invalidate_usage(seq)?;
        }
        usage::invalidate_if_shortened(&mut draft, &editor.blocks, &edits)?;
        self.insertions.apply(editor.stored(), &mut draft)?;
        for event in self.settings.list_events() {
            event.append_to(&mut draft);
        }
        Ok(draft)
    }

    /// Removes the blocks from the splices that hold the pending prompts. A text edit can have appended those.
    fn remove_pending_blocks(&self, draft: &mut Draft) {
        if self.pending_blocks.is_empty() {
            return;
        }
        for (prompt_index, prompt) in Inbox::from_draft(draft).pending().enumerate() {
            let block_indexes = self.pending_blocks.get(&prompt_index).into_iter().flatten();
            // In descending order, a removal does not shift the indexes of the following ones.
            for &block_index in block_indexes.rev() {
                let block_path = path!(data.inserted[prompt.item_index].content[block_index]);
                draft.rows[prompt.row_index].remove(block_path);
            }
        }
    }

    fn cancel_prompts(&self, editor: &SessionEditor, draft: &mut Draft) {
        // A truncation cancels every pending prompt itself.
        if self.canceled_prompts.is_empty() || self.removal.truncation_index.is_some() {
            return;
        }
        let slots = list_pending_slots(editor.stored());
        // In descending order, a splice does not shift the indexes of the following ones.
        for number in self.canceled_prompts.iter().rev() {
            let (queue, index) = slots[number - 1];
            let splice = draft.build_inbox_cancel(queue, index, 1, Timestamp::now().0);
            draft.rows.push(splice);
        }
    }

    /// Builds the plan that writes `draft`, the result of [`ChangeSet::apply`].
    pub fn into_plan<'a>(
        mut self,
        editor: &SessionEditor<'a>,
        mut draft: Draft<'a>,
        kind: OperationKind,
    ) -> Result<PlannedEdit<'a>> {
        for edit in self.text_edits.values() {
            self.ensure_retained(&edit.block)?;
        }
        let mut repair_warnings = Vec::new();
        if !self.removal.is_empty() {
            repair_warnings = exposed::repair_exposed_messages(editor, &mut draft)?;
        }
        let mut expected = std::mem::take(&mut self.expected);
        expected.extend(self.block_removal.list_expected_changes(editor.stored()));
        expected.extend(self.text_edits.values().map(TextEdit::to_expected_change));
        expected.extend(
            self.settings
                .list_events()
                .map(|event| event.to_expected_change()),
        );
        if !repair_warnings.is_empty() {
            expected.push(ExpectedChange::RepairRevealedMessages);
        }
        let mut description = EditDescription::new(kind, self.summarize(kind));
        description.metadata.drops = std::mem::take(&mut self.drops);
        description.metadata.cuts = self.removes_content() || !self.insertions.is_empty();
        let mut edit = if expected.is_empty() && !self.settings.changes.is_empty() {
            editor.plan_without_rows(LogAction::Keep, description)?
        } else {
            editor.plan_rows(draft, expected, description)?
        };
        self.settings.add_to_edit(editor, &mut edit);
        if !self.insertions.is_empty() {
            edit.diff
                .renumber(&SeqMap::build(&edit.plan.content.to_draft()));
        }
        let mut text_edits = self.text_edits.values();
        if let Some(call) = text_edits.find(|each| each.has_call_records(editor.stored())) {
            let address = call.block.address.to_string();
            edit.warnings
                .push(Message::CallRecordsKept { address }.into());
        }
        edit.strategy = self
            .text_edits
            .into_values()
            .next()
            .map(|first| first.strategy);
        edit.warnings.extend(self.warnings);
        edit.warnings.extend(repair_warnings);
        Ok(edit)
    }

    fn summarize(&self, kind: OperationKind) -> Message {
        let mut parts = self.summaries.clone();
        let block_count = self.block_removal.selected_count - self.block_removal.summarized_count;
        if block_count > 0 {
            let blocks = Count(block_count, Noun::Block);
            parts.push(DropMessage::RemovedBlocks { blocks }.into());
        }
        if let Some(edit) = self.text_edits.values().next() {
            let part = if self.text_edits.len() == 1 && kind != OperationKind::Batch {
                edit.summarize()
            } else {
                let blocks = Count(self.text_edits.len(), Noun::Block);
                Message::ChangedBlocks { blocks }
            };
            parts.push(part.into());
        }
        parts.extend(self.settings.list_summaries());
        Message::SummaryList { parts }
    }
}
