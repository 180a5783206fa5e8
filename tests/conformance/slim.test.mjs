// Real hosts derive the same messages and send the same requests from a slimmed log, today and after a migration.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { TESTDATA, createTempDirectory, generateHostLog, getMessages, installLog, loadLogs, readRows, runForge, runForgeJson, runHostCheck, writeFile, writeRows } from './lib.mjs'

const OPTION_SETS = [[], ['--discard-compacted']]

/** Returns a copy of `source`, followed by its result for each of `OPTION_SETS`. */
function slimCopies(source) {
  const results = OPTION_SETS.map((options) => {
    const { home, log } = installLog(source)
    const [report] = runForgeJson(home, ['slim', '--apply', ...options])
    assert.ok(report.written && report.discarded_messages > 0 === options.length > 0, JSON.stringify(report))
    runForge(home, ['diagnose'])
    return log
  })
  return [installLog(source).log, ...results]
}

/** A migration derives the id of the system message from a seq. */
const withoutSystemIds = (messages) => messages.map((message) => (message.role === 'system' ? { ...message, id: null } : message))

function assertAllEqual([expected, ...others], label) {
  for (const [index, actual] of others.entries()) assert.deepEqual(actual, expected, `${label}: slim ${OPTION_SETS[index]}`)
}

for (const format of [0, 3, 4]) {
  test(`format ${format}: the messages and the next request are equal`, () => {
    const generated = slimCopies(generateHostLog({ format, turns: 12 }))
    const richRows = readRows(path.join(TESTDATA, 'sessions', `rich-v${format}.jsonl`))
    const rich = slimCopies(writeRows(path.join(createTempDirectory(), 'rich.jsonl.zstd'), richRows))
    for (const host of new Set([`v${format}`, 'v4'])) {
      const reports = loadLogs([...generated, ...rich], { host, flags: ['--one-thread'] })
      const messages = reports.map((report) => withoutSystemIds(getMessages(report)))
      assertAllEqual(messages.slice(0, generated.length), `${host} host, generated log`)
      assertAllEqual(messages.slice(generated.length), `${host} host, log with every feature`)
      const resumed = runHostCheck('resume', '--host', host, '--one-thread', ...generated)
      for (const { ok, request, error } of resumed) assert.ok(ok && request, error?.message)
      assertAllEqual(resumed.map(({ request }) => request), `${host} host, request`)
    }
  })
}

test('after a checkpoint at the end of a session, a discard leaves the request equal and does not raise the token count', () => {
  const home = createTempDirectory()
  const [{ session }] = runHostCheck('populate', home)
  const summaryFile = writeFile(path.join(createTempDirectory(), 'summary'), 'The build was reviewed.')
  runForge(home, ['compact', session, '--max-tokens', 100_000, '--summary-file', summaryFile])
  const slimmedHome = createTempDirectory()
  fs.cpSync(home, slimmedHome, { recursive: true })
  assert.ok(runForgeJson(slimmedHome, ['slim', session, '--discard-compacted', '--apply'])[0].discarded_messages > 0)
  const [before, after] = [home, slimmedHome].map((each) => runHostCheck('open', each, session)[1])
  assert.ok(before.ok && after.ok, (before.error ?? after.error)?.message)
  // The request has the port of the host, and the path of an image in its copy of the home.
  const normalizeRequest = ({ request }) => JSON.parse(JSON.stringify(request).replace(/host-check-\w+|127\.0\.0\.1:\d+/g, ''))
  assert.deepEqual(normalizeRequest(after), normalizeRequest(before))
  assert.ok(after.contextTokens <= before.contextTokens, `${after.contextTokens} tokens, expected at most ${before.contextTokens}`)
})
