//! The guided mode: `forge` without a command, at a terminal.
//!
//! It decides which commands to offer. Each is parsed and run as if the user had typed it, so it has the same checks,
//! output and undo.

mod actions;
mod fixes;
mod homes;
mod overview;
mod prompts;
mod runner;

use std::sync::Arc;

use anyhow::Result;
use forge::error::{Error, ErrorCode};
use forge::messages::GuideMessage;

use self::overview::Overview;
use self::runner::Runner;
pub use self::runner::{CommandHooks, Scope};
use super::output::Output;
use super::program_name::get_program_name;

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Fix,
    ExplainError,
    Edit,
    SearchSecrets,
    Undo,
    Check,
    ChangeHome,
    Quit,
}

const MENU: [(Action, GuideMessage); 8] = [
    (Action::Fix, GuideMessage::FixAction),
    (Action::ExplainError, GuideMessage::ExplainAction),
    (Action::Edit, GuideMessage::EditAction),
    (Action::SearchSecrets, GuideMessage::SecretsAction),
    (Action::Undo, GuideMessage::UndoAction),
    (Action::Check, GuideMessage::CheckAction),
    (Action::ChangeHome, GuideMessage::HomeAction),
    (Action::Quit, GuideMessage::QuitAction),
];

fn is_cancelled(error: &anyhow::Error) -> bool {
    Error::from_anyhow(error).code == ErrorCode::Cancelled
}

fn select_action(overview: &Overview) -> Result<Action> {
    let mut options = MENU.to_vec();
    options.retain(|(action, _)| *action != Action::Fix || !overview.affected.is_empty());
    match prompts::select_option(GuideMessage::MenuPrompt, options) {
        Err(error) if is_cancelled(&error) => Ok(Action::Quit),
        result => result,
    }
}

/// Shows the overview and the menu until the user quits. Returns 1 if a problem remains.
fn run_menu(mut runner: Runner, is_home_specified: bool) -> Result<u8> {
    if !is_home_specified || homes::count_sessions(&runner, &runner.scope) == 0 {
        runner.scope = homes::select_initial_home(&runner, is_home_specified)?;
    }
    let mut overview = Overview::read(&runner)?;
    overview.print(&runner)?;
    loop {
        runner.output.print_line("");
        runner.output.flush();
        let action = select_action(&overview)?;
        let write_count = runner.get_write_count();
        let affected_count = overview.affected.len();
        let result = match action {
            Action::Fix => fixes::offer_fixes(&runner, &overview),
            Action::ExplainError => actions::explain_error(&runner),
            Action::Edit => actions::edit_session(&runner),
            Action::SearchSecrets => actions::search_secrets(&runner),
            Action::Undo => actions::undo_change(&runner),
            Action::Check => Ok(()),
            Action::ChangeHome => homes::select_home(&runner).map(|scope| runner.scope = scope),
            Action::Quit => return Ok(u8::from(overview.has_problem())),
        };
        if let Err(error) = result
            && !is_cancelled(&error)
        {
            runner.output.print_error(&Error::from_anyhow(&error));
        }
        let has_written = runner.get_write_count() > write_count;
        let changes_state =
            has_written && matches!(action, Action::Fix | Action::Undo | Action::Edit);
        if changes_state || matches!(action, Action::Check | Action::ChangeHome) {
            overview = Overview::read(&runner)?;
            overview.print(&runner)?;
        }
        if action == Action::Fix && overview.affected.len() < affected_count {
            runner.output.print_message(GuideMessage::StartHostHint);
        }
    }
}

/// Runs the guided mode on the sessions of `scope`, or of a home that it finds, and returns the exit status.
pub fn run(scope: Scope, output: &Arc<Output>, hooks: CommandHooks) -> u8 {
    let version = env!("CARGO_PKG_VERSION");
    output.print_message(GuideMessage::Welcome { version });
    let program = get_program_name().into();
    output.print_message(GuideMessage::CommandLineHint { program });
    let is_home_specified = scope != Scope::default();
    let exit_status = match run_menu(Runner::new(scope, output, hooks), is_home_specified) {
        Ok(exit_status) => exit_status,
        Err(error) if is_cancelled(&error) => ErrorCode::Cancelled.exit_status(),
        Err(error) => output.report_failure(&Error::from_anyhow(&error)),
    };
    // The console of a program that was started by a double click closes when the program exits.
    if cfg!(windows) {
        output.print_message(GuideMessage::ClosePrompt);
        output.flush();
        let _ = std::io::stdin().read_line(&mut String::new());
    }
    exit_status
}
