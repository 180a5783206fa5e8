// Differential test of forge against the real hosts, on randomly damaged logs.
//
//   SEED     selects the logs and the damage (default 1)
//   MUTANTS  the number of mutants (default 300)
//   ONLY     comma-separated mutant indexes; KEEP=1 retains their files
//   RESUME   the interval between mutants that the hosts' agent loop also resumes (default 7)
//   RENUMBER the interval between mutants that another tool has renumbered (default 8; 1 selects all)
import assert from 'node:assert/strict'
import fs from 'node:fs'
import path from 'node:path'
import test from 'node:test'
import { isDeepStrictEqual } from 'node:util'
import { DAMAGE_KINDS, FORMATS, HOST_FORMATS, createMutant, generateValidLogs } from './differential/mutant.mjs'
import { findProviderError, findViolatedInvariant } from './differential/invariants.mjs'
import { createTempDirectory, getLogPath, listLogs, readHeader, readRows, runForgeJson, runHostCheck, writeFile, writeRows } from './lib.mjs'

const { SEED = 1, MUTANTS = 300, ONLY, RESUME = 7, RENUMBER = 8 } = process.env
const BATCH_SIZE = 500

const counts = {}
const failures = []

function incrementCount(mutant, category) {
  const row = (counts[category] ??= Object.fromEntries([...FORMATS.map((format) => [`format ${format}`, 0]), ['all', 0]]))
  row[`format ${mutant.format}`]++
  row.all++
}

function describeMutant({ index, format, plain, damage, diagnosis }) {
  const damageSummary = damage.map(({ kind, detail }) => (detail ? `${kind} (${detail})` : kind)).join(' + ') || 'no damage'
  return `#${index} format ${format}${plain ? ' plain' : ''}, ${damageSummary} [${diagnosis?.problems.map((problem) => problem.code) ?? ''}]`
}

function recordFailure(mutant, category, detail = '') {
  if (mutant.failed) return
  mutant.failed = true
  incrementCount(mutant, `FAILED: ${category}`)
  failures.push(`${category}: ${describeMutant(mutant)}: ${detail}`)
  console.log(failures.at(-1))
}

/** The host error or provider error in `report`, if any. */
function getHostError(report) {
  if (!report.ok) return `${report.host}: ${report.error.message.replace(/^session "[^"]*": |\(raw log.*/g, '')}`
  return report.messages && findProviderError(report.messages)
}

/**
 * Runs `command` on `getLogs(mutant)` with each mutant's own host and the newest, and for `resume` also the one between.
 * Returns a map from each failing mutant to its first error.
 */
function runHosts(mutants, getLogs, command) {
  const hostErrors = new Map()
  for (const host of HOST_FORMATS) {
    const isReadable = ({ format }) => format <= host && (host !== 3 || format > 0 || command === 'resume')
    const selected = mutants.filter((mutant) => !hostErrors.has(mutant) && isReadable(mutant))
    const reports = selected.length > 0 ? runHostCheck(command, '--host', `v${host}`, '--one-thread', ...selected.flatMap(getLogs)) : []
    for (const mutant of selected) {
      const mutantReports = reports.splice(0, getLogs(mutant).length)
      const hostError = mutantReports.map(getHostError).find(Boolean) ?? (mutantReports[0].messages && findViolatedInvariant(mutant, mutantReports.map((report) => report.messages)))
      mutant.dropsTail ||= mutantReports[0].tornTail
      if (hostError) hostErrors.set(mutant, hostError)
    }
  }
  return hostErrors
}

/** Writes `mutants` of one encoding to a new home, then runs `diagnose` once and `repair` twice. */
function runRepair(mutants) {
  const [home, originalsDirectory] = [createTempDirectory(), createTempDirectory()]
  const root = path.join(home, 'sessions')
  for (const mutant of mutants) {
    writeFile(path.join(root, mutant.relativePath), mutant.bytes)
    if (mutant.siblingFile) writeFile(path.join(root, mutant.siblingFile.relativePath), mutant.siblingFile.bytes)
    mutant.original = writeFile(path.join(originalsDirectory, mutant.relativePath), mutant.bytes)
  }
  const collectReports = (...args) => new Map(runForgeJson(home, args, { status: null }).map((report) => [report.session ?? report.path, report]))
  const readLogs = () => new Map(listLogs(root).map((file) => [file, fs.readFileSync(file)]))
  const [diagnoses, repairs] = [collectReports('diagnose'), collectReports('repair', '--apply', '--salvage')]
  const [before, secondRepairs, after] = [readLogs(), collectReports('repair', '--apply', '--salvage'), readLogs()]
  for (const mutant of mutants) {
    const repair = repairs.get(mutant.id)
    mutant.diagnosis = diagnoses.get(mutant.id)
    if (!repair?.ok) {
      recordFailure(mutant, 'repair failed', repair ? `${repair.status} ${repair.message ?? ''}` : 'no report')
      continue
    }
    mutant.logs = [repair.path, ...repair.siblings]
    for (const log of repair.status === 'healthy' ? [] : mutant.logs) {
      const header = readHeader(log)
      if (log !== path.join(root, getLogPath(header, mutant))) recordFailure(mutant, 'misplaced', log)
      const secondRepair = secondRepairs.get(header.id)
      if (secondRepair.status !== 'healthy' || !before.get(log).equals(after.get(log))) recordFailure(mutant, 'repair is not idempotent', secondRepair.problems.map((problem) => problem.code))
    }
  }
}

