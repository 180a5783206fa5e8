// The speed and memory targets. A release must be within each Must, and aims at each Goal.
import { HOME_COMMANDS, SESSION_COMMANDS } from './commands.mjs'
import { measureGrowth } from './growth.mjs'
import { HomeTemplate } from './homes.mjs'
import * as inputs from './inputs.mjs'
import { catchFailure, formatNumber, measureCommand, printHeader, printRow, selectEntries, timeForge } from './measure.mjs'

const GROWTH_CASES = ['cached sessions: redact', 'match lines: batch', 'replace lines: batch', 'drop lines: batch', 'missing prompts: diagnose', 'secrets with one prefix: redact', 'backups: prune']

const templates = new Map()
const getManyHome = (count) => templates.getOrInsertComputed(count, () => new HomeTemplate(inputs.getManyLogs(count)))
const getLargeHome = (name) => templates.getOrInsertComputed(name, () => new HomeTemplate(inputs.LARGE_INPUTS[name]()))

/** A target has the best of three runs, regardless of RUNS. */
const measureBest = (template, prepare, withZstd) => measureCommand(template, prepare, { runCount: 3, withZstd })

function measureRatio(template, prepare) {
  const { ms, zstdMs } = measureBest(template, prepare, true)
  return `${(ms / zstdMs).toFixed(2)}x (${formatNumber(ms)} ms)`
}

/** The peak memory of `redact --detect` on `logs`, which must report the key in their last line, or a limit. */
function measureDetectionMemory(logs) {
  const { home, logs: [log] } = new HomeTemplate(logs)
  const { mb } = timeForge(home, ['redact', log, '--detect'], [1])
  return `${Math.round(mb)} MB`
}

const PATCH = SESSION_COMMANDS['patch, first rewrite']

/** Each target is its measurement, its Must and its Goal. */
const TARGETS = {
  'Resolving `last` in a copied home of 500 sessions': [() => measureRatio(getManyHome(500), HOME_COMMANDS['show last']), '0.4x', '0.2x'],
  ...Object.fromEntries(GROWTH_CASES.map((name) => [`CPU time at ten times the ${name}`, [() => measureGrowth(name).ratio, '15x', '10x']])),
  '`diagnose`, format 0': [() => measureRatio(getLargeHome('Format 0'), SESSION_COMMANDS.diagnose), '0.8x', '0.5x'],
  '`diagnose`, format 4': [() => measureRatio(getLargeHome('Format 4'), SESSION_COMMANDS.diagnose), '0.8x', '0.5x'],
  '`patch`, format 0': [() => measureRatio(getLargeHome('Format 0'), PATCH), '1.2x', '0.7x'],
  '`patch`, format 4': [() => measureRatio(getLargeHome('Format 4'), PATCH), '1.2x', '0.7x'],
  'First rewrite of a migrated log': [() => measureRatio(getLargeHome('Migrated'), PATCH), '4x', '2.5x'],
  '`diagnose` of 500 small sessions': [() => measureRatio(getManyHome(500), HOME_COMMANDS.diagnose), '1x', '0.6x'],
  '`ls` of the newest 20 of 2,000 sessions': [() => `${formatNumber(measureBest(getManyHome(2000), HOME_COMMANDS['ls -n 20']).ms)} ms`, '100 ms', '30 ms'],
  'Peak memory of a write to a format 0 log': [() => `${Math.round(measureBest(getLargeHome('Format 0'), PATCH).mb)} MB`, '60 MB', '40 MB'],
  'Peak memory of `redact --detect` on 1 GB of junk lines': [() => measureDetectionMemory(inputs.getJunkLogs()), '300 MB', '100 MB'],
  'Peak memory before the refusal of 4 GB of newlines': [() => measureDetectionMemory(inputs.getNewlineLogs()), '300 MB', '100 MB'],
}

export function printTargets() {
  printHeader('Targets', 'Target', 'Measured', 'Must', 'Goal')
  for (const [name, [measure, must, goal]] of selectEntries(TARGETS)) printRow(name, catchFailure(name, measure), must, goal)
}
