//! The marker lines of a document, and splitting a saved document into the changes to its blocks.
//!
//! Every marker ends with a tag that is a digest of the document's blocks. A text cannot contain its own digest,
//! so no line of it is taken for a marker, not even a line of another document.

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use super::block_text::{decode_modified_text, encode_text, is_blank};
use super::remains::find_remains;
use crate::error::{Error, ErrorCode};
use crate::json::JsString;
use crate::messages::{DisplayMessage, DocumentMessage as Message};

const MARKER_PREFIX: &str = "@@@";
/// The word before the address in the marker of a block that is to be dropped.
const DROP_WORD: &str = "drop";
const TAG_PREFIX: &str = "forge:";
/// No legacy code page has all of these characters, so a conversion through one changes them.
const ENCODING_PROBE: &str = "é文한✓";

/// The values of the begin marker, which identify the blocks of a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct DocumentHeader {
    pub turns: RangeInclusive<u32>,
    /// The number of blocks. Further ones in `turns` were added after the document was made.
    pub block_count: usize,
    pub digest: u32,
}

/// A block as it was when the document was made.
pub(super) struct Section {
    pub address: String,
    /// The kind and the turn, for the reader.
    pub description: String,
    pub text: JsString,
}

/// What a saved document does to one section.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum SectionChange {
    Unchanged,
    Deleted,
    /// `line` is the number of the marker's line.
    Modified {
        text: JsString,
        line: usize,
    },
}

/// Returns an error about the document's line with the number `line`.
fn build_line_error(code: ErrorCode, line: usize, message: Message, hint: Message) -> Error {
    let message = message.into();
    code.with_message(Message::AtLine { line, message })
        .with_hint(hint)
}

fn build_syntax_error(line_index: usize, message: Message, hint: Message) -> Error {
    build_line_error(ErrorCode::BadInput, line_index + 1, message, hint)
}

/// Splits `line` into its words, so that a marker is recognized whatever whitespace separates them.
fn split_words(line: &str) -> Vec<&str> {
    line.split(JsString::is_space)
        .filter(|word| !word.is_empty())
        .collect()
}

impl DocumentHeader {
    pub fn format_turns(&self) -> String {
        format!("{}..{}", self.turns.start(), self.turns.end())
    }

    fn format_tag(&self) -> String {
        format!("{TAG_PREFIX}{:08x}", self.digest)
    }

    fn format_marker(&self, content: &str) -> String {
        format!("{MARKER_PREFIX} {content} {}", self.format_tag())
    }

    fn format_section_marker(&self, section: &Section) -> String {
        self.format_marker(&format!("{} {}", section.address, section.description))
    }

    fn format_drop_marker(&self, section: &Section) -> String {
        self.format_marker(&format!(
            "{DROP_WORD} {} {}",
            section.address, section.description
        ))
    }

    /// Returns the header in the begin marker `line`.
    fn parse_marker(line: &str) -> Option<DocumentHeader> {
        let words = split_words(line);
        let [MARKER_PREFIX, "begin", turns, block_count, _encoding, tag] = words[..] else {
            return None;
        };
        let (first_turn, last_turn) = turns.strip_prefix("turns=")?.split_once("..")?;
        Some(DocumentHeader {
            turns: first_turn.parse().ok()?..=last_turn.parse().ok()?,
            block_count: block_count.strip_prefix("blocks=")?.parse().ok()?,
            digest: u32::from_str_radix(tag.strip_prefix(TAG_PREFIX)?, 16).ok()?,
        })
    }
}

/// Returns the document with `comments` at its top.
pub(super) fn render_document(
    header: &DocumentHeader,
    comments: &[DisplayMessage],
    sections: &[Section],
) -> String {
    let mut document = String::new();
    for comment in comments {
        for line in comment.to_string().lines() {
            document += &format!("# {line}\n");
        }
    }
    document += &header.format_marker(&format!(
        "begin turns={} blocks={} encoding={ENCODING_PROBE}",
        header.format_turns(),
        header.block_count
    ));
    for section in sections {
        let marker = header.format_section_marker(section);
        document += &format!("\n\n{marker}\n{}", encode_text(&section.text));
    }
    document + "\n\n" + &header.format_marker("end") + "\n"
}

