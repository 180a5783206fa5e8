// An in-memory log, with the format knowledge that the mutations need.

const NOT_STARTED_TEXT = 'The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed.'
/** New rows have temporary seqs from this value on, until `renumber` assigns final ones. */
const FIRST_TEMPORARY_SEQ = 1e6

export const isPacked = (row) => 'seq0' in row
export const getSeq = (row) => row.seq ?? row.seq0
export const getEventCount = (row) => (isPacked(row) ? (row.data.texts ?? row.data.args).length : 1)
export const isChunk = (row) => row.type === 'assistant/chunk' || isPacked(row)
export const isReplacement = (row) => row.surfaceOp?.op === 'replace'
export const getMessage = (row) => (row.type === 'user/message' ? row.data : row.data.message)
export const listToolCalls = (row) => (row.type === 'assistant/message' ? row.data.message.content.filter((block) => block.type === 'tool-call') : [])
export const createTextContent = (text) => [{ type: 'text', text }]

/** Every `text` member inside a value. */
export const listTexts = (value) =>
  Object.entries(value ?? {}).flatMap(([key, member]) => {
    if (typeof member === 'string') return key === 'text' ? [member] : []
    return listTexts(member)
  })

/** Every member inside `value`, as `[parent, key, path]`. */
export const listMembers = (value, pathPrefix = '') =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key, pathPrefix + key], ...listMembers(value[key], `${pathPrefix}${key}.`)])
    : []

/** Sets every member of `rows` that equals `oldValue` to `newValue`. */
export function replaceValue(rows, oldValue, newValue) {
  for (const [parent, key] of listMembers(rows)) if (parent[key] === oldValue) parent[key] = newValue
}

const expandSeqRanges = (seqs) => seqs.flatMap((seq) => (Array.isArray(seq) ? Array.from({ length: seq[1] - seq[0] + 1 }, (_, step) => seq[0] + step) : seq))

export class LogModel {
  /** Rows whose message may be missing or modified after the repair. */
  damagedRows = new Set()
  /** Rows whose message must be preserved, but may be reordered. */
  movableRows = new Set()
  /** The rows of each additional writer, a separate conversation. */
  forks = []
  /** Data is unrecoverable, so the repair may require `--salvage`. */
  isLossy = false
  /** The header no longer determines the path of the log. */
  hasInvalidHeader = false
  /** The damage resulted in a valid log with another transcript. */
  isValidByCoincidence = false
  #nextTemporarySeq = FIRST_TEMPORARY_SEQ

  constructor([header, ...rows], random) {
    Object.assign(this, { header, rows, random, format: header.version })
    for (const row of rows) if (row.sourceEventSeqs) row.sourceEventSeqs = expandSeqRanges(row.sourceEventSeqs)
  }

  // Queries

  /** The open turn, step and calls before each row. The last element is the state at the end of the log. */
  computeStates() {
    let state = { turn: 0, step: 0, inTurn: false, inStep: false, calls: [], inAtomicGroup: false }
    const states = [state]
    for (const row of this.rows) {
      const { type, data } = row
      const change = {}
      if (type === 'turn/start') Object.assign(change, { turn: data.turn, step: 0, inTurn: true })
      if (type === 'step/start') Object.assign(change, { step: data.step, inStep: true })
      if (type === 'step/end') Object.assign(change, { inStep: false, calls: [] })
      if (type === 'turn/end') Object.assign(change, { inTurn: false, inStep: false, calls: [] })
      if (type === 'assistant/message') change.calls = listToolCalls(row).map(({ id }) => ({ id }))
      if (type === 'tool/call') change.calls = state.calls.map((call) => (call.id === data.callId ? { ...call, callSeq: row.seq } : call))
      if (type === 'tool/result') change.calls = state.calls.filter((call) => call.id !== data.message.source.callId)
      // No other row is ever written inside a chunk stream or a compaction.
      change.inAtomicGroup = isChunk(row) || /^compaction\/(start|summary|prune)$/.test(type) || (state.inAtomicGroup && type === 'user/message')
      states.push((state = { ...state, ...change }))
    }
    return states
  }

