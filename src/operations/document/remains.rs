//! Detecting text of a block whose marker was deleted, which would otherwise join the preceding block.

use std::collections::{HashMap, HashSet};

use super::block_text::is_blank;

/// Three consecutive characters of a line, without its whitespace.
type Trigram = [char; 3];

fn list_trigrams(line: &str) -> Vec<Trigram> {
    let characters = Vec::from_iter(line.chars().filter(|character| !character.is_whitespace()));
    characters.array_windows().copied().collect()
}

/// Returns the index of the first of `lines` that may remain of one of the `deleted_texts`, and the index of that text.
///
/// `lines` are the changed text of the preceding block, which had the text `original`. The result is a new line that
/// a deleted text has or resembles, a line after the end of `original`, or the start of a new last paragraph.
pub(super) fn find_remains(
    lines: &[&str],
    original: &str,
    deleted_texts: &[String],
) -> Option<(usize, usize)> {
    let original_lines = Vec::from_iter(original.lines().map(str::trim));
    let mut unmatched_counts: HashMap<&str, usize> = HashMap::new();
    for line in &original_lines {
        *unmatched_counts.entry(line).or_default() += 1;
    }
    let mut text_indexes_by_line = HashMap::new();
    for (text_index, text) in deleted_texts.iter().enumerate().rev() {
        text_indexes_by_line.extend(text.lines().map(|line| (line.trim(), text_index)));
    }
    let last_line = original_lines.iter().rfind(|line| !is_blank(line));
    // If the last line was changed, the text ends after the original number of lines or earlier.
    let mut end_index = original_lines.len().max(1);
    let mut last_retained_index = None;
    let mut new_line_indexes = Vec::new();
    for (index, line) in lines.iter().map(|line| line.trim()).enumerate() {
        if is_blank(line) {
            continue;
        }
        if let Some(count @ 1..) = unmatched_counts.get_mut(line) {
            *count -= 1;
            last_retained_index = Some(index);
            if *count == 0 && Some(&line) == last_line {
                end_index = index + 1;
            }
        } else if let Some(&text_index) = text_indexes_by_line.get(line) {
            return Some((index, text_index));
        } else {
            new_line_indexes.push(index);
        }
    }
    if let Some(index) = (end_index..lines.len()).find(|&index| !is_blank(lines[index])) {
        return Some((index, 0));
    }

    unmatched_counts.retain(|_, count| *count > 0);
    let replaced_trigrams: HashSet<Trigram> = unmatched_counts
        .into_keys()
        .flat_map(list_trigrams)
        .collect();
    let mut text_indexes_by_trigram = HashMap::new();
    for (text_index, text) in deleted_texts.iter().enumerate().rev() {
        let trigrams = text.lines().flat_map(list_trigrams);
        text_indexes_by_trigram.extend(trigrams.map(|trigram| (trigram, text_index)));
    }
    let first_text_index = lines.iter().position(|line| !is_blank(line))?;
    for index in new_line_indexes {
        let trigrams = list_trigrams(lines[index]);
        let replaced_count = trigrams
            .iter()
            .filter(|trigram| replaced_trigrams.contains(*trigram))
            .count();
        let text_indexes = Vec::from_iter(
            trigrams
                .iter()
                .filter_map(|trigram| text_indexes_by_trigram.get(trigram)),
        );
        if text_indexes.len() > replaced_count && text_indexes.len() * 2 >= trigrams.len() {
            return Some((index, *text_indexes[0]));
        }
        // A deleted marker leaves the blank line that preceded it.
        let starts_final_paragraph = index > first_text_index
            && Some(index) > last_retained_index
            && is_blank(lines[index - 1]);
        if starts_final_paragraph && replaced_count * 2 <= trigrams.len() {
            return Some((index, 0));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORIGINAL: &str =
        "先读取配置文件。\n然后检查端口。\n再启动服务。\n\n最后确认日志中没有错误。";

    fn find_remains_index(text: &str) -> Option<usize> {
        let deleted = ["The service listens on port 8080.".into()];
        let lines = Vec::from_iter(text.lines());
        find_remains(&lines, ORIGINAL, &deleted).map(|(index, _)| index)
    }

    #[test]
    fn changed_remains_are_found_after_a_shortened_block() {
        for (text, expected_index) in [
            ("先读取配置。\nThe service listens on port 9090.", 1),
            ("The service listens on port 9090.", 0),
            ("先读取配置。\n\nAll done.", 2),
            ("先读取配置文件。\n\n好", 2),
        ] {
            assert_eq!(find_remains_index(text), Some(expected_index), "{text}");
        }
    }

    #[test]
    fn a_shortened_block_has_no_remains() {
        for text in [
            "先读取配置。",
            "先读取配置文件。\n完成。\n",
            "先读取配置文件。\n\n最后确认日志中没有警告。",
            "新的开头\n\n另一段\n\n最后确认日志中没有错误。",
        ] {
            assert_eq!(find_remains_index(text), None, "{text}");
        }
    }
}
