//! Messages of `insert` and of messages files. In a hint, `path` is quoted for the shell.

use super::{Count, DisplayMessage, define_messages};
use crate::seq::Seq;

define_messages! {
    /// A message about inserting exchanges or blocks.
    pub enum InsertMessage {
        // Summaries.
        InsertedTurns { turns: Count, turn: u32 } => "inserted {turns} after turn {turn}",
        InsertedFirstTurns { turns: Count } => "inserted {turns} at the start",
        InsertedBlock { kind: String, address: String } => "inserted a {kind} block before {address}",

        // Errors of a request.
        BlankText { member: &'static str } => "the {member} is blank",
        BlankTextHint => "give a text with at least one visible character",
        InvalidTurn { value: String } => "{value} is neither a turn number nor `last`",
        BoundaryShadowed { turn: u32, seq: Seq } =>
            "the summary at {seq} replaces the messages on both sides of the end of turn {turn}, so the model would not see an exchange there",
        BoundaryShadowedHint { turn: u32 } => "insert after turn {turn} or a later one, or before the summary with --after-turn 0",
        TurnUnfinished { turn: u32 } => "turn {turn} stopped during a tool call or a compaction, so nothing can follow it yet",
        TurnUnfinishedHint => "open the session in DSH once, which ends the turn, or insert after an earlier turn",
        NoSystemPrompt =>
            "the session has no system prompt yet, and its format stores one only with a request, so a newer DSH would send the prompt after the exchange",
        NoSystemPromptHint => "send any prompt in DSH, remove it with `forge rewind SESSION --to-turn 0`, and insert again",
        NoSuchBlock { address: String, blocks: Count } => "there is no block {address}: that message has {blocks}",
        NoSuchMessage { address: String } => "there is no message with the block {address}",
        ShowBlocksHint { path: String } => "list the blocks with `forge show {path}`",
        UnsupportedMessage { address: String } => "{address} is not in a delivered prompt, a reply or a tool result that can be changed",
        UnsupportedMessageHint => "change its text with `forge patch` instead",
        ReasoningOutsideReply { address: String } => "{address} is not in a reply, and only a reply can have reasoning",
        ReasoningOutsideReplyHint => "use --text, or the address of a block of a reply",
        DropInsertedHint { path: String } => "find the inserted content with `forge diff {path}`, and remove it with `forge drop`",
        CombinedWithRemoval => "an insertion cannot be combined with a removal in one write",

        // Errors of a batch plan.
        InvalidLine => "an insert line needs after_turn with prompt and reply or with messages, or before with either text or reasoning",
        MessagesNotInline => "messages must be a JSON array of messages, not a file name",
        BeforeNeedsAddress => "before must be an address such as 42.1",
        BlockAlreadyPresent { line: usize, address: String } =>
            "line {line} inserts nothing, because {address} has the same text; to insert a copy, add that text as \"expect\"",
        ConflictsWithInsertion { line: usize } => "a second run of this line could select other content, because line {line} inserts into the same session",
        SeparatePlanHint => "move this line to a separate plan",

        // Errors of a messages file.
        AtLine { line: usize, cause: DisplayMessage } => "line {line} of the messages: {cause}",
        InvalidJson { cause: String } => "the messages are not valid JSON: {cause}",
        NoMessages => "the list of messages is empty",
        NotAMessage => "this value is not an object with a string role and a content",
        UnsupportedRole { role: String } => "the role is {role}, but only user and assistant can be inserted",
        UnexpectedRole { role: String, expected_role: &'static str } => "the role is {role}, but {expected_role} must come next",
        MissingReply => "no assistant message follows this user message",
        ContentNotText { member: &'static str } => "{member} is not text",
        HasToolCalls => "tool calls cannot be inserted",
        ReasoningInPrompt => "only an assistant message can have reasoning_content",
        MessagesSyntaxHint =>
            "use a JSON array, or JSON Lines, of {{\"role\":\"user\",\"content\":\"...\"}} and {{\"role\":\"assistant\",\"content\":\"...\"}} in alternation",
    }
}
