//! Messages of `compact`, and of the block sizes in `inspect`.

use super::{Count, define_messages};

define_messages! {
    /// A message about the size of the context.
    pub enum CompactMessage {
        // Summaries.
        Compacted { old_tokens: usize, new_tokens: usize } => "compacted the context from {old_tokens} to {new_tokens} tokens",
        ShortenedResults { blocks: Count, max_length: usize } => "shortened {blocks} of tool results to {max_length} characters",
        ShortenedArguments { calls: Count, max_length: usize } => "shortened the arguments of {calls} to {max_length} characters each",
        Summarized { messages: Count, turn: u32 } => "replaced {messages} before turn {turn} with a summary",
        WithinLimit { tokens: usize, max_tokens: usize } => "nothing to compact: the context has {tokens} tokens, and --max-tokens is {max_tokens}",

        // The list of shortened blocks.
        ShortenedBlock { block: String, kind: String, turn: u32, old_tokens: usize, new_tokens: usize } =>
            "{block} {kind} (turn {turn}): from {old_tokens} to {new_tokens} tokens",
        OmittedBlocks { blocks: Count } => "and {blocks} of at most that size",

        // Errors.
        LimitTooLow { min_tokens: usize } =>
            "--max-tokens is too low: the system prompt, the tools, the last turn and any summary need {min_tokens} tokens",
        RaiseLimitHint { min_tokens: usize } =>
            "use --max-tokens {min_tokens} or more, or find the largest blocks with `forge inspect` and shorten them with `forge patch`",
        NoEarlierTurn => "the model sees no turn before the last one, so the summary would replace nothing",
        OmitSummaryHint => "omit --summary-file",
        LastTurnUnfinished => "the last turn stopped during a tool call or a compaction, so nothing can follow it yet",
        OpenInHostHint => "open the session in DSH once, which ends the turn, and run this command again",

        // The table of `inspect`.
        LargestBlocksHeading => "Largest blocks that the model sees:",
        BlockColumn => "BLOCK",
        KindColumn => "KIND",
    }
}
