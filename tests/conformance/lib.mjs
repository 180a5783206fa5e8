// Helpers for the conformance tests. Start the tests with `run`, which sets FORGE and HOST_CHECK.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import zlib from 'node:zlib'

assert.ok(process.env.FORGE && process.env.HOST_CHECK, 'start this test with tests/conformance/run')
export const FORGE = path.resolve(process.env.FORGE)
export const HOST_CHECK = path.resolve(process.env.HOST_CHECK, 'host-check')
export const TESTDATA = path.resolve(import.meta.dirname, '../../testdata')

// Files

const TEMP_ROOT = fs.mkdtempSync(path.join(os.tmpdir(), 'forge-conformance-'))
process.on('exit', () => (process.env.KEEP ? console.log(`kept ${TEMP_ROOT}`) : fs.rmSync(TEMP_ROOT, { recursive: true })))

/** Creates an empty directory that is deleted at exit, unless KEEP is set. */
export const createTempDirectory = () => fs.mkdtempSync(path.join(TEMP_ROOT, 'd'))

export function writeFile(file, bytes) {
  fs.mkdirSync(path.dirname(file), { recursive: true })
  fs.writeFileSync(file, bytes)
  return file
}

export function listFiles(directory) {
  const entries = fs.readdirSync(directory, { recursive: true, withFileTypes: true })
  return entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name)).sort()
}

/** The files under `directory` that have the name of a DSH log. */
export const listLogs = (directory) => listFiles(directory).filter((file) => /^session(\.v\d+)?\.jsonl(\.zstd)?$/.test(path.basename(file)))

// Logs

const ZSTD_MAGIC = Buffer.from([0x28, 0xb5, 0x2f, 0xfd])

/** One checksummed frame, as DSH writes them. */
export const compress = (text) => zlib.zstdCompressSync(text, { params: { [zlib.constants.ZSTD_c_checksumFlag]: 1 } })

/** The decompressed text of a valid log. */
export function readText(file) {
  const bytes = fs.readFileSync(file)
  return (bytes.subarray(0, 4).equals(ZSTD_MAGIC) ? zlib.zstdDecompressSync(bytes, { rejectGarbageAfterEnd: true }) : bytes).toString()
}

export const parseLines = (text) => text.split('\n').filter(Boolean).map((line) => JSON.parse(line))
export const toLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('')

/** Every line of a valid log, parsed. The first is the header. */
export const readRows = (file) => parseLines(readText(file))

/** The header of a log. The rest of the log may be corrupt. */
export function readHeader(file) {
  const bytes = fs.readFileSync(file)
  return JSON.parse((file.endsWith('.zstd') ? zlib.zstdDecompressSync(bytes) : bytes).toString().split('\n', 1)[0])
}

/** Writes the header and `rows` to `file`, compressed if its extension is `.zstd`. */
export function writeRows(file, [header, ...rows]) {
  const batches = [[header], rows].filter((batch) => batch.length > 0).map(toLines)
  return writeFile(file, file.endsWith('.zstd') ? Buffer.concat(batches.map(compress)) : batches.join(''))
}

const escapePathSegment = (name) => name.replace(/[^\w.-]/g, (unit) => `~${unit.charCodeAt(0).toString(16).padStart(4, '0').toUpperCase()}`)

/** The path of the log with this header, relative to a sessions root. */
export function getLogPath({ id, cwd, version }, { plain = false } = {}) {
  const project = cwd === undefined ? '_no-cwd' : `--${escapePathSegment(cwd.replace(/[/\\:]+/g, '-')).replace(/^-+/, '').slice(0, 251) || 'root'}--`
  return path.join(project, escapePathSegment(id), `session${version ? `.v${version}` : ''}.jsonl${plain ? '' : '.zstd'}`)
}

/** Copies the valid log `source` into the DSH home `home`. Returns `{home, log, id}`. */
export function installLog(source, home = createTempDirectory()) {
  const [header] = readRows(source)
  const relativePath = getLogPath(header, { plain: !source.endsWith('.zstd') })
  return { home, id: header.id, log: writeFile(path.join(home, 'sessions', relativePath), fs.readFileSync(source)) }
}

