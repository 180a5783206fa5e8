// Generates a home in which DSH does not start, or does not list or continue most sessions.
import fs from 'node:fs'
import path from 'node:path'
import { Random, createTempDirectory, getLogPath, writeFile, writeRows } from '../lib.mjs'
import { CONTENT_CAUSES, FAILURE_CAUSES } from './causes.mjs'
import { LOSSLESS_DAMAGE, LOSSY_DAMAGE } from './registry-damage.mjs'
import { ROUTE, SessionBuilder, createText } from './session-builder.mjs'

export const FORMATS = [0, 3, 4]
const CONFLICT_NAMES = [
  (name) => `${name}.remote-fork-20261101120000-abcd1234`,
  (name) => name.replace('.zstd', '.sync-conflict-20261101-120000-ABCDEFG.zstd'),
  (name) => name.replace('.zstd', '-DESKTOP-1A2B3C.zstd'),
  (name) => name.replace('.zstd', ' (冲突副本).zstd'),
]
/** The ends of turns that say nothing about the cause of an earlier failure. */
const INCONCLUSIVE_REASONS = [{ kind: 'blocked' }, { kind: 'interrupted' }, { kind: 'error', error: { code: 'UNKNOWN', message: 'working-directory: directory does not exist' } }]

/** A generated session, and what must be true after its rescue. */
class StuckSession {
  causes = []
  expectedCodes = new Set()
  /** The texts that the next request must have, and must not have. */
  retainedTexts = []
  removedTexts = []
  /** The texts that only a conflict copy has. */
  conflictTexts = []
  /** The number of images in the next request, or NaN for any. */
  imageCount = 0
  #markerCount = 0

  constructor(home, random, builder, project) {
    Object.assign(this, { home, random, builder, project, id: builder.header.id })
  }

  createMarker() {
    return `[${this.id}-${this.#markerCount++}]`
  }

  #createText(texts) {
    texts.push(this.createMarker())
    return createText(`文本 ${texts.at(-1)}`)
  }

  createRetainedText = () => this.#createText(this.retainedTexts)
  createRemovedText = () => this.#createText(this.removedTexts)
  createConflictText = () => this.#createText(this.conflictTexts)

  addCause(causes, name) {
    this.causes.push(name)
    causes[name](this)
  }
}

/** Each project has the `cwd` that its sessions store, the directory `newCwd` that exists, and the `code` if they differ. */
function createProjects() {
  const root = fs.realpathSync(createTempDirectory())
  const createProject = (name, cwd, code) => {
    const newCwd = path.join(root, name)
    fs.mkdirSync(newCwd, { recursive: true })
    return { cwd: cwd ?? newCwd, newCwd, code, title: `标题 ${name}` }
  }
  return [
    createProject('app'),
    createProject("项目 it's $HOME"),
    createProject('renamed', path.join(root, "old it's"), 'directory-missing'),
    createProject('renamed/库', path.join(root, "old it's/库"), 'directory-missing'),
    createProject('code', 'D:\\代码 code', 'directory-foreign'),
    createProject('code/tools', 'D:\\代码 code\\tools', 'directory-foreign'),
    createProject('share', '\\\\nas\\share\\notes', 'directory-foreign'),
    createProject('remote', 'ssh://build/srv/app', 'directory-foreign'),
  ]
}

/** Starts a session from nothing, or from the rows that DSH recorded in that format. */
function createBuilder(random, format, id, cwd, recordedRowsByFormat) {
  if (random.chance(0.5)) return SessionBuilder.create(format, id, cwd)
  const recordedRows = recordedRowsByFormat.get(format)
  const [header, ...rows] = JSON.parse(JSON.stringify(recordedRows).replaceAll(recordedRows[0].id, id).replaceAll('deepseek-v4-flash', ROUTE.model))
  return new SessionBuilder({ ...header, cwd }, rows)
}

const writeLog = (home, { header, rows }) => writeRows(path.join(home, 'sessions', getLogPath(header)), [header, ...rows])

function addSubagent(session) {
  const { format, header } = session.builder
  const subagent = SessionBuilder.create(format, `${session.id}-subagent`, header.cwd)
  Object.assign(subagent.header, { origin: 'subagent', parentSession: session.id, delegationDepth: 1 })
  subagent.addEvent('subagent/descriptor', { version: 3, mode: 'one-shot', provider: 'spawn', label: 'count' })
  writeLog(session.home, subagent.startTurn([createText('Count.')]).completeTurn([createText('Three.')]))
  session.subagentId = subagent.header.id
}

