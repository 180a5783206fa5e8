//! Extracts the metadata of a surface row's message.

use super::message::{
    BlockMetadata, CloserKind, CompactionRef, Message, MessageDetail, MessageSource, Reply,
    ToolCall, ToolResult,
};
use super::source_seqs::parse_source_seqs;
use super::stream::{StreamAssembler, StreamRecord};
use crate::format::{
    BlockKind, EventType, Format, NO_SEQ, NOT_STARTED_TEXT, is_unsupported_block, parse_block_kind,
    parse_closer_seq, parse_surface_op,
};
use crate::json::{Digest, Document, Node};
use crate::jsonl::Span;
use crate::path;
use crate::seq::Seq;

/// Returns the metadata of the message in the valid `row`, and the digest of its content.
pub fn parse_message(row: Node, event_type: EventType, format: Format) -> (Message, Digest) {
    let message = row.get_path(&event_type.message_path());
    let content = message.get_path(&format.content_path_in_message(event_type));
    let content_digest = content.digest();
    let source = if event_type == EventType::UserMessage {
        parse_user_source(message.get("source"), format)
    } else {
        MessageSource::Other
    };
    let detail = match event_type {
        EventType::AssistantMessage => MessageDetail::Reply(parse_reply(row, content_digest)),
        EventType::ToolResult => MessageDetail::ToolResult(parse_tool_result(row, content, format)),
        EventType::DeveloperMessage => parse_tool_additions(row, content),
        _ => MessageDetail::None,
    };
    let metadata = Message {
        id: message.get("id").to_string_lossy(),
        span_in_row: Some(Span {
            start: message.range().start as u64,
            len: message.raw().len() as u32,
        }),
        source,
        surface_op: parse_surface_op(row, format),
        source_seqs: parse_source_seqs(row.get("sourceEventSeqs")),
        blocks: content
            .items()
            .map(|block| parse_block(block, event_type))
            .collect(),
        has_lone_surrogate: content.has_lone_surrogate(),
        metadata_digest: digest_message_metadata(message),
        detail,
    };
    (metadata, content_digest)
}

fn digest_message_metadata(message: Node) -> Digest {
    // `through` is a seq, and renumbering gives an id to a compaction of the earliest hosts.
    let source = message
        .get("source")
        .digest_without(&["replayState", "through", "compactionId"]);
    message
        .digest_without(&["id", "content", "source"])
        .combine(source)
}

fn parse_user_source(source: Node, format: Format) -> MessageSource {
    let kind = source.get("kind");
    if kind.equals_str("user") {
        MessageSource::User
    } else if kind.equals_str("goal") && !source.get("change").exists() {
        MessageSource::GoalRound {
            goal: source.get("goalId").digest(),
            revision: source.get("revision").as_u64().unwrap_or_default(),
            round: source.get("round").as_u64().unwrap_or_default(),
        }
    } else if format.is_source(source, "compact", "compact-checkpoint") {
        MessageSource::Checkpoint(Box::new(parse_compaction_ref(source)))
    } else {
        MessageSource::Other
    }
}

/// Reads `compactionId` and `sourceCommandId` from `object`.
pub fn parse_compaction_ref(object: Node) -> CompactionRef {
    let command_id = object.get("sourceCommandId");
    CompactionRef {
        id: object.get("compactionId").to_string_lossy(),
        command_id: command_id.exists().then(|| command_id.to_string_lossy()),
    }
}

fn parse_block(block: Node, event_type: EventType) -> BlockMetadata {
    let kind = parse_block_kind(block.get("type"));
    let text = block.get("text");
    let is_call = kind == BlockKind::ToolCall && event_type == EventType::AssistantMessage;
    BlockMetadata {
        kind,
        digest: if kind.has_text() {
            text.digest()
        } else {
            block.digest()
        },
        is_empty: kind == BlockKind::Text && !text.is_nonempty_string(),
        is_offloaded: block.get("offloaded").is_true(),
        is_unsupported: kind != BlockKind::Text && is_unsupported_block(block, event_type),
        call: is_call.then(|| Box::new(parse_call_block(block))),
    }
}