  /** A random state that satisfies `predicate(state, nextRow, previousRow)`, with its `rowIndex`. */
  pickState(predicate) {
    const states = this.computeStates().map((state, rowIndex) => ({ ...state, rowIndex }))
    return this.random.pick(states.filter((state) => predicate(state, this.rows[state.rowIndex], this.rows[state.rowIndex - 1])))
  }

  /** A random state between two turns, or after the last. */
  pickIdleState() {
    return this.pickState((state, _, previous) => !state.inTurn && previous?.type === 'turn/end')
  }

  /** A random row that matches `type` (a string or a regular expression) and satisfies `predicate`. */
  pickRowOfType(type, predicate = () => true) {
    return this.random.pick(this.rows.filter((row) => (type.test ? type.test(row.type) : row.type === type) && predicate(row)))
  }

  /** A random row. With probability 0.5, the distribution is uniform over types instead of rows. */
  pickRow() {
    const type = this.random.pick([...new Set(this.rows.map((row) => row.type))])
    return this.random.pick(this.random.chance(0.5) ? this.rows : this.rows.filter((row) => row.type === type))
  }

  /** The surface after the rows before index `end`. `onReplace` receives each replacement and the rows that it shadows. */
  computeSurface(end = this.rows.length, onReplace = () => {}) {
    const nodes = []
    for (const row of this.rows.slice(0, end)) {
      if (row.surfaceOp === 'append') nodes.push(row)
      if (!isReplacement(row)) continue
      const isCited = (node) => row.sourceEventSeqs.includes(node.seq)
      const first = nodes.findIndex(isCited)
      onReplace(row, first < 0 ? [] : nodes.splice(first, nodes.findLastIndex(isCited) + 1 - first, row))
    }
    return nodes
  }

  /** The rows of the step that `row` is in, and later replacements of its results. */
  listStepRows({ data }) {
    const { turn, step } = data ?? {}
    return this.rows.filter(({ data }) => data?.turn === turn && data?.step === step)
  }

  // Row constructors

  generateId() {
    return Array.from({ length: 4 }, () => this.random.int(0, 0xffff).toString(16).padStart(4, '0')).join('-')
  }

