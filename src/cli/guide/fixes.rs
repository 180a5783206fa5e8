//! Offers the fix of each problem and advisory: first the lossless repairs, then those that need a decision.

use anyhow::Result;
use console::style;
use forge::messages::{Count, GuideMessage, Noun};
use forge::service::{
    Advisory, AdvisoryFix, Diagnosis, FixCommand, ManualFix, Problem, RepairStatus,
    group_by_directory,
};

use super::overview::{Overview, print_sessions};
use super::prompts::prompt_directory;
use super::runner::Runner;
use crate::cli::language::localize;
use crate::cli::output::truncate_to_line;
use crate::cli::picker;

/// Sessions are usually archived on purpose, so more than this number are offered only on request.
const MAX_OFFERED_ARCHIVED: usize = 3;
const MAX_DETAIL_WIDTH: usize = 400;

/// The answer that Enter alone gives. It is no for any change that removes or hides something.
#[derive(Clone, Copy, PartialEq)]
enum DefaultAnswer {
    Yes,
    No,
}

fn ask_question(runner: &Runner, question: GuideMessage, default: DefaultAnswer) -> Result<bool> {
    runner.output.flush();
    picker::ask_question(question, default == DefaultAnswer::Yes)
}

fn ask_directory(runner: &Runner) -> Result<Option<String>> {
    let path = prompt_directory(
        runner.output,
        GuideMessage::DirectoryPrompt,
        GuideMessage::DirectoryHelp,
    )?;
    Ok(path.map(|path| path.to_string_lossy().into_owned()))
}

/// Prints the sessions of `diagnoses` and the cause that they share.
fn print_advisory(runner: &Runner, diagnoses: &[&Diagnosis], advisory: &Advisory) -> Result<()> {
    runner.output.print_line("");
    let detail = truncate_to_line(&localize(&advisory.detail), MAX_DETAIL_WIDTH);
    runner.output.print_wrapped(style(detail).yellow());
    print_sessions(&runner.create_context()?, diagnoses);
    Ok(())
}

fn offer_lossless_repairs(runner: &Runner, diagnoses: &[Diagnosis]) -> Result<()> {
    let is_lossless = |diagnosis: &&Diagnosis| {
        diagnosis.status == RepairStatus::Repairable && diagnosis.manual_fix.is_none()
    };
    let count = diagnoses.iter().filter(is_lossless).count();
    if count > 0
        && ask_question(
            runner,
            GuideMessage::RepairQuestion { count },
            DefaultAnswer::Yes,
        )?
    {
        runner.run_write(&RepairStatus::Repairable.build_repair_command(None, None))?;
    }
    Ok(())
}

/// Shows the preview of a log that `repair --apply` does not fix, and offers its command.
fn offer_problem_fix(runner: &Runner, diagnosis: &Diagnosis) -> Result<()> {
    let needs_salvage = diagnosis.needs_salvage();
    if diagnosis.manual_fix.is_none()
        && !needs_salvage
        && diagnosis.status != RepairStatus::BeyondRepair
    {
        return Ok(());
    }
    runner.output.print_line("");
    runner.run_command(&FixCommand::new("repair", Some(&diagnosis.location), &[]))?;
    let mut cwd = None;
    let is_accepted = match &diagnosis.manual_fix {
        Some(ManualFix::RestoreBackup(_)) => {
            ask_question(runner, GuideMessage::RestoreQuestion, DefaultAnswer::Yes)?
        }
        Some(ManualFix::SetAside) => {
            if diagnosis.has_problem(Problem::NewerFormat) {
                runner.output.print_message(GuideMessage::NewerFormatNotice);
            }
            ask_question(runner, GuideMessage::SetAsideQuestion, DefaultAnswer::No)?
        }
        Some(ManualFix::SpecifyCwd) => {
            cwd = ask_directory(runner)?;
            cwd.is_some()
                && (!needs_salvage
                    || ask_question(runner, GuideMessage::SalvageQuestion, DefaultAnswer::No)?)
        }
        Some(ManualFix::DiagnoseLiveLog(_) | ManualFix::Hint(_)) => false,
        None => {
            diagnosis.status == RepairStatus::NeedsSalvage
                && ask_question(runner, GuideMessage::SalvageQuestion, DefaultAnswer::No)?
        }
    };
    if is_accepted && let Some(command) = diagnosis.build_fix_command(cwd.as_deref()) {
        runner.run_write(&command)?;
    }
    Ok(())
}

fn offer_problem_fixes(runner: &Runner, diagnoses: &[Diagnosis]) -> Result<()> {
    diagnoses
        .iter()
        .try_for_each(|diagnosis| offer_problem_fix(runner, diagnosis))
}

/// Asks once for the new location of each unusable directory, for all sessions at or below it.
fn offer_moves(runner: &Runner, diagnoses: &[Diagnosis]) -> Result<()> {
    let mut sessions = Vec::new();
    for diagnosis in diagnoses {
        for advisory in &diagnosis.advisories {
            if let AdvisoryFix::MoveFrom(directory) = &advisory.fix {
                sessions.push((directory.clone(), (diagnosis, advisory)));
            }
        }
    }
    for group in group_by_directory(sessions) {
        let (first, advisory) = group.sessions[0];
        let members = Vec::from_iter(group.sessions.iter().map(|(diagnosis, _)| *diagnosis));
        print_advisory(runner, &members, advisory)?;
        let Some(directory) = ask_directory(runner)? else {
            continue;
        };
        runner.run_write(&match members.len() {
            1 => advisory.fix.build_command(&first.location, &directory),
            _ => group.build_move_command(&directory),
        })?;
    }
    Ok(())
}

