// The benchmark's logs. DSH's own backend writes the logs; the largest are made by repeating those.
import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import fs from 'node:fs'
import path from 'node:path'
import zlib from 'node:zlib'
import { HOST_CHECK, compress, toLines } from '../conformance/lib.mjs'

export const SEED = Number(process.env.SEED ?? 7)
export const SCALE = Number(process.env.SCALE ?? 1)
const HOUR_MS = 3_600_000

export const scaleCount = (count) => Math.max(2, Math.round(count * SCALE))

/** `length` hex digits that depend only on SEED and `index`. */
export const createToken = (index, length) => hash('sha256', `${SEED} ${index}`).slice(0, length)

export const runHostCheck = (...args) => JSON.parse(execFileSync(HOST_CHECK, args.map(String), { encoding: 'utf8' }))

/** The live log of each session under a directory. */
function listLogs(directory) {
  const files = fs.readdirSync(directory, { recursive: true }).filter((file) => file.endsWith('.jsonl.zstd')).sort()
  return [...new Map(files.map((file) => [path.dirname(file), path.join(directory, file)])).values()]
}

/** The logs of the cached sessions root `name`. On a cache miss, `populate` creates it. */
function getCachedLogs(name, populate) {
  const directory = path.join(process.env.CACHE, `${name}-${SEED}`)
  if (!fs.existsSync(directory)) {
    const partialDirectory = `${directory}.part`
    fs.rmSync(partialDirectory, { recursive: true, force: true })
    fs.mkdirSync(partialDirectory, { recursive: true })
    populate(partialDirectory)
    fs.renameSync(partialDirectory, directory)
  }
  return listLogs(directory)
}

const generateLogs = (name, format, turns, scale, seed = SEED) =>
  getCachedLogs(name, (directory) => runHostCheck('generate', '--format', format, '--turns', turns, '--scale', scale, '--seed', seed, directory))

export const compressRows = (rows) => compress(toLines(rows))
const readRows = (log) => execFileSync('zstd', ['-dcq', log], { encoding: 'utf8', maxBuffer: 1 << 28 }).trimEnd().split('\n').map((line) => JSON.parse(line))

/** A log's header, and the bytes after its first frame. */
export function splitHeader(log) {
  const bytes = fs.readFileSync(log)
  const nextMagic = bytes.indexOf(bytes.subarray(0, 4), 4)
  return [JSON.parse(zlib.zstdDecompressSync(bytes.subarray(0, nextMagic))), bytes.subarray(nextMagic)]
}

/** Creates the directory for a copy of `log` with `id` under the root `directory`, and returns the log path. */
function prepareLogPath(directory, log, id) {
  const sessionDirectory = path.join(directory, path.basename(path.dirname(path.dirname(log))), id)
  fs.mkdirSync(sessionDirectory, { recursive: true })
  return path.join(sessionDirectory, path.basename(log))
}

export const getSmallLogs = () => generateLogs('small', 4, 12, 1)

/** The cache name of an input whose size depends on SCALE. */
const getScaledName = (name) => (SCALE === 1 ? name : `${name}x${SCALE}`)
const generateLargeLogs = (format, turns) => generateLogs(getScaledName(`v${format}`), format, Math.max(6, scaleCount(turns)), 20)

export const LARGE_INPUTS = {
  'Format 4': () => generateLargeLogs(4, 800),
  'Format 0': () => generateLargeLogs(0, 320),
  Migrated: () => getCachedLogs(getScaledName('migrated'), (directory) => runHostCheck('load', '--host=v4', '--brief', '--keep', directory, generateLargeLogs(3, 600)[0])),
}

const getCopyId = (index) => `session-${createToken(index, 32)}`

/** The text of each frame of a small log. */
function readFrames(log) {
  const bytes = fs.readFileSync(log, 'latin1')
  return bytes.split(/(?=\x28\xb5\x2f\xfd)/).map((frame) => zlib.zstdDecompressSync(Buffer.from(frame, 'latin1')).toString())
}

