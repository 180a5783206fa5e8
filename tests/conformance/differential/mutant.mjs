// Generates a damaged log, and the invariants that any repair of it must satisfy.
import path from 'node:path'
import { Random, TESTDATA, compress, generateHostLog, getLogPath, listLogs, readRows, toLines } from '../lib.mjs'
import { BYTE_DAMAGE } from './damage-bytes.mjs'
import { EVENT_DAMAGE } from './damage-events.mjs'
import { RENUMBERING, ROW_DAMAGE } from './damage-rows.mjs'
import { LogModel, getMessage, isReplacement, listTexts } from './model.mjs'
import { ENDINGS, VARIATIONS } from './variations.mjs'

/** The formats that the hosts write. */
export const HOST_FORMATS = [0, 3, 4]
export const FORMATS = [0, 1, 2, 3, 4]
export const DAMAGE_KINDS = Object.keys({ ...EVENT_DAMAGE, ...ROW_DAMAGE, ...BYTE_DAMAGE })
/** Generic mutations have far more variants than the specific kinds, so they have higher weights. */
const WEIGHTED_KINDS = DAMAGE_KINDS.filter((kind) => kind !== RENUMBERING).flatMap((kind) => Array(/^member-(added|re)/.test(kind) ? 5 : /^(rows?|frames?|event)-|^(forked|turn|missing-e|member-mis)/.test(kind) ? 2 : 1).fill(kind))

/** No installed host writes formats 1 and 2. They are converted from formats 0 and 3, and validated by the hosts that migrate them. */
function convertLog(file, version) {
  const [header, ...rows] = readRows(file)
  const log = new LogModel([{ ...header, version }, ...rows.filter((row) => row.type !== 'system/message')])
  for (const { type, data } of log.rows) {
    if (type === 'request/header') data.header.system ??= 'You are a careful coding assistant.'
    if (data.sessionFormatVersion) data.sessionFormatVersion = version
  }
  log.renumber()
  return [log.header, ...log.rows]
}

/** For each format, logs that real hosts wrote, as JSON text. The first is the donor of a second writer's rows. */
export function generateValidLogs(seed) {
  const listSourceLogs = (format) => [
    generateHostLog({ format, turns: 3, seed: 4 * seed + 1, plain: true }),
    generateHostLog({ format, turns: 10, seed: 4 * seed + 2 }),
    generateHostLog({ format, turns: 4, seed: 4 * seed + 3, command: 'record' }),
    ...listLogs(path.join(TESTDATA, 'samples', `v${format}`)),
  ]
  const readFormatLogs = (format) => (HOST_FORMATS.includes(format) ? listSourceLogs(format).map(readRows) : listSourceLogs(format === 1 ? 0 : 3).map((file) => convertLog(file, format)))
  return new Map(FORMATS.map((format) => [format, readFormatLogs(format).map((rows) => JSON.stringify(rows))]))
}

function createValidLog(logs, id, random) {
  const [donor, ...bases] = logs.get(random.pick(random.chance(0.1) ? [1, 2] : HOST_FORMATS))
  const log = new LogModel(JSON.parse(random.pick(bases)), random)
  Object.assign(log, { plain: random.chance(0.15), cloneDonorRows: () => JSON.parse(donor) })
  log.header.id = id
  for (const { data } of log.rows) if (data.sessionId) data.sessionId = id
  // Most logs are short, since host run time is proportional to log length.
  const turnEnds = log.rows.filter((row) => row.type === 'turn/end')
  if (random.chance(0.85)) log.rows.length = log.rows.indexOf(turnEnds[Math.min(random.int(1, 3), turnEnds.length - 1)]) + 1
  const changes = Array.from({ length: random.int(0, 5) }, () => VARIATIONS[random.pick([...Object.keys(VARIATIONS), 'prune', 'compaction', 'compaction'])])
  if (random.chance(0.25)) changes.unshift(ENDINGS.open)
  if (random.chance(0.1)) changes.push(ENDINGS.pending)
  for (const change of changes) if (change(log)) log.renumber()
  return log
}

/** The unique texts of each message, the rows that each replacement shadows, and the visible rows. */
function takeSnapshot(log) {
  const messages = log.rows.filter((row) => row.surfaceOp)
  const allTexts = messages.flatMap((row) => listTexts(getMessage(row).content))
  const isUnique = (text) => text.length > 8 && !text.startsWith('The tool call was interrupted') && allTexts.filter((other) => other.includes(text)).length === 1
  const texts = new Map(messages.map((row) => [row, listTexts(getMessage(row).content).filter(isUnique).map((text) => text.split(/\p{Surrogate}/u)[0])]))
  const shadowedRows = new Map()
  return { texts, shadowedRows, visible: log.computeSurface(undefined, (row, nodes) => shadowedRows.set(row, nodes)) }
}