// Programs

function runProcess(program, args, options) {
  const result = spawnSync(program, args.map(String), { encoding: 'utf8', maxBuffer: 2 ** 30, ...options })
  assert.ifError(result.error)
  return result
}

/**
 * Runs forge on a DSH home. Returns `{status, stdout, stderr}`.
 * `status` is the expected exit status (null for any), and `input` is written to stdin.
 */
export function runForge(home, args, { status = 0, input = '', env = {} } = {}) {
  const result = runProcess(FORGE, args, { input, env: { ...process.env, HOME: TEMP_ROOT, DSH_HOME: home, NO_COLOR: '1', FORGE_LANG: 'en', ...env } })
  const failureMessage = `forge ${args.slice(0, 6).join(' ')} ended with ${result.signal ?? result.status}: ${(result.stderr || result.stdout).slice(0, 2000)}`
  assert.ok(status === null ? result.status !== null && result.status <= 5 : result.status === status, failureMessage)
  return result
}

/** `runForge` with `--json`. Returns one object for each line of stdout. */
export const runForgeJson = (home, args, options) => parseLines(runForge(home, [...args, '--json'], options).stdout)

/** Runs a `host-check` command and returns its reports. A rejected log has a report with `ok: false`. */
export function runHostCheck(...args) {
  const result = runProcess(HOST_CHECK, args)
  assert.ok(result.status <= 1, `host-check ${args[0]} ended with ${result.signal ?? result.status}: ${result.stderr}`)
  return parseLines(result.stdout)
}

/** One host report for each of `logs`, in order. Without `host`, the release that writes a log's format loads it. */
export function loadLogs(logs, { host, flags = [] } = {}) {
  const reports = []
  // Starting a host is slow, but all reports of one call have to fit in one string.
  for (let start = 0; start < logs.length; start += 500) {
    reports.push(...runHostCheck('load', ...(host ? ['--host', host] : []), ...flags, ...logs.slice(start, start + 500)))
  }
  return reports
}

/** The messages of `report`. Asserts that the host accepted the log. */
export function getMessages(report) {
  assert.ok(report.ok, `the ${report.host} host rejects ${report.file}: ${report.error?.message}`)
  assert.deepEqual(report.staleStreams ?? [], [], `replies of ${report.file} differ from their streams`)
  return report.messages
}

const hostLogCache = new Map()

/**
 * The path of a log that DSH wrote. `command` is `generate` (storage layer only) or `record` (agent loop).
 * The file is cached by the arguments, so copy it with `installLog` before modifying it.
 */
export function generateHostLog({ format, turns, seed = 1, plain = false, command = 'generate' }) {
  const args = [command, '--format', format, '--turns', turns, '--seed', seed, ...(plain ? ['--plain'] : [])]
  if (!hostLogCache.has(args.join())) hostLogCache.set(args.join(), runHostCheck(...args, createTempDirectory())[0].file)
  return hostLogCache.get(args.join())
}

/** Whether `text` occurs in any string inside `value`. */
export const containsText = (value, text) =>
  typeof value === 'string' ? value.includes(text) : Object.values(value ?? {}).some((member) => containsText(member, text))

/** A seeded pseudorandom number generator (mulberry32). */
export class Random {
  constructor(seed) {
    this.state = Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d)
  }

  /** A number in [0, 1). */
  next() {
    this.state = (this.state + 0x6d2b79f5) | 0
    let bits = Math.imul(this.state ^ (this.state >>> 15), this.state | 1)
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61)
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32
  }

  /** An integer in [`min`, `max`]. */
  int(min, max) {
    return min + Math.floor(this.next() * (max - min + 1))
  }

  chance(probability) {
    return this.next() < probability
  }

  pick(items) {
    return items[this.int(0, items.length - 1)]
  }
}
