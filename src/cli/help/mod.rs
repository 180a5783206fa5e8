//! Prints help pages in the selected language, and translates parse errors.

mod groups;
mod pages;
mod parse_error;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Command;
use clap::error::{ContextKind, ErrorKind};
use forge::error::Error;
use forge::messages::Language;

use super::language::get_output_language;
use super::output::{Output, get_terminal_width};

/// The width of a help page if stdout is not a terminal.
const DEFAULT_PAGE_WIDTH: usize = 80;
const MAX_PAGE_WIDTH: usize = 110;

/// Returns the process's arguments without `--lang` and its value, which clap's `help` command takes for a command name.
fn list_arguments_without_language() -> Vec<OsString> {
    let mut retained = Vec::new();
    let mut arguments = std::env::args_os();
    while let Some(argument) = arguments.next() {
        if argument == "--lang" {
            arguments.next();
        } else if !argument.as_encoded_bytes().starts_with(b"--lang=") {
            retained.push(argument);
        }
    }
    retained
}

/// Prints the help page that the process's arguments request from `command`, and returns the exit status.
fn print_page(output: &Output, mut command: Command) -> u8 {
    let language = get_output_language();
    if language == Language::Chinese {
        command = pages::translate_command(command);
    }
    let Err(request) = command.try_get_matches_from(list_arguments_without_language()) else {
        unreachable!("the same arguments have requested a help page before");
    };
    let has_colors = if request.use_stderr() {
        console::colors_enabled_stderr()
    } else {
        console::colors_enabled()
    };
    let page = request.render();
    let page = if has_colors {
        page.ansi().to_string()
    } else {
        page.to_string()
    };
    let mut page = groups::insert_group_headings(&page, language);
    if language == Language::Chinese {
        let width = get_terminal_width().unwrap_or(DEFAULT_PAGE_WIDTH);
        page = super::wrap::wrap_page(&pages::translate_headings(page), width.min(MAX_PAGE_WIDTH));
    }
    if request.use_stderr() {
        // There is nowhere to report a failure of stderr.
        let _ = io::stderr().write_all(page.as_bytes());
    } else {
        output.write_bytes(page.as_bytes());
    }
    request.exit_code() as u8
}

/// Reports `error`, which `command` returned for the process's arguments: a help page, the version or a usage error.
pub fn report_parse_error(
    output: &Output,
    command: Command,
    error: &clap::Error,
) -> Result<u8, Error> {
    let unknown_command = error.get(ContextKind::InvalidSubcommand);
    let mut second_error = None;
    if unknown_command.is_some_and(|name| name.to_string().starts_with("--lang")) {
        second_error = command
            .clone()
            .try_get_matches_from(list_arguments_without_language())
            .err();
    }
    let error = second_error.as_ref().unwrap_or(error);

    match error.kind() {
        ErrorKind::DisplayVersion => error.exit(),
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            Ok(print_page(output, command))
        }
        _ if get_output_language() == Language::English => error.exit(),
        _ => Err(parse_error::convert_error(error)),
    }
}
