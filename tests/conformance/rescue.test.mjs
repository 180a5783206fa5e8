// After `repair --apply` and the fix of each advisory, DSH lists every session of a generated home and continues it.
//
// RESCUE_HOMES     the number of generated homes (default 1); 14 have every kind of registry damage
// RESCUE_SESSIONS  the number of sessions in each (default 28)
// RESCUE_SEED      the seed of the first home (default 1)
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { test } from 'node:test'
import { FORGE, containsText, createTempDirectory, installLog, readRows, runForge, runForgeJson, runHostCheck } from './lib.mjs'
import { CONTEXT_LIMIT } from './rescue/causes.mjs'
import { FORMATS, generateHome } from './rescue/home-generator.mjs'

const HOME_COUNT = Number(process.env.RESCUE_HOMES ?? 1)
const FIRST_SEED = Number(process.env.RESCUE_SEED ?? 1)
const SESSION_COUNT = Number(process.env.RESCUE_SESSIONS ?? 28)
const MAX_FIX_COUNT = 6

const binDirectory = createTempDirectory()
fs.symlinkSync(FORGE, path.join(binDirectory, 'forge'))

const recordedCwd = fs.realpathSync(createTempDirectory())
const recordedLogs = FORMATS.map((format) => runHostCheck('record', '--format', format, '--turns', 1, '--seed', format + 1, '--cwd', recordedCwd, createTempDirectory())[0].file)
const recordedRowsByFormat = new Map(FORMATS.map((format, index) => [format, readRows(recordedLogs[index])]))

/** Runs the shell command `fix`, in which only NEW_DIRECTORY is replaced. */
function runFix(home, fix, newDirectory) {
  const env = { PATH: binDirectory, HOME: binDirectory, DSH_HOME: home, newDirectory }
  const { status, stderr } = spawnSync('/bin/sh', ['-c', fix.replaceAll('NEW_DIRECTORY', '"$newDirectory"')], { env, encoding: 'utf8', maxBuffer: 2 ** 30 })
  assert.equal(status, 0, `${fix}: ${stderr}`)
}

const findNewDirectory = (projects, detail) => projects.find(({ cwd }) => detail.includes(`directory ${cwd} `))?.newCwd

/** Runs the `mv --from` commands of the text report, and returns their number. */
function runGroupedFixes({ home, projects }) {
  const matches = [...runForge(home, ['diagnose']).stdout.matchAll(/forge mv --from (.+) --to NEW_DIRECTORY.*$/gm)]
  for (const [fix, quotedCwd] of matches) {
    const cwd = quotedCwd.replace(/^'(.*)'$/, '$1').replaceAll("'\\''", "'")
    runFix(home, fix, projects.find((project) => project.cwd === cwd).newCwd)
  }
  return matches.length
}

/** Runs the first fix of each session until it has no advisory. Returns the reason for each session where that fails. */
function runSessionFixes({ home, projects }) {
  const failures = new Map()
  for (let fixCount = 0; ; fixCount++) {
    const reports = runForgeJson(home, ['diagnose']).filter(({ session, advisories }) => advisories.length > 0 && !failures.has(session))
    if (reports.length === 0) return failures
    for (const { session, advisories: [{ detail, fix }] } of reports) {
      try {
        assert.ok(fixCount < MAX_FIX_COUNT, `the advice does not stop: ${fix}`)
        runFix(home, fix, findNewDirectory(projects, detail))
      } catch (error) {
        failures.set(session, error.message)
      }
    }
  }
}

function assertContinues(listed, turn, cwd) {
  assert.partialDeepStrictEqual(listed, { cwd, workspace: cwd, archived: false })
  assert.ok(turn.ok, `the next turn fails: ${turn.error?.message}`)
  assert.equal(turn.cwd, cwd)
  assert.deepEqual(turn.requests.filter(({ refused }) => refused), [])
}

