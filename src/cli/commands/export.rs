//! `forge export`.

use std::env;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use console::style;
use forge::messages::{Count, ExportMessage, Noun};
use forge::service::{
    ExportFormat, ExportProgress, ExportReport, ExportRequest, ExportStage, UserIdentity,
};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use super::redact::read_secret_file;
use crate::cli::args::SessionArg;
use crate::cli::context::{Context, expand_tilde};
use crate::cli::language::{get_selected_language, localize};
use crate::cli::output::{Output, PROGRESS_DELAY, escape_controls, format_path, format_size};
use crate::cli::picker;
use crate::cli::session_label::print_session_heading;

const AFTER_HELP: &str = "\
Subagents and attachments are included, and a damaged log is exported as if repaired. Everything that
`forge redact --detect` finds is masked in the copy. The session is not changed.

Examples:
  forge export last -o session.html
  forge export e2f87a60 -o notes.md --anonymize
  forge export last -o session.zip --keep-secrets";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    #[command(flatten)]
    session: SessionArg,
    /// The file to create; its extension selects the format: .html, .md or .zip
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: PathBuf,
    /// Replace FILE if it exists
    #[arg(long)]
    force: bool,
    /// Do not mask detected secrets
    #[arg(long)]
    keep_secrets: bool,
    /// Also mask the secrets in FILE, one a line or as in a .env file, or in stdin for -
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    secret_file: Option<PathBuf>,
    /// Also mask your user name and home directory
    #[arg(long)]
    anonymize: bool,
}

#[derive(Serialize)]
struct ExportJson<'r> {
    session_id: &'r str,
    path: String,
    #[serde(flatten)]
    report: &'r ExportReport,
}

fn read_user_identity() -> UserIdentity {
    let variables = ["USERNAME", "USER", "LOGNAME"];
    UserIdentity {
        name: variables.into_iter().find_map(|name| env::var(name).ok()),
        home_directory: env::home_dir(),
    }
}

/// Shows `progress` in `bar`, which is drawn only on a terminal and after [`PROGRESS_DELAY`].
fn update_progress_bar(bar: &ProgressBar, start_time: Instant, progress: ExportProgress) {
    if start_time.elapsed() < PROGRESS_DELAY {
        return;
    }
    if bar.length().is_none() {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    let label = match progress.stage {
        ExportStage::Reading => ExportMessage::StageReading,
        ExportStage::Masking => ExportMessage::StageMasking,
        ExportStage::Writing => ExportMessage::StageWriting,
    };
    bar.set_length(progress.total as u64);
    bar.set_position(progress.completed as u64);
    bar.set_message(localize(label));
}

fn print_report(output: &Output, request: &ExportRequest, report: &ExportReport) {
    let summary = ExportMessage::Written {
        path: request.output.clone(),
        size: format_size(report.bytes),
        subagent_count: report.subagent_count,
        attachment_count: report.attachment_count,
    };
    output.print_line(style(escape_controls(&localize(summary))).bold());
    if report.masked_count > 0 {
        let secrets = Count(report.masked_count, Noun::Secret);
        output.print_message(ExportMessage::Masked { secrets });
        for preview in &report.secret_previews {
            output.print_escaped(format_args!("  {preview}"));
        }
    } else if !request.keep_secrets {
        output.print_message(ExportMessage::NoSecretDetected);
    }
    if request.keep_secrets {
        output.print_message(ExportMessage::SecretsKept);
    }
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let format = ExportFormat::from_path(&args.output)?;
    let secrets = args.secret_file.map(|file| read_secret_file(output, &file));
    let request = ExportRequest {
        output: expand_tilde(&args.output),
        format,
        overwrite: args.force,
        keep_secrets: args.keep_secrets,
        secrets: secrets.transpose()?.unwrap_or_default(),
        identity: args.anonymize.then(read_user_identity),
        language: get_selected_language(),
        time_zone: jiff::tz::TimeZone::system(),
    };
    let session = picker::select_session(context, args.session.get_name()?)?;

    let bar_style = ProgressStyle::with_template("{spinner} {msg} {wide_bar} {percent}%")?;
    let bar = ProgressBar::hidden().with_style(bar_style);
    let start_time = Instant::now();
    let on_progress = |progress| update_progress_bar(&bar, start_time, progress);
    let result = context.service.export(&session, &request, on_progress);
    bar.finish_and_clear();
    let report = result?;

    for warning in &report.warnings {
        context.print_note(warning);
    }
    if output.json {
        let path = format_path(&std::path::absolute(&request.output)?);
        output.print_json(
            true,
            ExportJson {
                session_id: &report.session_id,
                path,
                report: &report,
            },
        );
    } else {
        print_session_heading(context, &session.location, &report.label);
        print_report(output, &request, &report);
    }
    Ok(0)
}
