// Variations of valid sessions that the hosts' generators do not write.
// Each function takes a `LogModel` and returns whether it was applied.
import { createTextContent, getMessage, isReplacement } from './model.mjs'

const isBetweenSteps = (state, next) => state.inTurn && !state.inStep && !state.inAtomicGroup && next?.type === 'step/start'

/** The rows of `count` failed attempts at the start of a later step. */
export function addRetries(log, count) {
  const state = log.pickState((state, _, previous) => previous?.type === 'step/start' && state.step > 1)
  if (!state || log.rows.some((row) => row.type === 'llm/retry')) return []
  const { provider } = log.rows.find((row) => row.type === 'request/header').data.header.config
  const chain = { retryId: log.generateId(), turn: state.turn, step: state.step }
  const policy = { provider, mode: 'normal', policyKey: 'default', maxRetries: 5, delayMs: 500 }
  const rows = Array.from({ length: count }, (_, index) => [
    log.createEvent('llm/retry', { ...chain, retry: index + 1, ...policy, failure: { message: 'busy', code: 'RATE_LIMIT' } }),
    log.createEvent('llm/retry-started', { ...chain, retry: index + 1 }),
  ]).flat()
  log.insert(state.rowIndex, ...rows)
  return rows
}

/** The surface at `rowIndex` without the system prompt. Empty if a later row is a replacement. */
export function listReplaceableRows(log, rowIndex) {
  return log.rows.slice(rowIndex).some(isReplacement) ? [] : log.computeSurface(rowIndex).filter((row) => row.type !== 'system/message')
}

/** A random state between turns, whose `nodes` are the messages from a random prompt on. */
export function pickRewindRange(log) {
  const state = log.pickIdleState()
  const nodes = state ? listReplaceableRows(log, state.rowIndex) : []
  const prompt = log.random.pick(nodes.filter((row) => row.data.source?.kind === 'user'))
  return prompt && { ...state, nodes: nodes.slice(nodes.indexOf(prompt)) }
}

export function createCheckpoint(log, compactionId) {
  return log.createUserMessage({ ...(log.format < 4 ? { kind: 'plugin', plugin: 'compact' } : { kind: 'compact-checkpoint' }), compactionId })
}

export function addDelivery(log, sessionId) {
  const state = log.pickState((state) => state.rowIndex > 0 && !state.inAtomicGroup)
  const data = { sessionId, throughSeq: 0, ...(log.format > 0 && { sessionFormatVersion: log.format }) }
  return log.insert(state.rowIndex, log.createEvent('session-log-deepseek/delivery-accepted', data, log.format === 0 && { ignorable: true }))
}

