//! Extracts the metadata of a row that the model does not see.

use super::message_parser::{parse_call, parse_compaction_ref};
use super::payload::{
    GoalChange, InboxQueue, InboxSplice, LogOnlyPayload, PatchTarget, QueuedMessage, ShadowedRange,
};
use crate::format::{BlockKind, EventType, Format, Seq, schema};
use crate::json::{Digest, Node};
use crate::path;

/// Returns the payload of the valid `row`, or `None` if forge needs nothing from a row of `event_type`.
pub fn parse_log_only_payload(
    row: Node,
    event_type: EventType,
    format: Format,
) -> Option<LogOnlyPayload> {
    let data = row.get("data");
    if schema::get_newer_version(data, event_type, format).is_some() {
        return Some(LogOnlyPayload::Opaque);
    }
    let get_string = |key| data.get(key).to_string_lossy();
    let payload = match event_type {
        EventType::ToolCall => LogOnlyPayload::ToolCall(parse_call(data, "callId")),
        EventType::InboxSpliced => LogOnlyPayload::InboxSplice(parse_inbox_splice(data)),
        EventType::TurnEnd => parse_turn_end(data.get("reason")),
        EventType::RequestHeader => parse_request_header(data.get("header")),
        EventType::CompactionStart | EventType::CompactionEnd => LogOnlyPayload::Compaction {
            owner: parse_compaction_ref(data),
            failed: data.get("error").exists(),
            null_turn: data.get("turn").is_null(),
        },
        EventType::CompactionSummary | EventType::CompactionPrune => {
            LogOnlyPayload::ShadowedRange(Box::new(parse_shadowed_range(data, format)))
        }
        EventType::Title | EventType::TitleRequest => LogOnlyPayload::Title {
            referenced_seqs: parse_u64_array(data.get("messageSeqs"))
                .map(|seqs| seqs.into_iter().map(Seq).collect()),
            by_user: data.get_path(&path!(source.kind)).equals_str("user"),
            digest: data.get("title").digest(),
        },
        EventType::Retry | EventType::RetryStarted => LogOnlyPayload::Retry {
            id: get_string("retryId"),
            number: get_u64_or_zero(data, "retry"),
            provider: get_string("provider"),
            policy: data.get("policyKey").digest(),
        },
        _ if event_type.is_dispatch() => LogOnlyPayload::Dispatch {
            id: get_string("subCallId"),
            root: get_string("rootCallId"),
            parent: get_string("parentCallId").into(),
            digest: data
                .get("name")
                .digest()
                .combine(data.get("arguments").digest()),
        },
        EventType::CommandRun | EventType::CommandDone => LogOnlyPayload::Command {
            id: get_string("commandId"),
            succeeded: data.get("kind").equals_str("success"),
            referenced_seqs: Seq::from_node(data.get("sourceEventSeq")),
        },
        EventType::Delivery => LogOnlyPayload::Delivery {
            session: get_string("sessionId"),
            format: get_u64_or_zero(data, "sessionFormatVersion"),
            through: Seq::from_node(data.get("throughSeq")),
        },
        EventType::Catalog => LogOnlyPayload::Catalog {
            child: get_string("childId"),
        },
        EventType::GoalChange => LogOnlyPayload::Goal(Box::new(parse_goal_change(data))),
        EventType::ImageOffload => LogOnlyPayload::Offload(parse_offload_targets(data, format)),
        EventType::Patch => LogOnlyPayload::Patch(parse_patch_targets(data).unwrap_or_default()),
        EventType::EndSeed => LogOnlyPayload::EndSeed {
            inherited: data.get("inherited").is_true(),
        },
        EventType::Unknown => LogOnlyPayload::Unknown {
            name: row.get("type").to_string_lossy(),
            has_surface_op: row.get("surfaceOp").exists(),
        },
        _ => return None,
    };
    Some(payload)
}

fn get_u64_or_zero(object: Node, key: &str) -> u64 {
    object.get(key).as_u64().unwrap_or_default()
}

/// Returns the items of `array`, if it is an array of non-negative integers.
fn parse_u64_array(array: Node) -> Option<Vec<u64>> {
    if !array.is_array() {
        return None;
    }
    array.items().map(Node::as_u64).collect()
}

