// A valid example of every payload that DSH knows, each in a one-turn log.

/** The prefix of every text that a repair must preserve. */
export const TEXT_PREFIX = 'preserve: '
/** Stands for the id of the session, which differs between mutants. */
export const SESSION_ID = 'SESSION-ID'
/** Stands for the id that the migration to format 3 gives the first system message. */
export const GENERATED_ID = 'GENERATED-ID'

const STEP = { turn: 1, step: 1 }
const ROUTE = { provider: 'deepseek', model: 'chat' }
const USAGE = { inputTokens: 3, outputTokens: 2, totalTokens: 5, cacheReadTokens: 1, cacheWriteTokens: 1, reasoningTokens: 1 }
const FAILURE = { message: 'overloaded', code: 'SERVER', status: 503, providerRetryAfterMs: 20, requestId: 'request' }
const INSTANT = '2026-02-28T10:00:00.000Z'
const GOAL = { id: 'goal', revision: 1, objective: 'Ship it', phase: 'active', maxGoalRounds: 4 }
const CALL = { type: 'tool-call', id: 'call', name: 'read', arguments: '{}' }
const SIZE = { width: 2, height: 2 }
const IMAGE = { type: 'image', attachment: { attachmentId: 'image', mediaType: 'image/png', bytes: 9, ...SIZE, name: 'a.png', originalDimensions: SIZE } }
const FILE = { type: 'file', attachment: { attachmentId: 'file', name: 'a.txt', bytes: 9 } }
const TEAM = { version: 1, teamId: 'team' }

const markText = (text) => TEXT_PREFIX + text
const createText = (text) => ({ type: 'text', text: markText(text) })
const createMessage = (id, source = { kind: 'user' }, content = [createText(id)]) => ({ id, role: 'user', source, content })

/** A row. `paths` lists the members of `data` to mutate, with all that they contain; `''` is `data` itself. */
const createRow = (type, data, paths = [''], envelope = {}) => ({ type, data, paths, ...envelope })
const appendRow = (type, data, paths) => createRow(type, data, paths, { surfaceOp: 'append' })
const queueMessage = (message, paths) => createRow('agent/inbox/spliced', { target: 'next-turn', start: 0, inserted: [message] }, paths)

const createPluginSource = (format, plugin, kind = plugin) => (format < 4 ? { kind: 'plugin', plugin } : { kind })
const getPromptSeq = (format) => (format < 3 ? 2 : 3)

function createSystemRow(format, id, content, paths) {
  const source = createPluginSource(format, '@deepseek-ai/dsh-system-prompt', 'system-prompt')
  return appendRow('system/message', { ...STEP, message: { id, role: 'system', source, content } }, paths)
}

function createReplyRow(format, content, paths, { stream = [], ...members } = {}) {
  const message = { id: 'reply', role: 'assistant', source: { kind: 'model', ...ROUTE }, content }
  return appendRow('assistant/message', { ...STEP, message, ...(format >= 2 && { stream }), ...members }, paths)
}

function createCallRows(format, paths) {
  return [createReplyRow(format, [CALL], paths && ['message.content']), createRow('tool/call', { ...STEP, callId: 'call', name: 'read', arguments: '{}' }, paths)]
    .map((row) => (paths ? row : { ...row, paths: [] }))
}

function createResultRow(format) {
  const source = { kind: 'tool', callId: 'call' }
  const result = { toolCallId: 'call', isError: true, content: [createText('result')] }
  const message = format < 4 ? createMessage('result', source, [{ type: 'tool-result', ...result }]) : { id: 'result', role: 'tool', source, ...result }
  return appendRow('tool/result', { ...STEP, message, error: { name: 'Error', code: 'FAILED' }, meta: 1 })
}

const createGoalChange = (operation, goal) => ({ kind: 'goal/change', version: 1, operation, goal, roundsStarted: 0, createdAt: 1, updatedAt: 1 })
const createGoalRow = (paths) => createRow('goal/change', createGoalChange('create', GOAL), paths)

