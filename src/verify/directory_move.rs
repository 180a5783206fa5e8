//! Verifies a change of the working directory or of session ids: only the header and the specified members may differ.

use std::collections::BTreeMap;

use anyhow::Result;

use super::copy::compare_row_counts;
use super::row_reader::map_rows;
use crate::json::Node;
use crate::messages::VerifyMessage;
use crate::session::{Event, Header, ParsedLog};

/// Returns the member `data_key` of the `data` of `row`, and the JSON text of the row without that value.
fn split_member(row: Node, data_key: &str) -> (String, Vec<u8>) {
    let value = row.get("data").get(data_key);
    let mut other_members = Vec::new();
    for (object, excluded_key) in [(row, "data"), (row.get("data"), data_key)] {
        for (key, value) in object.members() {
            if !key.equals_str(excluded_key) {
                other_members.extend([key.raw(), value.raw()].concat());
            }
        }
    }
    (value.to_string_lossy(), other_members)
}

/// Returns the first difference between `new` and `old` with `cwd` in its header and `event_cwds` in its rows.
pub(super) fn find_move_mismatch(
    old: &ParsedLog,
    new: &ParsedLog,
    cwd: Option<&str>,
    event_cwds: &BTreeMap<usize, String>,
) -> Result<Option<VerifyMessage>> {
    let expected_header = Header {
        cwd: cwd.map(String::from),
        ..old.header.clone()
    };
    let members = event_cwds
        .iter()
        .map(|(index, cwd)| (*index, ("cwd", cwd.clone())));
    find_member_mismatch(old, new, &expected_header, &members.collect())
}

/// Returns the first difference between `new` and `old` with `expected_header`, and with `members` in the `data` of
/// the rows at their indexes.
pub(super) fn find_member_mismatch(
    old: &ParsedLog,
    new: &ParsedLog,
    expected_header: &Header,
    members: &BTreeMap<usize, (&str, String)>,
) -> Result<Option<VerifyMessage>> {
    if new.header != *expected_header {
        return Ok(Some(VerifyMessage::HeaderDiffers));
    }
    if let Some(mismatch) = compare_row_counts(old, new) {
        return Ok(Some(mismatch));
    }
    let build_mismatch = |event: &Event| VerifyMessage::EventLost {
        event_type: event.type_name().to_owned(),
        seq: event.seq,
    };
    let get_identity = |event: &Event| (event.seq, event.event_type, event.span.len, event.digest);
    let mut old_events = Vec::new();
    let mut new_events = Vec::new();
    for (row_index, (old_event, new_event)) in old.rows().zip(new.rows()).enumerate() {
        if members.contains_key(&row_index) {
            old_events.push(old_event);
            new_events.push(new_event);
        } else if get_identity(old_event) != get_identity(new_event) {
            return Ok(Some(build_mismatch(old_event)));
        }
    }
    let members = Vec::from_iter(members.values());
    let old_rows = map_rows(old, &old_events, |index, row| {
        split_member(row, members[index].0)
    })?;
    let new_rows = map_rows(new, &new_events, |index, row| {
        split_member(row, members[index].0)
    })?;
    for (index, (actual_value, other_members)) in new_rows.into_iter().enumerate() {
        if actual_value != members[index].1 || other_members != old_rows[index].1 {
            return Ok(Some(build_mismatch(old_events[index])));
        }
    }
    Ok(None)
}
