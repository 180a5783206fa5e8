//! Nests the formatted messages of a session in turns, replies and tool calls, and writes them in order.

use std::collections::HashMap;
use std::io::Write;

use anyhow::Result;

use super::embedding::{EmbeddedAttachment, MAX_EMBEDDED_MIB};
use super::fragment::{CallFragment, Fragment};
use super::model::{DocumentFormat, Mark, Overview, Section, SectionKind, TurnLink};
use super::outline::{OutlineItem, TurnRecord, build_outline, list_turns};
use super::subagents::{CallLocation, Subagent, list_subagents};
use crate::draft::Draft;
use crate::export::attachments::AttachmentRef;
use crate::export::bundle::Bundle;
use crate::export::request::{ExportRequest, ExportStage, ProgressSink, WrittenContent};
use crate::format::EventType;
use crate::messages::{ExportMessage, PageMessage};
use crate::row_index::RowIndex;
use crate::session::Event;
use crate::transcript::{PatchEvents, Setting, TextKind, Transcript, TranscriptEntry};

/// The state that the sessions of a document share.
struct DocumentWriter<'a> {
    bundle: &'a Bundle<'a>,
    format: &'a dyn DocumentFormat,
    request: &'a ExportRequest,
    output: &'a mut dyn Write,
    progress: ProgressSink<'a>,
    turn_links: Vec<TurnLink>,
    /// The distinct attachments that have been written, by id.
    attachments: HashMap<String, EmbeddedAttachment<'a>>,
    written: WrittenContent,
}

impl<'a> DocumentWriter<'a> {
    fn write_markup(&mut self, markup: &str) -> Result<()> {
        Ok(self.output.write_all(markup.as_bytes())?)
    }

    fn open_section(&mut self, section: &Section) -> Result<()> {
        self.write_markup(&self.format.open_section(section))
    }

    fn close_section(&mut self, kind: SectionKind) -> Result<()> {
        self.write_markup(self.format.close_section(kind))
    }

    fn write_section(&mut self, section: &Section, markup: &str) -> Result<()> {
        self.open_section(section)?;
        self.write_markup(markup)?;
        self.close_section(section.kind)
    }

    fn write_notice(&mut self, notice: PageMessage) -> Result<()> {
        self.write_markup(&self.format.format_notice(&notice.to_string()))
    }

    /// Formats `time`, which is in Unix milliseconds, with the `strftime` string `pattern`.
    fn format_time(&self, time: i64, pattern: &str) -> String {
        let timestamp = jiff::Timestamp::from_millisecond(time).unwrap_or_default();
        timestamp
            .to_zoned_datetime(self.request.time_zone.clone())
            .strftime(pattern)
            .to_string()
    }

    fn build_overview(&self) -> Result<Overview> {
        let draft = &self.bundle.sessions[0];
        let masker = &self.bundle.masker;
        let mut models: Vec<&str> = Vec::new();
        for reply in draft.rows.iter().filter_map(|row| row.reply()) {
            if !reply.model.is_empty() && !models.contains(&&*reply.model) {
                models.push(&reply.model);
            }
        }
        let turn_count = draft
            .find_rows(|row| row.event_type == EventType::TurnStart)
            .len();
        let mut facts = vec![
            (
                PageMessage::FactDate,
                self.format_time(draft.header.created_at as i64, "%F %R %:z"),
            ),
            (PageMessage::FactModel, masker.mask_text(&models.join(", "))),
            (PageMessage::FactTurns, turn_count.to_string()),
            (
                PageMessage::FactDirectory,
                draft.header.cwd.clone().unwrap_or_default(),
            ),
        ];
        facts.retain(|(_, value)| !value.is_empty());
        let masked_count = masker.list_previews().len();
        if masked_count > 0 {
            facts.push((PageMessage::FactMaskedSecrets, masked_count.to_string()));
        }
        let title = Setting::Title.read_from_rows(draft, draft.rows.next_key())?;
        let title = title.filter(|title| !title.trim().is_empty());
        Ok(Overview {
            language: self.request.language,
            title: title.unwrap_or_else(|| PageMessage::Untitled.to_string()),
            facts,
        })
    }