function assertRequest(session, { messages }) {
  assert.deepEqual(session.retainedTexts.filter((text) => !containsText(messages, text)), [], 'the request lacks texts')
  assert.deepEqual(session.removedTexts.filter((text) => containsText(messages, text)), [], 'the request has refused texts')
  const listTypes = (content) => (Array.isArray(content) ? content.flatMap((block) => [block.type, ...listTypes(block.content)]) : [])
  const blockTypes = messages.map(({ content }) => listTypes(content))
  if (!Number.isNaN(session.imageCount)) assert.equal(blockTypes.flat().filter((type) => type === 'image').length, session.imageCount, 'image count')
  if (session.requiresReasoning) assert.deepEqual(blockTypes.filter((types) => types.includes('tool_use') && !types.includes('thinking')), [])
}

test('a home that DSH wrote has no advisory, and one command follows a renamed project', () => {
  const home = createTempDirectory()
  const cwd = fs.realpathSync(createTempDirectory())
  for (const log of recordedLogs) installLog(log, home)
  runForge(home, ['diagnose', '--strict'])
  const [populated] = runHostCheck('populate', '--cwd', cwd, home)
  assert.equal(runForgeJson(home, ['diagnose', '--strict']).length, FORMATS.length + 3)

  const newCwd = `${cwd}-renamed`
  fs.renameSync(cwd, newCwd)
  assert.equal(runGroupedFixes({ home, projects: [{ cwd, newCwd }] }), 1)
  runForge(home, ['diagnose', '--strict'])
})

for (let seed = FIRST_SEED; seed < FIRST_SEED + HOME_COUNT; seed++) {
  const stuckHome = generateHome(seed, SESSION_COUNT, recordedRowsByFormat)
  const { home, projects, sessions } = stuckHome
  await test(`seed ${seed}, registry ${stuckHome.damageName}`, async (context) => {
    runForge(home, ['diagnose'], { status: 1 })
    const repairReports = new Map(runForgeJson(home, ['repair', '--apply']).map((report) => [report.session, report]))
    // An even seed leaves the directories to the fix of each session.
    if (seed % 2 === 1) runGroupedFixes(stuckHome)
    const failures = runSessionFixes(stuckHome)

    const ids = runForgeJson(home, ['diagnose']).map(({ session }) => session).filter((id) => !id.endsWith('-subagent'))
    const [list, ...turns] = runHostCheck('open', '--in-place', '--context-limit', CONTEXT_LIMIT, home, ...ids)
    assert.ok(list.ok, `DSH does not start: ${list.error?.message}`)
    const listedById = new Map(list.sessions.map((entry) => [entry.id, entry]))
    const turnsById = new Map(turns.map((turn) => [turn.id, turn]))
    for (const session of sessions) {
      const { id, builder, project: { newCwd } } = session
      await context.test(`${id}, format ${builder.format}: ${session.causes.join(' ')}`, () => {
        assert.ok(!failures.has(id), failures.get(id))
        const codes = repairReports.get(id).advisories.map(({ code }) => code)
        // DSH or the repair of the registry can regroup a session.
        assert.deepEqual(new Set(codes.filter((code) => code !== 'not-in-workspace' && (code !== 'archived' || !stuckHome.isRegistryLost))), session.expectedCodes)
        assertContinues(listedById.get(id), turnsById.get(id), newCwd)
        assertRequest(session, turnsById.get(id).request)
        if (session.subagentId) assert.equal(listedById.get(session.subagentId).cwd, newCwd)
        if (session.conflictTexts.length === 0) return
        const recoveredTurns = turns.filter(({ request }) => session.conflictTexts.every((text) => containsText(request, text)))
        assert.equal(recoveredTurns.length, 1, 'the number of continued sessions with the turn of the conflict copy')
        assertContinues(listedById.get(recoveredTurns[0].id), recoveredTurns[0], newCwd)
      })
    }
    runForge(home, ['diagnose', '--strict'])
    if (stuckHome.isRegistryLost) return
    const workspaces = Object.values(JSON.parse(fs.readFileSync(stuckHome.registryPath)).tables.workspaces)
    for (const { cwd, title } of projects) assert.equal(workspaces.find((workspace) => workspace.path === cwd)?.title, title)
  })
}