/** The formats whose migration reads more leniently than a host. */
const LENIENT_FORMATS = [0, 1, 2]
const MALFORMED_MEMBER_CODES = /^(bad-(envelope|header|message|payload|request-header)|tool-result-shape|settlement-fields|unexpected-member|missing-message-id|stale-stream|goal-history):/

/**
 * Findings that are allowed although the hosts load the unrepaired log with a complete transcript.
 * Each exemption allows one finding, in its `formats`, and only with its `damage` if set. Any other is a false positive.
 */
const EXEMPTIONS = [
  // Only a migration compares a reply with its stream, so format 4 will fail at the next one.
  { finding: /^stale-stream:/, formats: [4] },
  // A prompt that was delivered is still queued, and would be sent again.
  { finding: /^inbox-splice:/, formats: FORMATS },
  // It resumes once, and the system prompt that the host then writes makes the next load fail.
  { finding: /^system-head-missing:/, formats: [3, 4] },
  // Users have reported releases that reject it; the installed hosts do not validate chunks.
  { finding: /"replayState" has no member "response"/, formats: FORMATS },
  // Near the end of a log, the migration silently drops these as a torn tail.
  { finding: /^(missing-events|end-seed-collision|replayed-rows):/, formats: LENIENT_FORMATS },
  // The migration accepts a chunk outside any step.
  { finding: /assistant\/chunk is outside a step/, formats: [0, 1] },
  // The migration does not validate a stream that no reply cites.
  { finding: /^empty-call-id: (tool-call-chunks|assistant\/chunk)/, formats: [0, 1] },
  // The hosts accept some malformed members.
  ...['member-added', 'member-miscounted', 'member-of-header', 'member-removed', 'member-retyped', 'tool-result-shape'].map((damage) => ({ finding: MALFORMED_MEMBER_CODES, formats: FORMATS, damage })),
]

/** The first finding of a mutant that matches no exemption, as `code: detail`. */
function findFalsePositive({ format, damage, diagnosis }) {
  const hasDamage = (exemption) => damage.some(({ kind }) => kind === (exemption.damage ?? kind))
  const unused = new Set(EXEMPTIONS.filter((exemption) => exemption.formats.includes(format) && hasDamage(exemption)))
  const findings = diagnosis.problems.map(({ code, detail }) => `${code}: ${detail}`)
  return findings.find((finding) => !unused.delete(unused.values().find((exemption) => exemption.finding.test(finding))))
}

/**
 * Whether the migration of `mutant` drops a trailing branch, or a last row with a wrong seq. A migration
 * never sets `tornTail`, so this compares what the newest host loads with and without the last row.
 * A chunk is no evidence, because the migration folds it.
 */
function isTailDropped({ format, diagnosis, original, relativePath }) {
  const hasOnlySeqFinding = ['forked-writers', 'rows-out-of-order'].includes(diagnosis.problems.map((problem) => problem.code).join())
  if (!hasOnlySeqFinding || format === HOST_FORMATS.at(-1)) return false
  const rows = readRows(original)
  if (rows.at(-1).type.includes('chunk')) return false
  const truncatedLog = writeRows(path.join(createTempDirectory(), relativePath), rows.slice(0, -1))
  const [complete, truncated] = runHostCheck('load', '--host', `v${HOST_FORMATS.at(-1)}`, '--one-thread', original, truncatedLog)
  return truncated.ok && complete.events === truncated.events && isDeepStrictEqual(complete.messages, truncated.messages)
}

