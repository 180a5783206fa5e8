//! Writes results to stdout and notes to stderr, with the control characters of log text escaped.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use console::{Term, style};
use forge::error::{Error, ErrorCode};
use forge::messages::CliViewMessage;
use forge::messages::DisplayMessage;
use forge::service::{Progress, Timestamp};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

pub use super::escape::escape_controls;
use super::language::localize;
use super::program_name::get_program_name;
use super::wrap::wrap_message;

/// Work that finishes sooner shows no progress bar.
pub const PROGRESS_DELAY: Duration = Duration::from_millis(300);
const SPINNER_INTERVAL: Duration = Duration::from_millis(100);
const STDOUT_BUFFER_SIZE: usize = 64 << 10;
const MINUTE: i64 = 60_000;
/// The suffix and the milliseconds of each unit of an age, longest first.
pub const TIME_UNITS: [(char, i64); 4] = [
    ('w', 7 * 24 * 60 * MINUTE),
    ('d', 24 * 60 * MINUTE),
    ('h', 60 * MINUTE),
    ('m', MINUTE),
];

/// Returns `text` escaped, on one line of at most `width` columns.
pub fn truncate_to_line(text: &str, width: usize) -> String {
    // Bounds the work on a long text, with a margin for collapsed whitespace and zero-width characters.
    let prefix: String = text.trim_start().chars().take(4 * width + 8).collect();
    let line = prefix.split_whitespace().collect::<Vec<_>>().join(" ");
    console::truncate_str(&escape_controls(&line), width, "…").into_owned()
}