    fn write_attachment(&mut self, reference: AttachmentRef) -> Result<()> {
        let store = &self.bundle.attachments;
        let name = self.bundle.masker.mask_text(reference.get_label());
        let Some(content) = store.get_content(&reference) else {
            if store.is_withheld(&reference) {
                return self.write_notice(PageMessage::AttachmentWithheld { name });
            }
            return self.write_notice(PageMessage::AttachmentMissing { name });
        };
        if content.get_size() > MAX_EMBEDDED_MIB << 20 {
            self.written.warnings.push(
                ExportMessage::AttachmentTooLarge {
                    name: name.clone(),
                    limit_mib: MAX_EMBEDDED_MIB,
                }
                .into(),
            );
            return self.write_notice(PageMessage::AttachmentTooLarge { name });
        }
        let earlier_copy = self.attachments.get(&reference.id);
        let attachment = EmbeddedAttachment {
            number: earlier_copy.map_or(self.attachments.len() + 1, |earlier| earlier.number),
            reference,
            content,
        };
        let markup = self.format.format_attachment(&attachment)?;
        match attachment.read_text()? {
            Some(text) => {
                let section = Section::new(SectionKind::File, PageMessage::File, name);
                self.write_section(&section, &(self.format.format_literal(&text) + &markup))?;
            }
            None => self.write_markup(&markup)?,
        }
        self.attachments
            .insert(attachment.reference.id.clone(), attachment);
        Ok(())
    }

    /// Writes the text and the attachments of `fragment`.
    fn write_content(&mut self, fragment: &Fragment) -> Result<()> {
        self.write_markup(&fragment.markup)?;
        for reference in &fragment.attachments {
            self.write_attachment(reference.clone())?;
        }
        Ok(())
    }

    fn write_pending_prompts(&mut self, draft: &Draft) -> Result<()> {
        let section = Section::new(SectionKind::Prompt, PageMessage::User, "")
            .with_marks(vec![Mark::Pending]);
        for prompt in draft.render_pending_prompts()? {
            let texts = prompt.blocks.iter().map(|block| block.text.to_str());
            let markup: String = texts.map(|text| self.format.format_prose(&text)).collect();
            self.write_section(&section, &markup)?;
        }
        Ok(())
    }

    /// Writes the session at `session_index` of the bundle, with its subagents.
    fn write_session(&mut self, session_index: usize) -> Result<()> {
        let bundle = self.bundle;
        let format = self.format;
        let language = self.request.language;
        let draft = &bundle.sessions[session_index];
        let is_subagent = session_index > 0;
        if let Some(text) = draft.read_header_system_prompt()? {
            let section = Section::new(SectionKind::System, PageMessage::SystemPrompt, "");
            self.write_section(&section, &format.format_literal(&text.to_str()))?;
        }
        let transcript = Transcript::build(draft, PatchEvents::Apply);
        // The rows that a subagent inherits are those of its parent, which the document has already.
        let first_index = if is_subagent {
            draft.first_own_index()
        } else {
            RowIndex::FIRST
        };
        let items = build_outline(&transcript, first_index);
        let entries: Vec<&TranscriptEntry> = items.iter().map(|item| item.entry).collect();
        let mut writer = SessionWriter {
            document: self,
            is_subagent,
            turns: list_turns(draft),
            subagents: list_subagents(&bundle.sessions, session_index)?,
            turn: 0,
            reply_section: None,
            is_context_open: false,
            open_calls: Vec::new(),
        };
        let mut item_index = 0;
        transcript.for_each_with_json(
            &entries,
            |message, json, content| {
                language.apply(|| Fragment::build(format, &message, json, content))
            },
            |fragment| {
                let item = &items[item_index];
                item_index += 1;
                if !is_subagent {
                    writer
                        .document
                        .progress
                        .report(ExportStage::Writing, item_index, items.len());
                }
                writer.write_message(item, transcript.event(item.entry), fragment)
            },
        )?;
        writer.close_turn()?;
        writer.write_subagents(|_| true)?;
        self.write_pending_prompts(draft)
    }

