// Row-level damage after seqs are assigned: malformed members, concurrent writers and generic mutations.
// Each function takes a `LogModel` and returns whether it was applied. Combined kinds are applied in the order of the table.
import { LogModel, createTextContent, getEventCount, getSeq, isPacked, isReplacement, listMembers } from './model.mjs'

/** Assigns consecutive seqs to `rows`, starting at `seq`. */
const assignSeqs = (rows, seq) => rows.map((row, index) => Object.assign(row, { seq: seq + index }))

function createStaleClosers(log, state) {
  const seq = log.getSeqAt(state.rowIndex)
  const rows = [...log.createClosers(state, seq), ...(log.random.chance(0.7) ? [log.createEvent('session/end-seed', {})] : [])]
  return assignSeqs(rows.map((row) => ({ ...row, time: log.getTimeAt(state.rowIndex) })), seq)
}

/** Interleaves the rows of `writers` in random batches, preserving each writer's order. */
function interleave(random, ...writers) {
  const rows = []
  while (writers.some((writer) => writer.length > 0)) rows.push(...random.pick(writers).splice(0, random.int(1, 12)))
  return rows
}

/** The first turns of the donor log, numbered to continue `log` at `rowIndex` after `turn`. */
function createSecondWriterRows(log, { rowIndex, turn }) {
  const other = new LogModel(log.cloneDonorRows(), log.random)
  const turnEnds = other.rows.filter((row) => row.type === 'turn/end')
  other.rows.length = other.rows.indexOf(log.random.pick(turnEnds.slice(0, 3))) + 1
  if (rowIndex > 0) other.remove(...other.rows.filter((row) => row.type === 'system/message'))
  for (const { data } of other.rows) if (data.turn) data.turn += turn
  const padding = Array.from({ length: log.getSeqAt(rowIndex) }, () => other.createEvent('padding', {}))
  other.rows = padding.concat(other.rows)
  other.renumber()
  return other.rows.slice(padding.length)
}

function mutateMember(log, change, includesArrayItems) {
  const row = log.pickRow()
  // Limit the depth, or the members of streams and tool schemas would dominate the sample.
  const depth = log.random.pick([1, 2, 2, 3, 4, 5, 9])
  const members = listMembers(row).filter(([parent, , path]) => (includesArrayItems || !Array.isArray(parent)) && path.split('.').length <= depth)
  const [parent, key, path] = log.random.pick(members)
  const label = `${row.type} ${getSeq(row)} ${path}`
  const mayContainText = /^(type|data|data\.(message|texts|args|inserted|summary)|.*content.*)$/.test(path)
  const affectsReplacement = isReplacement(row) && /^(surfaceOp|type$|data$|data\.message$)/.test(path)
  // A result without a call is converted to a user message, which must follow the other results.
  const toolResults = row.type === 'assistant/message' ? log.listStepRows(row).filter(({ type }) => type === 'tool/result') : []
  const result = change(parent, key)
  if (mayContainText || affectsReplacement) log.damagedRows.add(row)
  if (mayContainText) toolResults.forEach((result) => log.movableRows.add(result))
  log.isLossy ||= mayContainText
  return `${label}${result ?? ''}`
}

export const RENUMBERING = 'renumbered-by-another-tool'

/** The seqs that `row` references, other than those of the messages that it shadows. */
function listOtherReferences(row, shadowedRows = []) {
  const shadowedSeqs = shadowedRows.map(getSeq)
  const sourceSeqs = row.sourceEventSeqs?.flat().filter((seq) => !shadowedSeqs.includes(seq))
  return [sourceSeqs, row.data.messageSeqs, row.data.targets?.map(({ seq }) => seq)].flatMap((seqs) => seqs ?? [])
}

/**
 * Assigns consecutive seqs and leaves every reference as it is.
 *
 * Sets `log.isValidByCoincidence` if a replacement then specifies exactly another span of messages, and every other
 * reference still has its target. A host can have written that log, so nothing in it shows the original meaning.
 */
