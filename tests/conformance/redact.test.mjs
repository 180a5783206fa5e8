// A redacted log still resumes, on its own host and the newest, and the secret no longer reaches the model.
import assert from 'node:assert/strict'
import path from 'node:path'
import { test } from 'node:test'
import { TESTDATA, containsText, generateHostLog, getMessages, installLog, listLogs, loadLogs, readText, runForge, runForgeJson, runHostCheck } from './lib.mjs'

const REPLACEMENT = '[REDACTED]'

const runRedact = ({ home }, secrets) => runForge(home, ['redact', '--secret-file', '-', '--apply'], { input: secrets.join('\n') })

function assertResumesWithout(secrets, log, format) {
  for (const host of new Set([`v${format}`, 'v4'])) {
    getMessages(loadLogs([log], { host })[0])
    const [{ ok, error, request }] = runHostCheck('resume', '--host', host, log)
    assert.ok(ok, `the ${host} host cannot resume ${log}: ${error?.message}`)
    assert.ok(containsText(request, REPLACEMENT))
    assert.deepEqual(secrets.filter((secret) => containsText(request, secret)), [])
  }
}

/** One substring of each kind of model-visible text, for use as secrets. */
function pickSecrets({ home, id }) {
  const blocks = runForgeJson(home, ['show', id])[0].messages.filter(({ role }) => role !== 'system').flatMap(({ content }) => content)
  const texts = [
    blocks.findLast(({ type, text }) => type === 'text' && text.length > 40).text,
    blocks.findLast(({ type, text }) => type === 'reasoning' && text.length > 40).text,
    JSON.parse(blocks.findLast(({ type }) => type === 'tool-call').arguments).path,
  ]
  return texts.map((text) => text.split('\n').find((line) => line.length >= 10).slice(0, 24).trim())
}

for (const format of [0, 3, 4]) {
  test(`format ${format}: a log with a secret in every kind of location resumes`, () => {
    const session = installLog(path.join(TESTDATA, 'sessions', `rich-v${format}.jsonl`))
    const secret = 'swordfish-42'
    runRedact(session, [secret])
    assert.ok(!readText(session.log).includes(secret))
    getMessages(loadLogs([session.log], { host: 'v4' })[0])
    // The mock's host has no attachments to send.
    for (const args of [['inbox.2'], ['--turn', 3]]) runForge(session.home, ['drop', session.id, ...args])
    assertResumesWithout([secret], session.log, format)
  })

  test(`format ${format}: a log that the agent loop wrote resumes, in every generation`, () => {
    const session = installLog(generateHostLog({ format, turns: 4, command: 'record' }))
    const secrets = pickSecrets(session)
    assert.ok(runHostCheck('append', '--host', 'v4', session.log)[0].ok)
    runRedact(session, secrets)
    const generations = listLogs(session.home)
    assert.equal(generations.length, format === 4 ? 1 : 2)
    for (const log of generations) assertResumesWithout(secrets, log, log === session.log ? format : 4)
  })
}
