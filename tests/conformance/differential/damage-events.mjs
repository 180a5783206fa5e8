// Event-level damage with consecutive seqs, as caused by plugins, importers and bugs in DSH.
// Each function takes a `LogModel` and returns whether it was applied. The model is renumbered afterwards.
import { createTextContent, getMessage, getSeq, isChunk, isPacked, isReplacement, listMembers, listToolCalls, replaceValue } from './model.mjs'
import { addDelivery, addRetries, createCheckpoint, listReplaceableRows, pickRewindRange } from './variations.mjs'

const pickInsertionIndex = (log) => log.pickState((state, _, previous) => !/^compaction\/(summary|prune)$/.test(previous?.type)).rowIndex

function insertMovableRows(log, rowIndex, ...rows) {
  rows.forEach((row) => log.movableRows.add(row))
  return log.insert(rowIndex, ...rows)
}

/** A plugin's message, written directly or queued first. */
function insertPluginMessage(log, source) {
  const state = log.pickState((state, _, previous) => previous?.type === 'step/start' && state.step + state.turn > 2)
  if (!state) return undefined
  const userMessage = log.createUserMessage(source)
  const createSplice = (overrides) => log.createEvent('agent/inbox/spliced', { target: 'next-step', start: 0, inserted: [], ...overrides })
  const queued = log.random.chance(0.5) ? [createSplice({ inserted: [structuredClone(userMessage.data)] }), createSplice({ removedCount: 1 })] : []
  log.insert(state.rowIndex, ...queued, userMessage)
  return userMessage
}

function insertPluginEvents(log, envelope) {
  for (let count = log.random.int(1, 3); count > 0; count--) {
    const type = log.random.pick(['cost/usage', 'team-board/update', 'reply-forge/patch', 'x'])
    log.insert(pickInsertionIndex(log), log.createEvent(type, log.random.pick([{ cents: 3 }, { version: 1, targets: [] }, {}]), envelope))
  }
  return true
}

function insertEarlyMessages(log) {
  const firstStep = log.rows.findIndex((row) => row.type === 'step/start')
  const userMessages = Array.from({ length: log.random.int(1, 2) }, () => log.createUserMessage(log.random.pick([undefined, { kind: 'user' }])))
  return insertMovableRows(log, log.random.int(0, firstStep + Number(log.format >= 3)), ...userMessages)
}