function checkMutants(mutants) {
  for (const group of Map.groupBy(mutants, (mutant) => mutant.plain).values()) runRepair(group)
  const hostErrors = runHosts(mutants, (mutant) => [mutant.original], 'load')
  const isHealthy = (mutant) => mutant.diagnosis?.status === 'healthy'
  // Some problems cause an error only in `resume`.
  const resumeCandidates = mutants.filter((mutant) => !hostErrors.has(mutant) && !isHealthy(mutant))
  for (const [mutant, hostError] of runHosts(resumeCandidates, (mutant) => [mutant.original], 'resume')) hostErrors.set(mutant, hostError)
  for (const mutant of mutants.filter((mutant) => mutant.diagnosis)) {
    const { status } = mutant.diagnosis
    // A header without `cwd` belongs in `_no-cwd`. `load` does not check the location of a log.
    const isMisplaced = mutant.damage.some(({ kind, detail }) => kind === 'misplaced-log' || kind === 'mixed-encodings' || detail === 'cwd=undefined')
    const hostError = hostErrors.get(mutant) ?? (isMisplaced ? 'the host rejects its location' : undefined)
    // Hosts truncate an invalid last row as a torn tail.
    const isTruncated = !isHealthy(mutant) && (mutant.dropsTail || (!hostError && isTailDropped(mutant)))
    incrementCount(mutant, 'mutants')
    if (hostError || isTruncated) incrementCount(mutant, 'rejected, truncated or unusable')
    if (!isHealthy(mutant)) incrementCount(mutant, 'reported')
    if (mutant.logs && !isHealthy(mutant)) incrementCount(mutant, status === 'needs-salvage' ? 'salvaged' : 'repaired')
    // These two kinds of damage can produce what a later release writes. forge then names that release in a note.
    const resemblesNewerLog = mutant.damage.some(({ kind }) => kind === 'member-added' || kind === 'member-of-header')
    if (resemblesNewerLog && mutant.diagnosis.notes.some((note) => note.includes('needs a DSH later than'))) {
      incrementCount(mutant, 'needs a later release')
      mutant.logs = undefined
      continue
    }
    if (hostError && isHealthy(mutant)) recordFailure(mutant, 'false negative', hostError)
    mutant.isUndecided = mutant.diagnosis.notes.some((note) => note.includes('those in doubt stay visible'))
    if (mutant.isUndecided) {
      incrementCount(mutant, 'undecided')
      const isRenumbered = mutant.damage.some(({ kind }) => kind.includes('renumber'))
      if (!isRenumbered && status !== 'needs-salvage') recordFailure(mutant, 'undecided without renumbering or lost rows')
    }
    if (status === 'needs-salvage' && !mutant.isLossy) recordFailure(mutant, 'unnecessary salvage')
    if (!hostError && !isTruncated && !isHealthy(mutant)) {
      const falsePositive = findFalsePositive(mutant)
      if (falsePositive) recordFailure(mutant, 'false positive', falsePositive)
      else incrementCount(mutant, 'exempt')
    }
  }
  const listPassingMutants = () => mutants.filter((mutant) => mutant.logs && !mutant.failed)
  for (const [mutant, hostError] of runHosts(listPassingMutants().filter((mutant) => !isHealthy(mutant)), (mutant) => mutant.logs, 'load')) recordFailure(mutant, 'invalid repair', hostError)
  const sample = listPassingMutants().filter((mutant) => mutant.index % RESUME === RESUME - 1 || (isHealthy(mutant) && mutant.damage.length > 0))
  sample.forEach((mutant) => incrementCount(mutant, 'resumed'))
  for (const [mutant, hostError] of runHosts(sample, (mutant) => mutant.logs, 'resume')) recordFailure(mutant, 'does not resume', hostError)
}

test(`diagnose reports what the hosts reject, and they accept what repair writes (SEED=${SEED})`, () => {
  const [logs, unused] = [generateValidLogs(Number(SEED)), new Set(DAMAGE_KINDS)]
  const indexes = ONLY?.split(',').map(Number) ?? Array.from({ length: MUTANTS }, (_, index) => index)
  while (indexes.length > 0) {
    const mutants = indexes.splice(0, BATCH_SIZE).map((index) => createMutant(logs, Number(SEED), index, Number(RENUMBER)))
    mutants.forEach(({ damage }) => damage.forEach(({ kind }) => unused.delete(kind)))
    checkMutants(mutants)
    if (indexes.length > 0) console.log(`checked up to #${mutants.at(-1).index}: ${failures.length} failures`)
  }
  console.table(counts)
  if (!ONLY && unused.size > 0) console.log(`damage kinds that were not generated: ${[...unused].join(', ')}`)
  assert.equal(failures.length, 0, `${failures.length} mutants failed; see above`)
})
