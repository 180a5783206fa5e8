// The real hosts load and resume each case of testdata/problems once forge has repaired it.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import test from 'node:test'
import { findProviderError } from './differential/invariants.mjs'
import { TESTDATA, containsText, createTempDirectory, getLogPath, getMessages, listLogs, readRows, runForgeJson, runHostCheck, writeFile } from './lib.mjs'

const CASES_DIRECTORY = path.join(TESTDATA, 'problems')

function repairCase(name) {
  const [expected, home] = [JSON.parse(fs.readFileSync(path.join(CASES_DIRECTORY, name, 'case.json'))), createTempDirectory()]
  if (expected.outcome === 'refused') return []
  const root = path.join(home, 'sessions')
  for (const [file, relativePath] of Object.entries(expected.place)) writeFile(path.join(root, relativePath), fs.readFileSync(path.join(CASES_DIRECTORY, name, file)))
  const repairedPath = runForgeJson(home, ['repair', '--apply', '--salvage']).find((report) => report.status === 'repaired').path
  const sessions = runForgeJson(home, ['diagnose']).map(({ path, format }) => ({ path, format }))
  return [{ keep_somewhere: [], hidden: [], ...expected, name, root, repairedPath, sessions }]
}

const caseDirectories = fs.readdirSync(CASES_DIRECTORY, { withFileTypes: true }).filter((entry) => entry.isDirectory())
const cases = caseDirectories.flatMap(({ name }) => repairCase(name))

test('every log is at the path that its header specifies, in one encoding', () => {
  for (const { name, root } of cases) {
    for (const log of listLogs(root)) assert.equal(log, path.join(root, getLogPath(readRows(log)[0])), name)
  }
})

for (const host of [0, 3, 4]) {
  const readable = cases.filter(({ sessions }) => sessions.every(({ format }) => format <= host))
  const logs = readable.flatMap(({ sessions }) => sessions.map((session) => session.path))
  const runHost = (command) => new Map(runHostCheck(command, '--host', `v${host}`, '--one-thread', ...logs).map((report) => [report.file, report]))

  test(`the v${host} host derives the whole conversation`, () => {
    const reports = runHost('load')
    for (const { name, repairedPath, sessions, keep, keep_somewhere, hidden } of readable) {
      const transcripts = sessions.map((session) => getMessages(reports.get(session.path)))
      for (const messages of transcripts) assert.equal(findProviderError(messages), undefined, name)
      for (const text of keep) assert.ok(containsText(reports.get(repairedPath).messages, text), `${name}: lost ${text}`)
      for (const text of keep_somewhere) assert.ok(containsText(transcripts, text), `${name}: lost ${text}`)
      for (const text of hidden) assert.ok(!containsText(reports.get(repairedPath).messages, text), `${name}: unshadowed ${text}`)
    }
  })

  test(`the v${host} host resumes every session`, () => {
    const reports = runHost('resume')
    for (const { name, sessions } of readable) {
      for (const report of sessions.map((session) => reports.get(session.path))) assert.ok(report.ok, `${name}: ${report.error?.message}`)
    }
  })
}