function computeInvariants(log, { texts, shadowedRows, visible }, forks, damage) {
  const filterIntact = (rows) => rows.filter((row) => !log.damagedRows.has(row))
  const collectTexts = (rows) => rows.flatMap((row) => texts.get(row))
  const listShadowedRows = (row) => (log.damagedRows.has(row) ? [] : (shadowedRows.get(row) ?? []).flatMap((node) => [node, ...listShadowedRows(node)]))
  const branches = [
    collectTexts(filterIntact(visible).filter((row) => !log.movableRows.has(row))),
    ...forks.map((fork) => filterIntact(fork.visible).flatMap((row) => fork.texts.get(row))),
  ]
  // If seqs or turn boundaries are damaged too, a row's writer is ambiguous. Its text must still be preserved.
  const obscuresBranch = ({ kind }) => /^(row-dropped|event-|member-(re|mis)|turn-structure)/.test(kind)
  const isAmbiguous = forks.length > 0 && (log.isLossy || damage.some(obscuresBranch))
  return {
    branches: isAmbiguous ? branches.map(() => []) : branches,
    requiredTexts: [...collectTexts(filterIntact(visible).filter((row) => log.movableRows.has(row))), ...branches.flat()],
    shadowed: [...shadowedRows.keys()].map((row) => ({ replacementText: texts.get(row)[0], texts: collectTexts(listShadowedRows(row).filter((node) => node.type !== 'system/message')) })),
  }
}

function splitIntoFrames(log) {
  const batches = [[log.header]]
  for (const rows = [...log.rows]; rows.length > 0; ) batches.push(rows.splice(0, log.random.int(1, 8)))
  return batches.map((rows) => ({ rows, bytes: log.plain ? Buffer.from(toLines(rows)) : compress(toLines(rows)) }))
}

/**
 * Creates mutant `index` of `seed`. Every 25th is an undamaged control.
 * In every `renumberingInterval`-th of the others, `RENUMBERING` replaces the first damage kind.
 */
export function createMutant(logs, seed, index, renumberingInterval) {
  const random = new Random(seed * 1_000_003 + index)
  const id = `mutant-${String(index).padStart(6, '0')}`
  for (;;) {
    const log = createValidLog(logs, id, random)
    const requestedKinds = Array.from({ length: index % 25 === 0 ? 0 : random.pick([1, 1, 1, 2, 2, 3]) }, () => random.pick(WEIGHTED_KINDS))
    if (requestedKinds.length > 0 && index % renumberingInterval === renumberingInterval - 1) {
      if (!log.rows.some(isReplacement)) continue
      requestedKinds[0] = RENUMBERING
    }
    const damage = []
    const applyDamage = (table, target, afterEach) => {
      for (const kind of Object.keys(table).filter((kind) => requestedKinds.includes(kind))) {
        const outcome = table[kind](target)
        if (outcome) damage.push({ kind, detail: typeof outcome === 'string' ? outcome : undefined })
        afterEach?.()
      }
    }
    applyDamage(EVENT_DAMAGE, log, () => log.renumber())
    const header = { ...log.header }
    const [before, forks] = [takeSnapshot(log), []]
    applyDamage(ROW_DAMAGE, log, () => forks.push(...log.forks.slice(forks.length).map((rows) => takeSnapshot(new LogModel([log.header, ...rows])))))
    const file = { log, frames: splitIntoFrames(log), relativePath: getLogPath(header, log) }
    applyDamage(BYTE_DAMAGE, file)
    if ((damage.length === 0 && requestedKinds.length > 0) || log.isValidByCoincidence) continue
    // With stale references and missing rows, the shadowed range of a replacement is unrecoverable.
    if (log.isLossy && before.shadowedRows.size > 0 && damage.some(({ kind }) => kind.includes('renumber'))) continue
    const { format, plain, isLossy: lossy } = log
    const bytes = Buffer.concat(file.frames.map((frame) => frame.bytes))
    return { index, id, format, plain, isLossy: lossy, damage, bytes, relativePath: file.relativePath, siblingFile: file.siblingFile, ...computeInvariants(log, before, forks, damage) }
  }
}
