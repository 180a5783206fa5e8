// Times processes and prints table rows.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { FORGE, createTempDirectory } from '../conformance/lib.mjs'

export const RUN_COUNT = Number(process.env.RUNS ?? 3)
const TIMEOUT_SECONDS = Number(process.env.TIMEOUT ?? 30)
const TEMP_DIRECTORY = createTempDirectory()
const REPORT_PATH = path.join(TEMP_DIRECTORY, 'resource-usage')

/** The entries of `table` whose names match the regular expression in ONLY. */
export const selectEntries = (table) => Object.entries(table).filter(([name]) => name.match(process.env.ONLY ?? ''))

const getEnvironment = (home) => ({ PATH: process.env.PATH, HOME: TEMP_DIRECTORY, TMPDIR: TEMP_DIRECTORY, DSH_HOME: home })

/** Runs forge on `home` without timing it, and returns its stdout. */
export const runForge = (home, ...args) => execFileSync(FORGE, args.map(String), { env: getEnvironment(home), encoding: 'utf8', maxBuffer: 1 << 29, stdio: 'pipe' })

/** Runs `command`, requires one of `statuses`, and returns its stderr. */
function runProcess(command, home, statuses) {
  const { status, stderr } = spawnSync('timeout', [TIMEOUT_SECONDS, ...command].map(String), { env: getEnvironment(home), encoding: 'utf8', maxBuffer: 1 << 29, stdio: ['ignore', 'ignore', 'pipe'] })
  if (status === 124) throw new Error(`exceeded the timeout of ${TIMEOUT_SECONDS} s`)
  if (!statuses.includes(status)) throw new Error(`exited with ${status}: ${stderr.slice(0, 500)}`)
  return stderr
}

function timeProcess(command, home = TEMP_DIRECTORY, statuses = [0]) {
  const startTime = performance.now()
  runProcess(['/usr/bin/time', '-qf', '%M', '-o', REPORT_PATH, ...command], home, statuses)
  return { ms: performance.now() - startTime, mb: Number(fs.readFileSync(REPORT_PATH, 'utf8')) / 1024 }
}

/** The wall time of a no-op process. It is subtracted from every measurement. */
const SPAWN_MS = Math.min(...Array.from({ length: 30 }, () => timeProcess(['true']).ms))

export const timeZstd = (logs) => timeProcess(['zstd', '-dcq', '--no-asyncio', ...logs]).ms - SPAWN_MS

/** Returns the wall time `ms` and the peak memory `mb` of one run. */
export function timeForge(home, args, statuses) {
  const result = timeProcess([FORGE, ...args], home, statuses)
  return { ...result, ms: result.ms - SPAWN_MS }
}

/** The user and system time of one run in ms. Bash reports milliseconds, whereas GNU time rounds to 10 ms. */
export function measureCpuTime(home, args, statuses = [0]) {
  const stderr = runProcess(['bash', '-c', 'TIMEFORMAT="%3U %3S"; time "$@"', 'bash', FORGE, ...args], home, statuses)
  const [userSeconds, systemSeconds] = stderr.trimEnd().split('\n').at(-1).split(' ').map(Number)
  return (userSeconds + systemSeconds) * 1000
}

function getExpectedStatuses(args) {
  // The homes are healthy, so `diagnose --error` checks every session and ends with NO_MATCH.
  if (args.includes('--error')) return [3]
  return args[0] === 'grep' ? [0, 1] : [0]
}

/**
 * Runs the command that `prepare` returns `runCount` times, each on a new copy of the home `template`.
 * Returns the best `ms`, the peak `mb` and, if `withZstd`, the best `zstdMs` of interleaved runs; or undefined if the command does not apply.
 */
export function measureCommand(template, prepare, { runCount = RUN_COUNT, withZstd = false, flags = [] } = {}) {
  const runs = []
  for (let run = 0; run < runCount; run++) {
    const bench = template.createCopy()
    const args = prepare(bench)
    if (!args) return undefined
    execFileSync('sync', ['-f', bench.home])
    runs.push({ ...timeForge(bench.home, [...args, ...flags], getExpectedStatuses(args)), zstdMs: withZstd ? timeZstd(template.logs) : NaN })
  }
  const listValues = (key) => runs.map((run) => run[key])
  return { ms: Math.min(...listValues('ms')), zstdMs: Math.min(...listValues('zstdMs')), mb: Math.max(...listValues('mb')) }
}

export const formatNumber = (value) => value.toLocaleString('en-US', { maximumFractionDigits: value < 20 ? 1 : 0 })

export const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`)

export function printHeader(title, ...columns) {
  console.log(`\n## ${title}\n`)
  printRow(...columns)
  console.log(`|---|${'--:|'.repeat(columns.length - 1)}`)
}

/** Returns the result of `measure`. A failure is reported on stderr and in the exit status, and the other rows still run. */
export function catchFailure(name, measure) {
  try {
    return measure()
  } catch (error) {
    console.error(`${name}: ${error.message}`)
    process.exitCode = 1
    return 'failed'
  }
}
