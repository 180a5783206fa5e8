//! Wraps lines by display width. clap breaks only at spaces, which Chinese does not have.

use std::collections::BTreeSet;
use std::ops::Range;

use console::measure_text_width;

/// Splits `text` at the positions where a line may end. `spans`, options and other ASCII words stay whole.
fn split_words<'t>(text: &'t str, spans: &[Range<usize>]) -> Vec<&'t str> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut offsets =
        BTreeSet::from_iter(unicode_linebreak::linebreaks(text).map(|(offset, _)| offset));
    // Unicode allows no break before `/` or `.`, with which a path or a command can start.
    let span_starts = spans.iter().map(|span| span.start);
    offsets.extend(span_starts.filter(|offset| text[..*offset].ends_with([' ', '：'])));
    for offset in offsets {
        let is_inside_word = text[..offset].ends_with(|last: char| last.is_ascii() && last != ' ')
            && text[offset..].starts_with(|next: char| next.is_ascii());
        let is_inside_span = (spans.iter()).any(|span| span.start < offset && offset < span.end);
        if !is_inside_word && !is_inside_span {
            words.push(&text[start..offset]);
            start = offset;
        }
    }
    words
}

/// Joins `prefix` and `words` into lines of `width` columns. Each continuation line starts with `indent` spaces.
fn fill_lines(prefix: &str, words: &[&str], indent: usize, width: usize) -> String {
    let mut wrapped = prefix.to_string();
    let mut column = measure_text_width(prefix);
    for word in words {
        if column > indent && column + measure_text_width(word.trim_end()) > width {
            wrapped.truncate(wrapped.trim_end_matches(' ').len());
            wrapped += &format!("\n{:indent$}", "");
            column = indent;
        }
        wrapped += word;
        column += measure_text_width(word);
    }
    wrapped
}

/// Returns the offset of the last column of `line`, which follows two spaces, and of the text of a list item in it.
fn find_last_column(line: &str) -> usize {
    let offset = line.rfind("  ").map_or(0, |offset| offset + 2);
    line.len() - line[offset..].trim_prefix("- ").len()
}

/// Wraps each line of `page` to `width` columns, and aligns its continuation lines with its last column.
pub fn wrap_page(page: &str, width: usize) -> String {
    let mut wrapped = String::new();
    for line in page.lines().map(str::trim_end) {
        let (prefix, text) = line.split_at(find_last_column(line));
        let indent = measure_text_width(prefix).min(width * 2 / 3);
        wrapped += &fill_lines(prefix, &split_words(text, &[]), indent, width);
        wrapped.push('\n');
    }
    wrapped
}

/// Whether `word` starts a path. An event type such as `tool/call` does not.
fn starts_path(word: &str) -> bool {
    match word.matches('/').count() {
        _ if word.contains('\\') => true,
        0 => false,
        1 => !word.is_ascii() || word.starts_with(['/', '.', '~']),
        _ => true,
    }
}

/// Returns the span of each path in `text`. A path can contain spaces, so its span extends to the end of the clause.
fn find_paths(text: &str) -> Vec<Range<usize>> {
    const CHINESE_DELIMITERS: [char; 4] = ['，', '。', '；', '：'];
    let mut spans = Vec::new();
    let mut path_start = None;
    let mut offset = 0;
    for word in text.split_inclusive(|next| next == ' ' || CHINESE_DELIMITERS.contains(&next)) {
        if starts_path(word) {
            path_start.get_or_insert(offset);
        }
        offset += word.len();
        if word.ends_with(CHINESE_DELIMITERS) || word.trim_end().ends_with([',', ';', ':']) {
            spans.extend(path_start.take().map(|start| start..offset));
        }
    }
    spans.extend(path_start.map(|start| start..offset));
    spans
}

/// Returns the span of each quotation in backticks, and of a command outside of them, which ends `text`.
fn find_commands(text: &str, find_command: &dyn Fn(&str) -> Option<usize>) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut offset = 0;
    for (index, segment) in text.split('`').enumerate() {
        let end = offset + segment.len() + 1;
        if index % 2 == 1 {
            spans.push(offset - 1..end);
        } else if let Some(start) = find_command(segment) {
            spans.push(offset + start..text.len());
        }
        offset = end;
    }
    spans
}

/// Wraps each line of `message`, which follows `label`, to `width` columns.
///
/// Commands and paths stay whole, so that they can be copied. `find_command` returns the offset of a command in a text.
pub fn wrap_message(
    label: &str,
    message: &str,
    width: usize,
    find_command: &dyn Fn(&str) -> Option<usize>,
) -> String {
    let mut lines = Vec::new();
    let mut label = label;
    for line in message.split('\n') {
        let text = line.trim_start_matches(' ');
        let prefix = format!("{label}{}", &line[..line.len() - text.len()]);
        let spans = [find_paths(text), find_commands(text, find_command)].concat();
        let words = split_words(text, &spans);
        lines.push(fill_lines(
            &prefix,
            &words,
            measure_text_width(&prefix),
            width,
        ));
        label = "";
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn continuation_lines_align_with_the_description() {
        assert_eq!(
            wrap_page("  -a  一二三四五六七", 16),
            "  -a  一二三四五\n      六七\n"
        );
    }

    #[test]
    fn options_stay_whole_and_no_line_starts_with_closing_punctuation() {
        assert_eq!(wrap_page("加上 --dry-run", 11), "加上\n--dry-run\n");
        assert_eq!(wrap_page("一二三。四", 6), "一二\n三。四\n");
    }

    #[test]
    fn messages_wrap_between_commands_and_paths_but_not_inside_them() {
        let wrap = |message| wrap_message("注: ", message, 16, &|text| text.find("forge "));
        assert_eq!(wrap("一二三四五六七"), "注: 一二三四五六\n    七");
        assert_eq!(
            wrap("可用 `forge show a` 查看"),
            "注: 可用\n    `forge show a`\n    查看"
        );
        assert_eq!(
            wrap("方法：forge set a --title 新的 标题"),
            "注: 方法：\n    forge set a --title 新的 标题"
        );
        for path in [
            r"C:\用户\张 三\新建文件夹（2）",
            "/home/my old project",
            "项目目录/会话日志文件",
        ] {
            let message = format!("位于 {path}，请看");
            let wrapped = wrap_message("", &message, 12, &|_| None);
            assert_eq!(wrapped, format!("位于\n{path}，\n请看"));
        }
    }
}
