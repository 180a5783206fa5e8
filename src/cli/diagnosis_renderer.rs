//! Prints the diagnosis of one session, as text or JSON.

use console::{StyledObject, measure_text_width, style};
use forge::messages::{
    AdviceMessage, CliViewMessage, Count, DisplayMessage, DryRunMessage, Noun, ReportMessage,
};
use forge::service::{
    Diagnosis, Finding, Format, ManualFix, Remedy, RepairRequest, RepairStatus, SessionLabel,
    TranscriptDiff,
};
use serde::Serialize;

use super::advisory_renderer::{AdvisoryJson, build_advisories_json, print_advisory};
use super::context::Context;
use super::diff_renderer::print_diff;
use super::language::{align_left, localize};
use super::output::{ErrorReport, escape_controls, format_path, truncate_to_line};
use super::session_label::{
    COLUMN_GAP, MAX_LINE_WIDTH, format_label, format_labeled_row, get_available_width,
};

const MAX_DETAIL_WIDTH: usize = 400;

#[derive(Serialize)]
struct DiagnosisJson<'a> {
    session: Option<&'a str>,
    session_id: Option<&'a str>,
    path: String,
    format: Option<Format>,
    status: RepairStatus,
    problems: &'a [Finding],
    advisories: Vec<AdvisoryJson<'a>>,
    lost_events: u64,
    notes: &'a [DisplayMessage],
    siblings: Vec<String>,
    backup: Option<String>,
    /// The command that resolves the remaining problems.
    fix: Option<String>,
    #[serde(flatten)]
    failure: Option<ErrorReport<'a>>,
    #[serde(flatten)]
    diff: Option<&'a TranscriptDiff>,
}

pub struct DiagnosisRenderer<'a> {
    pub context: &'a Context<'a>,
    /// `None` for `diagnose`, which computes no transcript diff.
    pub request: Option<&'a RepairRequest>,
    /// Print one line for each session, instead of its findings.
    pub is_brief: bool,
}

pub fn get_status_label(status: RepairStatus) -> DisplayMessage {
    let label = match status {
        RepairStatus::Healthy => CliViewMessage::StatusHealthy,
        RepairStatus::SetAside => return ReportMessage::StatusSetAside.into(),
        RepairStatus::Repaired => CliViewMessage::StatusRepaired,
        RepairStatus::Repairable => CliViewMessage::StatusRepairable,
        RepairStatus::NeedsSalvage => CliViewMessage::StatusNeedsSalvage,
        RepairStatus::BeyondRepair => CliViewMessage::StatusBeyondRepair,
        RepairStatus::InUse => CliViewMessage::StatusInUse,
        RepairStatus::NotExamined => CliViewMessage::StatusNotExamined,
        RepairStatus::Failed => CliViewMessage::StatusFailed,
    };
    label.into()
}

/// Whether the session has no remaining problem.
fn is_valid(status: RepairStatus) -> bool {
    status <= RepairStatus::Repaired
}

/// Returns the status of `diagnosis` in color. A valid log with an advisory is not called healthy.
fn style_status(diagnosis: &Diagnosis) -> StyledObject<String> {
    let label = style(localize(get_status_label(diagnosis.status))).bold();
    if diagnosis.status == RepairStatus::Healthy && !diagnosis.advisories.is_empty() {
        style(localize(AdviceMessage::StatusNeedsAttention))
            .bold()
            .yellow()
    } else if is_valid(diagnosis.status) {
        label.green()
    } else {
        label.red()
    }
}

/// Returns the width of the longest status that is common in a scan.
fn measure_status_column() -> usize {
    let labels = [
        localize(CliViewMessage::StatusRepairable),
        localize(CliViewMessage::StatusNeedsSalvage),
        localize(AdviceMessage::StatusNeedsAttention),
    ];
    labels
        .iter()
        .map(|label| measure_text_width(label))
        .fold(0, usize::max)
}

/// Returns the label of the session or registry of `diagnosis`.
pub fn get_label(diagnosis: &Diagnosis) -> SessionLabel {
    let mut label = diagnosis.label.clone();
    if diagnosis.is_registry() {
        label.title = Some(localize(ReportMessage::RegistryTitle));
    }
    label
}

/// Returns the escaped name by which a report refers to the session of `diagnosis`.
pub fn format_name(context: &Context, diagnosis: &Diagnosis) -> String {
    let name = match (&diagnosis.id, diagnosis.status) {
        // Its location is the database, which all sessions of the SQLite store share.
        (Some(id), RepairStatus::NotExamined) => id.clone(),
        _ => context.service.get_short_name(&diagnosis.location),
    };
    escape_controls(&name).into_owned()
}

