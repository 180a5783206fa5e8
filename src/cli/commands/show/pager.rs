//! Shows long output one screen at a time.

use std::env;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};

use console::{Key, Term, measure_text_width, style};
use forge::messages::ReportMessage;

use crate::cli::language::localize;

/// Quit if one screen is enough or on Ctrl-C, pass colors through, and leave the text on the screen.
const LESS_OPTIONS: &str = "FKRX";

/// Returns the command of `$PAGER`, or else `less`. `None` if `$PAGER` is the `more` of Windows, which decodes its
/// input in the console's code page and so corrupts UTF-8.
fn build_pager_command() -> Option<Command> {
    let Ok(command_line) = env::var("PAGER") else {
        return Some(Command::new("less"));
    };
    let program = command_line.split_whitespace().next()?;
    if cfg!(windows) && Path::new(program).file_stem()?.eq_ignore_ascii_case("more") {
        return None;
    }
    Some(build_shell_command(&command_line))
}

#[cfg(not(windows))]
fn build_shell_command(command_line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", command_line]);
    shell
}

#[cfg(windows)]
fn build_shell_command(command_line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut shell = Command::new("cmd");
    shell.arg("/C").raw_arg(command_line);
    shell
}

fn spawn_pager() -> Option<Pager> {
    let mut command = build_pager_command()?;
    if env::var_os("LESS").is_none() {
        command.env("LESS", LESS_OPTIONS);
    }
    command.env("LESSCHARSET", "utf-8").stdin(Stdio::piped());
    let mut child = command.spawn().ok()?;
    let input = BufWriter::new(child.stdin.take()?);
    Some(Pager::Program { child, input })
}

/// A destination for text that is read at a terminal.
pub enum Pager {
    /// Another program.
    Program {
        child: Child,
        input: BufWriter<ChildStdin>,
    },
    /// The terminal itself, with a prompt after each screen.
    Prompt {
        terminal: Term,
        /// The number of rows that have been written since the last prompt.
        row_count: usize,
    },
}

/// Writes `line`, after a prompt if it does not fit on the screen. Fails with `BrokenPipe` if the user quits.
fn write_paged_line(terminal: &Term, row_count: &mut usize, line: &str) -> io::Result<()> {
    let (height, width) = terminal.size();
    let page_height = usize::from(height).saturating_sub(1);
    let line_height = measure_text_width(line).div_ceil(width.into()).max(1);
    if *row_count > 0 && *row_count + line_height > page_height {
        terminal.write_str(&localize(style(ReportMessage::PagerPrompt).reverse()))?;
        let key = terminal.read_key_raw()?;
        terminal.clear_line()?;
        match key {
            Key::Char('q' | 'Q') | Key::Escape | Key::CtrlC => {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            Key::Enter | Key::ArrowDown => {}
            _ => *row_count = 0,
        }
    }
    *row_count += line_height;
    terminal.write_line(line)
}

impl Pager {
    /// Starts the user's pager. Stdout must be a terminal.
    pub fn start() -> Pager {
        spawn_pager().unwrap_or_else(|| Pager::Prompt {
            terminal: Term::stdout(),
            row_count: 0,
        })
    }

    /// Writes `text`, which consists of whole lines. Fails with `BrokenPipe` after the user has quit.
    pub fn write_text(&mut self, text: &str) -> io::Result<()> {
        match self {
            Pager::Program { input, .. } => input.write_all(text.as_bytes()),
            Pager::Prompt {
                terminal,
                row_count,
            } => text
                .lines()
                .try_for_each(|line| write_paged_line(terminal, row_count, line)),
        }
    }

    /// Waits until the user has quit the pager.
    pub fn finish(self) -> io::Result<()> {
        if let Pager::Program { mut child, input } = self {
            drop(input);
            child.wait()?;
        }
        Ok(())
    }
}