fn parse_inbox_splice(data: Node) -> InboxSplice {
    let queue = if data.get("target").equals_str("next-step") {
        InboxQueue::NextStep
    } else {
        InboxQueue::NextTurn
    };
    let inserted = data.get("inserted").items().map(|message| QueuedMessage {
        id: message.get("id").to_string_lossy(),
        digest: message.get("content").digest(),
    });
    InboxSplice {
        queue,
        start: get_u64_or_zero(data, "start") as usize,
        removed_count: get_u64_or_zero(data, "removedCount") as usize,
        inserted: inserted.collect(),
    }
}

fn parse_turn_end(reason: Node) -> LogOnlyPayload {
    let error = reason.get("error");
    let format_error = || {
        ["code", "message"]
            .map(|key| error.get(key).to_string_lossy())
            .join(": ")
    };
    LogOnlyPayload::TurnEnd {
        reason: reason.get("kind").to_string_lossy(),
        error: error.exists().then(format_error),
    }
}

fn parse_request_header(header: Node) -> LogOnlyPayload {
    let config = header.get("config");
    let system_prompt = header.get("system");
    let tools = header.get("tools").items().map(|tool| {
        let is_complete = tool.get("description").is_string() && tool.get("parameters").is_object();
        (tool.get("name").to_string_lossy(), is_complete)
    });
    LogOnlyPayload::Request {
        provider: config.get("provider").to_string_lossy(),
        model: config.get("model").to_string_lossy(),
        system: if system_prompt.is_nonempty_string() {
            system_prompt.digest()
        } else {
            Digest::NONE
        },
        tools: tools.collect(),
    }
}

fn parse_shadowed_range(data: Node, format: Format) -> ShadowedRange {
    let range = data.get("shadowedRange");
    let seq_array = data.get("shadowedSeqs");
    let seqs: Vec<Seq> = seq_array.items().filter_map(Seq::from_node).collect();
    let has_only_seqs = seq_array.is_array() && seq_array.array_len() == seqs.len();
    let has_valid_members = !format.spec().has_closed_schema || range.members().count() == 2;
    ShadowedRange {
        compaction: parse_compaction_ref(data),
        range: Seq::from_node(range.get("start")).zip(Seq::from_node(range.get("end"))),
        seqs,
        is_well_formed: has_only_seqs && has_valid_members,
    }
}

fn parse_goal_change(data: Node) -> GoalChange {
    let goal = schema::get_changed_goal(data);
    GoalChange {
        operation: data.get("operation").to_string_lossy(),
        id_digest: goal.get("id").digest(),
        revision: get_u64_or_zero(goal, "revision"),
        rounds_started: get_u64_or_zero(data, "roundsStarted"),
        phase: goal.get("phase").to_string_lossy(),
        definition_digest: goal
            .get("objective")
            .digest()
            .combine(goal.get("maxGoalRounds").digest()),
    }
}

/// Returns each target's seq and image indexes, or `None` if the host refuses the `image/offload`.
fn parse_offload_targets(data: Node, format: Format) -> Option<Vec<(Seq, Vec<u64>)>> {
    // A later release can add members in an extensible format.
    let has_member_count =
        |object: Node, count| format.spec().is_extensible || object.members().count() == count;
    let mut targets = Vec::new();
    for target in data.get("targets").items() {
        if !has_member_count(target, 2) {
            return None;
        }
        targets.push((
            Seq::from_node(target.get("seq"))?,
            parse_u64_array(target.get("imageIndexes"))?,
        ));
    }
    (!targets.is_empty() && has_member_count(data, 1)).then_some(targets)
}

/// Returns the targets of a patch event, or `None` if the plugin ignores the event.
fn parse_patch_targets(data: Node) -> Option<Vec<PatchTarget>> {
    if data.get("version").as_u64() != Some(1) {
        return None;
    }
    data.get("targets")
        .items()
        .map(parse_patch_target)
        .collect()
}

fn parse_patch_target(target: Node) -> Option<PatchTarget> {
    let kind = match target.get("kind").bytes().as_deref()? {
        b"text" => BlockKind::Text,
        b"reasoning" => BlockKind::Reasoning,
        _ => return None,
    };
    let text = target.get("text");
    Some(PatchTarget {
        seq: Seq::from_node(target.get("seq"))?,
        block_index: target.get("blockIndex").as_u64()?.try_into().ok()?,
        kind,
        digest: text.is_string().then(|| text.digest())?,
    })
}
