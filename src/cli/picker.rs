//! Interactive prompts.

use std::fmt::Display;
use std::sync::LazyLock;

use anyhow::Result;
use forge::error::ErrorCode;
use forge::messages::{CliEditMessage as Message, CliViewMessage, HelpMessage};
use forge::service::{
    BlockAddress, BlockIndex, KindFilter, ListRequest, ResolvedSession, TextBlock,
};
use inquire::list_option::ListOption;
use inquire::ui::RenderConfig;
use inquire::{Confirm, InquireError, Password, PasswordDisplayMode, Select};

use super::args::usage_error;
use super::context::Context;
use super::diff_renderer::kind_name;
use super::language::{align_left, align_right, localize};
use super::output::{escape_controls, format_age, is_interactive, truncate_to_line};

const PAGE_SIZE: usize = 12;

/// One option of a picker.
struct PickerItem {
    label: String,
    /// The text that a filter searches in addition to the label.
    search_text: String,
}

pub fn convert_prompt_error(error: InquireError) -> anyhow::Error {
    match error {
        InquireError::OperationCanceled | InquireError::OperationInterrupted => {
            ErrorCode::Cancelled.with_message(Message::Cancelled).into()
        }
        other => other.into(),
    }
}

/// Returns the default appearance of a prompt, with its fixed text in the language of the output.
pub fn build_render_config() -> RenderConfig<'static> {
    static CANCELED_LABEL: LazyLock<String> =
        LazyLock::new(|| localize(HelpMessage::PromptCanceled));
    let mut config = RenderConfig::default();
    config.canceled_prompt_indicator.content = &CANCELED_LABEL;
    config
}

/// The number of columns that a label can use without wrapping.
fn get_label_width() -> usize {
    let (_, column_count) = console::Term::stderr().size();
    usize::from(column_count).saturating_sub(3).max(20)
}

/// Returns the index of the item that the user selects. The cursor starts at `start_index`.
fn pick_index(prompt: Message, items: Vec<PickerItem>, start_index: usize) -> Result<usize> {
    let mut labels = Vec::new();
    let mut search_texts = Vec::new();
    for item in items {
        search_texts.push(format!("{} {}", item.label, item.search_text).to_lowercase());
        labels.push(item.label);
    }
    // An item matches if it contains every word of the filter. The score preserves the order.
    let score = |filter: &str, _: &String, _: &str, index: usize| {
        let filter = filter.to_lowercase();
        let is_match = filter
            .split_whitespace()
            .all(|word| search_texts[index].contains(word));
        is_match.then_some(-(index as i64))
    };
    let prompt = localize(prompt);
    let answer_width = get_label_width().saturating_sub(console::measure_text_width(&prompt) + 1);
    let format_answer = |option: ListOption<&String>| truncate_to_line(option.value, answer_width);
    let selected = Select::new(&prompt, labels)
        .with_scorer(&score)
        .with_starting_cursor(start_index)
        .with_page_size(PAGE_SIZE)
        .with_help_message(&localize(Message::PickerHelp))
        .with_render_config(build_render_config())
        .with_formatter(&format_answer)
        .raw_prompt()
        .map_err(convert_prompt_error)?;
    Ok(selected.index)
}

/// Resolves the session `name`. Without a name, it prompts for a session, or fails if there is no terminal.
pub fn select_session(context: &Context, name: Option<&str>) -> Result<ResolvedSession> {
    match name {
        Some(name) => context.service.resolve(name),
        None if is_interactive() => pick_session(context),
        None => Err(usage_error(
            CliViewMessage::SessionMissing,
            CliViewMessage::SessionMissingHint,
        )
        .into()),
    }
}

