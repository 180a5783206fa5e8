//! A session that is open for editing, and the conversion of new content into a write plan.

use anyhow::Result;

use super::versions::{build_edit_records, list_block_shifts};
use super::write_strategy::WriteStrategy;
use crate::check::{self, CheckReport, Finding, Remedy};
use crate::commit::{History, OperationKind, OperationMetadata, WritePlan};
use crate::draft::Draft;
use crate::error::{Error, ErrorCode, shell_quote};
use crate::format::schema::ViolationKind;
use crate::home::{LogFileName, RegistryEdit};
use crate::json::JsString;
use crate::messages::{DisplayMessage, OperationsMessage as Message};
use crate::session::ParsedLog;
use crate::transcript::{BlockIndex, PatchEvents, TextBlock, TranscriptDiff};
use crate::verify::ExpectedChange;

/// The number of changed messages that a diff contains. Further ones are only counted.
const MAX_DIFF_CHANGES: usize = 200;

/// The unmodified state of a session, against which operations are resolved.
pub struct SessionEditor<'a> {
    /// The text blocks of the log, with patch events applied.
    pub blocks: BlockIndex<'a>,
    pub(super) history: History,
    /// The problems of the log.
    pub(crate) report: CheckReport,
}

/// What a [`PlannedEdit`] does with the log at the target of its plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogAction {
    /// Replaces it with the content of the plan, and keeps it as a backup.
    Replace,
    /// Creates it with the content of the plan, as a new session.
    Create,
    /// Leaves it unchanged, because only the workspace registry changes.
    Keep,
    /// Renames all its generations to backups, so that DSH no longer lists the session.
    Remove,
}

/// A write plan, with its description for the user.
pub struct PlannedEdit<'a> {
    /// The new content and its expectation.
    pub plan: WritePlan<'a>,
    /// How the plan is applied.
    pub log_action: LogAction,
    /// The changes to the session's entries in the workspace registry.
    pub registry_edits: Vec<RegistryEdit>,
    /// One line that describes the change.
    pub summary: DisplayMessage,
    /// The change to the transcript.
    pub diff: TranscriptDiff,
    /// How the first text edit is written, if there is one.
    pub strategy: Option<WriteStrategy>,
    /// Side effects and risks that the diff does not show.
    pub warnings: Vec<DisplayMessage>,
}

/// The result of planning operations.
#[expect(clippy::large_enum_variant, reason = "a write has one")]
pub enum EditOutcome<'a> {
    /// The log has to be written.
    Changed(PlannedEdit<'a>),
    /// The log is already in the requested state, for the given reason.
    Unchanged(DisplayMessage),
}

