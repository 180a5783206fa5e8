// Real hosts load, migrate and resume logs with inserted exchanges and blocks.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { TESTDATA, containsText, createTempDirectory, generateHostLog, installLog, readRows, runForge, runHostCheck, writeRows } from './lib.mjs'
import { assertAccepted, listResumeRequests, runShow, takeSnapshot } from './sessions.mjs'

const buildExchangeArgs = (turn) => ['--after-turn', turn, '--prompt', `prompt at ${turn}`, '--reply', `reply at ${turn}`, '--reasoning', `reasoning at ${turn}`]
const runInsert = ({ home, id }, args) => runForge(home, ['insert', id, ...args])

/** Asserts that each host's next request for `log` has `texts` in that order. */
function assertSent(log, texts) {
  for (const request of listResumeRequests(log)) {
    const offsets = texts.map((text) => JSON.stringify(request).indexOf(text))
    assert.ok(offsets.every((offset, index) => offset > (offsets[index - 1] ?? -1)), `${texts} are at ${offsets}`)
  }
}

for (const format of [0, 3, 4]) {
  test(`format ${format}: an exchange at each visible boundary and a block in each reply are accepted`, () => {
    const snapshots = []
    for (const [name, turns] of [['rich', ['last', 7, 6, 5, 0]], ['fork', ['last', 3, 2, 1, 0]]]) {
      const session = installLog(path.join(TESTDATA, 'sessions', `${name}-v${format}.jsonl`))
      const { messages, positions } = runShow(session)
      for (const [index, { seq }] of [...positions.entries()].reverse()) {
        if (messages[index].role !== 'assistant') continue
        runInsert(session, ['--before', `${seq}.${index % 2 ? 0 : messages[index].content.length}`, '--text', 'new block'])
      }
      for (const turn of turns) {
        runInsert(session, buildExchangeArgs(turn))
        snapshots.push(takeSnapshot(session, `${name} after turn ${turn}`))
      }
    }
    assertAccepted(snapshots)
  })

  test(`format ${format}: inserted exchanges and blocks are sent to the model in order`, () => {
    const session = installLog(generateHostLog({ format, turns: 3 }))
    runInsert(session, ['--before', 'last', '--reasoning', 'new reasoning'])
    for (const turn of ['last', 1, 0]) runInsert(session, buildExchangeArgs(turn))
    const listTexts = (turn) => [`prompt at ${turn}`, `reply at ${turn}`]
    assertSent(session.log, [...listTexts(0), ...listTexts(1), 'new reasoning', ...listTexts('last')])
  })

  test(`format ${format}: a session that has only an inserted exchange resumes`, () => {
    const session = installLog(generateHostLog({ format, turns: 1 }))
    runForge(session.home, ['rewind', session.id, '--to-turn', 0])
    runInsert(session, buildExchangeArgs('last'))
    assertSent(session.log, ['prompt at last', 'reply at last'])
  })
}

test('format 1, which has the rows of format 0 and no host of its own, migrates with insertions', () => {
  const [header, ...rows] = readRows(generateHostLog({ format: 0, turns: 3 }))
  const source = path.join(createTempDirectory(), 'session.v1.jsonl.zstd')
  writeRows(source, [{ ...header, version: 1 }, ...rows])
  const session = installLog(source)
  runInsert(session, ['--before', 'last', '--text', 'new block'])
  runInsert(session, buildExchangeArgs(0))
  const [report] = runHostCheck('resume', '--host', 'v4', session.log)
  assert.ok(report.ok, report.error?.message)
  assert.ok(['reply at 0', 'new block'].every((text) => containsText(report.request, text)))
})