/// Prompts for a session, newest first.
fn pick_session(context: &Context) -> Result<ResolvedSession> {
    let mut sessions = context.list_sessions(&ListRequest::default())?;
    // A session that only the SQLite store has, without a log, cannot be edited.
    sessions.retain(|session| session.format.is_some() || !session.is_in_sqlite_store);
    let width = get_label_width();
    let untitled = localize(Message::Untitled);
    let mut items = Vec::new();
    for session in &sessions {
        let title = session.get_display_title();
        let cwd = session.cwd.as_deref().unwrap_or_default();
        let label = format!(
            "{:<8} {}  {}",
            session.name,
            align_right(format_age(session.active_at), 9),
            truncate_to_line(title.unwrap_or(&untitled), width)
        );
        items.push(PickerItem {
            label: console::truncate_str(&escape_controls(&label), width, "…").into_owned(),
            search_text: format!("{} {cwd}", title.unwrap_or_default()),
        });
    }
    let index = pick_index(Message::SessionPrompt, items, 0)?;
    context.service.resolve(&sessions[index].name)
}

fn build_block_item(block: &TextBlock, text: String, width: usize) -> PickerItem {
    let turn = match block.address {
        BlockAddress::Inbox(_) => Message::PendingLabel,
        BlockAddress::Block(..) => Message::TurnLabel { turn: block.turn },
    };
    let prefix = format!(
        "{:<8} {} {} ",
        block.address.to_string(),
        align_left(turn, 8),
        align_left(kind_name(block.kind), 9)
    );
    let text_width = width.saturating_sub(console::measure_text_width(&prefix));
    PickerItem {
        label: prefix + &truncate_to_line(&text, text_width),
        search_text: text,
    }
}

/// Prompts for an editable block that passes `kinds`, newest first. The cursor starts at the block after `previous`.
pub fn pick_block<'b>(
    blocks: &'b BlockIndex,
    kinds: KindFilter,
    previous: Option<BlockAddress>,
) -> Result<&'b TextBlock> {
    let is_editable =
        |block: &&TextBlock| kinds.matches(block.kind) && blocks.ensure_editable(block).is_ok();
    let candidates: Vec<&TextBlock> = blocks.visible_blocks().rev().filter(is_editable).collect();
    if candidates.is_empty() {
        let error = ErrorCode::NoMatch.with_message(Message::NoEditableBlock);
        return Err(error.with_hint(Message::NoEditableBlockHint).into());
    }
    let width = get_label_width();
    let items = blocks.filter_map_texts(&candidates, |block, text| {
        Some(build_block_item(block, text.to_string(), width))
    })?;
    let previous_index = candidates
        .iter()
        .position(|block| Some(block.address) == previous);
    let start_index = previous_index.map_or(0, |index| index.saturating_sub(1));
    Ok(candidates[pick_index(Message::BlockPrompt, items, start_index)?])
}

fn prompt_yes_or_no(question: impl Display, default: bool) -> Result<bool, InquireError> {
    let format_answer = |is_yes| {
        localize(if is_yes {
            HelpMessage::AnswerYes
        } else {
            HelpMessage::AnswerNo
        })
    };
    Confirm::new(&localize(question))
        .with_default(default)
        .with_formatter(&format_answer)
        .with_error_message(&localize(HelpMessage::InvalidAnswer))
        .with_render_config(build_render_config())
        .prompt()
}

/// Asks for confirmation, with yes as the default. A no cancels the command.
pub fn confirm(question: impl Display) -> Result<()> {
    let answer = prompt_yes_or_no(question, true);
    let confirmed = answer.and_then(|is_yes| is_yes.ok_or(InquireError::OperationCanceled));
    confirmed.map_err(convert_prompt_error)
}

/// Prompts for a secret without echoing it.
pub fn prompt_secret() -> Result<String> {
    Password::new(&localize(Message::SecretPrompt))
        .with_render_config(build_render_config())
        .with_display_mode(PasswordDisplayMode::Hidden)
        .without_confirmation()
        .prompt()
        .map_err(convert_prompt_error)
}

/// Asks a question whose answer is `default` for Enter alone. A no does not cancel the command.
pub fn ask_question(question: impl Display, default: bool) -> Result<bool> {
    prompt_yes_or_no(question, default).map_err(convert_prompt_error)
}

/// Asks a question with no as the default. A no does not cancel the command.
pub fn ask_optional(question: impl Display) -> Result<bool> {
    ask_question(question, false)
}
