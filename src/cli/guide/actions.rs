//! The actions of the menu other than fixes.

use anyhow::Result;
use forge::messages::GuideMessage;
use forge::service::{FixCommand, LogLocation};

use super::prompts;
use super::runner::Runner;
use crate::cli::picker;

fn select_session(runner: &Runner) -> Result<LogLocation> {
    Ok(picker::select_session(&runner.create_context()?, None)?.location)
}

/// Prompts for an error message of DSH, and diagnoses its session.
pub fn explain_error(runner: &Runner) -> Result<()> {
    runner.output.print_message(GuideMessage::ErrorPrompt);
    runner.output.flush();
    let text = prompts::read_pasted_text()?;
    if !text.is_empty() {
        runner.run_command(&FixCommand::new("diagnose", None, &["--error", &text]))?;
    }
    Ok(())
}

/// Prompts for a session and starts one of the interactive editing commands.
pub fn edit_session(runner: &Runner) -> Result<()> {
    let location = select_session(runner)?;
    let options = vec![
        ("patch", GuideMessage::EditBlockOption),
        ("edit", GuideMessage::EditDocumentOption),
    ];
    let subcommand = prompts::select_option(GuideMessage::EditPrompt, options)?;
    runner.run_write(&FixCommand::new(subcommand, Some(&location), &[]))?;
    Ok(())
}

/// Lists the detected secrets, and offers to remove them.
pub fn search_secrets(runner: &Runner) -> Result<()> {
    let has_findings = runner.run_command(&FixCommand::new("redact", None, &["--detect"]))? == 1;
    if has_findings && picker::ask_optional(GuideMessage::RedactQuestion)? {
        runner.run_write(&FixCommand::new("redact", None, &["--detect", "--apply"]))?;
    }
    Ok(())
}

/// Prompts for a session, shows what `undo` would change, and offers it.
pub fn undo_change(runner: &Runner) -> Result<()> {
    let location = select_session(runner)?;
    let can_undo =
        runner.run_command(&FixCommand::new("undo", Some(&location), &["--dry-run"]))? == 0;
    if can_undo && picker::ask_optional(GuideMessage::UndoQuestion)? {
        runner.run_write(&FixCommand::new("undo", Some(&location), &[]))?;
    }
    Ok(())
}