/// Formats the name of the session of `diagnosis`, then `status`, then its label, in at most `width` columns.
/// A name that is no short id is on a line of its own.
pub fn format_session_row(
    context: &Context,
    diagnosis: &Diagnosis,
    status: &str,
    width: usize,
) -> String {
    format_labeled_row(
        &format_name(context, diagnosis),
        status,
        &get_label(diagnosis),
        width,
    )
}

/// The diff starts from forge's reading of the stored rows, which is DSH's transcript only if the log opens.
fn get_diff_heading(diagnosis: &Diagnosis) -> CliViewMessage {
    let mut findings = diagnosis.problems.iter();
    let is_blocked = findings.any(|finding| finding.effect.blocks_opening());
    let has_changes = !diagnosis.diff.is_empty();
    if is_blocked && has_changes {
        CliViewMessage::StoredMessageChanges
    } else if is_blocked {
        CliViewMessage::StoredMessagesUnchanged
    } else if has_changes {
        CliViewMessage::TranscriptChanges
    } else if is_valid(diagnosis.status) {
        CliViewMessage::TranscriptUnchanged
    } else {
        CliViewMessage::TranscriptWouldNotChange
    }
}

/// Returns ` (line 7, seq 5, and 2 more)` with the parts that `finding` has, or an empty string.
fn format_finding_location(finding: &Finding) -> String {
    let mut parts = Vec::new();
    if let Some(line) = finding.line {
        parts.push(localize(CliViewMessage::FindingLine { line }));
    }
    if let Some(seq) = finding.seq {
        parts.push(localize(CliViewMessage::FindingSeq { seq }));
    }
    if finding.count > 1 {
        let count = finding.count - 1;
        parts.push(localize(CliViewMessage::FindingRepeats { count }));
    }
    if parts.is_empty() {
        return String::new();
    }
    format!(" ({})", parts.join(", "))
}

