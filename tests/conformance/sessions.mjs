// Compares what `forge show` prints for an edited session with what the real hosts derive and send.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { createTempDirectory, getMessages, loadLogs, readRows, runForgeJson, runHostCheck, writeFile } from './lib.mjs'

export const runShow = ({ home, id }, ...flags) => runForgeJson(home, ['show', id, ...flags])[0]
export const getBlocks = ({ content }) => (content[0]?.type === 'tool-result' ? content[0].content : content)

/** The parts of `messages` that a migration preserves. */
export const normalizeMessages = (messages) =>
  messages.filter(({ role }) => role !== 'system').map((message) => [message.id, ...getBlocks(message).map((block) => block.text ?? block.type)])

/** A copy of the current log, with the messages that `forge show` prints for it. */
export function takeSnapshot(session, label) {
  const log = writeFile(path.join(createTempDirectory(), path.basename(session.log)), fs.readFileSync(session.log))
  return { log, label, stored: runShow(session, '--no-plugin').messages, patched: runShow(session).messages }
}

/** Asserts that each log's own host derives the messages of `forge show`, and the newest host the same conversation. */
export function assertAccepted(snapshots) {
  const logs = snapshots.map(({ log }) => log)
  const [nativeReports, newestReports] = [loadLogs(logs), loadLogs(logs, { host: 'v4', flags: ['--plugin'] })]
  for (const [index, { label, stored, patched }] of snapshots.entries()) {
    assert.ok(nativeReports[index].ok && newestReports[index].ok, `${label}: ${(nativeReports[index].error ?? newestReports[index].error)?.message}`)
    assert.deepEqual(getMessages(nativeReports[index]), stored, label)
    assert.deepEqual(normalizeMessages(getMessages(newestReports[index])), normalizeMessages(patched), label)
  }
}

/** The requests of a resumed session, on its own host and the newest. */
export function listResumeRequests(log) {
  const hosts = new Set([`v${readRows(log)[0].version}`, 'v4'])
  return [...hosts].map((host) => {
    const [report] = runHostCheck('resume', '--host', host, ...(host === 'v4' ? ['--plugin'] : []), log)
    assert.ok(report.ok && report.request, `the ${host} host cannot resume ${log}: ${report.error?.message}`)
    return report.request
  })
}
