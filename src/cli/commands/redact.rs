//! `forge redact`: reads the secrets, calls the service and prints its report.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use console::style;
use forge::error::{Error, ErrorCode};
use forge::messages::{CliRedactMessage, Count, Noun};
use forge::service::{
    OccurrenceReport, RedactFileReport, RedactObserver, RedactReport, RedactRequest,
};
use forge::service::{SecretList, SecretSet};

use crate::cli::args::{LockArgs, SessionListArg};
use crate::cli::context::Context;
use crate::cli::input::read_text;
use crate::cli::language::localize;
use crate::cli::output::{self, Output, escape_controls};
use crate::cli::picker;

#[derive(clap::Args)]
#[command(
    after_help = "Without --apply, lists where each secret is and exits with 1 if there is any. With neither --secret-file nor \
    --detect, asks for the secret without showing it. Naming a session includes its forks and subagents.\n\
    A redaction cannot be undone: it also cleans the backups, and keeps no new one.\n\n\
    Examples:\n  forge redact --detect\n  forge redact last --secret-file keys.txt --apply"
)]
pub struct Args {
    #[command(flatten)]
    sessions: SessionListArg,
    /// Read the secrets from FILE, one a line or as in a .env file, or from stdin for -
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    secret_file: Option<PathBuf>,
    /// Look for API keys, tokens and private keys by their form
    #[arg(long)]
    detect: bool,
    /// Also remove what --detect lists as uncertain, such as a random value assigned to API_TOKEN
    #[arg(long, requires = "detect")]
    include_uncertain: bool,
    /// Accept short secrets such as a name, and match them only as whole words
    #[arg(long)]
    whole_word: bool,
    /// Replace each with [REDACTED]
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    lock: LockArgs,
}

fn describe_occurrence(occurrence: &OccurrenceReport) -> CliRedactMessage {
    let count = occurrence.count;
    let source = occurrence.source.clone();
    match occurrence.first_seq {
        Some(seq) => CliRedactMessage::OccurrenceFromSeq {
            count,
            source,
            seq: seq.to_string(),
        },
        None => CliRedactMessage::Occurrence { count, source },
    }
}

fn print_file(output: &Output, file: &RedactFileReport) {
    output.print_line(style(escape_controls(&file.path)).bold());
    let is_same_secret = |left: &OccurrenceReport, right: &OccurrenceReport| {
        left.secret == right.secret && left.contexts == right.contexts
    };
    for occurrences in file.occurrences.chunk_by(is_same_secret) {
        let descriptions: Vec<String> = occurrences
            .iter()
            .map(|each| localize(describe_occurrence(each)))
            .collect();
        output.print_escaped(format_args!(
            "  {}: {}",
            occurrences[0].secret,
            descriptions.join(", ")
        ));
        for context in &occurrences[0].contexts {
            output.print_escaped(format_args!("    {context}"));
        }
    }
    if let (Some(reason), Some(hint)) = (file.blocker.clone(), file.hint.clone()) {
        output.print_message(format_args!("  {}", CliRedactMessage::Blocker { reason }));
        output.print_message(format_args!("  {}", CliRedactMessage::NextStep { hint }));
    }
}

fn print_uncertain_files(output: &Output, files: &[RedactFileReport]) {
    output.print_message(CliRedactMessage::UncertainHeading);
    for file in files {
        print_file(output, file);
    }
}

fn print_cleaned_files(output: &Output, report: &RedactReport) {
    let remaining_paths: HashSet<&String> = report
        .remaining_files
        .iter()
        .map(|file| &file.path)
        .collect();
    let mut cleaned_count = 0;
    for file in &report.matched_files {
        if !remaining_paths.contains(&file.path) {
            print_file(output, file);
            cleaned_count += 1;
        }
    }
    if cleaned_count > 0 {
        output.print_line(
            style(CliRedactMessage::Cleaned {
                files: Count(cleaned_count, Noun::File),
            })
            .bold(),
        );
    }
}

fn print_report(output: &Output, report: &RedactReport) {
    let secret_file_count = report
        .matched_files
        .iter()
        .filter(|file| !file.occurrences.is_empty())
        .count();
    print_cleaned_files(output, report);
    for file in &report.remaining_files {
        print_file(output, file);
    }
    if report.remaining_files.is_empty() {
        if report.matched_files.is_empty() && report.uncertain_files.is_empty() {
            output.print_message(CliRedactMessage::NoSecret {
                sessions: Count(report.session_count, Noun::Session),
            });
        }
    } else if report.is_applied {
        let files = Count(report.remaining_files.len(), Noun::File);
        output.print_wrapped(style(CliRedactMessage::FilesRemain { files }).red().bold());
    } else if secret_file_count == 0 {
        output.print_message(CliRedactMessage::IncompleteSearch);
    } else {
        output.print_message(CliRedactMessage::SecretsFound {
            files: Count(secret_file_count, Noun::File),
        });
    }
    if !report.uncertain_files.is_empty() {
        print_uncertain_files(output, &report.uncertain_files);
        output.print_message(CliRedactMessage::UncertainNotRemoved);
    }
    if let Some(pid) = report.running_host {
        output.print_wrapped(style(CliRedactMessage::HostRunning { pid }).red().bold());
    }
    if secret_file_count > 0 {
        output.print_message(CliRedactMessage::RevokeKey);
    }
}

