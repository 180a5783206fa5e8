//! Groups the commands of the top-level help page by job. clap has only one heading for all commands.

use forge::messages::{HelpMessage, Language};

/// The first command of each group, with the group's heading. A group ends where the next one starts.
const GROUPS: [(&str, HelpMessage); 7] = [
    ("ls", HelpMessage::ReadHeading),
    ("diagnose", HelpMessage::RepairHeading),
    ("edit", HelpMessage::EditHeading),
    ("undo", HelpMessage::UndoHeading),
    ("export", HelpMessage::ShareHeading),
    ("redact", HelpMessage::CleanUpHeading),
    ("completions", HelpMessage::OtherHeading),
];

/// Replaces clap's heading of the commands in a rendered `page` by a heading in `language` for each group.
pub fn insert_group_headings(page: &str, language: Language) -> String {
    let clap_heading = Language::English.render(format_args!("{}:", HelpMessage::CommandsHeading));
    let mut styled_heading = None;
    let mut groups = GROUPS.iter().peekable();
    let mut output = String::new();
    for line in page.split_inclusive('\n') {
        let text = console::strip_ansi_codes(line);
        if text.trim_end() == clap_heading {
            styled_heading = Some(line);
            continue;
        }
        if let Some(styled_heading) = styled_heading
            && let Some((_, heading)) =
                groups.next_if(|(command, _)| text.starts_with(&format!("  {command} ")))
        {
            if !output.ends_with("\n\n") {
                output.push('\n');
            }
            output += &styled_heading
                .replace(&clap_heading, &language.render(format_args!("{heading}:")));
        }
        output += line;
    }
    output
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::command_line::Cli;

    #[test]
    fn every_group_has_a_heading_before_its_first_command() {
        let page = Cli::command().render_help().to_string();
        let grouped_page = insert_group_headings(&page, Language::English);
        for (command, heading) in GROUPS {
            assert!(
                grouped_page.contains(&format!("\n\n{heading}:\n  {command} ")),
                "{grouped_page}"
            );
        }
    }
}
