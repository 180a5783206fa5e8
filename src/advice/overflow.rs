//! The advisory about a conversation that exceeds the context window.

use anyhow::Result;

use super::advisory::{Advisory, AdvisoryCode, AdvisoryFix, format_addresses};
use super::turn_failure::TurnFailure;
use crate::commit::{HistoryRecord, OperationKind};
use crate::format::EventType;
use crate::messages::AdviceMessage;
use crate::operations::find_min_token_limit;
use crate::transcript::meter::ContextSize;
use crate::transcript::{BlockAddress, BlockIndex, PatchEvents};

/// A smaller number in an error message is no token count, and a smaller prompt is never oversized.
const MIN_TOKEN_COUNT: usize = 2000;
/// A larger number in an error message is an id or a time.
const MAX_TOKEN_COUNT: usize = 100_000_000;
/// The share of the context window that the suggested limit uses. The rest is for the next prompt and reply.
const WINDOW_SHARE: f64 = 2.0 / 3.0;

/// Returns the context window divided by the size of the request, if the provider's `message` starts with both.
fn parse_window_ratio(message: &str) -> Option<f64> {
    let message = message.replace(',', "");
    let mut counts = message
        .split(|character: char| !character.is_ascii_alphanumeric() && character != '-')
        .filter_map(|word| word.parse::<usize>().ok())
        .filter(|count| (MIN_TOKEN_COUNT..MAX_TOKEN_COUNT).contains(count));
    let first = counts.next()?;
    let second = counts.next()?;
    Some(first.min(second) as f64 / first.max(second) as f64)
}

/// Returns a token limit that `compact` can reach, and with which the request probably fits.
///
/// If the error has no numbers, it removes half of what can be removed, or more if the last accepted request was smaller.
fn suggest_max_tokens(
    failure: &TurnFailure,
    blocks: &BlockIndex,
    size: &ContextSize,
) -> Result<usize> {
    let min_tokens = find_min_token_limit(blocks, size)?;
    let total_tokens = size.get_total_tokens();
    if let Some(ratio) = parse_window_ratio(failure.message) {
        return Ok(min_tokens.max((total_tokens as f64 * ratio * WINDOW_SHARE) as usize));
    }
    let halved_tokens = min_tokens.midpoint(total_tokens);
    let accepted_tokens = failure
        .reply_index
        .and_then(|index| failure.draft.rows[index].reply()?.context_tokens);
    let reduced_tokens = accepted_tokens
        .map(|count| (count as f64 * WINDOW_SHARE) as usize)
        .filter(|count| *count > min_tokens);
    Ok(reduced_tokens.map_or(halved_tokens, |count| count.min(halved_tokens)))
}

/// Lists the large blocks of the prompts since the last accepted request, if they are most of the context.
///
/// `compact` does not shorten a prompt: it retains one in the last turn, and otherwise summarizes every turn up to it.
fn list_oversized_prompts(failure: &TurnFailure, size: &ContextSize) -> Vec<BlockAddress> {
    let min_block_tokens = MIN_TOKEN_COUNT.max(size.estimated_tokens / 10);
    let mut addresses = Vec::new();
    let mut tokens = 0;
    for message in &size.messages {
        let row_index = message.entry.row_index;
        let row = &failure.draft.rows[row_index];
        let is_input =
            row.is_prompt() || (row.event_type == EventType::UserMessage && row.is_appended());
        if !is_input || Some(row_index) < failure.reply_index {
            continue;
        }
        for (index, block) in message.blocks.iter().enumerate() {
            if block.tokens > min_block_tokens {
                addresses.push(BlockAddress::Block(message.entry.seq, index));
                tokens += block.tokens;
            }
        }
    }
    if tokens <= size.get_total_tokens() / 2 {
        addresses.clear();
    }
    addresses
}

fn is_shortening(record: &HistoryRecord) -> bool {
    let note = &record.note;
    let mut edits = note.edits.iter();
    (note.cuts
        && !matches!(
            note.operation,
            OperationKind::Repair | OperationKind::Insert
        ))
        || edits.any(|edit| edit.new.as_bytes().len() < edit.old.as_bytes().len())
}

/// Reports a request that exceeded the context window, unless the transcript has been shortened since.
pub(super) fn check_overflow(failure: &TurnFailure) -> Result<Option<Advisory>> {
    if failure.code != "CONTEXT_WINDOW_EXCEEDED"
        || failure.has_later_replacement()
        || failure
            .find_end_after(failure.find_edit_time(is_shortening))
            .is_none()
    {
        return Ok(None);
    }
    let blocks = BlockIndex::build(failure.draft, PatchEvents::Apply)?;
    let size = blocks.transcript.measure_context()?;
    let error = failure.message.into();
    let prompts = list_oversized_prompts(failure, &size);
    let (detail, fix) = if prompts.is_empty() {
        let max_tokens = suggest_max_tokens(failure, &blocks, &size)?;
        (
            AdviceMessage::ContextOverflow { error },
            AdvisoryFix::Compact(max_tokens),
        )
    } else {
        let blocks = format_addresses(&prompts);
        (
            AdviceMessage::PromptOverflow { blocks, error },
            AdvisoryFix::DropBlocks(prompts),
        )
    };
    Ok(Some(Advisory::new(
        AdvisoryCode::ContextOverflow,
        detail,
        fix,
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_ratio_is_parsed_in_either_order() {
        for (message, expected) in [
            (
                "maximum context length is 100000 tokens. However, you requested 400000 tokens (390000 in the messages)",
                Some(0.25),
            ),
            (
                "400 prompt is too long: 400,000 tokens > 200,000 maximum",
                Some(0.5),
            ),
            ("最大长度为100000，输入为200000", Some(0.5)),
            (
                "model-20250514 accepts 128000 tokens (request 20270108120000)",
                None,
            ),
        ] {
            assert_eq!(parse_window_ratio(message), expected, "{message}");
        }
    }
}
