//! Identifies a session in a report by its title, directory and date.

use console::measure_text_width;
use forge::messages::CliViewMessage;
use forge::service::{LogLocation, SessionLabel, Timestamp};

use super::context::Context;
use super::language::{align_left, localize};
use super::output::{
    Output, escape_controls, format_local_time, get_terminal_width, truncate_to_line,
};

const MAX_TITLE_WIDTH: usize = 48;
const MAX_DIRECTORY_WIDTH: usize = 32;
/// The width of `2027-01-08`.
const DATE_WIDTH: usize = 10;
const MIN_FLEXIBLE_WIDTH: usize = 24;
/// The width of a short id.
const NAME_WIDTH: usize = 8;
/// The width of `999.9 MB`.
pub const SIZE_WIDTH: usize = 8;
/// The maximum width of a row of a session table.
pub const MAX_LINE_WIDTH: usize = 110;
pub const COLUMN_GAP: &str = "  ";

/// Truncates `path` to `width` columns at its start, because its end identifies the project.
pub fn truncate_path(path: &str, width: usize) -> String {
    let path = escape_controls(path).replace(['\n', '\t'], " ");
    if measure_text_width(&path) <= width {
        return path;
    }
    let mut suffixes = path.char_indices().map(|(offset, _)| &path[offset..]);
    let suffix = suffixes.find(|suffix| measure_text_width(suffix) < width);
    format!("…{}", suffix.unwrap_or_default())
}

fn format_title(label: &SessionLabel, width: usize) -> String {
    match &label.title {
        Some(title) => truncate_to_line(title, width),
        None => localize(CliViewMessage::Untitled),
    }
}

fn format_date(label: &SessionLabel) -> Option<String> {
    let time = format_local_time(Timestamp(label.active_at?));
    time.split(' ').next().map(String::from)
}

/// Formats the known parts of `label` on one escaped line.
pub fn format_label(label: &SessionLabel) -> String {
    let mut parts = vec![format_title(label, MAX_TITLE_WIDTH)];
    parts.extend((label.cwd.as_ref()).map(|cwd| truncate_path(cwd, usize::MAX)));
    parts.extend(format_date(label));
    parts.join(COLUMN_GAP)
}

/// Formats `label` as escaped columns of at most `width` in total, whose widths depend only on `width`.
fn format_label_columns(label: &SessionLabel, width: usize) -> String {
    let flexible_width = width
        .saturating_sub(DATE_WIDTH + 2 * COLUMN_GAP.len())
        .max(MIN_FLEXIBLE_WIDTH);
    let directory_width = (flexible_width * 2 / 5).min(MAX_DIRECTORY_WIDTH);
    let title_width = (flexible_width - directory_width).min(MAX_TITLE_WIDTH);
    let directory = truncate_path(label.cwd.as_deref().unwrap_or("-"), directory_width);
    [
        align_left(format_title(label, title_width), title_width),
        align_left(&directory, directory_width),
        align_left(format_date(label).as_deref().unwrap_or("-"), DATE_WIDTH),
    ]
    .join(COLUMN_GAP)
}

/// Prints the short id of the session at `location`, and its `label`.
pub fn print_session_heading(context: &Context, location: &LogLocation, label: &SessionLabel) {
    let name = context.service.get_short_name(location);
    (context.output).print_escaped(format_args!("{name}{COLUMN_GAP}{}", format_label(label)));
}

/// Returns the number of columns that a line can use, which is unlimited if stdout is not a terminal.
pub fn get_available_width() -> usize {
    // Some consoles wrap a line that fills the last column.
    get_terminal_width().map_or(usize::MAX, |width| width.saturating_sub(1))
}

/// Formats the escaped `name`, then `cells`, which ends with its column gap, then `label`, in at most `width` columns.
/// At a terminal, a `name` that is no short id is on a line of its own.
pub fn format_labeled_row(name: &str, cells: &str, label: &SessionLabel, width: usize) -> String {
    let mut row = align_left(name, NAME_WIDTH);
    if measure_text_width(&row) > NAME_WIDTH && get_terminal_width().is_some() {
        row += &format!("\n{}", align_left("", NAME_WIDTH));
    }
    let label_width =
        width.saturating_sub(NAME_WIDTH + COLUMN_GAP.len() + measure_text_width(cells));
    let label = format_label_columns(label, label_width);
    format!("{row}{COLUMN_GAP}{cells}{label}")
}

/// Prints `name`, `cells` and `label` as a table row that fits the terminal.
pub fn print_labeled_row(output: &Output, name: &str, cells: &str, label: &SessionLabel) {
    let width = get_available_width().min(MAX_LINE_WIDTH);
    let cells = format!("{cells}{COLUMN_GAP}");
    output.print_line(format_labeled_row(&escape_controls(name), &cells, label, width).trim_end());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn path_truncation_counts_wide_characters_as_two_columns() {
        assert_eq!(truncate_path("/项目/日志", 6), "…/日志");
    }

    #[test]
    fn columns_have_the_same_width_for_any_label() {
        let label = SessionLabel {
            title: Some("很长的标题".repeat(20)),
            cwd: Some("/项目".repeat(20)),
            active_at: Some(1),
        };
        for label in [label, SessionLabel::default()] {
            assert_eq!(measure_text_width(&format_label_columns(&label, 53)), 53);
        }
    }
}
