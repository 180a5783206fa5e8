//! What every command needs: the output, and a service configured from the global options and the environment.

use std::env;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use forge::error::Error;
use forge::service::{Home, ListRequest, Service, ServiceConfig, SessionInfo};

use super::args::GlobalArgs;
use super::language::localize;
use super::output::Output;
use super::program_name::get_program_name;

pub struct Context<'a> {
    pub output: &'a Output,
    pub service: Service,
    /// The guided mode runs the command and offers the next steps, so a report need not list them.
    pub is_guided: bool,
}

/// Returns the value of the environment variable `name`, unless it is blank.
pub fn get_env_path(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.to_string_lossy().trim().is_empty())
        .map(PathBuf::from)
}

/// Expands a leading `~` in `path`, which cmd.exe and Windows PowerShell leave to the program.
pub fn expand_tilde(path: &Path) -> PathBuf {
    Home::expand_tilde(path, env::home_dir().as_deref())
}

/// Lists the directories that DSH and DSH Desktop use as their home on any platform. The first is the default.
pub fn list_standard_homes() -> Vec<PathBuf> {
    let user_directory = env::home_dir().unwrap_or_default();
    let config_directories = [
        get_env_path("APPDATA"),
        Some(user_directory.join("Library/Application Support")),
        get_env_path("XDG_CONFIG_HOME"),
        Some(user_directory.join(".config")),
    ];
    let mut homes = Vec::from_iter(get_env_path("DSH_HOME"));
    homes.push(user_directory.join(".dsh"));
    for directory in config_directories.into_iter().flatten() {
        homes.push(directory.join("dsh-desktop").join("harness"));
    }
    homes
}

impl<'a> Context<'a> {
    pub fn new(global: GlobalArgs, output: &'a Arc<Output>) -> Result<Context<'a>> {
        let config = ServiceConfig {
            home: global.home,
            root: global.root,
            default_home: get_env_path("DSH_HOME").or_else(|| Some(env::home_dir()?.join(".dsh"))),
            alternative_homes: list_standard_homes(),
            user_directory: env::home_dir(),
            working_directory: env::current_dir().ok(),
            program_name: Some(get_program_name().into()),
        };
        let note_output = Arc::clone(output);
        let service =
            Service::new(config)?.with_notifier(move |note| note_output.print_note(&note));
        Ok(Context {
            output,
            service,
            is_guided: false,
        })
    }

    /// Lists the sessions that match `request`, with a progress bar.
    pub fn list_sessions(&self, request: &ListRequest) -> Result<Vec<SessionInfo>> {
        let on_progress = |progress| self.output.update_progress(progress, || {});
        (self.output).track_progress(|| self.service.list_sessions(request, on_progress))
    }

    /// Prints `note` to stderr, after [`Context::complete_commands`].
    pub fn print_note(&self, note: impl Display) {
        self.output
            .print_note(&self.complete_commands(&localize(note)));
    }

    /// Prints `message` to stdout, after [`Context::complete_commands`].
    pub fn print_hint(&self, message: impl Display) {
        self.output
            .print_message(self.complete_commands(&localize(message)));
    }

    /// Calls [`Output::report_failure`] after [`Context::complete_hint`], and returns the exit status.
    pub fn report_failure(&self, error: &Error) -> u8 {
        let mut error = error.clone();
        self.complete_hint(&mut error);
        self.output.report_failure(&error)
    }

    /// Applies [`Context::complete_commands`] to the hint of `error`.
    pub fn complete_hint(&self, error: &mut Error) {
        if let Some(hint) = &mut error.hint {
            *hint = hint.map_text(|text| self.complete_commands(text));
        }
    }

    /// Makes each forge command in the rendered `hint` run as printed: it gets the program's name, `--home` and
    /// `--root` unless it has them, and short ids instead of paths.
    pub fn complete_commands(&self, hint: &str) -> String {
        // A command extends to the next backtick or to the end.
        Vec::from_iter(
            hint.split('`')
                .map(|segment| self.complete_command(segment)),
        )
        .join("`")
    }

    fn complete_command(&self, segment: &str) -> String {
        for (offset, program) in segment.match_indices("forge ") {
            let prefix = &segment[..offset];
            let arguments = &segment[offset + program.len()..];
            let starts_command =
                prefix.is_empty() || prefix.ends_with('：') || prefix.ends_with(": ");
            if starts_command
                && arguments
                    .split(' ')
                    .next()
                    .is_some_and(self.output.is_subcommand)
            {
                let mut options = self.service.format_global_options();
                if arguments.contains(&options) {
                    options.clear();
                }
                let arguments = self.service.shorten_session_arguments(arguments);
                return format!("{prefix}{}{options} {arguments}", get_program_name());
            }
        }
        segment.into()
    }
}