/// Formats a size in decimal units.
pub fn format_size(bytes: u64) -> String {
    match bytes {
        0..1000 => format!("{bytes} B"),
        1000..999_500 => format!("{:.0} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// Formats a timestamp in the local time zone.
pub fn format_local_time(Timestamp(milliseconds): Timestamp) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    let local_time = jiff::tz::TimeZone::system().to_datetime(time);
    local_time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Formats the time since `time`, which is in Unix milliseconds, in days or a shorter unit.
pub fn format_age(time: i64) -> String {
    let age = Timestamp::now().0.saturating_sub(time);
    for &(unit, milliseconds) in &TIME_UNITS[1..] {
        if age >= milliseconds {
            let count = age / milliseconds;
            return localize(CliViewMessage::Age { count, unit });
        }
    }
    localize(CliViewMessage::AgeNow)
}

/// Formats `path` for JSON, replacing invalid Unicode.
pub fn format_path(path: &Path) -> String {
    path.display().to_string()
}

/// Returns the number of columns, if stdout is a terminal.
pub fn get_terminal_width() -> Option<usize> {
    let (_, columns) = Term::stdout().size_checked()?;
    Some(columns.into())
}

/// Whether the user can see and answer a prompt.
pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The JSON members of a failure.
#[derive(Serialize)]
pub struct ErrorReport<'a> {
    pub code: ErrorCode,
    pub message: &'a DisplayMessage,
    pub next: Option<&'a DisplayMessage>,
}

impl<'a> From<&'a Error> for ErrorReport<'a> {
    fn from(error: &'a Error) -> Self {
        ErrorReport {
            code: error.code,
            message: &error.message,
            next: error.hint.as_ref(),
        }
    }
}

#[derive(Serialize)]
struct JsonEnvelope<T> {
    ok: bool,
    #[serde(flatten)]
    members: T,
}

/// Stdout that discards everything after its first error.
///
/// A closed pipe must stop only the output, because the command may be in the middle of a write.
struct StdoutWriter {
    writer: BufWriter<Stdout>,
    error: Option<io::Error>,
}

#[derive(Clone)]
struct ActiveProgress {
    bar: ProgressBar,
    start_time: Instant,
}

/// The standard streams and the progress bar. The `print` methods format messages in the language of the output.
pub struct Output {
    /// Whether results are printed as JSON.
    pub json: bool,
    /// Tests whether a word is the name of one of forge's commands.
    pub is_subcommand: fn(&str) -> bool,
    stdout: Mutex<StdoutWriter>,
    progress: Mutex<Option<ActiveProgress>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Output {
    pub fn new(json: bool, is_subcommand: fn(&str) -> bool) -> Output {
        let writer = BufWriter::with_capacity(STDOUT_BUFFER_SIZE, io::stdout());
        Output {
            json,
            is_subcommand,
            stdout: Mutex::new(StdoutWriter {
                writer,
                error: None,
            }),
            progress: Mutex::new(None),
        }
    }

    /// Writes `bytes` to stdout without escaping.
    pub fn write_bytes(&self, bytes: &[u8]) {
        let mut stdout = lock(&self.stdout);
        if stdout.error.is_none() {
            stdout.error = stdout.writer.write_all(bytes).err();
        }
    }

    /// Flushes stdout, so that its content precedes a note, a prompt or a progress bar.
    pub fn flush(&self) {
        let mut stdout = lock(&self.stdout);
        if stdout.error.is_none() {
            stdout.error = stdout.writer.flush().err();
        }
    }

    /// Prints `line`, in which any untrusted text is already escaped.
    pub fn print_line(&self, line: impl Display) {
        self.write_bytes(localize(format_args!("{line}\n")).as_bytes());
    }

    /// Prints `line` with its control characters escaped.
    pub fn print_escaped(&self, line: impl Display) {
        self.print_line(escape_controls(&localize(line)));
    }

    /// Returns the offset of the first call of this program in `text`.
    fn find_command(&self, text: &str) -> Option<usize> {
        let program = format!("{} ", get_program_name());
        let mut offsets = text.match_indices(&program).map(|(offset, _)| offset);
        offsets.find(|offset| {
            let mut words = text[offset + program.len()..].split(' ');
            (words.next()).is_some_and(|word| word.starts_with("--") || (self.is_subcommand)(word))
        })
    }

    /// Returns `label` and `message`, which are wrapped only if `stream` is a terminal.
    fn wrap_for_stream(&self, stream: &Term, label: &str, message: &str) -> String {
        let Some((_, columns)) = stream.size_checked() else {
            return format!("{label}{message}");
        };
        // Some consoles wrap a line that fills the last column.
        let width = usize::from(columns).saturating_sub(1);
        wrap_message(label, message, width, &|text| self.find_command(text))
    }

    /// Prints `message`, in which any untrusted text is already escaped, and wraps it at a terminal.
    pub fn print_wrapped(&self, message: impl Display) {
        self.print_line(self.wrap_for_stream(&Term::stdout(), "", &localize(message)));
    }

    /// Prints `message` with its control characters escaped, and wraps it at a terminal.
    pub fn print_message(&self, message: impl Display) {
        self.print_wrapped(escape_controls(&localize(message)));
    }

    /// Writes `json`, escaping DEL and the C1 control characters, which JSON allows in a string.
    /// Invalid UTF-8 from a log becomes U+FFFD, as it does when DSH decodes the log.
    pub fn write_json_text(&self, json: &[u8]) {
        if simdutf8::basic::from_utf8(json).is_err() {
            return self.write_json_text(String::from_utf8_lossy(json).as_bytes());
        }
        let mut start = 0;
        for offset in memchr::memchr2_iter(0xc2, 0x7f, json) {
            let (control, length) = match json[offset..] {
                [0xc2, control @ 0x80..0xa0, ..] => (control, 2),
                [0x7f, ..] => (0x7f, 1),
                _ => continue,
            };
            self.write_bytes(&json[start..offset]);
            self.write_bytes(format!("\\u{control:04x}").as_bytes());
            start = offset + length;
        }
        self.write_bytes(&json[start..]);
    }

    /// Serializes an object with the member `ok`, followed by `members`.
    pub fn serialize_envelope(ok: bool, members: impl Serialize) -> Vec<u8> {
        serde_json::to_vec(&JsonEnvelope { ok, members }).expect("report types are serializable")
    }

    /// Prints the object of [`Output::serialize_envelope`] on one line.
    pub fn print_json(&self, ok: bool, members: impl Serialize) {
        self.write_json_text(&Output::serialize_envelope(ok, members));
        self.write_bytes(b"\n");
    }

    fn print_to_stderr(&self, label: impl Display, text: impl Display) {
        let label = localize(format_args!("{label} "));
        let lines =
            self.wrap_for_stream(&Term::stderr(), &label, &escape_controls(&localize(text)));
        let print = || {
            self.flush();
            // There is nowhere to report a failure of stderr.
            let _ = writeln!(io::stderr(), "{lines}");
        };
        let progress = lock(&self.progress).clone();
        match progress {
            Some(progress) => progress.bar.suspend(print),
            None => print(),
        }
    }

    /// Prints `note` to stderr.
    pub fn print_note(&self, note: &(impl Display + ?Sized)) {
        let label = style(CliViewMessage::NoteLabel).for_stderr().yellow();
        self.print_to_stderr(label, note);
    }

    /// Prints `error` and its hint to stderr.
    pub fn print_error(&self, error: &Error) {
        let label = style(CliViewMessage::ErrorLabel).for_stderr().red().bold();
        self.print_to_stderr(label, format_args!("{} [{}]", error.message, error.code));
        if let Some(hint) = &error.hint {
            self.print_to_stderr(style(CliViewMessage::HintLabel).for_stderr().bold(), hint);
        }
    }

    /// Prints `error` as JSON or text, and returns its exit status.
    pub fn report_failure(&self, error: &Error) -> u8 {
        if self.json {
            self.print_json(false, ErrorReport::from(error));
        } else {
            self.print_error(error);
        }
        error.code.exit_status()
    }

    /// Runs `work`, which calls [`Output::advance_progress`] once for each of `session_count` sessions.
    pub fn with_progress<T>(&self, session_count: usize, work: impl FnOnce() -> T) -> T {
        if !io::stderr().is_terminal() {
            return work();
        }
        let template = format!(
            "{{wide_bar}} {{pos}}/{{len}} {}",
            localize(CliViewMessage::ProgressUnit)
        );
        let style = ProgressStyle::with_template(&template).unwrap_or(ProgressStyle::default_bar());
        let bar = ProgressBar::hidden().with_style(style);
        bar.set_length(session_count as u64);
        *lock(&self.progress) = Some(ActiveProgress {
            bar: bar.clone(),
            start_time: Instant::now(),
        });
        let result = work();
        lock(&self.progress).take();
        bar.finish_and_clear();
        result
    }

    /// Calls `print_result` with the progress bar hidden, and counts one session.
    pub fn advance_progress(&self, print_result: impl FnOnce()) {
        // The state is removed meanwhile, because `print_result` may print a note and `suspend` is not reentrant.
        let Some(progress) = lock(&self.progress).take() else {
            return print_result();
        };
        if progress.bar.is_hidden() && progress.start_time.elapsed() > PROGRESS_DELAY {
            progress.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        progress.bar.suspend(|| {
            print_result();
            self.flush();
        });
        progress.bar.inc(1);
        *lock(&self.progress) = Some(progress);
    }

    /// Runs `work`, which calls [`Output::update_progress`] for each result of a service call.
    pub fn track_progress<T>(&self, work: impl FnOnce() -> T) -> T {
        self.with_progress(0, work)
    }

    /// Like [`Output::advance_progress`], with the total from `progress`.
    pub fn update_progress(&self, progress: Progress, print_result: impl FnOnce()) {
        if let Some(active) = &*lock(&self.progress) {
            active.bar.set_length(progress.total as u64);
        }
        self.advance_progress(print_result);
    }

    /// Replaces the bar of [`Output::track_progress`] with a spinner and the description of the running `step`.
    pub fn show_status(&self, step: impl Display) {
        let Some(ActiveProgress { bar, .. }) = &*lock(&self.progress) else {
            return;
        };
        bar.set_message(localize(step));
        if bar.is_hidden() {
            bar.set_style(ProgressStyle::default_spinner());
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(SPINNER_INTERVAL);
        }
    }

    /// Flushes stdout. Returns `exit_status`, unless a write failed for another reason than a closed pipe.
    pub fn finish(&self, exit_status: u8) -> u8 {
        self.flush();
        let error = lock(&self.stdout).error.take();
        match error {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                let cause = DisplayMessage::from_error(&error);
                let error = ErrorCode::Io.with_message(CliViewMessage::OutputFailed { cause });
                self.print_error(&error);
                error.code.exit_status()
            }
            _ => exit_status,
        }
    }
}
