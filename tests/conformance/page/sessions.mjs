// Made-up format 4 sessions for the tests of the exported page.
import { createHash } from 'node:crypto'
import path from 'node:path'
import { crc32, deflateSync } from 'node:zlib'
import { getLogPath, writeFile, writeRows } from '../lib.mjs'

const START_TIME = Date.UTC(2026, 10, 17, 9, 41)

export const createText = (text) => ({ type: 'text', text })
export const createReasoning = (text) => ({ type: 'reasoning', text })

function encodePngChunk(type, data) {
  const chunk = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)])
  chunk.writeUInt32BE(data.length)
  chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), chunk.length - 4)
  return chunk
}

/** Builds the rows of one log, in the order of DSH's agent loop. */
export class SessionBuilder {
  constructor(home, id, { model = 'deepseek-v4', ...header } = {}) {
    Object.assign(this, { home, model, turn: 0, step: 0 })
    this.header = { type: 'session', version: 4, id, createdAt: START_TIME, cwd: '/srv/shop', isSeeded: false, delegationDepth: 0, ...header }
    this.rows = []
  }

  addEvent(type, data, envelope = {}) {
    const seq = this.rows.length
    this.rows.push({ type, seq, time: START_TIME + 6000 * seq, data, ...envelope })
    return seq
  }

  addMessage(type, role, source, content, { members = {}, data = {}, envelope = {} } = {}) {
    const message = { id: `message-${this.rows.length}`, role, source, content, ...members }
    const rowData = role === 'user' ? message : { turn: this.turn, step: this.step, message, ...data }
    return this.addEvent(type, rowData, { surfaceOp: 'append', ...envelope })
  }

  addReply(content) {
    this.addMessage('assistant/message', 'assistant', { kind: 'model', provider: 'deepseek', model: this.model }, content, { data: { stream: [] } })
  }

  /** Stores a black image of 32 by 32 pixels in the home, and returns its block. */
  storeImage(name) {
    const bytes = Buffer.concat([
      Buffer.from('89504e470d0a1a0a', 'hex'),
      encodePngChunk('IHDR', Buffer.from('00000020000000200800000000', 'hex')),
      encodePngChunk('IDAT', deflateSync(Buffer.alloc(33 * 32))),
      encodePngChunk('IEND', Buffer.alloc(0)),
    ])
    return { type: 'image', attachment: { ...this.storeAttachment('objects', name, bytes), mediaType: 'image/png', width: 32, height: 32 } }
  }

  storeFile(name, text) {
    return { type: 'file', attachment: this.storeAttachment('file-objects', name, Buffer.from(text)) }
  }

  storeAttachment(directory, name, bytes) {
    const digest = createHash('sha256').update(bytes).digest('hex')
    writeFile(path.join(this.home, 'attachments/v1', directory, digest.slice(0, 2), digest), bytes)
    return { attachmentId: `sha256:${digest}`, name, bytes: bytes.length }
  }

  startTurn(prompt, ...attachments) {
    this.step = 1
    this.addEvent('turn/start', { turn: ++this.turn })
    this.addEvent('step/start', { turn: this.turn, step: this.step })
    if (this.turn === 1) this.addMessage('system/message', 'system', { kind: 'system-prompt' }, [createText('You are a coding agent.')])
    this.addMessage('user/message', 'user', { kind: 'user' }, [createText(prompt), ...attachments])
    return this
  }

  /** Adds a step in which the reply has `blocks` and calls the tool `name`. `subagent` is the session that the call starts. */
  addCall(name, input, output, { blocks = [], isError = false, subagent } = {}) {
    const callId = `call-${this.rows.length}`
    const call = { name, arguments: JSON.stringify(input) }
    this.addReply([...blocks, { type: 'tool-call', id: callId, ...call }])
    const callSeq = this.addEvent('tool/call', { turn: this.turn, step: this.step, callId, ...call })
    if (subagent) this.addEvent('subagent/catalog', { version: 0, childId: subagent.header.id, childCreatedAt: START_TIME, mode: 'one-shot' })
    const options = { members: { toolCallId: callId, isError }, envelope: { sourceEventSeqs: [callSeq] } }
    this.addMessage('tool/result', 'tool', { kind: 'tool', callId }, [createText(output)], options)
    this.addEvent('step/end', { turn: this.turn, step: this.step })
    this.addEvent('step/start', { turn: this.turn, step: ++this.step })
    return this
  }

