//! The `source` of a message that a plugin or the host produced.

use super::spec::Format;
use crate::json::{JsonEditor, Node};
use crate::object;

/// The plugin that produces the system prompt.
pub(super) const SYSTEM_PROMPT_PLUGIN: &str = "@deepseek-ai/dsh-system-prompt";

/// The first-party plugins whose source kind is their name.
const SELF_NAMED_PLUGINS: &[&str] = &[
    "agent-instructions",
    "agent-message",
    "coordinator",
    "cordis-host-runner",
    "dsh-session-title-llm",
    "goal",
    "hooks-claude-code",
    "hooks-codex",
    "model-selection",
    "plan-mode",
    "repeat-tool-reminder",
    "schedule",
    "session-reference",
    "skill-catalog",
    "skill-invocation",
    "subagent-report",
    "subagent-settled",
    "team-message",
    "time-context",
    "tmux-context",
    "tool-cordis",
    "tool-goal",
    "tool-jobs",
    "user-approval",
    "webhook",
];

/// Returns the source kind that the migration to format 4 assigns to the messages of `plugin`.
fn get_producer_kind(plugin: &str) -> String {
    match plugin {
        "compact" => "compact-checkpoint".into(),
        "dsh-compaction-basic" => "compact-basic".into(),
        "tools-code-mode" | "tools-ptc" => "ptc-mode".into(),
        SYSTEM_PROMPT_PLUGIN => "runtime-context".into(),
        _ if SELF_NAMED_PLUGINS.contains(&plugin) => plugin.into(),
        _ => format!("plugin:{plugin}"),
    }
}

impl Format {
    /// Builds the source of a user message that `plugin` produced.
    pub fn build_plugin_source(self, plugin: &str) -> JsonEditor<'static> {
        if self.spec().has_producer_source_kinds {
            object! {"kind": get_producer_kind(plugin).as_str()}
        } else {
            object! {"kind": "plugin", "plugin": plugin}
        }
    }

    /// Builds the source of a system message.
    pub fn build_system_source(self) -> JsonEditor<'static> {
        if self.spec().has_producer_source_kinds {
            object! {"kind": "system-prompt"}
        } else {
            self.build_plugin_source(SYSTEM_PROMPT_PLUGIN)
        }
    }

    /// Whether `source` names the producer that older formats call `plugin` and newer ones `kind`.
    pub fn is_source(self, source: Node, plugin: &str, kind: &str) -> bool {
        if self.spec().has_producer_source_kinds {
            source.get("kind").equals_str(kind)
        } else {
            source.get("kind").equals_str("plugin") && source.get("plugin").equals_str(plugin)
        }
    }
}
