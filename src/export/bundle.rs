//! The content of an export: a session, its subagents and their attachments, repaired and masked in memory.

use std::collections::{BTreeSet, HashSet};
use std::sync::Mutex;

use anyhow::Result;

use super::attachments::{AttachmentRef, AttachmentSources, AttachmentStore};
use super::masking::Masker;
use super::request::{ExportRequest, ExportStage, ProgressSink};
use crate::check::Remedy;
use crate::draft::Draft;
use crate::format::EventType;
use crate::home::{Home, LogLocation};
use crate::json::{JsString, Node};
use crate::messages::{DisplayMessage, ExportMessage};
use crate::redact::detect_in_log;
use crate::repair::repair_in_memory;
use crate::session::{Event, LogOnlyPayload, ParsedLog, may_have_attachment};

/// The logs of an export, and what was found while they were read.
#[derive(Default)]
pub(super) struct SourceLogs {
    /// The exported session, followed by its subagents.
    logs: Vec<ParsedLog>,
    detected_secrets: BTreeSet<JsString>,
    attachment_refs: BTreeSet<AttachmentRef>,
}

/// Reads `log` again if its rows may be in another format than its header specifies, which one pass cannot detect.
fn correct_format(log: ParsedLog) -> Result<ParsedLog> {
    if log
        .rows()
        .any(|row| row.event_type == EventType::Unknown && !row.ignorable)
    {
        let corrected = ParsedLog::read(&log.location)?;
        if corrected.format() != log.format() {
            return Ok(corrected);
        }
    }
    Ok(log)
}

impl SourceLogs {
    /// Reads the logs at `locations`. Secrets are detected in the same pass, unless `request` keeps them.
    pub fn read(
        locations: &[LogLocation],
        request: &ExportRequest,
        progress: ProgressSink,
    ) -> Result<SourceLogs> {
        let mut sources = SourceLogs::default();
        let attachment_refs = Mutex::new(BTreeSet::new());
        for (index, location) in locations.iter().enumerate() {
            let visit = |event: &Event, row: Node| {
                if event.event_type == EventType::TurnStart {
                    progress.report(ExportStage::Reading, index, locations.len());
                }
                if may_have_attachment(row.raw())
                    && let Ok(mut references) = attachment_refs.lock()
                {
                    references.extend(AttachmentRef::list_in(row));
                }
            };
            let log = if request.keep_secrets {
                let visit = |_, event: &Event, row: Node| {
                    visit(event, row);
                    None
                };
                ParsedLog::read_with_visitor(&location.path, location, visit, |_, _, ()| ())?
            } else {
                detect_in_log(location, &mut sources.detected_secrets, visit)?
            };
            log.ensure_supported()?;
            sources.logs.push(correct_format(log)?);
        }
        sources.attachment_refs = attachment_refs.into_inner().unwrap_or_default();
        Ok(sources)
    }
}

/// What an export writes.
pub(super) struct Bundle<'a> {
    /// The exported session, followed by its subagents. A parent precedes its children.
    pub sessions: Vec<Draft<'a>>,
    pub attachments: AttachmentStore,
    pub masker: Masker,
    pub warnings: Vec<DisplayMessage>,
}

/// Returns the rows that a repair of `log` would leave, and adds a warning if those are not the stored rows.
fn repair_log<'a>(log: &'a ParsedLog, warnings: &mut Vec<DisplayMessage>) -> Result<Draft<'a>> {
    let result = repair_in_memory(log)?;
    let findings = result.report.findings.iter();
    let codes: BTreeSet<String> = findings.map(|finding| finding.code.to_string()).collect();
    let codes = Vec::from_iter(codes);
    let session_id = log.header.id.clone();
    if result.sibling_count > 0 {
        let session_id = session_id.clone();
        warnings.push(ExportMessage::BranchesOmitted { session_id }.into());
    }
    let warning = match result.report.required_remedy() {
        None => return Ok(Draft::from_log(log)),
        Some(Remedy::Repair) => ExportMessage::Repaired { session_id, codes },
        Some(Remedy::Salvage) => ExportMessage::Salvaged { session_id, codes },
        Some(Remedy::None) => ExportMessage::Unrepairable { session_id, codes },
    };
    warnings.push(warning.into());
    Ok(result.draft)
}

/// Returns a warning for each subagent that one of `sessions` started and that is not among them.
fn list_missing_subagents(sessions: &[Draft]) -> Vec<DisplayMessage> {
    let session_ids: HashSet<&str> = sessions.iter().map(|draft| &*draft.header.id).collect();
    let mut warnings = Vec::new();
    for draft in sessions {
        for row in &draft.rows[draft.first_own_index()..] {
            if let Some(LogOnlyPayload::Catalog { child }) = row.log_only_payload()
                && !session_ids.contains(&**child)
            {
                let session_id = child.clone();
                warnings.push(ExportMessage::SubagentMissing { session_id }.into());
            }
        }
    }
    warnings
}

impl<'a> Bundle<'a> {
    /// Repairs and masks `sources` as `request` specifies. `home` has the attachments of a log that is in no home.
    pub fn build(
        sources: &'a SourceLogs,
        request: &ExportRequest,
        home: Option<&Home>,
        progress: ProgressSink,
    ) -> Result<Bundle<'a>> {
        let mut warnings = Vec::new();
        let mut sessions = Vec::new();
        for log in &sources.logs {
            sessions.push(repair_log(log, &mut warnings)?);
        }
        warnings.extend(list_missing_subagents(&sessions));

        let location = &sources.logs[0].location;
        let attachment_sources = AttachmentSources {
            home: location.home().or(home),
            log_directory: location.dir(),
        };
        let mut attachments =
            AttachmentStore::locate(sources.attachment_refs.clone(), &attachment_sources);
        let mut secrets = sources.detected_secrets.clone();
        if !request.keep_secrets {
            attachments.detect_secrets(&mut secrets);
        }
        secrets.extend(
            request
                .secrets
                .iter()
                .map(|secret| JsString::from(&**secret)),
        );
        let cwds = sessions
            .iter()
            .filter_map(|draft| draft.header.cwd.as_deref());
        let identity_words = request.identity.as_ref().map(|user| user.list_words(cwds));
        let mut masker = Masker::new(secrets, identity_words.unwrap_or_default())?;

        attachments.mask_contents(&mut masker)?;
        for (index, draft) in sessions.iter_mut().enumerate() {
            progress.report(ExportStage::Masking, index, sources.logs.len());
            masker.mask_draft(draft)?;
            attachments.update_references(draft)?;
        }
        warnings.extend(attachments.list_warnings(&masker));
        Ok(Bundle {
            sessions,
            attachments,
            masker,
            warnings,
        })
    }
}