  endTurn(blocks, reason = { kind: 'completed' }) {
    this.addReply(blocks)
    this.addEvent('step/end', { turn: this.turn, step: this.step })
    this.addEvent('turn/end', { turn: this.turn, reason })
    return this
  }

  createSubagent(id) {
    return new SessionBuilder(this.home, id, { origin: 'subagent', parentSession: this.header.id, delegationDepth: 1 })
  }

  /** Sets `title`, writes the log to the home and returns the session id. */
  writeLog(title) {
    this.addEvent('session/title', { title, messageSeqs: [], source: { kind: 'user' } })
    writeRows(path.join(this.home, 'sessions', getLogPath(this.header)), [this.header, ...this.rows])
    return this.header.id
  }
}

/** Writes a session that has `text` wherever a page shows text from a log. */
export function writeHostileSession(home, text) {
  const session = new SessionBuilder(home, 'session-hostile', { model: text, cwd: '/srv/<img src=x onerror=alert(1)>' })
  const subagent = session.createSubagent('hostile-subagent')
  subagent.startTurn(text).endTurn([createText(text)]).writeLog(text)
  session.startTurn(text, session.storeImage(text), session.storeFile(text, text), { type: text })
  session.addMessage('user/message', 'user', { kind: text }, [createText(text)])
  session.addCall(text, { [text]: text }, text, { blocks: [createReasoning(text)], subagent })
  return session.endTurn([createText(text)], { kind: 'error', error: { code: 'UNKNOWN', message: text } }).writeLog(text)
}

const DIAGNOSIS = `The page runs **one query for each order** to load its items, so 200 orders take 201 queries. Loading them together fixes it:

\`\`\`python
orders = Order.objects.filter(customer=customer).prefetch_related("items")
\`\`\`

| | Queries | Response time |
|---|--:|--:|
| Before | 201 | 3,840 ms |
| After | 2 | 95 ms |`

const CHINESE_REPLY = `## 发布说明

**性能：**订单列表页改为批量加载商品，响应时间从 3.8 秒降到 0.1 秒以内。

- [x] 订单列表改用 \`prefetch_related\`
- [ ] 发票导出仍有同样的问题，见 [Django 文档](https://docs.djangoproject.com/)

> 本次改动不涉及数据库迁移，可以直接回滚。`

/** Writes an ordinary conversation in English and Chinese. */
export function writeOrdinarySession(home) {
  const session = new SessionBuilder(home, 'session-ordinary')
  const subagent = session.createSubagent('ordinary-subagent')
  subagent.startTurn('Find loops in shop/ that run a query for each row.')
    .addCall('grep', { pattern: 'for .* in .*objects' }, 'shop/invoices.py:41:    for invoice in Invoice.objects.all():')
    .endTurn([createText('`shop/invoices.py` line 41 loads the customer of each invoice separately.')])
    .writeLog('Search the other views for the same pattern')
  const key = `sk-${'7c1e94b0a3f85d26'.repeat(2)}`
  return session.startTurn(`The orders page takes 4 seconds on staging. Can you find out why? The API key for staging is ${key}.`)
    .addCall('read', { file_path: 'shop/views/orders.py' }, 'for order in orders:\n    order.items.all()', {
      blocks: [createReasoning('The time grows with the number of orders, which suggests a query inside a loop.')],
    })
    .addCall('bash', { command: 'pytest tests/test_orders.py --durations=1' }, '0.09s call test_order_list\n12 passed in 1.31s')
    .endTurn([createText(DIAGNOSIS)])
    .startTurn('Is the same mistake anywhere else?')
    .addCall('subagent', { description: 'Audit the queries in shop/' }, 'One more in shop/invoices.py.', { subagent })
    .endTurn([createText('Yes, in the invoice export, `shop/invoices.py` line 41.')])
    .startTurn('请用中文写一段发布说明', session.storeFile('CHANGELOG.md', '# 更新日志\n'))
    .addCall('bash', { command: `git log ${'--no-merges '.repeat(20)}v2.3..` }, "fatal: bad revision 'v2.3..'", { isError: true })
    .endTurn([createText(CHINESE_REPLY)])
    .startTurn('Thanks. Open a pull request.')
    .endTurn([createText('The pull request is open.')])
    .writeLog('Slow orders page on staging')
}