fn parse_call_block(block: Node) -> ToolCall {
    let arguments = block.get("arguments").bytes();
    ToolCall {
        arguments_are_json: arguments
            .is_some_and(|text| text.is_empty() || Document::parse(&text).is_ok()),
        ..parse_call(block, "id")
    }
}

/// Reads a tool `call` whose id is in the member `id_key`. The arguments are not parsed.
pub fn parse_call(call: Node, id_key: &str) -> ToolCall {
    let name = call.get("name");
    let arguments_digest = call.get("arguments").digest();
    ToolCall {
        id: call.get(id_key).to_string_lossy(),
        has_name: name.is_nonempty_string(),
        digest: name.digest().combine(arguments_digest),
        arguments_digest,
        arguments_are_json: true,
    }
}

fn parse_tool_additions(row: Node, content: Node) -> MessageDetail {
    let header_seq = row.get_path(&path!(data.headerSeq));
    let header_seq = header_seq
        .exists()
        .then(|| Seq::from_node(header_seq).unwrap_or(NO_SEQ));
    let tool_names = content
        .items()
        .filter(|block| block.get("type").equals_str("tool-addition"))
        .map(|block| block.get("toolName").to_string_lossy())
        .collect();
    MessageDetail::ToolAdditions(header_seq, tool_names)
}

fn parse_reply(row: Node, content_digest: Digest) -> Reply {
    let data = row.get("data");
    let usage = data.get("usage");
    let source = data.get_path(&path!(message.source));
    let cached_tokens: u64 = ["cacheReadTokens", "cacheWriteTokens"]
        .iter()
        .filter_map(|key| usage.get(key).as_u64())
        .sum();
    let mut reply = Reply {
        interrupted: data.get("interrupted").is_true(),
        usage_digest: usage.digest(),
        replay_state_digest: source.get("replayState").digest(),
        has_stale_stream: false,
        context_tokens: usage
            .get("inputTokens")
            .as_u64()
            .map(|input_tokens| input_tokens + cached_tokens),
        model: source.get("model").to_string_lossy(),
    };
    let records: Vec<StreamRecord> = StreamRecord::iter_embedded(row).collect();
    reply.has_stale_stream = !records.is_empty()
        && !StreamAssembler::from_records(&records).matches_reply(&reply, content_digest);
    reply
}

fn parse_tool_result(row: Node, content: Node, format: Format) -> ToolResult {
    let data = row.get("data");
    let message = data.get("message");
    let container = if format.spec().wraps_tool_results {
        message.get("content").item(0)
    } else {
        message
    };
    let call_id = message.get_path(&path!(source.callId)).to_string_lossy();
    let error_code = data.get_path(&path!(error.code));
    let closer = if error_code.equals_str("TOOL_OUTCOME_UNKNOWN") {
        CloserKind::OutcomeUnknown
    } else if error_code.equals_str("TOOL_NOT_STARTED") {
        CloserKind::NotStarted {
            exact: is_exact_not_started_closer(row, content, &call_id, format),
        }
    } else {
        CloserKind::None
    };
    let metadata_digest = Digest::from_items([
        data.digest_without(&["message", "turn", "step"]),
        message.digest_without(&["content"]),
        container.digest_without(&["content"]),
    ]);
    ToolResult {
        call_id,
        metadata_digest,
        closer,
    }
}

/// Whether the host accepts `row` as the closer of the call `call_id`, which never started.
///
/// Its id is `interrupted-tool-result-{call_id}-{n}` with the host's text, or `forked-tool-result-{call_id}-{seq}`.
fn is_exact_not_started_closer(row: Node, content: Node, call_id: &str, format: Format) -> bool {
    let message_id = row.get_path(&path!(data.message.id)).to_string_lossy();
    let block = content.item(0);
    let is_interruption = parse_closer_seq(&message_id, "interrupted", call_id).is_some()
        && block.get("text").equals_str(NOT_STARTED_TEXT);
    let is_fork = format.spec().host_checks_structure
        && parse_closer_seq(&message_id, "forked", call_id)
            .is_some_and(|seq| Some(seq) == Seq::from_node(row.get("seq")));
    (is_interruption || is_fork)
        && content.array_len() == 1
        && block.get("type").equals_str("text")
        && !row.get("sourceEventSeqs").exists()
        && row
            .get_path(&path!(data.error.name))
            .equals_str("ToolNotStartedError")
}
