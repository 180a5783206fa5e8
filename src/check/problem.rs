//! The catalogue of problems. Text output, JSON output and `docs/problems.md` are all generated from it.

use std::fmt;

use serde::Serialize;

use crate::messages::CatalogMessage;

/// The consequence of a problem for the user. The variants are ordered from the most to the least severe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// DSH will not start, or will not list this session.
    WillNotStart,
    /// Messages will be dropped silently.
    DropsMessages,
    /// The session will not open.
    WillNotOpen,
    /// Requests to the model will fail.
    RequestsFail,
    /// The session will fail after an upgrade.
    FailsAfterUpgrade,
    /// Earlier releases of the same format will not open the session.
    FailsOnEarlierRelease,
    /// The session opens, but part of it misbehaves.
    Misbehaves,
}

impl Effect {
    /// Whether the native host of the log's format fails to load the whole conversation.
    pub fn blocks_opening(self) -> bool {
        self <= Effect::WillNotOpen
    }

    /// Returns the description of this effect.
    pub fn to_message(self) -> CatalogMessage {
        match self {
            Effect::WillNotStart => CatalogMessage::WillNotStart,
            Effect::DropsMessages => CatalogMessage::DropsMessages,
            Effect::WillNotOpen => CatalogMessage::WillNotOpen,
            Effect::RequestsFail => CatalogMessage::RequestsFail,
            Effect::FailsAfterUpgrade => CatalogMessage::FailsAfterUpgrade,
            Effect::FailsOnEarlierRelease => CatalogMessage::FailsOnEarlierRelease,
            Effect::Misbehaves => CatalogMessage::Misbehaves,
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_message().fmt(formatter)
    }
}

/// What it takes to fix a problem. The variants are ordered from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    /// `repair --apply` fixes it without data loss.
    Repair,
    /// Data is already lost, so the fix requires `--salvage`.
    Salvage,
    /// forge cannot fix it.
    None,
}

/// The catalogue's entry for one [`Problem`].
pub struct ProblemInfo {
    /// The usual effect. `None` for a structure rule, whose effect depends on the format.
    pub effect: Option<Effect>,
    /// What it takes to fix the problem.
    pub remedy: Remedy,
    /// How the problem usually arises.
    pub cause: CatalogMessage,
    /// What the repair does, or what the user can do if there is no repair.
    pub fix: CatalogMessage,
    /// Substrings of the error messages that DSH prints for the problem.
    pub fragments: &'static [&'static str],
}

/// Declares [`Problem`]. Each entry is `code: effect, remedy, cause, fix, fragments;`.
macro_rules! define_problems {
    (@effect Structure) => { None };
    (@effect $effect:ident) => { Some(Effect::$effect) };
    ($($name:ident: $effect:ident, $remedy:ident, $cause:ident, $fix:ident, $fragments:expr;)*) => {
        /// A stable problem code.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display, strum::EnumIter)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Problem {
            $(#[doc = concat!("See [`CatalogMessage::", stringify!($cause), "`].")] $name,)*
        }

        impl Problem {
            /// Returns the catalogue's entry for this problem.
            pub fn info(self) -> ProblemInfo {
                match self {
                    $(Problem::$name => ProblemInfo {
                        effect: define_problems!(@effect $effect),
                        remedy: Remedy::$remedy,
                        cause: CatalogMessage::$cause,
                        fix: CatalogMessage::$fix,
                        fragments: &$fragments,
                    },)*
                }
            }
        }
    };
}