/** Copies of ten different small sessions. Each has its own id, and is an hour older than the previous one. */
export const getManyLogs = (count) =>
  getCachedLogs(`sessions${scaleCount(count)}`, (directory) => {
    const originals = Array.from({ length: 10 }, (_, index) => generateLogs(`small${index}`, 4, 12, 1, SEED * 100 + index)[0])
    const frameLists = originals.map(readFrames)
    for (let index = 0; index < scaleCount(count); index++) {
      const log = originals[index % originals.length]
      const id = getCopyId(index)
      const convertFrame = (text) => compress(text.replaceAll(path.basename(path.dirname(log)), id).replace(/(?<=":)1\d{12}\b/g, (time) => time - index * HOUR_MS))
      fs.writeFileSync(prepareLogPath(directory, log, id), Buffer.concat(frameLists[index % originals.length].map(convertFrame)))
    }
  })

/** Each large log with its older generations, under an id of its own. */
export const getSeveralLargeLogs = () =>
  getCachedLogs(getScaledName('large'), (directory) => {
    for (const [index, getLogs] of Object.values(LARGE_INPUTS).entries()) {
      for (const log of fs.globSync(path.join(path.dirname(getLogs()[0]), '*.zstd'))) {
        const [header, body] = splitHeader(log)
        fs.writeFileSync(prepareLogPath(directory, log, getCopyId(index)), Buffer.concat([compressRows([{ ...header, id: getCopyId(index) }]), body]))
      }
    }
  })

/** The small log, followed by `count` frames of `text` and by a line with a key. */
const getPaddedLogs = (name, text, count) =>
  getCachedLogs(getScaledName(name), (directory) => {
    const [log] = getSmallLogs()
    const frames = Array(scaleCount(count)).fill(compress(text))
    fs.writeFileSync(prepareLogPath(directory, log, splitHeader(log)[0].id), Buffer.concat([fs.readFileSync(log), ...frames, compress(`use sk-${createToken(0, 32)} now\n`)]))
  })

export const getJunkLogs = () => getPaddedLogs('junk', `${'junk '.repeat(2000)}\n`.repeat(100), 1000)
export const getNewlineLogs = () => getPaddedLogs('newlines', '\n'.repeat(1e6), 4000)

/** Turns 2 to 6 of a session, repeated until the log has about `megabytes` MB of text. */
export const getRepeatedLogs = (megabytes) =>
  getCachedLogs(`repeated${megabytes}`, (directory) => {
    const [log] = generateLogs('pattern', 4, 6, 20)
    const [header, ...rows] = readRows(log)
    const first = rows.findIndex((row) => row.type === 'turn/end') + 1
    const pattern = rows.slice(first).filter((row) => !row.type.startsWith('session/title'))
    const text = JSON.stringify(pattern)
    const file = fs.openSync(prepareLogPath(directory, log, header.id), 'w')
    fs.writeSync(file, Buffer.concat([compressRows([header]), compressRows(rows.slice(0, first))]))
    for (let round = 0; round * Buffer.byteLength(text) < megabytes * 1e6; round++) {
      const seqs = new Map(pattern.map((row, index) => [row.seq, first + round * pattern.length + index]))
      const remapSeqs = (cited) => (Array.isArray(cited) ? cited.map(remapSeqs) : seqs.get(cited))
      for (const row of JSON.parse(text.replace(/"(id|callId|toolCallId)":"/g, `$&r${round}-`))) {
        row.seq = seqs.get(row.seq)
        row.sourceEventSeqs &&= remapSeqs(row.sourceEventSeqs)
        if (row.data.turn) row.data.turn += 5 * round
        fs.writeSync(file, compressRows([row]))
      }
    }
    fs.closeSync(file)
  })

/** A patch event with the seq `seq` for the last text block of the event `reply`. */
export function createPatchEvent(reply, seq) {
  const target = { seq: reply.seq, blockIndex: reply.data.message.content.findLastIndex((block) => block.type === 'text'), kind: 'text', text: `version ${seq}` }
  return { type: 'reply-forge/patch', seq, time: reply.time, data: { version: 1, targets: [target] }, ignorable: true }
}

/** A small session with `count` patch events for its last reply. */
export const getPatchedLogs = (count) =>
  getCachedLogs(`patched${count}`, (directory) => {
    const [log] = getSmallLogs()
    const [header, ...rows] = readRows(log)
    const reply = rows.findLast((row) => row.data.message?.role === 'assistant' && row.data.message.content.some((block) => block.type === 'text'))
    const frames = Array.from({ length: count / 100 }, (_, frameIndex) => compressRows(Array.from({ length: 100 }, (_, index) => createPatchEvent(reply, rows.length + frameIndex * 100 + index))))
    fs.writeFileSync(prepareLogPath(directory, log, header.id), Buffer.concat([fs.readFileSync(log), ...frames]))
  })
