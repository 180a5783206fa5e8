// DSH lists and resumes what `import` adds to a home, and what it restores from the trash.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { containsText, createTempDirectory, generateHostLog, listLogs, readRows, runForge, runForgeJson, runHostCheck, toLines, writeFile, writeRows } from './lib.mjs'

const createProject = () => fs.realpathSync(createTempDirectory())

const sourceHome = createTempDirectory()
const [source] = runHostCheck('populate', '--cwd', createProject(), sourceHome)
assert.ok(source.ok, source.error?.message)

/** Starts DSH on a copy of `home` and prompts `ids`. Returns its list by id, and the report of each prompt. */
function openHome(home, ids) {
  const [list, ...turns] = runHostCheck('open', home, ...ids)
  assert.ok(list.ok, list.error?.message)
  for (const { id, ok, error } of turns) assert.ok(ok, `DSH cannot resume ${id}: ${error?.message}`)
  return { listed: new Map(list.sessions.map((session) => [session.id, session])), turns }
}

/** Asserts that `report` names a copy of the populated session, which DSH shows with its subagent and sends with its image. */
function assertWorkingCopy(report, listed, turn) {
  assert.equal(turn.cwd, report.cwd)
  assert.equal(listed.get(report.session).workspace, report.cwd)
  assert.equal(report.subagents.length, 1)
  assert.equal(listed.get(report.subagents[0]).parent, report.session)
  assert.ok(turn.request.messages.some(({ content }) => [content].flat().some((block) => block.type === 'image')), 'the request lacks the image')
}

test('DSH resumes every kind of input in the directory of the import', () => {
  const home = createTempDirectory()
  const cwd = createProject()
  const importFile = (file, ...options) => runForgeJson(home, ['import', file, '--cwd', cwd, ...options])[0]
  const archive = path.join(createTempDirectory(), 'export.zip')
  assert.ok(runHostCheck('export', sourceHome, source.session, archive)[0].ok)
  const original = importFile(archive)
  const copy = importFile(archive, '--new-id', '--title', '副本')
  assert.deepEqual(original.forks, [source.fork])

  const messages = [{ role: 'user', content: '导入的问题' }, { role: 'assistant', content: 'the imported reply', reasoning_content: 'why' }]
  const chat = importFile(writeFile(path.join(createTempDirectory(), 'chat.jsonl'), toLines(messages)), '--title', 'Chat')
  const olderLog = importFile(generateHostLog({ format: 0, turns: 2, plain: true }), '--new-id')
  const rows = readRows(generateHostLog({ format: 3, turns: 2, seed: 2 }))
  const damaged = importFile(writeRows(path.join(createTempDirectory(), 'damaged.jsonl'), [...rows, rows[5]]))
  assert.notDeepEqual(damaged.repaired, [])

  const ids = [original, copy, chat, olderLog, damaged].map(({ session }) => session).concat(source.fork)
  const { listed, turns } = openHome(home, ids)
  assertWorkingCopy(original, listed, turns[0])
  assertWorkingCopy(copy, listed, turns[1])
  for (const id of ids) assert.equal(listed.get(id).workspace, cwd)
  assert.deepEqual(ids.slice(0, 3).map((id) => listed.get(id).title), ['Build log review', '副本', 'Chat'])
  for (const { content } of messages) assert.ok(containsText(turns[2].request, content))
})

test('DSH resumes a fork after the purge of its source, and a session after its restoration', () => {
  const [{ trash }] = runForgeJson(sourceHome, ['rm', source.session, '--apply'])
  assert.equal(listLogs(path.join(sourceHome, 'sessions')).length, 1)
  const [restored] = runForgeJson(sourceHome, ['import', trash])
  const { listed, turns } = openHome(sourceHome, [source.session])
  assertWorkingCopy(restored, listed, turns[0])
  assert.equal(listed.get(source.session).title, 'Build log review')

  runForge(sourceHome, ['rm', source.session, '--purge', '--apply'])
  assert.deepEqual([...openHome(sourceHome, [source.fork]).listed.keys()], [source.fork])
})