function createLegacyGoalMessage() {
  const text = `<goal_state>${JSON.stringify({ goal: GOAL, roundsStarted: 0, createdAt: 1, updatedAt: 1 })}</goal_state>`
  return createMessage('goal', { kind: 'goal', goalId: 'goal', revision: 1, round: 0, change: createGoalChange('create', GOAL) }, [{ type: 'text', text }])
}

function createCompactionRows(format) {
  const owner = { compactionId: 'compaction', sourceCommandId: 'command' }
  const seq = getPromptSeq(format) + 2
  const surfaceOp = format < 3 ? { op: 'replace', start: seq, end: seq } : { op: 'replace', startSeq: seq, endSeq: seq }
  const summary = [{ type: 'text', text: 'summary' }]
  const shadowed = { shadowedRange: { start: seq, end: seq }, shadowedSeqs: [seq], shadowedTokenCount: 5 }
  const checkpoint = createMessage('checkpoint', { ...createPluginSource(format, 'compact', 'compact-checkpoint'), ...owner })
  return [
    appendRow('user/message', createMessage('old'), []),
    createRow('compaction/start', { ...owner, turn: 1 }),
    createRow('compaction/summary', { ...owner, summary, ...shadowed, ...ROUTE, maxTokens: 9, usage: USAGE, rawOutput: summary, llmStreamCall: true }),
    createRow('user/message', checkpoint, ['source'], { surfaceOp, sourceEventSeqs: [seq] }),
    createRow('compaction/end', { ...owner, turn: 1 }),
  ]
}

const CHUNKS = [
  { type: 'block-start', index: 0, blockType: 'text' },
  { type: 'text-delta', index: 0, text: 'a' },
  { type: 'block-end', index: 0, block: { type: 'text', text: 'a' } },
  { type: 'tool-call-delta', index: 1, id: 'call', name: 'read', argumentsDelta: '{}' },
  { type: 'usage', usage: { inputTokens: 1, outputTokens: 1 } },
  { type: 'finish', reason: { kind: 'stop' } },
]
const RUNS = {
  'text-chunks': { index: 0, dt: [1], texts: ['a', 'b'] },
  'tool-call-chunks': { index: 0, dt: [1], id: 'call', name: 'read', args: ['{', '}'] },
}

const REFERENCE = {
  sessionId: 'other', label: 'Other', capturedThroughSeq: 4, compacted: false,
  originalMessages: 3, retainedMessages: 2, omittedMessages: 1, omittedBytes: 0, truncated: true, inputIndex: 0,
}
const SOURCES = {
  user: { kind: 'user', rpcId: 'rpc', clientTimeZone: 'UTC' },
  model: { kind: 'model', ...ROUTE, replayState: { response: 1 } },
  tool: { kind: 'tool', callId: 'call' },
  instructions: {
    kind: 'agent-instructions', form: 'instructions', baseline: true, baselineIdentity: 'baseline',
    changes: [{ action: 'set', scope: 'project', path: 'AGENTS.md', digest: 'digest' }],
  },
  reference: { kind: 'session-reference', form: 'recall', version: 1, references: [REFERENCE] },
  team: { kind: 'team-message', teamId: 'team', messageId: 'message', senderId: 'sender', senderName: 'Sender' },
  skill: { kind: 'skill-invocation', name: 'skill', form: 'instructions' },
  skills: { kind: 'skill-catalog', form: 'catalog', update: true, entries: [{ name: 'skill', description: 'A skill' }] },
  relay: { kind: 'agent-message', form: 'relay', senderSessionId: 'sender' },
  settled: { kind: 'subagent-settled', form: 'notice', summary: 'done', senderSessionId: 'sender' },
  webhook: { kind: 'webhook', provider: 'git', source: 'push', deliveryId: 'delivery', ruleId: 'rule', form: 'notice', summary: 'pushed' },
}
const PLUGIN_SOURCES = {
  snapshot: { kind: 'plugin', plugin: 'clock', form: 'snapshot', sections: [{ name: 'time', text: 'noon' }] },
  notice: { kind: 'plugin', plugin: 'clock', form: 'notice', summary: 'noon' },
  compact: { kind: 'plugin', plugin: 'compact', compactionId: 'compaction', sourceCommandId: 'command' },
}