impl DiagnosisRenderer<'_> {
    pub fn print(&self, diagnosis: &Diagnosis) {
        if self.context.output.json {
            self.print_json(diagnosis);
        } else if diagnosis.status == RepairStatus::Healthy && diagnosis.advisories.is_empty() {
            self.print_healthy_notes(diagnosis);
        } else if self.is_brief {
            self.print_brief_report(diagnosis);
        } else {
            self.print_report(diagnosis);
        }
    }

    /// Whether the report ends with its totals and next steps. The guided mode follows a repair with its own.
    pub fn has_next_steps(&self) -> bool {
        !(self.context.is_guided && self.request.is_some())
    }

    fn get_cwd_option(&self) -> Option<&str> {
        self.request?.cwd.as_deref()
    }

    /// Returns the command that writes the repair of all sessions with `status`, with the current `--cwd`.
    pub fn format_repair_all_command(&self, status: RepairStatus) -> String {
        let command = status.build_repair_command(None, self.get_cwd_option());
        self.context.service.format_fix_command(&command)
    }

    fn format_fix_command(&self, diagnosis: &Diagnosis) -> Option<String> {
        if let Some(ManualFix::Hint(hint)) = &diagnosis.manual_fix {
            return Some(self.context.complete_commands(&localize(hint)));
        }
        let command = diagnosis.build_fix_command(self.get_cwd_option())?;
        Some(self.context.service.format_fix_command(&command))
    }

    fn print_json(&self, diagnosis: &Diagnosis) {
        let siblings = diagnosis.siblings.iter();
        let json = DiagnosisJson {
            session: diagnosis.id.as_deref(),
            session_id: diagnosis.id.as_deref(),
            path: format_path(&diagnosis.location.path),
            format: diagnosis.format,
            status: diagnosis.status,
            problems: &diagnosis.problems,
            advisories: build_advisories_json(self.context, diagnosis),
            lost_events: diagnosis.lost_events,
            notes: &diagnosis.notes,
            siblings: siblings.map(|path| format_path(path)).collect(),
            backup: diagnosis.backup.as_deref().map(format_path),
            fix: self.format_fix_command(diagnosis),
            failure: diagnosis.error.as_ref().map(ErrorReport::from),
            diff: self.request.map(|_| &diagnosis.diff),
        };
        (self.context.output).print_json(is_valid(diagnosis.status), json);
    }

    fn print_healthy_notes(&self, diagnosis: &Diagnosis) {
        for note in &diagnosis.notes {
            let name = self.context.service.get_short_name(&diagnosis.location);
            let note = CliViewMessage::DiagnosisNote { note: note.clone() };
            self.context.print_hint(format_args!("{name}: {note}"));
        }
    }

    fn print_indented(&self, depth: usize, message: CliViewMessage) {
        let indent = "  ".repeat(depth);
        self.context.print_hint(format_args!("{indent}{message}"));
    }

    fn print_heading(&self, diagnosis: &Diagnosis) {
        let output = self.context.output;
        let name = style(format_name(self.context, diagnosis)).bold();
        output.print_line(format!("{name}: {}", style_status(diagnosis)));
        output.print_line(format!("  {}", format_label(&get_label(diagnosis))));
    }

    /// Prints one line, with the codes if they fit. Only the side effects of a write, and a failure, add lines.
    fn print_brief_report(&self, diagnosis: &Diagnosis) {
        let output = self.context.output;
        let max_width = get_available_width();
        let status = align_left(style_status(diagnosis), measure_status_column()) + COLUMN_GAP;
        let mut line = format_session_row(
            self.context,
            diagnosis,
            &status,
            max_width.min(MAX_LINE_WIDTH),
        );
        let mut codes = Vec::from_iter(
            diagnosis
                .problems
                .iter()
                .map(|finding| finding.code.to_string()),
        );
        codes.extend(
            diagnosis
                .advisories
                .iter()
                .map(|advisory| advisory.code.to_string()),
        );
        codes.dedup();
        let codes = format!("{COLUMN_GAP}{}", codes.join(", "));
        if MAX_LINE_WIDTH + codes.len() <= max_width {
            line += &codes;
        }
        output.print_line(line.trim_end());
        if is_valid(diagnosis.status) {
            self.print_side_effects(diagnosis);
        }
        if let Some(error) = &diagnosis.error {
            self.context.report_failure(error);
        }
    }

    /// Returns the step for a session that a repair of all sessions does not fix.
    pub fn build_manual_step(&self, diagnosis: &Diagnosis) -> Option<CliViewMessage> {
        diagnosis.manual_fix.as_ref()?;
        let command = self.format_fix_command(diagnosis)?;
        Some(CliViewMessage::ManualFixCommand { command })
    }

    fn print_finding(&self, finding: &Finding, status: RepairStatus) {
        self.context.output.print_wrapped(format!(
            "  {}{}: {}",
            style(finding.code).yellow(),
            format_finding_location(finding),
            truncate_to_line(&localize(&finding.detail), MAX_DETAIL_WIDTH),
        ));
        if !is_valid(status) {
            let cause = finding.cause.clone();
            self.print_indented(2, CliViewMessage::FindingCause { cause });
            let effect = finding.effect.to_message().into();
            self.print_indented(2, CliViewMessage::FindingEffect { effect });
        }
        if is_valid(status) && finding.remedy == Remedy::None {
            return;
        }
        let fix = finding.fix.clone();
        let remedy = match finding.remedy {
            Remedy::None => CliViewMessage::FindingManualFix { fix },
            Remedy::Repair | Remedy::Salvage => CliViewMessage::FindingRepair { fix },
        };
        self.print_indented(2, remedy);
    }

    fn print_side_effects(&self, diagnosis: &Diagnosis) {
        if diagnosis.lost_events > 0 {
            let events = Count(diagnosis.lost_events as usize, Noun::Event);
            self.print_indented(1, CliViewMessage::LostEvents { events });
        }
        for note in &diagnosis.notes {
            let note = if is_valid(diagnosis.status) {
                note.clone()
            } else {
                DryRunMessage::to_conditional_note(note)
            };
            self.print_indented(1, CliViewMessage::DiagnosisNote { note });
        }
        for path in diagnosis.siblings.clone() {
            let message = if is_valid(diagnosis.status) {
                CliViewMessage::SiblingSession { path }
            } else {
                CliViewMessage::PlannedSiblingSession { path }
            };
            self.print_indented(1, message);
        }
    }

    fn print_report(&self, diagnosis: &Diagnosis) {
        let output = self.context.output;
        self.print_heading(diagnosis);
        for finding in &diagnosis.problems {
            self.print_finding(finding, diagnosis.status);
        }
        self.print_side_effects(diagnosis);
        let has_repair = !matches!(
            diagnosis.status,
            RepairStatus::Healthy
                | RepairStatus::SetAside
                | RepairStatus::BeyondRepair
                | RepairStatus::NotExamined
        );
        // A registry has no format and no transcript.
        if self.request.is_some() && has_repair && diagnosis.format.is_some() {
            self.print_indented(1, get_diff_heading(diagnosis));
            print_diff(output, &diagnosis.diff, false);
        }
        if let Some(path) = diagnosis.backup.clone().filter(|_| has_repair) {
            self.print_indented(1, CliViewMessage::BackupPath { path });
        }
        if let Some(error) = &diagnosis.error {
            self.context.report_failure(error);
        }
        if !self.has_next_steps() {
            return;
        }
        if let Some(step) = self.build_manual_step(diagnosis) {
            self.print_indented(1, step);
        } else if let Some(command) = self.format_fix_command(diagnosis) {
            self.print_indented(1, CliViewMessage::RepairCommand { command });
        }
        for advisory in &diagnosis.advisories {
            print_advisory(self.context, &diagnosis.location, advisory);
        }
        output.print_line("");
    }
}
