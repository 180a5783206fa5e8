//! Selects the language of the text for people, and formats text in it.

use std::env;
use std::fmt::Display;
use std::sync::OnceLock;

use console::{Alignment, pad_str};
use forge::messages::{HelpMessage, Language};

const LANGUAGE_VARIABLE: &str = "FORGE_LANG";
/// The variables that set the locale of messages on Unix, in order of precedence.
const LOCALE_VARIABLES: [&str; 3] = ["LC_ALL", "LC_MESSAGES", "LANG"];

#[derive(Clone, Copy, Default)]
struct Selection {
    language: Language,
    is_json: bool,
}

static SELECTION: OnceLock<Selection> = OnceLock::new();

fn get_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn detect_system_language() -> Language {
    // sys-locale would let LANGUAGE override `LC_ALL=C`, and reads no variable on macOS.
    let unix_locale = LOCALE_VARIABLES.into_iter().find_map(get_variable);
    let locale = unix_locale
        .filter(|_| cfg!(unix))
        .or_else(sys_locale::get_locale);
    locale
        .as_deref()
        .and_then(Language::from_locale)
        .unwrap_or_default()
}

/// Returns the value of `--lang` from a command line that clap did not parse to its end.
pub fn find_language_argument() -> Option<Language> {
    let mut arguments = env::args_os().take_while(|argument| argument != "--");
    while let Some(argument) = arguments.next() {
        if argument == "--lang" {
            return Language::from_locale(arguments.next()?.to_str()?);
        }
        if let Some(value) = argument.to_string_lossy().strip_prefix("--lang=") {
            return Language::from_locale(value);
        }
    }
    None
}

/// Selects `option`, else the language of `FORGE_LANG`, else that of the system. Returns a note if the variable is invalid.
pub fn select_language(option: Option<Language>, is_json: bool) -> Option<HelpMessage> {
    let variable = get_variable(LANGUAGE_VARIABLE);
    let requested = option.or_else(|| Language::from_locale(variable.as_ref()?));
    let language = requested.unwrap_or_else(detect_system_language);
    SELECTION.get_or_init(|| Selection { language, is_json });
    let value = variable.filter(|_| requested.is_none())?;
    Some(HelpMessage::LanguageVariableIgnored { value })
}

/// Returns the selected language, also with `--json`. It is that of files for people, such as an exported page.
pub fn get_selected_language() -> Language {
    SELECTION.get().copied().unwrap_or_default().language
}

/// Returns the language of stdout and stderr, which is English with `--json`.
pub fn get_output_language() -> Language {
    let selection = SELECTION.get().filter(|selection| !selection.is_json);
    selection.copied().unwrap_or_default().language
}

/// Formats `text` in the language of the output.
///
/// Use it instead of `to_string` for a message, and with `format_args!` instead of `format!`.
pub fn localize(text: impl Display) -> String {
    get_output_language().render(text)
}

/// Localizes `text` and appends spaces to fill `width` terminal columns.
pub fn align_left(text: impl Display, width: usize) -> String {
    pad_str(&localize(text), width, Alignment::Left, None).into_owned()
}

/// Localizes `text` and prepends spaces to fill `width` terminal columns.
pub fn align_right(text: impl Display, width: usize) -> String {
    pad_str(&localize(text), width, Alignment::Right, None).into_owned()
}