/// A document as the user has saved it.
pub(super) struct SavedDocument<'t> {
    pub header: DocumentHeader,
    lines: Vec<&'t str>,
    /// The index in `lines` of the begin marker.
    begin_index: usize,
}

impl<'t> SavedDocument<'t> {
    /// Parses `text`, which has LF line endings, up to its begin marker.
    pub fn parse(text: &'t str) -> Result<SavedDocument<'t>, Error> {
        let lines: Vec<&str> = text.lines().collect();
        let is_comment = |line: &&&str| {
            is_blank(line) || line.trim_start_matches(JsString::is_space).starts_with('#')
        };
        let begin_index = lines.iter().take_while(is_comment).count();
        let line = lines.get(begin_index).copied().unwrap_or_default();
        if line.contains("encoding=") && !line.contains(ENCODING_PROBE) {
            return Err(build_syntax_error(
                begin_index,
                Message::WrongEncoding,
                Message::WrongEncodingHint,
            ));
        }
        let Some(header) = DocumentHeader::parse_marker(line) else {
            return Err(build_syntax_error(
                begin_index,
                Message::BeginMarkerExpected,
                Message::BeginMarkerHint,
            ));
        };
        Ok(SavedDocument {
            header,
            lines,
            begin_index,
        })
    }

    /// Fails if the other markers all have another tag than the begin marker, which then was changed.
    pub fn ensure_tag_is_used(&self) -> Result<(), Error> {
        let tag = self.header.format_tag();
        let later_lines = &self.lines[self.begin_index + 1..];
        let has_markers = later_lines.iter().any(|line| line.contains(TAG_PREFIX));
        if has_markers && !later_lines.iter().any(|line| line.contains(&tag)) {
            return Err(build_syntax_error(
                self.begin_index,
                Message::BeginMarkerExpected,
                Message::BeginMarkerHint,
            ));
        }
        Ok(())
    }

    /// Returns the line index and the section index of each marker. That of the end marker is `sections.len()`.
    fn find_markers(&self, sections: &[Section]) -> Result<Vec<(usize, usize)>, Error> {
        let tag = self.header.format_tag();
        let end_marker = self.header.format_marker("end");
        let mut expected: Vec<String> = sections
            .iter()
            .map(|section| self.header.format_section_marker(section))
            .collect();
        expected.push(end_marker.clone());
        let addresses = sections
            .iter()
            .map(|section| section.address.as_str())
            .chain(["end"]);
        let indexes_by_address: HashMap<&str, usize> = addresses.zip(0..).collect();
        let mut markers: Vec<(usize, usize)> = Vec::new();
        for (line_index, line) in self.lines.iter().enumerate().skip(self.begin_index + 1) {
            if !line.contains(&tag) {
                continue;
            }
            let words = split_words(line);
            let Some(&section_index) = words.iter().find_map(|word| indexes_by_address.get(word))
            else {
                return Err(build_syntax_error(
                    line_index,
                    Message::InvalidMarker,
                    Message::RestoreAnyMarkerHint,
                ));
            };
            let is_drop_marker = sections.get(section_index).is_some_and(|section| {
                words == split_words(&self.header.format_drop_marker(section))
            });
            if !is_drop_marker && words != split_words(&expected[section_index]) {
                let marker = expected.swap_remove(section_index);
                return Err(build_syntax_error(
                    line_index,
                    Message::InvalidMarker,
                    Message::RestoreMarkerHint { marker },
                ));
            }
            if markers
                .last()
                .is_some_and(|&(_, previous_index)| previous_index >= section_index)
            {
                return Err(build_syntax_error(
                    line_index,
                    Message::MarkerOutOfOrder,
                    Message::MarkerOutOfOrderHint,
                ));
            }
            markers.push((line_index, section_index));
        }
        if markers
            .last()
            .is_none_or(|&(_, section_index)| section_index != sections.len())
        {
            let hint = Message::EndMarkerHint { marker: end_marker };
            return Err(build_syntax_error(
                self.lines.len() - 1,
                Message::EndMarkerMissing,
                hint,
            ));
        }
        Ok(markers)
    }

    /// Returns the text between two markers. If the first is padded, as in a copy from a terminal, all padding is removed.
    fn join_body(&self, marker_index: usize, next_marker_index: usize) -> String {
        let padding: &[char] = if self.lines[marker_index].ends_with([' ', '\t']) {
            &[' ', '\t']
        } else {
            &[]
        };
        let lines = self.lines[marker_index + 1..next_marker_index].iter();
        Vec::from_iter(lines.map(|line| line.trim_end_matches(padding))).join("\n")
    }

    fn ensure_blank(&self, line_indexes: Range<usize>) -> Result<(), Error> {
        for line_index in line_indexes {
            if !is_blank(self.lines[line_index]) {
                return Err(build_syntax_error(
                    line_index,
                    Message::TextOutsideBlock,
                    Message::TextOutsideBlockHint,
                ));
            }
        }
        Ok(())
    }

    /// Fails if the lines at `line_indexes` have the damaged marker or may have text of one of the `deleted` sections.
    ///
    /// Otherwise that section would be dropped, and its remains appended to the text `original` that precedes it.
    fn ensure_fully_deleted(
        &self,
        line_indexes: Range<usize>,
        original: &str,
        deleted: &[Section],
    ) -> Result<(), Error> {
        if deleted.is_empty() {
            return Ok(());
        }
        let original_lines: HashSet<&str> = original.lines().map(str::trim).collect();
        let sections_by_address: HashMap<&str, &Section> = deleted
            .iter()
            .map(|section| (section.address.as_str(), section))
            .collect();

        for line_index in line_indexes.clone() {
            let line = self.lines[line_index].trim();

            let is_marker_like = line.starts_with('@') || line.contains(TAG_PREFIX);
            if is_marker_like
                && !original_lines.contains(line)
                && let Some(section) = line
                    .split(['@', ' '])
                    .find_map(|word| sections_by_address.get(word))
            {
                let marker = self.header.format_section_marker(section);
                return Err(build_syntax_error(
                    line_index,
                    Message::InvalidMarker,
                    Message::RestoreMarkerHint { marker },
                ));
            }
        }
        let deleted_texts =
            Vec::from_iter(deleted.iter().map(|section| encode_text(&section.text)));
        let Some((offset, section_index)) =
            find_remains(&self.lines[line_indexes.clone()], original, &deleted_texts)
        else {
            return Ok(());
        };
        let section = &deleted[section_index];
        let message = Message::AmbiguousText {
            address: section.address.clone(),
        };
        let hint = Message::AmbiguousTextHint {
            marker: self.header.format_section_marker(section),
            drop_marker: self.header.format_drop_marker(section),
        };
        Err(build_syntax_error(
            line_indexes.start + offset,
            message,
            hint,
        ))
    }

    /// Returns the change to each of `sections`, from which the document was made.
    pub fn list_changes(&self, sections: &[Section]) -> Result<Vec<SectionChange>, Error> {
        let markers = self.find_markers(sections)?;
        let (first_line_index, first_section_index) = markers[0];
        let preamble = self.begin_index + 1..first_line_index;
        self.ensure_fully_deleted(preamble.clone(), "", &sections[..first_section_index])?;
        self.ensure_blank(preamble)?;
        let mut changes: Vec<_> = sections.iter().map(|_| SectionChange::Deleted).collect();
        for &[
            (line_index, section_index),
            (next_line_index, next_section_index),
        ] in markers.array_windows()
        {
            let section = &sections[section_index];
            let body = line_index + 1..next_line_index;
            let saved = self.join_body(line_index, next_line_index);
            let is_dropped = split_words(self.lines[line_index]).get(1) == Some(&DROP_WORD);
            let text = decode_modified_text(&saved, &section.text);
            if is_dropped {
                // Typed text must not be discarded.
                if text.is_some() {
                    self.ensure_blank(body)?;
                }
                continue;
            }
            let Some(text) = text else {
                changes[section_index] = SectionChange::Unchanged;
                continue;
            };
            let deleted = &sections[section_index + 1..next_section_index];
            self.ensure_fully_deleted(body, &encode_text(&section.text), deleted)?;
            let line = line_index + 1;
            if text.is_blank() {
                let message = Message::BlankText {
                    address: section.address.clone(),
                };
                return Err(build_line_error(
                    ErrorCode::EmptyText,
                    line,
                    message,
                    Message::BlankTextHint,
                ));
            }
            changes[section_index] = SectionChange::Modified { text, line };
        }
        let (end_line_index, _) = markers[markers.len() - 1];
        self.ensure_blank(end_line_index + 1..self.lines.len())?;
        Ok(changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operations::set_text::normalize_line_endings;

    /// Contents of JSON strings.
    const FRAGMENTS: [&str; 28] = [
        "word",
        "中文",
        "😀",
        " ",
        r"\t",
        r"\n",
        r"\n\n",
        r"\r\n",
        r"\r\n",
        r"\r",
        r"\u0000",
        r"\u001b",
        r"\u0085",
        r"\ufeff",
        r"\u2028",
        r"\u3000",
        r"\ud83d",
        r"\ude00",
        "<",
        "<U+",
        "<U+000D>",
        "<U+003C>",
        "D83D>",
        r"\\",
        r"\n# comment",
        r"\n@@@ 1.0 prompt forge:00000000\n",
        r"\n@@@ end forge:00000000\n",
        "@@@",
    ];

    fn generate_text(random: &mut fastrand::Rng) -> JsString {
        let mut text = JsString::default();
        for _ in 0..random.usize(..8) {
            let fragment = FRAGMENTS[random.usize(..FRAGMENTS.len())];
            text.push(JsString::from_escaped(fragment.as_bytes()).as_bytes());
        }
        text
    }

    #[test]
    fn any_text_survives_a_round_trip() {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut sections = Vec::new();
            for index in 0..4 {
                sections.push(Section {
                    address: format!("{index}.0"),
                    description: "prompt".into(),
                    text: generate_text(&mut random),
                });
            }
            let header = DocumentHeader {
                turns: 1..=2,
                block_count: sections.len(),
                digest: random.u32(1..),
            };
            let mut document = render_document(&header, &[Message::Instructions.into()], &sections);
            assert!(
                document
                    .chars()
                    .all(|character| !character.is_control() || "\n\t".contains(character))
            );
            let mut expected = Vec::new();
            for section in &sections {
                let marker = header.format_section_marker(section) + "\n";
                let start = document.find(&marker).unwrap();
                let body_start = start + marker.len();
                expected.push(match random.u8(..3) {
                    0 => SectionChange::Unchanged,
                    1 => {
                        document.replace_range(
                            start..body_start + encode_text(&section.text).len(),
                            "",
                        );
                        SectionChange::Deleted
                    }
                    _ => {
                        document.insert_str(body_start, "新 ");
                        SectionChange::Modified {
                            text: ["新 ".as_bytes(), section.text.as_bytes()].concat().into(),
                            line: document[..body_start].lines().count(),
                        }
                    }
                });
            }
            if random.bool() {
                document = format!("\u{feff}{}\r\n\r\n", document.replace('\n', "\r\n"));
            }
            let document = normalize_line_endings(&document);
            let saved = SavedDocument::parse(&document).unwrap();
            assert_eq!(saved.header, header, "seed {seed}");
            let changes = saved
                .list_changes(&sections)
                .map_err(|error| error.to_string());
            assert_eq!(changes, Ok(expected), "seed {seed}\n{document}");
        }
    }
}