const createSchedule = (members) => ({ version: 1, operation: 'create', schedule: { id: 'schedule', prompt: markText('reminder'), scheduledAt: INSTANT, ...members } })

/** Rows that depend on no other row: `[type, data, first format, last format]`. */
const STANDALONE_ROWS = [
  ['agent-preset/selected', { agentPreset: 'standard' }],
  ['approval/asked', { id: 'approval', toolName: 'bash', callId: 'call', reason: 'writes' }],
  ['approval/decided', { id: 'approval', outcome: 'rejected' }],
  ['approval/policy', { policy: 'ask', source: 'delegation' }],
  ['sandbox/mode', { mode: 'read-only', source: 'delegation' }],
  ['permission/preset', { preset: 'default' }],
  ['plan/mode', { active: true }],
  ['model/selection', { ...ROUTE, reasoningEffort: 'high' }],
  ['request/context', { ...ROUTE, contextWindow: 1000 }],
  ['feedback/record', { text: markText('feedback') }],
  ['feedback/message-delete', { sessionId: 'session', messageId: 'reply' }, 2],
  ['feedback/message-put', { sessionId: 'session', item: { messageId: 'reply', rating: 'positive', version: 'v', createdAt: 1, updatedAt: 1, note: 'good' } }, 2],
  ['hook/invoked', { turn: 1, point: 'Stop', dialect: 'codex', handlerId: 'handler', matcher: '*' }],
  ['hook/result', { turn: 1, point: 'Stop', handlerId: 'handler', decision: 'pass', durationMs: 2, exitCode: 1, stderrSummary: 'none' }],
  ['todo/write', { todos: [{ content: markText('todo'), status: 'pending' }] }],
  ['schedule/change', createSchedule({ kind: 'at' })],
  ['schedule/change', createSchedule({ kind: 'after', afterSeconds: 60 })],
  ['schedule/change', createSchedule({ kind: 'every', everySeconds: 300 })],
  ['schedule/change', { version: 1, operation: 'delete', id: 'schedule' }],
  ['schedule/change', { version: 1, operation: 'dispatch', id: 'schedule', acceptedAt: INSTANT }],
  ['session/end-seed', {}],
  ['subagent/descriptor', { version: 3, mode: 'one-shot', provider: 'spawn', label: 'child' }],
  ['subagent/descriptor', {
    version: 3, mode: 'continuable', provider: 'spawn', label: 'child', agentProvider: 'deepseek', agentModel: 'chat',
    agentReasoningEffort: 'high', persona: 'tester', toolFilter: { allow: ['read'] },
  }],
  ['subagent/descriptor', { version: 3, mode: 'continuable', provider: 'spawn', label: 'child', toolFilter: { deny: ['bash'] } }],
  ['subagent/model-selection-policy', { allowedModels: [ROUTE] }],
  ['subagent/catalog', { version: 1, childId: 'child', childCreatedAt: 1, mode: 'continuable', label: 'child' }, 3],
  ['team/member', { ...TEAM, member: { id: 'member', name: 'A', description: 'B', provider: 'spawn', context: 'fresh', phase: 'failed', error: 'C' } }],
  ['team/task', { ...TEAM, task: { id: 'task', revision: 1, subject: markText('subject'), description: markText('task'), status: 'pending', ownerId: 'member', blockedBy: ['other'], writeScopes: ['src'] } }],
  ['team/message/queued', { ...TEAM, message: { id: 'message', senderId: 'a', senderName: 'A', targetId: 'b', delivery: 'quiet', content: [createText('team')] } }],
  ['team/message/delivered', { ...TEAM, messageId: 'message', targetId: 'b' }],
  ['tool-workflow/run-start', { runId: 'run', name: 'build' }],
  ['tool-workflow/run-end', { runId: 'run', stopReason: 'completed' }],
  ['tool-workflow/agent-start', { runId: 'run', seq: 1, label: 'agent', childId: 'child', phase: 'first' }],
  ['tool-workflow/agent-end', { runId: 'run', seq: 1, outcome: 'failed' }],
  ['web/deepseek-search-llm-request', {
    endpoint: 'search', apiVersion: '1',
    body: { model: 'chat', max_tokens: 9, messages: [{ role: 'user', content: [createText('query')] }], tools: [{ type: 'web_search_20250305', name: 'web_search', max_uses: 2 }] },
  }],
  ['deliverables/presented', { files: [] }, 3],
  ['workspace/changes', { turn: 1 }, 3],
  ['job/registered', { id: 'job' }, 4],
  ['job/settled', { id: 'job' }, 4],
  ['working-directory/change', { cwd: '/work' }, 4],
]

