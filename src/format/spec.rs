//! The log formats, and the table of their differences.

use std::fmt;

use serde::Serialize;

use crate::json::JsonPath;
use crate::path;

/// The version of a log format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Format(pub u64);

impl fmt::Display for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "format {}", self.0)
    }
}

/// The capabilities of one log format. Code tests these and never compares version numbers.
#[derive(Debug)]
pub struct FormatSpec {
    /// Chunks are events of their own, and the header counts the inherited events of a fork.
    pub has_chunk_events: bool,
    /// The migration out of this format accepts no unknown event type, member, source or block.
    pub has_closed_schema: bool,
    /// The system prompt is a `system/message` event, not a member of the request header.
    pub has_system_messages: bool,
    /// A tool result is a user message that contains one `tool-result` block.
    pub wraps_tool_results: bool,
    /// The native host validates turns, steps and calls on every load, not only in a migration.
    pub host_checks_structure: bool,
    /// A patch event survives the migration out of this format.
    pub keeps_patch_events: bool,
    /// The native host can run the plugin that applies patch events.
    pub host_applies_patch_events: bool,
    /// The migration closes a turn that a queued prompt interrupted.
    pub migration_closes_restarted_turns: bool,
    /// Each producer has a source kind of its own instead of `{kind:"plugin"}`.
    pub has_producer_source_kinds: bool,
    /// DSH still writes this format, so later releases can add payload members and versions.
    pub is_extensible: bool,
    /// Every native host takes the session lock before it writes.
    pub host_takes_lock: bool,
    /// Every native host folds the inherited events of a fork into the inbox.
    pub host_folds_inherited_inbox: bool,
    /// The earliest native hosts refuse seq ranges, and event types that later ones write.
    pub has_legacy_hosts: bool,
    /// Rows can have pre-release shapes, which hosts upgrade when they read them.
    pub has_legacy_rows: bool,
    /// A delivery marker can specify the format of the delivered events.
    pub has_delivery_format_version: bool,
    /// A tool in a request header can have `deferLoading`.
    pub has_deferred_tools: bool,
    /// The agent preset `ptc` is named `code`. A migration renames it.
    pub has_code_preset: bool,
    /// The keys of the start and the end in the `surfaceOp` of a replacement.
    pub(super) replace_keys: [&'static str; 2],
    pub(super) tool_result: &'static ToolResultLayout,
}

/// The role and the paths of a `tool/result` row.
#[derive(Debug)]
pub(super) struct ToolResultLayout {
    pub role: &'static str,
    pub content_path: JsonPath,
    pub content_path_in_message: JsonPath,
    pub call_id_path: JsonPath,
}

const WRAPPED_TOOL_RESULT: &ToolResultLayout = &ToolResultLayout {
    role: "user",
    content_path: path!(data.message.content[0].content),
    content_path_in_message: path!(content[0].content),
    call_id_path: path!(data.message.content[0].toolCallId),
};

const FLAT_TOOL_RESULT: &ToolResultLayout = &ToolResultLayout {
    role: "tool",
    content_path: path!(data.message.content),
    content_path_in_message: path!(content),
    call_id_path: path!(data.message.toolCallId),
};

const FORMAT_0: FormatSpec = FormatSpec {
    has_chunk_events: true,
    has_closed_schema: true,
    has_system_messages: false,
    wraps_tool_results: true,
    host_checks_structure: false,
    keeps_patch_events: false,
    host_applies_patch_events: false,
    migration_closes_restarted_turns: true,
    has_producer_source_kinds: false,
    is_extensible: false,
    host_takes_lock: false,
    host_folds_inherited_inbox: false,
    has_legacy_hosts: true,
    has_legacy_rows: true,
    has_delivery_format_version: false,
    has_deferred_tools: false,
    has_code_preset: true,
    replace_keys: ["start", "end"],
    tool_result: WRAPPED_TOOL_RESULT,
};

const FORMAT_1: FormatSpec = FormatSpec {
    host_takes_lock: true,
    host_folds_inherited_inbox: true,
    has_legacy_hosts: false,
    has_legacy_rows: false,
    has_delivery_format_version: true,
    ..FORMAT_0
};

const FORMAT_2: FormatSpec = FormatSpec {
    has_chunk_events: false,
    migration_closes_restarted_turns: false,
    ..FORMAT_1
};

const FORMAT_3: FormatSpec = FormatSpec {
    has_closed_schema: false,
    has_system_messages: true,
    keeps_patch_events: true,
    migration_closes_restarted_turns: true,
    has_code_preset: false,
    replace_keys: ["startSeq", "endSeq"],
    ..FORMAT_2
};

const FORMAT_4: FormatSpec = FormatSpec {
    wraps_tool_results: false,
    host_checks_structure: true,
    host_applies_patch_events: true,
    migration_closes_restarted_turns: false,
    has_producer_source_kinds: true,
    is_extensible: true,
    has_deferred_tools: true,
    tool_result: FLAT_TOOL_RESULT,
    ..FORMAT_3
};

impl Format {
    /// Returns the capabilities of this format. An unknown version is read like the newest.
    pub fn spec(self) -> &'static FormatSpec {
        match self.0 {
            0 => &FORMAT_0,
            1 => &FORMAT_1,
            2 => &FORMAT_2,
            3 => &FORMAT_3,
            _ => &FORMAT_4,
        }
    }

    /// The newest format that forge supports.
    pub const NEWEST: Format = Format(4);

    /// Whether forge supports this format.
    pub fn is_known(self) -> bool {
        self <= Format::NEWEST
    }
}