impl RedactObserver for Output {
    fn observe_pass<T>(&self, session_count: usize, run: impl FnOnce() -> T) -> T {
        self.with_progress(session_count, run)
    }

    fn finish_session(&self) {
        self.advance_progress(|| ());
    }

    fn confirm_uncertain(&self, files: &[RedactFileReport]) -> Result<bool> {
        if self.json || !output::is_interactive() {
            return Ok(false);
        }
        print_uncertain_files(self, files);
        picker::ask_optional(CliRedactMessage::ConfirmUncertain)
    }
}

/// Masks in `error` each of `arguments` that could be a secret which the user passed instead of a name.
fn mask_arguments(error: anyhow::Error, arguments: &[&str]) -> anyhow::Error {
    let error = Error::from_anyhow(&error);
    let could_be_secret = |argument: &&str| {
        let path = Path::new(argument);
        let is_path = path.exists() || path.parent().is_some_and(Path::is_dir);
        !is_path && SecretSet::validate_secret(argument).is_ok()
    };
    let secrets: Vec<&str> = arguments.iter().copied().filter(could_be_secret).collect();
    let masked_message = error.message.map_text(|text| {
        let mut masked_text = text.to_string();
        for &secret in &secrets {
            masked_text = masked_text.replace(secret, &SecretSet::mask(&secret.into()).to_string());
        }
        masked_text
    });
    if masked_message.to_string() == error.to_string() {
        return error.into();
    }
    let masked_error = error.code.with_message(masked_message);
    masked_error
        .with_hint(CliRedactMessage::SecretIsNoArgument)
        .into()
}

fn read_secret_text(file: &Path) -> Result<String> {
    read_text(file).map_err(|error| mask_arguments(error, &[&file.to_string_lossy()]))
}

/// Reads the secrets from `file`, or from stdin for `-`.
pub(super) fn read_secret_file(output: &Output, file: &Path) -> Result<Vec<String>> {
    parse_secrets(output, &read_secret_text(file)?, false)
}

/// Reads the secrets from the file of `--secret-file`, or from a prompt unless `--detect` is set.
fn read_secrets(output: &Output, args: &Args) -> Result<Vec<String>> {
    let text = match &args.secret_file {
        Some(file) => read_secret_text(file)?,
        None if args.detect => return Ok(Vec::new()),
        None if output::is_interactive() => picker::prompt_secret()?,
        None => {
            let error = ErrorCode::Usage.with_message(CliRedactMessage::NoSecretGiven);
            return Err(error.with_hint(CliRedactMessage::AddSecretOption).into());
        }
    };
    parse_secrets(output, &text, args.whole_word)
}

/// Parses `text` as a secrets file. Short secrets are accepted only with `whole_word`.
fn parse_secrets(output: &Output, text: &str, whole_word: bool) -> Result<Vec<String>> {
    let list = SecretList::parse(text);
    let values = Count(list.skipped_count, Noun::Value);
    if list.secrets.is_empty() {
        let message = if list.skipped_count > 0 {
            CliRedactMessage::AllValuesSkipped { values }
        } else {
            CliRedactMessage::EmptyList
        };
        return Err(ErrorCode::BadInput
            .with_message(message)
            .with_hint(CliRedactMessage::QuoteEachSecret)
            .into());
    }
    if !whole_word {
        list.validate_lengths()?;
    }
    if list.skipped_count > 0 {
        output.print_note(&CliRedactMessage::ValuesSkipped { values });
    }
    Ok(list.secrets)
}

pub fn run(context: &Context, args: Args) -> Result<u8> {
    let output = context.output;
    let names = args.sessions.names();
    let sessions = context
        .service
        .resolve_redaction_targets(&names)
        .map_err(|error| mask_arguments(error, &names))?;
    let request = RedactRequest {
        sessions,
        secrets: read_secrets(output, &args)?,
        whole_word: args.whole_word,
        detect: args.detect,
        include_uncertain: args.include_uncertain,
        apply: args.apply,
        lock: args.lock.to_request(),
        temp_directory: std::env::temp_dir(),
    };
    let mut report = context.service.redact_secrets(&request, output)?;
    for file in report
        .matched_files
        .iter_mut()
        .chain(&mut report.remaining_files)
    {
        if let Some(hint) = &mut file.hint {
            *hint = hint.map_text(|text| context.complete_commands(text));
        }
    }
    if output.json {
        output.print_json(report.is_clean(), &report);
    } else {
        print_report(output, &report);
    }
    Ok(u8::from(!report.is_clean()))
}