/// Offers the fix of `advisory`, after a dry run if it removes anything. Returns whether the user accepted it.
fn offer_advisory_fix(runner: &Runner, diagnosis: &Diagnosis, advisory: &Advisory) -> Result<bool> {
    let (question, default) = match advisory.fix.clone() {
        AdvisoryFix::MoveFrom(_) => return Ok(false),
        AdvisoryFix::SetDirectory => {
            print_advisory(runner, &[diagnosis], advisory)?;
            let Some(directory) = ask_directory(runner)? else {
                return Ok(false);
            };
            runner.run_write(&advisory.fix.build_command(&diagnosis.location, &directory))?;
            return Ok(true);
        }
        AdvisoryFix::MoveTo(directory) => (
            GuideMessage::WorkspaceQuestion { directory },
            DefaultAnswer::Yes,
        ),
        AdvisoryFix::Unarchive => (GuideMessage::UnarchiveQuestion, DefaultAnswer::No),
        AdvisoryFix::SetPreset(preset) => {
            (GuideMessage::PresetQuestion { preset }, DefaultAnswer::Yes)
        }
        AdvisoryFix::SetModel(model) => (GuideMessage::ModelQuestion { model }, DefaultAnswer::Yes),
        AdvisoryFix::InsertReasoning(_) => (GuideMessage::ReasoningQuestion, DefaultAnswer::Yes),
        AdvisoryFix::DropBlocks(_) => (GuideMessage::DropQuestion, DefaultAnswer::No),
        AdvisoryFix::Compact(_) => (GuideMessage::CompactQuestion, DefaultAnswer::No),
    };
    print_advisory(runner, &[diagnosis], advisory)?;
    let command = advisory.fix.build_command(&diagnosis.location, "");
    if matches!(
        advisory.fix,
        AdvisoryFix::DropBlocks(_) | AdvisoryFix::Compact(_)
    ) {
        let mut dry_run = command.clone();
        dry_run.arguments.push("--dry-run".into());
        if runner.run_command(&dry_run)? != 0 {
            return Ok(false);
        }
    }
    let is_accepted = ask_question(runner, question, default)?;
    if is_accepted {
        runner.run_write(&command)?;
    }
    Ok(is_accepted)
}

/// Returns the current diagnosis of the session `name`.
fn diagnose_session(runner: &Runner, name: &str) -> Result<Option<Diagnosis>> {
    let mut result = None;
    runner
        .create_context()?
        .service
        .diagnose(&[name], |diagnosis, _| {
            if !diagnosis.is_registry() {
                result = Some(diagnosis);
            }
        })?;
    Ok(result)
}

/// Offers each advisory of one session once. A fix can renumber blocks, so the session is diagnosed again after it.
fn offer_session_fixes(
    runner: &Runner,
    first_diagnosis: &Diagnosis,
    offers_unarchive: bool,
) -> Result<()> {
    let mut offered_codes = Vec::new();
    let mut later_diagnosis = None;
    loop {
        let diagnosis = later_diagnosis.as_ref().unwrap_or(first_diagnosis);
        let is_new = |advisory: &&Advisory| {
            !offered_codes.contains(&advisory.code)
                && (offers_unarchive || advisory.fix != AdvisoryFix::Unarchive)
        };
        let Some(advisory) = diagnosis.advisories.iter().find(is_new) else {
            return Ok(());
        };
        offered_codes.push(advisory.code);
        if offer_advisory_fix(runner, diagnosis, advisory)? {
            let name = diagnosis.id.clone().unwrap_or_default();
            later_diagnosis = diagnose_session(runner, &name)?;
            if later_diagnosis.is_none() {
                return Ok(());
            }
        }
    }
}

fn offer_advisory_fixes(runner: &Runner, diagnoses: &[Diagnosis]) -> Result<()> {
    let is_archived = |diagnosis: &&Diagnosis| {
        (diagnosis.advisories.iter()).any(|advisory| advisory.fix == AdvisoryFix::Unarchive)
    };
    let sessions = Count(diagnoses.iter().filter(is_archived).count(), Noun::Session);
    let offers_unarchive = sessions.0 <= MAX_OFFERED_ARCHIVED
        || ask_question(
            runner,
            GuideMessage::ArchivedQuestion { sessions },
            DefaultAnswer::No,
        )?;
    diagnoses
        .iter()
        .try_for_each(|diagnosis| offer_session_fixes(runner, diagnosis, offers_unarchive))
}

/// Offers every fix for the sessions of `overview`.
pub fn offer_fixes(runner: &Runner, overview: &Overview) -> Result<()> {
    let stages = [
        offer_lossless_repairs,
        offer_problem_fixes,
        offer_moves,
        offer_advisory_fixes,
    ];
    let mut write_count = runner.get_write_count();
    let mut later_overview = None;
    for offer_stage in stages {
        // A write can move logs, and a session has advisories only once its log is valid.
        if runner.get_write_count() > write_count {
            write_count = runner.get_write_count();
            later_overview = Some(Overview::read(runner)?);
        }
        offer_stage(
            runner,
            &later_overview.as_ref().unwrap_or(overview).affected,
        )?;
    }
    Ok(())
}
