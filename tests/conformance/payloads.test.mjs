// Mutates every member of every known payload. forge's validation result must equal the newest host's, and that host must accept the repair.
//
// SEED       selects one mutation and one format for each member (default 1)
// MUTATIONS  `all` runs every mutation instead
// FORMATS    the formats to use (default 0,1,2,3,4)
// ONLY       a regular expression that selects mutants by name
import assert from 'node:assert/strict'
import { hash } from 'node:crypto'
import path from 'node:path'
import test from 'node:test'
import { Random, createTempDirectory, getLogPath, loadLogs, readText, runForgeJson, toLines, writeFile } from './lib.mjs'
import { listMutations } from './payloads/mutants.mjs'
import { GENERATED_ID, SESSION_ID, TEXT_PREFIX, listInvalidSamples, listSamples } from './payloads/samples.mjs'

const FORMATS = (process.env.FORMATS ?? '0,1,2,3,4').split(',').map(Number)
const NAME_FILTER = new RegExp(process.env.ONLY ?? '')
/** The effects by which forge claims that the newest host refuses a log. */
const REFUSAL_EFFECTS = ['will-not-open', 'fails-after-upgrade']
/** The effects by which forge claims that a session cannot continue there. */
const BLOCKING_EFFECTS = [...REFUSAL_EFFECTS, 'requests-fail']

