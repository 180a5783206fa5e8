//! The event types of each format.

use super::spec::Format;
use crate::json::JsonPath;
use crate::path;

/// Declares [`EventType`] from groups of types, each with the range of format versions that has them.
macro_rules! define_event_types {
    ($($formats:pat => { $($variant:ident $name:literal,)* })*) => {
        /// The `type` of a row.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum EventType {
            /// A line that is not a row.
            Unparsable,
            /// The log's header.
            Header,
            /// A type that the log's format does not have.
            Unknown,
            /// The event of the reply-forge plugin, under either of its names. No host defines it.
            Patch,
            $($(#[doc = concat!("`", $name, "`")] $variant,)*)*
        }

        impl EventType {
            /// Returns the type that `name` denotes in `format`.
            pub fn parse(name: &[u8], format: Format) -> EventType {
                match str::from_utf8(name).unwrap_or_default() {
                    $($($name if matches!(format.min(Format::NEWEST).0, $formats) => EventType::$variant,)*)*
                    "reply-forge/patch" | "plugin:reply-forge/patch" => EventType::Patch,
                    "session" => EventType::Header,
                    _ => EventType::Unknown,
                }
            }

            /// Returns the value of a row's `type` member.
            pub fn name(self) -> &'static str {
                match self {
                    EventType::Unparsable => "(not a row)",
                    EventType::Header => "session",
                    EventType::Unknown => "(unknown)",
                    EventType::Patch => "reply-forge/patch",
                    $($(EventType::$variant => $name,)*)*
                }
            }
        }
    };
}

define_event_types! {
    0..=1 => {
        Chunk "assistant/chunk",
        TextChunks "text-chunks",
        ReasoningChunks "reasoning-chunks",
        ToolCallChunks "tool-call-chunks",
    }
    0..=2 => {
        CodeDispatchStart "tool/code-dispatch-start",
        CodeDispatch "tool/code-dispatch",
    }
    0..=4 => {
        TurnStart "turn/start",
        TurnEnd "turn/end",
        StepStart "step/start",
        StepEnd "step/end",
        UserMessage "user/message",
        AssistantMessage "assistant/message",
        ToolCall "tool/call",
        ToolResult "tool/result",
        InboxSpliced "agent/inbox/spliced",
        RequestHeader "request/header",
        RequestContext "request/context",
        CompactionStart "compaction/start",
        CompactionSummary "compaction/summary",
        CompactionEnd "compaction/end",
        CompactionPrune "compaction/prune",
        Retry "llm/retry",
        RetryStarted "llm/retry-started",
        Title "session/title",
        TitleRequest "session/title-llm-request",
        EndSeed "session/end-seed",
        CommandRun "command/run",
        CommandDone "command/done",
        Delivery "session-log-deepseek/delivery-accepted",
        GoalChange "goal/change",
        ApprovalAsked "approval/asked",
        ApprovalDecided "approval/decided",
        ApprovalPolicy "approval/policy",
        PresetSelected "agent-preset/selected",
        FeedbackRecord "feedback/record",
        HookInvoked "hook/invoked",
        HookResult "hook/result",
        ModelSelection "model/selection",
        PermissionPreset "permission/preset",
        PlanMode "plan/mode",
        SandboxMode "sandbox/mode",
        ScheduleChange "schedule/change",
        Descriptor "subagent/descriptor",
        SubagentModels "subagent/model-selection-policy",
        TeamMember "team/member",
        TeamDelivered "team/message/delivered",
        TeamQueued "team/message/queued",
        TeamTask "team/task",
        TodoWrite "todo/write",
        WorkflowAgentStart "tool-workflow/agent-start",
        WorkflowAgentEnd "tool-workflow/agent-end",
        WorkflowStart "tool-workflow/run-start",
        WorkflowEnd "tool-workflow/run-end",
        SearchRequest "web/deepseek-search-llm-request",
    }
    2..=4 => {
        Attempt "assistant/attempt",
        FeedbackPut "feedback/message-put",
        FeedbackDelete "feedback/message-delete",
    }
    3..=4 => {
        SystemMessage "system/message",
        DispatchStart "tool/ptc-dispatch-start",
        Dispatch "tool/ptc-dispatch",
        ImageOffload "image/offload",
        Catalog "subagent/catalog",
        Deliverables "deliverables/presented",
        WorkspaceChanges "workspace/changes",
    }
    4 => {
        DeveloperMessage "developer/message",
        JobRegistered "job/registered",
        JobSettled "job/settled",
        DirectoryChange "working-directory/change",
    }
}

impl EventType {
    /// Whether the row contains a message that the model sees.
    pub fn is_surface(self) -> bool {
        use EventType::*;
        matches!(
            self,
            UserMessage | AssistantMessage | ToolResult | SystemMessage | DeveloperMessage
        )
    }

    /// Whether the `data.cwd` of an event with `type_name` overrides the header's. DSH 0.2.3 replaces the type.
    pub fn sets_directory(type_name: &str) -> bool {
        type_name == EventType::DirectoryChange.name() || type_name == "workspace-root/change"
    }

    /// Whether the row encodes a run of chunk events.
    pub fn is_packed(self) -> bool {
        matches!(
            self,
            EventType::TextChunks | EventType::ReasoningChunks | EventType::ToolCallChunks
        )
    }

    /// Whether the row is one chunk event or a run of them.
    pub fn is_chunk(self) -> bool {
        self == EventType::Chunk || self.is_packed()
    }

    /// Whether the row starts or ends a turn or a step.
    pub fn is_boundary(self) -> bool {
        matches!(
            self,
            EventType::TurnStart | EventType::TurnEnd | EventType::StepStart | EventType::StepEnd
        )
    }

    /// Whether the row starts or ends a nested tool call.
    pub fn is_dispatch(self) -> bool {
        matches!(
            self,
            EventType::DispatchStart
                | EventType::Dispatch
                | EventType::CodeDispatchStart
                | EventType::CodeDispatch
        )
    }

    /// Whether the row belongs to a compaction or is a prune.
    pub fn is_compaction(self) -> bool {
        matches!(
            self,
            EventType::CompactionStart
                | EventType::CompactionSummary
                | EventType::CompactionEnd
                | EventType::CompactionPrune
        )
    }

    /// Whether no host of the log's format defines this type.
    pub fn is_unknown_to_host(self) -> bool {
        matches!(self, EventType::Unknown | EventType::Patch)
    }

    /// Whether the row's `turn` and `step` must be the open ones.
    pub fn is_in_step(self) -> bool {
        use EventType::*;
        self.is_chunk()
            || matches!(
                self,
                AssistantMessage
                    | Attempt
                    | SystemMessage
                    | DeveloperMessage
                    | ToolCall
                    | ToolResult
            )
    }

    /// Whether later hosts of format 0 write this type, and earlier ones refuse it unless it is ignorable.
    pub fn is_unknown_to_legacy_hosts(self) -> bool {
        matches!(
            self,
            EventType::ModelSelection | EventType::Delivery | EventType::SubagentModels
        )
    }

    /// Returns the path from a surface row of this type to its message.
    pub fn message_path(self) -> JsonPath {
        if self == EventType::UserMessage {
            path!(data)
        } else {
            path!(data.message)
        }
    }
}
