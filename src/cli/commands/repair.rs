//! `forge diagnose` and `forge repair`.

use std::path::Path;

use anyhow::Result;
use forge::error::ErrorCode;
use forge::messages::{AdviceMessage, CliViewMessage, DisplayMessage, ReportMessage};
use forge::service::{Diagnosis, ErrorText, RepairRequest, RepairStatus, RepairSummary};

use crate::cli::advisory_renderer::AdvisoryList;
use crate::cli::args::{LockArgs, SessionListArg};
use crate::cli::context::Context;
use crate::cli::diagnosis_renderer::{DiagnosisRenderer, format_name, get_status_label};
use crate::cli::input::read_text;

#[derive(clap::Args)]
struct ReportArgs {
    /// Print the details of each session, as with SESSION, instead of one line
    #[arg(short, long)]
    verbose: bool,
    /// Also exit with 1 if a session has an advisory
    #[arg(long)]
    strict: bool,
}

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 1 if there is any problem.\n\nExamples:\n  forge diagnose\n  forge diagnose e2f87a60 --json\n  \
    forge diagnose --error 'corrupt session log: seq gap in committed region at line 56'"
)]
pub struct DiagnoseArgs {
    #[command(flatten)]
    sessions: SessionListArg,
    /// Find the session and the problem from DSH's error message, or from stdin for -
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    error: Option<String>,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(clap::Args)]
#[command(
    after_help = "Without --apply, shows what would change. The original log is always retained as a backup.\n\n\
    Examples:\n  forge repair\n  forge repair --apply\n  forge repair e2f87a60 --apply --salvage"
)]
pub struct Args {
    #[command(flatten)]
    sessions: SessionListArg,
    /// Write the repairs
    #[arg(long)]
    apply: bool,
    /// Also repair logs that have lost data, retaining all remaining content
    #[arg(long)]
    salvage: bool,
    /// Also rename files that are beyond repair and keep DSH from starting; a log of a newer format only if it is named
    #[arg(long)]
    set_aside: bool,
    /// The working directory of a session that has lost its header
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    cwd: Option<String>,
    #[command(flatten)]
    report: ReportArgs,
    /// Every session, as without SESSION
    #[arg(long, hide_short_help = true, conflicts_with_all = ["sessions", "named"])]
    all: bool,
    /// Ignored; accepted for compatibility with the plugin's scripts
    #[arg(long, hide_short_help = true)]
    yes: bool,
    #[command(flatten)]
    lock: LockArgs,
}

/// Returns the highest status of any failure. Otherwise 4 if a session in use is the only kind of problem left,
/// apart from unexamined sessions, and 1 for any other remaining problem.
fn get_exit_status(summary: &RepairSummary) -> u8 {
    let failure_statuses = summary.failure_codes.iter().map(|code| code.exit_status());
    if let Some(exit_status) = failure_statuses.max() {
        return exit_status;
    }
    let mut statuses = summary.count_by_status.keys();
    match statuses.find(|status| **status > RepairStatus::Repaired) {
        None => 0,
        Some(RepairStatus::InUse) => ErrorCode::SessionInUse.exit_status(),
        Some(_) => 1,
    }
}

/// Prints diagnoses as they arrive, and then their totals and the next steps.
struct Report<'a> {
    renderer: DiagnosisRenderer<'a>,
    args: &'a ReportArgs,
    is_whole_home: bool,
    /// The number of sessions that have the status `Healthy` and an advisory. They are not counted as healthy.
    advised_count: usize,
    has_advisory: bool,
    /// The next steps that a brief report prints after its totals.
    advisories: AdvisoryList,
    manual_steps: Vec<DisplayMessage>,
}

