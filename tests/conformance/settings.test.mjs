// DSH lists a fork and a changed session as forge reports, and resumes them.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { test } from 'node:test'
import { containsText, createTempDirectory, getMessages, installLog, loadLogs, readRows, runForge, runForgeJson, runHostCheck, writeFile, writeRows } from './lib.mjs'

const FORMATS = [0, 3, 4]
const MODEL = 'deepseek-v4-pro'

const home = createTempDirectory()
const cwd = fs.realpathSync(createTempDirectory())
const sources = FORMATS.map((format) => {
  const [{ file }] = runHostCheck('record', '--format', format, '--turns', 3, '--seed', format + 1, '--cwd', cwd, createTempDirectory())
  return { format, ...installLog(file, home) }
})
// The first start creates the workspace.
assert.ok(runHostCheck('open', '--in-place', home)[0].ok)

const createFork = (id, ...options) => runForgeJson(home, ['fork', id, ...options])[0]
const listPrompts = (messages) => messages.filter(({ source }) => source?.kind === 'user').map(({ content }) => content[0].text)

/** Starts DSH on a copy of the home and prompts `ids`. Returns its list and the report of each prompt, by id. */
function openHome(ids) {
  const [list, ...turns] = runHostCheck('open', home, ...ids)
  assert.ok(list.ok, list.error?.message)
  for (const { id, ok, error } of turns) assert.ok(ok, `DSH cannot resume ${id}: ${error?.message}`)
  const indexById = (items) => new Map(items.map((item) => [item.id, item]))
  return { listed: indexById(list.sessions), turns: indexById(turns) }
}

/** Installs a copy of `source` that a crash interrupted before its last reply, and returns its id. */
function installInterruptedCopy({ id, log }) {
  const rows = JSON.parse(JSON.stringify(readRows(log)).replaceAll(id, `${id}-interrupted`))
  rows.length = rows.findLastIndex(({ type }) => type === 'assistant/message')
  return installLog(writeRows(`${createTempDirectory()}/session.jsonl.zstd`, rows), home).id
}

test('a fork is listed under its title in its workspace, and resumes on its own host and the newest', () => {
  const cases = sources.flatMap((source) => {
    const prompts = listPrompts(getMessages(loadLogs([source.log])[0]))
    const partial = createFork(source.id, '--to-turn', 2, '--title', '分支 fork')
    const interruptedId = installInterruptedCopy(source)
    const forks = [
      { ...partial, parent: source.id, title: '分支 fork', promptCount: 2 },
      { ...createFork(partial.session), parent: partial.session, title: '分支 fork', promptCount: 2 },
      { ...createFork(interruptedId, '--title', 'open turn'), parent: interruptedId, title: 'open turn', promptCount: 3 },
    ]
    for (const { ok, error } of runHostCheck('resume', ...forks.map(({ path }) => path))) assert.ok(ok, error?.message)
    return forks.map((fork) => ({ ...fork, prompts }))
  })
  const undoneId = createFork(sources[0].id).session
  runForge(home, ['undo', undoneId])

  const { listed, turns } = openHome(cases.map(({ session }) => session))
  assert.ok(!listed.has(undoneId))
  for (const { session, parent, title, prompts, promptCount } of cases) {
    assert.partialDeepStrictEqual(listed.get(session), { title, parent, workspace: cwd, origin: null, archived: false })
    const sentPrompts = prompts.filter((prompt) => containsText(turns.get(session).request, prompt))
    assert.deepEqual(sentPrompts, prompts.slice(0, promptCount))
  }
})

test('the system prompt precedes an exchange that is inserted into an empty fork', () => {
  const ids = sources.map(({ id }) => createFork(id, '--to-turn', 0).session)
  for (const id of ids) runForge(home, ['insert', id, '--after-turn', 0, '--prompt', 'new prompt', '--reply', 'new reply'])
  for (const { request } of openHome(ids).turns.values()) {
    assert.ok(containsText(request.system, 'You are an AI agent'), `the request has the system prompt ${request.system}`)
    assert.ok(containsText(request.messages[0], 'new prompt') && containsText(request.messages[1], 'new reply'))
  }
})

test('set changes the listed title, the archive state, the model and the preset, and undo reverts it', () => {
  const ids = sources.map(({ id }) => id)
  const archivedId = createFork(ids[0]).session
  runForge(home, ['set', archivedId, '--archived', 'true'])
  for (const id of ids) {
    runForge(home, ['set', id, '--preset', 'missing-preset'], { status: 3 })
    // With an invalid configuration file, forge cannot rule out any name.
    const config = writeFile(`${home}/invalid.yml`, '[')
    runForge(home, ['set', id, '--preset', 'missing-preset'])
    fs.rmSync(config)
    runForge(home, ['set', id, '--title', '新标题', '--model', `deepseek-official/${MODEL}`, '--preset', 'standard'])
  }
  for (const { log } of sources) getMessages(loadLogs([log])[0])
  const { listed, turns } = openHome(ids)
  assert.equal(listed.get(archivedId).archived, true)
  for (const id of ids) {
    assert.equal(listed.get(id).title, '新标题')
    assert.equal(turns.get(id).request.model, MODEL)
  }

  for (const id of [archivedId, ...ids]) runForge(home, ['undo', id])
  const [{ sessions }, ...undoneTurns] = runHostCheck('open', home, ...ids)
  assert.deepEqual(sessions.filter(({ archived, title }) => archived || title === '新标题'), [])
  for (const { error } of undoneTurns) assert.match(error.message, /missing-preset/)
})