    fn write_all_parts(mut self) -> Result<WrittenContent> {
        let format = self.format;
        self.write_markup(&format.open_document(&self.build_overview()?))?;
        self.write_session(0)?;
        let mut attachments = Vec::from_iter(std::mem::take(&mut self.attachments).into_values());
        attachments.sort_by_key(|attachment| attachment.number);
        for attachment in &attachments {
            self.write_markup(&format.format_attachment_definition(attachment)?)?;
        }
        self.write_markup(&format.close_document(&self.turn_links))?;
        self.written.attachment_count = attachments.len();
        Ok(self.written)
    }
}

/// The sections that are open in one session.
struct SessionWriter<'w, 'a> {
    document: &'w mut DocumentWriter<'a>,
    is_subagent: bool,
    turns: HashMap<u32, TurnRecord<'a>>,
    /// The subagents that have not been written.
    subagents: Vec<Subagent>,
    /// The open turn, or 0.
    turn: u32,
    reply_section: Option<Section>,
    is_context_open: bool,
    /// The calls of the last reply that have not had a result, each with the reply's row index.
    open_calls: Vec<(RowIndex, CallFragment)>,
}

impl SessionWriter<'_, '_> {
    fn write_subagents(&mut self, is_selected: impl Fn(&Subagent) -> bool) -> Result<()> {
        for subagent in self
            .subagents
            .extract_if(.., |subagent| is_selected(subagent))
        {
            let section =
                Section::new(SectionKind::Subagent, PageMessage::Subagent, subagent.label);
            self.document.open_section(&section)?;
            self.document.write_session(subagent.session_index)?;
            self.document.close_section(section.kind)?;
        }
        Ok(())
    }

    /// Writes `call` of the reply at `row_index` with its `result`, followed by the subagents that it started.
    fn write_call(
        &mut self,
        (row_index, call): (RowIndex, CallFragment),
        marks: Vec<Mark>,
        result: Option<&Fragment>,
    ) -> Result<()> {
        let document = &mut *self.document;
        document.open_section(&call.section.with_marks(marks))?;
        document.write_markup(&call.markup)?;
        if let Some(result) = result {
            document.write_markup(
                &document
                    .format
                    .format_caption(&PageMessage::Result.to_string()),
            )?;
            document.write_content(result)?;
        }
        document.close_section(SectionKind::Call)?;
        let location = CallLocation {
            row_index,
            block_index: call.block_index,
        };
        self.write_subagents(|subagent| subagent.call == Some(location))
    }

    fn write_result(
        &mut self,
        mut marks: Vec<Mark>,
        event: &Event,
        result: &Fragment,
    ) -> Result<()> {
        self.close_context()?;
        if result.is_error {
            marks.push(Mark::Failed);
        }
        if self
            .reply_section
            .as_ref()
            .is_some_and(|reply| reply.marks.contains(&Mark::Compacted))
        {
            marks.retain(|mark| *mark != Mark::Compacted);
        }
        let call_id = event.tool_result().map(|result| &result.call_id);
        if let Some(index) = self
            .open_calls
            .iter()
            .position(|(_, call)| Some(&call.id) == call_id)
        {
            let call = self.open_calls.remove(index);
            return self.write_call(call, marks, Some(result));
        }
        let section = Section::new(SectionKind::Call, PageMessage::Result, &result.preview);
        self.write_message_section(&section.with_marks(marks), result)
    }

    fn write_message_section(&mut self, section: &Section, fragment: &Fragment) -> Result<()> {
        self.document.open_section(section)?;
        self.document.write_content(fragment)?;
        self.document.close_section(section.kind)
    }

    /// Writes a context message. Consecutive ones share a section.
    fn write_context(&mut self, marks: &[Mark], fragment: &Fragment) -> Result<()> {
        let is_edited = marks.contains(&Mark::Edited);
        if is_edited {
            self.close_context()?;
        }
        let document = &mut *self.document;
        if !self.is_context_open {
            let section = Section::new(
                SectionKind::Context,
                PageMessage::Context,
                &fragment.preview,
            );
            document.open_section(&section.with_marks(marks.to_vec()))?;
            self.is_context_open = true;
        }
        let producer = document.bundle.masker.mask_text(&fragment.producer);
        document.write_markup(&document.format.format_caption(&producer))?;
        document.write_content(fragment)
    }

