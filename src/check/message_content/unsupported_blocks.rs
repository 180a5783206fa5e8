//! Blocks that the host loads but cannot put into a request.

use anyhow::Result;

use crate::check::problem::{Effect, Problem};
use crate::check::report::CheckReport;
use crate::draft::{Draft, DraftRow, Inbox};
use crate::format::schema::convert_refused_block;
use crate::format::{EventType, Format, is_unsupported_block};
use crate::json::{JsonEditor, JsonPath, Node};
use crate::messages::CheckStructureMessage as Detail;
use crate::row_index::RowIndex;
use crate::{object, path};

/// Reports and converts the unsupported blocks of the message in `row`.
pub fn convert_message_blocks(row: &mut DraftRow, format: Format, report: &mut CheckReport) {
    let blocks = row
        .message()
        .into_iter()
        .flat_map(|message| &message.blocks);
    let block_indexes: Vec<usize> = blocks
        .enumerate()
        .filter_map(|(index, block)| block.is_unsupported.then_some(index))
        .collect();
    for block_index in block_indexes {
        add_problem(row, format, block_index, report);
        let block_path = format.content_path(row.event_type).index(block_index);
        convert_block(row, block_path, row.event_type);
    }
}

/// Reports and converts the unsupported blocks of the prompts that the next turn delivers.
pub fn convert_pending_blocks(draft: &mut Draft, report: &mut CheckReport) -> Result<()> {
    let format = draft.format();
    let inbox = Inbox::from_draft(draft);
    let prompts: Vec<_> = inbox.pending().collect();
    let row_indexes: Vec<RowIndex> = prompts.iter().map(|prompt| prompt.row_index).collect();
    let block_indexes_by_prompt =
        draft.map_groups(row_indexes.as_chunks::<1>().0, |index, rows| {
            let item_index = prompts[index].item_index;
            let blocks = rows[0]
                .get_path(&path!(data.inserted[item_index].content))
                .items();
            blocks
                .enumerate()
                .filter(|(_, block)| is_unsupported_block(*block, EventType::UserMessage))
                .map(|(block_index, _)| block_index)
                .collect::<Vec<_>>()
        })?;
    for (prompt, block_indexes) in prompts.iter().zip(block_indexes_by_prompt) {
        let row = &mut draft.rows[prompt.row_index];
        let item_index = prompt.item_index;
        for block_index in block_indexes {
            add_problem(row, format, block_index, report);
            let block_path = path!(data.inserted[item_index].content[block_index]);
            convert_block(row, block_path, EventType::UserMessage);
        }
    }
    Ok(())
}

fn add_problem(row: &DraftRow, format: Format, block_index: usize, report: &mut CheckReport) {
    // The hosts of earlier formats omit such a block from the request.
    let effect = if format.spec().host_checks_structure {
        Effect::RequestsFail
    } else {
        Effect::FailsAfterUpgrade
    };
    let detail = Detail::UnsupportedBlock { block_index };
    report.add_with_effect(Problem::UnsupportedBlock, effect, row, detail);
}

fn convert_block(row: &mut DraftRow, block_path: JsonPath, event_type: EventType) {
    row.transform(move |row, editor| {
        editor.set(
            &block_path,
            build_replacement(row.get_path(&block_path), event_type),
        )
    });
}

/// Returns a block with the text of `block`. A `thinking` block of a reply remains reasoning.
fn build_replacement(block: Node, event_type: EventType) -> JsonEditor {
    let mut texts = ["text", "thinking"].into_iter().map(|key| block.get(key));
    if event_type == EventType::AssistantMessage
        && block.get("type").equals_str("thinking")
        && let Some(text) = texts.find(|text| text.is_string())
    {
        return object! {"type": "reasoning", "text": text};
    }
    convert_refused_block(block, event_type)
}