const TURN_STRUCTURE_DAMAGE = [
  function removeEnd(log) {
    const end = log.pickRowOfType(/^(turn|step)\/end$/)
    return end && log.remove(end)
  },
  function removeStart(log) {
    return log.remove(log.pickRowOfType(/^(turn|step)\/start$/))
  },
  function endTurnEarly(log) {
    const state = log.pickState((state, next) => state.step > 0 && next?.type === 'step/start')
    return state && log.insert(state.rowIndex, log.createEvent('turn/end', { turn: state.turn, reason: { kind: 'completed' } }))
  },
  function duplicateBoundary(log) {
    const row = log.pickRowOfType(/^(turn|step)\//)
    return log.insert(log.rows.indexOf(row) + 1, log.createEvent(row.type, structuredClone(row.data)))
  },
  function shiftTurnNumbers(log) {
    const [{ turn }, delta] = [log.pickRowOfType('turn/start').data, log.random.pick([-1, 1, 5])]
    for (const { data } of log.rows) if (data.turn >= turn) data.turn += delta
    return true
  },
  function shiftStepNumbers(log) {
    const [{ turn, step }, delta] = [log.pickRowOfType('step/start').data, log.random.pick([-1, 1, 2])]
    for (const { data } of log.rows) if (data.turn === turn && data.step >= step) data.step += delta
    return true
  },
]

export const EVENT_DAMAGE = {
  'unknown-event': (log) => insertPluginEvents(log),
  'unknown-event-in-migration': (log) => log.format < 3 && insertPluginEvents(log, { ignorable: true }),
  'foreign-source-kind': (log) => log.format < 3 && insertPluginMessage(log, log.random.pick([{ kind: 'advisor' }, { kind: 'memory', score: 0.4, plugin: 'm' }])),
  'retired-plugin-source': (log) => {
    const source = (row) => getMessage(row).source
    const builtInMessage = log.pickRowOfType(/^(system|user)\/message$/, (row) => /^(system-prompt|compact-checkpoint)$/.test(source(row).kind))
    if (log.format < 4) return false
    if (log.random.chance(0.5)) return insertPluginMessage(log, { kind: 'plugin', plugin: log.random.pick(['notes', 'time-context']) })
    return Object.assign(source(builtInMessage), { kind: 'plugin', plugin: builtInMessage.type === 'user/message' ? 'compact' : '@deepseek-ai/dsh-system-prompt' })
  },

  'unexpected-member'(log) {
    if (log.format >= 3) return false
    const variant = log.random.int(0, 2)
    if (variant === 0) return log.insert(0, log.createEvent('permission/preset', { preset: 'read-only', origin: 'user' }))
    if (variant === 1) return insertPluginMessage(log, { kind: 'plugin', plugin: 'm', ...log.random.pick([{ summary: 's' }, { form: 'notice' }, { form: 'relay', hits: 2 }]) })
    const reply = log.pickRowOfType('assistant/message', (row) => row.sourceEventSeqs?.length > 0)
    if (!reply) return false
    const replayState = { kind: 'pi-ai', version: 1, blocks: reply.data.message.content.map(({ type }) => ({ type })) }
    Object.assign(log.rows.find((row) => row.seq === reply.sourceEventSeqs.at(-1)).data.chunk, { replayState })
    return Object.assign(reply.data.message.source, { replayState: structuredClone(replayState) })
  },

  'descriptor-version'(log) {
    if (log.format > 0 || log.header.parentSession) return false
    Object.assign(log.header, { origin: 'subagent', parentSession: 'session-parent', delegationDepth: 1 })
    return log.insert(0, log.createEvent('subagent/descriptor', { version: 2, mode: log.random.pick(['one-shot', 'continuable']), provider: 'spawn', label: 'l' }))
  },

  'foreign-delivery-marker': (log) => addDelivery(log, 'session-original'),
  'surface-before-step': (log) => log.format < 3 && insertEarlyMessages(log),
  'system-head-missing': (log) => log.format >= 3 && insertEarlyMessages(log),

  'message-outside-step'(log) {
    const state = pickRewindRange(log)
    if (!state) return false
    const turnStep = log.random.pick([{ turn: state.turn, step: state.step }, { turn: state.turn, step: 0 }, { turn: state.turn + 1, step: 1 }])
    if (log.random.chance(0.5)) return log.insert(state.rowIndex, log.createReply(turnStep))
    return log.insert(state.rowIndex, log.markAsReplacement(log.createReply(turnStep, log.random.pick([[], undefined])), state.nodes))
  },

  'turn-structure': (log) => log.random.pick(TURN_STRUCTURE_DAMAGE)(log),

  'open-compaction'(log) {
    const end = log.pickRowOfType('compaction/end')
    if (end && log.random.chance(0.6)) return log.remove(end)
    const { rowIndex, inTurn, turn } = log.pickState((state) => !state.inAtomicGroup && !state.inStep)
    return log.insert(rowIndex, log.createEvent('compaction/start', { compactionId: log.generateId(), turn: inTurn ? turn : null }))
  },

  'orphan-checkpoint'(log) {
    const state = pickRewindRange(log)
    return state && log.insert(state.rowIndex, log.markAsReplacement(createCheckpoint(log, log.generateId()), state.nodes))
  },

  'prune-outside-turn'(log) {
    const state = log.pickIdleState()
    const result = state && log.random.pick(listReplaceableRows(log, state.rowIndex).filter((row) => row.type === 'tool/result'))
    if (!result) return false
    const rows = log.createPrune(result)
    // The repair reverts the prune, so neither text is required.
    log.damagedRows.add(rows[1])
    return log.insert(state.rowIndex, ...rows)
  },

  'retry-chain'(log) {
    const rows = addRetries(log, log.random.int(2, 3))
    const overrides = log.random.pick([{ retry: 1, retryId: log.generateId() }, { retry: 1 }, { retryId: log.generateId() }, { retry: 4 }])
    rows.slice(2, 4).forEach((row) => Object.assign(row.data, overrides))
    return rows.length > 0
  },

  'inbox-splice'(log) {
    const splice = log.pickRowOfType('agent/inbox/spliced')
    if (!splice) return false
    const variant = log.random.int(0, 2)
    if (variant === 0) return log.remove(splice)
    if (variant === 1) return log.insert(log.rows.indexOf(splice) + 1, log.createEvent(splice.type, structuredClone(splice.data)))
    return Object.assign(splice.data, log.random.pick([{ start: 2 }, { removedCount: 3 }]))
  },

  'missing-message-id'(log) {
    const row = log.random.chance(0.3) ? insertPluginMessage(log) : log.pickRowOfType(/^(user|assistant|system)\/message$|^tool\/result$/)
    if (!row) return false
    const [{ id }, emptyId] = [getMessage(row), log.random.pick(['', undefined])]
    replaceValue(log.random.chance(0.7) ? log.rows : [row], id, emptyId)
    return true
  },

  'empty-call-id'(log) {
    const reply = log.pickRowOfType('assistant/message', (row) => listToolCalls(row).length > 0)
    if (!reply) return false
    const [rows, clearsName] = [log.random.chance(0.3) ? log.rows : log.listStepRows(reply), log.random.chance(0.3)]
    for (const { id, name } of structuredClone(rows.flatMap(listToolCalls))) {
      replaceValue(rows, id, '')
      if (clearsName) replaceValue(rows.filter((row) => row.type !== 'request/header'), name, '')
    }
    return true
  },

  'duplicate-call-id'(log) {
    const reply = log.pickRowOfType('assistant/message', (row) => listToolCalls(row).length > 1)
    if (reply) for (const { id } of listToolCalls(reply).slice(1)) replaceValue(log.listStepRows(reply), id, listToolCalls(reply)[0].id)
    return reply
  },

  'dangling-tool-call'(log) {
    const result = log.pickRowOfType('tool/result', (row) => !isReplacement(row))
    if (!result) return false
    const neverStarted = log.random.chance(0.4) && log.rows.find((row) => row.seq === result.sourceEventSeqs?.[0])
    return log.remove(result, neverStarted)
  },

  'split-tool-pair'(log) {
    if (log.random.chance(0.6)) {
      const state = log.pickState((state, next) => state.calls.length > 0 && next && !state.inAtomicGroup)
      return state && insertMovableRows(log, state.rowIndex, log.createUserMessage())
    }
    const state = log.pickIdleState()
    const pairedRow = state && log.random.pick(listReplaceableRows(log, state.rowIndex).filter((row) => row.type === 'tool/result' || listToolCalls(row).length > 0))
    if (!pairedRow) return false
    log.listStepRows(pairedRow).forEach((row) => log.movableRows.add(row))
    return insertMovableRows(log, state.rowIndex, log.markAsReplacement(log.createUserMessage(), [pairedRow]))
  },

  'lone-surrogate'(log) {
    const row = log.pickRowOfType(/^(user|assistant)\/message$|^tool\/result$/)
    const [block] = log.random.pick(listMembers(getMessage(row).content).filter(([, key]) => key === 'text')) ?? []
    if (block?.text) replaceValue(log.rows, block.text, block.text + log.random.pick(['\ud83d', '\udc00 and more']))
    return Boolean(block?.text)
  },

  'bad-tool-arguments'(log) {
    const reply = log.pickRowOfType('assistant/message', (row) => listToolCalls(row).length > 0)
    const originalArguments = reply && log.random.pick(listToolCalls(reply)).arguments
    if (originalArguments) replaceValue(log.listStepRows(reply), originalArguments, originalArguments.slice(0, log.random.int(0, originalArguments.length - 1)))
    return Boolean(originalArguments)
  },

  'empty-user-message'(log) {
    const [state, userMessage] = [pickRewindRange(log), log.createUserMessage()]
    userMessage.data.content = log.random.pick([[], createTextContent('')])
    return state && log.insert(state.rowIndex, log.random.chance(0.7) ? log.markAsReplacement(userMessage, state.nodes) : userMessage)
  },

  'stale-stream'(log) {
    const reply = log.pickRowOfType('assistant/message', (row) => row.data.usage && row.data.message.content.some((block) => block.text))
    if (!reply) return false
    if (log.random.chance(0.3)) return (reply.data.usage.outputTokens += 1)
    reply.data.message.content.find((block) => block.text).text += ` Edited ${log.generateId()}.`
    return true
  },

  // Damage by a tool that renumbers seqs but maintains no other invariant.

  'event-dropped'(log) {
    const row = log.pickRow()
    log.computeSurface(undefined, (replacement, nodes) => replacement === row && nodes.forEach((node) => log.damagedRows.add(node)))
    return log.remove(row) && `${row.type} ${getSeq(row)}`
  },

  'event-repeated'(log) {
    const row = log.pickRow()
    if (isPacked(row) || isReplacement(row)) return false
    const { type, data, seq, time, ...envelope } = structuredClone(row)
    return log.insert(log.rows.indexOf(row) + 1, log.createEvent(type, data, envelope)) && `${type} ${seq}`
  },

  'event-moved'(log) {
    const row = log.pickRow()
    const rowIndex = Math.max(0, log.rows.indexOf(row) + log.random.pick([-3, -2, -1, 1, 2, 3]))
    if (isReplacement(row) || log.rows.slice(Math.max(0, rowIndex - 3), rowIndex + 3).some(isReplacement)) return false
    // The repair moves results next to their calls, which reorders the rows between.
    if (row.surfaceOp) log.rows.slice(Math.max(0, rowIndex - 6), rowIndex + 6).forEach((nearbyRow) => log.movableRows.add(nearbyRow))
    return log.remove(row) && log.insert(rowIndex, row) && `${row.type} ${getSeq(row)} to ${rowIndex}`
  },

  /** The reply also cites the chunks of a failed attempt. */
  'bad-references-across-retry'(log) {
    const rows = log.format === 0 ? addRetries(log, 1) : []
    const reply = rows.length > 0 && log.listStepRows(rows[0]).find((row) => row.type === 'assistant/message' && row.sourceEventSeqs)
    const first = reply && log.listStepRows(reply).find(isChunk)
    if (!first) return rows.length > 0
    const failed = log.createEvent(first.type, structuredClone(first.data))
    reply.sourceEventSeqs.unshift(failed.seq)
    return log.insert(log.rows.indexOf(rows[0]), failed)
  },
}
