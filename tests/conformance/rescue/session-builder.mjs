// Builds the rows of a session in format 0, 3 or 4, in the order of DSH's agent loop.

export const ROUTE = { provider: 'deepseek-official', model: 'deepseek-flash' }
const SYSTEM_PROMPT = 'You are a careful assistant.'
const START_TIME = 1_788_000_000_000
const APPEND = { surfaceOp: 'append' }

export const createText = (text) => ({ type: 'text', text })

export class SessionBuilder {
  /** `rows` are those of a log that ends after a turn. */
  constructor(header, rows = []) {
    this.header = header
    this.rows = rows
    this.turn = rows.filter(({ type }) => type === 'turn/start').length
    this.step = 0
    this.idPrefix = header.id
  }

  static create(format, id, cwd) {
    return new SessionBuilder({ type: 'session', version: format, id, createdAt: START_TIME, cwd, delegationDepth: 0, ...(format > 0 && { isSeeded: false }) })
  }

  /** A copy whose new messages get other ids, as on a second device. */
  createBranch() {
    return Object.assign(new SessionBuilder({ ...this.header }, [...this.rows]), { idPrefix: `${this.idPrefix}-branch` })
  }

  get format() {
    return this.header.version
  }

  #createId() {
    return `${this.idPrefix}-${this.rows.length}`
  }

  /** Returns the seq of the event. */
  addEvent(type, data, envelope = {}) {
    const { seq, time } = this.rows.at(-1) ?? { seq: -1, time: START_TIME }
    this.rows.push({ type, seq: seq + 1, time: time + 1, data, ...envelope })
    return seq + 1
  }

  #addStepEvent(type, data, envelope) {
    return this.addEvent(type, { turn: this.turn, step: this.step, ...data }, envelope)
  }

  #createSource(kind, plugin) {
    return this.format >= 4 ? { kind } : { kind: 'plugin', plugin }
  }

  queuePrompt(content) {
    const message = { role: 'user', id: this.#createId(), content, source: { kind: 'user' } }
    this.addEvent('agent/inbox/spliced', { target: 'next-turn', start: 0, inserted: [message] })
    return message
  }

  startTurn(content) {
    const message = this.queuePrompt(content)
    this.addEvent('turn/start', { turn: ++this.turn })
    this.addEvent('agent/inbox/spliced', { target: 'next-turn', start: 0, removedCount: 1, inserted: [] })
    this.step = 1
    this.#addStepEvent('step/start')
    if (this.turn === 1 && this.format >= 3) {
      const source = this.#createSource('system-prompt', '@deepseek-ai/dsh-system-prompt')
      this.#addStepEvent('system/message', { message: { role: 'system', id: this.#createId(), content: [createText(SYSTEM_PROMPT)], source } }, APPEND)
    }
    this.addEvent('user/message', message, APPEND)
    return this.turn === 1 ? this.addRequestHeader(ROUTE, 'initial') : this
  }

  addRequestHeader(config, reason = 'change') {
    this.addEvent('request/header', { header: { config, ...(this.format === 0 && { system: SYSTEM_PROMPT }) }, reason })
    return this
  }

  /** A user message that a plugin adds to the open step. */
  addContext(content) {
    this.addEvent('user/message', { role: 'user', id: this.#createId(), content, source: this.#createSource('plugin:notes', 'notes') }, APPEND)
    return this
  }

  addReply(content) {
    const message = { role: 'assistant', id: this.#createId(), content, source: { kind: 'model', ...ROUTE } }
    if (this.format === 0) this.#addStepEvent('assistant/message', { message }, { ...APPEND, sourceEventSeqs: [] })
    else this.#addStepEvent('assistant/message', { message, stream: [] }, APPEND)
    return this
  }

  /** A reply with a call, its result `content`, and the start of the next step. */
  addCall(content, { hasReasoning = true, command = 'ls' } = {}) {
    const call = { id: `call-${this.#createId()}`, name: 'bash', arguments: JSON.stringify({ command }) }
    this.addReply([...(hasReasoning ? [{ type: 'reasoning', text: 'Run a command.' }] : []), { type: 'tool-call', ...call }])
    const callSeq = this.#addStepEvent('tool/call', { callId: call.id, name: call.name, arguments: call.arguments })
    const result = { toolCallId: call.id, isError: false, content }
    const body = this.format >= 4 ? { role: 'tool', ...result } : { role: 'user', content: [{ type: 'tool-result', ...result }] }
    const message = { id: this.#createId(), source: { kind: 'tool', callId: call.id }, ...body }
    this.#addStepEvent('tool/result', { message }, { ...APPEND, sourceEventSeqs: [callSeq] })
    this.#addStepEvent('step/end')
    this.step++
    this.#addStepEvent('step/start')
    return this
  }

  endTurn(reason) {
    this.#addStepEvent('step/end')
    this.addEvent('turn/end', { turn: this.turn, reason })
    return this
  }

  completeTurn(content) {
    return this.addReply(content).endTurn({ kind: 'completed' })
  }

  failTurn(error) {
    return this.endTurn({ kind: 'error', error })
  }
}
