//! One multi-pattern search for the `match` and `old` strings of all lines.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::line::BatchLine;
use crate::json::JsString;
use crate::transcript::{BlockSelector, KindFilter, TextKind};

pub(super) struct Patterns<'l> {
    automaton: AhoCorasick,
    /// Indexed by the automaton's pattern id.
    lines_by_pattern: Vec<Vec<(&'l BatchLine, KindFilter)>>,
    /// The distinct filters of those lines.
    kind_filters: Vec<KindFilter>,
}

/// The string that `line` searches for, and the kinds of block that it searches.
fn get_pattern(line: &BatchLine) -> Option<(&str, KindFilter)> {
    if let Some(replace) = line.as_replace() {
        return Some((&replace.old, replace.kinds));
    }
    let patch = line.as_patch()?;
    match patch.selector {
        BlockSelector::Match(pattern) => Some((pattern, patch.kinds)),
        _ => None,
    }
}

impl<'l> Patterns<'l> {
    pub fn build(lines: &[&'l BatchLine]) -> Result<Patterns<'l>> {
        let mut groups: HashMap<&str, Vec<_>> = HashMap::new();
        let mut kind_filters = Vec::new();
        for &line in lines {
            let Some((pattern, kinds)) = get_pattern(line) else {
                continue;
            };
            groups.entry(pattern).or_default().push((line, kinds));
            if !kind_filters.contains(&kinds) {
                kind_filters.push(kinds);
            }
        }
        let (patterns, lines_by_pattern): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
        Ok(Patterns {
            automaton: AhoCorasick::new(patterns)?,
            lines_by_pattern,
            kind_filters,
        })
    }

    /// Whether any line searches blocks of `kind`.
    pub fn is_searched(&self, kind: TextKind) -> bool {
        self.kind_filters.iter().any(|filter| filter.matches(kind))
    }

    /// The lines whose pattern occurs in `text` and whose filter accepts its `kind`, in plan order.
    pub fn find_lines(&self, text: &JsString, kind: TextKind) -> Vec<&'l BatchLine> {
        if self.lines_by_pattern.is_empty() {
            return Vec::new();
        }
        let mut pattern_ids = BTreeSet::new();
        for text in kind
            .decode_escaped_strings(text.as_bytes())
            .iter()
            .chain([text])
        {
            for occurrence in self.automaton.find_overlapping_iter(text.as_bytes()) {
                pattern_ids.insert(occurrence.pattern().as_usize());
            }
        }
        let candidates = pattern_ids
            .into_iter()
            .flat_map(|id| &self.lines_by_pattern[id]);
        let mut lines: Vec<&BatchLine> = candidates
            .filter(|(_, kinds)| kinds.matches(kind))
            .map(|(line, _)| *line)
            .collect();
        lines.sort_by_key(|line| line.number);
        lines
    }
}