function addConflictCopy(session) {
  const branch = session.builder.createBranch()
  branch.startTurn([session.createConflictText()]).completeTurn([session.createConflictText()])
  const log = path.join(session.home, 'sessions', getLogPath(branch.header))
  const copy = writeRows(path.join(createTempDirectory(), 'copy.zstd'), [branch.header, ...branch.rows])
  writeFile(path.join(path.dirname(log), session.random.pick(CONFLICT_NAMES)(path.basename(log))), fs.readFileSync(copy))
}

function addDirectoryEvent({ builder, project, random, expectedCodes }) {
  const isDeleted = !project.code && random.chance(0.5)
  builder.addEvent('working-directory/change', { cwd: isDeleted ? path.join(project.cwd, 'deleted') : project.cwd })
  if (isDeleted) expectedCodes.add('directory-missing')
}

function addCauses(session, failureCause) {
  const { builder, random, project } = session
  const addWithProbability = (probability, causes) => random.chance(probability) && session.addCause(causes, random.pick(Object.keys(causes)))
  if (project.code) session.expectedCodes.add(project.code)
  builder.startTurn([session.createRetainedText()]).completeTurn([session.createRetainedText()])
  if (builder.format >= 4) addWithProbability(0.4, { addDirectoryEvent })
  // The repair of an unsupported block can have removed the cause of a refusal, so it ends that advisory.
  const contentCauses = { ...CONTENT_CAUSES }
  if (failureCause?.startsWith('refused')) delete contentCauses.unsupportedBlock
  addWithProbability(0.6, contentCauses)
  addWithProbability(0.3, contentCauses)
  addWithProbability(0.2, { addSubagent })
  addWithProbability(0.2, { addConflictCopy })
  if (!failureCause) return
  session.addCause(FAILURE_CAUSES, failureCause)
  const addInconclusiveTurn = () => builder.startTurn([createText('再试')]).endTurn(random.pick(INCONCLUSIVE_REASONS))
  if (!session.hasPendingPrompt) addWithProbability(0.25, { addInconclusiveTurn })
}

function buildRegistry(random, projects, sessions) {
  const time = '2026-08-29T10:40:00.000Z'
  const workspaces = projects.map(({ cwd, title }) => ({ path: cwd, title, sessionIds: [], createdAt: time, updatedAt: time }))
  const archivedSessionIds = []
  for (const session of sessions) {
    if (random.chance(0.85)) workspaces[projects.indexOf(session.project)].sessionIds.push(session.id)
    else session.causes.push('notInWorkspace')
    if (random.chance(0.15)) archivedSessionIds.push(session.id)
  }
  const table = Object.fromEntries(workspaces.map((workspace, index) => [`00000000-0000-4000-a000-00000000000${index}`, workspace]))
  return {
    unit: { name: 'workspace', version: 2 },
    global: { initialized: true, workspaceIds: Object.keys(table), archivedSessionIds, pinnedSessionIds: [] },
    tables: { workspaces: table },
  }
}

/** Returns `{home, projects, sessions, registryPath, damageName, isRegistryLost}`. Successive seeds use each registry damage. */
export function generateHome(seed, sessionCount, recordedRowsByFormat) {
  const random = new Random(seed)
  const home = createTempDirectory()
  const projects = createProjects()
  const failureCauses = [...Object.keys(FAILURE_CAUSES), null, null, null]
  const sessions = Array.from({ length: sessionCount }, (_, index) => {
    const project = random.pick(random.chance(0.4) ? projects.slice(0, 2) : projects)
    const builder = createBuilder(random, random.pick(FORMATS), `session-${seed}x${index}x`, project.cwd, recordedRowsByFormat)
    const session = new StuckSession(home, random, builder, project)
    addCauses(session, failureCauses[(seed * sessionCount + index) % failureCauses.length])
    writeLog(home, builder)
    return session
  })

  const registry = buildRegistry(random, projects, sessions)
  const registryPath = path.join(home, 'storages/workspace.json')
  const damages = Object.entries({ ...LOSSLESS_DAMAGE, ...LOSSY_DAMAGE })
  const [damageName, damage] = damages[(seed * 11) % damages.length]
  const hasBackup = random.chance(0.5)
  const isRegistryLost = damageName in LOSSY_DAMAGE && !hasBackup
  if (hasBackup) writeFile(`${registryPath}.bak`, JSON.stringify(registry))
  for (const session of sessions) {
    if (!isRegistryLost && registry.global.archivedSessionIds.includes(session.id)) session.expectedCodes.add('archived')
  }
  writeFile(registryPath, damage(registry, random))
  return { home, projects, sessions, registryPath, damageName, isRegistryLost }
}
