// Compares the CPU time of a command on an input with that on ten times the input, for each dimension of input.
import fs from 'node:fs'
import path from 'node:path'
import { createTempDirectory, getLogPath, toLines, writeFile } from '../conformance/lib.mjs'
import { SessionBuilder as AttachmentSessionBuilder } from '../conformance/page/sessions.mjs'
import { SessionBuilder, createText } from '../conformance/rescue/session-builder.mjs'
import { linkTree, writeBackup, writeCacheRecord, writeRegistry } from './homes.mjs'
import { compressRows, createPatchEvent, createToken, scaleCount } from './inputs.mjs'
import { catchFailure, formatNumber, measureCpuTime, printHeader, printRow, runForge, selectEntries } from './measure.mjs'

const ROWS_PER_FRAME = 20
const SESSION_ID = 'session-growth'

const createRange = (count) => Array.from({ length: count }, (_, index) => index + 1)
const writeInputFile = (home, text) => writeFile(path.join(home, '../input'), text)

function createSession(turnCount, { id = SESSION_ID, getReply = (turn) => `reply <${turn}>` } = {}) {
  const session = SessionBuilder.create(4, id, import.meta.dirname)
  for (const turn of createRange(turnCount)) session.startTurn([createText(`prompt <${turn}>`)]).completeTurn([createText(getReply(turn))])
  return session
}

/** Writes the log of a session to `home`, and returns its path. */
function writeLog(home, { header, rows }) {
  const frames = createRange(Math.ceil(rows.length / ROWS_PER_FRAME)).map((frame) => compressRows(rows.slice((frame - 1) * ROWS_PER_FRAME, frame * ROWS_PER_FRAME)))
  return writeFile(path.join(home, 'sessions', getLogPath(header)), Buffer.concat([compressRows([header]), ...frames]))
}

// Each of these functions writes an input of the size `count` to `home`.

const writeTurns = (home, count) => writeLog(home, createSession(count))

const writeLargeBlock = (home, count) => writeLog(home, createSession(1, { getReply: () => createRange(count).map((line) => `line ${createToken(line, 8)} of the reply`).join('\n') }))

function writeSessions(home, count) {
  const sessions = createRange(count).map((index) => createSession(1, { id: `session-${createToken(index, 32)}` }))
  for (const session of sessions) {
    writeLog(home, session)
    writeCacheRecord(home, session.header)
  }
  writeRegistry(home, sessions.map(({ header }) => header))
}

function writeMissingPrompts(home, count) {
  const { header, rows } = createSession(count)
  writeLog(home, { header, rows: rows.filter(({ type }) => type !== 'user/message') })
}

const createSecret = (index) => `company-production-token-${createToken(index, 16)}`

function writeSecrets(home, count) {
  writeLog(home, createSession(count, { getReply: (turn) => `use ${createSecret(turn)} now` }))
  writeInputFile(home, createRange(count).map(createSecret).join('\n'))
}

function writeBackups(home, count) {
  const log = writeTurns(home, 2)
  for (const index of createRange(count)) writeBackup(log, index)
}

/** The record of one real edit, repeated with earlier times. */
function writeHistory(home, count) {
  const log = writeTurns(home, 2)
  runForge(home, 'patch', log, 'last', '--text', 'version 0')
  const historyPath = path.join(path.dirname(log), 'session.forge-history')
  const record = JSON.parse(fs.readFileSync(historyPath, 'utf8'))
  const createRecord = (age) => ({ ...record, time: record.time - age, backup: null, note: { ...record.note, edits: [{ ...record.note.edits[0], old: `version ${age + 1}`, new: `version ${age}` }] } })
  fs.writeFileSync(historyPath, toLines([...createRange(count).toReversed().map(createRecord), record]))
}

function writePatchEvents(home, count) {
  const session = createSession(count)
  for (const reply of session.rows.filter(({ type }) => type === 'assistant/message')) session.rows.push(createPatchEvent(reply, session.rows.length))
  writeLog(home, session)
}

function writeSubagents(home, count) {
  const session = new AttachmentSessionBuilder(home, SESSION_ID).startTurn('prompt')
  for (const index of createRange(count)) {
    const subagent = session.createSubagent(`subagent-${index}`)
    subagent.startTurn('task').endTurn([createText('result')]).writeLog('task')
    session.addCall('subagent', {}, 'result', { subagent })
  }
  session.endTurn([createText('reply')]).writeLog('title')
}

function writeAttachments(home, count) {
  const session = new AttachmentSessionBuilder(home, SESSION_ID)
  for (const index of createRange(count)) session.startTurn('prompt', session.storeFile(`file-${index}.txt`, `text ${index}`)).endTurn([createText('reply')])
  session.writeLog('title')
}

/** One session, and entries of `count` others in workspaces of ten. */
function writeRegistryEntries(home, count) {
  const session = createSession(1)
  writeLog(home, session)
  writeRegistry(home, [session.header, ...createRange(count).map((index) => ({ id: `session-${createToken(index, 32)}`, cwd: `/srv/project-${Math.floor(index / 10)}` }))])
}

