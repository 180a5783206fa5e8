//! Details of the findings about turns, tool calls, compactions, streams, the inbox and message content.

use super::define_messages;

define_messages! {
    /// The detail of a finding about the structure or the content of a conversation.
    pub enum CheckStructureMessage {
        // Turns and steps.
        SystemPromptNotFirst { event_type: &'static str } => "the first message is a {event_type}",
        WrongTurnStep { event_type: &'static str } => "{event_type} does not specify the open turn and step",
        RepeatedEvent { event_type: &'static str } => "{event_type} is repeated",
        TurnStillOpen => "turn/start occurs while a turn is open",
        StepStillOpen { event_type: &'static str } => "{event_type} occurs while a step is open",
        NonConsecutiveTurn { turn: u32, previous: u32 } => "turn/start opens turn {turn} after turn {previous}",
        NonConsecutiveStep { step: u32, previous: u32 } => "step/start opens step {step} after step {previous}",
        NoOpenScope { event_type: &'static str } => "{event_type} has no open turn or step",
        OutsideTurn { event_type: &'static str } => "{event_type} is outside a turn",
        OutsideStep { event_type: &'static str } => "{event_type} is outside a step",
        MessageBeforeFirstStep => "user/message precedes the first step",
        SystemPromptOutsideStep => "request/header changes the system prompt outside a step",

        // Compactions.
        WrongCompactionTurn { event_type: &'static str } => "{event_type} does not specify the turn that contains it",
        CompactionStillOpen { event_type: &'static str } => "{event_type} occurs while a compaction is open",
        NoCompactionStart { event_type: &'static str } => "{event_type} has no compaction/start",
        WrongCompactionId { event_type: &'static str } => "{event_type} refers to another compaction than the open one",
        CompactionWithoutSummary => "compaction/end reports success without a summary",
        CheckpointOutsideCompaction => "the checkpoint is outside a compaction",

        // Tool calls.
        UnmatchedToolRow { event_type: &'static str } => "{event_type} matches no open call",
        LateToolRow { event_type: &'static str, boundary_type: &'static str } => "{event_type} occurs only after {boundary_type}",
        CallWithoutId => "a call has no id",
        CallWithoutName => "a call has no name",
        DuplicateCallId { call_id: String } => "the id {call_id} is used twice",
        CallWithoutResult { call_id: String } => "the call {call_id} has no result",
        CallRowDiffers => "tool/call differs from the call in the reply",
        CallCopiesDiffer { key: &'static str, block_index: usize } => "\"{key}\" of block {block_index} differs from the other copies of the call",
        WrongResultCallId => "the result has the id of another call than the one that it follows",
        MalformedNotStartedResult => "the result of a call that never started is not in the host's exact form",
        ResultWithoutCallRow => "the result has no tool/call",

        // Streams.
        StaleStream => "the reply differs from its stream",
        WrongChunkReferences => "the reply does not reference exactly the chunks of its last attempt",
        SourceSeqRanges => "sourceEventSeqs is written as ranges",
        SeedEndsInsideReply => "the inherited part ends inside a reply",

        // The inbox.
        InvalidSplice => "the splice exceeds the length of its queue, or queues a prompt twice",
        DeliveredPromptPending => "a prompt that was delivered would be sent again",

        // Message content and ids.
        LoneSurrogate { event_type: &'static str } => "{event_type} contains an unpaired UTF-16 surrogate",
        UnsupportedBlock { block_index: usize } => "DSH cannot send block {block_index} to the model",
        EmptyMessage => "the message has no text",
        ArgumentsNotJson { block_index: usize } => "the arguments of block {block_index} are not JSON",
        MissingMessageId { event_type: &'static str } => "{event_type} has a message with no id",
        ReservedMessageId { event_type: &'static str } => "{event_type} has a message id that the migration reserves",

        // Bookkeeping.
        MarkerOfLaterFormat { event_type: &'static str } => "{event_type} specifies a later format",
        MarkerWithoutEarlierEvent { event_type: &'static str } => "{event_type} does not reference an earlier event",
        MarkerOfOtherSession { event_type: &'static str } => "{event_type} specifies another session",
        RetryWithoutRequest => "llm/retry follows no request",
        RetryNotScheduled { event_type: &'static str } => "{event_type} follows no llm/retry",
        BrokenRetryChain { event_type: &'static str } => "{event_type} does not continue its chain",
        UnpairedEvent { event_type: &'static str } => "{event_type} is repeated, or does not match its start event",
        InvalidGoalTransition => "goal/change is not a valid transition from the goal's state",
        WrongGoalCounters => "goal/change has the wrong revision or round count",
        RoundOfInactiveGoal => "user/message is a round of a goal that is not active",
        WrongGoalRound => "user/message is not the goal's next round",
    }
}