function renumberSeqsOnly(log) {
  const listShadowedRows = () => {
    const shadowedRows = new Map()
    log.computeSurface(undefined, (row, nodes) => shadowedRows.set(row, nodes))
    return shadowedRows
  }
  const listEventRows = () => new Map(log.rows.flatMap((row) => Array.from({ length: getEventCount(row) }, (_, step) => [getSeq(row) + step, row])))
  const [shadowedBefore, rowsBefore] = [listShadowedRows(), listEventRows()]
  const replacedSeqs = new Map([...shadowedBefore].map(([row, nodes]) => [row, nodes.map(getSeq).join()]))
  const otherSeqs = log.rows.flatMap((row) => listOtherReferences(row, shadowedBefore.get(row)))
  log.rows.forEach((row, rowIndex) => (row[isPacked(row) ? 'seq0' : 'seq'] = log.getSeqAt(rowIndex)))
  const [shadowedAfter, rowsAfter] = [[...listShadowedRows()], listEventRows()]
  log.isValidByCoincidence ||=
    otherSeqs.every((seq) => rowsBefore.get(seq) === rowsAfter.get(seq)) &&
    shadowedAfter.every(([row, nodes]) => nodes.map(getSeq).join() === replacedSeqs.get(row) && nodes.every((node) => node.type !== 'system/message')) &&
    shadowedAfter.some(([row, nodes]) => nodes.some((node, index) => node !== shadowedBefore.get(row)[index]))
}

/** Insert events without a message at up to 12 random positions, and return them. */
function insertFillerRows(log) {
  return Array.from({ length: log.random.int(1, 12) }).flatMap(() => {
    const rows = Array.from({ length: log.random.int(1, 4) }, () => log.createEvent('plan/mode', { active: false }))
    log.insert(log.pickState((state) => !state.inAtomicGroup).rowIndex, ...rows)
    return rows
  })
}