const createArchiveWriter = (writeSession) => (home, count) => {
  const sourceHome = path.join(home, '../source')
  writeSession(sourceHome, count)
  runForge(sourceHome, 'export', SESSION_ID, '--keep-secrets', '-o', path.join(home, '../input.zip'))
  writeLog(home, createSession(1, { id: 'session-other' }))
}

function writeDocument(home, count) {
  const log = writeTurns(home, count)
  writeInputFile(home, runForge(home, 'edit', log, '--turns', '..', '--print').replaceAll('reply <', 'new <'))
}

/** `createLines` returns the plan lines for a turn. */
const createPlanWriter = (createLines) => (home, count) => {
  writeTurns(home, count)
  writeInputFile(home, toLines(createRange(count).flatMap(createLines).map((line) => ({ ...line, session: SESSION_ID }))))
}

/**
 * Each dimension has its smaller size, the function that writes the input, and commands.
 * In a command, SESSION is the session's id, and `@` is the directory that contains the home and the input files.
 */
const DIMENSIONS = {
  turns: [1500, writeTurns, ['diagnose', 'show SESSION --all', 'drop SESSION --turn 2..', 'insert SESSION --after-turn 0 --prompt a --reply b', 'fork SESSION', 'export SESSION -o @/output.html --force']],
  'lines in a block': [30_000, writeLargeBlock, ['show SESSION', 'patch SESSION --replace reply answer --all']],
  sessions: [200, writeSessions, ['ls', 'diagnose', 'grep reply']],
  'cached sessions': [200, writeSessions, ['redact --detect']],
  'match lines': [400, createPlanWriter((turn) => ({ op: 'patch', match: `reply <${turn}>`, text: `new <${turn}>` })), ['batch @/input']],
  'replace lines': [400, createPlanWriter((turn) => ({ op: 'replace', old: `reply <${turn}>`, new: `new <${turn}>` })), ['batch @/input']],
  'drop lines': [400, createPlanWriter((turn) => (turn % 2 ? [] : { op: 'drop', turn, expect: `prompt <${turn}>` })), ['batch @/input']],
  'missing prompts': [1000, writeMissingPrompts, ['diagnose', 'repair --salvage --apply']],
  'secrets with one prefix': [300, writeSecrets, ['redact SESSION --secret-file @/input --apply']],
  backups: [600, writeBackups, ['prune --keep 3 --apply', 'history SESSION', 'redact --detect']],
  'history records': [5000, writeHistory, ['history SESSION', 'diff SESSION', 'undo SESSION']],
  'patch events': [1000, writePatchEvents, ['show SESSION', 'bake SESSION']],
  subagents: [60, writeSubagents, ['ls', 'export SESSION -o @/output.html --force', 'rm SESSION --apply', 'mv SESSION --to @ --apply']],
  attachments: [200, writeAttachments, ['diagnose', 'export SESSION -o @/output.zip --force', 'rm SESSION --purge --apply']],
  'registry entries': [3000, writeRegistryEntries, ['diagnose', 'fork SESSION']],
  'attachments in an archive': [100, createArchiveWriter(writeAttachments), ['import @/input.zip']],
  'subagents in an archive': [40, createArchiveWriter(writeSubagents), ['import @/input.zip']],
  'changed blocks': [500, writeDocument, ['edit SESSION --file @/input']],
}

const CASES = Object.fromEntries(
  Object.entries(DIMENSIONS).flatMap(([dimension, [size, writeInput, commands]]) =>
    commands.map((command) => [`${dimension}: ${command.split(' ')[0]}`, { size: scaleCount(size), dimension, writeInput, command }]),
  ),
)

const inputDirectories = new Map()

/** The best CPU time of `runCount` runs, each on a new copy of the input. */
function measureSize({ dimension, writeInput, command }, size, runCount) {
  const directory = inputDirectories.getOrInsertComputed(`${dimension} ${size}`, () => {
    const directory = createTempDirectory()
    writeInput(path.join(directory, 'template'), size)
    return directory
  })
  const home = path.join(directory, 'home')
  const args = command.split(' ').map((word) => word.replace('SESSION', SESSION_ID).replace('@', directory))
  const measureRun = () => {
    linkTree(path.join(directory, 'template'), home)
    return measureCpuTime(home, args, args[0] === 'diagnose' ? [0, 1] : [0])
  }
  return Math.min(...createRange(runCount).map(measureRun))
}

const results = new Map()

/** Returns the CPU times of the case `name` at both sizes, and their `ratio` as text. Each case is measured once in a process. */
export const measureGrowth = (name) =>
  results.getOrInsertComputed(name, () => {
    const smallMs = measureSize(CASES[name], CASES[name].size, 2)
    const largeMs = measureSize(CASES[name], 10 * CASES[name].size, 1)
    return { smallMs, largeMs, ratio: `${(largeMs / smallMs).toFixed(1)}x` }
  })

export function printGrowth() {
  printHeader('Growth', 'Input: command', 'Size', 'CPU, ms', 'At ten times the size, ms', 'Ratio')
  for (const [name, { size }] of selectEntries(CASES)) {
    const cells = catchFailure(name, () => {
      const { smallMs, largeMs, ratio } = measureGrowth(name)
      return [formatNumber(smallMs), formatNumber(largeMs), ratio]
    })
    printRow(name, formatNumber(size), ...[cells].flat())
  }
}