define_problems! {
    BadRegistry: WillNotStart, Repair, BadRegistryCause, BadRegistryFix,
        ["unit 'workspace': file is not valid JSON", "missing or foreign unit header", "does not match its schema", "workspace domain is inconsistent"];
    CorruptRegistry: WillNotStart, Repair, CorruptRegistryCause, CorruptRegistryFix,
        ["unit 'workspace': file is not valid JSON", "unit 'workspace': file is not a JSON object"];
    MisplacedLog: WillNotStart, Repair, MisplacedLogCause, MisplacedLogFix,
        ["and cwd identify", "does not match header id", "but its header identifies v", "unsupported flat-file layout"];
    DuplicateSession: WillNotStart, Repair, DuplicateSessionCause, DuplicateSessionFix,
        ["duplicate JSONL session id"];
    MixedEncodings: WillNotStart, Repair, MixedEncodingsCause, MixedEncodingsFix,
        ["but this backend is configured for compression"];
    CatalogConflict: FailsAfterUpgrade, Repair, CatalogConflictCause, CatalogConflictFix,
        ["conflicts with its parent catalog"];
    LostInMigration: DropsMessages, Repair, LostInMigrationCause, LostInMigrationFix,
        [];
    SyncConflict: DropsMessages, Repair, SyncConflictCause, SyncConflictFix,
        [];
    NotALog: WillNotStart, None, NotALogCause, NotALogFix,
        ["empty or header-less", "invalid frame magic at byte 0"];
    NewerFormat: WillNotOpen, None, NewerFormatCause, NewerFormatFix,
        ["uses log format v", "but this harness reads only v"];
    Unreadable: WillNotOpen, None, UnreadableCause, UnreadableFix,
        [];
    HeaderFrame: WillNotStart, Repair, HeaderFrameCause, HeaderFrameFix,
        ["first frame is not exactly one header line", "invalid frame magic at byte 0", "header frame failed validation",
         "failed validation"];
    HeaderLost: WillNotStart, Salvage, HeaderLostCause, HeaderLostFix,
        ["first frame is not exactly one header line", "first line is not a session header", "header line is not valid JSON"];
    BadHeader: WillNotStart, Repair, BadHeaderCause, BadHeaderFix,
        ["first line is not a session header", "retired policy baseline fields", "header cwd must be absolute"];
    ZeroFill: WillNotOpen, Repair, ZeroFillCause, ZeroFillFix,
        ["invalid frame magic at byte"];
    BadFrame: WillNotOpen, Repair, BadFrameCause, BadFrameFix,
        ["failed validation", "invalid frame magic at byte", "reserved block type", "reserved frame-header bit"];
    StrayText: WillNotOpen, Repair, StrayTextCause, StrayTextFix,
        ["unparsable committed event at line", "is not valid JSON", "complete frame contains a torn JSONL record"];
    StaleClosers: WillNotOpen, Repair, StaleClosersCause, StaleClosersFix,
        ["seq gap in committed region", "has seq gap (expected", "complete frame contains a torn JSONL record"];
    EndSeedCollision: WillNotOpen, Repair, EndSeedCollisionCause, EndSeedCollisionFix,
        ["seq gap in committed region", "has seq gap (expected", "complete frame contains a torn JSONL record"];
    LateStaleWrite: WillNotOpen, Repair, LateStaleWriteCause, LateStaleWriteFix,
        ["seq gap in committed region", "has seq gap (expected", "complete frame contains a torn JSONL record"];
    ForkedWriters: WillNotOpen, Repair, ForkedWritersCause, ForkedWritersFix,
        ["seq gap in committed region", "has seq gap (expected"];
    ReplayedRows: WillNotOpen, Repair, ReplayedRowsCause, ReplayedRowsFix,
        ["seq gap in committed region", "has seq gap (expected"];
    RowsOutOfOrder: WillNotOpen, Repair, RowsOutOfOrderCause, RowsOutOfOrderFix,
        ["seq gap in committed region", "has seq gap (expected"];
    MissingEvents: WillNotOpen, Salvage, MissingEventsCause, MissingEventsFix,
        ["seq gap in committed region", "has seq gap (expected"];
    LostContent: WillNotOpen, Salvage, LostContentCause, LostContentFix,
        ["has invalid content", "lacks an identified message"];
    BadEnvelope: WillNotOpen, Repair, BadEnvelopeCause, BadEnvelopeFix,
        ["invalid committed event at line", "lacks required field", "has unexpected field", "ignorable must be true", "requires a surfaceOp marker", "is not surface-eligible", "invalid replace surfaceOp", "exact replace fields"];
    UnstampedPatch: WillNotOpen, Repair, UnstampedPatchCause, UnstampedPatchFix,
        ["contains event type \"reply-forge/patch\"", "unknown to this harness and not marked ignorable"];
    UnknownEvent: WillNotOpen, Repair, UnknownEventCause, UnknownEventFix,
        ["unknown to this harness and not marked ignorable", "contains unknown event type", "rejects retired event type"];
    UnknownEventInMigration: FailsAfterUpgrade, Repair, UnknownEventInMigrationCause, UnknownEventInMigrationFix,
        ["migration refuses unknown historical events even when ignorable", "format v1 contains unknown event type", "cannot safely transform unclassified event", "unsupported legacy"];
    UnknownMessageType: WillNotOpen, None, UnknownMessageTypeCause, UnknownMessageTypeFix,
        ["unknown to this harness and not marked ignorable"];
    NewerV0Writer: FailsOnEarlierRelease, Repair, NewerV0WriterCause, NewerV0WriterFix,
        ["sourceEventSeqs must densely contain", "contains event type \"model/selection\""];
    ForeignSourceKind: FailsAfterUpgrade, Repair, ForeignSourceKindCause, ForeignSourceKindFix,
        ["cannot safely transform unclassified message source"];
    UnexpectedMember: FailsAfterUpgrade, Repair, UnexpectedMemberCause, UnexpectedMemberFix,
        ["has unexpected member", "lacks required member", "summary requires notice form", "unclassified message content kind"];
    DescriptorVersion: FailsAfterUpgrade, Repair, DescriptorVersionCause, DescriptorVersionFix,
        ["unsupported descriptor version"];
    RetiredPluginSource: WillNotOpen, Repair, RetiredPluginSourceCause, RetiredPluginSourceFix,
        ["requires a producer-owned source kind"];
    BadMessage: WillNotOpen, Repair, BadMessageCause, BadMessageFix,
        ["message must have role", "has invalid source", "has invalid content", "must have model source", "must have system-prompt source", "requires plugin source", "user/message requires an object", "requires message objects"];
    BadRequestHeader: WillNotOpen, Repair, BadRequestHeaderCause, BadRequestHeaderFix,
        ["lacks provider/model", "invalid reasoningEffort", "invalid adapterDefaults", "invalid reason", "empty optional header fields", "must omit empty", "retired header.system"];
    BadPayload: Structure, Repair, BadPayloadCause, BadPayloadFix,
        ["requires a nonempty string", "released tool-result wrapper", "nested tool-result", "developer role", "deferLoading", "supported versioned catalog fact", "do not represent messageSeqs"];
    ToolResultShape: WillNotOpen, Repair, ToolResultShapeCause, ToolResultShapeFix,
        ["must contain one tool-result block", "requires array content", "mismatched tool call ids", "requires a tool-role message", "error metadata for a non-error tool result", "content must be an array"];
    SettlementFields: WillNotOpen, Repair, SettlementFieldsCause, SettlementFieldsFix,
        ["invalid settlement fields", "must be positive"];
    MissingMessageId: WillNotOpen, Repair, MissingMessageIdCause, MissingMessageIdFix,
        ["lacks an identified message", "message lacks required member \"id\""];
    EmptyCallId: WillNotOpen, Repair, EmptyCallIdCause, EmptyCallIdFix,
        ["message must have tool source", "requires toolCallId matching its tool source", "id must be a non-empty string"];
    DuplicateCallId: Structure, Repair, DuplicateCallIdCause, DuplicateCallIdFix,
        ["repeats advertised tool call"];
    DanglingToolCall: Structure, Repair, DanglingToolCallCause, DanglingToolCallFix,
        ["leaves unresolved tool call", "insufficient tool messages", "history ends with unresolved tools"];
    UnmatchedToolRow: Structure, Repair, UnmatchedToolRowCause, UnmatchedToolRowFix,
        ["does not match one advertised tool call", "has no advertised tool lifecycle", "is not the exact TOOL_NOT_STARTED repair", "not-started error requires an object", "invalid V4 not-started fork result", "tool result has no matching call"];
    SplitToolPair: RequestsFail, Repair, SplitToolPairCause, SplitToolPairFix,
        ["tool calls need immediate results", "insufficient tool messages"];
    LoneSurrogate: RequestsFail, Repair, LoneSurrogateCause, LoneSurrogateFix,
        ["lone leading surrogate", "unexpected end of hex escape"];
    BadToolArguments: RequestsFail, Repair, BadToolArgumentsCause, BadToolArgumentsFix,
        [];
    EmptyUserMessage: RequestsFail, Repair, EmptyUserMessageCause, EmptyUserMessageFix,
        [];
    UnsupportedBlock: RequestsFail, Repair, UnsupportedBlockCause, UnsupportedBlockFix,
        ["DeepSeek Messages cannot represent"];
    StaleStream: FailsAfterUpgrade, Repair, StaleStreamCause, StaleStreamFix,
        ["content disagrees with its embedded stream", "usage disagrees", "replay state disagrees", "invalid embedded stream"];
    SurfaceBeforeStep: FailsAfterUpgrade, Repair, SurfaceBeforeStepCause, SurfaceBeforeStepFix,
        ["surface before first step", "changed request prompt outside an open step"];
    SystemHeadMissing: Structure, Repair, SystemHeadMissingCause, SystemHeadMissingFix,
        ["protected first surface head"];
    MessageOutsideStep: Structure, Repair, MessageOutsideStepCause, MessageOutsideStepFix,
        ["does not match an open turn and step", "does not match an open step", "chunk provenance", "cannot carry sourceEventSeqs", "chunk references are not"];
    TurnStructure: Structure, Repair, TurnStructureCause, TurnStructureFix,
        ["does not open the expected turn", "does not open expected turn", "does not match the open turn", "has no matching open turn", "crosses an open step", "does not close the prior turn", "is outside an open turn"];
    OpenCompaction: Structure, Repair, OpenCompactionCause, OpenCompactionFix,
        ["crosses an open compaction", "overlaps an open compaction", "has no matching compaction/start", "requires one summary", "compaction/summary repeats", "changes its owner turn"];
    OrphanCheckpoint: Structure, Repair, OrphanCheckpointCause, OrphanCheckpointFix,
        ["compaction checkpoint has no matching compaction/start"];
    PruneOutsideTurn: Structure, Repair, PruneOutsideTurnCause, PruneOutsideTurnFix,
        ["tool/result is outside an open turn", "replacement is outside an open turn"];
    RetryChain: Structure, Repair, RetryChainCause, RetryChainFix,
        ["llm/retry skips its policy attempt sequence", "llm/retry must", "llm/retry-started", "llm/retry provider does not match"];
    BadReferences: Structure, Repair, BadReferencesCause, BadReferencesFix,
        ["must reference earlier events", "must include every shadowed surface node", "not found in surface", "is after end seq", "must not contain duplicates", "one complete ordered attempt", "targets consumed assistant/chunk", "do not name an exact current surface span", "has no adjacent shadow price", "may change only content", "must cite distinct earlier human", "must be empty exactly for a user title", "invalid sourceEventSeq", "headerSeq", "cannot shadow the protected system head", "node 0 holds the system prompt"];
    BadImageOffload: WillNotOpen, Repair, BadImageOffloadCause, BadImageOffloadFix,
        ["image/offload: "];
    UnpairedEvent: Structure, Repair, UnpairedEventCause, UnpairedEventFix,
        ["repeats commandId", "has no prior command/run", "PTC dispatch", "PTC parentCallId", "duplicate catalog child"];
    InboxSplice: WillNotOpen, Repair, InboxSpliceCause, InboxSpliceFix,
        ["invalid persisted inbox splice"];
    ForeignDeliveryMarker: Structure, Repair, ForeignDeliveryMarkerCause, ForeignDeliveryMarkerFix,
        ["delivery marker names the wrong Session", "throughSeq must precede its marker", "claims target format"];
    SeedMismatch: WillNotOpen, Repair, SeedMismatchCause, SeedMismatchFix,
        ["lacks an inherited end-seed marker", "contains an inherited end-seed marker", "inheritedEventCount exceeds", "splits one Assistant attempt"];
    GoalHistory: Misbehaves, Repair, GoalHistoryCause, GoalHistoryFix,
        ["goal replay failed at session event"];
}
