// The locks of forge and a real host are mutually exclusive, and the host can continue after forge is killed.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import readline from 'node:readline'
import { test } from 'node:test'
import { FORGE, HOST_CHECK, containsText, generateHostLog, getMessages, installLog, listFiles, listLogs, loadLogs, runForge, runForgeJson, runHostCheck } from './lib.mjs'

const KILLED_STATUS = 137
const NEW_TEXT = 'the new reply'

const createSession = (format) => installLog(generateHostLog({ format, turns: 3 }))
const getPatchArgs = ({ id }, ...flags) => ['patch', id, 'last', '--text', NEW_TEXT, ...flags]
const createEnv = ({ home }, overrides) => ({ ...process.env, DSH_HOME: home, FORGE_LANG: 'en', ...overrides })

/** Spawns `program` and waits until it writes `text` to `stream`. `release` closes its stdin, so that it continues. */
async function spawnUntilOutput(program, args, { stream, text, ...options }) {
  const child = spawn(program, args, options)
  const exitStatus = once(child, 'exit').then(([status]) => status)
  for await (const line of readline.createInterface(child[stream])) {
    if (!line.includes(text)) continue
    child.stdout.resume()
    child.stderr.resume()
    return { exitStatus, release: () => (child.stdin.end(), exitStatus) }
  }
  assert.fail(`${program} ended without "${text}"`)
}

/** Runs forge with a kill injected at `step`. Returns the step's name, or `undefined` if forge completed. */
async function killAtStep(step, session, args) {
  const child = spawn(FORGE, args, { env: createEnv(session, { FORGE_FAULT: `${step}:kill` }), stdio: ['ignore', 'ignore', 'pipe'] })
  const [stderr, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')])
  assert.ok(status === KILLED_STATUS || status === 0, stderr.join(''))
  return stderr.join('').match(/fault: kill at step \d+ \((.*)\)/)?.[1]
}

const probeSession = createSession(4)
const needsFaultInjection = { skip: !(await killAtStep(1, probeSession, getPatchArgs(probeSession))) && 'only a debug build of forge can be paused or killed at a step' }

for (const format of [3, 4]) {
  test(`format ${format}: forge fails or waits while the host holds the lock`, async () => {
    const session = createSession(format)
    const host = await spawnUntilOutput(HOST_CHECK, ['hold', session.log], { stream: 'stdout', text: 'held' })
    try {
      const before = fs.readFileSync(session.log)
      assert.equal(runForgeJson(session.home, getPatchArgs(session, '--allow-running'), { status: 4 })[0].code, 'SESSION_IN_USE')
      const waiting = await spawnUntilOutput(FORGE, getPatchArgs(session, '--wait'), { stream: 'stderr', text: 'waiting', env: createEnv(session) })
      assert.deepEqual(fs.readFileSync(session.log), before)
      await host.release()
      assert.equal(await waiting.exitStatus, 0)
    } finally {
      await host.release()
    }
    assert.ok(containsText(getMessages(loadLogs([session.log])[0]), NEW_TEXT))
  })

  test(`format ${format}: the host fails while forge holds the lock`, needsFaultInjection, async () => {
    const session = createSession(format)
    const options = { stream: 'stderr', text: 'fault: pause', env: createEnv(session, { FORGE_FAULT: 'confirm:pause' }) }
    const paused = await spawnUntilOutput(FORGE, getPatchArgs(session), options)
    try {
      assert.equal(runHostCheck('append', session.log)[0].error?.class, 'SessionAlreadyOwnedError')
    } finally {
      assert.equal(await paused.release(), 0)
    }
    assert.ok(runHostCheck('append', session.log)[0].ok)
    assert.ok(containsText(getMessages(loadLogs([session.log])[0]), NEW_TEXT))
  })
}

test('after a kill at any step the host opens the log, and a turn that it appends is preserved', needsFaultInjection, async (t) => {
  const [killedSessions, appended] = [[], []]
  for (let step = 1; ; step++) {
    const session = createSession(3)
    const name = await killAtStep(step, session, getPatchArgs(session))
    if (!name) break
    assert.deepEqual(listLogs(session.home), [session.log])
    killedSessions.push(session)
    if (name === 'replace') appended.push(session)
  }
  const states = loadLogs(killedSessions.map(({ log }) => log)).map((report) => containsText(getMessages(report), NEW_TEXT))
  assert.deepEqual([...new Set(states)], [false, true])

  // The newest host also migrates the log, with forge's journal and temporary files still in its directory.
  for (const { home, id, log } of appended) {
    assert.ok(runHostCheck('append', '--host', 'v4', log)[0].ok)
    const liveLog = path.join(path.dirname(log), 'session.v4.jsonl.zstd')
    const appendedBytes = fs.readFileSync(liveLog)
    assert.match(runForge(home, ['diagnose']).stderr, /interrupted/)
    assert.deepEqual(fs.readFileSync(liveLog), appendedBytes)
    assert.deepEqual(listFiles(home).filter((file) => /forge-(tmp|pending)/.test(file)), [])
    runForge(home, ['undo', id], { status: containsText(runForgeJson(home, ['show', id]), NEW_TEXT) ? 0 : 3 })
    assert.ok(!containsText(runForgeJson(home, ['show', id]), NEW_TEXT))
  }
  t.diagnostic(`${killedSessions.length} kills, after ${appended.length} of which the host added a turn`)
})
