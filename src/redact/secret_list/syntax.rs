//! The syntax of one line of a secrets file.

use super::values::is_variable_name;
use crate::redact::detect::{is_random, is_secret_name};

/// The keywords that can precede an assignment, in lower case.
const KEYWORDS: [&str; 4] = ["export ", "set ", "$env:", "- "];

/// Returns the text inside the quotes of `value`, which a comment, a comma or a semicolon may follow.
pub(super) fn strip_quotes(value: &str) -> Option<&str> {
    let quotes = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”')];
    let (open, close) = quotes
        .into_iter()
        .find(|(open, _)| value.starts_with(*open))?;
    let rest = &value[open.len_utf8()..];
    let ends_value = |after: &str| {
        matches!(after, "" | "," | ";")
            || after.trim_start_matches([' ', '\t', ';']).starts_with('#')
    };
    let (end, _) = rest
        .match_indices(close)
        .find(|(index, quote)| ends_value(&rest[index + quote.len()..]))?;
    Some(&rest[..end])
}

/// Returns the unquoted `value` without a trailing comment or semicolon.
pub(super) fn strip_comment(value: &str) -> &str {
    let comment_start = [" #", "\t#"]
        .into_iter()
        .filter_map(|marker| value.find(marker))
        .min();
    value[..comment_start.unwrap_or(value.len())]
        .trim_end()
        .trim_end_matches(';')
}

fn strip_keyword<'l>(line: &'l str, keyword: &str) -> Option<&'l str> {
    let (head, rest) = line.split_at_checked(keyword.len())?;
    head.eq_ignore_ascii_case(keyword)
        .then(|| rest.trim_start())
}

fn is_name(name: &str) -> bool {
    name.starts_with(|character: char| character.is_alphabetic() || character == '_')
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || "_.-".contains(character))
}

/// Returns the name and the value of an assignment in `.env`, YAML, shell, cmd.exe or PowerShell syntax.
pub(super) fn split_assignment(line: &str) -> Option<(&str, &str)> {
    let mut line = line.trim_start_matches(['#', ' ']);
    if let Some(arguments) = strip_keyword(line, "setx ") {
        return arguments
            .split_once(' ')
            .map(|(name, value)| (name, value.trim()));
    }
    if let Some(rest) = KEYWORDS
        .into_iter()
        .find_map(|keyword| strip_keyword(line, keyword))
    {
        // cmd.exe quotes the whole assignment: `set "NAME=value"`.
        line = strip_quotes(rest).unwrap_or(rest);
    }
    let (offset, operator) = line.match_indices(['=', ':', '：', '＝']).next()?;
    let name = line[..offset].trim();
    let name = strip_quotes(name).unwrap_or(name);
    let value = &line[offset + operator.len()..];
    let is_assignment = match operator {
        // A Base64 secret ends in padding.
        "=" => {
            !value.bytes().all(|byte| byte == b'=') || (value.is_empty() && is_variable_name(name))
        }
        // A colon without a space is part of a URL or of `user:password`.
        ":" => {
            value.is_empty()
                || value.starts_with([' ', '\t', '"'])
                || is_secret_name(name.as_bytes())
        }
        _ => true,
    };
    (is_assignment && is_name(name)).then_some((name, value.trim()))
}

/// Whether `line` is a section header such as `[database]`, a rule or a bracket.
pub(super) fn is_decoration(line: &str) -> bool {
    let section_name = line
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    section_name.is_some_and(|name| name.split(' ').all(is_name) && !is_random(name.as_bytes()))
        || line
            .chars()
            .all(|character| "-={}[],; ".contains(character))
}

/// Returns the column names, without spaces, if `line` is the header of a CSV file with a column of secrets.
pub(super) fn parse_csv_header(line: &str, next_line: &str) -> Option<Vec<String>> {
    let names: Vec<String> = line
        .split(',')
        .map(|name| name.replace([' ', '"'], ""))
        .collect();
    let is_header = names.len() > 1
        && names.len() == next_line.split(',').count()
        && names.iter().all(|name| is_name(name))
        && names.iter().any(|name| is_secret_name(name.as_bytes()));
    is_header.then_some(names)
}