impl<'a> SessionEditor<'a> {
    /// Opens a log even if it is damaged, as restoring a backup requires.
    pub fn open_unchecked(stored: &'a Draft<'a>) -> Result<SessionEditor<'a>> {
        let log = stored.log;
        if !log.format().is_known() {
            log.ensure_supported()?;
        }
        log.location.ensure_live(&log.header.id)?;
        let report = check::check_log(log)?.report;
        Ok(SessionEditor {
            blocks: BlockIndex::build(stored, PatchEvents::Apply)?,
            history: History::read(&log.location)?,
            report,
        })
    }

    /// Opens a log that its native host can load.
    pub fn open(stored: &'a Draft<'a>) -> Result<SessionEditor<'a>> {
        stored.log.ensure_supported()?;
        let editor = SessionEditor::open_unchecked(stored)?;
        editor.ensure_loadable()?;
        Ok(editor)
    }

    /// The unmodified rows.
    pub(super) fn stored(&self) -> &'a Draft<'a> {
        self.blocks.draft()
    }

    pub(super) fn log(&self) -> &'a ParsedLog {
        self.stored().log
    }

    /// The log's path as an argument of a suggested command.
    pub(super) fn quoted_path(&self) -> String {
        shell_quote(&self.log().location.path)
    }

    /// Returns the error for an edit that `finding` prevents.
    pub(crate) fn build_damage_error(&self, finding: &Finding) -> Error {
        let message = Message::LogDamaged {
            code: finding.code.to_string(),
            detail: finding.detail.clone(),
            effect: finding.effect.to_message().into(),
        };
        let path = self.quoted_path();
        let hint = match self.report.required_remedy() {
            Some(Remedy::None) => Message::DiagnoseHint { path },
            Some(Remedy::Salvage) => Message::SalvageHint { path },
            Some(Remedy::Repair) | None => Message::RepairHint { path },
        };
        ErrorCode::NeedsRepair.with_message(message).with_hint(hint)
    }

    /// Fails if the native host cannot load the log, or if it has pre-release messages.
    pub(super) fn ensure_loadable(&self) -> Result<(), Error> {
        if let Some(blocker) = self.report.find_blocker() {
            return Err(self.build_damage_error(blocker));
        }
        let messages = self.log().rows().filter(|row| row.event_type.is_surface());
        let mut violations = messages.flat_map(|row| row.violations());
        if violations.any(|violation| violation.kind == ViolationKind::Legacy) {
            let error = ErrorCode::LegacyShape.with_message(Message::LegacyMessages);
            return Err(error.with_hint(Message::MigrateFirstHint));
        }
        Ok(())
    }

    /// Fails unless the text of `block` is exactly `expected`.
    pub fn ensure_has_text(&self, block: &TextBlock, expected: &JsString) -> Result<(), Error> {
        if block.has_text(expected) {
            return Ok(());
        }
        let address = block.address.to_string();
        let error = ErrorCode::StaleTarget.with_message(Message::UnexpectedText { address });
        Err(error.with_hint(self.build_show_hint(block)))
    }

    pub(super) fn build_show_hint(&self, block: &TextBlock) -> Message {
        Message::ShowBlockHint {
            path: self.quoted_path(),
            address: block.address.to_string(),
        }
    }

    /// Plans to replace the log's rows with those of `draft`, which must differ from them by exactly `expected`.
    pub(super) fn plan_rows(
        &self,
        draft: Draft<'a>,
        expected: Vec<ExpectedChange>,
        description: EditDescription,
    ) -> Result<PlannedEdit<'a>> {
        self.add_diff(self.plan_undiffed_rows(draft, expected, description)?)
    }

    /// Plans an edit that writes no log, and applies `log_action` to the current one.
    pub(super) fn plan_without_rows(
        &self,
        log_action: LogAction,
        description: EditDescription,
    ) -> Result<PlannedEdit<'a>> {
        let edit = self.plan_undiffed_rows(self.stored().clone(), Vec::new(), description)?;
        Ok(PlannedEdit { log_action, ..edit })
    }

    /// Like [`SessionEditor::plan_rows`], but with an empty diff and no edit records.
    pub(super) fn plan_undiffed_rows(
        &self,
        mut draft: Draft<'a>,
        expected: Vec<ExpectedChange>,
        description: EditDescription,
    ) -> Result<PlannedEdit<'a>> {
        draft.remove_canceled_inherited_prompts()?;
        draft.reparse_modified_rows()?;
        let warnings = Vec::from_iter(draft.build_renumbering_warning());
        let allowed_problems = self.report.occurrences.clone();
        let plan = WritePlan::from_edit(draft, expected, allowed_problems, description.metadata);
        Ok(PlannedEdit {
            warnings,
            ..PlannedEdit::new(plan, description.summary)
        })
    }

    /// Plans to make `backup` the live log, under the file name of its format.
    pub(super) fn plan_copy(
        &self,
        backup: ParsedLog,
        description: EditDescription,
    ) -> Result<PlannedEdit<'a>> {
        let mut target = self.log().location.clone();
        if let Some(mut file_name) = LogFileName::parse(&target.path) {
            file_name.version = backup.format().0;
            target = target.with_path(target.dir().join(file_name.to_string()));
        }
        let plan = WritePlan::from_copy(self.log(), backup, target, description.metadata);
        self.add_diff(PlannedEdit::new(plan, description.summary))
    }

    /// Adds the edit records and the diff to `edit`.
    fn add_diff(&self, mut edit: PlannedEdit<'a>) -> Result<PlannedEdit<'a>> {
        let plan = &mut edit.plan;
        edit.diff = {
            let draft = plan.content.to_draft();
            let after = BlockIndex::build(&draft, PatchEvents::Apply)?;
            let shifts = list_block_shifts(&self.blocks, &after);
            plan.metadata.edits = build_edit_records(&self.blocks, &after, &shifts, &self.history)?;
            plan.metadata.shifts = shifts;
            TranscriptDiff::between(&self.blocks.transcript, &after.transcript, MAX_DIFF_CHANGES)?
        };
        Ok(edit)
    }
}

impl<'a> PlannedEdit<'a> {
    fn new(plan: WritePlan<'a>, summary: DisplayMessage) -> PlannedEdit<'a> {
        PlannedEdit {
            plan,
            log_action: LogAction::Replace,
            registry_edits: Vec::new(),
            summary,
            diff: TranscriptDiff::default(),
            strategy: None,
            warnings: Vec::new(),
        }
    }
}

/// The description of an edit, for the user and for the history.
pub(super) struct EditDescription {
    summary: DisplayMessage,
    pub metadata: OperationMetadata,
}

impl EditDescription {
    pub fn new(kind: OperationKind, summary: impl Into<DisplayMessage>) -> EditDescription {
        let summary = summary.into();
        EditDescription {
            metadata: OperationMetadata::new(kind, summary.clone()),
            summary,
        }
    }
}