/** The reasons of a `turn/end`: `[reason, last format]`. */
const END_REASONS = [
  [{ kind: 'aborted', reason: { kind: 'hook', reason: 'denied' } }],
  [{ kind: 'aborted', reason: { kind: 'user' } }],
  [{ kind: 'error', error: FAILURE }],
  [{ kind: 'disposed' }, 0],
  [{ kind: 'error', step: 1, message: 'failed', code: 'SERVER' }, 0],
  [{ kind: 'error', step: 1, failure: FAILURE }, 0],
]

/** The rows of a turn with one prompt and `rows` in its step. `paths` applies to the rows that this function adds. */
function createTurn(format, rows, { paths = [], start = createRow('turn/start', { turn: 1 }, paths), end } = {}) {
  return [
    start,
    createRow('step/start', STEP, paths),
    ...(format >= 3 ? [createSystemRow(format, 'system', [createText('system')], paths)] : []),
    appendRow('user/message', createMessage('prompt'), paths),
    createRow('request/header', { header: { config: ROUTE }, reason: 'initial' }, []),
    ...rows,
    createRow('step/end', STEP, paths),
    end ?? createRow('turn/end', { turn: 1, reason: { kind: 'completed' } }, paths),
  ]
}

/** The samples of `format`, as a map from name to rows. */
export function listSamples(format) {
  const samples = new Map([['turn', createTurn(format, [], { paths: [''] })]])
  const addSample = (name, ...rows) => samples.set(name, createTurn(format, rows))
  const addMessage = (name, message, paths) => {
    addSample(name, appendRow('user/message', message, paths))
    addSample(`queued ${name}`, queueMessage(message, paths.map((path) => `inserted.0.${path}`)))
  }
  const promptSeq = getPromptSeq(format)

  for (const [index, [type, data, first = 0]] of STANDALONE_ROWS.entries()) {
    // The first hosts of format 0 open a log with a later type only if the row is ignorable.
    if (format >= first) addSample(`${type} ${index}`, createRow(type, data, [''], { ignorable: true }))
  }
  for (const [index, [reason, last = 4]] of END_REASONS.entries()) {
    if (format <= last) samples.set(`end ${index}`, createTurn(format, [], { end: createRow('turn/end', { turn: 1, reason }, ['reason']) }))
  }
  for (const [name, source] of Object.entries({ ...SOURCES, ...(format < 4 && PLUGIN_SOURCES) })) addMessage(`source ${name}`, createMessage(name, source), ['source'])
  if (format >= 1) {
    const source = { ...SOURCES.reference, references: [{ ...REFERENCE, capturedFormatVersion: format }] }
    addMessage('captured format', createMessage('reference', source), ['source.references.0.capturedFormatVersion'])
  }
  addMessage('blocks', createMessage('blocks', undefined, [{ type: 'reasoning', text: markText('reasoning') }, IMAGE, FILE]), ['content'])
  addSample('queued call', queueMessage(createMessage('call', undefined, [CALL]), ['inserted.0.content.0']))
  addSample('inbox', queueMessage(createMessage('queued')), createRow('agent/inbox/spliced', { target: 'next-turn', start: 0, removedCount: 1, inserted: [], outcome: 'canceled' }))
  addSample('reply', createReplyRow(format, [createText('reply')], [''], { usage: USAGE, interrupted: true }))
  addSample('call', ...createCallRows(format, ['']), createResultRow(format))
  addSample('compaction', ...createCompactionRows(format))
  addSample('failed compaction', createRow('compaction/start', { compactionId: 'compaction', turn: 1 }, []), createRow('compaction/end', { compactionId: 'compaction', turn: 1, error: 'failed' }, ['error']))
  addSample('prune', createRow('compaction/prune', { shadowedRange: { start: promptSeq, end: promptSeq }, shadowedSeqs: [promptSeq], shadowedTokenCount: 5 }))

  const config = { ...ROUTE, reasoningEffort: 'high', temperature: 1, maxTokens: 9, stop: ['END'] }
  const tools = [{ name: 'read', description: 'Reads', parameters: {}, ...(format >= 4 && { deferLoading: true }) }]
  const header = { config, adapterDefaults: { reasoningEffort: true, maxTokens: true }, tools, ...(format < 3 && { system: markText('system') }) }
  addSample('request', createRow('request/header', { header, reason: 'change', startsSeries: true }))

  const retry = { retryId: 'retry', ...STEP, retry: 1 }
  const policy = { provider: ROUTE.provider, policyKey: 'policy', delayMs: 5, failure: FAILURE }
  addSample('retry', createRow('llm/retry', { ...retry, ...policy, mode: 'normal', maxRetries: 2 }), createRow('llm/retry-started', retry))
  addSample('unlimited retry', createRow('llm/retry', { ...retry, ...policy, mode: 'always' }, ['mode', 'retryId']))

  const titleSource = createPluginSource(format, 'dsh-session-title-llm')
  const titleMessage = createMessage('title', titleSource, [{ type: 'text', text: 'Name this session' }])
  addSample('title request', createRow('session/title-llm-request', { titleProvider: 'llm', messageSeqs: [promptSeq], route: ROUTE, system: 'Be brief', messages: [titleMessage], maxTokens: 9 }))
  addSample('title', createRow('session/title', { title: 'Title', messageSeqs: [promptSeq], source: { kind: 'provider', provider: 'llm', model: ROUTE } }))
  addSample('user title', createRow('session/title', { title: 'Title', messageSeqs: [], source: { kind: 'user' } }))
  addSample('command', createRow('command/run', { commandId: 'command', name: 'goal', args: 'show', source: { kind: 'user' } }), createRow('command/done', { commandId: 'command', kind: 'success', text: 'done', sourceEventSeq: promptSeq }))
  addSample('delivery', createRow('session-log-deepseek/delivery-accepted', { sessionId: SESSION_ID, throughSeq: 1, ...(format >= 1 && { sessionFormatVersion: format }) }, [''], { ignorable: true }))

  const dispatchType = format < 3 ? 'tool/code-dispatch' : 'tool/ptc-dispatch'
  const dispatch = { rootCallId: 'call', parentCallId: 'call', subCallId: 'sub', name: 'read', arguments: 1 }
  addSample('dispatch', createRow(`${dispatchType}-start`, dispatch), createRow(dispatchType, { ...dispatch, isError: false, content: [{ type: 'text', text: 'output' }] }))

  const blockedGoal = { ...GOAL, revision: 2, phase: 'blocked', blockedReason: { code: 'stuck', message: 'Stuck' } }
  const round = createMessage('round', { kind: 'goal', goalId: 'goal', revision: 1, round: 1 })
  addSample('goal', createGoalRow())
  addSample('blocked goal', createGoalRow([]), createRow('goal/change', createGoalChange('block', blockedGoal), ['goal.phase', 'goal.blockedReason']))
  addSample('cleared goal', createGoalRow([]), createRow('goal/change', { kind: 'goal/change', version: 1, operation: 'clear', cleared: { id: 'goal', revision: 2 }, clearedAt: 2 }))
  addSample('goal round', createGoalRow([]), appendRow('user/message', round, ['source']))
  addSample('queued goal round', createGoalRow([]), queueMessage(round, ['inserted.0.source']))

  if (format < 2) {
    addSample('legacy goal', appendRow('user/message', createLegacyGoalMessage(), ['source', 'content']))
    addSample('chunks', ...CHUNKS.map((chunk) => createRow('assistant/chunk', { ...STEP, chunk }, ['chunk'])))
    for (const [type, run] of Object.entries(RUNS)) addSample(type, createRow(type, { ...STEP, ...run }, [''], { eventCount: 2 }))
  } else {
    const stream = [...CHUNKS.map((chunk) => ({ type: 'chunk', time: 1, chunk })), ...Object.entries(RUNS).map(([type, run]) => ({ type, time0: 1, ...run }))]
    addSample('attempt', createRow('assistant/attempt', { ...STEP, stream }))
  }
  if (format >= 3) {
    addSample('system blocks', createSystemRow(format, 'later', [{ type: 'reasoning', text: markText('reasoning') }, IMAGE], ['message.content']))
    addSample('offload', appendRow('user/message', createMessage('image', undefined, [IMAGE]), []), createRow('image/offload', { targets: [{ seq: promptSeq + 2, imageIndexes: [0] }] }))
  }
  if (format >= 4) {
    const content = [{ type: 'tool-addition', toolName: 'read' }, { type: 'tool-removal', toolName: 'bash' }, createText('developer')]
    const message = { id: 'developer', role: 'developer', source: { kind: 'tools' }, content }
    addSample('developer', createRow('request/header', { header, reason: 'change' }, ['header.tools']), appendRow('developer/message', { ...STEP, headerSeq: promptSeq + 2, message }))
  }
  if (format === 0) {
    const { content, source } = createMessage('legacy')
    samples.set('trigger', createTurn(format, [], { start: createRow('turn/start', { turn: 1, trigger: { kind: 'message' } }) }))
    addSample('legacy prompt', appendRow('user/message', { content, source }))
    addSample('steering', appendRow('steering/message', { turn: 1, content, source }))
    addSample('wrapped steering', appendRow('steering/message', { turn: 1, message: createMessage('steering') }))
    addSample('legacy reply', appendRow('assistant/message', { ...STEP, content, provenance: ROUTE }))
    addSample('legacy result', ...createCallRows(format), appendRow('tool/result', { ...STEP, callId: 'call', content, isError: false }))
    addSample('message prefix', createRow('request/header', { header: { config: ROUTE, messagePrefix: [] }, reason: 'change' }, ['header.messagePrefix']))
  }
  return samples
}

/** Rows that a frozen format refuses, and that no single mutation of a sample gives. */
export function listInvalidSamples(format) {
  const samples = new Map([['queued legacy goal', [queueMessage(createLegacyGoalMessage(), [])]]])
  samples.set('generated id', [appendRow('user/message', { ...createMessage('delivered'), id: GENERATED_ID }, [])])
  samples.set('queued generated id', [queueMessage({ ...createMessage('queued'), id: GENERATED_ID }, [])])
  if (format === 2) samples.set('legacy goal', [appendRow('user/message', createLegacyGoalMessage(), [])])
  return new Map([...samples].map(([name, rows]) => [name, createTurn(format, rows)]))
}