export const VARIATIONS = {
  prune(log) {
    const state = log.pickState(isBetweenSteps)
    const result = state && log.random.pick(listReplaceableRows(log, state.rowIndex).filter((row) => row.type === 'tool/result'))
    return result && log.insert(state.rowIndex, ...log.createPrune(result))
  },

  compaction(log) {
    const state = log.random.chance(0.3) ? log.pickIdleState() : log.pickState(isBetweenSteps)
    const nodes = state ? listReplaceableRows(log, state.rowIndex) : []
    const end = log.random.pick([...nodes.keys(), nodes.length].filter((end) => end > 0 && nodes[end]?.type !== 'tool/result'))
    if (!end) return false
    const owner = { compactionId: log.generateId() }
    const [turn, message] = [state.inTurn ? state.turn : null, createCheckpoint(log, owner.compactionId)]
    const start = log.createEvent('compaction/start', { ...owner, turn })
    const summary = log.createEvent('compaction/summary', { ...owner, summary: structuredClone(message.data.content), shadowedTokenCount: 9, provider: 'p', model: 'm' })
    log.markAsReplacement(message, nodes.slice(0, end), start, summary)
    return log.insert(state.rowIndex, start, summary, message, log.createEvent('compaction/end', { ...owner, turn }))
  },

  rewind(log) {
    const state = pickRewindRange(log)
    return state && log.insert(state.rowIndex, log.markAsReplacement(log.createUserMessage(), state.nodes))
  },

  notice(log) {
    const state = log.pickIdleState()
    return state && log.insert(state.rowIndex, log.createUserMessage())
  },

  title(log) {
    const prompt = log.pickRowOfType('user/message', (row) => row.data.source.kind === 'user')
    const title = log.createEvent('session/title', { title: 'A title', messageSeqs: [prompt.seq], source: { kind: 'fallback' } })
    return log.insert(log.rows.indexOf(prompt) + 1, title)
  },

  command(log) {
    const [state, commandId] = [log.pickIdleState(), log.generateId()]
    const run = log.createEvent('command/run', { commandId, name: 'status', source: { kind: 'user' } })
    return state && log.insert(state.rowIndex, run, log.createEvent('command/done', { commandId, kind: 'success' }))
  },

  settings(log) {
    const todos = [{ content: 'Read the notes', status: 'pending' }]
    log.insert(log.pickState((state) => state.inStep && !state.inAtomicGroup).rowIndex, log.createEvent('todo/write', { todos }))
    return log.insert(0, log.createEvent('permission/preset', { preset: 'workspace-write' }), log.createEvent('approval/policy', { policy: 'ask' }))
  },

  dispatch(log) {
    const call = log.pickRowOfType('tool/call')
    if (!call) return false
    const [{ callId }, type] = [call.data, log.format < 3 ? 'tool/code-dispatch' : 'tool/ptc-dispatch']
    const data = () => ({ rootCallId: callId, parentCallId: callId, subCallId: `${callId}:${log.rows.length}`, name: 'read', arguments: { path: 'a' } })
    return log.insert(log.rows.indexOf(call) + 1, log.createEvent(`${type}-start`, data()), log.createEvent(type, { ...data(), isError: false, content: createTextContent('inner') }))
  },

  image(log) {
    const state = log.pickIdleState()
    if (!state) return false
    const userMessage = log.createUserMessage()
    userMessage.data.content.push({ type: 'image', attachment: { attachmentId: `sha256:${'0'.repeat(64)}`, mediaType: 'image/png', bytes: 9, width: 1, height: 1 } })
    const offload = log.createEvent('image/offload', { targets: [{ seq: userMessage.seq, imageIndexes: [0] }] })
    // The image is not stored anywhere, so no request could be made with it.
    return log.format === 4 && log.insert(state.rowIndex, userMessage, offload)
  },

  retries: (log) => addRetries(log, log.random.int(1, 3)).length > 0,
  delivery: (log) => addDelivery(log, log.header.id),

  resumed(log) {
    const state = log.pickIdleState()
    return state && log.insert(state.rowIndex, log.createEvent('session/end-seed', {}))
  },

  stamped(log) {
    const state = log.pickState((state) => !state.inAtomicGroup)
    return log.format >= 3 && log.insert(state.rowIndex, log.createEvent('weather/report', { sky: 'clear' }, { ignorable: true }))
  },

  /** A crash with closers, after which the session continued. */
  crashed(log) {
    const state = log.pickState((state) => state.calls.length > 0 && !state.inAtomicGroup)
    if (!state || log.rows.slice(state.rowIndex).some((row) => isReplacement(row) || row.data.messageSeqs)) return false
    const end = log.rows.findIndex((row, rowIndex) => rowIndex >= state.rowIndex && row.type === 'turn/end')
    if (end < 0) return false
    log.rows.splice(state.rowIndex, end + 1 - state.rowIndex, ...log.createClosers(state, log.getSeqAt(state.rowIndex)), log.createEvent('session/end-seed', {}))
    return true
  },

  fork(log) {
    const state = log.pickIdleState()
    if (!state || log.header.parentSession) return false
    const marker = log.createEvent('session/end-seed', log.format < 2 ? {} : { inherited: true })
    Object.assign(log.header, { parentSession: 'session-parent' }, log.format >= 2 && { isSeeded: true })
    if (log.format < 2) log.firstOwnRow = marker
    return log.insert(state.rowIndex, marker)
  },
}

/** Valid final states of a log. */
export const ENDINGS = {
  /** In the middle of a turn. */
  open(log) {
    const last = log.rows.findLastIndex((row) => row.type === 'turn/start')
    const state = log.pickState((state, _, previous) => state.rowIndex > last && state.inTurn && !previous.type.startsWith('compaction/'))
    log.rows.length = state.rowIndex
    return true
  },

  /** With a pending prompt. */
  pending(log) {
    const inserted = [getMessage(log.createUserMessage({ kind: 'user' }))]
    return log.insert(log.rows.length, log.createEvent('agent/inbox/spliced', { target: 'next-turn', start: 0, inserted }))
  },
}
