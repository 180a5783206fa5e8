//! Prints the advisories of sessions.

use console::style;
use forge::messages::{AdviceMessage, Count, DisplayMessage, Noun};
use forge::service::{
    Advisory, AdvisoryCode, AdvisoryFix, Diagnosis, LogLocation, NEW_DIRECTORY, group_by_directory,
};
use serde::Serialize;

use super::context::Context;
use super::language::localize;
use super::output::{escape_controls, truncate_to_line};

const MAX_DETAIL_WIDTH: usize = 600;

#[derive(Serialize)]
pub struct AdvisoryJson<'a> {
    code: AdvisoryCode,
    detail: &'a DisplayMessage,
    fix: String,
}

fn format_fix(context: &Context, location: &LogLocation, advisory: &Advisory) -> String {
    let command = advisory.fix.build_command(location, NEW_DIRECTORY);
    context.service.format_fix_command(&command)
}

pub fn build_advisories_json<'a>(
    context: &Context,
    diagnosis: &'a Diagnosis,
) -> Vec<AdvisoryJson<'a>> {
    let to_json = |advisory: &'a Advisory| AdvisoryJson {
        code: advisory.code,
        detail: &advisory.detail,
        fix: format_fix(context, &diagnosis.location, advisory),
    };
    diagnosis.advisories.iter().map(to_json).collect()
}

/// Prints the code, the detail and the fix of `advisory`, which belongs to the session at `location`.
pub fn print_advisory(context: &Context, location: &LogLocation, advisory: &Advisory) {
    let detail = truncate_to_line(&localize(&advisory.detail), MAX_DETAIL_WIDTH);
    context
        .output
        .print_wrapped(format!("  {}: {detail}", style(advisory.code).yellow()));
    let command = format_fix(context, location, advisory);
    context.output.print_message(format_args!(
        "    {}",
        AdviceMessage::FixCommand { command }
    ));
}

/// The advisories of a scan, whose fixes follow its summary.
#[derive(Default)]
pub struct AdvisoryList {
    /// The advisories that need a new directory, each with the current one.
    moves: Vec<(String, (LogLocation, Advisory))>,
    others: Vec<(LogLocation, Advisory)>,
}

impl AdvisoryList {
    pub fn add_diagnosis(&mut self, diagnosis: &Diagnosis) {
        for advisory in &diagnosis.advisories {
            let entry = (diagnosis.location.clone(), advisory.clone());
            match &advisory.fix {
                AdvisoryFix::MoveFrom(directory) => self.moves.push((directory.clone(), entry)),
                _ => self.others.push(entry),
            }
        }
    }

    /// Prints one line for each fix. The sessions at or below one directory share a line.
    pub fn print_fixes(mut self, context: &Context) {
        let print_line = |code: AdvisoryCode, message: AdviceMessage| {
            let text = localize(message);
            let line = format!("{}: {}", style(code).yellow(), escape_controls(&text));
            context.output.print_wrapped(line);
        };
        for mut group in group_by_directory(self.moves) {
            if group.sessions.len() == 1 {
                self.others.append(&mut group.sessions);
                continue;
            }
            let (_, advisory) = &group.sessions[0];
            let message = AdviceMessage::SharedDirectory {
                sessions: Count(group.sessions.len(), Noun::Session),
                detail: advisory.detail.clone(),
                command: context
                    .service
                    .format_fix_command(&group.build_move_command(NEW_DIRECTORY)),
            };
            print_line(advisory.code, message);
        }
        for (location, advisory) in &self.others {
            let command = format_fix(context, location, advisory);
            print_line(advisory.code, AdviceMessage::FixCommand { command });
        }
    }
}