impl<'a> Report<'a> {
    fn new(
        context: &'a Context,
        request: Option<&'a RepairRequest>,
        args: &'a ReportArgs,
        is_whole_home: bool,
    ) -> Report<'a> {
        let is_brief = is_whole_home && !args.verbose && !context.output.json;
        Report {
            renderer: DiagnosisRenderer {
                context,
                request,
                is_brief,
            },
            args,
            is_whole_home,
            advised_count: 0,
            has_advisory: false,
            advisories: AdvisoryList::default(),
            manual_steps: Vec::new(),
        }
    }

    fn add_diagnosis(&mut self, diagnosis: &Diagnosis) {
        self.renderer.print(diagnosis);
        if !diagnosis.advisories.is_empty() {
            self.has_advisory = true;
            self.advised_count += usize::from(diagnosis.status == RepairStatus::Healthy);
        }
        if !self.renderer.is_brief {
            return;
        }
        self.advisories.add_diagnosis(diagnosis);
        if let Some(step) = self.renderer.build_manual_step(diagnosis) {
            let name = format_name(self.renderer.context, diagnosis);
            let step = step.into();
            self.manual_steps
                .push(ReportMessage::SessionCommand { name, step }.into());
        }
    }

    fn print_totals(&self, summary: &RepairSummary) {
        let print_count = |count: usize, label: DisplayMessage| {
            if count > 0 {
                self.renderer
                    .context
                    .output
                    .print_line(format_args!("{count:>6}  {label}"));
            }
        };
        for (&status, &total_count) in &summary.count_by_status {
            let count = match status {
                RepairStatus::Healthy => total_count - self.advised_count,
                _ => total_count,
            };
            print_count(count, get_status_label(status));
        }
        print_count(
            self.advised_count,
            AdviceMessage::StatusNeedsAttention.into(),
        );
    }

    fn print_next_steps(self, summary: &RepairSummary) {
        let DiagnosisRenderer {
            context,
            request,
            is_brief,
        } = self.renderer;
        let output = context.output;
        let format_command = |status| self.renderer.format_repair_all_command(status);
        // A detailed report of one session already ends with its command.
        if self.is_whole_home && summary.count(RepairStatus::Repairable) > usize::from(!is_brief) {
            let command = format_command(RepairStatus::Repairable);
            output.print_message(CliViewMessage::RepairAllCommand { command });
        }
        if is_brief && summary.count(RepairStatus::NeedsSalvage) > 0 {
            let command = format_command(RepairStatus::NeedsSalvage);
            output.print_message(ReportMessage::SalvageAllCommand { command });
        }
        for step in &self.manual_steps {
            output.print_message(step);
        }
        self.advisories.print_fixes(context);
        if is_brief && (self.has_advisory || get_exit_status(summary) != 0) {
            let subcommand = if request.is_some() {
                "repair"
            } else {
                "diagnose"
            };
            let command = context
                .service
                .format_command(subcommand, None, "--verbose");
            output.print_message(ReportMessage::DetailsCommand { command });
        }
        if summary.count(RepairStatus::Repaired) + summary.count(RepairStatus::SetAside) > 0 {
            output.print_message(CliViewMessage::RestartHostHint);
        }
    }

    /// Prints the end of the report and returns the exit status.
    fn finish(self, summary: &RepairSummary) -> u8 {
        let exit_status =
            get_exit_status(summary).max(u8::from(self.args.strict && self.has_advisory));
        if !self.renderer.context.output.json && self.renderer.has_next_steps() {
            self.print_totals(summary);
            self.print_next_steps(summary);
        }
        exit_status
    }
}

/// Runs `request`, or only a diagnosis if there is none.
fn run_request(
    context: &Context,
    names: &[&str],
    request: Option<&RepairRequest>,
    args: &ReportArgs,
) -> Result<u8> {
    let output = context.output;
    let mut report = Report::new(context, request, args, names.is_empty());
    let on_result = |diagnosis, progress| {
        output.update_progress(progress, || report.add_diagnosis(&diagnosis));
    };
    let summary = output.track_progress(|| match request {
        Some(request) => context.service.repair(names, request, on_result),
        None => context.service.diagnose(names, on_result),
    })?;
    Ok(report.finish(&summary))
}

fn diagnose_error(context: &Context, error: &ErrorText, args: &ReportArgs) -> Result<u8> {
    let output = context.output;
    let on_progress = |progress| output.update_progress(progress, || {});
    let result = output.track_progress(|| context.service.diagnose_error(error, on_progress))?;
    let mut report = Report::new(context, None, args, false);
    for diagnosis in &result.diagnoses {
        report.add_diagnosis(diagnosis);
    }
    Ok(report.finish(&result.summary))
}

pub fn diagnose(context: &Context, args: DiagnoseArgs) -> Result<u8> {
    let names = args.sessions.names();
    // A shell can split a message that contains quotes, so the positional arguments continue it.
    let text = names.join(" ");
    if let Some(start) = args.error {
        let start = match start.as_str() {
            "-" => read_text(Path::new("-"))?,
            _ => start,
        };
        let error = ErrorText::parse(&format!("{start} {text}"));
        return diagnose_error(context, &error, &args.report);
    }
    // A message that is pasted without `--error` is the name of no session.
    if !names.is_empty()
        && let error = ErrorText::parse(&text)
        && error.is_recognized()
        && context.service.resolve_many(&names).is_err()
    {
        return diagnose_error(context, &error, &args.report);
    }
    run_request(context, &names, None, &args.report)
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let request = RepairRequest {
        apply: args.apply,
        salvage: args.salvage,
        cwd: args.cwd,
        set_aside: args.set_aside,
        lock: args.lock.to_request(),
    };
    run_request(
        context,
        &args.sessions.names(),
        Some(&request),
        &args.report,
    )
}
