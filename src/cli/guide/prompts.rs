//! The prompts that only the guided mode uses.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use forge::messages::GuideMessage;
use inquire::{Select, Text};

use crate::cli::context::expand_tilde;
use crate::cli::language::localize;
use crate::cli::output::{Output, escape_controls};
use crate::cli::picker::{build_render_config, convert_prompt_error};

/// A line that follows the previous one sooner than this was pasted with it.
const PASTE_INTERVAL: Duration = Duration::from_millis(100);
const MAX_MENU_LINES: usize = 12;

/// Returns the value of the option that the user selects.
pub fn select_option<T>(prompt: GuideMessage, options: Vec<(T, impl Display)>) -> Result<T> {
    let format_label = |(_, label): &(T, _)| escape_controls(&localize(label)).into_owned();
    let selected = Select::new(
        &localize(prompt),
        options.iter().map(format_label).collect(),
    )
    .without_filtering()
    .with_page_size(MAX_MENU_LINES)
    .with_help_message(&localize(GuideMessage::MenuHelp))
    .with_render_config(build_render_config())
    .raw_prompt()
    .map_err(convert_prompt_error)?;
    let (value, _) = options
        .into_iter()
        .nth(selected.index)
        .expect("the index is that of an option");
    Ok(value)
}

/// Returns the path that `text` specifies. Terminals and file managers quote or escape a path that is dragged or copied.
fn parse_path(text: &str) -> PathBuf {
    let text = text.trim();
    let path = expand_tilde(Path::new(text));
    if path.is_dir() {
        return path;
    }
    let text = text.trim_prefix("& ").trim_matches(['"', '\'', '“', '”']);
    if cfg!(windows) {
        return expand_tilde(Path::new(text));
    }
    expand_tilde(Path::new(&text.replace('\\', "")))
}

/// Prompts until the answer is an existing directory, and returns its absolute path. `None` for an empty answer.
pub fn prompt_directory(
    output: &Output,
    prompt: GuideMessage,
    help: GuideMessage,
) -> Result<Option<PathBuf>> {
    loop {
        output.flush();
        let text = Text::new(&localize(&prompt))
            .with_help_message(&localize(&help))
            .with_render_config(build_render_config())
            .prompt()
            .map_err(convert_prompt_error)?;
        if text.trim().is_empty() {
            return Ok(None);
        }
        let path = parse_path(&text);
        if path.is_dir() {
            return Ok(Some(std::path::absolute(path)?));
        }
        output.print_message(GuideMessage::DirectoryMissing { path });
    }
}

/// Reads lines until an empty one that the user typed, and joins them with spaces.
///
/// A single empty line inside pasted text does not end it, because the rest would answer the next prompt.
pub fn read_pasted_text() -> Result<String> {
    let mut lines: Vec<String> = Vec::new();
    loop {
        let start_time = Instant::now();
        let mut line = String::new();
        let is_end_of_input = io::stdin().read_line(&mut line)? == 0;
        let line = line.trim();
        let is_typed =
            start_time.elapsed() > PASTE_INTERVAL || lines.last().is_some_and(String::is_empty);
        if is_end_of_input || (line.is_empty() && is_typed) {
            return Ok(lines.join(" ").trim().into());
        }
        lines.push(line.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dragged_and_copied_paths_are_unquoted() {
        for text in ["\"/my 项目\"", " '/my 项目' ", "& '/my 项目'", "/my 项目"] {
            assert_eq!(parse_path(text), Path::new("/my 项目"));
        }
        if cfg!(unix) {
            assert_eq!(parse_path(r"/my\ 项目 "), Path::new("/my 项目"));
        }
    }
}
