//! Replaces the help texts of a clap command with those of the Fluent files in `zh-CN/`.
//!
//! Each command has a file, whose ids are `about`, `after-help`, the argument ids, and `ARGUMENT-VALUE` for a
//! possible value. An id that it lacks is read from `shared.ftl`.

use clap::{Arg, Command};
use forge::messages::{HelpMessage, Language, Translation};

macro_rules! include_files {
    ($($name:ident)*) => {
        &[$((stringify!($name), include_str!(concat!("zh-CN/", stringify!($name), ".ftl")))),*]
    };
}

pub(super) const SHARED_FILE: &str = "shared";

/// The name and the text of each Fluent file.
pub(super) const FILES: &[(&str, &str)] = include_files!(
    shared forge help bake batch compact completions diagnose diff drop edit export fork grep history import insert
    inspect ls mv patch prune redact repair restore rewind rm set show slim undo
);

/// Returns the text of an id for a command name.
pub(super) type TextLookup<'a> = &'a dyn Fn(&str, &str) -> Option<String>;

/// Returns the default value, the aliases and the possible values of `argument`, as a suffix of its help text.
fn describe_values(argument: &Arg, get_text: &dyn Fn(&str) -> Option<String>) -> String {
    let mut notes = Vec::new();
    let mut list = String::new();
    if let Some(aliases) = argument
        .get_visible_aliases()
        .filter(|aliases| !aliases.is_empty())
    {
        let names = aliases.iter().map(|alias| format!("--{alias}")).collect();
        notes.push(HelpMessage::Aliases { names });
    }
    if argument.get_action().takes_values() && !argument.is_hide_default_value_set() {
        let defaults = argument.get_default_values().iter();
        let values: Vec<_> = defaults.map(|value| value.display().to_string()).collect();
        if !values.is_empty() {
            notes.push(HelpMessage::DefaultValue { values });
        }
    }
    if !argument.is_hide_possible_values_set() {
        let mut values = Vec::new();
        for value in argument
            .get_possible_values()
            .iter()
            .filter(|value| !value.is_hide_set())
        {
            let name = value.get_name().to_string();
            let id = format!("{}-{name}", argument.get_id());
            match value.get_help().and_then(|_| get_text(&id)) {
                Some(description) => {
                    list += &format!("\n{}", HelpMessage::PossibleValue { name, description })
                }
                None => values.push(name),
            }
        }
        if !values.is_empty() {
            notes.push(HelpMessage::PossibleValues { values });
        }
    }
    notes
        .iter()
        .map(|note| format!(" {note}"))
        .collect::<String>()
        + &list
}

fn translate_argument(mut argument: Arg, get_text: &dyn Fn(&str) -> Option<String>) -> Arg {
    if argument.is_hide_set() {
        return argument;
    }
    if let Some(text) = get_text(argument.get_id().as_str()) {
        let help = text + &describe_values(&argument, get_text);
        argument = argument.help(help).long_help(None).visible_alias(None);
        if argument.get_action().takes_values() {
            argument = argument.hide_default_value(true).hide_possible_values(true);
        }
    }
    argument
}

fn translate_tree(mut command: Command, lookup: TextLookup) -> Command {
    let name = command.get_name().to_string();
    let get_text = |id: &str| lookup(&name, id);
    if let Some(about) = get_text("about") {
        command = command.about(about).long_about(None);
    }
    if let Some(after_help) = command
        .get_after_help()
        .and_then(|_| get_text("after-help"))
    {
        command = command.after_help(after_help).after_long_help(None);
    }
    let style = command.get_styles().get_usage();
    // The heading is as wide as `Usage: `, to which clap aligns further lines of the usage.
    let heading = format!("{style}{}:{style:#}  ", HelpMessage::UsageHeading);
    command
        .help_template(format!(
            "{{about-with-newline}}\n{heading}{{usage}}\n\n{{all-args}}{{after-help}}"
        ))
        .term_width(0)
        .mut_args(|argument| translate_argument(argument, &get_text))
        .mut_subcommands(|subcommand| translate_tree(subcommand, lookup))
}

/// Returns `command` with the texts of `lookup`, and with line wrapping disabled.
pub(super) fn translate_with(mut command: Command, lookup: TextLookup) -> Command {
    // This adds `--help`, `--version` and the `help` command, and copies the global options to each command.
    command.build();
    Language::Chinese.apply(|| translate_tree(command, lookup))
}

/// Returns `command` with Chinese help texts.
pub fn translate_command(command: Command) -> Command {
    let translations: Vec<_> = FILES
        .iter()
        .map(|(name, source)| (*name, Translation::new(source)))
        .collect();
    let find_text = |file_name: &str, id: &str| {
        let (_, translation) = translations.iter().find(|(name, _)| *name == file_name)?;
        translation.format(id, &[])
    };
    translate_with(command, &|name, id| {
        find_text(name, id).or_else(|| find_text(SHARED_FILE, id))
    })
}

/// Translates the headings of a rendered `page`. With headings of its own, clap would reorder the arguments.
pub fn translate_headings(mut page: String) -> String {
    let headings = [
        HelpMessage::CommandsHeading,
        HelpMessage::ArgumentsHeading,
        HelpMessage::OptionsHeading,
        HelpMessage::GlobalOptionsHeading,
    ];
    for heading in headings {
        page = page.replace(
            &format!("{heading}:"),
            &Language::Chinese.render(format_args!("{heading}:")),
        );
    }
    page
}