/** Findings whose claim the newest host's `load` cannot confirm: `[mutant name, problem code, reason]`. */
const EXEMPTIONS = [
  [/^v[0-2] .*\.replayState(\.response)? = /, 'unexpected-member', 'users report that other releases refuse a flat replayState'],
  [/^v1 delivery: .*sessionFormatVersion = 2$/, 'foreign-delivery-marker', 'the result depends on the seqs after the migration'],
  [/^v\d inbox: /, 'inbox-splice', 'the agent loop replays the inbox, after the load'],
  [/^v[34] .*: agent\/inbox\/spliced /, 'bad-message', 'the agent loop replays the inbox, after the load'],
  [/^v\d (chunks|attempt): /, 'stale-stream', 'a load assembles only the streams that a reply cites'],
  [/^v[2-4] attempt: .*\.(id|name) = /, 'empty-call-id', 'a load assembles only the streams that a reply cites'],
  [/^v[0-2] (chunks|attempt): .*usage/, 'unexpected-member', 'a load assembles only the streams that a reply cites'],
  [/^v[34] .*\.((content|summary|rawOutput)\.\d|block)(\.type)? = /, 'bad-payload', 'a block without a type fails when it is read'],
  [/^v3 .*\.content\.\d\.type = " /, 'unsupported-block', 'the adapter refuses an unknown block type in a request, after the load'],
  [/^v[34] team\/message\/queued .* data(\.message(\.content)?)? = /, 'bad-payload', 'the team plugin reads the message, after the load'],
  [/^v4 .* data\.(summary|rawOutput|content|message\.content) = /, 'bad-message', 'content that is not an array fails when it is read'],
  [/^v4 (compaction|dispatch): .* data\.(summary|content) = removed/, 'bad-payload', 'missing content fails when it is read'],
  [/^v[34] (user )?title: session\/title data\.title = (7|"")$/, 'bad-payload', 'the web host refuses to resume a session with such a last title, after the load'],
  [/^v[34] (request|developer): .*\.tools(\.0(\.name)?)? = /, 'bad-payload', 'a load reads only the tools that a developer message adds'],
]

function listCases() {
  const unmutated = []
  const mutants = []
  for (const format of FORMATS) {
    for (const [sample, rows] of listSamples(format)) {
      unmutated.push({ format, name: `v${format} ${sample}`, isValid: true, createRows: () => rows })
      for (const { member, change, createRows } of listMutations(rows)) {
        mutants.push({ format, name: `v${format} ${sample}: ${member} = ${change}`, group: `${sample} ${member}`, createRows })
      }
    }
    for (const [sample, rows] of format < 3 ? listInvalidSamples(format) : []) unmutated.push({ format, name: `v${format} invalid ${sample}`, createRows: () => rows })
  }
  const random = new Random(Number(process.env.SEED ?? 1))
  const groups = Map.groupBy(mutants.filter(({ name }) => NAME_FILTER.test(name)), ({ group }) => group).values()
  const selected = groups.flatMap((group) => (process.env.MUTATIONS === 'all' ? group : [random.pick(group)]))
  return [...unmutated.filter(({ name }) => NAME_FILTER.test(name)), ...selected]
}

function writeLog(home, id, format, rows) {
  const header = { type: 'session', version: format, id, createdAt: 1, delegationDepth: 0, ...(format >= 2 && { isSeeded: false }) }
  let nextSeq = 0
  const events = rows.map(({ paths, eventCount, ...row }) => {
    const seq = nextSeq
    nextSeq += eventCount ?? 1
    return eventCount ? { ...row, seq0: seq, time0: 1 } : { ...row, seq, time: 1 }
  })
  const generatedId = `v2-to-v3-system-${hash('sha256', JSON.stringify(['session-format-v2-to-v3', id, 1, 'step/start']))}`
  const text = toLines([header, ...events]).replaceAll(SESSION_ID, id).replaceAll(GENERATED_ID, generatedId)
  return writeFile(path.join(home, 'sessions', getLogPath(header, { plain: true })), text)
}

const reportCache = new Map()

/** The host's report on each case's log as it is now. Logs that differ only in the session id are loaded once. */
function loadCases(cases) {
  const keys = cases.map(({ id, log }) => readText(log).replaceAll(id, SESSION_ID))
  const uncached = [...new Map(keys.map((key, index) => [key, cases[index].log]))].filter(([key]) => !reportCache.has(key))
  const reports = loadLogs(uncached.map(([, log]) => log), { host: 'v4', flags: ['--one-thread', '--brief'] })
  for (const [index, [key]] of uncached.entries()) reportCache.set(key, reports[index])
  return keys.map((key) => reportCache.get(key))
}

const isAccepted = (report) => report.ok && !report.tornTail
const listTexts = (log) => readText(log).match(new RegExp(`${TEXT_PREFIX}\\w+`, 'g')) ?? []

const home = createTempDirectory()
const diagnoseHome = () => new Map(runForgeJson(home, ['diagnose'], { status: null }).map(({ path, problems }) => [path, problems]))
const cases = listCases().map((testCase, index) => {
  const id = `mutant-${index}-id`
  const log = writeLog(home, id, testCase.format, testCase.createRows())
  return { ...testCase, id, log, texts: listTexts(log) }
})
const reportsBefore = loadCases(cases)
const findingsBefore = diagnoseHome()
runForgeJson(home, ['repair', '--apply', '--salvage'], { status: null })
const reportsAfter = loadCases(cases)
const findingsAfter = diagnoseHome()

/** Fails with one line for each case for which `describeFailure` returns a description. */
function assertNoFailures(describeFailure) {
  const failures = cases.flatMap((testCase, index) => {
    const description = describeFailure(testCase, index)
    return description ? [`${testCase.name} -> ${description}`] : []
  })
  assert.ok(failures.length === 0, `${failures.length} of ${cases.length} cases fail:\n${failures.join('\n')}`)
}

const describeFindings = (findings) => findings.map(({ code, effect, detail }) => `${code} (${effect}): ${detail}`).join('; ')
const listFindings = (log, effects) => findingsBefore.get(log).filter(({ effect }) => effects.includes(effect))

test('the host and forge accept every valid sample', () => {
  assertNoFailures(({ isValid, log }, index) => isValid && (reportsBefore[index].error?.message ?? describeFindings(findingsBefore.get(log))))
})

test('forge predicts every refusal', () => {
  assertNoFailures(({ log }, index) => {
    const report = reportsBefore[index]
    return !isAccepted(report) && listFindings(log, BLOCKING_EFFECTS).length === 0 && `${report.error?.message} [${describeFindings(findingsBefore.get(log))}]`
  })
})

test('forge predicts no refusal of a log that the host accepts', () => {
  assertNoFailures(({ name, log }, index) => {
    const isExempt = (finding) => EXEMPTIONS.some(([pattern, code]) => pattern.test(name) && code === finding.code)
    return isAccepted(reportsBefore[index]) && describeFindings(listFindings(log, REFUSAL_EFFECTS).filter((finding) => !isExempt(finding)))
  })
})

test('the host and forge accept every repaired log', () => {
  assertNoFailures(({ log }, index) => (isAccepted(reportsAfter[index]) ? describeFindings(findingsAfter.get(log)) : (reportsAfter[index].error?.message ?? 'torn tail')))
})

test('a repair preserves every text', () => {
  assertNoFailures(({ log, texts }) => {
    const remaining = listTexts(log)
    return texts.filter((text) => !remaining.includes(text)).join(', ')
  })
})