  createEvent(type, data, envelope) {
    return { type, seq: this.#nextTemporarySeq++, time: this.header.createdAt + this.random.int(1, 1e6), data, ...envelope }
  }

  createPluginSource(plugin) {
    return this.format < 4 ? { kind: 'plugin', plugin } : { kind: `plugin:${plugin}` }
  }

  createUserMessage(source = this.createPluginSource('notes')) {
    return this.createEvent('user/message', { id: this.generateId(), role: 'user', source, content: createTextContent(`Note ${this.generateId()}.`) }, { surfaceOp: 'append' })
  }

  createReply(turnStep, content = createTextContent(`Reply ${this.generateId()}.`)) {
    const message = { id: this.generateId(), role: 'assistant', content, source: { kind: 'model', provider: 'plugin', model: 'scripted' } }
    return this.createEvent('assistant/message', { ...turnStep, message, ...(this.format >= 2 && { stream: [] }) }, { surfaceOp: 'append' })
  }

  /** Make `row` replace the surface rows `nodes`. */
  markAsReplacement(row, nodes, ...alsoCited) {
    return Object.assign(row, { surfaceOp: { op: 'replace' }, sourceEventSeqs: [...alsoCited, ...nodes].map(getSeq) })
  }

  /** A prune of the result `original`, and the shorter result. */
  createPrune(original) {
    const data = structuredClone(original.data)
    ;(this.format < 4 ? data.message.content[0] : data.message).content = createTextContent(`Shortened ${this.generateId()}.`)
    return [this.createEvent('compaction/prune', { shadowedTokenCount: 12 }), this.markAsReplacement(this.createEvent('tool/result', data), [original])]
  }

  /** The closers that a host writes after a crash in the given state, numbered from `seq`. */
  createClosers({ turn, step, inStep, calls }, seq) {
    const rows = calls.map(({ id, callSeq }, index) => {
      const body = { toolCallId: id, isError: true, content: createTextContent(callSeq === undefined ? NOT_STARTED_TEXT : 'The tool call was interrupted.') }
      const formatMembers = this.format < 4 ? { role: 'user', content: [{ type: 'tool-result', ...body }] } : { role: 'tool', ...body }
      const message = { id: `interrupted-tool-result-${id}-${seq + index}`, source: { kind: 'tool', callId: id }, ...formatMembers }
      const error = callSeq === undefined ? { name: 'ToolNotStartedError', code: 'TOOL_NOT_STARTED' } : { name: 'ToolOutcomeUnknownError', code: 'TOOL_OUTCOME_UNKNOWN' }
      return this.createEvent('tool/result', { turn, step, message, error }, { surfaceOp: 'append', ...(callSeq !== undefined && { sourceEventSeqs: [callSeq] }) })
    })
    if (inStep) rows.push(this.createEvent('step/end', { turn, step }))
    return [...rows, this.createEvent('turn/end', { turn, reason: { kind: 'interrupted' } })]
  }

  // Mutations

  insert(rowIndex, ...rows) {
    this.rows.splice(rowIndex, 0, ...rows)
    return true
  }

  remove(...rows) {
    this.rows = this.rows.filter((row) => !rows.includes(row))
    return true
  }

  /** The seq of a row inserted at `rowIndex`. */
  getSeqAt(rowIndex) {
    const previous = this.rows[rowIndex - 1]
    return previous ? getSeq(previous) + getEventCount(previous) : 0
  }

  getTimeAt(rowIndex) {
    const previous = this.rows[rowIndex - 1]
    return previous?.time ?? previous?.time0 ?? this.header.createdAt
  }

  /** Assigns consecutive seqs and updates every reference. */
  renumber() {
    const emptyReplacements = []
    this.computeSurface(undefined, (row, nodes) => {
      const [seqs, previous] = [nodes.map(getSeq), this.rows[this.rows.indexOf(row) - 1]]
      const [start, end, hasRangeRecord] = [seqs[0], seqs.at(-1), /^compaction\/(summary|prune)$/.test(previous.type)]
      if (nodes.length === 0) emptyReplacements.push(row, hasRangeRecord && previous)
      row.surfaceOp = this.format < 3 ? { op: 'replace', start, end } : { op: 'replace', startSeq: start, endSeq: end }
      row.sourceEventSeqs = [...new Set([...row.sourceEventSeqs, ...seqs])]
      if (hasRangeRecord) Object.assign(previous.data, { shadowedRange: { start, end }, shadowedSeqs: seqs })
    })
    this.remove(...emptyReplacements)

    // A new row gets the timestamp of the previous row.
    this.rows.forEach((row, rowIndex) => row.seq >= FIRST_TEMPORARY_SEQ && (row.time = this.getTimeAt(rowIndex)))
    const seqs = new Map()
    for (const row of this.rows) for (let step = 0; step < getEventCount(row); step++) seqs.set(getSeq(row) + step, seqs.size)
    const remapSeqs = (parent, ...keys) => keys.forEach((key) => parent?.[key] !== undefined && (parent[key] = seqs.get(parent[key])))
    const remapSeqList = (parent, key) => parent[key] && (parent[key] = parent[key].filter((seq) => seqs.has(seq)).map((seq) => seqs.get(seq)))
    for (const row of this.rows) {
      const { data } = row
      remapSeqs(row, 'seq', 'seq0')
      remapSeqs(row.surfaceOp, 'start', 'end', 'startSeq', 'endSeq')
      remapSeqs(data.shadowedRange, 'start', 'end')
      remapSeqs(data, 'sourceEventSeq', 'headerSeq')
      data.targets?.forEach((target) => remapSeqs(target, 'seq'))
      remapSeqList(row, 'sourceEventSeqs')
      remapSeqList(data, 'shadowedSeqs')
      remapSeqList(data, 'messageSeqs')
      if ('throughSeq' in data) data.throughSeq = row.seq - 1
    }
    if (this.firstOwnRow) this.header.seedLength = getSeq(this.firstOwnRow)
  }
}
