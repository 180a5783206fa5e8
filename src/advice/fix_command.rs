//! A call of forge that resolves a problem or an advisory.

use crate::error::shell_quote;
use crate::home::LogLocation;

/// The placeholder in a fix that the user replaces by a directory.
pub const NEW_DIRECTORY: &str = "NEW_DIRECTORY";

/// A call of forge, without the program's name and the global options. A report prints it, and the guided mode runs it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FixCommand {
    /// The name of the command, such as `repair`.
    pub subcommand: &'static str,
    /// The log that is passed as SESSION.
    pub session: Option<LogLocation>,
    /// The remaining arguments, without quoting.
    pub arguments: Vec<String>,
}

impl FixCommand {
    /// Creates the call `forge SUBCOMMAND [SESSION] ARGUMENTS...`.
    pub fn new(
        subcommand: &'static str,
        session: Option<&LogLocation>,
        arguments: &[&str],
    ) -> FixCommand {
        FixCommand {
            subcommand,
            session: session.cloned(),
            arguments: arguments.iter().map(ToString::to_string).collect(),
        }
    }

    /// Returns [`FixCommand::arguments`], quoted for the user's shell.
    pub fn format_arguments(&self) -> String {
        Vec::from_iter(self.arguments.iter().map(shell_quote)).join(" ")
    }
}
