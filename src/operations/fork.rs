//! Copying a session, whole or up to a turn, to a new session with the header and marker of DSH's own forks.

use anyhow::Result;
use uuid::Uuid;

use super::change_set::{ChangeSet, Resolve, list_pending_slots};
use super::editor::{EditDescription, LogAction, PlannedEdit, SessionEditor};
use super::exposed::repair_exposed_messages;
use super::rewind::Rewind;
use super::set_settings::SessionTitle;
use super::setting_edits::NewEvent;
use crate::commit::{OperationKind, Timestamp};
use crate::error::{Error, ErrorCode};
use crate::format::EventType;
use crate::home::{LogFileName, LogLocation, RegistryEdit};
use crate::messages::SettingsMessage as Message;
use crate::object;
use crate::session::Header;
use crate::transcript::Setting;
use crate::verify::ExpectedChange;

/// The request to copy a session to a new one in the same workspace.
#[derive(Debug, Clone, Default)]
pub struct Fork {
    /// The last turn to copy, or `None` for all turns. 0 copies none.
    pub to_turn: Option<u32>,
    /// The title of the fork, or `None` to inherit that of the source.
    pub title: Option<SessionTitle>,
}

/// Returns the header of a new fork of `source`, without a seed length.
fn build_header(source: &Header) -> Header {
    Header {
        id: format!("session-{}", Uuid::new_v4()),
        created_at: Timestamp::now().0.cast_unsigned(),
        // DSH 0.2.1 refuses the inherited delivery markers of a fork without a parent.
        parent: Some(source.id.clone()),
        origin: None,
        depth: 0,
        is_seeded: true,
        seed_length: None,
        ..source.clone()
    }
}

/// Returns the location at which DSH expects the log with `header`, in the root and encoding of the source.
fn locate_fork(editor: &SessionEditor, header: &Header) -> Result<LogLocation, Error> {
    let source = editor.log();
    let Some(root) = &source.location.root else {
        let path = source.location.path.clone();
        let error = ErrorCode::BadInput.with_message(Message::ForkNeedsRoot { path });
        let path = editor.quoted_path();
        return Err(error.with_hint(Message::ForkNeedsRootHint { path }));
    };
    let file_name = LogFileName {
        version: header.format.0,
        encoding: source.encoding(),
    };
    let directory = root.session_dir(&header.id, header.cwd.as_deref());
    let path = directory.join(file_name.to_string());
    Ok(source.location.with_path(path))
}

impl Fork {
    /// Plans the log of the fork. Its id is in the header of the plan's content.
    pub fn plan<'a>(&self, editor: &SessionEditor<'a>) -> Result<PlannedEdit<'a>> {
        let source = &editor.log().header;
        if source.is_subagent() {
            let error = ErrorCode::BadInput.with_message(Message::ForkOfSubagent);
            return Err(error.with_hint(Message::ForkOfSubagentHint).into());
        }
        let mut header = build_header(source);
        let target = locate_fork(editor, &header)?;

        let mut changes = ChangeSet::default();
        let mut expected = Vec::new();
        let mut warnings = Vec::new();
        if let Some(to_turn) = self.to_turn {
            Rewind { to_turn }.resolve(editor, &mut changes)?;
            expected.push(ExpectedChange::Rewind { last_turn: to_turn });
        }
        // A prompt that is pending in both sessions would be sent twice.
        let prompt_count = list_pending_slots(editor.stored()).len();
        if prompt_count > 0 {
            changes.canceled_prompts.extend(1..=prompt_count);
            warnings.push(Message::PendingPromptsNotCopied.into());
        }
        let mut draft = changes.apply(editor)?;
        let repair_warnings = repair_exposed_messages(editor, &mut draft)?;
        if !repair_warnings.is_empty() {
            expected.push(ExpectedChange::RepairRevealedMessages);
        }
        warnings.extend(repair_warnings);

        let has_seed_length = header.format.spec().has_chunk_events;
        let marker = NewEvent {
            event_type: EventType::EndSeed,
            data: if has_seed_length {
                object! {}
            } else {
                object! {"inherited": true}
            },
        };
        marker.append_to(&mut draft);
        expected.push(marker.to_expected_change());
        if has_seed_length {
            header.seed_length = draft.rows.last().map(|marker| marker.seq.get());
        }
        if let Some(SessionTitle(title)) = &self.title
            && let Some(event) = NewEvent::from_setting(Setting::Title, title)
        {
            event.append_to(&mut draft);
            expected.push(event.to_expected_change());
        }
        draft.header = header.clone();
        let registry_edit = header.cwd.clone().map(|cwd| RegistryEdit::AddToWorkspace {
            cwd,
            create_workspace: false,
        });
        let header = Box::new(header);
        expected.push(ExpectedChange::Fork { header });

        let description = EditDescription::new(OperationKind::Fork, self.summarize(source));
        let mut edit = editor.plan_undiffed_rows(draft, expected, description)?;
        edit.plan.target = target;
        edit.log_action = LogAction::Create;
        edit.registry_edits.extend(registry_edit);
        edit.warnings.extend(warnings);
        Ok(edit)
    }

    fn summarize(&self, source: &Header) -> Message {
        let source_id = source.id.clone();
        match self.to_turn {
            Some(turn) => Message::ForkedToTurn { source_id, turn },
            None => Message::ForkedSession { source_id },
        }
    }
}
