//! Parses arguments, prompts, and renders results as text or JSON.
//!
//! Only this module uses the terminal and the environment. All work on sessions is done by `forge::service`.

mod advisory_renderer;
mod args;
mod command_line;
mod command_suggestions;
mod commands;
mod compaction_renderer;
mod context;
mod diagnosis_renderer;
mod diff_renderer;
mod edit_command;
mod escape;
mod external_editor;
#[cfg(debug_assertions)]
mod fault_injection;
#[cfg(test)]
mod generated_files;
mod guide;
mod help;
mod input;
mod language;
mod output;
mod picker;
mod program_name;
mod session_label;
mod wrap;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use forge::error::Error;
use forge::messages::CliViewMessage;

use args::GlobalArgs;
use command_line::{Cli, Command, GuideCli};
use context::Context;
use guide::{CommandHooks, Scope};
use output::Output;

fn run_command(context: &Context, command: Command) -> Result<u8> {
    use commands::*;
    match command {
        Command::Ls(args) => ls::run(context, args),
        Command::Show(args) => show::run(context, args),
        Command::Grep(args) => grep::run(context, args),
        Command::Diff(args) => diff::run(context, args),
        Command::Insert(args) => insert::run(context, args),
        Command::Compact(args) => compact::run(context, args),
        Command::Inspect(args) => inspect::run(context, args),
        Command::Edit(args) => edit::run(context, args),
        Command::Patch(args) => patch::run(context, args),
        Command::History(args) => history::run(context, args),
        Command::Restore(args) => restore::run(context, args),
        Command::Undo(args) => undo::run(context, args),
        Command::Bake(args) => bake::run(context, args),
        Command::Rewind(args) => rewind::run(context, args),
        Command::Drop(args) => drop::run(context, args),
        Command::Fork(args) => fork::run(context, args),
        Command::Set(args) => set::run(context, args),
        Command::Batch(args) => batch::run(context, args),
        Command::Diagnose(args) => repair::diagnose(context, args),
        Command::Repair(args) => repair::run(context, args),
        Command::Mv(args) => mv::run(context, args),
        Command::Export(args) => export::run(context, args),
        Command::Import(args) => import::run(context, args),
        Command::Slim(args) => slim::run(context, args),
        Command::Rm(args) => rm::run(context, args),
        Command::Redact(args) => redact::run(context, args),
        Command::Prune(args) => prune::run(context, args),
        Command::Completions(args) => completions::run(context, args, Cli::command()),
    }
}

fn dispatch(cli: Cli, output: &Arc<Output>, is_guided: bool) -> Result<u8, Error> {
    let mut context =
        Context::new(cli.global, output).map_err(|error| Error::from_anyhow(&error))?;
    context.is_guided = is_guided;
    if let Command::Show(_)
    | Command::Grep(_)
    | Command::Diff(_)
    | Command::Inspect(_)
    | Command::Diagnose(_) = cli.command
    {
        context
            .service
            .accept_read_only_inputs(io::stdin(), std::env::temp_dir());
    }
    run_command(&context, cli.command).map_err(|error| {
        let mut error = Error::from_anyhow(&error);
        context.complete_hint(&mut error);
        error
    })
}

/// Converts the first paragraph of a clap error, for output as JSON.
fn convert_parse_error(error: &clap::Error) -> Error {
    let text = error.to_string();
    let paragraph = text.split("\n\n").next().unwrap_or_default();
    let cause = paragraph.trim_start_matches("error: ").into();
    args::usage_error(
        CliViewMessage::ArgumentError { cause },
        CliViewMessage::SeeHelpHint,
    )
}

/// Runs one command line of the guided mode, and returns its exit status.
fn run_arguments(arguments: Vec<OsString>, output: &Arc<Output>) -> u8 {
    let result = match Cli::try_parse_from(arguments) {
        Ok(cli) => dispatch(cli, output, true),
        Err(error) => Err(convert_parse_error(&error)),
    };
    result.unwrap_or_else(|error| output.report_failure(&error))
}

fn create_context<'a>(scope: &Scope, output: &'a Arc<Output>) -> Result<Context<'a>> {
    let global = GlobalArgs {
        home: scope.home.clone(),
        root: scope.root.clone(),
        ..GlobalArgs::default()
    };
    Context::new(global, output)
}

/// Returns the sessions for the guided mode, if the process has a terminal and only global options other than `--json`.
fn parse_guide_scope() -> Option<Scope> {
    if !output::is_interactive() || !io::stdout().is_terminal() {
        return None;
    }
    let GlobalArgs {
        home, root, json, ..
    } = GuideCli::try_parse().ok()?.global;
    (!json).then_some(Scope { home, root })
}

/// Runs the command of the process's arguments and returns the exit status.
pub fn run() -> u8 {
    #[cfg(debug_assertions)]
    fault_injection::install_hook();
    let mut parse_result = Cli::try_parse();
    if let Err(error) = &mut parse_result {
        command_suggestions::correct_suggestions(error);
    }
    let is_json = match &parse_result {
        Ok(cli) => cli.global.json,
        Err(_) => std::env::args_os().any(|argument| argument == "--json"),
    };
    let output = Arc::new(Output::new(is_json, Command::has_subcommand));
    let language_option = match &parse_result {
        Ok(cli) => cli.global.lang,
        Err(_) => language::find_language_argument(),
    };
    if let Some(note) = language::select_language(language_option, is_json) {
        output.print_note(&note);
    }
    let result = match parse_result {
        Ok(cli) => dispatch(cli, &output, false),
        Err(_) if let Some(scope) = parse_guide_scope() => {
            let hooks = CommandHooks {
                create_context,
                run_arguments,
            };
            Ok(guide::run(scope, &output, hooks))
        }
        Err(error) if is_json && error.use_stderr() => Err(convert_parse_error(&error)),
        Err(error) => help::report_parse_error(&output, Cli::command(), &error),
    };
    let exit_status = result.unwrap_or_else(|error| output.report_failure(&error));
    output.finish(exit_status)
}