    /// Writes a reply. Consecutive ones share a section, if they have the same model and marks.
    fn write_reply(&mut self, item: &OutlineItem, event: &Event, fragment: Fragment) -> Result<()> {
        let model = event.reply().map_or("", |reply| &reply.model);
        let model = self.document.bundle.masker.mask_text(model);
        let section = Section::new(SectionKind::Reply, PageMessage::Assistant, model)
            .with_marks(item.marks.clone());
        self.close_calls()?;
        if self.reply_section.as_ref() != Some(&section) {
            self.close_reply()?;
            self.document.open_section(&section)?;
            self.reply_section = Some(section);
        }
        self.document.write_content(&fragment)?;
        let calls = fragment.calls.into_iter();
        self.open_calls = calls.map(|call| (item.entry.row_index, call)).collect();
        Ok(())
    }

    fn write_message(
        &mut self,
        item: &OutlineItem,
        event: &Event,
        fragment: Fragment,
    ) -> Result<()> {
        if item.turn != self.turn {
            self.close_turn()?;
            self.open_turn(item.turn)?;
        }
        if !self.is_subagent
            && matches!(fragment.kind, TextKind::Prompt | TextKind::Text)
            && let Some(link) = self.document.turn_links.last_mut()
            && link.preview.is_empty()
        {
            link.preview = fragment.preview.clone();
        }
        let section = match fragment.kind {
            TextKind::Text | TextKind::Reasoning | TextKind::Arguments => {
                return self.write_reply(item, event, fragment);
            }
            TextKind::Result => return self.write_result(item.marks.clone(), event, &fragment),
            TextKind::Context => return self.write_context(&item.marks, &fragment),
            TextKind::Prompt => Section::new(SectionKind::Prompt, PageMessage::User, ""),
            TextKind::System => Section::new(SectionKind::System, PageMessage::SystemPrompt, ""),
            TextKind::Summary => Section::new(
                SectionKind::Summary,
                PageMessage::Summary,
                &fragment.preview,
            ),
        };
        self.close_reply()?;
        self.write_message_section(&section.with_marks(item.marks.clone()), &fragment)
    }

    fn open_turn(&mut self, number: u32) -> Result<()> {
        self.turn = number;
        if number == 0 {
            return Ok(());
        }
        let start_time = self.turns.get(&number).map(|turn| turn.start_time);
        let time = start_time.map(|time| self.document.format_time(time, "%F %R"));
        let link_number = (!self.is_subagent).then_some(number);
        let links = link_number.map(|number| TurnLink {
            number,
            preview: String::new(),
        });
        self.document.turn_links.extend(links);
        let kind = SectionKind::Turn { link_number };
        self.document.open_section(&Section::new(
            kind,
            PageMessage::Turn { number },
            time.unwrap_or_default(),
        ))
    }

    fn close_context(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_context_open) {
            self.document.close_section(SectionKind::Context)?;
        }
        Ok(())
    }

    /// Writes the calls that have had no result.
    fn close_calls(&mut self) -> Result<()> {
        self.close_context()?;
        for call in std::mem::take(&mut self.open_calls) {
            self.write_call(call, vec![Mark::Unanswered], None)?;
        }
        Ok(())
    }

    fn close_reply(&mut self) -> Result<()> {
        self.close_calls()?;
        if self.reply_section.take().is_some() {
            self.document.close_section(SectionKind::Reply)?;
        }
        Ok(())
    }

    fn close_turn(&mut self) -> Result<()> {
        self.close_reply()?;
        if self.turn == 0 {
            return Ok(());
        }
        if let Some(failure) = self.turns.get(&self.turn).and_then(|turn| turn.failure) {
            let reason = self.document.bundle.masker.mask_text(failure);
            self.document
                .write_notice(PageMessage::TurnEnded { reason })?;
        }
        self.document
            .close_section(SectionKind::Turn { link_number: None })
    }
}

/// Writes `bundle` to `output` in `format`, in the language and time zone of `request`.
pub(in crate::export) fn write_document(
    bundle: &Bundle,
    format: &dyn DocumentFormat,
    request: &ExportRequest,
    output: &mut dyn Write,
    progress: ProgressSink,
) -> Result<WrittenContent> {
    let writer = DocumentWriter {
        bundle,
        format,
        request,
        output,
        progress,
        turn_links: Vec::new(),
        attachments: HashMap::new(),
        written: WrittenContent::default(),
    };
    request.language.apply(|| writer.write_all_parts())
}
