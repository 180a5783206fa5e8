//! Checks each row against the schema of its format. Afterwards every row conforms to it.

use super::problem::{Effect, Problem};
use super::report::CheckReport;
use crate::draft::{Draft, RowChanges, RowEdit};
use crate::format::schema::ViolationKind;
use crate::format::{EventType, Format};
use crate::messages::{CheckRowsMessage, DisplayMessage};
use crate::row_index::RowIndex;
use crate::session::Event;

/// Normalizes the rows that violate their schema, removes the unrepairable ones, and corrects the header's seed.
pub fn check_and_repair(draft: &mut Draft, report: &mut CheckReport) {
    let format = draft.format();
    let first_own_index = draft.first_own_index();
    let last_title_index = draft
        .rows
        .rposition(|row| row.event_type == EventType::Title);
    let mut changes = RowChanges::default();
    for (row_index, row) in draft.rows.iter_mut_enumerated() {
        let violations = row.violations();
        let has_unnamed_call = violations
            .iter()
            .any(|violation| violation.kind == ViolationKind::UnnamedCall);
        // Hosts do not read the payload of an inherited catalog row.
        let is_opaque = row.event_type == EventType::Catalog && row_index < first_own_index;
        let mut needs_normalization = false;
        for violation in violations {
            let kind = match violation.kind {
                ViolationKind::Title if Some(row_index) != last_title_index => {
                    ViolationKind::Tolerated
                }
                kind => kind,
            };
            match kind {
                ViolationKind::Payload | ViolationKind::Tolerated | ViolationKind::Unrepairable
                    if is_opaque => {}
                ViolationKind::Unrepairable => changes.remove(row_index),
                // The stream has the same unnamed call, which is reported once.
                ViolationKind::Stream if has_unnamed_call => {}
                kind => {
                    if let Some(problem) = get_problem(kind) {
                        let effect = get_special_effect(kind, format)
                            .unwrap_or(report.default_effect(problem));
                        let detail = describe_violation(row, violation.detail.clone());
                        report.add_with_effect(problem, effect, &*row, detail);
                        needs_normalization = true;
                    }
                }
            }
        }
        if needs_normalization {
            row.edit(RowEdit::Normalize);
        }
    }
    draft.apply_changes(changes);
    check_seed(draft, report);
}

/// Prefixes `violation` with the type of `event`.
pub(super) fn describe_violation(
    event: &Event,
    violation: impl Into<DisplayMessage>,
) -> CheckRowsMessage {
    CheckRowsMessage::SchemaViolation {
        event_type: event.type_name().into(),
        violation: violation.into(),
    }
}

/// Returns `None` for a violation that hosts accept, or that is reported elsewhere.
fn get_problem(kind: ViolationKind) -> Option<Problem> {
    Some(match kind {
        ViolationKind::Legacy
        | ViolationKind::NewerRelease
        | ViolationKind::Line
        | ViolationKind::Limit
        | ViolationKind::LostQueuedContent
        | ViolationKind::Unrepairable => return None,
        ViolationKind::UnnamedCall => Problem::EmptyCallId,
        ViolationKind::Envelope => Problem::BadEnvelope,
        ViolationKind::Message | ViolationKind::Block => Problem::BadMessage,
        ViolationKind::ToolResult => Problem::ToolResultShape,
        ViolationKind::Request | ViolationKind::RetiredMember => Problem::BadRequestHeader,
        ViolationKind::Settlement => Problem::SettlementFields,
        ViolationKind::Stream => Problem::StaleStream,
        ViolationKind::PluginSource => Problem::RetiredPluginSource,
        ViolationKind::UnknownSource => Problem::ForeignSourceKind,
        ViolationKind::Descriptor => Problem::DescriptorVersion,
        ViolationKind::Goal => Problem::GoalHistory,
        ViolationKind::Member => Problem::UnexpectedMember,
        ViolationKind::Payload | ViolationKind::Tolerated | ViolationKind::Title => {
            Problem::BadPayload
        }
        ViolationKind::LostContent => Problem::LostContent,
    })
}

/// Returns the effect of a violation, if it differs from the usual effect of its problem.
fn get_special_effect(kind: ViolationKind, format: Format) -> Option<Effect> {
    match kind {
        ViolationKind::Block | ViolationKind::Tolerated | ViolationKind::Title
            if format.spec().has_closed_schema =>
        {
            Some(Effect::FailsAfterUpgrade)
        }
        ViolationKind::UnnamedCall => Some(Effect::FailsAfterUpgrade),
        ViolationKind::Tolerated => Some(Effect::Misbehaves),
        ViolationKind::Title => Some(Effect::WillNotOpen),
        ViolationKind::Block => Some(Effect::RequestsFail),
        _ => None,
    }
}

/// Makes the header agree with the rows on what a fork inherited.
fn check_seed(draft: &mut Draft, report: &mut CheckReport) {
    let event_count = draft.allocate_row_id(0).to_stored().get();
    if let Some(seed_length) = draft.header.seed_length
        && seed_length > event_count
    {
        let detail = CheckRowsMessage::SeedLengthTooLarge {
            seed_length,
            event_count,
        };
        report.add(Problem::SeedMismatch, (), detail);
        draft.header.seed_length = Some(event_count);
    }
    if draft.format().spec().has_chunk_events {
        return;
    }
    let has_marker = draft.first_own_index() > RowIndex::FIRST;
    if draft.header.is_seeded != has_marker && !draft.header.is_missing {
        let detail = if has_marker {
            CheckRowsMessage::InheritedMarkerUnexpected
        } else {
            CheckRowsMessage::InheritedMarkerMissing
        };
        report.add(Problem::SeedMismatch, (), detail);
    }
    draft.header.is_seeded = has_marker;
}
