//! Runs and shows the commands of the guided mode.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use console::style;
use forge::messages::GuideMessage;
use forge::service::FixCommand;

use crate::cli::context::Context;
use crate::cli::language::localize;
use crate::cli::output::{Output, escape_controls};

const HOST_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The `--home` and `--root` of every command.
#[derive(Clone, Default, PartialEq)]
pub struct Scope {
    pub home: Option<PathBuf>,
    pub root: Option<PathBuf>,
}

/// The entry points of the command line, which this module cannot import without a cycle.
#[derive(Clone, Copy)]
pub struct CommandHooks {
    /// Creates the context that a command with these options would have.
    pub create_context: for<'a> fn(&Scope, &'a Arc<Output>) -> Result<Context<'a>>,
    /// Parses and runs a command line, prints its result or error, and returns its exit status.
    pub run_arguments: fn(Vec<OsString>, &Arc<Output>) -> u8,
}

pub struct Runner<'a> {
    pub scope: Scope,
    pub output: &'a Arc<Output>,
    hooks: CommandHooks,
    write_count: Cell<usize>,
}

impl<'a> Runner<'a> {
    pub fn new(scope: Scope, output: &'a Arc<Output>, hooks: CommandHooks) -> Runner<'a> {
        Runner {
            scope,
            output,
            hooks,
            write_count: Cell::new(0),
        }
    }

    /// Creates a context for `scope`. Its service lists the sessions anew.
    pub fn create_context_for(&self, scope: &Scope) -> Result<Context<'a>> {
        (self.hooks.create_context)(scope, self.output)
    }

    /// Creates a context for the current scope.
    pub fn create_context(&self) -> Result<Context<'a>> {
        self.create_context_for(&self.scope)
    }

    /// Returns the number of calls of [`Runner::run_write`].
    pub fn get_write_count(&self) -> usize {
        self.write_count.get()
    }

    /// Prints `command` as the user would type it, runs it, and returns its exit status.
    pub fn run_command(&self, command: &FixCommand) -> Result<u8> {
        let service = self.create_context()?.service;
        let mut arguments: Vec<OsString> = vec!["forge".into(), command.subcommand.into()];
        let session = command.session.as_ref();
        arguments.extend(session.map(|location| service.get_short_name(location).into()));
        arguments.extend(command.arguments.iter().map(Into::into));
        for (option, directory) in [("--home", &self.scope.home), ("--root", &self.scope.root)] {
            if let Some(directory) = directory {
                arguments.extend([option.into(), directory.into()]);
            }
        }
        let command = service.format_fix_command(command);
        let line = localize(GuideMessage::RunningCommand { command });
        self.output.print_line(style(escape_controls(&line)).cyan());
        self.output.flush();
        let exit_status = (self.hooks.run_arguments)(arguments, self.output);
        self.output.flush();
        Ok(exit_status)
    }

    /// Waits until no DSH uses the home, and then runs `command`. DSH locks sessions and caches failures.
    pub fn run_write(&self, command: &FixCommand) -> Result<u8> {
        let service = self.create_context()?.service;
        if let Some(host) = service.find_running_host() {
            let message = GuideMessage::WaitingForHost {
                program: host.program,
                pid: host.pid,
            };
            self.output.print_note(&message);
            while service.find_running_host().is_some() {
                std::thread::sleep(HOST_POLL_INTERVAL);
            }
        }
        self.write_count.update(|count| count + 1);
        self.run_command(command)
    }
}