export const ROW_DAMAGE = {
  /** Another tool removed or inserted rows throughout the log, and renumbered only `seq`. */
  [RENUMBERING](log) {
    if (log.header.seedLength !== undefined || !log.rows.some(isReplacement)) return false
    const mode = log.random.pick(['removed', 'removed', 'inserted', 'both'])
    if (mode !== 'inserted') {
      const fillerRows = insertFillerRows(log)
      log.renumber()
      log.remove(...fillerRows)
    }
    if (mode !== 'removed') insertFillerRows(log)
    renumberSeqsOnly(log)
    return mode
  },

  'newer-v0-writer'(log) {
    if (log.format > 0) return false
    for (const row of log.rows.filter((row) => row.type === 'assistant/message' && !isReplacement(row) && row.sourceEventSeqs?.length > 2)) {
      const [first, last] = [row.sourceEventSeqs[0], row.sourceEventSeqs.at(-1)]
      if (last - first + 1 === row.sourceEventSeqs.length) row.sourceEventSeqs = [[first, last]]
    }
    const selection = log.createEvent('model/selection', { provider: 'deepseek-official', model: 'deepseek-v4-flash' })
    return log.random.chance(0.5) || log.insert(log.rows.length, ...assignSeqs([selection], log.getSeqAt(log.rows.length)))
  },

  'bad-references'(log) {
    const findSeqList = (row) => [row.sourceEventSeqs, row.data.shadowedSeqs, row.data.messageSeqs].find((list) => list?.length > 0)
    const row = (log.random.chance(0.6) && log.pickRowOfType(/./, (row) => findSeqList(row) && (isReplacement(row) || !row.surfaceOp))) || log.pickRowOfType(/./, findSeqList)
    if (!row) return false
    const [list, index] = [findSeqList(row), log.random.int(0, findSeqList(row).length - 1)]
    log.random.pick([
      () => list.splice(index, 1),
      () => list.push(list[index]),
      () => list.push(row.seq + log.random.int(0, 9)),
      () => list.splice(0, list.length),
      () => list.forEach((seq, itemIndex) => (list[itemIndex] = Number.isInteger(seq) ? seq + 1 : seq)),
    ])()
    return `${row.type} ${row.seq}`
  },

  /** A manual repair removed or inserted rows, and renumbered seqs without updating references. */
  'bad-references-after-renumbering'(log) {
    const removableRow = log.pickRowOfType(/^(session\/end-seed|request\/context|todo\/write|approval\/policy|session-log)/, (row) => !row.data.inherited)
    const state = log.pickState((state) => !state.inAtomicGroup)
    if (log.header.seedLength !== undefined) return false
    if (removableRow && log.random.chance(0.6)) log.remove(removableRow)
    else log.insert(state.rowIndex, ...Array.from({ length: log.random.int(1, 3) }, () => log.createEvent('plan/mode', { active: false })))
    renumberSeqsOnly(log)
    return true
  },

  'stale-closers'(log) {
    const state = log.pickState((state, next) => state.inTurn && next)
    const [closers, laterRows] = [createStaleClosers(log, state), log.rows.splice(state.rowIndex)]
    log.rows.push(...(log.random.chance(0.7) ? [...closers, ...laterRows] : interleave(log.random, closers, laterRows)))
    return `at seq ${log.getSeqAt(state.rowIndex)}`
  },

  'end-seed-collision'(log) {
    const state = log.pickIdleState()
    const createSeedMarkers = () => Array.from({ length: log.random.int(1, 2) }, () => ({ ...log.createEvent('session/end-seed', {}), seq: log.getSeqAt(state.rowIndex) }))
    return state && log.insert(state.rowIndex, ...createSeedMarkers())
  },

  'late-stale-write'(log) {
    const state = log.pickState((state, next) => state.inTurn && next)
    const closers = createStaleClosers(log, state)
    closers.findLast((row) => row.type === 'turn/end').data.reason = { kind: 'aborted', reason: { kind: log.random.pick(['user', 'disposed']) } }
    return log.insert(log.random.chance(0.5) ? log.rows.length : log.random.int(state.rowIndex + 1, log.rows.length), ...closers)
  },

  'silent-tail-loss'(log) {
    const last = log.rows.findLastIndex((row) => row.type === 'turn/start')
    const state = log.pickState((state, next) => state.rowIndex >= last && state.inTurn && next)
    if (!state || log.rows.at(-1).type !== 'turn/end') return false
    log.rows.pop()
    log.plain ||= log.format === 4
    return log.insert(state.rowIndex, ...createStaleClosers(log, state))
  },

  'forked-writers'(log) {
    const state = log.random.chance(0.15) ? { rowIndex: 0, turn: 0 } : log.pickState((state, next, previous) => next && previous?.type === 'turn/end')
    if (!state || log.forks.length > 0) return false
    const [secondWriterRows, firstWriterRows] = [createSecondWriterRows(log, state), log.rows.splice(state.rowIndex)]
    log.forks.push([...secondWriterRows])
    const order = log.random.pick(['after', 'before', 'interleaved'])
    log.rows.push(...{ after: () => [...firstWriterRows, ...secondWriterRows], before: () => [...secondWriterRows, ...firstWriterRows], interleaved: () => interleave(log.random, firstWriterRows, secondWriterRows) }[order]())
    return `${order} at seq ${log.getSeqAt(state.rowIndex)}`
  },

  'replayed-rows'(log) {
    const packed = log.random.chance(0.3) && log.pickRowOfType(/-chunks$/, (row) => getEventCount(row) > 2)
    if (packed) {
      const [head, prefixLength] = [structuredClone(packed), log.random.int(2, getEventCount(packed) - 1)]
      ;(head.data.texts ?? head.data.args).length = prefixLength
      head.data.dt.length = prefixLength - 1
      return log.insert(log.rows.indexOf(packed), head)
    }
    const start = log.random.int(0, log.rows.length - 1)
    const replayedRows = log.rows.slice(start, start + log.random.int(1, 25))
    return log.insert(log.random.chance(0.7) ? start + replayedRows.length : log.random.int(start + replayedRows.length, log.rows.length), ...structuredClone(replayedRows))
  },

  'tool-result-shape'(log) {
    const result = log.pickRowOfType('tool/result', (row) => !row.data.error)
    if (!result) return false
    const { message } = result.data
    const parent = log.format < 4 ? message.content[0] : message
    const plainText = parent.content.map((block) => block.text).join('\n')
    return log.random.pick([
      () => (parent.content = plainText),
      () => (message.content = plainText),
      () => (parent.content = [plainText]),
      () => (parent.content = createTextContent(plainText)[0]),
      () => (message.content = log.format < 4 ? createTextContent(plainText) : [{ type: 'tool-result', toolCallId: message.toolCallId, content: createTextContent(plainText) }]),
    ])()
      && `${result.seq}`
  },

  'settlement-fields'(log) {
    const reply = log.pickRowOfType('assistant/message')
    if (log.format < 2 || !reply) return false
    for (const key of log.random.pick([['stream'], ['turn'], ['step'], ['turn', 'step', 'stream']])) delete reply.data[key]
    return true
  },

  'row-dropped'(log) {
    const row = log.pickRow()
    log.damagedRows.add(row)
    log.isLossy = true
    return log.remove(row) && `${row.type} ${getSeq(row)}`
  },

  'row-repeated'(log) {
    const row = log.pickRow()
    return log.insert(log.rows.indexOf(row) + 1, structuredClone(row)) && `${row.type} ${getSeq(row)}`
  },

  'rows-swapped'(log) {
    const first = log.rows.indexOf(log.pickRow())
    const second = Math.min(first + log.random.pick([1, 1, 2, 7]), log.rows.length - 1)
    ;[log.rows[first], log.rows[second]] = [log.rows[second], log.rows[first]]
    return `${getSeq(log.rows[first])} and ${getSeq(log.rows[second])}`
  },

  'member-added'(log) {
    const row = log.pickRow()
    const [parent, , path] = log.random.pick(listMembers(row).filter(([parent, , path]) => !Array.isArray(parent) && path.split('.').length < 7))
    const key = log.random.pick(['extra', 'extra', 'extra', 'error', 'ignorable', 'interrupted', 'turn', 'stream', 'usage', 'sourceEventSeqs'])
    if (key in parent) return false
    parent[key] = log.random.pick([1, 'x', null, true, {}, []])
    return `${row.type} ${getSeq(row)} ${key}=${JSON.stringify(parent[key])} beside ${path}`
  },

  'member-miscounted'(log) {
    const row = log.pickRow()
    const [parent, key, path] = log.random.pick(listMembers(row).filter(([parent, key, path]) => Number.isInteger(parent[key]) && !/time|\.dt\./.test(path))) ?? []
    if (!parent) return false
    const label = `${row.type} ${getSeq(row)} ${path}`
    // A wrong seq in the last row is indistinguishable from missing rows.
    log.isLossy ||= /^seq0?$/.test(path)
    return `${label}=${(parent[key] += log.random.pick([-2, -1, 1, 3, 1000]))}`
  },

  'member-of-header'(log) {
    const key = log.random.pick([...Object.keys(log.header), 'extra', 'isSeeded', 'seedLength', 'origin'])
    log.hasInvalidHeader = true
    log.header[key] = log.random.pick([undefined, undefined, null, {}, key === 'id' || key === 'cwd' ? 7 : 'x'])
    return `${key}=${JSON.stringify(log.header[key])}`
  },

  'member-removed': (log) => mutateMember(log, (parent, key) => void delete parent[key]),

  'member-retyped': (log) =>
    mutateMember(log, (parent, key) => {
      const getType = (value) => Object.prototype.toString.call(value)
      parent[key] = log.random.pick([7, -1.5, 'x', '', null, true, {}, []].filter((value) => getType(value) !== getType(parent[key])))
      return `=${JSON.stringify(parent[key])}`
    }, true),
}
