//! The text of the commands that forge suggests.

use std::path::Path;

use super::instance::Service;
use crate::advice::FixCommand;
use crate::error::shell_quote;
use crate::home::{LogLocation, find_live_log};

/// Replaces each occurrence of the whole word `old` in `command` by `new`.
fn replace_word(command: &str, old: &str, new: &str) -> String {
    let command = format!("{command} ").replace(&format!(" {old} "), &format!(" {new} "));
    command.trim_suffix(' ').into()
}

impl Service {
    /// Formats `command` with the options that select the same sessions.
    pub fn format_fix_command(&self, command: &FixCommand) -> String {
        let arguments = command.format_arguments();
        self.format_command(command.subcommand, command.session.as_ref(), &arguments)
    }

    /// Replaces the path of each live log or session directory in `arguments`, which belong to a call of forge, by
    /// the session's short name. The modules below the service know only paths.
    pub fn shorten_session_arguments(&self, arguments: &str) -> String {
        let mut arguments = arguments.to_string();
        let is_mentioned = |directory: &Path| {
            let name = directory.file_name().unwrap_or_default();
            arguments.contains(&*name.to_string_lossy())
        };
        if !self.roots.iter().any(|root| is_mentioned(&root.dir)) {
            return arguments;
        }
        let directories = self
            .load_session_index()
            .into_iter()
            .flat_map(|index| &index.directories);
        let live_logs: Vec<_> = directories
            .filter(|directory| is_mentioned(&directory.path))
            .filter_map(|directory| find_live_log(&directory.path).ok()?)
            .collect();
        for path in live_logs {
            let location = LogLocation::standalone(&path);
            let name = shell_quote(self.get_short_name(&location));
            for path in [&location.path, location.dir()] {
                arguments = replace_word(&arguments, &shell_quote(path), &name);
            }
        }
        arguments
    }
}
