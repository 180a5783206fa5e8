// Real hosts load, migrate and resume compacted logs.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { TESTDATA, containsText, createTempDirectory, installLog, runForge, runForgeJson, runHostCheck, writeFile } from './lib.mjs'
import { assertAccepted, runShow, takeSnapshot } from './sessions.mjs'

for (const format of [0, 3, 4]) {
  test(`format ${format}: prune events and a checkpoint are accepted and reach the model`, () => {
    const session = installLog(path.join(TESTDATA, 'sessions', `rich-v${format}.jsonl`))
    const padding = 'x'.repeat(40_000)
    const directory = createTempDirectory()
    const result = writeFile(path.join(directory, 'result'), `result start ${padding} result middle ${padding} result end`)
    const { messages, positions } = runShow(session)
    const { seq } = positions[messages.findLastIndex(({ source }) => source?.kind === 'tool')]
    runForge(session.home, ['patch', session.id, `${seq}.0`, '--text-file', result])
    const runCompact = (...args) => runForgeJson(session.home, ['compact', session.id, '--max-tokens', 5000, ...args])
    runCompact()
    const pruned = takeSnapshot(session, 'pruned')
    assert.ok(containsText(pruned.stored, 'result end') && !containsText(pruned.stored, 'result middle'))
    runCompact('--summary-file', writeFile(path.join(directory, 'summary'), 'the new summary'))
    assertAccepted([pruned, takeSnapshot(session, 'checkpoint')])
    // The log has an image, which the model of the oldest host refuses.
    const [{ ok, error, request }] = runHostCheck('resume', '--host', 'v4', session.log)
    assert.ok(ok, error?.message)
    assert.ok(containsText(request, 'the new summary') && !containsText(request, 'result middle'))
  })
}
