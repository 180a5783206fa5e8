//! Payloads that a later DSH release writes into the newest format. They are reported and never changed.

use super::validator::{Validator, is_one_of};
use super::violation::ViolationKind;
use crate::format::event_type::EventType;
use crate::format::spec::Format;
use crate::json::Node;
use crate::messages::SchemaMessage;

/// Returns the payload's `version`, if it is higher than any that DSH 0.2.1 writes for `event_type`.
///
/// Only the types whose payload forge validates in the newest format are listed.
pub fn get_newer_version(data: Node, event_type: EventType, format: Format) -> Option<u64> {
    let known_version = match event_type {
        EventType::GoalChange | EventType::ImageOffload => 1,
        EventType::Catalog | EventType::TeamQueued => 2,
        _ => return None,
    };
    data.get("version")
        .as_u64()
        .filter(|version| format.spec().is_extensible && *version > known_version)
}

/// Reports a member of `node` outside `known_keys`, for an object on which DSH 0.2.1 accepts no other member.
fn report_unknown_member(validator: &mut Validator, node: Node, known_keys: &[&str]) {
    if let Some((key, _)) = node.members().find(|(key, _)| !is_one_of(*key, known_keys)) {
        validator.add_violation(
            ViolationKind::NewerRelease,
            SchemaMessage::NewerMember {
                key: key.to_string_lossy(),
            },
        );
    }
}

/// Reports the members of `data` that only a later release accepts.
pub fn report_unknown_members(validator: &mut Validator, data: Node) {
    if !validator.format.spec().is_extensible || validator.event_type != EventType::ImageOffload {
        return;
    }
    report_unknown_member(validator, data, &["targets"]);
    for target in data.get("targets").items() {
        report_unknown_member(validator, target, &["seq", "imageIndexes"]);
    }
}
